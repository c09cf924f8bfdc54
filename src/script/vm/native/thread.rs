//! Coroutines: which one runs, what is on its stack, and resuming and closing it.
//!
//! The word of extra space before each holds the address of its Vm's [`Core`], and in the lowest bit whether the hook's
//! error ended it. Lua leaves hooks off in such a coroutine, so it must never run again, not even to close its variables.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use mlua::{Lua, ffi, lua_State};

use super::super::Core;
use super::{Item, Stack, function};
use crate::error::Result;

const KILLED: usize = 1;

thread_local! {
    /// The coroutine that runs on this thread, or null. The signal handler reads it.
    static RUNNING: AtomicPtr<lua_State> = const { AtomicPtr::new(ptr::null_mut()) };
}

/// A Vm's coroutine or main thread, which is alive for `'s`.
#[derive(Clone, Copy)]
pub(in super::super) struct Thread<'s> {
    pub(super) state: *mut lua_State,
    pub(super) held: PhantomData<&'s ()>,
}

/// A call that is under way.
pub(in super::super) struct Frame {
    /// Starts with the name of its chunk.
    pub source: [u8; 60],
    /// A C function has none.
    pub line: Option<u32>,
    /// 0 for a file's top level.
    pub defined_at: c_int,
}

/// Has the running coroutine call the hook before its next instruction. Safe in a signal handler, as `lua_sethook` is.
pub(in super::super) fn interrupt() {
    with_running(|thread| thread.hook_every(Some(1)));
}

pub(super) fn with_running<R>(look: impl FnOnce(Thread<'_>) -> R) -> Option<R> {
    let state = RUNNING.with(|running| running.load(Relaxed));
    // A coroutine is alive for as long as it is noted as running.
    (!state.is_null()).then(|| look(Thread { state, held: PhantomData }))
}

// SAFETY, for all of these: the coroutine is alive, its extra space was copied from the main thread's, and no call here
// allocates or raises.
impl<'s> Thread<'s> {
    /// The one that called the running binding, or else the main thread.
    #[inline]
    pub fn current(lua: &'s Lua) -> Self {
        Self { state: lua.state(), held: PhantomData }
    }

    #[inline]
    pub(super) fn extra_space(self) -> *mut *const Core {
        unsafe { ffi::lua_getextraspace(self.state).cast() }
    }

    #[inline]
    pub fn core(self) -> &'s Core {
        unsafe { &*self.extra_space().read().map_addr(|address| address & !KILLED) }
    }

    /// Runs `work` with this noted as the coroutine that the guard interrupts.
    #[inline]
    pub fn running<R>(self, work: impl FnOnce() -> R) -> R {
        struct Outer<'a>(&'a Core, *mut lua_State);
        impl Drop for Outer<'_> {
            #[inline]
            fn drop(&mut self) {
                switch_to(self.0, self.1);
            }
        }
        #[inline]
        fn switch_to(core: &Core, state: *mut lua_State) {
            RUNNING.with(|running| running.store(state, Relaxed));
            if core.guard.wants_hook() || core.heap.check_due() {
                interrupt();
            }
        }
        let outer = Outer(self.core(), RUNNING.with(|running| running.load(Relaxed)));
        switch_to(outer.0, self.state);
        work()
    }

    /// Has the guard's hook called after every so many instructions, or never. New coroutines inherit that.
    pub fn hook_every(self, instructions: Option<c_int>) {
        let hook = instructions.map(|_| function::hook as ffi::lua_Hook);
        unsafe { ffi::lua_sethook(self.state, hook, ffi::LUA_MASKCOUNT, instructions.unwrap_or(0)) };
    }

    /// The call `level` levels out from the innermost.
    pub fn frame(self, level: c_int) -> Option<Frame> {
        let record = self.record(level, c"Sl")?;
        let (source, line) = (record.short_src.map(|byte| byte.to_ne_bytes()[0]), record.currentline.try_into().ok());
        Some(Frame { source, line, defined_at: record.linedefined })
    }

    /// The name that the function at that level was called by.
    pub fn function_name(self, level: c_int) -> Option<String> {
        let name = self.record(level, c"n")?.name;
        (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned())
    }

    fn record(self, level: c_int, fields: &CStr) -> Option<ffi::lua_Debug> {
        unsafe {
            let mut record = std::mem::zeroed();
            let found = ffi::lua_getstack(self.state, level, &mut record) != 0
                && ffi::lua_getinfo(self.state, fields.as_ptr(), &mut record) != 0;
            found.then_some(record)
        }
    }

    #[inline]
    fn status(self) -> c_int {
        unsafe { ffi::lua_status(self.state) }
    }

    /// Whether it is running, or waiting for another that it resumed. The main thread always is: while the host runs a
    /// task it has no frame, but its stack is in use.
    pub fn is_active(self) -> bool {
        self.state == self.core().blocks.main_thread || self.status() == ffi::LUA_OK && self.record(0, c"").is_some()
    }

    #[inline]
    pub fn has_yielded(self) -> bool {
        self.status() == ffi::LUA_YIELD
    }

    pub fn has_failed(self) -> bool {
        self.status() > ffi::LUA_YIELD
    }

    fn is_empty(self) -> bool {
        unsafe { ffi::lua_gettop(self.state) == 0 }
    }

    /// Why one that has not yielded can't be resumed.
    fn obstacle(self) -> Option<&'static str> {
        if self.is_active() {
            return Some("cannot resume non-suspended coroutine");
        }
        (self.has_failed() || self.is_empty()).then_some("cannot resume dead coroutine")
    }
}

// SAFETY, for all of these: nothing raises, and each value that is moved has room where it goes.
impl<'s> Stack<'s> {
    /// Pushes a coroutine that will call `function`.
    pub(in super::super) fn push_thread(&mut self, function: Item<'_>) -> Item<'s> {
        let function = self.place(function);
        self.need(2);
        self.made(|state| unsafe { ffi::lua_xpush(state, ffi::lua_newthread(state), function) })
    }

    /// Resumes a coroutine with what `push` pushes. Leaves its results and counts them, or gives an error value.
    #[inline]
    pub(in super::super) fn resume(
        &mut self,
        coroutine: Thread<'_>,
        push: impl FnOnce(&mut Stack<'_>) -> Result<()>,
    ) -> Result<c_int, Item<'s>> {
        let (state, other, count) = (self.state, coroutine.state, self.gather_or_refuse(push)?);
        if !coroutine.has_yielded()
            && let Some(obstacle) = coroutine.obstacle()
        {
            return Err(self.refuse(obstacle));
        }
        unsafe {
            if count > 0 {
                if ffi::lua_checkstack(other, count) == 0 {
                    return Err(self.refuse("too many arguments to resume"));
                }
                ffi::lua_xmove(state, other, count);
            }
            let mut results = 0;
            if coroutine.running(|| ffi::lua_resume(other, state, count, &mut results)) > ffi::LUA_YIELD {
                if self.core().guard.stopping() {
                    coroutine.extra_space().write(ptr::from_ref(self.core()).map_addr(|address| address | KILLED));
                }
                return Err(self.pushed(|state| ffi::lua_xmove(other, state, 1)));
            }
            if results > 0 {
                if self.reserve(results).is_err() {
                    ffi::lua_pop(other, results);
                    return Err(self.refuse("too many results to resume"));
                }
                ffi::lua_xmove(other, state, results);
                self.top += results;
            }
            Ok(results)
        }
    }

    /// Closes the variables of a coroutine that is not active. If it had failed, they are handed what `restate` makes
    /// of its error. That, or the error of one of them, comes back.
    pub(in super::super) fn close(
        &mut self,
        coroutine: Thread<'_>,
        restate: impl FnOnce(&mut Self, Item<'s>) -> Item<'s>,
    ) -> Result<(), Item<'s>> {
        assert!(!coroutine.is_active());
        let (state, other) = (self.state, coroutine.state);
        unsafe {
            if coroutine.extra_space().read().addr() & KILLED != 0 {
                return Err(self.push_text("the coroutine was stopped for running out of time or memory"));
            }
            if coroutine.has_failed() && !coroutine.is_empty() {
                let error = self.pushed(|state| ffi::lua_xmove(other, state, 1));
                let error = restate(self, error);
                self.need(1);
                ffi::lua_xpush(state, other, self.place(error));
            }
            if coroutine.running(|| ffi::lua_closethread(other, state)) != ffi::LUA_OK {
                return Err(self.pushed(|state| ffi::lua_xmove(other, state, 1)));
            }
        }
        Ok(())
    }
}
