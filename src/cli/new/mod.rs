//! `sinew new`: a project that runs. `gaits` finds what a character can do, and `starter` writes the Lua for that.

mod gaits;
mod starter;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};

use sinew_core::asset::ModelOptions;
use sinew_core::error::{Error, Result};
use sinew_core::lock::lock;
use sinew_core::text::{printable, without_detours};
use sinew_import::{Disk, Files, ImportOptions};

use super::types::definitions;
use crate::session::output::cannot_write;
use crate::session::{InMemory, MANNEQUIN, ModelName};
use gaits::Character;

const LUARC: &str = r#"{
  "runtime.version": "Lua 5.4",
  "runtime.builtin": { "io": "disable", "os": "disable", "debug": "disable" },
  "type.weakUnionCheck": true,
  "workspace.checkThirdParty": false
}
"#;

type Contents = BTreeMap<PathBuf, Arc<[u8]>>;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The project's folder, which is made if it is missing
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Start from this character, which is copied in [default: the mannequin]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let (character, mut contents) = match &args.model {
        Some(path) => read_character(path, &Disk)?,
        None => read_character(Path::new("mannequin.glb"), &InMemory::one("mannequin.glb", MANNEQUIN))?,
    };
    // The model may already be in the project.
    contents.retain(|name, bytes| Disk.read(&args.folder.join(name)).ok().as_ref() != Some(bytes));
    let (main, spec) = (starter::script(&character), starter::spec(&character));
    let texts =
        [("main.lua", &*main), ("main_spec.lua", &*spec), ("slots.toml", starter::SLOTS), (".luarc.json", LUARC)];
    contents.extend(texts.map(|(name, text)| (name.into(), text.as_bytes().into())));
    contents.extend(definitions().map(|(name, text)| (Path::new("types").join(name), text.as_bytes().into())));
    write_all(&args.folder, &contents)?;

    let (found, folder, main) =
        (character.summary(), shell_quoted(&args.folder), shell_quoted(&args.folder.join("main.lua")));
    let report = format!("made {folder}, {found}\n\n  sinew run {main}\n  sinew test {folder}");
    super::print(|out| writeln!(out, "{}", printable(&report)))?;
    Ok(ExitCode::SUCCESS)
}

/// A path as it would be shell_quoted in a shell: in quotes if it has a space.
fn shell_quoted(path: &Path) -> String {
    let text = path.display().to_string();
    if text.contains(' ') { format!("\"{text}\"") } else { text }
}

/// Records the path and content of each file that is read.
struct LoggedFiles<'a>(&'a dyn Files, Mutex<Vec<(PathBuf, Arc<[u8]>)>>);

impl Files for LoggedFiles<'_> {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        let bytes = self.0.read(path)?;
        lock(&self.1).push((path.to_owned(), bytes.clone()));
        Ok(bytes)
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        self.0.list(folder)
    }
}

/// Returns the character and the files that it consists of, keyed by their paths in the project.
fn read_character(path: &Path, files: &dyn Files) -> Result<(Character, Contents)> {
    let (name, logged) = (ModelName::of(path), LoggedFiles(files, Mutex::default()));
    let mut file = name.import(&logged)?;
    let up = file.likely_up();
    if let Some(up) = up {
        file = name.import_with(&ImportOptions::new(&ModelOptions::default().up(up))?, files)?;
    }
    let read = logged.1.into_inner().unwrap_or_else(PoisonError::into_inner);
    // The model is the first file read. Files that it refers to by absolute path are not copied.
    let folder = read.first().and_then(|(model, _)| model.parent()).unwrap_or(path).to_owned();
    let here = std::env::current_dir().unwrap_or_default();
    let is_relative_to_model = |path: &Path| path.starts_with(&folder) && path.is_absolute() == folder.is_absolute();
    let read: Vec<_> = read
        .into_iter()
        .filter(|(path, _)| is_relative_to_model(path))
        .map(|(path, bytes)| (without_detours(&here.join(path)), bytes))
        .collect();
    let folder = without_detours(&here.join(&folder));
    let top = folder.ancestors().find(|top| read.iter().all(|(path, _)| path.starts_with(top))).unwrap_or(&folder);
    let project_path = |path: &Path| Path::new("assets").join(path.strip_prefix(top).unwrap_or(path));
    let model = read.first().and_then(|(model, _)| Some(project_path(model).to_str()?.replace('\\', "/")));
    let model = model.ok_or_else(|| Error::new("its name is not UTF-8; rename the file").in_file(path))?;
    Ok((
        Character::of(&file, name.at(&model), up),
        read.iter().map(|(path, bytes)| (project_path(path), bytes.clone())).collect(),
    ))
}

/// Writes all of the files or none.
fn write_all(folder: &Path, contents: &Contents) -> Result<()> {
    if folder.is_file() {
        return Err(Error::new("it is a file, not a folder").in_file(folder));
    }
    let is_taken = |path: &PathBuf| path.symlink_metadata().is_ok();
    let names = [Path::new("main.lua")].into_iter().chain(contents.keys().map(PathBuf::as_path));
    if let Some(taken) = names.map(|name| folder.join(name)).find(is_taken) {
        return Err(
            Error::new("it exists already, and `sinew new` overwrites nothing; choose another folder").in_file(taken)
        );
    }
    let mut made = Vec::new();
    let outcome = contents.iter().try_for_each(|(name, bytes)| {
        let path = folder.join(name);
        let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(&path));
        let written = file.inspect(|_| made.push(path.clone())).and_then(|mut file| file.write_all(bytes));
        written.map_err(|error| cannot_write(&path, error))
    });
    outcome.inspect_err(|_| made.iter().for_each(|path| drop(fs::remove_file(path))))
}
