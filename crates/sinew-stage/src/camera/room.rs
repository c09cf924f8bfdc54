//! Where a following camera has room, between the ground and its actor's body.
//!
//! The constants are shares of the body's height, which is that of its mesh: a cartoon's joints stop at its chin.

use glam::DVec3;
use sinew_core::world::Actor;

use crate::{QueryOptions, World};

/// How far the eye stays from the ground.
const CLEARANCE: f64 = 0.065;
/// The height of the point that the eye must be able to see.
const HEAD: f64 = 0.9;
/// An eye that is pulled in to this gap from the body begins to rise.
const CROWDED: f64 = 0.8;
/// The same for an eye that looks up. The floor pulls that in, and it should stay down there while it can.
const CROWDED_BELOW: f64 = 0.2;
/// The height that it rises towards.
const OVERHEAD: f64 = 2.0;
/// The least gap between the eye and the body.
const TOUCHING: f64 = 0.15;
/// One round finds a wall. The floor or a slope takes several.
const MAX_ROUNDS: usize = 16;

pub(super) struct Room<'a> {
    world: &'a World,
    options: QueryOptions,
    /// The height of the camera's target above the actor's feet.
    middle: f64,
    height: f64,
    reach: f64,
}

impl<'a> Room<'a> {
    pub fn new(world: &'a World, actor: &Actor) -> Self {
        let (rig, axes) = (actor.rig(), world.frame(actor).0.matrix3);
        Self {
            world,
            options: QueryOptions::default().ignore(actor.id()),
            middle: f64::from(rig.middle_height) * axes.y_axis.length(),
            height: f64::from(rig.standing_size().1) * axes.y_axis.length(),
            reach: f64::from(rig.standing_reach()) * axes.x_axis.length().max(axes.z_axis.length()),
        }
    }

    /// The share of `travel` that the eye can go from a point before the ground is in its way.
    fn free_share(&self, from: DVec3, travel: DVec3) -> f64 {
        let contact = self.world.sweep(from, from + travel, CLEARANCE * self.height, &self.options);
        contact.map_or(1.0, |contact| contact.distance / travel.length())
    }

    /// From the target up to the head, or to a ceiling below that.
    fn up_to_head(&self, target: DVec3) -> DVec3 {
        let up = DVec3::Y * (HEAD * self.height - self.middle).max(0.0);
        let share = self.free_share(target, up);
        // A target that is in the ground, as during a vault, would take that ground's top for a ceiling.
        let is_buried = share < 1.0 && !self.world.overlap(target, CLEARANCE * self.height, &self.options).is_empty();
        if is_buried { up } else { up * share }
    }

    /// A target that trails the actor's middle, brought to the actor's side of any wall.
    pub fn reachable_target(&self, middle: DVec3, target: DVec3) -> DVec3 {
        if target == middle {
            return target;
        }
        let share = self.free_share(middle + self.up_to_head(middle), target - middle);
        if share < 1.0 { middle.lerp(target, share) } else { target }
    }

    /// How far from the target the eye can go towards `offset`, and still see the target or the head. So a low wall
    /// doesn't hold it, and nor does a beam.
    pub fn eye_limit(&self, target: DVec3, offset: DVec3) -> f64 {
        // The eye never reaches the target, so that the view keeps a direction.
        let sees_target = self.free_share(target, offset).max(0.01);
        if sees_target >= 1.0 {
            return offset.length();
        }
        let (up, mut share) = (self.up_to_head(target), 1.0);
        for _ in 0..MAX_ROUNDS {
            let free = self.free_share(target + up, offset * share - up);
            share *= free;
            if free > 1.0 - 1e-6 || share <= sees_target {
                return share.max(sees_target) * offset.length();
            }
        }
        sees_target * offset.length()
    }

    /// From the target to an eye that has come in from `offset` to the distance `along`. As it nears the body it rises,
    /// and looks down on it. A ceiling stops that, and may leave it [touching](Self::touches) the body.
    pub fn pulled_in(&self, target: DVec3, offset: DVec3, along: f64) -> DVec3 {
        let eye = offset.normalize_or_zero() * along;
        let [wanted, out] = [offset, eye].map(|it| it.with_y(0.0).length());
        let looks_up = (-4.0 * offset.normalize_or_zero().y).clamp(0.0, 1.0);
        let crowded = (self.reach + (CROWDED + (CROWDED_BELOW - CROWDED) * looks_up) * self.height).min(wanted);
        if along >= offset.length() || out >= crowded {
            return eye;
        }
        let below = |height: f64| (height * self.height - self.middle - eye.y).max(0.0);
        let rise = below(OVERHEAD) * (1.0 - (out / crowded) * (out / crowded));
        // A close-up that the script asked for is left alone.
        let touching = self.reach + TOUCHING * self.height;
        let least = if out < touching && touching < wanted { below(1.0 + TOUCHING) } else { 0.0 };
        let rise = DVec3::Y * rise.max(least);
        eye + rise * self.free_share(target + eye, rise)
    }

    /// Whether an eye at `offset` from the target is so near the body that it would see nothing else.
    pub fn touches(&self, offset: DVec3) -> bool {
        offset.with_y(0.0).length() < self.reach + TOUCHING * self.height
            && self.middle + offset.y < (1.0 + 0.99 * TOUCHING) * self.height
    }
}
