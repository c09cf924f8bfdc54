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

/// The most playbacks that a layer blends. Older playbacks are merged into a frozen pose.
const MAX_PLAYBACKS: usize = 8;

/// An animation layer: a stack of crossfading playbacks, blended over the layers below by a weight and a mask.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Layer {
    /// The layer's handle, which also holds its name.
    pub id: LayerId,
    /// How strongly the layer overrides the layers below.
    pub weight: Weight,
    /// A weight that a tool forces on the pose, from 0 to 1. Events, root motion and scripts still go by `weight`.
    #[serde(skip)]
    pub held_weight: Option<f32>,
    /// The mask as it was given, and the weight that it gives each node. `None` affects every node.
    #[serde(with = "super::saved::mask")]
    pub mask: Option<Arc<(Mask, JointWeights)>>,
    /// The space that the layer's rotations are blended in.
    pub space: Space,
    /// The crossfade stack, oldest first. Only the last entry's fade advances; the others paused when replaced.
    pub(crate) entries: SmallVec<[Entry; 1]>,
    /// The inertialization in progress, if any.
    pub(crate) inertia: Option<Box<Inertia>>,
    /// The state machine that decides what the layer plays, if any.
    pub(crate) machine: Option<Box<super::Machine>>,
}

/// A layer's weight, which may be fading to a new value.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Weight {
    /// The weight once any fade is over.
    pub(crate) target: Amount,
    /// During a fade, the starting weight and the fade's progress.
    pub(crate) fade: Option<(f64, Progress)>,
}

/// One item of a layer's crossfade stack.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Entry {
    /// What the entry shows.
    pub content: Content,
    /// How far the entry has faded in over the older entries.
    pub(crate) fade: Progress,
}

/// What an [`Entry`] shows.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly every entry is a playback, and a box would cost a cache miss")]
pub enum Content {
    /// A playing clip or blend space.
    Playback(Playback),
    /// A snapshot of older playbacks. This is only ever a layer's first entry.
    Frozen(Arc<Frozen>),
    /// The layers below, so fading this in fades the layer out. With a number, the fade tracks the one-shot in the
    /// previous entry, which had that many cycles left when the fade began.
    Below(Option<f64>),
}

/// A snapshot of the blended pose of a layer's oldest playbacks, taken when the layer had too many. It covers only what
/// they animated, and is additive if they were, so that the layers below still show through.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Frozen {
    /// The joints' values.
    pub(crate) pose: PartialPose,
    /// One constant track for each animated property, sorted by property.
    pub(crate) properties: Vec<PropertyTrack>,
}

/// Inertialization: the offset from the new pose to the old pose at an instant switch, which decays to zero.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Inertia {
    /// How far the offset has decayed.
    pub progress: Progress,
    /// The offsets of the nodes.
    pub joints: Arc<crate::pose::Gaps>,
    /// The offsets of the numeric properties.
    pub properties: Arc<Vec<(Property, glam::DVec4)>>,
}

impl Inertia {
    /// What is left of a property's offset, if it has one.
    pub fn property_gap(&self, property: Property) -> Option<glam::DVec4> {
        let (_, gap) = self.properties.iter().find(|(own, _)| *own == property)?;
        Some(*gap * (1.0 - self.progress.amount()))
    }
}

impl Entry {
    /// The entry's playback, if it holds one.
    pub(crate) fn playback(&self) -> Option<&Playback> {
        if let Content::Playback(playback) = &self.content { Some(playback) } else { None }
    }

    /// The entry's playback to change, if it holds one.
    pub(crate) fn playback_mut(&mut self) -> Option<&mut Playback> {
        if let Content::Playback(playback) = &mut self.content { Some(playback) } else { None }
    }
}

impl Weight {
    /// The weight once any fade is over: a number, or the slot that drives it.
    pub fn target(&self) -> &Amount {
        &self.target
    }

    /// The current weight, from 0 to 1.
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
    /// Creates an empty layer with full weight and no mask.
    pub(crate) fn new(id: LayerId) -> Self {
        let entries = SmallVec::new();
        Self {
            id,
            weight: Amount::Number(1.0).into(),
            held_weight: None,
            mask: None,
            space: Space::Local,
            entries,
            inertia: None,
            machine: None,
        }
    }

    /// The weight that the layer has in the pose: its held weight, or else its own.
    #[inline]
    pub fn posed_weight(&self, slots: &Slots) -> f64 {
        self.held_weight.map_or_else(|| self.weight.now(slots), |held| f64::from(held.clamp(0.0, 1.0)))
    }

    /// The newest playback, unless it has been stopped or is fading out.
    pub fn playing(&self) -> Option<&Playback> {
        self.entries.last()?.playback()
    }

    /// Like [`playing`](Self::playing), to change the playback.
    pub(crate) fn playing_mut(&mut self) -> Option<&mut Playback> {
        self.entries.last_mut()?.playback_mut()
    }

    /// Each entry with its share of the layer, from 0 to 1, newest first.
    pub fn shares(&self) -> impl Iterator<Item = (&Entry, f64)> + Clone {
        self.entries.iter().rev().scan(1.0, |left, entry| {
            let share = *left * entry.fade.amount();
            *left -= share;
            Some((entry, share))
        })
    }

    /// Each playback with its share of the layer, from 0 to 1, newest first.
    pub fn playbacks(&self) -> impl Iterator<Item = (&Playback, f64)> + Clone {
        self.shares().filter_map(|(entry, share)| Some((entry.playback()?, share)))
    }

    pub(super) fn share(&self, index: usize) -> f64 {
        self.shares().nth(self.entries.len() - 1 - index).map_or(0.0, |(_, share)| share)
    }

    /// The index of a playback in `entries`.
    pub(crate) fn index_of(&self, id: &PlaybackId) -> Option<usize> {
        self.entries.iter().position(|entry| entry.playback().is_some_and(|playback| playback.id == *id))
    }

    /// The mask's weight for a node, or 1 if the layer has no mask.
    pub(crate) fn mask_weight(&self, node: usize) -> f32 {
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
            let have_cycles = incoming.matcher.is_none() && outgoing.matcher.is_none();
            if options.sync == Some(true) && options.follow.is_none() && have_cycles {
                incoming.join(outgoing);
                // A playback that never showed is about to be dropped, so join only if it was synced to an older
                // playback.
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

    /// Makes the playback at `index` share a cycle with the playback in the previous entry, if any.
    fn link(&mut self, index: usize) {
        let (before, rest) = self.entries.split_at_mut(index);
        if let Some(playback) = rest[0].playback_mut() {
            let before = before.last().and_then(Entry::playback);
            playback.joined = before.map(|before| PhaseMap::between(playback.marked_clip(), before.marked_clip()));
        }
    }

    /// Fades to the layers below. A second call can shorten the fade, but never lengthens it.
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

    /// Drops the older entries once the last entry has fully faded in.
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

    /// If the layer has too many entries, how many of the oldest must be merged into a frozen pose.
    #[inline]
    pub(crate) fn overflow(&self) -> Option<usize> {
        if self.entries.len() <= MAX_PLAYBACKS {
            return None;
        }
        let oldest = self.entries.iter().position(|entry| entry.playback().is_some())?;
        let crowded = self.playbacks().count() > MAX_PLAYBACKS;
        crowded.then_some(oldest + 1).or((self.entries.len() > 3 * MAX_PLAYBACKS).then_some(2))
    }

    pub(super) fn fold(&mut self, count: usize, frozen: Arc<Frozen>, slots: &Slots, queue: &mut Queue) {
        self.remove(..count, slots, queue);
        self.entries.insert(0, Entry { content: Content::Frozen(frozen), fade: Progress::new(0.0, Ease::Linear) });
        self.link(1);
    }

    /// Switches to the model's current clips. A playback whose clip is gone stops, and its share goes to the layers
    /// below.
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

    /// Adapts the layer to a new skeleton: drops any frozen pose and inertialization, and resolves the mask again.
    pub(crate) fn change_rig(&mut self, model: &Model) {
        self.inertia = None;
        for matcher in self.entries.iter_mut().filter_map(|entry| entry.playback_mut()?.matcher.as_mut()) {
            matcher.inertia.progress.done = 1.0;
        }
        if let [Entry { content: Content::Frozen(_), .. }, next, ..] = &mut self.entries[..] {
            next.fade.done = 1.0;
            self.entries.remove(0);
        }
        self.mask = self.mask.take().map(|mask| Arc::new((mask.0.clone(), mask.0.weights(model.rig.skeleton()))));
    }
}
