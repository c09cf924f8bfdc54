//! Meshes, with their weights and morph targets.

use glam::{Vec2, Vec3, Vec4};
use serde_json::{Value as Json, json};

use super::document::{Document, Usage, append};
use super::{Figure, Writer};
use crate::asset::{Primitive, Topology};

impl Writer {
    /// A node's mesh, unless it has nothing to draw.
    pub(super) fn mesh(&mut self, figure: &Figure, node: usize) -> Option<usize> {
        let file = &figure.file;
        let mesh = file.mesh_of(node)?;
        let mut primitives = Vec::new();
        let parts = mesh.primitives.iter().zip(&figure.materials[node]).enumerate();
        for (index, (primitive, material)) in parts.filter(|(_, (part, _))| !part.indices.is_empty()) {
            let sampled = material.textures.iter().flatten().map(|texture| texture.uv_set + 1).max();
            let uv_sets = primitive.uvs.iter().rposition(|uvs| !uvs.is_empty()).map(|last| last + 1).max(sampled);
            let key = (std::ptr::from_ref(primitive).addr(), uv_sets.unwrap_or(0));
            let geometry = self.primitives.entry(key).or_insert_with(|| geometry(&mut self.document, primitive, key.1));
            let mut json = geometry.clone();
            json["material"] = self.material(figure, node, index).into();
            primitives.push(json);
        }
        if primitives.is_empty() {
            return None;
        }
        let mut json = json!({ "name": mesh.name, "primitives": primitives });
        if !mesh.morph_names.is_empty() {
            json["weights"] = json!(file.nodes[node].morph_weights);
            json["extras"] = json!({ "targetNames": mesh.morph_names });
        }
        Some(self.document.share("meshes", json))
    }
}

fn arrays<T: Copy, A>(items: &[T], convert: impl Fn(T) -> A) -> Vec<A> {
    items.iter().copied().map(convert).collect()
}

fn geometry(document: &mut Document, primitive: &Primitive, uv_sets: usize) -> Json {
    let count = primitive.positions.len();
    let positions = document.accessor(&arrays(&primitive.positions, |at| at.to_array()), Usage::Positions);
    let mut attributes = json!({ "POSITION": positions });
    if !primitive.normals.is_empty() {
        let normals = arrays(&primitive.normals, |normal| normal.normalize_or(Vec3::Y).to_array());
        attributes["NORMAL"] = document.accessor(&normals, Usage::Attribute).into();
    }
    for (set, uvs) in primitive.uvs.iter().enumerate().take(uv_sets) {
        let uvs = if uvs.is_empty() { vec![[0.0; 2]; count] } else { arrays(uvs, |uv: Vec2| uv.to_array()) };
        attributes[format!("TEXCOORD_{set}")] = document.accessor(&uvs, Usage::Attribute).into();
    }
    if !primitive.colors.is_empty() {
        let colors = arrays(&primitive.colors, |color| color.clamp(Vec4::ZERO, Vec4::ONE).to_array());
        attributes["COLOR_0"] = document.accessor(&colors, Usage::Attribute).into();
    }
    for (set, (joints, weights)) in weight_sets(primitive).iter().enumerate() {
        attributes[format!("JOINTS_{set}")] = document.accessor(joints, Usage::Attribute).into();
        attributes[format!("WEIGHTS_{set}")] = document.accessor(weights, Usage::Attribute).into();
    }
    let indices = if count <= usize::from(u16::MAX) {
        document.accessor(&arrays(&primitive.indices, |index| [index as u16]), Usage::Indices)
    } else {
        document.accessor(&arrays(&primitive.indices, |index| [index]), Usage::Indices)
    };
    let mode = match primitive.topology {
        Topology::Points => 0,
        Topology::Lines => 1,
        Topology::Triangles => 4,
    };
    let mut json = json!({ "attributes": attributes, "indices": indices, "mode": mode });
    for morph in &primitive.morphs {
        let mut offsets = |offsets: &[Vec3], usage| {
            document.sparse_accessor(count, &morph.vertices, &arrays(offsets, |offset| offset.to_array()), usage)
        };
        let mut target = json!({ "POSITION": offsets(&morph.positions, Usage::Positions) });
        // Some loaders need every target to have the same attributes.
        if !primitive.normals.is_empty() && primitive.morphs.iter().any(|morph| !morph.normals.is_empty()) {
            target["NORMAL"] = offsets(&morph.normals, Usage::Attribute).into();
        }
        append(&mut json["targets"], target);
    }
    json
}

/// Four joints and their weights for each vertex.
type WeightSet = (Vec<[u16; 4]>, Vec<[f32; 4]>);

/// The heaviest come first, since many programs read only the first set.
fn weight_sets(primitive: &Primitive) -> Vec<WeightSet> {
    let (count, mut sets, mut own) = (primitive.positions.len(), Vec::new(), Vec::new());
    for (vertex, range) in primitive.influence_starts.windows(2).enumerate() {
        own.clear();
        own.extend(
            primitive.influences[range[0] as usize..range[1] as usize].iter().filter(|(_, weight)| *weight > 0.0),
        );
        own.sort_by_key(|&(joint, _): &(u32, f32)| joint);
        own.dedup_by(|later, earlier| (later.0 == earlier.0).then(|| earlier.1 += later.1).is_some());
        own.sort_by(|a, b| b.1.total_cmp(&a.1));
        let total: f64 = own.iter().map(|&(_, weight)| f64::from(weight)).sum();
        for (place, &(joint, weight)) in own.iter().enumerate() {
            if place / 4 == sets.len() {
                sets.push((vec![[0; 4]; count], vec![[0.0; 4]; count]));
            }
            let (joints, weights): &mut WeightSet = &mut sets[place / 4];
            (joints[vertex][place % 4], weights[vertex][place % 4]) =
                (joint as u16, (f64::from(weight) / total) as f32);
        }
    }
    sets
}
