//! Time in the window: which ticks are due, which one is on screen, and what input each gets.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sinew_core::animator::ActorId;
use sinew_core::asset::NodeKey;
use sinew_core::world::Actor;
use sinew_stage::{InputEvent, Key, Stick, World};

use super::ghost::Ghost;
use super::hearing::Hearing;
use super::history::{History, Mark};
use super::lanes::Lanes;
use super::log::{Kind, Log};
use super::orbit::Orbit;
use super::paused::Paused;
use super::preview::Preview;
use super::rerun::{FailedReplay, Rerun};
use super::tuning::Tuning;
use crate::session::Session;

/// The most elapsed time that one frame catches up on, and the most real time that it spends doing so. The rest is
/// dropped.
pub(super) const MAX_CATCH_UP: Duration = Duration::from_millis(250);
const CATCH_UP_WORK: Duration = Duration::from_millis(50);
pub(super) const SPEEDS: [f64; 4] = [1.0, 0.5, 0.25, 0.1];

/// The selected actor and node, stored by name so that they apply in the past, in a ghost's world and after a restart.
#[derive(Default)]
pub(super) struct Selection {
    actor: Option<Arc<str>>,
    node: Option<NodeKey>,
}

impl Selection {
    /// The selected actor. By default, the actor that the camera follows, or else the first.
    pub fn actor<'w>(&self, world: &'w World) -> Option<&'w Actor> {
        let chosen =
            self.actor.as_ref().and_then(|name| world.find(name)).or(world.followed_actor().map(|actor| actor.id()));
        chosen.and_then(|id| world.actor(id).ok()).or_else(|| world.first_actor())
    }

    pub fn node(&self, actor: &Actor) -> Option<usize> {
        self.node.as_ref().filter(|_| self.actor.as_deref() == Some(actor.name()))?.index(actor.rig())
    }
}

pub(super) struct Player<'a> {
    pub session: &'a mut Session,
    pub log: Log,
    pub history: History,
    pub lanes: Lanes,
    pub ghost: Option<Ghost>,
    pub selection: Selection,
    pub tuning: Tuning,
    pub paused: Paused,
    pub preview: Preview,
    pub hearing: Hearing,
    /// Where a gamepad's sticks physically are.
    pub sticks: [[f64; 2]; 2],
    pub is_paused: bool,
    pub speed: f64,
    /// The tick on screen, if that is in the past.
    pub cursor: Option<u64>,
    pub replays_on_save: bool,
    pub rerun: Option<Rerun>,
    pub failed_replay: Option<FailedReplay>,
    /// Whether the pending replay was started by the window itself, in which case a key press cancels it.
    pub owns_replay: bool,
    /// The run ends after this many ticks' worth of time.
    pub last_tick: Option<u64>,
    pub has_quit: bool,
    ticks_spent: f64,
    /// How far time has gone past the tick before the one on screen, in ticks.
    lag: f64,
    /// The input queued for the next tick, and the keys that are physically down.
    input: Vec<InputEvent>,
    held: Vec<Key>,
    /// Whether presses or releases have been kept from the script.
    missed_keys: bool,
    session_changed: bool,
}

impl<'a> Player<'a> {
    pub fn new(session: &'a mut Session, log: Log) -> Self {
        let mut player = Self {
            session,
            log,
            history: History::default(),
            lanes: Lanes::default(),
            ghost: None,
            selection: Selection::default(),
            tuning: Tuning::default(),
            paused: Paused::default(),
            preview: Preview::default(),
            hearing: Hearing::default(),
            sticks: Default::default(),
            is_paused: false,
            speed: 1.0,
            cursor: None,
            replays_on_save: false,
            rerun: None,
            failed_replay: None,
            owns_replay: false,
            last_tick: None,
            has_quit: false,
            ticks_spent: 0.0,
            lag: 1.0,
            input: Vec::new(),
            held: Vec::new(),
            missed_keys: false,
            session_changed: true,
        };
        player.init_session();
        player
    }

    fn init_session(&mut self) {
        self.session.host.world_mut().set_interpolation(true);
        self.log.listen_to(&self.session.host);
        (self.paused, self.preview) = Default::default();
        (self.cursor, self.lag, self.missed_keys, self.session_changed) = (None, 1.0, true, true);
        self.report_halt();
    }

    /// Replaces the current session.
    pub fn adopt(&mut self, mut session: Session) {
        if self.session.writes_files() {
            self.log.warn("--record and --trace end here, with the run that they began with");
        }
        session.stats = self.session.stats.take();
        *self.session = session;
        self.hearing.interrupt();
        self.init_session();
    }

    /// Starts on another file.
    pub fn open(&mut self, session: Session) {
        (self.history, self.ghost, self.rerun, self.selection, self.tuning, self.is_paused) = Default::default();
        (self.lanes, self.failed_replay) = Default::default();
        self.adopt(session);
    }

    /// Whether the session has been replaced since this was last asked.
    pub fn take_session_changed(&mut self) -> bool {
        std::mem::take(&mut self.session_changed)
    }

    /// Calls `look` with the world that is on screen, which may be in the past, or a copy that shows a clip or an edit.
    pub fn shown<R>(&self, look: impl FnOnce(&World) -> R) -> R {
        let past = self.cursor.and_then(|tick| self.history.at(tick)).map(|moment| &moment.world);
        match self.preview.world.as_ref().or(past).or(self.paused.reposed.as_ref()) {
            Some(world) => look(world),
            None => look(&self.session.host.world()),
        }
    }

    /// The latest tick that has run.
    pub fn present(&self) -> u64 {
        self.session.host.world().tick_count()
    }

    /// How far the picture is from the tick before the one on screen (0) to that one (1).
    pub fn between(&self) -> f32 {
        if self.is_moving() { self.lag.min(1.0) as f32 } else { 1.0 }
    }

    fn is_moving(&self) -> bool {
        let waits = self.is_paused || self.preview.is_active();
        !waits && self.rerun.is_none() && (self.cursor.is_some() || !self.session.is_halted())
    }

    /// Whether time stands still, because the user has paused it or an error has.
    pub fn is_stopped(&self) -> bool {
        self.is_paused || (self.cursor.is_none() && self.session.is_halted())
    }

    /// Whether new ticks are running as the user watches, rather than the timeline's past.
    pub fn is_running_the_present(&self) -> bool {
        self.is_moving() && self.cursor.is_none()
    }

    /// Whether ticks are running on the user's input.
    pub fn is_live(&self) -> bool {
        self.is_running_the_present() && !self.session.is_replaying()
    }

    pub fn is_busy(&self) -> bool {
        self.is_moving() || self.rerun.is_some()
    }

    pub fn is_over(&self) -> bool {
        self.has_quit
            || self.session.host.exit_code().is_some()
            || self.last_tick.is_some_and(|last| self.ticks_spent >= last as f64)
    }

    pub fn select(&mut self, actor: ActorId, node: Option<usize>) {
        self.selection = self.shown(|world| {
            let actor = world.actor(actor).ok();
            let node = actor.zip(node.filter(|&node| actor.is_some_and(|actor| node < actor.pose().len())));
            Selection {
                actor: actor.map(|actor| actor.shared_name()),
                node: node.map(|(actor, node)| actor.rig().key(node)),
            }
        });
    }

    /// Reloads saved files. Returns whether the window has anything new to show.
    pub fn poll(&mut self, elapsed: Duration) -> bool {
        let aged = self.log.age(elapsed);
        if !self.is_moving() {
            self.ticks_spent += elapsed.as_secs_f64() / self.session.host.dt();
        }
        self.before_edit();
        let Some(change) = self.session.poll() else { return aged };
        self.after_edit();
        self.log.take_printed();
        match &change.outcome {
            Err(_) if self.session.is_halted() => self.report_halt(),
            outcome => {
                self.log.outcome(outcome.as_ref().map(|_| change.to_string()).as_deref().map_err(|error| *error))
            }
        }
        self.history.mark(if change.outcome.is_ok() { Mark::Reload } else { Mark::Error });
        if change.outcome.is_ok() {
            self.rerun_after_save();
        }
        true
    }

    fn report_halt(&mut self) {
        if let Some(error) = self.session.error().filter(|_| self.session.is_halted()) {
            self.log.report(Kind::Error, &format!("error: {}\npaused until the next save", error.report()));
        }
    }

    /// Queues the user's input for the next tick. While ticks aren't live, only the latest state is kept.
    pub fn queue_input(&mut self, events: impl Iterator<Item = InputEvent>) {
        for event in events {
            match event {
                InputEvent::Press(key) => {
                    self.held.push(key);
                    if self.owns_replay && !key.is_mouse_button() && self.is_running_the_present() {
                        self.session.replay = None;
                    }
                }
                InputEvent::Release(key) => self.held.retain(|held| *held != key),
                InputEvent::Stick(stick, position) => {
                    self.sticks[stick as usize] = position;
                    continue;
                }
                _ => {}
            }
            let is_live = self.is_live();
            let earlier = self.input.iter_mut().find(|earlier| match (&**earlier, &event) {
                (InputEvent::Nudge(one, _), InputEvent::Nudge(other, _)) => one == other,
                (InputEvent::Mouse(_), InputEvent::Mouse(_)) | (InputEvent::Aspect(_), InputEvent::Aspect(_)) => true,
                _ => false,
            });
            match (earlier, event) {
                (_, InputEvent::Press(_) | InputEvent::Release(_)) if !is_live => self.missed_keys = true,
                (_, InputEvent::Nudge(..)) if !is_live => {}
                (Some(InputEvent::Nudge(_, sum)), InputEvent::Nudge(_, more)) => *sum += more,
                (Some(earlier), _) => *earlier = event,
                (None, _) => self.input.push(event),
            }
        }
    }

    /// Runs what is due after `elapsed`.
    pub fn advance(&mut self, elapsed: Duration, orbit: &mut Orbit) {
        self.advance_rerun();
        if self.is_moving() {
            let started = Instant::now();
            self.lag += elapsed.min(MAX_CATCH_UP).as_secs_f64() * self.speed / self.session.host.dt();
            while self.lag >= 1.0 && self.is_moving() && !self.is_over() {
                self.lag = if started.elapsed() < CATCH_UP_WORK { self.lag - 1.0 } else { 0.0 };
                self.ticks_spent += 1.0;
                self.forward(orbit);
            }
        }
        if !self.is_moving() {
            // The picture is of a whole tick now, so the next one is due as soon as time goes on.
            self.lag = 1.0;
        }
        self.log.take_printed();
        for warning in self.session.take_warnings() {
            self.log.warn(&warning);
        }
    }

    /// Moves forward one tick: through the history or, at its end, by running the script.
    fn forward(&mut self, orbit: &mut Orbit) {
        if let Some(tick) = self.cursor {
            self.cursor = Some(tick + 1).filter(|&tick| tick < self.present());
        } else if !self.session.is_halted() {
            self.paused = Paused::default();
            self.send_input(orbit);
            self.tuning.apply(&mut self.session.host.world_mut());
            if self.session.tick().is_err() {
                self.history.mark(Mark::Error);
                self.report_halt();
            }
            self.hearing.note(&self.session.host.world());
            if self.history.is_of_another_run(&self.session.host) {
                self.drop_unpinned_ghost();
            }
            let started = Instant::now();
            let focus = self.selection.actor(&self.session.host.world()).map(|actor| actor.id());
            self.history.keep(&self.session.host, focus);
            if let Some(stats) = &mut self.session.stats {
                stats.add_part("history_ns", started.elapsed());
            }
        }
    }

    fn send_input(&mut self, orbit: &mut Orbit) {
        if self.session.is_replaying() {
            self.missed_keys = true;
            return;
        }
        let world = self.session.host.world();
        if std::mem::take(&mut self.missed_keys) {
            self.input.extend(
                Key::all().filter(|key| world.input.is_down(*key) && !self.held.contains(key)).map(InputEvent::Release),
            );
            self.input.extend(self.held.iter().copied().map(InputEvent::Press));
        }
        for (_, stick) in Stick::NAMES {
            let position = self.sticks[stick as usize];
            self.input.extend((position != world.input.stick(stick)).then_some(InputEvent::Stick(stick, position)));
        }
        self.input.extend(orbit.commit(&world));
        drop(world);
        for event in self.input.drain(..) {
            self.session.send(event);
        }
    }

    pub fn restart(&mut self) {
        self.session.replay.take_if(|_| self.owns_replay);
        if self.session.is_replaying() {
            return self.log.warn("the run can't restart while --replay has input left");
        }
        (self.rerun, self.is_paused) = (None, false);
        self.paused = Paused::default();
        if self.session.restart().is_err() {
            self.report_halt();
        }
        (self.history, self.failed_replay, self.cursor) = Default::default();
        self.drop_unpinned_ghost();
    }

    pub fn step(&mut self, ticks: i64, orbit: &mut Orbit) {
        self.is_paused = true;
        if ticks < 0 {
            self.scrub(self.shown(|world| world.tick_count()).saturating_add_signed(ticks));
        } else if self.rerun.is_none() {
            for _ in 0..ticks {
                self.forward(orbit);
            }
        }
    }

    pub fn scrub(&mut self, tick: u64) {
        let first = self.history.span().map_or(u64::MAX, |(first, _)| first);
        (self.cursor, self.is_paused) = (Some(tick.max(first)).filter(|&tick| tick < self.present()), true);
    }

    pub fn next_speed(&mut self) {
        self.speed = SPEEDS.into_iter().find(|&speed| speed < self.speed).unwrap_or(SPEEDS[0]);
    }
}
