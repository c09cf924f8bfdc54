//! Finding a character's idle, walk and run among its clips, and how fast they go.

use glam::Vec3;

use crate::asset::{ClipData, ModelFile, edit, lift_to_ground, likely_forward, likely_scale, rest_bounds};

const IDLE: &[&str] = &["idle", "idling", "stand", "standing", "survey", "breathing"];
const WALK: &[&str] = &["walk", "walking"];
const RUN: &[&str] = &["run", "running", "jog", "jogging", "sprint", "sprinting"];
/// Words that say nothing about what a clip shows.
const FILLER: &[&str] = &["loop", "cycle", "fwd", "forward", "a", "anim", "animation", "action", "normal", "rm"];
/// Words of clips that don't go straight on, or not for long.
#[rustfmt::skip]
const ASTRAY: &[&str] = &[
    "back", "backward", "backwards", "bwd", "left", "right", "strafe", "turn", "jump", "start", "stop", "to", "lie", "sit",
    "sitting", "swim",
];
/// In metres a second, for a person whose clips don't tell.
const USUAL_SPEEDS: [f32; 2] = [1.4, 4.0];
/// A clip that is slower than this many of the model's heights a second stays in place.
const STANDSTILL: f32 = 0.1;

pub(super) struct Character {
    /// The model's path in the project.
    pub model: String,
    /// What makes its unit a metre, if it seems not to be.
    pub scale: Option<f32>,
    /// The way that it faces, in Lua, if that is not +Z.
    pub forward: Option<&'static str>,
    /// The height of its middle and its longest side, in metres.
    pub middle: f32,
    pub size: f32,
    /// What raises it to the ground.
    pub lift: f32,
    pub idle: Option<String>,
    /// Its walk and its run, as far as it has them.
    pub gaits: Vec<Gait>,
    /// Its two speeds, whether or not it has clips for them.
    pub speeds: [f32; 2],
    /// What to play if it has none of those.
    pub other: Option<String>,
}

pub(super) struct Gait {
    pub clip: String,
    pub is_run: bool,
    /// Whether the clip itself moves over the ground.
    pub travels: bool,
}

impl Character {
    pub fn of(file: &ModelFile, model: String) -> Self {
        let bounds @ [low, high] = rest_bounds(file);
        let scale = likely_scale(bounds).map(|(scale, _)| scale);
        let (metres, slowest) = (scale.unwrap_or(1.0), (high.y - low.y) * STANDSTILL);
        let (mut gaits, mut speeds) = (Vec::new(), [None; 2]);
        for (is_run, words) in [(false, WALK), (true, RUN)] {
            let Some(clip) = best_clip(file, words, |clip| clip.duration > 0.0) else { continue };
            let own = Some(root_speed(file, clip)).filter(|&speed| speed > slowest);
            let speed = own.or_else(|| foot_speed(file, clip).filter(|&speed| speed > slowest));
            speeds[usize::from(is_run)] = speed.map(|speed| speed * metres).filter(|speed| (0.01..1e3).contains(speed));
            gaits.push(Gait { clip: clip.name.clone(), is_run, travels: own.is_some() });
        }
        let walk =
            speeds[0].unwrap_or(speeds[1].map_or(USUAL_SPEEDS[0], |run| (run / 2.0).clamp(0.01, USUAL_SPEEDS[0])));
        let run = speeds[1].filter(|&run| run > walk + 0.02).unwrap_or(walk * USUAL_SPEEDS[1] / USUAL_SPEEDS[0]);
        let is_free = |clip: &ClipData| gaits.iter().all(|gait| gait.clip != clip.name);
        Self {
            model,
            scale,
            forward: likely_forward(file),
            middle: low.y.midpoint(high.y).max((high.y - low.y) / 2.0) * metres,
            size: ((high - low).max_element() * metres).clamp(0.1, 1e3),
            lift: lift_to_ground(file, bounds) * metres,
            idle: best_clip(file, IDLE, is_free).map(|clip| clip.name.clone()),
            gaits,
            speeds: [walk, run],
            other: edit::longest_moving(file).map(|clip| clip.name.clone()),
        }
    }

    pub fn summary(&self) -> String {
        let gaits = self.gaits.iter().map(|gait| (if gait.is_run { "run" } else { "walk" }, &gait.clip));
        let found = self.idle.iter().map(|idle| ("idle", idle)).chain(gaits);
        let found: Vec<String> = found.map(|(role, clip)| format!("\"{clip}\" to {role}")).collect();
        match &self.other {
            _ if !found.is_empty() => format!("whose hero plays {}", found.join(", ")),
            Some(clip) => format!("whose hero plays \"{clip}\", since no clip is named like an idle, a walk or a run"),
            None => "whose hero has no clips yet; main.lua shows how to take some from another file".to_owned(),
        }
    }
}

/// The words of a clip's name, without numbers or the object that Blender puts first: `Rig|RunFwd_02` has run and fwd.
fn words(name: &str) -> Vec<String> {
    let mut words = edit::words(name.split_once('|').map_or(name, |(_, take)| take));
    words.retain(|word| word.starts_with(char::is_alphabetic));
    words
}

/// The clip that has one of `wanted` in its name, and least else. Earlier words are better.
fn best_clip<'a>(file: &'a ModelFile, wanted: &[&str], suits: impl Fn(&ClipData) -> bool) -> Option<&'a ClipData> {
    // A file with one take is named after it, and the take after the program that wrote it.
    let stem = file.path.file_stem().filter(|_| file.clips.len() == 1).unwrap_or_default().to_string_lossy();
    let score = |name: &str| {
        let words = words(name);
        let rank = wanted.iter().position(|word| words.iter().any(|own| own == word))?;
        let extras = words.iter().filter(|word| !FILLER.contains(&word.as_str())).count();
        words.iter().all(|word| !ASTRAY.contains(&word.as_str())).then_some((extras, rank))
    };
    let clips = file.clips.iter().filter(|clip| suits(clip));
    let scored = clips.filter_map(|clip| Some((score(&clip.name).or_else(|| score(&stem))?, &**clip)));
    scored.min_by_key(|(score, _)| *score).map(|(_, clip)| clip)
}

fn ground_speed(travel: Vec3, clip: &ClipData) -> f32 {
    travel.with_y(0.0).length() / clip.duration
}

fn root_speed(file: &ModelFile, clip: &ClipData) -> f32 {
    let root = edit::motion_joint(file);
    let at = |time| Vec3::from(clip.place(&file.skeleton, root, time).0.translation);
    ground_speed(at(clip.duration) - at(0.0), clip)
}

/// The speed at which its feet stay planted.
fn foot_speed(file: &ModelFile, clip: &ClipData) -> Option<f32> {
    let skeleton = &file.skeleton;
    let is_foot = |&node: &usize| edit::is_foot_name(skeleton.name(node)) && file.nodes[node].mesh.is_none();
    let feet: Vec<usize> = (0..skeleton.len()).filter(is_foot).collect();
    let travel = edit::travel_from_feet(clip, skeleton, &feet).ok()?;
    Some(ground_speed(travel.sample(clip.duration).truncate(), clip))
}
