//! Hits: finds where the open hitboxes of a tick met other actors' hurtboxes.
//!
//! | When | What happens |
//! | --- | --- |
//! | the tick begins | the places of all actors with shapes are noted |
//! | before playbacks advance | actors whose hitboxes may open, and the hurtboxes in their `range`, are recorded as [`Substeps`] |
//! | after playbacks advance | their events say for which parts of the tick each hitbox was open |
//! | the tick is finished | `sweep` follows each open hitbox through those parts, against the hurtboxes near it |
//!
//! `contact` has the geometry, `sight` stops blows at walls, and `queries` lets rays and spheres meet hurtboxes
//! between ticks.
//!
//! ```
//! use glam::DVec3;
//! use sinew_core::asset::ModelOptions;
//! use sinew_core::animator::PlayOptions;
//! use sinew_core::world::{HitboxOptions, HurtboxOptions};
//!
//! # std::env::set_current_dir("../..").unwrap();
//! let mut world = sinew_stage::World::default();
//! let model = world.load_model("assets/mannequin.glb", &ModelOptions::default())?;
//! let (hero, dummy) = (world.spawn("hero", model)?, world.spawn("dummy", model)?);
//! world.actor_mut(dummy)?.set_position(DVec3::new(0.0, 0.0, 0.6))?;
//! world.set_hurtbox(dummy, &HurtboxOptions::default())?;
//! world.set_hitbox(hero, "fist", &HitboxOptions::default().node("hand_r").enabled(true))?;
//! let base = world.actor(hero)?.base_layer();
//! world.play(&base, "reach", &PlayOptions::default())?;
//! let mut victims = Vec::new();
//! for _ in 0..60 {
//!     world.step(1.0 / 60.0);
//!     victims.extend(world.strikes().iter().map(|strike| strike.actor));
//! }
//! assert_eq!(victims, [dummy]);
//! # Ok::<(), sinew_core::Error>(())
//! ```

mod contact;
mod queries;
mod range;
mod sight;
mod sweep;

use std::sync::Arc;

use glam::{Affine3A, DAffine3, DVec3};
use sinew_core::animator::ActorId;
use sinew_core::asset::{Capsule, NodeCapsule, NodeKey};
use sinew_core::pose::{Pose, model_matrices};
use sinew_core::world::{Actor, Hitbox, HitboxId, OpenSpan, Substeps};

use crate::World;
use crate::ground::geometry::Aabb;
use crate::physics::Tree;
pub(crate) use queries::HurtboxContact;
use range::{Ranger, travel};

/// A hitbox meeting another actor's hurtbox.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Strike {
    /// The hitbox that struck.
    pub hitbox: HitboxId,
    /// That hitbox's name, which stays readable if a handler removes the hitbox.
    pub hitbox_name: Arc<str>,
    /// The actor that was hit.
    pub actor: ActorId,
    /// That actor's node whose capsule was touched first.
    pub node: NodeKey,
    /// Where that capsule was touched, in the world.
    pub point: DVec3,
    /// The capsule's outward unit normal there.
    pub normal: DVec3,
    /// The velocity of the hitbox's touching part, in the world, in metres a second.
    pub velocity: DVec3,
    /// How far through the tick it happened, from 0 to 1.
    pub moment: f64,
}

/// What a world knows about the hits of its present or last tick.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hits {
    /// Empty between ticks.
    substeps: Substeps,
    /// The recorded hurtboxes, oldest actor first, each with all that it could touch as the tick began. Empty between ticks.
    recorded: Vec<(ActorId, Aabb)>,
    /// Sorted by hitbox, and then by time.
    swings: Vec<Swing>,
    strikes: Vec<Strike>,
    index: queries::Index,
}

/// One hitbox's movement through a part of the tick for which it was open.
#[derive(Clone, Debug)]
struct Swing {
    hitbox: HitboxId,
    span: OpenSpan,
    /// Shares of the tick, each with the capsule in the world at that moment.
    path: Vec<(f64, Capsule)>,
}

impl Hits {
    /// About how many bytes a clone takes.
    pub fn footprint(&self) -> usize {
        let swings = self.swings.iter().map(|swing| size_of::<Swing>() + size_of_val(&*swing.path));
        swings.sum::<usize>() + size_of_val(&*self.strikes)
    }
}

/// Puts capsules of an actor into the world, for a pose and the matrix from its model space to the world.
fn place(
    actor: &Actor,
    capsules: &[NodeCapsule],
    (matrix, pose): (DAffine3, &Pose),
    scratch: &mut Vec<Affine3A>,
) -> Vec<Capsule> {
    let skeleton = actor.rig().skeleton();
    model_matrices(skeleton, pose, scratch);
    capsules.iter().map(|capsule| capsule.placed(skeleton, &(matrix * scratch[capsule.node].as_daffine3()))).collect()
}

/// The bounds of some capsules. Those that a wild pose has flung out of range are left out, since a tree can't hold them.
fn bounds_of<'a>(capsules: impl IntoIterator<Item = &'a Capsule>) -> Aabb {
    let world = Aabb::around(DVec3::ZERO, DVec3::splat(1e100));
    let of_capsule = |it: &Capsule| Aabb { min: it.from.min(it.to), max: it.from.max(it.to) }.grown(it.radius);
    capsules.into_iter().map(of_capsule).filter(|it| world.contains(it)).fold(Aabb::NOWHERE, Aabb::union)
}

impl World {
    /// The hits of the last tick, in time order. A hitbox strikes each actor once for each time that it opens.
    pub fn strikes(&self) -> &[Strike] {
        &self.hits.strikes
    }

    /// Whether a hitbox was open for any part of the last tick.
    pub fn was_open(&self, hitbox: HitboxId) -> bool {
        self.swept_capsules(hitbox).next().is_some()
    }

    /// The places in the world that a hitbox was swept through in the last tick, in order. Empty if it was closed.
    pub fn swept_capsules(&self, hitbox: HitboxId) -> impl Iterator<Item = Capsule> {
        let swings = &self.hits.swings[self.hits.swings.partition_point(|swing| swing.hitbox < hitbox)..];
        swings.iter().take_while(move |swing| swing.hitbox == hitbox).flat_map(|swing| &swing.path).map(|&(_, it)| it)
    }

    pub(crate) fn begin_hits(&mut self, dt: f64) {
        let (world, hits) = (&self.animation, &mut self.hits);
        hits.swings.clear();
        hits.strikes.clear();
        if world.actors_with_hitboxes().len() > 0 {
            hits.substeps.begin(world, dt, world.actors_with_hitboxes().chain(world.actors_with_hurtboxes()));
        }
    }

    /// Runs `advance`, which moves playbacks on, and notes for which parts of the tick each hitbox is open.
    #[inline]
    pub(crate) fn with_hits_recorded(&mut self, advance: impl FnOnce(&mut Self)) {
        let attackers = self.record_fighters();
        advance(self);
        for id in attackers {
            self.open_hitboxes(id);
        }
    }

    /// An actor, and then each actor that carries it.
    fn chain<'a>(&'a self, actor: &'a Actor) -> impl Iterator<Item = &'a Actor> {
        std::iter::once(actor).chain(self.carriers(actor).map(|(carrier, _)| carrier))
    }

    /// Returns the actors with a hitbox that may open in this tick. Records them, and the hurtboxes that they may reach.
    fn record_fighters(&mut self) -> Vec<ActorId> {
        let may_open = |actor: &Actor, hitbox: &Hitbox| {
            let during = hitbox.options().during.as_deref();
            hitbox.is_enabled() && during.is_none_or(|name| self.chain(actor).any(|link| link.may_open(name)))
        };
        let may_attack = |actor: &&Actor| actor.hitboxes().iter().any(|hitbox| may_open(actor, hitbox));
        let attackers: Vec<ActorId> = self.actors_with_hitboxes().filter(may_attack).map(Actor::id).collect();
        if !attackers.is_empty() {
            self.hits.recorded = self.hurtboxes_in_range(&attackers);
            for &id in attackers.iter().chain(self.hits.recorded.iter().map(|(id, _)| id)) {
                self.hits.substeps.record(&mut self.animation, id);
            }
        }
        attackers
    }

    /// One that is left out, and comes into range after all, is met where the tick leaves it.
    fn hurtboxes_in_range(&self, attackers: &[ActorId]) -> Vec<(ActorId, Aabb)> {
        let mut ranger = Ranger::default();
        let blows = Tree::new(attackers.iter().filter_map(|&id| self.actor(id).ok()).map(|actor| {
            let capsules = Vec::from_iter(actor.hitboxes().iter().filter_map(|hitbox| hitbox.capsule(actor.rig())));
            ranger.bounds(self, actor, &capsules).grown(travel(self, actor).iter().sum())
        }));
        let in_range = |actor: &Actor| {
            let [so_far, ahead] = travel(self, actor);
            let bounds = ranger.bounds(self, actor, &actor.hurtbox()?.capsules(actor.rig())).grown(so_far);
            blows.meets(&bounds.grown(ahead)).then(|| (actor.id(), bounds))
        };
        self.actors_with_hurtboxes().filter_map(in_range).collect()
    }

    fn open_hitboxes(&mut self, id: ActorId) {
        let mut swings = std::mem::take(&mut self.hits.swings);
        for (actor, hitbox) in
            self.actor(id).into_iter().flat_map(|actor| actor.hitboxes().iter().map(move |it| (actor, it)))
        {
            let swing = |span| Swing { hitbox: hitbox.id(), span, path: Vec::new() };
            match hitbox.options().during.as_deref() {
                _ if !hitbox.is_enabled() => {}
                None => swings.push(swing(OpenSpan { from: 0.0, to: 1.0, begins: false })),
                Some(name) => {
                    let mut spans = self.chain(actor).map(|link| self.hits.substeps.open_spans(link, name));
                    swings.extend(spans.find(|spans| !spans.is_empty()).into_iter().flatten().map(swing));
                }
            }
        }
        self.hits.swings = swings;
    }

    /// Sweeps the open hitboxes through the tick. Call this once poses are final.
    pub(crate) fn find_hits(&mut self) {
        if !self.hits.swings.is_empty() {
            let mut swings = std::mem::take(&mut self.hits.swings);
            let begun: Vec<HitboxId> = swings.iter().filter(|it| it.span.begins).map(|it| it.hitbox).collect();
            // A clip may show or hide a weapon, so that is known only now.
            swings.retain(|swing| match (self.actor(swing.hitbox.actor()), self.hitbox(swing.hitbox)) {
                (Ok(owner), Ok(hitbox)) => hitbox.can_open(self, owner),
                _ => false,
            });
            let found = sweep::Sweeper::new(self).run(&mut swings);
            for id in begun {
                if let Ok(hitbox) = self.hitbox_mut(id) {
                    hitbox.struck.clear();
                }
            }
            for (index, strike) in &found.strikes {
                // Only a hitbox's last swing can still be open in the next tick.
                let is_last = swings.get(index + 1).is_none_or(|next| next.hitbox != strike.hitbox);
                if is_last && let Ok(hitbox) = self.hitbox_mut(strike.hitbox) {
                    hitbox.struck.insert(strike.actor);
                }
            }
            if let Some(warning) = found.warning {
                self.warn(warning);
            }
            self.hits.strikes.extend(found.strikes.into_iter().map(|(_, strike)| strike));
            self.hits.swings = swings;
        }
        self.hits.substeps.clear();
        self.hits.recorded.clear();
    }
}
