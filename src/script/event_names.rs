//! Finding the event and interval names that scripts have misspelled.
//!
//! A name can't be refused where it is used, since the clip that has it may be declared later. So it is looked for
//! once the load or the tick is over, and is only worth a warning then. A test waits until its end, and then fails.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::handlers::Topic;
use super::vm::caller;
use super::{Cx, Script};
use crate::error::{Error, Location};
use crate::text::short_path;
use crate::world::World;

/// How many different names of one kind are checked between two loads.
const MAX_NAMES: usize = 1_024;

/// What a name must be the name of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A machine listens for both under one name.
    EventOrSignal,
    Event,
    Interval,
}

struct Use {
    name: Arc<str>,
    kind: Kind,
    /// The line that first used it.
    line: Option<Location>,
}

/// The names used since the last load began.
#[derive(Default)]
pub(super) struct EventNames {
    /// By kind.
    seen: [FxHashSet<Arc<str>>; 3],
    unchecked: Vec<Use>,
}

/// The names that no model has had so far.
#[derive(Default)]
pub(super) struct UnknownNames {
    uses: Vec<Use>,
    events: BTreeSet<Arc<str>>,
    intervals: BTreeSet<Arc<str>>,
}

impl UnknownNames {
    /// Any model's clips count, since a behavior may serve several models.
    fn learn(&mut self, world: &World) {
        for model in world.model_ids().into_iter().filter_map(|id| world.model(id).ok()) {
            let declared = model.clip_names().filter(|name| model.declares_clip(name));
            for clip in declared.filter_map(|name| model.clip(name).ok()) {
                self.events.extend(clip.events.iter().map(|event| event.name.clone()));
                let intervals = clip.events.iter().filter(|event| event.end.is_some());
                self.intervals.extend(intervals.map(|event| event.name.clone()));
            }
        }
        let known = |kind| if kind == Kind::Interval { &self.intervals } else { &self.events };
        self.uses.retain(|used| !known(used.kind).contains(&used.name));
    }

    fn errors(&self) -> impl Iterator<Item = Error> {
        self.uses.iter().map(|Use { name, kind, line }| {
            let error = match kind {
                Kind::Interval if self.events.contains(name) => {
                    Error::new(format!("the event \"{name}\" is a point and not an interval, so it is never active"))
                }
                Kind::Interval if !self.intervals.is_empty() => Error::unknown("event", name, &self.intervals),
                _ => Error::unknown("event", name, &self.events),
            };
            match line {
                Some(Location { file, line }) => error.in_file(short_path(file)).at_line(*line),
                None => error,
            }
        })
    }
}

impl Cx<'_> {
    #[inline]
    pub(super) fn note_event_name(&self, name: &str) {
        self.note_name(name, Kind::EventOrSignal);
    }

    #[inline]
    pub(super) fn note_interval_name(&self, name: &str) {
        self.note_name(name, Kind::Interval);
    }

    #[inline]
    fn note_name(&self, name: &str, kind: Kind) {
        let mut names = self.event_names.borrow_mut();
        let seen = &mut names.seen[kind as usize];
        if !seen.contains(name) && seen.len() < MAX_NAMES {
            let name = Arc::<str>::from(name);
            seen.insert(name.clone());
            names.unchecked.push(Use { name, kind, line: caller(self.lua) });
        }
    }

    /// Looks for the names that are new since the last call.
    pub(super) fn check_event_names(&self) {
        let mut uses = std::mem::take(&mut self.event_names.borrow_mut().unchecked);
        let is_signal = |name: &Arc<str>| self.list(&Topic::Signal(name.clone())).is_some();
        uses.retain(|used| !(used.kind == Kind::EventOrSignal && is_signal(&used.name)));
        if uses.is_empty() {
            return;
        }
        if self.strict.is_on.get() {
            let mut unknown = self.strict.unknown_names.borrow_mut();
            uses.retain(|new| !unknown.uses.iter().any(|old| (old.kind, &old.name) == (new.kind, &new.name)));
            unknown.uses.extend(uses);
            unknown.learn(&self.world());
            unknown.uses.truncate(MAX_NAMES);
        } else {
            let mut unknown = UnknownNames { uses, ..UnknownNames::default() };
            unknown.learn(&self.world());
            unknown.errors().for_each(|error| self.warn(error.to_string()));
        }
    }
}

impl Script {
    /// Notes that a spec has asked for the clip events of this name.
    pub fn note_event_name(&self, name: &str) {
        self.cx().note_name(name, Kind::Event);
    }

    /// In strict mode: takes in the names used and declared so far. Call it before a load, which may remove some.
    pub fn learn_event_names(&self) {
        self.cx().check_event_names();
        self.shared.strict.unknown_names.borrow_mut().learn(&self.world());
    }

    /// In strict mode: an error for each name that was used, and that no model has had at any time.
    pub fn misspelt_event_names(&self) -> Vec<Error> {
        self.learn_event_names();
        self.shared.strict.unknown_names.borrow().errors().collect()
    }
}
