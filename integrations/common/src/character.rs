//! Ties an actor to the engine's copy of its model, and keeps the two in the same place.

use std::sync::Arc;

use sinew::asset::Rig;
use sinew::error::bail;
use sinew::glam::{DAffine3, DQuat, DVec3};
use sinew::pose::Pose;
use sinew::text::listed;
use sinew::{Actor, ActorId, Error, Result, Transform, World};

use crate::puppet::Puppet;
use crate::{Change, Level, Part, Run};

/// A position, rotation and scale in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// In metres.
    pub position: DVec3,
    /// A unit quaternion.
    pub rotation: DQuat,
    /// Along its own axes.
    pub scale: DVec3,
}

impl Place {
    /// Takes a matrix apart.
    pub fn of(matrix: DAffine3) -> Self {
        let (scale, rotation, position) = matrix.to_scale_rotation_translation();
        Self { position, rotation: rotation.normalize(), scale }
    }

    /// Scales, then rotates, then moves.
    pub fn matrix(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale, self.rotation, self.position)
    }

    fn of_actor(world: &World, actor: &Actor) -> Self {
        match actor.attachment() {
            Some(_) => Self::of(world.frame(actor).0),
            None => Self { position: actor.position(), rotation: actor.rotation(), scale: actor.scale() },
        }
    }

    /// This place after the same move that took something from `old` to `new`. What didn't change keeps its bits.
    fn moved_like(mut self, old: Self, new: Self) -> Self {
        self.position += new.position - old.position;
        if new.rotation != old.rotation {
            self.rotation = (new.rotation * old.rotation.inverse() * self.rotation).normalize();
        }
        self.scale *= snapped(new.scale / old.scale);
        self
    }
}

/// A ratio of scales, without the rounding that an engine's rotation matrices put into it.
fn snapped(ratio: DVec3) -> DVec3 {
    if ratio.is_finite() && !ratio.abs_diff_eq(DVec3::ONE, 1e-5) { ratio } else { DVec3::ONE }
}

struct Binding {
    actor: ActorId,
    /// Where the engine's model was when it was last read or written.
    shown: Place,
    /// Where the actor was before the last tick.
    previous: Place,
}

/// The engine's copy of one actor.
pub struct Character {
    label: String,
    actor_name: String,
    parts: Vec<Part>,
    /// The scale that the game has given the model, which multiplies the script's.
    game_scale: Option<DVec3>,
    binding: Option<Binding>,
    /// The run's tick count when the actor was first looked for.
    sought_since: Option<u64>,
    /// The rig that `puppet` was made for, or that none could be made for.
    rig: Option<Arc<Rig>>,
    puppet: Option<Puppet>,
}

impl Character {
    /// `label` names the engine's node or entity in messages. An empty `actor_name` means the script's only actor.
    pub fn new(label: String, actor_name: String, parts: Vec<Part>) -> Self {
        Self { label, actor_name, parts, game_scale: None, binding: None, sought_since: None, rig: None, puppet: None }
    }

    /// The actor with this name, or with an empty name the only actor that isn't attached to another.
    pub fn find_actor(world: &World, name: &str) -> Result<ActorId> {
        if !name.is_empty() {
            return world.find(name).ok_or_else(|| Error::unknown("actor", name, world.actors().map(Actor::name)));
        }
        let free: Vec<&Actor> = world.actors().filter(|actor| actor.attachment().is_none()).collect();
        match free[..] {
            [only] => Ok(only.id()),
            [] => bail!("the script has no actor; make one with sinew.actor"),
            _ => {
                let names = listed(&Vec::from_iter(free.iter().map(|actor| actor.name())), 6);
                bail!("the script has several actors ({names}); set \"actor\" to the one that this character shows")
            }
        }
    }

    /// The actor that it shows, once that has been found.
    pub fn actor(&self) -> Option<ActorId> {
        self.binding.as_ref().map(|binding| binding.actor)
    }

    /// Takes a new list of parts, as when the engine has imported the model again.
    pub fn set_parts(&mut self, parts: Vec<Part>) {
        (self.parts, self.rig, self.puppet) = (parts, None, None);
    }

    /// Lets go of its actor, and shows the one with this name from now on. Call it too when the run is replaced.
    pub fn set_actor_name(&mut self, name: String) {
        (self.actor_name, self.binding, self.sought_since) = (name, None, None);
    }

    /// Finds the actor if need be, and moves it as the game has moved the model, which is now at `place`.
    pub fn follow(&mut self, run: &Run, place: Place) {
        if run.is_running() {
            let outcome = self.follow_in(&mut run.host().world_mut(), place);
            // A missing actor gets one tick to appear, since a signal that makes it may be on its way.
            if *self.sought_since.get_or_insert(run.ticks()) < run.ticks() {
                run.report(outcome.map_err(|error| self.blame(run, &error)));
            }
        }
    }

    /// Notes where the actor is, for [`placement`](Self::placement) to interpolate from. Call it just before a tick.
    pub fn begin_tick(&mut self, world: &World) {
        if let Some(binding) = &mut self.binding
            && let Ok(actor) = world.actor(binding.actor)
        {
            binding.previous = Place::of_actor(world, actor);
        }
    }

    /// Where the model belongs, `between` the tick before the last (0) and the last tick (1). After moving it there,
    /// call [`note_shown`](Self::note_shown).
    pub fn placement(&self, world: &World, between: f64) -> Option<Place> {
        let binding = self.binding.as_ref()?;
        let (was, now) = (binding.previous, Place::of_actor(world, world.actor(binding.actor).ok()?));
        let blended = || Place {
            position: was.position.lerp(now.position, between),
            rotation: was.rotation.lerp(now.rotation, between),
            scale: was.scale.lerp(now.scale, between),
        };
        Some(if between >= 1.0 || was == now { now } else { blended() }).filter(|place| place.matrix().is_finite())
    }

    /// Notes where the engine has put the model, so that its rounding isn't taken for a move by the game.
    pub fn note_shown(&mut self, place: Place) {
        if let Some(binding) = &mut self.binding {
            binding.shown = place;
        }
    }

    /// Reports the morph weights and visibility that have changed. It also matches the parts to the actor's model when
    /// that is new, so call it before [`pose`](Self::pose).
    pub fn changes(&mut self, run: &Run, mut apply: impl FnMut(Change)) {
        let world = run.host().world();
        let Some(actor) = self.actor().and_then(|actor| world.actor(actor).ok()) else { return };
        if !self.rig.as_ref().is_some_and(|rig| Arc::ptr_eq(rig, actor.rig())) {
            if let Some(old) = self.puppet.take() {
                old.undo_changes(&mut apply);
            }
            (self.rig, self.puppet) = (Some(actor.rig().clone()), self.make_puppet(run, actor));
        }
        if let Some(puppet) = &mut self.puppet {
            puppet.changes(&world, actor, apply);
        }
    }

    /// Calls `set` with the index and local transform of each part that the pose moves.
    pub fn pose(&self, pose: &Pose, set: impl FnMut(usize, Transform)) {
        if let (Some(rig), Some(puppet)) = (&self.rig, &self.puppet)
            && pose.len() == rig.skeleton().len()
        {
            puppet.pose(pose, set);
        }
    }

    fn make_puppet(&self, run: &Run, actor: &Actor) -> Option<Puppet> {
        match Puppet::new(&actor.rig().file, &self.parts) {
            Ok((puppet, warning)) => {
                warning.into_iter().for_each(|warning| run.log(Level::Warning, format!("{}: {warning}", self.label)));
                Some(puppet)
            }
            Err(error) => {
                run.report(Err(self.blame(run, &error)));
                None
            }
        }
    }

    fn blame(&self, run: &Run, error: &Error) -> Error {
        Error::new(format!("{} can't be animated by {}: {error}", self.label, run.script().display()))
    }

    fn follow_in(&mut self, world: &mut World, place: Place) -> Result<()> {
        if !place.matrix().is_finite() {
            // A model that is scaled to nothing has no rotation to read.
            return Ok(());
        }
        let mut game_scale = *self.game_scale.get_or_insert(snapped(place.scale));
        let (id, wanted) = match self.binding.as_mut().filter(|binding| world.actor(binding.actor).is_ok()) {
            Some(binding) if binding.shown == place => return Ok(()),
            Some(binding) => {
                let shown = std::mem::replace(&mut binding.shown, place);
                binding.previous = binding.previous.moved_like(shown, place);
                game_scale *= snapped(place.scale / shown.scale);
                (binding.actor, Place::of_actor(world, world.actor(binding.actor)?).moved_like(shown, place))
            }
            None => {
                let actor = match Self::find_actor(world, &self.actor_name) {
                    // A script may remove an actor on purpose, and the model then stays as it was.
                    Err(_) if self.binding.is_some() => return Ok(()),
                    found => found?,
                };
                let wanted = Place { scale: world.actor(actor)?.scale() * game_scale, ..place };
                self.binding = Some(Binding { actor, shown: place, previous: wanted });
                (actor, wanted)
            }
        };
        self.game_scale = Some(game_scale);
        let actor = world.actor_mut(id)?;
        if actor.attachment().is_some() {
            return Ok(());
        }
        if wanted.position != actor.position() {
            actor.set_position(wanted.position)?;
        }
        if wanted.scale != actor.scale() {
            actor.set_scale(wanted.scale)?;
        }
        actor.set_rotation(wanted.rotation)
    }
}
