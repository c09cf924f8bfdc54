//! Tests of the clip edits, on rigs built here.

mod binding;
pub mod human;
mod loose;
mod mirroring;
mod odd_input;
mod quantizing;
mod resting;
mod retargeting;
mod timing;
mod travelling;

use std::sync::Arc;

use glam::{Quat, Vec3};

use super::keys::{angle, sort};
use crate::asset::{ClipData, Keys, Mesh, ModelFile, Primitive, Property, PropertyTrack, Skin};
use crate::pose::{Channel, Curve, Interpolation, JointTrack, PaletteEntry, Skeleton, Transform};

fn file(nodes: &[(&str, Option<usize>, Transform)]) -> ModelFile {
    let nodes = nodes.iter().map(|&(name, parent, rest)| (name.to_owned(), parent, rest));
    ModelFile::of_skeleton("rig.glb", Skeleton::new(nodes))
}

fn with_clip(mut file: ModelFile, clip: &ClipData) -> ModelFile {
    file.clips.push(clip.clone().into());
    file.analysed()
}

fn with_morphs(mut file: ModelFile, node: usize, names: &[&str]) -> ModelFile {
    file.nodes[node].mesh = Some(file.meshes.len());
    file.meshes
        .push(Arc::new(Mesh { morph_names: names.iter().map(|&name| name.into()).collect(), ..Mesh::default() }));
    file
}

/// `file` with a skin that is bound in `bound`'s rest pose, and has a vertex at each of the nodes that `is_weighted`.
fn with_skin(mut file: ModelFile, bound: &Skeleton, is_weighted: impl Fn(&str) -> bool) -> ModelFile {
    let count = file.skeleton.len();
    let weighted = Vec::from_iter((0..count).filter(|&node| is_weighted(bound.name(node))));
    let primitive = Primitive {
        positions: weighted.iter().map(|&node| bound.rest_matrix(node).translation.into()).collect(),
        influence_starts: (0..=weighted.len() as u32).collect(),
        influences: weighted.iter().map(|&node| (node as u32, 1.0)).collect(),
        ..Primitive::default()
    };
    file.meshes.push(Arc::new(Mesh { primitives: vec![primitive], ..Mesh::default() }));
    file.palette =
        (0..count).map(|node| PaletteEntry { node, inverse_bind: bound.rest_matrix(node).inverse() }).collect();
    file.skins.push(Skin { name: "skin".into(), palette: 0..count });
    (file.nodes[0].mesh, file.nodes[0].skin, file.nodes[0].palette) = (Some(0), Some(0), 0..count);
    file.analysed()
}

fn at(x: f32, y: f32, z: f32) -> Transform {
    Transform { translation: Vec3::new(x, y, z), ..Transform::IDENTITY }
}

/// A parent as Blender and Mixamo export it: in centimetres, with its own Y along the model's Z.
fn armature() -> Transform {
    Transform { rotation: degrees(Vec3::X, 90.0), scale: Vec3::splat(0.01), ..Transform::IDENTITY }
}

fn degrees(axis: Vec3, degrees: f32) -> Quat {
    Quat::from_axis_angle(axis.normalize(), degrees.to_radians())
}

fn curve(interpolation: Interpolation, width: usize, times: &[f32], values: &[f32]) -> Curve {
    Curve { times: times.into(), values: values.into(), width, interpolation }
}

/// Linear keys of `value` at 30 Hz, on frames 0 to `last`.
fn sampled<const N: usize>(last: usize, value: impl Fn(f32) -> [f32; N]) -> Curve {
    let times: Vec<f32> = (0..=last).map(|frame| frame as f32 / 30.0).collect();
    curve(Interpolation::Linear, N, &times, &times.iter().flat_map(|&time| value(time)).collect::<Vec<_>>())
}

fn track(node: usize, channel: Channel, curve: Curve) -> JointTrack {
    JointTrack { node, channel, component: None, curve }
}

fn moving(node: usize, last: usize, value: impl Fn(f32) -> Vec3) -> JointTrack {
    track(node, Channel::Translation, sampled(last, |time| value(time).to_array()))
}

fn turning(node: usize, last: usize, value: impl Fn(f32) -> Quat) -> JointTrack {
    track(node, Channel::Rotation, sampled(last, |time| value(time).to_array()))
}

fn morph(node: usize, target: usize, curve: Curve) -> PropertyTrack {
    PropertyTrack { property: Property::Morph { node, target }, component: None, keys: Keys::Numbers(curve) }
}

fn clip(mut joints: Vec<JointTrack>) -> ClipData {
    sort(&mut joints);
    let duration = joints.iter().flat_map(|track| track.curve.times.iter().copied()).fold(0.0, f32::max);
    ClipData { name: "clip".into(), duration, joints, properties: Vec::new() }
}

fn position(clip: &ClipData, file: &ModelFile, node: usize, time: f32) -> Vec3 {
    clip.model_position(&file.skeleton, node, time)
}

fn rotation(clip: &ClipData, file: &ModelFile, node: usize, time: f32) -> Quat {
    clip.model_rotation(&file.skeleton, node, time)
}

#[track_caller]
fn assert_near(actual: Vec3, expected: Vec3, tolerance: f32) {
    assert!(actual.distance(expected) <= tolerance, "{actual} is not within {tolerance} of {expected}");
}

#[track_caller]
fn assert_turned(actual: Quat, expected: Quat, tolerance: f32) {
    assert!(angle(actual, expected) <= tolerance, "{actual} is {} rad from {expected}", angle(actual, expected));
}
