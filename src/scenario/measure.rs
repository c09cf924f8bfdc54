//! Foot slide, ground sink and pops: "it looks wrong", as numbers.

use std::sync::Arc;

use glam::{DQuat, DVec3, Vec3Swizzles};
use sinew_core::animator::ActorId;
use sinew_core::asset::{NodeKey, Rig};
use sinew_core::error::{Result, ensure};
use sinew_core::world::{Pop, PopMeter};
use sinew_core::{Ground, SupportId};
use sinew_stage::World;

pub(crate) const DEFAULT_CONTACT: f64 = 0.02;
/// The ground is sought from this share of the model's middle height above a foot: about its knee. So a foot that is
/// inside a step still finds the step's top, and one under a bridge doesn't find the bridge.
const PROBE_HEIGHT: f64 = 0.5;
/// A foot is still landing, or already lifting off, while it is more than this many metres above the ground…
const CLEARANCE: f64 = 0.002;
/// …and moves up or down at more than this many metres a second.
const STEPPING_SPEED: f64 = 0.05;

pub(crate) struct Measure {
    actor: ActorId,
    name: Arc<str>,
    rig: Arc<Rig>,
    contact: f64,
    feet: Vec<Foot>,
    pub slide: Worst,
    pub sink: Worst,
    pub pop: Worst,
    pub ticks: u64,
    pub stopped: bool,
    /// Whether another actor took this one's name, as in a restart, before the measure was stopped.
    is_replaced: bool,
    /// Whether three consecutive poses have been seen, which a change of velocity needs.
    has_pop: bool,
    pops: PopMeter,
}

/// The largest value so far, and the tick and node that had it.
#[derive(Default)]
pub(crate) struct Worst {
    pub value: f64,
    pub location: Option<(u64, String)>,
}

struct Foot {
    node: NodeKey,
    plant: Option<Plant>,
    /// What was last under the foot, and that support's position and rotation.
    support: Option<(SupportId, DVec3, DQuat)>,
    ticks_planted: u64,
}

/// A planted foot, as of the last tick.
#[derive(Clone, Copy)]
struct Plant {
    /// Where its ankle and its ball were.
    points: [DVec3; 2],
    /// How far the lower of the two was above its standing height.
    clearance: f64,
    /// How far it has slid since it was put down.
    travel: f64,
    /// How far it has moved while landing, until it comes to stand. If it never does, it only scuffed the ground.
    scuff: Option<f64>,
}

impl Plant {
    /// The plant `dt` seconds later, in which the foot moved along the ground by `moved`.
    fn then(self, points: [DVec3; 2], clearance: f64, moved: f64, dt: f64) -> Self {
        let least = STEPPING_SPEED * dt;
        let is_stepping = self.clearance.max(clearance) > CLEARANCE && (self.clearance - clearance).abs() > least;
        let scuff = self.scuff.filter(|_| is_stepping && moved > least).map(|scuff| scuff + moved);
        Self { points, clearance, travel: self.travel + if is_stepping { 0.0 } else { moved }, scuff }
    }
}

impl Worst {
    fn offer(&mut self, value: f64, tick: u64, node: &str) {
        if value > self.value || (value.is_nan() && !self.value.is_nan()) {
            *self = Self { value, location: Some((tick, node.to_owned())) };
        }
    }
}

impl Measure {
    pub fn new(world: &World, id: ActorId, feet: &[String], contact: f64) -> Result<Self> {
        ensure!(contact >= 0.0, "contact must be 0 or more, and is {contact}");
        let actor = world.actor(id)?;
        let rig = actor.rig().clone();
        let foot = |path: &String| Ok(Foot { node: rig.node(path)?, plant: None, support: None, ticks_planted: 0 });
        let feet = feet.iter().map(foot).collect::<Result<_>>()?;
        let (slide, sink, pop, ticks, stopped, pops) = Default::default();
        let (name, is_replaced, has_pop) = (actor.shared_name(), false, false);
        let mut measure =
            Self { actor: id, name, rig, contact, feet, slide, sink, pop, ticks, stopped, is_replaced, has_pop, pops };
        // Before its first tick an actor shows the rest pose, and leaving that is no pop.
        if actor.has_ticked() {
            measure.follow_joints(world, 1.0);
            measure.follow_feet(world, None);
        }
        Ok(measure)
    }

    pub fn has_feet(&self) -> bool {
        !self.feet.is_empty()
    }

    /// Fails if the figures leave out a part of the time that they seem to cover.
    pub fn check_is_whole(&self) -> Result<()> {
        ensure!(
            !self.is_replaced,
            "the measure saw only {} ticks, as \"{}\" was then replaced, by a restart or by a new actor of that name; \
             call its stop() before that, and measure the new actor",
            self.ticks,
            self.name
        );
        Ok(())
    }

    /// Fails if this figure is 0 only because too few ticks were seen.
    pub fn check_has_seen(&self, figure: &str) -> Result<()> {
        ensure!(self.ticks > 0, "the measure has seen no tick, so it has no {figure}");
        ensure!(figure != "pop" || self.has_pop, "the measure has not seen the three poses in a row that a pop takes");
        Ok(())
    }

    /// The share of ticks for which the least planted foot was planted.
    pub fn planted(&self) -> f64 {
        self.feet.iter().map(|foot| foot.ticks_planted).min().unwrap_or(0) as f64 / self.ticks.max(1) as f64
    }

    /// Each foot and, if it is planted, how far it has slid since it was put down.
    #[cfg(feature = "window")]
    pub fn plants(&self) -> impl Iterator<Item = (&NodeKey, Option<f64>)> {
        self.feet.iter().map(|foot| (&foot.node, foot.plant.map(|plant| plant.travel)))
    }

    /// Updates the figures after a tick of `dt` seconds. Returns that tick's own pop.
    pub fn take_tick(&mut self, world: &World, dt: f64) -> Option<Pop> {
        if self.stopped || world.actor(self.actor).is_err() {
            if !self.stopped && world.find(&self.name).is_some() {
                self.is_replaced = true;
            }
        } else if dt > 0.0 {
            self.ticks += 1;
            let pop = self.follow_joints(world, dt);
            self.follow_feet(world, Some(dt));
            return pop;
        }
        None
    }

    fn follow_joints(&mut self, world: &World, dt: f64) -> Option<Pop> {
        let actor = world.actor(self.actor).ok()?;
        self.rig = actor.rig().clone();
        let pop = self.pops.follow(world, actor, dt)?;
        self.has_pop = true;
        self.pop.offer(pop.speed, world.tick_count(), self.rig.skeleton().name(pop.node));
        Some(pop)
    }

    /// With no `dt`, it only notes where the feet start.
    fn follow_feet(&mut self, world: &World, dt: Option<f64>) {
        let Ok(to_world) = world.actor_matrix(self.actor) else { return };
        let (scale, skeleton) = (to_world.matrix3.y_axis.length(), self.rig.skeleton());
        let locate = |node: usize| {
            let position = to_world.transform_point3(self.pops.position(node));
            let above = position.y + f64::from(self.rig.middle_height) * scale * PROBE_HEIGHT;
            let ground = world.raycast(position.with_y(above), DVec3::NEG_Y, f64::INFINITY);
            let rest_height = f64::from(self.rig.standing_height(node)) * scale;
            // A ray from under the floor finds nothing, and that foot has sunk. With no floor it is over a void.
            let fallback = if world.ground.has_floor() { 0.0 } else { f64::NEG_INFINITY };
            (position, position.y - ground.map_or(fallback, |hit| hit.point.y) - rest_height, ground)
        };
        for foot in &mut self.feet {
            let Some(node) = foot.node.follow(&self.rig) else { continue };
            let ((ankle, lift, ground), (ball, ball_lift, _)) = (locate(node), locate(self.rig.ball_of_foot(node)));
            let (points, clearance) = ([ankle, ball], lift.min(ball_lift));
            // A foot that rides on a platform doesn't slide.
            let carried = |last: DVec3| {
                let (id, from, rotation) = foot.support?;
                world.ground.support_frame(id).map(|now| now.0 + now.1 * (rotation.inverse() * (last - from)))
            };
            let moved = |last: DVec3, now: DVec3| carried(last).unwrap_or(last).xz().distance(now.xz());
            let plant = match foot.plant.zip(dt) {
                // A foot that rolls or pivots keeps one of its ends still.
                Some((last, dt)) => {
                    last.then(points, clearance, moved(last.points[0], ankle).min(moved(last.points[1], ball)), dt)
                }
                None => Plant { points, clearance, travel: 0.0, scuff: dt.and(Some(0.0)) },
            };
            let support = ground.and_then(|hit| hit.support);
            foot.support = support.and_then(|id| world.ground.support_frame(id).map(|now| (id, now.0, now.1)));
            let last = std::mem::replace(&mut foot.plant, (lift <= self.contact).then_some(plant));
            if let Some(scuff) = last.and_then(|last| last.scuff).filter(|_| foot.plant.is_none()) {
                self.slide.offer(scuff, world.tick_count(), skeleton.name(node));
            }
            if dt.is_some() && foot.plant.is_some() {
                foot.ticks_planted += 1;
                self.slide.offer(plant.travel, world.tick_count(), skeleton.name(node));
                self.sink.offer(-lift, world.tick_count(), skeleton.name(node));
            }
        }
    }
}
