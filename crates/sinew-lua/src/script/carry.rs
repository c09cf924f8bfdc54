//! Carrying set-up's tasks across a reload: a task whose text is unchanged keeps running, with the new load's
//! variables.
//!
//! The new set-up starts all its tasks as usual. At commit, each new task is matched with a task of the previous load.
//! If the old task is unedited, the new task is cancelled and the old task carries on, along with its *family*: the
//! handlers, tasks and machines that it has made. The Lua in `carry/` rebinds their upvalues and locals.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;

use mlua::{Function, Table, Value};
use rustc_hash::FxHashMap;
use sinew_core::animator::ActorId;

use super::handlers::{Handler, Origin};
use super::setup::Log;
use super::tasks::{Task, TaskHandle};
use super::vm::{Bytecode, Vm};
use super::{Cx, Reloaded, api};
use crate::script::Result;

/// One load's call of `task` in set-up.
pub(super) struct SetupTask {
    function: Function,
    handle: TaskHandle,
    run: RefCell<Rc<Run>>,
    /// A hash of the function's text and, if it shares a line with another function, a hash of its bytecode. Lua
    /// reports only which lines a function is on, so editing the other function changes the hash of the text too.
    fingerprints: [Option<u64>; 2],
    /// A hash of the names of the actors among the function's upvalues, which tells apart the tasks that a loop starts.
    actors: OnceCell<u64>,
    /// The actor whose behavior started the task.
    pub by: Option<ActorId>,
}

/// One execution of a set-up task, which may last through many loads.
pub(super) struct Run {
    /// The [`Origin::task`] of the members of the task's family.
    family: u64,
    /// The task's function, from the load that started this execution.
    function: Function,
    /// Whether the task ran to its end, or was cancelled at run time.
    pub finished: Cell<bool>,
}

#[derive(Default)]
struct Family {
    tasks: Vec<Rc<Task>>,
    handlers: Vec<Rc<Handler>>,
}

/// The indices of the old and the new tasks that share a key.
#[derive(Default)]
struct Candidates {
    old_indices: Vec<usize>,
    new_indices: Vec<usize>,
}

/// How far an edit affects a suspended task, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edit {
    None,
    /// The task is waiting inside an edited helper function. Its next call of the helper runs the new code.
    Helper,
    /// The task must restart, or it would never run the edited code or see the new load's data.
    Task,
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Adds the functions of the files in `carry/` to the prelude.
pub(super) fn install(vm: &Vm, prelude: &Table, globals: &Table) -> Result<()> {
    let (debug, unordered_next) = vm.introspection()?;
    let file_of = vm.lua().create_function(|lua, function: Function| {
        Ok(Vm::of(lua).file_of(&function).map(|file| file.to_string_lossy().into_owned()))
    })?;
    let strings_in = vm.lua().create_function(|lua, function: Function| {
        Bytecode::of(&function).strings.iter().map(|text| lua.create_string(text)).collect::<mlua::Result<Vec<_>>>()
    })?;
    let hash_of_code =
        vm.lua().create_function(|_, function: Function| Ok(hash(Bytecode::of(&function)).to_string()))?;
    let natives = [
        ("unordered_next", unordered_next),
        ("file_of", file_of),
        ("strings_in", strings_in),
        ("hash_of_code", hash_of_code),
    ];
    let shared = vm.lua().create_table_from(natives)?;
    shared.raw_set("debug", debug)?;
    for (name, source) in [
        ("carry/snapshots", include_str!("carry/snapshots.lua")),
        ("carry/likeness", include_str!("carry/likeness.lua")),
        ("carry/pairing", include_str!("carry/pairing.lua")),
        ("carry/rebind", include_str!("carry/rebind.lua")),
    ] {
        vm.call::<()>(&vm.load_builtin(name, source, globals)?, (prelude, &shared))?;
    }
    Ok(())
}

impl Cx<'_> {
    /// Logs a task that set-up has started.
    pub(super) fn log_task(&self, actor: Option<ActorId>, task: &Task, handle: TaskHandle) -> Result<Rc<Run>> {
        let function = task.function.clone();
        let text = self.vm().function_text(&function).unwrap_or_default();
        let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
        let shares_a_line =
            first.matches("function").count() > 1 || rest.lines().last().is_some_and(|last| last.contains("function"));
        let fingerprints = [Some(hash(&text)), shares_a_line.then(|| hash(Bytecode::of(&function)))];
        let run = Rc::new(Run { family: task.lifetime.serial, function: function.clone(), finished: Cell::new(false) });
        let logged = Rc::new(SetupTask {
            function,
            handle,
            run: RefCell::new(run.clone()),
            fingerprints,
            actors: OnceCell::new(),
            by: self.running_behavior(),
        });
        self.tasks.just_logged.borrow_mut().push(logged.clone());
        // A behavior's task is logged under the behavior's actor, so that the entry is removed with the actor.
        match actor.or(self.running_behavior()) {
            Some(actor) => self.with_groups(&actor, |group, _| group.tasks.push(logged))?,
            None => self.with_groups(&(), |group, _| group.tasks.push(logged))?,
        }
        Ok(run)
    }

    /// Snapshots the variables of the tasks that set-up has started. Call this when that set-up has ended.
    pub(super) fn remember_tasks(&self) -> Result<()> {
        for task in self.tasks.just_logged.take() {
            let objects: Vec<Value> = self.call_prelude("remember_task", &task.function)?;
            let actors = objects.iter().filter_map(|object| api::read_actor(*self, object).ok());
            let names: Vec<_> = actors.filter_map(|id| Some(self.world().actor(id).ok()?.shared_name())).collect();
            task.actors.get_or_init(|| hash(names));
        }
        Ok(())
    }

    fn has_setup_tasks(&self) -> bool {
        self.records.borrow().log.groups.values().any(|group| !group.tasks.is_empty())
    }

    /// Records the tables in `state` that the current tasks may hold, before a reload's set-up replaces any of them.
    pub(super) fn prepare_to_carry(&self) -> Result<()> {
        self.call_prelude::<()>("forget_pairs", ())?;
        if self.has_setup_tasks() { self.call_prelude("remember_states", ()) } else { Ok(()) }
    }

    /// Snapshots what a load's tasks can reach, directly or through the load's handlers. Those handlers have serial
    /// numbers from `first_serial` on.
    pub(super) fn remember_load(&self, first_serial: u64, replacing: bool) -> Result<()> {
        self.remember_tasks()?;
        let mut handlers = if self.has_setup_tasks() { self.living_handlers() } else { Vec::new() };
        handlers.retain(|handler| handler.lifetime.serial >= first_serial);
        let functions: Vec<_> = handlers.iter().filter_map(|handler| handler.function()).collect();
        self.call_prelude("remember_setup", (functions, replacing))
    }

    /// For each new task, the index of the matching old task. Among tasks with the same fingerprints, those that use
    /// the same actors are matched first, and `likeness.lua` tells the rest apart by their upvalues.
    fn match_tasks(&self, olds: &[Rc<SetupTask>], news: &[Rc<SetupTask>]) -> Result<Vec<Option<usize>>> {
        let (mut matches, mut taken) = (vec![None; news.len()], vec![false; olds.len()]);
        for (by_actors, hashes) in [true, false].into_iter().flat_map(|by| [(by, 0..2), (by, 0..1), (by, 1..2)]) {
            let key = |task: &SetupTask| {
                let fingerprints = &task.fingerprints[hashes.clone()];
                let actors = task.actors.get().filter(|_| by_actors);
                fingerprints.iter().all(Option::is_some).then(|| hash((fingerprints, actors)))
            };
            let mut alike = FxHashMap::<u64, Candidates>::default();
            for (old, key) in (0..olds.len()).filter(|&old| !taken[old]).filter_map(|old| Some((old, key(&olds[old])?)))
            {
                alike.entry(key).or_default().old_indices.push(old);
            }
            for new in (0..news.len()).filter(|&new| matches[new].is_none()) {
                if let Some(group) = key(&news[new]).and_then(|key| alike.get_mut(&key)) {
                    group.new_indices.push(new);
                }
            }
            for Candidates { old_indices, new_indices } in
                alike.into_values().filter(|group| !group.new_indices.is_empty())
            {
                let functions = |tasks: &[Rc<SetupTask>], indices: &[usize]| {
                    indices.iter().map(|&index| tasks[index].function.clone()).collect::<Vec<_>>()
                };
                let found: Vec<usize> =
                    self.call_prelude("match_tasks", (functions(olds, &old_indices), functions(news, &new_indices)))?;
                for (new, position) in new_indices.into_iter().zip(found).filter(|&(_, position)| position > 0) {
                    let old = old_indices[position - 1];
                    (matches[new], taken[old]) = (Some(old), true);
                }
            }
        }
        Ok(matches)
    }

    /// Replaces each task that `load` has started with the previous load's task, if that is unedited. Call this once
    /// `load` is sure to commit, and before it is marked as committed.
    pub(super) fn carry_tasks(&self, previous: &Log, load: u32) -> Result<Reloaded> {
        let (mut matched, mut unmatched) = (Vec::new(), 0);
        for (owner, group) in self.records.borrow().log.groups.iter().filter(|(_, group)| !group.tasks.is_empty()) {
            let olds = previous.groups.get(owner).map_or(&[][..], |group| &group.tasks);
            for (new, old) in group.tasks.iter().zip(self.match_tasks(olds, &group.tasks)?) {
                match old {
                    Some(old) => matched.push((olds[old].clone(), new.clone())),
                    None => unmatched += 1,
                }
            }
        }
        let mut families = self.families();
        let (olds, news): (Vec<_>, Vec<_>) = matched
            .iter()
            .filter(|(old, _)| families.contains_key(&old.run.borrow().family))
            .map(|(old, new)| (&old.function, &new.function))
            .unzip();
        self.call_prelude::<()>("pair_tasks", (olds, news))?;
        self.vm().forget_moves();

        let (mut reloaded, failed) = (Reloaded::default(), self.tasks.failed_families.take());
        let mut carried = rustc_hash::FxHashSet::default();
        for (old, new) in matched {
            let run = old.run.borrow().clone();
            let family = families.remove(&run.family).unwrap_or_default();
            let living = |handle: &TaskHandle| handle.task().filter(|task| self.is_alive(&task.lifetime));
            let (running, Some(fresh)) = (living(&old.handle), living(&new.handle)) else {
                new.run.borrow().finished.set(run.finished.get());
                continue;
            };
            let edits = family.tasks.iter().map(|task| self.edit_to(task)).collect::<Result<Vec<_>>>()?;
            let is_unchanged = self.is_unchanged(&run.function, &new.function)?;
            if !run.finished.get()
                && (running.is_none() || !is_unchanged || edits.contains(&Edit::Task) || failed.contains(&run.family))
            {
                reloaded.restarted += usize::from(running.is_some());
                continue;
            }
            reloaded.on_old_code += edits.iter().filter(|&&edit| edit != Edit::None).count();
            if let Some(task) = &running {
                task.rank.set(fresh.rank.get());
            }
            self.cancel_task(&fresh)?;
            new.handle.follow(&old.handle);
            carried.insert(run.family);
            new.run.replace(run);
            self.carry_family(&family, load)?;
        }
        self.carry_machines(&carried, load)?;
        // The remaining old tasks were edited or deleted. Each unmatched new task is taken to be the edit of an old
        // task.
        let ending = families.values().filter(|family| family.tasks.iter().any(|task| task.run.get().is_some()));
        reloaded.restarted += ending.count().min(unmatched);
        self.call_prelude::<()>("release_earlier_loads", ())?;
        self.call_prelude("forget_pairs", ()).map(|()| reloaded)
    }

    /// The living members of the families of the last load's tasks.
    fn families(&self) -> FxHashMap<u64, Family> {
        let mut families = FxHashMap::<u64, Family>::default();
        let family = |origin: Origin| origin.family().filter(|_| origin.load != Some(self.current_load()));
        for task in self.living_tasks() {
            if let Some(id) = family(task.lifetime.origin.get()) {
                families.entry(id).or_default().tasks.push(task);
            }
        }
        for handler in self.living_handlers() {
            if let Some(id) = family(handler.lifetime.origin.get()) {
                families.entry(id).or_default().handlers.push(handler);
            }
        }
        families
    }

    /// Whether `old` and `new` have the same bytecode and upvalue names. If so, errors in `old` report the lines of
    /// `new` from now on.
    fn is_unchanged(&self, old: &Function, new: &Function) -> Result<bool> {
        let is_same = Bytecode::of(old) == Bytecode::of(new) && self.call_prelude("same_upvalues", (old, new))?;
        if is_same {
            self.vm().note_move(old, new);
        }
        Ok(is_same)
    }

    fn was_edited(&self, function: &Function) -> Result<bool> {
        let newest: Option<Function> = self.call_prelude("newest_version", function)?;
        newest.map_or(Ok(false), |newest| Ok(!self.is_unchanged(function, &newest)?))
    }

    fn edit_to(&self, task: &Task) -> Result<Edit> {
        if self.was_edited(&task.function)? || self.call_prelude("holds_lost_table", &task.thread.0)? {
            return Ok(Edit::Task);
        }
        // If the task does nothing but call a helper, an edit of the helper is an edit of the task.
        let (mut edit, mut is_whole_task) = (Edit::None, Bytecode::of(&task.function).only_calls());
        let running: Vec<Function> = self.call_prelude("running_functions", &task.thread.0)?;
        for helper in running.iter().filter(|&function| *function != task.function) {
            let code = Bytecode::of(helper);
            if self.was_edited(helper)? {
                edit = edit.max(if is_whole_task || code.never_returns() { Edit::Task } else { Edit::Helper });
            }
            is_whole_task &= code.only_calls();
        }
        Ok(edit)
    }

    fn carry_family(&self, family: &Family, load: u32) -> Result<()> {
        let renewed = |origin| Origin { load: Some(load), ..origin };
        for task in &family.tasks {
            task.lifetime.origin.update(renewed);
            self.call_prelude::<()>("rebind", &task.function)?;
            self.call_prelude::<()>("rebind", &task.thread.0)?;
        }
        for handler in &family.handlers {
            handler.lifetime.origin.update(renewed);
            let Some(function) = handler.function() else { continue };
            self.call_prelude::<()>("rebind", &function)?;
            if let Some(newest) = self.call_prelude("newest_version", &function)? {
                handler.set_function(Some(newest));
            }
        }
        Ok(())
    }
}

impl SetupTask {
    /// Whether the task has returned or been cancelled.
    pub fn has_ended(&self) -> bool {
        self.handle.task().is_none_or(|task| task.lifetime.cancelled.get())
    }
}

impl Cx<'_> {
    /// A checksum of a set-up task's text, which is the same in every process.
    pub(super) fn checksum_of_task(&self, task: &SetupTask) -> Option<u32> {
        sinew_core::saved::checksum(&self.vm().function_text(&task.function))
    }

    /// Ends a set-up task as if it had run to its end, so that a reload doesn't start it again.
    pub(super) fn skip_task(&self, task: &SetupTask) -> Result<()> {
        task.run.borrow().finished.set(true);
        task.handle.task().map_or(Ok(()), |task| self.cancel_task(&task))
    }
}
