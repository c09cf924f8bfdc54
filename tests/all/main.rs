//! Every integration test, in one binary so that it links once.
#![cfg(feature = "cli")]

mod gltf_builder;
mod model_files;
mod support;
