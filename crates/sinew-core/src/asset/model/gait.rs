//! What a clip's feet do, sampled once: how high they stand, when they swing, and where they land.

use glam::Vec3;

use super::legs::{Leg, Legs, contact_height};
use super::rounded_path::RoundedPath;
use super::{Clip, Travel};
use crate::asset::edit::quantile;
use crate::pose::prefetch_near;
use crate::tally::Tally;

/// Samples a second, and the most samples for one clip.
const SAMPLE_RATE: f32 = 60.0;
const MAX_SAMPLES: f32 = 18_000.0;
/// A reduced clip of more seconds than this is sampled half as often, and its paths are rounded to this share of the legs'
/// size.
const LONG_TAKE: f32 = 10.0;
const PATH_STEP: f32 = 2e-3;
/// A foot that comes within this share of the legs' size of the ground, and no nearer, was meant to touch it.
const MAX_HOVER: f32 = 0.06;
/// A foot that goes further than this share below its height at rest was not standing at rest.
const MAX_SINK: f32 = 0.12;
/// A foot that is off the ground for fewer seconds than this has only trembled.
const MIN_SWING: f32 = 0.1;
/// Up to this many swings are searched one by one.
const FEW_SWINGS: usize = 4;

/// The paths of a clip's feet, in model space.
#[derive(Debug)]
pub(crate) struct Gait {
    /// One for each of the anatomy's feet.
    pub feet: Vec<FootTrack>,
    /// The velocity of a body that would keep the planted feet still. It is zero unless the clip walks on the spot.
    pub tread: Vec3,
    /// Whether any foot takes a step.
    pub has_steps: bool,
}

/// The path of one foot.
#[derive(Debug)]
pub(crate) struct FootTrack {
    pub stance: Stance,
    /// For a database's clip, how far its floor is above the stance at even intervals. Otherwise empty.
    pub hover: Vec<f32>,
    duration: f32,
    /// The ball's x and z, with the foot's height above the ground as y, at even intervals.
    path: Vec<Vec3>,
    /// For a long reduced clip, this takes the place of `path`.
    rounded: Option<Box<RoundedPath<3>>>,
    /// In time order. The last may run past the clip's end, into the next cycle.
    swings: Vec<Swing>,
    /// In a long take, how many swings start before each of as many equal parts of the clip as it has swings.
    swings_before: Vec<u32>,
}

/// How a foot stands in one clip.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stance {
    /// The y of the ball when it is down.
    pub ball: f32,
    /// The y of the ankle when it is down.
    pub ankle: f32,
    /// The height of the ball above the ground.
    pub height: f32,
}

#[derive(Debug)]
struct Swing {
    /// When the foot lifts and when it lands, in seconds.
    times: [f32; 2],
    /// Where the ball would be at those times, if the foot were flat.
    spots: [Vec3; 2],
}

/// A foot in mid-swing.
pub(crate) struct Flight {
    /// From the ball to where it will be once the foot has landed.
    pub to_landing: Vec3,
    /// From 0 at lift-off to 1 at landing.
    pub progress: f32,
    /// The whole swing's length, in seconds of the clip.
    pub seconds: f32,
}

impl Clip {
    /// The paths of the clip's feet, with or without its root motion taken out. They are sampled on the first call.
    /// `None` for an additive clip, or a rig with no legs.
    #[inline]
    pub(crate) fn gait(&self, is_unrooted: bool) -> Option<&Gait> {
        if let Some(membership) = &self.membership {
            return Some(&membership.analysis.gait);
        }
        let sample = || {
            let legs = self.rig.legs().ok().filter(|_| self.animation.additive.is_none())?;
            Some(Box::new(Gait::new(self, legs, is_unrooted)))
        };
        self.animation.gaits[usize::from(is_unrooted)].get_or_init(sample).as_deref()
    }
}

impl Gait {
    fn new(clip: &Clip, legs: &Legs, is_unrooted: bool) -> Self {
        let (rig, data) = (&*clip.rig, &clip.animation.keys());
        let motion = is_unrooted.then(|| clip.animation.motion(rig, rig.file.anatomy.motion_joint)).flatten();
        let is_compact = clip.animation.reduced.is_some() && data.duration > LONG_TAKE;
        let rate = if is_compact { SAMPLE_RATE / 2.0 } else { SAMPLE_RATE };
        let spans = (data.duration * rate).ceil().clamp(1.0, MAX_SAMPLES) as usize;
        let path = |link: usize| -> Vec<Vec3> {
            let at = |frame: usize| {
                let phase = frame as f32 / spans as f32;
                let position = data.model_position(rig.skeleton(), legs.links.node(link), phase * data.duration);
                let Some(motion) = motion else { return position };
                let root = motion.frame(phase.into(), [true, false, true], true);
                root.inverse().then(Travel { position: position.as_dvec3(), turn: 0.0 }).position.as_vec3()
            };
            (0..=spans).map(at).collect()
        };
        let mut gait = Self::of_paths(legs, |leg| [legs.legs[leg].ball, legs.legs[leg].ankle].map(path), data.duration);
        for foot in gait.feet.iter_mut().filter(|_| is_compact) {
            if let Some(path) = RoundedPath::new(bytemuck::cast_slice(&foot.path), [PATH_STEP * legs.size; 3]) {
                (foot.path, foot.rounded) = (Vec::new(), Some(Box::new(path)));
            }
            foot.swings.shrink_to_fit();
        }
        gait
    }

    /// Counts the memory that the gait points to.
    pub(super) fn count(&self, tally: &mut Tally) {
        tally.vec(&self.feet);
        for foot in &self.feet {
            tally.vec(&foot.hover);
            tally.vec(&foot.path);
            tally.vec(&foot.swings);
            tally.vec(&foot.swings_before);
            tally.add(foot.rounded.as_deref().map_or(0, |path| size_of_val(path) + path.heap_bytes()));
        }
    }

    /// `paths` gives the positions of a leg's ball and of its ankle, at even intervals.
    pub(super) fn of_paths(legs: &Legs, paths: impl Fn(usize) -> [Vec<Vec3>; 2], duration: f32) -> Self {
        let track = |(index, leg)| {
            let [balls, ankles] = paths(index);
            FootTrack::new(legs, leg, &balls, &ankles, duration)
        };
        let feet: Vec<FootTrack> = legs.legs.iter().enumerate().map(track).collect();
        let spans = feet[0].path.len() - 1;

        let has_steps = feet.iter().any(|foot| !foot.swings.is_empty());
        let contact = contact_height(legs.size.into()) as f32;
        let down = feet.iter().flat_map(|foot| foot.path.windows(2)).filter(|at| at[0].y.max(at[1].y) <= 2.0 * contact);
        let treads: Vec<Vec3> = down.map(|at| (at[0] - at[1]) * (spans as f32 / duration)).collect();
        let median = |axis: usize| quantile(treads.iter().map(|tread| tread[axis]).collect(), 0.5).unwrap_or(0.0);
        let tread = if has_steps { Vec3::new(median(0), 0.0, median(2)) } else { Vec3::ZERO };
        Self { feet, tread, has_steps }
    }
}

impl Stance {
    /// How a foot stands in the rig's standing pose.
    pub fn at_rest(legs: &Legs, leg: &Leg) -> Self {
        Self { ball: legs.floor + leg.ball_height, ankle: legs.floor + leg.ankle_height, height: leg.ball_height }
    }

    /// How a foot stands in a clip, given the lowest that its ball and ankle come.
    fn in_clip(legs: &Legs, leg: &Leg, ball: f32, ankle: f32) -> Self {
        // A rest pose may hang from the origin while its clips stand on the plane.
        let above_plane = ball - leg.ball_height;
        let floor = if (above_plane - legs.floor).abs() < above_plane.abs() { legs.floor } else { 0.0 };
        let standing = |height: f32, lowest: f32| {
            let was_raised = lowest < height - MAX_SINK * legs.size && lowest > -MAX_HOVER * legs.size;
            if was_raised { lowest.max(0.0) } else { height }
        };
        let (ball, ankle) = (ball - floor, ankle - floor);
        let (height, ankle_height) = (standing(leg.ball_height, ball), standing(leg.ankle_height, ankle));
        let gap = (ball - height).min(ankle - ankle_height);
        let hover = if gap < MAX_HOVER * legs.size { gap.max(0.0) } else { 0.0 };
        Self { ball: floor + hover + height, ankle: floor + hover + ankle_height, height }
    }
}

impl FootTrack {
    fn new(legs: &Legs, leg: &Leg, balls: &[Vec3], ankles: &[Vec3], duration: f32) -> Self {
        let lowest = |path: &[Vec3]| path.iter().map(|at| at.y).fold(f32::MAX, f32::min);
        let stance = Stance::in_clip(legs, leg, lowest(balls), lowest(ankles));
        let lift = |(ball, ankle): (&Vec3, &Vec3)| ball.with_y((ball.y - stance.ball).min(ankle.y - stance.ankle));
        let path: Vec<Vec3> = balls.iter().zip(ankles).map(lift).collect();

        let (spans, contact) = (path.len() - 1, contact_height(legs.size.into()) as f32);
        let spot = |frame: usize| {
            let (ball, ankle) = (balls[frame].with_y(0.0), ankles[frame].with_y(0.0));
            let is_flat = balls[frame].y - stance.ball <= contact;
            if is_flat { ball } else { ankle + (ball - ankle).normalize_or_zero() * leg.arch }
        };
        let down: Vec<usize> = (0..=spans).filter(|&frame| path[frame].y <= contact).collect();
        let in_next_cycle = down.first().map(|first| first + spans);
        let swing = |(&from, to): (&usize, usize)| {
            let times = [from, to].map(|frame| frame as f32 / spans as f32 * duration);
            let spots = [spot(from), spot(if to > spans { to - spans } else { to })];
            (to > from + 1 && times[1] - times[0] > MIN_SWING).then_some(Swing { times, spots })
        };
        let swings: Vec<Swing> =
            down.iter().zip(down.iter().copied().skip(1).chain(in_next_cycle)).filter_map(swing).collect();
        // A part starts a little early, so that rounding can't skip a swing.
        let start = |part: usize| (part as f32 - 0.01) / swings.len() as f32 * duration;
        let before = |part: usize| swings.partition_point(|swing| swing.times[0] < start(part)) as u32;
        let swings_before =
            if swings.len() > FEW_SWINGS { (0..=swings.len()).map(before).collect() } else { Vec::new() };
        Self { stance, hover: Vec::new(), duration, path, rounded: None, swings, swings_before }
    }

    /// A number of swings that all start before a normalised time. Few others do.
    #[inline]
    fn swings_surely_before(&self, phase: f32) -> usize {
        self.swings_before.get((phase * self.swings.len() as f32) as usize).map_or(0, |&count| count as usize)
    }

    /// Prefetches what [`stance_at`](Self::stance_at) and [`at`](Self::at) read at a normalised time.
    #[inline]
    pub fn prefetch(&self, phase: f32) {
        let frame = |count: usize| (phase * count.saturating_sub(1) as f32) as usize;
        prefetch_near(&self.hover, frame(self.hover.len()), 2);
        prefetch_near(&self.path, frame(self.path.len()), 2);
        prefetch_near(&self.swings, self.swings_surely_before(phase).saturating_sub(1), 3);
    }

    /// How the foot stands at a normalised time.
    #[inline]
    pub fn stance_at(&self, phase: f32) -> Stance {
        let Some(spans @ 1..) = self.hover.len().checked_sub(1) else { return self.stance };
        let frame = ((phase * spans as f32) as usize).min(spans - 1);
        let hover =
            self.hover[frame] + (self.hover[frame + 1] - self.hover[frame]) * (phase * spans as f32 - frame as f32);
        Stance { ball: self.stance.ball + hover, ankle: self.stance.ankle + hover, ..self.stance }
    }

    /// The foot's height above the ground at a normalised time, and its flight if it is on its way to a landing.
    #[inline]
    pub fn at(&self, phase: f32, is_backwards: bool, loops: bool) -> (f32, Option<Flight>) {
        if self.swings.is_empty() {
            return (0.0, None);
        }
        let now = if let Some(path) = &self.rounded {
            glam::DVec3::from(path.at(phase.into())).as_vec3()
        } else {
            let frames = phase * (self.path.len() - 1) as f32;
            let frame = (frames as usize).min(self.path.len() - 2);
            self.path[frame].lerp(self.path[frame + 1], frames - frame as f32)
        };
        let time = phase * self.duration;
        let past = self.swings_surely_before(phase);
        let (swing, time) = match past + self.swings[past..].iter().take_while(|swing| swing.times[0] <= time).count() {
            0 => (&self.swings[self.swings.len() - 1], time + self.duration),
            next => (&self.swings[next - 1], time),
        };
        let ([start, end], landing) = (swing.times, usize::from(!is_backwards));
        let crosses_seam = (swing.times[landing] > self.duration) != (time > self.duration);
        let progress = (time - start) / (end - start);
        let flight = (time < end && (loops || !crosses_seam)).then(|| Flight {
            to_landing: swing.spots[landing] - now.with_y(0.0),
            progress: if is_backwards { 1.0 - progress } else { progress },
            seconds: end - start,
        });
        (now.y, flight)
    }
}
