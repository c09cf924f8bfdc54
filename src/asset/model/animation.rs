//! Keyframes in the form that playback samples, and the recipes that make them.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::declarations::{Mirror, Space};
use super::rig::Rig;
use super::tracks::AuthoredTracks;
use super::travel::MotionTrack;
use crate::asset::{ClipData, ModelFile, Property, PropertyTrack, edit};
use crate::error::{Error, Result, ensure};
use crate::pose::{Kernels, ModelSpaceScratch, PackedClip, Pose, Skeleton, add_model_space};

/// How far past a clip's end a time may lie and still mean the end: files round their times, and so do people.
pub(super) const END_TOLERANCE: f64 = 1e-3;

#[derive(Debug)]
pub(crate) struct Animation {
    /// The keys before any `reduce`, which edits, root motion and keyframe slots read.
    pub data: Arc<ClipData>,
    pub packed: PackedClip,
    pub duration: f64,
    /// The space that it adds in, if its keys are deltas.
    pub additive: Option<Space>,
    /// The keys before any were made deltas. A clip cut from an additive one has none.
    pub poses: Option<Arc<ClipData>>,
    pub warnings: Vec<String>,
    /// The property tracks, sorted by property and then component.
    properties: Vec<PropertyTrack>,
    motions: OnceLock<Vec<OnceLock<Option<Box<MotionTrack>>>>>,
}

impl Animation {
    pub fn new(rig: &Rig, data: Arc<ClipData>, additive: Option<Space>) -> Self {
        Self::playing(rig, &data.clone(), data, additive)
    }

    /// One that plays other keys than it keeps.
    fn playing(rig: &Rig, played: &ClipData, data: Arc<ClipData>, additive: Option<Space>) -> Self {
        let mut properties = played.properties.clone();
        properties.sort_by_key(|track| (track.property, track.component));
        Self {
            packed: PackedClip::new(rig.skeleton(), &played.joints, data.duration, rig.mode),
            duration: widen(data.duration),
            additive,
            poses: additive.is_none().then(|| data.clone()),
            warnings: Vec::new(),
            properties,
            motions: OnceLock::new(),
            data,
        }
    }

    /// The clip at `time`, laid over `under` or added to it.
    pub fn sample_over(
        &self,
        kernels: Kernels,
        skeleton: &Skeleton,
        time: f32,
        under: &Pose,
        out: &mut Pose,
        scratch: &mut ModelSpaceScratch,
    ) {
        match self.additive {
            None => kernels.sample(&self.packed, time, under, out),
            Some(Space::Local) => kernels.sample_additive(&self.packed, time, under, out),
            Some(Space::Model) => {
                out.copy_from(under);
                add_model_space(skeleton, out, &self.packed, time, scratch);
            }
        }
    }

    pub fn properties(&self) -> &[PropertyTrack] {
        &self.properties
    }

    pub fn tracks_of(&self, property: Property) -> &[PropertyTrack] {
        let rest = &self.properties[self.properties.partition_point(|track| track.property < property)..];
        &rest[..rest.partition_point(|track| track.property == property)]
    }

    /// How `node` travels and turns, unless it stays at rest.
    pub fn motion(&self, rig: &Rig, node: usize) -> Option<&MotionTrack> {
        let motions = self.motions.get_or_init(|| (0..rig.skeleton().len()).map(|_| OnceLock::new()).collect());
        motions
            .get(node)?
            .get_or_init(|| MotionTrack::of_node(&self.data, rig.skeleton(), node).map(Box::new))
            .as_deref()
    }
}

/// The number that was most likely meant by one that a file stored in 32 bits: 0.7, not 0.699999988.
pub(crate) fn widen(number: f32) -> f64 {
    number.to_string().parse().unwrap_or(f64::from(number))
}

/// A shared value that equals only itself.
#[derive(Debug)]
pub(super) struct Same<T>(pub Arc<T>);

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Deref for Same<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// All that an animation is made from. Equal recipes give equal animations.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Recipe {
    pub source: Option<Same<ClipData>>,
    /// The file whose skeleton the source is bound to, if it is not the model's own.
    pub foreign: Option<Same<ModelFile>>,
    /// Whether the source is additive already.
    pub source_additive: Option<Space>,
    pub retarget: Option<Vec<(String, String)>>,
    pub range: Option<(f64, f64)>,
    pub trim: bool,
    pub tracks: AuthoredTracks,
    pub close_loop: bool,
    pub mirror: Mirror,
    pub additive: Option<(Option<Same<ClipData>>, f64, Space)>,
    pub reduce: Option<f32>,
}

impl Recipe {
    /// The part of the source that is kept, if it is cut at all.
    pub fn cut(&self, source: &ClipData) -> Result<Option<(f64, f64)>> {
        let duration = widen(source.duration);
        let (mut start, end) = self.range.unwrap_or((0.0, duration));
        ensure!(start <= end, "range: {start} comes after {end}");
        let inside = start >= 0.0 && end <= duration + END_TOLERANCE;
        ensure!(inside, "range: {start} to {end} is outside the clip, which lasts {duration} s");
        let end = end.min(duration);
        if self.trim {
            start = start.max(widen(edit::first_key(source)));
        }
        Ok((start > 0.0 || end < duration).then_some((start.min(end), end)))
    }

    pub fn build(&self, rig: &Rig) -> Result<Animation> {
        let (file, skeleton) = (&*rig.file, rig.skeleton());
        let mut warnings = Vec::new();
        let cut = |data: ClipData, source: &ClipData| {
            self.cut(source)
                .map(|part| part.map(|(start, end)| edit::cut(&data, start as f32, end as f32)).unwrap_or(data))
        };
        let mut data = match &self.source {
            Some(source) => {
                let bound = match (&self.foreign, &self.retarget) {
                    (Some(from), Some(map)) => edit::retarget(source, from, file, map, &mut warnings)?,
                    (Some(from), None) => edit::bind(source, from, file, &mut warnings)?,
                    (None, _) => ClipData::clone(source),
                };
                self.tracks.laid_over(cut(bound, source)?)
            }
            None => {
                let authored = self.tracks.laid_over(ClipData::default());
                cut(authored.clone(), &authored)?
            }
        };
        if self.close_loop {
            data = edit::close_loop(&data, skeleton, rig.motion_joint);
        }
        if self.mirror != Mirror::No {
            data = edit::mirror(&data, file, self.mirror.sides())?;
        }
        let reduce = |metres: f32| {
            ensure!(metres >= 0.0, "reduce: the error can't be negative, and is {metres}");
            ensure!(self.source_additive.is_none(), "reduce: the clip that it comes from is additive; reduce that one");
            Ok::<_, Error>(edit::reduce_for_playback(&data, skeleton, metres, rig.mode))
        };
        let reduced = self.reduce.map(reduce).transpose()?;
        let data = data.compacted();
        let Some((reference, time, space)) = &self.additive else {
            let played = reduced.as_ref().unwrap_or(&data);
            return Ok(Animation { warnings, ..Animation::playing(rig, played, data.clone(), self.source_additive) });
        };
        let deltas_of = |poses: &ClipData| {
            edit::additive(poses, skeleton, reference.as_deref().unwrap_or(poses), *time as f32, *space == Space::Model)
        };
        let (deltas, reduced) = (deltas_of(&data).compacted(), reduced.as_ref().map(deltas_of));
        let animation = Animation::playing(rig, reduced.as_ref().unwrap_or(&deltas), deltas.clone(), Some(*space));
        Ok(Animation { warnings, poses: Some(data), ..animation })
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
