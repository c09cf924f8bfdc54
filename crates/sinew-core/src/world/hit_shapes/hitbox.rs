//! Hitboxes: the capsules with which an actor hits.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::DVec3;

use super::{CapsuleOptions, Shape};
use crate::animator::ActorId;
use crate::asset::{NodeCapsule, Property, Rig, Value};
use crate::error::{Error, Result, ensure};
use crate::options;
use crate::world::{Actor, AnimationWorld};

const MAX_HITBOXES: usize = 256;

options! {
    saved:
    /// Where a hitbox is, and when it is open. Whatever is left out of its shape is fitted to the mesh. Lengths are in
    /// metres, along the node's axes.
    pub struct HitboxOptions {
        /// The name or path of the node that the capsule moves with. It must be given.
        node: String,
        /// The centre of one end. If only `to` is given, it is the node's own position.
        from: DVec3,
        /// The centre of the other end. If only `from` is given, the capsule is a sphere there.
        to: DVec3,
        /// The distance from the line between the ends to the surface.
        radius: f64,
        /// The interval event that opens the hitbox, in the clips of its actor or of an actor that carries it.
        during: String,
        /// With `during`, false keeps the hitbox closed. Without, true opens it.
        enabled: bool,
        /// Whether it hits even while its actor or its weapon is hidden. False by default.
        while_hidden: bool,
        /// Whether it hits even what a wall hides from its wielder. False by default.
        through_walls: bool,
    }
}

/// Identifies a hitbox. The ids of one actor's hitboxes rise in the order that they were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct HitboxId {
    actor: ActorId,
    serial: u64,
}

impl HitboxId {
    fn unset() -> Self {
        Self { actor: ActorId::from_bits(0), serial: 0 }
    }

    /// The actor that has the hitbox.
    pub fn actor(self) -> ActorId {
        self.actor
    }

    /// A number that no other hitbox of its world has had.
    pub fn serial(self) -> u64 {
        self.serial
    }
}

/// A capsule that hits the hurtboxes of other actors while it is open.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Hitbox {
    #[serde(skip, default = "HitboxId::unset")]
    id: HitboxId,
    name: Arc<str>,
    options: Arc<HitboxOptions>,
    shape: Shape,
    /// The actors that it has hit since it opened, and will not hit again until it next opens.
    pub struck: BTreeSet<ActorId>,
}

impl Hitbox {
    /// Gives a hitbox from a saved game the id of its namesake among `live`, or else a new id.
    pub(super) fn after_load(&mut self, actor: ActorId, live: &[Self], next_id: &mut impl FnMut() -> u64) {
        let namesake = live.iter().find(|live| live.name == self.name);
        self.id = namesake.map_or_else(|| HitboxId { actor, serial: next_id() }, Self::id);
    }

    /// The hitbox's handle.
    pub fn id(&self) -> HitboxId {
        self.id
    }

    /// Its name, which no other hitbox of its actor has.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// The options that it was last given.
    pub fn options(&self) -> &HitboxOptions {
        &self.options
    }

    /// Whether it is open or, if it has a `during`, opens for that interval.
    pub fn is_enabled(&self) -> bool {
        self.options.enabled.unwrap_or(self.options.during.is_some())
    }

    /// Whether it is [enabled](Self::is_enabled), and not kept closed because it is hidden. `owner` is its actor.
    pub fn can_open(&self, world: &AnimationWorld, owner: &Actor) -> bool {
        let is_hidden = || self.shape.node.index(owner.rig()).is_some_and(|node| owner.hides_prop(node));
        self.is_enabled() && (self.options.while_hidden == Some(true) || (world.is_shown(owner) && !is_hidden()))
    }

    /// Its capsule on its actor's rig, with all that was left out fitted. `None` if the rig has lost the node.
    pub fn capsule(&self, rig: &Rig) -> Option<NodeCapsule> {
        self.shape.on(rig)
    }

    pub(super) fn footprint(&self) -> usize {
        let texts =
            self.name.len() + 2 * self.shape.node.path().len() + self.options.during.as_ref().map_or(0, String::len);
        size_of::<Self>() + size_of::<HitboxOptions>() + texts + 2 * self.struck.len() * size_of::<ActorId>()
    }
}

impl Actor {
    /// Whether a node is a mesh, or holds meshes, and all of those are hidden. A bone of the body never counts, since
    /// hiding it doesn't hide the skin.
    pub(in crate::world) fn hides_prop(&self, node: usize) -> bool {
        let (rig, skeleton) = (self.rig(), self.rig().skeleton());
        let is_shown = |mesh: usize| {
            let decides = |&node: &usize| {
                self.property(Property::Visible { node }) == Value::Bool(false)
                    || !rig.file.nodes[node].inherits_visibility
            };
            let decider = skeleton.lineage(mesh).find(decides);
            decider.is_none_or(|node| self.property(Property::Visible { node }) != Value::Bool(false))
        };
        if rig.file.nodes[node].mesh.is_some() {
            return !is_shown(node);
        }
        let is_held = |&other: &usize| rig.file.nodes[other].mesh.is_some() && skeleton.hangs_from(other, node);
        let mut held = (node..skeleton.len()).filter(is_held).peekable();
        held.peek().is_some() && !held.any(is_shown) && !rig.file.anatomy.moves_skin[node]
    }

    /// The actor's hitboxes, oldest first.
    pub fn hitboxes(&self) -> &[Hitbox] {
        self.hit_shapes.as_ref().map_or(&[], |shapes| &shapes.hitboxes)
    }

    /// The actor's hitbox with this name.
    pub fn find_hitbox(&self, name: &str) -> Option<&Hitbox> {
        self.hitboxes().iter().find(|hitbox| *hitbox.name == *name)
    }
}

impl AnimationWorld {
    /// Gives an actor a hitbox, or replaces all the options of its hitbox with that name. Disabling a hitbox ends its
    /// opening, so that it can hit the same actors when it is enabled again.
    pub fn set_hitbox(&mut self, actor: ActorId, name: &str, options: &HitboxOptions) -> Result<HitboxId> {
        let owner = self.actor_mut(actor)?;
        let HitboxOptions { node, from, to, radius, .. } = options.clone();
        let shape = Shape::new(&owner.model.rig, &CapsuleOptions { node, from, to, radius })?;
        let options = Arc::new(options.clone());
        if let Some(id) = owner.find_hitbox(name).map(Hitbox::id) {
            let hitbox = self.hitbox_mut(id)?;
            (hitbox.options, hitbox.shape) = (options, shape);
            if !hitbox.is_enabled() {
                hitbox.struck.clear();
            }
            return Ok(id);
        }
        ensure!(owner.hitboxes().len() < MAX_HITBOXES, "an actor has at most {MAX_HITBOXES} hitboxes");
        let id = HitboxId { actor, serial: self.next_id() };
        let hitbox = Hitbox { id, name: name.into(), options, shape, struck: BTreeSet::new() };
        self.actor_mut(actor)?.hit_shapes.get_or_insert_default().hitboxes.push(hitbox);
        self.hit_shape_owners.of_hitboxes.insert(actor);
        Ok(id)
    }

    /// Borrows a hitbox. Fails if it or its actor has been removed.
    pub fn hitbox(&self, id: HitboxId) -> Result<&Hitbox> {
        self.actor(id.actor)?.hitboxes().iter().find(|hitbox| hitbox.id == id).ok_or_else(removed)
    }

    /// Borrows a hitbox to change whom it has struck. Fails if it or its actor has been removed.
    pub fn hitbox_mut(&mut self, id: HitboxId) -> Result<&mut Hitbox> {
        let shapes = self.actor_mut(id.actor)?.hit_shapes.as_mut().ok_or_else(removed)?;
        shapes.hitboxes.iter_mut().find(|hitbox| hitbox.id == id).ok_or_else(removed)
    }

    /// Removes a hitbox.
    pub fn remove_hitbox(&mut self, id: HitboxId) -> Result<()> {
        self.hitbox(id)?;
        let hitboxes = &mut self.actor_mut(id.actor)?.hit_shapes.get_or_insert_default().hitboxes;
        hitboxes.retain(|hitbox| hitbox.id != id);
        if hitboxes.is_empty() {
            self.hit_shape_owners.of_hitboxes.remove(&id.actor);
        }
        Ok(())
    }
}

#[cold]
fn removed() -> Error {
    Error::removed("hitbox")
}
