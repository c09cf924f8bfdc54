//! Decides which actors are posed in a tick.
//!
//! An actor's turn depends only on its name, its distance and the tick's number, so it is the same for any order of
//! actors, and after a saved game is loaded.

use std::num::NonZeroU16;

use glam::DVec3;
use smallvec::SmallVec;

use super::{EVERY_TICK, Lod, Pacing};
use crate::animator::ActorId;
use crate::pose::Kernels;
use crate::world::{Actor, AnimationWorld, ModifierKind};

/// What is the same for all actors in one tick.
pub(in crate::world) struct Schedule {
    lod: Lod,
    viewer: DVec3,
    tick: u64,
}

impl Pacing {
    /// The pacing of a new actor. Names that differ only in a final number take their turns in that order.
    pub fn for_name(name: &str) -> Self {
        let (stem, digits) = name.split_at(name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
        let add_digit = |number: u16, digit: u8| number.wrapping_mul(10).wrapping_add((digit - b'0').into());
        let stagger = digits.bytes().fold(0, add_digit).wrapping_add(crc32fast::hash(stem.as_bytes()) as u16);
        Self { stagger, ..Self::default() }
    }

    /// Gives an actor from a saved game the turn of its namesake, since the save may be older than turns are.
    pub fn after_load(&mut self, live: &Self) {
        self.stagger = live.stagger;
    }

    /// The world has no skinning matrices for an actor that deferred them, so a restored one defers them too until its
    /// next tick.
    pub fn after_restore(&mut self, replaced: &Self) {
        self.every = self.every.max(replaced.every);
    }

    /// Whether the next tick is the actor's turn, as planned.
    #[inline]
    pub fn is_due_next(&self) -> bool {
        self.age >= self.span.get() - 1
    }

    /// How far the drawn pose is from the pose before the last (0) to the last pose (1), at a share of the last tick.
    #[inline]
    pub fn drawn_share(&self, between: f32) -> f32 {
        ((f32::from(self.age) + between) / f32::from(self.span.get())).min(1.0)
    }
}

impl AnimationWorld {
    /// Poses an actor in the coming tick, whatever its [`pose_every`](Actor::pose_every), and those that carry it too.
    /// Call this before [`advance`](Self::advance).
    pub fn pose_in_this_tick(&mut self, id: ActorId) {
        self.pin_with_carriers(id, |_| true);
    }

    fn pin_with_carriers(&mut self, id: ActorId, is_needed: fn(&Actor) -> bool) {
        let mut next = Some(id);
        while let Some(&index) = next.and_then(|id| self.indices.get(&id)) {
            let actor = &mut self.actors[index];
            // Its carriers have been seen to as well. Stopping keeps a long chain from taking squared time.
            if actor.pacing.pin.is_some() {
                return;
            }
            actor.pacing.pin = Some(is_needed(actor));
            next = actor.attachment.as_ref().map(|attachment| attachment.parent);
        }
    }

    /// Works out what actors can't know by themselves. Call this before ragdolls start and playbacks advance.
    pub(in crate::world) fn prepare_schedule(&mut self) -> Schedule {
        for id in &self.ragdoll_owners {
            let actor = &mut self.actors[self.indices[id]];
            if actor.ragdoll_weight() > 0.0 {
                actor.store_present_pose();
            }
        }
        // An attached actor is as far away as the outermost of its carriers.
        let roots = self.attached.iter().map(|&(carrier, _)| carrier);
        let mut last = None;
        for root in roots.filter(|&root| last.replace(root) != Some(root)) {
            let carrier = &self.actors[self.indices[&root]];
            if carrier.attachment.is_none() {
                let ticks = self.lod.at_offset(carrier.placement.position - self.viewer);
                let mut open = SmallVec::<[ActorId; 8]>::from_slice(&[root]);
                while let Some(parent) = open.pop() {
                    for &(_, child) in self.attached.range((parent, ActorId(0))..=(parent, ActorId(u64::MAX))) {
                        self.actors[self.indices[&child]].pacing.by_distance = ticks;
                        open.push(child);
                    }
                }
            }
        }
        self.pin_what_gameplay_reads();
        Schedule { lod: self.lod.clone(), viewer: self.viewer, tick: self.tick_count() }
    }

    /// Hits and root motion must not change with the level of detail. The present pose of a resting actor is exact
    /// unless it has a history, so only those actors need posing.
    fn pin_what_gameplay_reads(&mut self) {
        let mut needed = std::mem::take(&mut self.needed_poses);
        for actor in self.actors_with_hitboxes().chain(self.actors_with_hurtboxes()) {
            needed.push(actor.id);
            needed.extend(actor.modifiers().iter().flat_map(|modifier| modifier.actors_read()));
        }
        let steers = |id: &ActorId| self.actors[self.indices[id]].steers_by_feet();
        needed.extend(self.attached.iter().filter(|(_, rider)| steers(rider)).map(|&(carrier, _)| carrier));
        for id in needed.drain(..) {
            self.pin_with_carriers(id, |actor| actor.has_feet() || actor.modifiers.is_some());
        }
        self.needed_poses = needed;
    }
}

impl Actor {
    /// Decides whether the actor is posed in this tick. Call this once it has advanced.
    #[inline]
    pub(in crate::world) fn schedule(&mut self, kernels: Kernels, schedule: &Schedule) {
        let pacing = &mut self.pacing;
        let is_pinned = pacing.pin.take() == Some(true);
        if self.attachment.is_none() {
            pacing.by_distance = schedule.lod.at_offset(self.placement.position - schedule.viewer);
        }
        let every = pacing.own.unwrap_or(pacing.by_distance);
        if every == EVERY_TICK && pacing.every == EVERY_TICK {
            return;
        }
        (pacing.every, pacing.age) = (every, pacing.age.saturating_add(1));
        if is_pinned || self.needs_every_tick() {
            self.take_turn(kernels, EVERY_TICK);
        } else if self.pacing.age >= self.pacing.span.min(every).get() {
            let since_turn = (schedule.tick + u64::from(self.pacing.stagger)) % u64::from(every.get());
            self.take_turn(kernels, NonZeroU16::new(every.get() - since_turn as u16).unwrap_or(every));
        }
    }

    /// Makes this tick one in which the actor is posed, with the next such tick `span` ticks later.
    pub(super) fn take_turn(&mut self, kernels: Kernels, span: NonZeroU16) {
        // If the turn comes early, the picture carries on from where it has got to.
        let share = self.pacing.drawn_share(0.0);
        if let Some((_, from)) = self.previous.as_deref_mut().filter(|_| share > 0.0 && share < 1.0) {
            kernels.blend(from, &self.pose, share, None, self.model.rig.mode);
        }
        (self.pacing.age, self.pacing.span) = (0, span);
    }

    /// Whether root motion depends on the planted feet. A stride slows on stairs and follows the real velocity, and
    /// motion matching starts from where the feet are.
    #[inline]
    pub(super) fn steers_by_feet(&self) -> bool {
        self.any_stride().is_some() || (self.has_feet() && self.model.has_databases())
    }

    #[inline]
    fn needs_every_tick(&self) -> bool {
        let reaches = || self.modifiers().iter().any(|modifier| modifier.kind() == ModifierKind::Reach);
        // With no modifiers to leave out, planting the feet is all there is to posing.
        self.shows_ragdoll()
            || (self.modifiers.is_none() && self.steers_by_feet())
            || (self.modifiers.is_some() && self.model.has_databases() && reaches())
    }
}
