//! Inverse kinematics within joint limits.
//!
//! A knee or an elbow turns about its hinge until the chain spans the distance to the target, and the first joint then
//! aims the chain. That is exact for two bones, and for a longer chain whose target is within reach of the limb at its
//! end. Other limited chains repeat those steps, with their remaining joints each pointing the tip at the target (cyclic
//! coordinate descent).

use glam::{DAffine3, DVec3};

use super::chain::{Chain, Link};
use super::ik::{Guide, sideways, turn_between};
use crate::exact::{from_axis_angle, rotation_arc};

const MAX_PASSES: usize = 24;
/// Under this sine of a joint's bend, the hinge says more about where the joint points than its position does.
const NEARLY_STRAIGHT: f64 = 0.2;

impl Link {
    /// Turns a hinge so that `end`, in the link's space, is `distance` from `start`, in the space of the link above, or
    /// as near to that as the limit allows. Of the two angles that do so, it takes the one on the side that the hinge folds
    /// to, or with `keeps_side` the side that `end` is on.
    fn span(&mut self, axis: DVec3, [start, end]: [DVec3; 2], distance: f64, keeps_side: bool) {
        let Some(limit) = self.limit else { return };
        let (upper, end) = (self.translation - start, end * self.scale);
        let wanted = (distance * distance - upper.length_squared() - end.length_squared()) / 2.0;
        // A clip's sideways bend fades as the joint straightens, or the limb could never stretch fully.
        let gap = |dot: f64| (upper.length() * end.length() - dot).max(0.0);
        let (gap_wanted, gap_now) = (gap(wanted), gap(upper.dot(self.rotation * end)));
        if gap_wanted < gap_now {
            self.rotation = limit.scale_sideways_bend(self.rotation, (gap_wanted / gap_now).sqrt());
        }
        let lower = self.rotation * end;
        let fixed = upper.dot(axis) * lower.dot(axis);
        let (cos, sin) = (upper.dot(lower) - fixed, upper.cross(lower).dot(axis));
        let bend = libm::acos(((wanted - fixed) / (cos * cos + sin * sin).sqrt()).clamp(-1.0, 1.0));
        if bend.is_finite() {
            let side = if keeps_side { sin.signum() } else { self.folding_sense(axis, upper) };
            let turn = bend * side - libm::atan2(sin, cos);
            self.rotation = from_axis_angle(axis, turn) * self.rotation;
            self.keep_in_range();
        }
    }

    /// 1 if most of the hinge's range is a positive turn from the line of `upper`, and otherwise -1.
    fn folding_sense(&self, axis: DVec3, upper: DVec3) -> f64 {
        let middle = self.limit.and_then(|limit| limit.middle_of_hinge());
        middle.map_or(1.0, |bone| upper.cross(bone).dot(axis).signum())
    }
}

impl Chain {
    /// Solves two bones whose middle joint is a hinge. `axis` is the line to the tip as animated.
    pub(super) fn swing_hinged(&mut self, hinge: DVec3, axis: DVec3, target: DVec3, guide: Guide) {
        let plane = guide.new_plane((axis, self.hinged_bend(hinge, axis)), target);
        let (tip, scale) = (self.links[2].translation, self.lengths[0] / self.links[1].translation.length());
        self.links[1].span(hinge, [DVec3::ZERO, tip], target.length() / scale, false);
        self.measure();
        let axis = self.points[2].normalize_or(axis);
        self.links[0].rotation = turn_between((axis, self.hinged_bend(hinge, axis)), plane) * self.links[0].rotation;
    }

    /// The side of `axis` that the middle joint points to. It changes smoothly as the chain straightens.
    fn hinged_bend(&self, hinge: DVec3, axis: DVec3) -> DVec3 {
        let (upper, to_top) = (self.links[1].translation, self.links[0].matrix().matrix3);
        let lower = to_top.inverse() * (self.points[2] - self.points[1]);
        let hinge = hinge * self.links[1].folding_sense(hinge, upper);
        let normal = upper.normalize_or_zero().cross(lower.normalize_or_zero());
        let trust = (normal.dot(hinge) / NEARLY_STRAIGHT).clamp(0.0, 1.0);
        let normal = hinge.lerp(normal.normalize_or_zero(), trust * trust);
        sideways(to_top * (upper + lower).cross(normal), axis).unwrap_or_else(|| axis.any_orthonormal_vector())
    }

    /// Takes the lowest hinge and the joint above it as two bones, and solves those. Returns false unless there is such a
    /// limb, with a free top, below the chain's first joint.
    fn close_limb(&mut self, target: DVec3) -> bool {
        let bones = self.links.len() - 1;
        let hinge = (2..bones).rev().find_map(|index| Some((index, self.links[index].limit?.hinge_axis()?)));
        let Some((index, axis)) = hinge.filter(|&(index, _)| self.links[index - 1].limit.is_none()) else {
            return false;
        };
        let (above, [upper, lower, below @ .., tip]) = self.links.split_at_mut(index - 1) else { return false };
        let descend = |point: DVec3, link: &Link| link.rotation.conjugate() * (point - link.translation) / link.scale;
        let ascend = |point: DVec3, link: &Link| link.translation + link.rotation * (point * link.scale);
        let goal = above.iter().fold(target + above[0].translation, descend);
        let end = below.iter().rev().fold(tip.translation, ascend);
        lower.span(axis, [DVec3::ZERO, end], descend(goal, upper).length(), false);
        upper.point(ascend(end, lower), goal - upper.translation);
        true
    }

    /// Brings the tip back towards `target`, which is relative to the first joint, after limits have moved it.
    pub(super) fn settle_within_limits(&mut self, target: DVec3, tolerance: f64) {
        let bones = self.links.len() - 1;
        let mut top_is_free = self.links[0].limit.is_none();
        // The passes then have little or nothing left to do, and must not throw a hinge to its other side for that.
        let is_closed = self.close_limb(target);
        let mut last_miss = f64::INFINITY;
        for _ in 0..MAX_PASSES {
            let to_top = DAffine3::from_translation(-self.links[0].translation);
            let mut above = self.links[..bones].iter().fold(to_top, |matrix, link| matrix * link.matrix());
            let mut end = self.links[bones].translation;
            let miss = above.transform_point3(end).distance(target);
            if miss <= tolerance || (std::mem::replace(&mut last_miss, miss) - miss).abs() <= tolerance / 10.0 {
                return;
            }
            for (index, link) in self.links[..bones].iter_mut().enumerate().rev() {
                above *= link.matrix().inverse();
                let from_top = above.inverse();
                let goal = from_top.transform_point3(target);
                let (now, wanted) = (link.rotation * (end * link.scale), goal - link.translation);
                match link.limit.and_then(|limit| limit.hinge_axis()) {
                    Some(axis) if index > 0 && top_is_free => {
                        link.span(axis, [from_top.translation, end], goal.distance(from_top.translation), is_closed);
                    }
                    Some(axis) => {
                        let flat = |vector: DVec3| vector.reject_from_normalized(axis);
                        link.rotation = rotation_arc(flat(now), flat(wanted)) * link.rotation;
                    }
                    None => link.point(end, wanted),
                }
                let was_clamped = link.keep_in_range();
                if index == 0 {
                    top_is_free = !was_clamped;
                }
                end = link.matrix().transform_point3(end);
            }
        }
    }
}
