//! Finding when a clip's feet land, whether it travels or is in place.

use glam::Vec3;

use super::feet::{Trails, paces};
use super::frames::quantile;
use super::stairs::stances;
use super::travel::GROUND;
use crate::asset::{ClipData, ModelFile};

/// An ankle or a toe can be on the floor only within this many leg lengths of its lowest height.
const LOW: f32 = 0.05;
/// A foot on the ground slips by under this many leg lengths a second, or under `MAX_SLIP_SHARE` of the body's speed.
const MAX_SLIP: f32 = 0.4;
const MAX_SLIP_SHARE: f32 = 0.6;
/// A foot has taken a step once it has been this many leg lengths up, or gone twice as far.
const MIN_LIFT: f32 = 0.08;
/// A swing is a bounce or a scuff if it is under this fraction of the foot's previous or next swing, and lands within
/// `SCUFF_SECONDS` of that swing.
const SCUFF_SHARE: f32 = 0.5;
const SCUFF_SECONDS: f32 = 0.6;
/// A foot that is off the ground for fewer seconds than this has only jumped between two keys.
const MIN_SWING: f32 = 0.06;

/// Finds the footsteps in `clip`. Returns each landing's time in seconds and the foot's index in the anatomy's `feet`,
/// in time order. With `cycle`, a step may wrap around from the end of the clip to the start.
pub(crate) fn footfalls(clip: &ClipData, file: &ModelFile, cycle: bool) -> Vec<(f32, usize)> {
    landings(clip, file, cycle, false)
}

/// Like [`footfalls`], for the clip played backwards. Times still count from the clip's start.
pub(crate) fn footfalls_in_reverse(clip: &ClipData, file: &ModelFile, cycle: bool) -> Vec<(f32, usize)> {
    landings(clip, file, cycle, true).into_iter().rev().map(|(time, foot)| (clip.duration - time, foot)).collect()
}

/// With `reverse`, times count back from the clip's end.
fn landings(clip: &ClipData, file: &ModelFile, cycle: bool, reverse: bool) -> Vec<(f32, usize)> {
    let (feet, leg) = (&file.anatomy.feet, file.anatomy.leg_length);
    let points: Vec<usize> = feet.iter().flat_map(|foot| [foot.ankle, foot.ball]).collect();
    let Some(trails) = Trails::new(clip, &file.skeleton, &points).filter(|_| leg > 0.0) else { return Vec::new() };
    let trails = if reverse { trails.reversed(clip.duration) } else { trails };
    let (times, treads) = (&trails.times, trails.treads(leg));
    let paces = paces(&treads, times);
    let body = |time: f32| {
        let time = if reverse { clip.duration - time } else { time };
        clip.model_position(&file.skeleton, file.anatomy.motion_joint, time) * GROUND
    };
    let body: Vec<Vec3> = times.iter().copied().map(body).collect();
    let speed = |span: usize| ((body[span + 1] - body[span]) / (times[span + 1] - times[span]) + paces[span]).length();
    let speeds: Vec<f32> = (0..paces.len()).map(speed).collect();
    let stances = stances(&trails, &body, leg, cycle);

    let mut landings = Vec::new();
    for (foot, stands) in stances.iter().enumerate() {
        let points = [2 * foot, 2 * foot + 1].map(|point| {
            let path = &trails.paths[point];
            (path, &treads[point], quantile(path.iter().map(|at| at.y).collect(), 0.03).unwrap_or(0.0))
        });
        // Each landing's time and the size of the swing before it.
        let mut steps: Vec<(f32, f32)> = Vec::new();
        let (mut lift, mut distance, mut seconds) = (0f32, 0f32, 0f32);
        // How far above the floor the foot last stood.
        let mut level = 0f32;
        for is_warm_up in [true, false].into_iter().filter(|&is_warm_up| cycle || !is_warm_up) {
            for span in 0..paces.len() {
                let states = points
                    .map(|(path, treads, floor)| (path[span].y - floor, treads[span].velocity.distance(paces[span])));
                let (still, length) =
                    ((MAX_SLIP * leg).max(MAX_SLIP_SHARE * speeds[span]), times[span + 1] - times[span]);
                let [(ankle_height, ankle_slip), (ball_height, ball_slip)] = states;
                let height = ankle_height.min(ball_height);
                let is_on_floor = states.iter().any(|&(height, slip)| height < LOW * leg && slip < still);
                if is_on_floor || (stands[span] && height >= LOW * leg) {
                    let size = lift.max(distance / 2.0);
                    if !is_warm_up && size > MIN_LIFT * leg && seconds > MIN_SWING {
                        steps.push((times[span], size));
                    }
                    (lift, distance, seconds, level) = (0.0, 0.0, 0.0, if is_on_floor { 0.0 } else { height });
                } else {
                    lift = lift.max(height - level);
                    distance += ankle_slip.min(ball_slip) * length;
                    seconds += length;
                }
            }
        }
        let is_step = |index: &usize| {
            let (time, size) = steps[*index];
            [index + 1, index + steps.len() - 1].map(|other| steps[other % steps.len()]).into_iter().all(
                |(other_time, other_size)| {
                    let apart = (other_time - time).abs();
                    let apart = if cycle { apart.min(clip.duration - apart) } else { apart };
                    apart > SCUFF_SECONDS || size > SCUFF_SHARE * other_size
                },
            )
        };
        landings.extend((0..steps.len()).filter(is_step).map(|index| (steps[index].0, foot)));
    }
    landings.sort_by(|a, b| a.0.total_cmp(&b.0));
    landings
}
