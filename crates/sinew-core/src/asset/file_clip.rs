//! A clip of a model file, whose keys need not stay in memory.
//!
//! The keys start out as they were imported. Once the clip is played they are kept only packed, and are unpacked, bit
//! for bit, for whatever needs them. Keys that nothing plays may be *released*. They are then read from the file again
//! when they are needed, and must have the hash that they had.

use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHasher;

use super::model::next_serial;
use super::{Animation, ClipData, Keys, ModelFile, edit};
use crate::error::{Error, ErrorKind, Result};
use crate::lock::lock;
use crate::pose::Curve;
use crate::tally::Tally;

/// A clip of a [`ModelFile`]. Clones share their keys.
#[derive(Clone, Debug)]
pub struct FileClip {
    /// The clip's name: never empty, and unique in its file.
    pub name: String,
    /// The clip's length in seconds.
    pub duration: f32,
    shared: Arc<Shared>,
    reader: Option<Arc<Reader>>,
}

#[derive(Debug)]
struct Shared {
    serial: u64,
    moves: bool,
    /// The nodes that have joint tracks, in order.
    nodes: Box<[u32]>,
    /// Whether a declared clip has taken this one's place.
    is_superseded: AtomicBool,
    held: Mutex<Held>,
}

#[derive(Clone, Debug)]
enum Held {
    Imported(Arc<ClipData>),
    Packed(Arc<Animation>),
    Released { hash: u64 },
}

/// Imports a file again.
struct Reader {
    path: PathBuf,
    import: Box<dyn Fn() -> Result<ModelFile> + Send + Sync>,
    /// The clips of the last import, so that a run of declarations reads the file once.
    latest: Mutex<Vec<FileClip>>,
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.fmt(f)
    }
}

impl From<ClipData> for FileClip {
    fn from(keys: ClipData) -> Self {
        Arc::new(keys).into()
    }
}

impl From<Arc<ClipData>> for FileClip {
    fn from(keys: Arc<ClipData>) -> Self {
        let mut nodes = Vec::from_iter(keys.joints.iter().map(|track| track.node as u32));
        nodes.sort_unstable();
        nodes.dedup();
        let (name, duration, moves) = (keys.name.clone(), keys.duration, edit::is_moving(&keys));
        let (is_superseded, held) = (AtomicBool::new(false), Mutex::new(Held::Imported(keys)));
        let shared = Arc::new(Shared { serial: next_serial(), moves, nodes: nodes.into(), is_superseded, held });
        Self { name, duration, shared, reader: None }
    }
}

impl FileClip {
    /// The clip's keys, exactly as they were imported. If they have been released this reads the file again, and fails
    /// if the file is gone or no longer has those keys.
    pub fn keys(&self) -> Result<Arc<ClipData>> {
        self.keys_of(&|_| true)
    }

    /// Like [`keys`](Self::keys), but may leave out the tracks of nodes that are not `wanted`.
    pub(crate) fn keys_of(&self, wanted: &dyn Fn(usize) -> bool) -> Result<Arc<ClipData>> {
        let held = lock(&self.shared.held).clone();
        match held {
            Held::Imported(keys) => Ok(keys),
            Held::Packed(animation) => Ok(Arc::new(animation.keys_of(wanted))),
            Held::Released { hash } => self.read_again(hash),
        }
    }

    /// Whether anything that the clip keys changes.
    pub fn moves(&self) -> bool {
        self.shared.moves
    }

    /// Whether the clip keys any part of a node's transform.
    pub fn keys_node(&self, node: usize) -> bool {
        self.shared.nodes.binary_search(&(node as u32)).is_ok()
    }

    /// A number that no other file's clip, and no animation, has.
    pub(super) fn serial(&self) -> u64 {
        self.shared.serial
    }

    /// Drops the imported keys in favour of an animation that was packed from them without loss.
    pub(super) fn keep_packed(&self, animation: &Arc<Animation>) {
        *lock(&self.shared.held) = Held::Packed(animation.clone());
    }

    /// Notes that a declared clip stands in for this one, so that its keys may be released unless it is played.
    pub(super) fn supersede(&self) {
        self.shared.is_superseded.store(true, Ordering::Relaxed);
    }

    /// Whether the clip has been superseded, and has keys that can be released.
    pub(super) fn is_spare(&self) -> bool {
        let is_superseded = self.reader.is_some() && self.shared.is_superseded.load(Ordering::Relaxed);
        is_superseded && matches!(*lock(&self.shared.held), Held::Imported(_))
    }

    fn read_again(&self, hash: u64) -> Result<Arc<ClipData>> {
        let Reader { path, import, latest } = self.reader.as_deref().expect("only keys with a reader are released");
        let mut latest = lock(latest);
        let find = |clips: &[FileClip]| {
            let keys = clips.iter().find(|clip| clip.name == self.name)?.keys().ok()?;
            (hash_of(&keys) == hash).then_some(keys)
        };
        if let Some(keys) = find(&latest) {
            return Ok(keys);
        }
        let failure = |why: &str| {
            let cause = format!("the keys of \"{}\" are no longer in memory, and {why}", self.name);
            Error::new(cause).in_file(path).with_kind(ErrorKind::File)
        };
        *latest = import().map_err(|error| failure(&format!("the file can't be read again: {}", error.cause())))?.clips;
        find(&latest).ok_or_else(|| failure("the file has changed since it was loaded; reload it, or start again"))
    }

    pub(super) fn count(&self, tally: &mut Tally) {
        tally.add(self.name.capacity());
        if tally.shared(&self.shared) {
            tally.add(size_of_val(&*self.shared.nodes));
            let held = lock(&self.shared.held).clone();
            match held {
                Held::Imported(keys) if tally.shared(&keys) => keys.count(tally),
                Held::Packed(animation) => animation.count(tally),
                Held::Imported(_) | Held::Released { .. } => {}
            }
        }
        if let Some(reader) = self.reader.as_ref().filter(|reader| tally.shared(reader)) {
            tally.add(reader.path.capacity() + size_of_val(&*reader.import));
            lock(&reader.latest).iter().for_each(|clip| clip.count(tally));
        }
    }
}

impl ModelFile {
    /// The keys of each clip, for analysing a file that has just been imported. A clip whose keys have been released
    /// and can't be read again is left out.
    pub fn clip_keys(&self) -> impl Iterator<Item = Arc<ClipData>> + Clone {
        self.clips.iter().filter_map(|clip| clip.keys().ok())
    }

    /// Changes the keys of every clip. Clones of the file keep the old keys.
    pub fn edit_clips(&mut self, mut edit: impl FnMut(&mut ClipData) -> Result<()>) -> Result<()> {
        for clip in std::mem::take(&mut self.clips) {
            let keys = clip.keys()?;
            drop(clip);
            let mut keys = Arc::unwrap_or_clone(keys);
            edit(&mut keys)?;
            self.clips.push(keys.into());
        }
        Ok(())
    }

    /// Lets the keys of the file's clips be released. `import` must import the file again, with the same options.
    pub fn set_key_reader(&mut self, import: impl Fn() -> Result<ModelFile> + Send + Sync + 'static) {
        let reader = Arc::new(Reader { path: self.path.clone(), import: Box::new(import), latest: Mutex::default() });
        self.clips.iter_mut().for_each(|clip| clip.reader = Some(reader.clone()));
    }

    /// Frees the imported keys of the clips that `is_unneeded` picks, if the file has a
    /// [reader](Self::set_key_reader), and any keys that have been read again.
    pub fn release_keys(&self, is_unneeded: impl Fn(&FileClip) -> bool) {
        for clip in &self.clips {
            let Some(reader) = &clip.reader else { continue };
            // Another thread may be reading the file, and a tick must not wait for that.
            if let Ok(mut latest) = reader.latest.try_lock() {
                *latest = Vec::new();
            }
            if is_unneeded(clip) {
                let mut held = lock(&clip.shared.held);
                if let Held::Imported(keys) = &*held {
                    *held = Held::Released { hash: hash_of(keys) };
                }
            }
        }
    }

    /// Brings back all the keys that have been released.
    pub fn restore_keys(&self) -> Result<()> {
        for clip in &self.clips {
            let Held::Released { hash } = *lock(&clip.shared.held) else { continue };
            let keys = clip.read_again(hash)?;
            let mut held = lock(&clip.shared.held);
            if matches!(*held, Held::Released { .. }) {
                *held = Held::Imported(keys);
            }
        }
        Ok(())
    }
}

/// A hash of every bit of a clip's keys.
fn hash_of(keys: &ClipData) -> u64 {
    let mut hasher = FxHasher::default();
    let hash_curve = |curve: &Curve, hasher: &mut FxHasher| {
        let [times, values] = [&curve.times, &curve.values].map(|numbers| bytemuck::cast_slice::<f32, u8>(numbers));
        (times, values, curve.width, curve.interpolation as u8).hash(hasher);
    };
    keys.duration.to_bits().hash(&mut hasher);
    for track in &keys.joints {
        (track.node, track.channel, track.component).hash(&mut hasher);
        hash_curve(&track.curve, &mut hasher);
    }
    for track in &keys.properties {
        (track.property, track.component).hash(&mut hasher);
        match &track.keys {
            Keys::Numbers(curve) | Keys::Rotations(curve) => hash_curve(curve, &mut hasher),
            Keys::Held(keys) => format!("{keys:?}").hash(&mut hasher),
        }
    }
    hasher.finish()
}
