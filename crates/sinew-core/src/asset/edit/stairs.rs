//! Finding where a clip's feet stand on something higher than the floor, as on stairs.
//!
//! Height says nothing there, so a foot counts as standing if it bears the body: it keeps still while the body moves on
//! and another foot takes a step, and for some of that time no foot is lower. A foot that is held in the air doesn't.

use std::ops::Range;

use glam::Vec3;

use super::feet::Trails;
use super::travel::GROUND;

// In leg lengths.
/// A foot is still under this speed, per second.
const MAX_SPEED: f32 = 0.4;
/// The least that another foot moves while this one bears the body. The body moves half as far.
const MIN_STEP: f32 = 0.3;
/// Feet whose heights differ by less than this are level with each other.
const LEVEL: f32 = 0.05;
/// A foot that is still for fewer seconds than this is only turning round in the air.
const MIN_STANCE: f32 = 0.12;

/// A stretch of frames in which one foot keeps still.
struct Rest {
    foot: usize,
    spans: Range<usize>,
    height: f32,
}

/// For each foot, whether it stands on something in each span between two frames. `trails` has each foot's ankle and
/// then its ball, and `body` the body's position in each frame. With `cycle`, a stance may go on from the clip's end
/// into its start.
pub(super) fn stances(trails: &Trails, body: &[Vec3], leg: f32, cycle: bool) -> Vec<Vec<bool>> {
    let (feet, spans) = (trails.paths.len() / 2, trails.times.len() - 1);
    let at = |path: &[Vec3], frame: usize| match frame.checked_sub(spans) {
        Some(again @ 1..) => path[again] + (path[spans] - path[0]),
        _ => path[frame],
    };
    let seconds = |span: usize| trails.times[span % spans + 1] - trails.times[span % spans];
    let height = |foot: usize, frame: usize| at(&trails.paths[2 * foot + 1], frame).y;
    let is_still = |foot: usize, span: usize| {
        let step = |path: &Vec<Vec3>| at(path, span).distance(at(path, span + 1));
        trails.paths[2 * foot..][..2].iter().any(|path| step(path) < MAX_SPEED * leg * seconds(span))
    };

    let mut rests = Vec::new();
    for foot in 0..feet {
        let (still, mut start) = (Vec::from_iter((0..spans << usize::from(cycle)).map(|at| is_still(foot, at))), 0);
        for run in still.chunk_by(|a, b| a == b) {
            let spans = start..start + run.len();
            start = spans.end;
            if run[0] && spans.clone().map(seconds).sum::<f32>() >= MIN_STANCE {
                let height = spans.clone().map(|frame| height(foot, frame)).fold(f32::MAX, f32::min);
                rests.push(Rest { foot, spans, height });
            }
        }
    }
    let bears = |rest: &&Rest| {
        let covered = |path: &[Vec3]| ((at(path, rest.spans.end) - at(path, rest.spans.start)) * GROUND).length();
        let is_lowest = |frame: usize| (0..feet).all(|other| height(other, frame) > rest.height - LEVEL * leg);
        covered(body) > MIN_STEP / 2.0 * leg
            && (0..feet).any(|other| other != rest.foot && covered(&trails.paths[2 * other]) > MIN_STEP * leg)
            && rest.spans.clone().any(is_lowest)
    };
    let bearing: Vec<&Rest> = rests.iter().filter(bears).collect();

    let mut stances = vec![vec![false; spans]; feet];
    for rest in &rests {
        // The last foot up a flight bears nothing, but comes to rest beside the foot that did.
        let is_beside = |other: &&Rest| {
            let overlaps = other.spans.start < rest.spans.end && rest.spans.start < other.spans.end;
            overlaps && (other.height - rest.height).abs() < LEVEL * leg
        };
        if bearing.iter().any(is_beside) {
            rest.spans.clone().for_each(|span| stances[rest.foot][span % spans] = true);
        }
    }
    stances
}
