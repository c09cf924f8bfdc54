//! Loading Lua source, and mapping running code back to its file and text.
//!
//! Lua truncates long chunk names, and can't tell two versions of a file apart. So each chunk is named by a [`Label`],
//! which is a hash of its path and a hash of its text. Labels in messages are replaced with file names before users see
//! them.

use std::cell::RefCell;
use std::ffi::c_int;
use std::fmt;
use std::hash::BuildHasher;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use mlua::chunk::ChunkMode;
use mlua::{Function, Lua, Table};
use rustc_hash::{FxBuildHasher, FxHashMap};
use sinew_core::error::Location;
use sinew_core::lock::lock;
use sinew_core::text::{self, short_path};
use sinew_import::Files;

use super::modules::Builtin;
use super::native::Thread;
use super::outline::Outline;
use super::signals::Signals;
use super::{Vm, failure, power};
use crate::script::{Error, Result};

/// A label that matches no chunk. An error that starts with it is reported at the nearest user-script line.
pub(super) const NO_CHUNK: &str = "<00000000000000000000000000000000>";
/// How many versions of one file are remembered. Errors in older code still have a file and line, but no source text.
const VERSIONS_KEPT: usize = 8;
/// How many call frames are searched. Lua finds each frame by counting from the top, so the cost is quadratic.
const FRAMES_SEARCHED: c_int = 500;

/// Compiled chunks, shared by every Vm in the process.
static COMPILED: LazyLock<Mutex<Chunks>> = LazyLock::new(Mutex::default);

/// A chunk's name in Lua, which identifies one version of one file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Label {
    path: u64,
    text: u64,
}

impl Label {
    /// The label that `text` starts with.
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let digits = text.get(..NO_CHUNK.len())?.strip_prefix(b"<")?.strip_suffix(b">")?;
        let number = |digits: &[u8]| {
            digits.iter().try_fold(0, |number, &digit| Some(number << 4 | u64::from(char::from(digit).to_digit(16)?)))
        };
        Some(Self { path: number(&digits[..16])?, text: number(&digits[16..])? })
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{:016x}{:016x}>", self.path, self.text)
    }
}

/// One version of one file.
pub(super) struct Chunk {
    pub label: Label,
    pub path: Arc<Path>,
    pub builtin: bool,
    text: Box<str>,
    pub bytecode: Vec<u8>,
    outline: OnceLock<Outline>,
    signals: OnceLock<Signals>,
}

impl Chunk {
    /// The file's table constructors, which are looked for when they are first needed.
    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(&self.text))
    }

    pub fn signals(&self) -> &Signals {
        self.signals.get_or_init(|| Signals::of(&self.text))
    }
}

/// The latest versions of each file, oldest first.
#[derive(Default)]
struct Chunks(FxHashMap<u64, Vec<Arc<Chunk>>>);

impl Chunks {
    fn exact(&self, label: Label) -> Option<&Arc<Chunk>> {
        self.0.get(&label.path)?.iter().find(|chunk| chunk.label == label)
    }

    fn add(&mut self, chunk: Arc<Chunk>) {
        let versions = self.0.entry(chunk.label.path).or_default();
        versions.retain(|other| other.label != chunk.label);
        if versions.len() == VERSIONS_KEPT {
            versions.remove(0);
        }
        versions.push(chunk);
    }
}

/// What one Vm has loaded, and where it loads from.
pub(super) struct Sources {
    pub files: Arc<dyn Files>,
    pub builtins: RefCell<Vec<(&'static str, Builtin)>>,
    loaded: RefCell<Chunks>,
    /// For each old version of a file, the functions that still run and are unchanged in a newer version.
    moves: RefCell<FxHashMap<Label, Vec<Move>>>,
}

/// Maps the `lines` of a function in an old version of a file to its `first_line` in the version `to`.
#[derive(PartialEq)]
struct Move {
    lines: RangeInclusive<u32>,
    to: Label,
    first_line: u32,
}

impl Sources {
    pub(super) fn new(files: Arc<dyn Files>) -> Self {
        Self { files, builtins: RefCell::default(), loaded: RefCell::default(), moves: RefCell::default() }
    }

    /// Maps a line of running code to the same line in the file's latest version. Returns the input if no move is
    /// known.
    pub(super) fn moved(&self, label: Label, line: u32) -> (Label, u32) {
        let moves = self.moves.borrow();
        let found = moves.get(&label).and_then(|moves| moves.iter().find(|moved| moved.lines.contains(&line)));
        found.map_or((label, line), |moved| (moved.to, moved.first_line + (line - moved.lines.start())))
    }

    /// The latest version of the label's file.
    pub(super) fn file(&self, label: Label) -> Option<Arc<Chunk>> {
        self.loaded.borrow().0.get(&label.path)?.last().cloned()
    }

    /// The label's own version of its file if that is still known, and otherwise the latest.
    pub(super) fn version(&self, label: Label) -> Option<Arc<Chunk>> {
        self.loaded.borrow().exact(label).cloned().or_else(|| self.file(label))
    }

    /// The latest version of each user's script, sorted by path.
    pub(super) fn user_files(&self) -> Vec<Arc<Chunk>> {
        let loaded = self.loaded.borrow();
        let latest = loaded.0.values().filter_map(|versions| versions.last());
        let mut files: Vec<_> = latest.filter(|chunk| !chunk.builtin).cloned().collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }

    /// If `message` starts with a user file's short name and a colon, returns the label of that file's latest version
    /// and the text after the name.
    pub(super) fn named_in<'a>(&self, message: &'a str) -> Option<(Label, &'a str)> {
        let loaded = self.loaded.borrow();
        let files = loaded.0.values().filter_map(|versions| versions.last()).filter(|chunk| !chunk.builtin);
        let named = files.filter_map(|chunk| {
            let rest = message.strip_prefix(&*short_path(&chunk.path).to_string_lossy())?;
            rest.starts_with(':').then_some((chunk.label, rest))
        });
        named.min_by_key(|(_, rest)| rest.len())
    }

    /// The text of lines `first` to `last`, from exactly the version that `label` names.
    pub(super) fn lines(&self, label: Label, first: u32, last: u32) -> Option<String> {
        let loaded = self.loaded.borrow();
        let lines = loaded.exact(label)?.text.lines().take(last as usize).skip(first.saturating_sub(1) as usize);
        Some(lines.collect::<Vec<_>>().join("\n"))
    }
}

/// A call frame whose function comes from a user's script.
pub(super) struct Frame {
    pub label: Label,
    pub location: Location,
    pub level: c_int,
    pub defined_at: c_int,
}

/// A coroutine's call frames in user scripts, innermost first.
pub(super) fn user_frames(thread: Thread<'_>) -> impl Iterator<Item = Frame> {
    let frames = (0..FRAMES_SEARCHED).map_while(move |level| Some((level, thread.frame(level)?)));
    frames.filter_map(move |(level, frame)| {
        let (line, label) = (frame.line?, Label::parse(&frame.source)?);
        let chunk = thread.core().sources.file(label).filter(|chunk| !chunk.builtin)?;
        let sources = &thread.core().sources;
        let defined_at = sources.moved(label, frame.defined_at as u32).1 as c_int;
        let (label, line) = sources.moved(label, line);
        Some(Frame { label, location: Location { file: chunk.path.clone(), line }, level, defined_at })
    })
}

/// The line in a user's script that led to the running binding, skipping Sinew's built-in Lua. The file's path is as it
/// was given to [`Vm::load_file`].
pub fn caller(lua: &Lua) -> Option<Location> {
    user_frames(Thread::current(lua)).next().map(|frame| frame.location)
}

/// Resolves `path` against the folder of the script that called the running binding. Backslashes count as slashes.
pub fn beside_caller(lua: &Lua, path: &str) -> PathBuf {
    let folder = caller(lua).and_then(|caller| Some(caller.file.parent()?.to_owned())).unwrap_or_default();
    folder.join(path.replace('\\', "/"))
}

impl Vm {
    /// Compiles a script file, as a function that runs in `globals`.
    pub fn load_file(&self, path: &Path, globals: &Table) -> Result<Function> {
        let bytes = self.unmetered(|| self.core.sources.files.read(path));
        let bytes = bytes.map_err(|error| {
            Error::new(format!("can't read the script: {error}"))
                .in_file(short_path(path))
                .with_kind(sinew_core::ErrorKind::File)
        })?;
        self.load_bytes(path, &bytes, globals)
    }

    pub(super) fn load_bytes(&self, path: &Path, bytes: &[u8], globals: &Table) -> Result<Function> {
        if bytes.starts_with(b"\x1bLua") {
            return Err(Error::new("this is compiled Lua; only source text can be loaded").in_file(short_path(path)));
        }
        let text = text::decode(bytes).map_err(|error| error.in_file(short_path(path)))?;
        let shebang = if text.starts_with('#') { text.find('\n').unwrap_or(text.len()) } else { 0 };
        self.load(path, &text[shebang..], false, globals)
    }

    /// Compiles Lua source that ships with Sinew, as a function that runs in `globals`. Built-in code is left out of
    /// tracebacks, and its errors are reported at the user's line that called it.
    pub fn load_builtin(&self, name: &str, source: &'static str, globals: &Table) -> Result<Function> {
        self.load(Path::new(name), source, true, globals)
    }

    /// Compiles text that a user typed, as if it were a file called `name` in the working directory.
    pub(crate) fn load_text(&self, name: &str, text: &str, globals: &Table) -> Result<Function> {
        self.load(Path::new(name), text, false, globals)
    }

    /// The source text of a function, as it was when its file was loaded.
    pub(crate) fn function_text(&self, function: &Function) -> Option<String> {
        let info = function.info();
        let label = Label::parse(info.short_src?.as_bytes())?;
        let last = info.last_line_defined.filter(|&line| line > 0).map_or(u32::MAX, |line| line as u32);
        let lines = self.core.sources.lines(label, info.line_defined? as u32, last)?;
        Some(if last == u32::MAX { lines } else { trim_to_function(&lines).to_owned() })
    }

    /// The file that defines `function`, if that is a user's script.
    pub(crate) fn file_of(&self, function: &Function) -> Option<Arc<Path>> {
        let chunk = self.core.sources.file(span_of(function)?.0)?;
        (!chunk.builtin).then(|| chunk.path.clone())
    }

    /// The line at which `function` begins, if that is in a user's script.
    pub(crate) fn definition_of(&self, function: &Function) -> Option<Location> {
        let (label, lines) = span_of(function)?;
        let chunk = self.core.sources.file(label).filter(|chunk| !chunk.builtin)?;
        Some(Location { file: chunk.path.clone(), line: self.core.sources.moved(label, *lines.start()).1 })
    }

    /// Makes errors in `old` report the line numbers of `new`, which is the same function in a newer version of its
    /// file.
    pub(crate) fn note_move(&self, old: &Function, new: &Function) {
        let (Some((from, lines)), Some((to, new_lines))) = (span_of(old), span_of(new)) else { return };
        if from != to && lines.clone().count() == new_lines.clone().count() {
            let moved = Move { lines, to, first_line: *new_lines.start() };
            let mut moves = self.core.sources.moves.borrow_mut();
            let moves = moves.entry(from).or_default();
            if !moves.contains(&moved) {
                moves.push(moved);
            }
        }
    }

    /// Undoes every [`note_move`](Self::note_move).
    pub(crate) fn forget_moves(&self) {
        self.core.sources.moves.take();
    }

    fn load(&self, path: &Path, text: &str, builtin: bool, globals: &Table) -> Result<Function> {
        let label =
            Label { path: FxBuildHasher.hash_one((path.as_os_str(), builtin)), text: FxBuildHasher.hash_one(text) };
        let compiled = || lock(&COMPILED);
        let cached = compiled().exact(label).filter(|chunk| *chunk.text == *text && *chunk.path == *path).cloned();
        let load = |code: &[u8], mode| {
            let name = format!("={label}");
            let chunk = self.lua.load(code).set_name(name).set_mode(mode).set_environment(globals.clone());
            self.unmetered(|| chunk.into_function())
        };
        let (function, chunk) = match cached {
            Some(chunk) => (load(&chunk.bytecode, ChunkMode::Binary), chunk),
            None => {
                let compile = |text: &str| load(text.as_bytes(), ChunkMode::Text);
                let mut function = compile(text).map_err(|error| locate_overflow(error, label, text, compile));
                if let Some(text) = (function.is_ok() && !builtin).then(|| power::rewritten(text)).flatten() {
                    function = compile(&text).map_err(|error| locate_overflow(error, label, &text, compile));
                }
                let bytecode = function.as_ref().map(|function| function.dump(false)).unwrap_or_default();
                let chunk = Arc::new(Chunk {
                    label,
                    path: path.into(),
                    builtin,
                    text: text.into(),
                    bytecode,
                    outline: OnceLock::new(),
                    signals: OnceLock::new(),
                });
                if function.is_ok() {
                    compiled().add(chunk.clone());
                }
                (function, chunk)
            }
        };
        self.core.sources.loaded.borrow_mut().add(chunk);
        function.map_err(|error| failure::of_compiling(&self.core, error).in_file(short_path(path)))
    }
}

/// The version of the file that a function is written in, and its lines there.
fn span_of(function: &Function) -> Option<(Label, RangeInclusive<u32>)> {
    let info = function.info();
    Some((Label::parse(info.short_src?.as_bytes())?, info.line_defined? as u32..=info.last_line_defined? as u32))
}

/// Cuts a function's lines down to the text from the first `function` keyword to the last `end`.
fn trim_to_function(lines: &str) -> &str {
    let is_word = |at: usize, word: &str| {
        let in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        !lines[..at].ends_with(in_name) && !lines[at + word.len()..].starts_with(in_name)
    };
    let first_line = lines.lines().next().unwrap_or_default();
    let start = first_line.match_indices("function").find(|&(at, word)| is_word(at, word)).map_or(0, |(at, _)| at);
    let end = lines.rmatch_indices("end").find(|&(at, word)| at >= start && is_word(at, word));
    &lines[start..end.map_or(lines.len(), |(at, word)| at + word.len())]
}

/// Adds a line number to the parser's "C stack overflow" error, by finding the shortest prefix of the text that
/// overflows.
fn locate_overflow(
    error: mlua::Error,
    label: Label,
    text: &str,
    compile: impl Fn(&str) -> mlua::Result<Function>,
) -> mlua::Error {
    let overflows = |error: &mlua::Error| Error::from(error.clone()).cause() == "C stack overflow";
    if !overflows(&error) || compile("").is_err() {
        return error;
    }
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(end, _)| end).collect();
    let line = line_ends.partition_point(|&end| !compile(&text[..end]).is_err_and(|error| overflows(&error))) + 1;
    mlua::Error::runtime(format!("{label}:{line}: blocks or expressions are nested too deeply; the limit is about 200"))
}

impl Vm {
    /// The path of each of the user's files that has been loaded, in order, and a checksum of its text.
    pub(crate) fn source_checksums(&self) -> Vec<(PathBuf, Option<u32>)> {
        let checksum = |chunk: &Arc<Chunk>| (chunk.path.to_path_buf(), sinew_core::saved::checksum(&chunk.text));
        let mut all = Vec::from_iter(self.core.sources.user_files().iter().map(checksum));
        all.sort();
        all
    }
}
