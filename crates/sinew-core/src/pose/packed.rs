//! A clip's joint tracks, laid out for sampling.

use std::ops::Range;

use super::buffer::Block;
use super::column::Column;
use super::keyed::KeyedTrack;
use super::lanes::{LANES, unroll};
use super::quantized::Quantized;
use super::timeline::Timeline;
use super::{Channel, RotationMode};
use crate::tally::Tally;

/// A clip's joint tracks, laid out for fast sampling with `Kernels::sample`.
///
/// A constant track is a single value. Linear tracks of neighbouring joints share a *column* of frames. Step tracks,
/// cubic tracks, single-axis tracks and tracks that would waste space in a column keep their own keys. A reduced clip
/// has its linear tracks *quantized* instead, in columns of bits.
#[derive(Debug)]
pub struct PackedClip {
    pub(super) joints: usize,
    pub(super) duration: f32,
    pub(super) mode: RotationMode,
    /// The blocks of a pose that have any track, in order.
    pub(super) blocks: Vec<BlockTracks>,
    pub(super) frames: Vec<Frames>,
    pub(super) keyed: Vec<KeyedTrack>,
    /// The times of the keyed tracks, each distinct list once.
    pub(super) timelines: Vec<Timeline>,
    pub(super) quantized: Option<Box<Quantized>>,
}

/// The columns that share a list of key times. In most files all columns do.
#[derive(Debug)]
pub(super) struct Frames {
    pub times: Timeline,
    pub vectors: Vec<Column>,
    pub rotations: Vec<Column>,
}

/// Where the values of eight consecutive joints come from.
#[derive(Debug)]
pub(super) struct BlockTracks {
    pub block: usize,
    /// The constant tracks, and the identity in other lanes.
    pub constants: Block,
    /// The range of [`PackedClip::keyed`] that writes to this block.
    pub keyed: Range<usize>,
    pub lanes: KeyedLanes,
    /// Whether the clip keys every component of every joint here.
    pub complete: bool,
}

/// A bit for each lane that has a track, by channel and component.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct KeyedLanes(pub [[u8; 4]; 3]);

impl KeyedLanes {
    pub const ALL: Self = Self([[u8::MAX; 4]; 3]);

    #[inline(always)]
    pub fn of(&self, channel: Channel, component: usize) -> u8 {
        self.0[channel as usize][component]
    }

    /// The lanes of each of a block's [pairs of rows](Block::pairs).
    #[inline(always)]
    pub fn by_pairs(&self) -> [u16; 5] {
        let [[tx, ty, tz, _], [turns, ..], [sx, sy, sz, _]] = self.0;
        let pairs = [[turns; 2], [turns; 2], [tx, ty], [tz, sx], [sy, sz]];
        unroll!(i in [0 1 2 3 4] => u16::from_le_bytes(pairs[i]))
    }

    /// The lanes that have a track for any component of a channel.
    pub fn any(&self, channel: Channel) -> u8 {
        self.0[channel as usize].iter().fold(0, |lanes, more| lanes | more)
    }

    pub fn has(&self, joint: usize, channel: Channel, component: usize) -> bool {
        self.of(channel, component) >> (joint % LANES) & 1 == 1
    }
}

impl PackedClip {
    /// How many nodes its skeleton has.
    pub(crate) fn joints(&self) -> usize {
        self.joints
    }

    /// The length in seconds.
    pub(crate) fn duration(&self) -> f32 {
        self.duration
    }

    /// The memory that the packed clip takes, in bytes.
    pub(crate) fn bytes(&self) -> usize {
        let mut tally = Tally::default();
        self.count(&mut tally);
        size_of::<Self>() + tally.bytes()
    }

    /// Counts the memory that the clip points to.
    pub(crate) fn count(&self, tally: &mut Tally) {
        tally.vec(&self.blocks);
        tally.vec(&self.frames);
        tally.vec(&self.keyed);
        tally.vec(&self.timelines);
        for frames in &self.frames {
            frames.times.count(tally);
            tally.vec(&frames.vectors);
            tally.vec(&frames.rotations);
        }
        tally.add(self.columns().map(Column::heap_bytes).sum());
        self.keyed.iter().for_each(|keyed| keyed.track.curve.count(tally));
        self.timelines.iter().for_each(|timeline| timeline.count(tally));
        self.quantized.iter().for_each(|quantized| quantized.count(tally));
    }

    /// Prefetches the frames that sampling at `time` reads.
    #[inline]
    pub(crate) fn prefetch(&self, time: f32) {
        for frames in &self.frames {
            let frame = frames.times.prefetch(time);
            frames.vectors.iter().chain(&frames.rotations).for_each(|column| column.prefetch(frame));
        }
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = &Column> {
        self.frames.iter().flat_map(|frames| frames.vectors.iter().chain(&frames.rotations))
    }

    #[cfg(test)]
    pub(crate) fn keys_rotation(&self, joint: usize) -> bool {
        self.keyed_lanes(joint).has(joint, Channel::Rotation, 0)
    }

    /// What the clip keys in the block that holds `joint`.
    pub(super) fn keyed_lanes(&self, joint: usize) -> KeyedLanes {
        let found = self.blocks.binary_search_by_key(&(joint / LANES), |tracks| tracks.block);
        found.map_or_else(|_| KeyedLanes::default(), |index| self.blocks[index].lanes)
    }
}
