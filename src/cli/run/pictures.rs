//! `--screenshot`.

use super::Flags;
use crate::error::Result;
use crate::world::World;

const LONGEST_SIDE: u32 = 16_384;

pub(super) fn parse_size(text: &str) -> Result<[u32; 2], String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=LONGEST_SIDE).contains(side));
    let size = text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    size.ok_or_else(|| format!("expected a width and a height from 1 to {LONGEST_SIDE}, such as 1280x720"))
}

#[cfg(feature = "gpu")]
pub(super) struct Pictures<'a> {
    flags: &'a Flags,
    offscreen: Option<crate::render::Offscreen>,
    scene: crate::Scene,
}

#[cfg(feature = "gpu")]
impl<'a> Pictures<'a> {
    /// Finds the graphics adapter now if it will be needed, so that a run isn't wasted.
    pub fn new(flags: &'a Flags) -> Result<Self> {
        let offscreen = flags.screenshot.is_some().then(crate::render::Offscreen::new).transpose()?;
        Ok(Self { flags, offscreen, scene: Default::default() })
    }

    pub fn finish(&mut self, world: &World) -> Result<()> {
        let (Some(path), Some(offscreen)) = (&self.flags.screenshot, &mut self.offscreen) else { return Ok(()) };
        let size = self.flags.size.unwrap_or([1280, 720]);
        world.fill_scene(&mut self.scene, 1.0, size[0] as f32 / size[1] as f32);
        let image = offscreen.render(&self.scene, size)?;
        offscreen.renderer.take_warnings().iter().for_each(|warning| super::note(format_args!("warning: {warning}")));
        crate::render::save_png(&image, path)
    }
}
