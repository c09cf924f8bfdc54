//! Short ways through the calls that scripts make for every actor on every tick: reading and writing a slot, and
//! playing what is playing already.
//!
//! A shortcut stands in front of a binding and knows only the plain case. Everything else (set-up, a new playback, any
//! fault) it hands to the binding, so what a script sees never depends on it.

use std::ffi::c_int;

use mlua::Function;

use super::actor::Actor;
use super::play_options::{self, number, with_motion_name};
use super::values::Slots;
use crate::animator::{LayerId, PlaybackId, Request};
use crate::error::Result;
use crate::script::vm::native::{Exit, Native, Stack, native};
use crate::script::{Cx, Shared};

/// The name of a method or metamethod, and what stands in front of it.
pub(super) type Shortcut = (&'static str, Native);

pub(super) const FOR_SLOTS: &[Shortcut] = &[("__index", native!(read_slot)), ("__newindex", native!(write_slot))];
pub(super) const FOR_ACTORS: &[Shortcut] = &[("play", native!(play::<Actor>))];
pub(super) const FOR_LAYERS: &[Shortcut] = &[("play", native!(play::<LayerId>))];

/// Puts a type's shortcut for `name`, if it has one, in front of that binding.
pub(super) fn before(cx: Cx<'_>, shortcuts: &[Shortcut], name: &str, binding: Function) -> Result<Function> {
    let Some(&(_, shortcut)) = shortcuts.iter().find(|shortcut| shortcut.0 == name) else { return Ok(binding) };
    Ok(shortcut.with_upvalues(cx.lua, binding)?)
}

/// The script, unless it is setting up.
#[inline]
fn ticking<'s>(stack: &Stack<'s>) -> Option<&'s Shared> {
    stack.owner::<Shared>().filter(|shared| !shared.setup.active.get())
}

/// Pushes the binding and the arguments, and counts those.
#[inline]
fn hand_over(stack: &mut Stack<'_>) -> Result<c_int> {
    stack.push_copy(stack.upvalue(1));
    stack.push_arguments(1)
}

#[inline]
fn read_slot(stack: &mut Stack<'_>) -> Result<Exit> {
    let plain = || {
        let (slots, mut world) = (stack.argument(1).object::<Slots>()?, ticking(stack)?.world.try_borrow_mut().ok()?);
        let slot = world.actor_mut(slots.actor.id).ok()?.find_slot(stack.argument(2).text()?)?;
        Some(if slots.targets { slot.target() } else { slot.value() })
    };
    let Some(value) = plain() else { return Ok(Exit::Call { arguments: hand_over(stack)?, results: 1 }) };
    stack.push_number(value);
    Ok(Exit::Return(1))
}

#[inline]
fn write_slot(stack: &mut Stack<'_>) -> Result<Exit> {
    let plain = || {
        let (id, name) = (stack.argument(1).object::<Slots>()?.actor.id, stack.argument(2).text()?);
        let mut world = ticking(stack)?.world.try_borrow_mut().ok()?;
        world.actor_mut(id).ok()?.find_slot(name)?.written = Some(number(stack.argument(3))?);
        Some(())
    };
    Ok(if plain().is_some() { Exit::Return(0) } else { Exit::Call { arguments: hand_over(stack)?, results: 0 } })
}

/// What `play` is a method of.
trait Player: 'static {
    fn layer(&self) -> &LayerId;
}

impl Player for Actor {
    fn layer(&self) -> &LayerId {
        &self.base
    }
}

impl Player for LayerId {
    fn layer(&self) -> &LayerId {
        self
    }
}

/// An actor or layer keeps the playback that it last returned, to return it again.
#[inline]
fn play<T: Player>(stack: &mut Stack<'_>) -> Result<Exit> {
    fn keep_playback(stack: &mut Stack<'_>) -> c_int {
        stack.keep(stack.argument(1), stack.first_of_top(1));
        1
    }
    let mut plain = || {
        let shared = ticking(stack).filter(|shared| !shared.handlers.storm.get() && stack.arguments().count() <= 3)?;
        let player = stack.argument(1).object::<T>()?;
        let options = play_options::read_quickly(stack, stack.argument(3))?;
        let kept = stack.push_kept(stack.argument(1))?.object::<PlaybackId>()?;
        let mut world = shared.world.try_borrow_mut().ok()?;
        with_motion_name(stack.argument(2), |name| {
            matches!(world.request(player.layer(), name, &options), Ok(Request::Same(id)) if *id == *kept).then_some(())
        })
    };
    Ok(match plain() {
        Some(()) => Exit::Return(1),
        None => Exit::CallThen { arguments: hand_over(stack)?, then: keep_playback },
    })
}
