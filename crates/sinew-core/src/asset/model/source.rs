//! Where a recipe's keys come from, when no clip keeps its source keys in memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::animation::Animation;
use super::rig::Rig;
use crate::asset::{ClipData, FileClip};
use crate::error::Result;
use crate::tally::Tally;

/// The longest chain of recipes that is followed to get keys back. Any more keys are kept as they are.
const MAX_DEPTH: usize = 16;

/// A new number, to tell a file's clip or an animation from all others without holding on to it.
pub(in crate::asset) fn next_serial() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

/// Keys that an animation is made from.
#[derive(Clone, Debug)]
pub(super) enum Source {
    File(FileClip),
    /// Another animation's keys, before any `reduce`.
    Keys(Arc<Animation>),
    /// The poses that an additive animation was made from.
    Poses(Arc<Animation>),
}

impl Source {
    /// A number, never 0, that only sources of the same keys have.
    pub fn id(&self) -> u64 {
        match self {
            Self::File(clip) => 2 * clip.serial(),
            Self::Keys(animation) => 2 * animation.serial,
            Self::Poses(animation) => 2 * animation.serial + 1,
        }
    }

    /// The keys, bit for bit. This may follow recipes, and read a file.
    pub fn keys(&self, rig: &Rig) -> Result<Arc<ClipData>> {
        match (self, self.recipe()) {
            (Self::File(clip), _) => clip.keys(),
            (Self::Keys(_), Some(recipe)) => recipe.keys(rig),
            (Self::Poses(_), Some(recipe)) => Ok(recipe.poses(rig)?.keys),
            (Self::Keys(animation) | Self::Poses(animation), None) => Ok(Arc::new(animation.keys())),
        }
    }

    /// The recipe to follow for the keys, if they are not in memory.
    fn recipe(&self) -> Option<&super::recipe::Recipe> {
        match self {
            Self::File(_) => None,
            Self::Keys(animation) => animation.recipe.as_deref().filter(|_| animation.reduced.is_some()),
            Self::Poses(animation) => animation.recipe.as_deref(),
        }
    }

    /// How many animations are kept alive, one by the next, through this source.
    pub fn depth(&self) -> usize {
        match self {
            Self::File(_) => 0,
            Self::Keys(animation) | Self::Poses(animation) => 1 + animation.recipe.as_ref().map_or(0, |it| it.depth),
        }
    }

    /// The source in a form that an animation can keep. Clips that are declared from each other again and again would
    /// otherwise make a chain without end.
    pub fn to_keep(&self, rig: &Rig) -> Result<Self> {
        Ok(if self.depth() < MAX_DEPTH { self.clone() } else { Self::File(self.keys(rig)?.into()) })
    }

    pub fn count(&self, tally: &mut Tally) {
        match self {
            Self::File(clip) => clip.count(tally),
            Self::Keys(animation) | Self::Poses(animation) => animation.count(tally),
        }
    }
}
