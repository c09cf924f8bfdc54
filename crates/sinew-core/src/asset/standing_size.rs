//! Fits an upright capsule to a model.

use glam::{Affine3A, Vec3};

use super::{ModelFile, rest_bounds, skinned_positions};

/// A slim person's radius, as a share of their height. It leaves room for shoulders and for a stride.
const SLIM: f32 = 1.0 / 6.0;
/// The most for a humanoid, whose cape, pack or large head must not keep it out of doorways.
const STOCKY: f32 = 1.0 / 5.0;
/// The height of a model that has none, such as a lone node.
const PERSON: f32 = 1.8;

/// The size of a standing model, in metres.
#[derive(Clone, Copy, Debug)]
pub(super) struct StandingSize {
    /// It leaves out outstretched arms, tails and props. That of a long body, such as a fox's, reaches its nose, and may be
    /// more than half its height.
    pub radius: f32,
    pub height: f32,
    /// How far the body goes in front of its origin or behind it, with its tail. At least the radius.
    pub reach: f32,
}

pub(super) fn standing_size(file: &ModelFile) -> StandingSize {
    let skeleton = file.anatomy.reference(file);
    let palette: Vec<Affine3A> =
        file.palette.iter().map(|entry| skeleton.rest_matrix(entry.node) * entry.inverse_bind).collect();
    let skin = file.nodes.iter().enumerate().filter(|(_, node)| node.skin.is_some()).flat_map(|(index, node)| {
        let palette = &palette;
        (0..file.primitive_count(index))
            .flat_map(move |primitive| skinned_positions(file, index, primitive, palette, &node.morph_weights))
    });
    let points = skin.filter(|point| point.is_finite()).map(|point| [point; 2]);
    let [low, high] = points
        .reduce(|[low, high], [point, _]| [low.min(point), high.max(point)])
        // A skin that doesn't reach down to the feet is only a part of a body, such as a robot's hands.
        .filter(|[low, high]| low.y < high.y / 4.0)
        .unwrap_or_else(|| rest_bounds(file));
    let Vec3 { x: width, z: depth, .. } = high - low;
    // Motion capture rests with its hips at the origin, so what hangs below counts too.
    let height = Some(high.y - low.y.min(0.0)).filter(|height| height.is_normal() && *height > 0.0).unwrap_or(PERSON);
    let upright = (width.min(depth) / 2.0).max(height * SLIM).min(height / 2.0);
    let is_long = !file.anatomy.is_humanoid && depth > width.max(height);
    let radius = if is_long { upright.max(high.z.min(depth / 2.0)) } else { upright };
    let reach = radius.max(high.z).max(-low.z);
    StandingSize { radius: if file.anatomy.is_humanoid { radius.min(height * STOCKY) } else { radius }, height, reach }
}
