//! Exploration: playing a script with generated input, to find its faults.
//!
//! A *run* plays a `Plan` in a fresh world (`run`). It repeats the plan's inputs (`input`), and then a `player` makes
//! up more. After each tick `detect` looks for faults, with `motion` for pops and slides, and `novelty` and `states`
//! note what the run has reached. At the end, `stuck` tries to move each state machine. `reloads` compares a run with the
//! same run reloaded.
//!
//! `search` plans runs from the `corpus` of what earlier runs reached. It plans a whole batch before it looks at any
//! result, so the findings don't depend on the number of threads. The first fault of each cause goes to `shrink`, and
//! `spec_text` writes it as Lua.
//!
//! `script` does all this for `sinew explore`, and `api` for `scenario.explore`.

pub(super) mod api;
mod corpus;
mod detect;
mod fault;
mod input;
mod motion;
mod novelty;
mod player;
mod random;
mod reloads;
mod run;
mod script;
mod search;
mod shrink;
mod spec_text;
mod states;
mod stuck;

pub(crate) use detect::Limits;
pub(crate) use script::ScriptFile;
pub(crate) use search::{Finding, Progress, Search, Summary};

/// The whole number of ticks nearest to a time, and at least one.
fn ticks_in(seconds: f64, dt: f64) -> u64 {
    ((seconds / dt).round() as u64).max(1)
}
