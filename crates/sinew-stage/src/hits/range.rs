//! Cheap, generous bounds for an actor's capsules, which spare the hurtboxes far from any blow all other work.
//!
//! They come from the lengths of the bones alone, so they hold however the joints turn.

use glam::{DMat3, DVec3};
use sinew_core::asset::NodeCapsule;
use sinew_core::world::Actor;

use crate::World;
use crate::ground::geometry::Aabb;

/// Root motion or a controller may speed an actor up by this many metres a second within a tick, unforeseen.
const MAX_SURGE: f64 = 100.0;
/// Allows for shear, and for bones that stretch within a tick.
const SLACK: f64 = 1.25;
/// The greatest length that a tree can hold.
const EVERYWHERE: f64 = 1e99;

#[derive(Default)]
pub(super) struct Ranger {
    /// For each node, the most that its distance from the model's origin and its scale can be.
    nodes: Vec<(f32, f32)>,
}

fn greatest_scale(axes: DMat3) -> f64 {
    axes.x_axis.length_squared().max(axes.y_axis.length_squared()).max(axes.z_axis.length_squared()).sqrt()
}

impl Ranger {
    /// How far an actor's nodes, and these capsules on them, can be from its origin, in model space.
    fn radius(&mut self, actor: &Actor, capsules: &[NodeCapsule]) -> f64 {
        let (skeleton, pose, mut radius) = (actor.rig().skeleton(), actor.pose(), 0.0_f32);
        self.nodes.clear();
        for node in 0..skeleton.len() {
            let (local, (distance, scale)) =
                (pose.get(node), skeleton.parent(node).map_or((0.0, 1.0), |it| self.nodes[it]));
            let distance = distance + scale * local.translation.length();
            self.nodes.push((distance, scale * local.scale.abs().max_element()));
            radius = radius.max(distance);
        }
        let furthest = |capsule: &NodeCapsule| {
            let ((distance, scale), rest) = (self.nodes[capsule.node], skeleton.rest_matrix(capsule.node).matrix3);
            let rest_scale = [rest.x_axis, rest.y_axis, rest.z_axis].map(|axis| axis.as_dvec3().length_squared());
            let rest_scale = Some(DVec3::from(rest_scale).min_element().sqrt()).filter(|&it| it > 0.0).unwrap_or(1.0);
            let end = capsule.from.length_squared().max(capsule.to.length_squared()).sqrt();
            f64::from(distance) + (end + capsule.radius) * f64::from(scale) / rest_scale
        };
        capsules.iter().map(furthest).fold(radius.into(), f64::max)
    }

    /// Holds these capsules of an actor that stays where it is, while it and all that carry it turn any way.
    pub fn bounds(&mut self, world: &World, actor: &Actor, capsules: &[NodeCapsule]) -> Aabb {
        let (mut radius, mut centre, mut capsules) = (0.0, None::<DVec3>, capsules);
        for link in world.chain(actor) {
            let matrix = world.frame(link).0;
            radius += greatest_scale(matrix.matrix3) * self.radius(link, std::mem::take(&mut capsules));
            radius += centre.replace(matrix.translation).map_or(0.0, |carried| carried.distance(matrix.translation));
        }
        match centre.filter(|centre| centre.length() + radius < EVERYWHERE) {
            Some(centre) => Aabb::around(centre, DVec3::splat(SLACK * radius)),
            None => Aabb::around(DVec3::ZERO, DVec3::splat(EVERYWHERE)),
        }
    }
}

/// How far an actor has been moved since the tick began, and how much further it may go before the tick ends.
pub(super) fn travel(world: &World, actor: &Actor) -> [f64; 2] {
    let (top, dt) = (world.chain(actor).last().unwrap_or(actor), world.scaled_dt());
    let so_far = world.hits.substeps.origin(top).map_or(0.0, |origin| origin.distance(top.position()));
    let asked = top.controller().map_or(0.0, |it| it.state.travel.length() + it.state.moves.length());
    let ahead = asked + (2.0 * top.velocity().length() + MAX_SURGE * top.time_scale().max(1.0)) * dt;
    [so_far, if top.warp_goal().is_some() { EVERYWHERE } else { ahead }].map(|it| it.min(EVERYWHERE))
}
