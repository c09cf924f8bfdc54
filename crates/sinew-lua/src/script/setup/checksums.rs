//! Checksums of the values that set-up writes. They are the same in every process, so a saved game can tell an edit.

use std::any::Any;
use std::sync::Arc;

use glam::{DQuat, DVec3, Vec4};
use rustc_hash::FxHashMap;
use sinew_core::animator::{ActorId, Amount, Ease, Mask, RootMotion, Weight};
use sinew_core::asset::{NodeKey, Space, Value};
use sinew_core::saved::checksum;
use sinew_core::world::{Anchor, Attachment, BodyOptions, CapsuleOptions, Hold, ModelId, Scale, SpringCollider};
use sinew_stage::{InputEvent, Keys, World};

/// The names that stand for actors and models in a checksum. An actor keeps its name here after it is removed.
#[derive(Default)]
pub(in crate::script) struct Names {
    actors: FxHashMap<ActorId, Arc<str>>,
    models: FxHashMap<ModelId, String>,
}

impl Names {
    /// Adds the actors and models of `world`.
    pub fn and(mut self, world: &World) -> Self {
        self.actors.extend(world.actors().map(|actor| (actor.id(), actor.shared_name())));
        self.models.extend(world.model_ids().into_iter().filter_map(|id| Some((id, world.model_name(id)?))));
        self
    }

    /// `None` for a value of another type, or one that refers to an unknown actor. It then counts as unedited.
    pub(super) fn checksum(&self, value: &dyn Any) -> Option<u32> {
        type AttachCall = (Attachment, bool, Option<DVec3>, Option<DQuat>);
        let of_hold = |hold: &Hold| checksum(&(self.of_anchor(&hold.target)?, hold.rotation, &hold.weight));
        let of_collider = |it: &SpringCollider| checksum(&(self.of_node(it.actor, &it.node)?, &it.shape));
        of_plain_data(value)
            .or_else(|| checksum(self.models.get(value.downcast_ref::<ModelId>()?)?))
            .or_else(|| checksum(&value.downcast_ref::<NodeKey>()?.path()))
            .or_else(|| of_keys(*value.downcast_ref()?))
            .or_else(|| self.of_anchor(value.downcast_ref()?))
            .or_else(|| match value.downcast_ref::<Option<ActorId>>()? {
                Some(actor) => checksum(self.actors.get(actor)?),
                None => checksum(&()),
            })
            .or_else(|| value.downcast_ref::<Option<Attachment>>().and_then(|_| checksum(&())))
            .or_else(|| {
                let (to, keep_world, position, rotation) = value.downcast_ref::<AttachCall>()?;
                checksum(&(self.of_node(to.parent, &to.node)?, keep_world, position, rotation))
            })
            .or_else(|| of_list(value.downcast_ref::<Box<[Hold; 7]>>()?.iter().map(of_hold)))
            .or_else(|| of_list(value.downcast_ref::<Option<Vec<SpringCollider>>>()?.iter().flatten().map(of_collider)))
    }

    fn of_node(&self, actor: ActorId, node: &NodeKey) -> Option<u32> {
        checksum(&(self.actors.get(&actor)?, node.path()))
    }

    fn of_anchor(&self, anchor: &Option<Anchor>) -> Option<u32> {
        match anchor {
            Some(Anchor::Node(actor, node)) => self.of_node(*actor, node),
            plain => checksum(plain),
        }
    }
}

fn of_list(checksums: impl Iterator<Item = Option<u32>>) -> Option<u32> {
    checksum(&checksums.collect::<Option<Vec<u32>>>()?)
}

fn of_keys(keys: Option<Keys>) -> Option<u32> {
    let key = |event| if let InputEvent::Press(key) | InputEvent::Release(key) = event { Some(key) } else { None };
    let events = keys.into_iter().flat_map(|keys| keys.events(true).chain(keys.events(false)));
    checksum(&Vec::from_iter(events.filter_map(key)))
}

fn of_plain_data(value: &dyn Any) -> Option<u32> {
    type Tween = (Value, f64, Ease);
    macro_rules! any_of {
        ($($kind:ty),*) => {
            None$(.or_else(|| checksum(value.downcast_ref::<$kind>()?))
                .or_else(|| checksum(value.downcast_ref::<Option<$kind>>()?)))*
        };
    }
    any_of!(bool, f64, usize, String, DVec3, DQuat, Vec4, Value, Amount, Scale, Space, Mask, RootMotion, [f64; 2])
        .or_else(|| {
            any_of!((Amount, f64), (Option<[f64; 2]>, Option<f64>), (Tween, Vec<Tween>), Vec<CapsuleOptions>, Weight)
        })
        .or_else(|| any_of!(Vec<BodyOptions>, sinew_core::Lod))
}
