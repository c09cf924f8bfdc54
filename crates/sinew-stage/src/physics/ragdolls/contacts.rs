//! Decides what a ragdoll's bodies collide with.
//!
//! An animation may leave a hand in a thigh or a heel in the floor. Pushing those apart at once would make the ragdoll
//! jump as it starts. So two bodies pass through each other until they have parted, and a body that is in the ground
//! starts thinner and grows. One that pokes right through a surface is caught on it, and is drawn back to the side that
//! the trunk is on. A limb that the animation was about to drive into the level gives a little, and so stops over two ticks.

use glam::{DQuat, DVec3};
use rapier3d_f64::prelude::{PairFilterContext, PhysicsHooks, SolverFlags};
use sinew_core::exact::rotation_arc;
use sinew_core::world::{LentRagdoll, RagdollBody};
use sinew_core::{ActorId, Capsule, Ground};

use super::mend::kinetic_height;
use super::{MARGIN, Ragdolls, is_awake};
use crate::Terrain;
use crate::ground::geometry::{Aabb, between_segment_and_triangle, between_segments};
use crate::physics::simulation::{Body, Key, Shape};

/// Two bodies have parted once this share of the ragdoll's size is between them.
const CLEARANCE: f64 = 0.004;
/// A capsule gives up at most this share of its radius, and regains this share of the ragdoll's size in a second.
const MAX_INSET: f64 = 0.8;
const REGROWTH: f64 = 0.04;
/// Growing lifts the body. So in a tick a capsule grows by at most this share of the height that its motion could lift it.
const REGROWTH_OF_MOTION: f64 = 0.1;
/// For this many seconds of being limp, a capsule gives up this share of its way into the ground in each tick, as far as
/// this share of its radius.
const CUSHION_TIME: f64 = 0.1;
const CUSHION_GIVE: f64 = 0.5;
const MAX_CUSHION: f64 = 0.3;

/// A key as the number that Rapier keeps with its collider.
pub(in crate::physics) fn user_data(key: Key) -> u128 {
    let (kind, id, index) = match key {
        Key::Ground(id) => (Kind::Ground, id, 0),
        Key::Controller(actor) => (Kind::Controller, actor.to_bits(), 0),
        Key::Limb(actor, index) => (Kind::Limb, actor.to_bits(), index),
        Key::Patch(actor, index, _) => (Kind::Patch, actor.to_bits(), index),
        Key::Slab(id, ray) => (Kind::Slab, id, ray),
    };
    (kind as u128) << 72 | u128::from(index) << 64 | u128::from(id)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Ground,
    Controller,
    Limb,
    Patch,
    Slab,
}

/// What [`user_data`] packed.
#[derive(Clone, Copy)]
struct Collider {
    kind: Kind,
    id: u64,
    index: usize,
}

impl From<u128> for Collider {
    fn from(data: u128) -> Self {
        let kind = [Kind::Ground, Kind::Controller, Kind::Limb, Kind::Patch, Kind::Slab][(data >> 72) as usize % 5];
        Self { kind, id: data as u64, index: usize::from((data >> 64) as u8) }
    }
}

/// Tells Rapier which pairs of colliders to leave alone.
pub(in crate::physics) struct ContactFilter<'a> {
    pub ragdolls: &'a Ragdolls,
    pub ground: &'a Terrain,
}

impl ContactFilter<'_> {
    /// Whether `own` has nothing against meeting `other`.
    fn accepts(&self, own: Collider, other: Collider) -> bool {
        let is_own = own.id == other.id;
        match own.kind {
            Kind::Ground | Kind::Controller => return true,
            Kind::Patch => return other.kind == Kind::Limb && is_own && own.index == other.index,
            Kind::Slab => return other.kind == Kind::Ground && is_own,
            Kind::Limb => {}
        }
        let lent = &self.ragdolls.lent;
        let Ok(at) = lent.binary_search_by_key(&own.id, |ragdoll| ragdoll.actor.to_bits()) else { return false };
        let (ragdoll, Some(body)) = (&lent[at], lent[at].state.bodies.get(own.index)) else { return false };
        match other.kind {
            Kind::Limb if is_own => body.overlaps >> other.index & 1 == 0,
            // A body that only follows the animation would push with endless force.
            _ if !body.is_free => false,
            Kind::Limb => true,
            Kind::Controller => !is_own,
            _ if is_walking(ragdoll, body) || body.caught_on.is_some() => false,
            Kind::Patch | Kind::Slab => true,
            Kind::Ground => {
                let piece = self.ground.piece(other.id);
                !piece.is_some_and(|piece| piece.belongs_to(self.ground.solids_of(ragdoll.actor)))
            }
        }
    }
}

impl PhysicsHooks for ContactFilter<'_> {
    fn filter_contact_pair(&self, pair: &PairFilterContext) -> Option<SolverFlags> {
        let [first, second] = [pair.collider1, pair.collider2].map(|it| Collider::from(pair.colliders[it].user_data));
        // Two bodies of one ragdoll, which most pairs are, always agree.
        let is_inner = first.kind == Kind::Limb && second.kind == Kind::Limb && first.id == second.id;
        (self.accepts(first, second) && (is_inner || self.accepts(second, first))).then(SolverFlags::default)
    }
}

/// Whether a body is a leg that stands where the animation puts it. The ground would only trip it up.
pub(super) fn is_walking(ragdoll: &LentRagdoll, body: &RagdollBody) -> bool {
    body.is_leg && ragdoll.state.is_supported() && is_awake(ragdoll)
}

/// Brings a moving ragdoll's overlaps and insets up to date.
pub(super) fn update(ragdoll: &mut LentRagdoll, ground: &Terrain, game_ground: Option<&dyn Ground>, dt: f64) {
    let (size, count) = (ragdoll.state.size, ragdoll.state.bodies.len());
    let regrowth = (REGROWTH * size * dt * ragdoll.time_scale).min(REGROWTH_OF_MOTION * kinetic_height(&ragdoll.state));
    for index in 0..count {
        let body = &ragdoll.state.bodies[index];
        let meets_ground = body.is_free && !is_walking(ragdoll, body);
        let is_unchecked = body.inset.is_none() || body.caught_on.is_some();
        let caught_on =
            if meets_ground && is_unchecked { catch(ragdoll, body, game_ground.unwrap_or(ground)) } else { None };
        let inset = match body.inset {
            _ if !meets_ground => None,
            Some(0.0) if !is_unchecked => Some(0.0),
            inset => {
                let most = inset.filter(|_| !is_unchecked).map_or(MAX_INSET * body.radius, |it| it - regrowth);
                Some(depth(ragdoll.actor, body.capsule(), ground, game_ground).min(most).max(0.0))
            }
        };
        let (is_supported, limp_for) = (ragdoll.state.is_supported(), ragdoll.state.limp_for);
        let cushioned = |inset: f64| {
            let ahead = body.motion.earlier(-dt * ragdoll.time_scale);
            let half = ahead.rotation * body.half_axis;
            let capsule = Capsule { from: ahead.position - half, to: ahead.position + half, radius: body.radius };
            let give = CUSHION_GIVE * (depth(ragdoll.actor, capsule, ground, game_ground) - inset);
            (inset + give).min(MAX_CUSHION * body.radius).max(inset)
        };
        let inset = if !is_supported && limp_for < CUSHION_TIME { inset.map(cushioned) } else { inset };
        let (earlier, [body, ..]) = ragdoll.state.bodies.split_at_mut(index) else { continue };
        (body.inset, body.caught_on) = (inset, caught_on);
        if is_supported {
            // The animation knows best how close its limbs come.
            body.overlaps = u64::MAX;
            continue;
        }
        let (capsule, parent) = (body.capsule(), body.joint.map(|joint| joint.parent));
        for (other_index, other) in earlier.iter_mut().enumerate() {
            if body.overlaps >> other_index & 1 == 1
                && parent != Some(other_index)
                && gap(&capsule, &other.capsule()) > CLEARANCE * size
            {
                body.overlaps &= !(1 << other_index);
                other.overlaps &= !(1 << index);
            }
        }
    }
}

/// A point and the normal of the first surface on the way from a body's parent to the ends of its capsule.
fn catch(ragdoll: &LentRagdoll, body: &RagdollBody, ground: &dyn Ground) -> Option<[DVec3; 2]> {
    let parent = body.joint.map(|joint| &ragdoll.state.bodies[joint.parent]).filter(|parent| parent.is_free);
    let joint = if body.joint.is_some() { body.pivot_position() } else { body.motion.position };
    let between = |from: DVec3, to: DVec3| {
        let hit = ground.raycast_for(ragdoll.actor, from, (to - from).try_normalize()?, from.distance(to))?;
        Some([hit.point, hit.normal.try_normalize()?]).filter(|_| hit.point.is_finite())
    };
    let inherited = parent.and_then(|it| it.caught_on).filter(|&[point, normal]| normal.dot(joint - point) < 0.0);
    let Capsule { from, to, .. } = body.capsule();
    inherited
        .or_else(|| between(parent?.motion.position, joint))
        .or_else(|| between(joint, from))
        .or_else(|| between(joint, to))
}

fn gap(first: &Capsule, second: &Capsule) -> f64 {
    let [a, b] = between_segments([first.from, first.to], [second.from, second.to]);
    a.distance(b) - first.radius - second.radius
}

/// How deep an actor's capsule is in the ground.
fn depth(actor: ActorId, capsule: Capsule, ground: &Terrain, game_ground: Option<&dyn Ground>) -> f64 {
    let Capsule { from, to, radius } = capsule;
    let lowest = if from.y < to.y { from } else { to };
    if let Some(game) = game_ground {
        let hit = game.raycast_for(actor, lowest + DVec3::Y * radius, DVec3::NEG_Y, 2.0 * radius);
        return hit.map_or(0.0, |hit| radius - (lowest - hit.point).dot(hit.normal));
    }
    let bounds = Aabb { min: from.min(to), max: from.max(to) }.grown(radius);
    let mut depth = if ground.has_floor() { radius - lowest.y } else { 0.0 };
    ground.pieces_within(&bounds, |_, piece| {
        if !piece.belongs_to(ground.solids_of(actor)) {
            piece.triangles_in(&bounds, |triangle| {
                let [on_axis, on_face] = between_segment_and_triangle([from, to], &triangle);
                depth = depth.max(radius - on_axis.distance(on_face));
            });
        }
    });
    depth
}

/// A game's own ground answers only rays. So each body gets slabs to itself: where a ray meets the ground below it, and
/// where another meets a wall ahead.
pub(super) fn patches(ragdoll: &LentRagdoll, game: &dyn Ground, dt: f64) -> Vec<(Key, Body)> {
    let (size, mut patches) = (ragdoll.state.size, Vec::new());
    for (index, body) in (0..).zip(&ragdoll.state.bodies).filter(|(_, body)| body.is_free) {
        let (centre, travel) = (body.motion.position, body.motion.velocity * dt * ragdoll.time_scale);
        let reach = body.half_axis.length() + 2.0 * body.radius + MARGIN * size + travel.length();
        let rays = [Some(DVec3::NEG_Y), travel.with_y(0.0).try_normalize()];
        for (side, direction) in [false, true].into_iter().zip(rays) {
            let cast = |way: DVec3| game.raycast_for(ragdoll.actor, centre - way * body.radius, way, reach);
            let hit = direction.and_then(cast).filter(|hit| (hit.point + hit.normal).is_finite());
            let Some((point, normal)) = hit.and_then(|hit| Some((hit.point, hit.normal.try_normalize()?))) else {
                continue;
            };
            let frame: (DVec3, DQuat) = (point - normal * size / 2.0, rotation_arc(DVec3::Y, normal));
            let shape = Shape::Box { size: DVec3::new(2.0, 1.0, 2.0) * size };
            patches.push((Key::Patch(ragdoll.actor, index, side), Body { shape, mass: None, frame }));
        }
    }
    patches
}
