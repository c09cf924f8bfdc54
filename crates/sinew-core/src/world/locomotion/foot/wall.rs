//! Keeps a foot out of walls. A controller stops the body, but a step reaches further than its capsule.

use glam::DVec3;

use super::{Animated, Foot, Tick};

/// The gap that is left between a sole and a wall, in leg sizes.
const GAP: f64 = 0.02;
/// The fastest that a foot is moved out of a wall or let back, in leg sizes a second. It keeps up with a run, and stops
/// a foot from jumping when it passes a corner.
const MAX_SPEED: f64 = 8.0;

impl Foot {
    /// Moves the animated foot back to the actor's side of any wall, by a `weight` from 0 to 1.
    pub fn avoid_walls(&mut self, animated: &mut Animated, tick: &Tick<'_>, weight: f64) {
        let wanted = way_out_of_wall(animated, tick).unwrap_or_default() * weight;
        self.setback = self.setback.move_towards(wanted, MAX_SPEED * tick.footing.size * tick.dt);
        animated.ball += self.setback;
        animated.ankle += self.setback;
    }
}

/// The level move that takes a sole out of the wall between it and the actor, if there is one.
fn way_out_of_wall(animated: &Animated, tick: &Tick<'_>) -> Option<DVec3> {
    let (footing, gap) = (&tick.footing, GAP * tick.footing.size);
    let from = footing.origin + DVec3::Y * footing.step;
    // A foot that is raised this high is kicking or vaulting, and is meant to get where it is going.
    let ground = footing.ground.filter(|_| animated.ball.y < from.y)?;
    let end = |along: f64| (animated.ball + animated.forward * along - from).with_y(0.0);
    let (heel, toe) = (end(-animated.sole[0]), end(animated.sole[1]));
    let tip = if toe.length_squared() > heel.length_squared() { toe } else { heel };
    let way = tip.try_normalize()?;
    let hit = ground.raycast_for(footing.actor, from, way, tip.length() + gap)?;
    // The ray also meets stairs and slopes, which have ground on top that the actor can walk onto.
    if footing.under(hit.point + way * gap).point.y >= from.y {
        return None;
    }
    let normal = hit.normal.with_y(0.0).try_normalize()?;
    Some(normal * (hit.point - from - tip - way * gap).dot(normal).max(0.0))
}
