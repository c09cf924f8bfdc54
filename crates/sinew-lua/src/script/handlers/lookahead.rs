//! Prefetches what the next handlers will read. With a handler on each of a crowd, most of their time is cache misses.

use std::ffi::c_void;
use std::ops::Range;
use std::rc::Rc;

use sinew_core::pose::{prefetch, prefetch_bytes};
use sinew_core::world::Actor;

use super::Handler;
use crate::script::Cx;

/// How many handlers ahead of the running one each step is.
const DISTANCES: [usize; 4] = [8, 5, 3, 1];
/// Lua's objects lie in memory roughly in the order made. So these bytes around a handler's function have its upvalues
/// and its actor's object, and those around an actor's object have its slots.
const AROUND_FUNCTION: Range<isize> = -320..320;
const AROUND_ACTOR: Range<isize> = -192..448;
/// A table or a function by itself, wherever in a cache line it starts.
const WHOLE_VALUE: Range<isize> = -16..112;

impl Cx<'_> {
    /// Works in steps, each of which follows pointers that the one before has loaded.
    #[inline]
    pub(super) fn prefetch_handlers(&self, next: &[Rc<Handler>]) {
        let ([first, second, third, fourth], world) = (DISTANCES.map(|ahead| next.get(ahead)), self.world.try_borrow());
        let actor_of = |handler: &Handler| world.as_ref().ok()?.actor(handler.lifetime.actor.as_ref()?.0).ok();
        if let Some(handler) = first {
            prefetch::<Handler>(handler);
        }
        if let Some(handler) = second {
            handler.lifetime.actor.iter().for_each(|(_, life)| prefetch(&life.ended));
            actor_of(handler).into_iter().for_each(prefetch);
            handler.machine_job().into_iter().for_each(prefetch);
        }
        if let Some(handler) = third {
            actor_of(handler).into_iter().for_each(Actor::prefetch_layers);
            if let Some(job) = handler.machine_job() {
                let addresses = job.addresses();
                prefetch_around(addresses.handle.cast(), WHOLE_VALUE);
                prefetch_around(addresses.actor, AROUND_ACTOR);
                addresses.values.into_iter().for_each(|value| prefetch_around(value, WHOLE_VALUE));
            } else if let Some(function) = &*handler.function.borrow() {
                prefetch_around(function.to_pointer(), AROUND_FUNCTION);
            }
        }
        let machine = fourth.filter(|handler| handler.machine_job().is_some());
        machine.and_then(|handler| actor_of(handler)).into_iter().for_each(Actor::prefetch_machines);
    }
}

#[inline(always)]
fn prefetch_around(object: *const c_void, bytes: Range<isize>) {
    if !object.is_null() {
        prefetch_bytes(object.wrapping_byte_offset(bytes.start).cast(), bytes.len());
    }
}
