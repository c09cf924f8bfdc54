//! What a script or an embedder says about a model, by name and not yet checked.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DVec3, Quat, Vec3};
use indexmap::IndexMap;

use crate::asset::Value;
use crate::error::{Error, Location, Result};
use crate::options::options;
use crate::pose::RotationMode;

options! {
    /// How to load a model.
    pub struct ModelOptions {
        /// Multiplies every length: 0.01 for a rig in centimetres.
        scale: f64,
        /// The way that it faces in its file, which is turned to +Z: -Z for a VRM 0 avatar.
        forward: Vec3,
        /// Names of helper nodes to leave out, where `*` matches anything.
        skip: Vec<String>,
        /// How rotations are interpolated.
        rotation: RotationMode,
    }
}

impl ModelOptions {
    /// Whether the two load a file alike, counting an option that is left out as its default.
    pub(crate) fn loads_like(&self, other: &Self) -> bool {
        let settings = |options: &Self| {
            let Self { scale, forward, skip, rotation } = options.clone();
            (scale.unwrap_or(1.0), forward, skip.unwrap_or_default(), rotation.unwrap_or_default())
        };
        settings(self) == settings(other)
    }
}

options! {
    /// Annotations for a clip of the file, or the recipe for a new one.
    pub struct ClipOptions {
        /// The clip to start from. By default it is the file's clip of the same name.
        from: ClipSource,
        /// Keeps the part between these times.
        range: (f64, f64),
        /// Starts at the clip's first key.
        trim: bool,
        /// Adds the closing frame that a cycle lacks.
        close_loop: bool,
        /// Drops keys, within this error in metres.
        reduce: f64,
        /// How it plays unless `play` says otherwise.
        looping: Looping,
        /// Points and intervals, timed from the cut clip's start.
        events: Vec<ClipEvent>,
        /// Adds an event of this name, with a `foot` key, wherever a foot lands.
        footfall_event: String,
        /// Goes over the actor's root motion setting.
        root_motion: ClipRootMotion,
        /// Named times that synced clips line up.
        markers: Vec<(String, f64)>,
        /// Makes it a delta to add to other clips. `None` leaves it ordinary.
        additive: Option<Additive>,
        /// Swaps left for right.
        mirror: Mirror,
        /// Adapts it to this model's proportions and rest pose. These pairs of source and target bones go over the
        /// ones found, so the list may be empty. `None` binds by name alone. Left out, a humanoid's clip is
        /// retargeted if binding it by name would go wrong.
        retarget: Option<Vec<(String, String)>>,
        /// Keyframes written here. They replace the source's tracks of the same properties.
        tracks: Vec<Track>,
    }
}

/// Where a clip's keyframes come from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClipSource {
    /// Another clip of the same model.
    Clip(String),
    /// A clip of another file, whose path is given as a model's is; with no name, its longest clip that moves.
    File(PathBuf, Option<String>),
}

/// What a playback does at its clip's end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Looping {
    /// Starts again.
    #[default]
    Loop,
    /// Holds the last pose.
    Once,
    /// Turns round and plays back.
    PingPong,
}

/// Whether and how a clip is mirrored.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Mirror {
    /// It is not.
    #[default]
    No,
    /// Sides are told apart by the usual spellings.
    Auto,
    /// Sides are told apart by these two parts of names, such as `.L` and `.R`.
    Sides(String, String),
}

/// A named point or interval of a clip.
#[derive(Clone, Debug, PartialEq)]
pub struct ClipEvent {
    pub(crate) name: Arc<str>,
    pub(crate) start: f64,
    pub(crate) end: Option<f64>,
    pub(crate) keys: Vec<(String, Value)>,
}

impl ClipEvent {
    /// An event at one time.
    pub fn point(time: f64, name: &str) -> Self {
        Self { name: name.into(), start: time, end: None, keys: Vec::new() }
    }

    /// An event that begins and ends.
    pub fn interval(start: f64, end: f64, name: &str) -> Self {
        Self { end: Some(end), ..Self::point(start, name) }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its time, or the time at which it begins.
    pub fn start(&self) -> f64 {
        self.start
    }

    /// The time at which it ends, if it is an interval.
    pub fn end(&self) -> Option<f64> {
        self.end
    }

    /// The values that handlers read, by name.
    pub fn keys(&self) -> &[(String, Value)] {
        &self.keys
    }

    /// Adds a value for handlers to read.
    #[must_use]
    pub fn key(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.keys.push((name.to_owned(), value.into()));
        self
    }
}

options! {
    /// One clip's part in root motion.
    pub struct ClipRootMotion {
        /// `false` leaves its travel in the pose.
        enabled: bool,
        /// Which of x, y and z are taken out of the pose.
        axes: [bool; 3],
        /// Whether turning about Y is too.
        turn: bool,
        /// Multiplies the distance that it moves the actor.
        scale: f64,
        /// Gives an in-place clip this travel, in metres a second.
        velocity: DVec3,
        /// Works an in-place clip's travel out from these nodes while they are planted.
        feet: Vec<String>,
        /// Works its travel and turn out from the model's own [feet](crate::Model::feet).
        own_feet: bool,
    }
}

options! {
    /// The pose that an additive clip is a delta from.
    pub struct Additive {
        /// The clip that has that pose. By default it is the additive clip itself.
        clip: String,
        /// The time of that pose, 0 by default. It clamps to the clip.
        time: f64,
        /// The space that rotations are compared and added in.
        space: Space,
    }
}

/// Whose axes a rotation or an offset is given in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Space {
    /// The node's own.
    #[default]
    Local,
    /// The model's.
    Model,
}

/// Keyframes for the property at one path.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    pub(crate) path: String,
    pub(crate) keys: Vec<(f64, Value)>,
    pub(crate) interpolation: TrackInterpolation,
}

impl Track {
    /// A track for a path such as `"Face@Morph.smile"`, from times and values in time order.
    pub fn new<V: Into<Value>>(
        path: &str,
        interpolation: TrackInterpolation,
        keys: impl IntoIterator<Item = (f64, V)>,
    ) -> Self {
        let keys = keys.into_iter().map(|(time, value)| (time, value.into())).collect();
        Self { path: path.to_owned(), keys, interpolation }
    }
}

/// How a track gets from one key to the next. Values that don't blend always step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrackInterpolation {
    /// In a straight line.
    #[default]
    Linear,
    /// All at once, at the next key.
    Step,
    /// Along a smooth curve through the keys.
    CatmullRom,
}

options! {
    /// A blend space.
    pub struct BlendOptions {
        /// The slots that steer it.
        by: BlendBy,
        /// The clips and blend spaces that it mixes.
        children: Vec<BlendChild>,
        /// `false` lets every child run at its own rate.
        sync: bool,
    }
}

/// What steers a blend space.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum BlendBy {
    /// One slot, along a line.
    Line(String),
    /// Two slots, over a plane.
    Plane(String, String),
    /// A slot for each child.
    Weights,
}

/// One clip or blend space in a blend space.
#[derive(Clone, Debug, PartialEq)]
pub struct BlendChild {
    pub(crate) place: BlendPlace,
    pub(crate) motion: String,
    pub(crate) sync: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum BlendPlace {
    Line(f64),
    Plane(f64, f64),
    Slot(String),
}

impl BlendChild {
    /// A child at a place on a line.
    pub fn at(place: f64, motion: &str) -> Self {
        Self { place: BlendPlace::Line(place), motion: motion.to_owned(), sync: true }
    }

    /// A child at a point of a plane.
    pub fn at_point(x: f64, y: f64, motion: &str) -> Self {
        Self { place: BlendPlace::Plane(x, y), motion: motion.to_owned(), sync: true }
    }

    /// A child whose weight is a slot.
    pub fn weighted(slot: &str, motion: &str) -> Self {
        Self { place: BlendPlace::Slot(slot.to_owned()), motion: motion.to_owned(), sync: true }
    }

    /// `false` lets it run at its own rate, as an idle should.
    #[must_use]
    pub fn sync(self, sync: bool) -> Self {
        Self { sync, ..self }
    }
}

options! {
    /// A named number that each actor has its own value of.
    pub struct SlotOptions {
        /// Its value until one is set.
        default_value: f64,
        /// The lowest value.
        min: f64,
        /// The highest value.
        max: f64,
        /// The half-life, in seconds, with which the value follows its target.
        smooth: f64,
        /// The nodes that it moves.
        bindings: Vec<SlotBinding>,
    }
}

options! {
    /// How a slot moves a node: to `T + value·translate` and `R·rotate^value`.
    pub struct SlotBinding {
        /// The node's name or path.
        node: String,
        /// The offset at value 1.
        translate: Vec3,
        /// The turn at value 1.
        rotate: Quat,
        /// The axes of `translate` and `rotate`; the model's are those of the rest pose.
        space: Space,
        /// Applies it to this clip only.
        clip: String,
        /// Applies it to the one keyframe of the clip nearest this time.
        time: f64,
        /// Applies it between these times of the clip.
        window: (f64, f64),
        /// The seconds over which it falls to nothing either side of the window.
        ramp: f64,
    }
}

/// One declaration, without its name.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Declaration {
    Clip(Box<ClipOptions>),
    Blend(BlendOptions),
    /// With the script line that declared it.
    Slot(SlotOptions, Option<Location>),
    Component(Vec<(String, Value)>),
}

impl Declaration {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Clip(_) => "clip",
            Self::Blend(_) => "blend",
            Self::Slot(..) => "slot",
            Self::Component(_) => "component",
        }
    }

    fn merge(&mut self, given: &Self) {
        match (self, given) {
            (Self::Clip(options), Self::Clip(given)) => options.merge(given),
            (Self::Blend(options), Self::Blend(given)) => options.merge(given),
            (Self::Slot(options, _), Self::Slot(given, _)) => options.merge(given),
            (Self::Component(fields), Self::Component(given)) => {
                let merged: IndexMap<String, Value> = fields.drain(..).chain(given.iter().cloned()).collect();
                fields.extend(merged);
            }
            (declaration, given) => declaration.clone_from(given),
        }
    }
}

/// Declarations in the order first made, each with all the options given for it so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Declarations(IndexMap<(&'static str, String), Arc<Declaration>>);

impl Declarations {
    /// What `given` and the earlier options for `name` come to, or `None` if `given` changes nothing.
    pub fn merged(&self, name: &str, given: &Declaration) -> Option<Declaration> {
        let Some(earlier) = self.0.get(&(given.noun(), name.to_owned())) else { return Some(given.clone()) };
        let mut merged = Declaration::clone(earlier);
        merged.merge(given);
        (merged != **earlier).then_some(merged)
    }

    pub fn insert(&mut self, name: &str, declaration: Declaration) {
        self.0.insert((declaration.noun(), name.to_owned()), Arc::new(declaration));
    }

    #[cfg(feature = "lua")]
    pub fn remove(&mut self, noun: &'static str, name: String) {
        self.0.shift_remove(&(noun, name));
    }

    pub fn has(&self, noun: &'static str, name: &str) -> bool {
        self.0.contains_key(&(noun, name.to_owned()))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Gives each to `declare`, and returns the noun, name and error of those that fail. An update may have named
    /// something declared later, so they are tried again while any other succeeds.
    pub fn repeat(
        &self,
        mut declare: impl FnMut(&str, &Declaration) -> Result<()>,
    ) -> Vec<(&'static str, &str, Error)> {
        let mut waiting = Vec::from_iter(&self.0);
        loop {
            let (tried, mut failures) = (waiting.len(), Vec::new());
            waiting.retain(|((noun, name), declaration)| {
                declare(name, declaration).map_err(|error| failures.push((*noun, name.as_str(), error))).is_err()
            });
            if waiting.len() == tried || waiting.is_empty() {
                return failures;
            }
        }
    }
}
