//! The gaps between two poses, which inertialization measures at a switch and then lets decay, eight joints at a time.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8, mask32x8};
use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::buffer::{Block, set_lane};
use super::lanes::{LANES, Lanes, Quats, Row, Vectors, unroll};
use super::{Channel, Kernels, Pose};

const CHANNELS: [Channel; 3] = [Channel::Translation, Channel::Rotation, Channel::Scale];
/// The series for a sine and a cosine are exact to 32 bits up to this square of an angle.
const MAX_SERIES_SQUARED: f32 = 0.64;
/// A turn whose squared half angle is larger than this has no meaningful digits left, and is skipped.
const MAX_TURN_SQUARED: f32 = 1e12;

/// For each node: the offset from a new pose to an old one, and how fast that offset was changing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<JointGap>", into = "Vec<JointGap>")]
pub(crate) struct Gaps {
    /// In the order of their blocks. A channel in which no joint has a gap has no column.
    columns: Vec<Column>,
}

/// One channel of eight neighbouring joints. A rotation is a scaled axis, in the joint's own axes.
#[derive(Clone, Copy, Debug)]
struct Column {
    block: usize,
    channel: Channel,
    gap: [Row; 3],
    speed: [Row; 3],
}

/// One node's part of [`Gaps`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct JointGap {
    /// The node's index.
    #[serde(deserialize_with = "crate::saved::node")]
    pub node: usize,
    /// The offset in translation, rotation (as a scaled axis) and scale.
    pub gap: [Vec3; 3],
    /// How fast each part of `gap` was changing at the switch, per second.
    pub speed: [Vec3; 3],
}

impl Gaps {
    /// Whether the node has any gap.
    pub fn moves(&self, node: usize) -> bool {
        let rows = self.columns.iter().filter(|it| it.block == node / LANES).flat_map(|it| [it.gap, it.speed]);
        rows.flatten().any(|row| row.0[node % LANES] != 0.0)
    }

    /// The memory that the gaps take, in bytes.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.columns)
    }

    #[inline]
    pub fn prefetch(&self) {
        super::prefetch_near(&self.columns, 0, self.columns.len());
    }
}

impl From<Vec<JointGap>> for Gaps {
    fn from(mut joints: Vec<JointGap>) -> Self {
        joints.sort_by_key(|joint| joint.node);
        let mut columns = Vec::new();
        for joints in joints.chunk_by(|a, b| a.node / LANES == b.node / LANES) {
            for (part, channel) in CHANNELS.into_iter().enumerate() {
                let [mut gap, mut speed] = [[Row::default(); 3]; 2];
                for joint in joints {
                    set_lane(&mut gap, joint.node % LANES, &joint.gap[part].to_array());
                    set_lane(&mut speed, joint.node % LANES, &joint.speed[part].to_array());
                }
                if [gap, speed] != [[Row::default(); 3]; 2] {
                    columns.push(Column { block: joints[0].node / LANES, channel, gap, speed });
                }
            }
        }
        Self { columns }
    }
}

impl From<Gaps> for Vec<JointGap> {
    fn from(gaps: Gaps) -> Self {
        let mut joints = Vec::new();
        for columns in gaps.columns.chunk_by(|a, b| a.block == b.block) {
            for lane in 0..LANES {
                let mut joint = JointGap { node: columns[0].block * LANES + lane, ..JointGap::default() };
                for column in columns {
                    joint.gap[column.channel as usize] = column.gap.map(|row| row.0[lane]).into();
                    joint.speed[column.channel as usize] = column.speed.map(|row| row.0[lane]).into();
                }
                joints.extend(([joint.gap, joint.speed] != [[Vec3::ZERO; 3]; 2]).then_some(joint));
            }
        }
        joints
    }
}

impl Kernels {
    /// Replaces `gaps` with the offsets from `new` to `old`. Each has a pose at the switch, and one from `seconds` earlier.
    pub(crate) fn measure_gaps(self, old: &[Pose; 2], new: &[Pose; 2], seconds: f32, gaps: &mut Gaps) {
        gaps.columns.clear();
        dispatch!(self.level, simd => {
            for block in 0..old[0].blocks.len() {
                let used = (1u64 << (old[0].len() - block * LANES).min(LANES)) - 1;
                let [now, before] = unroll!(i in [0 1] => [&old[i].blocks[block], &new[i].blocks[block]]);
                for channel in CHANNELS {
                    let differing = (differing(simd, now, channel) | differing(simd, before, channel)) & used;
                    if differing == 0 {
                        continue;
                    }
                    let gap = difference(simd, now, channel);
                    let mut change = gap - difference(simd, before, channel);
                    let zero = Vectors([f32x8::splat(simd, 0.0); 3]);
                    if channel == Channel::Rotation {
                        // When the rotations are half a turn apart, the shortest path can flip between the two moments.
                        let half_turn = std::f32::consts::PI;
                        change = Vectors::if_below(length_squared(change), half_turn * half_turn, change, zero);
                    }
                    let sign = mask32x8::from_bitmask(simd, differing).select(f32x8::splat(simd, -1.0), zero.0[0]);
                    let mut column = Column { block, channel, gap: Default::default(), speed: Default::default() };
                    // Adding zero turns -0 into 0, which is what a saved game gives back.
                    (Vectors::if_below(sign, 0.0, gap, zero) + zero).store(&mut column.gap);
                    let speed = change * f32x8::splat(simd, seconds.recip());
                    (Vectors::if_below(sign, 0.0, speed, zero) + zero).store(&mut column.speed);
                    if [column.gap, column.speed] != [[Row::default(); 3]; 2] {
                        gaps.columns.push(column);
                    }
                }
            }
        });
    }

    /// Adds each gap times `of_gap`, and its speed times `of_speed`, to a pose.
    pub(crate) fn add_gaps(self, pose: &mut Pose, gaps: &Gaps, of_gap: f32, of_speed: f32) {
        dispatch!(self.level, simd => {
            let (blocks, of_gap, of_speed) = (&mut pose.blocks[..], f32x8::splat(simd, of_gap), f32x8::splat(simd, of_speed));
            for column in &gaps.columns {
                let offset = Vectors::load(simd, &column.gap) * of_gap + Vectors::load(simd, &column.speed) * of_speed;
                let Block { translation, rotation, scale } = &mut blocks[column.block];
                match column.channel {
                    Channel::Rotation => Quats::load(simd, rotation).compose(from_scaled_axes(offset)).store(rotation),
                    Channel::Translation => (Vectors::load(simd, translation) + offset).store(translation),
                    Channel::Scale => (Vectors::load(simd, scale) + offset).store(scale),
                }
            }
        });
    }
}

#[inline(always)]
fn rows(block: &Block, channel: Channel) -> &[Row] {
    match channel {
        Channel::Translation => &block.translation,
        Channel::Rotation => &block.rotation,
        Channel::Scale => &block.scale,
    }
}

/// A bit for each lane in which two blocks differ.
#[inline(always)]
fn differing<S: Simd>(simd: S, [old, new]: [&Block; 2], channel: Channel) -> u64 {
    let mut bits = 0;
    for (old, new) in rows(old, channel).iter().zip(rows(new, channel)) {
        bits |= !old.load(simd).simd_eq(new.load(simd)).to_bitmask();
    }
    bits
}

#[inline(always)]
fn difference<S: Simd>(simd: S, [old, new]: [&Block; 2], channel: Channel) -> Vectors<f32x8<S>> {
    if channel != Channel::Rotation {
        return Vectors::load(simd, rows(old, channel)) - Vectors::load(simd, rows(new, channel));
    }
    let [x, y, z, w] = Quats::load(simd, &new.rotation).0;
    to_scaled_axes(Quats([-x, -y, -z, w]).compose(Quats::load(simd, &old.rotation)))
}

#[inline(always)]
fn length_squared<L: Lanes>(Vectors([x, y, z]): Vectors<L>) -> L {
    x * x + y * y + z * z
}

/// The polynomial with these coefficients, from the highest power down.
#[inline(always)]
fn series<L: Lanes, const TERMS: usize>(x: L, coefficients: [f32; TERMS]) -> L {
    let mut sum = x.filled(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum * x + x.filled(coefficient);
    }
    sum
}

/// Each unit quaternion's axis times its angle, the short way round.
#[inline(always)]
fn to_scaled_axes<L: Lanes>(Quats([x, y, z, w]): Quats<L>) -> Vectors<L> {
    const ARCTANGENT: [f32; 8] = [-1.0 / 15.0, 1.0 / 13.0, -1.0 / 11.0, 1.0 / 9.0, -1.0 / 7.0, 0.2, -1.0 / 3.0, 1.0];
    // The axis times the tangent of a quarter of the angle, and then of an eighth, for which the series is short.
    let one = w.filled(1.0);
    let quarter = Vectors([x, y, z]) * (one / (w + w.if_below(0.0, -one, one)));
    let eighth = quarter * (one / (one + (one + length_squared(quarter)).square_root()));
    eighth * (series(length_squared(eighth), ARCTANGENT) * w.filled(8.0))
}

#[inline(always)]
fn from_scaled_axes<S: Simd>(turn: Vectors<f32x8<S>>) -> Quats<f32x8<S>> {
    const SINE: [f32; 5] = [1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    const COSINE: [f32; 5] = [1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
    let (zero, half) = (turn.0[0].filled(0.0), turn.0[0].filled(0.5));
    let mut angle = turn * half;
    let (mut squared, mut halvings) = (length_squared(angle), 0);
    if !squared.simd_lt(MAX_SERIES_SQUARED).all_true() {
        angle = Vectors::if_below(squared, MAX_TURN_SQUARED, angle, Vectors([zero; 3]));
        squared = length_squared(angle);
        while squared.simd_gt(MAX_SERIES_SQUARED).any_true() {
            (angle, squared, halvings) = (angle * half, squared * half * half, halvings + 1);
        }
    }
    let [x, y, z] = (angle * series(squared, SINE)).0;
    let mut rotation = Quats([x, y, z, series(squared, COSINE)]);
    for _ in 0..halvings {
        rotation = rotation.compose(rotation).normalized();
    }
    rotation
}

#[cfg(test)]
mod tests {
    use glam::Quat;

    use super::*;
    use crate::pose::Transform;

    /// Joints that are turned by up to two whole turns. Every third is the same in all poses.
    fn pose(seed: f32) -> Pose {
        let joint = |joint: usize| {
            let at = joint as f32 + if joint.is_multiple_of(3) { 0.0 } else { seed };
            let axis = Vec3::new(at.sin(), (2.0 * at).cos(), 0.3).normalize();
            Transform { translation: axis * at, rotation: Quat::from_axis_angle(axis, at * 0.6), scale: Vec3::ONE }
        };
        Pose::from_transforms(&Vec::from_iter((0..21).map(joint)))
    }

    fn assert_near(a: &Pose, b: &Pose) {
        for (a, b) in (0..a.len()).map(|joint| (a.get(joint), b.get(joint))) {
            assert!(a.translation.abs_diff_eq(b.translation, 1e-4), "{a:?} {b:?}");
            assert!([b.rotation, -b.rotation].iter().any(|it| a.rotation.abs_diff_eq(*it, 3e-6)), "{a:?} {b:?}");
        }
    }

    #[test]
    fn gaps_lead_back_to_the_old_poses_with_the_same_bits_everywhere() {
        for seed in [0.001, 0.4, 2.0, 5.0] {
            let (old, new) = ([pose(0.0), pose(-0.01)], [pose(seed), pose(seed + 0.02)]);
            let restored = |kernels: Kernels| {
                let (mut gaps, mut poses) = (Gaps::default(), new.clone());
                kernels.measure_gaps(&old, &new, 0.1, &mut gaps);
                assert!((0..21).all(|joint| gaps.moves(joint) != joint.is_multiple_of(3)));
                kernels.add_gaps(&mut poses[0], &gaps, 1.0, 0.0);
                kernels.add_gaps(&mut poses[1], &Gaps::from(Vec::from(gaps)), 1.0, -0.1);
                poses
            };
            let poses = restored(Kernels::detect());
            (0..2).for_each(|moment| assert_near(&poses[moment], &old[moment]));
            assert!(Kernels::available().into_iter().all(|kernels| restored(kernels) == poses));
        }
    }

    #[test]
    fn a_gap_may_be_many_turns() {
        let gap =
            |node, angle: f32| JointGap { node, gap: [Vec3::ZERO, Vec3::Y * angle, Vec3::ZERO], ..JointGap::default() };
        let mut pose = Pose::from_transforms(&[Transform::IDENTITY; 3]);
        Kernels::detect().add_gaps(&mut pose, &vec![gap(0, 20.0), gap(1, 0.1), gap(2, f32::NAN)].into(), 1.0, 0.0);
        for (joint, angle) in [20.0, 0.1, 0.0].into_iter().enumerate() {
            assert!(pose.rotation(joint).abs_diff_eq(Quat::from_rotation_y(angle), 1e-5));
        }
    }
}
