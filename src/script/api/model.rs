//! Models.

use std::path::PathBuf;
use std::sync::Arc;

use mlua::Value;

use super::class::{Class, Member, alive, name};
use super::objects::Tag;
use super::{beside_caller, clip, declared};
use crate::asset::{ClipOptions, ClipSource, Declaration, ModelOptions, is_model_path};
use crate::error::Result;
use crate::pose::RotationMode;
use crate::script::Cx;
use crate::script::args::{Options, arg};
use crate::world::ModelId;

pub(super) fn object(cx: Cx<'_>, id: ModelId) -> Result<Value> {
    cx.object(Tag::Model.key(id.0 as u64), || id)
}

impl Class for ModelId {
    const NAME: &'static str = "model";
    const MEMBERS: &'static [Member<Self>] = &[
        name(),
        alive(),
        Member::ReadOnly("clips", |cx, &id| cx.sequence(cx.world().model(id)?.clip_names().map(|name| cx.pack(name)))),
        Member::ReadOnly("blends", |cx, &id| {
            cx.sequence(cx.world().model(id)?.blends().map(|blend| cx.pack(&*blend.name)))
        }),
        Member::ReadOnly("nodes", |cx, &id| cx.sequence(cx.world().model(id)?.node_names().map(|name| cx.pack(name)))),
        Member::Method("clip", clip::declare),
        Member::Method("blend", declared::blend),
        Member::Method("slot", declared::slot),
        Member::Method("component", declared::component),
    ];

    fn label(&self, cx: Cx<'_>) -> Option<Arc<str>> {
        cx.world().model_name(*self).map(Arc::from)
    }

    fn is_alive(&self, cx: Cx<'_>) -> bool {
        cx.world().model(*self).is_ok()
    }
}

/// Splits `"pack.glb#Sprint"` into a path beside the calling script and the name in it.
pub(super) fn file_and_name(cx: Cx<'_>, text: &str) -> (PathBuf, Option<String>) {
    let split = text.match_indices('#').map(|(at, _)| text.split_at(at)).find(|(path, _)| is_model_path(path.as_ref()));
    split.map_or_else(
        || (beside_caller(cx.lua, text), None),
        |(path, name)| (beside_caller(cx.lua, path), Some(name[1..].to_owned())),
    )
}

pub(super) fn load(cx: Cx<'_>, path: &Value, options: &Value) -> Result<ModelId> {
    let (path, part) = file_and_name(cx, &arg::<String>(path, "model: the path")?);
    let options = Options::new(options, "model", &["scale", "skip", "rotation"])?;
    let rotation = options.choice("rotation", &[("slerp", RotationMode::Slerp), ("nlerp", RotationMode::Nlerp)])?;
    let given = ModelOptions { scale: options.get("scale")?, skip: options.get("skip")?, rotation };

    // The first time that a load names a model, the options that the last load gave it are forgotten.
    let known = cx.world().find_model(&path, part.as_deref());
    let mut kept = cx.loads.kept.borrow_mut();
    let first = cx.in_setup() && known.is_none_or(|id| !kept.setup_models.contains(&id));
    let mut options =
        known.and_then(|id| kept.models.get(&id)).filter(|_| first).map(|live| live.0.clone()).unwrap_or_default();
    options.merge(&given);
    // Loading is not the script's time, but a loop that keeps changing a model's options is.
    let load = || cx.world().load(&path, part.as_deref(), &options, !first);
    let id = if first || known.is_none() { cx.vm().unmetered(load) } else { load() }?;
    if first {
        kept.setup_models.push(id);
    } else if !cx.in_setup() && (known.is_none() || given != ModelOptions::default()) {
        kept.models.entry(id).or_default().0.merge(&given);
    }
    Ok(id)
}

/// Declares something on a model. What is declared at run time is kept, since no reload will say it again.
pub(super) fn declare(cx: Cx<'_>, id: ModelId, name: &str, declaration: &Declaration) -> Result<()> {
    let declare = || cx.world().declare(id, name, declaration);
    // Reading and reducing a clip count as loading, but only the first time: a loop that redeclares it is metered.
    let is_heavy = |clip: &ClipOptions| matches!(clip.from, Some(ClipSource::File(..))) || clip.reduce.is_some();
    let loads =
        matches!(declaration, Declaration::Clip(clip) if is_heavy(clip)) && !cx.world().model(id)?.declares_clip(name);
    if loads { cx.vm().unmetered(declare) } else { declare() }?;
    if !cx.in_setup() {
        let mut kept = cx.loads.kept.borrow_mut();
        let declared = &mut kept.models.entry(id).or_default().1;
        if let Some(merged) = declared.merged(name, declaration) {
            declared.insert(name, merged);
        }
    }
    Ok(())
}
