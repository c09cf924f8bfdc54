//! `actor:ik`, `aim` and `spring`. An option is a writable member, and a declaration writes those that it is given.

use std::sync::Arc;

use glam::{DQuat, DVec3};
use mlua::Value;

use super::actor::actor_object;
use super::class::{Args, Class, Member, alive, handle, living, name, nil};
use super::clip::each;
use super::node::{self, Node};
use super::objects::Tag;
use crate::animator::{ActorId, Amount};
use crate::asset::NodeKey;
use crate::error::{Error, Result};
use crate::script::Cx;
use crate::script::args::{Arg, Options, arg, expected, read_text};
use crate::script::setup::{Field, Part, Subject};
use crate::script::vm::caller;
use crate::world::{Anchor, ModifierId, ModifierKind, Settings, Sphere};

#[derive(Clone)]
struct Handle {
    id: ModifierId,
    kind: ModifierKind,
    name: Arc<str>,
}

impl Subject for Handle {
    fn actor(&self) -> Option<ActorId> {
        Some(self.id.actor)
    }

    fn part(&self) -> Part {
        Part::Named("modifier", self.kind.key(&self.name))
    }
}

macro_rules! fields {
    ($($field:ident: $kind:ty = $setting:ident, $default:expr;)*) => {$(
        const $field: Field<Handle, $kind> = Field {
            name: stringify!($setting),
            get: |world, this| Ok(Clone::clone(&world.modifier(this.id)?.settings.$setting)),
            set: |world, this, value| world.modifier_mut(this.id).map(|modifier| modifier.settings.$setting = value),
            default: $default,
        };
    )*};
}

// Every first declaration in a load writes the node and the joints, so they need no default.
fields! {
    NODE: NodeKey = node, None;
    JOINTS: Option<usize> = joints, None;
    WEIGHT: Amount = weight, Some(|| Amount::Number(1.0));
    TARGET: Option<Anchor> = target, Some(|| None);
    POLE: Option<Anchor> = pole, Some(|| None);
    ROTATION: Option<DQuat> = rotation, Some(|| None);
    FORWARD: DVec3 = forward, Some(|| DVec3::Z);
    LIMIT: Option<f64> = limit, Some(|| None);
    STIFFNESS: f64 = stiffness, Some(|| Settings::STIFFNESS);
    DAMPING: f64 = damping, Some(|| Settings::DAMPING);
    GRAVITY: DVec3 = gravity, Some(|| DVec3::ZERO);
    COLLIDERS: Vec<Sphere> = colliders, Some(Vec::new);
}

impl Handle {
    fn write(&self, cx: Cx<'_>, option: &str, value: &Value) -> Result<()> {
        let actor = self.id.actor;
        match option {
            "tip" | "node" | "root" => cx.write(&NODE, self, own_node(cx, actor, value, option)?),
            "joints" => cx.write(&JOINTS, self, arg(value, option)?),
            "weight" => {
                let weight: Amount = arg(value, option)?;
                weight.check(&cx.world().actor_mut(actor)?.model)?;
                cx.write(&WEIGHT, self, weight)
            }
            "target" => cx.write(&TARGET, self, read_anchor(cx, value, option)?),
            "pole" => cx.write(&POLE, self, read_anchor(cx, value, option)?),
            "rotation" => cx.write(&ROTATION, self, arg(value, option)?),
            "forward" => cx.write(&FORWARD, self, arg(value, option)?),
            "limit" => cx.write(&LIMIT, self, arg(value, option)?),
            "stiffness" => cx.write(&STIFFNESS, self, arg(value, option)?),
            "damping" => cx.write(&DAMPING, self, arg(value, option)?),
            "gravity" if value.is_number() || value.is_integer() => {
                cx.write(&GRAVITY, self, DVec3::new(0.0, -arg::<f64>(value, option)?, 0.0))
            }
            "gravity" => cx.write(&GRAVITY, self, arg(value, option)?),
            _ => cx.write(&COLLIDERS, self, read_colliders(cx, actor, value).map_err(|error| error.during(option))?),
        }
    }

    /// Writes an option whose value may not fit the others, and takes that back if it doesn't.
    fn write_checked(&self, cx: Cx<'_>, option: &str, value: &Value) -> Result<()> {
        let before = cx.world().modifier(self.id)?.settings.clone();
        self.write(cx, option, value).and_then(|()| cx.world().check_modifier(self.id)).or_else(|error| {
            cx.world().revert_modifier(self.id, Some(before))?;
            Err(error)
        })
    }

    fn node(&self, cx: Cx<'_>) -> Result<Value> {
        node_value(cx, self.id.actor, &cx.read(&NODE, self)?)
    }

    fn anchor(&self, cx: Cx<'_>, field: &Field<Self, Option<Anchor>>) -> Result<Value> {
        match cx.read(field, self)? {
            None => Ok(Value::Nil),
            Some(Anchor::Point(point)) => cx.vector(point),
            Some(Anchor::Node(actor, key)) => node_value(cx, actor, &key),
        }
    }

    fn colliders(&self, cx: Cx<'_>) -> Result<Value> {
        let mut spheres = cx.read(&COLLIDERS, self)?;
        spheres.retain(|sphere| cx.world().find_node(sphere.actor, &sphere.node).is_some());
        cx.sequence(spheres.iter().map(|sphere| {
            cx.pack(cx.lua.create_table_from([
                ("node", node_value(cx, sphere.actor, &sphere.node)?),
                ("radius", Value::Number(sphere.radius)),
                ("offset", cx.vector(sphere.offset)?),
            ])?)
        }))
    }
}

/// A node's object, or nil if it is gone.
fn node_value(cx: Cx<'_>, actor: ActorId, key: &NodeKey) -> Result<Value> {
    let index = cx.world().actor_mut(actor).ok().and_then(|actor| key.index(&actor.model.rig));
    index.map_or(Ok(Value::Nil), |index| node::object(cx, actor, index))
}

/// A node object of any actor, or the name of one of this actor's.
fn any_node(cx: Cx<'_>, actor: ActorId, value: &Value, what: &str) -> Result<(ActorId, NodeKey)> {
    if let Some(node) = handle::<Node>(value) {
        return Ok(living(cx, &node).map_err(|error| error.during(what))?.key());
    }
    let path = node::path(value, what)?;
    Ok((actor, cx.world().actor_mut(actor)?.model.rig.node(&path).map_err(|error| error.during(what))?))
}

fn own_node(cx: Cx<'_>, actor: ActorId, value: &Value, what: &str) -> Result<NodeKey> {
    let (owner, key) = any_node(cx, actor, value, what)?;
    crate::error::ensure!(owner == actor, "{what}: \"{}\" is a node of another actor", key.name());
    Ok(key)
}

fn read_anchor(cx: Cx<'_>, value: &Value, what: &str) -> Result<Option<Anchor>> {
    if value.is_nil() {
        return Ok(None);
    }
    let anchor = match crate::script::math::Vector::read(value) {
        Some(_) => DVec3::read(value).map(Anchor::Point),
        None => match handle::<Node>(value) {
            Some(node) => living(cx, &node).map(Node::key).map(|(actor, key)| Anchor::Node(actor, key)),
            None => Err(expected("a position or a node", value)),
        },
    };
    anchor.map(Some).map_err(|error| error.during(what))
}

fn read_colliders(cx: Cx<'_>, actor: ActorId, list: &Value) -> Result<Vec<Sphere>> {
    if list.is_nil() {
        return Ok(Vec::new());
    }
    each(list, |item| {
        let options = Options::new(item, "", &["node", "radius", "offset"])?;
        let (actor, node) = any_node(cx, actor, &options.raw("node"), "node")?;
        Ok(Sphere {
            actor,
            node,
            radius: options.require("radius")?,
            offset: options.get("offset")?.unwrap_or_default(),
        })
    })
}

/// A kind of modifier, as a type that scripts see.
pub(super) trait Kind: Class {
    const KIND: ModifierKind;
    const OPTIONS: &'static [&'static str];

    fn object(cx: Cx<'_>, id: ModifierId, name: Arc<str>) -> Result<Value>;
}

macro_rules! kind {
    ($class:ident, $noun:literal, { $($option:literal: $write:ident, $read:expr;)* } $($more:expr)?) => {
        #[derive(Clone)]
        pub(super) struct $class(Handle);

        impl Kind for $class {
            const KIND: ModifierKind = ModifierKind::$class;
            const OPTIONS: &'static [&'static str] = &[$($option,)* "weight"];

            fn object(cx: Cx<'_>, id: ModifierId, name: Arc<str>) -> Result<Value> {
                cx.object(Tag::Modifier.key(id.serial), || Self(Handle { id, kind: Self::KIND, name }))
            }
        }

        impl Class for $class {
            const NAME: &'static str = $noun;
            const MEMBERS: &'static [Member<Self>] = &[
                name(),
                alive(),
                Member::ReadOnly("actor", |cx, this| actor_object(cx, this.0.id.actor)),
                $(Member::Writable($option, $read, |cx, this, value| this.0.$write(cx, $option, value)),)*
                Member::Writable(
                    "weight",
                    |cx, this| cx.world().modifier_weight(this.0.id).map(Value::Number),
                    |cx, this, value| this.0.write(cx, "weight", value),
                ),
                Member::Method("remove", 0, |cx, this, _| cx.world().remove_modifier(this.0.id).map(nil)),
                $($more)?
            ];

            fn label(&self, _: Cx<'_>) -> Option<Arc<str>> {
                Some(self.0.name.clone())
            }

            fn is_alive(&self, cx: Cx<'_>) -> bool {
                cx.world().modifier(self.0.id).is_ok()
            }
        }
    };
}

kind!(Ik, "ik", {
    "tip": write_checked, |cx, this| this.0.node(cx);
    "joints": write_checked, |cx, this| cx.pack(cx.read(&JOINTS, &this.0)?.unwrap_or(this.0.kind.default_joints()));
    "target": write, |cx, this| this.0.anchor(cx, &TARGET);
    "pole": write, |cx, this| this.0.anchor(cx, &POLE);
    "rotation": write, |cx, this| cx.read(&ROTATION, &this.0)?.map_or(Ok(Value::Nil), |rotation| cx.vector(rotation));
});

kind!(Aim, "aim", {
    "node": write_checked, |cx, this| this.0.node(cx);
    "joints": write_checked, |cx, this| cx.pack(cx.read(&JOINTS, &this.0)?.unwrap_or(this.0.kind.default_joints()));
    "forward": write_checked, |cx, this| cx.vector(cx.read(&FORWARD, &this.0)?);
    "target": write, |cx, this| this.0.anchor(cx, &TARGET);
    "limit": write_checked, |cx, this| cx.pack(cx.read(&LIMIT, &this.0)?);
});

kind!(Spring, "spring", {
    "root": write, |cx, this| this.0.node(cx);
    "stiffness": write_checked, |cx, this| cx.pack(cx.read(&STIFFNESS, &this.0)?);
    "damping": write_checked, |cx, this| cx.pack(cx.read(&DAMPING, &this.0)?);
    "gravity": write, |cx, this| cx.vector(cx.read(&GRAVITY, &this.0)?);
    "colliders": write_checked, |cx, this| this.0.colliders(cx);
} Member::Method("reset", 0, |cx, this, _| {
    cx.call_once(&this.0, "reset", (), |world| world.reset_spring(this.0.id)).map(nil)
}));

pub(super) fn declare<K: Kind>(cx: Cx<'_>, actor: ActorId, [name, given, ..]: &Args) -> Result<Value> {
    let (kind, noun) = (K::KIND, K::NAME);
    let name = read_text(name).map_err(|error| error.during(format_args!("{noun}: the name")))?;
    let found = cx.world().actor(actor)?.modifier(kind, name).map(|known| (known.id, known.name.clone()));
    let known = found.map(|(id, name)| Handle { id, kind, name });
    let is_declared = known.as_ref().is_some_and(|known| !cx.awaits_declaration(known));
    if given.is_nil() {
        let Some(Handle { id, name, .. }) = known.filter(|_| is_declared) else {
            let world = cx.world();
            let others = world.actor(actor)?.modifiers().iter().filter(|other| other.kind == kind);
            return Err(Error::unknown(noun, name, others.map(|other| &other.name).filter(|other| ***other != *name)));
        };
        return K::object(cx, id, name);
    }
    let options = Options::new(given, noun, K::OPTIONS)?;
    let node = options.raw(kind.node_option());
    crate::error::ensure!(is_declared || !node.is_nil(), "{noun}: the option \"{}\" is missing", kind.node_option());
    let before =
        known.as_ref().map(|known| cx.world().modifier(known.id).map(|old| old.settings.clone())).transpose()?;
    let this = match known {
        Some(known) => known,
        None => {
            let node = own_node(cx, actor, &node, kind.node_option()).map_err(|error| error.during(noun))?;
            Handle { id: cx.world().add_modifier(actor, kind, name, node)?, kind, name: (*name).into() }
        }
    };
    let write_all = || {
        cx.write_given(&JOINTS, &this, (!is_declared).then_some(None))?;
        let mut given = K::OPTIONS.iter().map(|option| (option, options.raw(option))).filter(|given| !given.1.is_nil());
        given.try_for_each(|(option, value)| this.write(cx, option, &value))?;
        cx.world().check_modifier(this.id)
    };
    if let Err(error) = write_all() {
        cx.world().revert_modifier(this.id, before)?;
        return Err(error.during(noun));
    }
    cx.declare(&this, before.is_none(), |world, this| world.remove_modifier(this.id))?;
    if !is_declared {
        cx.world().modifier_mut(this.id)?.source = caller(cx.lua);
    }
    K::object(cx, this.id, this.name)
}
