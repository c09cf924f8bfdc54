//! Mends what a step got wrong: closes the joints that it left open or past their limits (joint projection), takes
//! limbs back out of the level, and takes back any energy that it made.
//!
//! A hard landing is over before the solver has passed it along a limb. More substeps for every step would cost far more
//! than moving the bodies back on the few steps that need it. A joint's correction is shared between its two bodies by
//! their masses, so it leaves the ragdoll's centre of mass where it is.

use glam::{DQuat, DVec3};
use sinew_core::world::{LentRagdoll, RagdollBody, RagdollState};

use super::barriers::{Barrier, Sweep};
use super::joint::excess;
use crate::physics::simulation::GRAVITY;

/// A joint is left alone while it is open by less than this share of the ragdoll's size, and past its limits by less
/// than this many radians.
const MAX_GAP: f64 = 0.002;
const MAX_EXCESS: f64 = 0.04;
const MAX_PASSES: usize = 256;
/// A body is out of a barrier once it is behind it by less than this share of the ragdoll's size.
const MAX_DEPTH: f64 = 2e-4;
/// Mending one part can push another into the level, so the level is looked at up to this many times.
const MAX_SWEEPS: usize = 4;

/// Turns a body by a small scaled axis.
fn turn(body: &mut RagdollBody, by: DVec3) {
    body.motion.rotation = (DQuat::from_vec4((by / 2.0).extend(1.0)) * body.motion.rotation).normalize();
}

/// The reciprocals of a body's mass and inertia, or zero if it only follows the animation.
fn mobility(body: &RagdollBody) -> (f64, f64) {
    if body.is_free { (1.0 / body.mass, 1.0 / body.inertia) } else { (0.0, 0.0) }
}

/// Returns whether it moved any body.
pub(super) fn mend(ragdoll: &mut LentRagdoll, sweep: &Sweep<'_, impl Fn(u64) -> bool>) -> bool {
    let (mut has_moved, mut barriers) = (project(&mut ragdoll.state, &[]), Vec::new());
    for _ in 0..MAX_SWEEPS {
        let known = barriers.len();
        sweep.find(ragdoll, &mut barriers);
        if barriers.len() == known || !project(&mut ragdoll.state, &barriers) {
            break;
        }
        has_moved = true;
    }
    has_moved
}

/// Moves the bodies until they obey their joints and `barriers`. Where they can't obey both, the barriers win. Returns
/// whether it moved any body.
fn project(state: &mut RagdollState, barriers: &[Barrier]) -> bool {
    let max_gap = MAX_GAP * state.size;
    for pass in 0..MAX_PASSES {
        let mut is_sound = true;
        for index in 0..state.bodies.len() {
            let (earlier, [body, ..]) = state.bodies.split_at_mut(index) else { continue };
            let Some(joint) = body.joint.as_ref().filter(|_| body.is_free) else { continue };
            let (parent, anchor) = (&mut earlier[joint.parent], joint.anchor);
            let ((own_move, own_turn), (parent_move, parent_turn)) = (mobility(body), mobility(parent));

            let past = excess(joint, parent.motion.rotation, body.motion.rotation);
            if past.length() > MAX_EXCESS {
                is_sound = false;
                turn(body, -past * own_turn / (own_turn + parent_turn));
                turn(parent, past * parent_turn / (own_turn + parent_turn));
            }
            let (own_arm, parent_arm) = (body.motion.rotation * body.pivot, parent.motion.rotation * anchor);
            let gap = parent.motion.position + parent_arm - body.motion.position - own_arm;
            if gap.length() > max_gap {
                is_sound = false;
                let leverage = |arm: DVec3| arm.cross(gap).length_squared() / gap.length_squared();
                let push =
                    gap / (own_move + parent_move + own_turn * leverage(own_arm) + parent_turn * leverage(parent_arm));
                body.motion.position += push * own_move;
                parent.motion.position -= push * parent_move;
                turn(body, own_arm.cross(push) * own_turn);
                turn(parent, -parent_arm.cross(push) * parent_turn);
            }
        }
        for barrier in barriers {
            let body = &mut state.bodies[barrier.body];
            let ((arm, depth), (own_move, own_turn)) = (barrier.measure(body), mobility(body));
            if depth > MAX_DEPTH * state.size {
                is_sound = false;
                let push = barrier.normal * depth / (own_move + own_turn * arm.cross(barrier.normal).length_squared());
                body.motion.position += push * own_move;
                turn(body, arm.cross(push) * own_turn);
            }
        }
        if is_sound {
            return pass > 0;
        }
    }
    true
}

fn kinetic_energy(state: &RagdollState) -> f64 {
    let twice =
        |it: &RagdollBody| it.mass * it.motion.velocity.length_squared() + it.inertia * it.motion.spin.length_squared();
    state.bodies.iter().map(twice).sum::<f64>() / 2.0
}

/// The height that the bodies' kinetic energy could lift them all by.
pub(super) fn kinetic_height(state: &RagdollState) -> f64 {
    kinetic_energy(state) / (GRAVITY * state.bodies.iter().map(|body| body.mass).sum::<f64>())
}

/// The kinetic and potential energy of all the bodies, in joules.
pub(super) fn energy(state: &RagdollState) -> f64 {
    kinetic_energy(state) + GRAVITY * state.bodies.iter().map(|body| body.mass * body.motion.position.y).sum::<f64>()
}

/// Slows the bodies until their energy is `most`. Pushing a limb out of the ground can leave it with speed.
pub(super) fn shed_energy(state: &mut RagdollState, most: f64) {
    let share = (1.0 - (energy(state) - most) / kinetic_energy(state).max(1e-12)).clamp(0.0, 1.0).sqrt();
    for RagdollBody { motion, .. } in &mut state.bodies {
        (motion.velocity, motion.spin) = (motion.velocity * share, motion.spin * share);
    }
}
