//! The contents of a model file, in the same form for every format.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use glam::{Affine3A, Quat, Vec3};

use super::anatomy::Anatomy;
use super::{Avatar, FileClip, Material, Mesh, PropertyTrack, Texture};
use crate::pose::{JointTrack, PaletteEntry, Skeleton, Transform};

/// The contents of a model file as plain data: nodes, meshes, materials and clips. Importers produce this, and it never
/// changes once loaded.
///
/// Parts refer to each other by index. A node's index is the same in `skeleton` and in `nodes`.
#[derive(Clone, Debug)]
pub struct ModelFile {
    /// The path that the file was loaded from.
    pub path: PathBuf,
    /// The name, parent and rest transform of every node.
    pub skeleton: Skeleton,
    /// What each node holds, in the skeleton's order.
    pub nodes: Vec<Node>,
    /// The meshes. Several nodes may share a mesh.
    pub meshes: Vec<Arc<Mesh>>,
    /// The skins: the sets of joints that deform meshes.
    pub skins: Vec<Skin>,
    /// The layout of the skinning palette: an entry for each joint of every skin, and for each node with a rigid mesh.
    pub palette: Vec<PaletteEntry>,
    /// The materials that primitives refer to.
    pub materials: Vec<Material>,
    /// The textures that materials refer to.
    pub textures: Vec<Arc<Texture>>,
    /// The animation clips, in the file's order.
    pub clips: Vec<FileClip>,
    /// A VRM file's humanoid map, from VRM bone names (`hips`, `leftUpperLeg`…) to nodes. Empty if the file has none.
    pub humanoid: Vec<(String, usize)>,
    /// A VRM file's spring bones, node constraints and expressions.
    pub avatar: Avatar,
    /// The direction, in the file's own axes, that was rotated to +Z on import.
    pub forward: Vec3,
    /// The direction, in the file's own axes, that was rotated to +Y on import.
    pub up: Vec3,
    /// Slot declarations from a glTF's `extras.sinew.slots`.
    pub slots: Option<serde_json::Value>,
    /// The names of the nodes with a mesh that the `skip` option removed, for an engine to hide in its own copy.
    pub skipped_meshes: Vec<String>,
    /// Problems in the file that did not stop it from loading.
    pub warnings: Vec<String>,
    /// Which nodes are the hips, limbs, feet and so on. Empty until [`analysed`](Self::analysed) is called.
    pub anatomy: Anatomy,
}

impl ModelFile {
    /// A model that has a skeleton and nothing else. `name` stands for its path in messages.
    pub fn of_skeleton(name: impl Into<PathBuf>, skeleton: Skeleton) -> Self {
        let node = |source_index| Node {
            source_index,
            mesh: None,
            skin: None,
            palette: 0..0,
            morph_weights: Vec::new(),
            visible: true,
            inherits_visibility: true,
            light: None,
        };
        let file = Self {
            path: name.into(),
            nodes: (0..skeleton.len()).map(node).collect(),
            skeleton,
            meshes: Vec::new(),
            skins: Vec::new(),
            palette: Vec::new(),
            materials: Vec::new(),
            textures: Vec::new(),
            clips: Vec::new(),
            humanoid: Vec::new(),
            avatar: Avatar::default(),
            forward: Vec3::Z,
            up: Vec3::Y,
            slots: None,
            skipped_meshes: Vec::new(),
            warnings: Vec::new(),
            anatomy: Anatomy::default(),
        };
        file.analysed()
    }

    /// The clip called `name`. If there is none, `AnimN` finds the file's clip with index N.
    pub fn find_clip(&self, name: &str) -> Option<&FileClip> {
        let numbered = || {
            let digits = name.strip_prefix("Anim").filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
            self.clips.get(digits.parse::<usize>().ok()?)
        };
        self.clips.iter().find(|clip| clip.name == name).or_else(numbered)
    }

    /// The mesh that `node` holds, if any.
    pub fn mesh_of(&self, node: usize) -> Option<&Mesh> {
        self.nodes[node].mesh.map(|mesh| &*self.meshes[mesh])
    }

    /// How many primitives the mesh of `node` has, or 0 if the node has no mesh.
    pub fn primitive_count(&self, node: usize) -> usize {
        self.mesh_of(node).map_or(0, |mesh| mesh.primitives.len())
    }
}

/// What one node holds. The node's name, parent and rest transform are in the [`Skeleton`].
#[derive(Clone, Debug)]
pub struct Node {
    /// The node's index in the source file, before nodes were sorted parents first.
    pub source_index: usize,
    /// An index into [`ModelFile::meshes`].
    pub mesh: Option<usize>,
    /// An index into [`ModelFile::skins`]. Set exactly when the primitives of the mesh have skin weights.
    pub skin: Option<usize>,
    /// The range of [`ModelFile::palette`] that the mesh's joint indices refer to. A rigid mesh has a single entry.
    pub palette: Range<usize>,
    /// The rest weight of each of the mesh's morph targets.
    pub morph_weights: Vec<f32>,
    /// Whether the node is visible at rest.
    pub visible: bool,
    /// Whether the node is hidden whenever its parent is. False only in some FBX files.
    pub inherits_visibility: bool,
    /// The light that the node holds, if any.
    pub light: Option<Light>,
}

/// A set of joints that deforms one or more meshes.
#[derive(Clone, Debug)]
pub struct Skin {
    /// The skin's name in the file.
    pub name: String,
    /// The skin's joints, as a range of [`ModelFile::palette`].
    pub palette: Range<usize>,
}

/// A punctual light. Directional and spot lights shine along their node's -Z axis.
#[derive(Clone, Debug)]
pub struct Light {
    /// Whether this is a directional, point or spot light.
    pub kind: LightKind,
    /// The light's colour, in linear RGB.
    pub color: Vec3,
    /// Lux for a directional light, candela for the others.
    pub intensity: f32,
    /// The distance beyond which the light has no effect, or `None` for no limit.
    pub range: Option<f32>,
}

/// How a [`Light`] spreads.
#[derive(Clone, Copy, Debug)]
pub enum LightKind {
    /// Parallel rays from far away, like sunlight.
    Directional,
    /// Light in all directions from the node's position.
    Point,
    /// A cone of light from the node's position.
    Spot {
        /// The angle from the cone's axis at which the light starts to fade, in radians.
        inner_angle: f32,
        /// The angle from the cone's axis at which the light ends, in radians.
        outer_angle: f32,
    },
}

impl LightKind {
    /// The kind's name in glTF, such as `"spot"`.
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
pub struct ClipData {
    /// The clip's name: never empty, and unique in its file.
    pub name: String,
    /// The clip's length in seconds.
    pub duration: f32,
    /// The tracks that animate node transforms, sorted by node and then by channel.
    pub joints: Vec<JointTrack>,
    /// The tracks that animate anything else, such as morph weights and materials.
    pub properties: Vec<PropertyTrack>,
}

impl ClipData {
    /// The joint tracks that animate `node`.
    pub fn tracks_of(&self, node: usize) -> &[JointTrack] {
        let start = self.joints.partition_point(|track| track.node < node);
        &self.joints[start..][..self.joints[start..].partition_point(|track| track.node == node)]
    }

    /// Prepares the clip for storage: each joint track that never changes keeps a single value.
    pub fn compacted(mut self) -> Arc<Self> {
        for track in &mut self.joints {
            track.curve.compact();
        }
        Arc::new(self)
    }

    /// For each node, whether the clip keys that node or any of its ancestors.
    pub(crate) fn reached_nodes(&self, skeleton: &Skeleton) -> Vec<bool> {
        skeleton.subtrees(|node| !self.tracks_of(node).is_empty())
    }

    /// Moves each track to the node that `new_index` returns, drops the track on `None`, and sorts the joint tracks.
    pub fn renumber(&mut self, new_index: impl Fn(usize) -> Option<usize>) {
        let renumber = |node: &mut usize| new_index(*node).map(|new| *node = new).is_some();
        self.joints.retain_mut(|track| renumber(&mut track.node));
        self.joints.sort_by_key(|track| (track.node, track.channel));
        self.properties.retain_mut(|track| track.property.node_mut().is_none_or(renumber));
    }

    /// A node's local transform at `time`, in seconds. Channels that the clip does not key have their rest values.
    pub fn local(&self, skeleton: &Skeleton, node: usize, time: f32) -> Transform {
        let mut transform = skeleton.rest()[node];
        for track in self.tracks_of(node) {
            track.apply(time, &mut transform);
        }
        transform
    }

    /// A node's model-space matrix and rotation at `time`, in seconds. The rotation is the product of the local
    /// rotations from the root down, so scales do not affect it.
    pub fn model_placement(&self, skeleton: &Skeleton, node: usize, time: f32) -> (Affine3A, Quat) {
        skeleton.lineage(node).fold((Affine3A::IDENTITY, Quat::IDENTITY), |(matrix, rotation), node| {
            let local = self.local(skeleton, node, time);
            (local.matrix() * matrix, local.rotation * rotation)
        })
    }

    /// A node's model-space position at `time`, in seconds.
    pub(crate) fn model_position(&self, skeleton: &Skeleton, node: usize, time: f32) -> Vec3 {
        let (matrix, _) = self.model_placement(skeleton, node, time);
        matrix.translation.into()
    }

    /// A node's model-space rotation at `time`, in seconds.
    pub(crate) fn model_rotation(&self, skeleton: &Skeleton, node: usize, time: f32) -> Quat {
        let (_, rotation) = self.model_placement(skeleton, node, time);
        rotation
    }
}
