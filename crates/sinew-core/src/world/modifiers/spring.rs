//! Spring bones: a subtree that swings.

use glam::{DVec3, Mat3, Vec3};

use super::options::{ModifierOptions, NodePath, check_not_negative, update};
use super::{ModifierId, ModifierKind};
use crate::animator::{ActorId, Amount};
use crate::asset::{ColliderShape, FileCollider, NodeKey, widen};
use crate::error::{Result, ensure};
use crate::options;
use crate::pose::{Springs, Tuning};
use crate::world::AnimationWorld;

const MAX_COLLIDERS: usize = 256;
const DEFAULT_TUNING: Tuning = Tuning { stiffness: 150.0, damping: 10.0, gravity: DVec3::ZERO };

options! {
    /// Options for spring bones: a node and its descendants, which swing with simulated secondary motion.
    pub struct SpringOptions {
        /// The topmost node that swings. Required for a new spring.
        root: NodePath,
        /// The pull towards the animated pose, in 1/s²: 150 by default.
        stiffness: f64,
        /// How fast the motion dies down, in 1/s: 10 by default.
        damping: f64,
        /// An acceleration in world space: zero by default.
        gravity: DVec3,
        /// The shapes that the joints stay out of.
        colliders: Vec<Collider>,
        /// How strongly the spring applies, from 0 to 1.
        weight: Amount,
    }
}

/// A shape that moves with a node of any actor, and is scaled with that actor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Collider {
    actor: ActorId,
    node: usize,
    shape: ColliderShape,
}

impl Collider {
    /// Creates a sphere on a node. `offset` is from the node to the centre, in the rest pose's model space.
    pub fn new(actor: ActorId, node: usize, radius: f64, offset: DVec3) -> Self {
        let (centre, radius) = (offset.as_vec3(), radius as f32);
        Self::with_shape(actor, node, ColliderShape::Capsule { from: centre, to: centre, radius, inside: false })
    }

    /// Creates any shape on a node. Its points are offsets from the node, in the rest pose's model space.
    pub fn with_shape(actor: ActorId, node: usize, shape: ColliderShape) -> Self {
        Self { actor, node, shape }
    }
}

/// The settings and simulation state of spring bones. See [`SpringOptions`].
///
/// A setting of `None` stands for the default, or in a spring of the model's file for the file's values.
/// [`AnimationWorld::spring_defaults`] says what those are.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Spring {
    /// The pull towards the animated pose, in 1/s².
    pub stiffness: Option<f64>,
    /// How fast the motion dies down, in 1/s.
    pub damping: Option<f64>,
    /// An acceleration in world space.
    pub gravity: Option<DVec3>,
    /// The shapes that the joints stay out of.
    pub colliders: Option<Vec<SpringCollider>>,
    pub(super) state: Springs,
    /// The root that `state` belongs to.
    pub(super) state_root: usize,
}

/// A [`Collider`] as a spring stores it, in a form that survives a reload of the model.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SpringCollider {
    /// The actor that owns the node.
    pub actor: ActorId,
    /// The node that the shape moves with.
    pub node: NodeKey,
    /// The shape, before the actor's scale is applied. Its points are offsets from the node, in the rest pose's model
    /// space.
    pub shape: ColliderShape,
}

/// What a spring uses for the settings that it has not been given. For a file's spring, the numbers are the means over
/// its joints.
#[derive(Clone, Debug)]
pub struct SpringDefaults {
    /// The pull towards the animated pose, in 1/s².
    pub stiffness: f64,
    /// How fast the motion dies down, in 1/s.
    pub damping: f64,
    /// An acceleration in world space.
    pub gravity: DVec3,
    /// The shapes that the joints stay out of.
    pub colliders: Vec<SpringCollider>,
}

impl Spring {
    /// The settings in use. `file_mean` is given for a file's spring.
    pub(super) fn tuning(&self, file_mean: Option<Tuning>) -> Tuning {
        let default = file_mean.unwrap_or(DEFAULT_TUNING);
        Tuning {
            stiffness: self.stiffness.unwrap_or(default.stiffness),
            damping: self.damping.unwrap_or(default.damping),
            gravity: self.gravity.unwrap_or(default.gravity),
        }
    }

    /// About how many bytes the colliders and the state take.
    pub(in crate::world) fn footprint(&self) -> usize {
        self.colliders.as_deref().map_or(0, size_of_val) + self.state.footprint()
    }
}

impl AnimationWorld {
    /// What a spring uses for the settings that it has not been given.
    pub fn spring_defaults(&self, id: ModifierId) -> Result<SpringDefaults> {
        let (rig, modifier) = self.rig_and_modifier(id)?;
        modifier.spring()?;
        let mean = modifier.file_index.and_then(|index| rig.file_spring_layout(index)?.mean);
        let Tuning { stiffness, damping, gravity } = mean.unwrap_or(DEFAULT_TUNING);
        let collider = |&FileCollider { node, shape }: &FileCollider| {
            let axes = Mat3::from(rig.skeleton().rest_matrix(node).matrix3);
            let normal = |normal: Vec3| (axes.inverse().transpose() * normal).normalize_or_zero();
            SpringCollider { actor: id.actor, node: rig.key(node), shape: shape.mapped(|at| axes * at, normal, 1.0) }
        };
        let file = modifier.file_index.and_then(|index| rig.file.avatar.springs.get(index));
        let colliders = file.into_iter().flat_map(|spring| &spring.colliders).map(collider).collect();
        Ok(SpringDefaults { stiffness, damping, gravity, colliders })
    }
}

impl ModifierOptions for SpringOptions {
    const KIND: ModifierKind = ModifierKind::Spring;

    fn node_and_weight(&self) -> (Option<&NodePath>, Option<&Amount>) {
        (self.root.as_ref(), self.weight.as_ref())
    }

    fn apply(&self, world: &mut AnimationWorld, id: ModifierId, new_node: Option<&NodeKey>) -> Result<()> {
        check_not_negative("stiffness", self.stiffness)?;
        check_not_negative("damping", self.damping)?;
        ensure!(self.gravity.is_none_or(DVec3::is_finite), "gravity is not finite");
        let known = world.modifier(id)?;
        ensure!(
            new_node.is_none() || known.file_index.is_none(),
            "\"{}\" is part of the model's file, which decides its joints; a spring of your own needs another name",
            known.name
        );
        let stored = |&Collider { actor, node, shape }: &Collider| -> Result<SpringCollider> {
            match shape {
                ColliderShape::Capsule { radius, .. } => check_not_negative("radius", Some(widen(radius)))?,
                ColliderShape::Plane { normal, .. } => {
                    ensure!(normal != Vec3::ZERO, "a collider's normal has no length")
                }
            }
            ensure!(shape.is_finite(), "a collider's offset, tail or normal is not finite");
            Ok(SpringCollider { actor, node: world.node_key(actor, node)?, shape })
        };
        let colliders: Option<Vec<_>> =
            self.colliders.as_ref().map(|all| all.iter().map(stored).collect()).transpose()?;
        ensure!(
            colliders.as_ref().map_or(0, Vec::len) <= MAX_COLLIDERS,
            "a spring has at most {MAX_COLLIDERS} colliders"
        );

        if colliders.is_some() {
            world.actor(id.actor)?.keep_present_pose();
        }
        let spring = world.modifier_mut(id)?.spring_mut()?;
        update(&mut spring.stiffness, self.stiffness.map(Some));
        update(&mut spring.damping, self.damping.map(Some));
        update(&mut spring.gravity, self.gravity.map(Some));
        update(&mut spring.colliders, colliders.map(Some));
        Ok(())
    }
}
