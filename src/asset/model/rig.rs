//! A model file made ready to animate, and shared by every world that loads it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use rustc_hash::FxHashMap;

use super::Clip;
use super::animation::Animation;
use super::recipe::Recipe;
use crate::asset::edit::{self, Fit};
use crate::asset::{ClipData, ModelFile};
use crate::error::Result;
use crate::lock::lock;
use crate::pose::{PalettePlan, Pose, RotationMode, Skeleton};

/// How many built animations that nothing uses are kept, for a reload or the next scenario to find.
const SPARE_ANIMATIONS: usize = 256;
/// How many whole clips from other files are kept as fitted to this rig, for further cuts to start from.
const SPARE_TAKES: usize = 8;

#[derive(Debug)]
pub(crate) struct Rig {
    pub file: Arc<ModelFile>,
    pub mode: RotationMode,
    pub rest: Pose,
    pub palette_plan: PalettePlan,
    /// The height of its middle as it stands, which a camera that follows it looks at.
    pub middle_height: f32,
    id: u64,
    file_animations: Vec<OnceLock<Arc<Animation>>>,
    /// Weak, since a clip holds its rig.
    file_clips: Vec<Mutex<Weak<Clip>>>,
    built: Mutex<Built>,
    /// The most recently used comes last.
    takes: Mutex<Vec<Arc<Take>>>,
}

#[derive(Debug, Default)]
struct Built {
    by_key: FxHashMap<[u64; 4], Vec<(Recipe, Arc<Animation>)>>,
    /// How many more are built before the unused ones are counted.
    until_sweep: usize,
}

/// A whole clip of another file, fitted to this rig.
#[derive(Debug)]
pub(super) struct Take {
    source: Arc<ClipData>,
    fit: Fit,
    pub clip: ClipData,
    pub warnings: Vec<String>,
}

impl Rig {
    pub fn new(file: Arc<ModelFile>, mode: RotationMode) -> Self {
        static RIGS: AtomicU64 = AtomicU64::new(0);
        Self {
            mode,
            rest: Pose::from_transforms(file.skeleton.rest()),
            palette_plan: PalettePlan::new(&file.skeleton, &file.palette),
            middle_height: standing_height(&file) * 0.55,
            id: RIGS.fetch_add(1, Ordering::Relaxed),
            file_animations: file.clips.iter().map(|_| OnceLock::new()).collect(),
            file_clips: file.clips.iter().map(|_| Mutex::default()).collect(),
            built: Mutex::default(),
            takes: Mutex::default(),
            file,
        }
    }

    pub fn skeleton(&self) -> &Skeleton {
        &self.file.skeleton
    }

    /// One of the file's own clips, packed when first asked for.
    pub fn file_animation(&self, index: usize) -> &Arc<Animation> {
        self.file_animations[index].get_or_init(|| Arc::new(Animation::new(self, self.file.clips[index].clone(), None)))
    }

    /// One of the file's own clips with nothing declared about it. All who play it share one.
    pub(super) fn file_clip(self: &Arc<Self>, index: usize) -> Arc<Clip> {
        let mut shared = lock(&self.file_clips[index]);
        shared.upgrade().unwrap_or_else(|| {
            let animation = self.file_animation(index);
            let clip = Arc::new(Clip::plain(&animation.data.name, animation.clone(), self));
            *shared = Arc::downgrade(&clip);
            clip
        })
    }

    /// Follows a recipe, or finds what it gave before.
    pub(super) fn build(&self, recipe: Recipe) -> Result<Arc<Animation>> {
        let (mut built, key) = (lock(&self.built), recipe.key());
        if let Some((_, animation)) = built.by_key.get(&key).into_iter().flatten().find(|(known, _)| *known == recipe) {
            return Ok(animation.clone());
        }
        let animation = Arc::new(recipe.build(self)?);
        if built.until_sweep == 0 {
            let is_used = |(_, animation): &(Recipe, Arc<Animation>)| Arc::strong_count(animation) > 1;
            if built.by_key.values().flatten().filter(|entry| !is_used(entry)).count() > SPARE_ANIMATIONS {
                built.by_key.values_mut().for_each(|entries| entries.retain(is_used));
                built.by_key.retain(|_, entries| !entries.is_empty());
            }
            built.until_sweep = 16 + built.by_key.len() / 8;
        }
        built.until_sweep -= 1;
        built.by_key.entry(key).or_default().push((recipe, animation.clone()));
        Ok(animation)
    }

    /// Fits one of `from`'s clips to this rig, or finds that it was done lately.
    pub(super) fn fit(&self, source: &Arc<ClipData>, from: &ModelFile, fit: &Fit) -> Result<Arc<Take>> {
        let mut takes = lock(&self.takes);
        let take = match takes.iter().position(|take| Arc::ptr_eq(&take.source, source) && take.fit == *fit) {
            Some(index) => takes.remove(index),
            None => {
                let mut warnings = Vec::new();
                let clip = edit::fit(source, from, &self.file, fit, &mut warnings)?;
                Arc::new(Take { source: source.clone(), fit: fit.clone(), clip, warnings })
            }
        };
        if takes.len() == SPARE_TAKES {
            takes.remove(0);
        }
        takes.push(take.clone());
        Ok(take)
    }

    /// A lasting reference to the node with this name or path.
    pub fn node(&self, path: &str) -> Result<NodeKey> {
        Ok(self.key(self.skeleton().find(path)?))
    }

    pub fn key(&self, index: usize) -> NodeKey {
        NodeKey { path: self.skeleton().path(index).into(), rig: self.id, index }
    }
}

/// The height of its highest node. A capture's rest pose hangs from the origin, and only its clip stands it on the ground.
fn standing_height(file: &ModelFile) -> f32 {
    let motion_joint = file.anatomy.motion_joint;
    let height = |node| file.anatomy.reference(file).rest_matrix(node).translation.y;
    let (low, high) = (0..file.skeleton.len()).map(height).fold((0.0, 0.0), |(low, high), y| (y.min(low), y.max(high)));
    let lifted =
        |clip: &Arc<ClipData>| clip.place(&file.skeleton, motion_joint, 0.0).0.translation.y - height(motion_joint);
    high + file.clips.first().filter(|_| low < 0.0).map_or(0.0, lifted).min(-low).max(0.0)
}

/// A node that can be found again after its model is exported anew: by path, or failing that by name.
#[derive(Clone, Debug)]
pub(crate) struct NodeKey {
    path: Arc<str>,
    rig: u64,
    index: usize,
}

impl NodeKey {
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Its index in `rig`, if it is there. Quick for the rig that it was made from or last followed.
    pub fn index(&self, rig: &Rig) -> Option<usize> {
        if self.rig == rig.id {
            return Some(self.index);
        }
        rig.skeleton().find(&self.path).or_else(|_| rig.skeleton().find(self.name())).ok()
    }

    /// The same, and makes later look-ups in `rig` quick.
    pub fn follow(&mut self, rig: &Rig) -> Option<usize> {
        (self.rig, self.index) = (rig.id, self.index(rig)?);
        Some(self.index)
    }
}

impl PartialEq for NodeKey {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && (self.rig != other.rig || self.index == other.index)
    }
}
