//! Stops blows at walls.
//!
//! A weapon is not stopped by the ground, so it may brush a corridor's side on its way to an enemy in plain view. What
//! counts is whether its wielder has a clear line to the point that is struck.

use glam::DVec3;
use sinew_core::animator::ActorId;
use sinew_core::pose::model_matrix;
use sinew_core::world::{Actor, HitboxId};

use crate::{QueryOptions, Surface, World};

/// The lowest and the highest point of a body that a blow may come from, as shares of its height.
const KNEES: f64 = 0.25;
const HEAD: f64 = 0.9;
/// Ground that is nearer than this many metres to either end of a line doesn't block it.
const MARGIN: f64 = 1e-3;
const MAX_RAYS: usize = 8;

impl World {
    /// Whether a wall keeps a hitbox from striking `point` of `victim`, at a share of the tick.
    pub(super) fn is_walled_off(&self, id: HitboxId, victim: &Actor, point: DVec3, moment: f64) -> bool {
        let (Ok(owner), Ok(hitbox)) = (self.actor(id.actor()), self.hitbox(id)) else { return false };
        if hitbox.options().through_walls == Some(true) {
            return false;
        }
        let is_blocked = |wielder: &Actor, from| self.is_blocked(wielder.id(), from, victim.id(), point);
        let Some(wielder) = self.chain(owner).find(|link| !link.rig().file.anatomy.feet.is_empty()) else {
            // A trap or a thrown weapon strikes from where its node is.
            let (matrix, pose) = self.hits.substeps.sample(self, owner, moment);
            return hitbox.capsule(owner.rig()).is_some_and(|capsule| {
                let node = model_matrix(owner.rig().skeleton(), &pose, capsule.node).translation;
                is_blocked(self.chain(owner).last().unwrap_or(owner), matrix.transform_point3(node.as_dvec3()))
            });
        };
        let (matrix, _) = self.hits.substeps.sample(self, wielder, moment);
        let up = matrix.matrix3.y_axis * f64::from(wielder.rig().standing_size().1);
        let level = ((point - matrix.translation).dot(up) / up.length_squared()).clamp(KNEES, HEAD);
        // A level thrust goes under a beam, and a blow from above goes over a fence.
        [level, HEAD].into_iter().all(|height| is_blocked(wielder, matrix.translation + up * height))
    }

    /// Whether there is ground between two points that is part of neither actor. The floor is no wall.
    fn is_blocked(&self, wielder: ActorId, from: DVec3, victim: ActorId, to: DVec3) -> bool {
        let (way, length) = (to - from).normalize_and_length();
        if length <= 2.0 * MARGIN {
            return false;
        }
        let mut reached = 0.0;
        // A ray passes through one actor only. So rays take turns, each from just before what the last one met, until
        // two meet the same thing.
        for (turn, ignored) in [wielder, victim].into_iter().cycle().take(MAX_RAYS).enumerate() {
            let start = f64::max(reached - MARGIN, MARGIN);
            let options = QueryOptions::default().ignore(ignored);
            let contact = self.cast_ray(from + way * start, way, length - MARGIN - start, &options);
            let Some(wall) = contact.filter(|contact| contact.surface != Surface::Floor) else { return false };
            if turn > 0 && wall.distance < 2.0 * MARGIN {
                break;
            }
            reached = start + wall.distance;
        }
        true
    }
}
