//! The recorded input, run again from the start on a fresh session, a slice in each frame.

use std::time::{Duration, Instant};

use sinew_core::error::{Result, ensure};
use sinew_core::text::short_path;
use sinew_stage::InputEvent;

use super::ghost::Ghost;
use super::history::{History, MAX_SECONDS, Mark};
use super::keep::TestWriter;
use super::player::Player;
use crate::session::{Action, Launch, Recording, Session};

/// The minimum and maximum time that a frame spends on a rerun. Within those, it spends three times as long as drawing
/// takes.
const SLICE: (Duration, Duration) = (Duration::from_millis(40), Duration::from_millis(300));

pub(super) struct Rerun {
    session: Session,
    /// The tick of the recording at which to stop.
    goal: u64,
    purpose: Purpose,
    /// When the last slice ended.
    slice_ended: Instant,
}

/// A replay that an error cut short. The next save makes up for it, unless the run has gone on since.
pub(super) struct FailedReplay {
    /// How many ticks it ran, and how many it was to run.
    reached: u64,
    goal: u64,
}

enum Purpose {
    /// To replace the current run, with a history of its own.
    Replace(History),
    Keep(Box<TestWriter>),
}

impl Rerun {
    pub fn progress(&self) -> f32 {
        self.session.ticks() as f32 / self.goal.max(1) as f32
    }

    pub fn label(&self) -> &'static str {
        match self.purpose {
            Purpose::Replace(_) => "Replaying",
            Purpose::Keep(_) => "Keeping a test",
        }
    }
}

/// The run since its last restart, as a recording of its own, and how many ticks came before it.
fn last_run(whole: &Recording, until: u64) -> (Recording, u64) {
    let restart = whole.actions.iter().rposition(|&(tick, action)| action == Action::Restart && tick <= until + 1);
    let Some(restart) = restart else { return (whole.clone(), 0) };
    let skipped = whole.actions[restart].0 - 1;
    // A restart leaves the keys, the axes, the sticks, the mouse and the picture as they stand.
    let mut standing: Vec<InputEvent> = Vec::new();
    for (_, action) in &whole.actions[..restart] {
        match *action {
            Action::Input(InputEvent::Release(key)) => standing.retain(|event| *event != InputEvent::Press(key)),
            Action::Input(event @ InputEvent::Press(_)) if !standing.contains(&event) => standing.push(event),
            Action::Input(event @ InputEvent::Stick(stick, _)) => {
                standing.retain(|earlier| !matches!(earlier, InputEvent::Stick(other, _) if *other == stick));
                standing.push(event);
            }
            Action::Input(event @ InputEvent::Axis(axis, _)) => {
                standing.retain(|earlier| !matches!(earlier, InputEvent::Axis(other, _) if *other == axis));
                standing.push(event);
            }
            Action::Input(event @ (InputEvent::Mouse(_) | InputEvent::Aspect(_))) => {
                standing.retain(|earlier| std::mem::discriminant(earlier) != std::mem::discriminant(&event));
                standing.push(event);
            }
            _ => {}
        }
    }
    let later = whole.actions[restart + 1..].iter().map(|&(tick, action)| (tick - skipped, action));
    let actions = standing.into_iter().map(|event| (1, Action::Input(event))).chain(later).collect();
    (Recording { ticks: whole.ticks - skipped, actions, ..Recording::new(whole.seed, whole.hz) }, skipped)
}

impl Player<'_> {
    /// All recorded input for this run, and which of its ticks is on screen.
    fn input_so_far(&self) -> (Recording, u64) {
        let session = &self.session;
        let whole = session.replay.as_ref().filter(|_| session.is_replaying()).unwrap_or(&session.recording);
        let on_screen = session.ticks().saturating_sub(self.present() - self.shown(|world| world.tick_count()));
        let (recording, skipped) = last_run(whole, on_screen);
        (recording, on_screen - skipped)
    }

    fn start_rerun(&mut self, launch: Launch, recording: Recording, goal: u64, purpose: Purpose) -> Result<()> {
        let mut session = self.session.fresh(launch)?;
        session.error().cloned().map_or(Ok(()), Err)?;
        session.replay = Some(recording);
        match purpose {
            Purpose::Replace(_) => {
                session.trace_like(self.session)?;
                session.host.world_mut().set_interpolation(true);
                session.host.script().set_profiling(self.session.host.script().is_profiling());
            }
            // A spec doesn't count the events of set-up among those of the first tick.
            Purpose::Keep(_) => session.host.script().take_dispatched(&mut Vec::new()),
        }
        self.rerun = Some(Rerun { session, goal, purpose, slice_ended: Instant::now() });
        Ok(())
    }

    pub(super) fn toggle_replay(&mut self) {
        self.replays_on_save ^= true;
        if self.replays_on_save {
            self.log.tell("replay is on: a save runs the input again, up to the tick on screen");
        } else {
            self.drop_unpinned_ghost();
            self.log.tell("replay is off");
        }
    }

    /// The tick that the next save replays to, if a replay has failed on its way there.
    pub(super) fn unreached_goal(&self) -> Option<u64> {
        let failed = self.failed_replay.as_ref().filter(|_| self.replays_on_save)?;
        (failed.reached == self.session.ticks()).then_some(failed.goal)
    }

    pub(super) fn rerun_after_save(&mut self) {
        // A rerun in progress has the code from before this save.
        self.cancel_keeping();
        let (recording, goal) = self.input_so_far();
        let goal = self.unreached_goal().unwrap_or(goal);
        if self.replays_on_save && goal > 0 {
            let launch = self.session.launch.clone();
            if let Err(error) = self.start_rerun(launch, recording, goal, Purpose::Replace(History::default())) {
                self.log.error(&error.during("the replay could not start"));
            }
        }
    }

    fn cancel_keeping(&mut self) {
        if self.rerun.take().is_some_and(|rerun| matches!(rerun.purpose, Purpose::Keep(_))) {
            self.log.warn("no test was kept, since a file was saved meanwhile");
        }
    }

    pub(super) fn start_keeping(&mut self) -> Result<()> {
        ensure!(self.rerun.is_none(), "a replay is under way");
        let (mut recording, goal) = self.input_so_far();
        ensure!(goal > 0, "there is no run to keep yet");
        recording.truncate(goal);
        let writer = self.shown(|world| TestWriter::new(self.session, world, self.selection.actor(world), goal))?;
        self.start_rerun(writer.launch(), recording, goal, Purpose::Keep(Box::new(writer)))
    }

    pub(super) fn cancel(&mut self) {
        if self.rerun.take().is_some() {
            self.log.tell("cancelled");
        }
    }

    pub(super) fn advance_rerun(&mut self) {
        let Some(Rerun { session, goal, purpose, slice_ended }) = &mut self.rerun else { return };
        let slice = (3 * slice_ended.elapsed()).clamp(SLICE.0, SLICE.1);
        let (started, remembered) = (Instant::now(), session.ticks_in(MAX_SECONDS));
        while session.ticks() < *goal && !session.is_halted() && session.host.exit_code().is_none() {
            if started.elapsed() > slice {
                *slice_ended = Instant::now();
                return;
            }
            if let Purpose::Replace(_) = purpose {
                self.tuning.apply(&mut session.host.world_mut());
            }
            let failed = session.tick().is_err();
            for warning in session.take_warnings() {
                self.log.warn(&warning);
            }
            match purpose {
                Purpose::Replace(history) if failed || *goal - session.ticks() <= remembered => {
                    if failed {
                        history.mark(Mark::Error);
                    }
                    let focus = self.selection.actor(&session.host.world()).map(|actor| actor.id());
                    history.keep(&session.host, focus);
                }
                Purpose::Replace(_) => drop(session.host.script().take_handler_times()),
                Purpose::Keep(writer) => writer.observe(session),
            }
        }
        let Some(Rerun { mut session, goal, purpose, .. }) = self.rerun.take() else { return };
        match purpose {
            Purpose::Replace(_) if session.host.exit_code().is_some() => {
                self.log.warn(&format!("the replay quit at tick {}, so the earlier run stays", session.ticks()));
            }
            Purpose::Replace(history) => {
                let (earlier, reached) = (std::mem::replace(&mut self.history, history), session.ticks());
                let is_pinned = self.ghost.as_ref().is_some_and(|ghost| ghost.is_pinned);
                // A run that a typo cut short is nothing to compare with.
                if self.unreached_goal().is_none() && !is_pinned {
                    self.ghost = Some(Ghost { history: earlier, is_pinned });
                }
                (self.is_paused, self.owns_replay) = (true, true);
                self.failed_replay = session.is_halted().then_some(FailedReplay { reached, goal });
                if session.is_halted() {
                    self.log.tell(&format!("the replay failed on tick {reached} of {goal}"));
                } else {
                    let ghost = if is_pinned { "pinned" } else { "the run before" };
                    self.log.tell(&format!("replayed {reached} ticks; the ghost is {ghost}"));
                }
                match session.take_files_of(self.session) {
                    Ok(None) => {}
                    Ok(Some(backup)) => {
                        self.log
                            .tell(&format!("the recording of the run before is now {}", short_path(&backup).display()));
                    }
                    Err(error) => self.log.error(&error),
                }
                self.adopt(session);
            }
            Purpose::Keep(writer) => {
                if let Err(error) = writer.finish(&session, &mut self.log) {
                    self.log.error(&error.during("no test was kept"));
                }
            }
        }
    }
}
