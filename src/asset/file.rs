//! What one model file holds, in the same form whatever its format. It never changes once loaded.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use glam::{Affine3A, Quat, Vec3};

use super::anatomy::Anatomy;
use super::{Material, Mesh, PropertyTrack, Texture};
use crate::pose::{JointTrack, PaletteEntry, Skeleton, Transform};

#[derive(Clone, Debug)]
pub(crate) struct ModelFile {
    pub path: PathBuf,
    pub skeleton: Skeleton,
    /// In the skeleton's order.
    pub nodes: Vec<Node>,
    pub meshes: Vec<Arc<Mesh>>,
    pub skins: Vec<Skin>,
    /// The matrices that drawing needs: every skin's joints, and one for each node with a rigid mesh.
    pub palette: Vec<PaletteEntry>,
    pub materials: Vec<Material>,
    pub textures: Vec<Arc<Texture>>,
    pub clips: Vec<Arc<ClipData>>,
    /// A VRM file's own map, from its bone names (`hips`, `leftUpperLeg`…) to nodes.
    pub humanoid: Vec<(String, usize)>,
    /// The direction in the file that has been turned to +Z.
    pub forward: Vec3,
    /// Slot declarations from a glTF's `extras.sinew.slots`.
    pub slots: Option<serde_json::Value>,
    /// What was wrong with the file but did not stop it loading.
    pub warnings: Vec<String>,
    /// Empty until the file is [analysed](Self::analysed).
    pub anatomy: Anatomy,
}

impl ModelFile {
    /// The clip of that name or, for `AnimN`, the file's N-th clip.
    pub fn find_clip(&self, name: &str) -> Option<&Arc<ClipData>> {
        let numbered = || {
            let digits = name.strip_prefix("Anim").filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
            self.clips.get(digits.parse::<usize>().ok()?)
        };
        self.clips.iter().find(|clip| clip.name == name).or_else(numbered)
    }

    pub fn mesh_of(&self, node: usize) -> Option<&Mesh> {
        self.nodes[node].mesh.map(|mesh| &*self.meshes[mesh])
    }

    pub fn primitive_count(&self, node: usize) -> usize {
        self.mesh_of(node).map_or(0, |mesh| mesh.primitives.len())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// Its index in the file, before nodes were sorted parents first.
    pub source_index: usize,
    pub mesh: Option<usize>,
    /// Set exactly when the primitives of its mesh have weights.
    pub skin: Option<usize>,
    /// The entries of the palette that its mesh's joint indices count from; one entry for a rigid mesh.
    pub palette: Range<usize>,
    /// One resting weight for each of its mesh's morph targets.
    pub morph_weights: Vec<f32>,
    pub visible: bool,
    /// Whether it is hidden whenever its parent is. Only an FBX file can say otherwise.
    pub inherits_visibility: bool,
    pub light: Option<Light>,
}

#[derive(Clone, Debug)]
pub(crate) struct Skin {
    pub name: String,
    /// Its joints, as entries of the palette.
    pub palette: Range<usize>,
}

/// A light that shines along its node's -Z.
#[derive(Clone, Debug)]
pub(crate) struct Light {
    pub kind: LightKind,
    pub color: Vec3,
    /// Lux for a directional light, candela for the others.
    pub intensity: f32,
    pub range: Option<f32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum LightKind {
    Directional,
    Point,
    Spot { inner_angle: f32, outer_angle: f32 },
}

impl LightKind {
    /// As glTF spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Directional => "directional",
            Self::Point => "point",
            Self::Spot { .. } => "spot",
        }
    }
}

/// A clip's keyframes, bound to one skeleton.
#[derive(Clone, Debug, Default)]
pub(crate) struct ClipData {
    /// Never empty, and unique in its file.
    pub name: String,
    pub duration: f32,
    /// Sorted by node, then channel.
    pub joints: Vec<JointTrack>,
    pub properties: Vec<PropertyTrack>,
}

impl ClipData {
    pub fn tracks_of(&self, node: usize) -> &[JointTrack] {
        let start = self.joints.partition_point(|track| track.node < node);
        &self.joints[start..][..self.joints[start..].partition_point(|track| track.node == node)]
    }

    /// Ready to be kept: joint tracks that never change hold one value.
    pub fn compacted(mut self) -> Arc<Self> {
        self.joints.iter_mut().for_each(|track| track.curve.compact());
        Arc::new(self)
    }

    /// For each node, whether the clip keys it or any node above it.
    pub fn reached_nodes(&self, skeleton: &Skeleton) -> Vec<bool> {
        skeleton.subtrees(|node| !self.tracks_of(node).is_empty())
    }

    /// Moves each track to the node that `new_index` gives, or drops it, and puts the tracks in order.
    pub fn renumber(&mut self, new_index: impl Fn(usize) -> Option<usize>) {
        let renumber = |node: &mut usize| new_index(*node).map(|new| *node = new).is_some();
        self.joints.retain_mut(|track| renumber(&mut track.node));
        self.joints.sort_by_key(|track| (track.node, track.channel));
        self.properties.retain_mut(|track| track.property.node_mut().is_none_or(renumber));
    }

    /// A node's local transform at `time`; what the clip does not key is at rest.
    pub fn local(&self, skeleton: &Skeleton, node: usize, time: f32) -> Transform {
        let mut transform = skeleton.rest()[node];
        self.tracks_of(node).iter().for_each(|track| track.apply(time, &mut transform));
        transform
    }

    /// A node's matrix in model space at `time`, and the product of the rotations down to it.
    pub fn place(&self, skeleton: &Skeleton, node: usize, time: f32) -> (Affine3A, Quat) {
        skeleton.lineage(node).fold((Affine3A::IDENTITY, Quat::IDENTITY), |(matrix, rotation), node| {
            let local = self.local(skeleton, node, time);
            (local.matrix() * matrix, local.rotation * rotation)
        })
    }
}
