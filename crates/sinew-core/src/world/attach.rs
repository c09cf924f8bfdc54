//! AnimationWorld transforms of actors and nodes, and attachment of one actor to a node of another.
//!
//! An attached actor's transform is computed from its parent's on every request, so it never lags behind.

use glam::{DAffine3, DMat3, DQuat, DVec3};
use smallvec::SmallVec;

use super::placement::{Placement, Scale};
use super::{Actor, AnimationWorld};
use crate::animator::ActorId;
use crate::asset::NodeKey;
use crate::error::{Result, ensure};
use crate::pose::{Pose, model_matrix, model_rotation};

/// The node of another actor that an actor is attached to.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Attachment {
    /// The actor that owns the node.
    pub parent: ActorId,
    /// The node, which is found again after the parent's model is reloaded.
    pub node: NodeKey,
}

/// A transform as `(matrix, rotation)`. The rotation is the product of the rotations in the matrix, and is kept
/// separately because scale and shear would disturb it.
pub type Frame = (DAffine3, DQuat);

pub(super) fn compose(outer: Frame, inner: Frame) -> Frame {
    (outer.0 * inner.0, outer.1 * inner.1)
}

impl Placement {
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

impl AnimationWorld {
    /// The matrix from an actor's model space to world space.
    pub fn actor_matrix(&self, id: ActorId) -> Result<DAffine3> {
        Ok(self.frame(self.actor(id)?).0)
    }

    /// The matrix from a node's space to world space, in the last evaluated pose.
    pub fn node_matrix(&self, id: ActorId, node: usize) -> Result<DAffine3> {
        Ok(self.node_frame(id, node)?.0)
    }

    /// A node's world matrix and world rotation, in the last evaluated pose.
    pub(crate) fn node_frame(&self, id: ActorId, node: usize) -> Result<Frame> {
        let actor = self.actor(id)?;
        actor.check_node(node)?;
        Ok(compose(self.frame(actor), actor.node_frame(actor.pose(), node)))
    }

    /// Walks up an actor's chain of attachments, nearest first. Yields each parent actor with the node of that parent
    /// to which the chain is attached.
    pub fn carriers<'a>(&'a self, actor: &'a Actor) -> impl Iterator<Item = (&'a Actor, &'a NodeKey)> {
        let carrier =
            |actor: &'a Actor| actor.attachment.as_deref().and_then(|on| Some((self.actor(on.parent).ok()?, &on.node)));
        std::iter::successors(carrier(actor), move |(parent, _)| carrier(parent))
    }

    /// Whether an actor is to be drawn: it is [visible](Actor::is_visible), and so is each actor that carries it.
    #[inline]
    pub fn is_shown(&self, actor: &Actor) -> bool {
        actor.visible && (actor.attachment.is_none() || self.carriers(actor).all(|(carrier, _)| carrier.visible))
    }

    /// Attaches an actor to a node of `parent`. From then on, the actor's position and rotation are relative to the
    /// node. The node's rest scale is ignored.
    ///
    /// With `keep_world` the actor stays where it is in the world; otherwise it snaps to the node.
    pub fn attach(&mut self, id: ActorId, parent: ActorId, node: usize, keep_world: bool) -> Result<()> {
        self.actor_mut(parent)?.check_node(node)?;
        let attachment = Attachment { parent, node: self.actor(parent)?.model.rig.key(node) };
        let before = keep_world.then(|| self.actor(id).map(|actor| self.frame(actor))).transpose()?;
        self.set_attachment(id, Some(attachment))?;
        let place = &mut self.actor_mut(id)?.placement;
        (place.position, place.rotation) = (DVec3::ZERO, DQuat::IDENTITY);
        if let Some(before) = before {
            let scale = std::mem::replace(&mut place.scale, Scale::Uniform(1.0));
            let socket = self.frame(self.actor(id)?);
            let actor = self.actor_mut(id)?;
            actor.placement.scale = scale;
            actor.set_placement_from(compose((socket.0.inverse(), socket.1.inverse()), before));
        }
        Ok(())
    }

    /// Detaches an actor from its parent, and keeps its world transform.
    pub fn detach(&mut self, id: ActorId) -> Result<()> {
        let frame = self.frame(self.actor(id)?);
        if self.actor(id)?.attachment.is_some() {
            self.set_attachment(id, None)?;
            self.actor_mut(id)?.set_placement_from(frame);
        }
        Ok(())
    }

    /// Sets or clears an actor's attachment, and leaves its local position, rotation and scale as they are. Fails if
    /// the attachment would form a cycle.
    pub fn set_attachment(&mut self, id: ActorId, attachment: Option<Attachment>) -> Result<()> {
        if let Some(Attachment { parent, .. }) = attachment {
            let (child, carrier) = (self.actor(id)?, self.actor(parent)?);
            ensure!(parent != id, "\"{}\" can't be attached to itself", child.name);
            // If `parent` descends from the child, the path between them is no longer than the child's list of
            // descendants, so the search can stop when either runs out.
            let mut way_up = self.carriers(carrier).zip(self.attached_descendants(id));
            let forms_cycle = !self.attached.contains(&(parent, id)) && way_up.any(|((above, _), _)| above.id == id);
            ensure!(
                !forms_cycle,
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
        self.note_parent(id)
    }

    pub(super) fn attached_children(&self, parent: ActorId) -> impl Iterator<Item = ActorId> {
        self.attached.range((parent, ActorId(0))..=(parent, ActorId(u64::MAX))).map(|&(_, child)| child)
    }

    /// All actors that are attached to `id`, directly or through others.
    pub(super) fn attached_descendants(&self, id: ActorId) -> impl Iterator<Item = ActorId> {
        let mut levels = SmallVec::<[_; 4]>::from_iter([self.attached_children(id)]);
        std::iter::from_fn(move || {
            loop {
                if let Some(child) = levels.last_mut()?.next() {
                    levels.push(self.attached_children(child));
                    return Some(child);
                }
                levels.pop();
            }
        })
    }

    /// Detaches every actor that is directly attached to `parent`.
    pub(super) fn detach_children(&mut self, parent: ActorId) -> Result<()> {
        self.attached_children(parent).collect::<Vec<_>>().into_iter().try_for_each(|id| self.detach(id))
    }
}

impl Actor {
    /// Sets position, rotation and scale from a frame. Ignores a frame that is not finite.
    fn set_placement_from(&mut self, (matrix, rotation): Frame) {
        if !matrix.is_finite() {
            return;
        }
        let unrotated = DMat3::from_quat(rotation.inverse()) * matrix.matrix3;
        let scale = DVec3::new(unrotated.x_axis.x, unrotated.y_axis.y, unrotated.z_axis.z);
        let close = |to: DVec3| scale.abs_diff_eq(to, 1e-5 * to.abs().max_element());
        if !close(self.placement.scale.axes()) {
            self.placement.scale =
                if close(DVec3::splat(scale.x)) { Scale::Uniform(scale.x) } else { Scale::Axes(scale) };
        }
        (self.placement.position, self.placement.rotation, self.previous) =
            (matrix.translation, rotation.normalize(), None);
    }
}
