//! Metallic-roughness materials and their textures.

use glam::{Affine2, Vec4};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Material {
    pub name: String,
    /// Indexed by [`Factor`], padded with zeros. Colours are linear.
    pub factors: [Vec4; Factor::ALL.len()],
    /// Indexed by [`TextureSlot`].
    pub textures: [Option<TextureRef>; TextureSlot::ALL.len()],
    pub alpha_mode: AlphaMode,
    /// How much light passes through what the alpha mode leaves of the surface, from 0 to 1.
    pub transmission: f32,
    pub double_sided: bool,
    pub unlit: bool,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            name: "default".to_owned(),
            factors: Factor::ALL.map(Factor::default_value),
            textures: Default::default(),
            alpha_mode: AlphaMode::Opaque,
            transmission: 0.0,
            double_sided: false,
            unlit: false,
        }
    }
}

pub(crate) fn linear_from_srgb(channel: f32) -> f32 {
    if channel <= 0.04045 { channel / 12.92 } else { libm::powf((channel + 0.055) / 1.055, 2.4) }
}

/// A number or colour of a material that a clip can animate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Factor {
    BaseColor,
    Emissive,
    EmissiveStrength,
    Metallic,
    Roughness,
    AlphaCutoff,
    NormalScale,
    OcclusionStrength,
}

impl Factor {
    pub const ALL: [Self; 8] = [
        Self::BaseColor,
        Self::Emissive,
        Self::EmissiveStrength,
        Self::Metallic,
        Self::Roughness,
        Self::AlphaCutoff,
        Self::NormalScale,
        Self::OcclusionStrength,
    ];

    /// As a property path spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::BaseColor => "base_color",
            Self::Emissive => "emissive",
            Self::EmissiveStrength => "emissive_strength",
            Self::Metallic => "metallic",
            Self::Roughness => "roughness",
            Self::AlphaCutoff => "alpha_cutoff",
            Self::NormalScale => "normal_scale",
            Self::OcclusionStrength => "occlusion_strength",
        }
    }

    /// Where it is in a glTF material, as a JSON pointer without the first slash.
    pub fn gltf_path(self) -> &'static str {
        match self {
            Self::BaseColor => "pbrMetallicRoughness/baseColorFactor",
            Self::Emissive => "emissiveFactor",
            Self::EmissiveStrength => "extensions/KHR_materials_emissive_strength/emissiveStrength",
            Self::Metallic => "pbrMetallicRoughness/metallicFactor",
            Self::Roughness => "pbrMetallicRoughness/roughnessFactor",
            Self::AlphaCutoff => "alphaCutoff",
            Self::NormalScale => "normalTexture/scale",
            Self::OcclusionStrength => "occlusionTexture/strength",
        }
    }

    pub fn width(self) -> usize {
        match self {
            Self::BaseColor => 4,
            Self::Emissive => 3,
            _ => 1,
        }
    }

    /// glTF's default.
    fn default_value(self) -> Vec4 {
        match self {
            Self::BaseColor => Vec4::ONE,
            Self::Emissive => Vec4::ZERO,
            Self::AlphaCutoff => Vec4::X * 0.5,
            _ => Vec4::X,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum TextureSlot {
    BaseColor,
    MetallicRoughness,
    Normal,
    Occlusion,
    Emissive,
}

impl TextureSlot {
    pub const ALL: [Self; 5] =
        [Self::BaseColor, Self::MetallicRoughness, Self::Normal, Self::Occlusion, Self::Emissive];

    /// As a property path spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::BaseColor => "base_color_texture",
            Self::MetallicRoughness => "metallic_roughness_texture",
            Self::Normal => "normal_texture",
            Self::Occlusion => "occlusion_texture",
            Self::Emissive => "emissive_texture",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AlphaMode {
    Opaque,
    Mask,
    Blend,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TextureRef {
    pub texture: usize,
    /// 0 or 1.
    pub uv_set: usize,
    pub transform: Affine2,
}

/// An image, kept encoded so that a run which draws nothing never decodes it.
#[derive(Clone, Debug)]
pub(crate) struct Texture {
    /// Never empty, and unique in its file.
    pub name: String,
    pub encoded: std::sync::Arc<[u8]>,
    pub format: image::ImageFormat,
    pub wrap: [Wrap; 2],
    pub nearest: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Wrap {
    Repeat,
    Mirror,
    Clamp,
}
