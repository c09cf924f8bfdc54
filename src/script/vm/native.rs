//! Small tools for functions written against Lua's C API, where mlua is too slow or can't yield.
//!
//! Every `state` here must be a thread of a [`Vm`](super::Vm), with room on its stack for what is pushed.

use std::ffi::c_int;

use mlua::{Table, ffi, lua_CFunction, lua_State};

use super::{Core, sources};
use crate::error::Error;

/// Raises `error`, to be blamed on the nearest line of the scripter's. The caller must own nothing that needs dropping.
#[cold]
pub(in crate::script) unsafe fn raise(state: *mut lua_State, error: Error) -> ! {
    unsafe {
        push_text(state, format!("{}:0: {error}", sources::NOBODY).as_bytes());
        drop(error);
        ffi::lua_error(state)
    }
}

/// Pushes a string, and never raises.
pub(in crate::script) unsafe fn push_text(state: *mut lua_State, text: &[u8]) {
    unsafe { unbounded(state, || ffi::lua_pushlstring(state, text.as_ptr().cast(), text.len())) };
}

/// Runs `work`, in which Lua raises no memory error.
#[inline]
pub(in crate::script) unsafe fn unbounded<R>(state: *mut lua_State, work: impl FnOnce() -> R) -> R {
    unsafe { Core::of(state).heap.unbounded(work) }
}

/// The bytes at `index`, if that is a string. They last as long as the string is reachable.
#[inline]
pub(in crate::script) unsafe fn text_at<'a>(state: *mut lua_State, index: c_int) -> Option<&'a [u8]> {
    unsafe {
        (ffi::lua_type(state, index) == ffi::LUA_TSTRING).then(|| {
            let mut length = 0;
            let start = ffi::lua_tolstring(state, index, &mut length);
            std::slice::from_raw_parts(start.cast(), length)
        })
    }
}

/// Named C functions, each of which must be safe to call with any arguments.
pub(in crate::script) type Functions = [(&'static str, lua_CFunction)];

/// Puts the functions into the table.
pub(in crate::script) fn set_functions(table: &Table, functions: &Functions) -> mlua::Result<()> {
    // SAFETY: the table is on top of the stack, and the closure owns nothing.
    unsafe {
        table.weak_lua().upgrade().exec_raw(table, |state| {
            for &(name, function) in functions {
                ffi::lua_pushlstring(state, name.as_ptr().cast(), name.len());
                ffi::lua_pushcfunction(state, function);
                ffi::lua_rawset(state, -3);
            }
        })
    }
}

/// A slot in Lua's registry, found by this value's address.
pub(in crate::script) struct Slot {
    _not_zero_sized: u8,
}

impl Slot {
    pub(in crate::script) const fn new() -> Self {
        Self { _not_zero_sized: 0 }
    }

    pub(in crate::script) fn set(&'static self, lua: &mlua::Lua, value: impl mlua::IntoLua) -> mlua::Result<()> {
        let key = std::ptr::from_ref(self).cast();
        // SAFETY: the value is on top of the stack.
        unsafe { lua.exec_raw(value, |state| ffi::lua_rawsetp(state, ffi::LUA_REGISTRYINDEX, key)) }
    }

    pub(in crate::script) fn get<T: mlua::FromLua>(&'static self, lua: &mlua::Lua) -> mlua::Result<T> {
        // SAFETY: `exec_raw` leaves room for one value.
        unsafe { lua.exec_raw((), |state| self.push(state)) }
    }

    #[inline]
    pub(in crate::script) unsafe fn push(&'static self, state: *mut lua_State) {
        unsafe { ffi::lua_rawgetp(state, ffi::LUA_REGISTRYINDEX, std::ptr::from_ref(self).cast()) };
    }
}
