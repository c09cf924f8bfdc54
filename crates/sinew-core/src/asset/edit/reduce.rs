//! Keyframe reduction, within a bound on the error in model space.
//!
//! Errors add up along a chain of joints, so each track gets a share of the bound, in its own units. The shares are
//! safe even if all errors point the same way at once. Errors seldom do, so larger shares are tried first, and are kept
//! if the error measured on the posed skeleton stays within the bound.

use super::gauge::{Gauge, Playback};
use super::keys::{moves, with_curves};
use super::thin::thin;
use crate::asset::{ClipData, Keys, PropertyTrack};
use crate::pose::{Channel, JointTrack, PackedClip, Pose, RotationMode, Skeleton};

/// Properties have no model-space error to measure, so they only lose keys that their neighbours imply.
const PROPERTY_ERROR: f32 = 1e-5;
/// The measured error leaves this much room for what happens between the times measured.
pub(super) const MARGIN: f32 = 0.97;
/// How many times its safe share a track can usually have.
pub(super) const USUAL_SHARES: f32 = 2.5;
/// The search stops at a result that uses this much of the bound, or at any result after the lesser number of tries.
const CLOSE_ENOUGH: f32 = 0.92;
const TRIES: [usize; 2] = [4, 8];

/// Removes keys from `clip` such that no joint, and no point near a joint, moves by more than `metres`. With `radii` from
/// [`skin_radii`](super::skin_radii), no vertex does either. Each track keeps as few keys as it can, which suits
/// writing to a file.
pub fn reduce(clip: &ClipData, skeleton: &Skeleton, radii: &[f32], metres: f32) -> ClipData {
    let (mode, metres, under) = (RotationMode::Slerp, metres.max(0.0), &Pose::from_transforms(skeleton.rest()));
    let gauge = Gauge::new(clip, Playback { skeleton, mode, under, additive: None, radii });
    let shares = shares(clip, &gauge);
    let thinned = |scale: f32| -> Vec<JointTrack> {
        clip.joints.iter().zip(&shares).map(|(track, share)| thin_track(track, mode, metres * share * scale)).collect()
    };
    let attempt = |scale: f32| {
        let joints = thinned(scale * USUAL_SHARES);
        Some((gauge.error(&PackedClip::new(skeleton, &joints, clip.duration, mode), metres * MARGIN), joints))
    };
    let joints = (metres > 0.0).then(|| search(attempt)).flatten().unwrap_or_else(|| thinned(MARGIN));
    ClipData { name: clip.name.clone(), duration: clip.duration, joints, properties: thin_properties(clip) }
}

pub(super) fn thin_track(track: &JointTrack, mode: RotationMode, tolerance: f32) -> JointTrack {
    JointTrack { curve: thin(&track.curve, (track.channel == Channel::Rotation).then_some(mode), tolerance), ..*track }
}

/// A clip's property tracks, without the keys that their neighbours imply.
pub(crate) fn thin_properties(clip: &ClipData) -> Vec<PropertyTrack> {
    let only_properties = ClipData { properties: clip.properties.clone(), ..ClipData::default() };
    let thinned = |curve: &_, rotation: bool| thin(curve, rotation.then_some(RotationMode::Slerp), PROPERTY_ERROR);
    let mut tracks = with_curves(&only_properties, thinned).properties;
    for track in &mut tracks {
        if let Keys::Held(keys) = &mut track.keys {
            let mut changes = keys.to_vec();
            changes.dedup_by(|later, earlier| later.1 == earlier.1);
            *keys = changes.into();
        }
    }
    tracks
}

/// Looks for the largest scale of tolerances, starting from 1, whose result is within the bound. `attempt` returns the
/// share of the bound that a scale uses and its result, or `None` to give up.
pub(super) fn search<T>(attempt: impl Fn(f32) -> Option<(f32, T)>) -> Option<T> {
    let (mut best, mut safe, mut too_large, mut scale) = (None, 0.0, f32::INFINITY, 1.0);
    for tries in 1..=TRIES[1] {
        let Some((used, result)) = attempt(scale) else { break };
        if used <= 1.0 {
            (best, safe) = (Some(result), scale);
        } else {
            too_large = scale;
        }
        let has_converged = (CLOSE_ENOUGH..=1.0).contains(&used) || used == 0.0 || too_large < safe * 1.05;
        if best.is_some() && (has_converged || tries >= TRIES[0]) {
            break;
        }
        // The error is roughly in proportion to the scale.
        let guess = scale * (0.96 / used).clamp(0.1, 2.0);
        scale = if guess > safe && guess < too_large { guess } else { (safe + too_large) / 2.0 };
    }
    best
}

/// For each node, how far the furthest skin that it carries can be from it.
pub(super) fn reaches(gauge: &Gauge) -> Vec<f32> {
    let mut reaches = Vec::from_iter(gauge.extents.iter().map(|extent| extent.skin));
    for (node, extent) in gauge.extents.iter().enumerate().rev() {
        if let Some(parent) = gauge.playback.skeleton.parent(node) {
            reaches[parent] = reaches[parent].max(reaches[node] + extent.length);
        }
    }
    reaches
}

/// How far an error of 1 in a track moves skin that is `reach` away.
pub(super) fn metres_per_unit(gauge: &Gauge, track: &JointTrack, reach: f32) -> f32 {
    let (extents, parent) = (&gauge.extents, gauge.playback.skeleton.parent(track.node));
    let metres = match track.channel {
        Channel::Translation => parent.map_or(1.0, |parent| extents[parent].scale),
        Channel::Rotation => reach,
        Channel::Scale => reach / extents[track.node].thinnest.max(1e-6),
    };
    metres.max(1e-12)
}

/// Each joint track's allowed error, in its own units, per metre of the bound.
pub(super) fn shares(clip: &ClipData, gauge: &Gauge) -> Vec<f32> {
    let (skeleton, reaches) = (gauge.playback.skeleton, reaches(gauge));
    // A track that all but stands still needs only enough of a share to become a constant.
    let weight = |track: &JointTrack| if moves(&track.curve, track.channel == Channel::Rotation) { 1.0 } else { 0.02 };
    let weights = Vec::from_iter(clip.joints.iter().map(weight));
    let [mut own, mut above, mut below] = [(); 3].map(|()| vec![0.0f32; skeleton.len()]);
    for (track, weight) in clip.joints.iter().zip(&weights) {
        own[track.node] += weight;
    }
    for node in (0..skeleton.len()).rev() {
        if let Some(parent) = skeleton.parent(node) {
            below[parent] = below[parent].max(below[node] + own[node]);
        }
    }
    for node in 0..skeleton.len() {
        above[node] = own[node] + skeleton.parent(node).map_or(0.0, |parent| above[parent]);
    }
    let share = |(track, weight): (&JointTrack, &f32)| {
        weight / (above[track.node] + below[track.node]) / metres_per_unit(gauge, track, reaches[track.node])
    };
    clip.joints.iter().zip(&weights).map(share).collect()
}
