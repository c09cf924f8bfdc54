//! Lua scripting: a [`Script`] is a Lua state together with the world that it drives.
//!
//! Each tick the host calls [`Script::update`], [`Script::pose`] and [`Script::dispatch`], between the world's phases.
//! *Set-up* is the code that runs on every load, as opposed to the handlers and tasks that it registers.
//!
//! | module | job |
//! | --- | --- |
//! | `vm` | the sandboxed Lua state, with its limits on time and memory |
//! | `api`, `args`, `math` | the bindings, one file for each type that scripts see; they only convert and call |
//! | `handlers`, `tasks` | the callbacks and coroutines that scripts register, and when each ends |
//! | `load` | loading and reloading as a transaction; **the guide to reloading is there** |
//! | `setup`, `carry` | the log of what set-up does, and how its tasks carry on across a reload |
//! | `actors`, `behaviors`, `machines`, `models`, `slots_files` | the script's side of each of these |
//! | `warnings`, `event_names`, `strict` | Lua's `warn`, misspelled event names, and errors that fail a test |
//! | `data` | the values that pass between scripts and the embedder's functions |
//! | `memory` | the limit on what scripts hold outside Lua's heap |
//! | `saved` | what a saved game keeps of a script |
//! | `asked` | which inputs the script has asked about, for `sinew explore` |
//! | `profile` | the time that each handler takes |
//! | `peek`, `complete` | the window's console, and its view of the `state` tables |
#![deny(unsafe_code)]

mod actors;
mod api;
pub mod args;
mod asked;
mod behaviors;
mod carry;
mod complete;
mod data;
mod error;
mod event_names;
mod handlers;
pub mod load;
mod machines;
pub mod math;
mod memory;
mod models;
mod peek;
mod profile;
mod saved;
mod setup;
mod slots_files;
mod strict;
mod tasks;
pub mod vm;
mod warnings;

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use mlua::{Function, Lua, Table, Value};

pub use asked::Asked;
pub use complete::Completions;
pub use data::Data;
pub(crate) use data::HostFunction;
pub use error::{Error, Result};
pub use load::Reloaded;
pub use peek::StateRow;
pub use profile::{HandlerKind, HandlerTime};
pub use strict::SentSignal;
use vm::{Vm, VmOptions};

use sinew_core::animator::Event;
use sinew_import::Files;
use sinew_stage::World;

const BUILT_IN_MODULES: &[(&str, &str)] = &[("sinew.preview", include_str!("../../lua/preview.lua"))];

/// What a script has asked its host to do after this tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Start the script again in a fresh world, from `sinew.restart`.
    Restart,
    /// End the run with this exit code, from `sinew.quit`.
    Quit(u8),
}

/// A Lua state and the world that it drives. Scripts call back into the `Script`, so every method takes `&self`. Never
/// hold a borrow of the world while calling a method that runs Lua.
pub struct Script {
    vm: Vm,
    shared: Rc<Shared>,
}

/// Everything that bindings can reach. The Lua state owns this, so a `Lua` or a `Vm` in here would make a cycle.
struct Shared {
    world: RefCell<World>,
    files: Arc<dyn Files>,
    seed: u64,
    /// The fixed length of a tick, in seconds. Waits are counted in these steps.
    step: f64,
    /// The length of the current tick, in seconds.
    dt: Cell<f64>,
    /// Whether pose handlers are running. Only they may write to nodes.
    posing: Cell<bool>,
    objects: api::Objects,
    handlers: handlers::Handlers,
    tasks: tasks::Tasks,
    memory: memory::Memory,
    setup: setup::Setup,
    loads: load::Loads,
    records: RefCell<load::Records>,
    own_warnings: warnings::OwnWarnings,
    strict: strict::Strict,
    asked: asked::AskedInput,
    profile: profile::Profile,
    host_functions: RefCell<Vec<(String, HostFunction)>>,
    signal_listener: RefCell<Option<data::SignalListener>>,
    keeps_integers: Cell<bool>,
    /// The functions of `prelude.lua`, `state.lua` and `carry/`.
    prelude: Table,
}

/// The context that a binding runs in: the Lua state and, through `Deref`, the script's [`Shared`] data.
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
    /// Runs a binding with the context of the script that owns `lua`.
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

    /// Calls a function that `prelude.lua`, `state.lua` or a file in `carry/` exports.
    fn call_prelude<R: mlua::FromLuaMulti>(&self, name: &str, args: impl mlua::IntoLuaMulti) -> Result<R> {
        self.vm().call(&self.prelude.raw_get::<Function>(name)?, args)
    }
}

impl Script {
    /// Makes a Lua state for `world`, with no script loaded. `step` is the fixed length of a tick, in seconds.
    pub(crate) fn new(world: World, step: f64, options: VmOptions) -> Result<Self> {
        let memory = memory::Memory::new(options.heap_limit);
        Self::with_memory(world, step, options, memory)
    }

    fn with_memory(world: World, step: f64, options: VmOptions, memory: memory::Memory) -> Result<Self> {
        let (files, seed) = (options.files.clone(), options.seed);
        let vm = Vm::new(options)?;
        for (name, source) in BUILT_IN_MODULES {
            vm.add_builtin(name, source);
        }
        vm.add_native_module("sinew.machine", api::machine_module(vm.lua())?);
        vm.add_native_module("sinew.feet", api::feet_module(vm.lua())?);
        let shared = Rc::new(Shared {
            world: RefCell::new(world),
            files,
            seed,
            step,
            dt: Cell::new(step),
            posing: Cell::new(false),
            objects: api::Objects::new(vm.lua())?,
            handlers: Default::default(),
            tasks: Default::default(),
            memory,
            setup: Default::default(),
            loads: Default::default(),
            records: Default::default(),
            own_warnings: Default::default(),
            strict: Default::default(),
            asked: Default::default(),
            profile: Default::default(),
            host_functions: Default::default(),
            signal_listener: Default::default(),
            keeps_integers: Default::default(),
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

    /// The guarded Lua state.
    pub fn vm(&self) -> &Vm {
        &self.vm
    }

    /// Borrows the world. Drop the borrow before running any Lua.
    pub(crate) fn world(&self) -> Ref<'_, World> {
        self.shared.world.borrow()
    }

    /// Borrows the world mutably. Drop the borrow before running any Lua.
    pub(crate) fn world_mut(&self) -> RefMut<'_, World> {
        self.shared.world.borrow_mut()
    }

    /// Makes new globals with the whole API, for code that is not set-up, such as a spec. Their `require` looks in
    /// `root`. Behaviors are found there too, until a script is loaded.
    pub fn globals(&self, root: &Path) -> Result<Table> {
        self.shared.loads.set_default_root(root);
        api::globals(self.cx(), root)
    }

    /// Makes `function` a global of every later load.
    pub(crate) fn add_function(&self, name: &str, function: HostFunction) {
        self.shared.host_functions.borrow_mut().push((name.to_owned(), function));
    }

    /// Takes the restart or quit that the script has asked for since the last call, if any.
    pub fn take_request(&self) -> Option<Request> {
        self.shared.records.borrow_mut().request.take()
    }

    /// Runs update handlers, and then the tasks that are due. `dt` is the tick's length in seconds.
    pub(crate) fn update(&self, dt: f64) -> Result<()> {
        self.shared.dt.set(dt);
        self.cx().advance_task_clock();
        self.cx().run_handlers(&handlers::Topic::Update, &Value::Number(dt))?;
        self.cx().run_tasks()
    }

    /// Calls the handlers of a signal with `data`.
    pub(crate) fn emit(&self, signal: Arc<str>, data: &Data) -> Result<()> {
        self.cx().note_outside_signal(&signal);
        self.cx().run_handlers(&handlers::Topic::Signal(signal), &data.to_lua(self.cx())?)
    }

    pub(crate) fn keep_integers(&self) {
        self.shared.keeps_integers.set(true);
    }

    /// Passes each signal that a script emits to `listener`.
    pub(crate) fn set_signal_listener(&self, listener: data::SignalListener) {
        self.shared.signal_listener.replace(Some(listener));
    }

    /// Runs pose handlers. Call this after poses are evaluated and before the world finishes the tick.
    pub(crate) fn pose(&self) -> Result<()> {
        self.shared.posing.set(true);
        let outcome = self.cx().run_handlers(&handlers::Topic::Pose, &Value::Number(self.shared.dt.get()));
        self.shared.posing.set(false);
        outcome
    }

    /// Delivers the world's events to their handlers, and then any events that those handlers cause.
    pub(crate) fn dispatch(&self) -> Result<()> {
        let outcome = self.cx().dispatch();
        self.cx().check_event_names();
        outcome
    }

    /// Delivers the tick's hits to their handlers, and then any events that those handlers cause.
    pub(crate) fn deliver_hits(&self) -> Result<()> {
        if api::deliver_hits(self.cx())? { self.dispatch() } else { Ok(()) }
    }

    /// Replaces the content of `events` with the events that were dispatched since the last call.
    pub fn take_dispatched(&self, events: &mut Vec<Event>) {
        events.clear();
        std::mem::swap(events, &mut self.shared.handlers.dispatched.borrow_mut());
    }

    /// The table that handlers receive for a clip's event, or `None` if `event` is the end of a playback.
    pub fn event_table(&self, event: &Event) -> Result<Option<Table>> {
        api::event_table(self.cx(), event)
    }

    /// Reads a node's name or path from a string or a node object. An error's message starts with `what`.
    pub fn read_node_path(&self, value: &Value, what: &str) -> Result<String> {
        api::read_node_path(value, what)
    }

    /// Reads an actor's id from its Lua object.
    pub fn read_actor(&self, value: &Value) -> Result<sinew_core::animator::ActorId> {
        api::read_actor(self.cx(), value)
    }
}
