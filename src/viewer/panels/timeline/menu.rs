//! Choosing what the timeline plots, and what it marks as a pop or a slide.

use egui::containers::menu::{MenuButton, MenuConfig};
use egui::{Button, DragValue, PopupCloseBehavior, ScrollArea, Ui};
use sinew_core::world::Actor;

use crate::viewer::Command;
use crate::viewer::lanes::curve::{Aspect, Quantity};
use crate::viewer::panels::{View, widgets};

const WIDTH: f32 = 300.0;
const MAX_HEIGHT: f32 = 400.0;

pub(super) fn show(ui: &mut Ui, view: &mut View<'_>) {
    let style = ui.style().clone();
    let config = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
    MenuButton::new("Curves").config(config).ui(ui, |ui| {
        // A menu's own style has buttons that look like labels.
        ui.set_style(style);
        ui.set_width(WIDTH);
        ScrollArea::vertical().max_height(MAX_HEIGHT).show(ui, |ui| contents(ui, view));
    });
}

fn contents(ui: &mut Ui, view: &mut View<'_>) {
    let player = view.player;
    if let Some(actor) = view.actor {
        match player.selection.node(actor) {
            Some(node) => {
                widgets::heading(ui, &format!("Joint {}", actor.rig().skeleton().name(node)));
                joint_curves(ui, view, actor, node);
            }
            None => {
                widgets::heading(ui, "Joint");
                ui.weak("Click a joint to plot its height, speed or angle.");
            }
        }
        let slot = |name: &str| Quantity::Slot { actor: actor.shared_name(), slot: name.into() };
        group(ui, view, "Slots", actor.declarations().slots.iter().map(|it| slot(&it.name)).collect());
    }
    group(ui, view, "Watches", player.lanes.watches.last_ticks.keys().cloned().map(Quantity::Watch).collect());
    let pop = view.actor.map(|actor| Quantity::Pop { actor: actor.shared_name() });
    group(
        ui,
        view,
        "Input and measures",
        [Quantity::Move, Quantity::Look].into_iter().chain(pop).chain([Quantity::TickTime]).collect(),
    );

    widgets::heading(ui, "Mark");
    let mut limits = player.lanes.limits;
    ui.horizontal(|ui| {
        ui.label("pops over");
        ui.add(DragValue::new(&mut limits.pop).range(0.1..=1000.0).speed(0.1).suffix(" m/s"));
        ui.label("slides over");
        ui.add(DragValue::new(&mut limits.slide).range(0.001..=100.0).speed(0.002).max_decimals(3).suffix(" m"));
    });
    view.commands.extend((limits != player.lanes.limits).then_some(Command::SetLimits(limits)));
}

fn group(ui: &mut Ui, view: &mut View<'_>, title: &str, quantities: Vec<Quantity>) {
    if !quantities.is_empty() {
        widgets::heading(ui, title);
        ui.horizontal_wrapped(|ui| quantities.into_iter().for_each(|it| toggle(ui, view, &it.name(), it)));
    }
}

/// Buttons that plot a joint's height, speed and angle.
pub(in crate::viewer::panels) fn joint_curves(ui: &mut Ui, view: &mut View<'_>, actor: &Actor, node: usize) {
    ui.horizontal(|ui| {
        ui.weak("Plot");
        for (label, aspect) in [("Height", Aspect::Height), ("Speed", Aspect::Speed), ("Angle", Aspect::Angle)] {
            toggle(
                ui,
                view,
                label,
                Quantity::Joint { actor: actor.shared_name(), node: actor.rig().key(node), aspect },
            );
        }
    });
}

fn toggle(ui: &mut Ui, view: &mut View<'_>, label: &str, quantity: Quantity) {
    let button = Button::new(label).selected(view.player.lanes.plots(&quantity));
    view.commands.extend(ui.add(button).clicked().then_some(Command::ToggleCurve(quantity)));
}
