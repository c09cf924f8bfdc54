//! Where actors and their nodes are in the world, and actors that ride on other actors' nodes.
//!
//! An attached actor's place is worked out from its parent's whenever it is asked for, so it can't lag.

use glam::{DAffine3, DMat3, DQuat, DVec3};
use smallvec::SmallVec;

use super::actor::{Place, Scale};
use super::{Actor, World};
use crate::animator::ActorId;
use crate::asset::NodeKey;
use crate::error::{Result, ensure};
use crate::pose::{Pose, model_matrix, model_rotation};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Attachment {
    pub parent: ActorId,
    pub node: NodeKey,
}

/// A matrix, and the product of the rotations in it, which scale and shear don't disturb.
pub(crate) type Frame = (DAffine3, DQuat);

pub(super) fn compose(outer: Frame, inner: Frame) -> Frame {
    (outer.0 * inner.0, outer.1 * inner.1)
}

impl Place {
    pub(super) fn frame(&self) -> Frame {
        (self.matrix(), self.rotation)
    }
}

impl Actor {
    fn node_frame(&self, pose: &Pose, node: usize) -> Frame {
        let skeleton = self.model.rig.skeleton();
        (model_matrix(skeleton, pose, node).as_daffine3(), model_rotation(skeleton, pose, node).as_dquat().normalize())
    }

    /// A node's frame without the scale that it has at rest. If the node is gone, the actor's own origin serves.
    pub(super) fn socket(&self, pose: &Pose, node: &NodeKey) -> Frame {
        let Some(node) = node.index(&self.model.rig) else { return (DAffine3::IDENTITY, DQuat::IDENTITY) };
        let (skeleton, (matrix, rotation)) = (self.model.rig.skeleton(), self.node_frame(pose, node));
        let unscale = skeleton.rest_matrix(node).as_daffine3().matrix3.inverse()
            * DMat3::from_quat(skeleton.rest_rotation(node).as_dquat());
        let axes = Some(matrix.matrix3 * unscale).filter(DMat3::is_finite).unwrap_or(DMat3::from_quat(rotation));
        (DAffine3::from_mat3_translation(axes, matrix.translation), rotation)
    }
}

impl World {
    /// From an actor's model space to the world.
    pub fn actor_matrix(&self, id: ActorId) -> Result<DAffine3> {
        Ok(self.frame(self.actor(id)?).0)
    }

    /// From a node's space to the world, in the last evaluated pose.
    pub fn node_matrix(&self, id: ActorId, node: usize) -> Result<DAffine3> {
        Ok(self.node_frame(id, node)?.0)
    }

    pub(crate) fn node_frame(&self, id: ActorId, node: usize) -> Result<Frame> {
        let actor = self.actor(id)?;
        actor.check_node(node)?;
        Ok(compose(self.frame(actor), actor.node_frame(&actor.pose, node)))
    }

    /// The actor that carries this one and the node that it does so with, then that actor's carrier, and so on.
    pub(crate) fn carriers<'a>(&'a self, actor: &'a Actor) -> impl Iterator<Item = (&'a Actor, &'a NodeKey)> {
        let carrier =
            |actor: &'a Actor| actor.attachment.as_deref().and_then(|on| Some((self.actor(on.parent).ok()?, &on.node)));
        std::iter::successors(carrier(actor), move |(parent, _)| carrier(parent))
    }

    /// Puts an actor on another's node, whose scale at rest it ignores. With `keep_world` it stays where it is, and
    /// otherwise snaps to the node. From then on its position and rotation are relative to the node.
    pub fn attach(&mut self, id: ActorId, parent: ActorId, node: usize, keep_world: bool) -> Result<()> {
        self.actor_mut(parent)?.check_node(node)?;
        let attachment = Attachment { parent, node: self.actor(parent)?.model.rig.key(node) };
        let before = keep_world.then(|| self.actor(id).map(|actor| self.frame(actor))).transpose()?;
        self.set_attachment(id, Some(attachment))?;
        let place = &mut self.actor_mut(id)?.place;
        (place.position, place.rotation) = (DVec3::ZERO, DQuat::IDENTITY);
        if let Some(before) = before {
            let scale = std::mem::replace(&mut place.scale, Scale::Uniform(1.0));
            let socket = self.frame(self.actor(id)?);
            let actor = self.actor_mut(id)?;
            actor.place.scale = scale;
            actor.take_frame(compose((socket.0.inverse(), socket.1.inverse()), before));
        }
        Ok(())
    }

    /// Takes an actor off the node that it is on, leaving it where it is in the world.
    pub fn detach(&mut self, id: ActorId) -> Result<()> {
        let frame = self.frame(self.actor(id)?);
        if self.actor(id)?.attachment.is_some() {
            self.set_attachment(id, None)?;
            self.actor_mut(id)?.take_frame(frame);
        }
        Ok(())
    }

    /// Changes what an actor's place is relative to, and not the place.
    pub(crate) fn set_attachment(&mut self, id: ActorId, attachment: Option<Attachment>) -> Result<()> {
        if let Some(Attachment { parent, .. }) = attachment {
            let (child, carrier) = (self.actor(id)?, self.actor(parent)?);
            ensure!(parent != id, "\"{}\" can't be attached to itself", child.name);
            // The way up from `parent` to the child, if there is one, is no longer than the child's load is large.
            let mut way_up = self.carriers(carrier).zip(self.all_carried_by(id));
            let circles = !self.attached.contains(&(parent, id)) && way_up.any(|((above, _), _)| above.id == id);
            ensure!(
                !circles,
                "\"{}\" can't be attached to \"{}\", which it carries: that would be a cycle",
                child.name,
                carrier.name
            );
        }
        let parent = attachment.as_ref().map(|on| on.parent);
        let actor = self.actor_mut(id)?;
        actor.previous = None;
        if let Some(old) = std::mem::replace(&mut actor.attachment, attachment.map(Box::new)) {
            self.attached.remove(&(old.parent, id));
        }
        self.attached.extend(parent.map(|parent| (parent, id)));
        Ok(())
    }

    fn carried_by(&self, parent: ActorId) -> impl Iterator<Item = ActorId> {
        self.attached.range((parent, ActorId(0))..=(parent, ActorId(u64::MAX))).map(|&(_, child)| child)
    }

    /// What an actor carries, what those carry, and so on.
    fn all_carried_by(&self, id: ActorId) -> impl Iterator<Item = ActorId> {
        let mut levels = SmallVec::<[_; 4]>::from_iter([self.carried_by(id)]);
        std::iter::from_fn(move || {
            loop {
                if let Some(child) = levels.last_mut()?.next() {
                    levels.push(self.carried_by(child));
                    return Some(child);
                }
                levels.pop();
            }
        })
    }

    pub(super) fn release_attached(&mut self, parent: ActorId) -> Result<()> {
        self.carried_by(parent).collect::<Vec<_>>().into_iter().try_for_each(|id| self.detach(id))
    }
}

impl Actor {
    fn take_frame(&mut self, (matrix, rotation): Frame) {
        if !matrix.is_finite() {
            return;
        }
        let unturned = DMat3::from_quat(rotation.inverse()) * matrix.matrix3;
        let scale = DVec3::new(unturned.x_axis.x, unturned.y_axis.y, unturned.z_axis.z);
        let close = |to: DVec3| scale.abs_diff_eq(to, 1e-5 * to.abs().max_element());
        if !close(self.place.scale.axes()) {
            self.place.scale = if close(DVec3::splat(scale.x)) { Scale::Uniform(scale.x) } else { Scale::Axes(scale) };
        }
        (self.place.position, self.place.rotation, self.previous) = (matrix.translation, rotation.normalize(), None);
    }
}
