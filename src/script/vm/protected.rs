//! The functions that catch errors or switch coroutines: `pcall`, `xpcall`, and `coroutine`'s `resume`, `wrap` and
//! `close`. Unlike Lua's own they tell the guard which coroutine runs, and give scripts errors as plain strings.

use std::ffi::c_int;

use mlua::{ffi, lua_State};

use super::native::{self, Functions};
use super::{Core, failure, guard};
use crate::error::Error;

pub(super) const GLOBAL: &Functions = &[("pcall", pcall), ("xpcall", xpcall)];
pub(super) const COROUTINE: &Functions = &[("resume", script_resume), ("wrap", wrap), ("close", script_close)];

unsafe extern "C-unwind" fn pcall(state: *mut lua_State) -> c_int {
    unsafe extern "C-unwind" fn handler(state: *mut lua_State) -> c_int {
        unsafe { failure::make_catchable(state, state) };
        1
    }
    unsafe {
        ffi::luaL_checkany(state, 1);
        ffi::lua_pushcfunction(state, handler);
        call_protected(state)
    }
}

unsafe extern "C-unwind" fn xpcall(state: *mut lua_State) -> c_int {
    unsafe extern "C-unwind" fn handler(state: *mut lua_State) -> c_int {
        unsafe {
            // The guard raises from inside its hook, where the script's handler would run with hooks off.
            if !Core::of(state).guard.stopping() {
                failure::make_catchable(state, state);
                ffi::lua_pushvalue(state, ffi::lua_upvalueindex(1));
                ffi::lua_insert(state, -2);
                ffi::lua_call(state, 1, 1);
            }
        }
        1
    }
    unsafe {
        ffi::luaL_checktype(state, 2, ffi::LUA_TFUNCTION);
        ffi::lua_rotate(state, 2, -1);
        ffi::lua_pushcclosure(state, handler, 1);
        call_protected(state)
    }
}

/// The stack holds a function, its arguments and a message handler.
unsafe fn call_protected(state: *mut lua_State) -> c_int {
    unsafe extern "C-unwind" fn finish(state: *mut lua_State, status: c_int, _: ffi::lua_KContext) -> c_int {
        unsafe {
            if status > ffi::LUA_YIELD {
                ffi::lua_pushboolean(state, 0);
                ffi::lua_replace(state, 2);
            }
            if status == ffi::LUA_ERRMEM {
                let message = failure::describe(state, state).to_string();
                ffi::lua_pop(state, 1);
                native::push_text(state, message.as_bytes());
            }
            ffi::lua_gettop(state) - 1
        }
    }
    unsafe {
        ffi::lua_pushboolean(state, 1);
        ffi::lua_rotate(state, 1, 2);
        let status = ffi::lua_pcallk(state, ffi::lua_gettop(state) - 3, ffi::LUA_MULTRET, 1, 0, Some(finish));
        finish(state, status, 0)
    }
}

/// Resumes `coroutine` with the top `count` values of `state`. Leaves its results there and counts them, or leaves an
/// error value. It never raises.
pub(super) unsafe fn resume(state: *mut lua_State, coroutine: *mut lua_State, count: c_int) -> Result<c_int, ()> {
    unsafe {
        let refuse = |cause: &str| {
            native::push_text(state, cause.as_bytes());
            Err(())
        };
        if ffi::lua_checkstack(coroutine, count) == 0 {
            return refuse("too many arguments to resume");
        }
        if is_active(coroutine) {
            return refuse("cannot resume non-suspended coroutine");
        }
        if has_failed(coroutine) || ffi::lua_status(coroutine) == ffi::LUA_OK && ffi::lua_gettop(coroutine) == 0 {
            return refuse("cannot resume dead coroutine");
        }
        ffi::lua_xmove(state, coroutine, count);
        let core = Core::of(state);
        let mut results = 0;
        let outer = guard::switch_to(core, coroutine);
        let status = ffi::lua_resume(coroutine, state, count, &mut results);
        guard::switch_to(core, outer);
        if status > ffi::LUA_YIELD {
            guard::killed_flag(coroutine).write(core.guard.stopping());
            ffi::lua_xmove(coroutine, state, 1);
            return Err(());
        }
        if ffi::lua_checkstack(state, results + 2) == 0 {
            ffi::lua_pop(coroutine, results);
            return refuse("too many results to resume");
        }
        ffi::lua_xmove(coroutine, state, results);
        Ok(results)
    }
}

/// Whether the coroutine is running, or waiting for another that it resumed.
pub(super) unsafe fn is_active(coroutine: *mut lua_State) -> bool {
    unsafe {
        ffi::lua_status(coroutine) == ffi::LUA_OK && ffi::lua_getstack(coroutine, 0, &mut std::mem::zeroed()) != 0
    }
}

unsafe fn has_failed(coroutine: *mut lua_State) -> bool {
    unsafe { ffi::lua_status(coroutine) > ffi::LUA_YIELD }
}

/// Closes the variables of a coroutine that is not active. If it had failed, or one of them does, this pushes the error
/// value on `state` and returns false. It never raises.
pub(super) unsafe fn close(state: *mut lua_State, coroutine: *mut lua_State) -> bool {
    unsafe {
        if guard::killed_flag(coroutine).read() {
            native::push_text(state, b"the coroutine was stopped for running out of time or memory");
            return false;
        }
        if has_failed(coroutine) && ffi::lua_gettop(coroutine) > 0 {
            // Its variables are handed the error.
            ffi::lua_xmove(coroutine, state, 1);
            failure::make_catchable(state, coroutine);
            ffi::lua_xmove(state, coroutine, 1);
        }
        let core = Core::of(state);
        let outer = guard::switch_to(core, coroutine);
        let status = ffi::lua_closethread(coroutine, state);
        guard::switch_to(core, outer);
        if status != ffi::LUA_OK {
            ffi::lua_xmove(coroutine, state, 1);
        }
        status == ffi::LUA_OK
    }
}

/// After a failed [`resume`], describes the error and closes the coroutine. The error value stays on top of `state`, in
/// the form that scripts catch.
pub(super) unsafe fn bury(state: *mut lua_State, coroutine: *mut lua_State) -> Error {
    unsafe {
        if !has_failed(coroutine) {
            return failure::describe(state, state);
        }
        let error = failure::describe(state, coroutine);
        let described = native::text_at(state, -1).is_none_or(|text| text == failure::NO_MEMORY);
        failure::make_catchable(state, coroutine);
        if described && native::text_at(state, -1).is_some() {
            ffi::lua_pop(state, 1);
            native::push_text(state, error.to_string().as_bytes());
        }
        // The first error is the one to report, unless a guard has had to stop the closing.
        if !close(state, coroutine) {
            ffi::lua_pop(state, 1);
        }
        Core::of(state).guard.stop().unwrap_or(error)
    }
}

unsafe fn first_coroutine(state: *mut lua_State) -> *mut lua_State {
    unsafe {
        ffi::luaL_checktype(state, 1, ffi::LUA_TTHREAD);
        ffi::lua_tothread(state, 1)
    }
}

unsafe extern "C-unwind" fn script_resume(state: *mut lua_State) -> c_int {
    unsafe {
        let coroutine = first_coroutine(state);
        let outcome = resume(state, coroutine, ffi::lua_gettop(state) - 1);
        if outcome.is_err() {
            failure::make_catchable(state, coroutine);
        }
        let count = outcome.unwrap_or(1) + 1;
        ffi::lua_pushboolean(state, outcome.is_ok().into());
        ffi::lua_insert(state, -count);
        count
    }
}

unsafe extern "C-unwind" fn wrap(state: *mut lua_State) -> c_int {
    unsafe extern "C-unwind" fn wrapped(state: *mut lua_State) -> c_int {
        unsafe {
            let coroutine = ffi::lua_tothread(state, ffi::lua_upvalueindex(1));
            resume(state, coroutine, ffi::lua_gettop(state)).unwrap_or_else(|()| {
                let error = bury(state, coroutine);
                Core::of(state).carried.replace(Some(error));
                ffi::lua_error(state)
            })
        }
    }
    unsafe {
        ffi::luaL_checktype(state, 1, ffi::LUA_TFUNCTION);
        let coroutine = ffi::lua_newthread(state);
        ffi::lua_pushvalue(state, 1);
        ffi::lua_xmove(state, coroutine, 1);
        ffi::lua_pushcclosure(state, wrapped, 1);
    }
    1
}

unsafe extern "C-unwind" fn script_close(state: *mut lua_State) -> c_int {
    unsafe {
        let coroutine = first_coroutine(state);
        if is_active(coroutine) {
            native::raise(state, Error::new("cannot close a running coroutine"));
        }
        ffi::lua_settop(state, 1);
        let closed = close(state, coroutine);
        if !closed {
            failure::make_catchable(state, state);
        }
        ffi::lua_pushboolean(state, closed.into());
        ffi::lua_insert(state, 2);
        ffi::lua_gettop(state) - 1
    }
}
