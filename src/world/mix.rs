//! Runs an animator's plan for one property at a time.

use std::mem::discriminant;

use glam::{DQuat, DVec4};
use smallvec::{SmallVec, smallvec};

use crate::animator::plan::Op;
use crate::asset::{Animation, Keys, Model, Property, Value};
use crate::pose::{RotationMode, Term};

/// Values with their weights. Those of one kind that blends are merged, and of the rest the heaviest wins.
#[derive(Clone, Default)]
struct Mix(SmallVec<[(Value, f64); 2]>);

/// Fills `properties` with those that the plan animates, in order.
#[inline]
pub(super) fn list_animated(ops: &[Op<'_>], properties: &mut Vec<Property>) {
    properties.clear();
    for op in ops {
        match op {
            Op::Sample { animation, .. } if !animation.properties().is_empty() => {
                properties.extend(animation.properties().iter().map(|track| track.property));
            }
            Op::Decay(inertia) => properties.extend(inertia.properties.iter().map(|gap| gap.0)),
            _ => {}
        }
    }
    if properties.len() > 1 {
        properties.sort_unstable();
        properties.dedup();
    }
}

/// What the plan makes of a property whose base value is `base`.
pub(super) fn value(ops: &[Op<'_>], model: &Model, property: Property, base: Value) -> Value {
    let slerps = model.rig.mode == RotationMode::Slerp;
    let mut under = Mix(smallvec![(base, 1.0)]);
    let mut stack = Stack::default();
    for op in ops {
        match *op {
            Op::Under => stack.0.push(under.clone()),
            Op::Sample { animation, time } => stack.0.push(under.sampled(animation, property, time)),
            Op::Sum(term) => stack.sum(term),
            Op::Fade { amount } => stack.fade(amount, slerps),
            Op::Decay(inertia) => {
                let gap = inertia.properties.iter().find(|gap| gap.0 == property);
                if let (Some((_, gap)), Some(top)) = (gap, stack.0.last_mut()) {
                    top.displace(*gap * (1.0 - inertia.progress.amount()));
                }
            }
            Op::Open(_) => under = stack.0.last().unwrap_or(&under).clone(),
            Op::Close { layer, weight } => {
                stack.fade(weight * property.node().map_or(1.0, |node| layer.mask_weight(node)), slerps)
            }
            Op::Unroot { .. } | Op::Offset(_) => {}
        }
    }
    let mut result = stack.0.pop().unwrap_or(under);
    result.normalize();
    // Of equals the last wins, which is the incoming one.
    result.0.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(value, _)| value).unwrap_or_default()
}

#[derive(Default)]
struct Stack(SmallVec<[Mix; 4]>);

impl Stack {
    fn sum(&mut self, term: Term) {
        let top = self.0.pop().unwrap_or_default();
        if let Some(sum) = self.0.last_mut() {
            sum.merge(f64::from(term.keep), top, f64::from(term.weight), false);
            if term.last {
                sum.normalize();
            }
        }
    }

    fn fade(&mut self, amount: f32, slerps: bool) {
        let top = self.0.pop().unwrap_or_default();
        if let Some(below) = self.0.last_mut() {
            below.merge(1.0 - f64::from(amount), top, f64::from(amount), slerps);
        }
    }
}

impl Mix {
    /// A clip's value over this one.
    fn sampled(&self, animation: &Animation, property: Property, time: f32) -> Self {
        let mut mix = self.clone();
        for track in animation.tracks_of(property) {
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
            match (under, track.component, animation.additive.is_some()) {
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

    fn displace(&mut self, gap: DVec4) {
        for (value, _) in &mut self.0 {
            *value = match &*value {
                Value::Quat(rotation) => Value::Quat(*rotation * DQuat::from_scaled_axis(gap.truncate())),
                other => other.with_numbers(other.numbers().unwrap_or_default() + gap),
            };
        }
    }
}

/// From one value towards another of its kind. Rotations go the short way, and without `slerps` are not normalised.
pub(super) fn between(from: &Value, to: &Value, share: f64, slerps: bool) -> Value {
    match (from, to, from.numbers().zip(to.numbers())) {
        _ if from == to => to.clone(),
        (Value::Quat(from), Value::Quat(to), _) if slerps => Value::Quat(from.normalize().slerp(to.normalize(), share)),
        (Value::Quat(_), _, Some((a, b))) => from.with_numbers(a.lerp(if a.dot(b) < 0.0 { -b } else { b }, share)),
        (.., Some((a, b))) => from.with_numbers(a + (b - a) * share),
        _ => if share < 0.5 { from } else { to }.clone(),
    }
}
