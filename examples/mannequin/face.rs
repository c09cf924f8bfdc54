//! Eyes, brows and lips, laid on the head as thin layers, and the expressions that move them and the skin beneath.
//!
//! Features are drawn as seen from the front, in millimetres on the life-size head.
//! A morph is the same face built with another [`Expression`].

use crate::body::Body;
use crate::head;
use crate::materials::Material;
use crate::math::{cosine, curve, ease, mix, sine};
use crate::mesh::{Mesh, Vertex};
use crate::shapes::Solid;
use crate::skeleton::Side;
use glam::{Vec2, Vec3, vec2, vec3};

const EYE: Vec2 = vec2(31.5, 1685.0);
const MOUTH: Vec2 = vec2(0.0, 1623.0);

/// Offsets from the face at rest, in millimetres.
#[derive(Clone, Copy, Default)]
struct Expression {
    upper_lid: f32,
    lower_lid: f32,
    inner_brow: f32,
    outer_brow: f32,
    mouth_corners: f32,
    mouth_width: f32,
    mouth_open: f32,
    teeth: f32,
    cheeks: f32,
    jaw: f32,
}

fn expressions() -> [(&'static str, Expression); 4] {
    let rest = Expression::default();
    let smile = Expression { mouth_corners: 4.5, mouth_width: 5.0, mouth_open: 6.0, teeth: 4.6, cheeks: 2.5, ..rest };
    let gasp = Expression { mouth_corners: -7.0, mouth_width: -8.0, mouth_open: 10.0, teeth: 1.5, jaw: 5.0, ..rest };
    let scowl = Expression { mouth_corners: -6.5, mouth_width: -1.5, ..rest };
    [
        ("smile", Expression { lower_lid: 2.2, inner_brow: 2.0, outer_brow: 1.5, ..smile }),
        ("blink", Expression { upper_lid: -9.5, lower_lid: 2.0, inner_brow: -0.8, outer_brow: -0.8, ..rest }),
        ("surprise", Expression { upper_lid: 2.8, lower_lid: -1.2, inner_brow: 8.0, outer_brow: 5.5, ..gasp }),
        ("frown", Expression { upper_lid: -2.0, lower_lid: 0.8, inner_brow: -7.0, outer_brow: 1.5, ..scowl }),
    ]
}

pub struct Face {
    pub mesh: Mesh,
    /// Each morph's name and all the mesh's vertices at its full weight.
    pub morphs: Vec<(&'static str, Vec<Vertex>)>,
}

/// Takes the triangles that an expression moves out of `skin`, and adds the features to them.
pub fn face(body: &Body, skin: &mut Mesh) -> Face {
    let moves = |corner: &usize| {
        expressions().iter().any(|(_, expression)| expression.pull(skin.vertices[*corner].position) != Vec3::ZERO)
    };
    let (moving, still): (Vec<_>, Vec<_>) = skin.triangles.iter().partition(|(_, corners)| corners.iter().any(moves));
    skin.triangles = still;
    let build = |expression: Expression| {
        let mesh = Mesh { vertices: skin.vertices.clone(), triangles: moving.clone() };
        let mut painter = Painter { body, expression, mesh };
        for side in Side::BOTH {
            painter.eye(side);
            painter.brow(side);
        }
        painter.mouth();
        painter.mesh.vertices.iter_mut().for_each(|vertex| *vertex = expression.deform(*vertex));
        painter.mesh
    };
    let morphs = expressions().map(|(name, expression)| (name, build(expression).vertices));
    Face { mesh: build(Expression::default()), morphs: morphs.into() }
}

impl Expression {
    /// How the flesh at a point moves.
    fn pull(&self, p: Vec3) -> Vec3 {
        let p = head::life_size(p);
        let cheek = ease(0.036, 0.0, p.with_x(p.x.abs()).distance(vec3(0.04, 1.643, 0.08)));
        let jaw = ease(0.065, 0.02, p.distance(vec3(0.0, 1.58, 0.085))) * ease(1.63, 1.595, p.y);
        (vec3(p.x * 15.0, 0.8, 0.8) * cheek * self.cheeks + vec3(0.0, -1.0, -0.25) * jaw * self.jaw) / 1000.0
    }

    fn deform(&self, Vertex { position, normal }: Vertex) -> Vertex {
        let pull = self.pull(position);
        if pull == Vec3::ZERO {
            return Vertex { position, normal };
        }
        let carried = |tangent: Vec3| tangent + (self.pull(position + tangent * 0.001) - pull) * 1000.0;
        let tangent = normal.any_orthonormal_vector();
        Vertex { position: position + pull, normal: carried(tangent).cross(carried(normal.cross(tangent))).normalize() }
    }
}

/// An arch that is 1 in the middle and 0 at -1 and 1.
fn arch(across: f32) -> f32 {
    libm::powf((1.0 - across * across).max(0.0), 0.75)
}

struct Painter<'a> {
    body: &'a Body,
    expression: Expression,
    mesh: Mesh,
}

impl Painter<'_> {
    /// Lays a sheet on the head, above those of a lower `layer`. `at` draws it for the left side.
    fn lay(&mut self, material: Material, side: Side, layer: u8, cells: [usize; 2], at: impl Fn(f32, f32) -> Vec2) {
        let body = self.body;
        self.mesh.sheet(material, cells[0], cells[1], |u, v| {
            let u = if side == Side::Left { u } else { 1.0 - u };
            let mut p = head::enlarge(side.point((at(u, v) / 1000.0).extend(0.13)));
            for _ in 0..40 {
                p.z -= 0.7 * body.distance(p);
            }
            p.z += 0.0006 + 0.0003 * f32::from(layer);
            Vertex { position: p, normal: body.gradient(p, 0.003).normalize() }
        });
    }

    fn eye(&mut self, side: Side) {
        const HALF_WIDTH: f32 = 14.5;
        let Expression { upper_lid, lower_lid, .. } = self.expression;
        let tilt = |x: f32| 0.06 * x - 0.8;
        let upper = |x: f32| tilt(x) + (6.7 + upper_lid) * arch(x / HALF_WIDTH) * (1.0 - 0.008 * x);
        let lower = |x: f32| (tilt(x) - (4.6 - lower_lid) * arch(x / HALF_WIDTH)).min(upper(x));
        let across = |u: f32| -HALF_WIDTH * cosine(u / 2.0);
        self.lay(Material::EyeWhite, side, 0, [12, 3], |u, v| {
            let x = across(u);
            EYE + vec2(x, mix(lower(x), upper(x), v))
        });
        let mut disc = |material, layer, centre: Vec2, radius: f32, cells| {
            self.lay(material, side, layer, cells, |u, v| {
                let p = centre + radius * vec2(-cosine(u / 2.0), sine(u / 2.0) * (2.0 * v - 1.0));
                EYE + p.with_y(p.y.clamp(lower(p.x), upper(p.x)))
            });
        };
        disc(Material::Iris, 1, vec2(-0.5, 0.9), 6.5, [8, 2]);
        disc(Material::Ink, 2, vec2(-0.5, 0.9), 3.4, [6, 1]);
        disc(Material::EyeWhite, 3, vec2(-0.5 + 2.0 * side.sign(), 2.8), 1.1, [4, 1]);
        self.lay(Material::Ink, side, 4, [12, 1], |u, v| {
            let x = across(u) * 1.04;
            EYE + vec2(x, upper(x) - 0.3 + v * curve(&[(0.0, 0.5), (0.6, 1.8), (1.0, 0.9)], u))
        });
    }

    fn brow(&mut self, side: Side) {
        let Expression { inner_brow, outer_brow, .. } = self.expression;
        self.lay(Material::Hair, side, 2, [10, 1], |u, v| {
            let height = curve(&[(-0.3, 16.0), (0.52, 19.8), (1.3, 12.0)], u) + mix(inner_brow, outer_brow, u);
            let thickness = curve(&[(0.0, 3.6), (0.12, 5.2), (0.6, 4.6), (1.0, 1.0)], u);
            EYE + vec2(mix(-19.0, 20.0, u), height + (v - 0.5) * thickness)
        });
    }

    fn mouth(&mut self) {
        let Expression { mouth_corners, mouth_width, mouth_open, teeth, .. } = self.expression;
        let line = |s: f32| (2.6 + mouth_corners) * s * s;
        let top = |s: f32| mix(line(s), line(s).max(0.0), arch(s)) + 0.45 * arch(s);
        let bottom = |s: f32| mix(line(s), line(s).max(0.0), arch(s)) - (0.45 + mouth_open) * arch(s);
        let mut band = |material, layer, rows, reach: f32, low: &dyn Fn(f32) -> f32, high: &dyn Fn(f32) -> f32| {
            self.lay(material, Side::Left, layer, [16, rows], |u, v| {
                let s = -reach * cosine(u / 2.0);
                MOUTH + vec2(s * (23.0 + mouth_width), mix(low(s), high(s), v))
            });
        };
        let bow = |s: f32| curve(&[(0.0, 2.5), (0.22, 3.3), (1.0, 0.2)], s.abs());
        band(Material::Lips, 0, 1, 1.0, &top, &|s| top(s) + bow(s));
        band(Material::Lips, 0, 2, 1.0, &|s| bottom(s) - 0.2 - 4.6 * (1.0 - s * s), &bottom);
        band(Material::Ink, 1, 3, 1.0, &|s| bottom(s) - 0.15, &|s| top(s) + 0.15);
        band(Material::EyeWhite, 2, 1, 0.82, &|s| top(s) - 0.3 - teeth * arch(s / 0.86), &|s| top(s) - 0.3);
    }
}
