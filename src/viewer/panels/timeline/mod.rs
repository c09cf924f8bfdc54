//! The history as lanes that can be scrubbed. `spans` draws states, clips and events, `curves` draws numbers, and `menu`
//! chooses those.

mod curves;
mod menu;
mod spans;
mod transport;

use std::cmp::Ordering;

use egui::{Align, Button, Color32, Rangef, Rect, Response, ScrollArea, Sense, Stroke, Ui, UiBuilder, vec2};
pub(super) use menu::joint_curves;
pub(super) use transport::transport;

use super::View;
use super::time_axis::{LABELS, RULER, Scale, TimeAxis};
use super::widgets::{self, PAD, ROUND, ROW};
use crate::viewer::history::MAX_SECONDS;
use crate::viewer::{Command, theme};

/// The height of the panel at first, and the least.
pub(super) const HEIGHT: f32 = 230.0;
const MIN_HEIGHT: f32 = 110.0;
/// How much of the history is in sight at first.
const SECONDS: f64 = 8.0;
const OVERVIEW: f32 = 8.0;
const GAP: f32 = 2.0;

#[derive(Default)]
pub(super) struct Timeline {
    axis: Option<TimeAxis>,
    /// The tick that was on screen in the last frame.
    shown: f64,
    /// How many curves there were in the last frame.
    curve_count: usize,
    /// The heights that would suit the panel, just after a curve has been added or closed.
    wanted_heights: Option<Rangef>,
}

/// What the lanes of one frame share.
#[derive(Clone, Copy)]
struct Sight {
    scale: Scale,
    /// The first and the last tick that are in sight, even in part.
    from: u64,
    to: u64,
    /// How many ticks take up the narrowest strip that is drawn.
    grain: u64,
    shown: u64,
    present: u64,
}

impl Sight {
    /// The width of the narrowest strip, in points.
    const STRIP: f64 = 2.0;

    fn x(self, tick: u64) -> f32 {
        self.scale.x(tick as f64)
    }
}

/// Makes pressing or dragging in `rect` show the tick under the pointer.
fn scrub_area(ui: &Ui, scale: Scale, name: &str, rect: Rect, view: &mut View<'_>) -> Response {
    let response = ui.interact(rect, ui.scope_id().with(name), Sense::click_and_drag());
    view.commands.extend(scale.scrubbed(ui, &response).map(|tick| Command::Scrub(tick.round() as u64)));
    response
}

impl Timeline {
    /// The heights that the panel may have in this frame, in a window of this height.
    pub fn heights(&mut self, window: f32) -> Rangef {
        let wanted = self.wanted_heights.take().unwrap_or(Rangef::EVERYTHING);
        let least = wanted.min.min(window * 0.5).max(MIN_HEIGHT);
        Rangef::new(least, wanted.max.min(window * 0.6).max(least))
    }

    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let (player, dt) = (view.player, view.player.session.host.dt());
        let Some((first, _)) = player.history.span() else {
            ui.weak(if player.present() == 0 { "No tick has run yet." } else { "The world is too large to keep." });
            return;
        };
        let (first, present) = (first as f64, player.present() as f64);
        let shown = player.cursor.map_or(present, |tick| tick as f64);
        let axis = self.axis.get_or_insert(TimeAxis::spanning(first, first + SECONDS / dt));
        let moved = shown - std::mem::replace(&mut self.shown, shown);
        if moved != 0.0 && !(axis.start..=axis.end()).contains(&shown) {
            // After a jump, what is on both sides matters.
            let has_jumped = player.is_stopped() && moved.abs() > 1.0 && !ui.input(|input| input.pointer.any_down());
            if has_jumped {
                axis.start = shown - axis.length / 2.0;
                axis.keep_within(first, present + axis.length / 20.0);
            }
            axis.reveal(shown);
        }
        // There is room after the present, or zooming in near it would drag the ticks from under the pointer.
        axis.keep_within(first, present + axis.length * 0.9);

        ui.spacing_mut().item_spacing.y = GAP;
        let (head, _) = widgets::strip(ui, OVERVIEW + GAP + RULER, Sense::hover());
        let wells = head.with_min_x(head.left() + LABELS).with_max_x(head.right().max(head.left() + LABELS + 1.0));
        if buttons(ui, head.with_max_x(wells.left() - PAD), view) {
            axis.reveal(present);
        }
        overview(ui, wells.with_max_y(wells.top() + OVERVIEW), axis, (first, shown, present), view);
        let (scale, ruler) = (axis.across(wells.x_range()), wells.with_min_y(wells.bottom() - RULER));
        scale.ruler(ui, ruler, Some(dt));

        let sight = Sight {
            scale,
            from: scale.start as u64,
            to: scale.end.ceil() as u64,
            grain: (Sight::STRIP / scale.points_per_frame()).round().max(1.0) as u64,
            shown: shown as u64,
            present: present as u64,
        };
        let added = player.lanes.curves.len().cmp(&std::mem::replace(&mut self.curve_count, player.lanes.curves.len()));
        let lanes = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
            spans::show(ui, view, sight);
            curves::show(ui, view, sight);
            if added.is_gt() {
                ui.scroll_to_cursor(Some(Align::BOTTOM));
            }
            let wells = Rect::from_x_y_ranges(scale.across, ui.min_rect().y_range());
            let area = scrub_area(ui, scale, "lanes", wells, view);
            axis.navigate(ui, &area, MAX_SECONDS / dt);
            wells.bottom()
        });
        let fitting = ui.clip_rect().height() + lanes.content_size.y - lanes.inner_rect.height() + GAP;
        self.wanted_heights = match added {
            Ordering::Greater => Some((fitting..).into()),
            Ordering::Less => Some((..=fitting.max(HEIGHT)).into()),
            Ordering::Equal => None,
        };
        scale.playhead(ui, shown, (ruler.bottom()..=lanes.inner.min(lanes.inner_rect.bottom())).into());
        let area = scrub_area(ui, scale, "ruler", ruler, view);
        axis.navigate(ui, &area, MAX_SECONDS / dt);
    }
}

/// Returns whether the user asked for the present.
fn buttons(ui: &mut Ui, rect: Rect, view: &mut View<'_>) -> bool {
    let row = Rect::from_min_size(rect.min + vec2(0.0, GAP), vec2(rect.width(), ROW));
    let ui = &mut ui.new_child(UiBuilder::new().max_rect(row).layout(egui::Layout::left_to_right(Align::Center)));
    ui.spacing_mut().button_padding.x = 5.0;
    ui.spacing_mut().item_spacing.x = 4.0;
    menu::show(ui, view);
    let is_clicked = ui.add(Button::new("Now")).on_hover_text("Back to the latest tick (Shift+F6)").clicked();
    view.commands.extend(is_clicked.then_some(Command::Now));
    is_clicked
}

/// All of the history, with the part that is in sight.
fn overview(ui: &Ui, rect: Rect, axis: &mut TimeAxis, (first, shown, present): (f64, f64, f64), view: &mut View<'_>) {
    let whole = TimeAxis::spanning(first, present.max(first + axis.length)).across(rect.x_range());
    if whole.scrubbed(ui, &scrub_area(ui, whole, "overview", rect, view)).is_some() {
        axis.start = shown - axis.length / 2.0;
        axis.keep_within(first, present);
    }
    let in_sight = Rect::from_x_y_ranges(whole.x(axis.start)..=whole.x(axis.end().min(present)), rect.y_range());
    ui.painter().rect_filled(rect, ROUND, theme::WELL);
    ui.painter().rect_filled(in_sight, ROUND, theme::SLATE.gamma_multiply(0.6));
    ui.painter().vline(whole.x(shown), rect.y_range(), Stroke::new(1.5, Color32::WHITE));
}

/// Says something about what the pointer is on, at once and above the lane.
fn point_out(ui: &Ui, lane: Rect, x: f32, text: &str) {
    let painter = ui.ctx().layer_painter(egui::LayerId::new(egui::Order::Tooltip, ui.scope_id().with("note")));
    let galley = painter.layout(text.to_owned(), theme::small(), Color32::WHITE, lane.width().max(100.0));
    let size = galley.size() + vec2(2.0 * PAD, PAD);
    let left = (x - size.x / 2.0).min(lane.right() - size.x).max(lane.left());
    let rect = Rect::from_min_size(egui::pos2(left, lane.top() - size.y - GAP), size);
    painter.rect_filled(rect, ROUND, theme::RAISED);
    painter.galley(rect.min + vec2(PAD, PAD / 2.0), galley, Color32::WHITE);
}

/// Where the pointer is, if it is on `rect` and not dragging.
fn pointer_on(ui: &Ui, rect: Rect) -> Option<egui::Pos2> {
    ui.ctx()
        .pointer_hover_pos()
        .filter(|_| ui.rect_contains_pointer(rect) && !ui.input(|input| input.pointer.any_down()))
}
