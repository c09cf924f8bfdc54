//! Declaring and changing modifiers, from Rust or from Lua.

use glam::DVec3;

use super::{AimOptions, Anchor, IkOptions, Modifier, ModifierId, ModifierKind, ReachOptions, SpringOptions};
use crate::animator::{ActorId, Amount};
use crate::asset::{NodeKey, Rig};
use crate::error::{Result, bail, ensure};
use crate::pose::Effector;
use crate::world::AnimationWorld;

const MAX_JOINTS: usize = 256;
const MAX_MODIFIERS: usize = 1024;

/// Names a node of the actor that has the modifier. Convert it from a string: the node's name, or the end of its path.
#[derive(Clone, Debug, PartialEq)]
pub struct NodePath {
    /// The node's name, or the end of its path.
    pub path: String,
    /// The node itself, if already resolved. It takes precedence over `path`, which may be ambiguous.
    pub key: Option<NodeKey>,
}

impl<S: Into<String>> From<S> for NodePath {
    fn from(path: S) -> Self {
        Self { path: path.into(), key: None }
    }
}

/// What a modifier reaches for, bends towards or faces.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Target {
    /// No target.
    None,
    /// A position in world space.
    Point(DVec3),
    /// A node of any actor, by index. The target is cleared if the node or the actor is removed.
    Node(ActorId, usize),
}

impl From<DVec3> for Target {
    fn from(point: DVec3) -> Self {
        Self::Point(point)
    }
}

/// The options of one kind of modifier.
pub trait ModifierOptions: Default {
    /// The kind of modifier that these options configure.
    const KIND: ModifierKind;

    /// The two options that every kind has: the node and the weight.
    fn node_and_weight(&self) -> (Option<&NodePath>, Option<&Amount>);

    /// Validates the options that are specific to this kind, and sets them if all are valid. `new_node` is the node
    /// that is about to replace the modifier's current node, if any.
    fn apply(&self, world: &mut AnimationWorld, id: ModifierId, new_node: Option<&NodeKey>) -> Result<()>;
}

pub(super) fn update<T>(setting: &mut T, given: Option<T>) {
    if let Some(given) = given {
        *setting = given;
    }
}

pub(super) fn check_not_negative(name: &str, amount: Option<f64>) -> Result<()> {
    let amount = amount.unwrap_or(0.0);
    ensure!(amount >= 0.0 && amount.is_finite(), "{name} must be 0 or more, and is {amount}");
    Ok(())
}

/// Checks that the chain from `end` up to the root has at least `joints` nodes, not counting the first `skipped`.
pub(super) fn check_joints(joints: usize, rig: &Rig, end: &NodeKey, skipped: usize) -> Result<()> {
    ensure!((1..=MAX_JOINTS).contains(&joints), "joints is from 1 to {MAX_JOINTS}, not {joints}");
    let length = end.index(rig).map_or(joints, |node| rig.skeleton().carriers(node).count() - skipped);
    ensure!(joints <= length, "joints is {joints}, but the chain that ends in \"{}\" has {length}", end.name());
    Ok(())
}

impl NodePath {
    pub(crate) fn find(&self, rig: &Rig) -> Result<NodeKey> {
        self.key.clone().map_or_else(|| rig.node(&self.path), Ok)
    }
}

impl AnimationWorld {
    /// Declares an IK chain, or updates the options given. Modifiers run in the order first declared.
    pub fn ik(&mut self, actor: ActorId, name: &str, options: &IkOptions) -> Result<ModifierId> {
        self.declare_modifier(actor, name, options)
    }

    /// Declares a reach, which is full-body IK for a humanoid, or updates the options given.
    pub fn reach(&mut self, actor: ActorId, name: &str, options: &ReachOptions) -> Result<ModifierId> {
        let rig = &self.actor_mut(actor)?.model.rig;
        ensure!(
            rig.full_body().is_some(),
            "reach: it needs a humanoid, and this model is none; use ik with more joints"
        );
        self.declare_modifier(actor, name, options)
    }

    /// Declares an aim, or updates the options given.
    pub fn aim(&mut self, actor: ActorId, name: &str, options: &AimOptions) -> Result<ModifierId> {
        self.declare_modifier(actor, name, options)
    }

    /// Declares a spring, or updates the options given.
    pub fn spring(&mut self, actor: ActorId, name: &str, options: &SpringOptions) -> Result<ModifierId> {
        self.declare_modifier(actor, name, options)
    }

    fn declare_modifier<O: ModifierOptions>(&mut self, actor: ActorId, name: &str, options: &O) -> Result<ModifierId> {
        let kind = O::KIND;
        let known = self.actor(actor)?.modifier(kind, name).map(|known| known.id);
        let id = known.map_or_else(|| self.add_modifier(actor, kind, name, options.node_and_weight().0), Ok)?;
        let outcome = self.update_modifier(id, options);
        if outcome.is_err() && known.is_none() {
            self.remove_modifier(id)?;
        }
        outcome.map(|()| id).map_err(|error| error.during(kind.noun()))
    }

    fn add_modifier(
        &mut self,
        actor: ActorId,
        kind: ModifierKind,
        name: &str,
        node: Option<&NodePath>,
    ) -> Result<ModifierId> {
        let id = ModifierId { actor, serial: self.next_id() };
        let actor = self.actor_mut(actor)?;
        let rig = &actor.model.rig;
        let node = match (node, rig.effector_node(Effector::Hips).filter(|_| kind == ModifierKind::Reach)) {
            (Some(node), _) => node.find(rig)?,
            (None, Some(hips)) => rig.key(hips),
            (None, None) => bail!("a new {} needs a {}", kind.noun(), kind.node_option()),
        };
        let modifier = Modifier::new(id, kind, name.into(), node);
        ensure!(actor.modifiers().len() < MAX_MODIFIERS, "an actor has at most {MAX_MODIFIERS} modifiers");
        actor.keep_present_pose();
        let list = &mut actor.modifiers.get_or_insert_default().list;
        list.insert(list.partition_point(|other| other.file_index.is_none()), modifier);
        actor.pose_edited = true;
        Ok(id)
    }

    /// Sets the options that are given. If any is invalid, nothing changes.
    pub fn update_modifier(&mut self, id: ModifierId, options: &impl ModifierOptions) -> Result<()> {
        let ((node, weight), model) = (options.node_and_weight(), &self.actor_mut(id.actor)?.model);
        weight.map_or(Ok(()), |weight| weight.check(model))?;
        let node = node.map(|node| node.find(&model.rig)).transpose()?;
        options.apply(self, id, node.as_ref())?;
        if node.is_some() || weight.is_some() {
            let modifier = self.modifier_mut(id)?;
            update(&mut modifier.node, node);
            update(&mut modifier.weight, weight.cloned());
        }
        Ok(())
    }

    pub(super) fn rig_and_modifier(&self, id: ModifierId) -> Result<(&Rig, &Modifier)> {
        Ok((&self.actor(id.actor)?.model.rig, self.modifier(id)?))
    }

    /// The rig of the newest version of an actor's model, which the actor may not have switched to yet.
    fn newest_rig(&self, actor: ActorId) -> Result<&Rig> {
        Ok(&self.model(self.actor(actor)?.model_id)?.rig)
    }

    pub(super) fn node_key(&self, actor: ActorId, node: usize) -> Result<NodeKey> {
        let rig = self.newest_rig(actor)?;
        ensure!(node < rig.skeleton().len(), "the model has no node {node}");
        Ok(rig.key(node))
    }

    /// The anchor to replace the modifier's `current` one with, or `None` to keep it.
    pub(super) fn anchor(
        &self,
        id: ModifierId,
        given: Option<Target>,
        current: &Option<Anchor>,
    ) -> Result<Option<Option<Anchor>>> {
        if given.is_some_and(|given| (given == Target::None) != current.is_none()) {
            self.actor(id.actor)?.keep_present_pose();
        }
        Ok(match (given, current) {
            (None, _) => None,
            (Some(Target::None), _) => Some(None),
            (Some(Target::Point(point)), _) => {
                ensure!(point.is_finite(), "a target is not finite");
                Some(Some(Anchor::Point(point)))
            }
            // Making a key allocates, and scripts set the same target on every tick.
            (Some(Target::Node(actor, node)), Some(Anchor::Node(owner, key)))
                if actor == *owner && key.index(self.newest_rig(actor)?) == Some(node) =>
            {
                None
            }
            (Some(Target::Node(actor, node)), _) => Some(Some(Anchor::Node(actor, self.node_key(actor, node)?))),
        })
    }
}
