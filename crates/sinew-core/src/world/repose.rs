//! Posing actors while time stands still, so that a tool can show an edit or a clip without running a tick.
//!
//! These methods are for a clone of the world. They disturb what the next tick would start from.

use super::evaluate::with_scratch;
use super::{Actor, AnimationWorld, Ground, ModifierKind};
use crate::animator::{ActorId, Animator, PlayOptions};
use crate::asset::Looping;
use crate::error::Result;
use crate::exact::ExactSum;
use crate::pose::{Pose, Transform};

impl AnimationWorld {
    /// Poses every actor again, to show what has been changed since `ticked`, without moving time.
    ///
    /// `ticked` is a clone from the end of the last tick. A slot whose target has changed since then goes straight to
    /// that target. A joint that the changes don't reach keeps its pose exactly, and the other joints keep whatever
    /// your own code added to them during the tick. Call this on a clone that you will not tick.
    ///
    /// ```
    /// # use sinew_core::{ActorId, AnimationWorld, FlatGround};
    /// # fn show(world: &mut AnimationWorld, hero: ActorId) -> sinew_core::Result<()> {
    /// let ticked = world.snapshot();
    /// world.actor_mut(hero)?.set_slot("lean", Some(1.0))?;
    /// let mut shown = world.snapshot();
    /// shown.repose(&ticked, &FlatGround);
    /// # Ok(()) }
    /// ```
    pub fn repose(&mut self, ticked: &Self, ground: &dyn Ground) {
        self.settle();
        for actor in &mut self.actors {
            if let Ok(before) = ticked.actor(actor.id) {
                actor.animator.slots.jump_to_new_targets(&before.animator.slots);
            }
        }
        // What this lacks of the real tick's poses came from outside, such as from a script's pose handlers.
        let mut unchanged = ticked.clone();
        unchanged.pose_in_no_time(ground);
        self.pose_in_no_time(ground);
        for actor in &mut self.actors {
            if let (Ok(real), Ok(unchanged)) = (ticked.actor(actor.id), unchanged.actor(actor.id))
                && real.has_ticked()
                && real.rig().serial() == actor.rig().serial()
            {
                add_difference(&mut actor.pose, &unchanged.pose, real.pose());
            }
        }
        self.note_new_poses();
    }

    /// Poses an actor as one clip alone has it at `time` seconds, with the slots that are bound to bones. Call this on a
    /// clone that you will not tick, since it discards the actor's layers and turns off its modifiers.
    ///
    /// With `in_place`, the clip's root motion is taken out of the pose. Only a VRM file's constraints still apply.
    pub fn show_clip(&mut self, id: ActorId, clip: &str, time: f64, in_place: bool) -> Result<()> {
        let actor = self.actor_mut(id)?;
        actor.model.clip(clip)?;
        actor.clear_animation();
        actor.set_root_motion(in_place.then(|| actor.root_motion().cloned().unwrap_or_default()))?;
        let base = actor.base_layer();
        let playback = self.play(&base, clip, &PlayOptions::default().looping(Looping::Once))?;
        self.seek(&playback, time)?;
        self.locate_targets();
        let (kernels, actor) = (self.kernels(), self.actor_mut(id)?);
        with_scratch(|scratch| {
            actor.evaluate(kernels, scratch, None);
            actor.solve(kernels, 0.0, &mut scratch.solving);
        });
        self.note_new_poses();
        Ok(())
    }

    /// Puts an actor in its model's [bind pose](crate::asset::ModelFile::bind_pose). Like
    /// [`show_clip`](Self::show_clip), this is for a clone that you will not tick.
    pub fn show_bind_pose(&mut self, id: ActorId) -> Result<()> {
        let (kernels, actor) = (self.kernels(), self.actor_mut(id)?);
        actor.clear_animation();
        // This puts animated morphs and materials back.
        with_scratch(|scratch| actor.evaluate(kernels, scratch, None));
        actor.pose = Pose::from_transforms(actor.model.rig.file.bind_pose());
        self.note_new_poses();
        Ok(())
    }

    /// Runs a tick of no length, without counting it.
    fn pose_in_no_time(&mut self, ground: &dyn Ground) {
        self.actors.iter_mut().for_each(Actor::stop_resting);
        let time_scale = self.time_scale();
        drop(self.set_time_scale(0.0));
        self.advance_and_evaluate();
        self.finish(ground);
        drop(self.set_time_scale(time_scale));
    }

    /// Drops the skinning matrices and frames that were computed from earlier poses.
    fn note_new_poses(&mut self) {
        self.batches = None;
        self.frames.clear();
    }
}

impl Actor {
    /// Leaves the actor with an empty base layer, its slots at their targets, and nothing that adjusts its pose.
    fn clear_animation(&mut self) {
        let mut slots = std::mem::take(&mut self.animator.slots);
        slots.all.iter_mut().for_each(|slot| slot.jump_to_target());
        self.animator = Animator::new(self.id);
        self.animator.slots = slots;
        (self.locomotion, self.ragdoll) = (None, None);
        self.stop_resting();
        for modifier in self.modifiers_mut().iter_mut().filter(|it| it.kind() != ModifierKind::Constraint) {
            (modifier.weight, modifier.held_weight) = (0.0.into(), None);
        }
    }
}

/// Changes each joint of `pose` as much as `to` differs from `from`.
fn add_difference(pose: &mut Pose, from: &Pose, to: &Pose) {
    for joint in 0..pose.len() {
        let (own, from, to) = (pose.get(joint), from.get(joint), to.get(joint));
        if own == from {
            pose.set(joint, to);
        } else if from != to {
            let moved = Transform {
                translation: own.translation + (to.translation - from.translation),
                rotation: (own.rotation * from.rotation.conjugate() * to.rotation).to_unit_quat(),
                scale: own.scale + (to.scale - from.scale),
            };
            pose.set(joint, moved);
        }
    }
}
