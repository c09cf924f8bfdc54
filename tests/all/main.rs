//! Every integration test, in one binary so that it links once.

#![allow(clippy::disallowed_methods, reason = "tests compare within a tolerance")]
#![cfg(feature = "cli")]

mod baking;
mod clip_memory;
mod docs;
mod embedding;
mod exploring;
mod facing;
mod formats;
mod game_ground;
#[path = "../../crates/sinew-import/src/import/tests/gltf_builder.rs"]
mod gltf_builder;
mod guest;
mod hits;
mod level;
mod locomotion;
mod lod;
mod machines;
mod matching;
mod model_files;
mod modifiers;
mod new_project;
mod outputs;
mod playback;
mod ragdolls;
mod recordings;
mod reports;
mod run_command;
mod saved_games;
mod scenarios;
mod spellings;
mod strict_specs;
mod support;
#[cfg(feature = "fbx")]
mod visibility;
