//! Which way is up in a file. BVH doesn't say, and some exporters write glTF with Z up.

use glam::{DVec3, Quat, Vec3};

use super::Bone;
use super::humanoid::nearest_axis;
use crate::asset::edit::twist;
use crate::asset::{ClipData, ModelFile};
use crate::exact::{ExactRotation, ExactSum, rotation_arc};
use crate::pose::Channel;

/// How many frames of each clip are looked at.
const FRAMES: usize = 16;
/// A standing character's lower ankle is between these heights, in leg lengths.
const ANKLE_HEIGHTS: std::ops::Range<f32> = -0.05..0.3;

/// The hips and ankles in one frame.
struct Legs {
    hips: Vec3,
    ankles: [Vec3; 2],
}

impl Legs {
    fn up(&self) -> Vec3 {
        nearest_axis(self.hips - self.ankles[0].midpoint(self.ankles[1]))
    }
}

impl ModelFile {
    /// The rotation from the file's own axes to the model's, which was applied on import.
    pub fn import_rotation(&self) -> Quat {
        let to_upright = rotation_arc(self.up.as_dvec3(), DVec3::Y).as_quat();
        twist(Vec3::Y, to_upright.rotate(self.forward), Vec3::Z) * to_upright
    }

    /// If a humanoid as loaded does not stand along +Y, at rest or in its clips, the axis that it stands along.
    pub fn likely_up(&self) -> Option<Vec3> {
        let resting = self.resting_up()?;
        let frames = self.sampled_legs();
        let Some(moving) = usual_up(&frames) else {
            return Some(resting).filter(|&up| up != Vec3::Y && frames.is_empty());
        };
        if moving == resting {
            return Some(moving).filter(|&up| up != Vec3::Y);
        }
        // A capture's rest pose need not be in the axes of its motion. But a clip may also show someone lying down.
        let is_on_floor = |legs: &&Legs| {
            let [left, right] = legs.ankles.map(|ankle| ankle.dot(moving) / self.anatomy.leg_length);
            ANKLE_HEIGHTS.contains(&left.min(right))
        };
        let stands = frames.iter().filter(is_on_floor).count() * 4 >= frames.len() * 3;
        (self.meshes.is_empty() && stands && frames.iter().all(|legs| legs.up() != resting)).then_some(moving)
    }

    /// Stands up the rest pose of a capture that rests lying down, though its clips are upright. No clip changes.
    #[must_use]
    pub fn with_upright_rest(mut self) -> Self {
        let facing = self.anatomy.bones.facing(self.anatomy.reference(&self));
        let Some((hips, facing)) = self.anatomy.bones.get(Bone::Hips).zip(facing) else { return self };
        let turns_hips = |clip: &ClipData| clip.tracks_of(hips).iter().any(|track| track.channel == Channel::Rotation);
        let is_capture = self.meshes.is_empty() && self.clip_keys().all(|clip| turns_hips(&clip));
        if !is_capture || self.resting_up() == Some(Vec3::Y) || usual_up(&self.sampled_legs()) != Some(Vec3::Y) {
            return self;
        }
        let (skeleton, mut locals) = (&self.skeleton, self.skeleton.rest().to_vec());
        let above = skeleton.parent(hips).map_or(Quat::IDENTITY, |parent| skeleton.rest_rotation(parent));
        locals[hips].rotation = (above.inverse() * facing.inverse() * skeleton.rest_rotation(hips)).to_unit_quat();
        self.skeleton = skeleton.with_rest(&locals);
        self.analysed()
    }

    fn resting_up(&self) -> Option<Vec3> {
        let facing = self.anatomy.bones.facing(self.anatomy.reference(self)).filter(|_| self.anatomy.is_humanoid)?;
        Some(nearest_axis(facing.rotate(Vec3::Y)))
    }

    fn sampled_legs(&self) -> Vec<Legs> {
        let bones = &self.anatomy.bones;
        let Some((hips, ankles)) = bones.get(Bone::Hips).zip(bones.both(Bone::Foot)) else { return Vec::new() };
        let legs_at = |clip: &ClipData, frame: usize| {
            let at =
                |node| clip.model_position(&self.skeleton, node, clip.duration * frame as f32 / (FRAMES - 1) as f32);
            Legs { hips: at(hips), ankles: ankles.map(at) }
        };
        self.clip_keys().flat_map(|clip| (0..FRAMES).map(move |frame| legs_at(&clip, frame))).collect()
    }
}

/// The axis that the legs stand along in most frames, if there is one.
fn usual_up(frames: &[Legs]) -> Option<Vec3> {
    let mut axes = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
    axes.find(|&axis| frames.iter().filter(|legs| legs.up() == axis).count() * 2 > frames.len())
}
