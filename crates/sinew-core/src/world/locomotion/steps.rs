//! What the clips on the base layer say about each foot, blended by their weights.

use glam::Vec3;

use crate::animator::{Animator, Voice};
use crate::asset::{Clip, Legs, Looping, Stance};

/// The base layer's clips, each with its voice and its share of the layer.
#[inline]
pub(super) fn base_clips(animator: &Animator) -> impl Iterator<Item = (&Voice, &Clip, f64)> {
    animator.layers[0].playbacks().filter(|(_, share)| *share > 0.0).flat_map(|(playback, share)| {
        playback.voices.weighted_clips().map(move |(voice, clip)| (voice, &**clip, voice.weight * share))
    })
}

/// The blend as a whole.
#[derive(Default)]
pub(super) struct Steps {
    /// The share of the clips that take steps.
    pub stepping: f32,
    /// How fast planted feet move in model space.
    pub tread_speed: f32,
    /// The share of the clips that motion matching plays.
    pub matched: f64,
    /// Whether only motion matching plays, and has long since come to rest.
    pub has_settled: bool,
}

/// One foot. All but `stance` are sums, which each clip adds to by its weight.
#[derive(Clone, Copy, Default)]
pub(super) struct FootSteps {
    pub stance: Stance,
    /// The foot's height in the clips that take steps.
    pub lift: f32,
    /// The share of the clips in which the foot is on its way to a landing.
    pub flying: f32,
    pub to_landing: Vec3,
    /// From 0 at lift-off to 1 at landing.
    pub progress: f32,
    /// How much `progress` rose in this tick.
    pub advance: f32,
}

impl Steps {
    /// Reads the clips after a tick of `1 / per_second` seconds, and replaces `feet` with an item for each leg.
    pub fn read(animator: &Animator, legs: &Legs, per_second: f32, feet: &mut Vec<FootSteps>) -> Self {
        feet.clear();
        let at_rest = |leg| FootSteps { stance: Stance::at_rest(legs, leg), ..FootSteps::default() };
        feet.extend(legs.legs.iter().map(at_rest));
        let mut steps = Self::default();
        for (playback, share) in animator.layers[0].playbacks() {
            let Some(matcher) = playback.matcher() else { continue };
            steps.matched += share;
            steps.has_settled |= share == 1.0 && matcher.has_settled();
            let left = (share * (1.0 - matcher.inertia.progress.amount())) as f32;
            for (leg, foot) in legs.legs.iter().zip(feet.iter_mut()) {
                let [ball, ankle] =
                    leg.foot.and_then(|foot| matcher.stance_gaps.get(foot).copied()).unwrap_or_default();
                (foot.stance.ball, foot.stance.ankle) =
                    (foot.stance.ball + ball * left, foot.stance.ankle + ankle * left);
            }
        }
        base_clips(animator).for_each(|(voice, clip, weight)| {
            let is_unrooted = animator.root.and_then(|root| root.of(clip)).is_some_and(|motion| motion.in_pose);
            let Some(gait) = clip.gait(is_unrooted) else { return };
            let (weight, phase) = (weight as f32, voice.phase() as f32);
            let is_returning = voice.looping == Looping::PingPong && voice.position > 1.0;
            let seconds = ((voice.span.1 - voice.span.0) * clip.duration()) as f32;
            if gait.has_steps && !clip.stands_at(voice.phase()) {
                steps.stepping += weight;
                steps.tread_speed += weight * gait.tread.length() * seconds.abs() * per_second;
            }
            for (leg, foot) in legs.legs.iter().zip(feet.iter_mut()) {
                let Some(track) = leg.foot.and_then(|foot| gait.feet.get(foot)) else { continue };
                let (rest, stance) = (Stance::at_rest(legs, leg), track.stance_at(phase));
                foot.stance.ball += (stance.ball - rest.ball) * weight;
                foot.stance.ankle += (stance.ankle - rest.ankle) * weight;
                foot.stance.height += (stance.height - rest.height) * weight;
                let (lift, flight) = track.at(phase, (seconds < 0.0) != is_returning, voice.looping == Looping::Loop);
                foot.lift += lift * weight;
                if let Some(flight) = flight.filter(|_| seconds != 0.0) {
                    foot.flying += weight;
                    foot.to_landing += flight.to_landing * weight;
                    foot.progress += flight.progress * weight;
                    foot.advance += seconds.abs() / flight.seconds * weight;
                }
            }
        });
        steps
    }
}
