//! Full-body IK: several targets at once, with the spine and the hips giving way.

use glam::{DQuat, DVec3};

use super::options::{ModifierOptions, NodePath, Target, update};
use super::{Anchor, ModifierId, ModifierKind};
use crate::animator::Amount;
use crate::asset::NodeKey;
use crate::error::{Result, ensure};
use crate::options;
use crate::pose::{Effector, FullBodyScratch, Goal, PostureHistory};
use crate::world::limits::Limits;
use crate::world::{Actor, AnimationWorld, unit};

options! {
    /// Options for a reach, which is full-body inverse kinematics for a humanoid.
    pub struct ReachOptions {
        /// What each part reaches for. This replaces all the targets that the reach has.
        targets: Vec<ReachTarget>,
        /// How firmly the body keeps its centre of mass over its feet, from 0 to 1: 1 by default.
        balance: f64,
        /// How strongly the reach applies, from 0 to 1.
        weight: Amount,
    }
}

/// What one part of the body reaches for.
#[derive(Clone, Debug, PartialEq)]
pub struct ReachTarget {
    /// The part of the body.
    pub effector: Effector,
    /// Where the part goes.
    pub target: Target,
    /// For a hand, a foot or the head, its rotation in world space.
    pub rotation: Option<DQuat>,
    /// How far the part goes from its animated place to the target, from 0 to 1.
    pub weight: Amount,
}

impl ReachTarget {
    /// A target of full weight, with no rotation.
    pub fn new(effector: Effector, target: impl Into<Target>) -> Self {
        Self { effector, target: target.into(), rotation: None, weight: Amount::Number(1.0) }
    }
}

/// A [`ReachTarget`] as a reach stores it, in a form that survives a reload of the model.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Hold {
    /// Where the part goes. With `None`, the other fields have no effect.
    pub target: Option<Anchor>,
    /// The part's rotation in world space, if the reach sets it.
    pub rotation: Option<DQuat>,
    /// How far the part goes to the target.
    pub weight: Amount,
}

impl Default for Hold {
    fn default() -> Self {
        Self { target: None, rotation: None, weight: Amount::Number(1.0) }
    }
}

/// The current settings of a reach. See [`ReachOptions`].
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Reach {
    /// What each effector reaches for, in the order of [`Effector::ALL`].
    pub targets: Box<[Hold; 7]>,
    /// How firmly the body keeps its centre of mass over its feet.
    pub balance: f64,
    pub(in crate::world) history: Box<PostureHistory>,
}

impl Default for Reach {
    fn default() -> Self {
        Self { targets: Box::default(), balance: 1.0, history: Box::default() }
    }
}

impl Reach {
    pub(super) fn target_count(&self) -> usize {
        self.targets.iter().filter(|hold| hold.target.is_some()).count()
    }
}

impl ModifierOptions for ReachOptions {
    const KIND: ModifierKind = ModifierKind::Reach;

    fn node_and_weight(&self) -> (Option<&NodePath>, Option<&Amount>) {
        (None, self.weight.as_ref())
    }

    fn apply(&self, world: &mut AnimationWorld, id: ModifierId, _: Option<&NodeKey>) -> Result<()> {
        let balance = self.balance.unwrap_or(1.0);
        ensure!((0.0..=1.0).contains(&balance), "balance is from 0 to 1, and is {balance}");
        let mut holds = <[Hold; 7]>::default();
        for target in self.targets.iter().flatten() {
            holds[target.effector as usize] = world.hold(id, target)?;
        }
        let reach = world.modifier_mut(id)?.reach_mut()?;
        update(&mut *reach.targets, self.targets.is_some().then_some(holds));
        update(&mut reach.balance, self.balance);
        Ok(())
    }
}

impl AnimationWorld {
    /// Sets one of a reach's targets, and keeps the others. [`Target::None`] lets that part go.
    pub fn set_reach_target(&mut self, id: ModifierId, target: &ReachTarget) -> Result<()> {
        let hold = self.hold(id, target)?;
        self.modifier_mut(id)?.reach_mut()?.targets[target.effector as usize] = hold;
        Ok(())
    }

    fn hold(&self, id: ModifierId, given: &ReachTarget) -> Result<Hold> {
        let ReachTarget { effector, target, rotation, ref weight } = *given;
        let (model, role) = (&self.actor(id.actor)?.model, effector.role());
        ensure!(target == Target::None || model.rig.effector_node(effector).is_some(), "this humanoid has no {role}");
        let is_trunk = matches!(effector, Effector::Hips | Effector::Chest);
        ensure!(
            rotation.is_none() || !is_trunk,
            "only a hand, a foot or the head takes a rotation, and not the {role}"
        );
        weight.check(model)?;
        let current = &self.modifier(id)?.reach()?.targets[effector as usize].target;
        let target = self.anchor(id, Some(target), current)?.unwrap_or_else(|| current.clone());
        Ok(Hold { target, rotation: rotation.map(unit).transpose()?, weight: weight.clone() })
    }
}

impl Actor {
    /// Where a reach's effectors are to go. `points` are its targets in model space, and `rotation` is the actor's.
    pub(super) fn reach_goals(
        &self,
        reach: &Reach,
        (weight, rotation): (f64, DQuat),
        mut points: impl Iterator<Item = DVec3>,
    ) -> [Option<Goal>; 7] {
        reach.targets.each_ref().map(|hold| {
            let position = hold.target.as_ref().and_then(|_| points.next())?;
            let weight = weight * self.animator.slots.amount(&hold.weight).clamp(0.0, 1.0);
            let goal = Goal { position, rotation: hold.rotation.map(|own| rotation.conjugate() * own), weight };
            (weight > 0.0 && position.length().is_finite()).then_some(goal)
        })
    }

    pub(super) fn solve_reach(
        &mut self,
        reach: &mut Reach,
        goals: &[Option<Goal>; 7],
        dt: f64,
        scratch: &mut FullBodyScratch,
    ) {
        let rig = &*self.model.rig;
        if let Some(body) = rig.full_body().filter(|_| goals.iter().any(Option::is_some)) {
            body.solve(
                (rig.skeleton(), Limits::in_force(&self.limits, rig)),
                &mut self.pose,
                (goals, reach.balance),
                (&mut reach.history, dt),
                scratch,
            );
        } else {
            *reach.history = PostureHistory::default();
        }
    }
}
