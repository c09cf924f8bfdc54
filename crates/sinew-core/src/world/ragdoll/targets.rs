//! Works out where the animation wants each body in this tick.
//!
//! Bodies move before feet, pose handlers and IK have had their turn. So the targets come from the evaluated pose with
//! the changes that those made in the last tick, and `show` makes up for the little that this guess misses.

use glam::{DQuat, DVec3};

use super::figure::{FigureScratch, ModelSpace, NodeFrame, measure};
use super::start::MAX_SPEED;
use super::state::NodeRole;
use super::{BodyMotion, LentRagdoll, RagdollBody, RagdollState};
use crate::exact::{ExactSum, from_scaled_axis, to_scaled_axis};
use crate::pose::{Kernels, Pose, Transform};
use crate::world::evaluate::with_scratch;
use crate::world::{Actor, AnimationWorld, Frame};

/// A target whose velocity changes by more than this many times the ragdoll's size a second has jumped.
const MAX_VELOCITY_CHANGE: f64 = 8.0;
/// An actor must move this share of its ragdoll's size at once, and very fast, to count as teleported.
const MIN_TELEPORT: f64 = 0.25;
/// The seconds that fingers and other bones with no body take to join the animation again.
const REVIVAL: f64 = 0.3;

impl AnimationWorld {
    /// Gives each ragdoll's bodies their targets and this tick's impulses, and moves them to the end of `lent`, oldest
    /// actor first. Call this after [`evaluate`](Self::evaluate). Simulate the bodies, and then give them back with
    /// [`return_ragdolls`](Self::return_ragdolls).
    pub fn aim_ragdolls(&mut self, lent: &mut Vec<LentRagdoll>) {
        let (kernels, dt) = (self.kernels(), self.scaled_dt());
        self.for_each_ragdoll(|world, index| {
            let Some(mut state) = world.actors[index].take_bodies() else { return };
            let frame = world.frame(&world.actors[index]);
            let actor = &mut world.actors[index];
            if std::mem::replace(&mut state.strength, actor.ragdoll_strength()) != state.strength {
                state.wake();
            }
            state.follow_teleport(frame, dt);
            if state.has_targets() {
                let mut frame = frame;
                if actor.controller().is_some_and(|controller| controller.is_enabled()) && !actor.has_fallen() {
                    // Controllers move after the bodies do.
                    frame.0.translation += actor.velocity().clamp_length_max(MAX_SPEED * state.size) * dt;
                }
                let dt = actor.own_time(dt);
                with_scratch(|scratch| state.aim(actor, frame, dt, kernels, &mut scratch.solving.figure));
            } else {
                (state.jumped, state.liveliness) = (None, 0.0);
            }
            actor.apply_impulses(&mut state);
            actor.pose_edited = true;
            lent.push(LentRagdoll { actor: actor.id, time_scale: actor.time_scale, state });
        });
    }
}

impl RagdollState {
    /// Takes the bodies along if the actor has been teleported.
    fn follow_teleport(&mut self, frame: Frame, dt: f64) {
        let [from, to] = [std::mem::replace(&mut self.frame, frame), frame].map(|it| (it.0.translation, it.1));
        if from.0.distance(to.0) > (MAX_SPEED * dt).max(MIN_TELEPORT) * self.size.max(1.0) {
            self.carry(from, to);
        }
    }

    fn carry(&mut self, from: (DVec3, DQuat), to: (DVec3, DQuat)) {
        let turn = (to.1 * from.1.conjugate()).normalize();
        for body in &mut self.bodies {
            body.motion.carry(from, to);
            body.target.carry(from, to);
            (body.followed, body.inset) = (body.followed.map(|vector| turn * vector), None);
        }
        (self.is_new, self.simulation) = (true, None);
        self.wake();
    }

    fn aim(&mut self, actor: &Actor, frame: Frame, dt: f64, kernels: Kernels, scratch: &mut FigureScratch) {
        let (rig, space) = (&*actor.model.rig, ModelSpace::new(frame));
        scratch.pose.copy_from(&actor.pose);
        if self.jumped.is_some() {
            repeat_changes(&self.evaluated, &self.finished, &mut scratch.pose);
        }
        self.evaluated.copy_from(&actor.pose);
        scratch.join_and_measure(rig.skeleton());
        self.set_targets(&space, &scratch.nodes, dt);

        self.liveliness = if self.strength > 0.0 { (self.liveliness + dt / REVIVAL).min(1.0) } else { 0.0 };
        if self.liveliness >= 1.0 {
            self.held.copy_from(&scratch.pose);
        } else {
            let share = if dt > 0.0 { self.liveliness * self.liveliness } else { 0.0 };
            kernels.blend(&mut self.held, &scratch.pose, share as f32, None, rig.mode);
            for node in (0..self.roles.len()).filter(|&node| self.roles[node] == NodeRole::Outside) {
                self.held.set(node, scratch.pose.get(node));
            }
            measure(rig.skeleton(), &self.held, &mut scratch.nodes);
        }
        space.place_joints(rig.skeleton(), &scratch.nodes, &mut self.bodies);
        if self.asleep_in.is_some() && !self.can_sleep() {
            self.wake();
        }
    }

    fn set_targets(&mut self, space: &ModelSpace, nodes: &[NodeFrame], dt: f64) {
        let is_sudden = |body: &RagdollBody| {
            let expected = body.target.position + body.target.velocity * dt;
            space.body(body, nodes).0.distance(expected) > MAX_VELOCITY_CHANGE * self.size * dt.max(1e-4)
        };
        // A jump in the tick after a jump is real movement, such as a dash.
        let jumps = self.is_cut || self.jumped.is_none_or(|jumped| !jumped && self.bodies.iter().any(is_sudden));
        let has_history = self.jumped.replace(jumps).is_some();
        let first = self.bodies.iter().find_map(|body| body.joint.filter(|_| body.is_free)).map_or(0, |it| it.parent);
        if jumps && self.is_partial() {
            // A limb goes with the part that it hangs from, or the jump would fling it.
            let (BodyMotion { position, rotation, velocity, spin }, body) =
                (self.bodies[first].target, &self.bodies[first]);
            self.carry((position + velocity * dt, from_scaled_axis(spin * dt) * rotation), space.body(body, nodes));
        }
        for body in &mut self.bodies {
            let ((position, rotation), before) = (space.body(body, nodes), body.target);
            let [velocity, spin] = match (has_history, jumps || dt == 0.0) {
                (false, _) => [DVec3::ZERO; 2],
                (true, true) => [before.velocity, before.spin],
                (true, false) => [position - before.position, to_scaled_axis(rotation * before.rotation.conjugate())]
                    .map(|it| it / dt),
            };
            if !(position.as_vec3().is_finite() && rotation.is_finite()) {
                continue;
            }
            body.target = BodyMotion { position, rotation, velocity, spin };
            if !has_history {
                body.followed = [velocity, spin];
            }
            if !body.is_free && (jumps || dt == 0.0) {
                body.motion = body.target.earlier(dt);
            }
        }
    }
}

impl BodyMotion {
    /// Where the body was `seconds` ago, at its present velocities.
    #[must_use]
    pub fn earlier(&self, seconds: f64) -> Self {
        let rotation = from_scaled_axis(self.spin * -seconds) * self.rotation;
        Self { position: self.position - self.velocity * seconds, rotation, ..*self }
    }
}

/// Makes the same changes to `pose` as turned `before` into `after`.
fn repeat_changes(before: &Pose, after: &Pose, pose: &mut Pose) {
    if before.len() != pose.len() || after.len() != pose.len() || before == after {
        return;
    }
    for node in 0..pose.len() {
        let (before, after) = (before.get(node), after.get(node));
        if before != after {
            let Transform { translation, rotation, scale } = pose.get(node);
            let changed = Transform {
                translation: translation + after.translation - before.translation,
                rotation: (rotation * before.rotation.conjugate() * after.rotation).to_unit_quat(),
                scale: scale + after.scale - before.scale,
            };
            pose.set(node, changed);
        }
    }
}
