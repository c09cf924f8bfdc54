//! Slots files: the file that a script names with `sinew.slots_file`, and the host's file that overrides it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sinew_core::text::short_path;
use sinew_core::world::SlotSettings;

use super::{Cx, Script};
use crate::script::{Error, Result};

#[derive(Clone, Default)]
pub(super) struct SlotsFiles {
    pub named: Option<SlotsFile>,
    /// Whether set-up named the file. If so, the file is dropped once set-up stops naming it.
    pub named_in_setup: bool,
    overriding: Option<SlotsFile>,
}

/// A file and its last good values.
#[derive(Clone)]
pub(super) struct SlotsFile {
    path: PathBuf,
    settings: SlotSettings,
}

impl Cx<'_> {
    fn read_slots(&self, path: &Path) -> Result<SlotsFile> {
        let shown = short_path(path);
        let settings = match self.files.read(path) {
            Ok(bytes) => sinew_stage::parse_slots_file(&shown, &bytes)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.warn(format!("{}: there is no such slots file, so it counts as empty", shown.display()));
                SlotSettings::default()
            }
            Err(error) => return Err(Error::new(format!("can't read the slots file: {error}")).in_file(shown)),
        };
        Ok(SlotsFile { path: path.to_owned(), settings })
    }

    /// Makes `path` the script's slots file. A broken file is an error, or only a warning if good values were read from
    /// it before.
    pub(super) fn name_slots_file(&self, path: &Path) -> Result<()> {
        let known = self.records.borrow().slots_files.named.clone().filter(|known| known.path == path);
        let file = self.read_slots(path).or_else(|error| {
            let known = known.ok_or_else(|| error.clone())?;
            self.warn(format!("{error}; the last good values stay"));
            Ok::<_, Error>(known)
        })?;
        let mut records = self.records.borrow_mut();
        records.slots_files.named = Some(file);
        records.slots_files.named_in_setup = self.in_setup();
        drop(records);
        self.apply_slots_files();
        if !self.in_setup() {
            self.world().warn_of_unknown_slots();
        }
        Ok(())
    }

    pub(super) fn apply_slots_files(&self) {
        let files = &self.records.borrow().slots_files;
        let settings = files
            .named
            .iter()
            .chain(&files.overriding)
            .fold(SlotSettings::default(), |all, file| all.and(&file.settings));
        self.world().set_slot_settings(settings);
    }
}

impl Script {
    /// Takes slot values from this file, overriding those of any file that the script names.
    pub fn set_overriding_slots_file(&self, path: &Path) -> Result<()> {
        let file = self.cx().read_slots(path)?;
        self.shared.records.borrow_mut().slots_files.overriding = Some(file);
        self.cx().apply_slots_files();
        Ok(())
    }

    /// The slots files in use. A later file overrides an earlier one.
    pub fn slots_files(&self) -> Vec<PathBuf> {
        let files = &self.shared.records.borrow().slots_files;
        files.named.iter().chain(&files.overriding).map(|file| file.path.clone()).collect()
    }

    /// Reads the slots files again. A broken file keeps its last good values, and the first error is returned.
    pub fn reload_slots_files(&self) -> Result<()> {
        let (cx, mut outcome) = (self.cx(), Ok(()));
        let mut files = self.shared.records.borrow().slots_files.clone();
        for file in files.named.iter_mut().chain(&mut files.overriding) {
            outcome = outcome.and(cx.read_slots(&file.path).map(|read| *file = read));
        }
        self.shared.records.borrow_mut().slots_files = files;
        cx.apply_slots_files();
        cx.world().warn_of_unknown_slots();
        // Whoever saves the file expects to see a change now, so a table that matches no actor is reported at once.
        cx.world().warn_of_unused_slot_tables();
        outcome
    }
}
