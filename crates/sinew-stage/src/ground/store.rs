//! Keeps the ground's pieces so that a clone copies only those that move.
//!
//! There are two layers, each shared between clones and each with a tree of bounds. `still` is never changed, only
//! replaced. A piece that is added, changed or removed gets an entry in `recent`, which hides any entry in `still`. Once
//! enough of `recent` has stopped changing, `still` is built again.

use std::sync::Arc;

use glam::{DQuat, DVec3};
use rustc_hash::FxHashMap;

use super::geometry::{Aabb, Beam};
use super::piece::Piece;
use crate::physics::Tree;

/// A piece that has not changed for this many ticks counts as still.
const TICKS_TO_REST: u64 = 60;
/// About what an entry takes, with its share of the maps and the tree.
pub(super) const ENTRY_BYTES: usize = size_of::<Entry>() + 256;

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub id: u64,
    /// `None` marks a piece of `still` as removed.
    pub piece: Option<Piece>,
    /// The tick of the last change.
    changed: u64,
    /// The piece's position and rotation before that tick, unless it was made then.
    before: Option<(DVec3, DQuat)>,
    /// The store's `sweep` at the last change.
    sweep: u64,
    /// The piece's position and rotation when that sweep began, unless it was made since.
    swept_from: Option<(DVec3, DQuat)>,
}

#[derive(Clone, Debug, Default)]
struct Layer {
    entries: Vec<Entry>,
    indices: FxHashMap<u64, usize>,
    names: FxHashMap<Arc<str>, u64>,
    /// Its leaves are indices into `entries`.
    tree: Tree,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Store {
    still: Arc<Layer>,
    recent: Arc<Layer>,
    tick: u64,
    /// How many times controllers have moved. They do so in mid-tick, and pieces may be changed before or after that.
    sweep: u64,
}

impl Entry {
    fn name(&self) -> Option<&Arc<str>> {
        Some(&self.piece.as_ref()?.block()?.name)
    }
}

impl Layer {
    /// Every entry must have a piece.
    fn of(entries: Vec<Entry>) -> Self {
        Self {
            indices: entries.iter().enumerate().map(|(index, entry)| (entry.id, index)).collect(),
            names: entries.iter().filter_map(|entry| Some((entry.name()?.clone(), entry.id))).collect(),
            tree: Tree::new(entries.iter().flat_map(|entry| &entry.piece).map(Piece::bounds)),
            entries,
        }
    }

    fn get(&self, id: u64) -> Option<&Entry> {
        self.indices.get(&id).map(|&index| &self.entries[index])
    }

    fn push(&mut self, entry: Entry) {
        let index = self.entries.len();
        self.indices.insert(entry.id, index);
        self.names.extend(entry.name().map(|name| (name.clone(), entry.id)));
        if let Some(piece) = &entry.piece {
            self.tree.insert(index, piece.bounds());
        }
        self.entries.push(entry);
    }

    fn remove(&mut self, id: u64) {
        let Some(index) = self.indices.remove(&id) else { return };
        if let Some(name) = self.entries.swap_remove(index).name() {
            self.names.remove(name);
        }
        self.tree.remove(index);
        self.tree.remove(self.entries.len());
        if let Some(moved) = self.entries.get(index) {
            self.indices.insert(moved.id, index);
            if let Some(piece) = &moved.piece {
                self.tree.insert(index, piece.bounds());
            }
        }
    }
}

impl Store {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.still.entries.is_empty() && self.recent.entries.is_empty()
    }

    pub fn get(&self, id: u64) -> Option<&Piece> {
        self.recent.get(id).or_else(|| self.still.get(id))?.piece.as_ref()
    }

    pub fn find(&self, name: &str) -> Option<u64> {
        let id = *self.recent.names.get(name).or_else(|| self.still.names.get(name))?;
        self.get(id).map(|_| id)
    }

    /// Adds or replaces a piece, or with `None` removes it.
    pub fn put(&mut self, id: u64, piece: Option<Piece>) {
        let swept_from = match self.recent.get(id) {
            Some(entry) if entry.sweep == self.sweep => entry.swept_from,
            _ => self.get(id).map(Piece::frame),
        };
        self.put_moved(id, piece, swept_from);
    }

    /// The same, for a piece that has come from `swept_from` since [`end_sweep`](Self::end_sweep).
    pub fn put_moved(&mut self, id: u64, piece: Option<Piece>, swept_from: Option<(DVec3, DQuat)>) {
        let before = match self.recent.get(id) {
            Some(entry) if entry.changed == self.tick => entry.before,
            _ => self.get(id).map(Piece::frame),
        };
        let recent = Arc::make_mut(&mut self.recent);
        recent.remove(id);
        if piece.is_some() || self.still.indices.contains_key(&id) {
            recent.push(Entry { id, piece, changed: self.tick, before, sweep: self.sweep, swept_from });
        }
    }

    /// The pieces that have moved since [`end_sweep`](Self::end_sweep), with the position and rotation that each had
    /// then, in no particular order. Rigid bodies are left out, since the simulation collides those.
    pub fn moved(&self) -> impl Iterator<Item = (u64, &Piece, (DVec3, DQuat))> {
        self.recent.entries.iter().filter(|entry| entry.sweep == self.sweep).filter_map(|entry| {
            let (piece, from) = (entry.piece.as_ref()?, entry.swept_from?);
            (piece.rigid_body().is_none() && piece.frame() != from).then_some((entry.id, piece, from))
        })
    }

    pub fn end_sweep(&mut self) {
        self.sweep += 1;
    }

    pub fn frame_before_tick(&self, entry: &Entry) -> Option<(DVec3, DQuat)> {
        entry.before.filter(|_| entry.changed == self.tick)
    }

    /// The entry of every piece, in no particular order.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        let still = self.still.entries.iter().filter(|entry| !self.recent.indices.contains_key(&entry.id));
        still.chain(self.recent.entries.iter().filter(|entry| entry.piece.is_some()))
    }

    /// The entry of every piece, oldest first.
    pub fn in_order(&self) -> impl Iterator<Item = &Entry> {
        let mut entries: Vec<&Entry> = self.entries().collect();
        entries.sort_by_key(|entry| entry.id);
        entries.into_iter()
    }

    /// Visits the pieces whose bounds meet `bounds`. Their order depends on the trees, so results must not.
    pub fn within<'a>(&'a self, bounds: &Aabb, mut visit: impl FnMut(u64, &'a Piece)) {
        self.still.tree.within(bounds, |index| self.offer_still(index, &mut visit));
        self.recent.tree.within(bounds, |index| offer(&self.recent.entries[index], &mut visit));
    }

    /// Visits the pieces whose bounds a beam enters, in no particular order.
    pub fn along<'a>(&'a self, beam: &Beam<'_>, mut visit: impl FnMut(u64, &'a Piece)) {
        if !self.still.entries.is_empty() {
            self.still.tree.along(beam, |index| self.offer_still(index, &mut visit));
        }
        if !self.recent.entries.is_empty() {
            self.recent.tree.along(beam, |index| offer(&self.recent.entries[index], &mut visit));
        }
    }

    fn offer_still<'a>(&'a self, index: usize, visit: &mut impl FnMut(u64, &'a Piece)) {
        let entry = &self.still.entries[index];
        if !self.recent.indices.contains_key(&entry.id) {
            offer(entry, visit);
        }
    }

    pub fn begin_tick(&mut self) {
        self.share_still_pieces();
        self.tick += 1;
    }

    /// Moves the pieces that have stopped changing into `still`, if there are enough of them to repay building it.
    pub fn share_still_pieces(&mut self) {
        let is_new =
            |entry: &Entry| entry.before.is_none() && (entry.sweep != self.sweep || entry.swept_from.is_none());
        let rests = |entry: &Entry| is_new(entry) || self.tick - entry.changed > TICKS_TO_REST;
        let resting = self.recent.entries.iter().filter(|entry| entry.piece.is_none() || rests(entry)).count();
        if resting > 4 + self.still.entries.len().isqrt() {
            let (still, recent) = self.in_order().cloned().partition(rests);
            (self.still, self.recent) = (Arc::new(Layer::of(still)), Arc::new(Layer::of(recent)));
        }
    }

    /// About how many bytes a clone comes to own, once the original has changed.
    pub fn unshared_bytes(&self) -> usize {
        let has_changed = self.recent.entries.iter().any(|entry| entry.changed == self.tick);
        if has_changed { self.recent.entries.len() * ENTRY_BYTES } else { 0 }
    }
}

fn offer<'a>(entry: &'a Entry, visit: &mut impl FnMut(u64, &'a Piece)) {
    if let Some(piece) = &entry.piece {
        visit(entry.id, piece);
    }
}
