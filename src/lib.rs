//! A scriptable animation runtime.

mod error;
mod text;

mod pose;

mod asset;

pub use error::{Error, Result};
pub use glam;
