//! Ragdolls: rigid bodies on an actor's bones, which replace or follow its animation.
//!
//! The core has no physics. It keeps each ragdoll's bodies as plain data on the actor, and whoever drives the world
//! moves them between [`aim_ragdolls`](AnimationWorld::aim_ragdolls) and
//! [`return_ragdolls`](AnimationWorld::return_ragdolls).
//!
//! | File | Job |
//! | --- | --- |
//! | `state` | the bodies and joints that a simulation reads and writes |
//! | `parts`, `ranges` | which bones get a body, with their masses; how far each joint turns |
//! | `start` | puts the bodies on the last pose, with the animation's velocities |
//! | `targets` | where the animation wants each body in this tick |
//! | `impulse` | shares a blow among the bodies |
//! | `show` | blends the bodies into the pose, after IK and before springs |
//! | `get_up` | moves the actor under a fallen body, and fades to a clip |
//! | `lean` | tilts and lifts that clip to fit the ground |
//! | `props` | keeps what a limp hand holds out of the ground |
//! | `figure` | takes nodes from a pose to the world |

mod figure;
mod get_up;
mod impulse;
mod lean;
mod parts;
mod props;
mod ranges;
mod show;
mod start;
mod state;
mod targets;

use std::sync::Arc;

use glam::DVec3;

pub(super) use figure::FigureScratch;
pub use ranges::{JointKind, JointRange, PosedRange};
pub use state::{BodyMotion, LentRagdoll, RagdollBody, RagdollJoint, RagdollState, Surroundings};

use super::evaluate::with_scratch;
use super::{Actor, AnimationWorld, Ground};
use crate::animator::{ActorId, Amount, Progress};
use crate::asset::{Model, NodeCapsule};
use crate::error::{Error, Location, Result, ensure};
use crate::options;

/// From this strength up, a ragdoll holds itself up. Below it, only its joints follow the animation.
const SUPPORTING_STRENGTH: f64 = 0.2;

options! {
    saved:
    /// Changes one of a ragdoll's bodies, or adds a body. Whatever is left out is fitted to the skin. Lengths are in
    /// metres, along the node's axes.
    pub struct BodyOptions {
        /// The name or path of the bone. It must be given.
        node: String,
        /// The centre of one end of the capsule.
        from: DVec3,
        /// The centre of the other end.
        to: DVec3,
        /// The capsule's radius.
        radius: f64,
        /// In kilograms.
        mass: f64,
        /// With false the bone gets no body, and moves with the bone that carries it.
        enabled: bool,
    }
}

options! {
    saved:
    /// The settings of a ragdoll.
    pub struct RagdollOptions {
        /// How far the ragdoll is blended over the animation, from 0 to 1; 1 by default. At 0 nothing is simulated.
        weight: Amount,
        /// How hard the bodies follow the animation, from 0 (limp, the default) to 1.
        strength: Amount,
        /// Makes the ragdoll partial: only this node and those that it carries are simulated.
        root: String,
        /// The mass of the whole body in kilograms. By default it follows the actor's size.
        mass: f64,
        /// Changes to the fitted bodies.
        bodies: Vec<BodyOptions>,
    }
}

impl RagdollOptions {
    /// Fails if an option is out of range, or names something that the model lacks.
    pub fn check(&self, model: &Model) -> Result<()> {
        for (name, amount) in [("weight", &self.weight), ("strength", &self.strength)] {
            amount.iter().try_for_each(|amount| amount.check(model)).map_err(|error| error.during(name))?;
        }
        parts::check(&model.rig, self)
    }

    fn has_same_bodies(&self, other: &Self) -> bool {
        (&self.root, self.mass, &self.bodies) == (&other.root, other.mass, &other.bodies)
    }
}

/// An actor's ragdoll.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Ragdoll {
    options: Arc<RagdollOptions>,
    /// The script line that declared the ragdoll.
    pub source: Option<Location>,
    /// The bodies, while the ragdoll shows.
    state: Option<Box<RagdollState>>,
    /// How the animation was moving when the weight was raised. The script may stop the clip before the bodies start.
    launch: Option<Box<start::Launch>>,
    /// The blows that the next tick will apply.
    impulses: Vec<impulse::Impulse>,
    /// The fade from the fallen body to the clip that gets it up.
    rising: Option<Progress>,
    /// How that clip is fitted to the ground, until it ends.
    #[serde(default)]
    lean: Option<Box<lean::Lean>>,
}

impl Ragdoll {
    /// The options that have been given.
    pub fn options(&self) -> &RagdollOptions {
        &self.options
    }

    /// The bodies and joints, or `None` while the weight is 0 and before the first tick.
    pub fn state(&self) -> Option<&RagdollState> {
        self.state.as_deref().filter(|state| !state.has_lost_rig)
    }

    /// Whether the body has come to rest, and has not been struck or told to get up since.
    pub fn is_resting(&self) -> bool {
        self.impulses.is_empty() && self.rising.is_none() && self.state().is_some_and(|state| state.is_resting)
    }

    pub(super) fn footprint(&self) -> usize {
        let (state, lean) = (self.state.as_ref().map(|it| it.footprint()), self.lean.as_ref().map(|it| it.footprint()));
        size_of::<Self>() + size_of_val(&*self.impulses) + state.unwrap_or(0) + lean.unwrap_or(0)
    }
}

impl Actor {
    /// The actor's ragdoll, if it has one.
    pub fn ragdoll(&self) -> Option<&Ragdoll> {
        self.ragdoll.as_deref()
    }

    /// Borrows the actor's ragdoll. Fails if it has none.
    pub fn ragdoll_mut(&mut self) -> Result<&mut Ragdoll> {
        self.ragdoll.as_deref_mut().ok_or_else(removed)
    }

    /// The present value of the ragdoll's weight, from 0 to 1. It is 0 without a ragdoll.
    pub fn ragdoll_weight(&self) -> f64 {
        self.ragdoll().map_or(0.0, |it| it.options.weight.as_ref().map_or(1.0, |weight| self.present_weight(weight)))
    }

    /// The present value of the ragdoll's strength, from 0 to 1.
    pub fn ragdoll_strength(&self) -> f64 {
        self.ragdoll().and_then(|it| it.options.strength.as_ref()).map_or(0.0, |strength| self.present_weight(strength))
    }

    /// Whether the whole body is a ragdoll at full weight, too weak to hold itself up. Its controller, feet and root
    /// motion then do nothing.
    #[inline]
    pub fn has_fallen(&self) -> bool {
        self.ragdoll().is_some_and(|ragdoll| {
            ragdoll.options.root.is_none()
                && self.ragdoll_weight() >= 1.0
                && self.ragdoll_strength() < SUPPORTING_STRENGTH
        })
    }

    /// The capsule and the mass of each of the ragdoll's bodies, each after the body that it is joined to.
    pub fn ragdoll_bodies(&self) -> Result<Vec<(NodeCapsule, f64)>> {
        let scale = libm::cbrt(self.scale().element_product().abs());
        let parts = parts::fit(&self.model.rig, &self.ragdoll().ok_or_else(removed)?.options, scale);
        Ok(parts.list.iter().map(|part| (part.capsule, part.mass)).collect())
    }

    /// Takes the ragdoll's bodies out, to work on them while the actor is borrowed.
    fn take_bodies(&mut self) -> Option<Box<RagdollState>> {
        self.ragdoll.as_mut()?.state.take_if(|state| !state.has_lost_rig)
    }

    fn put_bodies(&mut self, state: Box<RagdollState>) {
        if let Some(ragdoll) = &mut self.ragdoll {
            ragdoll.state = Some(state);
        }
    }

    /// Call when the actor's rig changes. The bodies are made again in the next tick.
    pub(super) fn refit_ragdoll(&mut self) {
        if let Some(ragdoll) = &mut self.ragdoll {
            (ragdoll.launch, ragdoll.lean) = (None, None);
            if let Some(state) = ragdoll.state.as_deref_mut() {
                state.has_lost_rig = true;
                for pose in [&mut state.held, &mut state.evaluated, &mut state.finished, &mut state.shown] {
                    *pose = self.model.rig.rest.clone();
                }
            }
        }
    }

    /// Call after loading a saved game. Bodies that don't fit the rig are made again.
    pub(super) fn check_loaded_ragdoll(&mut self) {
        let nodes = self.model.rig.skeleton().len();
        let fits =
            |it: &Ragdoll| it.state().is_none_or(|it| it.fits(nodes)) && it.launch.iter().all(|it| it.fits(nodes));
        if !self.ragdoll().is_none_or(fits) {
            self.refit_ragdoll();
        }
    }

    /// Call after restoring a saved state. A ragdoll that was declared since the save is kept, and starts from the
    /// restored pose. One that was removed since stays removed.
    pub(super) fn adopt_newer_ragdoll(&mut self, newer: Option<Box<Ragdoll>>) {
        match (&mut self.ragdoll, newer) {
            (_, None) => self.ragdoll = None,
            (Some(saved), Some(_)) => saved.state.iter_mut().for_each(|state| state.is_new = true),
            (None, Some(newer)) => {
                self.ragdoll =
                    Some(Box::new(Ragdoll { options: newer.options, source: newer.source, ..Ragdoll::default() }));
            }
        }
    }
}

impl AnimationWorld {
    /// Gives an actor a ragdoll, or replaces all of its options. This is for code that simulates the bodies itself: with
    /// a `sinew::World`, call its `ragdoll`.
    pub fn set_ragdoll_options(&mut self, id: ActorId, options: RagdollOptions) -> Result<()> {
        let actor = self.actor_mut(id)?;
        if actor.ragdoll().is_none_or(|ragdoll| *ragdoll.options != options) {
            options.check(&actor.model)?;
            actor.ragdoll.get_or_insert_default().options = Arc::new(options);
            self.ragdoll_owners.insert(id);
            self.prepare_launch(self.indices[&id]);
        }
        Ok(())
    }

    /// Takes an actor's ragdoll away, if it has one.
    pub fn remove_ragdoll(&mut self, id: ActorId) -> Result<()> {
        self.actor_mut(id)?.ragdoll = None;
        self.ragdoll_owners.remove(&id);
        Ok(())
    }

    /// The actors that have a ragdoll, oldest first.
    pub fn actors_with_ragdolls(&self) -> impl ExactSizeIterator<Item = &Actor> {
        self.ragdoll_owners.iter().map(|id| &self.actors[self.indices[id]])
    }

    /// Whether an actor's chest faces the sky, or for an animal its belly.
    pub fn is_face_up(&self, id: ActorId) -> Result<bool> {
        let rig = &self.actor(id)?.model.rig;
        let (node, front) = parts::front(rig).ok_or_else(|| Error::new("the model has no body"))?;
        let axes = self.node_matrix(id, node)?.matrix3;
        ensure!(axes.is_finite(), "the pose is not finite");
        Ok((axes * front).y > 0.0)
    }

    /// Turns the props of limp ragdolls out of the ground, and fits get-up clips to it. Call this in every tick, after
    /// [`return_ragdolls`](Self::return_ragdolls) and once controllers have moved.
    pub fn fit_ragdolls_to(&mut self, ground: &dyn Ground) {
        let dt = self.scaled_dt();
        self.for_each_ragdoll(|world, index| {
            let actor = &world.actors[index];
            let (id, dt, leans) = (actor.id, actor.own_time(dt), actor.ragdoll().is_some_and(|it| it.lean.is_some()));
            world.turn_props(index, ground, dt);
            if leans && let Ok(actor) = world.actor_mut(id) {
                with_scratch(|scratch| actor.follow_lean(ground, dt, &mut scratch.solving.figure));
            }
        });
    }

    /// Calls `job` with the index of each actor that has a ragdoll, oldest first.
    fn for_each_ragdoll(&mut self, mut job: impl FnMut(&mut Self, usize)) {
        let owners = std::mem::take(&mut self.ragdoll_owners);
        for id in &owners {
            job(self, self.indices[id]);
        }
        self.ragdoll_owners = owners;
    }
}

#[cold]
fn removed() -> Error {
    Error::new("the ragdoll has been removed")
}
