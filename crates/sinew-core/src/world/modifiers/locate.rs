//! Finds where the targets, poles and colliders of modifiers are in this tick.
//!
//! Targets on other actors are located first, while no pose has been modified yet. Then each actor is solved
//! independently, on any thread. So the order of actors never matters, and two actors may reach for each other. An
//! actor that depends on no other locates its targets by itself, just before it is solved.

use glam::DAffine3;

use super::{Anchor, Modifiers, Solver};
use crate::animator::ActorId;
use crate::asset::NodeKey;
use crate::pose::{model_matrix, prefetch};
use crate::world::attach::Frame;
use crate::world::{Actor, AnimationWorld};

/// Where an actor and the targets of its modifiers are in this tick.
#[derive(Clone, Debug, Default)]
pub(super) struct Targets {
    pub frame: Frame,
    /// For each modifier in order: its target, pole and colliders, leaving out any that it lacks.
    pub points: Vec<Located>,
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

impl Modifiers {
    #[inline]
    pub(in crate::world) fn prefetch(&self) {
        // A longer list takes so long to solve that waiting for it doesn't matter.
        self.list.iter().take(2).for_each(prefetch);
        self.targets.points.iter().take(2).for_each(prefetch);
    }

    /// Prefetches what springs point to. Call it some time after [`prefetch`](Self::prefetch).
    #[inline]
    pub(in crate::world) fn prefetch_colliders(&self) {
        for modifier in self.list.iter().take(2) {
            if let Solver::Spring(spring) = &modifier.solver {
                spring.colliders.iter().flatten().take(2).for_each(prefetch);
            }
        }
    }

    /// Records where each target and collider is, and drops those that no longer exist. `locate_node` is given a node's
    /// actor, the node, and whether it holds a collider.
    fn locate(&mut self, frame: Frame, locate_node: impl Fn(ActorId, &mut NodeKey, bool) -> Option<Located>) {
        let Self { list, targets } = self;
        targets.frame = frame;
        targets.points.clear();
        for modifier in list {
            let mut record = |anchor: &mut Option<Anchor>| {
                let located = anchor.as_mut().and_then(|anchor| match anchor {
                    Anchor::Point(point) => {
                        Some(Located { matrix: DAffine3::from_translation(*point), space: Space::World, scale: 1.0 })
                    }
                    Anchor::Node(owner, node) => locate_node(*owner, node, false),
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
                        let located = locate_node(collider.actor, &mut collider.node, true);
                        located.map(|located| targets.points.push(located)).is_some()
                    });
                }
                Solver::Constraint => {}
            }
        }
    }
}

impl Actor {
    /// Whether locating the actor's targets takes another actor: one that it is attached to, or that has a target.
    pub(in crate::world) fn modifiers_read_others(&self) -> bool {
        let is_foreign = |anchor: &Option<Anchor>| matches!(anchor, Some(Anchor::Node(owner, _)) if *owner != self.id);
        self.attachment.is_some()
            || self.modifiers().iter().any(|modifier| match &modifier.solver {
                Solver::Ik(ik) => is_foreign(&ik.target) || is_foreign(&ik.pole),
                Solver::Reach(reach) => reach.targets.iter().any(|hold| is_foreign(&hold.target)),
                Solver::Aim(aim) => is_foreign(&aim.target),
                Solver::Spring(spring) => spring.colliders.iter().flatten().any(|collider| collider.actor != self.id),
                Solver::Constraint => false,
            })
    }

    /// Locates the actor's targets, unless they depend on other actors.
    #[inline]
    pub(in crate::world) fn locate_own_targets(&mut self) {
        if self.modifiers.is_none() || self.modifiers_read_others() {
            return;
        }
        let Some(mut modifiers) = self.modifiers.take() else { return };
        let frame = self.placement.frame();
        modifiers.locate(frame, |_, node, is_collider| {
            Some(self.locate_own_node(node.follow(&self.model.rig)?, is_collider.then_some(frame)))
        });
        self.modifiers = Some(modifiers);
    }

    /// Locates a node relative to itself. For a collider, `frame` is the actor's frame in the world.
    fn locate_own_node(&self, node: usize, frame: Option<Frame>) -> Located {
        let mut located = Located { matrix: DAffine3::IDENTITY, space: Space::Node(node), scale: 1.0 };
        if let Some((to_world, _)) = frame {
            located.matrix.matrix3 = self.model.rig.skeleton().rest_matrix(node).as_daffine3().matrix3.inverse();
            located.scale = libm::cbrt(to_world.matrix3.determinant().abs());
        }
        located
    }
}

impl AnimationWorld {
    /// Locates every actor's targets.
    pub(in crate::world) fn locate_targets(&mut self) {
        (0..self.actors.len()).for_each(|index| self.locate_targets_of(index));
    }

    /// Locates the targets of the actors whose modifiers depend on other actors. The surveys must be up to date.
    pub(in crate::world) fn locate_targets_on_others(&mut self) {
        let (batches, mut start) = (self.batches.take(), 0);
        for batch in batches.iter().flatten() {
            for index in (start..start + batch.actors).filter(|_| batch.survey.reads_others) {
                if self.actors[index].modifiers_read_others() {
                    self.locate_targets_of(index);
                }
            }
            start += batch.actors;
        }
        self.batches = batches;
    }

    fn locate_targets_of(&mut self, index: usize) {
        let Some(mut modifiers) = self.actors[index].modifiers.take() else { return };
        let actor = &self.actors[index];
        modifiers
            .locate(self.frame(actor), |owner, node, is_collider| self.locate_node(actor, owner, node, is_collider));
        self.actors[index].modifiers = Some(modifiers);
    }

    /// Locates a node of `owner` for the modifiers of `solving`.
    fn locate_node(&self, solving: &Actor, owner: ActorId, node: &mut NodeKey, is_collider: bool) -> Option<Located> {
        let owner = if owner == solving.id { solving } else { self.actor(owner).ok()? };
        let (node, skeleton) = (node.follow(&owner.model.rig)?, owner.model.rig.skeleton());
        let on_owner = owner.locate_own_node(node, is_collider.then(|| self.frame(owner)));
        if owner.id == solving.id {
            return Some(on_owner);
        }
        let Located { mut matrix, scale, .. } = on_owner;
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
