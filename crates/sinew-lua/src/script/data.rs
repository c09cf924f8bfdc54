//! The values that pass between scripts and the embedder's functions.

use std::collections::BTreeMap;
use std::rc::Rc;

use mlua::{MultiValue, Table};
use sinew_core::error::{bail, ensure};
use sinew_core::{ActorId, Value};

use super::api::{actor_object, is_actor, read_actor};
use super::args::{Arg, arg, count_read, metered};
use super::math::from_value;
use super::{Cx, Result};

/// A copy of a Lua value, as an argument or a result of the embedder's function, or as a signal's data.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// Nil, a boolean, a number, a string, a vector or a quaternion.
    Value(Value),
    /// A Lua integer. Scripts give one only after [`Host::keep_integers`](crate::Host::keep_integers), and otherwise a number.
    Integer(i64),
    /// An actor.
    Actor(ActorId),
    /// A table whose keys are 1, 2, 3 and so on, or an empty table.
    List(Vec<Data>),
    /// A table whose keys are strings.
    Table(BTreeMap<String, Data>),
}

impl Default for Data {
    /// Nil.
    fn default() -> Self {
        Self::Value(Value::Absent)
    }
}

impl<T: Into<Value>> From<T> for Data {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}

impl Data {
    /// How deeply tables may nest.
    pub const MAX_DEPTH: usize = 32;

    /// A table with these fields.
    pub fn table<'a>(fields: impl IntoIterator<Item = (&'a str, Data)>) -> Self {
        Self::Table(fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    /// A field of a table, or `None` if this is not a table or lacks the field.
    pub fn get(&self, key: &str) -> Option<&Data> {
        if let Self::Table(fields) = self { fields.get(key) } else { None }
    }

    pub(super) fn to_lua(&self, cx: Cx<'_>) -> Result<mlua::Value> {
        self.to_lua_at(cx, 0)
    }

    fn to_lua_at(&self, cx: Cx<'_>, depth: usize) -> Result<mlua::Value> {
        ensure!(depth <= Self::MAX_DEPTH, "tables nest at most {} deep", Self::MAX_DEPTH);
        match self {
            Self::Value(value) => Ok(from_value(cx.lua, value)?),
            Self::Integer(integer) => Ok(mlua::Value::Integer(*integer)),
            Self::Actor(id) => {
                cx.world().actor(*id)?;
                actor_object(cx, *id)
            }
            Self::List(items) => cx.sequence(items.iter().map(|item| item.to_lua_at(cx, depth + 1))),
            Self::Table(fields) => {
                let table = cx.lua.create_table_with_capacity(0, fields.len())?;
                for (key, value) in fields {
                    table.raw_set(key.as_str(), value.to_lua_at(cx, depth + 1)?)?;
                }
                Ok(mlua::Value::Table(table))
            }
        }
    }

    fn read(cx: Cx<'_>, value: &mlua::Value, depth: usize) -> Result<Self> {
        count_read(0)?;
        match value {
            mlua::Value::Table(table) => Self::read_table(cx, table, depth + 1),
            mlua::Value::Integer(integer) if cx.keeps_integers.get() => Ok(Self::Integer(*integer)),
            _ if is_actor(value) => read_actor(cx, value).map(Self::Actor),
            _ => Value::read(value).map(Self::Value),
        }
    }

    fn read_table(cx: Cx<'_>, table: &Table, depth: usize) -> Result<Self> {
        ensure!(depth <= Self::MAX_DEPTH, "tables nest at most {} deep, and none may contain itself", Self::MAX_DEPTH);
        // Sorted, so that the first mistake to be reported is the same on every run.
        let (mut items, mut fields) = (BTreeMap::new(), BTreeMap::new());
        for pair in table.pairs::<mlua::Value, mlua::Value>() {
            match pair? {
                (mlua::Value::Integer(index), value) => items.insert(index, value),
                (mlua::Value::String(key), value) => {
                    count_read(key.as_bytes().len())?;
                    fields.insert(key.to_string_lossy(), value)
                }
                _ => bail!("a table's keys must be strings, or 1, 2, 3 and so on"),
            };
        }
        if fields.is_empty() {
            ensure!(
                items.keys().copied().eq(1..=items.len() as i64),
                "a list's keys must be 1, 2, 3 and so on, with no gaps"
            );
            return items.values().map(|item| Self::read(cx, item, depth)).collect::<Result<_>>().map(Self::List);
        }
        ensure!(items.is_empty(), "a table must be a list or have string keys, not both");
        let read = |(key, value): (String, mlua::Value)| match Self::read(cx, &value, depth) {
            Ok(value) => Ok((key, value)),
            Err(error) if depth == 1 => Err(error.during(key)),
            Err(error) => Err(error),
        };
        fields.into_iter().map(read).collect::<Result<_>>().map(Self::Table)
    }
}

type Function<T> = Rc<dyn Fn(&[T]) -> sinew_core::Result<T>>;

/// A Rust function that the host makes available to scripts as a global.
#[derive(Clone)]
pub(crate) enum HostFunction {
    /// It takes plain values, and so reads a table such as `{ 1, 2, 3 }` as a vector.
    Values(Function<Value>),
    Data(Function<Data>),
}

impl HostFunction {
    pub(super) fn call(&self, cx: Cx<'_>, name: &str, arguments: &MultiValue) -> Result<mlua::Value> {
        match self {
            Self::Values(function) => {
                let read = || arguments.iter().map(|value| arg(value, name)).collect::<Result<Vec<_>>>();
                Ok(from_value(cx.lua, &function(&metered(usize::MAX, read).0?)?)?)
            }
            Self::Data(function) => {
                let read = || arguments.iter().map(|value| Data::read(cx, value, 0)).collect::<Result<Vec<_>>>();
                let arguments = metered(usize::MAX, read).0.map_err(|error| error.during(name))?;
                function(&arguments)?.to_lua(cx)
            }
        }
    }
}

pub(crate) type SignalListener = Rc<dyn Fn(&str, &Data)>;

impl Cx<'_> {
    pub(super) fn tell_signal_listener(&self, signal: &str, data: &mlua::Value) {
        let Some(listener) = self.signal_listener.borrow().clone() else { return };
        listener(signal, &metered(usize::MAX, || Data::read(*self, data, 0)).0.unwrap_or_default());
    }
}
