//! Models: what files hold, the importers that read them, and the clips built from them.

pub(crate) mod clip;
mod file;
mod material;
mod mesh;
mod property;

pub(crate) use file::{ClipData, Light, LightKind, ModelFile, Node, Skin};
pub(crate) use material::{AlphaMode, Factor, Material, Texture, TextureRef, TextureSlot, Wrap};
pub(crate) use mesh::{Mesh, MorphTarget, Primitive, Topology};
pub use property::Value;
pub(crate) use property::{Keys, Property, PropertyTrack};
