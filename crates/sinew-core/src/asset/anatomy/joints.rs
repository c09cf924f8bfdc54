//! Finds the way that a joint's bone points and the way that it hinges, whatever axes the file gave its nodes.
//!
//! The best evidence of a hinge is how the file's own clips bend it. Next comes a clear bend in the rest pose. A limb
//! that is straight and has no clips bends as people do: a knee backwards and an elbow forwards.

use std::sync::OnceLock;

use glam::{DMat3, DQuat, DVec3, Vec3};

use super::Bone;
use crate::asset::ModelFile;
use crate::asset::edit::rest_position;
use crate::exact::rotation_arc;

/// The sine of a bend that clearly shows which way a joint hinges.
const BENT: f64 = 0.35;
/// The sine of a bend that shows it too, if it is roughly where a person's would be.
const HINTED: f64 = 0.12;
/// Clips bend a joint like a hinge if their mean axis keeps this share of its length.
const COHERENT: f64 = 0.75;
const MAX_CLIPS: usize = 64;
const SAMPLES: usize = 512;

/// A joint when the rig stands. Directions are unit vectors in the space of the joint's carrier.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JointShape {
    /// Along the bone that leads to the joint.
    pub upper: DVec3,
    /// Along the joint's own bone.
    pub lower: DVec3,
    /// The joint's rotation relative to its carrier.
    pub rotation: DQuat,
    /// From model space to the carrier's space.
    pub from_model: DMat3,
}

impl ModelFile {
    /// A humanoid's knees and elbows, each with whether it is an elbow.
    pub(crate) fn knees_and_elbows(&self) -> impl Iterator<Item = (usize, bool)> {
        let bones = [Bone::Shin(0), Bone::Shin(1), Bone::Forearm(0), Bone::Forearm(1)];
        let bones = bones.into_iter().filter(|_| self.anatomy.is_humanoid);
        bones.filter_map(|bone| Some((self.anatomy.bones.get(bone)?, matches!(bone, Bone::Forearm(_)))))
    }

    /// Measures a joint. `None` if a scale of zero above it leaves it no directions.
    pub(crate) fn joint_shape(&self, node: usize) -> Option<JointShape> {
        let (skeleton, standing, bones) = (&self.skeleton, self.anatomy.reference(self), &self.anatomy.bones);
        let from_joint = |other: usize| (rest_position(standing, other) - rest_position(standing, node)).as_dvec3();
        let (top, end) = match bones.bone_of(node) {
            Some(Bone::Shin(side)) => (bones.get(Bone::Thigh(side)), bones.get(Bone::Foot(side))),
            Some(Bone::Forearm(side)) => (bones.get(Bone::UpperArm(side)), bones.get(Bone::Hand(side))),
            Some(Bone::Thigh(side)) => (None, bones.get(Bone::Shin(side))),
            Some(Bone::UpperArm(side)) => (None, bones.get(Bone::Forearm(side))),
            _ => (None, None),
        };
        let upper = top.into_iter().chain(skeleton.carriers(node)).find_map(|top| (-from_joint(top)).try_normalize());
        let carried = (0..skeleton.len()).filter(|&other| skeleton.carrier(other) == Some(node));
        let lower = end.map_or_else(|| carried.map(from_joint).sum(), from_joint).try_normalize();
        let lower = lower.or(upper).unwrap_or(DVec3::Y);

        let carrier = skeleton.carrier(node);
        let from_model = carrier.map_or(DMat3::IDENTITY, |it| standing.rest_matrix(it).as_daffine3().matrix3.inverse());
        let rotation = |node| standing.rest_rotation(node).as_dquat().normalize();
        Some(JointShape {
            upper: (from_model * upper.unwrap_or(lower)).try_normalize()?,
            lower: (from_model * lower).try_normalize()?,
            rotation: carrier.map_or(DQuat::IDENTITY, rotation).conjugate() * rotation(node),
            from_model,
        })
    }

    /// The unit axis about which a positive turn bends the joint further, if anything shows one.
    pub(crate) fn hinge_axis(&self, node: usize, shape: &JointShape) -> Option<DVec3> {
        let usual = self.usual_side(node, shape).and_then(|side| shape.upper.cross(side).try_normalize());
        let (at_rest, sine) = shape.upper.cross(shape.lower).normalize_and_length();
        let is_clear = sine > BENT || (sine > HINTED && usual.is_none_or(|usual| usual.dot(at_rest) > 0.7));
        let guess = is_clear.then_some(at_rest).or(usual);
        // Clips that only ever bend a person's joint the wrong way are mistaken.
        let is_plausible = |axis: &DVec3| usual.and(guess).is_none_or(|guess| guess.dot(*axis) > -0.3);
        self.axis_in_clips(node).filter(is_plausible).or(guess)
    }

    /// The side towards which a person's shin or forearm would bend from this pose.
    fn usual_side(&self, node: usize, shape: &JointShape) -> Option<DVec3> {
        let (standing, bones) = (self.anatomy.reference(self), &self.anatomy.bones);
        let facing = bones.facing(standing).filter(|_| self.anatomy.is_humanoid)?.as_dquat();
        let span = |from, to| bones.span(standing, from, to).map(|span: Vec3| span.as_dvec3());
        // Left and right say where the front is, unless the rig is mirrored. Its toes then point the other way.
        let toes: DVec3 = (0..2).filter_map(|side| span(Bone::Foot(side), Bone::Toe(side))?.try_normalize()).sum();
        let forward = facing * DVec3::Z * if toes.dot(facing * DVec3::Z) < -0.5 { -1.0 } else { 1.0 };
        let side = match bones.bone_of(node)? {
            Bone::Shin(side) => {
                rotation_arc(facing * DVec3::NEG_Y, span(Bone::Thigh(side), Bone::Shin(side))?) * -forward
            }
            Bone::Forearm(side) => {
                let outward = span(Bone::UpperArm(1 - side), Bone::UpperArm(side))?;
                rotation_arc(outward, span(Bone::UpperArm(side), Bone::Forearm(side))?) * forward
            }
            _ => return None,
        };
        Some(shape.from_model * side)
    }

    /// The mean axis that the file's clips bend the joint about, if they bend it well and keep to one axis.
    fn axis_in_clips(&self, node: usize) -> Option<DVec3> {
        let axes = self.anatomy.clip_axes.get_or_init(|| vec![OnceLock::new(); self.skeleton.len()]);
        *axes[node].get_or_init(|| self.measure_axis(node))
    }

    /// Finds all that the clips show of the joints, before any of their keys are released.
    pub(in crate::asset) fn study_hinges(&self) {
        for node in 0..self.skeleton.len() {
            self.axis_in_clips(node);
        }
    }

    fn measure_axis(&self, node: usize) -> Option<DVec3> {
        let is_joined = self.skeleton.carrier(node) == self.skeleton.parent(node);
        let clips = self.clips.iter().filter(|clip| is_joined && clip.keys_node(node)).take(MAX_CLIPS);
        let clips = Vec::from_iter(clips.filter_map(|clip| clip.keys_of(&|keyed| keyed == node).ok()));
        let (count, shape) = (SAMPLES.checked_div(clips.len())?, self.joint_shape(node)?);
        let bone = shape.rotation.conjugate() * shape.lower;
        let (mut sum, mut total, mut deepest) = (DVec3::ZERO, 0.0, 0f64);
        for clip in clips {
            for sample in 0..count {
                let local = clip.local(&self.skeleton, node, clip.duration * sample as f32 / (count - 1) as f32);
                let axis = shape.upper.cross(local.rotation.as_dquat() * bone);
                sum += axis * axis.length();
                total += axis.length_squared();
                deepest = deepest.max(axis.length());
            }
        }
        sum.try_normalize().filter(|_| deepest > BENT && sum.length() > COHERENT * total)
    }
}
