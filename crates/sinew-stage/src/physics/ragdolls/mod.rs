//! Simulates ragdolls, in the same Rapier world as boxes with a mass.
//!
//! Each actor holds the record of where its bodies are, as the ground does for boxes. A ragdoll that is awake is given
//! to Rapier as capsules and joints. One that sleeps is left out, unless something moves nearby: then it is scenery.
//!
//! | File | Job |
//! | --- | --- |
//! | `limbs` | copies bodies to Rapier and back, in each step |
//! | `joint` | makes swing-twist limits and motors from Rapier's joints |
//! | `drive` | pulls bodies towards the animation, and damps them |
//! | `contacts` | what collides with what, and a game's own ground |
//! | `barriers` | sweeps each capsule through the level, after a step |
//! | `mend` | closes joints that a hard landing has opened, and takes limbs out of the level |
//! | `rest` | falling asleep and waking |
//! | `recall` | takes the simulation back when actors are restored |

mod barriers;
mod contacts;
mod drive;
mod joint;
mod limbs;
mod mend;
mod recall;
mod rest;

use std::collections::BTreeMap;

use glam::DVec3;
use sinew_core::world::{LentRagdoll, RagdollBody, RagdollState};
use sinew_core::{ActorId, Ground};

pub(super) use contacts::{ContactFilter, user_data};
pub(super) use limbs::{LimbShape, tune_for_ragdolls};
pub(super) use rest::WAKING_SPEED;

use super::Tree;
use super::simulation::{Body, GRAVITY, Key, Shape};
use crate::Terrain;
use crate::ground::geometry::Aabb;

/// A ragdoll reaches this share of its size further than its speed says, since a joint can whip a limb out.
const MARGIN: f64 = 0.08;

/// What a world keeps about its ragdolls, apart from what their actors hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ragdolls {
    /// The ragdolls that show, oldest actor first. Empty between ticks.
    pub lent: Vec<LentRagdoll>,
    /// Where each resting ragdoll lies, so that what lies on it can be woken when it leaves.
    lying: BTreeMap<ActorId, Aabb>,
}

/// Whether a ragdoll moves in this tick.
fn is_awake(ragdoll: &LentRagdoll) -> bool {
    ragdoll.state.asleep_in.is_none() && ragdoll.time_scale > 1e-6
}

fn body_bounds(body: &RagdollBody) -> Aabb {
    Aabb::around(body.motion.position, (body.motion.rotation * body.half_axis).abs() + body.radius)
}

fn bounds(state: &RagdollState) -> Aabb {
    state.bodies.iter().map(body_bounds).fold(Aabb::NOWHERE, Aabb::union)
}

/// All that a body could touch within `dt` seconds of its own time.
fn body_reach(body: &RagdollBody, size: f64, dt: f64) -> Aabb {
    body_bounds(body).swept(body.motion.velocity * dt).grown(MARGIN * size + GRAVITY * dt * dt)
}

fn reach(LentRagdoll { state, time_scale, .. }: &LentRagdoll, dt: f64) -> Aabb {
    state.bodies.iter().map(|body| body_reach(body, state.size, dt * time_scale)).fold(Aabb::NOWHERE, Aabb::union)
}

impl Ragdolls {
    pub(super) fn any_awake(&self) -> bool {
        self.lent.iter().any(is_awake)
    }

    /// All that each moving ragdoll could touch in the next `dt` seconds.
    pub(super) fn reaches(&self, dt: f64) -> Vec<Aabb> {
        self.lent.iter().filter(|it| is_awake(it)).map(|it| reach(it, dt)).collect()
    }

    /// Adds the bodies of the moving ragdolls, and as scenery those of the others that are within `reaches`.
    pub(super) fn add_bodies(
        &mut self,
        wanted: &mut BTreeMap<Key, Body>,
        reaches: &[Aabb],
        (ground, game_ground): (&Terrain, Option<&dyn Ground>),
        dt: f64,
    ) {
        let moving = (!self.lent.iter().all(is_awake)).then(|| Tree::new(reaches.iter().copied()));
        for ragdoll in &mut self.lent {
            let is_moving = is_awake(ragdoll);
            if let (Some(moving), false) = (&moving, is_moving) {
                let mut is_near = false;
                moving.within(&bounds(&ragdoll.state), |_| is_near = true);
                if !is_near {
                    continue;
                }
            } else {
                contacts::update(ragdoll, ground, game_ground, dt);
                wanted.extend(game_ground.into_iter().flat_map(|game| contacts::patches(ragdoll, game, dt)));
            }
            for (index, body) in (0..).zip(&ragdoll.state.bodies) {
                let motion = if is_moving && !body.is_free { body.target } else { body.motion };
                let shape = LimbShape { half_axis: body.half_axis, radius: body.radius, inertia: body.inertia };
                let (mass, frame) =
                    ((is_moving && body.is_free).then_some(body.mass), (motion.position, motion.rotation));
                wanted.insert(Key::Limb(ragdoll.actor, index), Body { shape: Shape::Limb(shape), mass, frame });
            }
        }
    }
}

/// The greatest speed among the ends of a body's capsule.
fn top_speed(body: &RagdollBody) -> f64 {
    let turning: DVec3 = body.motion.spin.cross(body.motion.rotation * body.half_axis);
    body.motion.velocity.length() + turning.length()
}
