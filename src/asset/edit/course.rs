//! Telling a real change of heading from the sway of a pelvis.

use super::frames::Moment;
use super::keys::{angle, moves};
use crate::asset::ClipData;
use crate::pose::{Channel, Skeleton};

/// Hips that stay within this angle of a steady turn are only swaying, as in any walk.
pub(super) const SWAY: f32 = 0.45;
/// A clip that ends in another pose may leave its hips this far round without having turned.
const LEAST_TURN: f32 = 0.26;
/// In a clip under `MOVE_SECONDS` long, hips may swing out this far and back, as in a blow, without having turned.
const WIND_UP: f32 = 1.6;
const MOVE_SECONDS: f32 = 4.0;
/// Sway is averaged out over about a stride.
const STRIDE_SECONDS: f32 = 1.0;

/// The character's heading at each moment of `clip`, from 0, given that of its hips.
pub(crate) fn course(clip: &ClipData, skeleton: &Skeleton, hips: usize, moments: &[Moment], yaws: &[f32]) -> Vec<f32> {
    let yaws: Vec<f32> = yaws.iter().map(|yaw| yaw - yaws[0]).collect();
    let (turn, duration) = (yaws[yaws.len() - 1], moments[moments.len() - 1].key.max(f32::MIN_POSITIVE));
    let steady = |turn: f32| moments.iter().map(move |moment| turn * (moment.key / duration));
    let sway = steady(turn).zip(&yaws).map(|(steady, yaw)| (yaw - steady).abs()).fold(0.0, f32::max);
    if sway < SWAY || (duration < MOVE_SECONDS && turn.abs() < SWAY && sway < WIND_UP) {
        // A cycle ends at the same point of its sway, so there the least turn is meant.
        let least = if ends_as_it_starts(clip, skeleton, hips) { 2e-3 } else { LEAST_TURN.max(sway / 2.0) };
        return steady(if turn.abs() > least { turn } else { 0.0 }).collect();
    }
    let smooth = smoothed(moments, &yaws, duration);
    smooth.into_iter().zip(yaws).map(|(smooth, yaw)| smooth.clamp(yaw - SWAY, yaw + SWAY)).collect()
}

fn ends_as_it_starts(clip: &ClipData, skeleton: &Skeleton, hips: usize) -> bool {
    let limbs = clip.joints.iter().filter(|track| track.channel == Channel::Rotation && moves(&track.curve, true));
    let gaps = limbs
        .filter(|track| !skeleton.hangs_from(hips, track.node))
        .map(|track| angle(track.curve.sample_rotation(0.0), track.curve.sample_rotation(clip.duration)));
    let (sum, count) = gaps.fold((0.0, 0.0), |(sum, count), gap| (sum + gap, count + 1.0));
    sum <= 2e-3 * count
}

/// A moving average, taken twice. Past each end the values are reflected through the end's, so the ends stay put.
fn smoothed(moments: &[Moment], values: &[f32], duration: f32) -> Vec<f32> {
    let steps = ((duration * 30.0) as usize).clamp(2, 4 * moments.len());
    let step = duration / steps as f32;
    let value_at = |time: f32| {
        let next = moments.partition_point(|moment| moment.key <= time).clamp(1, moments.len() - 1);
        let share = (time - moments[next - 1].key) / (moments[next].key - moments[next - 1].key);
        values[next - 1] + (values[next] - values[next - 1]) * if share.is_nan() { 1.0 } else { share.clamp(0.0, 1.0) }
    };
    let mut grid: Vec<f32> = (0..=steps).map(|index| value_at(index as f32 * step)).collect();
    let (last, reach) = (steps as isize, ((STRIDE_SECONDS / 2.0 / step) as usize).min(steps / 2) as isize);
    for _ in 0..2 {
        let at = |index: isize| match index {
            ..0 => 2.0 * grid[0] - grid[-index as usize],
            _ if index > last => 2.0 * grid[steps] - grid[(2 * last - index) as usize],
            _ => grid[index as usize],
        };
        let mean = |index| (index - reach..=index + reach).map(at).sum::<f32>() / (2 * reach + 1) as f32;
        grid = (0..=last).map(mean).collect();
    }
    let between = |moment: &Moment| {
        let index = ((moment.key / step) as usize).min(steps - 1);
        grid[index] + (grid[index + 1] - grid[index]) * (moment.key / step - index as f32)
    };
    moments.iter().map(between).collect()
}
