//! `sinew new`.

use serde_json::json;

use crate::gltf_builder::Gltf;
use crate::support::{Project, checkout};

/// Makes the project `game`, checks that it runs and that its spec passes, and gives its script.
fn made(project: &Project, flags: &[&str]) -> String {
    project.run(&[&["new", "game"], flags].concat()).exits(0);
    drop(std::fs::remove_dir_all(project.path("source")));
    assert_eq!(project.run(&["run", "game/main.lua", "--headless", "--seconds", "0.1"]).exits(0).stderr, "");
    assert!(project.run(&["test", "game"]).exits(0).stdout.contains("3 passed, 0 failed"));
    project.read("game/main.lua")
}

/// A figure of this height, whose clips bob in place.
fn figure(height: f32, clips: &[&str]) -> Gltf {
    let mut gltf = Gltf::new(json!([{ "name": "body" }]));
    gltf.mesh(0, &[[0.0; 3], [height / 4.0, 0.0, 0.0], [0.0, height, 0.0]]);
    for clip in clips {
        gltf.keys(clip, "/nodes/0/translation", &[0.0, 0.5, 1.0], &[[0.0; 3], [0.0, 0.1, 0.0], [0.0; 3]]);
    }
    gltf
}

fn made_from(gltf: &Gltf) -> String {
    made(Project::new().write("source/a.gltf", gltf.text()), &["--model", "source/a.gltf"])
}

#[test]
fn the_default_project_has_the_mannequin_and_every_definition() {
    let project = Project::new();
    let script = made(&project, &[]);
    assert!(script.contains("WALK, RUN = 1.4, 4") && script.contains("root_motion = true"), "{script}");
    for entry in std::fs::read_dir(checkout().join("scripts/types")).unwrap() {
        let name = entry.unwrap().file_name();
        assert!(project.path("game/types").join(&name).is_file(), "{name:?} is not among DEFINITIONS");
    }
    serde_json::from_str::<serde_json::Value>(&project.read("game/.luarc.json")).unwrap();
}

#[test]
fn it_finds_the_plainest_idle_walk_and_run() {
    let clips =
        ["Crouch_Idle", "Rig|Idle", "Walking_Backwards", "WalkFwd", "Rune", "Run_Left", "Jog_Loop", "Sprint_Loop"];
    let script = made_from(&figure(1.8, &clips));
    for child in [r#"{ 0, "Rig|Idle""#, r#"{ WALK, "WalkFwd" }"#, r#"{ RUN, "Jog_Loop" }"#] {
        assert!(script.contains(child), "{script}");
    }
    let script = made_from(&figure(1.8, &["Rig|leftstrafe run|Base Layer", "Rig|FKWalk2|Base Layer"]));
    assert!(script.contains("FKWalk2") && !script.contains("leftstrafe"), "{script}");
}

#[test]
fn it_copes_with_few_clips_odd_names_and_other_units() {
    assert!(!made_from(&figure(1.8, &[])).contains("\nhero:play"));
    assert!(made_from(&figure(79.0, &["run #2"])).contains("scale = 0.01"));
    assert!(made_from(&figure(1.8, &["\"]] \\ \n é"])).contains(r#"hero:play("\"]] \\ \u{a} é")"#));
}

#[test]
fn it_turns_a_character_that_faces_backwards() {
    let mut gltf = figure(1.8, &["walk"]);
    gltf.json["nodes"][0]["children"] = json!([1, 3]);
    for (side, x, shin) in [("l", -0.1, 2), ("r", 0.1, 4)] {
        gltf.push("nodes", json!({ "name": format!("thigh_{side}"), "translation": [x, 0.9, 0], "children": [shin] }));
        gltf.push("nodes", json!({ "name": format!("shin_{side}"), "translation": [0, -0.4, 0] }));
    }
    assert!(made_from(&gltf).contains("{ forward = -vec3.z }"));
}

#[test]
fn it_mends_its_clips_and_moves_by_root_motion() {
    let mut gltf = figure(1.8, &[]);
    // A cycle that starts late and lacks its last frame.
    let times = Vec::from_iter((1..=12).map(|frame| frame as f32 / 12.0));
    let bob = Vec::from_iter(times.iter().map(|time| [0.0, 0.1 * (time * std::f32::consts::TAU).sin(), 0.0]));
    gltf.keys("Gallop", "/nodes/0/translation", &times, &bob);
    let script = made_from(&gltf);
    let clip =
        r#"model:clip("Gallop", { trim = true, close_loop = true, root_motion = { velocity = vec3(0, 0, RUN) } })"#;
    assert!(script.contains(clip) && script.contains("root_motion = true"), "{script}");
    assert!(!script.contains("hero.position ="), "{script}");
}

#[test]
fn it_says_how_to_drop_spare_weapons() {
    let mut gltf = figure(1.8, &["walk"]);
    for (node, name) in ["upper_arm_r", "forearm_r", "hand_r"].into_iter().enumerate() {
        gltf.json["nodes"][node]["children"] = json!([node + 1]);
        gltf.push("nodes", json!({ "name": name }));
    }
    gltf.json["nodes"][3]["children"] = json!([4, 5]);
    ["Sword", "Axe"].into_iter().for_each(|name| _ = gltf.push("nodes", json!({ "name": name, "mesh": 0 })));
    assert!(made_from(&gltf).contains(r#"-- skip = { "Axe" }"#));
}

#[test]
fn the_lines_in_comments_work_as_they_are() {
    for clips in [&[][..], &["Rig|idle"]] {
        let project = Project::new();
        let script = made(project.write("source/a.gltf", figure(1.8, clips).text()), &["--model", "source/a.gltf"]);
        let script = script.replace("--   ", "") + "print(hero.playing.name)";
        project.write("game/assets/pack.glb", figure(1.8, &["Idle", "Walk"]).text()).write("game/main.lua", script);
        assert_eq!(project.run(&["run", "game", "--headless"]).exits(0).stdout, "on_foot\n");
    }
}

#[test]
fn types_renews_the_definitions_and_nothing_else() {
    let project = Project::new();
    project.run(&["new", "."]).exits(0);
    let present = project.read("types/actor.lua");
    project.write("types/actor.lua", present.replace("Actor", "Older")).run(&["types"]).exits(0);
    assert_eq!(project.read("types/actor.lua"), present);

    let outcome = project.write("lib/math.lua", "mine").run(&["types", "lib"]).exits(1);
    assert!(outcome.stderr.contains("math.lua: Sinew did not write this file"), "{}", outcome.stderr);
    assert_eq!((&*project.read("lib/math.lua"), project.path("lib").read_dir().unwrap().count()), ("mine", 1));
}

#[test]
fn side_files_are_copied_to_where_the_model_finds_them() {
    let mut gltf = figure(1.8, &["idle"]);
    gltf.json["buffers"][0]["uri"] = json!("../data/my%20points.bin");
    let points: [f32; 9] = [0.0, 0.0, 0.0, 0.5, 0.0, 0.0, 0.0, 1.8, 0.0];
    let project = Project::new();
    project
        .write("source/models/a.gltf", gltf.text())
        .write("source/data/my points.bin", bytemuck::cast_slice(&points));
    assert!(made(&project, &["--model", "source/models/a.gltf"]).contains("assets/models/a.gltf"));
}

#[test]
fn it_overwrites_nothing_and_leaves_no_half_project() {
    let project = Project::new();
    let outcome = project.write("game/.luarc.json", "mine").run(&["new", "game"]).exits(1);
    assert!(outcome.stderr.contains(".luarc.json: it exists already"), "{}", outcome.stderr);
    assert_eq!(project.read("game/.luarc.json"), "mine");
    assert_eq!(std::fs::read_dir(project.path("game")).unwrap().count(), 1);

    project.write("bad.glb", "no model").run(&["new", "other", "--model", "bad.glb"]).exits(1);
    assert!(!project.path("other").exists());

    project
        .write("own/assets/a.gltf", figure(1.8, &[]).text())
        .run(&["new", "own", "--model", "own/assets/a.gltf"])
        .exits(0);
}
