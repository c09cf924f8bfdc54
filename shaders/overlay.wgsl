// Debug lines and text, each a quad of four vertices.

struct Stroke {
    @builtin(position) clip: vec4f,
    @location(0) color: vec4f,
}

// Moves `end` along the line to the near plane, if it is behind it.
fn in_front(end: vec4f, other: vec4f) -> vec4f {
    let behind = end.z - end.w;
    return select(end, mix(end, other, behind / (behind - (other.z - other.w))), behind > 0.0);
}

@vertex
fn line_vertex(
    @builtin(vertex_index) index: u32,
    @location(0) start: vec4f,
    @location(1) end: vec4f,
    @location(2) color: vec4f,
) -> Stroke {
    let whole_start = frame.clip_from_world * start;
    let whole_end = frame.clip_from_world * end;
    if whole_start.z > whole_start.w && whole_end.z > whole_end.w {
        return Stroke(vec4f(0.0, 0.0, -1.0, 1.0), color);
    }
    let a = in_front(whole_start, whole_end);
    let b = in_front(whole_end, whole_start);
    let along = unit(vec3f((b.xy / b.w - a.xy / a.w) * frame.size, 0.0));
    let aside = vec2f(-along.y, along.x) * frame.line_width / frame.size * select(-1.0, 1.0, index > 1u);
    let point = select(a, b, (index & 1u) > 0u);
    // A little nearer than it is, so that a line along a surface shows.
    return Stroke(vec4f(point.xy + aside * point.w, point.z * 1.002, point.w), color);
}

@fragment
fn line_fragment(stroke: Stroke) -> @location(0) vec4f {
    return vec4f(encode(stroke.color.rgb), stroke.color.a);
}

@group(1) @binding(10) var glyphs: texture_2d<f32>;

struct Glyph {
    @builtin(position) clip: vec4f,
    @location(0) texel: vec2f,
    @location(1) color: vec4f,
}

// `pixels` and `texels` are rectangles: left, top, right, bottom.
@vertex
fn text_vertex(
    @builtin(vertex_index) index: u32,
    @location(0) pixels: vec4f,
    @location(1) texels: vec4f,
    @location(2) color: vec4f,
) -> Glyph {
    let far_side = vec2((index & 1u) > 0u, index > 1u);
    let corner = select(pixels.xy, pixels.zw, far_side) / frame.size * 2.0 - 1.0;
    return Glyph(vec4f(corner.x, -corner.y, 1.0, 1.0), select(texels.xy, texels.zw, far_side), color);
}

@fragment
fn text_fragment(glyph: Glyph) -> @location(0) vec4f {
    return vec4f(encode(glyph.color.rgb), glyph.color.a * textureLoad(glyphs, vec2i(glyph.texel), 0).r);
}
