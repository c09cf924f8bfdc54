//! One imported character in the scene tree: its bones, meshes and nodes, and the body that carries it.

use godot::classes::{
    AnimationPlayer, AnimationTree, ArrayMesh, BoneAttachment3D, CharacterBody3D, CollisionObject3D, MeshInstance3D,
    Skeleton3D,
};
use godot::prelude::*;
use sinew::error::{bail, ensure};
use sinew::glam::DAffine3;
use sinew::pose::Pose;
use sinew::{Result, World};
use sinew_engine::{Change, Character, Part, Place, Run};

use crate::convert::{to_matrix, to_quaternion, to_transform, to_vector3};
use crate::floor_check::FloorCheck;

const MODEL_EXTENSIONS: [&str; 5] = [".glb", ".gltf", ".fbx", ".blend", ".vrm"];
/// The metadata in which a node keeps its transform as imported, for any animator that comes later.
const REST: &str = "_sinew_rest";

enum Target {
    Bone(Gd<Skeleton3D>, i32),
    Node(Gd<Node3D>),
}

pub struct Figure {
    pub character: Character,
    /// The root of the imported scene, whose origin is the actor's.
    model: Gd<Node3D>,
    /// What root motion moves: the `CharacterBody3D` that carries the model, or else the model.
    mover: Gd<Node3D>,
    /// What each of the character's parts is.
    targets: Vec<Target>,
    /// The colliders that move with the character, which its own feet must not step on.
    pub colliders: Array<Rid>,
    pub floor_check: FloorCheck,
    placed: Option<Place>,
}

impl Figure {
    /// Reads the character at `model`, or with none, the one that is beside or above `animator`.
    pub fn new(animator: &Gd<Node>, model: Option<Gd<Node3D>>, actor: String) -> Result<Self> {
        let model = model.map_or_else(|| find_model(animator), Ok)?;
        ensure!(model.is_inside_tree(), "its model is not in the scene tree");
        // Further up is a vehicle or a platform rather than the character's own body.
        let owner = animator.get_parent();
        let lineage = std::iter::successors(Some(model.clone()), |node| node.get_parent_node_3d());
        let mut carriers =
            lineage.enumerate().take_while(|(depth, node)| *depth <= 2 || Some(node.clone().upcast()) == owner);
        let mover = carriers.find(|(_, node)| node.is_class("CharacterBody3D")).map_or(model.clone(), |(_, body)| body);

        let mut tree = Tree::default();
        tree.add_children(&model.clone().upcast(), None);
        let inside = std::iter::once(mover.clone().upcast()).chain(descendants(&mover.clone().upcast()));
        let colliders = inside.filter_map(|node| Some(node.try_cast::<CollisionObject3D>().ok()?.get_rid())).collect();
        let character = Character::new(model.get_path().to_string(), actor, tree.parts);
        let floor_check = FloorCheck::default();
        Ok(Self { character, model, mover, targets: tree.targets, colliders, floor_check, placed: None })
    }

    /// Whether its nodes are still there.
    pub fn is_alive(&self) -> bool {
        self.model.is_instance_valid() && self.mover.is_instance_valid() && self.model.is_inside_tree()
    }

    /// The path of one of Godot's own animation nodes that is playing on this character.
    pub fn rival(&self) -> Option<NodePath> {
        let is_playing = |node: &Gd<Node>| {
            node.clone().try_cast::<AnimationPlayer>().is_ok_and(|player| player.is_playing())
                || node.clone().try_cast::<AnimationTree>().is_ok_and(|tree| tree.is_active())
        };
        self.model.get_children().iter_shared().find(is_playing).map(|node| node.get_path())
    }

    pub fn body(&self) -> Option<Gd<CharacterBody3D>> {
        self.mover.clone().try_cast().ok()
    }

    pub fn model(&self) -> &Gd<Node3D> {
        &self.model
    }

    fn place(&self) -> Place {
        Place::of(to_matrix(self.model.get_global_transform()))
    }

    /// Passes on any move that the game has made.
    pub fn follow(&mut self, run: &Run) {
        self.character.follow(run, self.place());
    }

    /// Moves the nodes to where the actor is. `is_forced` is for when they may have been moved since the last call.
    pub fn move_to_actor(&mut self, world: &World, is_forced: bool) {
        let Some(place) = self.character.placement(world, 1.0) else { return };
        if self.placed.replace(place) == Some(place)
            && !is_forced
            && self.place().matrix().abs_diff_eq(place.matrix(), 1e-3)
        {
            return;
        }
        let mut in_mover = DAffine3::IDENTITY;
        if self.model != self.mover {
            // Godot's physics can't scale a body, so the model takes any change of scale.
            let ratio = place.scale / self.place().scale;
            if ratio.is_finite() && (ratio - 1.0).abs().max_element() > 1e-4 {
                let scale = self.model.get_scale() * to_vector3(ratio);
                self.model.set_scale(scale);
            }
            let lineage = std::iter::successors(Some(self.model.clone()), |node| node.get_parent_node_3d());
            let inner = lineage.take_while(|node| *node != self.mover);
            in_mover = inner.fold(in_mover, |below, node| to_matrix(node.get_transform()) * below);
        }
        let matrix = place.matrix() * in_mover.inverse();
        if matrix.is_finite() {
            self.mover.set_global_transform(to_transform(matrix));
        }
        self.character.note_shown(self.place());
    }

    /// Shows the last tick's pose, morphs and visibility.
    pub fn show(&mut self, run: &Run) {
        let (targets, model) = (&self.targets, &self.model);
        let node = |part: usize| match &targets[part] {
            Target::Node(node) if node.is_instance_valid() => Some(node.clone()),
            _ => None,
        };
        self.character.changes(run, |change| match change {
            Change::Morph { part, index, weight } => {
                if let Some(mut mesh) = node(part).and_then(|node| node.try_cast::<MeshInstance3D>().ok()) {
                    mesh.set_blend_shape_value(index as i32, weight);
                }
            }
            Change::Visible { part, visible } => {
                if let Some(mut node) = part.map_or_else(|| Some(model.clone()), node) {
                    node.set_visible(visible);
                }
            }
        });
        let world = run.host().world();
        if let Some(actor) = self.character.actor().and_then(|actor| world.actor(actor).ok()) {
            self.write_pose(actor.pose(), true);
        }
    }

    /// Poses the bones, and with `with_nodes` the other nodes too.
    pub fn write_pose(&mut self, pose: &Pose, with_nodes: bool) {
        let targets = &mut self.targets;
        self.character.pose(pose, |part, local| match &mut targets[part] {
            Target::Bone(skeleton, bone) if skeleton.is_instance_valid() => {
                skeleton.set_bone_pose_position(*bone, Vector3::from_array(local.translation.to_array()));
                skeleton.set_bone_pose_rotation(*bone, to_quaternion(local.rotation));
                skeleton.set_bone_pose_scale(*bone, Vector3::from_array(local.scale.to_array()));
            }
            Target::Node(node) if with_nodes && node.is_instance_valid() => {
                node.set_transform(to_transform(local.matrix().as_daffine3()));
            }
            _ => {}
        });
    }
}

fn descendants(node: &Gd<Node>) -> impl Iterator<Item = Gd<Node>> + use<> {
    Vec::from_iter(node.find_children_ex("*").owned(false).done().iter_shared()).into_iter()
}

fn find_model(animator: &Gd<Node>) -> Result<Gd<Node3D>> {
    let Some(parent) = animator.get_parent().and_then(|parent| parent.try_cast::<Node3D>().ok()) else {
        bail!("its parent is not a Node3D; make it a child of the character, or set \"model\"")
    };
    let mut found = Vec::new();
    find_imported(&parent.clone().upcast(), &mut found);
    match &found[..] {
        [] => Ok(parent),
        [only] => Ok(only.clone()),
        [first, second, ..] => bail!(
            "there are several models under {}, such as {} and {}; set \"model\" to the one to animate",
            parent.get_path(),
            first.get_name(),
            second.get_name(),
        ),
    }
}

/// Finds the roots of imported scenes, also where a scene of the user's inherits from one or has made it local.
fn find_imported(node: &Gd<Node>, found: &mut Vec<Gd<Node3D>>) {
    let file = node.get_scene_file_path().to_string().to_lowercase();
    let owns_skeleton =
        || descendants(node).any(|inner| inner.is_class("Skeleton3D") && inner.get_owner().as_ref() == Some(node));
    if MODEL_EXTENSIONS.iter().any(|extension| file.ends_with(extension)) || owns_skeleton() {
        found.extend(node.clone().try_cast().ok());
    } else {
        node.get_children().iter_shared().for_each(|child| find_imported(&child, found));
    }
}

#[derive(Default)]
struct Tree {
    parts: Vec<Part>,
    targets: Vec<Target>,
}

impl Tree {
    fn push(&mut self, part: Part, target: Target) -> usize {
        self.parts.push(part);
        self.targets.push(target);
        self.parts.len() - 1
    }

    fn add_children(&mut self, node: &Gd<Node>, parent: Option<usize>) {
        let skeleton = node.clone().try_cast::<Skeleton3D>().ok();
        let bones = skeleton.as_ref().map(|skeleton| self.add_bones(skeleton, parent)).unwrap_or_default();
        // Another scene inside this one, such as a weapon, is not part of the model.
        let own = node
            .get_children()
            .iter_shared()
            .filter(|child| child.get_scene_file_path().is_empty())
            .collect::<Vec<_>>();
        for child in own.into_iter().filter_map(|child| child.try_cast::<Node3D>().ok()) {
            match child.clone().try_cast::<BoneAttachment3D>() {
                Ok(attachment) => {
                    let bone = skeleton.as_ref().map(|skeleton| skeleton.find_bone(&attachment.get_bone_name()));
                    if let Some(&part) = bone.and_then(|bone| bones.get(usize::try_from(bone).ok()?)) {
                        self.add_children(&child.upcast(), Some(part));
                    }
                }
                Err(_) => self.add_node(child, parent),
            }
        }
    }

    fn add_node(&mut self, mut node: Gd<Node3D>, parent: Option<usize>) {
        if !node.has_meta(REST) {
            let rest = node.get_transform().to_variant();
            node.set_meta(REST, &rest);
        }
        let mesh = node.clone().try_cast::<MeshInstance3D>().ok();
        let part = Part {
            name: node.get_name().to_string(),
            parent,
            rest: to_matrix(node.get_meta(REST).try_to().unwrap_or_default()),
            // A skinned mesh must stay where its skeleton is.
            can_move: !node.is_class("Skeleton3D") && mesh.as_ref().is_none_or(|mesh| mesh.get_skin().is_none()),
            morphs: mesh.as_ref().map(blend_shapes),
        };
        let index = self.push(part, Target::Node(node.clone()));
        self.add_children(&node.upcast(), Some(index));
    }

    /// Adds a skeleton's bones, parents first, and returns each bone's part.
    fn add_bones(&mut self, skeleton: &Gd<Skeleton3D>, parent: Option<usize>) -> Vec<usize> {
        let mut parts = vec![0; skeleton.get_bone_count() as usize];
        let mut waiting: Vec<_> =
            skeleton.get_parentless_bones().as_slice().iter().rev().map(|&bone| (bone, parent)).collect();
        while let Some((bone, parent)) = waiting.pop() {
            let (name, rest) = (skeleton.get_bone_name(bone).to_string(), to_matrix(skeleton.get_bone_rest(bone)));
            let index = self
                .push(Part { name, parent, rest, can_move: true, morphs: None }, Target::Bone(skeleton.clone(), bone));
            parts[bone as usize] = index;
            waiting.extend(skeleton.get_bone_children(bone).as_slice().iter().rev().map(|&child| (child, Some(index))));
        }
        parts
    }
}

fn blend_shapes(instance: &Gd<MeshInstance3D>) -> Vec<String> {
    let Some(mesh) = instance.get_mesh().and_then(|mesh| mesh.try_cast::<ArrayMesh>().ok()) else { return Vec::new() };
    (0..mesh.get_blend_shape_count()).map(|index| mesh.get_blend_shape_name(index).to_string()).collect()
}
