//! Draws a scene's meshes into a render pass that someone else has begun: a game, or [`Renderer`](super::Renderer).

use glam::{Mat4, UVec2, Vec3};
use sinew_core::error::{Result, ensure};
use sinew_stage::scene::{Culling, Scene};
use wgpu::{BindingResource, BufferUsages, TextureFormat, TextureUsages, TextureView};

use super::batch::{BatchContext, Batches, Phase};
use super::buffer::{self, Stream};
use super::detail::Detail;
use super::geometry::Geometries;
use super::gpu::checked;
use super::materials::Materials;
use super::pipelines::{DEPTH_FORMAT, Pipelines, Program};
use super::shadow::Shadow;
use super::texture;
use super::uniforms::FrameUniform;
use super::view::View;

/// The attachments of the render pass that an [`ActorRenderer`] draws into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassFormat {
    /// The format of the pass's one colour attachment. A float format gets linear light, for the game to tone map. Any
    /// other gets tone-mapped sRGB, whether the format says so or not.
    pub color: TextureFormat,
    /// The format of the depth attachment. Any stencil is left alone.
    pub depth: TextureFormat,
    /// The sample count of both.
    pub samples: u32,
    /// Whether nearer things have the greater depth.
    pub reversed_z: bool,
}

/// The game's camera in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PassCamera {
    /// From the world to the camera's space.
    pub view: Mat4,
    /// From the camera's space to wgpu's clip space, where depth is from 0 to 1. It may be perspective or orthographic.
    pub projection: Mat4,
    /// The viewport's width and height in pixels, which set the level of detail.
    pub size: [u32; 2],
}

/// The game's light in one frame. Colours are linear, and 1 lights a white matte surface fully.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lighting {
    /// The direction from the scene towards the sun.
    pub to_sun: Vec3,
    /// The sun's colour.
    pub sun: Vec3,
    /// The light that comes from all directions.
    pub ambient: Vec3,
    /// Whether actors shade themselves and each other from the sun.
    pub shadows: bool,
}

impl Default for Lighting {
    /// The sun of Sinew's own window.
    fn default() -> Self {
        let sun = Vec3::new(3.3, 3.1, 2.8) / std::f32::consts::PI;
        Self { to_sun: Vec3::new(-0.28, 0.768, 0.576), sun, ambient: Vec3::splat(0.3), shadows: true }
    }
}

/// Draws a scene's actors into a game's own render pass and depth buffer, and nothing else: no backdrop, floor, boxes
/// or debug drawings. A model is uploaded when first drawn, and freed once the model is dropped.
///
/// ```no_run
/// # use sinew::{ActorRenderer, Lighting, PassCamera, PassFormat, Scene, wgpu};
/// # fn frame(device: &wgpu::Device, queue: &wgpu::Queue, scene: &Scene, camera: PassCamera, pass: &mut wgpu::RenderPass)
/// # -> sinew::Result<()> {
/// let (color, depth) = (wgpu::TextureFormat::Rgba16Float, wgpu::TextureFormat::Depth32Float);
/// let mut actors = ActorRenderer::new(device, queue, PassFormat { color, depth, samples: 4, reversed_z: true })?;
///
/// // On each frame:
/// actors.prepare(scene, &camera, &Lighting::default())?;
/// actors.draw(pass);
/// # Ok(())
/// # }
/// ```
pub struct ActorRenderer {
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) pipelines: Pipelines,
    pub(super) geometries: Geometries,
    pub(super) materials: Materials,
    pub(super) batches: Batches,
    pub(super) shadow: Shadow,
    shadow_layers: [TextureView; 2],
    shadow_binding: wgpu::BindGroup,
    streams: Streams,
    /// The bind group of the frame that has been prepared, if one has.
    frame: Option<wgpu::BindGroup>,
}

struct Streams {
    frame: Stream,
    palettes: Stream,
    morph_weights: Stream,
    records: Stream,
}

impl std::fmt::Debug for ActorRenderer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("ActorRenderer").field("format", &self.pipelines.format).finish_non_exhaustive()
    }
}

impl ActorRenderer {
    /// A renderer for passes of this format. wgpu's default limits are enough, and it needs no optional feature. It
    /// fails for a format or a sample count that the device can't draw to.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, format: PassFormat) -> Result<Self> {
        ensure!(format.depth.has_depth_aspect(), "{:?} is not a depth format", format.depth);
        let mut renderer = Self::with_look(device, queue, format, false)?;
        checked(device, || Ok(_ = renderer.pipelines.get(Program::Mesh.into())))?;
        Ok(renderer)
    }

    /// In the `studio`, Sinew's own picture, there is a floor, more lights, and the scene's shapes and ghosts.
    pub(super) fn with_look(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        format: PassFormat,
        studio: bool,
    ) -> Result<Self> {
        checked(device, || {
            let software = device.adapter_info().device_type == wgpu::DeviceType::Cpu;
            let pipelines = Pipelines::new(device, format, studio)?;
            let layouts = &pipelines.layouts;
            let shadow = Shadow::new(if software { 1024 } else { 2048 }, studio);
            let (shadow_layers, shadow_binding) = shadow_map(device, &layouts.shadow, shadow.resolution);
            Ok(Self {
                device: device.clone(),
                queue: queue.clone(),
                geometries: Geometries::new(device, queue, &layouts.geometry)?,
                materials: Materials::new(device, queue, &layouts.material, software)?,
                batches: Batches::default(),
                shadow,
                shadow_layers,
                shadow_binding,
                streams: Streams {
                    frame: Stream::new(device, "the frame's uniforms", BufferUsages::UNIFORM)?,
                    palettes: Stream::new(device, "the actors' joint matrices", BufferUsages::STORAGE)?,
                    morph_weights: Stream::new(device, "the actors' morph weights", BufferUsages::STORAGE)?,
                    records: Stream::new(device, "the instances in view", BufferUsages::VERTEX)?,
                },
                frame: None,
                pipelines,
            })
        })
    }

    /// The [`Scene::culling`] for a scene that will be [prepared](Self::prepare) with this camera and light.
    pub fn culling(camera: &PassCamera, lighting: &Lighting) -> Culling {
        let to_sun = lighting.to_sun.try_normalize().filter(|_| lighting.shadows);
        Culling { clip_from_world: Some(camera.projection * camera.view), to_sun, has_floor: false }
    }

    /// Culls and uploads a frame's actors, and submits their shadow map to the queue. Submit the pass that they are
    /// [drawn](Self::draw) in before preparing again, since that overwrites the same buffers.
    ///
    /// After an error, such as for a scene beyond the device's limits, nothing is drawn until the next success.
    pub fn prepare(&mut self, scene: &Scene, camera: &PassCamera, lighting: &Lighting) -> Result<()> {
        self.frame = None;
        let to_sun = lighting.to_sun.normalize_or_zero();
        ensure!(to_sun != Vec3::ZERO, "to_sun must be a direction, and is {}", lighting.to_sun);
        ensure!(lighting.sun.is_finite() && lighting.ambient.is_finite(), "the light's colour is not finite");
        if camera.size.contains(&0) {
            return Ok(());
        }
        let view = View::of_game(camera, UVec2::from(camera.size).as_vec2(), self.pipelines.format.reversed_z)?;
        let prepared =
            checked(&self.device.clone(), || self.prepare_view(scene, &view, &Lighting { to_sun, ..*lighting }));
        prepared.inspect_err(|_| self.frame = None)
    }

    /// Draws the actors that were last [prepared](Self::prepare): [opaque](Self::draw_opaque) surfaces, and then
    /// [translucent](Self::draw_translucent) ones.
    ///
    /// The pass must have this renderer's [`PassFormat`]. Its viewport and scissor are kept, but its pipeline, bind
    /// groups, vertex buffers and index buffer are replaced.
    pub fn draw(&self, pass: &mut wgpu::RenderPass<'_>) {
        self.draw_opaque(pass);
        self.draw_translucent(pass);
    }

    /// Draws only the opaque and cut-out surfaces, which write depth.
    pub fn draw_opaque(&self, pass: &mut wgpu::RenderPass<'_>) {
        self.draw_phase(pass, Phase::Opaque);
    }

    /// Draws only the blended surfaces, from back to front. Call it after everything opaque has been drawn.
    pub fn draw_translucent(&self, pass: &mut wgpu::RenderPass<'_>) {
        self.draw_phase(pass, Phase::Translucent);
    }

    /// Takes the warnings since the last call: problems that didn't stop a frame, such as a texture that could not be
    /// decoded.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.materials.warnings)
    }

    /// Call this inside [`checked`].
    pub(super) fn prepare_view(&mut self, scene: &Scene, view: &View, lighting: &Lighting) -> Result<()> {
        let Self { device, queue, pipelines, geometries, materials, shadow, streams, .. } = self;
        geometries.free_dropped();
        materials.free_dropped();
        shadow.fit(scene, view, lighting);
        let (simplify, studio) = (Detail::is_worthwhile(scene), pipelines.studio);
        self.batches.build(BatchContext { scene, view, shadow, geometries, materials, simplify, studio })?;
        for draw in &self.batches.draws {
            pipelines.get(draw.state.pipeline);
        }
        streams.frame.write(device, queue, &[FrameUniform::new(scene, view, shadow, lighting, pipelines)])?;
        streams.palettes.write(device, queue, &scene.palettes)?;
        streams.morph_weights.write(device, queue, &scene.morph_weights)?;
        streams.records.write(device, queue, &self.batches.records)?;
        let bound = [&streams.frame, &streams.palettes, &streams.morph_weights].map(|it| it.buffer.as_entire_binding());
        self.frame = Some(buffer::bind_group(device, &pipelines.layouts.frame, (0..).zip(bound)));
        self.draw_shadows();
        Ok(())
    }

    fn draw_shadows(&self) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        for cascade in 0..self.shadow.cascades.iter().flatten().count() {
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                label: Some("shadow"),
                depth_stencil_attachment: Some(cleared_depth(&self.shadow_layers[cascade], wgpu::StoreOp::Store)),
                ..Default::default()
            });
            self.draw_phase(&mut pass, Phase::Shadow(cascade as u32));
        }
        self.queue.submit([encoder.finish()]);
    }

    /// Leaves the frame and the shadow map bound, for whatever the studio draws next.
    pub(super) fn draw_phase(&self, pass: &mut wgpu::RenderPass<'_>, phase: Phase) {
        let Some(frame) = &self.frame else { return };
        pass.set_bind_group(0, frame, &[]);
        if !matches!(phase, Phase::Shadow(_)) {
            pass.set_bind_group(3, &self.shadow_binding, &[]);
        }
        pass.set_vertex_buffer(1, self.streams.records.buffer.slice(..));
        for draw in self.batches.of(phase) {
            let geometry = self.geometries.get(draw.state.geometry);
            let Some((indices, count)) = geometry.indices(draw.state.detail) else { continue };
            pass.set_pipeline(self.pipelines.made(draw.state.pipeline));
            pass.set_bind_group(1, &geometry.binding, &[]);
            pass.set_bind_group(2, self.materials.get(draw.state.textures), &[]);
            pass.set_vertex_buffer(0, geometry.vertices.slice(..));
            pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
            pass.draw_indexed(0..*count, 0, draw.records.clone());
        }
    }
}

pub(super) fn cleared_depth(view: &TextureView, store: wgpu::StoreOp) -> wgpu::RenderPassDepthStencilAttachment<'_> {
    let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.0), store });
    wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None }
}

/// A view of each cascade to draw into, and the bind group that samples them.
fn shadow_map(device: &wgpu::Device, layout: &wgpu::BindGroupLayout, side: u32) -> ([TextureView; 2], wgpu::BindGroup) {
    let mut descriptor =
        texture::descriptor(DEPTH_FORMAT, [side; 2], TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING);
    descriptor.size.depth_or_array_layers = 2;
    let map = device.create_texture(&descriptor);
    let layers = [0, 1].map(|base_array_layer| {
        map.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(wgpu::TextureViewDimension::D2),
            base_array_layer,
            array_layer_count: Some(1),
            ..Default::default()
        })
    });
    let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        compare: Some(wgpu::CompareFunction::GreaterEqual),
        ..Default::default()
    });
    let whole = map.create_view(&Default::default());
    let resources = [(0, BindingResource::TextureView(&whole)), (1, BindingResource::Sampler(&sampler))];
    (layers, buffer::bind_group(device, layout, resources))
}
