//! What the timeline's lanes show, as an index of the history.
//!
//! Each tick is read once, when it is new, so that drawing a lane takes time in proportion to its pixels and not to the
//! history. Nothing is read while the panels are closed. `activity` and `faults` follow the selected actor, and `curve`
//! whatever the user has chosen to plot. They are made of the spans of `track` and the numbers of `series`.

pub(super) mod activity;
pub(super) mod curve;
pub(super) mod faults;
pub(super) mod series;
pub(super) mod track;

use std::sync::Arc;

use activity::Activity;
use curve::{Curve, Quantity, Samples, watches_of};
use faults::Limits;
use indexmap::IndexMap;

use super::history::{History, Moment};
use super::player::Player;

/// How many moments each lane reads in one frame. A whole history takes a few frames, none of which is slow.
pub(super) const MOMENTS_PER_FRAME: usize = 256;
const MAX_WATCHES: usize = 256;
/// How many watches get a lane without being asked for.
const WATCHES_SHOWN: usize = 3;

#[derive(Default)]
pub(super) struct Lanes {
    pub activity: Activity,
    pub curves: Vec<Curve>,
    pub watches: Watches,
    pub limits: Limits,
    /// The actor and the limits that `activity` was read for.
    subject: (Option<Arc<str>>, Limits),
    /// The watches that have been given a lane unasked, so that one that is closed stays closed.
    offered: Vec<Arc<str>>,
}

/// How far a reader is through which history.
#[derive(Clone, Copy, Default)]
struct Cursor {
    history: u64,
    tick: Option<u64>,
}

/// Something that is built up from a history's moments, in order.
trait Reader: Default {
    type Subject<'a>: Copy;

    fn cursor(&mut self) -> &mut Cursor;

    /// `before` is the tick of the moment before this one, and `dt` the length of a tick.
    fn read(&mut self, subject: Self::Subject<'_>, moment: &Moment, before: u64, dt: f64);

    fn forget_before(&mut self, tick: u64);

    /// Reads up to `count` new moments. Returns whether that was all of them.
    fn catch_up(&mut self, subject: Self::Subject<'_>, history: &History, dt: f64, count: usize) -> bool {
        let (first, cursor) = (history.span().map_or(0, |(first, _)| first), *self.cursor());
        if cursor.history != history.serial() || cursor.tick.is_some_and(|tick| tick + 1 < first) {
            *self = Self::default();
            self.cursor().history = history.serial();
        }
        let mut moments = history.between(self.cursor().tick.map_or(0, |tick| tick + 1), u64::MAX);
        for moment in moments.by_ref().take(count) {
            let tick = moment.world.tick_count();
            let before = self.cursor().tick.replace(tick).unwrap_or(tick.saturating_sub(1));
            self.read(subject, moment, before, dt);
        }
        self.forget_before(first);
        moments.len() == 0
    }
}

/// The names that `sinew.watch` has been given in the history.
#[derive(Default)]
pub(super) struct Watches {
    cursor: Cursor,
    /// The last tick that had each name.
    pub last_ticks: IndexMap<Arc<str>, u64>,
}

impl Reader for Watches {
    type Subject<'a> = ();

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn read(&mut self, (): (), moment: &Moment, _: u64, _: f64) {
        for (name, _) in watches_of(&moment.world) {
            if let Some(last) = self.last_ticks.get_mut(name) {
                *last = moment.world.tick_count();
            } else if self.last_ticks.len() < MAX_WATCHES {
                self.last_ticks.insert(name.into(), moment.world.tick_count());
            }
        }
    }

    fn forget_before(&mut self, tick: u64) {
        self.last_ticks.retain(|_, last| *last >= tick);
    }
}

impl Lanes {
    pub fn plots(&self, quantity: &Quantity) -> bool {
        self.curves.iter().any(|curve| curve.quantity == *quantity)
    }

    pub fn toggle(&mut self, quantity: Quantity) {
        if self.plots(&quantity) {
            self.curves.retain(|curve| curve.quantity != quantity);
        } else {
            self.curves.push(Curve { quantity, run: Samples::default(), ghost: Samples::default() });
        }
    }

    /// The curves that get a lane. A watch that the history doesn't have gets none.
    pub fn shown_curves(&self) -> impl Iterator<Item = &Curve> {
        self.curves.iter().filter(|curve| match &curve.quantity {
            Quantity::Watch(name) => self.watches.last_ticks.contains_key(name),
            _ => true,
        })
    }

    fn offer_watches(&mut self) {
        let names: Vec<_> = self.watches.last_ticks.keys().take(WATCHES_SHOWN).cloned().collect();
        for name in names {
            if !self.offered.contains(&name) && self.offered.len() < MAX_WATCHES {
                self.offered.push(name.clone());
                if !self.plots(&Quantity::Watch(name.clone())) {
                    self.toggle(Quantity::Watch(name));
                }
            }
        }
    }
}

impl Player<'_> {
    /// Has each lane read up to `count` more moments. Returns whether all are up to date.
    pub(super) fn update_lanes(&mut self, count: usize) -> bool {
        let actor = self.shown(|world| self.selection.actor(world).map(|actor| actor.shared_name()));
        let (lanes, history, dt) = (&mut self.lanes, &self.history, self.session.host.dt());
        if lanes.subject != (actor.clone(), lanes.limits) {
            (lanes.subject, lanes.activity) = ((actor.clone(), lanes.limits), Activity::default());
        }
        let mut is_done = lanes.activity.catch_up((actor.as_deref(), history, lanes.limits), history, dt, count);
        is_done &= lanes.watches.catch_up((), history, dt, count);
        lanes.offer_watches();
        for Curve { quantity, run, ghost: old } in &mut lanes.curves {
            is_done &= run.catch_up(quantity, history, dt, count);
            match &self.ghost {
                Some(ghost) => is_done &= old.catch_up(quantity, &ghost.history, dt, count),
                None => *old = Samples::default(),
            }
        }
        is_done
    }

    /// Shows the selected actor's next transition, event, pop or slide, or else its last.
    pub(super) fn jump(&mut self, forwards: bool) {
        self.update_lanes(usize::MAX);
        let tick = self.shown(|world| world.tick_count());
        match track::nearest_stop(self.lanes.activity.landmarks(), tick, forwards) {
            Some(stop) => self.scrub(stop),
            None if forwards => self.cursor = None,
            None => {}
        }
    }
}
