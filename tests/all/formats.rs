//! What users keep, and what their programs read. Every later release must pass these as they are: add samples and
//! fields, but never edit or remove one.

use serde_json::{Value, json};

use crate::gltf_builder::Gltf;
use crate::support::{Project, project_with, stats_in};

/// It has every action.
const RECORDING_1: &str = r#"{"sinew":"recording","version":1,"seed":7,"hz":30.0}
{"tick":1,"press":"w"}
{"tick":1,"axis":["look_y",0.5]}
{"tick":1,"nudge":["wheel",2.0]}
{"tick":1,"mouse":[0.25,0.75]}
{"tick":1,"aspect":1.5}
{"tick":1,"follow":false}
{"tick":1,"camera":{"position":[1.0,2.0,3.0],"target":[0.0,1.0,0.0]}}
{"tick":2,"release":"w"}
{"tick":3,"restart":true}
{"tick":4}
"#;

const SNAPSHOT_1: &str = r#"sinew snapshot 1
# The actor in the world, then its nodes in model space: position (m), rotation (x y z w), own scale.
(actor)         1.000000  0.000000 -2.000000   0.000000  0.707107  0.000000  0.707107   2.000000  2.000000  2.000000
"left"          0.500000  0.000000  0.000000   0.600000  0.000000  0.000000  0.800000   1.000000  1.000000  1.000000
"/left/wheel"   0.500000  0.280000  0.960000   0.600000  0.000000  0.000000  0.800000   1.000000  3.000000  1.000000
"a \"b\" é"     0.000000  0.000000  0.000000   0.000000  0.000000  0.000000  1.000000   1.000000  1.000000  1.000000
"/a \"b\" é/wheel"   0.000000  0.000000  0.000000   0.000000  0.000000  0.000000  1.000000   1.000000  1.000000  1.000000
"#;

const SLOTS_1: &str = r#"# For every actor that has the slot.
lean = 0.25
"hand height" = -1

[hero]
lean = 0.75
"#;

#[test]
fn a_recording_of_version_1_replays() {
    let project = project_with(
        "local input = sinew.input
         sinew.on_update(function()
           print(sinew.tick, 1 / sinew.dt, input.down('w'), input.axis('look_y'), input.axis('wheel'), input.mouse())
           if input.pressed('w') then assert(sinew.camera.position == vec3(1, 2, 3) and sinew.camera.target == vec3.y) end
         end)",
    );
    let outcome = project.write("keys", RECORDING_1).run(&["run", "main.lua", "--headless", "--replay", "keys"]);
    let expected = [
        "1 30.0 true 0.5 2.0 0.25 0.75",
        "2 30.0 false 0.5 0.0 0.25 0.75",
        "1 30.0 false 0.5 0.0 0.25 0.75",
        "2 30.0 false 0.5 0.0 0.25 0.75",
    ];
    assert_eq!(Vec::from_iter(outcome.exits(0).stdout.replace('\t', " ").lines()), expected);
}

#[test]
fn a_snapshot_of_version_1_is_found_and_compared() {
    let cart = Gltf::new(json!([
        { "name": "left", "translation": [0.5, 0, 0], "rotation": [0.6, 0, 0, 0.8], "children": [1] },
        { "name": "wheel", "translation": [0, 1, 0], "scale": [1, 3, 1] },
        { "name": "a \"b\" é", "children": [3] },
        { "name": "wheel" },
    ]));
    let spec = "it('stands', function()
      local cart = sinew.actor('cart', { model = 'cart.gltf', position = vec3(1, 0, -2), scale = 2 })
      cart.rotation = quat.axis_angle(vec3.y, math.pi / 2)
      scenario.step()
      scenario.snapshot('at_rest', cart)
      scenario.snapshot('At rest!', cart)
      cart.position = vec3.zero
      assert.has_error(function() scenario.snapshot('at_rest', cart) end, 'the pose differs')
    end)";
    let project = Project::new();
    project.write("cart.gltf", cart.text()).write("cart_spec.lua", spec);
    for name in ["at_rest", "at-rest~ef9466e5"] {
        project.write(&format!("cart_spec.snapshots/{name}.snap"), SNAPSHOT_1);
    }
    project.run(&["test"]).exits(0);
}

#[test]
fn a_slots_file_of_the_first_release_is_read() {
    let project = project_with(
        "local man = sinew.model('man.glb') man:slot('lean', {}) man:slot('hand height', {})
         local hero, extra = sinew.actor('hero', { model = man }), sinew.actor('extra', { model = man })
         sinew.task(function() print(hero.slots.lean, extra.slots.lean, hero.slots['hand height']) sinew.quit() end)",
    );
    let outcome =
        project.write("a.toml", SLOTS_1).run(&["run", "main.lua", "--headless", "--slots", "a.toml"]).exits(0);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("0.75\t0.25\t-1.0\n", ""));
}

/// Each JSON pointer leads to an object with at least these fields.
#[track_caller]
fn assert_fields(json: &Value, objects: &[(&str, &str)]) {
    for (pointer, fields) in objects {
        let object = json.pointer(pointer).unwrap_or_else(|| panic!("there is no {pointer} in {json}"));
        fields.split(' ').for_each(|field| assert!(object.get(field).is_some(), "{pointer} has no {field}: {object}"));
    }
}

#[test]
fn inspect_and_pose_keep_their_fields() {
    let mut gltf = Gltf::new(json!([{ "name": "hips", "children": [1] }, { "name": "body" }]));
    gltf.mesh(1, &[[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])["material"] = json!(0);
    gltf.skin(1, [0], &[[1.0]; 3]);
    gltf.keys("late", "/nodes/0/translation", &[0.5, 1.0], &[[0.0; 3], [1.0; 3]]);
    gltf.push("images", json!({ "uri": "skin.png" }));
    gltf.push("textures", json!({ "source": 0 }));
    gltf.push("materials", json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }));
    let lean = json!({ "bindings": [{ "node": "hips", "translate": [0, 1, 0] }] });
    gltf.json["extras"] = json!({ "sinew": { "slots": { "lean": lean } } });
    gltf.json["extensions"] = json!({ "VRMC_vrm": { "humanoid": { "humanBones": { "hips": { "node": 0 } } } } });
    let project = Project::new();
    image::RgbImage::new(1, 1).save(project.write("m.gltf", gltf.text()).path("skin.png")).unwrap();
    let printed = |args: &[&str]| serde_json::from_str(&project.run(args).exits(0).stdout).unwrap();
    assert_fields(
        &printed(&["inspect", "m.gltf", "--json"]),
        &[
            ("", "file root_motion_node"),
            ("/bounds", "min max"),
            ("/nodes/0", "index name parent translation rotation scale mesh skin light visible"),
            ("/skins/0", "name joints"),
            ("/meshes/0", "name morphs"),
            ("/meshes/0/primitives/0", "vertices triangles influences material"),
            ("/materials/0", "name"),
            ("/materials/0/textures", "base_color_texture"),
            ("/textures/0", "name format"),
            ("/clips/0", "name duration first_key animated_nodes animated_properties travel"),
            ("/slots/0", "name default min max smooth"),
            ("/slots/0/bindings/0", "node clip"),
            ("/humanoid/0", "bone node"),
            ("/warnings/0", "kind message names fix"),
        ],
    );
    assert_fields(
        &printed(&["pose", "m.gltf", "--time", "0", "--vertices"]),
        &[
            ("/samples/0", "time"),
            ("/samples/0/nodes/0", "index name matrix"),
            ("/samples/0/meshes/0", "node primitive weights positions"),
        ],
    );
}

#[test]
fn traces_and_stats_keep_their_fields() {
    let project = project_with(
        "local man = sinew.model('man.glb')
         man:clip('walk', { events = { { 0, 'step' } } })
         man:slot('speed', {})
         man:blend('move', { by = 'speed', { 0, 'walk' }, { 1, 'run' } })
         local hero = sinew.actor('hero', { model = man })
         hero:play('move')
         sinew.on_update(function() if sinew.tick == 2 then hero:stop() sinew.quit() end end)",
    );
    let outcome = project.run(&["run", "main.lua", "--headless", "--trace", "trace", "--stats"]).exits(0);
    assert_fields(
        &stats_in(&outcome.stderr),
        &[("", "ticks actors clip_bytes simd tick_ns script_ns pose_ns tick_p99_ns")],
    );
    assert_fields(
        &project.read("trace").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect(),
        &[
            ("/0", "tick time"),
            ("/0/actors/0", "name position rotation scale pose"),
            ("/0/actors/0/slots", "speed"),
            ("/0/actors/0/layers/0", "name weight"),
            ("/0/actors/0/layers/0/playbacks/0", "name speed weight time"),
            ("/0/actors/0/layers/0/playbacks/0/clips/0", "name weight time"),
            ("/0/events/0", "actor layer name kind clip time weight"),
            ("/1/events/0", "actor layer playback ended"),
        ],
    );
}
