//! Motion matching in a tick: tells each [`Matcher`] what its actor wants, and smooths the switches that it asks for.

use std::cell::RefCell;
use std::sync::Arc;

use glam::{DVec2, DVec4, Vec3};

use super::{Actor, AnimationWorld, mix, offset, transition};
use crate::animator::plan::Plan;
use crate::animator::{Ease, Intent, Matcher, PlaybackId, Progress};
use crate::asset::{PoseFeatures, Property, Rig, Spot};
use crate::error::Result;
use crate::pose::{Kernels, LooseScratch, Pose, model_matrix};

/// The seconds before a switch over which the two clips' velocities are measured.
const PROBE_STEP: f64 = 1.0 / 60.0;

/// One thread's working memory: the old and the new clip's poses, at a switch and just before it.
#[derive(Default)]
struct SwitchScratch {
    poses: [[Pose; 2]; 2],
    loose: LooseScratch,
    /// The plan of the layers below, the properties that a switch may change, and the gaps of those that it does.
    below: Plan,
    properties: Vec<Property>,
    property_gaps: Vec<(Property, DVec4)>,
}

thread_local!(static SCRATCH: RefCell<SwitchScratch> = RefCell::default());

impl AnimationWorld {
    /// Limits a playback of a database to the clips that have exactly these tags. Fails if no clip has them.
    pub fn set_tags(&mut self, id: &PlaybackId, tags: &[impl AsRef<str>]) -> Result<()> {
        let Ok(actor) = self.actor_mut(id.layer().actor()) else { return Ok(()) };
        actor.animator.set_tags(&actor.model, id, tags)
    }
}

impl Actor {
    /// Lets each playback of a database choose its frame and its root motion for a tick of `dt` seconds.
    #[inline]
    pub(super) fn match_motion(&mut self, kernels: Kernels, dt: f64) {
        if self.model.has_databases() {
            self.match_each(kernels, dt);
        }
    }

    #[inline(never)]
    fn match_each(&mut self, kernels: Kernels, dt: f64) {
        let mut intent = None;
        for layer in 0..self.animator.layers.len() {
            for entry in 0..self.animator.layers[layer].entries.len() {
                if self.animator.layers[layer].entries[entry].playback().is_some_and(|it| it.matcher.is_some()) {
                    let intent = *intent.get_or_insert_with(|| self.intent());
                    self.match_one(kernels, (layer, entry), &intent, dt);
                }
            }
        }
    }

    fn match_one(&mut self, kernels: Kernels, (layer, entry): (usize, usize), intent: &Intent, dt: f64) {
        let is_new = self.animator.layers[layer].entries[entry]
            .playback()
            .and_then(|it| it.matcher())
            .is_some_and(|it| it.is_new);
        let entrance = is_new.then(|| (self.own_velocity(), self.pose_features()));
        let animator = &mut self.animator;
        let Some(playback) = animator.layers[layer].entries[entry].playback_mut() else { return };
        let speed = playback.pace_factor(&animator.slots);
        let (dt, rate, phase) = ((dt * speed).min(1e6), f64::from(playback.cadence), playback.voices.root().phase());
        let Some(matcher) = playback.matcher.as_deref_mut() else { return };
        (matcher.step, matcher.pace) = Default::default();
        if dt < 1e-9 {
            return;
        }
        if let Some((velocity, _)) = entrance {
            matcher.begin(velocity);
        }
        let now = matcher.spot(phase);
        let Some(next) = matcher.choose(kernels, intent, (now, dt, rate), entrance.and_then(|(_, pose)| pose)) else {
            return matcher.advance(intent, (now, dt, rate));
        };
        SCRATCH.with_borrow_mut(|scratch| {
            self.measure_property_gaps((layer, entry), [now, next], scratch);
            let (model, animator) = (&*self.model, &mut self.animator);
            let layer = &mut animator.layers[layer];
            let layer_inertia = layer.inertia.as_ref().map(|inertia| inertia.progress.seconds_left());
            let Some(playback) = layer.entries[entry].playback_mut() else { return };
            let Some(matcher) = playback.matcher.as_deref_mut() else { return };
            smooth_switch(matcher, kernels, &model.rig, [now, next], rate, scratch);
            // A new playback has not been seen yet. But an inertial `play` has measured its gap to the frame that the
            // playback started on, and this switch must make up for that for as long as the gap lasts.
            let seconds = if is_new { layer_inertia.unwrap_or(0.0) } else { matcher.database.tuning.fade };
            matcher.inertia.progress = Progress::new(seconds, Ease::InOut);
            matcher.advance(intent, (next, dt, rate));
            playback.switch_to(next, model, &animator.slots, &mut animator.queue);
        });
    }

    /// Fills `scratch.property_gaps` for a switch between two frames, so that morphs and the like don't jump.
    fn measure_property_gaps(&self, (layer, entry): (usize, usize), spots: [Spot; 2], scratch: &mut SwitchScratch) {
        let (SwitchScratch { below, properties, property_gaps, .. }, model) = (scratch, &*self.model);
        let Some(matcher) = self.animator.layers[layer].entries[entry].playback().and_then(|it| it.matcher()) else {
            return;
        };
        let [old, new] = spots.map(|spot| {
            let clip = &matcher.database.clips[spot.clip];
            (&*clip.animation, (clip.phase_when_played(spot.time) * clip.duration()) as f32)
        });
        let inertia = Some(&matcher.inertia).filter(|inertia| !inertia.progress.is_complete());
        properties.clear();
        properties.extend(old.0.properties().iter().chain(new.0.properties()).map(|track| track.property));
        properties.extend(inertia.iter().flat_map(|inertia| &*inertia.properties).map(|gap| gap.0));
        properties.sort_unstable();
        properties.dedup();
        property_gaps.clear();
        if !properties.is_empty() {
            below.first_layers(&self.animator, layer);
        }
        property_gaps.extend(properties.iter().filter_map(|&property| {
            let under = mix::value(below, &self.animator, model, property, self.properties.base(model, property));
            let old = mix::in_clip(old, inertia, property, under.clone());
            Some((property, transition::value_gap(&old, &mix::in_clip(new, None, property, under))?))
        }));
    }

    /// The features of the pose that the actor was last seen in. A foot in the air is taken to swing at twice the speed
    /// of the body.
    fn pose_features(&self) -> Option<PoseFeatures> {
        let (rig, velocity) = (&self.model.rig, self.own_velocity().as_vec2());
        let legs = rig.legs().ok().filter(|legs| legs.legs.len() >= 2 && self.has_ticked())?;
        let at = |leg: usize| {
            Vec3::from(model_matrix(rig.skeleton(), self.pose(), legs.links.node(legs.legs[leg].ankle)).translation)
        };
        let (left, right, body) = (at(0), at(1), Vec3::new(velocity.x, 0.0, velocity.y));
        let share = (0.5 + (left.y - right.y) / (0.1 * legs.size)).clamp(0.0, 1.0);
        let features = [left, right, body * (2.0 * share), body * (2.0 * (1.0 - share)), body];
        features.iter().all(|vector| vector.length() < 10.0 * legs.size).then_some(features)
    }

    /// How the actor moved itself in the last tick, in its own axes.
    fn own_velocity(&self) -> DVec2 {
        let controller = self.controller().filter(|it| it.is_enabled() && it.state.left_at.is_some());
        let velocity = match controller.filter(|_| self.attachment.is_none()) {
            Some(controller) => self.placement.rotation.inverse() * controller.velocity() / self.scale(),
            None => self.root_delta.position / self.last_dt,
        };
        if velocity.is_finite() { DVec2::new(velocity.x, velocity.z) } else { DVec2::ZERO }
    }
}

/// Replaces the gaps of the matcher's inertialization with those between two frames, including what is left of the last switch.
fn smooth_switch(
    matcher: &mut Matcher,
    kernels: Kernels,
    rig: &Rig,
    spots: [Spot; 2],
    rate: f64,
    scratch: &mut SwitchScratch,
) {
    let (skeleton, Matcher { database, inertia, stance_gaps, .. }) = (rig.skeleton(), matcher);
    let clips = spots.map(|spot| &database.clips[spot.clip]);
    let left = 1.0 - inertia.progress.amount() as f32;
    let gaits = clips.map(|clip| &clip.analysed().gait);
    stance_gaps.resize(gaits[0].feet.len(), [0.0; 2]);
    for (foot, gaps) in stance_gaps.iter_mut().enumerate() {
        let stance =
            |side: usize| gaits[side].feet[foot].stance_at(clips[side].phase_when_played(spots[side].time) as f32);
        let (old, new) = (stance(0), stance(1));
        *gaps = [gaps[0] * left + old.ball - new.ball, gaps[1] * left + old.ankle - new.ankle];
    }
    let SwitchScratch { poses, loose, property_gaps, .. } = scratch;
    for (side, poses) in poses.iter_mut().enumerate() {
        for (pose, ago) in poses.iter_mut().zip([0.0, PROBE_STEP]) {
            let (clip, phase) = (clips[side], clips[side].phase_when_played(spots[side].time - ago * rate));
            kernels.sample(&clip.animation.packed, (phase * clip.duration()) as f32, &rig.rest, pose);
            if let Some(motion) = clip.matched_motion().filter(|(_, motion)| motion.in_pose) {
                offset::remove_motion(pose, skeleton, clip, motion, phase);
            }
            if !skeleton.loose_nodes().is_empty() {
                loose.join(skeleton, pose);
            }
            if side == 0 && !inertia.progress.is_complete() {
                let done = inertia.progress.done - ago / inertia.progress.seconds;
                transition::decay(kernels, pose, &inertia.joints, Progress { done, ..inertia.progress });
            }
        }
    }
    kernels.measure_gaps(&poses[0], &poses[1], PROBE_STEP as f32, Arc::make_mut(&mut inertia.joints));
    if *inertia.properties != *property_gaps {
        Arc::make_mut(&mut inertia.properties).clone_from(property_gaps);
    }
}
