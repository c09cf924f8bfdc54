//! Controllers that a game's own physics collides. Gravity, jumps and the ride on a platform are still worked out here,
//! so that a script's `jump`, `grounded` and `velocity` mean the same in any engine.

use std::ops::Bound::{Excluded, Unbounded};

use glam::{DQuat, DVec3};
use sinew_core::world::{ControllerState, Foothold};
use sinew_core::{Actor, ActorId, CharacterMove, CharacterMoved, Error, ErrorKind, Ground, Result};

use super::motion::{CATCHING_SPEED, MAX_PLATFORM_SPEED};
use super::{MIN_DT, STANDING_GAP};
use crate::World;
use crate::game_ground::lent;

/// A move, with the controller's state as it will be if nothing is in the way.
struct Plan {
    step: CharacterMove,
    state: ControllerState,
    /// The part of the travel that comes from a platform.
    carry: DVec3,
    turn: Option<DQuat>,
}

/// Whether a controller has not been teleported. A game may write the position back in 32 bits on every tick, so
/// unlike on Sinew's own ground, a small change of height doesn't count.
fn is_near_last_position(state: &ControllerState, step: &CharacterMove) -> bool {
    state.left_at.is_some_and(|left_at| left_at.distance(step.position) <= step.radius)
}

/// [`World::footing`] on a game's ground, for a controller that has been moved since the last tick.
pub(super) fn footing(actor: &Actor, ground: &dyn Ground) -> Option<DVec3> {
    let (controller, step) = (actor.controller()?, CharacterMove::of(actor, DVec3::ZERO, 0.0, false)?);
    if is_near_last_position(&controller.state, &step) {
        return controller.is_grounded().then(|| controller.normal());
    }
    let hit =
        ground.raycast_for(step.actor, step.position + DVec3::Y * step.step, DVec3::NEG_Y, step.step + STANDING_GAP);
    hit.map(|hit| hit.normal).filter(|normal| normal.y >= libm::cos(step.slope))
}

impl World {
    /// The move that an actor's controller wants to make in this tick, for your own physics to collide. Ask after the
    /// world has advanced, and answer with [`complete_character_move`](Self::complete_character_move).
    ///
    /// It is `None` if the actor has no controller at work, or if the controller has already moved in this tick.
    pub fn character_move(&self, id: ActorId) -> Option<CharacterMove> {
        lent(|ground| self.plan_move(id, ground)).map(|plan| plan.step)
    }

    /// Says where a [`character_move`](Self::character_move) ended. The controller moves no further in this tick.
    pub fn complete_character_move(&mut self, id: ActorId, moved: CharacterMoved) -> Result<()> {
        let name = self.actor(id)?.shared_name();
        lent(|ground| {
            let plan = self.plan_move(id, ground).ok_or_else(|| {
                let cause = format!("\"{name}\" has no controller at work, or it has already moved in this tick");
                Error::new(cause).with_kind(ErrorKind::Misuse)
            })?;
            self.complete_move(plan, moved, ground)
        })
    }

    pub(super) fn move_controllers_on_game_ground(&mut self) {
        lent(|lent| {
            let Some(ground) = lent else { return };
            let mut after = Unbounded;
            while let Some(&id) = self.controllers.actors.range((after, Unbounded)).next() {
                after = Excluded(id);
                let Some(plan) = self.plan_unmoved(id, lent) else { continue };
                let (moved, start) = (ground.move_character(&plan.step), plan.step.position);
                if let Err(error) = self.complete_move(plan, moved, lent) {
                    self.warn(format!("the game's character movement was ignored: {error}"));
                    self.plan_unmoved(id, lent)
                        .map(|plan| self.complete_move(plan, CharacterMoved::airborne(start), lent));
                }
            }
        });
    }

    fn plan_move(&self, id: ActorId, ground: Option<&dyn Ground>) -> Option<Plan> {
        self.plan_unmoved(id, ground).filter(|_| !self.has_collided && self.controllers.actors.contains(&id))
    }

    fn plan_unmoved(&self, id: ActorId, ground: Option<&dyn Ground>) -> Option<Plan> {
        let actor = self.actor(id).ok().filter(|_| self.controllers.moved_by_game.binary_search(&id).is_err())?;
        let (controller, world_dt) = (actor.controller()?, self.scaled_dt());
        let dt = Some(world_dt * actor.time_scale()).filter(|&dt| dt >= MIN_DT).unwrap_or(0.0);
        let (mut step, mut state) = (CharacterMove::of(actor, DVec3::ZERO, dt, false)?, controller.state);
        state.gather_moves(self.time_scale() * actor.time_scale());
        if !is_near_last_position(&state, &step) {
            state = ControllerState { travel: state.travel, jump: state.jump, ..ControllerState::default() };
        }

        let ride = state.foothold.and_then(|hold| self.ride(hold, ground?));
        let (mut carry, turn) = ride.unwrap_or((state.drift * world_dt, None));
        let platform_velocity = if world_dt > 0.0 { carry / world_dt } else { state.drift };
        state.drift = platform_velocity.with_y(0.0);
        if let Some(speed) = state.jump.take_if(|_| dt > 0.0) {
            state.vertical_speed = speed + platform_velocity.y.max(0.0);
            state.is_grounded &= speed <= 0.0;
        }

        let (mut travel, gravity) = (std::mem::take(&mut state.travel), controller.gravity());
        state.is_warping = actor.warp_goal().or(actor.unfinished_warp_goal().filter(|_| state.is_warping)).is_some();
        let is_climbing = travel.y > 1e-6 && (-CATCHING_SPEED..=0.0).contains(&state.vertical_speed);
        if state.is_warping {
            (state.vertical_speed, state.drift, carry) = (0.0, DVec3::ZERO, DVec3::ZERO);
        } else if is_climbing {
            state.vertical_speed = 0.0;
        } else {
            step.snaps_to_ground = state.is_grounded && gravity > 0.0;
            travel.y += (state.vertical_speed - gravity * dt / 2.0) * dt;
            state.vertical_speed -= gravity * dt;
        }
        step.travel = travel + carry;
        Some(Plan { step, state, carry, turn })
    }

    /// How far a platform has carried and turned its rider since the last tick.
    fn ride(&self, hold: Foothold, ground: &dyn Ground) -> Option<(DVec3, Option<DQuat>)> {
        let (origin, rotation) = ground.support_frame(hold.support)?;
        let (carry, turn) = (origin + rotation * hold.local - hold.point, rotation * hold.rotation.inverse());
        let turn = (rotation != hold.rotation).then(|| DQuat::from_xyzw(0.0, turn.y, 0.0, turn.w).normalize());
        let longest = MAX_PLATFORM_SPEED * self.dt().max(self.scaled_dt()).max(1.0 / 60.0);
        (carry.length() <= longest).then_some((carry, turn.filter(|turn| turn.is_finite())))
    }

    fn complete_move(&mut self, plan: Plan, moved: CharacterMoved, ground: Option<&dyn Ground>) -> Result<()> {
        let (Plan { step, mut state, carry, turn }, feet) = (plan, moved.position);
        let actor = self.actor_mut(step.actor)?;
        actor.set_position(feet)?;
        if let Some(turn) = turn {
            drop(actor.set_rotation(turn * actor.rotation()));
        }
        let travelled = feet - step.position;
        if step.dt > 0.0 {
            state.velocity = (travelled - carry) / step.dt;
        }
        let hit_ceiling = state.vertical_speed > 0.0 && travelled.y < step.travel.y / 2.0;
        // An engine may still report the ground in the tick that a jump leaves it.
        state.is_grounded = moved.normal.is_some() && (state.vertical_speed <= 0.0 || hit_ceiling);
        if state.is_grounded || hit_ceiling {
            state.vertical_speed = 0.0;
        }
        if state.is_grounded {
            state.drift = DVec3::ZERO;
        }
        state.normal = moved.normal.and_then(DVec3::try_normalize).unwrap_or(DVec3::Y);
        state.foothold = moved.support.filter(|_| state.is_grounded).and_then(|support| {
            let (origin, rotation) = ground?.support_frame(support)?;
            let local = rotation.inverse() * (feet - origin);
            Some(Foothold { support, local, point: origin + rotation * local, rotation })
        });
        (state.left_at, state.height, state.stance) = (Some(feet), feet.y, 0.0);
        actor.set_airborne(!state.is_grounded);
        if let Some(controller) = actor.controller_mut() {
            controller.state = state;
        }
        let moved_by_game = &mut self.controllers.moved_by_game;
        moved_by_game.insert(moved_by_game.partition_point(|&other| other < step.actor), step.actor);
        Ok(())
    }
}
