//! Models that come from files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sinew_core::asset::Rig;
use sinew_core::error::{Error, ErrorKind, Result, ensure};
use sinew_core::{ActorId, Model, ModelId, ModelOptions};
use sinew_import::{ImportOptions, MemoryFiles, identity, import};

use crate::World;

/// How many models, each with other options, one file may have.
const MAX_VARIANTS: usize = 64;

/// Where a model was loaded from.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    path: PathBuf,
    identity: PathBuf,
    /// The node that the model is cut from, if it is a prop.
    part: Option<String>,
    /// Whether a script's set-up has asked for the model, so that a save may be an edit of its options.
    from_setup: bool,
    /// If the present load has changed the model's options: the old options, and the actors that had them.
    displaced: Option<(ModelOptions, Vec<ActorId>)>,
}

impl World {
    /// Loads a model file, or returns the model that was loaded from it with the same options. Other options give
    /// another model, and the default options return the file's first model.
    pub fn load_model(&mut self, path: impl AsRef<Path>, options: &ModelOptions) -> Result<ModelId> {
        self.load(path.as_ref(), None, options)
    }

    /// Like [`load_model`](Self::load_model), but takes one node of the file and all below it, moved to the origin.
    pub fn load_prop(&mut self, path: impl AsRef<Path>, node: &str, options: &ModelOptions) -> Result<ModelId> {
        self.load(path.as_ref(), Some(node), options)
    }

    /// Loads a model from the bytes of a self-contained file, such as a `.glb`. `name` stands for it in messages. It is
    /// neither cached nor reloaded. For files that refer to others, or that scripts name, use a [`MemoryFiles`].
    pub fn load_model_bytes(
        &mut self,
        name: &str,
        bytes: impl Into<Arc<[u8]>>,
        options: &ModelOptions,
    ) -> Result<ModelId> {
        let files = MemoryFiles::default();
        files.insert(name, bytes);
        let file = import(name.as_ref(), &ImportOptions::new(options)?, &files)?;
        let rig = Arc::new(Rig::new(Arc::new(file), options.rotation.unwrap_or_default()));
        Ok(self.animation.add_model(Model::new(rig, options.clone())?))
    }

    /// Removes a model, and frees its meshes, textures and clips unless another model or a clone of the world has them.
    /// It fails while an actor has the model.
    pub fn unload_model(&mut self, id: ModelId) -> Result<()> {
        self.model(id)?;
        if let Some(actor) = self.actors_of(id).min() {
            let cause =
                format!("the actor \"{}\" still has the model; remove the actor first", self.actor(actor)?.name());
            return Err(Error::new(cause).with_kind(ErrorKind::Misuse));
        }
        self.forget_model(id);
        self.assets.unload_unused();
        Ok(())
    }

    /// The models that were loaded from a file, or from the node `part` of it, oldest first.
    pub fn models_of(&self, path: &Path, part: Option<&str>) -> Vec<ModelId> {
        let known = self.sources.values().find(|source| source.path == path);
        let identity = known.map_or_else(|| identity(path), |source| source.identity.clone());
        let is_same = |source: &Source| source.identity == identity && source.part.as_deref() == part;
        let same = self.sources.iter().filter(|(_, source)| is_same(source)).map(|(&id, _)| id);
        same.filter(|&id| self.model(id).is_ok()).collect()
    }

    /// Whether loading a model's file with these options would give that model.
    pub fn loads_like(&self, id: ModelId, options: &ModelOptions) -> bool {
        self.model(id).is_ok_and(|model| model.options.loads_like(options))
    }

    /// [`load_prop`](Self::load_prop) if there is a `part`, and else [`load_model`](Self::load_model).
    pub fn load(&mut self, path: &Path, part: Option<&str>, options: &ModelOptions) -> Result<ModelId> {
        let (known, takes_any) = (self.models_of(path, part), *options == ModelOptions::default());
        if let Some(&id) = known.iter().find(|&&id| takes_any || self.loads_like(id, options)) {
            return Ok(id);
        }
        ensure!(known.len() < MAX_VARIANTS, "a file is loaded with at most {MAX_VARIANTS} different sets of options");
        let id = self.animation.add_model(Model::new(self.assets.rig(path, part, options)?, options.clone())?);
        let (path, identity, part) = (path.to_owned(), identity(path), part.map(str::to_owned));
        self.sources.insert(id, Source { path, identity, part, from_setup: false, displaced: None });
        Ok(id)
    }

    /// [`load`](Self::load) for set-up code that is being run again, and has asked for the models `taken` so far.
    /// If the last run had a model of this file that is not taken, its options were edited: it keeps its id and actors.
    pub fn load_in_setup(
        &mut self,
        path: &Path,
        part: Option<&str>,
        options: &ModelOptions,
        taken: &[ModelId],
    ) -> Result<ModelId> {
        let known = self.models_of(path, part);
        let is_spare = |id: &ModelId| !taken.contains(id) && self.sources[id].from_setup;
        let id = match (known.iter().find(|&&id| self.loads_like(id, options)), known.iter().copied().find(is_spare)) {
            (Some(&id), _) => id,
            (None, Some(id)) => self.change_options(id, options).map(|()| id)?,
            (None, None) => self.load(path, part, options)?,
        };
        self.source_mut(id)?.from_setup = true;
        // A line that is added above another looks like an edit of that other line, until the other line runs.
        for other in known {
            let displaced = self.source_mut(other)?.displaced.take_if(|(old, _)| old.loads_like(options));
            for actor in displaced.into_iter().flat_map(|(_, actors)| actors) {
                if self.actor(actor).is_ok() {
                    self.set_model(actor, id)?;
                }
            }
        }
        Ok(id)
    }

    fn change_options(&mut self, id: ModelId, options: &ModelOptions) -> Result<()> {
        let (old, source) = (self.model(id)?, &self.sources[&id]);
        let rig = self.assets.rig(&source.path, source.part.as_deref(), options)?;
        let displaced = Some((old.options.clone(), self.actors_of(id).collect()));
        let model = old.redeclared(Some(&self.assets), rig, options.clone())?;
        self.replace_model_deferred(id, model)?;
        self.source_mut(id)?.displaced = displaced;
        Ok(())
    }

    /// The name of a model's file, with `#` and the node if it is a prop.
    pub fn model_name(&self, id: ModelId) -> Option<String> {
        let Source { path, part, .. } = self.sources.get(&id)?;
        let file = path.file_name()?.to_string_lossy();
        Some(part.as_ref().map_or_else(|| file.to_string(), |part| format!("{file}#{part}")))
    }

    /// Forgets all that was declared about a model, and takes the newest version of its file. A model that came from
    /// no file is left as it is.
    pub fn reset_model(&mut self, id: ModelId) -> Result<()> {
        let options = self.model(id)?.options.clone();
        let Some(source) = self.sources.get_mut(&id) else { return Ok(()) };
        source.displaced = None;
        match self.assets.rig(&source.path, source.part.as_deref(), &options) {
            Ok(newest) => {
                // A level that can't be solid fails one reload. After that the last good one stays, as it does for a
                // file that can't be read, so that other edits apply.
                let rig = if self.has_refused(id, &newest.file) { self.model(id)?.rig.clone() } else { newest };
                self.replace_model_deferred(id, Model::new(rig, options)?)?;
            }
            // The file has lost the node that a prop is cut from. Loading the prop again reports that.
            Err(_) => self.forget_model(id),
        }
        Ok(())
    }

    /// Removes a model, unless an actor has it.
    pub fn drop_model(&mut self, id: ModelId) {
        if self.actors_of(id).next().is_none() {
            self.forget_model(id);
        }
    }

    fn forget_model(&mut self, id: ModelId) {
        self.animation.remove_model(id);
        self.sources.remove(&id);
    }

    fn source_mut(&mut self, id: ModelId) -> Result<&mut Source> {
        self.sources.get_mut(&id).ok_or_else(|| Error::removed("model"))
    }
}

/// How a saved game names a model.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct SavedModel {
    #[serde(with = "sinew_core::saved::path")]
    path: PathBuf,
    part: Option<String>,
    options: ModelOptions,
    /// For a model that the game made in memory, how many older ones have the same name.
    in_memory: Option<usize>,
    from_setup: bool,
}

impl SavedModel {
    /// Whether the model comes from a file, and so can be loaded again.
    pub fn is_from_file(&self) -> bool {
        self.in_memory.is_none()
    }
}

impl World {
    fn models_in_memory(&self, name: &Path) -> Vec<ModelId> {
        let is_named = |id| self.model(id).is_ok_and(|model| model.rig.file.path == name);
        self.model_ids().into_iter().filter(|&id| !self.sources.contains_key(&id) && is_named(id)).collect()
    }

    /// The name by which a saved game finds a model again.
    pub fn saved_model(&self, id: ModelId) -> Result<SavedModel> {
        let model = self.model(id)?;
        let options = model.options.clone();
        Ok(match self.sources.get(&id).cloned() {
            Some(Source { path, part, from_setup, .. }) => {
                SavedModel { path, part, options, in_memory: None, from_setup }
            }
            None => {
                let path = model.rig.file.path.clone();
                let in_memory = self.models_in_memory(&path).iter().position(|&other| other == id);
                SavedModel { path, part: None, options, in_memory, from_setup: false }
            }
        })
    }

    /// Finds or loads the model that a saved game names. If set-up used to load the model and no longer does, the
    /// result is the file's model with other options, or else `instead`.
    pub fn find_saved_model(&mut self, saved: &SavedModel, instead: Option<ModelId>) -> Result<ModelId> {
        let SavedModel { path, part, options, in_memory, from_setup } = saved;
        if let Some(nth) = *in_memory {
            let name = path.display();
            let missing = || Error::new(format!("the saved game needs the model \"{name}\"; add it before loading"));
            // A name in memory is no path, but was read as one.
            let names = path.ancestors().filter_map(|folder| path.strip_prefix(folder).ok());
            return names.filter_map(|name| self.models_in_memory(name).get(nth).copied()).last().ok_or_else(missing);
        }
        let known = self.models_of(path, part.as_deref());
        let same = known.iter().copied().find(|&id| self.loads_like(id, options));
        match same.or(known.first().copied().or(instead).filter(|_| *from_setup)) {
            Some(id) => Ok(id),
            None => self.load(path, part.as_deref(), options).map_err(|error| error.during("the saved game needs it")),
        }
    }
}
