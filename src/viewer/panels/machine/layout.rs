//! Where a machine's states and transitions go in its graph.
//!
//! States are boxes in one column, and a state with states inside it is a box around theirs. A transition between
//! neighbours is a straight arrow. Any other runs beside the column, down the right or up the left, so no arrow ever
//! crosses a box. Arrows down from one state share a line, and so do arrows up to one state.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use sinew_core::animator::{StateGraph, StateId, TransitionId};

/// The height of a box's own row.
pub(super) const BOX: f32 = 21.0;
const GAP: f32 = 11.0;
/// The room between a box and those inside it.
pub(super) const INSET: f32 = 6.0;

/// What has a box: a state, or the `any` of the states inside a state or of the whole machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Item {
    State(StateId),
    Any(Option<StateId>),
}

pub(super) struct Node {
    pub item: Item,
    pub depth: usize,
    pub top: f32,
    pub bottom: f32,
    pub is_start: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Route {
    Straight,
    /// Beside the column, on the track of this number, counted outwards.
    Right(usize),
    Left(usize),
}

/// All the transitions from one node to another.
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub route: Route,
    pub transitions: Vec<TransitionId>,
}

#[derive(Default)]
pub(super) struct Layout {
    /// From the top down, each ahead of those inside it.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub height: f32,
    pub left_tracks: usize,
    pub right_tracks: usize,
}

impl Item {
    /// What a transition leaves.
    pub fn origin_of(graph: &StateGraph, id: TransitionId) -> Self {
        graph[id].owner.filter(|_| !graph[id].is_any).map_or(Self::Any(graph[id].owner), Self::State)
    }

    pub fn parent(self, graph: &StateGraph) -> Option<StateId> {
        match self {
            Self::State(state) => graph[state].parent(),
            Self::Any(parent) => parent,
        }
    }

    /// Whether this item's transitions are tried while the machine is in `state`.
    pub fn applies_in(self, graph: &StateGraph, state: StateId) -> bool {
        let scope = if let Self::Any(parent) = self { parent.map(Self::State) } else { Some(self) };
        scope.is_none_or(|scope| Self::State(state).ancestry(graph).any(|item| item == scope))
    }

    /// This item, and the states around it from the inside out.
    pub fn ancestry(self, graph: &StateGraph) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |item| item.parent(graph).map(Self::State))
    }
}

/// The items inside each state, and the siblings that each item leads to.
#[derive(Default)]
struct Family {
    children: FxHashMap<Option<StateId>, Vec<Item>>,
    leads_to: FxHashMap<Item, Vec<Item>>,
}

impl Family {
    fn of(graph: &StateGraph) -> Self {
        let mut family = Self::default();
        for state in graph.states() {
            family.children.entry(graph[state].parent()).or_default().push(Item::State(state));
        }
        for id in graph.transitions() {
            let origin = Item::origin_of(graph, id);
            let siblings = origin.ancestry(graph).find_map(|from| {
                let mut targets = Item::State(graph[id].to).ancestry(graph);
                Some((from, targets.find(|to| to.parent(graph) == from.parent(graph))?))
            });
            if let Some((from, to)) = siblings {
                family.leads_to.entry(from).or_default().push(to);
            }
        }
        family
    }

    /// The items inside `parent`, depth first from its start, so that most transitions go to a neighbour.
    fn in_order(&self, parent: Option<StateId>, start: Option<Item>) -> Vec<Item> {
        let children = self.children.get(&parent).map_or(&[][..], Vec::as_slice);
        let mut order = Vec::from_iter(self.leads_to.contains_key(&Item::Any(parent)).then_some(Item::Any(parent)));
        let mut waiting: Vec<Item> = children.iter().rev().copied().chain(start).collect();
        let mut seen = FxHashSet::default();
        while let Some(item) = waiting.pop() {
            if seen.insert(item) {
                order.push(item);
                waiting.extend(self.leads_to.get(&item).into_iter().flatten().rev());
            }
        }
        order
    }
}

impl Layout {
    pub fn of(graph: &StateGraph) -> Self {
        let (mut layout, mut family) = (Self::default(), Family::of(graph));
        for any in graph.transitions().map(|id| Item::origin_of(graph, id)).filter(|it| matches!(it, Item::Any(_))) {
            family.leads_to.entry(any).or_default();
        }
        layout.add_nodes(graph, &family, None, 0);
        layout.add_edges(graph);
        layout.right_tracks = layout.assign_tracks(true);
        layout.left_tracks = layout.assign_tracks(false);
        layout
    }

    fn add_nodes(&mut self, graph: &StateGraph, family: &Family, parent: Option<StateId>, depth: usize) {
        let start = parent.map_or(graph.start(), |parent| graph[parent].start);
        // A start may be a path, to a state further in.
        let start = start.and_then(|start| Item::State(start).ancestry(graph).find(|it| it.parent(graph) == parent));
        for (place, item) in family.in_order(parent, start).into_iter().enumerate() {
            let (index, top) = (self.nodes.len(), self.height + if place > 0 { GAP } else { 0.0 });
            self.nodes.push(Node { item, depth, top, bottom: 0.0, is_start: start == Some(item) });
            self.height = top + BOX;
            if let Item::State(state) = item
                && family.children.contains_key(&Some(state))
            {
                self.add_nodes(graph, family, Some(state), depth + 1);
                self.height += INSET;
            }
            self.nodes[index].bottom = self.height;
        }
    }

    fn add_edges(&mut self, graph: &StateGraph) {
        let indices: FxHashMap<Item, usize> = self.nodes.iter().enumerate().map(|(at, node)| (node.item, at)).collect();
        let mut pairs: BTreeMap<(usize, usize), Vec<TransitionId>> = BTreeMap::new();
        for id in graph.transitions() {
            let pair = (indices[&Item::origin_of(graph, id)], indices[&Item::State(graph[id].to)]);
            pairs.entry(pair).or_default().push(id);
        }
        for ((from, to), transitions) in pairs {
            let (upper, lower) = (&self.nodes[from.min(to)], &self.nodes[from.max(to)]);
            let route = match from <= to {
                _ if upper.depth == lower.depth && upper.bottom + GAP == lower.top => Route::Straight,
                true => Route::Right(0),
                false => Route::Left(0),
            };
            self.edges.push(Edge { from, to, route, transitions });
        }
    }

    /// Gives each shared line of one side the innermost track that is free, shortest first. Returns how many there are.
    fn assign_tracks(&mut self, is_right: bool) -> usize {
        let side = if is_right { Route::Right } else { Route::Left };
        // Each line starts at its upper node. A node has two ports, and arrows to lower nodes use the lower one.
        let mut lines: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
        for edge in self.edges.iter().filter(|edge| edge.route == side(0)) {
            let (upper, lower) = (edge.from.min(edge.to), edge.from.max(edge.to));
            let line = lines.entry(upper).or_insert((2 * upper + 1, 2 * upper + 1));
            *line = (line.0.min(2 * lower), line.1.max(2 * lower));
        }
        let mut lines = Vec::from_iter(lines);
        lines.sort_by_key(|(_, (first, last))| last - first);
        let (mut tracks, mut track_of) = (Vec::<Vec<(usize, usize)>>::new(), FxHashMap::default());
        for (upper, (first, last)) in lines {
            let is_free = |track: &Vec<(usize, usize)>| track.iter().all(|other| other.1 < first || last < other.0);
            let track = tracks.iter().position(is_free).unwrap_or(tracks.len());
            tracks.resize_with(tracks.len().max(track + 1), Vec::new);
            tracks[track].push((first, last));
            track_of.insert(upper, track);
        }
        for edge in self.edges.iter_mut().filter(|edge| edge.route == side(0)) {
            edge.route = side(track_of[&edge.from.min(edge.to)]);
        }
        tracks.len()
    }
}

#[cfg(test)]
mod tests {
    use sinew_core::animator::{MachineSpec, State, Transition};

    use super::*;

    #[test]
    fn states_follow_their_transitions_from_the_start_and_arrows_to_one_state_share_a_line() {
        let state = |name: &str, targets: &[&str]| {
            targets.iter().fold(State::new(name), |state, to| state.transition(Transition::to(*to).always()))
        };
        let air = MachineSpec::new("up").state(state("down", &["land"])).state(state("up", &["down"]));
        let spec = MachineSpec::new("walk").any(Transition::to("dead").on("die"));
        let states = [state("air", &["walk"]).nest(air), state("dead", &[]), state("land", &["walk"])];
        let spec = states.into_iter().fold(spec, MachineSpec::state).state(state("walk", &["air", "walk"]));
        let graph = StateGraph::new(spec).unwrap();
        let layout = Layout::of(&graph);
        let name = |node: usize| if let Item::State(id) = layout.nodes[node].item { &*graph[id].path } else { "any" };
        let names: Vec<&str> = (0..layout.nodes.len()).map(name).collect();
        assert_eq!(names, ["any", "walk", "air", "air/up", "air/down", "land", "dead"]);
        assert!(
            layout.nodes[2].bottom > layout.nodes[4].bottom && layout.nodes[1].is_start && layout.nodes[3].is_start
        );
        let edges: Vec<_> = layout.edges.iter().map(|edge| (name(edge.from), name(edge.to), edge.route)).collect();
        let expected = [
            ("any", "dead", Route::Right(1)),
            ("walk", "walk", Route::Right(0)),
            ("walk", "air", Route::Straight),
            ("air", "walk", Route::Straight),
            ("air/up", "air/down", Route::Straight),
            ("air/down", "land", Route::Right(0)),
            ("land", "walk", Route::Left(0)),
        ];
        assert_eq!(edges, expected);
    }
}
