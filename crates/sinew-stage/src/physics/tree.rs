//! A tree of bounds, which finds the few things near a box or along a ray.

use std::cell::RefCell;

use rapier3d_f64::parry::bounding_volume;
use rapier3d_f64::parry::partitioning::{Bvh, BvhBuildStrategy, BvhNode};

use super::{ours, theirs};
use crate::ground::geometry::{Aabb, Beam};

/// Its leaves are small numbers, such as indices.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tree(Bvh);

fn their_bounds(bounds: Aabb) -> bounding_volume::Aabb {
    bounding_volume::Aabb::new(theirs(bounds.min), theirs(bounds.max))
}

impl Tree {
    /// Numbers the leaves from 0.
    pub fn new(leaves: impl Iterator<Item = Aabb>) -> Self {
        Self(Bvh::from_leaves(BvhBuildStrategy::Binned, &Vec::from_iter(leaves.map(their_bounds))))
    }

    /// Adds a leaf that the tree doesn't have.
    pub fn insert(&mut self, leaf: usize, bounds: Aabb) {
        self.0.insert(their_bounds(bounds), leaf as u32);
    }

    /// Removes a leaf, if the tree has it.
    pub fn remove(&mut self, leaf: usize) {
        self.0.remove(leaf as u32);
    }

    pub fn within(&self, bounds: &Aabb, visit: impl FnMut(usize)) {
        within(&self.0, bounds, visit);
    }

    /// Whether any leaf is within `bounds`.
    pub fn meets(&self, bounds: &Aabb) -> bool {
        self.0.intersect_aabb(&their_bounds(*bounds)).next().is_some()
    }

    pub fn along(&self, beam: &Beam<'_>, visit: impl FnMut(usize)) {
        along(&self.0, beam, visit);
    }
}

pub(super) fn within(tree: &Bvh, bounds: &Aabb, mut visit: impl FnMut(usize)) {
    for leaf in tree.intersect_aabb(&their_bounds(*bounds)) {
        visit(leaf as usize);
    }
}

/// Visits the leaves that a beam enters, the nearer ones mostly first.
pub(super) fn along(tree: &Bvh, beam: &Beam<'_>, visit: impl FnMut(usize)) {
    // Most rays are a foot's, short and straight down. Comparing bounds finds their few leaves sooner than sorting does.
    if let Some(column) = beam.column() {
        return within(tree, &column, visit);
    }
    let entry = |node: &BvhNode| beam.entry(&Aabb { min: ours(node.mins()), max: ours(node.maxs()) });
    // The beam's own limit prunes the search. Parry's would drop a hit that ties with the best.
    let visit = RefCell::new(visit);
    tree.find_best::<f64>(
        f64::MAX,
        |node, _| entry(node).unwrap_or(f64::MAX),
        |leaf, _| {
            visit.borrow_mut()(leaf as usize);
            None
        },
    );
}
