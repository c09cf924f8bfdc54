//! `--screenshot` and `--capture`.

use image::RgbaImage;
use sinew_core::error::Result;
use sinew_stage::World;
use sinew_stage::scene::Scene;

use super::Flags;
use super::gif::{FRAME_SECONDS, Gif};
use crate::cli::note;
use crate::render::Offscreen;
use crate::session::Session;
use crate::session::output::write_png;

const SCREENSHOT_SIZE: [u32; 2] = [1280, 720];
const CAPTURE_SIZE: [u32; 2] = [640, 360];

pub(super) struct Pictures<'a> {
    flags: &'a Flags,
    painter: Painter,
    gif: Option<Gif>,
}

struct Painter {
    offscreen: Offscreen,
    scene: Scene,
}

impl Painter {
    fn draw(&mut self, world: &World, between: f64, size: [u32; 2]) -> Result<RgbaImage> {
        self.scene.culling = Some(crate::Renderer::culling());
        world.fill_scene(&mut self.scene, between as f32, size[0] as f32 / size[1] as f32);
        let image = self.offscreen.render(&self.scene, size);
        for warning in self.offscreen.renderer.take_warnings() {
            note(format_args!("warning: {warning}"));
        }
        image
    }
}

impl<'a> Pictures<'a> {
    /// Opens the graphics adapter up front, so that a missing adapter is reported before the run.
    pub fn new(flags: &'a Flags, session: &Session) -> Result<Self> {
        if flags.capture.is_some() {
            session.host.world_mut().set_interpolation(true);
        }
        let painter = Painter { offscreen: Offscreen::new()?, scene: Scene::default() };
        let gif = flags.capture.as_ref().map(|path| Gif::begin(path, flags.size.unwrap_or(CAPTURE_SIZE)));
        Ok(Self { flags, painter, gif: gif.transpose()? })
    }

    /// Captures the frames that fall in the last tick.
    pub fn after_tick(&mut self, session: &Session) -> Result<()> {
        const INSTANT: f64 = 1e-6;
        let Some(gif) = &mut self.gif else { return Ok(()) };
        let (world, dt) = (&session.host.world(), session.host.dt());
        loop {
            let lead = session.ticks() as f64 * dt - (gif.frames + 1) as f64 * FRAME_SECONDS;
            if lead < -INSTANT {
                return Ok(());
            }
            let image = self.painter.draw(world, (1.0 - lead / dt).clamp(0.0, 1.0), gif.size)?;
            gif.add(&image)?;
        }
    }

    pub fn finish(mut self, world: &World) -> Result<()> {
        if let Some(mut gif) = self.gif {
            if gif.frames == 0 {
                let image = self.painter.draw(world, 1.0, gif.size)?;
                gif.add(&image)?;
            }
            gif.finish()?;
        }
        let Some(path) = &self.flags.screenshot else { return Ok(()) };
        write_png(path, &self.painter.draw(world, 1.0, self.flags.size.unwrap_or(SCREENSHOT_SIZE))?)
    }
}
