//! The height of the ground that a foot stands or swings over, and the planning of its next footfall.

use glam::{DVec3, FloatExt};

use super::{Animated, Foot, Landing, NEAR, STEP_SECONDS, Tick};
use crate::world::locomotion::ease::{decay, within};
use crate::world::locomotion::footing::{Prop, Surface};

/// The gap that a footfall leaves to an edge, in leg sizes.
const MARGIN: f64 = 0.015;
/// The fastest that a level climbs or falls, in leg sizes a second. The speed of the actor or the foot is added to it.
const MAX_CLIMB: f64 = 2.5;
/// The most that stairs are taken to rise for each metre.
const STAIRS: f64 = 0.7;
/// How far ahead a swinging foot looks for something to clear, in seconds.
const LOOK_AHEAD: f64 = 0.07;
/// How quickly a level meets ground that it had not planned for, per second.
const LEVEL_RATE: f64 = 35.0;

impl Foot {
    /// Moves the level towards the ground under the foot or, in a swing, the ground that the foot will land on.
    pub(super) fn find_level(
        &mut self,
        animated: &Animated,
        tick: &Tick<'_>,
        points: [DVec3; 2],
        lifts: [f64; 2],
        is_pinned: bool,
    ) {
        let (footing, size) = (&tick.footing, tick.footing.size);
        let ([ball, ankle], lift, dt) = (points, lifts[0].min(lifts[1]).max(0.0), tick.dt);
        let (under, moved) = (footing.under_sole(ball), (ball - self.points[0]).with_y(0.0));
        let level = self.level + self.slope.dot(moved);
        let quickly = 1.0 - decay(LEVEL_RATE * dt);
        // A foot that is high in its swing may use up some of that height, so as not to be jerked over an edge.
        let slack = (lift - 2.0 * tick.contact).max(0.0);
        let under_ankle =
            || under.point.y + footing.clearance(&under, ankle) - (lifts[1] - 2.0 * tick.contact).max(0.0);
        let stepping = self.step.map(|progress| Landing {
            way: tick.velocity * (STEP_SECONDS * (1.0 - progress)),
            progress: [progress - dt / STEP_SECONDS, progress],
        });
        let change = match animated.landing.filter(|_| lift > tick.contact).or(stepping) {
            Some(landing) => {
                let (spot, surface) = self.plan_footfall(animated, tick, landing.way);
                self.prop = Prop::default();
                let (way, pace) = ((spot - ball).with_y(0.0), moved.length());
                // The level goes in a straight line to the landing. Up a step it arrives early, to clear the edge.
                let rise = surface.height_at(spot) - self.level;
                let is_step_up = rise > 0.0 && surface.slope == DVec3::ZERO;
                let left = (way.length() - if is_step_up { animated.sole[0] } else { 0.0 }).max(0.0);
                let [before, now] = landing.progress.map(|progress| progress.smoothstep(0.6, 1.0));
                let by_time = if before < 1.0 { (now - before) / (1.0 - before) } else { 1.0 };
                let line = self.level + rise * by_time.max(pace / (pace + left).max(0.01 * size));
                // In a long stride that line may pass high over the actor's own ground, and would crowd the hips.
                let highest = footing.origin.y + NEAR * size + (ball - footing.origin).with_y(0.0).length() * STAIRS;
                let planned = line - (line - highest).max(0.0) * (1.0 - now) - level;
                let near = if dt > 0.0 { pace * (LOOK_AHEAD / dt) } else { 0.0 };
                let ahead = ball + way.clamp_length_max((near + animated.sole[1]).min(0.8 * size));
                let needed = under.point.y + footing.clearance(&under, ahead).max(0.0) - slack - level;
                let change = planned.max(if needed > 0.0 { needed * quickly } else { needed });
                // On the way down, the heel waits until it has passed the edge.
                if change < -1e-6 { change.max((under_ankle() - level).min(0.0)) } else { change }
            }
            None => {
                if !is_pinned
                    || moved.length_squared() > 1e-12
                    || (under.point.y + self.prop.height - level).abs() > 1e-6
                {
                    self.prop = footing.prop(&under, animated.sole_ends());
                }
                if !self.is_down() && lift > 2.0 * tick.contact {
                    self.shift = DVec3::ZERO;
                }
                (under.point.y + self.prop.height - level) * if lift <= tick.contact { 1.0 } else { quickly }
            }
        };
        let most = MAX_CLIMB * size * dt + (tick.velocity * dt).length_squared().max(moved.length_squared()).sqrt();
        self.level = level + within(change, most);
        // Only real ground is worth a jolt.
        if !under.is_imagined {
            self.level = self.level.max(under.point.y - slack);
        }
        // A hoof curls back in a swing, so that the ankle leads.
        if !tick.rolls_on_toes && !is_pinned && ankle != ball {
            self.level = self.level.max(under_ankle());
        }
        (self.slope, self.has_ground) = (under.slope, under.is_found);
        self.support = footing.support(&under, self.support);
    }

    /// Shifts the coming footfall off any edge. Returns where the ball will then be, and the ground there.
    fn plan_footfall(&mut self, animated: &Animated, tick: &Tick<'_>, way: DVec3) -> (DVec3, Surface) {
        let ([back, front], spot, size) = (animated.sole, animated.ball + way, tick.footing.size);
        // Edges are looked for in the direction of travel, in which a sole is narrow if it steps sideways.
        let axis = (tick.velocity + animated.forward * (1e-3 * size)).normalize_or(animated.forward);
        let (along, length) = (axis.dot(animated.forward).abs(), back + front);
        let half = axis * (length * (0.2 + 0.3 * along) + MARGIN * size);
        let middle = spot + animated.forward * ((front - back) / 2.0);
        let (shift, surface) = tick.footing.tread(middle - half, middle + half, self.shift);
        self.shift = shift;
        (spot + shift, surface)
    }
}
