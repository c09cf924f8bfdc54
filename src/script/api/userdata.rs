//! Objects on Lua's stack. Scripts reach them for every actor on every tick, and mlua's userdata cost several times
//! as much.
//!
//! An object is a userdata that holds a handle and the id of its type. Its first user value is whatever it keeps from
//! the collector, and the others are its lasting fields, once they have been fetched.

use std::any::TypeId;
use std::ffi::c_int;

use mlua::state::RawLua;
use mlua::{FromLua, Function, Lua, Table, Value, ffi, lua_CFunction, lua_State};

use crate::script::vm::native::{self, on_stack};

/// The user value that an object keeps from the collector.
pub(super) const KEPT: c_int = 1;

#[repr(C)]
struct Stored<T> {
    /// That of `()` once the handle has been dropped: the keys of a weak table outlast their finalizers.
    kind: TypeId,
    handle: T,
}

/// The handle at `index`, if that is an object of this type. It lasts as long as the object is reachable.
#[inline]
pub(super) unsafe fn handle_at<'a, T: 'static>(state: *mut lua_State, index: c_int) -> Option<&'a T> {
    unsafe {
        let stored = ffi::lua_touserdata(state, index).cast::<Stored<T>>();
        let fits = !stored.is_null() && ffi::lua_rawlen(state, index) == size_of::<Stored<T>>();
        (fits && (*stored).kind == TypeId::of::<T>()).then(|| &(*stored).handle)
    }
}

/// The handle in a value, if it is an object of this type.
#[inline]
pub(super) fn handle_in<T: 'static>(value: &Value) -> Option<&T> {
    // SAFETY: `value` keeps the object reachable.
    value.as_userdata().and_then(|_| on_stack(value, |state| unsafe { handle_at(state, -1) })?)
}

/// A new object with room for this many lasting fields. The metatable is from [`metatable`], for the same type.
pub(super) fn create<T: 'static>(lua: &Lua, handle: T, metatable: &Table, lasting: usize) -> mlua::Result<Value> {
    const { assert!(align_of::<Stored<T>>() <= 8, "Lua aligns userdata no further") };
    // SAFETY: there is room on the stack, nothing raises, and what is pushed is popped.
    lua.exec_raw_lua(|lua| unsafe {
        let state = lua.state();
        if ffi::lua_checkstack(state, 4) == 0 {
            return Err(mlua::Error::StackError);
        }
        lua.push(metatable)?;
        let make = || ffi::lua_newuserdatauv(state, size_of::<Stored<T>>(), KEPT + lasting as c_int);
        native::unbounded(state, make).cast::<Stored<T>>().write(Stored { kind: TypeId::of::<T>(), handle });
        ffi::lua_insert(state, -2);
        ffi::lua_setmetatable(state, -2);
        lua.pop()
    })
}

/// Makes an object keep a value from the collector.
pub(super) fn keep(lua: &Lua, object: &Value, kept: Table) -> mlua::Result<()> {
    assert!(object.is_userdata());
    // SAFETY: the object and the value are all that is on the stack.
    unsafe { lua.exec_raw((object, kept), |state| _ = ffi::lua_setiuservalue(state, 1, KEPT)) }
}

/// Makes an object let go of what it keeps, and fetch its lasting fields again.
pub(super) fn empty(object: &Value) {
    let clear = |state, index| unsafe {
        ffi::lua_pushnil(state);
        ffi::lua_setiuservalue(state, -2, index) != 0
    };
    // SAFETY: it is a userdata, and setting a user value that it doesn't have only returns 0.
    object
        .as_userdata()
        .and_then(|_| on_stack(object, |state| (KEPT..).take_while(|&index| clear(state, index)).count()));
}

/// A call's first argument, if it is an object of this type. It is for the length of that call alone.
pub(super) struct Receiver<T>(Option<*const T>);

impl<T> Receiver<T> {
    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the object is on the stack of the running function.
        self.0.map(|handle| unsafe { &*handle })
    }
}

impl<T: 'static> FromLua for Receiver<T> {
    /// mlua comes here for an argument that was not given.
    fn from_lua(_: Value, _: &Lua) -> mlua::Result<Self> {
        Ok(Self(None))
    }

    #[inline]
    unsafe fn from_stack(index: c_int, lua: &RawLua) -> mlua::Result<Self> {
        Ok(Self(unsafe { handle_at(lua.state(), index) }.map(std::ptr::from_ref)))
    }
}

/// What the objects of one type do with a key.
pub(super) struct Keys {
    /// By name: a method, or for a lasting field its number, from 1.
    pub ready: Table,
    /// By name: a function of the object.
    pub getters: Table,
    /// By name: a function of the object and the value.
    pub setters: Table,
    /// What reads and writes every other key.
    pub otherwise: (Function, Function),
}

pub(super) fn metatable<T: 'static>(lua: &Lua, name: &str, keys: Keys) -> mlua::Result<Table> {
    // Scripts can't get at a protected metatable, so these functions are only ever called as metamethods.
    let metatable = lua.create_table_from([("__metatable", false)])?;
    metatable.raw_set("__name", name)?;
    metatable.raw_set("__gc", closure(lua, finalize::<T>, ())?)?;
    let (mut read, mut write) = keys.otherwise;
    if !keys.getters.is_empty() || !keys.ready.is_empty() {
        read = closure(lua, index, (keys.getters, read, keys.ready))?;
    }
    if !keys.setters.is_empty() {
        write = closure(lua, assign, (keys.setters, write))?;
    }
    metatable.raw_set("__index", read)?;
    metatable.raw_set("__newindex", write)?;
    Ok(metatable)
}

pub(super) fn closure(lua: &Lua, function: lua_CFunction, upvalues: impl mlua::IntoLuaMulti) -> mlua::Result<Function> {
    // SAFETY: the upvalues are all that is on the stack.
    unsafe { lua.exec_raw(upvalues, |state| ffi::lua_pushcclosure(state, function, ffi::lua_gettop(state))) }
}

unsafe extern "C-unwind" fn finalize<T: 'static>(state: *mut lua_State) -> c_int {
    unsafe {
        if handle_at::<T>(state, 1).is_some() {
            let stored = ffi::lua_touserdata(state, 1).cast::<Stored<T>>();
            (*stored).kind = TypeId::of::<()>();
            (&raw mut (*stored).handle).drop_in_place();
        }
    }
    0
}

unsafe extern "C-unwind" fn index(state: *mut lua_State) -> c_int {
    unsafe {
        ffi::lua_pushvalue(state, 2);
        let lasting = match ffi::lua_rawget(state, ffi::lua_upvalueindex(3)) {
            ffi::LUA_TFUNCTION => return 1,
            ffi::LUA_TNUMBER => Some(KEPT + ffi::lua_tointeger(state, -1) as c_int),
            _ => None,
        };
        if lasting.is_some_and(|place| ffi::lua_getiuservalue(state, 1, place) > ffi::LUA_TNIL) {
            return 1;
        }
        push_function_for_key(state);
        ffi::lua_pushvalue(state, 1);
        ffi::lua_pushvalue(state, 2);
        ffi::lua_call(state, 2, 1);
        if let Some(place) = lasting {
            ffi::lua_pushvalue(state, -1);
            ffi::lua_setiuservalue(state, 1, place);
        }
    }
    1
}

unsafe extern "C-unwind" fn assign(state: *mut lua_State) -> c_int {
    unsafe {
        let arguments: &[c_int] = if push_function_for_key(state) { &[1, 3] } else { &[1, 2, 3] };
        arguments.iter().for_each(|&argument| ffi::lua_pushvalue(state, argument));
        ffi::lua_call(state, arguments.len() as c_int, 0);
    }
    0
}

/// Pushes the key's function from a metamethod's first upvalue and returns true, or else pushes its second upvalue.
#[inline]
unsafe fn push_function_for_key(state: *mut lua_State) -> bool {
    unsafe {
        ffi::lua_pushvalue(state, 2);
        let found = ffi::lua_rawget(state, ffi::lua_upvalueindex(1)) != ffi::LUA_TNIL;
        if !found {
            ffi::lua_pushvalue(state, ffi::lua_upvalueindex(2));
        }
        found
    }
}
