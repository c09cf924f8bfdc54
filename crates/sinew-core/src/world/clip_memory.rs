//! Frees the keys that a world's clips were made from, and counts what stays.

use super::AnimationWorld;
use crate::tally::Tally;

/// Source keys stay for this many ticks after a declaration, since more declarations or saves tend to follow.
const TICKS_KEPT: u32 = 600;

/// The ticks until source keys are next released. A new world releases them as its first tick begins.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ReleaseTimer(u32);

impl ReleaseTimer {
    pub fn postpone(&mut self) {
        if self.0 > 0 {
            self.0 = TICKS_KEPT;
        }
    }

    /// Counts a tick, and says whether the time has come.
    pub fn tick(&mut self) -> bool {
        let is_due = self.0 <= 1;
        self.0 = if is_due { TICKS_KEPT } else { self.0 - 1 };
        is_due
    }
}

impl AnimationWorld {
    /// Frees the keys that clips were made from and that nothing plays. A later declaration that needs them reads their
    /// file again. The first tick does this, and so does the 600th after each declaration; call it to free them sooner,
    /// as when a level has been loaded.
    pub fn release_source_keys(&self) {
        self.models.iter().flatten().for_each(|model| model.rig.release_keys());
        self.settings.library.iter().for_each(|library| library.release_keys());
    }

    /// All the memory that clips keep, in bytes: their keys in every form, their events, what has been worked out from
    /// them (root motion, the paths of feet, a database's frames), cached versions, and the files that are loaded only to
    /// take clips from. A database's search index, and the models' own meshes and skeletons, don't count.
    pub fn clip_bytes(&self) -> usize {
        let (mut tally, models) = (Tally::default(), self.models.iter().flatten());
        for model in models.clone() {
            tally.skip(&model.rig.file);
        }
        models.for_each(|model| model.count_clips(&mut tally));
        self.settings.library.iter().for_each(|library| library.count_clips(&mut tally));
        tally.bytes()
    }
}
