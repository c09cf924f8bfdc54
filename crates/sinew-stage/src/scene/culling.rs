//! Leaves actors that are off screen out of a scene, so that they are never skinned.

use glam::{Affine3A, Mat4, Vec3, Vec3A, Vec4};

use super::{Bounds, Viewpoint};

/// With no floor to fall on, a shadow is taken to reach this many times its caster's radius.
const SHADOW_REACH: f32 = 4.0;

/// How a scene will be drawn. An actor is left out if neither it nor its shadow can be in the picture.
///
/// Sinew's renderers make one with their `culling` functions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Culling {
    /// The projection matrix times the view matrix. `None` stands for the world's own camera.
    pub clip_from_world: Option<Mat4>,
    /// The unit vector towards the sun, if actors cast shadows.
    pub to_sun: Option<Vec3>,
    /// Whether shadows fall on the plane y = 0. If not, they fall only on other actors nearby.
    pub has_floor: bool,
}

/// The four sides of a picture, and how shadows fall into it.
pub(super) struct Frustum {
    /// A point is inside if its dot product with each is 0 or more.
    sides: [Vec4; 4],
    culling: Culling,
}

impl Frustum {
    /// `camera` is the world's own, unless that is yet to frame the actors. `None` if nothing can be culled.
    pub fn new(culling: Culling, camera: Option<Viewpoint>, aspect: f32) -> Option<Self> {
        let [x, y, w] = match culling.clip_from_world {
            Some(matrix) => [0, 1, 3].map(|row| matrix.row(row)),
            None => {
                let camera = camera.filter(|_| aspect > 0.0)?;
                let (axes, slope) = (camera.axes(), camera.slope());
                let rows = [axes.x_axis / (slope * aspect), axes.y_axis / slope, -axes.z_axis];
                rows.map(|row| row.extend(-row.dot(camera.position)))
            }
        };
        let sides = [w + x, w - x, w + y, w - y];
        sides.iter().all(|side| side.is_finite()).then_some(Self { sides, culling })
    }

    /// Whether nothing within `radius` of a model's origin, nor its shadow, is in the picture.
    pub fn misses(&self, transform: &Affine3A, radius: f32) -> bool {
        let [x, y, z] = [transform.x_axis, transform.y_axis, transform.z_axis];
        let reach = Vec3::from((x * x + y * y + z * z).map(f32::sqrt) * Vec3A::splat(radius));
        let mut bounds = Bounds::around([transform.translation.into()]).grown(reach);
        if let Some(to_sun) = self.culling.to_sun {
            bounds = bounds.union(bounds.shadow(to_sun, self.culling.has_floor));
        }
        let (centre, half) = (bounds.centre(), bounds.half_size());
        self.sides.iter().any(|side| side.truncate().dot(centre) + side.w + side.truncate().abs().dot(half) < 0.0)
    }
}

impl Bounds {
    /// The box around the far end of this box's shadow: on the plane y = 0 if there is a floor, and else a few times
    /// the box's size away.
    pub fn shadow(self, to_sun: Vec3, has_floor: bool) -> Self {
        if !has_floor {
            let shift = to_sun * self.radius() * SHADOW_REACH;
            return Self { min: self.min - shift, max: self.max - shift };
        }
        let cast_from = |height: f32| {
            let shift = to_sun * (height.max(0.0) / to_sun.y);
            Self { min: (self.min - shift).with_y(0.0), max: (self.max - shift).with_y(0.0) }
        };
        cast_from(self.min.y).union(cast_from(self.max.y))
    }
}
