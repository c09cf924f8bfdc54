//! A scriptable animation runtime: it evaluates skeletons and skins meshes on the GPU, while hot-reloaded Lua scripts,
//! or your own Rust, decide what plays.
//!
//! | Start from | To | Feature |
//! | --- | --- | --- |
//! | [`World`] | load models, play clips, step time, and read poses, palettes and events | |
//! | `Host` | run a Lua script against a world, and reload it when it is saved | `lua` |
//! | `Renderer` | draw a world's [`Scene`] on a wgpu device of your own | `gpu` |
//!
//! ```
//! use sinew::{ClipEvent, ClipOptions, EventKind, ModelOptions, PlayOptions, World};
//!
//! let mut world = World::default();
//! let model = world.load_model("assets/mannequin.glb", &ModelOptions::default())?;
//! world.declare_clip(model, "walk", ClipOptions::default().events([ClipEvent::point(0.1, "step")]))?;
//!
//! let hero = world.spawn("hero", model)?;
//! let base = world.actor(hero)?.base_layer();
//! world.play(&base, "walk", &PlayOptions::default().fade(0.2))?;
//!
//! let mut events = Vec::new();
//! for _ in 0..30 {
//!     world.step(1.0 / 60.0);
//!     world.drain_events(&mut events);
//! }
//! assert!(events.iter().any(|event| matches!(&event.kind, EventKind::Clip(fired) if fired.name() == "step")));
//!
//! let head = world.node_matrix(hero, world.actor(hero)?.node("head")?)?;
//! assert!(head.translation.y > 1.5);
//! # Ok::<(), sinew::Error>(())
//! ```
//!
//! This crate gathers four others, which can also be used alone: `sinew-core` animates, `sinew-import` reads and writes
//! files, `sinew-stage` has the [`World`], and `sinew-lua` runs scripts.
//!
//! Units are seconds, metres and radians. Y is up, and a character faces +Z. Options are builders that start from
//! `default()`. Whatever can be given a wrong name or value returns an [`Error`].
//!
//! # Features
//!
//! All are on by default.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `lua` | scripts and reloading |
//! | `gpu` | the renderer, and wgpu |
//! | `fbx` | the FBX importer; glTF and BVH are always there |
//! | `physics` | solid actors and boxes with a mass, on Rapier |
//! | `sound` | reading sound files, with Symphonia (MPL-2.0) |
//! | `window`, `cli` | the `sinew` command and its window, which a library has no use for |
//! | `deterministic` | the same bits on every machine from Rapier too, which then turns on `scalar-math` and `libm` in its glam, 0.33. The glam that Sinew shares with you, 0.34, is left alone |

#![cfg_attr(test, allow(clippy::disallowed_methods, reason = "tests compare within a tolerance"))]
#![warn(missing_docs)]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "window")]
mod devices;
#[cfg(feature = "gpu")]
mod render;
#[cfg(feature = "cli")]
mod scenario;
#[cfg(feature = "cli")]
mod session;
#[cfg(feature = "window")]
mod viewer;

#[cfg(feature = "gpu")]
pub use render::{ActorRenderer, Lighting, PassCamera, PassFormat, Renderer};
pub use sinew_core::*;
pub use sinew_import::{Assets, Files, MemoryFiles, SoundFile, plain_path};
#[cfg(feature = "lua")]
pub use sinew_lua::{Action, Change, Data, Host, HostOptions, Phase, Recording, Reloaded, SignalHandle};
pub use sinew_stage::scene::{Culling, Scene, Viewpoint};
pub use sinew_stage::*;
#[cfg(feature = "window")]
#[doc(hidden)]
pub use viewer::DisplaylessWindow;
#[cfg(feature = "gpu")]
pub use wgpu;
