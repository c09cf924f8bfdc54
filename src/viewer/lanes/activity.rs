//! What one actor did in each tick of a history: its states, clips, events and intervals, and the input beside them.

use std::collections::VecDeque;
use std::fmt::Write;
use std::sync::Arc;

use egui::Color32;
use sinew_core::animator::{Crossing, Layer, Match, PlaybackId};
use sinew_core::world::Actor;
use sinew_stage::{Input, Key};
use smallvec::SmallVec;

use super::faults::{Faults, Limits};
use super::track::{Rows, Span, Track};
use super::{Cursor, Reader};
use crate::viewer::history::{History, Mark, Moment};
use crate::viewer::panels::{clip_color, matching};
use crate::viewer::theme;

const INTERVAL: Color32 = Color32::from_rgb(150, 112, 48);

/// The colour and the weight of each clip that a layer plays.
pub type Mix = SmallVec<[(Color32, f32); 2]>;

#[derive(Default)]
pub struct Activity {
    cursor: Cursor,
    pub layers: Vec<LayerActivity>,
    /// Events with no length, and hits.
    pub events: Track,
    pub intervals: Rows,
    pub keys: Rows,
    pub reloads: Track,
    pub faults: Faults,
    /// The intervals that have begun and not ended.
    open: Vec<Arc<str>>,
}

#[derive(Default)]
pub struct LayerActivity {
    pub name: String,
    pub states: Track,
    /// What was played and, in a blend space, which clip was heaviest.
    pub plays: Track,
    /// The ticks on which the mix changed.
    mixes: VecDeque<(u64, Mix)>,
    /// The ticks on which a database switched, with the frame that it went to.
    pub switches: Vec<(u64, Match)>,
    playing: Option<PlaybackId>,
    /// The last tick on which the actor had the layer.
    last_tick: u64,
}

impl Activity {
    pub fn layer(&self, name: &str) -> Option<&LayerActivity> {
        self.layers.iter().find(|layer| layer.name == name)
    }

    /// The tracks of transitions, events, pops and slides.
    pub fn landmarks(&self) -> impl Iterator<Item = &Track> {
        let states = self.layers.iter().map(|layer| &layer.states);
        states.chain([&self.events, &self.faults.pops, &self.faults.slides]).chain(&self.intervals.0)
    }

    fn read_layers(&mut self, actor: &Actor, earlier: Option<&Moment>, moment: &Moment, before: u64) {
        for layer in actor.layers() {
            let index = self.layers.iter().position(|known| known.name == layer.id.name()).unwrap_or_else(|| {
                self.layers.push(LayerActivity { name: layer.id.name().to_owned(), ..Default::default() });
                self.layers.len() - 1
            });
            let known = &mut self.layers[index];
            known.last_tick = moment.world.tick_count();
            known.read_state(layer, moment, before);
            known.read_clips(actor, layer, before, moment.world.tick_count());
            known.switches.extend(matching::switches(earlier.into_iter().chain([moment]), actor, layer.id.name()));
        }
    }

    fn read_events(&mut self, actor: &Actor, moment: &Moment, before: u64) {
        let (tick, id) = (moment.world.tick_count(), actor.id());
        for name in &self.open {
            self.intervals.prolong(name, before, tick);
        }
        for mark in &moment.marks {
            match mark {
                Mark::Event { actor, name, crossing } if *actor == id => match crossing {
                    Crossing::Begin if !self.open.iter().any(|open| **open == **name) => {
                        self.open.push(name.as_str().into());
                        self.intervals.begin(Span::new(tick, name.as_str(), INTERVAL), tick);
                    }
                    Crossing::Begin => {}
                    Crossing::End => self.open.retain(|open| **open != **name),
                    _ => self.events.add_point(Span::new(tick, name.as_str(), theme::WARNING)),
                },
                Mark::Hit(actors @ [.., victim], hitbox) if actors.contains(&id) => {
                    let victim = moment.world.actor(*victim).map_or("an actor", Actor::name);
                    let note = format!("{hitbox} hits {victim}");
                    self.events.add_point(Span { note, ..Span::new(tick, hitbox.clone(), theme::ERROR) });
                }
                _ => {}
            }
        }
        // In a crowd, the mark of an interval's end may not have been kept.
        self.open.retain(|name| actor.is_active(name));
    }

    fn read_keys(&mut self, input: &Input, before: u64, tick: u64) {
        for key in Key::all().filter(|key| input.is_down(*key)) {
            let (name, action) = (<&str>::from(key), input.bindings().find(|(_, keys)| keys.contains(key)));
            let label = action.map_or(name, |(action, _)| action);
            if input.was_pressed(key) || !self.keys.prolong(label, before, tick) {
                let note = action.map(|(action, _)| format!("{action} ({name})")).unwrap_or_default();
                self.keys.begin(Span { note, ..Span::new(tick, label, theme::SLATE) }, before);
            }
        }
    }
}

impl Reader for Activity {
    /// The actor's name, if there is an actor; the history; and what counts as a pop or a slide.
    type Subject<'a> = (Option<&'a str>, &'a History, Limits);

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn read(&mut self, (name, history, limits): Self::Subject<'_>, moment: &Moment, before: u64, dt: f64) {
        let (world, tick) = (&moment.world, moment.world.tick_count());
        self.read_keys(&world.input, before, tick);
        for mark in &moment.marks {
            match mark {
                Mark::Reload => self.reloads.add_point(Span::new(tick, "saved", theme::ACCENT)),
                Mark::Error => self.reloads.add_point(Span::new(tick, "error", theme::ERROR)),
                _ => {}
            }
        }
        if let Some(actor) = name.and_then(|name| world.actor(world.find(name)?).ok()) {
            self.read_layers(actor, history.at(before), moment, before);
            self.read_events(actor, moment, before);
            self.faults.read(world, actor, limits, dt);
        }
        // The layer or its actor may be gone.
        for layer in self.layers.iter_mut().filter(|layer| layer.last_tick < tick) {
            layer.set_mix(tick, Mix::new());
        }
    }

    fn forget_before(&mut self, tick: u64) {
        for layer in &mut self.layers {
            layer.states.forget_before(tick);
            layer.plays.forget_before(tick);
            layer.switches.drain(..layer.switches.partition_point(|(at, _)| *at < tick));
            layer.mixes.drain(..layer.mixes.partition_point(|(at, _)| *at <= tick).saturating_sub(1));
        }
        self.layers.retain(|layer| layer.last_tick >= tick);
        self.events.forget_before(tick);
        self.intervals.forget_before(tick);
        self.keys.forget_before(tick);
        self.reloads.forget_before(tick);
        self.faults.forget_before(tick);
    }
}

impl LayerActivity {
    pub fn has_played(&self) -> bool {
        !self.plays.is_empty() || self.mixes.iter().any(|(_, mix)| !mix.is_empty())
    }

    pub fn mix_at(&self, tick: u64) -> Option<&Mix> {
        self.mixes.get(self.mixes.partition_point(|(at, _)| *at <= tick).checked_sub(1)?).map(|(_, mix)| mix)
    }

    fn set_mix(&mut self, tick: u64, mix: Mix) {
        if self.mixes.back().is_none_or(|(_, last)| *last != mix) {
            self.mixes.push_back((tick, mix));
        }
    }

    fn read_state(&mut self, layer: &Layer, moment: &Moment, before: u64) {
        let Some((machine, state)) = layer.machine().and_then(|machine| Some((machine, machine.state()?))) else {
            return;
        };
        let (tick, mut note) = (moment.world.tick_count(), String::new());
        for change in moment.state_changes(&layer.id) {
            let from = change.old_state().map(|from| format!("{from} → ")).unwrap_or_default();
            let gap = if note.is_empty() { "" } else { "; " };
            let _ = write!(note, "{gap}{from}{}: {}", change.new_state(), change.reason());
        }
        if !note.is_empty() || !self.states.prolong(state, before, tick) {
            // States that are inside one outermost state share its colour.
            let (graph, outermost) = (machine.graph(), state.split('/').next());
            let mut outer = graph.states().filter(|&id| graph[id].parent().is_none());
            let color = theme::series(outer.position(|id| Some(&*graph[id].path) == outermost).unwrap_or(0));
            self.states.push(Span { note, ..Span::new(tick, state, color.gamma_multiply(0.55)) });
        }
    }

    fn read_clips(&mut self, actor: &Actor, layer: &Layer, before: u64, tick: u64) {
        let (weight, mut mix) = (layer.weight.now(actor.slots()).clamp(0.0, 1.0), Mix::new());
        for (playback, share) in layer.playbacks() {
            for (voice, clip) in playback.voices.weighted_clips() {
                mix.push((clip_color(actor.declarations(), clip.name()), (weight * share * voice.weight) as f32));
            }
        }
        self.set_mix(tick, mix);
        let Some(playback) = layer.playing() else { return };
        let heaviest = playback.voices.weighted_clips().max_by(|a, b| a.0.weight.total_cmp(&b.0.weight));
        let (name, clip) = (&**playback.name(), heaviest.map_or(&**playback.name(), |(_, clip)| clip.name()));
        let label = if name == clip { name.to_owned() } else { format!("{name}: {clip}") };
        let is_same = self.playing.replace(playback.id.clone()).as_ref() == Some(&playback.id);
        if !is_same || !self.plays.prolong(&label, before, tick) {
            // A line parts one playback from the next, whose colour may be the same.
            self.plays.push(Span::new(tick, label, if is_same { Color32::TRANSPARENT } else { theme::WELL }));
        }
    }
}
