//! An actor's nodes.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3};
use mlua::Value;

use super::actor::actor_object;
use super::class::{Class, Member, alive, handle, name};
use crate::animator::ActorId;
use crate::asset::NodeKey;
use crate::error::{Error, Result, ensure};
use crate::pose::{Skeleton, Transform};
use crate::script::Cx;
use crate::script::args::{arg, expected};

#[derive(Clone)]
pub(super) struct Node(Rc<(ActorId, RefCell<NodeKey>)>);

pub(super) fn find(cx: Cx<'_>, actor: ActorId, path: &str) -> Result<Value> {
    let index = cx.world().actor_mut(actor)?.node(path)?;
    object(cx, actor, index)
}

pub(super) fn object(cx: Cx<'_>, actor: ActorId, index: usize) -> Result<Value> {
    let rig = cx.world().actor(actor)?.model.rig.clone();
    let node = {
        let mut nodes = cx.objects.nodes.borrow_mut();
        let nodes = nodes.entry(actor).or_default();
        nodes.iter().find(|node| node.0.1.borrow_mut().follow(&rig) == Some(index)).cloned().unwrap_or_else(|| {
            nodes.push(Node(Rc::new((actor, RefCell::new(rig.key(index))))));
            nodes[nodes.len() - 1].clone()
        })
    };
    cx.object(Rc::as_ptr(&node.0).addr(), || node)
}

/// A node's name or path, given as that or as its object.
pub(in crate::script) fn path(value: &Value, what: &str) -> Result<String> {
    match handle::<Node>(value) {
        Some(node) => Ok(node.0.1.borrow().path().to_owned()),
        None if value.is_string() => arg(value, what),
        None => Err(expected("a node or its name", value).during(what)),
    }
}

impl Node {
    pub fn key(&self) -> (ActorId, NodeKey) {
        (self.0.0, self.0.1.borrow().clone())
    }

    /// Its actor, and its index in that actor's model as it is now.
    pub fn locate(&self, cx: Cx<'_>) -> Result<(ActorId, usize)> {
        let (actor, key) = &*self.0;
        let index = key.borrow_mut().follow(&cx.world().actor_mut(*actor)?.model.rig);
        Ok((*actor, index.ok_or_else(|| Error::new("the model no longer has this node"))?))
    }

    fn ask<T>(&self, cx: Cx<'_>, question: impl FnOnce(&Skeleton, usize) -> T) -> Result<T> {
        let (actor, index) = self.locate(cx)?;
        Ok(question(cx.world().actor(actor)?.model.rig.skeleton(), index))
    }

    fn local(&self, cx: Cx<'_>) -> Result<Transform> {
        let (actor, index) = self.locate(cx)?;
        cx.world().actor(actor)?.local(index)
    }

    fn frame(&self, cx: Cx<'_>) -> Result<(DAffine3, DQuat)> {
        let (actor, index) = self.locate(cx)?;
        cx.world().node_frame(actor, index)
    }

    fn parent_frame(&self, cx: Cx<'_>) -> Result<(DAffine3, DQuat)> {
        let (actor, parent) = (self.0.0, self.ask(cx, Skeleton::parent)?);
        let world = cx.world();
        parent.map_or_else(|| Ok(world.frame(world.actor(actor)?)), |parent| world.node_frame(actor, parent))
    }

    fn change(&self, cx: Cx<'_>, change: impl FnOnce(&mut Transform)) -> Result<()> {
        ensure!(
            cx.posing.get(),
            "a node can be written only in on_pose; elsewhere use a slot, or actor:set(\"Node@Transform.…\", value)"
        );
        let ((actor, index), mut transform) = (self.locate(cx)?, self.local(cx)?);
        change(&mut transform);
        ensure!(transform.translation.is_finite(), "the node can't be put there: its parent is scaled to nothing");
        cx.world().actor_mut(actor)?.set_local(index, transform)
    }
}

impl Class for Node {
    const NAME: &'static str = "node";
    const MEMBERS: &'static [Member<Self>] = &[
        name(),
        alive(),
        Member::ReadOnly("path", |cx, this| cx.pack(this.ask(cx, Skeleton::path)?)),
        Member::ReadOnly("actor", |cx, this| actor_object(cx, this.0.0)),
        Member::ReadOnly("parent", |cx, this| {
            this.ask(cx, Skeleton::parent)?.map_or(Ok(Value::Nil), |parent| object(cx, this.0.0, parent))
        }),
        Member::ReadOnly("children", |cx, this| {
            let children = this.ask(cx, |skeleton, node| skeleton.children(node).to_vec())?;
            cx.sequence(children.into_iter().map(|child| object(cx, this.0.0, child)))
        }),
        Member::Writable(
            "position",
            |cx, this| cx.vector(this.local(cx)?.translation),
            |cx, this, value| {
                arg(value, "position").and_then(|position| this.change(cx, |local| local.translation = position))
            },
        ),
        Member::Writable(
            "rotation",
            |cx, this| cx.vector(this.local(cx)?.rotation),
            |cx, this, value| {
                arg(value, "rotation").and_then(|rotation| this.change(cx, |local| local.rotation = rotation))
            },
        ),
        Member::Writable(
            "scale",
            |cx, this| cx.vector(this.local(cx)?.scale),
            |cx, this, value| {
                arg(value, "scale").and_then(|scale: crate::world::Scale| {
                    this.change(cx, |local| local.scale = scale.axes().as_vec3())
                })
            },
        ),
        Member::Writable(
            "world_position",
            |cx, this| cx.vector(this.frame(cx)?.0.translation),
            |cx, this, value| {
                let position =
                    this.parent_frame(cx)?.0.inverse().transform_point3(arg::<DVec3>(value, "world_position")?);
                this.change(cx, |local| local.translation = position.as_vec3())
            },
        ),
        Member::Writable(
            "world_rotation",
            |cx, this| cx.vector(this.frame(cx)?.1),
            |cx, this, value| {
                let rotation = this.parent_frame(cx)?.1.inverse() * arg::<DQuat>(value, "world_rotation")?;
                this.change(cx, |local| local.rotation = rotation.normalize().as_quat())
            },
        ),
        Member::ReadOnly("rest_position", |cx, this| {
            cx.vector(glam::Vec3::from(this.ask(cx, Skeleton::rest_matrix)?.translation))
        }),
        Member::ReadOnly("rest_rotation", |cx, this| cx.vector(this.ask(cx, Skeleton::rest_rotation)?)),
    ];

    fn label(&self, cx: Cx<'_>) -> Option<Arc<str>> {
        Some(
            self.ask(cx, |skeleton, node| skeleton.name(node).into())
                .unwrap_or_else(|_| self.0.1.borrow().name().into()),
        )
    }

    fn is_alive(&self, cx: Cx<'_>) -> bool {
        self.locate(cx).is_ok()
    }
}
