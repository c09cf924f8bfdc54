//! Finds a standing pose for a rig whose rest pose is not standing.
//!
//! A model saved in mid-jump still has its skin's bind pose. Motion capture has no skin, and its zero pose may be
//! unusable: the bone lengths are only in the clip, or all the bones lie along one axis.

use glam::{Affine3A, Mat3, Quat, Vec3, Vec4};

use super::humanoid::nearest_axis;
use super::{Bone, Humanoid};
use crate::asset::edit::{angle, longest_moving, rest_position};
use crate::asset::{ClipData, ModelFile};
use crate::exact::{ExactAffine, ExactRotation, ExactSum};
use crate::pose::{Skeleton, Transform};

/// A bone that rests further than this from its bind pose, in radians, has been posed.
const POSED: f32 = 0.05;
/// A pose may stretch a leg by this share. A bind pose that differs by more is in other units.
const MAX_STRETCH: f32 = 0.25;
/// A joint's mean rotation snaps to whole quarter turns about its axes if it is within this many radians of them.
const NEAR_SQUARE: f32 = 0.7;
/// How many frames the mean pose is taken from.
const SAMPLES: usize = 128;

/// Returns the skeleton in a standing pose, or `None` if the rest pose will do, and whether the pose is an estimate.
pub(super) fn find(file: &ModelFile, bones: &Humanoid, weighted: &[bool]) -> (Option<Skeleton>, bool) {
    let is_capture = file.meshes.is_empty() && bones.leg(0).and(bones.leg(1)).is_some();
    let hips = bones.get(Bone::Hips).filter(|_| is_capture);
    let Some((hips, clip)) = hips.and_then(|hips| Some((hips, longest_moving(file)?.keys().ok()?))) else {
        return (bind_pose(file, bones, weighted), false);
    };
    let measured = with_keyed_lengths(&file.skeleton, &clip, hips);
    let skeleton = measured.as_ref().unwrap_or(&file.skeleton);
    match is_collapsed(skeleton, bones).then(|| mean_pose(skeleton, &clip, bones, hips)).flatten() {
        Some(standing) => (Some(standing), true),
        None => (measured, false),
    }
}

/// The pose that the skin was bound in, if it makes sense and the rest pose differs from it.
fn bind_pose(file: &ModelFile, bones: &Humanoid, weighted: &[bool]) -> Option<Skeleton> {
    let skeleton = &file.skeleton;
    let mut bound: Vec<Option<(usize, Affine3A)>> = vec![None; skeleton.len()];
    for (index, skin) in file.skins.iter().enumerate() {
        for entry in &file.palette[skin.palette.clone()] {
            bound[entry.node].get_or_insert((index, entry.inverse_bind.exact_inverse()));
        }
    }
    // Skins may be bound in different spaces, so only one skin is used.
    let (skin, _) = bound[bones.get(Bone::Thigh(0)).or_else(|| weighted.iter().position(|&weighted| weighted))?]?;
    let bound = |node: usize| bound[node].filter(|(other, _)| *other == skin).map(|(_, matrix)| matrix);
    let posed_in = |space: Affine3A| {
        let (mut matrices, mut locals) = (Vec::<Affine3A>::new(), skeleton.rest().to_vec());
        for (node, local) in locals.iter_mut().enumerate() {
            let parent = skeleton.parent(node).map_or(Affine3A::IDENTITY, |parent| matrices[parent]);
            let relative = bound(node).map(|matrix| parent.exact_inverse() * space * matrix);
            *local = relative.and_then(|matrix| decomposed(matrix, *local)).unwrap_or(*local);
            matrices.push(parent * local.matrix());
        }
        skeleton.with_rest(&locals)
    };
    let joints = Vec::from_iter((0..skeleton.len()).filter(|&node| bound(node).is_some() && weighted[node]));
    let joints = if joints.is_empty() { bones.bones.values().copied().collect() } else { joints };
    let top = *joints.first()?;
    let size = joints
        .iter()
        .map(|&node| rest_position(skeleton, node).distance(rest_position(skeleton, top)))
        .fold(0.0, f32::max);
    let apart = |pose: &Skeleton| {
        joints.iter().map(|&node| rest_position(pose, node).distance(rest_position(skeleton, node))).sum::<f32>()
            / joints.len() as f32
    };
    let is_plausible = |pose: &Skeleton| match bones.stands_upright(pose) && bones.both(Bone::Foot).is_some() {
        true => stands_like(pose, skeleton, bones),
        false => apart(pose) < MAX_STRETCH * size,
    };
    // The bind matrices may be in the space of the model, the mesh or the armature. Of the plausible results, take the
    // pose that faces most nearly the same way as the rest pose.
    let mesh = file.nodes.iter().position(|node| node.skin == Some(skin));
    let armature = skeleton.lineage(top).find(|&node| bound(node).is_none());
    let spaces = mesh.into_iter().chain(armature).map(|node| skeleton.rest_matrix(node));
    let as_loaded = Affine3A::from_quat(file.import_rotation());
    let facing = |pose: &Skeleton| bones.facing(pose).unwrap_or_default();
    let poses = [as_loaded].into_iter().chain(spaces).map(posed_in).filter(is_plausible);
    let pose = poses.min_by_key(|pose| angle(facing(pose), facing(skeleton)).round() as u32)?;

    // If the bind pose only turns or moves the rig as a whole, the rest pose is kept.
    let bend = |pose: &Skeleton, node: usize| pose.rest_rotation(top).inverse() * pose.rest_rotation(node);
    joints.iter().any(|&node| angle(bend(&pose, node), bend(skeleton, node)) > POSED).then_some(pose)
}

/// Whether a humanoid in this pose is upright with both feet on the ground, and about as large as at `rest`.
fn stands_like(pose: &Skeleton, rest: &Skeleton, bones: &Humanoid) -> bool {
    let Some((leg, resting_leg)) = bones.leg_length(pose).zip(bones.leg_length(rest)) else { return false };
    let ankles = bones.both(Bone::Foot).map(|feet| feet.map(|foot| rest_position(pose, foot).y / leg));
    (leg / resting_leg - 1.0).abs() < MAX_STRETCH
        && bones.facing(pose).is_some_and(|facing| facing.rotate(Vec3::Y).y > 0.99)
        && ankles.is_some_and(|[left, right]| (left - right).abs() < 0.02 && (-0.02..0.45).contains(&left))
}

/// Decomposes `matrix`, with the same signs of scale as `rest`. `None` if the matrix is sheared or flips other axes.
fn decomposed(matrix: Affine3A, rest: Transform) -> Option<Transform> {
    let lengths = Vec3::new(matrix.x_axis.length(), matrix.y_axis.length(), matrix.z_axis.length());
    // Rounding is no change of scale.
    let is_same = (lengths / rest.scale.abs()).abs_diff_eq(Vec3::ONE, 1e-3);
    let scale = if is_same { rest.scale } else { lengths.copysign(rest.scale) };
    let axes = Mat3::from(matrix.matrix3) * Mat3::from_diagonal(scale.recip());
    let is_rotation = (axes * axes.transpose()).abs_diff_eq(Mat3::IDENTITY, 0.1) && axes.determinant() > 0.0;
    let rotation = (is_rotation && matrix.is_finite()).then(|| Quat::from_mat3(&axes).to_unit_quat())?;
    Some(Transform { translation: matrix.translation.into(), rotation, scale })
}

/// The skeleton with the bone lengths that `clip` keys, or `None` if the rest pose already has them.
fn with_keyed_lengths(skeleton: &Skeleton, clip: &ClipData, hips: usize) -> Option<Skeleton> {
    let (mut locals, below) = (skeleton.rest().to_vec(), skeleton.subtrees(|node| skeleton.parent(node) == Some(hips)));
    for node in (0..skeleton.len()).filter(|&node| below[node]) {
        let keyed = clip.local(skeleton, node, 0.0).translation;
        if locals[node].translation.length() < 0.5 * keyed.length() {
            locals[node].translation = keyed;
        }
    }
    (locals != skeleton.rest()).then(|| skeleton.with_rest(&locals))
}

/// Whether a leg, or both arms, point along the spine, which no real rest pose does.
fn is_collapsed(skeleton: &Skeleton, bones: &Humanoid) -> bool {
    let along = |from, to| bones.span(skeleton, from, to).and_then(Vec3::try_normalize);
    let Some(spine) = along(Bone::Hips, Bone::Chest) else { return false };
    let follows = |from, to| along(from, to).is_some_and(|limb| limb.dot(spine).abs() > 0.9);
    let is_up = |side| along(Bone::Thigh(side), Bone::Foot(side)).is_some_and(|leg| leg.dot(spine) > 0.5);
    (0..2).any(is_up)
        || (0..2)
            .all(|side| follows(Bone::Clavicle(side), Bone::Hand(side)) && follows(Bone::Thigh(side), Bone::Toe(side)))
            && (0..2).all(|side| follows(Bone::Clavicle(side), Bone::UpperArm(side)))
}

/// The clip's mean pose, stood upright with its left towards +X. Such a rig's axes run along its bones, so the joints
/// that a clip bends little are made square. The limbs keep their mean bend, which shows the way that they hinge.
fn mean_pose(skeleton: &Skeleton, clip: &ClipData, bones: &Humanoid, hips: usize) -> Option<Skeleton> {
    let times = || (0..SAMPLES).map(|sample| clip.duration * sample as f32 / (SAMPLES - 1) as f32);
    let (mut locals, below) = (skeleton.rest().to_vec(), skeleton.subtrees(|node| skeleton.parent(node) == Some(hips)));
    for node in (0..skeleton.len()).filter(|&node| below[node]) {
        let rotations = times().map(|time| Vec4::from(clip.local(skeleton, node, time).rotation));
        let mean = rotations.fold(Vec4::ZERO, |sum, one| sum + one * 1f32.copysign(sum.exact_dot(one))).to_unit_quat();
        let is_limb = matches!(
            bones.bone_of(node),
            Some(Bone::UpperArm(_) | Bone::Forearm(_) | Bone::Thigh(_) | Bone::Shin(_) | Bone::Foot(_) | Bone::Toe(_))
        );
        locals[node].rotation = squared(mean).filter(|_| !is_limb).unwrap_or(mean);
    }

    let bent = skeleton.with_rest(&locals);
    let back = bones.span(&bent, Bone::Hips, Bone::Chest)?.try_normalize()?;
    let across = bones.span(&bent, Bone::Thigh(1), Bone::Thigh(0))?.reject_from_normalized(back).try_normalize()?;
    let own_back = bent.rest_rotation(hips).inverse().rotate(back);
    let up = nearest_axis(times().map(|time| clip.model_rotation(skeleton, hips, time).rotate(own_back)).sum());
    let left = if up.x == 0.0 { Vec3::X } else { Vec3::Z };
    let axes = |left: Vec3, up: Vec3| Quat::from_mat3(&Mat3::from_cols(left, up, left.cross(up)));
    let upright = (axes(left, up) * axes(across, back).inverse() * bent.rest_rotation(hips)).to_unit_quat();

    let height = times().map(|time| up.dot(clip.model_position(skeleton, hips, time))).sum::<f32>() / SAMPLES as f32;
    let (space, turn) = skeleton.parent(hips).map_or((Affine3A::IDENTITY, Quat::IDENTITY), |parent| {
        (skeleton.rest_matrix(parent), skeleton.rest_rotation(parent))
    });
    locals[hips].translation = Some(space.exact_inverse().transform_point3(up * height)).filter(|at| at.is_finite())?;
    locals[hips].rotation = Some(turn.inverse() * upright).filter(|rotation| rotation.is_finite())?;
    Some(skeleton.with_rest(&locals))
}

/// The nearest axis-aligned rotation, if it is within `NEAR_SQUARE`.
fn squared(rotation: Quat) -> Option<Quat> {
    let (x, y) = (nearest_axis(rotation.rotate(Vec3::X)), nearest_axis(rotation.rotate(Vec3::Y)));
    let square = (x.dot(y) == 0.0).then(|| Quat::from_mat3(&Mat3::from_cols(x, y, x.cross(y))))?;
    (angle(square, rotation) < NEAR_SQUARE).then_some(square)
}
