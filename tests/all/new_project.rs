//! `sinew new`.

use serde_json::json;

use crate::gltf_builder::Gltf;
use crate::support::{Project, checkout};

/// Makes the project `game`, checks that it runs and that its spec passes, and gives its script.
fn made(project: &Project, flags: &[&str]) -> String {
    project.run(&[&["new", "game"], flags].concat()).exits(0);
    drop(std::fs::remove_dir_all(project.path("source")));
    assert_eq!(project.run(&["run", "game/main.lua", "--headless", "--seconds", "0.1"]).exits(0).stderr, "");
    assert!(project.run(&["test", "game"]).exits(0).stdout.contains(" passed, 0 failed"));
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
    assert!(project.read("game/main_spec.lua").contains("assert.less(feet.slide, 0.05"));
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
fn it_turns_a_character_the_way_that_its_walk_goes_and_ignores_cameras() {
    let mut gltf = figure(1.8, &[]);
    let times = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0];
    gltf.keys("walk", "/nodes/0/translation", &times, &times.map(|time| [0.9 * time, 0.0, -1.2 * time]));
    gltf.push("nodes", json!({ "name": "Camera", "translation": [0, 150, 0] }));
    let project = Project::new();
    let script = made(project.write("source/a.gltf", gltf.text()), &["--model", "source/a.gltf"]);
    assert!(script.contains("{ forward = vec3(0.6, 0, -0.8) }"), "{script}");
    project.write("game/main.lua", script + "sinew.on_update(function() assert(camera.target.y < 2) end)");
    project.run(&["run", "game", "--headless", "--seconds", "0.1"]).exits(0);
}

#[test]
fn it_lifts_a_model_that_is_centred_on_its_origin() {
    let mut gltf = Gltf::new(json!([{ "name": "body" }]));
    gltf.mesh(0, &[[0.0, -0.9, 0.0], [0.4, -0.9, 0.0], [0.0, 0.9, 0.0]]);
    assert!(made_from(&gltf).contains("{ lift = 0.9 }"));
}

/// A capture in centimetres of someone who sways on the spot. Its rest pose and its motion each have Y or Z up.
fn capture(rests_z_up: bool, moves_z_up: bool) -> String {
    let chain = |joints: &[(&str, [i32; 3])], side: &str, sign: i32, inside: &str| {
        joints.iter().rev().fold(inside.to_owned(), |inside, (name, [x, y, z])| {
            let [x, y, z] = if rests_z_up { [x * sign, -z, *y] } else { [x * sign, *y, *z] };
            format!("JOINT {side}{name}\n{{\nOFFSET {x} {y} {z}\nCHANNELS 0\n{inside}}}\n")
        })
    };
    let both = |joints| chain(joints, "Left", 1, "") + &chain(joints, "Right", -1, "");
    let arms = both(&[("Arm", [20, 30, 0]), ("ForeArm", [28, 0, 0]), ("Hand", [26, 0, 0])]);
    let legs = both(&[("UpLeg", [10, -5, 0]), ("Leg", [0, -42, 1]), ("Foot", [0, -42, -1])]);
    let trunk = chain(&[("Spine", [0, 20, 0])], "", 1, &(arms + &chain(&[("Head", [0, 50, 0])], "", 1, "")));
    let pitch = 90 * (i32::from(moves_z_up) - i32::from(rests_z_up));
    let frames = [0, 2, 0].map(|x| format!("{x} {} 0 {pitch} 0\n", if moves_z_up { "0 95" } else { "95 0" })).concat();
    format!(
        "HIERARCHY\nROOT Hips\n{{\nOFFSET 0 0 0\nCHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation\n\
         {trunk}{legs}}}\nMOTION\nFrames: 3\nFrame Time: 0.5\n{frames}"
    )
}

#[test]
fn it_stands_up_a_capture_that_has_z_up() {
    const PROBE: &str = r#"
        local function head() return hero:node("head").world_position end
        local rests = head() - hero:node("hips").world_position
        sinew.task(function() sinew.wait(0.05) print(("%.2f %.2f %.2f"):format(rests.y, head().y, math.abs(head().z))) end)"#;
    for (rests_z_up, moves_z_up) in [(false, false), (true, true), (false, true), (true, false)] {
        let project = Project::new();
        project.write("source/idle.bvh", capture(rests_z_up, moves_z_up));
        let advice = project.run(&["inspect", "source/idle.bvh"]).exits(0).stdout;
        assert_eq!(advice.contains("{ up = "), rests_z_up || moves_z_up, "{advice}");
        let script = made(&project, &["--model", "source/idle.bvh"]);
        project.write("game/main.lua", script.clone() + PROBE);
        let printed = project.run(&["run", "game", "--headless", "--seconds", "0.1"]).exits(0).stdout;
        assert_eq!(printed, "0.70 1.65 0.00\n", "{script}");
    }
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
    assert!(script.contains("speed = WALK / RUN") && !script.contains(":move("), "{script}");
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

    gltf.json["nodes"][0]["children"] = json!([1, 6]);
    for (name, children) in [("upper_arm_l", json!([7])), ("forearm_l", json!([8])), ("hand_l", json!([9, 10]))] {
        gltf.push("nodes", json!({ "name": name, "children": children }));
    }
    ["Sword_Offhand", "Shield"].into_iter().for_each(|name| _ = gltf.push("nodes", json!({ "name": name, "mesh": 0 })));
    let script = made_from(&gltf);
    assert!(script.contains(r#"-- skip = { "Axe", "Sword_Offhand" }"#), "{script}");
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
