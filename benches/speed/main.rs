//! Every figure of `docs/performance.md` but loading and scenarios: `cargo bench --bench speed [-- SECTION…]`.
//!
//! Workloads are Lua scripts, run by the `sinew` binary and timed by its `--stats`. Those that are compared take turns,
//! round after round, so that a busy machine slows them alike.
//!
//! - `SINEW_BENCH_MODEL`: a model with the loops `walk` and `run`, in place of the generated one.
//! - `SINEW_BENCH_PEER`: a program to compare with. Given the numbers of actors and of ticks, it prints `median_ns=N`.
//! - `SINEW_BENCH_ROUNDS`: how many rounds; 7 by default.

#![allow(clippy::disallowed_methods, reason = "only the time is measured")]

mod character;
mod clips;
mod crowd;
#[path = "../support/crowd_model.rs"]
mod crowd_model;
mod feet;
mod growth;
mod guards;
mod harness;
mod hits;
mod level;
mod lod;
mod machines;
mod matching;
mod modifiers;
#[path = "../support/peak.rs"]
mod peak;
mod ragdolls;
mod reload;
mod slots;

use harness::Bench;

type Section = (&'static str, fn(&Bench));

const SECTIONS: [Section; 22] = [
    ("character", character::cost),
    ("crowd", crowd::ticks),
    ("memory", crowd::memory),
    ("lod", lod::cost),
    ("clips", clips::bytes_and_time),
    ("takes", clips::takes),
    ("slots", slots::cost),
    ("resampling", slots::against_resampling),
    ("modifiers", modifiers::cost),
    ("feet", feet::cost),
    ("hits", hits::cost),
    ("machines", machines::cost),
    ("database", matching::building),
    ("matching", matching::playing),
    ("matched", matching::crowd),
    ("level", level::cost),
    ("ragdolls", ragdolls::cost),
    ("saves", reload::from_save_to_pose),
    ("reload", reload::work),
    ("ageing", reload::ageing),
    ("guards", guards::cost),
    ("growth", growth::ten_times),
];

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(word) = words.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("there is no section \"{word}\"; the choices are {}", names.join(", "));
        std::process::exit(2);
    }
    let bench = Bench::new();
    for (name, section) in SECTIONS.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name))
    {
        println!("\n## {name}\n");
        section(&bench);
    }
}
