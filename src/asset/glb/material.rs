//! Materials and their textures.

use std::borrow::Cow;
use std::io::Cursor;
use std::sync::Arc;

use glam::{Affine2, Vec4};
use image::ImageFormat;
use serde_json::{Value as Json, json};

use super::document::{Document, Usage};
use super::{Figure, Writer};
use crate::asset::{AlphaMode, Factor, Keys, Material, ModelFile, Property, Texture, TextureRef, TextureSlot, Wrap};
use crate::pose::Curve;

impl Writer {
    /// The material of a figure's primitive. One with keys is its own, and any other is shared with its equals.
    pub(super) fn material(&mut self, figure: &Figure, node: usize, primitive: usize) -> usize {
        let (material, curves) = (&figure.materials[node][primitive], factor_curves(figure, node + 1, primitive));
        let glows = curves.iter().filter(|(factor, _)| *factor == Factor::Emissive);
        let glows = glows.flat_map(|(_, curve)| curve.times.iter().map(|&time| curve.sample(time)));
        let glows = glows.chain([material.factors[Factor::Emissive as usize]]);
        let strength = glows.map(Vec4::max_element).fold(1.0, f32::max);
        let json = self.describe_material(&figure.file, material, strength);
        let keyed = |(factor, _): &(Factor, _)| json.pointer(&format!("/{}", factor.gltf_path())).is_some();
        let curves: Vec<_> = curves.into_iter().filter(keyed).collect();
        if curves.is_empty() {
            return self.document.share("materials", json);
        }
        let index = self.document.push("materials", json);
        for (factor, curve) in curves {
            self.factor(index, factor, curve, figure.clip.duration, |value| in_range(factor, value, strength));
        }
        index
    }

    fn describe_material(&mut self, file: &ModelFile, material: &Material, strength: f32) -> Json {
        const PBR: &str = "pbrMetallicRoughness";
        let factor = |factor: Factor| in_range(factor, material.factors[factor as usize], strength);
        let mut json = json!({ "name": material.name, "doubleSided": material.double_sided });
        json[PBR] = json!({
            "baseColorFactor": factor(Factor::BaseColor).to_array(),
            "metallicFactor": factor(Factor::Metallic).x,
            "roughnessFactor": factor(Factor::Roughness).x,
        });
        json["emissiveFactor"] = json!(factor(Factor::Emissive).truncate().to_array());
        if strength > 1.0 {
            let extension = self.document.uses("KHR_materials_emissive_strength");
            json["extensions"][extension] = json!({ "emissiveStrength": strength });
        }
        if material.unlit {
            json["extensions"][self.document.uses("KHR_materials_unlit")] = json!({});
        }
        if material.transmission > 0.0 {
            let extension = self.document.uses("KHR_materials_transmission");
            json["extensions"][extension] = json!({ "transmissionFactor": material.transmission });
        }
        match material.alpha_mode {
            AlphaMode::Opaque => {}
            AlphaMode::Blend => json["alphaMode"] = "BLEND".into(),
            AlphaMode::Mask => {
                json["alphaMode"] = "MASK".into();
                json["alphaCutoff"] = factor(Factor::AlphaCutoff).x.into();
            }
        }
        for slot in TextureSlot::ALL {
            let Some(mut info) = material.textures[slot as usize].and_then(|used| self.texture_info(file, used)) else {
                continue;
            };
            match slot {
                TextureSlot::BaseColor => json[PBR]["baseColorTexture"] = info,
                TextureSlot::MetallicRoughness => json[PBR]["metallicRoughnessTexture"] = info,
                TextureSlot::Emissive => json["emissiveTexture"] = info,
                TextureSlot::Normal => {
                    info["scale"] = factor(Factor::NormalScale).x.into();
                    json["normalTexture"] = info;
                }
                TextureSlot::Occlusion => {
                    info["strength"] = factor(Factor::OcclusionStrength).x.into();
                    json["occlusionTexture"] = info;
                }
            }
        }
        json
    }

    fn texture_info(&mut self, file: &ModelFile, used: TextureRef) -> Option<Json> {
        let source = &file.textures[used.texture];
        let index =
            self.textures.entry(Arc::as_ptr(source).addr()).or_insert_with(|| texture(&mut self.document, source));
        let mut info = json!({ "index": (*index)?, "texCoord": used.uv_set });
        if used.transform != Affine2::IDENTITY {
            let (u, v) = (used.transform.x_axis, used.transform.y_axis);
            let angle = libm::atan2f(u.y, u.x);
            let (sin, cos) = libm::sincosf(angle);
            info["extensions"][self.document.uses("KHR_texture_transform")] = json!({
                "offset": used.transform.translation.to_array(),
                "rotation": -angle,
                "scale": [u.length(), v.y * cos - v.x * sin],
            });
        }
        Some(info)
    }
}

fn factor_curves(figure: &Figure, node: usize, primitive: usize) -> Vec<(Factor, &Curve)> {
    let curves = figure.clip.properties.iter().filter_map(|track| match (track.property, &track.keys) {
        (Property::Factor { node: n, primitive: p, factor }, Keys::Numbers(curve)) if (n, p) == (node, primitive) => {
            Some((factor, curve))
        }
        _ => None,
    });
    curves.collect()
}

/// A factor as glTF allows it, in a material with this emissive strength.
fn in_range(factor: Factor, value: Vec4, strength: f32) -> Vec4 {
    match factor {
        Factor::NormalScale => value,
        Factor::AlphaCutoff | Factor::EmissiveStrength => value.max(Vec4::ZERO),
        Factor::Emissive => (value / strength).clamp(Vec4::ZERO, Vec4::ONE),
        Factor::BaseColor | Factor::Metallic | Factor::Roughness | Factor::OcclusionStrength => {
            value.clamp(Vec4::ZERO, Vec4::ONE)
        }
    }
}

/// glTF takes PNG and JPEG, so other images are converted. One that can't be decoded is left out, as it is in drawing.
fn texture(document: &mut Document, texture: &Texture) -> Option<usize> {
    let (format, bytes) = match texture.format {
        format @ (ImageFormat::Png | ImageFormat::Jpeg) => (format, Cow::Borrowed(&*texture.encoded)),
        format => {
            let mut png = Cursor::new(Vec::new());
            image::load_from_memory_with_format(&texture.encoded, format)
                .ok()?
                .write_to(&mut png, ImageFormat::Png)
                .ok()?;
            (ImageFormat::Png, png.into_inner().into())
        }
    };
    let view = document.view(&bytes, Usage::Other);
    let image = document.share("images", json!({ "bufferView": view, "mimeType": format.to_mime_type() }));
    let [wrap_s, wrap_t] = texture.wrap.map(|wrap| match wrap {
        Wrap::Repeat => 10497,
        Wrap::Mirror => 33648,
        Wrap::Clamp => 33071,
    });
    let (near, far) = if texture.nearest { (9728, 9986) } else { (9729, 9987) };
    let sampler = json!({ "magFilter": near, "minFilter": far, "wrapS": wrap_s, "wrapT": wrap_t });
    let sampler = document.share("samplers", sampler);
    Some(document.share("textures", json!({ "name": texture.name, "source": image, "sampler": sampler })))
}
