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
//! | `window`, `cli` | the `sinew` command and its window, which a library has no use for |
//! | `deterministic` | the same bits on every machine; it turns on `scalar-math` and `libm` in your own glam too |

#![warn(missing_docs)]
// The lower folders hold things that only a feature above them calls. A build with every feature finds what is dead.
#![cfg_attr(not(all(feature = "cli", feature = "window", feature = "fbx")), allow(dead_code, unused_imports))]

mod error;
mod lock;
mod options;
mod text;

mod pose;

mod asset;

mod animator;

mod world;

#[cfg(feature = "gpu")]
mod render;

#[cfg(feature = "lua")]
mod script;

#[cfg(feature = "lua")]
mod host;

#[cfg(any(feature = "cli", feature = "window"))]
mod scenario;

#[cfg(feature = "window")]
mod viewer;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use animator::{
    ActorId, Amount, Crossing, Ease, EndReason, Event, EventKind, FiredEvent, LayerId, Mask, PlayOptions, PlaybackId,
    PlaybackStatus, RootMotion, WarpOptions,
};
pub use asset::{
    Additive, Assets, BlendBy, BlendChild, BlendOptions, Clip, ClipEvent, ClipOptions, ClipRootMotion, ClipSource,
    Files, Footfall, Looping, Mirror, Model, ModelOptions, SlotBinding, SlotOptions, Space, Track, TrackInterpolation,
    Travel, Value,
};
pub use error::{Error, Result};
pub use glam;
#[cfg(feature = "lua")]
pub use host::{Change, Host, HostOptions};
pub use pose::{RotationMode, Transform};
#[cfg(feature = "gpu")]
pub use render::Renderer;
#[cfg(feature = "lua")]
pub use script::Reloaded;
#[cfg(feature = "gpu")]
pub use wgpu;
pub use world::scene::{Scene, Viewpoint};
pub use world::{
    Actor, AimOptions, Animatable, AnimatableField, Collider, Contribution, Hit, IkOptions, ModelId, ModifierId,
    NodePath, SavedActor, SpringOptions, Target, World,
};
