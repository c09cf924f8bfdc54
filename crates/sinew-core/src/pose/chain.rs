//! A run of joints from an ancestor down to one node, taken out of a pose to be turned and then put back.
//!
//! A joint is always turned in its parent's own space, so mirrors and scales above it don't matter, and nothing but
//! rotations is ever written, so no bone changes its length.

use glam::{DAffine3, DQuat, DVec3};

use super::{JointLimit, Pose, Skeleton, limit_of, model_matrix, model_rotation};
use crate::exact::{ExactRotation, rotation_arc};

/// One node's transform relative to the link above it, in double precision.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub node: usize,
    pub translation: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
    /// The rotation from the link above to the node's parent, if those are different nodes.
    between: Option<DQuat>,
    /// The joint's limit, relative to the link above.
    pub limit: Option<JointLimit>,
    /// The rotation that the link was loaded with.
    pub animated: DQuat,
}

impl Link {
    #[inline]
    pub fn new(pose: &Pose, node: usize) -> Self {
        let local = pose.get(node);
        let (translation, scale) = (local.translation.as_dvec3(), local.scale.as_dvec3());
        let rotation = local.rotation.as_dquat().normalize();
        Self { node, translation, rotation, scale, between: None, limit: None, animated: rotation }
    }

    /// Makes the link relative to `node`, which is not its parent.
    fn hang_from(&mut self, skeleton: &Skeleton, pose: &Pose, node: usize) {
        let matrix = model_matrix(skeleton, pose, node).as_daffine3().inverse() * above(skeleton, pose, self.node);
        let rotation = |node| model_rotation(skeleton, pose, node).as_dquat().normalize();
        let between = rotation(node).conjugate() * skeleton.parent(self.node).map_or(DQuat::IDENTITY, rotation);
        self.translation = matrix.transform_point3(self.translation);
        self.scale *= libm::cbrt(matrix.matrix3.determinant().abs());
        (self.rotation, self.between) = (between * self.rotation, Some(between));
    }

    /// Takes on the node's limit. `above` is the node that the link is relative to.
    fn set_limit(&mut self, skeleton: &Skeleton, pose: &Pose, mut limit: JointLimit, above: Option<usize>) {
        let carrier = skeleton.carrier(self.node);
        if carrier != above {
            let rotation = |node: Option<usize>| {
                node.map_or(DQuat::IDENTITY, |node| model_rotation(skeleton, pose, node).as_dquat().normalize())
            };
            limit.parent_axes = rotation(above).conjugate() * rotation(carrier) * limit.parent_axes;
        }
        (self.limit, self.animated) = (Some(limit), self.rotation);
    }

    /// Brings the link back within its limit, and returns whether it was outside.
    pub fn keep_in_range(&mut self) -> bool {
        let allowed = self.limit.as_ref().and_then(|limit| limit.clamp(self.rotation, self.animated));
        self.rotation = allowed.unwrap_or(self.rotation);
        allowed.is_some()
    }

    pub fn matrix(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }

    /// Applies the shortest rotation that points `own`, in the link's space, along `direction`, in its parent's space.
    pub fn point(&mut self, own: DVec3, direction: DVec3) {
        self.rotation = rotation_arc(self.rotation * (own * self.scale), direction) * self.rotation;
    }

    /// Blends the link's rotation into `pose` by `weight`. Skips a non-finite rotation, which a parent of scale 0
    /// causes.
    pub fn store(&self, pose: &mut Pose, weight: f64) {
        let from = || pose.rotation(self.node).as_dquat().normalize();
        let local = self.between.map_or(self.rotation, |between| between.conjugate() * self.rotation);
        let rotation = if weight < 1.0 { from().exact_slerp(local, weight) } else { local }.normalize();
        if rotation.is_finite() {
            pose.set_rotation(self.node, rotation.as_quat());
        }
    }
}

/// From the space of a node's parent to model space.
pub(super) fn above(skeleton: &Skeleton, pose: &Pose, node: usize) -> DAffine3 {
    skeleton.parent(node).map_or(DAffine3::IDENTITY, |parent| model_matrix(skeleton, pose, parent).as_daffine3())
}

/// Reusable working memory for the IK and aim solvers.
#[derive(Debug, Default)]
pub(crate) struct Chain {
    /// The topmost joint comes first.
    pub(super) links: Vec<Link>,
    pub(super) points: Vec<DVec3>,
    pub(super) lengths: Vec<f64>,
    nodes: Vec<usize>,
}

impl Chain {
    /// Loads one or more `nodes`, listed from the bottom up. Returns the matrix from the topmost node's parent space to
    /// model space.
    pub(super) fn load(
        &mut self,
        skeleton: &Skeleton,
        pose: &Pose,
        nodes: impl Iterator<Item = usize>,
        limits: &[JointLimit],
    ) -> DAffine3 {
        self.links.clear();
        self.nodes.clear();
        self.nodes.extend(nodes);
        self.links.extend(self.nodes.iter().rev().map(|&node| Link::new(pose, node)));
        for index in 1..self.links.len() {
            let above = self.links[index - 1].node;
            if skeleton.parent(self.links[index].node) != Some(above) {
                self.links[index].hang_from(skeleton, pose, above);
            }
        }
        let mut link_above = skeleton.parent(self.links[0].node);
        for link in &mut self.links {
            if let Some(&limit) = limit_of(limits, link.node) {
                link.set_limit(skeleton, pose, limit, link_above);
            }
            link_above = Some(link.node);
        }
        above(skeleton, pose, self.links[0].node)
    }
}
