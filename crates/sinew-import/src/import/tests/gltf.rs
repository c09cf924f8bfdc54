use glam::{Mat4, Quat, Vec2, Vec4};
use serde_json::json;
use sinew_core::asset::{Factor, Keys, Property, TextureSlot, Topology, Value};

use super::*;

#[test]
fn saved_text_and_glb_read_alike() {
    let gltf = Gltf::new(json!([{ "name": "é", "translation": [1, 2, 3] }]));
    let text = gltf.text();
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}\r\n{}", text.replace('\n', "\r\n"));
    for bytes in [windows.into_bytes(), text.replace('\n', "\r").into_bytes(), utf16, gltf.glb()] {
        // The content tells the format, whatever the name says.
        assert_near(position(&load("m.fbx", bytes).unwrap(), "é", 0.0), [1.0, 2.0, 3.0]);
    }
}

#[test]
fn names_are_usable_and_clips_unique() {
    let mut gltf = Gltf::new(json!([{ "name": null }, { "name": "Node0" }, { "name": 7 }]));
    gltf.json["animations"] =
        json!([{}, { "name": "Anim0" }, { "name": "run" }, { "name": "run" }, { "name": "run.1" }]);
    let file = gltf.load().unwrap();
    assert_eq!(file.skeleton.names(), ["Node0.1", "Node0", "7"]);
    assert_eq!(Vec::from_iter(file.clips.iter().map(|clip| &clip.name)), ["Anim0.1", "Anim0", "run", "run.2", "run.1"]);
    assert_eq!(file.find_clip("Anim2").unwrap().name, "run");
    assert!(["Anim5", "Anim+1", "Anim"].iter().all(|name| file.find_clip(name).is_none()));
}

#[test]
fn nodes_with_one_name_go_by_their_paths() {
    let sides = [json!({ "name": "left", "children": [0] }), json!({ "name": "right", "children": [1] })];
    let file = Gltf::new(json!([{ "name": "wheel" }, { "name": "wheel" }, sides[0], sides[1]])).load().unwrap();
    assert_eq!(
        ["left/wheel", "right/wheel"].map(|path| file.nodes[file.skeleton.find(path).unwrap()].source_index),
        [0, 1]
    );
    assert!(file.skeleton.find("wheel").unwrap_err().cause().ends_with("/left/wheel, /right/wheel"));
}

#[test]
fn null_is_the_same_as_left_out() {
    let mut gltf = Gltf::new(json!([{ "name": "n", "children": null, "rotation": null, "extensions": null }]));
    gltf.json["skins"] = json!(null);
    gltf.mesh(0, &TRIANGLE)["attributes"]["JOINTS_0"] = json!(null);
    assert_eq!(vertices(&gltf.load().unwrap(), "n", 0.0), TRIANGLE.map(Vec3::from));
}

#[test]
fn faults_in_what_is_not_used_do_not_matter() {
    let mut gltf = Gltf::new(json!([{ "name": "n", "camera": "main", "skin": -1, "extensions": [] }]));
    gltf.mesh(0, &TRIANGLE)["mode"] = json!(4.0);
    gltf.json["asset"] = json!({ "generator": 3 });
    gltf.json["cameras"] = json!([{ "perspective": {} }]);
    gltf.json["bufferViews"][0]["target"] = json!("vertices");
    gltf.json["samplers"] = json!([{ "minFilter": "linear", "name": [] }]);
    for list in ["accessors", "bufferViews", "skins", "meshes", "scenes", "textures"] {
        gltf.push(list, json!({}));
    }
    gltf.push("materials", json!({ "normalTexture": { "index": -1 }, "extensions": { "KHR_materials_unlit": true } }));
    let file = gltf.load().unwrap();
    assert_eq!(vertices(&file, "n", 0.0), TRIANGLE.map(Vec3::from));
    assert!(file.materials[0].unlit);
}

#[test]
fn unknown_chunks_are_skipped() {
    let plain = Gltf::new(json!([{ "name": "n", "translation": [1, 2, 3] }])).glb();
    for at in [12, plain.len()] {
        let mut bytes = [&plain[..at], b"\x04\0\0\0NOTEtext", &plain[at..]].concat();
        let length = bytes.len() as u32;
        bytes[8..12].copy_from_slice(&length.to_le_bytes());
        assert_near(position(&load("m.glb", bytes).unwrap(), "n", 0.0), [1.0, 2.0, 3.0]);
    }
}

#[test]
fn an_authors_own_colour_beats_specular_glossiness() {
    let extensions = json!({ "KHR_materials_pbrSpecularGlossiness": { "diffuseFactor": [1, 0, 0, 1] } });
    for (pbr, color) in [(json!({}), [1.0, 0.0, 0.0, 1.0]), (json!({ "baseColorFactor": [1, 1, 1, 1] }), [1.0; 4])] {
        let mut gltf = Gltf::new(json!([{}]));
        gltf.push("materials", json!({ "pbrMetallicRoughness": pbr, "extensions": extensions }));
        assert_eq!(gltf.load().unwrap().materials[0].factors[Factor::BaseColor as usize], color.into());
    }
}

#[test]
fn matrices_may_mirror_or_flatten() {
    let turn = Quat::from_euler(glam::EulerRot::XYZ, 0.3, 1.1, -2.0);
    for scale in [[1.0, 2.0, 3.0], [1.0, -2.0, 3.0], [0.0, 2.0, 1.0], [0.0, 0.0, 1.0], [0.0; 3], [1e-25; 3]] {
        let matrix = Mat4::from_scale_rotation_translation(scale.into(), turn, Vec3::ONE);
        let file = Gltf::new(json!([{ "matrix": matrix.to_cols_array() }])).load().unwrap();
        assert!(Mat4::from(file.skeleton.rest_matrix(0)).abs_diff_eq(matrix, 1e-5), "{scale:?}");
        assert!(file.warnings.is_empty(), "{:?}", file.warnings);
    }
}

#[test]
fn only_the_default_scene_shows() {
    let mut gltf = Gltf::new(json!([{}, { "children": [2] }, {}]));
    gltf.json["scenes"] = json!([{ "nodes": [0] }, { "nodes": [2] }]);
    gltf.json["scene"] = json!(1.0);
    assert_eq!(Vec::from_iter(gltf.load().unwrap().nodes.iter().map(|node| node.visible)), [false, true, true]);
}

#[test]
fn strips_fans_and_loops_become_lists() {
    for (mode, topology, indices) in [
        (2, Topology::Lines, &[0, 1, 1, 2, 2, 3, 3, 0][..]),
        (4, Topology::Triangles, &[0, 1, 2]),
        (5, Topology::Triangles, &[0, 1, 2, 1, 3, 2]),
        (6, Topology::Triangles, &[1, 2, 0, 2, 3, 0]),
    ] {
        let mut gltf = Gltf::new(json!([{}]));
        gltf.mesh(0, &[[0.0; 3]; 4])["mode"] = json!(mode);
        let primitive = &gltf.load().unwrap().meshes[0].primitives[0];
        assert_eq!((primitive.topology, &*primitive.indices), (topology, indices));
    }
}

#[test]
fn accessors_may_be_strided_quantized_and_sparse() {
    let mut gltf = Gltf::new(json!([{ "name": "n", "weights": [1] }]));
    let packed = gltf.view(bytemuck::cast_slice::<i16, u8>(&[32767, 0, 0, 99, 0, -32768, 0, 99, 0, 0, 0]));
    gltf.json["bufferViews"][packed]["byteStride"] = json!(8);
    let (indices, values) = (gltf.view(&[2]), gltf.view(bytemuck::cast_slice(&[0.0_f32, 0.0, 4.0])));
    let sparse = json!({ "count": 1, "indices": { "bufferView": indices, "componentType": 5121 }, "values": { "bufferView": values } });
    let accessors = [
        json!({ "bufferView": packed, "componentType": 5122, "normalized": true, "type": "VEC3", "count": 3 }),
        json!({ "componentType": 5126, "type": "VEC3", "count": 3, "sparse": sparse }),
    ];
    let [position, offset] = accessors.map(|accessor| gltf.push("accessors", accessor));
    *gltf.mesh(0, &[]) =
        json!({ "attributes": { "POSITION": position }, "targets": [{ "POSITION": offset, "NORMAL": -1 }] });
    assert_eq!(vertices(&gltf.load().unwrap(), "n", 0.0), [Vec3::X, Vec3::NEG_Y, Vec3::Z * 4.0]);
}

/// A triangle in Draco's sequential form, with its numbers stored as they are.
pub(super) fn draco_triangle() -> Gltf {
    let header = b"DRACO\x02\x02\x01\x00\x00\x00";
    let (faces, attributes) = ([1, 3, 1, 0, 2, 1], [1, 1, 0, 9, 3, 0, 5, 0]);
    let mut gltf = Gltf::new(json!([{ "name": "n" }]));
    let view = gltf.view(&[&header[..], &faces, &attributes, bytemuck::cast_slice(&TRIANGLE)].concat());
    let draco = json!({ "bufferView": view, "attributes": { "POSITION": 5 } });
    gltf.mesh(0, &[[9.0; 3]; 3])["extensions"] = json!({ "KHR_draco_mesh_compression": draco });
    gltf
}

pub(super) fn meshopt_triangle() -> Gltf {
    let mut gltf = Gltf::new(json!([{ "name": "n" }]));
    gltf.mesh(0, &[[9.0; 3]; 3]);
    let bytes = meshopt::encode_vertex_buffer(&TRIANGLE).unwrap();
    let buffer = gltf.view(&bytes);
    let meshopt =
        json!({ "buffer": buffer, "byteLength": bytes.len(), "byteStride": 12, "count": 3, "mode": "ATTRIBUTES" });
    gltf.json["bufferViews"][0]["extensions"] = json!({ "EXT_meshopt_compression": meshopt });
    gltf.json["buffers"][0]["uri"] = json!("fallback-that-was-not-shipped.bin");
    gltf
}

#[test]
fn compressed_meshes_decode() {
    for gltf in [draco_triangle(), meshopt_triangle()] {
        assert_eq!(vertices(&gltf.load().unwrap(), "n", 0.0), TRIANGLE.map(Vec3::from));
    }
    assert_eq!(draco_triangle().load().unwrap().meshes[0].primitives[0].indices, [0, 2, 1]);
}

#[test]
fn a_skin_and_its_weights_need_each_other() {
    let joint = json!({ "translation": [0, 0, 1] });
    let mut gltf =
        Gltf::new(json!([joint, { "name": "both", "translation": [5, 0, 0] }, { "name": "unskinned", "mesh": 0 }]));
    gltf.mesh(1, &TRIANGLE);
    gltf.skin(1, [0], &[[1.0]; 3]);
    gltf.json["meshes"][0]["primitives"].as_array_mut().unwrap().insert(0, json!({ "attributes": { "POSITION": 0 } }));
    let file = gltf.load().unwrap();
    assert_near(vertices(&file, "both", 0.0)[0], [5.0, 0.0, 0.0]);
    assert_near(vertices(&file, "unskinned", 0.0)[0], Vec3::ZERO);
    assert_warns(&file, "\"unskinned\" has skin weights but no skin");
}

#[test]
fn pointers_reach_materials_visibility_and_single_weights() {
    let mut gltf = Gltf::new(json!([{ "mesh": 0 }, { "children": [0] }]));
    let primitive = gltf.mesh(1, &TRIANGLE);
    (primitive["material"], primitive["targets"]) = (json!(0), json!([{}, {}]));
    gltf.push("materials", json!({}));
    gltf.keys("c", "/materials/0/emissiveFactor", &[0.0], &[[1.0, 0.5, 0.0]]);
    gltf.keys("c", "/nodes/0/weights/1", &[0.0], &[[0.5]]);
    gltf.keys("c", "/nodes/1/extensions/KHR_node_visibility/visible", &[0.0, 1.0], &[[1.0], [0.0]]);
    gltf.keys("c", "/cameras/0/perspective/yfov", &[2.0], &[[1.0]]);
    let file = gltf.load().unwrap();
    let (clip, factor) =
        (file.clips[0].keys().unwrap(), |node| Property::Factor { node, primitive: 0, factor: Factor::Emissive });
    let properties = Vec::from_iter(clip.properties.iter().map(|track| track.property));
    assert_eq!(
        properties,
        [Property::Morph { node: 1, target: 1 }, Property::Visible { node: 0 }, factor(0), factor(1)]
    );
    assert_eq!(clip.properties[1].keys, Keys::Held([(0.0, Value::Bool(true)), (1.0, Value::Bool(false))].into()));
    assert_eq!(clip.duration, 2.0);
    assert_warns(&file, "/cameras/0/perspective/yfov");
}

#[test]
fn rotation_keys_are_normalised_but_not_their_tangents() {
    let mut gltf = Gltf::new(json!([{}]));
    gltf.keys("c", "/nodes/0/rotation", &[0.0], &[[0.0, 3.0, 0.0, 0.0], [0.0, 0.0, 0.0, 2.0], [0.0; 4]]);
    gltf.json["animations"][0]["samplers"][0]["interpolation"] = json!("CUBICSPLINE");
    assert_eq!(
        gltf.load().unwrap().clips[0].keys().unwrap().joints[0].curve.values[..8],
        [0.0, 3.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
    );
}

#[test]
fn a_bad_texture_costs_only_itself() {
    let mut gltf = Gltf::new(json!([{}]));
    gltf.json["extensionsRequired"] = json!(["KHR_texture_basisu"]);
    gltf.json["images"] = json!([{ "uri": "gone.png" }, { "uri": "a.ktx2" }, { "uri": "C:\\art\\skin.png" }]);
    gltf.json["textures"] =
        json!([{ "source": 0 }, { "extensions": { "KHR_texture_basisu": { "source": 1 } } }, { "source": 2 }]);
    let transform = json!({ "offset": [0, 1], "rotation": std::f32::consts::FRAC_PI_2, "scale": [2, 2] });
    let diffuse = json!({ "index": 2, "extensions": { "KHR_texture_transform": transform } });
    let old = json!({ "diffuseTexture": diffuse, "glossinessFactor": 0.25 });
    let extensions = json!({ "KHR_materials_pbrSpecularGlossiness": old });
    gltf.push(
        "materials",
        json!({ "emissiveTexture": { "index": 0 }, "emissiveFactor": [1, 1, 1], "extensions": extensions }),
    );
    let files = [("m.gltf", &*gltf.text().into_bytes()), ("a.ktx2", b"\xabKTX 20\xbb"), ("skin.png", &png())];
    let file = load_with(&files, &ImportOptions::default()).unwrap();
    assert_warns(&file, "\"gone.png\"): no such file");
    assert_warns(&file, "\"a.ktx2\"): its format is not");

    let material = &file.materials[0];
    let color = material.textures[TextureSlot::BaseColor as usize].unwrap();
    assert_eq!(file.textures[color.texture].name, "skin");
    assert!(color.transform.transform_point2(Vec2::X).abs_diff_eq(Vec2::NEG_Y, 1e-6));
    let factors =
        [Factor::Metallic, Factor::Roughness, Factor::Emissive].map(|factor| material.factors[factor as usize]);
    assert_eq!(factors, [Vec4::ZERO, Vec4::X * 0.75, Vec4::ZERO]);
}

#[test]
fn both_vrm_versions_give_the_same_humanoid() {
    for extensions in [
        json!({ "VRM": { "humanoid": { "humanBones": [{ "bone": "leftThumbProximal", "node": 0 }, { "bone": "jaw", "node": -1 }] } } }),
        json!({ "VRMC_vrm": { "humanoid": { "humanBones": { "leftThumbMetacarpal": { "node": 0 } } } } }),
    ] {
        let mut gltf = Gltf::new(json!([{}, { "children": [0] }]));
        gltf.json["extensions"] = extensions;
        assert_eq!(gltf.load().unwrap().humanoid, [("leftThumbMetacarpal".to_owned(), 1)]);
    }
}

#[test]
fn slots_may_be_text_on_the_scene() {
    let mut gltf = Gltf::new(json!([{}]));
    gltf.json["scenes"] = json!([{ "extras": { "sinew": r#"{ "slots": { "lean": {} } }"# } }]);
    assert_eq!(gltf.load().unwrap().slots, Some(json!({ "lean": {} })));
}

#[test]
fn mtoon_has_no_vertex_colours() {
    let colors = |material: serde_json::Value, vrm_0_shader: &str| {
        let mut gltf = Gltf::new(json!([{}]));
        let colors = gltf.floats(&[[0.0; 3]; 3]);
        let primitive = gltf.mesh(0, &TRIANGLE);
        (primitive["attributes"]["COLOR_0"], primitive["material"]) = (json!(colors), json!(0));
        gltf.push("materials", material);
        gltf.json["extensions"] = json!({ "VRM": { "materialProperties": [{ "shader": vrm_0_shader }] } });
        gltf.load().unwrap().meshes[0].primitives[0].colors.len()
    };
    assert_eq!(colors(json!({ "extensions": { "VRMC_materials_mtoon": {} } }), ""), 0);
    assert_eq!(colors(json!({}), "VRM/MToon"), 0);
    assert_eq!(colors(json!({}), "VRM_USE_GLTFSHADER"), 3);
}
