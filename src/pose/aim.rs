//! Turns a node, and some joints above it, to face a point.

use glam::{DAffine3, DQuat, DVec3};

use super::chain::Chain;
use super::{Pose, Skeleton};

pub(crate) struct Aim {
    pub node: usize,
    /// How many joints share the turn equally: the node and those above it.
    pub joints: usize,
    /// The way that the node faces, in the rest pose's model axes.
    pub forward: DVec3,
    /// In model space.
    pub target: DVec3,
    /// The most that it turns from where it faced, in radians.
    pub limit: f64,
    /// The share of that turn which it makes.
    pub weight: f64,
}

pub(crate) fn aim(skeleton: &Skeleton, pose: &mut Pose, aim: &Aim, chain: &mut Chain) {
    let mut parent = chain.load(skeleton, pose, skeleton.carriers(aim.node).take(aim.joints.max(1)));
    let forward = skeleton.rest_matrix(aim.node).as_daffine3().matrix3.inverse() * aim.forward;
    let (count, mut faced) = (chain.links.len(), None);
    for index in 0..count {
        let below = chain.links[index + 1..].iter().fold(DAffine3::IDENTITY, |matrix, link| matrix * link.matrix());
        let link = &mut chain.links[index];
        // Turning a joint above the node moves it, so the way to the target is taken anew for each.
        let node = parent * link.matrix() * below;
        let facing = node.matrix3 * forward;
        let way = aim.target - node.translation;
        let goal = towards(*faced.get_or_insert(facing), way, |angle| angle.min(aim.limit) * aim.weight);
        let share = towards(facing, goal, |angle| angle / (count - index) as f64);
        link.point(below.matrix3 * forward, parent.matrix3.inverse() * share);
        link.store(pose, 1.0);
        parent *= link.matrix();
    }
}

/// Turns `from` towards `to`, by an angle that depends on the one between them. Right behind, it turns about Y.
fn towards(from: DVec3, to: DVec3, turn: impl Fn(f64) -> f64) -> DVec3 {
    let (Some(from), Some(to)) = (from.try_normalize(), to.try_normalize()) else { return from };
    let across = from.cross(to);
    let angle = libm::atan2(across.length(), from.dot(to));
    let axis = if across.length() > 1e-9 { across } else { DVec3::Y.reject_from_normalized(from) };
    let (sin, cos) = libm::sincos(turn(angle) / 2.0);
    DQuat::from_vec4((axis.normalize_or(DVec3::X) * sin).extend(cos)) * from
}
