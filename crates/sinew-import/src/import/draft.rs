//! A model in its file's own order, and the step that sorts, names and binds it.

use std::sync::Arc;

use glam::{Affine3A, Mat3, Quat, Vec3};
use rustc_hash::{FxHashMap, FxHashSet};
use sinew_core::asset::{Avatar, ClipData, Light, Material, Mesh, ModelFile, Node, Skin, Texture};
use sinew_core::error::{Result, bail, ensure};
use sinew_core::exact::ExactSum;
use sinew_core::pose::{PaletteEntry, Skeleton, Transform};

use super::{Source, check_node_count};

/// A model as a reader produces it. Indices are in range, and nodes are in the file's order. Names may be empty or
/// repeated.
#[derive(Default)]
pub(crate) struct Draft {
    pub nodes: Vec<DraftNode>,
    pub meshes: Vec<Mesh>,
    pub skins: Vec<DraftSkin>,
    pub materials: Vec<Material>,
    pub textures: Vec<Texture>,
    pub clips: Vec<ClipData>,
    pub humanoid: Vec<(String, usize)>,
    pub avatar: Avatar,
    /// The direction that models of this format face, if it is not +Z.
    pub forward: Option<Vec3>,
    pub slots: Option<serde_json::Value>,
}

pub(crate) struct DraftNode {
    pub name: String,
    pub parent: Option<usize>,
    pub rest: Transform,
    pub mesh: Option<usize>,
    pub skin: Option<usize>,
    pub morph_weights: Vec<f32>,
    pub visible: bool,
    pub inherits_visibility: bool,
    pub light: Option<Light>,
}

pub(crate) struct DraftSkin {
    pub name: String,
    pub joints: Vec<PaletteEntry>,
}

impl DraftNode {
    pub fn new(name: String, parent: Option<usize>, rest: Transform) -> Self {
        Self {
            name,
            parent,
            rest,
            mesh: None,
            skin: None,
            morph_weights: Vec::new(),
            visible: true,
            inherits_visibility: true,
            light: None,
        }
    }
}

impl Draft {
    pub(super) fn finish(mut self, source: &Source) -> Result<ModelFile> {
        check_node_count(self.nodes.len())?;
        ensure!(!self.nodes.is_empty(), "it has no nodes, so there is nothing to show or animate");
        self.name_everything();
        self.match_meshes_to_skins(source)?;
        let order = self.parents_first()?;
        let mut sorted = vec![0; order.len()];
        for (new, &old) in order.iter().enumerate() {
            sorted[old] = new;
        }

        let mut palette = Vec::new();
        let mut skins = Vec::new();
        for DraftSkin { name, joints } in self.skins {
            let start = palette.len();
            palette.extend(joints.into_iter().map(|joint| PaletteEntry { node: sorted[joint.node], ..joint }));
            skins.push(Skin { name, palette: start..palette.len() });
        }
        let mut nodes = Vec::with_capacity(order.len());
        let mut hierarchy = Vec::with_capacity(order.len());
        for (index, &source_index) in order.iter().enumerate() {
            let node = &mut self.nodes[source_index];
            let entries = match (node.mesh, node.skin) {
                (None, _) => 0..0,
                (Some(_), Some(skin)) => skins[skin].palette.clone(),
                (Some(_), None) => {
                    palette.push(PaletteEntry { node: index, inverse_bind: Affine3A::IDENTITY });
                    palette.len() - 1..palette.len()
                }
            };
            hierarchy.push((std::mem::take(&mut node.name), node.parent.map(|parent| sorted[parent]), node.rest));
            nodes.push(Node {
                source_index,
                mesh: node.mesh,
                skin: node.skin,
                palette: entries,
                morph_weights: std::mem::take(&mut node.morph_weights),
                visible: node.visible,
                inherits_visibility: node.inherits_visibility,
                light: node.light.take(),
            });
        }
        for clip in &mut self.clips {
            clip.renumber(|node| Some(sorted[node]));
            drop_repeated_tracks(clip, source);
            if clip.joints.iter().any(|track| track.curve.times.len() > 1 && track.curve.times[0] < -1e-3) {
                source.warn(format!(
                    "clip \"{}\" has keys before time 0, which never play; export it from frame 0",
                    clip.name
                ));
            }
        }
        self.avatar.renumber(|node| Some(sorted[node]));
        Ok(ModelFile {
            path: source.path.to_owned(),
            skeleton: Skeleton::new(hierarchy),
            nodes,
            meshes: self.meshes.into_iter().map(Arc::new).collect(),
            skins,
            palette,
            materials: self.materials,
            textures: self.textures.into_iter().map(Arc::new).collect(),
            clips: self.clips.into_iter().map(Into::into).collect(),
            humanoid: self.humanoid.into_iter().map(|(bone, node)| (bone, sorted[node])).collect(),
            avatar: self.avatar,
            forward: Vec3::Z,
            up: Vec3::Y,
            slots: self.slots,
            skipped_meshes: Vec::new(),
            warnings: Vec::new(),
            anatomy: Default::default(),
        })
    }

    fn name_everything(&mut self) {
        // Nodes may share a name, since their paths tell them apart.
        name_all(self.nodes.iter_mut().map(|node| &mut node.name), "Node", Repeats::Stay);
        name_all(self.meshes.iter_mut().map(|mesh| &mut mesh.name), "Mesh", Repeats::Stay);
        name_all(self.skins.iter_mut().map(|skin| &mut skin.name), "Skin", Repeats::Stay);
        name_all(self.materials.iter_mut().map(|material| &mut material.name), "Material", Repeats::Number);
        name_all(self.textures.iter_mut().map(|texture| &mut texture.name), "Texture", Repeats::Number);
        name_all(self.clips.iter_mut().map(|clip| &mut clip.name), "Anim", Repeats::Number);
        name_all(self.avatar.springs.iter_mut().map(|spring| &mut spring.name), "Spring", Repeats::Number);
        name_all(self.avatar.constraints.iter_mut().map(|it| &mut it.name), "Constraint", Repeats::Number);
        name_all(self.avatar.expressions.iter_mut().map(|it| &mut it.name), "Expression", Repeats::Number);
        for mesh in &mut self.meshes {
            name_all(mesh.morph_names.iter_mut(), "", Repeats::Number);
        }
    }

    /// Ensures that a node has a skin exactly when every vertex of its mesh has weights.
    fn match_meshes_to_skins(&mut self, source: &Source) -> Result<()> {
        let weighted = |mesh: &Mesh| mesh.primitives.iter().filter(|part| !part.influences.is_empty()).count();
        let weighted: Vec<usize> = self.meshes.iter().map(weighted).collect();
        let filled = |mesh: &Mesh| mesh.primitives.iter().filter(|part| !part.positions.is_empty()).count();
        let filled: Vec<usize> = self.meshes.iter().map(filled).collect();
        let mut rigid_copies = FxHashMap::default();
        for (index, node) in self.nodes.iter_mut().enumerate() {
            let Some(mesh) = node.mesh.filter(|&mesh| weighted[mesh] > 0) else {
                node.skin = None;
                continue;
            };
            if node.skin.is_some() && weighted[mesh] == filled[mesh] {
                continue;
            }
            if let (None, Some(&copy)) = (node.skin, rigid_copies.get(&mesh)) {
                node.mesh = Some(copy);
                continue;
            }
            source.reserve(self.meshes[mesh].bytes(), 2)?;
            let mut copy = self.meshes[mesh].clone();
            if let Some(skin) = node.skin {
                // The parts without weights follow the node itself, as one more joint.
                source.reserve(self.skins[skin].joints.len(), size_of::<PaletteEntry>())?;
                let mut joints = self.skins[skin].joints.clone();
                for part in copy.primitives.iter_mut().filter(|part| part.influences.is_empty()) {
                    part.influence_starts = (0..=part.positions.len() as u32).collect();
                    part.influences = vec![(joints.len() as u32, 1.0); part.positions.len()];
                }
                joints.push(PaletteEntry { node: index, inverse_bind: Affine3A::IDENTITY });
                node.skin = Some(self.skins.len());
                self.skins.push(DraftSkin { name: self.skins[skin].name.clone(), joints });
            } else {
                source.warn(format!("node \"{}\" has skin weights but no skin, so its mesh is rigid", node.name));
                for part in &mut copy.primitives {
                    (part.influence_starts, part.influences) = Default::default();
                }
                rigid_copies.insert(mesh, self.meshes.len());
            }
            node.mesh = Some(self.meshes.len());
            self.meshes.push(copy);
        }
        Ok(())
    }

    /// The nodes in depth-first order, so that each subtree is contiguous.
    fn parents_first(&self) -> Result<Vec<usize>> {
        let mut children = vec![Vec::new(); self.nodes.len()];
        let mut pending = Vec::new();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            node.parent.map_or(&mut pending, |parent| &mut children[parent]).push(index);
        }
        let mut order = Vec::with_capacity(self.nodes.len());
        while let Some(node) = pending.pop() {
            order.push(node);
            pending.append(&mut children[node]);
        }
        // A node that still has children is in a cycle or below a cycle. Walking up far enough from it ends inside the
        // cycle.
        if let Some(stranded) = children.iter().position(|children| !children.is_empty()) {
            let node = (0..self.nodes.len()).fold(stranded, |node, _| self.nodes[node].parent.unwrap_or(node));
            bail!("the nodes form a cycle: node {node} (\"{}\") is its own ancestor", self.nodes[node].name);
        }
        Ok(order)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Repeats {
    Stay,
    Number,
}

/// Names each unnamed item `prefix` plus its index, and numbers repeats as `name.1`. Names from the file take priority
/// over generated names.
fn name_all<'a>(names: impl Iterator<Item = &'a mut String>, prefix: &str, repeats: Repeats) {
    let mut taken = FxHashSet::default();
    let is_settled = |name: &str, taken: &mut FxHashSet<String>| {
        !name.trim().is_empty() && (taken.insert(name.to_owned()) || repeats == Repeats::Stay)
    };
    let unsettled: Vec<_> = names.enumerate().filter(|(_, name)| !is_settled(name, &mut taken)).collect();
    let mut last_number: FxHashMap<String, usize> = FxHashMap::default();
    for (index, name) in unsettled {
        let stem = if name.trim().is_empty() { format!("{prefix}{index}") } else { name.clone() };
        name.clone_from(&stem);
        let number = last_number.entry(stem.clone()).or_default();
        while !taken.insert(name.clone()) {
            *number += 1;
            *name = format!("{stem}.{number}");
        }
    }
}

/// Where two tracks animate the same target, keeps the later track.
fn drop_repeated_tracks(clip: &mut ClipData, source: &Source) {
    fn keep_last<T, K: Ord>(tracks: &mut Vec<T>, key: impl Fn(&T) -> K) -> bool {
        let count = tracks.len();
        tracks.reverse();
        tracks.sort_by_key(&key);
        tracks.dedup_by_key(|track| key(track));
        tracks.len() < count
    }
    let joints = keep_last(&mut clip.joints, |track| (track.node, track.channel, track.component));
    if keep_last(&mut clip.properties, |track| (track.property, track.component)) || joints {
        source.warn(format!("clip \"{}\" has two tracks for the same thing; the later one plays", clip.name));
    }
}

/// The transform nearest to a matrix, which may mirror, or flatten any number of axes. Shear is lost.
pub(crate) fn decompose(matrix: Affine3A) -> Transform {
    let mut axes = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(Vec3::from);
    let mut scale = Vec3::from_array(axes.map(|axis| axis.as_dvec3().length() as f32));
    if matrix.matrix3.as_dmat3().determinant() < 0.0 {
        scale.x = -scale.x;
        axes[0] = -axes[0];
    }
    let mut by_length = [0, 1, 2];
    by_length.sort_by(|&a, &b| scale[b].abs().total_cmp(&scale[a].abs()));
    let [long, middle, short] = by_length;
    let unit = |axis: Vec3| axis.as_dvec3().try_normalize().map(|axis| axis.as_vec3());
    let rotation = unit(axes[long]).map_or(Quat::IDENTITY, |first| {
        let across = unit(axes[middle]).map(|axis| axis.reject_from_normalized(first));
        axes[long] = first;
        axes[middle] =
            across.filter(|axis| axis.length() > 1e-4).and_then(unit).unwrap_or(first.any_orthonormal_vector());
        axes[short] = axes[(short + 1) % 3].cross(axes[(short + 2) % 3]);
        Quat::from_mat3(&Mat3::from_cols(axes[0], axes[1], axes[2])).to_unit_quat()
    });
    Transform { translation: matrix.translation.into(), rotation, scale }
}
