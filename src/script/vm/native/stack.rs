//! Pushing values on Lua's stack, and reading and writing tables without their metamethods.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;

use mlua::{Lua, Table, ffi, lua_State};

use super::super::Core;
use super::{Arguments, Floats, Item, Native, TableItem, Thread};
use crate::error::{Error, Result};

/// How much room [`Stack::reserve`] leaves beyond what was asked for.
const SPARE: c_int = 8;

/// A table that a Vm keeps where native functions find it quickly.
#[derive(Clone, Copy)]
pub struct Slot(usize);

impl Slot {
    /// The table that each load's globals are copied from. No script can reach it, or a table in it.
    pub const LIBRARY: Self = Self(4);
    /// For each table that `next` is walking, its sorted keys. Weak in its keys.
    pub const WALKS: Self = Self(5);
    /// The metatable of a table that is weak in its values.
    pub const WEAK_VALUES: Self = Self(6);
    pub const COUNT: usize = 7;

    /// The metatable of [`Floats`] with this tag, from 0 to 3.
    #[inline]
    pub fn metatable(tag: u8) -> Self {
        Self(usize::from(tag % 4))
    }

    /// Only the first table given stays.
    pub fn fill(self, lua: &Lua, table: Table) -> mlua::Result<()> {
        _ = Thread::current(lua).core().slots[self.0].set(lua.create_registry_value(table)?);
        Ok(())
    }
}

/// The running function's part of a coroutine's stack. What is pushed stays for `'s`.
///
/// A native function starts with room for 20 values. To push more without [`reserve`](Self::reserve) is a bug, and
/// panics.
pub struct Stack<'s> {
    pub(super) state: *mut lua_State,
    pub(super) arguments: c_int,
    pub(super) top: c_int,
    pub(super) limit: c_int,
    held: PhantomData<&'s ()>,
}

// SAFETY, for all of these: `need` checks the room and `place` an item's stack, a `TableItem` is a table, no key is nil
// or NaN, what may allocate is `unbounded`, and `top` follows Lua's own.
impl<'s> Stack<'s> {
    /// # Safety
    /// `state` is a Vm's coroutine and has that much room. Whatever else uses it during `'s` leaves it as it found it.
    #[inline]
    pub(super) unsafe fn new(state: *mut lua_State, room: c_int) -> Self {
        let top = unsafe { ffi::lua_gettop(state) };
        Self { state, arguments: top, top, limit: top + room, held: PhantomData }
    }

    #[inline]
    pub(in super::super) fn thread(&self) -> Thread<'s> {
        Thread { state: self.state, held: PhantomData }
    }

    #[inline]
    pub(in super::super) fn core(&self) -> &'s Core {
        self.thread().core()
    }

    /// What [`Vm::set_owner`](super::super::Vm::set_owner) was given.
    #[inline]
    pub fn owner<T: 'static>(&self) -> Option<&'s T> {
        self.core().owner()
    }

    #[inline]
    pub fn arguments(&self) -> Arguments<'s> {
        Arguments { state: self.state, count: self.arguments, held: PhantomData }
    }

    /// Counted from 1.
    #[inline]
    pub fn argument(&self, position: c_int) -> Item<'s> {
        self.arguments().at(position)
    }

    /// Counted from 1.
    #[inline]
    pub fn upvalue(&self, position: u8) -> Item<'s> {
        self.item(ffi::lua_upvalueindex(position.max(1).into()))
    }

    /// The first of the top `count` values, of which there is at least one.
    #[inline]
    pub fn first_of_top(&self, count: c_int) -> Item<'s> {
        assert!((1..=self.top).contains(&count));
        self.item(self.top + 1 - count)
    }

    /// Makes room for `count` values and a few more.
    #[inline]
    pub fn reserve(&mut self, count: c_int) -> Result<()> {
        let room = count.saturating_add(SPARE);
        if self.limit - self.top < room {
            if unsafe { ffi::lua_checkstack(self.state, room) } == 0 {
                return Err(Error::new("stack overflow"));
            }
            self.limit = self.top + room;
        }
        Ok(())
    }

    /// What `work` pushes stays if it gives a result, and is popped if it doesn't.
    #[inline(always)]
    pub fn attempt<R>(&mut self, work: impl FnOnce(&mut Stack<'_>) -> Option<R>) -> Option<R> {
        let (result, count) = self.gather(work);
        match result {
            Some(_) => self.top += count,
            None => unsafe { ffi::lua_settop(self.state, self.top) },
        }
        result
    }

    /// Runs `work`, and pops what it pushed.
    #[inline(always)]
    pub fn scope<R>(&mut self, work: impl FnOnce(&mut Stack<'_>) -> R) -> R {
        let (result, _) = self.gather(work);
        unsafe { ffi::lua_settop(self.state, self.top) };
        result
    }

    #[inline]
    pub fn push_nil(&mut self) -> Item<'s> {
        self.pushed(|state| unsafe { ffi::lua_pushnil(state) })
    }

    #[inline]
    pub fn push_flag(&mut self, flag: bool) -> Item<'s> {
        self.pushed(|state| unsafe { ffi::lua_pushboolean(state, flag.into()) })
    }

    #[inline]
    pub fn push_integer(&mut self, integer: i64) -> Item<'s> {
        self.pushed(|state| unsafe { ffi::lua_pushinteger(state, integer) })
    }

    #[inline]
    pub fn push_number(&mut self, number: f64) -> Item<'s> {
        self.pushed(|state| unsafe { ffi::lua_pushnumber(state, number) })
    }

    pub fn push_text(&mut self, text: impl AsRef<[u8]>) -> Item<'s> {
        let text = text.as_ref();
        self.made(|state| unsafe { _ = ffi::lua_pushlstring(state, text.as_ptr().cast(), text.len()) })
    }

    #[inline]
    pub fn push_copy(&mut self, item: Item<'_>) -> Item<'s> {
        let index = self.place(item);
        self.pushed(|state| unsafe { ffi::lua_pushvalue(state, index) })
    }

    /// Pushes the arguments from `first` on, and counts them.
    #[inline(always)]
    pub fn push_arguments(&mut self, first: c_int) -> Result<c_int> {
        assert!(first >= 1);
        let count = (self.arguments + 1 - first).max(0);
        self.reserve(count)?;
        (first..self.arguments + 1).for_each(|position| unsafe { ffi::lua_pushvalue(self.state, position) });
        self.top += count;
        Ok(count)
    }

    #[inline]
    pub fn push_floats(&mut self, floats: impl Into<Floats>) -> Item<'s> {
        let floats = floats.into();
        let metatable = self.registry_index(Slot::metatable(floats.tag));
        self.need(2);
        self.made(|state| unsafe {
            ffi::lua_newuserdatauv(state, size_of::<Floats>(), 0).cast::<Floats>().write(floats);
            ffi::lua_rawgeti(state, ffi::LUA_REGISTRYINDEX, metatable);
            ffi::lua_setmetatable(state, -2);
        })
    }

    #[inline]
    pub fn push_function(&mut self, function: Native) -> Item<'s> {
        self.pushed(|state| unsafe { ffi::lua_pushcfunction(state, function.0) })
    }

    /// Its upvalues are what `upvalues` pushes, and this gives what that does.
    #[inline]
    pub fn push_closure<R>(&mut self, function: Native, upvalues: impl FnOnce(&mut Stack<'_>) -> R) -> R {
        let (result, count) = self.gather(upvalues);
        assert!(count < 256);
        self.made(|state| unsafe { ffi::lua_pushcclosure(state, function.0, count) });
        result
    }

    /// An empty table with room for a list of this length.
    #[inline]
    pub fn push_list(&mut self, length: i64) -> TableItem<'s> {
        let length = length.max(0).try_into().unwrap_or(0);
        TableItem(self.made(|state| unsafe { ffi::lua_createtable(state, length, 0) }))
    }

    #[inline]
    pub fn push_slot(&mut self, slot: Slot) -> TableItem<'s> {
        let index = self.registry_index(slot);
        TableItem(self.pushed(|state| unsafe { _ = ffi::lua_rawgeti(state, ffi::LUA_REGISTRYINDEX, index) }))
    }

    /// A string, or a number as Lua writes it. It may push a value.
    pub fn text_of(&mut self, item: Item<'s>) -> Option<&'s [u8]> {
        item.text().or_else(|| {
            let index = self.place(item);
            let spell = |state| unsafe {
                ffi::lua_pushvalue(state, index);
                ffi::lua_tostring(state, -1);
            };
            self.made(spell).text()
        })
    }

    /// Pushes `table[key]`, and gives it unless it is nil.
    #[inline(always)]
    pub fn get(&mut self, table: TableItem<'_>, key: Item<'_>) -> Option<Item<'s>> {
        let (table, value) = (self.place(*table), self.push_copy(key));
        (unsafe { ffi::lua_rawget(self.state, table) } != ffi::LUA_TNIL).then_some(value)
    }

    /// Pushes `table[index]`, and gives it unless it is nil.
    #[inline(always)]
    pub fn get_index(&mut self, table: TableItem<'_>, index: i64) -> Option<Item<'s>> {
        let (table, mut kind) = (self.place(*table), ffi::LUA_TNIL);
        let value = self.pushed(|state| kind = unsafe { ffi::lua_rawgeti(state, table, index) });
        (kind != ffi::LUA_TNIL).then_some(value)
    }

    /// Pushes `table[name]`, and gives it unless it is nil.
    #[inline]
    pub fn get_named(&mut self, table: TableItem<'_>, name: &'static CStr) -> Option<Item<'s>> {
        let table = self.place(*table);
        let value = self.made(|state| unsafe { _ = ffi::lua_pushstring(state, name.as_ptr()) });
        (unsafe { ffi::lua_rawget(self.state, table) } != ffi::LUA_TNIL).then_some(value)
    }

    /// A field of a value's metatable, even a protected one. It pushes up to two values.
    #[inline]
    pub fn metafield(&mut self, item: Item<'_>, name: &'static CStr) -> Option<Item<'s>> {
        self.need(1);
        if unsafe { ffi::lua_getmetatable(self.state, self.place(item)) } == 0 {
            return None;
        }
        let metatable = TableItem(self.pushed(|_| ()));
        self.get_named(metatable, name)
    }

    /// `table[key] = value`.
    pub fn set(&mut self, table: TableItem<'_>, key: TableItem<'_>, value: Option<Item<'_>>) {
        let (state, table, key) = (self.state, self.place(*table), self.place(*key));
        let value = value.map(|value| self.place(value));
        self.need(2);
        self.core().heap.unbounded(|| unsafe {
            ffi::lua_pushvalue(state, key);
            value.map_or_else(|| ffi::lua_pushnil(state), |value| ffi::lua_pushvalue(state, value));
            ffi::lua_rawset(state, table);
        });
    }

    /// `table[index] =` the one value that `push` pushes.
    #[inline(always)]
    pub fn set_index(&mut self, table: TableItem<'_>, index: i64, push: impl FnOnce(&mut Stack<'_>)) {
        let (table, ((), count)) = (self.place(*table), self.gather(push));
        assert!(count == 1);
        self.core().heap.unbounded(|| unsafe { ffi::lua_rawseti(self.state, table, index) });
    }

    #[inline]
    pub fn set_metatable(&mut self, table: TableItem<'_>, metatable: Option<TableItem<'_>>) {
        let (state, table, metatable) = (self.state, self.place(*table), metatable.map(|it| self.place(*it)));
        self.need(1);
        unsafe {
            metatable.map_or_else(|| ffi::lua_pushnil(state), |metatable| ffi::lua_pushvalue(state, metatable));
            ffi::lua_setmetatable(state, table);
        }
    }

    /// Visits a table's keys and values in no particular order, until `visit` gives `None`; then so does this.
    #[inline]
    pub fn walk(
        &mut self,
        table: TableItem<'_>,
        mut visit: impl FnMut(&mut Stack<'_>, Item<'_>, Item<'_>) -> Option<()>,
    ) -> Option<()> {
        let (state, table, top) = (self.state, self.place(*table), self.top);
        self.need(2);
        unsafe {
            ffi::lua_pushnil(state);
            while ffi::lua_next(state, table) != 0 {
                let mut inner = Stack { top: top + 2, ..*self };
                if visit(&mut inner, self.item(top + 1), self.item(top + 2)).is_none() {
                    ffi::lua_settop(state, top);
                    return None;
                }
                ffi::lua_pop(state, inner.top - (top + 1));
            }
        }
        Some(())
    }

    /// Walks a table, pushes the last key that `prefer` said yes to, and gives it unless there is none.
    #[inline]
    pub fn pick_key(
        &mut self,
        table: TableItem<'_>,
        mut prefer: impl FnMut(&mut Stack<'_>, Item<'_>) -> bool,
    ) -> Option<Item<'s>> {
        let (picked, mut any) = (self.push_nil(), false);
        self.walk(table, |stack, key, _| {
            if prefer(stack, key) {
                unsafe { ffi::lua_copy(stack.state, key.index, picked.index) };
                any = true;
            }
            Some(())
        });
        any.then_some(picked)
    }

    pub(in super::super) fn collect_garbage(&mut self) {
        unsafe { ffi::lua_gc(self.state, ffi::LUA_GCCOLLECT) };
    }

    #[inline]
    pub(super) fn item(&self, index: c_int) -> Item<'s> {
        Item { state: self.state, index, held: PhantomData }
    }

    #[inline]
    pub(super) fn place(&self, item: Item<'_>) -> c_int {
        assert!(item.state == self.state, "a value from another coroutine's stack");
        item.index
    }

    #[inline]
    pub(super) fn need(&self, room: c_int) {
        assert!(self.limit - self.top >= room, "no room was reserved on Lua's stack");
    }

    /// Runs `push`, which leaves one more value than `top` counts.
    #[inline(always)]
    pub(super) fn pushed(&mut self, push: impl FnOnce(*mut lua_State)) -> Item<'s> {
        self.need(1);
        let top = self.top + 1;
        push(self.state);
        self.top = top;
        self.item(top)
    }

    /// The same for a value that takes memory.
    #[inline(always)]
    pub(super) fn made(&mut self, push: impl FnOnce(*mut lua_State)) -> Item<'s> {
        let heap = &self.core().heap;
        self.pushed(|state| heap.unbounded(|| push(state)))
    }

    /// Runs `push` and counts the values that it left, which no item refers to any more. The caller must take them off
    /// the stack or add them to `top`.
    #[inline(always)]
    pub(super) fn gather<R>(&mut self, push: impl FnOnce(&mut Stack<'_>) -> R) -> (R, c_int) {
        let mut inner = Stack { ..*self };
        let result = push(&mut inner);
        (result, inner.top - self.top)
    }

    #[inline]
    fn registry_index(&self, slot: Slot) -> i64 {
        self.core().slots[slot.0].get().expect("slots are filled when a Vm is made").id().into()
    }
}
