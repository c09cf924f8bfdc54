//! What a script has of an actor besides the world's part: whether set-up declares it, its `state`, the handlers that
//! are saved with it, and all that must go when it is removed.

use std::rc::Rc;
use std::sync::Arc;

use mlua::{Table, Value};

use super::Cx;
use super::handlers::{List, Topic};
use crate::animator::{ActorId, LayerId, PlaybackId};
use crate::error::{Error, Result, ensure};
use crate::world::{ModelId, SavedActor};

const NEEDS_MODEL: &str = "actor: a new actor needs the option \"model\"";

/// An actor as it was, and the handlers that its playbacks had then.
#[derive(Clone)]
pub(super) struct Saved {
    pub actor: Rc<SavedActor>,
    handlers: Rc<[(PlaybackId, Option<List>)]>,
}

impl Cx<'_> {
    /// The actor with this name. Set-up doesn't find one that it has yet to declare.
    pub(super) fn find_actor(&self, name: &str) -> Option<ActorId> {
        let found = self.world().find(name);
        found.filter(|id| !self.awaits_declaration(id))
    }

    pub(super) fn fetch_actor(&self, name: &str) -> Result<ActorId> {
        let names = || self.all_actors().into_iter().filter_map(|id| Some(self.world().actor(id).ok()?.name.clone()));
        self.find_actor(name).ok_or_else(|| Error::unknown("actor", name, names()))
    }

    pub(super) fn all_actors(&self) -> Vec<ActorId> {
        let mut ids: Vec<ActorId> = self.world().actors().map(|actor| actor.id()).collect();
        ids.retain(|id| !self.awaits_declaration(id));
        ids
    }

    /// Makes an actor unless there is one of that name, and then calls `configure`. If that fails, a new one is removed.
    pub(super) fn declare_actor(
        &self,
        name: Option<Arc<str>>,
        model: Option<ModelId>,
        configure: impl FnOnce(ActorId) -> Result<()>,
    ) -> Result<ActorId> {
        let needed_model = || model.ok_or_else(|| Error::new(NEEDS_MODEL));
        let name = name.map_or_else(|| needed_model().map(|model| self.made_up_name(model)), Ok)?;
        ensure!(model.is_some() || self.find_actor(&name).is_some(), "{NEEDS_MODEL}");
        let known = self.world().find(&name);
        let id = known.map_or_else(|| self.world().spawn(&name, needed_model()?), Ok)?;
        if known.is_none() {
            self.memory.add(self.world().actor(id)?.footprint());
        }
        if self.in_setup() {
            self.log_actor(id, name, known.is_none())?;
        }
        let outcome = configure(id);
        if outcome.is_err() && known.is_none() {
            self.remove_actor(id)?;
        }
        outcome.map(|()| id)
    }

    fn log_actor(&self, id: ActorId, name: Arc<str>, made: bool) -> Result<()> {
        if made {
            let earlier = self.setup.previous.borrow_mut().as_mut().and_then(|log| log.groups.swap_remove(&Some(name)));
            self.loads.kept.borrow_mut().revenants.extend(earlier.filter(|group| group.declared).map(|_| id));
        }
        self.with_groups(&id, |group, previous| {
            if made {
                *group = Default::default();
            }
            if !group.declared && (made || previous.is_some_and(|previous| previous.declared)) {
                (group.declared, group.declared_by) = (true, self.behaving());
            }
        })
    }

    /// `mannequin#3` in set-up, the same on every load; `hero/torch#1` in a behavior; `mannequin+12` at run time.
    fn made_up_name(&self, model: ModelId) -> Arc<str> {
        let model = self.world().model_name(model).unwrap_or_default();
        let stem = model.rsplit_once('#').map_or_else(|| model.split('.').next().unwrap_or_default(), |(_, part)| part);
        if self.in_setup() {
            let owner = self.behaving().and_then(|owner| Some(self.world().actor(owner).ok()?.name.clone()));
            let stem = owner.as_ref().map_or_else(|| stem.to_owned(), |owner| format!("{owner}/{stem}"));
            let mut log = self.setup.log.borrow_mut();
            let count = log.groups.entry(owner).or_default().made_up.entry(stem.clone()).or_default();
            *count += 1;
            return format!("{stem}#{count}").into();
        }
        loop {
            let mut kept = self.loads.kept.borrow_mut();
            kept.names_made_up += 1;
            let name = format!("{stem}+{}", kept.names_made_up);
            if self.world().find(&name).is_none() {
                return name.into();
            }
        }
    }

    /// An actor's `state` table, or the script's. Outside set-up its defaults only fill in what is missing.
    pub(super) fn state(&self, actor: Option<ActorId>, defaults: Option<Table>) -> Result<Value> {
        let mode = match self.in_setup() {
            true if actor.is_some() && actor == self.behaving() => "behavior",
            true => "setup",
            false => "fill",
        };
        self.call_prelude("state", (actor.map_or(0, |actor| actor.0), defaults, mode))
    }

    /// Gives an actor's `state` values that go over its behavior's defaults.
    pub(super) fn give_state(&self, actor: ActorId, values: Table) -> Result<()> {
        self.call_prelude("state", (actor.0, values, if self.in_setup() { "setup" } else { "pin" }))
    }

    pub(super) fn save_actor(&self, id: ActorId) -> Result<Saved> {
        let actor = Rc::new(self.world().actor_mut(id)?.save());
        let handlers = self.playbacks_of(id)?.into_iter().map(|id| (id.clone(), self.list(&Topic::Playback(id))));
        Ok(Saved { actor, handlers: handlers.collect() })
    }

    pub(super) fn restore_actor(&self, id: ActorId, saved: &Saved) -> Result<()> {
        // It brings back playbacks that can end again.
        self.check_storm()?;
        let replaced = self.playbacks_of(id)?;
        self.world().restore(id, &saved.actor)?;
        replaced.iter().filter(|&id| self.world().playback(id).is_none()).for_each(|id| self.note_ended(id));
        saved.handlers.iter().for_each(|(id, list)| self.restore_list(id, list.clone()));
        Ok(())
    }

    fn playbacks_of(&self, id: ActorId) -> Result<Vec<PlaybackId>> {
        Ok(self.world().actor(id)?.animator.playbacks().map(|playback| playback.id.clone()).collect())
    }

    /// Ends an actor's intervals and playbacks while its handlers can still hear that, and then removes it.
    pub(super) fn remove_actor(&self, id: ActorId) -> Result<()> {
        let mut events = self.take_pending(id);
        let Ok(name) = self.world().actor(id).map(|actor| actor.name.clone()) else { return Ok(()) };
        self.world().silence(id, &mut events)?;
        let heard = events.into_iter().try_for_each(|event| self.deliver(event));
        // One of those handlers may have removed it already.
        let layers =
            self.world().actor(id).map(|actor| actor.animator.layers.iter().map(|layer| layer.id.clone()).collect());
        let Ok::<Vec<LayerId>, _>(layers) = layers else { return heard };
        self.world().remove(id)?;
        let mut kept = self.loads.kept.borrow_mut();
        kept.behaviors.remove(&id);
        layers.iter().for_each(|layer| drop(kept.machines.remove(layer)));
        drop(kept);
        // That set-up declared it is remembered, so that a reload doesn't bring back what the run removed.
        let mut log = self.setup.log.borrow_mut();
        if self.in_setup() || !log.groups.get(&Some(name.clone())).is_some_and(|group| group.declared) {
            log.groups.swap_remove(&Some(name));
        }
        drop(log);
        let forget = move |cx: Cx<'_>| {
            cx.end_handlers_of(id);
            cx.objects.release_actor(id)?;
            cx.call_prelude::<()>("forget_state", id.0)?;
            cx.close_tasks_of(id)
        };
        if let Some((_, held)) = self.handlers.held.borrow_mut().as_mut() {
            held.push(Box::new(forget));
            return heard;
        }
        heard.and(forget(*self))
    }
}
