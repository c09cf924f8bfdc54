//! Groups actors by model, lays out their palettes, and shares the groups among threads.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use glam::Affine3A;
use smallvec::SmallVec;

use super::evaluate::{Scratch, with_scratch};
use super::jobs::{Jobs, Threads};
use super::survey::Survey;
use super::{Actor, AnimationWorld};
use crate::animator::ActorId;
use crate::asset::Rig;
use crate::error::Result;
use crate::lock::lock;
use crate::pose::{Kernels, LANES, Pose, palette_matrix};

/// The most jobs that a pass over the actors gives to a game's job system.
const MAX_JOBS: usize = 64;
/// Fewer actors than this are not worth another thread.
const MIN_ACTORS_TO_SPLIT: usize = 128;
const NUMBERS_IN_A_MATRIX: usize = 12;

/// Up to eight neighbouring actors of one model, whose palettes are computed together.
#[derive(Clone, Debug)]
pub(super) struct Batch {
    pub actors: usize,
    numbers: usize,
    /// Whether its palettes are yet to be computed from the present poses.
    pub palettes_pending: bool,
    /// Whether any of its actors had planted feet in the last tick.
    pub has_feet: bool,
    /// Whether its modifiers were solved as soon as its feet were planted, in this tick.
    pub is_solved: bool,
    /// What its actors were like at the end of the last pass over them.
    pub survey: Survey,
}

/// Where an actor's skinning matrices are in a buffer of numbers. Each matrix has 3 rows and 4 columns, and number
/// `row * 4 + column` of matrix `m` is at `offset + (m * 12 + number) * stride`.
#[derive(Clone, Copy, Debug)]
pub struct PaletteRef {
    /// The index of the first matrix's first number.
    pub offset: usize,
    /// The distance between two numbers: 8 where eight actors are interleaved, and else 1.
    pub stride: usize,
}

impl PaletteRef {
    /// The same palette without its first `skipped` matrices.
    pub fn starting_at(self, skipped: usize) -> Self {
        Self { offset: self.offset + skipped * NUMBERS_IN_A_MATRIX * self.stride, ..self }
    }

    /// Reads one matrix from the buffer.
    pub fn matrix(self, palettes: &[f32], index: usize) -> Affine3A {
        palette_matrix(&palettes[self.offset..], self.stride, 0, index)
    }
}

pub(super) fn share_a_rig(a: &Actor, b: &Actor) -> bool {
    Arc::ptr_eq(&a.model.rig, &b.model.rig)
}

/// The stride of the palettes of up to eight actors with one rig, and how many numbers they take.
pub(super) fn palette_layout(rig: &Rig, actors: usize) -> (usize, usize) {
    let stride = if actors == 1 { 1 } else { LANES };
    (stride, rig.file.palette.len() * NUMBERS_IN_A_MATRIX * stride)
}

impl AnimationWorld {
    /// An actor's skinning matrices in model space, as of the last tick: each skin's joints in the file's order, and
    /// one for each rigid mesh. There are none before its first tick. If the actor's
    /// [`pose_every`](Actor::pose_every) is above 1, each call computes them from its present pose.
    pub fn palette(&self, id: ActorId) -> Result<impl Iterator<Item = Affine3A>> {
        let actor = self.actor(id)?;
        let length = actor.model.rig.file.palette.len();
        let (mut numbers, mut at) = (Cow::Borrowed(&*self.palettes), actor.palette);
        // A saved game and a snapshot hold poses, but no matrices.
        if at.is_some() && (actor.defers_palette() || self.palettes.is_empty()) {
            let (plan, pose) = (&actor.model.rig.palette_plan, actor.pose());
            let mut own = vec![0.0; length * NUMBERS_IN_A_MATRIX];
            with_scratch(|scratch| self.kernels().palettes(plan, &[pose], &mut scratch.hierarchy, &mut own));
            (numbers, at) = (Cow::Owned(own), Some(PaletteRef { offset: 0, stride: 1 }));
        }
        Ok((0..length).map_while(move |index| Some(at?.matrix(&numbers, index))))
    }

    /// If actors or models have changed, settles the actors and groups them into batches again.
    pub(super) fn group_actors(&mut self) {
        if self.batches.is_some() {
            return;
        }
        self.settle();
        self.frames.clear();
        if !self.actors.is_sorted_by_key(|actor| actor.model_id) {
            self.actors.sort_by_cached_key(|actor| (actor.model_id, actor.id));
            self.indices.extend(self.actors.iter().enumerate().map(|(index, actor)| (actor.id, index)));
        }
        let (batches, mut offset) = (self.batches.insert(Vec::new()), 0);
        for actors in self.actors.chunk_by_mut(share_a_rig).flat_map(|same_rig| same_rig.chunks_mut(LANES)) {
            let (stride, numbers) = palette_layout(&actors[0].model.rig, actors.len());
            for (lane, actor) in actors.iter_mut().enumerate() {
                actor.rig_change = None;
                actor.palette = Some(PaletteRef { offset: offset + lane.min(numbers), stride });
            }
            let survey = Survey::default();
            batches.push(Batch {
                actors: actors.len(),
                numbers,
                palettes_pending: true,
                has_feet: false,
                is_solved: false,
                survey,
            });
            offset += numbers;
        }
        self.palettes.resize(offset);
    }

    /// Runs `job` on every batch, with the batch's actors, the actors that its thread takes next, and its part of the
    /// palettes. Returns whether any run returned true.
    pub(super) fn for_each_batch(
        &mut self,
        job: impl Fn(&mut Batch, &mut [Actor], &[Actor], &mut [f32]) -> bool + Sync,
    ) -> bool {
        self.group_actors();
        self.frames.clear();
        let batches = self.batches.as_deref_mut().unwrap_or_default();
        let (actors, palettes) = (&mut self.actors[..], &mut self.palettes[..]);
        let any = match self.settings.threads.as_ref().filter(|_| actors.len() >= MIN_ACTORS_TO_SPLIT) {
            Some(Threads::Game(jobs)) => in_jobs(&**jobs, batches, actors, palettes, &job),
            Some(Threads::Own(pool)) => pool.install(|| in_halves(batches, actors, palettes, &job)),
            None => in_turn(batches, actors, palettes, &job),
        };
        self.actors.is_surveyed = true;
        any
    }

    /// [`for_each_batch`](Self::for_each_batch) on the calling thread alone.
    pub(super) fn for_each_batch_in_turn(
        &mut self,
        job: impl Fn(&mut Batch, &mut [Actor], &[Actor], &mut [f32]) -> bool,
    ) -> bool {
        self.group_actors();
        self.frames.clear();
        let any = in_turn(self.batches.as_deref_mut().unwrap_or_default(), &mut self.actors, &mut self.palettes, &job);
        self.actors.is_surveyed = true;
        any
    }
}

fn in_halves<Job>(batches: &mut [Batch], actors: &mut [Actor], palettes: &mut [f32], job: &Job) -> bool
where
    Job: Fn(&mut Batch, &mut [Actor], &[Actor], &mut [f32]) -> bool + Sync,
{
    if actors.len() < MIN_ACTORS_TO_SPLIT {
        return in_turn(batches, actors, palettes, job);
    }
    let (first, second) = batches.split_at_mut(batches.len() / 2);
    let (first_actors, second_actors) = actors.split_at_mut(first.iter().map(|batch| batch.actors).sum());
    let (first_palettes, second_palettes) = palettes.split_at_mut(first.iter().map(|batch| batch.numbers).sum());
    let (in_first, in_second) = rayon::join(
        || in_halves(first, first_actors, first_palettes, job),
        || in_halves(second, second_actors, second_palettes, job),
    );
    in_first | in_second
}

fn in_jobs<Job>(
    jobs: &dyn Jobs,
    batches: &mut [Batch],
    mut actors: &mut [Actor],
    mut palettes: &mut [f32],
    job: &Job,
) -> bool
where
    Job: Fn(&mut Batch, &mut [Actor], &[Actor], &mut [f32]) -> bool + Sync,
{
    let count = (actors.len() / (MIN_ACTORS_TO_SPLIT / 2)).min(MAX_JOBS);
    let parts = batches.chunks_mut(batches.len().div_ceil(count)).map(|part| {
        let (own_actors, own_palettes);
        (own_actors, actors) = std::mem::take(&mut actors).split_at_mut(part.iter().map(|it| it.actors).sum());
        (own_palettes, palettes) = std::mem::take(&mut palettes).split_at_mut(part.iter().map(|it| it.numbers).sum());
        Mutex::new(Some((part, own_actors, own_palettes)))
    });
    let (parts, any) = (parts.collect::<SmallVec<[_; MAX_JOBS]>>(), AtomicBool::new(false));
    let run = |index: usize| {
        if let Some((batches, actors, palettes)) = parts.get(index).and_then(|part| lock(part).take()) {
            any.fetch_or(in_turn(batches, actors, palettes, job), Ordering::Relaxed);
        }
    };
    jobs.run(parts.len(), &run);
    // Whatever the game left out is done here, and nothing is done twice.
    (0..parts.len()).for_each(run);
    any.into_inner()
}

fn in_turn<Job>(batches: &mut [Batch], mut actors: &mut [Actor], mut palettes: &mut [f32], job: &Job) -> bool
where
    Job: Fn(&mut Batch, &mut [Actor], &[Actor], &mut [f32]) -> bool,
{
    batches.iter_mut().fold(false, |any, batch| {
        let (own_actors, own_palettes);
        (own_actors, actors) = std::mem::take(&mut actors).split_at_mut(batch.actors);
        (own_palettes, palettes) = std::mem::take(&mut palettes).split_at_mut(batch.numbers);
        let result = job(batch, own_actors, actors, own_palettes);
        batch.survey = Survey::of(own_actors);
        any | result
    })
}

pub(super) fn write_palettes(kernels: Kernels, actors: &[Actor], scratch: &mut Scratch, palettes: &mut [f32]) {
    if actors.iter().all(Actor::defers_palette) {
        return;
    }
    let poses: SmallVec<[&Pose; LANES]> = actors.iter().map(|actor| &actor.pose).collect();
    kernels.palettes(&actors[0].model.rig.palette_plan, &poses, &mut scratch.hierarchy, palettes);
}
