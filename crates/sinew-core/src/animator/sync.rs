//! Keeps clips in step by their markers or, where they share none, by their footfalls.

use smallvec::SmallVec;

use crate::asset::Clip;

/// A position counted from the other end of the clip, if `reverse` is set.
///
/// Clips keep step in the order that they are played. So this converts between a reversed clip's own position, which
/// falls, and its position in a shared cycle, which rises.
#[inline]
pub(super) fn flipped(position: f64, reverse: bool) -> f64 {
    if reverse { 1.0 - position } else { position }
}

/// An increasing function from the position in one looping clip's cycle to the position in another's, which lines up
/// their sync markers.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct PhaseMap {
    /// Matching positions over one cycle, ending with the first pair a cycle later. Empty for the identity map.
    knots: Box<[(f64, f64)]>,
}

impl PhaseMap {
    /// Lines up the markers that the clips share or, if they share none, their footfalls.
    pub fn between(from: Option<&Clip>, to: Option<&Clip>) -> Self {
        let (Some(from), Some(to)) = (from, to) else { return Self::default() };
        let shared = |(name, phase): &(String, f64)| {
            let (_, other) = to.markers.iter().find(|(other, _)| other == name)?;
            Some((from.played_phase(*phase), to.played_phase(*other)))
        };
        // A marker stands for different parts of a step in clips that play in opposite directions.
        let markers = from.markers.iter().filter(|_| from.is_reversed() == to.is_reversed());
        let mut pairs: SmallVec<[(f64, f64); 4]> = markers.filter_map(shared).collect();
        pairs.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        if pairs.is_empty() {
            pairs = from.matching_footfalls(to);
        }
        let mut shared = pairs.into_iter();
        let Some(first) = shared.next() else { return Self::default() };
        let mut knots = vec![first];
        for (phase, other) in shared {
            let (last, other) = (knots[knots.len() - 1], first.1 + (other - first.1).rem_euclid(1.0));
            // A marker that is out of order in one of the clips can't be met without going backwards.
            if phase > last.0 && other > last.1 {
                knots.push((phase, other));
            }
        }
        knots.push((first.0 + 1.0, first.1 + 1.0));
        Self { knots: if knots.iter().all(|knot| knot.0 == knot.1) { Box::default() } else { knots.into() } }
    }

    #[inline]
    pub fn prefetch(&self) {
        crate::pose::prefetch(&*self.knots);
    }

    /// Whether positions map to themselves.
    pub fn is_identity(&self) -> bool {
        self.knots.is_empty()
    }

    /// Whether the map changes the playback rate within a cycle, rather than only shifting the phase.
    pub fn stretches(&self) -> bool {
        self.knots.len() > 2
    }

    /// Maps a position, in clip lengths.
    #[inline]
    pub fn apply(&self, position: f64) -> f64 {
        if self.is_identity() { position } else { self.between_knots(position) }
    }

    /// Maps the start and end of a step, and the end once it is wrapped, which is nearly always the same.
    #[inline]
    pub fn apply_to_step(&self, [from, to, wrapped]: [f64; 3]) -> [f64; 3] {
        let end = self.apply(to);
        [self.apply(from), end, if wrapped.to_bits() == to.to_bits() { end } else { self.apply(wrapped) }]
    }

    #[inline(never)]
    fn between_knots(&self, position: f64) -> f64 {
        let first = self.knots[0];
        // Most positions are within a cycle of the first knot, and `floor` is a call on some processors.
        let cycles = match position - first.0 {
            ahead if ahead > 0.0 && ahead < 1.0 => 0.0,
            -1.0..0.0 => -1.0,
            ahead => ahead.floor(),
        };
        let within = position - cycles;
        let next = self.knots.partition_point(|knot| knot.0 <= within).clamp(1, self.knots.len() - 1);
        let (from, to) = (self.knots[next - 1], self.knots[next]);
        cycles + from.1 + (to.1 - from.1) * (within - from.0) / (to.0 - from.0)
    }
}

/// How many cycles pass in `seconds`. This inverts `time_for`, which gives the seconds that a number of cycles take.
/// `time_for` must be increasing and piecewise linear, and a whole cycle must take `length`.
#[inline(never)]
pub(super) fn cycles_in(seconds: f64, length: f64, time_for: impl Fn(f64) -> f64) -> f64 {
    const CLOSE_ENOUGH: f64 = 1e-13;
    const MAX_STEPS: usize = 64;
    let whole = (seconds / length).trunc();
    let wanted = seconds - whole * length;
    let (mut low, mut high) = if wanted < 0.0 { (-1.0, 0.0) } else { (0.0, 1.0) };
    let (mut last, mut guess) = ((0.0, 0.0), (wanted / length).clamp(low, high));
    for _ in 0..MAX_STEPS {
        let time = time_for(guess);
        if (time - wanted).abs() <= CLOSE_ENOUGH * length {
            break;
        }
        *(if time < wanted { &mut low } else { &mut high }) = guess;
        let secant = guess + (wanted - time) * (guess - last.0) / (time - last.1);
        last = (guess, time);
        guess = if low < secant && secant < high { secant } else { (low + high) / 2.0 };
    }
    whole + guess
}
