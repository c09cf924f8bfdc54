//! 10,000 characters, ticked and drawn offscreen by the real renderer: `cargo bench --bench drawn`.
//!
//! It needs a graphics adapter and no files. Each frame has one tick, and is drawn halfway between ticks.
//!
//! - `SINEW_BENCH_ACTORS`, `SINEW_BENCH_FRAMES`: 10,000 and 60 by default.
//! - `SINEW_BENCH_THREADS`: the threads of the tick; 1 by default.
//! - `SINEW_BENCH_PICTURES`: a folder to write the last frame of each run to.

use std::path::Path;
use std::time::Instant;

use sinew::{Host, HostOptions, Renderer, Scene, wgpu};

const SIZE: [u32; 2] = [1920, 1080];
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
/// Frames that are not timed, in which meshes are simplified and uploaded, and actors fall into their turns.
const WARM_UP: usize = 10;

/// Mannequins 1.2 m apart in a square, each at its own phase of a blend of walking and running.
const CROWD: &str = r#"
local man = sinew.model("mannequin.glb")
man:slot("gait", { default = 0.4 })
man:blend("move", { by = "gait", { 0, "walk" }, { 1, "run" } })
local side = math.ceil(math.sqrt(ACTORS))
local width = 1.2 * side
for index = 0, ACTORS - 1 do
  local position = 1.2 * vec3(index % side - side / 2, 0, index // side - side / 2)
  sinew.actor { model = man, position = position, root_motion = true }:play("move").phase = index * 0.6180339887 % 1
end
local camera = sinew.camera
"#;
const VIEWS: [(&str, &str); 2] = [
    ("all in view", "camera.position, camera.target = vec3(0, 0.6, 1.45) * width, vec3(0, 0, 0.1) * width"),
    ("from its middle", "camera.position, camera.target = vec3(0, 4, 0), vec3(0, 1, -15)"),
];
const LEVELS: [(&str, &str); 2] = [("off", ""), ("on", "sinew.lod { { 10, 2 }, { 25, 4 }, { 60, 8 } }")];

struct Bench {
    device: wgpu::Device,
    queue: wgpu::Queue,
    renderer: Renderer,
    target: wgpu::Texture,
}

fn setting(name: &str, default: usize) -> usize {
    let name = format!("SINEW_BENCH_{name}");
    std::env::var(&name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is a whole number")))
}

impl Bench {
    fn new() -> Self {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options)).expect("a graphics adapter");
        let info = adapter.get_info();
        println!("{} ({:?}, {:?}), {} by {} pixels", info.name, info.device_type, info.backend, SIZE[0], SIZE[1]);
        let descriptor = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        let target = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: SIZE[0], height: SIZE[1], depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
        });
        Self { renderer: Renderer::new(&device, &queue, FORMAT).unwrap(), device, queue, target }
    }

    fn wait(&self) {
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }

    /// Returns how many actors were skinned, and the median milliseconds of each part of a frame and of the whole.
    fn run(&mut self, script: &Path) -> (usize, [f64; 5]) {
        let host = Host::new(HostOptions::default()).unwrap();
        host.load(script).unwrap();
        host.world_mut().set_interpolation(true);
        host.world_mut().set_threads(setting("THREADS", 1)).unwrap();
        let (view, mut scene) = (self.target.create_view(&Default::default()), Scene::default());
        scene.culling = Some(Renderer::culling());
        let mut frame = || {
            let start = Instant::now();
            let now = || start.elapsed().as_secs_f64() * 1e3;
            host.tick().unwrap();
            let ticked = now();
            host.world().fill_scene(&mut scene, 0.5, SIZE[0] as f32 / SIZE[1] as f32);
            let filled = now();
            self.renderer.render(&scene, &view, SIZE).unwrap();
            let submitted = now();
            self.wait();
            let drawn = now();
            [ticked, filled - ticked, submitted - filled, drawn - submitted, drawn]
        };
        let mut frames =
            Vec::from_iter((0..WARM_UP + setting("FRAMES", 60).max(1)).map(|_| frame())).split_off(WARM_UP);
        let medians = std::array::from_fn(|part| {
            frames.sort_by(|a, b| a[part].total_cmp(&b[part]));
            frames[frames.len() / 2][part]
        });
        (scene.instances.len(), medians)
    }

    fn save_picture(&self, path: &Path) {
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(SIZE[0] * SIZE[1] * 4),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(SIZE[0] * 4), rows_per_image: None };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(self.target.as_image_copy(), destination, self.target.size());
        self.queue.submit([encoder.finish()]);
        buffer.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.wait();
        let pixels = buffer.get_mapped_range(..).unwrap();
        image::save_buffer(path, &pixels, SIZE[0], SIZE[1], image::ColorType::Rgba8).unwrap();
    }
}

fn main() {
    let (mut bench, folder, actors) = (Bench::new(), tempfile::tempdir().unwrap(), setting("ACTORS", 10_000));
    std::fs::write(folder.path().join("mannequin.glb"), include_bytes!("../assets/mannequin.glb")).unwrap();
    println!(
        "\n| {actors} characters | `sinew.lod` | skinned | tick, ms | `fill_scene` | `render`: batching and upload \
         | waiting for the GPU | whole frame |\n|{}",
        " --- |".repeat(8)
    );
    for (view, camera) in VIEWS {
        for (lod, levels) in LEVELS {
            let script = folder.path().join("crowd.lua");
            std::fs::write(&script, format!("local ACTORS = {actors}\n{CROWD}{camera}\n{levels}")).unwrap();
            let (skinned, times) = bench.run(&script);
            println!("| {view} | {lod} | {skinned} | {} |", times.map(|time| format!("{time:.1}")).join(" | "));
            if let Some(pictures) = std::env::var_os("SINEW_BENCH_PICTURES") {
                bench.save_picture(&Path::new(&pictures).join(format!("{}-lod-{lod}.png", view.replace(' ', "-"))));
            }
        }
    }
}
