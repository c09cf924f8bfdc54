//! Modifiers: IK, aim and springs, which change an actor's pose after it is evaluated.
//!
//! A modifier is plain data on its actor. `options` is how Rust callers fill that in, and `solve` runs it at the end
//! of a tick, with the kernels of `pose`.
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

mod options;
mod solve;

use std::sync::Arc;

use glam::{DQuat, DVec3};

pub use options::{AimOptions, Collider, IkOptions, SpringOptions, Target};
pub(super) use solve::SolveScratch;

use super::explain::{Contribution, part};
use super::{Actor, World};
use crate::animator::{ActorId, Amount};
use crate::asset::{NodeKey, Rig};
use crate::error::{Error, Location, Result, ensure};
use crate::pose::Springs;

const MOST_JOINTS: usize = 256;
const MOST_MODIFIERS: usize = 1024;
const MOST_COLLIDERS: usize = 256;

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
    pub kind: ModifierKind,
    pub name: Arc<str>,
    /// The script line that declared it.
    pub source: Option<Location>,
    pub settings: Settings,
    springs: Option<Box<Springs>>,
}

/// All that can be said of a modifier. Each kind reads its own part.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// The tip of a chain, the node that aims, or the root of a spring.
    pub node: NodeKey,
    /// With `None`, a kind's default number, not counting twist bones.
    pub joints: Option<usize>,
    pub weight: Amount,
    pub target: Option<Anchor>,
    pub pole: Option<Anchor>,
    pub rotation: Option<DQuat>,
    pub forward: DVec3,
    pub limit: Option<f64>,
    pub stiffness: f64,
    pub damping: f64,
    pub gravity: DVec3,
    pub colliders: Vec<Sphere>,
}

/// A place that a modifier refers to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Anchor {
    Point(DVec3),
    Node(ActorId, NodeKey),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sphere {
    pub actor: ActorId,
    pub node: NodeKey,
    pub radius: f64,
    /// In the rest pose's model axes.
    pub offset: DVec3,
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

    pub fn default_joints(self) -> usize {
        if self == Self::Ik { 2 } else { 1 }
    }

    /// Tells a modifier from all others of its actor, since kinds may share a name.
    pub fn key(self, name: &str) -> Arc<str> {
        format!("{} {name}", self.noun()).into()
    }
}

impl Settings {
    pub const STIFFNESS: f64 = 150.0;
    pub const DAMPING: f64 = 10.0;

    fn new(node: NodeKey) -> Self {
        Self {
            node,
            joints: None,
            weight: Amount::Number(1.0),
            target: None,
            pole: None,
            rotation: None,
            forward: DVec3::Z,
            limit: None,
            stiffness: Self::STIFFNESS,
            damping: Self::DAMPING,
            gravity: DVec3::ZERO,
            colliders: Vec::new(),
        }
    }

    /// An IK chain's tip, and then the joints that it turns from the bottom up.
    pub fn chain<'a>(&self, rig: &'a Rig, tip: usize) -> impl Iterator<Item = usize> + use<'a> {
        let takes_all = self.joints.is_some();
        let joints =
            rig.skeleton().carriers(tip).skip(1).filter(move |&node| takes_all || !rig.file.anatomy.is_twist[node]);
        std::iter::once(tip).chain(joints.take(self.joints.unwrap_or(ModifierKind::Ik.default_joints())))
    }

    fn check(&self, kind: ModifierKind, actor: &Actor) -> Result<()> {
        let (rig, joints) = (&actor.model.rig, self.joints.unwrap_or(kind.default_joints()));
        ensure!((1..=MOST_JOINTS).contains(&joints), "joints is from 1 to {MOST_JOINTS}, not {joints}");
        if let Some(node) = self.node.index(rig) {
            let most = rig.skeleton().carriers(node).count() - usize::from(kind == ModifierKind::Ik);
            ensure!(
                joints <= most,
                "joints is {joints}, but the chain that ends in \"{}\" has {most}",
                self.node.name()
            );
        }
        let amounts = [("limit", self.limit.unwrap_or(0.0)), ("stiffness", self.stiffness), ("damping", self.damping)];
        for (name, amount) in amounts.into_iter().chain(self.colliders.iter().map(|sphere| ("radius", sphere.radius))) {
            ensure!(amount >= 0.0 && amount.is_finite(), "{name} must be 0 or more, and is {amount}");
        }
        ensure!(self.forward.try_normalize().is_some(), "forward must be a direction, and is {}", self.forward);
        ensure!(self.gravity.is_finite(), "gravity is not finite");
        ensure!(self.colliders.len() <= MOST_COLLIDERS, "a spring has at most {MOST_COLLIDERS} colliders");
        Ok(())
    }
}

impl Actor {
    pub(crate) fn modifiers(&self) -> &[Modifier] {
        self.modifiers.as_ref().map_or(&[], |modifiers| &modifiers.list)
    }

    pub(crate) fn modifier(&self, kind: ModifierKind, name: &str) -> Option<&Modifier> {
        self.modifiers().iter().find(|modifier| modifier.kind == kind && *modifier.name == *name)
    }

    /// From 0 to 1.
    fn weight_of(&self, modifier: &Modifier) -> f64 {
        self.animator.slots.amount(&modifier.settings.weight).clamp(0.0, 1.0)
    }

    /// Puts the modifiers with these [keys](ModifierKind::key) in this order, in the places that they have between them.
    pub(crate) fn order_modifiers(&mut self, order: &[Arc<str>]) {
        if let Some(modifiers) = &mut self.modifiers {
            super::layers::put_in_order(&mut modifiers.list, order, |modifier| modifier.kind.key(&modifier.name));
        }
    }

    /// After going back to a saved state: modifiers made since then stay, and those removed since stay away.
    pub(super) fn adopt_newer_modifiers(&mut self, newer: Option<Box<Modifiers>>) {
        let mut saved = std::mem::replace(&mut self.modifiers, newer).map(|saved| saved.list).unwrap_or_default();
        for modifier in self.modifiers.iter_mut().flat_map(|modifiers| &mut modifiers.list) {
            match saved.iter().position(|saved| saved.id == modifier.id) {
                Some(index) => *modifier = saved.swap_remove(index),
                None => modifier.springs = None,
            }
        }
        self.retouched |= self.modifiers.is_some();
    }

    /// Springs start afresh on a new skeleton.
    pub(super) fn forget_springs(&mut self) {
        self.modifiers
            .iter_mut()
            .flat_map(|modifiers| &mut modifiers.list)
            .for_each(|modifier| modifier.springs = None);
    }

    /// The modifiers that turn a node.
    pub(super) fn explain_modifiers(&self, node: usize) -> impl Iterator<Item = Contribution> {
        let skeleton = self.model.rig.skeleton();
        let turns = move |modifier: &&Modifier| {
            let Settings { joints, ref target, rotation, .. } = modifier.settings;
            let Some(own) = modifier.settings.node.index(&self.model.rig) else { return false };
            let mut chain = modifier.settings.chain(&self.model.rig, own).skip(usize::from(rotation.is_none()));
            match modifier.kind {
                ModifierKind::Ik => target.is_some() && chain.any(|joint| joint == node),
                ModifierKind::Aim => {
                    target.is_some() && skeleton.carriers(own).take(joints.unwrap_or(1)).any(|joint| joint == node)
                }
                ModifierKind::Spring => skeleton.hangs_from(node, own),
            }
        };
        let modifiers = self.modifiers().iter().filter(turns);
        modifiers
            .map(|modifier| part("solve", &modifier.name, None, self.weight_of(modifier), modifier.source.as_ref()))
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
        self.modifier_mut(id)?.springs.iter_mut().for_each(|springs| springs.calm());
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

    /// Adds a modifier after the actor's others. Its settings have yet to be [checked](Self::check_modifier).
    pub(crate) fn add_modifier(
        &mut self,
        actor: ActorId,
        kind: ModifierKind,
        name: &str,
        node: NodeKey,
    ) -> Result<ModifierId> {
        let id = ModifierId { actor, serial: self.fresh_id() };
        let actor = self.actor_mut(actor)?;
        ensure!(actor.modifiers().len() < MOST_MODIFIERS, "an actor has at most {MOST_MODIFIERS} modifiers");
        let settings = Settings::new(node);
        let modifier = Modifier { id, kind, name: name.into(), source: None, settings, springs: None };
        actor.modifiers.get_or_insert_default().list.push(modifier);
        actor.retouched = true;
        Ok(id)
    }

    pub(crate) fn check_modifier(&self, id: ModifierId) -> Result<()> {
        let modifier = self.modifier(id)?;
        modifier.settings.check(modifier.kind, self.actor(id.actor)?)
    }

    /// Undoes a change that failed: puts back the settings that a modifier had, or removes it if it is new.
    pub(crate) fn revert_modifier(&mut self, id: ModifierId, before: Option<Settings>) -> Result<()> {
        match before {
            Some(settings) => self.modifier_mut(id).map(|modifier| modifier.settings = settings),
            None => self.remove_modifier(id),
        }
    }

    /// A node's index, unless it or its actor is gone.
    pub(crate) fn find_node(&self, actor: ActorId, node: &NodeKey) -> Option<usize> {
        node.index(&self.actor(actor).ok()?.model.rig)
    }
}

#[cold]
fn gone() -> Error {
    Error::new("the modifier has been removed")
}
