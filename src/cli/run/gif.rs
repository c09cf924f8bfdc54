//! Writes an animated GIF. Each frame holds only the pixels that changed, with a palette of its own for them.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use gif::{DisposalMethod, Encoder, Frame, Repeat};
use image::RgbaImage;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::host::output::{Replacement, cannot_write};

/// GIF counts time in hundredths of a second.
const DELAY: u16 = 4;
pub(super) const FRAME_SECONDS: f64 = DELAY as f64 / 100.0;
/// A pixel stays as it is shown while no channel is further off than this.
const UNNOTICED: u8 = 1;
/// One of a palette's 256 places is for the pixels that stay.
const MOST_COLORS: usize = 255;

type Color = [u8; 3];

pub(super) struct Gif {
    pub size: [u32; 2],
    pub frames: u64,
    path: PathBuf,
    replacement: Replacement,
    encoder: Encoder<BufWriter<File>>,
    /// For each pixel, the colour that it had when it was last written, and what it was written as.
    written: Vec<Option<(Color, Color)>>,
}

impl Gif {
    /// Each side must fit in 16 bits.
    pub fn begin(path: &Path, size: [u32; 2]) -> Result<Self> {
        let (replacement, file) = Replacement::begin(path)?;
        let failed = |error| cannot_write(path, error);
        let mut encoder = Encoder::new(BufWriter::new(file), size[0] as u16, size[1] as u16, &[]).map_err(failed)?;
        encoder.set_repeat(Repeat::Infinite).map_err(failed)?;
        let written = vec![None; size[0] as usize * size[1] as usize];
        Ok(Self { size, frames: 0, path: path.to_owned(), replacement, encoder, written })
    }

    pub fn add(&mut self, image: &RgbaImage) -> Result<()> {
        let near = |a: Color, b: Color| (0..3).all(|channel| a[channel].abs_diff(b[channel]) <= UNNOTICED);
        let colors = image.pixels().map(|pixel| [pixel[0], pixel[1], pixel[2]]).enumerate();
        let changed: Vec<(usize, Color)> = colors
            .filter(|&(at, color)| self.written[at].is_none_or(|(was, shown)| color != was && !near(color, shown)))
            .collect();
        let (mut palette, indices) = quantize(changed.iter().map(|(_, color)| *color));
        let stays = palette.len() as u8;
        palette.push([0; 3]);
        let mut pixels = vec![stays; self.written.len()];
        for (at, color) in changed {
            pixels[at] = indices[&color];
            self.written[at] = Some((color, palette[usize::from(pixels[at])]));
        }
        let [width, height] = self.size.map(|side| side as u16);
        let mut frame = Frame::from_palette_pixels(width, height, pixels, palette.as_flattened(), Some(stays));
        (frame.delay, frame.dispose) = (DELAY, DisposalMethod::Keep);
        self.frames += 1;
        self.encoder.write_frame(&frame).map_err(|error| cannot_write(&self.path, error))
    }

    pub fn finish(self) -> Result<()> {
        let buffered = self.encoder.into_inner().map_err(|error| cannot_write(&self.path, error))?;
        self.replacement.commit(buffered.into_inner().map_err(|error| cannot_write(&self.path, error))?)
    }
}

/// Some of a picture's colours, each with its weight, that share one place in the palette.
struct Cluster {
    colors: Vec<(Color, f32)>,
    mean: [f32; 3],
    /// The channel in which they spread most, and by how much.
    widest: (usize, f32),
}

impl Cluster {
    fn new(colors: Vec<(Color, f32)>) -> Self {
        let total =
            |term: &dyn Fn(Color) -> f32| colors.iter().map(|&(color, weight)| term(color) * weight).sum::<f32>();
        let weight = total(&|_| 1.0);
        let mean = [0, 1, 2].map(|channel| total(&|color| f32::from(color[channel])) / weight);
        let spread = |channel: usize| (channel, total(&|color| (f32::from(color[channel]) - mean[channel]).powi(2)));
        let widest = (0..3).map(spread).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        Self { colors, mean, widest }
    }
}

/// A palette, and each colour's place in it. The cluster that spreads most is halved until the palette is full.
fn quantize(pixels: impl Iterator<Item = Color>) -> (Vec<Color>, FxHashMap<Color, u8>) {
    let mut counts = FxHashMap::<Color, u32>::default();
    pixels.for_each(|color| *counts.entry(color).or_default() += 1);
    // The root keeps a wide background from taking the colours that a small character needs.
    let mut colors: Vec<_> = counts.into_iter().map(|(color, count)| (color, (count as f32).sqrt())).collect();
    colors.sort_unstable_by_key(|(color, _)| *color);
    let mut clusters = Vec::from_iter((!colors.is_empty()).then(|| Cluster::new(colors)));
    while clusters.len() < MOST_COLORS {
        let divisible = (0..clusters.len()).filter(|&at| clusters[at].colors.len() > 1);
        let Some(at) = divisible.max_by(|&a, &b| clusters[a].widest.1.total_cmp(&clusters[b].widest.1)) else { break };
        let Cluster { mut colors, mean, widest: (channel, _) } = clusters.swap_remove(at);
        colors.sort_by_key(|(color, _)| color[channel]);
        let middle = colors.partition_point(|(color, _)| f32::from(color[channel]) <= mean[channel]);
        let upper = colors.split_off(middle.clamp(1, colors.len() - 1));
        clusters.extend([colors, upper].map(Cluster::new));
    }
    let palette = clusters.iter().map(|cluster| cluster.mean.map(|channel| channel.round() as u8)).collect();
    let places = clusters.iter().zip(0..=u8::MAX);
    (
        palette,
        places.flat_map(|(cluster, index)| cluster.colors.iter().map(move |&(color, _)| (color, index))).collect(),
    )
}
