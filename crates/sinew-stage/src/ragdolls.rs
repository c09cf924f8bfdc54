//! Ragdolls, as callers reach them. Their settings and bodies are in the core, on their actors, and `physics` moves them.

use sinew_core::error::Location;
use sinew_core::{ActorId, PlayOptions, PlaybackId, RagdollOptions, Result};

use crate::{World, game_ground, physics};

impl World {
    /// Gives an actor a ragdoll, or updates the options that are given. With the default weight of 1 and strength of
    /// 0, the actor goes limp in the next tick.
    ///
    /// ```
    /// use sinew_core::glam::DVec3;
    /// use sinew_core::{ModelOptions, PlayOptions, RagdollOptions};
    ///
    /// # std::env::set_current_dir("../..").unwrap();
    /// # if cfg!(not(feature = "physics")) { return Ok(()); }
    /// let mut world = sinew_stage::World::default();
    /// let model = world.load_model("assets/mannequin.glb", &ModelOptions::default())?;
    /// let guard = world.spawn("guard", model)?;
    /// world.ragdoll(guard, &RagdollOptions::default())?;
    /// let chest = world.actor(guard)?.node("chest")?;
    /// world.actor_mut(guard)?.push_ragdoll(chest, DVec3::NEG_Z * 90.0, None)?;
    /// for _ in 0..90 {
    ///     world.step(1.0 / 60.0);
    /// }
    /// assert!(world.node_position(guard, chest)?.y < 0.4);
    /// world.get_up(guard, "idle", &PlayOptions::default())?;
    /// # Ok::<(), sinew_core::Error>(())
    /// ```
    pub fn ragdoll(&mut self, id: ActorId, options: &RagdollOptions) -> Result<()> {
        physics::require("a ragdoll")?;
        let mut merged = self.actor(id)?.ragdoll().map(|ragdoll| ragdoll.options().clone()).unwrap_or_default();
        merged.merge(options);
        self.animation.set_ragdoll_options(id, merged).map_err(|error| error.during("ragdoll"))
    }

    /// Moves an actor under its fallen body, plays a clip once, and fades from the body to the clip over the options'
    /// `fade`, by default 0.5 to 1.6 s by how far the body must roll and its limbs must swing. The clip is tilted and
    /// lifted to fit the ground. The ragdoll's weight becomes 0.
    pub fn get_up(&mut self, id: ActorId, clip: &str, options: &PlayOptions) -> Result<PlaybackId> {
        self.get_up_from(id, clip, options, None)
    }

    /// Like [`get_up`](Self::get_up), with the line of code that `explain` shows for the playback.
    pub fn get_up_from(
        &mut self,
        id: ActorId,
        clip: &str,
        options: &PlayOptions,
        source: Option<Location>,
    ) -> Result<PlaybackId> {
        self.update_ground();
        game_ground::lent(|lent| self.animation.get_up_on(id, clip, options, lent.unwrap_or(&self.ground), source))
    }

    /// Moves boxes with a mass and ragdolls on by `dt` seconds.
    pub(crate) fn move_bodies(&mut self, dt: f64) {
        self.animation.aim_ragdolls(self.bodies.ragdolls());
        let warning = game_ground::lent(|lent| {
            self.bodies.step(&mut self.ground, lent, || self.controllers.standing(&self.animation), dt)
        });
        self.animation.return_ragdolls(self.bodies.ragdolls());
        if let Some(warning) = warning {
            self.animation.warn(warning);
        }
    }
}
