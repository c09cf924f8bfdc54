//! Keyframes in the form that playback samples.

use std::sync::{Arc, Mutex, OnceLock};

use super::Footfall;
use super::database::{Analysis, AnalysisKey};
use super::declarations::Space;
use super::memory::count_properties;
use super::originals::Originals;
use super::recipe::Recipe;
use super::rig::Rig;
use super::source::next_serial;
use super::travel::MotionTrack;
use crate::asset::edit::{self, Playback};
use crate::asset::{ClipData, Property, PropertyTrack};
use crate::lock::lock;
use crate::pose::{Curve, JointTrack, Kernels, ModelSpaceScratch, PackedClip, Pose, Skeleton, add_model_space};
use crate::tally::Tally;

/// A time up to this many seconds past a clip's end counts as the end, since files and people round their times.
pub(super) const END_TOLERANCE: f64 = 1e-3;

/// A clip's keyframes, packed for sampling. Clips that differ only in events or other annotations share them.
#[derive(Debug)]
pub struct Animation {
    /// The joints' keys in the layout that playback samples. This is the only copy of them.
    pub(crate) packed: PackedClip,
    /// The length in seconds.
    pub(crate) duration: f64,
    /// For an additive clip, the space that its deltas are added in.
    pub(crate) additive: Option<Space>,
    /// The bound on the error of a reduced clip, in metres.
    pub(super) reduced: Option<f32>,
    /// How a reduced clip, or one that was made additive, was made. Clips that are made from it follow this again.
    pub(super) recipe: Option<Box<Recipe>>,
    /// The start and end in seconds of the part of its source that it has, unless it has all.
    pub(super) cut: Option<(f64, f64)>,
    /// Whether any track changes over time.
    pub(super) moves: bool,
    /// A number that no other animation, and no file's clip, has.
    pub(super) serial: u64,
    /// Problems found while binding or retargeting the clip.
    pub warnings: Vec<String>,
    /// The cached footfalls, by whether the clip loops and whether it plays backwards.
    pub(super) footfalls: [[OnceLock<Vec<Footfall>>; 2]; 2],
    /// The cached paths of the feet, with root motion left in and taken out.
    pub(super) gaits: [OnceLock<Option<Box<super::gait::Gait>>>; 2],
    /// The cached analyses for motion matching, newest first.
    pub(super) analyses: Mutex<Vec<(AnalysisKey, Arc<Analysis>)>>,
    /// The property tracks, sorted by property and then component.
    properties: Vec<PropertyTrack>,
    /// The name that messages about the keys use.
    name: Box<str>,
    originals: Originals,
    /// The motion of the rig's motion joint.
    motion: CachedMotion,
    /// What is cached for particular nodes. Few clips need any of it.
    nodes: OnceLock<Box<[NodeCache]>>,
    densest_curve: OnceLock<Option<Box<Curve>>>,
}

type CachedMotion = OnceLock<Option<Box<MotionTrack>>>;

#[derive(Debug, Default)]
struct NodeCache {
    motion: CachedMotion,
    tracks: OnceLock<Box<[JointTrack]>>,
}

impl Animation {
    /// Packs keys for a rig without loss. `additive` is given if the keys are deltas.
    pub(crate) fn new(rig: &Rig, keys: &ClipData, additive: Option<Space>) -> Self {
        let packed = PackedClip::new(rig.skeleton(), &keys.joints, keys.duration, rig.mode);
        Self::of_parts(keys, Originals::exact(&keys.joints, &packed), packed, keys.properties.clone(), additive)
    }

    /// Packs keys for a rig within a bound on the error.
    pub(super) fn reduced(rig: &Rig, keys: &ClipData, playback: Playback<'_>, metres: f32) -> Self {
        let (packed, properties) = (edit::quantize(keys, playback, metres), edit::thin_properties(keys));
        let animation = Self::of_parts(keys, Originals::timings(&keys.joints), packed, properties, playback.additive);
        // Root motion adds up from cycle to cycle, so it is taken from the keys as they are, while they are at hand.
        let node = Some(rig.file.anatomy.motion_joint).filter(|&node| node < rig.skeleton().len());
        let motion =
            node.filter(|_| playback.additive.is_none()).and_then(|it| MotionTrack::of_node(keys, &rig.file, it));
        let motion = motion.map(|motion| Box::new(motion.rounded(metres, edit::skeleton_size(rig.skeleton()))));
        Self { reduced: Some(metres), motion: motion.into(), ..animation }
    }

    fn of_parts(
        keys: &ClipData,
        originals: Originals,
        packed: PackedClip,
        mut properties: Vec<PropertyTrack>,
        additive: Option<Space>,
    ) -> Self {
        properties.sort_by_key(|track| (track.property, track.component));
        Self {
            packed,
            duration: widen(keys.duration),
            additive,
            reduced: None,
            recipe: None,
            cut: None,
            moves: edit::is_moving(keys),
            serial: next_serial(),
            warnings: Vec::new(),
            footfalls: Default::default(),
            gaits: Default::default(),
            analyses: Mutex::default(),
            properties,
            name: keys.name.as_str().into(),
            originals,
            motion: OnceLock::new(),
            nodes: OnceLock::new(),
            densest_curve: OnceLock::new(),
        }
    }

    /// Unpacks the keys. They are the ones that were packed, bit for bit. For a reduced clip, they have the original key
    /// times and the values that are played.
    pub(crate) fn keys(&self) -> ClipData {
        self.keys_of(&|_| true)
    }

    /// Like [`keys`](Self::keys), with the joint tracks of only some nodes.
    pub(crate) fn keys_of(&self, wanted: &dyn Fn(usize) -> bool) -> ClipData {
        let (joints, properties) = (self.originals.tracks(&self.packed, wanted), self.properties.clone());
        ClipData { name: self.name.to_string(), duration: self.packed.duration(), joints, properties }
    }

    fn node_cache(&self, node: usize) -> Option<&NodeCache> {
        self.nodes.get_or_init(|| (0..self.packed.joints()).map(|_| NodeCache::default()).collect()).get(node)
    }

    /// One node's tracks, for a keyframe slot. They are unpacked on the first call, and kept.
    pub(crate) fn joint_tracks(&self, node: usize) -> &[JointTrack] {
        let unpack = || self.originals.tracks(&self.packed, &|keyed| keyed == node).into();
        self.node_cache(node).map_or(&[], |cache| cache.tracks.get_or_init(unpack))
    }

    /// A curve with the key times and interpolation of the joint track that has the most keys. It has no values.
    pub(crate) fn densest_curve(&self) -> Option<&Curve> {
        let find = || {
            let curve = self.keys().joints.into_iter().map(|track| track.curve).max_by_key(|it| it.times.len())?;
            Some(Box::new(Curve { values: Arc::default(), ..curve }))
        };
        self.densest_curve.get_or_init(find).as_deref()
    }

    /// Samples the clip at `time` seconds into `out`. Channels without keys come from `under`, and an additive clip is
    /// added to `under`.
    pub(crate) fn sample_over(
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

    /// The tracks of everything but node transforms, sorted by property and then component.
    pub(crate) fn properties(&self) -> &[PropertyTrack] {
        &self.properties
    }

    /// The tracks that animate one property.
    pub(crate) fn tracks_of(&self, property: Property) -> &[PropertyTrack] {
        let rest = &self.properties[self.properties.partition_point(|track| track.property < property)..];
        &rest[..rest.partition_point(|track| track.property == property)]
    }

    /// The path and heading of `node` through the clip, or `None` if the node stays at rest.
    pub(crate) fn motion(&self, rig: &Rig, node: usize) -> Option<&MotionTrack> {
        let cached = if node == rig.file.anatomy.motion_joint { &self.motion } else { &self.node_cache(node)?.motion };
        let sample = || MotionTrack::of_node(&self.keys(), &rig.file, node).map(Box::new);
        cached.get_or_init(|| (node < self.packed.joints()).then(sample).flatten()).as_deref()
    }

    /// Counts the animation and what it was made from, unless it has been seen.
    pub(in crate::asset) fn count(self: &Arc<Self>, tally: &mut Tally) {
        if tally.shared(self) {
            self.count_own(tally);
            self.recipe.iter().for_each(|recipe| recipe.count(tally));
        }
    }

    /// Counts the memory that the animation points to, apart from its recipe.
    pub(super) fn count_own(&self, tally: &mut Tally) {
        self.packed.count(tally);
        self.originals.count(tally);
        count_properties(&self.properties, tally);
        let nodes = self.nodes.get().map_or(&[][..], |nodes| nodes);
        tally.add(self.name.len() + size_of_val(nodes) + self.warnings.iter().map(String::capacity).sum::<usize>());
        for motion in nodes.iter().map(|node| &node.motion).chain([&self.motion]).filter_map(|it| it.get()?.as_ref()) {
            tally.add(size_of_val(&**motion));
            motion.count(tally);
        }
        for track in nodes.iter().filter_map(|node| node.tracks.get()).flatten() {
            tally.add(size_of_val(track));
            track.curve.count(tally);
        }
        self.densest_curve.get().into_iter().flatten().for_each(|curve| curve.count(tally));
        for footfalls in self.footfalls.iter().flatten().filter_map(OnceLock::get) {
            tally.vec(footfalls);
            for footfall in footfalls {
                tally.shared(&footfall.foot);
            }
        }
        for gait in self.gaits.iter().filter_map(|gait| gait.get()?.as_ref()) {
            tally.add(size_of_val(&**gait));
            gait.count(tally);
        }
        lock(&self.analyses).iter().for_each(|(_, analysis)| analysis.count(tally));
    }
}

/// Converts to the `f64` that the author most likely meant: 0.7, not 0.699999988.
pub fn widen(number: f32) -> f64 {
    number.to_string().parse().unwrap_or(f64::from(number))
}
