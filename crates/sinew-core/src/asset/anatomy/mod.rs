//! Rig analysis: finds a model's hips, limbs and feet, once, when its file is loaded.
//!
//! `skin` finds the nodes that deform a mesh. `search` picks a humanoid's bones from those nodes by name (`names`,
//! `vocabulary`). `reference` finds a standing pose if the rest pose is not standing. `carriers` joins body parts that
//! the file does not parent to each other. `feet` finds the feet of any legged rig, `root` picks the root motion joint,
//! `roles` gives bones the standard names that scripts use, and `up` tells which way is up in the file.
//! `joints` finds which way a joint hinges.

mod carriers;
mod feet;
mod humanoid;
mod joints;
mod names;
mod reference;
mod roles;
mod root;
mod search;
mod skin;
mod up;
mod vocabulary;

use std::sync::OnceLock;

use glam::{Quat, Vec3};

pub(crate) use self::feet::Foot;
pub(super) use self::humanoid::{Bone, Humanoid};
pub(super) use self::joints::JointShape;
pub(crate) use self::names::mirror_name;
pub use self::names::words;
pub(super) use self::names::{bare, folded, listed, side_of};
use self::search::Search;
use self::skin::Skinning;
pub(super) use self::vocabulary::{is_digit_name, is_helper_name};
use super::ModelFile;
use crate::exact::ExactRotation;
use crate::pose::Skeleton;
use crate::tally::Tally;

/// What a rig's nodes mean as a body: its humanoid bones, its feet and its root motion joint.
#[derive(Clone, Debug, Default)]
pub struct Anatomy {
    /// The bones that were recognised. A quadruped has some too.
    pub(super) bones: Humanoid,
    /// Whether the rig has a trunk, two arms and two legs, and stands on the legs alone.
    pub(crate) is_humanoid: bool,
    /// Each role of a humanoid, such as `left_hand`, and its node.
    pub roles: Vec<(String, usize)>,
    /// The rig's feet. A humanoid's left foot comes first.
    pub feet: Vec<Foot>,
    /// The length of a leg in model space, or 0 if the rig has no feet.
    pub(crate) leg_length: f32,
    /// The joint that root motion comes from by default.
    pub motion_joint: usize,
    /// For each node, whether that node or any of its descendants moves a mesh.
    pub(crate) moves_mesh: Vec<bool>,
    /// The same for skinned meshes alone.
    pub(crate) moves_skin: Vec<bool>,
    /// For each node, whether it is a twist bone, which spreads a limb's twist and must not be bent.
    pub(crate) is_twist: Vec<bool>,
    /// For each node, whether it is a bone of the body rather than a control or a separate object.
    pub(super) is_body: Vec<bool>,
    /// Each loose node, and the node that carries it. See [`Skeleton::carrier`].
    pub(super) loose: Vec<(usize, usize)>,
    /// Pairs of a duplicate node, such as a bone of a second skeleton, and its original.
    pub(super) copies: Vec<(usize, usize)>,
    /// The skeleton in a standing pose, if the rest pose is not standing.
    reference: Option<Skeleton>,
    /// Whether `reference` was estimated from a clip, and so is only roughly symmetric.
    pub(super) is_estimated: bool,
    /// See [`ModelFile::outline`]. It is measured on first use.
    pub(super) outline: OnceLock<Vec<Vec<Vec3>>>,
    /// For each node, the axis that the file's clips bend it about. Each is measured on first use.
    clip_axes: OnceLock<Vec<OnceLock<Option<glam::DVec3>>>>,
}

impl Anatomy {
    /// Analyses `file`. If `known` is given, those bones are used and limbs are not searched for.
    pub(super) fn of(file: &ModelFile, known: Option<Humanoid>) -> Self {
        let skinning = Skinning::of(file);
        let search = Search::new(file, &skinning);
        let goes_by_names = known.is_none() && file.humanoid.is_empty();
        let mut bones = known.unwrap_or_else(|| search.limbs());
        let given = bones.clone();
        search.trunk(&mut bones);

        let (reference, is_estimated) = reference::find(file, &bones, &skinning.weighted);
        let skeleton = reference.as_ref().unwrap_or(&file.skeleton);
        let column = search.loose_trunk(skeleton, &mut bones, &given);
        if goes_by_names && bones.is_named_from_the_front(skeleton) {
            bones = bones.with_sides_swapped();
        }
        let joined = carriers::join(skeleton, &bones, &column, &skinning, &search.labels);
        let mut body = skeleton.clone();
        body.set_carriers(&joined.loose);

        let is_humanoid = bones.stands_upright(&body);
        let (feet, leg_length) = feet::find(&body, is_humanoid.then_some(&bones), &skinning, &search.labels);
        let mut is_body = skinning.weighted.clone();
        for &node in bones.bones.values() {
            is_body[node] = true;
        }
        Self {
            roles: if is_humanoid { roles::find(file, &body, &bones) } else { Vec::new() },
            motion_joint: root::motion_joint(file, &bones, &skinning, &search.labels),
            is_twist: vocabulary::twist_bones(&body, is_humanoid.then_some(&bones), &search.labels),
            moves_mesh: skinning.moves_mesh.clone(),
            moves_skin: file.skeleton.with_ancestors(|node| skinning.weighted[node]),
            loose: joined.loose,
            copies: joined.copies,
            bones,
            is_humanoid,
            feet,
            leg_length,
            is_body,
            reference,
            is_estimated,
            outline: OnceLock::new(),
            clip_axes: OnceLock::new(),
        }
    }

    /// Counts the memory that the anatomy points to.
    pub(super) fn count(&self, tally: &mut Tally) {
        // The nodes of a B-tree are about half full.
        tally.add(2 * self.bones.bones.len() * size_of::<(Bone, usize)>());
        tally.vec(&self.roles);
        tally.add(self.roles.iter().map(|(role, _)| role.capacity()).sum());
        tally.vec(&self.feet);
        [&self.moves_mesh, &self.is_twist, &self.is_body].into_iter().for_each(|flags| tally.vec(flags));
        [&self.loose, &self.copies].into_iter().for_each(|pairs| tally.vec(pairs));
        self.reference.iter().for_each(|skeleton| skeleton.count(tally));
        self.outline.get().into_iter().flatten().for_each(|points| tally.vec(points));
    }

    /// The skeleton of `file` with a standing pose as its rest pose, or the file's own skeleton if no better pose was
    /// found.
    pub(crate) fn reference<'a>(&'a self, file: &'a ModelFile) -> &'a Skeleton {
        self.reference.as_ref().unwrap_or(&file.skeleton)
    }

    /// The rotation from a body that stands on Y and faces Z to this one, in its standing pose.
    pub(crate) fn facing(&self, file: &ModelFile) -> Quat {
        self.bones.facing(self.reference(file)).unwrap_or(Quat::IDENTITY)
    }

    /// Whether `other` is `bone` or a copy of it.
    pub(super) fn is_same_bone(&self, bone: usize, other: usize) -> bool {
        bone == other || self.copies.contains(&(other, bone))
    }

    pub(super) fn has_unusable_rest_pose(&self) -> bool {
        self.reference.is_some()
    }
}

impl ModelFile {
    /// Analyses the rig, filling in `anatomy` and the skeleton's carriers and roles. Call this after any change to the
    /// file's nodes or clips.
    pub fn analysed(mut self) -> Self {
        self.anatomy = Anatomy::of(&self, None);
        self.skeleton.set_carriers(&self.anatomy.loose);
        self.skeleton.set_aliases(roles::aliases(&self), roles::explain_missing);
        self
    }

    /// Every node's local transform in the pose that the skin was bound in. This is the rest pose, unless the file was
    /// saved in another pose. Motion capture has no skin, and gives the pose that it is taken to stand in.
    pub fn bind_pose(&self) -> &[crate::pose::Transform] {
        self.anatomy.reference(self).rest()
    }

    /// Whether a node is carried by the legs and sways with each step, as a pelvis does and a root bone doesn't.
    pub(crate) fn sways(&self, node: usize) -> bool {
        let Anatomy { bones, feet, leg_length, .. } = &self.anatomy;
        let skeleton = self.anatomy.reference(self);
        let up = bones.facing(skeleton).map_or(Vec3::Y, |facing| facing.rotate(Vec3::Y));
        let height = |node: usize| up.dot(skeleton.rest_matrix(node).translation.into());
        let is_high = |foot: &Foot| height(node) - height(foot.ankle) > 0.3 * leg_length;
        let is_hips = bones.get(Bone::Hips) == Some(node) && bones.both(Bone::Thigh).is_some();
        is_hips || feet.first().is_some_and(is_high)
    }

    /// The model-space direction that an upright humanoid faces at rest, if it can be determined.
    pub fn facing(&self) -> Option<Vec3> {
        let facing = self.anatomy.bones.facing(self.anatomy.reference(self)).filter(|_| !self.anatomy.is_estimated)?;
        (facing.rotate(Vec3::Y).y > 0.99).then(|| facing.rotate(Vec3::Z))
    }

    /// The nodes of visible props that share a hand with another, like the alternative weapons of an asset pack. Each
    /// hand keeps its first prop, but the left passes over a twin of what the right keeps, such as `Sword_Offhand`.
    pub fn spare_props(&self) -> Vec<usize> {
        let skeleton = &self.skeleton;
        let is_shown = |&node: &usize| self.nodes[node].mesh.is_some() && self.nodes[node].visible;
        let is_prop = |&node: &usize| is_shown(&node) && skeleton.children(node).is_empty();
        let kind_of = |node: usize| {
            let is_kind = |word: &String| side_of(word).is_none() && !["off", "hand", "offhand"].contains(&&**word);
            Vec::from_iter(words(skeleton.name(node)).into_iter().filter(is_kind))
        };
        let (mut kept, mut spares) = (Vec::new(), Vec::new());
        for hand in [1, 0].into_iter().filter_map(|side| self.anatomy.bones.get(Bone::Hand(side))) {
            for holder in skeleton.children(hand).iter().copied().chain([hand]) {
                let mut props = Vec::from_iter(skeleton.children(holder).iter().copied().filter(is_prop));
                if !props.is_empty() {
                    let best = props.iter().position(|&prop| !kept.contains(&kind_of(prop))).unwrap_or(0);
                    kept.push(kind_of(props.remove(best)));
                    spares.extend(props);
                }
            }
        }
        spares.sort_unstable();
        spares
    }
}
