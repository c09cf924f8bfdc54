//! A world's models, and how its actors follow changes to them.
//!
//! Each actor holds the version of its model that its slots, properties and pose were laid out for. Following a change
//! takes two steps. *Binding* gives the actor the newest version and loses nothing, because more declarations may be
//! on the way. *Settling* then moves its playbacks to the new clips, and drops whatever the model no longer has.

use std::sync::Arc;

use super::{Animatable, AnimationWorld};
use crate::animator::ActorId;
use crate::asset::{BlendOptions, ClipLibrary, ClipOptions, DatabaseOptions, Declaration, Model, Motion, SlotOptions};
use crate::error::{Error, Result};

/// A model of a world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModelId(usize);

impl ModelId {
    /// The id of no model.
    pub(super) fn unset() -> Self {
        Self(usize::MAX)
    }

    /// A number that no other model of its world has had.
    pub fn index(self) -> usize {
        self.0
    }
}

impl AnimationWorld {
    /// Says where clips that are declared [from another file](crate::asset::ClipSource::File) come from.
    pub fn set_clip_library(&mut self, library: Arc<dyn ClipLibrary>) {
        self.settings.library = Some(library);
    }

    /// Adds a model to make actors from.
    pub fn add_model(&mut self, model: Model) -> ModelId {
        self.warn_about_file(&model);
        self.models.push(Some(Arc::new(model)));
        ModelId(self.models.len() - 1)
    }

    /// Borrows a model. Fails if the model has been removed.
    pub fn model(&self, id: ModelId) -> Result<&Model> {
        Ok(self.shared_model(id)?)
    }

    /// Every model, oldest first.
    pub fn model_ids(&self) -> Vec<ModelId> {
        (0..self.models.len()).filter(|&index| self.models[index].is_some()).map(ModelId).collect()
    }

    /// Removes a model. Actors that have it keep the version that they have, but no new ones can be made from it.
    pub fn remove_model(&mut self, id: ModelId) {
        if let Some(model) = self.models.get_mut(id.0) {
            *model = None;
        }
    }

    /// The actors that have this model, in no particular order.
    pub fn actors_of(&self, model: ModelId) -> impl Iterator<Item = ActorId> {
        self.actors.iter().filter(move |actor| actor.model_id == model).map(|actor| actor.id)
    }

    /// Gives an actor another model. Playbacks, slots and nodes carry over by name.
    pub fn set_model(&mut self, actor: ActorId, model: ModelId) -> Result<()> {
        let joints = self.model(model)?.rig.skeleton().len();
        let (old_joints, old) = self.actor_mut(actor).map(|actor| (actor.pose.len(), actor.model_id))?;
        if old != model {
            self.check_room_for_joints(joints.saturating_sub(old_joints))?;
            self.actor_mut(actor)?.model_id = model;
            self.batches = None;
            self.bind(self.indices[&actor]);
        }
        Ok(())
    }

    /// Annotates the file's clip of this name, or makes a new clip. Options that were given before stay.
    pub fn declare_clip(&mut self, model: ModelId, name: &str, options: ClipOptions) -> Result<()> {
        self.declare(model, name, &Declaration::Clip(Box::new(options)))
    }

    /// Declares a blend space, which plays like a clip. Options that were given before stay.
    pub fn declare_blend(&mut self, model: ModelId, name: &str, options: BlendOptions) -> Result<()> {
        self.declare(model, name, &Declaration::Blend(options))
    }

    /// Declares a motion matching database, which plays like a clip. Options that were given before stay.
    pub fn declare_database(&mut self, model: ModelId, name: &str, options: DatabaseOptions) -> Result<()> {
        self.declare(model, name, &Declaration::Database(Box::new(options)))
    }

    /// Declares a slot: a parameter of each actor. Options that were given before stay.
    pub fn declare_slot(&mut self, model: ModelId, name: &str, options: SlotOptions) -> Result<()> {
        self.declare(model, name, &Declaration::Slot(options, None))
    }

    /// Declares a component with the fields of `defaults`, which clips then animate as `@name.field`.
    pub fn declare_component(&mut self, model: ModelId, name: &str, defaults: &impl Animatable) -> Result<()> {
        self.declare(model, name, &Declaration::Component(super::component::fields_of(defaults)))
    }

    fn declare(&mut self, model: ModelId, name: &str, declaration: &Declaration) -> Result<()> {
        self.declare_deferred(model, name, declaration)?;
        if self.batches.is_none() {
            (0..self.actors.len()).for_each(|index| self.bind(index));
        }
        Ok(())
    }

    /// Declares something without visiting the model's actors, so that many declarations for many actors are cheap.
    /// An actor sees the change once it is [borrowed mutably](Self::actor_mut), or after [`settle`](Self::settle) or
    /// a phase of a tick.
    pub fn declare_deferred(&mut self, id: ModelId, name: &str, declaration: &Declaration) -> Result<()> {
        let Some(declaration) = self.model(id)?.merged(name, declaration) else { return Ok(()) };
        let is_clip = matches!(declaration, Declaration::Clip(_));
        let is_database = matches!(declaration, Declaration::Database(_));
        self.batches = None;
        if is_clip || is_database {
            self.release_timer.postpone();
        }
        // This copies the model only if an actor or a snapshot shares it, so a run of declarations copies it once.
        let model = Arc::make_mut(self.models[id.0].as_mut().ok_or_else(gone)?);
        model.declare(self.settings.library.as_deref(), name, declaration)?;
        if is_clip {
            self.warnings.extend(model.clip(name)?.animation.warnings.iter().cloned());
        }
        if is_database && let Motion::Database(database) = model.motion(name)? {
            self.warnings.extend(database.warnings.iter().map(|warning| format!("database \"{name}\": {warning}")));
        }
        Ok(())
    }

    /// Puts another model in the place of this one, as when its file is saved. Its actors see the change as they do
    /// after [`declare_deferred`](Self::declare_deferred).
    pub fn replace_model_deferred(&mut self, id: ModelId, model: Model) -> Result<()> {
        if !Arc::ptr_eq(&self.model(id)?.rig, &model.rig) {
            self.warn_about_file(&model);
        }
        self.models[id.0] = Some(Arc::new(model));
        self.batches = None;
        Ok(())
    }

    /// Brings every actor up to its model's declarations, and drops the playbacks, slots and properties that the model
    /// no longer has. Each phase of a tick starts with this.
    pub fn settle(&mut self) {
        for index in 0..self.actors.len() {
            self.bind(index);
            self.actors[index].settle();
        }
    }

    pub(super) fn shared_model(&self, id: ModelId) -> Result<&Arc<Model>> {
        self.models.get(id.0).and_then(Option::as_ref).ok_or_else(gone)
    }

    fn warn_about_file(&mut self, model: &Model) {
        let file = &model.rig.file;
        self.warnings.extend(file.warnings.iter().map(|warning| format!("{}: {warning}", file.path.display())));
    }

    /// Gives one actor the newest version of its model.
    pub(super) fn bind(&mut self, index: usize) {
        let actor = &mut self.actors[index];
        let Some(Some(model)) = self.models.get(actor.model_id.0) else { return };
        if !Arc::ptr_eq(model, &actor.model) {
            self.joints = self.joints.saturating_sub(actor.pose.len()) + model.rig.skeleton().len();
            self.frames.forget(actor.id);
            let is_new_rig = !Arc::ptr_eq(&model.rig, &actor.model.rig);
            actor.bind(model.clone());
            self.slot_settings.apply(actor, &mut self.known_slot_actors);
            if is_new_rig {
                self.adopt_file_modifiers(index);
            }
        }
    }
}

#[cold]
fn gone() -> Error {
    Error::removed("model")
}
