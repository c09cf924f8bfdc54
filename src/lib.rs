//! A scriptable animation runtime.

mod error;
mod text;

mod pose;

mod asset;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use error::{Error, Result};
pub use glam;
