//! Actors and the phases of a tick.

pub(crate) mod scene;
