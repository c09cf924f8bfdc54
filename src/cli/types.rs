//! `sinew types`: the definitions that give an editor completion and hover.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::asset::{Disk, Files};
use crate::error::{Error, Result};
use crate::host::output::write_whole;

macro_rules! definitions {
    ($($name:literal)*) => {
        [$((concat!($name, ".lua"), include_str!(concat!("../../scripts/types/", $name, ".lua")))),*]
    };
}
const DEFINITIONS: &[(&str, &str)] =
    &definitions!("actor" "feet" "machine" "math" "model" "modifiers" "playback" "preview" "scenario" "sinew");
/// Ends each file, which tells it from a user's own of the same name.
const MARK: &str = "-- Written by Sinew. `sinew types` replaces this file.";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder for them, anywhere in the project
    #[arg(value_name = "DIR", default_value = "types")]
    folder: PathBuf,
}

/// Each file's name and text.
pub(super) fn definitions() -> impl Iterator<Item = (&'static str, String)> {
    DEFINITIONS.iter().map(|(name, text)| (*name, format!("{text}\n{MARK}\n")))
}

pub(super) fn run(Args { folder }: &Args) -> Result<ExitCode> {
    let is_the_users = |path: &PathBuf| Disk.read(path).is_ok_and(|old| !String::from_utf8_lossy(&old).contains(MARK));
    if let Some(path) = DEFINITIONS.iter().map(|(name, _)| folder.join(name)).find(is_the_users) {
        return Err(Error::new("Sinew did not write this file, so it stays; choose another folder").in_file(path));
    }
    definitions().try_for_each(|(name, text)| write_whole(&folder.join(name), text.as_bytes()))?;
    super::note(format_args!("wrote {} files in {}", DEFINITIONS.len(), folder.display()));
    Ok(ExitCode::SUCCESS)
}
