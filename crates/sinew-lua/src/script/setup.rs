//! The log of what set-up writes, declares and plays. The guide in [`load`](super::load) has a worked example.
//!
//! A write applies at once, so that set-up can read it back. When a reload commits, a field that set-up gave the same
//! value as on the previous load gets its run-time value back. A field that set-up no longer writes goes back to its
//! default.

mod checksums;
mod plays;
mod saved;
mod sounds;
mod values;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use sinew_core::animator::{ActorId, LayerId, PlaybackId};
use sinew_core::world::LayerMark;
use sinew_stage::World;

use super::Cx;
use super::carry::SetupTask;
use crate::script::Result;
pub(super) use checksums::Names;
use plays::Played;
pub(super) use saved::SavedLog;
pub(super) use sounds::EmitterHandle;

type Map<K, V> = IndexMap<K, V, FxBuildHasher>;
/// A saved edit of the world, to be applied at commit.
type Change = Rc<dyn Fn(&mut World) -> sinew_core::Result<()>>;

const PLACEMENT_KEYS: [(Part, &str); 2] = [(Part::Itself, "position"), (Part::Itself, "rotation")];

/// The name of the actor that a log entry belongs to, or `None` for the world. Unlike an id, a name still matches after
/// the actor is made again.
type Owner = Option<Arc<str>>;

/// The actor whose behavior made a log entry, or `None` if no behavior did.
type By = Option<ActorId>;

/// A part of an actor or of the world.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Itself,
    /// A noun, such as "layer" or "slot", and a name.
    Named(&'static str, Arc<str>),
    Playback(PlaybackId),
}

/// An object whose fields set-up can write. Its actor and part say where the log files those writes.
pub(super) trait Subject: Clone + 'static {
    fn actor(&self) -> Option<ActorId>;
    fn part(&self) -> Part;
}

/// One field of one kind of subject.
pub(super) struct Field<S, V> {
    pub name: &'static str,
    /// Reads the field's whole state: passing the result to `set` must undo any write, including a fade.
    pub get: fn(&mut World, &S) -> sinew_core::Result<V>,
    pub set: fn(&mut World, &S, V) -> sinew_core::Result<()>,
    /// The value that the field gets when the line that wrote it is deleted. With `None`, the field keeps its value.
    pub default: Option<fn() -> V>,
}

/// A [`Field`] of any type.
pub(super) trait AnyField<S> {
    fn name(&self) -> &'static str;
    /// Sets the field to its default, if it has one and the subject has the field.
    fn reset(&self, world: &mut World, subject: &S);
}

impl<S, V> AnyField<S> for Field<S, V> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn reset(&self, world: &mut World, subject: &S) {
        if let Some(default) = self.default {
            drop((self.set)(world, subject, default()));
        }
    }
}

/// The fields of one kind of subject. A saved game knows a field only by its name, and finds it in such a list.
pub(super) type Fields<S> = &'static [&'static dyn AnyField<S>];

/// Resets the field that is called `name`.
pub(super) fn reset<S: 'static>(world: &mut World, subject: &S, fields: Fields<S>, name: &str) {
    fields.iter().filter(|field| field.name() == name).for_each(|field| field.reset(world, subject));
}

#[derive(Default)]
pub(super) struct Setup {
    /// Whether the running code is set-up.
    pub active: Cell<bool>,
    /// During a reload's set-up, the log of the last load that succeeded.
    pub previous: RefCell<Option<Log>>,
}

/// Everything that one load's set-up did, grouped by actor.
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
    /// How many actor names have been generated from each stem.
    pub generated_names: FxHashMap<String, u32>,
    writes: Map<(Part, &'static str), Write>,
    /// The layers, modifiers and other parts that set-up declares.
    parts: Map<Part, DeclaredPart>,
    /// The parts that this load had to create. What an earlier load wrote to a part of the same name doesn't count.
    made: FxHashSet<Part>,
    /// The calls of `play` and `stop` on each layer, in order.
    plays: FxHashMap<Part, Vec<Played>>,
    /// During a reload: each layer as it was before an edited `play`, in case a later, unedited `play` overrides that
    /// call.
    marks: FxHashMap<Part, Rc<LayerMark>>,
    /// The arguments of the calls that can't be undone, in order.
    calls: FxHashMap<(Part, &'static str), Vec<Rc<dyn Any>>>,
    /// The sounds that set-up plays. Those of a behavior are in its actor's group.
    sounds: sounds::PlayedSounds,
    /// The tasks that set-up starts, in order.
    pub tasks: Vec<Rc<SetupTask>>,
}

#[derive(Clone)]
struct DeclaredPart {
    remove: Change,
    by: By,
}

/// The log's entry for one field.
#[derive(Clone)]
struct Write {
    /// The value, or the call's arguments, that this load wrote last.
    value: Rc<dyn Any>,
    /// What this load wrote first, if it wrote the field more than once.
    first: Option<Rc<dyn Any>>,
    equals: fn(&dyn Any, &dyn Any) -> bool,
    /// The field's value before any load wrote to it.
    original: Rc<dyn Any>,
    /// During a reload: puts back the run-time value that this load's first write replaced.
    restore_live: Option<Change>,
    /// Sets the field to its default.
    reset: Option<Change>,
    /// Set if only one behavior, and no other code, wrote the field.
    by: By,
}

impl Cx<'_> {
    #[inline]
    pub(super) fn in_setup(&self) -> bool {
        self.setup.active.get()
    }

    /// Writes a field. In set-up the write is logged.
    #[inline]
    pub(super) fn write<S: Subject, V: Clone + PartialEq + 'static>(
        &self,
        field: &Field<S, V>,
        subject: &S,
        value: V,
    ) -> Result<()> {
        if !self.in_setup() {
            return Ok((field.set)(&mut self.world(), subject, value)?);
        }
        self.write_by(field, subject, value.clone(), |world| (field.set)(world, subject, value))
    }

    /// Writes a field if there is a value to write.
    pub(super) fn write_given<S: Subject, V: Clone + PartialEq + 'static>(
        &self,
        field: &Field<S, V>,
        subject: &S,
        value: Option<V>,
    ) -> Result<()> {
        value.map_or(Ok(()), |value| self.write(field, subject, value))
    }

    /// Reads a field. If the previous load wrote the field and this reload hasn't yet, the result is the field's
    /// original value, so that a line such as `a.scale = a.scale * 2` counts as unchanged.
    #[inline]
    pub(super) fn read<S: Subject, V: Clone + 'static>(&self, field: &Field<S, V>, subject: &S) -> Result<V> {
        let live = (field.get)(&mut self.world(), subject)?;
        if !self.in_setup() {
            return Ok(live);
        }
        let key = (subject.part(), field.name);
        self.with_groups(subject, |group, previous| {
            let earlier = previous.filter(|_| !group.writes.contains_key(&key)).and_then(|old| old.writes.get(&key));
            earlier.and_then(|write| write.original.downcast_ref().cloned()).unwrap_or(live)
        })
    }

    /// The value or arguments that the running load last wrote this field with.
    pub(super) fn written<S: Subject, V, A: Clone + 'static>(&self, field: &Field<S, V>, subject: &S) -> Option<A> {
        let key = (subject.part(), field.name);
        self.with_groups(subject, |group, _| group.writes.get(&key)?.value.downcast_ref().cloned()).ok()?
    }

    /// Makes a call that can't be undone. In set-up the call is skipped if the previous load made it with the same
    /// arguments.
    pub(super) fn call_once<S: Subject, A: PartialEq + 'static>(
        &self,
        subject: &S,
        name: &'static str,
        arguments: A,
        call: impl FnOnce(&mut World) -> sinew_core::Result<()>,
    ) -> Result<()> {
        if !self.in_setup() {
            return Ok(call(&mut self.world())?);
        }
        let key = (subject.part(), name);
        let earlier = self.with_groups(subject, |group, previous| {
            previous?.calls.get(&key)?.get(group.calls.get(&key).map_or(0, Vec::len)).cloned()
        })?;
        if earlier.is_none_or(|earlier| earlier.downcast_ref() != Some(&arguments)) {
            call(&mut self.world())?;
        }
        self.with_groups(subject, |group, _| group.calls.entry(key).or_default().push(Rc::new(arguments)))
    }

    /// Logs a call of set-up's that overrides its earlier calls of that name. Returns whether the previous load made
    /// all of them so far, with the same arguments.
    pub(super) fn repeats_calls<A: PartialEq + 'static>(
        &self,
        subject: &impl Subject,
        name: &'static str,
        arguments: A,
    ) -> Result<bool> {
        let key = (subject.part(), name);
        self.with_groups(subject, |group, previous| {
            let earlier = previous.and_then(|old| old.calls.get(&key)).map_or(&[][..], Vec::as_slice);
            let calls = group.calls.entry(key).or_default();
            calls.push(Rc::new(arguments));
            let is_same = |(now, then): (&Rc<dyn Any>, &Rc<dyn Any>)| now.downcast_ref::<A>() == then.downcast_ref();
            calls.len() <= earlier.len() && calls.iter().zip(earlier).all(is_same)
        })
    }

    /// Changes a field through a call, such as a fade. The next load counts the call as unchanged if its `arguments`
    /// are equal.
    pub(super) fn write_by<S: Subject, V: Clone + 'static, A: PartialEq + 'static>(
        &self,
        field: &Field<S, V>,
        subject: &S,
        arguments: A,
        call: impl FnOnce(&mut World) -> sinew_core::Result<()>,
    ) -> Result<()> {
        if !self.in_setup() {
            return Ok(call(&mut self.world())?);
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
        let key = (subject.part(), field.name);
        self.with_groups(subject, |group, previous| {
            let earlier = group.writes.get(&key).or_else(|| previous?.writes.get(&key));
            let original = earlier.map_or_else(|| Rc::new(live.clone()) as Rc<dyn Any>, |write| write.original.clone());
            let restore_live = group
                .writes
                .get(&key)
                .map_or_else(|| previous.map(|_| change(live)), |earlier| earlier.restore_live.clone());
            let equals = |a: &dyn Any, b: &dyn Any| a.downcast_ref::<A>() == b.downcast_ref::<A>();
            let reset = field.default.map(|default| change(default()));
            let first = group.writes.get(&key).map(|earlier| earlier.first.as_ref().unwrap_or(&earlier.value).clone());
            let by = self
                .running_behavior()
                .filter(|&by| group.writes.get(&key).is_none_or(|earlier| earlier.by == Some(by)));
            group
                .writes
                .insert(key, Write { value: Rc::new(arguments), first, equals, original, restore_live, reset, by });
        })
    }

    /// Logs that set-up declares a part, which `remove` deletes once set-up stops declaring it. `made` says whether
    /// this call created the part. A part that was created at run time never becomes set-up's.
    pub(super) fn declare<S: Subject>(
        &self,
        subject: &S,
        made: bool,
        remove: fn(&mut World, &S) -> sinew_core::Result<()>,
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
                    .and_modify(|known| known.remove = remove.clone())
                    .or_insert(DeclaredPart { remove, by: self.running_behavior() });
            }
        })
    }

    /// Whether the previous load declared `subject` and the running load hasn't yet. Such a subject is hidden from
    /// set-up, as it would be on a first load.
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

    /// Calls `job` with the log group of the subject's actor and, during a reload, the previous load's group.
    pub(super) fn with_groups<R>(
        &self,
        subject: &impl Subject,
        job: impl FnOnce(&mut Group, Option<&Group>) -> R,
    ) -> Result<R> {
        let owner = match subject.actor().map(|id| self.world().actor(id).map(|actor| actor.shared_name())) {
            // Set-up may hold a playback whose actor is gone. Such a playback is logged under the world.
            Some(Err(_)) if matches!(subject.part(), Part::Playback(_)) => None,
            owner => owner.transpose()?,
        };
        let previous = self.setup.previous.borrow();
        let previous = previous.as_ref().and_then(|log| log.groups.get(&owner));
        Ok(job(self.records.borrow_mut().log.groups.entry(owner).or_default(), previous))
    }
}

impl Group {
    /// The names of the parts of one kind, such as "layer", in the order that set-up declared them.
    pub fn declared_names(&self, noun: &str) -> Vec<Arc<str>> {
        let name =
            |part: &Part| if let Part::Named(kind, name) = part { (*kind == noun).then(|| name.clone()) } else { None };
        self.parts.keys().filter_map(name).collect()
    }
}

impl Log {
    /// Whether set-up makes an actor with this name.
    pub fn declares_actor(&self, name: &Arc<str>) -> bool {
        self.groups.get(&Some(name.clone())).is_some_and(|group| group.declared)
    }

    /// An estimate of the log's memory, in bytes.
    pub fn footprint(&self) -> usize {
        const ENTRY_BYTES: usize = 256;
        let entry = |part: &Part| ENTRY_BYTES + if let Part::Named(_, name) = part { name.len() } else { 0 };
        let group = |group: &Group| {
            let calls = group.plays.values().map(Vec::len).chain(group.calls.values().map(Vec::len)).sum::<usize>();
            let parts = group.writes.keys().map(|(part, _)| part).chain(group.parts.keys());
            size_of::<Group>() + (calls + group.tasks.len()) * ENTRY_BYTES + parts.map(entry).sum::<usize>()
        };
        self.groups.iter().map(|(owner, it)| owner.as_deref().map_or(0, str::len) + group(it)).sum()
    }

    /// Undoes the writes that are the same as in `previous`, and resets or removes what only `previous` has. The world
    /// is left changed only where the two logs differ.
    pub fn commit(&mut self, previous: &Self, world: &mut World) {
        // A change fails if its subject is gone, and then there is nothing to change.
        let mut attempt = |change: &Change| drop(change(world));
        let nothing = Group::default();
        for (owner, old) in &previous.groups {
            let new = self.groups.get(owner).unwrap_or(&nothing);
            // Deleting a line that moved an actor a second time, such as its `attach`, uncovers the line that placed
            // the actor first. That is no edit, and must not send the actor back to its starting point.
            for (key, write) in new.writes.iter().filter(|(key, _)| PLACEMENT_KEYS.contains(key)) {
                let first = old.writes.get(key).and_then(|old| old.first.as_deref()).filter(|_| write.first.is_none());
                let uncovered = first.is_some_and(|first| (write.equals)(&*write.value, first));
                if uncovered && let Some(restore) = &write.restore_live {
                    attempt(restore);
                }
            }
            for (_, deleted) in old.writes.iter().filter(|(key, _)| !new.writes.contains_key(*key)) {
                if let Some(reset) = &deleted.reset {
                    attempt(reset);
                }
            }
            for (key, write) in new.writes.iter().rev().filter(|((part, _), _)| !new.made.contains(part)) {
                let unchanged = old.writes.get(key).is_some_and(|old| (write.equals)(&*write.value, &*old.value));
                if unchanged && let Some(restore) = &write.restore_live {
                    attempt(restore);
                }
            }
            // In reverse, since an actor's last layer is the quickest to remove.
            for (_, deleted) in old.parts.iter().rev().filter(|(part, _)| !new.parts.contains_key(*part)) {
                attempt(&deleted.remove);
            }
        }
        for group in self.groups.values_mut() {
            for write in group.writes.values_mut() {
                write.restore_live = None;
            }
            group.marks.clear();
        }
    }

    /// Forgets all that an actor's behavior did, and removes the parts that the behavior declared. Returns the actors
    /// that the behavior declared, for the caller to remove.
    pub fn retire(&mut self, actor: ActorId, world: &mut World) -> Vec<ActorId> {
        let (by, mut made) = (Some(actor), Vec::new());
        for (owner, group) in &mut self.groups {
            group.writes.retain(|_, write| write.by != by);
            for plays in group.plays.values_mut() {
                plays.retain(|played| played.by != by);
            }
            group.tasks.retain(|task| task.by != by);
            for (_, part) in group.parts.extract_if(.., |_, part| part.by == by) {
                drop((part.remove)(world));
            }
            if group.declared_by == by {
                (group.declared, group.declared_by) = (false, None);
                made.extend(owner.as_ref().and_then(|name| world.find(name)));
            }
        }
        if let Some(own) = world.actor(actor).ok().and_then(|actor| self.groups.get_mut(&Some(actor.shared_name()))) {
            own.generated_names.clear();
            own.sounds.clear();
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
