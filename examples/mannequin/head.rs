//! The sculpted head: skull, jaw, nose, ears and hair. Eyes, brows and lips are laid on it by `face`.

use crate::math::{curve, ease};
use crate::shapes::{Sculpt, ellipsoid, fold, taper};
use glam::Vec3;

/// The head is sculpted at life size, then enlarged downwards from the crown so that the face reads from afar.
const SCALE: f32 = 1.08;
const CROWN: Vec3 = Vec3::new(0.0, 1.8, 0.0);

/// From the space that the head is sculpted in to model space.
pub fn enlarge(p: Vec3) -> Vec3 {
    CROWN + (p - CROWN) * SCALE
}

/// From model space to the space that the head is sculpted in.
pub fn life_size(p: Vec3) -> Vec3 {
    CROWN + (p - CROWN) / SCALE
}

pub fn head(point: Vec3) -> f32 {
    let p = life_size(point);
    let side = fold(p, 0.004);
    let skull = ellipsoid(p, [0.0, 1.705, 0.002], [0.071, 0.078, 0.089])
        .join(ellipsoid(p, [0.0, 1.716, 0.04], [0.052, 0.048, 0.047]), 0.012) // forehead
        .join(ellipsoid(p, [0.0, 1.652, 0.032], [0.06, 0.07, 0.061]), 0.015) // cheeks
        .join(taper(fold(p, 0.012), [0.032, 1.628, 0.016], 0.019, [0.004, 1.595, 0.072], 0.019), 0.018) // jaw and chin
        .join(ellipsoid(p, [0.0, 1.622, 0.068], [0.028, 0.02, 0.022]), 0.012) // round the mouth
        .carve(ellipsoid(side, [0.033, 1.686, 0.109], [0.024, 0.012, 0.021]), 0.018); // eye socket
    let nose = taper(p, [0.0, 1.69, 0.087], 0.005, [0.0, 1.656, 0.103], 0.0078)
        .join(ellipsoid(p, [0.0, 1.652, 0.094], [0.0155, 0.007, 0.01]), 0.007);
    SCALE * hair(point, skull).join(nose, 0.008).join(ear(side), 0.005)
}

fn ear(p: Vec3) -> f32 {
    // Sheared, so that it leans back and stands out from the skull behind.
    let p = Vec3::new(p.x + 0.35 * p.z - 0.12 * (p.y - 1.67), p.y, p.z + 0.2 * (p.y - 1.67));
    ellipsoid(p, [0.069, 1.672, -0.002], [0.009, 0.024, 0.015])
        .carve(ellipsoid(p, [0.0795, 1.672, 0.0], [0.006, 0.014, 0.008]), 0.005)
}

/// Negative where hair grows.
pub fn hairline(point: Vec3) -> f32 {
    // Its height by degrees round the head from the front: forehead, temple, sideburn, over the ear, nape.
    const HEIGHT: [(f32, f32); 8] = [
        (0.0, 1.745),
        (36.0, 1.748),
        (58.0, 1.718),
        (74.0, 1.684),
        (90.0, 1.704),
        (106.0, 1.698),
        (132.0, 1.652),
        (180.0, 1.636),
    ];
    let p = life_size(point);
    let around = libm::atan2f(p.x.abs(), p.z).to_degrees();
    let slope = (curve(&HEIGHT, around + 4.0) - curve(&HEIGHT, around - 4.0)) / 0.011;
    (curve(&HEIGHT, around) - p.y) / (1.0 + slope * slope).sqrt()
}

/// The skull with short sides and a quiff swept to one side.
fn hair(point: Vec3, skull: f32) -> f32 {
    let p = life_size(point);
    let thickness = (0.0025 + 0.005 * ease(1.68, 1.76, p.y)) * ease(0.002, -0.01, hairline(point));
    let swept = p.with_y(p.y + 0.12 * p.x - 0.12 * p.z);
    (skull - thickness)
        .join(ellipsoid(swept, [0.0, 1.763, 0.012], [0.06, 0.028, 0.074]), 0.014)
        .join(ellipsoid(swept, [-0.008, 1.767, 0.058], [0.046, 0.021, 0.036]), 0.008)
}
