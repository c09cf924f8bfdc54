//! An output never destroys an input.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::gltf_builder::Gltf;
use crate::support::{Outcome, Project, WALKER, Watching, lacks_gpu, project_with};

const RECORDING: &str =
    "{\"sinew\":\"recording\",\"version\":1,\"seed\":0,\"hz\":60.0}\n{\"tick\":30,\"press\":\"w\"}\n";
const SPEC: &str = "it('passes', function() print('ran') end)";

fn run(project: &Project, line: &str) -> Outcome {
    project.run(&Vec::from_iter(line.split(' ')))
}

/// Every file of a project's top folder.
fn contents(project: &Project) -> BTreeMap<String, Vec<u8>> {
    let entries = std::fs::read_dir(project.path("")).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn no_output_replaces_a_file_of_another_kind() {
    let project = project_with("sinew.on_update(function() print('ran') end)");
    project.write("a_spec.lua", SPEC).write("empty.lua", "").write("keys", RECORDING).write("tuning.toml", "a = 1");
    project.write("pom.xml", "<project/>").write("notes", "to do").write("data.jsonl", "{\"tick\":1}");
    let before = contents(&project);
    for victim in ["a_spec.lua", "empty.lua", "man.glb", "keys", "tuning.toml", "pom.xml", "notes", "data.jsonl", "."] {
        let flags = ["--trace", "--record", "--screenshot", "--capture"];
        let runs = flags.map(|flag| format!("run main.lua --headless {flag}"));
        for command in runs.iter().map(String::as_str).chain(["test --junit", "bake main.lua -o"]) {
            let is_own_kind =
                matches!((command.rsplit(' ').next(), victim), (Some("--record"), "keys") | (Some("-o"), "man.glb"));
            if !is_own_kind {
                let outcome = run(&project, &format!("{command} {victim}")).exits(2);
                assert!(outcome.stdout.is_empty() && outcome.stderr.contains(victim), "{}", outcome.stderr);
            }
        }
    }
    assert!(contents(&project) == before);
}

#[test]
fn an_output_replaces_its_own_kind_however_that_was_saved() {
    let project = project_with(WALKER);
    project.write("a_spec.lua", SPEC);
    for (command, name) in [("run main.lua --headless --seconds 0.1 --trace", "trace"), ("test --junit", "report")] {
        run(&project, &format!("{command} {name}")).exits(0);
        let saved = format!("\u{feff}\r\n{}", project.read(name).replace('\n', "\r\n"));
        project.write(name, Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes)));
        run(&project, &format!("{command} {name}")).exits(0);
        assert!(project.read(name).starts_with(['{', '<']));
    }
}

#[test]
fn every_replaced_recording_is_kept() {
    let project = project_with("");
    let stderr = run(project.write("play.rec", RECORDING), "run main.lua --headless --record play.rec").exits(0).stderr;
    assert!(stderr.contains("play.rec.bak"), "{stderr}");
    let second = project.read("play.rec");
    run(&project, "run main.lua --headless --seconds 1 --record play.rec").exits(0);
    assert_eq!([project.read("play.rec.bak"), project.read("play.rec.2.bak")], [RECORDING, &second]);
    assert!(project.read("play.rec").ends_with("{\"tick\":60}\n"));
}

#[test]
fn an_old_trace_stays_until_the_run_ends() {
    let project = project_with("sinew.task(function() sinew.wait(0.1) warn('late') end)");
    run(&project, "run main.lua --headless --seconds 1 --trace trace").exits(0);
    let old = project.read("trace");
    Watching::start(&project, &["--trace", "trace"]).until("late");
    assert_eq!(project.read("trace"), old);

    project.write("main.lua", "sinew.on_update(function() assert(sinew.tick < 3) end)");
    run(&project, "run main.lua --headless --trace trace").exits(1);
    assert_eq!(project.read("trace").lines().count(), 3);
}

#[test]
fn a_picture_spares_the_texture_of_a_model_that_is_loaded_late() {
    let project = project_with("sinew.task(function() sinew.model('m.gltf') end)");
    let mut gltf = Gltf::new(json!([{}]));
    gltf.push("images", json!({ "uri": "skin.png" }));
    gltf.push("textures", json!({ "source": 0 }));
    image::RgbImage::new(1, 1).save(project.write("m.gltf", gltf.text()).path("skin.png")).unwrap();
    let before = contents(&project);
    let outcome = run(&project, "run main.lua --headless --seconds 0.1 --screenshot skin.png");
    if !lacks_gpu(&outcome) {
        outcome.exits(2);
    }
    assert!(contents(&project) == before);
}

#[cfg(unix)]
#[test]
fn ctrl_c_after_the_last_tick_of_a_bake_leaves_the_old_file() {
    let last = "sinew.on_update(function() if sinew.tick == 3600 then print('last') end end)";
    let project = project_with(&format!("{WALKER} {last}"));
    run(&project, "bake main.lua -o a.glb --seconds 0").exits(0);
    let before = contents(&project);
    let mut command = project.command(&["bake", "main.lua", "-o", "a.glb", "--seconds", "60"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "last");
    // SAFETY: it only sends a signal, to a child that has not been waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(contents(&project) == before);
}
