//! One playing of a clip or blend space, from its start to its end.

mod ending;
mod firing;
mod foresight;
mod switching;

use std::sync::Arc;

use firing::reporter;

use super::cursor::Cursor;
use super::event::{EndReason, EventKind, Queue};
use super::settings::{Amount, INSTANT, PlayOptions};
use super::slots::Slots;
use super::sync::{PhaseMap, flipped};
use super::voices::Voices;
use super::{LayerId, Matcher, PlaybackId};
use crate::asset::{Clip, Looping, Model, Motion};
use crate::error::{Location, Result};

/// A playback's current state, or its final state if it has left its layer.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PlaybackStatus {
    /// The clip's or blend space's name.
    pub name: Arc<str>,
    /// The length of one cycle, in seconds; a blend space's changes with its weights.
    pub duration: f64,
    /// The seconds from the start of the clip.
    pub time: f64,
    /// The normalised time in the clip, from 0 to 1.
    pub phase: f64,
    /// The playback rate: 1 is normal speed, and a negative rate plays backwards.
    pub speed: f64,
    /// Whether the playback is paused.
    pub paused: bool,
    /// The playback's share of its layer, from 0 to 1.
    pub weight: f64,
    /// How many loops have been completed.
    pub loops: u64,
    /// Whether the playback has reached its end.
    pub finished: bool,
    /// The seconds until the current cycle ends at the current speed. Infinite while paused or at speed 0.
    pub remaining: f64,
    /// Why the playback ended, or `None` if it has not.
    pub ended: Option<EndReason>,
}

/// One playing of a clip or blend space on a layer.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Playback {
    /// The playback's handle.
    pub id: PlaybackId,
    /// The clips being played, with their weights and times.
    pub voices: Voices,
    /// The playback rate: 1 is normal speed, and a negative rate plays backwards.
    pub speed: Amount,
    /// Whether the playback is paused.
    pub(crate) paused: bool,
    /// How far the playback has moved in this tick, in clip lengths.
    pub moved: f64,
    /// The playback whose phase this playback follows, if any.
    pub(crate) leader: Option<PlaybackId>,
    /// The script line that started the playback.
    pub source: Option<Location>,
    /// Set during a synced crossfade: the map from this playback's position to the previous playback's.
    pub(super) joined: Option<PhaseMap>,
    pub(super) exit: Option<Box<Exit>>,
    pub(super) ended: Option<EndReason>,
    /// Whether the playback has been replaced but is playing on to its end.
    pub(super) leaving: bool,
    /// The looping mode that `play` asked for, or `None` to use the clip's.
    looping: Option<Looping>,
    loops: u64,
    /// The factor that the actor's stride puts on the rate.
    pub(crate) cadence: f32,
    /// Whether the playback has yet to take its first step.
    fresh: bool,
    /// Whether the last movement was backwards.
    backwards: bool,
    #[serde(skip)]
    has_events: bool,
    /// Tracks the heaviest clip's events for [`EventKind::Clip`].
    lead: Option<Box<Lead>>,
    /// Set if a database is played. `voices` then has only the clip that was last chosen from it.
    #[serde(default, with = "super::matching::saved")]
    pub(crate) matcher: Option<Box<Matcher>>,
}

/// What a one-shot does at its end instead of holding its last pose.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) enum Exit {
    FadeOut(f64),
    Next(String, PlayOptions),
}

/// The event cursor of the clip that reports events for the whole playback.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct Lead {
    cursor: Cursor,
    /// The index of that clip's voice. `None` if the cursor was just taken over from another playback.
    voice: Option<usize>,
    by_markers: bool,
}

/// How a playback has just moved.
#[derive(Clone, Copy)]
pub(super) struct Step {
    seconds: f64,
    moves: bool,
    /// Whether this was the playback's first step.
    fresh: bool,
    /// Whether the playback stops at its end instead of looping.
    ends: bool,
}

/// A point to jump a playback to.
#[derive(Clone, Debug, PartialEq)]
pub enum Seek {
    /// A time in seconds from the start.
    Time(f64),
    /// A normalised time, from 0 to 1.
    Phase(f64),
    /// The position of every clock in the blend tree, as [`Playback::clocks`] returns them.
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
        options.check_for(&motion)?;
        let id = PlaybackId::new(layer.clone(), motion.name().clone(), rank);
        let (motion, looping, matcher) = match motion {
            Motion::Database(database) => {
                let matcher = Matcher::new(database, options.tags.as_deref().unwrap_or_default())?;
                (Motion::Clip(matcher.clip().clone()), None, Some(Box::new(matcher)))
            }
            motion => (motion, options.asked_looping(), None),
        };
        let mut playback = Self {
            id,
            voices: Voices::new(model, motion, looping)?,
            backwards: false,
            speed,
            paused: false,
            moved: 0.0,
            leader: options.follow.clone(),
            source: None,
            joined: None,
            exit: options.exit(),
            ended: None,
            leaving: false,
            looping,
            loops: 0,
            cadence: 1.0,
            fresh: true,
            has_events: false,
            lead: None,
            matcher,
        };
        playback.backwards = playback.rate(slots) < 0.0 || (playback.rate(slots) == 0.0 && playback.is_reversed());
        playback.note_events();
        playback.voices.weigh(slots);
        match options.time.or(playback.matcher().map(|matcher| matcher.start_time())) {
            Some(time) => playback.voices.seek(time),
            None => {
                let start = |clock: usize| f64::from(playback.backwards != (playback.voices.all[clock].direction < 0));
                let starts = playback.voices.clocks().map(start).collect();
                playback.seek(&Seek::Clocks(starts));
            }
        }
        Ok(playback)
    }

    /// Prefetches what the playback stores on the heap.
    #[inline]
    pub(super) fn prefetch(&self) {
        if self.voices.all.spilled() {
            crate::pose::prefetch(&self.voices.all[..]);
        }
        crate::pose::prefetch_boxed(&self.lead);
        crate::pose::prefetch_boxed(&self.matcher);
    }

    fn note_events(&mut self) {
        self.has_events = self.voices.all.iter().filter_map(|voice| voice.clip()).any(|clip| !clip.events.is_empty());
    }

    /// The name of the clip, blend space or database.
    #[inline]
    pub fn name(&self) -> &Arc<str> {
        self.id.name()
    }

    /// The clip whose sync markers or footfalls describe the cycle. `None` if no clip has any, or the playback does not
    /// loop.
    pub(crate) fn marked_clip(&self) -> Option<&Clip> {
        let is_cycle = self.voices.root().looping == Looping::Loop && self.matcher.is_none();
        is_cycle.then(|| self.voices.marked_clip(0))?.map(|clip| &**clip)
    }

    /// The playback's current state. `weight` is its share of its layer.
    pub fn status(&self, slots: &Slots, weight: f64) -> PlaybackStatus {
        let (duration, phase) = (self.voices.length(0), self.voices.root().phase());
        let holds = self.voices.root().looping == Looping::Once && self.matcher.is_none();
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

    /// Whether this plays a clip whose own speed is negative.
    pub(super) fn is_reversed(&self) -> bool {
        self.voices.root().clip().is_some_and(|clip| clip.is_reversed())
    }

    /// 1, or -1 if the playback [is reversed](Self::is_reversed).
    pub(super) fn direction(&self) -> f64 {
        if self.is_reversed() { -1.0 } else { 1.0 }
    }

    /// The position in the cycle that synced playbacks share, which rises even for a reversed clip.
    pub(super) fn cycle_position(&self) -> f64 {
        flipped(self.voices.root().position, self.is_reversed())
    }

    /// The clip seconds that pass in a second: the playback's speed times its clip's own, or 0 while paused.
    #[inline]
    pub(crate) fn rate(&self, slots: &Slots) -> f64 {
        let own_speed = self.voices.root().clip().map_or(1.0, |clip| clip.speed());
        self.pace_factor(slots) * own_speed * f64::from(self.cadence)
    }

    /// The playback's speed, or 0 while paused. A database can't be played backwards.
    #[inline]
    pub(crate) fn pace_factor(&self, slots: &Slots) -> f64 {
        let speed = slots.amount(&self.speed);
        if self.paused || (speed < 0.0 && self.matcher.is_some()) { 0.0 } else { speed }
    }

    pub(super) fn cycles_left(&self, backwards: bool) -> f64 {
        let root = self.voices.root();
        if backwards { -root.position } else { root.looping.period() - root.position }
    }

    /// The seconds until the current cycle ends at the current speed. Infinite while paused or at speed 0.
    pub(crate) fn remaining(&self, slots: &Slots) -> f64 {
        if self.matcher.is_some() {
            return f64::INFINITY;
        }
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

    /// The current position of every clock, to restore later with [`seek`](Self::seek).
    pub fn clocks(&self) -> Seek {
        Seek::Clocks(self.voices.clocks().map(|clock| self.voices.all[clock].position).collect())
    }

    /// Jumps without firing the events in between. Intervals that the jump enters or leaves begin or end at the next
    /// step.
    pub fn seek(&mut self, seek: &Seek) {
        match seek {
            Seek::Time(time) => self.voices.seek(*time),
            Seek::Phase(phase) => self.voices.set_position(0, self.voices.root().looping.wrap(*phase)),
            Seek::Clocks(positions) => {
                for (clock, position) in self.voices.clocks().zip(positions).collect::<Vec<_>>() {
                    self.voices.set_position(clock, self.voices.all[clock].looping.wrap(*position));
                }
            }
        }
        let own = self.voices.all.iter_mut().filter_map(|voice| voice.cursor.as_deref_mut());
        for cursor in own.chain(self.lead.as_mut().map(|lead| &mut lead.cursor)) {
            cursor.jumped = true;
        }
    }

    /// Starts at the phase of the playback being replaced, and takes over its event cursor.
    pub(super) fn join(&mut self, outgoing: &mut Self) {
        let map = PhaseMap::between(outgoing.marked_clip(), self.marked_clip());
        let root = outgoing.voices.root();
        let position = if root.looping == self.voices.root().looping { root.position } else { root.phase() };
        let position = map.apply(flipped(position, outgoing.is_reversed()));
        self.seek(&Seek::Phase(flipped(position, self.is_reversed())));
        self.fresh = outgoing.fresh;
        let on_the_cycle = |lead: &mut Box<Lead>| lead.voice.is_none_or(|voice| outgoing.voices.all[voice].clock == 0);
        self.lead = outgoing.lead.take_if(on_the_cycle).map(|mut lead| {
            (lead.voice, lead.by_markers) = (None, self.marked_clip().is_some() && outgoing.marked_clip().is_some());
            lead
        });
    }

    /// Whether an interval event with this name has begun and not yet ended.
    pub fn is_open(&self, name: &str) -> bool {
        self.lead.as_ref().is_some_and(|lead| lead.cursor.is_open(name))
    }

    /// Advances by `seconds` of clip time, or by `cycles` if given. Returns the step if it may have events to
    /// [`report`](Self::report).
    #[inline]
    pub(super) fn step(&mut self, seconds: f64, cycles: Option<f64>) -> Option<Step> {
        let (loops, has_ends) = (self.voices.step(seconds, cycles, self.leaving), self.matcher.is_none());
        self.loops = self.loops.saturating_add(if has_ends { loops } else { 0 });
        let (root, direction) = (self.voices.root(), cycles.unwrap_or(seconds));
        self.moved += root.span.1 - root.span.0;
        if direction != 0.0 {
            self.backwards = direction < 0.0;
        }
        let fresh = self.fresh && (!self.paused || direction != 0.0);
        self.fresh &= !fresh;
        let ends = self.leaving || (root.looping == Looping::Once && has_ends);
        (ends || self.fires()).then_some(Step { seconds, moves: direction != 0.0, fresh, ends })
    }

    /// Whether events can fire. A playback without events may have taken over open intervals in a synced crossfade.
    fn fires(&self) -> bool {
        self.has_events || self.lead.is_some()
    }

    /// Queues the events of the last step. `weight` is the playback's share times the layer's weight. Only a playback
    /// that `leads` fires [`EventKind::Clip`].
    pub(super) fn report(&mut self, step: Step, weight: Option<f64>, leads: bool, queue: &mut Queue) {
        let (Step { seconds, moves, fresh, ends }, (from, to)) = (step, self.voices.root().span);
        // A one-shot that ends during the step used only part of the step's time.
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

    /// Ends any open intervals, and then the playback, unless it has already ended.
    pub(super) fn end(&mut self, reason: EndReason, queue: &mut Queue) {
        self.drop_lead(queue);
        self.leaving = false;
        if self.ended.is_none() {
            self.ended = Some(reason);
            queue.push(&self.id, 0.0, EventKind::Ended(reason));
        }
    }

    /// Lets the playback run to its end if that is within `fade` seconds. Otherwise ends it now, as finished.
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

    /// Retires a playback that was removed from its layer. If it was playing on to its end, its remaining events fire
    /// now.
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
        queue.departed.insert(&self.id, status);
    }

    /// Takes new options, after the `play` call was edited.
    pub(super) fn retune(&mut self, options: &PlayOptions) {
        self.speed = options.speed.clone().unwrap_or(Amount::Number(1.0));
        self.looping = options.asked_looping();
        self.exit = options.exit();
        self.leader = options.follow.clone().filter(|leader| *leader != self.id);
    }

    /// Switches to the model's current version of each clip, keeping every phase. Fails if a clip no longer exists.
    pub(super) fn rebind(&mut self, model: &Model, slots: &Slots, queue: &mut Queue) -> Result<()> {
        let motion = self.follow_database(model.motion(self.name())?)?;
        let looping = if self.leaving { Some(self.voices.root().looping) } else { self.looping };
        let voices = Voices::new(model, motion, looping)?;
        let mut old = std::mem::replace(&mut self.voices, voices);
        let mut new_indices: Vec<Option<usize>> = vec![None; old.all.len()];
        for index in 0..self.voices.all.len() {
            let name = self.voices.all[index].motion.name();
            let Some(was) =
                (0..new_indices.len()).find(|&was| new_indices[was].is_none() && old.all[was].motion.name() == name)
            else {
                continue;
            };
            new_indices[was] = Some(index);
            let (was, voice) = (&mut old.all[was], &mut self.voices.all[index]);
            voice.cursor = was.cursor.take();
            if let (Some(clip), Some(cursor)) = (voice.clip().cloned(), &mut voice.cursor) {
                cursor.follow_edit(&clip, &mut reporter(queue, &self.id, EventKind::AnyClip, 0.0));
            }
            if voice.clock == index {
                let position = if was.looping == voice.looping { was.position } else { was.phase() };
                self.voices.set_position(index, position);
            }
        }
        for mut cursor in old.all.into_iter().filter_map(|voice| voice.cursor) {
            cursor.close(&mut reporter(queue, &self.id, EventKind::AnyClip, 0.0));
        }
        self.voices.weigh(slots);
        self.note_events();
        if let Some(lead) = self.lead.as_mut().filter(|lead| lead.voice.is_some()) {
            lead.voice = lead.voice.and_then(|was| new_indices[was]);
            match lead.voice.and_then(|voice| self.voices.all[voice].clip()) {
                Some(clip) => lead.cursor.follow_edit(clip, &mut reporter(queue, &self.id, EventKind::Clip, 0.0)),
                None => self.drop_lead(queue),
            }
        }
        Ok(())
    }
}

impl Playback {
    /// Links a playback from a saved game to its clips. Returns false if it must [`rebind`](Self::rebind) instead.
    pub(super) fn after_load(&mut self, model: &Model) -> Result<bool> {
        let voices = &self.voices.all;
        let lead_is_sound = |lead: &Lead| lead.cursor.is_sound() && lead.voice.is_none_or(|voice| voice < voices.len());
        crate::ensure!(
            !voices.is_empty()
                && voices.iter().filter_map(|voice| voice.cursor.as_deref()).all(Cursor::is_sound)
                && self.lead.as_deref().is_none_or(lead_is_sound),
            "a playback refers to a clip or an event that it doesn't have"
        );
        let motion = match self.matcher() {
            Some(matcher) => Some(Motion::Clip(matcher.clip().clone())),
            None => model.motion(self.name()).ok().filter(|motion| !matches!(motion, Motion::Database(_))),
        };
        let fits = motion.is_some_and(|motion| self.voices.after_load(model, motion, self.looping, self.leaving));
        self.note_events();
        Ok(fits)
    }
}
