//! Moves character controllers through the ground. Their settings and state are in the core, on their actors.
//!
//! | Module | Job |
//! | --- | --- |
//! | `motion` | one controller's tick: teleports, platforms, gravity and jumps |
//! | `walk` | splits the travel into parts, and steps up, steps down or falls after each |
//! | `capsule` | sweeps the capsule against the faces above its knee |
//! | `footing` | finds the ground below its knee |
//! | `shove` | keeps it ahead of ground that moves fast |
//! | `escape` | gets it out of geometry |
//! | `in_game` | leaves the collisions to a game's own physics |
//! | `standing` | describes it to rigid bodies |

mod capsule;
mod escape;
mod face;
mod footing;
mod in_game;
mod motion;
mod shove;
#[cfg(feature = "physics")]
mod standing;
mod walk;

use std::collections::BTreeSet;

use glam::DVec3;
use sinew_core::world::{ControllerOptions, ControllerState};
use sinew_core::{Actor, ActorId, Result};
use smallvec::SmallVec;

use crate::game_ground::lent;
use crate::ground::geometry::{Aabb, Segment, Touch};
use crate::physics::Tree;
use crate::{BlockId, Terrain, World};
use capsule::{Capsule, Spot};
use face::Face;
use motion::{Motion, carries_on};
use shove::Movers;
#[cfg(feature = "physics")]
pub(crate) use standing::Standing;

/// Heights that differ by less than this many metres are the same. It covers the rounding in a model file.
const SLACK: f64 = 2e-4;
/// A controller that is put less than this many metres above the ground stands on it.
const STANDING_GAP: f64 = 0.002;
/// A tick that is shorter than this many seconds passes no time.
const MIN_DT: f64 = 1e-12;
/// The hardest that a controller pushes a box, in newtons.
const MAX_PUSH: f64 = 600.0;

/// A controller's measurements, as collision uses them.
#[derive(Clone, Copy, Debug)]
struct Build {
    radius: f64,
    height: f64,
    step: f64,
    /// The least upward part of a walkable face's normal.
    min_normal_y: f64,
    /// How much the steepest walkable slope rises in a metre.
    gradient: f64,
}

impl Build {
    fn of(actor: &Actor) -> Option<Self> {
        let controller = actor.controller().filter(|controller| controller.is_enabled() && !actor.has_fallen())?;
        let (radius, height) = actor.controller_size().filter(|_| actor.attachment().is_none())?;
        // Walls must stay unwalkable, and a slope of exactly the limit must be walkable.
        let (sine, cosine) = libm::sincos((controller.slope() + 1e-4).min(1.55));
        // Even with no step, legs of some length are needed to walk onto a slope.
        let step = controller.step().max(radius / 16.0).min(height - radius);
        Some(Self { radius, height, step, min_normal_y: cosine, gradient: sine / cosine })
    }

    #[inline]
    fn can_walk_on(&self, face: &Face) -> bool {
        face.normal.y >= self.min_normal_y && !face.is_loose
    }

    /// How far walkable ground can rise or fall between the capsule's axis and its rim.
    fn slope_under_rim(&self) -> f64 {
        (self.radius * self.gradient).min(self.height)
    }

    fn obstacle(&self, feet: DVec3) -> Obstacle {
        Obstacle { axis: self.axis_at(feet), radius: self.radius }
    }

    /// The centres of the capsule's two ends.
    fn axis_at(&self, feet: DVec3) -> Segment {
        [self.radius, self.height - self.radius].map(|height| feet + DVec3::Y * height)
    }
}

/// A controller as an obstacle to others.
#[derive(Clone, Copy, Debug)]
struct Obstacle {
    axis: Segment,
    radius: f64,
}

impl Obstacle {
    fn bounds(&self) -> Aabb {
        Aabb { min: self.axis[0].min(self.axis[1]), max: self.axis[0].max(self.axis[1]) }.grown(self.radius)
    }
}

/// What a world keeps about its controllers.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Controllers {
    /// The actors that have one, or had one in the last tick.
    actors: BTreeSet<ActorId>,
    pushes: Vec<Push>,
    /// The actors that the game has moved in this tick, sorted. Empty between ticks.
    #[serde(skip)]
    moved_by_game: Vec<ActorId>,
}

/// An impulse that a controller will give a box when the boxes next move. Until then a box that is pushed against a
/// wall has no velocity.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct Push {
    block: BlockId,
    /// Where the box was. If a script moves it, the push is dropped.
    centre: DVec3,
    impulse: DVec3,
    point: DVec3,
}

impl Controllers {
    pub fn push_boxes(&mut self, ground: &mut Terrain) {
        for Push { block, centre, impulse, point } in self.pushes.drain(..) {
            if ground.block(block).is_ok_and(|block| block.centre == centre) {
                drop(ground.push_block(block, impulse, Some(point)));
            }
        }
    }
}

impl World {
    /// Gives an actor a character controller, or updates the options that are given. From then on its root motion, and
    /// the travel given to [`Controller::move_by`](sinew_core::world::Controller::move_by), collide with the ground.
    pub fn controller(&mut self, id: ActorId, options: &ControllerOptions) -> Result<()> {
        self.animation.actor_mut(id)?.declare_controller(options)?;
        self.controllers.actors.insert(id);
        Ok(())
    }

    /// The normal of the ground that an actor's controller stands on. It is `None` in the air, once the controller has
    /// been told to jump, and if the actor has no controller at work. It is right straight after a teleport too.
    pub fn footing(&mut self, id: ActorId) -> Option<DVec3> {
        let actor = self.actor(id).ok()?;
        let (build, controller, feet) = (Build::of(actor)?, actor.controller()?, actor.position());
        if carries_on(&controller.state, feet, build.radius) || controller.state.jump.is_some_and(|speed| speed > 0.0) {
            return controller.is_grounded().then(|| controller.normal());
        }
        if let Some(footing) = lent(|lent| lent.map(|ground| in_game::footing(actor, ground))) {
            return footing;
        }
        self.update_ground();
        let (mut faces, own) = (Vec::new(), self.ground.solids_of(id));
        let mut capsule = Capsule::new(&self.ground, build, Spot { feet, stance: 0.0 }, own, &mut faces);
        capsule.seat();
        let lowest = capsule.at.feet.y - STANDING_GAP;
        capsule.footing(STANDING_GAP).filter(|footing| footing.height >= lowest).map(|footing| footing.normal)
    }

    /// Moves every controller, oldest actor first.
    pub(crate) fn move_controllers(&mut self) {
        let ground_has_jumped = std::mem::take(&mut self.solids.have_jumped);
        if self.controllers.actors.is_empty() {
            return self.ground.end_sweep();
        }
        let movers = Movers::of(&self.ground);
        self.ground.end_sweep();
        self.move_controllers_on_game_ground();
        let mut motions = self.start_motions();
        self.controllers.moved_by_game.clear();
        let (mut faces, tick) = (Vec::new(), self.dt());
        let teleports: Vec<bool> =
            motions.iter_mut().map(|it| it.prepare(&self.ground, &movers, &mut faces, tick)).collect();
        let ranges: Vec<Aabb> = motions.iter().map(|it| it.obstacle().bounds().grown(it.range())).collect();
        let (crowd, mut near, mut others) = (Tree::new(ranges.iter().copied()), Vec::new(), Vec::new());
        for (index, is_teleported) in teleports.into_iter().enumerate() {
            near.clear();
            crowd.within(&ranges[index], |other| near.extend((other != index).then_some(other)));
            near.sort_unstable();
            others.clear();
            others.extend(near.iter().map(|&other| motions[other].obstacle()));

            let motion = &mut motions[index];
            let (travel, before) = (motion.state.travel, motion.obstacle());
            for (piece, touch) in motion.run(&self.ground, &mut faces, &others, is_teleported, ground_has_jumped) {
                self.push_box(BlockId(piece), &touch, travel, motion.dt);
            }
            if motion.obstacle().axis != before.axis {
                // A box may have come to rest on its head.
                self.bodies.wake(&self.ground, &Aabb::around(before.axis[1], DVec3::splat(before.radius)));
            }
        }
        for motion in motions {
            self.end_motion(motion);
        }
    }

    fn start_motions(&mut self) -> Vec<Motion> {
        let (world_dt, world_scale, animation) = (self.scaled_dt(), self.time_scale(), &mut self.animation);
        self.controllers.actors.retain(|&id| animation.actor(id).is_ok_and(|actor| actor.controller().is_some()));
        let Controllers { actors, moved_by_game, .. } = &self.controllers;
        let mut motions = Vec::with_capacity(actors.len().saturating_sub(moved_by_game.len()));
        for &id in actors.iter().filter(|id| moved_by_game.binary_search(id).is_err()) {
            let Ok(actor) = animation.actor_mut(id) else { continue };
            let (build, position, is_attached) = (Build::of(actor), actor.position(), actor.attachment().is_some());
            let dt = Some(world_dt * actor.time_scale()).filter(|&dt| dt >= MIN_DT).unwrap_or(0.0);
            let (warp_goal, unfinished_warp_goal) = (actor.warp_goal(), actor.unfinished_warp_goal());
            let time_scale = world_scale * actor.time_scale();
            let Some(controller) = actor.controller_mut() else { continue };
            controller.state.gather_moves(time_scale);
            let Some(build) = build else {
                let travel = std::mem::take(&mut controller.state).travel;
                if !is_attached && !actor.has_fallen() {
                    drop(actor.set_position(position + travel));
                }
                actor.set_airborne(false);
                continue;
            };
            motions.push(Motion {
                actor: id,
                order: motions.len(),
                build,
                state: controller.state,
                position,
                gravity: controller.gravity(),
                dt,
                world_dt,
                warp_goal,
                unfinished_warp_goal,
                support: None,
                own: SmallVec::from_slice(self.ground.solids_of(id)),
                turn: None,
            });
        }
        motions
    }

    fn end_motion(&mut self, motion: Motion) {
        let Ok(actor) = self.actor_mut(motion.actor) else { return };
        // A move that leaves the range of numbers is dropped.
        let state = if actor.set_position(motion.position).is_ok() { motion.state } else { ControllerState::default() };
        if let Some(turn) = motion.turn {
            drop(actor.set_rotation(turn * actor.rotation()));
        }
        actor.set_airborne(!state.is_grounded);
        if let Some(controller) = actor.controller_mut() {
            controller.state = state;
        }
    }

    /// Speeds a box with a mass up towards the pace of the controller that walked into it.
    fn push_box(&mut self, id: BlockId, touch: &Touch, travel: DVec3, dt: f64) {
        let Some(block) = self.ground.block(id).ok().filter(|block| block.mass.is_some() && dt > 0.0) else { return };
        // Pushed at the height of its middle, a box slides rather than tips.
        let (way, point) = (-touch.normal.with_y(0.0).normalize_or_zero(), touch.point.with_y(block.centre.y));
        let mut tried = block.clone();
        tried.push(way, point);
        let speed_per_impulse = (tried.velocity_at(point) - block.velocity_at(point)).dot(way);
        let impulse = (travel / dt - block.velocity_at(point)).dot(way) / speed_per_impulse;
        if impulse > 0.0 {
            let impulse = way * impulse.min(MAX_PUSH * dt);
            self.controllers.pushes.push(Push { block: id, centre: block.centre, impulse, point });
        }
    }
}
