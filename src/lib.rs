//! A scriptable animation runtime.

mod error;
mod text;

mod pose;

mod asset;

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

pub use error::{Error, Result};
pub use glam;
#[cfg(feature = "gpu")]
pub use render::Renderer;
#[cfg(feature = "gpu")]
pub use wgpu;
pub use world::scene::{Scene, Viewpoint};
