//! A layer: a stack of playbacks, each fading in over those before it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::event::{EndReason, Queue};
use super::mask::Mask;
use super::playback::Playback;
use super::settings::{Amount, Ease, PlayOptions, Progress};
use super::slots::Slots;
use super::sync::PhaseMap;
use super::{LayerId, PlaybackId};
use crate::asset::{Model, Motion, Property, PropertyTrack, Space};
use crate::error::{Location, Result};
use crate::pose::{JointWeights, PartialPose};

/// How many playbacks a layer blends. Older ones are folded into a frozen pose.
const MOST_PLAYBACKS: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub id: LayerId,
    pub weight: Weight,
    pub mask: Option<Arc<(Mask, JointWeights)>>,
    pub space: Space,
    /// Oldest first. Only the last one's fade runs; the others' stopped when they were replaced.
    pub entries: SmallVec<[Entry; 1]>,
    pub inertia: Option<Box<Inertia>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Weight {
    pub target: Amount,
    /// The weight that a fade started from.
    pub fade: Option<(f64, Progress)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub content: Content,
    pub fade: Progress,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every entry is a playback, and a box would cost a cache miss")]
pub(crate) enum Content {
    Playback(Playback),
    /// Only ever a layer's first entry.
    Frozen(Arc<Frozen>),
    /// What is below the layer. With a number, its fade keeps pace with the one-shot before it, which had that many
    /// cycles left when the fade began.
    Below(Option<f64>),
}

/// The pose that a layer's oldest playbacks made when the layer ran out of room for them. It covers only what they
/// animated, and is additive if they were, so that the layers below still show through.
#[derive(Debug)]
pub(crate) struct Frozen {
    pub pose: PartialPose,
    /// One constant track for each property, in order.
    pub properties: Vec<PropertyTrack>,
}

/// The difference between the pose before an inertial switch and the pose after it, which dies away.
#[derive(Clone, Debug)]
pub(crate) struct Inertia {
    pub progress: Progress,
    pub joints: Arc<[JointGap]>,
    pub properties: Arc<[(Property, glam::DVec4)]>,
}

/// A node's difference in translation, rotation (as a scaled axis) and scale, and how fast each was changing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JointGap {
    pub node: usize,
    pub gap: [glam::Vec3; 3],
    pub speed: [glam::Vec3; 3],
}

impl Entry {
    pub fn playback(&self) -> Option<&Playback> {
        if let Content::Playback(playback) = &self.content { Some(playback) } else { None }
    }

    pub fn playback_mut(&mut self) -> Option<&mut Playback> {
        if let Content::Playback(playback) = &mut self.content { Some(playback) } else { None }
    }
}

impl Weight {
    #[inline]
    pub fn now(&self, slots: &Slots) -> f64 {
        let target = slots.amount(&self.target).clamp(0.0, 1.0);
        self.fade.map_or(target, |(from, progress)| from + (target - from) * progress.amount())
    }
}

impl From<Amount> for Weight {
    fn from(target: Amount) -> Self {
        Self { target, fade: None }
    }
}

impl Layer {
    pub fn new(id: LayerId) -> Self {
        let entries = SmallVec::new();
        Self { id, weight: Amount::Number(1.0).into(), mask: None, space: Space::Local, entries, inertia: None }
    }

    /// What was last played, unless it has been stopped or is fading out.
    pub fn playing(&self) -> Option<&Playback> {
        self.entries.last()?.playback()
    }

    pub fn playing_mut(&mut self) -> Option<&mut Playback> {
        self.entries.last_mut()?.playback_mut()
    }

    /// Each entry with its share of the layer, newest first.
    pub fn shares(&self) -> impl Iterator<Item = (&Entry, f64)> + Clone {
        self.entries.iter().rev().scan(1.0, |left, entry| {
            let share = *left * entry.fade.amount();
            *left -= share;
            Some((entry, share))
        })
    }

    /// Each playback with its share, newest first.
    pub fn playbacks(&self) -> impl Iterator<Item = (&Playback, f64)> + Clone {
        self.shares().filter_map(|(entry, share)| Some((entry.playback()?, share)))
    }

    pub(super) fn share(&self, index: usize) -> f64 {
        self.shares().nth(self.entries.len() - 1 - index).map_or(0.0, |(_, share)| share)
    }

    pub fn index_of(&self, id: &PlaybackId) -> Option<usize> {
        self.entries.iter().position(|entry| entry.playback().is_some_and(|playback| playback.id == *id))
    }

    pub fn mask_weight(&self, node: usize) -> f32 {
        self.mask.as_ref().map_or(1.0, |mask| mask.1.get(node))
    }

    /// Starts a new playback over whatever shows now.
    pub(super) fn start(
        &mut self,
        (model, slots, queue): (&Model, &Slots, &mut Queue),
        motion: Motion,
        options: &PlayOptions,
        source: Option<Location>,
    ) -> Result<PlaybackId> {
        let mut incoming = Playback::new(&self.id, model, slots, motion, options)?;
        incoming.source = source;
        let fade = if options.inertial == Some(true) { 0.0 } else { options.fade.unwrap_or(0.0) };
        let mut joins = false;
        if let Some(Entry { content: Content::Playback(outgoing), fade: shown }) = self.entries.last_mut() {
            if options.sync == Some(true) && options.follow.is_none() {
                incoming.join(outgoing);
                // One that never showed is about to be dropped, and passes its own link on.
                joins = shown.done > 0.0 || outgoing.joined.is_some();
            }
            match options.finish_outgoing {
                Some(true) => outgoing.finish(options.fade.unwrap_or(0.0), slots, queue),
                _ => outgoing.end(EndReason::Interrupted, queue),
            }
        }
        let id = incoming.id.clone();
        self.push(Content::Playback(incoming), Progress::new(fade, options.ease.unwrap_or_default()), slots, queue);
        if joins {
            self.link(self.entries.len() - 1);
        }
        Ok(id)
    }

    /// Makes a playback share a cycle with the one before it, if there is one.
    fn link(&mut self, index: usize) {
        let (before, rest) = self.entries.split_at_mut(index);
        if let Some(playback) = rest[0].playback_mut() {
            let before = before.last().and_then(Entry::playback);
            playback.joined = before.map(|before| PhaseMap::between(playback.marked_clip(), before.marked_clip()));
        }
    }

    /// Fades to what is below. Asking again never makes that take longer.
    pub(super) fn stop(&mut self, fade: f64, slots: &Slots, queue: &mut Queue) {
        match self.entries.last_mut() {
            Some(Entry { content: Content::Playback(playback), .. }) => playback.end(EndReason::Stopped, queue),
            Some(entry) if entry.fade.seconds_left() > fade => {}
            _ => return,
        }
        self.push(Content::Below(None), Progress::new(fade, Ease::Linear), slots, queue);
    }

    pub(super) fn push(&mut self, content: Content, fade: Progress, slots: &Slots, queue: &mut Queue) {
        if self.entries.last().is_some_and(|entry| entry.fade.done == 0.0) {
            self.remove(self.entries.len() - 1.., slots, queue);
        }
        if fade.is_complete() {
            self.inertia = None;
            self.remove(.., slots, queue);
        }
        self.entries.push(Entry { content, fade });
        self.drop_hidden(slots, queue);
    }

    /// Drops what the last entry now covers.
    pub(super) fn drop_hidden(&mut self, slots: &Slots, queue: &mut Queue) {
        if self.entries.len() > 1 && self.entries.last().is_some_and(|entry| entry.fade.is_complete()) {
            self.remove(..self.entries.len() - 1, slots, queue);
            self.link(0);
        }
        if let [Entry { content: Content::Below(_), .. }] = self.entries[..] {
            self.entries.clear();
        }
    }

    pub(super) fn remove(&mut self, range: impl std::ops::RangeBounds<usize>, slots: &Slots, queue: &mut Queue) {
        for entry in self.entries.drain(range) {
            if let Content::Playback(playback) = entry.content {
                playback.depart(slots, queue);
            }
        }
    }

    /// How many of the oldest entries must be folded into one frozen pose, if any.
    #[inline]
    pub fn overflow(&self) -> Option<usize> {
        if self.entries.len() <= MOST_PLAYBACKS {
            return None;
        }
        let oldest = self.entries.iter().position(|entry| entry.playback().is_some())?;
        let crowded = self.playbacks().count() > MOST_PLAYBACKS;
        crowded.then_some(oldest + 1).or((self.entries.len() > 3 * MOST_PLAYBACKS).then_some(2))
    }

    pub(super) fn fold(&mut self, count: usize, frozen: Arc<Frozen>, slots: &Slots, queue: &mut Queue) {
        self.remove(..count, slots, queue);
        self.entries.insert(0, Entry { content: Content::Frozen(frozen), fade: Progress::new(0.0, Ease::Linear) });
        self.link(1);
    }

    /// Moves to the model's present declarations. A playback whose clip is gone stops, and leaves its share to what is below.
    pub(super) fn rebind(&mut self, model: &Model, slots: &Slots, queue: &mut Queue) {
        for index in 0..self.entries.len() {
            let Some(playback) = self.entries[index].playback_mut() else { continue };
            if playback.rebind(model, slots, queue).is_err() {
                playback.end(EndReason::Stopped, queue);
                if let Content::Playback(gone) =
                    std::mem::replace(&mut self.entries[index].content, Content::Below(None))
                {
                    gone.depart(slots, queue);
                }
            } else if playback.joined.is_some() {
                self.link(index);
            }
        }
        if self.entries.iter().all(|entry| matches!(entry.content, Content::Below(_))) {
            self.entries.clear();
        }
    }

    /// Moves to another skeleton, on which poses that were kept mean nothing.
    pub fn change_rig(&mut self, model: &Model) {
        self.inertia = None;
        if let [Entry { content: Content::Frozen(_), .. }, next, ..] = &mut self.entries[..] {
            next.fade.done = 1.0;
            self.entries.remove(0);
        }
        self.mask = self.mask.take().map(|mask| Arc::new((mask.0.clone(), mask.0.weights(model.rig.skeleton()))));
    }
}
