//! Declarations: the options that a script or an embedder gives for a model, before they are checked.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DVec3, Quat, Vec3};
use indexmap::IndexMap;

use crate::asset::{DatabaseOptions, Value};
use crate::error::{Error, Location, Result};
use crate::options;
use crate::pose::RotationMode;

options! {
    saved:
    /// How to load a model.
    pub struct ModelOptions {
        /// Multiplies every length: 0.01 for a rig in centimetres.
        scale: f64,
        /// The direction that the model faces in its file, such as -Z for a VRM 0 avatar. The model is turned to face
        /// +Z.
        forward: Vec3,
        /// The direction that is up in the file, such as +Z for some motion capture. The model is turned so that it is +Y.
        up: Vec3,
/// Raises the model by this many metres, for a file whose origin is not under its feet.
lift: f64,
        /// Names of helper nodes to leave out, where `*` matches anything.
        skip: Vec<String>,
        /// How rotations are interpolated.
        rotation: RotationMode,
    }
}

impl ModelOptions {
    /// Whether both sets of options load a file the same way. A missing option counts as its default.
    pub fn loads_like(&self, other: &Self) -> bool {
        let settings = |options: &Self| {
            let Self { scale, forward, up, lift, skip, rotation } = options.clone();
            (
                scale.unwrap_or(1.0),
                forward,
                up,
                lift.unwrap_or(0.0),
                skip.unwrap_or_default(),
                rotation.unwrap_or_default(),
            )
        };
        settings(self) == settings(other)
    }
}

options! {
    saved:
    /// Annotations for a clip of the file, or the recipe for a new one.
    pub struct ClipOptions {
        /// The clip to start from. By default it is the file's clip of the same name.
        from: ClipSource,
        /// Keeps only the part between these times, in seconds.
        range: (f64, f64),
        /// Cuts off any time before the clip's first key.
        trim: bool,
        /// Adds the closing frame that a cycle lacks.
        close_loop: bool,
        /// Compresses the keys, such that no joint or skin is further than this many metres from where it was.
        reduce: f64,
        /// What happens at the end of the clip, unless `play` says otherwise.
        looping: Looping,
        /// Multiplies the rate at which the clip plays, on its own or in a blend space. A negative speed plays it
        /// backwards. Times in the clip, such as those of events, stay as they are.
        speed: f64,
        /// Point and interval events, in seconds from the start of the clip after any cut.
        events: Vec<ClipEvent>,
        /// Adds an event of this name, with a `foot` key, wherever a foot lands.
        footfall_event: String,
        /// Overrides the actor's root motion setting for this clip.
        root_motion: ClipRootMotion,
        /// Sync markers: named times, in seconds, that are lined up between synced clips.
        markers: Vec<(String, f64)>,
        /// Makes the clip additive: a difference from a reference pose, added to other clips. `None` turns this off.
        additive: Option<Additive>,
        /// Swaps left for right.
        mirror: Mirror,
        /// Retargets the clip to this model's proportions and rest pose. The pairs of source and target bones override
        /// the detected ones, so the list may be empty. `None` binds by name only. By default, a humanoid's clip is
        /// retargeted if binding by name would give a wrong result.
        retarget: Option<Vec<(String, String)>>,
        /// Keyframes written here. They replace the source's tracks of the same properties.
        tracks: Vec<Track>,
    }
}

/// Where a clip's keyframes come from.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum ClipSource {
    /// Another clip of the same model.
    Clip(String),
    /// A clip of another file: the path, resolved like a model's, and the clip's name. With no name, the longest clip
    /// that moves is used.
    File(#[serde(with = "crate::saved::path")] PathBuf, Option<String>),
}

/// What a playback does at its clip's end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Looping {
    /// Starts again.
    #[default]
    Loop,
    /// Holds the last pose.
    Once,
    /// Reverses direction at each end.
    PingPong,
}

/// Whether and how a clip is mirrored.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Mirror {
    /// The clip is not mirrored.
    #[default]
    No,
    /// Mirrors the clip, pairing left and right nodes by the usual naming conventions.
    Auto,
    /// Mirrors the clip, pairing nodes by these two parts of their names, such as `.L` and `.R`.
    Sides(String, String),
}

/// A named event of a clip: a point in time, or an interval.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ClipEvent {
    /// The event's name.
    pub name: Arc<str>,
    /// The time of a point or the start of an interval, in seconds.
    pub(crate) start: f64,
    /// The end of an interval, in seconds.
    pub end: Option<f64>,
    /// Custom values for handlers to read, by name.
    pub(crate) keys: Vec<(String, Value)>,
}

impl ClipEvent {
    /// Creates an event at `time` seconds.
    pub fn point(time: f64, name: &str) -> Self {
        Self { name: name.into(), start: time, end: None, keys: Vec::new() }
    }

    /// Creates an event that lasts from `start` to `end` seconds.
    pub fn interval(start: f64, end: f64, name: &str) -> Self {
        Self { end: Some(end), ..Self::point(start, name) }
    }

    /// The event's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The time of a point or the start of an interval, in seconds.
    pub fn start(&self) -> f64 {
        self.start
    }

    /// The end of an interval in seconds, or `None` for a point.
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
    saved:
    /// One clip's root motion settings, which override the actor's.
    pub struct ClipRootMotion {
        /// `false` leaves the clip's movement in the pose, and does not move the actor.
        enabled: bool,
        /// Which of x, y and z are extracted.
        axes: [bool; 3],
        /// Whether rotation about Y is extracted.
        turn: bool,
        /// Multiplies the distance that the actor moves.
        scale: f64,
        /// Gives an in-place clip this velocity, in metres a second.
        velocity: DVec3,
        /// Infers an in-place clip's travel from how these nodes slide while they are on the ground.
        feet: Vec<String>,
        /// Infers an in-place clip's travel and turn from the model's detected [feet](crate::asset::Model::feet).
        own_feet: bool,
    }
}

options! {
    saved:
    /// The reference pose that is subtracted from a clip to make it additive.
    pub struct Additive {
        /// The clip that has the reference pose. By default, the additive clip itself.
        clip: String,
        /// The time of the reference pose in seconds, clamped to the clip. 0 by default.
        time: f64,
        /// The space that rotations are compared and added in.
        space: Space,
    }
}

/// The coordinate space of a rotation or an offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Space {
    /// The node's local space.
    #[default]
    Local,
    /// The model's space.
    Model,
}

/// Keyframes for the property at one path.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Track {
    /// The property's path.
    pub(crate) path: String,
    /// Times in seconds with their values, in time order.
    pub(crate) keys: Vec<(f64, Value)>,
    /// How values between keys are computed.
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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
    saved:
    /// A blend space (a blend tree node), which mixes clips by the values of slots.
    pub struct BlendOptions {
        /// The slots that set the children's weights.
        by: BlendBy,
        /// The clips and nested blend spaces to mix.
        children: Vec<BlendChild>,
        /// `false` lets every child run at its own rate, and `true` keeps even an idle in step.
        sync: bool,
    }
}

/// How slots set the weights of a blend space's children.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum BlendBy {
    /// A 1D blend: one slot selects a point on a line.
    Line(String),
    /// A 2D blend: two slots select a point in a plane.
    Plane(String, String),
    /// A direct blend: each child's weight is a slot of its own.
    Weights,
}

/// One clip or blend space in a blend space.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct BlendChild {
    pub(crate) position: BlendPosition,
    pub(crate) motion: String,
    pub(crate) sync: Option<bool>,
    pub(crate) speed: f64,
}

/// Where a child lies in its blend space, or the slot that gives its weight.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) enum BlendPosition {
    Line(f64),
    Plane(f64, f64),
    Slot(String),
}

impl BlendChild {
    /// A child of a 1D blend, at full weight when the slot equals `position`.
    pub fn at(position: f64, motion: &str) -> Self {
        Self { position: BlendPosition::Line(position), motion: motion.to_owned(), sync: None, speed: 1.0 }
    }

    /// A child of a 2D blend, at full weight when the slots equal `x` and `y`.
    pub fn at_point(x: f64, y: f64, motion: &str) -> Self {
        Self { position: BlendPosition::Plane(x, y), motion: motion.to_owned(), sync: None, speed: 1.0 }
    }

    /// A child whose weight is a slot.
    pub fn weighted(slot: &str, motion: &str) -> Self {
        Self { position: BlendPosition::Slot(slot.to_owned()), motion: motion.to_owned(), sync: None, speed: 1.0 }
    }

    /// Whether the child keeps in step with the others, or plays at its own rate. By default it keeps in step, unless
    /// it is an idle among clips that walk or run.
    #[must_use]
    pub fn sync(self, sync: bool) -> Self {
        Self { sync: Some(sync), ..self }
    }

    /// Multiplies the rate at which the child plays. A negative speed plays it backwards.
    #[must_use]
    pub fn speed(self, speed: f64) -> Self {
        Self { speed, ..self }
    }
}

options! {
    saved:
    /// A slot: a named parameter that each actor has its own value of.
    pub struct SlotOptions {
        /// The value until one is set.
        default_value: f64,
        /// The lowest value.
        min: f64,
        /// The highest value.
        max: f64,
        /// The half-life, in seconds, with which the value follows its target.
        smooth: f64,
        /// Smooths with a critically damped spring, so that the value starts gently as well as ending gently.
        spring: bool,
        /// Makes the value an angle in radians, which wraps and takes the short way round.
        angle: bool,
        /// The nodes that the slot moves.
        bindings: Vec<SlotBinding>,
    }
}

options! {
    saved:
    /// How a slot moves a node: to `T + value·translate` and `R·rotate^value`.
    pub struct SlotBinding {
        /// The node's name or path.
        node: String,
        /// The offset at value 1.
        translate: Vec3,
        /// The rotation at value 1.
        rotate: Quat,
        /// The space of `translate` and `rotate`. Model space is measured in the rest pose.
        space: Space,
        /// Applies the binding to this clip only.
        clip: String,
        /// Applies the binding only to the clip's keyframe nearest this time, in seconds.
        time: f64,
        /// Applies the binding only between these times of the clip, in seconds.
        window: (f64, f64),
        /// The seconds over which the effect fades to zero on either side of the window.
        ramp: f64,
    }
}

/// One declaration, without its name.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Declaration {
    /// A new clip, or annotations for a clip of the file.
    Clip(Box<ClipOptions>),
    /// A blend space.
    Blend(BlendOptions),
    /// A motion matching database.
    Database(Box<DatabaseOptions>),
    /// A slot, with the script line that declared it.
    Slot(SlotOptions, Option<Location>),
    /// A component, as its fields' names and default values.
    Component(Vec<(String, Value)>),
}

impl Declaration {
    /// The word for this kind of declaration in messages, such as `"clip"`.
    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Self::Clip(_) => "clip",
            Self::Blend(_) => "blend",
            Self::Database(_) => "database",
            Self::Slot(..) => "slot",
            Self::Component(_) => "component",
        }
    }

    fn merge(&mut self, given: &Self) {
        match (self, given) {
            (Self::Clip(options), Self::Clip(given)) => options.merge(given),
            (Self::Blend(options), Self::Blend(given)) => options.merge(given),
            (Self::Database(options), Self::Database(given)) => options.merge(given),
            (Self::Slot(options, _), Self::Slot(given, _)) => options.merge(given),
            (Self::Component(fields), Self::Component(given)) => {
                let merged: IndexMap<String, Value> = fields.drain(..).chain(given.iter().cloned()).collect();
                fields.extend(merged);
            }
            (declaration, given) => declaration.clone_from(given),
        }
    }
}

/// A model's declarations in the order they were first made, each with all the options given for it so far.
#[derive(Clone, Debug, Default)]
pub struct Declarations(IndexMap<(&'static str, String), Arc<Declaration>>);

impl Declarations {
    /// Merges `given` over the earlier options for `name`. Returns `None` if that would change nothing.
    pub fn merged(&self, name: &str, given: &Declaration) -> Option<Declaration> {
        let Some(earlier) = self.0.get(&(given.noun(), name.to_owned())) else { return Some(given.clone()) };
        let mut merged = Declaration::clone(earlier);
        merged.merge(given);
        (merged != **earlier).then_some(merged)
    }

    /// Adds a declaration, or replaces the declaration of that name and kind.
    pub fn insert(&mut self, name: &str, declaration: Declaration) {
        self.0.insert((declaration.noun(), name.to_owned()), Arc::new(declaration));
    }

    /// Removes a declaration. `noun` is its [`Declaration::noun`].
    pub fn remove(&mut self, noun: &'static str, name: String) {
        self.0.shift_remove(&(noun, name));
    }

    /// Whether there is a declaration with this [`Declaration::noun`] and name.
    pub(crate) fn has(&self, noun: &'static str, name: &str) -> bool {
        self.0.contains_key(&(noun, name.to_owned()))
    }

    /// The options of the database with this name.
    pub(super) fn database(&self, name: &str) -> Option<DatabaseOptions> {
        match &**self.0.get(&("database", name.to_owned()))? {
            Declaration::Database(options) => Some(*options.clone()),
            _ => None,
        }
    }

    /// Counts the keys that were written out in declarations.
    pub(super) fn count_tracks(&self, tally: &mut crate::tally::Tally) {
        for declaration in self.0.values() {
            if let Declaration::Clip(options) = &**declaration
                && tally.shared(declaration)
            {
                tally.add(size_of_val(&**options));
                options.tracks.iter().flatten().for_each(|track| tally.vec(&track.keys));
            }
        }
    }

    /// The number of declarations.
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Calls `declare` with each declaration, and returns the noun, name and error of each that fails. A declaration
    /// may refer to a later one, so failures are retried until a pass makes no progress.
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

impl serde::Serialize for Declarations {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|((_, name), declaration)| (name, declaration)))
    }
}

impl<'de> serde::Deserialize<'de> for Declarations {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut all = Self::default();
        for (name, declaration) in Vec::<(String, Declaration)>::deserialize(deserializer)? {
            all.insert(&name, declaration);
        }
        Ok(all)
    }
}
