//! Boxes around things, and around skins wherever their joints go.

use std::collections::BTreeMap;

use glam::{Affine3A, BVec3, Vec3, Vec3A};

use super::Winding;
use crate::asset::Primitive;

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub min: Vec3,
    pub max: Vec3,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };
    pub const UNIT: Self = Self { min: Vec3::NEG_ONE, max: Vec3::ONE };

    pub fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, Self::with)
    }

    /// Also true of a box that has overflowed, which nothing can be done with.
    pub fn is_empty(self) -> bool {
        !(self.min.cmple(self.max).all() && self.radius().is_finite())
    }

    pub fn centre(self) -> Vec3 {
        (self.min + self.max) / 2.0
    }

    pub fn half_size(self) -> Vec3 {
        (self.max - self.min) / 2.0
    }

    pub fn radius(self) -> f32 {
        self.half_size().length()
    }

    pub fn corners(self) -> impl Iterator<Item = Vec3> {
        (0..8).map(move |bits| Vec3::select(BVec3::new(bits & 1 > 0, bits & 2 > 0, bits & 4 > 0), self.max, self.min))
    }

    pub fn with(self, point: Vec3) -> Self {
        Self { min: self.min.min(point), max: self.max.max(point) }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn grown(self, margin: Vec3) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub fn transformed(self, transform: &Affine3A) -> Self {
        let centre = transform.transform_point3(self.centre());
        let half = Vec3::from(transform.matrix3.abs() * Vec3A::from(self.half_size()));
        Self { min: centre - half, max: centre + half }
    }
}

/// Where a primitive's vertices are, joint by joint. A skinned vertex lies between the places that its joints would
/// each take it to, so the union of these boxes, each moved by its joint, always holds the skin.
#[derive(Debug)]
pub(super) struct Reach {
    joints: Vec<(usize, Bounds)>,
    /// Around the moves that each morph target makes, and no move at all.
    morphs: Vec<Bounds>,
}

impl Reach {
    pub fn of(primitive: &Primitive) -> Self {
        let mut joints = BTreeMap::new();
        for (&position, range) in primitive.positions.iter().zip(primitive.influence_starts.windows(2)) {
            for &(joint, _) in &primitive.influences[range[0] as usize..range[1] as usize] {
                let bounds = joints.entry(joint as usize).or_insert(Bounds::EMPTY);
                *bounds = bounds.with(position);
            }
        }
        if joints.is_empty() && !primitive.positions.is_empty() {
            joints.insert(0, Bounds::around(primitive.positions.iter().copied()));
        }
        let around = |moves: &[Vec3]| Bounds::around(moves.iter().copied()).with(Vec3::ZERO);
        let morphs = primitive.morphs.iter().map(|target| around(&target.positions)).collect();
        Self { joints: joints.into_iter().collect(), morphs }
    }

    /// The box around the posed primitive, and which way round its triangles have come out.
    pub fn posed(&self, weights: &[f32], joint_matrix: impl Fn(usize) -> Affine3A) -> (Bounds, Winding) {
        let (mut least, mut most) = (Vec3::ZERO, Vec3::ZERO);
        for (moves, &weight) in self.morphs.iter().zip(weights) {
            least += (moves.min * weight).min(moves.max * weight);
            most += (moves.min * weight).max(moves.max * weight);
        }
        let (mut all, mut mirrored) = (Bounds::EMPTY, 0);
        for &(joint, bounds) in &self.joints {
            let matrix = joint_matrix(joint);
            all = all.union(Bounds { min: bounds.min + least, max: bounds.max + most }.transformed(&matrix));
            mirrored += usize::from(matrix.matrix3.determinant() < 0.0);
        }
        let winding = match mirrored {
            0 => Winding::Kept,
            count if count == self.joints.len() => Winding::Mirrored,
            _ => Winding::Mixed,
        };
        (all, winding)
    }
}
