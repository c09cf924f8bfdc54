//! Makes a ragdoll's joints from Rapier's generic joint.
//!
//! Rapier limits and drives each axis of a joint separately, which is right only for small angles. So before each step
//! a ball joint gets a new frame, in which its present turn is zero, X twists the bone and Y swings it straight out of
//! its cone. The limits are then the angles that are left, and the motors' targets the angles still to go.
//!
//! Rapier takes the sine of the middle of a limit with the system's maths library, which rounds differently on each
//! platform. So every limit that it is given has a middle of zero, and the body's frame is turned to make up for that.

use std::f64::consts::PI;

use glam::{DMat3, DQuat, DVec3};
use rapier3d_f64::prelude::{GenericJoint, JointAxesMask, MotorModel};
use sinew_core::exact::{from_axis_angle, from_scaled_axis, to_scaled_axis};
use sinew_core::world::{JointKind, RagdollBody, RagdollJoint};

use crate::physics::their_pose;

/// A limit is left out of a step unless the joint is within this many radians of it, plus twice its turn in the step.
/// Limits are most of a joint's cost.
const NEAR_LIMIT: f64 = 0.15;
/// The other end of a near limit's range is at most this many radians beyond near. A narrow range is centred by a small
/// turn of the frame, and a large one would make a turn about one axis count against the limit of another.
const FAR_LIMIT: f64 = 0.35;
/// Rapier acts on a limit only once it is passed. So a limit is brought nearer by this many substeps' turning.
const ANTICIPATION: f64 = 1.0;
/// The natural frequency of a joint's muscles at full strength, in radians a second, and their damping ratio.
const MUSCLE_FREQUENCY: f64 = 5.5;
const MUSCLE_DAMPING: f64 = 0.15;
/// How fast a hinge's sideways bend follows the animation, in radians a second at full strength.
const OFF_AXIS_SPEED: f64 = 60.0;
/// The index of Rapier's first angular axis.
const ANGULAR: usize = 3;

/// One step of one ragdoll. Its times are in seconds of the actor's own time.
pub(super) struct Step {
    pub dt: f64,
    /// From the start of the step to the end of the tick.
    pub left: f64,
    pub substep: f64,
    pub time_scale: f64,
    pub strength: f64,
}

/// A joint's turn from the middle of its range, given the rotations of its two bodies.
fn turn_of(joint: &RagdollJoint, parent: DQuat, own: DQuat) -> DQuat {
    let turn = (parent * joint.parent_axes).conjugate() * own * joint.own_axes;
    if turn.w < 0.0 { -turn } else { turn }
}

/// Splits a turn into an angle about Z, and the rotation that comes before it.
fn hinge_angle(turn: DQuat) -> (f64, DQuat) {
    let about_z = DQuat::from_xyzw(0.0, 0.0, turn.z, turn.w + 1e-12).normalize();
    (2.0 * libm::atan2(turn.z, turn.w), about_z.conjugate() * turn)
}

/// A turn's twist about X, and the swing of X.
fn twist_and_swing(turn: DQuat) -> (f64, f64) {
    let (along, across) = (turn.x * turn.x + turn.w * turn.w, turn.y * turn.y + turn.z * turn.z);
    (2.0 * libm::atan2(turn.x, turn.w), 2.0 * libm::atan2(across.sqrt(), along.sqrt()))
}

/// How far a joint is turned past the limits that [`aim`] last gave it, as a scaled axis in the world.
pub(super) fn excess(joint: &RagdollJoint, parent: DQuat, own: DQuat) -> DVec3 {
    let (turn, Some([least, most, cone])) = (turn_of(joint, parent, own), joint.room) else { return DVec3::ZERO };
    let allowed = match joint.range.kind {
        JointKind::Hinge { .. } => {
            let on_axis = turn * joint.off_axis.conjugate();
            let angle = sinew_core::wrap_angle(2.0 * libm::atan2(on_axis.z, on_axis.w));
            from_axis_angle(DVec3::Z, angle.max(least).min(most)) * joint.off_axis
        }
        JointKind::Cone { .. } => {
            let (twist, swing) = twist_and_swing(turn);
            if (least..=most).contains(&twist) && swing <= cone {
                return DVec3::ZERO;
            }
            let axis = DVec3::X.cross(turn * DVec3::X).normalize_or(DVec3::Y);
            from_axis_angle(axis, swing.min(cone)) * from_axis_angle(DVec3::X, twist.max(least).min(most))
        }
    };
    let past = turn * allowed.conjugate();
    parent * joint.parent_axes * past.xyz() * 2_f64.copysign(past.w)
}

/// Sets a joint's frames, limits and motors for the next step.
pub(super) fn aim(data: &mut GenericJoint, parent: &RagdollBody, body: &mut RagdollBody, step: &Step) {
    let Some(joint) = &mut body.joint else { return };
    let turn = turn_of(joint, parent.motion.rotation, body.motion.rotation);
    // A motor's target holds for a whole step, so it is taken from the step's middle.
    let wanted = (step.strength > 0.0).then(|| {
        let [parent, own] = [parent.target, body.target].map(|it| it.earlier(step.left - step.dt / 2.0).rotation);
        turn_of(joint, parent, own)
    });
    let to_joint = (parent.motion.rotation * joint.parent_axes).conjugate();
    let (spin, wanted_spin) =
        (to_joint * (body.motion.spin - parent.motion.spin), to_joint * (body.target.spin - parent.target.spin));

    // The frame within the joint's own on the parent's side, and on the body's; then each axis's limits and target.
    let (frames, limits, goal) = match joint.range.kind {
        JointKind::Hinge { angle: half } => {
            let (angle, off_axis) = hinge_angle(turn);
            if joint.room.is_none() {
                joint.off_axis = off_axis;
            }
            let wanted = wanted.map(hinge_angle);
            if let Some((_, wanted)) = wanted {
                let gap = to_scaled_axis(wanted * joint.off_axis.conjugate());
                let nudge = gap.clamp_length_max(OFF_AXIS_SPEED * step.strength * step.strength * step.dt);
                joint.off_axis = (from_scaled_axis(nudge) * joint.off_axis).normalize();
            }
            let [least, most, _] = make_room(joint, [half, 0.0], (angle, 0.0), wanted.map(|it| (it.0, 0.0)));
            let [least, most] = anticipated([least - angle, most - angle], spin.z, step);
            let frame = from_axis_angle(DVec3::Z, angle);
            let goal = wanted.map_or(0.0, |it| it.0 - angle);
            ([frame, joint.off_axis.conjugate()], [None, None, Some([least, most])], DVec3::Z * goal)
        }
        JointKind::Cone { swing: max_swing, twist: max_twist } => {
            let (twist, swing) = twist_and_swing(turn);
            let [least, most, cone] =
                make_room(joint, [max_twist, max_swing], (twist, swing), wanted.map(twist_and_swing));
            // The twist changes fastest about the line halfway between the bone and the cone's axis.
            let bone = turn * DVec3::X;
            let x = (bone + DVec3::X).normalize_or(DVec3::Y);
            let y = DVec3::X.cross(bone).try_normalize().unwrap_or_else(|| x.any_orthonormal_vector());
            let frame = DQuat::from_mat3(&DMat3::from_cols(x, y, x.cross(y))).normalize();
            let limits = [
                anticipated([least - twist, most - twist].map(|angle| angle * x.x), spin.dot(x), step),
                anticipated([-cone - swing, cone - swing], spin.dot(y), step),
                [-PI, PI],
            ];
            let goal = wanted.map_or(DVec3::ZERO, |it| frame.conjugate() * to_scaled_axis(it * turn.conjugate()));
            ([frame, turn.conjugate() * frame], limits.map(Some), goal)
        }
    };

    let near = NEAR_LIMIT + 2.0 * spin.length() * step.dt;
    let far = near + FAR_LIMIT;
    let free = if limits[0].is_some() { JointAxesMask::ANG_AXES } else { JointAxesMask::ANG_Z };
    (data.locked_axes, data.limit_axes) =
        ((JointAxesMask::LIN_AXES | JointAxesMask::ANG_AXES) - free, JointAxesMask::empty());
    // The tangent of half the angle by which each axis is from the middle of its limits.
    let mut off_centre = DVec3::ZERO;
    for (axis, limit) in limits.into_iter().enumerate() {
        let Some([min, max]) = limit.filter(|[min, max]| max.min(-min) < near.min(3.0)) else { continue };
        let (min, max) = (min.max(max.min(0.0) - far), max.min(min.max(0.0) + far));
        let (half, limit) = ((max - min) / 2.0, &mut data.limits[ANGULAR + axis]);
        (limit.min, limit.max) = (-half, half);
        off_centre[axis] = libm::tan(-(min + max) / 4.0);
        data.limit_axes |= [JointAxesMask::ANG_X, JointAxesMask::ANG_Y, JointAxesMask::ANG_Z][axis];
    }
    let off_centre = DQuat::from_vec4(off_centre.extend(1.0)).normalize();
    data.local_frame1 = their_pose((joint.anchor, (joint.parent_axes * frames[0]).normalize()));
    data.local_frame2 = their_pose((body.pivot, (joint.own_axes * frames[1] * off_centre).normalize()));

    // Joints with no motor take Rapier's SIMD path.
    data.motor_axes = if wanted.is_some() { free } else { JointAxesMask::empty() };
    let (frequency, rate) =
        (MUSCLE_FREQUENCY * step.strength.sqrt() * step.time_scale, frames[0].conjugate() * wanted_spin);
    for axis in (0..3).filter(|axis| wanted.is_some() && limits[*axis].is_some()) {
        let (motor, now) = (&mut data.motors[ANGULAR + axis], 2.0 * libm::asin(off_centre.xyz()[axis]));
        (motor.model, motor.target_pos, motor.target_vel) =
            (MotorModel::ForceBased, now + goal[axis], rate[axis] * step.time_scale);
        motor.stiffness = joint.load * frequency * frequency;
        motor.damping = joint.load * 2.0 * MUSCLE_DAMPING * frequency;
    }
}

/// Widens a joint's range to hold the pose that it started in and the one that it follows, and narrows the range again
/// as the joint comes back. So a limit never moves a joint that the animation placed. `range` has half the range of
/// the hinge or twist, and the greatest swing; `now` and `wanted` have the matching angles.
fn make_room(joint: &mut RagdollJoint, range: [f64; 2], now: (f64, f64), wanted: Option<(f64, f64)>) -> [f64; 3] {
    let [least, most, cone] = joint.room.unwrap_or([now.0, now.0, now.1]);
    let (angle, swing) = wanted.unwrap_or_default();
    *joint.room.insert([
        least.max(now.0).min(-range[0]).min(angle),
        most.min(now.0).max(range[0]).max(angle),
        cone.min(now.1).max(range[1]).max(swing),
    ])
}

/// Brings the limit that a joint is turning towards nearer, but never past where the joint is.
fn anticipated([least, most]: [f64; 2], speed: f64, step: &Step) -> [f64; 2] {
    let lead = speed * step.substep * ANTICIPATION;
    [(least - lead.min(0.0)).min(least.max(0.0)), (most - lead.max(0.0)).max(most.min(0.0))]
}
