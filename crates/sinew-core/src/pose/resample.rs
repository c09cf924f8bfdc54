//! Giving linear curves the same key times, so that they can be sampled together.

use std::sync::Arc;

use glam::Vec4;

use super::lanes::Quats;
use super::timeline::{Span, Timeline};
use super::{Channel, Curve, Interpolation, RotationMode};
use crate::exact::ExactSum;

/// The squared distance between two quaternions 5° of rotation apart, where nlerp and slerp differ by 3e-6 rad.
const STRAIGHT_CHORD_SQUARED: f32 = 0.0019;
/// How far from 1 rounding can take the squared length of a rotation.
const ROUNDED_LENGTH: f32 = 1e-3;

impl Curve {
    /// Whether the curve is linear and has no jump (two keys at the same time).
    pub(crate) fn is_continuous_linear(&self) -> bool {
        self.interpolation == Interpolation::Linear && self.times.is_sorted_by(|a, b| a < b)
    }

    /// Whether a linear curve keeps its shape when keys are inserted. Part of a slerp is still a slerp, but part of a
    /// wide nlerp is not the nlerp between its ends. Rotations must be [aligned](Self::with_aligned_rotations).
    pub(crate) fn splits_exactly(&self, channel: Channel, mode: RotationMode) -> bool {
        let is_nlerp = channel == Channel::Rotation && mode == RotationMode::Nlerp;
        !is_nlerp || longest_step_squared(&Vec::from_iter(self.keys())) <= STRAIGHT_CHORD_SQUARED
    }

    /// The values of a continuous linear curve at `times`. Rotations must be aligned.
    pub(crate) fn values_at(&self, times: &[f32], channel: Channel) -> Vec<Vec4> {
        if *self.times == *times {
            return self.keys().collect();
        }
        let timeline = Timeline::new(self.times.clone());
        let value_at = |&time: &f32| {
            let Span { from, to, t } = timeline.locate(time);
            let (from, to) = (self.key(from), self.key(to));
            Vec4::from_array(match channel {
                Channel::Rotation => Quats(unit(from).to_array()).slerp(Quats(unit(to).to_array()), t).0,
                _ => Quats(from.to_array()).lerp(Quats(to.to_array()), t).0,
            })
        };
        times.iter().map(value_at).collect()
    }

    /// A copy of a step or linear rotation curve with each quaternion in the same hemisphere as the previous key. The
    /// result does not depend on the original signs. Keys are normalised, unless only rounding has changed their
    /// length.
    pub(crate) fn with_aligned_rotations(&self) -> Self {
        let mut last = Vec4::W;
        self.with_keys(self.keys().map(|key| {
            let key = if (key.exact_dot(key) - 1.0).abs() < ROUNDED_LENGTH { key } else { unit(key) };
            let leading = [key.w, key.x, key.y, key.z].into_iter().find(|&number| number != 0.0);
            // Adding zero turns -0 into 0.
            let key = (if leading.is_some_and(|number| number < 0.0) { -key } else { key }) + Vec4::ZERO;
            last = if key.exact_dot(last) < 0.0 { -key } else { key };
            last
        }))
    }
}

/// Normalises a quaternion. A quaternion that already has unit length is returned bit for bit.
pub(super) fn unit(rotation: Vec4) -> Vec4 {
    let is_unit = (rotation.exact_dot(rotation) - 1.0).abs() <= 4.0 * f32::EPSILON;
    if is_unit { rotation } else { rotation.to_unit_quat().into() }
}

/// The rotation that sampling gives between two unit quaternions.
pub(crate) fn interpolate_rotation(from: Vec4, to: Vec4, t: f32, mode: RotationMode) -> Vec4 {
    Vec4::from_array(Quats(from.to_array()).interpolate(Quats(to.to_array()), t, mode).0)
}

/// The sorted union of several sorted lists of key times.
pub(crate) fn all_times<'a>(lists: impl IntoIterator<Item = &'a Arc<[f32]>>) -> Arc<[f32]> {
    let merge = |all: Arc<[f32]>, more: Arc<[f32]>| {
        if all == more {
            return all;
        }
        let mut merged = [&*all, &*more].concat();
        merged.sort_by(f32::total_cmp);
        merged.dedup();
        if merged.len() == all.len() { all } else { merged.into() }
    };
    lists.into_iter().cloned().reduce(merge).unwrap_or_default()
}

/// The bit patterns of key times, for use as a map key.
pub(crate) fn time_bits(times: &[f32]) -> Vec<u32> {
    times.iter().map(|time| time.to_bits()).collect()
}

pub(super) fn longest_step_squared(values: &[Vec4]) -> f32 {
    values.windows(2).map(|pair| pair[1] - pair[0]).map(|step| step.exact_dot(step)).fold(0.0, f32::max)
}
