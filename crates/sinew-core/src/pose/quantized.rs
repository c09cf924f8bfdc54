//! The linear tracks of a reduced clip: whole numbers of steps, on frames that all the tracks share.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8};
use glam::Quat;

use super::bit_column::BitColumns;
use super::buffer::Block;
use super::column::write_lanes;
use super::lanes::{Lanes, Quats, Vectors};
use super::rotation::{NARROW_CHORD_SQUARED, NarrowArc};
use super::timeline::{EvenTimes, Span, Timeline};
use super::{Channel, Kernels, PackedClip, RotationMode};
use crate::tally::Tally;

/// A track whose keys are three whole numbers of `step` each. A rotation is stored as its stereographic projection,
/// `xyz / (1 + w)`, which rounds alike in every direction and takes no square root to undo.
pub(crate) struct QuantizedTrack {
    pub joint: usize,
    pub channel: Channel,
    pub step: f32,
    pub keys: Vec<[i32; 3]>,
}

impl QuantizedTrack {
    /// The most radians that a rotation turns when its projection moves by 1.
    pub const RADIANS_PER_UNIT: f32 = 4.0;

    /// The rotation that a key stands for.
    pub fn rotation(&self, key: [i32; 3]) -> Quat {
        Quat::from_array(unproject(Vectors(key.map(|steps| steps as f32 * self.step))).0)
    }
}

#[inline(always)]
fn unproject<L: Lanes>(Vectors([x, y, z]): Vectors<L>) -> Quats<L> {
    let factor = x.filled(2.0) / ((x * x + y * y) + (z * z + x.filled(1.0)));
    Quats([x * factor, y * factor, z * factor, factor - x.filled(1.0)])
}

#[derive(Debug)]
pub(super) struct Quantized {
    times: FrameTimes,
    /// The index of the last frame, which is at least 1.
    last: usize,
    pub bits: BitColumns,
}

#[derive(Debug)]
enum FrameTimes {
    Even(EvenTimes),
    Listed(Timeline),
}

impl PackedClip {
    /// Gives motion to tracks that this clip has as constants. The tracks each have a key at every one of `times`, which
    /// must be two or more and must rise. `None` if a track needs too many bits.
    pub(crate) fn with_quantized(self, times: &[f32], tracks: &[QuantizedTrack]) -> Option<Self> {
        if tracks.is_empty() {
            return Some(self);
        }
        let (last, bits) = (times.len() - 1, BitColumns::new(tracks)?);
        let times =
            EvenTimes::of(times).map_or_else(|| FrameTimes::Listed(Timeline::new(times.into())), FrameTimes::Even);
        Some(Self { quantized: Some(Box::new(Quantized { times, last, bits })), ..self })
    }
}

impl Quantized {
    pub fn times(&self) -> Arc<[f32]> {
        match &self.times {
            FrameTimes::Even(times) => times.listed(),
            FrameTimes::Listed(timeline) => timeline.times().clone(),
        }
    }

    pub fn count(&self, tally: &mut Tally) {
        tally.add(size_of::<Self>() + self.bits.heap_bytes());
        if let FrameTimes::Listed(timeline) = &self.times {
            timeline.count(tally);
        }
    }
}

impl Kernels {
    /// Writes quantized tracks over their lanes. Out of line, so that clips without any pay nothing for it.
    #[inline(never)]
    pub(super) fn overwrite_quantized(self, tracks: &Quantized, time: f32, mode: RotationMode, out: &mut [Block]) {
        let Span { from, t, .. } = match &tracks.times {
            FrameTimes::Even(times) => times.locate(time),
            FrameTimes::Listed(timeline) => timeline.locate(time),
        };
        let (frame, t) = if from < tracks.last { (from, t) } else { (from - 1, 1.0) };
        // A column gives its even frame first, so an odd frame's span is gone through backwards.
        let t = if frame % 2 == 0 { t } else { 1.0 - t };
        dispatch!(self.level, simd => {
            let t = f32x8::splat(simd, t);
            let (arc, mut reader) = (NarrowArc::new(t), tracks.bits.reader(frame));
            for column in &tracks.bits.columns {
                let ([from, to], block) = (reader.next(simd, column), &mut out[column.block as usize]);
                if column.channel == Channel::Rotation {
                    let turned = interpolate(unproject(from), unproject(to), (t, &arc), mode);
                    write_lanes(simd, column.moving, turned, &mut block.rotation);
                } else {
                    let Vectors([x, y, z]) = from.lerp(to, t);
                    let rows = if column.channel == Channel::Scale { &mut block.scale } else { &mut block.translation };
                    write_lanes(simd, column.moving, Quats([x, y, z, z]), rows);
                }
            }
        });
    }
}

#[inline(always)]
fn interpolate<S: Simd>(
    from: Quats<f32x8<S>>,
    to: Quats<f32x8<S>>,
    (t, arc): (f32x8<S>, &NarrowArc<f32x8<S>>),
    mode: RotationMode,
) -> Quats<f32x8<S>> {
    let is_narrow = !(to - from).dot(to - from).simd_gt(NARROW_CHORD_SQUARED).any_true();
    if is_narrow && mode == RotationMode::Slerp {
        return arc.slerp(from, to);
    }
    // A track changes sign before its projection grows large, so the keys may also be in opposite hemispheres.
    from.interpolate(to, t, mode)
}
