//! Changes a model's unit of length. Node scales stay as they are, so bones keep a scale of 1.

use std::sync::Arc;

use serde_json::Value as Json;
use sinew_core::asset::{LightKind, ModelFile};
use sinew_core::error::Result;
use sinew_core::pose::{Channel, Skeleton, Transform};

pub(super) fn apply(file: &mut ModelFile, scale: f32) -> Result<()> {
    if scale == 1.0 {
        return Ok(());
    }
    let old = &file.skeleton;
    file.skeleton = Skeleton::new(old.rest().iter().enumerate().map(|(node, &rest)| {
        (old.name(node).to_owned(), old.parent(node), Transform { translation: rest.translation * scale, ..rest })
    }));
    for entry in &mut file.palette {
        entry.inverse_bind.translation *= scale;
    }
    for primitive in file.meshes.iter_mut().flat_map(|mesh| &mut Arc::make_mut(mesh).primitives) {
        let offsets = primitive.morphs.iter_mut().flat_map(|morph| &mut morph.positions);
        for position in primitive.positions.iter_mut().chain(offsets) {
            *position *= scale;
        }
    }
    file.edit_clips(|clip| {
        for track in clip.joints.iter_mut().filter(|track| track.channel == Channel::Translation) {
            track.curve.values = track.curve.values.iter().map(|value| value * scale).collect();
        }
        Ok(())
    })?;
    for light in file.nodes.iter_mut().filter_map(|node| node.light.as_mut()) {
        light.range = light.range.map(|range| range * scale);
        if !matches!(light.kind, LightKind::Directional) {
            light.intensity *= scale * scale;
        }
    }
    file.avatar.scale(scale);
    if let Some(slots) = &mut file.slots {
        scale_bindings(slots, scale);
    }
    Ok(())
}

/// A slot's offset is in the file's units, unless it is given in model space, which is in metres.
fn scale_bindings(json: &mut Json, scale: f32) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(|item| scale_bindings(item, scale)),
        Json::Object(fields) if fields.get("node").is_some_and(Json::is_string) => {
            let is_local = fields.get("space").is_none_or(|space| space != "model");
            let offset = fields.get_mut("translate").and_then(Json::as_array_mut).filter(|_| is_local);
            for number in offset.into_iter().flatten() {
                if let Some(length) = number.as_f64() {
                    *number = (length * f64::from(scale)).into();
                }
            }
        }
        Json::Object(fields) => fields.values_mut().for_each(|item| scale_bindings(item, scale)),
        _ => {}
    }
}
