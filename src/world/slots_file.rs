//! Slot values from TOML files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml_edit::{Document, Item, TableLike};

use super::{Actor, World};
use crate::error::{Error, Result};

/// Values for slots, each over those before it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SlotSettings(Vec<Setting>);

#[derive(Clone, Debug, PartialEq)]
struct Setting {
    /// With none it is for every actor that has the slot.
    table: Option<Arc<ActorTable>>,
    slot: String,
    value: f64,
    file: PathBuf,
    line: u32,
}

/// The heading of one actor's values.
#[derive(Debug, PartialEq)]
struct ActorTable {
    actor: String,
    line: u32,
}

impl SlotSettings {
    /// Reads top-level keys for every actor, and a table for each actor that has values of its own.
    pub fn parse(file: &Path, bytes: &[u8]) -> Result<Self> {
        let text = crate::text::decode(bytes).map_err(|error| error.in_file(file))?;
        let starts: Vec<usize> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let line_of = |span: Option<std::ops::Range<usize>>| {
            starts.partition_point(|&start| start <= span.as_ref().map_or(0, |span| span.start)) as u32 + 1
        };
        let document = Document::parse(&*text).map_err(|error| {
            let line = line_of(error.span());
            let shown = text.lines().nth(line as usize - 1).unwrap_or_default().trim();
            Error::new(format!("{}, in: {shown}", error.message().trim().replace('\n', "; ")))
                .in_file(file)
                .at_line(line)
        })?;
        let setting = |table: &dyn TableLike, heading: Option<&Arc<ActorTable>>, slot: &str, item: &Item| {
            let line = line_of(table.key(slot).and_then(|key| key.span()).or_else(|| item.span()));
            let problem = match item.as_float().or(item.as_integer().map(|whole| whole as f64)) {
                Some(value) if (value as f32).is_finite() => {
                    return Ok(Setting {
                        table: heading.cloned(),
                        slot: slot.to_owned(),
                        value,
                        file: file.to_owned(),
                        line,
                    });
                }
                Some(value) => format!("{value}, which is not finite"),
                None => format!(
                    "{} {}",
                    if item.is_array() || item.is_inline_table() { "an" } else { "a" },
                    item.type_name()
                ),
            };
            Err(Error::new(format!("slot \"{slot}\" needs a number, and has {problem}")).in_file(file).at_line(line))
        };
        let (mut shared, mut own) = (Vec::new(), Vec::new());
        for (name, item) in document.iter() {
            match item.as_table_like() {
                Some(table) => {
                    let line = line_of(document.key(name).and_then(|key| key.span()).or_else(|| item.span()));
                    let heading = Arc::new(ActorTable { actor: name.to_owned(), line });
                    own.extend(table.iter().map(|(slot, item)| setting(table, Some(&heading), slot, item)));
                }
                None => shared.push(setting(document.as_table(), None, name, item)),
            }
        }
        shared.into_iter().chain(own).collect::<Result<_>>().map(Self)
    }

    /// These settings, with `later` over them.
    pub fn and(mut self, later: &Self) -> Self {
        self.0.extend_from_slice(&later.0);
        self
    }

    /// Each actor's table with its file, once for each of its values.
    fn tables(&self) -> impl Iterator<Item = (&ActorTable, &Path)> {
        self.0.iter().filter_map(|setting| Some((setting.table.as_deref()?, &*setting.file)))
    }

    /// Gives an actor its values. If it has a table of its own, its name is added to `known_tables`.
    pub(super) fn apply(&self, actor: &mut Actor, known_tables: &mut BTreeSet<String>) {
        let slots = &mut actor.animator.slots.all;
        slots.iter_mut().for_each(|state| state.from_file = None);
        for setting in &self.0 {
            match &setting.table {
                Some(table) if table.actor != *actor.name => continue,
                Some(table) if !known_tables.contains(&table.actor) => _ = known_tables.insert(table.actor.clone()),
                _ => {}
            }
            if let Some(state) = slots.iter_mut().find(|state| *state.slot.name == setting.slot) {
                state.from_file = Some(setting.value);
            }
        }
    }
}

impl World {
    /// Takes slot values from the text of a TOML file, in place of those from any file before. `name` is for messages.
    pub fn set_slots_file(&mut self, name: impl AsRef<Path>, content: &[u8]) -> Result<()> {
        self.set_slot_settings(SlotSettings::parse(name.as_ref(), content)?);
        self.warn_of_unknown_slots();
        Ok(())
    }

    pub(crate) fn set_slot_settings(&mut self, settings: SlotSettings) {
        if *self.slot_settings != settings {
            let names: BTreeSet<&String> = settings.tables().map(|(table, _)| &table.actor).collect();
            self.known_slot_tables.retain(|name| names.contains(name));
            self.actors.iter_mut().for_each(|actor| settings.apply(actor, &mut self.known_slot_tables));
            self.slot_settings = Arc::new(settings);
        }
    }

    /// Warns of each table whose actor has never existed. Call it when the run ends, as the actor may be made late.
    #[cfg(feature = "lua")]
    pub(crate) fn warn_of_unused_slot_tables(&mut self) {
        self.warn_of_unknown_actors(|_, _| true);
    }

    /// `is_suspect` picks among the names of the tables that no actor has used so far.
    fn warn_of_unknown_actors(&mut self, is_suspect: impl Fn(&Self, &str) -> bool) {
        let settings = self.slot_settings.clone();
        let mut unknown: Vec<_> = settings.tables().collect();
        unknown.dedup();
        unknown.retain(|(table, _)| !self.known_slot_tables.contains(&table.actor) && is_suspect(self, &table.actor));
        for (table, file) in unknown {
            self.known_slot_tables.insert(table.actor.clone());
            let error = Error::unknown("actor", &table.actor, self.actors().map(Actor::name));
            self.warnings
                .push(error.during("this table is unused so far").in_file(file).at_line(table.line).to_string());
        }
    }

    /// Warns of slots that no model has, and of tables that look like a misspelling of an actor which has none.
    pub(crate) fn warn_of_unknown_slots(&mut self) {
        self.warn_of_unknown_actors(|world, name| {
            let has_table = |actor: &Actor| world.slot_settings.tables().any(|(table, _)| table.actor == *actor.name);
            world.actors.iter().any(|actor| is_misspelling(name, &actor.name) && !has_table(actor))
        });
        let (mut warnings, models) = (Vec::new(), self.model_ids());
        for setting in &self.slot_settings.0 {
            let actor = setting.table.as_ref().and_then(|table| self.actor(self.find(&table.actor)?).ok());
            let models = actor.map_or(&models[..], |actor| std::slice::from_ref(&actor.model_id));
            let slots = || {
                models
                    .iter()
                    .filter_map(|&id| self.model(id).ok())
                    .flat_map(|model| &model.slots)
                    .map(|slot| &*slot.name)
            };
            if !slots().any(|name| name == setting.slot) {
                warnings.push(
                    Error::unknown("slot", &setting.slot, slots())
                        .in_file(&setting.file)
                        .at_line(setting.line)
                        .to_string(),
                );
            }
        }
        self.warnings.extend(warnings);
    }
}

/// Whether two names differ only in case, or by one slip of a letter. `guard2` is another actor than `guard1`.
fn is_misspelling(typed: &str, name: &str) -> bool {
    let letters = |text: &str| text.replace(|letter: char| letter.is_ascii_digit(), "");
    typed.len().abs_diff(name.len()) <= char::MAX.len_utf8()
        && letters(typed) != letters(name)
        && strsim::osa_distance(&typed.to_lowercase(), &name.to_lowercase()) <= 1
}
