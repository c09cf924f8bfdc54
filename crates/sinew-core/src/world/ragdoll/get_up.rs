//! Gets a fallen actor up: moves it under its body, and fades from the body to a clip.

use std::f64::consts::PI;
use std::sync::Arc;

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::figure::ModelSpace;
use super::lean::Lean;
use super::{RagdollState, removed};
use crate::animator::{ActorId, Ease, PlayOptions, PlaybackId, Progress};
use crate::asset::Looping;
use crate::error::{Location, Result};
use crate::exact::{from_axis_angle, to_scaled_axis};
use crate::world::evaluate::with_scratch;
use crate::world::{Actor, AnimationWorld, Ground, Placement, PopMeter};

/// The seconds that the fade from the body to the clip takes, unless the caller says. It takes up to twice as long
/// if the body must roll over.
const FADE: f64 = 0.5;
/// A fade is drawn out by this factor, again and again up to `MAX_FADE` seconds, while it would swing some part harder
/// than the clip does by `MAX_ACCELERATION` m/s².
const LENGTHENING: f64 = 1.2;
const MAX_FADE: f64 = 1.6;
const MAX_ACCELERATION: f64 = 60.0;
/// A fade is tried out in steps of about this many seconds.
const TRIAL_STEP: f64 = 0.05;
/// A clip is fitted to the ground for at most this many seconds, even if it loops.
const MAX_LEAN: f64 = 10.0;
/// The ground under the actor's origin counts if it is within this share of the body's size of that under the hips.
const MAX_RISE: f64 = 0.3;

impl AnimationWorld {
    /// Plays a clip once on the base layer, and fades the ragdoll out over the options' `fade`. The actor is moved onto
    /// `ground` and turned, so that the clip's first pose lies where the body does. The ragdoll's weight becomes 0.
    pub fn get_up_on(
        &mut self,
        id: ActorId,
        clip: &str,
        options: &PlayOptions,
        ground: &dyn Ground,
        source: Option<Location>,
    ) -> Result<PlaybackId> {
        let actor = self.actor_mut(id)?;
        let is_down = actor.ragdoll().ok_or_else(removed)?.state().is_some_and(|state| !state.is_partial());
        let (layer, given_fade, fade) = (actor.base_layer(), options.fade, options.fade.unwrap_or(FADE));
        let looping = options.looping.unwrap_or(Looping::Once);
        let options = options.clone().fade(fade).looping(looping).restart(true);
        options.check(&actor.model)?;
        // What played under a fallen body was never seen, so the clip must not fade from it.
        let at_once = PlayOptions { fade: None, inertial: None, sync: None, ..options.clone() };
        let playback = self.play_from(&layer, clip, if is_down { &at_once } else { &options }, || source)?;

        let actor = self.actor_mut(id)?;
        actor.animator.retune(&playback, &options);
        let share = actor.ragdoll_share();
        let needed = if is_down { self.move_under_body(id, ground)? } else { FADE };
        let whole = Progress::new(given_fade.unwrap_or(needed), options.ease.unwrap_or(Ease::InOut));
        // The fade starts at the point of its curve that has the ragdoll's present share.
        let done = if share < 1.0 { 0.5 - libm::sin(libm::asin(2.0 * share - 1.0) / 3.0) } else { 0.0 };
        let actor = self.actor_mut(id)?;
        let length = actor.animator.playback(&playback).map_or(0.0, |(it, _)| it.remaining(&actor.animator.slots));
        let ragdoll = actor.ragdoll_mut()?;
        ragdoll.lean.iter_mut().for_each(|lean| lean.left = length.min(MAX_LEAN).max(given_fade.unwrap_or(needed)));
        Arc::make_mut(&mut ragdoll.options).weight = Some(0.0.into());
        ragdoll.rising = ragdoll.state().map(|_| Progress { done: done.max(whole.done), ..whole });
        Ok(playback)
    }

    /// Returns the seconds that the fade to the clip needs.
    fn move_under_body(&mut self, id: ActorId, ground: &dyn Ground) -> Result<f64> {
        self.settle();
        let (kernels, actor) = (self.kernels(), self.actor_mut(id)?);
        with_scratch(|scratch| actor.evaluate(kernels, scratch, None));
        if let Some(state) = actor.ragdoll().and_then(|ragdoll| ragdoll.state()).filter(|_| actor.attachment.is_none())
        {
            let space = ModelSpace::new(actor.placement.frame());
            let in_clip: Vec<DVec3> = with_scratch(|scratch| {
                let figure = &mut scratch.solving.figure;
                figure.read(actor.model.rig.skeleton(), &actor.pose);
                state.bodies.iter().map(|body| space.body(body, &figure.nodes).0 - actor.position()).collect()
            });
            let (turn, place) = state.best_fit(&in_clip);
            let height = state.ground_height(place, |from, depth| {
                ground.raycast_for(id, from, DVec3::NEG_Y, depth).map(|hit| hit.point.y)
            });
            actor.set_placement(Placement {
                position: DVec3::new(place.x, height, place.y),
                rotation: from_axis_angle(DVec3::Y, turn) * actor.rotation(),
                ..actor.placement
            })?;
            actor.forget_movement();
            let state = actor.ragdoll().and_then(|ragdoll| ragdoll.state());
            let lean =
                state.map(|it| with_scratch(|scratch| Lean::new(actor, it, ground, &mut scratch.solving.figure)));
            actor.ragdoll_mut()?.lean = lean.map(Box::new);
        }
        self.note_ragdoll_frame(self.indices[&id]);
        let actor = self.actor_mut(id)?;
        let hips = actor.ragdoll().and_then(|ragdoll| ragdoll.state()).map_or(0, |state| state.bodies[0].node);
        let (clip, in_clip) = (actor.copy_to_replay(), actor.pose.rotation(hips).as_dquat());
        with_scratch(|scratch| actor.show_ragdoll(&mut scratch.solving.figure));
        let roll = to_scaled_axis(in_clip.conjugate() * actor.pose.rotation(hips).as_dquat()).length();

        let (mut fade, mut best) = (FADE * (1.0 + roll / PI), (f64::INFINITY, FADE));
        loop {
            let acceleration = self.fade_acceleration(id, clip.clone(), fade)?;
            if acceleration < best.0 {
                best = (acceleration, fade);
            }
            if acceleration <= MAX_ACCELERATION || fade.is_nan() || fade >= MAX_FADE {
                return Ok(best.1);
            }
            fade = (fade * LENGTHENING).min(MAX_FADE);
        }
    }

    /// The most that a fade from the body adds to the acceleration of the skin, or of a sword's tip. `clip` is a copy of
    /// the actor with no ragdoll, which plays on meanwhile.
    fn fade_acceleration(&mut self, id: ActorId, mut clip: Actor, seconds: f64) -> Result<f64> {
        let (kernels, actor, steps) = (self.kernels(), self.actor(id)?, (seconds / TRIAL_STEP).ceil());
        let (pose, ragdoll, dt) = (actor.pose.clone(), actor.ragdoll.clone(), seconds / steps);
        let (mut meters, mut greatest) = (<[PopMeter; 2]>::default(), 0.0);
        clip.time_scale = 1.0;
        for step in 0..=steps as u32 {
            self.actor_mut(id)?.pose.copy_from(&clip.pose);
            let alone = meters[0].follow(self, self.actor(id)?, dt);
            let actor = self.actor_mut(id)?;
            let trial = actor.ragdoll_mut()?;
            trial.rising = Some(Progress { done: f64::from(step) / steps, ..Progress::new(1.0, Ease::InOut) });
            trial.lean.iter_mut().for_each(|lean| lean.evaluated.copy_from(&clip.pose));
            with_scratch(|scratch| actor.show_ragdoll(&mut scratch.solving.figure));
            let both = meters[1].follow(self, self.actor(id)?, dt).zip(alone);
            greatest = both.map_or(0.0, |(faded, alone)| (faded.speed - alone.speed) / dt).max(greatest);
            clip.advance(kernels, dt, 0);
            with_scratch(|scratch| clip.evaluate(kernels, scratch, None));
        }
        let actor = self.actor_mut(id)?;
        (actor.pose, actor.ragdoll) = (pose, ragdoll);
        Ok(greatest)
    }
}

impl RagdollState {
    /// The turn about Y, and then the position of their origin seen from above, that bring points nearest to the bodies.
    fn best_fit(&self, points: &[DVec3]) -> (f64, DVec2) {
        let pairs = || self.bodies.iter().zip(points).map(|(it, point)| (it.mass, it.motion.position.xz(), point.xz()));
        let mass: f64 = pairs().map(|(mass, ..)| mass).sum();
        let body_centre = pairs().map(|(mass, body, _)| body * mass).sum::<DVec2>() / mass;
        let clip_centre = pairs().map(|(mass, _, point)| point * mass).sum::<DVec2>() / mass;
        let (mut cos, mut sin) = (0.0, 0.0);
        for (mass, body, point) in pairs() {
            cos += mass * (point - clip_centre).dot(body - body_centre);
            sin += mass * (point - clip_centre).perp_dot(body - body_centre);
        }
        // A turn about Y takes Z towards X, which is clockwise in the plane of X and Z.
        (-libm::atan2(sin, cos), body_centre - DVec2::new(cos, sin).normalize_or(DVec2::X).rotate(clip_centre))
    }

    /// The height to stand at. `probe` gives the height of the ground within some depth under a point.
    fn ground_height(&self, place: DVec2, probe: impl Fn(DVec3, f64) -> Option<f64>) -> f64 {
        let undersides = self.bodies.iter().map(|body| body.capsule()).map(|it| it.from.y.min(it.to.y) - it.radius);
        let lowest = undersides.fold(f64::INFINITY, f64::min);
        let (hips, rise) = (self.bodies[0].motion.position, MAX_RISE * self.size);
        let under_hips = probe(hips, hips.y - lowest + rise).unwrap_or(lowest);
        probe(DVec3::new(place.x, under_hips + rise, place.y), 2.0 * rise).unwrap_or(under_hips)
    }
}
