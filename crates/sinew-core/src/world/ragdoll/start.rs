//! Starts a ragdoll: puts its bodies on the pose that was last shown, moving as that pose moved.

use glam::{DQuat, DVec3, Quat};

use super::figure::{FigureScratch, ModelSpace};
use super::parts::{self, Part};
use super::state::NodeRole;
use super::{BodyMotion, JointRange, Ragdoll, RagdollBody, RagdollJoint, RagdollState, ranges};
use crate::exact::to_scaled_axis;
use crate::pose::{Pose, Skeleton};
use crate::world::evaluate::with_scratch;
use crate::world::{Actor, AnimationWorld, Frame};

/// The seconds between the two poses that the animation's velocities are taken from.
const PROBE_STEP: f64 = 1.0 / 240.0;
/// A body that moves faster than this many times the ragdoll's size in a second has jumped, and has no velocity.
pub(super) const MAX_SPEED: f64 = 28.0;
/// Every body turns as if its mass lay at least this share of the ragdoll's size from its centre. A body that is much
/// easier to turn than its neighbours whips about, and stretches its joints.
const MIN_GYRATION: f64 = 0.06;
/// The bodies are made again once the actor's scale has changed by this share.
const SCALE_TOLERANCE: f64 = 0.01;

/// How an actor was moving when its ragdoll was switched on.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Launch {
    /// The animation at that moment, and [`PROBE_STEP`] later.
    poses: [Pose; 2],
    /// The velocity and spin of the actor as a whole.
    velocity: DVec3,
    spin: DVec3,
}

impl Launch {
    pub fn fits(&self, nodes: usize) -> bool {
        self.poses.iter().all(|pose| pose.len() == nodes)
    }
}

impl AnimationWorld {
    /// Records how an actor moves, if its ragdoll is about to start.
    pub(super) fn prepare_launch(&mut self, index: usize) {
        let actor = &self.actors[index];
        let is_waiting = actor.ragdoll().is_some_and(|ragdoll| ragdoll.state.is_none() && ragdoll.launch.is_none());
        if is_waiting && actor.has_ticked() && !actor.playbacks_outdated && actor.ragdoll_weight() > 0.0 {
            let launch = Box::new(self.probe(index));
            self.actors[index].ragdoll.get_or_insert_default().launch = Some(launch);
        }
    }

    fn probe(&mut self, index: usize) -> Launch {
        if self.actors[index].modifiers.is_some() {
            self.locate_targets();
        }
        let (kernels, mut copy) = (self.kernels(), self.actors[index].copy_to_replay());
        let (actor, placement) = (&self.actors[index], copy.placement);
        copy.time_scale = 1.0;
        let poses = [None, Some(PROBE_STEP)].map(|step| {
            step.map(|step| copy.advance(kernels, step, 0));
            copy.placement = placement;
            with_scratch(|scratch| {
                copy.evaluate(kernels, scratch, None);
                copy.solve_like(actor, &mut scratch.solving);
            });
            copy.pose.clone()
        });
        let per_own_second = |value: DVec3, seconds: f64| if seconds > 0.0 { value / seconds } else { DVec3::ZERO };
        // An actor that a hit has frozen for a moment still has its controller's speed, or its clip's.
        let velocity = match actor.controller().filter(|controller| controller.is_enabled()) {
            Some(controller) if actor.velocity().distance(controller.velocity()) > MAX_SPEED => controller.velocity(),
            _ if actor.last_dt > 0.0 => per_own_second(actor.velocity(), actor.time_scale),
            _ => per_own_second(placement.matrix().transform_vector3(copy.root_delta.position), PROBE_STEP),
        };
        Launch { poses, velocity, spin: per_own_second(DVec3::Y * actor.root_delta.turn, actor.last_dt) }
    }

    /// Starts and stops ragdolls as their weights ask. Call this before playbacks advance, while each actor still has
    /// the pose that was last shown.
    pub(in crate::world) fn start_ragdolls(&mut self) {
        if self.ragdoll_owners.is_empty() {
            return;
        }
        self.group_actors();
        let dt = self.scaled_dt();
        self.for_each_ragdoll(|world, index| {
            let actor = &mut world.actors[index];
            let (is_wanted, dt) = (actor.ragdoll_weight() > 0.0, actor.own_time(dt));
            let Some(ragdoll) = &mut actor.ragdoll else { return };
            if let (Some(rising), false) = (&mut ragdoll.rising, is_wanted) {
                rising.advance(dt);
            }
            ragdoll.lean.take_if(|lean| is_wanted || lean.advance(dt));
            if !is_wanted {
                if ragdoll.rising.is_none_or(|rising| rising.is_complete()) || ragdoll.state().is_none() {
                    (ragdoll.state, ragdoll.rising) = (None, None);
                }
                ragdoll.launch = None;
                return ragdoll.impulses.clear();
            }
            let frame = world.frame(&world.actors[index]);
            if !world.actors[index].ragdoll_fits(frame) {
                world.start_ragdoll(index, frame);
            }
            let actor = &mut world.actors[index];
            if let Some(state) = actor.ragdoll.as_mut().and_then(|ragdoll| ragdoll.state.as_mut()) {
                state.is_cut = actor.animator.has_cut();
            }
        });
    }

    fn start_ragdoll(&mut self, index: usize, frame: Frame) {
        let kernels = self.kernels();
        let Some(ragdoll) = &mut self.actors[index].ragdoll else { return };
        let was_rising = ragdoll.rising.take().is_some();
        let (earlier, launch) = (ragdoll.state.take().filter(|_| !was_rising), ragdoll.launch.take());
        let launch = if earlier.is_some() { None } else { Some(launch.map_or_else(|| self.probe(index), |it| *it)) };

        let actor = &mut self.actors[index];
        let is_cut = actor.animator.has_cut();
        let shown = actor.pose.clone();
        with_scratch(|scratch| actor.evaluate(kernels, scratch, None));
        let evaluated = actor.pose.clone();
        // An actor that has had no tick is in its rest pose, which nobody has seen.
        if shown != actor.model.rig.rest {
            actor.pose = shown;
        }
        let state = with_scratch(|scratch| {
            let mut state = actor.make_bodies(frame, &mut scratch.solving.figure)?;
            match (&earlier, &launch) {
                (Some(earlier), _) => state.move_like(earlier),
                (_, Some(launch)) => state.launch(launch, actor.model.rig.skeleton(), &mut scratch.solving.figure),
                _ => {}
            }
            for body in &mut state.bodies {
                (body.target, body.followed) = (body.motion, [body.motion.velocity, body.motion.spin]);
            }
            if !is_cut && !was_rising && earlier.is_none() {
                (state.evaluated, state.finished) = (evaluated, actor.pose.clone());
            }
            state.jumped = earlier.is_none().then_some(false).filter(|_| !was_rising);
            Some(Box::new(state))
        });
        actor.ragdoll.get_or_insert_default().state = state;
    }
}

impl Actor {
    /// Whether the ragdoll has bodies that still suit its options, the actor's scale and the actor's limits.
    fn ragdoll_fits(&self, frame: Frame) -> bool {
        let Some((ragdoll, state)) = self.ragdoll().and_then(|ragdoll| Some((ragdoll, ragdoll.state()?))) else {
            return false;
        };
        let has_its_limit = |body: &RagdollBody| {
            body.joint.as_ref().zip(self.limit(body.node)).is_none_or(|(joint, limit)| joint.range == limit.into())
        };
        ragdoll.rising.is_none()
            && state.built_with.has_same_bodies(&ragdoll.options)
            && (ModelSpace::scale_of(frame) / state.scale).abs_diff_eq(DVec3::ONE, SCALE_TOLERANCE)
            && (state.asleep_in.is_some() || state.bodies.iter().all(has_its_limit))
    }

    /// Bodies at rest on the actor's pose. `None` if there is nothing to simulate, as for an actor scaled to nothing.
    fn make_bodies(&self, frame: Frame, scratch: &mut FigureScratch) -> Option<RagdollState> {
        let (rig, space, Ragdoll { options, .. }) = (&*self.model.rig, ModelSpace::new(frame), self.ragdoll()?);
        let (skeleton, scale) = (rig.skeleton(), ModelSpace::scale_of(frame));
        let parts = parts::fit(rig, options, libm::cbrt(scale.element_product().abs()));
        scratch.read(skeleton, &self.pose);
        let body = |(index, part): (usize, &Part)| {
            let node = part.capsule.node;
            let capsule = part.capsule.placed(skeleton, &(space.matrix * scratch.nodes[node].matrix.as_daffine3()));
            let ((pivot, rotation), position) = (space.node(&scratch.nodes[node]), capsule.from.midpoint(capsule.to));
            let half_axis = rotation.conjugate() * (capsule.to - position);
            // A bone may be scaled to nothing, to hide it.
            let radius = capsule.radius.max(1e-3 * parts.size);
            let gyration = (0.4 * radius * radius + half_axis.length_squared() / 3.0).sqrt();
            let gyration = gyration.max(MIN_GYRATION * parts.size);
            let joint = (index > 0).then(|| RagdollJoint {
                parent: part.carrier.unwrap_or(0),
                anchor: DVec3::ZERO,
                parent_axes: DQuat::IDENTITY,
                own_axes: DQuat::IDENTITY,
                range: self.limit(node).map_or_else(|| ranges::natural(rig, &parts.list, index), JointRange::from),
                load: 0.0,
                room: None,
                off_axis: DQuat::IDENTITY,
            });
            let motion = BodyMotion { position, rotation, ..BodyMotion::default() };
            RagdollBody {
                node,
                half_axis,
                radius,
                pivot: rotation.conjugate() * (pivot - position),
                mass: part.mass,
                inertia: part.mass * gyration * gyration,
                is_free: part.is_free,
                is_leg: part.is_leg,
                joint,
                motion,
                target: motion,
                followed: [DVec3::ZERO; 2],
                overlaps: u64::MAX,
                inset: None,
                caught_on: None,
                still_at: (position, rotation),
            }
        };
        let mut bodies: Vec<RagdollBody> = parts.list.iter().enumerate().map(body).collect();
        let is_sound = |body: &RagdollBody| {
            body.inertia.is_normal() && body.motion.position.as_vec3().is_finite() && body.motion.rotation.is_finite()
        };
        if !(1e-4..1e6).contains(&parts.size) || !bodies.iter().all(is_sound) || !bodies.iter().any(|it| it.is_free) {
            return None;
        }
        space.place_joints(skeleton, &scratch.nodes, &mut bodies);
        weigh_joints(&mut bodies);
        Some(RagdollState {
            gaps: vec![Quat::IDENTITY; bodies.len()],
            bodies,
            size: parts.size,
            is_new: true,
            built_with: options.clone(),
            scale,
            roles: roles(skeleton, &parts.list).into(),
            frame,
            held: scratch.pose.clone(),
            // A saved game takes only poses that have every node.
            evaluated: rig.rest.clone(),
            finished: rig.rest.clone(),
            shown: rig.rest.clone(),
            liveliness: 1.0,
            ..RagdollState::default()
        })
    }
}

fn weigh_joints(bodies: &mut [RagdollBody]) {
    for index in 0..bodies.len() {
        let (RagdollBody { mass, inertia, motion, .. }, mut above) = (bodies[index].clone(), index);
        while let (pivot, Some(joint)) = (bodies[above].pivot_position(), &mut bodies[above].joint) {
            joint.load += inertia + mass * pivot.distance_squared(motion.position);
            above = joint.parent;
        }
    }
}

fn roles(skeleton: &Skeleton, parts: &[Part]) -> Vec<NodeRole> {
    let mut roles = vec![NodeRole::Outside; skeleton.len()];
    for (index, part) in (0..).zip(parts).filter(|(_, part)| part.is_free) {
        roles[part.capsule.node] = if part.carrier.is_some() { NodeRole::Jointed(index) } else { NodeRole::Top(index) };
    }
    for &node in skeleton.carried_order() {
        if roles[node] == NodeRole::Outside && skeleton.carrier(node).is_some_and(|it| roles[it] != NodeRole::Outside) {
            roles[node] = NodeRole::Held;
        }
    }
    roles
}

impl RagdollState {
    /// Gives the bodies the velocities of the animation and of the actor as a whole.
    fn launch(&mut self, launch: &Launch, skeleton: &Skeleton, scratch: &mut FigureScratch) {
        let (space, max_speed) = (ModelSpace::new(self.frame), MAX_SPEED * self.size);
        let [before, after] = launch.poses.each_ref().map(|pose| {
            scratch.read(skeleton, pose);
            Vec::from_iter(self.bodies.iter().map(|body| space.body(body, &scratch.nodes)))
        });
        let is_smooth = before.iter().zip(&after).all(|(from, to)| from.0.distance(to.0) < max_speed * PROBE_STEP);
        let velocity = if launch.velocity.length() < max_speed.max(50.0) { launch.velocity } else { DVec3::ZERO };
        for ((body, from), to) in self.bodies.iter_mut().zip(before).zip(after) {
            let motion = &mut body.motion;
            motion.velocity = velocity + launch.spin.cross(motion.position - space.matrix.translation);
            motion.spin = launch.spin;
            if is_smooth {
                motion.velocity += (to.0 - from.0) / PROBE_STEP;
                motion.spin += to_scaled_axis(to.1 * from.1.conjugate()) / PROBE_STEP;
            }
        }
    }

    /// Gives the bodies the velocities of the nearest of those that they replace.
    fn move_like(&mut self, earlier: &Self) {
        for RagdollBody { motion, .. } in &mut self.bodies {
            let distance = |other: &BodyMotion| other.position.distance_squared(motion.position);
            let others = earlier.bodies.iter().map(|body| &body.motion);
            if let Some(nearest) = others.min_by(|a, b| distance(a).total_cmp(&distance(b))) {
                (motion.velocity, motion.spin) = (nearest.velocity, nearest.spin);
            }
        }
        (self.is_resting, self.limp_for) = (earlier.is_resting, earlier.limp_for);
    }
}
