//! The parts of glTF's JSON that Sinew reads, extensions included. Nothing here has been checked yet.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{Deserializer, Error as _};
use serde_json::Value as Json;

/// Declares structs whose fields are all optional and spelled in camel case.
macro_rules! objects {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty),* $(,)? })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "an object")]
        pub(super) struct $name {
            $(#[serde(deserialize_with = "null_as_default")] $(#[$attribute])* pub $field: $kind),*
        }
    )*};
}

/// Exporters written in C# and Python spell out what they leave out as null.
fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(json: D) -> Result<T, D::Error> {
    Option::deserialize(json).map(Option::unwrap_or_default)
}

/// A count, offset or code. JSON may spell it `3.0`.
#[derive(Clone, Copy, Default)]
pub(super) struct Count(pub usize);

/// An index, or none: left out, null, or the -1 that Unity's exporters write.
#[derive(Clone, Copy, Default)]
pub(super) struct Link(pub Option<usize>);

/// A name, which some exporters write as a number.
#[derive(Default)]
pub(super) struct Name(pub String);

fn whole<E: serde::de::Error>(number: f64) -> Result<usize, E> {
    let is_whole = number >= 0.0 && number.fract() == 0.0;
    is_whole
        .then_some(number as usize)
        .ok_or_else(|| E::custom(format!("{number} is out of range for an index or size")))
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        whole(f64::deserialize(json)?).map(Self)
    }
}

impl<'de> Deserialize<'de> for Link {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        Option::<f64>::deserialize(json)?.filter(|&index| index != -1.0).map(whole).transpose().map(Self)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        match Json::deserialize(json)? {
            // Names are repeated in messages and paths, at a cost that must not grow with the file.
            Json::String(name) if name.len() > 4096 => Err(D::Error::custom("a name is past the limit of 4,096 bytes")),
            Json::String(name) => Ok(Self(name)),
            Json::Number(number) => Ok(Self(number.to_string())),
            _ => Err(D::Error::custom("a name must be a string")),
        }
    }
}

/// Accessors by attribute name.
pub(super) type Attributes = BTreeMap<String, Link>;

objects! {
    Document {
        asset: Option<Asset>,
        extensions_used: Vec<String>,
        extensions_required: Vec<String>,
        scene: Link,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        skins: Vec<Skin>,
        animations: Vec<Animation>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<View>,
        buffers: Vec<Buffer>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        images: Vec<Image>,
        samplers: Vec<Sampler>,
        extensions: DocumentExtensions,
        extras: Json,
    }
    Asset { version: Name }
    DocumentExtensions {
        #[serde(rename = "KHR_lights_punctual")] lights: Lights,
        #[serde(rename = "VRM")] vrm_0: Json,
        #[serde(rename = "VRMC_vrm")] vrm: Json,
        #[serde(rename = "VRMC_vrm_animation")] vrm_animation: Json,
    }
    Lights { lights: Vec<Light> }
    Light {
        #[serde(rename = "type")] kind: String,
        color: Option<[f32; 3]>,
        intensity: Option<f32>,
        range: Option<f32>,
        spot: Spot,
    }
    Spot { inner_cone_angle: f32, outer_cone_angle: Option<f32> }
    Scene { nodes: Vec<Count>, extras: Json }

    Node {
        name: Name,
        children: Vec<Count>,
        matrix: Option<Box<[f32; 16]>>,
        translation: [f32; 3],
        rotation: [f32; 4],
        scale: Option<[f32; 3]>,
        mesh: Link,
        skin: Link,
        weights: Vec<f32>,
        extensions: NodeExtensions,
    }
    NodeExtensions {
        #[serde(rename = "KHR_lights_punctual")] light: NodeLight,
        #[serde(rename = "KHR_node_visibility")] visibility: Visibility,
    }
    NodeLight { light: Link }
    Visibility { visible: Option<bool> }
    Skin { name: Name, joints: Vec<Count>, inverse_bind_matrices: Link }

    Mesh { name: Name, primitives: Vec<Primitive>, weights: Vec<f32>, extras: Json }
    Primitive {
        attributes: Attributes,
        indices: Link,
        material: Link,
        mode: Link,
        targets: Vec<Target>,
        extensions: PrimitiveExtensions,
        extras: Json,
    }
    Target { #[serde(rename = "POSITION")] position: Link, #[serde(rename = "NORMAL")] normal: Link }
    PrimitiveExtensions { #[serde(rename = "KHR_draco_mesh_compression")] draco: Option<Draco> }
    Draco { buffer_view: Link, attributes: Attributes }

    Animation { name: Name, channels: Vec<Channel>, samplers: Vec<KeySampler> }
    Channel { sampler: Link, target: ChannelTarget }
    ChannelTarget { node: Link, path: String, extensions: TargetExtensions }
    TargetExtensions { #[serde(rename = "KHR_animation_pointer")] pointer: Pointer }
    Pointer { pointer: String }
    KeySampler { input: Link, output: Link, interpolation: Option<String> }

    Accessor {
        buffer_view: Link,
        byte_offset: Count,
        component_type: Count,
        normalized: bool,
        count: Count,
        #[serde(rename = "type")] shape: String,
        sparse: Option<Box<Sparse>>,
    }
    Sparse { count: Count, indices: SparsePart, values: SparsePart }
    SparsePart { buffer_view: Link, byte_offset: Count, component_type: Count }
    View { buffer: Link, byte_offset: Count, byte_length: Count, byte_stride: Link, extensions: ViewExtensions }
    ViewExtensions {
        #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")] meshopt: Option<Box<Meshopt>>,
    }
    Meshopt {
        buffer: Link,
        byte_offset: Count,
        byte_length: Count,
        byte_stride: Count,
        count: Count,
        mode: String,
        filter: Option<String>,
    }
    Buffer { uri: Option<String>, byte_length: Count }

    Material {
        name: Name,
        pbr_metallic_roughness: MetallicRoughness,
        normal_texture: Option<Box<TextureUse>>,
        occlusion_texture: Option<Box<TextureUse>>,
        emissive_texture: Option<Box<TextureUse>>,
        emissive_factor: [f32; 3],
        alpha_mode: String,
        alpha_cutoff: Option<f32>,
        double_sided: bool,
        extensions: MaterialExtensions,
    }
    MetallicRoughness {
        base_color_factor: Option<[f32; 4]>,
        base_color_texture: Option<Box<TextureUse>>,
        metallic_factor: Option<f32>,
        roughness_factor: Option<f32>,
        metallic_roughness_texture: Option<Box<TextureUse>>,
    }
    MaterialExtensions {
        #[serde(rename = "KHR_materials_unlit")] unlit: Option<serde::de::IgnoredAny>,
        #[serde(rename = "VRMC_materials_mtoon")] mtoon: Option<serde::de::IgnoredAny>,
        #[serde(rename = "KHR_materials_emissive_strength")] emissive: EmissiveStrength,
        #[serde(rename = "KHR_materials_transmission")] transmission: Transmission,
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")] specular_glossiness: Option<Box<SpecularGlossiness>>,
    }
    EmissiveStrength { emissive_strength: Option<f32> }
    Transmission { transmission_factor: f32, transmission_texture: Option<serde::de::IgnoredAny> }
    SpecularGlossiness {
        diffuse_factor: Option<[f32; 4]>,
        diffuse_texture: Option<Box<TextureUse>>,
        specular_factor: Option<[f32; 3]>,
        glossiness_factor: Option<f32>,
        specular_glossiness_texture: Option<serde::de::IgnoredAny>,
    }
    TextureUse { index: Link, tex_coord: Link, scale: Option<f32>, strength: Option<f32>, extensions: TextureUseExtensions }
    TextureUseExtensions { #[serde(rename = "KHR_texture_transform")] transform: TextureTransform }
    TextureTransform { offset: [f32; 2], rotation: f32, scale: Option<[f32; 2]>, tex_coord: Link }
    Texture { name: Name, source: Link, sampler: Link, extensions: BTreeMap<String, Json> }
    Image { name: Name, uri: Option<String>, buffer_view: Link }
    Sampler { mag_filter: Link, wrap_s: Link, wrap_t: Link }
}
