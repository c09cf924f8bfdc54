//! A controller's capsule among the triangles around it: sliding, rising, and pushing out of what it overlaps.
//!
//! The capsule's lowest `step` metres are its legs, which nothing blocks. So every face is cut off at the *knee* before
//! it is tested, and the floor with all its seams never takes part. `footing` deals with what is below the knee.

use glam::{DVec3, Vec3Swizzles};
use sinew_core::ActorId;
use smallvec::SmallVec;

use super::face::Face;
use super::footing::{self, Footing};
use super::{Build, Obstacle, SLACK};
use crate::Terrain;
use crate::ground::FLOOR;
use crate::ground::geometry::{
    Aabb, Segment, Touch, Triangle, approach, between_segment_and_triangle, between_segments,
};
use crate::ground::piece::Piece;

/// The gap that is left to a wall, in metres. It keeps the edges of the wall's other triangles out of the way.
const SKIN: f64 = 1e-5;
/// The share of the radius by which an overlap that can't be undone is tolerated.
const SQUEEZE: f64 = 0.01;
/// A box with a mass is on the move if any part of it goes faster than this many metres a second.
const LOOSE_SPEED: f64 = 0.1;
const MAX_SLIDES: usize = 4;
const MAX_PUSHES: usize = 8;

/// Where a capsule is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    pub feet: DVec3,
    /// How far above the feet the highest ground within the radius is.
    pub stance: f64,
}

pub(super) struct Capsule<'a> {
    pub ground: &'a Terrain,
    pub build: Build,
    pub at: Spot,
    /// Solid actors that are part of this character.
    pub own: &'a [ActorId],
    /// The other controllers that are near.
    pub others: &'a [Obstacle],
    /// Pieces of the ground to pass through.
    pub passes: &'a [u64],
    /// If set, the one piece that blocks it, in spite of `passes`.
    only: Option<u64>,
    /// The piece that it stood on when the tick began.
    pub support: Option<u64>,
    /// The pieces that have stopped it, and where.
    pub bumps: SmallVec<[(u64, Touch); 2]>,
    /// All the faces in `covered`.
    faces: &'a mut Vec<Face>,
    covered: Aabb,
}

impl<'a> Capsule<'a> {
    pub fn new(ground: &'a Terrain, build: Build, at: Spot, own: &'a [ActorId], faces: &'a mut Vec<Face>) -> Self {
        Self {
            ground,
            build,
            at,
            own,
            others: &[],
            passes: &[],
            only: None,
            support: None,
            bumps: SmallVec::new(),
            faces,
            covered: Aabb::NOWHERE,
        }
    }

    /// The height below which nothing blocks it.
    pub fn knee(&self) -> f64 {
        self.at.feet.y + self.at.stance + self.build.step + SLACK
    }

    /// From the feet to the centre of the head.
    fn axis(&self) -> Segment {
        let Spot { feet, .. } = self.at;
        [feet, feet.with_y((feet.y + self.build.height - self.build.radius).max(self.knee()))]
    }

    fn bounds(&self) -> Aabb {
        let ([feet, head], radius) = (self.axis(), self.build.radius);
        Aabb { min: (feet - radius).with_y(feet.y), max: head + radius }
    }

    /// Gathers the faces that a move by `travel`, and finding a footing after it, will need.
    pub fn look_ahead(&mut self, travel: DVec3) {
        let below = 2.0 * self.build.step + self.build.slope_under_rim() + 2.0 * SLACK;
        self.cover(self.bounds().swept(travel).swept(DVec3::NEG_Y * below));
    }

    fn cover(&mut self, wanted: Aabb) {
        if self.covered.contains(&wanted) {
            return;
        }
        let mut covered = wanted.grown(self.build.radius * 0.02);
        (covered.min.y, covered.max.y) = (covered.min.y - self.build.step, covered.max.y + self.build.step);
        self.covered = covered;
        self.faces.clear();
        if self.ground.has_floor() {
            let (corner, size) = ((covered.min - 1.0).with_y(0.0), 3.0 * (covered.max - covered.min + 2.0));
            let corners = [corner, corner + DVec3::Z * size.z, corner + DVec3::X * size.x];
            self.faces.extend(Face::new(corners, FLOOR, &covered));
        }
        let mut pieces = SmallVec::<[_; 16]>::new();
        self.ground.pieces_within(&covered, |id, piece| pieces.push((id, piece)));
        pieces.sort_unstable_by_key(|&(id, _)| id);
        for (id, piece) in pieces.into_iter().filter(|(_, piece)| !piece.belongs_to(self.own)) {
            let is_loose = self.is_loose(id, piece);
            piece.triangles_in(&covered, |triangle| {
                self.faces.extend(Face::new(triangle, id, &covered).map(|face| Face { is_loose, ..face }));
            });
        }
    }

    /// Whether a piece is a moving box that is too tall to step onto. As such a box tips, its sides pass through
    /// walkable slopes, and would scoop up whoever pushes it.
    fn is_loose(&self, id: u64, piece: &Piece) -> bool {
        piece.rigid_body().is_some_and(|block| block.top_speed() > LOOSE_SPEED)
            && self.support.is_some_and(|support| support != id)
            && piece.bounds().max.y > self.knee()
    }

    /// How much of the capsule's bottom passes through a face. A slope that is too steep blocks low enough that the
    /// feet stay above it.
    fn legs_against(&self, face: &Face) -> f64 {
        let Build { radius, step, .. } = self.build;
        if self.build.can_walk_on(face) { step } else { step.min(radius * face.gradient()) }
    }

    /// Visits the triangles that could block a move by `travel`, with the piece of each.
    fn blockers(&mut self, travel: DVec3, mut visit: impl FnMut(u64, &Triangle)) {
        let (bounds, base) = (self.bounds().swept(travel), self.at.feet.y + self.at.stance + SLACK);
        self.cover(bounds);
        for face in self.faces.iter().filter(|face| face.bounds.max.y > base && face.bounds.meets(&bounds)) {
            let knee = base + self.legs_against(face);
            let blocks = self.only.map_or_else(|| !self.passes.contains(&face.piece), |only| only == face.piece);
            if face.bounds.max.y > knee && blocks {
                face.above(knee).for_each(|triangle| visit(face.piece, &triangle));
            }
        }
    }

    /// The first piece of ground that a move would touch.
    fn sweep(&mut self, direction: DVec3, distance: f64) -> Option<(u64, Touch)> {
        let (axis, radius, mut first) = (self.axis(), self.build.radius, None::<(u64, Touch)>);
        self.blockers(direction * distance, |piece, triangle| {
            let limit = first.map_or(distance, |(_, touch)| touch.distance);
            let nearest = |offset| between_segment_and_triangle(axis.map(|end| end + offset), triangle);
            first = approach(radius, direction, limit, nearest).map(|touch| (piece, touch)).or(first);
        });
        first
    }

    /// Where a move that starts at `from` would first touch one piece.
    pub fn sweep_piece(&mut self, piece: u64, from: Spot, direction: DVec3, distance: f64) -> Option<Touch> {
        let at = std::mem::replace(&mut self.at, from);
        self.only = Some(piece);
        let first = self.sweep(direction, distance);
        (self.at, self.only) = (at, None);
        first.map(|(_, touch)| touch)
    }

    /// The first other controller that a move would touch.
    fn sweep_others(&self, direction: DVec3, distance: f64) -> Option<Touch> {
        let axis = self.build.axis_at(self.at.feet);
        let touches = self.others.iter().filter_map(|other| {
            let nearest = |offset| between_segments(axis.map(|end| end + offset), other.axis);
            approach(self.build.radius + other.radius, direction, distance, nearest)
        });
        touches.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }

    /// Moves level by `travel`, sliding along whatever is in the way.
    pub fn slide(&mut self, travel: DVec3) {
        let (mut wanted, mut way, mut last_wall) = (travel, travel, DVec3::ZERO);
        for _ in 0..MAX_SLIDES {
            let (direction, distance) = way.normalize_and_length();
            if distance < 1e-9 {
                return;
            }
            let on_ground = self.sweep(direction, distance);
            let on_other = self.sweep_others(direction, on_ground.map_or(distance, |(_, touch)| touch.distance));
            let Some(touch) = on_other.or(on_ground.map(|(_, touch)| touch)) else {
                self.at.feet += way;
                return;
            };
            if let Some(bump) = on_ground.filter(|_| on_other.is_none())
                && self.bumps.iter().all(|(piece, _)| *piece != bump.0)
            {
                self.bumps.push(bump);
            }
            let wall = touch.normal.with_y(0.0).normalize_or(-direction);
            self.at.feet += direction * touch.distance + wall * SKIN;
            wanted *= 1.0 - touch.distance / distance;
            way = wanted - wall * wanted.dot(wall);
            // In a corner, sliding along either wall leads into the other.
            if way.dot(last_wall) < -1e-12 {
                return;
            }
            last_wall = wall;
        }
    }

    /// Moves up, glancing off edges and steep overhangs. Returns false if a ceiling stopped it.
    pub fn rise(&mut self, height: f64) -> bool {
        let mut way = DVec3::Y * height;
        for _ in 0..MAX_SLIDES {
            let (direction, distance) = way.normalize_and_length();
            let Some((_, touch)) = self.sweep(direction, distance) else {
                self.at.feet += way;
                return true;
            };
            self.at.feet += direction * touch.distance + touch.normal * SKIN;
            way *= 1.0 - touch.distance / distance;
            way -= touch.normal * way.dot(touch.normal);
            if touch.normal.y < -std::f64::consts::FRAC_1_SQRT_2 || way.y < 0.0 {
                break;
            }
        }
        false
    }

    /// How deep the deepest overlap is, and the vector from that face to the capsule's axis.
    pub fn deepest_overlap(&mut self) -> Option<(f64, DVec3)> {
        let (axis, radius, mut deepest) = (self.axis(), self.build.radius, None::<(f64, DVec3)>);
        self.blockers(DVec3::ZERO, |_, triangle| {
            let [on_axis, on_face] = between_segment_and_triangle(axis, triangle);
            let depth = radius - on_axis.distance(on_face);
            if depth > deepest.map_or(SKIN / 10.0, |(depth, _)| depth) {
                deepest = Some((depth, on_axis - on_face));
            }
        });
        deepest
    }

    /// Moves level out of whatever it overlaps. If that can't be done, it stays where it is and returns false.
    pub fn push_out(&mut self) -> bool {
        let (start, radius) = (self.at.feet, self.build.radius);
        let (mut first_depth, mut last_wall) = (None, DVec3::ZERO);
        for _ in 0..MAX_PUSHES {
            let Some((depth, away)) = self.deepest_overlap() else { return true };
            first_depth.get_or_insert(depth);
            let (wall, gap) = away.with_y(0.0).normalize_and_length();
            if gap < 0.2 * away.y.abs() || gap < SKIN {
                break;
            }
            // In a sharp corner it leaves the second wall by going along the first.
            let way = (wall - last_wall * wall.dot(last_wall).min(0.0)).normalize_or_zero();
            let distance = (depth * away.length() / gap + SKIN) / way.dot(wall);
            if !(0.0..=radius + SLACK).contains(&distance) {
                break;
            }
            self.at.feet += way * distance;
            last_wall = wall;
        }
        self.at.feet = start;
        first_depth.is_none_or(|depth| depth <= SQUEEZE * radius)
    }

    /// The footing, if any, that is no more than about `drop` below the feet.
    pub fn footing(&mut self, drop: f64) -> Option<Footing> {
        let below = drop + self.build.step + self.build.slope_under_rim() + SLACK;
        self.cover(self.bounds().swept(DVec3::NEG_Y * below));
        footing::find(self.faces, &self.build, self.at.feet.xz(), self.at.feet.y - below, self.knee())
    }

    /// How low the feet can go before a steep face comes so near the axis that it must push the capsule aside. Call
    /// [`footing`](Self::footing) first, which gathers the faces.
    pub fn steep_floor(&self) -> f64 {
        let (line, reach, knee) = (self.at.feet.xz(), self.build.radius / 2.0, self.knee());
        let steep = self.faces.iter().filter(|face| !self.build.can_walk_on(face));
        let floor =
            |face: &Face| Some(face.top_within(line, reach).filter(|&top| top <= knee)? - self.legs_against(face));
        steep.filter_map(floor).fold(f64::NEG_INFINITY, f64::max)
    }
}
