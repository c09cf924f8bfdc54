//! A scripted tick, whole or in three phases.

use std::cell::Cell;
use std::time::{Duration, Instant};

use sinew_core::error::{Error, ErrorKind, Result};
use sinew_stage::World;

use super::{Host, Timings, script_error};
use crate::script;

/// How far a [`Host`] is through a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// Between ticks. [`Host::begin_tick`] comes next.
    #[default]
    Idle,
    /// The update handlers and tasks have run. [`Host::advance_tick`] comes next.
    Begun,
    /// Playbacks have moved, and poses are evaluated. [`Host::finish_tick`] comes next.
    Advanced,
}

/// The tick in progress.
#[derive(Default)]
pub(super) struct Progress {
    phase: Cell<Phase>,
    /// Whether a phase is running now, so that any call to the host comes from inside the script.
    is_running: Cell<bool>,
    /// The script's first error in this tick. Its remaining work is skipped.
    error: Cell<Option<script::Error>>,
    spent: Cell<Duration>,
    spent_on_poses: Cell<Duration>,
}

/// Held while a phase runs. If the game's code panics inside the phase, this abandons the tick, so the host stays usable.
struct Running<'a>(&'a Progress);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if self.0.is_running.replace(false) {
            self.0.phase.set(Phase::Idle);
        }
    }
}

impl Host {
    /// Runs one tick. If a handler or task fails, the script's remaining work for this tick is skipped, the world still
    /// advances, and the error is returned.
    pub fn tick(&self) -> Result<()> {
        self.tick_by(self.dt)
    }

    /// Runs one tick that is `dt` seconds long, instead of the fixed step.
    pub fn tick_by(&self, dt: f64) -> Result<()> {
        self.between_ticks("run a tick")?;
        self.run_phase(Phase::Idle, || {
            self.begin(dt);
            self.in_world(World::advance_and_evaluate);
            self.finish();
        });
        self.end_tick()
    }

    /// Starts a tick of `dt` seconds, which is usually [`dt`](Self::dt): takes in input, and runs update handlers, state
    /// machines and tasks.
    ///
    /// This, [`advance_tick`](Self::advance_tick) and [`finish_tick`](Self::finish_tick) are [`tick`](Self::tick) in
    /// three parts, and give the same bits. The first two fail only if they are called out of order. A script's error
    /// is held for `finish_tick` to return, so that `?` never leaves a tick half done.
    ///
    /// ```
    /// # use sinew_lua::{Host, HostOptions};
    /// # let host = Host::new(HostOptions::default())?;
    /// host.begin_tick(host.dt())?;
    /// host.advance_tick()?;
    /// // Step your physics here, and move actors to where it puts them.
    /// host.finish_tick()?;
    /// # Ok::<(), sinew_core::Error>(())
    /// ```
    pub fn begin_tick(&self, dt: f64) -> Result<()> {
        self.expect_phase(Phase::Idle, "begin a tick")?;
        self.run_phase(Phase::Begun, || self.begin(dt));
        Ok(())
    }

    /// Moves playbacks on, applies root motion and evaluates poses. Afterwards your physics can move actors, collide
    /// [their controllers](World::character_move) and [write poses](sinew_core::Actor::write_pose).
    pub fn advance_tick(&self) -> Result<()> {
        self.expect_phase(Phase::Begun, "advance a tick")?;
        self.run_phase(Phase::Advanced, || self.in_world(World::animate));
        Ok(())
    }

    /// Moves the controllers that you haven't, runs pose handlers, plants feet, solves IK and springs, and delivers
    /// events and hits. Returns the script's first error in this tick, if it had one.
    pub fn finish_tick(&self) -> Result<()> {
        self.expect_phase(Phase::Advanced, "finish a tick")?;
        self.run_phase(Phase::Idle, || {
            self.in_world(World::collide);
            self.finish();
        });
        self.end_tick()
    }

    /// How far the host is through a tick.
    pub fn phase(&self) -> Phase {
        self.progress.phase.get()
    }

    /// Fails if a tick is in progress. `what` names the refused action for the message, as in `"reload"`.
    pub fn between_ticks(&self, what: &str) -> Result<()> {
        self.expect_phase(Phase::Idle, what)
    }

    /// Fails if the call comes from inside a phase.
    pub(super) fn between_phases(&self, what: &str) -> Result<()> {
        if self.progress.is_running.get() {
            let cause = format!("a handler or task can't {what}: the tick that called it has not ended");
            return Err(Error::new(cause).with_kind(ErrorKind::Misuse));
        }
        Ok(())
    }

    fn expect_phase(&self, expected: Phase, what: &str) -> Result<()> {
        self.between_phases(what)?;
        let next = match self.phase() {
            phase if phase == expected => return Ok(()),
            Phase::Idle => "begin_tick",
            Phase::Begun => "advance_tick",
            Phase::Advanced => "finish_tick",
        };
        Err(Error::new(format!("can't {what} now: {next} must come next")).with_kind(ErrorKind::Misuse))
    }

    fn run_phase(&self, next: Phase, work: impl FnOnce()) {
        let (progress, start, _budget) = (&self.progress, Instant::now(), self.script.vm().budget());
        let _running = Running(progress);
        if self.phase() == Phase::Idle {
            progress.error.set(None);
            progress.spent.set(Duration::ZERO);
            progress.spent_on_poses.set(Duration::ZERO);
        }
        progress.is_running.set(true);
        work();
        progress.is_running.set(false);
        progress.phase.set(next);
        progress.spent.update(|spent| spent + start.elapsed());
    }

    fn begin(&self, dt: f64) {
        self.script.world_mut().begin(dt);
        // The world counts a length that is negative or not finite as 0. Tasks would never wake after a NaN.
        let dt = self.world().dt();
        self.in_script(|script| script.update(dt));
    }

    fn finish(&self) {
        self.in_script(script::Script::pose);
        self.in_world(World::finish);
        self.in_script(script::Script::dispatch);
        self.in_script(script::Script::deliver_hits);
        self.script.take_dispatched(&mut self.events.borrow_mut());
        self.state_changes.borrow_mut().clear();
        self.script.world_mut().drain_state_changes(&mut self.state_changes.borrow_mut());
    }

    fn end_tick(&self) -> Result<()> {
        let (tick, pose) = (self.progress.spent.get(), self.progress.spent_on_poses.get());
        self.timings.set(Timings { tick, script: tick.saturating_sub(pose), pose });
        self.progress.error.take().map_or_else(|| self.apply_request(), |error| Err(script_error(error)))
    }

    fn in_script(&self, work: impl FnOnce(&script::Script) -> script::Result<()>) {
        let error = self.progress.error.take().or_else(|| work(&self.script).err());
        self.progress.error.set(error);
    }

    fn in_world(&self, work: fn(&mut World)) {
        let start = Instant::now();
        work(&mut self.script.world_mut());
        self.progress.spent_on_poses.update(|spent| spent + start.elapsed());
    }
}
