//! Writes binary glTF: some figures, and one clip that moves them all.
//!
//! `document` holds the JSON and the bytes, and each other file adds one kind of thing to it. Figures that share a
//! model share its vertices and images. What importers put up with and the format forbids is mended on the way out.

mod animation;
mod document;
mod material;
mod mesh;
mod visibility;

use std::io::{self, Write};
use std::sync::Arc;

use glam::{Mat4, Quat, Vec3, Vec4};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value as Json, json};

use super::{ClipData, Light, LightKind, Material, ModelFile};
use crate::pose::Skeleton;
use document::{Document, Usage};
use visibility::Visibility;

/// A model's nodes under one more, which places them in the world.
pub(crate) struct Figure {
    pub file: Arc<ModelFile>,
    /// Node 0 is the one that places it, and the file's node `n` is `n + 1`.
    pub skeleton: Skeleton,
    /// On that skeleton, with linear keys for whole channels, morphs, material factors, and every node's visibility.
    pub clip: ClipData,
    /// For each of the file's nodes, and each primitive of its mesh. Their emissive colours include the strength.
    pub materials: Vec<Vec<Material>>,
}

#[derive(Default)]
struct Writer {
    document: Document,
    /// What has been written for a primitive or a texture, by its address.
    primitives: FxHashMap<(usize, usize), Json>,
    textures: FxHashMap<usize, Option<usize>>,
    lights: Vec<Json>,
    channels: Vec<Json>,
    samplers: Vec<Json>,
}

pub(crate) fn write_glb(figures: &[Figure], clip_name: &str, out: &mut impl Write) -> io::Result<()> {
    let mut writer = Writer::default();
    let names: FxHashSet<&String> = figures.iter().flat_map(|figure| figure.file.skeleton.names()).collect();
    let mut roots = Vec::new();
    for figure in figures {
        // A node that had a name to itself must still have.
        let mut name = figure.skeleton.name(0).to_owned();
        while names.contains(&name) {
            name += "_actor";
        }
        roots.push(writer.figure(figure, name));
    }
    let Writer { mut document, lights, channels, samplers, .. } = writer;
    document.push("animations", json!({ "name": clip_name, "channels": channels, "samplers": samplers }));
    document.json["scene"] = document.push("scenes", json!({ "nodes": roots })).into();
    if !lights.is_empty() {
        document.json["extensions"] = json!({ "KHR_lights_punctual": { "lights": lights } });
    }
    document.write(out)
}

impl Writer {
    /// Returns the index of its top node.
    fn figure(&mut self, figure: &Figure, name: String) -> usize {
        let (file, skeleton) = (&figure.file, &figure.skeleton);
        // The file's nodes keep their order, so that the first figure's keep their indices.
        let mut order: Vec<usize> = (0..skeleton.len()).collect();
        order.sort_by_key(|&node| node.checked_sub(1).map_or(usize::MAX, |node| file.nodes[node].source_index));
        let mut indices = vec![0; order.len()];
        for node in order {
            indices[node] = self.document.push("nodes", placed_node(skeleton, node));
        }
        self.document.json["nodes"][indices[0]]["name"] = name.into();

        let mut skins = FxHashMap::default();
        for (node, Visibility { keys, passes_on, is_never_seen }) in figure.visibility().into_iter().enumerate() {
            skeleton.parent(node).into_iter().for_each(|parent| self.adopt(indices[parent], indices[node]));
            // Few programs know of visibility, and all leave out a mesh that isn't there.
            if is_never_seen {
                continue;
            }
            let mut holder = indices[node];
            if keys.len() > 1 {
                if passes_on {
                    holder = self.document.push("nodes", json!({ "name": format!("{}_visible", skeleton.name(node)) }));
                    self.adopt(indices[node], holder);
                }
                self.switch(holder, &keys, figure.clip.duration);
            }
            let Some(own) = node.checked_sub(1) else { continue };
            file.nodes[own].light.iter().for_each(|light| self.light(holder, light));
            let Some(mesh) = self.mesh(figure, own) else { continue };
            self.document.json["nodes"][holder]["mesh"] = mesh.into();
            if let Some(skin) = file.nodes[own].skin {
                let written = *skins.entry(skin).or_insert_with(|| self.skin(file, skin, &indices[1..]));
                self.document.json["nodes"][holder]["skin"] = written.into();
            }
            self.morph(figure, node, holder);
        }
        figure.clip.joints.iter().for_each(|track| self.transform(track, indices[track.node], figure.clip.duration));
        indices[0]
    }

    fn adopt(&mut self, parent: usize, child: usize) {
        document::append(&mut self.document.json["nodes"][parent]["children"], child.into());
    }

    fn skin(&mut self, file: &ModelFile, skin: usize, indices: &[usize]) -> usize {
        let entries = &file.palette[file.skins[skin].palette.clone()];
        let (mut joints, mut listed) = (Vec::new(), FxHashSet::default());
        for entry in entries {
            let mut joint = indices[entry.node];
            if !listed.insert(joint) {
                // A skin may list a node only once, so a child at the same place stands in.
                let stand_in = self.document.push("nodes", json!({}));
                self.adopt(std::mem::replace(&mut joint, stand_in), stand_in);
            }
            joints.push(joint);
        }
        let matrices: Vec<_> = entries.iter().map(|entry| Mat4::from(entry.inverse_bind).to_cols_array()).collect();
        let matrices = self.document.accessor(&matrices, Usage::Other);
        let name = &file.skins[skin].name;
        self.document.push("skins", json!({ "name": name, "joints": joints, "inverseBindMatrices": matrices }))
    }

    fn light(&mut self, node: usize, light: &Light) {
        let color = light.color.clamp(Vec3::ZERO, Vec3::ONE).to_array();
        let mut json = json!({ "type": light.kind.name(), "color": color, "intensity": light.intensity.max(0.0) });
        if let LightKind::Spot { inner_angle, outer_angle } = light.kind {
            let outer = outer_angle.clamp(2e-3, 1.57);
            json["spot"] = json!({ "innerConeAngle": inner_angle.clamp(0.0, outer - 1e-3), "outerConeAngle": outer });
        }
        if let Some(range) = light.range.filter(|&range| range > 0.0 && !matches!(light.kind, LightKind::Directional)) {
            json["range"] = range.into();
        }
        let extension = self.document.uses("KHR_lights_punctual");
        self.document.json["nodes"][node]["extensions"][extension] = json!({ "light": self.lights.len() });
        self.lights.push(json);
    }
}

fn placed_node(skeleton: &Skeleton, node: usize) -> Json {
    let (rest, mut json) = (skeleton.rest()[node], json!({ "name": skeleton.name(node) }));
    if rest.translation != Vec3::ZERO {
        json["translation"] = json!(rest.translation.to_array());
    }
    if rest.rotation != Quat::IDENTITY {
        json["rotation"] = json!(unit_rotation(rest.rotation.into()));
    }
    if rest.scale != Vec3::ONE {
        json["scale"] = json!(rest.scale.to_array());
    }
    json
}

fn unit_rotation(rotation: Vec4) -> [f32; 4] {
    rotation.normalize_or(Vec4::W).clamp(Vec4::NEG_ONE, Vec4::ONE).into()
}
