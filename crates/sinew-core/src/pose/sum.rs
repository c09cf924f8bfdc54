//! The weighted sum of any number of poses, normalised once.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8};

use super::lanes::{Lanes, Quats, unroll};
use super::{Kernels, Pose};

/// One step of a weighted sum whose weights add up to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Term {
    /// The factor for the sum so far: the first pose's weight in the first step, and 1 afterwards.
    pub keep: f32,
    /// The weight of the pose that is added.
    pub weight: f32,
    /// Whether this is the last step, which normalises the rotations.
    pub last: bool,
}

impl Kernels {
    /// Adds `pose` to the weighted `sum`. Each quaternion is first flipped into the same hemisphere as the sum's.
    #[inline]
    pub(crate) fn add(self, sum: &mut Pose, pose: &Pose, term: Term) {
        debug_assert_eq!(sum.len(), pose.len(), "the poses are of different skeletons");
        dispatch!(self.level, simd => {
            let (keep, weight) = (f32x8::splat(simd, term.keep), f32x8::splat(simd, term.weight));
            for (sum, new) in sum.blocks.iter_mut().zip(pose.blocks.iter()) {
                // The last three pairs of rows are the translation and the scale.
                let _ = unroll!(i in [2 3 4] => {
                    let weighted = sum.pairs()[i].load(simd) * term.keep + new.pairs()[i].load(simd) * term.weight;
                    sum.pairs_mut()[i].store(weighted);
                });
                let (so_far, new) = (Quats::load(simd, &sum.rotation), Quats::load(simd, &new.rotation));
                (so_far * keep + new * so_far.dot(new).if_below(0.0, -weight, weight)).store(&mut sum.rotation);
            }
            // A separate loop lets the square roots of several blocks overlap.
            if term.last {
                for block in sum.blocks.iter_mut() {
                    Quats::load(simd, &block.rotation).normalized().store(&mut block.rotation);
                }
            }
        });
    }
}
