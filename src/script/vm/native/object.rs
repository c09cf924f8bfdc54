//! Objects on Lua's stack. Scripts reach them for every actor on every tick, and mlua's userdata cost several times
//! as much.
//!
//! An object is a userdata that holds a handle and the id of its type. Its first user value is whatever it keeps from
//! the collector, and the others are its lasting fields, once they have been fetched.

use std::any::TypeId;
use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use mlua::state::RawLua;
use mlua::{FromLua, Function, Lua, Table, Value, ffi, lua_State};

use super::{Item, Native, Stack, Type};
use crate::error::Result;

/// The user value that an object keeps from the collector.
const KEPT: c_int = 1;

#[repr(C)]
struct Stored<T> {
    /// That of `Dropped` once the handle has been: the keys of a weak table outlast their finalizers.
    kind: TypeId,
    loans: Cell<usize>,
    handle: T,
}

struct Dropped;

impl<T> Stored<T> {
    /// Of its userdata. No other kind is two bytes more than whole words, so `kind` is never read from one.
    const SIZE: usize = size_of::<Self>() + 2;
}

/// An object's handle, which is not dropped while this lasts. Being on the stack would not see to that: a script can take
/// an object that awaits its finalizer out of a weak table.
pub struct Loan<T>(NonNull<Stored<T>>);

impl<T> Loan<T> {
    #[inline]
    fn stored(&self) -> &Stored<T> {
        // SAFETY: the finalizer spares an object that is on loan.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn count(&self, change: isize) {
        self.stored().loans.update(|loans| loans.wrapping_add_signed(change));
    }
}

impl<T> Deref for Loan<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.stored().handle
    }
}

impl<T> Drop for Loan<T> {
    #[inline]
    fn drop(&mut self) {
        self.count(-1);
    }
}

impl Item<'_> {
    /// The handle, if this is an object of that type.
    #[inline]
    pub fn object<T: 'static>(self) -> Option<Loan<T>> {
        let stored = NonNull::new(self.userdata(Stored::<T>::SIZE)?.cast::<Stored<T>>())?;
        // SAFETY: every object starts with its kind.
        let loan = (unsafe { stored.cast::<TypeId>().read() } == TypeId::of::<T>()).then(|| Loan(stored))?;
        loan.count(1);
        Some(loan)
    }
}

// SAFETY, for all of these: it is a userdata, and a user value that it doesn't have reads as nil and can't be set.
impl<'s> Stack<'s> {
    /// Pushes what an object keeps from the collector.
    #[inline]
    pub fn push_kept(&mut self, object: Item<'_>) -> Option<Item<'s>> {
        let index = (object.kind() == Type::USERDATA).then_some(self.place(object))?;
        Some(self.pushed(|state| unsafe { _ = ffi::lua_getiuservalue(state, index, KEPT) }))
    }

    /// Makes an object keep a value from the collector, in place of the last.
    pub fn keep(&mut self, object: Item<'_>, value: Item<'_>) {
        self.set_user_value(object, KEPT, value);
    }

    fn set_user_value(&mut self, object: Item<'_>, place: c_int, value: Item<'_>) -> bool {
        let (state, index) = (self.state, self.place(object));
        object.kind() == Type::USERDATA && {
            self.gather(|stack| _ = stack.push_copy(value));
            unsafe { ffi::lua_setiuservalue(state, index, place) != 0 }
        }
    }
}

/// A new object with room for this many lasting fields. The metatable is from [`metatable`], for the same type.
pub fn create<T: 'static>(lua: &Lua, handle: T, metatable: &Table, lasting: usize) -> Result<Value> {
    const { assert!(align_of::<Stored<T>>() == 8, "Lua aligns userdata no further") };
    let (stored, values) = (Stored { kind: TypeId::of::<T>(), loans: Cell::new(0), handle }, KEPT + lasting as c_int);
    Stack::with(lua, 0, |stack| {
        let metatable = stack.push_table(lua, metatable)?;
        // SAFETY: the userdata is large enough and aligned, and the stack has room to spare.
        let object = stack.made(|state| unsafe {
            ffi::lua_newuserdatauv(state, Stored::<T>::SIZE, values).cast::<Stored<T>>().write(stored);
            ffi::lua_pushvalue(state, metatable.index);
            ffi::lua_setmetatable(state, -2);
        });
        stack.value(lua, object)
    })
}

/// Makes an object keep a value from the collector.
pub fn keep(lua: &Lua, object: &Value, kept: Table) -> Result<()> {
    Stack::with(lua, 0, |stack| {
        let (object, kept) = (stack.push_value(lua, object)?, stack.push_value(lua, kept)?);
        stack.keep(object, kept);
        Ok(())
    })
}

/// The name of an object's type.
pub fn type_name(object: &Value) -> Option<String> {
    Item::on_stack(object, |stack, object| {
        Some(String::from_utf8_lossy(stack.metafield(object, c"__name")?.text()?).into_owned())
    })
}

/// Makes an object let go of what it keeps, and fetch its lasting fields again.
pub fn empty(object: &Value) {
    Item::on_stack(object, |stack, object| {
        let nil = stack.push_nil();
        Some((KEPT..).take_while(|&place| stack.set_user_value(object, place, nil)).count())
    });
}

/// A binding's argument, if it is an object of this type. It costs no handle of mlua's.
pub struct Receiver<T>(Option<Loan<T>>);

impl<T> Receiver<T> {
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.as_deref()
    }
}

impl<T: 'static> FromLua for Receiver<T> {
    fn from_lua(value: Value, _: &Lua) -> mlua::Result<Self> {
        Ok(Self(Item::of(&value, |item| item.object())))
    }

    #[inline]
    unsafe fn from_stack(index: c_int, lua: &RawLua) -> mlua::Result<Self> {
        Ok(Self(Item { state: lua.state(), index, held: PhantomData }.object()))
    }
}

/// What the objects of one type do with a key.
pub struct Keys {
    /// By name: a method, or for a lasting field its number, from 1.
    pub ready: Table,
    /// By name: a function of the object.
    pub getters: Table,
    /// By name: a function of the object and the value.
    pub setters: Table,
    /// What reads and writes every other key.
    pub otherwise: (Function, Function),
}

pub fn metatable<T: 'static>(lua: &Lua, name: &str, keys: Keys) -> mlua::Result<Table> {
    // Scripts can't get at a protected metatable, so these functions are only ever called as metamethods.
    let metatable = lua.create_table_from([("__metatable", false)])?;
    metatable.raw_set("__name", name)?;
    metatable.raw_set("__gc", Native(finalize::<T>))?;
    let (mut read, mut write) = keys.otherwise;
    if !keys.getters.is_empty() || !keys.ready.is_empty() {
        read = Native(index).with_upvalues(lua, (keys.getters, read, keys.ready))?;
    }
    if !keys.setters.is_empty() {
        write = Native(assign).with_upvalues(lua, (keys.setters, write))?;
    }
    metatable.raw_set("__index", read)?;
    metatable.raw_set("__newindex", write)?;
    Ok(metatable)
}

unsafe extern "C-unwind" fn finalize<T: 'static>(state: *mut lua_State) -> c_int {
    // SAFETY: the argument is a userdata with a metatable, and the handle is dropped once, when nothing refers to it.
    unsafe {
        let Some(loan) = Item { state, index: 1, held: PhantomData }.object::<T>() else { return 0 };
        if loan.stored().loans.get() > 1 {
            // This has Lua finalize it again, in a later cycle.
            ffi::lua_getmetatable(state, 1);
            ffi::lua_setmetatable(state, 1);
            return 0;
        }
        let stored = loan.0.as_ptr();
        drop(loan);
        (*stored).kind = TypeId::of::<Dropped>();
        let handle = (&raw const (*stored).handle).read();
        _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
    }
    0
}

// SAFETY, for the three below: Lua calls them only as an object's metamethods, with the upvalues from `metatable`, and they
// own nothing. Every field and method is reached through them, so they do without a `Stack`'s checks.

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
