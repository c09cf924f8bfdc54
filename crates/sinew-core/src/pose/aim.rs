//! Turns a node, and some joints above it, to face a point.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::DVec3;

use super::chain::Chain;
use super::{JointLimit, Pose, Skeleton, settle};
use crate::exact::from_axis_angle;

/// A turn that changes this many times faster than its target moves is changing sides.
const MAX_GAIN: f64 = 1.5;
/// The natural frequency of the swing from one side to the other, in radians a second. It takes about half a second.
const SWING_RATE: f64 = 8.0;
/// A lag under this many radians is dropped.
const SETTLED: f64 = 1e-6;

/// The settings of an aim (look-at) constraint.
pub struct Aim {
    /// The node that faces the target, such as the head.
    pub(crate) node: usize,
    /// How many joints share the rotation equally, counting from `node` upwards.
    pub joints: usize,
    /// The way that the node faces, in the rest pose's model axes.
    pub forward: DVec3,
    /// The point to face, in model space.
    pub target: DVec3,
    /// The largest angle by which the node may turn from its animated direction, in radians.
    pub limit: f64,
    /// The fraction of the turn that is applied, from 0 to 1.
    pub(crate) weight: f64,
    /// The seconds since the last tick.
    pub dt: f64,
}

/// What a limited aim remembers from tick to tick.
///
/// When a target passes behind, the nearest direction within the limit jumps from one side to the other. The jump is
/// taken up by a lag, which then dies away, so that the node swings round through the front.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct AimHistory {
    /// The animated facing and the way to the target in the last tick, if the target was behind.
    last: Option<(DVec3, DVec3)>,
    /// What is added to the turn, as a scaled axis.
    lag: DVec3,
    lag_velocity: DVec3,
}

/// How to adjust the turn while the target is behind, or was a moment ago. Turns are scaled axes.
#[derive(Clone, Copy)]
struct Adjustment {
    /// The turn as seen before any joint has moved.
    first_turn: DVec3,
    /// How far all joints keep to `first_turn`, from 0 to 1. For a target right behind, the least movement of the node
    /// would otherwise send the next joint the other way.
    agreement: f64,
    lag: DVec3,
}

impl AimHistory {
    fn update(&mut self, facing: DVec3, way: DVec3, aim: &Aim) -> Option<Adjustment> {
        if aim.limit >= PI {
            *self = Self::default();
            return None;
        }
        if facing.dot(way) > 0.0 && self.lag == DVec3::ZERO {
            self.last = None;
            return None;
        }
        let rear = aim.limit.max(FRAC_PI_2);
        let depth = (angle_between(facing, way) - rear) / (PI - rear);
        let last = std::mem::replace(&mut self.last, (depth > 0.0).then_some((facing, way)));
        if self.last.is_none() && self.lag == DVec3::ZERO {
            return None;
        }
        let first_turn = limited_turn(facing, way, aim.limit);
        if let Some((last_facing, last_way)) = last.filter(|_| depth > 0.0) {
            let jump = first_turn - limited_turn(last_facing, last_way, aim.limit);
            let movement = angle_between(last_facing, facing) + angle_between(last_way, way);
            if self.lag != DVec3::ZERO || jump.length() > MAX_GAIN * movement {
                self.lag -= jump;
            }
        }
        (self.lag, self.lag_velocity) = settle(self.lag, self.lag_velocity, SWING_RATE * FRAC_PI_2 / rear, aim.dt);
        if !self.lag.is_finite() || self.lag.length() < SETTLED {
            (self.lag, self.lag_velocity) = Default::default();
        }
        Some(Adjustment { first_turn, agreement: (3.0 * depth).clamp(0.0, 1.0), lag: self.lag })
    }
}

/// Rotates joints of `pose` so that `aim.node` faces the target.
pub(crate) fn aim(
    skeleton: &Skeleton,
    pose: &mut Pose,
    aim: &Aim,
    limits: &[JointLimit],
    history: &mut AimHistory,
    chain: &mut Chain,
) {
    let mut parent = chain.load(skeleton, pose, skeleton.carriers(aim.node).take(aim.joints.max(1)), limits);
    let forward = skeleton.rest_matrix(aim.node).as_daffine3().matrix3.inverse() * aim.forward;
    let (count, least_cos, mut first) =
        (chain.links.len(), if aim.limit < PI { libm::cos(aim.limit) } else { -1.0 }, None);
    // Joints turn from the top down, so what lies below a joint is still as animated when its turn comes.
    // A sight is the node's position and facing, in one link's space.
    chain.points.clear();
    let mut sight = [DVec3::ZERO, forward];
    for link in chain.links.iter().rev() {
        chain.points.extend(sight);
        sight = [link.rotation * (sight[0] * link.scale) + link.translation, link.rotation * (sight[1] * link.scale)];
    }
    let own_sights = chain.points.as_chunks().0.iter().rev();
    for (index, (link, &own_sight)) in chain.links.iter_mut().zip(own_sights).enumerate() {
        // Rotating an ancestor moves the node, so the direction to the target is recomputed for each joint.
        let [position, facing] = std::mem::replace(&mut sight, own_sight);
        let (facing, way) = (parent.matrix3 * facing, aim.target - parent.transform_point3(position));
        let (faced, adjustment) = *first.get_or_insert_with(|| (facing, history.update(facing, way, aim)));
        let goal = match adjustment {
            None if aim.weight == 1.0 => nearest_within(faced, way, least_cos),
            None => towards(faced, way, |angle| angle.min(aim.limit) * aim.weight),
            Some(Adjustment { first_turn, agreement, lag }) => {
                let turn = limited_turn(faced, way, aim.limit).lerp(first_turn, agreement) + lag;
                rotated(faced, turn, turn.length().min(aim.limit) * aim.weight)
            }
        };
        link.point(own_sight[1], parent.matrix3.inverse() * first_part(facing, goal, count - index));
        link.keep_in_range();
        link.store(pose, 1.0);
        if index + 1 < count {
            parent *= link.matrix();
        }
    }
}

/// The direction nearest to `to` whose angle from `from` has at least this cosine.
#[inline]
fn nearest_within(from: DVec3, to: DVec3, least_cos: f64) -> DVec3 {
    if from.dot(to) > least_cos * (from.length_squared() * to.length_squared()).sqrt() {
        return to;
    }
    turned_towards(from, to, |_, _| ((1.0 - least_cos * least_cos).sqrt(), least_cos))
}

/// Where the first of some equal turns from `from` to `to` ends. A whole turn and a half need no trigonometry.
fn first_part(from: DVec3, to: DVec3, parts: usize) -> DVec3 {
    match parts {
        1 => to,
        2 if from.dot(to) > 0.0 => from * to.length() + to * from.length(),
        _ => towards(from, to, |angle| angle / parts as f64),
    }
}

/// Rotates `from` towards `to` by `turn(angle between them)`. Only the result's direction counts.
fn towards(from: DVec3, to: DVec3, turn: impl Fn(f64) -> f64) -> DVec3 {
    turned_towards(from, to, |sin, cos| libm::sincos(turn(libm::atan2(sin, cos))))
}

/// The same, where `turn` takes a multiple of that angle's sine and cosine, and gives those of the turn.
#[inline]
fn turned_towards(from: DVec3, to: DVec3, turn: impl Fn(f64, f64) -> (f64, f64)) -> DVec3 {
    let (axis, along) = (from.cross(to), from.dot(to));
    let across = axis.length();
    let (sin, cos) = turn(across, along);
    if across > 1e-9 * along.abs() {
        return from * (across * cos) + axis.cross(from) * sin;
    }
    let (Some(from), Some(to)) = (from.try_normalize(), to.try_normalize()) else { return from };
    from * cos + axis_between(from, to).normalize_or(DVec3::X).cross(from) * sin
}

/// The shortest turn from one direction to another, cut off at `limit` radians, as a scaled axis.
fn limited_turn(from: DVec3, to: DVec3, limit: f64) -> DVec3 {
    let (Some(from), Some(to)) = (from.try_normalize(), to.try_normalize()) else { return DVec3::ZERO };
    axis_between(from, to).normalize_or(DVec3::X) * angle_between(from, to).min(limit)
}

fn angle_between(from: DVec3, to: DVec3) -> f64 {
    libm::atan2(from.cross(to).length(), from.dot(to))
}

/// The axis, of any length, of the shortest turn between two unit vectors. Opposite directions turn about Y.
fn axis_between(from: DVec3, to: DVec3) -> DVec3 {
    let across = from.cross(to);
    if across.length() > 1e-9 { across } else { DVec3::Y.reject_from_normalized(from) }
}

fn rotated(vector: DVec3, axis: DVec3, angle: f64) -> DVec3 {
    from_axis_angle(axis.normalize_or(DVec3::X), angle) * vector
}
