//! Functions that Lua calls directly, and calls from them back into Lua.

use std::any::Any;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mlua::{Function, IntoLua, IntoLuaMulti, Lua, Table, Value, ffi, lua_CFunction, lua_State};

use super::super::{guard, protected, sources};
use super::{Item, Stack};
use crate::error::{Error, Result};

/// How a native function ends. The values that it names are the last that were pushed.
#[derive(Clone, Copy)]
pub enum Exit {
    /// With this many results.
    Return(c_int),
    /// By raising a value as it is.
    Throw,
    /// With the results of a function, which is followed by its arguments and may yield.
    Call { arguments: c_int, results: u8 },
    /// With as many results as `then` says, which finds a function's one result on top of the stack.
    CallThen { arguments: c_int, then: fn(&mut Stack<'_>) -> c_int },
    /// As `pcall` does, given a message handler, `true`, a function and its arguments.
    Protected { arguments: c_int },
}

/// The code of a [`Native`]. [`native!`] writes it.
pub trait Body {
    /// An error is blamed on the nearest line of the scripter's.
    fn run(stack: &mut Stack<'_>) -> Result<Exit>;
}

/// A C function to Lua. Those made outside this folder are safe to call with any arguments and upvalues.
#[derive(Clone, Copy)]
pub struct Native(pub(super) lua_CFunction);

/// The [`Native`] that runs a function, or a closure without captures, from a `&mut Stack` to a `Result<Exit>`.
macro_rules! native {
    ($body:expr) => {{
        use $crate::{error, script::vm::native as api};
        struct This;
        impl api::Body for This {
            #[inline]
            fn run(stack: &mut api::Stack<'_>) -> error::Result<api::Exit> {
                let body: fn(&mut api::Stack<'_>) -> error::Result<api::Exit> = $body;
                body(stack)
            }
        }
        api::Native::of::<This>()
    }};
}
pub(in crate::script) use native;

/// Native functions by name.
pub type Functions = [(&'static str, Native)];

pub fn set_functions(table: &Table, functions: &Functions) -> mlua::Result<()> {
    functions.iter().try_for_each(|&(name, function)| table.raw_set(name, function))
}

impl Native {
    /// Returns Lua's `debug` library, which must be kept from scripts.
    pub(in super::super) const OPEN_DEBUG: Self = Self(ffi::luaopen_debug);

    pub const fn of<B: Body>() -> Self {
        Self(enter::<B>)
    }

    pub fn with_upvalues(self, lua: &Lua, upvalues: impl IntoLuaMulti) -> mlua::Result<Function> {
        // SAFETY: the upvalues are all that is on the stack, and mlua catches a memory error.
        unsafe { lua.exec_raw(upvalues, |state| ffi::lua_pushcclosure(state, self.0, ffi::lua_gettop(state))) }
    }
}

impl IntoLua for Native {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        // SAFETY: only this folder can make one that trusts its caller, and it keeps those from scripts.
        unsafe { lua.create_c_function(self.0) }.map(Value::Function)
    }
}

unsafe extern "C-unwind" fn enter<B: Body>(state: *mut lua_State) -> c_int {
    unsafe { run(state, B::run) }
}

pub(super) unsafe extern "C-unwind" fn hook(state: *mut lua_State, _: *mut ffi::lua_Debug) {
    unsafe { run(state, guard::on_hook) };
}

/// Runs a native function and carries out its exit. Lua may jump out of this frame, which by then owns nothing.
#[inline(always)]
unsafe fn run(state: *mut lua_State, body: impl FnOnce(&mut Stack<'_>) -> Result<Exit>) -> c_int {
    // SAFETY: Lua gives a C function or a hook this much room, and `decide` checks for the values that an exit names.
    unsafe {
        let (exit, top) = decide(Stack::new(state, ffi::LUA_MINSTACK), body);
        match exit {
            Exit::Return(results) => results,
            Exit::Throw => ffi::lua_error(state),
            Exit::Call { arguments, results } => {
                ffi::lua_callk(state, arguments, results.into(), results.into(), Some(after_call));
                results.into()
            }
            Exit::CallThen { arguments, then } => {
                ffi::lua_call(state, arguments, 1);
                finish(state, then)
            }
            Exit::Protected { arguments } => {
                let handler = top - arguments - 2;
                let context = handler as ffi::lua_KContext;
                let status = ffi::lua_pcallk(state, arguments, ffi::LUA_MULTRET, handler, context, Some(after_pcall));
                after_pcall(state, status, context)
            }
        }
    }
}

/// Runs `body`, and gives its exit and the stack's top. An error or a panic becomes a message to throw.
#[inline(always)]
fn decide(mut stack: Stack<'_>, body: impl FnOnce(&mut Stack<'_>) -> Result<Exit>) -> (Exit, c_int) {
    let (state, arguments) = (stack.state, stack.arguments);
    let checked = move || {
        let exit = body(&mut stack)?;
        let (values, others) = match exit {
            Exit::Return(results) => (results, 0),
            Exit::Throw => (0, 1),
            Exit::Call { arguments, results } => {
                stack.need(c_int::from(results) - arguments - 1);
                (arguments, 1)
            }
            Exit::CallThen { arguments, .. } => (arguments, 1),
            Exit::Protected { arguments } => (arguments, 3),
        };
        assert!(values >= 0 && values <= stack.top - others, "a native function pushed too little");
        Ok((exit, stack.top))
    };
    let error = match catch_unwind(AssertUnwindSafe(checked)) {
        Ok(Ok(decided)) => return decided,
        Ok(Err(error)) => error,
        Err(panic) => of_panic(panic),
    };
    // SAFETY: no item is left, and the message takes the place of all that was pushed. Lua keeps a few slots spare.
    unsafe { push_message(state, arguments, error) };
    (Exit::Throw, 0)
}

#[cold]
#[inline(never)]
unsafe fn push_message(state: *mut lua_State, top: c_int, error: Error) {
    unsafe {
        ffi::lua_settop(state, top);
        Stack::new(state, 1).push_text(format!("{}:0: {error}", sources::NOBODY));
    }
}

#[cold]
#[inline(never)]
pub(super) fn of_panic(panic: Box<dyn Any + Send>) -> Error {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Error::new(format!("internal error in Sinew: {}", message.unwrap_or("a panic")))
}

unsafe extern "C-unwind" fn after_call(_: *mut lua_State, _: c_int, results: ffi::lua_KContext) -> c_int {
    results as c_int
}

/// Runs the rest of a native function after its call. Lua promises no room at that point.
#[inline(never)]
unsafe fn finish(state: *mut lua_State, rest: fn(&mut Stack<'_>) -> c_int) -> c_int {
    let body = |stack: &mut Stack<'_>| stack.reserve(0).map(|()| Exit::Return(rest(stack)));
    unsafe {
        match decide(Stack::new(state, 0), body) {
            (Exit::Return(results), _) => results,
            _ => ffi::lua_error(state),
        }
    }
}

#[inline]
unsafe extern "C-unwind" fn after_pcall(state: *mut lua_State, status: c_int, handler: ffi::lua_KContext) -> c_int {
    // SAFETY: `true` and the results lie above the handler, or else the error is on top.
    unsafe {
        if status <= ffi::LUA_YIELD {
            return ffi::lua_gettop(state) - handler as c_int;
        }
        finish(state, protected::caught)
    }
}

// SAFETY, for all of these: the call is protected, and the function and its arguments are what `gather` counted.
impl<'s> Stack<'s> {
    /// Calls the function that `push` pushes with what it pushes after that. Leaves the results and counts them, or
    /// gives the error value, which is what `handler` made of it.
    #[inline]
    pub(in super::super) fn call(
        &mut self,
        handler: Option<Native>,
        push: impl FnOnce(&mut Stack<'_>) -> Result<()>,
    ) -> Result<c_int, Item<'s>> {
        let handler = handler.map_or(0, |handler| self.push_function(handler).index);
        let count = self.gather_or_refuse(push)?;
        assert!(count > 0);
        if unsafe { ffi::lua_pcall(self.state, count - 1, ffi::LUA_MULTRET, handler) } != ffi::LUA_OK {
            return Err(self.pushed(|_| ()));
        }
        let below = std::mem::replace(&mut self.top, unsafe { ffi::lua_gettop(self.state) });
        Ok(self.top - below)
    }

    /// `item[name]`, with metamethods; nothing if one of them fails.
    pub(in super::super) fn index(&mut self, item: Item<'_>, name: &str) -> Option<Item<'s>> {
        unsafe extern "C-unwind" fn index(state: *mut lua_State) -> c_int {
            unsafe { ffi::lua_gettable(state, 1) };
            1
        }
        let push = |stack: &mut Stack<'_>| {
            stack.push_function(Native(index));
            stack.push_copy(item);
            stack.push_text(name);
            Ok(())
        };
        self.call(None, push).ok().map(|count| self.first_of_top(count))
    }

    /// [`gather`](Self::gather), with a failure as an error value.
    #[inline]
    pub(super) fn gather_or_refuse(
        &mut self,
        push: impl FnOnce(&mut Stack<'_>) -> Result<()>,
    ) -> Result<c_int, Item<'s>> {
        match self.gather(push) {
            (Ok(()), count) => Ok(count),
            (Err(error), _) => Err(self.refuse(&error.to_string())),
        }
    }

    /// Drops what was gathered, and pushes an error value.
    #[inline]
    pub(super) fn refuse(&mut self, cause: &str) -> Item<'s> {
        self.scope(|_| ());
        self.push_text(cause)
    }
}
