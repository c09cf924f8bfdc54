//! Joint limits: the range within which solvers may turn a joint.
//!
//! A joint's turn from rest is split, in the joint's own frame, into a bend of the bone and a twist about it. A limit
//! always widens to hold the animated pose, so it restrains what solvers add and never changes a clip.

use std::f64::consts::PI;

use glam::{DQuat, DVec2, DVec3, Vec3};

use super::{Pose, Skeleton, model_rotation, wrap_angle};
use crate::exact::{from_axis_angle, from_scaled_axis};

/// A joint that is outside its range by less than this many radians is left alone. Poses have 32 bits.
const TOLERANCE: f64 = 1e-6;
/// The share of the way to its limit that a joint turns before [`JointLimit::ease`] starts to hold it back.
const EASY_SHARE: f64 = 0.6;

/// How a joint may bend, in radians from its rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bend {
    /// About one axis only, like a knee.
    Hinge {
        /// The least angle.
        min: f64,
        /// The greatest angle.
        max: f64,
    },
    /// In any direction, like a shoulder.
    Cone {
        /// The greatest angle between the bone and its direction at rest.
        swing: f64,
    },
}

/// The range of one joint of one rig.
///
/// The joint's frame has X along the bone and Z as the hinge axis. A positive angle about Z flexes a knee or an elbow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JointLimit {
    /// The joint's node.
    pub node: usize,
    /// The joint's frame at rest, relative to the node that the joint is joined to, which is usually its parent.
    pub parent_axes: DQuat,
    /// The joint's frame, relative to the joint's own node.
    pub own_axes: DQuat,
    /// How the bone may bend.
    pub bend: Bend,
    /// The least and the greatest twist about the bone, in radians from rest.
    pub twist: [f64; 2],
    pub(crate) fold: Option<Fold>,
}

/// A hinge's range in the form that planted feet use, which needs no trigonometry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fold {
    /// The side towards which the bone bends, in the space of the joint's carrier.
    pub side: Vec3,
    /// The cosines of the angle between the two bones, when the joint is bent most and least.
    pub cosines: [f32; 2],
}

/// A joint's turn from rest, in radians.
#[derive(Clone, Copy)]
struct Angles {
    /// For a hinge, the angle about its axis and the angle out of its plane. For a cone, the swing as a scaled axis.
    bend: DVec2,
    twist: f64,
}

impl JointLimit {
    /// The joint's turn from rest in its own frame, given its local rotation.
    pub fn turn(&self, local: DQuat) -> DQuat {
        self.parent_axes.conjugate() * local * self.own_axes
    }

    /// The nearest local rotation that the limit allows, or `None` if it allows `local` itself. The range is widened
    /// to hold the local rotation `animated`.
    pub fn clamp(&self, local: DQuat, animated: DQuat) -> Option<DQuat> {
        let angles = self.angles(local);
        self.clamped(angles, None)?;
        self.clamped(angles, Some(self.angles(animated))).map(|angles| self.rotation(angles))
    }

    /// Like [`clamp`](Self::clamp), but the joint slows as it nears the limit and never quite gets there. The result is
    /// a smooth function of `local`, which a search needs.
    pub(super) fn ease(&self, local: DQuat, animated: DQuat) -> DQuat {
        let (angles, from) = (self.angles(local), self.angles(animated));
        let eased = |angle: f64, [min, max]: [f64; 2], from: f64| {
            let change = wrap_angle(angle - from);
            let room = if change > 0.0 { max - from } else { from - min }.max(0.0);
            if max - min >= 2.0 * PI {
                angle
            } else {
                from + saturate(change.abs(), EASY_SHARE * room, room).copysign(change)
            }
        };
        let bend = match self.bend {
            Bend::Hinge { min, max } => from.bend.with_x(eased(angles.bend.x, [min, max], from.bend.x)),
            Bend::Cone { swing } => {
                let (start, most) = (from.bend.length(), swing.max(from.bend.length()));
                let easy = start + EASY_SHARE * (most - start);
                angles.bend.normalize_or_zero() * saturate(angles.bend.length(), easy, most)
            }
        };
        self.rotation(Angles { bend, twist: eased(angles.twist, self.twist, from.twist) })
    }

    /// How far a local rotation is outside the range, in radians.
    pub fn excess(&self, local: DQuat) -> f64 {
        let angles = self.angles(local);
        self.clamped(angles, None).map_or(0.0, |allowed| allowed.distance(angles))
    }

    /// A hinge's axis, in the space that `parent_axes` is in.
    pub(crate) fn hinge_axis(&self) -> Option<DVec3> {
        matches!(self.bend, Bend::Hinge { .. }).then(|| self.parent_axes * DVec3::Z)
    }

    /// The way that a hinge's bone points in the middle of its range, in the space that `parent_axes` is in.
    pub(super) fn middle_of_hinge(&self) -> Option<DVec3> {
        let Bend::Hinge { min, max } = self.bend else { return None };
        let (sin, cos) = libm::sincos((min + max) / 2.0);
        Some(self.parent_axes * DVec3::new(cos, sin, 0.0))
    }

    /// Scales the angle by which a hinge's bone is out of its plane.
    pub(super) fn scale_sideways_bend(&self, local: DQuat, factor: f64) -> DQuat {
        let angles = self.angles(local);
        self.rotation(Angles { bend: angles.bend * DVec2::new(1.0, factor), ..angles })
    }

    /// The joint's rotation in `pose`, relative to its carrier.
    pub(crate) fn rotation_in(&self, skeleton: &Skeleton, pose: &Pose) -> DQuat {
        let in_model = |node| model_rotation(skeleton, pose, node).as_dquat();
        match skeleton.carrier(self.node).filter(|&carrier| Some(carrier) != skeleton.parent(self.node)) {
            Some(carrier) => in_model(carrier).conjugate() * in_model(self.node),
            None => pose.rotation(self.node).as_dquat(),
        }
    }

    fn angles(&self, local: DQuat) -> Angles {
        let turn = self.turn(local);
        let bone = turn * DVec3::X;
        let bend = match self.bend {
            Bend::Hinge { .. } => {
                DVec2::new(libm::atan2(bone.y, bone.x), libm::atan2(-bone.z, bone.truncate().length()))
            }
            Bend::Cone { .. } => {
                let axis = DVec2::new(-bone.z, bone.y);
                axis.normalize_or(DVec2::Y) * libm::atan2(axis.length(), bone.x)
            }
        };
        let twist = self.bent(bend).conjugate() * turn;
        Angles { bend, twist: wrap_angle(2.0 * libm::atan2(twist.x, twist.w)) }
    }

    fn bent(&self, bend: DVec2) -> DQuat {
        match self.bend {
            Bend::Hinge { .. } => from_axis_angle(DVec3::Z, bend.x) * from_axis_angle(DVec3::Y, bend.y),
            Bend::Cone { .. } => from_scaled_axis(DVec3::new(0.0, bend.x, bend.y)),
        }
    }

    fn rotation(&self, angles: Angles) -> DQuat {
        self.parent_axes * self.bent(angles.bend) * from_axis_angle(DVec3::X, angles.twist) * self.own_axes.conjugate()
    }

    fn clamped(&self, angles: Angles, animated: Option<Angles>) -> Option<Angles> {
        let bend = match self.bend {
            Bend::Hinge { min, max } => DVec2::new(
                clamp_angle(angles.bend.x, [min, max], animated.map(|it| it.bend.x)),
                clamp_angle(angles.bend.y, [0.0, 0.0], animated.map(|it| it.bend.y)),
            ),
            Bend::Cone { swing } => {
                angles.bend.clamp_length_max(swing.max(animated.map_or(0.0, |it| it.bend.length())))
            }
        };
        let allowed = Angles { bend, twist: clamp_angle(angles.twist, self.twist, animated.map(|it| it.twist)) };
        (allowed.distance(angles) > TOLERANCE).then_some(allowed)
    }
}

impl Angles {
    fn distance(self, other: Self) -> f64 {
        let differences = (self.bend - other.bend).extend(self.twist - other.twist);
        differences.map(wrap_angle).length()
    }
}

/// `value` up to `easy`, and beyond that less and less more, never passing `most`.
pub(crate) fn saturate(value: f64, easy: f64, most: f64) -> f64 {
    let (excess, room) = (value - easy, (most - easy).max(0.0));
    if excess > 0.0 { easy + room / (1.0 + (room / excess) * (room / excess)).sqrt() } else { value }
}

/// The nearest angle round the circle that is within `min..=max`, once that range is widened to hold `animated`.
fn clamp_angle(angle: f64, [min, max]: [f64; 2], animated: Option<f64>) -> f64 {
    let near = |angle: f64, middle: f64| middle + wrap_angle(angle - middle);
    let animated = animated.map_or(min, |animated| near(animated, (min + max) / 2.0));
    let (min, max) = (min.min(animated), max.max(animated));
    if max - min >= 2.0 * PI { angle } else { near(angle, (min + max) / 2.0).max(min).min(max) }
}

/// The limit of `node` in a list that is sorted by node.
pub(crate) fn limit_of(limits: &[JointLimit], node: usize) -> Option<&JointLimit> {
    limits.binary_search_by_key(&node, |limit| limit.node).ok().map(|index| &limits[index])
}

/// Keeps a solver's changes within the joint limits, whatever the solver is.
#[derive(Debug, Default)]
pub(crate) struct LimitGuard {
    animated: Vec<DQuat>,
}

impl LimitGuard {
    /// Notes the limited joints' rotations in an ordinary pose, before a solver runs.
    pub fn record(&mut self, skeleton: &Skeleton, pose: &Pose, limits: &[JointLimit]) {
        self.animated.clear();
        self.animated.extend(limits.iter().map(|limit| limit.rotation_in(skeleton, pose)));
    }

    /// Brings back the joints that the solver took out of range. Loose nodes must be relative to their carriers.
    pub fn enforce(&self, pose: &mut Pose, limits: &[JointLimit]) {
        for (limit, &animated) in limits.iter().zip(&self.animated) {
            let local = pose.rotation(limit.node).as_dquat();
            if local != animated
                && let Some(allowed) = limit.clamp(local.normalize(), animated.normalize()).filter(|it| it.is_finite())
            {
                pose.set_rotation(limit.node, allowed.as_quat());
            }
        }
    }
}
