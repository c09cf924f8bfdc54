//! Finding a character's idle, walk and run among its clips, and how fast they go.

use std::sync::Arc;

use glam::Vec3;
use sinew_core::asset::{
    Clip, ClipData, ClipOptions, ClipRootMotion, Declaration, LoopFixes, Model, ModelFile, Rig, anatomy, axis_in_lua,
    edit, lift_to_ground, likely_forward, likely_scale, rest_bounds,
};
use sinew_core::exact::ExactRotation;
use sinew_import::Assets;

const IDLE: &[&str] = &["idle", "idling", "stand", "standing", "survey", "breathing"];
const WALK: &[&str] = &["walk", "walking"];
const RUN: &[&str] = &["run", "running", "jog", "jogging", "sprint", "sprinting", "gallop", "canter", "trot"];
/// Words that say nothing about what a clip shows.
const FILLER: &[&str] = &["loop", "cycle", "fwd", "forward", "a", "anim", "animation", "action", "normal", "rm"];
/// Words that mark a clip as something other than steady forward motion.
#[rustfmt::skip]
const EXCLUDED: &[&str] = &[
    "back", "backward", "backwards", "bwd", "left", "right", "strafe", "turn", "jump", "start", "stop", "to", "lie", "sit",
    "sitting", "swim",
];
/// Walking and running speeds in metres a second, used if the clips don't give them.
const USUAL_SPEEDS: [f32; 2] = [1.4, 4.0];
/// With no run, shift plays the walk this much faster.
const FAST_WALK_FACTOR: f32 = 1.5;
/// A clip that is slower than this many of the model's heights a second stays in place.
const IN_PLACE_SPEED: f32 = 0.1;
/// A gait goes straight ahead if the cosine of its angle from that direction is at least this.
const STRAIGHT_AHEAD: f32 = 0.99;

pub(super) struct Character {
    /// The model's path in the project.
    pub model: String,
    /// The scale that converts the model to metres, if it seems to use another unit.
    pub scale: Option<f32>,
    /// The model's forward axis as a Lua expression, if it is not +Z.
    pub forward: Option<String>,
    /// The file's up axis as a Lua expression, if the model must be stood up.
    pub up: Option<&'static str>,
    /// The height of the model's centre, and the length of its longest side, in metres.
    pub middle: f32,
    pub size: f32,
    /// The model's height, in metres.
    pub height: f32,
    /// Whether the model has legs whose feet can be planted.
    pub has_legs: bool,
    /// Whether it is a humanoid with joints at the balls of its feet.
    pub has_toes: bool,
    /// Whether it is a humanoid with a spine to lean.
    pub has_spine: bool,
    /// How far to raise the model so that it stands on the ground, in metres.
    pub lift: f32,
    pub idle: Option<Take>,
    /// The walk and the run, if the file has them.
    pub gaits: Vec<Gait>,
    /// The part of the slowest gait that starts with its feet nearest the ground, which stands in for a missing idle.
    pub standstill: [f32; 2],
    /// The walking and running speeds, whether or not there are clips for them.
    pub speeds: [f32; 2],
    /// The clip to play if there is no idle, walk or run.
    pub other: Option<Take>,
    /// The names of props that share a hand with another prop.
    pub spare_props: Vec<String>,
}

/// One of the file's clips, and what it needs to loop well.
pub(super) struct Take {
    pub name: String,
    pub mending: LoopFixes,
}

pub(super) struct Gait {
    pub clip: Take,
    pub is_run: bool,
    pub travel: Source,
}

/// Where a gait's root motion comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Own,
    Feet,
    /// The feet don't reveal a speed, so the script sets one.
    Given,
}

impl Take {
    fn of(file: &ModelFile, clip: &ClipData) -> Self {
        Self { name: clip.name.clone(), mending: LoopFixes::of(file, clip) }
    }

    /// The clip as the script declares it, with these root motion settings.
    fn mended(&self, rig: &Arc<Rig>, root_motion: ClipRootMotion) -> Option<Arc<Clip>> {
        let options =
            ClipOptions::default().trim(self.mending.trim).close_loop(self.mending.close_loop).root_motion(root_motion);
        let mut model = Model::new(rig.clone(), Default::default()).ok()?;
        model.declare(Some(&Assets::default()), &self.name, Declaration::Clip(Box::new(options))).ok()?;
        model.clip(&self.name).ok()
    }

    /// The range from the moment, in the clip's first half, at which its highest foot is lowest, to the clip's end.
    fn standstill(&self, rig: &Arc<Rig>) -> [f32; 2] {
        const FRAMES: usize = 48;
        let Some(clip) = self.mended(rig, ClipRootMotion::default()) else { return [0.0; 2] };
        let time = |frame: usize| clip.duration() * frame as f64 / FRAMES as f64;
        let mut lifts = [0f32; FRAMES];
        for foot in Model::new(rig.clone(), Default::default()).iter().flat_map(Model::feet) {
            let heights: [f32; FRAMES] =
                std::array::from_fn(|frame| clip.sample(time(frame), &foot).map_or(0.0, |(at, _)| at.y));
            let lowest = heights.into_iter().fold(f32::MAX, f32::min);
            for (lift, height) in lifts.iter_mut().zip(heights) {
                *lift = lift.max(height - lowest);
            }
        }
        let best = (0..FRAMES / 2).min_by(|&a, &b| lifts[a].total_cmp(&lifts[b])).unwrap_or(0);
        [time(best), clip.duration()].map(|time| ((time * 100.0).floor() / 100.0) as f32)
    }

    /// The clip's velocity after mending, measured from its root or else from its feet. `None` unless it exceeds
    /// `slowest`.
    fn velocity(&self, rig: &Arc<Rig>, slowest: f32) -> Option<(Source, Vec3)> {
        [Source::Own, Source::Feet].into_iter().find_map(|source| {
            let clip = self.mended(rig, ClipRootMotion::default().own_feet(source == Source::Feet))?;
            Some((source, clip.velocity().as_vec3())).filter(|(_, velocity)| velocity.length() > slowest)
        })
    }
}

impl Character {
    pub fn of(file: &ModelFile, model: String, up: Option<Vec3>) -> Self {
        let bounds @ [low, high] = rest_bounds(file);
        let scale = likely_scale(bounds).map(|(scale, _)| scale);
        let (metres, slowest) = (scale.unwrap_or(1.0), (high.y - low.y) * IN_PLACE_SPEED);
        let rig = Arc::new(Rig::new(Arc::new(file.clone()), Default::default()));
        let (mut gaits, mut speeds, mut way) = (Vec::new(), [None; 2], None);
        for (is_run, words) in [(false, WALK), (true, RUN)] {
            let Some(clip) = best_clip(file, words, |clip| clip.duration > 0.0) else { continue };
            let (clip, least) = (Take::of(file, &clip), speeds[0].map_or(0.01, |walk| walk + 0.02));
            // If a run measures no faster than the walk, its feet are sliding and the measurement is useless.
            let found =
                clip.velocity(&rig, slowest).filter(|found| (least..1e3).contains(&(found.1.length() * metres)));
            speeds[usize::from(is_run)] = found.map(|(_, velocity)| velocity.length() * metres);
            way = way.or(found.map(|(source, velocity)| (source, velocity.normalize())));
            gaits.push(Gait { clip, is_run, travel: found.map_or(Source::Given, |(source, _)| source) });
        }
        let walk =
            speeds[0].unwrap_or(speeds[1].map_or(USUAL_SPEEDS[0], |run| (run / 2.0).clamp(0.01, USUAL_SPEEDS[0])));
        let only_walks = matches!(gaits[..], [Gait { is_run: false, .. }]);
        let run =
            speeds[1].unwrap_or(walk * if only_walks { FAST_WALK_FACTOR } else { USUAL_SPEEDS[1] / USUAL_SPEEDS[0] });
        let is_free = |clip: &ClipData| gaits.iter().all(|gait| gait.clip.name != clip.name);
        let longest = edit::longest_moving(file).and_then(|clip| clip.keys().ok());
        Self {
            model,
            scale,
            up: up.and_then(axis_in_lua),
            forward: forward(file, way),
            middle: low.y.midpoint(high.y).max((high.y - low.y) / 2.0) * metres,
            size: ((high - low).max_element() * metres).clamp(0.1, 1e3),
            height: ((high.y - low.y) * metres).clamp(0.1, 1e3),
            has_legs: rig.has_legs(),
            has_spine: file.anatomy.roles.iter().any(|(role, _)| role == "spine"),
            has_toes: ["left_toes", "right_toes"].iter().all(|role| file.skeleton.find(role).is_ok()),
            lift: lift_to_ground(file, bounds) * metres,
            idle: best_clip(file, IDLE, is_free).map(|clip| Take::of(file, &clip)),
            standstill: gaits.first().map_or([0.0; 2], |gait| gait.clip.standstill(&rig)),
            gaits,
            speeds: [walk, run],
            other: longest.filter(|clip| keys_anything(clip)).map(|clip| Take::of(file, &clip)),
            spare_props: file.spare_props().into_iter().map(|node| file.skeleton.name(node).to_owned()).collect(),
        }
    }

    pub fn summary(&self) -> String {
        let gaits = self.gaits.iter().map(|gait| (if gait.is_run { "run" } else { "walk" }, &gait.clip));
        let found = self.idle.iter().map(|idle| ("idle", idle)).chain(gaits);
        let found: Vec<String> = found.map(|(role, clip)| format!("\"{}\" to {role}", clip.name)).collect();
        match &self.other {
            _ if !found.is_empty() => format!("whose hero plays {}", found.join(", ")),
            Some(Take { name, .. }) => {
                format!("whose hero plays \"{name}\", since no clip is named like an idle, a walk or a run")
            }
            None => "whose hero has no clips yet; main.lua shows how to take some from another file".to_owned(),
        }
    }
}

/// The Lua value of the `forward` option, if the model needs it. `way` is the direction in which its slowest gait goes.
fn forward(file: &ModelFile, way: Option<(Source, Vec3)>) -> Option<String> {
    // A capture walks whichever way its actor did, whatever its rest pose faces.
    if let Some((Source::Own, way)) = way
        && file.facing().is_none_or(|facing| facing.dot(way) < STRAIGHT_AHEAD)
        && way.z < STRAIGHT_AHEAD
    {
        // Adding zero turns -0 into 0.
        let [x, y, z] =
            file.import_rotation().inverse().rotate(way).to_array().map(|it| (it * 1e3).round() / 1e3 + 0.0);
        return Some(likely_forward(file, way).map_or_else(|| format!("vec3({x}, {y}, {z})"), str::to_owned));
    }
    likely_forward(file, file.facing().or(way.map(|(_, way)| way))?).map(str::to_owned)
}

/// The words of a clip's name, without numbers or the object that Blender puts first: `Rig|RunFwd_02` has run and fwd.
fn words(name: &str) -> Vec<String> {
    let mut words = anatomy::words(name.split_once('|').map_or(name, |(_, take)| take));
    words.retain(|word| word.starts_with(char::is_alphabetic));
    words
}

/// The clip whose name contains one of the `wanted` words and the fewest others. Ties go to the earlier word in
/// `wanted`.
fn best_clip(file: &ModelFile, wanted: &[&str], suits: impl Fn(&ClipData) -> bool) -> Option<Arc<ClipData>> {
    // A file with a single clip is usually named after the motion, while the clip is named after the exporter.
    let stem = file.path.file_stem().filter(|_| file.clips.len() == 1).unwrap_or_default().to_string_lossy();
    let score = |name: &str| {
        let words = words(name);
        let rank = wanted.iter().position(|word| words.iter().any(|own| own == word))?;
        let extras = words.iter().filter(|word| !FILLER.contains(&word.as_str())).count();
        words.iter().all(|word| !EXCLUDED.contains(&word.as_str())).then_some((extras, rank))
    };
    let clips = file.clip_keys().filter(|clip| keys_anything(clip) && suits(clip));
    let scored = clips.filter_map(|clip| Some((score(&clip.name).or_else(|| score(&stem))?, clip)));
    scored.min_by_key(|(score, _)| *score).map(|(_, clip)| clip)
}

/// An exporter may write a take that keys nothing.
fn keys_anything(clip: &ClipData) -> bool {
    !clip.joints.is_empty() || !clip.properties.is_empty()
}
