//! A playable clip: keyframes with their events, markers and root motion.

use std::sync::{Arc, OnceLock};

use glam::{DVec3, Quat, Vec3};
use rustc_hash::FxHashMap;

use super::animation::{Animation, END_TOLERANCE};
use super::database::{Analysis, Membership};
use super::declarations::{ClipEvent, ClipOptions, ClipRootMotion, Looping, Mirror};
use super::recipe::{Parent, recipe};
use super::rig::Rig;
use super::travel::{MotionTrack, Travel};
use super::{ClipLibrary, Footfall, Model};
use crate::asset::anatomy::mirror_name;
use crate::asset::{Value, edit};
use crate::error::{Error, Result, bail, ensure};
use crate::pose::{Kernels, Pose, model_matrix, model_rotation};
use crate::tally::Tally;

/// The keys that every fired event has, which custom keys may not use.
const EVENT_KEYS: [&str; 9] = ["name", "kind", "time", "clip", "layer", "actor", "weight", "interrupted", "tick"];

/// Keyframes that an actor can play, shared by all the actors of a model.
#[derive(Debug)]
pub struct Clip {
    /// The clip's name in the model.
    pub name: Arc<str>,
    /// The keyframes.
    pub animation: Arc<Animation>,
    /// What happens at the end of the clip, unless `play` says otherwise.
    pub(crate) looping: Looping,
    /// Multiplies the rate of playback.
    speed: f64,
    /// The cached result of [`reversed`](Self::reversed).
    reversed: OnceLock<Arc<Clip>>,
    /// The declared events, followed by any generated for footfalls.
    pub events: Vec<ClipEvent>,
    /// The events' points, starts and ends, in the order that forward playback reaches them.
    pub(crate) edges: Vec<Edge>,
    /// The sync markers' names and phases (0 to 1), sorted by phase.
    pub(crate) markers: Vec<(String, f64)>,
    /// The name of the events generated for footfalls.
    footfall_event: Option<String>,
    root_motion: ClipRootMotion,
    /// For an in-place clip, the root motion that was declared or worked out from the feet.
    given_travel: Option<Arc<MotionTrack>>,
    /// Set on a database's own version of a clip.
    pub(crate) membership: Option<Membership>,
    pub(super) rig: Arc<Rig>,
}

/// A moment at which an event fires: a point event, or the start or end of an interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    /// The normalised time in the clip, from 0 to 1.
    pub phase: f64,
    /// The event's index in the clip.
    pub event: usize,
    /// Which part of the event this is.
    pub side: Side,
    /// How many earlier edges have the same event name and side.
    pub nth: usize,
}

/// Which part of an event an [`Edge`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum Side {
    /// An event with no length.
    Point,
    /// The start of an interval.
    Start,
    /// The end of an interval.
    End,
}

/// A clip's root motion, limited to the axes that an actor extracts.
#[derive(Clone, Copy)]
pub(crate) struct Extraction<'a> {
    track: &'a MotionTrack,
    axes: [bool; 3],
    turn: bool,
    scale: f64,
    /// Whether the clip's pose contains this motion, which must then be removed from the pose. False for an in-place
    /// clip that was given its travel.
    pub in_pose: bool,
}

impl Extraction<'_> {
    /// The offset and heading to remove from the pose at a normalised time.
    pub fn frame(&self, phase: f64) -> Travel {
        self.track.frame(phase, self.axes, self.turn)
    }

    /// The nodes other than the root that the motion must also be removed from.
    pub fn companions(&self) -> &[usize] {
        &self.track.companions
    }

    /// Whether the extracted motion includes any rotation.
    pub fn turns(&self) -> bool {
        self.turn && self.track.turns
    }

    /// The root motion between two positions, which count in clip lengths.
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
    /// Converts a position, which counts in clip lengths and may lie outside the clip, to a normalised time from 0 to
    /// 1.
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
    /// The clip's name in the model.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The length in seconds.
    pub fn duration(&self) -> f64 {
        self.animation.duration
    }

    /// The factor on the rate at which the clip plays. A negative speed plays it backwards.
    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// Whether the clip's own speed plays it backwards.
    pub fn is_reversed(&self) -> bool {
        self.speed < 0.0
    }

    /// This clip at the opposite speed. Its footfalls differ, since a foot then lands where it used to lift.
    pub(crate) fn reversed(&self) -> &Arc<Clip> {
        self.reversed.get_or_init(|| {
            let mut clip = Self::plain(&self.name, self.animation.clone(), &self.rig);
            (clip.looping, clip.speed, clip.markers) = (self.looping, -self.speed, self.markers.clone());
            (clip.root_motion, clip.given_travel) = (self.root_motion.clone(), self.given_travel.clone());
            clip.footfall_event.clone_from(&self.footfall_event);
            clip.set_events(self.declared_events().to_vec()).expect("these events were checked when declared");
            Arc::new(clip)
        })
    }

    /// Counts the memory that the clip points to, apart from its animation.
    pub(super) fn count_annotations(&self, tally: &mut Tally) {
        tally.shared(&self.name);
        tally.vec(&self.events);
        for event in &self.events {
            tally.shared(&event.name);
            tally.vec(&event.keys);
        }
        tally.vec(&self.edges);
        tally.vec(&self.markers);
        if let Some(track) = self.given_travel.as_ref().filter(|track| tally.shared(track)) {
            track.count(tally);
        }
        self.membership.iter().for_each(|membership| membership.analysis.count(tally));
        self.reversed.get().into_iter().for_each(|clip| clip.count(tally));
    }

    /// A node's position and rotation in model space at `time` seconds, clamped to the clip. An additive clip is added
    /// to the rest pose.
    pub fn sample(&self, time: f64, node: &str) -> Result<(Vec3, Quat)> {
        let skeleton = self.rig.skeleton();
        let node = skeleton.find(node)?;
        ensure!(!time.is_nan(), "the time is not a number");
        let mut pose = Pose::default();
        self.sample_pose(Kernels::detect(), time.clamp(0.0, self.duration()) as f32, &mut pose);
        Ok((model_matrix(skeleton, &pose, node).translation.into(), model_rotation(skeleton, &pose, node)))
    }

    /// Samples the local transform of every node at `time` seconds, clamped to the clip, with these kernels. An additive
    /// clip is added to the rest pose.
    #[inline]
    pub fn sample_pose(&self, kernels: Kernels, time: f32, pose: &mut Pose) {
        let Rig { file, rest, .. } = &*self.rig;
        match self.animation.additive {
            None => kernels.sample(&self.animation.packed, time, rest, pose),
            Some(_) => self.animation.sample_over(kernels, &file.skeleton, time, rest, pose, &mut Default::default()),
        }
    }

    /// The root motion between two times in seconds. Times outside a looping clip continue into further cycles.
    pub fn travel(&self, from: f64, to: f64) -> Travel {
        match self.motion(self.rig.file.anatomy.motion_joint, [true, false, true], true) {
            Some(motion) if self.duration() > 0.0 => {
                motion.travel(from / self.duration(), to / self.duration(), self.looping)
            }
            _ => Travel::NONE,
        }
    }

    /// The mean root motion velocity at the clip's own [speed](Self::speed), in metres a second.
    pub fn velocity(&self) -> DVec3 {
        let duration = self.duration();
        let travel = if self.is_reversed() { self.travel(duration, 0.0) } else { self.travel(0.0, duration) };
        if duration > 0.0 { travel.position / duration * self.speed.abs() } else { DVec3::ZERO }
    }

    /// The declared events, followed by any generated for footfalls.
    pub fn events(&self) -> &[ClipEvent] {
        &self.events
    }

    /// The sync markers' names and times in seconds, in time order.
    pub fn markers(&self) -> impl Iterator<Item = (&str, f64)> {
        self.markers.iter().map(|(name, phase)| (name.as_str(), phase * self.duration()))
    }

    /// The name of the event that is generated for each footfall, if the clip was declared with one.
    pub fn footfall_event(&self) -> Option<&str> {
        self.footfall_event.as_deref()
    }

    /// Whether any track changes over time.
    pub fn moves(&self) -> bool {
        self.animation.moves
    }

    /// Whether the clip was declared to have no root motion.
    pub(crate) fn disables_root_motion(&self) -> bool {
        self.root_motion.enabled == Some(false)
    }

    /// The root motion of `node`, for an actor that extracts `axes` and `turn`. The clip's own settings override those
    /// two. `None` if the clip has no root motion or disables it.
    pub(crate) fn extraction(&self, node: usize, axes: [bool; 3], turn: bool) -> Option<Extraction<'_>> {
        if self.disables_root_motion() { None } else { self.motion(node, axes, turn) }
    }

    fn motion(&self, node: usize, axes: [bool; 3], turn: bool) -> Option<Extraction<'_>> {
        if let Some((_, motion)) = self.matched_motion() {
            return Some(motion);
        }
        let options = &self.root_motion;
        let track = match &self.given_travel {
            Some(track) => &**track,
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

    /// Creates a looping clip with no events, markers or root motion settings.
    pub(crate) fn plain(name: &str, animation: Arc<Animation>, rig: &Arc<Rig>) -> Self {
        Self {
            name: name.into(),
            animation,
            looping: Looping::Loop,
            speed: 1.0,
            reversed: OnceLock::new(),
            events: Vec::new(),
            edges: Vec::new(),
            markers: Vec::new(),
            footfall_event: None,
            root_motion: ClipRootMotion::default(),
            given_travel: None,
            membership: None,
            rig: rig.clone(),
        }
    }

    pub(super) fn declare(
        model: &Model,
        library: Option<&dyn ClipLibrary>,
        name: &str,
        options: &ClipOptions,
    ) -> Result<Self> {
        let rig = &model.rig;
        let (recipe, parent) = recipe(model, library, name, options)?;
        let (mirror, is_copy) = (recipe.edits.mirror.clone(), recipe.is_copy());
        let animation = match &parent {
            Parent::Declared(parent) if is_copy => parent.animation.clone(),
            Parent::InFile(index) if is_copy => rig.file_animation(*index)?.clone(),
            _ => rig.build(&recipe)?,
        };
        recipe.supersede_file_clips(rig, name);
        let mut notes = match parent {
            Parent::Declared(parent) => parent.annotations(animation.cut.filter(|_| !is_copy), &mirror),
            Parent::InFile(_) | Parent::None => ClipOptions::default(),
        };
        notes.merge(options);

        let mut clip = Self::plain(name, animation, rig);
        clip.looping = notes.looping.unwrap_or_default();
        clip.speed = checked_speed(notes.speed.unwrap_or(1.0))?;
        let has_feet = notes.footfall_event.is_none() || !rig.file.anatomy.feet.is_empty();
        ensure!(has_feet, "footfall_event: found no feet in {}", rig.file.path.display());
        clip.footfall_event = notes.footfall_event;
        clip.set_events(notes.events.unwrap_or_default())?;
        for (marker, time) in notes.markers.unwrap_or_default() {
            let phase = clip.phase_of(time).map_err(|error| error.during(format_args!("marker \"{marker}\"")))?;
            clip.markers.push((marker, phase % 1.0));
        }
        clip.markers.sort_by(|a, b| a.1.total_cmp(&b.1).then_with(|| a.0.cmp(&b.0)));
        clip.set_root_motion(notes.root_motion.unwrap_or_default()).map_err(|error| error.during("root_motion"))?;
        Ok(clip)
    }

    /// The annotations that a clip derived from this clip inherits, shifted by the cut and with sides swapped by the
    /// mirror.
    fn annotations(&self, cut: Option<(f64, f64)>, mirror: &Mirror) -> ClipOptions {
        let (start, end) = cut.unwrap_or((0.0, self.duration()));
        let swap = |name: &str| (*mirror != Mirror::No).then(|| mirror_name(name, mirror.sides())).flatten();
        let events = self
            .declared_events()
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
            .speed(self.speed)
            .root_motion(root_motion);
        notes.events(events.collect::<Vec<_>>()).markers(markers.collect::<Vec<_>>())
    }

    pub(super) fn phase_of(&self, time: f64) -> Result<f64> {
        let duration = self.duration();
        let inside = (0.0..=duration + END_TOLERANCE).contains(&time);
        ensure!(inside, "{time} s is outside the clip, which lasts {duration} s");
        Ok(if duration > 0.0 { (time / duration).min(1.0) } else { 0.0 })
    }

    /// The [events](Self::events) without those that are generated for footfalls.
    pub fn declared_events(&self) -> &[ClipEvent] {
        &self.events[..self.events.len() - self.footfall_event.as_ref().map_or(0, |_| self.footfalls().len())]
    }

    /// Gives the clip its declared events, and adds any for its footfalls.
    fn set_events(&mut self, mut events: Vec<ClipEvent>) -> Result<()> {
        if let Some(name) = &self.footfall_event {
            let event = |footfall: &Footfall| ClipEvent::point(footfall.time, name).key("foot", &*footfall.foot);
            events.extend(self.footfalls().iter().map(event));
        }
        // At equal times an interval's end sorts first, so that back-to-back intervals don't overlap.
        let mut ranked = Vec::new();
        for (index, event) in events.iter().enumerate() {
            let add_context = |error: Error| error.during(format_args!("event \"{}\"", event.name));
            if let Some((key, _)) = event.keys.iter().find(|(key, _)| EVENT_KEYS.contains(&key.as_str())) {
                return Err(add_context(Error::new(format!(
                    "every event has the key \"{key}\" already; choose another"
                ))));
            }
            let start = self.phase_of(event.start).map_err(add_context)?;
            let edge = |phase, side| Edge { phase, event: index, side, nth: 0 };
            match event.end.map(|end| self.phase_of(end)).transpose().map_err(add_context)? {
                None => ranked.push((1, edge(start, Side::Point))),
                Some(end) if end < start => return Err(add_context(Error::new("it ends before it begins"))),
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

    /// Whether the clip has root motion of its own. If so its planted feet stand still, and can't be used to infer
    /// travel.
    fn has_own_travel(&self) -> bool {
        let (travel, leg) = (self.travel(0.0, self.duration()), f64::from(self.rig.file.anatomy.leg_length));
        leg > 0.0 && (travel.position.length() > 0.25 * leg || travel.turn.abs() > 0.25)
    }

    fn set_root_motion(&mut self, options: ClipRootMotion) -> Result<()> {
        let skeleton = self.rig.skeleton();
        ensure!(options.scale.is_none_or(|scale| (scale as f32).is_finite()), "scale is not finite");
        ensure!(options.velocity.is_none_or(|velocity| velocity.as_vec3().is_finite()), "velocity is not finite");
        let named =
            options.feet.as_ref().map(|feet| feet.iter().map(|foot| skeleton.find(foot)).collect::<Result<Vec<_>>>());
        let (named, keys) = (named.transpose()?, || self.animation.keys());
        let by_feet = named.is_some() || options.own_feet == Some(true);
        let given_travel = match (options.velocity, named) {
            (Some(_), _) if by_feet => bail!("give either velocity or feet, not both"),
            (Some(velocity), _) => Some(MotionTrack::at_velocity(velocity, self.duration())),
            (None, _) if !by_feet || self.has_own_travel() => None,
            (None, Some(feet)) => Some(MotionTrack::of_curve(&edit::travel_from_feet(&keys(), skeleton, &feet)?)),
            (None, None) => Some(MotionTrack::of_curve(&edit::travel_from_own_feet(&keys(), &self.rig.file)?)),
        };
        (self.root_motion, self.given_travel) = (options, given_travel.map(Arc::new));
        Ok(())
    }
}

/// What motion matching needs of a clip.
impl Clip {
    /// The seconds that the clip takes at its own speed.
    #[inline]
    pub(crate) fn played_duration(&self) -> f64 {
        self.duration() / self.speed.abs()
    }

    /// The normalised time that the clip gets to after playing for some seconds.
    pub(crate) fn phase_when_played(&self, seconds: f64) -> f64 {
        let played = seconds / self.played_duration();
        self.looping.phase(if self.is_reversed() { 1.0 - played } else { played })
    }

    /// The seconds of playing that it takes to get to a normalised time.
    #[inline]
    pub(crate) fn seconds_to(&self, phase: f64) -> f64 {
        self.played_duration() * if self.is_reversed() { 1.0 - phase } else { phase }
    }

    /// Whether this is a database's clip, and the character in it stands still at a normalised time.
    #[inline]
    pub(crate) fn stands_at(&self, phase: f64) -> bool {
        let stands = |it: &Membership, time: f64| it.analysis.stretch(time).stands_for(time) > 0.0;
        self.membership.as_ref().is_some_and(|membership| stands(membership, self.seconds_to(phase)))
    }

    pub(super) fn root_motion_options(&self) -> &ClipRootMotion {
        &self.root_motion
    }

    /// False for an in-place clip that was given its travel.
    pub(super) fn travel_is_in_pose(&self) -> bool {
        self.given_travel.is_none()
    }

    /// The version of this clip that a database plays. It loops only if it ends as it starts.
    pub(super) fn as_member(&self, membership: Membership) -> Self {
        let mut clip = Self::plain(&self.name, self.animation.clone(), &self.rig);
        clip.looping = if membership.analysis.stretches[0].is_cycle { Looping::Loop } else { Looping::Once };
        (clip.speed, clip.events, clip.edges) = (self.speed, self.events.clone(), self.edges.clone());
        Self { membership: Some(membership), ..clip }
    }

    /// The analysis of a database's clip. Panics for any other clip.
    #[inline]
    pub(crate) fn analysed(&self) -> &Analysis {
        &self.membership.as_ref().expect("the clip belongs to a database").analysis
    }

    /// Whether this is the mirrored copy that a database has made of a clip.
    pub fn is_mirrored_copy(&self) -> bool {
        self.membership.as_ref().is_some_and(|membership| membership.is_mirrored)
    }

    /// For a database's clip: the root node, and the smooth root motion that was derived for it.
    #[inline]
    pub(crate) fn matched_motion(&self) -> Option<(usize, Extraction<'_>)> {
        let Analysis { track, in_pose, .. } = &*self.membership.as_ref()?.analysis;
        let motion = Extraction { track, axes: [true, false, true], turn: true, scale: 1.0, in_pose: *in_pose };
        Some((self.rig.file.anatomy.motion_joint, motion))
    }
}

/// Returns the speed of a clip or of a blend space's child, if it is in range.
pub(super) fn checked_speed(speed: f64) -> Result<f64> {
    let is_in_range = speed == 0.0 || (1e-6..=1e6).contains(&speed.abs());
    ensure!(is_in_range, "speed must be 0, or from a millionth to a million in either direction, and is {speed:e}");
    Ok(speed)
}

impl Clip {
    /// A clip with events and no keys. It stands for a clip that has been edited or deleted since a game was saved,
    /// until the playbacks have moved on to the new clips.
    pub(crate) fn stand_in(name: &str, duration: f64, events: Vec<ClipEvent>, rig: &Arc<Rig>) -> Result<Self> {
        ensure!(duration >= 0.0 && (duration as f32).is_finite(), "a clip can't be {duration} seconds long");
        let data = crate::asset::ClipData { duration: duration as f32, ..Default::default() };
        let mut clip = Self::plain(name, Arc::new(Animation::new(rig, &data, None)), rig);
        clip.set_events(events).map(|()| clip)
    }
}
