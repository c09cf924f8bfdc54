//! Drawing a machine's graph, with the state that it is in lit.

use egui::{Align2, Color32, Pos2, Rect, Sense, Shape, Stroke, StrokeKind, Ui, pos2, vec2};
use sinew_core::animator::{Machine, StateGraph, TransitionId};

use super::layout::{BOX, Edge, INSET, Item, Layout, Node, Route};
use crate::viewer::panels::widgets::{self, PAD};
use crate::viewer::theme;

const MAX_WIDTH: f32 = 190.0;
/// The room between the column and the nearest track, and the most between two tracks.
const MARGIN: f32 = 15.0;
const TRACK: f32 = 9.0;
/// How far a box's ports are above and below the middle of its row.
const PORT: f32 = 4.0;
const CORNER: f32 = 4.0;
const DIM: Color32 = Color32::from_rgb(98, 105, 121);

/// Draws the graph. `taken` is the transition that led to the present state. Returns that state's rectangle.
pub(super) fn show(ui: &mut Ui, layout: &Layout, machine: &Machine, taken: Option<TransitionId>) -> Option<Rect> {
    let (graph, (room, _)) = (machine.graph(), widgets::strip(ui, layout.height + 2.0, Sense::hover()));
    let tracks = (layout.left_tracks + layout.right_tracks).max(1) as f32;
    let spacing = TRACK.min(room.width() * 0.4 / tracks);
    let width = (room.width() - 2.0 * MARGIN - spacing * tracks).clamp(1.0, MAX_WIDTH);
    let middle = room.center().x + spacing * (layout.left_tracks as f32 - layout.right_tracks as f32) / 2.0;
    let column = Rect::from_center_size(pos2(middle.round(), room.center().y), vec2(width.round(), layout.height));
    let rect_of = |node: &Node| {
        let inset = (INSET * node.depth as f32).min(width / 4.0);
        Rect::from_x_y_ranges(column.x_range().shrink(inset), column.top() + node.top..=column.top() + node.bottom)
    };

    let active: Vec<Item> = machine.state_id().into_iter().flat_map(|it| Item::State(it).ancestry(graph)).collect();
    let mut hovered = None;
    for (index, node) in layout.nodes.iter().enumerate() {
        let rect = rect_of(node);
        if ui.is_rect_visible(rect) {
            draw_node(ui, graph, node, rect, active.iter().position(|item| *item == node.item));
            let row = ui.interact(rect.with_max_y(rect.top() + BOX), ui.scope_id().with(index), Sense::hover());
            hovered = hovered.or(row.hovered().then_some(index));
            row.on_hover_ui(|ui| describe(ui, graph, layout, index));
        }
    }

    let may_fire =
        |edge: &Edge| machine.state_id().is_some_and(|it| layout.nodes[edge.from].item.applies_in(graph, it));
    let rank = |edge: &Edge| match hovered {
        Some(node) => usize::from(edge.from == node),
        None if taken.is_some_and(|taken| edge.transitions.contains(&taken)) => 2,
        None => usize::from(may_fire(edge)),
    };
    // Arrows share lines, so the brighter ones go on top.
    for (level, stroke) in [(1.0, DIM), (1.2, theme::TEXT), (2.0, theme::ACCENT)].into_iter().enumerate() {
        for edge in layout.edges.iter().filter(|edge| rank(edge) == level) {
            let [from, to] = [edge.from, edge.to].map(|node| rect_of(&layout.nodes[node]));
            if ui.is_rect_visible(from.union(to)) {
                draw_arrow(ui, path(edge.route, from, to, column, spacing), Stroke::from(stroke));
            }
        }
    }
    layout.nodes.iter().find(|node| Some(&node.item) == active.first()).map(rect_of)
}

/// `level` is how far out from the present state this one is, if the machine is in it.
fn draw_node(ui: &Ui, graph: &StateGraph, node: &Node, rect: Rect, level: Option<usize>) {
    let is_parent = rect.height() > BOX + 1.0;
    let (fill, edge) = match (node.item, level) {
        (Item::Any(_), _) => (Color32::TRANSPARENT, DIM),
        (_, Some(0)) => (theme::CHOSEN, theme::ACCENT),
        (_, Some(_)) => (theme::CHOSEN.gamma_multiply(0.25), theme::ACCENT.gamma_multiply(0.6)),
        (_, None) if is_parent => (theme::WELL, theme::RAISED),
        (_, None) => (theme::RAISED, theme::RAISED),
    };
    ui.painter().rect(rect, 5.0, fill, Stroke::new(1.0, edge), StrokeKind::Inside);
    let row = rect.with_max_y(rect.top() + BOX).shrink2(vec2(PAD + 1.0, 0.0));
    let Item::State(state) = node.item else {
        widgets::text(ui, row.center(), Align2::CENTER_CENTER, row.width(), "any state", widgets::faint());
        return;
    };
    if node.is_start {
        ui.painter().circle_filled(row.left_center() + vec2(2.0, 0.5), 2.5, theme::WARNING);
    }
    let (row, name) = (row.with_min_x(row.left() + 9.0), graph[state].path.rsplit('/').next().unwrap_or_default());
    let font = (widgets::plain().0, if level.is_some() { Color32::WHITE } else { theme::TEXT });
    let room = row.right() - widgets::text(ui, row.left_center(), Align2::LEFT_CENTER, row.width(), name, font).right();
    if let Some(clip) = graph[state].play.as_deref().filter(|clip| *clip != name && room > 40.0) {
        widgets::text(ui, row.right_center(), Align2::RIGHT_CENTER, room - PAD, clip, widgets::faint());
    }
}

fn describe(ui: &mut Ui, graph: &StateGraph, layout: &Layout, node: usize) {
    let edges = layout.edges.iter().filter(|edge| edge.from == node);
    let mut transitions: Vec<TransitionId> = edges.flat_map(|edge| &edge.transitions).copied().collect();
    transitions.sort();
    for &id in &transitions {
        let conditions = super::conditions(&graph[id]).reduce(|all, next| format!("{all}, {next}"));
        ui.label(format!("→ {}: {}", graph[graph[id].to].path, conditions.as_deref().unwrap_or("always")));
    }
    if transitions.is_empty() {
        ui.weak("It has no transition of its own.");
    }
}

fn path(route: Route, from: Rect, to: Rect, column: Rect, spacing: f32) -> Vec<Pos2> {
    let port = |rect: Rect, offset: f32| rect.top() + BOX / 2.0 + offset;
    let (start, x, end) = match route {
        Route::Straight => {
            let is_down = from.top() < to.top();
            let x = column.center().x + if is_down { 8.0 } else { -8.0 };
            let ends = if is_down { [from.bottom(), to.top()] } else { [from.top(), to.bottom()] };
            return ends.map(|y| pos2(x, y)).to_vec();
        }
        Route::Right(track) => {
            let x = column.right() + MARGIN + spacing * track as f32;
            (pos2(from.right(), port(from, PORT)), x, pos2(to.right(), port(to, -PORT)))
        }
        Route::Left(track) => {
            let x = column.left() - MARGIN - spacing * track as f32;
            (pos2(from.left(), port(from, -PORT)), x, pos2(to.left(), port(to, PORT)))
        }
    };
    let (out, down) = (vec2(CORNER.copysign(x - start.x), 0.0), vec2(0.0, (CORNER - 0.5).copysign(end.y - start.y)));
    let (first, second) = (pos2(x, start.y), pos2(x, end.y));
    let bend = |corner: Pos2, before: egui::Vec2, after: egui::Vec2| {
        [corner + before, corner + (before + after) * 0.3, corner + after]
    };
    [start].into_iter().chain(bend(first, -out, down)).chain(bend(second, -down, -out)).chain([end]).collect()
}

fn draw_arrow(ui: &Ui, mut points: Vec<Pos2>, stroke: Stroke) {
    let [.., before, tip] = &mut points[..] else { return };
    let along = (*tip - *before).normalized();
    let (base, side) = (*tip - along * 6.0, along.rot90() * 3.3);
    let head = vec![std::mem::replace(tip, base), base + side, base - side];
    ui.painter().line(points, stroke);
    ui.painter().add(Shape::convex_polygon(head, stroke.color, Stroke::NONE));
}
