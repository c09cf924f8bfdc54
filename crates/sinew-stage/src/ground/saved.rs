//! The ground in a saved game. Feet, controllers and Rapier refer to pieces by id, so the pieces are loaded first, and
//! the loader is told each piece's new id.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{DQuat, DVec3};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sinew_core::SupportId;
use sinew_core::error::Result;
use sinew_core::world::{Loader, Saver};

use super::piece::Piece;
use super::solid::SavedSolid;
use super::{Block, BlockId, Terrain};
use crate::World;

#[derive(Serialize, Deserialize)]
struct SavedPieces {
    last_id: u64,
    /// Each piece with its id, oldest first.
    pieces: Vec<(u64, SavedPiece)>,
}

#[derive(Serialize, Deserialize)]
enum SavedPiece {
    Box(Block),
    Mesh { actor: Arc<str>, node: usize },
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SavedGround {
    lacks_floor: bool,
    solids: Vec<SavedSolid>,
    solids_have_jumped: bool,
    /// The pieces that have changed since rigid bodies last moved, each with the box that it was then.
    edits: Vec<(SupportId, Option<Block>)>,
    /// The pieces that have moved since controllers last did, each with its position and rotation then.
    moved: Vec<(SupportId, (DVec3, DQuat))>,
}

impl Serialize for BlockId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SupportId(self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for BlockId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SupportId::deserialize(deserializer).map(|id| Self(id.0))
    }
}

impl World {
    pub(crate) fn save_ground(&self, saver: &mut Saver) -> Result<()> {
        let Terrain { ref store, lacks_floor, last_id, ref edits, rigid_bodies: _, carried: _ } = self.ground;
        let (solids, meshes) = self.save_solids();
        let boxes =
            store.entries().filter_map(|it| Some((it.id, SavedPiece::Box(it.piece.as_ref()?.block()?.clone()))));
        let mut pieces: Vec<_> = boxes.collect();
        for (id, actor, node) in meshes {
            pieces.push((id, SavedPiece::Mesh { actor: self.actor(actor)?.shared_name(), node }));
        }
        pieces.sort_by_key(|(id, _)| *id);
        saver.put("pieces", &SavedPieces { last_id, pieces })?;
        let edits = edits.iter().map(|(&id, before)| (SupportId(id), before.as_ref().and_then(Piece::block).cloned()));
        let solids_have_jumped = self.solids.have_jumped;
        let mut moved: Vec<_> = store.moved().map(|(id, _, from)| (SupportId(id), from)).collect();
        moved.sort_by_key(|(id, _)| id.0);
        saver.put("ground", &SavedGround { lacks_floor, solids, solids_have_jumped, edits: edits.collect(), moved })
    }

    /// Leaves only the saved boxes, and makes the saved solid actors solid.
    pub(crate) fn load_pieces(&mut self, loader: &mut Loader<'_>) -> Result<()> {
        let SavedPieces { last_id, pieces } = loader.get("pieces")?;
        // Something may still refer to a piece that was removed before the save, so no new piece gets its id.
        self.ground.last_id = self.ground.last_id.max(last_id.min(1 << 56));
        let boxes = self.ground.store.entries().filter(|entry| entry.piece.as_ref().and_then(Piece::block).is_some());
        let mut unsaved: BTreeSet<u64> = boxes.map(|entry| entry.id).collect();
        for (saved, piece) in pieces {
            let id = match piece {
                SavedPiece::Box(block) => {
                    let id = self.ground.add_block(&block.name);
                    self.ground.edit_block(id, |live| *live = block.clone())?;
                    // Editing normalises the rotation, which may change its bits.
                    self.ground.put(id.0, Some(Piece::Block(block)));
                    unsaved.remove(&id.0);
                    Some(id.0)
                }
                SavedPiece::Mesh { actor, node } => {
                    self.find(&actor).map_or(Ok(None), |actor| self.piece_of_solid(actor, node))?
                }
            };
            loader.rename_support(SupportId(saved), SupportId(id.unwrap_or(u64::MAX)));
        }
        unsaved.into_iter().for_each(|id| self.ground.put(id, None));
        Ok(())
    }

    pub(crate) fn load_ground(&mut self, saved: SavedGround) {
        let SavedGround { lacks_floor, solids, solids_have_jumped, edits, moved } = saved;
        self.load_solids(&solids);
        (self.ground.lacks_floor, self.solids.have_jumped) = (lacks_floor, solids_have_jumped);
        self.ground.edits = edits.into_iter().map(|(id, before)| (id.0, before.map(Piece::Block))).collect();
        let store = &mut self.ground.store;
        store.end_sweep();
        for (id, from) in moved {
            store.put_moved(id.0, store.get(id.0).cloned(), Some(from));
        }
        // Otherwise boxes would be drawn on their way from where they were before the load.
        store.begin_tick();
    }
}
