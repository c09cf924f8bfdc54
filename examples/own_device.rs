//! Draws a world on a wgpu device that the game owns, into a texture of the game's, and saves that as a PNG.
//!
//! `cargo run --example own_device --no-default-features --features gpu -- picture.png`

use std::error::Error;

use sinew::glam::{DVec3, Vec3};
use sinew::{ModelOptions, PlayOptions, Renderer, Scene, World, wgpu};

/// A row is a multiple of 256 bytes, as copying a texture to a buffer needs.
const SIZE: [u32; 2] = [640, 360];
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;

fn main() -> Result<(), Box<dyn Error>> {
    let output = std::env::args_os().nth(1).ok_or("give the path of a PNG file to write")?;

    // A game has these already, and its target is usually its window's surface.
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: Some("the game's target"),
        size: wgpu::Extent3d { width: SIZE[0], height: SIZE[1], depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    });

    let mut world = World::default();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/mannequin.glb");
    let model = world.load_model(path, &ModelOptions::default())?;
    for (clip, x) in [("wave", -1.2), ("jump", 0.0), ("aim", 1.2)] {
        let actor = world.spawn(clip, model)?;
        world.actor_mut(actor)?.set_position(DVec3::X * x)?;
        let base = world.actor(actor)?.base_layer();
        world.play(&base, clip, &PlayOptions::default())?;
    }

    // Keep both from frame to frame.
    let mut renderer = Renderer::new(&device, &queue, FORMAT)?;
    let mut scene = Scene::default();

    world.step(0.7);
    world.fill_scene(&mut scene, 1.0, SIZE[0] as f32 / SIZE[1] as f32);
    (scene.camera.position, scene.camera.target) = (Vec3::new(1.0, 1.6, 4.5), Vec3::Y);
    renderer.render(&scene, &target.create_view(&Default::default()), SIZE)?;

    let pixels = read_back(&device, &queue, &target)?;
    Ok(image::save_buffer(output, &pixels, SIZE[0], SIZE[1], image::ColorType::Rgba8)?)
}

fn read_back(device: &wgpu::Device, queue: &wgpu::Queue, target: &wgpu::Texture) -> Result<Vec<u8>, Box<dyn Error>> {
    let row = target.width() * 4;
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::from(row * target.height()),
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });
    let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(row), rows_per_image: None };
    let mut encoder = device.create_command_encoder(&Default::default());
    let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
    encoder.copy_texture_to_buffer(target.as_image_copy(), destination, target.size());
    queue.submit([encoder.finish()]);
    buffer.map_async(wgpu::MapMode::Read, .., |_| {});
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(buffer.get_mapped_range(..)?.to_vec())
}
