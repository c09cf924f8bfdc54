//! Writes down what each tick did, as one line of JSON. Equal runs give equal bytes.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use sinew_core::animator::{ActorId, Cause, Event, EventKind, Layer, Slots, StateChange};
use sinew_core::error::Result;
use sinew_core::world::Actor;
use sinew_stage::{Emitter, SoundOptions, Strike, World};

use super::output::{Kind, Output, cannot_write};

type Names = BTreeMap<ActorId, Arc<str>>;

pub(super) struct Trace {
    file: Output,
    /// Whether at least one tick has been written, and no write has failed.
    is_usable: bool,
    /// Whether the run may yet be thrown away, in which case the old file is to stay.
    is_tentative: bool,
    /// Actors' names, including those removed in the last tick, whose final events arrive after the removal.
    names: Names,
    text: Vec<u8>,
}

// Causes come before their effects, since `sinew diff` names the first field that differs.
#[derive(Serialize)]
struct TickJson<'a> {
    tick: u64,
    time: f64,
    actors: Vec<ActorJson<'a>>,
    events: Vec<EventJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sounds: Vec<SoundJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    transitions: Vec<TransitionJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hits: Vec<HitJson<'a>>,
}

#[derive(Serialize)]
struct HitJson<'a> {
    actor: Option<&'a str>,
    hitbox: &'a str,
    victim: Option<&'a str>,
    node: &'a str,
    point: [f64; 3],
    velocity: [f64; 3],
}

/// A machine's change of state. It has no line number, which an edit that changes nothing else could move.
#[derive(Serialize)]
struct TransitionJson<'a> {
    actor: Option<&'a str>,
    layer: &'a str,
    cause: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    transition: Option<String>,
    from: Option<&'a str>,
    to: &'a str,
}

#[derive(Serialize)]
struct ActorJson<'a> {
    name: &'a str,
    slots: BTreeMap<&'a str, f64>,
    layers: Vec<LayerJson<'a>>,
    position: [f64; 3],
    rotation: [f64; 4],
    scale: [f64; 3],
    #[serde(skip_serializing_if = "Option::is_none")]
    grounded: Option<bool>,
    pose: String,
}

#[derive(Serialize)]
struct LayerJson<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<&'a str>,
    weight: f64,
    playbacks: Vec<PlaybackJson<'a>>,
}

#[derive(Serialize)]
struct PlaybackJson<'a> {
    name: &'a str,
    speed: f64,
    weight: f64,
    /// A blend space's clips that have weight.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    clips: Vec<ClipJson<'a>>,
    time: f64,
}

#[derive(Serialize)]
struct ClipJson<'a> {
    name: &'a str,
    weight: f64,
    time: f64,
}

#[derive(Serialize)]
struct EventJson<'a> {
    actor: Option<&'a str>,
    layer: &'a str,
    #[serde(flatten)]
    what: EventDetails<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum EventDetails<'a> {
    Fired { name: &'a str, kind: &'a str, clip: &'a str, time: f64, weight: f64 },
    Ended { playback: String, ended: &'a str },
}

#[derive(Serialize)]
struct SoundJson<'a> {
    name: &'a str,
    position: Option<[f64; 3]>,
    volume: f64,
    pitch: f64,
    radius: f64,
    r#loop: bool,
    time: f64,
    playing: bool,
}

impl Trace {
    pub fn create(path: &Path) -> Result<Self> {
        let file = Output::begin_log(path, Kind::Trace)?;
        Ok(Self { file, is_usable: false, is_tentative: false, names: BTreeMap::new(), text: Vec::new() })
    }

    /// Begins a trace of another run, which takes this one's place only at [`take_over`](Self::take_over). A pipe can't
    /// start again, and gets none.
    #[cfg(feature = "window")]
    pub fn successor(&self) -> Result<Option<Self>> {
        let begin = || {
            let file = Output::begin(&self.file.path, Kind::Trace)?;
            Ok(Self { file, is_usable: false, is_tentative: true, names: BTreeMap::new(), text: Vec::new() })
        };
        self.file.is_seekable().then(begin).transpose()
    }

    #[cfg(feature = "window")]
    pub fn take_over(&mut self, earlier: Self) -> Result<()> {
        earlier.finish()?;
        self.is_tentative = false;
        self.file.commit().map(drop)
    }

    /// Replaces the old trace, if there is one.
    pub fn finish(mut self) -> Result<()> {
        self.file.commit().map(drop)
    }

    /// Records the actors' names. Call this before each tick.
    pub fn learn_names(&mut self, world: &World) {
        self.names.extend(world.actors().map(|actor| (actor.id(), actor.shared_name())));
    }

    /// Appends a tick in a single write, so that the file is valid whenever the run ends.
    pub fn add_tick(&mut self, tick: u64, world: &World, events: &[Event], changes: &[StateChange]) -> Result<()> {
        let line = TickJson {
            tick,
            time: world.time(),
            actors: world.actors().map(|actor| actor_json(world, actor)).collect(),
            events: events.iter().filter_map(|event| event_json(world, &self.names, event)).collect(),
            sounds: world.sounds.emitters().iter().map(sound_json).collect(),
            transitions: changes.iter().map(|change| transition_json(world, &self.names, change)).collect(),
            hits: world.strikes().iter().map(|strike| hit_json(world, &self.names, strike)).collect(),
        };
        self.is_usable = false;
        self.text.clear();
        serde_json::to_writer(&mut self.text, &line).map_err(|error| cannot_write(&self.file.path, error))?;
        self.text.push(b'\n');
        self.names.retain(|id, _| world.actor(*id).is_ok());
        self.file.write_all(&self.text).map_err(|error| cannot_write(&self.file.path, error))?;
        self.is_usable = true;
        Ok(())
    }
}

/// A run also ends when a script fails, or when the window swaps it for another.
impl Drop for Trace {
    fn drop(&mut self) {
        if self.is_usable && !self.is_tentative {
            drop(self.file.commit());
        }
    }
}

fn actor_json<'a>(world: &World, actor: &'a Actor) -> ActorJson<'a> {
    let slots = actor.slots();
    ActorJson {
        name: actor.name(),
        slots: slots.all.iter().map(|state| (&*state.slot.name, state.value())).collect(),
        layers: actor.layers().iter().map(|layer| layer_json(layer, slots)).collect(),
        position: actor.position().into(),
        rotation: actor.rotation().into(),
        scale: actor.scale().into(),
        grounded: actor.controller().map(sinew_core::Controller::is_grounded),
        pose: format!("{:016x}", world.pose_hash(actor.id()).unwrap_or_default()),
    }
}

fn layer_json<'a>(layer: &'a Layer, slots: &Slots) -> LayerJson<'a> {
    let playbacks = layer.playbacks().map(|(playback, weight)| {
        let status = playback.status(slots, weight);
        let clips = playback
            .voices
            .weighted_clips()
            .filter(|_| playback.voices.root().clip().is_none() || playback.matcher().is_some());
        let clips = clips.map(|(voice, clip)| ClipJson { name: &clip.name, weight: voice.weight, time: voice.time() });
        PlaybackJson { name: playback.name(), speed: status.speed, weight, clips: clips.collect(), time: status.time }
    });
    let state = layer.machine().and_then(|machine| machine.state());
    LayerJson { name: layer.id.name(), state, weight: layer.weight.now(slots), playbacks: playbacks.collect() }
}

fn event_json<'a>(world: &'a World, names: &'a Names, event: &'a Event) -> Option<EventJson<'a>> {
    let what = match &event.kind {
        EventKind::Clip(fired) => {
            let (name, kind) = (fired.name(), fired.crossing.name());
            EventDetails::Fired { name, kind, clip: &fired.clip.name, time: fired.time, weight: fired.weight }
        }
        EventKind::Ended(reason) => {
            EventDetails::Ended { playback: world.status(&event.playback).name.to_string(), ended: reason.name() }
        }
        _ => return None,
    };
    Some(EventJson { actor: actor_name(world, names, event.actor()), layer: event.playback.layer().name(), what })
}

fn hit_json<'a>(world: &'a World, names: &'a Names, strike: &'a Strike) -> HitJson<'a> {
    HitJson {
        actor: actor_name(world, names, strike.hitbox.actor()),
        hitbox: &strike.hitbox_name,
        victim: actor_name(world, names, strike.actor),
        node: strike.node.name(),
        point: strike.point.into(),
        velocity: strike.velocity.into(),
    }
}

fn transition_json<'a>(world: &'a World, names: &'a Names, change: &'a StateChange) -> TransitionJson<'a> {
    TransitionJson {
        actor: actor_name(world, names, change.layer.actor()),
        layer: change.layer.name(),
        cause: change.reason(),
        transition: if let Cause::Transition(id) = change.cause {
            Some(change.graph.transition_name(id))
        } else {
            None
        },
        from: change.old_state(),
        to: change.new_state(),
    }
}

fn actor_name<'a>(world: &'a World, names: &'a Names, actor: ActorId) -> Option<&'a str> {
    world.actor(actor).ok().map(Actor::name).or_else(|| names.get(&actor).map(|name| &**name))
}

fn sound_json(emitter: &Emitter) -> SoundJson<'_> {
    let SoundOptions { volume, pitch, radius, looping, .. } = emitter.options;
    let (name, position) = (emitter.sound.name(), emitter.world_position.map(Into::into));
    SoundJson {
        name,
        position,
        volume,
        pitch,
        radius,
        r#loop: looping,
        time: emitter.time,
        playing: emitter.is_playing(),
    }
}
