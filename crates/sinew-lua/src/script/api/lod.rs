//! `sinew.lod` and `actor.pose_every`.

use mlua::Value;
use sinew_core::Lod;
use sinew_core::animator::ActorId;
use sinew_core::error::ensure;

use super::actor::Actor;
use super::class::{Args, Member, nil};
use crate::script::args::{Arg, arg, expected};
use crate::script::setup::Field;
use crate::script::{Cx, Result};

pub(super) const LOD: Field<(), Lod> = Field {
    name: "lod",
    get: |world, ()| Ok(world.lod().clone()),
    set: |world, (), lod| {
        world.set_lod(lod);
        Ok(())
    },
    default: Some(Lod::default),
};
pub(super) const POSE_EVERY: Field<ActorId, Option<usize>> = Field {
    name: "pose_every",
    get: |world, &id| Ok(world.actor(id)?.own_pose_every()),
    set: |world, &id, ticks| world.actor_mut(id)?.set_pose_every(ticks),
    default: Some(|| None),
};

pub(super) const POSE_EVERY_MEMBER: Member<Actor> = Member::Writable(
    "pose_every",
    |cx, this| {
        let own = cx.read(&POSE_EVERY, &this.id)?;
        let by_distance = cx.world().actor(this.id)?.pose_every_by_distance();
        cx.pack(own.unwrap_or(by_distance))
    },
    |cx, this, value| cx.write(&POSE_EVERY, &this.id, arg::<Option<Ticks>>(value, "pose_every")?.map(|it| it.0)),
);

/// The ticks from one pose to the next.
pub(super) struct Ticks(pub usize);

impl Arg for Ticks {
    fn read(value: &Value) -> Result<Self> {
        let wrong = || expected("a whole number of ticks, 1 or more", value);
        usize::read(value).ok().filter(|&ticks| ticks > 0).map(Self).ok_or_else(wrong)
    }
}

fn level(value: &Value) -> Result<(f64, usize)> {
    match &Vec::<Value>::read(value).unwrap_or_default()[..] {
        [distance, ticks] => Ok((arg(distance, "the distance")?, arg::<Ticks>(ticks, "pose_every")?.0)),
        _ => Err(expected("a pair { distance, pose_every }, such as { 25, 4 }", value)),
    }
}

pub(super) fn declare(cx: Cx<'_>, (): &(), [levels, ..]: &Args) -> Result<Value> {
    ensure!(!levels.is_nil(), "lod: give a list such as {{ {{ 10, 2 }}, {{ 25, 4 }} }}, or {{}} to turn it off");
    let levels: Vec<Value> = arg(levels, "lod")?;
    let read = |(index, value)| level(value).map_err(|error| error.during(format_args!("lod: level {}", index + 1)));
    let levels = levels.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
    cx.write(&LOD, &(), Lod::new(levels).map_err(|error| error.during("lod"))?).map(nil)
}
