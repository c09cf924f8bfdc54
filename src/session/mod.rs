//! One run of a script, as the window and the headless loop both drive it.
//!
//! A [`Session`] is a host with its recording, replay, trace and timings. `launch` says what a session starts from, `bake`
//! turns its run into keyframes, and `output` writes files without losing what they replace.

mod bake;
mod launch;
pub(crate) mod output;
mod recorder;
mod stats;
#[cfg(test)]
mod tests;
mod trace;

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use sinew_core::error::{Error, Result};
#[cfg(feature = "window")]
pub(crate) use sinew_lua::host::Action;
pub(crate) use sinew_lua::host::Recording;
use sinew_lua::host::watch::content_hash;
use sinew_lua::host::{Change, Host};

pub(crate) use self::bake::Baker;
pub(crate) use self::launch::{InMemory, Launch, MANNEQUIN, ModelName};
use self::recorder::Recorder;
pub(crate) use self::stats::Stats;
use self::trace::Trace;

/// Past this many different warnings, the earlier ones may be given again.
const WARNINGS_REMEMBERED: usize = 65_536;

/// A host, with the input that it has had and the input that it is to replay.
pub(crate) struct Session {
    pub host: Host,
    pub launch: Launch,
    /// The run so far, replayed input included. Its `ticks` go on through restarts.
    pub recording: Recording,
    /// Recorded input to play from the current tick on. The user's input is ignored until the replay ends.
    pub replay: Option<Recording>,
    pub stats: Option<Stats>,
    recorder: Option<Recorder>,
    trace: Option<Trace>,
    error: Option<Error>,
    halted: bool,
    warned: FxHashSet<u64>,
}

impl Session {
    /// Runs the script's set-up. If that fails the session is halted, and has the [`error`](Self::error).
    pub fn start(launch: Launch) -> Result<Self> {
        Self::start_with(launch, |_| {})
    }

    fn start_with(launch: Launch, prepare: impl FnOnce(&Host)) -> Result<Self> {
        let host = Host::with_files(launch.options.clone(), launch.files.clone(), None)?;
        prepare(&host);
        let recording = Recording::new(launch.options.seed.unwrap_or(0), launch.options.rate());
        let (replay, stats, recorder, trace, error, halted, warned) = Default::default();
        let mut session = Self { host, launch, recording, replay, stats, recorder, trace, error, halted, warned };
        drop(session.halt_on(session.host.load(&session.launch.script)));
        Ok(session)
    }

    /// Starts a new session that prints nothing and doesn't repeat this session's warnings. It writes no trace or
    /// recording.
    #[cfg(feature = "window")]
    pub fn fresh(&self, launch: Launch) -> Result<Self> {
        let silent = Self::start_with(launch, |host| host.script().vm().set_print(Box::new(|_| {})))?;
        Ok(Self { warned: self.warned.clone(), ..silent })
    }

    /// Whether the session is writing a trace or a recording file.
    #[cfg(feature = "window")]
    pub fn writes_files(&self) -> bool {
        self.recorder.is_some() || self.trace.is_some()
    }

    /// If `earlier` writes a trace, begins one that [`take_files_of`](Self::take_files_of) puts in its place.
    #[cfg(feature = "window")]
    pub fn trace_like(&mut self, earlier: &Self) -> Result<()> {
        self.trace = earlier.trace.as_ref().map_or(Ok(None), Trace::successor)?;
        Ok(())
    }

    /// Carries on the trace and the recording file of the session that this one has replayed. If the old recording has
    /// input that this one lacks, it is kept as a backup, whose path is returned.
    #[cfg(feature = "window")]
    pub fn take_files_of(&mut self, earlier: &mut Self) -> Result<Option<PathBuf>> {
        if let Some(trace) = &mut self.trace {
            earlier.trace.take().map_or(Ok(()), |old| trace.take_over(old))?;
        }
        if (self.ticks(), &self.recording.actions) == (earlier.ticks(), &earlier.recording.actions) {
            self.recorder = earlier.recorder.take();
        }
        let Some(path) = earlier.recorder.as_ref().and_then(Recorder::rewritable_path) else { return Ok(None) };
        earlier.recorder = None;
        self.record_to(&path)
    }

    /// Also writes the recording to a file. Returns the path of the backup, if this replaced an older recording.
    pub fn record_to(&mut self, path: &Path) -> Result<Option<PathBuf>> {
        let (recorder, backup) = Recorder::create(path, &self.recording)?;
        self.recorder = Some(recorder);
        Ok(backup)
    }

    pub fn trace_to(&mut self, path: &Path) -> Result<()> {
        self.trace = Some(Trace::create(path)?);
        Ok(())
    }

    /// Finishes the trace, and only then replaces any old file.
    pub fn finish_trace(&mut self) -> Result<()> {
        self.trace.take().map_or(Ok(()), Trace::finish)
    }

    /// How many ticks have run, through any restarts.
    pub fn ticks(&self) -> u64 {
        self.recording.ticks
    }

    /// The whole number of ticks that is nearest to a time.
    pub fn ticks_in(&self, seconds: f64) -> u64 {
        (seconds * self.recording.hz).round() as u64
    }

    #[cfg(feature = "window")]
    pub fn is_replaying(&self) -> bool {
        self.replay.as_ref().is_some_and(|replay| self.ticks() < replay.ticks)
    }

    /// Whether set-up has never succeeded, or a tick has failed. Don't tick a halted session until a save or restart
    /// fixes it.
    pub fn is_halted(&self) -> bool {
        self.halted
    }

    /// The error that halted the session, or that made it reject the last save.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Records a user's input event and sends it to the next tick. Ignored during a replay.
    #[cfg(feature = "window")]
    pub fn send(&mut self, event: sinew_stage::InputEvent) {
        if !self.is_replaying() {
            self.recording.actions.push((self.ticks() + 1, Action::Input(event)));
            self.host.world_mut().input.send(event);
        }
    }

    /// Starts the script again in a fresh world, as the user asked.
    #[cfg(feature = "window")]
    pub fn restart(&mut self) -> Result<()> {
        if self.is_replaying() {
            return Ok(());
        }
        self.recording.actions.push((self.ticks() + 1, Action::Restart));
        (self.error, self.halted) = (None, false);
        self.halt_on(self.host.restart())
    }

    /// Runs a tick. An error halts the session.
    pub fn tick(&mut self) -> Result<()> {
        let outcome = self.run_tick();
        self.halt_on(outcome)
    }

    fn run_tick(&mut self) -> Result<()> {
        self.recording.ticks += 1;
        let tick = self.ticks();
        let replayed = || self.replay.iter().flat_map(|replay| replay.before(tick));
        self.recording.actions.extend(replayed().map(|action| (tick, action)));
        // A file that can't be written is reported once, and given up.
        if let Some(Err(error)) = self.recorder.as_mut().map(|recorder| recorder.add_tick(&self.recording)) {
            self.recorder = None;
            return Err(error);
        }
        replayed().try_for_each(|action| action.perform(&self.host))?;
        if let Some(trace) = &mut self.trace {
            trace.learn_names(&self.host.world());
        }
        let outcome = self.host.tick();
        if let Some(stats) = &mut self.stats {
            stats.add(self.host.timings());
        }
        let traced = self
            .trace
            .as_mut()
            .map(|trace| trace.add_tick(tick, &self.host.world(), &self.host.events(), &self.host.state_changes()));
        outcome.and(traced.unwrap_or(Ok(())).inspect_err(|_| self.trace = None))
    }

    /// Reloads whatever has been saved. Call it between ticks, also while halted.
    pub fn poll(&mut self) -> Option<Change> {
        let change = self.host.poll()?;
        self.error = change.outcome.clone().err();
        self.halted &= self.error.is_some();
        Some(change)
    }

    /// Takes the world's warnings. Sinew's are given only once; the script's own, each time it calls `warn`.
    pub fn take_warnings(&mut self) -> Vec<String> {
        let mut warnings = self.host.world_mut().take_warnings();
        if self.warned.len() >= WARNINGS_REMEMBERED {
            self.warned.clear();
        }
        let script = &self.host.script();
        warnings.retain(|text| script.is_own_warning(text) || self.warned.insert(content_hash(text.as_bytes())));
        warnings
    }

    fn halt_on(&mut self, outcome: Result<()>) -> Result<()> {
        outcome.inspect_err(|error| (self.error, self.halted) = (Some(error.clone()), true))
    }
}
