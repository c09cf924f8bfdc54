//! A scriptable animation runtime.

mod error;
mod text;

mod pose;

mod asset;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod world;

#[cfg(feature = "gpu")]
mod render;

pub use error::{Error, Result};
pub use glam;
#[cfg(feature = "gpu")]
pub use render::Renderer;
#[cfg(feature = "gpu")]
pub use wgpu;
pub use world::scene::{Scene, Viewpoint};
