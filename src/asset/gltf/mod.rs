//! Reads glTF 2, as JSON or GLB; VRM files are GLB too.
//!
//! `schema` is the JSON, `buffers` and `accessor` get numbers out of the binary data, and the other files each turn one
//! part of the document into its part of a [`Draft`]. Every index from the file goes through [`pick`].

mod accessor;
mod animation;
mod buffers;
mod compression;
mod container;
mod material;
mod mesh;
mod node;
mod schema;
mod subset;

use glam::Vec3;

use self::buffers::Buffers;
use self::schema::{Document, Link};
use self::subset::SharedLists;
use super::import::{Draft, ImportOptions, Source, check_node_count};
use crate::error::{Error, Result, ensure};
use crate::text::shortened;

/// A message shows this many characters of what a file holds.
const LONGEST_QUOTED: usize = 200;

/// The extensions that are read in full, or that only refine what is.
const SUPPORTED: [&str; 17] = [
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_node_visibility",
    "KHR_texture_transform",
    "VRM",
    "VRMC_vrm",
    "VRMC_vrm_animation",
];

/// A document and its binary data.
struct Reader<'a> {
    document: &'a Document,
    buffers: Buffers<'a>,
    shared: SharedLists,
    source: &'a Source<'a>,
}

pub(super) fn read(bytes: &[u8], options: &ImportOptions, source: &Source) -> Result<Draft> {
    let (document, binary) = container::open(bytes, source)?;
    check_extensions(&document, source)?;
    check_node_count(document.nodes.len())?;
    let shared = if options.whole_vertex_lists { SharedLists::default() } else { SharedLists::of(&document) };
    let reader = Reader { document: &document, buffers: Buffers::new(&document, binary, source)?, shared, source };
    // Everything is counted against the size limit before anything is decoded, except shared vertices: their number
    // is known only once a primitive's indices have been read.
    reader.reserve_meshes()?;
    let mut draft = Draft { nodes: reader.nodes()?, ..Draft::default() };
    let targets = reader.reserve_animations(&draft.nodes)?;
    draft.skins = reader.skins()?;
    draft.meshes = reader.meshes()?;
    draft.clips = reader.clips(&targets)?;
    (draft.materials, draft.textures) = reader.materials()?;
    draft.humanoid = reader.humanoid();
    draft.forward = reader.is_vrm_0().then_some(Vec3::NEG_Z);
    draft.slots = reader.slots();
    Ok(draft)
}

fn check_extensions(document: &Document, source: &Source) -> Result<()> {
    for name in document.extensions_required.iter().filter(|name| !SUPPORTED.contains(&name.as_str())) {
        let is_only_looks = ["_materials_", "_texture_", "_lights_", "VRMC_"].iter().any(|part| name.contains(part));
        ensure!(is_only_looks, "it requires the glTF extension {name}, which Sinew does not support");
        source.warn(format!("it requires the extension {name}, which is ignored, so it may look different"));
    }
    if document.extensions_used.iter().any(|name| name == "EXT_mesh_gpu_instancing") {
        source.warn("EXT_mesh_gpu_instancing is ignored, so each of its meshes is drawn once".to_owned());
    }
    Ok(())
}

/// The item that `link` must name, and its index.
fn pick<'a, T>(items: &'a [T], link: Link, kind: &str) -> Result<(usize, &'a T)> {
    let index = link.0.ok_or_else(|| Error::new(format!("it names no {kind}")))?;
    let out_of_range = || Error::new(format!("{kind} {index} is out of range: the file has {}", items.len()));
    Ok((index, items.get(index).ok_or_else(out_of_range)?))
}

/// The item that `link` may name, and its index.
fn pick_optional<'a, T>(items: &'a [T], link: Link, kind: &str) -> Result<Option<(usize, &'a T)>> {
    link.0.map(|_| pick(items, link, kind)).transpose()
}

/// `mesh 3 ("Body")`, for messages.
fn describe(kind: &str, index: usize, name: &str) -> String {
    let name = shortened(name, LONGEST_QUOTED);
    if name.is_empty() { format!("{kind} {index}") } else { format!("{kind} {index} (\"{name}\")") }
}
