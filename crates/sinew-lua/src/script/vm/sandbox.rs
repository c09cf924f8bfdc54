//! The globals that scripts get. The parts that are simpler in Lua are in `sandbox.lua`.

use std::io::Write;
use std::path::Path;

use mlua::{Function, Lua, LuaString, StdLib, Table};
use sinew_core::error::ensure;
use sinew_core::text::printable;

use super::native::{Exit, Native, Slot, Stack, Thread, native, set_functions};
use super::{Vm, order, power, protected, random, repeat};
use crate::script::{Result, math, warnings};

/// The registry's name for the function that copies the library into one load's globals.
const MAKE_GLOBALS: &str = "make globals";

/// Standard globals that scripts don't get, each with the advice to show when a script uses it.
const WITHHELD: [(&str, &str); 6] = [
    ("io", "scripts can't use files: print writes to stdout, and require loads data written as Lua"),
    ("os", "scripts have no os library and no wall clock: use sinew.time, sinew.tick or sinew.quit"),
    ("debug", "scripts have no debug library: an uncaught error shows its own traceback"),
    ("dofile", "use require to run another file"),
    ("loadfile", "use require to run another file"),
    ("unpack", "in Lua 5.4 it is table.unpack"),
];

/// Advice to add to a Lua error message, if the error came from using a withheld global.
pub(super) fn hint(cause: &str) -> Option<&'static str> {
    let (_, name) = cause.strip_suffix("')")?.split_once("a nil value (global '")?;
    WITHHELD.iter().find(|(withheld, _)| *withheld == name).map(|&(_, hint)| hint)
}

/// Writes a line to stdout with its control characters escaped. This is where `print` goes by default.
pub fn print_to_stdout(line: &str) {
    // A closed pipe is no fault of the script's.
    let _ = writeln!(std::io::stdout().lock(), "{}", printable(line));
}

impl Vm {
    pub(super) fn open_libraries(&self) -> Result<()> {
        let lua = &self.lua;
        lua.load_std_libs(StdLib::COROUTINE | StdLib::MATH | StdLib::STRING | StdLib::TABLE | StdLib::UTF8)?;
        let (standard, own) = (lua.globals(), lua.create_table()?);
        order::install(lua)?;
        set_functions(&own, order::GLOBAL)?;
        set_functions(&own, protected::GLOBAL)?;
        set_functions(&own, &[("setmetatable", native!(setmetatable))])?;
        set_functions(&standard.get("coroutine")?, protected::COROUTINE)?;
        set_functions(&standard.get("math")?, random::MATH)?;
        set_functions(&standard.get("string")?, repeat::STRING)?;
        math::install(lua, &own, &standard.get("math")?)?;

        let host = lua.create_table()?;
        host.set("calling_globals", lua.create_function(|lua, ()| Ok(calling_globals(lua, 2)))?)?;
        host.set("print", lua.create_function(print)?)?;
        host.set("rewrite_powers", lua.create_function(rewrite_powers)?)?;
        host.set("warn", lua.create_function(warnings::warn)?)?;

        let prelude = self.load_builtin("sandbox", include_str!("sandbox.lua"), &standard)?;
        let (library, make_globals): (Table, Function) = self.call(&prelude, (own, host))?;
        Slot::LIBRARY.fill(lua, library)?;
        Ok(lua.set_named_registry_value(MAKE_GLOBALS, make_globals)?)
    }

    /// Lua's `debug` library and its original, unordered `next`. They are for built-in code, and must be kept from
    /// scripts.
    pub(crate) fn introspection(&self) -> Result<(Table, Function)> {
        let open: Function = self.lua.convert(Native::OPEN_DEBUG)?;
        Ok((self.call(&open, ())?, self.lua.globals().get("next")?))
    }

    /// Whether a global is nil for the script that called the running binding.
    pub(crate) fn is_unset_for_caller(&self, name: &str) -> bool {
        let is_unset = |globals: Table| globals.raw_get::<mlua::Value>(name).is_ok_and(|value| value.is_nil());
        calling_globals(&self.lua, 1).is_none_or(is_unset)
    }

    /// Makes a sandboxed table of globals that shares no table with any other. Its `require` looks in the folder
    /// `root`, and has its own cache.
    pub fn fresh_globals(&self, root: &Path) -> Result<Table> {
        self.call(&self.lua.named_registry_value(MAKE_GLOBALS)?, self.module_finder(root)?)
    }
}

/// Hands a printed line to the sink that [`Vm::set_print`] chose.
fn print(lua: &Lua, line: LuaString) -> mlua::Result<()> {
    let core = Thread::current(lua).core();
    let sink = core.print.borrow().clone();
    core.guard.writing(|| sink(&line.to_string_lossy()));
    Ok(())
}

fn rewrite_powers(lua: &Lua, source: LuaString) -> mlua::Result<Option<LuaString>> {
    power::rewritten_bytes(&source.as_bytes()).map(|text| lua.create_string(text)).transpose()
}

/// Lua's `setmetatable`, except that it refuses `__gc`. A finalizer would run with hooks off, so without a time limit,
/// and at a moment that depends on the heap.
#[inline]
fn setmetatable(stack: &mut Stack<'_>) -> Result<Exit> {
    let (table, given) = (stack.check_table(1, "setmetatable")?, stack.arguments().count());
    let metatable = stack.check(2, "setmetatable", "nil or table", |item| match item.table() {
        None => (given >= 2 && item.is_nil()).then_some(None),
        table => Some(table),
    })?;
    let finalizer = metatable.and_then(|metatable| stack.get_named(metatable, c"__gc"));
    ensure!(finalizer.is_none(), "scripts can't use __gc; use a <close> variable with __close");
    ensure!(stack.metafield(*table, c"__metatable").is_none(), "cannot change a protected metatable");
    stack.set_metatable(table, metatable);
    stack.push_copy(*table);
    Ok(Exit::Return(1))
}

/// The globals of the nearest function that uses any, from a level of the stack up. The running binding's caller is 1.
fn calling_globals(lua: &Lua, first_level: usize) -> Option<Table> {
    const LEVELS_SEARCHED: usize = 20;
    let mut callers =
        (first_level..LEVELS_SEARCHED).map_while(|level| lua.inspect_stack(level, |call| call.function()));
    callers.find_map(|function: Function| function.environment())
}
