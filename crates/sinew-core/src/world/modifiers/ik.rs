//! Inverse kinematics: a chain of joints that reaches for a target.

use glam::DQuat;

use super::options::{ModifierOptions, NodePath, Target, check_joints, update};
use super::{Anchor, ModifierId, ModifierKind};
use crate::animator::Amount;
use crate::asset::{NodeKey, Rig};
use crate::error::{Result, ensure};
use crate::options;
use crate::world::AnimationWorld;

options! {
    /// Options for an inverse kinematics chain, which rotates joints so that its tip reaches a target.
    pub struct IkOptions {
        /// The node that is moved to the target. Required for a new chain.
        tip: NodePath,
        /// How many joints above the tip rotate. By default 2, skipping twist bones.
        joints: Option<usize>,
        /// What the tip reaches for. Without a target, the chain does nothing.
        target: Target,
        /// The pole target, which the chain bends towards. Without a pole, the chain keeps its animated bend.
        pole: Target,
        /// The tip's rotation in world space. With `None`, the tip keeps its local rotation.
        rotation: Option<DQuat>,
        /// How strongly the chain applies, from 0 to 1.
        weight: Amount,
    }
}

/// The current settings of an inverse kinematics chain. See [`IkOptions`].
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Ik {
    /// How many joints above the tip rotate. `None` means [`JOINTS`](Self::JOINTS), skipping twist bones.
    pub joints: Option<usize>,
    /// What the tip reaches for.
    pub target: Option<Anchor>,
    /// What the chain bends towards.
    pub pole: Option<Anchor>,
    /// The tip's rotation in world space, if the chain sets it.
    pub rotation: Option<DQuat>,
}

impl Ik {
    /// The default number of joints that rotate: a two-bone chain.
    pub const JOINTS: usize = 2;

    /// The tip, followed by the joints that rotate, in order towards the root.
    pub(super) fn chain<'a>(&self, rig: &'a Rig, tip: usize) -> impl Iterator<Item = usize> + use<'a> {
        let takes_all = self.joints.is_some();
        let joints =
            rig.skeleton().carriers(tip).skip(1).filter(move |&node| takes_all || !rig.file.anatomy.is_twist[node]);
        std::iter::once(tip).chain(joints.take(self.joints.unwrap_or(Self::JOINTS)))
    }
}

impl ModifierOptions for IkOptions {
    const KIND: ModifierKind = ModifierKind::Ik;

    fn node_and_weight(&self) -> (Option<&NodePath>, Option<&Amount>) {
        (self.tip.as_ref(), self.weight.as_ref())
    }

    fn apply(&self, world: &mut AnimationWorld, id: ModifierId, new_tip: Option<&NodeKey>) -> Result<()> {
        let (rig, modifier) = world.rig_and_modifier(id)?;
        let ik = modifier.ik()?;
        if new_tip.is_some() || self.joints.is_some() {
            check_joints(
                self.joints.unwrap_or(ik.joints).unwrap_or(Ik::JOINTS),
                rig,
                new_tip.unwrap_or(&modifier.node),
                1,
            )?;
        }
        let is_rotation = |rotation: DQuat| rotation.normalize().is_finite();
        ensure!(self.rotation.flatten().is_none_or(is_rotation), "rotation is not a rotation");
        let (target, pole) = (world.anchor(id, self.target, &ik.target)?, world.anchor(id, self.pole, &ik.pole)?);

        let ik = world.modifier_mut(id)?.ik_mut()?;
        update(&mut ik.joints, self.joints);
        update(&mut ik.target, target);
        update(&mut ik.pole, pole);
        update(&mut ik.rotation, self.rotation);
        Ok(())
    }
}
