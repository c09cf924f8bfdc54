//! Scenarios: Lua specs that run headless and give the same result on every run.
//!
//! `discover` finds spec files, and `suite` lists their tests, picks among them and runs those on the threads of
//! `pool`. Listing a block and running a test are both a *visit* (`spec`): a fresh world and Lua state in which the
//! file's top level and the enclosing `describe` bodies run, and nothing else does. So visits share no state, and may
//! run in any order.
//!
//! A `fixture` is one test's world, which the spec drives through the bindings in `api` and the assertions in
//! `assert.lua`. The fixture reads through `files`, keeps a `history` for `event_lists` and for a failure's `story`, notes
//! the `sounds` that play, and updates each `measure`. A `snapshot` of one pose and the `motion` of a whole run are compared with `stored` files,
//! and `screenshot` saves a picture. `report` and `junit` write the results, and `coverage` what no test reached.
//!
//! `explore` drives fixtures with generated input, to find faults that no spec has thought of.

mod api;
mod coverage;
mod discover;
mod event_lists;
pub(crate) mod explore;
mod files;
mod fixture;
mod history;
#[cfg(feature = "cli")]
mod junit;
mod measure;
mod motion;
mod outcome;
mod pool;
mod report;
mod screenshot;
mod snapshot;
mod sounds;
mod spec;
mod stored;
mod story;
mod suite;

pub(crate) use discover::{discover, is_spec};
pub(crate) use fixture::TickObserver;
#[cfg(feature = "cli")]
pub(crate) use junit::write_junit;
pub(crate) use outcome::{Tally, Tested};
pub(crate) use report::Report;
pub(crate) use suite::{Case, Settings, Shard, Suite};
#[cfg(feature = "window")]
pub(crate) use {
    measure::{DEFAULT_CONTACT, Measure},
    motion::Motion,
    snapshot::Snapshot,
    stored::store,
};
