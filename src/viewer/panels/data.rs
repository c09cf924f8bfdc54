//! The script's own numbers: what it watches, its `state` tables and variables, and what its ticks cost.

use egui::{Rect, Sense, Ui, vec2};
use sinew_core::asset::Value;
use sinew_core::text::short_number;

use super::View;
use super::profile::Profile;
use super::widgets::{self, ROUND, ROW};
use crate::viewer::history::Moment;
use crate::viewer::lanes::curve::{Quantity, components, watched};
use crate::viewer::{Command, theme};

/// How many of the latest ticks a median is of.
const MEDIAN_TICKS: usize = 300;
const MAX_ROWS: usize = 1000;

fn format_value(value: &Value) -> String {
    match value {
        Value::Absent => "nil".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Text(text) => text.to_string(),
        Value::Number(number) => short_number(*number),
        _ => components(value).iter().map(|number| format!("{number:.2}")).collect::<Vec<_>>().join(", "),
    }
}

pub(super) fn show(ui: &mut Ui, view: &mut View<'_>, profile: &mut Profile) {
    timings(ui, view);
    profile.show(ui, view);
    watches(ui, view);
    states(ui, view);
}

/// A row that a click plots on the timeline.
fn plottable(ui: &mut Ui, view: &mut View<'_>, quantity: Quantity, value: &str) {
    let rect = Rect::from_min_size(ui.cursor().min, vec2(ui.available_width(), ROW - 2.0)).expand(1.0);
    let response = ui.interact(rect, ui.scope_id().with(rect.top() as i32), Sense::click());
    if view.player.lanes.plots(&quantity) || response.hovered() {
        ui.painter().rect_filled(rect, ROUND, if response.hovered() { theme::CHOSEN } else { theme::RAISED });
    }
    widgets::row(ui, &quantity.name(), value);
    let is_clicked = response.on_hover_text("Click to plot it on the timeline, or to close its lane").clicked();
    view.commands.extend(is_clicked.then_some(Command::ToggleCurve(quantity)));
}

fn watches(ui: &mut Ui, view: &mut View<'_>) {
    widgets::heading(ui, "Watches");
    let player = view.player;
    if player.lanes.watches.last_ticks.is_empty() {
        ui.weak("sinew.watch(name, value) plots a value on the timeline.");
    }
    for (name, &last) in &player.lanes.watches.last_ticks {
        // A value that an event's handler watches is there for one tick only.
        let latest = || watched(&player.history.at(last).filter(|_| last < view.world.tick_count())?.world, name);
        let value = watched(view.world, name).or_else(latest).map(format_value).unwrap_or_default();
        plottable(ui, view, Quantity::Watch(name.clone()), &value);
    }
}

fn states(ui: &mut Ui, view: &View<'_>) {
    let (player, actor) = (view.player, view.actor.map(|actor| actor.id()));
    let rows = match player.cursor.and_then(|tick| player.history.at(tick)) {
        Some(moment) => moment.states.clone(),
        None => player.session.host.script().state_rows(actor, MAX_ROWS).into(),
    };
    for (owner, title) in [(None, "State")].into_iter().chain(actor.map(|actor| (Some(actor), "The actor's state"))) {
        let mut rows = rows.iter().filter(|row| row.actor == owner).peekable();
        if rows.peek().is_some() {
            widgets::heading(ui, title);
        }
        for row in rows {
            widgets::row(ui, &row.path, &row.value);
        }
    }
    let is_built_in = |var: &str| var.starts_with("feet.");
    let vars = view.actor.iter().flat_map(|actor| actor.vars()).filter(|(name, _)| !is_built_in(name));
    let mut vars = vars.take(MAX_ROWS).peekable();
    if vars.peek().is_some() {
        widgets::heading(ui, "The actor's vars");
    }
    for (name, value) in vars {
        widgets::row(ui, name, &format_value(value));
    }
}

fn timings(ui: &mut Ui, view: &mut View<'_>) {
    widgets::heading(ui, "Ticks");
    let recent = view.player.history.between(0, view.world.tick_count()).rev().take(MEDIAN_TICKS);
    let latest = recent.clone().next().map_or(0, |moment| moment.timings.tick.as_micros());
    plottable(ui, view, Quantity::TickTime, &format!("{latest} µs"));
    for (part, name) in ["script, median", "poses, median"].into_iter().enumerate() {
        let micros = |moment: &Moment| [moment.timings.script, moment.timings.pose][part].as_micros();
        let mut times: Vec<u128> = recent.clone().map(micros).collect();
        times.sort_unstable();
        widgets::row(ui, name, &format!("{} µs", times.get(times.len() / 2).unwrap_or(&0)));
    }
    widgets::row(ui, "actors", &view.world.actor_count().to_string());
    let heap = view.player.session.host.script().vm().heap_used();
    widgets::row(ui, "Lua heap", &format!("{:.1} MiB", heap as f64 / f64::from(1 << 20)));
}
