//! The phases of a tick.

use smallvec::SmallVec;

use super::batches::{Batch, write_palettes};
use super::evaluate::{Scratch, with_scratch};
use super::lookahead::{Pass, for_each_actor};
use super::{Actor, AnimationWorld, Ground, transition};
use crate::animator::{ActorId, Event, PlaybackId};
use crate::error::{Result, ensure};
use crate::pose::Kernels;

/// The most events of clips that one tick queues. Each actor has an equal share, and at least a few.
const MAX_EVENTS: usize = 4_000_000;
const MIN_EVENT_SHARE: usize = 16;
/// Events that nobody drains are kept for at least this many ticks, and at most twice as many.
const EVENT_LIFETIME: u64 = 1024;
/// How many of the newest warnings are kept when old events are dropped.
const WARNINGS_KEPT: usize = 1024;
/// Fewer seconds than this count as none, so that dividing by a tick's length can't overflow.
const MIN_DT: f64 = 1e-12;

/// Counts ticks of one length, so that time doesn't gather rounding errors.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Clock {
    tick: u64,
    dt: f64,
    /// The tick and the time at which `dt` last changed.
    since: (u64, f64),
    /// How fast everything in the world runs. The clock itself is not scaled.
    scale: f64,
}

impl Clock {
    /// Whether a clock from a saved game can run.
    pub fn is_sound(&self) -> bool {
        self.since.0 <= self.tick && self.tick < 1 << 62 && checked_time_scale(self.scale).is_ok()
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self { tick: 0, dt: 0.0, since: (0, 0.0), scale: 1.0 }
    }
}

impl AnimationWorld {
    /// The length of the tick that last began, in seconds.
    pub fn dt(&self) -> f64 {
        self.clock.dt
    }

    /// How many ticks have begun.
    pub fn tick_count(&self) -> u64 {
        self.clock.tick
    }

    /// The time at the end of the tick that last began.
    pub fn time(&self) -> f64 {
        self.clock.since.1 + (self.clock.tick - self.clock.since.0) as f64 * self.clock.dt
    }

    /// How fast the world runs, where 1 is normal.
    pub fn time_scale(&self) -> f64 {
        self.clock.scale
    }

    /// Slows down, speeds up or, with 0, freezes everything in the world. It multiplies each actor's own time scale.
    /// [`time`](Self::time) and [`tick_count`](Self::tick_count) run on as before.
    pub fn set_time_scale(&mut self, time_scale: f64) -> Result<()> {
        self.clock.scale = checked_time_scale(time_scale)?;
        Ok(())
    }

    /// The seconds that pass for the world in this tick: the tick's length times the [time scale](Self::time_scale).
    pub fn scaled_dt(&self) -> f64 {
        scale_dt(self.clock.dt, self.clock.scale)
    }

    /// Runs a whole tick of `dt` seconds: [`begin`](Self::begin), [`advance`](Self::advance),
    /// [`evaluate`](Self::evaluate) and [`finish`](Self::finish).
    pub fn step(&mut self, dt: f64, ground: &dyn Ground) {
        self.begin(dt);
        self.advance_and_evaluate();
        self.finish(ground);
    }

    /// Starts a tick of `dt` seconds. A `dt` that is negative or not finite counts as 0.
    pub fn begin(&mut self, dt: f64) {
        let dt = if (dt as f32).is_finite() { dt.max(0.0) } else { 0.0 };
        if dt != self.clock.dt {
            self.clock = Clock { dt, since: (self.clock.tick, self.time()), ..self.clock };
        }
        self.clock.tick += 1;
        if self.clock.tick.is_multiple_of(EVENT_LIFETIME) {
            self.drop_unread_output();
        }
        if self.release_timer.tick() {
            self.release_source_keys();
        }
        if self.settings.interpolates {
            self.actors.iter_mut().filter(|actor| actor.palette.is_some()).for_each(Actor::keep_as_previous);
        }
    }

    /// Keeps a game that has no use for events or warnings from running out of memory.
    #[cold]
    fn drop_unread_output(&mut self) {
        self.actors.iter_mut().for_each(|actor| actor.animator.queue.drop_old());
        Event::drop_old(&mut self.events_of_removed_actors);
        self.warnings.drain(..self.warnings.len().saturating_sub(WARNINGS_KEPT));
    }

    /// Moves time, fades, slot smoothing and root motion on, and queues events.
    pub fn advance(&mut self) {
        let schedule = self.prepare_schedule();
        self.start_ragdolls();
        let (kernels, dt, events) = (self.kernels(), self.scaled_dt(), self.event_share());
        self.had_followers = self.for_each_batch(|_, actors, later, _| {
            let mut follows = false;
            for_each_actor(Pass::Animate, actors, later, |actor, _| {
                follows |= actor.advance(kernels, dt, events);
                actor.schedule(kernels, &schedule);
            });
            follows
        });
        if self.had_followers {
            self.advance_followers();
        }
    }

    /// [`advance`](Self::advance) and [`evaluate`](Self::evaluate), in one pass over the actors unless a playback
    /// follows another. It is faster than the two calls, since a large crowd doesn't stay in the cache between passes.
    pub fn advance_and_evaluate(&mut self) {
        if self.had_followers {
            self.advance();
            return self.evaluate();
        }
        let schedule = self.prepare_schedule();
        self.start_ragdolls();
        let (kernels, dt, events) = (self.kernels(), self.scaled_dt(), self.event_share());
        self.had_followers = self.evaluate_after(|actor| {
            let follows = actor.advance(kernels, dt, events);
            actor.schedule(kernels, &schedule);
            follows
        });
        if self.had_followers {
            self.advance_followers();
            self.evaluate();
        }
    }

    fn event_share(&self) -> usize {
        (MAX_EVENTS / self.actors.len().max(1)).max(MIN_EVENT_SHARE)
    }

    /// Playbacks that follow others move after them, whichever actors they are on.
    fn advance_followers(&mut self) {
        let (kernels, dt) = (self.kernels(), self.scaled_dt());
        let mut followers: SmallVec<[(usize, PlaybackId, PlaybackId); 16]> = SmallVec::new();
        for (index, actor) in self.actors.iter().enumerate() {
            let led = actor
                .animator
                .playbacks()
                .filter_map(|playback| Some((index, playback.id.clone(), playback.leader.clone()?)));
            followers.extend(led);
        }
        followers.sort_by_key(|(_, follower, _)| follower.rank());
        for (index, follower, leader) in &followers {
            let pace = self.playback(leader).map(|(leader, _)| leader.pace());
            let actor = &mut self.actors[*index];
            let dt = actor.own_time(dt);
            actor.animator.follow(&actor.model, follower, pace.as_ref(), dt);
        }
        followers.sort_unstable_by_key(|(index, ..)| *index);
        followers.dedup_by_key(|(index, ..)| *index);
        followers.iter().for_each(|(index, ..)| self.actors[*index].end_advance(kernels));
    }

    /// Works out every actor's local pose and properties: layers in order, then slots.
    pub fn evaluate(&mut self) {
        self.evaluate_after(|_| false);
    }

    /// Calls `first` on each actor just before evaluating that actor. Returns whether `first` ever returned true.
    fn evaluate_after(&mut self, first: impl Fn(&mut Actor) -> bool + Sync) -> bool {
        let kernels = self.kernels();
        self.for_each_batch(|batch, actors, later, palettes| {
            let mut any = false;
            with_scratch(|scratch| {
                // A pose that was edited in the last tick probably will be again, so its palette waits for `finish`.
                (batch.palettes_pending, batch.is_solved) = (batch.has_feet, false);
                for_each_actor(Pass::Animate, actors, later, |actor, next| {
                    any |= first(actor);
                    batch.palettes_pending |= std::mem::take(&mut actor.pose_edited) || actor.modifiers.is_some();
                    actor.evaluate_if_due(kernels, scratch, next.and_then(Actor::pose_if_due));
                });
                // The poses are still in the cache now, which they will not be at the end of the tick.
                if !batch.palettes_pending {
                    write_palettes(kernels, actors, scratch, palettes);
                }
            });
            any
        })
    }

    /// Ends a tick: plants feet on `ground`, solves modifiers, and computes skinning matrices for the poses as they now
    /// stand.
    pub fn finish(&mut self, ground: &dyn Ground) {
        self.group_actors();
        self.end_moves(ground);
        self.solve_and_skin();
        self.end_attached_moves();
    }

    fn solve_and_skin(&mut self) {
        if !self.any_batch(Batch::needs_solving) {
            return;
        }
        if self.any_batch(|batch| batch.survey.reads_others) {
            self.locate_targets_on_others();
        }
        self.note_ragdoll_frames();
        let dt = self.scaled_dt();
        let kernels = self.kernels();
        self.for_each_batch(|batch, actors, later, palettes| {
            if batch.needs_solving() {
                with_scratch(|scratch| solve_each(kernels, dt, actors, later, scratch, palettes));
                batch.palettes_pending = false;
            }
            false
        });
    }

    /// Moves the queued events to the end of `events`: actor by actor in the order made, and each actor's in time order.
    /// An event that has waited for more than 1,024 ticks may be dropped, so you need not call this at all.
    pub fn drain_events(&mut self, events: &mut Vec<Event>) {
        let start = events.len();
        events.append(&mut self.events_of_removed_actors);
        let mut overflowed = None;
        self.take_from_event_queues(|actor| {
            events.append(&mut actor.animator.queue.events);
            if std::mem::take(&mut actor.animator.queue.overflowed) {
                overflowed.get_or_insert_with(|| actor.name.clone());
            }
        });
        self.warnings.extend(overflowed.map(|name| {
            format!(
                "events of \"{name}\" were dropped: a tick has at most {MAX_EVENTS}, shared equally among the actors"
            )
        }));
        events[start..].sort_unstable_by_key(|event| (event.actor(), event.order.1));
    }

    /// Stops all of an actor's playbacks, and moves its queued events to the end of `events`.
    pub fn silence(&mut self, id: ActorId, events: &mut Vec<Event>) -> Result<()> {
        let actor = self.actor_mut(id)?;
        actor.stop_everything();
        events.append(&mut actor.animator.queue.events);
        Ok(())
    }
}

impl Batch {
    fn needs_solving(&self) -> bool {
        !self.is_solved && (self.palettes_pending || self.survey.is_edited)
    }
}

/// Solves the modifiers of a batch's actors, and then computes their palettes.
pub(super) fn solve_each(
    kernels: Kernels,
    dt: f64,
    actors: &mut [Actor],
    later: &[Actor],
    scratch: &mut Scratch,
    palettes: &mut [f32],
) {
    for_each_actor(Pass::Solve, actors, later, |actor, next| {
        if let Some(next) = next.filter(|next| next.was_posed()) {
            next.pose.prefetch_in(1)();
        }
        actor.locate_own_targets();
        actor.solve_if_due(kernels, dt, scratch);
    });
    write_palettes(kernels, actors, scratch, palettes);
}

fn scale_dt(dt: f64, time_scale: f64) -> f64 {
    let dt = dt * time_scale;
    if dt < MIN_DT { 0.0 } else { dt.min(f64::from(f32::MAX)) }
}

pub(super) fn checked_time_scale(time_scale: f64) -> Result<f64> {
    ensure!(
        time_scale >= 0.0 && time_scale.is_finite(),
        "time_scale can't be {time_scale}; to play backwards, give the playback a negative speed"
    );
    Ok(time_scale)
}

impl Actor {
    pub(super) fn own_time(&self, dt: f64) -> f64 {
        scale_dt(dt, self.time_scale)
    }

    /// Returns whether any of its playbacks follows another, in which case the caller must still move those.
    #[inline]
    pub(super) fn advance(&mut self, kernels: Kernels, dt: f64, event_share: usize) -> bool {
        self.animator.queue.limit_clip_events(event_share);
        let dt = self.own_time(dt);
        self.last_dt = dt;
        self.update_warp_start();
        self.begin_stride(dt);
        self.match_motion(kernels, dt);
        self.animator.advance(&self.model, dt);
        self.advance_tweens(dt);
        let follows = self.animator.follows();
        if !follows {
            self.end_advance(kernels);
        }
        follows
    }

    #[inline]
    pub(super) fn end_advance(&mut self, kernels: Kernels) {
        self.animator.seal_events();
        self.travel();
        transition::fold_overflow(self, kernels);
    }
}
