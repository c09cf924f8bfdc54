//! Turns the fine mesh into a light one of well-shaped triangles, small where the surface curves and large elsewhere:
//! short edges are collapsed, long ones split, skewed ones flipped, and the points relaxed along the surface.

use crate::shapes::Solid;
use crate::surface::{CELL, Surface};
use glam::Vec3;

/// How far a triangle may stand off the true surface.
const TOLERANCE: f32 = 0.0009;
const SHORTEST_EDGE: f32 = 0.0042;

pub fn remesh(mut surface: Surface, solid: &impl Solid) -> Surface {
    for size in [0.5 * CELL, CELL] {
        let mut mesh = Mesh::new(surface, size);
        mesh.collapse_short_edges(solid);
        surface = mesh.finish();
    }
    for round in 0..24 {
        let mut mesh = Mesh::new(surface, 0.0);
        mesh.choose_sizes(solid, CELL * (1.0 + 0.7 * round as f32));
        // The last rounds only tidy up.
        if round < 20 {
            mesh.split_long_edges(solid);
            mesh.collapse_short_edges(solid);
        }
        mesh.flip_skewed_edges();
        mesh.relax(solid);
        surface = mesh.finish();
    }
    surface
}

struct Mesh {
    points: Vec<Vec3>,
    /// The edge length wanted at each point.
    sizes: Vec<f32>,
    triangles: Vec<[usize; 3]>,
    /// The triangles round each point. One that is in no fan has been removed.
    fans: Vec<Vec<usize>>,
}

impl Mesh {
    fn new(Surface { points, triangles }: Surface, size: f32) -> Mesh {
        let mut mesh = Mesh {
            sizes: vec![size; points.len()],
            fans: vec![Vec::new(); points.len()],
            points,
            triangles: Vec::new(),
        };
        triangles.into_iter().for_each(|triangle| mesh.add(triangle));
        mesh
    }

    fn finish(self) -> Surface {
        let mut surface = Surface::default();
        let mut renumbered = vec![None; self.points.len()];
        for (index, triangle) in self.triangles.iter().enumerate() {
            if self.fans[triangle[0]].contains(&index) {
                surface.triangles.push(triangle.map(|point| {
                    *renumbered[point].get_or_insert_with(|| {
                        surface.points.push(self.points[point]);
                        surface.points.len() - 1
                    })
                }));
            }
        }
        surface
    }

    fn add(&mut self, triangle: [usize; 3]) {
        triangle.iter().for_each(|&point| self.fans[point].push(self.triangles.len()));
        self.triangles.push(triangle);
    }

    fn remove(&mut self, triangle: usize) {
        self.triangles[triangle].iter().for_each(|&point| self.fans[point].retain(|&other| other != triangle));
    }

    /// Each triangle at `point`, with its other two corners in winding order.
    fn ring(&self, point: usize) -> impl Iterator<Item = (usize, usize, usize)> {
        self.fans[point].iter().map(move |&index| match self.triangles[index] {
            [a, b, c] if a == point => (index, b, c),
            [a, b, c] if b == point => (index, c, a),
            [a, b, _] => (index, a, b),
        })
    }

    fn neighbours(&self, point: usize) -> impl Iterator<Item = usize> {
        self.ring(point).map(|(_, next, _)| next)
    }

    fn edges(&self) -> Vec<(usize, usize)> {
        (0..self.points.len()).flat_map(|a| self.neighbours(a).filter(move |&b| a < b).map(move |b| (a, b))).collect()
    }

    /// The triangle on the left and on the right of an edge, each with its far corner, if the edge still exists.
    fn wings(&self, a: usize, b: usize) -> Option<[(usize, usize); 2]> {
        let left_of = |from, to| self.ring(from).find(|&(_, next, _)| next == to).map(|(index, _, far)| (index, far));
        Some([left_of(a, b)?, left_of(b, a)?])
    }

    /// An edge's length as a share of the length wanted there.
    fn stretch(&self, a: usize, b: usize) -> f32 {
        2.0 * self.points[a].distance(self.points[b]) / (self.sizes[a] + self.sizes[b])
    }

    fn facing(&self, apex: Vec3, b: usize, c: usize) -> Vec3 {
        (self.points[b] - apex).cross(self.points[c] - apex).normalize_or_zero()
    }

    fn choose_sizes(&mut self, solid: &impl Solid, limit: f32) {
        let normals: Vec<Vec3> = self.points.iter().map(|&p| solid.gradient(p, 0.001).normalize_or_zero()).collect();
        for (a, &p) in self.points.iter().enumerate() {
            let bend = |b: usize| normals[a].distance(normals[b]) / p.distance(self.points[b]).max(1e-4);
            let curvature = self.neighbours(a).map(bend).fold(1.0, f32::max);
            self.sizes[a] =
                (6.0 * TOLERANCE / curvature).sqrt().max(SHORTEST_EDGE).min(solid.longest_edge(p)).min(limit);
        }
        // Sizes may only change gradually, or the triangles between come out thin.
        for (a, b) in self.edges().repeat(3) {
            let slack = 0.5 * self.points[a].distance(self.points[b]);
            self.sizes[a] = self.sizes[a].min(self.sizes[b] + slack);
            self.sizes[b] = self.sizes[b].min(self.sizes[a] + slack);
        }
    }

    fn split_long_edges(&mut self, solid: &impl Solid) {
        for (a, b) in self.edges() {
            if self.stretch(a, b) > 1.4
                && let Some([(left, c), (right, d)]) = self.wings(a, b)
            {
                let middle = self.points.len();
                self.points.push(solid.project(self.points[a].midpoint(self.points[b])));
                self.sizes.push(self.sizes[a].midpoint(self.sizes[b]));
                self.fans.push(Vec::new());
                self.remove(left);
                self.remove(right);
                [(c, a), (b, c), (a, d), (d, b)].into_iter().for_each(|(from, to)| self.add([middle, from, to]));
            }
        }
    }

    fn collapse_short_edges(&mut self, solid: &impl Solid) {
        for (a, b) in self.edges() {
            if self.stretch(a, b) < 0.78
                && let Some([(left, _), (right, _)]) = self.wings(a, b)
                && self.can_collapse(a, b, solid)
            {
                self.points[a] = self.points[a].midpoint(self.points[b]);
                self.remove(left);
                self.remove(right);
                for triangle in std::mem::take(&mut self.fans[b]) {
                    self.triangles[triangle] = self.triangles[triangle].map(|point| if point == b { a } else { point });
                    self.fans[a].push(triangle);
                }
            }
        }
    }

    /// Whether the mesh would stay a manifold, with no overlong edge and no triangle turned inside out.
    fn can_collapse(&self, a: usize, b: usize, solid: &impl Solid) -> bool {
        if self.neighbours(a).filter(|&point| self.neighbours(b).any(|other| other == point)).count() != 2 {
            return false;
        }
        let middle = self.points[a].midpoint(self.points[b]);
        let size = self.sizes[a].midpoint(self.sizes[b]);
        let kept =
            || self.ring(a).chain(self.ring(b)).filter(|&(_, c, d)| ![a, b].contains(&c) && ![a, b].contains(&d));
        kept().all(|(_, c, _)| middle.distance(self.points[c]) < 1.4 * size.midpoint(self.sizes[c])) && {
            let outward = solid.gradient(middle, 0.001).normalize_or_zero();
            kept().all(|(_, c, d)| self.facing(middle, c, d).dot(outward) > 0.2)
        }
    }

    /// Flips each edge whose two far angles add up to more than half a turn, as in a Delaunay triangulation.
    fn flip_skewed_edges(&mut self) {
        for (a, b) in self.edges() {
            let Some([(left, c), (right, d)]) = self.wings(a, b) else { continue };
            let towards = |from: usize, to: usize| (self.points[to] - self.points[from]).normalize_or_zero();
            let skewed = towards(c, a).dot(towards(c, b)) + towards(d, a).dot(towards(d, b)) < -0.02;
            if skewed && self.wings(c, d).is_none() {
                self.remove(left);
                self.remove(right);
                self.add([a, d, c]);
                self.add([b, c, d]);
            }
        }
    }

    fn relax(&mut self, solid: &impl Solid) {
        for a in 0..self.points.len() {
            let (sum, total) = self.neighbours(a).fold((Vec3::ZERO, 0.0), |(sum, total), b| {
                (sum + self.points[b] / self.sizes[b], total + 1.0 / self.sizes[b])
            });
            if total > 0.0 {
                let p = self.points[a];
                let along = (sum / total - p).reject_from_normalized(solid.gradient(p, 0.001).normalize_or_zero());
                self.points[a] = solid.project(p + along * 0.6);
            }
        }
    }
}
