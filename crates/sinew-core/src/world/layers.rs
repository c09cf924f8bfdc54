//! Layers and playbacks, as callers reach them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Actor, AnimationWorld, transition};
use crate::animator::{
    ActorId, Amount, BASE_LAYER, Ease, EndReason, Layer, LayerId, Mask, PlayOptions, Playback, PlaybackId,
    PlaybackStatus, Progress, Request, Seek, Weight,
};
use crate::asset::Space;
use crate::error::{Error, Location, Result, ensure};

/// A playback is not advanced by hand while its actor has this many events queued.
const MAX_WAITING_EVENTS: usize = 250_000;

impl Actor {
    /// The layer that every actor has, under all others.
    pub fn base_layer(&self) -> LayerId {
        self.animator.layers[0].id.clone()
    }

    /// The layer with this name, if there is one.
    pub fn find_layer(&self, name: &str) -> Option<&Layer> {
        Some(&self.animator.layers[self.animator.find_layer(name)?])
    }

    /// The id of the layer with this name. The error suggests the nearest name.
    pub fn layer(&self, name: &str) -> Result<LayerId> {
        let layers = &self.animator.layers;
        let unknown = || Error::unknown("layer", name, layers.iter().map(|layer| layer.id.name()));
        Ok(layers[self.animator.find_layer(name).ok_or_else(unknown)?].id.clone())
    }

    /// The layer with this name, added on top if there is none.
    pub fn add_layer(&mut self, name: &str) -> LayerId {
        if let Some(index) = self.animator.find_layer(name) {
            return self.animator.layers[index].id.clone();
        }
        let id = LayerId::new(self.id, name);
        self.animator.add_layer(Layer::new(id.clone()));
        id
    }

    /// Its layers, from the bottom up.
    pub fn layers(&self) -> &[Layer] {
        &self.animator.layers
    }

    /// The playbacks of all its layers, including those that are fading out.
    pub fn playbacks(&self) -> impl Iterator<Item = &Playback> {
        self.animator.playbacks()
    }

    /// How many of its events wait for [`AnimationWorld::drain_events`].
    pub fn queued_events(&self) -> usize {
        self.animator.queue.events.len()
    }

    /// Whether an interval of this name is open, or began in the last tick and was not cut short.
    pub fn is_active(&self, interval: &str) -> bool {
        self.animator.playbacks().any(|playback| playback.is_open(interval))
            || self.animator.queue.begun.contains(interval)
    }

    /// Sorts the named layers into this order. The other layers keep their positions.
    pub fn order_layers(&mut self, order: &[Arc<str>]) {
        self.keep_present_pose();
        put_in_order(&mut self.animator.layers[1..], order, |layer| layer.id.name().into());
        self.animator.index_layers(1);
    }
}

/// Sorts the items whose names are in `order`, within the positions that those items have. The others stay put.
pub(super) fn put_in_order<T>(items: &mut [T], order: &[Arc<str>], name_of: impl Fn(&T) -> Arc<str>) {
    let ranks: FxHashMap<&str, usize> = order.iter().enumerate().rev().map(|(rank, name)| (&**name, rank)).collect();
    let ranked = |(index, item)| Some((index, *ranks.get(&*name_of(item))?));
    let (indices, ranks): (Vec<usize>, Vec<usize>) = items.iter().enumerate().filter_map(ranked).unzip();
    let mut sources: Vec<usize> = (0..indices.len()).collect();
    sources.sort_by_key(|&source| ranks[source]);
    // Each cycle of the permutation is walked once.
    for start in 0..sources.len() {
        let mut at = start;
        while sources[at] != start {
            let source = std::mem::replace(&mut sources[at], at);
            items.swap(indices[at], indices[source]);
            at = source;
        }
        sources[at] = at;
    }
}

impl AnimationWorld {
    /// Plays a clip or blend space. If the layer is playing it already, only a given speed is applied.
    pub fn play(&mut self, layer: &LayerId, name: &str, options: &PlayOptions) -> Result<PlaybackId> {
        self.play_from(layer, name, options, || None)
    }

    /// Like [`play`](Self::play). If a playback starts, `source` gives the line of code that `explain` shows for it.
    pub fn play_from(
        &mut self,
        layer: &LayerId,
        name: &str,
        options: &PlayOptions,
        source: impl FnOnce() -> Option<Location>,
    ) -> Result<PlaybackId> {
        let motion = match self.request(layer, name, options)? {
            Request::Same(playback) => return Ok(playback.clone()),
            Request::New(motion) => motion,
        };
        let leader =
            options.follow.as_ref().and_then(|leader| self.playback(leader)).map(|(playback, _)| playback.pace());
        let mut options = options.clone();
        options.looping = options.looping.or(leader
            .as_ref()
            .map(|leader| leader.looping)
            .filter(|_| options.fade_out.is_none() && options.next.is_none()));
        options.follow.take_if(|_| leader.is_none());

        let kernels = self.kernels();
        let (actor, index) = self.locate(layer)?;
        actor.keep_present_pose();
        let fade = options.fade.unwrap_or(0.0);
        let before = (options.inertial == Some(true) && fade > 0.0).then(|| transition::probe(actor, index, kernels));
        let id = actor.animator.start(&actor.model, index, motion, &options, source())?;
        if let (Some(leader), Some(playback)) = (&leader, actor.animator.playback_mut(&id)) {
            playback.jump_to(leader);
        }
        if let Some(before) = before {
            let after = transition::probe(actor, index, kernels);
            actor.animator.layers[index].inertia = Some(Box::new(transition::inertia(&before, &after, fade)));
        }
        if actor.animator.layers[index].overflow().is_some() {
            transition::fold_overflow(actor, kernels);
        }
        Ok(id)
    }

    /// The first step of [`play`](Self::play): checks the options, and says whether a new playback would start. If the
    /// layer is playing this clip already, it applies a given speed, and nothing is left to do.
    #[inline]
    pub fn request(&mut self, layer: &LayerId, name: &str, options: &PlayOptions) -> Result<Request<'_>> {
        let (actor, index) = self.locate(layer)?;
        actor.animator.request(&actor.model, index, name, options)
    }

    /// Gives a running playback new options without restarting it, as when the line that played it is edited.
    pub fn retune(&mut self, playback: &PlaybackId, options: &PlayOptions) -> Result<()> {
        let actor = self.actor_mut(playback.layer().actor())?;
        actor.keep_present_pose();
        actor.animator.retune(playback, options);
        actor.playbacks_outdated = true;
        self.batches = None;
        Ok(())
    }

    /// Fades a layer's playbacks out to what is below it.
    pub fn stop(&mut self, layer: &LayerId, fade: f64) -> Result<()> {
        check_seconds(fade)?;
        let (actor, index) = self.locate(layer)?;
        if actor.animator.layers[index].playbacks().next().is_some() {
            actor.keep_present_pose();
        }
        actor.animator.stop(index, fade);
        Ok(())
    }

    /// A layer's newest playback, unless that has been stopped or is fading out.
    pub fn playing(&self, layer: &LayerId) -> Result<Option<PlaybackId>> {
        Ok(self.layer(layer)?.playing().map(|playback| playback.id.clone()))
    }

    /// Every playback that a layer blends, oldest first.
    pub fn playbacks(&self, layer: &LayerId) -> Result<Vec<PlaybackId>> {
        Ok(self.layer(layer)?.entries.iter().filter_map(|entry| Some(entry.playback()?.id.clone())).collect())
    }

    /// A layer's present weight, from 0 to 1.
    pub fn layer_weight(&self, layer: &LayerId) -> Result<f64> {
        Ok(self.layer(layer)?.weight.now(&self.actor(layer.actor())?.animator.slots))
    }

    /// Takes a layer's weight to `weight` over `seconds`, or at once if that is 0. Asking again for the fade that is
    /// under way changes nothing.
    pub fn fade_layer(&mut self, layer: &LayerId, weight: impl Into<Amount>, seconds: f64) -> Result<()> {
        check_seconds(seconds)?;
        let (target, from) = (weight.into(), self.layer_weight(layer)?);
        let (actor, index) = self.locate(layer)?;
        target.check(&actor.model)?;
        let weight = &mut actor.animator.layers[index].weight;
        if weight.target != target || weight.fade.is_some_and(|(_, progress)| progress.seconds != seconds) {
            *weight = Weight { target, fade: (seconds > 0.0).then(|| (from, Progress::new(seconds, Ease::Linear))) };
        }
        Ok(())
    }

    /// Limits a layer to some nodes, or with `None` lets it reach all.
    pub fn set_layer_mask(&mut self, layer: &LayerId, mask: Option<Mask>) -> Result<()> {
        let (actor, index) = self.locate(layer)?;
        let skeleton = actor.model.rig.skeleton();
        mask.iter().try_for_each(|mask| mask.check(skeleton))?;
        actor.keep_present_pose();
        actor.animator.layers[index].mask =
            mask.map(|mask| (mask.weights(skeleton), mask)).map(|(weights, mask)| Arc::new((mask, weights)));
        Ok(())
    }

    /// Chooses the space that a layer blends rotations in.
    pub fn set_layer_space(&mut self, layer: &LayerId, space: Space) -> Result<()> {
        self.actor(layer.actor())?.keep_present_pose();
        self.layer_mut(layer)?.space = space;
        Ok(())
    }

    /// Removes a layer. Its playbacks end as stopped.
    pub fn remove_layer(&mut self, layer: &LayerId) -> Result<()> {
        ensure!(layer.name() != BASE_LAYER, "the base layer can't be removed");
        let (actor, index) = self.locate(layer)?;
        actor.keep_present_pose();
        actor.animator.remove_layer(index);
        Ok(())
    }

    /// A playback as it is now, or as it was when it left its layer.
    pub fn status(&self, id: &PlaybackId) -> PlaybackStatus {
        let from_actor = |Actor { animator, .. }: &Actor| match animator.playback(id) {
            Some((playback, share)) => Some(playback.status(&animator.slots, share)),
            None => animator.queue.departed.get(id),
        };
        let known = self.actor(id.layer().actor()).ok().and_then(from_actor);
        known.or_else(|| self.final_statuses.get(id)).unwrap_or_else(|| id.unknown_status())
    }

    /// For playbacks that are about to be taken back with no event. Those still running will read as ended for `reason`.
    pub(super) fn record_as_ended(&mut self, actor: ActorId, playbacks: &[PlaybackId], reason: EndReason) {
        for id in playbacks {
            let status = self.status(id);
            let status = PlaybackStatus { weight: 0.0, ended: status.ended.or(Some(reason)), ..status };
            self.actors[self.indices[&actor]].animator.queue.departed.insert(id, status);
        }
    }

    /// Moves a playback to a time, firing none of the events on the way.
    pub fn seek(&mut self, id: &PlaybackId, time: f64) -> Result<()> {
        ensure!(time.is_finite(), "the time is not finite");
        if let Some(playback) = self.playback_mut(id) {
            playback.seek(&Seek::Time(time));
        }
        Ok(())
    }

    /// Sets how fast a playback plays.
    pub fn set_speed(&mut self, id: &PlaybackId, speed: impl Into<Amount>) -> Result<()> {
        let speed = speed.into();
        self.actor_mut(id.layer().actor()).map_or(Ok(()), |actor| speed.check(&actor.model))?;
        if let Some(playback) = self.playback_to_pace(id) {
            playback.speed = speed;
        }
        Ok(())
    }

    /// Stops or restarts a playback's clock. Fades go on.
    pub fn set_paused(&mut self, id: &PlaybackId, paused: bool) -> Result<()> {
        if let Some(playback) = self.playback_to_pace(id) {
            playback.paused = paused;
        }
        Ok(())
    }

    /// Plays `seconds` of a playback's clip at once, paused or not, with their events and root motion.
    pub fn advance_playback(&mut self, id: &PlaybackId, seconds: f64) -> Result<()> {
        ensure!(seconds.is_finite(), "the time is not finite");
        let Ok(actor) = self.actor_mut(id.layer().actor()) else { return Ok(()) };
        // Each is queued twice: as its clip's, and as its playback's.
        let waiting = actor.animator.queue.events.len() / 2;
        ensure!(
            waiting < MAX_WAITING_EVENTS,
            "{waiting} of the actor's events are waiting to be delivered, and the most is {MAX_WAITING_EVENTS}"
        );
        actor.keep_present_pose();
        actor.update_warp_start();
        actor.animator.nudge(&actor.model, id, seconds);
        actor.animator.seal_events();
        Ok(())
    }

    /// Ends a playback as stopped, and fades it out unless another has replaced it.
    pub fn stop_playback(&mut self, id: &PlaybackId, fade: f64) -> Result<()> {
        check_seconds(fade)?;
        if let Ok(actor) = self.actor_mut(id.layer().actor()) {
            actor.keep_present_pose();
            actor.animator.stop_playback(id, fade);
        }
        Ok(())
    }

    /// A playback and its share of its layer, or `None` once it has left the layer.
    pub fn playback(&self, id: &PlaybackId) -> Option<(&Playback, f64)> {
        self.actor(id.layer().actor()).ok()?.animator.playback(id)
    }

    /// `None` if it has left its layer.
    pub fn playback_mut(&mut self, id: &PlaybackId) -> Option<&mut Playback> {
        let actor = self.actor_mut(id.layer().actor()).ok()?;
        actor.keep_present_pose();
        actor.animator.playback_mut(id)
    }

    /// A playback, for a change that leaves its present pose as it is.
    fn playback_to_pace(&mut self, id: &PlaybackId) -> Option<&mut Playback> {
        self.actor_mut(id.layer().actor()).ok()?.animator.playback_mut(id)
    }

    /// Borrows a layer. Fails if the layer or its actor has been removed.
    #[inline]
    pub fn layer(&self, id: &LayerId) -> Result<&Layer> {
        let animator = &self.actor(id.actor())?.animator;
        Ok(&animator.layers[animator.layer_index(id).ok_or_else(gone)?])
    }

    /// Borrows a layer to change it. Fails if the layer or its actor has been removed.
    #[inline]
    pub fn layer_mut(&mut self, id: &LayerId) -> Result<&mut Layer> {
        let (actor, index) = self.locate(id)?;
        Ok(&mut actor.animator.layers[index])
    }

    #[inline]
    fn locate(&mut self, id: &LayerId) -> Result<(&mut Actor, usize)> {
        let actor = self.actor_mut(id.actor())?;
        let index = actor.animator.layer_index(id).ok_or_else(gone)?;
        Ok((actor, index))
    }
}

pub(super) fn check_seconds(seconds: f64) -> Result<()> {
    ensure!(seconds >= 0.0 && seconds.is_finite(), "it can't take {seconds} seconds");
    Ok(())
}

#[cold]
fn gone() -> Error {
    Error::removed("layer")
}
