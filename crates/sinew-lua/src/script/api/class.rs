//! Turns a list of members into a Lua type, with a helpful error for each way to misuse it.

use std::sync::Arc;

use mlua::{Function, IntoLua, IntoLuaMulti, Lua, MultiValue, Table, Value};
use sinew_core::error::bail;

use super::shortcut::{self, Shortcut};
use crate::script::args::{check_surplus, describe, expected, with_article};
use crate::script::math::Vector;
use crate::script::vm::native::object::{self, Keys, Receiver};
use crate::script::vm::native::{Floats, Item, bytes_of};
use crate::script::{Cx, Error, Result};

/// A call's arguments, without the object. Those not given are nil.
pub(super) type Args = [Value; 4];

pub(super) type Three = (Value, Value, Value);

type Setter<T> = fn(Cx<'_>, &T, &Value) -> Result<()>;

/// A field or method of a Lua type. Each variant starts with the member's name in Lua.
pub(super) enum Member<T> {
    /// A field that can be read even after the object is removed.
    Always(&'static str, fn(Cx<'_>, &T) -> Result<Value>),
    ReadOnly(&'static str, fn(Cx<'_>, &T) -> Result<Value>),
    /// A field whose value is the same object for its owner's whole life, so it is fetched once and cached.
    Cached(&'static str, fn(Cx<'_>, &T) -> Result<Value>),
    Writable(&'static str, fn(Cx<'_>, &T) -> Result<Value>, Setter<T>),
    /// A field that is always a vector or a quat. It is quicker to read than a `ReadOnly` or `Writable` one.
    Vector(&'static str, fn(Cx<'_>, &T) -> Result<Vector>, Option<Setter<T>>),
    /// A method, with the maximum number of arguments that it takes.
    Method(&'static str, usize, fn(Cx<'_>, &T, &Args) -> Result<Value>),
    /// A method with two results.
    Pair(&'static str, usize, fn(Cx<'_>, &T, &Args) -> Result<(Value, Value)>),
    /// A method with three results.
    Triple(&'static str, usize, fn(Cx<'_>, &T, &Args) -> Result<Three>),
    /// A method written in Lua, with its name in `prelude.lua`.
    Prelude(&'static str, &'static str),
}

impl<T> Member<T> {
    fn name(&self) -> &'static str {
        let (Self::Always(name, _)
        | Self::ReadOnly(name, _)
        | Self::Cached(name, _)
        | Self::Writable(name, ..)
        | Self::Vector(name, ..)
        | Self::Method(name, ..)
        | Self::Pair(name, ..)
        | Self::Triple(name, ..)
        | Self::Prelude(name, _)) = self;
        name
    }

    pub fn is_function(&self) -> bool {
        self.arity().is_some() || matches!(self, Self::Prelude(..))
    }

    /// The name and the maximum number of arguments, if this is a method written in Rust.
    pub fn arity(&self) -> Option<(&'static str, usize)> {
        let (Self::Method(name, arity, _) | Self::Pair(name, arity, _) | Self::Triple(name, arity, _)) = *self else {
            return None;
        };
        Some((name, arity))
    }
}

pub(super) fn names<T>(members: &[Member<T>]) -> impl Iterator<Item = &'static str> {
    members.iter().map(Member::name)
}

/// A handle that scripts hold as an object.
pub(super) trait Class: Clone + 'static {
    const NAME: &'static str;
    const MEMBERS: &'static [Member<Self>];
    const SHORTCUTS: &'static [Shortcut] = &[];

    /// Where scripts should store their own data, for the error that assigning an unknown key gives.
    const KEEP_DATA_IN: Option<&'static str> = None;

    /// Keys that users expect the type to have, each with what to write instead.
    const KEY_HINTS: &'static [(&'static str, &'static str)] = &[];

    /// The name that identifies this object in messages.
    fn label(&self, _cx: Cx<'_>) -> Option<Arc<str>> {
        None
    }

    fn is_alive(&self, _cx: Cx<'_>) -> bool {
        true
    }

    /// Reads a key that is not a member.
    fn index(&self, _cx: Cx<'_>, key: &Value) -> Result<Value> {
        check_key_hints(Self::NAME, Self::KEY_HINTS, key)?;
        Err(no_such_member(Self::NAME, Self::MEMBERS, key))
    }

    /// Writes a key that is not a writable member.
    fn assign(&self, _cx: Cx<'_>, key: &Value, _value: &Value) -> Result<()> {
        check_key_hints(Self::NAME, Self::KEY_HINTS, key)?;
        let error = no_such_member(Self::NAME, Self::MEMBERS, key);
        let is_member = key.as_string().is_some_and(|key| names(Self::MEMBERS).any(|name| *key == name));
        match Self::KEEP_DATA_IN.filter(|_| !is_member) {
            Some(storage) => bail!("{} (keep data of your own in {storage})", error.cause()),
            None => Err(error),
        }
    }

    /// The keys and values that `pairs` gives.
    fn entries(&self, _cx: Cx<'_>) -> Result<Vec<(Arc<str>, Value)>> {
        bail!("pairs can't walk this {}: it is an object, not a table", Self::NAME)
    }
}

/// `name`, for a type whose label is its name.
pub(super) const fn name<T: Class>() -> Member<T> {
    Member::Always("name", |cx, this| cx.pack(this.label(cx).as_deref()))
}

pub(super) const fn alive<T: Class>() -> Member<T> {
    Member::Always("alive", |cx, this| Ok(Value::Boolean(this.is_alive(cx))))
}

fn check_key_hints(owner: &str, hints: &[(&str, &str)], key: &Value) -> Result<()> {
    match hints.iter().find(|(name, _)| bytes_of(key) == Some(name.as_bytes())) {
        Some((name, instead)) => bail!("no member of {owner} named \"{name}\"; use {instead}"),
        None => Ok(()),
    }
}

fn no_such_member<T>(owner: &str, members: &[Member<T>], key: &Value) -> Error {
    match key.as_string().map(|key| key.to_string_lossy()) {
        Some(key) if names(members).any(|name| name == key) => Error::new(format!("{owner}.{key} can't be assigned")),
        Some(key) => Error::unknown(&format!("member of {owner}"), &key, names(members)),
        None => Error::new(format!("{owner} can't be indexed by {}", describe(key))),
    }
}

fn title<T: Class>(cx: Cx<'_>, this: &T) -> String {
    this.label(cx).map_or_else(|| T::NAME.to_owned(), |label| format!("{} \"{label}\"", T::NAME))
}

/// Returns `this`, or an error if what it refers to has been removed.
#[inline]
pub(super) fn require_alive<'a, T: Class>(cx: Cx<'_>, this: &'a T) -> Result<&'a T> {
    if this.is_alive(cx) { Ok(this) } else { Err(Error::new(format!("the {} has been removed", title(cx, this)))) }
}

/// The handle in a value, if it is an object of this type.
#[inline]
pub(super) fn handle<T: Class>(value: &Value) -> Option<T> {
    value.as_userdata().and_then(|_| Item::of(value, |item| item.object::<T>().as_deref().cloned()))
}

/// Reads an argument that must be an object of this type and must not have been removed.
pub(super) fn read<T: Class>(cx: Cx<'_>, value: &Value, what: &str) -> Result<T> {
    let this = handle(value).ok_or_else(|| expected(&with_article(T::NAME), value).during(what))?;
    require_alive(cx, &this)?;
    Ok(this)
}

/// Runs a metamethod or a field's function, which Lua calls only on objects of this type.
#[inline]
fn enter<T: Class, R>(lua: &Lua, this: &Receiver<T>, job: impl FnOnce(Cx<'_>, &T) -> Result<R>) -> mlua::Result<R> {
    Cx::enter(lua, |cx| job(cx, this.get().ok_or_else(|| Error::new(format!("the {} is gone", T::NAME)))?))
}

#[inline]
fn receiver<'a, T: Class>(cx: Cx<'_>, this: &'a Receiver<T>, method: &str) -> Result<&'a T> {
    let misuse = || Error::new(format!("{method} is a method: call it with a colon, as {}:{method}(…)", T::NAME));
    require_alive(cx, this.get().ok_or_else(misuse)?)
}

/// The names of a type's cached fields.
pub(super) fn cached_fields<T: Class>() -> impl Iterator<Item = &'static str> {
    T::MEMBERS.iter().filter(|member| matches!(member, Member::Cached(..))).map(Member::name)
}

fn method<T: Class, R: IntoLuaMulti + 'static>(
    lua: &Lua,
    name: &'static str,
    arity: usize,
    call: fn(Cx<'_>, &T, &Args) -> Result<R>,
) -> mlua::Result<Function> {
    lua.create_function(move |lua, (this, a, b, c, d, rest): (Receiver<T>, Value, Value, Value, Value, MultiValue)| {
        Cx::enter(lua, |cx| {
            let (this, arguments) = (receiver(cx, &this, name)?, [a, b, c, d]);
            check_surplus(name, arity, arguments.iter().chain(&rest))?;
            // A method without arguments, such as `remove`, must work even when memory is full.
            if arity == 0 { call(cx, this, &arguments) } else { cx.within_memory(|| call(cx, this, &arguments)) }
        })
    })
}

fn keys<T: Class>(cx: Cx<'_>) -> Result<Keys> {
    let lua = cx.lua;
    let (ready, getters, setters) =
        (lua.create_table_from(cached_fields::<T>().zip(1..))?, lua.create_table()?, lua.create_table()?);
    for member in T::MEMBERS {
        let (table, function) = match *member {
            Member::Always(_, get) => (&getters, lua.create_function(move |lua, this| enter(lua, &this, get))?),
            Member::ReadOnly(_, get) | Member::Cached(_, get) | Member::Writable(_, get, _) => (
                &getters,
                lua.create_function(move |lua, this| enter(lua, &this, |cx, this| get(cx, require_alive(cx, this)?)))?,
            ),
            Member::Vector(_, get, _) => (
                &getters,
                lua.create_function(move |lua, this| {
                    enter(lua, &this, |cx, this| get(cx, require_alive(cx, this)?).map(Floats::from))
                })?,
            ),
            Member::Method(name, arity, call) => {
                (&ready, shortcut::wrap(cx, T::SHORTCUTS, name, method(lua, name, arity, call)?)?)
            }
            Member::Pair(name, arity, call) => (&ready, method(lua, name, arity, call)?),
            Member::Triple(name, arity, call) => (&ready, method(lua, name, arity, call)?),
            Member::Prelude(_, key) => (&ready, cx.prelude.raw_get(key)?),
        };
        table.raw_set(member.name(), function)?;
        if let Member::Writable(name, _, set) | Member::Vector(name, _, Some(set)) = *member {
            let setter = move |lua: &Lua, (this, value): (Receiver<T>, Value)| {
                enter(lua, &this, |cx, this| cx.within_memory(|| set(cx, require_alive(cx, this)?, &value)))
            };
            setters.raw_set(name, lua.create_function(setter)?)?;
        }
    }
    let read = |lua: &Lua, (this, key): (Receiver<T>, Value)| enter(lua, &this, |cx, this| this.index(cx, &key));
    let write = |lua: &Lua, (this, key, value): (Receiver<T>, Value, Value)| {
        enter(lua, &this, |cx, this| cx.within_memory(|| this.assign(cx, &key, &value)))
    };
    let otherwise = (
        shortcut::wrap(cx, T::SHORTCUTS, "__index", lua.create_function(read)?)?,
        shortcut::wrap(cx, T::SHORTCUTS, "__newindex", lua.create_function(write)?)?,
    );
    Ok(Keys { ready, getters, setters, otherwise })
}

pub(super) fn metatable<T: Class>(cx: Cx<'_>) -> Result<Table> {
    let metatable = object::metatable::<T>(cx.lua, T::NAME, keys::<T>(cx)?)?;
    let to_string = |lua: &Lua, this: Receiver<T>| enter(lua, &this, |cx, this| Ok(title(cx, this)));
    let pairs = |lua: &Lua, this: Receiver<T>| {
        enter(lua, &this, |cx, this| {
            let entries = this.entries(cx)?;
            let keys = lua.create_sequence_from(entries.iter().map(|(key, _)| &**key))?;
            let values = lua.create_sequence_from(entries.into_iter().map(|(_, value)| value))?;
            cx.call_prelude::<Function>("iterator", (keys, values))
        })
    };
    metatable.raw_set("__tostring", cx.lua.create_function(to_string)?)?;
    metatable.raw_set("__pairs", cx.lua.create_function(pairs)?)?;
    Ok(metatable)
}

/// Makes a function for the namespace `table`, whose name in Lua is `owner`.
fn plain_function<R: IntoLuaMulti + 'static>(
    lua: &Lua,
    (table, owner): (&Table, &'static str),
    name: &'static str,
    arity: usize,
    call: fn(Cx<'_>, &(), &Args) -> Result<R>,
) -> mlua::Result<Function> {
    let address = table.to_pointer();
    lua.create_function(move |lua, (a, b, c, d, rest): (Value, Value, Value, Value, MultiValue)| {
        let arguments: Args = [a, b, c, d];
        let explain = |error| match arguments[0].to_pointer() == address {
            true => Error::new(format!("{name} is not a method: call it with a dot, as {owner}.{name}(…)")),
            false => error,
        };
        let checked = check_surplus(name, arity, arguments.iter().chain(&rest));
        Cx::enter(lua, |cx| checked.and_then(|()| cx.within_memory(|| call(cx, &(), &arguments))).map_err(explain))
    })
}

/// A table of functions and fields that belong to no object, such as `sinew.input`. `hints` are as in
/// [`Class::KEY_HINTS`].
pub(super) fn namespace(
    cx: Cx<'_>,
    owner: &'static str,
    members: &'static [Member<()>],
    hints: &'static [(&'static str, &'static str)],
) -> Result<Table> {
    let (lua, table) = (cx.lua, cx.lua.create_table()?);
    for member in members {
        let function = match *member {
            Member::Method(name, arity, call) => plain_function(lua, (&table, owner), name, arity, call)?,
            Member::Pair(name, arity, call) => plain_function(lua, (&table, owner), name, arity, call)?,
            Member::Triple(name, arity, call) => plain_function(lua, (&table, owner), name, arity, call)?,
            Member::Prelude(_, key) => cx.prelude.raw_get(key)?,
            Member::Always(name, get) | Member::Cached(name, get) => {
                table.raw_set(name, get(cx, &())?)?;
                continue;
            }
            Member::ReadOnly(..) | Member::Writable(..) | Member::Vector(..) => continue,
        };
        table.raw_set(member.name(), function)?;
    }
    let find =
        move |key: &Value| bytes_of(key).and_then(|key| members.iter().find(|member| member.name().as_bytes() == key));
    let index = move |lua: &mlua::Lua, (_, key): (Value, Value)| {
        Cx::enter(lua, |cx| match find(&key) {
            Some(Member::ReadOnly(_, get) | Member::Writable(_, get, _)) => get(cx, &()),
            Some(Member::Vector(_, get, _)) => cx.vector(get(cx, &())?),
            _ => check_key_hints(owner, hints, &key).and_then(|()| Err(no_such_member(owner, members, &key))),
        })
    };
    let assign = move |lua: &mlua::Lua, (_, key, value): (Value, Value, Value)| {
        Cx::enter(lua, |cx| match find(&key) {
            Some(Member::Writable(_, _, set) | Member::Vector(_, _, Some(set))) => set(cx, &(), &value),
            _ => Err(no_such_member(owner, members, &key)),
        })
    };
    let metatable = lua
        .create_table_from([("__index", lua.create_function(index)?), ("__newindex", lua.create_function(assign)?)])?;
    table.set_metatable(Some(metatable))?;
    Ok(table)
}

impl Cx<'_> {
    #[inline]
    pub(super) fn pack(&self, value: impl IntoLua) -> Result<Value> {
        Ok(value.into_lua(self.lua)?)
    }

    #[inline]
    pub(super) fn vector(&self, vector: impl Into<Vector>) -> Result<Value> {
        self.pack(vector.into())
    }

    pub(in crate::script) fn sequence(&self, items: impl IntoIterator<Item = Result<Value>>) -> Result<Value> {
        let list = self.lua.create_table()?;
        items.into_iter().try_for_each(|item| Ok::<_, Error>(list.raw_push(item?)?))?;
        Ok(Value::Table(list))
    }
}

/// What a method with no result returns.
pub(super) fn nil(_: ()) -> Value {
    Value::Nil
}
