//! One frame, from a scene to a texture.

use std::ops::Range;
use std::path::Path;

use glam::{UVec2, Vec3};
use sinew_core::error::{Result, ensure};
use sinew_stage::scene::{Bounds, Culling, Outline, Scene};
use wgpu::{BufferUsages, TextureFormat, TextureUsages, TextureView};

use super::actors::{ActorRenderer, Lighting, PassFormat, cleared_depth};
use super::batch::Phase;
use super::buffer::Stream;
use super::gpu::checked;
use super::pipelines::{DEPTH_FORMAT, PipelineKey, Pipelines, Program, Quad};
use super::shaders::Sources;
use super::text::Text;
use super::view::View;
use super::{outline, texture};

/// Draws scenes on a wgpu device. A model is uploaded when first drawn, and freed once the model is dropped.
///
/// The renderer draws a whole picture, with its own backdrop, ground and lights. To draw only the actors, into a
/// render pass of your own, use an [`ActorRenderer`]. If the device is lost, create a new renderer.
///
/// ```no_run
/// # use sinew::{Renderer, Scene, wgpu};
/// # fn draw(device: &wgpu::Device, queue: &wgpu::Queue, target: &wgpu::Texture, scene: &Scene) -> sinew::Result<()> {
/// let mut renderer = Renderer::new(device, queue, target.format())?;
/// renderer.render(scene, &target.create_view(&Default::default()), [target.width(), target.height()])?;
/// # Ok(())
/// # }
/// ```
pub struct Renderer {
    pub(super) actors: ActorRenderer,
    text: Text,
    line_quads: Vec<Quad>,
    line_stream: Stream,
    text_stream: Stream,
    attachments: Option<Attachments>,
}

#[derive(Clone)]
struct Attachments {
    size: [u32; 2],
    depth: TextureView,
    multisampled: Option<TextureView>,
}

impl std::fmt::Debug for Renderer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Renderer").field("format", &self.actors.pipelines.format.color).finish_non_exhaustive()
    }
}

impl Renderer {
    /// A renderer for targets of this format. wgpu's default limits are enough, and it needs no optional feature.
    ///
    /// A float target gets linear light, and any other gets sRGB, whether its format says so or not. It fails for
    /// a format that the device can't blend, such as `Rgba32Float` without `FLOAT32_BLENDABLE`.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, format: TextureFormat) -> Result<Self> {
        use wgpu::TextureFormatFeatureFlags as Flags;
        let flags = format.guaranteed_format_features(device.features()).flags;
        let samples = if flags.contains(Flags::MULTISAMPLE_X4 | Flags::MULTISAMPLE_RESOLVE) { 4 } else { 1 };
        let format = PassFormat { color: format, depth: DEPTH_FORMAT, samples, reversed_z: true };
        let actors = ActorRenderer::with_look(device, queue, format, true)?;
        checked(device, || {
            Ok(Self {
                text: Text::new(device, &actors.pipelines.layouts.glyphs)?,
                line_quads: Vec::new(),
                line_stream: Stream::new(device, "the debug lines", BufferUsages::VERTEX)?,
                text_stream: Stream::new(device, "the labels", BufferUsages::VERTEX)?,
                attachments: None,
                actors,
            })
        })
    }

    /// The [`Scene::culling`] for a scene that will be rendered from its world's camera.
    pub fn culling() -> Culling {
        Culling { clip_from_world: None, to_sun: Some(Lighting::default().to_sun), has_floor: true }
    }

    /// Draws over the whole of `target`, which is `size` pixels wide and high, and submits the work to the queue.
    /// A size of zero, as a minimised window has, draws nothing.
    ///
    /// `target` needs this renderer's format, one sample and the `RENDER_ATTACHMENT` usage. Any other is an error, as is
    /// a scene beyond the device's limits; the renderer is still good afterwards.
    pub fn render(&mut self, scene: &Scene, target: &TextureView, size: [u32; 2]) -> Result<()> {
        if size.contains(&0) {
            return Ok(());
        }
        check_size(&self.actors.device, size)?;
        let camera = &scene.camera;
        ensure!(
            camera.position.is_finite() && camera.target.is_finite() && camera.field_of_view.is_finite(),
            "the camera's position, target or field of view is not finite"
        );
        let device = self.actors.device.clone();
        let drawn = checked(&device, || {
            self.prepare(scene, &View::new(camera, UVec2::from(size).as_vec2()))?;
            let mut encoder = device.create_command_encoder(&Default::default());
            self.draw_picture(&mut encoder, scene, target, size);
            self.actors.queue.submit([encoder.finish()]);
            Ok(())
        });
        drawn.inspect_err(|_| self.attachments = None)
    }

    /// Takes the warnings since the last call: problems that didn't stop a frame, such as a texture that could not be
    /// decoded.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.actors.take_warnings()
    }

    /// Draws with the shaders in `folder` from now on. If they are broken, the last good ones stay.
    pub(crate) fn reload_shaders(&mut self, folder: &Path) -> Result<()> {
        self.actors.pipelines.reload(&Sources::read(folder)?).map_err(|error| error.in_file(folder))
    }

    /// Decides what to draw and uploads it.
    fn prepare(&mut self, scene: &Scene, view: &View) -> Result<()> {
        self.actors.prepare_view(scene, view, &Lighting::default())?;
        let ActorRenderer { device, queue, .. } = &self.actors;
        self.text.lay_out(queue, scene, view);
        self.line_quads.clear();
        self.line_quads.extend(scene.lines.iter().map(|line| {
            let [start, end] = line.ends.map(|end| (end - view.eye).extend(1.0));
            [start, end, line.color]
        }));
        let is_seen = |it: &&Outline| view.sees(Bounds::around(it.ends).grown(Vec3::splat(it.radius)));
        self.line_quads.extend(scene.outlines.iter().filter(is_seen).flat_map(|it| outline::lines(it, view)));
        self.line_stream.write(device, queue, &self.line_quads)?;
        self.text_stream.write(device, queue, &self.text.quads)
    }

    fn draw_picture(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene,
        target: &TextureView,
        size: [u32; 2],
    ) {
        let Attachments { depth, multisampled, .. } = self.attachments(size);
        let store = if multisampled.is_some() { wgpu::StoreOp::Discard } else { wgpu::StoreOp::Store };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("picture"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: multisampled.as_ref().unwrap_or(target),
                resolve_target: multisampled.is_some().then_some(target),
                depth_slice: None,
                ops: wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store },
            })],
            depth_stencil_attachment: Some(cleared_depth(&depth, wgpu::StoreOp::Discard)),
            ..Default::default()
        });

        // The scene takes the far half of the depth range and overlays the near half, so they show through it.
        let [width, height] = size.map(|side| side as f32);
        pass.set_viewport(0.0, 0.0, width, height, 0.0, 0.5);
        self.actors.draw_opaque(&mut pass);
        let backdrop = PipelineKey { punctual: !scene.lights.is_empty(), ..Program::Backdrop.into() };
        pass.set_pipeline(self.actors.pipelines.get(backdrop));
        pass.draw(0..3, 0..1);
        if !self.actors.shadow.ground.is_empty() && scene.camera.position.y > 0.0 && !scene.hides_floor {
            pass.set_pipeline(self.actors.pipelines.get(Program::GroundShadow.into()));
            pass.draw(0..4, 0..1);
        }
        draw_quads(&mut pass, &mut self.actors.pipelines, Program::Lines, &self.line_stream, 0..scene.lines.len());
        self.actors.draw_translucent(&mut pass);
        self.actors.draw_phase(&mut pass, Phase::Ghosts);

        pass.set_viewport(0.0, 0.0, width, height, 0.5, 1.0);
        self.actors.draw_phase(&mut pass, Phase::Overlay);
        let outlines = scene.lines.len()..self.line_quads.len();
        draw_quads(&mut pass, &mut self.actors.pipelines, Program::Lines, &self.line_stream, outlines);
        pass.set_bind_group(1, &self.text.atlas.binding, &[]);
        draw_quads(&mut pass, &mut self.actors.pipelines, Program::Text, &self.text_stream, 0..self.text.quads.len());
    }

    fn attachments(&mut self, size: [u32; 2]) -> Attachments {
        let PassFormat { color: format, samples, .. } = self.actors.pipelines.format;
        let attachment = |format| {
            let descriptor = texture::descriptor(format, size, TextureUsages::RENDER_ATTACHMENT);
            let texture =
                self.actors.device.create_texture(&wgpu::TextureDescriptor { sample_count: samples, ..descriptor });
            texture.create_view(&Default::default())
        };
        self.attachments.take_if(|attachments| attachments.size != size);
        let fresh = || Attachments {
            size,
            depth: attachment(DEPTH_FORMAT),
            multisampled: (samples > 1).then(|| attachment(format)),
        };
        self.attachments.get_or_insert_with(fresh).clone()
    }
}

pub(super) fn check_size(device: &wgpu::Device, [width, height]: [u32; 2]) -> Result<()> {
    let limit = device.limits().max_texture_dimension_2d;
    ensure!(
        width.min(height) > 0 && width.max(height) <= limit,
        "a picture of {width}x{height} cannot be drawn; this graphics device allows 1 to {limit} pixels a side"
    );
    Ok(())
}

fn draw_quads(
    pass: &mut wgpu::RenderPass,
    pipelines: &mut Pipelines,
    program: Program,
    quads: &Stream,
    range: Range<usize>,
) {
    if !range.is_empty() {
        pass.set_pipeline(pipelines.get(program.into()));
        pass.set_vertex_buffer(0, quads.buffer.slice(..));
        pass.draw(0..4, range.start as u32..range.end as u32);
    }
}
