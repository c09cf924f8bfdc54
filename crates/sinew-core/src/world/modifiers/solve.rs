//! Runs an actor's modifiers in order, towards the targets that `locate` found.

use glam::{DAffine3, DVec3};

use super::locate::{Located, Space};
use super::swing::SwingTick;
use super::{Modifiers, Solver};
use crate::asset::ColliderShape;
use crate::pose::{
    self, Chain, FullBodyScratch, Kernels, LimitGuard, LooseScratch, Reach, SpringScratch, model_matrix,
};
use crate::world::Actor;
use crate::world::limits::Limits;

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

impl Actor {
    /// Runs the actor's modifiers, whose targets must have been located.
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
            // Aims and springs apply the limits themselves, but not to loose nodes, nor to what a spring's weight blends.
            let limits_itself = !moves_loose_nodes
                && match modifier.solver {
                    Solver::Aim(_) => true,
                    Solver::Spring(_) => weight == 1.0,
                    _ => false,
                };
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
