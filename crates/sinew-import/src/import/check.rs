//! Validates an imported model: indices are in range, numbers are finite and keys are in order.

use sinew_core::asset::{ClipData, Keys, Mesh, ModelFile, Primitive, Property, PropertyTrack, SpringJoint, Topology};
use sinew_core::error::{Result, bail, ensure};
use sinew_core::pose::{Curve, Interpolation};

pub(super) fn check(file: &ModelFile) -> Result<()> {
    let skeleton = &file.skeleton;
    ensure!(file.nodes.len() == skeleton.len(), "its nodes and its skeleton disagree");
    let mut joints_needed = Vec::with_capacity(file.meshes.len());
    for (index, mesh) in file.meshes.iter().enumerate() {
        // Editors list nodes, and often leave meshes unnamed.
        let label = || match file.nodes.iter().position(|node| node.mesh == Some(index)) {
            Some(node) => format!("node \"{}\": mesh \"{}\"", skeleton.name(node), mesh.name),
            None => format!("mesh \"{}\"", mesh.name),
        };
        joints_needed.push(check_mesh(file, mesh).map_err(|error| error.during(label()))?);
    }
    for node in 0..skeleton.len() {
        check_node(file, node, &joints_needed)
            .map_err(|error| error.during(format!("node \"{}\"", skeleton.name(node))))?;
    }
    for entry in &file.palette {
        ensure!(entry.node < skeleton.len(), "a skin's joint is out of range");
        ensure!(entry.inverse_bind.is_finite(), "the bind matrix of \"{}\" is not finite", skeleton.name(entry.node));
    }
    ensure!(file.skins.iter().all(|skin| skin.palette.end <= file.palette.len()), "a skin is out of range");
    for material in &file.materials {
        let name = &material.name;
        ensure!(
            material.factors.iter().all(|factor| factor.is_finite()),
            "material \"{name}\": a factor is not finite"
        );
        for used in material.textures.iter().flatten() {
            let is_sound = used.texture < file.textures.len() && used.uv_set < 2 && used.transform.is_finite();
            ensure!(is_sound, "material \"{name}\": a texture is out of range, or its transform is not finite");
        }
    }
    ensure!(file.humanoid.iter().all(|&(_, node)| node < skeleton.len()), "a humanoid bone is out of range");
    for spring in &file.avatar.springs {
        let is_finite = |joint: &SpringJoint| {
            joint.end.is_finite()
                && joint.gravity.is_finite()
                && joint.stiffness.is_finite()
                && joint.radius.is_finite()
        };
        let is_finite = spring.joints.iter().all(is_finite) && spring.colliders.iter().all(|it| it.shape.is_finite());
        ensure!(is_finite, "spring \"{}\": a number is not finite, or is too large", spring.name);
    }
    for clip in &file.clips {
        check_clip(file, &*clip.keys()?).map_err(|error| error.during(format!("clip \"{}\"", clip.name)))?;
    }
    Ok(())
}

fn check_node(file: &ModelFile, index: usize, joints_needed: &[usize]) -> Result<()> {
    let (node, rest) = (&file.nodes[index], file.skeleton.rest()[index]);
    ensure!(file.skeleton.parent(index).is_none_or(|parent| parent < index), "it comes before its parent");
    ensure!(file.skeleton.rest_matrix(index).is_finite(), "its transform is not finite, or is too large");
    ensure!(rest.rotation.is_normalized(), "its rotation is not a unit quaternion");
    ensure!(node.morph_weights.iter().all(|weight| weight.is_finite()), "a morph weight is not finite");
    if let Some(light) = &node.light {
        let is_finite = (light.color * light.intensity).is_finite() && light.range.is_none_or(f32::is_finite);
        ensure!(is_finite, "its light is not finite");
    }
    let Some(mesh_index) = node.mesh else { return Ok(()) };
    let Some(mesh) = file.meshes.get(mesh_index) else { bail!("its mesh is out of range") };
    ensure!(node.morph_weights.len() == mesh.morph_names.len(), "its morph weights do not match its mesh");
    ensure!(node.skin.is_none_or(|skin| skin < file.skins.len()), "its skin is out of range");
    let (needed, joints) = (joints_needed[mesh_index], node.palette.len());
    ensure!(
        needed <= joints,
        "its mesh is weighted to joint {}, which is out of range: its skin has {joints} joints",
        needed - 1
    );
    ensure!(joints > 0 && node.palette.end <= file.palette.len(), "its joints are out of range");
    let agrees = |primitive: &Primitive| {
        primitive.positions.is_empty() || primitive.influences.is_empty() == node.skin.is_none()
    };
    ensure!(mesh.primitives.iter().all(agrees), "its mesh's weights do not match its skin");
    Ok(())
}

/// Returns how many joints the mesh's weights need.
fn check_mesh(file: &ModelFile, mesh: &Mesh) -> Result<usize> {
    let mut joints = 0;
    for (index, primitive) in mesh.primitives.iter().enumerate() {
        check_primitive(file, mesh, primitive).map_err(|error| error.during(format!("primitive {index}")))?;
        joints = primitive.influences.iter().fold(joints, |joints, &(joint, _)| joints.max(joint as usize + 1));
    }
    Ok(joints)
}

fn check_primitive(file: &ModelFile, mesh: &Mesh, primitive: &Primitive) -> Result<()> {
    let count = primitive.positions.len();
    if let Some(vertex) = primitive.positions.iter().position(|position| !position.is_finite()) {
        bail!("vertex {vertex} is at {}, which is not finite", primitive.positions[vertex]);
    }
    if let Some(index) = primitive.indices.iter().find(|&&index| index as usize >= count) {
        bail!("index {index} is out of range: there are {count} vertices");
    }
    let corners = match primitive.topology {
        Topology::Triangles => 3,
        Topology::Lines => 2,
        Topology::Points => 1,
    };
    ensure!(primitive.indices.len().is_multiple_of(corners), "its indices end in the middle of a shape");
    ensure!(primitive.material < file.materials.len(), "its material is out of range");
    let lengths = [primitive.normals.len(), primitive.uvs[0].len(), primitive.uvs[1].len(), primitive.colors.len()];
    ensure!(lengths.iter().all(|&length| length == 0 || length == count), "its attributes differ in length");
    let starts = &primitive.influence_starts;
    let covers = starts.len() == count + 1 && starts[count] as usize == primitive.influences.len();
    let is_rigid = starts.is_empty() && primitive.influences.is_empty();
    ensure!(is_rigid || covers && starts.is_sorted_by(|a, b| a < b), "a vertex has no skin weight");
    ensure!(primitive.morphs.len() == mesh.morph_names.len(), "its morph targets do not match its mesh's");
    for (morph, name) in primitive.morphs.iter().zip(&mesh.morph_names) {
        let moved = morph.vertices.len();
        let in_range = morph.vertices.last().is_none_or(|&last| (last as usize) < count);
        let matches = morph.positions.len() == moved && (morph.normals.is_empty() || morph.normals.len() == moved);
        ensure!(in_range && matches && morph.vertices.is_sorted_by(|a, b| a < b), "morph \"{name}\" is out of range");
        ensure!(morph.positions.iter().all(|offset| offset.is_finite()), "morph \"{name}\" is not finite");
    }
    Ok(())
}

fn check_clip(file: &ModelFile, clip: &ClipData) -> Result<()> {
    ensure!(clip.joints.is_sorted_by_key(|track| (track.node, track.channel)), "its tracks are out of order");
    for track in &clip.joints {
        ensure!(track.node < file.nodes.len(), "a track's node is out of range");
        let (name, width) = (track.channel.name(), track.channel.width());
        check_curve(&track.curve, if track.component.is_some() { 1 } else { width })
            .map_err(|error| error.during(format!("{name} of \"{}\"", file.skeleton.name(track.node))))?;
    }
    clip.properties.iter().try_for_each(|track| check_property(file, track))?;
    ensure!(clip.duration >= 0.0 && clip.duration.is_finite(), "its duration is {}", clip.duration);
    Ok(())
}

fn check_property(file: &ModelFile, track: &PropertyTrack) -> Result<()> {
    let Some(index) = track.property.node() else { return Ok(()) };
    let Some(node) = file.nodes.get(index) else { bail!("a track's node is out of range") };
    let primitives = file.primitive_count(index);
    let (name, in_range, width) = match track.property {
        Property::Morph { target, .. } => ("morph weight", target < node.morph_weights.len(), 1),
        Property::Factor { primitive, factor, .. } => (factor.name(), primitive < primitives, factor.width()),
        Property::Material { primitive, .. } => ("material", primitive < primitives, 1),
        Property::Texture { primitive, slot, .. } => (slot.name(), primitive < primitives, 1),
        Property::TextureTransform { primitive, .. } => ("texture transform", primitive < primitives, 4),
        Property::Visible { .. } | Property::Field(_) => ("visibility", true, 1),
    };
    let check = || {
        ensure!(in_range, "it is out of range");
        match &track.keys {
            Keys::Numbers(curve) => check_curve(curve, if track.component.is_some() { 1 } else { width }),
            Keys::Rotations(curve) => check_curve(curve, 4),
            Keys::Held(keys) => check_times(keys.iter().map(|&(time, _)| time)),
        }
    };
    check().map_err(|error| error.during(format!("{name} of \"{}\"", file.skeleton.name(index))))
}

fn check_curve(curve: &Curve, width: usize) -> Result<()> {
    check_times(curve.times.iter().copied())?;
    let per_key = width * if curve.interpolation == Interpolation::Cubic { 3 } else { 1 };
    ensure!(curve.width == width && curve.values.len() == curve.times.len() * per_key, "its keys and values disagree");
    if let Some(at) = curve.values.iter().position(|value| !value.is_finite()) {
        bail!(
            "key {} at {} s holds {}, not a finite number",
            at / per_key,
            curve.times[at / per_key],
            curve.values[at]
        );
    }
    Ok(())
}

fn check_times(times: impl Iterator<Item = f32>) -> Result<()> {
    let mut previous = f32::NEG_INFINITY;
    for (key, time) in times.enumerate() {
        ensure!(time.is_finite(), "the time of key {key} is {time}, not a finite number");
        ensure!(time >= previous, "key times go backwards: key {key} is at {time} s, after one at {previous} s");
        previous = time;
    }
    ensure!(previous.is_finite(), "it has no keys");
    Ok(())
}
