//! Models: loading, building and unloading them, and their skeletons, skins and clips.

use std::ffi::{c_char, c_void};

use sinew_core::{Model, ModelOptions, Transform, ensure};

use crate::host::SinewHost;
use crate::pointers::{List, slice, text, write};
use crate::pose::{SinewMatrix, SinewTransform};
use crate::registry::{Entry, handle_from, outside_callbacks, with_host};
use crate::status::Result;

/// One node of a skeleton, and the mesh that it holds.
#[repr(C)]
pub struct SinewNode {
    /// Its name, which need not be unique.
    pub name: *const c_char,
    /// Its parent's index, which is lower than its own, or -1 for a root.
    pub parent: i32,
    /// Its local transform at rest.
    pub rest: SinewTransform,
    /// Its mesh's index, or -1.
    pub mesh: i32,
    /// Its skin's index, or -1 if its mesh is rigid.
    pub skin: i32,
    /// The palette entry that its mesh's joint 0 stands for. A rigid mesh is drawn with that one matrix.
    pub palette_start: usize,
    /// How many palette entries its mesh uses.
    pub palette_count: usize,
    /// Its index in the source file.
    pub source_index: usize,
}

/// One skinning matrix: a node's model-space matrix times `inverse_bind`.
#[repr(C)]
pub struct SinewPaletteEntry {
    /// The node's index.
    pub node: usize,
    /// From the mesh's space to the node's space.
    pub inverse_bind: SinewMatrix,
}

/// A clip of a model.
#[repr(C)]
pub struct SinewClip {
    /// Its name.
    pub name: *const c_char,
    /// Its length in seconds.
    pub duration: f64,
}

/// The body of a function that reads a model.
pub(crate) fn with_model(host: *mut SinewHost, model: u64, body: impl FnOnce(&Entry, &Model) -> Result) -> i32 {
    with_host(host, |entry| body(entry, entry.host.world().model(entry.model(model)?)?))
}

pub(crate) fn index_or_none(index: Option<usize>) -> i32 {
    index.map_or(-1, |index| index as i32)
}

/// Loads a glTF, VRM, FBX or BVH file, or finds the model that was loaded from it. Returns its handle, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_model_load(host: *mut SinewHost, path: *const c_char) -> u64 {
    handle_from(host, |entry| {
        Ok(entry.model_handle(entry.host.world_mut().load_model(text(path, "path")?, &ModelOptions::default())?))
    })
}

/// Loads a self-contained model file, such as a `.glb`, from memory. Returns its handle, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_model_load_bytes(
    host: *mut SinewHost,
    name: *const c_char,
    bytes: *const c_void,
    size: usize,
) -> u64 {
    handle_from(host, |entry| {
        let (name, bytes) = (text(name, "name")?, slice(bytes.cast::<u8>(), size, "bytes")?);
        Ok(entry.model_handle(entry.host.world_mut().load_model_bytes(name, bytes, &ModelOptions::default())?))
    })
}

/// Makes a model that is only a skeleton, from the `name`, `parent` and `rest` of each node. Returns its handle, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_model_from_skeleton(
    host: *mut SinewHost,
    name: *const c_char,
    nodes: *const SinewNode,
    count: usize,
) -> u64 {
    handle_from(host, |entry| {
        let convert = |node: &SinewNode| {
            ensure!(node.parent >= -1, "a node's parent is an index or -1, not {}", node.parent);
            Ok((text(node.name, "a node's name")?, usize::try_from(node.parent).ok(), Transform::from(&node.rest)))
        };
        let nodes = slice(nodes, count, "nodes")?.iter().map(convert).collect::<Result<Vec<_>>>()?;
        Ok(entry.model_handle(entry.host.world_mut().add_skeleton(text(name, "name")?, nodes)?))
    })
}

/// Gives a model a clip from sampled poses, `rate` of them a second. `frames` holds `count` transforms: one whole pose
/// after another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_model_add_clip(
    host: *mut SinewHost,
    model: u64,
    name: *const c_char,
    rate: f64,
    frames: *const SinewTransform,
    count: usize,
) -> i32 {
    outside_callbacks(host, |entry| {
        let (model, frames) =
            (entry.model(model)?, Vec::from_iter(slice(frames, count, "frames")?.iter().map(Transform::from)));
        Ok(entry.host.world_mut().declare_sampled_clip(model, text(name, "name")?, rate, &frames)?)
    })
}

/// Removes a clip that was added, and stops its playbacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_model_remove_clip(host: *mut SinewHost, model: u64, name: *const c_char) -> i32 {
    outside_callbacks(host, |entry| {
        let model = entry.model(model)?;
        Ok(entry.host.world_mut().remove_clip(model, text(name, "name")?)?)
    })
}

/// Removes a model and frees its memory. It fails while an actor has the model.
#[unsafe(no_mangle)]
pub extern "C" fn sinew_model_unload(host: *mut SinewHost, model: u64) -> i32 {
    outside_callbacks(host, |entry| {
        let model = entry.model(model)?;
        Ok(entry.host.world_mut().unload_model(model)?)
    })
}

/// Reads a number that changes when the model's file is reloaded. Read its nodes and meshes again when it does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_model_version(host: *mut SinewHost, model: u64, out: *mut u64) -> i32 {
    with_model(host, model, |_, model| write(out, model.rig.serial()))
}

/// Lists a model's nodes, parents first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_model_nodes(
    host: *mut SinewHost,
    model: u64,
    out: *mut SinewNode,
    capacity: usize,
    count: *mut usize,
) -> i32 {
    with_model(host, model, |entry, model| {
        let skeleton = model.rig.skeleton();
        List(out, capacity, count).fill(model.rig.file.nodes.iter().enumerate().map(|(index, node)| SinewNode {
            name: entry.returned.text(skeleton.name(index)),
            parent: index_or_none(skeleton.parent(index)),
            rest: skeleton.rest()[index].into(),
            mesh: index_or_none(node.mesh),
            skin: index_or_none(node.skin),
            palette_start: node.palette.start,
            palette_count: node.palette.len(),
            source_index: node.source_index,
        }))
    })
}

/// Lists the joints of all of a model's skins, with an entry for each rigid mesh too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_model_palette(
    host: *mut SinewHost,
    model: u64,
    out: *mut SinewPaletteEntry,
    capacity: usize,
    count: *mut usize,
) -> i32 {
    with_model(host, model, |_, model| {
        let entries = model.rig.file.palette.iter();
        List(out, capacity, count)
            .fill(entries.map(|it| SinewPaletteEntry { node: it.node, inverse_bind: (&it.inverse_bind).into() }))
    })
}

/// Lists a model's clips: its file's, and then those that were declared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sinew_model_clips(
    host: *mut SinewHost,
    model: u64,
    out: *mut SinewClip,
    capacity: usize,
    count: *mut usize,
) -> i32 {
    with_model(host, model, |entry, model| {
        let duration = |name| model.clip_duration(name).unwrap_or(0.0);
        let clips =
            model.clip_names().map(|name| SinewClip { name: entry.returned.text(name), duration: duration(name) });
        List(out, capacity, count).fill_with(model.clip_names().count(), clips)
    })
}
