//! The weighted sum of any number of poses, normalised once.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8};

use super::buffer::Block;
use super::lanes::{Lanes, Quats, Transforms};
use super::{Kernels, Pose};

impl Kernels {
    /// Adds `pose` times `weight` to `sum`, each rotation in the sum's hemisphere. The `first` overwrites the sum.
    pub fn accumulate(self, pose: &Pose, weight: f32, first: bool, sum: &mut Pose) {
        sum.resize(pose.len());
        dispatch!(self.level, simd => {
            let weight = f32x8::splat(simd, weight);
            for (block, sum) in pose.blocks.iter().zip(&mut sum.blocks) {
                add_to_sum(block.load(simd), weight, first, sum);
            }
        });
    }

    /// Ends a sum whose weights add up to 1, by bringing its rotations back to unit length.
    pub fn normalize(self, sum: &mut Pose) {
        dispatch!(self.level, simd => {
            for block in &mut sum.blocks {
                Quats::load(simd, &block.rotation).normalized().store(&mut block.rotation);
            }
        });
    }
}

#[inline(always)]
pub(super) fn add_to_sum<S: Simd>(term: Transforms<f32x8<S>>, weight: f32x8<S>, first: bool, sum: &mut Block) {
    let (translation, scale) = (term.translation * weight, term.scale * weight);
    if first {
        return sum.store(Transforms { translation, rotation: term.rotation * weight, scale });
    }
    let so_far = sum.load(weight.simd);
    let signed_weight = so_far.rotation.dot(term.rotation).if_below(0.0, -weight, weight);
    sum.store(Transforms {
        translation: so_far.translation + translation,
        rotation: so_far.rotation + term.rotation * signed_weight,
        scale: so_far.scale + scale,
    });
}
