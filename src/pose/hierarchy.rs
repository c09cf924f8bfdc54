//! From local transforms to model space and skinning palettes.
//!
//! A child waits for its parent, so here a vector holds eight actors rather than eight joints.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8};
use glam::{Affine3A, Quat};
use smallvec::SmallVec;

use super::buffer::Block;
use super::lanes::{LANES, Lanes, Row, Transforms, unroll};
use super::{Kernels, PaletteEntry, Pose, Skeleton};

/// The top three rows of an affine matrix.
type Matrix<L> = [[L; 4]; 3];

const IDENTITY: Matrix<f32> = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

/// The walk that computes a palette: only the nodes that it needs, each matrix kept only until its last child has it.
#[derive(Clone, Debug)]
pub(crate) struct PalettePlan {
    steps: Vec<Step>,
    /// In the order of their nodes: each entry's place in the palette, and its inverse bind matrix.
    entries: Vec<(usize, Matrix<f32>)>,
    slots: usize,
}

#[derive(Clone, Debug)]
struct Step {
    node: usize,
    /// Where the parent's model-space matrix is. Slot 0 holds the identity, for roots.
    parent_slot: usize,
    slot: usize,
    entries: Range<usize>,
}

impl PalettePlan {
    pub fn new(skeleton: &Skeleton, entries: &[PaletteEntry]) -> Self {
        let mut order: Vec<usize> = (0..entries.len()).collect();
        order.sort_by_key(|&index| entries[index].node);
        let mut entry_counts = vec![0; skeleton.len()];
        entries.iter().for_each(|entry| entry_counts[entry.node] += 1);
        let mut waiting_children = vec![0_usize; skeleton.len()];
        for node in (0..skeleton.len()).rev() {
            if let Some(parent) = skeleton.parent(node).filter(|_| entry_counts[node] + waiting_children[node] > 0) {
                waiting_children[parent] += 1;
            }
        }

        let entries = order.into_iter().map(|index| (index, from_affine(entries[index].inverse_bind))).collect();
        let mut plan = Self { steps: Vec::new(), entries, slots: 1 };
        let (mut slot_of, mut free_slots, mut next_entry) = (vec![0; skeleton.len()], Vec::new(), 0);
        for node in 0..skeleton.len() {
            if entry_counts[node] + waiting_children[node] == 0 {
                continue;
            }
            let parent_slot = skeleton.parent(node).map_or(0, |parent| {
                waiting_children[parent] -= 1;
                if waiting_children[parent] == 0 {
                    free_slots.push(slot_of[parent]);
                }
                slot_of[parent]
            });
            let slot = free_slots.pop().unwrap_or(plan.slots);
            plan.slots = plan.slots.max(slot + 1);
            slot_of[node] = slot;
            if waiting_children[node] == 0 {
                free_slots.push(slot);
            }
            plan.steps.push(Step { node, parent_slot, slot, entries: next_entry..next_entry + entry_counts[node] });
            next_entry += entry_counts[node];
        }
        plan
    }
}

/// The model-space matrices that [`Kernels::palettes`] works on.
#[derive(Clone, Debug, Default)]
pub(crate) struct HierarchyScratch {
    slots: Vec<Matrix<Row>>,
}

impl Kernels {
    /// The skinning palettes of one to eight poses of one skeleton, with the same bits however they are grouped.
    ///
    /// Number `k` of the row-major 3×4 matrix `entry` of pose `lane` is `out[(entry * 12 + k) * stride + lane]`. The
    /// stride is 1 for a single pose and 8 for several; spare lanes repeat the last pose.
    pub fn palettes(self, plan: &PalettePlan, poses: &[&Pose], scratch: &mut HierarchyScratch, out: &mut [f32]) {
        assert!((1..=LANES).contains(&poses.len()), "palettes are computed for 1 to {LANES} poses at once");
        if scratch.slots.len() < plan.slots {
            scratch.slots.resize(plan.slots, IDENTITY.map(|row| row.map(|number| Row([number; LANES]))));
        }
        let slots = &mut scratch.slots[..];
        if let [pose] = poses {
            return dispatch!(self.level, _simd => {
                for step in &plan.steps {
                    run_step(plan, step, local_matrix(pose.lane(step.node)), slots, out);
                }
            });
        }
        let poses = unroll!(lane in [0 1 2 3 4 5 6 7] => &poses[lane.min(poses.len() - 1)].blocks[..]);
        dispatch!(self.level, simd => {
            // One block of every pose, as eight joints with an actor in each lane.
            let (mut joints, mut transposed) = ([Block::IDENTITY; LANES], usize::MAX);
            for step in &plan.steps {
                if transposed != step.node / LANES {
                    transposed = step.node / LANES;
                    transpose_blocks(simd, unroll!(lane in [0 1 2 3 4 5 6 7] => &poses[lane][transposed]), &mut joints);
                }
                run_step(plan, step, local_matrix(joints[step.node % LANES].load(simd)), slots, out);
            }
        });
    }
}

#[inline(always)]
fn run_step<L: Lanes>(plan: &PalettePlan, step: &Step, local: Matrix<L>, slots: &mut [Matrix<Row>], out: &mut [f32]) {
    let (any, parent) = (local[0][0], &slots[step.parent_slot]);
    let parent = unroll!(r in [0 1 2] => unroll!(c in [0 1 2 3] => any.read(&parent[r][c].0)));
    let model = multiply(&parent, &local);
    let slot = &mut slots[step.slot];
    let _ = unroll!(k in [0 1 2 3 4 5 6 7 8 9 10 11] => model[k / 4][k % 4].write(&mut slot[k / 4][k % 4].0));
    for (index, inverse_bind) in &plan.entries[step.entries.clone()] {
        let inverse_bind = unroll!(r in [0 1 2] => unroll!(c in [0 1 2 3] => any.filled(inverse_bind[r][c])));
        let (skinning, out) = (multiply(&model, &inverse_bind), &mut out[index * 12 * L::WIDTH..][..12 * L::WIDTH]);
        let _ = unroll!(k in [0 1 2 3 4 5 6 7 8 9 10 11] => skinning[k / 4][k % 4].write(&mut out[k * L::WIDTH..]));
    }
}

#[inline(always)]
fn local_matrix<L: Lanes>(transform: Transforms<L>) -> Matrix<L> {
    let ([tx, ty, tz], [x, y, z, w], [sx, sy, sz]) = (transform.translation.0, transform.rotation.0, transform.scale.0);
    let (x2, y2, z2, one) = (x + x, y + y, z + z, x.filled(1.0));
    let (xx, xy, xz, yy, yz, zz) = (x * x2, x * y2, x * z2, y * y2, y * z2, z * z2);
    let (wx, wy, wz) = (w * x2, w * y2, w * z2);
    [
        [(one - (yy + zz)) * sx, (xy - wz) * sy, (xz + wy) * sz, tx],
        [(xy + wz) * sx, (one - (xx + zz)) * sy, (yz - wx) * sz, ty],
        [(xz - wy) * sx, (yz + wx) * sy, (one - (xx + yy)) * sz, tz],
    ]
}

#[inline(always)]
fn multiply<L: Lanes>(a: &Matrix<L>, b: &Matrix<L>) -> Matrix<L> {
    unroll!(r in [0 1 2] => {
        let [x, y, z, w] = unroll!(c in [0 1 2 3] => a[r][0] * b[0][c] + a[r][1] * b[1][c] + a[r][2] * b[2][c]);
        [x, y, z, w + a[r][3]]
    })
}

#[inline(always)]
fn transpose_blocks<S: Simd>(simd: S, actors: [&Block; LANES], joints: &mut [Block; LANES]) {
    macro_rules! transpose_channel {
        ($channel:ident) => {
            for row in 0..actors[0].$channel.len() {
                let rows = transpose(unroll!(i in [0 1 2 3 4 5 6 7] => actors[i].$channel[row].load(simd)));
                let _ = unroll!(i in [0 1 2 3 4 5 6 7] => joints[i].$channel[row].store(rows[i]));
            }
        };
    }
    transpose_channel!(translation);
    transpose_channel!(rotation);
    transpose_channel!(scale);
}

/// Three perfect shuffles transpose eight rows of eight.
#[inline(always)]
fn transpose<S: Simd>(rows: [f32x8<S>; LANES]) -> [f32x8<S>; LANES] {
    shuffle(shuffle(shuffle(rows)))
}

#[inline(always)]
fn shuffle<S: Simd>(rows: [f32x8<S>; LANES]) -> [f32x8<S>; LANES] {
    let [(a, b), (c, d), (e, f), (g, h)] = unroll!(i in [0 1 2 3] => rows[i].interleave(rows[i + 4]));
    [a, b, c, d, e, f, g, h]
}

/// One matrix of what [`Kernels::palettes`] wrote.
pub(crate) fn palette_matrix(palettes: &[f32], stride: usize, lane: usize, entry: usize) -> Affine3A {
    let numbers = &palettes[entry * 12 * stride..][..12 * stride];
    to_affine(unroll!(r in [0 1 2] => unroll!(c in [0 1 2 3] => numbers[(r * 4 + c) * stride + lane])))
}

/// One node's place in model space, with the bits that it has on the way to a palette.
pub(crate) fn model_matrix(skeleton: &Skeleton, pose: &Pose, node: usize) -> Affine3A {
    to_affine(
        from_root(skeleton, node).fold(IDENTITY, |parent, node| multiply(&parent, &local_matrix(pose.lane(node)))),
    )
}

/// The product of the local rotations from the root down to `node`.
pub(crate) fn model_rotation(skeleton: &Skeleton, pose: &Pose, node: usize) -> Quat {
    skeleton.lineage(node).skip(1).fold(pose.rotation(node), |below, node| pose.rotation(node) * below).normalize()
}

/// [`model_matrix`] for every node.
pub(crate) fn model_matrices(skeleton: &Skeleton, pose: &Pose, out: &mut Vec<Affine3A>) {
    out.clear();
    for node in 0..skeleton.len() {
        let parent = skeleton.parent(node).map_or(IDENTITY, |parent| from_affine(out[parent]));
        out.push(to_affine(multiply(&parent, &local_matrix(pose.lane(node)))));
    }
}

fn from_root(skeleton: &Skeleton, node: usize) -> impl Iterator<Item = usize> {
    let lineage: SmallVec<[u32; 128]> = skeleton.lineage(node).map(|node| node as u32).collect();
    lineage.into_iter().rev().map(|node| node as usize)
}

#[inline]
fn from_affine(matrix: Affine3A) -> Matrix<f32> {
    let columns = matrix.to_cols_array_2d();
    unroll!(r in [0 1 2] => unroll!(c in [0 1 2 3] => columns[c][r]))
}

#[inline]
fn to_affine(rows: Matrix<f32>) -> Affine3A {
    Affine3A::from_cols_array_2d(&unroll!(c in [0 1 2 3] => unroll!(r in [0 1 2] => rows[r][c])))
}
