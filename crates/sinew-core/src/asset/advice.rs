//! Finds likely problems in a model that loads without error, and the option that fixes each. `sinew inspect` shows
//! them.

use glam::{Affine3A, BVec3, Quat, Vec3};

use super::{ClipData, Mesh, ModelFile, edit, skinned_positions};
use crate::exact::ExactRotation;
use crate::pose::{Channel, Skeleton};

/// A model larger or smaller than this, in metres, is probably in other units.
const LIKELY_SIZES: std::ops::RangeInclusive<f32> = 0.06..=12.0;
/// A clip is meant to loop if its last pose is within this many frames of motion of its first pose.
const NEARLY_CLOSED: f32 = 3.0;

/// A likely problem in a model file, and how to fix it.
pub struct Advice {
    /// A stable identifier for programs to match, such as `"open_loop"`.
    pub kind: &'static str,
    /// A description of the problem, for the user.
    pub problem: String,
    /// The clips or nodes that have the problem. Empty if it concerns the whole model.
    pub names: Vec<String>,
    /// What to do about the problem, often as a line of Lua.
    pub fix: String,
}

/// The options that a clip needs to loop well.
#[derive(Clone, Copy, Default)]
pub struct LoopFixes {
    /// Whether the clip needs `trim`, because its first key comes after time 0.
    pub trim: bool,
    /// Whether the clip needs `close_loop`, because it ends just short of its first pose.
    pub close_loop: bool,
}

impl LoopFixes {
    /// Works out which options `clip` needs.
    pub fn of(file: &ModelFile, clip: &ClipData) -> Self {
        Self { trim: Self::starts_late(clip), close_loop: Self::is_open(file, clip) && nearly_closes(clip) }
    }

    fn starts_late(clip: &ClipData) -> bool {
        edit::first_key(clip) > 1e-4
    }

    fn is_open(file: &ModelFile, clip: &ClipData) -> bool {
        edit::close_loop(clip, file).duration > clip.duration
    }
}

/// Lists the likely problems in `file`. `bounds` is the result of `rest_bounds`.
pub fn advise(file: &ModelFile, bounds: [Vec3; 2]) -> Vec<Advice> {
    let mut advice = Vec::from_iter(unit(bounds).into_iter().chain(up(file)).chain(facing(file)));
    let mut add = |kind, problem: &str, names: Vec<String>, fix: &str| {
        if !names.is_empty() {
            advice.push(Advice { kind, problem: problem.to_owned(), names, fix: fix.to_owned() });
        }
    };
    let clips = |has: &dyn Fn(&ClipData) -> bool| -> Vec<String> {
        file.clip_keys().filter(|clip| has(clip)).map(|clip| clip.name.clone()).collect()
    };
    let skeleton = &file.skeleton;
    let repeated = (0..skeleton.len()).filter(|&node| skeleton.named(skeleton.name(node)).get(1) == Some(&node));
    add(
        "duplicate_names",
        "duplicate node names, which alone pick no node",
        repeated.map(|node| skeleton.name(node).to_owned()).collect(),
        "name such a node by the end of its path, as in \"parent/node\", or rename it before exporting",
    );
    add(
        "late_first_key",
        "clips whose first key is after 0, so that they pause at every start",
        clips(&|clip| LoopFixes::starts_late(clip)),
        "model:clip(name, { trim = true })",
    );

    let open = file.clip_keys().filter(|clip| LoopFixes::is_open(file, clip));
    let (near, far): (Vec<_>, Vec<_>) = open.partition(|clip| nearly_closes(clip));
    add(
        "open_loop",
        "loops that don't close, so that they hitch at the seam",
        near.iter().map(|clip| clip.name.clone()).collect(),
        "model:clip(name, { close_loop = true })",
    );
    add(
        "not_a_loop",
        "clips that end far from their first pose, so that they jump when they loop",
        far.iter().map(|clip| clip.name.clone()).collect(),
        "model:clip(name, { loop = false }), or cut one cycle out with `range` and `close_loop = true`",
    );

    let joints = file.skins.iter().map(|skin| skin.palette.len()).max().unwrap_or(0);
    let keyed = |clip: &ClipData| clip.joints.chunk_by(|a, b| a.node == b.node).count();
    add(
        "few_nodes",
        "clips that bind to few nodes, and leave the others at rest",
        clips(&|clip| keyed(clip) > 0 && keyed(clip) * 4 < joints),
        "play them on a layer, or if they were made for another skeleton, take them `from` its file",
    );
    add(
        "empty_clip",
        "clips that bind to no node at all",
        clips(&|clip| clip.joints.is_empty() && clip.properties.is_empty()),
        "play another clip, or take one `from` another file",
    );
    add(
        "spare_props",
        "things that share a hand with another, so that all of them show at once",
        file.spare_props().into_iter().map(|node| skeleton.name(node).to_owned()).collect(),
        "drop the ones that you don't want: sinew.model(path, { skip = { name, … } })",
    );
    advice
}

/// If a model's bounds suggest that it is not in metres, returns the scale that converts it to metres and a phrase for
/// its likely unit, such as `"in centimetres"`.
pub fn likely_scale([low, high]: [Vec3; 2]) -> Option<(f32, &'static str)> {
    let size = Some((high - low).max_element()).filter(|size| size.is_normal() && !LIKELY_SIZES.contains(size))?;
    let units = [(0.01, "in centimetres"), (0.001, "in millimetres"), (100.0, "shrunk a hundredfold")];
    let known = units.into_iter().find(|(scale, _)| (0.5..5.0).contains(&(size * scale)));
    // If no usual unit fits, suggest the scale that makes the model as tall as a person, to two digits.
    known.or(Some((format!("{:.1e}", 1.8 / size).parse().ok()?, "in another unit than metres")))
}

fn unit(bounds @ [low, high]: [Vec3; 2]) -> Option<Advice> {
    let (size, (scale, cause)) = ((high - low).max_element(), likely_scale(bounds)?);
    Some(Advice {
        kind: "unit",
        problem: format!("it is {size:.2} units across, so it is likely {cause}"),
        names: Vec::new(),
        fix: format!("sinew.model(path, {{ scale = {scale} }})"),
    })
}

/// The Lua value of the `forward` option that would make a character face +Z, given its `facing` as loaded. `None` if
/// the character already faces +Z, or does not face along X or Z.
pub fn likely_forward(file: &ModelFile, facing: Vec3) -> Option<&'static str> {
    axis_in_lua(file.import_rotation().inverse().rotate(facing)).filter(|_| facing.z < 0.99)
}

/// The Lua expression for the axis that `direction` lies along, if there is one.
pub fn axis_in_lua(direction: Vec3) -> Option<&'static str> {
    let names = [["vec3.x", "-vec3.x"], ["vec3.y", "-vec3.y"], ["vec3.z", "-vec3.z"]];
    (0..3).find(|&axis| direction[axis].abs() > 0.99).map(|axis| names[axis][usize::from(direction[axis] < 0.0)])
}

fn up(file: &ModelFile) -> Option<Advice> {
    let fix = format!("sinew.model(path, {{ up = {} }})", axis_in_lua(file.likely_up()?)?);
    let problem = "its up is not +Y, at rest or in its clips, so it would lie on the ground".to_owned();
    Some(Advice { kind: "up", problem, names: Vec::new(), fix })
}

fn facing(file: &ModelFile) -> Option<Advice> {
    let fix = format!("sinew.model(path, {{ forward = {} }})", likely_forward(file, file.facing()?)?);
    let problem = "it does not face +Z at rest, so it would not go the way that its actor points".to_owned();
    Some(Advice { kind: "facing", problem, names: Vec::new(), fix })
}

/// Whether the joints are within a few frames of their first rotations when the clip ends.
fn nearly_closes(clip: &ClipData) -> bool {
    let (mut gap, mut step) = (0.0, 0.0);
    for track in clip.joints.iter().filter(|track| track.channel == Channel::Rotation) {
        let Some(before_last) = track.curve.times.len().checked_sub(2) else { continue };
        let [first, before_last, last] = [0, before_last, before_last + 1].map(|key| track.curve.key(key));
        let apart = |a, b| (Quat::from_vec4(a).conjugate() * Quat::from_vec4(b)).xyz().length();
        gap += apart(first, last);
        step += apart(before_last, last);
    }
    gap <= step * NEARLY_CLOSED
}

/// How far to raise a model with these bounds so that it stands on the ground. Returns 0 unless more than a tenth of
/// its height is below the ground.
pub fn lift_to_ground(file: &ModelFile, [low, high]: [Vec3; 2]) -> f32 {
    const MAX_SUNK_FRACTION: f32 = 0.1;
    // Motion capture rests with its hips at the origin, and its clip raises them.
    let (skeleton, root) = (&file.skeleton, file.anatomy.motion_joint);
    let rise = |clip: &ClipData| clip.model_position(skeleton, root, 0.0).y - skeleton.rest_matrix(root).translation.y;
    let clip = edit::longest_moving(file).and_then(|clip| clip.keys().ok());
    let depth = -low.y - clip.map_or(0.0, |clip| rise(&clip).max(0.0));
    if depth.is_finite() && depth > (high.y - low.y) * MAX_SUNK_FRACTION { depth } else { 0.0 }
}

/// The minimum and maximum corners of the bounding box of the meshes at rest, or of the skeleton if there are no
/// meshes.
pub fn rest_bounds(file: &ModelFile) -> [Vec3; 2] {
    let skeleton = &file.skeleton;
    let palette: Vec<Affine3A> =
        file.palette.iter().map(|entry| skeleton.rest_matrix(entry.node) * entry.inverse_bind).collect();
    // Each mesh's vertices are visited once, however many nodes share it.
    let mut boxes: Vec<Option<Option<[Vec3; 2]>>> = vec![None; file.meshes.len()];
    let mut corners = Vec::new();
    for (index, node) in file.nodes.iter().enumerate() {
        let Some(mesh) = node.mesh else { continue };
        let Mesh { primitives, .. } = &*file.meshes[mesh];
        let skinned = |part| skinned_positions(file, index, part, &palette, &node.morph_weights);
        let known = boxes[mesh].get_or_insert_with(|| match node.skin {
            Some(_) => enclose((0..primitives.len()).flat_map(skinned)),
            None => enclose(primitives.iter().flat_map(|primitive| primitive.positions.iter().copied())),
        });
        let Some([low, high]) = *known else { continue };
        let to_model = if node.skin.is_some() { Affine3A::IDENTITY } else { skeleton.rest_matrix(index) };
        let corner = |bits: u8| Vec3::select(BVec3::from([1, 2, 4].map(|bit| bits & bit != 0)), high, low);
        corners.extend((0..8).map(|bits| to_model.transform_point3(corner(bits))));
    }
    enclose(corners.into_iter()).or_else(|| skeleton_bounds(file.anatomy.reference(file))).unwrap_or_default()
}

/// The bounds of the tree with the most nodes. This leaves out a motion file's cameras and lights, which are far away.
fn skeleton_bounds(skeleton: &Skeleton) -> Option<[Vec3; 2]> {
    let (mut roots, mut sizes) = (Vec::<usize>::new(), vec![0; skeleton.len()]);
    for node in 0..skeleton.len() {
        roots.push(skeleton.parent(node).map_or(node, |parent| roots[parent]));
        sizes[roots[node]] += 1;
    }
    let largest = (0..skeleton.len()).max_by_key(|&root| sizes[root])?;
    let nodes = (0..skeleton.len()).filter(|&node| roots[node] == largest);
    enclose(nodes.map(|node| skeleton.rest_matrix(node).translation.into()))
}

fn enclose(points: impl Iterator<Item = Vec3>) -> Option<[Vec3; 2]> {
    let boxes = points.filter(|point| point.is_finite()).map(|point| [point; 2]);
    boxes.reduce(|[low, high], [point, _]| [low.min(point), high.max(point)])
}
