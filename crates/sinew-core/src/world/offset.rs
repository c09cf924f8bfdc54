//! Adjusts single nodes of a sampled pose: applies slots, and removes root motion.

use glam::{Affine3A, DQuat, FloatExt, Quat, Vec3, Vec4};

use crate::animator::Animator;
use crate::animator::plan::ClipIndex;
use crate::asset::{Animation, Binding, Clip, Extraction, Model, Reach, Travel};
use crate::exact::{ExactAffine, ExactRotation};
use crate::pose::{Channel, Curve, Interpolation, Pose, Skeleton, model_matrix};

/// Removes a clip's root motion from a pose that was sampled from the clip.
#[inline(never)]
pub(super) fn unroot(pose: &mut Pose, animator: &Animator, skeleton: &Skeleton, clip: ClipIndex) {
    let Some((root, motion)) = animator.motion_in_pose(clip) else { return };
    let (clip, voice) = animator.clip(clip);
    remove_motion(pose, skeleton, clip, (root, motion), voice.phase());
}

/// Removes the motion of `root` from a pose that was sampled at a normalised time.
#[inline]
pub(super) fn remove_motion(
    pose: &mut Pose,
    skeleton: &Skeleton,
    clip: &Clip,
    (root, motion): (usize, Extraction<'_>),
    phase: f64,
) {
    let travel = motion.frame(phase);
    move_back(skeleton, pose, root, travel);
    for &node in motion.companions() {
        move_back(skeleton, pose, node, travel);
    }
    // A database's root is not the root joint's, so that joint is left with a turn which the hips undo. The turn differs
    // from clip to clip, and would swing the body round during a switch.
    for &node in clip.membership.iter().flat_map(|membership| &membership.analysis.above_hips) {
        hand_down(skeleton, pose, node);
    }
}

/// Puts `node` at its rest position and rotation, and leaves its children where they are.
fn hand_down(skeleton: &Skeleton, pose: &mut Pose, node: usize) {
    let (own, rest) = (pose.get(node), skeleton.rest()[node]);
    let (back, scale) = (rest.rotation.conjugate(), own.scale.x);
    let is_uniform = scale.is_normal() && own.scale.abs_diff_eq(Vec3::splat(scale), 1e-4 * scale.abs());
    if !is_uniform {
        return;
    }
    let (turn, shift) = (back * own.rotation, back.rotate(own.translation - rest.translation) / scale);
    for &child in skeleton.children(node) {
        pose.set_translation(child, shift + turn.rotate(pose.translation(child)));
        pose.set_rotation(child, turn * pose.rotation(child));
    }
    pose.set_translation(node, rest.translation);
    pose.set_rotation(node, rest.rotation);
}

/// Moves `node` back by `travel`, which is in model space.
fn move_back(skeleton: &Skeleton, pose: &mut Pose, node: usize, travel: Travel) {
    let parent = skeleton.parent(node).map_or(Affine3A::IDENTITY, |parent| model_matrix(skeleton, pose, parent));
    let to_parent = if skeleton.parent(node).is_some() { parent.exact_inverse() } else { parent };
    if !to_parent.is_finite() {
        return;
    }
    let mut position = parent.transform_point3(pose.translation(node)).as_dvec3() - travel.position;
    if travel.turn != 0.0 {
        let (sin, cos) = libm::sincos(-travel.turn / 2.0);
        position = DQuat::from_xyzw(0.0, sin, 0.0, cos) * position;
        let up = to_parent.transform_vector3(Vec3::Y).normalize_or(Vec3::Y) * parent.exact_determinant().signum();
        pose.set_rotation(node, Quat::from_vec4((up * sin as f32).extend(cos as f32)) * pose.rotation(node));
    }
    pose.set_translation(node, to_parent.transform_point3(position.as_vec3()));
}

/// Applies the slots that are bound to `clip` or, with `None`, those that are bound to no clip.
#[inline(never)]
pub(super) fn apply_all(pose: &mut Pose, animator: &Animator, model: &Model, clip: Option<ClipIndex>) {
    let sampled = clip.map(|clip| animator.clip(clip)).map(|(clip, voice)| (&*clip.animation, voice.time() as f32));
    for (binding, value) in animator.offsets(model, clip) {
        apply(pose, binding, value, sampled);
    }
}

/// Applies a slot's binding. For a binding to a clip, `clip` is the animation and the time at which it was sampled.
#[inline(always)]
fn apply(pose: &mut Pose, binding: &Binding, value: f32, clip: Option<(&Animation, f32)>) {
    let share = match (binding.reach, clip) {
        (Reach::Key { near }, Some((animation, time))) => return move_key(pose, binding, value, animation, near, time),
        (Reach::Window { start, end, ramp }, Some((_, time))) => match (start - time).max(time - end) {
            outside if outside <= 1e-6 => 1.0,
            outside if outside < ramp => 1.0 - outside / ramp,
            _ => return,
        },
        _ => 1.0,
    };
    if let Some(translate) = binding.translate {
        pose.set_translation(binding.node, pose.translation(binding.node) + translate * (value * share));
    }
    if let Some((axis, half_angle)) = binding.rotate {
        pose.rotate(binding.node, about(axis, half_angle * value * share));
    }
}

/// Whether a binding to a clip moves its node at this time.
pub(super) fn moves_node(binding: &Binding, animation: &Animation, time: f32) -> bool {
    let untouched = Pose::from_transforms(&vec![crate::pose::Transform::IDENTITY; binding.node + 1]);
    let mut pose = untouched.clone();
    apply(&mut pose, binding, 1.0, Some((animation, time)));
    pose != untouched
}

/// Gives the pose that the clip would have if its key nearest `near` had been moved.
#[inline(never)]
fn move_key(pose: &mut Pose, binding: &Binding, value: f32, animation: &Animation, near: f32, time: f32) {
    let node = binding.node;
    let tracks = animation.joint_tracks(node);
    let own = |channel| tracks.iter().find(|track| track.channel == channel).map(|track| &track.curve);
    // For a channel that the clip doesn't key, use the key times of the node's other channels, or else of the clip.
    let fallback_curve = || {
        let densest = tracks.iter().map(|track| &track.curve).max_by_key(|curve| curve.times.len());
        densest.or_else(|| animation.densest_curve())
    };
    let share = |channel| {
        own(channel).or_else(fallback_curve).map_or(1.0, |curve| key_share(curve, nearest_key(curve, near), time))
    };
    if let Some(translate) = binding.translate {
        let share = share(Channel::Translation);
        if share != 0.0 {
            pose.set_translation(node, pose.translation(node) + translate * (value * share));
        }
    }
    let Some((axis, half_angle)) = binding.rotate else { return };
    match (own(Channel::Rotation), share(Channel::Rotation)) {
        (_, 0.0) => {}
        (Some(curve), _) => {
            let (key, turn) = (nearest_key(curve, near), about(axis, half_angle * value));
            let moved = curve
                .sample_rotation_with(time, |index, rotation| if index == key { rotation * turn } else { rotation });
            // Applied as a delta to the sampled rotation, so that other slots on this node still count.
            pose.rotate(node, curve.sample_rotation(time).inverse() * moved);
        }
        (None, share) => pose.rotate(node, about(axis, half_angle * value * share)),
    }
}

fn nearest_key(curve: &Curve, time: f32) -> usize {
    let next = curve.times.partition_point(|&key| key < time).min(curve.times.len() - 1);
    if next > 0 && time - curve.times[next - 1] <= curve.times[next] - time { next - 1 } else { next }
}

/// The interpolation weight of `key` at `time`, from 0 to 1.
fn key_share(curve: &Curve, key: usize, time: f32) -> f32 {
    let next = curve.times.partition_point(|&at| at <= time);
    let index = next.saturating_sub(1);
    if next == 0 || next == curve.times.len() || curve.interpolation == Interpolation::Step {
        return f32::from(index == key);
    }
    let t = (time - curve.times[index]) / (curve.times[next] - curve.times[index]);
    let t = if curve.interpolation == Interpolation::Cubic { t.smoothstep(0.0, 1.0) } else { t };
    f32::from(index == key) * (1.0 - t) + f32::from(next == key) * t
}

/// A rotation about `axis` by twice `half_angle`. Slots call this on every tick, so small angles use a Taylor series
/// instead of `libm`.
#[inline]
pub(super) fn about(axis: Vec3, half_angle: f32) -> Quat {
    let (x, xx) = (half_angle, half_angle * half_angle);
    let (sin, cos) = if xx <= 0.64 {
        let sin = x * (1.0 + xx * (-1.0 / 6.0 + xx * (1.0 / 120.0 + xx * (-1.0 / 5040.0 + xx * (1.0 / 362_880.0)))));
        (sin, 1.0 + xx * (-0.5 + xx * (1.0 / 24.0 + xx * (-1.0 / 720.0 + xx * (1.0 / 40_320.0)))))
    } else {
        libm::sincosf(x.clamp(f32::MIN, f32::MAX))
    };
    Quat::from_vec4(Vec4::from((axis * sin, cos)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_turns_match_exact_ones() {
        for step in -200..200 {
            let (half_angle, turn) = (f64::from(step) / 100.0, about(Vec3::X, step as f32 / 100.0));
            assert!(
                (f64::from(turn.x) - libm::sin(half_angle)).abs() < 2e-7
                    && (f64::from(turn.w) - libm::cos(half_angle)).abs() < 2e-7
            );
        }
    }
}
