//! Reads and writes the positions and rotations of an actor's nodes in world space.

use glam::{DQuat, DVec3};

use super::AnimationWorld;
use super::attach::Frame;
use crate::animator::ActorId;
use crate::error::{Result, ensure};
use crate::pose::{Transform, model_matrix, model_rotation};

impl AnimationWorld {
    /// A node's position in world space, in the last evaluated pose.
    pub fn node_position(&self, id: ActorId, node: usize) -> Result<DVec3> {
        let actor = self.actor(id)?;
        actor.check_node(node)?;
        let in_model = model_matrix(actor.model.rig.skeleton(), actor.pose(), node).translation;
        Ok(self.frame(actor).0.transform_point3(in_model.as_dvec3()))
    }

    /// A node's rotation in world space, in the last evaluated pose.
    pub fn node_rotation(&self, id: ActorId, node: usize) -> Result<DQuat> {
        let actor = self.actor(id)?;
        actor.check_node(node)?;
        Ok(self.frame(actor).1 * model_rotation(actor.model.rig.skeleton(), actor.pose(), node).as_dquat().normalize())
    }

    /// Moves a node to a position in world space. Like [`Actor::set_local`](super::Actor::set_local), this changes the
    /// evaluated pose.
    pub fn set_node_position(&mut self, id: ActorId, node: usize, position: DVec3) -> Result<()> {
        let local = self.actor(id)?.local(node)?;
        let translation = self.parent_frame(id, node)?.0.inverse().transform_point3(position).as_vec3();
        ensure!(translation.is_finite(), "the node can't be put there: its parent is scaled to nothing");
        self.actor_mut(id)?.set_local(node, Transform { translation, ..local })
    }

    /// Sets a node's rotation in world space. Like [`Actor::set_local`](super::Actor::set_local), this changes the
    /// evaluated pose.
    pub fn set_node_rotation(&mut self, id: ActorId, node: usize, rotation: DQuat) -> Result<()> {
        let local = self.actor(id)?.local(node)?;
        let rotation = (self.parent_frame(id, node)?.1.inverse() * rotation).normalize().as_quat();
        self.actor_mut(id)?.set_local(node, Transform { rotation, ..local })
    }

    fn parent_frame(&self, id: ActorId, node: usize) -> Result<Frame> {
        let actor = self.actor(id)?;
        let parent = actor.model.rig.skeleton().parent(node);
        parent.map_or_else(|| Ok(self.frame(actor)), |parent| self.node_frame(id, parent))
    }
}
