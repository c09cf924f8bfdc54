//! From local transforms to skinning palettes.
//!
//! A child depends on its parent, so joints cannot be computed eight at a time. Instead a SIMD vector holds eight
//! actors, or a whole matrix when there is a single actor.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x4, f32x8, f32x16, mask32x16, u32x16};
use glam::Affine3A;

use super::buffer::Block;
use super::lanes::{LANES, Row, Vectors, unroll};
use super::matrix::{IDENTITY, Matrix, local_matrix, product_at, to_affine};
use super::transpose::{transpose_blocks, transpose_halves};
use super::{Kernels, PalettePlan, Pose, prefetch_after};

/// How many entries ahead the output is prefetched.
const ENTRIES_AHEAD: usize = 12;

/// A buffer of floats for the skinning palettes of many actors. It is aligned to a cache line, so that no SIMD store
/// straddles two lines.
#[derive(Debug, Default)]
pub(crate) struct Palettes {
    /// The buffer is `len` of these, from `start`.
    numbers: Vec<f32>,
    start: usize,
    len: usize,
}

impl Palettes {
    const LINE: usize = size_of::<WholeMatrix>();

    /// Sets the buffer's length, in floats. What it held may be lost.
    pub fn resize(&mut self, len: usize) {
        if self.start + len > self.numbers.len() {
            // Zeroed floats take no memory until they are written to, and a far actor's never are.
            self.numbers = vec![0.0; len.max(2 * self.len) + Self::LINE / size_of::<f32>()];
            self.start = self.numbers.as_ptr().addr().wrapping_neg() % Self::LINE / size_of::<f32>();
        }
        self.len = len;
    }
}

impl Clone for Palettes {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.resize(self.len);
        copy.copy_from_slice(self);
        copy
    }
}

impl std::ops::Deref for Palettes {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.numbers[self.start..][..self.len]
    }
}

impl std::ops::DerefMut for Palettes {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.numbers[self.start..][..self.len]
    }
}

/// Reusable working memory for [`Kernels::palettes`].
#[derive(Clone, Debug, Default)]
pub(crate) struct HierarchyScratch {
    group: Vec<Matrix<Row>>,
    /// One block of every pose of a group, as eight joints with an actor in each lane.
    joints: Vec<Block>,
    lone: Vec<WholeMatrix>,
}

/// A row-major 4×4 matrix, whose last row nothing reads.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct WholeMatrix([f32; 16]);

/// The bytes of each of the first three numbers in a row.
const COLUMN_BYTES: [u32; 3] =
    [u32::from_ne_bytes([0, 1, 2, 3]), u32::from_ne_bytes([4, 5, 6, 7]), u32::from_ne_bytes([8, 9, 10, 11])];

impl Kernels {
    /// Computes the skinning palettes of one to eight poses of the same skeleton. Grouping does not affect the results.
    ///
    /// Number `k` of the row-major 3×4 matrix `entry` of pose `lane` is `out[(entry * 12 + k) * stride + lane]`. The
    /// stride is 1 for a single pose and 8 for several; spare lanes repeat the last pose.
    pub(crate) fn palettes(self, plan: &PalettePlan, poses: &[&Pose], scratch: &mut HierarchyScratch, out: &mut [f32]) {
        assert!((1..=LANES).contains(&poses.len()), "palettes are computed for 1 to {LANES} poses at once");
        if let [pose] = poses {
            scratch.lone.resize(plan.slots, WholeMatrix(glam::Mat4::IDENTITY.to_cols_array()));
            let out = out.as_chunks_mut().0.as_chunks_mut().0;
            return dispatch!(self.level, simd => lone_palette(simd, plan, pose, &mut scratch.lone, out));
        }
        scratch.group.resize_with(plan.slots, || IDENTITY.map(|row| row.map(|number| Row([number; LANES]))));
        scratch.joints.resize(LANES, Block::IDENTITY);
        let poses = unroll!(lane in [0 1 2 3 4 5 6 7] => &poses[lane.min(poses.len() - 1)].blocks[..]);
        let out = out.as_chunks_mut().0.as_chunks_mut().0.as_chunks_mut().0;
        dispatch!(self.level, simd => group_palettes(simd, plan, &poses, scratch, out));
    }
}

/// Reads the matrix `entry` of the pose `lane` from the output of [`Kernels::palettes`].
pub(crate) fn palette_matrix(palettes: &[f32], stride: usize, lane: usize, entry: usize) -> Affine3A {
    let numbers = &palettes[entry * 12 * stride..][..=11 * stride + lane];
    to_affine(unroll!(r in [0 1 2] => unroll!(c in [0 1 2 3] => numbers[(r * 4 + c) * stride + lane])))
}

#[inline(always)]
fn group_palettes<S: Simd>(
    simd: S,
    plan: &PalettePlan,
    poses: &[&[Block]; LANES],
    scratch: &mut HierarchyScratch,
    out: &mut [Matrix<[f32; LANES]>],
) {
    let (slots, joints, mut entries) = (&mut scratch.group[..], &mut scratch.joints[..LANES], plan.entries.iter());
    let mut block = usize::MAX;
    for step in &plan.steps {
        if block != step.node / LANES {
            block = step.node / LANES;
            transpose_blocks(simd, unroll!(lane in [0 1 2 3 4 5 6 7] => &poses[lane][block]), joints);
        }
        // Only nine numbers of a matrix fit in registers. So the other operands are loaded in parts, the translation is
        // finished first, and each result is stored at once.
        let (joint, parent, slot) = (&joints[step.node % LANES], step.parent_slot, step.slot);
        let local = local_matrix(joint.load(simd));
        let _ = unroll!(r in [0 1 2] => {
            let row = unroll!(k in [0 1 2 3] => slots[parent][r][k].load(simd));
            let moved = product_at(row, Vectors::load(simd, &joint.translation).0, 3);
            slots[slot][r][3].store(moved);
            unroll!(c in [0 1 2] => slots[slot][r][c].store(product_at(row, unroll!(k in [0 1 2] => local[k][c]), c)))
        });
        for (index, inverse_bind) in entries.by_ref().take(step.entries) {
            let out = &mut out[*index];
            let model = unroll!(r in [0 1 2] => unroll!(k in [0 1 2 3] => slots[slot][r][k].load(simd)));
            prefetch_after(out, ENTRIES_AHEAD);
            let _ = unroll!(c in [3 0 1 2] => {
                let column = unroll!(k in [0 1 2] => f32x8::splat(simd, inverse_bind[k][c]));
                unroll!(r in [0 1 2] => product_at(model[r], column, c).store_array(&mut out[r][c]))
            });
        }
    }
}

#[inline(always)]
fn lone_palette<S: Simd>(simd: S, plan: &PalettePlan, pose: &Pose, slots: &mut [WholeMatrix], out: &mut [Matrix<f32>]) {
    // Local matrices do not depend on parents, so they are computed a block of eight at a time.
    let (mut locals, mut block) = ([IDENTITY; LANES], usize::MAX);
    let (mut model, mut model_slot) = (f32x16::load_array_ref(simd, &slots[0].0), 0);
    let mut entries = plan.entries.iter();
    for step in &plan.steps {
        if block != step.node / LANES {
            block = step.node / LANES;
            let matrices = local_matrix(pose.blocks[block].load(simd));
            let _ = unroll!(r in [0 1 2] => {
                let rows = transpose_halves(matrices[r]);
                unroll!(i in [0 1 2 3] => {
                    let (low, high) = rows[i].split();
                    low.store_array(&mut locals[i][r]);
                    high.store_array(&mut locals[i + 4][r]);
                })
            });
        }
        // Along a chain the parent's matrix is still in registers, and need not be loaded.
        if step.parent_slot != model_slot {
            model = f32x16::load_array_ref(simd, &slots[step.parent_slot].0);
        }
        (model, model_slot) = (multiply_whole(model, &locals[step.node % LANES]), step.slot);
        model.store_array(&mut slots[step.slot].0);
        for (index, inverse_bind) in entries.by_ref().take(step.entries) {
            let (upper, lower) = multiply_whole(model, inverse_bind).split();
            let (upper_out, lower_out) = out[*index].as_flattened_mut().split_at_mut(8);
            upper.store_slice(upper_out);
            lower.split().0.store_slice(lower_out);
        }
    }
}

/// [`multiply`](super::matrix::multiply) with all of `a` in one vector. The rounding is the same, because adding -0
/// changes no number, not even a zero.
#[inline(always)]
fn multiply_whole<S: Simd>(a: f32x16<S>, b: &Matrix<f32>) -> f32x16<S> {
    let simd = a.simd;
    let [x, y, z] = unroll!(c in [0 1 2] => {
        let column_across_rows = a.swizzle_dyn_within_blocks(u32x16::splat(simd, COLUMN_BYTES[c]).to_bytes());
        column_across_rows * f32x16::block_splat(f32x4::load_array_ref(simd, &b[c]))
    });
    x + y + z + mask32x16::from_bitmask(simd, 0x8888).select(a, f32x16::splat(simd, -0.0))
}
