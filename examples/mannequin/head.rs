//! The sculpted head: skull, jaw, nose, ears and hair. Eyes, brows and lips are laid on it by `face`.

use crate::math::{curve, ease};
use crate::shapes::{Sculpt, ellipsoid, fold, taper};
use glam::Vec3;

pub fn head(p: Vec3) -> f32 {
    let side = fold(p, 0.004);
    let skull = ellipsoid(p, [0.0, 1.703, 0.002], [0.073, 0.08, 0.093])
        .join(ellipsoid(p, [0.0, 1.655, 0.033], [0.061, 0.072, 0.061]), 0.015) // cheeks
        .join(taper(side, [0.041, 1.618, 0.012], 0.014, [0.012, 1.582, 0.072], 0.014), 0.022) // jaw and chin
        .join(ellipsoid(p, [0.0, 1.616, 0.07], [0.028, 0.022, 0.024]), 0.012) // round the mouth
        .join(taper(side, [0.0, 1.708, 0.083], 0.011, [0.04, 1.709, 0.07], 0.009), 0.012) // brow ridge
        .carve(ellipsoid(side, [0.033, 1.686, 0.11], [0.022, 0.011, 0.021]), 0.016); // eye socket
    let nose = taper(p, [0.0, 1.69, 0.089], 0.0055, [0.0, 1.653, 0.105], 0.008)
        .join(ellipsoid(side, [0.0105, 1.649, 0.096], [0.008, 0.0065, 0.009]), 0.006);
    hair(p, skull).join(nose, 0.008).join(ear(side), 0.005)
}

fn ear(p: Vec3) -> f32 {
    // Sheared, so that it leans back and stands out from the skull behind.
    let p = Vec3::new(p.x + 0.35 * p.z - 0.12 * (p.y - 1.67), p.y, p.z + 0.2 * (p.y - 1.67));
    ellipsoid(p, [0.071, 1.671, -0.002], [0.009, 0.027, 0.017])
        .carve(ellipsoid(p, [0.083, 1.671, 0.0], [0.006, 0.014, 0.008]), 0.005)
}

/// Negative where hair grows.
pub fn hairline(p: Vec3) -> f32 {
    // Its height by degrees round the head from the front: forehead, temple, sideburn, over the ear, nape.
    const HEIGHT: [(f32, f32); 8] = [
        (0.0, 1.747),
        (36.0, 1.748),
        (58.0, 1.718),
        (74.0, 1.684),
        (90.0, 1.704),
        (106.0, 1.698),
        (132.0, 1.648),
        (180.0, 1.63),
    ];
    let around = libm::atan2f(p.x.abs(), p.z).to_degrees();
    let slope = (curve(&HEIGHT, around + 4.0) - curve(&HEIGHT, around - 4.0)) / 0.011;
    (curve(&HEIGHT, around) - p.y) / (1.0 + slope * slope).sqrt()
}

/// The skull with short sides and a quiff swept to one side.
fn hair(p: Vec3, skull: f32) -> f32 {
    let thickness = (0.003 + 0.005 * ease(1.68, 1.76, p.y)) * ease(0.002, -0.008, hairline(p));
    (skull - thickness)
        .join(ellipsoid(p, [0.0, 1.766, 0.012], [0.058, 0.029, 0.072]), 0.012)
        .join(taper(p, [0.032, 1.768, 0.06], 0.014, [-0.014, 1.777, 0.073], 0.021), 0.01)
        .join(taper(p, [-0.02, 1.777, 0.068], 0.019, [-0.046, 1.767, 0.025], 0.017), 0.008)
}
