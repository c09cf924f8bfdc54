//! Stopping a script that is out of time or memory.
//!
//! No hook runs until the watchdog or the heap asks for one. The hook then finds out what is wrong and raises an error
//! at every instruction, so that no `pcall` can hold it, until the host has control again.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mlua::{ffi, lua_State};

use super::watchdog::{self, Meter, activity};
use super::{Core, Vm, failure, native};
use crate::error::{Error, Result};

/// Where there are no signals, the hook looks at the meter after this many instructions.
const INSTRUCTIONS_BETWEEN_LOOKS: i32 = 10_000;
pub(crate) const PAST_DEADLINE: &str = "timed out: still running at the deadline";

thread_local! {
    /// The coroutine that runs on this thread, or null. The signal handler reads it.
    static RUNNING: AtomicPtr<lua_State> = const { AtomicPtr::new(ptr::null_mut()) };
}

pub(super) struct Guard {
    meter: Arc<Meter>,
    watched: bool,
    /// Whether a budget is held, and not suspended.
    metered: Cell<bool>,
    /// Calls from the host into Lua that are under way, counted from the innermost budget.
    depth: Cell<u32>,
    /// Why the script is being stopped.
    stop: RefCell<Option<Error>>,
}

impl Guard {
    pub(super) fn new(limit: Duration, watched: bool) -> Result<Self> {
        let guard = Self {
            meter: Meter::new(limit),
            watched,
            metered: Cell::new(false),
            depth: Cell::new(0),
            stop: RefCell::new(None),
        };
        if watched {
            watchdog::watch(&guard.meter).map_err(|error| Error::new(format!("can't start the watchdog: {error}")))?;
        }
        Ok(guard)
    }

    #[inline]
    pub(super) fn stopping(&self) -> bool {
        self.stop.borrow().is_some()
    }

    #[inline]
    pub(super) fn stop(&self) -> Option<Error> {
        self.stop.borrow().clone()
    }

    /// Runs `write`, whose time counts unless it blocks: a full pipe may do that for as long as its reader likes.
    pub(super) fn writing(&self, write: impl FnOnce()) {
        self.meter.writes.fetch_add(1, Relaxed);
        write();
        self.meter.writes.fetch_add(1, Relaxed);
    }

    #[inline]
    fn set_activity(&self, activity: u8) -> u8 {
        let before = self.meter.activity.load(Relaxed);
        self.meter.activity.store(activity, Relaxed);
        before
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if self.watched {
            watchdog::forget(&self.meter);
        }
    }
}

/// While one is held, the time that scripts run counts against the limit. Time in the host between calls doesn't.
#[must_use]
pub(crate) struct Budget {
    _outer: Suspension,
}

/// Sets the present budget aside until it is dropped.
struct Suspension {
    core: Rc<Core>,
    metered: bool,
    depth: u32,
    activity: u8,
    spent: u64,
}

impl Suspension {
    fn new(core: &Rc<Core>, metered: bool, depth: u32) -> Self {
        let guard = &core.guard;
        let outer = Self {
            core: core.clone(),
            metered: guard.metered.replace(metered),
            depth: guard.depth.replace(depth),
            activity: guard.set_activity(activity::HOST),
            spent: guard.meter.spent.load(Relaxed),
        };
        guard.meter.spent.store(0, Relaxed);
        outer
    }
}

impl Drop for Suspension {
    fn drop(&mut self) {
        let guard = &self.core.guard;
        guard.metered.set(self.metered);
        guard.depth.set(self.depth);
        guard.meter.spent.store(self.spent, Relaxed);
        guard.set_activity(self.activity);
    }
}

impl Vm {
    /// Starts the time limit afresh. Budgets nest: the outer one stands still until the inner one is dropped. When a
    /// stopped script's error has come back to the budget's holder, the limit starts again.
    pub(crate) fn budget(&self) -> Budget {
        Budget { _outer: Suspension::new(&self.core, true, 0) }
    }

    /// Runs `work`, such as loading a file, without counting its time, or that of any script that it calls.
    pub(crate) fn unmetered<R>(&self, work: impl FnOnce() -> R) -> R {
        let _outer = Suspension::new(&self.core, false, self.core.guard.depth.get());
        work()
    }

    /// From that moment on, and until this is called again, every script is stopped, with or without a budget.
    pub(crate) fn set_deadline(&self, deadline: Option<Instant>) {
        self.core.guard.meter.set_deadline(deadline);
    }

    /// Has the watchdog's thread call `give_up` if this Vm is stuck in a C function, in place of the process's
    /// [`on_stuck`](super::on_stuck).
    pub(crate) fn when_stuck(&self, give_up: Box<dyn Fn() + Send + Sync>) {
        self.core.guard.meter.when_stuck.get_or_init(|| give_up);
    }

    /// Fails if the deadline has passed or the budget is spent: for long loops in Rust that may never enter Lua.
    pub(crate) fn check_time(&self) -> Result<()> {
        overdue(&self.core.guard.meter).map_or(Ok(()), |cause| Err(Error::new(cause)))
    }
}

/// A call from the host into Lua, from its start until this is dropped.
pub(super) struct Entry<'a> {
    core: &'a Core,
    activity: u8,
    outer: *mut lua_State,
}

impl<'a> Entry<'a> {
    #[inline]
    pub(super) unsafe fn new(core: &'a Core, state: *mut lua_State) -> Self {
        let guard = &core.guard;
        guard.depth.set(guard.depth.get() + 1);
        let activity = guard.set_activity(if guard.metered.get() { activity::METERED } else { activity::SCRIPT });
        Self { core, activity, outer: unsafe { switch_to(core, state) } }
    }
}

impl Drop for Entry<'_> {
    #[inline]
    fn drop(&mut self) {
        let guard = &self.core.guard;
        guard.set_activity(self.activity);
        guard.depth.set(guard.depth.get() - 1);
        if guard.depth.get() == 0 && guard.stop.take().is_some() {
            guard.meter.spent.store(0, Relaxed);
        }
        // SAFETY: the outer coroutine is waiting for this call to return.
        unsafe { switch_to(self.core, self.outer) };
    }
}

pub(super) fn running() -> *mut lua_State {
    RUNNING.with(|running| running.load(Relaxed))
}

/// Notes that `state` is about to run, or nothing if it is null, and returns what ran before.
#[inline]
pub(super) unsafe fn switch_to(core: &Core, state: *mut lua_State) -> *mut lua_State {
    let before = running();
    RUNNING.with(|running| running.store(state, Relaxed));
    let guard = &core.guard;
    if guard.stopping() || core.heap.check_due() || guard.meter.expired() || guard.meter.overspent() {
        interrupt();
    }
    before
}

/// Has the running coroutine call the hook before its next instruction. Safe in a signal handler.
pub(super) fn interrupt() {
    let state = running();
    if !state.is_null() {
        // SAFETY: a coroutine is alive for as long as it is noted as running.
        unsafe { ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, 1) };
    }
}

/// Prepares the main thread. Coroutines inherit both its hook and its extra space.
pub(super) unsafe fn install(state: *mut lua_State) {
    unsafe {
        killed_flag(state).write(false);
        rest(state);
    }
}

/// Whether the hook's error ended this coroutine. Lua leaves hooks off in it, so it must never run again, not even to
/// close its variables.
pub(super) unsafe fn killed_flag(coroutine: *mut lua_State) -> *mut bool {
    unsafe { ffi::lua_getextraspace(coroutine).cast() }
}

unsafe fn rest(state: *mut lua_State) {
    unsafe {
        let polls = !cfg!(unix) && Core::of(state).guard.watched;
        ffi::lua_sethook(state, polls.then_some(hook), ffi::LUA_MASKCOUNT, INSTRUCTIONS_BETWEEN_LOOKS);
    }
}

fn overdue(meter: &Meter) -> Option<String> {
    if meter.expired() {
        return Some(PAST_DEADLINE.to_owned());
    }
    let limit = meter.limit.as_secs_f64();
    meter.overspent().then(|| format!("the script ran past the time limit of {limit} s; is this an endless loop?"))
}

unsafe extern "C-unwind" fn hook(state: *mut lua_State, _: *mut ffi::lua_Debug) {
    unsafe {
        let core = Core::of(state);
        let guard = &core.guard;
        guard.meter.ignored.store(0, Relaxed);
        let error = match guard.stop() {
            Some(error) if error.line().is_some() => error,
            // So far only built-in code was on the stack.
            Some(error) => failure::here(state, error.cause().to_owned()),
            // Outside a guarded call nobody would lift the stop again.
            None if guard.depth.get() == 0 => return rest(state),
            None => match overdue(&guard.meter) {
                Some(cause) => failure::here(state, cause),
                None if core.heap.check_due() && !core.heap.check(state) => failure::here(state, core.heap.complaint()),
                None => return rest(state),
            },
        };
        native::push_text(state, error.to_string().as_bytes());
        guard.stop.replace(Some(error));
        ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, 1);
        ffi::lua_error(state)
    }
}
