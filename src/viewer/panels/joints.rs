//! The node tree, and what made the chosen node's pose.

use egui::{Align2, ScrollArea, Sense, Ui, vec2};
use sinew_core::pose::Skeleton;
use sinew_core::world::Actor;

use super::actor::percent;
use super::widgets::{self, PAD, ROW};
use super::{View, source_link, timeline};
use crate::viewer::{Command, theme};

/// Fixed, so that the tree stays under the pointer while contributions come and go.
const EXPLANATION_SHARE: f32 = 0.42;
const INDENT: f32 = 9.0;

#[derive(Default)]
pub(super) struct Joints {
    filter: String,
    pub scrolls_to_chosen: bool,
}

/// Each node with its depth, parents just before their children.
fn tree(skeleton: &Skeleton) -> Vec<(usize, usize)> {
    let mut waiting: Vec<_> =
        (0..skeleton.len()).rev().filter(|&node| skeleton.parent(node).is_none()).map(|root| (root, 0)).collect();
    let next = || {
        let (node, depth) = waiting.pop()?;
        waiting.extend(skeleton.children(node).iter().rev().map(|&child| (child, depth + 1)));
        Some((node, depth))
    };
    std::iter::from_fn(next).collect()
}

impl Joints {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, actor: &Actor) {
        let (rig, chosen) = (&actor.rig(), view.player.selection.node(actor));
        widgets::heading(ui, "Explain");
        let height = ui.available_height() * EXPLANATION_SHARE;
        ScrollArea::vertical().id_salt("explanation").max_height(height).auto_shrink(false).show(
            ui,
            |ui| match chosen {
                Some(node) => explain(ui, view, actor, node),
                None => drop(ui.weak("Click a joint, in the picture or in the tree, to see what made its pose.")),
            },
        );
        widgets::heading(ui, "Nodes");
        let fits = widgets::search(ui, &mut self.filter, "Search nodes");
        let mut nodes = tree(rig.skeleton());
        nodes.retain(|&(node, _)| fits(rig.skeleton().name(node)));
        let mut area = ScrollArea::vertical().id_salt("tree").auto_shrink(false);
        if let Some(row) = nodes.iter().position(|it| Some(it.0) == chosen).filter(|_| self.scrolls_to_chosen) {
            area =
                area.vertical_scroll_offset((row as f32 - (ui.available_height() / ROW / 2.0).floor()).max(0.0) * ROW);
        }
        self.scrolls_to_chosen = false;
        widgets::list(ui, area, nodes.len(), |ui, index| {
            let (node, depth) = nodes[index];
            let indent =
                if self.filter.is_empty() { (depth as f32 * INDENT).min(ui.available_width() / 2.0) } else { 0.0 };
            let note = if rig.file.nodes[node].mesh.is_some() { "mesh" } else { "" };
            if widgets::item(ui, rig.skeleton().name(node), note, indent, chosen == Some(node)) {
                view.commands.push(Command::SelectNode(node));
            }
        });
    }
}

fn explain(ui: &mut Ui, view: &mut View<'_>, actor: &Actor, node: usize) {
    if let Ok(matrix) = view.world.node_matrix(actor.id(), node) {
        let [x, y, z] = matrix.translation.to_array();
        widgets::row(ui, actor.rig().skeleton().name(node), &format!("{x:.2}, {y:.2}, {z:.2}"));
    }
    timeline::joint_curves(ui, view, actor, node);
    let parts = actor.explain(node).unwrap_or_default();
    if parts.is_empty() {
        ui.weak("No clip, slot or modifier moves it.");
    }
    for part in parts {
        let (what, value, color) = match part.op {
            "sample" => ("clip", percent(part.weight), widgets::clip_color(actor.declarations(), &part.name)),
            "add" => ("additive clip", percent(part.weight), widgets::clip_color(actor.declarations(), &part.name)),
            "offset" => ("slot", format!("{:.2}", part.weight), theme::SLATE),
            "solve" => ("modifier", percent(part.weight), theme::SLATE),
            other => (other, percent(part.weight), theme::SLATE),
        };
        widgets::bar(ui, &part.name, &value, part.weight, color);
        let rect = widgets::strip(ui, 14.0, Sense::hover()).0.shrink2(vec2(PAD, 0.0)).translate(vec2(0.0, -2.0));
        let what = part.layer.map_or(what.to_owned(), |layer| format!("{what} on {layer}"));
        let what = part.state.map_or(what.clone(), |state| format!("{what}, in {state}"));
        let taken =
            widgets::text(ui, rect.left_center(), Align2::LEFT_CENTER, rect.width() / 2.0, &what, widgets::faint());
        let source = part.source.as_deref().and_then(source_link::parse);
        let room = rect.width() - taken.width() - PAD;
        source_link::show(ui, view.commands, (rect.right_center(), Align2::RIGHT_CENTER), room, source.as_ref());
    }
}
