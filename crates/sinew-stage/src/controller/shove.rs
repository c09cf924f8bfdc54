//! Ground that moves fast enough to pass through a controller in one tick, and shoves it instead.
//!
//! Seen from such a piece, the piece stands still and the capsule moves: from where it would be had it gone along with
//! the piece, to where it is. That move is swept like any other. Slower ground only needs pushing out of.

use glam::{DAffine3, DVec3};
use smallvec::SmallVec;

use super::capsule::{Capsule, Spot};
use super::{Build, SLACK};
use crate::Terrain;
use crate::ground::geometry::Aabb;
use crate::physics::Tree;

/// A face whose normal has a smaller level part than this is a ceiling, and shoves nothing aside.
const MIN_LEVEL: f64 = 0.5;
/// A corner takes one round for each of its faces.
const MAX_ROUNDS: usize = 3;

/// The pieces of the ground that have moved since controllers last did.
#[derive(Default)]
pub(super) struct Movers {
    /// Each piece, and the transform from where it was to where it is. Oldest piece first.
    moves: Vec<(u64, DAffine3)>,
    /// All that each piece has passed through.
    tree: Tree,
}

/// A piece that may have run into a controller.
pub(super) struct Shove {
    pub piece: u64,
    /// Where the controller's feet would be, had it gone along with the piece.
    carried: DVec3,
}

impl Movers {
    pub fn of(ground: &Terrain) -> Self {
        let frame = |(position, rotation)| DAffine3::from_rotation_translation(rotation, position);
        let moved = ground.moved_pieces().map(|(id, piece, before)| {
            let (change, bounds) = (frame(piece.frame()) * frame(before).inverse(), piece.bounds());
            (id, change, bounds.union(bounds.transformed(&change.inverse())))
        });
        let world = Aabb::around(DVec3::ZERO, DVec3::splat(1e100));
        let mut moved: Vec<_> = moved.filter(|(_, _, bounds)| world.contains(bounds)).collect();
        if moved.is_empty() {
            return Self::default();
        }
        moved.sort_unstable_by_key(|&(id, ..)| id);
        let tree = Tree::new(moved.iter().map(|&(.., bounds)| bounds));
        Self { moves: moved.into_iter().map(|(id, change, _)| (id, change)).collect(), tree }
    }

    /// The fast pieces near a controller, oldest first. A piece that has moved further than `longest` was teleported.
    pub fn near(&self, build: &Build, feet: DVec3, longest: f64) -> SmallVec<[Shove; 2]> {
        let (mut shoves, middle) = (SmallVec::<[Shove; 2]>::new(), feet + DVec3::Y * (build.height / 2.0));
        self.tree.within(&Aabb::around(middle, DVec3::splat(build.height / 2.0 + longest)), |index| {
            let (piece, change) = self.moves[index];
            let carry = change.transform_point3(middle) - middle;
            if (build.radius.min(build.step) / 2.0..=longest).contains(&carry.length()) {
                shoves.push(Shove { piece, carried: feet + carry });
            }
        });
        shoves.sort_unstable_by_key(|shove| shove.piece);
        shoves
    }
}

impl Capsule<'_> {
    /// Moves ahead of a piece that has run into it: up if that is a floor, and aside if it is a wall. On the way it
    /// goes through the pieces in `passes`, and anything else stops it.
    pub fn give_way(&mut self, shove: &Shove) {
        let Some(piece) = self.ground.piece(shove.piece).filter(|piece| !piece.belongs_to(self.own)) else { return };
        for _ in 0..MAX_ROUNDS {
            let (way, length) = (self.at.feet - shove.carried).normalize_and_length();
            if length < SLACK {
                return;
            }
            let floor = piece.cast(shove.carried + DVec3::Y * SLACK, way, length, 0.0);
            if let Some(floor) = floor.filter(|touch| touch.normal.y >= self.build.min_normal_y) {
                self.rise((floor.point - self.at.feet).dot(floor.normal) / floor.normal.y);
                return;
            }
            let Some(wall) = self.sweep_piece(shove.piece, Spot { feet: shove.carried, ..self.at }, way, length) else {
                return;
            };
            let (aside, level) = wall.normal.with_y(0.0).normalize_and_length();
            let depth = (wall.distance - length) * way.dot(wall.normal);
            if level < MIN_LEVEL || depth < 1e-6 {
                return;
            }
            self.slide(aside * (depth / level));
        }
    }
}
