//! Sampling a clip, eight joints at a time.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8, mask32x8};

use super::buffer::Block;
use super::keyed::overwrite_keyed;
use super::lanes::{Quats, Row, Transforms, Vectors, unroll};
use super::packed::{BlockTracks, KeyedLanes};
use super::rotation::NarrowArc;
use super::sum::add_to_sum;
use super::timeline::Span;
use super::{Channel, Kernels, PackedClip, Pose, RotationMode};

impl Kernels {
    /// The clip at `time`, which clamps at both ends. Whatever it does not key comes from `under`.
    pub fn sample(self, clip: &PackedClip, time: f32, under: &Pose, out: &mut Pose) {
        out.resize(under.len());
        dispatch!(self.level, simd => {
            let mut sampler = Sampler::new(simd, clip, time, under);
            for (index, (under, out)) in under.blocks.iter().zip(&mut out.blocks).enumerate() {
                out.store(sampler.over(index, under));
            }
        });
    }

    /// [`sample`](Self::sample) and [`accumulate`](Self::accumulate) in one pass, with the same bits.
    pub fn sample_into_sum(self, clip: &PackedClip, time: f32, under: &Pose, weight: f32, first: bool, sum: &mut Pose) {
        sum.resize(under.len());
        dispatch!(self.level, simd => {
            let mut sampler = Sampler::new(simd, clip, time, under);
            let weight = f32x8::splat(simd, weight);
            for (index, (under, sum)) in under.blocks.iter().zip(&mut sum.blocks).enumerate() {
                add_to_sum(sampler.over(index, under), weight, first, sum);
            }
        });
    }

    /// Applies a clip of deltas to `under`, as `T + Ta`, `R · Ra` and `S · (1 + Sa)`.
    pub fn sample_additive(self, clip: &PackedClip, time: f32, under: &Pose, out: &mut Pose) {
        out.copy_from(under);
        dispatch!(self.level, simd => {
            let sampler = Sampler::new(simd, clip, time, under);
            for tracks in &clip.blocks {
                let (delta, base) = (sampler.block(tracks), under.blocks[tracks.block].load(simd));
                out.blocks[tracks.block].store(where_keyed(simd, &tracks.lanes, base.plus(delta), base));
            }
        });
    }
}

/// A clip at one time.
struct Sampler<'a, S: Simd> {
    simd: S,
    clip: &'a PackedClip,
    mode: RotationMode,
    time: f32,
    from: &'a [Row],
    to: &'a [Row],
    t: f32x8<S>,
    arc: NarrowArc<f32x8<S>>,
    /// The clip's blocks that `over` has not reached.
    ahead: &'a [BlockTracks],
}

impl<'a, S: Simd> Sampler<'a, S> {
    #[inline(always)]
    fn new(simd: S, clip: &'a PackedClip, time: f32, under: &Pose) -> Self {
        debug_assert_eq!(clip.joints, under.len(), "the clip is for another skeleton");
        let time = if time > clip.duration { clip.duration } else { time };
        let time = if time > 0.0 { time } else { 0.0 };
        let Span { from, to, t } = clip.frame_times.locate(time);
        let rows = clip.rows_per_frame;
        let (from, to) = (&clip.frames[from * rows..][..rows], &clip.frames[to * rows..][..rows]);
        let t = f32x8::splat(simd, t);
        Self { simd, clip, mode: clip.mode, time, from, to, t, arc: NarrowArc::new(t), ahead: &clip.blocks }
    }

    /// The block `index` of the pose, over `under`. Blocks must be asked for in order.
    #[inline(always)]
    fn over(&mut self, index: usize, under: &Block) -> Transforms<f32x8<S>> {
        match self.ahead {
            [tracks, rest @ ..] if tracks.block == index => {
                self.ahead = rest;
                let sampled = self.block(tracks);
                if tracks.complete {
                    sampled
                } else {
                    where_keyed(self.simd, &tracks.lanes, sampled, under.load(self.simd))
                }
            }
            _ => under.load(self.simd),
        }
    }

    /// Lanes without a track hold the identity.
    #[inline(always)]
    fn block(&self, tracks: &BlockTracks) -> Transforms<f32x8<S>> {
        let [translation, rotation, scale] = tracks.frame_rows;
        let framed = Transforms {
            translation: self.vectors(translation, &tracks.constants.translation),
            rotation: self.rotations(rotation, tracks.wide, &tracks.constants.rotation),
            scale: self.vectors(scale, &tracks.constants.scale),
        };
        if tracks.keyed.is_empty() {
            return framed;
        }
        let mut block = Block::IDENTITY;
        block.store(framed);
        overwrite_keyed(self.simd, self.clip, tracks, self.time, &mut block);
        block.load(self.simd)
    }

    #[inline(always)]
    fn vectors(&self, frame_row: Option<u32>, constants: &[Row; 3]) -> Vectors<f32x8<S>> {
        let Some(row) = frame_row else { return Vectors::load(self.simd, constants) };
        let from = Vectors::load(self.simd, &self.from[row as usize..row as usize + 3]);
        from.lerp(Vectors::load(self.simd, &self.to[row as usize..row as usize + 3]), self.t)
    }

    #[inline(always)]
    fn rotations(&self, frame_row: Option<u32>, wide: bool, constants: &[Row; 4]) -> Quats<f32x8<S>> {
        let Some(row) = frame_row else { return Quats::load(self.simd, constants) };
        let from = Quats::load(self.simd, &self.from[row as usize..row as usize + 4]);
        let to = Quats::load(self.simd, &self.to[row as usize..row as usize + 4]);
        match self.mode {
            RotationMode::Slerp if wide => from.slerp(to, self.t),
            RotationMode::Slerp => self.arc.slerp(from, to),
            RotationMode::Nlerp => from.nlerp(to, self.t),
        }
    }
}

#[inline(always)]
pub(super) fn where_keyed<S: Simd>(
    simd: S,
    lanes: &KeyedLanes,
    keyed: Transforms<f32x8<S>>,
    otherwise: Transforms<f32x8<S>>,
) -> Transforms<f32x8<S>> {
    let moves = unroll!(i in [0 1 2] => mask32x8::from_bitmask(simd, lanes.of(Channel::Translation, i).into()));
    let turns = mask32x8::from_bitmask(simd, lanes.of(Channel::Rotation, 0).into());
    let scales = unroll!(i in [0 1 2] => mask32x8::from_bitmask(simd, lanes.of(Channel::Scale, i).into()));
    Transforms {
        translation: Vectors(
            unroll!(i in [0 1 2] => moves[i].select(keyed.translation.0[i], otherwise.translation.0[i])),
        ),
        rotation: Quats(unroll!(i in [0 1 2 3] => turns.select(keyed.rotation.0[i], otherwise.rotation.0[i]))),
        scale: Vectors(unroll!(i in [0 1 2] => scales[i].select(keyed.scale.0[i], otherwise.scale.0[i]))),
    }
}
