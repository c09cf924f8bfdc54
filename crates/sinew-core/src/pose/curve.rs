//! Keyframes as a file or a script gives them.

use std::sync::Arc;

use glam::{Quat, Vec4};

use super::Transform;
use crate::exact::{ExactRotation, ExactSum};
use crate::tally::Tally;

/// How a [`Curve`] gets from one key to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Interpolation {
    /// Each key's value holds until the next key.
    Step,
    /// Linear interpolation, or slerp for rotations.
    Linear,
    /// A cubic Hermite spline, as in glTF: each key has an in-tangent, a value and an out-tangent. Tangents are per
    /// second.
    Cubic,
}

/// An animation curve: one or more keyframes, whose values have one to four components.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Curve {
    /// The time of each key, in seconds. Times never decrease, and two equal times make a jump.
    pub times: Arc<[f32]>,
    /// The keys' values, `width` numbers each, or a single value if the curve has been [compacted](Self::compact). A
    /// cubic curve stores an in-tangent, a value and an out-tangent for each key.
    pub values: Arc<[f32]>,
    /// The number of components in a value, from 1 to 4.
    pub width: usize,
    /// How values between keys are computed.
    pub interpolation: Interpolation,
}

impl Curve {
    /// A curve with a single key, which holds `value` at all times.
    pub(crate) fn constant(value: &[f32]) -> Self {
        Self { times: [0.0].into(), values: value.into(), width: value.len(), interpolation: Interpolation::Linear }
    }

    /// The value of a key, padded with zeros.
    #[inline]
    pub(crate) fn key(&self, index: usize) -> Vec4 {
        self.element(if self.interpolation == Interpolation::Cubic { index * 3 + 1 } else { index })
    }

    /// The value of each key in order, padded with zeros.
    pub(crate) fn keys(&self) -> impl Iterator<Item = Vec4> {
        (0..self.times.len()).map(|index| self.key(index))
    }

    /// A copy of a step or linear curve with these values in place of its own.
    pub(crate) fn with_keys(&self, keys: impl IntoIterator<Item = Vec4>) -> Self {
        let values = keys.into_iter().flat_map(|key| key.to_array().into_iter().take(self.width)).collect();
        Self { values, ..self.clone() }
    }

    /// If every key has the same value, stores the value only once. The key times are kept, since keyframe slots count
    /// them.
    pub(crate) fn compact(&mut self) {
        let first = &self.values[..self.width];
        let is_still =
            self.interpolation != Interpolation::Cubic && self.values.chunks(self.width).all(|it| it == first);
        if is_still && self.values.len() > self.width {
            self.values = first.into();
        }
    }

    /// Whether the curve is stored as a single value, and so never changes.
    pub(crate) fn has_one_value(&self) -> bool {
        self.values.len() == self.width
    }

    /// Counts the memory that the curve points to.
    pub(crate) fn count(&self, tally: &mut Tally) {
        tally.shared(&self.times);
        tally.shared(&self.values);
    }

    /// The value at `time`, in seconds, padded with zeros. The first and last values hold beyond the ends of the curve.
    pub fn sample(&self, time: f32) -> Vec4 {
        self.sample_with(time, |_, value| value, Vec4::lerp)
    }

    /// Samples a curve of quaternions at `time`, in seconds. Linear keys are slerped, and the result is normalised.
    pub(crate) fn sample_rotation(&self, time: f32) -> Quat {
        self.sample_rotation_with(time, |_, rotation| rotation)
    }

    /// Samples rotations as if `edit` had been applied to each key.
    pub(crate) fn sample_rotation_with(&self, time: f32, edit: impl Fn(usize, Quat) -> Quat) -> Quat {
        let edit = |index, value| edit(index, Quat::from_vec4(value)).into();
        let slerp = |a, b, t| Quat::from_vec4(a).exact_slerp(Quat::from_vec4(b), t).into();
        self.sample_with(time, edit, slerp).to_unit_quat()
    }

    /// Samples as if `edit` had been applied to each key, with `mix` between linear keys.
    pub(crate) fn sample_with(
        &self,
        time: f32,
        edit: impl Fn(usize, Vec4) -> Vec4,
        mix: impl Fn(Vec4, Vec4, f32) -> Vec4,
    ) -> Vec4 {
        let next = self.times.partition_point(|&key_time| key_time <= time);
        let index = next.saturating_sub(1);
        let from = edit(index, self.key(index));
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return from;
        }
        let to = edit(next, self.key(next));
        let t = (time - self.times[index]) / (self.times[next] - self.times[index]);
        if self.interpolation == Interpolation::Linear {
            return mix(from, to, t);
        }
        self.hermite(index, from, to, t)
    }

    /// Evaluates the cubic segment that starts at key `index`, given the values at its ends.
    pub(super) fn hermite(&self, index: usize, from: Vec4, to: Vec4, t: f32) -> Vec4 {
        let span = self.times[index + 1] - self.times[index];
        let (leaving, arriving) = (self.element(index * 3 + 2) * span, self.element(index * 3 + 3) * span);
        let (t2, t3) = (t * t, t * t * t);
        from * (2.0 * t3 - 3.0 * t2 + 1.0)
            + leaving * (t3 - 2.0 * t2 + t)
            + to * (3.0 * t2 - 2.0 * t3)
            + arriving * (t3 - t2)
    }

    /// The value or tangent at `index` in [`values`](Self::values), counted in units of `width` and padded with zeros.
    #[inline]
    pub(crate) fn element(&self, index: usize) -> Vec4 {
        let start = if self.values.len() == self.width { 0 } else { index * self.width };
        let numbers = &self.values[start..][..self.width];
        let number = |component| numbers.get(component).copied().unwrap_or(0.0);
        Vec4::new(number(0), number(1), number(2), number(3))
    }
}

/// The part of a transform that a track animates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Channel {
    /// The position in the parent's space.
    Translation,
    /// The rotation, as a quaternion in x, y, z, w order.
    Rotation,
    /// The scale along each of the node's own axes.
    Scale,
}

impl Channel {
    /// Translation, rotation and scale, in that order.
    pub const ALL: [Self; 3] = [Self::Translation, Self::Rotation, Self::Scale];

    /// The channel's name in glTF and in property paths, such as `"rotation"`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Translation => "translation",
            Self::Rotation => "rotation",
            Self::Scale => "scale",
        }
    }

    /// The number of components: 4 for a rotation, otherwise 3.
    pub const fn width(self) -> usize {
        if matches!(self, Self::Rotation) { 4 } else { 3 }
    }
}

/// The keyframes of a node's translation, rotation or scale.
#[derive(Clone, Debug, PartialEq)]
pub struct JointTrack {
    /// The node's index in the skeleton.
    pub node: usize,
    /// The part of the node's local transform that is animated.
    pub channel: Channel,
    /// Set if the track animates a single axis of a translation or scale. The curve then has width 1.
    pub component: Option<usize>,
    /// The keyframes.
    pub curve: Curve,
}

impl JointTrack {
    /// Writes what this track keys at `time` into its node's transform.
    pub(crate) fn apply(&self, time: f32, transform: &mut Transform) {
        let vector = match self.channel {
            Channel::Rotation => return transform.rotation = self.curve.sample_rotation(time),
            Channel::Translation => &mut transform.translation,
            Channel::Scale => &mut transform.scale,
        };
        let value = self.curve.sample(time);
        match self.component {
            Some(axis) => vector[axis] = value.x,
            None => *vector = value.truncate(),
        }
    }
}
