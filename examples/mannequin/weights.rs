//! Skin weights. All of a point's weight starts at the hips, and each joint takes a share of its parent's:
//! the further past the joint the point lies, the more.

use crate::body::{self, Body};
use crate::math::ease;
use crate::skeleton::*;
use glam::{Vec3, vec3};

/// The four strongest joints at a point of the resting skin, and their weights, which add up to 255.
pub fn influences(body: &Body, point: Vec3) -> ([u8; 4], [u8; 4]) {
    let mut weights = [0.0; JOINTS];
    weights[HIPS] = 1.0;
    let mut pass = |from: usize, to: usize, share: f32| {
        let passed = weights[from] * share;
        weights[from] -= passed;
        weights[to] += passed;
    };
    let side = if point.x < 0.0 { Side::Right } else { Side::Left };
    let joint = |part| side.joint(part);
    let p = side.point(point);
    let past = |at: Vec3, direction: Vec3, width: f32| ease(-width, width, (p - at).dot(direction.normalize()));

    // The arm hangs beside the trunk, so no plane parts them: what counts is which of the two is nearer.
    let nearer_arm = if p.y > 0.75 { ease(-0.055, 0.055, body::torso(p) - body.arm(p)) } else { 0.0 };
    let arm = nearer_arm * past(SHOULDER - Vec3::X * 0.012, vec3(1.0, -0.55, 0.0), 0.065);
    pass(HIPS, joint(UPPER_ARM), arm);
    pass(joint(UPPER_ARM), joint(FOREARM), ease(0.04, -0.04, body.forearm.local(p).y));
    let in_hand = body.hand.local(p);
    pass(joint(FOREARM), joint(HAND), ease(0.03, -0.018, in_hand.y));
    let distances = body.digits.each_ref().map(|digit| body::digit(digit, in_hand));
    let nearest = distances.into_iter().fold(f32::MAX, f32::min);
    let claims = distances.map(|distance| ease(0.006, 0.0, distance - nearest));
    let mut unclaimed: f32 = claims.iter().sum();
    for (index, digit) in body.digits.iter().enumerate() {
        let [base, middle, last, _] = digit.points;
        let along = (in_hand - base).dot((middle - base).normalize());
        let beyond = if index == 0 {
            ease(0.0, 0.035, along) * ease(0.02, 0.004, distances[0])
        } else {
            ease(-0.012, 0.012, along)
        };
        let share = beyond * claims[index];
        let first = joint(DIGITS + 2 * index);
        pass(joint(HAND), first, share / unclaimed.max(1e-6));
        pass(first, first + 1, ease(-0.01, 0.01, (in_hand - middle).dot((last - base).normalize())));
        unclaimed -= share;
    }

    // The hip folds along the groin, which rises outwards; behind, the seat stays more with the pelvis.
    let leg = past(HIP - Vec3::Y * 0.012, vec3(0.55, -1.0, 0.2), 0.075) * ease(1.04, 0.96, p.y);
    pass(HIPS, joint(THIGH), leg * ease(-0.012, 0.035, p.x).max(ease(0.86, 0.8, p.y)));
    pass(joint(THIGH), joint(SHIN), past(KNEE, Vec3::NEG_Y, 0.055));
    pass(joint(SHIN), joint(FOOT), past(ANKLE + Vec3::Y * 0.008, vec3(0.0, -1.0, 0.25), 0.032));
    pass(joint(FOOT), joint(TOE), past(BALL, Vec3::Z, 0.02));

    pass(HIPS, SPINE, ease(0.99, 1.17, p.y));
    pass(SPINE, CHEST, ease(1.14, 1.33, p.y));
    let neck =
        past(vec3(0.0, 1.52, -0.02), vec3(0.0, 1.0, 0.35), 0.035) * ease(0.11, 0.06, p.x).max(ease(1.53, 1.56, p.y));
    pass(CHEST, NECK, neck);
    pass(NECK, HEAD, past(vec3(0.0, 1.578, -0.005), vec3(0.0, 1.0, 0.65), 0.022));
    pass(CHEST, joint(CLAVICLE), ease(0.03, 0.16, p.x) * ease(1.3, 1.44, p.y));
    strongest(&weights)
}

fn strongest(weights: &[f32; JOINTS]) -> ([u8; 4], [u8; 4]) {
    let mut order: [usize; JOINTS] = std::array::from_fn(|joint| joint);
    order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    let total: f32 = order[..4].iter().map(|&joint| weights[joint]).sum();
    let mut bytes: [u8; 4] = std::array::from_fn(|i| (weights[order[i]] / total * 255.0).round() as u8);
    bytes[0] = 255 - bytes[1..].iter().sum::<u8>();
    (std::array::from_fn(|i| if bytes[i] == 0 { 0 } else { order[i] as u8 }), bytes)
}
