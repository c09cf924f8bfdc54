//! Finding when a clip's feet land, whether it travels or is in place.

use glam::Vec3;

use super::feet::{Trails, paces};
use super::frames::quantile;
use super::travel::GROUND;
use crate::asset::{ClipData, ModelFile};

/// An ankle or a toe is on the ground within this many leg lengths of its lowest,
const LOW: f32 = 0.05;
/// while it slips over the ground by under this many leg lengths a second, or this share of the body's speed.
const STILL: (f32, f32) = (0.4, 0.6);
/// A foot has taken a step once it has been this many leg lengths up, or gone twice as far.
const LEAST_LIFT: f32 = 0.08;
/// A swing under this share of the foot's last or next, and within this many seconds of it, is a bounce or a scuff.
const SCUFF: (f32, f32) = (0.5, 0.6);
/// A foot that is off the ground for fewer seconds than this has only jumped between two keys.
const LEAST_SWING: f32 = 0.06;

/// The time of each landing and the foot's index in the anatomy's list, in time order. In a `cycle`, a swing that the
/// end cuts short goes on at the start.
pub(crate) fn footfalls(clip: &ClipData, file: &ModelFile, cycle: bool) -> Vec<(f32, usize)> {
    let (feet, leg) = (&file.anatomy.feet, file.anatomy.leg_length);
    let points: Vec<usize> = feet.iter().flat_map(|foot| [foot.ankle, foot.ball]).collect();
    let Some(trails) = Trails::new(clip, &file.skeleton, &points).filter(|_| leg > 0.0) else { return Vec::new() };
    let (times, treads) = (&trails.times, trails.treads(leg));
    let paces = paces(&treads, times);
    let body = |time| Vec3::from(clip.place(&file.skeleton, file.anatomy.motion_joint, time).0.translation) * GROUND;
    let speed = |(span, pace): (&[f32], &Vec3)| ((body(span[1]) - body(span[0])) / (span[1] - span[0]) + pace).length();
    let speeds: Vec<f32> = times.windows(2).zip(&paces).map(speed).collect();

    let mut landings = Vec::new();
    for foot in 0..feet.len() {
        let points = [2 * foot, 2 * foot + 1].map(|point| {
            let path = &trails.paths[point];
            (path, &treads[point], quantile(path.iter().map(|at| at.y).collect(), 0.03).unwrap_or(0.0))
        });
        // Each landing's time and the size of the swing before it.
        let mut steps: Vec<(f32, f32)> = Vec::new();
        let (mut lift, mut distance, mut seconds) = (0f32, 0f32, 0f32);
        for is_warm_up in [true, false].into_iter().filter(|&is_warm_up| cycle || !is_warm_up) {
            for span in 0..paces.len() {
                let states = points
                    .map(|(path, treads, floor)| (path[span].y - floor, treads[span].velocity.distance(paces[span])));
                let (still, length) = ((STILL.0 * leg).max(STILL.1 * speeds[span]), times[span + 1] - times[span]);
                if states.iter().any(|&(height, slip)| height < LOW * leg && slip < still) {
                    let size = lift.max(distance / 2.0);
                    if !is_warm_up && size > LEAST_LIFT * leg && seconds > LEAST_SWING {
                        steps.push((times[span], size));
                    }
                    (lift, distance, seconds) = (0.0, 0.0, 0.0);
                } else {
                    lift = lift.max(states[0].0.min(states[1].0));
                    distance += states[0].1.min(states[1].1) * length;
                    seconds += length;
                }
            }
        }
        let is_step = |index: &usize| {
            let (time, size) = steps[*index];
            [index + 1, index + steps.len() - 1].map(|other| steps[other % steps.len()]).into_iter().all(|other| {
                let apart = (other.0 - time).abs();
                let apart = if cycle { apart.min(clip.duration - apart) } else { apart };
                apart > SCUFF.1 || size > SCUFF.0 * other.1
            })
        };
        landings.extend((0..steps.len()).filter(is_step).map(|index| (steps[index].0, foot)));
    }
    landings.sort_by(|a, b| a.0.total_cmp(&b.0));
    landings
}
