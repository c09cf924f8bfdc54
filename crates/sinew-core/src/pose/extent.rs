//! A cheap bound on how far a posed skeleton reaches, for culling an actor before it is skinned.

use super::buffer::Block;
use super::{LANES, Pose, Skeleton};

/// How far a node can be from the model's origin, and the most that it can be scaled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeExtent {
    distance: f32,
    scale: f32,
}

/// The radius of a sphere about the model's origin that holds a sphere of `radii[node]` about each node, in any blend
/// of two poses. It ignores rotations, as if every chain were stretched straight.
pub(crate) fn extent(skeleton: &Skeleton, poses: [&Pose; 2], radii: &[f32], nodes: &mut Vec<NodeExtent>) -> f32 {
    let lengths = |block: &Block| -> [f32; LANES] {
        let [x, y, z] = block.translation.map(|row| row.0);
        std::array::from_fn(|lane| (x[lane] * x[lane] + y[lane] * y[lane] + z[lane] * z[lane]).sqrt())
    };
    let scales = |block: &Block| -> [f32; LANES] {
        let [x, y, z] = block.scale.map(|row| row.0);
        std::array::from_fn(|lane| x[lane].abs().max(y[lane].abs()).max(z[lane].abs()))
    };
    nodes.clear();
    let mut radius = 0.0_f32;
    for ((one, other), radii) in poses[0].blocks.iter().zip(poses[1].blocks.iter()).zip(radii.chunks(LANES)) {
        let (lengths, scales) = ([one, other].map(lengths), [one, other].map(scales));
        for (lane, own_radius) in radii.iter().enumerate() {
            let parent = skeleton.parent(nodes.len()).map_or(NodeExtent { distance: 0.0, scale: 1.0 }, |at| nodes[at]);
            let distance = parent.distance + parent.scale * lengths[0][lane].max(lengths[1][lane]);
            let scale = parent.scale * scales[0][lane].max(scales[1][lane]);
            nodes.push(NodeExtent { distance, scale });
            if *own_radius > 0.0 {
                radius = radius.max(distance + scale * own_radius);
            }
        }
    }
    radius
}
