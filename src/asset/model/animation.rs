//! Keyframes in the form that playback samples.

use std::sync::{Arc, OnceLock};

use super::Footfall;
use super::declarations::Space;
use super::rig::Rig;
use super::travel::MotionTrack;
use crate::asset::{ClipData, Property, PropertyTrack};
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
    /// As it plays once, and as a cycle.
    pub(super) footfalls: [OnceLock<Vec<Footfall>>; 2],
    /// The property tracks, sorted by property and then component.
    properties: Vec<PropertyTrack>,
    motions: OnceLock<Vec<OnceLock<Option<Box<MotionTrack>>>>>,
}

impl Animation {
    pub fn new(rig: &Rig, data: Arc<ClipData>, additive: Option<Space>) -> Self {
        Self::playing(rig, &data.clone(), data, additive)
    }

    /// One that plays other keys than it keeps.
    pub(super) fn playing(rig: &Rig, played: &ClipData, data: Arc<ClipData>, additive: Option<Space>) -> Self {
        let mut properties = played.properties.clone();
        properties.sort_by_key(|track| (track.property, track.component));
        Self {
            packed: PackedClip::new(rig.skeleton(), &played.joints, data.duration, rig.mode),
            duration: widen(data.duration),
            additive,
            poses: additive.is_none().then(|| data.clone()),
            warnings: Vec::new(),
            footfalls: Default::default(),
            properties,
            motions: OnceLock::new(),
            data,
        }
    }

    pub(super) fn with_warnings(self, warnings: Vec<String>) -> Self {
        Self { warnings, ..self }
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
        motions.get(node)?.get_or_init(|| MotionTrack::of_node(&self.data, &rig.file, node).map(Box::new)).as_deref()
    }
}

/// The number that was most likely meant by one that a file stored in 32 bits: 0.7, not 0.699999988.
pub(crate) fn widen(number: f32) -> f64 {
    number.to_string().parse().unwrap_or(f64::from(number))
}
