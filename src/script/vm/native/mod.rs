//! Lua's C API behind safe types, for where mlua is too slow or can't yield. Nothing outside this folder calls it.
//!
//! The C API has four hazards, and each is dealt with once:
//!
//! - **A Lua error leaves by `longjmp`**, which skips destructors. Nothing on a [`Stack`] raises: it allocates with the
//!   heap's limit lifted, runs no metamethod, and protects its calls. A [`Native`] function that wants to raise, or to
//!   make an unprotected call, returns that as an [`Exit`], which is carried out once it owns nothing.
//! - **A panic must not unwind through Lua.** One in a native function becomes an error.
//! - **The stack has only so much room.** A `Stack` counts what it pushes.
//! - **The collector frees what is not reachable.** An [`Item`] is a place on the stack that can't be popped or
//!   overwritten while it is in use, so whatever is read from it lasts as long.
//!
//! Three rules are left to callers, since no type can state them: every `Lua` is a [`Vm`](super::Vm)'s; a walk adds
//! no key to its table, and uses no `Stack` but the one it is handed; and nothing borrowed from a Lua value is kept past
//! the end of its `Vm`.
#![allow(unsafe_code)]

mod allocator;
mod arguments;
mod bridge;
mod function;
mod item;
pub(in crate::script) mod object;
mod pool;
mod stack;
#[cfg(test)]
mod tests;
mod thread;

pub(super) use allocator::{Blocks, install};
pub(in crate::script) use arguments::Arguments;
pub(in crate::script) use bridge::{Key, bytes_of, for_each_entry};
pub(in crate::script) use function::{Body, Exit, Functions, Native, native, set_functions};
pub(in crate::script) use item::{Floats, Item, TableItem, Type};
pub(in crate::script) use stack::{Slot, Stack};
pub(super) use thread::{Thread, interrupt};
