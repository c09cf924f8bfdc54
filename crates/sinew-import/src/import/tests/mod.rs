//! Imports of files that the tests make and keep in memory.

mod bvh;
mod damage;
#[cfg(feature = "fbx")]
mod fbx;
mod gltf;
mod gltf_builder;
mod options;
mod shared_vertices;
mod vrm;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{Affine3A, Vec3};
use sinew_core::asset::{ModelFile, skinned_positions};
use sinew_core::error::Result;

use self::gltf_builder::Gltf;
use super::{Files, ImportOptions, import};

const TRIANGLE: [[f32; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

struct Memory(Vec<(PathBuf, Arc<[u8]>)>);

impl Files for Memory {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        let found = self.0.iter().find(|(name, _)| name == path);
        found.map(|(_, bytes)| bytes.clone()).ok_or(io::ErrorKind::NotFound.into())
    }
}

/// Imports the first of these files.
fn load_with(files: &[(&str, &[u8])], options: &ImportOptions) -> Result<ModelFile> {
    let memory = Memory(files.iter().map(|&(name, bytes)| (name.into(), bytes.into())).collect());
    import(Path::new(files[0].0), options, &memory)
}

fn load(name: &str, bytes: impl AsRef<[u8]>) -> Result<ModelFile> {
    load_with(&[(name, bytes.as_ref())], &ImportOptions::default())
}

impl Gltf {
    fn load(&self) -> Result<ModelFile> {
        load("m.gltf", self.text())
    }

    fn glb(&self) -> Vec<u8> {
        let mut json = self.json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), 0);
        let [total, length] = [20 + json.len(), json.len()].map(|length| (length as u32).to_le_bytes());
        [&b"glTF\x02\0\0\0"[..], &total, &length, b"JSON", &json].concat()
    }
}

fn png() -> Vec<u8> {
    let mut bytes = io::Cursor::new(Vec::new());
    image::RgbaImage::new(2, 2).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// Where a node is in the file's first clip, or at rest if there is none.
fn position(file: &ModelFile, node: &str, time: f32) -> Vec3 {
    matrix(file, file.skeleton.find(node).unwrap(), time).translation.into()
}

/// Where the vertices of a node's first primitive are, likewise.
fn vertices(file: &ModelFile, node: &str, time: f32) -> Vec<Vec3> {
    let palette: Vec<_> =
        file.palette.iter().map(|entry| matrix(file, entry.node, time) * entry.inverse_bind).collect();
    let node = file.skeleton.find(node).unwrap();
    skinned_positions(file, node, 0, &palette, &file.nodes[node].morph_weights)
}

fn matrix(file: &ModelFile, node: usize, time: f32) -> Affine3A {
    file.clip_keys().next().unwrap_or_default().model_placement(&file.skeleton, node, time).0
}

#[track_caller]
fn assert_near(actual: Vec3, expected: impl Into<Vec3>) {
    let expected = expected.into();
    assert!(actual.abs_diff_eq(expected, 1e-4), "{actual} is not {expected}");
}

#[track_caller]
fn assert_refused(result: Result<ModelFile>, cause: &str) {
    let error = result.map(|file| file.warnings).expect_err(cause);
    assert!(error.file().is_some() && error.to_string().contains(cause), "expected {cause:?}, got {error:?}");
}

#[track_caller]
fn assert_warns(file: &ModelFile, part: &str) {
    assert!(file.warnings.iter().any(|warning| warning.contains(part)), "no {part:?} in {:?}", file.warnings);
}
