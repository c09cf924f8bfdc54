//! Turning whatever Lua raised into an [`Error`] with the scripter's file and line, the source and a traceback.

use std::ffi::{CStr, c_int};
use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mlua::{Lua, ffi, lua_State};

use super::sources::{Frame, Label, NOBODY, user_frames};
use super::{Core, native, sandbox};
use crate::error::Error;
use crate::text::{short_path, shortened};

/// What Lua raises when an allocation is refused.
pub(super) const NO_MEMORY: &[u8] = b"not enough memory";
const FRAMES_SHOWN: usize = 16;
const LONGEST_LINE: usize = 160;
const LONGEST_CAUSE: usize = 20_000;

impl From<Error> for mlua::Error {
    fn from(error: Error) -> Self {
        Self::external(error)
    }
}

impl From<mlua::Error> for Error {
    fn from(error: mlua::Error) -> Self {
        use mlua::Error::*;
        match error {
            CallbackError { cause, .. } => (*cause).clone().into(),
            ExternalError(error) => error.downcast_ref().cloned().unwrap_or_else(|| Error::new(error.to_string())),
            WithContext { context, cause } => Error::from((*cause).clone()).during(context),
            RuntimeError(message) | SyntaxError { message, .. } | MemoryError(message) => {
                Error::new(message.split_once("\nstack traceback:").map_or(&*message, |(cause, _)| cause))
            }
            BadArgument { to, name: Some(name), cause, .. } if name == "self" => {
                let method = to.as_deref().and_then(|to| to.rsplit(['.', ':']).next()).unwrap_or("method");
                match *cause {
                    UserDataTypeMismatch | FromLuaConversionError { .. } => {
                        Error::new(format!("call {method} with a colon, on its own object: object:{method}(…)"))
                    }
                    _ => (*cause).clone().into(),
                }
            }
            BadArgument { to, pos, cause, .. } => {
                let to = to.map(|to| format!(" to {to}")).unwrap_or_default();
                Error::from((*cause).clone()).during(format_args!("argument {pos}{to}"))
            }
            other => Error::new(other.to_string()),
        }
    }
}

/// An error at the innermost line of the scripter's on the stack of `state`. It allocates nothing in Lua.
pub(super) unsafe fn here(state: *mut lua_State, cause: String) -> Error {
    unsafe { blame(state, None, cause, Detail::Full) }
}

pub(super) fn of_compiling(core: &Core, error: mlua::Error) -> Error {
    let error = Error::from(error);
    let (place, cause) = split_place(core, error.cause());
    let error = Error::new(name_files(core, cause));
    match place {
        Some(place) => with_place(core, error, place).with_context(source_line(core, place)),
        None => error,
    }
}

/// Describes the error value on top of the stack of `state`, which was raised on the stack of `origin`.
pub(super) unsafe fn describe(state: *mut lua_State, origin: *mut lua_State) -> Error {
    unsafe {
        let core = Core::of(state);
        if let Some(stop) = core.guard.stop() {
            return stop;
        }
        let (carried, text) = (core.carried.take(), native::text_at(state, -1));
        if let Some(error) =
            carried.filter(|error| error.context().is_some() && text == Some(error.to_string().as_bytes()))
        {
            return error;
        }
        if text == Some(NO_MEMORY) {
            return core.heap.take_refusal().unwrap_or_else(|| here(origin, core.heap.complaint()));
        }
        match (text, binding_error(state)) {
            (Some(text), _) => of_message(origin, &String::from_utf8_lossy(text), Detail::Full),
            (None, Some(error)) => of_binding(origin, error, Detail::Full),
            (None, None) => of_message(origin, &describe_value(state), Detail::Full),
        }
    }
}

/// Replaces the error value on top of the stack of `state` with what a script should catch: `file:line: cause` for an
/// error of Lua's or a binding's, and the value itself for anything else.
pub(super) unsafe fn make_catchable(state: *mut lua_State, origin: *mut lua_State) {
    unsafe {
        let message = if let Some(text) = native::text_at(state, -1) {
            if !(0..text.len()).any(|start| Label::parse(&text[start..]).is_some()) {
                return;
            }
            let text = String::from_utf8_lossy(text);
            match Label::parse(text.as_bytes()) {
                Some(_) => of_message(origin, &text, Detail::Place).to_string(),
                None => name_files(Core::of(state), &text),
            }
        } else if let Some(error) = binding_error(state) {
            of_binding(origin, error, Detail::Place).to_string()
        } else {
            return;
        };
        ffi::lua_pop(state, 1);
        native::push_text(state, message.as_bytes());
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Place,
    /// The source line and the traceback too.
    Full,
}

type Place = (Label, u32);

unsafe fn of_binding(origin: *mut lua_State, error: Error, detail: Detail) -> Error {
    // One with a source line comes from a script that the binding loaded or called, and is complete.
    if error.context().is_some() { error } else { unsafe { of_message(origin, &error.to_string(), detail) } }
}

unsafe fn of_message(origin: *mut lua_State, message: &str, detail: Detail) -> Error {
    let core = unsafe { Core::of(origin) };
    let (place, cause) = split_place(core, message);
    let mut cause = name_files(core, cause);
    if let Some(hint) = sandbox::hint(&cause) {
        cause = format!("{cause}; {hint}");
    }
    if detail == Detail::Full && cause.len() > LONGEST_CAUSE {
        cause = shortened(&cause, LONGEST_CAUSE).into_owned();
    }
    unsafe { blame(origin, place, cause, detail) }
}

/// Splits `label:line: ` or `file:line: ` off a message. A place in built-in code is dropped.
fn split_place<'a>(core: &Core, message: &'a str) -> (Option<Place>, &'a str) {
    let split = || {
        let (label, rest) = match Label::parse(message.as_bytes()) {
            Some(label) => (label, &message[NOBODY.len()..]),
            None => core.sources.named_in(message)?,
        };
        let (line, cause) = rest.strip_prefix(':')?.split_once(": ")?;
        let line = line.parse().ok()?;
        Some((core.sources.file(label).filter(|chunk| !chunk.builtin).map(|_| (label, line)), cause))
    };
    split().unwrap_or((None, message))
}

/// Replaces each label in `text` with its file's name.
fn name_files(core: &Core, mut text: &str) -> String {
    let mut named = String::with_capacity(text.len());
    while let Some(start) = text.find('<') {
        named += &text[..start];
        let chunk = Label::parse(&text.as_bytes()[start..]).and_then(|label| core.sources.file(label));
        let length = if chunk.is_some() { NOBODY.len() } else { 1 };
        match chunk {
            Some(chunk) => named += &short_path(&chunk.path).to_string_lossy(),
            None => named.push('<'),
        }
        text = &text[start + length..];
    }
    named + text
}

unsafe fn blame(origin: *mut lua_State, place: Option<Place>, cause: String, detail: Detail) -> Error {
    unsafe {
        let core = Core::of(origin);
        let nearest = || user_frames(origin).next().map(|frame| (frame.label, frame.location.line));
        let Some(place) = place.or_else(nearest) else { return Error::new(cause) };
        let error = with_place(core, Error::new(cause), place);
        match detail {
            Detail::Place => error,
            Detail::Full => error.with_context(source_line(core, place) + &traceback(origin)),
        }
    }
}

fn with_place(core: &Core, error: Error, (label, line): Place) -> Error {
    match core.sources.file(label) {
        Some(chunk) => error.in_file(short_path(&chunk.path)).at_line(line),
        None => error,
    }
}

fn source_line(core: &Core, (label, line): Place) -> String {
    let text = core.sources.lines(label, line, line).unwrap_or_default();
    format!("{line:>5} | {}", shortened(text.trim(), LONGEST_LINE)).trim_end().to_owned()
}

unsafe fn traceback(origin: *mut lua_State) -> String {
    let mut lines: Vec<(String, bool)> = Vec::new();
    for mut frame in unsafe { user_frames(origin) } {
        let line = format!("{}: in {}", frame.location.clone(), unsafe { function_name(origin, &mut frame) });
        match lines.last_mut() {
            Some((last, repeats)) if *last == line => *repeats = true,
            _ => lines.push((line, false)),
        }
        if lines.len() > FRAMES_SHOWN {
            lines[FRAMES_SHOWN].0 = "…".to_owned();
            break;
        }
    }
    let mut text = String::from(if lines.is_empty() { "" } else { "\ntraceback:" });
    for (line, repeats) in lines {
        let _ = write!(text, "\n  {line}{}", if repeats { " (repeated)" } else { "" });
    }
    text
}

unsafe fn function_name(origin: *mut lua_State, frame: &mut Frame) -> String {
    unsafe { ffi::lua_getinfo(origin, c"n".as_ptr(), &mut frame.record) };
    let name = (!frame.record.name.is_null()).then(|| unsafe { CStr::from_ptr(frame.record.name) }.to_string_lossy());
    match (frame.record.linedefined, name) {
        (0, _) => "the file's top level".to_owned(),
        (_, Some(name)) if name != "?" => format!("function '{name}'"),
        (line, _) => format!("the function at line {line}"),
    }
}

/// The error of a Rust binding, if that is the value on top of the stack.
unsafe fn binding_error(state: *mut lua_State) -> Option<Error> {
    unsafe {
        if ffi::lua_type(state, -1) != ffi::LUA_TUSERDATA {
            return None;
        }
        Lua::get_or_init_from_ptr(state).exec_raw_lua(|lua| {
            // Only mlua can open its errors, and only on the stack that it last ran a binding on.
            let home = lua.state();
            if ffi::lua_checkstack(state, 1) == 0 || ffi::lua_checkstack(home, 3) == 0 {
                return None;
            }
            let top = ffi::lua_gettop(home);
            ffi::lua_pushvalue(state, -1);
            ffi::lua_xmove(state, home, 1);
            // Reading a binding's panic resumes it, and it must not unwind through Lua.
            let value = catch_unwind(AssertUnwindSafe(|| lua.pop_value()));
            ffi::lua_settop(home, top);
            match value {
                Ok(mlua::Value::Error(error)) => Some((*error).into()),
                // A panic that has been read once already.
                Ok(mlua::Value::Nil) => Some(Error::new("internal error in Sinew")),
                Ok(_) => None,
                Err(panic) => {
                    let message = panic.downcast_ref::<String>().map(String::as_str);
                    let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
                    Some(Error::new(format!("internal error in Sinew: {message}")))
                }
            }
        })
    }
}

/// Words for an error value, on top of the stack, that is not a string.
unsafe fn describe_value(state: *mut lua_State) -> String {
    unsafe extern "C-unwind" fn words(state: *mut lua_State) -> c_int {
        unsafe {
            if ffi::luaL_callmeta(state, 1, c"__tostring".as_ptr()) == 0 {
                match ffi::lua_type(state, 1) {
                    ffi::LUA_TTABLE => drop(ffi::lua_getfield(state, 1, c"message".as_ptr())),
                    ffi::LUA_TNUMBER => drop(ffi::luaL_tolstring(state, 1, std::ptr::null_mut())),
                    _ => {}
                }
            }
            1
        }
    }
    unsafe {
        let kind = CStr::from_ptr(ffi::luaL_typename(state, -1)).to_string_lossy();
        let mut text = None;
        if ffi::lua_checkstack(state, 2) != 0 {
            ffi::lua_pushcfunction(state, words);
            ffi::lua_pushvalue(state, -2);
            if ffi::lua_pcall(state, 1, 1, 0) == ffi::LUA_OK {
                text = native::text_at(state, -1).map(|text| String::from_utf8_lossy(text).into_owned());
            }
            ffi::lua_pop(state, 1);
        }
        text.unwrap_or_else(|| format!("error raised with a {kind} value instead of a message"))
    }
}
