//! The levels that ragdolls fall in, and the distance to their surfaces.

use serde_json::json;
use sinew::glam::{DQuat, DVec2, DVec3, Vec3Swizzles};
use sinew::{ModelOptions, World};

const STEPS: usize = 14;
const RISE: f64 = 0.18;
const TREAD: f64 = 0.28;
/// The height of the top of the stairs, which go down along Z from 0.
pub const LANDING: f64 = STEPS as f64 * RISE;
/// A mesh is cut into strips this wide, and reaches this far from the origin.
const STRIP: f64 = 0.5;
const EXTENT: f64 = 14.0;
/// The height of uneven ground's ridges, the distance between its rows of vertices, and where its wall stands.
const RIDGE: f64 = 0.03;
const ROW: f64 = 0.25;
const WALL: f64 = 1.0;

/// A world with a level in it.
pub struct Level {
    pub world: World,
    /// For a mesh, the line in Z and Y that is drawn out along X to make it.
    profile: Vec<DVec2>,
}

impl Level {
    /// The floor, and stairs of boxes.
    pub fn of_boxes(world: &World) -> [Self; 2] {
        let mut stairs = world.clone();
        for step in 0..STEPS {
            let (top, far) = ((STEPS - step) as f64 * RISE, step as f64 * TREAD);
            let (centre, size) = (DVec3::new(0.0, top - 0.5, far - 4.0), DVec3::new(12.0, 1.0, 8.0));
            stairs.set_box(&format!("step {step}"), centre, size, DQuat::IDENTITY).unwrap();
        }
        [world.clone(), stairs].map(|world| Self { world, profile: Vec::new() })
    }

    /// Uneven ground that ends at a wall, and the same stairs. Each is one sheet of triangles, with nothing behind it.
    pub fn of_meshes(world: &World) -> [Self; 2] {
        let rows = (0..=((EXTENT + WALL) / ROW) as usize).map(|row| row as f64 * ROW - EXTENT);
        let ridges = rows.map(|z| DVec2::new(z, RIDGE * libm::sin(5.0 * z)));
        let uneven = ridges.chain([DVec2::new(WALL, 6.0), DVec2::new(EXTENT, 6.0)]).collect();
        let corner = |step: usize, drop: usize| DVec2::new(step as f64 * TREAD, (STEPS - step - drop) as f64 * RISE);
        let steps = (0..STEPS).flat_map(|step| [corner(step, 0), corner(step, 1)]);
        let stairs = [DVec2::new(-EXTENT, LANDING)].into_iter().chain(steps).chain([DVec2::X * EXTENT]).collect();
        [uneven, stairs].map(|profile: Vec<DVec2>| {
            let mut world = world.clone();
            let model = world.load_model_bytes("level.glb", glb(&profile), &ModelOptions::default()).unwrap();
            let level = world.spawn("level", model).unwrap();
            world.set_solid(level, true).unwrap();
            world.ground.set_floor(false);
            world.update_ground();
            Self { world, profile }
        })
    }

    /// The distance from a point to the surface. It is negative under the surface.
    pub fn clearance(&self, point: DVec3) -> f64 {
        if self.profile.is_empty() {
            let to_box = |block: &sinew::Block| {
                let beyond = (point - block.centre).abs() - block.size / 2.0;
                beyond.max(DVec3::ZERO).length() + beyond.max_element().min(0.0)
            };
            return self.world.ground.blocks().map(to_box).fold(point.y, f64::min);
        }
        let (point, mut squared, mut is_above) = (point.zy(), f64::INFINITY, false);
        for line in self.profile.windows(2) {
            let (offset, way) = (point - line[0], line[1] - line[0]);
            squared = squared.min(offset.distance_squared(way * (offset.dot(way) / way.dot(way)).clamp(0.0, 1.0)));
            is_above |= (line[0].x..line[1].x).contains(&point.x) && way.perp_dot(offset) > 0.0;
        }
        if is_above { squared.sqrt() } else { -squared.sqrt() }
    }
}

/// A binary glTF file of a profile that is drawn out along X.
fn glb(profile: &[DVec2]) -> Vec<u8> {
    let mut corners = Vec::new();
    for line in profile.windows(2) {
        for strip in 0..(2.0 * EXTENT / STRIP) as usize {
            for (across, end) in [(0, 0), (0, 1), (1, 1), (0, 0), (1, 1), (1, 0)] {
                corners.push(DVec3::new((strip + across) as f64 * STRIP - EXTENT, line[end].y, line[end].x).as_vec3());
            }
        }
    }
    let data = Vec::from_iter(corners.iter().flat_map(|corner| corner.to_array()).flat_map(f32::to_le_bytes));
    let mut text = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "accessors": [{ "bufferView": 0, "count": corners.len(), "componentType": 5126, "type": "VEC3" }],
        "bufferViews": [{ "buffer": 0, "byteLength": data.len() }],
        "buffers": [{ "byteLength": data.len() }],
    })
    .to_string()
    .into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let word = |number: usize| (number as u32).to_le_bytes();
    let head = [*b"glTF", word(2), word(28 + text.len() + data.len()), word(text.len()), *b"JSON"];
    [head.as_flattened(), &text, &word(data.len()), b"BIN\0", &data].concat()
}
