//! `actor:hurtbox`.

use mlua::Value;
use sinew_core::animator::ActorId;
use sinew_core::asset::NodeCapsule;
use sinew_core::error::ensure;
use sinew_core::world::{self, CapsuleOptions, HurtboxOptions};
use sinew_stage::World;

use super::actor::actor_object;
use super::class::{Args, Class, Member, alive, nil};
use super::clip::{each, items};
use super::node;
use super::objects::Tag;
use crate::script::args::{Options, arg};
use crate::script::setup::{Field, Fields, Part, Subject};
use crate::script::{Cx, Result};

#[derive(Clone)]
pub(super) struct Hurtbox(pub ActorId);

impl Subject for Hurtbox {
    fn actor(&self) -> Option<ActorId> {
        Some(self.0)
    }

    fn part(&self) -> Part {
        Part::Named("hurtbox", "".into())
    }
}

const CAPSULES: Field<Hurtbox, Option<Vec<CapsuleOptions>>> = Field {
    name: "capsules",
    get: |world, this| Ok(this.get(world)?.options().capsules),
    set: |world, this, capsules| {
        let options = this.get(world)?.options();
        world.set_hurtbox(this.0, &HurtboxOptions { capsules, ..options })
    },
    default: Some(|| None),
};
const ENABLED: Field<Hurtbox, bool> = Field {
    name: "enabled",
    get: |world, this| Ok(this.get(world)?.enabled),
    set: |world, this, enabled| this.get(world).map(|hurtbox| hurtbox.enabled = enabled),
    default: Some(|| true),
};
const WHILE_HIDDEN: Field<Hurtbox, bool> = Field {
    name: "while_hidden",
    get: |world, this| Ok(this.get(world)?.while_hidden),
    set: |world, this, while_hidden| this.get(world).map(|hurtbox| hurtbox.while_hidden = while_hidden),
    default: Some(|| false),
};
pub(super) const FIELDS: Fields<Hurtbox> = &[&CAPSULES, &ENABLED, &WHILE_HIDDEN];

impl Hurtbox {
    fn get<'a>(&self, world: &'a mut World) -> sinew_core::Result<&'a mut world::Hurtbox> {
        world.actor_mut(self.0)?.hurtbox_mut().ok_or_else(|| sinew_core::Error::new("the hurtbox has been removed"))
    }

    fn capsules(&self, cx: Cx<'_>) -> Result<Value> {
        let rig = cx.world().actor_mut(self.0)?.rig().clone();
        let capsules = self.get(&mut cx.world())?.capsules(&rig);
        cx.sequence(capsules.iter().map(|&NodeCapsule { node, from, to, radius }| {
            cx.pack(cx.lua.create_table_from([
                ("node", node::object(cx, self.0, node)?),
                ("from", cx.vector(from)?),
                ("to", cx.vector(to)?),
                ("radius", Value::Number(radius)),
            ])?)
        }))
    }
}

impl Class for Hurtbox {
    const NAME: &'static str = "hurtbox";
    const KEY_HINTS: &'static [(&'static str, &'static str)] = &[("on_hit", "the on_hit of the attacker's hitbox")];
    const MEMBERS: &'static [Member<Self>] = &[
        alive(),
        Member::ReadOnly("actor", |cx, this| actor_object(cx, this.0)),
        Member::Writable(
            "capsules",
            |cx, this| this.capsules(cx),
            |cx, this, list| cx.write(&CAPSULES, this, read_capsules(cx, this.0, list)?),
        ),
        Member::Writable(
            "enabled",
            |cx, this| cx.pack(cx.read(&ENABLED, this)?),
            |cx, this, value| cx.write(&ENABLED, this, arg(value, "enabled")?),
        ),
        Member::Writable(
            "while_hidden",
            |cx, this| cx.pack(cx.read(&WHILE_HIDDEN, this)?),
            |cx, this, value| cx.write(&WHILE_HIDDEN, this, arg(value, "while_hidden")?),
        ),
        Member::Method("remove", 0, |cx, this, _| Ok(cx.world().remove_hurtbox(this.0).map(nil)?)),
    ];

    fn is_alive(&self, cx: Cx<'_>) -> bool {
        cx.world().actor(self.0).is_ok_and(|actor| actor.hurtbox().is_some())
    }
}

/// Reads the option `node`, which is a name or one of `actor`'s own nodes.
pub(super) fn read_node(cx: Cx<'_>, actor: ActorId, value: &Value) -> Result<Option<String>> {
    node::check_owner(cx, actor, value, "node")?;
    (!value.is_nil()).then(|| node::path(value, "node")).transpose()
}

/// Reads a table of a capsule's options, or just its node.
fn read_capsule(cx: Cx<'_>, actor: ActorId, item: &Value) -> Result<CapsuleOptions> {
    if !item.is_table() {
        return Ok(CapsuleOptions { node: read_node(cx, actor, item)?, ..CapsuleOptions::default() });
    }
    let options = Options::new(item, "", &["node", "from", "to", "radius"])?;
    let node = read_node(cx, actor, &options.raw("node"))?;
    Ok(CapsuleOptions { node, from: options.get("from")?, to: options.get("to")?, radius: options.get("radius")? })
}

fn read_capsules(cx: Cx<'_>, actor: ActorId, list: &Value) -> Result<Option<Vec<CapsuleOptions>>> {
    let read = || each(list, |item| read_capsule(cx, actor, item)).map_err(|error| error.during("capsules"));
    (!list.is_nil()).then(read).transpose()
}

pub(super) fn declare(cx: Cx<'_>, actor: ActorId, [given, ..]: &Args) -> Result<Value> {
    let this = Hurtbox(actor);
    let exists = this.is_alive(cx);
    if given.is_nil() {
        let is_declared = exists && !cx.awaits_declaration(&this);
        ensure!(is_declared, "\"{}\" has no hurtbox; declare one with hurtbox {{}}", cx.world().actor(actor)?.name());
    } else {
        let options = Options::with_items(given, "hurtbox", &["capsules", "enabled", "while_hidden"])?;
        let (enabled, while_hidden) = (options.get("enabled")?, options.get("while_hidden")?);
        update(cx, &this, exists, &options, enabled).map_err(|error| error.during("hurtbox"))?;
        cx.write_given(&WHILE_HIDDEN, &this, while_hidden)?;
    }
    cx.object(Tag::Hurtbox.key(actor.to_bits()), || this)
}

fn update(cx: Cx<'_>, this: &Hurtbox, exists: bool, options: &Options<'_>, enabled: Option<bool>) -> Result<()> {
    let mut capsules = read_capsules(cx, this.0, &options.raw("capsules"))?;
    if !options.items().is_empty() {
        ensure!(capsules.is_none(), "list the capsules either in the table itself or under \"capsules\", not both");
        capsules = Some(items(options.items(), |item| read_capsule(cx, this.0, item))?);
    }
    if !exists {
        cx.world().set_hurtbox(this.0, &HurtboxOptions { capsules: capsules.clone(), ..HurtboxOptions::default() })?;
    }
    cx.write_given(&CAPSULES, this, capsules.map(Some))?;
    cx.write_given(&ENABLED, this, enabled)?;
    cx.declare(this, !exists, |world, this| world.remove_hurtbox(this.0))
}
