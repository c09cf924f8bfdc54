//! Motion matching: playing a [`Database`].
//!
//! A playback of a database plays one of its clips at a time, like any playback, and has a [`Matcher`] besides. Before
//! each tick the world gives the matcher an [`Intent`]. The matcher searches if that is due, and may name a frame to
//! switch to, which the world smooths by inertialization. `steering` then turns the intent into root motion.

mod prefetch;
mod report;
pub(super) mod saved;
mod steering;

use std::sync::Arc;

use glam::{DVec2, FloatExt};

pub use report::{Candidate, Match};
pub(crate) use steering::Intent;
use steering::Steering;

use super::{Ease, Inertia, Progress};
use crate::asset::{Clip, Database, PoseFeatures, Spot, Travel, features, turned};
use crate::error::Result;
use crate::pose::{Kernels, Point};

/// Another frame must cost less than this share of the present one, less the margin, to be worth a switch.
const SWITCH_SHARE: f64 = 0.75;
const SWITCH_MARGIN: f64 = 0.2;
/// A wish that has changed by this many body sizes a second, or radians, is searched for at once.
const URGENT_CHANGE: f64 = 0.3;
/// The fewest seconds between such searches.
const MIN_INTERVAL: f64 = 0.08;
/// No switch goes to the same clip from this many seconds back, which would make a short loop, to this many ahead.
const NO_REPEAT: [f64; 2] = [0.7, 0.2];
/// An actor at rest may finish a movement if that takes no more than this many seconds.
const SETTLE_SECONDS: f64 = 0.3;
/// An actor that has been at rest for this many seconds takes no more steps unless it must.
const SETTLED_SECONDS: f64 = 0.8;
/// Steps that are slower than the first of these, in body sizes a second, are not bent to fit. From the second they are.
const BENT_PACES: [f64; 2] = [0.1, 0.35];
/// An actor that is meant to move plays only frames that have this share of its speed, at one of these times ahead.
const MIN_PACE_SHARE: f64 = 0.35;
const PACE_TIMES: [f64; 2] = [0.2, 0.5];
/// An actor that stands goes on with frames whose feet are within this many body sizes of its own, so it takes no step.
const SAME_STANCE: f32 = 0.04;

/// The state of a playback that plays a database.
#[derive(Clone, Debug)]
pub struct Matcher {
    pub(crate) database: Arc<Database>,
    /// The index of the group of frames whose tags the playback has.
    group: usize,
    /// The group that the present clip was chosen from.
    chosen_from: Option<usize>,
    /// The number of the clip that is playing.
    clip: usize,
    steering: Steering,
    /// The seconds since the last search, and the velocity and turn that it was for, relative to the wanted facing.
    since_search: f64,
    searched_for: (DVec2, f64),
    last_search: Option<Search>,
    switches: u64,
    /// Whether the playback has yet to take its first tick.
    pub(crate) is_new: bool,
    /// What is left of the last switch.
    pub(crate) inertia: Inertia,
    /// How much higher each foot's ground was before that switch.
    pub(crate) stance_gaps: smallvec::SmallVec<[[f32; 2]; 2]>,
    /// This tick's root motion, and the velocity that its steps are made for.
    pub(crate) step: Travel,
    pub(crate) pace: DVec2,
}

/// A search, kept so that it can be explained.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct Search {
    query: Point,
    to_stand: bool,
    /// The frame that was playing, and the one that played next.
    before: Spot,
    after: Spot,
    cost: f32,
}

impl Matcher {
    pub(super) fn new(database: Arc<Database>, tags: &[String]) -> Result<Self> {
        Ok(Self::of_group(database.group(tags)?, database))
    }

    fn of_group(group: usize, database: Arc<Database>) -> Self {
        let progress = Progress::new(0.0, Ease::InOut);
        Self {
            group,
            chosen_from: None,
            clip: database.start(group).clip,
            steering: Steering::default(),
            since_search: 0.0,
            searched_for: Default::default(),
            last_search: None,
            switches: 0,
            is_new: true,
            inertia: Inertia { progress, joints: Arc::default(), properties: Arc::default() },
            stance_gaps: Default::default(),
            step: Travel::NONE,
            pace: DVec2::ZERO,
            database,
        }
    }

    /// The database that is played.
    pub fn database(&self) -> &Arc<Database> {
        &self.database
    }

    /// The tags that a frame must have to be chosen.
    pub fn tags(&self) -> &[String] {
        &self.database.index.groups[self.group].tags
    }

    /// How often the playback has switched to another frame.
    pub fn switches(&self) -> u64 {
        self.switches
    }

    /// Whether the actor has stood for so long that a step to tidy its stance would come out of nowhere.
    pub(crate) fn has_settled(&self) -> bool {
        self.steering.rested > SETTLED_SECONDS
    }

    /// Fails if no clip has exactly these tags.
    pub(crate) fn set_tags(&mut self, tags: &[impl AsRef<str>]) -> Result<()> {
        self.group = self.database.group(tags)?;
        Ok(())
    }

    pub(super) fn clip(&self) -> &Arc<Clip> {
        &self.database.clips[self.clip]
    }

    /// The time in its clip at which a new playback starts.
    pub(super) fn start_time(&self) -> f64 {
        self.clip().phase_when_played(self.database.start(self.group).time) * self.clip().duration()
    }

    /// The frame at a normalised time of the present clip.
    #[inline]
    pub(crate) fn spot(&self, phase: f64) -> Spot {
        Spot { clip: self.clip, time: self.clip().seconds_to(phase) }
    }

    /// Moves to a new version of the database, and to the new version of the present clip if there is one.
    pub(super) fn follow(&mut self, database: Arc<Database>) {
        let (old, group) = (self.clip().clone(), database.group(self.tags()).ok());
        let number = database.find_clip(&old.name, old.is_mirrored_copy(), self.clip);
        let is_settled = self.chosen_from == Some(self.group) && number.is_some();
        (self.group, self.chosen_from) = (group.unwrap_or(0), group.filter(|_| is_settled));
        self.clip = number.unwrap_or_else(|| database.start(self.group).clip);
        if !Arc::ptr_eq(&self.database.index, &database.index) {
            self.last_search = None;
        }
        self.database = database;
    }

    /// Starts the steering at the velocity that the actor has.
    pub(crate) fn begin(&mut self, velocity: DVec2) {
        (self.steering, self.is_new) = (Steering::moving_at(velocity), false);
    }

    /// Takes on the wishes for a tick of `dt` seconds, in which the clip would play on from `now` at `rate`. Searches if
    /// that is due, and returns the frame to switch to, if any. `pose` replaces the present frame's pose in the search.
    pub(crate) fn choose(
        &mut self,
        kernels: Kernels,
        intent: &Intent,
        (now, dt, rate): (Spot, f64, f64),
        pose: Option<PoseFeatures>,
    ) -> Option<Spot> {
        let (database, steering) = (&*self.database, &mut self.steering);
        let (tuning, size, stretch) = (&database.tuning, database.size, database.stretch(now));
        steering.aim(intent, dt, tuning.responsiveness, size);
        self.since_search += dt;

        let (group, to_stand) = (&database.index.groups[self.group], steering.is_at_rest(size));
        steering.rested = if to_stand { steering.rested + dt } else { 0.0 };
        let has_settled = steering.rested > SETTLED_SECONDS;
        let goes_on_standing = match has_settled {
            true => stretch.stands_for(now.time) > SETTLE_SECONDS,
            false => stretch.stands_for(now.time + SETTLE_SECONDS.min(stretch.remaining(now.time))) > 0.0,
        };
        let will_stand = to_stand && group.made_idle.is_none_or(|idle| idle == now.clip) && goes_on_standing;
        let must_switch = self.chosen_from != Some(self.group)
            || stretch.remaining(now.time) < dt * rate
            || (to_stand && !will_stand);
        let wish = (turned(steering.reachable(size), -steering.turn_left), steering.turn_left);
        let has_changed = wish.0.distance(self.searched_for.0) > URGENT_CHANGE * size
            || (wish.0 == DVec2::ZERO) != (self.searched_for.0 == DVec2::ZERO)
            || (wish.1 - self.searched_for.1).abs() > URGENT_CHANGE;
        let wait = if has_changed { MIN_INTERVAL.min(tuning.interval) } else { tuning.interval };
        // An actor that stands is left in peace.
        if !must_switch && (to_stand || self.since_search + 1e-6 < wait) {
            return None;
        }
        (self.since_search, self.searched_for) = (0.0, wish);

        let velocity = if wish.0 == DVec2::ZERO { wish.0 } else { group.paces.nearest(wish.0) };
        steering.search_for(turned(velocity, wish.1));
        let path = |seconds| steering.predict(seconds, true, tuning.responsiveness);
        let query = features(&pose.unwrap_or_else(|| stretch.pose(now.time)), &tuning.trajectory, path);
        let cost: f32 = database.costs(&query, now, None).iter().sum();
        // The first frames of a walk are unlike an idle, so cost alone could keep an actor gliding along in its idle.
        let least_pace = MIN_PACE_SHARE * velocity.length().min(1.5 * size);
        let keeps_up = |spot: Spot| {
            PACE_TIMES.iter().any(|ahead| database.stretch(spot).pace(spot.time + ahead).length() >= least_pace)
        };
        let worth_a_switch = (f64::from(cost) * SWITCH_SHARE - SWITCH_MARGIN) as f32;
        let limit = if must_switch || !keeps_up(now) { f32::INFINITY } else { worth_a_switch };
        let is_fresh = self.chosen_from != Some(self.group);
        let is_fit = |spot: Spot| keeps_up(spot) && (is_fresh || !repeats(database, now, spot));
        let search =
            |is_allowed: &dyn Fn(Spot) -> bool| database.search(kernels, (group, to_stand), &query, limit, is_allowed);
        let keeps_stance = |spot: Spot| {
            let (own, other) = (stretch.pose(now.time), database.stretch(spot).pose(spot.time));
            (0..2).all(|foot| own[foot].distance(other[foot]) < SAME_STANCE * size as f32)
        };
        let has_stood = to_stand && !is_fresh && (has_settled || stretch.stands_for(now.time) > 0.0);
        let found = has_stood.then(|| search(&keeps_stance)).flatten();
        let found = found.or_else(|| (limit > 0.0).then(|| search(&is_fit)).flatten());
        let found = found.or_else(|| must_switch.then(|| search(&|_| true)).flatten());
        let (after, cost) = found.unwrap_or((now, cost));
        (self.last_search, self.chosen_from) =
            (Some(Search { query, to_stand, before: now, after, cost }), Some(self.group));
        found.map(|(spot, _)| spot)
    }

    /// Notes that the playback has switched to another clip, or to another time in the same one.
    pub(super) fn switch_to(&mut self, clip: usize) {
        (self.clip, self.switches) = (clip, self.switches + 1);
    }

    /// Works out the root motion for a tick of `dt` seconds, in which the clip plays on from `now` at `rate`.
    pub(crate) fn advance(&mut self, intent: &Intent, (now, dt, rate): (Spot, f64, f64)) {
        let (database, steering) = (&*self.database, &mut self.steering);
        let stretch = database.stretch(now);
        self.step = steering.advance(intent, dt, database.tuning.responsiveness, (stretch, now.time, rate));
        self.searched_for.1 -= self.step.turn;
        // Steps that are said to be made for the real velocity are not bent. Bending them in a start or a pivot would
        // twist the legs to and fro.
        let own = stretch.pace(now.time);
        let bent = (own.length() / database.size).smoothstep(BENT_PACES[0], BENT_PACES[1]);
        let bent = bent * (1.0 - steering.unrest());
        self.pace = (steering.velocity + steering.blocked).lerp(own, bent) * (rate * dt);
    }
}

/// Whether a switch from `now` to `spot` would only play again what was just played, or is about to be.
fn repeats(database: &Database, now: Spot, spot: Spot) -> bool {
    spot.clip == now.clip
        && (database.stretch(now).is_cycle || (-NO_REPEAT[0]..NO_REPEAT[1]).contains(&(spot.time - now.time)))
}
