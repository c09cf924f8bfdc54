//! A checked state machine, in which states and transitions refer to each other by index.

use std::collections::BTreeMap;
use std::ops::{Index, Range};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::spec::{CallbackId, Condition};
use crate::animator::PlayOptions;
use crate::asset::Model;
use crate::error::{Error, Location, Result, bail};

/// A state of a [`StateGraph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StateId(pub(super) usize);

/// A transition of a [`StateGraph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TransitionId(pub(super) usize);

impl StateId {
    /// The machine itself, which holds the outermost states.
    pub(crate) const ROOT: Self = Self(0);
}

/// The states and transitions of a machine. It never changes, so any number of actors can share one.
#[derive(Debug, Default, PartialEq)]
pub struct StateGraph {
    /// The root, and then each state ahead of the states inside it.
    pub(super) states: Vec<StateInfo>,
    pub(super) transitions: Vec<TransitionInfo>,
    pub(super) by_path: FxHashMap<Arc<str>, StateId>,
    /// Each name that some transition waits for, with its longest buffer in seconds.
    pub(super) awaited: BTreeMap<Arc<str>, f64>,
}

/// A state, as its graph has it.
#[derive(Debug, PartialEq)]
pub struct StateInfo {
    /// The names of the states around this state and its own, joined by slashes.
    pub path: Arc<str>,
    /// The line that declares the state.
    pub source: Option<Location>,
    /// The inner state that entering this state leads to, if it has states inside it.
    pub start: Option<StateId>,
    /// The clip or blend space that entering the state plays.
    pub play: Option<String>,
    /// The root, the states around this state from the outside in, and this state.
    pub(crate) chain: Box<[StateId]>,
    /// The state's options of `play`, over those of the states around it.
    pub(crate) options: PlayOptions,
    pub(crate) enter: Option<CallbackId>,
    pub(crate) update: Option<CallbackId>,
    pub(crate) exit: Option<CallbackId>,
    pub(super) transitions: Range<usize>,
    pub(super) any: Range<usize>,
}

/// A transition, as its graph has it.
#[derive(Debug, PartialEq)]
pub struct TransitionInfo {
    /// The state that declares the transition, or `None` for the outermost machine's `any`.
    pub owner: Option<StateId>,
    /// Whether the transition is in the owner's `any`, and so leaves the states inside the owner.
    pub is_any: bool,
    /// The transition's position in its list, from 1.
    pub number: usize,
    /// The state that the transition leads to.
    pub to: StateId,
    /// What must hold, in the order tested. It is empty if the transition is always taken.
    pub conditions: Vec<Condition>,
    /// The name of the function of its [`Condition::When`], if that is known.
    pub when_name: Option<Arc<str>>,
    /// How many seconds [`Condition::On`] holds for.
    pub buffer: Option<f64>,
    /// The line that declares the transition.
    pub source: Option<Location>,
    /// Options of `play` that override those of the state that is entered.
    pub(crate) options: PlayOptions,
}

impl StateInfo {
    /// The state that this state is directly inside, if any.
    pub fn parent(&self) -> Option<StateId> {
        self.chain.iter().rev().nth(1).copied().filter(|&parent| parent != StateId::ROOT)
    }

    /// Adds the state's path to an error, and its line unless the error has one.
    pub(crate) fn blame(&self, error: Error) -> Error {
        let error = if self.path.is_empty() { error } else { error.during(format_args!("state \"{}\"", self.path)) };
        error.located(self.source.as_ref())
    }
}

impl TransitionInfo {
    /// The conditions in words, such as `on attack, during chain`, or `always`.
    pub fn reason(&self) -> String {
        let conditions: Vec<String> = self.conditions.iter().map(ToString::to_string).collect();
        if conditions.is_empty() { "always".to_owned() } else { conditions.join(", ") }
    }

    pub(crate) fn waits_for_end(&self) -> bool {
        self.conditions.contains(&Condition::AtEnd)
    }
}

impl Index<StateId> for StateGraph {
    type Output = StateInfo;

    fn index(&self, id: StateId) -> &StateInfo {
        &self.states[id.0]
    }
}

impl Index<TransitionId> for StateGraph {
    type Output = TransitionInfo;

    fn index(&self, id: TransitionId) -> &TransitionInfo {
        &self.transitions[id.0]
    }
}

impl StateGraph {
    /// Every state, each ahead of the states inside it. Index the graph with an id to get its [`StateInfo`].
    pub fn states(&self) -> impl ExactSizeIterator<Item = StateId> + Clone + use<> {
        (1..self.states.len()).map(StateId)
    }

    /// The state that the machine starts in.
    pub fn start(&self) -> Option<StateId> {
        self.states.first()?.start
    }

    /// Every transition. Index the graph with an id to get its [`TransitionInfo`].
    pub fn transitions(&self) -> impl ExactSizeIterator<Item = TransitionId> + use<> {
        (0..self.transitions.len()).map(TransitionId)
    }

    /// The names that transitions wait for with [`Condition::On`], sorted.
    pub fn awaited_names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.awaited.keys()
    }

    /// A short name for a transition that doesn't depend on its line: `combat/slash[2]`, `any[1]` or `combat/any[1]`.
    pub fn transition_name(&self, id: TransitionId) -> String {
        let TransitionInfo { owner, is_any, number, .. } = self[id];
        match owner {
            None => format!("any[{number}]"),
            Some(owner) => format!("{}{}[{number}]", self[owner].path, if is_any { "/any" } else { "" }),
        }
    }

    /// The states that `name` may mean: the state with that path, or else all whose paths end with it.
    pub(super) fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = StateId> + 'a {
        let exact = self.by_path.get(name).copied();
        let ends_with_name = move |id: &StateId| self[*id].path.strip_suffix(name).is_some_and(|it| it.ends_with('/'));
        let searched = if exact.is_some() { 0 } else { self.states.len() };
        exact.into_iter().chain(self.states().take(searched).filter(ends_with_name))
    }

    /// Finds a state by its path, or by the end of its path if no other path ends that way.
    pub fn find(&self, name: &str) -> Result<StateId> {
        let mut named = self.named(name);
        match (named.next(), named.next()) {
            (Some(state), None) => Ok(state),
            (Some(a), Some(b)) => bail!("\"{name}\" could be \"{}\" or \"{}\"", self[a].path, self[b].path),
            (None, _) => Err(self.unknown_state(name)),
        }
    }

    pub(super) fn unknown_state(&self, name: &str) -> Error {
        let paths = self.states().map(|id| &*self[id].path);
        let inner_names = paths.clone().filter_map(|path| Some(path.rsplit_once('/')?.1));
        Error::unknown("state", name, paths.chain(inner_names))
    }

    /// The innermost state that entering `state` ends up in.
    pub(crate) fn innermost(&self, mut state: StateId) -> StateId {
        while let Some(start) = self[state].start {
            state = start;
        }
        state
    }

    /// The innermost of `state` and the states around it that has something to play.
    pub(crate) fn player(&self, state: StateId) -> Option<&StateInfo> {
        self[state].chain.iter().rev().map(|&id| &self[id]).find(|state| state.play.is_some())
    }

    /// The transitions that leave the state at `level` of a chain: its machine's `any`, and then its own.
    fn ways_out<'a>(&'a self, chain: &'a [StateId], level: usize) -> impl Iterator<Item = TransitionId> + 'a {
        let applies =
            move |id: &TransitionId| self[*id].options.restart == Some(true) || !chain.contains(&self[*id].to);
        let any = self[chain[level - 1]].any.clone().map(TransitionId).filter(applies);
        any.chain(self[chain[level]].transitions.clone().map(TransitionId))
    }

    /// The transitions to try in a state, in order, each with the level of the chain that it leaves. Outer transitions
    /// come first, except that a parent is not at its end until the states inside it have had their turn.
    pub(crate) fn candidates(&self, state: StateId) -> impl Iterator<Item = (usize, TransitionId)> {
        let chain = &*self[state].chain;
        let last = chain.len() - 1;
        let passes = (1..=last).map(|level| (level, false)).chain((1..last).rev().map(|level| (level, true)));
        passes.flat_map(move |(level, is_late)| {
            let is_due = move |id: &TransitionId| (level < last && self[*id].waits_for_end()) == is_late;
            self.ways_out(chain, level).filter(is_due).map(move |id| (level, id))
        })
    }

    /// How many seconds before the clip's end a candidate's `at_end` may hold. That is its fade, but a parent never
    /// leaves before an `at_end` inside it could.
    pub(crate) fn lead_time(&self, state: StateId, level: usize, id: TransitionId) -> f64 {
        let chain = &*self[state].chain;
        let fade = |id: TransitionId| self[id].options.fade.or(self[self.innermost(self[id].to)].options.fade);
        let inner = (level + 1..chain.len()).flat_map(|level| self.ways_out(chain, level));
        let rivals = inner.filter(|&id| self[id].waits_for_end());
        rivals.chain([id]).map(|id| fade(id).unwrap_or(0.0)).fold(f64::INFINITY, f64::min)
    }

    /// Adds a transition's state and number to an error, and its line unless the error has one.
    pub(crate) fn blame(&self, transition: &TransitionInfo, error: Error) -> Error {
        let list = if transition.is_any { "any: " } else { "" };
        let error = error.during(format_args!("{list}transition {}", transition.number));
        self[transition.owner.unwrap_or(StateId::ROOT)].blame(error.located(transition.source.as_ref()))
    }

    /// Fails if the graph names a clip or slot that the model lacks, or has options of `play` that are wrong.
    pub fn check(&self, model: &Model) -> Result<()> {
        for state in &self.states {
            let motion = state.play.as_ref().map_or(Ok(()), |name| state.options.check_for(&model.motion(name)?));
            motion.and_then(|()| state.options.check(model)).map_err(|error| state.blame(error))?;
        }
        for transition in &self.transitions {
            let mut options = self[self.innermost(transition.to)].options.clone();
            options.merge(&transition.options);
            let slots = transition.conditions.iter().try_for_each(|condition| match condition {
                Condition::Compare(slot, ..) => model.slot_index(slot).map(drop),
                _ => Ok(()),
            });
            slots.and_then(|()| options.check(model)).map_err(|error| self.blame(transition, error))?;
        }
        Ok(())
    }

    /// About how many bytes the graph takes.
    pub fn footprint(&self) -> usize {
        const NAME_BYTES: usize = 128;
        self.states.len() * (size_of::<StateInfo>() + 2 * NAME_BYTES)
            + self.transitions.len() * (size_of::<TransitionInfo>() + 2 * NAME_BYTES)
    }
}
