//! Where a picture is taken from.

use glam::{Mat3, Vec3};

use super::Bounds;

/// A perspective camera that keeps +Y up. Start from `default()` or a scene's own, and set its fields.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Viewpoint {
    /// Where the eye is.
    pub position: Vec3,
    /// The point in the middle of the picture. Its distance sets the scale of the grid and of the near plane.
    pub target: Vec3,
    /// From the bottom of the picture to the top, in radians. It counts as no less than 0.001 and no more than 3.1.
    pub field_of_view: f32,
}

impl Default for Viewpoint {
    /// A three-quarter view of a person at the origin.
    fn default() -> Self {
        Self { position: Vec3::new(1.9, 1.8, 3.3), target: Vec3::new(0.0, 0.9, 0.0), field_of_view: 0.66 }
    }
}

impl Viewpoint {
    /// How much of the picture's half-height or half-width a framed subject reaches.
    const FILL: f32 = 0.99;

    /// Looks the same way, but at the middle of `subject` and from just far enough to see it all.
    /// `aspect` is the picture's width over its height.
    pub(crate) fn framing(self, subject: Bounds, aspect: f32) -> Self {
        if subject.is_empty() {
            return self;
        }
        let aspect = if aspect > 0.0 { aspect } else { 1.0 };
        let axes = self.axes();
        let slope = self.slope() * Self::FILL;
        let needed = |corner: Vec3| {
            let seen = axes.transpose() * (corner - subject.centre());
            seen.z + (seen.y.abs() / slope).max(seen.x.abs() / (slope * aspect))
        };
        let distance = subject.corners().map(needed).fold(subject.radius() * 1.2, f32::max);
        let distance = if distance > 0.0 { distance } else { self.distance() };
        Self { position: subject.centre() + axes.z_axis * distance, target: subject.centre(), ..self }
    }

    /// To the target; never zero.
    pub(crate) fn distance(&self) -> f32 {
        Some(self.position.distance(self.target)).filter(|distance| distance.is_normal()).unwrap_or(1.0)
    }

    /// Right, up and backwards; sound even when it looks straight down or at itself.
    pub(crate) fn axes(&self) -> Mat3 {
        let back = (self.position - self.target).normalize_or(Vec3::Z);
        let right = Vec3::Y.cross(back).normalize_or(Vec3::X);
        Mat3::from_cols(right, back.cross(right), back)
    }

    /// Half the height of what it sees at distance 1.
    pub(crate) fn slope(&self) -> f32 {
        libm::tanf(self.field_of_view.clamp(0.001, 3.1) / 2.0)
    }
}
