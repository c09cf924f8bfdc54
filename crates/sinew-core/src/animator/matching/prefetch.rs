//! Prefetches the frames that a playback of a database is about to read. The actors of a crowd are spread over megabytes of
//! capture, so each of them would otherwise wait for memory a dozen times in a tick.

use crate::animator::Playback;

impl Playback {
    /// Prefetches what the next tick needs to steer and to pose the actor.
    #[inline]
    pub(crate) fn prefetch_next_frame(&self) {
        let Some(matcher) = self.matcher() else { return };
        let (voice, clip) = (self.voices.root(), matcher.clip());
        let phase = (voice.phase() + (voice.span.1 - voice.span.0)).clamp(0.0, 1.0);
        let (now, analysis) = (matcher.spot(voice.phase()).time, clip.analysed());
        let stretch = analysis.stretch(now);
        for ahead in matcher.steering.times_ahead(matcher.database.tuning.responsiveness) {
            stretch.prefetch(now + ahead * f64::from(self.cadence));
        }
        analysis.prefetch_root(phase);
        clip.animation.packed.prefetch((phase * clip.duration()) as f32);
        if !matcher.inertia.progress.is_complete() {
            matcher.inertia.joints.prefetch();
        }
    }

    /// Prefetches what planted feet need to know of the present frame.
    #[inline]
    pub(crate) fn prefetch_steps(&self) {
        let Some(matcher) = self.matcher() else { return };
        let (phase, analysis) = (self.voices.root().phase(), matcher.clip().analysed());
        let now = matcher.spot(phase).time;
        analysis.stretch(now).prefetch(now);
        analysis.gait.feet.iter().for_each(|foot| foot.prefetch(phase as f32));
    }
}
