//! One-shots that leave the ground. Each is a pose by time in seconds, and begins and ends standing at ease.

use crate::gestures::{AT_EASE, standing_foot};
use crate::math::{curve, ease, spline};
use crate::pose::{Arm, Foot, Pose};
use crate::skeleton::Side;
use glam::{Vec3, vec3};

pub const SECONDS: f32 = 1.5;
const TAKE_OFF: f32 = 0.4;
const APEX: f32 = 0.7;
const LANDING: f32 = 1.0;
const GRAVITY: f32 = 9.8;
/// Degrees that the feet are rolled onto their balls as they leave and meet the ground, and how high the hips are then.
const TIPTOE: f32 = 38.0;
const STRETCHED: f32 = 0.052;

/// Straight up, with its height in the hips.
pub fn jump(time: f32) -> Pose {
    leap(time, 0.0, 0.14)
}

/// Two metres forward with the knees tucked, as over a low wall.
pub fn vault(time: f32) -> Pose {
    leap(time, 2.0, 0.42)
}

/// The hips' height above rest: a crouch, a parabola, and a landing that takes up the speed of the fall.
fn height(time: f32, sink: f32) -> f32 {
    let speed = GRAVITY * (APEX - TAKE_OFF);
    if time < TAKE_OFF {
        spline(&[(0.0, AT_EASE.y), (0.23, -0.21), (TAKE_OFF, STRETCHED - sink)], [0.0, speed], time)
    } else if time < LANDING {
        let flown = time - TAKE_OFF;
        STRETCHED - sink + flown * (speed - 0.5 * GRAVITY * flown)
    } else {
        spline(&[(LANDING, STRETCHED - sink), (1.15, -0.21), (SECONDS, AT_EASE.y)], [-speed, 0.0], time)
    }
}

fn leap(time: f32, distance: f32, tuck: f32) -> Pose {
    let key = |knots: &[(f32, f32)]| curve(knots, time);
    // The body is already ahead of the feet as they leave, and still behind them as they land.
    let travel =
        distance * key(&[(0.0, 0.0), (0.22, 0.03), (TAKE_OFF, 0.17), (LANDING, 0.86), (1.18, 0.98), (SECONDS, 1.0)]);
    let sink = 0.036 * distance;
    let fold = key(&[
        (0.0, 0.0),
        (0.22, 1.0),
        (0.43, 0.1 * distance),
        (0.72, 1.7 * tuck),
        (0.97, 0.25),
        (1.17, 0.9),
        (SECONDS, 0.0),
    ]);
    let mut pose = Pose::trunk(
        vec3(0.0, height(time, sink), AT_EASE.z - 0.08 * fold),
        Vec3::X * 24.0 * fold,
        Vec3::X * 38.0 * fold,
        Vec3::X * 12.0 * fold,
    );
    pose.travel = Vec3::Z * travel;

    let rock = key(&[(0.29, 0.0), (TAKE_OFF, TIPTOE), (0.47, 52.0), (0.72, 26.0), (LANDING, TIPTOE), (1.07, 0.0)]);
    let airborne = ease(TAKE_OFF, TAKE_OFF + 0.12, time) * ease(LANDING, LANDING - 0.12, time);
    let along = if time < TAKE_OFF {
        -travel
    } else if time < LANDING {
        distance * key(&[(TAKE_OFF, -0.17), (0.5, -0.2), (0.9, 0.17), (LANDING, 0.14)])
    } else {
        distance - travel
    };
    let flight = if (TAKE_OFF..LANDING).contains(&time) { height(time, sink) - STRETCHED + sink } else { 0.0 };
    let lift = flight + tuck * key(&[(TAKE_OFF, 0.0), (0.71, 1.0), (LANDING, 0.0)]);
    let busy = ease(0.0, 0.2, time) * ease(SECONDS, 1.2, time);
    let arm = Arm {
        swing: key(&[
            (0.0, -3.0),
            (0.2, -42.0),
            (0.48, 105.0),
            (0.72, 80.0),
            (1.0, 28.0),
            (1.17, 48.0),
            (SECONDS, -3.0),
        ]),
        raise: key(&[(0.0, 10.0), (0.45, 14.0), (0.9, 32.0), (SECONDS, 10.0)]),
        elbow: key(&[(0.0, 16.0), (0.22, 20.0), (0.5, 52.0), (1.0, 36.0), (1.2, 46.0), (SECONDS, 16.0)]),
        grip: Arm::RELAXED.grip + 0.15 * busy,
        ..Arm::RELAXED
    };
    for side in Side::BOTH {
        let foot = standing_foot(side).rocked(rock);
        pose.leg(side, Foot { ankle: foot.ankle + vec3(0.0, lift, along), toes: foot.toes * (1.0 - airborne), ..foot });
        pose.arm(side, arm);
    }
    pose
}
