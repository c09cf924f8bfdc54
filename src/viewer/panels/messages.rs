//! What shows over the scene: key hints, notices, the error, and a replay's progress.

use egui::text::LayoutJob;
use egui::{Align2, Area, Color32, Frame, Id, Margin, ProgressBar, Rect, RichText, ScrollArea, TextFormat, Ui, vec2};
use sinew_core::error::Error;

use super::source_link;
use crate::viewer::log::Kind;
use crate::viewer::player::Player;
use crate::viewer::{Command, theme};

const MARGIN: f32 = 10.0;
const PADDING: egui::Vec2 = vec2(10.0, 5.0);
const PILL_FILL: Color32 = Color32::from_rgba_premultiplied(16, 17, 20, 215);
const FEW_HINTS: [(&str, &str); 4] = [("F1", "panels"), ("F5", "restart"), ("F6", "pause"), ("drag", "orbit")];
const MORE_HINTS: [(&str, &str); 8] = [
    ("F1", "hide panels"),
    ("F2", "skeleton"),
    ("Shift+F2", "capsules"),
    ("F3", "rest pose"),
    ("F4", "recentre"),
    ("F5", "restart"),
    ("click", "a joint"),
    ("right button + WASD", "fly"),
];

const PREVIEW_HINTS: [(&str, &str); 6] = [
    ("Escape", "back to the run"),
    ("space", "play"),
    ("comma, period", "step"),
    ("left, right", "clip"),
    ("F2", "skeleton"),
    ("Shift+F4", "front, side, top"),
];

pub(super) fn color(kind: Kind) -> Color32 {
    match kind {
        Kind::Output => theme::TEXT,
        Kind::Input => theme::FAINT,
        Kind::News => theme::ACCENT,
        Kind::Warning => theme::WARNING,
        Kind::Error => theme::ERROR,
    }
}

/// Draws text on a dark pill at a corner of `room`. Returns the pill's rectangle.
fn pill(ui: &Ui, room: Rect, corner: Align2, mut job: LayoutJob) -> Rect {
    job.wrap.max_width = (room.width() - 2.0 * PADDING.x).max(1.0);
    let galley = ui.painter().layout_job(job);
    let rect = corner.align_size_within_rect(galley.size() + 2.0 * PADDING, room);
    ui.painter().rect_filled(rect, 6.0, PILL_FILL);
    ui.painter().galley(rect.min + PADDING, galley, theme::TEXT);
    rect
}

pub(in crate::viewer) fn hints(ui: &Ui, viewport: Rect, status: &str, hints: &[(&str, &str)]) {
    let mut job = LayoutJob::default();
    let format = |color| TextFormat::simple(theme::small(), color);
    job.append(status, 0.0, format(theme::WARNING));
    let room = viewport.shrink(MARGIN);
    for (key, what) in hints {
        let mut longer = job.clone();
        longer.append(key, if job.text.is_empty() { 0.0 } else { 14.0 }, format(theme::TEXT));
        longer.append(what, 4.0, format(theme::FAINT));
        // Hints that don't fit are left out whole.
        if !job.text.is_empty() && ui.painter().layout_job(longer.clone()).size().x > room.width() - 2.0 * PADDING.x {
            break;
        }
        job = longer;
    }
    job.wrap.max_rows = 1;
    pill(ui, room, Align2::LEFT_BOTTOM, job);
}

fn status(player: &Player<'_>) -> String {
    let behind = player.cursor.map(|tick| player.present().saturating_sub(tick) as f64 * player.session.host.dt());
    let parts = [
        player.is_stopped().then(|| "paused".to_owned()),
        behind.map(|seconds| format!("{seconds:.2} s ago")),
        (player.speed != 1.0).then(|| format!("{}× speed", player.speed)),
        (player.session.is_replaying() && !player.is_paused).then(|| "recorded input".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub(super) fn show(
    ui: &Ui,
    viewport: Rect,
    player: &Player<'_>,
    error: Option<&Error>,
    panels_are_open: bool,
    commands: &mut Vec<Command>,
) {
    match player.preview.status() {
        Some(status) if player.preview.held.is_some() => hints(ui, viewport, &status, &PREVIEW_HINTS),
        Some(status) => hints(ui, viewport, &status, &PREVIEW_HINTS[..1]),
        None => hints(ui, viewport, &status(player), if panels_are_open { &MORE_HINTS } else { &FEW_HINTS }),
    }
    let mut room = viewport.shrink(MARGIN);
    if let Some(error) = error {
        room.min.y = error_box(ui, room, error, player, commands).bottom() + 6.0;
    }
    for (kind, line, _) in &player.log.notices {
        let job = LayoutJob::simple(line.clone(), theme::small(), color(*kind), f32::INFINITY);
        room.min.y = pill(ui, room, Align2::RIGHT_TOP, job).bottom() + 4.0;
    }
    if let Some(rerun) = &player.rerun {
        let area = Area::new(Id::unique("progress"))
            .pivot(Align2::CENTER_BOTTOM)
            .fixed_pos(viewport.center_bottom() - vec2(0.0, 4.5 * MARGIN));
        let row = |ui: &mut Ui| {
            ui.label(rerun.label());
            ui.add(ProgressBar::new(rerun.progress()).desired_width(200.0).desired_height(8.0).fill(theme::ACCENT));
            commands.extend(ui.button("Cancel").clicked().then_some(Command::Cancel));
        };
        let frame = Frame::NONE.fill(theme::PANEL).corner_radius(6.0).inner_margin(12.0);
        area.show(ui.ctx(), |ui| frame.show(ui, |ui| ui.horizontal(row)));
    }
}

fn error_box(ui: &Ui, room: Rect, error: &Error, player: &Player<'_>, commands: &mut Vec<Command>) -> Rect {
    let report = error.report();
    let (headline, details) = report.split_once('\n').unwrap_or((&report, ""));
    let margin = Margin::symmetric(14, 10);
    let contents = |ui: &mut Ui| {
        ui.set_width((room.width() - margin.sum().x).max(1.0));
        let height = (room.height() * 0.6).max(1.0);
        ui.set_max_height(height);
        ScrollArea::vertical().max_height(height).show(ui, |ui| {
            source_link::label(ui, commands, headline, egui::FontId::monospace(13.0), theme::ERROR);
            ui.spacing_mut().item_spacing.y = 0.0;
            details.lines().for_each(|line| source_link::label(ui, commands, line, theme::code(), theme::TEXT));
        });
        let outlook = match player.unreached_goal() {
            _ if !player.session.is_halted() => "The last good version runs on.".to_owned(),
            Some(tick) => format!("Paused until the next save, which replays to tick {tick}."),
            None => "Paused until the next save.".to_owned(),
        };
        ui.label(RichText::new(outlook).small().color(theme::TEXT.gamma_multiply(0.7)));
    };
    let frame = Frame::NONE.fill(theme::ERROR_FILL).corner_radius(6.0).inner_margin(margin);
    let area = Area::new(Id::unique("error")).fixed_pos(room.min).constrain(false).fade_in(false);
    area.show(ui.ctx(), |ui| frame.show(ui, contents)).response.rect
}
