//! Models with fewer nodes: one without its helper bones, or one part as a prop.

use std::ops::Range;
use std::sync::Arc;

use glam::Affine3A;
use rustc_hash::{FxHashMap, FxHashSet};
use sinew_core::asset::edit::{Recorder, moments, moves};
use sinew_core::asset::{ClipData, ModelFile, Node, Property, Skin};
use sinew_core::error::{Result, ensure};
use sinew_core::exact::ExactAffine;
use sinew_core::pose::{Channel, Interpolation, JointTrack, PaletteEntry, Skeleton, Transform};

use super::{Source, TRACK_BYTES, decompose};

/// Keys a second where the motion of a dropped node is folded into its child's.
const FOLD_RATE: f32 = 60.0;

/// Copies `root` and its descendants as a separate model. The new root is visible and at the origin, and keeps its
/// model-space scale.
pub fn subtree(file: &ModelFile, root: usize) -> Result<ModelFile> {
    let skeleton = &file.skeleton;
    let keep = skeleton.subtrees(|node| node == root);
    let mut rest = skeleton.rest().to_vec();
    let scale = decompose(skeleton.rest_matrix(root)).scale;
    rest[root] = Transform { scale, ..Transform::IDENTITY };
    // Vertices weighted to joints outside the subtree keep their rest positions.
    let to_root = Some(skeleton.rest_matrix(root).exact_inverse()).filter(Affine3A::is_finite).unwrap_or_default();
    let mut prop = retain(file, &keep, &rest, |node| (root, to_root * skeleton.rest_matrix(node)))?;
    prop.nodes[0].visible = true;
    prop.edit_clips(|clip| {
        clip.joints.retain(|track| track.node != 0);
        clip.properties.retain(|track| track.property != Property::Visible { node: 0 });
        Ok(())
    })?;
    let is_empty = |keys: Arc<ClipData>| keys.joints.is_empty() && keys.properties.is_empty();
    prop.clips.retain(|clip| !clip.keys().is_ok_and(is_empty));
    prop.slots = None;
    Ok(prop.analysed())
}

/// Drops the nodes whose names match a pattern. Their remaining descendants keep their model-space pose and motion, and
/// their skin weights go to the nearest remaining ancestor.
pub(super) fn skip(mut file: ModelFile, patterns: &[String], source: &Source) -> Result<ModelFile> {
    let skeleton = &file.skeleton;
    let mut keep = vec![true; skeleton.len()];
    for pattern in patterns {
        let fitting = keep.iter_mut().zip(skeleton.names()).filter(|(_, name)| fits(pattern, name));
        if fitting.map(|(keep, _)| *keep = false).count() == 0 {
            source.warn(format!("skip: no node fits \"{pattern}\""));
        }
    }
    if !keep.contains(&false) {
        return Ok(file);
    }
    ensure!(keep.contains(&true), "skip leaves no nodes");

    // For each node: the nearest ancestor that stays, and the node's rest transform relative to that ancestor.
    let mut anchors: Vec<(Option<usize>, Affine3A)> = Vec::with_capacity(keep.len());
    let mut rest = skeleton.rest().to_vec();
    let mut reparented = Vec::new();
    let carries_skin = skinned_nodes(&file, &keep);
    for node in 0..keep.len() {
        let mut anchor = (skeleton.parent(node), rest[node].matrix());
        let dropped_parent = skeleton.parent(node).filter(|&parent| !keep[parent]);
        if let Some(parent) = dropped_parent {
            anchor = (anchors[parent].0, anchors[parent].1 * anchor.1);
            if file.nodes[node].inherits_visibility {
                file.nodes[node].visible &= file.nodes[parent].visible;
                file.nodes[node].inherits_visibility = file.nodes[parent].inherits_visibility;
            }
        }
        if !keep[node] && carries_skin[node] && anchor.0.is_none() {
            keep[node] = true;
            source.warn(format!("skip: \"{}\" stays, since no ancestor could take its skin", skeleton.name(node)));
        }
        if keep[node] && dropped_parent.is_some() {
            rest[node] = decompose(anchor.1);
            reparented.push(node);
        }
        anchors.push(anchor);
    }
    let mut chains = Vec::new();
    for &child in &reparented {
        let dropped = skeleton.lineage(child).skip(1).take_while(|&node| !keep[node]);
        let chain: Vec<usize> = std::iter::once(child).chain(dropped).collect();
        source.reserve(chain.len(), (file.clips.len() + 1) * size_of::<usize>())?;
        chains.push(chain);
    }
    let skeleton = &skeleton.clone();
    file.edit_clips(|clip| {
        let mut folded = Vec::new();
        for chain in &chains {
            folded.extend(fold(clip, skeleton, chain, source)?);
        }
        clip.joints.retain(|track| reparented.binary_search(&track.node).is_err());
        clip.joints.append(&mut folded);
        Ok(())
    })?;
    // A joint with no ancestor left carries no skin, so any node will do for it.
    let first = keep.iter().position(|&keep| keep).unwrap_or(0);
    let mut kept = retain(&file, &keep, &rest, |node| (anchors[node].0.unwrap_or(first), anchors[node].1))?;
    let skipped_meshes = (0..keep.len()).filter(|&node| !keep[node] && file.nodes[node].mesh.is_some());
    kept.skipped_meshes.extend(skipped_meshes.map(|node| skeleton.name(node).to_owned()));
    Ok(kept)
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
fn fits(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = name.strip_prefix(pieces.next().unwrap_or("")) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

/// For each node, whether a vertex of a mesh that stays is weighted to it.
fn skinned_nodes(file: &ModelFile, keep: &[bool]) -> Vec<bool> {
    let mut skinned = vec![false; keep.len()];
    let mut seen = FxHashSet::default();
    let mut joints_used: FxHashMap<usize, Vec<u32>> = FxHashMap::default();
    for (node, _) in file.nodes.iter().zip(keep).filter(|(_, keep)| **keep) {
        let Some(mesh) = node.mesh.filter(|&mesh| seen.insert((mesh, node.palette.start))) else { continue };
        let joints = joints_used.entry(mesh).or_insert_with(|| {
            let influences = file.meshes[mesh].primitives.iter().flat_map(|primitive| &primitive.influences);
            let mut joints: Vec<u32> = influences.map(|&(joint, _)| joint).collect();
            joints.sort_unstable();
            joints.dedup();
            joints
        });
        for &joint in joints.iter() {
            skinned[file.palette[node.palette.start + joint as usize].node] = true;
        }
    }
    skinned
}

/// Bakes the motion of a whole chain into tracks for `chain[0]`. The chain lists that node and then its dropped
/// ancestors.
fn fold(clip: &ClipData, skeleton: &Skeleton, chain: &[usize], source: &Source) -> Result<Vec<JointTrack>> {
    let tracks = || chain.iter().flat_map(|&node| clip.tracks_of(node));
    if tracks().next().is_none() {
        return Ok(Vec::new());
    }
    let moving: Vec<&JointTrack> =
        tracks().filter(|track| moves(&track.curve, track.channel == Channel::Rotation)).collect();
    let is_exact =
        moving.iter().all(|track| track.node == chain[0] && track.curve.interpolation != Interpolation::Cubic);
    let rate = if is_exact { 0.0 } else { FOLD_RATE };
    let keys: usize = moving.iter().map(|track| track.curve.times.len() * 2).sum();
    source.reserve(3, TRACK_BYTES)?;
    source.reserve(keys.saturating_add((clip.duration * rate) as usize), chain.len() * size_of::<Transform>())?;

    let moments = moments(moving.iter().map(|track| &track.curve), clip.duration, rate);
    let mut recorder = Recorder::new(&moments, Channel::ALL.map(|channel| (0, channel)));
    for moment in &moments {
        let locals = chain.iter().map(|&node| clip.local(skeleton, node, moment.sample).matrix());
        recorder.record(&[decompose(locals.fold(Affine3A::IDENTITY, |below, local| local * below))]);
    }
    Ok(recorder.finish().into_iter().map(|track| JointTrack { node: chain[0], ..track }).collect())
}

/// Copies the nodes that `keep` marks, with `rest` as their rest pose. For a dropped joint, `stand_in` gives a
/// remaining node and the joint's transform relative to that node.
fn retain(
    file: &ModelFile,
    keep: &[bool],
    rest: &[Transform],
    stand_in: impl Fn(usize) -> (usize, Affine3A),
) -> Result<ModelFile> {
    let skeleton = &file.skeleton;
    // The new index of each node, or of its nearest ancestor that stays.
    let mut nearest: Vec<Option<usize>> = Vec::with_capacity(keep.len());
    let mut hierarchy = Vec::new();
    for node in 0..keep.len() {
        let parent = skeleton.parent(node).and_then(|parent| nearest[parent]);
        nearest.push(if keep[node] { Some(hierarchy.len()) } else { parent });
        if keep[node] {
            hierarchy.push((skeleton.name(node).to_owned(), parent, rest[node]));
        }
    }
    let renumber = |node: usize| nearest[node].filter(|_| keep[node]);

    let mut palette = Vec::new();
    let mut copy_entries = |entries: &Range<usize>| {
        let start = palette.len();
        palette.extend(file.palette[entries.clone()].iter().map(|entry| {
            let (node, offset) = if keep[entry.node] { (entry.node, Affine3A::IDENTITY) } else { stand_in(entry.node) };
            PaletteEntry { node: nearest[node].unwrap_or(0), inverse_bind: offset * entry.inverse_bind }
        }));
        start..palette.len()
    };
    let (mut nodes, mut skins, mut meshes) = (Vec::new(), Vec::<Skin>::new(), Vec::new());
    let (mut new_skins, mut new_meshes) = (vec![None; file.skins.len()], vec![None; file.meshes.len()]);
    for (node, _) in file.nodes.iter().zip(keep).filter(|(_, keep)| **keep) {
        let mesh = node.mesh.map(|mesh| {
            *new_meshes[mesh].get_or_insert_with(|| {
                meshes.push(file.meshes[mesh].clone());
                meshes.len() - 1
            })
        });
        let skin = node.skin.map(|skin| {
            *new_skins[skin].get_or_insert_with(|| {
                skins.push(Skin { name: file.skins[skin].name.clone(), palette: copy_entries(&node.palette) });
                skins.len() - 1
            })
        });
        let palette = skin.map_or_else(|| copy_entries(&node.palette), |skin| skins[skin].palette.clone());
        nodes.push(Node { mesh, skin, palette, ..node.clone() });
    }
    let mut avatar = file.avatar.clone();
    avatar.renumber(renumber);
    let mut kept = ModelFile {
        path: file.path.clone(),
        skeleton: Skeleton::new(hierarchy),
        nodes,
        meshes,
        skins,
        palette,
        materials: file.materials.clone(),
        textures: file.textures.clone(),
        clips: file.clips.clone(),
        humanoid: file.humanoid.iter().filter_map(|(bone, node)| Some((bone.clone(), renumber(*node)?))).collect(),
        avatar,
        forward: file.forward,
        up: file.up,
        slots: file.slots.clone(),
        skipped_meshes: file.skipped_meshes.clone(),
        warnings: file.warnings.clone(),
        anatomy: Default::default(),
    };
    kept.edit_clips(|clip| {
        clip.renumber(renumber);
        Ok(())
    })?;
    Ok(kept)
}
