//! Running Lua from Rust with the limits enforced: plain calls, and tasks that yield.

use std::ffi::c_int;

use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua, Table};
use sinew_core::error::bail;

use super::native::{Exit, Stack, Thread, native};
use super::{Vm, failure, guard, protected};
use crate::script::Result;

/// Stack slots that a call needs besides its arguments and results.
const WORKING_ROOM: c_int = 8;

/// The message handler of [`Vm::call`]. It builds the traceback before Lua unwinds the stack.
fn describe(stack: &mut Stack<'_>) -> Result<Exit> {
    let error = failure::describe(stack, stack.argument(1), stack.thread());
    stack.push_text(error.to_string());
    stack.core().carried.replace(Some(error));
    Ok(Exit::Return(1))
}

/// Runs `work` on mlua's current stack, with the limits enforced.
#[inline]
fn guarded<R>(lua: &Lua, work: impl FnOnce(&mut Stack<'_>) -> Result<R>) -> Result<R> {
    Stack::with(lua, WORKING_ROOM, |stack| guard::enter(stack, work))
}

impl Vm {
    /// Calls a Lua function with the time and memory limits enforced. An error has the script's file and line, the
    /// source line and a traceback.
    pub fn call<R: FromLuaMulti>(&self, function: &Function, args: impl IntoLuaMulti) -> Result<R> {
        let lua = &self.lua;
        let push = |stack: &mut Stack<'_>| stack.push_value(lua, function).and_then(|_| stack.push_values(lua, args));
        guarded(lua, |stack| self.call_on(stack, push))
    }

    /// [`call`](Self::call) for the function at one index of a list. Its arguments are the value at another index, and
    /// a number. It makes no mlua handles, which are slow.
    pub(crate) fn call_listed<R: FromLuaMulti>(
        &self,
        list: &Table,
        [function, argument]: [usize; 2],
        number: f64,
    ) -> Result<R> {
        guarded(&self.lua, |stack| {
            let list = stack.push_table(&self.lua, list)?;
            self.call_on(stack, |stack| {
                stack.get_index(list, function as i64);
                stack.get_index(list, argument as i64);
                stack.push_number(number);
                Ok(())
            })
        })
    }

    /// Calls the function that `push` pushes before its arguments.
    #[inline]
    fn call_on<R: FromLuaMulti>(
        &self,
        stack: &mut Stack<'_>,
        push: impl FnOnce(&mut Stack<'_>) -> Result<()>,
    ) -> Result<R> {
        let lua = &self.lua;
        match stack.call(Some(native!(describe)), push) {
            Ok(_) if let Some(stop) = self.core.guard.stop() => Err(stop),
            Ok(results) => stack.values(lua, results),
            Err(thrown) => Err(failure::describe(stack, thrown, stack.thread())),
        }
    }

    /// Makes a task that calls `function` when it is first resumed.
    pub(crate) fn spawn(&self, function: Function) -> Result<Task> {
        Ok(Task(self.lua.create_thread(function)?))
    }
}

/// A coroutine that the host resumes. It doesn't keep its `Vm` alive. To store it in a Lua table, store the `Thread`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Task(pub mlua::Thread);

/// Whether a resumed task yielded or ran to its end.
#[derive(Debug)]
pub(crate) enum Resumed {
    Yielded,
    Finished,
}

impl Task {
    /// Runs the task until it yields or ends. If the task fails, its to-be-closed variables are closed, unless a time
    /// or memory limit stopped it.
    pub(crate) fn resume(&self, args: impl IntoLuaMulti) -> Result<Resumed> {
        let Some(lua) = self.0.weak_lua().try_upgrade() else { bail!("the task's script is gone") };
        guarded(&lua, |stack| {
            let task = self.push(stack, &lua)?;
            match stack.resume(task, |stack| stack.push_values(&lua, args)) {
                Ok(_) if let Some(stop) = stack.core().guard.stop() => Err(stop),
                Ok(_) if task.has_yielded() => Ok(Resumed::Yielded),
                Ok(_) => Ok(Resumed::Finished),
                Err(thrown) => {
                    let (error, _) = protected::close_failed(stack, thrown, task);
                    Err(error)
                }
            }
        })
    }

    /// Ends a suspended task and closes its to-be-closed variables. Does nothing if the task has ended, is running, or
    /// is waiting for a coroutine that it resumed; in the last two cases, call this again after the task yields.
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

    /// Pushes the coroutine, which keeps it alive even if the script drops its last reference.
    #[inline]
    fn push<'s>(&self, stack: &mut Stack<'s>, lua: &Lua) -> Result<Thread<'s>> {
        Ok(stack.push_value(lua, &self.0)?.thread().expect("a task is a coroutine"))
    }

    /// Whether this is the coroutine that called the running binding.
    pub(crate) fn is_current(&self, lua: &Lua) -> bool {
        self.0.state() == lua.state()
    }
}
