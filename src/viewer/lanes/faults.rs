//! An actor's pops and foot slides, as `scenario.measure` finds them.

use sinew_core::animator::ActorId;
use sinew_core::world::{Actor, Pop};
use sinew_stage::World;

use super::track::{Span, Track};
use crate::scenario::{DEFAULT_CONTACT, Measure};
use crate::viewer::theme;

/// A planted foot that is slower than this, in metres a second, is standing still.
const STILL: f64 = 0.02;

/// The figures past which a pop or a slide is marked, as for `sinew explore`.
#[derive(Clone, Copy, PartialEq)]
pub struct Limits {
    /// In metres a second.
    pub pop: f64,
    /// In metres.
    pub slide: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { pop: 10.0, slide: 0.1 }
    }
}

#[derive(Default)]
pub struct Faults {
    pub pops: Track,
    /// A span lasts while a foot moves. Of several feet at once, it is about the one that has gone furthest.
    pub slides: Track,
    /// The measure, with the actor and the tick that it saw last.
    measure: Option<(Measure, ActorId, u64)>,
    /// The worst figure of the last span of `pops`.
    worst_pop: f64,
    plants: Vec<Plant>,
}

#[derive(Clone, Copy, Default)]
struct Plant {
    /// How far the foot has slid since it was put down.
    metres: f64,
    /// The first of the ticks on which it has moved without a stop.
    moving_since: Option<u64>,
}

impl Faults {
    pub(super) fn read(&mut self, world: &World, actor: &Actor, limits: Limits, dt: f64) {
        let (tick, skeleton) = (world.tick_count(), actor.rig().skeleton());
        // The figures are of one tick to the next, so they start again where the history has left ticks out.
        let Some((measure, _, last)) =
            self.measure.as_mut().filter(|(_, id, last)| (*id, last + 1) == (actor.id(), tick))
        else {
            let feet: Vec<String> = actor.declarations().feet().collect();
            let measure = Measure::new(world, actor.id(), &feet, DEFAULT_CONTACT);
            self.measure = measure.ok().map(|measure| (measure, actor.id(), tick));
            self.plants = vec![Plant::default(); feet.len()];
            return;
        };
        *last = tick;
        if let Some(Pop { speed, node }) = measure.take_tick(world, dt).filter(|pop| pop.speed > limits.pop) {
            let note = format!("a pop of {speed:.1} m/s at {}", skeleton.name(node));
            let pop = Span { note, node: Some(node), ..Span::new(tick, format!("{speed:.0} m/s"), theme::ERROR) };
            // A jump of position is two changes of velocity in a row, which count as one pop.
            match self.pops.open_at(tick - 1) {
                Some(open) if speed <= self.worst_pop => open.to = tick,
                Some(open) => (*open, self.worst_pop) = (Span { from: open.from, ..pop }, speed),
                None => {
                    self.pops.push(pop);
                    self.worst_pop = speed;
                }
            }
        }
        for ((_, slid), plant) in measure.plants().zip(&mut self.plants) {
            let metres = slid.unwrap_or(0.0);
            // A foot may also creep over the limit.
            let moves = metres - plant.metres > STILL * dt || (plant.metres <= limits.slide && metres > limits.slide);
            *plant = Plant { metres, moving_since: moves.then(|| plant.moving_since.unwrap_or(tick)) };
        }
        let feet = measure.plants().zip(&self.plants);
        let sliding = feet.filter_map(|((foot, _), plant)| Some((foot, plant.metres, plant.moving_since?)));
        let furthest = sliding.max_by(|a, b| a.1.total_cmp(&b.1));
        if let Some((foot, metres, from)) = furthest.filter(|(_, metres, _)| *metres > limits.slide) {
            let label = format!("{:.0} cm", metres * 100.0);
            let (note, node) = (format!("{} slides {label}", foot.name()), foot.index(actor.rig()));
            let slide = Span { from, note, node, ..Span::new(tick, label, theme::ERROR.gamma_multiply(0.45)) };
            match self.slides.open_at(from) {
                Some(open) if open.node == node => *open = Span { from: open.from, ..slide },
                Some(&mut Span { to, .. }) => self.slides.push(Span { from: to + 1, ..slide }),
                None => self.slides.push(slide),
            }
        }
    }

    pub(super) fn forget_before(&mut self, tick: u64) {
        self.pops.forget_before(tick);
        self.slides.forget_before(tick);
    }

    /// The nodes that pop or slide on a tick.
    pub fn nodes_at(&self, tick: u64) -> impl Iterator<Item = usize> {
        [&self.pops, &self.slides].into_iter().filter_map(move |track| track.at(tick)?.node)
    }
}
