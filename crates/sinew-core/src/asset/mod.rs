//! Models: what a model file holds, and the clips, blend spaces and slots that are declared on top of it.
//!
//! ```text
//! an importer --> ModelFile --> Rig --declarations, through edit--> Model --> actors
//! ```
//!
//! A [`ModelFile`] is plain data, in the same form for every format. It never changes once it is made,
//! though a [`FileClip`] may free its keys and read them again. [`anatomy`]
//! finds which of its nodes are hips, hands and feet. A [`Rig`] is a file made ready to animate, and is shared by every
//! world. A [`Model`] adds one world's declarations, and [`edit`] does the cutting, mirroring and retargeting that those
//! ask for. [`advise`] finds likely faults in a file.

mod advice;
pub mod anatomy;
mod avatar;
mod capsules;
pub mod edit;
mod extremes;
mod file;
mod file_clip;
mod material;
mod mesh;
mod model;
mod property;
mod skinning;
mod standing_size;

pub use advice::{LoopFixes, advise, axis_in_lua, lift_to_ground, likely_forward, likely_scale, rest_bounds};
pub use avatar::{
    Avatar, ColliderShape, ConstraintKind, Expression, ExpressionOverride, FileCollider, FileConstraint, FileSpring,
    SpringJoint,
};
pub use capsules::{Capsule, NodeCapsule};
pub use extremes::SkinExtremes;
pub use file::{ClipData, Light, LightKind, ModelFile, Node, Skin};
pub use file_clip::FileClip;
pub use material::{AlphaMode, Factor, Material, Texture, TextureRef, TextureSlot, Wrap, linear_from_srgb};
pub use mesh::{Mesh, MorphTarget, Primitive, Topology};
pub use model::{
    Additive, Blend, BlendBy, BlendChild, BlendOptions, Child, Clip, ClipEvent, ClipLibrary, ClipOptions,
    ClipRootMotion, ClipSource, Declaration, Declarations, Footfall, Layout, LimitOptions, Looping, Mirror, Model,
    ModelOptions, Motion, NodeKey, PropertyPath, Rig, Slot, SlotBinding, SlotOptions, Space, Track, TrackInterpolation,
    Travel, slots_from_json, widen,
};
pub(crate) use model::{Animation, Binding, Edge, Extraction, Kind, Reach, Side, Target};
pub use model::{
    Coverage, Database, DatabaseEntry, DatabaseOptions, FEATURES, FeatureWeights, FilePatterns, SpeedBand, Tuning,
};
pub(crate) use model::{Leg, Legs, Stance, contact_height};
pub(crate) use model::{PoseFeatures, RootState, Spot, Stretch, features, turned};
pub use property::{Keys, Property, PropertyTrack, Value};
pub use skinning::skinned_positions;
