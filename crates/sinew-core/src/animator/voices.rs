//! The clips inside one playback: their weights and their clocks.

use std::sync::Arc;

use smallvec::SmallVec;

use super::cursor::Cursor;
use super::settings::INSTANT;
use super::slots::{SlotSet, Slots};
use super::sync::{PhaseMap, cycles_in, flipped};
use crate::asset::{Clip, Looping, Model, Motion};
use crate::error::Result;

/// The most cycles in one step. More would leave no precision for the phase.
const MAX_CYCLES: f64 = 1e12;

/// One clip or blend space inside a playback, with its weight and time.
///
/// Positions count in clip lengths: 0 is the start and 1 the end. A ping-pong plays back between 1 and 2.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Voice {
    /// The clip or blend space.
    #[serde(with = "super::saved::motion")]
    pub motion: Motion,
    /// The voice's share of the playback, from 0 to 1.
    pub weight: f64,
    /// The current position, in clip lengths.
    pub(crate) position: f64,
    /// The positions at the start and end of the last step, before wrapping.
    pub(crate) span: (f64, f64),
    /// What happens at the end of the clip.
    pub(crate) looping: Looping,
    /// Whether any slot is bound to this clip.
    #[serde(skip)]
    pub(crate) has_bindings: bool,
    /// The index of the voice whose clock drives this voice: its own index, unless it is synced to its parent.
    #[serde(skip)]
    pub(super) clock: usize,
    /// Converts that clock's position to this voice's position.
    #[serde(skip)]
    pub(super) map: PhaseMap,
    /// Tracks this clip's events for [`EventKind::AnyClip`](super::EventKind::AnyClip).
    pub(super) cursor: Option<Box<Cursor>>,
    /// The index after its last descendant.
    #[serde(skip)]
    end: usize,
    /// The seconds that the clip takes at its speed within the playback. 0 for a blend space, and at speed 0.
    #[serde(skip)]
    duration: f64,
    /// The sign of that speed: 1, -1 or 0. The speed of a clip that is played directly is in the playback's rate instead.
    #[serde(skip)]
    pub(super) direction: i8,
}

impl Voice {
    /// The clip, or `None` for a blend space.
    pub fn clip(&self) -> Option<&Arc<Clip>> {
        if let Motion::Clip(clip) = &self.motion { Some(clip) } else { None }
    }

    /// The normalised time in the clip, from 0 to 1.
    pub(crate) fn phase(&self) -> f64 {
        self.looping.phase(self.position)
    }

    /// The time in the clip, in seconds.
    pub fn time(&self) -> f64 {
        self.clip().map_or(0.0, |clip| self.phase() * clip.duration())
    }
}

/// The blend tree of one playback.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Voices {
    /// The voices in depth-first order. The first is the clip or blend space that was played.
    pub all: SmallVec<[Voice; 3]>,
    /// Whether some voices keep step by markers.
    #[serde(skip)]
    uneven: bool,
    /// Whether some voices have clocks of their own.
    #[serde(skip)]
    unsynced: bool,
    /// The slots that the weights were computed from. `None` if the weights must be computed again at the next tick.
    #[serde(skip)]
    weighed_from: Option<SlotSet>,
    /// The cached [`length`](Self::length) of the root clock, which only changes with the weights.
    cycle: f64,
}

impl Voices {
    pub(super) fn new(model: &Model, motion: Motion, looping: Option<Looping>) -> Result<Self> {
        let mut voices = Self { all: SmallVec::new(), uneven: false, unsynced: false, weighed_from: None, cycle: 0.0 };
        voices.add(model, motion, None, looping, 1.0)?;
        voices.all.shrink_to_fit();
        voices.unsynced = voices.clocks().count() > 1;
        for index in 0..voices.all.len() {
            let voice = &voices.all[index];
            if voice.looping == Looping::Loop && voice.clock != index {
                let map = PhaseMap::between(
                    voices.marked_clip(voice.clock).map(|clip| &**clip),
                    voice.clip().map(|clip| &**clip),
                );
                voices.uneven |= map.stretches();
                voices.all[index].map = map;
            }
        }
        Ok(voices)
    }

    /// Adds a voice and all below it. `speed` is the product of the speeds of the blend spaces' children above.
    fn add(
        &mut self,
        model: &Model,
        mut motion: Motion,
        clock: Option<usize>,
        looping: Option<Looping>,
        speed: f64,
    ) -> Result<()> {
        let (index, mut own_speed) = (self.all.len(), 1.0);
        if let (Motion::Clip(clip), 1..) = (&mut motion, index) {
            own_speed = speed * clip.speed();
            if speed < 0.0 {
                *clip = clip.reversed().clone();
            }
        }
        let looping = looping.unwrap_or(if let Motion::Clip(clip) = &motion { clip.looping } else { Looping::Loop });
        let clock = clock.filter(|_| own_speed != 0.0).unwrap_or(index);
        self.all.push(Voice {
            has_bindings: model.bindings.iter().any(|binding| binding.clip.as_ref() == Some(motion.name())),
            duration: match &motion {
                Motion::Clip(clip) if own_speed != 0.0 => clip.duration() / own_speed.abs(),
                _ => 0.0,
            },
            direction: i8::from(own_speed > 0.0) - i8::from(own_speed < 0.0),
            motion: motion.clone(),
            weight: 0.0,
            position: 0.0,
            span: (0.0, 0.0),
            looping,
            clock,
            map: PhaseMap::default(),
            cursor: None,
            end: index,
        });
        if let Motion::Blend(blend) = motion {
            for (child, is_synced) in blend.children_with_sync(model, looping == Looping::Loop) {
                let inherited = (is_synced || looping != Looping::Loop).then_some(looping);
                let clock = is_synced.then_some(clock);
                self.add(model, model.motion(&child.name)?, clock, inherited, speed * child.speed)?;
            }
        }
        self.all[index].end = self.all.len();
        Ok(())
    }

    /// The voice of the clip or blend space that was played.
    pub fn root(&self) -> &Voice {
        &self.all[0]
    }

    /// The clips whose weight is above 0, with their voices.
    pub fn weighted_clips(&self) -> impl Iterator<Item = (&Voice, &Arc<Clip>)> + Clone {
        self.all.iter().filter(|voice| voice.weight > 0.0).filter_map(|voice| Some((voice, voice.clip()?)))
    }

    /// The index of the clip with the most weight. In a tie, the first wins.
    pub(super) fn heaviest(&self) -> usize {
        let clips = self.all.iter().enumerate().filter(|(_, voice)| voice.clip().is_some());
        clips.min_by(|a, b| b.1.weight.total_cmp(&a.1.weight)).map_or(0, |(index, _)| index)
    }

    /// The clip whose markers, or else footfalls, describe a clock's cycle.
    pub(super) fn marked_clip(&self, clock: usize) -> Option<&Arc<Clip>> {
        let clips = || self.on_clock(clock).filter_map(Voice::clip);
        clips().find(|clip| !clip.markers.is_empty()).or_else(|| clips().find(|clip| !clip.footfalls().is_empty()))
    }

    fn on_clock(&self, clock: usize) -> impl Iterator<Item = &Voice> + Clone {
        self.all[clock..self.all[clock].end].iter().filter(move |voice| voice.clock == clock)
    }

    /// Computes the weights again if a slot that they depend on changed in this tick.
    #[inline]
    pub(super) fn update_weights(&mut self, slots: &Slots) {
        if self.weighed_from.is_none_or(|read| read.intersects(slots.changed)) {
            self.weighed_from = Some(self.weigh(slots));
        }
    }

    /// Computes every voice's weight, and returns the slots that were read.
    pub(super) fn weigh(&mut self, slots: &Slots) -> SlotSet {
        let (all, mut read) = (&mut self.all[..], SlotSet::default());
        for voice in all.iter_mut() {
            voice.weight = 0.0;
        }
        all[0].weight = 1.0;
        // The last voice is always a clip.
        for index in 0..all.len() - 1 {
            let (parents, below) = all.split_at_mut(index + 1);
            let parent = &parents[index];
            let (Motion::Blend(blend), true) = (&parent.motion, parent.weight > 0.0) else { continue };
            let flat = parent.end - index - 1 == blend.children.len();
            blend.weigh(
                |slot| {
                    read.insert(slot);
                    slots.value(slot)
                },
                |slot| slots.is_circle(slot),
                |child, weight| {
                    let at = if flat { child } else { (0..child).fold(0, |at, _| below[at].end - index - 1) };
                    below[at].weight = parent.weight * weight;
                },
            );
        }
        (self.weighed_from, self.cycle) = (None, self.measure(0));
        read
    }

    /// The seconds that one cycle of a clock takes: the weighted mean length of the clips synced to it. If none of them
    /// has weight, the unsynced clips below the clock are used. Clock 0 is the whole playback's.
    #[inline]
    pub(crate) fn length(&self, clock: usize) -> f64 {
        if clock == 0 { self.cycle } else { self.measure(clock) }
    }

    fn measure(&self, clock: usize) -> f64 {
        let below = &self.all[clock..self.all[clock].end];
        if let [only] = below {
            return only.duration;
        }
        mean_duration(below, |voice| if voice.clock == clock { voice.weight } else { 0.0 })
            .or_else(|| mean_duration(below, |voice| voice.weight))
            .or_else(|| mean_duration(below, |_| 1.0))
            .unwrap_or(0.0)
    }

    /// The seconds that a clock takes to move on by `cycles`.
    pub(super) fn time_for(&self, clock: usize, cycles: f64) -> f64 {
        let from = self.all[clock].position;
        let lasting = self.on_clock(clock).filter(|voice| voice.duration > 0.0);
        let total: f64 = lasting.clone().map(|voice| voice.weight).sum();
        if !self.uneven || total == 0.0 {
            return cycles * self.length(clock);
        }
        let time = |voice: &Voice| (voice.map.apply(from + cycles) - voice.map.apply(from)) * voice.duration;
        lasting.map(|voice| voice.weight * time(voice)).sum::<f64>() / total
    }

    /// Advances every clock by `seconds`; if `cycles` is given, the root clock advances by that instead. With `hold`,
    /// the root clock stops at its end even if it loops. Returns how many loops it completed.
    #[inline]
    pub(super) fn step(&mut self, seconds: f64, cycles: Option<f64>, hold: bool) -> u64 {
        let loops = self.step_clock(0, seconds, cycles, hold);
        if self.unsynced {
            self.step_other_clocks(seconds);
        }
        loops
    }

    #[inline(never)]
    fn step_other_clocks(&mut self, seconds: f64) {
        for clock in 1..self.all.len() {
            if self.all[clock].clock == clock {
                self.step_clock(clock, seconds * f64::from(self.all[clock].direction), None, false);
            }
        }
    }

    #[inline(always)]
    fn step_clock(&mut self, clock: usize, seconds: f64, cycles: Option<f64>, hold: bool) -> u64 {
        let (length, Voice { position: from, looping, .. }) = (self.length(clock), &self.all[clock]);
        let looping = if hold { Looping::Once } else { *looping };
        let cycles = match cycles {
            Some(cycles) => cycles,
            None if seconds == 0.0 => 0.0,
            None if length == 0.0 => f64::from(looping == Looping::Once) * seconds.signum(),
            None if self.uneven => cycles_in(seconds, length, |cycles| self.time_for(clock, cycles)),
            None => seconds / length,
        };
        let (to, position, rounds) =
            moved(*from, cycles.clamp(-MAX_CYCLES, MAX_CYCLES), looping, phase_tolerance(length));
        self.set_clock(clock, (*from, to), position);
        rounds
    }

    #[inline]
    fn set_clock(&mut self, clock: usize, (from, to): (f64, f64), position: f64) {
        let all = &mut self.all[..];
        let end = all[clock].end;
        for (below, voice) in all[clock..end].iter_mut().enumerate().filter(|(_, voice)| voice.clock == clock) {
            // A reversed clip that has a clock of its own runs that clock backwards instead.
            let reverse = voice.direction < 0 && below > 0;
            let [from, to, position] = voice.map.apply_to_step([from, to, position]).map(|at| flipped(at, reverse));
            (voice.span, voice.position) = ((from, to), position);
        }
    }

    /// Jumps one clock to a position, so that the last step counts as having zero length.
    pub(super) fn set_position(&mut self, clock: usize, position: f64) {
        self.set_clock(clock, (position, position), position);
    }

    /// Puts every clock where it would be `seconds` after the start.
    pub(super) fn seek(&mut self, seconds: f64) {
        for clock in self.clocks().collect::<SmallVec<[usize; 4]>>() {
            let length = self.length(clock);
            let position = flipped(if length > 0.0 { seconds / length } else { 0.0 }, self.all[clock].direction < 0);
            self.set_position(clock, self.all[clock].looping.wrap(position));
        }
    }

    /// The indices of the voices that have their own clock.
    pub(super) fn clocks(&self) -> impl Iterator<Item = usize> {
        (0..self.all.len()).filter(|&index| self.all[index].clock == index)
    }
}

impl Looping {
    /// Wraps or clamps a position into one period. A position exactly at the end stays at the end.
    pub(super) fn wrap(self, position: f64) -> f64 {
        match self {
            Self::Once => position.clamp(0.0, 1.0),
            _ if (0.0..=self.period()).contains(&position) => position,
            _ => position.clamp(-MAX_CYCLES, MAX_CYCLES).rem_euclid(self.period()),
        }
    }

    /// The length of one cycle, in clip lengths.
    pub(super) fn period(self) -> f64 {
        if self == Self::PingPong { 2.0 } else { 1.0 }
    }
}

/// The weighted mean length of the clips that are longer than 0, if any of them has weight.
fn mean_duration(voices: &[Voice], weight_of: impl Fn(&Voice) -> f64) -> Option<f64> {
    let lasting = voices.iter().filter(|voice| voice.duration > 0.0).map(|voice| (weight_of(voice), voice.duration));
    let (sum, total) = lasting.fold((0.0, 0.0), |(sum, total), (weight, time)| (sum + weight * time, total + weight));
    (total > 0.0).then(|| sum / total)
}

/// [`INSTANT`] as a fraction of a cycle of `length` seconds.
pub(super) fn phase_tolerance(length: f64) -> f64 {
    if length > 0.0 { (INSTANT / length).min(1e-3) } else { 0.0 }
}

/// Advances a clock. Returns its new position, the same position wrapped, and the number of loops completed.
fn moved(from: f64, cycles: f64, looping: Looping, near: f64) -> (f64, f64, u64) {
    let mut to = from + cycles;
    if cycles == 0.0 || (near < to && to < 1.0 - near) {
        return (to, to, 0);
    }
    let end = if cycles > 0.0 { to.ceil() } else { to.floor() };
    if (end - to).abs() <= near {
        to = end;
    }
    if looping == Looping::Once {
        return (to.clamp(0.0, 1.0), to.clamp(0.0, 1.0), 0);
    }
    let period = looping.period();
    let rounds = if cycles > 0.0 { (to / period).floor() } else { (to / period).ceil() - 1.0 };
    (to, to - rounds * period, rounds.abs() as u64)
}

impl Voices {
    /// Gives voices from a saved game their clips, and all that follows from those. Returns false, and changes nothing,
    /// if the model's blend tree is not the one that was saved.
    pub(super) fn after_load(
        &mut self,
        model: &Model,
        motion: Motion,
        looping: Option<Looping>,
        is_leaving: bool,
    ) -> bool {
        let Ok(mut linked) = Self::new(model, motion, looping) else { return false };
        let is_same = |(new, saved): (&Voice, &Voice)| {
            new.motion.name() == saved.motion.name() && (is_leaving || new.looping == saved.looping)
        };
        if linked.all.len() != self.all.len() || !linked.all.iter().zip(&self.all).all(is_same) {
            return false;
        }
        for (new, saved) in linked.all.iter_mut().zip(self.all.drain(..)) {
            let Voice { motion, has_bindings, clock, map, end, duration, direction, .. } = new.clone();
            *new = Voice { motion, has_bindings, clock, map, end, duration, direction, ..saved };
        }
        linked.cycle = linked.measure(0);
        *self = linked;
        true
    }
}
