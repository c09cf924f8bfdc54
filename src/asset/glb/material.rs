//! Materials and their textures.

use std::borrow::Cow;
use std::io::Cursor;
use std::sync::Arc;

use glam::{Affine2, Vec3, Vec4};
use image::ImageFormat;
use serde_json::{Value as Json, json};

use super::Writer;
use super::document::{Document, Usage};
use crate::asset::{AlphaMode, Factor, Material, ModelFile, Texture, TextureRef, TextureSlot, Wrap};

impl Writer {
    pub(super) fn material(&mut self, file: &ModelFile, material: &Material) -> usize {
        const PBR: &str = "pbrMetallicRoughness";
        let factor = |factor: Factor| material.factors[factor as usize];
        let share = |name: Factor| factor(name).clamp(Vec4::ZERO, Vec4::ONE);
        let mut json = json!({ "name": material.name, "doubleSided": material.double_sided });
        json[PBR] = json!({
            "baseColorFactor": share(Factor::BaseColor).to_array(),
            "metallicFactor": share(Factor::Metallic).x,
            "roughnessFactor": share(Factor::Roughness).x,
        });
        let glow =
            (factor(Factor::Emissive).truncate() * factor(Factor::EmissiveStrength).x).clamp(Vec3::ZERO, Vec3::MAX);
        let strength = glow.max_element().max(1.0);
        json["emissiveFactor"] = json!((glow / strength).to_array());
        if strength > 1.0 {
            let extension = self.document.uses("KHR_materials_emissive_strength");
            json["extensions"][extension] = json!({ "emissiveStrength": strength });
        }
        if material.unlit {
            json["extensions"][self.document.uses("KHR_materials_unlit")] = json!({});
        }
        match material.alpha_mode {
            AlphaMode::Opaque => {}
            AlphaMode::Blend => json["alphaMode"] = "BLEND".into(),
            AlphaMode::Mask => {
                json["alphaMode"] = "MASK".into();
                json["alphaCutoff"] = factor(Factor::AlphaCutoff).x.max(0.0).into();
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
                    info["strength"] = share(Factor::OcclusionStrength).x.into();
                    json["occlusionTexture"] = info;
                }
            }
        }
        self.document.share("materials", json)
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
