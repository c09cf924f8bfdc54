//! Sliders, with mute and solo, for the weights of an actor's layers and modifiers.

use egui::{Button, Color32, RichText, Ui, vec2};
use sinew_core::animator::Amount;
use sinew_core::world::Actor;

use super::View;
use super::widgets::{self, ROW};
use crate::viewer::weights::{Mixer, Weight, WeightEdit, weights_of};
use crate::viewer::{Command, theme};

pub(super) fn show(ui: &mut Ui, view: &mut View<'_>, actor: &Actor) {
    let untouched = Mixer::default();
    let mixer = view.player.tuning.weights.of(actor).unwrap_or(&untouched);
    if !widgets::folding_heading(ui, "Weights", if mixer.is_empty() { "" } else { "changed" }, theme::WARNING) {
        return;
    }
    let weights = weights_of(actor);
    for (weight, forced) in weights.iter().zip(mixer.forced(&weights)) {
        let row = |ui: &mut Ui| ui.horizontal(|ui| row(ui, view, actor, mixer, weight, forced));
        ui.push_id((weight.of.is_layer(), weight.of.name()), row);
    }
}

fn row(ui: &mut Ui, view: &mut View<'_>, actor: &Actor, mixer: &Mixer, weight: &Weight<'_>, forced: Option<f32>) {
    let (of, held) = (&weight.of, mixer.held.get(&weight.of).copied());
    let edit = |edit| Command::Weigh { actor: actor.id(), weighted: of.clone(), edit };
    // A weight that a slot drives is tuned through the slot, which can be saved.
    let slot = match weight.amount {
        Amount::Slot(name) => actor.slots().all.iter().find(|state| state.slot.name == *name),
        _ => None,
    };
    let held = held.map(f64::from).or(slot.and_then(|slot| slot.held));
    let color = match held {
        _ if forced == Some(0.0) && held != Some(0.0) => theme::SLATE,
        Some(_) => theme::WARNING,
        None => theme::TEXT,
    };
    let width = ui.available_width() - 2.0 * (ROW + ui.spacing().item_spacing.x);
    let slider = |ui: &mut Ui| widgets::slider(ui, of.name(), color, held.unwrap_or(weight.value), (0.0, 1.0));
    let slider = ui.allocate_ui(vec2(width, ROW), slider);
    if let Some(value) = slider.inner {
        view.commands.push(match slot {
            Some(state) => Command::Tune { actor: actor.id(), slot: state.slot.name.to_string(), value },
            None => edit(WeightEdit::Hold(value as f32)),
        });
    }
    slider.response.on_hover_ui(|ui| {
        ui.label(format!("{}{}", if of.is_layer() { "layer " } else { "" }, of.name()));
        ui.weak(match slot {
            Some(state) => format!("the slot \"{}\" drives its weight", state.slot.name),
            None => format!("the script gives it {:.2}", weight.value),
        });
        weight.source.map(|source| ui.weak(format!("declared at {source}")));
    });
    ui.spacing_mut().button_padding.x = 2.0;
    for (letter, hint, is_on, color, toggle) in [
        ("M", "Mute: leave it out of the pose", mixer.muted.contains(of), theme::ERROR, WeightEdit::ToggleMute),
        ("S", "Solo: leave the others out", mixer.soloed.contains(of), theme::WARNING, WeightEdit::ToggleSolo),
    ] {
        let text = RichText::new(letter).small().color(if is_on { Color32::BLACK } else { theme::FAINT });
        let button = if is_on { Button::new(text).fill(color) } else { Button::new(text) };
        view.commands.extend(ui.add_sized([ROW, ROW], button).on_hover_text(hint).clicked().then(|| edit(toggle)));
    }
}
