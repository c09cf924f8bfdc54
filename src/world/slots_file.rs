//! Slot values from TOML files.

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
    actor: Option<String>,
    slot: String,
    value: f64,
    file: PathBuf,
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
        let setting = |table: &dyn TableLike, actor: Option<&str>, slot: &str, item: &Item| {
            let line = line_of(table.key(slot).and_then(|key| key.span()).or_else(|| item.span()));
            let problem = match item.as_float().or(item.as_integer().map(|whole| whole as f64)) {
                Some(value) if (value as f32).is_finite() => {
                    return Ok(Setting {
                        actor: actor.map(str::to_owned),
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
                Some(table) => own.extend(table.iter().map(|(slot, item)| setting(table, Some(name), slot, item))),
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

    pub(super) fn apply(&self, actor: &mut Actor) {
        let slots = &mut actor.animator.slots.all;
        slots.iter_mut().for_each(|state| state.from_file = None);
        for setting in self.0.iter().filter(|setting| setting.actor.as_ref().is_none_or(|name| **name == *actor.name)) {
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
            self.actors.iter_mut().for_each(|actor| settings.apply(actor));
            self.slot_settings = Arc::new(settings);
        }
    }

    pub(crate) fn warn_of_unknown_slots(&mut self) {
        let (mut warnings, models) = (Vec::new(), self.model_ids());
        for setting in &self.slot_settings.0 {
            let actor = setting.actor.as_deref().and_then(|name| self.actor(self.find(name)?).ok());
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
