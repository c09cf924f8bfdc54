//! A test's history: every event, for `scenario.events`, and each actor's latest activity, for failure reports.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::mem::discriminant;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use sinew_core::ActorId;
use sinew_core::animator::{BASE_LAYER, Crossing, EndReason, Event, EventKind, LayerId, PlaybackId, StateChange};
use sinew_core::asset::Value;
use sinew_core::error::{Location, Result, ensure};
use sinew_core::text::short_number;
use sinew_lua::script::SentSignal;
use sinew_stage::{Strike, World};

/// How many entries of each kind an actor keeps, so that footsteps don't crowd out the play or key press that matters.
const MAX_OF_A_KIND: usize = 6;
/// How many of those may be alike, as footsteps are.
const MAX_ALIKE: usize = 3;
const MAX_EVENTS: usize = 1_000_000;

#[derive(Default)]
pub(super) struct History {
    events: Vec<(u64, Event)>,
    overflowed: bool,
    /// By the actor's name, which outlasts the actor.
    actors: FxHashMap<Arc<str>, Log>,
    /// What belongs to no actor.
    general: Log,
    entries_made: u64,
    /// The playbacks that existed at the last call of `note`, in the world's order.
    playbacks: Vec<PlaybackId>,
}

#[derive(Default)]
struct Log {
    entries: Vec<Entry>,
    vars: BTreeMap<Arc<str>, Var>,
}

struct Var {
    value: Value,
    /// The tick of its last change, and its value before that.
    change: Option<(u64, Value)>,
}

#[derive(Clone)]
struct Entry {
    /// Orders the entries of different logs. An entry that is in two logs has one serial, and so is listed once.
    serial: u64,
    tick: u64,
    activity: Activity,
}

#[derive(Clone)]
enum Activity {
    Play(PlaybackId, Arc<str>, Option<Location>),
    /// The end of a playback, which has this name.
    End(Event, Arc<str>),
    Event(Event),
    StateChange(StateChange),
    Hit {
        strike: Strike,
        attacker: Arc<str>,
        victim: Arc<str>,
    },
    Signal(SentSignal),
    /// Something that the spec did.
    Action(String),
}

impl History {
    pub fn events(&self) -> Result<&[(u64, Event)]> {
        ensure!(!self.overflowed, "a test keeps at most {MAX_EVENTS} events, and this one has had more");
        Ok(&self.events)
    }

    pub fn note_action(&mut self, world: &World, action: String) {
        self.note(world, &[], &[], Vec::new());
        self.push(world, &[], Activity::Action(action));
    }

    /// Notes the hits of the tick that has just run, for both of their actors.
    pub fn note_hits(&mut self, world: &World) {
        let name = |id| world.actor(id).map_or_else(|_| "(removed)".into(), |actor| actor.shared_name());
        for strike in world.strikes() {
            let (attacker, victim) = (strike.hitbox.actor(), strike.actor);
            let hit = Activity::Hit { strike: strike.clone(), attacker: name(attacker), victim: name(victim) };
            self.push(world, &[attacker, victim], hit);
        }
    }

    /// Notes these, and the playbacks and variables that are new since the last call. Each cause is listed ahead of
    /// what it leads to: a signal, the change of state, and then the clip that the state plays.
    pub fn note(&mut self, world: &World, changes: &[StateChange], events: &[Event], signals: Vec<SentSignal>) {
        for signal in signals {
            self.push(world, signal.machine.as_ref().map(LayerId::actor).as_slice(), Activity::Signal(signal));
        }
        for change in changes {
            self.push(world, &[change.layer.actor()], Activity::StateChange(change.clone()));
        }
        let actors: Vec<_> = world.actors().collect();
        let playbacks = || actors.iter().flat_map(|actor| actor.playbacks());
        let mut started = Vec::new();
        if !playbacks().map(|playback| &playback.id).eq(&self.playbacks) {
            let known: FxHashSet<&PlaybackId> = self.playbacks.iter().collect();
            started.extend(playbacks().filter(|playback| !known.contains(&playback.id)));
            self.playbacks = playbacks().map(|playback| playback.id.clone()).collect();
        }
        // A playback that has not advanced yet was started in response to the events, so it is listed after them.
        let note_plays = |history: &mut Self, moved: bool| {
            for playback in started.iter().filter(|playback| (playback.moved != 0.0) == moved) {
                let play = Activity::Play(playback.id.clone(), playback.name().clone(), playback.source.clone());
                history.push(world, &[playback.id.layer().actor()], play);
            }
        };
        note_plays(self, true);
        events.iter().for_each(|event| self.note_event(world, event));
        note_plays(self, false);
        for actor in actors.iter().filter(|actor| !actor.vars().is_empty()) {
            let known = &mut self.actors.entry(actor.shared_name()).or_default().vars;
            for (name, value) in actor.vars() {
                match known.get_mut(name) {
                    Some(var) if var.value == *value => {}
                    Some(var) => {
                        var.change = Some((world.tick_count(), std::mem::replace(&mut var.value, value.clone())))
                    }
                    None => drop(known.insert(name.clone(), Var { value: value.clone(), change: None })),
                }
            }
        }
    }

    fn note_event(&mut self, world: &World, event: &Event) {
        match event.kind {
            EventKind::Clip(_) => {
                self.push(world, &[event.actor()], Activity::Event(event.clone()));
                self.overflowed |= self.events.len() == MAX_EVENTS;
                self.events.extend((!self.overflowed).then(|| (world.tick_count(), event.clone())));
            }
            // The play that interrupted it says as much.
            EventKind::Ended(EndReason::Interrupted) => {}
            EventKind::Ended(_) => {
                self.push(world, &[event.actor()], Activity::End(event.clone(), world.status(&event.playback).name));
            }
            _ => {}
        }
    }

    /// Adds an entry to the log of each of `actors` or, if there are none, to the general log.
    fn push(&mut self, world: &World, actors: &[ActorId], activity: Activity) {
        self.entries_made += 1;
        let entry = Entry { serial: self.entries_made, tick: world.tick_count(), activity };
        for actor in actors.iter().filter_map(|&actor| world.actor(actor).ok()) {
            self.actors.entry(actor.shared_name()).or_default().add(entry.clone());
        }
        if actors.is_empty() {
            self.general.add(entry);
        }
    }

    /// Describes the latest activity of the spec and of these actors, oldest first, each with its tick.
    pub fn recent(&self, actors: &[&str]) -> Vec<(u64, String)> {
        let logs = actors.iter().filter_map(|&name| Some((name, self.actors.get(name)?))).chain([("", &self.general)]);
        let entries = logs.flat_map(|(name, log)| log.entries.iter().map(move |entry| (entry.serial, (name, entry))));
        let in_order: BTreeMap<_, _> = entries.collect();
        in_order.into_values().map(|(actor, entry)| (entry.tick, entry.activity.describe(actor))).collect()
    }

    /// The tick on which an actor's variable last changed, and the value that it had until then.
    pub fn last_change(&self, actor: &str, var: &str) -> Option<(u64, String)> {
        self.actors.get(actor)?.vars.get(var)?.change.as_ref().map(|(tick, was)| (*tick, value_text(was)))
    }
}

impl Log {
    /// Adds an entry, in place of the oldest that is alike or of its kind if there are enough of those.
    fn add(&mut self, new: Entry) {
        let is_of_kind = |entry: &Entry| discriminant(&entry.activity) == discriminant(&new.activity);
        let is_alike = |entry: &Entry| is_of_kind(entry) && entry.activity.name() == new.activity.name();
        for (matches, most) in [(&is_alike as &dyn Fn(&Entry) -> bool, MAX_ALIKE), (&is_of_kind, MAX_OF_A_KIND)] {
            if self.entries.iter().filter(|entry| matches(entry)).count() == most {
                self.entries.iter().position(matches).map(|oldest| self.entries.remove(oldest));
            }
        }
        self.entries.push(new);
    }
}

pub(super) fn subject(actor: &str, layer: &LayerId) -> String {
    match layer.name() {
        BASE_LAYER => actor.to_owned(),
        layer => format!("{actor}/{layer}"),
    }
}

pub(super) fn in_brackets(source: Option<&Location>) -> String {
    source.map(|source| format!(" ({source})")).unwrap_or_default()
}

pub(super) fn value_text(value: &Value) -> String {
    let parts =
        |parts: &[f64]| format!("({})", parts.iter().map(|it| short_number(*it)).collect::<Vec<_>>().join(", "));
    match value {
        Value::Bool(value) => value.to_string(),
        Value::Number(value) => short_number(*value),
        Value::Text(value) => format!("{value:?}"),
        Value::Vec2(value) => parts(&value.to_array()),
        Value::Vec3(value) => parts(&value.to_array()),
        _ => value.numbers().map_or_else(|| "nil".to_owned(), |value| parts(&value.to_array())),
    }
}

impl Activity {
    /// What makes two entries of one kind alike.
    fn name(&self) -> &str {
        match self {
            Self::Play(_, name, _) | Self::Hit { victim: name, .. } => name,
            Self::Event(Event { kind: EventKind::Clip(fired), .. }) => fired.name(),
            Self::Event(_) | Self::End(..) => "",
            Self::StateChange(change) => change.new_state(),
            Self::Signal(signal) => &signal.name,
            Self::Action(action) => action,
        }
    }

    fn describe(&self, actor: &str) -> String {
        match self {
            Self::Action(action) => action.clone(),
            Self::Signal(SentSignal { name, machine, source }) => match machine {
                Some(layer) => format!("{}: sent {name:?}{}", subject(actor, layer), in_brackets(source.as_ref())),
                None => format!("signal {name:?}{}", in_brackets(source.as_ref())),
            },
            Self::Hit { strike: Strike { hitbox_name, node, .. }, attacker, victim } => {
                format!("{attacker}: {hitbox_name:?} hits {victim} on {:?}", node.name())
            }
            Self::StateChange(change) => {
                let from = change.old_state().map(|from| format!("{from:?} to ")).unwrap_or_default();
                let (subject, source) = (subject(actor, &change.layer), in_brackets(change.source()));
                format!("{subject}: state {from}{:?}: {}{source}", change.new_state(), change.reason())
            }
            Self::Play(playback, name, source) => {
                format!("{}: play {name:?}{}", subject(actor, playback.layer()), in_brackets(source.as_ref()))
            }
            Self::End(Event { playback, kind: EventKind::Ended(reason), .. }, name) => {
                format!("{}: {name:?} ends as {}", subject(actor, playback.layer()), reason.name())
            }
            Self::Event(Event { playback, kind: EventKind::Clip(fired), .. }) => {
                let kind = if fired.crossing == Crossing::Point { "event" } else { fired.crossing.name() };
                let subject = subject(actor, playback.layer());
                let mut text = format!("{subject}: {kind} {:?} in {:?}", fired.name(), fired.clip.name());
                for (key, value) in fired.keys() {
                    let _ = write!(text, ", {key} = {}", value_text(value));
                }
                text
            }
            Self::End(event, _) | Self::Event(event) => {
                format!("{}: {:?}", subject(actor, event.playback.layer()), event.kind)
            }
        }
    }
}
