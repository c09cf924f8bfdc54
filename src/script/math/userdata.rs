//! Vectors on Lua's stack. Scripts use them too heavily for mlua's userdata, which cost five times as much.
//!
//! A vector is a userdata of 33 bytes: four floats and its kind. Every other userdata in a Vm is mlua's or Lua's,
//! whose sizes are multiples of a word, so the size alone identifies it.

use std::ffi::c_int;

use glam::DVec4;
use mlua::state::RawLua;
use mlua::{IntoLua, Lua, Table, Value, ffi, lua_CFunction, lua_State};

use super::{Kind, Vector, quat, vector};
use crate::error::{Error, Result};
use crate::script::vm::native::{self, Functions, Slot, set_functions};

#[repr(C, packed)]
#[derive(Clone, Copy)]
struct Stored {
    lanes: [f64; 4],
    kind: Kind,
}

static METATABLES: [Slot; 4] = [const { Slot::new() }; 4];
const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

#[inline]
unsafe fn userdata_at(state: *mut lua_State, index: c_int) -> Option<Vector> {
    unsafe {
        let stored = ffi::lua_touserdata(state, index).cast::<Stored>();
        (!stored.is_null() && ffi::lua_rawlen(state, index) == size_of::<Stored>()).then(|| {
            let Stored { lanes, kind } = stored.read();
            Vector { kind, lanes: lanes.into() }
        })
    }
}

/// The lane that the key at `index` names: `x` to `w`, or 1 to 4.
#[inline]
unsafe fn lane_at(state: *mut lua_State, index: c_int) -> Option<usize> {
    unsafe {
        match native::text_at(state, index) {
            Some(&[letter @ b'w'..=b'z']) => Some(usize::from(letter - b'w' + 3) % 4),
            Some(_) => None,
            None => usize::try_from(ffi::lua_tointeger(state, index)).ok()?.checked_sub(1).filter(|&lane| lane < 4),
        }
    }
}

/// Reads a plain table that holds components and nothing else. `index` is positive.
unsafe fn table_at(state: *mut lua_State, index: c_int) -> Option<Vector> {
    let (mut lanes, mut given) = (DVec4::ZERO, 0);
    unsafe {
        if ffi::lua_type(state, index) != ffi::LUA_TTABLE {
            return None;
        }
        ffi::lua_pushnil(state);
        while ffi::lua_next(state, index) != 0 {
            let is_number = ffi::lua_type(state, -1) == ffi::LUA_TNUMBER;
            let Some(lane) = lane_at(state, -2).filter(|lane| is_number && given & 1 << lane == 0) else {
                ffi::lua_pop(state, 2);
                return None;
            };
            lanes[lane] = ffi::lua_tonumber(state, -1);
            given |= 1 << lane;
            ffi::lua_pop(state, 1);
        }
    }
    let kind =
        [(0b11, Kind::Vec2), (0b111, Kind::Vec3), (0b1111, Kind::Vec4)].into_iter().find(|&(all, _)| all == given);
    kind.map(|(_, kind)| Vector { kind, lanes })
}

pub(super) fn read(value: &Value) -> Option<Vector> {
    if !matches!(value, Value::UserData(_) | Value::Table(_)) {
        return None;
    }
    // SAFETY: the value is on top of the stack, with room to walk it.
    native::on_stack(value, |state| unsafe {
        userdata_at(state, -1).or_else(|| table_at(state, ffi::lua_gettop(state)))
    })?
}

impl IntoLua for Vector {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        // SAFETY: one value is pushed, and popped.
        lua.exec_raw_lua(|lua| unsafe { self.push_into_stack(lua).and_then(|()| lua.pop()) })
    }

    #[inline]
    unsafe fn push_into_stack(self, lua: &RawLua) -> mlua::Result<()> {
        let state = lua.state();
        unsafe {
            if ffi::lua_checkstack(state, 3) == 0 {
                return Err(mlua::Error::StackError);
            }
            native::unbounded(state, || self.push(state));
        }
        Ok(())
    }
}

/// The arguments of a running C function, counted from 1.
#[derive(Clone, Copy)]
pub(super) struct Args(*mut lua_State);

impl Args {
    // SAFETY, for all of these: an `Args` exists only inside `run`, where any small index may be read.

    #[inline]
    pub(super) fn count(self) -> c_int {
        unsafe { ffi::lua_gettop(self.0) }
    }

    #[inline]
    pub(super) fn given(self, index: c_int) -> bool {
        unsafe { ffi::lua_type(self.0, index) > ffi::LUA_TNIL }
    }

    #[inline]
    pub(super) fn as_number(self, index: c_int) -> Option<f64> {
        unsafe { (ffi::lua_type(self.0, index) == ffi::LUA_TNUMBER).then(|| ffi::lua_tonumber(self.0, index)) }
    }

    /// Like Lua's own `math`, this takes a string that spells a number too.
    #[inline]
    pub(super) fn coerced(self, index: c_int) -> Result<f64> {
        let mut is_number = 0;
        let number = unsafe { ffi::lua_tonumberx(self.0, index, &mut is_number) };
        if is_number == 0 { Err(self.expected(index, "number")) } else { Ok(number) }
    }

    /// A real vector, not a plain table.
    #[inline]
    pub(super) fn as_userdata(self, index: c_int) -> Option<Vector> {
        unsafe { userdata_at(self.0, index) }
    }

    #[inline]
    pub(super) fn as_vector(self, index: c_int) -> Option<Vector> {
        self.as_userdata(index).or_else(|| unsafe { table_at(self.0, index) })
    }

    pub(super) fn as_text(self, index: c_int) -> Option<String> {
        unsafe { native::text_at(self.0, index).map(|text| String::from_utf8_lossy(text).into_owned()) }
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
    #[inline]
    pub(super) fn lanes(self, index: c_int, kind: Kind) -> Result<DVec4> {
        let plain = || unsafe { table_at(self.0, index) }.filter(|plain| plain.kind.size() == kind.size());
        let vector = self.as_userdata(index).filter(|vector| vector.kind == kind).or_else(plain);
        vector.map(|vector| vector.lanes).ok_or_else(|| self.expected(index, kind.name()))
    }

    /// "a vec3", "a string", "nil" and so on.
    #[cold]
    pub(super) fn describe(self, index: c_int) -> String {
        match self.as_userdata(index) {
            Some(vector) => format!("a {}", vector.kind.name()),
            None if !self.given(index) => "nil".to_owned(),
            None => unsafe {
                format!("a {}", std::ffi::CStr::from_ptr(ffi::luaL_typename(self.0, index)).to_string_lossy())
            },
        }
    }

    #[cold]
    pub(super) fn expected(self, index: c_int, what: &str) -> Error {
        Error::new(format!("argument {index}: expected a {what}, got {}", self.describe(index)))
    }
}

/// What an operation can return.
pub(super) trait Results {
    /// Pushes at most four values, and counts them.
    unsafe fn push(self, state: *mut lua_State) -> c_int;
}

impl Results for Vector {
    #[inline]
    unsafe fn push(self, state: *mut lua_State) -> c_int {
        unsafe {
            let stored = ffi::lua_newuserdatauv(state, size_of::<Stored>(), 0).cast::<Stored>();
            stored.write(Stored { lanes: self.lanes.into(), kind: self.kind });
            METATABLES[self.kind as usize].push(state);
            ffi::lua_setmetatable(state, -2);
        }
        1
    }
}

impl Results for f64 {
    #[inline]
    unsafe fn push(self, state: *mut lua_State) -> c_int {
        unsafe { ffi::lua_pushnumber(state, self) };
        1
    }
}

impl Results for bool {
    unsafe fn push(self, state: *mut lua_State) -> c_int {
        unsafe { ffi::lua_pushboolean(state, self.into()) };
        1
    }
}

impl Results for String {
    unsafe fn push(self, state: *mut lua_State) -> c_int {
        unsafe { native::push_text(state, self.as_bytes()) };
        1
    }
}

impl Results for (Vector, f64) {
    unsafe fn push(self, state: *mut lua_State) -> c_int {
        unsafe { self.0.push(state) + self.1.push(state) }
    }
}

/// A vector's components, as separate results.
pub(super) struct Unpacked(pub Vector);

impl Results for Unpacked {
    #[inline]
    unsafe fn push(self, state: *mut lua_State) -> c_int {
        (0..self.0.kind.size()).map(|lane| unsafe { self.0.lanes[lane].push(state) }).sum()
    }
}

/// The body of a C function. Errors are prefixed with `name`, unless it is a metamethod's.
#[inline(always)]
pub(super) unsafe fn run<R: Results>(state: *mut lua_State, name: &str, body: impl FnOnce(Args) -> Result<R>) -> c_int {
    match body(Args(state)) {
        Ok(results) => unsafe { results.push(state) },
        Err(error) => unsafe { native::raise(state, if name.starts_with("__") { error } else { error.during(name) }) },
    }
}

/// A list of named C functions, each made from a safe closure over [`Args`].
macro_rules! functions {
    ($($name:literal => $body:expr,)*) => {
        &[$(($name, {
            unsafe extern "C-unwind" fn function(state: *mut mlua::lua_State) -> std::ffi::c_int {
                // SAFETY: Lua has just called this function.
                unsafe { $crate::script::math::userdata::run(state, $name, $body) }
            }
            function
        })),*]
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

fn method_names(kind: Kind) -> impl Iterator<Item = &'static str> {
    methods(kind).into_iter().flatten().map(|&(name, _)| name)
}

fn makers(kind: Kind) -> &'static Functions {
    if kind == Kind::Quat { quat::MAKERS } else { &[] }
}

fn constants(kind: Kind) -> impl Iterator<Item = (&'static str, DVec4)> {
    let (named, axes): (&[_], _) = match kind {
        Kind::Quat => (&[("identity", DVec4::W)], 0),
        _ => (&[("zero", DVec4::ZERO), ("one", DVec4::ONE)], kind.size()),
    };
    named.iter().copied().chain(COMPONENTS.into_iter().zip(DVec4::AXES).take(axes))
}

#[cold]
fn no_member<'a>(args: Args, kind: Kind, valid: impl Iterator<Item = &'a str>) -> Error {
    match args.as_text(2) {
        Some(name) => Error::unknown(&format!("{} member", kind.name()), &name, valid),
        None => Error::new(format!("a {} is indexed by a name or by 1 to {}", kind.name(), kind.size())),
    }
}

/// `__index` of a vector. Its upvalue is the table of methods.
unsafe extern "C-unwind" fn index(state: *mut lua_State) -> c_int {
    unsafe {
        let Some(Vector { kind, lanes }) = userdata_at(state, 1) else { return 0 };
        if let Some(lane) = lane_at(state, 2).filter(|&lane| lane < kind.size()) {
            return lanes[lane].push(state);
        }
        ffi::lua_pushvalue(state, 2);
        // `ipairs` ends at the nil after the last component.
        if ffi::lua_rawget(state, ffi::lua_upvalueindex(1)) != ffi::LUA_TNIL
            || ffi::lua_isinteger(state, 2) != 0 && ffi::lua_tointeger(state, 2) == kind.size() as i64 + 1
        {
            return 1;
        }
        let members = COMPONENTS.into_iter().take(kind.size()).chain(method_names(kind));
        native::raise(state, no_member(Args(state), kind, members))
    }
}

/// `__call` of the global `vec3` and its kin.
unsafe extern "C-unwind" fn construct<const KIND: usize>(state: *mut lua_State) -> c_int {
    let kind = Kind::ALL[KIND];
    unsafe { run(state, kind.name(), |args| vector::construct(args, kind)) }
}

/// `__index` of the global `vec3` and its kin.
unsafe extern "C-unwind" fn missing<const KIND: usize>(state: *mut lua_State) -> c_int {
    let kind = Kind::ALL[KIND];
    let own = constants(kind).map(|(name, _)| name).chain(makers(kind).iter().map(|&(name, _)| name));
    unsafe { native::raise(state, no_member(Args(state), kind, own.chain(method_names(kind)))) }
}

/// Registers the metatable of one kind, and fills the table that is its global.
pub(super) fn define(lua: &Lua, kind: Kind, global: &Table) -> mlua::Result<()> {
    let own_methods = lua.create_table_with_capacity(0, 16)?;
    for functions in methods(kind) {
        set_functions(&own_methods, functions)?;
        set_functions(global, functions)?;
    }
    set_functions(global, makers(kind))?;

    let metatable = lua.create_table_with_capacity(0, 16)?;
    set_functions(&metatable, vector::OPERATORS)?;
    // SAFETY: the methods are the one value on the stack.
    let index: Value = unsafe { lua.exec_raw(own_methods, |state| ffi::lua_pushcclosure(state, index, 1))? };
    metatable.raw_set("__index", index)?;
    metatable.raw_set("__name", kind.name())?;
    metatable.raw_set("__metatable", kind.name())?;
    METATABLES[kind as usize].set(lua, metatable)?;

    for (name, lanes) in constants(kind) {
        global.raw_set(name, Vector::new(kind, lanes))?;
    }
    let construct: [lua_CFunction; 4] = [construct::<0>, construct::<1>, construct::<2>, construct::<3>];
    let missing: [lua_CFunction; 4] = [missing::<0>, missing::<1>, missing::<2>, missing::<3>];
    let behaviour = lua.create_table()?;
    set_functions(&behaviour, &[("__call", construct[kind as usize]), ("__index", missing[kind as usize])])?;
    global.set_metatable(Some(behaviour))
}
