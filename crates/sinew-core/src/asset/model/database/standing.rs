//! Makes a standing pose for clips that never stand still, so that an actor can always come to a stop.

use std::sync::Arc;

use glam::{Affine3A, Quat, Vec3, Vec4};

use super::body::Body;
use super::index::Source;
use super::stretch::Stretch;
use crate::asset::{Animation, Clip, ClipData};
use crate::exact::{ExactAffine, ExactRotation, ExactSum, from_axis_angle};
use crate::pose::{Channel, Curve, JointTrack, Kernels, Pose, model_matrix, model_rotation};

pub(super) const NAME: &str = "(standing)";
const SAMPLES: usize = 90;
/// The most seconds of a clip that are averaged.
const MAX_SECONDS: f64 = 3.0;
/// A character whose hips are above this share of their standing height is upright, and not crouching.
const UPRIGHT: f32 = 0.88;
/// A pause of this many seconds shows how the performer stands.
const MIN_PAUSE: f64 = 0.25;
/// A performer who is faster than this many body sizes a second holds the arms bent, which they are not at rest.
const RUNNING: f64 = 2.0;
/// The share of that bend which is taken out.
const RELAXING: f32 = 0.7;

/// The part of a clip whose mean pose is taken, in played seconds.
struct Part<'a> {
    source: &'a Source,
    start: f64,
    seconds: f64,
    speed: f64,
}

/// The longest pause of these clips, or else their slowest stretch.
fn calmest_part<'a>(sources: impl Iterator<Item = &'a Source> + Clone) -> Option<Part<'a>> {
    let stretches = sources.flat_map(|source| source.analysis.stretches.iter().map(move |stretch| (source, stretch)));
    let pauses = stretches.clone().flat_map(|(source, stretch)| {
        let times = (0..stretch.frames.len()).map(move |frame| stretch.time(frame));
        times.map(move |start| Part { source, start, seconds: stretch.stands_for(start), speed: 0.0 })
    });
    let whole = |(source, stretch): (&'a Source, &Stretch)| {
        let speeds: f32 = stretch.frames.iter().map(|frame| frame.velocity.length()).sum();
        let seconds = (stretch.time(stretch.frames.len() - 1) - stretch.start).min(MAX_SECONDS);
        Part { source, start: stretch.start, seconds, speed: f64::from(speeds) / stretch.frames.len() as f64 }
    };
    // The mean of less than a whole cycle is a pose in mid-stride.
    let unrest = |part: &Part<'_>| part.speed / part.seconds.min(1.0);
    let longest = pauses.filter(|pause| pause.seconds >= MIN_PAUSE).max_by(|a, b| a.seconds.total_cmp(&b.seconds));
    longest.or_else(|| stretches.map(whole).min_by(|a, b| unrest(a).total_cmp(&unrest(b))))
}

/// A clip that holds the mean pose of the calmest part of these clips, with its feet flat on the ground. An upright
/// character's legs straighten.
pub(super) fn standing_clip<'a>(
    sources: impl Iterator<Item = &'a Source> + Clone,
    body: &Body<'_>,
) -> Option<Arc<Animation>> {
    let part = calmest_part(sources)?;
    let (clip, analysis) = (&*part.source.clip, &*part.source.analysis);
    let (rig, legs) = (&*clip.rig, body.legs);
    let (skeleton, standing) = (rig.skeleton(), rig.file.anatomy.reference(&rig.file));
    let mut pose = mean_pose(&part);
    for forearm in body.forearms().filter(|_| part.speed > RUNNING * f64::from(body.size)) {
        pose.set_rotation(forearm, pose.rotation(forearm).exact_slerp(standing.rest()[forearm].rotation, RELAXING));
    }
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
    Some(Arc::new(Animation::new(rig, &data, None)))
}

fn mean_pose(part: &Part<'_>) -> Pose {
    let (clip, analysis) = (&*part.source.clip, &*part.source.analysis);
    let rig = &*clip.rig;
    let (mut pose, mut sums) = (Pose::default(), vec![(Vec3::ZERO, Vec4::ZERO); rig.rest.len()]);
    for sample in 0..SAMPLES {
        let phase = clip.phase_when_played(part.start + part.seconds * sample as f64 / SAMPLES as f64);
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
