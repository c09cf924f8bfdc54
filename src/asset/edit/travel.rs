//! The joint that carries a model's root motion, and moving a clip's travel onto it.

use std::sync::Arc;

use glam::{Quat, Vec3};

use super::frames::{Moment, Posed, Recorder, about};
use super::keys::{curves, moves, replace_tracks};
use crate::asset::{ClipData, Keys, ModelFile};
use crate::pose::{Channel, Skeleton};

pub(super) const GROUND: Vec3 = Vec3::new(1.0, 0.0, 1.0);

/// Hips that stay within this angle of a steady turn are only swaying, as in any walk.
pub(super) const SWAY: f32 = 0.45;

/// The default root-motion joint: the topmost node that one of the file's clips translates; of equals, the one with
/// most descendants; failing any, the top joint.
pub(crate) fn motion_joint(file: &ModelFile) -> usize {
    let skeleton = &file.skeleton;
    let (mut depths, mut descendants) = (vec![0; skeleton.len()], vec![0; skeleton.len()]);
    let edges = || (0..skeleton.len()).filter_map(|node| Some((node, skeleton.parent(node)?)));
    edges().for_each(|(node, parent)| depths[node] = depths[parent] + 1);
    edges().rev().for_each(|(node, parent)| descendants[parent] += descendants[node] + 1);
    let rank = |&node: &usize| (depths[node], std::cmp::Reverse(descendants[node]), node);

    let tracks = file.clips.iter().flat_map(|clip| &clip.joints);
    let translated = tracks.filter(|track| track.channel == Channel::Translation && moves(&track.curve, false));
    let joints = file.skins.iter().flat_map(|skin| &file.palette[skin.palette.clone()]).map(|entry| entry.node);
    let top_joint = || joints.min_by_key(rank).or_else(|| (0..skeleton.len()).min_by_key(rank));
    translated.map(|track| track.node).min_by_key(rank).or_else(top_joint).unwrap_or(0)
}

/// The file's longest clip in which something moves, or else its longest. Of equals, the first.
pub(crate) fn longest_moving(file: &ModelFile) -> Option<&Arc<ClipData>> {
    let moving = |clip: &ClipData| {
        let changes = |keys: &Keys| matches!(keys, Keys::Held(keys) if keys.iter().any(|key| key.1 != keys[0].1));
        curves(clip).any(|(curve, rotation)| moves(curve, rotation))
            || clip.properties.iter().any(|track| changes(&track.keys))
    };
    let ranked = file.clips.iter().rev().map(|clip| (moving(clip), clip));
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
/// rather than a root, the turn counts from the first frame and leaves out their sway.
pub(super) fn progress(moments: &[Moment], places: &[(Vec3, Quat)], is_hips: bool) -> Vec<Progress> {
    let mut headings = headings(places.iter().map(|place| place.1));
    if is_hips {
        let (first, duration) = (headings[0], moments[moments.len() - 1].key.max(f32::MIN_POSITIVE));
        headings.iter_mut().for_each(|heading| *heading -= first);
        let turn = headings[headings.len() - 1];
        let steady: Vec<f32> = moments.iter().map(|moment| turn * (moment.key / duration)).collect();
        if headings.iter().zip(&steady).all(|(heading, steady)| (heading - steady).abs() < SWAY) {
            headings = steady;
        }
    }
    places.iter().zip(headings).map(|(place, heading)| Progress { offset: place.0 * GROUND, heading }).collect()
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
    let pinned: Vec<usize> =
        branches.filter(|&node| node != body && !is_trunk(node) && keyed(node)).chain([body]).collect();
    let changed = trunk.iter().copied().filter(|&node| node == joint || keyed(node)).chain(pinned.iter().copied());
    let mut recorder =
        Recorder::new(moments, changed.flat_map(|node| [(node, Channel::Translation), (node, Channel::Rotation)]));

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
