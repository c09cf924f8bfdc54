//! The few pieces that every panel is made of.

use egui::text::{LayoutJob, TextWrapping};
use egui::{Align2, Button, Color32, FontId, Pos2, Rect, Response, RichText, Sense, Slider, TextEdit, Ui, vec2};
use sinew_core::asset::Model;

use crate::viewer::theme;

pub(super) const ROW: f32 = 20.0;
pub(super) const PAD: f32 = 6.0;
pub(super) const ROUND: f32 = 3.0;
/// The share of a row that a slider's name takes, and the points that its number takes.
const SLIDER_ROW: (f32, f32) = (0.3, 50.0);

pub(super) fn tabs<T: Copy + PartialEq>(ui: &mut Ui, chosen: &mut T, tabs: &[(T, &str)]) {
    for &(tab, name) in tabs {
        if ui.add(Button::selectable(*chosen == tab, name)).clicked() {
            *chosen = tab;
        }
    }
}

pub(super) fn heading(ui: &mut Ui, title: &str) {
    ui.add_space(8.0);
    ui.label(RichText::new(title.to_uppercase()).size(11.0).extra_letter_spacing(0.8).color(theme::FAINT));
}

/// A heading that folds its section away, and has a note at its right. Returns whether the section is open, which at
/// first it is not.
pub(super) fn folding_heading(ui: &mut Ui, title: &str, note: &str, note_color: Color32) -> bool {
    let id = egui::Id::unique(("fold", title));
    let (rect, response) = strip(ui, ROW, Sense::click());
    let is_open = ui.data(|data| data.get_temp(id)).unwrap_or(false) ^ response.clicked();
    ui.data_mut(|data| data.insert_temp(id, is_open));
    let color = if response.hovered() { theme::TEXT } else { theme::FAINT };
    let corners = [vec2(-2.5, -4.0), vec2(3.5, 0.0), vec2(-2.5, 4.0)];
    let corners = corners.map(|it| rect.left_center() + vec2(4.0, 0.0) + if is_open { vec2(-it.y, it.x) } else { it });
    ui.painter().add(egui::Shape::convex_polygon(corners.to_vec(), color, egui::Stroke::NONE));
    let format =
        egui::TextFormat { extra_letter_spacing: 0.8, ..egui::TextFormat::simple(FontId::proportional(11.0), color) };
    let galley = ui.painter().layout_job(LayoutJob::single_section(title.to_uppercase(), format));
    ui.painter().galley(rect.left_center() + vec2(14.0, -galley.size().y / 2.0), galley, color);
    text(ui, rect.right_center(), Align2::RIGHT_CENTER, rect.width() / 2.0, note, (theme::small(), note_color));
    is_open
}

pub(super) fn strip(ui: &mut Ui, height: f32, sense: Sense) -> (Rect, Response) {
    ui.allocate_exact_size(vec2(ui.available_width(), height), sense)
}

/// Draws one line of text, truncated to `width`. Returns its rectangle.
pub(super) fn text(ui: &Ui, at: Pos2, align: Align2, width: f32, text: &str, (font, color): (FontId, Color32)) -> Rect {
    let mut job = LayoutJob::simple_singleline(text.to_owned(), font, color);
    job.wrap = TextWrapping::truncate_at_width(width.max(0.0));
    let galley = ui.painter().layout_job(job);
    let rect = align.anchor_size(at, galley.size());
    ui.painter().galley(rect.min, galley, color);
    rect
}

pub(super) fn plain() -> (FontId, Color32) {
    (FontId::proportional(13.5), theme::TEXT)
}

pub(super) fn faint() -> (FontId, Color32) {
    (theme::small(), theme::FAINT)
}

/// A name at the left of `rect` and a value at its right.
fn pair(ui: &Ui, rect: Rect, name: &str, value: &str) {
    let font = (theme::code(), theme::TEXT);
    let taken = text(ui, rect.right_center(), Align2::RIGHT_CENTER, rect.width() * 0.68, value, font).width();
    text(ui, rect.left_center(), Align2::LEFT_CENTER, rect.width() - taken - PAD, name, plain());
}

pub(super) fn row(ui: &mut Ui, name: &str, value: &str) {
    let (rect, response) = strip(ui, ROW - 2.0, Sense::hover());
    if ui.is_rect_visible(rect) {
        pair(ui, rect, name, value);
        if name.len() + value.len() > 36 {
            response.on_hover_text(format!("{name} = {value}"));
        }
    }
}

/// A row that is filled as far as `share`.
pub(super) fn bar(ui: &mut Ui, name: &str, value: &str, share: f64, color: Color32) -> (Rect, Response) {
    let (rect, response) = strip(ui, ROW + 2.0, Sense::hover());
    ui.painter().rect_filled(rect, ROUND, theme::WELL);
    let filled = rect.with_max_x(rect.left() + rect.width() * share.abs().min(1.0) as f32);
    ui.painter().rect_filled(filled, ROUND, color.gamma_multiply(0.6));
    pair(ui, rect.shrink2(vec2(PAD, 0.0)), name, value);
    (rect, response)
}

/// A row of a list, which can be clicked.
pub(super) fn item(ui: &mut Ui, name: &str, note: &str, indent: f32, is_chosen: bool) -> bool {
    let (rect, response) = strip(ui, ROW, Sense::click());
    if is_chosen || response.hovered() {
        ui.painter().rect_filled(rect, ROUND, if is_chosen { theme::CHOSEN } else { theme::RAISED });
    }
    let inner = rect.shrink2(vec2(PAD, 0.0));
    let taken = text(ui, inner.right_center(), Align2::RIGHT_CENTER, inner.width() / 2.0, note, faint()).width();
    let at = inner.left_center() + vec2(indent, 0.0);
    text(ui, at, Align2::LEFT_CENTER, inner.width() - indent - taken - PAD, name, plain());
    response.clicked()
}

/// A list that lays out only the rows in sight.
pub(super) fn list(ui: &mut Ui, area: egui::ScrollArea, count: usize, mut row: impl FnMut(&mut Ui, usize)) {
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        area.show_rows(ui, ROW, count, |ui, rows| rows.for_each(|index| row(ui, index)));
    });
}

/// Draws a slider. Returns the new value if the user moved it.
pub(super) fn slider(ui: &mut Ui, name: &str, color: Color32, value: f64, range: (f64, f64)) -> Option<f64> {
    let mut moved = value;
    let row = |ui: &mut Ui| {
        let width = ui.available_width();
        let (rect, _) = ui.allocate_exact_size(vec2(width * SLIDER_ROW.0, ROW), Sense::hover());
        text(ui, rect.left_center(), Align2::LEFT_CENTER, rect.width(), name, (plain().0, color));
        let spacing = ui.spacing_mut();
        spacing.slider_width = width * (1.0 - SLIDER_ROW.0) - SLIDER_ROW.1 - 2.0 * spacing.item_spacing.x - 1.0;
        (spacing.interact_size.x, spacing.button_padding.x) = (SLIDER_ROW.1, 2.0);
        let slider = Slider::new(&mut moved, range.0..=range.1).clamping(egui::SliderClamping::Never);
        let decimals = if range.1 - range.0 < 100.0 { 2 } else { 0 };
        let slider = slider.custom_formatter(move |number, _| format!("{number:.decimals$}"));
        ui.add(slider.trailing_fill(true).update_while_editing(false)).changed()
    };
    ui.push_id(name, |ui| ui.horizontal(row).inner).inner.then_some(moved).filter(|&moved| moved != value)
}

/// Draws a search field. Returns a predicate that tests a name against the field's words.
pub(super) fn search(ui: &mut Ui, filter: &mut String, hint: &'static str) -> impl Fn(&str) -> bool + use<> {
    ui.add(
        TextEdit::singleline(filter).id_salt(hint).hint_text(hint).margin(vec2(PAD, 3.0)).desired_width(f32::INFINITY),
    );
    let words: Vec<String> = filter.split_whitespace().map(str::to_lowercase).collect();
    move |name| words.iter().all(|word| name.to_lowercase().contains(word))
}

pub(in crate::viewer) fn clip_color(model: &Model, clip: &str) -> Color32 {
    theme::series(
        model
            .clip_names()
            .chain(model.databases().flat_map(|database| database.clip_names()))
            .position(|name| name == clip)
            .unwrap_or(0),
    )
}
