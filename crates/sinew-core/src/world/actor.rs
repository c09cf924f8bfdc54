//! One animated thing in a world.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DQuat, DVec3};

use super::attach::Attachment;
use super::locomotion::Locomotion;
use super::lod::Pacing;
use super::modifiers::Modifiers;
use super::properties::Properties;
use super::rig_change::RigChange;
use super::{ModelId, PaletteRef, Placement, Scale};
use crate::animator::{ActorId, Animator, Root, RootMotion, SlotState, Slots};
use crate::asset::{Material, Model, Property, Rig, Travel, Value};
use crate::error::{Result, ensure};
use crate::pose::{Pose, Transform};

/// An instance of a model: where it is, what it plays, and its pose.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Actor {
    pub(crate) id: ActorId,
    pub(crate) name: Arc<str>,
    #[serde(skip, default = "ModelId::unset")]
    pub(crate) model_id: ModelId,
    /// The version of the model that the slots, the properties and the pose go with.
    #[serde(skip, default = "crate::saved::no_model")]
    pub(crate) model: Arc<Model>,
    /// Whether its playbacks still hold the clips of an earlier version of the model.
    #[serde(skip)]
    pub(super) playbacks_outdated: bool,
    pub(crate) animator: Animator,
    pub(crate) placement: Placement,
    pub(crate) attachment: Option<Box<Attachment>>,
    /// Set if its rig has changed since its last tick.
    #[serde(skip)]
    pub(super) rig_change: Option<RigChange>,
    pub(crate) time_scale: f64,
    pub(crate) visible: bool,
    pub(crate) root_motion: Option<Box<RootMotion>>,
    pub(super) root_delta: Travel,
    /// The seconds of its own time that `root_delta` took.
    pub(super) last_dt: f64,
    pub(super) hit_shapes: Option<Box<super::hit_shapes::HitShapes>>,
    pub(crate) vars: BTreeMap<Arc<str>, Value>,
    pub(crate) properties: Properties,
    pub(super) modifiers: Option<Box<Modifiers>>,
    /// `None` while it has only its rig's default joint limits.
    pub(super) limits: Option<Arc<super::limits::Limits>>,
    pub(super) locomotion: Option<Box<Locomotion>>,
    pub(super) controller: Option<Box<super::Controller>>,
    pub(super) ragdoll: Option<Box<super::Ragdoll>>,
    #[serde(default)]
    pub(super) pacing: Pacing,
    /// Local transforms, as last evaluated. While the actor rests they are out of date: see [`pose`](Self::pose).
    pub(crate) pose: Pose,
    /// Whether the pose was changed after it was evaluated, in the last tick or so far in this one. Always true
    /// at the end of a tick for an actor with modifiers.
    pub(super) pose_edited: bool,
    /// `None` until its first tick.
    #[serde(rename = "has_ticked", with = "super::saved::has_ticked")]
    pub(crate) palette: Option<PaletteRef>,
    /// Its placement in the tick before the last, and the pose before its last, if the world interpolates.
    #[serde(skip)]
    pub(crate) previous: Option<Box<(Placement, Pose)>>,
}

/// An actor's placement, playbacks, fades, slots, properties, modifiers and variables at one moment.
#[derive(Clone, Debug)]
pub struct SavedActor(Box<Actor>);

impl SavedActor {
    /// The actor as it was when it was saved.
    pub fn actor(&self) -> &Actor {
        &self.0
    }
}

impl Actor {
    pub(super) fn new(id: ActorId, name: Arc<str>, model_id: ModelId, model: Arc<Model>) -> Self {
        let mut animator = Animator::new(id);
        animator.slots.follow(&model);
        Self {
            id,
            pacing: Pacing::for_name(&name),
            name,
            model_id,
            playbacks_outdated: false,
            animator,
            placement: Placement { position: DVec3::ZERO, rotation: DQuat::IDENTITY, scale: Scale::Uniform(1.0) },
            attachment: None,
            rig_change: None,
            time_scale: 1.0,
            visible: true,
            root_motion: None,
            root_delta: Travel::NONE,
            last_dt: 0.0,
            hit_shapes: None,
            vars: BTreeMap::new(),
            properties: Properties::default(),
            pose: model.rig.rest.clone(),
            modifiers: None,
            limits: None,
            locomotion: None,
            controller: None,
            ragdoll: None,
            pose_edited: false,
            palette: None,
            previous: None,
            model,
        }
    }

    /// The actor's handle.
    pub fn id(&self) -> ActorId {
        self.id
    }

    /// The actor's name, which no other actor of its world has.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The actor's name, to keep without copying it.
    pub fn shared_name(&self) -> Arc<str> {
        self.name.clone()
    }

    /// The model that it is an instance of.
    pub fn model(&self) -> ModelId {
        self.model_id
    }

    /// The version of its model that the actor is animated with.
    pub fn declarations(&self) -> &Arc<Model> {
        &self.model
    }

    /// The skeleton, meshes and clips of the actor's model file.
    pub fn rig(&self) -> &Arc<Rig> {
        &self.model.rig
    }

    /// Whether the pose has been changed since it was evaluated, by [`set_local`](Self::set_local) or a modifier.
    pub fn is_pose_edited(&self) -> bool {
        self.pose_edited
    }

    /// Whether the actor has had a tick with its present rig. Until then it has no skinning matrices.
    pub fn has_ticked(&self) -> bool {
        self.palette.is_some()
    }

    /// The node of another actor that this actor is attached to.
    pub fn attachment(&self) -> Option<&Attachment> {
        self.attachment.as_deref()
    }

    /// How fast the actor's time runs, where 1 is normal.
    pub fn time_scale(&self) -> f64 {
        self.time_scale
    }

    /// Sets how fast the actor's time runs: 0 freezes its playbacks, fades, tweens and slot smoothing.
    pub fn set_time_scale(&mut self, time_scale: f64) -> Result<()> {
        self.time_scale = super::tick::checked_time_scale(time_scale)?;
        Ok(())
    }

    /// The actor's own setting. [`is_shown`](super::AnimationWorld::is_shown) tells whether it is to be drawn.
    pub fn is_visible(&self) -> bool {
        self.visible
    }

    /// Shows or hides the actor, along with the actors that are attached to it. A hidden actor is still animated.
    pub fn set_visible(&mut self, visible: bool) {
        self.visible = visible;
    }

    /// The actor's root motion options, if root motion is on.
    pub fn root_motion(&self) -> Option<&RootMotion> {
        self.root_motion.as_deref()
    }

    /// Turns root motion on, which takes a clip's travel out of the pose and moves the actor by it. `None` turns it off.
    pub fn set_root_motion(&mut self, root_motion: Option<RootMotion>) -> Result<()> {
        if let Some(node) = root_motion.as_ref().and_then(|options| options.node.as_ref()) {
            self.model.rig.skeleton().find(node)?;
        }
        self.keep_present_pose();
        self.root_motion = root_motion.map(Box::new);
        self.find_root();
        Ok(())
    }

    pub(super) fn find_root(&mut self) {
        let (rig, for_stride) = (&self.model.rig, self.stride().map(|_| RootMotion::default()));
        self.animator.root = self.root_motion.as_deref().or(for_stride.as_ref()).map(|options| Root {
            node: options
                .node
                .as_ref()
                .and_then(|node| rig.skeleton().find(node).ok())
                .unwrap_or(rig.file.anatomy.motion_joint),
            axes: options.axes.unwrap_or([true, false, true]),
            turn: options.turn.unwrap_or(true),
        });
    }

    /// The last tick's root motion, in the actor's own space.
    pub fn root_delta(&self) -> Travel {
        self.root_delta
    }

    /// The state of every slot, in the model's order.
    pub fn slots(&self) -> &Slots {
        &self.animator.slots
    }

    /// A slot's present value, after smoothing.
    pub fn slot(&self, name: &str) -> Result<f64> {
        Ok(self.animator.slots.value(self.model.slot_index(name)?))
    }

    /// The value that a slot is heading for.
    pub fn slot_target(&self, name: &str) -> Result<f64> {
        Ok(self.animator.slots.all[self.model.slot_index(name)?].target())
    }

    /// Sets a slot's target, or with `None` gives it back to the slots file and its default.
    pub fn set_slot(&mut self, name: &str, target: Option<f64>) -> Result<()> {
        self.set_slot_at(self.model.slot_index(name)?, target)
    }

    #[inline]
    pub(super) fn set_slot_at(&mut self, index: usize, target: Option<f64>) -> Result<()> {
        let state = &mut self.animator.slots.all[index];
        let is_finite = target.is_none_or(|target| (target as f32).is_finite());
        ensure!(is_finite, "slot \"{}\": the value is not finite", state.slot.name);
        state.written = target;
        Ok(())
    }

    /// A slot's state, by the bytes of its name. It is the quickest way to write a slot.
    #[inline]
    pub fn find_slot(&mut self, name: &[u8]) -> Option<&mut SlotState> {
        let index = match self.model.slots.len() {
            ..=Slots::FEW => self.model.slots.iter().position(|slot| slot.name.as_bytes() == name),
            _ => self.model.find_slot(str::from_utf8(name).ok()?),
        };
        self.animator.slots.all.get_mut(index?)
    }

    /// A property's present value: what clips gave in the last tick, or else its base value.
    pub fn property(&self, property: Property) -> Value {
        self.properties.value(&self.model, property)
    }

    /// The material that a primitive of a node's mesh is drawn with now, before any of its factors are animated.
    pub fn material(&self, node: usize, primitive: usize) -> Option<&Material> {
        self.properties.material(&self.model, node, primitive)
    }

    /// Every property that may differ from the model file's. A property may come twice.
    pub fn changed_properties(&self) -> impl Iterator<Item = Property> {
        self.properties.touched(&self.model)
    }

    /// The index of the node whose path ends in `path`. It holds until the model's file changes.
    pub fn node(&self, path: &str) -> Result<usize> {
        self.model.rig.skeleton().find(path)
    }

    /// A node's local transform in the last evaluated pose.
    pub fn local(&self, node: usize) -> Result<Transform> {
        self.check_node(node)?;
        Ok(self.pose().get(node))
    }

    /// Changes the evaluated pose. It shows if this comes between [`AnimationWorld::evaluate`](super::AnimationWorld::evaluate) and
    /// [`AnimationWorld::finish`](super::AnimationWorld::finish).
    pub fn set_local(&mut self, node: usize, transform: Transform) -> Result<()> {
        self.check_node(node)?;
        let Transform { translation, rotation, scale } = transform;
        ensure!(translation.is_finite() && rotation.is_finite() && scale.is_finite(), "the transform is not finite");
        self.begin_pose_edit();
        crate::pose::set_carrying(self.model.rig.skeleton(), &mut self.pose, node, transform);
        Ok(())
    }

    pub(super) fn check_node(&self, node: usize) -> Result<()> {
        ensure!(node < self.pose.len(), "the model has no node {node}");
        Ok(())
    }

    /// Copies the actor's state, for [`AnimationWorld::restore`](super::AnimationWorld::restore) to put back.
    pub fn save(&self) -> SavedActor {
        let mut saved = Box::new(self.clone());
        saved.store_present_pose();
        SavedActor(saved)
    }

    /// Returns whether the saved actor had the model's present declarations.
    pub(super) fn restore(&mut self, saved: &SavedActor) -> Result<bool> {
        let saved = &*saved.0;
        ensure!(saved.id == self.id, "that was saved from the actor \"{}\", not from \"{}\"", saved.name, self.name);
        let mut now = std::mem::replace(self, saved.clone());
        // Its ties to the rest of the world stay as they are now.
        (self.model_id, self.palette, self.previous) = (now.model_id, now.palette, None);
        self.pacing.after_restore(&now.pacing);
        if self.attachment != now.attachment {
            (self.attachment, self.placement) = (now.attachment, now.placement);
        }
        self.animator.queue.events.clear();
        self.animator.adopt_newer_layers(&mut now.animator);
        self.adopt_newer_hit_shapes(now.hit_shapes.take());
        self.adopt_newer_modifiers(now.modifiers);
        self.adopt_newer_limits(now.limits);
        self.adopt_newer_locomotion(now.locomotion);
        self.adopt_newer_controller(now.controller);
        self.adopt_newer_ragdoll(now.ragdoll);
        let current = Arc::ptr_eq(&self.model, &now.model);
        if !current {
            self.bind(now.model);
        }
        self.follow_legs();
        Ok(current && !self.playbacks_outdated)
    }

    pub(super) fn stop_everything(&mut self) {
        self.keep_present_pose();
        (0..self.animator.layers.len()).for_each(|layer| self.animator.clear(layer));
    }

    /// Takes on a version of its model. Playbacks follow in [`settle`](Self::settle).
    pub(super) fn bind(&mut self, model: Arc<Model>) {
        self.store_present_pose();
        let old = std::mem::replace(&mut self.model, model);
        self.animator.slots.follow(&self.model);
        self.properties.follow(&old, &self.model);
        if !Arc::ptr_eq(&old.rig, &self.model.rig) {
            self.carry_pose_from(&old.rig);
            (self.palette, self.previous) = (None, None);
            self.properties.animated.clear();
            self.animator.layers.iter_mut().for_each(|layer| layer.change_rig(&self.model));
            self.find_root();
            self.drop_spring_states();
            self.restart_pacing();
            self.resolve_limits();
            self.refit_ragdoll();
            self.follow_legs();
        }
        self.playbacks_outdated = true;
    }

    /// Moves its playbacks to its model's declarations, and lets go of what those no longer have.
    pub(super) fn settle(&mut self) {
        if std::mem::take(&mut self.playbacks_outdated) {
            self.animator.rebind(&self.model);
            self.properties.drop_undeclared(&self.model);
        }
    }

    /// What clips blend over: the rest pose, with whatever has been `set`.
    pub(super) fn base_pose(&self) -> &Pose {
        self.properties.base_pose().unwrap_or(&self.model.rig.rest)
    }

    /// Moves the actor by the root motion that its animator has gathered.
    #[inline]
    pub(super) fn travel(&mut self) {
        self.root_delta = std::mem::take(&mut self.animator.travel);
        if self.model.has_databases() || self.any_stride().is_some() {
            self.travel_as_matched();
            self.steer();
        }
        if self.root_delta != Travel::NONE
            && self.root_motion.as_ref().is_none_or(|options| options.apply != Some(false))
            && !self.has_fallen()
        {
            self.note_move();
            self.displace(self.placement.rotation * (self.root_delta.position * self.placement.scale.axes()));
            if self.root_delta.turn != 0.0 {
                self.placement.rotation = (self.placement.rotation * self.root_delta.rotation()).normalize();
            }
        }
    }
}
