//! Reading a value on Lua's stack.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::ops::Deref;

use mlua::{ffi, lua_State};

use super::{Stack, Thread, allocator};

/// A value's type in Lua.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type(c_int);

impl Type {
    pub const BOOLEAN: Self = Self(ffi::LUA_TBOOLEAN);
    pub const NUMBER: Self = Self(ffi::LUA_TNUMBER);
    pub const STRING: Self = Self(ffi::LUA_TSTRING);
    pub const TABLE: Self = Self(ffi::LUA_TTABLE);
    pub const FUNCTION: Self = Self(ffi::LUA_TFUNCTION);
    pub const USERDATA: Self = Self(ffi::LUA_TUSERDATA);
    pub const THREAD: Self = Self(ffi::LUA_TTHREAD);
}

/// What a vector's userdata holds. Its size tells it from all others: mlua's and Lua's are whole words, and an
/// [`object`](super::object) is two bytes more.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct Floats {
    pub lanes: [f64; 4],
    /// Which [`Slot::metatable`](super::Slot::metatable) it has.
    pub tag: u8,
}

/// A place on a [`Stack`] that keeps its value for `'s`.
#[derive(Clone, Copy)]
pub struct Item<'s> {
    pub(super) state: *mut lua_State,
    /// Counted from the bottom, or an upvalue's.
    pub(super) index: c_int,
    pub(super) held: PhantomData<&'s ()>,
}

/// An [`Item`] that is a table.
#[derive(Clone, Copy)]
pub struct TableItem<'s>(pub(super) Item<'s>);

// SAFETY, for all of these: the index is one that Lua accepts, and no call here allocates or raises.
impl<'s> Item<'s> {
    #[inline]
    pub fn kind(self) -> Type {
        Type(unsafe { ffi::lua_type(self.state, self.index) })
    }

    pub fn type_name(self) -> &'static str {
        unsafe { CStr::from_ptr(ffi::luaL_typename(self.state, self.index)) }.to_str().unwrap_or_default()
    }

    /// An argument that was not given is nil too.
    #[inline]
    pub fn is_nil(self) -> bool {
        self.kind().0 <= ffi::LUA_TNIL
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        unsafe { ffi::lua_isinteger(self.state, self.index) != 0 }
    }

    /// Whether the two are equal without a metamethod.
    pub fn is(self, other: Item<'_>) -> bool {
        self.state == other.state && unsafe { ffi::lua_rawequal(self.state, self.index, other.index) != 0 }
    }

    #[inline]
    pub fn flag(self) -> Option<bool> {
        (self.kind() == Type::BOOLEAN).then(|| unsafe { ffi::lua_toboolean(self.state, self.index) != 0 })
    }

    #[inline]
    pub fn number(self) -> Option<f64> {
        (self.kind() == Type::NUMBER).then(|| unsafe { ffi::lua_tonumber(self.state, self.index) })
    }

    /// A number, or a string that spells one.
    #[inline]
    pub fn to_number(self) -> Option<f64> {
        let mut fits = 0;
        let number = unsafe { ffi::lua_tonumberx(self.state, self.index, &mut fits) };
        (fits != 0).then_some(number)
    }

    /// A whole number, or a string that spells one; 0 for anything else.
    #[inline]
    pub fn integer_or_zero(self) -> i64 {
        unsafe { ffi::lua_tointeger(self.state, self.index) }
    }

    #[inline]
    pub fn text(self) -> Option<&'s [u8]> {
        (self.kind() == Type::STRING).then(|| unsafe {
            let mut length = 0;
            let start = ffi::lua_tolstring(self.state, self.index, &mut length);
            std::slice::from_raw_parts(start.cast(), length)
        })
    }

    #[inline]
    pub fn table(self) -> Option<TableItem<'s>> {
        (self.kind() == Type::TABLE).then_some(TableItem(self))
    }

    #[inline]
    pub(in super::super) fn thread(self) -> Option<Thread<'s>> {
        let state = unsafe { ffi::lua_tothread(self.state, self.index) };
        (!state.is_null()).then_some(Thread { state, held: PhantomData })
    }

    #[inline]
    pub fn floats(self) -> Option<Floats> {
        self.userdata(size_of::<Floats>()).map(|block| unsafe { block.cast::<Floats>().read() })
    }

    /// The memory of a userdata of this size.
    #[inline]
    pub(super) fn userdata(self, size: usize) -> Option<*mut u8> {
        unsafe {
            let block = ffi::lua_touserdata(self.state, self.index);
            (!block.is_null() && ffi::lua_rawlen(self.state, self.index) == size).then_some(block.cast())
        }
    }

    /// When a table, closure, userdata or coroutine was made: 0 for the main thread, and counting up from there.
    pub fn serial(self) -> Option<u64> {
        let Self { state, index, .. } = self;
        unsafe {
            Some(match self.kind() {
                // A C function without upvalues is a plain address.
                Type::FUNCTION
                    if ffi::lua_iscfunction(state, index) != 0 && ffi::lua_upvalueid(state, index, 1).is_null() =>
                {
                    return None;
                }
                Type::TABLE | Type::FUNCTION => allocator::serial_before(ffi::lua_topointer(state, index)),
                Type::THREAD => allocator::serial_before(ffi::lua_getextraspace(ffi::lua_tothread(state, index))),
                // Scripts can reach no userdata that is older than the allocator.
                Type::USERDATA => {
                    allocator::serial_after(ffi::lua_touserdata(state, index).byte_add(ffi::lua_rawlen(state, index)))
                }
                _ => return None,
            })
        }
    }
}

impl TableItem<'_> {
    /// [`Stack::walk`] for when only the table is at hand. `visit` must not use the stack that the table is on.
    #[inline]
    pub fn read(self, mut visit: impl FnMut(Item<'_>, Item<'_>) -> Option<()>) -> Option<()> {
        // SAFETY: the room is asked for, and a walk leaves the stack as it was.
        let mut stack = unsafe { Stack::new(self.state, 0) };
        stack.reserve(2).ok()?;
        stack.walk(self, |_, key, value| visit(key, value))
    }
}

impl<'s> Deref for TableItem<'s> {
    type Target = Item<'s>;

    #[inline]
    fn deref(&self) -> &Item<'s> {
        &self.0
    }
}
