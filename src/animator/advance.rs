//! Moves a layer through time.

use smallvec::SmallVec;

use super::event::{EndReason, Queue};
use super::layer::{Content, Entry, Layer};
use super::playback::{Exit, Playback, Seek, Step};
use super::root_motion::Root;
use super::settings::{Ease, INSTANT, Progress};
use super::slots::Slots;
use super::sync::{PhaseMap, cycles_in};
use super::voices::nearness;
use crate::asset::{Clip, Looping, Model, Travel};

/// What stepping a layer reads, and where its results go.
pub(super) struct Stage<'a> {
    pub model: &'a Model,
    pub slots: &'a Slots,
    pub queue: &'a mut Queue,
    /// Set for the layer that root motion comes from.
    pub root: Option<(Root, &'a mut Travel)>,
    pub warp: &'a mut Option<Box<super::Warp>>,
}

/// How a playback that others follow has moved in this tick.
pub(crate) struct Pace {
    position: f64,
    moved: f64,
    pub looping: Looping,
    marked: Option<std::sync::Arc<Clip>>,
}

impl Playback {
    pub fn pace(&self) -> Pace {
        let root = self.voices.root();
        let marked = self.marked_clip().and(self.voices.marked_clip(0)).cloned();
        Pace { position: root.position, moved: self.moved, looping: root.looping, marked }
    }

    /// Puts it where the leader was before it moved, and returns the cycles that take it to where the leader is.
    fn line_up(&mut self, leader: &Pace, moved: f64) -> f64 {
        let map = PhaseMap::between(leader.marked.as_deref(), self.marked_clip());
        let root = self.voices.root();
        let place = |position| {
            let folded = leader.looping == Looping::PingPong && root.looping != Looping::PingPong;
            map.apply(if folded { leader.looping.phase(position) } else { position })
        };
        let (from, to) = (place(leader.position - moved), place(leader.position));
        let holds = root.looping == Looping::Once && leader.looping != Looping::Once && self.is_at_end();
        if !holds
            && libm::remainder(from - root.position, root.looping.period()).abs() > nearness(self.voices.length(0))
        {
            self.seek(&Seek::Phase(if root.looping == Looping::Once && from < 0.0 {
                from.rem_euclid(1.0)
            } else {
                from
            }));
        }
        to - from
    }

    pub fn jump_to(&mut self, leader: &Pace) {
        self.line_up(leader, 0.0);
    }
}

impl Layer {
    #[inline]
    pub(super) fn advance(&mut self, stage: &mut Stage<'_>, dt: f64) {
        if let Some((_, progress)) = &mut self.weight.fade {
            progress.advance(dt);
            self.weight.fade.take_if(|(_, progress)| progress.is_complete());
        }
        if let Some(inertia) = &mut self.inertia {
            inertia.progress.advance(dt);
            self.inertia.take_if(|inertia| inertia.progress.is_complete());
        }
        for playback in self.entries.iter_mut().filter_map(Entry::playback_mut) {
            playback.moved = 0.0;
            playback.voices.reweigh(stage.slots);
        }
        match self.time_to_exit(stage.slots).filter(|&time| time <= dt + INSTANT) {
            Some(time) => self.step_through_exit(stage, dt, time.min(dt)),
            None => {
                stage.queue.window = (0.0, 1.0);
                self.step(stage, dt);
            }
        }
    }

    /// The tick is cut at the moment of a one-shot's exit, so that what follows gets exactly the time left.
    #[cold]
    fn step_through_exit(&mut self, stage: &mut Stage<'_>, dt: f64, first: f64) {
        let cut = if dt > 0.0 { first / dt } else { 1.0 };
        stage.queue.window = (0.0, cut);
        self.step(stage, first);
        if self.take_exit(stage) {
            stage.queue.window = (cut, 1.0);
            self.step(stage, dt - first);
        }
    }

    #[inline]
    fn time_to_exit(&self, slots: &Slots) -> Option<f64> {
        let playback = self.playing()?;
        let early = if let Exit::FadeOut(seconds) = **playback.exit.as_ref()? { seconds } else { 0.0 };
        Some((playback.remaining(slots) - early).max(0.0))
    }

    fn take_exit(&mut self, stage: &mut Stage<'_>) -> bool {
        let (slots, due) = (stage.slots, self.time_to_exit(stage.slots).is_some_and(|time| time <= INSTANT));
        let Some(playback) = self.playing_mut().filter(|_| due) else { return false };
        let (remaining, source) = (playback.remaining(slots), playback.source.clone());
        let cycles = playback.cycles_left(playback.rate(slots) < 0.0).abs();
        let Some(exit) = playback.exit.take() else { return false };
        stage.queue.narrow(1.0, 1.0);
        playback.finish(remaining, slots, stage.queue);
        match *exit {
            Exit::FadeOut(_) => {
                self.push(Content::Below(Some(cycles)), Progress::new(remaining, Ease::Linear), slots, stage.queue)
            }
            Exit::Next(name, options) => {
                // If a reload took the next clip away, the one-shot holds its last pose.
                let start = |motion| {
                    self.start((stage.model, slots, stage.queue), motion, &options.finish_outgoing(true), source)
                };
                return stage.model.motion(&name).and_then(start).is_ok();
            }
        }
        true
    }

    fn step(&mut self, stage: &mut Stage<'_>, dt: f64) {
        let Some(last) = self.entries.last() else { return };
        if !last.fade.is_complete() {
            self.advance_fade(stage.slots, dt);
        }
        let alone = self.entries.len() == 1;
        if alone {
            self.step_unless_led(stage, 0, dt, None)
        } else {
            self.step_in_groups(stage, dt)
        }
        self.add_travel(stage, dt, |playback| playback.leader.is_none());
        if !alone {
            stage.queue.narrow(1.0, 1.0);
            self.drop_hidden(stage.slots, stage.queue);
        }
    }

    /// Each run of playbacks that share a cycle, newest first.
    #[inline(never)]
    fn step_in_groups(&mut self, stage: &mut Stage<'_>, dt: f64) {
        let mut end = self.entries.len();
        while end > 0 {
            let linked =
                |index: &usize| self.entries[*index].playback().is_some_and(|playback| playback.joined.is_some());
            let start = (0..end).rev().find(|index| !linked(index)).unwrap_or(0);
            let cycles =
                if end - start > 1 { self.shared_cycles(start..end, stage.slots, dt) } else { SmallVec::new() };
            for index in start..end {
                self.step_unless_led(stage, index, dt, cycles.get(end - 1 - index).copied());
            }
            end = start;
        }
    }

    #[inline(always)]
    fn step_unless_led(&mut self, stage: &mut Stage<'_>, index: usize, dt: f64, cycles: Option<f64>) {
        let playback = self.entries[index].playback_mut().filter(|playback| playback.leader.is_none());
        if let Some(step) = playback.and_then(|playback| playback.step(playback.rate(stage.slots) * dt, cycles)) {
            self.report(stage, index, step);
        }
    }

    #[inline(never)]
    fn advance_fade(&mut self, slots: &Slots, dt: f64) {
        match &mut self.entries[..] {
            [
                ..,
                Entry { content: Content::Playback(leaving), .. },
                Entry { content: Content::Below(Some(cycles)), fade },
            ] => {
                let remaining = leaving.remaining(slots);
                let left = leaving.cycles_left(leaving.rate(slots) < 0.0).abs() * (1.0 - dt / remaining);
                fade.done = if remaining - dt <= INSTANT { 1.0 } else { (1.0 - left / *cycles).max(fade.done) };
            }
            [.., last] => last.fade.advance(dt),
            [] => {}
        }
    }

    /// How far each of some synced playbacks moves, newest first: their cycle takes the weighted mean of their own.
    fn shared_cycles(&self, group: std::ops::Range<usize>, slots: &Slots, dt: f64) -> SmallVec<[f64; 10]> {
        let members = self.shares().skip(self.entries.len() - group.end).take(group.len());
        let members = members.filter_map(|(entry, share)| Some((entry.playback()?, share)));
        let spread = |cycles: f64| {
            members.clone().scan(cycles, |cycles, (playback, share)| {
                let (own, position) = (*cycles, playback.voices.root().position);
                *cycles = playback.joined.as_ref().map_or(own, |map| map.apply(position + own) - map.apply(position));
                Some((playback, share, own))
            })
        };
        let time_for = |cycles: f64| {
            let running =
                spread(cycles).filter(|(playback, ..)| playback.rate(slots) != 0.0 && playback.voices.length(0) > 0.0);
            let (time, total) = running.fold((0.0, 0.0), |(time, total), (playback, share, cycles)| {
                (time + share * playback.voices.time_for(0, cycles) / playback.rate(slots).abs(), total + share)
            });
            time / total
        };
        let (length, rate) = (time_for(1.0), members.clone().next().map_or(0.0, |(newest, _)| newest.rate(slots)));
        let cycles = if rate != 0.0 && length > 0.0 { cycles_in(dt * rate.signum(), length, time_for) } else { 0.0 };
        spread(cycles).map(|(playback, _, cycles)| if playback.paused { 0.0 } else { cycles }).collect()
    }

    #[inline(never)]
    fn report(&mut self, stage: &mut Stage<'_>, index: usize, step: Step) {
        let (weight, share, newest) =
            (self.weight.now(stage.slots), self.share(index), index + 1 == self.entries.len());
        if let Some(playback) = self.entries[index].playback_mut() {
            let leads = playback.leaving || (newest && matches!(playback.ended, None | Some(EndReason::Finished)));
            playback.report(step, (weight > 0.0).then_some(weight * share), leads, stage.queue);
        }
    }

    /// Moves one playback by itself: by `seconds` of its own, or else as its leader has moved.
    pub(super) fn nudge(&mut self, stage: &mut Stage<'_>, index: usize, seconds: f64, leader: Option<&Pace>) {
        let Some(playback) = self.entries[index].playback_mut() else { return };
        let cycles = leader.map(|leader| playback.line_up(leader, leader.moved));
        let id = playback.id.clone();
        if let Some(step) = playback.step(seconds, cycles) {
            self.report(stage, index, step);
        }
        self.add_travel(stage, seconds.abs(), |playback| playback.id == id);
    }
}
