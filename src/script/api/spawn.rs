//! `sinew.actor`: making actors, updating their options and finding them.

use std::sync::Arc;

use mlua::{Table, Value};

use super::actor::{self, actor_object};
use super::class::{Args, read};
use super::clip::Axes;
use super::model;
use crate::animator::{ActorId, RootMotion};
use crate::error::{Error, Result};
use crate::script::Cx;
use crate::script::args::{Arg, Options, arg};
use crate::script::setup::Field;
use crate::world::ModelId;

const MODEL: Field<ActorId, ModelId> = Field {
    name: "model",
    get: |world, &id| Ok(world.actor(id)?.model()),
    set: |world, &id, model| world.set_model(id, model),
    default: None,
};
const ROOT_MOTION: Field<ActorId, Option<RootMotion>> = Field {
    name: "root_motion",
    get: |world, &id| Ok(world.actor(id)?.root_motion.as_deref().cloned()),
    set: |world, &id, options| world.actor_mut(id)?.set_root_motion(options),
    default: Some(|| None),
};

struct RootMotionOption(Option<RootMotion>);

impl Arg for RootMotionOption {
    fn read(value: &Value) -> Result<Self> {
        if let Value::Boolean(enabled) = value {
            return Ok(Self(enabled.then(RootMotion::default)));
        }
        let options = Options::new(value, "", &["node", "axes", "turn", "apply"])?;
        let axes = options.get::<Axes>("axes")?.map(|axes| axes.0);
        Ok(Self(Some(RootMotion {
            node: options.get("node")?,
            axes,
            turn: options.get("turn")?,
            apply: options.get("apply")?,
        })))
    }
}

/// The actor with this name. Set-up doesn't find one that it has yet to declare.
pub(super) fn find(cx: Cx<'_>, name: &str) -> Option<ActorId> {
    let found = cx.world().find(name);
    found.filter(|id| !cx.awaits_declaration(id))
}

pub(super) fn all(cx: Cx<'_>) -> Vec<ActorId> {
    let mut ids: Vec<ActorId> = cx.world().actors().map(|actor| actor.id()).collect();
    ids.retain(|id| !cx.awaits_declaration(id));
    ids
}

/// A `state` table. `at_run_time` is what its defaults do outside set-up: `"fill"` what is missing, or `"pin"` values.
pub(super) fn state(cx: Cx<'_>, owner: u64, defaults: &Value, at_run_time: &str) -> Result<Value> {
    let defaults: Option<Table> = arg(defaults, "state")?;
    cx.call_prelude("state", (owner, defaults, if cx.in_setup() { "setup" } else { at_run_time }))
}

pub(super) fn actor(cx: Cx<'_>, [first, second, ..]: &Args) -> Result<ActorId> {
    let (name, given) =
        if first.is_table() { (None, first) } else { (Some(arg::<Arc<str>>(first, "actor: the name")?), second) };
    if let (Some(name), true) = (&name, given.is_nil()) {
        let names = || all(cx).into_iter().filter_map(|id| Some(cx.world().actor(id).ok()?.name.clone()));
        return find(cx, name).ok_or_else(|| Error::unknown("actor", name, names()));
    }
    let options =
        Options::new(given, "actor", &["model", "position", "rotation", "scale", "root_motion", "behavior", "state"])?;
    let model = match options.raw("model") {
        Value::Nil => None,
        path @ Value::String(_) => Some(model::load(cx, &path, &Value::Nil)?),
        other => Some(read::<ModelId>(cx, &other, "actor: model")?),
    };
    let needs_model = || Error::new("actor: a new actor needs the option \"model\"");
    let name = match name {
        Some(name) => name,
        None => made_up_name(cx, model.ok_or_else(needs_model)?),
    };
    let known = cx.world().find(&name);
    if model.is_none() && find(cx, &name).is_none() {
        return Err(needs_model());
    }
    let id = match known {
        Some(id) => id,
        None => cx.world().spawn(&name, model.ok_or_else(needs_model)?)?,
    };
    if cx.in_setup() {
        declare(cx, id, &name, known.is_none())?;
    }
    let outcome = apply(cx, id, model, &options);
    if outcome.is_err() && known.is_none() {
        cx.remove_actor(id)?;
    }
    outcome.map(|()| id)
}

fn declare(cx: Cx<'_>, id: ActorId, name: &Arc<str>, made: bool) -> Result<()> {
    if made {
        let earlier =
            cx.setup.previous.borrow_mut().as_mut().and_then(|log| log.groups.swap_remove(&Some(name.clone())));
        cx.loads.kept.borrow_mut().revenants.extend(earlier.filter(|group| group.declared).map(|_| id));
    }
    cx.with_groups(&id, |group, previous| {
        if made {
            *group = Default::default();
        }
        group.declared |= made || previous.is_some_and(|previous| previous.declared);
    })
}

fn apply(cx: Cx<'_>, id: ActorId, model: Option<ModelId>, options: &Options<'_>) -> Result<()> {
    cx.objects.anchor(id, &actor_object(cx, id)?)?;
    cx.write_given(&MODEL, &id, model)?;
    cx.write_given(&actor::POSITION, &id, options.get("position")?)?;
    cx.write_given(&actor::ROTATION, &id, options.get("rotation")?)?;
    cx.write_given(&actor::SCALE, &id, options.get("scale")?)?;
    cx.write_given(&ROOT_MOTION, &id, options.get::<RootMotionOption>("root_motion")?.map(|option| option.0))?;
    if !options.raw("state").is_nil() {
        state(cx, id.0, &options.raw("state"), "pin")?;
    }
    options.get("behavior")?.map_or(Ok(()), |module| cx.give_behavior(id, module))
}

/// `mannequin#3` in set-up, the same on every load; `hero/torch#1` in a behavior; `mannequin+12` at run time.
fn made_up_name(cx: Cx<'_>, model: ModelId) -> Arc<str> {
    let model = cx.world().model_name(model).unwrap_or_default();
    let stem = model.rsplit_once('#').map_or_else(|| model.split('.').next().unwrap_or_default(), |(_, part)| part);
    if cx.in_setup() {
        let stem =
            cx.objects.behaving.borrow().as_ref().map_or_else(|| stem.to_owned(), |owner| format!("{owner}/{stem}"));
        let owner = cx.objects.behaving.borrow().clone();
        let mut log = cx.setup.log.borrow_mut();
        let count = log.groups.entry(owner).or_default().made_up.entry(stem.clone()).or_default();
        *count += 1;
        return format!("{stem}#{count}").into();
    }
    loop {
        let mut kept = cx.loads.kept.borrow_mut();
        kept.names_made_up += 1;
        let name = format!("{stem}+{}", kept.names_made_up);
        if cx.world().find(&name).is_none() {
            return name.into();
        }
    }
}
