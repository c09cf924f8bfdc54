//! The phases of a tick.

use std::sync::Arc;

use glam::Affine3A;
use smallvec::SmallVec;

use super::evaluate::{Scratch, with_scratch};
use super::scene::PaletteRef;
use super::{Actor, World};
use crate::animator::{ActorId, Event, PlaybackId};
use crate::error::{Error, Result};
use crate::pose::{Kernels, LANES, Pose, palette_matrix, prefetch_after};

/// Fewer actors than this are not worth another thread.
const ACTORS_TO_SHARE: usize = 128;
/// How many actors before its turn an actor's own memory is asked for, and then what it refers to.
const ACTORS_AHEAD: usize = 6;
const ANIMATORS_AHEAD: usize = 3;
const NUMBERS_IN_A_MATRIX: usize = 12;

/// Up to eight neighbouring actors of one model, whose palettes are computed together.
#[derive(Clone, Debug)]
pub(super) struct Batch {
    actors: usize,
    numbers: usize,
    /// Whether its palettes wait for the end of the tick, because its poses are likely to be changed before then.
    late: bool,
}

/// Counts ticks of one length, so that time doesn't gather rounding errors.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock {
    tick: u64,
    dt: f64,
    /// The tick and the time at which `dt` last changed.
    since: (u64, f64),
}

impl World {
    /// How many ticks have begun.
    pub fn tick(&self) -> u64 {
        self.clock.tick
    }

    /// The time at the end of the tick that last began.
    pub fn time(&self) -> f64 {
        self.clock.since.1 + (self.clock.tick - self.clock.since.0) as f64 * self.clock.dt
    }

    /// Shares actors among this many threads. The results are the same bits for any number.
    pub fn set_threads(&mut self, threads: usize) -> Result<()> {
        let pool = || {
            rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("sinew-{index}")).build()
        };
        let pool = (threads > 1).then(pool).transpose();
        self.threads =
            pool.map_err(|error| Error::new(format!("cannot start {threads} threads: {error}")))?.map(Arc::new);
        Ok(())
    }

    /// A whole tick of `dt` seconds: [`begin`](Self::begin), [`advance`](Self::advance),
    /// [`evaluate`](Self::evaluate) and [`finish`](Self::finish).
    pub fn step(&mut self, dt: f64) {
        self.begin(dt);
        self.advance();
        self.evaluate();
        self.finish();
    }

    /// Starts a tick of `dt` seconds. A `dt` that is negative or not finite counts as 0.
    pub fn begin(&mut self, dt: f64) {
        let dt = if (dt as f32).is_finite() { dt.max(0.0) } else { 0.0 };
        if dt != self.clock.dt {
            self.clock = Clock { tick: self.clock.tick, dt, since: (self.clock.tick, self.time()) };
        }
        self.clock.tick += 1;
        self.drawings.clear();
        self.input.begin_tick(&mut self.camera);
        if self.keeps_previous {
            self.camera.remember();
            self.actors.iter_mut().filter(|actor| actor.palette.is_some()).for_each(Actor::remember);
        }
    }

    /// Moves time, fades, slot smoothing and root motion on, and queues events.
    pub fn advance(&mut self) {
        self.tidy_up();
        let dt = self.clock.dt;
        let waiting = self.share_out(|_, actors, later, _| {
            let mut waiting = false;
            one_by_one(actors, later, |actor, _| {
                let dt = actor.own_time(dt);
                actor.aim_warp();
                actor.animator.advance(&actor.model, dt);
                actor.advance_tweens(dt);
                let follows = actor.animator.playbacks().any(|playback| playback.leader.is_some());
                if !follows {
                    actor.end_advance();
                }
                waiting |= follows;
            });
            waiting
        });
        if waiting {
            self.advance_followers(dt);
        }
    }

    /// Playbacks that follow others move after them, whichever actors they are on.
    fn advance_followers(&mut self, dt: f64) {
        let mut followers: SmallVec<[(usize, PlaybackId, PlaybackId); 16]> = SmallVec::new();
        for (place, actor) in self.actors.iter().enumerate() {
            let led = actor
                .animator
                .playbacks()
                .filter_map(|playback| Some((place, playback.id.clone(), playback.leader.clone()?)));
            followers.extend(led);
        }
        followers.sort_by_key(|(_, follower, _)| follower.rank());
        for (place, follower, leader) in &followers {
            let pace = self.playback(leader).map(|(leader, _)| leader.pace());
            let actor = &mut self.actors[*place];
            let dt = actor.own_time(dt);
            actor.animator.follow(&actor.model, follower, pace.as_ref(), dt);
        }
        followers.sort_unstable_by_key(|(place, ..)| *place);
        followers.dedup_by_key(|(place, ..)| *place);
        followers.iter().for_each(|(place, ..)| self.actors[*place].end_advance());
    }

    /// Works out every actor's local pose and properties: layers in order, then slots.
    pub fn evaluate(&mut self) {
        self.tidy_up();
        let kernels = self.kernels;
        self.share_out(|batch, actors, later, palettes| {
            with_scratch(|scratch| {
                batch.late = false;
                one_by_one(actors, later, |actor, next| {
                    next.inspect(|next| next.pose.prefetch());
                    batch.late |= std::mem::take(&mut actor.retouched) || actor.modifiers.is_some();
                    actor.evaluate(kernels, scratch);
                });
                // The poses are still in the cache now, which they will not be at the end of the tick.
                if !batch.late {
                    write_palettes(kernels, actors, scratch, palettes);
                }
            });
            false
        });
    }

    /// Ends a tick: modifiers, palettes for the poses as they now stand, and the camera.
    pub fn finish(&mut self) {
        let (kernels, moved, dt) = (self.kernels, !self.tidy, self.clock.dt);
        self.tidy_up();
        if moved || self.actors.iter().any(|actor| actor.retouched) || self.batches.iter().any(|batch| batch.late) {
            self.look_around();
            self.share_out(|batch, actors, later, palettes| {
                if moved || batch.late || actors.iter().any(|actor| actor.retouched) {
                    with_scratch(|scratch| {
                        one_by_one(actors, later, |actor, next| {
                            next.inspect(|next| next.pose.prefetch());
                            actor.solve(dt, &mut scratch.solving);
                        });
                        write_palettes(kernels, actors, scratch, palettes);
                    });
                }
                false
            });
        }
        self.palettes_are_current = true;
        self.move_camera();
    }

    /// Moves the queued events to the end of `events`: actor by actor in the order made, and each actor's in time order.
    /// Events are kept until then, so call it regularly even if you have no use for them.
    pub fn drain_events(&mut self, events: &mut Vec<Event>) {
        let start = events.len();
        events.append(&mut self.last_words);
        self.actors.iter_mut().for_each(|actor| events.append(&mut actor.animator.queue.events));
        events[start..].sort_unstable_by_key(|event| (event.actor(), event.order.1));
    }

    /// Ends an actor's playbacks, and moves all its queued events to the end of `events`.
    pub(crate) fn silence(&mut self, id: ActorId, events: &mut Vec<Event>) -> Result<()> {
        let actor = self.actor_mut(id)?;
        actor.stop_everything();
        events.append(&mut actor.animator.queue.events);
        Ok(())
    }

    /// An actor's skinning matrices in model space, as of the last tick: each skin's joints in the file's order, and
    /// one for each rigid mesh. There are none before its first tick.
    pub fn palette(&self, id: ActorId) -> Result<impl Iterator<Item = Affine3A>> {
        let actor = self.actor(id)?;
        let matrices = move |at: PaletteRef| {
            let entries = 0..actor.model.rig.file.palette.len();
            entries.map(move |entry| palette_matrix(&self.palettes[at.offset..], at.stride, 0, entry))
        };
        Ok(actor.palette.into_iter().flat_map(matrices))
    }

    /// Brings every actor up to its model's declarations and groups them into batches.
    pub(crate) fn tidy_up(&mut self) {
        if std::mem::replace(&mut self.tidy, true) {
            return;
        }
        self.settle();
        if !self.actors.is_sorted_by_key(|actor| actor.model_id) {
            self.actors.sort_by_cached_key(|actor| (actor.model_id, actor.id));
            self.places.extend(self.actors.iter().enumerate().map(|(place, actor)| (actor.id, place)));
        }
        self.batches.clear();
        self.palettes_are_current = false;
        let mut offset = 0;
        for kin in self.actors.chunk_by_mut(|a, b| Arc::ptr_eq(&a.model.rig, &b.model.rig)) {
            for actors in kin.chunks_mut(LANES) {
                let stride = if actors.len() == 1 { 1 } else { LANES };
                let numbers = actors[0].model.rig.file.palette.len() * NUMBERS_IN_A_MATRIX * stride;
                for (lane, actor) in actors.iter_mut().enumerate() {
                    actor.palette = Some(PaletteRef { offset: offset + lane.min(numbers), stride });
                }
                self.batches.push(Batch { actors: actors.len(), numbers, late: true });
                offset += numbers;
            }
        }
        self.palettes.resize(offset);
    }

    /// Runs `job` on every batch, with its actors, those that its thread takes next, and its part of the palettes.
    /// Returns whether any run returned true.
    fn share_out(&mut self, job: impl Fn(&mut Batch, &mut [Actor], &[Actor], &mut [f32]) -> bool + Sync) -> bool {
        let (batches, actors, palettes) = (&mut self.batches[..], &mut self.actors[..], &mut self.palettes[..]);
        match self.threads.as_ref().filter(|_| actors.len() >= ACTORS_TO_SHARE) {
            Some(pool) => pool.install(|| in_halves(batches, actors, palettes, &job)),
            None => in_turn(batches, actors, palettes, &job),
        }
    }
}

fn in_halves<Job>(batches: &mut [Batch], actors: &mut [Actor], palettes: &mut [f32], job: &Job) -> bool
where
    Job: Fn(&mut Batch, &mut [Actor], &[Actor], &mut [f32]) -> bool + Sync,
{
    if actors.len() < ACTORS_TO_SHARE {
        return in_turn(batches, actors, palettes, job);
    }
    let batches = batches.split_at_mut(batches.len() / 2);
    let actors = actors.split_at_mut(batches.0.iter().map(|batch| batch.actors).sum());
    let palettes = palettes.split_at_mut(batches.0.iter().map(|batch| batch.numbers).sum());
    let both = rayon::join(
        || in_halves(batches.0, actors.0, palettes.0, job),
        || in_halves(batches.1, actors.1, palettes.1, job),
    );
    both.0 | both.1
}

fn in_turn<Job>(batches: &mut [Batch], mut actors: &mut [Actor], mut palettes: &mut [f32], job: &Job) -> bool
where
    Job: Fn(&mut Batch, &mut [Actor], &[Actor], &mut [f32]) -> bool,
{
    batches.iter_mut().fold(false, |any, batch| {
        let (own_actors, own_palettes);
        (own_actors, actors) = std::mem::take(&mut actors).split_at_mut(batch.actors);
        (own_palettes, palettes) = std::mem::take(&mut palettes).split_at_mut(batch.numbers);
        any | job(batch, own_actors, actors, own_palettes)
    })
}

/// Gives `job` each actor and the one after it, whose pose it may ask for.
#[inline]
fn one_by_one(mut actors: &mut [Actor], later: &[Actor], mut job: impl FnMut(&mut Actor, Option<&Actor>)) {
    while let Some(actor) = actors.split_off_first_mut() {
        prefetch_after(actor, ACTORS_AHEAD);
        let after = |count: usize| actors.get(count - 1).or_else(|| later.get(count - 1 - actors.len()));
        after(ANIMATORS_AHEAD).inspect(|coming| coming.animator.prefetch());
        job(actor, after(1));
    }
}

fn write_palettes(kernels: Kernels, actors: &[Actor], scratch: &mut Scratch, palettes: &mut [f32]) {
    let poses: SmallVec<[&Pose; LANES]> = actors.iter().map(|actor| &actor.pose).collect();
    kernels.palettes(&actors[0].model.rig.palette_plan, &poses, &mut scratch.hierarchy, palettes);
}

impl Actor {
    pub(super) fn own_time(&self, dt: f64) -> f64 {
        (dt * self.time_scale).min(f64::from(f32::MAX))
    }

    fn end_advance(&mut self) {
        self.animator.queue.seal();
        self.travel();
    }

    fn remember(&mut self) {
        let previous = self.previous.get_or_insert_with(|| Box::new((self.place, Pose::default())));
        previous.0 = self.place;
        previous.1.copy_from(&self.pose);
    }
}
