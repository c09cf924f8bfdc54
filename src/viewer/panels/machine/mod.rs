//! An actor's state machine: its graph, and what each transition did on the tick on screen.
//!
//! A machine notes what it has tried as it steps, and that is part of the world. So nothing here tests a condition or
//! calls the script.

mod graph;
mod layout;

use std::sync::Arc;

use egui::{Align2, Color32, FontId, Rect, ScrollArea, Sense, Ui, pos2, vec2};
use layout::{Item, Layout};
use sinew_core::animator::{
    Attempt, Cause, Condition, Layer, Machine, StateChange, StateGraph, StateId, TransitionId, TransitionInfo,
};
use sinew_core::error::Location;
use sinew_core::world::Actor;

use super::widgets::{self, PAD, ROUND, ROW};
use super::{View, source_link};
use crate::viewer::{Command, theme};

/// A machine with more states and transitions than this has no graph.
const MAX_PARTS: usize = 2000;
/// The most of the panel that the graph takes.
const GRAPH_SHARE: f32 = 0.6;
const HELD: Color32 = Color32::from_rgb(128, 204, 132);
const CARD: f32 = 37.0;

#[derive(Default)]
pub(super) struct MachinePanel {
    /// Which of the actor's machines is shown.
    chosen: usize,
    layout: Option<(Arc<StateGraph>, Layout)>,
    /// The state that was last scrolled to.
    lit: Option<StateId>,
}

/// What became of a transition on one tick.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Fired,
    /// The condition of this index was false.
    HeldBack(usize),
    NotTried,
}

impl MachinePanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, actor: &Actor) {
        let machines: Vec<(&Layer, &Machine)> =
            actor.layers().iter().filter_map(|it| Some((it, it.machine()?))).collect();
        if machines.len() > 1 {
            let tabs: Vec<(usize, &str)> = machines.iter().map(|(layer, _)| layer.id.name()).enumerate().collect();
            ui.horizontal_wrapped(|ui| widgets::tabs(ui, &mut self.chosen, &tabs));
        }
        let Some(&(layer, machine)) = machines.get(self.chosen).or(machines.first()) else {
            ui.weak("It has no state machine.");
            return;
        };
        let (player, tick) = (view.player, view.world.tick_count());
        let states = player.lanes.activity.layer(layer.id.name()).map(|layer| &layer.states);
        let entered = states.and_then(|states| states.at(tick)).and_then(|span| player.history.at(span.from));
        let changes: Vec<&StateChange> = entered.iter().flat_map(|moment| moment.state_changes(&layer.id)).collect();
        let last = changes.last().filter(|change| Arc::ptr_eq(&change.graph, machine.graph()));
        let taken = last.and_then(|change| if let Cause::Transition(id) = change.cause { Some(id) } else { None });

        ui.add_space(4.0);
        self.graph(ui, machine, taken);
        widgets::heading(ui, &format!("Transitions on tick {tick}"));
        ScrollArea::vertical().id_salt("transitions").auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 3.0;
            let entry = entered.map(|moment| moment.world.tick_count());
            transitions(ui, view, machine, if entry == Some(tick) { &changes } else { &[] });
            if let Some((entry, change)) = entry.filter(|&entry| entry < tick).zip(changes.last()) {
                let (text, note) = (format!("entered on tick {entry}"), change.reason());
                view.commands.extend(widgets::item(ui, &text, &note, 0.0, false).then_some(Command::Scrub(entry)));
            }
        });
    }

    fn graph(&mut self, ui: &mut Ui, machine: &Machine, taken: Option<TransitionId>) {
        let graph = machine.graph();
        if graph.states().len() + graph.transitions().len() > MAX_PARTS {
            ui.weak(format!("With over {MAX_PARTS} states and transitions, it is too large to draw."));
            return;
        }
        self.layout.take_if(|(known, _)| !Arc::ptr_eq(known, graph));
        let (_, layout) = self.layout.get_or_insert_with(|| (graph.clone(), Layout::of(graph)));
        ScrollArea::vertical().id_salt("graph").max_height(ui.available_height() * GRAPH_SHARE).show(ui, |ui| {
            let lit = graph::show(ui, layout, machine, taken);
            let has_moved = std::mem::replace(&mut self.lit, machine.state_id()) != self.lit;
            if let Some(lit) = lit.filter(|_| has_moved) {
                ui.scroll_to_rect(lit.expand(ROW), None);
            }
        });
    }
}

/// A transition's conditions in words, with the name of its `when` function if that has one.
fn conditions(transition: &TransitionInfo) -> impl Iterator<Item = String> {
    transition.conditions.iter().map(|condition| match (condition, &transition.when_name) {
        (Condition::When(_), Some(name)) => format!("when {name}"),
        _ => condition.to_string(),
    })
}

/// Lists a tick's `changes` of state, and each transition that the machine tried or would have come to.
fn transitions(ui: &mut Ui, view: &mut View<'_>, machine: &Machine, changes: &[&StateChange]) {
    let graph = machine.graph();
    let is_transition = |change: &&&StateChange| matches!(change.cause, Cause::Transition(_));
    for change in changes.iter().filter(|change| !is_transition(change)) {
        let title = format!("{} → {}", change.old_state().unwrap_or("start"), change.new_state());
        card(ui, view, &title, Outcome::Fired, [(change.reason(), HELD)].into_iter(), change.source());
    }
    let fired = changes.iter().find(is_transition).filter(|change| Arc::ptr_eq(&change.graph, graph));
    let attempts = machine.attempts();
    let outcome = |attempt: &Attempt| (attempt.transition, attempt.held_by.map_or(Outcome::Fired, Outcome::HeldBack));
    let mut list: Vec<(TransitionId, Outcome)> = attempts.iter().map(outcome).collect();
    if let Some(left) = fired.and_then(|change| change.from) {
        let applies = |id: &TransitionId| Item::origin_of(graph, *id).applies_in(graph, left);
        let untried = graph.transitions().filter(applies).filter(|id| attempts.iter().all(|it| it.transition != *id));
        list.extend(untried.map(|id| (id, Outcome::NotTried)));
    }
    if list.is_empty() && changes.is_empty() {
        ui.weak("No transition was tried.");
    }
    for (id, outcome) in list {
        let from = if let Item::State(state) = Item::origin_of(graph, id) { &*graph[state].path } else { "any" };
        let (from, to) = (from.rsplit('/').next().unwrap_or_default(), &graph[graph[id].to].path);
        let answers = conditions(&graph[id]).enumerate().map(|(index, condition)| match outcome {
            Outcome::HeldBack(by) if index == by => (format!("{condition}: no"), theme::ERROR),
            Outcome::HeldBack(by) if index > by => (condition, theme::FAINT),
            Outcome::NotTried => (condition, theme::FAINT),
            _ => (format!("{condition}: yes"), HELD),
        });
        let always = graph[id].conditions.is_empty().then(|| ("always".to_owned(), theme::FAINT));
        card(ui, view, &format!("{from} → {to}"), outcome, answers.chain(always), graph[id].source.as_ref());
    }
}

/// A transition and its source line, over its conditions and its outcome.
fn card(
    ui: &mut Ui,
    view: &mut View<'_>,
    title: &str,
    outcome: Outcome,
    conditions: impl Iterator<Item = (String, Color32)>,
    source: Option<&Location>,
) {
    let (rect, _) = widgets::strip(ui, CARD, Sense::hover());
    if !ui.is_rect_visible(rect) {
        return;
    }
    ui.painter().rect_filled(rect, ROUND, if outcome == Outcome::Fired { theme::CHOSEN } else { theme::WELL });
    let (upper, lower): (Rect, Rect) = rect.shrink2(vec2(PAD, 2.0)).split_top_bottom_at_fraction(0.54);
    let link =
        source_link::show(ui, view.commands, (upper.right_center(), Align2::RIGHT_CENTER), upper.width() / 2.0, source);
    widgets::text(
        ui,
        upper.left_center(),
        Align2::LEFT_CENTER,
        link.left() - upper.left() - PAD,
        title,
        widgets::plain(),
    );
    let (verdict, color) = match outcome {
        Outcome::Fired => ("fired", Color32::WHITE),
        Outcome::HeldBack(_) => ("held back", theme::FAINT),
        Outcome::NotTried => ("not tried", theme::FAINT),
    };
    let end =
        widgets::text(ui, lower.right_center(), Align2::RIGHT_CENTER, lower.width(), verdict, (theme::small(), color));
    let mut left = lower.left();
    for (text, color) in conditions {
        let (at, room) = (pos2(left, lower.center().y), end.left() - left - PAD);
        if room > ROW {
            left = widgets::text(ui, at, Align2::LEFT_CENTER, room, &text, (FontId::proportional(12.0), color)).right();
            left += 1.5 * PAD;
        }
    }
}
