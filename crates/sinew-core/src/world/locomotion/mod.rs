//! Locomotion: how an actor moves, where it wants to go, and how its legs keep up.
//!
//! Root motion comes first. `stride` replaces it with the desired velocity, and works out how the steps must be bent to
//! match (stride and orientation warping). At the end of the tick, before modifiers, `plant` bends the steps and stands
//! the feet on the ground, in one pass over the legs:
//!
//! | file | job |
//! | --- | --- |
//! | `feet`, `stride` | the options, and what is kept between ticks |
//! | `matched` | what motion matching needs: the actor's wishes in its own axes, and a stride |
//! | `steps` | what the playing clips say about each foot: how it stands, and when and where it lands |
//! | `footing` | the ground under a sole, a stair's tread, and supports that move |
//! | `foot` | one foot: holding it in place (foot locking), extra steps, and its height |
//! | `body`, `hips` | how the body moves over the ground, and the height and pitch of the hips |
//! | `plant` | reads the pose, runs those, and writes the pose |

mod body;
mod ease;
mod feet;
mod foot;
mod footing;
mod hips;
mod matched;
mod plant;
mod steps;
mod stride;

use glam::DVec3;

pub use feet::{Feet, FeetOptions, LegNodes};
pub(super) use plant::PlantScratch;
pub use stride::{Stride, StrideOptions};

use super::attach::Frame;
use super::batches::{Batch, write_palettes};
use super::evaluate::with_scratch;
use super::lookahead::{Pass, for_each_actor};
use super::placement::finite;
use super::tick::solve_each;
use super::{Actor, AnimationWorld, Ground};
use crate::animator::ActorId;
use crate::error::{Result, ensure};
use crate::pose::{LANES, prefetch_boxed};

/// What an actor has once it has moved, or has been told where to go.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(super) struct Locomotion {
    /// The actor's world position at the end of the last tick, if known.
    last_position: Option<DVec3>,
    /// The seconds since the tick after `last_position`, for an actor whose carrier is resting.
    unmeasured: f64,
    velocity: DVec3,
    desired_velocity: DVec3,
    desired_facing: Option<DVec3>,
    /// While an actor with feet or a stride is attached, the world frame of the node that it is attached to.
    parent: Option<Box<Frame>>,
    feet: Option<Box<Feet>>,
    stride: Option<Box<Stride>>,
}

impl Locomotion {
    /// Sets the velocity from how far the actor has moved since the last call, `dt` seconds ago.
    #[inline]
    fn arrive_at(&mut self, position: DVec3, dt: f64) {
        let moved = position - self.last_position.replace(position).unwrap_or(position);
        let dt = dt + std::mem::take(&mut self.unmeasured);
        self.velocity = if dt > 0.0 { moved / dt } else { DVec3::ZERO };
    }

    /// About how many bytes it takes.
    pub fn footprint(&self) -> usize {
        let feet = self.feet.as_ref().map_or(0, |feet| feet.footprint());
        size_of::<Self>() + feet + self.stride.as_ref().map_or(0, |_| size_of::<Stride>())
    }
}

impl Actor {
    /// How the actor really moved in the last tick, in the world, in metres a second. This includes root motion, a
    /// controller, any write to its position, and whatever carries it.
    pub fn velocity(&self) -> DVec3 {
        self.locomotion.as_ref().map_or(DVec3::ZERO, |locomotion| locomotion.velocity)
    }

    /// Whether it has planted feet, even if they only come with a stride.
    #[inline]
    pub(super) fn has_feet(&self) -> bool {
        self.locomotion.as_ref().is_some_and(|locomotion| locomotion.feet.is_some())
    }

    /// Where the actor is meant to go, in the world, in metres a second.
    pub fn desired_velocity(&self) -> DVec3 {
        self.locomotion.as_ref().map_or(DVec3::ZERO, |locomotion| locomotion.desired_velocity)
    }

    /// Says where the actor is meant to go. A [stride](AnimationWorld::stride) follows the horizontal part.
    pub fn set_desired_velocity(&mut self, velocity: DVec3) -> Result<()> {
        self.locomotion.get_or_insert_default().desired_velocity = finite(velocity, "desired velocity")?;
        Ok(())
    }

    /// The direction that the actor is meant to face, in the world. `None` means the way that it goes.
    pub fn desired_facing(&self) -> Option<DVec3> {
        self.locomotion.as_ref()?.desired_facing
    }

    /// Says which way the actor is meant to face. The direction need not be of unit length. If it has no horizontal
    /// part, the actor keeps its heading.
    pub fn set_desired_facing(&mut self, facing: Option<DVec3>) -> Result<()> {
        ensure!(facing.is_none_or(DVec3::is_finite), "the desired facing is not finite");
        self.locomotion.get_or_insert_default().desired_facing = facing;
        Ok(())
    }

    /// Call this before changing the actor's position. Only actors that have moved keep track of their velocity, so
    /// that the others pay nothing for it.
    #[inline]
    pub(super) fn note_move(&mut self) {
        let locomotion = self.locomotion.get_or_insert_default();
        if locomotion.last_position.is_none() && self.attachment.is_none() {
            locomotion.last_position = Some(self.placement.position);
        }
    }

    /// Makes the actor's last move count as no movement: it has no velocity, and is not drawn on the way.
    pub(super) fn forget_movement(&mut self) {
        self.previous = None;
        if let Some(locomotion) = &mut self.locomotion {
            (locomotion.last_position, locomotion.velocity) = (Some(self.placement.position), DVec3::ZERO);
            locomotion.feet = locomotion.feet.take().map(Feet::restarted);
            locomotion.stride = locomotion.stride.take().map(Stride::restarted);
        }
    }

    #[inline]
    pub(super) fn prefetch_feet(&self) {
        if let Some(locomotion) = &self.locomotion {
            prefetch_boxed(&locomotion.feet);
            prefetch_boxed(&locomotion.stride);
        }
    }

    fn walk_on(&mut self, parent: Frame) {
        **self.locomotion.get_or_insert_default().parent.get_or_insert_default() = parent;
    }

    /// Call after restoring a saved state. Feet and a stride that were declared since the save are kept, and those
    /// removed since stay removed.
    pub(super) fn adopt_newer_locomotion(&mut self, newer: Option<Box<Locomotion>>) {
        if newer.is_none() && self.locomotion.is_none() {
            return;
        }
        let (Locomotion { mut feet, stride, .. }, saved) =
            (*newer.unwrap_or_default(), self.locomotion.get_or_insert_default());
        // The stride that a database brings with it, and the feet of that, go with the playback that was saved.
        let (own, implied) = (saved.stride.take_if(|own| own.is_declared()), saved.stride.take());
        saved.stride = stride
            .filter(|newer| newer.is_declared())
            .map(|newer| own.unwrap_or_else(|| newer.restarted()))
            .or(implied);
        match saved.stride {
            Some(_) => drop(feet.get_or_insert_with(|| Feet::implied(&self.model.rig))),
            None => drop(feet.take_if(|feet| !feet.is_declared)),
        }
        saved.feet = feet.map(|newer| {
            let is_same = |saved: &mut Box<Feet>| saved.is_declared == newer.is_declared;
            saved.feet.take_if(is_same).unwrap_or_else(|| newer.restarted())
        });
        if saved.stride.is_none() {
            self.set_cadence(1.0);
        }
        self.find_root();
    }
}

impl AnimationWorld {
    /// The world frame of the node that an actor is attached to, if the actor has feet or a stride.
    fn parent_to_walk_on(&self, actor: &Actor) -> Option<Frame> {
        actor.locomotion.as_ref().filter(|it| actor.attachment.is_some() && it.feet.is_some())?;
        let ((matrix, rotation), own) = (self.frame(actor), &actor.placement);
        Some((matrix * own.matrix().inverse(), rotation * own.rotation.inverse()))
    }

    /// Call when an actor gets a parent or a stride. A stride steers before the tick's end, where parents are noted.
    pub(super) fn note_parent(&mut self, id: ActorId) -> Result<()> {
        if let Some(parent) = self.parent_to_walk_on(self.actor(id)?) {
            self.actor_mut(id)?.walk_on(parent);
        }
        Ok(())
    }

    /// Measures the velocities of actors that are not attached, and plants every actor's feet.
    pub(super) fn end_moves(&mut self, ground: &dyn Ground) {
        if !self.any_batch(|batch| batch.survey.has_locomotion) {
            return;
        }
        for (_, id) in &self.attached {
            let index = self.indices[id];
            if let Some(parent) = self.parent_to_walk_on(&self.actors[index]) {
                self.actors[index].walk_on(parent);
            }
        }
        // A target on another actor is found once all feet are planted, and before any modifier has run.
        let may_solve = self.ragdoll_owners.is_empty() && !self.any_batch(|batch| batch.survey.reads_others);
        let (kernels, dt) = (self.kernels(), self.scaled_dt());
        let end =
            |ground: &dyn Ground, batch: &mut Batch, actors: &mut [Actor], later: &[Actor], palettes: &mut [f32]| {
                (batch.has_feet, batch.is_solved) = (false, false);
                later.iter().take(LANES).for_each(|coming| prefetch_boxed(&coming.locomotion));
                for actor in &mut *actors {
                    let Some(locomotion) = &mut actor.locomotion else { continue };
                    batch.has_feet |= locomotion.feet.is_some();
                    if actor.attachment.is_none() {
                        locomotion.arrive_at(actor.placement.position, dt);
                    }
                }
                if batch.has_feet {
                    with_scratch(|scratch| {
                        for_each_actor(Pass::PlantFeet, actors, later, |actor, next| {
                            if let Some(next) = next.filter(|next| next.was_posed()) {
                                next.pose.prefetch_in(1)();
                            }
                            actor.plant_feet_if_due(kernels, dt, ground, scratch);
                        });
                        // If they need wait for no other actor, the poses are finished while they are in the cache.
                        let is_edited = actors.iter().any(|actor| actor.pose_edited || actor.modifiers.is_some());
                        (batch.palettes_pending, batch.is_solved) = (is_edited && !may_solve, is_edited && may_solve);
                        if batch.is_solved {
                            solve_each(kernels, dt, actors, &[], scratch, palettes);
                        } else if !is_edited {
                            write_palettes(kernels, actors, scratch, palettes);
                        }
                    });
                }
                false
            };
        match ground.as_sync() {
            Some(ground) => {
                self.for_each_batch(|batch, actors, later, palettes| end(ground, batch, actors, later, palettes))
            }
            None => self
                .for_each_batch_in_turn(|batch, actors, later, palettes| end(ground, batch, actors, later, palettes)),
        };
    }

    /// Measures the velocities of attached actors, which depend on the finished poses of their parents.
    pub(super) fn end_attached_moves(&mut self) {
        let dt = self.scaled_dt();
        for (carrier, id) in &self.attached {
            let index = self.indices[id];
            // Finding out where it is would pose its carrier.
            if !self.actors[self.indices[carrier]].was_posed() {
                self.actors[index].locomotion.get_or_insert_default().unmeasured += dt;
                continue;
            }
            let position = self.frame(&self.actors[index]).0.translation;
            self.actors[index].locomotion.get_or_insert_default().arrive_at(position, dt);
        }
    }
}
