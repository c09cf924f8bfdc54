//! Divides a body into parts, and fits a capsule to each part.

use glam::Vec3;

use super::{NodeCapsule, fit, on_node, surface};
use crate::asset::ModelFile;
use crate::asset::anatomy::Bone;

/// How many points are scattered over a body.
const POINTS: usize = 16_384;
/// A bone with this share of the surface gets a capsule.
const LARGE_SHARE: f32 = 0.02;
/// So does a long, thin part such as a tail: one with this share of the surface, and this share of the body's size.
const THIN_SHARE: f32 = 0.004;
const THIN_LENGTH: f32 = 0.12;
/// Fewer points than this say too little about a shape.
const MIN_POINTS: usize = 24;

/// Whether a node gets a capsule of its own.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Always,
    Never,
    IfLarge,
}

pub(super) fn capsules(file: &ModelFile) -> Vec<NodeCapsule> {
    let (skeleton, standing) = (&file.skeleton, file.anatomy.reference(file));
    let mut points = surface::scatter(file, &body_meshes(file), |_| true, POINTS);
    if points.is_empty() {
        points = surface::scatter_round_bones(file, POINTS);
    }
    let (total, size) = (points.len() as f32, extent(points.iter().map(|point| point.position)));
    let mut parts: Vec<Vec<Vec3>> = vec![Vec::new(); skeleton.len()];
    for point in points {
        parts[point.node].push(point.position);
    }

    let (rules, mut capsules) = (rules(file), Vec::new());
    for &node in skeleton.carried_order().iter().rev() {
        let part = std::mem::take(&mut parts[node]);
        let share = part.len() as f32 / total;
        let is_thin = || share >= THIN_SHARE && extent(part.iter().copied()) >= THIN_LENGTH * size;
        let is_kept = match rules[node] {
            Rule::Always => part.len() >= MIN_POINTS,
            Rule::Never => false,
            Rule::IfLarge => share >= LARGE_SHARE || (!file.anatomy.is_humanoid && is_thin()),
        };
        match skeleton.carrier(node) {
            Some(carrier) if !is_kept => parts[carrier].extend(part),
            _ if part.len() < MIN_POINTS => {}
            _ => {
                let position = |node: usize| Vec3::from(standing.rest_matrix(node).translation);
                let bone = skeleton.children(node).first().map(|&child| position(child) - position(node));
                capsules.extend(fit::covering(&part, bone).and_then(|capsule| on_node(file, node, capsule)));
            }
        }
    }
    capsules.reverse();
    capsules
}

/// The diagonal of the box round some points.
fn extent(points: impl Iterator<Item = Vec3>) -> f32 {
    let (min, max) = points.fold((Vec3::MAX, Vec3::MIN), |(min, max), point| (min.min(point), max.max(point)));
    min.distance(max)
}

/// The nodes whose meshes make up the body. A rigid mesh is a prop, and left out, if it hangs from a bone that has skin
/// of its own, as a helmet does, or from a socket in such a hand.
fn body_meshes(file: &ModelFile) -> Vec<usize> {
    let (skeleton, mut meshes) = (&file.skeleton, surface::shown_meshes(file));
    let skinned: Vec<usize> = meshes.iter().copied().filter(|&node| file.nodes[node].skin.is_some()).collect();
    let mut has_skin = vec![false; skeleton.len()];
    surface::for_each_triangle(file, &skinned, |corners| {
        for corner in corners {
            has_skin[corner.node] = true;
        }
    });
    let has_skin_below = skeleton.with_ancestors(|node| has_skin[node]);
    let hands = (0..2).filter_map(|side| file.anatomy.bones.get(Bone::Hand(side)));
    let hands: Vec<usize> = hands.filter(|&hand| has_skin_below[hand]).collect();
    let is_prop = |node: usize| {
        skeleton.parent(node).is_some_and(|parent| has_skin[parent])
            || hands.iter().any(|&hand| skeleton.hangs_from(node, hand))
    };
    meshes.retain(|&node| file.nodes[node].skin.is_some() || !is_prop(node));
    meshes
}

/// The nodes whose meshes make up the body, and those that it wears on its head.
pub(in crate::asset) fn dressed_body_meshes(file: &ModelFile) -> Vec<usize> {
    let (body, head) = (body_meshes(file), file.anatomy.bones.get(Bone::Head));
    let is_kept = |node: &usize| body.contains(node) || (head.is_some() && file.skeleton.parent(*node) == head);
    surface::shown_meshes(file).into_iter().filter(is_kept).collect()
}

/// Each node's rule. A humanoid is divided at its usual joints, and any other rig by the sizes of its parts.
fn rules(file: &ModelFile) -> Vec<Rule> {
    let (skeleton, anatomy) = (&file.skeleton, &file.anatomy);
    let mut rules = vec![Rule::IfLarge; skeleton.len()];
    for (node, rule) in rules.iter_mut().enumerate() {
        // A rigid part that only hangs from a bone belongs to that bone.
        let is_keyed = || file.clips.iter().any(|clip| clip.keys_node(node));
        let is_part = file.nodes[node].mesh.is_some() && skeleton.children(node).is_empty();
        if anatomy.is_twist[node] || (is_part && (anatomy.is_humanoid || !is_keyed())) {
            *rule = Rule::Never;
        }
    }
    for &(copy, _) in &anatomy.copies {
        rules[copy] = Rule::Never;
    }
    if !anatomy.is_humanoid {
        // A slim leg still bends at its joints.
        for node in anatomy.feet.iter().flat_map(|foot| skeleton.carriers(foot.ankle).take(2)) {
            rules[node] = Rule::Always;
        }
        return rules;
    }
    let bones = |kinds: &[fn(usize) -> Bone]| -> Vec<usize> {
        kinds.iter().flat_map(|kind| [kind(0), kind(1)]).filter_map(|bone| anatomy.bones.get(bone)).collect()
    };
    let head = anatomy.bones.get(Bone::Head);
    let (limbs, mut is_in_limb) = (bones(&[Bone::Clavicle, Bone::UpperArm, Bone::Thigh]), vec![false; skeleton.len()]);
    for &node in skeleton.carried_order() {
        is_in_limb[node] = limbs.contains(&node) || skeleton.carrier(node).is_some_and(|carrier| is_in_limb[carrier]);
        if is_in_limb[node] || head.is_some_and(|head| skeleton.carries(head, node)) {
            rules[node] = Rule::Never;
        }
    }
    let trunk = anatomy.roles.iter().filter(|(_, node)| !is_in_limb[*node]).map(|&(_, node)| node);
    for node in trunk.chain(bones(&[Bone::UpperArm, Bone::Forearm, Bone::Hand, Bone::Thigh, Bone::Shin, Bone::Foot])) {
        rules[node] = Rule::Always;
    }
    rules
}
