//! A world's models, and keeping its actors in step with their declarations.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Animatable, World};
use crate::animator::ActorId;
use crate::asset::{BlendOptions, ClipOptions, Declaration, Model, ModelOptions, SlotOptions, identity};
use crate::error::{Error, Result};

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
}

impl World {
    /// Loads a model file, or gives the one loaded from that file these options.
    pub fn load_model(&mut self, path: impl AsRef<Path>, options: &ModelOptions) -> Result<ModelId> {
        self.load(path.as_ref(), None, options, true).inspect(|_| self.bind_all())
    }

    /// The same for one node of the file and all below it, moved to the origin.
    pub fn load_prop(&mut self, path: impl AsRef<Path>, node: &str, options: &ModelOptions) -> Result<ModelId> {
        self.load(path.as_ref(), Some(node), options, true).inspect(|_| self.bind_all())
    }

    pub(crate) fn find_model(&self, path: &Path, part: Option<&str>) -> Option<ModelId> {
        let search = |fits: &dyn Fn(&Loaded) -> bool| {
            self.models
                .iter()
                .position(|loaded| loaded.as_ref().is_some_and(|loaded| loaded.part.as_deref() == part && fits(loaded)))
        };
        let found = search(&|loaded| loaded.path == path).or_else(|| {
            let identity = identity(path);
            search(&|loaded| loaded.identity == identity)
        });
        found.map(ModelId)
    }

    /// With `merge`, options that are not given stay as they were; without, they go back to their defaults.
    pub(crate) fn load(
        &mut self,
        path: &Path,
        part: Option<&str>,
        given: &ModelOptions,
        merge: bool,
    ) -> Result<ModelId> {
        let Some(id) = self.find_model(path, part) else {
            let model = Arc::new(Model::new(self.assets.rig(path, part, given)?, given.clone())?);
            self.note_file_warnings(&model);
            self.models.push(Some(Loaded {
                path: path.to_owned(),
                identity: identity(path),
                part: part.map(str::to_owned),
                model,
            }));
            return Ok(ModelId(self.models.len() - 1));
        };
        let old = self.loaded(id)?;
        let mut options = if merge { old.model.options.clone() } else { ModelOptions::default() };
        options.merge(given);
        if options != old.model.options {
            let rig = self.assets.rig(&old.path, part, &options)?;
            self.replace_model(id, old.model.redeclared(&self.assets, rig, options)?)?;
        }
        Ok(id)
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
        let Some(model) = self.model(id)?.with(&self.assets, name, declaration)? else { return Ok(()) };
        if let Declaration::Clip(_) = declaration {
            let clip = model.clip(name)?;
            self.warnings.extend(clip.animation.warnings.iter().cloned());
        }
        self.replace_model(id, model)
    }

    /// Forgets all that was declared about a model, and takes the newest version of its file.
    pub(crate) fn reset_model(&mut self, id: ModelId) -> Result<()> {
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

    fn replace_model(&mut self, id: ModelId, model: Model) -> Result<()> {
        if !Arc::ptr_eq(&self.model(id)?.rig, &model.rig) {
            self.note_file_warnings(&model);
        }
        if let Some(loaded) = &mut self.models[id.0] {
            loaded.model = Arc::new(model);
        }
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
            actor.bind(model.clone());
            self.slot_settings.apply(actor);
        }
    }
}
