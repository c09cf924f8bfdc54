//! Vectors on Lua's stack. Scripts use them too heavily for mlua's userdata, which cost five times as much.

use std::cell::Cell;
use std::ffi::c_int;

use glam::DVec4;
use mlua::{IntoLua, Lua, Table, Value};
use sinew_core::error::bail;

use super::{Kind, Vector, quat, vector};
use crate::script::vm::native::{Arguments, Exit, Floats, Functions, Item, Slot, Stack, native, set_functions};
use crate::script::{Error, Result};

pub(super) const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];
/// Names that other engines give to axes, and what to write here.
const DIRECTIONS: [(&str, &str); 6] = [
    ("up", "vec3.y"),
    ("down", "-vec3.y"),
    ("forward", "vec3.z"),
    ("back", "-vec3.z"),
    ("left", "vec3.x"),
    ("right", "-vec3.x"),
];

impl From<Vector> for Floats {
    #[inline]
    fn from(vector: Vector) -> Self {
        Self { lanes: vector.lanes.into(), tag: vector.kind as u8 }
    }
}

impl IntoLua for Vector {
    #[inline]
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        Floats::from(self).into_lua(lua)
    }
}

#[inline]
fn of_userdata(item: Item<'_>) -> Option<Vector> {
    item.floats().map(|Floats { lanes, tag }| Vector { kind: Kind::ALL[usize::from(tag % 4)], lanes: lanes.into() })
}

/// The lane that a key names: `x` to `w`, or 1 to 4.
#[inline]
fn lane_of(key: Item<'_>) -> Option<usize> {
    match key.text() {
        Some(&[letter @ b'w'..=b'z']) => Some(usize::from(letter - b'w' + 3) % 4),
        Some(_) => None,
        None => usize::try_from(key.integer_or_zero()).ok()?.checked_sub(1).filter(|&lane| lane < 4),
    }
}

/// Reads a plain table that holds components and nothing else.
fn of_table(item: Item<'_>) -> Option<Vector> {
    let (mut lanes, mut given) = (DVec4::ZERO, 0);
    item.table()?.read(|key, value| {
        let lane = lane_of(key).filter(|lane| given & 1 << lane == 0)?;
        lanes[lane] = value.number()?;
        given |= 1 << lane;
        Some(())
    })?;
    let kind = match given {
        0b11 => Kind::Vec2,
        0b111 => Kind::Vec3,
        0b1111 => Kind::Vec4,
        _ => return None,
    };
    Some(Vector { kind, lanes })
}

pub(super) fn read(value: &Value) -> Option<Vector> {
    match value {
        Value::UserData(_) => Item::of(value, of_userdata),
        Value::Table(_) => Item::of(value, of_table),
        _ => None,
    }
}

/// The arguments of an operation, counted from 1.
#[derive(Clone, Copy)]
pub(super) struct Args<'s> {
    all: Arguments<'s>,
    /// The highest position that the operation has read as a number or a vector.
    last_read: &'s Cell<c_int>,
}

impl<'s> Args<'s> {
    #[inline(always)]
    fn read(self, index: c_int) -> Item<'s> {
        self.last_read.set(self.last_read.get().max(index));
        self.all.at(index)
    }

    /// Fails if there are arguments that the operation did not read, by the rule of `args::check_surplus`. The
    /// functions of `math` don't record their reads, so they ignore extra arguments as Lua's do.
    #[cold]
    fn check_surplus(self) -> Result<()> {
        let last = self.last_read.get();
        let is_vector = |index| of_userdata(self.all.at(index)).is_some();
        let first = if is_vector(last) && is_vector(last + 1) { last + 2 } else { last + 1 };
        let is_distance = |key: Item<'_>, _: Item<'_>| (key.text() != Some(b"distance")).then_some(());
        let is_contact = |index| self.all.at(index).table().is_some_and(|table| table.read(is_distance).is_none());
        let first = first + c_int::from(is_vector(last) && is_contact(first));
        match (first..=self.count()).find(|&index| last > 0 && self.given(index)) {
            Some(index) => bail!("argument {index} is one too many: got {}", self.describe(index)),
            None => Ok(()),
        }
    }

    #[inline]
    pub(super) fn count(self) -> c_int {
        self.all.count()
    }

    #[inline]
    pub(super) fn given(self, index: c_int) -> bool {
        !self.all.at(index).is_nil()
    }

    #[inline]
    pub(super) fn as_number(self, index: c_int) -> Option<f64> {
        self.read(index).number()
    }

    /// Reads an integer, but not a float that is whole.
    #[inline]
    pub(super) fn as_integer(self, index: c_int) -> Option<i64> {
        let item = self.read(index);
        item.is_integer().then(|| item.integer_or_zero())
    }

    /// Reads a number or a numeric string, as Lua's own `math` does.
    #[inline]
    pub(super) fn coerced(self, index: c_int) -> Result<f64> {
        self.all.at(index).to_number().ok_or_else(|| self.expected(index, "number"))
    }

    /// Reads a vector userdata, but not a plain table.
    #[inline]
    pub(super) fn as_userdata(self, index: c_int) -> Option<Vector> {
        of_userdata(self.read(index))
    }

    #[inline]
    pub(super) fn as_vector(self, index: c_int) -> Option<Vector> {
        self.as_userdata(index).or_else(|| of_table(self.all.at(index)))
    }

    pub(super) fn as_text(self, index: c_int) -> Option<String> {
        self.all.at(index).text().map(|text| String::from_utf8_lossy(text).into_owned())
    }

    #[inline]
    pub(super) fn number(self, index: c_int) -> Result<f64> {
        self.as_number(index).ok_or_else(|| self.expected(index, "number"))
    }

    #[inline]
    pub(super) fn vector(self, index: c_int) -> Result<Vector> {
        self.as_vector(index).ok_or_else(|| self.expected(index, "vector"))
    }

    /// The lanes of an argument of this kind. A plain table of four numbers passes for a quaternion.
    #[inline(always)]
    pub(super) fn lanes(self, index: c_int, kind: Kind) -> Result<DVec4> {
        let plain = || of_table(self.all.at(index)).filter(|plain| plain.kind.size() == kind.size());
        let vector = self.as_userdata(index).filter(|vector| vector.kind == kind).or_else(plain);
        vector.map(|vector| vector.lanes).ok_or_else(|| self.expected(index, kind.name()))
    }

    /// "a vec3", "a string", "nil" and so on.
    #[cold]
    pub(super) fn describe(self, index: c_int) -> String {
        match self.as_userdata(index) {
            Some(vector) => format!("a {}", vector.kind.name()),
            None if !self.given(index) => "nil".to_owned(),
            None => format!("a {}", self.all.at(index).type_name()),
        }
    }

    #[cold]
    pub(super) fn expected(self, index: c_int, what: &str) -> Error {
        Error::new(format!("argument {index}: expected a {what}, got {}", self.describe(index)))
    }
}

/// What an operation can return.
pub(super) trait Results {
    /// Pushes at most four values, and returns their count.
    fn push(self, stack: &mut Stack<'_>) -> c_int;
}

macro_rules! one_result {
    ($($type:ty => $push:ident,)*) => {$(
        impl Results for $type {
            #[inline]
            fn push(self, stack: &mut Stack<'_>) -> c_int {
                stack.$push(self);
                1
            }
        }
    )*};
}
one_result! {
    Vector => push_floats,
    f64 => push_number,
    bool => push_flag,
    String => push_text,
}

impl Results for (Vector, f64) {
    fn push(self, stack: &mut Stack<'_>) -> c_int {
        let (vector, number) = self;
        vector.push(stack) + number.push(stack)
    }
}

/// A number that keeps its Lua subtype.
pub(super) enum Number {
    Integer(i64),
    Float(f64),
}

impl Results for Number {
    #[inline]
    fn push(self, stack: &mut Stack<'_>) -> c_int {
        match self {
            Self::Integer(integer) => stack.push_integer(integer),
            Self::Float(float) => stack.push_number(float),
        };
        1
    }
}

/// A vector's components, as separate results.
pub(super) struct Unpacked(pub Vector);

impl Results for Unpacked {
    #[inline]
    fn push(self, stack: &mut Stack<'_>) -> c_int {
        (0..self.0.kind.size()).map(|lane| self.0.lanes[lane].push(stack)).sum()
    }
}

/// Runs an operation. Errors are prefixed with `name`, unless it is a metamethod's.
#[inline(always)]
pub(super) fn run<R: Results>(
    stack: &mut Stack<'_>,
    name: &str,
    body: impl FnOnce(Args<'_>) -> Result<R>,
) -> Result<Exit> {
    let args = Args { all: stack.arguments(), last_read: &Cell::new(0) };
    let checked = body(args).and_then(|results| match args.count() > args.last_read.get() && !name.starts_with("__") {
        true => args.check_surplus().map(|()| results),
        false => Ok(results),
    });
    match checked {
        Ok(results) => Ok(Exit::Return(results.push(stack))),
        Err(error) => Err(named(error, name)),
    }
}

#[cold]
fn named(error: Error, name: &str) -> Error {
    if name.starts_with("__") { error } else { error.during(name) }
}

/// A list of named native functions, each made from a closure over [`Args`].
macro_rules! functions {
    ($($name:literal => $body:expr,)*) => {
        &[$((
            $name,
            $crate::script::vm::native::native!(|stack| $crate::script::math::userdata::run(stack, $name, $body)),
        )),*]
    };
}
pub(super) use functions;

fn methods(kind: Kind) -> [&'static Functions; 3] {
    match kind {
        Kind::Vec2 => [vector::COMMON, vector::METHODS, vector::VEC2],
        Kind::Vec3 => [vector::COMMON, vector::METHODS, vector::VEC3],
        Kind::Vec4 => [vector::COMMON, vector::METHODS, vector::VEC4],
        Kind::Quat => [vector::COMMON, quat::METHODS, &[]],
    }
}

pub(super) fn method_names(kind: Kind) -> impl Iterator<Item = &'static str> {
    methods(kind).into_iter().flatten().map(|&(name, _)| name)
}

fn constructors(kind: Kind) -> &'static Functions {
    if kind == Kind::Quat { quat::CONSTRUCTORS } else { &[] }
}

fn constants(kind: Kind) -> impl Iterator<Item = (&'static str, DVec4)> {
    let (named, axes): (&[_], _) = match kind {
        Kind::Quat => (&[("identity", DVec4::W)], 0),
        _ => (&[("zero", DVec4::ZERO), ("one", DVec4::ONE)], kind.size()),
    };
    named.iter().copied().chain(COMPONENTS.into_iter().zip(DVec4::AXES).take(axes))
}

#[cold]
fn no_member<'a>(args: Args<'_>, kind: Kind, valid: impl Iterator<Item = &'a str>) -> Error {
    match args.as_text(2) {
        Some(name) => Error::unknown(&format!("{} member", kind.name()), &name, valid),
        None => Error::new(format!("a {} is indexed by a name or by 1 to {}", kind.name(), kind.size())),
    }
}

/// `__index` of a vector. Its upvalue is the table of methods.
#[inline]
fn index(stack: &mut Stack<'_>) -> Result<Exit> {
    let (args, key) = (Args { all: stack.arguments(), last_read: &Cell::new(0) }, stack.argument(2));
    if let Some(lane) = lane_of(key) {
        if let Some(Vector { kind, lanes }) = args.as_userdata(1)
            && lane < kind.size()
        {
            return Ok(Exit::Return(lanes.to_array()[lane].push(stack)));
        }
    } else if stack.upvalue(1).table().and_then(|methods| stack.get(methods, key)).is_some() {
        return Ok(Exit::Return(1));
    }
    check_past_end(args).map(|()| Exit::Return(0))
}

/// Fails for a key that the vector lacks, except for the index just after its last component, where `ipairs` stops.
#[cold]
fn check_past_end(args: Args<'_>) -> Result<()> {
    let (kind, key) = (args.vector(1)?.kind, args.all.at(2));
    if key.is_integer() && key.integer_or_zero() == kind.size() as i64 + 1 {
        return Ok(());
    }
    Err(no_member(args, kind, COMPONENTS.into_iter().take(kind.size()).chain(method_names(kind))))
}

/// `__index` of the globals `vec2`, `vec3`, `vec4` and `quat`. It always fails, suggesting a valid name.
fn unknown_global_member(stack: &Stack<'_>, kind: Kind) -> Result<Exit> {
    let name = stack.argument(2).text().filter(|_| kind == Kind::Vec3);
    if let Some((name, axis)) = DIRECTIONS.iter().find(|(direction, _)| name == Some(direction.as_bytes())) {
        bail!("there is no vec3.{name}; for an actor that has not turned, that is {axis}");
    }
    let own = constants(kind).map(|(name, _)| name).chain(constructors(kind).iter().map(|&(name, _)| name));
    Err(no_member(Args { all: stack.arguments(), last_read: &Cell::new(0) }, kind, own.chain(method_names(kind))))
}

/// The metamethods of the globals `vec2`, `vec3`, `vec4` and `quat`.
fn global_metamethods(kind: Kind) -> &'static Functions {
    macro_rules! of {
        ($kind:expr) => {
            const {
                &[
                    ("__call", native!(|stack| run(stack, $kind.name(), |args| vector::construct(args, $kind)))),
                    ("__index", native!(|stack| unknown_global_member(stack, $kind))),
                ]
            }
        };
    }
    match kind {
        Kind::Vec2 => of!(Kind::Vec2),
        Kind::Vec3 => of!(Kind::Vec3),
        Kind::Vec4 => of!(Kind::Vec4),
        Kind::Quat => of!(Kind::Quat),
    }
}

/// Registers the metatable of one kind, and fills the table that is its global.
pub(super) fn define(lua: &Lua, kind: Kind, global: &Table) -> mlua::Result<()> {
    let own_methods = lua.create_table_with_capacity(0, 16)?;
    for functions in methods(kind) {
        set_functions(&own_methods, functions)?;
        set_functions(global, functions)?;
    }
    set_functions(global, constructors(kind))?;

    let metatable = lua.create_table_with_capacity(0, 16)?;
    set_functions(&metatable, vector::OPERATORS)?;
    metatable.raw_set("__index", native!(index).with_upvalues(lua, own_methods)?)?;
    metatable.raw_set("__name", kind.name())?;
    metatable.raw_set("__metatable", kind.name())?;
    Slot::metatable(kind as u8).fill(lua, metatable)?;

    for (name, lanes) in constants(kind) {
        global.raw_set(name, Vector::new(kind, lanes))?;
    }
    let global_metatable = lua.create_table()?;
    set_functions(&global_metatable, global_metamethods(kind))?;
    global.set_metatable(Some(global_metatable))
}
