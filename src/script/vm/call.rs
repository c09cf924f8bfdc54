//! Running Lua from the host, under the guards: plain calls, and tasks that yield.

use std::ffi::c_int;

use mlua::{FromLuaMulti, Function, IntoLuaMulti, Thread, ffi, lua_State};

use super::guard::Entry;
use super::{Core, Vm, failure, native, protected};
use crate::error::{Error, Result, bail, ensure};

/// Stack slots that a call needs besides its arguments and results.
const WORKING_ROOM: c_int = 8;

/// Puts a stack's top back when it is dropped.
struct Top(*mut lua_State, c_int);

impl Top {
    unsafe fn keep(state: *mut lua_State) -> Result<Self> {
        unsafe {
            make_room(state, 0)?;
            Ok(Self(state, ffi::lua_gettop(state)))
        }
    }
}

impl Drop for Top {
    fn drop(&mut self) {
        // SAFETY: what lies above the old top is ours, and none of it is a variable to close.
        unsafe { ffi::lua_settop(self.0, self.1) };
    }
}

unsafe fn make_room(state: *mut lua_State, values: c_int) -> Result<()> {
    ensure!(unsafe { ffi::lua_checkstack(state, values + WORKING_ROOM) } != 0, "stack overflow");
    Ok(())
}

/// The message handler of [`Vm::call`]: it describes the error while the stack is still there.
unsafe extern "C-unwind" fn describe(state: *mut lua_State) -> c_int {
    unsafe {
        let error = failure::describe(state, state);
        native::push_text(state, error.to_string().as_bytes());
        Core::of(state).carried.replace(Some(error));
    }
    1
}

impl Vm {
    /// Calls a function. Any failure comes back with the scripter's file and line, the source line and a traceback.
    pub(crate) fn call<R: FromLuaMulti>(&self, function: &Function, args: impl IntoLuaMulti) -> Result<R> {
        // SAFETY: this is mlua's own `Function::call` with another message handler. Nothing outside the `pcall` raises.
        self.lua.exec_raw_lua(|lua| unsafe {
            let state = lua.state();
            let top = Top::keep(state)?;
            let handler = top.1 + 1;
            ffi::lua_pushcfunction(state, describe);
            lua.push(function)?;
            let count = args.push_into_stack_multi(lua)?;
            let _entry = Entry::new(&self.core, state);
            if ffi::lua_pcall(state, count, ffi::LUA_MULTRET, handler) != ffi::LUA_OK || self.core.guard.stopping() {
                return Err(failure::describe(state, state));
            }
            make_room(state, 0)?;
            Ok(R::from_stack_multi(ffi::lua_gettop(state) - handler, lua)?)
        })
    }

    /// Makes a task that calls `function` when it is first resumed.
    pub(crate) fn spawn(&self, function: Function) -> Result<Task> {
        Ok(Task(self.lua.create_thread(function)?))
    }
}

/// A coroutine that the host runs. It doesn't keep its Vm alive, and can be stored in a Lua table as its `Thread`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Task(pub Thread);

/// How far a task got.
#[derive(Debug)]
pub(crate) enum Resumed {
    Yielded,
    Finished,
}

impl Task {
    /// Runs the task until it yields or ends. One that fails has its to-be-closed variables closed, unless it was
    /// stopped by a guard.
    pub(crate) fn resume(&self, args: impl IntoLuaMulti) -> Result<Resumed> {
        let Some(lua) = self.0.weak_lua().try_upgrade() else { bail!("the task's script is gone") };
        // SAFETY: as in `Vm::call`. `lua_resume` checks that the coroutine can be resumed.
        lua.exec_raw_lua(|lua| unsafe {
            let (state, task) = (lua.state(), self.0.state());
            let core = Core::of(state);
            let _top = Top::keep(state)?;
            // On the stack, it outlives a script that drops the last handle to it.
            lua.push(&self.0)?;
            let count = args.push_into_stack_multi(lua)?;
            make_room(state, 0)?;
            let _entry = Entry::new(core, state);
            match protected::resume(state, task, count) {
                Ok(_) if let Some(stop) = core.guard.stop() => Err(stop),
                Ok(_) if ffi::lua_status(task) == ffi::LUA_OK => Ok(Resumed::Finished),
                Ok(_) => Ok(Resumed::Yielded),
                Err(()) => Err(protected::bury(state, task)),
            }
        })
    }

    /// Ends a suspended task, running its to-be-closed variables. It does nothing to one that has ended, or that is
    /// running or waiting for a call it made: close that after it next yields.
    pub(crate) fn close(&self) -> Result<()> {
        let Some(lua) = self.0.weak_lua().try_upgrade() else { return Ok(()) };
        // SAFETY: as in `Vm::call`.
        lua.exec_raw_lua(|lua| unsafe {
            let (state, task) = (lua.state(), self.0.state());
            let _top = Top::keep(state)?;
            lua.push(&self.0)?;
            let _entry = Entry::new(Core::of(state), state);
            let suspended = !protected::is_active(task) && ffi::lua_status(task) <= ffi::LUA_YIELD;
            let failed: Option<Error> =
                (suspended && !protected::close(state, task)).then(|| failure::describe(state, state));
            failed.map_or(Ok(()), Err)
        })
    }

    /// Whether this is the coroutine that called the running binding.
    pub(crate) fn is_current(&self, lua: &mlua::Lua) -> bool {
        self.0.state() == lua.state()
    }
}
