//! Pushing values on Lua's stack, and reading and writing tables without their metamethods.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;

use mlua::{Lua, Table, ffi, lua_State};

use super::super::Core;
use super::{Arguments, Floats, Item, Native, TableItem, Thread};
use crate::script::{Error, Result};

/// How much room [`Stack::reserve`] leaves beyond what was asked for.
const SPARE: c_int = 8;

/// Names a table that a Vm keeps in Lua's registry, where native functions can fetch it quickly.
#[derive(Clone, Copy)]
pub struct Slot(usize);

impl Slot {
    /// The table that each load's globals are copied from. No script can reach it, or a table in it.
    pub const LIBRARY: Self = Self(4);
    /// Maps each table that `next` is traversing to its sorted keys. Its keys are weak.
    pub const WALKS: Self = Self(5);
    /// The metatable that makes a table's values weak.
    pub const WEAK_VALUES: Self = Self(6);
    pub const COUNT: usize = 7;

    /// The metatable of [`Floats`] with this tag, from 0 to 3.
    #[inline]
    pub fn metatable(tag: u8) -> Self {
        Self(usize::from(tag % 4))
    }

    /// Stores `table` in this slot, unless the slot is filled already.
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

impl<'s> Stack<'s> {
    /// Wraps the running function's stack, with all values now on it as the arguments.
    ///
    /// # Safety
    /// `state` must be a Vm's coroutine with room for `room` more values. Any other code that uses the stack during
    /// `'s` must leave it as it was.
    #[inline]
    pub(super) unsafe fn new(state: *mut lua_State, room: c_int) -> Self {
        // SAFETY: the caller vouches that the coroutine is alive.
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

    /// The argument at `position`, counted from 1. A missing argument reads as nil.
    #[inline]
    pub fn argument(&self, position: c_int) -> Item<'s> {
        self.arguments().at(position)
    }

    /// The running function's upvalue at `position`, counted from 1.
    #[inline]
    pub fn upvalue(&self, position: u8) -> Item<'s> {
        self.item(ffi::lua_upvalueindex(position.max(1).into()))
    }

    /// The lowest of the top `count` values. `count` must be at least 1.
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
            // SAFETY: `lua_checkstack` reports failure instead of raising. Items are indices, so the stack may move.
            if unsafe { ffi::lua_checkstack(self.state, room) } == 0 {
                return Err(Error::new("stack overflow"));
            }
            self.limit = self.top + room;
        }
        Ok(())
    }

    /// Runs `work`. The values that it pushed stay if it returns `Some`, and are popped if it returns `None`.
    #[inline(always)]
    pub fn attempt<R>(&mut self, work: impl FnOnce(&mut Stack<'_>) -> Option<R>) -> Option<R> {
        let (result, count) = self.gather(work);
        match result {
            Some(_) => self.top += count,
            // SAFETY: this pops only what `work` pushed, and no item for those values can outlive `work`.
            None => unsafe { ffi::lua_settop(self.state, self.top) },
        }
        result
    }

    /// Runs `work`, and pops what it pushed.
    #[inline(always)]
    pub fn scope<R>(&mut self, work: impl FnOnce(&mut Stack<'_>) -> R) -> R {
        let (result, _) = self.gather(work);
        // SAFETY: this pops only what `work` pushed, and no item for those values can outlive `work`.
        unsafe { ffi::lua_settop(self.state, self.top) };
        result
    }

    #[inline]
    pub fn push_nil(&mut self) -> Item<'s> {
        // SAFETY: `pushed` checks the room for the nil.
        self.pushed(|state| unsafe { ffi::lua_pushnil(state) })
    }

    #[inline]
    pub fn push_flag(&mut self, flag: bool) -> Item<'s> {
        // SAFETY: `pushed` checks the room, and a boolean needs no allocation.
        self.pushed(|state| unsafe { ffi::lua_pushboolean(state, flag.into()) })
    }

    #[inline]
    pub fn push_integer(&mut self, integer: i64) -> Item<'s> {
        // SAFETY: `pushed` checks the room, and an integer needs no allocation.
        self.pushed(|state| unsafe { ffi::lua_pushinteger(state, integer) })
    }

    #[inline]
    pub fn push_number(&mut self, number: f64) -> Item<'s> {
        // SAFETY: `pushed` checks the room, and a number needs no allocation.
        self.pushed(|state| unsafe { ffi::lua_pushnumber(state, number) })
    }

    pub fn push_text(&mut self, text: impl AsRef<[u8]>) -> Item<'s> {
        let text = text.as_ref();
        // SAFETY: Lua copies the slice's bytes. The room is checked, and with the heap limit lifted nothing raises.
        self.pushed_allocating(|state| unsafe { _ = ffi::lua_pushlstring(state, text.as_ptr().cast(), text.len()) })
    }

    #[inline]
    pub fn push_copy(&mut self, item: Item<'_>) -> Item<'s> {
        let index = self.index_of(item);
        // SAFETY: the item is on this stack, and `pushed` checks the room.
        self.pushed(|state| unsafe { ffi::lua_pushvalue(state, index) })
    }

    /// Pushes copies of the arguments from position `first` on, and returns their count.
    #[inline(always)]
    pub fn push_arguments(&mut self, first: c_int) -> Result<c_int> {
        assert!(first >= 1);
        let count = (self.arguments + 1 - first).max(0);
        self.reserve(count)?;
        for position in first..self.arguments + 1 {
            // SAFETY: the position is an argument's, and room for all the copies was reserved.
            unsafe { ffi::lua_pushvalue(self.state, position) };
        }
        self.top += count;
        Ok(count)
    }

    #[inline]
    pub fn push_floats(&mut self, floats: impl Into<Floats>) -> Item<'s> {
        let floats = floats.into();
        let metatable = self.registry_index(Slot::metatable(floats.tag));
        self.need(2);
        // SAFETY: there is room for the userdata and its metatable, and a slot always holds a table. `Floats` is
        // packed, so it needs no alignment. With the heap limit lifted nothing raises.
        self.pushed_allocating(|state| unsafe {
            ffi::lua_newuserdatauv(state, size_of::<Floats>(), 0).cast::<Floats>().write(floats);
            ffi::lua_rawgeti(state, ffi::LUA_REGISTRYINDEX, metatable);
            ffi::lua_setmetatable(state, -2);
        })
    }

    #[inline]
    pub fn push_function(&mut self, function: Native) -> Item<'s> {
        // SAFETY: `pushed` checks the room, and a C function without upvalues needs no allocation.
        self.pushed(|state| unsafe { ffi::lua_pushcfunction(state, function.0) })
    }

    /// Pushes a closure whose upvalues are the values that `upvalues` pushes. Returns the result of `upvalues`.
    #[inline]
    pub fn push_closure<R>(&mut self, function: Native, upvalues: impl FnOnce(&mut Stack<'_>) -> R) -> R {
        let (result, count) = self.gather(upvalues);
        assert!(count < 256);
        // SAFETY: the `count` upvalues are on top and within Lua's limit. With the heap limit lifted nothing raises.
        self.pushed_allocating(|state| unsafe { ffi::lua_pushcclosure(state, function.0, count) });
        result
    }

    /// Pushes an empty table with room for a list of this length.
    #[inline]
    pub fn push_list(&mut self, length: i64) -> TableItem<'s> {
        let length = length.max(0).try_into().unwrap_or(0);
        // SAFETY: the room is checked, the length is not negative, and the heap limit is lifted for the allocation.
        TableItem(self.pushed_allocating(|state| unsafe { ffi::lua_createtable(state, length, 0) }))
    }

    #[inline]
    pub fn push_slot(&mut self, slot: Slot) -> TableItem<'s> {
        let index = self.registry_index(slot);
        // SAFETY: the registry is a table, and `pushed` checks the room. `Slot::fill` stored a table at this index.
        TableItem(self.pushed(|state| unsafe { _ = ffi::lua_rawgeti(state, ffi::LUA_REGISTRYINDEX, index) }))
    }

    /// The bytes of a string, or of a number converted to a string. It may push one value.
    pub fn text_of(&mut self, item: Item<'s>) -> Option<&'s [u8]> {
        item.text().or_else(|| {
            let index = self.index_of(item);
            // SAFETY: the item is on this stack, and only its copy is converted. `pushed_allocating` runs this with the
            // room checked and the heap limit lifted.
            let convert = |state| unsafe {
                ffi::lua_pushvalue(state, index);
                ffi::lua_tostring(state, -1);
            };
            self.pushed_allocating(convert).text()
        })
    }

    /// Pushes `table[key]`, and returns the value unless it is nil.
    #[inline(always)]
    pub fn get(&mut self, table: TableItem<'_>, key: Item<'_>) -> Option<Item<'s>> {
        let (table, value) = (self.index_of(*table), self.push_copy(key));
        // SAFETY: `table` is a table on this stack, and the value replaces the copy of the key on top.
        (unsafe { ffi::lua_rawget(self.state, table) } != ffi::LUA_TNIL).then_some(value)
    }

    /// Pushes `table[index]`, and returns the value unless it is nil.
    #[inline(always)]
    pub fn get_index(&mut self, table: TableItem<'_>, index: i64) -> Option<Item<'s>> {
        let (table, mut kind) = (self.index_of(*table), ffi::LUA_TNIL);
        // SAFETY: `table` is a table on this stack, and `pushed` checks the room.
        let value = self.pushed(|state| kind = unsafe { ffi::lua_rawgeti(state, table, index) });
        (kind != ffi::LUA_TNIL).then_some(value)
    }

    /// Pushes `table[name]`, and returns the value unless it is nil.
    #[inline]
    pub fn get_named(&mut self, table: TableItem<'_>, name: &'static CStr) -> Option<Item<'s>> {
        let table = self.index_of(*table);
        // SAFETY: `name` ends with a zero byte. The room is checked, and with the heap limit lifted nothing raises.
        let value = self.pushed_allocating(|state| unsafe { _ = ffi::lua_pushstring(state, name.as_ptr()) });
        // SAFETY: `table` is a table on this stack, and the value replaces the name on top.
        (unsafe { ffi::lua_rawget(self.state, table) } != ffi::LUA_TNIL).then_some(value)
    }

    /// A field of a value's metatable, even a protected one. It pushes up to two values.
    #[inline]
    pub fn metafield(&mut self, item: Item<'_>, name: &'static CStr) -> Option<Item<'s>> {
        self.need(1);
        // SAFETY: the item is on this stack, and there is room for the metatable, which `pushed` then counts.
        if unsafe { ffi::lua_getmetatable(self.state, self.index_of(item)) } == 0 {
            return None;
        }
        let metatable = TableItem(self.pushed(|_| ()));
        self.get_named(metatable, name)
    }

    /// `table[key] = value`.
    pub fn set(&mut self, table: TableItem<'_>, key: TableItem<'_>, value: Option<Item<'_>>) {
        let (state, table, key) = (self.state, self.index_of(*table), self.index_of(*key));
        let value = value.map(|value| self.index_of(value));
        self.need(2);
        // SAFETY: all three are on this stack, with room for two copies, which `lua_rawset` pops. The key is a table,
        // so it is not nil or NaN, and the heap limit is lifted in case `table` grows.
        self.core().heap.unbounded(|| unsafe {
            ffi::lua_pushvalue(state, key);
            value.map_or_else(|| ffi::lua_pushnil(state), |value| ffi::lua_pushvalue(state, value));
            ffi::lua_rawset(state, table);
        });
    }

    /// Sets `table[index]` to the single value that `push` pushes.
    #[inline(always)]
    pub fn set_index(&mut self, table: TableItem<'_>, index: i64, push: impl FnOnce(&mut Stack<'_>)) {
        let (table, ((), count)) = (self.index_of(*table), self.gather(push));
        assert!(count == 1);
        // SAFETY: `table` is a table on this stack, and this pops the one value that `push` left. The heap limit is
        // lifted in case the table grows.
        self.core().heap.unbounded(|| unsafe { ffi::lua_rawseti(self.state, table, index) });
    }

    #[inline]
    pub fn set_metatable(&mut self, table: TableItem<'_>, metatable: Option<TableItem<'_>>) {
        let (state, table, metatable) = (self.state, self.index_of(*table), metatable.map(|it| self.index_of(*it)));
        self.need(1);
        // SAFETY: there is room for the metatable, which is a table or nil, and `lua_setmetatable` pops it again.
        unsafe {
            metatable.map_or_else(|| ffi::lua_pushnil(state), |metatable| ffi::lua_pushvalue(state, metatable));
            ffi::lua_setmetatable(state, table);
        }
    }

    /// Visits a table's keys and values in no particular order. Stops and returns `None` as soon as `visit` does.
    /// `visit` must not add keys to the table.
    #[inline]
    pub fn walk(
        &mut self,
        table: TableItem<'_>,
        mut visit: impl FnMut(&mut Stack<'_>, Item<'_>, Item<'_>) -> Option<()>,
    ) -> Option<()> {
        let (state, table, top) = (self.state, self.index_of(*table), self.top);
        self.need(2);
        // SAFETY: `table` is a table, and there is room for a key and a value. Each round pops all but the key, and
        // `visit` adds no keys, so `lua_next` always finds the previous key and doesn't raise.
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

    /// Walks a table, and pushes the last key for which `prefer` returned true, or else nil. Returns that key.
    #[inline]
    pub fn pick_key(
        &mut self,
        table: TableItem<'_>,
        mut prefer: impl FnMut(&mut Stack<'_>, Item<'_>) -> bool,
    ) -> Option<Item<'s>> {
        let (picked, mut any) = (self.push_nil(), false);
        self.walk(table, |stack, key, _| {
            if prefer(stack, key) {
                // SAFETY: both indices are on this stack, and nothing has been borrowed from `picked` yet.
                unsafe { ffi::lua_copy(stack.state, key.index, picked.index) };
                any = true;
            }
            Some(())
        });
        any.then_some(picked)
    }

    /// Lets the heap grow by this many more KiB before the collector takes its next step.
    pub(in super::super) fn postpone_collection(&mut self, kibibytes: u16) {
        // SAFETY: Lua adds a step's size to the collector's debt, and collects only if that is positive. A collection never
        // raises.
        unsafe { ffi::lua_gc(self.state, ffi::LUA_GCSTEP, -c_int::from(kibibytes)) };
    }

    pub(in super::super) fn collect_garbage(&mut self) {
        // SAFETY: a collection never raises: Lua turns an error in a finalizer into a warning. It frees nothing that is
        // on a stack.
        unsafe { ffi::lua_gc(self.state, ffi::LUA_GCCOLLECT) };
    }

    #[inline]
    pub(super) fn item(&self, index: c_int) -> Item<'s> {
        Item { state: self.state, index, held: PhantomData }
    }

    /// The stack index of `item`. Panics if the item is on another coroutine's stack.
    #[inline]
    pub(super) fn index_of(&self, item: Item<'_>) -> c_int {
        assert!(item.state == self.state, "a value from another coroutine's stack");
        item.index
    }

    /// Panics unless `room` more values fit.
    #[inline]
    pub(super) fn need(&self, room: c_int) {
        assert!(self.limit - self.top >= room, "no room was reserved on Lua's stack");
    }

    /// Checks the room for one value and runs `push`, which must leave exactly one value above `top`.
    #[inline(always)]
    pub(super) fn pushed(&mut self, push: impl FnOnce(*mut lua_State)) -> Item<'s> {
        self.need(1);
        let top = self.top + 1;
        push(self.state);
        self.top = top;
        self.item(top)
    }

    /// [`pushed`](Self::pushed) for a value that allocates. The heap limit is lifted, so that Lua raises no memory
    /// error.
    #[inline(always)]
    pub(super) fn pushed_allocating(&mut self, push: impl FnOnce(*mut lua_State)) -> Item<'s> {
        let heap = &self.core().heap;
        self.pushed(|state| heap.unbounded(|| push(state)))
    }

    /// Runs `push`, and returns its result and the number of values that it left. No item refers to those values any
    /// more. The caller must pop them or add them to `top`.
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
