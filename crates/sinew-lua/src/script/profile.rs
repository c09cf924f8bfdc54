//! The profiler: how long each handler, task and function of a state machine takes.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mlua::Function;
use rustc_hash::FxHashMap;
use sinew_core::error::Location;

use super::handlers::{Filter, Topic};
use super::{Cx, Script};

/// What made a script's function run. It displays much as the script writes it, such as `on "step"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HandlerKind {
    /// `on_update`.
    Update,
    /// `on_pose`.
    Pose,
    /// `on`, for a signal or a clip's event of this name.
    On(Arc<str>),
    /// `on_end`.
    End,
    /// `on_hit`.
    Hit,
    /// A task.
    Task,
    /// The step of a state machine, without the machine's functions.
    Machine,
    /// A state's `enter`, `update` or `exit`, or a transition's `when`.
    MachineFunction,
}

/// The time that one piece of a script has taken. Handlers of one kind that share a line, as a crowd's do, are added up.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HandlerTime {
    /// What made it run.
    pub kind: HandlerKind,
    /// The line at which its function or machine begins, unless that is not in a user's script.
    pub source: Option<Location>,
    /// How often it was called or resumed.
    pub calls: u32,
    /// Wall-clock time. It includes the functions that the handler calls, but not other handlers that it sets off.
    pub time: Duration,
}

type Key = (HandlerKind, Option<(Arc<Path>, u32)>);

#[derive(Default)]
pub(super) struct Profile {
    pub is_on: Cell<bool>,
    times: RefCell<Vec<HandlerTime>>,
    indices: RefCell<FxHashMap<Key, usize>>,
    /// The time of the handlers that the running handler has set off.
    nested: Cell<Duration>,
}

impl HandlerKind {
    pub(super) fn of(topic: &Topic, filter: &Filter) -> Self {
        match (topic, filter) {
            (_, Filter::Machine(_)) => Self::Machine,
            (_, Filter::Event { name, .. }) | (Topic::Signal(name), _) => Self::On(name.clone()),
            (Topic::Update, _) => Self::Update,
            (Topic::Pose, _) => Self::Pose,
            (Topic::Hitbox(_), _) => Self::Hit,
            (Topic::Actor(_) | Topic::Playback(_), _) => Self::End,
        }
    }
}

impl fmt::Display for HandlerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Update => "on_update",
            Self::Pose => "on_pose",
            Self::On(name) => return write!(f, "on {name:?}"),
            Self::End => "on_end",
            Self::Hit => "on_hit",
            Self::Task => "task",
            Self::Machine => "machine",
            Self::MachineFunction => "machine's function",
        })
    }
}

impl Cx<'_> {
    /// Runs `work`, and counts its time for `function` if the profiler is on.
    #[inline]
    pub(super) fn profiled<R>(&self, kind: HandlerKind, function: &Function, work: impl FnOnce() -> R) -> R {
        match self.profile.is_on.get() {
            true => self.timed(kind, || self.vm().definition_of(function), work),
            false => work(),
        }
    }

    /// Runs `work` and counts its time. The counting itself is charged to no one.
    #[cold]
    pub(super) fn timed<R>(
        &self,
        kind: HandlerKind,
        source: impl FnOnce() -> Option<Location>,
        work: impl FnOnce() -> R,
    ) -> R {
        let (profile, entered) = (&self.profile, Instant::now());
        let (source, outer) = (source(), profile.nested.take());
        let started = Instant::now();
        let outcome = work();
        let time = started.elapsed().saturating_sub(profile.nested.get());

        let mut times = profile.times.borrow_mut();
        let key = (kind.clone(), source.as_ref().map(|source| (source.file.clone(), source.line)));
        let index = *profile.indices.borrow_mut().entry(key).or_insert_with(|| {
            times.push(HandlerTime { kind, source, calls: 0, time: Duration::ZERO });
            times.len() - 1
        });
        times[index].calls = times[index].calls.saturating_add(1);
        times[index].time += time;
        profile.nested.set(outer + entered.elapsed());
        outcome
    }
}

impl Script {
    /// Starts or stops timing each handler. It is off at first, and costs nothing while it is off.
    ///
    /// ```
    /// # std::env::set_current_dir("../..").unwrap();
    /// # let host = sinew_lua::Host::new(Default::default())?;
    /// # host.load("scripts/examples/crossfade.lua")?;
    /// host.script().set_profiling(true);
    /// host.tick()?;
    /// for handler in host.script().take_handler_times() {
    ///     println!("{} at {:?} took {:?}", handler.kind, handler.source, handler.time);
    /// }
    /// # Ok::<(), sinew_core::Error>(())
    /// ```
    pub fn set_profiling(&self, is_on: bool) {
        self.shared.profile.is_on.set(is_on);
    }

    /// Whether [profiling](Self::set_profiling) is on.
    pub fn is_profiling(&self) -> bool {
        self.shared.profile.is_on.get()
    }

    /// Takes the times that [profiling](Self::set_profiling) has counted since the last call, in the order that the
    /// handlers first returned.
    pub fn take_handler_times(&self) -> Vec<HandlerTime> {
        self.shared.profile.indices.borrow_mut().clear();
        self.shared.profile.times.take()
    }
}
