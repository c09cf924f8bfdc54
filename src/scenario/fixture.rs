//! One test's world, as its spec drives it.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use mlua::{Function, Lua, Table, Value};
use sinew_core::animator::{Event, StateChange};
use sinew_core::error::{bail, ensure};
use sinew_core::lock::lock;
use sinew_core::text::{decode, short_path};
use sinew_import::Files;
use sinew_lua::host::{Host, HostOptions};
use sinew_lua::script::{Error, Request, Result};
use sinew_stage::{InputEvent, World};

use super::coverage::Reached;
use super::event_lists::EventLists;
use super::files::Edited;
use super::history::History;
use super::measure::Measure;
use super::motion::Motion;
use super::outcome::{Failure, Output};
use super::sounds::PlayedSounds;
use super::story::{self, Clues};
use super::suite::Suite;
use crate::session::Recording;
use crate::session::output::real_path;

/// Called after each tick, and may end the test with an error. Its time doesn't count towards the test's timeout.
pub(crate) type TickObserver = Rc<dyn Fn(&Host) -> Result<()>>;

/// Called after each tick with its length in seconds, and may fail the test. It must not run Lua.
type TickCheck = Box<dyn FnMut(&Host, f64) -> Result<()>>;

pub(super) struct Fixture {
    pub host: Host,
    pub suite: Arc<Suite>,
    pub spec: Arc<Path>,
    pub files: Arc<Edited>,
    /// The seed and the tick rate.
    timing: (u64, f64),
    /// Set if a recording needs a different seed or tick rate. The test is then restarted with those.
    pub timing_needed: Cell<Option<(u64, f64)>>,
    output: Arc<Mutex<Output>>,
    history: RefCell<History>,
    /// What the test has reached, while coverage is being collected.
    reached: RefCell<Option<Reached>>,
    sounds: RefCell<PlayedSounds>,
    /// Created on first use.
    event_lists: RefCell<Option<EventLists>>,
    /// The last recording read, cached since a spec may replay it one tick at a time.
    recording: RefCell<Option<(PathBuf, Rc<Recording>)>>,
    /// The motion snapshots being recorded, outermost first.
    motions: RefCell<Vec<Motion>>,
    /// Whether the condition of a `run_until` is running.
    is_testing_condition: Cell<bool>,
    measures: RefCell<Vec<Weak<RefCell<Measure>>>>,
    pub tick_checks: RefCell<Vec<TickCheck>>,
    observer: Option<TickObserver>,
    deadline: Cell<Instant>,
}

impl Fixture {
    pub fn new(
        suite: &Arc<Suite>,
        spec: &Arc<Path>,
        options: HostOptions,
        output: Arc<Mutex<Output>>,
        observer: Option<TickObserver>,
    ) -> Result<Self> {
        let files = Arc::new(Edited::new(suite.originals.clone()));
        let timing = (options.seed.unwrap_or(0), options.rate());
        let host = Host::with_files(options, files.clone(), Some(suite.assets.clone()))?;
        host.script().make_strict();
        if suite.settings.coverage {
            host.script().vm().count_lines();
        }
        Ok(Self {
            reached: RefCell::new(suite.settings.coverage.then(Reached::default)),
            event_lists: RefCell::default(),
            recording: RefCell::default(),
            motions: RefCell::default(),
            is_testing_condition: Cell::default(),
            host,
            suite: suite.clone(),
            spec: spec.clone(),
            files,
            timing,
            timing_needed: Cell::default(),
            output,
            history: RefCell::default(),
            sounds: RefCell::default(),
            measures: RefCell::default(),
            tick_checks: RefCell::default(),
            observer,
            deadline: Cell::new(Instant::now()),
        })
    }

    pub fn deadline(&self) -> Instant {
        self.deadline.get()
    }

    pub fn set_deadline(&self, deadline: Instant) {
        self.deadline.set(deadline);
        self.host.script().vm().set_deadline(Some(deadline));
    }

    pub fn load(&self, path: &Path) -> Result<()> {
        self.host.script().learn_event_names();
        let loaded = self.host.load(path);
        self.sync_history();
        loaded?;
        self.check_tolerated().and_then(|()| self.check_exit_code())
    }

    pub fn reload(&self) -> Result<()> {
        self.note_action("reload".to_owned());
        self.host.script().learn_event_names();
        let reloaded = self.host.reload().map(drop);
        self.sync_history();
        Ok(reloaded?)
    }

    /// Starts the script again with no key held, and forgets the events and sounds so far.
    pub fn restart(&self) -> Result<()> {
        self.sync_history();
        self.host.world_mut().input = Default::default();
        drop((self.history.take(), self.sounds.take(), self.event_lists.take()));
        let restarted = self.host.restart();
        self.sync_history();
        Ok(restarted?)
    }

    /// Does what saving this file, as it has been edited, would do.
    pub fn save(&self, path: &Path) -> Result<()> {
        let (real, script) = (real_path(path), &self.host.script());
        self.recording.take();
        if script.slots_files().iter().any(|file| real_path(file) == real) {
            return script.reload_slots_files();
        }
        if path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("lua")) {
            // The file may be part of a model, and other tests must not see the change.
            let assets = self.host.world().assets().fork(self.files.clone());
            let mut spellings = assets.sources();
            spellings.retain(|source| real_path(source) == real);
            let broken = script.vm().unmetered(|| assets.refresh(&spellings));
            self.host.world_mut().set_assets(assets);
            broken.into_iter().next().map_or(Ok(()), Err)?;
        }
        self.reload()
    }

    pub fn send(&self, event: InputEvent) {
        self.host.world_mut().input.send(event);
    }

    /// Runs ticks of `dt` seconds, until there have been `count` or the script quits.
    pub fn step(&self, count: u64, dt: f64) -> Result<()> {
        self.sync_history();
        for _ in 0..count {
            self.tick(dt)?;
            if self.host.exit_code().is_some() {
                break;
            }
        }
        Ok(())
    }

    /// Calls the condition of a `run_until`.
    pub fn test_condition(&self, condition: &Function) -> Result<Value> {
        let outer = self.is_testing_condition.replace(true);
        let value = self.host.script().vm().call(condition, ());
        self.is_testing_condition.set(outer);
        value
    }

    /// Whether the code that is running is called on every tick: a condition, a handler or a task.
    pub fn is_polling(&self) -> bool {
        self.is_testing_condition.get() || self.host.between_ticks("").is_err()
    }

    /// Calls `run`, and returns the motion in the ticks that it runs.
    pub fn take_motion(&self, run: &Function) -> Result<Motion> {
        self.motions.borrow_mut().push(Motion::default());
        let ran = self.host.script().vm().call::<()>(run, ());
        let motion = self.motions.borrow_mut().pop().unwrap_or_default();
        ran?;
        motion.check()?;
        Ok(motion)
    }

    fn read_recording(&self, path: &Path) -> Result<Rc<Recording>> {
        let recording = match self.recording.take() {
            Some((known, recording)) if known == path => recording,
            _ => Rc::new(Recording::read(path, &*self.files)?),
        };
        self.recording.replace(Some((path.to_owned(), recording.clone())));
        Ok(recording)
    }

    /// Runs a recording's ticks from `from` to `to` or its end, each with its input.
    pub fn replay(&self, path: &Path, from: u64, to: Option<u64>) -> Result<()> {
        let recording = self.read_recording(path)?;
        let Recording { seed, hz, ticks, .. } = *recording;
        let (to, shown) = (to.unwrap_or(ticks), || short_path(path));
        ensure!(from >= 1, "a recording's ticks count from 1, and from is 0");
        ensure!(from.max(to) <= ticks, "{} has {ticks} ticks, and so no tick {}", shown().display(), from.max(to));
        ensure!(from <= to, "there is no tick to replay from {from} to {to}");
        if (seed, hz) != self.timing {
            self.timing_needed.set(Some((seed, hz)));
            bail!("{} has seed {seed} at {hz} Hz; the recordings of one test must agree in those", shown().display());
        }
        ensure!(
            self.host.script().has_loaded(),
            "a recording holds only input: call scenario.load before scenario.replay"
        );
        self.sync_history();
        for tick in from..=to {
            recording.play(&self.host, tick)?;
            self.tick(self.host.dt())?;
            if self.host.exit_code().is_some() {
                break;
            }
        }
        Ok(())
    }

    fn tick(&self, dt: f64) -> Result<()> {
        ensure!(self.host.exit_code().is_none(), "the script has called sinew.quit, so it runs no more ticks");
        self.host.script().vm().check_time()?;
        self.host.between_ticks("run a tick")?;
        let ticked = self.host.tick_by(dt);
        let world = self.host.world();
        self.note(&world, &self.host.state_changes(), &self.host.events());
        self.history.borrow_mut().note_hits(&world);
        self.sounds.borrow_mut().note(&world);
        self.measures
            .borrow_mut()
            .retain(|measure| measure.upgrade().map(|measure| measure.borrow_mut().take_tick(&world, dt)).is_some());
        self.motions.borrow_mut().iter_mut().for_each(|motion| motion.take_tick(&world, &self.host.events()));
        drop(world);
        self.keep_warnings();
        ticked?;
        self.check_tolerated()?;
        if let Some(observer) = &self.observer {
            let start = Instant::now();
            let shown = self.host.script().vm().unmetered(|| observer(&self.host));
            self.set_deadline(self.deadline() + start.elapsed());
            shown?;
        }
        self.tick_checks.borrow_mut().iter_mut().try_for_each(|check| check(&self.host, dt))?;
        self.check_exit_code()
    }

    fn check_exit_code(&self) -> Result<()> {
        check_quit_code(self.host.exit_code().unwrap_or(0))
    }

    /// Raises the first error that a live run would only have warned of, such as one in code from before a reload.
    pub fn check_tolerated(&self) -> Result<()> {
        self.host.script().take_tolerated_errors().into_iter().next().map_or(Ok(()), Err)
    }

    /// Fails if the spec itself has called `sinew.quit` with a code that means failure.
    pub fn check_request(&self) -> Result<()> {
        match self.host.script().take_request() {
            Some(Request::Quit(code)) => check_quit_code(code),
            _ => Ok(()),
        }
    }

    /// Collects the events, playbacks, sounds and warnings that arose outside a tick.
    pub fn sync_history(&self) {
        self.sounds.borrow_mut().note(&self.host.world());
        if self.host.between_ticks("").is_ok() {
            let (mut events, mut changes) = (Vec::new(), Vec::new());
            self.host.world_mut().drain_state_changes(&mut changes);
            self.host.script().take_dispatched(&mut events);
            self.note(&self.host.world(), &changes, &events);
        }
        self.keep_warnings();
    }

    fn note(&self, world: &World, changes: &[StateChange], events: &[Event]) {
        self.history.borrow_mut().note(world, changes, events, self.host.script().take_sent_signals());
        if let Some(reached) = &mut *self.reached.borrow_mut() {
            reached.note(world, changes, events);
        }
    }

    /// Adds what the test has reached to the suite's coverage, and collects no more. Call it before the first edit too,
    /// since an edited script is not the one that the coverage is of.
    pub fn end_coverage(&self) {
        self.sync_history();
        if let Some(reached) = self.reached.take() {
            lock(&self.suite.coverage).add(reached, self.host.script().vm().line_counts(), &*self.suite.originals);
        }
    }

    /// Sends what the test prints to its output, after any warnings that were given before.
    pub fn capture_printing(self: &Rc<Self>) {
        let fixture = Rc::downgrade(self);
        self.host.script().vm().set_print(Box::new(move |line| {
            if let Some(fixture) = fixture.upgrade() {
                fixture.keep_warnings();
                fixture.say(line);
            }
        }));
    }

    fn keep_warnings(&self) {
        for warning in self.host.world_mut().take_warnings() {
            self.say(&format!("warning: {warning}"));
        }
    }

    /// Adds a line to the test's output.
    pub fn say(&self, line: &str) {
        lock(&self.output).add_line(line);
    }

    pub fn note_action(&self, action: String) {
        self.sync_history();
        self.history.borrow_mut().note_action(&self.host.world(), action);
    }

    /// Every clip event so far, or those with this name, as handlers get them and with their `tick`.
    pub fn events(&self, name: Option<&str>) -> Result<Table> {
        self.sync_history();
        let script = &self.host.script();
        if let Some(name) = name {
            script.note_event_name(name);
        }
        let mut lists = self.event_lists.take().map_or_else(|| EventLists::new(script), Ok)?;
        let list = lists.get(script, self.history.borrow().events()?, name);
        self.event_lists.replace(Some(lists));
        list
    }

    /// Every sound that has started so far.
    pub fn sounds(&self, lua: &Lua) -> Result<Table> {
        self.sync_history();
        self.sounds.borrow().to_lua(lua)
    }

    /// Updates a measure after every tick, for as long as the returned handle lives.
    pub fn add_measure(&self, measure: Measure) -> Rc<RefCell<Measure>> {
        let measure = Rc::new(RefCell::new(measure));
        self.measures.borrow_mut().push(Rc::downgrade(&measure));
        measure
    }

    /// An error with what led up to it. `first_line` is where the test starts in its spec.
    pub fn failure(&self, error: Error, hook: Option<&'static str>, first_line: Option<u32>) -> Failure {
        self.sync_history();
        let bytes = self.files.read(&self.spec).unwrap_or_default();
        let spec = decode(&bytes).unwrap_or_default();
        // In a script's error, the traceback has the spec's line.
        let report = error.report();
        let in_spec = format!("{}:", short_path(&self.spec).display());
        let lines =
            report.split(&in_spec).skip(1).filter_map(|rest| rest.split(|it: char| !it.is_ascii_digit()).next());
        let last_line: usize = lines.filter_map(|line| line.parse().ok()).max().unwrap_or(0);
        let test: String = spec.split_inclusive('\n').take(last_line).skip(first_line.unwrap_or(0) as usize).collect();
        let error_text =
            format!("{}\n{}", error.cause(), error.context().and_then(|it| it.lines().next()).unwrap_or(""));
        let clues = Clues { error: &error_text, test: &test, spec: &spec };
        let story = story::tell(&self.host.world(), self.host.script(), &self.history.borrow(), &clues);
        Failure { error: error.into(), hook, story }
    }
}

fn check_quit_code(code: u8) -> Result<()> {
    ensure!(code == 0, "sinew.quit was called with the exit code {code}");
    Ok(())
}
