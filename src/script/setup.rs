//! The log of what set-up code writes, declares and plays, by place.
//!
//! A write applies at once, so that set-up reads it back. When a reload commits, each place whose value is what the
//! previous load wrote gets its live value back, and each place that is no longer written goes back to its default.

mod plays;
mod values;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use plays::Played;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Cx;
use super::carry::SetupTask;
use crate::animator::{ActorId, LayerId, PlaybackId};
use crate::error::Result;
use crate::world::{LayerMark, World};

type Map<K, V> = IndexMap<K, V, FxBuildHasher>;
type Change = Rc<dyn Fn(&mut World) -> Result<()>>;

const PLACING: [(Part, &str); 2] = [(Part::Itself, "position"), (Part::Itself, "rotation")];

/// An actor by its name, which outlasts the actor itself, or `None` for the world.
type Owner = Option<Arc<str>>;

/// The actor whose behavior did something, if one did.
type By = Option<ActorId>;

/// A part of an actor or of the world.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Itself,
    /// A noun, such as "layer" or "slot", and a name.
    Named(&'static str, Arc<str>),
    Playback(PlaybackId),
}

/// Something whose fields set-up can write.
pub(super) trait Subject: Clone + 'static {
    fn actor(&self) -> Option<ActorId>;
    fn part(&self) -> Part;
}

/// One field of one kind of subject.
pub(super) struct Field<S, V> {
    pub name: &'static str,
    /// All that must be put back for a write to have changed nothing.
    pub get: fn(&mut World, &S) -> Result<V>,
    pub set: fn(&mut World, &S, V) -> Result<()>,
    /// With none, deleting the line that wrote it leaves it as it is.
    pub default: Option<fn() -> V>,
}

#[derive(Default)]
pub(super) struct Setup {
    /// Whether the running code is set-up.
    pub active: Cell<bool>,
    pub log: RefCell<Log>,
    /// During a reload, the log of the last good load.
    pub previous: RefCell<Option<Log>>,
}

#[derive(Clone, Default)]
pub(super) struct Log {
    pub groups: Map<Owner, Group>,
}

/// What set-up did to one actor, or to the world.
#[derive(Clone, Default)]
pub(super) struct Group {
    /// Whether set-up makes this actor.
    pub declared: bool,
    pub declared_by: By,
    /// How many names have been made up from each stem.
    pub made_up: FxHashMap<String, u32>,
    writes: Map<(Part, &'static str), Write>,
    /// The parts that it declares, each with the way to remove it.
    parts: Map<Part, (Change, By)>,
    /// Those that this load had to make, so that what an earlier one wrote to them says nothing.
    made: FxHashSet<Part>,
    /// The calls of `play` and `stop` on each layer, in order.
    plays: FxHashMap<Part, Vec<Played>>,
    /// During a reload: each layer as it was before an edited call that a later one may cover.
    marks: FxHashMap<Part, Rc<LayerMark>>,
    /// The arguments of the calls that can't be undone, in order.
    calls: FxHashMap<(Part, &'static str), Vec<Rc<dyn Any>>>,
    /// The tasks that it starts, in order.
    pub tasks: Vec<Rc<SetupTask>>,
}

#[derive(Clone)]
struct Write {
    value: Rc<dyn Any>,
    /// What this load first wrote there, if it wrote again.
    first: Option<Rc<dyn Any>>,
    equals: fn(&dyn Any, &dyn Any) -> bool,
    /// What was there before any load wrote.
    original: Rc<dyn Any>,
    /// Puts back what was there before this load first wrote.
    revive: Option<Change>,
    reset: Option<Change>,
    /// Set if only that behavior wrote there.
    by: By,
}

impl Cx<'_> {
    #[inline]
    pub(super) fn in_setup(&self) -> bool {
        self.setup.active.get()
    }

    /// Writes a field, and logs that in set-up.
    #[inline]
    pub(super) fn write<S: Subject, V: Clone + PartialEq + 'static>(
        &self,
        field: &Field<S, V>,
        subject: &S,
        value: V,
    ) -> Result<()> {
        if !self.in_setup() {
            return (field.set)(&mut self.world(), subject, value);
        }
        self.write_by(field, subject, value.clone(), |world| (field.set)(world, subject, value))
    }

    pub(super) fn write_given<S: Subject, V: Clone + PartialEq + 'static>(
        &self,
        field: &Field<S, V>,
        subject: &S,
        value: Option<V>,
    ) -> Result<()> {
        value.map_or(Ok(()), |value| self.write(field, subject, value))
    }

    /// Reads a field. Until a reload writes what the last load wrote, it reads what that load read, so that a line such
    /// as `a.scale = a.scale * 2` counts as unchanged.
    #[inline]
    pub(super) fn read<S: Subject, V: Clone + 'static>(&self, field: &Field<S, V>, subject: &S) -> Result<V> {
        let live = (field.get)(&mut self.world(), subject)?;
        if !self.in_setup() {
            return Ok(live);
        }
        let place = (subject.part(), field.name);
        self.with_groups(subject, |group, previous| {
            let earlier =
                previous.filter(|_| !group.writes.contains_key(&place)).and_then(|old| old.writes.get(&place));
            earlier.and_then(|write| write.original.downcast_ref().cloned()).unwrap_or(live)
        })
    }

    /// The value or arguments that the running load last wrote this field with.
    pub(super) fn written<S: Subject, V, A: Clone + 'static>(&self, field: &Field<S, V>, subject: &S) -> Option<A> {
        let place = (subject.part(), field.name);
        self.with_groups(subject, |group, _| group.writes.get(&place)?.value.downcast_ref().cloned()).ok()?
    }

    /// Makes a call that can't be undone, unless this is set-up and the last load made the same one.
    pub(super) fn call_once<S: Subject, A: PartialEq + 'static>(
        &self,
        subject: &S,
        name: &'static str,
        arguments: A,
        call: impl FnOnce(&mut World) -> Result<()>,
    ) -> Result<()> {
        if !self.in_setup() {
            return call(&mut self.world());
        }
        let place = (subject.part(), name);
        let earlier = self.with_groups(subject, |group, previous| {
            previous?.calls.get(&place)?.get(group.calls.get(&place).map_or(0, Vec::len)).cloned()
        })?;
        if earlier.is_none_or(|earlier| earlier.downcast_ref() != Some(&arguments)) {
            call(&mut self.world())?;
        }
        self.with_groups(subject, |group, _| group.calls.entry(place).or_default().push(Rc::new(arguments)))
    }

    /// Changes a field by a call, such as a fade. `arguments` is what the next load's call is compared with.
    pub(super) fn write_by<S: Subject, V: Clone + 'static, A: PartialEq + 'static>(
        &self,
        field: &Field<S, V>,
        subject: &S,
        arguments: A,
        call: impl FnOnce(&mut World) -> Result<()>,
    ) -> Result<()> {
        if !self.in_setup() {
            return call(&mut self.world());
        }
        let live = (field.get)(&mut self.world(), subject)?;
        call(&mut self.world())?;
        self.log_write(field, subject, live, arguments)
    }

    /// Logs that set-up has just changed a field, whose value was `live`.
    pub(super) fn log_write<S: Subject, V: Clone + 'static, A: PartialEq + 'static>(
        &self,
        field: &Field<S, V>,
        subject: &S,
        live: V,
        arguments: A,
    ) -> Result<()> {
        let change = |value: V| {
            let (set, subject) = (field.set, subject.clone());
            Rc::new(move |world: &mut World| set(world, &subject, value.clone())) as Change
        };
        let place = (subject.part(), field.name);
        self.with_groups(subject, |group, previous| {
            let earlier = group.writes.get(&place).or_else(|| previous?.writes.get(&place));
            let original = earlier.map_or_else(|| Rc::new(live.clone()) as Rc<dyn Any>, |write| write.original.clone());
            let revive = group
                .writes
                .get(&place)
                .map_or_else(|| previous.map(|_| change(live)), |earlier| earlier.revive.clone());
            let equals = |a: &dyn Any, b: &dyn Any| a.downcast_ref::<A>() == b.downcast_ref::<A>();
            let reset = field.default.map(|default| change(default()));
            let first =
                group.writes.get(&place).map(|earlier| earlier.first.as_ref().unwrap_or(&earlier.value).clone());
            let by =
                self.behaving().filter(|&by| group.writes.get(&place).is_none_or(|earlier| earlier.by == Some(by)));
            group.writes.insert(place, Write { value: Rc::new(arguments), first, equals, original, revive, reset, by });
        })
    }

    /// Logs that set-up declares a part, which goes away with `remove` once no set-up does. One that was made at run
    /// time stays so.
    pub(super) fn declare<S: Subject>(
        &self,
        subject: &S,
        made: bool,
        remove: fn(&mut World, &S) -> Result<()>,
    ) -> Result<()> {
        if !self.in_setup() {
            return Ok(());
        }
        let (part, owned) = (subject.part(), subject.clone());
        self.with_groups(subject, |group, previous| {
            if made {
                group.made.insert(part.clone());
            }
            if made || previous.is_some_and(|previous| previous.parts.contains_key(&part)) {
                let remove: Change = Rc::new(move |world| remove(world, &owned));
                group
                    .parts
                    .entry(part)
                    .and_modify(|known| known.0 = remove.clone())
                    .or_insert((remove, self.behaving()));
            }
        })
    }

    /// Whether the last load declared this and the running one has not yet. Set-up is not shown such a thing.
    pub(super) fn awaits_declaration(&self, subject: &impl Subject) -> bool {
        let declares = |group: &Group| match subject.part() {
            Part::Itself => group.declared,
            part => group.parts.contains_key(&part),
        };
        self.in_setup()
            && self.setup.previous.borrow().is_some()
            && self
                .with_groups(subject, |group, previous| previous.is_some_and(declares) && !declares(group))
                .unwrap_or(false)
    }

    /// The names of an actor's parts of one kind that set-up declared, in that order.
    pub(super) fn declared_names(group: &Group, noun: &str) -> Vec<Arc<str>> {
        let name =
            |part: &Part| if let Part::Named(kind, name) = part { (*kind == noun).then(|| name.clone()) } else { None };
        group.parts.keys().filter_map(name).collect()
    }

    pub(super) fn with_groups<R>(
        &self,
        subject: &impl Subject,
        job: impl FnOnce(&mut Group, Option<&Group>) -> R,
    ) -> Result<R> {
        let owner = match subject.actor().map(|id| self.world().actor(id).map(|actor| actor.name.clone())) {
            // Set-up may hold a playback whose actor is gone, and then it is logged with the world.
            Some(Err(_)) if matches!(subject.part(), Part::Playback(_)) => None,
            owner => owner.transpose()?,
        };
        let previous = self.setup.previous.borrow();
        let previous = previous.as_ref().and_then(|log| log.groups.get(&owner));
        Ok(job(self.setup.log.borrow_mut().groups.entry(owner).or_default(), previous))
    }
}

impl Log {
    /// About how much memory it takes.
    pub fn footprint(&self) -> usize {
        const ENTRY_BYTES: usize = 256;
        let entry = |part: &Part| ENTRY_BYTES + if let Part::Named(_, name) = part { name.len() } else { 0 };
        let group = |group: &Group| {
            let calls = group.plays.values().map(Vec::len).chain(group.calls.values().map(Vec::len)).sum::<usize>();
            let places = group.writes.keys().map(|(part, _)| part).chain(group.parts.keys());
            size_of::<Group>() + (calls + group.tasks.len()) * ENTRY_BYTES + places.map(entry).sum::<usize>()
        };
        self.groups.iter().map(|(owner, it)| owner.as_deref().map_or(0, str::len) + group(it)).sum()
    }

    /// Leaves the world changed only where this load differs from `previous`.
    pub fn commit(&mut self, previous: &Self, world: &mut World) {
        // A change fails if its subject is gone, and then there is nothing to change.
        let mut attempt = |change: &Change| drop(change(world));
        let nothing = Group::default();
        for (owner, old) in &previous.groups {
            let new = self.groups.get(owner).unwrap_or(&nothing);
            // Deleting a line that moved an actor again, such as its `attach`, doesn't send it back to where it was made.
            for (place, write) in new.writes.iter().filter(|(place, _)| PLACING.contains(place)) {
                let first =
                    old.writes.get(place).and_then(|old| old.first.as_deref()).filter(|_| write.first.is_none());
                let uncovered = first.is_some_and(|first| (write.equals)(&*write.value, first));
                write.revive.iter().filter(|_| uncovered).for_each(&mut attempt);
            }
            let dropped = old.writes.iter().filter(|(place, _)| !new.writes.contains_key(*place));
            dropped.filter_map(|(_, write)| write.reset.as_ref()).for_each(&mut attempt);
            for (place, write) in new.writes.iter().rev().filter(|(place, _)| !new.made.contains(&place.0)) {
                let unchanged = old.writes.get(place).is_some_and(|old| (write.equals)(&*write.value, &*old.value));
                write.revive.iter().filter(|_| unchanged).for_each(&mut attempt);
            }
            // The last of an actor's layers is the quickest to remove.
            old.parts
                .iter()
                .rev()
                .filter(|(part, _)| !new.parts.contains_key(*part))
                .for_each(|(_, (remove, _))| attempt(remove));
        }
        for group in self.groups.values_mut() {
            group.writes.values_mut().for_each(|write| write.revive = None);
            group.marks.clear();
        }
    }

    /// Forgets all that an actor's behavior did, and removes the parts that it declared. Returns the actors that it
    /// declared, which are the caller's to remove.
    pub fn retire(&mut self, actor: ActorId, world: &mut World) -> Vec<ActorId> {
        let (by, mut made) = (Some(actor), Vec::new());
        for (owner, group) in &mut self.groups {
            group.writes.retain(|_, write| write.by != by);
            group.plays.values_mut().for_each(|plays| plays.retain(|played| played.by != by));
            group.tasks.retain(|task| task.by != by);
            group.parts.extract_if(.., |_, part| part.1 == by).for_each(|(_, (remove, _))| drop(remove(world)));
            if group.declared_by == by {
                (group.declared, group.declared_by) = (false, None);
                made.extend(owner.as_ref().and_then(|name| world.find(name)));
            }
        }
        if let Some(own) = world.actor(actor).ok().and_then(|actor| self.groups.get_mut(&Some(actor.name.clone()))) {
            own.made_up.clear();
        }
        made
    }
}

impl Subject for () {
    fn actor(&self) -> Option<ActorId> {
        None
    }

    fn part(&self) -> Part {
        Part::Itself
    }
}

impl Subject for ActorId {
    fn actor(&self) -> Option<ActorId> {
        Some(*self)
    }

    fn part(&self) -> Part {
        Part::Itself
    }
}

/// A slot, variable or property of an actor. The field's name tells which.
pub(super) type Named = (ActorId, Arc<str>);

impl Subject for Named {
    fn actor(&self) -> Option<ActorId> {
        Some(self.0)
    }

    fn part(&self) -> Part {
        Part::Named("value", self.1.clone())
    }
}

impl Subject for LayerId {
    fn actor(&self) -> Option<ActorId> {
        Some(LayerId::actor(self))
    }

    fn part(&self) -> Part {
        Part::Named("layer", self.name().into())
    }
}

impl Subject for PlaybackId {
    fn actor(&self) -> Option<ActorId> {
        Some(self.layer().actor())
    }

    fn part(&self) -> Part {
        Part::Playback(self.clone())
    }
}
