//! Draws a blend space: each clip at its position, sized by its weight, and the slots' point, which can be dragged.

use egui::{Align2, CursorIcon, Id, Pos2, Rect, Sense, Stroke, Ui, pos2, vec2};
use glam::DVec2;
use sinew_core::asset::{Blend, Layout};
use sinew_core::world::Actor;

use super::View;
use super::actor::percent;
use super::widgets::{self, ROUND};
use crate::viewer::{Command, theme};

/// Within this many points of a clip, a drag goes exactly to that clip.
const SNAP: f32 = 5.0;

/// `voice` tells this drawing from any other of the same blend space.
pub(super) fn show(ui: &mut Ui, view: &mut View<'_>, actor: &Actor, blend: &Blend, voice: (u64, usize)) {
    let slots = actor.slots();
    let mut weights = vec![0.0; blend.children.len()];
    blend.weigh(|slot| slots.value(slot), |slot| slots.is_circle(slot), |child, weight| weights[child] += weight);
    let (positions, edges, axes, height): (Vec<(usize, DVec2)>, Vec<[usize; 2]>, _, _) = match &blend.layout {
        Layout::Line { slot, stops } => (
            stops.iter().map(|&(x, child)| (child, DVec2::new(x, 0.0))).collect(),
            vec![[0, stops.len().saturating_sub(1)]],
            vec![*slot],
            62.0,
        ),
        Layout::Plane { slots: [x, y], scatter } => (
            scatter.points.iter().copied().enumerate().collect(),
            scatter.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).collect(),
            vec![*x, *y],
            200.0,
        ),
        Layout::Weights { .. } => {
            for (name, &weight) in blend.children.iter().map(|child| &child.name).zip(&weights) {
                widgets::bar(
                    ui,
                    &format!("   {name}"),
                    &percent(weight),
                    weight,
                    widgets::clip_color(actor.declarations(), name),
                );
            }
            return;
        }
    };
    let (rect, _) = widgets::strip(ui, height, Sense::hover());
    ui.painter().rect_filled(rect, ROUND, theme::WELL);
    let mapping = Mapping::new(positions.iter().map(|position| position.1), rect.shrink2(vec2(40.0, 30.0)));
    let to_screen = |position| mapping.to_screen(position);
    for ends in edges {
        ui.painter().line_segment(ends.map(|end| to_screen(positions[end].1)), Stroke::new(1.5, theme::RAISED));
    }
    for (child, position) in positions.iter().map(|&(child, position)| (child, to_screen(position))) {
        let (name, weight) = (&blend.children[child].name, weights[child]);
        ui.painter().circle_filled(
            position,
            3.5 + 6.5 * weight as f32,
            widgets::clip_color(actor.declarations(), name),
        );
        let room = 2.0 * (position.x - rect.left()).min(rect.right() - position.x).min(50.0) - 4.0;
        let color = if weight > 0.0 { theme::TEXT } else { theme::FAINT };
        widgets::text(ui, position - vec2(0.0, 11.0), Align2::CENTER_BOTTOM, room, name, (theme::small(), color));
        if weight > 0.0 {
            widgets::text(ui, position + vec2(0.0, 11.0), Align2::CENTER_TOP, room, &percent(weight), widgets::faint());
        }
    }
    let is_held = axes.iter().any(|&slot| slots.all[slot].held.is_some());
    let point = DVec2::new(slots.value(axes[0]), axes.get(1).map_or(0.0, |&slot| slots.value(slot)));
    let color = if is_held { theme::WARNING } else { egui::Color32::WHITE };
    ui.painter().circle(rect.shrink(6.0).clamp(to_screen(point)), 4.0, color, Stroke::new(1.5, theme::WELL));
    if !view.is_present() {
        return;
    }
    let area = ui.interact(rect, Id::unique(("blend", voice)), Sense::CLICK | Sense::DRAG);
    if let Some(at) = area.on_hover_cursor(CursorIcon::Crosshair).interact_pointer_pos() {
        let on_clip = positions.iter().map(|it| it.1).find(|&position| {
            let gap = to_screen(position) - at;
            (if axes.len() == 1 { gap.x.abs() } else { gap.length() }) < SNAP
        });
        for (&slot, value) in axes.iter().zip(on_clip.unwrap_or_else(|| mapping.to_values(at)).to_array()) {
            let slot = &slots.all[slot].slot;
            let value = value.clamp(slot.min, slot.max);
            view.commands.push(Command::Tune { actor: actor.id(), slot: slot.name.to_string(), value });
        }
    }
}

/// Fits a blend space into a rectangle, with +y up. An axis on which all its clips agree is centred.
struct Mapping {
    low: DVec2,
    high: DVec2,
    room: Rect,
}

impl Mapping {
    fn new(positions: impl Iterator<Item = DVec2> + Clone, room: Rect) -> Self {
        let low = positions.clone().fold(DVec2::INFINITY, DVec2::min);
        Self { low, high: positions.fold(DVec2::NEG_INFINITY, DVec2::max), room }
    }

    fn to_screen(&self, position: DVec2) -> Pos2 {
        let share = (position - self.low) / (self.high - self.low);
        let share = share.map(|share| if share.is_finite() { share } else { 0.5 }).as_vec2();
        pos2(self.room.left() + self.room.width() * share.x, self.room.bottom() - self.room.height() * share.y)
    }

    /// The slots' values at a point of the screen, within the clips' extent and rounded to about a point.
    fn to_values(&self, at: Pos2) -> DVec2 {
        let share = vec2(at.x - self.room.left(), self.room.bottom() - at.y) / self.room.size();
        let (share, size) = (DVec2::new(share.x.into(), share.y.into()), self.high - self.low);
        let steps = size.map(|size| if size > 0.0 { libm::exp10((2.0 - libm::log10(size)).ceil()) } else { 1.0 });
        (((self.low + size * share) * steps).round() / steps).clamp(self.low, self.high)
    }
}
