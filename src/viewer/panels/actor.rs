//! One actor: its layers, playbacks and machines, and sliders for its slots and weights.

use egui::{Align2, Button, ComboBox, PopupCloseBehavior, ScrollArea, Sense, Ui, vec2};
use sinew_core::animator::{Content, Layer};
use sinew_core::asset::{Layout, Model, Motion};
use sinew_core::world::Actor;

use super::widgets::{self, PAD, ROW};
use super::{View, blend, matching, weights};
use crate::viewer::{Command, theme};

/// With more actors than this, their list can be searched.
const SHORT_LIST: usize = 12;

pub(super) fn chooser(ui: &mut Ui, view: &mut View<'_>, filter: &mut String) {
    let (Some(chosen), count) = (view.actor, view.world.actor_count()) else { return };
    let list = |ui: &mut Ui| {
        let fits = (count > SHORT_LIST).then(|| widgets::search(ui, filter, "Search actors"));
        let actors: Vec<&Actor> =
            view.world.actors().filter(|it| fits.as_ref().is_none_or(|fits| fits(it.name()))).collect();
        widgets::list(ui, ScrollArea::vertical().max_height(ROW * SHORT_LIST as f32), actors.len(), |ui, index| {
            let actor = actors[index];
            let playing = actor.layers().first().and_then(Layer::playing).map_or("", |playback| playback.name());
            if widgets::item(ui, actor.name(), playing, 0.0, actor.id() == chosen.id()) {
                view.commands.push(Command::SelectActor(actor.id()));
                ui.close();
            }
        });
    };
    let combo = ComboBox::from_id_salt("actors").selected_text(chosen.name()).width(ui.available_width()).truncate();
    combo.height(400.0).close_behavior(PopupCloseBehavior::CloseOnClickOutside).show_ui(ui, list);
}

pub(super) fn show(ui: &mut Ui, view: &mut View<'_>, actor: &Actor) {
    let [x, y, z] = view.world.frame(actor).0.translation.to_array();
    widgets::row(ui, "position", &format!("{x:.2}, {y:.2}, {z:.2}"));
    // Slots come first, since playbacks come and go and would move the sliders from under the pointer.
    if !actor.declarations().slots.is_empty() {
        widgets::heading(ui, "Slots");
        ui.add_enabled_ui(view.is_present(), |ui| slots(ui, view, actor));
    }
    ui.add_enabled_ui(view.is_present(), |ui| {
        weights::show(ui, view, actor);
        tuning_buttons(ui, view, actor);
    });
    widgets::heading(ui, "Layers");
    for shown in actor.layers() {
        layer(ui, view, actor, shown);
    }
}

fn layer(ui: &mut Ui, view: &mut View<'_>, actor: &Actor, layer: &Layer) {
    let (slots, name) = (actor.slots(), layer.id.name());
    let (rect, _) = widgets::strip(ui, ROW, Sense::hover());
    let weight = format!("weight {:.2}", layer.posed_weight(slots));
    let font = (theme::small(), if layer.held_weight.is_some() { theme::WARNING } else { theme::FAINT });
    let weight = widgets::text(ui, rect.right_center(), Align2::RIGHT_CENTER, rect.width(), &weight, font);
    let named = widgets::text(ui, rect.left_center(), Align2::LEFT_CENTER, rect.width() / 3.0, name, widgets::plain());
    let (note, color) = match layer.machine().and_then(|machine| Some((machine.state()?, machine.time()))) {
        Some((state, time)) => (format!("state {state}, for {time:.1} s"), theme::ACCENT),
        _ if layer.playbacks().next().is_none() => ("nothing playing".to_owned(), theme::FAINT),
        _ => (String::new(), theme::FAINT),
    };
    let (at, room) = (named.right_center() + vec2(PAD * 1.5, 0.5), weight.left() - named.right() - PAD * 2.5);
    widgets::text(ui, at, Align2::LEFT_CENTER, room, &note, (theme::small(), color));

    for (entry, share) in layer.shares() {
        match &entry.content {
            Content::Playback(playback) => {
                let status = playback.status(slots, share);
                let value = format!("{:.2}/{:.2} s {:>4}", status.time, status.duration, percent(share));
                let color = if playback.voices.root().clip().is_some() && playback.matcher().is_none() {
                    widgets::clip_color(actor.declarations(), &status.name)
                } else {
                    theme::SLATE
                };
                let (rect, response) = widgets::bar(ui, &status.name, &value, share, color);
                let phase =
                    rect.with_min_y(rect.bottom() - 2.0).with_max_x(rect.left() + rect.width() * status.phase as f32);
                ui.painter().rect_filled(phase, 1.0, theme::TEXT.gamma_multiply(0.8));
                response.on_hover_ui(|ui| {
                    ui.label(format!("phase {:.2}, speed {:.2}, loops {}", status.phase, status.speed, status.loops));
                    if let Some(source) = &playback.source {
                        ui.weak(format!("played at {source}"));
                    }
                });
                matching::show(ui, playback);
                for (index, voice) in playback.voices.all.iter().enumerate().filter(|(_, voice)| voice.weight > 0.0) {
                    if let Motion::Blend(space) = &voice.motion {
                        blend::show(ui, view, actor, space, (playback.id.serial, index));
                    }
                }
            }
            Content::Frozen(_) => drop(widgets::bar(ui, "older playbacks", &percent(share), share, theme::SLATE)),
            Content::Below(_) => {}
        }
    }
    ui.add_space(2.0);
}

pub(super) fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "<1%".to_owned() } else { format!("{:.0}%", share * 100.0) }
}

/// The values of a slot at which blend spaces have their clips.
fn blend_points(model: &Model, index: usize) -> impl Iterator<Item = f64> {
    model.blends().flat_map(move |blend| match &blend.layout {
        Layout::Line { slot, stops } if *slot == index => stops.iter().map(|stop| stop.0).collect(),
        Layout::Plane { slots, scatter } => {
            let axes = (0..2).filter(|&axis| slots[axis] == index);
            axes.flat_map(|axis| scatter.points.iter().map(move |point| point[axis])).collect()
        }
        Layout::Weights { slots } if slots.contains(&index) => vec![0.0, 1.0],
        _ => Vec::new(),
    })
}

/// A slider's range. Where the slot has no limit, the range covers its blend spaces, or else at least 1 either side of
/// its default.
fn range(model: &Model, index: usize) -> (f64, f64) {
    let slot = &model.slots[index];
    let (default, reach) = (slot.default.clamp(slot.min, slot.max), slot.default.abs().max(1.0));
    let used =
        blend_points(model, index).fold((default, default), |(low, high), value| (low.min(value), high.max(value)));
    let (low, high) = if used.0 < used.1 { used } else { (default - reach, default + reach) };
    let given = |end: f64, otherwise| if end.abs() < 1e9 { end } else { otherwise };
    (given(slot.min, low), given(slot.max, high))
}

fn slots(ui: &mut Ui, view: &mut View<'_>, actor: &Actor) {
    for (index, state) in actor.slots().all.iter().enumerate().take(actor.declarations().slots.len()) {
        let (slot, is_tuned) = (&state.slot, state.held.is_some());
        let (color, shown) = if is_tuned { (theme::WARNING, state.target()) } else { (theme::TEXT, state.value()) };
        if let Some(value) = widgets::slider(ui, &slot.name, color, shown, range(actor.declarations(), index)) {
            let value = value.clamp(slot.min, slot.max);
            view.commands.push(Command::Tune { actor: actor.id(), slot: slot.name.to_string(), value });
        }
    }
}

fn tuning_buttons(ui: &mut Ui, view: &mut View<'_>, actor: &Actor) {
    let tuning = &view.player.tuning;
    if actor.declarations().slots.is_empty() && tuning.is_empty() {
        return;
    }
    ui.horizontal(|ui| {
        for (label, is_enabled, command) in [
            ("Save to slots file", tuning.holds_slots(), Command::SaveTuning),
            ("Revert", !tuning.is_empty(), Command::RevertTuning),
        ] {
            view.commands.extend(ui.add_enabled(is_enabled, Button::new(label)).clicked().then_some(command));
        }
    });
}
