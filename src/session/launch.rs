//! What a run starts from: a script on disk, a model to preview, or the demo.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sinew_core::asset::{ModelFile, lift_to_ground, rest_bounds};
use sinew_core::error::{Error, Result};
use sinew_core::text::{lua_string, short_path};
use sinew_import::{Disk, Files, ImportOptions, import, split_model_name};
use sinew_lua::host::HostOptions;

pub(crate) const MANNEQUIN: &[u8] = include_bytes!("../../assets/mannequin.glb");
const MANNEQUIN_PATH: &str = "assets/mannequin.glb";
const DEMO: &str = include_str!("../../scripts/demo.lua");
const DEMO_PATH: &str = "scripts/demo.lua";
const DEMO_ASSETS: [(&str, &[u8]); 7] = [
    ("scripts/demo.toml", include_bytes!("../../scripts/demo.toml")),
    (MANNEQUIN_PATH, MANNEQUIN),
    ("assets/yard.glb", include_bytes!("../../assets/yard.glb")),
    ("assets/sword.glb", include_bytes!("../../assets/sword.glb")),
    ("assets/step.wav", include_bytes!("../../assets/step.wav")),
    ("assets/swish.wav", include_bytes!("../../assets/swish.wav")),
    ("assets/hit.wav", include_bytes!("../../assets/hit.wav")),
];
/// What the demo invites its player to do, and what the built-in copy says instead, since it has no file to edit.
const EDIT_HINT: &str = "edit scripts/demo.lua and save";
const BUILT_IN_HINT: &str = "in a checkout, edit scripts/demo.lua and save; or start with `sinew new NAME`";

/// All that it takes to start a run.
#[derive(Clone)]
pub(crate) struct Launch {
    /// The entry script.
    pub script: PathBuf,
    /// The model being previewed, if `script` was generated to preview one.
    pub previewed: Option<PathBuf>,
    pub options: HostOptions,
    pub files: Arc<dyn Files>,
}

impl Launch {
    /// Runs a script or a folder's `main.lua`, or previews a file of any other kind as a model.
    pub fn file(path: &Path, options: HostOptions) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::on_disk(path.join("main.lua"), options));
        }
        let model = ModelName::of(path);
        let path = model.path;
        let as_script = path.with_extension("lua");
        if path.extension().is_none() && !path.exists() && as_script.is_file() {
            return Err(Error::new(format!("no such file; did you mean {}?", as_script.display())).in_file(path));
        }
        if path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("lua")) {
            return Ok(Self::on_disk(path.to_owned(), options));
        }
        let file = model.import(&Disk)?;
        let name = path.file_name().and_then(|name| name.to_str());
        let name = name.ok_or_else(|| Error::new("its name is not UTF-8; rename the file").in_file(path))?;
        let source = format!(
            "require(\"sinew.preview\")(sinew.model({}), {{ position = vec3(0, {}, 0) }})\n",
            lua_string(&model.at(name)),
            lift_to_ground(&file, rest_bounds(&file))
        );
        let script = path.with_file_name("(preview)");
        let files = Arc::new(InMemory::one(&script, source.as_bytes()));
        Ok(Self { script, previewed: Some(path.to_owned()), options, files })
    }

    /// The demo of the checkout that the working directory is in, or else the built-in copy.
    pub fn demo(options: HostOptions) -> Self {
        if let Some(top) = Self::checkout() {
            return Self::on_disk(short_path(&top.join(DEMO_PATH)), options);
        }
        let (top, script) = (Path::new("(built in)"), DEMO.replace(EDIT_HINT, BUILT_IN_HINT));
        let files = DEMO_ASSETS.into_iter().chain([(DEMO_PATH, script.as_bytes())]);
        let files = InMemory(files.map(|(name, bytes)| (top.join(name), bytes.into())).collect());
        Self { script: top.join(DEMO_PATH), previewed: None, options, files: Arc::new(files) }
    }

    /// The top of the checkout that the working directory is in.
    pub fn checkout() -> Option<PathBuf> {
        let here = std::env::current_dir().ok()?;
        here.ancestors()
            .find(|top| [DEMO_PATH, MANNEQUIN_PATH].iter().all(|name| top.join(name).is_file()))
            .map(Path::to_owned)
    }

    fn on_disk(script: PathBuf, options: HostOptions) -> Self {
        Self { script, previewed: None, options, files: Arc::new(Disk) }
    }

    /// The file that the user asked for.
    pub fn subject(&self) -> &Path {
        self.previewed.as_ref().unwrap_or(&self.script)
    }
}

/// A model as the command line names it: `Knight.glb`, or `Knight.glb#Sword` for that node's subtree.
#[derive(Clone, Copy)]
pub(crate) struct ModelName<'a> {
    pub path: &'a Path,
    node: Option<&'a str>,
}

impl<'a> ModelName<'a> {
    pub fn of(name: &'a Path) -> Self {
        let (path, node) = name.to_str().map(split_model_name).unzip();
        Self { path: path.map_or(name, Path::new), node: node.flatten() }
    }

    pub fn import(self, files: &dyn Files) -> Result<ModelFile> {
        self.import_with(&ImportOptions::default(), files)
    }

    pub fn import_with(self, options: &ImportOptions, files: &dyn Files) -> Result<ModelFile> {
        let file = import(self.path, options, files)?;
        let Some(node) = self.node else { return Ok(file) };
        sinew_import::subtree(&file, file.skeleton.find(node).map_err(|error| error.in_file(self.path))?)
    }

    /// The model's name in a script that loads the file from `path`.
    pub fn at(self, path: &str) -> String {
        self.node.map_or_else(|| path.to_owned(), |node| format!("{path}#{node}"))
    }
}

/// Files held in memory, keyed by short path. Any other file is read from disk.
pub(crate) struct InMemory(Vec<(PathBuf, Arc<[u8]>)>);

impl InMemory {
    pub fn one(path: impl AsRef<Path>, bytes: &[u8]) -> Self {
        Self(vec![(short_path(path.as_ref()), bytes.into())])
    }

    fn find(&self, path: &Path) -> Option<&Arc<[u8]>> {
        let path = short_path(path);
        self.0.iter().find(|(known, _)| *known == path).map(|(_, bytes)| bytes)
    }
}

impl Files for InMemory {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        self.find(path).cloned().map_or_else(|| Disk.read(path), Ok)
    }

    fn can_change(&self, path: &Path) -> bool {
        self.find(path).is_none()
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        Disk.list(folder)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_demo_has_the_hint_that_its_built_in_copy_replaces() {
        assert!(super::DEMO.contains(&format!("sinew.draw.text(\"{}\"", super::EDIT_HINT)));
    }
}
