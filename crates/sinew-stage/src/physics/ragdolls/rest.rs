//! Puts ragdolls to sleep once they are still, and wakes them.
//!
//! Stillness is judged by how far the bodies have strayed, not by their speeds, so a tremble can't keep a ragdoll awake.

use glam::DVec3;
use sinew_core::world::{LentRagdoll, RagdollBody, RagdollState, Surroundings};
use sinew_core::{ActorId, Ground};

use super::limbs::stop;
use super::{Ragdolls, body_bounds, body_reach, bounds, is_awake, top_speed};
use crate::Terrain;
use crate::ground::geometry::Aabb;
use crate::physics::Tree;
use crate::physics::simulation::{Frame, GRAVITY};

/// A ragdoll rests once no body has strayed by this share of its size for `QUIET_TIME` seconds.
const STILL: f64 = 0.006;
const QUIET_TIME: f64 = 0.35;
/// Once it has been going nowhere for `PATIENCE` seconds, it may stray further and further: `CREEP` times as far after
/// one second more. Damped joints and friction both creep, and would put off its rest for a long time.
const PATIENCE: f64 = 0.8;
const CREEP: f64 = 5.0;
/// That time stops counting here. A body that still follows its animation may be writhing, and is allowed less.
const MAX_SLOW_TIME: f64 = 3.2;
const MAX_DRIVEN_SLOW_TIME: f64 = 2.5;
/// While a ragdoll moves fast, its time spent going nowhere runs back at this rate.
const RECOVERY: f64 = 0.5;
/// A ragdoll is going nowhere while its bodies' mean speed is under this share of √(gravity × size), which makes
/// it the same for creatures of any size.
const SLOW: f64 = 0.45;
/// A supple body can slither down stairs for many seconds. So one that has been going nowhere for `BRAKE_FROM` seconds
/// at a size of 1 m loses its level speed, at a rate that grows by `BRAKING` per second. It still falls freely.
const BRAKE_FROM: f64 = 0.9;
const BRAKING: f64 = 60.0;
/// What moves faster than this many metres a second wakes the ragdolls that it is about to touch.
pub(in crate::physics) const WAKING_SPEED: f64 = 0.4;
/// Scenery within this many metres of a ragdoll may be holding it up, and wakes it by moving `SHIFT` metres.
const NEAR: f64 = 0.03;
const SHIFT: f64 = 0.003;

fn surroundings(ragdoll: &LentRagdoll, bounds: &Aabb, ground: &Terrain, game: Option<&dyn Ground>) -> Surroundings {
    let mut found = Surroundings { pieces: u64::from(ground.has_floor()), ..Surroundings::default() };
    ground.pieces_within(&bounds.grown(NEAR), |_, piece| {
        if !piece.belongs_to(ground.solids_of(ragdoll.actor)) {
            let (own, [min, max, axis]) = (piece.bounds(), &mut found.places);
            (*min, *max, *axis) = (*min + own.min, *max + own.max, *axis + piece.frame().1 * DVec3::ONE);
            found.pieces += 1;
        }
    });
    let from = ragdoll.state.bodies[0].motion.position;
    if let Some(hit) = game.and_then(|it| it.raycast_for(ragdoll.actor, from, DVec3::NEG_Y, ragdoll.state.size)) {
        found.places[0] += hit.point + DVec3::ONE;
    }
    found
}

impl Ragdolls {
    /// Wakes the sleepers whose ground has changed, or under whom another ragdoll has left. `vacated` is given the
    /// bounds of each that has left.
    pub(in crate::physics) fn wake_unsupported(
        &mut self,
        (ground, game_ground): (&Terrain, Option<&dyn Ground>),
        mut vacated: impl FnMut(&Aabb),
    ) {
        let (lent, mut left) = (&mut self.lent, Vec::new());
        self.lying.retain(|actor, bounds| {
            let found = lent.binary_search_by_key(actor, |ragdoll| ragdoll.actor);
            let stays = found.is_ok_and(|at| lent[at].state.is_resting && !lent[at].state.is_new);
            left.extend((!stays).then(|| bounds.grown(NEAR)));
            stays
        });
        left.iter().for_each(&mut vacated);
        for ragdoll in lent {
            let Some(before) = ragdoll.state.asleep_in else { continue };
            let is_restored = std::mem::take(&mut ragdoll.state.is_new);
            let own = *self.lying.entry(ragdoll.actor).or_insert_with(|| bounds(&ragdoll.state));
            let now = surroundings(ragdoll, &own, ground, game_ground);
            let has_shifted = now.places.iter().zip(before.places).any(|(now, before)| now.distance(before) > SHIFT);
            if now.pieces != before.pieces || has_shifted || (!is_restored && left.iter().any(|it| it.meets(&own))) {
                disturb(&mut ragdoll.state);
                ragdoll.state.is_new = is_restored;
            }
        }
    }

    pub(in crate::physics) fn any_asleep(&self) -> bool {
        self.lent.iter().any(|ragdoll| ragdoll.state.asleep_in.is_some())
    }

    /// Wakes the sleepers that a fast ragdoll is about to touch, or that are within one of `movers`.
    pub(in crate::physics) fn wake_near(&mut self, mut movers: Vec<Aabb>, dt: f64) {
        for LentRagdoll { state, time_scale, .. } in self.lent.iter().filter(|it| is_awake(it)) {
            let fast = state.bodies.iter().filter(|body| body.is_free && top_speed(body) > WAKING_SPEED);
            movers.extend(fast.map(|body| body_reach(body, state.size / 4.0, dt * time_scale)));
        }
        if movers.is_empty() {
            return;
        }
        let tree = Tree::new(movers.iter().copied());
        for LentRagdoll { actor, state, .. } in &mut self.lent {
            let Some(own) = self.lying.get(actor).filter(|_| state.asleep_in.is_some()) else { continue };
            let mut is_touched = false;
            tree.within(own, |at| is_touched |= state.bodies.iter().any(|body| body_bounds(body).meets(&movers[at])));
            if is_touched {
                disturb(state);
            }
        }
    }

    /// Notes which ragdolls have been still in a tick of `dt` seconds, and puts to sleep those that long have.
    /// `ride_of` gives the start and end of the move of any scenery that a ragdoll lies on.
    pub(in crate::physics) fn settle(
        &mut self,
        ride_of: impl Fn(ActorId) -> Option<(Frame, Frame)>,
        (ground, game_ground): (&Terrain, Option<&dyn Ground>),
        dt: f64,
    ) {
        for ragdoll in self.lent.iter_mut().filter(|it| is_awake(it)) {
            // A body that lies on a moving platform rests, though it can't sleep.
            let ride = ride_of(ragdoll.actor);
            let (state, own_dt) = (&mut ragdoll.state, dt * ragdoll.time_scale);
            let (mut drift, is_driven) = (DVec3::ZERO, state.has_targets());
            if let Some((from, to)) = ride {
                let turn = (to.1 * from.1.conjugate()).normalize();
                let carried = |point: DVec3| to.0 + turn * (point - from.0);
                drift = (carried(state.bodies[0].motion.position) - state.bodies[0].motion.position) / own_dt;
                for RagdollBody { still_at, .. } in &mut state.bodies {
                    *still_at = (carried(still_at.0), turn * still_at.1);
                }
            }
            let free = || state.bodies.iter().filter(|body| body.is_free);
            let speed = free().map(|it| it.mass * it.motion.velocity.distance(drift)).sum::<f64>()
                / free().map(|body| body.mass).sum::<f64>();
            let overdue = (state.slow_for - PATIENCE).max(0.0);
            let is_still = free().all(|body| strayed(body) < STILL * state.size * (1.0 + CREEP * overdue * overdue));
            let is_slow = speed < SLOW * (GRAVITY * state.size).sqrt() && !state.is_supported();
            let longest = if is_driven { MAX_DRIVEN_SLOW_TIME } else { MAX_SLOW_TIME };
            state.slow_for = (state.slow_for + if is_slow { own_dt } else { -RECOVERY * own_dt }).clamp(0.0, longest);
            let braking = BRAKING * (state.slow_for - BRAKE_FROM * state.size.sqrt());
            for RagdollBody { motion, .. } in state.bodies.iter_mut().filter(|_| is_slow && braking > 0.0 && !is_driven)
            {
                motion.velocity -= (motion.velocity - drift).with_y(0.0) * (1.0 - 1.0 / (1.0 + braking * own_dt));
            }
            state.quiet_for += own_dt;
            if !is_still {
                (state.quiet_for, state.is_resting) = (0.0, false);
                state.bodies.iter_mut().for_each(|body| body.still_at = (body.motion.position, body.motion.rotation));
            }
            state.is_resting |= state.quiet_for >= QUIET_TIME;
            if state.quiet_for >= QUIET_TIME && ride.is_none() && state.can_sleep() {
                state.bodies.iter_mut().for_each(stop);
                let own = bounds(state);
                self.lying.insert(ragdoll.actor, own);
                ragdoll.state.asleep_in = Some(surroundings(ragdoll, &own, ground, game_ground));
            }
        }
    }
}

/// Wakes a ragdoll, and lets it be moved before it settles again.
fn disturb(state: &mut RagdollState) {
    state.wake();
    state.slow_for = state.slow_for.min(PATIENCE);
}

/// The furthest that any point of a body can be from where it was when it last moved.
fn strayed(body: &RagdollBody) -> f64 {
    let turn = 2.0 * (body.motion.rotation * body.still_at.1.conjugate()).xyz().length();
    body.motion.position.distance(body.still_at.0) + turn * (body.half_axis.length() + body.radius)
}
