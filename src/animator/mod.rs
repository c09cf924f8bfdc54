//! Decides what one actor plays: clocks, fades, sync, layers, events, root motion and slots.
//!
//! An [`Animator`] has layers. A layer is a stack of playbacks, each fading in over those before it, and a playback is
//! a tree of voices: the clips of a blend space. Advancing moves their clocks, queues the events that those meet and
//! adds up root motion. The animator does no pose maths; it writes a [`plan`] of operations for the world to run.

mod advance;
mod cursor;
mod event;
mod ids;
mod layer;
mod mask;
pub(crate) mod plan;
mod playback;
mod root_motion;
mod settings;
mod slots;
mod sync;
mod voices;
mod warp;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(crate) use advance::Pace;
use advance::Stage;
use event::Queue;
pub use event::{Crossing, EndReason, Event, EventKind, FiredEvent};
pub(crate) use ids::FinalStatuses;
pub use ids::{ActorId, LayerId, PlaybackId};
pub(crate) use layer::{Content, Entry, Frozen, Inertia, JointGap, Layer, Weight};
pub use mask::Mask;
pub use playback::PlaybackStatus;
pub(crate) use playback::{Playback, Seek};
pub(crate) use root_motion::Root;
pub(crate) use settings::Progress;
pub use settings::{Amount, Ease, PlayOptions, RootMotion};
pub(crate) use slots::{SlotState, Slots};
use warp::Warp;
pub use warp::WarpOptions;

use crate::asset::{Model, Motion, Travel};
use crate::error::{Location, Result};
use crate::pose::prefetch;

pub(crate) const BASE_LAYER: &str = "base";
/// Up to this many layers are found by looking at each.
const FEW_LAYERS: usize = 8;

/// The usual state (one layer, one playback, a few clips and slots) lies inside it, so that a crowd is read in one sweep.
#[derive(Clone, Debug)]
pub(crate) struct Animator {
    /// The base layer comes first. After reordering them, call [`index_layers`](Self::index_layers).
    pub layers: SmallVec<[Layer; 1]>,
    /// By name, once there have been more than a few.
    layer_indices: Option<Box<FxHashMap<Box<str>, usize>>>,
    pub slots: Slots,
    pub root: Option<Root>,
    /// Root motion that the actor has not been moved by yet.
    pub travel: Travel,
    pub warp: Option<Box<Warp>>,
    pub queue: Queue,
}

/// What a request to play comes to.
pub(crate) enum Request<'a> {
    /// The layer is playing it already.
    Same(&'a PlaybackId),
    New(Motion),
}

impl Animator {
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

    /// Starts to bring into the cache the layers and slots that don't fit inside it.
    #[inline]
    pub fn prefetch(&self) {
        if self.layers.spilled() {
            prefetch(&self.layers[..]);
        }
        if self.slots.all.spilled() {
            prefetch(&self.slots.all[..]);
        }
    }

    pub fn layer_index(&self, id: &LayerId) -> Option<usize> {
        match self.layer_indices {
            None => self.layers.iter().position(|layer| layer.id == *id),
            Some(_) => self.find_layer(id.name()).filter(|&index| self.layers[index].id == *id),
        }
    }

    pub fn find_layer(&self, name: &str) -> Option<usize> {
        match &self.layer_indices {
            None => self.layers.iter().position(|layer| layer.id.name() == name),
            Some(indices) => indices.get(name).copied(),
        }
    }

    pub fn add_layer(&mut self, layer: Layer) {
        self.layers.push(layer);
        self.index_layers(self.layers.len() - 1);
    }

    /// Its playbacks end as stopped.
    pub fn remove_layer(&mut self, index: usize) {
        self.clear(index);
        let layer = self.layers.remove(index);
        self.layer_indices.iter_mut().for_each(|indices| _ = indices.remove(layer.id.name()));
        self.index_layers(index);
    }

    /// Notes where the layers from `first` on now are.
    pub fn index_layers(&mut self, first: usize) {
        if self.layer_indices.is_some() || self.layers.len() > FEW_LAYERS {
            let first = if self.layer_indices.is_some() { first } else { 0 };
            let layers = (first..).zip(&self.layers[first..]);
            self.layer_indices
                .get_or_insert_default()
                .extend(layers.map(|(index, layer)| (layer.id.name().into(), index)));
        }
    }

    /// A playback that is still on its layer, and its share of that layer.
    pub fn playback(&self, id: &PlaybackId) -> Option<(&Playback, f64)> {
        self.layers[self.layer_index(id.layer())?].playbacks().find(|(playback, _)| playback.id == *id)
    }

    pub fn playback_mut(&mut self, id: &PlaybackId) -> Option<&mut Playback> {
        let (layer, index) = self.locate(id)?;
        self.layers[layer].entries[index].playback_mut()
    }

    fn locate(&self, id: &PlaybackId) -> Option<(usize, usize)> {
        let layer = self.layer_index(id.layer())?;
        Some((layer, self.layers[layer].index_of(id)?))
    }

    /// Whether any of its playbacks follows another.
    #[inline]
    pub fn follows(&self) -> bool {
        let follows = |entry: &Entry| entry.playback().is_some_and(|playback| playback.leader.is_some());
        self.layers.iter().any(|layer| layer.entries.iter().any(follows))
    }

    pub fn playbacks(&self) -> impl Iterator<Item = &Playback> {
        self.layers.iter().flat_map(|layer| layer.entries.iter().filter_map(Entry::playback))
    }

    /// Checks a request to play. If the layer is playing this clip already, updates its speed, if one is given.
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
        if let Some(speed) = &options.speed {
            playing.speed.clone_from(speed);
        }
        Ok(Request::Same(&playing.id))
    }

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

    /// Gives a running playback the options of a `play` that was edited. They show after [`rebind`](Self::rebind).
    pub fn retune(&mut self, id: &PlaybackId, options: &PlayOptions) {
        if let Some(playback) = self.playback_mut(id) {
            playback.retune(options);
        }
    }

    pub fn stop(&mut self, layer: usize, fade: f64) {
        self.layers[layer].stop(fade, &self.slots, &mut self.queue);
    }

    /// Stops one playback. One that is fading out already only has its remaining events cancelled.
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

    /// Replaces a layer's oldest entries by the pose that they make.
    pub fn fold(&mut self, layer: usize, count: usize, frozen: Frozen) {
        self.layers[layer].fold(count, Arc::new(frozen), &self.slots, &mut self.queue);
    }

    /// Moves every playback to the model's present declarations.
    pub fn rebind(&mut self, model: &Model) {
        self.slots.forget_lost(model);
        self.layers.iter_mut().for_each(|layer| layer.rebind(model, &self.slots, &mut self.queue));
    }

    /// After going back to a saved state: takes over from the animator that it replaces. Layers made since then stay,
    /// with nothing playing, and playbacks started since then are gone without a word.
    pub fn adopt_newer_layers(&mut self, newer: &mut Self) {
        let mut saved: FxHashMap<LayerId, Layer> =
            self.layers.drain(..).map(|layer| (layer.id.clone(), layer)).collect();
        for layer in newer.layers.drain(..) {
            self.layers.push(saved.remove(&layer.id).unwrap_or(Layer {
                entries: SmallVec::new(),
                inertia: None,
                ..layer
            }));
        }
        self.layer_indices = newer.layer_indices.take();
    }

    /// Moves everything on but the playbacks that follow others, which wait for [`follow`](Self::follow).
    #[inline]
    pub fn advance(&mut self, model: &Model, dt: f64) {
        self.slots.advance(dt);
        for layer in 0..self.layers.len() {
            let (layer, mut stage) = self.stage(model, layer);
            layer.advance(&mut stage, dt);
        }
    }

    /// Moves a follower as its leader has moved. With no leader left, it goes on by itself.
    pub fn follow(&mut self, model: &Model, id: &PlaybackId, leader: Option<&Pace>, dt: f64) {
        let Some((layer, index)) = self.locate(id) else { return };
        let (layer, mut stage) = self.stage(model, layer);
        let Some(playback) = layer.entries[index].playback_mut() else { return };
        playback.leader.take_if(|_| leader.is_none());
        let seconds = playback.rate(stage.slots) * dt;
        stage.queue.window = (0.0, 1.0);
        layer.nudge(&mut stage, index, seconds, leader);
    }

    /// Moves one playback by some seconds of its clip, paused or not, with its events and root motion.
    pub fn nudge(&mut self, model: &Model, id: &PlaybackId, seconds: f64) {
        if let Some((layer, index)) = self.locate(id) {
            let (layer, mut stage) = self.stage(model, layer);
            layer.nudge(&mut stage, index, seconds, None);
        }
    }

    fn stage<'a>(&'a mut self, model: &'a Model, layer: usize) -> (&'a mut Layer, Stage<'a>) {
        let root = self.root.filter(|_| layer == 0).map(|root| (root, &mut self.travel));
        (
            &mut self.layers[layer],
            Stage { model, slots: &self.slots, queue: &mut self.queue, root, warp: &mut self.warp },
        )
    }
}
