//! A file and line that a click opens in the user's editor. One whose file is not on disk is plain text.

use std::ops::Range;
use std::path::Path;

use egui::text::LayoutJob;
use egui::{Align2, Color32, CursorIcon, FontId, Label, Pos2, Rect, Response, Sense, Stroke, TextFormat, Ui};
use sinew_core::error::Location;

use super::widgets;
use crate::viewer::{Command, theme};

/// How far into a line of text a file's name is looked for.
const MAX_SEARCHED_BYTES: usize = 400;

/// Reads `file:line`.
pub(super) fn parse(text: &str) -> Option<Location> {
    let (file, line) = text.rsplit_once(':')?;
    Some(Location { file: Path::new(file).into(), line: line.parse().ok()? })
}

/// Draws a link of at most `width`. It leaves out the folder, which would crowd out the line. Returns its rectangle.
pub(super) fn show(
    ui: &Ui,
    commands: &mut Vec<Command>,
    (at, align): (Pos2, Align2),
    width: f32,
    location: Option<&Location>,
) -> Rect {
    let Some(location) = location else { return Rect::from_pos(at) };
    let text = format!("{}:{}", location.file.file_name().unwrap_or_default().display(), location.line);
    let opens = location.file.is_file();
    let color = if opens { theme::ACCENT } else { theme::FAINT };
    let rect = widgets::text(ui, at, align, width, &text, (theme::small(), color));
    if opens {
        let response = ui.interact(rect, ui.scope_id().with((at.x as i32, at.y as i32)), Sense::click());
        if response.hovered() {
            ui.painter().hline(rect.x_range(), rect.bottom(), Stroke::new(1.0, color));
        }
        opens_on_click(response, location, commands);
    }
    rect
}

/// Adds a line of a message. If it names a file and line, those are underlined and a click opens them.
pub(super) fn label(ui: &mut Ui, commands: &mut Vec<Command>, text: &str, font: FontId, color: Color32) {
    let (plain, found) = (TextFormat::simple(font, color), find(text));
    let range = found.as_ref().map_or(0..0, |(range, _)| range.clone());
    let mut job = LayoutJob::default();
    job.append(&text[..range.start], 0.0, plain.clone());
    job.append(&text[range.clone()], 0.0, TextFormat { underline: Stroke::new(1.0, color), ..plain.clone() });
    job.append(&text[range.end..], 0.0, plain);
    match found {
        Some((_, location)) => opens_on_click(ui.add(Label::new(job).sense(Sense::click())), &location, commands),
        None => drop(ui.label(job)),
    }
}

fn opens_on_click(response: Response, location: &Location, commands: &mut Vec<Command>) {
    if response.on_hover_cursor(CursorIcon::PointingHand).clicked() {
        commands.push(Command::OpenSource(location.clone()));
    }
}

/// The first `file:line` in a text whose file exists. A path may have spaces, so the longest is tried first.
fn find(text: &str) -> Option<(Range<usize>, Location)> {
    text.match_indices(':').take_while(|(colon, _)| *colon < MAX_SEARCHED_BYTES).find_map(|(colon, _)| {
        let end = colon + 1 + text[colon + 1..].bytes().take_while(u8::is_ascii_digit).count();
        let starts = [0].into_iter().chain(text[..colon].match_indices(' ').map(|(space, _)| space + 1));
        let mut readings = starts.filter_map(|start| Some((start..end, parse(&text[start..end])?)));
        readings.find(|(_, location)| location.file.is_file())
    })
}
