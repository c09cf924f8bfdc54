//! The math types of scripts (`vec2`, `vec3`, `vec4` and `quat`), and `math` functions that give the same bits on every
//! platform.
//!
//! A vector is an immutable userdata of 64-bit floats. `userdata` moves vectors to and from Lua's stack. The operations
//! are in `vector`, `quat` and `scalar`. A binding returns a [`Vector`], and reads vector arguments through `args`.

mod quat;
mod scalar;
#[cfg(test)]
mod tests;
mod userdata;
mod vector;

use std::fmt;

use glam::{DQuat, DVec2, DVec3, DVec4, Quat, Vec3, Vec4};
use mlua::{IntoLua, Lua, Table};
use sinew_core::asset::Value;

use super::vm::native::set_functions;

/// Which of Lua's four vector types a [`Vector`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Two numbers.
    Vec2,
    /// Three numbers.
    Vec3,
    /// Four numbers.
    Vec4,
    /// A rotation.
    Quat,
}

impl Kind {
    pub(crate) const ALL: [Self; 4] = [Self::Vec2, Self::Vec3, Self::Vec4, Self::Quat];

    /// The type's name in Lua.
    pub fn name(self) -> &'static str {
        ["vec2", "vec3", "vec4", "quat"][self as usize]
    }

    /// The number of components.
    #[inline]
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Vec2 => 2,
            Self::Vec3 => 3,
            Self::Vec4 | Self::Quat => 4,
        }
    }
}

/// A vector or quaternion as Lua holds it. Lanes past its size are zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vector {
    /// Which type it is.
    pub kind: Kind,
    /// The components x, y, z and w.
    pub(crate) lanes: DVec4,
}

impl Vector {
    #[inline]
    fn new(kind: Kind, lanes: DVec4) -> Self {
        let lanes = match kind {
            Kind::Vec2 => DVec4::new(lanes.x, lanes.y, 0.0, 0.0),
            Kind::Vec3 => lanes.with_w(0.0),
            Kind::Vec4 | Kind::Quat => lanes,
        };
        Self { kind, lanes }
    }

    /// Reads a vector, a quaternion, or a plain table of two to four numbers as `{ 1, 2, 3 }` or `{ x = 1, y = 2 }`.
    #[inline]
    pub fn read(value: &mlua::Value) -> Option<Self> {
        userdata::read(value)
    }
}

/// Writes the Lua expression that makes the vector, with 14 significant digits, as Lua prints numbers.
impl Vector {
    /// The names of the vector's components and methods, each with whether it is a method.
    pub(super) fn members(&self) -> Vec<(String, bool)> {
        let components = ["x", "y", "z", "w"].into_iter().take(self.kind.size()).map(|name| (name, false));
        let methods = userdata::method_names(self.kind).map(|name| (name, true));
        components.chain(methods).map(|(name, is_method)| (name.to_owned(), is_method)).collect()
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}(", self.kind.name())?;
        for (index, lane) in self.lanes.to_array()[..self.kind.size()].iter().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            // Adding zero turns -0 into 0.
            let rounded = format!("{lane:.13e}").parse().unwrap_or(*lane) + 0.0;
            match rounded.abs() {
                size if size.is_nan() => f.write_str("nan")?,
                0.0 | 1e-5..1e15 => write!(f, "{rounded}")?,
                _ => write!(f, "{rounded:e}")?,
            }
        }
        f.write_str(")")
    }
}

macro_rules! vector_from {
    ($($source:ty, $kind:ident, $lanes:expr;)*) => {$(
        impl From<$source> for Vector {
            #[inline]
            fn from(value: $source) -> Self {
                let lanes: fn($source) -> DVec4 = $lanes;
                Self { kind: Kind::$kind, lanes: lanes(value) }
            }
        }
    )*};
}
vector_from! {
    DVec2, Vec2, |v| v.extend(0.0).extend(0.0);
    DVec3, Vec3, |v| v.extend(0.0);
    DVec4, Vec4, |v| v;
    DQuat, Quat, DVec4::from;
    Vec3, Vec3, |v| v.as_dvec3().extend(0.0);
    Vec4, Vec4, |v| v.as_dvec4();
    Quat, Quat, |q| q.as_dquat().into();
}

impl From<Vector> for Value {
    fn from(Vector { kind, lanes }: Vector) -> Self {
        match kind {
            Kind::Vec2 => Self::Vec2(lanes.truncate().truncate()),
            Kind::Vec3 => Self::Vec3(lanes.truncate()),
            Kind::Vec4 => Self::Vec4(lanes),
            Kind::Quat => Self::Quat(DQuat::from_vec4(lanes)),
        }
    }
}

/// Converts a Lua value to a [`Value`]: nil, a boolean, a number (finite or not), UTF-8 text, or anything that
/// [`Vector::read`] accepts. Returns `None` for other values.
pub(crate) fn to_value(value: &mlua::Value) -> Option<Value> {
    Some(match value {
        mlua::Value::Nil => Value::Absent,
        mlua::Value::Boolean(flag) => Value::Bool(*flag),
        mlua::Value::Integer(whole) => Value::Number(*whole as f64),
        mlua::Value::Number(number) => Value::Number(*number),
        mlua::Value::String(text) => Value::Text((*text.to_str().ok()?).into()),
        _ => Vector::read(value)?.into(),
    })
}

/// Converts a [`Value`] to a Lua value. A whole number becomes an integer.
pub(crate) fn from_value(lua: &Lua, value: &Value) -> mlua::Result<mlua::Value> {
    const EXACT_INTEGERS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    match *value {
        Value::Absent => Ok(mlua::Nil),
        Value::Bool(flag) => Ok(mlua::Value::Boolean(flag)),
        Value::Number(number) if number.abs() <= EXACT_INTEGERS && (number as i64) as f64 == number => {
            Ok(mlua::Value::Integer(number as i64))
        }
        Value::Number(number) => Ok(mlua::Value::Number(number)),
        Value::Text(ref text) => (**text).into_lua(lua),
        Value::Vec2(vector) => Vector::from(vector).into_lua(lua),
        Value::Vec3(vector) => Vector::from(vector).into_lua(lua),
        Value::Vec4(vector) => Vector::from(vector).into_lua(lua),
        Value::Quat(rotation) => Vector::from(rotation).into_lua(lua),
    }
}

/// Puts the four types into `globals`, and makes `math` deterministic.
pub(super) fn install(lua: &Lua, globals: &Table, math: &Table) -> mlua::Result<()> {
    set_functions(math, scalar::FUNCTIONS)?;
    for kind in Kind::ALL {
        let members = lua.create_table_with_capacity(0, 32)?;
        userdata::define(lua, kind, &members)?;
        globals.raw_set(kind.name(), members)?;
    }
    Ok(())
}
