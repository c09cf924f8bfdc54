//! Layers whose rotations act in model space. A child waits for its parent, so these go joint by joint.

use glam::Quat;

use super::lanes::Quats;
use super::packed::KeyedLanes;
use super::{Channel, JointWeights, Kernels, PackedClip, Pose, RotationMode, Skeleton, Transform};

/// Blends the model-space rotation of each joint that `clip` keys towards the one it has in `sampled_over_rest`, by
/// `weight` times its mask. Other joints keep their local rotation. Keyed translations and scales blend locally.
/// Without a clip, everything counts as keyed.
#[expect(clippy::too_many_arguments, reason = "a kernel borrows each of its buffers")]
pub(crate) fn blend_model_space(
    skeleton: &Skeleton,
    pose: &mut Pose,
    clip: Option<&PackedClip>,
    sampled_over_rest: &Pose,
    weight: f32,
    mask: Option<&JointWeights>,
    mode: RotationMode,
    scratch: &mut Vec<Quat>,
) {
    scratch.resize(skeleton.len() * 3, Quat::IDENTITY);
    // For each joint, its model-space rotation in the old pose, in the sampled pose and in the result.
    let (rotations, _) = scratch.as_chunks_mut::<3>();
    for joint in 0..skeleton.len() {
        let [old_parent, sampled_parent, new_parent] =
            skeleton.parent(joint).map_or([Quat::IDENTITY; 3], |p| rotations[p]);
        let (mut local, target) = (pose.get(joint), sampled_over_rest.get(joint));
        let (old, sampled) = (old_parent * local.rotation, sampled_parent * target.rotation);
        let weight = (weight * mask.map_or(1.0, |mask| mask.get(joint))).min(1.0);
        if weight > 0.0 {
            let lanes = clip.map_or(KeyedLanes::ALL, |clip| clip.keyed_lanes(joint));
            if lanes.has(joint, Channel::Rotation, 0) {
                let (from, to) = (Quats(old.to_array()).normalized(), Quats(sampled.to_array()).normalized());
                local.rotation =
                    (new_parent.conjugate() * Quat::from_array(from.interpolate(to, weight, mode).0)).normalize();
            }
            let lerp = |from: f32, to: f32| if weight < 1.0 { from + (to - from) * weight } else { to };
            combine_keyed_axes(&lanes, joint, &mut local, &target, lerp, lerp);
            pose.set(joint, local);
        }
        rotations[joint] = [old, sampled, new_parent * local.rotation];
    }
}

/// The buffers of [`add_model_space`].
#[derive(Clone, Debug, Default)]
pub(crate) struct ModelSpaceScratch {
    deltas: Pose,
    /// For each joint, its old model-space rotation and its delta.
    rotations: Vec<(Quat, Quat)>,
}

/// Applies a clip of deltas whose rotations are in model space: a joint's new model-space rotation is its delta times
/// its old one, so a joint that is not keyed goes on facing the same way. Translations and scales add locally.
pub(crate) fn add_model_space(
    skeleton: &Skeleton,
    pose: &mut Pose,
    clip: &PackedClip,
    time: f32,
    scratch: &mut ModelSpaceScratch,
) {
    let ModelSpaceScratch { deltas, rotations } = scratch;
    Kernels::detect().sample(clip, time, pose, deltas);
    rotations.clear();
    for joint in 0..skeleton.len() {
        let (old_parent, parent_turn) =
            skeleton.parent(joint).map_or((Quat::IDENTITY, Quat::IDENTITY), |p| rotations[p]);
        let (mut local, delta, lanes) = (pose.get(joint), deltas.get(joint), clip.keyed_lanes(joint));
        let turn = if lanes.has(joint, Channel::Rotation, 0) { delta.rotation } else { Quat::IDENTITY };
        let old = old_parent * local.rotation;
        if turn != parent_turn {
            local.rotation = ((parent_turn * old_parent).conjugate() * (turn * old)).normalize();
        }
        combine_keyed_axes(
            &lanes,
            joint,
            &mut local,
            &delta,
            |base, delta| base + delta,
            |base, delta| base * (delta + 1.0),
        );
        pose.set(joint, local);
        rotations.push((old, turn));
    }
}

fn combine_keyed_axes(
    lanes: &KeyedLanes,
    joint: usize,
    local: &mut Transform,
    other: &Transform,
    translate: impl Fn(f32, f32) -> f32,
    scale: impl Fn(f32, f32) -> f32,
) {
    for axis in 0..3 {
        if lanes.has(joint, Channel::Translation, axis) {
            local.translation[axis] = translate(local.translation[axis], other.translation[axis]);
        }
        if lanes.has(joint, Channel::Scale, axis) {
            local.scale[axis] = scale(local.scale[axis], other.scale[axis]);
        }
    }
}
