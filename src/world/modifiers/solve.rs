//! Runs modifiers, in two steps.
//!
//! First every actor notes what it needs of the others, which are all still as they were before modifiers. Then each
//! solves by itself, on any thread. So the order of actors never matters, and two may reach for each other.

use glam::{DAffine3, DVec3};

use super::{Anchor, Modifiers, Solver, Spring};
use crate::animator::ActorId;
use crate::asset::NodeKey;
use crate::pose::{self, Chain, LooseScratch, Reach, Springs, Swing, model_matrix};
use crate::world::attach::Frame;
use crate::world::{Actor, World};

/// What an actor's modifiers see of the world in this tick.
#[derive(Clone, Debug, Default)]
pub(super) struct View {
    frame: Frame,
    /// For each modifier in turn: its target, its pole and its colliders, of those that it has.
    sights: Vec<Sight>,
}

#[derive(Clone, Debug)]
struct Sight {
    point: DVec3,
    space: Space,
    /// The scale of the actor that it is on.
    scale: f64,
}

#[derive(Clone, Debug)]
enum Space {
    World,
    /// One of the actor's own nodes, which earlier modifiers may yet move…
    Node(usize),
    /// …or the socket by which it carries what is seen.
    Socket(NodeKey),
}

#[derive(Default)]
pub(in crate::world) struct SolveScratch {
    chain: Chain,
    loose: LooseScratch,
    spheres: Vec<(DVec3, f64)>,
}

fn mean_scale(matrix: &DAffine3) -> f64 {
    libm::cbrt(matrix.matrix3.determinant().abs())
}

impl World {
    /// Fills in each actor's view, and lets go of targets that are gone.
    pub(in crate::world) fn look_around(&mut self) {
        for place in 0..self.actors.len() {
            let Some(mut modifiers) = self.actors[place].modifiers.take() else { continue };
            let (actor, Modifiers { list, view }) = (&self.actors[place], &mut *modifiers);
            view.frame = self.frame(actor);
            view.sights.clear();
            for modifier in list {
                let mut note = |anchor: &mut Option<Anchor>| {
                    let sight = anchor.as_mut().and_then(|anchor| match anchor {
                        Anchor::Point(point) => Some(Sight { point: *point, space: Space::World, scale: 1.0 }),
                        Anchor::Node(owner, node) => self.sight(actor, *owner, node, None),
                    });
                    anchor.take_if(|_| sight.is_none());
                    view.sights.extend(sight);
                };
                match &mut modifier.solver {
                    Solver::Ik(ik) => [&mut ik.target, &mut ik.pole].into_iter().for_each(note),
                    Solver::Aim(aim) => note(&mut aim.target),
                    Solver::Spring(spring) => spring.colliders.retain_mut(|sphere| {
                        let sight = self.sight(actor, sphere.actor, &mut sphere.node, Some(sphere.offset));
                        sight.map(|sight| view.sights.push(sight)).is_some()
                    }),
                }
            }
            self.actors[place].modifiers = Some(modifiers);
        }
    }

    /// A node, or the centre of a collider on it.
    fn sight(&self, viewer: &Actor, owner: ActorId, node: &mut NodeKey, offset: Option<DVec3>) -> Option<Sight> {
        let owner = self.actor(owner).ok()?;
        let (node, skeleton) = (node.follow(&owner.model.rig)?, owner.model.rig.skeleton());
        let (mut point, mut scale) = (DVec3::ZERO, 1.0);
        if let Some(offset) = offset {
            point = skeleton.rest_matrix(node).as_daffine3().matrix3.inverse() * offset;
            scale = mean_scale(&self.frame(owner).0);
        }
        if owner.id == viewer.id {
            return Some(Sight { point, space: Space::Node(node), scale });
        }
        point =
            (owner.place.matrix() * model_matrix(skeleton, &owner.pose, node).as_daffine3()).transform_point3(point);
        for (carrier, socket) in self.carriers(owner) {
            if carrier.id == viewer.id {
                return Some(Sight { point, space: Space::Socket(socket.clone()), scale });
            }
            point = (carrier.place.matrix() * carrier.socket(&carrier.pose, socket).0).transform_point3(point);
        }
        Some(Sight { point, space: Space::World, scale })
    }
}

impl Actor {
    /// Runs its modifiers, on the view that [`World::look_around`] has left.
    pub(in crate::world) fn solve(&mut self, dt: f64, scratch: &mut SolveScratch) {
        let Some(mut modifiers) = self.modifiers.take() else { return };
        let Modifiers { list, view } = &mut *modifiers;
        let (to_model, mut sights) = (view.frame.0.inverse(), &view.sights[..]);
        for modifier in list {
            let seen;
            (seen, sights) = sights.split_at(match &modifier.solver {
                Solver::Ik(ik) => usize::from(ik.target.is_some()) + usize::from(ik.pole.is_some()),
                Solver::Aim(aim) => usize::from(aim.target.is_some()),
                Solver::Spring(spring) => spring.colliders.len(),
            });
            let weight = self.weight_of(modifier);
            let moves_loose_nodes = weight > 0.0 && !self.model.rig.skeleton().loose_nodes().is_empty();
            if moves_loose_nodes {
                scratch.loose.measure(self.model.rig.skeleton(), &self.pose);
            }
            let rig = &*self.model.rig;
            let point = |sight: &Sight| self.own_point(sight).unwrap_or_else(|| to_model.transform_point3(sight.point));
            match (modifier.node.follow(rig).filter(|_| weight > 0.0), &mut modifier.solver) {
                (None, _) => modifier.calm(),
                (Some(tip), Solver::Ik(ik)) if ik.target.is_some() => {
                    let rotation = ik.rotation.map(|rotation| view.frame.1.conjugate() * rotation);
                    let reach = Reach { target: point(&seen[0]), pole: seen.get(1).map(point), rotation, weight };
                    pose::reach(rig.skeleton(), &mut self.pose, ik.chain(rig, tip), &reach, &mut scratch.chain);
                }
                (Some(node), Solver::Aim(aim)) if aim.target.is_some() => {
                    let (joints, limit) = (aim.joints.unwrap_or(1), aim.limit.unwrap_or(f64::INFINITY));
                    let aim = pose::Aim { node, joints, forward: aim.forward, target: point(&seen[0]), limit, weight };
                    pose::aim(rig.skeleton(), &mut self.pose, &aim, &mut scratch.chain);
                }
                (Some(root), Solver::Spring(spring)) => {
                    self.swing(spring, (root, weight), (view.frame, self.own_time(dt)), seen, &mut scratch.spheres);
                }
                (Some(_), _) => {}
            }
            if moves_loose_nodes {
                scratch.loose.gather(self.model.rig.skeleton(), &mut self.pose);
                scratch.loose.scatter(self.model.rig.skeleton(), &mut self.pose);
            }
        }
        (self.modifiers, self.retouched) = (Some(modifiers), true);
    }

    /// A sight in model space, or `None` if it is in the world.
    fn own_point(&self, sight: &Sight) -> Option<DVec3> {
        let matrix = match &sight.space {
            Space::World => return None,
            Space::Node(node) => model_matrix(self.model.rig.skeleton(), &self.pose, *node).as_daffine3(),
            Space::Socket(socket) => self.socket(&self.pose, socket).0,
        };
        Some(matrix.transform_point3(sight.point))
    }

    fn swing(
        &mut self,
        spring: &mut Spring,
        (root, weight): (usize, f64),
        (frame, dt): (Frame, f64),
        seen: &[Sight],
        spheres: &mut Vec<(DVec3, f64)>,
    ) {
        let Spring { stiffness, damping, gravity, ref colliders, ref mut state } = *spring;
        let centre = |sight: &Sight| self.own_point(sight).map_or(sight.point, |point| frame.0.transform_point3(point));
        spheres.clear();
        spheres.extend(seen.iter().zip(colliders).map(|(sight, sphere)| (centre(sight), sphere.radius * sight.scale)));
        let skeleton = self.model.rig.skeleton();
        let height = 2.0 * f64::from(self.model.rig.middle_height) * frame.0.matrix3.y_axis.length();
        state.take_if(|springs| springs.root() != root);
        let springs = state.get_or_insert_with(|| Box::new(Springs::new(skeleton, root)));
        let swing = Swing { frame, height, dt, stiffness, damping, gravity, spheres, weight };
        springs.swing(skeleton, &mut self.pose, &swing);
    }
}
