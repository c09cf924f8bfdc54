//! Inverse kinematics: a chain of joints that reaches for a target.

use glam::DQuat;

use super::options::{ModifierOptions, NodePath, Target, check_joints, update};
use super::{Anchor, ModifierId, ModifierKind};
use crate::animator::Amount;
use crate::asset::{NodeKey, Rig};
use crate::error::{Result, ensure};
use crate::options::options;
use crate::world::World;

options! {
    /// A chain of joints that reaches for a target.
    pub struct IkOptions {
        /// The node that is brought to the target. A new chain needs one.
        tip: NodePath,
        /// How many joints above the tip turn: by default 2, passing over twist bones.
        joints: Option<usize>,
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

#[derive(Clone, Debug, Default)]
pub(crate) struct Ik {
    /// With `None` it turns [`JOINTS`](Self::JOINTS) joints, and skips twist bones.
    pub joints: Option<usize>,
    pub target: Option<Anchor>,
    pub pole: Option<Anchor>,
    pub rotation: Option<DQuat>,
}

impl Ik {
    pub const JOINTS: usize = 2;

    /// The tip, and then the joints that turn, from the bottom up.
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

    fn apply(&self, world: &mut World, id: ModifierId, new_tip: Option<&NodeKey>) -> Result<()> {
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
        let (target, pole) = (world.anchor(self.target, &ik.target)?, world.anchor(self.pole, &ik.pole)?);

        let ik = world.modifier_mut(id)?.ik_mut()?;
        update(&mut ik.joints, self.joints);
        update(&mut ik.target, target);
        update(&mut ik.pole, pole);
        update(&mut ik.rotation, self.rotation);
        Ok(())
    }
}
