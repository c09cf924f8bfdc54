//! Reduction for playback.

use glam::Affine3A;

use super::human::*;
use super::timing::captured;
use super::*;
use crate::asset::Space;
use crate::asset::edit::{Playback, additive, quantize, skeleton_size, skin_radii};
use crate::pose::{Kernels, PackedClip, Pose, RotationMode, model_matrices};

/// Quantizes a clip, checks the bound at many times and on points all round each joint, and returns the share of the
/// memory that is left.
#[track_caller]
fn checked(rig: &ModelFile, original: &ClipData, mode: RotationMode, additive: Option<Space>, metres: f32) -> f32 {
    let (skeleton, radii) = (&rig.skeleton, &skin_radii(rig));
    let under = &Pose::from_transforms(skeleton.rest());
    let whole = PackedClip::new(skeleton, &original.joints, original.duration, mode);
    let reduced = quantize(original, Playback { skeleton, mode, under, additive, radii }, metres);
    let ways = [-1.0, 0.0, 1.0].map(|x| [-1.0, 1.0].map(|y| [-1.0, 0.0, 1.0].map(|z| Vec3::new(x, y, z).normalize())));
    for time in (0..=700).map(|step| original.duration * step as f32 / 700.0) {
        let [exact, near] = [&whole, &reduced].map(|clip| {
            let (mut pose, mut matrices) = (Pose::default(), Vec::<Affine3A>::new());
            match additive {
                None => Kernels::detect().sample(clip, time, under, &mut pose),
                Some(_) => Kernels::detect().sample_additive(clip, time, under, &mut pose),
            }
            model_matrices(skeleton, &pose, &mut matrices);
            matrices
        });
        for (node, (exact, near)) in exact.iter().zip(&near).enumerate() {
            let skin = 0.06 * skeleton_size(skeleton) / super::super::frames::magnification(*exact);
            for way in ways.as_flattened().as_flattened() {
                let point = way * skin.max(radii[node]);
                assert_near(near.transform_point3(point), exact.transform_point3(point), metres);
            }
        }
    }
    reduced.bytes() as f32 / whole.bytes() as f32
}

#[test]
fn a_reduced_clip_stays_within_its_bound_in_far_less_memory() {
    let (rig, original) = captured();
    for mode in [RotationMode::Slerp, RotationMode::Nlerp] {
        for (metres, most_kept) in [(0.0002, 0.3), (0.002, 0.2), (0.05, 0.1)] {
            let kept = checked(&rig, &original, mode, None, metres);
            assert!(kept < most_kept, "{kept} of the memory at {metres} m");
        }
    }
}

#[test]
fn a_bound_too_fine_to_round_to_loses_nothing() {
    let (rig, original) = captured();
    assert_eq!(checked(&rig, &original, RotationMode::Slerp, None, 0.0), 1.0);
    assert!(checked(&rig, &original, RotationMode::Slerp, None, 1e-5) <= 1.0);
}

#[test]
fn an_additive_clip_is_bounded_over_its_reference_pose() {
    let (rig, poses) = captured();
    let deltas = additive(&poses, &rig.skeleton, &ClipData::default(), 0.0, false);
    assert!(checked(&rig, &deltas, RotationMode::Slerp, Some(Space::Local), 0.002) < 0.25);
}

#[test]
fn whole_turns_jumps_steps_and_mirrors_stay_within_the_bound() {
    let mirrored = Transform { translation: Vec3::Y, scale: Vec3::new(-1.0, 2.0, 1.0), ..Transform::IDENTITY };
    let bone = Transform { translation: Vec3::X, ..Transform::IDENTITY };
    let rig = file(&[("top", None, Transform::IDENTITY), ("mirror", Some(0), mirrored), ("end", Some(1), bone)]);
    let jump = curve(Interpolation::Linear, 1, &[0.0, 2.5, 2.5, 10.0], &[0.0, 1.0, 5.0, 5.0]);
    let steps = curve(Interpolation::Step, 3, &[0.0, 4.0], &[1.0, 1.0, 1.0, 2.0, 2.0, 2.0]);
    let original = clip(vec![
        turning(0, 300, |time| degrees(Vec3::Y, 500.0 * time + 40.0 * (9.0 * time).sin())),
        moving(0, 300, |time| Vec3::new(30.0 * time, (7.0 * time).sin(), 0.0)),
        turning(1, 300, |time| degrees(Vec3::X, 80.0 * (8.0 * time).sin())),
        JointTrack { component: Some(2), ..track(1, Channel::Translation, jump) },
        turning(2, 300, |time| degrees(Vec3::ONE, 80.0 * (6.0 * time).cos())),
        track(2, Channel::Scale, steps),
    ]);
    for mode in [RotationMode::Slerp, RotationMode::Nlerp] {
        assert!(checked(&rig, &original, mode, None, 0.005) < 0.5);
    }
}

#[test]
fn a_vertex_far_from_its_joint_is_within_the_bound() {
    let (rig, original) = captured();
    let mut rig = with_skin(rig.clone(), &rig.skeleton, |_| true);
    let before = skin_radii(&rig);
    Arc::make_mut(&mut rig.meshes[0]).primitives[0].positions.iter_mut().for_each(|vertex| vertex.z += 1.5);
    assert!(before[FOOT] < 1e-3 && skin_radii(&rig)[FOOT] > 1.0);
    checked(&rig, &original, RotationMode::Slerp, None, 0.002);
}

#[test]
fn a_loop_that_closes_still_closes() {
    let (rig, cycle) = (PLAIN.file(), |time: f32| (std::f32::consts::TAU * time).sin());
    let tracks =
        (HIPS..COUNT).map(|bone| turning(bone, 30, |time| degrees(Vec3::ONE, bone as f32 + 30.0 * cycle(time))));
    let (skeleton, under) = (&rig.skeleton, &Pose::from_transforms(rig.skeleton.rest()));
    let playback = Playback { skeleton, mode: RotationMode::Slerp, under, additive: None, radii: &[] };
    let reduced = quantize(&clip(tracks.collect()), playback, 0.01);
    let [first, last] = [0.0, 1.0].map(|time| {
        let mut pose = Pose::default();
        Kernels::detect().sample(&reduced, time, under, &mut pose);
        pose
    });
    (0..COUNT).for_each(|node| assert_turned(last.get(node).rotation, first.get(node).rotation, 1e-6));
}
