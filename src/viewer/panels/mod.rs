//! What is drawn over and beside the scene. A panel reads the world on screen and issues commands; it changes nothing.

mod actor;
mod blend;
mod console;
mod data;
mod joints;
mod machine;
pub(super) mod matching;
mod messages;
mod model;
mod profile;
mod source_link;
mod time_axis;
mod timeline;
mod widgets;

use egui::{Frame, Margin, Panel, Rect, ScrollArea, Ui};
pub(super) use messages::hints;
pub(super) use widgets::clip_color;

use super::player::Player;
use super::{Command, theme};
use sinew_core::error::Error;
use sinew_core::world::Actor;
use sinew_stage::World;

#[derive(Clone, Copy, Default, PartialEq)]
enum Side {
    #[default]
    Actor,
    Machine,
    Joints,
    Model,
    Data,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Bottom {
    #[default]
    Timeline,
    Console,
}

#[derive(Default)]
pub(super) struct Panels {
    pub are_open: bool,
    pub shows_skeletons: bool,
    side: Side,
    bottom: Bottom,
    actor_filter: String,
    machine: machine::MachinePanel,
    profile: profile::Profile,
    joints: joints::Joints,
    model: model::ModelPanel,
    timeline: timeline::Timeline,
    console: console::Console,
}

/// What a panel looks at, and where its commands go.
struct View<'a> {
    player: &'a Player<'a>,
    world: &'a World,
    actor: Option<&'a Actor>,
    commands: &'a mut Vec<Command>,
}

impl View<'_> {
    fn is_present(&self) -> bool {
        self.player.cursor.is_none()
    }
}

impl Panels {
    /// A model's preview starts on its clips, and anything else with no panel.
    pub fn new(is_preview: bool) -> Self {
        Self { are_open: is_preview, side: if is_preview { Side::Model } else { Side::Actor }, ..Self::default() }
    }

    pub fn shows_joints(&self) -> bool {
        self.are_open && self.side == Side::Joints
    }

    pub fn shows_profile(&self) -> bool {
        self.are_open && self.side == Side::Data && self.profile.is_shown
    }

    pub fn reveal_joint(&mut self) {
        (self.side, self.joints.scrolls_to_chosen) = (Side::Joints, true);
    }

    /// Returns the room that is left for the scene.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        player: &Player<'_>,
        error: Option<&Error>,
        commands: &mut Vec<Command>,
    ) -> Rect {
        if self.are_open {
            player.shown(|world| {
                let view = &mut View { player, world, actor: player.selection.actor(world), commands };
                let (frame, room) =
                    (Frame::NONE.fill(theme::PANEL).inner_margin(Margin::symmetric(12, 8)), ui.max_rect());
                let side = Panel::right("side").frame(frame).resizable(true).default_size(340.0);
                side.size_range(260.0..=(room.width() * 0.5).max(260.0)).show(ui, |ui| self.side(ui, view));
                let bottom = Panel::bottom("bottom").frame(frame).resizable(true).default_size(timeline::HEIGHT);
                bottom.size_range(self.timeline.heights(room.height())).show(ui, |ui| self.bottom(ui, view));
            });
        }
        let viewport = ui.available_rect_before_wrap();
        messages::show(ui, viewport, player, error, self.are_open, commands);
        viewport
    }

    fn side(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let tabs = [
            (Side::Actor, "Actor"),
            (Side::Machine, "Machine"),
            (Side::Joints, "Joints"),
            (Side::Model, "Model"),
            (Side::Data, "Data"),
        ];
        ui.horizontal_wrapped(|ui| widgets::tabs(ui, &mut self.side, &tabs));
        ui.separator();
        actor::chooser(ui, view, &mut self.actor_filter);
        let scrolling = ScrollArea::vertical().id_salt(self.side as u8).auto_shrink(false);
        match (self.side, view.actor) {
            (Side::Data, _) => drop(scrolling.show(ui, |ui| data::show(ui, view, &mut self.profile))),
            (_, None) => drop(scrolling.show(ui, |ui| ui.weak("There are no actors."))),
            (Side::Actor, Some(actor)) => drop(scrolling.show(ui, |ui| actor::show(ui, view, actor))),
            (Side::Machine, Some(actor)) => self.machine.show(ui, view, actor),
            (Side::Joints, Some(actor)) => self.joints.show(ui, view, actor),
            (Side::Model, Some(actor)) => self.model.show(ui, view, actor),
        }
    }

    fn bottom(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        // A panel is otherwise as large as what it holds, and rounding would shrink it frame by frame.
        ui.set_min_size(ui.available_size());
        ui.horizontal_wrapped(|ui| {
            widgets::tabs(ui, &mut self.bottom, &[(Bottom::Timeline, "Timeline"), (Bottom::Console, "Console")]);
            ui.add_space(14.0);
            timeline::transport(ui, view);
        });
        ui.add_space(2.0);
        match self.bottom {
            Bottom::Timeline => self.timeline.show(ui, view),
            Bottom::Console => self.console.show(ui, view),
        }
    }
}
