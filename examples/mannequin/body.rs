//! The body as one signed distance: masses of bone and muscle, smoothly joined. Only the left side is sculpted.

use crate::head;
use crate::math::{ease, mix};
use crate::shapes::{Sculpt, Solid, ellipsoid, fold, taper};
use crate::skeleton::{ANKLE, Digit, Frame, KNEE, digits};
use glam::{Vec3, vec3};

pub struct Body {
    pub upper_arm: Frame,
    pub forearm: Frame,
    pub hand: Frame,
    pub digits: [Digit; 5],
}

impl Body {
    pub fn new() -> Body {
        Body { upper_arm: Frame::upper_arm(), forearm: Frame::forearm(), hand: Frame::hand(), digits: digits() }
    }

    /// The left arm, from the shoulder's cap to the fingertips.
    pub fn arm(&self, p: Vec3) -> f32 {
        let (u, f) = (self.upper_arm.local(p), self.forearm.local(p));
        let upper = taper(u, [-0.004, -0.02, 0.0], 0.043, [0.0, -0.29, 0.0], 0.034)
            .join(ellipsoid(u, [0.0, -0.055, 0.0], [0.048, 0.09, 0.055]), 0.012) // deltoid
            .join(ellipsoid(u, [-0.002, -0.17, 0.014], [0.037, 0.09, 0.04]), 0.012) // biceps
            .join(ellipsoid(u, [0.0, -0.14, -0.017], [0.038, 0.1, 0.038]), 0.012); // triceps
        let flattened = f.with_x(f.x * mix(1.0, 1.3, ease(-0.08, -0.25, f.y)));
        let lower = taper(flattened, [0.0, -0.01, 0.0], 0.033, [0.0, -0.255, 0.0], 0.027)
            .join(ellipsoid(f, [0.0, -0.075, 0.003], [0.038, 0.1, 0.042]), 0.015);
        let arm = upper.join(lower, 0.01);
        if f.y > -0.18 { arm } else { arm.join(self.palm_and_digits(self.hand.local(p)), 0.008) }
    }

    fn palm_and_digits(&self, p: Vec3) -> f32 {
        let mut palm = ellipsoid(p, [-0.008, -0.048, -0.019], [0.014, 0.038, 0.017]);
        for Digit { points: [knuckle, ..], radius, .. } in &self.digits[1..] {
            palm = palm.join(taper(p, [0.0, -0.018, knuckle.z * 0.4], 0.0135, *knuckle, radius + 0.0005), 0.01);
        }
        let thumb = &self.digits[0];
        palm = palm.join(taper(p, thumb.points[0], 0.018, thumb.points[1], thumb.radius), 0.014);
        palm.join(self.digits.iter().map(|each| digit(each, p)).fold(f32::MAX, f32::min), 0.005)
    }
}

/// A finger or thumb, for a point in the hand's frame.
pub fn digit(digit: &Digit, p: Vec3) -> f32 {
    let radius = |i: usize| digit.radius * [1.0, 0.95, 0.87, 0.78][i];
    (0..3).map(|i| taper(p, digit.points[i], radius(i), digit.points[i + 1], radius(i + 1))).fold(f32::MAX, f32::min)
}

pub fn torso(p: Vec3) -> f32 {
    let side = fold(p, 0.02);
    ellipsoid(p, [0.0, 1.32, 0.002], [0.14, 0.19, 0.11]) // ribs
        .join(ellipsoid(p, [0.0, 1.12, 0.008], [0.12, 0.18, 0.088]), 0.03) // belly
        .join(ellipsoid(p, [0.0, 0.968, 0.0], [0.135, 0.125, 0.09]), 0.03) // pelvis
        .join(ellipsoid(side, [0.06, 0.935, -0.038], [0.078, 0.095, 0.072]), 0.03) // seat
        .join(taper(side, [0.09, 1.38, -0.028], 0.064, [0.045, 1.17, -0.004], 0.048), 0.03) // back
        .join(taper(side, [0.0, 1.425, -0.012], 0.072, [0.15, 1.425, -0.014], 0.05), 0.03) // shoulder girdle
        .join(ellipsoid(side, [0.06, 1.383, 0.05], [0.1, 0.07, 0.048]), 0.022) // chest
        .join(taper(side, [0.0, 1.51, -0.032], 0.037, [0.16, 1.458, -0.018], 0.026), 0.03) // trapezius
        .join(taper(p, [0.0, 1.48, -0.018], 0.052, [0.0, 1.63, -0.006], 0.05), 0.02) // neck
}

fn leg(p: Vec3) -> f32 {
    let leg = taper(p, [0.084, 0.9, 0.0], 0.076, KNEE, 0.046)
        .join(ellipsoid(p, [0.098, 0.755, 0.016], [0.068, 0.2, 0.072]), 0.015) // quadriceps
        .join(ellipsoid(p, [0.078, 0.77, -0.016], [0.06, 0.18, 0.062]), 0.015) // hamstrings
        .join(ellipsoid(p, [0.077, 0.595, 0.022], [0.035, 0.065, 0.038]), 0.015)
        .join(taper(p, KNEE - vec3(0.0, 0.02, 0.004), 0.043, ANKLE + vec3(0.0, 0.025, -0.002), 0.028), 0.01)
        .join(ellipsoid(p, [0.095, 0.515, 0.04], [0.025, 0.032, 0.018]), 0.015) // kneecap
        .join(ellipsoid(p, [0.097, 0.355, -0.022], [0.049, 0.13, 0.053]), 0.025); // calf
    if p.y > 0.24 { leg } else { leg.join(foot(p - Vec3::X * ANKLE.x), 0.02) }
}

fn foot(p: Vec3) -> f32 {
    // Across, forward to the tip, and radius, from the big toe outwards.
    const TOES: [(f32, f32, f32); 5] = [
        (-0.027, 0.172, 0.015),
        (-0.0015, 0.176, 0.0108),
        (0.0165, 0.17, 0.0102),
        (0.0325, 0.16, 0.0097),
        (0.0465, 0.145, 0.0092),
    ];
    let toes = TOES.map(|(x, z, radius)| taper(p, [x * 0.85, 0.018, z - 0.05], radius, [x, radius - 0.001, z], radius));
    ellipsoid(p, [0.0, 0.026, -0.044], [0.029, 0.034, 0.036]) // heel
        .join(taper(p, [0.0, 0.04, -0.052], 0.012, [0.0, 0.16, -0.035], 0.011), 0.015) // tendon
        .join(ellipsoid(p, [0.0, 0.072, -0.018], [0.028, 0.026, 0.024]), 0.012) // ankle bones
        .join(taper(p, [-0.002, 0.058, 0.005], 0.027, [-0.017, 0.018, 0.108], 0.021), 0.02) // instep
        .join(taper(p, [0.008, 0.018, -0.02], 0.022, [0.029, 0.013, 0.097], 0.017), 0.02) // outer edge
        .join(toes.into_iter().fold(1.0, |all: f32, toe| all.join(toe, 0.002)), 0.01)
}

impl Solid for Body {
    fn distance(&self, p: Vec3) -> f32 {
        let left = p.with_x(p.x.abs());
        // Parts are left out where they are too far away to matter.
        let mut distance = if p.y < 0.7 { leg(left) } else { torso(p) };
        if (0.7..1.15).contains(&p.y) {
            distance = distance.join(leg(left), 0.022);
        }
        if (0.75..1.58).contains(&p.y) {
            distance = distance.join(self.arm(left), 0.012);
        }
        if p.y > 1.48 {
            distance = distance.join(head::head(p), 0.016);
        }
        distance.within(-p.y, 0.006)
    }

    fn longest_edge(&self, p: Vec3) -> f32 {
        let left = p.with_x(p.x.abs());
        let near = |joint: Vec3| ease(0.15, 0.07, left.distance(joint));
        let bending = near(KNEE).max(near(self.forearm.origin)).max(near(self.upper_arm.origin));
        let face = ease(0.12, 0.08, p.distance(vec3(0.0, 1.635, 0.09)));
        mix(mix(0.028, 0.018, bending.max(ease(1.44, 1.52, p.y))), 0.007, face)
    }
}
