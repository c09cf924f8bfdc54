//! Choosing the keys that curves need, to stay within a tolerance in their own units.

use glam::Vec4;

use super::keys::{Key, angle, pack, unpack};
use crate::exact::ExactSum;
use crate::pose::{Curve, Interpolation, RotationMode};

/// A curve that is about to lose keys.
struct Thinning {
    exact: Vec<Key>,
    width: usize,
    interpolation: Interpolation,
    /// Set if the values are rotations.
    rotation: Option<RotationMode>,
    tolerance: f32,
}

/// The curve with only the keys that it needs.
pub(super) fn thin(curve: &Curve, rotation: Option<RotationMode>, tolerance: f32) -> Curve {
    if curve.has_one_value() {
        return Curve::constant(&curve.values);
    }
    let thinning = Thinning::new(curve, rotation, tolerance);
    thinning.constant().unwrap_or_else(|| match kept_keys(curve.times.len(), |from, to| thinning.bridges(from, to)) {
        kept if kept.len() == curve.times.len() => curve.clone(),
        kept => thinning.with_only(&kept),
    })
}

/// The indices of the keys to keep out of `count`, in O(n log n). `bridges` says whether the keys between two indices
/// can be dropped.
pub(super) fn kept_keys(count: usize, bridges: impl Fn(usize, usize) -> bool) -> Vec<usize> {
    let last = count - 1;
    let (mut kept, mut from) = (vec![0], 0);
    while from < last {
        // Double the span until it no longer fits, then halve the difference.
        let (mut good, mut bad) = (from + 1, None);
        while good < last && bad != Some(good + 1) {
            let to = bad.map_or((2 * good - from).min(last), |bad| good.midpoint(bad));
            if bridges(from, to) { good = to } else { bad = Some(to) }
        }
        kept.push(good);
        from = good;
    }
    kept
}

impl Thinning {
    fn new(curve: &Curve, rotation: Option<RotationMode>, tolerance: f32) -> Self {
        let (exact, Curve { width, interpolation, .. }) = (unpack(curve), curve);
        Self { exact, width: *width, interpolation: *interpolation, rotation, tolerance }
    }

    fn error(&self, a: Vec4, b: Vec4) -> f32 {
        if self.rotation.is_some() { angle(a.to_unit_quat(), b.to_unit_quat()) } else { (a - b).exact_length() }
    }

    fn is_nlerp(&self) -> bool {
        self.rotation == Some(RotationMode::Nlerp) && self.interpolation == Interpolation::Linear
    }

    fn between(&self, from: &Key, to: &Key, time: f32) -> Vec4 {
        // An nlerp is the straight line between aligned keys, normalised.
        if self.is_nlerp() {
            let to = Key { value: to.value * from.value.exact_dot(to.value).signum(), ..*to };
            return from.towards(&to, time, self.interpolation, false).value;
        }
        from.towards(to, time, self.interpolation, self.rotation.is_some()).value
    }

    /// The times and values to check on the span that starts at key `index`: the key itself, and for a cubic or an
    /// nlerp some points between the keys.
    fn probes(&self, index: usize) -> impl Iterator<Item = (f32, Vec4)> {
        let (from, to) = (&self.exact[index], &self.exact[index + 1]);
        let inner = if self.interpolation == Interpolation::Cubic || self.is_nlerp() { 1..8 } else { 0..0 };
        let times = inner.map(move |eighth: u8| from.time + (to.time - from.time) * f32::from(eighth) / 8.0);
        std::iter::once((from.time, from.value)).chain(times.map(move |time| (time, self.between(from, to, time))))
    }

    /// A constant curve of the first value, if that stays within the tolerance throughout.
    fn constant(&self) -> Option<Curve> {
        let (first, last) = (self.exact[0].value, self.exact.len() - 1);
        let mut values = (0..last).flat_map(|index| self.probes(index)).map(|(_, value)| value);
        let is_near = |value| self.error(value, first) <= self.tolerance;
        (values.all(is_near) && is_near(self.exact[last].value))
            .then(|| Curve::constant(&first.to_array()[..self.width]))
    }

    /// Whether the keys between `from` and `to` can be dropped within the tolerance.
    fn bridges(&self, from: usize, to: usize) -> bool {
        let (start, end) = (&self.exact[from], &self.exact[to]);
        // Near half a turn, rounding would decide which way round a slerp goes.
        let is_arc = self.rotation.is_some() && self.interpolation == Interpolation::Linear;
        let is_met = |(time, value)| self.error(value, self.between(start, end, time)) <= self.tolerance;
        (!is_arc || self.error(start.value, end.value) <= 3.0) && (from..to).flat_map(|at| self.probes(at)).all(is_met)
    }

    fn with_only(&self, kept: &[usize]) -> Curve {
        pack(&Vec::from_iter(kept.iter().map(|&index| self.exact[index])), self.width, self.interpolation)
    }
}
