//! The global `sinew`.

use mlua::{Function, Table, Value};
use sinew_core::error::ensure;
use sinew_stage::Drawing;

use super::actor::actor_object;
use super::class::{Args, Member, names, namespace, nil};
use super::subscription::{subscribe, task};
use super::{beside_caller, block, camera, draw, ground, input, model, spawn};
use crate::script::args::{arg, count_read, text};
use crate::script::handlers::{Filter, Topic};
use crate::script::setup::{Field, Fields};
use crate::script::{Cx, Error, Request, Result};

const TIME_SCALE: Field<(), f64> = Field {
    name: "time_scale",
    get: |world, ()| Ok(world.time_scale()),
    set: |world, (), time_scale| world.set_time_scale(time_scale),
    default: Some(|| 1.0),
};
pub(super) const FIELDS: Fields<()> = &[&TIME_SCALE, &ground::FLOOR, &super::lod::LOD];

/// Features that users look for in `sinew` or in a module of that name, each with where it is.
const ELSEWHERE: &[(&str, &str)] = &[
    ("machine", "require(\"sinew.machine\")(actor, { … })"),
    ("feet", "require(\"sinew.feet\")(actor)"),
    ("stride", "actor:stride {}"),
    ("controller", "actor:controller {}"),
    ("hurtbox", "actor:hurtbox {}"),
    ("hitbox", "actor:hitbox(name, { … })"),
    ("ik", "actor:ik(name, { … })"),
    ("aim", "actor:aim(name, { … })"),
    ("spring", "actor:spring(name, { … })"),
];

/// What to write in place of `require("sinew.<name>")`, if `name` is a feature that is no module.
pub(in crate::script) fn instead_of_module(name: &str) -> Option<String> {
    let elsewhere = ELSEWHERE.iter().find(|(feature, _)| *feature == name).map(|&(_, instead)| instead.to_owned());
    elsewhere.or_else(|| names(MEMBERS).any(|member| member == name).then(|| format!("sinew.{name}")))
}

pub(super) fn table(cx: Cx<'_>) -> Result<Table> {
    namespace(cx, "sinew", MEMBERS, ELSEWHERE)
}

pub(super) const MEMBERS: &[Member<()>] = &[
    Member::ReadOnly("time", |cx, ()| Ok(Value::Number(cx.world().time()))),
    Member::ReadOnly("tick", |cx, ()| Ok(Value::Integer(cx.world().tick_count() as i64))),
    Member::ReadOnly("dt", |cx, ()| Ok(Value::Number(cx.dt.get()))),
    Member::Writable(
        "time_scale",
        |cx, ()| cx.pack(cx.read(&TIME_SCALE, &())?),
        |cx, (), value| cx.write(&TIME_SCALE, &(), arg(value, "time_scale")?),
    ),
    Member::ReadOnly("reloads", |cx, ()| cx.pack(cx.loads.reloads.get())),
    Member::Always("input", |cx, ()| cx.pack(namespace(cx, "sinew.input", input::MEMBERS, &[])?)),
    Member::Always("draw", |cx, ()| cx.pack(namespace(cx, "sinew.draw", draw::MEMBERS, &[])?)),
    Member::Always("camera", |cx, ()| camera::object(cx)),
    Member::Method("model", 2, |cx, (), [path, options, ..]| model::object(cx, model::load(cx, path, options)?)),
    Member::Method("actor", 2, |cx, (), arguments| actor_object(cx, spawn::actor(cx, arguments)?)),
    Member::Method("sound", 1, super::sound::load),
    Member::Method("find", 1, |cx, (), [name, ..]| {
        cx.find_actor(text(name, "find")?).map_or(Ok(Value::Nil), |id| actor_object(cx, id))
    }),
    Member::Method("actors", 0, |cx, (), _| cx.sequence(cx.all_actors().into_iter().map(|id| actor_object(cx, id)))),
    Member::Method("state", 1, |cx, (), [defaults, ..]| cx.state(None, arg(defaults, "state")?)),
    Member::Method("slots_file", 1, |cx, (), [path, ..]| {
        cx.name_slots_file(&beside_caller(cx.lua, &arg::<String>(path, "slots_file")?)).map(nil)
    }),
    Member::Method("on_update", 1, |cx, (), [function, ..]| {
        subscribe(cx, "on_update", Some(Topic::Update), Filter::Everything, None, function)
    }),
    Member::Method("task", 1, |cx, (), [function, ..]| task(cx, None, function)),
    Member::Prelude("wait", "wait"),
    Member::Prelude("wait_until", "wait_until"),
    Member::Method("on", 2, |cx, (), [name, function, ..]| {
        subscribe(
            cx,
            "on",
            Some(Topic::Signal(arg(name, "on: the signal's name")?)),
            Filter::Everything,
            None,
            function,
        )
    }),
    Member::Method("emit", 2, |cx, (), [name, data, more, _]| {
        ensure!(more.is_nil(), "emit: a signal carries one value; put several in a table");
        let name: std::sync::Arc<str> = arg(name, "emit: the signal's name")?;
        cx.note_signal(&name, None);
        cx.tell_signal_listener(&name, data);
        cx.run_handlers(&Topic::Signal(name), data).map(nil)
    }),
    Member::Method("live", 1, |cx, (), [function, ..]| {
        cx.as_live(|| cx.vm().call(&arg::<Function>(function, "live")?, ()))
    }),
    Member::Method("expect", 4, expect),
    Member::Method("restart", 0, |cx, (), _| {
        ensure!(!cx.is_loading(), "restart: in set-up it would never end; call it from a handler or a task");
        cx.records.borrow_mut().request.get_or_insert(Request::Restart);
        Ok(Value::Nil)
    }),
    Member::Method("quit", 1, quit),
    Member::Method("lod", 1, super::lod::declare),
    Member::Method("box", 2, block::declare),
    Member::Writable(
        "floor",
        |cx, ()| cx.pack(cx.read(&ground::FLOOR, &())?),
        |cx, (), value| cx.write(&ground::FLOOR, &(), arg(value, "floor")?),
    ),
    Member::Triple("raycast", 4, ground::raycast),
    Member::Triple("sweep", 4, ground::sweep),
    Member::Method("overlap", 3, ground::overlap),
    Member::Method("watch", 2, |cx, (), [name, value, ..]| {
        let watch = Drawing::Watch { name: arg(name, "watch: the name")?, value: arg(value, "watch: the value")? };
        Ok(cx.world().draw(watch).map(nil)?)
    }),
];

/// `sinew.expect`: returns `name` if it is in a list or among a table's keys. Otherwise fails with the same "no … named
/// …" error as the built-in API.
fn expect(cx: Cx<'_>, (): &(), [name, choices, kind, context]: &Args) -> Result<Value> {
    let choices: Table = arg(choices, "expect: the choices")?;
    let listed = choices.raw_len() > 0;
    let found = match listed {
        true => choices.sequence_values::<Value>().any(|choice| choice.is_ok_and(|choice| choice == *name)),
        false => !choices.raw_get::<Value>(name)?.is_nil(),
    };
    if found {
        return Ok(name.clone());
    }
    let names = cx
        .vm()
        .entries(&choices)?
        .into_iter()
        .filter_map(|(key, value)| if listed { value } else { key }.to_string().ok())
        .take_while(|name| count_read(name.len()).is_ok())
        .collect::<Vec<_>>();
    let (kind, context) =
        (arg::<String>(kind, "expect: the kind")?, arg::<Option<String>>(context, "expect: the context")?);
    Err(Error::unknown(&kind, &name.to_string()?, names).during(context.unwrap_or_default()))
}

fn quit(cx: Cx<'_>, (): &(), [code, ..]: &Args) -> Result<Value> {
    let code = arg::<Option<usize>>(code, "quit")?.unwrap_or(0);
    ensure!(code <= 255, "quit: an exit code is from 0 to 255, not {code}");
    cx.records.borrow_mut().request = Some(Request::Quit(code as u8));
    Ok(Value::Nil)
}
