//! A horizontal axis of time, with its ruler, zooming and panning. Time is counted in frames: a run's ticks, or a clip's
//! frames.

use egui::{Align2, Color32, FontId, PointerButton, Rangef, Rect, Response, Sense, Shape, Stroke, Ui, pos2, vec2};

use super::widgets::{self, PAD, ROUND};
use crate::viewer::theme;

/// The width of the lanes' names.
pub(super) const LABELS: f32 = 104.0;
pub(super) const RULER: f32 = 16.0;
/// The fewest frames that zooming in leaves in sight.
const MIN_LENGTH: f64 = 8.0;
/// How many points the wheel turns to halve or double what is in sight.
const POINTS_PER_DOUBLING: f64 = 200.0;
/// The least room for one of the ruler's labels, and for the mark of one frame.
const LABEL_ROOM: f64 = 60.0;
const FRAME_ROOM: f64 = 6.0;

/// The stretch of time that is in sight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TimeAxis {
    pub start: f64,
    pub length: f64,
}

/// An axis laid across the screen. It converts between frames and points.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub start: f64,
    pub end: f64,
    pub across: Rangef,
}

impl TimeAxis {
    pub fn spanning(start: f64, end: f64) -> Self {
        Self { start, length: (end - start).max(1e-6) }
    }

    pub fn end(self) -> f64 {
        self.start + self.length
    }

    pub fn across(self, across: Rangef) -> Scale {
        Scale { start: self.start, end: self.end(), across }
    }

    /// Moves the axis, without zooming, to lie between two frames. If it is too long for that, it starts at `first`.
    pub fn keep_within(&mut self, first: f64, last: f64) {
        self.start = self.start.min(last - self.length).max(first);
    }

    /// Moves the axis as little as brings a frame into sight.
    pub fn reveal(&mut self, frame: f64) {
        self.start = self.start.clamp(frame - self.length, frame);
    }

    /// Multiplies the length, up to `max_length`. The frame `about` keeps its place on the screen.
    pub fn zoom(&mut self, factor: f64, about: f64, max_length: f64) {
        let length = (self.length * factor).max(MIN_LENGTH).min(max_length);
        (self.start, self.length) = (about - (about - self.start) * length / self.length, length);
    }

    /// Zooms and pans while the pointer is over `area`, whose width is that of the axis. Returns whether the axis moved.
    ///
    /// The wheel or a pinch zooms about the pointer. A sideways wheel, or a drag with the middle or the right button,
    /// pans. A scroll area that is around the call doesn't get the wheel.
    pub fn navigate(&mut self, ui: &Ui, area: &Response, max_length: f64) -> bool {
        let (before, scale) = (*self, self.across(area.rect.x_range()));
        let is_dragged = area.dragged_by(PointerButton::Middle) || area.dragged_by(PointerButton::Secondary);
        let mut panned = if is_dragged { area.drag_delta().x } else { 0.0 };
        if let Some(pointer) = ui.ctx().pointer_hover_pos().filter(|_| area.contains_pointer()) {
            let (wheel, pinch) =
                ui.input_mut(|input| (std::mem::take(&mut input.smooth_scroll_delta), input.zoom_delta()));
            let factor = libm::exp2(-f64::from(wheel.y) / POINTS_PER_DOUBLING) / f64::from(pinch);
            if factor != 1.0 {
                self.zoom(factor, scale.frame(pointer.x), max_length);
            }
            panned += wheel.x;
        }
        self.start -= f64::from(panned) * self.length / f64::from(scale.across.span());
        *self != before
    }
}

impl Scale {
    pub fn x(self, frame: f64) -> f32 {
        self.across.min + self.across.span() * ((frame - self.start) / (self.end - self.start)) as f32
    }

    pub fn frame(self, x: f32) -> f64 {
        self.start + (self.end - self.start) * f64::from((x - self.across.min) / self.across.span())
    }

    pub fn points_per_frame(self) -> f64 {
        f64::from(self.across.span()) / (self.end - self.start)
    }

    /// The frame under the pointer, while the left button is down on `area`.
    pub fn scrubbed(self, ui: &Ui, area: &Response) -> Option<f64> {
        let is_left =
            ui.input(|input| input.pointer.primary_down() || input.pointer.button_released(PointerButton::Primary));
        area.interact_pointer_pos().filter(|_| is_left).map(|at| self.frame(at.x))
    }

    /// Draws a ruler in `rect`. It counts seconds if it is given the length of a frame, and otherwise frames.
    pub fn ruler(self, ui: &Ui, rect: Rect, seconds_per_frame: Option<f64>) {
        let stroke = Stroke::new(1.0, theme::FAINT.gamma_multiply(0.5));
        if self.points_per_frame() >= FRAME_ROOM {
            for frame in self.start.ceil() as i64..=self.end.floor() as i64 {
                ui.painter().vline(self.x(frame as f64), rect.bottom() - 3.0..=rect.bottom(), stroke);
            }
        }
        let unit = seconds_per_frame.unwrap_or(1.0);
        let least = unit * LABEL_ROOM / self.points_per_frame();
        let gap = round_up(if seconds_per_frame.is_some() { least.max(0.01) } else { least.max(1.0) });
        for count in (self.start * unit / gap).ceil() as i64..=(self.end * unit / gap).floor() as i64 {
            let number = count as f64 * gap;
            let x = self.x(number / unit);
            ui.painter().vline(x, rect.top() + 3.0..=rect.bottom(), stroke);
            if x + 40.0 < self.across.max {
                let suffix = if seconds_per_frame.is_some() { " s" } else { "" };
                let label = format!("{}{suffix}", (number * 100.0).round() / 100.0);
                let font = (FontId::proportional(11.0), theme::FAINT);
                widgets::text(ui, pos2(x + 4.0, rect.center().y - 1.0), Align2::LEFT_CENTER, 56.0, &label, font);
            }
        }
    }

    /// Draws the playhead from the top of `down` to its bottom, if the frame is in sight.
    pub fn playhead(self, ui: &Ui, frame: f64, down: Rangef) {
        let x = self.x(frame);
        if self.across.expand(0.5).contains(x) {
            ui.painter().vline(x, down, Stroke::new(1.5, Color32::WHITE));
            let head = [vec2(-4.0, -5.0), vec2(4.0, -5.0), vec2(0.0, 1.0)].map(|corner| pos2(x, down.min) + corner);
            ui.painter().add(Shape::convex_polygon(head.to_vec(), Color32::WHITE, Stroke::NONE));
        }
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
fn round_up(least: f64) -> f64 {
    let power = libm::exp10(libm::log10(least).floor());
    [1.0, 2.0, 5.0].into_iter().map(|step| step * power).find(|gap| *gap >= least).unwrap_or(10.0 * power)
}

/// Lays out a row with a name at its left, and returns the well that time runs along.
pub(super) fn lane(ui: &mut Ui, name: &str, height: f32) -> Rect {
    let (rect, _) = widgets::strip(ui, height, Sense::hover());
    let well = rect.with_min_x(rect.left() + LABELS).with_max_x(rect.right().max(rect.left() + LABELS + 1.0));
    if ui.is_rect_visible(rect) {
        widgets::text(ui, rect.left_center(), Align2::LEFT_CENTER, LABELS - PAD, name, widgets::faint());
        ui.painter().rect_filled(well, ROUND, theme::WELL);
    }
    well
}
