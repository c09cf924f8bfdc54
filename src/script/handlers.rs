//! The functions that scripts register, who owns them, and calling them.

use std::cell::{Cell, LazyCell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use mlua::{Function, IntoLua, Value};
use rustc_hash::FxHashMap;

use super::{Cx, api};
use crate::animator::{ActorId, Event, EventKind, PlaybackId};
use crate::error::{Result, ensure};
use crate::pose::{prefetch, prefetch_bytes};

/// How many handlers and tasks may exist at once.
const MOST_REGISTERED: usize = 250_000;
/// Ended handlers are not swept up while there are fewer handlers and tasks than this.
const MIN_SWEPT: usize = 1_024;
/// How often in one tick handlers may cause events whose handlers cause more.
const MOST_ROUNDS: usize = 1_000;
/// How many handlers before its turn a handler's memory is asked for.
const AHEAD: usize = 2;
const BYTES_AROUND: usize = 320;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Topic {
    Update,
    Pose,
    Signal(Arc<str>),
    Actor(ActorId),
    Playback(PlaybackId),
}

/// Which of a topic's calls a handler takes.
pub(super) enum Filter {
    Everything,
    Event { name: Arc<str>, all: bool },
    End,
}

/// Where running code came from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Origin {
    /// The load whose code it is. A spec's code and the console's are no load's.
    pub load: Option<u32>,
    /// Whether it goes when that load is replaced: set-up, its tasks, and what those register.
    pub ends_with_load: bool,
    /// The actor whose behavior it came from.
    pub behavior: Option<ActorId>,
    /// The serial of the set-up task that it came from.
    pub task: Option<u64>,
}

impl Origin {
    /// The set-up task that it ends with, or carries on with.
    pub fn family(self) -> Option<u64> {
        self.task.filter(|_| self.ends_with_load)
    }

    /// Whether it is set-up itself, which every reload replaces.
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
    /// Its count is how many there are.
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
    /// Freed as soon as it is cancelled, since its topic may never come up again.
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

    /// Does nothing while the handler is running.
    pub fn set_function(&self, function: Option<Function>) {
        if let Ok(mut own) = self.function.try_borrow_mut() {
            *own = function;
        }
    }
}

/// Shared, so that a handler may add to the list that is being run.
pub(super) type List = Rc<Vec<Rc<Handler>>>;

#[derive(Default)]
pub(super) struct Handlers {
    pub origin: Cell<Origin>,
    pub dispatched: RefCell<Vec<Event>>,
    lists: RefCell<FxHashMap<Topic, List>>,
    actor_lives: RefCell<FxHashMap<ActorId, Rc<ActorLife>>>,
    serials: Cell<u64>,
    count: Rc<()>,
    /// The count at which ended handlers are next swept up.
    sweep_at: Cell<usize>,
    /// The events being dispatched, in order of actor. Those of a removed actor leave holes.
    pending: RefCell<VecDeque<(ActorId, Option<Event>)>>,
    /// Empty between uses, and kept for its memory.
    drained: RefCell<Vec<Event>>,
    /// Playbacks that have ended, whose handlers go once they have left their layer.
    ended: RefCell<Vec<PlaybackId>>,
    /// During a load: the first serial that it gave, and what must wait until it is known to succeed.
    pub held: RefCell<Option<(u64, Vec<Held>)>>,
    /// Whether the handlers now running are answering a storm of events.
    pub storm: Cell<bool>,
}

/// Something that set-up did to an older handler or task.
pub(super) type Held = Box<dyn FnOnce(Cx<'_>) -> Result<()>>;

impl Handlers {
    pub fn next_serial(&self) -> u64 {
        self.serials.get()
    }

    /// About how much memory they take outside Lua's heap, with the events and calls that wait for them.
    pub fn footprint(&self) -> usize {
        const HANDLER_BYTES: usize = 256;
        let filter =
            |handler: &Rc<Handler>| if let Filter::Event { name, .. } = &handler.filter { name.len() } else { 0 };
        let topic = |topic: &Topic| if let Topic::Signal(name) = topic { name.len() } else { 0 };
        let names: usize =
            self.lists.borrow().iter().map(|(key, list)| topic(key) + list.iter().map(filter).sum::<usize>()).sum();
        let held = self.held.borrow().as_ref().map_or(0, |(_, held)| held.len());
        let events = self.dispatched.borrow().len() + self.pending.borrow().len();
        names + (Rc::strong_count(&self.count) + held) * HANDLER_BYTES + events * size_of::<Event>()
    }
}

impl Cx<'_> {
    pub(super) fn lifetime(&self, actor: Option<ActorId>) -> Result<Lifetime> {
        let handlers = &self.handlers;
        let count = Rc::strong_count(&handlers.count);
        if count > handlers.sweep_at.get().clamp(MIN_SWEPT, MOST_REGISTERED) {
            self.sweep_handlers(|_| true);
            let left = Rc::strong_count(&handlers.count);
            handlers.sweep_at.set(2 * left);
            let room = count <= MOST_REGISTERED || left <= MOST_REGISTERED * 9 / 10;
            ensure!(
                room,
                "there are too many handlers and tasks: the most is {MOST_REGISTERED}; is one added on every tick?"
            );
        }
        let lives = |actor| handlers.actor_lives.borrow_mut().entry(actor).or_default().clone();
        Ok(Lifetime {
            origin: handlers.origin.clone(),
            serial: handlers.serials.replace(handlers.serials.get() + 1),
            cancelled: Cell::new(false),
            actor: actor.map(|actor| (actor, lives(actor))),
            _counted: handlers.count.clone(),
        })
    }

    #[inline]
    pub(super) fn lives(&self, lifetime: &Lifetime) -> bool {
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

    /// Does something to a handler or task now, unless it is older than a load under way: then once that succeeds.
    pub(super) fn when_safe(&self, serial: u64, action: impl FnOnce(Cx<'_>) -> Result<()> + 'static) -> Result<()> {
        if let Some((_, held)) = self.handlers.held.borrow_mut().as_mut().filter(|(first, _)| serial < *first) {
            held.push(Box::new(action));
            return Ok(());
        }
        action(*self)
    }

    pub(super) fn add_handler(
        &self,
        topic: Topic,
        filter: Filter,
        actor: Option<ActorId>,
        function: Function,
    ) -> Result<Rc<Handler>> {
        let handler =
            Rc::new(Handler { lifetime: self.lifetime(actor)?, function: RefCell::new(Some(function)), filter });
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
            list.retain(|handler| self.lives(&handler.lifetime));
            list.reserve(list.len());
        }
        list.push(handler.clone());
        Ok(handler)
    }

    pub(super) fn list(&self, topic: &Topic) -> Option<List> {
        self.handlers.lists.borrow().get(topic).cloned()
    }

    /// In the order registered.
    pub(super) fn living_handlers(&self) -> Vec<Rc<Handler>> {
        let lists = self.handlers.lists.borrow();
        let mut all: Vec<_> =
            lists.values().flat_map(|list| list.iter()).filter(|it| self.lives(&it.lifetime)).cloned().collect();
        all.sort_by_key(|handler| handler.lifetime.serial);
        all
    }

    /// Gives a playback the handlers that it had when it was saved.
    pub(super) fn restore_list(&self, playback: &PlaybackId, list: Option<List>) {
        let (mut lists, topic) = (self.handlers.lists.borrow_mut(), Topic::Playback(playback.clone()));
        lists.remove(&topic);
        lists.extend(list.map(|list| (topic, list)));
    }

    /// Cancels the handlers that `keep` refuses, and drops all that have ended.
    pub(super) fn sweep_handlers(&self, keep: impl Fn(&Lifetime) -> bool) {
        self.handlers.lists.borrow_mut().retain(|_, list| {
            list.iter().filter(|handler| !keep(&handler.lifetime)).for_each(|handler| handler.cancel());
            Rc::make_mut(list).retain(|handler| self.lives(&handler.lifetime));
            !list.is_empty()
        });
    }

    /// Puts the new set-up's handlers ahead of those that outlived the old one, and counts those.
    pub(super) fn promote_handlers(&self) -> usize {
        let mut lists = self.handlers.lists.borrow_mut();
        lists
            .values_mut()
            .for_each(|list| Rc::make_mut(list).sort_by_key(|handler| !handler.lifetime.origin.get().is_setup()));
        lists
            .values()
            .flat_map(|list| list.iter())
            .filter(|handler| self.is_outdated(handler.lifetime.origin.get()))
            .count()
    }

    pub(super) fn end_handlers_of(&self, actor: ActorId) {
        if let Some(life) = self.handlers.actor_lives.borrow_mut().remove(&actor) {
            life.ended.set(true);
            life.handlers.take().iter().filter_map(Weak::upgrade).for_each(|handler| handler.cancel());
        }
        self.handlers.lists.borrow_mut().remove(&Topic::Actor(actor));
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
        let Some(list) = self.list(topic) else { return Ok(()) };
        let (vm, loading, mut any_ended) = (self.vm(), self.is_loading(), false);
        for (index, handler) in list.iter().enumerate() {
            self.prefetch_handlers(&list[index..]);
            if !self.lives(&handler.lifetime) {
                any_ended = true;
            } else if takes(&handler.filter) && loading {
                let (handler, argument) = (handler.clone(), argument()?.clone());
                self.when_safe(handler.lifetime.serial, move |cx| match cx.lives(&handler.lifetime) {
                    true => cx.call_handler(&cx.vm(), &handler, &argument),
                    false => Ok(()),
                })?;
            } else if takes(&handler.filter) {
                self.call_handler(&vm, handler, argument()?)?;
            }
        }
        drop(list);
        if any_ended && let Some(list) = self.handlers.lists.borrow_mut().get_mut(topic) {
            Rc::make_mut(list).retain(|handler| self.lives(&handler.lifetime));
        }
        Ok(())
    }

    /// Asks for the memory that the next handlers will need: first each one's own, and then what it refers to.
    #[inline]
    fn prefetch_handlers(&self, next: &[Rc<Handler>]) {
        next.get(2 * AHEAD).inspect(|handler| prefetch::<Handler>(handler));
        let Some(handler) = next.get(AHEAD) else { return };
        // Lua's objects lie in the order made, so the function's variables and its actor's object are around it.
        if let Some(function) = &*handler.function.borrow() {
            prefetch_bytes(function.to_pointer().wrapping_byte_sub(BYTES_AROUND).cast(), 2 * BYTES_AROUND);
        }
        if let Some((actor, life)) = &handler.lifetime.actor {
            prefetch(&life.ended);
            self.world().actor(*actor).iter().for_each(|&actor| prefetch(actor));
        }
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
        let outcome = handler.function.borrow().as_ref().map_or(Ok(()), |function| vm.call::<()>(function, argument));
        if handler.lifetime.cancelled.get() {
            handler.set_function(None);
        }
        self.handlers.origin.set(outer);
        outcome.or_else(|error| self.forgive(&handler.lifetime, "handler", error))
    }

    /// No save can mend code from before a reload, so it is cancelled and the run goes on.
    pub(super) fn forgive(&self, lifetime: &Lifetime, what: &str, error: crate::Error) -> Result<()> {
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
        self.handlers.storm.set(false);
        let mut ended = self.handlers.ended.borrow_mut();
        if !ended.is_empty() {
            let (world, mut lists) = (self.world(), self.handlers.lists.borrow_mut());
            ended
                .extract_if(.., |id| world.playback(id).is_none())
                .for_each(|id| drop(lists.remove(&Topic::Playback(id))));
        }
        outcome
    }

    fn dispatch_rounds(&self) -> Result<()> {
        for round in 1.. {
            if !self.gather_events() {
                break;
            }
            self.handlers.storm.set(round >= MOST_ROUNDS);
            // What an error leaves undelivered waits for the next tick.
            let next = || self.handlers.pending.borrow_mut().pop_front();
            while let Some((_, event)) = next() {
                event.map_or(Ok(()), |event| self.deliver(event))?;
            }
        }
        Ok(())
    }

    /// Adds the world's events to those pending, and tells whether there are any.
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

    /// Refuses to start or move a playback when that has been causing events round after round.
    #[inline]
    pub(super) fn check_storm(&self) -> Result<()> {
        ensure!(
            !self.handlers.storm.get(),
            "event handlers have set each other off {MOST_ROUNDS} times in one tick, and would never stop"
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
        };
        let takes = |filter: &Filter| matches!(filter, Filter::Event { name, all } if *all == from_all && **name == *fired.name());
        let table = LazyCell::new(|| Ok(api::event_table(*self, &event)?.map_or(Value::Nil, Value::Table)));
        let argument = || table.as_ref().map_err(crate::Error::clone);
        self.run_matching(&own, takes, &argument)?;
        self.run_matching(&Topic::Actor(event.actor()), takes, &argument)
    }

    pub(super) fn note_ended(&self, playback: &PlaybackId) {
        if self.list(&Topic::Playback(playback.clone())).is_some() {
            self.handlers.ended.borrow_mut().push(playback.clone());
        }
    }

    /// Takes an actor's events out of those being dispatched, so that they can be delivered before it goes.
    pub(super) fn take_pending(&self, actor: ActorId) -> Vec<Event> {
        let mut pending = self.handlers.pending.borrow_mut();
        let start = pending.partition_point(|(other, _)| *other < actor);
        let own = pending.range_mut(start..).take_while(|(other, _)| *other == actor);
        own.filter_map(|(_, event)| event.take()).collect()
    }
}
