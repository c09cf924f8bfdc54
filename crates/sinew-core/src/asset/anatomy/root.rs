//! The joint that carries a model's root motion.

use std::cmp::Reverse;

use super::skin::Skinning;
use super::vocabulary::Label;
use super::{Bone, Humanoid};
use crate::asset::ModelFile;
use crate::asset::edit::moves;
use crate::pose::Channel;

/// The topmost node that any of the file's clips translates, or else the topmost joint. In a rig with hips, only the
/// hips and their ancestors qualify. Otherwise a central bone is preferred to a limb or a control.
pub(super) fn motion_joint(file: &ModelFile, bones: &Humanoid, skinning: &Skinning, labels: &[Label]) -> usize {
    let skeleton = &file.skeleton;
    let (mut depths, mut descendants) = (vec![0; skeleton.len()], vec![0; skeleton.len()]);
    let edges = || (0..skeleton.len()).filter_map(|node| Some((node, skeleton.parent(node)?)));
    for (node, parent) in edges() {
        depths[node] = depths[parent] + 1;
    }
    for (node, parent) in edges().rev() {
        descendants[parent] += descendants[node] + 1;
    }
    let is_aside = |node: usize| labels[node].side.is_some() || !skinning.moves_mesh[node];
    let rank = |&node: &usize| (is_aside(node), depths[node], Reverse(descendants[node]), node);

    let hips = bones.get(Bone::Hips).filter(|_| bones.both(Bone::Thigh).is_some());
    let mut is_candidate = vec![hips.is_none(); skeleton.len()];
    for node in hips.into_iter().flat_map(|hips| skeleton.lineage(hips)) {
        is_candidate[node] = true;
    }

    let mut translated = vec![false; skeleton.len()];
    let clips = Vec::from_iter(file.clip_keys());
    for track in clips.iter().flat_map(|clip| &clip.joints).filter(|track| is_candidate[track.node]) {
        translated[track.node] =
            translated[track.node] || (track.channel == Channel::Translation && moves(&track.curve, false));
    }
    let joints = file.skins.iter().flat_map(|skin| &file.palette[skin.palette.clone()]).map(|entry| entry.node);
    let top = |nodes: &mut dyn Iterator<Item = usize>| nodes.filter(|&node| is_candidate[node]).min_by_key(rank);
    top(&mut (0..skeleton.len()).filter(|&node| translated[node]))
        .or_else(|| top(&mut joints.into_iter()))
        .or_else(|| top(&mut (0..skeleton.len())))
        .unwrap_or(0)
}
