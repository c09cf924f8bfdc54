//! A world and its script, run together.

pub(crate) mod watch;
