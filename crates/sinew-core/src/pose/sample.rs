//! Sampling a clip, eight joints at a time.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8, mask32x8, mask32x16};

use super::buffer::Block;
use super::column::write_lanes;
use super::keyed::overwrite_keyed;
use super::lanes::{Quats, Transforms, Vectors, unroll};
use super::packed::{Frames, KeyedLanes};
use super::rotation::{NarrowArc, NarrowChord};
use super::timeline::Span;
use super::{Channel, Kernels, PackedClip, Pose, RotationMode};

impl Kernels {
    /// Samples `clip` into `out` at `time`, in seconds, clamped to the clip's length. Channels that the clip does not
    /// key are copied from `under`.
    #[inline]
    pub fn sample(self, clip: &PackedClip, time: f32, under: &Pose, out: &mut Pose) {
        debug_assert_eq!(clip.joints, under.len(), "the clip is for another skeleton");
        let time = if time > clip.duration { clip.duration } else { time };
        let time = if time > 0.0 { time } else { 0.0 };
        if clip.blocks.len() < under.blocks.len() {
            out.copy_from(under)
        } else {
            out.resize(under.len())
        }
        dispatch!(self.level, simd => {
            // A key look-up has a long latency, so each starts early and overlaps the work before its columns.
            let mut span = if let Some(first) = clip.frames.first() { first.times.locate(time) } else { Span::default() };
            let (under, out) = (&under.blocks[..], &mut out.blocks[..]);
            for tracks in &clip.blocks {
                let (constants, block) = (tracks.constants.pairs(), &mut out[tracks.block]);
                if tracks.complete {
                    let _ = unroll!(i in [0 1 2 3 4] => block.pairs_mut()[i].store(constants[i].load(simd)));
                } else {
                    let (under, keyed) = (under[tracks.block].pairs(), tracks.lanes.by_pairs());
                    let _ = unroll!(i in [0 1 2 3 4] => {
                        let keyed = mask32x16::from_bitmask(simd, keyed[i].into());
                        block.pairs_mut()[i].store(keyed.select(constants[i].load(simd), under[i].load(simd)));
                    });
                }
                if !tracks.keyed.is_empty() {
                    overwrite_keyed(simd, clip, tracks, time, block);
                }
            }
            for (index, frames) in clip.frames.iter().enumerate() {
                let here = span;
                if let Some(next) = clip.frames.get(index + 1) {
                    span = next.times.locate(time);
                }
                overwrite_columns(simd, frames, here, clip.mode, out);
            }
        });
        if let Some(quantized) = &clip.quantized {
            self.overwrite_quantized(quantized, time, clip.mode, &mut out.blocks);
        }
    }

    /// Samples an additive clip and applies it to `under`, as `T + Ta`, `R · Ra` and `S · (1 + Sa)`.
    pub(crate) fn sample_additive(self, clip: &PackedClip, time: f32, under: &Pose, out: &mut Pose) {
        self.sample(clip, time, under, out);
        dispatch!(self.level, simd => {
            for tracks in &clip.blocks {
                let (base, out) = (under.blocks[tracks.block].load(simd), &mut out.blocks[tracks.block]);
                out.store(where_keyed(simd, &tracks.lanes, base.plus(out.load(simd)), base));
            }
        });
    }
}

#[inline(always)]
fn overwrite_columns<S: Simd>(simd: S, frames: &Frames, span: Span, mode: RotationMode, out: &mut [Block]) {
    let t = f32x8::splat(simd, span.t);
    for column in &frames.vectors {
        let ([from, to], block) = (column.frames::<S, 3>(simd, span.from), &mut out[column.block]);
        let rows = if column.channel == Channel::Scale { &mut block.scale } else { &mut block.translation };
        write_lanes(simd, column.moving, from.lerp(to, t), rows);
    }
    if mode == RotationMode::Slerp {
        let arc = NarrowArc::new(t);
        for column in &frames.rotations {
            let [from, to] = column.frames::<S, 4>(simd, span.from);
            let turned = if column.wide { from.slerp(to, t) } else { arc.slerp(from, to) };
            write_lanes(simd, column.moving, turned, &mut out[column.block].rotation);
        }
    } else {
        let chord = NarrowChord::new(t);
        for column in &frames.rotations {
            let [from, to] = column.frames::<S, 4>(simd, span.from);
            let turned = if column.wide { from.nlerp(to, t) } else { chord.nlerp(from, to) };
            write_lanes(simd, column.moving, turned, &mut out[column.block].rotation);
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
