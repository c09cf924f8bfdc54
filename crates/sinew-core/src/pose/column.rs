//! One channel of eight neighbouring joints, stored frame by frame so that a vector loads all of them at once.

use std::hint::black_box;
use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};
use glam::Vec4;

use super::Channel;
use super::lanes::{LANES, Quats, Row, unroll};
use super::resample::{longest_step_squared, unit};
use super::rotation::NARROW_CHORD_SQUARED;

/// How many numbers the loads of two frames may touch.
const WINDOW: usize = 2 * 4 * LANES;

/// Stores only the lanes from the first moving lane to the last. A load fills the other lanes with neighbouring
/// numbers, which [`write_lanes`] discards.
#[derive(Debug)]
pub(super) struct Column {
    pub block: usize,
    pub channel: Channel,
    /// Whether a rotation turns too far between two frames for the short slerp.
    pub wide: bool,
    /// A bit for each lane that moves.
    pub moving: u8,
    /// How many lanes are stored.
    stored: u8,
    /// Lane `l` of component `c` in frame `f` comes at `(f * width + c) * stored + l`.
    numbers: Box<[f32]>,
}

/// The values of each lane in every frame; none for a lane that doesn't move.
pub(super) type LaneValues = [Vec<Vec4>; LANES];

impl Column {
    /// Rotations must be aligned.
    pub fn new(block: usize, channel: Channel, lanes: &LaneValues) -> Self {
        let (turns, width) = (channel == Channel::Rotation, channel.width());
        let moving = (0..LANES).fold(0, |bits, lane| bits | u8::from(!lanes[lane].is_empty()) << lane);
        let stored = moving.trailing_zeros() as usize..LANES - moving.leading_zeros() as usize;
        let (frames, count) = (lanes[stored.start].len(), stored.len());
        let mut numbers = vec![0.0; (frames - 1) * width * count + WINDOW];
        for lane in stored {
            for (frame, &value) in lanes[lane].iter().enumerate() {
                let value = if turns { unit(value) } else { value };
                for component in 0..width {
                    numbers[(frame * width + component) * count + lane] = value[component];
                }
            }
        }
        let wide = turns && lanes.iter().any(|values| longest_step_squared(values) > NARROW_CHORD_SQUARED);
        Self { block, channel, wide, moving, stored: count as u8, numbers: numbers.into() }
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.numbers)
    }

    /// The values of a lane that moves, frame after frame.
    pub fn values(&self, lane: usize, frames: usize) -> Arc<[f32]> {
        (0..frames * self.channel.width()).map(|row| self.numbers[row * usize::from(self.stored) + lane]).collect()
    }

    /// Prefetches `frame` and the next frame.
    #[inline]
    pub fn prefetch(&self, frame: usize) {
        let numbers = self.channel.width() * usize::from(self.stored);
        super::prefetch_near(&self.numbers, frame * numbers, 2 * numbers + LANES);
    }

    /// Loads `frame` and the next frame. Components past `WIDTH`, and the frame after the last, hold harmless numbers.
    #[inline(always)]
    pub fn frames<S: Simd, const WIDTH: usize>(&self, simd: S, frame: usize) -> [Quats<f32x8<S>>; 2] {
        // The `min` lets the compiler see that every load is inside the window.
        let stored = usize::from(self.stored).min(LANES);
        let (start, offsets) = (frame * WIDTH * stored, [0, WIDTH * stored]);
        let window = &self.numbers[start..start + WINDOW];
        unroll!(frame in [0 1] => Quats(unroll!(i in [0 1 2 3] => {
            f32x8::from_slice(simd, &window[offsets[frame] + i * stored..][..LANES])
        })))
    }
}

/// Writes the lanes that have their bit set in `lanes`.
#[inline(always)]
pub(super) fn write_lanes<S: Simd, const WIDTH: usize>(
    simd: S,
    lanes: u8,
    values: Quats<f32x8<S>>,
    rows: &mut [Row; WIDTH],
) {
    let lanes = mask32x8::from_bitmask(simd, lanes.into());
    // If the compiler sees that these are the same rows it uses masked stores, which AMD processors do slowly.
    let old = black_box(&*rows);
    let merged = unroll!(i in [0 1 2 3] => lanes.select(values.0[i], old[i.min(WIDTH - 1)].load(simd)));
    let _ = unroll!(i in [0 1 2 3] => if i < WIDTH {
        rows[i].store(merged[i]);
    });
}
