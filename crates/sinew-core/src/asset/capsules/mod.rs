//! Capsules fitted to a model's surface, for hurtboxes, hitboxes and physics bodies.
//!
//! `surface` scatters points evenly over the meshes, and gives each point to the node that moves it. `body` chooses the
//! bones that get a capsule, and hands the other bones' points to them. `fit` wraps a capsule round a set of points.
//! A rig keeps its results, so each is computed once.

mod body;
mod fit;
mod surface;

use std::sync::OnceLock;

use glam::{DAffine3, DMat3, DVec3, Vec3};

pub(super) use self::body::dressed_body_meshes;
use self::surface::Point;
use super::{ModelFile, Rig};
use crate::pose::Skeleton;

/// How many points are scattered over one node's mesh.
const PROP_POINTS: usize = 2048;
/// A skinned mesh counts as a rigid prop if one joint moves this share of its surface.
const RIGID_SHARE: f32 = 0.9;

/// A capsule that moves with a node. Its ends are along the node's own axes, and all its lengths are in metres: the
/// scale that the node has at rest is ignored, as it is for an attachment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NodeCapsule {
    /// The node's index.
    pub node: usize,
    /// The centre of one rounded end.
    pub from: DVec3,
    /// The centre of the other end. A fitted capsule has this end further from the node.
    pub to: DVec3,
    /// The distance from the line between the ends to the surface.
    pub radius: f64,
}

/// All points within `radius` of the line between two points. With equal ends it is a sphere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capsule {
    /// The centre of one rounded end.
    pub from: DVec3,
    /// The centre of the other end.
    pub to: DVec3,
    /// In metres.
    pub radius: f64,
}

/// The capsules that have been fitted to one rig.
#[derive(Debug, Default)]
pub(crate) struct FittedCapsules {
    body: OnceLock<Box<[NodeCapsule]>>,
    by_node: OnceLock<Box<[OnceLock<Option<NodeCapsule>>]>>,
}

impl NodeCapsule {
    /// The capsule in the space that `matrix` takes its node to. An uneven scale changes the radius by its mean.
    pub fn placed(&self, skeleton: &Skeleton, matrix: &DAffine3) -> Capsule {
        let axes = matrix.matrix3 * rest_scale_inverse(skeleton, self.node);
        let [from, to] = [self.from, self.to].map(|end| matrix.translation + axes * end);
        Capsule { from, to, radius: self.radius * libm::cbrt(axes.determinant().abs()) }
    }
}

/// The matrix that cancels a node's rest scale, or the identity if the node is scaled to nothing.
fn rest_scale_inverse(skeleton: &Skeleton, node: usize) -> DMat3 {
    let inverse = skeleton.rest_matrix(node).as_daffine3().matrix3.inverse()
        * DMat3::from_quat(skeleton.rest_rotation(node).as_dquat());
    if inverse.is_finite() { inverse } else { DMat3::IDENTITY }
}

impl Rig {
    /// A capsule for each main bone, fitted to the skin or to the rigid parts, with each after the bone that carries
    /// it. Fingers and other small bones count as part of a larger one, and props and hidden meshes are left out. A
    /// model with no mesh gets slim capsules round its bones.
    pub fn body_capsules(&self) -> &[NodeCapsule] {
        self.capsules.body.get_or_init(|| body::capsules(&self.file).into())
    }

    /// One capsule for a node. It is fitted to the node's own mesh, or else to the part of the body that the node
    /// moves, or else to the meshes below the node. `None` if there is nothing to fit it to.
    ///
    /// A skinned mesh doesn't move with its own node, so its capsule is on the one joint that moves the mesh.
    pub fn node_capsule(&self, node: usize) -> Option<NodeCapsule> {
        let by_node = self.capsules.by_node.get_or_init(|| vec![OnceLock::new(); self.skeleton().len()].into());
        *by_node.get(node)?.get_or_init(|| {
            let file = &*self.file;
            match (file.nodes[node].mesh, file.nodes[node].skin) {
                (Some(_), Some(_)) => round_meshes(file, main_joint(file, node)?, &[node]),
                (Some(_), None) => round_meshes(file, node, &[node]),
                (None, _) => {
                    let of_body = self.body_capsules().iter().find(|capsule| capsule.node == node);
                    of_body.copied().or_else(|| round_meshes(file, node, &surface::shown_meshes(file)))
                }
            }
        })
    }
}

/// The joint that moves nearly all of a skinned mesh, if there is one.
fn main_joint(file: &ModelFile, mesh: usize) -> Option<usize> {
    let points = surface::scatter(file, &[mesh], |_| true, PROP_POINTS);
    let mut counts = vec![0_usize; file.skeleton.len()];
    for point in &points {
        counts[point.node] += 1;
    }
    counts.iter().position(|&count| count as f32 > RIGID_SHARE * points.len() as f32)
}

/// A capsule on `node` that reaches both ends of whatever that node carries of these nodes' meshes.
fn round_meshes(file: &ModelFile, node: usize, meshes: &[usize]) -> Option<NodeCapsule> {
    let skeleton = &file.skeleton;
    let mut is_carried = vec![false; skeleton.len()];
    for &other in skeleton.carried_order() {
        is_carried[other] = other == node || skeleton.carrier(other).is_some_and(|carrier| is_carried[carrier]);
    }
    let is_wanted = |point: &Point| is_carried[point.node];
    let points: Vec<Vec3> =
        surface::scatter(file, meshes, is_wanted, PROP_POINTS).iter().map(|it| it.position).collect();
    // Scattered points fall short of a sharp tip, which the vertices reach.
    let mut vertices = Vec::new();
    surface::for_each_triangle(file, meshes, |corners| {
        vertices.extend(corners.iter().filter(|corner| is_wanted(corner)).map(|corner| corner.position));
    });
    on_node(file, node, fit::reaching(&points, &vertices)?)
}

/// Expresses a capsule of the standing model along the axes of `node`.
fn on_node(file: &ModelFile, node: usize, capsule: Capsule) -> Option<NodeCapsule> {
    let standing = file.anatomy.reference(file).rest_matrix(node).as_daffine3();
    let to_node = (standing.matrix3 * rest_scale_inverse(&file.skeleton, node)).inverse();
    let [a, b] = [capsule.from, capsule.to].map(|end| to_node * (end - standing.translation));
    let (from, to) = if a.length_squared() <= b.length_squared() { (a, b) } else { (b, a) };
    (from.is_finite() && to.is_finite()).then_some(NodeCapsule { node, from, to, radius: capsule.radius })
}
