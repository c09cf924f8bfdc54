//! What is drawn over and beside the scene. A panel reads the world on screen and issues commands; it changes nothing.

mod actor;
mod blend;
mod clip;
mod completion;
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
mod viewport;
mod weights;
mod widgets;

use egui::{Frame, Margin, Panel, Rect, ScrollArea, Ui};
pub(super) use messages::hints;
pub(super) use viewport::Looks;
pub(super) use widgets::clip_color;

use super::player::Player;
use super::preview::PreviewCommand;
use super::{Command, theme};
use sinew_core::error::Error;
use sinew_core::world::Actor;
use sinew_lua::script::Completions;
use sinew_stage::World;
use sinew_stage::scene::Scene;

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
    Clip,
    Console,
}

#[derive(Default)]
pub(super) struct Panels {
    pub are_open: bool,
    pub shows_skeletons: bool,
    pub looks: Looks,
    side: Side,
    bottom: Bottom,
    actor_filter: String,
    machine: machine::MachinePanel,
    profile: profile::Profile,
    joints: joints::Joints,
    model: model::ModelPanel,
    timeline: timeline::Timeline,
    clip: clip::ClipPanel,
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
        let (side, bottom) = if is_preview { (Side::Model, Bottom::Clip) } else { Default::default() };
        Self { are_open: is_preview, side, bottom, ..Self::default() }
    }

    pub fn shows_clip(&self) -> bool {
        self.are_open && self.bottom == Bottom::Clip
    }

    pub fn delete_chosen_mark(&mut self) {
        self.clip.deletes_chosen = self.shows_clip();
    }

    pub fn hide_meshes(&self, scene: &mut Scene) {
        self.model.hide_meshes(scene);
    }

    pub fn offer_completions(&mut self, text: String, found: Completions) {
        self.console.completion = completion::Completion::new(text, found);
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
                let side = side.size_range(260.0..=(room.width() * 0.5).max(260.0));
                let bottom = Panel::bottom("bottom").frame(frame).resizable(true).default_size(timeline::HEIGHT);
                let bottom = bottom.size_range(self.timeline.heights(room.height()));
                // Whichever comes first gets the corner, and a clip needs the whole width.
                if self.bottom == Bottom::Clip {
                    bottom.show(ui, |ui| self.bottom(ui, view));
                    side.show(ui, |ui| self.side(ui, view));
                } else {
                    side.show(ui, |ui| self.side(ui, view));
                    bottom.show(ui, |ui| self.bottom(ui, view));
                }
            });
        }
        let viewport = ui.available_rect_before_wrap();
        if let Some(joint) = &self.looks.hovered_joint {
            viewport::name_joint(ui, viewport, joint);
        }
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
        ui.horizontal(|ui| {
            let width = ui.available_width() - viewport::MENU_WIDTH - ui.spacing().item_spacing.x;
            ui.allocate_ui(egui::vec2(width, widgets::ROW), |ui| actor::chooser(ui, view, &mut self.actor_filter));
            viewport::menu(ui, &self.looks, self.shows_skeletons, view.commands);
        });
        let scrolling = ScrollArea::vertical().id_salt(self.side as u8).auto_shrink(false);
        match (self.side, view.actor) {
            (Side::Data, _) => drop(scrolling.show(ui, |ui| data::show(ui, view, &mut self.profile))),
            (_, None) => drop(scrolling.show(ui, |ui| ui.weak("There are no actors."))),
            (Side::Actor, Some(actor)) => drop(scrolling.show(ui, |ui| actor::show(ui, view, actor))),
            (Side::Machine, Some(actor)) => self.machine.show(ui, view, actor),
            (Side::Joints, Some(actor)) => self.joints.show(ui, view, actor),
            (Side::Model, Some(actor)) => {
                if self.model.show(ui, view, actor) && self.bottom == Bottom::Timeline {
                    self.bottom = Bottom::Clip;
                }
            }
        }
    }

    fn bottom(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        // A panel is otherwise as large as what it holds, and rounding would shrink it frame by frame.
        ui.set_min_size(ui.available_size());
        ui.horizontal_wrapped(|ui| {
            let tabs = [(Bottom::Timeline, "Timeline"), (Bottom::Clip, "Clip"), (Bottom::Console, "Console")];
            widgets::tabs(ui, &mut self.bottom, &tabs);
            ui.add_space(14.0);
            let is_held = view.player.preview.held.is_some();
            match self.bottom {
                Bottom::Clip => clip::transport(ui, view),
                Bottom::Console if is_held => clip::transport(ui, view),
                _ => timeline::transport(ui, view),
            }
            // The timeline is about the run.
            if is_held && self.bottom == Bottom::Timeline {
                view.commands.push(Command::Preview(PreviewCommand::ReleaseClip));
            }
        });
        ui.add_space(2.0);
        match self.bottom {
            Bottom::Timeline => self.timeline.show(ui, view),
            Bottom::Clip => self.clip.show(ui, view),
            Bottom::Console => self.console.show(ui, view),
        }
    }
}
