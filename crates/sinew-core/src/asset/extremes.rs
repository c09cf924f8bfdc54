//! The outermost points of the skin that each node moves. `pop` is measured at them, and retargeting keeps them above the
//! floor.

use glam::{IVec3, Vec3};
use rustc_hash::FxHashSet;

use super::ModelFile;
use super::capsules::dressed_body_meshes;
use crate::exact::ExactAffine;
use crate::pose::PaletteEntry;

/// In a model with no mesh, a node's points are this share of the model's height away from it.
const BARE_REACH: f32 = 0.05;
const AXES: [Vec3; 6] = [Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z, Vec3::X, Vec3::Y, Vec3::Z];

/// A node that moves some mesh, and how far out that mesh goes.
#[derive(Clone, Copy, Debug)]
pub struct SkinExtremes {
    /// The node.
    pub node: usize,
    /// In the node's space: the vertices that follow it most and lie furthest along -X, -Y, -Z, +X, +Y and +Z. They are
    /// all at the node's origin if it is no vertex's main joint.
    pub points: [Vec3; 6],
}

/// For each node, the vertices of these nodes' meshes that follow it most and lie furthest along each of `directions`, all
/// in that node's space. A node that is no vertex's main joint has none.
pub(super) fn outermost(file: &ModelFile, meshes: &[usize], directions: &[Vec3]) -> Vec<Vec<Vec3>> {
    let mut furthest: Vec<Vec<(f32, Vec3)>> = vec![Vec::new(); file.skeleton.len()];
    for_each_vertex(file, meshes, |joints, position, influences| {
        let Some(&(main, _)) = influences.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else { return };
        let joint = &joints[main as usize];
        let (point, furthest) = (joint.inverse_bind.transform_point3(position), &mut furthest[joint.node]);
        if point.is_finite() {
            furthest.resize(directions.len(), (f32::MIN, point));
            for (best, direction) in furthest.iter_mut().zip(directions) {
                let reach = point.dot(*direction);
                if reach > best.0 {
                    *best = (reach, point);
                }
            }
        }
    });
    furthest.into_iter().map(|own| own.into_iter().map(|(_, point)| point).collect()).collect()
}

/// Visits each vertex of these nodes' meshes: the mesh's joints, the position, and the joints' indices and weights.
fn for_each_vertex(file: &ModelFile, meshes: &[usize], mut visit: impl FnMut(&[PaletteEntry], Vec3, &[(u32, f32)])) {
    for &node in meshes {
        let joints = &file.palette[file.nodes[node].palette.clone()];
        for primitive in file.mesh_of(node).iter().flat_map(|mesh| &mesh.primitives) {
            for (vertex, &position) in primitive.positions.iter().enumerate() {
                let influences = match primitive.influence_starts.get(vertex..vertex + 2) {
                    Some(range) => &primitive.influences[range[0] as usize..range[1] as usize],
                    None => &[(0, 1.0)],
                };
                visit(joints, position, influences);
            }
        }
    }
}

pub(super) fn skin_extremes(file: &ModelFile, height: f32) -> Vec<SkinExtremes> {
    let (count, mut seen) = (file.skeleton.len(), FxHashSet::default());
    let counts = |&index: &usize| {
        let node = &file.nodes[index];
        let is_new = node.skin.is_none() || seen.insert((node.mesh, node.skin));
        // A hidden prop beside the skeleton is no part of the body, and stays behind when a ragdoll falls.
        let is_spare = !node.visible && node.skin.is_none() && file.skeleton.parent(index).is_none();
        is_new && !is_spare
    };
    let (meshes, mut has_weight) = (Vec::from_iter((0..file.nodes.len()).filter(counts)), vec![false; count]);
    for_each_vertex(file, &meshes, |joints, _, influences| {
        for &(joint, weight) in influences {
            has_weight[joints[joint as usize].node] |= weight > 0.0;
        }
    });
    if !has_weight.contains(&true) {
        return (0..count).map(|node| bare(file, node, height)).collect();
    }
    let points = outermost(file, &meshes, &AXES);
    let weighted = (0..count).filter(|&node| has_weight[node]);
    weighted.map(|node| SkinExtremes { node, points: points[node][..].try_into().unwrap_or_default() }).collect()
}

impl ModelFile {
    /// For each node, points on the convex hull of the body's skin that it moves, in the standing pose's model space. They
    /// tell cheaply how low a posed body comes. A rigid mesh, such as a helmet, counts as skin of its parent.
    pub(super) fn outline(&self) -> &[Vec<Vec3>] {
        self.anatomy.outline.get_or_init(|| {
            // The 98 points on the surface of a cube of 5 by 5 by 5.
            let grid = (0..125).map(|index| IVec3::new(index % 5, index / 5 % 5, index / 25) - 2);
            let directions = Vec::from_iter(grid.filter(|step| step.abs().max_element() == 2).map(|it| it.as_vec3()));
            let (standing, mut outline) = (self.anatomy.reference(self), vec![Vec::new(); self.skeleton.len()]);
            for (node, points) in outermost(self, &dressed_body_meshes(self), &directions).into_iter().enumerate() {
                let is_rigid = self.nodes[node].mesh.is_some() && self.anatomy.bones.bone_of(node).is_none();
                let own = &mut outline[self.skeleton.parent(node).filter(|_| is_rigid).unwrap_or(node)];
                for point in points.into_iter().map(|point| standing.rest_matrix(node).transform_point3(point)) {
                    if !own.contains(&point) {
                        own.push(point);
                    }
                }
            }
            outline
        })
    }
}

fn bare(file: &ModelFile, node: usize, height: f32) -> SkinExtremes {
    let scale = libm::cbrtf(file.skeleton.rest_matrix(node).exact_determinant().abs());
    let reach = Some(BARE_REACH * height / scale).filter(|reach| reach.is_finite()).unwrap_or(0.0);
    SkinExtremes { node, points: AXES.map(|axis| axis * reach) }
}
