//! A clip's travel and turn over the ground.

use glam::{DQuat, DVec3, Vec3};

use crate::asset::{ClipData, ModelFile, edit, widen};
use crate::pose::Curve;

/// A move and a turn about Y, in the space of whoever makes it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Travel {
    /// How far it moves.
    pub position: DVec3,
    /// How far it turns, in radians.
    pub turn: f64,
}

impl Travel {
    pub(crate) const NONE: Self = Self { position: DVec3::ZERO, turn: 0.0 };

    /// The turn as a rotation.
    pub fn rotation(&self) -> DQuat {
        let (sin, cos) = libm::sincos(self.turn / 2.0);
        DQuat::from_xyzw(0.0, sin, 0.0, cos)
    }

    /// This, and then `next` from where this ends.
    pub(crate) fn then(self, next: Self) -> Self {
        Self { position: self.position + turned(next.position, self.turn), turn: self.turn + next.turn }
    }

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

    /// The travel from `from` to `to`, counted in cycles of a loop that is at `frame(phase)` within a cycle.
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

    /// Averages small steps by weight. Each is taken as an arc, so that the result hardly depends on the step's size.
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
    if angle == 0.0 {
        return vector;
    }
    let (sin, cos) = libm::sincos(angle);
    DVec3::new(cos * vector.x + sin * vector.z, vector.y, cos * vector.z - sin * vector.x)
}

/// Where a node is, in model space, and how far it has turned about Y since the clip began.
#[derive(Debug)]
pub(crate) struct MotionTrack {
    duration: f64,
    /// Two equal times make a jump.
    times: Vec<f64>,
    places: Vec<Travel>,
    /// Where the node is left in the pose once its travel is taken out.
    home: DVec3,
    pub turns: bool,
    /// The other nodes that the travel must come out of, for the pose to keep its shape.
    pub companions: Vec<usize>,
}

/// Samples a second, so that curves are followed and whole turns are counted.
const SAMPLE_RATE: f32 = 50.0;
/// Rounding noise in a node that doesn't turn.
const LEAST_TURN: f32 = 1e-6;

impl MotionTrack {
    /// `None` if the node never leaves its rest place and heading.
    pub fn of_node(data: &ClipData, file: &ModelFile, node: usize) -> Option<Self> {
        let skeleton = &file.skeleton;
        let tracks = skeleton.lineage(node).flat_map(|node| data.tracks_of(node));
        let moments = edit::moments(tracks.map(|track| &track.curve), data.duration, SAMPLE_RATE);
        let (matrices, rotations): (Vec<_>, Vec<_>) =
            moments.iter().map(|moment| data.place(skeleton, node, moment.sample)).unzip();
        let mut turns = edit::headings(rotations.iter().map(|&rotation| rotation * rotations[0].inverse()));
        let rest = Vec3::from(skeleton.rest_matrix(node).translation);
        let mut positions: Vec<Vec3> = matrices.iter().map(|matrix| matrix.translation.into()).collect();
        if file.sways(node) {
            let course = edit::Course { clip: data, file, hips: node, moments: &moments };
            turns = course.headings(&turns);
            if let Some(offset) = course.fixed_offset(positions[0] - rest, &turns) {
                positions.iter_mut().for_each(|position| *position = (rest + offset).with_y(position.y));
            }
        }
        if turns.iter().all(|turn| turn.abs() < LEAST_TURN) {
            turns.fill(0.0);
        }
        let place = |(position, turn): (Vec3, f32)| Travel { position: position.as_dvec3(), turn: turn.into() };
        let places: Vec<Travel> = positions.into_iter().zip(turns).map(place).collect();
        let home = rest.as_dvec3().with_y(places[0].position.y);
        let moves = places.iter().any(|place| *place != Travel { position: home, turn: 0.0 });
        let turns = places.iter().any(|place| place.turn != 0.0);
        let times = moments.iter().map(|moment| moment.key.into()).collect();
        moves.then(|| Self {
            duration: widen(data.duration),
            times,
            places,
            home,
            turns,
            companions: edit::companions(data, file, node),
        })
    }

    /// Travel that is not in the pose, from a curve of positions with the turn as their fourth number.
    pub fn of_curve(curve: &Curve) -> Self {
        let place = |key| Travel { position: curve.key(key).truncate().as_dvec3(), turn: curve.key(key).w.into() };
        let times: Vec<f64> = curve.times.iter().copied().map(f64::from).collect();
        let (duration, places): (_, Vec<Travel>) = (times[times.len() - 1], (0..times.len()).map(place).collect());
        let turns = places.iter().any(|place| place.turn != 0.0);
        Self { duration, times, places, home: DVec3::ZERO, turns, companions: Vec::new() }
    }

    pub fn at_velocity(velocity: DVec3, duration: f64) -> Self {
        let places = vec![Travel::NONE, Travel { position: velocity * duration, turn: 0.0 }];
        Self { duration, times: vec![0.0, duration], places, home: DVec3::ZERO, turns: false, companions: Vec::new() }
    }

    /// What is taken out of the pose at this share of the clip.
    pub fn frame(&self, phase: f64, axes: [bool; 3], turn: bool) -> Travel {
        let time = phase * self.duration;
        // In 32 bits, as the pose is sampled, so that the two are on the same side of a jump.
        let next = self.times.partition_point(|&sample| sample as f32 <= time as f32).max(1);
        let mut place = self.places[next - 1];
        if let Some(to) = self.places.get(next) {
            let share = (time - self.times[next - 1]) / (self.times[next] - self.times[next - 1]);
            place.position += (to.position - place.position) * share;
            place.turn += (to.turn - place.turn) * share;
        }
        let turn = if turn { place.turn } else { 0.0 };
        Travel { position: DVec3::select(axes.into(), place.position - turned(self.home, turn), DVec3::ZERO), turn }
    }
}
