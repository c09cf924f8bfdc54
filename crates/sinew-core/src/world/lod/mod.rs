//! Animation level of detail: posing an actor on only some ticks.
//!
//! Every actor's animator advances on every tick, so events and root motion never depend on this. But an actor may
//! *rest* in a tick: it is not evaluated, its feet are not planted and its modifiers are not solved. Its stored pose is
//! then out of date, and [`Actor::pose`] works out the present one when it is asked.
//!
//! | file | job |
//! | --- | --- |
//! | `schedule` | which actors are posed in a tick, and which must be posed in every tick |
//! | `phases` | what evaluating, planting and solving do for an actor that rests, or has rested |
//! | `present` | the present pose of an actor that rests |

mod phases;
mod present;
mod schedule;

use std::num::NonZeroU16;
use std::sync::OnceLock;

use glam::DVec3;
use smallvec::SmallVec;

use super::{Actor, AnimationWorld};
use crate::error::{Error, Result, ensure};
use crate::pose::Pose;

const EVERY_TICK: NonZeroU16 = NonZeroU16::MIN;
const MAX_LEVELS: usize = 64;

/// How often actors are posed, by their distance from the viewer. The default poses all of them on every tick.
///
/// ```
/// // Every second tick from 10 m, every fourth from 25 m, and every eighth from 60 m.
/// let lod = sinew_core::Lod::new([(10.0, 2), (25.0, 4), (60.0, 8)])?;
/// assert_eq!([5.0, 30.0].map(|distance| lod.pose_every(distance)), [1, 4]);
/// sinew_core::AnimationWorld::default().set_lod(lod);
/// # Ok::<(), sinew_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Lod {
    /// Each level's distance and ticks between poses, nearest first.
    levels: SmallVec<[(f64, NonZeroU16); 4]>,
}

impl Lod {
    /// Takes pairs of a distance in metres and a [`pose_every`](Actor::pose_every) for actors that are at least that
    /// far away. The distances must increase.
    pub fn new(levels: impl IntoIterator<Item = (f64, usize)>) -> Result<Self> {
        let mut lod = Self::default();
        for (distance, ticks) in levels {
            ensure!(lod.levels.len() < MAX_LEVELS, "there are at most {MAX_LEVELS} levels");
            let number = lod.levels.len() + 1;
            lod.add(distance, ticks).map_err(|error| error.during(format_args!("level {number}")))?;
        }
        Ok(lod)
    }

    fn add(&mut self, distance: f64, ticks: usize) -> Result<()> {
        ensure!(distance >= 0.0 && distance.is_finite(), "the distance must be 0 or more, and is {distance}");
        if let Some(&(nearer, _)) = self.levels.last() {
            ensure!(distance > nearer, "the distances must increase, but {distance} comes after {nearer}");
        }
        self.levels.push((distance, checked_ticks(ticks)?));
        Ok(())
    }

    /// The pairs that it was [made from](Self::new).
    pub fn levels(&self) -> impl Iterator<Item = (f64, usize)> {
        self.levels.iter().map(|&(distance, ticks)| (distance, ticks.get().into()))
    }

    /// The ticks between the poses of an actor at this distance.
    pub fn pose_every(&self, distance: f64) -> usize {
        self.at_offset(DVec3::X * distance).get().into()
    }

    #[inline]
    fn at_offset(&self, offset: DVec3) -> NonZeroU16 {
        let is_reached = |&&(distance, _): &&(f64, NonZeroU16)| offset.length_squared() >= distance * distance;
        self.levels.iter().rfind(is_reached).map_or(EVERY_TICK, |&(_, ticks)| ticks)
    }
}

fn checked_ticks(ticks: usize) -> Result<NonZeroU16> {
    let checked = u16::try_from(ticks).ok().and_then(NonZeroU16::new);
    checked.ok_or_else(|| Error::new(format!("pose_every is from 1 to {} ticks, not {ticks}", u16::MAX)))
}

/// When an actor is posed, and how far behind its stored pose is.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(super) struct Pacing {
    /// The actor's own `pose_every`, which overrides `by_distance`.
    own: Option<NonZeroU16>,
    by_distance: NonZeroU16,
    /// Whichever of the two applied in the last tick.
    every: NonZeroU16,
    /// The ticks since the last pose.
    age: u16,
    /// The ticks from the last pose to the next, as planned.
    span: NonZeroU16,
    /// Shifts the ticks that it is posed on.
    stagger: u16,
    /// Set if something else reads its pose in the coming tick: to true if it must then be posed.
    #[serde(skip)]
    pin: Option<bool>,
    /// If the stored pose is out of date, the phase that the present pose has reached.
    #[serde(skip)]
    behind: Option<present::Reached>,
    /// The present pose, once it has been asked for.
    #[serde(skip)]
    present: OnceLock<Box<Pose>>,
    arrears: Option<Box<phases::Arrears>>,
}

impl Default for Pacing {
    fn default() -> Self {
        Self {
            own: None,
            by_distance: EVERY_TICK,
            every: EVERY_TICK,
            age: 0,
            span: EVERY_TICK,
            stagger: 0,
            pin: None,
            behind: None,
            present: OnceLock::new(),
            arrears: None,
        }
    }
}

impl Pacing {
    /// About how many bytes it holds besides itself and its pose.
    pub fn footprint(&self) -> usize {
        self.arrears.as_ref().map_or(0, |arrears| arrears.footprint())
    }
}

impl Actor {
    /// The actor is posed on every n-th tick. This is its [own setting](Self::set_pose_every), or else what the world's
    /// [`Lod`] gave it in the last tick.
    pub fn pose_every(&self) -> usize {
        self.pacing.own.unwrap_or(self.pacing.by_distance).get().into()
    }

    /// What the world's [`Lod`] gave the actor in the last tick, whether or not it has a setting of its own.
    pub fn pose_every_by_distance(&self) -> usize {
        self.pacing.by_distance.get().into()
    }

    /// What [`set_pose_every`](Self::set_pose_every) last set.
    pub fn own_pose_every(&self) -> Option<usize> {
        self.pacing.own.map(|ticks| ticks.get().into())
    }

    /// Poses the actor on only every n-th tick, or with `None` leaves that to the world's [`Lod`].
    ///
    /// Events, root motion and hits stay the same, and reading the actor's pose gives the present one. Springs and
    /// planted feet take longer steps. Skinning matrices are computed when they are drawn or read, and not in the tick.
    pub fn set_pose_every(&mut self, ticks: Option<usize>) -> Result<()> {
        self.pacing.own = ticks.map(checked_ticks).transpose()?;
        Ok(())
    }

    /// Whether the actor was posed in the last tick. If not, reading its pose takes the time that posing it would have.
    #[inline]
    pub fn was_posed(&self) -> bool {
        self.pacing.age == 0
    }

    /// Has the actor posed in every tick from now on, and drawn in that pose. Its stored pose must be evaluated next.
    pub(super) fn stop_resting(&mut self) {
        (self.pacing, self.previous) = (Pacing { own: Some(EVERY_TICK), ..Pacing::default() }, None);
    }

    /// Whether its skinning matrices are left until they are drawn or read.
    #[inline]
    pub(super) fn defers_palette(&self) -> bool {
        self.pacing.every != EVERY_TICK
    }
}

impl AnimationWorld {
    /// How often actors are posed, by their distance from the [viewer](Self::set_viewer).
    pub fn lod(&self) -> &Lod {
        &self.lod
    }

    /// Sets the [`pose_every`](Actor::pose_every) of each actor that has none of its own, from the next tick on.
    pub fn set_lod(&mut self, lod: Lod) {
        self.lod = lod;
    }

    /// Sets the point that the [`Lod`] measures distances from. A `World` puts it at its camera in every tick.
    pub fn set_viewer(&mut self, position: DVec3) {
        self.viewer = position;
    }
}
