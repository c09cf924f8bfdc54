//! Strict mode, which tests run in: errors that a live run only warns of are kept for the test to fail with.

use std::cell::{Cell, RefCell};

use super::event_names::UnknownNames;
use super::handlers::Lifetime;
use super::{Cx, Script};
use crate::error::Error;

/// The test fails with the first, so a crowd's worth of them would tell nothing more.
const MAX_ERRORS: usize = 8;

#[derive(Default)]
pub(super) struct Strict {
    pub is_on: Cell<bool>,
    pub unknown_names: RefCell<UnknownNames>,
    errors: RefCell<Vec<Error>>,
}

impl Strict {
    fn keep(&self, error: Error) {
        let mut errors = self.errors.borrow_mut();
        if errors.len() < MAX_ERRORS && !errors.contains(&error) {
            errors.push(error);
        }
    }
}

impl Cx<'_> {
    /// Reports an error that the run survives: as a warning with this text, or in a test as a failure.
    pub(super) fn tolerate(&self, error: Error, warning: String) {
        if self.strict.is_on.get() { self.strict.keep(error) } else { self.warn(warning) }
    }

    /// Whether a restart leaves this handler or task running. A spec's own may hold its checks, so they go on; and if
    /// one can't, because it belongs to an actor, the test fails.
    pub(super) fn outlives_restart(&self, lifetime: &Lifetime) -> bool {
        let is_the_specs = self.strict.is_on.get() && lifetime.origin.get().load.is_none() && self.lives(lifetime);
        if is_the_specs && lifetime.has_actor() {
            self.strict.keep(Error::new(
                "a restart removed an actor on which the spec has a handler or task, which would never run again; \
                 cancel it before the restart",
            ));
        }
        is_the_specs && !lifetime.has_actor()
    }
}

impl Script {
    pub fn make_strict(&self) {
        self.shared.strict.is_on.set(true);
    }

    /// In strict mode: the errors that the run has survived since this was last called.
    pub fn take_tolerated_errors(&self) -> Vec<Error> {
        self.shared.strict.errors.take()
    }
}
