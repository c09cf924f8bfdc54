//! Handlers: the callbacks that scripts register, how long each lives, and delivering events to them.

mod lookahead;

use std::cell::{Cell, LazyCell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use mlua::{Function, IntoLua, Value};
use rustc_hash::FxHashMap;
use sinew_core::animator::{ActorId, Event, EventKind, PlaybackId};
use sinew_core::error::ensure;

use super::{Cx, api};
use crate::script::Result;

/// How many handlers and tasks may exist at once.
const MAX_REGISTERED: usize = 250_000;
/// Ended handlers are not swept up while there are fewer handlers and tasks than this.
const MIN_COUNT_TO_SWEEP: usize = 1_024;
/// How many rounds of events one tick may have, where each round is caused by the handlers of the round before.
const MAX_ROUNDS: usize = 1_000;

/// What a handler listens to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Topic {
    Update,
    Pose,
    Signal(Arc<str>),
    Actor(ActorId),
    Hitbox(sinew_core::HitboxId),
    Playback(PlaybackId),
}

/// Which of a topic's calls a handler receives.
pub(super) enum Filter {
    Everything,
    Event {
        name: Arc<str>,
        all: bool,
    },
    End,
    /// Every call, but the handler has no Lua function: it steps a state machine, or passes it a signal.
    Machine(Box<super::machines::MachineJob>),
}

/// Where running code came from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Origin {
    /// The load that the code belongs to, or `None` for the code of a spec or the console.
    pub load: Option<u32>,
    /// Whether the code ends when its load is replaced. True for set-up, set-up's tasks, and whatever those register.
    pub ends_with_load: bool,
    /// The actor whose behavior the code came from.
    pub behavior: Option<ActorId>,
    /// The serial number of the set-up task that the code came from.
    pub task: Option<u64>,
}

impl Origin {
    /// The serial number of the set-up task whose family this code is in. A family ends or carries on as a whole.
    pub fn family(self) -> Option<u64> {
        self.task.filter(|_| self.ends_with_load)
    }

    /// Whether the code is set-up itself, which every reload replaces, rather than a task that set-up started.
    pub fn is_setup(self) -> bool {
        self.ends_with_load && self.task.is_none()
    }
}

/// What a handler and a task have in common: they end when cancelled, with their actor, or with their load.
pub(super) struct Lifetime {
    pub origin: Cell<Origin>,
    pub serial: u64,
    pub cancelled: Cell<bool>,
    actor: Option<(ActorId, Rc<ActorLife>)>,
    /// Held so that the strong count of this `Rc` is the number of handlers and tasks.
    _counted: Rc<()>,
}

impl Lifetime {
    pub fn has_actor(&self) -> bool {
        self.actor.is_some()
    }
}

#[derive(Default)]
struct ActorLife {
    ended: Cell<bool>,
    handlers: RefCell<Vec<Weak<Handler>>>,
}

pub(super) struct Handler {
    pub lifetime: Lifetime,
    /// Freed as soon as the handler is cancelled, since its list may never be run, and so swept, again.
    function: RefCell<Option<Function>>,
    filter: Filter,
}

impl Handler {
    pub fn cancel(&self) {
        self.lifetime.cancelled.set(true);
        self.set_function(None);
    }

    pub fn function(&self) -> Option<Function> {
        self.function.borrow().clone()
    }

    pub fn machine_job(&self) -> Option<&super::machines::MachineJob> {
        if let Filter::Machine(job) = &self.filter { Some(job) } else { None }
    }

    /// Replaces the callback, unless the handler is running.
    pub fn set_function(&self, function: Option<Function>) {
        if let Ok(mut own) = self.function.try_borrow_mut() {
            *own = function;
        }
    }
}

/// A topic's handlers. The list is copied on write, so that a handler may add to the list that is being run.
pub(super) type List = Rc<Vec<Rc<Handler>>>;

#[derive(Default)]
pub(super) struct Handlers {
    /// Where the code that is running now came from.
    pub origin: Cell<Origin>,
    /// The events that have been delivered and that the host has yet to take.
    pub dispatched: RefCell<Vec<Event>>,
    lists: RefCell<FxHashMap<Topic, List>>,
    actor_lives: RefCell<FxHashMap<ActorId, Rc<ActorLife>>>,
    serials: Cell<u64>,
    count: Rc<()>,
    /// The count at which ended handlers are next swept up.
    sweep_at: Cell<usize>,
    /// The events being dispatched, sorted by actor. A removed actor's events become `None`.
    pending: RefCell<VecDeque<(ActorId, Option<Event>)>>,
    /// A scratch buffer, kept to avoid allocating on each tick.
    drained: RefCell<Vec<Event>>,
    /// Playbacks that have ended. Their handlers are dropped once they have left their layer.
    ended: RefCell<Vec<PlaybackId>>,
    /// Present only while a load is in progress.
    pub deferred: RefCell<Option<Deferred>>,
    /// Whether this tick has reached [`MAX_ROUNDS`] of events.
    pub at_round_limit: Cell<bool>,
}

/// What a load has done to older handlers and tasks. None of it can be undone, so it waits for the load to commit.
pub(super) struct Deferred {
    /// Handlers and tasks with a lower serial number are older than the load.
    pub first_serial: u64,
    pub actions: Vec<DeferredAction>,
}

pub(super) type DeferredAction = Box<dyn FnOnce(Cx<'_>) -> Result<()>>;

impl Handlers {
    pub fn next_serial(&self) -> u64 {
        self.serials.get()
    }

    /// Exchanges the handlers and events of two games.
    pub fn swap(&self, other: &Self) {
        self.lists.swap(&other.lists);
        self.actor_lives.swap(&other.actor_lives);
        self.pending.swap(&other.pending);
        self.dispatched.swap(&other.dispatched);
        self.ended.swap(&other.ended);
    }

    /// An estimate of the bytes that handlers, tasks, queued events and deferred actions take outside Lua's heap.
    pub fn footprint(&self) -> usize {
        const HANDLER_BYTES: usize = 256;
        let filter =
            |handler: &Rc<Handler>| if let Filter::Event { name, .. } = &handler.filter { name.len() } else { 0 };
        let topic = |topic: &Topic| if let Topic::Signal(name) = topic { name.len() } else { 0 };
        let names: usize =
            self.lists.borrow().iter().map(|(key, list)| topic(key) + list.iter().map(filter).sum::<usize>()).sum();
        let deferred = self.deferred.borrow().as_ref().map_or(0, |deferred| deferred.actions.len());
        let events = self.dispatched.borrow().len() + self.pending.borrow().len();
        names + (Rc::strong_count(&self.count) + deferred) * HANDLER_BYTES + events * size_of::<Event>()
    }
}

impl Cx<'_> {
    /// Makes the lifetime of a new handler or task, which ends with `actor` if one is given. Fails if there are too
    /// many.
    pub(super) fn lifetime(&self, actor: Option<ActorId>) -> Result<Lifetime> {
        let handlers = &self.handlers;
        let count = Rc::strong_count(&handlers.count);
        if count > handlers.sweep_at.get().clamp(MIN_COUNT_TO_SWEEP, MAX_REGISTERED) {
            self.sweep_handlers(|_| true);
            let left = Rc::strong_count(&handlers.count);
            handlers.sweep_at.set(2 * left);
            let room = count <= MAX_REGISTERED || left <= MAX_REGISTERED * 9 / 10;
            ensure!(
                room,
                "there are too many handlers and tasks: the most is {MAX_REGISTERED}; is one added on every tick?"
            );
        }
        let life_of = |actor| handlers.actor_lives.borrow_mut().entry(actor).or_default().clone();
        Ok(Lifetime {
            origin: handlers.origin.clone(),
            serial: handlers.serials.replace(handlers.serials.get() + 1),
            cancelled: Cell::new(false),
            actor: actor.map(|actor| (actor, life_of(actor))),
            _counted: handlers.count.clone(),
        })
    }

    #[inline]
    pub(super) fn is_alive(&self, lifetime: &Lifetime) -> bool {
        let origin = lifetime.origin.get();
        !lifetime.cancelled.get()
            && lifetime.actor.as_ref().is_none_or(|(_, life)| !life.ended.get())
            && !(origin.ends_with_load && self.is_outdated(origin))
    }

    /// Whether this is the code of a load that has been replaced.
    #[inline]
    pub(super) fn is_outdated(&self, origin: Origin) -> bool {
        origin.load.is_some_and(|load| load < self.loads.committed.get())
    }

    /// Runs `action` on the handler or task with this serial number. If a load is in progress and the handler or task
    /// is older, the action is deferred until the load commits.
    pub(super) fn run_or_defer(&self, serial: u64, action: impl FnOnce(Cx<'_>) -> Result<()> + 'static) -> Result<()> {
        if let Some(deferred) = self.handlers.deferred.borrow_mut().as_mut()
            && serial < deferred.first_serial
        {
            deferred.actions.push(Box::new(action));
            return Ok(());
        }
        action(*self)
    }

    pub(super) fn add_handler(
        &self,
        topic: Topic,
        filter: Filter,
        actor: Option<ActorId>,
        function: impl Into<Option<Function>>,
    ) -> Result<Rc<Handler>> {
        let handler =
            Rc::new(Handler { lifetime: self.lifetime(actor)?, function: RefCell::new(function.into()), filter });
        if let Some((_, life)) = &handler.lifetime.actor {
            let mut own = life.handlers.borrow_mut();
            if own.len() == own.capacity() {
                own.retain(|handler| handler.strong_count() > 0);
                let count = own.len();
                own.reserve(count);
            }
            own.push(Rc::downgrade(&handler));
        }
        let mut lists = self.handlers.lists.borrow_mut();
        let list = Rc::make_mut(lists.entry(topic).or_default());
        if list.len() == list.capacity() {
            list.retain(|handler| self.is_alive(&handler.lifetime));
            list.reserve(list.len());
        }
        list.push(handler.clone());
        Ok(handler)
    }

    pub(super) fn handlers_of(&self, topic: &Topic) -> Option<List> {
        self.handlers.lists.borrow().get(topic).cloned()
    }

    /// All handlers that haven't ended, in the order registered.
    pub(super) fn living_handlers(&self) -> Vec<Rc<Handler>> {
        let lists = self.handlers.lists.borrow();
        let mut all: Vec<_> =
            lists.values().flat_map(|list| list.iter()).filter(|it| self.is_alive(&it.lifetime)).cloned().collect();
        all.sort_by_key(|handler| handler.lifetime.serial);
        all
    }

    /// Gives a playback the handlers that it had when its actor was saved.
    pub(super) fn restore_list(&self, playback: &PlaybackId, list: Option<List>) {
        let (mut lists, topic) = (self.handlers.lists.borrow_mut(), Topic::Playback(playback.clone()));
        lists.remove(&topic);
        lists.extend(list.map(|list| (topic, list)));
    }

    /// Cancels the handlers for which `keep` is false, and drops all that have ended.
    pub(super) fn sweep_handlers(&self, keep: impl Fn(&Lifetime) -> bool) {
        self.handlers.lists.borrow_mut().retain(|_, list| {
            for handler in list.iter().filter(|handler| !keep(&handler.lifetime)) {
                handler.cancel();
            }
            Rc::make_mut(list).retain(|handler| self.is_alive(&handler.lifetime));
            !list.is_empty()
        });
    }

    /// Puts the new set-up's handlers ahead of all others. Returns how many handlers still run an older load's code.
    pub(super) fn promote_handlers(&self) -> usize {
        let mut lists = self.handlers.lists.borrow_mut();
        for list in lists.values_mut() {
            Rc::make_mut(list).sort_by_key(|handler| !handler.lifetime.origin.get().is_setup());
        }
        lists
            .values()
            .flat_map(|list| list.iter())
            .filter(|handler| self.is_outdated(handler.lifetime.origin.get()))
            .count()
    }

    pub(super) fn end_handlers_of(&self, actor: ActorId) {
        if let Some(life) = self.handlers.actor_lives.borrow_mut().remove(&actor) {
            life.ended.set(true);
            for handler in life.handlers.take().iter().filter_map(Weak::upgrade) {
                handler.cancel();
            }
        }
        self.handlers.lists.borrow_mut().remove(&Topic::Actor(actor));
    }

    /// Cancels all of a topic's handlers.
    pub(super) fn end_topic(&self, topic: &Topic) {
        let list = self.handlers.lists.borrow_mut().remove(topic);
        for handler in list.iter().flat_map(|list| list.iter()) {
            handler.cancel();
        }
    }

    pub(super) fn forget_events(&self) {
        self.handlers.pending.borrow_mut().clear();
        self.handlers.actor_lives.borrow_mut().clear();
    }

    pub(super) fn run_handlers(&self, topic: &Topic, argument: &Value) -> Result<()> {
        self.run_matching(topic, |_| true, &|| Ok(argument))
    }

    fn run_matching<'a>(
        &self,
        topic: &Topic,
        takes: impl Fn(&Filter) -> bool,
        argument: &dyn Fn() -> Result<&'a Value>,
    ) -> Result<()> {
        let Some(list) = self.handlers_of(topic) else { return Ok(()) };
        let (vm, loading, mut any_ended) = (self.vm(), self.is_loading(), false);
        for (index, handler) in list.iter().enumerate() {
            if index + 1 < list.len() {
                self.prefetch_handlers(&list[index..]);
            }
            if !self.is_alive(&handler.lifetime) {
                any_ended = true;
            } else if takes(&handler.filter) && loading {
                let (handler, argument) = (handler.clone(), argument()?.clone());
                self.run_or_defer(handler.lifetime.serial, move |cx| match cx.is_alive(&handler.lifetime) {
                    true => cx.call_handler(&cx.vm(), &handler, &argument),
                    false => Ok(()),
                })?;
            } else if takes(&handler.filter) && self.profile.is_on.get() {
                self.call_handler_timed(&vm, topic, handler, argument()?)?;
            } else if takes(&handler.filter) {
                self.call_handler(&vm, handler, argument()?)?;
            }
        }
        drop(list);
        if any_ended && let Some(list) = self.handlers.lists.borrow_mut().get_mut(topic) {
            Rc::make_mut(list).retain(|handler| self.is_alive(&handler.lifetime));
        }
        Ok(())
    }

    #[inline]
    fn call_handler(&self, vm: &super::Vm, handler: &Handler, argument: &Value) -> Result<()> {
        // A handler that set-up calls by `emit` is set-up too.
        let origin = if self.in_setup() {
            self.handlers.origin.get()
        } else {
            Origin { ends_with_load: false, ..handler.lifetime.origin.get() }
        };
        let outer = self.handlers.origin.replace(origin);
        let outcome = match &handler.filter {
            Filter::Machine(job) => self.run_machine_job(job),
            _ => handler.function.borrow().as_ref().map_or(Ok(()), |function| vm.call::<()>(function, argument)),
        };
        if handler.lifetime.cancelled.get() {
            handler.set_function(None);
        }
        self.handlers.origin.set(outer);
        outcome.or_else(|error| self.tolerate_if_outdated(&handler.lifetime, "handler", error))
    }

    #[cold]
    fn call_handler_timed(&self, vm: &super::Vm, topic: &Topic, handler: &Handler, argument: &Value) -> Result<()> {
        let source = || match &handler.filter {
            Filter::Machine(job) => self.source_of_machine(job),
            _ => vm.definition_of(&handler.function()?),
        };
        self.timed(super::HandlerKind::of(topic, &handler.filter), source, || self.call_handler(vm, handler, argument))
    }

    /// Passes on the error of a handler or task, unless its code is from before a reload. No save can fix such code, so
    /// it is cancelled with a warning and the run goes on.
    pub(super) fn tolerate_if_outdated(&self, lifetime: &Lifetime, what: &str, error: super::Error) -> Result<()> {
        if !self.is_outdated(lifetime.origin.get()) {
            return Err(error);
        }
        lifetime.cancelled.set(true);
        let warning = format!("a {what} from before the last reload failed and was cancelled: {error}");
        self.tolerate(error, warning);
        Ok(())
    }

    pub(super) fn dispatch(&self) -> Result<()> {
        let outcome = self.dispatch_rounds();
        self.handlers.at_round_limit.set(false);
        let mut ended = self.handlers.ended.borrow_mut();
        if !ended.is_empty() {
            let (world, mut lists) = (self.world(), self.handlers.lists.borrow_mut());
            for id in ended.extract_if(.., |id| world.playback(id).is_none()) {
                lists.remove(&Topic::Playback(id));
            }
        }
        outcome
    }

    fn dispatch_rounds(&self) -> Result<()> {
        for round in 1.. {
            if !self.gather_events() {
                break;
            }
            self.handlers.at_round_limit.set(round >= MAX_ROUNDS);
            // If a handler fails, the remaining events stay pending until the next tick.
            let next = || self.handlers.pending.borrow_mut().pop_front();
            while let Some((_, event)) = next() {
                if let Some(event) = event {
                    self.deliver(event)?;
                }
            }
        }
        Ok(())
    }

    /// Moves the world's events to the pending queue, and returns whether the queue has any events.
    fn gather_events(&self) -> bool {
        let (mut pending, mut drained) = (self.handlers.pending.borrow_mut(), self.handlers.drained.borrow_mut());
        let has_leftovers = !pending.is_empty();
        self.world().drain_events(&mut drained);
        pending.extend(drained.drain(..).map(|event| (event.actor(), Some(event))));
        if has_leftovers {
            pending.make_contiguous().sort_by_key(|(actor, _)| *actor);
        }
        !pending.is_empty()
    }

    /// Fails once event handlers have set each other off for [`MAX_ROUNDS`] in this tick. Call this before anything
    /// that can cause more events, such as starting or seeking a playback.
    #[inline]
    pub(super) fn check_event_rounds(&self) -> Result<()> {
        ensure!(
            !self.handlers.at_round_limit.get(),
            "event handlers have set each other off {MAX_ROUNDS} times in one tick, and would never stop"
        );
        Ok(())
    }

    pub(super) fn deliver(&self, event: Event) -> Result<()> {
        self.handlers.dispatched.borrow_mut().push(event.clone());
        let own = Topic::Playback(event.playback.clone());
        let (fired, from_all) = match &event.kind {
            EventKind::Clip(fired) => (fired, false),
            EventKind::AnyClip(fired) => (fired, true),
            EventKind::Ended(reason) => {
                self.note_ended(&event.playback);
                let reason = reason.name().into_lua(self.lua)?;
                return self.run_matching(&own, |filter| matches!(filter, Filter::End), &|| Ok(&reason));
            }
            _ => return Ok(()),
        };
        let takes = |filter: &Filter| matches!(filter, Filter::Event { name, all } if *all == from_all && **name == *fired.name());
        let table = LazyCell::new(|| Ok(api::event_table(*self, &event)?.map_or(Value::Nil, Value::Table)));
        let argument = || table.as_ref().map_err(super::Error::clone);
        self.run_matching(&own, takes, &argument)?;
        self.run_matching(&Topic::Actor(event.actor()), takes, &argument)
    }

    pub(super) fn note_ended(&self, playback: &PlaybackId) {
        if self.handlers_of(&Topic::Playback(playback.clone())).is_some() {
            self.handlers.ended.borrow_mut().push(playback.clone());
        }
    }

    /// Takes an actor's events out of the pending queue, so that they can be delivered before the actor is removed.
    pub(super) fn take_pending_events(&self, actor: ActorId) -> Vec<Event> {
        let mut pending = self.handlers.pending.borrow_mut();
        let start = pending.partition_point(|(other, _)| *other < actor);
        let own = pending.range_mut(start..).take_while(|(other, _)| *other == actor);
        own.filter_map(|(_, event)| event.take()).collect()
    }
}
