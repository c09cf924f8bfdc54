//! A world's models, and keeping its actors in step with their declarations.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Animatable, World};
use crate::animator::ActorId;
use crate::asset::{BlendOptions, ClipOptions, Declaration, Model, ModelOptions, SlotOptions, identity};
use crate::error::{Error, Result, ensure};

/// How many models, each with other options, one file may have.
const MAX_VARIANTS: usize = 64;

/// A model of a world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModelId(pub(crate) usize);

#[derive(Clone, Debug)]
pub(super) struct Loaded {
    path: PathBuf,
    identity: PathBuf,
    /// The node that it is cut from, if it is a prop.
    part: Option<String>,
    model: Arc<Model>,
    /// Whether a script's set-up has asked for it, so that a save may be an edit of its options.
    from_setup: bool,
    /// If the present load has changed its options: those that it had, and its actors at that moment.
    displaced: Option<(ModelOptions, Vec<ActorId>)>,
}

impl World {
    /// Loads a model file, or fetches the model that it has with these options. Other options give another model, and
    /// none fetch the file's first.
    pub fn load_model(&mut self, path: impl AsRef<Path>, options: &ModelOptions) -> Result<ModelId> {
        self.load(path.as_ref(), None, options)
    }

    /// The same for one node of the file and all below it, moved to the origin.
    pub fn load_prop(&mut self, path: impl AsRef<Path>, node: &str, options: &ModelOptions) -> Result<ModelId> {
        self.load(path.as_ref(), Some(node), options)
    }

    /// The models of a file, oldest first.
    pub(crate) fn models_of(&self, path: &Path, part: Option<&str>) -> Vec<ModelId> {
        let all =
            || self.models.iter().enumerate().filter_map(|(index, loaded)| Some((ModelId(index), loaded.as_ref()?)));
        let known = all().find(|(_, loaded)| loaded.path == path);
        let identity = known.map_or_else(|| identity(path), |(_, loaded)| loaded.identity.clone());
        all()
            .filter(|(_, loaded)| loaded.identity == identity && loaded.part.as_deref() == part)
            .map(|(id, _)| id)
            .collect()
    }

    pub(crate) fn loads_like(&self, id: ModelId, options: &ModelOptions) -> bool {
        self.model(id).is_ok_and(|model| model.options.loads_like(options))
    }

    pub(crate) fn load(&mut self, path: &Path, part: Option<&str>, options: &ModelOptions) -> Result<ModelId> {
        let (known, is_any) = (self.models_of(path, part), *options == ModelOptions::default());
        if let Some(&id) = known.iter().find(|&&id| is_any || self.loads_like(id, options)) {
            return Ok(id);
        }
        ensure!(known.len() < MAX_VARIANTS, "a file is loaded with at most {MAX_VARIANTS} different sets of options");
        let model = Arc::new(Model::new(self.assets.rig(path, part, options)?, options.clone())?);
        self.note_file_warnings(&model);
        let (identity, part) = (identity(path), part.map(str::to_owned));
        self.models.push(Some(Loaded {
            path: path.to_owned(),
            identity,
            part,
            model,
            from_setup: false,
            displaced: None,
        }));
        Ok(ModelId(self.models.len() - 1))
    }

    /// [`load`](Self::load) for a script's set-up, which has asked for `taken` so far. A model of the last load's that
    /// no call has asked for again is taken to be this one with its options edited, so that it keeps its actors.
    pub(crate) fn load_in_setup(
        &mut self,
        path: &Path,
        part: Option<&str>,
        options: &ModelOptions,
        taken: &[ModelId],
    ) -> Result<ModelId> {
        let known = self.models_of(path, part);
        let is_spare = |id: &ModelId| !taken.contains(id) && self.loaded(*id).is_ok_and(|loaded| loaded.from_setup);
        let id = match (known.iter().find(|&&id| self.loads_like(id, options)), known.iter().copied().find(is_spare)) {
            (Some(&id), _) => id,
            (None, Some(id)) => self.change_options(id, options).map(|()| id)?,
            (None, None) => self.load(path, part, options)?,
        };
        self.loaded_mut(id)?.from_setup = true;
        // A line that is added above another looks like an edit of it, until that other line runs.
        for other in known {
            let displaced = self.loaded_mut(other)?.displaced.take_if(|(old, _)| old.loads_like(options));
            for actor in displaced.into_iter().flat_map(|(_, actors)| actors) {
                if self.actor(actor).is_ok() {
                    self.set_model(actor, id)?;
                }
            }
        }
        Ok(id)
    }

    fn change_options(&mut self, id: ModelId, options: &ModelOptions) -> Result<()> {
        let old = self.loaded(id)?;
        let rig = self.assets.rig(&old.path, old.part.as_deref(), options)?;
        let actors = self.actors.iter().filter(|actor| actor.model_id == id).map(|actor| actor.id).collect();
        let displaced = Some((old.model.options.clone(), actors));
        self.replace_model(id, old.model.redeclared(&self.assets, rig, options.clone())?)?;
        self.loaded_mut(id)?.displaced = displaced;
        Ok(())
    }

    /// A model, unless it has been dropped.
    pub fn model(&self, id: ModelId) -> Result<&Model> {
        Ok(self.shared_model(id)?)
    }

    /// Its file's name, and the node that it is cut from.
    pub(crate) fn model_name(&self, id: ModelId) -> Option<String> {
        let Loaded { path, part, .. } = self.loaded(id).ok()?;
        let file = path.file_name()?.to_string_lossy();
        Some(part.as_ref().map_or_else(|| file.to_string(), |part| format!("{file}#{part}")))
    }

    /// Brings every actor up to its model's declarations, and lets go of what those no longer have.
    pub(crate) fn settle(&mut self) {
        for place in 0..self.actors.len() {
            self.bind(place);
            self.actors[place].settle();
        }
    }

    pub(crate) fn model_ids(&self) -> Vec<ModelId> {
        (0..self.models.len()).filter(|&index| self.models[index].is_some()).map(ModelId).collect()
    }

    /// Annotates the file's clip of this name, or makes a new one. Options given before stay.
    pub fn declare_clip(&mut self, model: ModelId, name: &str, options: ClipOptions) -> Result<()> {
        self.declare(model, name, &Declaration::Clip(Box::new(options)))
    }

    /// Declares a blend space, which plays like a clip. Options given before stay.
    pub fn declare_blend(&mut self, model: ModelId, name: &str, options: BlendOptions) -> Result<()> {
        self.declare(model, name, &Declaration::Blend(options))
    }

    /// Declares a slot. Options given before stay.
    pub fn declare_slot(&mut self, model: ModelId, name: &str, options: SlotOptions) -> Result<()> {
        self.declare(model, name, &Declaration::Slot(options, None)).map(|()| self.bind_all())
    }

    /// Declares a component with the fields of `defaults`, which clips then animate as `@name.field`.
    pub fn declare_component(&mut self, model: ModelId, name: &str, defaults: &impl Animatable) -> Result<()> {
        self.declare(model, name, &Declaration::Component(super::component::fields_of(defaults)))
            .map(|()| self.bind_all())
    }

    pub(crate) fn declare(&mut self, id: ModelId, name: &str, declaration: &Declaration) -> Result<()> {
        let Some(declaration) = self.model(id)?.merged(name, declaration) else { return Ok(()) };
        let (assets, is_clip) = (self.assets.clone(), matches!(declaration, Declaration::Clip(_)));
        self.tidy = false;
        // This copies the model only if an actor or a snapshot shares it, so a run of declarations copies it once.
        let model = Arc::make_mut(&mut self.loaded_mut(id)?.model);
        model.declare(&assets, name, declaration)?;
        if is_clip {
            let clip = model.clip(name)?;
            self.warnings.extend(clip.animation.warnings.iter().cloned());
        }
        Ok(())
    }

    /// Forgets all that was declared about a model, and takes the newest version of its file.
    pub(crate) fn reset_model(&mut self, id: ModelId) -> Result<()> {
        self.loaded_mut(id)?.displaced = None;
        let old = self.loaded(id)?;
        let options = old.model.options.clone();
        // If the file has lost the node that a prop is cut from, the script's own `model` call reports it.
        match self.assets.rig(&old.path, old.part.as_deref(), &options) {
            Ok(rig) => self.replace_model(id, Model::new(rig, options)?),
            Err(_) => {
                self.models[id.0] = None;
                Ok(())
            }
        }
    }

    /// Drops a model, unless an actor has it.
    pub(crate) fn drop_model(&mut self, id: ModelId) {
        if self.actors.iter().all(|actor| actor.model_id != id) {
            self.models[id.0] = None;
        }
    }

    /// Gives an actor another model. Playbacks, slots and nodes carry over by name.
    pub fn set_model(&mut self, actor: ActorId, model: ModelId) -> Result<()> {
        let taken = self.model(model)?.rig.skeleton().len();
        let (freed, old) = self.actor_mut(actor).map(|actor| (actor.pose.len(), actor.model_id))?;
        if old != model {
            self.count_joints(0, taken.saturating_sub(freed))?;
            self.joints -= taken.saturating_sub(freed);
            self.actor_mut(actor)?.model_id = model;
            self.tidy = false;
            self.bind(self.places[&actor]);
        }
        Ok(())
    }

    pub(super) fn shared_model(&self, id: ModelId) -> Result<&Arc<Model>> {
        Ok(&self.loaded(id)?.model)
    }

    fn loaded(&self, id: ModelId) -> Result<&Loaded> {
        self.models.get(id.0).and_then(Option::as_ref).ok_or_else(|| Error::new("the model has been removed"))
    }

    fn loaded_mut(&mut self, id: ModelId) -> Result<&mut Loaded> {
        self.models.get_mut(id.0).and_then(Option::as_mut).ok_or_else(|| Error::new("the model has been removed"))
    }

    fn replace_model(&mut self, id: ModelId, model: Model) -> Result<()> {
        if !Arc::ptr_eq(&self.model(id)?.rig, &model.rig) {
            self.note_file_warnings(&model);
        }
        self.loaded_mut(id)?.model = Arc::new(model);
        self.tidy = false;
        Ok(())
    }

    fn note_file_warnings(&mut self, model: &Model) {
        let file = &model.rig.file;
        self.warnings.extend(file.warnings.iter().map(|warning| format!("{}: {warning}", file.path.display())));
    }

    /// [`actor`](Self::actor) can't do this on the way, so public calls that change what it would show end with it.
    fn bind_all(&mut self) {
        if !self.tidy {
            (0..self.actors.len()).for_each(|place| self.bind(place));
        }
    }

    /// Brings one actor up to its model's present declarations, losing nothing: more of them may be on the way.
    pub(super) fn bind(&mut self, place: usize) {
        let actor = &mut self.actors[place];
        let Some(Some(Loaded { model, .. })) = self.models.get(actor.model_id.0) else { return };
        if !Arc::ptr_eq(model, &actor.model) {
            self.joints = self.joints.saturating_sub(actor.pose.len()) + model.rig.skeleton().len();
            self.frames.forget(actor.id);
            actor.bind(model.clone());
            self.slot_settings.apply(actor, &mut self.known_slot_tables);
        }
    }
}
