//! Runs modifiers, in two steps.
//!
//! First, every actor's targets are located, while no pose has been modified yet. Then each actor is solved
//! independently, on any thread. So the order of actors never matters, and two actors may reach for each other.

use glam::{DAffine3, DVec3};

use super::swing::SwingTick;
use super::{Anchor, Modifiers, Solver};
use crate::animator::ActorId;
use crate::asset::{ColliderShape, NodeKey};
use crate::pose::{
    self, Chain, FullBodyScratch, Kernels, LimitGuard, LooseScratch, Reach, SpringScratch, model_matrix,
};
use crate::world::attach::Frame;
use crate::world::limits::Limits;
use crate::world::{Actor, AnimationWorld};

/// Where an actor and the targets of its modifiers are in this tick.
#[derive(Clone, Debug, Default)]
pub(super) struct Targets {
    frame: Frame,
    /// For each modifier in order: its target, pole and colliders, leaving out any that it lacks.
    points: Vec<Located>,
}

/// A located target, pole or collider.
#[derive(Clone, Debug)]
pub(super) struct Located {
    /// Into `space`, from the space in which a target is the origin or a collider's shape is given.
    pub matrix: DAffine3,
    pub space: Space,
    /// For a collider, the scale of its actor. Otherwise 1.
    pub scale: f64,
}

#[derive(Clone, Debug)]
pub(super) enum Space {
    World,
    /// Relative to one of the actor's own nodes, which earlier modifiers may still move.
    Node(usize),
    /// Relative to the actor's own node to which the target's actor is attached, directly or through others.
    Socket(NodeKey),
}

#[derive(Default)]
pub(in crate::world) struct SolveScratch {
    pub figure: crate::world::ragdoll::FigureScratch,
    chain: Chain,
    full_body: FullBodyScratch,
    guard: LimitGuard,
    loose: LooseScratch,
    pub(super) springs: SpringScratch,
    pub(super) colliders: Vec<ColliderShape>,
}

impl Solver {
    /// How many targets, poles and colliders it has.
    fn point_count(&self) -> usize {
        match self {
            Self::Ik(ik) => usize::from(ik.target.is_some()) + usize::from(ik.pole.is_some()),
            Self::Reach(reach) => reach.target_count(),
            Self::Aim(aim) => usize::from(aim.target.is_some()),
            Self::Spring(spring) => spring.colliders.as_ref().map_or(0, Vec::len),
            Self::Constraint => 0,
        }
    }
}

impl Modifiers {
    /// Whether they still have the targets that were last located.
    pub(in crate::world) fn are_located(&self) -> bool {
        self.list.iter().map(|modifier| modifier.solver.point_count()).sum::<usize>() == self.targets.points.len()
    }
}

fn mean_scale(matrix: &DAffine3) -> f64 {
    libm::cbrt(matrix.matrix3.determinant().abs())
}

impl AnimationWorld {
    /// Records where each modifier's targets and colliders are, and drops those that no longer exist.
    pub(in crate::world) fn locate_targets(&mut self) {
        for index in 0..self.actors.len() {
            let Some(mut modifiers) = self.actors[index].modifiers.take() else { continue };
            let (actor, Modifiers { list, targets }) = (&self.actors[index], &mut *modifiers);
            targets.frame = self.frame(actor);
            targets.points.clear();
            for modifier in list {
                let mut record = |anchor: &mut Option<Anchor>| {
                    let located = anchor.as_mut().and_then(|anchor| match anchor {
                        Anchor::Point(point) => Some(Located {
                            matrix: DAffine3::from_translation(*point),
                            space: Space::World,
                            scale: 1.0,
                        }),
                        Anchor::Node(owner, node) => self.locate_node(actor, *owner, node, false),
                    });
                    anchor.take_if(|_| located.is_none());
                    targets.points.extend(located);
                };
                match &mut modifier.solver {
                    Solver::Ik(ik) => {
                        record(&mut ik.target);
                        record(&mut ik.pole);
                    }
                    Solver::Reach(reach) => reach.targets.iter_mut().for_each(|hold| record(&mut hold.target)),
                    Solver::Aim(aim) => record(&mut aim.target),
                    Solver::Spring(spring) => {
                        let Some(colliders) = &mut spring.colliders else { continue };
                        colliders.retain_mut(|collider| {
                            let located = self.locate_node(actor, collider.actor, &mut collider.node, true);
                            located.map(|located| targets.points.push(located)).is_some()
                        });
                    }
                    Solver::Constraint => {}
                }
            }
            self.actors[index].modifiers = Some(modifiers);
        }
    }

    /// Locates a node of `owner` for the modifiers of `solving`.
    fn locate_node(&self, solving: &Actor, owner: ActorId, node: &mut NodeKey, is_collider: bool) -> Option<Located> {
        let owner = if owner == solving.id { solving } else { self.actor(owner).ok()? };
        let (node, skeleton) = (node.follow(&owner.model.rig)?, owner.model.rig.skeleton());
        let (mut matrix, mut scale) = (DAffine3::IDENTITY, 1.0);
        if is_collider {
            matrix.matrix3 = skeleton.rest_matrix(node).as_daffine3().matrix3.inverse();
            scale = mean_scale(&self.frame(owner).0);
        }
        if owner.id == solving.id {
            return Some(Located { matrix, space: Space::Node(node), scale });
        }
        matrix = owner.placement.matrix() * model_matrix(skeleton, owner.pose(), node).as_daffine3() * matrix;
        for (carrier, socket) in self.carriers(owner) {
            if carrier.id == solving.id {
                return Some(Located { matrix, space: Space::Socket(socket.clone()), scale });
            }
            matrix = carrier.placement.matrix() * carrier.socket(carrier.pose(), socket).0 * matrix;
        }
        Some(Located { matrix, space: Space::World, scale })
    }
}

impl Actor {
    /// Runs the actor's modifiers, on the targets that [`AnimationWorld::locate_targets`] recorded.
    #[inline]
    pub(in crate::world) fn solve(&mut self, kernels: Kernels, dt: f64, scratch: &mut SolveScratch) {
        if self.shows_ragdoll() {
            // A ragdoll overrules IK and aims, while hair and twist bones follow wherever it puts the body.
            self.solve_only(kernels, dt, scratch, |solver| !matches!(solver, Solver::Spring(_) | Solver::Constraint));
            self.show_ragdoll(&mut scratch.figure);
            self.solve_only(kernels, dt, scratch, |solver| matches!(solver, Solver::Spring(_) | Solver::Constraint));
        } else {
            self.solve_only(kernels, dt, scratch, |_| true);
        }
    }

    fn solve_only(&mut self, kernels: Kernels, dt: f64, scratch: &mut SolveScratch, runs: fn(&Solver) -> bool) {
        let Some(mut modifiers) = self.modifiers.take() else { return };
        let Modifiers { list, targets } = &mut *modifiers;
        let (to_model, mut points) = (targets.frame.0.inverse(), &targets.points[..]);
        for modifier in list {
            let own_points;
            (own_points, points) = points.split_at(modifier.solver.point_count());
            if !runs(&modifier.solver) {
                continue;
            }
            let weight = self.weight_of(modifier);
            // A reach works in several steps, so it sees to loose nodes and limits by itself.
            if let Solver::Reach(reach) = &mut modifier.solver {
                let points = own_points.iter().map(|located| self.target_point(located, &to_model));
                let goals = self.reach_goals(reach, (weight, targets.frame.1), points);
                self.solve_reach(reach, &goals, self.own_time(dt), &mut scratch.full_body);
                continue;
            }
            let moves_loose_nodes = weight > 0.0 && !self.model.rig.skeleton().loose_nodes().is_empty();
            if moves_loose_nodes {
                scratch.loose.measure(self.model.rig.skeleton(), &self.pose);
            }
            let rig = &*self.model.rig;
            let limits = Limits::in_force(&self.limits, rig);
            // A spring applies the limits itself, but not to loose nodes, nor to what its weight blends.
            let limits_itself = matches!(modifier.solver, Solver::Spring(_)) && weight == 1.0 && !moves_loose_nodes;
            scratch.guard.record(rig.skeleton(), &self.pose, if weight > 0.0 && !limits_itself { limits } else { &[] });
            let point = |located: &Located| self.target_point(located, &to_model);
            match (modifier.node.follow(rig).filter(|_| weight > 0.0), &mut modifier.solver) {
                (None, Solver::Aim(aim)) => aim.history = Default::default(),
                (None, _) => modifier.stop_spring(),
                (Some(tip), Solver::Ik(ik)) if ik.target.is_some() => {
                    let rotation = ik.rotation.map(|rotation| targets.frame.1.conjugate() * rotation);
                    let reach = Reach {
                        target: point(&own_points[0]),
                        pole: own_points.get(1).map(point),
                        via: None,
                        rotation,
                        weight,
                        limits,
                    };
                    pose::reach(rig.skeleton(), &mut self.pose, ik.chain(rig, tip), &reach, &mut scratch.chain);
                }
                (Some(node), Solver::Aim(aim)) if aim.target.is_some() => {
                    let (joints, limit) = (aim.joints.unwrap_or(1), aim.limit.unwrap_or(f64::INFINITY));
                    let dt = self.own_time(dt);
                    let settings = pose::Aim {
                        node,
                        joints,
                        forward: aim.forward,
                        target: point(&own_points[0]),
                        limit,
                        weight,
                        dt,
                    };
                    pose::aim(rig.skeleton(), &mut self.pose, &settings, limits, &mut aim.history, &mut scratch.chain);
                }
                (Some(root), Solver::Spring(_)) => {
                    let tick = SwingTick { kernels, frame: targets.frame, dt: self.own_time(dt) };
                    self.solve_spring(modifier, (root, weight), &tick, own_points, scratch);
                }
                (Some(_), Solver::Constraint) => {
                    if let Some(constraint) = modifier.file_index.and_then(|at| rig.file.avatar.constraints.get(at)) {
                        pose::constrain(rig.skeleton(), &mut self.pose, constraint, weight);
                    }
                }
                (Some(_), Solver::Aim(aim)) => aim.history = Default::default(),
                (Some(_), _) => {}
            }
            if moves_loose_nodes {
                scratch.loose.gather(self.model.rig.skeleton(), &mut self.pose);
            }
            scratch.guard.enforce(&mut self.pose, Limits::in_force(&self.limits, &self.model.rig));
            if moves_loose_nodes {
                scratch.loose.scatter(self.model.rig.skeleton(), &mut self.pose);
            }
        }
        (self.modifiers, self.pose_edited) = (Some(modifiers), true);
    }

    /// Solves the IK and aims that `finished` had in this tick, towards the same targets, on this actor's pose and from
    /// its placement. Springs are left out, since they depend on all the motion before.
    pub(in crate::world) fn solve_like(&mut self, finished: &Actor, scratch: &mut SolveScratch) {
        let is_spring = |modifier: &super::Modifier| matches!(modifier.solver, Solver::Spring(_));
        let Some(modifiers) = finished.modifiers.as_ref().filter(|all| !all.list.iter().all(is_spring)) else { return };
        let modifiers = self.modifiers.insert(modifiers.clone());
        for spring in modifiers.list.iter_mut().filter(|modifier| is_spring(modifier)) {
            (spring.weight, spring.held_weight) = (0.0.into(), None);
        }
        if self.attachment.is_none() {
            modifiers.targets.frame = self.placement.frame();
        }
        self.solve(Kernels::detect(), 0.0, scratch);
    }

    /// A target's position in model space.
    fn target_point(&self, located: &Located, to_model: &DAffine3) -> DVec3 {
        self.model_space_point(located).unwrap_or_else(|| to_model.transform_point3(located.matrix.translation))
    }

    /// A target's position in model space, or `None` if the target is stored in world space.
    fn model_space_point(&self, located: &Located) -> Option<DVec3> {
        let matrix = match &located.space {
            Space::World => return None,
            Space::Node(node) => model_matrix(self.model.rig.skeleton(), &self.pose, *node).as_daffine3(),
            Space::Socket(socket) => self.socket(&self.pose, socket).0,
        };
        Some(matrix.transform_point3(located.matrix.translation))
    }
}
