//! Lua's values in C.

use std::ffi::c_char;
use std::ptr::null;

use glam::{DQuat, DVec4, Vec4Swizzles};
use sinew_core::{Value, bail, ensure};
use sinew_lua::Data;

use crate::pointers::{read_optional, slice, text};
use crate::registry::Entry;
use crate::returned::Returned;
use crate::status::Result;

/// No value.
pub const SINEW_NIL: u32 = 0;
/// A boolean: `numbers[0]` is 0 or 1.
pub const SINEW_BOOL: u32 = 1;
/// A number, in `numbers[0]`.
pub const SINEW_NUMBER: u32 = 2;
/// A string, in `text`.
pub const SINEW_TEXT: u32 = 3;
/// Two `numbers`.
pub const SINEW_VEC2: u32 = 4;
/// Three `numbers`.
pub const SINEW_VEC3: u32 = 5;
/// Four `numbers`.
pub const SINEW_VEC4: u32 = 6;
/// A rotation, in four `numbers`.
pub const SINEW_QUAT: u32 = 7;
/// An actor, in `actor`.
pub const SINEW_ACTOR: u32 = 8;
/// A list of `count` `items`.
pub const SINEW_LIST: u32 = 9;
/// A table of `count` `items`, each with a `key`.
pub const SINEW_TABLE: u32 = 10;

/// The most values in one tree, counting a shared part each time that it is used.
const MAX_ITEMS: usize = 1 << 20;

/// A copy of a Lua value. Only the fields that its kind names are read. All zeros is nil.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SinewValue {
    /// `SINEW_NIL`, `SINEW_NUMBER` and so on.
    pub kind: u32,
    /// A boolean, a number, a vector or a quaternion.
    pub numbers: [f64; 4],
    /// A string.
    pub text: *const c_char,
    /// An actor's handle.
    pub actor: u64,
    /// The content of a list or a table.
    pub items: *const SinewValue,
    /// How many items there are.
    pub count: usize,
    /// This value's key, if it is an item of a table.
    pub key: *const c_char,
}

impl SinewValue {
    pub(crate) fn of_kind(kind: u32) -> Self {
        Self { kind, numbers: [0.0; 4], text: null(), actor: 0, items: null(), count: 0, key: null() }
    }

    pub(crate) fn of_value(returned: &Returned, value: &Value) -> Self {
        let kind = match value {
            Value::Absent => SINEW_NIL,
            Value::Bool(flag) => {
                return Self { numbers: [f64::from(*flag), 0.0, 0.0, 0.0], ..Self::of_kind(SINEW_BOOL) };
            }
            Value::Number(number) => return Self { numbers: [*number, 0.0, 0.0, 0.0], ..Self::of_kind(SINEW_NUMBER) },
            Value::Text(text) => return Self { text: returned.text(text), ..Self::of_kind(SINEW_TEXT) },
            Value::Vec2(_) => SINEW_VEC2,
            Value::Vec3(_) => SINEW_VEC3,
            Value::Vec4(_) => SINEW_VEC4,
            Value::Quat(_) => SINEW_QUAT,
        };
        Self { numbers: value.numbers().unwrap_or_default().into(), ..Self::of_kind(kind) }
    }

    pub(crate) fn of_fields<'a>(returned: &Returned, fields: impl Iterator<Item = (&'a str, Self)>) -> Self {
        Self::of_items(
            returned,
            SINEW_TABLE,
            fields.map(|(key, value)| Self { key: returned.text(key), ..value }).collect(),
        )
    }

    fn of_items(returned: &Returned, kind: u32, items: Vec<Self>) -> Self {
        Self { count: items.len(), items: returned.array(items), ..Self::of_kind(kind) }
    }

    pub(crate) fn of_data(entry: &Entry, returned: &Returned, data: &Data) -> Self {
        let convert = |data| Self::of_data(entry, returned, data);
        match data {
            Data::Value(value) => Self::of_value(returned, value),
            Data::Integer(integer) => Self::of_value(returned, &Value::Number(*integer as f64)),
            Data::Actor(id) => Self { actor: entry.actor_handle(*id), ..Self::of_kind(SINEW_ACTOR) },
            Data::List(items) => Self::of_items(returned, SINEW_LIST, items.iter().map(convert).collect()),
            Data::Table(fields) => {
                Self::of_fields(returned, fields.iter().map(|(key, value)| (key.as_str(), convert(value))))
            }
        }
    }

    unsafe fn to_value(self) -> Result<Value> {
        let numbers = DVec4::from(self.numbers);
        Ok(match self.kind {
            SINEW_NIL => Value::Absent,
            SINEW_BOOL => Value::Bool(numbers.x != 0.0),
            SINEW_NUMBER => Value::Number(numbers.x),
            SINEW_TEXT => text(self.text, "a value's text")?.into(),
            SINEW_VEC2 => Value::Vec2(numbers.xy()),
            SINEW_VEC3 => Value::Vec3(numbers.xyz()),
            SINEW_VEC4 => Value::Vec4(numbers),
            SINEW_QUAT => Value::Quat(DQuat::from_vec4(numbers)),
            SINEW_ACTOR | SINEW_LIST | SINEW_TABLE => bail!("the value can't be an actor, a list or a table here"),
            other => bail!("{other} is not a kind of value"),
        })
    }

    unsafe fn to_data(self, entry: &Entry, depth: usize, items_left: &mut usize) -> Result<Data> {
        match self.kind {
            SINEW_ACTOR => return Ok(Data::Actor(entry.host.world().actor(entry.actor(self.actor)?)?.id())),
            SINEW_LIST | SINEW_TABLE => {}
            _ => return self.to_value().map(Data::Value),
        }
        ensure!(depth < Data::MAX_DEPTH, "tables nest at most {} deep, and none may contain itself", Data::MAX_DEPTH);
        ensure!(self.count <= *items_left, "a value holds at most {MAX_ITEMS} items");
        *items_left -= self.count;
        let items = slice(self.items, self.count, "a value's items")?.iter();
        let mut convert = |item: &Self| item.to_data(entry, depth + 1, items_left);
        if self.kind == SINEW_LIST {
            return items.map(convert).collect::<Result<_>>().map(Data::List);
        }
        items
            .map(|item| Ok((text(item.key, "an item's key")?.to_owned(), convert(item)?)))
            .collect::<Result<_>>()
            .map(Data::Table)
    }
}

/// Reads a value that is not an actor, a list or a table. Null is nil.
pub(crate) unsafe fn read_value(value: *const SinewValue) -> Result<Value> {
    read_optional(value, "value")?.map_or(Ok(Value::Absent), |value| value.to_value())
}

/// Reads any value. Null is nil.
pub(crate) unsafe fn read_data(entry: &Entry, value: *const SinewValue) -> Result<Data> {
    let mut items_left = MAX_ITEMS;
    read_optional(value, "value")?.map_or(Ok(Data::default()), |value| value.to_data(entry, 0, &mut items_left))
}
