//! Models: what files hold, the importers that read them, and the clips built from them.
//!
//! ```text
//! bytes --import (gltf, fbx, bvh)--> ModelFile --declarations, through edit--> Model --> actors
//! ```
//!
//! A [`ModelFile`] is plain data (`file`, `mesh`, `material`, `property`) that has been checked once and never changes.
//! `anatomy` says what its nodes are to its body. `model` adds what a script declares, and caches both. The rest serves the command line: `advice` for `inspect`,
//! `skinning` for `pose`, and `glb`, the one writer, for `bake`.

mod advice;
pub(crate) mod anatomy;
mod bvh;
pub(crate) mod edit;
#[cfg(feature = "fbx")]
mod fbx;
mod file;
mod glb;
mod gltf;
mod import;
mod material;
mod mesh;
mod model;
mod property;
mod skinning;

pub(crate) use advice::{Mending, advise, lift_to_ground, likely_forward, likely_scale, rest_bounds};
pub(crate) use file::{ClipData, Light, LightKind, ModelFile, Node, Skin};
pub(crate) use glb::{Figure, write_glb};
pub use import::Files;
pub(crate) use import::{
    AnySpelling, Disk, ImportOptions, import, is_missing, is_model_content, is_model_path, split_model_name,
};
pub(crate) use material::{AlphaMode, Factor, Material, Texture, TextureRef, TextureSlot, Wrap, linear_from_srgb};
pub(crate) use mesh::{Mesh, MorphTarget, Primitive, Topology};
pub use model::{
    Additive, Assets, BlendBy, BlendChild, BlendOptions, Clip, ClipEvent, ClipOptions, ClipRootMotion, ClipSource,
    Footfall, Looping, Mirror, Model, ModelOptions, SlotBinding, SlotOptions, Space, Track, TrackInterpolation, Travel,
};
pub(crate) use model::{
    Animation, Binding, Blend, Declaration, Declarations, Edge, Extraction, Kind, Layout, Motion, NodeKey,
    PropertyPath, Reach, Rig, Side, Slot, Target, identity, slots_from_json, widen,
};
pub use property::Value;
pub(crate) use property::{Keys, Property, PropertyTrack};
pub(crate) use skinning::skinned_positions;
