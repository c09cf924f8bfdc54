//! The facts about a model. Programs rely on these field names: add to them, but never rename or remove one.

use std::sync::Arc;

use serde::Serialize;
use sinew_core::asset::{self, ClipData, ModelFile, TextureSlot};
use sinew_core::pose::RotationMode;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    pub file: String,
    pub bounds: Bounds,
    /// The node that root motion follows by default.
    pub root_motion_node: usize,
    /// Parents first. Nodes are referred to by their `index`, which is the file's.
    pub nodes: Vec<Node<'a>>,
    pub skins: Vec<Skin<'a>>,
    pub meshes: Vec<Mesh<'a>>,
    pub materials: Vec<Material<'a>>,
    pub textures: Vec<Texture<'a>>,
    pub clips: Vec<Clip<'a>>,
    pub slots: Vec<Slot>,
    pub humanoid: Vec<Bone<'a>>,
    pub roles: Vec<Role<'a>>,
    pub feet: Vec<usize>,
    pub springs: Vec<Spring<'a>>,
    pub constraints: Vec<Constraint<'a>>,
    pub expressions: Vec<Expression<'a>>,
    pub warnings: Vec<Warning>,
}

#[derive(Serialize)]
pub(super) struct Spring<'a> {
    pub name: &'a str,
    pub joints: Vec<usize>,
    pub colliders: usize,
    pub center: Option<usize>,
}

#[derive(Serialize)]
pub(super) struct Constraint<'a> {
    pub name: &'a str,
    pub kind: &'static str,
    pub node: usize,
    pub source: usize,
}

#[derive(Serialize)]
pub(super) struct Expression<'a> {
    pub name: &'a str,
    pub binds: usize,
    pub binary: bool,
    /// The groups of expressions that it blocks or fades out.
    pub overrides: Vec<&'static str>,
}

#[derive(Serialize)]
pub(super) struct Bounds {
    pub min: [f32; 3],
    pub max: [f32; 3],
}

#[derive(Serialize)]
pub(super) struct Node<'a> {
    pub index: usize,
    pub name: &'a str,
    pub parent: Option<usize>,
    pub translation: [f32; 3],
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
    pub mesh: Option<usize>,
    pub skin: Option<usize>,
    pub light: Option<&'static str>,
    pub visible: bool,
}

#[derive(Serialize)]
pub(super) struct Skin<'a> {
    pub name: &'a str,
    pub joints: Vec<usize>,
}

#[derive(Serialize)]
pub(super) struct Mesh<'a> {
    pub name: &'a str,
    pub primitives: Vec<Primitive>,
    pub morphs: &'a [String],
}

#[derive(Serialize)]
pub(super) struct Primitive {
    pub vertices: usize,
    pub triangles: usize,
    /// The largest number of joints that influence one vertex.
    pub influences: u32,
    pub material: usize,
}

#[derive(Serialize)]
pub(super) struct Material<'a> {
    pub name: &'a str,
    /// By the name that a property path gives the slot.
    pub textures: std::collections::BTreeMap<&'static str, usize>,
}

#[derive(Serialize)]
pub(super) struct Texture<'a> {
    pub name: &'a str,
    pub format: &'static str,
}

#[derive(Serialize)]
pub(super) struct Clip<'a> {
    pub name: &'a str,
    pub duration: f32,
    pub first_key: f32,
    pub animated_nodes: usize,
    pub animated_properties: usize,
    /// How far the root-motion node gets from start to end, in model space.
    pub travel: [f32; 3],
}

#[derive(Serialize)]
pub(super) struct Slot {
    pub name: String,
    pub default: f64,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub smooth: f64,
    pub spring: bool,
    pub angle: bool,
    pub bindings: Vec<Binding>,
}

#[derive(Serialize)]
pub(super) struct Binding {
    pub node: Option<String>,
    pub clip: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Bone<'a> {
    pub bone: &'a str,
    pub node: usize,
}

#[derive(Serialize)]
pub(super) struct Role<'a> {
    pub role: &'a str,
    pub node: usize,
}

#[derive(Serialize)]
pub(super) struct Warning {
    pub kind: &'static str,
    pub message: String,
    pub names: Vec<String>,
    pub fix: Option<String>,
}

impl<'a> Report<'a> {
    pub fn new(file: &'a Arc<ModelFile>) -> Self {
        let index = |node: usize| file.nodes[node].source_index;
        let bounds = asset::rest_bounds(file);
        let root = file.anatomy.motion_joint;
        let mut warnings: Vec<Warning> =
            file.warnings.iter().map(|message| Warning::plain("import", message)).collect();
        warnings.extend(slots_error(file).map(|error| Warning::plain("slots", error.cause())));
        warnings.extend(asset::advise(file, bounds).into_iter().map(|advice| Warning {
            kind: advice.kind,
            message: advice.problem,
            names: advice.names,
            fix: Some(advice.fix),
        }));
        let skin = |skin: &'a asset::Skin| Skin {
            name: &skin.name,
            joints: file.palette[skin.palette.clone()].iter().map(|entry| index(entry.node)).collect(),
        };
        let texture = |texture: &'a asset::Texture| Texture { name: &texture.name, format: texture.media_type };
        let spring = |spring: &'a asset::FileSpring| Spring {
            name: &spring.name,
            joints: spring.joints.iter().map(|joint| index(joint.node)).collect(),
            colliders: spring.colliders.len(),
            center: spring.center.map(index),
        };
        let constraint = |it: &'a asset::FileConstraint| Constraint {
            name: &it.name,
            kind: it.kind.name(),
            node: index(it.node),
            source: index(it.source),
        };
        Self {
            file: file.path.display().to_string(),
            bounds: Bounds { min: bounds[0].into(), max: bounds[1].into() },
            root_motion_node: index(root),
            nodes: (0..file.nodes.len()).map(|index| node(file, index)).collect(),
            skins: file.skins.iter().map(skin).collect(),
            meshes: file.meshes.iter().map(|shared| mesh(shared)).collect(),
            materials: file.materials.iter().map(material).collect(),
            textures: file.textures.iter().map(|shared| texture(shared)).collect(),
            clips: file
                .clips
                .iter()
                .zip(file.clip_keys())
                .map(|(it, keys)| clip(file, &it.name, &keys, root))
                .collect(),
            slots: slots(file),
            humanoid: file.humanoid.iter().map(|(bone, node)| Bone { bone, node: index(*node) }).collect(),
            roles: file.anatomy.roles.iter().map(|(role, node)| Role { role, node: index(*node) }).collect(),
            feet: file.anatomy.feet.iter().map(|foot| index(foot.ankle)).collect(),
            springs: file.avatar.springs.iter().map(spring).collect(),
            constraints: file.avatar.constraints.iter().map(constraint).collect(),
            expressions: file.avatar.expressions.iter().map(expression).collect(),
            warnings,
        }
    }
}

impl Warning {
    fn plain(kind: &'static str, message: &str) -> Self {
        Self { kind, message: message.to_owned(), names: Vec::new(), fix: None }
    }
}

fn node(file: &ModelFile, index: usize) -> Node<'_> {
    let (node, rest) = (&file.nodes[index], file.skeleton.rest()[index]);
    Node {
        index: node.source_index,
        name: file.skeleton.name(index),
        parent: file.skeleton.parent(index).map(|parent| file.nodes[parent].source_index),
        translation: rest.translation.into(),
        rotation: rest.rotation.to_array(),
        scale: rest.scale.into(),
        mesh: node.mesh,
        skin: node.skin,
        light: node.light.as_ref().map(|light| light.kind.name()),
        visible: node.visible,
    }
}

fn expression(expression: &asset::Expression) -> Expression<'_> {
    let groups = ["blink", "look", "mouth"].into_iter().zip(expression.overrides);
    Expression {
        name: &expression.name,
        binds: expression.binds.len(),
        binary: expression.is_binary,
        overrides: groups.filter(|(_, how)| *how != asset::ExpressionOverride::None).map(|(group, _)| group).collect(),
    }
}

fn mesh(mesh: &asset::Mesh) -> Mesh<'_> {
    let primitive = |primitive: &asset::Primitive| Primitive {
        vertices: primitive.positions.len(),
        triangles: if primitive.topology == asset::Topology::Triangles { primitive.indices.len() / 3 } else { 0 },
        influences: primitive.influence_starts.windows(2).map(|range| range[1] - range[0]).max().unwrap_or(0),
        material: primitive.material,
    };
    Mesh { name: &mesh.name, primitives: mesh.primitives.iter().map(primitive).collect(), morphs: &mesh.morph_names }
}

fn material(material: &asset::Material) -> Material<'_> {
    let used = TextureSlot::ALL.into_iter().zip(material.textures);
    Material {
        name: &material.name,
        textures: used.filter_map(|(slot, used)| Some((slot.name(), used?.texture))).collect(),
    }
}

fn clip<'a>(file: &ModelFile, name: &'a str, clip: &ClipData, root: usize) -> Clip<'a> {
    let skeleton = &file.skeleton;
    let shift = clip.local(skeleton, root, clip.duration).translation - clip.local(skeleton, root, 0.0).translation;
    let travel = skeleton.parent(root).map_or(shift, |parent| skeleton.rest_matrix(parent).transform_vector3(shift));
    Clip {
        name,
        duration: clip.duration,
        first_key: asset::edit::first_key(clip),
        animated_nodes: clip.joints.chunk_by(|a, b| a.node == b.node).count(),
        animated_properties: clip.properties.len(),
        travel: if travel.is_finite() { travel.into() } else { [0.0; 3] },
    }
}

fn slots(file: &ModelFile) -> Vec<Slot> {
    let slot = |(name, options): (String, asset::SlotOptions)| Slot {
        name,
        default: options.default_value.unwrap_or(0.0),
        min: options.min,
        max: options.max,
        smooth: options.half_life(),
        spring: options.spring == Some(true),
        angle: options.angle == Some(true),
        bindings: options
            .bindings
            .into_iter()
            .flatten()
            .map(|one| Binding { node: one.node, clip: one.clip })
            .collect(),
    };
    file.slots.iter().flat_map(asset::slots_from_json).flatten().map(slot).collect()
}

/// What `sinew.model` would say about the file's slots.
fn slots_error(file: &Arc<ModelFile>) -> Option<crate::Error> {
    file.slots.as_ref()?;
    let rig = asset::Rig::new(file.clone(), RotationMode::default());
    asset::Model::new(Arc::new(rig), asset::ModelOptions::default()).err()
}
