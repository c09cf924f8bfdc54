//! Adds up how far a layer's playbacks take their actor.

use super::advance::Stage;
use super::layer::{Content, Layer};
use super::playback::Playback;
use crate::asset::{Clip, Extraction, Travel};

/// A blend of clips that turn is followed in steps no longer than this, in seconds…
const LONGEST_STEP: f64 = 1.0 / 60.0;
/// …but in no more steps than this.
const MOST_STEPS: f64 = 4096.0;

/// An actor's root motion setting, resolved.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Root {
    pub node: usize,
    pub axes: [bool; 3],
    pub turn: bool,
}

impl Root {
    pub fn of<'a>(&self, clip: &'a Clip) -> Option<Extraction<'a>> {
        clip.extraction(self.node, self.axes, self.turn)
    }
}

impl Layer {
    /// Adds the travel of the last step of the playbacks that `moved`, by weight, as any warp bends it.
    #[inline]
    pub(super) fn add_travel(&self, stage: &mut Stage<'_>, dt: f64, moved: impl Fn(&Playback) -> bool + Copy) {
        let Some(before) = stage.root.as_ref().map(|(_, total)| **total) else { return };
        self.add_blended_travel(stage, dt, moved);
        if let Some((root, total)) = &mut stage.root {
            stage.warp.take_if(|warp| warp.bend(self, *root, moved, before, total));
        }
    }

    #[inline(never)]
    fn add_blended_travel(&self, stage: &mut Stage<'_>, dt: f64, moved: impl Fn(&Playback) -> bool + Copy) {
        let Some((root, total)) = &mut stage.root else { return };
        // A frozen pose has no travel of its own, and must not slow the actor down.
        let frozen: f64 = self
            .shares()
            .filter(|(entry, _)| matches!(entry.content, Content::Frozen(_)))
            .map(|(_, share)| share)
            .sum();
        let scale = if frozen < 1.0 { self.weight.now(stage.slots) / (1.0 - frozen) } else { 0.0 };
        let root = *root;
        let movers = self.playbacks().filter(|(playback, share)| moved(playback) && *share > 0.0).flat_map(
            |(playback, share)| {
                playback
                    .voices
                    .audible()
                    .filter_map(move |(voice, clip)| Some((voice, root.of(clip)?, voice.weight * share * scale)))
            },
        );
        let part = |from: f64, to: f64| {
            movers.clone().map(move |(voice, motion, weight)| {
                let at = |share: f64| {
                    if share == 1.0 { voice.span.1 } else { voice.span.0 + (voice.span.1 - voice.span.0) * share }
                };
                (motion.travel(at(from), at(to), voice.looping), weight)
            })
        };
        if !movers.clone().any(|(_, motion, weight)| motion.turns() && weight != 1.0) {
            // Straight lines add up exactly, and so does one clip with all the weight.
            let add = |sum: Travel, (step, weight): (Travel, f64)| Travel {
                position: sum.position + step.position * weight,
                turn: sum.turn + step.turn,
            };
            **total = total.then(part(0.0, 1.0).fold(Travel::NONE, add));
            return;
        }
        let steps = (dt / LONGEST_STEP - 1e-6).ceil().clamp(1.0, MOST_STEPS);
        for step in (0..steps as u32).map(f64::from) {
            **total = total.then(Travel::mix(part(step / steps, (step + 1.0) / steps)));
        }
    }
}
