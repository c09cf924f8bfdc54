//! Sinew's [`World`]: an [`AnimationWorld`] together with its files and surroundings.
//!
//! The core only animates. This crate adds what a script needs around that, all of it as plain data, so that a clone of
//! a world is still a snapshot. It knows nothing of Lua or of devices.
//!
//! | Module | Adds |
//! | --- | --- |
//! | `models` | models that are loaded from files, and loaded again when those change |
//! | `slots_file` | slot values from TOML |
//! | `ground` | the floor, boxes and solid actors; rays, sweeps and overlaps |
//! | `game_ground` | lends a game's own ground in place of that |
//! | `controller` | moves character controllers through the ground |
//! | `physics` | what uses Rapier: triangle meshes, boxes with a mass, and ragdolls |
//! | `hits` | sweeping hitboxes against hurtboxes through each tick |
//! | `input`, `camera`, `drawings` | what the user did, where the picture is taken from, and debug shapes |
//! | `sound` | the sounds that are playing |
//! | `saved` | saved games |
//! | [`scene`] | one frame's picture, for a renderer |
//!
//! ```
//! use sinew_core::{ModelOptions, PlayOptions, RootMotion};
//! use sinew_stage::World;
//!
//! # std::env::set_current_dir("../..").unwrap();
//! let mut world = World::default();
//! let model = world.load_model("assets/mannequin.glb", &ModelOptions::default())?;
//! let hero = world.spawn("hero", model)?;
//! world.actor_mut(hero)?.set_root_motion(Some(RootMotion::default()))?;
//! let base = world.actor(hero)?.base_layer();
//! world.play(&base, "walk", &PlayOptions::default())?;
//! for _ in 0..60 {
//!     world.step(1.0 / 60.0);
//! }
//! assert!((world.actor(hero)?.position().z - 1.4).abs() < 1e-3);
//! # Ok::<(), sinew_core::Error>(())
//! ```

#![cfg_attr(test, allow(clippy::disallowed_methods, reason = "tests compare within a tolerance"))]

mod camera;
mod controller;
mod drawings;
mod forward;
mod game_ground;
mod ground;
mod hits;
mod input;
mod models;
#[cfg_attr(not(feature = "physics"), path = "physics/absent.rs")]
mod physics;
mod ragdolls;
mod saved;
pub mod scene;
mod slots_file;
mod sound;

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

pub use camera::Camera;
pub use drawings::{Drawing, HudStyle, Spot};
pub use game_ground::{with_ground, with_own_ground};
pub use ground::{Block, BlockId, Contact, QueryOptions, Surface, Terrain};
pub use hits::Strike;
pub use input::{Axis, Input, InputEvent, Key, KeyHandle, Keys, Stick, StickSettings};
pub use models::SavedModel;
pub use saved::Cast;
use sinew_core::{AnimationWorld, ModelId};
use sinew_import::Assets;
pub use slots_file::parse_slots_file;
pub use sound::{Emitter, EmitterId, EmitterState, Heard, Sound, SoundOptions, Sounds};

/// About what a model adds to a clone of a world, in bytes.
const ITEM_BYTES: usize = 128;

/// Models, the actors made from them, and the ground that they stand on.
///
/// It dereferences to its [`AnimationWorld`], which has the methods for actors, layers, playbacks and modifiers.
#[derive(Clone, Debug)]
pub struct World {
    animation: AnimationWorld,
    assets: Assets,
    sources: BTreeMap<ModelId, models::Source>,
    drawings: Vec<Drawing>,
    hits: hits::Hits,
    solids: ground::Solids,
    bodies: physics::Bodies,
    controllers: controller::Controllers,
    /// Whether solids, rigid bodies and controllers have moved in this tick.
    has_collided: bool,
    /// The floor, the boxes, and the meshes of solid actors.
    pub ground: Terrain,
    /// Keys, axes, the mouse and gamepads.
    pub input: Input,
    /// The sounds that are playing.
    pub sounds: Sounds,
    /// Where the picture is taken from.
    pub camera: Camera,
}

impl Deref for World {
    type Target = AnimationWorld;

    #[inline]
    fn deref(&self) -> &AnimationWorld {
        &self.animation
    }
}

impl DerefMut for World {
    #[inline]
    fn deref_mut(&mut self) -> &mut AnimationWorld {
        &mut self.animation
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new(Assets::default())
    }
}

impl World {
    /// An empty world that takes its model files from `assets`.
    pub fn new(assets: Assets) -> Self {
        let hits = hits::Hits::default();
        let (animation, sources, drawings, ground, input, sounds, camera) = Default::default();
        let (solids, bodies, controllers, has_collided) = Default::default();
        let mut world = Self {
            animation,
            assets: assets.clone(),
            sources,
            drawings,
            hits,
            solids,
            bodies,
            controllers,
            has_collided,
            ground,
            input,
            sounds,
            camera,
        };
        world.set_assets(assets);
        world
    }

    /// The cache that model files come from.
    pub fn assets(&self) -> &Assets {
        &self.assets
    }

    /// Takes model files from another cache from now on.
    pub fn set_assets(&mut self, assets: Assets) {
        self.animation.set_clip_library(Arc::new(assets.clone()));
        self.assets = assets;
    }

    /// Runs a whole tick of `dt` seconds: [`begin`](Self::begin), [`advance`](AnimationWorld::advance),
    /// [`evaluate`](Self::evaluate) and [`finish`](Self::finish).
    pub fn step(&mut self, dt: f64) {
        self.begin(dt);
        self.advance_and_evaluate();
        self.finish();
    }

    /// Starts a tick of `dt` seconds, and takes in the input that was sent. A negative or infinite `dt` counts as 0.
    pub fn begin(&mut self, dt: f64) {
        self.animation.begin(dt);
        self.ground.begin_tick();
        self.has_collided = false;
        self.drawings.clear();
        // Sticks, sounds and the camera run in real time, whatever the world's time scale.
        let real_dt = self.animation.dt();
        self.input.begin_tick(&mut self.camera, real_dt);
        self.sounds.begin_tick(real_dt);
        self.camera.begin_tick(real_dt, self.animation.interpolates());
        self.begin_hits(real_dt);
    }

    /// See [`AnimationWorld::advance`].
    pub fn advance(&mut self) {
        self.prepare_lod();
        self.with_hits_recorded(|world| world.animation.advance());
    }

    /// [Works out every pose](AnimationWorld::evaluate), and then moves solid actors' meshes, boxes with a mass, and
    /// controllers.
    pub fn evaluate(&mut self) {
        self.animation.evaluate();
        self.collide();
    }

    /// [`advance`](Self::advance) and [`evaluate`](Self::evaluate), but faster than the two calls.
    pub fn advance_and_evaluate(&mut self) {
        self.animate();
        self.collide();
    }

    /// [`advance_and_evaluate`](Self::advance_and_evaluate), but leaves solids, boxes and controllers for
    /// [`collide`](Self::collide), so that your own physics can run first.
    pub fn animate(&mut self) {
        self.prepare_lod();
        self.with_hits_recorded(|world| world.animation.advance_and_evaluate());
    }

    /// The level of detail goes by the world's own camera, since that is in recordings and saved games.
    fn prepare_lod(&mut self) {
        let viewer = if self.lod().levels().next().is_some() { self.eye() } else { self.camera.position };
        self.animation.set_viewer(viewer);
        self.solids.actors().for_each(|id| self.animation.pose_in_this_tick(id));
    }

    /// Moves solid actors' meshes, boxes with a mass, and controllers, unless they have moved in this tick.
    /// Controllers come last, so that they ride and avoid the others where those will be drawn.
    pub fn collide(&mut self) {
        if !std::mem::replace(&mut self.has_collided, true) {
            self.follow_evaluated_solids();
            let dt = self.scaled_dt();
            self.controllers.push_boxes(&mut self.ground);
            self.move_bodies(dt);
            self.move_controllers();
            game_ground::lent(|lent| self.animation.fit_ragdolls_to(lent.unwrap_or(&self.ground)));
            self.update_ground();
        }
    }

    /// Ends a tick: solves modifiers, computes skinning matrices, finds hits, and moves the camera.
    pub fn finish(&mut self) {
        self.collide();
        game_ground::lent(|lent| self.animation.finish(lent.unwrap_or(&self.ground)));
        self.follow_finished_solids();
        self.find_hits();
        self.move_camera();
        self.move_emitters();
    }

    /// Poses every actor again without moving time; see [`AnimationWorld::repose`].
    pub fn repose(&mut self, ticked: &Self) {
        game_ground::lent(|lent| self.animation.repose(&ticked.animation, lent.unwrap_or(&self.ground)));
    }

    /// A clone to look at later, without the skinning matrices. Drawing it computes them again.
    pub fn snapshot(&mut self) -> Self {
        let mut animation = std::mem::take(&mut self.animation);
        let copy = Self { animation: animation.snapshot(), ..self.clone() };
        self.animation = animation;
        copy
    }

    /// Goes back to an earlier clone of this world. Unlike an assignment, it never gives out an id twice, so a handle
    /// that was made since the clone stays dead.
    pub fn roll_back(&mut self, earlier: Self) {
        let mut newer = std::mem::replace(self, earlier);
        std::mem::swap(&mut self.animation, &mut newer.animation);
        self.animation.roll_back(newer.animation);
        self.sounds.skip_ids_of(&newer.sounds);
        self.ground.skip_ids_of(&newer.ground);
        self.solids.keep_refusals_of(newer.solids);
    }

    /// Empties the world and sets its clock to 0. Its settings and the keys that are held stay.
    pub fn restart(&mut self) {
        let old = std::mem::replace(self, Self::new(self.assets.clone()));
        (self.animation, self.input) = (old.animation, old.input);
        self.animation.restart();
        self.input.restart();
        self.sounds.skip_ids_of(&old.sounds);
        self.ground.skip_ids_of(&old.ground);
    }

    /// About how many bytes scripts have added to the world, not counting poses and model files.
    pub fn footprint(&self) -> usize {
        self.animation.footprint()
            + self.ground.footprint()
            + self.drawings.iter().map(Drawing::footprint).sum::<usize>()
    }

    /// About how many bytes a [`snapshot`](Self::snapshot) takes. Models are shared, and don't count.
    pub fn snapshot_bytes(&self) -> usize {
        let level = self.ground.snapshot_bytes() + self.solids.snapshot_bytes() + self.bodies.snapshot_bytes();
        let items = self.sources.len() * ITEM_BYTES + level;
        self.animation.snapshot_bytes()
            + self.sounds.footprint()
            + self.hits.footprint()
            + items
            + self.drawings.iter().map(Drawing::footprint).sum::<usize>()
    }
}
