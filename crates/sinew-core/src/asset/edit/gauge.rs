//! Measures how far a reduced clip strays from the original, in model space and out on the skin.

use glam::{Affine3A, Vec3};
use rustc_hash::{FxHashMap, FxHashSet};

use super::frames::{clip_moments, magnification, rest_position};
use crate::asset::{ClipData, ModelFile, Space};
use crate::pose::{Kernels, PackedClip, Pose, RotationMode, Skeleton, add_model_space, model_matrices};

/// How far out from each joint the error is taken at least, where skin would be, as a share of the skeleton's size.
const SKIN: f32 = 0.06;
/// The distance that is used instead for a skeleton of zero size, in model units.
const SKIN_OF_A_POINT: f32 = 1.0;
/// The error is measured whenever a joint has turned by about this many radians, within `PARTS` times a frame.
const TURN_BETWEEN_CHECKS: f32 = 0.15;
const PARTS: [f32; 2] = [2.0, 16.0];

/// How a clip is played while its error is measured.
#[derive(Clone, Copy)]
pub(crate) struct Playback<'a> {
    pub skeleton: &'a Skeleton,
    pub mode: RotationMode,
    /// The rest pose, or for an additive clip its reference pose.
    pub under: &'a Pose,
    pub additive: Option<Space>,
    /// The result of [`skin_radii`], or nothing.
    pub radii: &'a [f32],
}

/// A clip as it was, and the times at which other versions are compared with it.
pub(super) struct Gauge<'a> {
    pub playback: Playback<'a>,
    pub original: PackedClip,
    pub extents: Vec<Extent>,
    times: Vec<f32>,
    skin: f32,
}

/// The largest that a node gets in a clip.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    /// Its distance from its parent.
    pub length: f32,
    /// How much it magnifies, with its ancestors.
    pub scale: f32,
    /// The smallest axis of its own scale.
    pub thinnest: f32,
    /// How far out from it the error is taken.
    pub skin: f32,
}

impl Playback<'_> {
    fn pose(&self, clip: &PackedClip, time: f32, pose: &mut Pose, matrices: &mut Vec<Affine3A>) {
        match self.additive {
            None => Kernels::detect().sample(clip, time, self.under, pose),
            Some(Space::Local) => Kernels::detect().sample_additive(clip, time, self.under, pose),
            Some(Space::Model) => {
                pose.copy_from(self.under);
                add_model_space(self.skeleton, pose, clip, time, &mut Default::default());
            }
        }
        model_matrices(self.skeleton, pose, matrices);
    }

    fn radius(&self, node: usize) -> f32 {
        self.radii.get(node).copied().unwrap_or(0.0)
    }
}

impl<'a> Gauge<'a> {
    pub fn new(clip: &ClipData, playback: Playback<'a>) -> Self {
        let Playback { skeleton, mode, .. } = playback;
        let original = PackedClip::new(skeleton, &clip.joints, clip.duration, mode);
        let (mut extents, mut times) = (vec![Extent::default(); skeleton.len()], Vec::<f32>::new());
        let (mut pose, mut matrices, mut earlier) = (Pose::default(), Vec::new(), Vec::<Affine3A>::new());
        // Two nlerps that meet at every key can still part between them.
        for moment in clip_moments(clip, if mode == RotationMode::Nlerp { 60.0 } else { 30.0 }) {
            playback.pose(&original, moment.sample, &mut pose, &mut matrices);
            let mut turn = 0.0f32;
            for (node, (extent, matrix)) in extents.iter_mut().zip(&matrices).enumerate() {
                let (scale, parent) = (magnification(*matrix), &matrices[skeleton.parent(node).unwrap_or(node)]);
                extent.length = extent.length.max(matrix.translation.distance(parent.translation));
                extent.scale = extent.scale.max(scale);
                extent.thinnest = extent.thinnest.max(pose.get(node).scale.abs().min_element());
                let change = earlier.get(node).map_or(0.0, |earlier| sum_of_squares(axes_between(matrix, earlier)));
                turn = turn.max(change / (2.0 * scale * scale));
            }
            if let Some(&from) = times.last() {
                let parts = (turn.sqrt() / TURN_BETWEEN_CHECKS).ceil().clamp(PARTS[0], PARTS[1]);
                times.extend((1..parts as usize).map(|part| from + (moment.sample - from) * (part as f32 / parts)));
            }
            times.push(moment.sample);
            std::mem::swap(&mut matrices, &mut earlier);
        }
        let skin = skeleton_size(skeleton) * SKIN;
        for (node, extent) in extents.iter_mut().enumerate() {
            extent.skin = skin.max(playback.radius(node) * extent.scale);
        }
        Self { playback, original, extents, times, skin }
    }

    /// The furthest that `other` moves any joint, or any point out to that joint's skin, as a multiple of `unit`.
    pub fn error(&self, other: &PackedClip, unit: f32) -> f32 {
        let (mut pose, mut matrices) = (Pose::default(), [Vec::new(), Vec::new()]);
        let mut worst = 0.0f32;
        for &time in &self.times {
            for (clip, matrices) in [&self.original, other].into_iter().zip(&mut matrices) {
                self.playback.pose(clip, time, &mut pose, matrices);
            }
            for (node, (a, b)) in matrices[0].iter().zip(&matrices[1]).enumerate() {
                let out = (self.skin / magnification(*a).max(1e-12)).max(self.playback.radius(node)) / unit;
                let offset = Vec3::from(a.translation - b.translation) / unit;
                worst = furthest_squared(offset, axes_between(a, b).map(|axis| axis * out), worst);
            }
        }
        worst.sqrt()
    }
}

fn axes_between(a: &Affine3A, b: &Affine3A) -> [Vec3; 3] {
    [(a.x_axis - b.x_axis).into(), (a.y_axis - b.y_axis).into(), (a.z_axis - b.z_axis).into()]
}

fn sum_of_squares([x, y, z]: [Vec3; 3]) -> f32 {
    x.length_squared() + y.length_squared() + z.length_squared()
}

/// A bound on the squared length of `offset + M·p` for all `p` in the unit ball, where `M` has these axes, or `at_least`
/// if that is more. The bound is exact where `M` is the difference between two rotations.
fn furthest_squared(offset: Vec3, axes @ [x, y, z]: [Vec3; 3], at_least: f32) -> f32 {
    let moved = offset.length_squared() + 2.0 * Vec3::new(offset.dot(x), offset.dot(y), offset.dot(z)).length();
    let trace = sum_of_squares(axes);
    if moved + trace <= at_least {
        return at_least;
    }
    // The largest root of MᵀM's characteristic cubic is at least a third of the trace, which leaves a quadratic.
    let (minors, volume) = (sum_of_squares([x.cross(y), y.cross(z), z.cross(x)]), x.dot(y.cross(z)));
    let gap = trace * trace - 4.0 * (minors - 3.0 * volume * volume / trace);
    let stretch = if gap.is_finite() { (trace + gap.max(0.0).sqrt()) / 2.0 } else { trace };
    at_least.max(moved + stretch.min(trace))
}

/// The longest side of the box round the joints at rest. It is never zero.
pub(crate) fn skeleton_size(skeleton: &Skeleton) -> f32 {
    let positions = (0..skeleton.len()).map(|node| rest_position(skeleton, node));
    let (low, high) = positions.fold((Vec3::MAX, Vec3::MIN), |(low, high), at| (low.min(at), high.max(at)));
    let size = (high - low).max_element();
    if size > 0.0 { size } else { SKIN_OF_A_POINT / SKIN }
}

/// For each node, the distance in its own space to the furthest vertex that it moves.
pub fn skin_radii(file: &ModelFile) -> Vec<f32> {
    let (mut radii, mut skinned, mut rigid) =
        (vec![0.0f32; file.nodes.len()], FxHashSet::default(), FxHashMap::default());
    for node in &file.nodes {
        let Some(mesh) = node.mesh else { continue };
        let (primitives, entries) = (&file.meshes[mesh].primitives, &file.palette[node.palette.clone()]);
        let mut reach = |joint: usize, vertex: Vec3| {
            let Some(entry) = entries.get(joint) else { return };
            radii[entry.node] = radii[entry.node].max(entry.inverse_bind.transform_point3(vertex).length());
        };
        if node.skin.is_none() {
            // A level may have thousands of copies of a mesh, so each copy is measured by the corners of its box.
            let vertices = primitives.iter().flat_map(|primitive| &primitive.positions);
            let enclose = |[low, high]: [Vec3; 2], &at: &Vec3| [low.min(at), high.max(at)];
            let ends = *rigid.entry(mesh).or_insert_with(|| vertices.fold([Vec3::ZERO; 2], enclose));
            (0..8).for_each(|at: usize| reach(0, Vec3::new(ends[at & 1].x, ends[at >> 1 & 1].y, ends[at >> 2].z)));
        } else if skinned.insert((mesh, node.palette.start)) {
            for primitive in primitives {
                for (&vertex, range) in primitive.positions.iter().zip(primitive.influence_starts.windows(2)) {
                    let influences = &primitive.influences[range[0] as usize..range[1] as usize];
                    influences.iter().for_each(|&(joint, _)| reach(joint as usize, vertex));
                }
            }
        }
    }
    radii
}
