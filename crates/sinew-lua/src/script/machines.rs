//! The script's side of state machines: their Lua functions, the handlers that step them, and how long each lives.
//!
//! A machine's state is in the world. When a reload declares the machine again, the world takes the new graph as an
//! edit. A machine that only the previous load declared is removed when the reload commits.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;
use std::ffi::c_void;
use std::ops::DerefMut;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use mlua::{Table, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use sinew_core::animator::{ActorId, CallbackId, LayerId, PlayOptions, StateGraph};
use sinew_core::error::ensure;
use sinew_core::world::{AnimationWorld, MachineOwner};

use super::handlers::{Filter, Handler, Origin, Topic};
use super::vm::{Site, caller};
use super::{Cx, Error, Result, api};

/// The indices in a machine's `values` that come before its functions.
const SPEC: usize = 1;
const ACTOR: usize = 2;
/// How many graphs are kept for comparison, so that a crowd with a few kinds of machine has one graph for each kind.
const RECENT_GRAPHS: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Machines {
    by_layer: FxHashMap<LayerId, Scripted>,
    recent_graphs: VecDeque<Arc<StateGraph>>,
}

/// A machine that a script has made.
#[derive(Clone)]
struct Scripted {
    origin: Origin,
    /// The load that made the machine. Later loads only edit it.
    first_load: u32,
    /// A list of the table that declared the machine, its actor's object, and its functions by callback id. Rust can
    /// hold only so many Lua values, so it holds one for each machine.
    values: Rc<Table>,
    site: Option<Site>,
    stepper: Weak<Handler>,
    /// A handler for each signal that the machine waits for.
    listeners: Rc<[Weak<Handler>]>,
}

/// What a handler does for a machine, in place of calling a Lua function.
pub(super) struct MachineJob {
    layer: LayerId,
    /// The signal to pass on to the machine, or `None` to step the machine.
    signal: Option<Arc<str>>,
    /// For a job that steps: the machine's [`values`](Scripted::values), which saves looking them up on every tick.
    values: RefCell<Weak<Table>>,
    addresses: Cell<Addresses>,
}

/// Where a machine's Lua values are in memory. They are only ever prefetched.
#[derive(Clone, Copy, Default)]
pub(super) struct Addresses {
    /// The handle to the list of values.
    pub handle: *const Table,
    pub actor: *const c_void,
    /// The list itself, and its first functions.
    pub values: [*const c_void; 4],
}

impl MachineJob {
    #[inline]
    pub fn addresses(&self) -> Addresses {
        self.addresses.get()
    }
}

impl Scripted {
    /// Call this whenever `values` is new.
    fn give_values_to_stepper(&self) {
        let stepper = self.stepper.upgrade();
        let Some(job) = stepper.as_ref().and_then(|handler| handler.machine_job()) else { return };
        let address = |index| self.values.raw_get::<Value>(index).unwrap_or_default().to_pointer();
        let values = [self.values.to_pointer(), address(ACTOR + 1), address(ACTOR + 2), address(ACTOR + 3)];
        job.addresses.set(Addresses { handle: Rc::as_ptr(&self.values), actor: address(ACTOR), values });
        job.values.replace(Rc::downgrade(&self.values));
    }
}

struct Owner<'a> {
    cx: Cx<'a>,
    values: Rc<Table>,
}

impl MachineOwner for Owner<'_> {
    fn world(&mut self) -> impl DerefMut<Target = AnimationWorld> {
        RefMut::map(self.cx.world(), |world| -> &mut AnimationWorld { world })
    }

    fn call(&mut self, callback: CallbackId, _: ActorId) -> sinew_core::Result<bool> {
        let call = || self.cx.vm().call_listed(&self.values, [callback.0, ACTOR], self.cx.dt.get());
        if !self.cx.profile.is_on.get() {
            return Ok(call()?);
        }
        let function: mlua::Function = self.values.raw_get(callback.0).map_err(Error::from)?;
        Ok(self.cx.profiled(super::HandlerKind::MachineFunction, &function, call)?)
    }
}

impl Machines {
    pub fn layers(&self) -> Vec<LayerId> {
        self.by_layer.keys().cloned().collect()
    }

    pub fn forget(&mut self, layer: &LayerId) {
        self.by_layer.remove(layer);
    }

    fn share(&mut self, graph: StateGraph) -> Arc<StateGraph> {
        if let Some(equal) = self.recent_graphs.iter().find(|recent| ***recent == graph) {
            return equal.clone();
        }
        self.recent_graphs.truncate(RECENT_GRAPHS - 1);
        self.recent_graphs.push_front(Arc::new(graph));
        self.recent_graphs[0].clone()
    }
}

impl<'a> Cx<'a> {
    /// Whether code belongs to a load that the present load, committed or not, replaces.
    fn is_replaced(&self, origin: Origin) -> bool {
        origin.ends_with_load && origin.load.is_some_and(|load| load < self.current_load())
    }

    /// The owner of a layer's machine. During a reload, set-up doesn't find a machine that it has yet to declare.
    fn owner(&self, layer: &LayerId) -> Option<Owner<'a>> {
        let records = self.records.borrow();
        let scripted = records.machines.by_layer.get(layer).filter(|scripted| !self.is_replaced(scripted.origin))?;
        Some(Owner { cx: *self, values: scripted.values.clone() })
    }

    pub(super) fn has_machine(&self, layer: &LayerId) -> bool {
        self.owner(layer).is_some() && self.world().machine(layer).is_ok()
    }

    /// Makes a machine and enters its first state, unless it carries on from the previous load.
    pub(super) fn add_machine(&self, layer: &LayerId, spec: &Value) -> Result<()> {
        ensure!(!self.has_machine(layer), "machine: the layer \"{}\" has one already", layer.name());
        let site = self.vm().calling_site();
        let first_load = self.first_load_of_machine(layer).unwrap_or(self.current_load());
        let values = self.set_graph(layer, spec, site.as_ref()).map_err(|error| error.during("machine"))?;
        let (stepper, listeners) = (self.add_job(layer, None)?, self.add_listeners(layer)?);
        let origin = self.handlers.origin.get();
        let scripted = Scripted { origin, first_load, values: values.clone(), site, stepper, listeners };
        scripted.give_values_to_stepper();
        let old = self.records.borrow_mut().machines.by_layer.insert(layer.clone(), scripted);
        old.map_or(Ok(()), |old| self.cancel_jobs(old.listeners.iter().chain([&old.stepper])))?;
        Ok(self.as_live(|| Owner { cx: *self, values }.start_machine(layer))?)
    }

    fn first_load_of_machine(&self, layer: &LayerId) -> Option<u32> {
        Some(self.records.borrow().machines.by_layer.get(layer)?.first_load)
    }

    /// Reads a machine's table and gives the graph to the world. Returns the machine's [`values`](Scripted::values).
    fn set_graph(&self, layer: &LayerId, spec: &Value, site: Option<&Site>) -> Result<Rc<Table>> {
        let values = self.lua.create_sequence_from([spec.clone(), api::actor_object(*self, layer.actor())?])?;
        let graph = api::read_machine(*self, spec, site, &values)?;
        let graph = self.records.borrow_mut().machines.share(graph);
        self.memory.add(graph.footprint());
        self.world().set_machine(layer, graph)?;
        Ok(Rc::new(values))
    }

    fn add_job(&self, layer: &LayerId, signal: Option<Arc<str>>) -> Result<Weak<Handler>> {
        let topic = signal.clone().map_or(Topic::Update, Topic::Signal);
        let (values, addresses) = Default::default();
        let job = Filter::Machine(Box::new(MachineJob { layer: layer.clone(), signal, values, addresses }));
        Ok(Rc::downgrade(&self.add_handler(topic, job, Some(layer.actor()), None)?))
    }

    fn add_listeners(&self, layer: &LayerId) -> Result<Rc<[Weak<Handler>]>> {
        let graph = self.world().machine(layer)?.graph().clone();
        graph.awaited_names().map(|name| self.add_job(layer, Some(name.clone()))).collect()
    }

    fn cancel_jobs<'h>(&self, handlers: impl Iterator<Item = &'h Weak<Handler>>) -> Result<()> {
        handlers.filter_map(Weak::upgrade).try_for_each(|handler| {
            self.run_or_defer(handler.lifetime.serial, move |_| {
                handler.cancel();
                Ok(())
            })
        })
    }

    pub(super) fn run_machine_job(&self, job: &MachineJob) -> Result<()> {
        match &job.signal {
            // If the machine has gone, there is no one to hear the signal.
            Some(signal) => self.world().send(&job.layer, signal).or(Ok(())),
            None => {
                let Some(values) = job.values.borrow().upgrade() else { return Ok(()) };
                Ok(Owner { cx: *self, values }.step_machine(&job.layer, self.dt.get())?)
            }
        }
    }

    /// The line that made a job's machine.
    pub(super) fn source_of_machine(&self, job: &MachineJob) -> Option<sinew_core::error::Location> {
        Some(self.records.borrow().machines.by_layer.get(&job.layer)?.site.as_ref()?.location())
    }

    /// `machine:go`. In set-up, a call that is unchanged since the previous load has no effect.
    pub(super) fn go(&self, layer: &LayerId, state: &str, options: &PlayOptions) -> Result<()> {
        self.check_event_rounds()?;
        let removed = || Error::new(format!("go: the machine of the layer \"{}\" has been removed", layer.name()));
        let (mut owner, source) = (self.owner(layer).ok_or_else(removed)?, caller(self.lua));
        let is_repeated = self.in_setup() && self.repeats_calls(layer, "go", (state.to_owned(), options.clone()))?;
        let outcome = if is_repeated && self.first_load_of_machine(layer) != Some(self.current_load()) {
            self.world().machine(layer).and_then(|machine| machine.graph().find(state)).map(drop)
        } else {
            self.as_live(|| owner.go_from(layer, state, options, source))
        };
        // An error that has a line is a state's own.
        Ok(outcome.map_err(|error| if error.line().is_some() { error } else { error.during("go") })?)
    }

    pub(super) fn remove_machine(&self, layer: &LayerId) -> Result<()> {
        let Some(old) = self.records.borrow_mut().machines.by_layer.remove(layer) else { return Ok(()) };
        self.world().remove_machine(layer);
        self.cancel_jobs(old.listeners.iter().chain([&old.stepper]))
    }

    /// Removes the machines whose code has `ended`, and those whose layers are gone.
    pub(super) fn remove_machines(&self, ended: impl Fn(Origin) -> bool) -> Result<()> {
        let records = self.records.borrow();
        let all = records.machines.by_layer.iter();
        let gone = all.filter(|(layer, scripted)| ended(scripted.origin) || self.world().layer(layer).is_err());
        let layers: Vec<LayerId> = gone.map(|(layer, _)| layer.clone()).collect();
        drop(records);
        layers.iter().try_for_each(|layer| self.remove_machine(layer))
    }

    /// Gives the machines of the task families that carry on into `load` their tables and functions as those are now.
    pub(super) fn carry_machines(&self, families: &FxHashSet<u64>, load: u32) -> Result<()> {
        let is_carried = |scripted: &Scripted| scripted.origin.family().is_some_and(|id| families.contains(&id));
        let records = self.records.borrow();
        let all = records.machines.by_layer.iter().filter(|(_, scripted)| is_carried(scripted));
        let mut carried: Vec<_> = all.map(|(layer, scripted)| (layer.clone(), scripted.clone())).collect();
        drop(records);
        carried.sort_by_key(|(_, scripted)| scripted.stepper.upgrade().map(|handler| handler.lifetime.serial));
        for (layer, mut scripted) in carried {
            scripted.origin.load = Some(load);
            self.call_prelude::<()>("rebind", &*scripted.values)?;
            let outer = self.handlers.origin.replace(scripted.origin);
            let outcome = self.read_again(&layer, &mut scripted);
            self.handlers.origin.set(outer);
            self.records.borrow_mut().machines.by_layer.insert(layer, scripted);
            if let Err(error) = outcome.map_err(|error| error.during("machine")) {
                self.tolerate(error.clone(), error.report());
            }
        }
        Ok(())
    }

    fn read_again(&self, layer: &LayerId, scripted: &mut Scripted) -> Result<()> {
        scripted.site = scripted.site.as_ref().map(|site| self.vm().site_after_reload(site));
        scripted.values = self.set_graph(layer, &scripted.values.raw_get(SPEC)?, scripted.site.as_ref())?;
        scripted.give_values_to_stepper();
        let old = std::mem::replace(&mut scripted.listeners, self.add_listeners(layer)?);
        self.cancel_jobs(old.iter())
    }
}
