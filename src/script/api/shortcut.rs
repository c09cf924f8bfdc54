//! Short ways through the calls that scripts make for every actor on every tick: reading and writing a slot, and
//! playing what is playing already.
//!
//! A shortcut stands in front of a binding and knows only the plain case. Everything else (set-up, a new playback, any
//! fault) it hands to the binding, so what a script sees never depends on it.

use std::ffi::c_int;

use mlua::{Function, LightUserData, ffi, lua_CFunction, lua_State};

use super::actor::Actor;
use super::layer::EASES;
use super::userdata::{KEPT, closure, handle_at};
use super::values::Slots;
use crate::animator::{LayerId, PlayOptions, PlaybackId};
use crate::error::Result;
use crate::script::vm::native::text_at;
use crate::script::{Cx, Shared};

/// The name of a method or metamethod, and what stands in front of it.
pub(super) type Shortcut = (&'static str, lua_CFunction);

pub(super) const FOR_SLOTS: &[Shortcut] = &[("__index", read_slot), ("__newindex", write_slot)];
pub(super) const FOR_ACTORS: &[Shortcut] = &[("play", play::<Actor>)];
pub(super) const FOR_LAYERS: &[Shortcut] = &[("play", play::<LayerId>)];

/// Puts a type's shortcut for `name`, if it has one, in front of that binding.
pub(super) fn before(cx: Cx<'_>, shortcuts: &[Shortcut], name: &str, binding: Function) -> Result<Function> {
    let Some(&(_, shortcut)) = shortcuts.iter().find(|shortcut| shortcut.0 == name) else { return Ok(binding) };
    let shared = LightUserData(std::ptr::from_ref(cx.shared).cast_mut().cast());
    Ok(closure(cx.lua, shortcut, (binding, shared))?)
}

/// A running shortcut's arguments, counted from 1.
#[derive(Clone, Copy)]
struct Call(*mut lua_State);

impl Call {
    // SAFETY, for all of these: a `Call` exists only inside a closure from `before`, which may read any small index and
    // has room for 20 values. Its arguments stay reachable, and the Lua state keeps `Shared` until it is closed.

    #[inline]
    fn shared(&self) -> &Shared {
        unsafe { &*ffi::lua_touserdata(self.0, ffi::lua_upvalueindex(2)).cast() }
    }

    #[inline]
    fn object<T: 'static>(&self, index: c_int) -> Option<&T> {
        unsafe { handle_at(self.0, index) }
    }

    #[inline]
    fn text(&self, index: c_int) -> Option<&[u8]> {
        unsafe { text_at(self.0, index) }
    }

    #[inline]
    fn number(&self, index: c_int) -> Option<f64> {
        let number =
            unsafe { (ffi::lua_type(self.0, index) == ffi::LUA_TNUMBER).then(|| ffi::lua_tonumber(self.0, index)) };
        number.filter(|&number| (number as f32).is_finite())
    }

    #[inline]
    fn flag(&self, index: c_int) -> Option<bool> {
        unsafe { (ffi::lua_type(self.0, index) == ffi::LUA_TBOOLEAN).then(|| ffi::lua_toboolean(self.0, index) != 0) }
    }

    /// The options of `play`, if all are of the plain kind.
    #[inline]
    fn play_options(&self, index: c_int) -> Option<PlayOptions> {
        let mut options = PlayOptions::default();
        match unsafe { ffi::lua_type(self.0, index) } {
            ffi::LUA_TNONE | ffi::LUA_TNIL => return Some(options),
            ffi::LUA_TTABLE => unsafe { ffi::lua_pushnil(self.0) },
            _ => return None,
        }
        while unsafe { ffi::lua_next(self.0, index) } != 0 {
            match self.text(-2)? {
                b"fade" => options.fade = Some(self.number(-1)?),
                b"speed" => options.speed = Some(self.number(-1)?.into()),
                b"sync" => options.sync = Some(self.flag(-1)?),
                b"inertial" => options.inertial = Some(self.flag(-1)?),
                b"ease" => options.ease = Some(EASES.iter().find(|ease| self.text(-1) == Some(ease.0.as_bytes()))?.1),
                _ => return None,
            }
            unsafe { ffi::lua_pop(self.0, 1) };
        }
        Some(options)
    }

    /// Calls the binding with the first `count` arguments, and leaves one result. It may raise, so the caller must own
    /// nothing that needs dropping.
    #[cold]
    fn hand_over(self, count: c_int) {
        unsafe {
            ffi::lua_pushvalue(self.0, ffi::lua_upvalueindex(1));
            (1..=count).for_each(|argument| ffi::lua_pushvalue(self.0, argument));
            ffi::lua_call(self.0, count, 1);
        }
    }
}

unsafe extern "C-unwind" fn read_slot(state: *mut lua_State) -> c_int {
    let call = Call(state);
    let plain = || {
        let (slots, shared) = (call.object::<Slots>(1)?, Some(call.shared()).filter(|it| !it.setup.active.get())?);
        let mut world = shared.world.try_borrow_mut().ok()?;
        let slot = world.actor_mut(slots.actor.id).ok()?.find_slot(call.text(2)?)?;
        Some(if slots.targets { slot.target() } else { slot.value() })
    };
    match plain() {
        Some(value) => unsafe { ffi::lua_pushnumber(state, value) },
        None => call.hand_over(2),
    }
    1
}

unsafe extern "C-unwind" fn write_slot(state: *mut lua_State) -> c_int {
    let call = Call(state);
    let plain = || {
        let (slots, shared) = (call.object::<Slots>(1)?, Some(call.shared()).filter(|it| !it.setup.active.get())?);
        let mut world = shared.world.try_borrow_mut().ok()?;
        world.actor_mut(slots.actor.id).ok()?.find_slot(call.text(2)?)?.written = Some(call.number(3)?);
        Some(())
    };
    plain().unwrap_or_else(|| call.hand_over(3));
    0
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
unsafe extern "C-unwind" fn play<T: Player>(state: *mut lua_State) -> c_int {
    let (call, count) = (Call(state), unsafe { ffi::lua_gettop(state) }.min(3));
    let plain = || {
        let shared = Some(call.shared()).filter(|it| !it.setup.active.get() && !it.handlers.storm.get())?;
        let (layer, name, options) = (T::layer(call.object(1)?), call.text(2)?, call.play_options(3)?);
        unsafe { ffi::lua_getiuservalue(state, 1, KEPT) };
        let playback = call.object::<PlaybackId>(-1)?;
        shared.world.try_borrow_mut().ok()?.play_on(layer, playback, name, &options).then_some(())
    };
    if plain().is_none() {
        call.hand_over(count);
        // The binding has refused any receiver but an actor or a layer.
        unsafe {
            ffi::lua_pushvalue(state, -1);
            ffi::lua_setiuservalue(state, 1, KEPT);
        }
    }
    1
}
