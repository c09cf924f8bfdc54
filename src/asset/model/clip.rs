//! A playable clip: keyframes with their events, markers and root motion.

use std::sync::Arc;

use glam::{Quat, Vec3};
use rustc_hash::FxHashMap;

use super::animation::{Animation, END_TOLERANCE, Recipe, Same};
use super::declarations::{ClipEvent, ClipOptions, ClipRootMotion, ClipSource, Looping, Mirror};
use super::rig::Rig;
use super::tracks::AuthoredTracks;
use super::travel::{MotionTrack, Travel};
use super::{Assets, Model};
use crate::asset::{Value, edit};
use crate::error::{Error, Result, bail, ensure};
use crate::pose::{Kernels, Pose, model_matrix, model_rotation};

/// The keys that a fired event has anyway.
const EVENT_KEYS: [&str; 9] = ["name", "kind", "time", "clip", "layer", "actor", "weight", "interrupted", "tick"];

/// Keyframes that an actor can play, shared by all the actors of a model.
#[derive(Debug)]
pub struct Clip {
    pub(crate) name: Arc<str>,
    pub(crate) animation: Arc<Animation>,
    pub(crate) looping: Looping,
    pub(crate) events: Vec<ClipEvent>,
    /// The events' points, begins and ends, in the order that playing forwards meets them.
    pub(crate) edges: Vec<Edge>,
    /// Names and phases, in phase order.
    pub(crate) markers: Vec<(String, f64)>,
    root_motion: ClipRootMotion,
    /// Travel for a clip that is in place.
    given_travel: Option<MotionTrack>,
    rig: Arc<Rig>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    pub phase: f64,
    pub event: usize,
    pub side: Side,
    /// How many edges of the same name and side come before it.
    pub nth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Point,
    Start,
    End,
}

/// The part of a clip's motion that moves an actor.
#[derive(Clone, Copy)]
pub(crate) struct Extraction<'a> {
    track: &'a MotionTrack,
    axes: [bool; 3],
    turn: bool,
    scale: f64,
    /// Whether the pose holds this motion, and must be rid of it.
    pub in_pose: bool,
}

impl Extraction<'_> {
    pub fn frame(&self, phase: f64) -> Travel {
        self.track.frame(phase, self.axes, self.turn)
    }

    pub fn turns(&self) -> bool {
        self.turn && self.track.turns
    }

    /// The travel between two positions of a clock, in cycles.
    pub fn travel(&self, from: f64, to: f64, looping: Looping) -> Travel {
        let mut travel = match looping {
            Looping::Loop => Travel::over_cycles(from, to, |phase| self.frame(phase)),
            _ => self.frame(looping.phase(from)).inverse().then(self.frame(looping.phase(to))),
        };
        travel.position *= self.scale;
        travel
    }
}

impl Looping {
    /// The share of the clip shown at a position of its clock, which counts in lengths of the clip.
    pub(crate) fn phase(self, position: f64) -> f64 {
        match self {
            _ if (0.0..=1.0).contains(&position) => position,
            Self::Loop => position.rem_euclid(1.0),
            Self::Once => position.clamp(0.0, 1.0),
            Self::PingPong => 1.0 - (position.rem_euclid(2.0) - 1.0).abs(),
        }
    }
}

impl Clip {
    /// Its name in the model.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// In seconds.
    pub fn duration(&self) -> f64 {
        self.animation.duration
    }

    /// The memory that playing it reads for the joints. A track that never changes adds nothing.
    pub fn bytes(&self) -> usize {
        self.animation.packed.bytes()
    }

    /// The memory of the joints' keys as they were given, which edits and keyframe slots read.
    pub fn source_bytes(&self) -> usize {
        let curves = self.animation.data.joints.iter().map(|track| &track.curve);
        let arrays = curves.flat_map(|curve| [&curve.times, &curve.values]);
        let distinct: FxHashMap<_, _> = arrays.map(|array| (array.as_ptr(), size_of_val(&**array))).collect();
        size_of_val(&*self.animation.data.joints) + distinct.values().sum::<usize>()
    }

    /// A node's position and rotation in model space at `time`, which clamps. An additive clip adds to the rest pose.
    pub fn sample(&self, time: f64, node: &str) -> Result<(Vec3, Quat)> {
        let skeleton = self.rig.skeleton();
        let node = skeleton.find(node)?;
        ensure!(!time.is_nan(), "the time is not a number");
        let mut pose = Pose::default();
        let time = time.clamp(0.0, self.duration()) as f32;
        self.animation.sample_over(
            Kernels::detect(),
            skeleton,
            time,
            &self.rig.rest,
            &mut pose,
            &mut Default::default(),
        );
        Ok((model_matrix(skeleton, &pose, node).translation.into(), model_rotation(skeleton, &pose, node)))
    }

    /// How far root motion takes an actor between two times. Times past the ends go round a looping clip again.
    pub fn travel(&self, from: f64, to: f64) -> Travel {
        match self.motion(self.rig.motion_joint, [true, false, true], true) {
            Some(motion) if self.duration() > 0.0 => {
                motion.travel(from / self.duration(), to / self.duration(), self.looping)
            }
            _ => Travel::NONE,
        }
    }

    /// What this clip gives to an actor that takes these axes and this turn from `node`.
    pub(crate) fn extraction(&self, node: usize, axes: [bool; 3], turn: bool) -> Option<Extraction<'_>> {
        if self.root_motion.enabled == Some(false) { None } else { self.motion(node, axes, turn) }
    }

    fn motion(&self, node: usize, axes: [bool; 3], turn: bool) -> Option<Extraction<'_>> {
        let options = &self.root_motion;
        let track = match &self.given_travel {
            Some(track) => track,
            None if self.animation.additive.is_some() => return None,
            None => self.animation.motion(&self.rig, node)?,
        };
        let (axes, turn) = (options.axes.unwrap_or(axes), options.turn.unwrap_or(turn));
        Some(Extraction {
            track,
            axes,
            turn,
            scale: options.scale.unwrap_or(1.0),
            in_pose: self.given_travel.is_none(),
        })
    }

    /// A clip with no annotations.
    pub(crate) fn plain(name: &str, animation: Arc<Animation>, rig: &Arc<Rig>) -> Self {
        Self {
            name: name.into(),
            animation,
            looping: Looping::Loop,
            events: Vec::new(),
            edges: Vec::new(),
            markers: Vec::new(),
            root_motion: ClipRootMotion::default(),
            given_travel: None,
            rig: rig.clone(),
        }
    }

    pub(super) fn declare(model: &Model, assets: &Assets, name: &str, options: &ClipOptions) -> Result<Self> {
        let rig = &model.rig;
        let (recipe, parent) = recipe(model, assets, name, options)?;
        let cut = recipe.source.as_ref().map(|source| recipe.cut(source)).transpose()?.flatten();
        let mirror = recipe.mirror.clone();
        let animation = match &parent {
            Some(parent) if recipe == Recipe::copy_of(&parent.animation) => parent.animation.clone(),
            _ => rig.build(recipe)?,
        };
        let mut notes = parent.map(|parent| parent.annotations(cut, &mirror)).unwrap_or_default();
        notes.merge(options);

        let mut clip = Self::plain(name, animation, rig);
        clip.looping = notes.looping.unwrap_or_default();
        clip.set_events(notes.events.unwrap_or_default())?;
        for (marker, time) in notes.markers.unwrap_or_default() {
            let phase = clip.phase_of(time).map_err(|error| error.during(format_args!("marker \"{marker}\"")))?;
            clip.markers.push((marker, phase % 1.0));
        }
        clip.markers.sort_by(|a, b| a.1.total_cmp(&b.1).then_with(|| a.0.cmp(&b.0)));
        clip.set_root_motion(notes.root_motion.unwrap_or_default()).map_err(|error| error.during("root_motion"))?;
        Ok(clip)
    }

    /// What a clip made from this one inherits: its notes, moved by the cut and swapped by the mirror.
    fn annotations(&self, cut: Option<(f64, f64)>, mirror: &Mirror) -> ClipOptions {
        let (start, end) = cut.unwrap_or((0.0, self.duration()));
        let swap = |name: &str| (*mirror != Mirror::No).then(|| edit::mirror_name(name, mirror.sides())).flatten();
        let events = self.events.iter().filter(|event| event.start <= end && event.end.unwrap_or(event.start) >= start);
        let events = events.map(|event| {
            let moved = |time: f64| time.clamp(start, end) - start;
            let mut event = ClipEvent { start: moved(event.start), end: event.end.map(moved), ..event.clone() };
            event.name = swap(&event.name).map_or(event.name, Arc::from);
            for (_, value) in &mut event.keys {
                if let Some(swapped) = value.as_text().and_then(swap) {
                    *value = Value::from(swapped.as_str());
                }
            }
            event
        });
        let markers = self.markers.iter().map(|(name, phase)| (name, phase * self.duration()));
        let markers = markers.filter(|(_, time)| (start..=end).contains(time));
        let markers = markers.map(|(name, time)| (swap(name).unwrap_or_else(|| name.clone()), time - start));
        let mut root_motion = self.root_motion.clone();
        if let Some(velocity) = root_motion.velocity.as_mut().filter(|_| *mirror != Mirror::No) {
            velocity.x = -velocity.x;
        }
        let notes = ClipOptions::default().looping(self.looping).root_motion(root_motion);
        notes.events(events.collect::<Vec<_>>()).markers(markers.collect::<Vec<_>>())
    }

    pub(super) fn phase_of(&self, time: f64) -> Result<f64> {
        let duration = self.duration();
        let inside = (0.0..=duration + END_TOLERANCE).contains(&time);
        ensure!(inside, "{time} s is outside the clip, which lasts {duration} s");
        Ok(if duration > 0.0 { (time / duration).min(1.0) } else { 0.0 })
    }

    fn set_events(&mut self, events: Vec<ClipEvent>) -> Result<()> {
        // At one time an interval's end comes first, so that one which begins there doesn't overlap it.
        let mut ranked = Vec::new();
        for (index, event) in events.iter().enumerate() {
            let blame = |error: Error| error.during(format_args!("event \"{}\"", event.name));
            if let Some((key, _)) = event.keys.iter().find(|(key, _)| EVENT_KEYS.contains(&key.as_str())) {
                return Err(blame(Error::new(format!("every event has the key \"{key}\" already; choose another"))));
            }
            let start = self.phase_of(event.start).map_err(blame)?;
            let edge = |phase, side| Edge { phase, event: index, side, nth: 0 };
            match event.end.map(|end| self.phase_of(end)).transpose().map_err(blame)? {
                None => ranked.push((1, edge(start, Side::Point))),
                Some(end) if end < start => return Err(blame(Error::new("it ends before it begins"))),
                Some(end) => {
                    ranked.extend([(1, edge(start, Side::Start)), (i32::from(end == start), edge(end, Side::End))])
                }
            }
        }
        ranked.sort_by(|a, b| a.1.phase.total_cmp(&b.1.phase).then(a.0.cmp(&b.0)));
        let mut seen = FxHashMap::default();
        for (_, edge) in ranked {
            let count = seen.entry((&events[edge.event].name, edge.side)).or_insert(0);
            self.edges.push(Edge { nth: *count, ..edge });
            *count += 1;
        }
        self.events = events;
        Ok(())
    }

    fn set_root_motion(&mut self, options: ClipRootMotion) -> Result<()> {
        let skeleton = self.rig.skeleton();
        ensure!(options.scale.is_none_or(|scale| (scale as f32).is_finite()), "scale is not finite");
        ensure!(options.velocity.is_none_or(|velocity| velocity.as_vec3().is_finite()), "velocity is not finite");
        self.given_travel = match (options.velocity, &options.feet) {
            (Some(_), Some(_)) => bail!("give either velocity or feet, not both"),
            (Some(velocity), None) => Some(MotionTrack::at_velocity(velocity, self.duration())),
            (None, Some(feet)) => {
                let feet: Vec<usize> = feet.iter().map(|foot| skeleton.find(foot)).collect::<Result<_>>()?;
                Some(MotionTrack::of_curve(&edit::travel_from_feet(&self.animation.data, skeleton, &feet)?))
            }
            (None, None) => None,
        };
        self.root_motion = options;
        Ok(())
    }
}

impl Recipe {
    fn copy_of(animation: &Animation) -> Self {
        Self { source: Some(Same(animation.data.clone())), source_additive: animation.additive, ..Self::default() }
    }
}

/// How to make the clip's keyframes, and the model's clip that they start from, if they do.
fn recipe(model: &Model, assets: &Assets, name: &str, options: &ClipOptions) -> Result<(Recipe, Option<Arc<Clip>>)> {
    // A clip starts from the file's own, never from what an earlier declaration of it made.
    let is_other = |other: &str| model.own_name(other).unwrap_or(other) != name;
    let parent = match &options.from {
        Some(ClipSource::File(..)) => None,
        Some(ClipSource::Clip(other)) if is_other(other) => {
            Some(model.clip(other).map_err(|error| error.during("from"))?)
        }
        _ => match model.file_clip(name) {
            None if options.tracks.is_none() => return Err(Error::unknown("clip", name, model.clip_names())),
            found => found,
        },
    };
    let mut recipe = parent.as_ref().map(|parent| Recipe::copy_of(&parent.animation)).unwrap_or_default();
    recipe.retarget = options.retarget.clone().flatten();
    if let Some(ClipSource::File(path, clip)) = &options.from {
        let file = assets.clip_file(path, model, recipe.retarget.is_none())?;
        let source = match clip {
            Some(clip) => file
                .find_clip(clip)
                .ok_or_else(|| Error::unknown("clip", clip, file.clips.iter().map(|clip| &clip.name))),
            None => edit::longest_moving(&file).ok_or_else(|| Error::new("it has no clip that moves")),
        };
        recipe.source = Some(Same(source.map_err(|error| error.during(path.display()))?.clone()));
        recipe.foreign = Some(Same(file));
    }
    ensure!(recipe.retarget.is_none() || recipe.foreign.is_some(), "retarget: it needs a clip from another file");
    if let Some(Some(additive)) = &options.additive {
        let other =
            additive.clip.as_ref().filter(|other| is_other(other)).map(|other| model.clip(other)).transpose()?;
        let poses = |clip: &Clip| {
            let only_deltas = || Error::new(format!("additive: \"{}\" was made from an additive clip", clip.name));
            clip.animation.poses.clone().map(Same).ok_or_else(only_deltas)
        };
        if let Some(parent) = &parent {
            (recipe.source, recipe.source_additive) = (Some(poses(parent)?), None);
        }
        let reference = other.as_deref().map(poses).transpose()?;
        let time = additive.time.unwrap_or(0.0);
        ensure!(time.is_finite(), "additive: the time is not finite");
        recipe.additive = Some((reference, time, additive.space.unwrap_or_default()));
    }
    recipe.range = options.range;
    recipe.trim = options.trim.unwrap_or(false);
    recipe.tracks = AuthoredTracks::resolve(model, options.tracks.as_deref().unwrap_or_default())?;
    recipe.close_loop = options.close_loop.unwrap_or(false);
    recipe.mirror = options.mirror.clone().unwrap_or_default();
    recipe.reduce = options.reduce.map(|metres| metres as f32);
    Ok((recipe, parent))
}
