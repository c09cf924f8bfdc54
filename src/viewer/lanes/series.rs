//! A number for each tick, with its extremes over longer and longer stretches. So a plot at any zoom reads about one
//! entry for each pixel, and a spike of one tick still shows.

use std::collections::VecDeque;

/// An entry of the coarsest level covers 2,048 ticks.
const LEVELS: usize = 12;

/// The least and the greatest number of a stretch. Both are NaN if it has none.
type Extremes = [f32; 2];

#[derive(Default)]
pub struct Series {
    /// An entry of level `n` covers `2^n` ticks.
    levels: [Level; LEVELS],
}

#[derive(Default)]
struct Level {
    /// The index of the first entry, counted from tick 0.
    first: u64,
    entries: VecDeque<Extremes>,
}

impl Series {
    /// Sets the number of a tick that is later than all so far. One that isn't finite leaves a gap.
    pub fn push(&mut self, tick: u64, number: f32) {
        let number = if number.is_finite() { number } else { f32::NAN };
        for (shift, level) in self.levels.iter_mut().enumerate() {
            if level.entries.is_empty() {
                level.first = tick >> shift;
            }
            let index = ((tick >> shift) - level.first) as usize;
            level.entries.resize(index + 1, [f32::NAN; 2]);
            let [least, greatest] = &mut level.entries[index];
            (*least, *greatest) = (least.min(number), greatest.max(number));
        }
    }

    pub fn forget_before(&mut self, tick: u64) {
        for (shift, level) in self.levels.iter_mut().enumerate() {
            while level.first < tick >> shift && level.entries.pop_front().is_some() {
                level.first += 1;
            }
        }
    }

    pub fn at(&self, tick: u64) -> Option<f32> {
        let Level { first, entries } = &self.levels[0];
        entries.get(tick.checked_sub(*first)? as usize).map(|entry| entry[0]).filter(|number| !number.is_nan())
    }

    /// The extremes from one tick to another, in stretches of about `grain` ticks. Each comes with its middle tick.
    pub fn in_sight(&self, from: u64, to: u64, grain: u64) -> impl Iterator<Item = (f64, Extremes)> + Clone {
        let shift = (grain.ilog2() as usize).min(LEVELS - 1);
        let Level { first, entries } = &self.levels[shift];
        let place = |index: u64| (index.saturating_sub(*first) as usize).min(entries.len());
        let (start, middle) = (place(from >> shift), ((1u64 << shift) - 1) as f64 / 2.0);
        let entries = entries.range(start..place((to >> shift) + 1).max(start));
        entries.zip(first + start as u64..).map(move |(entry, index)| ((index << shift) as f64 + middle, *entry))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spike_of_one_tick_shows_at_every_zoom() {
        let mut series = Series::default();
        (100..5000).for_each(|tick| series.push(tick, if tick == 3001 { 9.0 } else { 1.0 }));
        series.forget_before(1000);
        assert_eq!([999, 1000, 3001, 5000].map(|tick| series.at(tick)), [None, Some(1.0), Some(9.0), None]);
        for grain in [1, 3, 64, 1000] {
            let entries: Vec<_> = series.in_sight(0, 9000, grain).collect();
            let spikes: Vec<f64> = entries.iter().filter(|(_, [_, most])| *most == 9.0).map(|it| it.0).collect();
            assert!(entries.len() as u64 <= 8000 / grain + 2);
            assert!(spikes.len() == 1 && (spikes[0] - 3001.0).abs() < grain as f64, "{spikes:?}");
        }
    }
}
