//! A playable clip: keyframes with their events, markers and root motion.

use std::sync::Arc;

use glam::{DVec3, Quat, Vec3};
use rustc_hash::FxHashMap;

use super::animation::{Animation, END_TOLERANCE};
use super::declarations::{ClipEvent, ClipOptions, ClipRootMotion, Looping, Mirror};
use super::recipe::{Recipe, recipe};
use super::rig::Rig;
use super::travel::{MotionTrack, Travel};
use super::{Assets, Footfall, Model};
use crate::asset::anatomy::mirror_name;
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
    /// The name of the events that were added for its footfalls, which come last.
    footfall_event: Option<String>,
    root_motion: ClipRootMotion,
    /// Travel for a clip that is in place.
    given_travel: Option<MotionTrack>,
    pub(super) rig: Arc<Rig>,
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

    /// The nodes beside the root that the motion must be taken out of too.
    pub fn companions(&self) -> &[usize] {
        &self.track.companions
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
        match self.motion(self.rig.file.anatomy.motion_joint, [true, false, true], true) {
            Some(motion) if self.duration() > 0.0 => {
                motion.travel(from / self.duration(), to / self.duration(), self.looping)
            }
            _ => Travel::NONE,
        }
    }

    /// Its mean travel a second.
    pub fn velocity(&self) -> DVec3 {
        if self.duration() > 0.0 { self.travel(0.0, self.duration()).position / self.duration() } else { DVec3::ZERO }
    }

    /// Its events as declared, then any for its footfalls.
    pub fn events(&self) -> &[ClipEvent] {
        &self.events
    }

    /// Its markers and their times, in time order.
    pub fn markers(&self) -> impl Iterator<Item = (&str, f64)> {
        self.markers.iter().map(|(name, phase)| (name.as_str(), phase * self.duration()))
    }

    /// Whether anything that it keys changes.
    pub fn moves(&self) -> bool {
        edit::is_moving(&self.animation.data)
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
            footfall_event: None,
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
        let mut events = notes.events.unwrap_or_default();
        if let Some(name) = &notes.footfall_event {
            ensure!(!rig.file.anatomy.feet.is_empty(), "footfall_event: found no feet in {}", rig.file.path.display());
            let event = |footfall: &Footfall| ClipEvent::point(footfall.time, name).key("foot", &*footfall.foot);
            events.extend(clip.footfalls().iter().map(event));
        }
        clip.footfall_event = notes.footfall_event;
        clip.set_events(events)?;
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
        let swap = |name: &str| (*mirror != Mirror::No).then(|| mirror_name(name, mirror.sides())).flatten();
        let declared = self.events.len() - self.footfall_event.as_ref().map_or(0, |_| self.footfalls().len());
        let events = self.events[..declared]
            .iter()
            .filter(|event| event.start <= end && event.end.unwrap_or(event.start) >= start);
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
        let notes = ClipOptions { footfall_event: self.footfall_event.clone(), ..ClipOptions::default() }
            .looping(self.looping)
            .root_motion(root_motion);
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

    /// Whether it has travel or a turn of its own. Its planted feet then stand still, and can't tell how far it goes.
    fn goes_somewhere(&self) -> bool {
        let (travel, leg) = (self.travel(0.0, self.duration()), f64::from(self.rig.file.anatomy.leg_length));
        leg > 0.0 && (travel.position.length() > 0.25 * leg || travel.turn.abs() > 0.25)
    }

    fn set_root_motion(&mut self, options: ClipRootMotion) -> Result<()> {
        let skeleton = self.rig.skeleton();
        ensure!(options.scale.is_none_or(|scale| (scale as f32).is_finite()), "scale is not finite");
        ensure!(options.velocity.is_none_or(|velocity| velocity.as_vec3().is_finite()), "velocity is not finite");
        let named =
            options.feet.as_ref().map(|feet| feet.iter().map(|foot| skeleton.find(foot)).collect::<Result<Vec<_>>>());
        let (named, data) = (named.transpose()?, &self.animation.data);
        let by_feet = named.is_some() || options.own_feet == Some(true);
        self.given_travel = match (options.velocity, named) {
            (Some(_), _) if by_feet => bail!("give either velocity or feet, not both"),
            (Some(velocity), _) => Some(MotionTrack::at_velocity(velocity, self.duration())),
            (None, _) if !by_feet || self.goes_somewhere() => None,
            (None, Some(feet)) => Some(MotionTrack::of_curve(&edit::travel_from_feet(data, skeleton, &feet)?)),
            (None, None) => Some(MotionTrack::of_curve(&edit::travel_from_own_feet(data, &self.rig.file)?)),
        };
        self.root_motion = options;
        Ok(())
    }
}
