//! Nodes and what refers to them: skins, lights, the scene and a VRM's humanoid.

use glam::{Affine3A, Mat4, Quat, Vec3, Vec4};
use serde_json::Value as Json;

use super::accessor::{Integers, group};
use super::schema::{self, Count, Link};
use super::{Reader, describe, pick, pick_optional};
use crate::asset::import::{DraftNode, DraftSkin, INSTANCE_BYTES, decompose};
use crate::asset::{Light, LightKind};
use crate::error::{Error, Result, bail, ensure};
use crate::pose::{PaletteEntry, Transform};

impl Reader<'_> {
    pub fn nodes(&self) -> Result<Vec<DraftNode>> {
        let document = self.document;
        let blame =
            |index: usize| move |error: Error| error.during(describe("node", index, &document.nodes[index].name.0));
        let morph_counts: Vec<usize> = document.meshes.iter().map(schema::Mesh::morph_count).collect();
        let mut nodes = Vec::with_capacity(document.nodes.len());
        for (index, node) in document.nodes.iter().enumerate() {
            nodes.push(self.node(node, &morph_counts).map_err(blame(index))?);
        }
        for (index, node) in document.nodes.iter().enumerate() {
            for &Count(child) in &node.children {
                pick(&document.nodes, Link(Some(child)), "child node").map_err(blame(index))?;
                if let Some(other) = nodes[child].parent.replace(index).filter(|&other| other != index) {
                    let cause = format!("it is a child of both node {other} and node {index}: a cycle, or two parents");
                    return Err(blame(child)(Error::new(cause)));
                }
            }
        }
        self.hide_other_scenes(&mut nodes)?;
        Ok(nodes)
    }

    fn node(&self, json: &schema::Node, morph_counts: &[usize]) -> Result<DraftNode> {
        let document = self.document;
        let mut node = DraftNode::new(json.name.0.clone(), None, self.transform(json)?);
        node.visible = json.extensions.visibility.visible.unwrap_or(true);
        node.skin = pick_optional(&document.skins, json.skin, "skin")?.map(|(index, _)| index);
        if let Some((index, mesh)) = pick_optional(&document.meshes, json.mesh, "mesh")? {
            let morphs = morph_counts[index];
            self.source.reserve(mesh.primitives.len() * INSTANCE_BYTES + morphs * size_of::<f32>(), 1)?;
            let weights = if json.weights.is_empty() { &mesh.weights } else { &json.weights };
            node.morph_weights = weights.iter().copied().chain(std::iter::repeat(0.0)).take(morphs).collect();
            node.mesh = Some(index);
        }
        let light = pick_optional(&document.extensions.lights.lights, json.extensions.light.light, "light")?;
        node.light = light.and_then(|(_, light)| self.light(light));
        Ok(node)
    }

    fn transform(&self, json: &schema::Node) -> Result<Transform> {
        let matrix = json.matrix.as_deref().map(Mat4::from_cols_array).filter(|&matrix| matrix != Mat4::IDENTITY);
        let Some(matrix) = matrix else {
            ensure!(json.rotation.iter().all(|number| number.is_finite()), "its rotation is not finite");
            return Ok(Transform {
                translation: json.translation.into(),
                rotation: Quat::from_vec4(Vec4::from(json.rotation).normalize_or(Vec4::W)),
                scale: json.scale.map_or(Vec3::ONE, Vec3::from),
            });
        };
        ensure!(matrix.is_finite(), "its matrix is not finite");
        let transform = decompose(affine(matrix));
        if !transform.matrix().matrix3.abs_diff_eq(affine(matrix).matrix3, transform.scale.abs().max_element() * 1e-3) {
            let name = &json.name.0;
            self.source
                .warn(format!("node \"{name}\" has a sheared matrix; the shear is lost, so apply its transform"));
        }
        Ok(transform)
    }

    fn light(&self, json: &schema::Light) -> Option<Light> {
        use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};
        let outer_angle = json.spot.outer_cone_angle.unwrap_or(FRAC_PI_4).clamp(0.0, FRAC_PI_2);
        let kind = match json.kind.as_str() {
            "directional" => LightKind::Directional,
            "point" => LightKind::Point,
            "spot" => LightKind::Spot { inner_angle: json.spot.inner_cone_angle.clamp(0.0, outer_angle), outer_angle },
            kind => {
                self.source.warn(format!("a light of type \"{kind}\" is ignored"));
                return None;
            }
        };
        let (color, intensity) = (json.color.map_or(Vec3::ONE, Vec3::from), json.intensity.unwrap_or(1.0));
        Some(Light { kind, color, intensity, range: json.range.filter(|&range| range > 0.0) })
    }

    fn scene(&self) -> Result<Option<&schema::Scene>> {
        let scenes = &self.document.scenes;
        if scenes.is_empty() {
            return Ok(None);
        }
        Ok(Some(pick(scenes, Link(self.document.scene.0.or(Some(0))), "scene")?.1))
    }

    /// Every node is kept, so that indices are the file's, but only those of the default scene show.
    fn hide_other_scenes(&self, nodes: &mut [DraftNode]) -> Result<()> {
        let Some(scene) = self.scene()?.filter(|scene| !scene.nodes.is_empty()) else { return Ok(()) };
        let mut shown = vec![false; nodes.len()];
        for &Count(listed) in &scene.nodes {
            let mut next = Some(pick(nodes, Link(Some(listed)), "the scene's node")?.0);
            // A scene should list only roots, but some list their children.
            while let Some(node) = next.filter(|&node| !shown[node]) {
                shown[node] = true;
                next = nodes[node].parent;
            }
        }
        for (node, shown) in nodes.iter_mut().zip(shown) {
            node.visible &= shown || node.parent.is_some();
        }
        Ok(())
    }

    pub fn skins(&self) -> Result<Vec<DraftSkin>> {
        let read = |(index, skin): (usize, &schema::Skin)| {
            self.skin(skin).map_err(|error| error.during(describe("skin", index, &skin.name.0)))
        };
        self.document.skins.iter().enumerate().map(read).collect()
    }

    fn skin(&self, json: &schema::Skin) -> Result<DraftSkin> {
        let count = json.joints.len();
        self.source.reserve(count, size_of::<PaletteEntry>())?;
        let mut matrices = vec![Mat4::IDENTITY; count];
        if json.inverse_bind_matrices.0.is_some() {
            self.reserve_accessor(json.inverse_bind_matrices, size_of::<Mat4>())?;
            matrices = group(self.floats(json.inverse_bind_matrices, 16, Integers::AsDeclared)?);
            if matrices.len() < count {
                bail!("it has {count} joints but {} inverse bind matrices", matrices.len());
            }
        }
        let entry = |(&Count(joint), matrix): (&Count, Mat4)| {
            let (node, _) = pick(&self.document.nodes, Link(Some(joint)), "joint node")?;
            Ok(PaletteEntry { node, inverse_bind: affine(matrix) })
        };
        let joints = json.joints.iter().zip(matrices).map(entry).collect::<Result<_>>()?;
        Ok(DraftSkin { name: json.name.0.clone(), joints })
    }

    /// Whether it is an avatar of VRM 0, which face -Z. Those of VRM 1 face +Z, as glTF's models do.
    pub fn is_vrm_0(&self) -> bool {
        let extensions = &self.document.extensions;
        extensions.vrm_0.is_object() && extensions.vrm.is_null() && extensions.vrm_animation.is_null()
    }

    /// A VRM's bones, under the names that VRM 1 gives them.
    pub fn humanoid(&self) -> Vec<(String, usize)> {
        let extensions = &self.document.extensions;
        let lists = [&extensions.vrm, &extensions.vrm_animation, &extensions.vrm_0];
        let bones: Vec<(String, &Json)> = match lists.map(|vrm| &vrm["humanoid"]["humanBones"]) {
            [Json::Object(bones), ..] | [_, Json::Object(bones), _] => {
                bones.iter().map(|(name, bone)| (name.clone(), bone)).collect()
            }
            [.., Json::Array(bones)] => {
                let renamed = |name: &str| {
                    name.replace("ThumbProximal", "ThumbMetacarpal").replace("ThumbIntermediate", "ThumbProximal")
                };
                bones.iter().filter_map(|bone| Some((renamed(bone["bone"].as_str()?), bone))).collect()
            }
            _ => Vec::new(),
        };
        let bind = |(name, bone): (String, &Json)| {
            let node = usize::try_from(bone["node"].as_u64()?).ok()?;
            if node >= self.document.nodes.len() {
                self.source.warn(format!("the humanoid bone \"{name}\" names node {node}, which is out of range"));
                return None;
            }
            Some((name, node))
        };
        bones.into_iter().filter_map(bind).collect()
    }

    /// `extras.sinew.slots` of the document or of its scene, which is where Blender puts custom properties. Blender's
    /// panel makes only strings, so either level may be JSON in a string.
    pub fn slots(&self) -> Option<Json> {
        let unwrap = |json: &Json| match json {
            Json::String(text) => serde_json::from_str(text)
                .inspect_err(|error| self.source.warn(format!("extras.sinew holds text that is not JSON: {error}")))
                .ok(),
            Json::Null => None,
            json => Some(json.clone()),
        };
        let scene = self.scene().ok().flatten().map(|scene| &scene.extras);
        let mut extras = std::iter::once(&self.document.extras).chain(scene);
        extras.find_map(|extras| unwrap(&unwrap(&extras["sinew"])?["slots"]))
    }
}

/// Drops the bottom row, whatever it holds.
fn affine(matrix: Mat4) -> Affine3A {
    let [x, y, z, w] = matrix.to_cols_array_2d().map(|column| Vec4::from(column).truncate().into());
    Affine3A::from_cols(x, y, z, w)
}
