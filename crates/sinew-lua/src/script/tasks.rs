//! Tasks: coroutines that scripts start, and that wait for ticks to pass.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use mlua::{Function, Lua, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use sinew_core::animator::ActorId;
use sinew_core::error::ensure;

use super::Cx;
use super::args::arg;
use super::carry::{Run, SetupTask};
use super::handlers::{Lifetime, Origin};
use super::vm::{self, Resumed};
use crate::script::{Error, Result};

pub(super) struct Task {
    pub lifetime: Lifetime,
    pub function: Function,
    pub thread: vm::Task,
    sleep: Cell<Sleep>,
    /// Set if set-up started the task.
    pub run: OnceCell<Rc<Run>>,
    /// Set-up's tasks run in order of rank, which is the order that the latest load started them in.
    pub rank: Cell<u64>,
}

/// How a script's subscription object refers to a task. A reload may redirect the handle to the older task that carries
/// on.
#[derive(Clone, Default)]
pub(super) struct TaskHandle(Rc<RefCell<Weak<Task>>>);

impl TaskHandle {
    pub fn task(&self) -> Option<Rc<Task>> {
        self.0.borrow().upgrade()
    }

    /// Points this handle at the task of `other`.
    pub fn follow(&self, other: &Self) {
        self.0.replace(other.0.borrow().clone());
    }
}

impl Task {
    /// Marks a set-up task as finished, so that a reload starts it again only if it was edited.
    pub fn note_finished(&self) {
        if let Some(run) = self.run.get() {
            run.finished.set(true);
        }
    }
}

/// A wait, counted in fixed steps, so that it is exact unless a tick is given another length.
#[derive(Clone, Copy)]
struct Sleep {
    /// The tick on which the wait began. A wait lasts at least until the next tick.
    tick: u64,
    /// The task clock when the wait began.
    from: f64,
    steps: f64,
}

#[derive(Default)]
pub(super) struct Tasks {
    /// The fixed steps that have gone by.
    clock: Cell<f64>,
    all: RefCell<Vec<Rc<Task>>>,
    /// Each actor's tasks, so that removing an actor need not search `all`.
    by_actor: RefCell<FxHashMap<ActorId, Vec<Weak<Task>>>>,
    running: RefCell<Option<Rc<Task>>>,
    /// Whether a loop over `all` is running, so that no task may be removed from the list.
    iterating: Cell<bool>,
    /// The tasks that the running set-up has started.
    pub just_logged: RefCell<Vec<Rc<SetupTask>>>,
    /// The families in which a task has failed since the last reload. The next reload restarts them.
    pub failed_families: RefCell<FxHashSet<u64>>,
}

impl Tasks {
    /// Exchanges the tasks of two games.
    pub fn swap(&self, other: &Self) {
        self.clock.swap(&other.clock);
        self.all.swap(&other.all);
        self.by_actor.swap(&other.by_actor);
        self.failed_families.swap(&other.failed_families);
    }
}

/// Makes `sleep(seconds, what)`, which `wait` calls before it yields to set the running task's waking time.
pub(super) fn sleep_function(lua: &Lua) -> Result<Function> {
    let sleep = |cx: Cx<'_>, seconds: &Value, what: &str| {
        let seconds = arg::<Option<f64>>(seconds, what)?.unwrap_or(0.0);
        ensure!(seconds >= 0.0, "{what}: it can't wait {seconds} seconds");
        let running = cx.tasks.running.borrow();
        let task = running.as_ref().filter(|task| task.thread.is_current(cx.lua));
        let task = task.ok_or_else(|| {
            Error::new(format!("{what} works only in a task; put this code in sinew.task(function() … end)"))
        })?;
        task.sleep.set(cx.sleep(seconds));
        Ok(())
    };
    Ok(lua.create_function(move |lua, (seconds, what): (Value, Value)| {
        Cx::enter(lua, |cx| sleep(cx, &seconds, super::args::text(&what, "wait")?))
    })?)
}

impl Cx<'_> {
    fn sleep(&self, seconds: f64) -> Sleep {
        Sleep { tick: self.world().tick_count(), from: self.tasks.clock.get(), steps: seconds / self.step }
    }

    /// Starts a task on the next tick.
    pub(super) fn start_task(&self, actor: Option<ActorId>, function: Function) -> Result<TaskHandle> {
        let (lifetime, thread) = (self.lifetime(actor)?, self.vm().spawn(function.clone())?);
        let (sleep, rank) = (Cell::new(self.sleep(0.0)), Cell::new(lifetime.serial));
        let task = Rc::new(Task { lifetime, function, thread, sleep, run: OnceCell::new(), rank });
        let handle = TaskHandle(Rc::new(RefCell::new(Rc::downgrade(&task))));
        if self.in_setup() {
            task.lifetime.origin.update(|origin| Origin { task: Some(task.lifetime.serial), ..origin });
            _ = task.run.set(self.log_task(actor, &task, handle.clone())?);
        }
        self.tasks.all.borrow_mut().push(task.clone());
        if let Some(actor) = actor {
            let mut by_actor = self.tasks.by_actor.borrow_mut();
            let own = by_actor.entry(actor).or_default();
            if own.len() == own.capacity() {
                own.retain(|task| task.strong_count() > 0);
                own.reserve(own.len());
            }
            own.push(Rc::downgrade(&task));
        }
        Ok(handle)
    }

    pub(super) fn living_tasks(&self) -> Vec<Rc<Task>> {
        self.tasks.all.borrow().iter().filter(|task| self.is_alive(&task.lifetime)).cloned().collect()
    }

    /// Lets the tasks that outlive a restart wake in the new world, whose ticks count from 0 again.
    pub(super) fn rewind_tasks(&self) {
        for task in self.tasks.all.borrow().iter() {
            task.sleep.set(Sleep { tick: 0, ..task.sleep.get() });
        }
    }

    pub(super) fn advance_task_clock(&self) {
        self.tasks.clock.set(self.tasks.clock.get() + self.dt.get() / self.step);
    }

    pub(super) fn run_tasks(&self) -> Result<()> {
        let (tick, count) = (self.world().tick_count(), self.tasks.all.borrow().len());
        let (now, length) = (self.tasks.clock.get(), self.dt.get() / self.step);
        let is_over = |sleep: Sleep| {
            let left = sleep.steps - (now - sleep.from);
            sleep.tick < tick && (left <= 0.0 || left < length / 2.0)
        };
        self.tasks.iterating.set(true);
        let outcome = (0..count).try_for_each(|index| {
            let task = self
                .tasks
                .all
                .borrow()
                .get(index)
                .filter(|task| is_over(task.sleep.get()) && self.is_alive(&task.lifetime))
                .cloned();
            task.map_or(Ok(()), |task| self.resume(&task))
        });
        self.tasks.iterating.set(false);
        outcome.and(self.close_tasks(|_| false))
    }

    fn resume(&self, task: &Rc<Task>) -> Result<()> {
        let outer_task = self.tasks.running.replace(Some(task.clone()));
        let outer_origin = self.handlers.origin.replace(task.lifetime.origin.get());
        let outcome = self.profiled(super::HandlerKind::Task, &task.function, || task.thread.resume(()));
        self.tasks.running.replace(outer_task);
        self.handlers.origin.set(outer_origin);
        match outcome {
            Ok(Resumed::Yielded) if self.is_alive(&task.lifetime) => Ok(()),
            Ok(Resumed::Yielded) => self.cancel_task(task),
            Ok(Resumed::Finished) => {
                task.note_finished();
                task.lifetime.cancelled.set(true);
                Ok(())
            }
            Err(error) => {
                task.lifetime.cancelled.set(true);
                self.tasks.failed_families.borrow_mut().extend(task.lifetime.origin.get().family());
                self.tolerate_if_outdated(&task.lifetime, "task", error)
            }
        }
    }

    /// Ends a task and closes its to-be-closed variables. A task that is running continues until it next waits.
    pub(super) fn cancel_task(&self, task: &Task) -> Result<()> {
        task.lifetime.cancelled.set(true);
        let outer = self.handlers.origin.replace(task.lifetime.origin.get());
        let outcome = task.thread.close();
        self.handlers.origin.set(outer);
        outcome.or_else(|error| self.tolerate_if_outdated(&task.lifetime, "task", error))
    }

    pub(super) fn close_tasks_of(&self, actor: ActorId) -> Result<()> {
        let own = self.tasks.by_actor.borrow_mut().remove(&actor).unwrap_or_default();
        let mut outcome = Ok(());
        for task in own.iter().filter_map(Weak::upgrade).filter(|task| !task.lifetime.cancelled.get()) {
            outcome = outcome.and(self.cancel_task(&task));
        }
        outcome
    }

    /// Closes the tasks whose actor or load has ended, and those for which `also` is true.
    pub(super) fn close_tasks(&self, also: impl Fn(&Lifetime) -> bool) -> Result<()> {
        let (mut outcome, mut index) = (Ok(()), 0);
        let outer = self.tasks.iterating.replace(true);
        let task_at = |index: usize| self.tasks.all.borrow().get(index).cloned();
        while let Some(task) = task_at(index) {
            if !task.lifetime.cancelled.get() && (!self.is_alive(&task.lifetime) || also(&task.lifetime)) {
                outcome = outcome.and(self.cancel_task(&task));
            }
            index += 1;
        }
        self.tasks.iterating.set(outer);
        if !outer {
            self.tasks.all.borrow_mut().retain(|task| !task.lifetime.cancelled.get());
        }
        outcome
    }

    /// Puts set-up's tasks ahead of all others. Returns how many tasks still run an older load's code.
    pub(super) fn promote_tasks(&self) -> usize {
        let mut tasks = self.tasks.all.borrow_mut();
        tasks.sort_by_key(|task| task.run.get().map_or(u64::MAX, |_| task.rank.get()));
        self.tasks.by_actor.borrow_mut().retain(|_, own| own.iter().any(|task| task.strong_count() > 0));
        tasks
            .iter()
            .filter(|task| self.is_alive(&task.lifetime) && self.is_outdated(task.lifetime.origin.get()))
            .count()
    }
}
