//! Declaring modifiers from Rust.

use glam::{DQuat, DVec3};

use super::{Anchor, ModifierId, ModifierKind, Settings, Sphere};
use crate::animator::{ActorId, Amount};
use crate::asset::NodeKey;
use crate::error::{Error, Result, ensure};
use crate::options::options;
use crate::world::World;

options! {
    /// A chain of joints that reaches for a target.
    pub struct IkOptions {
        /// The node that is brought to the target. A new chain needs one.
        tip: String,
        /// How many joints above the tip turn: by default 2, passing over twist bones.
        joints: usize,
        /// With none it does nothing.
        target: Target,
        /// What the chain bends towards. With none it keeps the animated bend.
        pole: Target,
        /// The tip's rotation in the world. With `None` it keeps its local rotation.
        rotation: Option<DQuat>,
        /// From 0 to 1.
        weight: Amount,
    }
}

options! {
    /// A node that turns to face a target.
    pub struct AimOptions {
        /// The node that faces the target. A new aim needs one.
        node: String,
        /// How many joints share the turn, the node among them: 1 by default.
        joints: usize,
        /// The way that the node faces, in the rest pose's model axes: +Z by default.
        forward: DVec3,
        /// With none it does nothing.
        target: Target,
        /// The most that it turns from the animated pose, in radians.
        limit: Option<f64>,
        /// From 0 to 1.
        weight: Amount,
    }
}

options! {
    /// A subtree that swings.
    pub struct SpringOptions {
        /// The topmost node that swings. A new spring needs one.
        root: String,
        /// The pull towards the animated pose, in 1/s²: 150 by default.
        stiffness: f64,
        /// How fast a swing dies, in 1/s: 10 by default.
        damping: f64,
        /// An acceleration in the world: none by default.
        gravity: DVec3,
        /// The spheres that its joints stay out of.
        colliders: Vec<Collider>,
        /// From 0 to 1.
        weight: Amount,
    }
}

/// What a modifier reaches for, bends towards or faces.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Target {
    /// Nothing.
    None,
    /// A position in the world.
    Point(DVec3),
    /// A node of any actor, by its index. Once that is gone, nothing.
    Node(ActorId, usize),
}

impl From<DVec3> for Target {
    fn from(point: DVec3) -> Self {
        Self::Point(point)
    }
}

/// A sphere that moves with a node of any actor, and is scaled with that actor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Collider {
    actor: ActorId,
    node: usize,
    radius: f64,
    offset: DVec3,
}

impl Collider {
    /// `offset` is from the node to the centre, in the rest pose's model axes.
    pub fn new(actor: ActorId, node: usize, radius: f64, offset: DVec3) -> Self {
        Self { actor, node, radius, offset }
    }
}

fn take<T>(setting: &mut T, given: Option<T>) {
    if let Some(given) = given {
        *setting = given;
    }
}

impl World {
    /// Declares an IK chain, or updates the options given. Modifiers run in the order first declared.
    pub fn ik(&mut self, actor: ActorId, name: &str, options: &IkOptions) -> Result<ModifierId> {
        let (target, pole) = (self.anchor(options.target)?, self.anchor(options.pole)?);
        let is_rotation = |rotation: DQuat| rotation.normalize().is_finite();
        ensure!(options.rotation.flatten().is_none_or(is_rotation), "ik: rotation is not a rotation");
        self.modify(actor, ModifierKind::Ik, name, (&options.tip, &options.weight), |settings| {
            take(&mut settings.joints, options.joints.map(Some));
            take(&mut settings.target, target);
            take(&mut settings.pole, pole);
            take(&mut settings.rotation, options.rotation);
        })
    }

    /// Declares an aim, or updates the options given.
    pub fn aim(&mut self, actor: ActorId, name: &str, options: &AimOptions) -> Result<ModifierId> {
        let target = self.anchor(options.target)?;
        self.modify(actor, ModifierKind::Aim, name, (&options.node, &options.weight), |settings| {
            take(&mut settings.joints, options.joints.map(Some));
            take(&mut settings.forward, options.forward);
            take(&mut settings.target, target);
            take(&mut settings.limit, options.limit);
        })
    }

    /// Declares a spring, or updates the options given.
    pub fn spring(&mut self, actor: ActorId, name: &str, options: &SpringOptions) -> Result<ModifierId> {
        let sphere = |&Collider { actor, node, radius, offset }: &Collider| {
            ensure!(offset.is_finite(), "spring: a collider's offset is not finite");
            Ok::<_, Error>(Sphere { actor, node: self.node_key(actor, node)?, radius, offset })
        };
        let colliders = options.colliders.as_ref().map(|all| all.iter().map(sphere).collect()).transpose()?;
        self.modify(actor, ModifierKind::Spring, name, (&options.root, &options.weight), |settings| {
            take(&mut settings.stiffness, options.stiffness);
            take(&mut settings.damping, options.damping);
            take(&mut settings.gravity, options.gravity);
            take(&mut settings.colliders, colliders);
        })
    }

    fn modify(
        &mut self,
        actor: ActorId,
        kind: ModifierKind,
        name: &str,
        (node, weight): (&Option<String>, &Option<Amount>),
        change: impl FnOnce(&mut Settings),
    ) -> Result<ModifierId> {
        let owner = self.actor_mut(actor)?;
        weight.iter().try_for_each(|weight| weight.check(&owner.model))?;
        let node = node.as_ref().map(|path| owner.model.rig.node(path)).transpose()?;
        let (id, before) = match owner.modifier(kind, name) {
            Some(known) => (known.id, Some(known.settings.clone())),
            None => {
                let missing = || Error::new(format!("a new {} needs a {}", kind.noun(), kind.node_option()));
                (self.add_modifier(actor, kind, name, node.clone().ok_or_else(missing)?)?, None)
            }
        };
        let settings = &mut self.modifier_mut(id)?.settings;
        take(&mut settings.node, node);
        take(&mut settings.weight, weight.clone());
        change(settings);
        if let Err(error) = self.check_modifier(id) {
            self.revert_modifier(id, before)?;
            return Err(error.during(kind.noun()));
        }
        Ok(id)
    }

    fn node_key(&mut self, actor: ActorId, node: usize) -> Result<NodeKey> {
        let actor = self.actor_mut(actor)?;
        actor.check_node(node)?;
        Ok(actor.model.rig.key(node))
    }

    fn anchor(&mut self, given: Option<Target>) -> Result<Option<Option<Anchor>>> {
        let anchor = |target| match target {
            Target::None => Ok(None),
            Target::Point(point) if point.is_finite() => Ok(Some(Anchor::Point(point))),
            Target::Point(_) => Err(Error::new("a target is not finite")),
            Target::Node(actor, node) => Ok(Some(Anchor::Node(actor, self.node_key(actor, node)?))),
        };
        given.map(anchor).transpose()
    }
}
