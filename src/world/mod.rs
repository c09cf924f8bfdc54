//! Actors, and the phases of a tick.
//!
//! A [`World`] is plain data that can be cloned. It calls no one back: it offers the phases of a tick and queues
//! events, and whoever drives it runs their own code in between.
//!
//! ```
//! use sinew::{ModelOptions, PlayOptions, RootMotion, World};
//!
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
//! # Ok::<(), sinew::Error>(())
//! ```

mod actor;
mod attach;
mod batches;
mod camera;
mod component;
mod drawings;
mod evaluate;
mod explain;
#[cfg(feature = "lua")]
mod footprint;
mod frames;
mod ground;
mod input;
mod layers;
mod mix;
mod models;
mod modifiers;
mod nodes;
mod offset;
mod properties;
mod rewind;
mod rig_change;
pub(crate) mod scene;
mod slots_file;
#[cfg(feature = "window")]
mod snapshot;
mod tick;
mod transition;
mod warp;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use actor::Scale;
pub use actor::{Actor, SavedActor};
pub(crate) use attach::Attachment;
pub(crate) use camera::Camera;
pub use component::{Animatable, AnimatableField};
pub(crate) use drawings::Drawing;
pub use explain::Contribution;
pub use ground::Hit;
pub(crate) use ground::{Block, BlockId};
pub(crate) use input::{Axis, Input, InputEvent, Key};
pub use models::ModelId;
#[cfg(feature = "lua")]
pub(crate) use modifiers::{Aim, Anchor, Ik, Modifier, ModifierKind, ModifierOptions, Sphere, Spring};
pub use modifiers::{AimOptions, Collider, IkOptions, ModifierId, NodePath, SpringOptions, Target};
pub(crate) use properties::Override;
pub(crate) use rewind::LayerMark;
pub(crate) use slots_file::SlotSettings;

use crate::animator::{ActorId, EndReason, Event, FinalStatuses};
use crate::asset::Assets;
use crate::error::{Error, Result, ensure};
use crate::pose::{Kernels, Palettes};

/// Models, the actors made from them, and the ground that they stand on.
#[derive(Clone, Debug)]
pub struct World {
    pub(crate) assets: Assets,
    models: Vec<Option<models::Loaded>>,
    /// Those of one model lie together whenever the world is tidy.
    actors: Vec<Actor>,
    places: FxHashMap<ActorId, usize>,
    names: FxHashMap<Arc<str>, ActorId>,
    /// Whether every actor has its model's present declarations, and its place in a batch.
    tidy: bool,
    batches: Vec<batches::Batch>,
    palettes: Palettes,
    /// False from when the batches are rearranged until the end of the next tick.
    palettes_are_current: bool,
    /// Whether a playback followed another in the last tick.
    has_followers: bool,
    /// Events of actors that are gone.
    last_words: Vec<Event>,
    final_statuses: FinalStatuses,
    ids_given: u64,
    joints: usize,
    clock: tick::Clock,
    threads: Option<Arc<rayon::ThreadPool>>,
    /// In the order made.
    blocks: BTreeMap<BlockId, Block>,
    block_names: FxHashMap<Arc<str>, BlockId>,
    /// Each carrier with each actor that is attached to it.
    attached: BTreeSet<(ActorId, ActorId)>,
    frames: frames::FrameCache,
    slot_settings: Arc<SlotSettings>,
    /// The slots files' tables that need no warning: an actor has had that name, or the warning has been given.
    known_slot_tables: BTreeSet<String>,
    pub(crate) kernels: Kernels,
    pub(crate) joint_limit: usize,
    /// Whether actors keep the tick before the last, for a window to draw between the two.
    pub(crate) keeps_previous: bool,
    pub(crate) input: Input,
    pub(crate) camera: Camera,
    /// What scripts asked to be drawn in this tick.
    pub(crate) drawings: Vec<Drawing>,
    /// Things to tell the user, which no one has taken yet.
    pub(crate) warnings: Vec<String>,
}

impl Default for World {
    fn default() -> Self {
        Self::new(Assets::default())
    }
}

impl World {
    pub(crate) const JOINT_LIMIT: usize = 20_000_000;

    /// An empty world that takes its model files from `assets`.
    pub fn new(assets: Assets) -> Self {
        Self {
            assets,
            models: Vec::new(),
            actors: Vec::new(),
            places: FxHashMap::default(),
            names: FxHashMap::default(),
            tidy: true,
            batches: Vec::new(),
            palettes: Palettes::default(),
            palettes_are_current: true,
            has_followers: false,
            last_words: Vec::new(),
            final_statuses: FinalStatuses::default(),
            ids_given: 0,
            joints: 0,
            clock: tick::Clock::default(),
            threads: None,
            blocks: BTreeMap::new(),
            block_names: FxHashMap::default(),
            attached: BTreeSet::new(),
            frames: frames::FrameCache::default(),
            slot_settings: Arc::default(),
            known_slot_tables: BTreeSet::new(),
            kernels: Kernels::detect(),
            joint_limit: Self::JOINT_LIMIT,
            keeps_previous: false,
            input: Input::default(),
            camera: Camera::default(),
            drawings: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Makes an actor at the origin, in its model's rest pose.
    pub fn spawn(&mut self, name: &str, model: ModelId) -> Result<ActorId> {
        ensure!(self.find(name).is_none(), "there is an actor named \"{name}\" already");
        let shared = self.shared_model(model)?.clone();
        self.count_joints(0, shared.rig.skeleton().len())?;
        let id = ActorId(self.fresh_id());
        let mut actor = Actor::new(id, name.into(), model, shared);
        self.slot_settings.apply(&mut actor, &mut self.known_slot_tables);
        self.names.insert(actor.name.clone(), id);
        self.places.insert(id, self.actors.len());
        self.actors.push(actor);
        self.tidy = false;
        Ok(id)
    }

    /// Removes an actor. Its intervals and playbacks end, and what is attached to it stays where it is.
    pub fn remove(&mut self, id: ActorId) -> Result<()> {
        self.actor_mut(id)?.stop_everything();
        self.release_attached(id)?;
        self.set_attachment(id, None)?;
        self.camera.forget(id);
        let place = self.places.remove(&id).ok_or_else(gone)?;
        let mut actor = self.actors.swap_remove(place);
        if let Some(moved) = self.actors.get(place) {
            self.places.insert(moved.id, place);
        }
        self.names.remove(&actor.name);
        self.last_words.append(&mut actor.animator.queue.events);
        self.final_statuses.append(&mut actor.animator.queue.departed);
        self.joints = self.joints.saturating_sub(actor.pose.len());
        self.tidy = false;
        Ok(())
    }

    /// The actor with this name.
    pub fn find(&self, name: &str) -> Option<ActorId> {
        self.names.get(name).copied()
    }

    /// Every actor, in the order made.
    pub fn actors(&self) -> impl ExactSizeIterator<Item = &Actor> {
        let mut actors: Vec<&Actor> = self.actors.iter().collect();
        actors.sort_unstable_by_key(|actor| actor.id);
        actors.into_iter()
    }

    pub(crate) fn actor_count(&self) -> usize {
        self.actors.len()
    }

    /// An actor, unless it has been removed.
    #[inline]
    pub fn actor(&self, id: ActorId) -> Result<&Actor> {
        self.places.get(&id).map(|&place| &self.actors[place]).ok_or_else(gone)
    }

    /// An actor to change, unless it has been removed.
    #[inline]
    pub fn actor_mut(&mut self, id: ActorId) -> Result<&mut Actor> {
        let place = *self.places.get(&id).ok_or_else(gone)?;
        self.frames.forget(id);
        if !self.tidy {
            self.bind(place);
        }
        Ok(&mut self.actors[place])
    }

    /// Puts an actor back as it was saved. No event fires.
    pub fn restore(&mut self, id: ActorId, saved: &SavedActor) -> Result<()> {
        let replaced: Vec<_> = self.actor(id)?.animator.playbacks().map(|playback| playback.id.clone()).collect();
        self.record_as_ended(id, &replaced, EndReason::Stopped);
        if !self.actor_mut(id)?.restore(saved)? {
            self.tidy = false;
        }
        self.slot_settings.apply(&mut self.actors[self.places[&id]], &mut self.known_slot_tables);
        Ok(())
    }

    /// Goes back to an earlier clone of this world, without giving out the ids made since then again.
    pub(crate) fn roll_back(&mut self, mut earlier: Self) {
        earlier.ids_given = self.ids_given;
        // Handles and warnings that were given out since then are not taken back.
        self.actors.iter_mut().for_each(|actor| self.final_statuses.append(&mut actor.animator.queue.departed));
        earlier.final_statuses = std::mem::take(&mut self.final_statuses);
        earlier.known_slot_tables = std::mem::take(&mut self.known_slot_tables);
        earlier.models.resize_with(self.models.len(), || None);
        *self = earlier;
    }

    /// Empties it and puts its clock back to 0. Its settings and the keys that are held stay.
    pub(crate) fn restart(&mut self) {
        let Self { kernels, joint_limit, keeps_previous, .. } = *self;
        let (threads, warnings, input) = (self.threads.take(), self.take_warnings(), std::mem::take(&mut self.input));
        self.roll_back(Self {
            kernels,
            joint_limit,
            keeps_previous,
            threads,
            warnings,
            input,
            ..Self::new(self.assets.clone())
        });
        self.input.lock_mouse = false;
    }

    /// Takes the warnings that loading models and clips has given.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    fn fresh_id(&mut self) -> u64 {
        self.ids_given += 1;
        self.ids_given
    }

    fn count_joints(&mut self, freed: usize, taken: usize) -> Result<()> {
        let joints = self.joints.saturating_sub(freed) + taken;
        let limit = self.joint_limit;
        ensure!(
            joints <= limit || taken <= freed,
            "a world holds at most {limit} joints; --max-joints raises the limit"
        );
        self.joints = joints;
        Ok(())
    }
}

#[cold]
fn gone() -> Error {
    Error::new("the actor has been removed")
}
