//! Copies of a world to look at later.

use super::{Actor, World};

impl World {
    /// A copy without the palettes, which drawing it works out again.
    pub(crate) fn snapshot(&mut self) -> Self {
        let palettes = std::mem::take(&mut self.palettes);
        let mut copy = self.clone();
        self.palettes = palettes;
        copy.palettes_are_current = false;
        copy
    }

    /// The oldest actor.
    pub(crate) fn first_actor(&self) -> Option<&Actor> {
        self.actors.iter().min_by_key(|actor| actor.id)
    }
}
