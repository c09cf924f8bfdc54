//! How a list of members becomes a Lua type whose every misuse is an error that helps.

use std::sync::Arc;

use mlua::{
    AnyUserData, IntoLua, MetaMethod, Table, UserData, UserDataFields, UserDataMethods, UserDataRegistry, Value,
};

use crate::error::{Error, Result, bail};
use crate::script::Cx;
use crate::script::args::{describe, expected};

/// A call's arguments, without the object. Those not given are nil.
pub(super) type Args = [Value; 4];

pub(super) enum Member<T> {
    /// A field that can be read even after the object is removed.
    Always(&'static str, fn(Cx<'_>, &T) -> Result<Value>),
    ReadOnly(&'static str, fn(Cx<'_>, &T) -> Result<Value>),
    Writable(&'static str, fn(Cx<'_>, &T) -> Result<Value>, fn(Cx<'_>, &T, &Value) -> Result<()>),
    Method(&'static str, fn(Cx<'_>, &T, &Args) -> Result<Value>),
    /// A method with two results.
    Pair(&'static str, fn(Cx<'_>, &T, &Args) -> Result<(Value, Value)>),
    /// A method written in the prelude, under this name there.
    Prelude(&'static str, &'static str),
}

impl<T> Member<T> {
    fn name(&self) -> &'static str {
        let (Self::Always(name, _)
        | Self::ReadOnly(name, _)
        | Self::Writable(name, ..)
        | Self::Method(name, _)
        | Self::Pair(name, _)
        | Self::Prelude(name, _)) = self;
        name
    }
}

pub(super) fn names<T>(members: &[Member<T>]) -> impl Iterator<Item = &'static str> {
    members.iter().map(Member::name)
}

/// A handle that scripts hold as an object.
pub(super) trait Class: Clone + 'static {
    const NAME: &'static str;
    const MEMBERS: &'static [Member<Self>];

    /// Where a script should keep what it tries to store in the object.
    const KEEP_DATA_IN: Option<&'static str> = None;

    /// What tells it from others of its type, in messages.
    fn label(&self, _cx: Cx<'_>) -> Option<Arc<str>> {
        None
    }

    fn is_alive(&self, _cx: Cx<'_>) -> bool {
        true
    }

    /// Reads a key that is no member.
    fn index(&self, _cx: Cx<'_>, key: &Value) -> Result<Value> {
        Err(no_such_member(Self::NAME, Self::MEMBERS, key))
    }

    /// Writes a key that is no writable member.
    fn assign(&self, _cx: Cx<'_>, key: &Value, _value: &Value) -> Result<()> {
        let error = no_such_member(Self::NAME, Self::MEMBERS, key);
        let is_member = key.as_string().is_some_and(|key| names(Self::MEMBERS).any(|name| *key == name));
        match Self::KEEP_DATA_IN.filter(|_| !is_member) {
            Some(place) => bail!("{} (keep data of your own in {place})", error.cause()),
            None => Err(error),
        }
    }

    /// What `pairs` walks.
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

#[inline]
pub(super) fn living<'a, T: Class>(cx: Cx<'_>, this: &'a T) -> Result<&'a T> {
    if this.is_alive(cx) { Ok(this) } else { Err(Error::new(format!("the {} has been removed", title(cx, this)))) }
}

pub(super) struct Object<T>(pub T);

/// The handle in a value, if it is an object of this type.
#[inline]
pub(super) fn handle<T: Class>(value: &Value) -> Option<T> {
    value.as_userdata()?.borrow_scoped(|object: &Object<T>| object.0.clone()).ok()
}

/// An argument that must be a living object of this type.
pub(super) fn read<T: Class>(cx: Cx<'_>, value: &Value, what: &str) -> Result<T> {
    let article = if T::NAME.starts_with('a') { "an" } else { "a" };
    let this = handle(value).ok_or_else(|| expected(&format!("{article} {}", T::NAME), value).during(what))?;
    living(cx, &this)?;
    Ok(this)
}

#[inline]
fn receiver<T: Class>(cx: Cx<'_>, value: &Value, method: &str) -> Result<T> {
    let this = handle(value)
        .ok_or_else(|| Error::new(format!("{method} is a method: call it with a colon, as {}:{method}(…)", T::NAME)))?;
    living(cx, &this)?;
    Ok(this)
}

impl<T: Class> UserData for Object<T> {
    fn register(registry: &mut UserDataRegistry<Self>) {
        type Call = (Value, Value, Value, Value, Value);
        for member in T::MEMBERS {
            match *member {
                Member::Always(name, get) => {
                    registry.add_field_method_get(name, move |lua, this| Cx::enter(lua, |cx| get(cx, &this.0)))
                }
                Member::ReadOnly(name, get) | Member::Writable(name, get, _) => {
                    registry.add_field_method_get(name, move |lua, this| {
                        Cx::enter(lua, |cx| get(cx, living(cx, &this.0)?))
                    });
                }
                Member::Method(name, call) => registry.add_function(name, move |lua, (this, a, b, c, d): Call| {
                    Cx::enter(lua, |cx| call(cx, &receiver(cx, &this, name)?, &[a, b, c, d]))
                }),
                Member::Pair(name, call) => registry.add_function(name, move |lua, (this, a, b, c, d): Call| {
                    Cx::enter(lua, |cx| call(cx, &receiver(cx, &this, name)?, &[a, b, c, d]))
                }),
                Member::Prelude(name, key) => {
                    registry.add_field_function_get(name, move |lua, _| {
                        Cx::enter(lua, |cx| Ok(cx.prelude.raw_get::<Value>(key)?))
                    });
                }
            }
            if let Member::Writable(name, _, set) = *member {
                registry.add_field_function_set(name, move |lua, this: AnyUserData, value: Value| {
                    Cx::enter(lua, |cx| set(cx, &receiver(cx, &Value::UserData(this), name)?, &value))
                });
            }
        }
        registry.add_meta_field(MetaMethod::Type, T::NAME);
        registry.add_meta_method(MetaMethod::ToString, |lua, this, ()| Cx::enter(lua, |cx| Ok(title(cx, &this.0))));
        registry
            .add_meta_method(MetaMethod::Index, |lua, this, key: Value| Cx::enter(lua, |cx| this.0.index(cx, &key)));
        registry.add_meta_method(MetaMethod::NewIndex, |lua, this, (key, value): (Value, Value)| {
            Cx::enter(lua, |cx| this.0.assign(cx, &key, &value))
        });
        registry.add_meta_method(MetaMethod::Pairs, |lua, this, ()| {
            let mut entries = Cx::enter(lua, |cx| this.0.entries(cx))?.into_iter();
            lua.create_function_mut(move |_, ()| {
                Ok(entries.next().map(|(key, value)| (key.to_string(), value)).unzip())
            })
        });
    }
}

/// A table of functions and fields that belong to no object, such as `sinew.input`.
pub(super) fn namespace(cx: Cx<'_>, owner: &'static str, members: &'static [Member<()>]) -> Result<Table> {
    type Call = (Value, Value, Value, Value);
    let (lua, table) = (cx.lua, cx.lua.create_table()?);
    for member in members {
        let function = match *member {
            Member::Method(_, call) => {
                lua.create_function(move |lua, (a, b, c, d): Call| Cx::enter(lua, |cx| call(cx, &(), &[a, b, c, d])))?
            }
            Member::Pair(_, call) => {
                lua.create_function(move |lua, (a, b, c, d): Call| Cx::enter(lua, |cx| call(cx, &(), &[a, b, c, d])))?
            }
            Member::Prelude(_, key) => cx.prelude.raw_get(key)?,
            Member::Always(name, get) => {
                table.raw_set(name, get(cx, &())?)?;
                continue;
            }
            Member::ReadOnly(..) | Member::Writable(..) => continue,
        };
        table.raw_set(member.name(), function)?;
    }
    let find = move |key: &Value| key.as_string().and_then(|key| members.iter().find(|member| *key == member.name()));
    let index = move |lua: &mlua::Lua, (_, key): (Value, Value)| {
        Cx::enter(lua, |cx| match find(&key) {
            Some(Member::ReadOnly(_, get) | Member::Writable(_, get, _)) => get(cx, &()),
            _ => Err(no_such_member(owner, members, &key)),
        })
    };
    let assign = move |lua: &mlua::Lua, (_, key, value): (Value, Value, Value)| {
        Cx::enter(lua, |cx| match find(&key) {
            Some(Member::Writable(_, _, set)) => set(cx, &(), &value),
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
    pub(super) fn vector(&self, vector: impl Into<crate::script::math::Vector>) -> Result<Value> {
        self.pack(vector.into())
    }

    pub(super) fn sequence(&self, items: impl IntoIterator<Item = Result<Value>>) -> Result<Value> {
        let list = self.lua.create_table()?;
        items.into_iter().try_for_each(|item| Ok::<_, Error>(list.raw_push(item?)?))?;
        Ok(Value::Table(list))
    }
}

/// What a method with no result returns.
pub(super) fn nil(_: ()) -> Value {
    Value::Nil
}
