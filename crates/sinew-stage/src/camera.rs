//! The camera, which scripts can read and move whether or not there is a window.

mod room;

use glam::{DVec3, Vec3};
use sinew_core::animator::ActorId;
use sinew_core::error::{Result, ensure};
use sinew_core::world::{Actor, Hit};

use crate::World;
use crate::scene::{Bounds, Viewpoint};
use room::Room;

/// The seconds in which a camera that the ground has pulled in goes half of the way back out.
const RETURN_HALF_LIFE: f64 = 0.08;
/// Distances that differ by less than this share count as the same.
const SAME_DISTANCE: f64 = 1e-4;

/// The shape of the picture that automatic framing is worked out for, where a run must not depend on the window.
const NOMINAL_ASPECT: f32 = 16.0 / 9.0;

/// An orbit camera, which may follow an actor.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Camera {
    /// Where the eye is. While the ground pulls a following camera in, this is the nearer place. Turning it about the
    /// target keeps the distance that it will go back out to, and any other change replaces that distance.
    pub position: DVec3,
    /// The point in the middle of the picture.
    pub target: DVec3,
    /// Whether a script or the user has moved the camera. Until then, a picture frames the actors.
    pub placed: bool,
    /// Whether the user has moved the camera away from the actor that it follows.
    pub roams: bool,
    /// The position and target at the end of the tick before the last, if the world interpolates.
    #[serde(skip)]
    pub(crate) previous: Option<(DVec3, DVec3)>,
    fov: Option<f64>,
    lag: f64,
    follow: Option<ActorId>,
    /// The followed actor's middle in the last tick, once the target has been put on that actor.
    middle: Option<DVec3>,
    pull: Option<Pull>,
    /// The present tick's length in seconds, which no time scale changes.
    dt: f64,
}

/// How the ground has pulled a camera in.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
struct Pull {
    /// The distance from the target that the eye will go back out to.
    wanted: f64,
    /// How far out it is on the line to there, before it rises over the actor.
    along: f64,
    /// The angle by which it has risen from that line, in radians.
    lift: f64,
    /// Its distance from the target after that.
    actual: f64,
}

/// The angle of a direction above the horizontal.
fn elevation(direction: DVec3) -> f64 {
    libm::atan2(direction.y, direction.with_y(0.0).length())
}

impl Default for Camera {
    fn default() -> Self {
        let Viewpoint { position, target, .. } = Viewpoint::default();
        let (placed, roams, previous, fov, lag, follow, middle, pull, dt) = Default::default();
        let (position, target) = (position.as_dvec3(), target.as_dvec3());
        Self { position, target, placed, roams, previous, fov, lag, follow, middle, pull, dt }
    }
}

impl Camera {
    /// The vertical field of view until one is set, in radians.
    pub const DEFAULT_FOV: f64 = 0.66;

    /// The vertical field of view in radians, if one has been set.
    pub fn fov(&self) -> Option<f64> {
        self.fov
    }

    /// Sets the vertical field of view, from 0.01 to 3 radians. With `None`, a scene keeps its own.
    pub fn set_fov(&mut self, fov: Option<f64>) -> Result<()> {
        if let Some(fov) = fov {
            let hint = if (3.0..180.0).contains(&fov) {
                format!("; for degrees, write math.rad({fov})")
            } else {
                String::new()
            };
            ensure!((0.01..=3.0).contains(&fov), "fov is from 0.01 to 3 radians, not {fov}{hint}");
        }
        self.fov = fov;
        Ok(())
    }

    /// The seconds in which the target catches up half of its way to the followed actor.
    pub fn lag(&self) -> f64 {
        self.lag
    }

    /// Sets the [`lag`](Self::lag). At 0 the target is always on the actor.
    pub fn set_lag(&mut self, seconds: f64) -> Result<()> {
        ensure!((0.0..=1e6).contains(&seconds), "lag is from 0 to a million seconds, not {seconds}");
        self.lag = seconds;
        Ok(())
    }

    /// From the target to the place that the eye will go back out to, if the ground has pulled it in.
    pub fn wanted_offset(&self) -> Option<DVec3> {
        let offset = self.position - self.target;
        let pull = self.pull.filter(|pull| (offset.length() - pull.actual).abs() <= SAME_DISTANCE * pull.actual)?;
        let (sin, cos) = libm::sincos(elevation(offset) - pull.lift);
        Some((offset.with_y(0.0).normalize_or_zero() * cos).with_y(sin) * pull.wanted)
    }

    pub(crate) fn begin_tick(&mut self, dt: f64, interpolates: bool) {
        self.dt = dt;
        self.previous = interpolates.then_some((self.position, self.target));
    }

    /// Where the target is at the end of the tick, given where the actor's middle is then. This is exact if the actor
    /// moved at a steady speed, so the camera trails by the same distance at any tick rate.
    fn trailing(&self, middle: DVec3) -> DVec3 {
        let Some(last) = self.middle.filter(|_| self.lag > 0.0) else { return middle };
        let decay = std::f64::consts::LN_2 * self.dt / self.lag;
        let behind = if decay > 0.0 { -libm::expm1(-decay) / decay } else { 1.0 };
        middle + (self.target - last) * libm::exp(-decay) - (middle - last) * behind
    }
}

impl World {
    /// The actor that the camera follows.
    pub fn followed_actor(&self) -> Option<&Actor> {
        self.actor(self.camera.follow?).ok()
    }

    /// Makes the camera follow an actor, or with `None` stay where it is.
    pub fn follow_actor(&mut self, actor: Option<ActorId>) {
        self.camera.middle.take_if(|_| self.camera.follow != actor);
        self.camera.follow = actor;
    }

    /// About where the world is seen from. Until the camera is moved or follows an actor, a picture frames all the
    /// actors, and this is where it does that from. It is the same whatever the window, and with none.
    pub(crate) fn eye(&self) -> DVec3 {
        let (camera, view) = (&self.camera, Viewpoint::default());
        if camera.placed || camera.position != view.position.as_dvec3() || self.followed_actor().is_some() {
            return camera.position;
        }
        let is_framed =
            |actor: &&Actor| actor.is_visible() && actor.attachment().is_none() && !self.is_solid(actor.id());
        let bounds_of = |actor: &Actor| {
            let half = actor.rig().middle_height * actor.scale().y.abs() as f32;
            Bounds::around([actor.position().as_vec3() + Vec3::Y * half]).grown(Vec3::new(0.5, 1.0, 0.5) * half)
        };
        let subject = self.unordered_actors().filter(is_framed).map(bounds_of).fold(Bounds::EMPTY, Bounds::union);
        let field_of_view = camera.fov.map_or(view.field_of_view, |fov| fov as f32);
        Viewpoint { field_of_view, ..view }.framing(subject, NOMINAL_ASPECT).position.as_dvec3()
    }

    /// Keeps the followed actor's middle at the centre of the orbit, and the eye in front of the ground.
    pub(crate) fn move_camera(&mut self) {
        let Some(actor) = self.followed_actor().filter(|_| !self.camera.roams) else {
            self.camera.pull = None;
            return;
        };
        let (camera, middle, room) = (&self.camera, self.middle_of(actor), Room::new(self, actor));
        let target = room.reachable_target(middle, camera.trailing(middle));
        let carried = camera.middle.is_some() || !camera.placed;
        let mut position = if carried { camera.position + (target - camera.target) } else { camera.position };

        let offset = camera.wanted_offset().unwrap_or(position - target);
        let wanted = offset.length();
        let free = room.eye_limit(target, offset);
        let left = camera.pull.map_or(0.0, |pull| (free - pull.along) * libm::exp2(-camera.dt / RETURN_HALF_LIFE));
        let along = if left > SAME_DISTANCE * free { free - left } else { free };
        let eye = room.pulled_in(target, offset, along);
        let pull = (along < wanted).then(|| Pull {
            wanted,
            along,
            lift: elevation(eye) - elevation(offset),
            actual: eye.length(),
        });
        if pull.is_some() || camera.pull.is_some() {
            position = target + eye;
        }
        self.camera = Camera { position, target, middle: Some(middle), pull, ..self.camera };
    }

    /// Pulls a view in towards its target until it can see the actor, if the camera follows one. With `eases`, it also
    /// stays as near as the world's own camera is while that is on its way back out.
    pub fn clear_view(&self, view: Viewpoint, eases: bool) -> Viewpoint {
        let Some(actor) = self.followed_actor().filter(|_| !self.camera.roams) else { return view };
        let (target, room) = (view.target.as_dvec3(), Room::new(self, actor));
        let offset = view.position.as_dvec3() - target;
        let eased = self.camera.pull.filter(|_| eases).map_or(f64::INFINITY, |pull| pull.along);
        let along = room.eye_limit(target, offset).min(eased);
        if along < offset.length() {
            Viewpoint { position: (target + room.pulled_in(target, offset, along)).as_vec3(), ..view }
        } else {
            view
        }
    }

    /// Whether the ground has pushed a view from `wanted` into the followed actor's body. A picture then leaves that
    /// actor out.
    pub fn is_squeezed(&self, view: Viewpoint, wanted: Viewpoint) -> bool {
        self.followed_actor().filter(|_| !self.camera.roams && view.position != wanted.position).is_some_and(|actor| {
            let room = Room::new(self, actor);
            let touches = |view: Viewpoint| room.touches((view.position - view.target).as_dvec3());
            touches(view) && !touches(wanted)
        })
    }

    /// The point halfway up an actor, in the world, which a camera that follows the actor looks at. It goes along with
    /// a ragdoll that falls.
    pub fn middle_of(&self, actor: &Actor) -> DVec3 {
        let middle = self.frame(actor).0.transform_point3(DVec3::Y * f64::from(actor.rig().middle_height));
        let Some(state) = actor.ragdoll().and_then(|ragdoll| ragdoll.state()) else { return middle };
        // The sway of a body that is still on its feet is left out.
        let offset = state.bodies[0].motion.position - middle;
        let share = (offset.length() / (0.25 * state.size) - 1.0).clamp(0.0, 1.0);
        middle + offset * share * actor.ragdoll_share()
    }

    /// The ground under the mouse.
    pub fn ground_under_mouse(&self) -> Option<Hit> {
        let Camera { position, target, .. } = self.camera;
        let forward = (target - position).normalize_or(DVec3::NEG_Z);
        let right = forward.cross(DVec3::Y).normalize_or(DVec3::X);
        let up = right.cross(forward);
        // In the 32 bits that the picture is drawn with.
        let reach = libm::tan(f64::from(self.camera.fov.unwrap_or(Camera::DEFAULT_FOV) as f32) / 2.0);
        let [x, y] = self.input.mouse.map(|share| (share * 2.0 - 1.0) * reach);
        self.raycast(position, forward + right * x * self.input.aspect - up * y, f64::INFINITY)
    }
}
