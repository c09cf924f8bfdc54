//! Running set-up as a transaction: for the first time, again after a save, or in a fresh world.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mlua::{Function, Table, Value};

use super::behaviors::Behavior;
use super::handlers::Origin;
use super::machines::Machine;
use super::setup::Log;
use super::vm::Rng;
use super::{Cx, Script, api};
use crate::animator::{ActorId, LayerId};
use crate::asset::Declarations;
use crate::error::{Result, ensure};
use crate::world::ModelId;

/// What a reload has to tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reloaded {
    /// How many tasks and handlers go on with the code that they began with.
    pub on_old_code: usize,
    /// How many of set-up's tasks were edited, or lost a table, while under way, and start again from their top.
    pub restarted: usize,
}

#[derive(Default)]
pub(super) struct Loads {
    /// The number of the last load that succeeded, from 1.
    pub committed: Cell<u32>,
    /// The number of the load under way, or else the same.
    begun: Cell<u32>,
    pub reloads: Cell<u32>,
    entries: RefCell<Vec<PathBuf>>,
    /// Where modules are while no entry script says.
    root: RefCell<PathBuf>,
    pub kept: RefCell<Kept>,
}

/// What lasts from one load to the next and is not in the world. A load that fails puts it back.
#[derive(Clone, Default)]
pub(super) struct Kept {
    /// The present load's, which behaviors are required from.
    globals: Option<Table>,
    pub behaviors: BTreeMap<ActorId, Behavior>,
    /// What was said about models at run time, which no set-up will say again.
    pub models: BTreeMap<ModelId, Declarations>,
    /// The models that the present load's set-up has asked for.
    pub setup_models: Vec<ModelId>,
    pub machines: rustc_hash::FxHashMap<LayerId, Machine>,
    /// Actors that the running set-up has made again although the run had removed them.
    pub revenants: Vec<ActorId>,
    pub names_made_up: u64,
    /// What set-up gave `math.randomseed`.
    seed: Option<u64>,
}

impl Loads {
    pub fn suggest_root(&self, root: &Path) {
        self.root.replace(root.to_owned());
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// One more entry script joins the present load.
    Add,
    /// All set-up runs again in place of the present load.
    Replace,
}

impl Script {
    /// Runs an entry script's set-up. Even if that fails, it is among those that [`reload`](Self::reload) runs.
    pub fn load(&self, path: &Path) -> Result<()> {
        if self.shared.loads.entries.borrow().iter().any(|entry| entry == path) {
            return self.reload().map(drop);
        }
        self.shared.loads.entries.borrow_mut().push(path.to_owned());
        self.cx().transact(&[path.to_owned()], Mode::Add).map(drop)
    }

    /// Runs set-up again, changing only what was edited. If it fails, nothing has changed.
    pub fn reload(&self) -> Result<Reloaded> {
        let (loads, entries) = (&self.shared.loads, self.entries());
        if !self.has_loaded() && !entries.is_empty() {
            return self.cx().transact(&entries, Mode::Add);
        }
        loads.reloads.set(loads.reloads.get() + 1);
        self.cx().transact(&entries, Mode::Replace).inspect_err(|_| loads.reloads.set(loads.reloads.get() - 1))
    }

    /// Starts again in a fresh world.
    pub fn restart(&self) -> Result<()> {
        let cx = self.cx();
        ensure!(!cx.is_loading(), "set-up can't restart");
        if let Err(error) = cx.close_tasks(|lifetime| !cx.outlives_restart(lifetime)) {
            cx.tolerate(error.clone(), error.report());
        }
        cx.sweep_handlers(|lifetime| cx.outlives_restart(lifetime));
        cx.rewind_tasks();
        cx.forget_events();
        cx.call_prelude::<()>("forget_state", ())?;
        cx.setup.log.take();
        cx.loads.kept.take();
        cx.loads.reloads.set(0);
        cx.dt.set(cx.step);
        cx.slots_files.borrow_mut().named = None;
        cx.world().restart();
        cx.objects.release_dead(cx)?;
        cx.apply_slots_files();
        self.vm.swap_rng(Rng::new(cx.seed, ""));
        cx.transact(&self.entries(), Mode::Add).map(drop)
    }

    pub fn entries(&self) -> Vec<PathBuf> {
        self.shared.loads.entries.borrow().clone()
    }

    /// Whether any set-up has succeeded.
    pub fn has_loaded(&self) -> bool {
        self.shared.loads.committed.get() > 0
    }

    /// The globals of the last good load.
    pub fn loaded_globals(&self) -> Result<Table> {
        self.cx().loaded_globals()
    }

    /// The script's `state` table at key 0, and each actor's at its id.
    pub fn states(&self) -> Result<Table> {
        self.cx().call_prelude("all_states", ())
    }
}

impl Cx<'_> {
    /// Whether a load is under way, which may yet fail.
    pub(super) fn is_loading(&self) -> bool {
        self.handlers.held.borrow().is_some()
    }

    /// The load under way, or else the last that succeeded.
    pub(super) fn present_load(&self) -> u32 {
        self.loads.begun.get()
    }

    fn transact(&self, entries: &[PathBuf], mode: Mode) -> Result<Reloaded> {
        ensure!(!self.is_loading(), "set-up can't load or reload a script");
        let _budget = self.vm().budget();
        let replacing = mode == Mode::Replace;
        self.vm().unmetered(|| self.call_prelude::<()>("begin_states", replacing))?;
        if replacing {
            self.vm().unmetered(|| self.prepare_to_carry(&self.setup.log.borrow()))?;
        }
        let before = (
            self.world().clone(),
            self.loads.kept.borrow().clone(),
            self.slots_files.borrow().clone(),
            self.request.get(),
        );
        let first_serial = self.handlers.next_serial();
        self.handlers.held.replace(Some((first_serial, Vec::new())));
        let log_before = if replacing { self.setup.log.take() } else { self.setup.log.borrow().clone() };
        self.setup.previous.replace(replacing.then(|| log_before.clone()));

        let load = self.loads.committed.get() + u32::from(replacing || self.loads.committed.get() == 0);
        self.loads.begun.set(load);
        self.event_names.take();
        let dispatched = self.handlers.dispatched.borrow().len();
        let (outcome, stream) =
            self.as_setup(load, None, "setup", || (self.run_setup(entries, mode), self.vm().swap_rng(Rng::new(0, ""))));
        let held = self.handlers.held.take().map(|(_, held)| held).unwrap_or_default();
        let previous = self.setup.previous.take();
        let outcome = outcome.and_then(|()| self.vm().unmetered(|| self.remember_load(first_serial, replacing)));
        if let Err(error) = outcome {
            self.tasks.just_logged.take();
            self.loads.begun.set(self.loads.committed.get());
            self.event_names.take();
            self.world().roll_back(before.0);
            self.loads.kept.replace(before.1);
            self.slots_files.replace(before.2);
            self.request.set(before.3);
            self.handlers.dispatched.borrow_mut().truncate(dispatched);
            self.setup.log.replace(log_before);
            self.sweep_handlers(|lifetime| lifetime.serial < first_serial);
            self.close_tasks(|lifetime| lifetime.serial >= first_serial)?;
            self.objects.release_dead(*self)?;
            self.vm().unmetered(|| self.call_prelude::<()>("roll_back_states", ()))?;
            return Err(error);
        }

        // From here on the load stands, and what old code does as it ends is only worth a warning.
        let carried = previous.map(|previous| self.vm().unmetered(|| self.carry_tasks(&previous, load)));
        let carried = carried.unwrap_or(Ok(Reloaded::default())).unwrap_or_else(|error| {
            self.tolerate(error.clone(), error.report());
            Reloaded::default()
        });
        self.loads.committed.set(load);
        self.carry_seed(stream);
        let mut trouble = vec![self.vm().unmetered(|| self.call_prelude("commit_states", ()))];
        if replacing {
            trouble.push(self.replace(&log_before, &before.1));
        }
        trouble.extend(held.into_iter().map(|action| action(*self)));
        trouble.into_iter().filter_map(Result::err).for_each(|error| self.tolerate(error.clone(), error.report()));
        self.world().settle();
        self.world().pose_changed_rigs();
        self.world().warn_of_unknown_slots();
        self.check_event_names();
        Ok(Reloaded { on_old_code: carried.on_old_code + self.promote_handlers() + self.promote_tasks(), ..carried })
    }

    /// Handlers go on with set-up's random numbers if it chose a seed, unless the last load chose the same.
    fn carry_seed(&self, stream: Rng) {
        let before = std::mem::replace(&mut self.loads.kept.borrow_mut().seed, stream.reseeded);
        if stream.reseeded.is_some() && stream.reseeded != before {
            self.vm().swap_rng(stream);
        }
    }

    fn run_setup(&self, entries: &[PathBuf], mode: Mode) -> Result<()> {
        let vm = self.vm();
        let had_slots_file = self.slots_files.borrow().named_in_setup;
        if mode == Mode::Replace {
            self.slots_files.borrow_mut().named_in_setup = false;
            let mut kept = self.loads.kept.borrow_mut();
            (kept.globals, kept.setup_models) = (None, Vec::new());
            kept.machines.retain(|_, machine| !machine.origin.is_setup());
            drop(kept);
            let models = self.world().model_ids();
            vm.unmetered(|| models.into_iter().try_for_each(|model| self.world().reset_model(model)))?;
            self.repeat_live_declarations();
        }
        for entry in entries {
            let globals = api::globals(*self, entry.parent().unwrap_or(Path::new("")))?;
            self.loads.kept.borrow_mut().globals = Some(globals.clone());
            vm.call::<()>(&vm.load_file(entry, &globals)?, ())?;
        }
        if mode == Mode::Replace {
            self.repeat_live_declarations();
            if had_slots_file && !self.slots_files.borrow().named_in_setup {
                self.slots_files.borrow_mut().named = None;
                self.apply_slots_files();
            }
            self.rerun_behaviors()?;
            for (model, noun, name, error) in self.repeat_live_declarations() {
                self.loads.kept.borrow_mut().models.entry(model).or_default().remove(noun, name);
                self.warn(format!("{error}, so it is dropped"));
            }
        }
        Ok(())
    }

    /// Ends what only the previous load had, and gives what was not edited its live value back.
    fn replace(&self, previous: &Log, kept_before: &Kept) -> Result<()> {
        self.sweep_handlers(|_| true);
        self.setup.log.borrow_mut().commit(previous, &mut self.world());
        let mut outcome = self.close_tasks(|_| false);

        let mut unwanted = std::mem::take(&mut self.loads.kept.borrow_mut().revenants);
        unwanted.iter().for_each(|&revenant| self.end_handlers_of(revenant));
        let log = self.setup.log.borrow();
        let declares =
            |log: &Log, name: &Arc<str>| log.groups.get(&Some(name.clone())).is_some_and(|group| group.declared);
        let dropped = previous.groups.keys().flatten().filter(|name| declares(previous, name) && !declares(&log, name));
        let dropped: Vec<ActorId> = dropped.filter_map(|name| self.world().find(name)).collect();
        for (name, group) in &log.groups {
            let mut world = self.world();
            let Some(Ok(actor)) = name.as_ref().and_then(|name| world.find(name)).map(|id| world.actor_mut(id)) else {
                continue;
            };
            actor.order_layers(&Self::declared_names(group, "layer"));
            actor.order_modifiers(&Self::declared_names(group, "modifier"));
        }
        drop(log);
        for revenant in unwanted.drain(..) {
            // It never lived, so nothing is heard of its end.
            drop(self.world().silence(revenant, &mut Vec::new()));
            outcome = outcome.and(self.remove_actor(revenant));
        }
        for actor in dropped {
            outcome = outcome.and(self.remove_actor(actor));
        }

        let kept = self.loads.kept.borrow();
        let unasked = kept_before
            .setup_models
            .iter()
            .filter(|model| !kept.setup_models.contains(model) && !kept.models.contains_key(model));
        unasked.for_each(|&model| self.world().drop_model(model));
        outcome
    }

    /// Runs `job` as set-up of a load, perhaps as an actor's behavior, with a stream of random numbers of its own.
    pub(super) fn as_setup<R>(&self, load: u32, behavior: Option<ActorId>, stream: &str, job: impl FnOnce() -> R) -> R {
        let vm = self.vm();
        let origin = Origin { load: Some(load), ends_with_load: true, behavior, task: None };
        let outer = (
            self.setup.active.replace(true),
            self.handlers.origin.replace(origin),
            vm.swap_rng(Rng::new(self.seed, stream)),
        );
        let result = job();
        self.setup.active.set(outer.0);
        self.handlers.origin.set(outer.1);
        vm.swap_rng(outer.2);
        result
    }

    /// Runs `function` as if it were not set-up.
    pub(super) fn as_live(&self, function: &Function) -> Result<Value> {
        let origin = Origin { ends_with_load: false, ..self.handlers.origin.get() };
        let outer = (self.setup.active.replace(false), self.handlers.origin.replace(origin));
        let result = self.vm().call(function, ());
        self.setup.active.set(outer.0);
        self.handlers.origin.set(outer.1);
        result
    }

    pub(super) fn loaded_globals(&self) -> Result<Table> {
        if let Some(globals) = &self.loads.kept.borrow().globals {
            return Ok(globals.clone());
        }
        let globals = api::globals(*self, &self.loads.root.borrow())?;
        self.loads.kept.borrow_mut().globals = Some(globals.clone());
        Ok(globals)
    }
}
