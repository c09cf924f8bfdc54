//! `actor:hitbox`, and delivering its hits. Each option is also a writable member of the hitbox's object.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::DVec3;
use mlua::Value;
use sinew_core::animator::ActorId;
use sinew_core::asset::NodeCapsule;
use sinew_core::world::{self, HitboxId, HitboxOptions};
use sinew_stage::{Strike, World};

use super::actor::actor_object;
use super::class::{Args, Class, Member, alive, name, nil};
use super::hurtbox;
use super::node;
use super::objects::Tag;
use super::subscription::subscribe;
use crate::script::args::{Options, arg, text};
use crate::script::handlers::{Filter, Topic};
use crate::script::setup::{Field, Fields, Part, Subject};
use crate::script::{Cx, Error, Result};

const KEYS: &[&str] = &["node", "from", "to", "radius", "during", "enabled", "while_hidden", "through_walls"];

#[derive(Clone)]
pub(super) struct Hitbox {
    pub id: HitboxId,
    pub name: Arc<str>,
}

impl Subject for Hitbox {
    fn actor(&self) -> Option<ActorId> {
        Some(self.id.actor())
    }

    fn part(&self) -> Part {
        Part::Named("hitbox", self.name.clone())
    }
}

macro_rules! fields {
    ($($constant:ident: $option:ident: $type:ty;)*) => {$(
        const $constant: Field<Hitbox, Option<$type>> = Field {
            name: stringify!($option),
            get: |world, this| Ok(Clone::clone(&world.hitbox(this.id)?.options().$option)),
            set: |world, this, value| this.change(world, |options| options.$option = value),
            default: Some(|| None),
        };
    )*};
}
fields! {
    NODE: node: String;
    FROM: from: DVec3;
    TO: to: DVec3;
    RADIUS: radius: f64;
    DURING: during: String;
    WHILE_HIDDEN: while_hidden: bool;
    THROUGH_WALLS: through_walls: bool;
}
/// Disabling a hitbox forgets whom it has struck, so a reload must put that back too.
const ENABLED: Field<Hitbox, (Option<bool>, BTreeSet<ActorId>)> = Field {
    name: "enabled",
    get: |world, this| world.hitbox(this.id).map(|hitbox| (hitbox.options().enabled, hitbox.struck.clone())),
    set: |world, this, (enabled, struck)| {
        this.change(world, |options| options.enabled = enabled)?;
        world.hitbox_mut(this.id).map(|hitbox| hitbox.struck = struck)
    },
    default: Some(Default::default),
};
pub(super) const FIELDS: Fields<Hitbox> =
    &[&NODE, &FROM, &TO, &RADIUS, &DURING, &ENABLED, &WHILE_HIDDEN, &THROUGH_WALLS];

impl Class for Hitbox {
    const NAME: &'static str = "hitbox";
    const MEMBERS: &'static [Member<Self>] = &[
        name(),
        alive(),
        Member::ReadOnly("actor", |cx, this| actor_object(cx, this.id.actor())),
        Member::ReadOnly("open", |cx, this| Ok(Value::Boolean(cx.world().was_open(this.id)))),
        Member::Writable(
            "node",
            |cx, this| this.of_capsule(cx, |capsule| node::object(cx, this.id.actor(), capsule.node)),
            |cx, this, value| this.write(cx, "node", value),
        ),
        Member::Writable(
            "from",
            |cx, this| this.of_capsule(cx, |capsule| cx.vector(capsule.from)),
            |cx, this, value| this.write(cx, "from", value),
        ),
        Member::Writable(
            "to",
            |cx, this| this.of_capsule(cx, |capsule| cx.vector(capsule.to)),
            |cx, this, value| this.write(cx, "to", value),
        ),
        Member::Writable(
            "radius",
            |cx, this| this.of_capsule(cx, |capsule| Ok(Value::Number(capsule.radius))),
            |cx, this, value| this.write(cx, "radius", value),
        ),
        Member::Writable(
            "during",
            |cx, this| cx.pack(cx.read(&DURING, this)?),
            |cx, this, value| this.write(cx, "during", value),
        ),
        Member::Writable(
            "enabled",
            |cx, this| Ok(Value::Boolean(cx.world().hitbox(this.id)?.is_enabled())),
            |cx, this, value| this.write(cx, "enabled", value),
        ),
        Member::Writable(
            "while_hidden",
            |cx, this| cx.pack(cx.read(&WHILE_HIDDEN, this)?.unwrap_or(false)),
            |cx, this, value| this.write(cx, "while_hidden", value),
        ),
        Member::Writable(
            "through_walls",
            |cx, this| cx.pack(cx.read(&THROUGH_WALLS, this)?.unwrap_or(false)),
            |cx, this, value| this.write(cx, "through_walls", value),
        ),
        Member::Method("on_hit", 1, |cx, this, [function, ..]| {
            subscribe(cx, "on_hit", Some(Topic::Hitbox(this.id)), Filter::Everything, Some(this.id.actor()), function)
        }),
        Member::Method("remove", 0, |cx, this, _| {
            let id = this.id;
            cx.world().remove_hitbox(id)?;
            // A load that fails brings the hitbox back, so its handlers must last until the load commits.
            cx.run_or_defer(0, move |cx| {
                cx.end_topic(&Topic::Hitbox(id));
                Ok(())
            })
            .map(nil)
        }),
    ];

    fn label(&self, _: Cx<'_>) -> Option<Arc<str>> {
        Some(self.name.clone())
    }

    fn is_alive(&self, cx: Cx<'_>) -> bool {
        cx.world().hitbox(self.id).is_ok()
    }
}

impl Hitbox {
    fn of(hitbox: &world::Hitbox) -> Self {
        Self { id: hitbox.id(), name: hitbox.name().clone() }
    }

    fn object(self, cx: Cx<'_>) -> Result<Value> {
        cx.object(Tag::Hitbox.key(self.id.serial()), || self)
    }

    /// Reads a part of the capsule as fitted, or gives nil if the model has lost the node.
    fn of_capsule(&self, cx: Cx<'_>, read: impl FnOnce(NodeCapsule) -> Result<Value>) -> Result<Value> {
        let rig = cx.world().actor_mut(self.id.actor())?.rig().clone();
        let capsule = cx.world().hitbox(self.id)?.capsule(&rig);
        capsule.map_or(Ok(Value::Nil), read)
    }

    fn change(&self, world: &mut World, change: impl FnOnce(&mut HitboxOptions)) -> sinew_core::Result<()> {
        let mut options = world.hitbox(self.id)?.options().clone();
        change(&mut options);
        world.set_hitbox(self.id.actor(), &self.name, &options).map(drop)
    }

    fn write(&self, cx: Cx<'_>, key: &str, value: &Value) -> Result<()> {
        let before = cx.world().hitbox(self.id)?.clone();
        let mut options = before.options().clone();
        read_option(cx, self.id.actor(), key, value, &mut options)?;
        cx.world().set_hitbox(self.id.actor(), &self.name, &options)?;
        self.log(cx, key, &before, &options)
    }

    /// In set-up, logs that one option was just written. `before` is the hitbox as it was.
    fn log(&self, cx: Cx<'_>, key: &str, before: &world::Hitbox, new: &HitboxOptions) -> Result<()> {
        let old = before.options();
        match key {
            _ if !cx.in_setup() => Ok(()),
            "node" => cx.log_write(&NODE, self, old.node.clone(), new.node.clone()),
            "from" => cx.log_write(&FROM, self, old.from, new.from),
            "to" => cx.log_write(&TO, self, old.to, new.to),
            "radius" => cx.log_write(&RADIUS, self, old.radius, new.radius),
            "during" => cx.log_write(&DURING, self, old.during.clone(), new.during.clone()),
            "while_hidden" => cx.log_write(&WHILE_HIDDEN, self, old.while_hidden, new.while_hidden),
            "through_walls" => cx.log_write(&THROUGH_WALLS, self, old.through_walls, new.through_walls),
            _ => cx.log_write(&ENABLED, self, (old.enabled, before.struck.clone()), new.enabled),
        }
    }
}

fn read_option(cx: Cx<'_>, actor: ActorId, key: &str, value: &Value, into: &mut HitboxOptions) -> Result<()> {
    match key {
        "node" => into.node = hurtbox::read_node(cx, actor, value)?,
        "from" => into.from = arg(value, key)?,
        "to" => into.to = arg(value, key)?,
        "radius" => into.radius = arg(value, key)?,
        "during" => into.during = arg::<Option<String>>(value, key)?.inspect(|name| cx.note_interval_name(name)),
        "while_hidden" => into.while_hidden = arg(value, key)?,
        "through_walls" => into.through_walls = arg(value, key)?,
        _ => into.enabled = arg(value, key)?,
    }
    Ok(())
}

pub(super) fn declare(cx: Cx<'_>, actor: ActorId, [name, given, ..]: &Args) -> Result<Value> {
    let name = text(name, "hitbox: the name")?;
    let known = cx.world().actor(actor)?.find_hitbox(name).cloned();
    let declared = known.as_ref().filter(|known| !cx.awaits_declaration(&Hitbox::of(known)));
    if given.is_nil() {
        let Some(hitbox) = declared else {
            let world = cx.world();
            let others = world.actor(actor)?.hitboxes().iter().map(world::Hitbox::name);
            return Err(Error::unknown("hitbox", name, others.filter(|other| ***other != *name)));
        };
        return Hitbox::of(hitbox).object(cx);
    }

    // A load's first declaration writes every option, since what the last load gave may not suit the new node.
    let given = Options::new(given, "hitbox", KEYS)?;
    let written = KEYS.iter().filter(|key| declared.is_none() || !given.raw(key).is_nil());
    let mut options = declared.map(|hitbox| hitbox.options().clone()).unwrap_or_default();
    for key in written.clone() {
        read_option(cx, actor, key, &given.raw(key), &mut options).map_err(|error| error.during("hitbox"))?;
    }
    let id = cx.world().set_hitbox(actor, name, &options).map_err(|error| error.during("hitbox"))?;
    let after = cx.world().hitbox(id)?.clone();
    let this = Hitbox::of(&after);
    for key in written {
        this.log(cx, key, known.as_ref().unwrap_or(&after), &options)?;
    }
    cx.declare(&this, known.is_none(), |world, this| world.remove_hitbox(this.id))?;
    this.object(cx)
}

/// Calls the handlers of the tick's hits, in time order. A hit is skipped if an earlier handler has removed its hitbox
/// or its victim. Returns whether any hit had handlers.
pub(in crate::script) fn deliver_hits(cx: Cx<'_>) -> Result<bool> {
    let is_heard = |strike: &&Strike| cx.handlers_of(&Topic::Hitbox(strike.hitbox)).is_some();
    let heard: Vec<Strike> = cx.world().strikes().iter().filter(is_heard).cloned().collect();
    for strike in &heard {
        let node = cx.world().find_node(strike.actor, &strike.node);
        let hitbox = cx.world().hitbox(strike.hitbox).map(Hitbox::of);
        let (Some(node), Ok(hitbox)) = (node, hitbox) else { continue };
        let hit = cx.lua.create_table_from([
            ("actor", actor_object(cx, strike.actor)?),
            ("node", node::object(cx, strike.actor, node)?),
            ("point", cx.vector(strike.point)?),
            ("normal", cx.vector(strike.normal)?),
            ("velocity", cx.vector(strike.velocity)?),
            ("hitbox", hitbox.object(cx)?),
        ])?;
        cx.run_handlers(&Topic::Hitbox(strike.hitbox), &Value::Table(hit))?;
    }
    Ok(!heard.is_empty())
}
