//! Lua: a world and the script that drives it.
//!
//! `vm` is the guarded Lua state, and `api` has one file for each type that scripts see; its bindings only convert and
//! call. `handlers` and `tasks` keep what scripts register, and who owns it. `setup` logs what set-up code writes, and
//! `load` uses that log to make a reload a transaction which changes only what was edited. `carry` takes
//! set-up's tasks across it, and `memory` bounds what scripts hold outside Lua's heap. `actors`, `behaviors`,
//! `machines`, `models` and `slots_files` keep what a script has of each of those besides the world's part.
#![deny(unsafe_code)]

mod actors;
mod api;
pub(crate) mod args;
mod behaviors;
mod carry;
mod event_names;
mod handlers;
mod load;
mod machines;
pub(crate) mod math;
mod memory;
mod models;
#[cfg(feature = "window")]
mod peek;
mod setup;
mod slots_files;
mod strict;
mod tasks;
pub(crate) mod vm;

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use mlua::{Function, Lua, Table, Value};

pub use load::Reloaded;
#[cfg(feature = "window")]
pub(crate) use peek::StateRow;
use vm::{Vm, VmOptions};

use crate::animator::Event;
use crate::asset::{self, Files};
use crate::error::{Error, Result};
use crate::world::World;

const BUILT_IN_MODULES: &[(&str, &str)] = &[
    ("sinew.machine", include_str!("../../scripts/lib/machine.lua")),
    ("sinew.feet", include_str!("../../scripts/lib/feet.lua")),
    ("sinew.preview", include_str!("../../scripts/lib/preview.lua")),
];

/// A function of the host's own, for scripts to call.
pub(crate) type HostFunction = Rc<dyn Fn(&[asset::Value]) -> Result<asset::Value>>;

/// What a script has asked its host to do after this tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Restart,
    Quit(u8),
}

/// A Lua state and the world that it drives. Scripts call back into it, so every method takes `&self`, and no borrow
/// of the world may be held across one that runs Lua.
pub(crate) struct Script {
    vm: Vm,
    shared: Rc<Shared>,
}

/// What bindings reach. The Lua state owns it, so it holds neither a `Lua` nor a `Vm`.
struct Shared {
    world: RefCell<World>,
    files: Arc<dyn Files>,
    seed: u64,
    /// The fixed step, which waits are counted in.
    step: f64,
    /// The length of the present tick.
    dt: Cell<f64>,
    request: Cell<Option<Request>>,
    /// Whether pose handlers are running, which may write to nodes.
    posing: Cell<bool>,
    objects: api::Objects,
    handlers: handlers::Handlers,
    tasks: tasks::Tasks,
    memory: memory::Memory,
    setup: setup::Setup,
    loads: load::Loads,
    event_names: RefCell<event_names::EventNames>,
    slots_files: RefCell<slots_files::SlotsFiles>,
    strict: strict::Strict,
    host_functions: RefCell<Vec<(String, HostFunction)>>,
    /// The functions of `prelude.lua`, `state.lua` and `carry.lua`.
    prelude: Table,
}

/// A binding's view of its script.
#[derive(Clone, Copy)]
struct Cx<'a> {
    lua: &'a Lua,
    shared: &'a Shared,
}

impl std::ops::Deref for Cx<'_> {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        self.shared
    }
}

impl Cx<'_> {
    /// Runs a binding.
    #[inline]
    fn enter<R>(lua: &Lua, binding: impl FnOnce(Cx<'_>) -> Result<R>) -> mlua::Result<R> {
        let shared = Vm::owner(lua).ok_or_else(|| Error::new("the script has not started"))?;
        Ok(binding(Cx { lua, shared })?)
    }

    #[inline]
    fn world(&self) -> RefMut<'_, World> {
        self.world.borrow_mut()
    }

    fn vm(&self) -> Vm {
        Vm::of(self.lua)
    }

    fn warn(&self, warning: impl Into<String>) {
        self.world().warnings.push(warning.into());
    }

    fn call_prelude<R: mlua::FromLuaMulti>(&self, name: &str, args: impl mlua::IntoLuaMulti) -> Result<R> {
        self.vm().call(&self.prelude.raw_get::<Function>(name)?, args)
    }
}

impl Script {
    /// `step` is the fixed length of a tick.
    pub fn new(world: World, step: f64, options: VmOptions) -> Result<Self> {
        let memory = memory::Memory::new(options.heap_limit);
        Self::with_memory(world, step, options, memory)
    }

    fn with_memory(world: World, step: f64, options: VmOptions, memory: memory::Memory) -> Result<Self> {
        let (files, seed) = (options.files.clone(), options.seed);
        let vm = Vm::new(options)?;
        BUILT_IN_MODULES.iter().for_each(|(name, source)| vm.add_builtin(name, source));
        let shared = Rc::new(Shared {
            world: RefCell::new(world),
            files,
            seed,
            step,
            dt: Cell::new(step),
            request: Cell::new(None),
            posing: Cell::new(false),
            objects: api::Objects::new(vm.lua())?,
            handlers: Default::default(),
            tasks: Default::default(),
            memory,
            setup: Default::default(),
            loads: Default::default(),
            event_names: Default::default(),
            slots_files: Default::default(),
            strict: Default::default(),
            host_functions: Default::default(),
            prelude: vm.lua().create_table()?,
        });
        vm.set_owner(shared.clone());
        let private = vm.fresh_globals(Path::new(""))?;
        for (name, source) in [("prelude", include_str!("prelude.lua")), ("state", include_str!("state.lua"))] {
            vm.call::<()>(
                &vm.load_builtin(name, source, &private)?,
                (&shared.prelude, tasks::sleep_function(vm.lua())?),
            )?;
        }
        carry::install(&vm, &shared.prelude, &private)?;
        Ok(Self { vm, shared })
    }

    fn cx(&self) -> Cx<'_> {
        Cx { lua: self.vm.lua(), shared: &self.shared }
    }

    pub fn vm(&self) -> &Vm {
        &self.vm
    }

    pub fn world(&self) -> Ref<'_, World> {
        self.shared.world.borrow()
    }

    pub fn world_mut(&self) -> RefMut<'_, World> {
        self.shared.world.borrow_mut()
    }

    /// New globals with the whole API, for code that is no part of set-up, such as a spec. Its modules are in `root`,
    /// and so are behaviors until a script is loaded.
    pub fn globals(&self, root: &Path) -> Result<Table> {
        self.shared.loads.suggest_root(root);
        api::globals(self.cx(), root)
    }

    /// Makes `function` a global of every later load.
    pub fn add_function(&self, name: &str, function: HostFunction) {
        self.shared.host_functions.borrow_mut().push((name.to_owned(), function));
    }

    pub fn take_request(&self) -> Option<Request> {
        self.shared.request.take()
    }

    /// Runs update handlers, and then the tasks that are due.
    pub fn update(&self, dt: f64) -> Result<()> {
        self.shared.dt.set(dt);
        self.cx().advance_task_clock();
        self.cx().run_handlers(&handlers::Topic::Update, &Value::Number(dt))?;
        self.cx().run_tasks()
    }

    /// Runs a signal's handlers.
    pub fn emit(&self, signal: &str, data: &asset::Value) -> Result<()> {
        self.cx().run_handlers(&handlers::Topic::Signal(signal.into()), &math::from_value(self.vm.lua(), data)?)
    }

    /// Runs pose handlers.
    pub fn pose(&self) -> Result<()> {
        self.shared.posing.set(true);
        let outcome = self.cx().run_handlers(&handlers::Topic::Pose, &Value::Number(self.shared.dt.get()));
        self.shared.posing.set(false);
        outcome
    }

    /// Hands the world's events to their handlers, and then the events that those cause.
    pub fn dispatch(&self) -> Result<()> {
        let outcome = self.cx().dispatch();
        self.cx().check_event_names();
        outcome
    }

    /// Swaps `events`, which it empties first, for all that were dispatched since the last call.
    pub fn take_dispatched(&self, events: &mut Vec<Event>) {
        events.clear();
        std::mem::swap(events, &mut self.shared.handlers.dispatched.borrow_mut());
    }

    /// A clip's event as its handlers get it. A playback's end has no such table.
    pub fn event_table(&self, event: &Event) -> Result<Option<Table>> {
        api::event_table(self.cx(), event)
    }

    /// A node's name or path, given as that or as its object.
    pub fn read_node_path(&self, value: &Value, what: &str) -> Result<String> {
        api::read_node_path(value, what)
    }

    /// The actor that a Lua value is.
    pub fn read_actor(&self, value: &Value) -> Result<crate::ActorId> {
        api::read_actor(self.cx(), value)
    }
}
