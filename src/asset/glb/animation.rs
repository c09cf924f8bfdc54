//! The clip's channels.

use glam::Vec4;
use serde_json::{Value as Json, json};

use super::document::Usage;
use super::visibility::is_visible_at;
use super::{Figure, Writer, unit_rotation};
use crate::asset::{Factor, Keys, Property};
use crate::pose::{Channel, Curve, JointTrack};

/// These times in order, from 0 to the clip's end, since a glTF clip is only as long as its keys say.
fn spanning(times: impl Iterator<Item = f32>, duration: f32) -> Vec<f32> {
    let mut times: Vec<f32> = times.chain([0.0, duration]).collect();
    times.sort_by(f32::total_cmp);
    times.dedup();
    times
}

impl Writer {
    pub(super) fn transform(&mut self, track: &JointTrack, node: usize, duration: f32) {
        let times = spanning(track.curve.times.iter().copied(), duration);
        let values = times.iter().map(|&time| track.curve.sample(time));
        let output = if track.channel == Channel::Rotation {
            self.document.accessor(&values.map(unit_rotation).collect::<Vec<_>>(), Usage::Other)
        } else {
            self.document.accessor(&values.map(|value| value.truncate().to_array()).collect::<Vec<_>>(), Usage::Other)
        };
        self.channel(json!({ "node": node, "path": track.channel.name() }), &times, output, "LINEAR");
    }

    /// glTF keys all of a node's morph weights together.
    pub(super) fn morph(&mut self, figure: &Figure, node: usize, index: usize) {
        let resting = &figure.file.nodes[node - 1].morph_weights;
        if resting.is_empty() {
            return;
        }
        let mut curves: Vec<Option<&Curve>> = vec![None; resting.len()];
        for track in figure.clip.properties.iter().filter(|track| track.property.node() == Some(node)) {
            if let (Property::Morph { target, .. }, Keys::Numbers(curve)) = (track.property, &track.keys) {
                curves[target] = Some(curve);
            }
        }
        if curves.iter().all(Option::is_none) {
            return;
        }
        let times =
            spanning(curves.iter().flatten().flat_map(|curve| curve.times.iter().copied()), figure.clip.duration);
        let at = |&time: &f32| {
            curves.iter().zip(resting).map(move |(curve, &rest)| [curve.map_or(rest, |curve| curve.sample(time).x)])
        };
        let output = self.document.accessor(&times.iter().flat_map(at).collect::<Vec<_>>(), Usage::Other);
        self.channel(json!({ "node": index, "path": "weights" }), &times, output, "LINEAR");
    }

    /// Shows and hides a node.
    pub(super) fn switch(&mut self, node: usize, keys: &[(f32, bool)], duration: f32) {
        let times = spanning(keys.iter().map(|(time, _)| *time), duration);
        let at = |time: &f32| is_visible_at(keys, *time);
        let visible: Vec<[u8; 1]> = times.iter().map(|time| [at(time).into()]).collect();
        let output = self.document.accessor(&visible, Usage::Other);

        let visibility = self.document.uses("KHR_node_visibility");
        self.document.json["nodes"][node]["extensions"][visibility] = json!({ "visible": at(&0.0) });
        let target = self.pointer(&format!("/nodes/{node}/extensions/{visibility}/visible"));
        self.channel(target, &times, output, "STEP");
    }

    /// Keys a number or a colour of a material, with each value as `written` gives it.
    pub(super) fn factor(
        &mut self,
        material: usize,
        factor: Factor,
        curve: &Curve,
        duration: f32,
        written: impl Fn(Vec4) -> Vec4,
    ) {
        let times = spanning(curve.times.iter().copied(), duration);
        let values = times.iter().map(|&time| written(curve.sample(time)));
        let output = match factor.width() {
            1 => self.document.accessor(&values.map(|value| [value.x]).collect::<Vec<_>>(), Usage::Other),
            3 => self
                .document
                .accessor(&values.map(|value| value.truncate().to_array()).collect::<Vec<_>>(), Usage::Other),
            _ => self.document.accessor(&values.map(|value| value.to_array()).collect::<Vec<_>>(), Usage::Other),
        };
        let target = self.pointer(&format!("/materials/{material}/{}", factor.gltf_path()));
        self.channel(target, &times, output, "LINEAR");
    }

    fn pointer(&mut self, pointer: &str) -> Json {
        json!({ "path": "pointer", "extensions": { self.document.uses("KHR_animation_pointer"): { "pointer": pointer } } })
    }

    fn channel(&mut self, target: Json, times: &[f32], output: usize, interpolation: &str) {
        let input = self.document.accessor(times.as_chunks::<1>().0, Usage::Times);
        self.channels.push(json!({ "sampler": self.samplers.len(), "target": target }));
        self.samplers.push(json!({ "input": input, "output": output, "interpolation": interpolation }));
    }
}
