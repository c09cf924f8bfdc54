//! `pairs` and `next` in one order on every run and machine: see [`Key`].

use std::cmp::Ordering;
use std::ffi::c_int;

use mlua::{Lua, Table, Value, ffi, lua_State};
use smallvec::SmallVec;

use super::native::{self, Functions, Slot};
use super::{Vm, heap, random, sandbox};
use crate::error::{Error, Result};

pub(super) const GLOBAL: &Functions = &[("pairs", pairs), ("next", next)];

/// For each table that `next` is walking, its sorted keys, with the position reached at index 0. Weak in its keys.
static WALKS: Slot = Slot::new();

pub(super) fn install(lua: &Lua) -> mlua::Result<()> {
    let walks = lua.create_table()?;
    walks.set_metatable(Some(lua.create_table_from([("__mode", "k")])?))?;
    WALKS.set(lua, walks)
}

/// A table key, in the order of traversal.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Key<'a> {
    /// 1, 2, 3 and so on.
    Index(i64),
    /// Any other number. Integers too large for a float are told apart by the second field.
    Number(f64, i64),
    /// The first field repeats the first eight bytes, which settle most comparisons without a look at memory.
    Text(u64, &'a [u8]),
    Boolean(bool),
    /// A function of the standard library, by a hash of its name.
    Library(u64),
    /// By the order of creation.
    Object(u64),
    Pointer(usize),
}

impl Key<'_> {
    unsafe fn at(state: *mut lua_State, index: c_int) -> Self {
        unsafe {
            match ffi::lua_type(state, index) {
                ffi::LUA_TSTRING => {
                    let text = native::text_at(state, index).unwrap_or_default();
                    let start =
                        (0..8).fold(0, |start, place| start << 8 | u64::from(text.get(place).copied().unwrap_or(0)));
                    Self::Text(start, text)
                }
                ffi::LUA_TNUMBER => match ffi::lua_tointeger(state, index) {
                    whole @ 1.. => Self::Index(whole),
                    whole => Self::Number(ffi::lua_tonumber(state, index), whole),
                },
                ffi::LUA_TBOOLEAN => Self::Boolean(ffi::lua_toboolean(state, index) != 0),
                ffi::LUA_TLIGHTUSERDATA => Self::Pointer(ffi::lua_touserdata(state, index).addr()),
                ffi::LUA_TFUNCTION if is_bare_c_function(state, index) => {
                    ffi::lua_pushvalue(state, index);
                    sandbox::LIBRARY.push(state);
                    let name = library_name(state, ffi::lua_gettop(state) - 1, 2);
                    ffi::lua_pop(state, 2);
                    Self::Library(name)
                }
                _ => Self::Object(heap::serial(state, index)),
            }
        }
    }

    #[inline]
    fn order(&self, other: &Self) -> Ordering {
        if let (Self::Text(a, _), Self::Text(b, _)) = (self, other)
            && a != b
        {
            return a.cmp(b);
        }
        // No key is NaN.
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

/// Whether this is a C function without upvalues, which is a plain address and so has no serial.
unsafe fn is_bare_c_function(state: *mut lua_State, index: c_int) -> bool {
    unsafe { ffi::lua_iscfunction(state, index) != 0 && ffi::lua_upvalueid(state, index, 1).is_null() }
}

/// A hash of the names that `function` has in the table on top of the stack and the tables in it; 0 if it has none.
unsafe fn library_name(state: *mut lua_State, function: c_int, depth: u32) -> u64 {
    let mut hash = 0_u64;
    unsafe {
        ffi::lua_pushnil(state);
        while ffi::lua_next(state, -2) != 0 {
            let found = match ffi::lua_type(state, -1) {
                ffi::LUA_TTABLE if depth > 1 => library_name(state, function, depth - 1),
                _ => ffi::lua_rawequal(state, -1, function) as u64,
            };
            if found != 0 {
                hash = hash.wrapping_add(random::hash(found, native::text_at(state, -2).unwrap_or_default()));
            }
            ffi::lua_pop(state, 1);
        }
    }
    hash
}

/// Counts the keys of the table at index 1, and tells whether they are 1 to that count.
unsafe fn survey(state: *mut lua_State) -> (i64, bool) {
    let (mut count, mut highest) = (0, 0);
    unsafe {
        ffi::lua_pushnil(state);
        while ffi::lua_next(state, 1) != 0 {
            ffi::lua_settop(state, -2);
            count += 1;
            if highest < i64::MAX {
                let index = if ffi::lua_isinteger(state, -1) != 0 { ffi::lua_tointeger(state, -1) } else { 0 };
                highest = if index > 0 { highest.max(index) } else { i64::MAX };
            }
        }
    }
    (count, highest == count)
}

/// Pushes a list of the keys of the table at index 1, in order. There are about `count` of them.
unsafe fn push_sorted_keys(state: *mut lua_State, count: i64) {
    unsafe {
        ffi::lua_createtable(state, count.try_into().unwrap_or(0), 0);
        // Nothing below raises: the list has room for every key, and it keeps the strings alive.
        let mut keys = SmallVec::<[(Key, i64); 16]>::with_capacity(count as usize);
        ffi::lua_pushnil(state);
        while ffi::lua_next(state, 1) != 0 {
            let place = keys.len() as i64 + 1;
            keys.push((Key::at(state, -2), place));
            ffi::lua_copy(state, -2, -1);
            ffi::lua_rawseti(state, -3, place);
        }
        keys.sort_unstable_by(|a, b| a.0.order(&b.0));
        // Move the keys to their places, one cycle of the permutation at a time.
        for start in 1..=keys.len() as i64 {
            if keys[start as usize - 1].1 == start {
                continue;
            }
            ffi::lua_rawgeti(state, -1, start);
            let mut place = start;
            loop {
                let from = std::mem::replace(&mut keys[place as usize - 1].1, place);
                if from == start {
                    break ffi::lua_rawseti(state, -2, place);
                }
                ffi::lua_rawgeti(state, -2, from);
                ffi::lua_rawseti(state, -3, place);
                place = from;
            }
        }
    }
}

/// Pushes the first key after `position` in the list at `keys` that the table at `table` still has, and its value, and
/// returns the key's position.
#[inline]
unsafe fn push_entry_after(state: *mut lua_State, table: c_int, keys: c_int, mut position: i64) -> Option<i64> {
    unsafe {
        loop {
            position += 1;
            if ffi::lua_rawgeti(state, keys, position) == ffi::LUA_TNIL {
                return None;
            }
            ffi::lua_pushvalue(state, -1);
            if ffi::lua_rawget(state, table) != ffi::LUA_TNIL {
                return Some(position);
            }
            ffi::lua_pop(state, 2);
        }
    }
}

unsafe extern "C-unwind" fn pairs(state: *mut lua_State) -> c_int {
    unsafe extern "C-unwind" fn three_results(_: *mut lua_State, _: c_int, _: ffi::lua_KContext) -> c_int {
        3
    }
    /// Its upvalue is the list's length.
    unsafe extern "C-unwind" fn walk_list(state: *mut lua_State) -> c_int {
        unsafe {
            ffi::luaL_checktype(state, 1, ffi::LUA_TTABLE);
            for index in ffi::lua_tointeger(state, 2)..ffi::lua_tointeger(state, ffi::lua_upvalueindex(1)) {
                ffi::lua_pushinteger(state, index + 1);
                if ffi::lua_rawgeti(state, 1, index + 1) != ffi::LUA_TNIL {
                    return 2;
                }
                ffi::lua_pop(state, 2);
            }
            ffi::lua_pushnil(state);
        }
        1
    }
    /// Its upvalues are the sorted keys and the position reached.
    unsafe extern "C-unwind" fn walk_keys(state: *mut lua_State) -> c_int {
        unsafe {
            ffi::luaL_checktype(state, 1, ffi::LUA_TTABLE);
            let starts = ffi::lua_type(state, 2) <= ffi::LUA_TNIL;
            let position = if starts { 0 } else { ffi::lua_tointeger(state, ffi::lua_upvalueindex(2)) };
            let Some(position) = push_entry_after(state, 1, ffi::lua_upvalueindex(1), position) else { return 1 };
            ffi::lua_pushinteger(state, position);
            ffi::lua_replace(state, ffi::lua_upvalueindex(2));
        }
        2
    }
    unsafe {
        if ffi::lua_gettop(state) > 0 && ffi::luaL_getmetafield(state, 1, c"__pairs".as_ptr()) != ffi::LUA_TNIL {
            ffi::lua_pushvalue(state, 1);
            ffi::lua_callk(state, 1, 3, 0, Some(three_results));
            return 3;
        }
        ffi::luaL_checktype(state, 1, ffi::LUA_TTABLE);
        match survey(state) {
            (length, true) => {
                ffi::lua_pushinteger(state, length);
                ffi::lua_pushcclosure(state, walk_list, 1);
            }
            (count, false) => {
                push_sorted_keys(state, count);
                ffi::lua_pushinteger(state, 0);
                ffi::lua_pushcclosure(state, walk_keys, 2);
            }
        }
        ffi::lua_pushvalue(state, 1);
        ffi::lua_pushnil(state);
    }
    3
}

unsafe extern "C-unwind" fn next(state: *mut lua_State) -> c_int {
    const TABLE: c_int = 1;
    const KEY: c_int = 2;
    const ALL_WALKS: c_int = 3;
    const KEYS: c_int = 4;
    unsafe {
        ffi::luaL_checktype(state, TABLE, ffi::LUA_TTABLE);
        ffi::lua_settop(state, KEY);
        WALKS.push(state);
        let remember = |push: &dyn Fn()| {
            ffi::lua_pushvalue(state, TABLE);
            push();
            ffi::lua_rawset(state, ALL_WALKS);
        };
        ffi::lua_pushvalue(state, TABLE);
        let under_way = ffi::lua_rawget(state, ALL_WALKS) != ffi::LUA_TNIL;
        if ffi::lua_isnil(state, KEY) != 0 {
            // Keys may have been added since the last walk.
            if under_way {
                remember(&|| ffi::lua_pushnil(state));
            }
            return push_first_entry(state);
        }
        if ffi::lua_type(state, KEY) == ffi::LUA_TNUMBER {
            if ffi::lua_tonumber(state, KEY).is_nan() {
                native::raise(state, Error::new("invalid key to 'next'"));
            }
            // Within a list there is no need to sort.
            let index = ffi::lua_tointeger(state, KEY);
            if (1..i64::MAX).contains(&index) {
                ffi::lua_pushinteger(state, index + 1);
                if ffi::lua_rawgeti(state, TABLE, index + 1) != ffi::LUA_TNIL {
                    return 2;
                }
                ffi::lua_pop(state, 2);
            }
        }
        if !under_way {
            ffi::lua_settop(state, ALL_WALKS);
            push_sorted_keys(state, survey(state).0);
            remember(&|| ffi::lua_pushvalue(state, KEYS));
        }
        let Some(position) = push_entry_after(state, TABLE, KEYS, position_of(state, KEY, KEYS)) else {
            remember(&|| ffi::lua_pushnil(state));
            return 1;
        };
        ffi::lua_pushinteger(state, position);
        ffi::lua_rawseti(state, KEYS, 0);
    }
    2
}

/// How many of the sorted `keys` are `key` or come before it.
unsafe fn position_of(state: *mut lua_State, key: c_int, keys: c_int) -> i64 {
    unsafe {
        ffi::lua_rawgeti(state, keys, 0);
        let reached = ffi::lua_tointeger(state, -1);
        ffi::lua_rawgeti(state, keys, reached);
        let continues = reached > 0 && ffi::lua_rawequal(state, -1, key) != 0;
        ffi::lua_pop(state, 2);
        if continues {
            return reached;
        }
        let wanted = Key::at(state, key);
        let (mut low, mut high) = (0, ffi::lua_rawlen(state, keys) as i64);
        while low < high {
            let middle = (low + high) / 2;
            ffi::lua_rawgeti(state, keys, middle + 1);
            (low, high) = if Key::at(state, -1) <= wanted { (middle + 1, high) } else { (low, middle) };
            ffi::lua_pop(state, 1);
        }
        low
    }
}

/// Pushes the first key of the table at index 1 and its value, or nil, and counts what it pushed.
unsafe fn push_first_entry(state: *mut lua_State) -> c_int {
    unsafe {
        ffi::lua_pushinteger(state, 1);
        if ffi::lua_rawgeti(state, 1, 1) != ffi::LUA_TNIL {
            return 2;
        }
        // The nil on top becomes the least key so far.
        let mut least: Option<Key> = None;
        ffi::lua_pushnil(state);
        while ffi::lua_next(state, 1) != 0 {
            ffi::lua_pop(state, 1);
            let key = Key::at(state, -1);
            if least.is_none_or(|least| key.order(&least).is_lt()) {
                least = Some(key);
                ffi::lua_copy(state, -1, -2);
            }
        }
        if least.is_none() {
            return 1;
        }
        ffi::lua_pushvalue(state, -1);
        ffi::lua_rawget(state, 1);
    }
    2
}

impl Vm {
    /// A table's own entries in the order that scripts see. mlua's `pairs` and `for_each` differ from run to run.
    pub(crate) fn entries(&self, table: &Table) -> Result<Vec<(Value, Value)>> {
        // SAFETY: the table is the only argument, and `exec_raw` catches a memory error.
        let (_, keys): (Table, Table) =
            unsafe { self.lua().exec_raw(table, |state| push_sorted_keys(state, survey(state).0))? };
        let entry = |key: mlua::Result<Value>| key.and_then(|key| Ok((key.clone(), table.raw_get(key)?)));
        Ok(keys.sequence_values().map(entry).collect::<mlua::Result<_>>()?)
    }
}
