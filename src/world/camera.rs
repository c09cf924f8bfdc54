//! The camera, which scripts can read and move whether or not there is a window.

use glam::{DQuat, DVec3};

use super::scene::Viewpoint;
use super::{Hit, World};
use crate::animator::ActorId;

#[derive(Clone, Debug)]
pub(crate) struct Camera {
    pub position: DVec3,
    pub target: DVec3,
    /// Whether a script or the user has put it somewhere. Until then, a picture frames the actors.
    pub placed: bool,
    /// Position and target at the end of the tick before the last, if the world keeps that.
    pub previous: Option<(DVec3, DVec3)>,
    /// Whether the user has moved it away from the actor that it follows.
    pub roams: bool,
    follow: Option<ActorId>,
    /// Whether the target has been put on the actor that it follows.
    locked: bool,
}

impl Default for Camera {
    fn default() -> Self {
        let Viewpoint { position, target, .. } = Viewpoint::default();
        Self {
            position: position.as_dvec3(),
            target: target.as_dvec3(),
            placed: false,
            previous: None,
            roams: false,
            follow: None,
            locked: false,
        }
    }
}

impl Camera {
    pub fn follows(&self) -> Option<ActorId> {
        self.follow
    }

    pub fn follow(&mut self, actor: Option<ActorId>) {
        self.locked &= self.follow == actor;
        self.follow = actor;
    }

    pub(super) fn forget(&mut self, actor: ActorId) {
        self.follow.take_if(|followed| *followed == actor);
    }

    pub(super) fn remember(&mut self) {
        self.previous = Some((self.position, self.target));
    }
}

impl World {
    /// Keeps the followed actor's middle at the centre of the orbit.
    pub(super) fn move_camera(&mut self) {
        let Some(actor) = self.camera.follow.filter(|_| !self.camera.roams).and_then(|id| self.actor(id).ok()) else {
            return;
        };
        let centre = self.middle_of(actor);
        let camera = &mut self.camera;
        if camera.locked || !camera.placed {
            camera.position += centre - camera.target;
        }
        (camera.target, camera.locked) = (centre, true);
    }

    pub(crate) fn middle_of(&self, actor: &super::Actor) -> DVec3 {
        self.frame(actor).0.transform_point3(DVec3::Y * f64::from(actor.model.rig.middle_height))
    }

    /// The ground under the mouse.
    pub(crate) fn ground_under_mouse(&self) -> Option<Hit> {
        let Camera { position, target, .. } = self.camera;
        let forward = (target - position).normalize_or(DVec3::NEG_Z);
        let right = forward.cross(DVec3::Y).normalize_or(DVec3::X);
        let up = DQuat::from_axis_angle(right, std::f64::consts::FRAC_PI_2) * forward;
        let reach = libm::tan(f64::from(Viewpoint::default().field_of_view) / 2.0);
        let [x, y] = self.input.mouse.map(|share| (share * 2.0 - 1.0) * reach);
        self.raycast(position, forward + right * x * self.input.aspect - up * y, f64::INFINITY)
    }
}
