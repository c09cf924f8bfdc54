//! Remembers which batches of actors have work left in a tick.
//!
//! Looking at every actor of a crowd misses the cache for each, and on the calling thread it leaves the others idle. So
//! each pass over a batch ends with a survey, while the actors are in the cache. Any other change to an actor makes
//! all surveys stale.

use std::ops::{Deref, DerefMut};

use super::batches::Batch;
use super::{Actor, AnimationWorld};

/// A world's actors. It dereferences to their list, and notices when that is borrowed mutably.
#[derive(Clone, Debug, Default)]
pub(super) struct Actors {
    list: Vec<Actor>,
    /// Whether every batch's survey is up to date.
    pub is_surveyed: bool,
}

impl Deref for Actors {
    type Target = Vec<Actor>;

    #[inline]
    fn deref(&self) -> &Vec<Actor> {
        &self.list
    }
}

impl DerefMut for Actors {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<Actor> {
        self.is_surveyed = false;
        &mut self.list
    }
}

impl<'a> IntoIterator for &'a Actors {
    type Item = &'a Actor;
    type IntoIter = std::slice::Iter<'a, Actor>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a> IntoIterator for &'a mut Actors {
    type Item = &'a mut Actor;
    type IntoIter = std::slice::IterMut<'a, Actor>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

/// What is true of at least one of some actors.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Survey {
    pub has_locomotion: bool,
    pub is_edited: bool,
    /// A modifier depends on where another actor is, or on its pose.
    pub reads_others: bool,
    has_events: bool,
}

impl Survey {
    pub fn of(actors: &[Actor]) -> Self {
        let mut survey = Self::default();
        for actor in actors {
            survey.has_locomotion |= actor.locomotion.is_some();
            survey.is_edited |= actor.pose_edited;
            survey.reads_others |= actor.modifiers.is_some() && actor.modifiers_read_others();
            survey.has_events |= actor.has_events();
        }
        survey
    }
}

impl Actor {
    fn has_events(&self) -> bool {
        !self.animator.queue.events.is_empty() || self.animator.queue.overflowed
    }
}

impl AnimationWorld {
    /// Brings the surveys up to date, and returns whether any batch passes `test`.
    pub(super) fn any_batch(&mut self, test: impl Fn(&Batch) -> bool) -> bool {
        if !self.actors.is_surveyed || self.batches.is_none() {
            self.for_each_batch_in_turn(|_, _, _, _| false);
        }
        self.batches.iter().flatten().any(test)
    }

    /// Calls `take` on each actor that has queued or dropped events. It must take them all, and change nothing else.
    pub(super) fn take_from_event_queues(&mut self, mut take: impl FnMut(&mut Actor)) {
        let mut visit = |actors: &mut [Actor]| actors.iter_mut().filter(|actor| actor.has_events()).for_each(&mut take);
        let Some(batches) = self.batches.as_mut().filter(|_| self.actors.is_surveyed) else {
            return visit(&mut self.actors.list);
        };
        let mut start = 0;
        for batch in batches {
            if std::mem::take(&mut batch.survey.has_events) {
                visit(&mut self.actors.list[start..start + batch.actors]);
            }
            start += batch.actors;
        }
    }
}
