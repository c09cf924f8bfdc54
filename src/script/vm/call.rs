//! Running Lua from the host, under the guards: plain calls, and tasks that yield.

use std::ffi::c_int;

use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua};

use super::native::{Exit, Stack, Thread, native};
use super::{Vm, failure, guard, protected};
use crate::error::{Result, bail};

/// Stack slots that a call needs besides its arguments and results.
const WORKING_ROOM: c_int = 8;

/// The message handler of [`Vm::call`]: it describes the error while the stack is still there.
fn describe(stack: &mut Stack<'_>) -> Result<Exit> {
    let error = failure::describe(stack, stack.argument(1), stack.thread());
    stack.push_text(error.to_string());
    stack.core().carried.replace(Some(error));
    Ok(Exit::Return(1))
}

/// Runs `work` on mlua's present stack, under the guards.
#[inline]
fn guarded<R>(lua: &Lua, work: impl FnOnce(&mut Stack<'_>) -> Result<R>) -> Result<R> {
    Stack::with(lua, WORKING_ROOM, |stack| guard::enter(stack, work))
}

impl Vm {
    /// Calls a function. Any failure comes back with the scripter's file and line, the source line and a traceback.
    pub(crate) fn call<R: FromLuaMulti>(&self, function: &Function, args: impl IntoLuaMulti) -> Result<R> {
        let lua = &self.lua;
        let push = |stack: &mut Stack<'_>| stack.push_value(lua, function).and_then(|_| stack.push_values(lua, args));
        guarded(lua, |stack| match stack.call(Some(native!(describe)), push) {
            Ok(_) if let Some(stop) = self.core.guard.stop() => Err(stop),
            Ok(results) => stack.values(lua, results),
            Err(thrown) => Err(failure::describe(stack, thrown, stack.thread())),
        })
    }

    /// Makes a task that calls `function` when it is first resumed.
    pub(crate) fn spawn(&self, function: Function) -> Result<Task> {
        Ok(Task(self.lua.create_thread(function)?))
    }
}

/// A coroutine that the host runs. It doesn't keep its Vm alive, and can be stored in a Lua table as its `Thread`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Task(pub mlua::Thread);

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
        guarded(&lua, |stack| {
            let task = self.push(stack, &lua)?;
            match stack.resume(task, |stack| stack.push_values(&lua, args)) {
                Ok(_) if let Some(stop) = stack.core().guard.stop() => Err(stop),
                Ok(_) if task.has_yielded() => Ok(Resumed::Yielded),
                Ok(_) => Ok(Resumed::Finished),
                Err(thrown) => Err(protected::bury(stack, thrown, task).0),
            }
        })
    }

    /// Ends a suspended task, running its to-be-closed variables. It does nothing to one that has ended, or that is
    /// running or waiting for a call it made: close that after it next yields.
    pub(crate) fn close(&self) -> Result<()> {
        let Some(lua) = self.0.weak_lua().try_upgrade() else { return Ok(()) };
        guarded(&lua, |stack| {
            let task = self.push(stack, &lua)?;
            if task.is_active() || task.has_failed() {
                return Ok(());
            }
            protected::close(stack, task).map_err(|thrown| failure::describe(stack, thrown, stack.thread()))
        })
    }

    /// On the stack, it outlives a script that drops the last handle to it.
    #[inline]
    fn push<'s>(&self, stack: &mut Stack<'s>, lua: &Lua) -> Result<Thread<'s>> {
        Ok(stack.push_value(lua, &self.0)?.thread().expect("a task is a coroutine"))
    }

    /// Whether this is the coroutine that called the running binding.
    pub(crate) fn is_current(&self, lua: &Lua) -> bool {
        self.0.state() == lua.state()
    }
}
