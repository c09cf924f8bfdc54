//! Editing frame by frame: when to sample a clip, a whole pose in model space, and recording poses as keys.

use std::sync::Arc;

use glam::{Affine3A, Quat, Vec3, Vec4};

use super::keys::angle;
use crate::asset::ClipData;
use crate::exact::{ExactAffine, ExactSum, from_axis_angle, rotation_arc};
use crate::pose::{Channel, Curve, Interpolation, JointTrack, Skeleton, Transform};

/// One frame of a resampled clip.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// The time of the new key, in seconds.
    pub(crate) key: f32,
    /// The time to sample the clip at. This equals `key`, but is slightly earlier for the first of a jump's two keys.
    pub sample: f32,
}

/// The most frames between two keys, however far apart the keys are.
const MAX_FRAMES_BETWEEN_KEYS: f32 = 64.0;

/// The frames at which to resample `curves` as linear keys: the curves' own keys, both sides of each jump, and enough
/// frames in between to make `rate` per second.
pub fn moments<'a>(curves: impl IntoIterator<Item = &'a Curve>, duration: f32, rate: f32) -> Vec<Moment> {
    let mut keys = vec![(0.0, false), (duration, false)];
    let mut previous: Option<&Curve> = None;
    let mut most_keys = 1;
    for curve in curves {
        let steps = curve.interpolation == Interpolation::Step;
        if !steps && previous.is_some_and(|previous| previous.times == curve.times) {
            continue;
        }
        previous = Some(curve).filter(|_| !steps);
        most_keys = most_keys.max(curve.times.len());
        for (index, &time) in curve.times.iter().enumerate().filter(|(_, time)| (0.0..=duration).contains(*time)) {
            let jumps = index > 0
                && time > 0.0
                && if steps { curve.key(index) != curve.key(index - 1) } else { curve.times[index - 1] == time };
            keys.push((time, jumps));
        }
    }
    keys.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
    keys.dedup_by_key(|key| key.0);

    // Tracks that each have times of their own must not multiply the frames by their number.
    let closest = (duration / most_keys as f32 / 4.0).min(1.0 / 480.0);
    let at = |time| Moment { key: time, sample: time };
    let mut moments = vec![at(0.0)];
    for (time, jumps) in keys {
        let last = moments[moments.len() - 1].key;
        if time <= last || (time - last < closest && !jumps && time < duration) {
            continue;
        }
        let frames = ((time - last) * rate - 0.05).ceil().clamp(1.0, MAX_FRAMES_BETWEEN_KEYS);
        moments.extend((1..frames as usize).map(|frame| at(last + (time - last) * (frame as f32 / frames))));
        if jumps {
            moments.push(Moment { key: time, sample: time.next_down() });
        }
        moments.push(at(time));
    }
    moments
}

/// The moments of all of a clip's joint tracks.
pub(super) fn clip_moments(clip: &ClipData, rate: f32) -> Vec<Moment> {
    moments(clip.joints.iter().map(|track| &track.curve), clip.duration, rate)
}

/// A pose, in local and in model space.
#[derive(Clone)]
pub(super) struct Posed<'a> {
    pub skeleton: &'a Skeleton,
    pub locals: Vec<Transform>,
    pub matrices: Vec<Affine3A>,
    /// The rotation in each matrix, once the axes that negative scales flip are set aside.
    pub rotations: Vec<Quat>,
    flips: Vec<Vec3>,
}

impl<'a> Posed<'a> {
    pub fn rest(skeleton: &'a Skeleton) -> Self {
        let count = skeleton.len();
        let mut posed = Self {
            skeleton,
            locals: skeleton.rest().to_vec(),
            matrices: vec![Affine3A::IDENTITY; count],
            rotations: vec![Quat::IDENTITY; count],
            flips: vec![Vec3::ONE; count],
        };
        posed.update_all();
        posed
    }

    pub fn sample(&mut self, clip: &ClipData, time: f32) {
        self.apply(clip, time);
        self.update_all();
    }

    /// Sets the local transforms that `clip` keys. The model-space transforms are stale until updated.
    pub fn apply(&mut self, clip: &ClipData, time: f32) {
        for track in &clip.joints {
            track.apply(time, &mut self.locals[track.node]);
        }
    }

    /// Gives `node` the model-space position and rotation that the node `original` has in `other`.
    pub fn copy_placement(&mut self, node: usize, other: &Posed, original: usize) {
        self.set_position(node, other.position(original));
        self.set_rotation(node, other.rotations[original]);
    }

    pub fn update_all(&mut self) {
        for node in 0..self.locals.len() {
            self.update(node);
        }
    }

    /// Recomputes a node's model-space transform from its local transform and its parent.
    pub fn update(&mut self, node: usize) {
        let (matrix, rotation, flip) = self.above(node);
        let local = self.locals[node];
        self.matrices[node] = matrix * local.matrix();
        self.rotations[node] = (rotation * flipped(local.rotation, flip)).to_unit_quat();
        self.flips[node] = flip * local.scale.signum();
    }

    pub fn position(&self, node: usize) -> Vec3 {
        self.matrices[node].translation.into()
    }

    /// Gives a node this rotation in model space. Its descendants are stale until updated.
    pub fn set_rotation(&mut self, node: usize, rotation: Quat) {
        let (_, above, flip) = self.above(node);
        self.locals[node].rotation = flipped(above.conjugate() * rotation, flip).to_unit_quat();
        self.update(node);
    }

    /// Gives a node this position in model space, unless an ancestor is scaled to nothing.
    pub fn set_position(&mut self, node: usize, position: Vec3) {
        let translation = self.above(node).0.exact_inverse().transform_point3(position);
        if translation.is_finite() {
            self.locals[node].translation = translation;
        }
        self.update(node);
    }

    fn above(&self, node: usize) -> (Affine3A, Quat, Vec3) {
        let of = |parent: usize| (self.matrices[parent], self.rotations[parent], self.flips[parent]);
        self.skeleton.parent(node).map_or((Affine3A::IDENTITY, Quat::IDENTITY, Vec3::ONE), of)
    }
}

/// A rotation as seen through axes multiplied by `flip`.
fn flipped(rotation: Quat, flip: Vec3) -> Quat {
    Quat::from_vec4((rotation.xyz() * flip * flip.element_product()).extend(rotation.w))
}

/// The most that a matrix stretches any of its axes.
pub(super) fn magnification(matrix: Affine3A) -> f32 {
    matrix.x_axis.length().max(matrix.y_axis.length()).max(matrix.z_axis.length())
}

/// The rest pose's matrix for the space that a node's translation is in.
pub(super) fn parent_space(skeleton: &Skeleton, node: usize) -> Affine3A {
    skeleton.parent(node).map_or(Affine3A::IDENTITY, |parent| skeleton.rest_matrix(parent))
}

/// A node's model-space position in the rest pose.
pub(crate) fn rest_position(skeleton: &Skeleton, node: usize) -> Vec3 {
    skeleton.rest_matrix(node).translation.into()
}

/// [`rotation_arc`] for the 32 bits that clips have.
pub(super) fn swing(from: Vec3, to: Vec3) -> Quat {
    rotation_arc(from.as_dvec3(), to.as_dvec3()).as_quat()
}

/// The rotation about the unit vector `axis` that brings `from` nearest to `to`.
pub fn twist(axis: Vec3, from: Vec3, to: Vec3) -> Quat {
    let (from, to) = (from.reject_from_normalized(axis), to.reject_from_normalized(axis));
    about(axis, libm::atan2f(from.cross(to).dot(axis), from.dot(to)))
}

/// [`from_axis_angle`] for the 32 bits that clips have.
pub(super) fn about(axis: Vec3, radians: f32) -> Quat {
    from_axis_angle(axis.as_dvec3(), radians.into()).as_quat()
}

/// The value that this share of `values` lies below.
pub(crate) fn quantile(mut values: Vec<f32>, share: f32) -> Option<f32> {
    let index = ((values.len() as f32 * share) as usize).min(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable_by(index, f32::total_cmp).1)
}

/// Records chosen channels of a sequence of poses as linear tracks.
pub struct Recorder {
    times: Arc<[f32]>,
    tracks: Vec<(usize, Channel, Vec<Vec4>)>,
}

impl Recorder {
    /// A recorder for the given nodes and channels, which expects one pose for each of `moments`.
    pub fn new(moments: &[Moment], channels: impl IntoIterator<Item = (usize, Channel)>) -> Self {
        let mut channels: Vec<_> = channels.into_iter().collect();
        channels.sort();
        channels.dedup();
        let tracks = channels.into_iter().map(|(node, channel)| (node, channel, Vec::with_capacity(moments.len())));
        Self { times: moments.iter().map(|moment| moment.key).collect(), tracks: tracks.collect() }
    }

    /// A recorder for the translations and rotations of `nodes`.
    pub(crate) fn of_placements(moments: &[Moment], nodes: impl IntoIterator<Item = usize>) -> Self {
        Self::new(moments, nodes.into_iter().flat_map(|node| [(node, Channel::Translation), (node, Channel::Rotation)]))
    }

    /// Records the next frame from the local transform of every node.
    pub fn record(&mut self, locals: &[Transform]) {
        for (node, channel, values) in &mut self.tracks {
            let local = locals[*node];
            values.push(match channel {
                Channel::Translation => local.translation.extend(0.0),
                Channel::Scale => local.scale.extend(0.0),
                Channel::Rotation => {
                    let value = Vec4::from(local.rotation);
                    if values.last().is_some_and(|last| last.exact_dot(value) < 0.0) { -value } else { value }
                }
            });
        }
    }

    /// Replaces a frame that has been recorded.
    pub(super) fn rewrite(&mut self, frame: usize, locals: &[Transform]) {
        self.record(locals);
        for (_, channel, values) in &mut self.tracks {
            let old = values.swap_remove(frame);
            if *channel == Channel::Rotation && old.exact_dot(values[frame]) < 0.0 {
                values[frame] = -values[frame];
            }
        }
    }

    /// Returns the tracks, sorted by node and channel. A track that never changes has a single key.
    pub fn finish(self) -> Vec<JointTrack> {
        let track = |(node, channel, values): (usize, Channel, Vec<Vec4>)| {
            let (first, width) = (values[0], channel.width());
            let still = values.iter().all(|&value| match channel {
                Channel::Rotation => angle(first.to_unit_quat(), value.to_unit_quat()) < 5e-6,
                _ => value.abs_diff_eq(first, 1e-6 * (1.0 + first.exact_length())),
            });
            let curve = if still {
                Curve::constant(&first.to_array()[..width])
            } else {
                let values = values.iter().flat_map(|value| value.to_array().into_iter().take(width)).collect();
                Curve { times: self.times.clone(), values, width, interpolation: Interpolation::Linear }
            };
            JointTrack { node, channel, component: None, curve }
        };
        self.tracks.into_iter().map(track).collect()
    }
}
