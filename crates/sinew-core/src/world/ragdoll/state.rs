//! A running ragdoll, as the plain data that a simulation reads and writes.

use std::any::Any;
use std::sync::Arc;

use glam::{DQuat, DVec3, Quat};

use super::parts::MAX_BODIES;
use super::{JointRange, RagdollOptions, SUPPORTING_STRENGTH};
use crate::animator::ActorId;
use crate::asset::Capsule;
use crate::pose::{Pose, Transform};
use crate::world::Frame;

/// An animation that turns no body faster than this many radians a second holds still.
const MIN_DRIVING_SPIN: f64 = 0.01;

/// Where a body is and how it moves, in the world and in its actor's own time.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct BodyMotion {
    /// The centre of the capsule, which is also the centre of mass.
    pub position: DVec3,
    /// The rotation of the body's node.
    pub rotation: DQuat,
    /// In metres a second.
    pub velocity: DVec3,
    /// The angular velocity, in radians a second about the world's axes.
    pub spin: DVec3,
}

/// One rigid body of a ragdoll.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct RagdollBody {
    /// The node that the body moves.
    pub node: usize,
    /// From the centre to the centre of one end of the capsule, in the body's axes.
    pub half_axis: DVec3,
    /// The capsule's radius in metres.
    pub radius: f64,
    /// From the centre to the node, in the body's axes.
    pub pivot: DVec3,
    /// In kilograms.
    pub mass: f64,
    /// The moment of inertia, the same about every axis.
    pub inertia: f64,
    /// Whether the body is simulated. Outside a partial ragdoll's root, bodies only follow the animation.
    pub is_free: bool,
    /// Whether the body is part of a leg.
    pub is_leg: bool,
    /// The joint to an earlier body. Only the first body has none.
    pub joint: Option<RagdollJoint>,
    /// Where the body is.
    pub motion: BodyMotion,
    /// Where the animation has the body at the end of this tick, and the mean velocities that took it there.
    pub target: BodyMotion,
    /// The target's velocity and spin when the simulation last followed it.
    pub followed: [DVec3; 2],
    /// A bit for each of the ragdoll's bodies that this one passes through, until they are apart.
    pub overlaps: u64,
    /// How much thinner the capsule is for now, because the animation left it in the ground. `None` until measured.
    pub inset: Option<f64>,
    /// A point and the normal of a surface that the animation left the body poking through, until it has been drawn back.
    #[serde(default)]
    pub caught_on: Option<[DVec3; 2]>,
    /// The position and rotation that the body must stay near to come to rest.
    pub still_at: (DVec3, DQuat),
}

/// The joint between a body and its parent. Its anchor on the body itself is the body's `pivot`.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct RagdollJoint {
    /// The index of the parent body.
    pub parent: usize,
    /// The joint's position, from the parent's centre and in the parent's axes.
    pub anchor: DVec3,
    /// The joint's frame in the parent's axes.
    pub parent_axes: DQuat,
    /// The joint's frame in the body's own axes. The two frames agree in the middle of the range.
    pub own_axes: DQuat,
    /// How far the joint turns.
    pub range: JointRange,
    /// The moment of inertia about the joint of all that it carries.
    pub load: f64,
    /// The range, widened to hold the pose that the ragdoll started from or follows: the least and greatest angle of a
    /// hinge or a twist, and the greatest swing. `None` until measured.
    pub room: Option<[f64; 3]>,
    /// The part of the animation's rotation that a hinge can't make, and so keeps.
    pub off_axis: DQuat,
}

/// A summary of the scenery around a sleeping ragdoll, which wakes if the summary changes.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Surroundings {
    /// How many pieces there are.
    pub pieces: u64,
    /// Sums of points that move with the pieces.
    pub places: [DVec3; 3],
}

/// The bodies of a ragdoll that shows.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct RagdollState {
    /// The bodies, each after its parent. There are at most 64.
    pub bodies: Vec<RagdollBody>,
    /// The longest side of the standing body, in metres.
    pub size: f64,
    /// The ragdoll's strength in this tick.
    pub strength: f64,
    /// Set when something other than the simulation has placed the bodies. The simulation clears it.
    pub is_new: bool,
    /// Whether the bodies have come to rest.
    pub is_resting: bool,
    /// For how many seconds the bodies have been limp.
    #[serde(default)]
    pub limp_for: f64,
    /// For how many seconds the bodies have been still and undisturbed.
    pub quiet_for: f64,
    /// For how many seconds the body as a whole has been going nowhere, though its limbs may still move.
    pub slow_for: f64,
    /// What was around the ragdoll when it fell asleep. `None` while it is awake.
    pub asleep_in: Option<Surroundings>,
    /// Whatever else the simulation needs to carry on exactly from here, once the actor has been saved and restored.
    #[serde(skip)]
    pub simulation: Option<Arc<dyn Any + Send + Sync>>,

    pub(super) built_with: Arc<RagdollOptions>,
    /// The actor's scale when the bodies were made.
    pub(super) scale: DVec3,
    /// Whether the actor's rig has changed, so that the indices of nodes mean nothing.
    pub(super) has_lost_rig: bool,
    /// What the ragdoll does to each node.
    pub(super) roles: Arc<[NodeRole]>,
    /// The actor's world frame in the last tick.
    pub(super) frame: Frame,
    /// The local transforms of the nodes between and beyond the bodies, relative to their carriers.
    pub(super) held: Pose,
    /// The nodes that the ground has turned because they hold a prop, each with that turn in its own axes.
    #[serde(default)]
    pub(super) prop_turns: Vec<(usize, Quat)>,
    /// How closely `held` follows the animation, from 0 to 1.
    pub(super) liveliness: f64,
    /// The last evaluated pose, and what feet, pose handlers and IK made of it. The next targets get the same change.
    pub(super) evaluated: Pose,
    pub(super) finished: Pose,
    /// Whether the animation cuts to another pose in this tick.
    pub(super) is_cut: bool,
    /// Whether the last targets jumped, or `None` if the last tick had no targets.
    pub(super) jumped: Option<bool>,
    /// For each body, the turn from the animation to the body in the last blend, so that the next goes the same way.
    pub(super) gaps: Vec<Quat>,
    /// A fallen body's pose, and the actor's frame that it is right for. It is kept until the bodies move.
    pub(super) shown: Pose,
    pub(super) shown_in: Option<Frame>,
}

/// A ragdoll's bodies, taken from their actor to be simulated.
#[derive(Clone, Debug)]
pub struct LentRagdoll {
    /// The actor that they belong to.
    pub actor: ActorId,
    /// The actor's own time scale.
    pub time_scale: f64,
    /// The bodies.
    pub state: Box<RagdollState>,
}

/// What a ragdoll does to a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) enum NodeRole {
    /// It is left to the animation.
    Outside,
    /// A simulated body carries it.
    Held,
    /// It turns with the simulated body of this index.
    Jointed(u8),
    /// No other body carries it, so the body of this index gives its position too.
    Top(u8),
}

impl RagdollBody {
    /// The body's capsule in the world.
    pub fn capsule(&self) -> Capsule {
        let (centre, half) = (self.motion.position, self.motion.rotation * self.half_axis);
        Capsule { from: centre - half, to: centre + half, radius: self.radius }
    }

    /// The position of the body's node in the world.
    pub fn pivot_position(&self) -> DVec3 {
        self.motion.position + self.motion.rotation * self.pivot
    }
}

impl BodyMotion {
    /// Moves and turns the motion with a rigid frame that goes from one position and rotation to another.
    pub(super) fn carry(&mut self, from: (DVec3, DQuat), to: (DVec3, DQuat)) {
        let turn = (to.1 * from.1.conjugate()).normalize();
        *self = Self {
            position: to.0 + turn * (self.position - from.0),
            rotation: (turn * self.rotation).normalize(),
            velocity: turn * self.velocity,
            spin: turn * self.spin,
        };
    }
}

impl RagdollState {
    /// Whether the bodies are pulled towards their targets in the world, which holds them up.
    pub fn is_supported(&self) -> bool {
        self.strength >= SUPPORTING_STRENGTH
    }

    /// Whether some bodies only follow the animation.
    pub fn is_partial(&self) -> bool {
        !self.bodies[0].is_free
    }

    /// Whether the bodies' targets are kept up to date. A whole, limp ragdoll needs none.
    pub fn has_targets(&self) -> bool {
        self.strength > 0.0 || self.is_partial()
    }

    /// Whether the ragdoll may stop being simulated once it is still. One that follows a moving animation may not.
    pub fn can_sleep(&self) -> bool {
        let is_driven = || self.bodies.iter().any(|body| body.target.spin.length() > MIN_DRIVING_SPIN);
        !self.has_targets() || !(self.is_supported() || self.is_partial() || is_driven())
    }

    /// Makes a sleeping ragdoll move again. It counts as resting until its bodies really do.
    pub fn wake(&mut self) {
        (self.asleep_in, self.quiet_for) = (None, 0.0);
    }

    /// Whether every index is in range, for a rig with this many nodes.
    pub(super) fn fits(&self, nodes: usize) -> bool {
        let count = self.bodies.len();
        let is_sound =
            |(index, body): (usize, &RagdollBody)| body.node < nodes && body.joint.is_none_or(|it| it.parent < index);
        let has_body = |role: &NodeRole| match *role {
            NodeRole::Jointed(body) | NodeRole::Top(body) => usize::from(body) < count,
            NodeRole::Outside | NodeRole::Held => true,
        };
        (1..=MAX_BODIES).contains(&count)
            && [self.gaps.len(), self.roles.len(), self.held.len()] == [count, nodes, nodes]
            && (self.shown_in.is_none() || self.shown.len() == nodes)
            && self.bodies.iter().enumerate().all(is_sound)
            && self.roles.iter().all(has_body)
    }

    pub(super) fn footprint(&self) -> usize {
        let joints = self.held.len() + self.evaluated.len() + self.finished.len() + self.shown.len();
        size_of::<Self>() + size_of_val(&*self.bodies) + joints * size_of::<Transform>()
    }
}
