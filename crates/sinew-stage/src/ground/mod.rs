//! The ground: the plane y = 0, boxes, and the meshes of solid actors.
//!
//! Boxes and meshes are *pieces* (`piece`), kept in a `store` that clones of a world share. `solid` keeps the meshes
//! where their nodes are. `query` has rays, sweeps and overlaps, which rest on `geometry`. `resurface` digs out the
//! boxes that a reload has buried.

mod block;
pub(crate) mod geometry;
pub(crate) mod piece;
mod query;
mod resurface;
mod saved;
mod solid;
mod store;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DQuat, DVec3};
use sinew_core::world::SupportId;
use sinew_core::{ActorId, FlatGround, Ground, Hit};
use smallvec::SmallVec;

pub use block::{Block, BlockId};
use geometry::{Aabb, Beam, Touch};
use piece::Piece;
pub use query::{Contact, QueryOptions, Surface};
pub(crate) use saved::SavedGround;
pub(crate) use solid::Solids;
use store::{ENTRY_BYTES, Store};

/// The id that stands for the plane. Those of pieces start at 1.
pub(crate) const FLOOR: u64 = 0;

/// A world's ground: the plane y = 0, boxes, and the meshes of solid actors.
#[derive(Clone, Debug, Default)]
pub struct Terrain {
    store: Store,
    lacks_floor: bool,
    last_id: u64,
    rigid_bodies: usize,
    /// For each actor that is solid or carries solid actors, all of those.
    carried: Arc<BTreeMap<ActorId, SmallVec<[ActorId; 2]>>>,
    /// While there are rigid bodies: each piece that has been changed since they last moved, as it was then.
    edits: BTreeMap<u64, Option<Piece>>,
}

impl Ground for Terrain {
    fn as_sync(&self) -> Option<&(dyn Ground + Sync)> {
        Some(self)
    }

    #[inline]
    fn raycast(&self, from: DVec3, direction: DVec3, distance: f64) -> Option<Hit> {
        self.raycast_past(&[], from, direction, distance)
    }

    #[inline]
    fn raycast_for(&self, actor: ActorId, from: DVec3, direction: DVec3, distance: f64) -> Option<Hit> {
        self.raycast_past(self.solids_of(actor), from, direction, distance)
    }

    fn support_frame(&self, support: SupportId) -> Option<(DVec3, DQuat)> {
        self.store.get(support.0).map(Piece::frame)
    }
}

impl Terrain {
    /// Whether the plane y = 0 is part of the ground, as it is at first.
    pub fn has_floor(&self) -> bool {
        !self.lacks_floor
    }

    /// Puts the plane y = 0 in, or takes it away.
    pub fn set_floor(&mut self, floor: bool) {
        self.lacks_floor = !floor;
    }

    /// The solid actors that are part of an actor: itself, and those attached to it, directly or through others.
    #[inline]
    pub(crate) fn solids_of(&self, actor: ActorId) -> &[ActorId] {
        self.carried.get(&actor).map_or(&[], |solids| solids)
    }

    #[inline]
    fn raycast_past(&self, ignored: &[ActorId], from: DVec3, direction: DVec3, distance: f64) -> Option<Hit> {
        if self.store.is_empty() {
            return FlatGround.raycast(from, direction, distance).filter(|_| self.has_floor());
        }
        // Planted feet cast many rays, all straight down.
        let direction = if direction == DVec3::NEG_Y { direction } else { direction.try_normalize()? };
        let (id, touch) = self.cast(from, direction, distance, 0.0, ignored)?;
        let hit = Hit::new(touch.point, touch.normal);
        Some(if id == FLOOR { hit } else { hit.on(SupportId(id)) })
    }

    pub(crate) fn piece(&self, id: u64) -> Option<&Piece> {
        self.store.get(id)
    }

    /// Visits the pieces whose bounds meet `bounds`, in no particular order.
    pub(crate) fn pieces_within<'a>(&'a self, bounds: &Aabb, visit: impl FnMut(u64, &'a Piece)) {
        self.store.within(bounds, visit);
    }

    /// The first piece, or the [`FLOOR`], that a sphere meets along a unit direction. A radius of 0 casts a ray. Of two
    /// at one distance, the older is met.
    pub(crate) fn cast(
        &self,
        from: DVec3,
        direction: DVec3,
        distance: f64,
        radius: f64,
        ignored: &[ActorId],
    ) -> Option<(u64, Touch)> {
        let to_floor = (from.y - radius).max(0.0) / -direction.y;
        let mut first = (self.has_floor() && from.y >= -1e-9 && direction.y < 0.0 && to_floor <= distance).then(|| {
            (FLOOR, Touch { distance: to_floor, point: (from + direction * to_floor).with_y(0.0), normal: DVec3::Y })
        });
        let limit = Cell::new(if first.is_some() { to_floor } else { distance });
        self.store.along(&Beam::new(from, direction, DVec3::splat(radius), &limit), |id, piece| {
            if !piece.belongs_to(ignored)
                && let Some(touch) = piece.cast(from, direction, limit.get(), radius)
                && touch.distance <= limit.get()
                && first.is_none_or(|(other, _)| touch.distance < limit.get() || id < other)
            {
                limit.set(touch.distance);
                first = Some((id, touch));
            }
        });
        first
    }

    /// The pieces that have moved since controllers last did, with the position and rotation that each had then.
    pub(crate) fn moved_pieces(&self) -> impl Iterator<Item = (u64, &Piece, (DVec3, DQuat))> {
        self.store.moved()
    }

    /// Call once controllers have met the [moved pieces](Self::moved_pieces).
    pub(crate) fn end_sweep(&mut self) {
        self.store.end_sweep();
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// Adds, replaces or removes a piece, and notes that for the rigid bodies.
    fn put(&mut self, id: u64, piece: Option<Piece>) {
        let old = self.store.get(id);
        if old == piece.as_ref() {
            return;
        }
        let [was_body, is_body] = [old, piece.as_ref()].map(|piece| piece.and_then(Piece::rigid_body).is_some());
        // A reload writes set-up's values and then puts the live ones back, which must count as no edit.
        if (self.rigid_bodies > 0 || is_body) && *self.edits.entry(id).or_insert_with(|| old.cloned()) == piece {
            self.edits.remove(&id);
        }
        self.rigid_bodies = self.rigid_bodies + usize::from(is_body) - usize::from(was_body);
        self.store.put(id, piece);
    }

    #[cfg(feature = "physics")]
    pub(crate) fn has_rigid_bodies(&self) -> bool {
        self.rigid_bodies > 0
    }

    /// Takes the pieces that have been changed since the last call, as they were before.
    #[cfg(feature = "physics")]
    pub(crate) fn take_edits(&mut self) -> BTreeMap<u64, Option<Piece>> {
        std::mem::take(&mut self.edits)
    }

    /// Stores where the simulation has taken a rigid body. That is no edit.
    #[cfg(feature = "physics")]
    pub(crate) fn put_simulated(&mut self, id: u64, block: Block) {
        if self.store.get(id).and_then(Piece::block) != Some(&block) {
            self.store.put(id, Some(Piece::Block(block)));
        }
    }

    pub(crate) fn begin_tick(&mut self) {
        self.store.begin_tick();
    }

    /// Makes sure that no later piece gets an id which `other` has given out.
    pub(crate) fn skip_ids_of(&mut self, other: &Self) {
        self.last_id = self.last_id.max(other.last_id);
    }

    /// About how many bytes the pieces take, without their meshes.
    pub(crate) fn footprint(&self) -> usize {
        let pieces = self.store.entries().flat_map(|entry| &entry.piece);
        pieces.map(|piece| ENTRY_BYTES + piece.block().map_or(0, |block| block.name.len())).sum()
    }

    /// About how many bytes a clone adds.
    pub(crate) fn snapshot_bytes(&self) -> usize {
        self.store.unshared_bytes() + self.edits.len() * size_of::<Piece>()
    }
}
