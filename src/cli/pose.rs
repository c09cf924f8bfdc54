//! `sinew pose`: a model's nodes and vertices at given times, as JSON.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use glam::{Affine3A, Mat4, Vec3};
use serde::Serialize;
use sinew_core::asset::{self, ClipData, Keys, ModelFile, Property};
use sinew_core::error::{Error, Result};
use sinew_core::pose::{Kernels, PackedClip, Pose, RotationMode, model_matrices};
use sinew_import::{Disk, ImportOptions};

use crate::session::ModelName;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A glTF, VRM, FBX or BVH file; FILE#NODE is that node's subtree
    model: PathBuf,
    /// The clip's name, or AnimN for the file's N-th clip, from 0 [default: the rest pose]
    #[arg(long, value_name = "NAME")]
    clip: Option<String>,
    /// Seconds into the clip, clamped to its ends
    #[arg(long, value_name = "T[,T…]", required = true, value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(value_parser = parse_time)]
    time: Vec<f64>,
    /// Add each mesh's morph weights and skinned positions
    #[arg(long)]
    vertices: bool,
    /// Read the positions back from the shader that the window draws with; implies --vertices
    #[arg(long)]
    gpu: bool,
}

fn parse_time(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|time: &f64| time.is_finite()).ok_or("expected a number of seconds")
}

/// A model at one time.
struct Sample {
    /// Each node's matrix in model space.
    matrices: Vec<Affine3A>,
    palette: Vec<Affine3A>,
    /// For each node.
    morph_weights: Vec<Vec<f32>>,
}

#[derive(Serialize)]
struct NodeJson<'a> {
    index: usize,
    name: &'a str,
    matrix: [f32; 16],
}

#[derive(Serialize)]
struct MeshJson<'a> {
    node: usize,
    primitive: usize,
    weights: &'a [f32],
    positions: &'a [[f32; 3]],
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let prints_vertices = args.vertices || args.gpu;
    let file = ModelName::of(&args.model).import_with(&ImportOptions::as_stored(prints_vertices), &Disk)?;
    let clip = &match &args.clip {
        Some(name) => file
            .find_clip(name)
            .ok_or_else(|| Error::unknown("clip", name, file.clips.iter().map(|clip| &clip.name)).in_file(&args.model))?
            .keys()?,
        None => Default::default(),
    };
    let packed = PackedClip::new(&file.skeleton, &clip.joints, clip.duration, RotationMode::default());
    let skin = if args.gpu { gpu_skinning(&file)? } else { cpu_skinning(&file) };
    let mut in_file_order: Vec<usize> = (0..file.nodes.len()).collect();
    in_file_order.sort_by_key(|&node| file.nodes[node].source_index);

    // Written piece by piece, since many instances of a mesh at many times need not fit in memory.
    super::print(|out| {
        write!(out, "{{\"samples\":")?;
        write_list(out, &args.time, |out, &time| {
            let sample = sample(&file, clip, &packed, (time as f32).clamp(0.0, clip.duration));
            write!(out, "{{\"time\":{},\"nodes\":", serde_json::json!(time))?;
            write_list(out, &in_file_order, |out, &node| write_node(out, &file, &sample, node))?;
            if prints_vertices {
                write!(out, ",\"meshes\":")?;
                let parts = in_file_order
                    .iter()
                    .flat_map(|&node| (0..file.primitive_count(node)).map(move |part| (node, part)));
                write_list(out, parts, |out, (node, primitive)| {
                    let weights = &sample.morph_weights[node];
                    let positions = skin(&sample, node, primitive).map_err(io::Error::other)?;
                    write_mesh(out, &file, (node, primitive), weights, &positions)
                })?;
            }
            write!(out, "}}")
        })?;
        writeln!(out, "}}")
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Gives the positions of a node's primitive in a sample.
type Skinning<'a> = Box<dyn Fn(&Sample, usize, usize) -> Result<Vec<Vec3>> + 'a>;

fn cpu_skinning(file: &ModelFile) -> Skinning<'_> {
    Box::new(|sample, node, primitive| {
        Ok(asset::skinned_positions(file, node, primitive, &sample.palette, &sample.morph_weights[node]))
    })
}

#[cfg(feature = "gpu")]
fn gpu_skinning(file: &ModelFile) -> Result<Skinning<'_>> {
    let skinner = crate::render::GpuSkinner::new(crate::render::Gpu::headless()?)?;
    Ok(Box::new(move |sample, node, primitive| {
        let Some(mesh) = file.mesh_of(node) else { return Ok(Vec::new()) };
        let joints = &sample.palette[file.nodes[node].palette.clone()];
        let positions = skinner.positions(&mesh.primitives[primitive], joints, &sample.morph_weights[node]);
        positions.map_err(|error| error.in_file(&file.path))
    }))
}

#[cfg(not(feature = "gpu"))]
fn gpu_skinning(_: &ModelFile) -> Result<Skinning<'_>> {
    Err(Error::new("--gpu needs a build with the \"gpu\" feature"))
}

fn sample(file: &ModelFile, clip: &ClipData, packed: &PackedClip, time: f32) -> Sample {
    let rest = Pose::from_transforms(file.skeleton.rest());
    let mut pose = Pose::from_transforms(file.skeleton.rest());
    Kernels::detect().sample(packed, time, &rest, &mut pose);
    let mut matrices = Vec::new();
    model_matrices(&file.skeleton, &pose, &mut matrices);
    let palette = file.palette.iter().map(|entry| matrices[entry.node] * entry.inverse_bind).collect();
    let mut morph_weights: Vec<Vec<f32>> = file.nodes.iter().map(|node| node.morph_weights.clone()).collect();
    for track in &clip.properties {
        if let (Property::Morph { node, target }, Keys::Numbers(curve)) = (track.property, &track.keys) {
            morph_weights[node][target] = curve.sample(time).x;
        }
    }
    Sample { matrices, palette, morph_weights }
}

fn write_list<T>(
    out: &mut dyn Write,
    items: impl IntoIterator<Item = T>,
    mut write_item: impl FnMut(&mut dyn Write, T) -> io::Result<()>,
) -> io::Result<()> {
    write!(out, "[")?;
    for (index, item) in items.into_iter().enumerate() {
        write!(out, "{}", if index == 0 { "" } else { "," })?;
        write_item(out, item)?;
    }
    write!(out, "]")
}

fn write_node(out: &mut dyn Write, file: &ModelFile, sample: &Sample, node: usize) -> io::Result<()> {
    let matrix = Mat4::from(sample.matrices[node]).to_cols_array();
    check_finite(file, node, &matrix)?;
    let json = NodeJson { index: file.nodes[node].source_index, name: file.skeleton.name(node), matrix };
    Ok(serde_json::to_writer(out, &json)?)
}

fn write_mesh(
    out: &mut dyn Write,
    file: &ModelFile,
    (node, primitive): (usize, usize),
    weights: &[f32],
    positions: &[Vec3],
) -> io::Result<()> {
    check_finite(file, node, weights)?;
    check_finite(file, node, bytemuck::cast_slice(positions))?;
    let positions = bytemuck::cast_slice(positions);
    Ok(serde_json::to_writer(out, &MeshJson { node: file.nodes[node].source_index, primitive, weights, positions })?)
}

/// Finite keys can still multiply to infinity, which JSON cannot hold.
fn check_finite(file: &ModelFile, node: usize, numbers: &[f32]) -> io::Result<()> {
    if numbers.iter().all(|number| number.is_finite()) {
        return Ok(());
    }
    let cause = format!("the pose of node \"{}\" is too large for 32-bit numbers", file.skeleton.name(node));
    Err(io::Error::other(Error::new(cause).in_file(&file.path)))
}
