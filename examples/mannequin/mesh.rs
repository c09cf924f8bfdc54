//! A triangle mesh with materials and morphs, as the other modules build it.

use crate::materials::Material;
use glam::Vec3;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
}

#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<(Material, [usize; 3])>,
}

impl Mesh {
    /// Adds a sheet of `columns` by `rows` cells, which faces the viewer when `u` runs right and `v` up, from 0 to 1.
    pub fn sheet(&mut self, material: Material, columns: usize, rows: usize, at: impl Fn(f32, f32) -> Vertex) {
        for row in 0..=rows {
            for column in 0..=columns {
                let here = self.vertices.len();
                self.vertices.push(at(column as f32 / columns as f32, row as f32 / rows as f32));
                if row > 0 && column > 0 {
                    let below = here - columns - 1;
                    self.triangles
                        .extend([(material, [below - 1, below, here]), (material, [below - 1, here, here - 1])]);
                }
            }
        }
    }

    /// Gives `material` to the surface where `region` is negative. Triangles are cut along the border, so it is clean.
    pub fn paint(&mut self, material: Material, region: impl Fn(Vec3) -> f32) {
        let inside: Vec<bool> = self.vertices.iter().map(|vertex| region(vertex.position) < 0.0).collect();
        let mut cuts = BTreeMap::new();
        for (old, mut corners) in std::mem::take(&mut self.triangles) {
            let material_at = |corner: usize| if inside[corner] { material } else { old };
            let Some(alone) = (0..3).find(|&i| (1..3).all(|j| inside[corners[i]] != inside[corners[(i + j) % 3]]))
            else {
                self.triangles.push((material_at(corners[0]), corners));
                continue;
            };
            corners.rotate_left(alone);
            let [a, b, c] = corners;
            let [ab, ac] = [b, c].map(|other| {
                let (inner, outer) = if inside[a] { (a, other) } else { (other, a) };
                *cuts.entry((inner, outer)).or_insert_with(|| {
                    self.vertices.push(border(self.vertices[inner], self.vertices[outer], &region));
                    self.vertices.len() - 1
                })
            });
            self.triangles.extend([
                (material_at(a), [a, ab, ac]),
                (material_at(b), [ab, b, c]),
                (material_at(b), [ab, c, ac]),
            ]);
        }
    }

    /// The mesh by material: which of its vertices each part uses, and the part's triangles as indices into those.
    pub fn parts(&self) -> BTreeMap<Material, (Vec<usize>, Vec<u16>)> {
        let mut parts = BTreeMap::<Material, (Vec<usize>, Vec<u16>)>::new();
        let mut renumbered = BTreeMap::new();
        for &(material, corners) in &self.triangles {
            let (used, indices) = parts.entry(material).or_default();
            indices.extend(corners.map(|corner| {
                *renumbered.entry((material, corner)).or_insert_with(|| {
                    used.push(corner);
                    u16::try_from(used.len() - 1).expect("a part has too many vertices for 16-bit indices")
                })
            }));
        }
        parts
    }
}

fn border(mut inner: Vertex, mut outer: Vertex, region: &impl Fn(Vec3) -> f32) -> Vertex {
    let halfway = |a: Vertex, b: Vertex| Vertex {
        position: a.position.midpoint(b.position),
        normal: (a.normal + b.normal).normalize(),
    };
    for _ in 0..7 {
        let middle = halfway(inner, outer);
        *(if region(middle.position) < 0.0 { &mut inner } else { &mut outer }) = middle;
    }
    halfway(inner, outer)
}
