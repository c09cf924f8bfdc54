//! Model-space transforms of nodes, for queries. The results match the skinning palettes bit for bit.

use glam::{Affine3A, Quat};
use smallvec::SmallVec;

use super::matrix::{local_matrix, to_affine};
use super::{Pose, Skeleton};
use crate::exact::ExactSum;

/// The matrix from a node's space to model space, in `pose`.
pub fn model_matrix(skeleton: &Skeleton, pose: &Pose, node: usize) -> Affine3A {
    let mut lineage = SmallVec::<[u32; 128]>::new();
    skeleton.lineage(node).for_each(|node| lineage.push(node as u32));
    lineage.iter().rev().fold(Affine3A::IDENTITY, |parent, &node| parent * local(pose, node as usize))
}

/// The product of the local rotations from the root down to `node`.
pub fn model_rotation(skeleton: &Skeleton, pose: &Pose, node: usize) -> Quat {
    skeleton.lineage(node).skip(1).fold(pose.rotation(node), |below, node| pose.rotation(node) * below).to_unit_quat()
}

/// Replaces the contents of `out` with the [`model_matrix`] of every node.
pub fn model_matrices(skeleton: &Skeleton, pose: &Pose, out: &mut Vec<Affine3A>) {
    out.resize(skeleton.len(), Affine3A::IDENTITY);
    write_model_matrices(skeleton, pose, out);
}

/// [`model_matrices`] into a slice with one element for each node.
pub(crate) fn write_model_matrices(skeleton: &Skeleton, pose: &Pose, out: &mut [Affine3A]) {
    for node in 0..skeleton.len() {
        out[node] = skeleton.parent(node).map_or(Affine3A::IDENTITY, |parent| out[parent]) * local(pose, node);
    }
}

/// glam multiplies these matrices in the same order of operations as `matrix::multiply`, three rows at once.
#[inline(always)]
fn local(pose: &Pose, node: usize) -> Affine3A {
    to_affine(local_matrix(pose.lane(node)))
}
