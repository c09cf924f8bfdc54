//! The kinds of file that Sinew writes, and which old files each may replace.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use sinew_core::error::{Error, Result};
use sinew_core::text::{beginning, decode};
use sinew_import::is_model_content;

use super::{cannot_write, real_path};

/// The last line of each editor definitions file, which distinguishes it from a user's file of the same name.
pub(crate) const DEFINITIONS_MARK: &str = "-- Written by Sinew. `sinew types` replaces this file.";
/// How much of an old file is read to tell its kind: more than any file of definitions holds.
const BYTES_READ: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Recording,
    Trace,
    Junit,
    Lcov,
    Glb,
    Png,
    Gif,
    Definitions,
    /// May replace any file, since Sinew chooses the name and a damaged snapshot must be renewable.
    Snapshot,
    /// May replace any file, since the caller has parsed the old file and is writing back an edited copy.
    #[cfg(feature = "window")]
    Slots,
    /// A new test, which replaces nothing.
    Spec,
}

impl Kind {
    /// Refuses a path where writing this kind of file would destroy another kind. Devices and pipes are let through.
    pub fn check(self, path: &Path) -> Result<()> {
        let refuse = |why: String| Err(Error::new(format!("{why}; choose another name")).in_file(path));
        let real = real_path(path);
        let is_named = |extension: &str| real.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
        let old = path.metadata().ok();
        if old.as_ref().is_some_and(|old| old.is_dir()) {
            return refuse(format!("it is a folder, so {} can't be written there", self.name()));
        }
        // A script may be empty or not written yet, and a module may be required at any time.
        if is_named("lua") && !matches!(self, Self::Definitions | Self::Spec) {
            return refuse(format!("it is named like a script, so {} is not written there", self.name()));
        }
        let Some(old) = old.filter(|old| old.is_file() && old.len() > 0) else { return Ok(()) };
        let mut start = Vec::new();
        let read = File::open(path).and_then(|file| file.take(BYTES_READ).read_to_end(&mut start));
        read.map_err(|error| cannot_write(path, format_args!("the old one can't be read to tell its kind: {error}")))?;

        let found = describe(&start);
        // Such as a Git LFS pointer, or a download that failed.
        let is_damaged_copy = found.is_none() && self.extension().is_some_and(is_named);
        if !(self.recognises(&start) || is_damaged_copy) {
            return refuse(match (self, found) {
                (Self::Definitions, _) => "Sinew did not write this file, so it stays".to_owned(),
                (_, Some(found)) => format!("it is {found}, so it is not replaced with {}", self.name()),
                (_, None) => format!("it exists and is not {}, so it is not replaced", self.name()),
            });
        }
        // Checked here because renaming over a read-only file would succeed.
        if old.permissions().readonly() {
            return Err(cannot_write(path, "it is read-only"));
        }
        Ok(())
    }

    /// Whether a file that starts with these bytes is of this kind.
    pub fn recognises(self, start: &[u8]) -> bool {
        let text = beginning(start);
        let first_line = text.lines().next().unwrap_or_default();
        let is_json_with =
            |words: [&str; 2]| text.starts_with('{') && words.iter().all(|word| first_line.contains(word));
        match self {
            Self::Recording => sinew_lua::Recording::recognises(start),
            Self::Trace => is_json_with(["\"tick\"", "\"actors\""]),
            Self::Junit => text.starts_with('<') && text.contains("<testsuite"),
            Self::Lcov => first_line.starts_with("TN:") || first_line.starts_with("SF:"),
            Self::Glb => start.starts_with(b"glTF"),
            Self::Png => image::guess_format(start).is_ok_and(|format| format == image::ImageFormat::Png),
            Self::Gif => image::guess_format(start).is_ok_and(|format| format == image::ImageFormat::Gif),
            Self::Definitions => decode(start).is_ok_and(|text| text.contains(DEFINITIONS_MARK)),
            Self::Snapshot => true,
            #[cfg(feature = "window")]
            Self::Slots => true,
            Self::Spec => false,
        }
    }

    /// The extension that only this format has. XML and JSON lines hold many other things.
    fn extension(self) -> Option<&'static str> {
        match self {
            Self::Glb => Some("glb"),
            Self::Png => Some("png"),
            Self::Gif => Some("gif"),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Recording => "a recording",
            Self::Trace => "a trace",
            Self::Junit => "a JUnit report",
            Self::Lcov => "an LCOV report",
            Self::Glb => "a GLB model",
            Self::Png => "a PNG picture",
            Self::Gif => "a GIF",
            Self::Definitions => "the editor's definitions",
            Self::Snapshot => "a snapshot",
            #[cfg(feature = "window")]
            Self::Slots => "a slots file",
            Self::Spec => "a spec",
        }
    }
}

/// Names a file's kind from its first bytes, if Sinew recognises it.
fn describe(start: &[u8]) -> Option<&'static str> {
    let own = [Kind::Recording, Kind::Trace, Kind::Junit, Kind::Lcov, Kind::Glb, Kind::Png, Kind::Gif];
    (own.into_iter().find(|kind| kind.recognises(start)).map(Kind::name))
        .or_else(|| is_model_content(start).then_some("a model"))
        .or_else(|| image::guess_format(start).is_ok().then_some("a picture"))
}
