//! The files that a watched run has read, and the content that its reloads see.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::watch::{Saved, content_hash, read_settled};
use crate::asset::Files;
use crate::lock::lock;

/// Notes every file that is asked for, found or not, and what was in it.
pub(super) struct Tracked {
    source: Arc<dyn Files>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    files: BTreeMap<PathBuf, Seen>,
    /// Whether the watcher has yet to hear of a change to `files`.
    unwatched: bool,
    /// Whether saves are being reloaded. Files then read as they were when those settled, whatever is on disk by now.
    frozen: bool,
}

struct Seen {
    /// `None` if it could not be read.
    hash: Option<u64>,
    content: Option<Arc<[u8]>>,
    /// Whether it has been asked for since the last reload began.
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

    /// Every file with its hash, if they have changed since the last call.
    pub fn take_files_to_watch(&self) -> Option<Vec<(PathBuf, Option<u64>)>> {
        let mut state = lock(&self.state);
        std::mem::take(&mut state.unwatched)
            .then(|| state.files.iter().map(|(path, seen)| (path.clone(), seen.hash)).collect())
    }

    /// Frees the bytes of models, which are large and are kept decoded.
    pub fn drop_content(&self, is_model: impl Fn(&Path) -> bool) {
        let paths: Vec<PathBuf> = lock(&self.state).files.keys().cloned().collect();
        for path in paths.iter().filter(|path| is_model(path)) {
            lock(&self.state).files.get_mut(path).into_iter().for_each(|seen| seen.content = None);
        }
    }

    /// Takes the content that the watcher judged. Until [`thaw`](Self::thaw), no file whose content is kept is read again.
    pub fn freeze(&self, saved: Vec<Saved>) {
        let mut state = lock(&self.state);
        state.files.extend(saved.into_iter().map(|(path, content)| (path, Seen::new(content))));
        (state.frozen, state.unwatched) = (true, true);
    }

    pub fn thaw(&self) {
        lock(&self.state).frozen = false;
    }

    pub fn begin_reload(&self) {
        lock(&self.state).files.values_mut().for_each(|seen| seen.asked = false);
    }

    /// Forgets the files that the reload did not ask for, unless they are in use anyway.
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

    fn list(&self, folder: &Path) -> Vec<OsString> {
        self.source.list(folder)
    }
}
