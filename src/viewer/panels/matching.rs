//! Why motion matching plays what it does: the best candidates of its last search, and its switches on the timeline.

use egui::{Align2, Color32, PopupAnchor, Rect, Sense, Stroke, Tooltip, Ui, pos2, vec2};
use sinew_core::animator::{Candidate, Match, Playback};
use sinew_core::asset::FEATURES;
use sinew_core::world::Actor;

use super::widgets::{self, PAD, ROUND, ROW};
use crate::viewer::history::Moment;
use crate::viewer::theme;

const CANDIDATES: usize = 5;
/// A short heading for each of [`FEATURES`].
const HEADINGS: [&str; 6] = ["feet", "foot vel", "hip vel", "position", "facing", "ending"];

fn label(frame: &Match) -> String {
    format!("{}{}", frame.clip, if frame.mirrored { " (mirrored)" } else { "" })
}

/// Shows nothing unless the playback plays a database.
pub(super) fn show(ui: &mut Ui, playback: &Playback) {
    let Some((matcher, frame)) = playback.matcher().zip(playback.matched()) else { return };
    widgets::row(ui, "match", &format!("{} {:.2} s", label(&frame), frame.time));
    if !matcher.tags().is_empty() {
        widgets::row(ui, "tags", &matcher.tags().join(", "));
    }
    let (rect, _) = widgets::strip(ui, ROW - 2.0, Sense::hover());
    let mut at = rect.left_center();
    for (text, color) in [("trajectories:", theme::FAINT), ("wanted", theme::ACCENT), ("chosen", theme::WARNING)] {
        at.x = widgets::text(ui, at, Align2::LEFT_CENTER, rect.right() - at.x, text, (theme::small(), color)).right()
            + PAD;
    }
    let candidates = matcher.candidates(CANDIDATES);
    if candidates.is_empty() {
        return;
    }
    widgets::heading(ui, "Costs at the last search");
    let (rect, _) = widgets::strip(ui, ROW - 4.0, Sense::hover());
    cells(ui, rect, HEADINGS.map(str::to_owned), theme::series);
    let most = candidates.iter().map(|candidate| candidate.frame.cost).fold(1e-6, f64::max);
    for candidate in &candidates {
        row(ui, candidate, most);
    }
}

/// A text for each feature, in columns.
fn cells(ui: &Ui, rect: Rect, texts: [String; 6], color: impl Fn(usize) -> Color32) {
    let width = (rect.width() - 2.0 * PAD) / texts.len() as f32;
    for (column, text) in texts.iter().enumerate() {
        let at = rect.left_center() + vec2(PAD + width * (column + 1) as f32, 0.0);
        widgets::text(ui, at, Align2::RIGHT_CENTER, width, text, (egui::FontId::proportional(11.0), color(column)));
    }
}

/// A candidate's name and cost, each feature's part of that cost, and a bar of those parts that is full at `most`.
fn row(ui: &mut Ui, candidate: &Candidate, most: f64) {
    let (rect, response) = widgets::strip(ui, 2.0 * ROW - 3.0, Sense::hover());
    ui.painter().rect_filled(rect, ROUND, if candidate.is_chosen { theme::CHOSEN } else { theme::WELL });
    let (top, bottom) = rect.with_max_y(rect.bottom() - 3.0).split_top_bottom_at_fraction(0.55);
    let note = match (candidate.was_playing, candidate.is_chosen) {
        (true, true) => "kept  ",
        (true, false) => "was playing  ",
        (false, true) => "chosen  ",
        (false, false) => "",
    };
    let (inner, cost) = (top.shrink2(vec2(PAD, 0.0)), format!("{note}{:.2}", candidate.frame.cost));
    let cost = widgets::text(
        ui,
        inner.right_center(),
        Align2::RIGHT_CENTER,
        inner.width(),
        &cost,
        (theme::code(), theme::TEXT),
    );
    let name = format!("{:.2} s  {}", candidate.frame.time, label(&candidate.frame));
    let room = inner.width() - cost.width() - PAD;
    widgets::text(ui, inner.left_center(), Align2::LEFT_CENTER, room, &name, (theme::small(), theme::TEXT));
    let color = if candidate.is_chosen { theme::TEXT } else { theme::FAINT };
    cells(ui, bottom, candidate.costs.map(|cost| format!("{cost:.2}")), |_| color);
    let mut left = rect.left();
    for (feature, cost) in candidate.costs.iter().enumerate() {
        let right = left + rect.width() * (cost / most) as f32;
        let part = Rect::from_min_max(
            pos2(std::mem::replace(&mut left, right), rect.bottom() - 3.0),
            pos2(right, rect.bottom()),
        );
        ui.painter().rect_filled(part, 0.0, theme::series(feature));
    }
    response.on_hover_ui(|ui| {
        ui.label(&name);
        for (feature, cost) in FEATURES.iter().zip(candidate.costs) {
            ui.weak(format!("{feature}: {cost:.3}"));
        }
    });
}

/// Each moment at which a layer's database had just switched, with the frame that it went to.
pub(in crate::viewer) fn switches<'a>(
    moments: impl Iterator<Item = &'a Moment>,
    actor: &Actor,
    layer: &str,
) -> Vec<(u64, Match)> {
    let (mut found, mut before) = (Vec::new(), None);
    for Moment { world, .. } in moments {
        let playback = world.actor(actor.id()).ok().and_then(|then| then.find_layer(layer)?.playing());
        let count = playback.and_then(|playback| Some((&playback.id, playback.matcher()?.switches())));
        if count.is_some() && before.is_some() && count != before {
            found.extend(playback.and_then(Playback::matched).map(|frame| (world.tick_count(), frame)));
        }
        before = count;
    }
    found
}

/// Marks switches in a layer's lane of the timeline. `x` gives the place of a tick.
pub(super) fn mark_switches(ui: &Ui, lane: Rect, switches: &[(u64, Match)], x: impl Fn(u64) -> f32) {
    for (tick, _) in switches {
        ui.painter().vline(x(*tick), lane.y_range(), Stroke::new(1.5, theme::WELL));
        ui.painter().circle_filled(pos2(x(*tick), lane.top() + 3.0), 2.5, Color32::WHITE);
    }
    let Some(at) = ui.ctx().pointer_hover_pos().filter(|at| lane.contains(*at)) else { return };
    let distance = |tick: u64| (x(tick) - at.x).abs();
    let nearest = switches.iter().min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)));
    if let Some((_, frame)) = nearest.filter(|(tick, _)| distance(*tick) < PAD) {
        let text = format!("switch to {} {:.2} s, cost {:.2}", label(frame), frame.time, frame.cost);
        let id = ui.scope_id().with("switch");
        Tooltip::always_open(ui.ctx().clone(), ui.layer_id(), id, PopupAnchor::Pointer)
            .gap(12.0)
            .show(|ui| ui.label(text));
    }
}
