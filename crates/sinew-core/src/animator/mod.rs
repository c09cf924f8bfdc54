//! Decides what one actor plays: clocks, fades, sync, layers, events, root motion and slots.
//!
//! An [`Animator`] has layers. A layer is a stack of playbacks, each fading in over the older ones. A playback is a
//! tree of voices, with one voice for each clip or blend space in it. Slots are the actor's named parameters, which
//! steer blend spaces, weights and speeds.
//!
//! Each tick moves the voices' clocks, queues the events that they pass and adds up root motion. The animator does no
//! pose maths: it writes a [`plan`] of operations, which the world runs.

mod advance;
mod begun;
mod cursor;
mod event;
mod ids;
mod layer;
mod machine;
mod mask;
mod matching;
pub(crate) mod plan;
mod playback;
mod prefetch;
mod root_motion;
mod saved;
mod settings;
mod slots;
mod sync;
#[cfg(test)]
mod tests;
mod voices;
mod warp;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(crate) use advance::Pace;
use advance::StepContext;
use event::Queue;
pub use event::{Crossing, EndReason, Event, EventKind, FiredEvent};
pub(crate) use ids::FinalStatuses;
pub use ids::{ActorId, LayerId, PlaybackId};
pub use layer::{Content, Layer, Weight};
pub(crate) use layer::{Entry, Frozen, Inertia};
pub use machine::{
    Attempt, CallbackId, Cause, Comparison, Condition, Machine, MachineSpec, State, StateChange, StateGraph, StateId,
    StateInfo, Transition, TransitionId, TransitionInfo,
};
pub use mask::Mask;
pub(crate) use matching::Intent;
pub use matching::{Candidate, Match, Matcher};
pub use playback::{Playback, PlaybackStatus, Seek};
pub(crate) use root_motion::Root;
pub(crate) use settings::Progress;
pub use settings::{Amount, Ease, PlayOptions, RootMotion};
pub use slots::{SlotState, Slots};
pub(crate) use voices::Voice;
pub use warp::{WarpOptions, Warps};

use crate::asset::{Model, Motion, Travel};
use crate::error::{Location, Result};

/// The name of the layer that every actor starts with.
pub const BASE_LAYER: &str = "base";
/// Up to this many layers, a linear search by name is used instead of a hash map.
const FEW_LAYERS: usize = 8;

/// One actor's animation state: its layers, slot values, root motion and pending events.
///
/// The usual state (one layer, one playback, a few clips and slots) is stored inline, so that updating a crowd reads
/// contiguous memory.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Animator {
    /// The layers in blending order, base layer first. After reordering them, call
    /// [`index_layers`](Self::index_layers).
    pub layers: SmallVec<[Layer; 1]>,
    /// Each layer's index by name. Built once there are more than `FEW_LAYERS`.
    #[serde(skip)]
    layer_indices: Option<Box<FxHashMap<Box<str>, usize>>>,
    /// The actor's slot values.
    pub slots: Slots,
    /// The root motion setting, or `None` if root motion is off.
    #[serde(skip)]
    pub root: Option<Root>,
    /// Root motion that has built up and has not yet been applied to the actor.
    pub travel: Travel,
    /// The motion warps of a playback on the base layer, if any.
    pub warp: Option<Box<Warps>>,
    /// Events that the world has not collected yet.
    pub queue: Queue,
}

/// The result of [`Animator::request`]: whether a new playback is needed.
pub enum Request<'a> {
    /// The layer is already playing the clip, as this playback.
    Same(&'a PlaybackId),
    /// This clip or blend space must be started with [`Animator::start`].
    New(Motion),
}

impl Animator {
    /// Creates an animator with an empty base layer.
    pub fn new(actor: ActorId) -> Self {
        let layers = smallvec![Layer::new(LayerId::new(actor, BASE_LAYER))];
        Self {
            layers,
            layer_indices: None,
            slots: Slots::default(),
            root: None,
            travel: Travel::NONE,
            warp: None,
            queue: Queue::default(),
        }
    }

    /// The index of a layer in `layers`, or `None` if the layer was removed.
    pub fn layer_index(&self, id: &LayerId) -> Option<usize> {
        match self.layer_indices {
            None => self.layers.iter().position(|layer| layer.id == *id),
            Some(_) => self.find_layer(id.name()).filter(|&index| self.layers[index].id == *id),
        }
    }

    /// The index of the layer with this name.
    pub fn find_layer(&self, name: &str) -> Option<usize> {
        match &self.layer_indices {
            None => self.layers.iter().position(|layer| layer.id.name() == name),
            Some(indices) => indices.get(name).copied(),
        }
    }

    /// Adds a layer on top of the others.
    pub fn add_layer(&mut self, layer: Layer) {
        self.layers.push(layer);
        self.index_layers(self.layers.len() - 1);
    }

    /// Removes a layer. Its playbacks end as stopped.
    pub fn remove_layer(&mut self, index: usize) {
        self.clear(index);
        let layer = self.layers.remove(index);
        if let Some(indices) = &mut self.layer_indices {
            indices.remove(layer.id.name());
        }
        self.index_layers(index);
    }

    /// Updates the look-up by name for the layers from index `first` on.
    pub fn index_layers(&mut self, first: usize) {
        if self.layer_indices.is_some() || self.layers.len() > FEW_LAYERS {
            let first = if self.layer_indices.is_some() { first } else { 0 };
            let layers = (first..).zip(&self.layers[first..]);
            self.layer_indices
                .get_or_insert_default()
                .extend(layers.map(|(index, layer)| (layer.id.name().into(), index)));
        }
    }

    /// A playback and its share of its layer, from 0 to 1. `None` once the playback has left the layer.
    pub fn playback(&self, id: &PlaybackId) -> Option<(&Playback, f64)> {
        self.layers[self.layer_index(id.layer())?].playbacks().find(|(playback, _)| playback.id == *id)
    }

    /// A playback to change. `None` once the playback has left its layer.
    pub fn playback_mut(&mut self, id: &PlaybackId) -> Option<&mut Playback> {
        let (layer, index) = self.locate(id)?;
        self.layers[layer].entries[index].playback_mut()
    }

    /// The indices of a playback's layer and of its entry in that layer.
    fn locate(&self, id: &PlaybackId) -> Option<(usize, usize)> {
        let layer = self.layer_index(id.layer())?;
        Some((layer, self.layers[layer].index_of(id)?))
    }

    /// Whether any playback follows the phase of a leader.
    #[inline]
    pub fn follows(&self) -> bool {
        let follows = |entry: &Entry| entry.playback().is_some_and(|playback| playback.leader.is_some());
        self.layers.iter().any(|layer| layer.entries.iter().any(follows))
    }

    /// The playbacks of all layers, including those that are fading out.
    pub fn playbacks(&self) -> impl Iterator<Item = &Playback> {
        self.layers.iter().flat_map(|layer| layer.entries.iter().filter_map(Entry::playback))
    }

    /// Validates a request to play `name`. If the layer is already playing that clip, updates its speed and tags, if the
    /// options give them.
    #[inline]
    pub fn request(&mut self, model: &Model, layer: usize, name: &str, options: &PlayOptions) -> Result<Request<'_>> {
        options.check(model)?;
        let playing = self.layers[layer].playing_mut().filter(|_| options.restart != Some(true));
        let playing = match playing {
            Some(playing) if **playing.name() == *name => playing,
            _ => match (model.motion(name)?, playing) {
                (motion, Some(playing)) if motion.name() == playing.name() => playing,
                (motion, _) => return Ok(Request::New(motion)),
            },
        };
        if let Some(tags) = &options.tags {
            playing.set_tags(tags, model, &self.slots, &mut self.queue)?;
        }
        if let Some(speed) = &options.speed {
            playing.speed.clone_from(speed);
        }
        Ok(Request::Same(&playing.id))
    }

    /// Starts a playback on a layer, fading it in over what the layer shows. `source` is the script line that asked.
    pub fn start(
        &mut self,
        model: &Model,
        layer: usize,
        motion: Motion,
        options: &PlayOptions,
        source: Option<Location>,
    ) -> Result<PlaybackId> {
        self.layers[layer].start((model, &self.slots, &mut self.queue), motion, options, source)
    }

    /// Gives a running playback new options, after its `play` call was edited. They take full effect at the next
    /// [`rebind`](Self::rebind).
    pub fn retune(&mut self, id: &PlaybackId, options: &PlayOptions) {
        if let Some(playback) = self.playback_mut(id) {
            playback.retune(options);
        }
    }

    /// Gives a playback of a database new tags.
    pub fn set_tags(&mut self, model: &Model, id: &PlaybackId, tags: &[impl AsRef<str>]) -> Result<()> {
        let Some((layer, index)) = self.locate(id) else { return Ok(()) };
        let playback = self.layers[layer].entries[index].playback_mut();
        playback.map_or(Ok(()), |playback| playback.set_tags(tags, model, &self.slots, &mut self.queue))
    }

    /// Stops a layer's playback, and fades to the layers below over `fade` seconds.
    pub fn stop(&mut self, layer: usize, fade: f64) {
        self.layers[layer].stop(fade, &self.slots, &mut self.queue);
    }

    /// Stops one playback over `fade` seconds. If it is already fading out, only cancels its remaining events.
    pub fn stop_playback(&mut self, id: &PlaybackId, fade: f64) {
        let Some((layer, index)) = self.locate(id) else { return };
        if let Some(playback) = self.layers[layer].entries[index].playback_mut() {
            playback.end(EndReason::Stopped, &mut self.queue);
        }
        if self.layers[layer].entries[index + 1..].iter().all(|entry| entry.playback().is_none()) {
            self.stop(layer, fade);
        }
    }

    /// Ends all of a layer's playbacks at once, as stopped.
    pub fn clear(&mut self, layer: usize) {
        let layer = &mut self.layers[layer];
        for playback in layer.entries.iter_mut().filter_map(Entry::playback_mut) {
            playback.end(EndReason::Stopped, &mut self.queue);
        }
        layer.remove(.., &self.slots, &mut self.queue);
    }

    /// Replaces a layer's oldest `count` entries with `frozen`, a snapshot of their blended pose.
    pub fn fold(&mut self, layer: usize, count: usize, frozen: Frozen) {
        self.layers[layer].fold(count, Arc::new(frozen), &self.slots, &mut self.queue);
    }

    /// Switches every playback to the model's current clips and blend spaces, as after a reload.
    pub fn rebind(&mut self, model: &Model) {
        self.slots.drop_undeclared(model);
        for layer in &mut self.layers {
            layer.rebind(model, &self.slots, &mut self.queue);
        }
    }

    /// After restoring a saved state, takes the list of layers from `newer`, the animator being replaced. Layers added
    /// since the save stay, with nothing playing. Playbacks started since the save are dropped without events.
    pub fn adopt_newer_layers(&mut self, newer: &mut Self) {
        let mut saved: FxHashMap<LayerId, Layer> =
            self.layers.drain(..).map(|layer| (layer.id.clone(), layer)).collect();
        for mut layer in newer.layers.drain(..) {
            let mut machine = layer.machine.take();
            if let Some(machine) = &mut machine {
                machine.restore(saved.get(&layer.id).and_then(Layer::machine));
            }
            let layer = saved.remove(&layer.id).unwrap_or(Layer { entries: SmallVec::new(), inertia: None, ..layer });
            self.layers.push(Layer { machine, ..layer });
        }
        self.layer_indices = newer.layer_indices.take();
    }

    /// Advances slots, fades and playbacks by `dt` seconds. Playbacks that follow a leader are left for
    /// [`follow`](Self::follow).
    #[inline]
    pub fn advance(&mut self, model: &Model, dt: f64) {
        self.queue.begun.clear();
        self.slots.advance(dt);
        for layer in 0..self.layers.len() {
            let (layer, mut context) = self.layer_and_context(model, layer);
            layer.advance(&mut context, dt);
        }
    }

    /// Moves a following playback as far as its leader moved. If `leader` is `None`, the playback stops following and
    /// advances by `dt` seconds at its own speed.
    pub fn follow(&mut self, model: &Model, id: &PlaybackId, leader: Option<&Pace>, dt: f64) {
        let Some((layer, index)) = self.locate(id) else { return };
        let (layer, mut context) = self.layer_and_context(model, layer);
        let Some(playback) = layer.entries[index].playback_mut() else { return };
        playback.leader.take_if(|_| leader.is_none());
        let seconds = playback.rate(context.slots) * dt;
        context.queue.window = (0.0, 1.0);
        layer.nudge(&mut context, index, seconds, leader);
    }

    /// Moves one playback by `seconds` of clip time, even if paused, firing events and adding root motion.
    pub fn nudge(&mut self, model: &Model, id: &PlaybackId, seconds: f64) {
        if let Some((layer, index)) = self.locate(id) {
            let (layer, mut context) = self.layer_and_context(model, layer);
            layer.nudge(&mut context, index, seconds, None);
        }
    }

    fn layer_and_context<'a>(&'a mut self, model: &'a Model, layer: usize) -> (&'a mut Layer, StepContext<'a>) {
        let root = self.root.filter(|_| layer == 0).map(|root| (root, &mut self.travel));
        (
            &mut self.layers[layer],
            StepContext { model, slots: &self.slots, queue: &mut self.queue, root, warp: &mut self.warp },
        )
    }
}
