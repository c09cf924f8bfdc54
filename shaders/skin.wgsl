// Morphing and linear blend skinning. Every mesh, shadow and read-back position goes through `deform`.

const NO_MORPHS = 0xffffffffu;

struct Influence {
    joint: u32,
    weight: f32,
}

struct MorphDelta {
    position: vec3f,
    morph: u32,
    normal: vec3f,
}

struct Vertex {
    @location(0) position: vec3f,
    // Zero for flat shading.
    @location(1) normal: vec3f,
    // Both sets.
    @location(2) uvs: vec4f,
    @location(3) color: vec4f,
    // The start and end of its influences, then of its morph deltas.
    @location(4) ranges: vec4u,
}

struct Placement {
    // The rows of the transform from model space to the world.
    @location(5) row_x: vec4f,
    @location(6) row_y: vec4f,
    @location(7) row_z: vec4f,
    // Its palette's offset, stride and last entry, and where its morph weights start.
    @location(8) pose: vec4u,
}

struct Deformed {
    position: vec3f,
    normal: vec3f,
    // -1 where a negative scale has turned the triangles inside out, else 1.
    handedness: f32,
}

@group(0) @binding(1) var<storage> palettes: array<f32>;
@group(0) @binding(2) var<storage> morph_weights: array<f32>;
@group(1) @binding(0) var<storage> influences: array<Influence>;
@group(1) @binding(1) var<storage> morph_deltas: array<MorphDelta>;

// Off for the built-in shapes, which have no palette.
override SKINNED = true;

fn palette_row(at: u32, stride: u32) -> vec4f {
    return vec4f(palettes[at], palettes[at + stride], palettes[at + 2u * stride], palettes[at + 3u * stride]);
}

// Its columns hold the rows of the joint's transform, so vectors multiply it from the left.
fn joint_matrix(pose: vec4u, joint: u32) -> mat3x4f {
    let stride = pose.y;
    let at = pose.x + min(joint, pose.z) * 12u * stride;
    let row = 4u * stride;
    return mat3x4f(palette_row(at, stride), palette_row(at + row, stride), palette_row(at + 2u * row, stride));
}

// The cofactors are the inverse transpose but for a factor, and exist even when a scale is zero.
fn transformed(point: Deformed, rows: mat3x4f) -> Deformed {
    let x = rows[0].xyz;
    let y = rows[1].xyz;
    let z = rows[2].xyz;
    let cofactors = mat3x3f(cross(y, z), cross(z, x), cross(x, y));
    let handedness = select(1.0, -1.0, dot(x, cofactors[0]) < 0.0);
    let normal = unit(point.normal * cofactors) * handedness;
    return Deformed(vec4f(point.position, 1.0) * rows, normal, point.handedness * handedness);
}

fn deform(vertex: Vertex, placement: Placement) -> Deformed {
    var point = Deformed(vertex.position, vertex.normal, 1.0);
    if SKINNED {
        let last_delta = select(vertex.ranges.w, 0u, placement.pose.w == NO_MORPHS);
        for (var at = vertex.ranges.z; at < last_delta; at++) {
            let delta = morph_deltas[at];
            let weight = morph_weights[placement.pose.w + delta.morph];
            point.position += delta.position * weight;
            point.normal += delta.normal * weight;
        }
        var skin = mat3x4f();
        for (var at = vertex.ranges.x; at < vertex.ranges.y; at++) {
            let influence = influences[at];
            skin += joint_matrix(placement.pose, influence.joint) * influence.weight;
        }
        point = transformed(point, skin);
    }
    return transformed(point, mat3x4f(placement.row_x, placement.row_y, placement.row_z));
}

// Reading positions back: the vertex buffer is bound as storage, where its attributes are packed without padding.

struct StoredVertex {
    position: array<f32, 3>,
    normal: array<f32, 3>,
    uvs: array<f32, 4>,
    color: array<u32, 2>,
    ranges: vec4u,
}

@group(2) @binding(20) var<storage> stored_vertices: array<StoredVertex>;
@group(2) @binding(21) var<uniform> stored_placement: Placement;
@group(2) @binding(22) var<storage, read_write> deformed_positions: array<vec4f>;

@compute @workgroup_size(64)
fn read_back(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&deformed_positions) {
        return;
    }
    let stored = stored_vertices[id.x];
    var vertex = Vertex();
    vertex.position = vec3f(stored.position[0], stored.position[1], stored.position[2]);
    vertex.ranges = stored.ranges;
    deformed_positions[id.x] = vec4f(deform(vertex, stored_placement).position, 1.0);
}
