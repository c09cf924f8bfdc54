//! What is worked out about each clip of a database, whatever the database's options: its root, its contacts, and its
//! usable frames.

use std::ops::Range;
use std::sync::Arc;

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::body::{Body, Sample};
use super::stretch::{Frame, PoseFeatures, Stretch, turned};
use super::{glitches, root};
use crate::asset::edit::{self, quantile};
use crate::asset::model::gait::Gait;
use crate::asset::model::travel::MotionTrack;
use crate::asset::{Clip, ClipRootMotion, Looping, Travel};
use crate::error::{Result, ensure};
use crate::lock::lock;

/// Frames a second.
pub(super) const RATE: f64 = 30.0;
/// A part of a clip that has fewer frames than this is left out.
const MIN_FRAMES: usize = 8;
/// How many analyses of one animation are kept, each for other options of its clip.
const MAX_CACHED: usize = 4;
/// A clip walks on the spot if its planted feet slide at this many body sizes a second, and its root goes a tenth as fast.
const MIN_TREAD: f32 = 0.15;
/// The pace is the root's mean velocity over this many frames to either side.
const PACE_REACH: usize = 7;
/// The character stands if its root and its feet are slower than these, in body sizes a second.
const STANDING_SPEEDS: [f32; 2] = [0.04, 0.2];
/// A foot is in contact if it is slower than this, and within `CONTACT_HEIGHT` sizes of the floor.
const CONTACT_SPEED: f32 = 0.3;
const CONTACT_HEIGHT: f32 = 0.07;

/// A clip, ready to be matched.
#[derive(Debug)]
pub(crate) struct Analysis {
    /// The root's path, by the clip's own time.
    pub(in crate::asset::model) track: MotionTrack,
    /// Whether the clip's pose contains that path. It doesn't if the clip walks on the spot.
    pub in_pose: bool,
    /// The motion joint and the nodes between it and the hips, from the top down. Empty if the hips are the motion joint.
    pub above_hips: Vec<usize>,
    pub gait: Gait,
    /// The usable parts, in the order played. There are none if the clip is too short or too broken.
    pub stretches: Vec<Stretch>,
}

/// All that an analysis depends on, besides the animation.
#[derive(Debug, PartialEq)]
pub(crate) struct AnalysisKey(bool, f64, ClipRootMotion);

impl Analysis {
    /// Analyses a clip, or returns the cached result.
    pub(super) fn of(clip: &Clip, body: &Body<'_>) -> Result<Arc<Self>> {
        let key = AnalysisKey(clip.looping == Looping::Loop, clip.speed(), clip.root_motion_options().clone());
        let mut cached = lock(&clip.animation.analyses);
        if let Some((_, analysis)) = cached.iter().find(|(known, _)| *known == key) {
            return Ok(analysis.clone());
        }
        let analysis = Arc::new(Self::new(clip, body)?);
        cached.truncate(MAX_CACHED - 1);
        cached.insert(0, (key, analysis.clone()));
        Ok(analysis)
    }

    fn new(clip: &Clip, body: &Body<'_>) -> Result<Self> {
        let (file, duration, size) = (&clip.rig.file, clip.duration(), f64::from(body.size));
        let spans = (clip.played_duration() * RATE).round().max(1.0) as usize;
        let step = (clip.played_duration() / spans as f64).max(1e-3);
        let time =
            |frame: usize| duration * if clip.is_reversed() { spans - frame } else { frame } as f64 / spans as f64;
        let samples = body.sample(clip, (0..=spans).map(time));
        ensure!(samples.iter().all(Sample::is_sound), "its poses are not finite, or are thousands of kilometres away");

        let whole = 0..samples.len();
        let is_cycle = clip.looping == Looping::Loop && body.is_cycle(&samples);
        let mut runs = if is_cycle { vec![whole.clone()] } else { body.unbroken(&samples) };
        runs.retain(|run| run.len() >= MIN_FRAMES);
        // An unusable frame is never played, and takes after a usable one.
        let usable = |frame: usize| {
            let next = runs.partition_point(|run| run.end <= frame).min(runs.len().saturating_sub(1));
            runs.get(next).map_or(frame, |run| frame.clamp(run.start, run.end - 1))
        };
        let mut in_pose = clip.travel_is_in_pose();
        let mut roots: Vec<Travel> = vec![Travel::NONE; samples.len()];
        for run in runs.iter().filter(|_| in_pose) {
            let has_root_joint = !file.sways(file.anatomy.motion_joint);
            roots[run.clone()].copy_from_slice(&root::derive(
                &samples[run.clone()],
                step,
                size,
                is_cycle,
                has_root_joint,
            ));
        }
        let mut roots: Vec<Travel> = whole.clone().map(|frame| roots[usable(frame)]).collect();
        let mut locals: Vec<Sample> =
            whole.clone().map(|frame| samples[usable(frame)].seen_from(roots[frame])).collect();
        let mut gait = gait(&locals, clip, body);

        let distance: f64 = roots.windows(2).map(|pair| pair[0].position.distance(pair[1].position)).sum();
        let tread = gait.tread.as_dvec3();
        let is_on_the_spot = tread.length() > f64::from(MIN_TREAD) * size && distance < 0.1 * tread.length() * duration;
        if !in_pose {
            roots = whole.clone().map(|frame| clip.travel(0.0, time(frame))).collect();
        } else if is_on_the_spot {
            (in_pose, locals) = (false, samples);
            gait = self::gait(&locals, clip, body);
            let along = |frame: usize| Travel { position: gait.tread.as_dvec3() * time(frame), turn: 0.0 };
            roots = whole.map(along).collect();
        }
        let stretch = |run: Range<usize>| {
            let (frames, poses) = frames(&roots[run.clone()], &locals[run.clone()], step as f32, body.size, is_cycle);
            Stretch { start: run.start as f64 * step, rate: 1.0 / step, is_cycle, frames, poses }
        };
        if !is_cycle {
            runs = runs.into_iter().flat_map(|run| glitches::split(clip, body, run, step, MIN_FRAMES)).collect();
        }
        let stretches = runs.into_iter().map(stretch).collect();
        let stances = Vec::from_iter(gait.feet.iter().map(|foot| foot.stance));
        let lift = |at: &Sample, leg: usize| {
            (at.feet[leg][0].y - stances[leg].ankle).min(at.feet[leg][1].y - stances[leg].ball)
        };
        for (leg, foot) in gait.feet.iter_mut().enumerate() {
            let samples = roots.iter().zip(&locals).map(|(root, at)| FootSample {
                points: at.feet[leg].map(|point| placed(*root, point)),
                lift: lift(at, leg),
                is_lowest: (0..stances.len()).all(|other| lift(at, leg) <= lift(at, other)),
            });
            foot.hover = in_clip_order(clip, hover(&Vec::from_iter(samples), step as f32, body.size));
        }
        let node = file.anatomy.motion_joint;
        let above = file.skeleton.lineage(body.hips).skip(1).filter(|&above| file.skeleton.hangs_from(above, node));
        let mut above_hips = Vec::from_iter(above);
        above_hips.reverse();
        let companions = if in_pose { edit::companions(&clip.animation.keys(), file, node) } else { Vec::new() };
        Ok(Self {
            track: MotionTrack::evenly(in_clip_order(clip, roots), duration, companions),
            in_pose,
            above_hips,
            gait,
            stretches,
        })
    }

    /// Prefetches the root's path at a normalised time.
    #[inline]
    pub fn prefetch_root(&self, phase: f64) {
        self.track.prefetch(phase);
    }

    /// The stretch that has this played time, or else the one before it.
    #[inline]
    pub fn stretch(&self, time: f64) -> &Stretch {
        &self.stretches[self.stretches.partition_point(|stretch| stretch.start <= time).saturating_sub(1)]
    }
}

impl Sample {
    /// The hips and feet relative to a root.
    fn seen_from(&self, root: Travel) -> Self {
        let (mut sample, unturn) = (self.clone(), turned(glam::DVec2::X, -root.turn));
        for point in sample.feet.iter_mut().flatten().chain([&mut sample.hips]) {
            let flat = unturn.rotate(point.xz().as_dvec2() - root.position.xz()).as_vec2();
            *point = Vec3::new(flat.x, point.y, flat.y);
        }
        sample
    }
}

fn placed(root: Travel, point: Vec3) -> Vec3 {
    root.then(Travel { position: point.as_dvec3(), turn: 0.0 }).position.as_vec3()
}

fn in_clip_order<T>(clip: &Clip, mut played: Vec<T>) -> Vec<T> {
    if clip.is_reversed() {
        played.reverse();
    }
    played
}

fn gait(locals: &[Sample], clip: &Clip, body: &Body<'_>) -> Gait {
    let path = |leg: usize, point: usize| in_clip_order(clip, locals.iter().map(|at| at.feet[leg][point]).collect());
    Gait::of_paths(body.legs, |leg| [path(leg, 1), path(leg, 0)], clip.duration() as f32)
}

fn frames(
    roots: &[Travel],
    locals: &[Sample],
    step: f32,
    size: f32,
    is_cycle: bool,
) -> (Vec<Frame>, Vec<PoseFeatures>) {
    let last = roots.len() - 1;
    let moves: Vec<Travel> = roots.windows(2).map(|pair| pair[0].inverse().then(pair[1])).collect();
    let frame = |index: usize| {
        // The frames before and after, as seen from this frame's root.
        let before = if index > 0 { Some(index - 1) } else { is_cycle.then(|| last - 1) };
        let after = if index < last { Some(index) } else { is_cycle.then_some(0) };
        let seconds = step * f32::from(u8::from(before.is_some()) + u8::from(after.is_some()));
        let (from, back) = before.map_or((index, Travel::NONE), |span| (span, moves[span].inverse()));
        let (to, on) = after.map_or((index, Travel::NONE), |span| (span + 1, moves[span]));
        let velocity =
            |of: &dyn Fn(&Sample) -> Vec3| (placed(on, of(&locals[to])) - placed(back, of(&locals[from]))) / seconds;
        let [left, right] = [0, 1].map(|leg| locals[index].feet[leg][0]);
        let frame = Frame {
            position: roots[index].position.xz().as_vec2(),
            heading: roots[index].turn as f32,
            velocity: (on.position - back.position).as_vec3().xz() / seconds,
            ..Frame::default()
        };
        (frame, [left, right, velocity(&|it| it.feet[0][0]), velocity(&|it| it.feet[1][0]), velocity(&|it| it.hips)])
    };
    let (mut frames, poses): (Vec<Frame>, Vec<PoseFeatures>) = (0..=last).map(frame).unzip();
    for index in 0..=last {
        let wrapped = |offset: usize| (index + last * PACE_REACH + offset - PACE_REACH) % last;
        let clamped = |offset: usize| (index + offset).saturating_sub(PACE_REACH).min(last);
        let around = (0..=2 * PACE_REACH)
            .map(|offset| frames[if is_cycle { wrapped(offset) } else { clamped(offset) }].velocity);
        frames[index].pace = around.sum::<Vec2>() / (2 * PACE_REACH + 1) as f32;
    }
    let stands = |index: usize| {
        let (frame, turn) = (&frames[index], moves[index.min(last - 1)].turn);
        let feet = poses[index][2].length().max(poses[index][3].length());
        frame.velocity.length() < STANDING_SPEEDS[0] * size && feet < STANDING_SPEEDS[1] * size && turn.abs() < 2e-3
    };
    let stands: Vec<bool> = (0..=last).map(stands).collect();
    // A loop that goes nowhere is an idle, even if a foot shuffles.
    let is_idle =
        is_cycle && frames.iter().all(|frame| frame.velocity == Vec2::ZERO && frame.heading == frames[0].heading);
    let mut seconds = if is_idle { f32::INFINITY } else { 0.0 };
    for (frame, stands) in frames.iter_mut().zip(stands).rev() {
        seconds = if stands || is_idle { seconds + step } else { 0.0 };
        frame.stands_for = seconds;
    }
    (frames, poses)
}

/// A foot in one frame.
struct FootSample {
    /// The ankle and the ball, in the clip's space.
    points: [Vec3; 2],
    /// The height above where the foot stands.
    lift: f32,
    is_lowest: bool,
}

/// Finds a foot's contacts, and returns how far the floor under it seems to be above the real one at each frame. Capture
/// floats or sinks by a centimetre or two, which is enough to keep a planted foot from being held.
fn hover(feet: &[FootSample], step: f32, size: f32) -> Vec<f32> {
    let floor = quantile(feet.iter().map(|foot| foot.lift).collect(), 0.05).unwrap_or(0.0);
    let is_down = |span: usize| {
        let (FootSample { points: from, lift, is_lowest }, to) = (&feet[span], feet[span + 1].points);
        let speed = from[0].distance(to[0]).min(from[1].distance(to[1])) / step;
        // A foot that is still and lower than the others bears weight, however far the floor has tilted or noise has dipped.
        let is_low = *is_lowest || *lift < floor + CONTACT_HEIGHT * size;
        speed < CONTACT_SPEED * size && is_low && lift.abs() < 2.0 * CONTACT_HEIGHT * size
    };
    let mut contacts: Vec<Range<usize>> = Vec::new();
    for span in (0..feet.len() - 1).filter(|&span| is_down(span)) {
        match contacts.last_mut() {
            Some(contact) if contact.end == span + 1 => contact.end += 1,
            _ => contacts.push(span..span + 2),
        }
    }
    let level = |contact: &Range<usize>| quantile(feet[contact.clone()].iter().map(|foot| foot.lift).collect(), 0.5);
    let levels: Vec<f32> = contacts.iter().filter_map(level).collect();
    let at = |frame: usize| {
        let next = contacts.partition_point(|contact| contact.end <= frame);
        match (next.checked_sub(1), contacts.get(next)) {
            (Some(before), Some(contact)) if frame < contact.start => {
                let share =
                    (frame + 1 - contacts[before].end) as f32 / (contact.start + 1 - contacts[before].end) as f32;
                levels[before] + (levels[next] - levels[before]) * share
            }
            _ => levels.get(next).or(levels.last()).copied().unwrap_or(0.0),
        }
    };
    (0..feet.len()).map(at).collect()
}
