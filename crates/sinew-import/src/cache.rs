//! Decodes each model and sound file once, for any number of worlds and threads.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sinew_core::asset::{ClipLibrary, ModelFile, ModelOptions, Rig};
use sinew_core::error::{Error, Result};
use sinew_core::lock::lock;
use sinew_core::pose::RotationMode;
use sinew_core::tally::Tally;

use crate::import::{find_files, subtree};
use crate::sound::SoundCache;
use crate::{Disk, Files, ImportOptions, SoundFile, import};

/// The most copies of one file that are cached, each imported with different options.
const MAX_VARIANTS: usize = 8;

/// A cache of decoded model files, and of sound files. Clones share the cache, also across threads.
#[derive(Clone)]
pub struct Assets {
    files: Arc<dyn Files>,
    entries: Arc<Mutex<Vec<Arc<Entry>>>>,
    sounds: SoundCache,
}

struct Entry {
    identity: PathBuf,
    path: PathBuf,
    options: ImportOptions,
    loaded: Mutex<Loaded>,
}

#[derive(Clone, Default)]
struct Loaded {
    /// The last version that could be read.
    file: Option<Arc<ModelFile>>,
    /// Every path that the last import tried to read, whether or not it succeeded.
    sources: Vec<PathBuf>,
    rigs: Vec<(Option<String>, RotationMode, Arc<Rig>)>,
}

/// An absolute path that is the same however the file's folder is spelled, for comparing paths.
pub fn identity(path: &Path) -> PathBuf {
    let in_real_folder = || {
        let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
        Some(folder.join(path.file_name()?))
    };
    in_real_folder().unwrap_or_else(|| path.to_owned())
}

impl Default for Assets {
    fn default() -> Self {
        Self::new(Arc::new(Disk))
    }
}

impl std::fmt::Debug for Assets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(lock(&self.entries).iter().map(|entry| &entry.path)).finish()
    }
}

impl ClipLibrary for Assets {
    fn file(&self, path: &Path, options: &ModelOptions) -> Result<Arc<ModelFile>> {
        let entry = self.entry(path, options)?;
        self.decoded(&entry, &mut lock(&entry.loaded))
    }

    fn find(&self, pattern: &Path) -> Result<Vec<PathBuf>> {
        find_files(pattern, &*self.files)
    }

    fn release_keys(&self) {
        for entry in lock(&self.entries).iter() {
            // An entry that another thread is decoding is left for the next time.
            let Ok(loaded) = entry.loaded.try_lock() else { continue };
            loaded.rigs.iter().for_each(|(.., rig)| rig.release_keys());
            // The clips of a file that is no model can't be played, but only declared from.
            loaded.file.iter().for_each(|file| file.release_keys(|_| loaded.rigs.is_empty()));
        }
    }

    fn count_clips(&self, tally: &mut Tally) {
        let all = Vec::from_iter(self.all().iter().map(|entry| lock(&entry.loaded).clone()));
        all.iter().flat_map(|loaded| &loaded.rigs).for_each(|(.., rig)| rig.count_clips(tally));
        for Loaded { file, rigs, .. } in &all {
            match file {
                Some(file) if rigs.is_empty() => file.count(tally),
                // The file that props are cut from.
                Some(file) if tally.skip(file) => file.count_clips(tally),
                _ => {}
            }
        }
    }
}

impl Assets {
    /// Creates an empty cache that reads through `files`. `Assets::default()` reads from disk.
    pub fn new(files: Arc<dyn Files>) -> Self {
        Self { files, entries: Arc::default(), sounds: SoundCache::default() }
    }

    /// Loads a sound file, or finds it in the cache.
    pub fn sound(&self, path: &Path) -> Result<Arc<SoundFile>> {
        self.sounds.get(path, &*self.files)
    }

    /// Loads a file's rig, or finds it in the cache. With `part`, the rig is only the subtree of that node.
    pub fn rig(&self, path: &Path, part: Option<&str>, options: &ModelOptions) -> Result<Arc<Rig>> {
        let entry = self.entry(path, options)?;
        let mut loaded = lock(&entry.loaded);
        let mut file = self.decoded(&entry, &mut loaded)?;
        let mode = options.rotation.unwrap_or_default();
        if let Some((.., rig)) =
            loaded.rigs.iter().find(|(name, rotation, _)| name.as_deref() == part && *rotation == mode)
        {
            return Ok(rig.clone());
        }
        // A model's clips must play without the file.
        file.restore_keys()?;
        if let Some(part) = part {
            file = Arc::new(subtree(&file, file.skeleton.find(part).map_err(|error| error.in_file(path))?)?);
        }
        let rig = Arc::new(Rig::new(file, mode));
        loaded.rigs.push((part.map(str::to_owned), mode, rig.clone()));
        Ok(rig)
    }

    /// Creates an independent cache that starts with everything decoded so far, and reads through `files`.
    pub fn fork(&self, files: Arc<dyn Files>) -> Self {
        let copy = |entry: Arc<Entry>| {
            let Entry { identity, path, options, loaded } = &*entry;
            let loaded = Mutex::new(lock(loaded).clone());
            Arc::new(Entry { identity: identity.clone(), path: path.clone(), options: options.clone(), loaded })
        };
        Self {
            files,
            entries: Arc::new(Mutex::new(self.all().into_iter().map(copy).collect())),
            sounds: self.sounds.fork(),
        }
    }

    /// Every path that an import has tried to read, including buffers and textures.
    pub fn sources(&self) -> Vec<PathBuf> {
        self.all().iter().flat_map(|entry| lock(&entry.loaded).sources.clone()).chain(self.sounds.sources()).collect()
    }

    /// Whether any import has tried to read this path.
    pub fn uses(&self, path: &Path) -> bool {
        self.all().iter().any(|entry| lock(&entry.loaded).sources.iter().any(|source| source == path))
            || self.sounds.uses(path)
    }

    /// Imports again each model and sound that read a changed file, and returns the errors. One that fails keeps its
    /// last good version.
    pub fn refresh(&self, changed: &[PathBuf]) -> Vec<Error> {
        let mut errors = self.sounds.refresh(changed, &*self.files);
        for entry in self.all() {
            if !lock(&entry.loaded).sources.iter().any(|source| changed.contains(source)) {
                continue;
            }
            // Decoding holds no lock, so that the running world can still fetch the old version.
            let (file, sources) = self.decode(&entry);
            let mut loaded = lock(&entry.loaded);
            match file {
                Ok(file) => *loaded = Loaded { file: Some(file), sources, rigs: Vec::new() },
                Err(error) => {
                    errors.extend(loaded.file.is_some().then_some(error));
                    loaded.sources.retain(|source| !sources.contains(source));
                    loaded.sources.extend(sources);
                }
            }
        }
        errors
    }

    /// Frees every decoded model and sound that no world uses. One that is asked for later is read again.
    pub fn unload_unused(&self) {
        // Rigs go first, since a rig holds on to the files that its clips were taken from.
        for entry in self.all() {
            lock(&entry.loaded).rigs.retain(|(.., rig)| Arc::strong_count(rig) > 1);
        }
        let is_unused = |entry: &Arc<Entry>| {
            let loaded = lock(&entry.loaded);
            loaded.rigs.is_empty() && loaded.file.as_ref().is_some_and(|file| Arc::strong_count(file) == 1)
        };
        let unused: Vec<Arc<Entry>> = self.all().into_iter().filter(is_unused).collect();
        lock(&self.entries).retain(|entry| !unused.iter().any(|other| Arc::ptr_eq(entry, other)));
        self.sounds.unload_unused();
    }

    fn all(&self) -> Vec<Arc<Entry>> {
        lock(&self.entries).clone()
    }

    fn entry(&self, path: &Path, given: &ModelOptions) -> Result<Arc<Entry>> {
        let options = ImportOptions::new(given)?;
        let identity = identity(path);
        let mut entries = lock(&self.entries);
        if let Some(entry) = entries.iter().find(|entry| entry.identity == identity && entry.options == options) {
            return Ok(entry.clone());
        }
        let variants: Vec<usize> = (0..entries.len()).filter(|&index| entries[index].identity == identity).collect();
        if variants.len() >= MAX_VARIANTS {
            entries.remove(variants[0]);
        }
        let entry = Arc::new(Entry { identity, path: path.to_owned(), options, loaded: Mutex::default() });
        entries.push(entry.clone());
        Ok(entry)
    }

    fn decoded(&self, entry: &Entry, loaded: &mut Loaded) -> Result<Arc<ModelFile>> {
        if let Some(file) = &loaded.file {
            return Ok(file.clone());
        }
        let (file, sources) = self.decode(entry);
        loaded.sources = sources;
        Ok(loaded.file.insert(file?).clone())
    }

    fn decode(&self, entry: &Entry) -> (Result<Arc<ModelFile>>, Vec<PathBuf>) {
        let (file, sources) = record_paths(&*self.files, |files| import(&entry.path, &entry.options, files));
        let (path, options, files) = (entry.path.clone(), entry.options.clone(), Again(self.files.clone()));
        let with_reader = |mut file: ModelFile| {
            file.set_key_reader(move || import(&path, &options, &files));
            Arc::new(file)
        };
        (file.map(with_reader), sources)
    }
}

/// Reads files that have been read before.
struct Again(Arc<dyn Files>);

impl Files for Again {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        self.0.read_again(path)
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        self.0.list(folder)
    }
}

/// Calls `load`, and also returns each path that it tried to read.
pub(crate) fn record_paths<T>(files: &dyn Files, load: impl FnOnce(&dyn Files) -> T) -> (T, Vec<PathBuf>) {
    let recorder = PathRecorder { files, asked: Mutex::default() };
    (load(&recorder), std::mem::take(&mut lock(&recorder.asked)))
}

/// Reads through other files, and records each path that is requested.
struct PathRecorder<'a> {
    files: &'a dyn Files,
    asked: Mutex<Vec<PathBuf>>,
}

impl Files for PathRecorder<'_> {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        lock(&self.asked).push(path.to_owned());
        self.files.read(path)
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        self.files.list(folder)
    }
}

#[cfg(test)]
mod tests;
