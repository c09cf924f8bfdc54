//! Rays and spheres against hurtboxes, as those stand now.
//!
//! The first query after a phase of a tick places every hurtbox and builds a tree over them. Later queries place again
//! only the actors that have been changed since.

use std::cell::Cell;
use std::sync::Mutex;

use glam::{Affine3A, DVec3};
use rustc_hash::FxHashMap;
use sinew_core::animator::ActorId;
use sinew_core::asset::Capsule;
use sinew_core::lock::lock;
use sinew_core::world::MoveCursor;

use super::contact::{Touch, first_touch};
use super::{bounds_of, place};
use crate::World;
use crate::ground::geometry::{Aabb, Beam};
use crate::physics::Tree;

/// Where a ray or a sphere meets a hurtbox.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HurtboxContact {
    pub actor: ActorId,
    pub node: usize,
    /// A point of the capsule's surface.
    pub point: DVec3,
    pub normal: DVec3,
    /// How far the ray or the moving sphere went. For a sphere at rest, the distance from its centre to the surface.
    pub distance: f64,
}

/// A cache of the hurtboxes in the world. A clone starts empty.
#[derive(Debug, Default)]
pub(super) struct Index(Mutex<Placed>);

impl Clone for Index {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Debug, Default)]
struct Placed {
    cursor: MoveCursor,
    bodies: Vec<Body>,
    /// Its leaves are indices into `bodies`, of those that aren't empty.
    tree: Tree,
    /// Each actor's index in `bodies`.
    indices: FxHashMap<ActorId, usize>,
    matrices: Vec<Affine3A>,
}

/// One actor's capsules in the world, each with its node. Empty if its hurtbox is disabled, hidden or gone.
#[derive(Debug)]
struct Body {
    actor: ActorId,
    bounds: Aabb,
    capsules: Vec<(usize, Capsule)>,
}

impl Placed {
    fn body(&mut self, world: &World, id: ActorId) -> Body {
        let mut capsules = Vec::new();
        if let Ok(actor) = world.actor(id)
            && let Some(hurtbox) = actor.exposed_hurtbox(world)
        {
            let on_nodes = hurtbox.capsules(actor.rig());
            let placed = place(actor, &on_nodes, (world.frame(actor).0, actor.pose()), &mut self.matrices);
            capsules.extend(on_nodes.iter().map(|it| it.node).zip(placed).filter(|(_, it)| it.radius > 0.0));
        }
        Body { actor: id, bounds: bounds_of(capsules.iter().map(|(_, capsule)| capsule)), capsules }
    }

    fn refresh(&mut self, world: &World) {
        let is_new =
            |id: &ActorId| !self.indices.contains_key(id) && world.actor(*id).is_ok_and(|it| it.hurtbox().is_some());
        match world.moved_since(&mut self.cursor).filter(|moved| !moved.iter().any(is_new)) {
            Some(moved) => {
                for id in moved {
                    if let Some(&index) = self.indices.get(&id) {
                        let body = self.body(world, id);
                        self.tree.remove(index);
                        if !body.bounds.is_empty() {
                            self.tree.insert(index, body.bounds);
                        }
                        self.bodies[index] = body;
                    }
                }
            }
            None => {
                self.bodies = world.actors_with_hurtboxes().map(|actor| self.body(world, actor.id())).collect();
                self.bodies.sort_by_key(|body| body.bounds.is_empty());
                self.tree = Tree::new(self.bodies.iter().map(|body| body.bounds).take_while(|it| !it.is_empty()));
                self.indices = self.bodies.iter().enumerate().map(|(index, body)| (body.actor, index)).collect();
            }
        }
    }
}

impl Body {
    /// The first touch of a sphere that moves between two points. It may leave a capsule that it starts in contact with.
    fn first_touch(&self, ends: [DVec3; 2], radius: f64) -> Option<(usize, Touch)> {
        let sphere = ends.map(|centre| Capsule { from: centre, to: centre, radius });
        let touches =
            self.capsules.iter().filter_map(|&(node, capsule)| Some((node, first_touch(sphere, [capsule; 2])?)));
        touches
            .filter(|(_, touch)| touch.share > 0.0 || touch.travel.dot(touch.normal) <= 0.0)
            .min_by(|a, b| a.1.order(&b.1))
    }

    fn contact(&self, (node, touch): (usize, Touch), distance: f64) -> HurtboxContact {
        HurtboxContact { actor: self.actor, node, point: touch.point, normal: touch.normal, distance }
    }
}

impl World {
    fn with_hurtboxes<R>(&self, query: impl FnOnce(&Tree, &[Body]) -> R) -> R {
        let mut placed = lock(&self.hits.index.0);
        placed.refresh(self);
        query(&placed.tree, &placed.bodies)
    }

    /// The first hurtbox that a sphere meets within `distance` along a unit direction. With a radius of 0 it is a ray.
    /// It passes out of an actor that its centre starts in, so that one can be cast from an actor's own head.
    pub(crate) fn cast_at_hurtboxes(
        &self,
        from: DVec3,
        direction: DVec3,
        distance: f64,
        radius: f64,
        ignore: Option<ActorId>,
    ) -> Option<HurtboxContact> {
        self.with_hurtboxes(|tree, bodies| {
            let (limit, mut nearest) = (Cell::new(distance), None::<HurtboxContact>);
            let beam = Beam::new(from, direction, DVec3::splat(radius), &limit);
            tree.along(&beam, |index| {
                let body = &bodies[index];
                let Some((enter, leave)) = beam.crossing(&body.bounds).filter(|_| ignore != Some(body.actor)) else {
                    return;
                };
                if enter == 0.0 && body.first_touch([from; 2], 0.0).is_some() {
                    return;
                }
                if let Some(found) = body.first_touch([enter, leave].map(|along| from + direction * along), radius) {
                    let contact = body.contact(found, enter + (leave - enter) * found.1.share);
                    if nearest.is_none_or(|old| (contact.distance, contact.actor) < (old.distance, old.actor)) {
                        nearest = Some(contact);
                        limit.set(contact.distance);
                    }
                }
            });
            nearest
        })
    }

    /// For each actor whose hurtbox a sphere overlaps, the capsule that is nearest to the sphere's centre. Oldest actor
    /// first.
    pub(crate) fn hurtboxes_in_sphere(
        &self,
        centre: DVec3,
        radius: f64,
        ignore: Option<ActorId>,
    ) -> Vec<HurtboxContact> {
        self.with_hurtboxes(|tree, bodies| {
            let mut contacts = Vec::new();
            tree.within(&Aabb::around(centre, DVec3::splat(radius)), |index| {
                let body = &bodies[index];
                let found = body.first_touch([centre; 2], radius).filter(|_| ignore != Some(body.actor));
                contacts.extend(found.map(|found| body.contact(found, (found.1.gap + radius).max(0.0))));
            });
            contacts.sort_unstable_by_key(|contact| contact.actor);
            contacts
        })
    }
}
