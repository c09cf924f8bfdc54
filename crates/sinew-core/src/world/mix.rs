//! Runs an animator's plan for one property at a time.

use std::mem::{discriminant, take};

use glam::{DQuat, DVec4};
use smallvec::{SmallVec, smallvec};

use crate::animator::plan::{Op, POOL_SIZE, Plan, Under};
use crate::animator::{Animator, Inertia};
use crate::asset::{Animation, Keys, Model, Property, PropertyTrack, Value};
use crate::exact::{ExactRotation, from_scaled_axis};
use crate::pose::RotationMode;

/// Weighted values of one property. Numeric values of the same kind are blended; among the rest, the heaviest wins.
#[derive(Clone, Default)]
struct Mix(SmallVec<[(Value, f64); 2]>);

/// Fills `properties` with those that the plan animates, in order.
#[inline]
pub(super) fn list_animated(plan: &Plan, animator: &Animator, properties: &mut Vec<Property>) {
    properties.clear();
    if !plan.has_properties {
        return;
    }
    for op in &plan.ops {
        match *op {
            Op::Sample { clip, .. } => {
                properties.extend(animator.clip(clip).0.animation.properties().iter().map(|track| track.property));
            }
            Op::Read { source, .. } => {
                properties.extend(animator.source(source).properties.iter().map(|track| track.property));
            }
            Op::Decay { layer, .. } => {
                let inertia = animator.layers[layer as usize].inertia.iter();
                properties.extend(inertia.flat_map(|inertia| &*inertia.properties).map(|gap| gap.0));
            }
            Op::Smooth { clip, .. } => {
                let inertia = animator.switch_inertia(clip).into_iter();
                properties.extend(inertia.flat_map(|inertia| &*inertia.properties).map(|gap| gap.0));
            }
            _ => {}
        }
    }
    if properties.len() > 1 {
        properties.sort_unstable();
        properties.dedup();
    }
}

/// Evaluates the plan for one property, whose base value is `base`.
pub(super) fn value(plan: &Plan, animator: &Animator, model: &Model, property: Property, base: Value) -> Value {
    let slerps = model.rig.mode == RotationMode::Slerp;
    let base = Mix(smallvec![(base, 1.0)]);
    let mut pool: [Mix; POOL_SIZE] = Default::default();
    let copy = |pool: &[Mix], under| if under == Under::Base { base.clone() } else { pool[0].clone() };
    let fade = |pool: &mut [Mix], from: u8, amount: f32, to: u8| {
        let from = take(&mut pool[usize::from(from)]);
        pool[usize::from(to)].merge(1.0 - f64::from(amount), from, f64::from(amount), slerps);
    };
    for op in &plan.ops {
        match *op {
            Op::Copy { from, to } => pool[usize::from(to)] = copy(&pool, from),
            Op::Sample { clip, time, under, to, .. } => {
                let animation = &animator.clip(clip).0.animation;
                let (tracks, additive) = (animation.tracks_of(property), animation.additive.is_some());
                pool[usize::from(to)] = copy(&pool, under).sampled(tracks, additive, time);
            }
            Op::Read { source, under, to, .. } => {
                let frozen = animator.source(source);
                let found = frozen.properties.binary_search_by_key(&property, |track| track.property);
                let tracks = found.map_or(&[][..], |index| &frozen.properties[index..=index]);
                pool[usize::from(to)] = copy(&pool, under).sampled(tracks, frozen.pose.additive, 0.0);
            }
            Op::Sum { from, term, to } => {
                let (from, sum) = (take(&mut pool[usize::from(from)]), &mut pool[usize::from(to)]);
                sum.merge(f64::from(term.keep), from, f64::from(term.weight), false);
                if term.last {
                    sum.normalize();
                }
            }
            Op::Fade { from, amount, to } => fade(&mut pool, from, amount, to),
            Op::Decay { layer, to } => {
                pool[usize::from(to)].decay(animator.layers[layer as usize].inertia.as_deref(), property);
            }
            Op::Smooth { clip, to } => pool[usize::from(to)].decay(animator.switch_inertia(clip), property),
            Op::Layer { layer, from, weight, to } => {
                let mask = property.node().map_or(1.0, |node| animator.layers[layer as usize].mask_weight(node));
                fade(&mut pool, from, weight * mask, to);
            }
            Op::Unroot { .. } | Op::Offset { .. } => {}
        }
    }
    let mut result = take(&mut pool[usize::from(plan.result)]);
    result.normalize();
    // On equal weights `max_by` picks the last value, which is the one fading in.
    result.0.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(value, _)| value).unwrap_or_default()
}

/// A property's value in one clip, which plays over `under`, with what is left of a switch added.
pub(super) fn in_clip(
    (animation, time): (&Animation, f32),
    inertia: Option<&Inertia>,
    property: Property,
    under: Value,
) -> Value {
    let mut mix = Mix(smallvec![(under, 1.0)]).sampled(animation.tracks_of(property), false, time);
    mix.decay(inertia, property);
    mix.0.pop().map(|(value, _)| value).unwrap_or_default()
}

impl Mix {
    /// Samples one property's tracks. They replace this value or, if `additive`, are added to it.
    fn sampled(self, tracks: &[PropertyTrack], additive: bool, time: f32) -> Self {
        let mut mix = self;
        for track in tracks {
            let numbers = match &track.keys {
                Keys::Numbers(curve) => curve.sample(time).as_dvec4(),
                Keys::Rotations(curve) => curve.sample_rotation(time).as_dquat().into(),
                Keys::Held(keys) => {
                    let key = keys.partition_point(|key| key.0 <= time + 1e-6).saturating_sub(1);
                    mix = Self(smallvec![(keys[key].1.clone(), 1.0)]);
                    continue;
                }
            };
            let Some(under) = mix.0.iter().map(|entry| &entry.0).find(|value| value.numbers().is_some()) else {
                continue;
            };
            let mut result = under.numbers().unwrap_or_default();
            match (under, track.component, additive) {
                (Value::Quat(rotation), _, true) => result = (*rotation * DQuat::from_vec4(numbers)).into(),
                (_, Some(part), true) => result[part] += numbers.x,
                (_, Some(part), false) => result[part] = numbers.x,
                (_, None, true) => result += numbers,
                (_, None, false) => result = numbers,
            }
            mix = Self(smallvec![(under.with_numbers(result), 1.0)]);
        }
        mix
    }

    fn merge(&mut self, keep: f64, other: Self, add: f64, slerps: bool) {
        self.0.iter_mut().for_each(|entry| entry.1 *= keep);
        self.0.retain(|entry| entry.1 > 0.0);
        for (value, weight) in
            other.0.into_iter().map(|(value, weight)| (value, weight * add)).filter(|entry| entry.1 > 0.0)
        {
            let blends = |known: &Value| discriminant(known) == discriminant(&value) && value.numbers().is_some();
            match self.0.iter().position(|(known, _)| *known == value || blends(known)) {
                Some(at) => {
                    let (known, total) = self.0.remove(at);
                    self.0.push((between(&known, &value, weight / (total + weight), slerps), total + weight));
                }
                None => self.0.push((value, weight)),
            }
        }
    }

    fn normalize(&mut self) {
        for (value, _) in &mut self.0 {
            if let Value::Quat(rotation) = value
                && (rotation.length_squared() - 1.0).abs() > 1e-14
            {
                *rotation = DQuat::from_vec4(DVec4::from(*rotation).normalize_or(DVec4::W));
            }
        }
    }

    /// Adds what is left of the property's gap.
    fn decay(&mut self, inertia: Option<&Inertia>, property: Property) {
        let Some(gap) = inertia.and_then(|inertia| inertia.property_gap(property)) else { return };
        for (value, _) in &mut self.0 {
            *value = match &*value {
                Value::Quat(rotation) => Value::Quat(*rotation * from_scaled_axis(gap.truncate())),
                other => other.with_numbers(other.numbers().unwrap_or_default() + gap),
            };
        }
    }
}

/// Interpolates two values of the same kind. Rotations take the shortest path, and without `slerps` are not normalised.
pub(super) fn between(from: &Value, to: &Value, share: f64, slerps: bool) -> Value {
    match (from, to, from.numbers().zip(to.numbers())) {
        _ if from == to => to.clone(),
        (Value::Quat(from), Value::Quat(to), _) if slerps => {
            Value::Quat(from.normalize().exact_slerp(to.normalize(), share))
        }
        (Value::Quat(_), _, Some((a, b))) => from.with_numbers(a.lerp(if a.dot(b) < 0.0 { -b } else { b }, share)),
        (.., Some((a, b))) => from.with_numbers(a + (b - a) * share),
        _ => if share < 0.5 { from } else { to }.clone(),
    }
}
