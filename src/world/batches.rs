//! Groups actors by model, lays out their palettes, and shares the groups among threads.

use std::sync::Arc;

use glam::Affine3A;
use smallvec::SmallVec;

use super::evaluate::Scratch;
use super::scene::PaletteRef;
use super::{Actor, World};
use crate::animator::ActorId;
use crate::error::{Error, Result, ensure};
use crate::pose::{Kernels, LANES, Pose, palette_matrix, prefetch_after};

const MOST_THREADS: usize = 1024;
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
    pub late: bool,
}

impl World {
    /// Shares actors among this many threads. The results are the same bits for any number, up to 1,024.
    pub fn set_threads(&mut self, threads: usize) -> Result<()> {
        ensure!(threads <= MOST_THREADS, "a world takes at most {MOST_THREADS} threads, not {threads}");
        let pool = || {
            rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("sinew-{index}")).build()
        };
        let pool = (threads > 1).then(pool).transpose();
        self.threads =
            pool.map_err(|error| Error::new(format!("cannot start {threads} threads: {error}")))?.map(Arc::new);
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
        self.frames.clear();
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
                    actor.rig_change = None;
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
    pub(super) fn share_out(
        &mut self,
        job: impl Fn(&mut Batch, &mut [Actor], &[Actor], &mut [f32]) -> bool + Sync,
    ) -> bool {
        self.frames.clear();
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
pub(super) fn one_by_one(mut actors: &mut [Actor], later: &[Actor], mut job: impl FnMut(&mut Actor, Option<&Actor>)) {
    while let Some(actor) = actors.split_off_first_mut() {
        prefetch_after(actor, ACTORS_AHEAD);
        let after = |count: usize| actors.get(count - 1).or_else(|| later.get(count - 1 - actors.len()));
        after(ANIMATORS_AHEAD).inspect(|coming| coming.animator.prefetch());
        job(actor, after(1));
    }
}

pub(super) fn write_palettes(kernels: Kernels, actors: &[Actor], scratch: &mut Scratch, palettes: &mut [f32]) {
    let poses: SmallVec<[&Pose; LANES]> = actors.iter().map(|actor| &actor.pose).collect();
    kernels.palettes(&actors[0].model.rig.palette_plan, &poses, &mut scratch.hierarchy, palettes);
}
