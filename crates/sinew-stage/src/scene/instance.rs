//! A model in a scene, broken into the parts that are drawn.

use std::sync::{Arc, Weak};

use glam::{Affine2, Affine3A, Vec3, Vec4};
use rustc_hash::FxHashMap;
use sinew_core::asset::{Material, Mesh, ModelFile, Property, TextureRef, Value};
use sinew_core::world::PaletteRef;

use super::bounds::SkinBounds;
use super::skeleton::Bones;
use super::{Bounds, PlacedLight, Scene, SkeletonStyle};

/// A posed model in a scene: an actor, or a ghost of an actor.
#[derive(Clone, Debug)]
pub struct Instance {
    /// The model's meshes, materials and textures.
    pub model: Arc<ModelFile>,
    /// From model space to world space.
    pub transform: Affine3A,
    /// Where the instance's skinning matrices are.
    pub palette: PaletteRef,
    /// If set, the instance is drawn translucent in this linear RGBA colour, and casts no shadow.
    pub ghost: Option<Vec4>,
}

/// One visible mesh primitive of one instance.
#[derive(Clone, Debug)]
pub struct Part {
    /// An index into [`Scene::instances`].
    pub instance: usize,
    /// The index of the model's node that has the mesh.
    pub node: usize,
    mesh: usize,
    /// The primitive's index in [`Scene::mesh_of`].
    pub primitive: usize,
    material: MaterialRef,
    /// Where the part's weights start in [`Scene::morph_weights`], or `None` if they are all zero.
    pub morph_weights: Option<usize>,
    /// The posed bounding box, in world space.
    pub bounds: Bounds,
    /// The radius of the whole instance's bounding box, for choosing a level of detail. 0 for a ghost.
    pub instance_radius: f32,
    /// Whether the pose mirrors the part's triangles.
    pub winding: Winding,
}

#[derive(Clone, Copy, Debug)]
enum MaterialRef {
    File(usize),
    Changed(usize),
}

/// Whether negative scales have turned a part's triangles inside out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Winding {
    /// No joint is mirrored, so triangles keep their winding order.
    Kept,
    /// Every joint is mirrored, so the winding order is reversed.
    Mirrored,
    /// Some joints are mirrored and some are not.
    Mixed,
}

/// Caches what is measured once for each model, keyed by the model's address.
#[derive(Debug, Default)]
pub(super) struct Models {
    known: FxHashMap<usize, ModelInfo>,
    /// For the instance being added: whether each node is visible, and where its morph weights start.
    nodes: Vec<(bool, usize)>,
}

#[derive(Debug)]
pub(super) struct ModelInfo {
    /// Keeps the address from being reused.
    model: Weak<ModelFile>,
    /// By mesh, then primitive.
    skin_bounds: Vec<Vec<SkinBounds>>,
    /// How far the skin reaches from each node, in that node's space, with morph weights of up to 1.
    pub skin_radii: Vec<f32>,
    pub bones: Bones,
    /// Whether drawing the model needs its nodes' matrices, because it has lights or no mesh.
    pub needs_node_matrices: bool,
}

impl Models {
    pub fn survey(&mut self, model: &Arc<ModelFile>) -> &ModelInfo {
        self.known.entry(Arc::as_ptr(model).addr()).or_insert_with(|| {
            let of_mesh = |mesh: &Arc<Mesh>| mesh.primitives.iter().map(SkinBounds::of).collect();
            let skin_bounds: Vec<Vec<SkinBounds>> = model.meshes.iter().map(of_mesh).collect();
            ModelInfo {
                model: Arc::downgrade(model),
                skin_radii: skin_radii(model, &skin_bounds),
                skin_bounds,
                bones: Bones::of(model),
                needs_node_matrices: is_meshless(model) || model.nodes.iter().any(|node| node.light.is_some()),
            }
        })
    }

    pub fn forget_dropped(&mut self) {
        self.known.retain(|_, info| info.model.strong_count() > 0);
    }
}

impl Scene {
    /// Adds an instance whose palette is already in [`palettes`](Self::palettes).
    ///
    /// `changes` are the morph, visibility and material properties that differ from the file's. `node_matrix` gives a
    /// node's matrix in model space. It is called only for lights and for a model with no mesh, which is drawn as a
    /// skeleton.
    pub fn add_instance<'a>(
        &mut self,
        instance: Instance,
        changes: impl Iterator<Item = (Property, &'a Value)> + Clone,
        node_matrix: impl Fn(usize) -> Affine3A,
    ) {
        let model = &*instance.model;
        let mut nodes = std::mem::take(&mut self.models.nodes);
        self.resolve_nodes(model, changes.clone(), &mut nodes);
        let first_part = self.parts.len();
        self.add_parts(&instance, &nodes);
        self.change_materials(model, first_part, changes);

        let bounds = self.parts[first_part..].iter().fold(Bounds::EMPTY, |all, part| all.union(part.bounds));
        if !bounds.is_empty() && instance.ghost.is_none() {
            self.subjects.push(bounds);
            self.parts[first_part..].iter_mut().for_each(|part| part.instance_radius = bounds.radius());
        }
        for (index, (node, &(shows, _))) in model.nodes.iter().zip(&nodes).enumerate() {
            if let Some(light) = node.light.as_ref().filter(|_| shows && instance.ghost.is_none()) {
                let matrix = instance.transform * node_matrix(index);
                let direction = matrix.transform_vector3(Vec3::NEG_Z).normalize_or(Vec3::NEG_Y);
                self.lights.push(PlacedLight { light: light.clone(), position: matrix.translation.into(), direction });
            }
        }
        if is_meshless(model) {
            let style = instance.ghost.map_or(SkeletonStyle::Solid, SkeletonStyle::Ghost);
            self.add_skeleton(&instance.model, instance.transform, style, node_matrix);
        }
        self.models.nodes = nodes;
        self.instances.push(instance);
    }

    /// The mesh that a part belongs to.
    pub fn mesh_of(&self, part: &Part) -> &Arc<Mesh> {
        &self.instances[part.instance].model.meshes[part.mesh]
    }

    /// The material to draw a part with, including the instance's changes.
    pub fn material_of(&self, part: &Part) -> &Material {
        match part.material {
            MaterialRef::File(index) => &self.instances[part.instance].model.materials[index],
            MaterialRef::Changed(index) => &self.changed_materials[index],
        }
    }

    /// Writes the instance's morph weights, and lists for each node whether it is visible and where its weights start.
    fn resolve_nodes<'a>(
        &mut self,
        model: &ModelFile,
        changes: impl Iterator<Item = (Property, &'a Value)>,
        nodes: &mut Vec<(bool, usize)>,
    ) {
        nodes.clear();
        for node in &model.nodes {
            nodes.push((node.visible, self.morph_weights.len()));
            self.morph_weights.extend_from_slice(&node.morph_weights);
        }
        for change in changes {
            match change {
                (Property::Visible { node }, &Value::Bool(shows)) => nodes[node].0 = shows,
                (Property::Morph { node, target }, &Value::Number(weight)) => {
                    self.morph_weights[nodes[node].1 + target] = weight as f32;
                }
                _ => {}
            }
        }
        for node in (0..nodes.len()).filter(|&node| model.nodes[node].inherits_visibility) {
            nodes[node].0 &= model.skeleton.parent(node).is_none_or(|parent| nodes[parent].0);
        }
    }

    fn add_parts(&mut self, instance: &Instance, nodes: &[(bool, usize)]) {
        let info = self.models.survey(&instance.model);
        for (index, (node, &(shows, first_weight))) in instance.model.nodes.iter().zip(nodes).enumerate() {
            let Some(mesh) = node.mesh.filter(|_| shows && !node.palette.is_empty()) else { continue };
            let weights = &self.morph_weights[first_weight..][..node.morph_weights.len()];
            let joint_matrix = |joint: usize| {
                let entry = node.palette.start + joint.min(node.palette.len() - 1);
                instance.transform * instance.palette.matrix(&self.palettes, entry)
            };
            for (primitive, skin_bounds) in info.skin_bounds[mesh].iter().enumerate() {
                let (bounds, winding) = skin_bounds.posed(weights, joint_matrix);
                self.parts.push(Part {
                    instance: self.instances.len(),
                    node: index,
                    mesh,
                    primitive,
                    material: MaterialRef::File(instance.model.meshes[mesh].primitives[primitive].material),
                    morph_weights: weights.iter().any(|&weight| weight != 0.0).then_some(first_weight),
                    bounds,
                    instance_radius: 0.0,
                    winding,
                });
            }
        }
    }

    /// Applies material swaps first, so that a changed factor or texture applies to the material in use.
    fn change_materials<'a>(
        &mut self,
        model: &ModelFile,
        first_part: usize,
        changes: impl Iterator<Item = (Property, &'a Value)> + Clone,
    ) {
        let parts = &mut self.parts[first_part..];
        let find = |parts: &[Part], node, primitive| {
            parts.binary_search_by_key(&(node, primitive), |part| (part.node, part.primitive)).ok()
        };
        for change in changes.clone() {
            if let (Property::Material { node, primitive }, Value::Text(name)) = change
                && let Some(part) = find(parts, node, primitive)
                // Two materials may share a name, and then the primitive keeps its own.
                && let MaterialRef::File(own) = parts[part].material
                && model.materials[own].name != **name
                && let Some(index) = model.materials.iter().position(|material| material.name == **name)
            {
                parts[part].material = MaterialRef::File(index);
            }
        }
        for (property, value) in changes {
            let (Property::Factor { node, primitive, .. }
            | Property::Texture { node, primitive, .. }
            | Property::TextureTransform { node, primitive, .. }) = property
            else {
                continue;
            };
            let Some(part) = find(parts, node, primitive) else { continue };
            let own = match parts[part].material {
                MaterialRef::Changed(own) => own,
                MaterialRef::File(index) => {
                    self.changed_materials.push(Material { name: String::new(), ..model.materials[index] });
                    self.changed_materials.len() - 1
                }
            };
            parts[part].material = MaterialRef::Changed(own);
            change_material(&mut self.changed_materials[own], model, property, value);
        }
    }
}

fn skin_radii(model: &ModelFile, skin_bounds: &[Vec<SkinBounds>]) -> Vec<f32> {
    let mut radii = vec![0.0_f32; model.nodes.len()];
    for node in model.nodes.iter().filter(|node| !node.palette.is_empty()) {
        let primitives = node.mesh.into_iter().flat_map(|mesh| &skin_bounds[mesh]);
        for (joint, bounds) in primitives.flat_map(|primitive| primitive.with_any_morphs(&node.morph_weights)) {
            let entry = &model.palette[node.palette.start + joint.min(node.palette.len() - 1)];
            let distances = bounds.corners().map(|corner| entry.inverse_bind.transform_point3(corner).length());
            radii[entry.node] = distances.fold(radii[entry.node].max(f32::MIN_POSITIVE), f32::max);
        }
    }
    radii
}

fn is_meshless(model: &ModelFile) -> bool {
    model.nodes.iter().all(|node| node.mesh.is_none())
}

fn change_material(material: &mut Material, model: &ModelFile, property: Property, value: &Value) {
    match property {
        Property::Factor { factor, .. } => {
            let numbers = &mut material.factors[factor as usize];
            match *value {
                Value::Number(number) => numbers.x = number as f32,
                Value::Vec3(color) => *numbers = color.as_vec3().extend(numbers.w),
                Value::Vec4(color) => *numbers = color.as_vec4(),
                _ => {}
            }
        }
        Property::Texture { slot, .. } => {
            let slot = &mut material.textures[slot as usize];
            let named = |name: &str| model.textures.iter().position(|texture| texture.name == name);
            let texture = if let Value::Text(name) = value { named(name) } else { None };
            let mapping = slot.unwrap_or(TextureRef { texture: 0, uv_set: 0, transform: Affine2::IDENTITY });
            *slot = texture.map(|texture| TextureRef { texture, ..mapping });
        }
        Property::TextureTransform { slot, .. } => {
            if let (Some(used), Value::Vec4(numbers)) = (&mut material.textures[slot as usize], value) {
                used.set_scale_and_offset(numbers.as_vec4());
            }
        }
        _ => {}
    }
}
