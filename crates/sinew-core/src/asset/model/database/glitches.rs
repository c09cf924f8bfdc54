//! Finds the glitches of raw capture: the moments at which a lost or swapped marker jerks the hips, a foot or a hand.

use std::ops::Range;

use glam::{Affine3A, Vec3A};

use super::body::Body;
use crate::asset::Clip;
use crate::asset::edit::quantile;
use crate::pose::{Kernels, Pose};

/// A glitch may last for one frame of fast capture, so each of the database's frames is sampled this many times.
const SAMPLES_IN_A_FRAME: usize = 4;
/// Velocities are measured over this many samples, which is a tick at 60 Hz.
const STRIDE: usize = 2;
/// A part's turns count as the movement of points this many body sizes away from its joint.
const LEVER: f32 = 0.1;
/// A smaller change of velocity than this is never a glitch, in body sizes a second: for the hips, and for a foot or a hand.
const MIN_JOLTS: [f32; 2] = [2.5, 6.0];
/// A glitch is this many times the part's usual jolt, which is a quantile of the samples within this reach.
const MIN_FACTOR: f32 = 4.0;
const USUAL_QUANTILE: f32 = 0.8;
const USUAL_REACH: usize = 60;
/// If cutting out its glitches leaves less than this share of a run, the run is kept whole.
const MIN_SHARE_LEFT: f64 = 0.4;

/// Splits a run of frames at its glitches, into parts of at least `min_frames`. Frames are `step` played seconds apart.
pub(super) fn split(
    clip: &Clip,
    body: &Body<'_>,
    run: Range<usize>,
    step: f64,
    min_frames: usize,
) -> Vec<Range<usize>> {
    let mut is_broken = vec![false; run.len()];
    for (part, jolts) in jolts(clip, body, &run, step).iter().enumerate() {
        let least = MIN_JOLTS[part.min(1)] * body.size;
        for (sample, &jolt) in jolts.iter().enumerate().filter(|(_, jolt)| **jolt > least) {
            let around = &jolts[sample.saturating_sub(USUAL_REACH)..jolts.len().min(sample + USUAL_REACH)];
            if quantile(around.to_vec(), USUAL_QUANTILE).is_some_and(|usual| jolt > MIN_FACTOR * usual) {
                is_broken[(sample + STRIDE) / SAMPLES_IN_A_FRAME] = true;
            }
        }
    }
    let mut start = run.start;
    let parts = is_broken.split_inclusive(|is_broken| *is_broken).map(|part| {
        start += part.len();
        start - part.len()..start
    });
    let parts: Vec<Range<usize>> = parts.filter(|part| part.len() >= min_frames).collect();
    let left: usize = parts.iter().map(Range::len).sum();
    if left as f64 >= MIN_SHARE_LEFT * run.len() as f64 { parts } else { vec![run] }
}

/// For the hips and then each foot and hand: the change of velocity at each sample but the first and last `STRIDE`.
fn jolts(clip: &Clip, body: &Body<'_>, run: &Range<usize>, step: f64) -> Vec<Vec<f32>> {
    let (rig, parts) = (&*clip.rig, Vec::from_iter([body.hips].into_iter().chain(body.extremities())));
    let (skeleton, kernels) = (rig.skeleton(), Kernels::detect());
    let is_needed = skeleton.with_ancestors(|node| parts.contains(&node));
    let needed = Vec::from_iter((0..skeleton.len()).filter(|&node| is_needed[node]));
    let levers =
        Vec::from_iter(parts.iter().map(|&node| LEVER * body.size / skeleton.rest_matrix(node).x_axis.length()));

    let (mut pose, mut matrices) = (Pose::default(), vec![Affine3A::IDENTITY; skeleton.len()]);
    let (mut recent, mut jolts) = (vec![[[Vec3A::ZERO; 3]; 2 * STRIDE]; parts.len()], vec![Vec::new(); parts.len()]);
    let interval = step / SAMPLES_IN_A_FRAME as f64;
    for sample in 0..=(run.len() - 1) * SAMPLES_IN_A_FRAME {
        let played = (run.start as f64 * step + sample as f64 * interval) / clip.played_duration();
        let time = clip.duration() * if clip.is_reversed() { 1.0 - played } else { played };
        kernels.sample(&clip.animation.packed, time as f32, &rig.rest, &mut pose);
        for &node in &needed {
            let local = pose.get(node).matrix();
            matrices[node] = skeleton.parent(node).map_or(local, |parent| matrices[parent] * local);
        }
        for (part, &node) in parts.iter().enumerate() {
            let Affine3A { matrix3: axes, translation } = matrices[node];
            let points = [axes.x_axis, axes.y_axis, axes.z_axis].map(|axis| translation + axis * levers[part]);
            let middle = recent[part][(sample + STRIDE) % (2 * STRIDE)];
            let first = std::mem::replace(&mut recent[part][sample % (2 * STRIDE)], points);
            if sample >= 2 * STRIDE {
                let change = |point: usize| (points[point] - middle[point]).distance(middle[point] - first[point]);
                jolts[part].push(change(0).max(change(1)).max(change(2)) / (STRIDE as f64 * interval) as f32);
            }
        }
    }
    jolts
}
