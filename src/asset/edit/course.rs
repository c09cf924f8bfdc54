//! Telling where a character really goes, and which way it really faces, from a pelvis that sways.

use glam::Vec3;

use super::frames::{Moment, quantile, rest_position};
use super::keys::{angle, moves};
use super::travel::{GROUND, headings};
use crate::asset::anatomy::Bone;
use crate::asset::{ClipData, ModelFile};
use crate::pose::{Channel, Skeleton};

/// Hips that stay within this angle of a steady turn are only swaying, as in any walk.
pub(super) const SWAY: f32 = 0.45;
/// A clip that ends in another pose may leave its hips this far round without having turned.
const LEAST_TURN: f32 = 0.26;
/// In a clip under `MOVE_SECONDS` long, hips may swing out this far, as in a blow, without the feet turning.
const WIND_UP: f32 = 1.6;
const MOVE_SECONDS: f32 = 4.0;
/// Sway is filtered out over about a stride.
const STRIDE_SECONDS: f32 = 1.0;
/// Smoothing may take the heading this far from the filtered one.
const MAX_LAG: f32 = 0.09;
/// Hips have gone nowhere if they end within this many leg lengths of their start, and never stray by the second.
const IN_PLACE: (f32, f32) = (0.15, 0.8);

/// The path of a character's hips through one of its file's clips.
pub(crate) struct Course<'a> {
    pub clip: &'a ClipData,
    pub file: &'a ModelFile,
    pub hips: usize,
    pub moments: &'a [Moment],
}

impl Course<'_> {
    /// If the hips only shift over feet that stay put, as in an idle or a punch: the one offset from their rest that is
    /// to come out of the pose. That is none, unless the clip was made elsewhere and they start far off, at `first`.
    pub fn fixed_offset(&self, first: Vec3, headings: &[f32]) -> Option<Vec3> {
        let (leg, start) = (self.file.anatomy.leg_length, self.position(0.0));
        let is_near = |time: f32, share: f32| self.position(time).distance(start) < share * leg;
        let stays =
            is_near(self.clip.duration, IN_PLACE.0) && self.moments.iter().all(|at| is_near(at.sample, IN_PLACE.1));
        let home = rest_position(&self.file.skeleton, self.hips) * GROUND;
        let offset = if start.distance(home) < IN_PLACE.1 * leg { Vec3::ZERO } else { first * GROUND };
        (stays && headings.iter().all(|&heading| heading == 0.0)).then_some(offset)
    }

    /// The character's heading at each moment, from 0, given that of its hips.
    pub fn headings(&self, yaws: &[f32]) -> Vec<f32> {
        let yaws: Vec<f32> = yaws.iter().map(|yaw| yaw - yaws[0]).collect();
        let (turn, duration) = (yaws[yaws.len() - 1], self.clip.duration.max(f32::MIN_POSITIVE));
        let steady = |turn: f32| self.moments.iter().map(move |moment| turn * (moment.key / duration));
        let sway = steady(turn).zip(&yaws).map(|(steady, yaw)| (yaw - steady).abs()).fold(0.0, f32::max);
        let is_cycle = ends_as_it_starts(self.clip, &self.file.skeleton, self.hips);
        let is_one_move = duration < MOVE_SECONDS && sway.max(turn.abs()) < WIND_UP;
        // A cycle ends at the same point of its sway, so there the least turn is meant.
        let least = if is_cycle { 2e-3 } else { LEAST_TURN.max(sway.min(SWAY) / 2.0) };
        let has_turned = turn.abs() > least && (is_cycle || !is_one_move || self.body_follows(turn));
        if !has_turned && (sway < SWAY || is_one_move) {
            return vec![0.0; yaws.len()];
        }
        let walks = self.position(duration).distance(self.position(0.0)) > 0.5 * self.file.anatomy.leg_length;
        if sway < SWAY && (walks || turn.abs() < sway) {
            return steady(turn).collect();
        }
        filtered(self.moments, yaws, duration)
    }

    fn position(&self, time: f32) -> Vec3 {
        Vec3::from(self.clip.place(&self.file.skeleton, self.hips, time).0.translation) * GROUND
    }

    /// Whether the feet and the head turn at least half as far as the hips. If not, it has only changed its stance.
    fn body_follows(&self, turn: f32) -> bool {
        let anatomy = &self.file.anatomy;
        anatomy.feet.iter().map(|foot| foot.ankle).chain(anatomy.bones.get(Bone::Head)).all(|node| {
            let rotation = |time| self.clip.place(&self.file.skeleton, node, time).1;
            headings([rotation(self.clip.duration) * rotation(0.0).conjugate()])[0] / turn > 0.5
        })
    }
}

fn ends_as_it_starts(clip: &ClipData, skeleton: &Skeleton, hips: usize) -> bool {
    let limbs = clip.joints.iter().filter(|track| track.channel == Channel::Rotation && moves(&track.curve, true));
    let gaps = limbs
        .filter(|track| !skeleton.hangs_from(hips, track.node))
        .map(|track| angle(track.curve.sample_rotation(0.0), track.curve.sample_rotation(clip.duration)));
    let (sum, count) = gaps.fold((0.0, 0.0), |(sum, count), gap| (sum + gap, count + 1.0));
    sum <= 2e-3 * count
}

/// `values` without their swings to and fro. A moving median takes those out and leaves a quick turn as quick as it
/// was. A moving mean is smoother, so it is used as far as it stays near the median.
fn filtered(moments: &[Moment], values: Vec<f32>, duration: f32) -> Vec<f32> {
    let steps = ((duration * 30.0) as usize).clamp(2, 4 * moments.len());
    let step = duration / steps as f32;
    let value_at = |time: f32| {
        let next = moments.partition_point(|moment| moment.key <= time).clamp(1, moments.len() - 1);
        let share = (time - moments[next - 1].key) / (moments[next].key - moments[next - 1].key);
        values[next - 1] + (values[next] - values[next - 1]) * if share.is_nan() { 1.0 } else { share.clamp(0.0, 1.0) }
    };
    let grid: Vec<f32> = (0..=steps).map(|index| value_at(index as f32 * step)).collect();
    let reach = ((STRIDE_SECONDS / 2.0 / step) as usize).min(steps / 2);
    let twice = |filter: fn(Vec<f32>) -> f32| moving(&moving(&grid, reach, filter), reach, filter);
    let median = twice(|window| quantile(window, 0.5).unwrap_or(0.0));
    let sway = grid.iter().zip(&median).map(|(value, median)| (value - median).abs()).fold(0.0, f32::max);
    if sway < 1e-3 {
        return values;
    }
    let (mean, lag) = (twice(|window| window.iter().sum::<f32>() / window.len() as f32), sway.min(MAX_LAG));
    let at = |index: usize| mean[index].max(median[index] - lag).min(median[index] + lag);
    let between = |moment: &Moment| {
        let index = ((moment.key / step) as usize).min(steps - 1);
        at(index) + (at(index + 1) - at(index)) * (moment.key / step - index as f32)
    };
    moments.iter().map(between).collect()
}

/// `filter` over a window around each value. Past an end the values are reflected through that end, so it stays put.
fn moving(values: &[f32], reach: usize, filter: fn(Vec<f32>) -> f32) -> Vec<f32> {
    let (last, reach) = (values.len() as isize - 1, reach as isize);
    let at = |index: isize| match index {
        ..0 => 2.0 * values[0] - values[-index as usize],
        _ if index > last => 2.0 * values[last as usize] - values[(2 * last - index) as usize],
        _ => values[index as usize],
    };
    (0..=last).map(|index| filter((index - reach..=index + reach).map(at).collect())).collect()
}
