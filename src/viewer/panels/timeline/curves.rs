//! A lane for each curve, with the ghost's curve behind it.

use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Sense, Stroke, Ui, pos2, vec2};

use super::spans::{self, Look};
use super::{Sight, point_out, pointer_on};
use crate::viewer::lanes::curve::{Curve, Samples};
use crate::viewer::lanes::series::Series;
use crate::viewer::panels::View;
use crate::viewer::panels::time_axis::{LABELS, lane};
use crate::viewer::panels::widgets::{self, PAD, ROUND};
use crate::viewer::{Command, theme};

const HEIGHT: f32 = 40.0;
const WORDS_HEIGHT: f32 = 18.0;
const CLOSE: f32 = 14.0;
/// With this much room for each tick, each gets a dot.
const DOT_ROOM: f64 = 7.0;
const AXES: [Color32; 4] =
    [Color32::from_rgb(236, 120, 120), Color32::from_rgb(128, 204, 132), theme::ACCENT, theme::FAINT];
const GHOST: Color32 = Color32::from_rgb(226, 146, 66);

pub(super) fn show(ui: &mut Ui, view: &mut View<'_>, sight: Sight) {
    for curve in view.player.lanes.shown_curves() {
        let is_text = curve.run.lines.is_empty() && !curve.run.words.is_empty();
        let well = lane(ui, "", if is_text { WORDS_HEIGHT } else { HEIGHT });
        if ui.is_rect_visible(well) {
            heading(ui, view, well, curve, (!is_text).then_some(sight.shown));
            spans::track(ui, well, sight, &curve.run.words, Look::Bar);
            plot(ui, well, sight, curve);
        }
    }
}

/// A curve's name, its value on a tick, and a button that closes it.
fn heading(ui: &Ui, view: &mut View<'_>, well: Rect, curve: &Curve, tick: Option<u64>) {
    let rect = Rect::from_x_y_ranges(well.left() - LABELS..=well.left() - PAD / 2.0, well.y_range());
    let name = match curve.quantity.actor().filter(|name| view.actor.is_none_or(|actor| actor.name() != *name)) {
        Some(actor) => format!("{actor}: {}", curve.quantity.name()),
        None => curve.quantity.name(),
    };
    let id = ui.scope_id().with(("curve", well.top() as i32));
    ui.interact(rect, id, Sense::hover()).on_hover_text(&name);
    let (upper, lower) =
        if tick.is_some() { rect.shrink2(vec2(0.0, 3.0)).split_top_bottom_at_fraction(0.5) } else { (rect, rect) };
    let room = if tick.is_some() { upper.width() } else { upper.width() - CLOSE };
    widgets::text(ui, upper.left_center(), Align2::LEFT_CENTER, room, &name, widgets::faint());
    if let Some(value) = tick.and_then(|tick| value_at(&curve.run, tick)) {
        let (text, font) = (value + curve.quantity.unit(), (theme::small(), theme::TEXT));
        widgets::text(ui, lower.left_center(), Align2::LEFT_CENTER, lower.width() - CLOSE, &text, font);
    }
    let close = ui.interact(lower.with_min_x(lower.right() - CLOSE), id.with("close"), Sense::click());
    let color = if close.hovered() { Color32::WHITE } else { theme::SLATE };
    ui.painter().text(close.rect.center(), Align2::CENTER_CENTER, "×", FontId::proportional(15.0), color);
    view.commands.extend(close.clicked().then(|| Command::ToggleCurve(curve.quantity.clone())));
}

/// A number with about three digits that matter.
fn brief(number: f32) -> String {
    let decimals = match number.abs() {
        100.0.. => 0,
        10.0.. => 1,
        0.0005..0.1 => 3,
        _ => 2,
    };
    format!("{:.decimals$}", if number.abs() < 0.0005 { 0.0 } else { number })
}

fn value_at(samples: &Samples, tick: u64) -> Option<String> {
    let numbers: Vec<String> = samples.lines.iter().filter_map(|line| line.at(tick)).map(brief).collect();
    (!numbers.is_empty()).then(|| numbers.join(", "))
}

fn plot(ui: &Ui, well: Rect, sight: Sight, curve: &Curve) {
    let lines = curve.run.lines.iter().chain(&curve.ghost.lines);
    let entries = lines.flat_map(|line| line.in_sight(sight.from, sight.to, sight.grain));
    let [low, high] = entries.fold([f32::NAN; 2], |[low, high], (_, [least, most])| [low.min(least), high.max(most)]);
    if low.is_nan() {
        return;
    }
    // Rounding errors in a constant are not worth the lane's whole height.
    let span = (high - low).max(1e-3).max(high.abs() * 1e-4);
    let (painter, room, middle) = (ui.painter().with_clip_rect(well), well.shrink(3.0), low / 2.0 + high / 2.0);
    let y = |number: f32| room.center().y - room.height() * (number - middle) / span;
    if low < 0.0 && high > 0.0 {
        painter.hline(well.x_range(), y(0.0), Stroke::new(1.0, theme::RAISED));
    }
    for line in &curve.ghost.lines {
        draw_line(&painter, sight, line, GHOST, y);
    }
    for (line, axis) in curve.run.lines.iter().zip(AXES) {
        draw_line(&painter, sight, line, if curve.run.lines.len() > 1 { axis } else { theme::ACCENT }, y);
    }
    let ends = [(high, Align2::LEFT_TOP), (low, Align2::LEFT_BOTTOM)];
    for (number, corner) in ends.into_iter().take(if brief(low) == brief(high) { 0 } else { 2 }) {
        let galley = painter.layout_no_wrap(brief(number), FontId::proportional(10.0), theme::FAINT);
        let rect = corner.align_size_within_rect(galley.size(), well.shrink2(vec2(3.0, 1.0)));
        painter.rect_filled(rect.expand2(vec2(2.0, 0.0)), ROUND, theme::WELL.gamma_multiply(0.8));
        painter.galley(rect.min, galley, theme::FAINT);
    }
    if let Some(at) = pointer_on(ui, well) {
        let (tick, unit) = (sight.scale.frame(at.x).round() as u64, curve.quantity.unit());
        let run = value_at(&curve.run, tick).map(|value| format!("{value}{unit}"));
        let ghost = value_at(&curve.ghost, tick).map(|value| format!("ghost {value}{unit}"));
        let parts: Vec<String> = run.into_iter().chain(ghost).collect();
        if !parts.is_empty() {
            point_out(ui, well, at.x, &format!("tick {tick}: {}", parts.join("; ")));
        }
    }
}

fn draw_line(painter: &Painter, sight: Sight, line: &Series, color: Color32, y: impl Fn(f32) -> f32) {
    let finish = |points: Vec<Pos2>| {
        if points.len() == 1 || sight.scale.points_per_frame() >= DOT_ROOM {
            points.iter().for_each(|&point| _ = painter.circle_filled(point, 1.8, color));
        }
        if points.len() > 1 {
            painter.line(points, Stroke::new(1.3, color));
        }
    };
    let mut points: Vec<Pos2> = Vec::new();
    for (tick, [least, most]) in line.in_sight(sight.from, sight.to, sight.grain) {
        if least.is_nan() {
            finish(std::mem::take(&mut points));
            continue;
        }
        let (x, bottom, top) = (sight.scale.x(tick), y(least), y(most));
        if bottom - top < 1.0 {
            points.push(pos2(x, (bottom + top) / 2.0));
        } else {
            // The line goes first to the extreme that is nearer to where it is.
            let rises = points.last().is_none_or(|last| last.y > (bottom + top) / 2.0);
            let (first, second) = if rises { (bottom, top) } else { (top, bottom) };
            points.extend([pos2(x - 0.5, first), pos2(x + 0.5, second)]);
        }
    }
    finish(points);
}
