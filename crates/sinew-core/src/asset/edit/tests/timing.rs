//! Cutting, closing loops, additive clips and key reduction.

use std::f32::consts::TAU;

use super::human::*;
use super::*;
use crate::asset::Value;
use crate::asset::edit::{additive, close_loop, cut, first_key, reduce};

fn one_joint() -> ModelFile {
    file(&[("joint", None, Transform::IDENTITY)])
}

fn held(keys: &[(f32, bool)]) -> PropertyTrack {
    let keys = Keys::Held(keys.iter().map(|&(time, shown)| (time, Value::Bool(shown))).collect());
    PropertyTrack { property: Property::Visible { node: 0 }, component: None, keys }
}

fn key_count(clip: &ClipData) -> usize {
    clip.joints.iter().map(|track| track.curve.times.len()).sum()
}

#[test]
fn a_cut_keeps_the_shape_of_every_kind_of_curve() {
    let times = [0.1, 0.4, 0.4, 0.7, 1.0];
    let numbers = |count: usize| (0..count).map(|index| (index as f32 * 1.7).sin() + 0.2).collect::<Vec<f32>>();
    for (interpolation, parts) in [(Interpolation::Step, 1), (Interpolation::Linear, 1), (Interpolation::Cubic, 3)] {
        let turns: Vec<f32> =
            numbers(5 * parts).into_iter().flat_map(|x| degrees(Vec3::new(x, 1.0, 0.0), 60.0 * x).to_array()).collect();
        let original = clip(vec![
            track(0, Channel::Translation, curve(interpolation, 3, &times, &numbers(15 * parts))),
            track(0, Channel::Rotation, curve(interpolation, 4, &times, &turns)),
        ]);
        for (t0, t1) in [(0.0, 1.0), (0.25, 0.85), (0.4, 0.7), (0.45, 0.6), (0.0, 0.05), (0.5, 0.5)] {
            let part = cut(&original, t0, t1);
            assert_eq!(part.duration, t1 - t0);
            for share in [0.0, 0.13, 0.37, 0.61, 0.93, 1.0] {
                let skeleton = &one_joint().skeleton;
                let time = if share == 1.0 { t1 } else { t0 + part.duration * share };
                let (actual, expected) =
                    (part.local(skeleton, 0, part.duration * share), original.local(skeleton, 0, time));
                assert_near(actual.translation, expected.translation, 1e-5);
                assert_turned(actual.rotation, expected.rotation, 1e-5);
            }
        }
    }
}

#[test]
fn a_cut_starts_held_values_with_the_one_in_force() {
    let original = ClipData {
        duration: 1.0,
        properties: vec![held(&[(0.0, true), (0.25, false), (0.75, true), (1.0, false)])],
        ..clip(vec![])
    };
    assert_eq!(cut(&original, 0.5, 0.875).properties, [held(&[(0.0, false), (0.25, true)])]);
}

#[test]
fn trimming_starts_at_the_first_key_that_matters() {
    let late =
        track(0, Channel::Translation, curve(Interpolation::Linear, 3, &[0.5, 1.5], &[0.0, 0.0, 0.0, 2.0, 0.0, 0.0]));
    let original = clip(vec![late, track(0, Channel::Scale, Curve::constant(&[1.0; 3]))]);
    let trimmed = cut(&original, first_key(&original), original.duration);
    assert_eq!(trimmed.duration, 1.0);
    assert_near(position(&trimmed, &one_joint(), 0, 0.25), Vec3::X * 0.5, 1e-6);
}

#[test]
fn a_missing_last_frame_is_added_once() {
    let rig = one_joint();
    for wave in [f32::sin, f32::cos] {
        let mut open = clip(vec![
            moving(0, 29, |time| Vec3::X * wave(time * TAU)),
            turning(0, 29, |time| degrees(Vec3::Y, 40.0 * wave(time * TAU))),
        ]);
        open.properties.push(morph(0, 0, sampled(29, |time| [wave(time * TAU)])));
        let closed = close_loop(&open, &rig);
        assert!((closed.duration - 1.0).abs() < 1e-6);
        assert_near(position(&closed, &rig, 0, 1.0), Vec3::X * wave(0.0), 1e-5);
        assert_turned(rotation(&closed, &rig, 0, 1.0), degrees(Vec3::Y, 40.0 * wave(0.0)), 1e-5);
        assert!(
            matches!(&closed.properties[0].keys, Keys::Numbers(curve) if (curve.sample(1.0).x - wave(0.0)).abs() < 1e-5)
        );
        assert_eq!(close_loop(&closed, &rig).joints, closed.joints);
    }
}

#[test]
fn travel_and_turn_carry_on_through_the_closing_frame() {
    let rig = file(&[
        ("armature", None, armature()),
        ("hips", Some(0), Transform::IDENTITY),
        ("leg", Some(1), Transform::IDENTITY),
    ]);
    // A quarter circle of radius 1 with a bob, in the armature's axes: Y is forward and -Z is up.
    let walk = |last| {
        let arc = |time: f32| {
            Vec3::new(1.0 - (time * TAU / 4.0).cos(), (time * TAU / 4.0).sin(), -1.0 - 0.05 * (time * TAU).sin())
        };
        clip(vec![
            moving(1, last, |time| arc(time) * 100.0),
            turning(1, last, |time| degrees(Vec3::NEG_Z, 90.0 * time)),
            turning(2, last, |time| degrees(Vec3::X, 30.0 * (time * TAU).sin())),
        ])
    };
    let rig = with_clip(rig, &walk(29));
    let closed = close_loop(&walk(29), &rig);
    assert_near(position(&closed, &rig, 1, 1.0), Vec3::ONE, 1e-3);
    assert_turned(closed.local(&rig.skeleton, 1, 1.0).rotation, degrees(Vec3::NEG_Z, 90.0), 1e-4);
    assert_eq!(close_loop(&walk(30), &rig).duration, 1.0);
}

#[test]
fn additive_keys_are_deltas_from_the_reference() {
    let (rig, start) = (one_joint(), degrees(Vec3::X, 90.0));
    let mut original = clip(vec![
        JointTrack { component: Some(1), ..track(0, Channel::Translation, sampled(30, |time| [2.0 + time])) },
        turning(0, 30, |time| start * degrees(Vec3::Y, 30.0 * time)),
        track(0, Channel::Scale, sampled(30, |time| [2.0 + time, 4.0, 0.0])),
    ]);
    original.properties = vec![morph(0, 0, sampled(30, |time| [0.25 + time / 2.0])), held(&[(0.0, false)])];
    let deltas = additive(&original, &rig.skeleton, &original, 0.0, false);
    let end = deltas.local(&rig.skeleton, 0, 1.0);
    assert_near(end.translation, Vec3::Y, 1e-6);
    assert_turned(end.rotation, degrees(Vec3::Y, 30.0), 1e-5);
    assert_near(end.scale, Vec3::X * 0.5, 1e-6);
    assert!(matches!(&deltas.properties[0].keys, Keys::Numbers(curve) if curve.sample(1.0).x == 0.5));
    assert_eq!(deltas.properties[1], original.properties[1]);
}

#[test]
fn model_space_deltas_reach_every_joint_that_turns() {
    let lying = Transform { rotation: degrees(Vec3::X, 90.0), ..Transform::IDENTITY };
    let rig = file(&[("hips", None, lying), ("chest", Some(0), at(0.0, 1.0, 0.0)), ("head", Some(1), lying)]);
    let original = clip(vec![turning(1, 30, |time| degrees(Vec3::Y, 40.0 * time))]);
    let deltas = additive(&original, &rig.skeleton, &original, 0.5, true);
    assert_eq!(deltas.joints.iter().map(|track| track.node).collect::<Vec<_>>(), [1, 2]);
    // The chest's Y is the model's Z.
    deltas
        .joints
        .iter()
        .for_each(|track| assert_turned(track.curve.sample_rotation(1.0), degrees(Vec3::Z, 20.0), 1e-5));
}

/// Twenty seconds in which every joint turns, with a little noise.
pub(super) fn captured() -> (ModelFile, ClipData) {
    let human = Human { axes: scrambled, ..PLAIN };
    let (rig, rest) = (human.file(), human.file().skeleton.rest().to_vec());
    let wander = |bone: usize, time: f32| {
        let wave = |rate: f32| (time * rate + bone as f32).sin();
        rest[bone].rotation * degrees(Vec3::new(wave(0.7), wave(1.1), 1.0), 25.0 * wave(1.3) + 0.01 * wave(90.0))
    };
    let mut tracks: Vec<JointTrack> = (HIPS..COUNT).map(|bone| turning(bone, 600, |time| wander(bone, time))).collect();
    tracks.push(moving(HIPS, 600, |time| Vec3::new(time.sin(), 1.0, time)));
    tracks.push(track(CHEST, Channel::Scale, sampled(600, |time| [1.0 + 0.2 * time.sin(); 3])));
    (rig, clip(tracks))
}

#[test]
fn reduction_stays_within_its_bound_after_the_hierarchy() {
    let (rig, original) = captured();
    for (metres, most_kept) in [(0.002, 0.6), (0.02, 0.2)] {
        let reduced = reduce(&original, &rig.skeleton, &[], metres);
        assert!(key_count(&reduced) as f32 <= most_kept * key_count(&original) as f32, "{} keys", key_count(&reduced));
        for (bone, time) in (0..1500).map(|step| (step % COUNT, step as f32 / 75.0)) {
            let skin =
                |clip: &ClipData| clip.model_placement(&rig.skeleton, bone, time).0.transform_point3(Vec3::splat(0.03));
            assert_near(skin(&reduced), skin(&original), metres);
        }
    }
}

#[test]
fn reduction_keeps_jumps_steps_and_whole_turns() {
    let rig = one_joint();
    let jump = curve(Interpolation::Linear, 1, &[0.0, 0.25, 0.5, 0.5, 0.75, 1.0], &[0.0, 1.0, 2.0, 5.0, 5.0, 5.0]);
    let steps = curve(Interpolation::Step, 1, &[0.0, 0.25, 0.5, 0.75, 1.0], &[1.0, 1.0, 3.0, 3.0, 1.0]);
    let bulge = curve(Interpolation::Cubic, 1, &[0.0, 1.0], &[0.0, 0.0, 4.0, -4.0, 0.0, 0.0]);
    let along = |axis, curve| JointTrack { component: Some(axis), ..track(0, Channel::Translation, curve) };
    let still = track(0, Channel::Scale, sampled(30, |_| [1.0; 3]));
    let original = clip(vec![
        along(0, jump),
        along(1, steps),
        along(2, bulge.clone()),
        turning(0, 30, |time| degrees(Vec3::Y, 360.0 * time)),
        still,
    ]);
    let reduced = reduce(&original, &rig.skeleton, &[], 0.001);
    assert_eq!(*reduced.joints[0].curve.times, [0.0, 0.5, 0.5, 1.0]);
    assert_eq!(*reduced.joints[1].curve.times, [0.0, 0.5, 1.0]);
    assert_eq!(reduced.joints[2].curve, bulge);
    assert_eq!([3, 4].map(|index| reduced.joints[index].curve.times.len()), [4, 1]);
    assert_turned(rotation(&reduced, &rig, 0, 0.6), degrees(Vec3::Y, 216.0), 1e-3);
}
