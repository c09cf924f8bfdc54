//! A Rapier world that can be cloned, with its bodies under keys of ours.

pub(super) mod saved;

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DQuat, DVec3};
use rapier3d_f64::prelude::{
    ActiveHooks, BroadPhaseBvh, CCDSolver, ColliderBuilder, ColliderHandle, ColliderSet, GenericJoint, ImpulseJointSet,
    IntegrationParameters, IslandManager, MultibodyJointSet, NarrowPhase, PhysicsPipeline, RigidBody, RigidBodyBuilder,
    RigidBodyHandle, RigidBodySet, RigidBodyType, SharedShape, SoftBodySet,
};
use sinew_core::exact::ExactRotation;
use sinew_core::{ActorId, Ground};

use super::ragdolls::{ContactFilter, LimbShape, Ragdolls, tune_for_ragdolls, user_data};
use super::{MeshShape, our_frame, ours, their_pose, theirs};
use crate::Terrain;

pub(super) const GRAVITY: f64 = 9.81;
/// A longer tick is simulated in parts.
const MAX_STEP: f64 = 1.0 / 59.0;
const MAX_STEPS: f64 = 16.0;
/// Scenery that moves faster than this many metres a second has been teleported, and strikes nothing on the way.
const MAX_SCENERY_SPEED: f64 = 50.0;
/// A moving body finds its contacts up to this many metres ahead, so that it doesn't sink in when it strikes.
const LOOKAHEAD: f64 = 0.5;

pub(super) type Frame = (DVec3, DQuat);

/// What a body stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    /// A piece of the ground, or the floor.
    Ground(u64),
    Controller(ActorId),
    /// The body of a ragdoll with this index.
    Limb(ActorId, u8),
    /// A slab of a game's own ground that only that limb meets: under it, or with `true` ahead of it.
    Patch(ActorId, u8, bool),
    /// A slab of a game's own ground that only this box meets, and the first of its rays to find it.
    Slab(u64, u8),
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Floor,
    Box {
        size: DVec3,
    },
    /// A ball, and a cylinder that hangs from its centre.
    Torso {
        radius: f64,
        length: f64,
    },
    Mesh(Arc<MeshShape>),
    Limb(LimbShape),
}

/// A body as it should be at the start of a step or, if it has no mass, at the end.
#[derive(Clone, Debug)]
pub(super) struct Body {
    pub shape: Shape,
    pub mass: Option<f64>,
    pub frame: Frame,
}

#[derive(Clone, Default)]
pub(super) struct Simulation {
    members: BTreeMap<Key, (RigidBodyHandle, Body)>,
    islands: IslandManager,
    broad_phase: BroadPhaseBvh,
    narrow_phase: NarrowPhase,
    pub bodies: RigidBodySet,
    pub colliders: ColliderSet,
    joints: ImpulseJointSet,
    multibodies: MultibodyJointSet,
    soft_bodies: SoftBodySet,
    continuous: CCDSolver,
}

impl std::fmt::Debug for Simulation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.members.keys()).finish()
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Floor, Self::Floor) => true,
            (Self::Box { size }, Self::Box { size: other }) => size == other,
            (Self::Torso { radius, length }, Self::Torso { radius: other_radius, length: other_length }) => {
                (radius - other_radius).abs() + (length - other_length).abs() < 1e-6
            }
            (Self::Mesh(mesh), Self::Mesh(other)) => Arc::ptr_eq(mesh, other),
            (Self::Limb(limb), Self::Limb(other)) => limb == other,
            _ => false,
        }
    }
}

impl Shape {
    fn collider(&self) -> ColliderBuilder {
        ColliderBuilder::new(match self {
            Self::Floor => SharedShape::halfspace(theirs(DVec3::Y)),
            Self::Box { size } => SharedShape::cuboid(size.x / 2.0, size.y / 2.0, size.z / 2.0),
            &Self::Torso { radius, length } => {
                let below = |depth| their_pose((DVec3::NEG_Y * depth, DQuat::IDENTITY));
                let (head, trunk) = (SharedShape::ball(radius), SharedShape::cylinder(length / 2.0, radius));
                SharedShape::compound(vec![(below(0.0), head), (below(length / 2.0), trunk)])
            }
            Self::Mesh(mesh) => mesh.shape(),
            Self::Limb(limb) => limb.capsule(),
        })
    }
}

impl Simulation {
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// A body as it was last asked for.
    pub fn member(&self, key: Key) -> Option<&Body> {
        self.members.get(&key).map(|(_, body)| body)
    }

    /// Where each body was last asked to be.
    pub fn frames(&self) -> impl Iterator<Item = (Key, Frame)> {
        self.members.iter().map(|(&key, (_, body))| (key, body.frame))
    }

    /// The bodies with a mass, and whether each is awake.
    pub fn dynamic_bodies(&self) -> impl Iterator<Item = (Key, bool)> {
        let dynamic = self.members.iter().filter(|(_, (_, body))| body.mass.is_some());
        dynamic.map(|(&key, (handle, _))| (key, !self.bodies[*handle].is_sleeping()))
    }

    /// Adds and removes bodies until there are only `wanted`. Returns the keys of those that are new.
    pub fn keep_only(&mut self, wanted: BTreeMap<Key, Body>) -> Vec<Key> {
        let Self { members, islands, bodies, colliders, joints, multibodies, soft_bodies, .. } = self;
        members.retain(|key, (handle, old)| {
            let stays = wanted.get(key).is_some_and(|new| new.shape == old.shape && new.mass == old.mass);
            if !stays {
                bodies.remove(*handle, islands, colliders, joints, multibodies, soft_bodies, true);
            }
            stays
        });
        let mut added = Vec::new();
        for (key, body) in wanted {
            let handle = members.get(&key).map(|(handle, _)| *handle).unwrap_or_else(|| {
                let (builder, collider) = match body.mass {
                    _ if let Shape::Limb(limb) = &body.shape => limb.builders(body.mass),
                    Some(mass) => (
                        RigidBodyBuilder::dynamic().ccd_enabled(true).soft_ccd_prediction(LOOKAHEAD),
                        body.shape.collider().mass(mass),
                    ),
                    None if matches!(key, Key::Slab(..)) => (
                        RigidBodyBuilder::fixed(),
                        body.shape.collider().density(0.0).active_hooks(ActiveHooks::FILTER_CONTACT_PAIRS),
                    ),
                    None => (RigidBodyBuilder::fixed(), body.shape.collider().density(0.0)),
                };
                let handle = bodies.insert(builder.pose(their_pose(body.frame)));
                colliders.insert_with_parent(collider.user_data(user_data(key)), handle, bodies);
                added.push(key);
                handle
            });
            members.insert(key, (handle, body));
        }
        added
    }

    fn body_mut(&mut self, key: Key) -> Option<&mut RigidBody> {
        self.bodies.get_mut(self.members.get(&key)?.0)
    }

    /// Whether a body stands still in this tick. One that is not in the simulation does.
    pub fn is_fixed(&self, key: Key) -> bool {
        self.members.get(&key).is_none_or(|(handle, _)| self.bodies[*handle].is_fixed())
    }

    pub fn wake(&mut self, key: Key) {
        if let Some(body) = self.body_mut(key) {
            body.wake_up(true);
        }
    }

    pub fn set_motion(&mut self, key: Key, frame: Frame, velocity: DVec3, spin: DVec3) {
        if let Some(body) = self.body_mut(key) {
            body.set_position(their_pose(frame), true);
            body.set_linvel(theirs(velocity), true);
            body.set_angvel(theirs(spin), true);
        }
    }

    /// A body's position and rotation, its velocity and its spin.
    pub fn motion(&self, key: Key) -> Option<(Frame, DVec3, DVec3)> {
        let body = self.bodies.get(self.members.get(&key)?.0)?;
        Some((our_frame(body.position()), ours(body.linvel()), ours(body.angvel())))
    }

    /// The keys and bodies of a ragdoll's limbs, in order.
    pub fn limbs(&self, actor: ActorId) -> impl Iterator<Item = (Key, RigidBodyHandle)> {
        let limbs = self.members.range(Key::Limb(actor, 0)..=Key::Limb(actor, u8::MAX));
        limbs.map(|(&key, (handle, _))| (key, *handle))
    }

    /// Removes a ragdoll's limbs. If nothing else was moving, all that Rapier remembers goes too.
    pub fn remove_limbs(&mut self, actor: ActorId) {
        for (key, handle) in Vec::from_iter(self.limbs(actor)) {
            let Self { members, islands, bodies, colliders, joints, multibodies, soft_bodies, .. } = self;
            bodies.remove(handle, islands, colliders, joints, multibodies, soft_bodies, true);
            members.remove(&key);
        }
        if self.dynamic_bodies().next().is_none() {
            *self = Self::default();
        }
    }

    /// The joint between two bodies, which is added if there is none.
    pub fn joint_between(&mut self, parent: RigidBodyHandle, child: RigidBodyHandle) -> &mut GenericJoint {
        let found = self.joints.joints_between(parent, child).next().map(|(handle, _)| handle);
        let handle = found.unwrap_or_else(|| self.joints.insert(parent, child, GenericJoint::default(), true));
        &mut self.joints.get_mut(handle, false).expect("the joint was just found or added").data
    }

    /// Whether any of these bodies touches another that moves.
    pub fn is_pushed(&self, own: &[RigidBodyHandle]) -> bool {
        let moves = |collider: ColliderHandle| {
            self.colliders[collider].parent().is_some_and(|body| !own.contains(&body) && !self.bodies[body].is_fixed())
        };
        let mut pairs =
            own.iter().flat_map(|&body| self.narrow_phase.contact_pairs_with(self.bodies[body].colliders()[0]));
        pairs.any(|pair| pair.has_any_active_contact() && (moves(pair.collider1) || moves(pair.collider2)))
    }

    /// The start and end of the move of a piece of scenery that a ragdoll touches.
    fn ride_of(&self, actor: ActorId, moves: &[(RigidBodyHandle, Frame, Frame)]) -> Option<(Frame, Frame)> {
        let collider = |handle: RigidBodyHandle| self.bodies[handle].colliders()[0];
        let touches = |scenery| {
            let mut pairs =
                self.limbs(actor).filter_map(|(_, limb)| self.narrow_phase.contact_pair(collider(limb), scenery));
            pairs.any(|pair| pair.has_any_active_contact())
        };
        let is_limb = |collider: ColliderHandle| self.colliders[collider].shape().as_capsule().is_some();
        let mut of_ground = moves.iter().take_while(|(handle, ..)| !is_limb(collider(*handle)));
        of_ground.find(|(handle, ..)| touches(collider(*handle))).map(|&(_, from, to)| (from, to))
    }

    pub fn step(&mut self, dt: f64, ragdolls: &mut Ragdolls, grounds: (&Terrain, Option<&dyn Ground>)) {
        let moves = self.start_moving_scenery(dt);
        let steps = (dt * ragdolls.fastest_time() / MAX_STEP).ceil().clamp(1.0, MAX_STEPS);
        let step_dt = (dt / steps).min(MAX_STEP / ragdolls.fastest_time());
        let mut parameters = IntegrationParameters { dt: step_dt, ..Default::default() };
        if ragdolls.any_awake() {
            tune_for_ragdolls(&mut parameters);
        }
        // A pipeline can't be cloned. With a fresh one in every tick, a clone has all that the original has.
        let mut pipeline = PhysicsPipeline::new();
        for step in 1..=steps as usize {
            let share = step as f64 / steps;
            for &(handle, from, to) in &moves {
                let frame = if share < 1.0 { (from.0.lerp(to.0, share), from.1.exact_slerp(to.1, share)) } else { to };
                self.bodies[handle].set_next_kinematic_position(their_pose(frame));
            }
            ragdolls.begin_step(self, step_dt, dt - (step - 1) as f64 * dt / steps);
            pipeline.step(
                theirs(DVec3::NEG_Y * GRAVITY),
                &parameters,
                &mut self.islands,
                &mut self.broad_phase,
                &mut self.narrow_phase,
                &mut self.bodies,
                &mut self.colliders,
                &mut self.joints,
                &mut self.multibodies,
                &mut self.soft_bodies,
                &mut self.continuous,
                &ContactFilter { ragdolls, ground: grounds.0 },
                &(),
            );
            ragdolls.end_step(self, grounds.1.is_none().then_some(grounds.0), step_dt);
        }
        ragdolls.settle(|actor| self.ride_of(actor, &moves), grounds, step_dt * steps);
    }

    /// Makes the massless bodies that have somewhere to go kinematic, and the others fixed. Returns the moves.
    fn start_moving_scenery(&mut self, dt: f64) -> Vec<(RigidBodyHandle, Frame, Frame)> {
        let mut moves = Vec::new();
        for (key, &(handle, Body { frame: to, .. })) in self.members.iter().filter(|(_, (_, body))| body.mass.is_none())
        {
            let from = our_frame(self.bodies[handle].position());
            let distance = from.0.distance(to.0);
            if distance < 1e-9 && from.1.dot(to.1).abs() > 1.0 - 1e-14 {
                if !self.bodies[handle].is_fixed() {
                    self.bodies[handle].set_body_type(RigidBodyType::Fixed, true);
                }
            } else if distance > MAX_SCENERY_SPEED * dt
                || matches!(key, Key::Controller(_) | Key::Patch(..) | Key::Slab(..))
            {
                // A controller has no velocity here, or one that a box has nudged would never stop that box.
                self.bodies[handle].set_position(their_pose(to), true);
            } else {
                self.bodies[handle].set_body_type(RigidBodyType::KinematicPositionBased, true);
                moves.push((handle, from, to));
            }
        }
        moves
    }
}
