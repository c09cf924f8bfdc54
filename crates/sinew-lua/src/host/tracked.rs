//! Records which files a watched run has read, and gives each reload a consistent snapshot of their contents.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sinew_core::lock::lock;
use sinew_import::Files;

use super::watch::{Saved, content_hash, read_settled};

/// Wraps a [`Files`], recording the path and content of every read, including reads of missing files.
pub(super) struct Tracked {
    source: Arc<dyn Files>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    files: BTreeMap<PathBuf, Seen>,
    /// Whether `files` has changed since the watcher last got the list.
    unwatched: bool,
    /// Whether a reload is in progress. Reads then return the recorded content, even if the file has changed again.
    frozen: bool,
}

struct Seen {
    /// The content's hash, or `None` if the file could not be read.
    hash: Option<u64>,
    content: Option<Arc<[u8]>>,
    /// Whether the file has been read since the last reload began.
    asked: bool,
}

impl Seen {
    fn new(content: Option<Arc<[u8]>>) -> Self {
        Self { hash: content.as_deref().map(content_hash), content, asked: true }
    }
}

impl Tracked {
    pub fn new(source: Arc<dyn Files>) -> Self {
        Self { source, state: Mutex::default() }
    }

    pub fn source(&self) -> Arc<dyn Files> {
        self.source.clone()
    }

    /// Every file with its hash, if the list has changed since the last call.
    pub fn take_files_to_watch(&self) -> Option<Vec<(PathBuf, Option<u64>)>> {
        let mut state = lock(&self.state);
        std::mem::take(&mut state.unwatched)
            .then(|| state.files.iter().map(|(path, seen)| (path.clone(), seen.hash)).collect())
    }

    /// Frees the bytes of models, which are large and are kept decoded.
    pub fn drop_content(&self, is_model: impl Fn(&Path) -> bool) {
        let paths: Vec<PathBuf> = lock(&self.state).files.keys().cloned().collect();
        for path in paths.iter().filter(|path| is_model(path)) {
            if let Some(seen) = lock(&self.state).files.get_mut(path) {
                seen.content = None;
            }
        }
    }

    /// Records the saved contents that the watcher reported. Until [`thaw`](Self::thaw), reads return the recorded
    /// content of any file that has some.
    pub fn freeze(&self, saved: Vec<Saved>) {
        let mut state = lock(&self.state);
        state.files.extend(saved.into_iter().map(|(path, content)| (path, Seen::new(content))));
        (state.frozen, state.unwatched) = (true, true);
    }

    pub fn thaw(&self) {
        lock(&self.state).frozen = false;
    }

    pub fn begin_reload(&self) {
        for seen in lock(&self.state).files.values_mut() {
            seen.asked = false;
        }
    }

    /// Forgets the files that the reload did not read, except those for which `is_in_use` is true.
    pub fn forget_unasked(&self, is_in_use: impl Fn(&Path) -> bool) {
        let mut state = lock(&self.state);
        state.files.retain(|path, seen| seen.asked || is_in_use(path));
        state.unwatched = true;
    }

    fn frozen_content(&self, path: &Path) -> Option<Arc<[u8]>> {
        let State { files, frozen: true, .. } = &mut *lock(&self.state) else { return None };
        let seen = files.get_mut(path)?;
        seen.asked = true;
        seen.content.clone()
    }
}

impl Files for Tracked {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        if !self.source.can_change(path) {
            return self.source.read(path);
        }
        if let Some(content) = self.frozen_content(path) {
            return Ok(content);
        }
        let content = read_settled(&*self.source, path);
        let (seen, mut state) = (Seen::new(content.as_ref().ok().cloned()), lock(&self.state));
        let hash = seen.hash;
        state.unwatched |= state.files.insert(path.to_owned(), seen).is_none_or(|known| known.hash != hash);
        content
    }

    /// A save that the watcher has yet to report must not count as seen.
    fn read_again(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        self.source.read_again(path)
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        self.source.list(folder)
    }
}
