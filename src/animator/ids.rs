//! Handles to actors, layers and playbacks. They stay valid in a clone of the world.

use std::sync::{Arc, Mutex};

use super::{EndReason, PlaybackStatus};
use crate::lock::lock;

/// An actor of a world. Ids rise in the order that actors are made, and are never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ActorId(pub(crate) u64);

/// A layer of an actor.
#[derive(Clone, Debug)]
pub struct LayerId(Arc<str>, ActorId);

impl LayerId {
    pub(crate) fn new(actor: ActorId, name: &str) -> Self {
        Self(name.into(), actor)
    }

    /// The actor that it belongs to.
    pub fn actor(&self) -> ActorId {
        self.1
    }

    /// Its name, also after it is gone.
    pub fn name(&self) -> &str {
        &self.0
    }
}

/// One playing of a clip or blend space.
#[derive(Clone, Debug)]
pub struct PlaybackId(Arc<Record>);

#[derive(Debug)]
struct Record {
    layer: LayerId,
    /// How many playbacks lead, one after another, to this one by `follow`.
    rank: u32,
    /// How it was when it left its layer, for whoever still holds the handle.
    last: Mutex<PlaybackStatus>,
}

impl PlaybackId {
    pub(super) fn new(layer: LayerId, rank: u32, status: PlaybackStatus) -> Self {
        Self(Arc::new(Record { layer, rank, last: Mutex::new(status) }))
    }

    /// The layer that it plays on.
    pub fn layer(&self) -> &LayerId {
        &self.0.layer
    }

    pub(crate) fn rank(&self) -> u32 {
        self.0.rank
    }

    pub(crate) fn last_status(&self) -> PlaybackStatus {
        lock(&self.0.last).clone()
    }

    pub(super) fn keep_status(&self, status: PlaybackStatus) {
        *lock(&self.0.last) = status;
    }

    /// For a playback that is taken back with no event: it reads as ended for `reason`, unless it had ended already.
    pub(crate) fn keep_as_ended(&self, status: PlaybackStatus, reason: EndReason) {
        self.keep_status(PlaybackStatus { weight: 0.0, ended: status.ended.or(Some(reason)), ..status });
    }
}

macro_rules! identified_by_address {
    ($($id:ty),*) => {$(
        impl $id {
            /// A number that no other handle has while this one exists.
            pub(crate) fn address(&self) -> usize {
                Arc::as_ptr(&self.0).addr()
            }
        }

        impl PartialEq for $id {
            fn eq(&self, other: &Self) -> bool {
                self.address() == other.address()
            }
        }

        impl Eq for $id {}

        impl std::hash::Hash for $id {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.address().hash(state);
            }
        }
    )*};
}
identified_by_address!(LayerId, PlaybackId);
