//! Local transforms and joint weights, stored eight joints to a vector.

use std::fmt;
use std::hash::Hasher;

use fearless_simd::{Simd, f32x8};
use glam::{Quat, Vec3};

use super::lanes::{LANES, Quats, Row, RowPair, Transforms, Vectors, unroll};
use super::storage::Storage;
use super::{Channel, Transform};

/// The transforms of eight consecutive joints.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Block {
    pub rotation: [Row; 4],
    pub translation: [Row; 3],
    pub scale: [Row; 3],
}

impl Block {
    pub const IDENTITY: Self = {
        let (zero, one) = (Row([0.0; LANES]), Row([1.0; LANES]));
        Self { translation: [zero; 3], rotation: [zero, zero, zero, one], scale: [one; 3] }
    };

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Transforms<f32x8<S>> {
        Transforms {
            translation: Vectors::load(simd, &self.translation),
            rotation: Quats::load(simd, &self.rotation),
            scale: Vectors::load(simd, &self.scale),
        }
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, transforms: Transforms<f32x8<S>>) {
        transforms.translation.store(&mut self.translation);
        transforms.rotation.store(&mut self.rotation);
        transforms.scale.store(&mut self.scale);
    }

    /// The rows two by two: the rotation in the first two pairs, and then the translation and the scale.
    #[inline(always)]
    pub fn pairs(&self) -> &[RowPair; 5] {
        bytemuck::cast_ref(self)
    }

    #[inline(always)]
    pub fn pairs_mut(&mut self) -> &mut [RowPair; 5] {
        bytemuck::cast_mut(self)
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Transforms<f32> {
        Transforms {
            translation: Vectors(unroll!(i in [0 1 2] => self.translation[i].0[lane])),
            rotation: Quats(unroll!(i in [0 1 2 3] => self.rotation[i].0[lane])),
            scale: Vectors(unroll!(i in [0 1 2] => self.scale[i].0[lane])),
        }
    }

    pub fn rows(&self, channel: Channel) -> &[Row] {
        match channel {
            Channel::Translation => &self.translation,
            Channel::Rotation => &self.rotation,
            Channel::Scale => &self.scale,
        }
    }

    #[inline]
    pub fn rows_mut(&mut self, channel: Channel) -> &mut [Row] {
        match channel {
            Channel::Translation => &mut self.translation,
            Channel::Rotation => &mut self.rotation,
            Channel::Scale => &mut self.scale,
        }
    }
}

#[inline(always)]
pub(super) fn set_lane(rows: &mut [Row], lane: usize, values: &[f32]) {
    for index in 0..rows.len().min(values.len()) {
        rows[index].0[lane] = values[index];
    }
}

/// The local transform of every node of a skeleton, laid out for SIMD. Joints are indexed as the skeleton's nodes are.
#[derive(Clone, Default)]
pub struct Pose {
    /// Lanes past `len` hold harmless numbers that nothing reads.
    pub(super) blocks: Storage,
    len: usize,
}

impl Pose {
    /// A pose with these local transforms, one for each node.
    pub fn from_transforms(transforms: &[Transform]) -> Self {
        let mut pose = Self::default();
        pose.resize(transforms.len());
        for (joint, transform) in transforms.iter().enumerate() {
            pose.set(joint, *transform);
        }
        pose
    }

    /// The same pose, whose clones take no memory of their own until they are changed.
    pub(crate) fn shared(mut self) -> Self {
        self.blocks.share();
        self
    }

    /// The number of joints.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no joints.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A joint's local transform.
    #[inline]
    pub fn get(&self, joint: usize) -> Transform {
        let Transforms { translation, rotation, scale } = self.lane(joint);
        Transform { translation: translation.0.into(), rotation: Quat::from_array(rotation.0), scale: scale.0.into() }
    }

    /// Sets a joint's local transform.
    #[inline]
    pub(crate) fn set(&mut self, joint: usize, transform: Transform) {
        self.set_translation(joint, transform.translation);
        self.set_rotation(joint, transform.rotation);
        set_lane(&mut self.blocks[joint / LANES].scale, joint % LANES, &transform.scale.to_array());
    }

    /// A joint's position in its parent's space.
    #[inline]
    pub(crate) fn translation(&self, joint: usize) -> Vec3 {
        self.lane(joint).translation.0.into()
    }

    /// Sets a joint's position in its parent's space.
    #[inline]
    pub(crate) fn set_translation(&mut self, joint: usize, translation: Vec3) {
        debug_assert!(joint < self.len);
        set_lane(&mut self.blocks[joint / LANES].translation, joint % LANES, &translation.to_array());
    }

    /// A joint's rotation relative to its parent.
    #[inline]
    pub(crate) fn rotation(&self, joint: usize) -> Quat {
        Quat::from_array(self.lane(joint).rotation.0)
    }

    /// Sets a joint's rotation relative to its parent. `rotation` must have unit length.
    #[inline]
    pub(crate) fn set_rotation(&mut self, joint: usize, rotation: Quat) {
        debug_assert!(joint < self.len);
        set_lane(&mut self.blocks[joint / LANES].rotation, joint % LANES, &rotation.to_array());
    }

    /// Turns a joint about its own axes: its rotation becomes `rotation * turn`.
    #[inline]
    pub(crate) fn rotate(&mut self, joint: usize, turn: Quat) {
        let (rows, lane) = (&mut self.blocks[joint / LANES].rotation, joint % LANES);
        let rotation = Quat::from_array(unroll!(i in [0 1 2 3] => rows[i].0[lane]));
        set_lane(rows, lane, &(rotation * turn).to_array());
    }

    /// Makes this pose a copy of `other`. Allocates only if the pose must grow.
    pub(crate) fn copy_from(&mut self, other: &Pose) {
        self.resize(other.len);
        self.blocks.copy_from_slice(&other.blocks);
    }

    /// Returns a function that prefetches the pose into the cache over `parts` calls. Prefetching a whole pose at once
    /// would stall until most of it had arrived.
    #[inline]
    pub(crate) fn prefetch_in(&self, parts: usize) -> impl FnMut() {
        let (mut blocks, share) = (self.blocks.iter(), self.blocks.len().div_ceil(parts));
        move || {
            for _ in 0..share {
                let Some(block) = blocks.next() else { return };
                super::prefetch(block);
            }
        }
    }

    /// Feeds the bits of every joint to `hasher`, in the same byte order on every machine.
    pub fn hash_into(&self, hasher: &mut impl Hasher) {
        for joint in 0..self.len {
            let Transforms { translation, rotation, scale } = self.lane(joint);
            let ([tx, ty, tz], [x, y, z, w], [sx, sy, sz]) = (translation.0, rotation.0, scale.0);
            hasher.write([tx, ty, tz, x, y, z, w, sx, sy, sz].map(f32::to_le_bytes).as_flattened());
        }
    }

    #[inline(always)]
    pub(super) fn lane(&self, joint: usize) -> Transforms<f32> {
        debug_assert!(joint < self.len);
        self.blocks[joint / LANES].lane(joint % LANES)
    }

    #[inline]
    pub(super) fn resize(&mut self, len: usize) {
        if self.len != len {
            let blocks = len.div_ceil(LANES);
            let own = self.blocks.to_mut();
            own.reserve_exact(blocks.saturating_sub(own.len()));
            own.resize(blocks, Block::IDENTITY);
            self.len = len;
        }
    }

    fn transforms(&self) -> impl Iterator<Item = Transform> {
        (0..self.len).map(|joint| self.get(joint))
    }
}

impl PartialEq for Pose {
    fn eq(&self, other: &Self) -> bool {
        self.transforms().eq(other.transforms())
    }
}

impl fmt::Debug for Pose {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.transforms()).finish()
    }
}

/// A bone mask: a weight from 0 to 1 for every node of a skeleton.
#[derive(Clone, Debug, PartialEq)]
pub struct JointWeights {
    pub(super) rows: Vec<Row>,
}

impl JointWeights {
    /// A mask with these weights, one for each node.
    pub(crate) fn new(weights: &[f32]) -> Self {
        let row = |chunk: &[f32]| Row(std::array::from_fn(|lane| chunk.get(lane).copied().unwrap_or(0.0)));
        Self { rows: weights.chunks(LANES).map(row).collect() }
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        super::prefetch(&self.rows[..]);
    }

    /// The weight of `joint`.
    #[inline]
    pub(crate) fn get(&self, joint: usize) -> f32 {
        self.rows[joint / LANES].0[joint % LANES]
    }
}
