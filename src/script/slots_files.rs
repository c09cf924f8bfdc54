//! The slots file that a script names, and the one given over it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Cx, Script};
use crate::error::{Error, Result};
use crate::text::short_path;
use crate::world::SlotSettings;

#[derive(Clone, Default)]
pub(super) struct SlotsFiles {
    pub named: Option<SlotsFile>,
    /// Whether set-up named it, so that it goes when no set-up does.
    pub named_in_setup: bool,
    given: Option<SlotsFile>,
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
            Ok(bytes) => SlotSettings::parse(&shown, &bytes)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.warn(format!("{}: there is no such slots file, so it counts as empty", shown.display()));
                SlotSettings::default()
            }
            Err(error) => return Err(Error::new(format!("can't read the slots file: {error}")).in_file(shown)),
        };
        Ok(SlotsFile { path: path.to_owned(), settings })
    }

    /// A file that is broken is an error, unless it has good values from before.
    pub(super) fn name_slots_file(&self, path: &Path) -> Result<()> {
        let known = self.slots_files.borrow().named.clone().filter(|known| known.path == path);
        let file = self.read_slots(path).or_else(|error| {
            let known = known.ok_or_else(|| error.clone())?;
            self.warn(format!("{error}; the last good values stay"));
            Ok::<_, Error>(known)
        })?;
        let mut files = self.slots_files.borrow_mut();
        (files.named, files.named_in_setup) = (Some(file), self.in_setup());
        drop(files);
        self.apply_slots_files();
        if !self.in_setup() {
            self.world().warn_of_unknown_slots();
        }
        Ok(())
    }

    pub(super) fn apply_slots_files(&self) {
        let files = self.slots_files.borrow();
        let settings =
            files.named.iter().chain(&files.given).fold(SlotSettings::default(), |all, file| all.and(&file.settings));
        self.world().set_slot_settings(settings);
    }
}

impl Script {
    /// Takes slot values from this file, over those of any that the script names.
    pub fn give_slots_file(&self, path: &Path) -> Result<()> {
        let file = self.cx().read_slots(path)?;
        self.shared.slots_files.borrow_mut().given = Some(file);
        self.cx().apply_slots_files();
        Ok(())
    }

    /// The slots files in use, each over those before it.
    pub fn slots_files(&self) -> Vec<PathBuf> {
        let files = self.shared.slots_files.borrow();
        files.named.iter().chain(&files.given).map(|file| file.path.clone()).collect()
    }

    /// Reads the slots files again. One that is broken keeps its last good values.
    pub fn reload_slots_files(&self) -> Result<()> {
        let (cx, mut outcome) = (self.cx(), Ok(()));
        let mut files = self.shared.slots_files.borrow().clone();
        for file in files.named.iter_mut().chain(&mut files.given) {
            outcome = outcome.and(cx.read_slots(&file.path).map(|read| *file = read));
        }
        self.shared.slots_files.replace(files);
        cx.apply_slots_files();
        cx.world().warn_of_unknown_slots();
        // Whoever saves the file expects to see a change now.
        cx.world().warn_of_unused_slot_tables();
        outcome
    }
}
