//! Tracks that keep their own keys, and are gathered into lanes one at a time.

use fearless_simd::prelude::*;
use glam::Vec4;

use super::buffer::{Block, set_lane};
use super::lanes::{LANES, Quats, Row};
use super::packed::{BlockTracks, PackedClip};
use super::rotation::{NARROW_CHORD_SQUARED, NarrowArc};
use super::timeline::{Span, Timeline};
use super::{Channel, Curve, Interpolation, RotationMode};
use crate::exact::ExactSum;

/// One joint's track, ready to pack.
#[derive(Debug)]
pub(super) struct LaneTrack {
    pub joint: usize,
    pub channel: Channel,
    /// A bit for each component that it writes.
    pub components: u8,
    /// Step and linear rotations are aligned, and in a [`KeyedTrack`] have unit length.
    pub curve: Curve,
}

impl LaneTrack {
    /// Writes a value of the curve into the joint's lane of its channel's rows.
    #[inline]
    pub fn write(&self, value: Vec4, rows: &mut [Row]) {
        let value = if self.curve.width == 1 { [value.x; 4] } else { value.to_array() };
        for (component, row) in rows.iter_mut().enumerate() {
            if self.components >> component & 1 == 1 {
                row.0[self.joint % LANES] = value[component];
            }
        }
    }
}

#[derive(Debug)]
pub(super) struct KeyedTrack {
    pub track: LaneTrack,
    /// An index into the clip's timelines.
    pub timeline: usize,
}

/// Writes the keyed tracks of a block over their lanes. Out of line, so that the loop over frames keeps its registers.
#[inline(never)]
pub(super) fn overwrite_keyed<S: Simd>(simd: S, clip: &PackedClip, tracks: &BlockTracks, time: f32, block: &mut Block) {
    let arcs = gather(&clip.keyed[tracks.keyed.clone()], &clip.timelines, time, block);
    simd.vectorize(
        #[inline(always)]
        || {
            let t = arcs.t.load(simd);
            if t.simd_gt(0.0).any_true() {
                let (from, to) = (Quats::load(simd, &block.rotation), Quats::load(simd, &arcs.to));
                let turned = match clip.mode {
                    RotationMode::Slerp if (to - from).dot(to - from).simd_gt(NARROW_CHORD_SQUARED).any_true() => {
                        from.slerp(to, t)
                    }
                    RotationMode::Slerp => NarrowArc::new(t).slerp(from, to),
                    RotationMode::Nlerp => from.nlerp(to, t),
                };
                Quats::if_below(-t, 0.0, turned, from).store(&mut block.rotation);
            }
        },
    );
}

/// The rotations that are left to interpolate, eight at once. `t` is 0 in the other lanes.
struct PendingArcs {
    to: [Row; 4],
    t: Row,
}

/// Writes each track's value into its lane of `block`. For a linear rotation this writes the earlier key, and leaves
/// the interpolation to the caller.
fn gather(tracks: &[KeyedTrack], timelines: &[Timeline], time: f32, block: &mut Block) -> PendingArcs {
    let mut arcs = PendingArcs { to: block.rotation, t: Row::default() };
    let (mut located, mut span) = (usize::MAX, Span::default());
    for KeyedTrack { track, timeline } in tracks {
        if located != *timeline {
            (located, span) = (*timeline, timelines[*timeline].locate(time));
        }
        let (curve, is_rotation) = (&track.curve, track.channel == Channel::Rotation);
        if is_rotation && curve.interpolation == Interpolation::Linear {
            let (keys, lane) = (curve.values.as_chunks::<4>().0, track.joint % LANES);
            set_lane(&mut block.rotation, lane, &keys[span.from]);
            set_lane(&mut arcs.to, lane, &keys[span.to]);
            arcs.t.0[lane] = span.t;
            continue;
        }
        let mut value = curve.key(span.from);
        match curve.interpolation {
            Interpolation::Step => {}
            Interpolation::Linear => value += (curve.key(span.to) - value) * span.t,
            Interpolation::Cubic => {
                if span.from != span.to {
                    value = curve.hermite(span.from, value, curve.key(span.to), span.t);
                }
                if is_rotation {
                    value = value.to_unit_quat().into();
                }
            }
        }
        track.write(value, block.rows_mut(track.channel));
    }
    arcs
}
