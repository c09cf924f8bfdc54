//! `sinew pose` and `sinew inspect`, on good files and bad.

use std::process::Stdio;

use glam::{Quat, Vec3};
use serde_json::{Value, json};

use crate::gltf_builder::Gltf;
use crate::support::Project;

const TRIANGLE: [[f32; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

fn run(gltf: &Gltf, command: &str, flags: &[&str]) -> String {
    Project::new().write("m.gltf", gltf.text()).run(&[&[command, "m.gltf"], flags].concat()).exits(0).stdout
}

fn pose(gltf: &Gltf, flags: &[&str]) -> Value {
    serde_json::from_str::<Value>(&run(gltf, "pose", flags)).unwrap()["samples"].take()
}

/// The first sample, with its vertices, from the CPU and, if there is an adapter, from the GPU.
fn on_cpu_and_gpu(gltf: &Gltf, flags: &[&str]) -> Vec<Value> {
    let mut samples = vec![pose(gltf, &[flags, &["--vertices"]].concat())[0].take()];
    let outcome = Project::new().write("m.gltf", gltf.text()).run(&[&["pose", "m.gltf", "--gpu"], flags].concat());
    if !crate::support::lacks_gpu(&outcome) {
        assert_eq!(outcome.stderr, "");
        samples.push(serde_json::from_str::<Value>(&outcome.exits(0).stdout).unwrap()["samples"][0].take());
    }
    samples
}

fn inspect(gltf: &Gltf) -> Value {
    serde_json::from_str(&run(gltf, "inspect", &["--json"])).unwrap()
}

fn point(numbers: &Value, from: usize) -> Vec3 {
    Vec3::from_array([0, 1, 2].map(|axis| numbers[from + axis].as_f64().unwrap() as f32))
}

#[track_caller]
fn assert_vertex(sample: &Value, vertex: usize, expected: [f32; 3]) {
    let actual = point(&sample["meshes"][0]["positions"][vertex], 0);
    assert!(actual.abs_diff_eq(expected.into(), 1e-5), "{actual} is not {expected:?}");
}

/// Keys at 30 Hz that swing node 0 about X, through `cycles` of a sine.
fn swing(gltf: &mut Gltf, clip: &str, start: f32, cycles: f32) {
    let frames = 0..=(cycles * 30.0).round() as u32;
    let times = Vec::from_iter(frames.clone().map(|frame| start + frame as f32 / 30.0));
    let angle = |frame| (frame as f32 / 30.0 * std::f32::consts::TAU).sin();
    let rotations = Vec::from_iter(frames.map(|frame| Quat::from_rotation_x(angle(frame)).to_array()));
    gltf.keys(clip, "/nodes/0/rotation", &times, &rotations);
}

#[test]
fn of_two_nodes_with_one_name_only_the_animated_one_moves() {
    let mut gltf = Gltf::new(json!([
        { "name": "wheel" }, { "name": "wheel" }, { "name": "left", "children": [0] }, { "name": "right", "children": [1] }
    ]));
    gltf.keys("roll", "/nodes/1/translation", &[0.0, 1.0], &[[0.0; 3], [0.0, 0.0, 2.0]]);
    let nodes = &pose(&gltf, &["--clip", "roll", "--time", "0.5"])[0]["nodes"];
    assert_eq!((&nodes[1]["index"], &nodes[1]["name"]), (&json!(1), &json!("wheel")));
    assert_eq!([0, 1].map(|node| point(&nodes[node]["matrix"], 12)), [Vec3::ZERO, Vec3::Z]);
}

#[test]
fn time_is_the_files_own_and_clamps() {
    let mut gltf = Gltf::new(json!([{}]));
    gltf.keys("late", "/nodes/0/translation", &[0.5, 1.5], &[[1.0, 0.0, 0.0], [3.0, 0.0, 0.0]]);
    let samples = pose(&gltf, &["--clip", "Anim0", "--time", "-1,0.25,1,1e300"]);
    assert_eq!([0, 1, 2, 3].map(|at| point(&samples[at]["nodes"][0]["matrix"], 12).x), [1.0, 1.0, 2.0, 3.0]);
    assert_eq!(inspect(&gltf)["clips"][0]["duration"], 1.5);
}

#[test]
fn a_skin_under_a_scaled_node_is_scaled_once() {
    let mut gltf = Gltf::new(json!([{ "scale": [0.01, 0.01, 0.01], "children": [1, 2] }, { "name": "hips" }, {}]));
    gltf.mesh(2, &[[0.0; 3], [20.0, 0.0, 0.0], [0.0, 180.0, 0.0]]);
    gltf.skin(2, [1], &[[1.0]; 3]);
    gltf.keys("stand", "/nodes/1/translation", &[0.0, 1.0], &[[0.0; 3]; 2]);
    for clip in [&[][..], &["--clip", "stand"]] {
        assert_vertex(&pose(&gltf, &[clip, &["--time", "0.5", "--vertices"]].concat())[0], 2, [0.0, 1.8, 0.0]);
    }
}

#[test]
fn a_vertex_with_no_weight_stays_with_the_body_and_is_reported() {
    let mut gltf = Gltf::new(json!([{ "translation": [0, 0, 5] }, {}]));
    gltf.mesh(1, &TRIANGLE);
    gltf.skin(1, [0], &[[1.0], [0.0], [0.5]]);
    for sample in &on_cpu_and_gpu(&gltf, &["--time", "0"]) {
        assert_vertex(sample, 1, [1.0, 0.0, 5.0]);
        assert_vertex(sample, 2, [0.0, 1.0, 5.0]);
    }
    let text = run(&gltf, "inspect", &[]);
    assert!(text.contains("1 of 3 vertices have zero skin weights") && text.contains("unnormalised"), "{text}");
}

#[test]
fn the_eighth_influence_counts() {
    let mut gltf = Gltf::new(json!([{}, {}, {}, {}, {}, {}, {}, { "translation": [0.8, 0, 0] }, {}]));
    gltf.mesh(8, &TRIANGLE);
    gltf.skin(8, [0, 1, 2, 3, 4, 5, 6, 7], &[[0.125; 8]; 3]);
    for sample in &on_cpu_and_gpu(&gltf, &["--time", "0"]) {
        assert_vertex(sample, 0, [0.1, 0.0, 0.0]);
    }
}

#[test]
#[cfg(all(feature = "gpu", target_os = "linux"))]
fn with_no_adapter_only_the_gpu_flag_fails() {
    let mut gltf = Gltf::new(json!([{}]));
    gltf.mesh(0, &TRIANGLE);
    let project = Project::new();
    project.write("m.gltf", gltf.text());
    let without_drivers = |flags: &[&str]| {
        let mut command = project.command(&[&["pose", "m.gltf", "--time", "0", "--vertices"], flags].concat());
        command.env("WGPU_BACKEND", "dx12");
        crate::support::finish(command)
    };
    without_drivers(&[]).exits(0);
    let stderr = without_drivers(&["--gpu"]).exits(1).stderr;
    assert!(stderr.contains("no graphics adapter") && stderr.lines().count() == 1, "{stderr}");
}

#[test]
fn morphs_come_before_the_transform() {
    let mut gltf = Gltf::new(json!([{ "scale": [2, 2, 2] }]));
    let targets = [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]].map(|offset| json!({ "POSITION": gltf.floats(&[offset; 3]) }));
    gltf.mesh(0, &TRIANGLE)["targets"] = json!(targets);
    gltf.keys("smile", "/nodes/0/weights", &[0.0, 1.0], &[[0.0], [0.0], [1.0], [0.5]]);
    let sample = &pose(&gltf, &["--clip", "smile", "--time", "0.5", "--vertices"])[0];
    assert_eq!(sample["meshes"][0]["weights"], json!([0.5, 0.25]));
    assert_vertex(sample, 0, [0.5, 0.0, 1.0]);
}

#[test]
fn each_warning_names_its_option() {
    let mut gltf = Gltf::new(json!([{}, {}, {}, {}, {}, {}, { "name": "eye" }, { "name": "eye" }]));
    gltf.mesh(7, &TRIANGLE.map(|corner| corner.map(|length| length * 180.0)));
    gltf.skin(7, [0, 1, 2, 3, 4], &[[0.2; 5]; 3]);
    swing(&mut gltf, "closed", 0.0, 1.0);
    swing(&mut gltf, "late", 0.5, 1.0);
    swing(&mut gltf, "open", 0.0, 29.0 / 30.0);
    swing(&mut gltf, "fall", 0.0, 0.25);
    let report = inspect(&gltf);
    for (kind, names, option) in [
        ("unit", json!([]), "scale = 0.01"),
        ("duplicate_names", json!(["eye"]), "path"),
        ("late_first_key", json!(["late"]), "trim = true"),
        ("open_loop", json!(["open"]), "close_loop = true"),
        ("not_a_loop", json!(["fall"]), "loop = false"),
        ("few_nodes", json!(["closed", "late", "open", "fall"]), "`from`"),
    ] {
        let warning =
            report["warnings"].as_array().unwrap().iter().find(|warning| warning["kind"] == kind).expect(kind);
        assert_eq!(warning["names"], names, "{kind}");
        assert!(warning["fix"].as_str().unwrap().contains(option), "{warning}");
    }
}

#[test]
fn far_cameras_beside_a_bare_skeleton_are_no_sign_of_a_wrong_unit() {
    let nodes =
        json!([{ "children": [1] }, { "translation": [0, 1.5, 0] }, { "name": "camera", "translation": [150, 0, 0] }]);
    assert_eq!(inspect(&Gltf::new(nodes))["warnings"], json!([]));
}

#[test]
fn inspect_lists_a_clean_file_without_warnings() {
    let mut gltf = Gltf::new(json!([{ "name": "hips", "children": [1] }, { "name": "face\u{1b}[2J\n" }]));
    let target = gltf.floats(&TRIANGLE);
    gltf.mesh(1, &TRIANGLE)["targets"] = json!([{ "POSITION": target }]);
    gltf.json["meshes"][0]["extras"] = json!({ "targetNames": ["smile"] });
    let lean = json!({ "min": -1, "max": 1, "bindings": [{ "node": "hips", "translate": [0, 1, 0] }] });
    gltf.json["extras"] = json!({ "sinew": { "slots": { "lean": lean } } });
    swing(&mut gltf, "sway", 0.0, 1.0);
    let report = inspect(&gltf);
    assert_eq!(report["warnings"], json!([]));
    assert_eq!((&report["nodes"][1]["parent"], &report["meshes"][0]["morphs"]), (&json!(0), &json!(["smile"])));
    assert_eq!((&report["slots"][0]["name"], &report["slots"][0]["min"]), (&json!("lean"), &json!(-1.0)));
    let text = run(&gltf, "inspect", &[]);
    for part in ["sway   1.000 s  1 node", "smile", "lean  default 0, min -1, max 1, moves hips", "face\\u{1b}[2J\\n"] {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }

    gltf.json["extras"]["sinew"]["slots"]["lean"]["bindings"][0]["node"] = json!("hip");
    let warning = &inspect(&gltf)["warnings"][0];
    assert!(warning["message"].as_str().unwrap().contains("did you mean \"hips\"?"), "{warning}");
}

#[test]
fn each_mistake_gets_one_message_and_its_exit_code() {
    let mut gltf = Gltf::new(json!([{}]));
    swing(&mut gltf, "walk", 0.0, 1.0);
    let project = Project::new();
    project.write("m.gltf", gltf.text()).write("notes.txt", "Remember the milk.").write("folder/file", "");
    for (args, message) in [
        (&["inspect", "gone.glb"][..], "error: gone.glb: no such file\n"),
        (&["inspect", "notes.txt"], "error: notes.txt: not a model"),
        (&["inspect", "folder"], "it is a folder"),
        (
            &["pose", "m.gltf", "--clip", "wlak", "--time", "0"],
            "m.gltf: no clip named \"wlak\"; did you mean \"walk\"?",
        ),
    ] {
        let outcome = project.run(args).exits(1);
        assert!(outcome.stderr.contains(message) && outcome.stderr.lines().count() == 1, "{}", outcome.stderr);
        assert_eq!(outcome.stdout, "");
    }
    for flags in [&["--time", "NaN"][..], &["--time", "1,,2"], &["--time", "0", "--vertexes"], &[]] {
        project.run(&[&["pose", "m.gltf"], flags].concat()).exits(2);
    }
}

#[test]
fn a_pose_that_overflows_is_an_error() {
    let mut gltf = Gltf::new(json!([{ "children": [1] }, { "name": "far", "translation": [1e30, 0, 0] }]));
    gltf.keys("grow", "/nodes/0/scale", &[0.0], &[[1e30; 3]]);
    let outcome = Project::new().write("m.gltf", gltf.text()).run(&["pose", "m.gltf", "--clip", "grow", "--time", "0"]);
    assert!(outcome.exits(1).stderr.contains("\"far\" is too large"));
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let project = Project::new();
    project.write("m.gltf", Gltf::new(json!(vec![json!({}); 5000])).text());
    let mut command = project.command(&["pose", "m.gltf", "--time", "0"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

#[test]
fn names_from_another_system_find_their_files() {
    let mut gltf = Gltf::new(json!([{}]));
    gltf.mesh(0, &TRIANGLE);
    let project = Project::new();
    project.write("Mes modèles/data/Cafe\u{301} 1.BIN", bytemuck::cast_slice::<_, u8>(&TRIANGLE));
    for uri in ["data/Caf%C3%A9%201.bin", "Data\\café 1.bin", "./DATA/../data/CAFÉ 1.bin"] {
        gltf.json["buffers"][0]["uri"] = json!(uri);
        project.write("Mes modèles/Héros.GLTF", gltf.text());
        for path in ["Mes modèles/Héros.GLTF", "mes modèles\\héros.gltf"] {
            let output = project.run(&["pose", path, "--time", "0", "--vertices"]).exits(0).stdout;
            assert_vertex(&serde_json::from_str::<Value>(&output).unwrap()["samples"][0], 1, TRIANGLE[1]);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_is_refused_without_blocking() {
    let mut gltf = Gltf::new(json!([{}]));
    gltf.mesh(0, &TRIANGLE);
    gltf.json["buffers"][0]["uri"] = json!("pipe.bin");
    let project = Project::new();
    project.write("m.gltf", gltf.text());
    assert!(std::process::Command::new("mkfifo").arg(project.path("pipe.bin")).status().unwrap().success());
    for model in ["m.gltf", "pipe.bin"] {
        assert!(project.run(&["inspect", model]).exits(1).stderr.contains("not a regular file"));
    }
}
