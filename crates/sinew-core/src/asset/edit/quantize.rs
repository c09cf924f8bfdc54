//! Shrinks a clip for playback, within a bound on the error in model space.
//!
//! Linear tracks are put on shared frames and rounded to whole steps, and each track's step suits the reach of its joint.
//! A rotation is rounded after its parent's, and makes up for the parent's error, so that errors in angle don't add up
//! along a limb. Any other track only loses keys. The steps are then scaled until the measured error fits the bound.

use std::sync::Arc;

use glam::{Quat, Vec3, Vec4};

use super::gauge::{Gauge, Playback};
use super::reduce::{MARGIN, USUAL_SHARES, metres_per_unit, reaches, search, shares, thin_track};
use super::thin::kept_keys;
use crate::asset::ClipData;
use crate::exact::ExactSum;
use crate::pose::{
    Channel, Curve, JointTrack, Kernels, PackedClip, Pose, QuantizedTrack, all_times, interpolate_rotation,
};

/// How far one step of a translation, a rotation and a scale first moves the skin, as a share of the bound.
const FIRST_STEPS: [f32; 3] = [0.22, 0.4, 0.3];
/// Errors along a chain of bones partly cancel, so a bone's length counts for this much beside the depth of its skin.
const BONE_WEIGHT: f32 = 0.45;
const MAX_RADIANS_PER_STEP: f32 = 0.2;
/// A track that stays within this many steps of its first key becomes a constant.
const STILL: f32 = 0.3;
/// Frames are dropped only if no more than this share stays, since the rest then need finer steps and a list of times.
const MOST_FRAMES_KEPT: f32 = 0.6;
/// Tracks whose key times are unrelated keep their own, once shared frames would make this many values for each key.
const MAX_VALUES_PER_KEY: usize = 16;
/// A track keeps its floats if it would be more steps than these from zero, or from one frame to the next.
const MAX_STEPS: f32 = 8e6;
const MAX_STRIDE: f32 = 16e3;
/// The same for rotations, as the smallest step of a projection.
const MIN_ROTATION_STEP: f32 = 3e-6;
/// A rotation changes sign once its `w` is below this, which keeps its projection small.
const LEAST_W: f32 = -0.25;

/// Packs `clip` such that no joint, and no point out to a joint's skin, is further than `metres` from where it was.
pub(crate) fn quantize(clip: &ClipData, playback: Playback<'_>, metres: f32) -> PackedClip {
    if metres <= 0.0 {
        return PackedClip::new(playback.skeleton, &clip.joints, clip.duration, playback.mode);
    }
    let gauge = Gauge::new(clip, playback);
    let quantizer = Quantizer::new(clip, &gauge, metres);
    let best = search(|scale| quantizer.pack(scale).map(|packed| (gauge.error(&packed, metres * MARGIN), packed)));
    best.filter(|best| best.bytes() < gauge.original.bytes()).unwrap_or(gauge.original)
}

struct Quantizer<'a> {
    clip: &'a ClipData,
    gauge: &'a Gauge<'a>,
    /// For each track of the clip, the error that dropping keys may add, in the track's own units.
    tolerances: Vec<f32>,
    times: Vec<f32>,
    linear: Vec<Linear>,
}

/// A linear track on the shared frames.
struct Linear {
    /// Its index in the clip.
    track: usize,
    values: Vec<Vec4>,
    /// The furthest that it gets from its first value.
    spread: f32,
    /// The size of a step at a scale of 1. Like the spread, it is in radians for a rotation.
    step: f32,
}

impl<'a> Quantizer<'a> {
    fn new(clip: &'a ClipData, gauge: &'a Gauge<'a>, metres: f32) -> Self {
        let (times, tracks) = shared_frames(clip, gauge);
        let mut values = vec![Vec::with_capacity(times.len()); tracks.len()];
        let mut pose = Pose::default();
        for &time in &times {
            Kernels::detect().sample(&gauge.original, time, gauge.playback.under, &mut pose);
            for (values, &track) in values.iter_mut().zip(&tracks) {
                let local = pose.get(clip.joints[track].node);
                values.push(match clip.joints[track].channel {
                    Channel::Translation => local.translation.extend(0.0),
                    Channel::Rotation => local.rotation.into(),
                    Channel::Scale => local.scale.extend(0.0),
                });
            }
        }
        let (reaches, levers) = (reaches(gauge), levers(gauge, tracks.iter().map(|&track| &clip.joints[track])));
        let linear = |(index, values): (usize, Vec<Vec4>)| {
            let track = &clip.joints[index];
            let reach = if track.channel == Channel::Rotation { &levers } else { &reaches }[track.node];
            let step = metres * FIRST_STEPS[track.channel as usize] / metres_per_unit(gauge, track, reach);
            let spread = values.iter().map(|&value| distance(track.channel, value, values[0])).fold(0.0, f32::max);
            Linear { track: index, values, spread, step }
        };
        let linear = tracks.iter().copied().zip(values).map(linear).collect();
        let tolerances = shares(clip, gauge).iter().map(|share| share * metres).collect();
        Self { clip, gauge, tolerances, times, linear }
    }

    /// Packs the clip with all steps and tolerances multiplied by `scale`.
    fn pack(&self, scale: f32) -> Option<PackedClip> {
        let Playback { skeleton, mode, .. } = self.gauge.playback;
        let moving = Vec::from_iter(self.linear.iter().filter(|linear| linear.spread > STILL * linear.step * scale));
        let frames = self.kept_frames(&moving, scale);
        // Each quantized track is also a constant of the packed clip, which marks its lane as keyed.
        let mut constants = vec![None; self.clip.joints.len()];
        self.linear.iter().for_each(|linear| constants[linear.track] = Some(linear.values[0]));
        let (mut tracks, mut sources) = (Vec::new(), Vec::new());
        for linear in moving {
            let JointTrack { node, channel, .. } = self.clip.joints[linear.track];
            match linear.stored_step(channel, scale, &frames) {
                Some(step) => {
                    tracks.push(QuantizedTrack { joint: node, channel, step, keys: Vec::with_capacity(frames.len()) });
                    sources.push(&linear.values[..]);
                }
                None => constants[linear.track] = None,
            }
        }
        self.round(&mut tracks, &sources, &frames);

        let thinning = if tracks.is_empty() { scale * USUAL_SHARES } else { scale };
        let other = |((track, constant), tolerance): ((&JointTrack, Option<Vec4>), &f32)| match constant {
            Some(value) => JointTrack { curve: Curve::constant(&value.to_array()[..track.curve.width]), ..*track },
            None => thin_track(track, mode, tolerance * thinning),
        };
        let others = Vec::from_iter(self.clip.joints.iter().zip(constants).zip(&self.tolerances).map(other));
        let times = Vec::from_iter(frames.iter().map(|&frame| self.times[frame]));
        PackedClip::new(skeleton, &others, self.clip.duration, mode).with_quantized(&times, &tracks)
    }

    /// The indices of the frames that these tracks need.
    fn kept_frames(&self, tracks: &[&Linear], scale: f32) -> Vec<usize> {
        let (times, mode) = (&self.times, self.gauge.playback.mode);
        let bridges = |linear: &Linear, from: usize, to: usize| {
            let (channel, start, end) =
                (self.clip.joints[linear.track].channel, linear.values[from], linear.values[to]);
            let is_met = |frame: usize| {
                let t = (times[frame] - times[from]) / (times[to] - times[from]);
                let between = match channel {
                    Channel::Rotation => interpolate_rotation(start, end, t, mode),
                    _ => start + (end - start) * t,
                };
                distance(channel, between, linear.values[frame]) <= self.tolerances[linear.track] * scale
            };
            // Near half a turn, rounding would decide which way round a slerp goes.
            (channel != Channel::Rotation || start.exact_dot(end).abs() > 0.3) && (from + 1..to).all(is_met)
        };
        let kept = kept_keys(times.len().max(1), |from, to| tracks.iter().all(|linear| bridges(linear, from, to)));
        if kept.len() as f32 <= MOST_FRAMES_KEPT * times.len() as f32 { kept } else { (0..times.len()).collect() }
    }

    /// Fills in the keys of `tracks` from their `sources`.
    fn round(&self, tracks: &mut [QuantizedTrack], sources: &[&[Vec4]], frames: &[usize]) {
        let Playback { skeleton, under, additive, .. } = self.gauge.playback;
        let mut turning = vec![None; skeleton.len()];
        for (index, (track, values)) in tracks.iter_mut().zip(sources).enumerate() {
            if track.channel == Channel::Rotation {
                turning[track.joint] = Some(index);
            } else {
                let steps = |&frame: &usize| whole_steps(values[frame].truncate(), track.step);
                track.keys = frames.iter().map(steps).collect();
            }
        }
        // For each node, the turn in its own space from where it should be to where it is.
        let (mut errors, mut pose) = (vec![Quat::IDENTITY; skeleton.len()], Pose::default());
        for &frame in frames {
            Kernels::detect().sample(&self.gauge.original, self.times[frame], under, &mut pose);
            for node in 0..skeleton.len() {
                let local = pose.get(node);
                // An additive clip is played over other poses, where nothing that it made up for would be there.
                let parent = skeleton.parent(node).filter(|_| additive.is_none());
                let inherited = parent.map_or(Quat::IDENTITY, |parent| errors[parent]);
                let mut stored = local.rotation;
                if let Some(index) = turning[node] {
                    let (track, values) = (&mut tracks[index], sources[index]);
                    // A loop that closes must close exactly.
                    let closes = frame > 0
                        && frame == values.len() - 1
                        && distance(Channel::Rotation, values[0], values[frame]) < 0.1 * track.step;
                    let key = if closes { track.keys[0] } else { projected(track, inherited.conjugate() * stored) };
                    track.keys.push(key);
                    stored = track.rotation(key);
                }
                // A child can't undo a turn through a scale that shears or mirrors.
                let is_uniform = local.scale.abs_diff_eq(Vec3::splat(local.scale.x), 0.05 * local.scale.x.abs());
                let error = (local.rotation.conjugate() * inherited * stored).to_unit_quat();
                errors[node] = if is_uniform { error } else { Quat::IDENTITY };
            }
        }
    }
}

impl Linear {
    /// The step to store the track with, or `None` if that is too fine to store.
    fn stored_step(&self, channel: Channel, scale: f32, frames: &[usize]) -> Option<f32> {
        let step = self.step * scale;
        if channel == Channel::Rotation {
            let step = step.min(MAX_RADIANS_PER_STEP) / QuantizedTrack::RADIANS_PER_UNIT;
            return (step >= MIN_ROTATION_STEP).then_some(step);
        }
        let is_near = |a: Vec4, b: Vec4, steps: f32| a.abs_diff_eq(b, steps * step);
        let fits = frames.iter().all(|&frame| is_near(self.values[frame], Vec4::ZERO, MAX_STEPS))
            && frames.windows(2).all(|pair| is_near(self.values[pair[0]], self.values[pair[1]], MAX_STRIDE));
        (fits && step.is_normal()).then_some(step)
    }
}

/// The frames that a clip's linear tracks can share, and the indices of those tracks.
fn shared_frames(clip: &ClipData, gauge: &Gauge) -> (Vec<f32>, Vec<usize>) {
    let is_linear = |&index: &usize| {
        let track = &clip.joints[index];
        let is_alone = clip.tracks_of(track.node).iter().filter(|other| other.channel == track.channel).count() == 1;
        is_alone && track.component.is_none() && !track.curve.has_one_value() && track.curve.is_continuous_linear()
    };
    let mut tracks = Vec::from_iter((0..clip.joints.len()).filter(is_linear));
    let times: Arc<[f32]> = all_times(tracks.iter().map(|&index| &clip.joints[index].curve.times));
    tracks.retain(|&index| {
        let JointTrack { curve, channel, .. } = &clip.joints[index];
        let splits = || curve.with_aligned_rotations().splits_exactly(*channel, gauge.playback.mode);
        *channel != Channel::Rotation || curve.times == times || splits()
    });
    let keys: usize = tracks.iter().map(|&index| clip.joints[index].curve.times.len()).sum();
    if times.len() * tracks.len() > keys * MAX_VALUES_PER_KEY {
        return Default::default();
    }
    let mut times = Vec::from_iter(times.iter().map(|time| time.min(clip.duration).max(0.0)));
    times.dedup();
    (times, tracks)
}

/// For each node, how far from it an error in its rotation shows: up to the next joints that make up for it.
fn levers<'a>(gauge: &Gauge, linear: impl Iterator<Item = &'a JointTrack>) -> Vec<f32> {
    let mut makes_up = vec![false; gauge.extents.len()];
    for track in linear.filter(|track| track.channel == Channel::Rotation) {
        makes_up[track.node] = gauge.playback.additive.is_none() && super::moves(&track.curve, true);
    }
    let mut levers = Vec::from_iter(gauge.extents.iter().map(|extent| extent.skin));
    for (node, extent) in gauge.extents.iter().enumerate().rev() {
        if let Some(parent) = gauge.playback.skeleton.parent(node) {
            let beyond = if makes_up[node] { extent.skin.min(gauge.extents[parent].skin) } else { levers[node] };
            levers[parent] = levers[parent].max(BONE_WEIGHT * extent.length + beyond);
        }
    }
    levers
}

/// The distance between two values. For rotations it is about the angle, whatever their signs.
fn distance(channel: Channel, a: Vec4, b: Vec4) -> f32 {
    match channel {
        Channel::Rotation => 2.0 * (a - b).exact_length().min((a + b).exact_length()),
        _ => (a - b).exact_length(),
    }
}

fn whole_steps(value: Vec3, step: f32) -> [i32; 3] {
    (value / step).to_array().map(|steps| (steps + 0.5f32.copysign(steps)) as i32)
}

/// The key for a track's next rotation. It keeps the sign of the key before for as long as it can.
fn projected(track: &QuantizedTrack, rotation: Quat) -> [i32; 3] {
    let before = track.keys.last().map_or(Quat::IDENTITY, |&key| track.rotation(key));
    let rotation = if rotation.exact_dot(before) < 0.0 { -rotation } else { rotation };
    let rotation = if rotation.w < LEAST_W { -rotation } else { rotation };
    whole_steps(rotation.xyz() / (1.0 + rotation.w), track.step)
}
