//! Root motion: how a clip moves and turns over the ground.

use glam::{DQuat, DVec3, Vec3};

use super::rounded_path::RoundedPath;
use crate::asset::{ClipData, ModelFile, edit, widen};
use crate::pose::Curve;
use crate::tally::Tally;

/// An amount of root motion: a translation and a turn about Y, in the mover's space at the start of the move.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Travel {
    /// The translation, in metres.
    pub position: DVec3,
    /// The turn about Y, in radians.
    pub turn: f64,
}

impl Travel {
    /// No movement.
    pub(crate) const NONE: Self = Self { position: DVec3::ZERO, turn: 0.0 };

    /// The turn as a rotation.
    pub fn rotation(&self) -> DQuat {
        let (sin, cos) = libm::sincos(self.turn / 2.0);
        DQuat::from_xyzw(0.0, sin, 0.0, cos)
    }

    /// This move followed by `next`, which starts from the position and heading where this move ends.
    pub(crate) fn then(self, next: Self) -> Self {
        Self { position: self.position + turned(next.position, self.turn), turn: self.turn + next.turn }
    }

    /// The move that undoes this move.
    pub(crate) fn inverse(self) -> Self {
        Self { position: turned(-self.position, -self.turn), turn: -self.turn }
    }

    fn repeated(self, times: i64) -> Self {
        let mut step = if times < 0 { self.inverse() } else { self };
        let (mut total, mut left) = (Self::NONE, times.unsigned_abs());
        while left > 0 {
            if left & 1 == 1 {
                total = total.then(step);
            }
            (step, left) = (step.then(step), left >> 1);
        }
        total
    }

    /// The travel between two positions of a loop, counted in cycles. `frame(phase)` gives the placement within a
    /// cycle.
    pub(crate) fn over_cycles(from: f64, to: f64, frame: impl Fn(f64) -> Self) -> Self {
        let (first, last) = (from.floor(), to.floor());
        let back = frame(from - first).inverse();
        if first == last {
            return back.then(frame(to - last));
        }
        let start = frame(0.0);
        let cycles = start.inverse().then(frame(1.0)).repeated((last - first) as i64);
        back.then(start).then(cycles).then(start.inverse()).then(frame(to - last))
    }

    /// Blends small steps by weight. Each step is treated as an arc, so the result hardly depends on the step size.
    pub(crate) fn mix(steps: impl IntoIterator<Item = (Self, f64)>) -> Self {
        let chord_over_arc = |turn: f64| match turn.abs() {
            0.0 => 1.0,
            angle => (libm::sin(angle / 2.0) / (angle / 2.0)).max(0.5),
        };
        let (mut arc, mut turn) = (DVec3::ZERO, 0.0);
        for (step, weight) in steps {
            let along = turned(step.position, -step.turn / 2.0) / chord_over_arc(step.turn);
            arc += along.with_y(step.position.y) * weight;
            turn += step.turn * weight;
        }
        Self { position: (turned(arc, turn / 2.0) * chord_over_arc(turn)).with_y(arc.y), turn }
    }
}

fn turned(vector: DVec3, angle: f64) -> DVec3 {
    if angle == 0.0 || (vector.x == 0.0 && vector.z == 0.0) {
        return vector;
    }
    let (sin, cos) = libm::sincos(angle);
    DVec3::new(cos * vector.x + sin * vector.z, vector.y, cos * vector.z - sin * vector.x)
}

/// A node's position in model space over a clip, and how far it has turned about Y since the clip began.
#[derive(Debug)]
pub(crate) struct MotionTrack {
    duration: f64,
    /// Two equal times make a jump.
    times: Vec<f64>,
    placements: Vec<Travel>,
    /// For a reduced clip, the position and the turn, in place of `times` and `placements`.
    rounded: Option<Box<RoundedPath<4>>>,
    /// The node's position in the pose once root motion is removed.
    home: DVec3,
    /// Whether the node turns at all.
    pub turns: bool,
    /// The other nodes that the motion must be removed from, for the pose to keep its shape.
    pub companions: Vec<usize>,
}

/// Samples a second: enough to follow curved paths and count whole turns.
const SAMPLE_RATE: f32 = 50.0;
/// A turn below this many radians is rounding noise.
const MIN_TURN: f32 = 1e-6;
/// However loose a clip's bound, its root motion is kept within this share of the skeleton's size, so that the actor's
/// speed stays steady.
const MAX_ERROR: f32 = 6e-4;
/// Smoothing leaves kinks of up to this many radians in a heading, between a clip's own keys. They need not be kept, since
/// the pose makes up for whatever heading is taken out of it.
const MAX_KINK: f32 = 0.05;

impl MotionTrack {
    /// Samples a node's motion. `None` if the node never leaves its rest position and heading.
    pub fn of_node(data: &ClipData, file: &ModelFile, node: usize) -> Option<Self> {
        let skeleton = &file.skeleton;
        let tracks = skeleton.lineage(node).flat_map(|node| data.tracks_of(node));
        let moments = edit::moments(tracks.map(|track| &track.curve), data.duration, SAMPLE_RATE);
        let (matrices, rotations): (Vec<_>, Vec<_>) =
            moments.iter().map(|moment| data.model_placement(skeleton, node, moment.sample)).unzip();
        let mut turns = edit::headings(rotations.iter().map(|&rotation| rotation * rotations[0].inverse()));
        let rest = Vec3::from(skeleton.rest_matrix(node).translation);
        let mut positions: Vec<Vec3> = matrices.iter().map(|matrix| matrix.translation.into()).collect();
        if file.sways(node) {
            let course = edit::Course { clip: data, file, hips: node, moments: &moments };
            turns = course.headings(&turns);
            if let Some(offset) = course.fixed_offset(positions[0] - rest, &turns) {
                for position in positions.iter_mut() {
                    *position = (rest + offset).with_y(position.y);
                }
            }
        }
        if turns.iter().all(|turn| turn.abs() < MIN_TURN) {
            turns.fill(0.0);
        }
        let placement = |(position, turn): (Vec3, f32)| Travel { position: position.as_dvec3(), turn: turn.into() };
        let placements: Vec<Travel> = positions.into_iter().zip(turns).map(placement).collect();
        let home = rest.as_dvec3().with_y(placements[0].position.y);
        let moves = placements.iter().any(|placement| *placement != Travel { position: home, turn: 0.0 });
        let turns = placements.iter().any(|placement| placement.turn != 0.0);
        let times = moments.iter().map(|moment| moment.key.into()).collect();
        moves.then(|| Self {
            duration: widen(data.duration),
            times,
            placements,
            rounded: None,
            home,
            turns,
            companions: edit::companions(data, file, node),
        })
    }

    /// Creates motion for an in-place clip from a curve of positions, with the turn as their fourth number.
    pub fn of_curve(curve: &Curve) -> Self {
        let placement = |key| Travel { position: curve.key(key).truncate().as_dvec3(), turn: curve.key(key).w.into() };
        let times: Vec<f64> = curve.times.iter().copied().map(f64::from).collect();
        let (duration, placements): (_, Vec<Travel>) =
            (times[times.len() - 1], (0..times.len()).map(placement).collect());
        let turns = placements.iter().any(|placement| placement.turn != 0.0);
        Self { duration, times, placements, rounded: None, home: DVec3::ZERO, turns, companions: Vec::new() }
    }

    /// Creates motion from at least two placements of the model's origin, at even intervals.
    pub fn evenly(placements: Vec<Travel>, duration: f64, companions: Vec<usize>) -> Self {
        let times =
            (0..placements.len()).map(|index| duration * index as f64 / (placements.len() - 1) as f64).collect();
        Self { duration, times, placements, rounded: None, home: DVec3::ZERO, turns: true, companions }
    }

    /// Prefetches the samples around a normalised time, if they are evenly spaced.
    #[inline]
    pub fn prefetch(&self, phase: f64) {
        let guess = (phase * self.times.len().saturating_sub(1) as f64) as usize;
        crate::pose::prefetch_near(&self.times, guess, 2);
        crate::pose::prefetch_near(&self.placements, guess, 2);
    }

    /// Creates straight motion at a constant velocity, in metres a second.
    pub fn at_velocity(velocity: DVec3, duration: f64) -> Self {
        let placements = vec![Travel::NONE, Travel { position: velocity * duration, turn: 0.0 }];
        Self {
            duration,
            times: vec![0.0, duration],
            placements,
            rounded: None,
            home: DVec3::ZERO,
            turns: false,
            companions: Vec::new(),
        }
    }

    /// The same motion in few bits, within `metres` for a skeleton of this size, and exact at its ends. A motion that jumps
    /// stays as it is.
    pub fn rounded(self, metres: f32, size: f32) -> Self {
        let metres = metres.min(MAX_ERROR * size);
        let radians = 2.0 * metres / size;
        let with_spans = |spans: usize| {
            let point = |index: usize| {
                let Travel { position, turn } = self.placement(index as f64 / spans as f64);
                position.extend(turn).as_vec4().to_array()
            };
            let steps = [metres, metres, metres, radians].map(|tolerance| tolerance / 4.0);
            let path = RoundedPath::new(&Vec::from_iter((0..=spans).map(point)), steps)?;
            let radians = if spans >= (self.times.len() - 1) / 2 { MAX_KINK } else { radians };
            let is_near = |(time, exact): (&f64, &Travel)| {
                let [x, y, z, turn] = path.at(time / self.duration);
                exact.position.distance(DVec3::new(x, y, z)) <= metres.into()
                    && (exact.turn - turn).abs() <= radians.into()
            };
            self.times.iter().zip(&self.placements).all(is_near).then_some(path)
        };
        let halves = std::iter::successors(Some(self.times.len() - 1), |&spans| (spans > 1).then_some(spans / 2));
        match halves.map_while(with_spans).last() {
            Some(path) => Self { times: Vec::new(), placements: Vec::new(), rounded: Some(Box::new(path)), ..self },
            None => self,
        }
    }

    /// Counts the memory that the motion points to.
    pub fn count(&self, tally: &mut Tally) {
        tally.vec(&self.times);
        tally.vec(&self.placements);
        tally.vec(&self.companions);
        tally.add(self.rounded.as_deref().map_or(0, |path| size_of_val(path) + path.heap_bytes()));
    }

    /// The offset and heading to remove from the pose at a normalised time.
    pub fn frame(&self, phase: f64, axes: [bool; 3], turn: bool) -> Travel {
        let placement = self.placement(phase);
        let turn = if turn { placement.turn } else { 0.0 };
        Travel { position: DVec3::select(axes.into(), placement.position - turned(self.home, turn), DVec3::ZERO), turn }
    }

    #[inline(always)]
    fn placement(&self, phase: f64) -> Travel {
        if let Some(path) = &self.rounded {
            let [x, y, z, turn] = path.at(phase);
            return Travel { position: DVec3::new(x, y, z), turn };
        }
        let time = phase * self.duration;
        // Compare in 32 bits, as pose sampling does, so that both land on the same side of a jump.
        let is_past = |sample: &f64| *sample as f32 <= time as f32;
        // Samples are usually even, and a search through a long take would miss the cache at every step.
        let guess = (phase * (self.times.len() - 1) as f64) as usize;
        let next = match self.times.get(guess..).unwrap_or_default() {
            [before, after, ..] if is_past(before) && !is_past(after) => guess + 1,
            _ => self.times.partition_point(is_past).max(1),
        };
        let mut placement = self.placements[next - 1];
        if let Some(to) = self.placements.get(next) {
            let share = (time - self.times[next - 1]) / (self.times[next] - self.times[next - 1]);
            placement.position += (to.position - placement.position) * share;
            placement.turn += (to.turn - placement.turn) * share;
        }
        placement
    }
}
