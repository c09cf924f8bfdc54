//! The globals that scripts get. The parts that are simpler in Lua are in `sandbox.lua`.

use std::cell::RefCell;
use std::io::Write;
use std::path::Path;
use std::rc::Rc;

use mlua::{Function, Lua, LuaString, StdLib, Table};

use super::native::{Exit, Native, Slot, Stack, Thread, native, set_functions};
use super::{Core, Sink, Vm, order, protected, random, repeat};
use crate::error::{Result, ensure};
use crate::script::math;
use crate::text::printable;

/// The registry's name for the function that copies the library into one load's globals.
const MAKE_GLOBALS: &str = "make globals";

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
        set_functions(&own, &[("setmetatable", native!(setmetatable))])?;
        set_functions(&standard.get("coroutine")?, protected::COROUTINE)?;
        set_functions(&standard.get("math")?, random::MATH)?;
        set_functions(&standard.get("string")?, repeat::STRING)?;
        math::install(lua, &own, &standard.get("math")?)?;

        let host = lua.create_table()?;
        host.set("calling_globals", lua.create_function(|lua, ()| Ok(calling_globals(lua)))?)?;
        host.set("print", writer(lua, |core| &core.print)?)?;
        host.set("warn", writer(lua, |core| &core.warn)?)?;

        let prelude = self.load_builtin("sandbox", include_str!("sandbox.lua"), &standard)?;
        let (library, make_globals): (Table, Function) = self.call(&prelude, (own, host))?;
        Slot::LIBRARY.fill(lua, library)?;
        Ok(lua.set_named_registry_value(MAKE_GLOBALS, make_globals)?)
    }

    /// Lua's `debug` library and its own unordered `next`, for built-in code that keeps them from scripts.
    pub(crate) fn introspection(&self) -> Result<(Table, Function)> {
        let open: Function = self.lua.convert(Native::OPEN_DEBUG)?;
        Ok((self.call(&open, ())?, self.lua.globals().get("next")?))
    }

    /// New globals that share no table with any others. Their `require` looks in `root` and has its own cache.
    pub(crate) fn fresh_globals(&self, root: &Path) -> Result<Table> {
        self.call(&self.lua.named_registry_value(MAKE_GLOBALS)?, self.module_finder(root)?)
    }
}

/// A function that hands a line to one of the Vm's sinks.
fn writer(lua: &Lua, sink: fn(&Core) -> &RefCell<Rc<Sink>>) -> mlua::Result<Function> {
    lua.create_function(move |lua, line: LuaString| {
        let core = Thread::current(lua).core();
        let sink = sink(core).borrow().clone();
        core.guard.writing(|| sink(&line.to_string_lossy()));
        Ok(())
    })
}

/// Lua's own, but for `__gc`: a finalizer runs with hooks off, and at a time that depends on the heap.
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

/// The globals of the nearest function, above the caller of the running binding, that uses any.
fn calling_globals(lua: &Lua) -> Option<Table> {
    const LEVELS_SEARCHED: usize = 20;
    let mut callers = (2..LEVELS_SEARCHED).map_while(|level| lua.inspect_stack(level, |call| call.function()));
    callers.find_map(|function: Function| function.environment())
}
