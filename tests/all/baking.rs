//! `sinew bake`, read back with `sinew pose`.

use serde_json::{Value, json};

use crate::gltf_builder::Gltf;
use crate::support::{Project, WALKER, project_with};

fn samples(project: &Project, file: &str, clip: &str, times: &str) -> Vec<Value> {
    let outcome = project.run(&["pose", file, "--clip", clip, "--time", times, "--vertices"]).exits(0);
    serde_json::from_value(serde_json::from_str::<Value>(&outcome.stdout).unwrap()["samples"].take()).unwrap()
}

fn matrix<'a>(sample: &'a Value, name: &str) -> &'a [Value] {
    let node = sample["nodes"].as_array().unwrap().iter().find(|node| node["name"] == name);
    node.expect(name)["matrix"].as_array().unwrap()
}

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |items| items.iter().flat_map(numbers).collect())
}

#[track_caller]
fn assert_near(a: impl Into<Value>, b: impl Into<Value>) {
    let (a, b) = (numbers(&a.into()), numbers(&b.into()));
    assert_eq!(a.len(), b.len());
    a.iter().zip(&b).for_each(|(a, b)| assert!((a - b).abs() < 5e-4, "{a} is not {b}"));
}

/// The JSON of a binary glTF.
fn document(project: &Project, name: &str) -> Value {
    let bytes = std::fs::read(project.path(name)).unwrap();
    serde_json::from_slice(&gltf::Glb::from_slice(&bytes).unwrap().json).unwrap()
}

#[test]
fn a_bake_has_the_poses_of_the_run() {
    let project = project_with(
        r#"
        local hero = sinew.actor("hero", { model = "man.glb", root_motion = true, position = vec3(1, 0, 2), scale = 1.5 })
        local torch = sinew.actor("light", { model = "man.glb#Torch" })
        torch:attach(hero:node("grip_l"))
        hero:ik("hand", { tip = "hand_r", target = vec3(1, 2, 3), weight = 0.5 })
        hero:tween("Face@Morph.smile", 1, 1)
        hero:play("walk")
        sinew.on_update(function()
          if sinew.tick == 10 then hero:play("turn_left", { fade = 0.3 }) end
          if sinew.tick == 16 or sinew.tick == 38 then
            for _, node in ipairs { hero:node("hand_r"), hero:node("toe_l"), torch:node("Torch") } do
              local at = node.world_position
              print(("[%f, %f, %f]"):format(at.x, at.y, at.z))
            end
          end
        end)"#,
    );
    let printed = project.run(&["bake", "main.lua", "-o", "out/a.glb", "--seconds", "1", "--hz", "50"]).exits(0).stdout;
    let expected: Vec<Value> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(expected.len(), 6);
    for (sample, expected) in samples(&project, "out/a.glb", "main", "0.3,0.74").iter().zip(expected.chunks(3)) {
        assert_near(&matrix(sample, "hand_r")[12..15], expected[0].clone());
        assert_near(&matrix(sample, "toe_l")[12..15], expected[1].clone());
        // The hero's own torch is hidden, and comes first.
        let torch = sample["nodes"].as_array().unwrap().iter().rfind(|node| node["name"] == "Torch").unwrap();
        assert_near(&torch["matrix"].as_array().unwrap()[12..15], expected[2].clone());
        let face = sample["meshes"].as_array().unwrap().iter().find(|mesh| mesh["weights"][0].is_number()).unwrap();
        assert_near(face["weights"][0].clone(), sample["time"].clone());
    }
    gltf::Gltf::from_slice(&std::fs::read(project.path("out/a.glb")).unwrap()).expect("another reader takes it");
}

#[test]
fn a_plain_clip_comes_back_from_time_0_with_its_vertices() {
    // Played from a handler, so that there is no pose to be had before the first tick.
    let project = project_with(
        "local hero = sinew.actor('hips', { model = 'man.glb' }) sinew.on_update(function() hero:play('run') end)",
    );
    project.run(&["bake", "main.lua", "-o", "a.glb", "--seconds", "0.5", "--name", "a \"run\""]).exits(0);
    let baked = samples(&project, "a.glb", "a \"run\"", "0,0.5");
    for (baked, source) in baked.iter().zip(samples(&project, "man.glb", "run", "0,0.5")) {
        assert_near(matrix(baked, "hips"), matrix(&source, "hips"));
        assert_near(baked["meshes"][0]["positions"].clone(), source["meshes"][0]["positions"].clone());
        assert_near(&matrix(baked, "hips_actor")[12..15], json!([0, 0, 0]));
    }
}

#[test]
fn keys_are_reduced_and_a_shared_model_is_stored_once() {
    let project = project_with(WALKER);
    let size = |flags: &[&str]| {
        project.run(&[&["bake", "main.lua", "-o", "a.glb", "--seconds", "1"], flags].concat()).exits(0);
        std::fs::metadata(project.path("a.glb")).unwrap().len()
    };
    let one = size(&[]);
    assert!(size(&["--reduce", "0.01"]) < one && one < size(&["--reduce", "0"]));
    project.write(
        "main.lua",
        format!("{WALKER} sinew.actor('twin', {{ model = 'man.glb' }}):set('Body@Material', 'gold')"),
    );
    assert!(size(&[]) < one * 5 / 4);
    assert!(document(&project, "a.glb")["materials"].as_array().unwrap().iter().any(|one| one["name"] == "gold"));
}

#[test]
fn reduction_bounds_a_vertex_that_is_far_from_its_joint() {
    let project = project_with(
        "local torch = sinew.actor('torch', { model = 'man.glb#Torch', scale = 30 })
         sinew.on_update(function() torch.rotation = quat.axis_angle(vec3.x, 0.2 * math.sin(3 * sinew.time)) end)",
    );
    let times = Vec::from_iter((1..60).map(|tick| (f64::from(tick) / 60.0).to_string())).join(",");
    let vertices = |metres: &str| {
        project.run(&["bake", "main.lua", "-o", "a.glb", "--seconds", "1", "--reduce", metres]).exits(0);
        let samples = samples(&project, "a.glb", "main", &times);
        Vec::from_iter(samples.iter().flat_map(|sample| numbers(&sample["meshes"][0]["positions"])))
    };
    let worst = vertices("0.02").iter().zip(vertices("0")).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!(worst > 0.001 && worst <= 0.02, "{worst}");
}

#[test]
fn actors_come_and_go_and_hide() {
    let project = project_with(
        "sinew.task(function()
           sinew.wait(0.3)
           local guest = sinew.actor('guest', { model = 'man.glb' })
           guest:set('Face@Visible', false)
           sinew.wait(0.3)
           guest:remove()
         end)",
    );
    project.run(&["bake", "main.lua", "-o", "a.glb", "--seconds", "1"]).exits(0);
    let sizes = samples(&project, "a.glb", "main", "0,0.25,0.5,0.7,1");
    assert_near(Vec::from_iter(sizes.iter().map(|sample| matrix(sample, "guest")[0].clone())), json!([0, 0, 1, 0, 0]));
    assert_eq!(document(&project, "a.glb")["meshes"].as_array().unwrap().len(), 1);
}

#[test]
fn a_materials_numbers_and_colours_are_keyed() {
    let project = project_with(
        "warn('once')
         local hero = sinew.actor('hero', { model = 'lamp.gltf' })
         sinew.actor('twin', { model = 'lamp.gltf' })
         hero:tween('bulb@Material.emissive_strength', 9, 1)
         hero:tween('bulb@Material.emissive.y', 1, 1)
         sinew.on_update(function()
           if sinew.tick == 31 then hero:tween('shade@Material.roughness', 0, 0.5) end
           if sinew.tick == 50 then hero:set('shade@Material', 'red') end
         end)",
    );
    let mut gltf = Gltf::new(json!([{ "name": "bulb" }, { "name": "shade" }]));
    (0..2).for_each(|node| gltf.mesh(node, &[[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])["material"] = json!(0));
    let red = json!({ "name": "red", "pbrMetallicRoughness": { "baseColorFactor": [1, 0, 0, 1] } });
    gltf.json["materials"] = json!([{ "name": "white" }, red]);
    let bake = |gltf: &Gltf| {
        project.write("lamp.gltf", gltf.text()).run(&["bake", ".", "-o", "a.glb", "--seconds", "1"]).exits(0).stderr
    };
    assert_eq!(bake(&gltf).matches("warning").count(), 1);
    project.write(
        "a_spec.lua",
        "it('plays back', function()
           local baked = sinew.actor('baked', { model = 'a.glb' })
           baked:play('main', { loop = false })
           local function glow() return baked:get('hero/bulb@Material.emissive') * baked:get('hero/bulb@Material.emissive_strength') end
           scenario.run(0.5)
           assert.near(vec3(0, 0.5 * 5, 0), glow(), 1e-3)
           assert.near(1, baked:get('hero/shade@Material.roughness'), 1e-4)
           scenario.run(0.25)
           assert.near(0.5, baked:get('hero/shade@Material.roughness'), 1e-4)
           assert.near(vec4(1, 1, 1, 1), baked:get('hero/shade@Material.base_color'), 1e-4)
           scenario.run(0.25)
           assert.near(vec3(0, 9, 0), glow(), 1e-3)
           assert.near(vec4(1, 0, 0, 1), baked:get('hero/shade@Material.base_color'), 1e-4)
           assert.equal(1, baked:get('twin/shade@Material.roughness'))
         end)",
    );
    project.run(&["test"]).exits(0);

    gltf.json["materials"][1]["alphaMode"] = json!("BLEND");
    assert!(bake(&gltf).contains("warning: actor \"hero\": its materials change in more than"));
}

#[test]
fn odd_sources_are_mended_on_the_way_out() {
    let project = project_with("sinew.actor { model = 'odd.gltf' } sinew.actor { model = 'a.bvh' }:play('Anim0')");
    let mut gltf = Gltf::new(json!([{ "name": "mesh" }, { "name": "a", "translation": [1, 0, 0] }, { "name": "b" }]));
    gltf.mesh(0, &[[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    gltf.skin(0, [1, 2, 1, 2, 1], &[[0.1, 0.1, 0.1, 0.1, 0.6]; 3]);
    let mut bmp = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(2, 2).write_to(&mut bmp, image::ImageFormat::Bmp).unwrap();
    gltf.push("images", json!({ "uri": "skin.bmp" }));
    gltf.push("textures", json!({ "source": 0 }));
    gltf.push("materials", json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }));
    gltf.json["meshes"][0]["primitives"][0]["material"] = json!(0);
    let bvh = "HIERARCHY\nROOT r\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\n}\nMOTION\nFrames: 2\nFrame Time: 1\n0\n4\n";
    project.write("odd.gltf", gltf.text()).write("skin.bmp", bmp.into_inner()).write("a.bvh", bvh);
    project.run(&["bake", "main.lua", "-o", "a.glb", "--seconds", "0.5"]).exits(0);

    let sample = &samples(&project, "a.glb", "main", "0.5")[0];
    assert_near(sample["meshes"][0]["positions"][0].clone(), json!([0.8, 0, 0]));
    assert_near(&matrix(sample, "r")[12..15], json!([2, 0, 0]));
    let json = document(&project, "a.glb");
    let joints: std::collections::BTreeSet<_> =
        numbers(&json["skins"][0]["joints"]).iter().map(|n| *n as u32).collect();
    assert_eq!((joints.len(), &json["images"][0]["mimeType"]), (5, &json!("image/png")));
    assert!(json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"].is_number());
}

#[test]
fn a_failed_bake_leaves_the_old_file_whole() {
    let project = project_with("");
    project.write("out/a.glb", "the old bake");
    for (script, code) in [
        (format!("{WALKER} sinew.task(function() sinew.wait(0.1) error('boom') end)"), 1),
        (format!("{WALKER} sinew.task(function() sinew.quit(3) end)"), 3),
        ("-- no actors".to_owned(), 1),
    ] {
        project.write("main.lua", script).run(&["bake", "main.lua", "-o", "out/a.glb"]).exits(code);
        assert_eq!(project.read("out/a.glb"), "the old bake");
        assert_eq!(std::fs::read_dir(project.path("out")).unwrap().count(), 1);
    }
    project.run(&["bake", "main.lua", "-o", "a.fbx"]).exits(2);
    let model = std::fs::read(project.path("man.glb")).unwrap();
    project.write("main.lua", format!("sinew.task(function() {WALKER} end)"));
    for script in ["man.glb", "man.glb#Torch", "main.lua"] {
        project.run(&["bake", script, "-o", "man.glb", "--seconds", "0.1"]).exits(2);
    }
    assert!(std::fs::read(project.path("man.glb")).unwrap() == model);
}

#[cfg(unix)]
#[test]
fn a_file_that_is_replaced_keeps_its_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = project_with(WALKER);
    let real = project.write("real.glb", "the old bake").path("real.glb");
    std::fs::set_permissions(&real, std::fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, project.path("link.glb")).unwrap();
    project.run(&["bake", "main.lua", "-o", "link.glb", "--seconds", "0"]).exits(0);
    assert!(project.path("link.glb").is_symlink() && std::fs::read(&real).unwrap().starts_with(b"glTF"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
