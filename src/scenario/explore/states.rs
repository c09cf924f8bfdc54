//! Which of the machines' states the runs have entered, and which none has.

use std::collections::BTreeMap;
use std::sync::Arc;

use sinew_core::animator::{StateGraph, StateId};
use sinew_core::text::short_path;
use sinew_stage::World;

#[derive(Default)]
pub(crate) struct States {
    /// The graphs whose states are listed, each with the states that have been noted.
    graphs: Vec<(Arc<StateGraph>, Vec<StateId>)>,
    /// Whether each state has been entered, by a name that is the same in every run.
    entered: BTreeMap<String, bool>,
}

fn name_of(graph: &StateGraph, id: StateId) -> String {
    let state = &graph[id];
    match &state.source {
        Some(source) => format!("{:?} ({}:{})", state.path, short_path(&source.file).display(), source.line),
        None => format!("{:?}", state.path),
    }
}

impl States {
    /// Notes the state that each machine is in.
    pub(super) fn note_present(&mut self, world: &World) {
        for machine in world.actors().flat_map(|actor| actor.layers()).filter_map(|layer| layer.machine()) {
            if let Some(state) = machine.state_id() {
                self.note(machine.graph(), state);
            }
        }
    }

    pub(super) fn note(&mut self, graph: &Arc<StateGraph>, entered: StateId) {
        let index = self.graphs.iter().position(|(known, _)| Arc::ptr_eq(known, graph)).unwrap_or_else(|| {
            for id in graph.states() {
                self.entered.entry(name_of(graph, id)).or_default();
            }
            self.graphs.push((graph.clone(), Vec::new()));
            self.graphs.len() - 1
        });
        let targets = &mut self.graphs[index].1;
        if !targets.contains(&entered) {
            targets.push(entered);
            let lineage = std::iter::successors(Some(entered), |&state| graph[state].parent());
            self.entered.extend(lineage.map(|id| (name_of(graph, id), true)));
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        for (name, is_entered) in other.entered {
            *self.entered.entry(name).or_default() |= is_entered;
        }
    }

    /// The states that have not been entered, each with its file and line.
    pub fn unreached(&self) -> Vec<&str> {
        self.entered.iter().filter(|(_, is_entered)| !**is_entered).map(|(name, _)| name.as_str()).collect()
    }
}
