//! A small writer of binary glTF. It knows the format and nothing of the mannequin.

use glam::Vec3;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const BYTE: u32 = 5121;
const SHORT: u32 = 5123;
const FLOAT: u32 = 5126;
const VERTEX_BUFFER: u32 = 34962;
const INDEX_BUFFER: u32 = 34963;

/// One property of one node, keyed linearly.
pub struct Track {
    pub node: usize,
    /// `translation`, `rotation` or `scale`.
    pub path: &'static str,
    pub times: Vec<f32>,
    pub values: Vec<f32>,
}

pub struct Glb {
    pub json: Value,
    binary: Vec<u8>,
    /// Accessors of keys by their width and bytes, since many tracks share them.
    keys: BTreeMap<(usize, Vec<u8>), usize>,
}

impl Glb {
    pub fn new(generator: &str) -> Glb {
        let json = json!({ "asset": { "version": "2.0", "generator": generator } });
        Glb { json, binary: Vec::new(), keys: BTreeMap::new() }
    }

    /// Appends to one of the file's top-level lists and returns the new index.
    pub fn push(&mut self, list: &str, item: Value) -> usize {
        match &mut self.json[list] {
            Value::Array(items) => {
                items.push(item);
                items.len() - 1
            }
            absent => {
                *absent = json!([item]);
                0
            }
        }
    }

    /// Stores bytes for accessors; `target` is the kind of GPU buffer, if they are meant for one.
    pub fn view(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        let mut view = json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() });
        if let Some(target) = target {
            view["target"] = target.into();
        }
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    fn accessor(&mut self, bytes: &[u8], component: u32, kind: &str, count: usize, target: Option<u32>) -> usize {
        let view = self.view(bytes, target);
        self.push("accessors", json!({ "bufferView": view, "componentType": component, "type": kind, "count": count }))
    }

    /// Records the box round an accessor's points, which glTF requires of positions.
    pub fn bound(&mut self, accessor: usize, points: &[Vec3]) {
        let corner = |pick: fn(Vec3, Vec3) -> Vec3| json!(points.iter().copied().reduce(pick).map(|p| p.to_array()));
        self.json["accessors"][accessor]["min"] = corner(Vec3::min);
        self.json["accessors"][accessor]["max"] = corner(Vec3::max);
    }

    /// A triangle primitive, to be put in a mesh.
    pub fn primitive(&mut self, positions: &[Vec3], normals: &[Vec3], indices: &[u16]) -> Value {
        let [position, normal] = [positions, normals].map(|values| {
            self.accessor(bytemuck::cast_slice(values), FLOAT, "VEC3", values.len(), Some(VERTEX_BUFFER))
        });
        self.bound(position, positions);
        let indices = self.accessor(bytemuck::cast_slice(indices), SHORT, "SCALAR", indices.len(), Some(INDEX_BUFFER));
        json!({ "attributes": { "POSITION": position, "NORMAL": normal }, "indices": indices })
    }

    /// Gives each vertex of a primitive four joints, with weights that add up to 255.
    pub fn bind(&mut self, primitive: &mut Value, joints: &[[u8; 4]], weights: &[[u8; 4]]) {
        let [joints, weights] = [joints, weights]
            .map(|values| self.accessor(values.as_flattened(), BYTE, "VEC4", values.len(), Some(VERTEX_BUFFER)));
        self.json["accessors"][weights]["normalized"] = true.into();
        primitive["attributes"]["JOINTS_0"] = joints.into();
        primitive["attributes"]["WEIGHTS_0"] = weights.into();
    }

    /// Writes unrotated joints (name, parent, position in model space; the root first) and their skin.
    /// They must be the file's first nodes.
    pub fn skeleton(&mut self, joints: &[(&str, Option<usize>, Vec3)]) -> usize {
        for &(name, parent, position) in joints {
            let offset = position - parent.map_or(Vec3::ZERO, |parent| joints[parent].2);
            self.node(parent, json!({ "name": name, "translation": offset.to_array() }));
        }
        let inverses: Vec<_> =
            joints.iter().map(|joint| glam::Mat4::from_translation(-joint.2).to_cols_array()).collect();
        let inverses = self.accessor(bytemuck::cast_slice(&inverses), FLOAT, "MAT4", joints.len(), None);
        self.push(
            "skins",
            json!({ "joints": Vec::from_iter(0..joints.len()), "skeleton": 0, "inverseBindMatrices": inverses }),
        )
    }

    /// Adds a node under `parent`, or at the top of the scene.
    pub fn node(&mut self, parent: Option<usize>, node: Value) {
        let index = self.push("nodes", node);
        if index == 0 {
            self.json["scene"] = self.push("scenes", json!({})).into();
        }
        let siblings = match parent {
            Some(parent) => &mut self.json["nodes"][parent]["children"],
            None => &mut self.json["scenes"][0]["nodes"],
        };
        *siblings = siblings.as_array().into_iter().flatten().cloned().chain([index.into()]).collect();
    }

    fn keys(&mut self, values: &[f32], width: usize) -> usize {
        let key = (width, bytemuck::cast_slice(values).to_vec());
        if let Some(&accessor) = self.keys.get(&key) {
            return accessor;
        }
        let accessor =
            self.accessor(&key.1, FLOAT, ["SCALAR", "VEC2", "VEC3", "VEC4"][width - 1], values.len() / width, None);
        self.keys.insert(key, accessor);
        accessor
    }

    pub fn animation(&mut self, name: &str, tracks: &[Track]) {
        let (mut samplers, mut channels) = (Vec::new(), Vec::new());
        for Track { node, path, times, values } in tracks {
            let input = self.keys(times, 1);
            self.json["accessors"][input]["min"] = json!([times.first()]);
            self.json["accessors"][input]["max"] = json!([times.last()]);
            channels.push(json!({ "sampler": samplers.len(), "target": { "node": node, "path": path } }));
            samplers.push(json!({ "input": input, "output": self.keys(values, values.len() / times.len()) }));
        }
        self.push("animations", json!({ "name": name, "samplers": samplers, "channels": channels }));
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.push("buffers", json!({ "byteLength": self.binary.len() }));
        let mut text = self.json.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |value: usize| u32::try_from(value).expect("a GLB holds under 4 GiB").to_le_bytes();
        let header = [*b"glTF", word(2), word(28 + text.len() + self.binary.len()), word(text.len()), *b"JSON"];
        [header.as_flattened(), &text, &word(self.binary.len()), b"BIN\0", &self.binary].concat()
    }
}
