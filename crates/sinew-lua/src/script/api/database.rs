//! `model:database`, and the members of a playback that plays one.

use std::path::PathBuf;
use std::sync::Arc;

use mlua::Value;
use sinew_core::animator::PlaybackId;
use sinew_core::asset::{self, DatabaseEntry, DatabaseOptions, Declaration, FEATURES, FeatureWeights};
use sinew_core::error::bail;
use sinew_core::world::ModelId;
use sinew_import::is_model_path;

use super::beside_caller;
use super::class::{Args, Class, Member, alive, name};
use super::clip::items;
use super::declared::MotionName;
use crate::script::args::{Arg, Options, arg};
use crate::script::setup::Field;
use crate::script::{Cx, Error, Result};

#[derive(Clone)]
pub(super) struct Database {
    model: ModelId,
    pub name: Arc<str>,
}

impl Database {
    fn get(&self, cx: Cx<'_>) -> Result<Arc<asset::Database>> {
        let world = cx.world();
        let model = world.model(self.model)?;
        let found = model.databases().find(|database| database.name == self.name).cloned();
        found.ok_or_else(|| Error::unknown("database", &self.name, model.databases().map(|database| &database.name)))
    }

    fn update(&self, cx: Cx<'_>, options: DatabaseOptions) -> Result<()> {
        cx.declare_on_model(self.model, &self.name, &Declaration::Database(Box::new(options)))
    }
}

macro_rules! number {
    ($name:ident) => {
        Member::Writable(
            stringify!($name),
            |cx, this| Ok(Value::Number(this.get(cx)?.tuning.$name)),
            |cx, this, value| this.update(cx, DatabaseOptions::default().$name(arg::<f64>(value, stringify!($name))?)),
        )
    };
}

impl Class for Database {
    const NAME: &'static str = "database";
    const MEMBERS: &'static [Member<Self>] = &[
        name(),
        alive(),
        Member::ReadOnly("clips", |cx, this| cx.sequence(this.get(cx)?.clip_names().map(|name| cx.pack(name)))),
        Member::ReadOnly("frames", |cx, this| cx.pack(this.get(cx)?.frame_count())),
        Member::Writable(
            "weights",
            |cx, this| cx.pack(cx.lua.create_table_from(FEATURES.into_iter().zip(this.get(cx)?.tuning.weights))?),
            |cx, this, value| {
                this.update(cx, DatabaseOptions::default().weights(arg::<FeatureWeights>(value, "weights")?))
            },
        ),
        Member::Writable(
            "trajectory",
            |cx, this| cx.sequence(this.get(cx)?.tuning.trajectory.iter().map(|&time| cx.pack(time))),
            |cx, this, value| {
                this.update(cx, DatabaseOptions::default().trajectory(arg::<Vec<f64>>(value, "trajectory")?))
            },
        ),
        number!(responsiveness),
        number!(interval),
        number!(fade),
    ];

    fn label(&self, _: Cx<'_>) -> Option<Arc<str>> {
        Some(self.name.clone())
    }

    fn is_alive(&self, cx: Cx<'_>) -> bool {
        self.get(cx).is_ok()
    }
}

impl Arg for FeatureWeights {
    fn read(value: &Value) -> Result<Self> {
        let options = Options::new(value, "", &FEATURES[..5])?;
        Ok(Self {
            foot_position: options.get("foot_position")?,
            foot_velocity: options.get("foot_velocity")?,
            hip_velocity: options.get("hip_velocity")?,
            position: options.get("position")?,
            facing: options.get("facing")?,
        })
    }
}

/// A string, or a list of strings.
pub(super) struct Strings(pub Vec<String>);

impl Arg for Strings {
    fn read(value: &Value) -> Result<Self> {
        if value.is_string() { String::read(value).map(|text| vec![text]) } else { Vec::read(value) }.map(Self)
    }
}

pub(super) fn declare(cx: Cx<'_>, &id: &ModelId, [name, given, ..]: &Args) -> Result<Value> {
    const KEYS: &[&str] =
        &["files", "mirror", "footfall_event", "reduce", "weights", "trajectory", "responsiveness", "interval", "fade"];
    let this = Database { model: id, name: arg(name, "database: the name")? };
    if !given.is_nil() {
        let what = format!("database \"{}\"", this.name);
        let options = Options::with_items(given, &what, KEYS)?;
        let entries = items(options.items(), |item| read_entry(cx, id, item)).map_err(|error| error.during(&what))?;
        let options = DatabaseOptions {
            entries: Some(entries.concat()).filter(|all| !all.is_empty()),
            files: options.get("files")?.map(|files| paths(cx, files).collect()),
            mirror: options.get("mirror")?,
            footfall_event: options.get("footfall_event")?,
            reduce: options.get("reduce")?,
            weights: options.get("weights")?,
            trajectory: options.get("trajectory")?,
            responsiveness: options.get("responsiveness")?,
            interval: options.get("interval")?,
            fade: options.get("fade")?,
        };
        this.update(cx, options)?;
    }
    if let Err(error) = this.get(cx) {
        bail!("{} (to declare a database, give it clips or files)", error.cause());
    }
    cx.object(&*format!("database {} {}", id.index(), this.name), || this.clone())
}

fn paths(cx: Cx<'_>, Strings(patterns): Strings) -> impl Iterator<Item = PathBuf> {
    patterns.into_iter().map(move |pattern| beside_caller(cx.lua, &pattern))
}

/// Reads a clip, or a table of clips and `files` that share their `tags`.
fn read_entry(cx: Cx<'_>, id: ModelId, value: &Value) -> Result<Vec<DatabaseEntry>> {
    let clip_or_file = |value: &Value| {
        let MotionName(name) = MotionName::read(value)?;
        let is_file = is_model_path(name.as_ref()) && cx.world().model(id)?.clip(&name).is_err();
        Ok(if is_file { DatabaseEntry::files(beside_caller(cx.lua, &name)) } else { DatabaseEntry::clip(&name) })
    };
    if !value.is_table() {
        return Ok(vec![clip_or_file(value)?]);
    }
    let options = Options::with_items(value, "", &["files", "tags"])?;
    let mut entries = options.items().iter().map(clip_or_file).collect::<Result<Vec<_>>>()?;
    entries.extend(options.get("files")?.into_iter().flat_map(|files| paths(cx, files)).map(DatabaseEntry::files));
    if entries.is_empty() {
        bail!("expected a clip or files, as in {{ \"sneak\", tags = {{ \"crouch\" }} }}");
    }
    let tags = options.get("tags")?.map_or_else(Vec::new, |Strings(tags)| tags);
    Ok(entries.into_iter().map(|entry| entry.tags(&tags)).collect())
}

const TAGS_FIELD: Field<PlaybackId, Vec<String>> = Field {
    name: "tags",
    get: |world, id| {
        let matcher = world.playback(id).and_then(|(playback, _)| playback.matcher());
        Ok(matcher.map_or_else(Vec::new, |matcher| matcher.tags().to_vec()))
    },
    set: |world, id, tags| world.set_tags(id, &tags),
    default: Some(Vec::new),
};

pub(super) const TAGS: Member<PlaybackId> = Member::Writable(
    "tags",
    |cx, id| cx.sequence(cx.read(&TAGS_FIELD, id)?.into_iter().map(|tag| cx.pack(tag))),
    |cx, id, tags| {
        cx.write(&TAGS_FIELD, id, arg::<Option<Strings>>(tags, "tags")?.map_or_else(Vec::new, |tags| tags.0))
    },
);

pub(super) const MATCH: Member<PlaybackId> = Member::Always("match", |cx, id| {
    let Some(found) = cx.world().playback(id).and_then(|(playback, _)| playback.matched()) else {
        return Ok(Value::Nil);
    };
    let fields = [
        ("clip", cx.pack(&*found.clip)?),
        ("time", Value::Number(found.time)),
        ("mirrored", Value::Boolean(found.mirrored)),
        ("cost", Value::Number(found.cost)),
    ];
    cx.pack(cx.lua.create_table_from(fields)?)
});
