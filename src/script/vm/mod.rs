//! One Lua state and the guards around it.
//!
//! A [`Vm`] makes sandboxed globals (`sandbox`, `modules`), loads files into them (`sources`) and runs functions and
//! tasks (`call`). Whatever goes wrong comes back as an [`Error`] that names the scripter's line (`failure`,
//! `protected`). `heap`, `guard` and `watchdog` bound memory and time; `order` and `random` make runs repeatable.
//! `bytecode` tells whether a function was edited. `native` is the one way to Lua's C API.
//!
//! Two rules for callers. Enter Lua through [`Vm::call`] or a [`Task`], since mlua's own `call` is not guarded. And in
//! a binding use [`Vm::of`] rather than capture a `Vm` or a `Lua`, which would keep the state alive for ever.

mod bytecode;
mod call;
mod failure;
mod guard;
mod heap;
mod modules;
pub(super) mod native;
mod order;
mod protected;
mod random;
mod repeat;
mod sandbox;
mod sources;
#[cfg(test)]
pub(super) mod tests;
mod watchdog;

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use mlua::{Lua, LuaOptions, RegistryKey, StdLib};

use native::{Slot, Thread};

pub(crate) use bytecode::Bytecode;
pub(crate) use call::{Resumed, Task};
pub(crate) use guard::PAST_DEADLINE;
pub(crate) use random::Rng;
pub(crate) use sandbox::print_to_stdout;
pub(crate) use sources::{beside_caller, caller, caller_is_builtin};
pub(crate) use watchdog::on_stuck;

use crate::asset::Files;
use crate::error::{Error, Result};

/// How a [`Vm`] is set up.
#[derive(Clone)]
pub(crate) struct VmOptions {
    /// The most bytes that scripts may keep alive.
    pub heap_limit: usize,
    /// The most time that scripts may run under one [`Vm::budget`].
    pub time_limit: Duration,
    /// Whether the time limit and deadlines are enforced. It takes a thread and, on Unix, the SIGURG handler.
    pub watchdog: bool,
    /// Seeds `math.random`, until [`Vm::swap_rng`] gives it another stream.
    pub seed: u64,
    /// Where scripts are read from.
    pub files: Arc<dyn Files>,
}

impl VmOptions {
    pub(crate) const HEAP_LIMIT: usize = 512 << 20;
    pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(2);
}

/// Takes a line that a script printed.
type Sink = dyn Fn(&str);

/// A handle to one Lua state; cheap to clone.
#[derive(Clone)]
pub(crate) struct Vm {
    lua: Lua,
    core: Rc<Core>,
}

/// All that we keep beside a Lua state. Each of its coroutines points here, and the state holds a count of the `Rc` until
/// it is closed.
struct Core {
    this: Weak<Core>,
    owner: OnceCell<Rc<dyn Any>>,
    slots: [OnceCell<RegistryKey>; Slot::COUNT],
    blocks: native::Blocks,
    heap: heap::Heap,
    guard: guard::Guard,
    sources: sources::Sources,
    rng: RefCell<Rng>,
    seed: u64,
    print: RefCell<Rc<Sink>>,
    warn: RefCell<Rc<Sink>>,
    /// An error on its way out of a wrapped coroutine, with the traceback that its message can't carry.
    carried: RefCell<Option<Error>>,
}

impl Core {
    #[inline]
    fn owner<T: 'static>(&self) -> Option<&T> {
        self.owner.get()?.downcast_ref()
    }
}

impl Vm {
    pub(crate) fn new(options: VmOptions) -> Result<Self> {
        // Unlike the original, a clone of a `Lua` doesn't collect garbage when it is dropped.
        let lua = Lua::new_with(StdLib::NONE, LuaOptions::new())?.clone();
        // Any limit makes mlua expect allocations to fail. The real one is the heap's.
        lua.set_memory_limit(usize::MAX)?;
        let guard = guard::Guard::new(options.time_limit, options.watchdog)?;
        let core = Rc::new_cyclic(|this| Core {
            this: this.clone(),
            owner: OnceCell::new(),
            slots: Default::default(),
            blocks: native::Blocks::new(&lua),
            heap: heap::Heap::new(options.heap_limit),
            guard,
            sources: sources::Sources::new(options.files),
            rng: RefCell::new(Rng::new(options.seed, "")),
            seed: options.seed,
            print: RefCell::new(Rc::new(sandbox::print_to_stdout)),
            warn: RefCell::new(Rc::new(sandbox::warn_on_stderr)),
            carried: RefCell::new(None),
        });
        native::install(&lua, core.clone())?;
        guard::rest(Thread::current(&lua));
        let vm = Self { lua, core };
        vm.open_libraries()?;
        Ok(vm)
    }

    /// The `Vm` that a binding was called in.
    pub(crate) fn of(lua: &Lua) -> Self {
        let core = Thread::current(lua).core().this.upgrade().expect("a Lua state keeps its core");
        Self { lua: lua.clone(), core }
    }

    /// Gives the state something to keep, once, for its bindings to find. It must hold no `Vm` or `Lua`.
    pub(super) fn set_owner(&self, owner: Rc<dyn Any>) {
        self.core.owner.get_or_init(|| owner);
    }

    /// What [`set_owner`](Self::set_owner) was given.
    #[inline]
    pub(super) fn owner<T: 'static>(lua: &Lua) -> Option<&T> {
        Thread::current(lua).core().owner()
    }

    pub(crate) fn lua(&self) -> &Lua {
        &self.lua
    }

    /// The bytes that Lua holds now, garbage included.
    pub(crate) fn heap_used(&self) -> usize {
        self.core.heap.used.get()
    }

    /// Sends each line that scripts `print`, without its newline, to `sink`.
    pub(crate) fn set_print(&self, sink: Box<Sink>) {
        self.core.print.replace(sink.into());
    }

    /// The same for `warn`.
    pub(crate) fn set_warn(&self, sink: Box<Sink>) {
        self.core.warn.replace(sink.into());
    }

    /// Makes `math.random` draw from `rng`, and returns the generator that it drew from until now.
    pub(crate) fn swap_rng(&self, rng: Rng) -> Rng {
        self.core.rng.replace(rng)
    }
}
