//! Actors.

use std::sync::Arc;

use glam::{DQuat, DVec3};
use mlua::Value;
use sinew_core::animator::{ActorId, LayerId};
use sinew_core::pose::{heading_of, with_heading};
use sinew_core::world::{Attachment, Placement, Scale};

use super::class::{Args, Class, Member, alive, name, nil, read};
use super::clip::travel_table;
use super::objects::Tag;
use super::subscription::{on_event, subscribe, task};
use super::{layer, model, modifier, node, playback, shortcut, stride, values};
use crate::script::actors::Saved;
use crate::script::args::{Arg, Options, arg, expected, text};
use crate::script::handlers::{Filter, Topic};
use crate::script::setup::{Field, Fields};
use crate::script::vm::native;
use crate::script::{Cx, Result};

#[derive(Clone)]
pub(super) struct Actor {
    pub id: ActorId,
    pub base: LayerId,
    name: Arc<str>,
}

pub(super) const POSITION: Field<ActorId, DVec3> = Field {
    name: "position",
    get: |world, &id| Ok(world.actor(id)?.position()),
    set: |world, &id, position| world.actor_mut(id)?.set_position(position),
    default: None,
};
pub(super) const ROTATION: Field<ActorId, DQuat> = Field {
    name: "rotation",
    get: |world, &id| Ok(world.actor(id)?.rotation()),
    set: |world, &id, rotation| world.actor_mut(id)?.set_rotation(rotation),
    default: None,
};
pub(super) const SCALE: Field<ActorId, Scale> = Field {
    name: "scale",
    get: |world, &id| Ok(world.actor(id)?.placement().scale),
    set: |world, &id, scale| {
        let actor = world.actor_mut(id)?;
        actor.set_placement(Placement { scale, ..actor.placement() })
    },
    default: Some(|| Scale::Uniform(1.0)),
};
const TIME_SCALE: Field<ActorId, f64> = Field {
    name: "time_scale",
    get: |world, &id| Ok(world.actor(id)?.time_scale()),
    set: |world, &id, time_scale| world.actor_mut(id)?.set_time_scale(time_scale),
    default: Some(|| 1.0),
};
const VISIBLE: Field<ActorId, bool> = Field {
    name: "visible",
    get: |world, &id| Ok(world.actor(id)?.is_visible()),
    set: |world, &id, visible| world.actor_mut(id).map(|actor| actor.set_visible(visible)),
    default: Some(|| true),
};
/// Detaching keeps the actor where it is in the world. A reload then restores the position and rotation from set-up.
const ATTACHMENT: Field<ActorId, Option<Attachment>> = Field {
    name: "attachment",
    get: |world, &id| Ok(world.actor(id)?.attachment().cloned()),
    set: |world, &id, attachment| {
        if attachment.is_some() { world.set_attachment(id, attachment) } else { world.detach(id) }
    },
    default: Some(|| None),
};
pub(super) const FIELDS: Fields<ActorId> = &[&SCALE, &TIME_SCALE, &VISIBLE, &ATTACHMENT, &super::lod::POSE_EVERY];

pub(in crate::script) fn actor_object(cx: Cx<'_>, id: ActorId) -> Result<Value> {
    let key = Tag::Actor.key(id.to_bits());
    let handle = cx.world().actor(id).map(|actor| Actor { id, base: actor.base_layer(), name: actor.shared_name() });
    cx.object(key, || handle.unwrap_or_else(|_| Actor { id, base: LayerId::new(id, ""), name: "".into() }))
}

pub(in crate::script) fn is_actor(value: &Value) -> bool {
    super::class::handle::<Actor>(value).is_some()
}

pub(in crate::script) fn read_actor(cx: Cx<'_>, value: &Value) -> Result<ActorId> {
    Ok(read::<Actor>(cx, value, "actor")?.id)
}

impl Arg for Scale {
    fn read(value: &Value) -> Result<Self> {
        match value {
            Value::Integer(_) | Value::Number(_) => f32::read(value).and_then(|_| f64::read(value)).map(Self::Uniform),
            Value::Table(_) | Value::UserData(_) => DVec3::read(value).map(Self::Axes),
            _ => Err(expected("a number or a vec3", value)),
        }
    }
}

impl Class for Actor {
    const NAME: &'static str = "actor";
    const KEEP_DATA_IN: Option<&'static str> = Some("actor.vars or actor:state()");
    const KEY_HINTS: &'static [(&'static str, &'static str)] = &[
        ("feet", "require(\"sinew.feet\")(actor)"),
        ("root_motion", "sinew.actor(name, { root_motion = … })"),
        ("grounded", "actor:controller().grounded"),
        ("behavior", "sinew.actor(name, { behavior = … })"),
        (
            "machine",
            "require(\"sinew.machine\")(actor, { … }) to make one, and actor:layer(\"base\").machine to find it",
        ),
    ];
    const SHORTCUTS: &'static [shortcut::Shortcut] = shortcut::FOR_ACTORS;
    const MEMBERS: &'static [Member<Self>] = &[
        name(),
        alive(),
        Member::ReadOnly("model", |cx, this| {
            let id = cx.world().actor(this.id)?.model();
            model::object(cx, id)
        }),
        Member::Vector(
            "position",
            |cx, this| Ok(cx.read(&POSITION, &this.id)?.into()),
            Some(|cx, this, value| cx.write(&POSITION, &this.id, arg(value, "position")?)),
        ),
        Member::Vector(
            "rotation",
            |cx, this| Ok(cx.read(&ROTATION, &this.id)?.into()),
            Some(|cx, this, value| cx.write(&ROTATION, &this.id, arg(value, "rotation")?)),
        ),
        Member::Writable(
            "scale",
            |cx, this| match cx.read(&SCALE, &this.id)? {
                Scale::Uniform(scale) => Ok(Value::Number(scale)),
                Scale::Axes(axes) => cx.vector(axes),
            },
            |cx, this, value| cx.write(&SCALE, &this.id, arg(value, "scale")?),
        ),
        Member::Writable(
            "heading",
            |cx, this| Ok(Value::Number(heading_of(cx.read(&ROTATION, &this.id)?))),
            |cx, this, value| {
                let rotation = with_heading(cx.read(&ROTATION, &this.id)?, arg(value, "heading")?);
                cx.write(&ROTATION, &this.id, rotation)
            },
        ),
        Member::Vector("forward", |cx, this| this.frame(cx).map(|(_, rotation)| (rotation * DVec3::Z).into()), None),
        Member::Vector("world_position", |cx, this| this.frame(cx).map(|(matrix, _)| matrix.translation.into()), None),
        Member::Vector("world_rotation", |cx, this| this.frame(cx).map(|(_, rotation)| rotation.into()), None),
        Member::Writable(
            "time_scale",
            |cx, this| cx.pack(cx.read(&TIME_SCALE, &this.id)?),
            |cx, this, value| cx.write(&TIME_SCALE, &this.id, arg(value, "time_scale")?),
        ),
        Member::Writable(
            "visible",
            |cx, this| cx.pack(cx.read(&VISIBLE, &this.id)?),
            |cx, this, value| cx.write(&VISIBLE, &this.id, arg(value, "visible")?),
        ),
        Member::Writable(
            "solid",
            |cx, this| cx.pack(cx.read(&super::ground::SOLID, &this.id)?),
            |cx, this, value| super::ground::write_solid(cx, this.id, arg(value, "solid")?),
        ),
        super::lod::POSE_EVERY_MEMBER,
        stride::VELOCITY,
        stride::DESIRED_VELOCITY,
        stride::DESIRED_FACING,
        Member::Method("stride", 1, stride::declare),
        Member::Cached("slots", |cx, this| values::slots(cx, this, false)),
        Member::Cached("slot_targets", |cx, this| values::slots(cx, this, true)),
        Member::Cached("vars", values::vars),
        Member::ReadOnly("playing", |cx, this| playback::optional(cx, cx.playing(&this.base)?)),
        Member::ReadOnly("root_delta", |cx, this| {
            let travel = cx.world().actor(this.id)?.root_delta();
            travel_table(cx, travel)
        }),
        Member::Method("play", 2, |cx, this, arguments| layer::play(cx, &this.base, arguments)),
        Member::Method("stop", 1, |cx, this, arguments| layer::stop(cx, &this.base, arguments)),
        Member::Method("layer", 2, |cx, this, arguments| layer::declare(cx, this.id, arguments)),
        Member::Method("node", 1, |cx, this, [path, ..]| node::find(cx, this.id, text(path, "node")?)),
        Member::Method("state", 1, |cx, this, [defaults, ..]| cx.state(Some(this.id), arg(defaults, "state")?)),
        Member::Method("on", 3, |cx, this, arguments| on_event(cx, Some(Topic::Actor(this.id)), this.id, arguments)),
        Member::Method("on_signal", 2, |cx, this, [name, function, ..]| {
            let signal = Topic::Signal(arg(name, "on_signal: the signal's name")?);
            subscribe(cx, "on_signal", Some(signal), Filter::Everything, Some(this.id), function)
        }),
        Member::Method("on_update", 1, |cx, this, [function, ..]| {
            subscribe(cx, "on_update", Some(Topic::Update), Filter::Everything, Some(this.id), function)
        }),
        Member::Method("on_pose", 1, |cx, this, [function, ..]| {
            subscribe(cx, "on_pose", Some(Topic::Pose), Filter::Everything, Some(this.id), function)
        }),
        Member::Method("task", 1, |cx, this, [function, ..]| task(cx, Some(this.id), function)),
        Member::Method("active", 1, |cx, this, [name, ..]| {
            let name = text(name, "active")?;
            cx.note_interval_name(name);
            Ok(Value::Boolean(cx.world().actor(this.id)?.is_active(name)))
        }),
        Member::Method("get", 1, values::get),
        Member::Method("set", 2, values::set),
        Member::Method("tween", 4, values::tween),
        Member::Method("ik", 2, |cx, this, arguments| modifier::declare::<modifier::Ik>(cx, this.id, arguments)),
        Member::Method("reach", 2, |cx, this, arguments| modifier::declare::<modifier::Reach>(cx, this.id, arguments)),
        Member::Method("aim", 2, |cx, this, arguments| modifier::declare::<modifier::Aim>(cx, this.id, arguments)),
        Member::Method("constraint", 2, |cx, this, arguments| {
            modifier::declare::<modifier::Constraint>(cx, this.id, arguments)
        }),
        Member::Method("spring", 2, |cx, this, arguments| {
            modifier::declare::<modifier::Spring>(cx, this.id, arguments)
        }),
        Member::Method("limit", 2, |cx, this, arguments| super::limit::declare(cx, this.id, arguments)),
        Member::Method("ragdoll", 1, |cx, this, arguments| super::ragdoll::declare(cx, this.id, arguments)),
        Member::Method("hurtbox", 1, |cx, this, arguments| super::hurtbox::declare(cx, this.id, arguments)),
        Member::Method("hitbox", 2, |cx, this, arguments| super::hitbox::declare(cx, this.id, arguments)),
        Member::Method("controller", 1, |cx, this, arguments| super::controller::declare(cx, this.id, arguments)),
        Member::Method("attach", 2, attach),
        Member::Method("detach", 0, |cx, this, _| cx.write(&ATTACHMENT, &this.id, None).map(nil)),
        Member::Method("explain", 1, explain),
        Member::Method("save", 0, save),
        Member::Method("restore", 1, |cx, this, [saved, ..]| {
            cx.restore_actor(this.id, &read(cx, saved, "restore")?).map(nil)
        }),
        Member::Method("remove", 0, |cx, this, _| cx.remove_actor(this.id).map(nil)),
    ];

    fn label(&self, _: Cx<'_>) -> Option<Arc<str>> {
        Some(self.name.clone())
    }

    #[inline]
    fn is_alive(&self, cx: Cx<'_>) -> bool {
        cx.world().actor(self.id).is_ok()
    }
}

impl Actor {
    /// The actor's world matrix and world rotation.
    fn frame(&self, cx: Cx<'_>) -> Result<(glam::DAffine3, DQuat)> {
        let world = cx.world();
        Ok(world.frame(world.actor(self.id)?))
    }
}

fn attach(cx: Cx<'_>, this: &Actor, [node, options, ..]: &Args) -> Result<Value> {
    let (parent, node) = read::<node::Node>(cx, node, "attach")?.locate(cx)?;
    let options = Options::new(options, "attach", &["position", "rotation", "keep_world"])?;
    let (position, rotation) = (options.get("position")?, options.get("rotation")?);
    let keep_world = options.get("keep_world")?.unwrap_or(false);
    let before = cx.world().actor(this.id)?.placement();
    let attachment = Attachment { parent, node: cx.world().actor(parent)?.declarations().rig.key(node) };
    // Log the position and rotation from before the attachment first, so that a reload undoes the writes in the right
    // order.
    cx.write(&POSITION, &this.id, before.position)?;
    cx.write(&ROTATION, &this.id, before.rotation)?;
    // An offset means nothing without its node, so an edit to any part applies the whole call.
    let call = (attachment, keep_world, position, rotation);
    cx.write_by(&ATTACHMENT, &this.id, call.clone(), |world| world.attach(this.id, parent, node, keep_world))?;
    cx.write_by(&POSITION, &this.id, call.clone(), |world| {
        position.map_or(Ok(()), |position| (POSITION.set)(world, &this.id, position))
    })?;
    cx.write_by(&ROTATION, &this.id, call, |world| {
        rotation.map_or(Ok(()), |rotation| (ROTATION.set)(world, &this.id, rotation))
    })?;
    Ok(Value::Nil)
}

fn explain(cx: Cx<'_>, this: &Actor, [node, ..]: &Args) -> Result<Value> {
    let path = node::path(node, "explain")?;
    let parts = cx.world().actor_mut(this.id).and_then(|actor| actor.explain(actor.node(&path)?))?;
    cx.sequence(parts.into_iter().map(|part| {
        let texts = [
            ("op", Some(part.op.to_owned())),
            ("name", Some(part.name)),
            ("layer", part.layer),
            ("source", part.source),
            ("state", part.state),
        ];
        let table = cx.lua.create_table_from(texts)?;
        table.raw_set("weight", part.weight)?;
        cx.pack(table)
    }))
}

impl Class for Saved {
    const NAME: &'static str = "saved state";
    const MEMBERS: &'static [Member<Self>] = &[];
}

fn save(cx: Cx<'_>, this: &Actor, _: &Args) -> Result<Value> {
    const LUA_VALUE_BYTES: usize = 16;
    let saved = cx.save_actor(this.id)?;
    // Lua's collector and the heap limit see only Lua's memory, so attach an empty table as large as the saved state.
    let padding = cx.lua.create_table_with_capacity(saved.actor.actor().copy_bytes() / LUA_VALUE_BYTES, 0)?;
    let object = cx.unique(saved)?;
    native::object::keep(cx.lua, &object, padding)?;
    Ok(object)
}
