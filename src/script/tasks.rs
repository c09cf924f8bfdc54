//! Coroutines that wait for ticks.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use mlua::{Function, Lua, Value};
use rustc_hash::FxHashMap;

use super::Cx;
use super::args::arg;
use super::handlers::Lifetime;
use super::setup::Finished;
use super::vm::{self, Resumed};
use crate::animator::ActorId;
use crate::error::{Error, Result, ensure};

pub(super) struct Task {
    pub lifetime: Lifetime,
    thread: vm::Task,
    sleep: Cell<Sleep>,
    /// For a task of set-up's: where its finishing is noted for the next load.
    finished: Option<Finished>,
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

    /// Starts a task on the next tick. There is none if set-up ran the same one to its end before.
    pub(super) fn start_task(&self, actor: Option<ActorId>, function: Function) -> Result<Option<Rc<Task>>> {
        let mut finished = None;
        if self.in_setup() {
            let known_by = self.identify(&function);
            let flag = match actor {
                Some(actor) => self.task_flag(&actor, known_by)?,
                None => self.task_flag(&(), known_by)?,
            };
            if flag.get() {
                return Ok(None);
            }
            finished = Some(flag);
        }
        let sleep = Cell::new(self.sleep(0.0));
        let task =
            Rc::new(Task { lifetime: self.lifetime(actor)?, thread: self.vm().spawn(function)?, sleep, finished });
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
        Ok(Some(task))
    }

    /// What a function is known by from one load to the next: its text. Lua tells only which lines it is on, so one
    /// that shares a line with another is also known by its code, which an edit to the other leaves alone.
    fn identify(&self, function: &Function) -> Vec<Vec<u8>> {
        let text = self.vm().function_text(function).unwrap_or_default();
        let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
        let shares_a_line =
            first.matches("function").count() > 1 || rest.lines().last().is_some_and(|last| last.contains("function"));
        std::iter::once(text.into_bytes()).chain(shares_a_line.then(|| function.dump(true))).collect()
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
            (self.tasks.running.replace(Some(task.clone())), self.handlers.origin.replace(task.lifetime.origin));
        let outcome = task.thread.resume(());
        self.tasks.running.replace(outer.0);
        self.handlers.origin.set(outer.1);
        match outcome {
            Ok(Resumed::Yielded) if self.lives(&task.lifetime) => Ok(()),
            Ok(Resumed::Yielded) => self.cancel_task(task),
            Ok(Resumed::Finished) => {
                task.finished.iter().for_each(|finished| finished.set(true));
                task.lifetime.cancelled.set(true);
                Ok(())
            }
            Err(error) => {
                task.lifetime.cancelled.set(true);
                self.forgive(&task.lifetime, "task", error)
            }
        }
    }

    /// Ends a task and runs its to-be-closed variables. One that is running goes on until it next waits.
    pub(super) fn cancel_task(&self, task: &Task) -> Result<()> {
        task.lifetime.cancelled.set(true);
        let outer = self.handlers.origin.replace(task.lifetime.origin);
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

    /// How many tasks of a set-up that is being replaced are under way, up to the number that the new one has started.
    pub(super) fn count_restarted_tasks(&self, first_serial: u64) -> usize {
        let tasks = self.tasks.all.borrow();
        let of_setup = || tasks.iter().filter(|task| task.finished.is_some() && !task.lifetime.cancelled.get());
        let ending = of_setup().filter(|task| self.is_outdated(task.lifetime.origin)).count();
        ending.min(of_setup().filter(|task| task.lifetime.serial >= first_serial).count())
    }

    /// Puts the new set-up's tasks ahead of those that outlived the old one, and counts those.
    pub(super) fn promote_tasks(&self) -> usize {
        let mut tasks = self.tasks.all.borrow_mut();
        tasks.sort_by_key(|task| !task.lifetime.origin.ends_with_load);
        self.tasks.by_actor.borrow_mut().retain(|_, own| own.iter().any(|task| task.strong_count() > 0));
        tasks.iter().filter(|task| self.lives(&task.lifetime) && self.is_outdated(task.lifetime.origin)).count()
    }
}

#[cfg(test)]
impl super::Script {
    /// Whether a reload would start a task again from its top.
    pub fn has_setup_task(&self) -> bool {
        self.shared.tasks.all.borrow().iter().any(|task| task.lifetime.origin.ends_with_load)
    }
}
