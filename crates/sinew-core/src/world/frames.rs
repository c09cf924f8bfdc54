//! Caches world transforms along chains of attachments, so that a whole chain is resolved in one pass.

use std::sync::Mutex;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::attach::{Frame, compose};
use super::moves::MoveLog;
use super::placement::Placement;
use super::{Actor, AnimationWorld};
use crate::animator::ActorId;
use crate::lock::lock;
use crate::pose::Pose;

/// The world frames of actors that others are attached to. If an actor is cached, so are all its ancestors.
#[derive(Debug, Default)]
pub(super) struct FrameCache {
    known: Mutex<FxHashMap<ActorId, CachedFrame>>,
    /// Tells caches outside this crate of the same changes.
    pub moves: MoveLog,
}

#[derive(Debug)]
struct CachedFrame {
    frame: Frame,
    /// The actors whose frames were worked out from this one.
    dependents: SmallVec<[ActorId; 2]>,
}

impl Clone for FrameCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl FrameCache {
    /// Drops the frames of an actor and its descendants. Call this when the actor may move or change its pose.
    #[inline]
    pub fn forget(&mut self, id: ActorId) {
        self.moves.note(id);
        let Some(known) = self.known.get_mut().ok().filter(|known| !known.is_empty()) else { return };
        let mut stale = SmallVec::<[ActorId; 8]>::from_slice(&[id]);
        while let Some(id) = stale.pop() {
            stale.extend(known.remove(&id).into_iter().flat_map(|known| known.dependents));
        }
    }

    pub fn clear(&mut self) {
        self.moves.note_all();
        if let Ok(known) = self.known.get_mut() {
            known.clear();
        }
    }
}

impl AnimationWorld {
    /// An actor's world matrix and world rotation, with attachments taken into account.
    pub fn frame(&self, actor: &Actor) -> Frame {
        self.frame_with(actor, &self.frames, |actor| actor.placement, Actor::pose)
    }

    /// An actor's world frame, given the placements to use for it and its ancestors, and the ancestors' poses.
    /// `cache` must hold only frames that were computed from the same.
    pub(super) fn frame_with<'a>(
        &'a self,
        actor: &'a Actor,
        cache: &FrameCache,
        placement: impl Fn(&'a Actor) -> Placement,
        pose: impl Fn(&'a Actor) -> &'a Pose,
    ) -> Frame {
        let on_carrier = |actor: &'a Actor, carrier: &'a Actor, frame: Frame| {
            let socket = actor.attachment.as_ref().map(|on| carrier.socket(pose(carrier), &on.node));
            compose(socket.map_or(frame, |socket| compose(frame, socket)), placement(actor).frame())
        };
        let Some((parent, _)) = self.carriers(actor).next() else { return placement(actor).frame() };
        if parent.attachment.is_none() {
            return on_carrier(actor, parent, placement(parent).frame());
        }
        let mut known = lock(&cache.known);
        let mut carriers = self.carriers(actor).map(|(carrier, _)| carrier).peekable();
        let unknown: SmallVec<[&Actor; 8]> =
            std::iter::from_fn(|| carriers.next_if(|carrier| !known.contains_key(&carrier.id))).collect();
        let mut above = carriers.next();
        for link in unknown.into_iter().rev() {
            let frame = match above.and_then(|above| Some((above, known.get_mut(&above.id)?))) {
                Some((above, CachedFrame { frame, dependents })) => {
                    dependents.push(link.id);
                    on_carrier(link, above, *frame)
                }
                None => placement(link).frame(),
            };
            known.insert(link.id, CachedFrame { frame, dependents: SmallVec::new() });
            above = Some(link);
        }
        on_carrier(actor, parent, known[&parent.id].frame)
    }
}
