//! Finding the file or the built-in source that `require` names.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mlua::{Function, Table, Value};

use super::Vm;
use crate::error::{Error, Result, bail, ensure};
use crate::script::args::arg;
use crate::text::{nearest, short_path};

impl Vm {
    /// Makes `require(name)` run `source`, in the globals that asked for it.
    pub(crate) fn add_builtin(&self, name: &'static str, source: &'static str) {
        self.core.sources.builtins.borrow_mut().push((name, source));
    }

    /// A Lua function from a module's name and the globals to its chunk and a string that identifies it.
    pub(super) fn module_finder(&self, root: &Path) -> Result<Function> {
        let root = root.to_owned();
        Ok(self.lua.create_function(move |lua, (name, globals): (Value, Table)| {
            Ok(Vm::of(lua).find_module(&root, &arg::<String>(&name, "require")?, &globals)?)
        })?)
    }

    fn find_module(&self, root: &Path, name: &str, globals: &Table) -> Result<(Function, String)> {
        let builtins = self.core.sources.builtins.borrow().clone();
        if let Some(&(name, source)) = builtins.iter().find(|(builtin, _)| *builtin == name) {
            return Ok((self.load_builtin(name, source, globals)?, name.to_owned()));
        }
        ensure!(name != "sinew", "sinew is a global; it needs no require");
        if name.starts_with("sinew.") {
            return Err(Error::unknown("built-in module", name, builtins.iter().map(|(name, _)| name)));
        }
        let (path, bytes) = self.unmetered(|| self.read_module(root, name))?;
        Ok((self.load_bytes(&path, &bytes, globals)?, path.to_string_lossy().into_owned()))
    }

    fn read_module(&self, root: &Path, name: &str) -> Result<(PathBuf, Arc<[u8]>)> {
        let parts: Vec<&str> = name.split(['.', '/', '\\']).collect();
        ensure!(
            parts.iter().all(|part| !part.is_empty() && !part.contains([':', '\0'])),
            "\"{name}\" is not a module name; \"a.b\" is the file a/b.lua beside the entry script"
        );
        let stem: PathBuf = parts.iter().collect();
        let candidates = [stem.with_extension("lua"), stem.join("init.lua")];
        let read = |path: PathBuf| match self.core.sources.files.read(&path) {
            Ok(bytes) => Ok(Some((path, bytes))),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(Error::new(format!("can't read the module: {error}")).in_file(short_path(&path))),
        };
        for candidate in &candidates {
            if let Some(found) = read(root.join(candidate))? {
                return Ok(found);
            }
        }
        for candidate in &candidates {
            if let Some(found) = in_any_case(root, candidate)?.map(read).transpose()?.flatten() {
                return Ok(found);
            }
        }
        let [file, folder] = candidates.map(|candidate| root.join(candidate));
        let hint = suggestion(&parts, file.parent().unwrap_or(root)).map(|name| format!("; did you mean \"{name}\"?"));
        let (file, folder) = (short_path(&file), short_path(&folder));
        bail!("no module named \"{name}\" (no {} or {}){}", file.display(), folder.display(), hint.unwrap_or_default())
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// The file below `root` that is `relative` but for letter case.
fn in_any_case(root: &Path, relative: &Path) -> Result<Option<PathBuf>> {
    let mut path = root.to_owned();
    for part in relative.iter().map(|part| part.to_string_lossy()) {
        let mut alike = names_in(&path);
        alike.retain(|name| name.to_lowercase() == part.to_lowercase());
        match &alike[..] {
            [] => return Ok(None),
            [only] => path.push(only),
            _ if alike.iter().any(|name| *name == part) => path.push(&*part),
            _ => bail!("\"{part}\" could be any of {}, which differ only in letter case", alike.join(", ")),
        }
    }
    Ok(Some(path))
}

/// The module that was probably meant, among those in `folder`.
fn suggestion(parts: &[&str], folder: &Path) -> Option<String> {
    let (&last, leading) = parts.split_last()?;
    if last == "lua" && !leading.is_empty() {
        return Some(leading.join("."));
    }
    let names = names_in(folder);
    let modules: Vec<&str> = names.iter().filter_map(|name| name.strip_suffix(".lua")).collect();
    Some([leading, &[nearest(last, &modules)?]].concat().join("."))
}
