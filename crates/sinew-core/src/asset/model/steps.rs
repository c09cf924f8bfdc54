//! A clip as a gait: when its feet land, and how those landings line up with another clip's.

use std::sync::Arc;

use smallvec::SmallVec;

use super::animation::widen;
use super::{Clip, Looping};
use crate::asset::edit;

/// Two gaits need no adjustment if their feet land within this fraction of a cycle of each other.
const IN_STEP: f64 = 0.06;
/// Lining up every footfall may speed a part of a cycle up, or slow it down, by this factor at most.
const MAX_STRETCH: f64 = 2.0;

/// A clip is a gait if it covers this many of the model's half-heights a second, turns by this many radians in all, or
/// takes this many steps a second. An idle that shifts its feet now and then does none of those.
const MIN_GAIT_SPEED: f64 = 0.1;
const MIN_GAIT_TURN: f64 = 0.25;
const MIN_STEP_RATE: f64 = 1.0;

/// A moment at which a foot lands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Footfall {
    /// The time in seconds from the clip's start.
    pub time: f64,
    /// The foot's path, as [`Model::feet`](super::Model::feet) gives it.
    pub foot: Arc<str>,
}

impl Clip {
    /// The moments at which the feet land, in time order. They are detected on the first call. For a clip whose
    /// speed is negative, these are the landings when it plays backwards.
    pub fn footfalls(&self) -> &[Footfall] {
        let (file, cycle) = (&self.rig.file, self.looping == Looping::Loop);
        self.animation.footfalls[usize::from(cycle)][usize::from(self.is_reversed())].get_or_init(|| {
            let paths = Vec::from_iter(file.anatomy.feet.iter().map(|it| Arc::from(file.skeleton.path(it.ankle))));
            let path = |foot: usize| Arc::<str>::clone(&paths[foot]);
            let find = if self.is_reversed() { edit::footfalls_in_reverse } else { edit::footfalls };
            let found = self.animation.additive.is_none().then(|| find(&self.animation.keys(), file, cycle));
            found.into_iter().flatten().map(|(time, foot)| Footfall { time: widen(time), foot: path(foot) }).collect()
        })
    }

    /// Whether the clip walks, runs or turns, over the ground or on the spot.
    pub(super) fn is_gait(&self) -> bool {
        let (duration, slowest) = (self.duration(), MIN_GAIT_SPEED * f64::from(self.rig.middle_height));
        let travel = self.travel(0.0, duration);
        travel.position.length() > slowest * duration
            || travel.turn.abs() > MIN_GAIT_TURN
            || self.footfalls().len() as f64 > MIN_STEP_RATE * duration
            || self.gait(false).is_some_and(|gait| f64::from(gait.tread.length()) > slowest)
    }

    /// Whether the clip is a loop with nothing to keep in step: it has no markers, and is no gait.
    pub(super) fn is_idle(&self) -> bool {
        self.looping != Looping::Once && self.markers.is_empty() && !self.is_gait()
    }

    /// The fraction of a cycle that has been played when the clip gets to `phase`.
    pub(crate) fn played_phase(&self, phase: f64) -> f64 {
        if self.is_reversed() { (1.0 - phase) % 1.0 } else { phase }
    }

    /// Each footfall's played phase and foot, in the order played.
    fn played_footfalls(&self) -> SmallVec<[(f64, &str); 4]> {
        let played = self.footfalls().iter().map(|it| (self.played_phase(it.time / self.duration()), &*it.foot));
        let mut played: SmallVec<[_; 4]> = played.collect();
        played.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        played
    }

    /// Pairs of played phases, of this clip and of `other`, at which the same foot lands. Empty if the clips are already in
    /// step, or take different numbers of steps.
    pub(crate) fn matching_footfalls(&self, other: &Clip) -> SmallVec<[(f64, f64); 4]> {
        let (ours, theirs) = (self.played_footfalls(), other.played_footfalls());
        let Some(&(_, first_foot)) = ours.first().filter(|_| ours.len() == theirs.len()) else {
            return SmallVec::new();
        };
        let pairs_from = |start: usize| {
            let theirs = theirs.iter().cycle().skip(start);
            ours.iter().zip(theirs).map(|(&(a, foot), &(b, other_foot))| (a, b, foot == other_foot))
        };
        let apart = |(a, b, _): (f64, f64, bool)| 0.5 - ((a - b).rem_euclid(1.0) - 0.5).abs();
        let miss = |&start: &usize| pairs_from(start).next().map_or(0.0, apart);
        let starts = (0..theirs.len()).filter(|&start| theirs[start].1 == first_foot);
        let Some(start) = starts.min_by(|a, b| miss(a).total_cmp(&miss(b))) else { return SmallVec::new() };

        let mut pairs: SmallVec<[(f64, f64); 4]> = pairs_from(start).map(|(a, b, _)| (a, b)).collect();
        let is_even = |(from, to): (&(f64, f64), &(f64, f64))| {
            let stretch = (to.1 - from.1).rem_euclid(1.0) / (to.0 - from.0).rem_euclid(1.0);
            (1.0 / MAX_STRETCH..=MAX_STRETCH).contains(&stretch)
        };
        // Gaits such as a walk and a gallop put their feet down in different orders, so line up only one foot.
        if !(pairs_from(start).all(|pair| pair.2) && pairs.iter().zip(pairs.iter().cycle().skip(1)).all(is_even)) {
            pairs.truncate(1);
        }
        if pairs.iter().all(|&(a, b)| apart((a, b, true)) < IN_STEP) {
            pairs.clear();
        } else if pairs.iter().all(|&(a, b)| apart((a - pairs[0].0, b - pairs[0].1, true)) < IN_STEP) {
            // A plain shift keeps both clips at a steady rate.
            pairs.truncate(1);
        }
        pairs
    }
}
