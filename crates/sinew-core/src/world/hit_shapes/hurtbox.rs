//! Hurtboxes: the capsules on which an actor can be hit.

use std::borrow::Cow;
use std::sync::Arc;

use glam::DVec3;

use super::Shape;
use crate::animator::ActorId;
use crate::asset::{NodeCapsule, Rig};
use crate::error::{Result, ensure};
use crate::options;
use crate::world::{Actor, AnimationWorld};

const MAX_CAPSULES: usize = 256;

options! {
    saved:
    /// A capsule on a node. Whatever is left out is fitted to the mesh. Lengths are in metres, along the node's axes.
    pub struct CapsuleOptions {
        /// The name or path of the node that the capsule moves with. It must be given.
        node: String,
        /// The centre of one end. If only `to` is given, it is the node's own position.
        from: DVec3,
        /// The centre of the other end. If only `from` is given, the capsule is a sphere there.
        to: DVec3,
        /// The distance from the line between the ends to the surface.
        radius: f64,
    }
}

options! {
    /// How an actor can be hit.
    pub struct HurtboxOptions {
        /// The capsules. With none, there is one for each main bone, fitted to the skin.
        capsules: Vec<CapsuleOptions>,
        /// Whether hitboxes and rays meet it; true by default.
        enabled: bool,
        /// Whether they meet it even while its actor is hidden; false by default.
        while_hidden: bool,
    }
}

/// The capsules on which an actor can be hit.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Hurtbox {
    /// The listed capsules, both as given and with their nodes found. Empty if the capsules are fitted.
    listed: Arc<[(CapsuleOptions, Shape)]>,
    /// Whether hitboxes and rays meet it.
    pub enabled: bool,
    /// Whether they meet it even while its actor is hidden.
    #[serde(default)]
    pub while_hidden: bool,
}

impl Hurtbox {
    /// The options that would declare this hurtbox.
    pub fn options(&self) -> HurtboxOptions {
        let capsules: Vec<_> = self.listed.iter().map(|(options, _)| options.clone()).collect();
        let capsules = Some(capsules).filter(|list| !list.is_empty());
        HurtboxOptions { capsules, enabled: Some(self.enabled), while_hidden: Some(self.while_hidden) }
    }

    /// Its capsules on its actor's rig, with all that was left out fitted.
    pub fn capsules<'a>(&self, rig: &'a Rig) -> Cow<'a, [NodeCapsule]> {
        if self.listed.is_empty() {
            return Cow::Borrowed(rig.body_capsules());
        }
        self.listed.iter().filter_map(|(_, shape)| shape.on(rig)).collect()
    }

    pub(super) fn footprint(&self) -> usize {
        size_of_val(&*self.listed) + self.listed.iter().map(|(_, shape)| 2 * shape.node.path().len()).sum::<usize>()
    }
}

impl Actor {
    /// The actor's hurtbox, if it has one.
    pub fn hurtbox(&self) -> Option<&Hurtbox> {
        self.hit_shapes.as_ref()?.hurtbox.as_ref()
    }

    /// The actor's hurtbox, if hitboxes and rays meet it now: it is enabled, and not hidden along with the actor.
    pub fn exposed_hurtbox(&self, world: &AnimationWorld) -> Option<&Hurtbox> {
        self.hurtbox().filter(|hurtbox| hurtbox.enabled && (hurtbox.while_hidden || world.is_shown(self)))
    }

    /// The actor's hurtbox, to switch it on or off.
    pub fn hurtbox_mut(&mut self) -> Option<&mut Hurtbox> {
        self.hit_shapes.as_mut()?.hurtbox.as_mut()
    }
}

impl AnimationWorld {
    /// Gives an actor a hurtbox, in place of any that it has.
    pub fn set_hurtbox(&mut self, id: ActorId, options: &HurtboxOptions) -> Result<()> {
        let actor = self.actor_mut(id)?;
        let (rig, listed) = (&*actor.model.rig, options.capsules.as_deref().unwrap_or_default());
        ensure!(listed.len() <= MAX_CAPSULES, "a hurtbox has at most {MAX_CAPSULES} capsules");
        ensure!(
            !listed.is_empty() || !rig.body_capsules().is_empty(),
            "the model has no mesh or bones that capsules can be fitted to; list some, each with a node and a radius"
        );
        let shape = |(number, options): (usize, &CapsuleOptions)| match Shape::new(rig, options) {
            Ok(shape) => Ok((options.clone(), shape)),
            Err(error) => Err(error.during(format_args!("capsule {number}"))),
        };
        let listed = (1..).zip(listed).map(shape).collect::<Result<_>>()?;
        let hurtbox = Hurtbox {
            listed,
            enabled: options.enabled.unwrap_or(true),
            while_hidden: options.while_hidden.unwrap_or(false),
        };
        actor.hit_shapes.get_or_insert_default().hurtbox = Some(hurtbox);
        self.hit_shape_owners.of_hurtboxes.insert(id);
        Ok(())
    }

    /// Takes an actor's hurtbox away, if it has one.
    pub fn remove_hurtbox(&mut self, id: ActorId) -> Result<()> {
        if let Some(shapes) = &mut self.actor_mut(id)?.hit_shapes {
            shapes.hurtbox = None;
        }
        self.hit_shape_owners.of_hurtboxes.remove(&id);
        Ok(())
    }
}
