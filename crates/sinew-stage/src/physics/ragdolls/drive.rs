//! Changes the bodies' velocities between steps: pulls them towards the animation, and damps them.
//!
//! Joint motors alone can't keep a body on its feet, or keep up with a walk. So a ragdoll that holds itself up also has
//! a spring from each body to its target in the world, and is given the targets' own accelerations. The springs then
//! have only blows to correct, and can be soft enough for those to show.

use glam::DVec3;
use sinew_core::exact::to_scaled_axis;
use sinew_core::world::{RagdollBody, RagdollState};

use super::joint::Step;

/// The springs' natural frequency at full strength, in radians a second, and their damping ratio.
const FREQUENCY: f64 = 6.0;
const DAMPING: f64 = 0.65;
/// The frequency for the lowest part of a leg, at any strength, so that a shoved body keeps its footing.
const FOOT_FREQUENCY: f64 = 40.0;
/// A spring pulls no harder than it does at this share of the ragdoll's size from its target.
const MAX_STRETCH: f64 = 0.4;
/// The share of its weight that the weakest ragdoll to hold itself up sags under.
const SAG: f64 = 0.1;
/// How fast a joint's turning dies away, as a rate per second.
const JOINT_DAMPING: f64 = 20.0;
/// The seconds over which that damping sets in. All at once, it would check a swinging arm with a jerk.
const DAMPING_ONSET: f64 = 0.25;
/// A limp body that has been going nowhere for the first of these seconds starts to settle, and by the second its
/// motion dies away at `SETTLING` per second. Otherwise capsules roll, and limbs that hang swing, for a long time.
const SETTLE_FROM: f64 = 0.5;
const SETTLE_BY: f64 = 1.3;
const SETTLING: f64 = 8.0;

/// The share of gravity that a body feels.
pub(super) fn gravity_share(state: &RagdollState, body: &RagdollBody) -> f64 {
    match (state.is_supported(), body.is_leg) {
        (false, _) => 1.0,
        (true, true) => 0.0,
        (true, false) => SAG * (1.0 - state.strength),
    }
}

pub(super) fn pull(state: &mut RagdollState, step: &Step) {
    let (is_supported, max_stretch) = (state.is_supported(), MAX_STRETCH * state.size);
    let parents = state.bodies.iter().filter_map(|body| body.joint).fold(0_u64, |all, joint| all | 1 << joint.parent);
    for (index, body) in state.bodies.iter_mut().enumerate().filter(|(_, body)| body.is_free) {
        let [velocity, spin] = std::mem::replace(&mut body.followed, [body.target.velocity, body.target.spin]);
        if !is_supported {
            continue;
        }
        let (target, motion) = (body.target.earlier(step.left), &mut body.motion);
        // A weaker body lags behind the animation, and overshoots it.
        let eagerness = if body.is_leg { 1.0 } else { step.strength.sqrt() };
        motion.velocity += (target.velocity - velocity) * eagerness;
        motion.spin += (target.spin - spin) * eagerness;

        let gap = target.position - motion.position;
        let is_planted = body.is_leg && parents >> index & 1 == 0 && gap.length() < max_stretch / 2.0;
        let frequency = if is_planted { FOOT_FREQUENCY } else { FREQUENCY * step.strength.sqrt() };
        // Implicit, so that it is stable for a step of any length.
        let (stiffness, damping) = (frequency * frequency * step.dt, 2.0 * DAMPING * frequency * step.dt);
        let response = 1.0 / (1.0 + damping + stiffness * step.dt);
        let change = |gap: DVec3, lag: DVec3| (gap * stiffness + lag * (damping + stiffness * step.dt)) * response;
        motion.velocity += change(gap.clamp_length_max(max_stretch), target.velocity - motion.velocity);
        motion.spin += change(to_scaled_axis(target.rotation * motion.rotation.conjugate()), target.spin - motion.spin);
    }
}

/// Slows the joints down with equal and opposite torques, which can only take energy away.
pub(super) fn damp(state: &mut RagdollState, step: &Step) {
    state.limp_for = if state.is_supported() { 0.0 } else { state.limp_for + step.dt };
    if state.is_supported() {
        return;
    }
    let damping = JOINT_DAMPING * (state.limp_for / DAMPING_ONSET).min(1.0);
    let settling = SETTLING * ((state.slow_for - SETTLE_FROM) / (SETTLE_BY - SETTLE_FROM)).clamp(0.0, 1.0);
    let share = 1.0 - 1.0 / (1.0 + (damping + 2.0 * settling) * step.dt);
    for index in 0..state.bodies.len() {
        let (earlier, [body, ..]) = state.bodies.split_at_mut(index) else { continue };
        if !body.is_free {
            continue;
        }
        body.motion.spin /= 1.0 + settling * step.dt;
        let Some(parent) = body.joint.map(|joint| &mut earlier[joint.parent]) else { continue };
        let own_part = if parent.is_free { parent.inertia / (parent.inertia + body.inertia) } else { 1.0 };
        let change = (parent.motion.spin - body.motion.spin) * share;
        body.motion.spin += change * own_part;
        parent.motion.spin -= change * (1.0 - own_part);
    }
}
