//! A clip's headings, and moving its travel onto the joint that carries a model's root motion.

use std::sync::Arc;

use glam::{Quat, Vec3};

use super::course::Course;
use super::frames::{Moment, Posed, Recorder, about};
use super::keys::{curves, moves, replace_tracks};
use crate::asset::{ClipData, Keys, ModelFile};
use crate::pose::{Channel, Skeleton};

pub(super) const GROUND: Vec3 = Vec3::new(1.0, 0.0, 1.0);

/// Whether anything that `clip` keys changes.
pub(crate) fn is_moving(clip: &ClipData) -> bool {
    let changes = |keys: &Keys| matches!(keys, Keys::Held(keys) if keys.iter().any(|key| key.1 != keys[0].1));
    curves(clip).any(|(curve, rotation)| moves(curve, rotation))
        || clip.properties.iter().any(|track| changes(&track.keys))
}

/// The file's longest clip in which something moves, or else its longest. Of equals, the first.
pub(crate) fn longest_moving(file: &ModelFile) -> Option<&Arc<ClipData>> {
    let ranked = file.clips.iter().rev().map(|clip| (is_moving(clip), clip));
    ranked.max_by(|a, b| a.0.cmp(&b.0).then(a.1.duration.total_cmp(&b.1.duration))).map(|(_, clip)| clip)
}

/// The angle about Y of each of a run of rotations, counted on past a full turn. A body that is tipped right over, as
/// in a roll, has no heading, so there the angle goes evenly from the last that it had to the next.
pub(crate) fn headings(rotations: impl IntoIterator<Item = Quat, IntoIter: ExactSizeIterator>) -> Vec<f32> {
    const MOST_TIPPED: f32 = -0.2;
    let rotations = rotations.into_iter();
    let count = rotations.len();
    let mut turns: Vec<f64> = Vec::with_capacity(count);
    for (index, rotation) in rotations.enumerate().filter(|(_, rotation)| (*rotation * Vec3::Y).y >= MOST_TIPPED) {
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

/// The progress of a node, from its offset and its rotation away from rest at each moment. Where the node is the hips
/// rather than a root, their `course` leaves the sway out, and the turn counts from the first frame.
pub(super) fn progress(course: Option<Course>, places: &[(Vec3, Quat)]) -> Vec<Progress> {
    let yaws = headings(places.iter().map(|place| place.1));
    let headings = course.as_ref().map(|course| course.headings(&yaws)).unwrap_or(yaws);
    let stays = course.and_then(|course| course.fixed_offset(places[0].0, &headings));
    let progress =
        |(place, heading): (&(Vec3, Quat), f32)| Progress { offset: stays.unwrap_or(place.0 * GROUND), heading };
    places.iter().zip(headings).map(progress).collect()
}

/// Has `joint` carry `progress` and the nodes above it stand still, while `body`, and whatever else the clip keys
/// beside it, stays where it was in model space. `body` is `joint` or lies below it; otherwise nothing changes.
pub(super) fn carry(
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
    let has_keys = skeleton.supports(keyed);
    let pinned: Vec<usize> =
        branches.filter(|&node| node != body && !is_trunk(node) && has_keys[node]).chain([body]).collect();
    let changed = trunk.iter().copied().filter(|&node| node == joint || keyed(node)).chain(pinned.iter().copied());
    let mut recorder = Recorder::of_places(moments, changed);

    let rest = Posed::rest(skeleton);
    let mut posed = rest.clone();
    for (moment, progress) in moments.iter().zip(progress) {
        posed.locals.copy_from_slice(&rest.locals);
        posed.sample(clip, moment.sample);
        let places: Vec<(Vec3, Quat)> =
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
        for (&node, (position, rotation)) in pinned.iter().zip(places) {
            posed.set_position(node, position);
            posed.set_rotation(node, rotation);
        }
        recorder.record(&posed.locals);
    }
    replace_tracks(clip, recorder.finish());
}

/// The topmost nodes beside `root` that are part of the body or move in the clip, such as feet that hang from the
/// armature. Anything else, such as a control that never moves, stays with the actor.
pub(crate) fn companions(data: &ClipData, file: &ModelFile, root: usize) -> Vec<usize> {
    let skeleton = &file.skeleton;
    let (mut is_done, mut is_above) = (skeleton.subtrees(|node| node == root), vec![false; skeleton.len()]);
    skeleton.lineage(root).for_each(|node| is_above[node] = true);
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
