//! About how much memory a world takes.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::modifiers::{Modifier, Solver};
use super::{Actor, AnimationWorld};
use crate::animator::{Entry, Event, Layer, SlotState};
use crate::asset::{Clip, Keys, Model, Value};

/// A joint's translation, rotation and scale.
const JOINT_BYTES: usize = 10 * size_of::<f32>();
/// What an entry of a small map or list takes, with its share of the allocation.
const ITEM_BYTES: usize = 128;

fn named_value(name: &str, value: &Value) -> usize {
    ITEM_BYTES + name.len() + value.as_text().map_or(0, str::len)
}

impl Layer {
    /// About how many bytes its playbacks, mask and inertia take.
    pub fn footprint(&self) -> usize {
        let voices: usize = self.entries.iter().filter_map(Entry::playback).map(|it| 1 + it.voices.all.len()).sum();
        let mask = self.mask.as_ref().map_or(0, |mask| mask.0.0.iter().map(|(node, _)| ITEM_BYTES + node.len()).sum());
        let matchers = self.entries.iter().filter_map(|entry| entry.playback()?.matcher());
        let matchers: usize = matchers.map(|it| size_of_val(it) + it.inertia.joints.bytes()).sum();
        let inertia = matchers + self.inertia.as_ref().map_or(0, |inertia| inertia.joints.bytes());
        let spilled = self.entries.len().saturating_sub(1) * size_of::<Entry>();
        self.id.name().len()
            + spilled
            + 2 * voices * ITEM_BYTES
            + mask
            + inertia
            + self.machine().map_or(0, |machine| machine.footprint())
    }
}

impl Actor {
    /// About how many bytes it takes, without its pose and palette, which the limit on joints bounds.
    pub fn footprint(&self) -> usize {
        let (layers, joints) = (&self.animator.layers, self.pose.len());
        let layer = |layer: &Layer| layer.footprint() + layer.mask.as_ref().map_or(0, |_| joints * size_of::<f32>());
        let layers = layers.iter().map(layer).sum::<usize>() + (layers.len() - 1) * (size_of::<Layer>() + ITEM_BYTES);
        let modifier = |modifier: &Modifier| {
            let swing = match &modifier.solver {
                Solver::Spring(spring) => spring.footprint(),
                Solver::Reach(reach) => size_of_val(&*reach.targets) + size_of_val(&*reach.history),
                _ => 0,
            };
            size_of::<Modifier>() + modifier.name.len() + swing
        };
        let layers = layers + self.animator.warp.as_ref().map_or(0, |warps| warps.footprint());
        let modifiers: usize = self.modifiers().iter().map(modifier).sum();
        let modifiers = modifiers + self.hit_shapes.as_ref().map_or(0, |shapes| shapes.footprint());
        let modifiers = modifiers + self.locomotion.as_ref().map_or(0, |locomotion| locomotion.footprint());
        let vars: usize = self.vars.iter().map(|(name, value)| named_value(name, value)).sum();
        let properties: usize = self.properties.values().map(|value| named_value("", value)).sum();
        let slots = self.model.slots.len() * size_of::<SlotState>();
        let events = self.animator.queue.events.len() * size_of::<Event>() + self.animator.queue.departed.footprint();
        let controller = self.controller().map_or(0, size_of_val) + self.ragdoll().map_or(0, |it| it.footprint());
        size_of::<Self>()
            + controller
            + self.pacing.footprint()
            + self.name.len()
            + 4 * ITEM_BYTES
            + layers
            + modifiers
            + vars
            + properties
            + slots
            + events
    }

    /// About how many bytes a clone of it takes.
    pub fn copy_bytes(&self) -> usize {
        let poses = 1 + usize::from(self.previous.is_some()) + usize::from(self.properties.base_pose().is_some());
        self.footprint() + (poses + usize::from(self.pacing.has_pose())) * self.pose.len() * JOINT_BYTES
    }

    /// Replaces its poses that are at rest by the rig's, so that a level of many nodes adds nothing to a snapshot.
    pub(super) fn share_rest_poses(&mut self) {
        let rest = &self.model.rig.rest;
        let previous = self.previous.as_deref_mut().map(|(_, pose)| pose);
        for pose in previous.into_iter().chain([&mut self.pose]).filter(|pose| *pose == rest) {
            *pose = rest.clone();
        }
    }

    fn snapshot_bytes(&self) -> usize {
        let poses = self.previous.as_deref().map(|(_, pose)| pose).into_iter().chain([&self.pose]);
        self.copy_bytes() - poses.filter(|&pose| *pose == self.model.rig.rest).count() * self.pose.len() * JOINT_BYTES
    }
}

/// What has been declared about a model. Its file has a limit of its own.
fn declared_bytes(model: &Model) -> usize {
    let mut counted = FxHashSet::default();
    let clip = |clip: Arc<Clip>| {
        let keys = clip.events.iter().flat_map(|event| &event.keys).map(|(name, value)| named_value(name, value));
        let names = clip.events.iter().map(|event| &*event.name).chain(clip.markers.iter().map(|(name, _)| &**name));
        let labels = keys.sum::<usize>() + names.map(|name| ITEM_BYTES + name.len()).sum::<usize>();
        let animation = &clip.animation;
        // Keys that are written in a script are also kept in its declaration, and in its recipe.
        let keyframes = || {
            let values = animation.properties().iter().map(|track| match &track.keys {
                Keys::Numbers(curve) | Keys::Rotations(curve) => {
                    size_of_val(&*curve.times) + size_of_val(&*curve.values)
                }
                Keys::Held(keys) => keys.iter().map(|(_, value)| named_value("", value)).sum(),
            });
            3 * animation.packed.bytes() + 3 * values.sum::<usize>()
        };
        clip.name.len() + labels + if counted.insert(Arc::as_ptr(animation)) { keyframes() } else { 0 }
    };
    let clips = model.clip_names().filter(|name| model.declares_clip(name)).filter_map(|name| model.clip(name).ok());
    let fields = model.fields.iter().map(|field| field.component.len() + named_value(&field.name, &field.default));
    let blends = model.blends().map(|blend| blend.name.len() + blend.children.len() * ITEM_BYTES);
    let blends = blends.chain(model.databases().map(|database| database.index.bytes()));
    let slots = model.slots.iter().map(|slot| ITEM_BYTES + slot.name.len());
    clips.map(clip).chain(fields).chain(blends).chain(slots).sum::<usize>() + 2 * model.bindings.len() * ITEM_BYTES
}

impl AnimationWorld {
    /// About how many bytes have been added to the world, not counting poses and model files.
    pub fn footprint(&self) -> usize {
        let actors = self.actors.iter().map(|actor| {
            // An actor gets its model's newest slots only when it is next used.
            let slots = self.model(actor.model_id).map_or(0, |model| model.slots.len());
            actor.footprint() + slots.saturating_sub(actor.model.slots.len()) * size_of::<SlotState>()
        });
        let models = self.model_ids().into_iter().filter_map(|id| self.model(id).ok()).map(declared_bytes);
        let warnings = self.warnings.iter().map(|warning| 2 * ITEM_BYTES + warning.len());
        actors.chain(models).chain(warnings).sum::<usize>() + self.events_of_removed_actors.len() * size_of::<Event>()
    }

    /// About how many bytes a [`snapshot`](Self::snapshot) takes. Models are shared, and don't count.
    pub fn snapshot_bytes(&self) -> usize {
        self.actors.iter().map(Actor::snapshot_bytes).sum()
    }
}
