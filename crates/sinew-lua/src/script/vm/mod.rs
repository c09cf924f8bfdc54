//! A sandboxed Lua state with limits on its time and memory.
//!
//! A [`Vm`] makes sandboxed globals (`sandbox`, `modules`), loads files into them (`sources`), and runs functions and
//! tasks (`call`). Any failure becomes an [`Error`] that names the line in the user's script (`failure`, `protected`).
//! `heap`, `guard` and `watchdog` enforce the limits. `order`, `power` and `random` make runs deterministic.
//! `bytecode` tells whether a function was edited, and `outline` and `site` where a table was written.
//! `lines` counts the lines that run. `native` wraps Lua's C API.
//!
//! Callers must keep two rules:
//!
//! - Enter Lua through [`Vm::call`] or a [`Task`]. mlua's own `call` enforces no limits.
//! - In a binding, use [`Vm::of`]. Capturing a `Vm` or a `Lua` would keep the state alive for ever.

mod bytecode;
mod call;
mod failure;
mod guard;
mod heap;
mod lines;
mod modules;
pub(super) mod native;
mod order;
mod outline;
mod power;
mod protected;
mod random;
mod repeat;
mod sandbox;
mod signals;
mod site;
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

use native::{Slot, Stack, Thread};

pub(crate) use bytecode::Bytecode;
pub(crate) use call::{Resumed, Task};
pub use guard::{PAST_DEADLINE, PAST_TIME_LIMIT};
pub use lines::LineCounts;
pub(crate) use random::Rng;
pub use sandbox::print_to_stdout;
pub(crate) use signals::Signals;
pub(crate) use site::Site;
pub use sources::{beside_caller, caller};
pub use watchdog::on_stuck;

use crate::script::{Error, Result};
use sinew_import::Files;

/// A new state fills up with the API, which is no garbage. Collecting whenever so small a heap doubles would mark it all
/// many times in a short run, such as a scenario.
const KIB_BEFORE_COLLECTING: u16 = 1024;

/// How a [`Vm`] is set up.
#[derive(Clone)]
pub(crate) struct VmOptions {
    /// The most bytes that scripts may keep alive.
    pub heap_limit: usize,
    /// The most time that scripts may run under one [`Vm::budget`].
    pub time_limit: Duration,
    /// Whether the time limit and deadlines are enforced. The watchdog uses a thread and, on Unix, the SIGURG handler.
    pub watchdog: bool,
    /// The seed of `math.random`, until [`Vm::swap_rng`] replaces the generator.
    pub seed: u64,
    /// Where scripts are read from.
    pub files: Arc<dyn Files>,
}

impl VmOptions {
    /// The default heap limit: 512 MiB.
    pub(crate) const HEAP_LIMIT: usize = 512 << 20;
    /// The default time limit: 2 seconds.
    pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(2);
}

/// Takes a line that a script printed.
type Sink = dyn Fn(&str);

/// A sandboxed Lua state with limits on its time and memory. Clones are cheap, and share the state.
#[derive(Clone)]
pub struct Vm {
    lua: Lua,
    core: Rc<Core>,
}

/// The Rust data that belongs to a Lua state. Each coroutine points to it, and the state holds one count of the `Rc`
/// until the state is closed.
struct Core {
    this: Weak<Core>,
    owner: OnceCell<Rc<dyn Any>>,
    slots: [OnceCell<RegistryKey>; Slot::COUNT],
    blocks: native::Blocks,
    heap: heap::Heap,
    guard: guard::Guard,
    sources: sources::Sources,
    lines: lines::LineCounter,
    rng: RefCell<Rng>,
    seed: u64,
    print: RefCell<Rc<Sink>>,
    /// The error that is propagating through Lua as a plain message, kept here with its traceback.
    carried: RefCell<Option<Error>>,
}

impl Core {
    #[inline]
    fn owner<T: 'static>(&self) -> Option<&T> {
        self.owner.get()?.downcast_ref()
    }
}

impl Vm {
    /// Makes a Lua state with the sandbox's libraries and no script.
    pub(crate) fn new(options: VmOptions) -> Result<Self> {
        // Unlike the original, a clone of a `Lua` doesn't collect garbage when it is dropped.
        let lua = Lua::new_with(StdLib::NONE, LuaOptions::new())?.clone();
        // Setting any limit makes mlua expect allocations to fail. `Heap` enforces the real limit.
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
            lines: Default::default(),
            rng: RefCell::new(Rng::new(options.seed, "")),
            seed: options.seed,
            print: RefCell::new(Rc::new(sandbox::print_to_stdout)),
            carried: RefCell::new(None),
        });
        native::install(&lua, core.clone())?;
        guard::reset_hook(Thread::current(&lua));
        Stack::with(&lua, 0, |stack| {
            stack.postpone_collection(KIB_BEFORE_COLLECTING);
            Ok(())
        })?;
        let vm = Self { lua, core };
        vm.open_libraries()?;
        Ok(vm)
    }

    /// The `Vm` that owns `lua`, for use inside a binding.
    pub(crate) fn of(lua: &Lua) -> Self {
        let core = Thread::current(lua).core().this.upgrade().expect("a Lua state keeps its core");
        Self { lua: lua.clone(), core }
    }

    /// Stores data that bindings fetch with [`owner`](Self::owner). Only the first call has an effect. The data must
    /// hold no `Vm` or `Lua`.
    pub(super) fn set_owner(&self, owner: Rc<dyn Any>) {
        self.core.owner.get_or_init(|| owner);
    }

    /// What [`set_owner`](Self::set_owner) was given.
    #[inline]
    pub(super) fn owner<T: 'static>(lua: &Lua) -> Option<&T> {
        Thread::current(lua).core().owner()
    }

    /// The mlua state, for making tables and functions. Run Lua code with [`call`](Self::call), which enforces the
    /// limits.
    pub fn lua(&self) -> &Lua {
        &self.lua
    }

    /// The bytes that Lua holds now, garbage included.
    pub fn heap_used(&self) -> usize {
        self.core.heap.used.get()
    }

    /// Sends each line that scripts `print`, without its newline, to `sink`.
    pub fn set_print(&self, sink: Box<Sink>) {
        self.core.print.replace(sink.into());
    }

    /// Makes `math.random` draw from `rng`, and returns the previous generator.
    pub(crate) fn swap_rng(&self, rng: Rng) -> Rng {
        self.core.rng.replace(rng)
    }
}
