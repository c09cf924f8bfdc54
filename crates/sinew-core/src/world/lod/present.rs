//! The present pose of an actor that rests.
//!
//! It is worked out on a stand-in for the actor, so reading a pose changes nothing. A run is the same whether or not a
//! window, a trace or a test is looking.

use std::cell::RefCell;

use super::{EVERY_TICK, Pacing};
use crate::pose::{Kernels, Pose};
use crate::world::Actor;
use crate::world::evaluate::Scratch;

/// The last phase of the tick that a resting actor has been left out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reached {
    Evaluated,
    Planted,
    Solved,
}

impl Pacing {
    #[inline]
    pub(super) fn fall_behind(&mut self, reached: Option<Reached>) {
        self.behind = reached;
        self.present.take();
    }

    /// Whether it holds a pose of its own.
    pub fn has_pose(&self) -> bool {
        self.present.get().is_some()
    }
}

impl Actor {
    /// Every node's present local transform. If the actor [was not posed](Self::was_posed) in the last tick, the first
    /// call works the pose out.
    #[inline]
    pub fn pose(&self) -> &Pose {
        match self.pacing.behind {
            None => &self.pose,
            Some(reached) => self.pacing.present.get_or_init(|| self.work_out_pose(reached)),
        }
    }

    #[cold]
    fn work_out_pose(&self, reached: Reached) -> Box<Pose> {
        // A pose may be asked for in the middle of a phase, while the usual scratch is borrowed.
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let mut stand_in = Self {
            animator: self.animator.clone(),
            properties: self.properties.clone(),
            modifiers: self.modifiers.as_ref().filter(|it| reached == Reached::Solved && it.are_located()).cloned(),
            limits: self.limits.clone(),
            placement: self.placement,
            time_scale: self.time_scale,
            last_dt: self.last_dt,
            ..Self::new(self.id, self.name.clone(), self.model_id, self.model.clone())
        };
        stand_in.animator.slots.hold_last_values();
        let (kernels, arrears) = (Kernels::detect(), self.pacing.arrears.as_deref());
        SCRATCH.with_borrow_mut(|scratch| {
            stand_in.evaluate(kernels, scratch, None);
            if let Some(arrears) = arrears.filter(|_| reached != Reached::Evaluated && self.has_feet()) {
                arrears.repeat_planting(&mut stand_in.pose);
            }
            stand_in.solve(kernels, arrears.map_or(0.0, |it| it.modifier_seconds), &mut scratch.solving);
        });
        Box::new(stand_in.pose)
    }

    /// Call this before changing what the actor plays, so that the change doesn't show in its pose until the next tick.
    #[inline]
    pub(in crate::world) fn keep_present_pose(&self) {
        self.pose();
    }

    /// The present pose, to change until the actor is next evaluated.
    pub(in crate::world) fn present_pose_mut(&mut self) -> &mut Pose {
        self.keep_present_pose();
        self.pacing.present.get_mut().map_or(&mut self.pose, |present| present)
    }

    /// Brings the stored pose up to date, for code that is about to use it. The actor's turn stays as it is.
    #[inline]
    pub(in crate::world) fn store_present_pose(&mut self) {
        if self.pacing.behind.is_some() {
            self.keep_present_pose();
            if let Some(present) = self.pacing.present.take() {
                self.pose = *present;
            }
            self.pacing.behind = None;
        }
    }

    /// Call this before editing the evaluated pose. An edit must be drawn, so the actor is posed in this tick. It is
    /// posed in the next as well, since whoever made the edit will probably make another.
    #[inline]
    pub(in crate::world) fn begin_pose_edit(&mut self) {
        if self.pacing.every != EVERY_TICK {
            self.take_turn(Kernels::detect(), EVERY_TICK);
            self.store_present_pose();
        }
        self.pose_edited = true;
    }
}
