//! Which way a VRM 0 avatar faces.

use serde_json::{Value, json};

use crate::gltf_builder::Gltf;
use crate::support::Project;

/// Its nose is on its -Z side, and its clip moves it that way.
fn avatar(extensions: Value) -> String {
    let mut gltf =
        Gltf::new(json!([{ "name": "hips", "children": [1] }, { "name": "nose", "translation": [0, 0, -1] }]));
    gltf.keys("step", "/nodes/0/translation", &[0.0, 1.0], &[[0.0, 0.0, -2.0]; 2]);
    gltf.json["extensions"] = extensions;
    gltf.text()
}

#[test]
fn a_vrm_0_avatar_faces_forward_with_its_clips_unless_told_otherwise() {
    let project = Project::new();
    project.write("zero.vrm", avatar(json!({ "VRM": {} }))).write("one.vrm", avatar(json!({ "VRMC_vrm": {} })));
    project.write("plain.gltf", avatar(json!({})));
    let spec = "for _, case in ipairs {
        { 'zero.vrm', {}, 'plain.gltf', 3 },
        { 'zero.vrm', { forward = -vec3.z }, 'zero.vrm', 3 },
        { 'zero.vrm', { forward = vec3.z }, 'zero.vrm', -3 },
        { 'one.vrm', {}, 'plain.gltf', -3 },
        { 'plain.gltf', {}, 'zero.vrm', -3 },
      } do
        it(case[1] .. ' with a clip from ' .. case[3], function()
          local model = sinew.model(case[1], case[2])
          model:clip('taken', { from = case[3] })
          for _, clip in ipairs { 'step', 'taken' } do
            local actor = sinew.actor(clip, { model = model })
            actor:play(clip, { fade = 0 })
            scenario.step()
            assert.near(case[4], actor:node('nose').world_position.z, 1e-5)
          end
        end)
      end";
    project.write("a_spec.lua", spec).run(&["test"]).exits(0);

    let pose: Value = serde_json::from_str(&project.run(&["pose", "zero.vrm", "--time", "0"]).exits(0).stdout).unwrap();
    assert_eq!(pose["samples"][0]["nodes"][1]["matrix"][14], -1.0);
}
