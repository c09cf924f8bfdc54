//! Lua: the VM and its guards, vectors, and the reading of arguments.

pub(crate) mod args;
pub(crate) mod math;
pub(crate) mod vm;
