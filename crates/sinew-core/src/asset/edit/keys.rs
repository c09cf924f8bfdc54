//! Taking curves apart into keys, and putting them together again.

use std::sync::Arc;

use glam::{Quat, Vec3, Vec4};

use super::frames::moments;
use crate::asset::{ClipData, Keys};
use crate::exact::{ExactRotation, ExactSum};
use crate::pose::{Channel, Curve, Interpolation, JointTrack, Skeleton};

/// One key. Only a cubic curve has tangents.
#[derive(Clone, Copy, Debug)]
pub(super) struct Key {
    pub time: f32,
    pub arriving: Vec4,
    pub value: Vec4,
    pub leaving: Vec4,
}

impl Key {
    pub fn flat(time: f32, value: Vec4) -> Self {
        Self { time, arriving: Vec4::ZERO, value, leaving: Vec4::ZERO }
    }

    /// The point at `time` on the span from this key to `next`, with the tangents that leave the span's shape alone.
    pub fn towards(&self, next: &Key, time: f32, interpolation: Interpolation, rotation: bool) -> Key {
        let span = next.time - self.time;
        let t = if span > 0.0 { (time - self.time) / span } else { 0.0 };
        match interpolation {
            Interpolation::Step => Key::flat(time, self.value),
            Interpolation::Linear if rotation => {
                Key::flat(time, self.value.to_unit_quat().exact_slerp(next.value.to_unit_quat(), t).into())
            }
            Interpolation::Linear => Key::flat(time, self.value.lerp(next.value, t)),
            Interpolation::Cubic => {
                let (rise, leaving, arriving) = (next.value - self.value, self.leaving * span, next.arriving * span);
                let (square, cube) = (rise * 3.0 - leaving * 2.0 - arriving, leaving + arriving - rise * 2.0);
                let value = self.value + (leaving + (square + cube * t) * t) * t;
                let slope = (leaving + (square * 2.0 + cube * (3.0 * t)) * t) / span.max(f32::MIN_POSITIVE);
                Key { time, arriving: slope, value, leaving: slope }
            }
        }
    }
}

/// The angle between two rotations in radians, accurate even for tiny angles.
pub(crate) fn angle(a: Quat, b: Quat) -> f32 {
    let difference = a.conjugate() * b;
    2.0 * libm::atan2f(difference.xyz().length(), difference.w.abs())
}

pub(super) fn unpack(curve: &Curve) -> Vec<Key> {
    unpack_range(curve, 0..curve.times.len()).collect()
}

pub(super) fn unpack_range(curve: &Curve, range: std::ops::Range<usize>) -> impl Iterator<Item = Key> {
    let element = |index| curve.element(index);
    range.map(move |index| {
        let time = curve.times[index];
        match curve.interpolation {
            Interpolation::Cubic => {
                let [arriving, value, leaving] = [0, 1, 2].map(|part| element(index * 3 + part));
                Key { time, arriving, value, leaving }
            }
            _ => Key::flat(time, element(index)),
        }
    })
}

pub(super) fn pack(keys: &[Key], width: usize, interpolation: Interpolation) -> Curve {
    let parts = if interpolation == Interpolation::Cubic { 0..3 } else { 1..2 };
    let mut values = Vec::with_capacity(keys.len() * width * parts.len());
    for key in keys {
        for part in &[key.arriving, key.value, key.leaving][parts.clone()] {
            values.extend_from_slice(&part.to_array()[..width]);
        }
    }
    Curve { times: keys.iter().map(|key| key.time).collect(), values: values.into(), width, interpolation }
}

/// A curve of the same shape with keys at `times`, which should include the curve's own. A curve of one value takes on
/// `interpolation`.
pub(crate) fn at_times(curve: &Curve, rotation: bool, times: Arc<[f32]>, interpolation: Interpolation) -> Curve {
    if curve.has_one_value() && interpolation != Interpolation::Cubic {
        return Curve { times, interpolation, ..curve.clone() };
    }
    if curve.times == times && curve.interpolation == interpolation {
        return curve.clone();
    }
    let keys = unpack(curve);
    let key = |(index, &time): (usize, &f32)| {
        // The first of two keys at one time has the value from before the jump.
        let jumps = times.get(index + 1) == Some(&time);
        let next = keys.partition_point(|key| key.time < time || (key.time == time && !jumps));
        match (&keys[next.saturating_sub(1)], keys.get(next).filter(|_| next > 0)) {
            (from, Some(to)) if from.time != time => from.towards(to, time, curve.interpolation, rotation),
            (from, _) => Key { time, ..*from },
        }
    };
    let keys = Vec::from_iter(times.iter().enumerate().map(key));
    Curve { times, ..pack(&keys, curve.width, interpolation) }
}

/// Maps each value of `curve` to `linear(value) + offset`, giving a curve of `width` components. Tangents are mapped
/// too, so the result is exact between keys.
pub fn mapped(curve: &Curve, width: usize, linear: impl Fn(Vec4) -> Vec4, offset: Vec4) -> Curve {
    let mut keys = unpack(curve);
    for key in &mut keys {
        (key.arriving, key.value, key.leaving) =
            (linear(key.arriving), linear(key.value) + offset, linear(key.leaving));
    }
    Curve { times: curve.times.clone(), ..pack(&keys, width, curve.interpolation) }
}

/// Maps each rotation of `curve` to `before · rotation · after`.
pub fn turned(curve: &Curve, before: Quat, after: Quat) -> Curve {
    mapped(curve, 4, |value| (before * Quat::from_vec4(value) * after).into(), Vec4::ZERO)
}

/// A translation or scale track of `value · factor + offset`, axis by axis.
pub(super) fn stretched(track: &JointTrack, factor: Vec3, offset: Vec3) -> JointTrack {
    let keyed = |vector: Vec3| track.component.map_or(vector.extend(0.0), |axis| Vec4::X * vector[axis]);
    let curve = mapped(&track.curve, track.curve.width, |value| value * keyed(factor), keyed(offset));
    JointTrack { curve, ..*track }
}

/// `a / b` axis by axis, and 1 where `b` is 0.
pub(super) fn ratio(a: Vec3, b: Vec3) -> Vec3 {
    let quotient = a / b;
    Vec3::select(quotient.is_finite_mask(), quotient, Vec3::ONE)
}

/// A node's translation or scale as one curve of all three axes, if the clip keys any of them.
pub(super) fn whole_curve(clip: &ClipData, skeleton: &Skeleton, node: usize, channel: Channel) -> Option<Curve> {
    let tracks: Vec<&JointTrack> = clip.tracks_of(node).iter().filter(|track| track.channel == channel).collect();
    let value_at = |time| {
        let local = clip.local(skeleton, node, time);
        if channel == Channel::Scale { local.scale } else { local.translation }.extend(0.0)
    };
    match tracks[..] {
        [] => None,
        [JointTrack { component: None, curve, .. }] => Some(curve.clone()),
        [JointTrack { component: Some(axis), curve, .. }] => {
            let along = Vec4::AXES[*axis];
            Some(mapped(curve, 3, |value| along * value.x, value_at(0.0) * (Vec4::ONE - along)))
        }
        _ => {
            let moments = moments(tracks.iter().map(|track| &track.curve), clip.duration, 60.0);
            let keys: Vec<Key> = moments.iter().map(|moment| Key::flat(moment.key, value_at(moment.sample))).collect();
            Some(pack(&keys, 3, Interpolation::Linear))
        }
    }
}

/// Whether a curve's value changes by more than an exporter's rounding. `rotation` says that the values are
/// quaternions.
pub fn moves(curve: &Curve, rotation: bool) -> bool {
    if curve.has_one_value() {
        return false;
    }
    let first = curve.key(0);
    let noise = 1e-5 + 1e-4 * first.abs().max_element();
    let differs = |value: Vec4| match rotation {
        true => angle(first.to_unit_quat(), value.to_unit_quat()) > 1e-4,
        false => (value - first).abs().max_element() > noise,
    };
    let bulge = |pair: &[Key]| {
        pair[0].towards(&pair[1], pair[0].time * 0.75 + pair[1].time * 0.25, curve.interpolation, rotation)
    };
    (0..curve.times.len()).any(|key| differs(curve.key(key)))
        || curve.interpolation == Interpolation::Cubic
            && unpack(curve).windows(2).any(|pair| differs(bulge(pair).value))
}

/// Each of a clip's curves, and whether it holds rotations.
pub(super) fn curves(clip: &ClipData) -> impl Iterator<Item = (&Curve, bool)> {
    let joints = clip.joints.iter().map(|track| (&track.curve, track.channel == Channel::Rotation));
    joints.chain(clip.properties.iter().filter_map(|track| match &track.keys {
        Keys::Numbers(curve) => Some((curve, false)),
        Keys::Rotations(curve) => Some((curve, true)),
        Keys::Held(_) => None,
    }))
}

/// A copy of `clip` with `edit(curve, holds_rotations)` in place of each curve.
pub(super) fn with_curves(clip: &ClipData, edit: impl Fn(&Curve, bool) -> Curve) -> ClipData {
    let mut clip = clip.clone();
    let mut previous: Arc<[f32]> = Arc::default();
    let mut replace = |curve: &mut Curve, rotation| {
        *curve = edit(curve, rotation);
        // Tracks that shared their key times go on sharing them.
        if curve.times == previous {
            curve.times = previous.clone();
        } else if curve.times.len() > 2 {
            previous = curve.times.clone();
        }
    };
    for track in &mut clip.joints {
        replace(&mut track.curve, track.channel == Channel::Rotation);
    }
    for track in &mut clip.properties {
        match &mut track.keys {
            Keys::Numbers(curve) => replace(curve, false),
            Keys::Rotations(curve) => replace(curve, true),
            Keys::Held(_) => {}
        }
    }
    clip
}

pub(super) fn sort(tracks: &mut [JointTrack]) {
    tracks.sort_by_key(|track| (track.node, track.channel, track.component));
}

/// Adds `tracks` to `clip`, replacing any tracks for the same nodes and channels.
pub(super) fn replace_tracks(clip: &mut ClipData, mut tracks: Vec<JointTrack>) {
    sort(&mut tracks);
    let target = |track: &JointTrack| (track.node, track.channel);
    clip.joints.retain(|old| tracks.binary_search_by_key(&target(old), target).is_err());
    clip.joints.extend(tracks);
    sort(&mut clip.joints);
}

/// Adds constant tracks so that a clip made for the rest pose `from` plays the same over the rest pose `to`. If the
/// clip does not affect `hips`, nodes that it does not affect stay unkeyed.
pub(super) fn rebased(clip: &ClipData, from: &Skeleton, to: &Skeleton, hips: Option<usize>) -> ClipData {
    let (mut reached, mut constants) = (clip.reached_nodes(from), Vec::new());
    if hips.is_none_or(|hips| reached[hips]) {
        reached.fill(true);
    }
    for node in (0..from.len()).filter(|&node| reached[node]) {
        let (old, new) = (from.rest()[node], to.rest()[node]);
        let mut hold = |channel, differs: bool, value: &[f32]| {
            if differs && clip.tracks_of(node).iter().all(|track| track.channel != channel) {
                constants.push(JointTrack { node, channel, component: None, curve: Curve::constant(value) });
            }
        };
        let is_moved = old.translation.distance(new.translation) > 1e-4 * old.translation.length();
        hold(Channel::Translation, is_moved, old.translation.as_ref());
        hold(Channel::Rotation, angle(old.rotation, new.rotation) > 1e-4, old.rotation.as_ref());
        hold(Channel::Scale, old.scale != new.scale, old.scale.as_ref());
    }
    let mut clip = clip.clone();
    replace_tracks(&mut clip, constants);
    clip
}
