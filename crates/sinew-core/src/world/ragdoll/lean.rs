//! Fits a get-up clip, which was made on a flat floor, to the slope or the stairs that the actor lies on.
//!
//! The whole pose is tilted to a plane through the ground under it, and lifted until it rests on that ground. Both fade
//! as the body rises, since a character stands upright on any slope.

use glam::{DQuat, DVec2, DVec3, DVec4, FloatExt, Vec3Swizzles};
use smallvec::SmallVec;

use super::RagdollState;
use super::figure::{FigureScratch, ModelSpace};
use crate::asset::Capsule;
use crate::exact::{ExactRotation, ExactSum, rotation_arc};
use crate::pose::{Kernels, Pose, Transform};
use crate::world::{Actor, Controller, Ground};

/// Ground counts if it is within this share of the body's size of the plane. The top of a crate doesn't.
const MAX_STEP: f64 = 0.15;
const MAX_SLOPE: f64 = 1.0;
/// Points that are spread over less than this share of the body's size say little about a slope.
const MIN_SPREAD: f64 = 0.03;
/// The lean fades as the top of the body rises between these shares of its standing height.
const LYING: f64 = 0.55;
const STANDING: f64 = 0.9;
/// The time constant of each of the two lags that smooth the lean.
const LAG: f64 = 0.08;
/// The lags are given this many seconds after the clip to die away. What is left fades over the second half of that.
const ENDING: f64 = 0.7;
/// A slope of this much, or a lift by this share of the body's size, overrules planted feet and IK altogether.
const FULL_SLOPE: f64 = 0.1;
const FULL_LIFT: f64 = 0.05;

/// The ground about an actor, relative to its position.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
struct Plane {
    height: f64,
    /// The rise in a metre along X and along Z.
    slope: DVec2,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Lean {
    /// The seconds until the clip ends. It is negative after that.
    pub left: f64,
    size: f64,
    plane: Plane,
    /// After each lag: the slope to tilt to, the lift, and the share of `evaluated` in the pose.
    smoothed: [DVec4; 2],
    /// Where the actor was in the last tick.
    position: DVec3,
    /// The pose before feet were planted. They would fit themselves to the slope a second time.
    pub evaluated: Pose,
}

fn tilt_to(slope: DVec2) -> DQuat {
    rotation_arc(DVec3::Y, DVec3::new(-slope.x, 1.0, -slope.y))
}

impl Plane {
    /// The least-squares fit, or `None` if there are no points.
    fn through(points: &[DVec3], size: f64) -> Option<Self> {
        let count = points.len() as f64;
        let mean = points.iter().sum::<DVec3>() / count;
        let spread = MIN_SPREAD * size;
        let (mut squares, mut mixed, mut rises) = (DVec2::splat(spread * (spread * count)), 0.0, DVec2::ZERO);
        for offset in points.iter().map(|&point| point - mean) {
            squares += offset.xz() * offset.xz();
            mixed += offset.x * offset.z;
            rises += offset.xz() * offset.y;
        }
        let slope = DVec2::new(rises.x * squares.y - rises.y * mixed, rises.y * squares.x - rises.x * mixed);
        let slope = (slope / (squares.x * squares.y - mixed * mixed)).clamp_length_max(MAX_SLOPE);
        Some(Self { height: mean.y - slope.dot(mean.xz()), slope }).filter(|plane| plane.height.is_finite())
    }
}

/// The ground within `depth` under a point.
fn ground_under(actor: &Actor, ground: &dyn Ground, from: DVec3, depth: f64) -> Option<DVec3> {
    ground.raycast_for(actor.id, from, DVec3::NEG_Y, depth).map(|hit| hit.point).filter(|point| point.is_finite())
}

impl Lean {
    /// For an actor that has been moved under `fallen`, and has the first pose of its clip.
    pub fn new(actor: &Actor, fallen: &RagdollState, ground: &dyn Ground, scratch: &mut FigureScratch) -> Self {
        let (size, position) = (fallen.size, actor.position());
        let under = fallen.bodies.iter().filter_map(|body| {
            Some(ground_under(actor, ground, body.motion.position, body.radius + 2.0 * MAX_STEP * size)? - position)
        });
        let plane = Plane::through(&Vec::from_iter(under), size).unwrap_or_default();
        let (smoothed, evaluated) = ([DVec4::ZERO; 2], actor.pose.clone());
        let mut lean = Self { left: 0.0, size, plane, smoothed, position, evaluated };
        // The first look only improves the plane.
        lean.measure(actor, ground, scratch);
        lean.smoothed = [lean.measure(actor, ground, scratch); 2];
        lean
    }

    /// Counts down, and returns whether the lean is over.
    pub fn advance(&mut self, dt: f64) -> bool {
        self.left -= dt;
        self.left <= -ENDING
    }

    pub fn footprint(&self) -> usize {
        size_of::<Self>() + self.evaluated.len() * size_of::<Transform>()
    }

    /// Fits the plane to the ground under the actor's pose, and returns what `smoothed` should become.
    fn measure(&mut self, actor: &Actor, ground: &dyn Ground, scratch: &mut FigureScratch) -> DVec4 {
        let (rig, matrix, position) = (&*actor.model.rig, actor.placement.matrix(), actor.position());
        let (skeleton, standing) = (rig.skeleton(), rig.file.anatomy.reference(&rig.file));
        scratch.read(skeleton, &actor.pose);
        let top_of = |capsule: Capsule| capsule.from.y.max(capsule.to.y) + capsule.radius - position.y;
        let (mut undersides, mut top, mut standing_top) = (SmallVec::<[DVec3; 64]>::new(), 0.0_f64, 0.0_f64);
        for capsule in rig.body_capsules() {
            let [posed, upright] = [scratch.nodes[capsule.node].matrix, standing.rest_matrix(capsule.node)]
                .map(|node| capsule.placed(skeleton, &(matrix * node.as_daffine3())));
            (top, standing_top) = (top.max(top_of(posed)), standing_top.max(top_of(upright)));
            undersides.extend([posed.from, posed.to].map(|end| end - position - DVec3::Y * posed.radius));
        }
        // The clip's own floor is wherever its lowest capsule is, so that flat ground changes nothing.
        let floor = undersides.iter().map(|point| point.y).fold(f64::INFINITY, f64::min);
        let share = ((STANDING - top / standing_top) / (STANDING - LYING)).smoothstep(0.0, 1.0);

        let (tilt, step) = (tilt_to(self.plane.slope * share), MAX_STEP * self.size);
        let (mut points, mut lift) = (SmallVec::<[DVec3; 64]>::new(), f64::NEG_INFINITY);
        for underside in undersides.iter().map(|&point| tilt * (point - DVec3::Y * floor)) {
            let from = underside.with_y(self.plane.height + self.plane.slope.dot(underside.xz()) + step);
            if let Some(point) = ground_under(actor, ground, position + from, 2.0 * step) {
                points.push(point - position);
                lift = lift.max(point.y - position.y - underside.y);
            }
        }
        let slope = self.plane.slope * share;
        let lift = lift.max(self.plane.height - step) * share;
        self.plane = Plane::through(&points, self.size).unwrap_or_default();
        let overrule = (slope.length() / FULL_SLOPE).max(lift.abs() / (FULL_LIFT * self.size)).min(1.0);
        Some(DVec4::new(slope.x, slope.y, lift, overrule))
            .filter(|wanted| wanted.is_finite() && !points.is_empty())
            .unwrap_or_default()
    }

    /// Takes an actor that has no controller up or down the ground that its root motion has carried it over.
    fn keep_on_ground(&mut self, actor: &mut Actor, ground: &dyn Ground) {
        let (position, step) = (actor.position(), MAX_STEP * self.size);
        let travel = position.xz().distance(self.position.xz());
        let height_at = |place: DVec3| ground_under(actor, ground, place.with_y(position.y + step), 2.0 * step);
        if travel > 0.0
            && travel < step
            && !actor.controller().is_some_and(Controller::is_enabled)
            && let (Some(before), Some(now)) = (height_at(self.position), height_at(position))
        {
            let rise = now.y - before.y;
            actor.placement.position.y += rise;
            // The pose takes a step smoothly. Planted feet see to that, as far as they are not overruled.
            if rise.abs() > MAX_SLOPE * travel {
                self.plane.height -= rise;
                let share = if actor.has_feet() { self.smoothed[1].w } else { 1.0 };
                self.smoothed.iter_mut().for_each(|smoothed| smoothed.z -= rise * share);
            }
        }
        self.position = actor.position();
    }
}

impl Actor {
    /// Brings the lean up to date with this tick's evaluated pose. `dt` is in the actor's own time.
    pub(super) fn follow_lean(&mut self, ground: &dyn Ground, dt: f64, scratch: &mut FigureScratch) {
        let Some(mut lean) = self.ragdoll.as_mut().and_then(|ragdoll| ragdoll.lean.take()) else { return };
        if self.attachment.is_some() {
            return;
        }
        let mut wanted = DVec4::ZERO;
        if lean.left > -dt {
            lean.keep_on_ground(self, ground);
            wanted = lean.measure(self, ground, scratch);
        }
        for smoothed in &mut lean.smoothed {
            *smoothed = smoothed.lerp(wanted, dt / (LAG + dt));
            wanted = *smoothed;
        }
        lean.evaluated.copy_from(&self.pose);
        self.pose_edited = true;
        self.ragdoll.get_or_insert_default().lean = Some(lean);
    }

    pub(super) fn show_lean(&mut self) {
        let Some(lean) = self.ragdoll.as_ref().and_then(|ragdoll| ragdoll.lean.as_ref()) else { return };
        let fade = (2.0 + 2.0 * lean.left / ENDING).smoothstep(0.0, 1.0);
        let (now, rig) = (lean.smoothed[1] * fade, &*self.model.rig);
        let frame = self.placement.frame();
        let lift = frame.0.matrix3.inverse() * (DVec3::Y * now.z);
        if now.abs().max_element() < 1e-9 || !lift.is_finite() || lean.evaluated.len() != self.pose.len() {
            return;
        }
        Kernels::detect().blend(&mut self.pose, &lean.evaluated, now.w as f32, None, rig.mode);
        let tilt = ModelSpace::new(frame).model_rotation(tilt_to(now.truncate().truncate()) * frame.1);
        for root in (0..self.pose.len()).filter(|&node| rig.skeleton().parent(node).is_none()) {
            let own = self.pose.get(root);
            let translation = tilt.rotate(own.translation) + lift.as_vec3();
            self.pose.set(root, Transform { translation, rotation: (tilt * own.rotation).to_unit_quat(), ..own });
        }
        self.pose_edited = true;
    }
}
