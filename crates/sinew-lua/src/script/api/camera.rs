//! `sinew.camera`.

use glam::DVec3;
use mlua::Value;
use sinew_core::animator::ActorId;

use super::actor::{Actor, actor_object};
use super::class::{Class, Member, read};
use super::objects::Tag;
use crate::script::args::arg;
use crate::script::setup::{Field, Fields};
use crate::script::{Cx, Result};

#[derive(Clone)]
pub(super) struct Camera;

const POSITION: Field<(), DVec3> = Field {
    name: "camera.position",
    get: |world, ()| Ok(world.camera.position),
    set: |world, (), position| {
        (world.camera.position, world.camera.placed) = (position, true);
        Ok(())
    },
    default: None,
};
const TARGET: Field<(), DVec3> = Field {
    name: "camera.target",
    get: |world, ()| Ok(world.camera.target),
    set: |world, (), target| {
        (world.camera.target, world.camera.placed) = (target, true);
        Ok(())
    },
    default: None,
};
const FOLLOW: Field<(), Option<ActorId>> = Field {
    name: "camera.follow",
    get: |world, ()| Ok(world.followed_actor().map(|actor| actor.id())),
    set: |world, (), actor| {
        world.follow_actor(actor.filter(|&actor| world.actor(actor).is_ok()));
        Ok(())
    },
    default: Some(|| None),
};
const FOV: Field<(), Option<f64>> = Field {
    name: "camera.fov",
    get: |world, ()| Ok(world.camera.fov()),
    set: |world, (), fov| world.camera.set_fov(fov),
    default: Some(|| None),
};
const LAG: Field<(), f64> = Field {
    name: "camera.lag",
    get: |world, ()| Ok(world.camera.lag()),
    set: |world, (), seconds| world.camera.set_lag(seconds),
    default: Some(|| 0.0),
};
pub(super) const FIELDS: Fields<()> = &[&FOLLOW, &FOV, &LAG];

pub(super) fn object(cx: Cx<'_>) -> Result<Value> {
    cx.object(Tag::Camera.key(0), || Camera)
}

impl Class for Camera {
    const NAME: &'static str = "camera";
    const MEMBERS: &'static [Member<Self>] = &[
        Member::Vector(
            "position",
            |cx, _| Ok(cx.world().camera.position.into()),
            Some(|cx, _, value| cx.write(&POSITION, &(), arg(value, "position")?)),
        ),
        Member::Vector(
            "target",
            |cx, _| Ok(cx.world().camera.target.into()),
            Some(|cx, _, value| cx.write(&TARGET, &(), arg(value, "target")?)),
        ),
        Member::Writable(
            "follow",
            |cx, _| {
                let followed = cx.world().followed_actor().map(|actor| actor.id());
                followed.map_or(Ok(Value::Nil), |id| actor_object(cx, id))
            },
            |cx, _, actor| {
                let actor = (!actor.is_nil()).then(|| read::<Actor>(cx, actor, "follow")).transpose()?;
                cx.write(&FOLLOW, &(), actor.map(|actor| actor.id))
            },
        ),
        Member::Writable(
            "fov",
            |cx, _| Ok(Value::Number(cx.read(&FOV, &())?.unwrap_or(sinew_stage::Camera::DEFAULT_FOV))),
            |cx, _, value| cx.write(&FOV, &(), arg(value, "fov")?),
        ),
        Member::Writable(
            "lag",
            |cx, _| cx.read(&LAG, &()).map(Value::Number),
            |cx, _, value| cx.write(&LAG, &(), arg(value, "lag")?),
        ),
    ];
}
