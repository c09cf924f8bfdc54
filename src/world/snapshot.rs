//! Copies of a world to look at later.

use super::{Actor, Drawing, World};
use crate::animator::{Entry, Layer};

/// A joint's translation, rotation and scale.
const JOINT_BYTES: usize = 10 * size_of::<f32>();
/// What an entry of a small map or list takes, with its share of the allocation.
const ITEM_BYTES: usize = 128;

impl World {
    /// A copy without the palettes, which drawing it works out again.
    pub(crate) fn snapshot(&mut self) -> Self {
        let palettes = std::mem::take(&mut self.palettes);
        let mut copy = self.clone();
        self.palettes = palettes;
        copy.palettes_are_current = false;
        copy
    }

    /// About how much memory a snapshot takes. Models are shared, and don't count.
    pub(crate) fn snapshot_bytes(&self) -> usize {
        let entry = |entry: &Entry| {
            size_of::<Entry>() + entry.playback().map_or(0, |it| (2 + 2 * it.voices.all.len()) * ITEM_BYTES)
        };
        let layer = |layer: &Layer| size_of::<Layer>() + layer.entries.iter().map(entry).sum::<usize>();
        let actor = |actor: &Actor| {
            let poses = 1 + usize::from(actor.previous.is_some()) + usize::from(actor.properties.base_pose().is_some());
            let items = 4 + actor.vars.len() + actor.animator.slots.all.len() + actor.properties.touched().count();
            let layers: usize = actor.animator.layers.iter().map(layer).sum();
            size_of::<Actor>() + poses * actor.pose.len() * JOINT_BYTES + items * ITEM_BYTES + layers
        };
        let drawing = |drawing: &Drawing| match drawing {
            Drawing::Text { text, .. } | Drawing::Watch { name: text, .. } => size_of::<Drawing>() + text.len(),
            _ => size_of::<Drawing>(),
        };
        let things = self.actors.iter().map(actor).sum::<usize>() + self.drawings.iter().map(drawing).sum::<usize>();
        things + (self.blocks.len() + self.models.len()) * ITEM_BYTES
    }

    /// The oldest actor.
    pub(crate) fn first_actor(&self) -> Option<&Actor> {
        self.actors.iter().min_by_key(|actor| actor.id)
    }
}
