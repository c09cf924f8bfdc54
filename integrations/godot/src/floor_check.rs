//! Notices a character that falls because the scene has no collider under it.

use sinew::glam::DVec3;
use sinew::{Actor, Ground, World};

/// How many metres a character falls before it is reported, so that a level may be added a few frames late.
const MAX_FALL: f64 = 5.0;

#[derive(Default)]
pub struct FloorCheck {
    /// The highest that the character has been, in metres.
    top: Option<f64>,
    is_done: bool,
}

impl FloorCheck {
    /// Returns true once, if the actor has fallen far and has never had a collider under it. One that has had ground
    /// and walks off a cliff is the game's own business.
    pub fn finds_no_floor(&mut self, world: &World, actor: &Actor, colliders: &impl Ground) -> bool {
        if self.is_done || (actor.controller().is_none() && !actor.has_fallen()) {
            return false;
        }
        let middle = world.middle_of(actor);
        let top = self.top.map_or(middle.y, |top| top.max(middle.y));
        let has_floor = colliders.raycast(middle, DVec3::NEG_Y, f64::INFINITY).is_some();
        (self.top, self.is_done) = (Some(top), has_floor || top - middle.y > MAX_FALL);
        self.is_done && !has_floor
    }
}
