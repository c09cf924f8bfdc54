//! How far each joint of a ragdoll turns: the actor's own limit, or else a range by the joint's role or shape.

use std::f64::consts::PI;

use glam::{DQuat, DVec3};

use super::parts::{Part, fit, role};
use crate::asset::Rig;
use crate::exact::{from_axis_angle, rotation_arc};
use crate::pose::{Bend, JointLimit, model_rotation};
use crate::world::Actor;

/// A joint's range, which is the same to either side of its middle.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct JointRange {
    /// The joint's frame in the rotation space of the node's carrier.
    pub(super) parent_axes: DQuat,
    /// The joint's frame in the node's own rotation space.
    pub(super) own_axes: DQuat,
    /// The angles.
    pub kind: JointKind,
}

/// The ways in which a joint turns. Angles are in radians, and the bone runs along X.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum JointKind {
    /// It turns about Z alone.
    Hinge {
        /// Half of the range.
        angle: f64,
    },
    /// It swings within a cone, and twists about the bone.
    Cone {
        /// The angle between the cone's axis and its side.
        swing: f64,
        /// Half of the range.
        twist: f64,
    },
}

impl From<&JointLimit> for JointRange {
    fn from(limit: &JointLimit) -> Self {
        let (parent_axes, own_axes, [least, most]) = (limit.parent_axes, limit.own_axes, limit.twist);
        match limit.bend {
            Bend::Hinge { min, max } => Self {
                parent_axes: parent_axes * from_axis_angle(DVec3::Z, min.midpoint(max)),
                own_axes,
                kind: JointKind::Hinge { angle: (max - min) / 2.0 },
            },
            Bend::Cone { swing } => Self {
                parent_axes,
                own_axes: own_axes * from_axis_angle(DVec3::X, -least.midpoint(most)),
                // A twist has no meaning once the bone points straight back.
                kind: JointKind::Cone { swing: swing.min(0.9 * PI), twist: (most - least) / 2.0 },
            },
        }
    }
}

/// A joint's range where the actor's pose has it, for drawing.
#[derive(Clone, Copy, Debug)]
pub struct PosedRange {
    /// The joint's node.
    pub node: usize,
    /// The joint's frame in model space. X points to the middle of the range.
    pub axes: DQuat,
    /// The way that the bone points, in model space.
    pub bone: DVec3,
    /// The angles.
    pub kind: JointKind,
}

impl Actor {
    /// The ranges of the actor's limited joints, and of all other joints of its ragdoll if it has one.
    pub fn posed_ranges(&self) -> Vec<PosedRange> {
        let (rig, skeleton) = (&*self.model.rig, self.model.rig.skeleton());
        let mut ranges = Vec::from_iter(self.limits().iter().map(|limit| (limit.node, JointRange::from(limit))));
        if let Some(parts) = self.ragdoll().map(|ragdoll| fit(rig, &ragdoll.options, 1.0).list) {
            let unlimited =
                (1..parts.len()).filter(|&at| parts[at].is_free && self.limit(parts[at].capsule.node).is_none());
            ranges.extend(unlimited.map(|index| (parts[index].capsule.node, natural(rig, &parts, index))));
        }
        let rotation = |node: usize| model_rotation(skeleton, self.pose(), node).as_dquat();
        let posed = |(node, range): (usize, JointRange)| PosedRange {
            node,
            axes: skeleton.carrier(node).map_or(DQuat::IDENTITY, rotation) * range.parent_axes,
            bone: rotation(node) * range.own_axes * DVec3::X,
            kind: range.kind,
        };
        ranges.into_iter().map(posed).collect()
    }
}

/// Where the middle of a cone points, along the body's outward, upward and forward axes.
enum Middle {
    /// A direction, whatever the rest pose.
    At(DVec3),
    /// The bone's rest direction, plus this.
    Leaning(DVec3),
}

/// The range of a part that the actor has no limit for.
pub(super) fn natural(rig: &Rig, parts: &[Part], index: usize) -> JointRange {
    let (part, anatomy) = (&parts[index], &rig.file.anatomy);
    let (skeleton, standing, node) = (rig.skeleton(), anatomy.reference(&rig.file), part.capsule.node);
    let is_top_of_leg = part.is_leg && part.carrier.is_none_or(|carrier| !parts[carrier].is_leg);
    if !anatomy.is_humanoid
        && part.is_leg
        && !is_top_of_leg
        && let Some(hinge) = rig.natural_hinge(node)
    {
        return JointRange::from(&hinge);
    }

    let role_node = |name: &str| anatomy.roles.iter().find(|(role, _)| role == name).map(|&(_, node)| node);
    // A spine or a neck has one range, which its joints share however many they are.
    let joints_between = |low: &str, high: &str| {
        let (low, high) = role_node(low).zip(role_node(high))?;
        let is_between = |node: usize| node != low && skeleton.carries(low, node) && skeleton.carries(node, high);
        is_between(node).then(|| parts.iter().filter(|part| is_between(part.capsule.node)).count() as f64)
    };
    let (role, upright) = (role(rig, node), Middle::Leaning(DVec3::ZERO));
    let (swing, twist, middle) = match role.trim_start_matches("left_").trim_start_matches("right_") {
        "upper_arm" => (88.0, 50.0, Middle::At(DVec3::new(0.8, -0.35, 0.45))),
        "upper_leg" => (55.0, 30.0, Middle::At(DVec3::new(0.18, -0.8, 0.56))),
        "hand" => (45.0, 25.0, upright),
        "foot" => (28.0, 12.0, upright),
        _ if let Some(count) = joints_between("hips", "chest") => {
            (45.0 / count, 35.0 / count, Middle::Leaning(DVec3::Z * 0.3 / count))
        }
        _ if let Some(count) = joints_between("chest", "head") => {
            (36.0 / count.sqrt(), 50.0 / count, Middle::Leaning(DVec3::Z * 0.1 / count))
        }
        _ if is_top_of_leg => (45.0, 15.0, upright),
        _ => {
            // A long, thin part such as a tail bends further than a stout one such as a back.
            let slenderness = part.capsule.from.distance(part.capsule.to) / (2.0 * part.capsule.radius);
            (22.0 + 18.0 * slenderness.min(1.0), 15.0, upright)
        }
    };

    let position = |node: usize| standing.rest_matrix(node).translation.as_dvec3();
    let placed = part.capsule.placed(skeleton, &standing.rest_matrix(node).as_daffine3());
    let mut children = parts.iter().filter(|other| other.carrier == Some(index));
    let tip = match (children.next(), children.next()) {
        (Some(only), None) => position(only.capsule.node),
        _ => placed.from.midpoint(placed.to),
    };
    let facing = anatomy.facing(&rig.file).as_dquat();
    let is_trunk = joints_between("hips", "head").is_some();
    let bone = if is_trunk { facing * DVec3::Y } else { (tip - position(node)).normalize_or(DVec3::Y) };
    let outward = DVec3::new(if role.starts_with("right_") { -1.0 } else { 1.0 }, 1.0, 1.0);
    let middle = match middle {
        Middle::At(direction) => facing * (direction * outward),
        Middle::Leaning(lean) => bone + facing * lean,
    };
    let (own, rest) = (rotation_arc(DVec3::X, bone), |node| standing.rest_rotation(node).as_dquat().normalize());
    let carrier = skeleton.carrier(node).map_or(DQuat::IDENTITY, rest);
    JointRange {
        parent_axes: carrier.conjugate() * rotation_arc(bone, middle) * own,
        own_axes: rest(node).conjugate() * own,
        kind: JointKind::Cone { swing: f64::to_radians(swing), twist: f64::to_radians(twist) },
    }
}
