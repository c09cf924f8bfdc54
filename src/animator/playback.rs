//! One playing of a clip or blend space, from its start to its end.

mod firing;

use std::sync::Arc;

use firing::reporter;

use super::cursor::Cursor;
use super::event::{EndReason, EventKind, Queue};
use super::settings::{Amount, INSTANT, PlayOptions};
use super::slots::Slots;
use super::sync::PhaseMap;
use super::voices::Voices;
use super::{LayerId, PlaybackId};
use crate::asset::{Clip, Looping, Model, Motion};
use crate::error::{Location, Result};

/// A playback as it is now, or as it was when it left its layer.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PlaybackStatus {
    /// The clip's or blend space's name.
    pub name: Arc<str>,
    /// The length of one cycle, in seconds; a blend space's changes with its weights.
    pub duration: f64,
    /// The seconds from the start of the clip.
    pub time: f64,
    /// The same, from 0 to 1.
    pub phase: f64,
    /// How fast it plays.
    pub speed: f64,
    /// Whether its clock stands still.
    pub paused: bool,
    /// Its share of its layer.
    pub weight: f64,
    /// How often it has come round.
    pub loops: u64,
    /// Whether it has played to its end.
    pub finished: bool,
    /// The seconds until its present cycle ends, at its present speed; infinite while it stands still.
    pub remaining: f64,
    /// Why it ended, if it has.
    pub ended: Option<EndReason>,
}

#[derive(Clone, Debug)]
pub(crate) struct Playback {
    pub id: PlaybackId,
    pub voices: Voices,
    pub speed: Amount,
    pub paused: bool,
    /// The cycles that its clock has moved in this tick.
    pub moved: f64,
    pub leader: Option<PlaybackId>,
    /// The script line that started it.
    pub source: Option<Location>,
    /// While it shares a cycle with the playback before it: the map from its position to that one's.
    pub(super) joined: Option<PhaseMap>,
    pub(super) exit: Option<Box<Exit>>,
    pub(super) ended: Option<EndReason>,
    /// Replaced, but playing on to its end.
    pub(super) leaving: bool,
    /// What `play` said, if it did not leave looping to the clip.
    looping: Option<Looping>,
    loops: u64,
    /// Not yet stepped.
    fresh: bool,
    /// Whether its clock last moved backwards.
    backwards: bool,
    has_events: bool,
    /// Its place in the events that ordinary handlers hear.
    lead: Option<Box<Lead>>,
}

/// What a one-shot does at its end, other than hold.
#[derive(Clone, Debug)]
pub(super) enum Exit {
    FadeOut(f64),
    Next(String, PlayOptions),
}

#[derive(Clone, Debug)]
struct Lead {
    cursor: Cursor,
    /// `None` when the cursor has just come from another playback.
    voice: Option<usize>,
    by_markers: bool,
}

/// How a playback has just moved.
#[derive(Clone, Copy)]
pub(super) struct Step {
    seconds: f64,
    moves: bool,
    /// Whether it was its first.
    fresh: bool,
    /// Whether it stops at its end.
    ends: bool,
}

/// Where a playback can be put back to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Seek {
    Time(f64),
    Phase(f64),
    /// The position of every clock.
    Clocks(Vec<f64>),
}

impl PlayOptions {
    fn exit(&self) -> Option<Box<Exit>> {
        let next =
            |name: &String| Exit::Next(name.clone(), Self { fade: self.fade, ease: self.ease, ..Self::default() });
        self.fade_out.map(Exit::FadeOut).or_else(|| self.next.as_ref().map(next)).map(Box::new)
    }

    fn asked_looping(&self) -> Option<Looping> {
        self.looping.or((self.fade_out.is_some() || self.next.is_some()).then_some(Looping::Once))
    }
}

impl Playback {
    pub(super) fn new(
        layer: &LayerId,
        model: &Model,
        slots: &Slots,
        motion: Motion,
        options: &PlayOptions,
    ) -> Result<Self> {
        let rank = options.follow.as_ref().map_or(0, |leader| leader.rank() + 1);
        let speed = options.speed.clone().unwrap_or(Amount::Number(1.0));
        let mut playback = Self {
            id: PlaybackId::new(layer.clone(), motion.name().clone(), rank),
            voices: Voices::new(model, motion, options.asked_looping())?,
            backwards: slots.amount(&speed) < 0.0,
            speed,
            paused: false,
            moved: 0.0,
            leader: options.follow.clone(),
            source: None,
            joined: None,
            exit: options.exit(),
            ended: None,
            leaving: false,
            looping: options.asked_looping(),
            loops: 0,
            fresh: true,
            has_events: false,
            lead: None,
        };
        playback.note_events();
        playback.voices.weigh(slots);
        match options.time {
            Some(time) => playback.voices.seek(time),
            None => playback.seek(&Seek::Clocks(vec![f64::from(playback.backwards); playback.voices.clocks().count()])),
        }
        Ok(playback)
    }

    fn note_events(&mut self) {
        self.has_events = self.voices.all.iter().filter_map(|voice| voice.clip()).any(|clip| !clip.events.is_empty());
    }

    pub fn name(&self) -> &Arc<str> {
        self.voices.root().motion.name()
    }

    pub fn marked_clip(&self) -> Option<&Clip> {
        self.voices.marked_clip(0).filter(|_| self.voices.root().looping == Looping::Loop).map(|clip| &**clip)
    }

    pub fn status(&self, slots: &Slots, weight: f64) -> PlaybackStatus {
        let (duration, phase) = (self.voices.length(0), self.voices.root().phase());
        let holds = self.voices.root().looping == Looping::Once;
        PlaybackStatus {
            name: self.name().clone(),
            duration,
            time: phase * duration,
            phase,
            speed: slots.amount(&self.speed),
            paused: self.paused,
            weight,
            loops: self.loops,
            finished: self.ended == Some(EndReason::Finished) && (!holds || self.is_at_end()),
            remaining: self.remaining(slots),
            ended: self.ended,
        }
    }

    /// How fast its clock runs.
    #[inline]
    pub fn rate(&self, slots: &Slots) -> f64 {
        if self.paused { 0.0 } else { slots.amount(&self.speed) }
    }

    pub(super) fn cycles_left(&self, backwards: bool) -> f64 {
        let root = self.voices.root();
        if backwards { -root.position } else { root.looping.period() - root.position }
    }

    pub fn remaining(&self, slots: &Slots) -> f64 {
        let rate = self.rate(slots);
        let cycles = self.cycles_left(if rate == 0.0 { self.backwards } else { rate < 0.0 });
        match self.voices.time_for(0, cycles).abs() {
            0.0 => 0.0,
            seconds => seconds / rate.abs(),
        }
    }

    pub(super) fn is_at_end(&self) -> bool {
        !self.fresh && self.cycles_left(self.backwards) == 0.0
    }

    pub fn clocks(&self) -> Seek {
        Seek::Clocks(self.voices.clocks().map(|clock| self.voices.all[clock].position).collect())
    }

    /// Moves it without firing what lies between. Intervals begin or end at its next step.
    pub fn seek(&mut self, seek: &Seek) {
        match seek {
            Seek::Time(time) => self.voices.seek(*time),
            Seek::Phase(phase) => self.voices.place(0, self.voices.root().looping.wrap(*phase)),
            Seek::Clocks(positions) => {
                for (clock, position) in self.voices.clocks().zip(positions).collect::<Vec<_>>() {
                    self.voices.place(clock, self.voices.all[clock].looping.wrap(*position));
                }
            }
        }
        let own = self.voices.all.iter_mut().filter_map(|voice| voice.cursor.as_deref_mut());
        own.chain(self.lead.as_mut().map(|lead| &mut lead.cursor)).for_each(|cursor| cursor.jumped = true);
    }

    /// Starts at the phase of the playback that it replaces, and takes over that one's place in its events.
    pub(super) fn join(&mut self, outgoing: &mut Self) {
        let map = PhaseMap::between(outgoing.marked_clip(), self.marked_clip());
        let root = outgoing.voices.root();
        let position = if root.looping == self.voices.root().looping { root.position } else { root.phase() };
        self.seek(&Seek::Phase(map.apply(position)));
        self.fresh = outgoing.fresh;
        let on_the_cycle = |lead: &mut Box<Lead>| lead.voice.is_none_or(|voice| outgoing.voices.all[voice].clock == 0);
        self.lead = outgoing.lead.take_if(on_the_cycle).map(|mut lead| {
            (lead.voice, lead.by_markers) = (None, self.marked_clip().is_some() && outgoing.marked_clip().is_some());
            lead
        });
    }

    pub fn is_open(&self, name: &str) -> bool {
        self.lead.as_ref().is_some_and(|lead| lead.cursor.is_open(name))
    }

    /// Moves it on by `seconds` of its own, or by `cycles` if given. Returns the step if there may be anything to
    /// [`report`](Self::report) about it.
    #[inline]
    pub(super) fn step(&mut self, seconds: f64, cycles: Option<f64>) -> Option<Step> {
        self.loops = self.loops.saturating_add(self.voices.step(seconds, cycles, self.leaving));
        let (root, direction) = (self.voices.root(), cycles.unwrap_or(seconds));
        self.moved += root.span.1 - root.span.0;
        if direction != 0.0 {
            self.backwards = direction < 0.0;
        }
        let fresh = self.fresh && (!self.paused || direction != 0.0);
        self.fresh &= !fresh;
        let ends = self.leaving || root.looping == Looping::Once;
        (ends || self.fires()).then_some(Step { seconds, moves: direction != 0.0, fresh, ends })
    }

    /// One with no events may still have taken over the open intervals of the playback that it joined.
    fn fires(&self) -> bool {
        self.has_events || self.lead.is_some()
    }

    /// Queues what its last step met. `weight` is its share times its layer's weight; only a playback that `leads` fires
    /// for ordinary handlers.
    pub(super) fn report(&mut self, step: Step, weight: Option<f64>, leads: bool, queue: &mut Queue) {
        let (Step { seconds, moves, fresh, ends }, (from, to)) = (step, self.voices.root().span);
        // A one-shot that ends inside the step has had only that part of it.
        let used =
            if ends && seconds != 0.0 { (self.voices.length(0) * (to - from) / seconds).abs().min(1.0) } else { 1.0 };
        let window = queue.narrow(0.0, used);
        if self.fires() && !self.fresh {
            self.fire_own(fresh, weight.filter(|&weight| weight > 0.0), queue);
            self.fire_lead(fresh, weight.filter(|_| leads), queue);
        }
        if ends && moves && self.is_at_end() {
            queue.narrow(1.0, 1.0);
            self.end(EndReason::Finished, queue);
        }
        queue.window = window;
    }

    /// Ends it, unless it has ended. Its open intervals end first.
    pub(super) fn end(&mut self, reason: EndReason, queue: &mut Queue) {
        self.drop_lead(queue);
        self.leaving = false;
        if self.ended.is_none() {
            self.ended = Some(reason);
            queue.push(&self.id, 0.0, EventKind::Ended(reason));
        }
    }

    /// Lets it play to its end if that comes within `fade`, and otherwise ends it as finished now.
    pub(super) fn finish(&mut self, fade: f64, slots: &Slots, queue: &mut Queue) {
        let looping = self.voices.root().looping;
        if self.ended.is_some() || looping == Looping::PingPong || self.remaining(slots) > fade + INSTANT {
            return self.end(EndReason::Finished, queue);
        }
        self.leaving = true;
        for voice in self.voices.all.iter_mut().filter(|voice| voice.clock == 0 && voice.map.is_identity()) {
            voice.looping = Looping::Once;
        }
    }

    /// Takes it off its layer. If it was playing on to its end, what was left of it happens now.
    pub(super) fn depart(mut self, slots: &Slots, queue: &mut Queue) {
        if self.leaving {
            let cycles = self.cycles_left(self.backwards);
            if let Some(step) = self.step(self.voices.time_for(0, cycles), Some(cycles)) {
                self.report(step, Some(0.0), true, queue);
            }
        }
        self.fire_own(false, None, queue);
        self.end(if self.leaving { EndReason::Finished } else { EndReason::Stopped }, queue);
        let status = self.status(slots, 0.0);
        queue.departed.push((self.id, status));
    }

    /// Takes on the options of a `play` that was edited while it runs.
    pub(super) fn retune(&mut self, options: &PlayOptions) {
        self.speed = options.speed.clone().unwrap_or(Amount::Number(1.0));
        self.looping = options.asked_looping();
        self.exit = options.exit();
        self.leader = options.follow.clone().filter(|leader| *leader != self.id);
    }

    /// Moves to the model's present version of its clips, keeping every phase. Fails if what it plays is gone.
    pub(super) fn rebind(&mut self, model: &Model, slots: &Slots, queue: &mut Queue) -> Result<()> {
        let looping = if self.leaving { Some(self.voices.root().looping) } else { self.looping };
        let voices = Voices::new(model, model.motion(self.name())?, looping)?;
        let mut old = std::mem::replace(&mut self.voices, voices);
        let mut heirs: Vec<Option<usize>> = vec![None; old.all.len()];
        for index in 0..self.voices.all.len() {
            let name = self.voices.all[index].motion.name();
            let Some(was) = (0..heirs.len()).find(|&was| heirs[was].is_none() && old.all[was].motion.name() == name)
            else {
                continue;
            };
            heirs[was] = Some(index);
            let (was, voice) = (&mut old.all[was], &mut self.voices.all[index]);
            voice.cursor = was.cursor.take();
            if let (Some(clip), Some(cursor)) = (voice.clip().cloned(), &mut voice.cursor) {
                cursor.follow_edit(&clip, &mut reporter(queue, &self.id, EventKind::AnyClip, 0.0));
            }
            if voice.clock == index {
                let position = if was.looping == voice.looping { was.position } else { was.phase() };
                self.voices.place(index, position);
            }
        }
        for mut cursor in old.all.into_iter().filter_map(|voice| voice.cursor) {
            cursor.close(&mut reporter(queue, &self.id, EventKind::AnyClip, 0.0));
        }
        self.voices.weigh(slots);
        self.note_events();
        if let Some(lead) = self.lead.as_mut().filter(|lead| lead.voice.is_some()) {
            lead.voice = lead.voice.and_then(|was| heirs[was]);
            match lead.voice.and_then(|voice| self.voices.all[voice].clip()) {
                Some(clip) => lead.cursor.follow_edit(clip, &mut reporter(queue, &self.id, EventKind::Clip, 0.0)),
                None => self.drop_lead(queue),
            }
        }
        Ok(())
    }
}
