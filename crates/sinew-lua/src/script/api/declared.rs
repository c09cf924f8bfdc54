//! `model:blend`, `model:slot` and `model:component`.

use std::sync::Arc;

use glam::DVec2;
use mlua::Value;
use sinew_core::asset::{self, BlendBy, BlendChild, BlendOptions, Declaration, Model, SlotBinding, SlotOptions};
use sinew_core::error::bail;
use sinew_core::world::ModelId;

use super::class::{Args, Class, Member, alive, handle, name};
use super::clip::{Clip, SPACES, Span, by_name, items};
use super::database::Database;
use super::node::NodePath;
use crate::script::args::{Arg, Options, arg, expected};
use crate::script::math::to_value;
use crate::script::vm::caller;
use crate::script::{Cx, Error, Result};

/// Defines the Lua type for one kind of declaration. It takes an iterator over a model's declarations of that kind, and
/// a test for whether a model has a given name.
macro_rules! declared {
    ($type:ident, $noun:literal, $needs:literal, |$model:ident| $names:expr, $has:expr, [$($member:expr),*]) => {
        #[derive(Clone)]
        pub(super) struct $type {
            model: ModelId,
            pub name: Arc<str>,
        }

        impl $type {
            fn names($model: &Model) -> impl Iterator<Item = &str> {
                $names
            }

            fn fetch(cx: Cx<'_>, id: ModelId, name: Arc<str>) -> Result<Value> {
                let this = Self { model: id, name };
                if !this.is_alive(cx) {
                    let error = Error::unknown($noun, &this.name, Self::names(cx.world().model(id)?));
                    bail!("{} (to declare a {}, give it {})", error.cause(), $noun, $needs);
                }
                cx.object(&*format!("{} {} {}", $noun, id.index(), this.name), || this)
            }
        }

        impl Class for $type {
            const NAME: &'static str = $noun;
            const MEMBERS: &'static [Member<Self>] = &[name(), alive(), $($member),*];

            fn label(&self, _: Cx<'_>) -> Option<Arc<str>> {
                Some(self.name.clone())
            }

            fn is_alive(&self, cx: Cx<'_>) -> bool {
                cx.world().model(self.model).is_ok_and(|model| $has(model, &self.name))
            }
        }
    };
}

declared!(Blend, "blend", "options", |model| model.blends().map(|blend| &*blend.name), Model::has_blend, []);
declared!(
    Component,
    "component",
    "fields",
    |model| model.fields.iter().map(|field| field.component.as_str()),
    |model: &Model, name: &str| Component::names(model).any(|other| other == name),
    []
);
declared!(
    Slot,
    "slot",
    "options, even {}",
    |model| model.slots.iter().map(|slot| &*slot.name),
    |model: &Model, name: &str| model.find_slot(name).is_some(),
    [
        Member::ReadOnly("default", |cx, this| this.number(cx, |slot| slot.default)),
        Member::ReadOnly("min", |cx, this| this.number(cx, |slot| slot.min)),
        Member::ReadOnly("max", |cx, this| this.number(cx, |slot| slot.max)),
        Member::Writable(
            "smooth",
            |cx, this| this.number(cx, |slot| slot.smooth),
            |cx, this, value| this.update(cx, SlotOptions::default().smooth(arg::<f64>(value, "smooth")?)),
        ),
        Member::Writable(
            "spring",
            |cx, this| Ok(Value::Boolean(this.get(cx)?.spring)),
            |cx, this, value| this.update(cx, SlotOptions::default().spring(arg::<bool>(value, "spring")?)),
        ),
        Member::Writable(
            "angle",
            |cx, this| Ok(Value::Boolean(this.get(cx)?.angle)),
            |cx, this, value| this.update(cx, SlotOptions::default().angle(arg::<bool>(value, "angle")?)),
        )
    ]
);

impl Slot {
    fn get(&self, cx: Cx<'_>) -> Result<Arc<asset::Slot>> {
        let world = cx.world();
        let model = world.model(self.model)?;
        Ok(model.slots[model.slot_index(&self.name)?].clone())
    }

    /// Reads one of the slot's numbers. A limit that was not given reads as nil.
    fn number(&self, cx: Cx<'_>, field: fn(&asset::Slot) -> f64) -> Result<Value> {
        cx.pack(Some(field(&*self.get(cx)?)).filter(|number| number.abs() < f64::from(f32::MAX)))
    }

    fn update(&self, cx: Cx<'_>, options: SlotOptions) -> Result<()> {
        cx.declare_on_model(self.model, &self.name, &Declaration::Slot(options, caller(cx.lua)))
    }
}

/// An argument that names a clip or blend space, as a string or as its object.
pub(super) struct MotionName(pub String);

impl Arg for MotionName {
    fn read(value: &Value) -> Result<Self> {
        let of_object =
            handle::<Clip>(value).map(|clip| clip.name).or_else(|| handle::<Blend>(value).map(|blend| blend.name));
        let of_object = of_object.or_else(|| handle::<Database>(value).map(|database| database.name));
        name_or(of_object, value, "a clip or its name").map(Self)
    }
}

/// An argument that names a slot, as a string or as its object.
pub(super) struct SlotName(pub String);

impl Arg for SlotName {
    fn read(value: &Value) -> Result<Self> {
        name_or(handle::<Slot>(value).map(|slot| slot.name), value, "a slot or its name").map(Self)
    }
}

fn name_or(of_object: Option<Arc<str>>, value: &Value, wanted: &str) -> Result<String> {
    match of_object {
        Some(name) => Ok(name.to_string()),
        None if value.is_string() => String::read(value),
        None => Err(expected(wanted, value)),
    }
}

pub(super) fn blend(cx: Cx<'_>, &id: &ModelId, [name, given, ..]: &Args) -> Result<Value> {
    let name: Arc<str> = arg(name, "blend: the name")?;
    if !given.is_nil() {
        let what = format!("blend \"{name}\"");
        let options = Options::with_items(given, &what, &["by", "sync"])?;
        let children = items(options.items(), read_child).map_err(|error| error.during(&what))?;
        let options = BlendOptions {
            by: options.get("by")?,
            children: Some(children).filter(|all| !all.is_empty()),
            sync: options.get("sync")?,
        };
        cx.declare_on_model(id, &name, &Declaration::Blend(options))?;
    }
    Blend::fetch(cx, id, name)
}

impl Arg for BlendBy {
    fn read(value: &Value) -> Result<Self> {
        match (SlotName::read(value), Vec::<SlotName>::read(value).as_deref()) {
            (Ok(slot), _) => {
                Ok(if value.is_string() && slot.0 == "weights" { Self::Weights } else { Self::Line(slot.0) })
            }
            (_, Ok([slot])) => Ok(Self::Line(slot.0.clone())),
            (_, Ok([x, y])) => Ok(Self::Plane(x.0.clone(), y.0.clone())),
            _ => Err(expected("a slot or its name, a list of two, or \"weights\"", value)),
        }
    }
}

fn read_child(value: &Value) -> Result<BlendChild> {
    let options = Options::with_items(value, "", &["sync", "speed"])?;
    let [position, motion] = options.items() else { bail!("expected {{ place, clip }}") };
    let MotionName(motion) = arg(motion, "the clip of { place, clip }")?;
    let child = match position {
        _ if let Ok(SlotName(slot)) = SlotName::read(position) => BlendChild::weighted(&slot, &motion),
        Value::Integer(_) | Value::Number(_) => BlendChild::at(f64::read(position)?, &motion),
        _ => arg(position, "the place").map(|point: DVec2| BlendChild::at_point(point.x, point.y, &motion))?,
    };
    let child = child.speed(options.get("speed")?.unwrap_or(1.0));
    Ok(match options.get("sync")? {
        Some(sync) => child.sync(sync),
        None => child,
    })
}

pub(super) fn slot(cx: Cx<'_>, &id: &ModelId, [name, given, ..]: &Args) -> Result<Value> {
    let name: Arc<str> = arg(name, "slot: the name")?;
    if !given.is_nil() {
        let what = format!("slot \"{name}\"");
        let options = Options::with_items(given, &what, &["default", "min", "max", "smooth", "spring", "angle"])?;
        let bindings = items(options.items(), read_binding).map_err(|error| error.during(&what))?;
        let options = SlotOptions {
            default_value: options.get("default")?,
            min: options.get("min")?,
            max: options.get("max")?,
            smooth: options.get("smooth")?,
            spring: options.get("spring")?,
            angle: options.get("angle")?,
            bindings: Some(bindings).filter(|all| !all.is_empty()),
        };
        cx.declare_on_model(id, &name, &Declaration::Slot(options, caller(cx.lua)))?;
    }
    Slot::fetch(cx, id, name)
}

fn read_binding(value: &Value) -> Result<SlotBinding> {
    let options = Options::new(value, "", &["node", "translate", "rotate", "space", "clip", "time", "ramp"])?;
    let is_window = options.raw("time").is_table();
    Ok(SlotBinding {
        node: options.get::<NodePath>("node")?.map(|node| node.0),
        translate: options.get("translate")?,
        rotate: options.get("rotate")?,
        space: options.choice("space", &SPACES)?,
        clip: options.get::<MotionName>("clip")?.map(|clip| clip.0),
        time: if is_window { None } else { options.get("time")? },
        window: if is_window { options.get::<Span>("time")?.map(|span| (span.from, span.to)) } else { None },
        ramp: options.get("ramp")?,
    })
}

pub(super) fn component(cx: Cx<'_>, &id: &ModelId, [name, given, ..]: &Args) -> Result<Value> {
    let name: Arc<str> = arg(name, "component: the name")?;
    if !given.is_nil() {
        let fields = read_fields(cx, given, 1).map_err(|error| error.during(format_args!("component \"{name}\"")))?;
        sinew_core::error::ensure!(!fields.is_empty(), "component \"{name}\": it needs at least one field");
        cx.declare_on_model(id, &name, &Declaration::Component(fields))?;
    }
    Component::fetch(cx, id, name)
}

/// Reads a component's fields. A nested table that is not a vector holds more fields, named as `outer.inner`.
fn read_fields(cx: Cx<'_>, table: &Value, depth: usize) -> Result<Vec<(String, asset::Value)>> {
    const MAX_DEPTH: usize = 8;
    sinew_core::error::ensure!(depth <= MAX_DEPTH, "fields nest at most {MAX_DEPTH} deep");
    let read = |value: &Value| match value.is_table() && to_value(value).is_none() {
        true => read_fields(cx, value, depth + 1)
            .map(|fields| fields.into_iter().map(|(name, value)| (format!(".{name}"), value)).collect()),
        false => Ok(vec![(String::new(), asset::Value::read(value)?)]),
    };
    let prefixed = |(name, fields): (String, Vec<(String, asset::Value)>)| {
        fields.into_iter().map(move |(rest, value)| (format!("{name}{rest}"), value))
    };
    Ok(by_name(cx, table, read)?.into_iter().flat_map(prefixed).collect())
}
