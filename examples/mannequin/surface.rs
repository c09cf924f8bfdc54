//! A first, very fine mesh of a solid, by marching tetrahedra, which always gives a closed manifold.

use crate::shapes::Solid;
use glam::{IVec3, Vec3, ivec3};
use std::collections::HashMap;

/// Fine enough to keep the fingers apart.
pub const CELL: f32 = 0.004;
/// Cells are visited in cubes of this many a side, and cubes far from the surface are skipped.
const BLOCK: i32 = 5;

#[derive(Default)]
pub struct Surface {
    pub points: Vec<Vec3>,
    /// Anticlockwise from outside.
    pub triangles: Vec<[usize; 3]>,
}

type Sample = (IVec3, f32);

fn lattice(size: IVec3) -> impl Iterator<Item = IVec3> {
    (0..size.x).flat_map(move |x| (0..size.y).flat_map(move |y| (0..size.z).map(move |z| ivec3(x, y, z))))
}

/// Meshes the part of `solid` that lies between the corners `low` and `high`.
pub fn extract(solid: &impl Solid, low: Vec3, high: Vec3) -> Surface {
    let span = CELL * BLOCK as f32;
    let mut marcher = Marcher { low, surface: Surface::default(), crossings: HashMap::new() };
    for block in lattice(((high - low) / span).ceil().as_ivec3()) {
        if solid.distance(low + (block.as_vec3() + 0.5) * span).abs() > 1.5 * span {
            continue;
        }
        let samples: Vec<Sample> = lattice(IVec3::splat(BLOCK + 1))
            .map(|offset| block * BLOCK + offset)
            .map(|corner| (corner, solid.distance(low + corner.as_vec3() * CELL)))
            .collect();
        let sample = |at: IVec3| samples[((at.x * (BLOCK + 1) + at.y) * (BLOCK + 1) + at.z) as usize];
        for cell in lattice(IVec3::splat(BLOCK)) {
            for (first, second) in [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)] {
                let next = cell + IVec3::AXES[first];
                marcher.tetrahedron([cell, next, next + IVec3::AXES[second], cell + 1].map(sample));
            }
        }
    }
    marcher.surface
}

struct Marcher {
    low: Vec3,
    surface: Surface,
    /// The point on each lattice edge, by its inner and outer corner.
    crossings: HashMap<(IVec3, IVec3), usize>,
}

impl Marcher {
    fn tetrahedron(&mut self, mut corners: [Sample; 4]) {
        corners.sort_by_key(|corner| corner.1 >= 0.0);
        let [a, b, c, d] = corners;
        match corners.iter().filter(|corner| corner.1 < 0.0).count() {
            1 => self.triangle([(a, b), (a, c), (a, d)]),
            2 => {
                self.triangle([(a, c), (a, d), (b, d)]);
                self.triangle([(a, c), (b, d), (b, c)]);
            }
            3 => self.triangle([(a, d), (b, d), (c, d)]),
            _ => {}
        }
    }

    fn triangle(&mut self, mut edges: [(Sample, Sample); 3]) {
        // Winding is decided on the edges' midpoints, in whole numbers, where it is exact.
        let [a, b, c] = edges.map(|(inner, outer)| inner.0 + outer.0);
        let (inner, outer) = edges[0];
        if (b - a).cross(c - a).dot(outer.0 - inner.0) < 0 {
            edges.swap(1, 2);
        }
        let triangle = edges.map(|(inner, outer)| {
            *self.crossings.entry((inner.0, outer.0)).or_insert_with(|| {
                let share = (inner.1 / (inner.1 - outer.1)).clamp(0.05, 0.95);
                self.surface.points.push(self.low + inner.0.as_vec3().lerp(outer.0.as_vec3(), share) * CELL);
                self.surface.points.len() - 1
            })
        });
        self.surface.triangles.push(triangle);
    }
}
