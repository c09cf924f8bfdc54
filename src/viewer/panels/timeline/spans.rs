//! The lanes of what happened: states, clips, events, pops, input and reloads. A lane with nothing in it is left out.

use std::slice;

use egui::{Align2, Color32, FontId, Mesh, Rangef, Rect, Sense, Stroke, Ui, pos2, vec2};
use sinew_core::animator::BASE_LAYER;

use super::{Sight, point_out, pointer_on};
use crate::viewer::lanes::activity::LayerActivity;
use crate::viewer::lanes::track::{Span, Track, nearest_stop};
use crate::viewer::panels::time_axis::{LABELS, lane};
use crate::viewer::panels::widgets::{self, PAD};
use crate::viewer::panels::{View, matching};
use crate::viewer::{Command, theme};

const CLIPS: f32 = 20.0;
const BARS: f32 = 16.0;
/// The height of each row, in a lane that has several.
const THIN_BARS: f32 = 14.0;
/// The width of an arrow that jumps.
const ARROW: f32 = 12.0;
/// No label is laid out in less room than this.
const LABEL_ROOM: f32 = 14.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Look {
    /// A bar, with its label inside it or else after it.
    Bar,
    /// A line at the first tick, with the label after it.
    Point,
    /// A hairline and the label, over something else.
    Label,
}

pub(super) fn show(ui: &mut Ui, view: &mut View<'_>, sight: Sight) {
    let activity = &view.player.lanes.activity;
    for layer in &activity.layers {
        let name = if layer.name == BASE_LAYER { "state".to_owned() } else { format!("{} state", layer.name) };
        rows(ui, view, sight, &name, slice::from_ref(&layer.states), Look::Bar);
        if layer.has_played() {
            let well = named_lane(ui, view, sight, &layer.name, CLIPS, slice::from_ref(&layer.plays));
            clips(ui, well, sight, layer);
        }
    }
    rows(ui, view, sight, "events", slice::from_ref(&activity.events), Look::Point);
    rows(ui, view, sight, "intervals", &activity.intervals.0, Look::Bar);
    rows(ui, view, sight, "pops", slice::from_ref(&activity.faults.pops), Look::Point);
    rows(ui, view, sight, "foot slide", slice::from_ref(&activity.faults.slides), Look::Bar);
    rows(ui, view, sight, "input", &activity.keys.0, Look::Bar);
    rows(ui, view, sight, "reloads", slice::from_ref(&activity.reloads), Look::Point);
}

fn rows(ui: &mut Ui, view: &mut View<'_>, sight: Sight, name: &str, tracks: &[Track], look: Look) {
    if tracks.iter().all(Track::is_empty) {
        return;
    }
    let height = if tracks.len() > 1 { THIN_BARS } else { BARS };
    let well = named_lane(ui, view, sight, name, height * tracks.len() as f32, tracks);
    for (row, spans) in tracks.iter().enumerate() {
        let top = well.top() + height * row as f32;
        track(ui, Rect::from_x_y_ranges(well.x_range(), top..=top + height), sight, spans, look);
    }
}

/// Lays out a lane with arrows that jump to the spans before and after the playhead. Returns its well.
fn named_lane(ui: &mut Ui, view: &mut View<'_>, sight: Sight, name: &str, height: f32, tracks: &[Track]) -> Rect {
    let well = lane(ui, "", height);
    if !ui.is_rect_visible(well) {
        return well;
    }
    let arrows = well.left() - 2.0 * ARROW - PAD / 2.0;
    let at = pos2(well.left() - LABELS, well.center().y);
    widgets::text(ui, at, Align2::LEFT_CENTER, arrows - at.x, name, widgets::faint());
    for (left, sign, forwards) in [(arrows, "◂", false), (arrows + ARROW, "▸", true)] {
        let rect = Rect::from_min_size(pos2(left, well.top()), vec2(ARROW, well.height()));
        let response = ui.interact(rect, ui.scope_id().with((well.top() as i32, forwards)), Sense::click());
        let stop = nearest_stop(tracks, sight.shown, forwards);
        let color = match stop {
            None => theme::RAISED,
            Some(_) if response.hovered() => Color32::WHITE,
            Some(_) => theme::SLATE,
        };
        ui.painter().text(rect.center(), Align2::CENTER_CENTER, sign, FontId::monospace(15.0), color);
        view.commands.extend(stop.filter(|_| response.clicked()).map(Command::Scrub));
    }
    well
}

pub(super) fn track(ui: &Ui, rect: Rect, sight: Sight, track: &Track, look: Look) {
    if !ui.is_rect_visible(rect) {
        return;
    }
    let (painter, pointer) = (ui.painter().with_clip_rect(rect), pointer_on(ui, rect));
    let mut nearest: Option<(f32, &Span)> = None;
    for (span, next) in track.in_sight(sight.from, sight.to, sight.grain) {
        let left = sight.x(span.from);
        // A gap keeps one bar apart from the next.
        let right = if look == Look::Point { left } else { (sight.x(span.to + 1) - 1.0).max(left + 1.5) };
        let across = Rangef::new(left.max(rect.left() - PAD), right.min(rect.right() + PAD));
        match look {
            Look::Bar => {
                painter.rect_filled(Rect::from_x_y_ranges(across, rect.y_range().shrink(1.0)), 2.0, span.color);
            }
            Look::Point => _ = painter.vline(left, rect.y_range().shrink(2.0), Stroke::new(1.5, span.color)),
            Look::Label => _ = painter.vline(left, rect.y_range(), Stroke::new(1.0, span.color)),
        }
        let free_until = next.map_or(rect.right(), |next| sight.x(next).min(rect.right()));
        label(ui, rect, span, look, across.intersection(rect.x_range()), free_until);
        if let Some(distance) = pointer.map(|at| (across.clamp(at.x) - at.x).abs())
            && distance < nearest.map_or(PAD, |(least, _)| least)
        {
            nearest = Some((distance, span));
        }
    }
    if let Some((at, (_, span))) = pointer.zip(nearest) {
        point_out(ui, rect, at.x, span.description());
    }
}

/// Writes a span's label, or else the last part of it, where it fits: inside `across`, or else after it. If it
/// fits nowhere it is cut short.
fn label(ui: &Ui, rect: Rect, span: &Span, look: Look, across: Rangef, free_until: f32) {
    let painter = ui.painter();
    let last_part = span.label.rsplit(['/', ':']).next().map(str::trim_start).filter(|_| look != Look::Point);
    let inside = (across.min, across.span(), Color32::WHITE);
    let after = (across.max, if look == Look::Label { 0.0 } else { free_until - across.max }, theme::FAINT);
    for (left, room, color) in [inside, after].into_iter().filter(|(_, room, _)| *room > LABEL_ROOM) {
        for text in [&*span.label].into_iter().chain(last_part) {
            let galley = painter.layout_no_wrap(text.to_owned(), FontId::proportional(11.5), color);
            if galley.size().x + 5.0 <= room {
                return painter.galley(pos2(left + 3.5, rect.center().y - galley.size().y / 2.0), galley, color);
            }
        }
    }
    if across.span() > 2.0 * LABEL_ROOM {
        let (at, font) = (pos2(across.min + 3.5, rect.center().y), (FontId::proportional(11.5), Color32::WHITE));
        widgets::text(ui, at, Align2::LEFT_CENTER, across.span() - 5.0, last_part.unwrap_or(&span.label), font);
    }
}

/// Each clip as a band as high as its weight, so that a fade is a slope.
fn clips(ui: &Ui, well: Rect, sight: Sight, layer: &LayerActivity) {
    if !ui.is_rect_visible(well) {
        return;
    }
    // Strips start at multiples of the grain, so that they don't shimmer as the lane scrolls.
    let ticks = (sight.from / sight.grain * sight.grain..=sight.to.min(sight.present)).step_by(sight.grain as usize);
    let mut strips = ticks.map(|tick| (tick, layer.mix_at(tick.max(sight.from)))).peekable();
    let mut bands = Mesh::default();
    while let Some((from, mix)) = strips.next() {
        while strips.next_if(|(_, next)| *next == mix).is_some() {}
        let until = strips.peek().map_or(sight.to.min(sight.present) + 1, |(tick, _)| *tick);
        let (across, mut bottom) = (Rangef::new(sight.x(from), sight.x(until)), well.bottom());
        for (color, weight) in mix.into_iter().flatten() {
            let top = bottom - well.height() * weight;
            let band = Rect::from_x_y_ranges(across, top..=std::mem::replace(&mut bottom, top));
            bands.add_colored_rect(band, color.gamma_multiply(0.8));
        }
    }
    ui.painter().with_clip_rect(well).add(bands);
    let place = |tick: u64| layer.switches.partition_point(|(at, _)| *at < tick);
    let switches = &layer.switches[place(sight.from + 1)..place(sight.to.max(sight.from + 1))];
    matching::mark_switches(ui, well, switches, |tick| sight.x(tick));
    // A switch under the pointer has a note of its own.
    let is_on_switch =
        pointer_on(ui, well).is_some_and(|at| switches.iter().any(|it| (sight.x(it.0) - at.x).abs() < PAD));
    if !is_on_switch {
        track(ui, well, sight, &layer.plays, Look::Label);
    }
}
