//! A state machine as its author writes it: states and transitions that refer to each other by name.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::animator::PlayOptions;
use crate::error::Location;

/// A number that stands for a function of the machine's [owner](crate::world::MachineOwner).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallbackId(pub usize);

/// The states of a machine, or of a machine that is nested in a state.
#[derive(Clone, Debug)]
#[must_use]
pub struct MachineSpec {
    pub(super) start: String,
    pub(super) states: Vec<State>,
    pub(super) any: Vec<Transition>,
    pub(super) source: Option<Location>,
}

/// A state: what it plays, what it calls, and the transitions that leave it.
#[derive(Clone, Debug)]
#[must_use]
pub struct State {
    pub(super) name: String,
    pub(super) play: Option<String>,
    pub(super) options: PlayOptions,
    pub(super) enter: Option<CallbackId>,
    pub(super) update: Option<CallbackId>,
    pub(super) exit: Option<CallbackId>,
    pub(super) transitions: Vec<Transition>,
    pub(super) nested: Option<MachineSpec>,
    pub(super) source: Option<Location>,
}

/// A way to another state. It is taken when all its conditions hold, which are tested in the order that they were added.
#[derive(Clone, Debug)]
#[must_use]
pub struct Transition {
    pub(super) to: String,
    pub(super) conditions: Vec<Condition>,
    pub(super) when_name: Option<Arc<str>>,
    pub(super) always: bool,
    pub(super) buffer: Option<f64>,
    pub(super) options: PlayOptions,
    pub(super) source: Option<Location>,
}

/// Something that must hold for a transition to be taken.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Condition {
    /// A clip's event of this name has come, or the name was sent to the machine.
    On(Arc<str>),
    /// The actor has an interval of this name open.
    During(Arc<str>),
    /// The slot's present value compares with the number in this way.
    Compare(Arc<str>, Comparison, f64),
    /// The layer's clip is at its end, or past its last event and within the fade of its end.
    AtEnd,
    /// The owner's function returns true.
    When(CallbackId),
}

/// How a slot's value is compared with a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `slot < number`
    Less,
    /// `slot <= number`
    AtMost,
    /// `slot == number`
    Equal,
    /// `slot != number`
    NotEqual,
    /// `slot >= number`
    AtLeast,
    /// `slot > number`
    Greater,
}

/// The line of Rust that called the builder.
#[track_caller]
fn calling_line() -> Option<Location> {
    let caller = std::panic::Location::caller();
    Some(Location { file: Path::new(caller.file()).into(), line: caller.line() })
}

impl MachineSpec {
    /// Makes a machine with no states yet, which will begin in the state named `start`.
    #[track_caller]
    pub fn new(start: impl Into<String>) -> Self {
        Self { start: start.into(), states: Vec::new(), any: Vec::new(), source: calling_line() }
    }

    /// Adds a state.
    pub fn state(mut self, state: State) -> Self {
        self.states.push(state);
        self
    }

    /// Adds a transition from every state, which is tried before a state's own. It is skipped while the machine is in
    /// the state that it leads to, unless its options have `restart`.
    pub fn any(mut self, transition: Transition) -> Self {
        self.any.push(transition);
        self
    }

    /// Sets the line that errors name. By default it is the line that called [`new`](Self::new).
    pub fn source(self, source: Option<Location>) -> Self {
        Self { source, ..self }
    }
}

impl State {
    /// Makes a state that plays nothing and has no way out.
    #[track_caller]
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            play: None,
            options: PlayOptions::default(),
            enter: None,
            update: None,
            exit: None,
            transitions: Vec::new(),
            nested: None,
            source: calling_line(),
        }
    }

    /// Sets the clip or blend space that entering the state plays.
    pub fn play(self, name: impl Into<String>) -> Self {
        Self { play: Some(name.into()), ..self }
    }

    /// Sets how the state's clip is played. These options are also the defaults of the states inside this state.
    pub fn options(self, options: PlayOptions) -> Self {
        Self { options, ..self }
    }

    /// Sets the function to call on the way in, after the clip has started.
    pub fn enter(self, callback: CallbackId) -> Self {
        Self { enter: Some(callback), ..self }
    }

    /// Sets the function to call on every step in the state, after transitions have been tried.
    pub fn update(self, callback: CallbackId) -> Self {
        Self { update: Some(callback), ..self }
    }

    /// Sets the function to call on the way out.
    pub fn exit(self, callback: CallbackId) -> Self {
        Self { exit: Some(callback), ..self }
    }

    /// Adds a way out. Transitions are tried in the order added.
    pub fn transition(mut self, transition: Transition) -> Self {
        self.transitions.push(transition);
        self
    }

    /// Nests a machine in the state. It starts when the state is entered, and ends when the state is left.
    pub fn nest(self, machine: MachineSpec) -> Self {
        Self { nested: Some(machine), ..self }
    }

    /// Sets the line that errors and `explain` name. By default it is the line that called [`new`](Self::new).
    pub fn source(self, source: Option<Location>) -> Self {
        Self { source, ..self }
    }
}

impl Transition {
    /// Makes a transition to a sibling state, else to a state further out, or to a path such as `"combat/stab"`.
    #[track_caller]
    pub fn to(state: impl Into<String>) -> Self {
        let (conditions, when_name, options) = Default::default();
        Self { to: state.into(), conditions, when_name, always: false, buffer: None, options, source: calling_line() }
    }

    fn needs(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
        self
    }

    /// Requires a clip's event, an interval's begin or a [`send`](crate::world::AnimationWorld::send) of this name
    /// since the last step.
    pub fn on(self, name: &str) -> Self {
        self.needs(Condition::On(name.into()))
    }

    /// Lets [`on`](Self::on) hold for this many seconds after its event, unless a transition has used the event up.
    pub fn buffer(self, seconds: f64) -> Self {
        Self { buffer: Some(seconds), ..self }
    }

    /// Requires an interval of this name to be open.
    pub fn during(self, interval: &str) -> Self {
        self.needs(Condition::During(interval.into()))
    }

    /// Requires a slot's present value to compare with `number` in this way.
    pub fn compare(self, slot: &str, comparison: Comparison, number: f64) -> Self {
        self.needs(Condition::Compare(slot.into(), comparison, number))
    }

    /// Requires the clip to be at its end, or past its last event and near enough for the fade to end with it.
    pub fn at_end(self) -> Self {
        self.needs(Condition::AtEnd)
    }

    /// Requires one of the owner's functions to return true.
    pub fn when(self, callback: CallbackId) -> Self {
        self.needs(Condition::When(callback))
    }

    /// Gives the function of [`when`](Self::when) a name, for tools to show.
    pub fn when_name(self, name: &str) -> Self {
        Self { when_name: Some(name.into()), ..self }
    }

    /// Says that the transition has no condition. Without this, such a transition is an error.
    pub fn always(self) -> Self {
        Self { always: true, ..self }
    }

    /// Sets options of `play` that override those of the state that the transition leads to.
    pub fn options(self, options: PlayOptions) -> Self {
        Self { options, ..self }
    }

    /// Sets the line that errors name. By default it is the line that called [`to`](Self::to).
    pub fn source(self, source: Option<Location>) -> Self {
        Self { source, ..self }
    }
}

impl Comparison {
    /// Whether `value` compares with `number` in this way.
    pub fn holds(self, value: f64, number: f64) -> bool {
        match self {
            Self::Less => value < number,
            Self::AtMost => value <= number,
            Self::Equal => value == number,
            Self::NotEqual => value != number,
            Self::AtLeast => value >= number,
            Self::Greater => value > number,
        }
    }

    fn sign(self) -> &'static str {
        match self {
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::AtLeast => ">=",
            Self::Greater => ">",
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::On(name) => write!(f, "on {name}"),
            Self::During(interval) => write!(f, "during {interval}"),
            Self::Compare(slot, comparison, number) => write!(f, "{slot} {} {number}", comparison.sign()),
            Self::AtEnd => f.write_str("at_end"),
            Self::When(_) => f.write_str("when"),
        }
    }
}
