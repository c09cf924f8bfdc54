//! Chooses the form in which each track of a clip is stored.

use std::sync::Arc;

use glam::Vec4;
use rustc_hash::FxHashMap;

use super::buffer::Block;
use super::keyed::{KeyedTrack, LaneTrack};
use super::lanes::{LANES, Quats, Row};
use super::packed::{BlockTracks, KeyedLanes, PackedClip};
use super::rotation::NARROW_CHORD_SQUARED;
use super::timeline::{Span, Timeline};
use super::{Channel, Curve, Interpolation, JointTrack, RotationMode, Skeleton};

const CHANNELS: [Channel; 3] = [Channel::Translation, Channel::Rotation, Channel::Scale];

/// The squared distance between two quaternions 5° of rotation apart, where nlerp and slerp differ by 3e-6 rad.
const STRAIGHT_CHORD_SQUARED: f32 = 0.0019;

impl PackedClip {
    /// Where two tracks key the same thing, the later one wins.
    pub fn new(skeleton: &Skeleton, tracks: &[JointTrack], duration: f32, mode: RotationMode) -> Self {
        let tracks = lane_tracks(tracks);
        let times = frame_times(&tracks);
        let clip = Self {
            joints: skeleton.len(),
            duration,
            mode,
            blocks: Vec::new(),
            frame_times: Timeline::new(times.clone()),
            frames: Vec::new(),
            rows_per_frame: 0,
            keyed: Vec::new(),
            timelines: Vec::new(),
        };
        let mut packer = Packer { clip, times, columns: Vec::new(), timelines: FxHashMap::default() };
        let mut tracks = tracks.into_iter().peekable();
        while let Some(block) = tracks.peek().map(|track| track.joint / LANES) {
            packer.add_block(block, std::iter::from_fn(|| tracks.next_if(|t| t.joint / LANES == block)).collect());
        }
        packer.finish()
    }
}

struct Packer {
    clip: PackedClip,
    times: Arc<[f32]>,
    /// For each channel of a block that is stored by frame: its width, and its rows in every frame.
    columns: Vec<(usize, Vec<Row>)>,
    timelines: FxHashMap<Vec<u32>, usize>,
}

impl Packer {
    fn add_block(&mut self, block: usize, tracks: Vec<LaneTrack>) {
        let (mut constants, mut lanes) = (Block::IDENTITY, KeyedLanes::default());
        let (mut on_frames, mut keyed): ([Vec<LaneTrack>; 3], _) = (Default::default(), Vec::new());
        for track in tracks {
            for (component, bits) in lanes.0[track.channel as usize].iter_mut().enumerate() {
                *bits |= (track.components >> component & 1) << (track.joint % LANES);
            }
            if track.curve.times.len() == 1 {
                track.write(track.curve.key(0), constants.rows_mut(track.channel));
            } else if self.resamples_exactly(&track) {
                on_frames[track.channel as usize].push(track);
            } else {
                keyed.push(track);
            }
        }

        let (mut frame_rows, mut wide) = ([None; 3], false);
        for (channel, tracks) in CHANNELS.into_iter().zip(on_frames) {
            // One dense track pays for the rows, and then its sparse neighbours ride in them for nothing.
            if !tracks.iter().any(|track| is_dense(&track.curve, self.times.len())) {
                keyed.extend(tracks);
                continue;
            }
            let width = channel.width();
            let mut column = constants.rows_mut(channel).repeat(self.times.len());
            for track in &tracks {
                let values = resample(track, &self.times);
                wide |= channel == Channel::Rotation && longest_step_squared(&values) > NARROW_CHORD_SQUARED;
                column.chunks_mut(width).zip(values).for_each(|(rows, value)| track.write(value, rows));
            }
            frame_rows[channel as usize] = Some(self.clip.rows_per_frame as u32);
            self.clip.rows_per_frame += width;
            self.columns.push((width, column));
        }

        let joints_here = (self.clip.joints - block * LANES).min(LANES) as u32;
        let is_full = |bits: &u8| bits.count_ones() == joints_here;
        let complete = CHANNELS.iter().all(|&channel| lanes.0[channel as usize][..channel.width()].iter().all(is_full));
        let keyed = self.add_keyed(keyed);
        self.clip.blocks.push(BlockTracks { block, constants, frame_rows, wide, keyed, lanes, complete });
    }

    /// Whether interpolating between the frames gives the track's own curve.
    fn resamples_exactly(&self, track: &LaneTrack) -> bool {
        let curve = &track.curve;
        if !is_continuous_linear(curve) {
            return false;
        }
        if curve.times == self.times {
            return true;
        }
        // A part of a slerp is a slerp, but a part of a wide nlerp is not the nlerp between its ends.
        let is_nlerp = track.channel == Channel::Rotation && self.clip.mode == RotationMode::Nlerp;
        let is_frame = |time: &f32| self.times.get(self.times.partition_point(|frame| frame < time)) == Some(time);
        curve.times.iter().all(is_frame) && !(is_nlerp && longest_step_squared(&keys(curve)) > STRAIGHT_CHORD_SQUARED)
    }

    fn add_keyed(&mut self, tracks: Vec<LaneTrack>) -> std::ops::Range<usize> {
        let start = self.clip.keyed.len();
        for track in tracks {
            let bits = track.curve.times.iter().map(|time| time.to_bits()).collect();
            let timeline = *self.timelines.entry(bits).or_insert_with(|| {
                self.clip.timelines.push(Timeline::new(track.curve.times.clone()));
                self.clip.timelines.len() - 1
            });
            self.clip.keyed.push(KeyedTrack { track, timeline });
        }
        // Neighbours with the same times share one look-up.
        self.clip.keyed[start..].sort_by_key(|keyed| keyed.timeline);
        start..self.clip.keyed.len()
    }

    fn finish(self) -> PackedClip {
        let Self { mut clip, times, columns, .. } = self;
        if columns.is_empty() {
            clip.frame_times = Timeline::new([0.0].into());
        }
        clip.frames.reserve_exact(clip.rows_per_frame * times.len());
        for frame in 0..times.len() {
            for (width, column) in &columns {
                clip.frames.extend_from_slice(&column[frame * width..][..*width]);
            }
        }
        clip.blocks.shrink_to_fit();
        clip.keyed.shrink_to_fit();
        clip
    }
}

/// The tracks that have an effect, in joint order, with one key for each that never changes.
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

fn simplified(curve: &Curve, channel: Channel) -> Curve {
    let is_rotation = channel == Channel::Rotation;
    // The signs and lengths of cubic keys shape the curve, so they stay as they are.
    let is_cubic = curve.interpolation == Interpolation::Cubic;
    let curve = if is_rotation && !is_cubic { with_aligned_rotations(curve) } else { curve.clone() };
    if !is_constant(&curve) {
        return curve;
    }
    let value = if is_rotation { canonical_rotation(curve.key(0)) } else { curve.key(0) };
    Curve::constant(&value.to_array()[..curve.width])
}

/// Exporters that decompose a matrix for each frame leave noise in the last bit or two, which is not motion.
fn is_constant(curve: &Curve) -> bool {
    let first = curve.key(0);
    let noise = first.abs().max_element() * 2.0 * f32::EPSILON;
    let is_flat = |key: &[f32]| key[..curve.width].iter().chain(&key[2 * curve.width..]).all(|&slope| slope == 0.0);
    let may_bend = curve.interpolation == Interpolation::Cubic && curve.times.len() > 1;
    (1..curve.times.len()).all(|index| curve.key(index).abs_diff_eq(first, noise))
        && (!may_bend || curve.values.chunks(3 * curve.width).all(is_flat))
}

/// At unit length, and the same bits for `rotation` as for its negation.
fn canonical_rotation(rotation: Vec4) -> Vec4 {
    let is_unit = (rotation.length_squared() - 1.0).abs() <= 4.0 * f32::EPSILON;
    let unit = if is_unit { rotation } else { rotation.normalize_or(Vec4::W) };
    let leading = [unit.w, unit.x, unit.y, unit.z].into_iter().find(|&number| number != 0.0);
    // Adding zero turns -0 into 0.
    (if leading.is_some_and(|number| number < 0.0) { -unit } else { unit }) + Vec4::ZERO
}

fn with_aligned_rotations(curve: &Curve) -> Curve {
    let mut values = Vec::with_capacity(curve.values.len());
    let mut last = Vec4::W;
    for index in 0..curve.times.len() {
        let rotation = canonical_rotation(curve.key(index));
        last = if rotation.dot(last) < 0.0 { -rotation } else { rotation };
        values.extend(last.to_array());
    }
    Curve { values: values.into(), ..curve.clone() }
}

/// The times of the frames: those of all the densest tracks together if they lie on one grid, from which each may skip
/// frames, and otherwise those of the densest.
fn frame_times(tracks: &[LaneTrack]) -> Arc<[f32]> {
    let curves = || tracks.iter().map(|track| &track.curve).filter(|curve| is_continuous_linear(curve));
    let Some(densest) = curves().max_by_key(|curve| curve.times.len()) else { return [0.0].into() };
    let mut union = densest.times.to_vec();
    for curve in curves().filter(|curve| is_dense(curve, densest.times.len()) && curve.times != densest.times) {
        let mut merged = [&union[..], &curve.times[..]].concat();
        merged.sort_by(f32::total_cmp);
        merged.dedup();
        if merged.len() * 2 <= densest.times.len() * 3 {
            union = merged;
        }
    }
    if union.len() == densest.times.len() { densest.times.clone() } else { union.into() }
}

fn is_continuous_linear(curve: &Curve) -> bool {
    curve.interpolation == Interpolation::Linear && curve.times.is_sorted_by(|a, b| a < b)
}

fn is_dense(curve: &Curve, frames: usize) -> bool {
    curve.times.len() * 2 > frames
}

fn keys(curve: &Curve) -> Vec<Vec4> {
    (0..curve.times.len()).map(|index| curve.key(index)).collect()
}

fn longest_step_squared(values: &[Vec4]) -> f32 {
    values.windows(2).map(|pair| pair[0].distance_squared(pair[1])).fold(0.0, f32::max)
}

fn resample(track: &LaneTrack, times: &[f32]) -> Vec<Vec4> {
    let curve = &track.curve;
    if *curve.times == *times {
        return keys(curve);
    }
    let timeline = Timeline::new(curve.times.clone());
    let value_at = |&time: &f32| {
        let Span { from, to, t } = timeline.locate(time);
        let (from, to) = (Quats(curve.key(from).to_array()), Quats(curve.key(to).to_array()));
        Vec4::from_array(if track.channel == Channel::Rotation { from.slerp(to, t).0 } else { from.lerp(to, t).0 })
    };
    times.iter().map(value_at).collect()
}
