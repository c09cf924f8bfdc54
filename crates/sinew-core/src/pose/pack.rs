//! Chooses the form in which each track of a clip is stored.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::buffer::Block;
use super::column::{Column, LaneValues};
use super::keyed::{KeyedTrack, LaneTrack};
use super::lanes::LANES;
use super::packed::{BlockTracks, Frames, KeyedLanes, PackedClip};
use super::resample::{all_times, time_bits, unit};
use super::timeline::Timeline;
use super::{Channel, Curve, Interpolation, JointTrack, RotationMode, Skeleton};

/// A column samples several times faster than separate tracks, so it may store this many values for each original key,
/// or any number up to `SMALL_COLUMN`.
const MAX_VALUES_PER_KEY: usize = 3;
const SMALL_COLUMN: usize = 512;

impl PackedClip {
    /// Packs `tracks` as a clip of `duration` seconds. If two tracks key the same component, the later track wins.
    pub fn new(skeleton: &Skeleton, tracks: &[JointTrack], duration: f32, mode: RotationMode) -> Self {
        let (blocks, frames, keyed, timelines) = Default::default();
        let clip = Self { joints: skeleton.len(), duration, mode, blocks, frames, keyed, timelines, quantized: None };
        let mut packer = Packer { clip, frames: FxHashMap::default(), timelines: FxHashMap::default() };
        let mut tracks = lane_tracks(tracks).into_iter().peekable();
        while let Some(block) = tracks.peek().map(|track| track.joint / LANES) {
            packer.add_block(block, std::iter::from_fn(|| tracks.next_if(|t| t.joint / LANES == block)).collect());
        }
        packer.clip.blocks.shrink_to_fit();
        packer.clip.keyed.shrink_to_fit();
        packer.clip.frames.shrink_to_fit();
        packer.clip
    }
}

struct Packer {
    clip: PackedClip,
    /// Indices into the clip's `frames` and `timelines`, by the bits of their key times.
    frames: FxHashMap<Vec<u32>, usize>,
    timelines: FxHashMap<Vec<u32>, usize>,
}

impl Packer {
    fn add_block(&mut self, block: usize, tracks: Vec<LaneTrack>) {
        let (mut constants, mut lanes) = (Block::IDENTITY, KeyedLanes::default());
        let (mut linear, mut keyed): ([Vec<LaneTrack>; 3], _) = (Default::default(), Vec::new());
        for track in tracks {
            for (component, bits) in lanes.0[track.channel as usize].iter_mut().enumerate() {
                *bits |= (track.components >> component & 1) << (track.joint % LANES);
            }
            if track.curve.times.len() == 1 {
                track.write(track.curve.key(0), constants.rows_mut(track.channel));
            } else if track.curve.is_continuous_linear()
                && track.components.count_ones() as usize == track.channel.width()
            {
                linear[track.channel as usize].push(track);
            } else {
                keyed.push(track);
            }
        }
        for tracks in linear {
            if let Some((times, members)) = self.share_frames(tracks, &mut keyed) {
                self.add_column(block, &times, &members);
            }
        }

        let joints_here = (self.clip.joints - block * LANES).min(LANES) as u32;
        let is_full = |bits: &u8| bits.count_ones() == joints_here;
        let complete =
            Channel::ALL.iter().all(|&channel| lanes.0[channel as usize][..channel.width()].iter().all(is_full));
        let keyed = self.add_keyed(keyed);
        self.clip.blocks.push(BlockTracks { block, constants, keyed, lanes, complete });
    }

    /// Chooses a column's key times and its tracks, densest first. Tracks that don't fit are moved to `keyed`.
    fn share_frames(
        &self,
        mut tracks: Vec<LaneTrack>,
        keyed: &mut Vec<LaneTrack>,
    ) -> Option<(Arc<[f32]>, Vec<LaneTrack>)> {
        tracks.sort_by_key(|track| std::cmp::Reverse(track.curve.times.len()));
        let (mut times, mut members) = (tracks.first()?.curve.times.clone(), Vec::new());
        for track in tracks {
            let wider = all_times([&times, &track.curve.times]);
            members.push(track);
            let joints = members.iter().map(|track| track.joint);
            let span = joints.clone().max()? - joints.min()? + 1;
            let keys: usize = members.iter().map(|track| track.curve.times.len()).sum();
            let keeps_its_shape = |track: &LaneTrack| {
                track.curve.times == wider || track.curve.splits_exactly(track.channel, self.clip.mode)
            };
            if wider.len() * span <= (keys * MAX_VALUES_PER_KEY).max(SMALL_COLUMN)
                && members.iter().all(keeps_its_shape)
            {
                times = wider;
            } else {
                keyed.extend(members.pop());
            }
        }
        Some((times, members))
    }

    fn add_column(&mut self, block: usize, times: &Arc<[f32]>, tracks: &[LaneTrack]) {
        let (channel, mut lanes) = (tracks[0].channel, LaneValues::default());
        for track in tracks {
            lanes[track.joint % LANES] = track.curve.values_at(times, channel);
        }
        let index = *self.frames.entry(time_bits(times)).or_insert_with(|| {
            let times = Timeline::new(times.clone());
            self.clip.frames.push(Frames { times, vectors: Vec::new(), rotations: Vec::new() });
            self.clip.frames.len() - 1
        });
        let Frames { vectors, rotations, .. } = &mut self.clip.frames[index];
        if channel == Channel::Rotation { rotations } else { vectors }.push(Column::new(block, channel, &lanes));
    }

    fn add_keyed(&mut self, tracks: Vec<LaneTrack>) -> std::ops::Range<usize> {
        let start = self.clip.keyed.len();
        for mut track in tracks {
            if has_plain_rotations(&track.curve, track.channel) {
                track.curve = track.curve.with_keys(track.curve.keys().map(unit));
            }
            let timeline = *self.timelines.entry(time_bits(&track.curve.times)).or_insert_with(|| {
                self.clip.timelines.push(Timeline::new(track.curve.times.clone()));
                self.clip.timelines.len() - 1
            });
            self.clip.keyed.push(KeyedTrack { track, timeline });
        }
        // Neighbours with the same times share one look-up.
        self.clip.keyed[start..].sort_by_key(|keyed| keyed.timeline);
        start..self.clip.keyed.len()
    }
}

/// The tracks that no later track overrides, in joint order. A constant track is reduced to one key.
fn lane_tracks(tracks: &[JointTrack]) -> Vec<LaneTrack> {
    let mut taken: FxHashMap<(usize, Channel), u8> = FxHashMap::default();
    let mut kept = Vec::with_capacity(tracks.len());
    for JointTrack { node, channel, component, curve } in tracks.iter().rev() {
        let wanted = component.map_or((1 << channel.width()) - 1, |axis| 1 << axis);
        let taken = taken.entry((*node, *channel)).or_default();
        let components = wanted & !*taken;
        *taken |= wanted;
        if components != 0 {
            kept.push(LaneTrack { joint: *node, channel: *channel, components, curve: simplified(curve, *channel) });
        }
    }
    kept.sort_by_key(|track| track.joint);
    kept
}

/// Whether a curve's quaternions may be flipped and normalised. That would change the shape of a cubic curve.
fn has_plain_rotations(curve: &Curve, channel: Channel) -> bool {
    channel == Channel::Rotation && curve.interpolation != Interpolation::Cubic
}

fn simplified(curve: &Curve, channel: Channel) -> Curve {
    let curve = if has_plain_rotations(curve, channel) { curve.with_aligned_rotations() } else { curve.clone() };
    if !is_constant(&curve) {
        return curve;
    }
    let first = Curve::constant(&curve.key(0).to_array()[..curve.width]);
    if channel == Channel::Rotation { first.with_keys(first.with_aligned_rotations().keys().map(unit)) } else { first }
}

/// Exporters that decompose a matrix for each frame leave noise in the last bit or two, which is not motion.
fn is_constant(curve: &Curve) -> bool {
    let first = curve.key(0);
    let noise = first.abs().max_element() * 2.0 * f32::EPSILON;
    let is_flat = |key: &[f32]| key[..curve.width].iter().chain(&key[2 * curve.width..]).all(|&slope| slope == 0.0);
    let may_bend = curve.interpolation == Interpolation::Cubic && curve.times.len() > 1;
    curve.keys().all(|key| key.abs_diff_eq(first, noise))
        && (!may_bend || curve.values.chunks(3 * curve.width).all(is_flat))
}
