//! The ground: the plane y = 0, and boxes.

use std::sync::Arc;

use glam::{DQuat, DVec3};

use super::World;
use super::actor::{finite, unit};
use crate::error::{Error, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct BlockId(pub u64);

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub name: Arc<str>,
    pub centre: DVec3,
    pub size: DVec3,
    pub rotation: DQuat,
}

/// Where a ray meets the ground.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// In the world.
    pub point: DVec3,
    /// The unit normal of the surface there.
    pub normal: DVec3,
}

impl Block {
    pub fn check_size(size: DVec3) -> Result<()> {
        ensure!(size.min_element() > 0.0 && size.is_finite(), "a box's size must be above 0 along every axis");
        Ok(())
    }

    pub fn resize(&mut self, size: DVec3) -> Result<()> {
        Self::check_size(size)?;
        self.size = size;
        Ok(())
    }

    /// The distance along a unit direction to the face that it enters by, and that face's normal.
    fn entry(&self, from: DVec3, direction: DVec3) -> Option<(f64, DVec3)> {
        let (from, direction) = (self.rotation.inverse() * (from - self.centre), self.rotation.inverse() * direction);
        let (mut enter, mut leave, mut normal) = (f64::NEG_INFINITY, f64::INFINITY, DVec3::ZERO);
        for axis in 0..3 {
            let half = self.size[axis] / 2.0;
            if direction[axis] == 0.0 {
                if from[axis].abs() > half {
                    return None;
                }
                continue;
            }
            let facing = -direction[axis].signum();
            let [near, far] = [facing, -facing].map(|side| (side * half - from[axis]) / direction[axis]);
            if near > enter {
                (enter, normal) = (near, DVec3::AXES[axis] * facing);
            }
            leave = leave.min(far);
        }
        // A ray that starts on a face, give or take rounding, meets it.
        (enter <= leave && enter >= -1e-9).then(|| (enter.max(0.0), self.rotation * normal))
    }
}

impl World {
    /// Adds a box to the ground, or changes the one of that name.
    pub fn set_box(&mut self, name: &str, centre: DVec3, size: DVec3, rotation: DQuat) -> Result<()> {
        Block::check_size(size)?;
        let (centre, rotation) = (finite(centre, "centre")?, unit(rotation)?);
        let id = self.add_block(name);
        let block = self.block_mut(id)?;
        (block.centre, block.rotation) = (centre, rotation);
        block.resize(size)
    }

    /// Takes the box of that name away, if there is one.
    pub fn remove_box(&mut self, name: &str) {
        if let Some(id) = self.block_names.remove(name) {
            self.blocks.remove(&id);
        }
    }

    /// The first ground that a ray meets within `distance`. It passes out of a box that it starts in, and meets the
    /// plane from above only.
    pub fn raycast(&self, from: DVec3, direction: DVec3, distance: f64) -> Option<Hit> {
        let direction = direction.try_normalize()?;
        let plane = (from.y >= -1e-9 && direction.y < 0.0).then(|| (from.y.max(0.0) / -direction.y, DVec3::Y));
        let hits = self.blocks().filter_map(|block| block.entry(from, direction)).chain(plane);
        let (along, normal) = hits.filter(|hit| hit.0 <= distance).min_by(|a, b| a.0.total_cmp(&b.0))?;
        let point = from + direction * along;
        Some(Hit { point: if plane == Some((along, normal)) { point.with_y(0.0) } else { point }, normal })
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.values()
    }

    pub(crate) fn find_block(&self, name: &str) -> Option<BlockId> {
        self.block_names.get(name).copied()
    }

    /// The box of that name; a new one is a unit cube at the origin.
    pub(crate) fn add_block(&mut self, name: &str) -> BlockId {
        self.find_block(name).unwrap_or_else(|| {
            let (id, name) = (BlockId(self.fresh_id()), Arc::<str>::from(name));
            self.block_names.insert(name.clone(), id);
            self.blocks.insert(id, Block { name, centre: DVec3::ZERO, size: DVec3::ONE, rotation: DQuat::IDENTITY });
            id
        })
    }

    pub(crate) fn block_mut(&mut self, id: BlockId) -> Result<&mut Block> {
        self.blocks.get_mut(&id).ok_or_else(|| Error::new("the box has been removed"))
    }
}
