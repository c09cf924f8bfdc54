//! Taking back what was played on a layer between two ticks.

use std::sync::Arc;

use super::AnimationWorld;
use crate::animator::{EndReason, Layer, LayerId};
use crate::asset::Rig;
use crate::error::Result;

/// A layer as it was at some point between two ticks.
pub struct LayerMark {
    layer: Layer,
    rig: Arc<Rig>,
    /// How many events its actor had queued.
    events: usize,
}

impl AnimationWorld {
    /// Notes what a layer is playing, for [`rewind_layer`](Self::rewind_layer).
    pub fn mark_layer(&mut self, id: &LayerId) -> Result<LayerMark> {
        let actor = self.actor_mut(id.actor())?;
        let (rig, events) = (actor.model.rig.clone(), actor.animator.queue.events.len());
        Ok(LayerMark { layer: self.layer(id)?.clone(), rig, events })
    }

    /// Gives a layer the playbacks that it had at `mark`, if another playback has taken over since. The newer
    /// playbacks end as interrupted, and fire no events.
    pub fn rewind_layer(&mut self, id: &LayerId, mark: &LayerMark) -> Result<()> {
        if self.playing(id)?.as_ref() == mark.layer.playing().map(|playback| &playback.id) {
            return Ok(());
        }
        self.record_as_ended(id.actor(), &self.playbacks(id)?, EndReason::Interrupted);
        let actor = self.actor_mut(id.actor())?;
        let events = &mut actor.animator.queue.events;
        events.extract_if(mark.events.min(events.len()).., |event| event.playback.layer() == id).for_each(drop);
        actor.keep_present_pose();
        actor.playbacks_outdated = true;
        let (model, layer) = (actor.model.clone(), self.layer_mut(id)?);
        (layer.entries, layer.inertia) = (mark.layer.entries.clone(), mark.layer.inertia.clone());
        if !Arc::ptr_eq(&model.rig, &mark.rig) {
            layer.change_rig(&model);
        }
        self.batches = None;
        Ok(())
    }
}
