//! A scriptable animation runtime.

mod error;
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

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use animator::{
    ActorId, Amount, Crossing, Ease, EndReason, Event, EventKind, FiredEvent, LayerId, Mask, PlayOptions, PlaybackId,
    PlaybackStatus, RootMotion,
};
pub use asset::{
    Additive, Assets, BlendBy, BlendChild, BlendOptions, Clip, ClipEvent, ClipOptions, ClipRootMotion, ClipSource,
    Looping, Mirror, Model, ModelOptions, SlotBinding, SlotOptions, Space, Track, TrackInterpolation, Travel, Value,
};
pub use error::{Error, Result};
pub use glam;
#[cfg(feature = "lua")]
pub use host::{Change, Host, HostOptions};
pub use pose::{RotationMode, Transform};
#[cfg(feature = "gpu")]
pub use render::Renderer;
#[cfg(feature = "gpu")]
pub use wgpu;
pub use world::scene::{Scene, Viewpoint};
pub use world::{Actor, Animatable, Contribution, Field, Hit, ModelId, SavedActor, World};
