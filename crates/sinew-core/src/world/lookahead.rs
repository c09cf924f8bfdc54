//! Visits actors in order, and prefetches the memory of those that come next.
//!
//! A crowd doesn't fit in a core's caches. An actor's state is a tree of allocations, and an address is known only once
//! the allocation above it has arrived, so each level of the tree is asked for a little later than the one above.

use super::Actor;
use crate::pose::{prefetch_after, prefetch_boxed};

/// How many actors ahead an actor's own memory is prefetched, then what that points to, and so on.
const ACTORS_AHEAD: [usize; 4] = [6, 4, 2, 1];

/// The work of a pass over the actors, which decides what is worth prefetching.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    Animate,
    PlantFeet,
    Solve,
}

/// Gives `job` each actor, and the next actor so that `job` can prefetch its pose. `later` are the actors after these.
#[inline(always)]
pub(super) fn for_each_actor(
    pass: Pass,
    mut actors: &mut [Actor],
    later: &[Actor],
    mut job: impl FnMut(&mut Actor, Option<&Actor>),
) {
    while let Some(actor) = actors.split_off_first_mut() {
        prefetch_after(actor, ACTORS_AHEAD[0]);
        let after = |count: usize| actors.get(count - 1).or_else(|| later.get(count - 1 - actors.len()));
        if let Some(coming) = after(ACTORS_AHEAD[1]) {
            coming.prefetch_first_level(pass);
        }
        if let Some(coming) = after(ACTORS_AHEAD[2]) {
            coming.prefetch_second_level(pass);
        }
        if let Some(coming) = after(ACTORS_AHEAD[3]) {
            coming.prefetch_third_level(pass);
        }
        job(actor, after(1));
    }
}

impl Actor {
    /// Starts loading the actor's layers and slots into the cache, for code that is about to change what it plays. This
    /// is only a hint, and changes no result.
    #[inline]
    pub fn prefetch_layers(&self) {
        self.animator.prefetch();
    }

    /// Does the same for its state machines. Call it some time after [`prefetch_layers`](Self::prefetch_layers).
    #[inline]
    pub fn prefetch_machines(&self) {
        self.animator.layers.iter().for_each(|layer| prefetch_boxed(&layer.machine));
    }

    #[inline(always)]
    fn prefetch_first_level(&self, pass: Pass) {
        if pass != Pass::Solve {
            self.prefetch_layers();
            prefetch_boxed(&self.locomotion);
        }
        if pass == Pass::Animate {
            prefetch_boxed(&self.root_motion);
        }
        prefetch_boxed(&self.modifiers);
    }

    #[inline(always)]
    fn prefetch_second_level(&self, pass: Pass) {
        match pass {
            Pass::Animate => {
                self.animator.layers.iter().for_each(|layer| layer.prefetch());
                if self.any_stride().is_some() {
                    self.prefetch_feet();
                }
            }
            Pass::PlantFeet => {
                self.animator.layers[0].prefetch();
                self.prefetch_feet();
            }
            Pass::Solve => {}
        }
        if let Some(modifiers) = &self.modifiers {
            modifiers.prefetch();
        }
    }

    #[inline(always)]
    fn prefetch_third_level(&self, pass: Pass) {
        // An actor that a database moves always has a stride.
        let playing = || self.any_stride().and_then(|_| self.animator.layers[0].playing());
        match pass {
            Pass::Animate => {
                self.animator.prefetch_voices();
                if let Some(playback) = playing() {
                    playback.prefetch_next_frame();
                }
            }
            Pass::PlantFeet => {
                if let Some(playback) = playing().filter(|_| self.was_posed()) {
                    playback.prefetch_steps();
                }
            }
            Pass::Solve => self.modifiers.iter().for_each(|modifiers| modifiers.prefetch_colliders()),
        }
    }
}
