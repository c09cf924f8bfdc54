//! The crate's one error type.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::text::{listed, nearest, printable};

/// A result whose error is Sinew's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where, if a file is to blame. It displays as `file:line: cause`.
#[derive(Clone, PartialEq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq)]
struct Details {
    cause: String,
    file: Option<PathBuf>,
    line: Option<u32>,
    context: Option<String>,
}

/// How many valid names a message lists when none is close.
const NAMES_LISTED: usize = 12;

impl Error {
    /// An error with this cause and no place.
    pub fn new(cause: impl Into<String>) -> Self {
        Self(Box::new(Details { cause: cause.into(), file: None, line: None, context: None }))
    }

    /// "no `kind` named `name`", with the nearest valid name or, failing that, a list of them.
    pub(crate) fn unknown<S: AsRef<str>>(kind: &str, name: &str, valid: impl IntoIterator<Item = S>) -> Self {
        Self::unknown_with(kind, name, valid, "")
    }

    /// The same, with `rest` after a list that is cut short, to say where all of it is.
    pub(crate) fn unknown_with<S: AsRef<str>>(
        kind: &str,
        name: &str,
        valid: impl IntoIterator<Item = S>,
        rest: &str,
    ) -> Self {
        let valid: Vec<S> = valid.into_iter().collect();
        let valid: Vec<&str> = valid.iter().map(S::as_ref).collect();
        let hint = match (nearest(name, &valid), valid.len()) {
            (Some(close), _) => format!("did you mean \"{close}\"?"),
            (None, 0) => "there are none".to_owned(),
            (None, ..=NAMES_LISTED) => format!("the choices are {}", valid.join(", ")),
            (None, _) => format!("the choices are {}{rest}", listed(&valid, NAMES_LISTED)),
        };
        Self::new(format!("no {kind} named \"{name}\"; {hint}"))
    }

    /// Blames `file`, unless a file is blamed already.
    pub(crate) fn in_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.0.file.get_or_insert_with(|| file.into());
        self
    }

    /// Blames `line`, counted from 1, unless a line is blamed already.
    pub(crate) fn at_line(mut self, line: u32) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// Says what was being done, if anything, ahead of the cause.
    pub(crate) fn during(mut self, what: impl fmt::Display) -> Self {
        let what = what.to_string();
        if !what.is_empty() {
            self.0.cause = format!("{what}: {}", self.0.cause);
        }
        self
    }

    /// Adds lines to show under the message, such as the source line and a traceback.
    pub(crate) fn with_context(mut self, context: impl Into<String>) -> Self {
        self.0.context = Some(context.into());
        self
    }

    /// The same error in other words.
    pub(crate) fn with_cause(mut self, cause: String) -> Self {
        self.0.cause = cause;
        self
    }

    /// The lines to show under the message.
    pub(crate) fn context(&self) -> Option<&str> {
        self.0.context.as_deref()
    }

    /// What went wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The file to blame.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The line to blame, counted from 1.
    pub fn line(&self) -> Option<u32> {
        self.0.line
    }

    /// The message and, under it, a script error's source line and traceback; safe to print to a terminal.
    pub fn report(&self) -> String {
        let report = match &self.0.context {
            Some(context) => format!("{self}\n{context}"),
            None => self.to_string(),
        };
        printable(&report).into_owned()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0.file, self.0.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.0.cause)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report())
    }
}

impl std::error::Error for Error {}

/// Returns an [`Error`] with a formatted cause.
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::Error::new(format!($($message)*)).into()) };
}
pub(crate) use bail;

/// Returns an [`Error`] with a formatted cause unless the condition holds. A comparison with NaN does not hold.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::error::bail!($($message)*);
        }
    }};
}
pub(crate) use ensure;

/// A line of a script.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Location {
    pub file: std::sync::Arc<Path>,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", crate::text::short_path(&self.file).display(), self.line)
    }
}
