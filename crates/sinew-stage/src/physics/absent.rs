//! Stands in for Rapier in a build without the `physics` feature. Boxes and hurtboxes are searched one by one, and meshes and rigid
//! bodies are refused.

use std::sync::Arc;

use glam::{DMat3, DVec3};
use sinew_core::world::LentRagdoll;
use sinew_core::{AnimationWorld, Error, Ground, Result};

use crate::Terrain;
use crate::controller::Controllers;
use crate::ground::geometry::{Aabb, Beam, Triangle};

fn missing(what: &str) -> Error {
    Error::new(format!("{what} needs the cargo feature \"physics\", which Sinew was built without"))
}

pub(crate) fn require(what: &str) -> Result<()> {
    Err(missing(what))
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tree(Vec<Option<Aabb>>);

impl Tree {
    pub fn new(leaves: impl Iterator<Item = Aabb>) -> Self {
        Self(leaves.map(Some).collect())
    }

    pub fn insert(&mut self, leaf: usize, bounds: Aabb) {
        self.0.resize(self.0.len().max(leaf + 1), None);
        self.0[leaf] = Some(bounds);
    }

    pub fn remove(&mut self, leaf: usize) {
        if let Some(bounds) = self.0.get_mut(leaf) {
            *bounds = None;
        }
    }

    pub fn within(&self, bounds: &Aabb, visit: impl FnMut(usize)) {
        (0..self.0.len()).filter(|&leaf| self.0[leaf].is_some_and(|own| own.meets(bounds))).for_each(visit);
    }

    pub fn meets(&self, bounds: &Aabb) -> bool {
        self.0.iter().flatten().any(|own| own.meets(bounds))
    }

    pub fn along(&self, beam: &Beam<'_>, visit: impl FnMut(usize)) {
        (0..self.0.len()).filter(|&leaf| self.0[leaf].is_some_and(|own| beam.entry(&own).is_some())).for_each(visit);
    }
}

#[derive(Debug)]
pub(crate) enum TriangleMesh {}

impl TriangleMesh {
    pub fn new(_: Vec<DVec3>, _: Vec<[u32; 3]>) -> Result<Self> {
        Err(missing("a solid actor"))
    }

    pub fn bounds(&self) -> Aabb {
        match *self {}
    }

    pub fn within(&self, _: &Aabb, _: impl FnMut(Triangle)) {
        match *self {}
    }

    pub fn along(&self, _: &Beam<'_>, _: impl FnMut(Triangle)) {
        match *self {}
    }
}

#[derive(Debug)]
pub(crate) struct MeshShape {
    pub mesh: Arc<TriangleMesh>,
}

impl MeshShape {
    pub fn new(mesh: Arc<TriangleMesh>, _: DMat3) -> Self {
        Self { mesh }
    }

    pub fn is_stretched_by(&self, _: DMat3) -> bool {
        match *self.mesh {}
    }
}

/// A controller as rigid bodies meet it.
pub(crate) enum Standing {}

impl Controllers {
    pub fn standing(&self, _: &AnimationWorld) -> Vec<Standing> {
        Vec::new()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Bodies {
    ragdolls: Vec<LentRagdoll>,
}

impl Bodies {
    pub fn wake(&mut self, _: &Terrain, _: &Aabb) {}

    pub fn ragdolls(&mut self) -> &mut Vec<LentRagdoll> {
        &mut self.ragdolls
    }

    pub fn step(
        &mut self,
        _: &mut Terrain,
        _: Option<&dyn Ground>,
        _: impl FnOnce() -> Vec<Standing>,
        _: f64,
    ) -> Option<String> {
        None
    }

    pub fn snapshot_bytes(&self) -> usize {
        0
    }
}

/// What a build with Rapier has saved here is ignored.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct SavedBodies {}

impl Bodies {
    pub fn save(&self, _: &Terrain) -> SavedBodies {
        SavedBodies {}
    }

    pub fn load(_: SavedBodies, _: &Terrain) -> Self {
        Self::default()
    }
}
