//! Shows edits while time stands still. They are posed on a copy of the world, so the run goes on as if nobody had
//! looked.

use sinew_stage::World;

use super::player::Player;

#[derive(Default)]
pub(super) struct Paused {
    /// The world as its last tick left it.
    ticked: Option<World>,
    /// Whether the world has been edited since `reposed` was made.
    is_stale: bool,
    /// The world with the edits since that tick, and poses that show them.
    pub reposed: Option<World>,
}

impl Player<'_> {
    /// Call this before anything that may edit the world between two ticks.
    pub(super) fn before_edit(&mut self) {
        if self.paused.ticked.is_none() && !self.is_running_the_present() {
            self.paused.ticked = Some(self.session.host.world_mut().snapshot());
        }
    }

    /// Call this when the world has been edited between two ticks.
    pub(super) fn after_edit(&mut self) {
        self.paused.is_stale = true;
        if self.preview.is_active() {
            // The past has the old clips.
            self.cursor = None;
            self.preview.forget_world();
        }
    }

    /// Brings the copies that may be on screen up to date.
    pub(super) fn pose_copies(&mut self) {
        if let (true, Some(ticked)) = (std::mem::take(&mut self.paused.is_stale), &self.paused.ticked) {
            let mut copy = self.session.host.world_mut().snapshot();
            // A reload may have brought new layers and modifiers.
            self.tuning.apply(&mut copy);
            copy.repose(ticked);
            self.paused.reposed = Some(copy);
        }
        self.pose_preview();
    }
}
