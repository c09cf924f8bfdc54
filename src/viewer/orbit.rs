//! The camera as the user moves it.

use glam::{DVec3, Vec2, Vec3};
use sinew_core::exact::{ExactRotation, from_axis_angle};
use sinew_stage::scene::{Scene, Viewpoint};
use sinew_stage::{InputEvent, World};

use super::axis_view::{AxisView, Direction};
use super::player::Player;

/// How near the eye may come to straight above or below its target, in radians.
const POLE: f32 = 0.02;
const DISTANCES: (f32, f32) = (1e-3, 1e6);

/// The user's camera movement that has not yet been sent to the world. While ticks run, it is sent on the next tick.
/// While they are paused, it lets the user look around without changing the run.
#[derive(Default)]
pub(super) struct Orbit {
    /// The world's own view, in the last frame.
    base: Viewpoint,
    /// The user's view, relative to the base's target so that it moves with a followed actor.
    moved: Option<Viewpoint>,
    /// Whether the camera is to follow what the script says, if the user has changed that.
    follows: Option<bool>,
    /// While this is set, it replaces the camera in the picture, and takes the user's zooming and panning.
    pub axis_view: Option<AxisView>,
    /// The camera that an axis view replaced in the last frame.
    replaced: Option<Viewpoint>,
}

fn shifted(view: Viewpoint, by: Vec3) -> Viewpoint {
    Viewpoint { position: view.position + by, target: view.target + by, ..view }
}

/// `arm` turned right and up by these angles, but not over a pole.
fn swung(arm: Vec3, angles: Vec2) -> Vec3 {
    let from_top = libm::atan2f(arm.with_y(0.0).length(), arm.y);
    let tilt = (from_top - angles.y).clamp(POLE, std::f32::consts::PI - POLE) - from_top;
    let across = Vec3::Y.cross(arm).normalize_or(Vec3::X).as_dvec3();
    (from_axis_angle(DVec3::Y, angles.x.into()) * from_axis_angle(across, tilt.into())).as_quat().rotate(arm)
}

impl Orbit {
    /// Applies the user's movement to a scene that `world` has just filled. While ticks are not running, the camera
    /// goes back out at once when the user turns it away from a wall.
    pub fn aim(&mut self, scene: &mut Scene, world: &World, is_running: bool) {
        self.base = scene.wanted_camera;
        if let Some(moved) = self.moved {
            let view = Viewpoint { field_of_view: self.base.field_of_view, ..shifted(moved, self.base.target) };
            scene.camera = if self.follows == Some(false) { view } else { world.clear_view(view, is_running) };
            if !world.is_squeezed(scene.camera, view) {
                scene.show_followed_actor();
            }
        }
    }

    /// Whether the user has moved the camera since the last tick, or an axis view stands in for it.
    pub fn has_moved(&self) -> bool {
        self.moved.is_some() || self.axis_view.is_some()
    }

    pub fn direction(&self) -> Option<Direction> {
        self.axis_view.map(|view| view.direction)
    }

    /// The camera of a scene that this has aimed, as it would be without an axis view.
    pub fn free_view(&self, scene: &Scene) -> Viewpoint {
        self.replaced.unwrap_or(scene.camera)
    }

    /// Applies any axis view to a scene that [`aim`](Self::aim) has just had.
    pub fn look_along_axis(&mut self, scene: &mut Scene, player: &Player<'_>, world: &World, aspect: f32) {
        let subject = self.axis_view.zip(player.selection.actor(world));
        self.replaced = subject.map(|_| scene.camera);
        let Some((view, actor)) = subject else { return };
        // The actor is drawn part of the way from its last tick.
        let now = world.middle_of(actor);
        let last = player.history.between(world.tick_count().saturating_sub(1), world.tick_count()).next();
        let before = last.and_then(|last| Some(last.world.middle_of(last.world.actor(actor.id()).ok()?)));
        view.apply(scene, world, actor, before.unwrap_or(now).lerp(now, player.between().into()).as_vec3(), aspect);
    }

    /// Leaves any axis view for the free camera, which then looks from the same side.
    fn leave_axis_view(&mut self) {
        if let Some(AxisView { back, .. }) = self.axis_view.take() {
            self.change(|view| view.position = view.target + back * view.distance());
        }
    }

    fn change(&mut self, change: impl FnOnce(&mut Viewpoint)) {
        let mut view = self.moved.unwrap_or(shifted(self.base, -self.base.target));
        change(&mut view);
        if view.position.is_finite() && view.target.is_finite() {
            self.moved = Some(view);
        }
    }

    /// Moves the eye round the target.
    pub fn turn(&mut self, angles: Vec2) {
        self.leave_axis_view();
        self.change(|view| view.position = view.target + swung(view.axes().z_axis * view.distance(), angles));
    }

    /// Moves the target round the eye.
    pub fn look(&mut self, angles: Vec2) {
        self.leave_axis_view();
        self.follows = Some(false);
        self.change(|view| view.target = view.position - swung(view.axes().z_axis * view.distance(), angles));
    }

    pub fn zoom(&mut self, factor: f32) {
        if let Some(view) = &mut self.axis_view {
            return view.zoom(factor);
        }
        self.change(|view| {
            let distance = (view.distance() * factor).clamp(DISTANCES.0, DISTANCES.1);
            view.position = view.target + view.axes().z_axis * distance;
        });
    }

    /// Moves eye and target right, up and backwards, in heights of the picture at the target.
    pub fn slide(&mut self, by: Vec3) {
        if let Some(view) = &mut self.axis_view {
            return view.slide(by.truncate());
        }
        self.follows = Some(false);
        self.change(|view| *view = shifted(*view, view.axes() * by * 2.0 * view.slope() * view.distance()));
    }

    /// Looks at `centre` from the same side, and follows again.
    pub fn recentre(&mut self, centre: Vec3) {
        if let Some(view) = &mut self.axis_view {
            return view.recentre();
        }
        self.follows = Some(true);
        let centre = centre - self.base.target;
        self.change(|view| *view = shifted(*view, centre - view.target));
    }

    /// Returns the input events that apply the user's view to `world` in its next tick, and clears the view.
    pub fn commit(&mut self, world: &World) -> impl Iterator<Item = InputEvent> + use<> {
        // The picture lags the world's camera by a part of a tick, unless it frames the actors and ignores it.
        let camera = &world.camera;
        let anchor =
            if camera.placed || world.followed_actor().is_some() { camera.target } else { self.base.target.as_dvec3() };
        let placed = self.moved.take().map(|view| InputEvent::Camera {
            position: (anchor + view.position.as_dvec3()).into(),
            target: (anchor + view.target.as_dvec3()).into(),
        });
        let follows = self.follows.take().filter(|&follows| follows == camera.roams);
        follows.map(InputEvent::Follow).into_iter().chain(placed)
    }
}
