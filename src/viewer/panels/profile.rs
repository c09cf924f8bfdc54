//! Where a script's time goes: each handler with its file and line, slowest first.

use std::time::Duration;

use egui::{Align2, CollapsingHeader, Sense, Ui, vec2};
use indexmap::IndexMap;
use sinew_core::error::Location;
use sinew_lua::script::HandlerKind;

use super::widgets::{self, PAD};
use super::{View, source_link};
use crate::viewer::history::History;
use crate::viewer::{Command, theme};

/// How many of the latest ticks the figures cover.
const TICKS: u64 = 120;
/// While time runs, the figures are worked out this many ticks apart, so that they can be read.
const REFRESH_TICKS: u64 = 20;
const MAX_ROWS: usize = 50;

#[derive(Default)]
pub(super) struct Profile {
    /// Whether the list was unfolded in this frame. Only then is the script timed.
    pub is_shown: bool,
    rows: Vec<Row>,
    /// The history and the tick that `rows` are of.
    made_for: (u64, u64),
}

struct Row {
    kind: HandlerKind,
    source: Option<Location>,
    /// Means over the ticks that were timed.
    micros: f64,
    calls: f64,
    worst: Duration,
    worst_tick: u64,
}

fn rows(history: &History, tick: u64) -> Vec<Row> {
    let timed = history.between(tick.saturating_sub(TICKS - 1), tick);
    let timed = timed.filter_map(|moment| Some((moment.world.tick_count(), moment.handlers.as_ref()?)));
    let (share, mut rows) = (1.0 / timed.clone().count() as f64, IndexMap::new());
    for (tick, handler) in timed.flat_map(|(tick, handlers)| handlers.iter().map(move |handler| (tick, handler))) {
        let key = (&handler.kind, handler.source.as_ref().map(|source| (source.file.as_os_str(), source.line)));
        let row = rows.entry(key).or_insert_with(|| {
            let (kind, source) = (handler.kind.clone(), handler.source.clone());
            Row { kind, source, micros: 0.0, calls: 0.0, worst: Duration::ZERO, worst_tick: tick }
        });
        row.micros += handler.time.as_secs_f64() * 1e6 * share;
        row.calls += f64::from(handler.calls) * share;
        (row.worst, row.worst_tick) = (row.worst, row.worst_tick).max((handler.time, tick));
    }
    let mut rows: Vec<Row> = rows.into_values().collect();
    rows.sort_by(|a, b| b.micros.total_cmp(&a.micros));
    rows
}

impl Profile {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        ui.add_space(4.0);
        let list = CollapsingHeader::new("Script time by handler").show_unindented(ui, |ui| self.list(ui, view));
        self.is_shown = list.body_returned.is_some();
    }

    fn list(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let (history, tick) = (&view.player.history, view.world.tick_count());
        let patience = if view.player.is_stopped() || self.rows.is_empty() { 1 } else { REFRESH_TICKS };
        if self.made_for.0 != history.serial() || self.made_for.1.abs_diff(tick) >= patience {
            (self.rows, self.made_for) = (rows(history, tick), (history.serial(), tick));
        }
        if self.rows.is_empty() {
            ui.weak("Handlers are timed while this list is open. None has run in that time, up to the tick on screen.");
        }
        let total: f64 = self.rows.iter().map(|row| row.micros).sum();
        for row in self.rows.iter().take(MAX_ROWS) {
            let name = match row.calls {
                1.5.. => format!("{} × {:.0}", row.kind, row.calls),
                _ => row.kind.to_string(),
            };
            widgets::bar(ui, &name, &format!("{:.1} µs", row.micros), row.micros / total.max(1e-9), theme::SLATE);
            let rect = widgets::strip(ui, 14.0, Sense::hover()).0.shrink2(vec2(PAD, 0.0)).translate(vec2(0.0, -2.0));
            let half = rect.width() / 2.0;
            source_link::show(ui, view.commands, (rect.left_center(), Align2::LEFT_CENTER), half, row.source.as_ref());
            let worst = format!("worst {:.0} µs", row.worst.as_secs_f64() * 1e6);
            let worst = widgets::text(ui, rect.right_center(), Align2::RIGHT_CENTER, half, &worst, widgets::faint());
            let worst = ui.interact(worst, ui.scope_id().with(("worst", rect.top() as i32)), Sense::click());
            let worst = worst.on_hover_text(format!("Click to show tick {}", row.worst_tick));
            view.commands.extend(worst.clicked().then_some(Command::Scrub(row.worst_tick)));
        }
        if self.rows.len() > MAX_ROWS {
            ui.weak(format!("and {} quicker ones", self.rows.len() - MAX_ROWS));
        }
    }
}
