//! Actors, and the phases of a tick.
//!
//! An [`AnimationWorld`] is plain data, so a clone of it is a snapshot. It runs no code of yours: it offers the phases
//! of a tick and queues events, and whoever drives it runs their own code between the phases.
//!
//! | Phase | What it does | Where |
//! | --- | --- | --- |
//! | [`begin`](AnimationWorld::begin) | moves the clock | `tick` |
//! | [`advance`](AnimationWorld::advance) | moves playbacks, fades and slots; queues events; applies root motion | [`animator`](crate::animator) |
//! | [`evaluate`](AnimationWorld::evaluate) | runs each animator's plan, to get a local pose and properties | `evaluate` |
//! | [`finish`](AnimationWorld::finish) | plants feet, solves modifiers, and computes skinning matrices | `locomotion`, `modifiers`, `batches` |

mod actor;
mod attach;
mod batches;
mod buffers;
mod character;
mod clip_memory;
mod component;
mod controller;
mod evaluate;
mod explain;
mod expressions;
mod footprint;
mod frames;
mod ground;
mod handles;
mod hit_shapes;
mod in_memory;
mod interpolate;
mod jobs;
mod layers;
mod limits;
mod locomotion;
mod lod;
mod lookahead;
mod machines;
mod matching;
mod mix;
mod models;
mod modifiers;
mod moves;
mod nodes;
mod offset;
mod placement;
mod pops;
mod pose_hash;
mod properties;
mod ragdoll;
mod repose;
mod rewind;
mod rig_change;
mod saved;
mod slot_settings;
mod substeps;
mod survey;
mod tick;
mod transition;
mod vars;
mod warp;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use actor::{Actor, SavedActor};
pub use attach::{Attachment, Frame};
pub use batches::PaletteRef;
pub use character::{CharacterMove, CharacterMoved};
pub use component::{Animatable, AnimatableField};
pub use controller::{Controller, ControllerOptions, ControllerState, Foothold};
pub use explain::Contribution;
pub use ground::{FlatGround, Ground, Hit, SupportId};
pub use handles::{ClipHandle, NodeHandle, PropertyHandle, SlotHandle};
pub use hit_shapes::{CapsuleOptions, Hitbox, HitboxId, HitboxOptions, Hurtbox, HurtboxOptions};
pub use interpolate::{Interpolated, InterpolationBuffers};
pub use jobs::Jobs;
pub use limits::Limit;
pub use locomotion::{Feet, FeetOptions, LegNodes, Stride, StrideOptions};
pub use lod::Lod;
pub use machines::{Callbacks, MachineOwner};
pub use models::ModelId;
pub use modifiers::{
    Aim, AimOptions, Anchor, Collider, ConstraintOptions, Ik, IkOptions, Modifier, ModifierId, ModifierKind,
    ModifierOptions, NodePath, Spring, SpringCollider, SpringDefaults, SpringOptions, Target,
};
pub use modifiers::{Hold, Reach, ReachOptions, ReachTarget};
pub use moves::MoveCursor;
pub use placement::{Placement, Scale, finite, unit};
pub use pops::{Pop, PopMeter};
pub use properties::Override;
pub use ragdoll::{
    BodyMotion, BodyOptions, JointKind, JointRange, LentRagdoll, PosedRange, Ragdoll, RagdollBody, RagdollJoint,
    RagdollOptions, RagdollState, Surroundings,
};
pub use rewind::LayerMark;
pub use saved::{Loader, Saver};
pub use slot_settings::{SlotSetting, SlotSettings};
pub use substeps::{OpenSpan, Substeps};

use crate::animator::{ActorId, EndReason, Event, FinalStatuses};
use crate::asset::{ClipLibrary, Model};
use crate::error::{Error, Result, ensure};
use crate::pose::{Kernels, Palettes};

/// Models, and the actors that are animated with them.
#[derive(Clone, Debug, Default)]
pub struct AnimationWorld {
    settings: Settings,
    /// Indexed by [`ModelId`]. A removed model leaves a gap.
    models: Vec<Option<Arc<Model>>>,
    /// Sorted by model whenever there are `batches`.
    actors: survey::Actors,
    indices: FxHashMap<ActorId, usize>,
    names: FxHashMap<Arc<str>, ActorId>,
    /// `None` once an actor or a model has changed, until the next phase of a tick groups the actors again.
    batches: Option<Vec<batches::Batch>>,
    palettes: Palettes,
    /// Whether a playback followed another in the last tick. It only predicts the faster way to run the next tick.
    had_followers: bool,
    events_of_removed_actors: Vec<Event>,
    /// For the playbacks of removed actors, and those that a restore or a rollback took back.
    final_statuses: FinalStatuses,
    /// The machines' changes of state that have not been drained, oldest first.
    state_changes: Vec<crate::animator::StateChange>,
    last_id: u64,
    joints: usize,
    clock: tick::Clock,
    lod: Lod,
    /// The point that `lod` measures distances from.
    viewer: glam::DVec3,
    /// Working memory for `lod`, which is empty between ticks.
    needed_poses: Vec<ActorId>,
    release_timer: clip_memory::ReleaseTimer,
    /// A pair of carrier and carried for each attached actor.
    attached: BTreeSet<(ActorId, ActorId)>,
    frames: frames::FrameCache,
    hit_shape_owners: hit_shapes::Owners,
    ragdoll_owners: BTreeSet<ActorId>,
    slot_settings: Arc<SlotSettings>,
    /// The actor names in `slot_settings` that need no warning: an actor has had that name, or the warning was given.
    known_slot_actors: BTreeSet<String>,
    warnings: Vec<String>,
}

/// What a world keeps when it is restarted.
#[derive(Clone, Debug)]
struct Settings {
    library: Option<Arc<dyn ClipLibrary>>,
    threads: Option<jobs::Threads>,
    kernels: Kernels,
    joint_limit: usize,
    /// What the user calls the setting that raises `joint_limit`.
    joint_limit_name: Arc<str>,
    /// Whether actors keep their previous tick, for drawing between two ticks.
    interpolates: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let (joint_limit, joint_limit_name) = (AnimationWorld::DEFAULT_JOINT_LIMIT, "joint_limit".into());
        Self {
            library: None,
            threads: None,
            kernels: Kernels::detect(),
            joint_limit,
            joint_limit_name,
            interpolates: false,
        }
    }
}

impl AnimationWorld {
    /// How many joints a world's actors may have in all, unless [`set_joint_limit`](Self::set_joint_limit) is called.
    pub const DEFAULT_JOINT_LIMIT: usize = 20_000_000;

    /// Limits the joints of all actors together, and so the memory that their poses take.
    /// The error for too many joints tells the user that the setting `name` raises the limit.
    pub fn set_joint_limit(&mut self, limit: usize, name: &str) {
        (self.settings.joint_limit, self.settings.joint_limit_name) = (limit, name.into());
    }

    /// The kernels that this world computes poses with, chosen for this processor.
    pub fn kernels(&self) -> Kernels {
        self.settings.kernels
    }

    /// Makes an actor at the origin, in its model's rest pose.
    pub fn spawn(&mut self, name: &str, model: ModelId) -> Result<ActorId> {
        ensure!(self.find(name).is_none(), "there is an actor named \"{name}\" already");
        let shared = self.shared_model(model)?.clone();
        self.check_room_for_joints(shared.rig.skeleton().len())?;
        self.joints += shared.rig.skeleton().len();
        let id = ActorId(self.next_id());
        let mut actor = Actor::new(id, name.into(), model, shared);
        self.slot_settings.apply(&mut actor, &mut self.known_slot_actors);
        self.names.insert(actor.name.clone(), id);
        self.indices.insert(id, self.actors.len());
        self.actors.push(actor);
        self.adopt_file_modifiers(self.actors.len() - 1);
        self.batches = None;
        Ok(id)
    }

    /// Removes an actor. Its intervals and playbacks end, and actors that are attached to it stay where they are.
    pub fn remove(&mut self, id: ActorId) -> Result<()> {
        self.actor_mut(id)?.stop_everything();
        self.detach_children(id)?;
        self.set_attachment(id, None)?;
        let index = self.indices.remove(&id).ok_or_else(gone)?;
        let mut actor = self.actors.swap_remove(index);
        if let Some(moved) = self.actors.get(index) {
            self.indices.insert(moved.id, index);
        }
        self.names.remove(&actor.name);
        self.hit_shape_owners.forget(id);
        self.ragdoll_owners.remove(&id);
        self.events_of_removed_actors.append(&mut actor.animator.queue.events);
        self.final_statuses.extend(&actor.animator.queue.departed);
        self.joints = self.joints.saturating_sub(actor.pose.len());
        self.batches = None;
        Ok(())
    }

    /// The actor with this name.
    pub fn find(&self, name: &str) -> Option<ActorId> {
        self.names.get(name).copied()
    }

    /// Every actor, oldest first.
    pub fn actors(&self) -> impl ExactSizeIterator<Item = &Actor> {
        let mut actors: Vec<&Actor> = self.actors.iter().collect();
        actors.sort_unstable_by_key(|actor| actor.id);
        actors.into_iter()
    }

    /// Every actor, in no particular order. Unlike [`actors`](Self::actors), it allocates nothing.
    pub fn unordered_actors(&self) -> impl ExactSizeIterator<Item = &Actor> {
        self.actors.iter()
    }

    /// The oldest actor.
    pub fn first_actor(&self) -> Option<&Actor> {
        self.actors.iter().min_by_key(|actor| actor.id)
    }

    /// How many actors there are.
    pub fn actor_count(&self) -> usize {
        self.actors.len()
    }

    /// Borrows an actor. Fails if the actor has been removed.
    #[inline]
    pub fn actor(&self, id: ActorId) -> Result<&Actor> {
        self.indices.get(&id).map(|&index| &self.actors[index]).ok_or_else(gone)
    }

    /// Borrows an actor to change it. Fails if the actor has been removed.
    #[inline]
    pub fn actor_mut(&mut self, id: ActorId) -> Result<&mut Actor> {
        let index = *self.indices.get(&id).ok_or_else(gone)?;
        self.frames.forget(id);
        if self.batches.is_none() {
            self.bind(index);
        }
        Ok(&mut self.actors[index])
    }

    /// Puts an actor back as it was saved. No event fires.
    pub fn restore(&mut self, id: ActorId, saved: &SavedActor) -> Result<()> {
        let replaced: Vec<_> = self.actor(id)?.playbacks().map(|playback| playback.id.clone()).collect();
        self.record_as_ended(id, &replaced, EndReason::Stopped);
        self.final_statuses.extend(&self.actors[self.indices[&id]].animator.queue.departed);
        if !self.actor_mut(id)?.restore(saved)? {
            self.adopt_file_modifiers(self.indices[&id]);
            self.batches = None;
        }
        self.slot_settings.apply(&mut self.actors[self.indices[&id]], &mut self.known_slot_actors);
        Ok(())
    }

    /// A clone to look at later, without the skinning matrices. Drawing it computes them again.
    pub fn snapshot(&mut self) -> Self {
        let palettes = std::mem::take(&mut self.palettes);
        let mut copy = Self { batches: None, ..self.clone() };
        copy.actors.iter_mut().for_each(Actor::share_rest_poses);
        self.palettes = palettes;
        copy
    }

    /// Goes back to an earlier clone of this world. Unlike an assignment, it never gives out an id twice, so a handle
    /// that was made since the clone stays dead.
    pub fn roll_back(&mut self, mut earlier: Self) {
        for actor in self.actors.iter() {
            self.final_statuses.extend(&actor.animator.queue.departed);
        }
        earlier.last_id = self.last_id;
        earlier.final_statuses = std::mem::take(&mut self.final_statuses);
        earlier.known_slot_actors = std::mem::take(&mut self.known_slot_actors);
        earlier.models.resize_with(self.models.len(), || None);
        *self = earlier;
    }

    /// Removes every actor and model, and sets the clock to 0. Threads, limits and untaken warnings stay.
    pub fn restart(&mut self) {
        let (settings, warnings) = (self.settings.clone(), self.take_warnings());
        self.roll_back(Self { settings, warnings, ..Self::default() });
    }

    /// Queues a message for the user about something that was wrong but stopped nothing.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Takes the queued warnings, such as those of loading models and clips.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn check_room_for_joints(&self, added: usize) -> Result<()> {
        let (limit, name) = (self.settings.joint_limit, &self.settings.joint_limit_name);
        ensure!(
            added == 0 || self.joints + added <= limit,
            "a world holds at most {limit} joints; {name} raises the limit"
        );
        Ok(())
    }
}

#[cold]
fn gone() -> Error {
    Error::removed("actor")
}
