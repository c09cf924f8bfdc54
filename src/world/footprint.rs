//! About how much memory a world takes.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::modifiers::{Modifier, Solver};
use super::{Actor, Drawing, World};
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
    pub(crate) fn footprint(&self) -> usize {
        let voices: usize = self.entries.iter().filter_map(Entry::playback).map(|it| 1 + it.voices.all.len()).sum();
        let mask = self.mask.as_ref().map_or(0, |mask| mask.0.0.iter().map(|(node, _)| ITEM_BYTES + node.len()).sum());
        let inertia = self.inertia.as_ref().map_or(0, |inertia| size_of_val(&*inertia.joints));
        let spilled = self.entries.len().saturating_sub(1) * size_of::<Entry>();
        self.id.name().len() + spilled + 2 * voices * ITEM_BYTES + mask + inertia
    }
}

impl Actor {
    /// Without its pose and palette, which the limit on joints bounds.
    pub(crate) fn footprint(&self) -> usize {
        let (layers, joints) = (&self.animator.layers, self.pose.len());
        let layer = |layer: &Layer| layer.footprint() + layer.mask.as_ref().map_or(0, |_| joints * size_of::<f32>());
        let layers = layers.iter().map(layer).sum::<usize>() + (layers.len() - 1) * (size_of::<Layer>() + ITEM_BYTES);
        let modifier = |modifier: &Modifier| {
            let swing = match &modifier.solver {
                Solver::Spring(spring) => spring.colliders.len() * ITEM_BYTES + joints * JOINT_BYTES,
                Solver::Ik(_) | Solver::Aim(_) => 0,
            };
            size_of::<Modifier>() + modifier.name.len() + swing
        };
        let modifiers: usize = self.modifiers().iter().map(modifier).sum();
        let vars: usize = self.vars.iter().map(|(name, value)| named_value(name, value)).sum();
        let properties: usize = self.properties.values().map(|value| named_value("", value)).sum();
        let slots = self.model.slots.len() * size_of::<SlotState>();
        let events = self.animator.queue.events.len() * size_of::<Event>();
        size_of::<Self>() + self.name.len() + 4 * ITEM_BYTES + layers + modifiers + vars + properties + slots + events
    }

    /// What a clone of it takes.
    pub(crate) fn copy_bytes(&self) -> usize {
        let poses = 1 + usize::from(self.previous.is_some()) + usize::from(self.properties.base_pose().is_some());
        self.footprint() + poses * self.pose.len() * JOINT_BYTES
    }
}

impl Drawing {
    pub(super) fn footprint(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text { text, .. } => text.len(),
                Self::Watch { name, value } => name.len() + value.as_text().map_or(0, str::len),
                _ => 0,
            }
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
        // The keys are kept both packed and as they came.
        let keyframes = || {
            let values = animation.data.properties.iter().map(|track| match &track.keys {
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
    let slots = model.slots.iter().map(|slot| ITEM_BYTES + slot.name.len());
    clips.map(clip).chain(fields).chain(blends).chain(slots).sum::<usize>() + 2 * model.bindings.len() * ITEM_BYTES
}

impl World {
    /// All that scripts can add to it, but for poses and model files.
    pub(crate) fn footprint(&self) -> usize {
        let actors = self.actors.iter().map(|actor| {
            // An actor gets its model's newest slots only when it is next used.
            let slots = self.model(actor.model_id).map_or(0, |model| model.slots.len());
            actor.footprint() + slots.saturating_sub(actor.model.slots.len()) * size_of::<SlotState>()
        });
        let models = self.model_ids().into_iter().filter_map(|id| self.model(id).ok()).map(declared_bytes);
        let names = self.blocks().map(|block| &*block.name).chain(self.warnings.iter().map(String::as_str));
        let others = names.map(|name| 2 * ITEM_BYTES + name.len()).chain(self.drawings.iter().map(Drawing::footprint));
        actors.chain(models).chain(others).sum::<usize>() + self.last_words.len() * size_of::<Event>()
    }

    /// What a snapshot takes. Models are shared, and don't count.
    #[cfg(feature = "window")]
    pub(crate) fn snapshot_bytes(&self) -> usize {
        let things = self.actors.iter().map(Actor::copy_bytes).chain(self.drawings.iter().map(Drawing::footprint));
        things.sum::<usize>() + (self.blocks.len() + self.models.len()) * ITEM_BYTES
    }
}
