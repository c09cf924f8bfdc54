//! Modifiers: IK, aim and springs, which change an actor's pose after it is evaluated.
//!
//! A modifier is plain data stored on its actor. Each kind has its own type and file. `options` declares and updates
//! modifiers, `locate` finds their targets at the end of a tick, and `solve` then runs them, using the solvers in `pose`.

mod aim;
mod from_file;
mod ik;
mod locate;
mod options;
mod reach;
mod solve;
mod spring;
mod swing;

use std::sync::Arc;

use glam::DVec3;

pub use aim::{Aim, AimOptions};
pub use from_file::ConstraintOptions;
pub use ik::{Ik, IkOptions};
pub use options::{ModifierOptions, NodePath, Target};
pub use reach::{Hold, Reach, ReachOptions, ReachTarget};
pub(super) use solve::SolveScratch;
pub use spring::{Collider, Spring, SpringCollider, SpringDefaults, SpringOptions};

use super::{Actor, AnimationWorld};
use crate::animator::{ActorId, Amount};
use crate::asset::{NodeKey, Rig};
use crate::error::{Error, Location, Result, ensure};

/// Identifies a modifier: an IK chain, an aim or a spring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModifierId {
    /// The actor that has the modifier.
    pub actor: ActorId,
    /// A number that is unique within the world.
    pub serial: u64,
}

/// The kinds of modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModifierKind {
    /// An inverse kinematics chain.
    Ik,
    /// Full-body inverse kinematics.
    Reach,
    /// An aim (look-at) constraint.
    Aim,
    /// Spring bones.
    Spring,
    /// A node constraint of a VRM file.
    Constraint,
}

/// An IK chain, aim or spring, which adjusts an actor's pose after its layers are evaluated.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Modifier {
    /// The modifier's id.
    #[serde(skip, default = "ModifierId::unset")]
    pub id: ModifierId,
    /// The modifier's name, which is unique among the actor's modifiers of the same kind.
    pub name: Arc<str>,
    /// The script line that declared the modifier.
    pub source: Option<Location>,
    /// The tip of a chain, the node that aims, or the root of a spring.
    pub node: NodeKey,
    /// How strongly the modifier applies, from 0 to 1: a number or a slot.
    pub weight: Amount,
    /// A weight that a tool forces on the pose, from 0 to 1. Scripts still read `weight`.
    #[serde(skip)]
    pub held_weight: Option<f32>,
    /// For a spring or constraint that the model's file declares, its index in the file's list.
    pub file_index: Option<usize>,
    /// The settings and state that belong to the modifier's kind.
    pub(crate) solver: Solver,
}

/// The settings and state of one kind of modifier.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) enum Solver {
    /// An inverse kinematics chain.
    Ik(Ik),
    /// Full-body inverse kinematics.
    Reach(Reach),
    /// An aim (look-at) constraint.
    Aim(Aim),
    /// Spring bones.
    Spring(Spring),
    /// A node constraint, whose settings are in the model's file.
    Constraint,
}

/// A [`Target`] as a modifier stores it, in a form that survives a reload of the model.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Anchor {
    /// A position in world space.
    Point(DVec3),
    /// A node of an actor.
    Node(ActorId, NodeKey),
}

/// An actor's modifiers, in the order in which they run.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Modifiers {
    list: Vec<Modifier>,
    #[serde(skip)]
    targets: locate::Targets,
}

impl ModifierKind {
    /// The kind's name in scripts and messages: `"ik"`, `"aim"` or `"spring"`.
    pub(crate) fn noun(self) -> &'static str {
        ["ik", "reach", "aim", "spring", "constraint"][self as usize]
    }

    /// The name of the option that selects the modifier's node: `"tip"`, `"node"` or `"root"`.
    pub fn node_option(self) -> &'static str {
        ["tip", "targets", "node", "root", "node"][self as usize]
    }

    /// A key that identifies the modifier called `name` within its actor. It includes the kind, since modifiers of
    /// different kinds may share a name.
    pub fn key(self, name: &str) -> Arc<str> {
        format!("{} {name}", self.noun()).into()
    }
}

/// Defines the methods that borrow a modifier's solver as one kind.
macro_rules! solvers {
    ($($kind:ident: $get:ident, $get_mut:ident;)*) => {
        impl Modifier {$(
            /// Borrows the solver, or fails if the modifier is of another kind.
            pub fn $get(&self) -> Result<&$kind> {
                if let Solver::$kind(solver) = &self.solver { Ok(solver) } else { Err(wrong_kind(ModifierKind::$kind)) }
            }

            /// Borrows the solver mutably, or fails if the modifier is of another kind.
            pub fn $get_mut(&mut self) -> Result<&mut $kind> {
                if let Solver::$kind(solver) = &mut self.solver { Ok(solver) } else { Err(wrong_kind(ModifierKind::$kind)) }
            }
        )*}
    };
}
solvers! {
    Ik: ik, ik_mut;
    Reach: reach, reach_mut;
    Aim: aim, aim_mut;
    Spring: spring, spring_mut;
}

impl Modifier {
    /// Creates a modifier with default settings and a weight of 1.
    pub fn new(id: ModifierId, kind: ModifierKind, name: Arc<str>, node: NodeKey) -> Self {
        let solver = match kind {
            ModifierKind::Ik => Solver::Ik(Ik::default()),
            ModifierKind::Reach => Solver::Reach(Reach::default()),
            ModifierKind::Aim => Solver::Aim(Aim::default()),
            ModifierKind::Spring => Solver::Spring(Spring::default()),
            ModifierKind::Constraint => Solver::Constraint,
        };
        Self { id, name, source: None, node, weight: Amount::Number(1.0), held_weight: None, file_index: None, solver }
    }

    /// Whether this is an IK chain, an aim or a spring.
    pub fn kind(&self) -> ModifierKind {
        match self.solver {
            Solver::Ik(_) => ModifierKind::Ik,
            Solver::Reach(_) => ModifierKind::Reach,
            Solver::Aim(_) => ModifierKind::Aim,
            Solver::Spring(_) => ModifierKind::Spring,
            Solver::Constraint => ModifierKind::Constraint,
        }
    }

    /// Whether the modifier rotates `node` when its weight is above 0.
    pub(super) fn rotates(&self, rig: &Rig, node: usize) -> bool {
        let Some(own) = self.node.index(rig) else { return false };
        match &self.solver {
            Solver::Ik(ik) => {
                let mut turned = ik.chain(rig, own).skip(usize::from(ik.rotation.is_none()));
                ik.target.is_some() && turned.any(|joint| joint == node)
            }
            Solver::Reach(reach) => reach.target_count() > 0 && rig.full_body().is_some_and(|body| body.moves(node)),
            Solver::Aim(aim) => {
                let mut turned = rig.skeleton().carriers(own).take(aim.joints.unwrap_or(1));
                aim.target.is_some() && turned.any(|joint| joint == node)
            }
            Solver::Spring(_) => match self.file_index.and_then(|index| rig.file.avatar.springs.get(index)) {
                Some(spring) => spring.joints.iter().any(|joint| joint.node == node),
                None => rig.skeleton().hangs_from(node, own),
            },
            Solver::Constraint => node == own,
        }
    }

    /// The actors whose nodes are its targets, pole or colliders.
    pub(super) fn actors_read(&self) -> impl Iterator<Item = ActorId> {
        let (anchors, holds, colliders) = match &self.solver {
            Solver::Ik(ik) => ([&ik.target, &ik.pole], &[][..], None),
            Solver::Aim(aim) => ([&aim.target, &None], &[][..], None),
            Solver::Reach(reach) => ([&None; 2], &reach.targets[..], None),
            Solver::Spring(spring) => ([&None; 2], &[][..], spring.colliders.as_ref()),
            Solver::Constraint => ([&None; 2], &[][..], None),
        };
        let owner = |anchor: &Anchor| if let Anchor::Node(owner, _) = anchor { Some(*owner) } else { None };
        let anchors = anchors.into_iter().chain(holds.iter().map(|hold| &hold.target)).flatten();
        anchors.filter_map(owner).chain(colliders.into_iter().flatten().map(|collider| collider.actor))
    }

    /// Stops a spring's motion. Does nothing to other kinds.
    fn stop_spring(&mut self) {
        if let Solver::Spring(spring) = &mut self.solver {
            spring.state.reset();
        }
    }
}

impl Actor {
    /// The actor's modifiers, in the order in which they run.
    pub fn modifiers(&self) -> &[Modifier] {
        self.modifiers.as_ref().map_or(&[], |modifiers| &modifiers.list)
    }

    /// Finds a modifier by kind and name.
    pub fn modifier(&self, kind: ModifierKind, name: &str) -> Option<&Modifier> {
        self.modifiers().iter().find(|modifier| modifier.kind() == kind && *modifier.name == *name)
    }

    pub(super) fn modifiers_mut(&mut self) -> &mut [Modifier] {
        self.modifiers.as_mut().map_or(&mut [], |modifiers| &mut modifiers.list)
    }

    /// The weight that a modifier has in the pose, from 0 to 1.
    pub(super) fn weight_of(&self, modifier: &Modifier) -> f64 {
        modifier.held_weight.map_or_else(|| self.animator.slots.amount(&modifier.weight), f64::from).clamp(0.0, 1.0)
    }

    /// Sorts the modifiers with these [keys](ModifierKind::key) into the given order. Other modifiers keep their
    /// indices.
    pub fn order_modifiers(&mut self, order: &[Arc<str>]) {
        self.keep_present_pose();
        if let Some(modifiers) = &mut self.modifiers {
            super::layers::put_in_order(&mut modifiers.list, order, |modifier| modifier.kind().key(&modifier.name));
        }
    }

    /// Call after restoring a saved state. Modifiers created since the save are kept, and those removed since stay
    /// removed.
    pub(super) fn adopt_newer_modifiers(&mut self, newer: Option<Box<Modifiers>>) {
        let mut saved = std::mem::replace(&mut self.modifiers, newer).map(|saved| saved.list).unwrap_or_default();
        for modifier in self.modifiers.iter_mut().flat_map(|modifiers| &mut modifiers.list) {
            match saved.iter().position(|saved| saved.id == modifier.id) {
                Some(index) => *modifier = saved.swap_remove(index),
                None => modifier.stop_spring(),
            }
        }
        self.pose_edited |= self.modifiers.is_some();
    }

    /// Drops every spring's simulation state, for use when the skeleton changes.
    pub(super) fn drop_spring_states(&mut self) {
        self.modifiers.iter_mut().flat_map(|modifiers| &mut modifiers.list).for_each(Modifier::stop_spring);
    }
}

impl AnimationWorld {
    /// Removes a modifier. One that the model's file declares can't be removed, only given a weight of 0.
    pub fn remove_modifier(&mut self, id: ModifierId) -> Result<()> {
        let Modifier { file_index, name, .. } = self.modifier_mut(id)?;
        ensure!(file_index.is_none(), "\"{name}\" is part of the model's file; to turn it off, set its weight to 0");
        self.actor(id.actor)?.keep_present_pose();
        self.actor_mut(id.actor)?.modifiers.take_if(|modifiers| {
            modifiers.list.retain(|modifier| modifier.id != id);
            modifiers.list.is_empty()
        });
        Ok(())
    }

    /// Resets a spring, so that its next tick starts at rest from the animated pose.
    pub fn reset_spring(&mut self, id: ModifierId) -> Result<()> {
        self.modifier_mut(id)?.stop_spring();
        Ok(())
    }

    /// A modifier's current weight, from 0 to 1.
    pub fn modifier_weight(&self, id: ModifierId) -> Result<f64> {
        Ok(self.actor(id.actor)?.present_weight(&self.modifier(id)?.weight))
    }

    /// Borrows a modifier, or fails if it or its actor has been removed.
    pub fn modifier(&self, id: ModifierId) -> Result<&Modifier> {
        self.actor(id.actor)?.modifiers().iter().find(|modifier| modifier.id == id).ok_or_else(removed_error)
    }

    /// Borrows a modifier mutably, or fails if it or its actor has been removed.
    pub fn modifier_mut(&mut self, id: ModifierId) -> Result<&mut Modifier> {
        let modifiers = self.actor_mut(id.actor)?.modifiers.as_mut().ok_or_else(removed_error)?;
        modifiers.list.iter_mut().find(|modifier| modifier.id == id).ok_or_else(removed_error)
    }

    /// The current index of an actor's node, or `None` if the node or the actor no longer exists.
    pub fn find_node(&self, actor: ActorId, node: &NodeKey) -> Option<usize> {
        node.index(&self.actor(actor).ok()?.model.rig)
    }
}

#[cold]
fn wrong_kind(wanted: ModifierKind) -> Error {
    Error::new(format!("the modifier is not of the kind \"{}\"", wanted.noun()))
}

#[cold]
fn removed_error() -> Error {
    Error::removed("modifier")
}

impl ModifierId {
    fn unset() -> Self {
        Self { actor: ActorId::from_bits(0), serial: 0 }
    }
}

impl Actor {
    /// Gives each modifier of an actor from a saved game the id of its namesake on `live`, or else a new id.
    pub(super) fn modifiers_after_load(&mut self, live: &Self, next_id: &mut impl FnMut() -> u64) {
        let live = live.modifiers.as_ref().map_or(&[][..], |live| &live.list);
        for modifier in self.modifiers.iter_mut().flat_map(|modifiers| &mut modifiers.list) {
            let namesake = live.iter().find(|live| live.name == modifier.name && live.kind() == modifier.kind());
            modifier.id = namesake.map_or_else(|| ModifierId { actor: self.id, serial: next_id() }, |live| live.id);
        }
    }
}
