//! `sinew.actor`: making an actor, updating its options or fetching it.

use std::sync::Arc;

use glam::DQuat;
use mlua::Value;
use sinew_core::animator::{ActorId, RootMotion};
use sinew_core::error::ensure;
use sinew_core::pose::with_heading;
use sinew_core::world::ModelId;

use super::actor::{self, actor_object};
use super::class::{Args, read};
use super::clip::Axes;
use super::node::NodePath;
use super::{lod, model};
use crate::script::args::{Arg, Options, arg};
use crate::script::setup::{Field, Fields};
use crate::script::{Cx, Result};

const MODEL: Field<ActorId, ModelId> = Field {
    name: "model",
    get: |world, &id| Ok(world.actor(id)?.model()),
    set: |world, &id, model| world.set_model(id, model),
    default: None,
};
const ROOT_MOTION: Field<ActorId, Option<RootMotion>> = Field {
    name: "root_motion",
    get: |world, &id| Ok(world.actor(id)?.root_motion().cloned()),
    set: |world, &id, options| world.actor_mut(id)?.set_root_motion(options),
    default: Some(|| None),
};
pub(super) const FIELDS: Fields<ActorId> = &[&ROOT_MOTION];

const OPTIONS: &[&str] =
    &["model", "position", "rotation", "heading", "scale", "root_motion", "solid", "pose_every", "behavior", "state"];

struct RootMotionOption(Option<RootMotion>);

impl Arg for RootMotionOption {
    fn read(value: &Value) -> Result<Self> {
        if let Value::Boolean(enabled) = value {
            return Ok(Self(enabled.then(RootMotion::default)));
        }
        let options = Options::new(value, "", &["node", "axes", "turn", "apply"])?;
        let axes = options.get::<Axes>("axes")?.map(|axes| axes.0);
        Ok(Self(Some(RootMotion {
            node: options.get::<NodePath>("node")?.map(|node| node.0),
            axes,
            turn: options.get("turn")?,
            apply: options.get("apply")?,
        })))
    }
}

pub(super) fn actor(cx: Cx<'_>, [first, second, ..]: &Args) -> Result<ActorId> {
    ensure!(!first.is_table() || second.is_nil(), "actor: give the name first, and all options in one table");
    let (name, given) =
        if first.is_table() { (None, first) } else { (Some(arg::<Arc<str>>(first, "actor: the name")?), second) };
    if let (Some(name), true) = (&name, given.is_nil()) {
        return cx.fetch_actor(name);
    }
    let options = Options::new(given, "actor", OPTIONS)?;
    let model = match options.raw("model") {
        Value::Nil => None,
        path @ Value::String(_) => Some(model::load(cx, &path, &Value::Nil)?),
        other => Some(read::<ModelId>(cx, &other, "actor: model")?),
    };
    let (position, rotation, scale) =
        (options.get("position")?, options.get::<DQuat>("rotation")?, options.get("scale")?);
    let heading: Option<f64> = options.get("heading")?;
    ensure!(heading.is_none() || rotation.is_none(), "actor: give a heading or a rotation, not both");
    let rotation = rotation.or(heading.map(|heading| with_heading(DQuat::IDENTITY, heading)));
    let root_motion = options.get::<RootMotionOption>("root_motion")?.map(|option| option.0);
    let (state, behavior) = (options.get("state")?, options.get("behavior")?);
    let solid = options.get("solid")?;
    let pose_every = options.get::<lod::Ticks>("pose_every")?.map(|ticks| Some(ticks.0));
    cx.declare_actor(name, model, |id| {
        cx.objects.anchor(id, &actor_object(cx, id)?)?;
        cx.write_given(&MODEL, &id, model)?;
        cx.write_given(&actor::POSITION, &id, position)?;
        cx.write_given(&actor::ROTATION, &id, rotation)?;
        cx.write_given(&actor::SCALE, &id, scale)?;
        cx.write_given(&ROOT_MOTION, &id, root_motion)?;
        cx.write_given(&lod::POSE_EVERY, &id, pose_every)?;
        solid.map_or(Ok(()), |solid| super::ground::write_solid(cx, id, solid))?;
        state.map_or(Ok(()), |values| cx.set_state_values(id, values))?;
        behavior.map_or(Ok(()), |module| cx.set_behavior(id, module))
    })
}
