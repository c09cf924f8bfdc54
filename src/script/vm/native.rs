//! Small tools for functions written against Lua's C API, where mlua is too slow or can't yield.
//!
//! Every `state` here must be a thread of a [`Vm`](super::Vm), with room on its stack for what is pushed.

use std::ffi::c_int;

use mlua::{Table, Value, ffi, lua_CFunction, lua_State};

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

/// Runs `look` with a string, table or object on top of the stack and room above it for two more values. It must
/// raise nothing, and leave the stack as it was.
#[inline]
pub(in crate::script) fn on_stack<R>(value: &Value, look: impl FnOnce(*mut lua_State) -> R) -> Option<R> {
    // SAFETY: there is room on the stack, and what is pushed is popped.
    value.weak_lua()?.try_upgrade()?.exec_raw_lua(|lua| unsafe {
        let state = lua.state();
        (ffi::lua_checkstack(state, 3) != 0).then(|| lua.push_value(value).ok())??;
        let result = look(state);
        ffi::lua_pop(state, 1);
        Some(result)
    })
}

/// The bytes of a value that is a string. mlua's own accessors allocate.
#[inline]
pub(in crate::script) fn bytes_of(value: &Value) -> Option<&[u8]> {
    // SAFETY: `value` keeps the string from the collector, and no value is used once its script has ended.
    on_stack(value, |state| unsafe { text_at(state, -1) })?
}

/// A table's key, as [`for_each_entry`] gives it.
pub(in crate::script) enum Key<'a> {
    Text(&'a [u8]),
    Other(Value),
}

/// Visits a table's entries in no particular order, allocating nothing. `visit` must not change the table.
#[inline]
pub(in crate::script) fn for_each_entry(table: &Table, mut visit: impl FnMut(Key<'_>, Value)) -> mlua::Result<()> {
    // SAFETY: there is room on the stack, `lua_next` raises only for a key that is gone, and the top is put back.
    table.weak_lua().upgrade().exec_raw_lua(|lua| unsafe {
        let state = lua.state();
        if ffi::lua_checkstack(state, 6) == 0 {
            return Err(mlua::Error::StackError);
        }
        let top = ffi::lua_gettop(state);
        let mut walk = || {
            lua.push(table)?;
            ffi::lua_pushnil(state);
            while ffi::lua_next(state, -2) != 0 {
                let value = lua.pop()?;
                match text_at(state, -1) {
                    Some(text) => visit(Key::Text(text), value),
                    None => {
                        ffi::lua_pushvalue(state, -1);
                        visit(Key::Other(lua.pop()?), value);
                    }
                }
            }
            Ok(())
        };
        let outcome = walk();
        ffi::lua_settop(state, top);
        outcome
    })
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
