//! Finding the event names that scripts have misspelled.
//!
//! A name can't be refused where it is used, since the clip that has it may be declared later. So it is looked for
//! once the load or the tick is over, and is only worth a warning then.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Cx;
use super::handlers::Topic;
use super::vm::caller;
use crate::error::{Error, Location};

/// How many different names are checked between two loads.
const MOST_NAMES: usize = 1_024;

#[derive(Default)]
pub(super) struct EventNames {
    seen: FxHashSet<Arc<str>>,
    /// With the line that first used each.
    unchecked: Vec<(Arc<str>, Location)>,
}

impl Cx<'_> {
    #[inline]
    pub(super) fn note_event_name(&self, name: &str) {
        let mut names = self.event_names.borrow_mut();
        if !names.seen.contains(name) && names.seen.len() < MOST_NAMES {
            let name = Arc::<str>::from(name);
            names.seen.insert(name.clone());
            names.unchecked.extend(caller(self.lua).map(|line| (name, line)));
        }
    }

    /// Warns of each new name that is neither an event of any model's clips nor a signal with a handler. A behavior may
    /// serve several models, and a machine listens for both kinds.
    pub(super) fn check_event_names(&self) {
        let unchecked = std::mem::take(&mut self.event_names.borrow_mut().unchecked);
        if unchecked.is_empty() {
            return;
        }
        let mut known = BTreeSet::new();
        let world = self.world();
        for model in world.model_ids().into_iter().filter_map(|id| world.model(id).ok()) {
            known.extend(model.event_names().cloned());
        }
        drop(world);
        for (name, line) in unchecked {
            if !known.contains(&name) && self.list(&Topic::Signal(name.clone())).is_none() {
                self.warn(format!("{line}: {}", Error::unknown("event", &name, &known)));
            }
        }
    }
}
