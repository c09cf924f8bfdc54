//! Stretches of ticks with labels, in order of time.

use std::collections::VecDeque;
use std::sync::Arc;

use egui::Color32;

/// The most things that one lane shows at a time. Any more are left out.
const MAX_ROWS: usize = 4;

/// Something that lasted from one tick to another, both included.
pub struct Span {
    pub from: u64,
    pub to: u64,
    pub label: Arc<str>,
    /// What pointing at it says, if that is more than the label.
    pub note: String,
    pub color: Color32,
    /// The node that it happened to.
    pub node: Option<usize>,
}

impl Span {
    pub fn new(tick: u64, label: impl Into<Arc<str>>, color: Color32) -> Self {
        Self { from: tick, to: tick, label: label.into(), note: String::new(), color, node: None }
    }

    pub fn description(&self) -> &str {
        if self.note.is_empty() { &self.label } else { &self.note }
    }
}

/// Spans that don't overlap.
#[derive(Default)]
pub struct Track(VecDeque<Span>);

impl Track {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, span: Span) {
        self.0.push_back(span);
    }

    /// The last span, if it reaches `tick`.
    pub fn open_at(&mut self, tick: u64) -> Option<&mut Span> {
        self.0.back_mut().filter(|span| span.to >= tick)
    }

    /// Makes the last span reach `tick`, if it has this label and reached the tick `before`. Returns whether it did.
    pub fn prolong(&mut self, label: &str, before: u64, tick: u64) -> bool {
        self.open_at(before).filter(|span| *span.label == *label).map(|span| span.to = tick).is_some()
    }

    /// Adds a span of one tick. If that tick has one already, their labels are joined.
    pub fn add_point(&mut self, point: Span) {
        const MAX_NOTE_BYTES: usize = 200;
        match self.open_at(point.from) {
            Some(known) if known.description().len() < MAX_NOTE_BYTES => {
                known.note = format!("{}, {}", known.description(), point.description());
                (known.label, known.color) = (format!("{}, {}", known.label, point.label).into(), point.color);
            }
            Some(_) => {}
            None => self.push(point),
        }
    }

    pub fn forget_before(&mut self, tick: u64) {
        while self.0.pop_front_if(|span| span.to < tick).is_some() {}
    }

    pub fn at(&self, tick: u64) -> Option<&Span> {
        self.0.get(self.first_reaching(tick)).filter(|span| span.from <= tick)
    }

    /// The first tick of the nearest span that starts after `tick`, or else before it.
    pub fn stop(&self, tick: u64, forwards: bool) -> Option<u64> {
        let index = match forwards {
            true => self.0.partition_point(|span| span.from <= tick),
            false => self.0.partition_point(|span| span.from < tick).checked_sub(1)?,
        };
        self.0.get(index).map(|span| span.from)
    }

    /// The spans that touch a range of ticks, each with the first tick of the span after it. Of those that end within
    /// the same `grain` ticks only the first is given, so the work depends on the pixels and not on the spans.
    pub fn in_sight(&self, from: u64, to: u64, grain: u64) -> impl Iterator<Item = (&Span, Option<u64>)> {
        let after = move |&index: &usize| Some(self.first_reaching((self.0.get(index)?.to / grain + 1) * grain));
        std::iter::successors(Some(self.first_reaching(from)), after)
            .map_while(|index| Some((self.0.get(index)?, self.0.get(index + 1).map(|next| next.from))))
            .take_while(move |(span, _)| span.from <= to)
    }

    fn first_reaching(&self, tick: u64) -> usize {
        self.0.partition_point(|span| span.to < tick)
    }
}

/// Spans that may overlap, each in the first row that was free when it began.
#[derive(Default)]
pub struct Rows(pub Vec<Track>);

impl Rows {
    /// Starts a span. A row is free if its last span didn't reach the tick `before`.
    pub fn begin(&mut self, span: Span, before: u64) {
        match self.0.iter_mut().position(|row| row.open_at(before).is_none()) {
            Some(row) => self.0[row].push(span),
            None if self.0.len() < MAX_ROWS => self.0.push(Track([span].into())),
            None => {}
        }
    }

    pub fn prolong(&mut self, label: &str, before: u64, tick: u64) -> bool {
        self.0.iter_mut().any(|row| row.prolong(label, before, tick))
    }

    pub fn forget_before(&mut self, tick: u64) {
        self.0.iter_mut().for_each(|row| row.forget_before(tick));
        while self.0.pop_if(|row| row.is_empty()).is_some() {}
    }
}

/// The nearest tick after `tick`, or else before it, at which a span of any of `tracks` starts.
pub fn nearest_stop<'a>(tracks: impl IntoIterator<Item = &'a Track>, tick: u64, forwards: bool) -> Option<u64> {
    tracks.into_iter().filter_map(|track| track.stop(tick, forwards)).min_by_key(|stop| stop.abs_diff(tick))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_that_share_a_pixel_are_skipped_and_a_long_one_among_them_is_not() {
        let mut track = Track::default();
        (0..1000).for_each(|tick| track.push(Span::new(tick, "short", Color32::WHITE)));
        track.push(Span { to: 5000, ..Span::new(1000, "long", Color32::WHITE) });
        let starts: Vec<u64> = track.in_sight(250, 2000, 300).map(|(span, _)| span.from).collect();
        assert_eq!(starts, [250, 300, 600, 900, 1000]);
        assert_eq!([true, false].map(|forwards| track.stop(1000, forwards)), [None, Some(999)]);
    }
}
