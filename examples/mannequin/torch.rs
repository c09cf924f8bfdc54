//! A torch to carry: its grip is at the origin and it points along +Y.

use crate::materials::Material;
use crate::math::{cosine, curve, mix, sine};
use crate::mesh::{Mesh, Vertex};
use glam::vec3;

pub fn torch() -> Mesh {
    let mut mesh = Mesh::default();
    // Each part is turned like a vase, from its radius by height.
    let mut turn = |material, rows, profile: &[(f32, f32)]| {
        let (low, high) = (profile[0].0, profile[profile.len() - 1].0);
        mesh.sheet(material, 12, rows, |u, v| {
            let y = mix(low, high, 0.5 - 0.5 * cosine(v / 2.0));
            let flare = (curve(profile, y + 0.003) - curve(profile, y - 0.003)) / 0.006;
            let outward = vec3(sine(u), 0.0, cosine(u));
            Vertex { position: (outward * curve(profile, y)).with_y(y), normal: outward.with_y(-flare).normalize() }
        });
    };
    turn(Material::Wood, 10, &[(-0.13, 0.0), (-0.129, 0.012), (0.0, 0.014), (0.24, 0.018)]);
    turn(Material::Brass, 8, &[(0.2, 0.015), (0.21, 0.022), (0.235, 0.024), (0.28, 0.039), (0.288, 0.0)]);
    turn(Material::Flame, 9, &[(0.27, 0.02), (0.325, 0.041), (0.39, 0.018), (0.46, 0.0)]);
    mesh
}
