//! The menu of ways to look at the scene, and the name of the joint under the pointer.

use egui::text::LayoutJob;
use egui::{Button, Color32, Rect, Stroke, TextFormat, Ui, vec2};

use crate::viewer::axis_view::Direction;
use crate::viewer::picking::HoveredJoint;
use crate::viewer::{Command, theme};

pub(super) const MENU_WIDTH: f32 = 54.0;

/// How the scene is being shown.
#[derive(Default)]
pub(in crate::viewer) struct Looks {
    pub direction: Option<Direction>,
    pub shows_capsules: bool,
    pub shows_rest_poses: bool,
    pub hovered_joint: Option<HoveredJoint>,
}

pub(super) fn menu(ui: &mut Ui, looks: &Looks, shows_skeletons: bool, commands: &mut Vec<Command>) {
    let items = |ui: &mut Ui| {
        let mut item = |ui: &mut Ui, name: &str, key: &str, is_on: bool, command: Command| {
            commands.extend(ui.add(Button::selectable(is_on, name).shortcut_text(key)).clicked().then_some(command));
        };
        item(ui, "Free camera", "", looks.direction.is_none(), Command::LookFrom(None));
        for direction in Direction::ALL {
            let key = if Direction::after(looks.direction) == Some(direction) { "Shift+F4" } else { "" };
            item(ui, direction.name(), key, looks.direction == Some(direction), Command::LookFrom(Some(direction)));
        }
        ui.separator();
        item(ui, "Skeletons", "F2", shows_skeletons, Command::ToggleSkeletons);
        item(ui, "Capsules", "Shift+F2", looks.shows_capsules, Command::ToggleCapsules);
        item(ui, "Rest skeletons", "F3", looks.shows_rest_poses, Command::ToggleRestPoses);
    };
    let button = Button::new(looks.direction.map_or("View", Direction::name)).selected(looks.direction.is_some());
    egui::containers::menu::MenuButton::from_button(button.min_size(vec2(MENU_WIDTH, 0.0))).ui(ui, items);
}

pub(super) fn name_joint(ui: &Ui, viewport: Rect, joint: &HoveredJoint) {
    let painter = ui.painter().with_clip_rect(viewport);
    painter.circle_stroke(joint.position, 5.0, Stroke::new(3.5, theme::WELL));
    painter.circle_stroke(joint.position, 5.0, Stroke::new(1.5, Color32::WHITE));
    let mut job = LayoutJob::default();
    job.append(&joint.name, 0.0, TextFormat::simple(theme::small(), Color32::WHITE));
    if !joint.note.is_empty() {
        job.append(&joint.note, 6.0, TextFormat::simple(theme::small(), theme::FAINT));
    }
    let (galley, padding) = (painter.layout_job(job), vec2(7.0, 3.0));
    let size = galley.size() + 2.0 * padding;
    let corner = (joint.position + vec2(12.0, -12.0 - size.y)).min(viewport.max - size).max(viewport.min);
    painter.rect_filled(Rect::from_min_size(corner, size), 4.0, theme::WELL.gamma_multiply(0.9));
    painter.galley(corner + padding, galley, Color32::WHITE);
}
