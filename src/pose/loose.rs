//! Loose nodes: body parts that a file does not parent to the part that they are joined to.
//!
//! Rigify exports its arms beside its spine, and IK rigs hang their feet from the root. Clips key such a node so that
//! it keeps up. Whatever changes the pose afterwards, such as a blend or an aim, would leave it behind. So
//! those steps `gather` the pose, which makes each loose node relative to its carrier, and `scatter` it again.

use glam::{Affine3A, Quat};

use super::{Pose, Skeleton, Transform};

/// A node's matrix in model space, and the product of the rotations down to it.
#[derive(Clone, Copy, Default)]
struct Frame(Affine3A, Quat);

impl Frame {
    fn local(pose: &Pose, node: usize) -> Self {
        let local = pose.get(node);
        Self(local.matrix(), local.rotation)
    }

    fn then(self, child: Self) -> Self {
        Self(self.0 * child.0, self.1 * child.1)
    }

    fn inverse(self) -> Self {
        Self(self.0.inverse(), self.1.inverse())
    }
}

/// Working memory for keeping a skeleton's loose nodes with their carriers.
#[derive(Default)]
pub(crate) struct LooseScratch {
    frames: Vec<Frame>,
}

impl LooseScratch {
    /// Notes where the nodes of an ordinary pose are.
    pub fn measure(&mut self, skeleton: &Skeleton, pose: &Pose) {
        self.frames.clear();
        for node in 0..skeleton.len() {
            self.frames.push(self.of(skeleton.parent(node)).then(Frame::local(pose, node)));
        }
    }

    /// Makes each loose node's transform relative to its carrier, as that was when the pose was last measured.
    pub fn gather(&self, skeleton: &Skeleton, pose: &mut Pose) {
        for &node in skeleton.loose_nodes() {
            self.reparent(pose, node, skeleton.parent(node), skeleton.carrier(node));
        }
    }

    /// Runs `change` on an ordinary pose, and moves the loose nodes with the nodes that it moved.
    pub fn carry(&mut self, skeleton: &Skeleton, pose: &mut Pose, change: impl FnOnce(&mut Pose)) {
        self.measure(skeleton, pose);
        change(pose);
        self.gather(skeleton, pose);
        self.scatter(skeleton, pose);
    }

    /// Measures and gathers.
    pub fn join(&mut self, skeleton: &Skeleton, pose: &mut Pose) {
        self.measure(skeleton, pose);
        self.gather(skeleton, pose);
    }

    /// Runs `blend` on two poses, gathered if need be. The second is of no use afterwards.
    #[inline]
    pub fn blend(
        &mut self,
        skeleton: &Skeleton,
        pose: &mut Pose,
        other: &mut Pose,
        blend: impl FnOnce(&mut Pose, &Pose),
    ) {
        let has_loose_nodes = !skeleton.loose_nodes().is_empty();
        if has_loose_nodes {
            self.join(skeleton, other);
            self.join(skeleton, pose);
        }
        blend(pose, other);
        if has_loose_nodes {
            self.scatter(skeleton, pose);
        }
    }

    /// Turns a gathered pose back into an ordinary one.
    pub fn scatter(&mut self, skeleton: &Skeleton, pose: &mut Pose) {
        for &node in skeleton.carried_order() {
            self.frames[node] = self.of(skeleton.carrier(node)).then(Frame::local(pose, node));
        }
        for &node in skeleton.loose_nodes() {
            self.reparent(pose, node, skeleton.carrier(node), skeleton.parent(node));
        }
    }

    /// Moves each loose node back to where `joined` has it on its carrier, and leaves it turned as it is.
    pub fn rejoin(&mut self, skeleton: &Skeleton, pose: &mut Pose, joined: &Pose) {
        self.join(skeleton, pose);
        self.measure(skeleton, joined);
        for &node in skeleton.loose_nodes() {
            let place = self.of(skeleton.carrier(node)).inverse().then(self.frames[node]).0.translation;
            if place.is_finite() {
                pose.set_translation(node, place.into());
            }
        }
        self.scatter(skeleton, pose);
    }

    fn of(&self, node: Option<usize>) -> Frame {
        node.map_or_else(Frame::default, |node| self.frames[node])
    }

    fn reparent(&self, pose: &mut Pose, node: usize, from: Option<usize>, to: Option<usize>) {
        let Frame(matrix, rotation) = self.of(to).inverse().then(self.of(from));
        if matrix.is_finite() {
            pose.set_translation(node, matrix.transform_point3(pose.translation(node)));
            pose.set_rotation(node, (rotation * pose.rotation(node)).normalize());
        }
    }
}

/// Sets one node's local transform, and moves the loose nodes that it carries with it.
pub(crate) fn set_carrying(skeleton: &Skeleton, pose: &mut Pose, node: usize, transform: Transform) {
    if skeleton.loose_nodes().is_empty() {
        return pose.set(node, transform);
    }
    LooseScratch::default().carry(skeleton, pose, |pose| pose.set(node, transform));
}
