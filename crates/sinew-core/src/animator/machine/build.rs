//! Turns a [`MachineSpec`] into a [`StateGraph`], and finds the mistakes in it.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::graph::{StateGraph, StateId, StateInfo, TransitionInfo};
use super::spec::{Condition, MachineSpec, State, Transition};
use crate::error::{Error, Result, bail, ensure};

/// What can't be looked up until every state has an id.
struct Links {
    start: Option<String>,
    transitions: Vec<Transition>,
    any: Vec<Transition>,
}

impl StateGraph {
    /// How deep states may nest.
    pub const MAX_DEPTH: usize = 16;
    /// How many states and transitions a machine may have in all.
    pub const MAX_PARTS: usize = 20_000;
    /// How long the name of a state, or of what a transition waits for, may be.
    pub const MAX_NAME_BYTES: usize = 256;

    /// Checks a machine and resolves its names. An error names the state and its line.
    pub fn new(spec: MachineSpec) -> Result<Self> {
        let (mut graph, mut links) = (Self::default(), Vec::new());
        graph.add_state(State::new("").source(spec.source.clone()).nest(spec), None, &mut links)?;
        for (id, Links { start, transitions, any }) in (0..).map(StateId).zip(links) {
            let start = start.map(|name| graph.resolve(&[id], &name)).transpose();
            graph.states[id.0].start = start.map_err(|error| graph[id].blame(error.during("start")))?;
            graph.states[id.0].any = graph.add_transitions(id, true, any)?;
            graph.states[id.0].transitions = graph.add_transitions(id, false, transitions)?;
        }
        graph.check_no_key_is_a_state()?;
        Ok(graph)
    }

    /// Fails if `any` or `start` was written among the states. That makes a state which has nothing but transitions, and
    /// which nothing leads to.
    fn check_no_key_is_a_state(&self) -> Result<()> {
        let starts = self.states.iter().filter_map(|state| state.start);
        let reached: FxHashSet<StateId> = starts.chain(self.transitions.iter().map(|it| it.to)).collect();
        for state in self.states().filter(|id| !reached.contains(id)).map(|id| &self[id]) {
            let does_nothing = state.play.is_none() && state.enter.or(state.update).or(state.exit).is_none();
            if let Some(key @ ("any" | "start")) = state.path.rsplit('/').next()
                && does_nothing
                && state.start.is_none()
                && !state.transitions.is_empty()
            {
                let cause = format!("nothing leads to it; write `{key}` beside `states`, and not inside it");
                return Err(state.blame(Error::new(cause)));
            }
        }
        Ok(())
    }

    /// Fails if a machine has too many states and transitions, or has a state inside too many others.
    pub fn check_size(parts: usize, depth: usize) -> Result<()> {
        ensure!(depth <= Self::MAX_DEPTH, "states nest at most {} deep", Self::MAX_DEPTH);
        ensure!(parts <= Self::MAX_PARTS, "a machine has at most {} states and transitions", Self::MAX_PARTS);
        Ok(())
    }

    fn path_in(&self, parent: StateId, name: &str) -> String {
        if parent == StateId::ROOT { name.to_owned() } else { format!("{}/{name}", self[parent].path) }
    }

    fn add_state(&mut self, state: State, parent: Option<StateId>, links: &mut Vec<Links>) -> Result<()> {
        let State { name, play, options: own, enter, update, exit, transitions, nested, source } = state;
        let id = StateId(self.states.len());
        let path: Arc<str> = parent.map(|parent| self.path_in(parent, &name)).unwrap_or_default().into();
        let around = parent.map_or(&[][..], |parent| &self[parent].chain);
        let checked = Self::check_size(id.0, around.len()).and_then(|()| check_name(&name));
        checked.map_err(|error| error.located(source.as_ref()))?;
        let chain = around.iter().copied().chain([id]).collect();
        let mut options = parent.map(|parent| self[parent].options.clone()).unwrap_or_default();
        options.merge(&own);
        if parent.is_some() && self.by_path.insert(path.clone(), id).is_some() {
            return Err(Error::new(format!("two states have the path \"{path}\"")).located(source.as_ref()));
        }
        self.states.push(StateInfo {
            path,
            source,
            start: None,
            play,
            chain,
            options,
            enter,
            update,
            exit,
            transitions: 0..0,
            any: 0..0,
        });
        let Some(MachineSpec { start, states, any, .. }) = nested else {
            links.push(Links { start: None, transitions, any: Vec::new() });
            return Ok(());
        };
        links.push(Links { start: Some(start), transitions, any });
        states.into_iter().try_for_each(|state| self.add_state(state, Some(id), links))
    }

    /// Looks for a state inside each of `scopes`, from the last to the first.
    fn resolve(&self, scopes: &[StateId], name: &str) -> Result<StateId> {
        let inside = |scope: &StateId| self.by_path.get(&*self.path_in(*scope, name)).copied();
        if let Some(state) = scopes.iter().rev().find_map(inside) {
            return Ok(state);
        }
        let from = |scope: StateId, state: StateId| {
            let is_inside = state != scope && self[state].chain.contains(&scope);
            is_inside.then(|| &self[state].path[self.path_in(scope, "").len()..])
        };
        let spelling = |state: StateId| scopes.iter().rev().find_map(|&scope| from(scope, state));
        let is_namesake = |path: &&str| path.strip_suffix(name).is_some_and(|start| start.ends_with('/'));
        match self.states().filter_map(spelling).find(is_namesake) {
            Some(path) => bail!("no state named \"{name}\" at this level; did you mean \"{path}\"?"),
            None => {
                let paths = self.states().filter(|_| scopes[0] == StateId::ROOT && name.contains('/'));
                let choices = self.states().filter_map(spelling).chain(paths.map(|id| &*self[id].path));
                Err(Error::unknown("state", name, choices.collect::<std::collections::BTreeSet<_>>()))
            }
        }
    }

    fn add_transitions(&mut self, owner: StateId, is_any: bool, list: Vec<Transition>) -> Result<Range<usize>> {
        let first = self.transitions.len();
        for (number, Transition { to, conditions, when_name, always, buffer, options, source }) in (1..).zip(list) {
            let chain = &self[owner].chain;
            let target = self.resolve(&chain[..chain.len() - usize::from(!is_any)], &to);
            let owner = Some(owner).filter(|&owner| owner != StateId::ROOT);
            let mut transition = TransitionInfo {
                owner,
                is_any,
                number,
                to: StateId::ROOT,
                conditions,
                when_name,
                buffer,
                source,
                options,
            };
            let checked = target.and_then(|target| {
                Self::check_size(self.states.len() + self.transitions.len(), 0)?;
                check_conditions(&transition.conditions, always, buffer).map(|()| target)
            });
            transition.to = checked.map_err(|error| self.blame(&transition, error))?;
            for condition in &transition.conditions {
                if let Condition::On(name) = condition {
                    let longest = self.awaited.entry(name.clone()).or_default();
                    *longest = longest.max(buffer.unwrap_or(0.0));
                }
            }
            self.transitions.push(transition);
        }
        Ok(first..self.transitions.len())
    }
}

fn check_name(name: &str) -> Result<()> {
    ensure!(name.len() <= StateGraph::MAX_NAME_BYTES, "a name holds at most {} bytes", StateGraph::MAX_NAME_BYTES);
    Ok(())
}

fn check_conditions(conditions: &[Condition], always: bool, buffer: Option<f64>) -> Result<()> {
    match (always, conditions.first()) {
        (false, None) => {
            bail!("it has no condition; is its `when` or `on` nil? If it needs no condition, write always = true")
        }
        (true, Some(condition)) => bail!("always = true means that it has no condition, but it has `{condition}`"),
        _ => {}
    }
    if let Some(seconds) = buffer {
        ensure!(seconds >= 0.0 && seconds.is_finite(), "buffer can't be {seconds} seconds");
        let has_on = conditions.iter().any(|condition| matches!(condition, Condition::On(_)));
        ensure!(has_on, "buffer is how long `on` is remembered, and there is no `on`");
    }
    conditions.iter().try_for_each(|condition| match condition {
        Condition::On(name) | Condition::During(name) => check_name(name),
        Condition::Compare(slot, _, number) if number.is_nan() => bail!("slot \"{slot}\" can't be compared with NaN"),
        _ => Ok(()),
    })
}
