//! What a script has of an actor besides the world's part: its behavior, and all that must go when it is removed.

use mlua::{Function, Value};

use super::args::describe;
use super::{Cx, api};
use crate::animator::{ActorId, LayerId};
use crate::error::{Error, Result};

impl Cx<'_> {
    /// Gives an actor a behavior and runs it, unless it has that one.
    pub(super) fn give_behavior(&self, actor: ActorId, module: String) -> Result<()> {
        let given = (module.clone(), self.in_setup());
        let old = self.loads.kept.borrow_mut().behaviors.insert(actor, given.clone());
        if old.as_ref().is_some_and(|old| *old == given || old.0 == module && !self.in_setup()) {
            return Ok(());
        }
        // One that failed is not remembered, or it would fail every later reload.
        self.run_behavior(actor, &module).inspect_err(|_| {
            let behaviors = &mut self.loads.kept.borrow_mut().behaviors;
            if behaviors.remove(&actor).is_some() {
                behaviors.extend(old.map(|old| (actor, old)));
            }
        })
    }

    pub(super) fn run_behavior(&self, actor: ActorId, module: &str) -> Result<()> {
        let (vm, name) = (self.vm(), self.world().actor(actor)?.name.clone());
        let loading = self.handlers.origin.get().load.filter(|_| self.handlers.held.borrow().is_some());
        let load = loading.unwrap_or(self.loads.committed.get());
        let require: Function = self.loaded_globals()?.raw_get("require")?;
        // Whichever actor needs the module first, it draws the same numbers.
        let behavior = self.as_setup(load, &format!("module {module}"), || vm.call::<Value>(&require, module))?;
        let wrong = || {
            Error::new(format!(
                "the behavior \"{module}\" must return function(actor), and returns {}",
                describe(&behavior)
            ))
        };
        let behavior = behavior.as_function().ok_or_else(wrong)?;
        let outer = self.objects.behaving.replace(Some(name.clone()));
        let outcome =
            self.as_setup(load, &format!("actor {name}"), || vm.call(behavior, api::actor_object(*self, actor)?));
        self.objects.behaving.replace(outer);
        outcome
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
