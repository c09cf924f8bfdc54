//! Turns tracks written by path into keyframes bound to a model.

use std::sync::Arc;

use glam::Vec4;

use super::Model;
use super::declarations::{Track, TrackInterpolation};
use super::path::{Kind, Target};
use crate::asset::{ClipData, Keys, PropertyTrack, Value};
use crate::error::{Result, bail, ensure};
use crate::exact::ExactSum;
use crate::pose::{Curve, Interpolation, JointTrack};

#[derive(Debug, Default, PartialEq)]
pub(super) struct AuthoredTracks {
    joints: Vec<JointTrack>,
    properties: Vec<PropertyTrack>,
    duration: f32,
}

impl AuthoredTracks {
    pub fn resolve(model: &Model, tracks: &[Track]) -> Result<Self> {
        let mut resolved = Self::default();
        let mut taken = rustc_hash::FxHashMap::default();
        for track in tracks {
            let path = model.property(&track.path)?;
            if let Some(other) = taken.insert((path.target.clone(), path.component), &track.path) {
                bail!("the tracks \"{other}\" and \"{}\" animate the same property", track.path);
            }
            let add_context = |error: crate::error::Error| error.during(format_args!("track \"{}\"", track.path));
            let keys = keys(model, path.kind, track).map_err(add_context)?;
            resolved.duration = track.keys.iter().fold(resolved.duration, |end, key| end.max(key.0 as f32));
            let component = path.component;
            match (path.target, keys) {
                (Target::Joint { node, channel }, Keys::Numbers(curve) | Keys::Rotations(curve)) => {
                    resolved.joints.push(JointTrack { node, channel, component, curve });
                }
                (Target::Properties(properties), keys) if component.is_none() || !matches!(keys, Keys::Held(_)) => {
                    let bound =
                        properties.iter().map(|&property| PropertyTrack { property, component, keys: keys.clone() });
                    resolved.properties.extend(bound);
                }
                _ => return Err(add_context(crate::error::Error::new("every key needs a value"))),
            }
        }
        // A whole vector goes in before single components of it, which then replace their part.
        resolved.joints.sort_by_key(|track| track.component);
        resolved.properties.sort_by_key(|track| track.component);
        Ok(resolved)
    }

    pub fn count(&self, tally: &mut crate::tally::Tally) {
        tally.vec(&self.joints);
        self.joints.iter().for_each(|track| track.curve.count(tally));
        super::memory::count_properties(&self.properties, tally);
    }

    /// A cheap hash of the tracks.
    pub fn key(&self) -> u64 {
        let properties = self.properties.iter().filter_map(|track| match &track.keys {
            Keys::Numbers(curve) | Keys::Rotations(curve) => Some(curve),
            Keys::Held(_) => None,
        });
        let curves = self.joints.iter().map(|track| &track.curve).chain(properties);
        let numbers = curves.flat_map(|curve| curve.values.iter()).chain([&self.duration]);
        numbers.fold(0, |key: u64, number| key.wrapping_mul(31).wrapping_add(number.to_bits().into()))
    }

    /// Adds these tracks to `clip`, replacing its tracks for the same properties.
    pub fn laid_over(&self, mut clip: ClipData) -> ClipData {
        let mut joints: std::collections::BTreeMap<_, _> =
            clip.joints.into_iter().map(|track| ((track.node, track.channel, track.component), track)).collect();
        for track in &self.joints {
            let key = |component| (track.node, track.channel, component);
            if track.component.is_none() {
                for axis in 0..3 {
                    joints.remove(&key(Some(axis)));
                }
            } else if let Some(whole) = joints.remove(&key(None)) {
                joints.extend((0..3).map(|axis| (key(Some(axis)), one_axis(&whole, axis))));
            }
            joints.insert(key(track.component), track.clone());
        }
        clip.joints = joints.into_values().collect();
        let replaced: rustc_hash::FxHashSet<_> =
            self.properties.iter().map(|track| (track.property, track.component)).collect();
        clip.properties
            .retain(|track| ![None, track.component].iter().any(|&part| replaced.contains(&(track.property, part))));
        clip.properties.extend(self.properties.iter().cloned());
        clip.duration = clip.duration.max(self.duration);
        clip
    }
}

fn one_axis(whole: &JointTrack, axis: usize) -> JointTrack {
    let values = whole.curve.values.iter().skip(axis).step_by(3).copied().collect();
    JointTrack { component: Some(axis), curve: Curve { values, width: 1, ..whole.curve.clone() }, ..*whole }
}

fn keys(model: &Model, kind: Kind, track: &Track) -> Result<Keys> {
    ensure!(!track.keys.is_empty(), "it has no keys");
    let mut keys = Vec::with_capacity(track.keys.len());
    let mut earlier = 0.0;
    for (index, (time, value)) in track.keys.iter().enumerate() {
        let number = index + 1;
        ensure!((*time as f32).is_finite() && *time >= 0.0, "key {number} is at {time} s; times start at 0");
        ensure!(*time >= earlier, "key {number}, at {time} s, comes after one at {earlier} s; put them in time order");
        earlier = *time;
        let value = match value {
            Value::Absent => Value::Absent,
            _ => kind.accept(model, value).map_err(|error| error.during(format_args!("key {number}")))?,
        };
        keys.push((*time as f32, value));
    }
    let numbers: Option<Vec<Vec4>> = keys.iter().map(|(_, value)| Some(value.numbers()?.as_vec4())).collect();
    let (Some(mut numbers), Some(width)) = (numbers, kind.width()) else { return Ok(Keys::Held(keys.into())) };
    if kind == Kind::Quat {
        for index in 1..numbers.len() {
            if numbers[index].exact_dot(numbers[index - 1]) < 0.0 {
                numbers[index] = -numbers[index];
            }
        }
    }
    let times: Arc<[f32]> = keys.iter().map(|key| key.0).collect();
    let interpolation = match track.interpolation {
        TrackInterpolation::Linear => Interpolation::Linear,
        TrackInterpolation::Step => Interpolation::Step,
        TrackInterpolation::CatmullRom => {
            numbers = with_tangents(&times, &numbers);
            Interpolation::Cubic
        }
    };
    let values = numbers.iter().flat_map(|value| value.to_array().into_iter().take(width)).collect();
    let curve = Curve { times, values, width, interpolation };
    Ok(if kind == Kind::Quat { Keys::Rotations(curve) } else { Keys::Numbers(curve) })
}

/// Adds Catmull-Rom tangents: the slope from the previous key to the next. At an end or a jump, the key itself is used
/// for the missing neighbour.
fn with_tangents(times: &[f32], values: &[Vec4]) -> Vec<Vec4> {
    let with_slopes = |index: usize| {
        let neighbour =
            |other: usize| if times.get(other).is_some_and(|&time| time != times[index]) { other } else { index };
        let (before, after) = (neighbour(index.saturating_sub(1)), neighbour(index + 1));
        let slope = (values[after] - values[before]) / (times[after] - times[before]);
        let slope = if slope.is_finite() { slope } else { Vec4::ZERO };
        [slope, values[index], slope]
    };
    (0..values.len()).flat_map(with_slopes).collect()
}
