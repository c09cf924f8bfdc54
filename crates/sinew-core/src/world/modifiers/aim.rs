//! Aim, or look-at: a node that turns to face a target.

use glam::DVec3;

use super::options::{ModifierOptions, NodePath, Target, check_joints, check_not_negative, update};
use super::{Anchor, ModifierId, ModifierKind};
use crate::animator::Amount;
use crate::asset::NodeKey;
use crate::error::{Result, ensure};
use crate::options;
use crate::pose::AimHistory;
use crate::world::AnimationWorld;

options! {
    /// Options for an aim (look-at) constraint, which turns a node to face a target.
    pub struct AimOptions {
        /// The node that faces the target. Required for a new aim.
        node: NodePath,
        /// How many joints share the rotation, including the node itself: 1 by default.
        joints: Option<usize>,
        /// The direction in which the node faces, in the rest pose's model space: +Z by default.
        forward: DVec3,
        /// What the node faces. Without a target, the aim does nothing.
        target: Target,
        /// The maximum rotation away from the animated pose, in radians.
        limit: Option<f64>,
        /// How strongly the aim applies, from 0 to 1.
        weight: Amount,
    }
}

/// The current settings of an aim constraint. See [`AimOptions`].
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Aim {
    /// How many joints share the rotation. `None` counts as 1.
    pub joints: Option<usize>,
    /// The direction in which the node faces, in the rest pose's model space.
    pub forward: DVec3,
    /// What the node faces.
    pub target: Option<Anchor>,
    /// The maximum rotation away from the animated pose, in radians.
    pub limit: Option<f64>,
    pub(super) history: AimHistory,
}

impl Default for Aim {
    fn default() -> Self {
        Self { joints: None, forward: DVec3::Z, target: None, limit: None, history: AimHistory::default() }
    }
}

impl ModifierOptions for AimOptions {
    const KIND: ModifierKind = ModifierKind::Aim;

    fn node_and_weight(&self) -> (Option<&NodePath>, Option<&Amount>) {
        (self.node.as_ref(), self.weight.as_ref())
    }

    fn apply(&self, world: &mut AnimationWorld, id: ModifierId, new_node: Option<&NodeKey>) -> Result<()> {
        let (rig, modifier) = world.rig_and_modifier(id)?;
        let aim = modifier.aim()?;
        if new_node.is_some() || self.joints.is_some() {
            check_joints(self.joints.unwrap_or(aim.joints).unwrap_or(1), rig, new_node.unwrap_or(&modifier.node), 0)?;
        }
        check_not_negative("limit", self.limit.flatten())?;
        if let Some(forward) = self.forward {
            ensure!(forward.try_normalize().is_some(), "forward must be a direction, and is {forward}");
        }
        let target = world.anchor(id, self.target, &aim.target)?;

        let aim = world.modifier_mut(id)?.aim_mut()?;
        update(&mut aim.joints, self.joints);
        update(&mut aim.forward, self.forward);
        update(&mut aim.target, target);
        update(&mut aim.limit, self.limit);
        Ok(())
    }
}
