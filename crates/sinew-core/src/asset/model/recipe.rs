//! How a declared clip's keyframes are made.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::animation::{Animation, END_TOLERANCE, widen};
use super::declarations::{ClipOptions, ClipSource, Mirror, ModelOptions, Space};
use super::rig::Rig;
use super::source::Source;
use super::tracks::AuthoredTracks;
use super::{Clip, Model, Motion};
use crate::asset::edit::{self, Fit, Playback};
use crate::asset::{ClipData, ModelFile};
use crate::error::{Error, Result, ensure};
use crate::pose::Pose;
use crate::tally::Tally;

/// Supplies the other model files that clips are [taken from](ClipSource::File).
pub trait ClipLibrary: std::fmt::Debug + Send + Sync {
    /// The file of this name, imported with the `scale`, `forward`, `up` and `lift` of `options`. Return the same `Arc` for as long
    /// as the file is unchanged, so that clips which were made from it are not made again.
    fn file(&self, path: &Path, options: &ModelOptions) -> Result<Arc<ModelFile>>;

    /// The model files that a database's [pattern](super::DatabaseEntry::files) stands for, in a fixed order. By default
    /// a pattern is the name of one file.
    fn find(&self, pattern: &Path) -> Result<Vec<PathBuf>> {
        Ok(vec![pattern.to_owned()])
    }

    /// Frees the keys that can be read again. The world calls this from a tick, so it must not wait or allocate.
    fn release_keys(&self) {}

    /// Counts the memory that the library keeps for clips.
    fn count_clips(&self, _tally: &mut Tally) {}
}

/// An `Arc` that is compared by address.
#[derive(Debug)]
pub(super) struct ByAddress<T>(pub Arc<T>);

impl<T> PartialEq for ByAddress<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Deref for ByAddress<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// All the inputs that an animation is built from. Equal recipes give equal animations, so results can be cached.
#[derive(Debug, Default)]
pub(super) struct Recipe {
    source: Option<Source>,
    /// The clip that has the reference pose, if that is not the additive clip itself.
    reference: Option<Source>,
    pub edits: Arc<Edits>,
    /// The greater [depth](Source::depth) of the source and the reference, in a recipe that an animation keeps.
    pub depth: usize,
}

/// What a recipe does to its source.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Edits {
    /// The file whose skeleton the source is bound to, if it is not the model's own.
    foreign: Option<ByAddress<ModelFile>>,
    /// Whether the source is additive already.
    source_additive: Option<Space>,
    fit: Fit,
    range: Option<(f64, f64)>,
    trim: bool,
    tracks: AuthoredTracks,
    close_loop: bool,
    pub mirror: Mirror,
    /// The time of the reference pose, and the space of the deltas.
    additive: Option<(f64, Space)>,
    reduce: Option<f32>,
}

/// The clip of the same model that a recipe starts from.
pub(super) enum Parent {
    None,
    /// The file's clip at this index, with nothing declared about it.
    InFile(usize),
    Declared(Arc<Clip>),
}

/// A recipe's keys before `additive` and `reduce`.
pub(super) struct Poses {
    pub keys: Arc<ClipData>,
    cut: Option<(f64, f64)>,
    warnings: Vec<String>,
}

impl Edits {
    /// The start and end, in seconds, of the part of the source to keep. `None` if all of it is kept.
    fn cut(&self, duration: f32, first_key: f32) -> Result<Option<(f64, f64)>> {
        let duration = widen(duration);
        let (mut start, end) = self.range.unwrap_or((0.0, duration));
        ensure!(start <= end, "range: {start} comes after {end}");
        let inside = start >= 0.0 && end <= duration + END_TOLERANCE;
        ensure!(inside, "range: {start} to {end} is outside the clip, which lasts {duration} s");
        let end = end.min(duration);
        if self.trim {
            start = start.max(widen(first_key));
        }
        Ok((start > 0.0 || end < duration).then_some((start.min(end), end)))
    }

    pub fn count(self: &Arc<Self>, tally: &mut Tally) {
        if tally.shared(self) {
            self.tracks.count(tally);
            self.foreign.iter().for_each(|file| file.0.count(tally));
        }
    }
}

impl Recipe {
    /// Whether the recipe leaves its source as it is.
    pub fn is_copy(&self) -> bool {
        *self.edits == Edits { source_additive: self.edits.source_additive, ..Edits::default() }
    }

    /// Recipes are equal if their keys and their edits are. Different edits seldom have the same key.
    pub fn key(&self) -> [u64; 5] {
        let (start, end) = self.edits.range.unwrap_or_default();
        let [source, reference] = [&self.source, &self.reference].map(|it| it.as_ref().map_or(0, Source::id));
        [source, reference, start.to_bits(), end.to_bits(), self.edits.tracks.key()]
    }

    /// Marks the clips of the rig's file that the clip `name`, made by this recipe, stands in for: one that it hides, one
    /// that it is the reduced version of, and one that it takes from the same file by its path.
    pub fn supersede_file_clips(&self, rig: &Rig, name: &str) {
        let source = match (&self.source, &self.edits.foreign) {
            (Some(Source::File(clip)), None) if self.edits.reduce.is_some() => Some(&*clip.name),
            (Some(Source::File(clip)), Some(file)) if file.path.file_name() == rig.file.path.file_name() => {
                Some(&*clip.name)
            }
            _ => None,
        };
        for clip in rig.file.clips.iter().filter(|clip| clip.name == name || source == Some(&clip.name)) {
            clip.supersede();
        }
    }

    pub fn poses(&self, rig: &Rig) -> Result<Poses> {
        let (file, edits) = (&*rig.file, &*self.edits);
        let part = |keys: ClipData, cut: Option<(f64, f64)>| {
            cut.map(|(start, end)| edit::cut(&keys, start as f32, end as f32)).unwrap_or(keys)
        };
        let (mut keys, cut, warnings) = match &self.source {
            Some(source) => {
                let fitted = rig.fit(source, edits.foreign.as_deref(), &edits.fit)?;
                let cut = edits.cut(fitted.source_duration, fitted.source_first_key)?;
                (edits.tracks.laid_over(part(fitted.clip.clone(), cut)), cut, fitted.warnings.clone())
            }
            None => {
                let authored = edits.tracks.laid_over(ClipData::default());
                let cut = edits.cut(authored.duration, edit::first_key(&authored))?;
                (part(authored, cut), cut, Vec::new())
            }
        };
        if edits.close_loop {
            keys = edit::close_loop(&keys, file);
        }
        if edits.mirror != Mirror::No {
            keys = edit::mirror(&keys, file, edits.mirror.sides())?;
        }
        Ok(Poses { keys: keys.compacted(), cut, warnings })
    }

    /// The keys before any `reduce`.
    pub fn keys(&self, rig: &Rig) -> Result<Arc<ClipData>> {
        Ok(self.deltas(rig, self.poses(rig)?.keys)?.0)
    }

    /// Makes `poses` additive if the recipe says so. Also returns the pose that the result is played over to give them.
    fn deltas(&self, rig: &Rig, poses: Arc<ClipData>) -> Result<(Arc<ClipData>, Pose)> {
        let Some((time, space)) = self.edits.additive else { return Ok((poses, rig.rest.clone())) };
        let other = self.reference.as_ref().map(|source| rig.fit(source, None, &Fit::default())).transpose()?;
        let (reference, skeleton) = (other.as_ref().map_or(&*poses, |other| &other.clip), rig.skeleton());
        let under = Vec::from_iter((0..skeleton.len()).map(|node| reference.local(skeleton, node, time as f32)));
        let deltas = edit::additive(&poses, skeleton, reference, time as f32, space == Space::Model);
        Ok((deltas.compacted(), Pose::from_transforms(&under)))
    }

    pub fn build(&self, rig: &Rig) -> Result<Animation> {
        let Edits { source_additive, additive, reduce, .. } = *self.edits;
        let Poses { keys, cut, warnings } = self.poses(rig)?;
        let (keys, under) = self.deltas(rig, keys)?;
        let space = additive.map(|(_, space)| space).or(source_additive);
        let mut animation = match reduce {
            None => Animation::new(rig, &keys, space),
            Some(metres) => {
                ensure!(metres >= 0.0, "reduce: the error can't be negative, and is {metres}");
                ensure!(source_additive.is_none(), "reduce: the clip that it comes from is additive; reduce that one");
                let (skeleton, mode, radii) = (rig.skeleton(), rig.mode, rig.skin_radii());
                let playback = Playback { skeleton, mode, under: &under, additive: space, radii };
                Animation::reduced(rig, &keys, playback, metres)
            }
        };
        if reduce.is_some() || additive.is_some() {
            let keep = |source: &Option<Source>| source.as_ref().map(|source| source.to_keep(rig)).transpose();
            let (source, reference) = (keep(&self.source)?, keep(&self.reference)?);
            let depth = source.iter().chain(&reference).map(Source::depth).max().unwrap_or(0);
            animation.recipe = Some(Box::new(Self { source, reference, edits: self.edits.clone(), depth }));
        }
        (animation.cut, animation.warnings) = (cut, warnings);
        Ok(animation)
    }

    pub fn count(&self, tally: &mut Tally) {
        tally.add(size_of::<Self>());
        self.edits.count(tally);
        self.source.iter().chain(&self.reference).for_each(|source| source.count(tally));
    }
}

impl Parent {
    /// The clip of `model` that has this name. A clip of the file is not packed for this.
    fn find(model: &Model, name: &str) -> Result<Self> {
        match (model.declared_motion(name), model.file_clip_index(name)) {
            (Some(Motion::Clip(clip)), _) => Ok(Self::Declared(clip.clone())),
            (None, Some(index)) => Ok(Self::InFile(index)),
            _ => model.clip(name).map(Self::Declared),
        }
    }

    fn keys(&self, rig: &Rig) -> Option<Source> {
        match self {
            Self::None => None,
            Self::InFile(index) => Some(Source::File(rig.file.clips[*index].clone())),
            Self::Declared(clip) => Some(Source::Keys(clip.animation.clone())),
        }
    }

    /// Its keys as absolute poses.
    fn poses(&self, rig: &Rig) -> Result<Option<Source>> {
        match self {
            Self::Declared(clip) if clip.animation.additive.is_some() => {
                ensure!(clip.animation.recipe.is_some(), "additive: \"{}\" was made from an additive clip", clip.name);
                Ok(Some(Source::Poses(clip.animation.clone())))
            }
            _ => Ok(self.keys(rig)),
        }
    }
}

impl Mirror {
    pub(super) fn sides(&self) -> Option<(&str, &str)> {
        match self {
            Self::Sides(left, right) => Some((left, right)),
            Self::No | Self::Auto => None,
        }
    }
}

/// Loads a file that `model` takes clips from.
pub(super) fn source_file(
    model: &Model,
    library: &dyn ClipLibrary,
    path: &Path,
    retargets: bool,
) -> Result<Arc<ModelFile>> {
    // A file with the same bones is turned as this model is. Retargeting finds each rig's facing by itself.
    let (forward, up) = (!retargets).then_some((model.rig.file.forward, model.rig.file.up)).unzip();
    let (scale, lift) = (model.options.scale, model.options.lift.filter(|_| !retargets));
    library.file(path, &ModelOptions { scale, forward, up, lift, ..Default::default() })
}

/// Turns a clip's options into a recipe. Also returns the clip of this model that the recipe starts from.
pub(super) fn recipe(
    model: &Model,
    library: Option<&dyn ClipLibrary>,
    name: &str,
    options: &ClipOptions,
) -> Result<(Recipe, Parent)> {
    // A clip starts from the file's version, never from the result of an earlier declaration of the same clip.
    let is_other = |other: &str| model.own_name(other).unwrap_or(other) != name;
    let parent = match &options.from {
        Some(ClipSource::File(..)) => Parent::None,
        Some(ClipSource::Clip(other)) if is_other(other) => {
            Parent::find(model, other).map_err(|error| error.during("from"))?
        }
        _ => match model.file_clip_index(name) {
            None if options.tracks.is_none() => return Err(Error::unknown("clip", name, model.clip_names())),
            found => found.map_or(Parent::None, Parent::InFile),
        },
    };
    let (mut recipe, mut edits) = (Recipe { source: parent.keys(&model.rig), ..Recipe::default() }, Edits::default());
    if let Parent::Declared(parent) = &parent {
        edits.source_additive = parent.animation.additive;
    }
    let map = options.retarget.clone().flatten();
    let is_foreign = matches!(options.from, Some(ClipSource::File(..)));
    ensure!(map.is_none() || is_foreign, "retarget: it needs a clip from another file");
    if let Some(ClipSource::File(path, clip)) = &options.from {
        let library = library.ok_or_else(|| Error::new("from: this world has no clip library to take files from"))?;
        let file = source_file(model, library, path, map.is_some())?;
        let source = match clip {
            Some(clip) => file
                .find_clip(clip)
                .ok_or_else(|| Error::unknown("clip", clip, file.clips.iter().map(|clip| &clip.name))),
            None => edit::longest_moving(&file).ok_or_else(|| Error::new("it has no clip that moves")),
        };
        recipe.source = Some(Source::File(source.map_err(|error| error.during(path.display()))?.clone()));
        edits.foreign = Some(ByAddress(file));
        edits.fit = map.map_or(if options.retarget.is_some() { Fit::ByName } else { Fit::Auto }, Fit::Retarget);
    }
    if let Some(Some(additive)) = &options.additive {
        let other = additive.clip.as_ref().filter(|other| is_other(other));
        let other = other.map_or(Ok(Parent::None), |other| Parent::find(model, other))?;
        if let Some(poses) = parent.poses(&model.rig)? {
            (recipe.source, edits.source_additive) = (Some(poses), None);
        }
        recipe.reference = other.poses(&model.rig)?;
        let time = additive.time.unwrap_or(0.0);
        ensure!(time.is_finite(), "additive: the time is not finite");
        edits.additive = Some((time, additive.space.unwrap_or_default()));
    }
    edits.range = options.range;
    edits.trim = options.trim.unwrap_or(false);
    edits.tracks = AuthoredTracks::resolve(model, options.tracks.as_deref().unwrap_or_default())?;
    edits.close_loop = options.close_loop.unwrap_or(false);
    edits.mirror = options.mirror.clone().unwrap_or_default();
    edits.reduce = options.reduce.map(|metres| metres as f32);
    Ok((Recipe { edits: Arc::new(edits), ..recipe }, parent))
}
