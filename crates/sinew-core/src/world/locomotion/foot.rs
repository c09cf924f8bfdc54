//! One foot, in the world: where it is held, and how high it is.
//!
//! A clip is made for flat ground at the actor's own height. The foot keeps its animated height above a `level` that
//! follows the real ground. While its ball or its ankle is down, that point is pinned, and the distance that this puts
//! between the foot and the animation is its `offset`. The offset is made up in the air. A foot that is left too far
//! behind lifts, and takes a step that the clip doesn't have.

mod level;
mod wall;

use glam::{DQuat, DVec3, FloatExt};

use super::ease::{Damped, decay};
use super::footing::{Footing, Prop, Support};

// In leg sizes.
/// A held foot that is left further behind takes a step.
const MAX_OFFSET: f64 = 0.35;
/// A held foot also takes a step if it would pull the hips down by more than this.
const MAX_DROP: f64 = 0.12;
const STEP_HEIGHT: f64 = 0.06;
/// The hips start to make room for a foot when it is this near the ground.
const NEAR: f64 = 0.15;
/// The most speed, per second, with which a released foot goes on falling behind the animation.
const MAX_LAG_SPEED: f64 = 1.5;

/// The tangent of half of the most that a held foot is twisted before it takes a step, which is 0.8 radians.
const MAX_TWIST: f64 = 0.42;
/// With no clip stepping, a foot steps back into place at this share of the limits above.
const SETTLE_STRAIN: f64 = 0.4;
/// A foot's hold loosens over this share of the contact height, above that height.
const LOOSENING: f64 = 0.3;
/// A matched foot that sweeps over the ground faster than this, in leg sizes a second, is kept clear of it.
const SKIM_SPEEDS: [f64; 2] = [2.0, 3.5];
/// How far it is then lifted, in contact heights.
const SKIM_HEIGHT: f64 = 1.6;
const STEP_SECONDS: f64 = 0.22;
// Per second.
const OFFSET_RATE: f64 = 20.0;
const TILT_RATE: f64 = 25.0;

/// What a foot keeps between ticks. Vectors other than positions are horizontal.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(super) struct Foot {
    /// Where the ball and the ankle were put.
    points: [DVec3; 2],
    /// How firmly each was on the ground, from 0 to 1.
    grips: [f64; 2],
    /// The way that the foot was made to point.
    forward: DVec3,
    offset: Damped<DVec3>,
    /// The tangent of half the angle by which the foot is turned from the animation.
    twist: f64,
    /// The offset that the foot is meant to have, to be clear of an edge.
    shift: DVec3,
    /// How far the animated foot is moved, to be clear of a wall.
    setback: DVec3,
    /// The height of the ground that the foot stands or swings over.
    level: f64,
    prop: Prop,
    /// The slope of the ground, and the slope that the sole has come to so far.
    slope: DVec3,
    tilt: DVec3,
    /// The progress of an extra step, from 0 to 1.
    step: Option<f64>,
    /// Whether there was ground within reach.
    pub has_ground: bool,
    pub support: Option<Support>,
}

/// What is the same for all of an actor's feet in one tick.
pub(super) struct Tick<'a> {
    pub dt: f64,
    pub footing: Footing<'a>,
    /// A foot is down within this height.
    pub contact: f64,
    /// The actor's up axis.
    pub up: DVec3,
    /// The actor's horizontal velocity over what it stands on.
    pub velocity: DVec3,
    /// How far the actor has risen in this tick.
    pub climb: f64,
    /// For a biped, the height of the ground that the hips rode over in the last tick.
    pub hips_level: Option<f64>,
    pub locks: bool,
    /// The share of the pose that comes from motion matching.
    pub matched: f64,
    /// Whether the ball is pinned in preference to the ankle, as on a person.
    pub rolls_on_toes: bool,
}

/// A foot as it is animated, in the world.
#[derive(Clone, Copy)]
pub(super) struct Animated {
    pub hip: DVec3,
    pub ball: DVec3,
    pub ankle: DVec3,
    /// The way that the foot points, horizontal and of unit length.
    pub forward: DVec3,
    /// How far the ball and the ankle are above their standing heights.
    pub lifts: [f64; 2],
    /// The least that the foot is to be lifted.
    pub min_lift: f64,
    /// The ball's standing height.
    pub height: f64,
    /// How far the sole reaches behind the ball, and ahead of it.
    pub sole: [f64; 2],
    /// The distance from hip to ankle that the leg may be stretched to.
    pub reach: f64,
    pub landing: Option<Landing>,
}

/// Where a swing ends.
#[derive(Clone, Copy)]
pub(super) struct Landing {
    /// From the animated ball to its place once the foot is down.
    pub way: DVec3,
    /// The swing's progress from 0 to 1, at the start and at the end of this tick.
    pub progress: [f64; 2],
}

/// Where a foot is to be, in the world.
#[derive(Clone, Copy, Default)]
pub(super) struct Placed {
    pub ball: DVec3,
    pub ankle: DVec3,
    /// The change to the foot's rotation.
    pub turn: DQuat,
    /// The tangent of half of the part of `turn` that is about the vertical.
    pub twist: f64,
    /// The height of the ground that the foot stands or swings over.
    pub level: f64,
    /// How much it matters that the leg reaches: 1 on the ground, and 0 high in the air.
    pub nearness: f64,
    /// Rises from 0 to 1 as a swing nears its landing.
    pub arrival: f64,
    pub is_down: bool,
    /// How freely the heel may be lifted about the ball, from 0 to 1.
    pub on_toes: f64,
    /// The part of `turn` that lifts the heel, which the toes don't follow.
    pub roll: Option<DQuat>,
}

impl Foot {
    /// A foot that is where the animation has it, on the ground under it.
    pub fn new(animated: &Animated, tick: &Tick<'_>) -> Self {
        let under = tick.footing.under_sole(animated.ball);
        let prop = tick.footing.prop(&under, animated.sole_ends());
        Self {
            points: [animated.ball, animated.ankle],
            forward: animated.forward,
            level: under.point.y + prop.height,
            slope: under.slope,
            tilt: under.slope + prop.slope,
            has_ground: true,
            ..Self::default()
        }
    }

    pub fn is_down(&self) -> bool {
        self.grips[0].max(self.grips[1]) > 0.0
    }

    /// Moves the foot on by a tick. `may_settle` allows it an extra step that is not strictly needed.
    pub fn update(&mut self, animated: &Animated, tick: &Tick<'_>, may_settle: bool) -> Placed {
        self.ride(tick);
        let tilt = self.tilt_sole(tick);
        let (mut lifts, mut grips) = self.lift(animated, tick);
        let before = (self.offset, self.twist);
        let (mut turn, mut is_pinned) = self.hold(animated, tick, grips, tilt);
        if self.is_down() && self.is_strained(animated, tick, turn, may_settle && self.step.is_none()) {
            ((self.offset, self.twist), self.step) = (before, Some(0.0));
            (lifts, grips) = self.lift(animated, tick);
            (turn, is_pinned) = self.hold(animated, tick, grips, tilt);
        }
        let to_ankle = turn * (animated.ankle - animated.ball);
        if !is_pinned {
            let spread = (animated.ball + self.offset.value + to_ankle - animated.hip).with_y(0.0);
            self.offset.value += spread.clamp_length_max(max_spread(animated, tick)) - spread;
            self.twist = self.twist.clamp(-1.5 * MAX_TWIST, 1.5 * MAX_TWIST);
        }
        let mut ball = animated.ball + self.offset.value;
        let lift = lifts[0].min(lifts[1]).max(0.0);
        self.find_level(animated, tick, [ball, ball + to_ankle], lifts, is_pinned);
        ball.y = self.level + animated.height + lifts[0];
        (self.points, self.grips) = ([ball, ball + to_ankle], grips);
        self.forward = about_y(self.twist) * animated.forward;
        let arrival = animated.landing.map(|landing| landing.progress[1].smoothstep(0.3, 0.7));
        let near = |lift: f64| 1.0 - lift.smoothstep(0.0, NEAR * tick.footing.size);
        Placed {
            ball,
            ankle: ball + to_ankle,
            turn,
            twist: self.twist,
            level: self.level,
            // A foot that has only just left the ground no longer holds the hips down.
            nearness: (arrival.unwrap_or(1.0) * near(lift - tick.contact)).max(grips[0]).max(grips[1]),
            arrival: arrival.unwrap_or(0.0),
            is_down: self.is_down(),
            on_toes: if tick.rolls_on_toes { near(lifts[0]) } else { 0.0 },
            roll: None,
        }
    }

    /// Moves the foot along with what it stands on, or up and down with the actor if that is nothing.
    fn ride(&mut self, tick: &Tick<'_>) {
        if let Some(ride) = tick.footing.follow(&mut self.support) {
            self.level = ride.carry(self.points[0].with_y(self.level)).y;
            self.points = self.points.map(|point| ride.carry(point));
            for vector in [&mut self.forward, &mut self.offset.value, &mut self.offset.speed, &mut self.shift] {
                *vector = ride.turn(*vector);
            }
        }
        if !self.has_ground || tick.footing.ground.is_none() {
            self.level += tick.climb;
        }
    }

    /// The turn that lays the sole on the slope, if one is needed.
    fn tilt_sole(&mut self, tick: &Tick<'_>) -> Option<DQuat> {
        let slope = self.slope + self.prop.slope;
        if self.tilt != slope {
            let gap = (self.tilt - slope) * decay(TILT_RATE * tick.dt);
            self.tilt = if gap.length_squared() > 1e-12 { slope + gap } else { slope };
        }
        let normal = (-self.tilt).with_y(1.0);
        (normal != tick.up)
            .then(|| DQuat::from_vec4(tick.up.cross(normal).extend(normal.length() + tick.up.dot(normal))).normalize())
    }

    /// How far the ball and the ankle are above their standing heights, and how firmly each is on the ground.
    fn lift(&mut self, animated: &Animated, tick: &Tick<'_>) -> ([f64; 2], [f64; 2]) {
        let ([ball, ankle], contact) = (animated.lifts, tick.contact);
        self.step = self.step.map(|progress| progress + tick.dt / STEP_SECONDS).filter(|&progress| progress < 1.0);
        let is_lifting = self.step.is_some_and(|progress| progress < 0.5);
        let step = self.step.map_or(0.0, |progress| {
            let arch = 4.0 * progress * (1.0 - progress) * (STEP_HEIGHT * tick.footing.size).max(2.5 * contact);
            if is_lifting { arch.max(contact) } else { arch }
        });
        let least = animated.min_lift.max(step).max(self.clearance(animated, tick));
        // An ankle may press a little into the ground, so that the toes are not kept off it.
        let raise = (least - ball.min(ankle + (0.4 * contact - least).max(0.0))).max(0.0);
        // A foot that steps up is lifted less above its own ground, or it would come up to the hip.
        let spare = (ball.min(ankle) - least.max(3.0 * contact)).max(0.0);
        let step_up = tick.hips_level.map_or(0.0, |hips| (self.level - hips).max(0.0));
        let both = step_up * spare;
        let raise = if both > 0.0 { raise - both / (step_up * step_up + spare * spare).sqrt() } else { raise };
        let lifts = [ball + raise, ankle + raise];
        let grip = |lift: f64| {
            if tick.locks && !is_lifting { ((1.0 - lift / contact) / LOOSENING + 1.0).clamp(0.0, 1.0) } else { 0.0 }
        };
        (lifts, lifts.map(grip))
    }

    /// The lift that a swinging foot needs. A switch of clips can lower it in mid-swing, and pinning it there would jolt.
    fn clearance(&self, animated: &Animated, tick: &Tick<'_>) -> f64 {
        if tick.matched == 0.0 || tick.dt == 0.0 || self.grips[0].max(self.grips[1]) == 1.0 {
            return 0.0;
        }
        let moved = (animated.ball + self.offset.value - self.points[0]).with_y(0.0) + self.offset.speed * tick.dt;
        let speed = moved.length() / (tick.dt * tick.footing.size);
        tick.matched * SKIM_HEIGHT * tick.contact * speed.smoothstep(SKIM_SPEEDS[0], SKIM_SPEEDS[1])
    }

    /// Updates the offset and the twist. Returns the foot's whole turn, and whether it is fully pinned.
    fn hold(&mut self, animated: &Animated, tick: &Tick<'_>, grips: [f64; 2], tilt: Option<DQuat>) -> (DQuat, bool) {
        // A point is held only if it was down at both ends of the tick, so it lands where the animation lands it.
        let [ball, ankle] = [0, 1].map(|point| grips[point].min(self.grips[point]));
        let (from, to) = (animated.forward, self.forward);
        let held = (from.z * to.x - from.x * to.z) / (1.0 + from.dot(to)).max(0.1);
        self.twist = held * ankle + self.twist * decay(OFFSET_RATE / 1.5 * tick.dt) * (1.0 - ankle);
        let turn = tilt.map_or_else(|| about_y(self.twist), |tilt| tilt * about_y(self.twist));

        let (was, grip) = (self.offset.value, ball.max(ankle));
        if grip < 1.0 {
            self.offset.settle(self.shift, OFFSET_RATE, tick.dt);
        }
        if grip > 0.0 {
            let pinned = match ball > ankle || (ball == ankle && tick.rolls_on_toes) {
                true => self.points[0] - animated.ball,
                false => self.points[1] - animated.ball - turn * (animated.ankle - animated.ball),
            };
            let pinned = pinned.with_y(0.0);
            self.offset.value = self.offset.value.lerp(pinned, grip);
            if tick.dt > 0.0 {
                let speed = ((pinned - was) / tick.dt).clamp_length_max(MAX_LAG_SPEED * tick.footing.size);
                self.offset.speed = self.offset.speed.lerp(speed, grip);
            }
        }
        (turn, grip == 1.0)
    }

    /// Whether the foot is so far from the animation that it must take a step.
    fn is_strained(&self, animated: &Animated, tick: &Tick<'_>, turn: DQuat, may_settle: bool) -> bool {
        let share = if may_settle { SETTLE_STRAIN } else { 1.0 };
        let most = share * MAX_OFFSET * tick.footing.size;
        let ankle = animated.ball + self.offset.value + turn * (animated.ankle - animated.ball);
        self.offset.value.distance_squared(self.shift).min(self.offset.value.length_squared()) > most * most
            || self.twist.abs() > share * MAX_TWIST
            || (ankle - animated.hip).with_y(0.0).length() > 1.01 * max_spread(animated, tick)
    }
}

impl Animated {
    /// From the ball to the two ends of as much of the sole as must be clear of the ground.
    fn sole_ends(&self) -> [DVec3; 2] {
        [self.forward * (-0.75 * self.sole[0]), self.forward * (0.4 * self.sole[1])]
    }
}

/// The furthest that the ankle can be from the hip, horizontally, without pulling the hips too far down.
fn max_spread(animated: &Animated, tick: &Tick<'_>) -> f64 {
    let height = (animated.hip.y - animated.ankle.y - MAX_DROP * tick.footing.size).max(0.0);
    (animated.reach * animated.reach - height * height).max(0.0).sqrt()
}

/// A turn about Y, given the tangent of half its angle.
#[inline]
pub(super) fn about_y(tangent: f64) -> DQuat {
    let cos = 1.0 / (1.0 + tangent * tangent).sqrt();
    DQuat::from_xyzw(0.0, tangent * cos, 0.0, cos)
}
