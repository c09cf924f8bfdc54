//! Signed distances to simple solids (negative inside), and smooth ways to join and carve them.

use glam::Vec3;

pub fn ellipsoid(p: Vec3, centre: [f32; 3], radii: [f32; 3]) -> f32 {
    let radii = Vec3::from(radii);
    let unit = (p - Vec3::from(centre)) / radii;
    let slope = (unit / radii).length();
    if slope == 0.0 { -radii.min_element() } else { unit.length() * (unit.length() - 1.0) / slope }
}

/// A capsule whose radius changes from one end to the other.
pub fn taper(p: Vec3, from: impl Into<Vec3>, from_radius: f32, to: impl Into<Vec3>, to_radius: f32) -> f32 {
    let from = from.into();
    let axis = to.into() - from;
    let along = ((p - from).dot(axis) / axis.length_squared()).clamp(0.0, 1.0);
    p.distance(from + axis * along) - (from_radius + (to_radius - from_radius) * along)
}

/// Folds the right side onto the left, with the crease rounded over `width`.
pub fn fold(p: Vec3, width: f32) -> Vec3 {
    p.with_x((p.x * p.x + width * width).sqrt())
}

/// Operations on distances; `fillet` is how far their rounding reaches.
pub trait Sculpt {
    fn join(self, other: f32, fillet: f32) -> f32;
    fn within(self, other: f32, fillet: f32) -> f32;
    fn carve(self, other: f32, fillet: f32) -> f32;
}

impl Sculpt for f32 {
    fn join(self, other: f32, fillet: f32) -> f32 {
        let overlap = (fillet - (self - other).abs()).max(0.0) / fillet;
        self.min(other) - overlap * overlap * fillet / 4.0
    }

    fn within(self, other: f32, fillet: f32) -> f32 {
        -(-self).join(-other, fillet)
    }

    fn carve(self, other: f32, fillet: f32) -> f32 {
        self.within(-other, fillet)
    }
}

/// A solid that can be meshed.
pub trait Solid {
    fn distance(&self, p: Vec3) -> f32;

    /// The longest edge that the mesh may have here.
    fn longest_edge(&self, p: Vec3) -> f32;

    /// The slope of the distance, blind to detail finer than `step`.
    fn gradient(&self, p: Vec3, step: f32) -> Vec3 {
        Vec3::from(Vec3::AXES.map(|axis| self.distance(p + axis * step) - self.distance(p - axis * step)))
            / (2.0 * step)
    }

    /// Moves a point that is near the surface onto it.
    fn project(&self, mut p: Vec3) -> Vec3 {
        for _ in 0..2 {
            let slope = self.gradient(p, 0.0005);
            p -= slope * self.distance(p) / slope.length_squared().max(0.25);
        }
        p
    }
}
