//! Tracks that keep their own keys, and are gathered into lanes one at a time.

use glam::Vec4;

use super::buffer::{Block, set_lane};
use super::lanes::Row;
use super::timeline::{Span, Timeline};
use super::{Channel, Curve, Interpolation};

/// One joint's track, ready to pack.
#[derive(Debug)]
pub(super) struct LaneTrack {
    pub joint: usize,
    pub channel: Channel,
    /// A bit for each component that it writes.
    pub components: u8,
    /// Step and linear rotations have unit length, each in the hemisphere of the one before.
    pub curve: Curve,
}

impl LaneTrack {
    /// Writes a value of the curve into the joint's lane of its channel's rows.
    #[inline]
    pub fn write(&self, value: Vec4, rows: &mut [Row]) {
        let value = if self.curve.width == 1 { [value.x; 4] } else { value.to_array() };
        for (component, row) in rows.iter_mut().enumerate() {
            if self.components >> component & 1 == 1 {
                row.0[self.joint % super::LANES] = value[component];
            }
        }
    }
}

#[derive(Debug)]
pub(super) struct KeyedTrack {
    pub track: LaneTrack,
    /// Into the clip's timelines.
    pub timeline: usize,
}

impl KeyedTrack {
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.track.curve.values)
    }
}

/// The rotations that are left to interpolate, eight at once. `t` is 0 in the other lanes.
pub(super) struct PendingArcs {
    pub to: [Row; 4],
    pub t: Row,
}

/// Writes the value of each track into its lane of `block`; for a linear rotation, the key that it is leaving.
pub(super) fn gather(tracks: &[KeyedTrack], timelines: &[Timeline], time: f32, block: &mut Block) -> PendingArcs {
    let mut arcs = PendingArcs { to: block.rotation, t: Row::default() };
    let (mut located, mut span) = (usize::MAX, Span::default());
    for KeyedTrack { track, timeline } in tracks {
        if located != *timeline {
            (located, span) = (*timeline, timelines[*timeline].locate(time));
        }
        let (curve, is_rotation) = (&track.curve, track.channel == Channel::Rotation);
        let mut value = curve.key(span.from);
        match curve.interpolation {
            Interpolation::Step => {}
            Interpolation::Linear if is_rotation => {
                let lane = track.joint % super::LANES;
                set_lane(&mut arcs.to, lane, &curve.key(span.to).to_array());
                arcs.t.0[lane] = span.t;
            }
            Interpolation::Linear => value += (curve.key(span.to) - value) * span.t,
            Interpolation::Cubic => {
                if span.from != span.to {
                    value = curve.hermite(span.from, value, curve.key(span.to), span.t);
                }
                if is_rotation {
                    value = value.normalize_or(Vec4::W);
                }
            }
        }
        track.write(value, block.rows_mut(track.channel));
    }
    arcs
}
