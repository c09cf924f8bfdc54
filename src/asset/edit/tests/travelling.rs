//! The motion joint, and travel worked out from the feet.

use std::f32::consts::PI;

use super::*;
use crate::asset::edit::{longest_moving, motion_joint, travel_from_feet};

#[test]
fn the_motion_joint_is_the_topmost_that_moves() {
    let rest = Transform::IDENTITY;
    let rig = || {
        file(&[
            ("camera", None, rest),
            ("root", None, rest),
            ("ik", Some(1), rest),
            ("hips", Some(1), rest),
            ("leg", Some(3), rest),
        ])
    };
    assert_eq!(motion_joint(&rig()), 1);
    let still = moving(1, 30, |_| Vec3::ONE);
    let tracks = vec![still, moving(2, 30, Vec3::splat), moving(3, 30, Vec3::splat), moving(4, 30, Vec3::splat)];
    assert_eq!(motion_joint(&with_clip(rig(), &clip(tracks))), 3);
}

#[test]
fn a_long_still_take_is_passed_over() {
    let mut rig = file(&[("hips", None, Transform::IDENTITY)]);
    assert!(longest_moving(&rig).is_none());
    for take in [moving(0, 90, |_| Vec3::ONE), moving(0, 15, Vec3::splat), moving(0, 30, Vec3::splat)] {
        rig = with_clip(rig, &clip(vec![take]));
    }
    assert_eq!(longest_moving(&rig).unwrap().duration, 1.0);
}

/// A body at `velocity` on `count` feet, each down for `duty` of a one-second cycle and lifted by `lift` after it.
fn gait(count: usize, duty: f32, lift: f32, velocity: Vec3, size: f32) -> Curve {
    let mut nodes = vec![("body", None, Transform { scale: Vec3::splat(size), ..Transform::IDENTITY })];
    let mut tracks = Vec::new();
    for leg in 0..count {
        nodes.extend([
            ("hip", Some(0), at(leg as f32 * 0.2, 1.0, 0.0)),
            ("foot", Some(nodes.len()), at(0.0, -1.0, 0.0)),
        ]);
        tracks.push(moving(nodes.len() - 1, 30, |time| {
            let phase = (time + leg as f32 / count as f32).fract();
            let swing = ((phase - duty) / (1.0 - duty)).max(0.0);
            velocity * (duty * swing - phase.min(duty)) + Vec3::Y * (lift * (swing * PI).sin() - 1.0)
        }));
    }
    let feet: Vec<usize> = (1..=count).map(|leg| leg * 2).collect();
    travel_from_feet(&clip(tracks), &file(&nodes).skeleton, &feet).unwrap()
}

#[test]
fn planted_feet_give_the_travel_of_any_gait() {
    let gaits = [
        ("a walk", 2, 0.6, 0.15, Vec3::Z * 1.4, 1.0),
        ("a run with flight", 2, 0.2, 0.3, Vec3::Z * 4.0, 1.0),
        ("a shuffle backwards", 2, 0.6, 0.005, Vec3::NEG_Z * 0.5, 1.0),
        ("a strafe in centimetres", 2, 0.6, 0.1, Vec3::new(0.8, 0.0, -0.3), 100.0),
        ("a hop", 1, 0.4, 0.3, Vec3::X, 0.01),
        ("a beetle", 6, 0.5, 0.1, Vec3::Z, 1.0),
        ("marching on the spot", 2, 0.6, 0.2, Vec3::ZERO, 1.0),
    ];
    for (name, count, duty, lift, velocity, size) in gaits {
        let travel = gait(count, duty, lift, velocity, size);
        for time in [0.0, 0.3, 0.45, 1.0] {
            let error = (travel.sample(time).truncate() / size).distance(velocity * time);
            assert!(error < 0.002, "{name} is {error} off at {time}");
        }
    }
}

#[test]
fn no_feet_is_an_error() {
    assert!(travel_from_feet(&clip(vec![]), &file(&[]).skeleton, &[]).is_err());
}
