//! What callers ask of the animator.

use std::sync::Arc;

use super::PlaybackId;
use crate::asset::{Looping, Model};
use crate::error::{Result, ensure};
use crate::options::options;

options! {
    /// How to start a clip or blend space.
    pub struct PlayOptions {
        /// The seconds over which it takes over from the present blend.
        fade: f64,
        /// The shape of that fade.
        ease: Ease,
        /// Switches at once, and lets the old pose and its velocity decay over `fade`.
        inertial: bool,
        /// Joins the outgoing clip's phase, and shares one cycle length with it until the fade ends.
        sync: bool,
        /// Keeps that playback's phase.
        follow: PlaybackId,
        /// A negative speed plays backwards, from the end.
        speed: Amount,
        /// Where it starts, in seconds.
        time: f64,
        /// Goes over the clip's own setting.
        looping: Looping,
        /// Starts anew even if the layer is playing it already.
        restart: bool,
        /// Plays once, and fades out over these seconds so as to be gone at its end.
        fade_out: f64,
        /// Plays once, and then hands over to this clip with the same fade.
        next: String,
        /// The outgoing clip ends as finished. If the fade covers the rest of it, its remaining events still fire.
        finish_outgoing: bool,
    }
}

impl PlayOptions {
    pub(crate) fn check(&self, model: &Model) -> Result<()> {
        for (name, seconds) in [("fade", self.fade), ("fade_out", self.fade_out)] {
            ensure!(seconds.is_none_or(|seconds| seconds >= 0.0), "{name} can't be negative");
            ensure!(seconds.is_none_or(f64::is_finite), "{name} is not finite");
        }
        ensure!(self.time.is_none_or(f64::is_finite), "time is not finite");
        ensure!(self.fade_out.is_none() || self.next.is_none(), "give either fade_out or next, not both");
        let leaves = self.fade_out.is_some() || self.next.is_some();
        ensure!(
            !leaves || matches!(self.looping, None | Some(Looping::Once)),
            "a clip that loops never gets to fade_out or next"
        );
        self.speed.iter().try_for_each(|speed| speed.check(model))?;
        self.next.iter().try_for_each(|next| model.motion(next).map(drop).map_err(|error| error.during("next")))
    }

    #[cfg(feature = "lua")]
    pub(crate) fn ends_like(&self, other: &Self) -> bool {
        (self.looping, self.fade_out, &self.next) == (other.looping, other.fade_out, &other.next)
    }
}

options! {
    /// What root motion takes out of an actor's pose.
    pub struct RootMotion {
        /// The node whose motion it is. By default, the topmost joint that one of the file's clips moves.
        node: String,
        /// Which of x, y and z are taken. By default x and z.
        axes: [bool; 3],
        /// Whether turning about Y is taken, as it is by default.
        turn: bool,
        /// `false` reports the motion and leaves the actor where it is.
        apply: bool,
    }
}

/// A weight or a speed: a number, or a slot whose value it follows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Amount {
    /// This number.
    Number(f64),
    /// The present value of the slot with this name.
    Slot(Arc<str>),
}

impl Amount {
    pub(crate) fn check(&self, model: &Model) -> Result<()> {
        match self {
            Self::Number(number) => ensure!((*number as f32).is_finite(), "{number} is not a finite number"),
            Self::Slot(name) => drop(model.slot_index(name)?),
        }
        Ok(())
    }
}

impl From<f64> for Amount {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Amount {
    fn from(slot: &str) -> Self {
        Self::Slot(slot.into())
    }
}

/// The shape of a fade or a tween.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ease {
    /// At a constant rate.
    #[default]
    Linear,
    /// Starts slowly.
    In,
    /// Ends slowly.
    Out,
    /// Starts and ends slowly.
    InOut,
}

/// A time this close to an event or an end has reached it.
pub(crate) const INSTANT: f64 = 1e-6;

/// A change that takes time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Progress {
    /// From 0 to 1.
    pub done: f64,
    pub seconds: f64,
    pub ease: Ease,
}

impl Progress {
    pub fn new(seconds: f64, ease: Ease) -> Self {
        Self { done: if seconds > 0.0 { 0.0 } else { 1.0 }, seconds, ease }
    }

    pub fn advance(&mut self, dt: f64) {
        self.done = if self.seconds_left() - dt <= INSTANT { 1.0 } else { self.done + dt / self.seconds };
    }

    pub fn is_complete(&self) -> bool {
        self.done >= 1.0
    }

    pub fn seconds_left(&self) -> f64 {
        (1.0 - self.done) * self.seconds
    }

    /// How much of the change shows.
    pub fn amount(&self) -> f64 {
        let t = self.done;
        match self.ease {
            Ease::Linear => t,
            Ease::In => t * t,
            Ease::Out => t * (2.0 - t),
            Ease::InOut => t * t * (3.0 - 2.0 * t),
        }
    }
}
