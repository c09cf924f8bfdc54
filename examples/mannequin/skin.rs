//! The body's one connected surface, meshed and dressed in a running kit.

use crate::body::Body;
use crate::materials::Material;
use crate::mesh::{Mesh, Vertex};
use crate::shapes::Solid;
use crate::{head, remesh, surface};
use glam::{Vec3, vec3};

pub fn skin(body: &Body) -> Mesh {
    let fine = surface::extract(body, vec3(-0.7, -0.021, -0.18), vec3(0.7, 1.83, 0.24));
    let surface = remesh::remesh(fine, body);
    // Euler's formula for a closed surface without handles.
    assert_eq!(surface.triangles.len() + 4, 2 * surface.points.len(), "parts of the body touch, or have come apart");
    let vertex = |position| {
        let normal = body.gradient(position, (0.3 * body.longest_edge(position)).min(0.004)).normalize();
        Vertex { position, normal }
    };
    let mut mesh = Mesh {
        vertices: surface.points.into_iter().map(vertex).collect(),
        triangles: surface.triangles.into_iter().map(|corners| (Material::Skin, corners)).collect(),
    };
    dress(&mut mesh, body);
    mesh
}

fn dress(mesh: &mut Mesh, body: &Body) {
    let waist = |p: Vec3| p.y - 1.025 + 0.1 * p.z;
    let shorts = |p: Vec3| waist(p).max(0.61 - p.y).max(p.x.abs() - 0.3);
    let openings = |p: Vec3| {
        let collar = (p - vec3(0.0, 1.522, -0.01)).dot(vec3(0.0, 0.88, 0.47)) - 2.0 * (p.x * p.x).min(0.01);
        // Only the arm is this far out from the trunk.
        let sleeve = (-0.15 - body.upper_arm.local(p.with_x(p.x.abs())).y).min(p.x.abs() - 0.19);
        collar.max(sleeve)
    };
    mesh.paint(Material::Shorts, shorts);
    mesh.paint(Material::Trim, |p| openings(p).max(-0.018 - waist(p)));
    mesh.paint(Material::Shirt, |p| (openings(p) + 0.012).max(-0.002 - waist(p)));
    mesh.paint(Material::Hair, head::hairline);
}
