//! Materials and textures. A texture that cannot be used costs a warning, never the model.

use std::path::Path;

use glam::{Affine2, Vec2, Vec3, Vec4};

use super::buffers::{fetch, is_data};
use super::schema::{self, Link, TextureUse};
use super::{Reader, describe, pick, pick_optional};
use crate::asset::import::Image;
use crate::asset::{AlphaMode, Factor, Material, Texture, TextureRef, TextureSlot, Wrap};
use crate::error::{Error, Result, bail};

impl Reader<'_> {
    /// The file's materials, then the default one if a primitive needs it; and the textures that could be read.
    pub fn materials(&self) -> Result<(Vec<Material>, Vec<Texture>)> {
        let document = self.document;
        let mut images = vec![None; document.images.len()];
        let mut textures = Vec::new();
        let mut loaded = Vec::with_capacity(document.textures.len());
        for (index, texture) in document.textures.iter().enumerate() {
            let texture = self.texture(texture, &mut images);
            let texture =
                texture.inspect_err(|error| self.source.warn(format!("texture {index} is left out: {error}")));
            loaded.push(texture.is_ok().then_some(textures.len()));
            textures.extend(texture);
        }
        self.source.reserve(document.materials.len(), size_of::<Material>())?;
        let read = |(index, json): (usize, &schema::Material)| {
            self.material(json, &loaded).map_err(|error| error.during(describe("material", index, &json.name.0)))
        };
        let mut materials = document.materials.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
        if document.meshes.iter().flat_map(|mesh| &mesh.primitives).any(|primitive| primitive.material.0.is_none()) {
            materials.push(Material::default());
        }
        Ok((materials, textures))
    }

    /// Whether a material is VRM's toon shader. VRM 0 says so in a list of its own, in the order of the materials.
    pub fn is_mtoon(&self, material: usize) -> bool {
        let vrm_0_shader = &self.document.extensions.vrm_0["materialProperties"][material]["shader"];
        self.document.materials.get(material).is_some_and(|json| json.extensions.mtoon.is_some())
            || vrm_0_shader.as_str().is_some_and(|shader| shader.contains("MToon"))
    }

    fn texture(&self, json: &schema::Texture, images: &mut [Option<Result<Image>>]) -> Result<Texture> {
        // An extension names an image in another format; the plain source, if there is one, is its fallback.
        let mut others = json.extensions.values().filter_map(|extension| extension["source"].as_u64());
        let link = Link(json.source.0.or_else(|| others.next().and_then(|index| index.try_into().ok())));
        let (index, image) = pick(&self.document.images, link, "image")?;
        let file = image.uri.as_deref().filter(|uri| !is_data(uri));
        let read = images[index].get_or_insert_with(|| {
            self.image(image).map_err(|error| error.during(describe("image", index, file.unwrap_or(&image.name.0))))
        });
        let Image { encoded, format } = read.clone()?;

        let file = file.map(|uri| percent_encoding::percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/"));
        let stem = file.as_deref().and_then(|file| Path::new(file).file_stem()?.to_str()).unwrap_or("");
        let name = [&json.name.0, &image.name.0, stem].into_iter().find(|name| !name.is_empty()).unwrap_or("");
        self.source.reserve(name.len(), 4)?;
        let sampler = pick_optional(&self.document.samplers, json.sampler, "sampler")?.map(|(_, sampler)| sampler);
        let wrap = |code: Link| match code.0 {
            Some(33071) => Wrap::Clamp,
            Some(33648) => Wrap::Mirror,
            _ => Wrap::Repeat,
        };
        Ok(Texture {
            name: name.to_owned(),
            encoded,
            format,
            wrap: sampler.map_or([Wrap::Repeat; 2], |sampler| [wrap(sampler.wrap_s), wrap(sampler.wrap_t)]),
            nearest: sampler.is_some_and(|sampler| sampler.mag_filter.0 == Some(9728)),
        })
    }

    fn image(&self, json: &schema::Image) -> Result<Image> {
        match (&json.uri, json.buffer_view.0) {
            (_, Some(_)) => {
                let (bytes, _) = self.buffers.view(json.buffer_view)?;
                self.source.reserve(bytes.len(), 1)?;
                Image::new(bytes.into(), &json.name.0)
            }
            (Some(uri), None) => Image::new(fetch(uri, self.source)?, uri),
            (None, None) => bail!("it has neither a URI nor a buffer view"),
        }
    }

    /// `loaded` gives the index among the model's textures of each of the file's.
    fn material(&self, json: &schema::Material, loaded: &[Option<usize>]) -> Result<Material> {
        let (pbr, extensions) = (&json.pbr_metallic_roughness, &json.extensions);
        let mut material = Material {
            name: json.name.0.clone(),
            alpha_mode: match json.alpha_mode.as_str() {
                "MASK" => AlphaMode::Mask,
                "BLEND" => AlphaMode::Blend,
                _ => AlphaMode::Opaque,
            },
            double_sided: json.double_sided,
            unlit: extensions.unlit.is_some(),
            ..Material::default()
        };
        let mut surface = Surface {
            color: pbr.base_color_factor.map_or(Vec4::ONE, Vec4::from),
            metallic: pbr.metallic_factor,
            roughness: pbr.roughness_factor,
            color_texture: &pbr.base_color_texture,
            metallic_roughness_texture: &pbr.metallic_roughness_texture,
        };
        // Where a file gives both models, its author's own conversion beats ours.
        let is_converted = pbr.base_color_factor.is_some() || pbr.base_color_texture.is_some();
        if let Some(old) = extensions.specular_glossiness.as_deref().filter(|_| !is_converted) {
            surface = from_specular_glossiness(old);
        }
        let glass = &extensions.transmission;
        if glass.transmission_texture.is_none() {
            material.transmission = glass.transmission_factor.clamp(0.0, 1.0);
        }
        material.factors[Factor::BaseColor as usize] = surface.color;
        material.factors[Factor::Emissive as usize] = Vec3::from(json.emissive_factor).extend(0.0);
        for (factor, value) in [
            (Factor::Metallic, surface.metallic),
            (Factor::Roughness, surface.roughness),
            (Factor::EmissiveStrength, extensions.emissive.emissive_strength),
            (Factor::AlphaCutoff, json.alpha_cutoff),
            (Factor::NormalScale, json.normal_texture.as_ref().and_then(|used| used.scale)),
            (Factor::OcclusionStrength, json.occlusion_texture.as_ref().and_then(|used| used.strength)),
        ] {
            value.into_iter().for_each(|value| material.factors[factor as usize].x = value);
        }
        for (slot, used) in [
            (TextureSlot::BaseColor, surface.color_texture),
            (TextureSlot::MetallicRoughness, surface.metallic_roughness_texture),
            (TextureSlot::Normal, &json.normal_texture),
            (TextureSlot::Occlusion, &json.occlusion_texture),
            (TextureSlot::Emissive, &json.emissive_texture),
        ] {
            let Some(used) = used else { continue };
            let texture =
                self.texture_ref(used, loaded, &json.name.0).map_err(|error: Error| error.during(slot.name()))?;
            material.textures[slot as usize] = texture;
            // These factors are 1 only to let their texture through: alone they would make a lamp, or chrome.
            match (slot, texture) {
                (TextureSlot::Emissive, None) => material.factors[Factor::Emissive as usize] = Vec4::ZERO,
                (TextureSlot::MetallicRoughness, None) => material.factors[Factor::Metallic as usize] = Vec4::ZERO,
                _ => {}
            }
        }
        Ok(material)
    }

    fn texture_ref(&self, used: &TextureUse, loaded: &[Option<usize>], material: &str) -> Result<Option<TextureRef>> {
        let Some((_, &Some(texture))) = pick_optional(loaded, used.index, "texture")? else { return Ok(None) };
        let json = &used.extensions.transform;
        let uv_set = json.tex_coord.0.or(used.tex_coord.0).unwrap_or(0);
        if uv_set > 1 {
            self.source
                .warn(format!("material \"{material}\": a texture on UV set {uv_set} is left out; use set 0 or 1"));
            return Ok(None);
        }
        // V points down, so the angle turns the other way.
        let (sin, cos) = libm::sincosf(-json.rotation);
        let scale = json.scale.map_or(Vec2::ONE, Vec2::from);
        let (u, v) = (Vec2::new(cos, sin) * scale.x, Vec2::new(-sin, cos) * scale.y);
        Ok(Some(TextureRef { texture, uv_set, transform: Affine2::from_cols(u, v, json.offset.into()) }))
    }
}

struct Surface<'a> {
    color: Vec4,
    metallic: Option<f32>,
    roughness: Option<f32>,
    color_texture: &'a Option<Box<TextureUse>>,
    metallic_roughness_texture: &'a Option<Box<TextureUse>>,
}

/// The older material model, which Sketchfab still hands out. Only its factors can be converted without decoding images.
fn from_specular_glossiness(old: &schema::SpecularGlossiness) -> Surface<'_> {
    /// What a non-metal reflects.
    const DIELECTRIC: f32 = 0.04;
    /// A guess at the mean of a glossiness texture.
    const TEXTURE_GLOSS: f32 = 0.4;
    let diffuse = old.diffuse_factor.map_or(Vec4::ONE, Vec4::from);
    let specular = old.specular_factor.map_or(Vec3::ONE, Vec3::from);
    let has_gloss_texture = old.specular_glossiness_texture.is_some();
    // A metal is what reflects much and scatters little.
    let metallic = match has_gloss_texture || old.diffuse_texture.is_some() {
        true => 0.0,
        false => (specular.max_element() - DIELECTRIC - diffuse.truncate().max_element()).max(0.0) / (1.0 - DIELECTRIC),
    };
    let gloss = old.glossiness_factor.unwrap_or(1.0) * if has_gloss_texture { TEXTURE_GLOSS } else { 1.0 };
    Surface {
        color: diffuse.lerp(specular.extend(diffuse.w), metallic.min(1.0)),
        metallic: Some(metallic.min(1.0)),
        roughness: Some(1.0 - gloss),
        color_texture: &old.diffuse_texture,
        metallic_roughness_texture: &None,
    }
}
