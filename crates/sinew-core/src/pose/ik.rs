//! Inverse kinematics: turns the joints above a tip so that it reaches a point.
//!
//! The chain is first rotated as a whole to point at the target, with its bend towards the pole. It is then folded or
//! straightened in that plane, so a knee stays a hinge whatever its axes are. No state is kept between ticks.
//! `hinge` has the steps for chains with joint limits.

use glam::{DAffine3, DMat3, DQuat, DVec3};
use smallvec::SmallVec;

use super::chain::Chain;
use super::{JointLimit, Pose, Skeleton, model_rotation};
use crate::exact::rotation_arc;

/// A chain counts as straight if its joints are within this fraction of its length from the line between its ends.
const STRAIGHT: f64 = 1e-3;
/// Iteration stops when the tip is within this fraction of the chain's length from the target.
const NEAR_ENOUGH: f64 = 1e-6;
/// A scale counts as uniform if its axes differ by less than this fraction.
const EVEN: f64 = 1e-4;
const MAX_TRIALS: usize = 24;
const MAX_CURLS: usize = 6;
const MAX_NEWTON_STEPS: usize = 24;
const MAX_PASSES: usize = 64;

/// The goal of an inverse kinematics (IK) solve, in model space.
pub(crate) struct Reach<'a> {
    /// The position that the tip should reach.
    pub target: DVec3,
    /// The pole target: a point that the knee or elbow bends towards. With `None` the chain keeps its current bend.
    pub pole: Option<DVec3>,
    /// With no pole: a direction by way of which the chain swings to its target. That decides how a long swing turns the
    /// bend. With `None` it swings the shortest way.
    pub via: Option<DVec3>,
    /// The rotation to give the tip. With `None` the tip keeps its local rotation.
    pub rotation: Option<DQuat>,
    /// How far each joint goes from its old rotation to the solved rotation, from 0 to 1.
    pub weight: f64,
    /// The skeleton's joint limits, sorted by node.
    pub limits: &'a [JointLimit],
}

/// Solves IK, rotating joints of `pose` so that the tip reaches the target. `nodes` lists the tip, and then the joints
/// that may rotate, from the tip upwards.
pub(crate) fn reach(
    skeleton: &Skeleton,
    pose: &mut Pose,
    nodes: impl Iterator<Item = usize>,
    reach: &Reach<'_>,
    chain: &mut Chain,
) {
    let from_model = chain.load(skeleton, pose, nodes, reach.limits).inverse();
    let (bones, top) = (chain.links.len() - 1, chain.links[0]);
    let relative = |point| from_model.transform_point3(point) - top.translation;
    let (target, pole) = (relative(reach.target), reach.pole.map(relative));
    let guide = Guide { pole, via: reach.via.map(|via| from_model.transform_vector3(via)) };
    let solve = |chain: &mut Chain, target: DVec3| {
        let length = chain.measure();
        if !(length > 0.0 && target.length().is_finite()) {
            return;
        }
        let hinge = chain.links[1].limit.filter(|_| bones == 2).and_then(|limit| limit.hinge_axis());
        let axis = chain.points[bones].normalize_or(chain.points[1].normalize_or(DVec3::Y));
        if let Some(hinge) = hinge {
            chain.swing_hinged(hinge, axis, target, guide);
        } else {
            let bend = bend_of(chain.points.iter().copied(), axis, length)
                .or_else(|| sideways(chain.rest_bend(skeleton)?, axis))
                .or_else(|| sideways(pole?, axis))
                .or_else(|| sideways(from_model.transform_vector3(DVec3::Z), axis))
                .unwrap_or_else(|| axis.any_orthonormal_vector());
            chain.solve_freely((axis, bend), target, guide, length);
        }
        // A hinge that has set the chain's span is in range already.
        let unchecked = if hinge.is_some() { 1 } else { bones };
        if chain.links[..unchecked].iter_mut().fold(false, |clamped, link| link.keep_in_range() | clamped) {
            chain.settle_within_limits(target, NEAR_ENOUGH * length);
        }
    };
    match chain.unevenness() {
        uneven if uneven > 1.0 + EVEN && uneven.is_finite() => chain.solve_unevenly(target, uneven, solve),
        _ => solve(chain, target),
    }
    let (joints, tip) = chain.links.split_at_mut(bones);
    if let Some(rotation) = reach.rotation {
        let base = skeleton.parent(top.node).map(|parent| model_rotation(skeleton, pose, parent).as_dquat());
        let parent = joints.iter().fold(base.unwrap_or(DQuat::IDENTITY), |above, link| above * link.rotation);
        tip[0].rotation = parent.conjugate() * rotation;
        tip[0].store(pose, reach.weight);
    }
    for link in joints {
        link.store(pose, reach.weight);
    }
}

/// The direction of the part of `vector` that is perpendicular to `axis`, or `None` if the two are parallel.
pub(super) fn sideways(vector: DVec3, axis: DVec3) -> Option<DVec3> {
    let across = vector.reject_from_normalized(axis);
    across.try_normalize().filter(|_| across.length_squared() > 1e-12 * vector.length_squared())
}

/// The side of the chord that the joints are on.
fn bend_of(points: impl Iterator<Item = DVec3>, axis: DVec3, length: f64) -> Option<DVec3> {
    let across = points.sum::<DVec3>().reject_from_normalized(axis);
    across.try_normalize().filter(|_| across.length() > STRAIGHT * length)
}

/// The rotation that takes one pair of perpendicular unit vectors to another.
pub(super) fn turn_between(from: (DVec3, DVec3), to: (DVec3, DVec3)) -> DQuat {
    let axes = |(axis, bend): (DVec3, DVec3)| DMat3::from_cols(axis, bend, axis.cross(bend));
    DQuat::from_mat3(&(axes(to) * axes(from).transpose())).normalize()
}

/// What decides the side that a chain bends towards, relative to its first joint. See [`Reach`].
#[derive(Clone, Copy)]
pub(super) struct Guide {
    pole: Option<DVec3>,
    via: Option<DVec3>,
}

impl Guide {
    /// The line to the target and the side of it to bend towards, for a chain that now has this `axis` and `bend`.
    pub fn new_plane(self, (axis, bend): (DVec3, DVec3), target: DVec3) -> (DVec3, DVec3) {
        let new_axis = target.normalize_or(axis);
        let swung = || match self.via {
            Some(via) => rotation_arc(via, new_axis) * (rotation_arc(axis, via) * bend),
            None => rotation_arc(axis, new_axis) * bend,
        };
        (new_axis, self.pole.and_then(|pole| sideways(pole, new_axis)).unwrap_or_else(swung))
    }
}

impl Chain {
    /// The most by which non-uniform scales can change a bone's length as the joints below them turn, as a factor.
    fn unevenness(&self) -> f64 {
        let scales = self.links[..self.links.len().saturating_sub(2)].iter().map(|link| link.scale.abs());
        scales.map(|scale| scale.max_element() / scale.min_element()).product()
    }

    /// Solves a chain whose bones change length as they turn, which `solve` takes no account of. This searches for the
    /// distance to give `solve` so that the chain spans the real one (regula falsi), and then aims the chain.
    fn solve_unevenly(&mut self, target: DVec3, unevenness: f64, solve: impl Fn(&mut Self, DVec3)) {
        let (bones, length, distance) = (self.links.len() - 1, self.measure(), target.length());
        let Some(direction) = target.try_normalize().filter(|_| length > 0.0) else { return solve(self, target) };
        let animated: SmallVec<[DQuat; 8]> = self.links.iter().map(|link| link.rotation).collect();
        let mut excess_at = |asked: f64| {
            self.links.iter_mut().zip(&animated).for_each(|(link, &rotation)| link.rotation = rotation);
            solve(self, direction * asked);
            self.measure();
            (asked, self.points[bones].length() - distance)
        };
        let mut last = excess_at(distance.min(length));
        let mut other = last;
        if last.1.abs() > NEAR_ENOUGH * length {
            last = excess_at(if last.1 < 0.0 { length * unevenness } else { last.0 / (2.0 * unevenness) });
        }
        for _ in 0..MAX_TRIALS {
            if last.1 * other.1 >= 0.0 || last.1.abs() <= NEAR_ENOUGH * length {
                break;
            }
            let next = excess_at(last.0 + (other.0 - last.0) * last.1 / (last.1 - other.1));
            // Halving an end that is kept stops the search from creeping up on one side.
            other = if next.1 * last.1 < 0.0 { last } else { (other.0, other.1 / 2.0) };
            last = next;
        }
        let top = &mut self.links[0];
        top.rotation = rotation_arc(self.points[bones], target) * top.rotation;
        if top.keep_in_range() {
            self.settle_within_limits(target, NEAR_ENOUGH * length);
        }
    }

    /// Solves the chain without regard to limits. `plane` is the line to its tip, and the side that it bends towards.
    fn solve_freely(&mut self, plane: (DVec3, DVec3), target: DVec3, guide: Guide, length: f64) {
        let (axis, bend) = guide.new_plane(plane, target);
        let turn = turn_between(plane, (axis, bend));
        self.links[0].rotation = turn * self.links[0].rotation;
        for point in &mut self.points {
            *point = turn * *point;
        }
        match self.lengths.len() {
            1 => {}
            2 => self.fold(target.length(), axis, bend),
            _ => self.bend(target.length().min(length), axis, bend, length),
        }
        self.follow_points();
    }

    /// Computes the joints' positions relative to the first joint, and returns the chain's length.
    pub(super) fn measure(&mut self) -> f64 {
        let mut matrix = DAffine3::from_translation(-self.links[0].translation);
        self.points.clear();
        self.points.extend(self.links.iter().map(|link| {
            matrix *= link.matrix();
            matrix.translation
        }));
        self.lengths.clear();
        self.lengths.extend(self.points.windows(2).map(|bone| bone[0].distance(bone[1])));
        self.lengths.iter().sum()
    }

    /// The direction in which the chain bends at rest, rotated by the first joint's current transform.
    fn rest_bend(&self, skeleton: &Skeleton) -> Option<DVec3> {
        let to_first = skeleton.rest_matrix(self.links[0].node).as_daffine3().inverse();
        let position = |node| to_first.transform_point3(skeleton.rest_matrix(node).translation.as_dvec3());
        let points = self.links.iter().map(|link| position(link.node));
        let chord = points.clone().next_back()?;
        Some(self.links[0].matrix().matrix3 * bend_of(points, chord.try_normalize()?, chord.length())?)
    }

    /// Solves a chain of two bones, by the law of cosines.
    fn fold(&mut self, distance: f64, axis: DVec3, bend: DVec3) {
        let (upper, lower) = (self.lengths[0], self.lengths[1]);
        let distance = distance.min(upper + lower).max((upper - lower).abs());
        let along = if distance > 0.0 { (distance + (upper - lower) * (upper + lower) / distance) / 2.0 } else { 0.0 };
        self.points[1] = axis * along + bend * (upper * upper - along * along).max(0.0).sqrt();
        self.points[2] = axis * distance;
    }

    /// Solves a chain of three or more bones by deepening or flattening its curve. This keeps the chain's shape and
    /// converges in a few rounds even at full stretch, where FABRIK is slow. FABRIK takes over if the chain must double
    /// back.
    fn bend(&mut self, distance: f64, axis: DVec3, bend: DVec3, length: f64) {
        let (bones, target) = (self.lengths.len(), axis * distance);
        let arrived = |points: &[DVec3]| points[bones].distance(target) <= NEAR_ENOUGH * length;
        if self.points.iter().all(|point| point.reject_from_normalized(axis).length() <= STRAIGHT * length) {
            for (index, point) in self.points.iter_mut().enumerate() {
                let along = index as f64 / bones as f64;
                *point += bend * (8.0 * STRAIGHT * length * along * (1.0 - along));
            }
        }
        for _ in 0..MAX_CURLS {
            self.curl(distance, axis, length);
            if arrived(&self.points) {
                return;
            }
            let turn = rotation_arc(self.points[bones], axis);
            for point in &mut self.points {
                *point = turn * *point;
            }
        }
        for _ in 0..MAX_PASSES {
            if arrived(&self.points) {
                return;
            }
            let Self { points, lengths, .. } = self;
            points[bones] = target;
            for bone in (0..bones).rev() {
                points[bone] = points[bone + 1] + (points[bone] - points[bone + 1]).normalize_or(bend) * lengths[bone];
            }
            points[0] = DVec3::ZERO;
            for bone in 0..bones {
                points[bone + 1] = points[bone] + (points[bone + 1] - points[bone]).normalize_or(bend) * lengths[bone];
            }
        }
    }

    /// Scales the tangent of half of each bone's angle to `axis` by one factor, so that the chain spans `distance`.
    fn curl(&mut self, distance: f64, axis: DVec3, length: f64) {
        let Self { points, lengths, .. } = self;
        for bone in 0..lengths.len() {
            let direction = (points[bone + 1] - points[bone]).normalize_or(axis);
            points[bone] = direction.reject_from_normalized(axis) / (1.0 + direction.dot(axis)).max(1e-9);
        }
        // The span is a convex, decreasing function of the factor's square, so Newton's method can't overshoot from 0.
        let mut square = 0.0;
        for _ in 0..MAX_NEWTON_STEPS {
            let (mut excess, mut slope) = (-distance, 0.0);
            for (tangent, bone) in points.iter().zip(lengths.iter()) {
                let share = 1.0 / (1.0 + square * tangent.length_squared());
                excess += bone * (2.0 * share - 1.0);
                slope += bone * 2.0 * share * share * tangent.length_squared();
            }
            if excess <= 0.1 * NEAR_ENOUGH * length || slope < 1e-12 * length {
                break;
            }
            square += excess / slope;
        }
        let mut joint = DVec3::ZERO;
        for (point, bone) in points.iter_mut().zip(lengths.iter()) {
            let tangent = std::mem::replace(point, joint) * square.sqrt();
            let size = tangent.length_squared();
            joint += (axis * (1.0 - size) + tangent * 2.0) * (bone / (1.0 + size));
        }
        points[lengths.len()] = joint;
    }

    /// Rotates each joint so that the next joint lands on its solved position.
    fn follow_points(&mut self) {
        let mut parent = DAffine3::from_translation(-self.links[0].translation);
        for index in 0..self.lengths.len() {
            let (next, link) = (self.links[index + 1].translation, &mut self.links[index]);
            let joint = parent.transform_point3(link.translation);
            link.point(next, parent.matrix3.inverse() * (self.points[index + 1] - joint));
            parent *= link.matrix();
        }
    }
}
