//! Turns Sinew's poses into transforms, morph weights and visibility for an engine's parts.
//!
//! A part keeps the offset from its node that it has at rest. So skins deform alike on both sides, even if the engine
//! has given the part another parent, other axes or another unit of length.

use sinew::asset::{ModelFile, Property};
use sinew::glam::{DAffine3, DQuat};
use sinew::pose::{Pose, Skeleton};
use sinew::{Actor, Result, Transform, Value, World};

use crate::matching::{self, Matches, Part};

/// A change to something other than a transform. Each is reported once, so the game may still set what no clip animates.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Change {
    /// The weight of a part's morph target. `index` is the engine's.
    Morph { part: usize, index: usize, weight: f32 },
    /// Whether a part's mesh shows, or with no part, the whole character.
    Visible { part: Option<usize>, visible: bool },
}

struct Link {
    node: usize,
    part: usize,
    /// `None` if the part can take the node's local transform as it is.
    detour: Option<Detour>,
}

/// A part's local transform is `before · up⁻¹ · down · after`, where `up` and `down` are products of local transforms.
struct Detour {
    before: DAffine3,
    /// From the common ancestor to the node of the part's parent.
    up: Vec<usize>,
    /// From the common ancestor to the part's own node.
    down: Vec<usize>,
    after: DAffine3,
}

struct MeshLink {
    node: usize,
    part: usize,
    visible: bool,
    morphs: Vec<MorphLink>,
}

struct MorphLink {
    target: usize,
    index: usize,
    rest_weight: f32,
    weight: f32,
}

pub(crate) struct Puppet {
    links: Vec<Link>,
    meshes: Vec<MeshLink>,
    /// The parts whose meshes the script's `skip` option removed.
    skipped: Vec<usize>,
    has_hidden_skipped: bool,
    visible: bool,
}

impl Puppet {
    /// Also returns a warning, if a few joints have no part.
    pub fn new(file: &ModelFile, parts: &[Part]) -> Result<(Self, Option<String>)> {
        let matches = matching::find(file, parts)?;
        let shown = matches.meshes.iter().enumerate().filter_map(|(node, &part)| Some((node, part?)));
        let meshes =
            shown.map(|(node, part)| MeshLink { node, part, visible: true, morphs: morphs(file, node, &parts[part]) });
        let puppet = Self {
            links: links(&file.skeleton, parts, &matches),
            meshes: meshes.collect(),
            skipped: matches.skipped,
            has_hidden_skipped: false,
            visible: true,
        };
        Ok((puppet, matches.warning))
    }

    pub fn pose(&self, pose: &Pose, mut set: impl FnMut(usize, Transform)) {
        for Link { node, part, detour } in &self.links {
            match detour {
                None => set(*part, pose.get(*node)),
                Some(detour) => detour.local(pose).into_iter().for_each(|local| set(*part, local)),
            }
        }
    }

    /// Puts back what [`changes`](Self::changes) has changed, which is where a new puppet expects to find it.
    pub fn undo_changes(self, mut apply: impl FnMut(Change)) {
        if !self.visible {
            apply(Change::Visible { part: None, visible: true });
        }
        if self.has_hidden_skipped {
            for &part in &self.skipped {
                apply(Change::Visible { part: Some(part), visible: true });
            }
        }
        for MeshLink { part, visible, morphs, .. } in self.meshes {
            if !visible {
                apply(Change::Visible { part: Some(part), visible: true });
            }
            for morph in morphs.iter().filter(|morph| morph.weight != morph.rest_weight) {
                apply(Change::Morph { part, index: morph.index, weight: morph.rest_weight });
            }
        }
    }

    pub fn changes(&mut self, world: &World, actor: &Actor, mut apply: impl FnMut(Change)) {
        if std::mem::replace(&mut self.visible, world.is_shown(actor)) != self.visible {
            apply(Change::Visible { part: None, visible: self.visible });
        }
        if !std::mem::replace(&mut self.has_hidden_skipped, true) {
            for &part in &self.skipped {
                apply(Change::Visible { part: Some(part), visible: false });
            }
        }
        let file = &actor.rig().file;
        let is_shown = |node| actor.property(Property::Visible { node }) != Value::Bool(false);
        for MeshLink { node, part, visible, morphs } in &mut self.meshes {
            let heir_of = |&node: &usize| file.skeleton.parent(node).filter(|_| file.nodes[node].inherits_visibility);
            if std::mem::replace(visible, std::iter::successors(Some(*node), heir_of).all(is_shown)) != *visible {
                apply(Change::Visible { part: Some(*part), visible: *visible });
            }
            for MorphLink { target, index, weight, .. } in morphs {
                let value = actor.property(Property::Morph { node: *node, target: *target });
                if std::mem::replace(weight, value.numbers().map_or(0.0, |numbers| numbers.x as f32)) != *weight {
                    apply(Change::Morph { part: *part, index: *index, weight: *weight });
                }
            }
        }
    }
}

/// Pairs morph targets by name if the engine has kept every name, and otherwise by position.
fn morphs(file: &ModelFile, node: usize, part: &Part) -> Vec<MorphLink> {
    let (ours, theirs) = (file.mesh_of(node).map_or(&[][..], |mesh| &mesh.morph_names), part.morphs.as_deref());
    let theirs = theirs.unwrap_or_default();
    let by_name: Option<Vec<usize>> = ours.iter().map(|name| theirs.iter().position(|other| other == name)).collect();
    let indices = by_name.filter(|found| found.len() == theirs.len() && (0..found.len()).all(|at| found.contains(&at)));
    let indices = indices.unwrap_or_else(|| (0..theirs.len()).collect());
    let link = |(target, (index, &weight))| MorphLink { target, index, rest_weight: weight, weight };
    indices.into_iter().zip(&file.nodes[node].morph_weights).enumerate().map(link).collect()
}

fn links(skeleton: &Skeleton, parts: &[Part], matches: &Matches) -> Vec<Link> {
    let mut nodes = vec![None; parts.len()];
    for (node, part) in matches.movers.iter().enumerate() {
        part.iter().for_each(|&part| nodes[part] = Some(node));
    }
    // Rounding is taken for no offset at all, so that a faithful import gets Sinew's very bits.
    let offset = |node: usize, part: usize| {
        let (ours, theirs) = (skeleton.rest_matrix(node).as_daffine3(), matches.rests[part]);
        let offset = ours.inverse() * theirs;
        let is_rounding = offset.matrix3.abs_diff_eq(DAffine3::IDENTITY.matrix3, 2e-5)
            && ours.translation.distance(theirs.translation) < 2e-5 * matches.size;
        if is_rounding || !offset.is_finite() { DAffine3::IDENTITY } else { offset }
    };
    let from_root = |node: Option<usize>| {
        let mut lineage: Vec<usize> = std::iter::successors(node, |&node| skeleton.parent(node)).collect();
        lineage.reverse();
        lineage
    };
    let link = |(part, node): (usize, &Option<usize>)| {
        let node = (*node)?;
        let (mut above, mut fixed) = (parts[part].parent, DAffine3::IDENTITY);
        while let Some(unmatched) = above.filter(|&above| nodes[above].is_none()) {
            (above, fixed) = (parts[unmatched].parent, parts[unmatched].rest * fixed);
        }
        let parent = above.and_then(|above| Some((nodes[above]?, above)));
        let before = (parent.map_or(DAffine3::IDENTITY, |(node, part)| offset(node, part)) * fixed).inverse();
        let (mut up, mut down) = (from_root(parent.map(|(node, _)| node)), from_root(Some(node)));
        let shared = up.iter().zip(&down).take_while(|(a, b)| a == b).count();
        up.drain(..shared);
        down.drain(..shared);
        let after = offset(node, part);
        let is_direct = up.is_empty() && down.len() == 1 && before == DAffine3::IDENTITY && after == DAffine3::IDENTITY;
        Some(Link { node, part, detour: (!is_direct).then_some(Detour { before, up, down, after }) })
    };
    nodes.iter().enumerate().filter_map(link).collect()
}

impl Detour {
    /// `None` if the part's parent is scaled to nothing, so that no transform would do.
    fn local(&self, pose: &Pose) -> Option<Transform> {
        let product = |nodes: &[usize]| {
            nodes
                .iter()
                .map(|&node| pose.get(node).matrix().as_daffine3())
                .fold(DAffine3::IDENTITY, |above, local| above * local)
        };
        let matrix = self.before * product(&self.up).inverse() * product(&self.down) * self.after;
        let (scale, rotation, translation) = matrix.is_finite().then(|| matrix.to_scale_rotation_translation())?;
        let rotation = Some(rotation.normalize()).filter(|rotation| rotation.is_finite()).unwrap_or(DQuat::IDENTITY);
        Some(Transform { translation: translation.as_vec3(), rotation: rotation.as_quat(), scale: scale.as_vec3() })
    }
}
