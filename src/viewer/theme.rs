//! Fonts, colours and spacing.

use std::sync::Arc;

use egui::{Color32, FontData, FontDefinitions, FontFamily, FontId, Stroke, TextStyle, vec2};

pub(super) const PANEL: Color32 = Color32::from_rgb(27, 29, 34);
pub(super) const WELL: Color32 = Color32::from_rgb(18, 19, 23);
pub(super) const RAISED: Color32 = Color32::from_rgb(44, 47, 55);
pub(super) const SLATE: Color32 = Color32::from_rgb(92, 100, 118);
pub(super) const TEXT: Color32 = Color32::from_rgb(222, 225, 231);
pub(super) const FAINT: Color32 = Color32::from_rgb(146, 152, 165);
pub(super) const ACCENT: Color32 = Color32::from_rgb(104, 176, 238);
pub(super) const CHOSEN: Color32 = Color32::from_rgb(42, 82, 118);
pub(super) const WARNING: Color32 = Color32::from_rgb(236, 184, 92);
pub(super) const ERROR: Color32 = Color32::from_rgb(255, 132, 124);
/// Behind an error. `.ci/window` looks for this colour.
pub(super) const ERROR_FILL: Color32 = Color32::from_rgb(58, 22, 26);

/// The colour of a clip in every panel, by its index in its model.
pub(super) fn series(index: usize) -> Color32 {
    const COLORS: [[u8; 3]; 8] = [
        [94, 129, 172],
        [86, 156, 132],
        [196, 134, 80],
        [156, 116, 184],
        [188, 102, 116],
        [78, 154, 174],
        [156, 152, 80],
        [124, 126, 200],
    ];
    let [red, green, blue] = COLORS[index % COLORS.len()];
    Color32::from_rgb(red, green, blue)
}

pub(super) fn small() -> FontId {
    FontId::proportional(12.0)
}

pub(super) fn code() -> FontId {
    FontId::monospace(12.0)
}

pub(super) fn context() -> egui::Context {
    let context = egui::Context::default();
    let mut fonts = FontDefinitions::empty();
    for (name, data) in [("text", epaint_default_fonts::UBUNTU_LIGHT), ("code", epaint_default_fonts::HACK_REGULAR)] {
        fonts.font_data.insert(name.into(), Arc::new(FontData::from_static(data)));
    }
    fonts.families.insert(FontFamily::Proportional, vec!["text".into(), "code".into()]);
    fonts.families.insert(FontFamily::Monospace, vec!["code".into(), "text".into()]);
    context.set_fonts(fonts);
    // A press and its release reach the panels in different frames, which on a slow machine lie far apart.
    context.options_mut(|options| options.input_options.max_click_duration = f64::INFINITY);
    context.set_theme(egui::Theme::Dark);
    context.global_style_mut(|style| {
        let body = FontId::proportional(13.5);
        style.text_styles.extend([
            (TextStyle::Body, body.clone()),
            (TextStyle::Button, body),
            (TextStyle::Small, small()),
            (TextStyle::Monospace, code()),
        ]);
        style.interaction.selectable_labels = false;
        style.spacing.item_spacing = vec2(6.0, 4.0);
        style.spacing.button_padding = vec2(8.0, 2.0);
        style.spacing.interact_size.y = 20.0;
        // A scroll bar goes in the panel's margin, and not over the figures at the right of each row.
        style.spacing.scroll.bar_outer_margin = -8.0;
        style.spacing.slider_rail_height = 4.0;
        let visuals = &mut style.visuals;
        (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (PANEL, PANEL, WELL);
        visuals.weak_text_color = Some(FAINT);
        visuals.selection.bg_fill = CHOSEN;
        visuals.selection.stroke = Stroke::new(1.0, Color32::WHITE);
        visuals.handle_shape = egui::style::HandleShape::Rect { aspect_ratio: 0.5 };
        let widgets = &mut visuals.widgets;
        widgets.noninteractive.bg_stroke.color = RAISED;
        (widgets.noninteractive.fg_stroke.color, widgets.inactive.fg_stroke.color) = (TEXT, TEXT);
        (widgets.inactive.bg_fill, widgets.inactive.weak_bg_fill) = (Color32::from_rgb(62, 67, 78), RAISED);
    });
    context
}
