//! A model file made ready to animate, and shared by every world that loads it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use rustc_hash::FxHashMap;

use super::Clip;
use super::animation::Animation;
use super::avatar::AvatarTables;
use super::recipe::{Edits, Recipe};
use super::source::Source;
use crate::asset::capsules::FittedCapsules;
use crate::asset::edit::{self, Fit};
use crate::asset::extremes::{SkinExtremes, skin_extremes};
use crate::asset::standing_size::{StandingSize, standing_size};
use crate::asset::{ClipData, FileClip, ModelFile};
use crate::error::Result;
use crate::lock::lock;
use crate::pose::{FullBody, JointLimit, PalettePlan, Pose, RotationMode, Skeleton};
use crate::tally::Tally;

/// How many unused animations stay cached, so that a reload or the next scenario need not build them again.
const MAX_UNUSED_ANIMATIONS: usize = 256;
/// How many sources stay unpacked and fitted to this rig until keys are next released, so that cuts can share one fit.
const MAX_CACHED_FITS: usize = 8;

/// A model file prepared for animation, with caches of its packed clips. Every world that loads the file shares it.
#[derive(Debug)]
pub struct Rig {
    /// The imported file.
    pub file: Arc<ModelFile>,
    /// How rotations are interpolated between keys.
    pub(crate) mode: RotationMode,
    /// The rest pose.
    pub rest: Pose,
    /// How to compute the skinning matrices from a pose.
    pub(crate) palette_plan: PalettePlan,
    /// The height of the middle of the standing model, in metres. A following camera looks at this height.
    pub middle_height: f32,
    pub(in crate::asset) capsules: FittedCapsules,
    /// Measured on first use.
    pub(super) legs: OnceLock<Result<Arc<super::Legs>>>,
    /// Found on first use.
    pub(super) limits: OnceLock<Vec<JointLimit>>,
    pub(super) avatar: AvatarTables,
    pub(super) full_body: OnceLock<Option<FullBody>>,
    /// The cached indices of databases, most recently used first.
    pub(super) indices: Mutex<Vec<Arc<super::database::Index>>>,
    id: u64,
    standing_size: OnceLock<StandingSize>,
    skin_extremes: OnceLock<Vec<SkinExtremes>>,
    skin_radii: OnceLock<Vec<f32>>,
    file_animations: Vec<OnceLock<Arc<Animation>>>,
    /// Weak, since a clip holds its rig.
    file_clips: Vec<Mutex<Weak<Clip>>>,
    built: Mutex<Built>,
    /// The most recently used comes last.
    fitted_clips: Mutex<Vec<Arc<FittedClip>>>,
}

type BuiltAnimation = (Arc<Edits>, Arc<Animation>);

#[derive(Debug, Default)]
struct Built {
    by_key: FxHashMap<[u64; 5], Vec<BuiltAnimation>>,
    /// How many more animations may be built before the next check for unused ones.
    until_sweep: usize,
}

/// The whole of a recipe's source, fitted to this rig if it is from another file.
#[derive(Debug)]
pub(super) struct FittedClip {
    source_id: u64,
    fit: Option<Fit>,
    pub source_duration: f32,
    pub source_first_key: f32,
    pub clip: ClipData,
    pub warnings: Vec<String>,
}

impl Rig {
    /// Prepares a file. Its clips are packed later, on first use.
    pub fn new(file: Arc<ModelFile>, mode: RotationMode) -> Self {
        static RIGS: AtomicU64 = AtomicU64::new(0);
        Self {
            mode,
            rest: Pose::from_transforms(file.skeleton.rest()).shared(),
            palette_plan: PalettePlan::new(&file.skeleton, &file.palette),
            middle_height: standing_height(&file) * 0.55,
            capsules: FittedCapsules::default(),
            legs: OnceLock::new(),
            full_body: OnceLock::new(),
            indices: Mutex::default(),
            limits: OnceLock::new(),
            avatar: AvatarTables::new(&file),
            id: RIGS.fetch_add(1, Ordering::Relaxed),
            standing_size: OnceLock::new(),
            skin_extremes: OnceLock::new(),
            skin_radii: OnceLock::new(),
            file_animations: file.clips.iter().map(|_| OnceLock::new()).collect(),
            file_clips: file.clips.iter().map(|_| Mutex::default()).collect(),
            built: Mutex::default(),
            fitted_clips: Mutex::default(),
            file,
        }
    }

    /// The file's node hierarchy.
    pub fn skeleton(&self) -> &Skeleton {
        &self.file.skeleton
    }

    /// The radius and height, in metres, of an upright capsule that fits the standing model.
    pub fn standing_size(&self) -> (f32, f32) {
        (self.size().radius, self.size().height)
    }

    /// How far the standing model reaches out from its origin, in metres, with its tail but without outstretched arms.
    pub fn standing_reach(&self) -> f32 {
        self.size().reach
    }

    /// The nodes that move some mesh, each with the outermost points of that mesh.
    pub fn skin_extremes(&self) -> &[SkinExtremes] {
        self.skin_extremes.get_or_init(|| skin_extremes(&self.file, self.size().height))
    }

    fn size(&self) -> &StandingSize {
        self.standing_size.get_or_init(|| standing_size(&self.file))
    }

    /// For each node, the distance in its own space to the furthest vertex that it moves.
    pub(super) fn skin_radii(&self) -> &[f32] {
        self.skin_radii.get_or_init(|| edit::skin_radii(&self.file))
    }

    /// The keyframes of the file's clip at `index`, packed on first use. From then on the file keeps no other copy.
    pub(crate) fn file_animation(&self, index: usize) -> Result<&Arc<Animation>> {
        let (packed, clip) = (&self.file_animations[index], &self.file.clips[index]);
        if let Some(animation) = packed.get() {
            return Ok(animation);
        }
        let keys = clip.keys()?;
        let animation = packed.get_or_init(|| Arc::new(Animation::new(self, &keys, None)));
        clip.keep_packed(animation);
        Ok(animation)
    }

    /// The file's clip at `index`, with nothing declared about it. All callers share one copy.
    pub(super) fn file_clip(self: &Arc<Self>, index: usize) -> Result<Arc<Clip>> {
        let mut shared = lock(&self.file_clips[index]);
        if let Some(clip) = shared.upgrade() {
            return Ok(clip);
        }
        let clip = Arc::new(Clip::plain(&self.file.clips[index].name, self.file_animation(index)?.clone(), self));
        *shared = Arc::downgrade(&clip);
        Ok(clip)
    }

    /// Builds the animation for a recipe, or returns the cached result, for which no source keys are needed.
    pub(super) fn build(&self, recipe: &Recipe) -> Result<Arc<Animation>> {
        let (mut built, key) = (lock(&self.built), recipe.key());
        if let Some((_, animation)) = built.by_key.get(&key).into_iter().flatten().find(|it| it.0 == recipe.edits) {
            return Ok(animation.clone());
        }
        let animation = Arc::new(recipe.build(self)?);
        if built.until_sweep == 0 {
            let is_used = |(_, animation): &BuiltAnimation| Arc::strong_count(animation) > 1;
            if built.by_key.values().flatten().filter(|entry| !is_used(entry)).count() > MAX_UNUSED_ANIMATIONS {
                for entries in built.by_key.values_mut() {
                    entries.retain(is_used);
                }
                built.by_key.retain(|_, entries| !entries.is_empty());
            }
            built.until_sweep = 16 + built.by_key.len() / 8;
        }
        built.until_sweep -= 1;
        built.by_key.entry(key).or_default().push((recipe.edits.clone(), animation.clone()));
        Ok(animation)
    }

    /// The keys of a source, bound or retargeted to this rig if they are `from` another file. The result is cached.
    pub(super) fn fit(&self, source: &Source, from: Option<&ModelFile>, fit: &Fit) -> Result<Arc<FittedClip>> {
        let (source_id, how) = (source.id(), from.map(|_| fit.clone()));
        let is_same = |fitted: &mut Arc<FittedClip>| fitted.source_id == source_id && fitted.fit == how;
        // The lock is not held meanwhile, since a source's keys may come from a recipe of their own.
        let cached = lock(&self.fitted_clips).extract_if(.., is_same).next();
        let fitted = match cached {
            Some(fitted) => fitted,
            None => {
                let (keys, mut warnings) = (source.keys(self)?, Vec::new());
                let (source_duration, source_first_key) = (keys.duration, edit::first_key(&keys));
                let clip = match from {
                    Some(from) => edit::fit(&keys, from, &self.file, fit, &mut warnings)?,
                    None => Arc::unwrap_or_clone(keys),
                };
                Arc::new(FittedClip { source_id, fit: how, source_duration, source_first_key, clip, warnings })
            }
        };
        let mut fitted_clips = lock(&self.fitted_clips);
        if fitted_clips.len() >= MAX_CACHED_FITS {
            fitted_clips.remove(0);
        }
        fitted_clips.push(fitted.clone());
        Ok(fitted)
    }

    /// Frees the keys that were unpacked or fitted for declarations, and those of the file's clips that declared clips
    /// stand in for.
    pub fn release_keys(&self) {
        lock(&self.fitted_clips).clear();
        if self.file.clips.iter().any(FileClip::is_spare) {
            // These are measured from the file's clips, and must never have to wait for the file or do without it.
            self.file.study_hinges();
            self.has_legs();
        }
        self.file.release_keys(FileClip::is_spare);
    }

    /// Counts the memory of the file's clips and of all that has been made for this rig, unless the rig has been seen.
    pub fn count_clips(self: &Arc<Self>, tally: &mut Tally) {
        if !tally.skip(self) {
            return;
        }
        tally.skip(&self.file);
        self.file.count_clips(tally);
        self.file_animations.iter().filter_map(OnceLock::get).for_each(|animation| animation.count(tally));
        self.file_clips.iter().filter_map(|clip| lock(clip).upgrade()).for_each(|clip| clip.count(tally));
        for entries in lock(&self.built).by_key.values() {
            tally.add(size_of::<([u64; 5], Vec<BuiltAnimation>)>());
            tally.vec(entries);
            for (edits, animation) in entries {
                edits.count(tally);
                animation.count(tally);
            }
        }
        lock(&self.fitted_clips).iter().for_each(|fitted| fitted.clip.count(tally));
    }

    /// A number that no other rig in this process has. A model that is saved and reloaded gets a new rig.
    pub fn serial(&self) -> u64 {
        self.id
    }

    /// A reference to the node with this name or path, which survives reloads.
    pub fn node(&self, path: &str) -> Result<NodeKey> {
        Ok(self.key(self.skeleton().find(path)?))
    }

    /// A reference to the node at `index`, which survives reloads.
    pub fn key(&self, index: usize) -> NodeKey {
        NodeKey { path: self.skeleton().path(index).into(), rig: self.id, index }
    }
}

/// The height of the highest node, leaving out a file's cameras and lights. In motion capture the rest pose hangs from
/// the origin and only the clip lifts it onto the ground, so that lift is added.
fn standing_height(file: &ModelFile) -> f32 {
    let motion_joint = file.anatomy.motion_joint;
    let height = |node| file.anatomy.reference(file).rest_matrix(node).translation.y;
    let count = file.skeleton.len();
    let top = (motion_joint < count).then(|| file.skeleton.lineage(motion_joint).last()).flatten();
    let is_in_body =
        file.skeleton.subtrees(|node| Some(node) == top || file.anatomy.moves_mesh.get(node) == Some(&true));
    let (low, high) = (0..count)
        .filter(|&node| is_in_body[node])
        .map(height)
        .fold((0.0, 0.0), |(low, high), y| (y.min(low), y.max(high)));
    let lifted = |clip: Arc<ClipData>| {
        clip.model_placement(&file.skeleton, motion_joint, 0.0).0.translation.y - height(motion_joint)
    };
    let first_clip = file.clips.first().filter(|_| low < 0.0).and_then(|clip| clip.keys().ok());
    high + first_clip.map_or(0.0, lifted).min(-low).max(0.0)
}

/// A reference to a node that survives a new export of its model. The node is found by path, or failing that by name.
#[derive(Clone, Debug)]
pub struct NodeKey {
    path: Arc<str>,
    rig: u64,
    index: usize,
}

impl NodeKey {
    /// The node's path when the key was made.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The node's name, which is the last part of its path.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The node's index in `rig`, if it exists there. No search is needed in the rig that the key was made from or last
    /// followed.
    pub fn index(&self, rig: &Rig) -> Option<usize> {
        if self.rig == rig.id {
            return Some(self.index);
        }
        rig.skeleton().find(&self.path).or_else(|_| rig.skeleton().find(self.name())).ok()
    }

    /// Like [`index`](Self::index), and remembers the result so that later look-ups in `rig` need no search.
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

impl Rig {
    /// A number that no other rig in this process has.
    pub(crate) fn id(&self) -> u64 {
        self.id
    }
}

/// A node in a saved game. The index tells nodes of one path apart, and counts only if that rig is unchanged.
#[derive(serde::Serialize, serde::Deserialize)]
struct SavedNode {
    path: Arc<str>,
    rig: Option<usize>,
    index: usize,
}

impl serde::Serialize for NodeKey {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rig = crate::saved::saving::<_, S::Error>(|saving| saving.rigs.get(&self.rig).copied())?;
        SavedNode { path: self.path.clone(), rig, index: self.index }.serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for NodeKey {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let SavedNode { path, rig, index } = SavedNode::deserialize(deserializer)?;
        let rig = crate::saved::loading::<_, D::Error>(|loading| loading.unchanged_rigs.get(&rig?).cloned())?;
        Ok(Self { path, rig: rig.filter(|rig| index < rig.skeleton().len()).map_or(u64::MAX, |rig| rig.id), index })
    }
}
