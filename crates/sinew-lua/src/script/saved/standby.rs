//! Keeps the running game on standby while another starts in the same Lua state, so that a failure loses nothing.

use std::cell::{Cell, RefCell};

use mlua::Table;
use sinew_stage::World;

use crate::script::api::Objects;
use crate::script::handlers::Handlers;
use crate::script::load::Records;
use crate::script::tasks::Tasks;
use crate::script::vm::Rng;
use crate::script::{Result, Script};

/// All that a restart discards.
struct Game {
    world: World,
    records: RefCell<Records>,
    handlers: Handlers,
    tasks: Tasks,
    objects: Objects,
    /// The variables of `state.lua` and `carry/snapshots.lua`.
    variables: Table,
    committed: Cell<u32>,
    reloads: Cell<u32>,
    dt: Cell<f64>,
    rng: Rng,
}

impl Script {
    /// Restarts, and then runs `job`. If either fails, the game that was running goes on as it was.
    pub(crate) fn restart_and(&self, job: impl FnOnce() -> Result<()>) -> Result<()> {
        let cx = self.cx();
        // A restart keeps some of the world and of the records, such as settings, so it begins with copies of those.
        let mut standby = Game {
            world: self.world().clone(),
            records: cx.records.clone(),
            handlers: Handlers::default(),
            tasks: Tasks::default(),
            objects: Objects::new(cx.lua)?,
            variables: cx.lua.create_table()?,
            committed: cx.loads.committed.clone(),
            reloads: Cell::new(0),
            dt: Cell::new(cx.step),
            rng: Rng::new(0, ""),
        };
        self.swap_game(&mut standby)?;
        let outcome = self.restart().and_then(|()| job());
        if outcome.is_ok() {
            // Closing a task runs its code, which must meet its own world.
            self.swap_game(&mut standby)?;
        }
        let closed = cx.close_tasks(|_| true);
        cx.sweep_handlers(|_| false);
        self.swap_game(&mut standby)?;
        if let Err(error) = closed {
            cx.tolerate(error.clone(), error.report());
        }
        outcome
    }

    fn swap_game(&self, other: &mut Game) -> Result<()> {
        let cx = self.cx();
        for swap in ["swap_states", "swap_remembered"] {
            self.vm.unmetered(|| cx.call_prelude::<()>(swap, &other.variables))?;
        }
        // Unlike a plain swap, rolling back never hands out an id twice.
        let leaving = self.world().clone();
        cx.world().roll_back(std::mem::replace(&mut other.world, leaving));
        cx.records.swap(&other.records);
        cx.handlers.swap(&other.handlers);
        cx.tasks.swap(&other.tasks);
        cx.objects.swap(&other.objects);
        cx.loads.committed.swap(&other.committed);
        cx.loads.reloads.swap(&other.reloads);
        cx.dt.swap(&other.dt);
        other.rng = self.vm.swap_rng(other.rng.clone());
        Ok(())
    }
}
