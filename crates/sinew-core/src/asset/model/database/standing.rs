//! Makes a standing pose for clips that never stand still, so that an actor can always come to a stop.

use std::sync::Arc;

use glam::{Affine3A, Quat, Vec3, Vec4};

use super::analysis::Analysis;
use super::body::Body;
use crate::asset::{Animation, Clip, ClipData};
use crate::exact::{ExactAffine, ExactSum, from_axis_angle};
use crate::pose::{Channel, Curve, JointTrack, Kernels, Pose, model_matrix, model_rotation};

pub(super) const NAME: &str = "(standing)";
const SAMPLES: usize = 90;
/// The most seconds of a clip that are averaged.
const MAX_SECONDS: f64 = 3.0;
/// A character whose hips are above this share of their standing height is upright, and not crouching.
const UPRIGHT: f32 = 0.88;

/// A clip that holds the mean pose of `clip`, with its feet flat on the ground. An upright character's legs straighten.
pub(super) fn standing_clip(clip: &Clip, analysis: &Analysis, body: &Body<'_>) -> Arc<Animation> {
    let (rig, legs) = (&*clip.rig, body.legs);
    let (skeleton, standing) = (rig.skeleton(), rig.file.anatomy.reference(&rig.file));
    let mut pose = mean_pose(clip, analysis);
    let node = |link: usize| legs.links.node(link);
    let height = |pose: &Pose, link: usize| model_matrix(skeleton, pose, node(link)).translation.y;
    let floor = analysis.gait.feet[0].stance.ankle - legs.legs[0].ankle_height;
    if height(&pose, legs.legs[0].joints[0].link) - floor > UPRIGHT * legs.hip_height {
        (1..legs.leg_links).for_each(|link| pose.set(node(link), standing.rest()[node(link)]));
    }
    for leg in &legs.legs {
        let above = skeleton.parent(node(leg.ankle)).map_or(Quat::IDENTITY, |it| model_rotation(skeleton, &pose, it));
        pose.set_rotation(
            node(leg.ankle),
            (above.conjugate() * standing.rest_rotation(node(leg.ankle))).to_unit_quat(),
        );
    }
    let lifts = legs.legs.iter().map(|leg| height(&pose, leg.ankle) - leg.ankle_height - floor);
    let drop = Affine3A::from_translation(Vec3::NEG_Y * lifts.sum::<f32>() / legs.legs.len() as f32);
    for top in [rig.file.anatomy.motion_joint].into_iter().chain(analysis.track.companions.iter().copied()) {
        displace(clip, &mut pose, top, drop, Quat::IDENTITY);
    }

    let tracks = |node: usize| {
        let (own, rest) = (pose.get(node), rig.rest.get(node));
        let track =
            |channel, value: &[f32]| JointTrack { node, channel, component: None, curve: Curve::constant(value) };
        [
            (own.translation != rest.translation).then(|| track(Channel::Translation, &own.translation.to_array())),
            (own.rotation != rest.rotation).then(|| track(Channel::Rotation, &own.rotation.to_array())),
        ]
    };
    let joints = (0..skeleton.len()).flat_map(tracks).flatten().collect();
    let data = ClipData { name: NAME.to_owned(), duration: 1.0, joints, properties: Vec::new() };
    Arc::new(Animation::new(rig, &data, None))
}

fn mean_pose(clip: &Clip, analysis: &Analysis) -> Pose {
    let (rig, stretch) = (&*clip.rig, &analysis.stretches[0]);
    let seconds = (stretch.time(stretch.frames.len() - 1) - stretch.start).min(MAX_SECONDS);
    let (mut pose, mut sums) = (Pose::default(), vec![(Vec3::ZERO, Vec4::ZERO); rig.rest.len()]);
    for sample in 0..SAMPLES {
        let phase = clip.phase_when_played(stretch.start + seconds * sample as f64 / SAMPLES as f64);
        Kernels::detect().sample(&clip.animation.packed, (phase * clip.duration()) as f32, &rig.rest, &mut pose);
        if analysis.in_pose {
            let back = analysis.track.frame(phase, [true, false, true], true).inverse();
            let turn = from_axis_angle(glam::DVec3::Y, back.turn).as_quat();
            for top in [rig.file.anatomy.motion_joint].into_iter().chain(analysis.track.companions.iter().copied()) {
                displace(
                    clip,
                    &mut pose,
                    top,
                    Affine3A::from_rotation_translation(turn, back.position.as_vec3()),
                    turn,
                );
            }
        }
        for (node, (translation, rotation)) in sums.iter_mut().enumerate() {
            let own = Vec4::from(pose.rotation(node));
            *translation += pose.translation(node) - rig.rest.translation(node);
            *rotation += if rotation.exact_dot(own) < 0.0 { -own } else { own };
        }
    }
    for (node, (translation, rotation)) in sums.into_iter().enumerate() {
        pose.set_translation(node, rig.rest.translation(node) + translation / SAMPLES as f32);
        pose.set_rotation(node, rotation.to_unit_quat());
    }
    pose
}

/// Moves a node by a rigid transform of model space, whose rotation is `turn`.
fn displace(clip: &Clip, pose: &mut Pose, node: usize, transform: Affine3A, turn: Quat) {
    let (skeleton, parent) = (clip.rig.skeleton(), clip.rig.skeleton().parent(node));
    let matrix = parent.map_or(Affine3A::IDENTITY, |parent| model_matrix(skeleton, pose, parent));
    let rotation = parent.map_or(Quat::IDENTITY, |parent| model_rotation(skeleton, pose, parent));
    pose.set_translation(node, (matrix.exact_inverse() * transform * matrix).transform_point3(pose.translation(node)));
    pose.set_rotation(node, (rotation.conjugate() * turn * rotation * pose.rotation(node)).to_unit_quat());
}
