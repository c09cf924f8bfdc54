//! The globals that scripts get. The parts that are simpler in Lua are in `sandbox.lua`.

use std::ffi::{CStr, c_int};
use std::io::Write;
use std::path::Path;

use mlua::{Function, LuaString, StdLib, Table, ffi, lua_State};

use super::native::{self, Slot, set_functions};
use super::{Vm, order, protected, random, repeat};
use crate::error::{Error, Result};
use crate::script::math;
use crate::text::printable;

/// The table that each load's globals are copied from. No script can reach it, or a table in it.
pub(super) static LIBRARY: Slot = Slot::new();
/// The function that makes such a copy.
static MAKE_GLOBALS: Slot = Slot::new();

/// Standard globals that scripts don't get, and what to tell whoever tries one.
const WITHHELD: [(&str, &str); 6] = [
    ("io", "scripts can't use files: print writes to stdout, and require loads data written as Lua"),
    ("os", "scripts have no os library and no wall clock: use sinew.time, sinew.tick or sinew.quit"),
    ("debug", "scripts have no debug library: an uncaught error shows its own traceback"),
    ("dofile", "use require to run another file"),
    ("loadfile", "use require to run another file"),
    ("unpack", "in Lua 5.4 it is table.unpack"),
];

/// Advice to add to one of Lua's messages.
pub(super) fn hint(cause: &str) -> Option<&'static str> {
    let (_, name) = cause.strip_suffix("')")?.split_once("a nil value (global '")?;
    WITHHELD.iter().find(|(withheld, _)| *withheld == name).map(|&(_, hint)| hint)
}

pub(crate) fn print_to_stdout(line: &str) {
    // A closed pipe is no fault of the script's.
    let _ = writeln!(std::io::stdout().lock(), "{}", printable(line));
}

pub(super) fn warn_on_stderr(line: &str) {
    let _ = writeln!(std::io::stderr(), "warning: {}", printable(line));
}

impl Vm {
    pub(super) fn open_libraries(&self) -> Result<()> {
        let lua = &self.lua;
        lua.load_std_libs(StdLib::COROUTINE | StdLib::MATH | StdLib::STRING | StdLib::TABLE | StdLib::UTF8)?;
        let (standard, own) = (lua.globals(), lua.create_table()?);
        order::install(lua)?;
        set_functions(&own, order::GLOBAL)?;
        set_functions(&own, protected::GLOBAL)?;
        set_functions(&own, &[("setmetatable", setmetatable)])?;
        set_functions(&standard.get("coroutine")?, protected::COROUTINE)?;
        set_functions(&standard.get("math")?, random::MATH)?;
        set_functions(&standard.get("string")?, repeat::STRING)?;
        math::install(lua, &own, &standard.get("math")?)?;

        let host = lua.create_table()?;
        set_functions(&host, &[("calling_globals", calling_globals)])?;
        let print = lua.create_function(|lua, line: LuaString| {
            let vm = Vm::of(lua);
            let sink = vm.core.print.borrow().clone();
            vm.core.guard.writing(|| sink(&String::from_utf8_lossy(&line.as_bytes())));
            Ok(())
        });
        host.set("print", print?)?;
        let warn = |lua: &_, line: LuaString| {
            let sink = Vm::of(lua).core.warn.borrow().clone();
            sink(&line.to_string_lossy());
            Ok(())
        };
        host.set("warn", lua.create_function(warn)?)?;

        let prelude = self.load_builtin("sandbox", include_str!("sandbox.lua"), &standard)?;
        let (library, make_globals): (Table, Function) = self.call(&prelude, (own, host))?;
        LIBRARY.set(lua, library)?;
        Ok(MAKE_GLOBALS.set(lua, make_globals)?)
    }

    /// New globals that share no table with any others. Their `require` looks in `root` and has its own cache.
    pub(crate) fn fresh_globals(&self, root: &Path) -> Result<Table> {
        self.call(&MAKE_GLOBALS.get(&self.lua)?, self.module_finder(root)?)
    }
}

/// Lua's own, but for `__gc`: a finalizer runs with hooks off, and at a time that depends on the heap.
unsafe extern "C-unwind" fn setmetatable(state: *mut lua_State) -> c_int {
    unsafe {
        ffi::luaL_checktype(state, 1, ffi::LUA_TTABLE);
        if ffi::lua_type(state, 2) != ffi::LUA_TNIL {
            ffi::luaL_checktype(state, 2, ffi::LUA_TTABLE);
            ffi::lua_pushstring(state, c"__gc".as_ptr());
            if ffi::lua_rawget(state, 2) != ffi::LUA_TNIL {
                native::raise(state, Error::new("scripts can't use __gc; use a <close> variable with __close"));
            }
        }
        if ffi::luaL_getmetafield(state, 1, c"__metatable".as_ptr()) != ffi::LUA_TNIL {
            native::raise(state, Error::new("cannot change a protected metatable"));
        }
        ffi::lua_settop(state, 2);
        ffi::lua_setmetatable(state, 1);
    }
    1
}

/// The globals of the nearest function, above this one's caller, that uses any.
unsafe extern "C-unwind" fn calling_globals(state: *mut lua_State) -> c_int {
    const LEVELS_SEARCHED: c_int = 20;
    unsafe {
        let mut record = std::mem::zeroed();
        for level in 2..LEVELS_SEARCHED {
            if ffi::lua_getstack(state, level, &mut record) == 0 {
                break;
            }
            ffi::lua_getinfo(state, c"fu".as_ptr(), &mut record);
            for upvalue in 1..=record.nups {
                let name = CStr::from_ptr(ffi::lua_getupvalue(state, -1, upvalue.into()));
                if name == c"_ENV" && ffi::lua_istable(state, -1) != 0 {
                    return 1;
                }
                ffi::lua_pop(state, 1);
            }
            ffi::lua_pop(state, 1);
        }
    }
    0
}
