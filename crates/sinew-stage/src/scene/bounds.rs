//! Bounding boxes, including conservative bounds for skinned and morphed meshes.

use std::collections::BTreeMap;

use glam::{Affine3A, BVec3, Vec3, Vec3A};
use sinew_core::asset::Primitive;
use sinew_core::exact::ExactAffine;

use super::Winding;

/// An axis-aligned bounding box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The corner with the lowest coordinates.
    pub min: Vec3,
    /// The corner with the highest coordinates.
    pub max: Vec3,
}

impl Bounds {
    /// The box that contains nothing.
    pub const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };
    /// The cube from -1 to 1.
    pub const UNIT: Self = Self { min: Vec3::NEG_ONE, max: Vec3::ONE };

    /// The smallest box that contains all the points.
    pub fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, Self::with)
    }

    /// Whether the box contains nothing, or is unusable because its size is not finite.
    pub fn is_empty(self) -> bool {
        !(self.min.cmple(self.max).all() && self.radius().is_finite())
    }

    /// The centre of the box.
    pub fn centre(self) -> Vec3 {
        (self.min + self.max) / 2.0
    }

    /// Half the box's extent along each axis.
    pub fn half_size(self) -> Vec3 {
        (self.max - self.min) / 2.0
    }

    /// The distance from the centre to a corner.
    pub fn radius(self) -> f32 {
        self.half_size().length()
    }

    /// The eight corners.
    pub(crate) fn corners(self) -> impl Iterator<Item = Vec3> {
        (0..8).map(move |bits| Vec3::select(BVec3::new(bits & 1 > 0, bits & 2 > 0, bits & 4 > 0), self.max, self.min))
    }

    /// The smallest box that contains this box and `point`.
    pub(crate) fn with(self, point: Vec3) -> Self {
        Self { min: self.min.min(point), max: self.max.max(point) }
    }

    /// The smallest box that contains both boxes.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// This box, extended by `margin` on both sides of each axis.
    pub fn grown(self, margin: Vec3) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// The smallest axis-aligned box that contains this box after `transform`.
    pub fn transformed(self, transform: &Affine3A) -> Self {
        let centre = transform.transform_point3(self.centre());
        let half = Vec3::from(transform.matrix3.abs() * Vec3A::from(self.half_size()));
        Self { min: centre - half, max: centre + half }
    }
}

/// For each joint, the box around the primitive's vertices that the joint influences. A skinned vertex is a weighted
/// mean of its positions under each joint, so the box around all these boxes, each moved by its joint, contains the
/// skin.
#[derive(Debug)]
pub(super) struct SkinBounds {
    joints: Vec<(usize, Bounds)>,
    /// For each morph target, the box around its displacements and zero.
    morphs: Vec<Bounds>,
}

impl SkinBounds {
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

    /// For each joint, a box around its vertices for any morph weights from -1 to 1, or up to `weights` if those are
    /// larger.
    pub fn with_any_morphs(&self, weights: &[f32]) -> impl Iterator<Item = (usize, Bounds)> {
        let reach = |(moves, weight): (&Bounds, &f32)| moves.max.max(-moves.min) * weight.abs().max(1.0);
        let margin = self.morphs.iter().zip(weights).map(reach).fold(Vec3::ZERO, |sum, reach| sum + reach);
        self.joints.iter().map(move |&(joint, bounds)| (joint, bounds.grown(margin)))
    }

    /// The bounds of the posed primitive, and whether the pose mirrors its triangles.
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
            mirrored += usize::from(matrix.exact_determinant() < 0.0);
        }
        let winding = match mirrored {
            0 => Winding::Kept,
            count if count == self.joints.len() => Winding::Mirrored,
            _ => Winding::Mixed,
        };
        (all, winding)
    }
}
