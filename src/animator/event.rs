//! What the animator reports.

use std::sync::Arc;

use super::{ActorId, PlaybackId, PlaybackStatus};
use crate::asset::{Clip, Value};

/// Something that happened to a playback.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The playback that it happened to.
    pub playback: PlaybackId,
    /// What happened.
    pub kind: EventKind,
    /// How far through the tick it happened, and then its place in the queue.
    pub(crate) order: (f64, usize),
}

impl Event {
    /// The actor that it happened to.
    pub fn actor(&self) -> ActorId {
        self.playback.layer().actor()
    }
}

/// What happened to a playback.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EventKind {
    /// It met one of its clips' events. Of the clips in one layer only one reports them this way: the incoming one in a
    /// fade, the heaviest in a blend space.
    Clip(FiredEvent),
    /// The same, but from every clip that has weight.
    AnyClip(FiredEvent),
    /// It ended, which happens exactly once.
    Ended(EndReason),
}

/// Why a playback ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EndReason {
    /// It played to its end.
    Finished,
    /// It was stopped, or its clip, layer or actor went away.
    Stopped,
    /// Another took its place.
    Interrupted,
}

impl EndReason {
    /// As scripts and traces spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Stopped => "stopped",
            Self::Interrupted => "interrupted",
        }
    }
}

/// Which part of a clip's event was met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Crossing {
    /// An event with no length.
    Point,
    /// The way into an interval.
    Begin,
    /// The way out of an interval.
    End,
}

impl Crossing {
    /// As scripts and traces spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Point => "point",
            Self::Begin => "begin",
            Self::End => "end",
        }
    }
}

/// A clip's event, as it was met.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FiredEvent {
    /// A point, or one end of an interval.
    pub crossing: Crossing,
    /// The time in the clip.
    pub time: f64,
    /// The clip's share of its layer, times the layer's weight.
    pub weight: f64,
    /// Whether an interval was cut short.
    pub interrupted: bool,
    /// The clip that has the event.
    pub clip: Arc<Clip>,
    pub(super) index: usize,
}

impl FiredEvent {
    /// The event's name.
    pub fn name(&self) -> &str {
        &self.clip.events[self.index].name
    }

    /// The values that the event was declared with.
    pub fn keys(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.clip.events[self.index].keys.iter().map(|(name, value)| (name.as_str(), value))
    }
}

/// One actor's events that have not been handed out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Queue {
    pub events: Vec<Event>,
    /// The playbacks that have left their layers, as they were then. The world collects these with the events.
    pub departed: Vec<(PlaybackId, PlaybackStatus)>,
    /// The part of the tick that is being stepped through, as shares of it.
    pub(super) window: (f64, f64),
    /// The length past which clips' events are dropped, until it is next sealed.
    max_length: Option<usize>,
    /// Whether any have been.
    pub overflowed: bool,
}

impl Queue {
    /// Takes only this many more events of clips, until it is next sealed.
    #[inline]
    pub fn ration(&mut self, count: usize) {
        self.max_length = Some(self.events.len() + count);
    }

    /// `share` is how far through the present step it happened.
    pub(super) fn push(&mut self, playback: &PlaybackId, share: f64, kind: EventKind) {
        if self.max_length.is_some_and(|max| self.events.len() >= max) && !matches!(kind, EventKind::Ended(_)) {
            self.overflowed = true;
            return;
        }
        let order = (self.moment(share), self.events.len());
        self.events.push(Event { playback: playback.clone(), kind, order });
    }

    fn moment(&self, share: f64) -> f64 {
        (self.window.0 + (self.window.1 - self.window.0) * share).min(self.window.1)
    }

    /// Makes a part of the window the whole of it, and returns what it was.
    pub(super) fn narrow(&mut self, from: f64, to: f64) -> (f64, f64) {
        let part = (self.moment(from), self.moment(to));
        std::mem::replace(&mut self.window, part)
    }

    /// Puts the events in time order, ahead of any still to come.
    #[inline]
    pub fn seal(&mut self) {
        (self.window, self.max_length) = ((0.0, 0.0), None);
        if !self.events.is_empty() {
            self.sort_new_events();
        }
    }

    fn sort_new_events(&mut self) {
        // Those sealed before are left alone, so that a queue which is seldom drained costs no more time.
        const SEALED: f64 = -1.0;
        let sealed = self.events.partition_point(|event| event.order.0 == SEALED);
        let new = &mut self.events[sealed..];
        new.sort_unstable_by(|a, b| a.order.0.total_cmp(&b.order.0).then(a.order.1.cmp(&b.order.1)));
        (sealed..).zip(new).for_each(|(place, event)| event.order = (SEALED, place));
    }
}
