//! What the sliders have set, and saving slot values to the slots file.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sinew_core::animator::ActorId;
use sinew_core::error::{Error, Result, ensure};
use sinew_core::text::{decode, lua_string, short_path};
use sinew_stage::World;
use toml_edit::{DocumentMut, Item, TableLike};

use super::log::Log;
use super::weights::Weights;
use crate::session::output::{Kind, write_whole};
use crate::session::{Launch, Session};

#[derive(Default)]
pub(super) struct Tuning {
    /// Slider values, by actor and slot. A reverted slot stays as `None`, since `actor:restore` may bring its held value
    /// back.
    slots: BTreeMap<(Arc<str>, String), Option<f64>>,
    pub weights: Weights,
}

impl Tuning {
    fn held(&self) -> impl Iterator<Item = (&str, &str, f64)> {
        self.slots.iter().filter_map(|((actor, slot), value)| Some((&**actor, slot.as_str(), (*value)?)))
    }

    pub fn holds_slots(&self) -> bool {
        self.held().next().is_some()
    }

    pub fn is_empty(&self) -> bool {
        !self.holds_slots() && self.weights.is_empty()
    }

    pub fn set(&mut self, world: &mut World, actor: ActorId, slot: String, value: f64) -> Result<()> {
        ensure!((value as f32).is_finite(), "slot \"{slot}\": the value is not finite");
        self.slots.insert((world.actor(actor)?.shared_name(), slot), Some(value));
        self.apply(world);
        Ok(())
    }

    /// Applies the values to the world. Call this before each tick, since actors come and go.
    pub fn apply(&self, world: &mut World) {
        self.weights.apply(world);
        for ((actor, slot), value) in &self.slots {
            if let Some(Ok(actor)) = world.find(actor).map(|id| world.actor_mut(id))
                && let Some(state) = actor.find_slot(slot.as_bytes())
            {
                state.held = *value;
            }
        }
    }

    /// Gives the slots and the weights back to the script and the file.
    pub fn revert(&mut self, world: &mut World) {
        self.weights.clear();
        self.release_slots(world);
    }

    fn release_slots(&mut self, world: &mut World) {
        self.slots.values_mut().for_each(|value| *value = None);
        self.apply(world);
    }

    pub fn save(&mut self, session: &mut Session, log: &mut Log) -> Result<()> {
        let Session { host, launch, .. } = session;
        let named = host.script().slots_files().pop().filter(|path| launch.files.can_change(path));
        let (path, advice) = named.map_or_else(|| new_slots_file(launch), |path| (path, String::new()));
        self.write_file(&path, &host.world()).map_err(|error| error.in_file(short_path(&path)))?;
        if !host.script().slots_files().contains(&path) {
            host.script().set_overriding_slots_file(&path)?;
            launch.options.slots_file = Some(path.clone());
        }
        log.tell(&format!("saved {}{advice}", short_path(&path).display()));
        for (actor, slot, _) in self.held().filter(|(actor, slot, _)| is_written(&host.world(), actor, slot)) {
            log.warn(&format!("the script writes {actor}'s slot \"{slot}\", and that beats the file"));
        }
        self.release_slots(&mut host.world_mut());
        Ok(host.script().reload_slots_files()?)
    }

    fn write_file(&self, path: &Path, world: &World) -> Result<()> {
        let failed = |error: std::io::Error| Error::new(format!("can't save the slots: {error}"));
        let before = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(failed)?,
        };
        sinew_stage::parse_slots_file(&short_path(path), &before)?;
        let mut document: DocumentMut = decode(&before)?.parse().map_err(|error| Error::new(format!("{error}")))?;
        for (actor, slot, value) in self.held() {
            let is_alone = world.actors().filter(|other| other.declarations().find_slot(slot).is_some()).count() <= 1;
            set(table_for(&mut document, actor, slot, is_alone)?, slot, value);
        }
        let mut text = document.to_string();
        if before.contains(&b'\r') {
            text = text.replace('\n', "\r\n");
        }
        write_whole(path, Kind::Slots, text.as_bytes())
    }
}

/// The file to save to for a run that names none, and how to make later runs use that file.
fn new_slots_file(launch: &Launch) -> (PathBuf, String) {
    let name = format!("{}_slots.toml", launch.subject().file_stem().unwrap_or_default().display());
    match launch.files.can_change(&launch.script) {
        true => {
            let advice = format!("; to keep using it, add sinew.slots_file({}) to the script", lua_string(&name));
            (launch.script.with_file_name(name), advice)
        }
        // The built-in demo and a model's preview have no script on disk.
        false => (PathBuf::from(&name), format!("; to use it again, run with --slots {name}")),
    }
}

fn is_written(world: &World, actor: &str, slot: &str) -> bool {
    let slots = world.find(actor).and_then(|id| world.actor(id).ok()).map_or(&[][..], |actor| &actor.slots().all);
    slots.iter().any(|state| *state.slot.name == *slot && state.written.is_some())
}

/// The actor's own table, unless the file has the slot at its top and no other actor would be changed with it.
fn table_for<'a>(file: &'a mut DocumentMut, actor: &str, slot: &str, is_alone: bool) -> Result<&'a mut dyn TableLike> {
    let has_own = file.get(actor).and_then(|own| own.get(slot)).is_some();
    if is_alone && !has_own && file.get(slot).is_some_and(|item| !item.is_table_like()) {
        return Ok(file.as_table_mut());
    }
    let clash =
        || Error::new(format!("\"{actor}\" is a slot's key here, so the actor of that name can't have a table"));
    file.entry(actor).or_insert_with(toml_edit::table).as_table_like_mut().ok_or_else(clash)
}

/// Keeps the comment and the spacing round a value that is there.
fn set(table: &mut dyn TableLike, key: &str, number: f64) {
    let mut value = toml_edit::Value::from(number);
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}
