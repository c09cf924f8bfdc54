//! Writes a recording to a file while it is being made.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use sinew_core::error::Result;
use sinew_lua::Recording;

use super::output::{Kind, Output, cannot_write};

/// How many idle ticks pass between the lines that mark them.
const MARK_EVERY: u64 = 60;

/// Appends to a file as a recording grows, so that after a crash the file includes the tick that crashed.
pub(super) struct Recorder {
    file: Output,
    /// Whether the file can be overwritten in place, which a pipe can't.
    seekable: bool,
    /// The length of the last line, if that only marks a tick and the next write should replace it.
    provisional: usize,
    text: Vec<u8>,
}

impl Recorder {
    /// Creates the file. Also returns the path of the backup, if this replaced an older recording.
    pub fn create(path: &Path, recording: &Recording) -> Result<(Self, Option<PathBuf>)> {
        let mut file = Output::begin_log(path, Kind::Recording)?;
        recording.write(&mut file).map_err(|error| cannot_write(path, error))?;
        // Commit now, so that the file exists after a crash.
        let backup = file.commit()?;
        Ok((Self { seekable: file.is_seekable(), file, provisional: 0, text: Vec::new() }, backup))
    }

    /// The file's path, unless it is a pipe, which can't start again.
    #[cfg(feature = "window")]
    pub fn rewritable_path(&self) -> Option<PathBuf> {
        self.seekable.then(|| self.file.path.clone())
    }

    /// Adds the recording's last tick.
    pub fn add_tick(&mut self, recording: &Recording) -> Result<()> {
        self.write_tick(recording).map_err(|error| cannot_write(&self.file.path, error))
    }

    fn write_tick(&mut self, recording: &Recording) -> io::Result<()> {
        let tick = recording.ticks;
        self.text.clear();
        recording.before(tick).try_for_each(|action| Recording::write_line(&mut self.text, tick, Some(action)))?;
        let idle = self.text.is_empty();
        if idle {
            Recording::write_line(&mut self.text, tick, None)?;
        }
        if self.provisional > 0 {
            // Ticks only rise, so the new text covers all of the old.
            self.file.seek_relative(-(self.provisional as i64))?;
        }
        let stays = !idle || !self.seekable || tick.is_multiple_of(MARK_EVERY);
        self.provisional = if stays { 0 } else { self.text.len() };
        self.file.write_all(&self.text)
    }
}
