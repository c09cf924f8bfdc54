//! The recent past, as copies of the world, limited in both time and memory.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sinew_core::animator::{ActorId, Crossing, EventKind, LayerId, StateChange};
use sinew_lua::host::{Host, Timings};
use sinew_lua::script::{HandlerTime, StateRow};
use sinew_stage::World;

pub(super) const MAX_SECONDS: f64 = 60.0;
const MAX_BYTES: usize = 192 << 20;
/// What may be copied for each tick, on average. A larger world is copied every few ticks, to spare the frame rate.
const BYTES_PER_TICK: usize = 512 << 10;
const MAX_STATE_ROWS: usize = 200;
const MAX_MARKS: usize = 256;

/// The world at the end of one tick.
pub(super) struct Moment {
    pub world: World,
    pub states: Arc<[StateRow]>,
    pub timings: Timings,
    /// The time of each handler, if the script was being profiled.
    pub handlers: Option<Vec<HandlerTime>>,
    /// What has happened since the moment before.
    pub marks: Vec<Mark>,
    bytes: usize,
}

impl Moment {
    /// A machine's changes of state since the moment before.
    pub fn state_changes<'a>(&'a self, layer: &'a LayerId) -> impl Iterator<Item = &'a StateChange> {
        self.marks.iter().filter_map(move |mark| match mark {
            Mark::StateChange(change) if change.layer == *layer => Some(change),
            _ => None,
        })
    }
}

pub(super) enum Mark {
    Event {
        actor: ActorId,
        name: String,
        crossing: Crossing,
    },
    StateChange(StateChange),
    /// A hit: the actor with the hitbox, the one that wields that actor, and the victim; and the hitbox's name.
    Hit([ActorId; 3], Arc<str>),
    Reload,
    Error,
}

pub(super) struct History {
    moments: VecDeque<Moment>,
    marks: Vec<Mark>,
    bytes: usize,
    max_bytes: usize,
    serial: u64,
}

impl Default for History {
    fn default() -> Self {
        Self::within(MAX_BYTES)
    }
}

impl History {
    pub fn within(max_bytes: usize) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        Self { moments: VecDeque::new(), marks: Vec::new(), bytes: 0, max_bytes, serial }
    }

    /// Tells this history from any that came before it.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// Adds a mark to the next moment that is stored.
    pub fn mark(&mut self, mark: Mark) {
        if self.marks.len() < MAX_MARKS {
            self.marks.push(mark);
        }
    }

    /// Whether the script has restarted in the tick that `host` has just run.
    pub fn is_of_another_run(&self, host: &Host) -> bool {
        self.span().is_some_and(|(_, last)| host.world().tick_count() <= last)
    }

    /// Stores the tick that `host` has just run. If there are too many events or state rows, those of `focus` are
    /// preferred.
    pub fn keep(&mut self, host: &Host, focus: Option<ActorId>) {
        if self.is_of_another_run(host) {
            *self = Self::within(self.max_bytes);
        }
        let handlers = Some(host.script().take_handler_times()).filter(|_| host.script().is_profiling());
        let changes = host.state_changes();
        let is_kept = |change: &&StateChange| changes.len() < MAX_MARKS / 8 || Some(change.layer.actor()) == focus;
        for change in changes.iter().filter(is_kept) {
            self.mark(Mark::StateChange(change.clone()));
        }
        let count = host.world().strikes().len();
        for strike in host.world().strikes() {
            let (world, owner) = (host.world(), strike.hitbox.actor());
            let wielder = world.actor(owner).ok().and_then(|owner| world.carriers(owner).next());
            let actors = [owner, wielder.map_or(owner, |(wielder, _)| wielder.id()), strike.actor];
            if count < MAX_MARKS / 8 || focus.is_some_and(|focus| actors.contains(&focus)) {
                self.mark(Mark::Hit(actors, strike.hitbox_name.clone()));
            }
        }
        let events = host.events();
        for event in events.iter().filter(|event| events.len() < MAX_MARKS / 8 || Some(event.actor()) == focus) {
            if let EventKind::Clip(fired) = &event.kind {
                self.mark(Mark::Event {
                    actor: event.actor(),
                    name: fired.name().to_owned(),
                    crossing: fired.crossing,
                });
            }
        }
        let (tick, time) = (host.world().tick_count(), host.world().time());
        let wait = self.moments.back().map_or(0, |last| last.world.tick_count() + (last.bytes / BYTES_PER_TICK) as u64);
        if tick <= wait {
            return;
        }
        let mut bytes = size_of::<Moment>() + host.world().snapshot_bytes() + self.marks.len() * size_of::<Mark>();
        bytes += handlers.as_deref().map_or(0, size_of_val);
        if bytes > self.max_bytes / 2 {
            *self = Self::within(self.max_bytes);
            return;
        }
        let rows = host.script().state_rows(focus, MAX_STATE_ROWS);
        let same = self.moments.back().map(|last| last.states.clone()).filter(|last| **last == *rows);
        let states = same.unwrap_or_else(|| {
            bytes +=
                rows.iter().map(|row| size_of::<StateRow>() + 32 + row.path.len() + row.value.len()).sum::<usize>();
            rows.into()
        });
        let (world, marks) = (host.world_mut().snapshot(), std::mem::take(&mut self.marks));
        self.moments.push_back(Moment { world, states, timings: host.timings(), handlers, marks, bytes });
        self.bytes += bytes;
        while let Some(old) =
            self.moments.pop_front_if(|old| self.bytes > self.max_bytes || old.world.time() < time - MAX_SECONDS)
        {
            self.bytes -= old.bytes;
        }
    }

    /// The first and the last tick that are kept.
    pub fn span(&self) -> Option<(u64, u64)> {
        Some((self.moments.front()?.world.tick_count(), self.moments.back()?.world.tick_count()))
    }

    /// The last moment that is not after `tick`.
    pub fn at(&self, tick: u64) -> Option<&Moment> {
        self.moments.get(self.index_after(tick).checked_sub(1)?)
    }

    /// The moments from one tick to another, both included.
    pub fn between(&self, from: u64, to: u64) -> impl DoubleEndedIterator<Item = &Moment> + ExactSizeIterator + Clone {
        let end = self.index_after(to);
        self.moments.range(self.moments.partition_point(|moment| moment.world.tick_count() < from).min(end)..end)
    }

    fn index_after(&self, tick: u64) -> usize {
        self.moments.partition_point(|moment| moment.world.tick_count() <= tick)
    }
}

#[cfg(test)]
mod tests {
    use sinew_lua::HostOptions;

    use super::*;

    #[test]
    fn a_moment_has_its_transition_and_the_conditions_that_held_others_back() {
        let folder = tempfile::tempdir().unwrap();
        let model = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/mannequin.glb");
        let script = format!(
            "require('sinew.machine')(sinew.actor('hero', {{ model = {model:?} }}), {{ start = 'a', states = {{ b = {{}},
               a = {{ {{ to = 'a', on = 'x' }}, {{ to = 'b', when = function() return sinew.tick == 2 end }} }} }} }})"
        );
        std::fs::write(folder.path().join("main.lua"), script).unwrap();
        let (host, mut history) = (Host::new(HostOptions::default()).unwrap(), History::default());
        host.load(folder.path().join("main.lua")).unwrap();
        for _ in 0..3 {
            host.tick().unwrap();
            history.keep(&host, None);
        }
        let moment = history.at(2).unwrap();
        let [Mark::StateChange(change)] = &moment.marks[..] else { panic!("tick 2 has one change of state") };
        assert_eq!((change.old_state(), change.new_state(), &*change.reason()), (Some("a"), "b", "when"));
        let attempts = moment.world.machine(&change.layer).unwrap().attempts();
        assert_eq!(attempts.iter().map(|attempt| attempt.held_by).collect::<Vec<_>>(), [Some(0), None]);
    }
}
