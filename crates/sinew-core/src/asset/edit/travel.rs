//! Root motion in edits: computing headings, and moving a clip's travel onto the model's motion joint.

use glam::{Quat, Vec3};

use super::course::Course;
use super::frames::{Moment, Posed, Recorder, about};
use super::keys::{curves, moves, replace_tracks};
use crate::asset::{ClipData, FileClip, Keys, ModelFile};
use crate::exact::ExactRotation;
use crate::pose::{Channel, Skeleton};

/// Multiplying by this projects a vector onto the ground plane.
pub(super) const GROUND: Vec3 = Vec3::new(1.0, 0.0, 1.0);

/// Whether anything that `clip` keys changes.
pub(crate) fn is_moving(clip: &ClipData) -> bool {
    let changes = |keys: &Keys| matches!(keys, Keys::Held(keys) if keys.iter().any(|key| key.1 != keys[0].1));
    curves(clip).any(|(curve, rotation)| moves(curve, rotation))
        || clip.properties.iter().any(|track| changes(&track.keys))
}

/// The file's longest clip in which something moves, or else its longest clip. The earlier clip wins a tie.
pub fn longest_moving(file: &ModelFile) -> Option<&FileClip> {
    let ranked = file.clips.iter().rev().map(|clip| (clip.moves(), clip));
    ranked.max_by(|a, b| a.0.cmp(&b.0).then(a.1.duration.total_cmp(&b.1.duration))).map(|(_, clip)| clip)
}

/// The heading of each rotation in a sequence: its angle about Y in radians, unwrapped past full turns. An upside-down
/// body, as in a roll, has no heading, so the angle is interpolated across such frames.
pub(crate) fn headings(rotations: impl IntoIterator<Item = Quat, IntoIter: ExactSizeIterator>) -> Vec<f32> {
    const MIN_UP_Y: f32 = -0.2;
    let rotations = rotations.into_iter();
    let count = rotations.len();
    let mut turns: Vec<f64> = Vec::with_capacity(count);
    for (index, rotation) in rotations.enumerate().filter(|(_, rotation)| rotation.rotate(Vec3::Y).y >= MIN_UP_Y) {
        let last = turns.last().copied().unwrap_or(0.0);
        let heading = 2.0 * libm::atan2(f64::from(rotation.y), f64::from(rotation.w));
        let step = libm::remainder(heading - last, std::f64::consts::TAU);
        let gap = index + 1 - turns.len();
        turns.extend((1..=gap).map(|part| last + step * part as f64 / gap as f64));
    }
    turns.resize(count, turns.last().copied().unwrap_or(0.0));
    turns.into_iter().map(|turn| turn as f32).collect()
}

/// Where on the ground a clip has got to at one moment, and how far it has turned.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub offset: Vec3,
    pub heading: f32,
}

/// A node's progress, from its offset and rotation relative to rest at each moment. If the node is the hips rather than
/// a root, `course` removes their sway, and the heading counts from the first frame.
pub(super) fn progress(course: Option<Course>, placements: &[(Vec3, Quat)]) -> Vec<Progress> {
    let yaws = headings(placements.iter().map(|&(_, rotation)| rotation));
    let headings = course.as_ref().map(|course| course.headings(&yaws)).unwrap_or(yaws);
    let stays = course.and_then(|course| course.fixed_offset(placements[0].0, &headings));
    let progress =
        |(&(offset, _), heading): (&(Vec3, Quat), f32)| Progress { offset: stays.unwrap_or(offset * GROUND), heading };
    placements.iter().zip(headings).map(progress).collect()
}

/// Rekeys `clip` so that `joint` follows `progress` and its ancestors stand still. `body`, and other keyed branches,
/// keep their model-space motion. Does nothing unless `body` is `joint` or a descendant of `joint`.
pub(super) fn move_travel_to_joint(
    clip: &mut ClipData,
    skeleton: &Skeleton,
    (joint, body): (usize, usize),
    moments: &[Moment],
    progress: &[Progress],
) {
    if !skeleton.hangs_from(body, joint) {
        return;
    }
    let keyed = |node: usize| !clip.tracks_of(node).is_empty();
    let trunk: Vec<usize> = skeleton.lineage(body).skip(1).collect();
    let is_trunk = |node: usize| trunk.binary_search_by(|other| node.cmp(other)).is_ok();
    let branches = trunk.iter().flat_map(|&node| skeleton.children(node)).copied();
    let has_keys = skeleton.with_ancestors(keyed);
    let pinned: Vec<usize> =
        branches.filter(|&node| node != body && !is_trunk(node) && has_keys[node]).chain([body]).collect();
    let changed = trunk.iter().copied().filter(|&node| node == joint || keyed(node)).chain(pinned.iter().copied());
    let mut recorder = Recorder::of_placements(moments, changed);

    let rest = Posed::rest(skeleton);
    let mut posed = rest.clone();
    for (moment, progress) in moments.iter().zip(progress) {
        posed.locals.copy_from_slice(&rest.locals);
        posed.sample(clip, moment.sample);
        let placements: Vec<(Vec3, Quat)> =
            pinned.iter().map(|&node| (posed.position(node), posed.rotations[node])).collect();
        for &node in trunk.iter().rev() {
            posed.locals[node].translation = rest.locals[node].translation;
            posed.locals[node].rotation = rest.locals[node].rotation;
            posed.update(node);
            if node == joint {
                posed.set_position(node, rest.position(node) + progress.offset);
                posed.set_rotation(node, about(Vec3::Y, progress.heading) * rest.rotations[node]);
            }
        }
        for (&node, (position, rotation)) in pinned.iter().zip(placements) {
            posed.set_position(node, position);
            posed.set_rotation(node, rotation);
        }
        recorder.record(&posed.locals);
    }
    replace_tracks(clip, recorder.finish());
}

/// The nodes outside the subtree of `root` that must travel with its root motion, such as feet parented to the
/// armature. These are the topmost nodes that are part of the body or move in the clip. Any other node, such as a
/// control that never moves, stays with the actor.
pub(crate) fn companions(data: &ClipData, file: &ModelFile, root: usize) -> Vec<usize> {
    let skeleton = &file.skeleton;
    let (mut is_done, mut is_above) = (skeleton.subtrees(|node| node == root), vec![false; skeleton.len()]);
    for node in skeleton.lineage(root) {
        is_above[node] = true;
    }
    let is_animated =
        |node| data.tracks_of(node).iter().any(|track| moves(&track.curve, track.channel == Channel::Rotation));
    let is_moving = skeleton.subtrees(|node| !is_done[node] && is_animated(node));
    let mut found = Vec::new();
    for node in (0..skeleton.len()).filter(|&node| !is_above[node]) {
        if skeleton.parent(node).is_some_and(|parent| is_done[parent]) {
            is_done[node] = true;
        } else if is_moving[node] || file.anatomy.is_body[node] {
            is_done[node] = true;
            found.push(node);
        }
    }
    found
}
