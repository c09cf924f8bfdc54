//! The lane that shows each foot's height through a clip, and the footfalls that were found.

use std::sync::Arc;

use egui::{Align2, Color32, Pos2, Rect, Shape, Stroke, Ui, pos2, vec2};
use sinew_core::asset::{Clip, Model};

use super::super::time_axis::Scale;
use super::super::widgets::{self, PAD};
use crate::viewer::preview::Frames;
use crate::viewer::theme;

/// The most samples of one foot. A longer clip is sampled less than once a frame.
const MAX_SAMPLES: f64 = 2000.0;
const MIN_SAMPLES: f64 = 60.0;
/// Feet that rise less than this share of the model's height are drawn as nearly flat, as they are.
const MIN_LIFT: f32 = 0.04;
const COLORS: [Color32; 4] = [
    Color32::from_rgb(104, 176, 238),
    Color32::from_rgb(232, 128, 140),
    Color32::from_rgb(120, 200, 160),
    Color32::from_rgb(190, 156, 226),
];

/// The feet's heights through one clip.
pub(super) struct FootHeights {
    pub clip: Arc<Clip>,
    /// Each foot's path, and its height from 0 to 1 at even times.
    feet: Vec<(String, Vec<f32>)>,
}

/// The last name of a node's path.
pub(super) fn short_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl FootHeights {
    pub fn of(model: &Model, clip: &Arc<Clip>) -> Self {
        let spans = (clip.duration() * clip.frame_rate()).clamp(MIN_SAMPLES, MAX_SAMPLES) as usize;
        let heights = |foot: String| {
            let height = |index| clip.sample(clip.duration() * index as f64 / spans as f64, &foot).map(|it| it.0.y);
            let heights: Vec<f32> = (0..=spans).map_while(|index| height(index).ok()).collect();
            (foot, heights)
        };
        let mut feet: Vec<_> = model.feet().map(heights).collect();
        let all = || feet.iter().flat_map(|(_, heights)| heights.iter().copied());
        let (low, high) = (all().fold(f32::INFINITY, f32::min), all().fold(f32::NEG_INFINITY, f32::max));
        let lift = (high - low).max(MIN_LIFT * model.rig.standing_size().1);
        feet.iter_mut().flat_map(|(_, heights)| heights).for_each(|height| *height = (*height - low) / lift);
        Self { clip: clip.clone(), feet }
    }

    pub fn is_empty(&self) -> bool {
        self.feet.is_empty()
    }

    pub fn show(&self, ui: &Ui, lane: Rect, scale: Scale, frames: Frames) {
        let (painter, room) = (ui.painter().with_clip_rect(lane.intersect(ui.clip_rect())), lane.shrink(4.0));
        let color = |foot: usize| COLORS[foot % COLORS.len()];
        for (foot, (_, heights)) in self.feet.iter().enumerate().filter(|(_, (_, heights))| heights.len() > 1) {
            let step = frames.at(frames.duration).max(1e-6) / (heights.len() - 1) as f64;
            let (first, last) = ((scale.start / step) as usize, (scale.end / step).ceil() as usize);
            // No more than a point for every two on screen.
            let stride = (2.0 / (step * scale.points_per_frame())).max(1.0) as usize;
            let samples = heights.iter().enumerate().take(last.saturating_add(1)).skip(first).step_by(stride);
            let point =
                |(at, height): (usize, &f32)| pos2(scale.x(at as f64 * step), room.bottom() - room.height() * height);
            painter.add(Shape::line(samples.map(point).collect(), Stroke::new(1.25, color(foot).gamma_multiply(0.7))));
        }
        let footfalls = self.clip.footfalls();
        let x_of = |index: usize| footfalls.get(index).map_or(lane.right(), |it| scale.x(frames.at(it.time)));
        for (index, footfall) in footfalls.iter().enumerate().filter(|(index, _)| lane.x_range().contains(x_of(*index)))
        {
            let color = color(self.feet.iter().position(|(path, _)| **path == *footfall.foot).unwrap_or(0));
            let x = x_of(index);
            painter.vline(x, lane.y_range(), Stroke::new(1.0, color));
            let corners: [Pos2; 3] =
                [vec2(-4.5, 0.0), vec2(0.0, -7.0), vec2(4.5, 0.0)].map(|it| pos2(x, lane.bottom()) + it);
            painter.add(Shape::convex_polygon(corners.to_vec(), color, Stroke::NONE));
            let room = x_of(index + 1).min(lane.right()) - x - PAD;
            if room > 40.0 {
                // The curves would strike the name through.
                let (backing, at) = (painter.add(Shape::Noop), pos2(x + 5.0, lane.top() + 1.0));
                let name = short_name(&footfall.foot);
                let label = widgets::text(ui, at, Align2::LEFT_TOP, room, name, (theme::small(), color));
                painter.set(backing, Shape::rect_filled(label.expand2(vec2(3.0, 0.0)), 2.0, theme::WELL));
            }
        }
    }
}
