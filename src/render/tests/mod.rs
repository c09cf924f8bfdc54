//! Small scenes, drawn and looked at. With no adapter they skip, unless `CI` is set.

mod crowds;
mod device;
mod game_pass;
mod skinning;
mod surfaces;

use std::sync::{Arc, LazyLock};

use glam::{Affine2, Affine3A, Vec2, Vec3, Vec4};
use image::RgbaImage;
use sinew_core::asset::{
    Factor, Material, Mesh, ModelFile, Node, Primitive, Property, Texture, TextureRef, Value, Wrap,
};
use sinew_core::pose::{PaletteEntry, Skeleton, Transform};
use sinew_core::world::PaletteRef;
use sinew_stage::scene::{Instance, Scene, Viewpoint};

use super::view::View;
use super::{Gpu, Offscreen};

const SIZE: [u32; 2] = [96, 64];
/// Where the test's subject stands: well above the ground.
const HERE: Vec3 = Vec3::new(0.0, 10.0, 0.0);
const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];
const BLUE: [u8; 3] = [0, 0, 255];

fn gpu() -> Option<Gpu> {
    static GPU: LazyLock<crate::Result<Gpu>> = LazyLock::new(Gpu::headless);
    if let Err(error) = &*GPU {
        assert!(std::env::var_os("CI").is_none(), "{error}");
        eprintln!("skipped: {error}");
    }
    GPU.clone().ok()
}

fn offscreen() -> Option<Offscreen> {
    gpu().map(|gpu| Offscreen::on(gpu).unwrap())
}

/// Two units wide, facing +Z.
fn square() -> Primitive {
    let corners = [Vec2::new(-1.0, -1.0), Vec2::new(1.0, -1.0), Vec2::new(1.0, 1.0), Vec2::new(-1.0, 1.0)];
    Primitive {
        indices: vec![0, 1, 2, 0, 2, 3],
        positions: corners.map(|corner| corner.extend(0.0)).into(),
        normals: vec![Vec3::Z; 4],
        uvs: [corners.map(|corner| Vec2::new(1.0 + corner.x, 1.0 - corner.y) / 2.0).into(), Vec::new()],
        ..Primitive::default()
    }
}

fn weighted(mut primitive: Primitive, influences: &[(u32, f32)]) -> Primitive {
    let count = primitive.positions.len();
    primitive.influence_starts = (0..=count).map(|vertex| (vertex * influences.len()) as u32).collect();
    primitive.influences = influences.repeat(count);
    primitive
}

fn unlit(color: [u8; 3]) -> Material {
    let mut material = Material { name: format!("{color:?}"), unlit: true, ..Material::default() };
    material.factors[Factor::BaseColor as usize] = Vec3::from(color.map(|it| f32::from(it) / 255.0)).extend(1.0);
    material
}

fn matte() -> Material {
    let mut material = Material::default();
    material.factors[Factor::BaseColor as usize] = Vec4::new(0.5, 0.5, 0.5, 1.0);
    material.factors[Factor::Metallic as usize] = Vec4::ZERO;
    material
}

/// One row of texels.
fn texture(name: &str, texels: &[[u8; 4]]) -> Arc<Texture> {
    let mut encoded = std::io::Cursor::new(Vec::new());
    let image = RgbaImage::from_raw(texels.len() as u32, 1, texels.concat()).unwrap();
    image.write_to(&mut encoded, image::ImageFormat::Png).unwrap();
    let (encoded, format) = (encoded.into_inner().into(), image::ImageFormat::Png);
    Arc::new(Texture {
        name: name.to_owned(),
        encoded,
        media_type: format.to_mime_type(),
        wrap: [Wrap::Repeat; 2],
        nearest: true,
    })
}

const FIRST_TEXTURE: Option<TextureRef> = Some(TextureRef { texture: 0, uv_set: 0, transform: Affine2::IDENTITY });

/// One node with one primitive, and as many joints as that uses.
fn model(primitive: Primitive, material: Material) -> ModelFile {
    let joints = primitive.influences.iter().map(|&(joint, _)| joint as usize + 1).max().unwrap_or(1);
    let morph_weights = vec![0.0; primitive.morphs.len()];
    let node = Node {
        source_index: 0,
        mesh: Some(0),
        skin: None,
        palette: 0..joints,
        morph_weights,
        visible: true,
        inherits_visibility: true,
        light: None,
    };
    ModelFile {
        path: "square.glb".into(),
        skeleton: Skeleton::new([("square".to_owned(), None, Transform::IDENTITY)]),
        nodes: vec![node],
        meshes: vec![Arc::new(Mesh { primitives: vec![primitive], ..Mesh::default() })],
        skins: Vec::new(),
        palette: vec![PaletteEntry { node: 0, inverse_bind: Affine3A::IDENTITY }; joints],
        materials: vec![material],
        textures: Vec::new(),
        clips: Vec::new(),
        humanoid: Vec::new(),
        avatar: Default::default(),
        forward: Vec3::Z,
        up: Vec3::Y,
        slots: None,
        skipped_meshes: Vec::new(),
        warnings: Vec::new(),
        anatomy: Default::default(),
    }
}

fn palette(joints: &[Affine3A]) -> Vec<f32> {
    joints.iter().copied().flat_map(super::batch::rows).flatten().collect()
}

/// Empty, and looking along -Z at `HERE`.
fn empty_scene() -> Scene {
    let mut scene = Scene::default();
    scene.camera = Viewpoint { position: HERE + Vec3::Z * 8.0, target: HERE, ..Viewpoint::default() };
    scene
}

fn instance(scene: &mut Scene, model: &Arc<ModelFile>, offset: Vec3, joints: &[Affine3A]) -> Instance {
    let at = PaletteRef { offset: scene.palettes.len(), stride: 1 };
    scene.palettes.extend(palette(joints));
    Instance { model: model.clone(), transform: Affine3A::from_translation(HERE + offset), palette: at, ghost: None }
}

fn add(scene: &mut Scene, instance: Instance, changes: &[(Property, Value)]) {
    scene.add_instance(instance, changes.iter().map(|(property, value)| (*property, value)), |_| Affine3A::IDENTITY);
}

fn add_model(scene: &mut Scene, model: &Arc<ModelFile>, offset: Vec3, changes: &[(Property, Value)]) {
    let instance = instance(scene, model, offset, &[Affine3A::IDENTITY]);
    add(scene, instance, changes);
}

fn posed(model: ModelFile, joints: &[Affine3A]) -> Scene {
    let mut scene = empty_scene();
    let instance = instance(&mut scene, &Arc::new(model), Vec3::ZERO, joints);
    add(&mut scene, instance, &[]);
    scene
}

fn at_rest(model: ModelFile) -> Scene {
    posed(model, &[Affine3A::IDENTITY])
}

/// The colour that shows at `HERE + offset`.
fn color_at(offscreen: &mut Offscreen, scene: &Scene, offset: Vec3) -> [u8; 3] {
    let image = offscreen.render(scene, SIZE).unwrap();
    let pixel = View::new(&scene.camera, glam::UVec2::from(SIZE).as_vec2()).pixel(HERE + offset).unwrap();
    let [red, green, blue, _] = image.get_pixel(pixel.x as u32, pixel.y as u32).0;
    [red, green, blue]
}

fn difference(a: [u8; 3], b: [u8; 3]) -> u8 {
    (0..3).fold(0, |most, channel| a[channel].abs_diff(b[channel]).max(most))
}
