// A neutral studio: a sun that casts the shadow, a fill and a rim that follow the camera, and a soft surround.

const SUN = vec3f(3.3, 3.1, 2.8);
const FILL = vec3f(0.62, 0.64, 0.72);
const RIM = vec3f(1.7, 1.9, 2.3);
const SURROUND_ABOVE = vec3f(0.38, 0.42, 0.49);
const SURROUND_BELOW = vec3f(0.17, 0.155, 0.145);
// Exporters disagree by orders of magnitude about intensities, so each of a file's lights levels off here.
const BRIGHTEST_LIGHT = 8.0;

@group(3) @binding(0) var shadow_map: texture_depth_2d_array;
@group(3) @binding(1) var shadow_sampler: sampler_comparison;

// Whether the scene has lights of its own.
override PUNCTUAL = false;

struct Surface {
    position: vec3f,
    normal: vec3f,
    to_eye: vec3f,
    diffuse: vec3f,
    // The reflectance head on.
    specular: vec3f,
    roughness: f32,
}

// How much of the sun reaches a point: a tent five texels wide, from nine bilinear comparisons.
fn sunlight(position: vec3f, normal: vec3f) -> f32 {
    let size = f32(textureDimensions(shadow_map).x);
    // Stepping off the surface by the filter's reach keeps it from shadowing itself.
    let slant = dot(normal, frame.to_sun);
    let step_off = normal * (0.5 + 3.0 * sqrt(saturate(1.0 - slant * slant))) + frame.to_sun;
    let near = (frame.shadow_from_world[0] * vec4f(position + step_off * frame.shadow_texel.x, 1.0)).xyz;
    let far = (frame.shadow_from_world[1] * vec4f(position + step_off * frame.shadow_texel.y, 1.0)).xyz;
    let use_far = max(abs(near.x), abs(near.y)) > 0.99 && frame.shadow_texel.y > 0.0;
    let clip = select(near, far, use_far);

    let texel = (clip.xy * vec2f(0.5, -0.5) + 0.5) * size + 0.5;
    let f = fract(texel);
    let corner = floor(texel) - 0.5;
    let weights = array(4.0 - 3.0 * f, vec2f(7.0), 1.0 + 3.0 * f);
    let offsets = array((3.0 - 2.0 * f) / weights[0] - 2.0, (3.0 + f) / 7.0, f / weights[2] + 2.0);
    let xs = (corner.x + vec3f(offsets[0].x, offsets[1].x, offsets[2].x)) / size;
    let ys = (corner.y + vec3f(offsets[0].y, offsets[1].y, offsets[2].y)) / size;
    let rows = mat3x3f(
        shadow_row(xs, ys.x, use_far, clip.z), shadow_row(xs, ys.y, use_far, clip.z), shadow_row(xs, ys.z, use_far, clip.z));
    let lit = dot(vec3f(weights[0].x, 7.0, weights[2].x) * rows, vec3f(weights[0].y, 7.0, weights[2].y)) / 144.0;

    let last_cascade = use_far || frame.shadow_texel.y == 0.0;
    let beyond = smoothstep(0.9, 0.99, max(abs(clip.x), abs(clip.y)));
    return mix(lit, 1.0, select(0.0, beyond, last_cascade));
}

fn shadow_row(xs: vec3f, y: f32, use_far: bool, depth: f32) -> vec3f {
    let layer = i32(use_far);
    let nearness = saturate(depth);
    return vec3f(
        textureSampleCompareLevel(shadow_map, shadow_sampler, vec2f(xs.x, y), layer, nearness),
        textureSampleCompareLevel(shadow_map, shadow_sampler, vec2f(xs.y, y), layer, nearness),
        textureSampleCompareLevel(shadow_map, shadow_sampler, vec2f(xs.z, y), layer, nearness));
}

fn fifth_power(x: f32) -> f32 {
    let square = x * x;
    return square * square * x;
}

// Lambert plus GGX, for a light of strength 1.
fn reflected(surface: Surface, to_light: vec3f) -> vec3f {
    let halfway = unit(to_light + surface.to_eye);
    let facing_light = saturate(dot(surface.normal, to_light));
    let facing_eye = abs(dot(surface.normal, surface.to_eye));
    let facing_halfway = saturate(dot(surface.normal, halfway));
    let alpha = surface.roughness * surface.roughness;
    let spread = alpha / (facing_halfway * facing_halfway * (alpha * alpha - 1.0) + 1.0);
    let visibility = 0.5 / max(mix(2.0 * facing_light * facing_eye, facing_light + facing_eye, alpha), 1e-3);
    let fresnel = mix(surface.specular, vec3f(1.0), fifth_power(1.0 - saturate(dot(to_light, halfway))));
    return (surface.diffuse + fresnel * spread * spread * visibility) * facing_light / PI;
}

// The surround as a mirror of this roughness sees it: a horizon, and a soft box overhead and to either side.
fn surround(direction: vec3f, roughness: f32) -> vec3f {
    let blur = 0.04 + 1.3 * roughness * roughness;
    let room = mix(SURROUND_BELOW, SURROUND_ABOVE * 1.25, smoothstep(-blur, blur, direction.y));
    let towards = vec3f(dot(direction, frame.to_sun), dot(direction, vec3f(0.86, 0.3, 0.41)), dot(direction, vec3f(-0.3, 0.42, -0.86)));
    let boxes = smoothstep(vec3f(0.9 - blur), vec3f(0.9 + blur * 0.4), towards);
    return room + dot(boxes, vec3f(2.2, 1.1, 1.1)) / (1.0 + 3.0 * blur);
}

fn ambient(surface: Surface) -> vec3f {
    let facing_eye = saturate(dot(surface.normal, surface.to_eye));
    let grazing = max(vec3f(1.0 - surface.roughness), surface.specular);
    let fresnel = mix(surface.specular, grazing, fifth_power(1.0 - facing_eye)) * (1.0 - 0.3 * surface.roughness);
    let mirrored = surround(reflect(-surface.to_eye, surface.normal), surface.roughness);
    return surface.diffuse * mix(SURROUND_BELOW, SURROUND_ABOVE, surface.normal.y * 0.5 + 0.5) + fresnel * mirrored;
}

fn punctual(surface: Surface) -> vec3f {
    var total = vec3f(0.0);
    for (var index = 0u; index < frame.light_count; index++) {
        let light = frame.lights[index];
        let offset = select(-light.direction, light.position - surface.position, light.has_position > 0.0);
        let distance_squared = max(dot(offset, offset), 1e-12);
        let to_light = offset * inverseSqrt(distance_squared);
        let out_of_range = distance_squared * light.inverse_range_squared;
        let cone = saturate(dot(-to_light, light.direction) * light.cone.x + light.cone.y);
        let arriving = light.color / distance_squared;
        let levelled = arriving / (1.0 + max(arriving.r, max(arriving.g, arriving.b)) / BRIGHTEST_LIGHT);
        total += levelled * saturate(1.0 - out_of_range * out_of_range) * cone * cone * reflected(surface, to_light);
    }
    return total;
}

fn shade(surface: Surface, sun: f32, occlusion: f32) -> vec3f {
    let right = unit(frame.right);
    let to_fill = unit(right * 0.75 - frame.forward * 0.65);
    let to_rim = unit(right * 0.6 + frame.forward * 0.75 + vec3f(0.0, 0.3, 0.0));
    var color = SUN * sun * reflected(surface, frame.to_sun);
    color += (ambient(surface) + FILL * reflected(surface, to_fill) + RIM * reflected(surface, to_rim)) * occlusion;
    if PUNCTUAL {
        color += punctual(surface);
    }
    return color;
}

// Leaves colours alone up to a shoulder, then rolls highlights off towards white without changing their hue.
fn tone_map(color: vec3f) -> vec3f {
    const SHOULDER = 0.7;
    const ROOM = 1.0 - SHOULDER;
    let peak = max(max(color.r, max(color.g, color.b)), SHOULDER);
    let rolled = 1.0 - ROOM * ROOM / (peak - SHOULDER + ROOM);
    return mix(vec3f(rolled), color * (rolled / peak), 1.0 / (1.0 + 0.15 * (peak - rolled)));
}
