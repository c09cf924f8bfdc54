//! Modifiers: IK, aim and springs, which change an actor's pose after it is evaluated.
//!
//! A modifier is plain data on its actor, with a type and a file for each kind. `options` declares and changes
//! modifiers, and `solve` runs them at the end of a tick, with the kernels of `pose`.
//!
//! ```
//! use sinew::glam::DVec3;
//! use sinew::{IkOptions, ModelOptions, World};
//!
//! let mut world = World::default();
//! let model = world.load_model("assets/mannequin.glb", &ModelOptions::default())?;
//! let hero = world.spawn("hero", model)?;
//! let handle = DVec3::new(0.3, 1.3, 0.3);
//! world.ik(hero, "reach", &IkOptions::default().tip("hand_l").joints(2).target(handle))?;
//! world.step(1.0 / 60.0);
//! let hand = world.node_matrix(hero, world.actor(hero)?.node("hand_l")?)?;
//! assert!(hand.translation.distance(handle) < 1e-4);
//! # Ok::<(), sinew::Error>(())
//! ```

mod aim;
mod ik;
mod options;
mod solve;
mod spring;

use std::sync::Arc;

use glam::DVec3;

pub(crate) use aim::Aim;
pub use aim::AimOptions;
pub(crate) use ik::Ik;
pub use ik::IkOptions;
#[cfg(feature = "lua")]
pub(crate) use options::ModifierOptions;
pub use options::{NodePath, Target};
pub(super) use solve::SolveScratch;
#[cfg(feature = "lua")]
pub(crate) use spring::Sphere;
pub(crate) use spring::Spring;
pub use spring::{Collider, SpringOptions};

use super::{Actor, World};
use crate::animator::{ActorId, Amount};
use crate::asset::{NodeKey, Rig};
use crate::error::{Error, Location, Result};

/// An IK chain, an aim or a spring of an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModifierId {
    pub(crate) actor: ActorId,
    pub(crate) serial: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ModifierKind {
    Ik,
    Aim,
    Spring,
}

#[derive(Clone, Debug)]
pub(crate) struct Modifier {
    pub id: ModifierId,
    pub name: Arc<str>,
    /// The script line that declared it.
    pub source: Option<Location>,
    /// The tip of a chain, the node that aims, or the root of a spring.
    pub node: NodeKey,
    pub weight: Amount,
    pub solver: Solver,
}

#[derive(Clone, Debug)]
pub(crate) enum Solver {
    Ik(Ik),
    Aim(Aim),
    Spring(Spring),
}

/// A [`Target`] whose node can be found again after the model is reloaded.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Anchor {
    Point(DVec3),
    Node(ActorId, NodeKey),
}

/// An actor's modifiers, in the order that they run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Modifiers {
    list: Vec<Modifier>,
    view: solve::View,
}

impl ModifierKind {
    pub fn noun(self) -> &'static str {
        ["ik", "aim", "spring"][self as usize]
    }

    /// The option that names its node.
    pub fn node_option(self) -> &'static str {
        ["tip", "node", "root"][self as usize]
    }

    /// Tells a modifier from all others of its actor, since kinds may share a name.
    pub fn key(self, name: &str) -> Arc<str> {
        format!("{} {name}", self.noun()).into()
    }
}

/// Defines the methods that borrow a modifier's solver as one kind.
macro_rules! solvers {
    ($($kind:ident: $get:ident, $get_mut:ident;)*) => {
        impl Modifier {$(
            pub fn $get(&self) -> Result<&$kind> {
                if let Solver::$kind(solver) = &self.solver { Ok(solver) } else { Err(other_kind(ModifierKind::$kind)) }
            }

            pub fn $get_mut(&mut self) -> Result<&mut $kind> {
                if let Solver::$kind(solver) = &mut self.solver { Ok(solver) } else { Err(other_kind(ModifierKind::$kind)) }
            }
        )*}
    };
}
solvers! {
    Ik: ik, ik_mut;
    Aim: aim, aim_mut;
    Spring: spring, spring_mut;
}

impl Modifier {
    pub fn new(id: ModifierId, kind: ModifierKind, name: Arc<str>, node: NodeKey) -> Self {
        let solver = match kind {
            ModifierKind::Ik => Solver::Ik(Ik::default()),
            ModifierKind::Aim => Solver::Aim(Aim::default()),
            ModifierKind::Spring => Solver::Spring(Spring::default()),
        };
        Self { id, name, source: None, node, weight: Amount::Number(1.0), solver }
    }

    pub fn kind(&self) -> ModifierKind {
        match self.solver {
            Solver::Ik(_) => ModifierKind::Ik,
            Solver::Aim(_) => ModifierKind::Aim,
            Solver::Spring(_) => ModifierKind::Spring,
        }
    }

    /// Whether it rotates `node`, given any weight.
    pub(super) fn turns(&self, rig: &Rig, node: usize) -> bool {
        let Some(own) = self.node.index(rig) else { return false };
        match &self.solver {
            Solver::Ik(ik) => {
                let mut turned = ik.chain(rig, own).skip(usize::from(ik.rotation.is_none()));
                ik.target.is_some() && turned.any(|joint| joint == node)
            }
            Solver::Aim(aim) => {
                let mut turned = rig.skeleton().carriers(own).take(aim.joints.unwrap_or(1));
                aim.target.is_some() && turned.any(|joint| joint == node)
            }
            Solver::Spring(_) => rig.skeleton().hangs_from(node, own),
        }
    }

    fn forget_swing(&mut self) {
        if let Solver::Spring(spring) = &mut self.solver {
            spring.state = None;
        }
    }

    /// If it is a spring, stops its swing.
    fn calm(&mut self) {
        if let Solver::Spring(Spring { state: Some(state), .. }) = &mut self.solver {
            state.calm();
        }
    }
}

impl Actor {
    pub(crate) fn modifiers(&self) -> &[Modifier] {
        self.modifiers.as_ref().map_or(&[], |modifiers| &modifiers.list)
    }

    pub(crate) fn modifier(&self, kind: ModifierKind, name: &str) -> Option<&Modifier> {
        self.modifiers().iter().find(|modifier| modifier.kind() == kind && *modifier.name == *name)
    }

    /// From 0 to 1.
    pub(super) fn weight_of(&self, modifier: &Modifier) -> f64 {
        self.animator.slots.amount(&modifier.weight).clamp(0.0, 1.0)
    }

    /// Puts the modifiers with these [keys](ModifierKind::key) in this order, in the places that they have between them.
    pub(crate) fn order_modifiers(&mut self, order: &[Arc<str>]) {
        if let Some(modifiers) = &mut self.modifiers {
            super::layers::put_in_order(&mut modifiers.list, order, |modifier| modifier.kind().key(&modifier.name));
        }
    }

    /// After going back to a saved state: modifiers made since then stay, and those removed since stay away.
    pub(super) fn adopt_newer_modifiers(&mut self, newer: Option<Box<Modifiers>>) {
        let mut saved = std::mem::replace(&mut self.modifiers, newer).map(|saved| saved.list).unwrap_or_default();
        for modifier in self.modifiers.iter_mut().flat_map(|modifiers| &mut modifiers.list) {
            match saved.iter().position(|saved| saved.id == modifier.id) {
                Some(index) => *modifier = saved.swap_remove(index),
                None => modifier.forget_swing(),
            }
        }
        self.retouched |= self.modifiers.is_some();
    }

    /// Springs start afresh on a new skeleton.
    pub(super) fn forget_springs(&mut self) {
        self.modifiers.iter_mut().flat_map(|modifiers| &mut modifiers.list).for_each(Modifier::forget_swing);
    }
}

impl World {
    /// Removes a modifier.
    pub fn remove_modifier(&mut self, id: ModifierId) -> Result<()> {
        self.modifier_mut(id)?;
        self.actor_mut(id.actor)?.modifiers.take_if(|modifiers| {
            modifiers.list.retain(|modifier| modifier.id != id);
            modifiers.list.is_empty()
        });
        Ok(())
    }

    /// Stops a spring's swing: its next tick starts from the animated pose.
    pub fn reset_spring(&mut self, id: ModifierId) -> Result<()> {
        self.modifier_mut(id)?.calm();
        Ok(())
    }

    /// A modifier's present weight, from 0 to 1.
    pub fn modifier_weight(&self, id: ModifierId) -> Result<f64> {
        Ok(self.actor(id.actor)?.weight_of(self.modifier(id)?))
    }

    pub(crate) fn modifier(&self, id: ModifierId) -> Result<&Modifier> {
        self.actor(id.actor)?.modifiers().iter().find(|modifier| modifier.id == id).ok_or_else(gone)
    }

    pub(crate) fn modifier_mut(&mut self, id: ModifierId) -> Result<&mut Modifier> {
        let modifiers = self.actor_mut(id.actor)?.modifiers.as_mut().ok_or_else(gone)?;
        modifiers.list.iter_mut().find(|modifier| modifier.id == id).ok_or_else(gone)
    }

    /// A node's index, unless it or its actor is gone.
    pub(crate) fn find_node(&self, actor: ActorId, node: &NodeKey) -> Option<usize> {
        node.index(&self.actor(actor).ok()?.model.rig)
    }
}

#[cold]
fn other_kind(wanted: ModifierKind) -> Error {
    Error::new(format!("the modifier is not of the kind \"{}\"", wanted.noun()))
}

#[cold]
fn gone() -> Error {
    Error::new("the modifier has been removed")
}
