//! Finds the keys on either side of a time, with no cursor to keep for each actor.

use std::sync::Arc;

use crate::tally::Tally;

/// The keys on either side of a time, and the fraction `t` between them. Before the first key or after the last, both
/// are the nearest key and `t` is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Span {
    pub from: usize,
    pub to: usize,
    pub t: f32,
}

/// Key times, indexed by as many equal buckets as there are keys. A look-up takes one comparison for evenly spaced
/// keys, and otherwise a binary search of one bucket.
#[derive(Debug)]
pub(super) struct Timeline {
    times: Arc<[f32]>,
    start: f32,
    buckets_per_second: f32,
    /// The number of keys before each bucket, followed by the total number of keys.
    keys_before: Box<[u32]>,
}

impl Timeline {
    /// `times` must be sorted and not empty.
    pub fn new(times: Arc<[f32]>) -> Self {
        let (start, last) = (times[0], times.len() - 1);
        let rate = last as f32 / (times[last] - start);
        let buckets_per_second = if rate.is_finite() { rate } else { 0.0 };
        let mut timeline = Self { times, start, buckets_per_second, keys_before: Box::default() };
        let mut keys_before = vec![0; last + 2];
        for &time in timeline.times.iter() {
            keys_before[timeline.bucket(time) + 1] += 1;
        }
        for bucket in 1..keys_before.len() {
            keys_before[bucket] += keys_before[bucket - 1];
        }
        timeline.keys_before = keys_before.into();
        timeline
    }

    pub fn times(&self) -> &Arc<[f32]> {
        &self.times
    }

    pub fn count(&self, tally: &mut Tally) {
        tally.shared(&self.times);
        tally.add(size_of_val(&*self.keys_before));
    }

    #[inline(always)]
    pub fn locate(&self, time: f32) -> Span {
        // At a fixed frame rate this guess is nearly always right, so the branch is predicted well.
        let guess = ((time - self.start) * self.buckets_per_second) as u32 as usize;
        match self.times.get(guess..guess.saturating_add(2)) {
            Some(&[from, to]) if from <= time && time < to => self.span(guess, time),
            _ => self.search(time),
        }
    }

    /// Prefetches the keys around `time`, and returns the likely index of the first.
    #[inline]
    pub fn prefetch(&self, time: f32) -> usize {
        let guess = ((time - self.start) * self.buckets_per_second) as u32 as usize;
        super::prefetch_near(&self.times, guess, 2);
        guess
    }

    #[inline(always)]
    fn span(&self, from: usize, time: f32) -> Span {
        Span { from, to: from + 1, t: (time - self.times[from]) / (self.times[from + 1] - self.times[from]) }
    }

    fn search(&self, time: f32) -> Span {
        let bucket = self.bucket(time);
        let (first, end) = (self.keys_before[bucket] as usize, self.keys_before[bucket + 1] as usize);
        let to = first + self.times[first..end].partition_point(|&key_time| key_time <= time);
        let from = to.saturating_sub(1);
        if to == 0 || to == self.times.len() {
            return Span { from, to: from, t: 0.0 };
        }
        self.span(from, time)
    }

    /// The bucket of `time`. `locate` is exact as long as this never decreases as `time` grows. Adding a half puts
    /// evenly spaced keys in the middle of their buckets, where rounding can't move them to a neighbour.
    #[inline(always)]
    fn bucket(&self, time: f32) -> usize {
        (((time - self.start) * self.buckets_per_second + 0.5) as u32 as usize).min(self.times.len() - 1)
    }
}

/// Key times at a fixed frame rate from time 0, which need no list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EvenTimes {
    interval: f64,
    rate: f32,
    last: u32,
}

impl EvenTimes {
    /// `None` unless there are two or more times, and one interval gives every one of them exactly.
    pub fn of(times: &[f32]) -> Option<Self> {
        // Each time confines the interval to the numbers that would round to it.
        let (mut least, mut most) = (0.0, f64::MAX);
        for (index, &time) in times.iter().enumerate().skip(1) {
            let halfway = |other: f32| f64::from(time).midpoint(other.into()) / index as f64;
            (least, most) = (halfway(time.next_down()).max(least), halfway(time.next_up()).min(most));
        }
        let (interval, last) = (least.midpoint(most), u32::try_from(times.len().checked_sub(1)?).ok()?);
        let even = Self { interval, rate: interval.recip() as f32, last };
        let is_exact = (0..=last).zip(times).all(|(index, &time)| even.time(index) == time);
        (last > 0 && is_exact && times.is_sorted_by(|a, b| a < b)).then_some(even)
    }

    pub fn listed(&self) -> Arc<[f32]> {
        (0..=self.last).map(|index| self.time(index)).collect()
    }

    #[inline(always)]
    fn time(&self, index: u32) -> f32 {
        (f64::from(index) * self.interval) as f32
    }

    /// As [`Timeline::locate`], for a time of 0 or more.
    #[inline(always)]
    pub(super) fn locate(&self, time: f32) -> Span {
        let mut from = ((time * self.rate) as u32).min(self.last);
        while from > 0 && time < self.time(from) {
            from -= 1;
        }
        while from < self.last {
            let (start, end) = (self.time(from), self.time(from + 1));
            if time < end {
                return Span { from: from as usize, to: from as usize + 1, t: (time - start) / (end - start) };
            }
            from += 1;
        }
        Span { from: from as usize, to: from as usize, t: 0.0 }
    }
}
