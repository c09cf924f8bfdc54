//! Turns saved files into reloads.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Instant;

use super::Host;
use super::watch::{Watcher, content_hash};
use crate::asset::{Assets, Files};
use crate::error::{Error, Result};
use crate::lock::lock;
use crate::script::Reloaded;
use crate::text::{listed, short_path};

const FILES_LISTED: usize = 3;

/// What came of some files being saved, from [`Host::poll`]. It displays as a message for the user.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The files whose content changed.
    pub files: Vec<PathBuf>,
    /// What the reload has to tell, or why the last good version runs on.
    pub outcome: Result<Reloaded>,
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Reloaded { on_old_code, restarted } = match &self.outcome {
            Ok(reloaded) => *reloaded,
            Err(error) => return write!(f, "error: {}\nthe last good version runs on", error.report()),
        };
        let names: Vec<String> = self.files.iter().map(|file| short_path(file).display().to_string()).collect();
        write!(f, "reloaded {}", listed(&names, FILES_LISTED))?;
        match restarted {
            0 => {}
            1 => write!(f, " (1 task starts again)")?,
            count => write!(f, " ({count} tasks start again)")?,
        }
        match on_old_code {
            0 => Ok(()),
            1 => write!(f, " (1 task or handler goes on with the code that it began with)"),
            count => write!(f, " ({count} tasks and handlers go on with the code that they began with)"),
        }
    }
}

/// Notes every file that is asked for, found or not, and what was in it.
pub(super) struct Tracked {
    files: Arc<dyn Files>,
    /// The content's hash, and whether it has been asked for since the last reload began.
    seen: Mutex<BTreeMap<PathBuf, (Option<u64>, bool)>>,
    unwatched: AtomicBool,
}

impl Tracked {
    pub fn new(files: Arc<dyn Files>) -> Self {
        Self { files, seen: Mutex::default(), unwatched: AtomicBool::new(false) }
    }

    fn seen(&self) -> MutexGuard<'_, BTreeMap<PathBuf, (Option<u64>, bool)>> {
        lock(&self.seen)
    }

    /// Notes what is in these files now, in case the reload that they cause stops before it reads them.
    fn catch_up(&self, changed: &[PathBuf]) {
        changed.iter().for_each(|path| drop(self.read(path)));
    }
}

impl Files for Tracked {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        let content = self.files.read(path);
        if !self.files.can_change(path) {
            return content;
        }
        let hash = content.as_deref().ok().map(content_hash);
        if self.seen().insert(path.to_owned(), (hash, true)).is_none_or(|(known, _)| known != hash) {
            self.unwatched.store(true, Ordering::Relaxed);
        }
        content
    }
}

pub(super) struct Reloader {
    tracked: Arc<Tracked>,
    assets: Assets,
    watcher: Watcher,
    /// Files that changed, while the models that read them are being decoded on another thread.
    decoding: Option<(Vec<PathBuf>, JoinHandle<Vec<Error>>)>,
}

impl Reloader {
    pub fn new(tracked: Arc<Tracked>, assets: Assets) -> Self {
        Self { tracked, assets, watcher: Watcher::new(), decoding: None }
    }

    /// The files that have changed and are ready to be used, and what is wrong with any models among them.
    fn poll(&mut self, now: Instant) -> Option<(Vec<PathBuf>, Vec<Error>)> {
        if self.decoding.is_some() {
            let (changed, decoder) = self.decoding.take_if(|(_, decoder)| decoder.is_finished())?;
            return Some((
                changed,
                decoder.join().unwrap_or_else(|_| vec![Error::new("a model could not be decoded")]),
            ));
        }
        if self.tracked.unwatched.swap(false, Ordering::Relaxed) {
            self.watcher.watch(self.tracked.seen().iter().map(|(path, (hash, _))| (path.clone(), *hash)));
        }
        let changed = Some(self.watcher.poll(now)).filter(|changed| !changed.is_empty())?;
        if !changed.iter().any(|path| self.assets.uses(path)) {
            self.tracked.catch_up(&changed);
            return Some((changed, Vec::new()));
        }
        let (tracked, assets, files) = (self.tracked.clone(), self.assets.clone(), changed.clone());
        let decode = move || {
            tracked.catch_up(&files);
            assets.refresh(&files)
        };
        self.decoding = Some((changed, std::thread::spawn(decode)));
        None
    }
}

impl Host {
    /// Reloads whatever has been saved, if the host was made with `watch`. Call it between ticks, on every frame.
    /// It waits neither for a save to end nor for a changed model to be decoded; a later call picks those up.
    pub fn poll(&self) -> Option<Change> {
        self.poll_at(Instant::now())
    }

    pub(crate) fn poll_at(&self, now: Instant) -> Option<Change> {
        let reloader = self.reloader.as_ref()?;
        let (files, broken_models) = reloader.borrow_mut().poll(now)?;
        let (tracked, assets) = (reloader.borrow().tracked.clone(), reloader.borrow().assets.clone());
        let slots_files = self.script.slots_files();
        let mut outcome = Ok(Reloaded::default());
        if files.iter().any(|file| slots_files.contains(file)) {
            outcome = self.script.reload_slots_files().map(|()| Reloaded::default());
        }
        // Neither a slots file nor one model that stays as it was is a reason to run set-up again.
        let models = files.iter().filter(|file| assets.uses(file)).count();
        let scripts = files.iter().filter(|file| !assets.uses(file) && !slots_files.contains(file)).count();
        if scripts > 0 || models > broken_models.len() || (outcome.is_ok() && !self.script.has_loaded()) {
            tracked.seen().values_mut().for_each(|(_, asked)| *asked = false);
            let reloaded = self.reload();
            if reloaded.is_ok() {
                let (slots_files, mut seen) = (self.script.slots_files(), tracked.seen());
                let known = seen.len();
                seen.retain(|path, (_, asked)| *asked || slots_files.contains(path) || assets.uses(path));
                tracked.unwatched.fetch_or(seen.len() < known, Ordering::Relaxed);
            }
            outcome = reloaded.and_then(|reloaded| outcome.map(|_| reloaded));
        }
        Some(Change { files, outcome: broken_models.into_iter().next().map_or(outcome, Err) })
    }
}
