//! Runs modifiers, in two steps.
//!
//! First every actor notes what it needs of the others, which are all still as they were before modifiers. Then each
//! solves by itself, on any thread. So the order of actors never matters, and two may reach for each other.

use glam::{DAffine3, DQuat, DVec3};

use super::{Anchor, Modifier, ModifierKind, Modifiers, Settings};
use crate::animator::ActorId;
use crate::asset::NodeKey;
use crate::pose::{Aim, Chain, LooseScratch, Reach, Springs, Swing, aim, model_matrix, reach};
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
            for Modifier { settings, .. } in list {
                for anchor in [&mut settings.target, &mut settings.pole] {
                    let sight = anchor.as_mut().and_then(|anchor| match anchor {
                        Anchor::Point(point) => Some(Sight { point: *point, space: Space::World, scale: 1.0 }),
                        Anchor::Node(owner, node) => self.sight(actor, *owner, node, None),
                    });
                    anchor.take_if(|_| sight.is_none());
                    view.sights.extend(sight);
                }
                settings.colliders.retain_mut(|sphere| {
                    let sight = self.sight(actor, sphere.actor, &mut sphere.node, Some(sphere.offset));
                    sight.map(|sight| view.sights.push(sight)).is_some()
                });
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
            let Settings { target, pole, colliders, .. } = &modifier.settings;
            let seen;
            (seen, sights) =
                sights.split_at(usize::from(target.is_some()) + usize::from(pole.is_some()) + colliders.len());
            let weight = self.weight_of(modifier);
            let moves_loose_nodes = weight > 0.0 && !self.model.rig.skeleton().loose_nodes().is_empty();
            if moves_loose_nodes {
                scratch.loose.measure(self.model.rig.skeleton(), &self.pose);
            }
            match modifier.settings.node.follow(&self.model.rig).filter(|_| weight > 0.0) {
                None => modifier.springs.iter_mut().for_each(|springs| springs.calm()),
                Some(root) if modifier.kind == ModifierKind::Spring => {
                    self.swing(modifier, root, (view.frame, self.own_time(dt)), seen, &mut scratch.spheres);
                }
                Some(node) if modifier.settings.target.is_some() => {
                    self.turn(modifier, node, (to_model, view.frame.1.conjugate()), seen, &mut scratch.chain);
                }
                Some(_) => {}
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

    fn turn(&mut self, modifier: &Modifier, node: usize, to_model: Frame, seen: &[Sight], chain: &mut Chain) {
        let point = |sight: &Sight| self.own_point(sight).unwrap_or_else(|| to_model.0.transform_point3(sight.point));
        let (target, pole, weight) = (point(&seen[0]), seen.get(1).map(point), self.weight_of(modifier));
        let Settings { joints, rotation, forward, limit, .. } = modifier.settings;
        let skeleton = self.model.rig.skeleton();
        if modifier.kind == ModifierKind::Ik {
            let rotation = rotation.map(|rotation: DQuat| to_model.1 * rotation);
            let nodes = modifier.settings.chain(&self.model.rig, node);
            reach(skeleton, &mut self.pose, nodes, &Reach { target, pole, rotation, weight }, chain);
        } else {
            let (joints, limit) = (joints.unwrap_or(1), limit.unwrap_or(f64::INFINITY));
            aim(skeleton, &mut self.pose, &Aim { node, joints, forward, target, limit, weight }, chain);
        }
    }

    fn swing(
        &mut self,
        modifier: &mut Modifier,
        root: usize,
        (frame, dt): (Frame, f64),
        seen: &[Sight],
        spheres: &mut Vec<(DVec3, f64)>,
    ) {
        let Settings { stiffness, damping, gravity, ref colliders, .. } = modifier.settings;
        let centre = |sight: &Sight| self.own_point(sight).map_or(sight.point, |point| frame.0.transform_point3(point));
        spheres.clear();
        spheres.extend(seen.iter().zip(colliders).map(|(sight, sphere)| (centre(sight), sphere.radius * sight.scale)));
        let (weight, skeleton) = (self.weight_of(modifier), self.model.rig.skeleton());
        let height = 2.0 * f64::from(self.model.rig.middle_height) * frame.0.matrix3.y_axis.length();
        modifier.springs.take_if(|springs| springs.root() != root);
        let springs = modifier.springs.get_or_insert_with(|| Box::new(Springs::new(skeleton, root)));
        let swing = Swing { frame, height, dt, stiffness, damping, gravity, spheres, weight };
        springs.swing(skeleton, &mut self.pose, &swing);
    }
}
