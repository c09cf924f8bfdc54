//! Finds the events that a clock's step meets, and keeps every interval's begin paired with one end.

use std::sync::Arc;

use smallvec::SmallVec;

use super::event::{Crossing, FiredEvent};
use super::voices::{Voice, nearness};
use crate::asset::{Clip, Edge, Looping, Side};

/// One step fires about this many of a clip's events at most. Past that, whole cycles in its middle are skipped.
const MOST_EVENTS: usize = 4096;

/// Takes each event, with how far through the step it was met.
pub(super) type Sink<'a> = dyn FnMut(f64, FiredEvent) + 'a;

/// A place in one clip's events. It can pass from one clip to another that is in step with it.
#[derive(Clone, Debug)]
pub(crate) struct Cursor {
    clip: Arc<Clip>,
    looping: Looping,
    /// Where the last step ended.
    position: f64,
    /// The intervals that have begun and not ended, as indices of the clip's events.
    open: Vec<usize>,
    /// After passing between clips: how many more edges of a name and side lie behind it than have fired.
    lags: Vec<(Arc<str>, Side, i64)>,
    /// Whether it came to its place without playing there, so that intervals may need to begin or end.
    pub jumped: bool,
}

/// A stretch of a step in which the clip's time runs one way, in phases of the clip.
struct Leg {
    from: f64,
    to: f64,
    forwards: bool,
    /// Whether a point exactly at `from` is met.
    inclusive: bool,
    /// The distance that the step covered before this leg.
    covered: f64,
}

impl Cursor {
    pub fn new(voice: &Voice, clip: &Arc<Clip>) -> Self {
        let (open, lags) = Default::default();
        Self { clip: clip.clone(), looping: voice.looping, position: voice.span.0, open, lags, jumped: true }
    }

    pub fn is_open(&self, name: &str) -> bool {
        self.open.iter().any(|&event| *self.clip.events[event].name == *name)
    }

    /// Cuts every open interval short.
    pub fn close(&mut self, sink: &mut Sink<'_>) {
        while let Some(event) = self.open.pop() {
            sink(0.0, self.cut_short(event));
        }
    }

    fn cut_short(&self, event: usize) -> FiredEvent {
        FiredEvent { interrupted: true, ..self.fired(event, Crossing::End, self.time()) }
    }

    fn time(&self) -> f64 {
        self.looping.phase(self.position) * self.clip.duration()
    }

    fn fired(&self, index: usize, crossing: Crossing, time: f64) -> FiredEvent {
        FiredEvent { crossing, time, weight: 0.0, interrupted: false, clip: self.clip.clone(), index }
    }

    /// Moves to a new version of the same clip. Intervals that are still there stay open.
    pub fn follow_edit(&mut self, clip: &Arc<Clip>, sink: &mut Sink<'_>) {
        if clip.events != self.clip.events || clip.edges != self.clip.edges {
            self.carry_intervals(clip, |_| 0, sink);
            self.lags.clear();
            self.jumped = true;
        }
        self.clip = clip.clone();
    }

    /// Passes to a clip that is in step with this one, where the n-th event of a name is the same event. What only
    /// one of the two has passed is then fired late, or not again. Markers may shift which one is n-th.
    pub fn pass_to(&mut self, voice: &Voice, clip: &Arc<Clip>, by_markers: bool, sink: &mut Sink<'_>) {
        let forwards = runs_forwards(voice);
        let (old, new) = ((&self.clip, self.looping, self.position), (clip, voice.looping, voice.span.0));
        let mut shifts: SmallVec<[(&str, i64); 4]> = SmallVec::new();
        self.lags.retain(|(name, side, _)| edges_like(clip, name, *side).next().is_some());
        for edge in clip.edges.iter().filter(|edge| edge.nth == 0) {
            let (name, side) = (&clip.events[edge.event].name, edge.side);
            let shared = edges_like(old.0, name, side).count().min(edges_like(clip, name, side).count());
            let [(old_count, old_lead), (new_count, new_lead)] = [old, new].map(|(clip, looping, position)| {
                let position = if looping == Looping::Loop { position } else { looping.phase(position) };
                let reach = position + nearness(clip.duration()) * if forwards { 1.0 } else { -1.0 };
                let phases = || edges_like(clip, name, side).take(shared).map(|edge| edge.phase);
                let passed: f64 = phases().map(|phase| (reach - phase).floor() + 1.0).sum();
                (passed as i64, phases().map(|phase| phase - position).sum::<f64>())
            });
            let shift = if by_markers { (old_lead - new_lead).round() as i64 } else { 0 };
            if side == Side::Start {
                shifts.push((name, shift));
            }
            let lag = new_count - shift - old_count;
            match self.lags.iter_mut().find(|known| known.0 == *name && known.1 == side) {
                Some(known) => known.2 += lag,
                None => self.lags.push((name.clone(), side, lag)),
            }
        }
        self.lags.retain(|lag| lag.2 != 0);
        self.carry_intervals(clip, |name| shifts.iter().find(|shift| shift.0 == name).map_or(0, |shift| shift.1), sink);
        (self.clip, self.looping, self.jumped) = (clip.clone(), voice.looping, true);
    }

    fn carry_intervals(&mut self, clip: &Clip, shift: impl Fn(&str) -> i64, sink: &mut Sink<'_>) {
        let mut open = std::mem::take(&mut self.open);
        let mut taken: SmallVec<[usize; 4]> = SmallVec::new();
        open.retain_mut(|event| {
            let name = &self.clip.events[*event].name;
            let nth = self
                .clip
                .edges
                .iter()
                .find(|edge| edge.event == *event && edge.side == Side::Start)
                .map_or(0, |edge| edge.nth);
            let count = edges_like(clip, name, Side::Start).count();
            let nth = (nth < count).then(|| (nth as i64 + shift(name)).rem_euclid(count as i64) as usize);
            match nth
                .and_then(|nth| edges_like(clip, name, Side::Start).nth(nth))
                .filter(|edge| !taken.contains(&edge.event))
            {
                Some(edge) => *event = edge.event,
                None => {
                    sink(0.0, self.cut_short(*event));
                    return false;
                }
            }
            taken.push(*event);
            true
        });
        self.open = open;
    }

    /// Fires what the voice's last step met. On a `fresh` start that includes what lies exactly at the start.
    pub fn follow_step(&mut self, voice: &Voice, fresh: bool, sink: &mut Sink<'_>) {
        let (from, to) = voice.span;
        (self.looping, self.position) = (voice.looping, from);
        if !self.clip.edges.is_empty() {
            if std::mem::take(&mut self.jumped) {
                self.settle_intervals(sink);
            }
            if from != to || fresh {
                self.fire_missed(runs_forwards(voice), sink);
                let (near, distance) = (nearness(self.clip.duration()), (to - from).abs());
                let most = (MOST_EVENTS / self.clip.edges.len()).max(4);
                for_each_leg(voice, fresh, near, most, |leg| self.follow_leg(&leg, near, distance, sink));
            }
        }
        self.position = voice.position;
    }

    /// Begins the intervals that it is inside, and ends those that it is outside.
    fn settle_intervals(&mut self, sink: &mut Sink<'_>) {
        let (time, margin) = (self.time(), super::settings::INSTANT);
        for index in 0..self.clip.events.len() {
            let event = &self.clip.events[index];
            let Some(end) = event.end.filter(|_| self.lags.iter().all(|lag| lag.0 != event.name)) else { continue };
            match self.open.iter().position(|&open| open == index) {
                None if event.start + margin < time && time < end - margin => {
                    self.open.push(index);
                    sink(0.0, self.fired(index, Crossing::Begin, time));
                }
                Some(at) if time < event.start - margin || end + margin < time => {
                    self.open.remove(at);
                    sink(0.0, self.cut_short(index));
                }
                _ => {}
            }
        }
    }

    /// Fires the edges that this clip has passed and the one before it had not.
    fn fire_missed(&mut self, forwards: bool, sink: &mut Sink<'_>) {
        let direction = if forwards { 1 } else { -1 };
        if self.lags.iter().all(|lag| lag.2 * direction <= 0) {
            return;
        }
        let count = self.clip.edges.len();
        let reach = self.looping.phase(self.position) + nearness(self.clip.duration()) * direction as f64;
        let next = self.clip.edges.partition_point(|edge| edge.phase <= reach);
        let mut missed: SmallVec<[Edge; 4]> = SmallVec::new();
        for back in 0..count {
            let edge = self.clip.edges[if forwards { next + count - 1 - back } else { next + back } % count];
            if self.use_up_lag(edge, direction) {
                missed.push(edge);
            }
        }
        self.lags.retain(|lag| lag.2 * direction < 0);
        missed.into_iter().rev().for_each(|edge| self.meet(edge, forwards, 0.0, sink));
    }

    /// Takes one off the edge's lag, if that has this sign.
    fn use_up_lag(&mut self, edge: Edge, sign: i64) -> bool {
        let name = &self.clip.events[edge.event].name;
        let lag = self.lags.iter_mut().find(|lag| lag.0 == *name && lag.1 == edge.side && lag.2 * sign > 0);
        lag.map(|lag| lag.2 -= sign).is_some()
    }

    fn follow_leg(&mut self, leg: &Leg, near: f64, distance: f64, sink: &mut Sink<'_>) {
        let edges = &self.clip.edges;
        let first = edges.partition_point(|edge| edge.phase < leg.from.min(leg.to) - near);
        let last = edges.partition_point(|edge| edge.phase <= leg.from.max(leg.to) + near);
        for nth in 0..last - first {
            let edge = self.clip.edges[if leg.forwards { first + nth } else { last - 1 - nth }];
            let along = (edge.phase - leg.from).abs();
            if along <= near && !leg.inclusive {
                // It was met on the way here. But turning round on an interval's edge does go through it again.
                let event = &self.clip.events[edge.event];
                if event.end.is_none_or(|end| end - event.start <= 2.0 * super::settings::INSTANT)
                    || !self.lags.is_empty()
                {
                    continue;
                }
            } else if self.use_up_lag(edge, if leg.forwards { -1 } else { 1 }) {
                self.lags.retain(|lag| lag.2 != 0);
                continue;
            }
            self.meet(
                edge,
                leg.forwards,
                if distance > 0.0 { ((leg.covered + along) / distance).min(1.0) } else { 0.0 },
                sink,
            );
        }
    }

    fn meet(&mut self, edge: Edge, forwards: bool, share: f64, sink: &mut Sink<'_>) {
        let open = self.open.iter().position(|&event| event == edge.event);
        let entering = (edge.side == Side::Start) == forwards;
        let crossing = match (edge.side, entering, open) {
            (Side::Point, ..) => Crossing::Point,
            (_, true, None) => {
                self.open.push(edge.event);
                Crossing::Begin
            }
            (_, false, Some(at)) => {
                self.open.remove(at);
                Crossing::End
            }
            _ => return,
        };
        let event = &self.clip.events[edge.event];
        let time = event.end.filter(|_| edge.side == Side::End).unwrap_or(event.start);
        sink(share, self.fired(edge.event, crossing, time));
    }
}

fn edges_like<'a>(clip: &'a Clip, name: &'a str, side: Side) -> impl Iterator<Item = &'a Edge> {
    clip.edges.iter().filter(move |edge| edge.side == side && *clip.events[edge.event].name == *name)
}

/// Whether the clip's time rises at the start of the voice's last step.
fn runs_forwards(voice: &Voice) -> bool {
    let (from, to) = voice.span;
    (to >= from) != (voice.looping == Looping::PingPong && from > 1.0)
}

fn for_each_leg(voice: &Voice, fresh: bool, near: f64, most: usize, mut visit: impl FnMut(Leg)) {
    let (from, to) = voice.span;
    let rising = to >= from;
    if voice.looping == Looping::Once {
        return visit(Leg { from, to, forwards: rising, inclusive: fresh, covered: 0.0 });
    }
    let cycle_of =
        |position: f64| if rising { (position + near).floor() } else { (position - near).ceil() - 1.0 } as i64;
    let (first, last) = (cycle_of(from), cycle_of(to));
    let legs = first.abs_diff(last) + 1;
    // An even number, so that a ping-pong goes on in the same direction.
    let skipped = legs.saturating_sub(most as u64) & !1;
    for nth in (0..1).chain(1 + skipped..legs) {
        let cycle = if rising { first + nth as i64 } else { first - nth as i64 };
        let (start, end) = ((from - cycle as f64).clamp(0.0, 1.0), (to - cycle as f64).clamp(0.0, 1.0));
        let covered = (cycle as f64 + start - from).abs();
        let inclusive = if nth == 0 { fresh } else { voice.looping == Looping::Loop };
        visit(if voice.looping == Looping::PingPong && cycle % 2 != 0 {
            Leg { from: 1.0 - start, to: 1.0 - end, forwards: !rising, inclusive, covered }
        } else {
            Leg { from: start, to: end, forwards: rising, inclusive, covered }
        });
    }
}
