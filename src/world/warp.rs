//! Warps, as callers reach them.

use super::{Actor, World};
use crate::animator::{PlaybackId, WarpOptions};
use crate::error::Result;

impl World {
    /// Bends a playback's root motion inside a window of its clip, so that at the window's end the actor is at a place
    /// and heading. It takes the place of the actor's earlier warp, and is given up if the playback is cut short.
    pub fn warp(&mut self, id: &PlaybackId, options: &WarpOptions) -> Result<()> {
        let Ok(actor) = self.actor_mut(id.layer().actor()) else { return Ok(()) };
        actor.animator.start_warp(id, options, actor.place.scale.axes()).map_err(|error| error.during("warp"))
    }
}

impl Actor {
    /// Comes before its playbacks move.
    #[inline]
    pub(super) fn aim_warp(&mut self) {
        if let Some(warp) = &mut self.animator.warp {
            warp.set_out_from(self.place.position, self.place.rotation, self.place.scale.axes());
        }
    }
}
