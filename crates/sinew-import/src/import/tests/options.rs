//! `scale`, `forward`, `up`, `skip` and props.

use glam::Quat;
use serde_json::json;
use sinew_core::ModelOptions;

use super::*;

/// In centimetres: hips, a turning helper, a hand below it, and a body with a vertex on each.
fn rig() -> Gltf {
    let mut gltf = Gltf::new(json!([
        { "name": "hips", "translation": [0, 90, 0], "children": [1, 3] },
        { "name": "ik_arm", "translation": [10, 0, 0], "children": [2] },
        { "name": "hand", "translation": [20, 0, 0] },
        { "name": "ik_foot", "translation": [0, -90, 0] },
        { "name": "body", "weights": [1] }
    ]));
    let offsets = gltf.floats(&[[0.0, 0.0, 3.0]; 3]);
    gltf.mesh(4, &TRIANGLE)["targets"] = json!([{ "POSITION": offsets }]);
    gltf.skin(4, [0, 2, 3], &[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
    let bind = glam::Mat4::from_translation(Vec3::splat(7.0)).to_cols_array();
    gltf.json["skins"][0]["inverseBindMatrices"] = json!(gltf.floats(&[bind; 3]));
    gltf.keys("walk", "/nodes/0/translation", &[0.0, 1.0], &[[0.0, 100.0, 0.0], [0.0, 100.0, 50.0]]);
    gltf.keys("walk", "/nodes/1/rotation", &[0.0, 1.0], &[Quat::IDENTITY, Quat::from_rotation_y(1.5)].map(Into::into));
    gltf
}

fn load_rig(gltf: &Gltf, scale: f64, skip: &[&str]) -> Result<ModelFile> {
    let options = ImportOptions::new(
        &ModelOptions::default().scale(scale).skip(Vec::from_iter(skip.iter().map(|&name| name.to_owned()))),
    )?;
    load_with(&[("m.gltf", gltf.text().as_bytes())], &options)
}

#[test]
fn scale_shrinks_every_length() {
    let mut gltf = rig();
    let bindings = json!([{ "node": "hips", "translate": [0, 8, 0] }, { "node": "hips", "translate": [0, 8, 0], "space": "model" }]);
    gltf.json["extras"] = json!({ "sinew": { "slots": { "tall": { "bindings": bindings } } } });
    let (whole, file) = (gltf.load().unwrap(), load_rig(&gltf, 0.01, &[]).unwrap());
    assert_near(position(&file, "hips", 0.0), Vec3::Y);
    for (small, large) in vertices(&file, "body", 0.5).into_iter().zip(vertices(&whole, "body", 0.5)) {
        assert_near(small, large * 0.01);
    }
    let offsets =
        [0, 1].map(|at| file.slots.as_ref().unwrap()["tall"]["bindings"][at]["translate"][1].as_f64().unwrap() as f32);
    assert_eq!(offsets, [0.08, 8.0]);
    for (scale, cause) in [(0.0, "above 0"), (f64::NAN, "above 0"), (1e-60, "out of range"), (1e60, "out of range")] {
        assert!(load_rig(&gltf, scale, &[]).unwrap_err().cause().contains(cause), "{scale}");
    }
    assert_refused(load_rig(&gltf, 1e38, &[]), "not finite");
}

#[test]
fn forward_turns_the_skin_and_its_clips_to_face_z() {
    let mut gltf = rig();
    gltf.keys("walk", "/nodes/0/rotation", &[0.0, 1.0], &[Quat::IDENTITY, Quat::from_rotation_x(1.0)].map(Into::into));
    let options = ImportOptions::new(&ModelOptions::default().forward(Vec3::X * 2.0)).unwrap();
    let file = load_with(&[("m.gltf", gltf.text().as_bytes())], &options).unwrap();
    assert_near(file.skeleton.rest_matrix(2).translation.into(), [0.0, 90.0, 30.0]);
    for (turned, at) in vertices(&file, "body", 0.5).into_iter().zip(vertices(&gltf.load().unwrap(), "body", 0.5)) {
        assert_near(turned, [-at.z, at.y, at.x]);
    }
    assert!(
        [Vec3::Y, Vec3::ZERO, Vec3::NAN]
            .iter()
            .all(|&way| ImportOptions::new(&ModelOptions::default().forward(way)).is_err())
    );
}

#[test]
fn up_stands_the_skin_and_its_clips_along_y() {
    let (gltf, z_up) = (rig(), ModelOptions::default().up(Vec3::Z));
    let check = |options: &ModelOptions, expected: fn(Vec3) -> [f32; 3]| {
        let file = load_with(&[("m.gltf", gltf.text().as_bytes())], &ImportOptions::new(options).unwrap()).unwrap();
        for (turned, at) in vertices(&file, "body", 0.5).into_iter().zip(vertices(&gltf.load().unwrap(), "body", 0.5)) {
            assert_near(turned, expected(at));
        }
    };
    check(&z_up, |at| [at.x, at.z, -at.y]);
    check(&z_up.clone().lift(2.0), |at| [at.x, at.z + 2.0, -at.y]);
    check(&z_up.clone().forward(Vec3::X), |at| [at.y, at.z, at.x]);
    assert!(ImportOptions::new(&z_up.forward(Vec3::Z)).is_err());
    assert!(ImportOptions::new(&ModelOptions::default().up(Vec3::ZERO)).is_err());
}

#[test]
fn skipped_nodes_leave_their_children_and_skin_in_place() {
    let (whole, file) = (rig().load().unwrap(), load_rig(&rig(), 1.0, &["ik_*", "*tail*"]).unwrap());
    assert_eq!(file.skeleton.names(), ["hips", "hand", "body"]);
    assert_warns(&file, "no node fits \"*tail*\"");
    assert_near(file.skeleton.rest_matrix(1).translation.into(), [30.0, 90.0, 0.0]);
    for time in [0.0, 0.31, 0.5, 1.0] {
        for (kept, original) in vertices(&file, "body", time).into_iter().zip(vertices(&whole, "body", time)) {
            assert!(kept.distance(original) < 0.01, "{kept} is not {original} at {time}");
        }
    }
}

#[test]
fn a_skipped_node_that_steps_makes_its_child_step() {
    let mut gltf = rig();
    gltf.json["animations"][0]["samplers"][1]["interpolation"] = json!("STEP");
    let (whole, file) = (gltf.load().unwrap(), load_rig(&gltf, 1.0, &["ik_*"]).unwrap());
    for time in [0.5, 0.999, 1.0] {
        assert_near(position(&file, "hand", time), position(&whole, "hand", time));
    }
}

#[test]
fn a_root_that_carries_skin_is_not_skipped() {
    let file = load_rig(&rig(), 1.0, &["hips"]).unwrap();
    assert_warns(&file, "\"hips\" stays");
    assert_near(vertices(&file, "body", 1.0)[0], vertices(&rig().load().unwrap(), "body", 1.0)[0]);
    assert_refused(load_rig(&rig(), 1.0, &["*"]), "skip leaves no nodes");
}

#[test]
fn a_prop_is_at_the_origin_visible_and_its_own_size() {
    let hidden = json!({ "KHR_node_visibility": { "visible": false } });
    let mut gltf = Gltf::new(json!([
        { "name": "hand", "scale": [2, 2, 2], "translation": [1, 2, 3], "children": [1] },
        { "name": "sword", "translation": [0, 1, 0], "rotation": [0, 1, 0, 0], "children": [2], "extensions": hidden },
        { "name": "gem" }
    ]));
    gltf.mesh(0, &TRIANGLE);
    gltf.mesh(1, &TRIANGLE);
    gltf.keys("swing", "/nodes/1/translation", &[0.0], &[[5.0; 3]]);
    gltf.keys("glint", "/nodes/2/translation", &[0.0], &[[0.0, 1.0, 0.0]]);
    let file = gltf.load().unwrap();
    let prop = crate::subtree(&file, 1).unwrap();
    crate::import::check(&prop).unwrap();
    assert!(prop.nodes[0].visible && prop.meshes.len() == 1 && Arc::ptr_eq(&prop.meshes[0], &file.meshes[1]));
    assert_near(vertices(&prop, "sword", 0.0)[1], [2.0, 0.0, 0.0]);
    assert_near(position(&prop, "/sword/gem", 0.0), [0.0, 2.0, 0.0]);
}

#[test]
fn a_skinned_prop_keeps_its_rest_shape() {
    let mut gltf = rig();
    gltf.json["animations"] = json!([]);
    let file = gltf.load().unwrap();
    assert_eq!(vertices(&crate::subtree(&file, 4).unwrap(), "body", 0.0), vertices(&file, "body", 0.0));
}
