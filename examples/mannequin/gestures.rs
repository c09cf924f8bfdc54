//! Clips in which the feet stay put: standing, and what the upper body does meanwhile. Each is a pose by time in seconds.

use crate::math::{cosine, curve, ease, sine};
use crate::pose::{Arm, Foot, Pose};
use crate::skeleton::{ANKLE, Side};
use glam::{Vec3, vec3};

pub const IDLE_SECONDS: f32 = 4.0;
/// The hips' shift from rest when standing at ease.
pub const AT_EASE: Vec3 = vec3(0.0, -0.004, -0.005);

/// Where a foot is when standing. All but the gaits begin and end here.
pub fn standing_foot(side: Side) -> Foot {
    Foot::flat(0.11 * side.sign(), ANKLE.z, 8.0 * side.sign())
}

fn stand(mut trunk: Pose, arms: [Arm; 2]) -> Pose {
    for side in Side::BOTH {
        trunk.leg(side, standing_foot(side));
        trunk.arm(side, arms[side as usize]);
    }
    trunk
}

/// Two breaths, and one shift of weight to each foot.
pub fn idle(time: f32) -> Pose {
    let cycle = (time / IDLE_SECONDS).fract();
    let (weight, breath) = (sine(cycle), 0.5 - 0.5 * cosine(2.0 * cycle));
    let trunk = Pose::trunk(
        AT_EASE + vec3(0.02 * weight, -0.002 * weight * weight, 0.0),
        vec3(0.0, 1.5 * weight, 1.8 * weight),
        vec3(-1.5 * breath, -weight, -1.2 * weight),
        vec3(-0.6 * breath, 4.0 * weight * cosine(cycle), 0.4 * weight),
    );
    let arm = |side: Side| Arm {
        raise: Arm::RELAXED.raise + 1.2 * breath + 1.5 * weight * side.sign(),
        swing: Arm::RELAXED.swing - 1.2 * breath,
        elbow: Arm::RELAXED.elbow + 2.0 * breath,
        ..Arm::RELAXED
    };
    stand(trunk, Side::BOTH.map(arm))
}

pub fn wave(time: f32) -> Pose {
    let up = curve(&[(0.0, 0.0), (0.45, 1.0), (1.5, 1.0), (2.0, 0.0)], time);
    let bent = curve(&[(0.0, 0.0), (0.35, 1.0), (1.6, 1.0), (2.0, 0.0)], time);
    let swish = |lag: f32| sine(2.5 * (time - 0.4 - lag)) * ease(0.3, 0.5, time) * ease(1.65, 1.45, time);
    let raised = Arm {
        swing: 54.0,
        raise: 38.0 - 3.0 * swish(-0.04),
        twist: 18.0 - 15.0 * swish(0.0),
        elbow: 104.0 + 9.0 * swish(0.0),
        palm: -58.0,
        flex: -8.0,
        tilt: 13.0 * swish(0.06),
        grip: 0.0,
    };
    let arm = Arm { elbow: Arm::RELAXED.towards(raised, bent).elbow, ..Arm::RELAXED.towards(raised, up) };
    let trunk = Pose::trunk(AT_EASE, Vec3::ZERO, vec3(-1.5, -4.0, -3.5) * up, vec3(-2.0, -3.0, 3.0) * up);
    stand(trunk, [Arm::RELAXED, arm])
}

/// A handshake, with the right hand on the body's centre line.
pub fn reach(time: f32) -> Pose {
    let out = curve(&[(0.0, 0.0), (0.55, 1.0), (1.45, 1.0), (2.0, 0.0)], time);
    let shake = sine(3.0 * (time - 0.65)) * ease(0.6, 0.75, time) * ease(1.4, 1.2, time);
    let offered = Arm {
        swing: 38.0 + 1.5 * shake,
        raise: 0.0,
        twist: -15.0,
        elbow: 50.0 + 6.0 * shake,
        palm: 4.0,
        flex: -10.0,
        tilt: -12.0 - 4.0 * shake,
        grip: curve(&[(0.5, 0.1), (0.68, 0.5), (1.32, 0.5), (1.5, 0.1)], time),
    };
    let trunk = Pose::trunk(AT_EASE, vec3(2.0, 3.0, 0.0) * out, vec3(6.0, 10.0, 0.0) * out, vec3(2.0, 0.0, 0.0) * out);
    stand(trunk, [Arm::RELAXED, Arm::RELAXED.towards(offered, out)])
}

/// Both arms forward, with the hands together.
pub fn aim(_time: f32) -> Pose {
    let arm =
        Arm { swing: 76.0, raise: -6.0, twist: -48.0, elbow: 24.0, palm: 42.0, flex: -18.0, tilt: -6.0, grip: 1.0 };
    stand(Pose::trunk(AT_EASE, Vec3::ZERO, Vec3::X * 3.0, Vec3::X * 4.0), [arm; 2])
}

pub fn nod(time: f32) -> Pose {
    let dip = curve(&[(0.0, 0.0), (0.1, -3.0), (0.3, 19.0), (0.5, 1.0), (0.7, 13.0), (1.0, 0.0)], time);
    stand(Pose::trunk(AT_EASE, Vec3::ZERO, Vec3::X * 0.08 * dip, Vec3::X * dip), [Arm::RELAXED; 2])
}

/// The left fist held out, with its grip upright.
pub fn carry(_time: f32) -> Pose {
    let arm = Arm { swing: 14.0, raise: 13.0, twist: 20.0, elbow: 82.0, palm: 6.0, flex: -8.0, tilt: -6.0, grip: 1.0 };
    stand(Pose::trunk(AT_EASE, Vec3::ZERO, Vec3::ZERO, Vec3::ZERO), [arm, Arm::RELAXED])
}
