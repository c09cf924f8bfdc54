//! Coroutines that wait for ticks.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use mlua::{Function, Lua, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Cx;
use super::args::arg;
use super::carry::{Run, SetupTask};
use super::handlers::{Lifetime, Origin};
use super::vm::{self, Resumed};
use crate::animator::ActorId;
use crate::error::{Error, Result, ensure};

pub(super) struct Task {
    pub lifetime: Lifetime,
    pub function: Function,
    pub thread: vm::Task,
    sleep: Cell<Sleep>,
    /// Set if set-up started it.
    pub run: OnceCell<Rc<Run>>,
    /// Set-up's tasks run in this order, which is that of the latest load.
    pub rank: Cell<u64>,
}

/// What a script's subscription refers to a task by. A reload may point it at the older task that carries on.
#[derive(Clone, Default)]
pub(super) struct TaskHandle(Rc<RefCell<Weak<Task>>>);

impl TaskHandle {
    pub fn task(&self) -> Option<Rc<Task>> {
        self.0.borrow().upgrade()
    }

    pub fn follow(&self, other: &Self) {
        self.0.replace(other.0.borrow().clone());
    }
}

impl Task {
    /// If it is one of set-up's, reloads don't start it again unless it is edited.
    pub fn note_finished(&self) {
        if let Some(run) = self.run.get() {
            run.finished.set(true);
        }
    }
}

/// A wait, counted in fixed steps, so that it is exact unless a tick is given another length.
#[derive(Clone, Copy)]
struct Sleep {
    /// The tick on which it began. It lasts at least until the next.
    tick: u64,
    from: f64,
    steps: f64,
}

#[derive(Default)]
pub(super) struct Tasks {
    /// The fixed steps that have gone by.
    clock: Cell<f64>,
    all: RefCell<Vec<Rc<Task>>>,
    /// So that removing an actor need not look through all of them.
    by_actor: RefCell<FxHashMap<ActorId, Vec<Weak<Task>>>>,
    running: RefCell<Option<Rc<Task>>>,
    /// Whether `all` is being walked, and must keep its order.
    walking: Cell<bool>,
    /// Those of a set-up that is still running.
    pub just_logged: RefCell<Vec<Rc<SetupTask>>>,
    /// The families in which a task has failed since the last reload. The next starts those again.
    pub failed_families: RefCell<FxHashSet<u64>>,
}

/// What `wait` calls before it yields: `sleep(seconds, what)`.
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
        self.tasks.all.borrow().iter().filter(|task| self.lives(&task.lifetime)).cloned().collect()
    }

    /// Lets the tasks that outlive a restart wake in the new world, whose ticks count from 0 again.
    pub(super) fn rewind_tasks(&self) {
        self.tasks.all.borrow().iter().for_each(|task| task.sleep.set(Sleep { tick: 0, ..task.sleep.get() }));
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
        self.tasks.walking.set(true);
        let outcome = (0..count).try_for_each(|index| {
            let task = self
                .tasks
                .all
                .borrow()
                .get(index)
                .filter(|task| is_over(task.sleep.get()) && self.lives(&task.lifetime))
                .cloned();
            task.map_or(Ok(()), |task| self.resume(&task))
        });
        self.tasks.walking.set(false);
        outcome.and(self.close_tasks(|_| false))
    }

    fn resume(&self, task: &Rc<Task>) -> Result<()> {
        let outer =
            (self.tasks.running.replace(Some(task.clone())), self.handlers.origin.replace(task.lifetime.origin.get()));
        let outcome = task.thread.resume(());
        self.tasks.running.replace(outer.0);
        self.handlers.origin.set(outer.1);
        match outcome {
            Ok(Resumed::Yielded) if self.lives(&task.lifetime) => Ok(()),
            Ok(Resumed::Yielded) => self.cancel_task(task),
            Ok(Resumed::Finished) => {
                task.note_finished();
                task.lifetime.cancelled.set(true);
                Ok(())
            }
            Err(error) => {
                task.lifetime.cancelled.set(true);
                self.tasks.failed_families.borrow_mut().extend(task.lifetime.origin.get().family());
                self.forgive(&task.lifetime, "task", error)
            }
        }
    }

    /// Ends a task and runs its to-be-closed variables. One that is running goes on until it next waits.
    pub(super) fn cancel_task(&self, task: &Task) -> Result<()> {
        task.lifetime.cancelled.set(true);
        let outer = self.handlers.origin.replace(task.lifetime.origin.get());
        let outcome = task.thread.close();
        self.handlers.origin.set(outer);
        outcome.or_else(|error| self.forgive(&task.lifetime, "task", error))
    }

    pub(super) fn close_tasks_of(&self, actor: ActorId) -> Result<()> {
        let own = self.tasks.by_actor.borrow_mut().remove(&actor).unwrap_or_default();
        let mut outcome = Ok(());
        for task in own.iter().filter_map(Weak::upgrade).filter(|task| !task.lifetime.cancelled.get()) {
            outcome = outcome.and(self.cancel_task(&task));
        }
        outcome
    }

    /// Closes the tasks that have ended, and those that `also` picks.
    pub(super) fn close_tasks(&self, also: impl Fn(&Lifetime) -> bool) -> Result<()> {
        let (mut outcome, mut index) = (Ok(()), 0);
        let outer = self.tasks.walking.replace(true);
        let task_at = |index: usize| self.tasks.all.borrow().get(index).cloned();
        while let Some(task) = task_at(index) {
            if !task.lifetime.cancelled.get() && (!self.lives(&task.lifetime) || also(&task.lifetime)) {
                outcome = outcome.and(self.cancel_task(&task));
            }
            index += 1;
        }
        self.tasks.walking.set(outer);
        if !outer {
            self.tasks.all.borrow_mut().retain(|task| !task.lifetime.cancelled.get());
        }
        outcome
    }

    /// Puts the new set-up's tasks ahead of those that outlived the old one, and counts those.
    pub(super) fn promote_tasks(&self) -> usize {
        let mut tasks = self.tasks.all.borrow_mut();
        tasks.sort_by_key(|task| task.run.get().map_or(u64::MAX, |_| task.rank.get()));
        self.tasks.by_actor.borrow_mut().retain(|_, own| own.iter().any(|task| task.strong_count() > 0));
        tasks.iter().filter(|task| self.lives(&task.lifetime) && self.is_outdated(task.lifetime.origin.get())).count()
    }
}
