//! `sinew explore`: each detector finds its fault, and writes a spec that fails until the script is fixed.

use crate::support::{Project, project_with};

const SOUND: &str = r#"
local input, hero = sinew.input, sinew.actor("hero", { model = "man.glb" })
hero.model:clip("wave", { events = { { 0.1, 0.3, "greeting" } } })
hero.vars.waves = 0
local machine = require("sinew.machine")(hero, {
  start = "idle",
  states = {
    idle = { play = "idle", fade = 0.3, { to = "wave", on = "wave" } },
    wave = { play = "wave", loop = false, fade = 0.3, { to = "idle", when = function() return hero.playing.time > 0.5 end } },
  },
})
sinew.on_update(function(dt)
  if input.pressed("e") then machine:send("wave") end
  if machine:is("wave") and input.pressed("q") then
    hero.vars.waves = hero.vars.waves + 1
  end
end)
"#;
const IN_WAVE: &str = "hero.vars.waves = hero.vars.waves + 1";

fn explore(project: &Project, flags: &[&str]) -> crate::support::Outcome {
    project.run(&[&["explore", "main.lua", "--runs", "20", "--seconds", "2"], flags].concat())
}

/// Plants a fault in `sound`, checks that it is found and that its spec tells the two scripts apart, and returns the spec.
#[track_caller]
fn finds(sound: &str, [old, new]: [&str; 2], flags: &[&str], name: &str) -> String {
    assert!(sound.contains(old));
    let project = project_with(&sound.replace(old, new));
    let report = explore(&project, &[flags, &["--max-findings", "1"]].concat()).exits(1).stdout;
    let path = format!("findings/main_{name}_spec.lua");
    assert!(project.path(&path).exists(), "{report}");
    project.run(&["test"]).exits(1);
    project.write("main.lua", sound).run(&["test"]).exits(0);
    project.read(&path)
}

#[test]
fn a_sound_script_has_no_finding() {
    let project = project_with(SOUND);
    let report = explore(&project, &["--pop", "20", "--slide", "0.5", "--stuck", "1", "--reloads"]).exits(0).stdout;
    assert!(report.starts_with("inputs: e, q\n20 runs") && report.ends_with(": 0 findings\n"), "{report}");
    assert!(!project.path("findings").exists());
}

#[test]
fn an_error_behind_a_key_that_only_one_state_reads_is_shrunk_to_two_taps() {
    let spec = finds(SOUND, [IN_WAVE, "hero.vars.waves = hero.vars.wavs + 1"], &[], "error_line_15");
    let inputs: Vec<&str> = spec.lines().map(str::trim).filter(|line| line.contains("(\"")).skip(2).collect();
    assert_eq!(inputs, ["scenario.tap(\"e\")", "scenario.tap(\"q\")"], "{spec}");
}

#[test]
fn a_pose_that_is_not_finite_is_found() {
    let grow = r#"hero:on_pose(function()
      for _, name in ipairs { "hips", "spine", "chest" } do hero:node(name).scale = vec3(1e18) end
    end)"#;
    finds(SOUND, [IN_WAVE, grow], &[], "not_finite_hero");
}

#[cfg(feature = "physics")]
#[test]
fn a_fall_out_of_the_level_is_found() {
    finds(&format!("{SOUND}hero:controller {{}}"), [IN_WAVE, "sinew.floor = false"], &[], "fall_hero");
}

#[test]
fn a_pop_is_blamed_on_the_clip_that_has_no_fade() {
    let spec = finds(SOUND, ["\"idle\", fade = 0.3,", "\"idle\","], &["--pop", "20"], "pop_idle");
    assert!(spec.contains("main.lua:8: \"hero\" pops as \"idle\" starts with no fade"), "{spec}");
}

#[test]
fn a_sliding_foot_is_found() {
    let glide = "hero:on_update(function() hero.position = hero.position + vec3(0.05, 0, 0) end)";
    finds(SOUND, [IN_WAVE, glide], &["--slide", "0.5"], "slide_wave");
}

#[test]
fn a_state_with_no_way_out_is_found_unless_it_is_meant_to_last() {
    let edit = ["hero.playing.time > 0.5", "hero.playing.time > 99"];
    finds(SOUND, edit, &["--stuck", "1"], "stuck_wave");
    explore(&project_with(&SOUND.replace(edit[0], edit[1])), &["--stuck", "1", "--lasting", "wave"]).exits(0);
}

#[test]
fn a_first_state_that_nothing_ever_leaves_is_found() {
    finds(SOUND, ["machine:send(\"wave\")", "print(\"wave\")"], &["--stuck", "1"], "stuck_idle");
}

#[test]
fn a_state_that_only_a_long_hold_leaves_is_not_stuck() {
    let script = SOUND.replace("hero.playing.time > 0.5", "hero.vars.held > 0.8")
        + "sinew.on_update(function(dt) hero.vars.held = input.down('x') and (hero.vars.held or 0) + dt or 0 end)";
    explore(&project_with(&script), &["--stuck", "1"]).exits(0);
}

#[test]
fn an_interval_that_stays_open_is_found() {
    let freeze = "if hero:active('greeting') then hero.playing.paused = true end";
    let script = SOUND.replace("hero.playing.time > 0.5", "hero.playing.time > 0.5 or input.pressed('x')");
    finds(&script, [IN_WAVE, freeze], &["--stuck", "1"], "open_greeting");
}

#[test]
fn a_reload_that_changes_the_run_is_found() {
    let sound = format!("{SOUND}local state = sinew.state {{ x = 0 }}\n")
        + "sinew.on_update(function() state.x = state.x + 0.001; hero.position = vec3(state.x, 0, 0) end)";
    let spec = finds(&sound, ["sinew.state { x = 0 }", "{ x = 0 }"], &["--reloads"], "reload");
    assert_eq!(spec.matches("  reload()").count(), 1, "{spec}");
}

#[test]
fn a_long_sequence_is_found_by_building_on_runs_that_got_further() {
    let script = r#"local state, CODE = sinew.state { step = 1 }, { "c", "a", "f", "e", "b", "d", "a", "e" }
        sinew.on_update(function()
          for _, key in ipairs { "a", "b", "c", "d", "e", "f" } do
            if sinew.input.pressed(key) then state.step = key == CODE[state.step] and state.step + 1 or 1 end
          end
          assert(state.step <= #CODE)
        end)"#;
    let flags = ["explore", "main.lua", "--runs", "2000", "--seconds", "4", "--max-findings", "1"];
    let report = project_with(script).run(&flags).exits(1).stdout;
    assert!(report.contains("shrunk to 8 inputs"), "{report}");
}

#[test]
fn findings_are_the_same_for_any_number_of_jobs_and_replace_no_file() {
    let project = project_with(&SOUND.replace(IN_WAVE, "error('no')").replace("\"idle\", fade = 0.3,", "\"idle\","));
    project.write("findings/main_pop_idle_spec.lua", "-- mine");
    let report = |jobs| {
        let report = explore(&project, &["--pop", "20", "--jobs", jobs]).exits(1).stdout;
        report.rsplit_once(" in ").unwrap().0.to_owned()
    };
    assert_eq!(report("1"), report("3"));
    assert_eq!(std::fs::read_dir(project.path("findings")).unwrap().count(), 3);
    assert_eq!(project.read("findings/main_pop_idle_spec.lua"), "-- mine");
}

#[test]
fn shards_share_the_runs() {
    let project = project_with(SOUND);
    // Each also plays the run with no input.
    assert!(explore(&project, &["--shard", "1/3"]).exits(0).stdout.contains("\n8 runs"));
    assert!(explore(&project, &["--shard", "3/3"]).exits(0).stdout.contains("\n7 runs"));
}

#[test]
fn a_script_that_fails_to_load_is_one_finding() {
    let project = project_with("local = 1");
    assert!(explore(&project, &[]).exits(1).stdout.contains("\n1 run, "));
    project.run(&["test"]).exits(1);
}

#[test]
fn wrong_usage_is_refused() {
    let project = project_with(SOUND);
    for flags in [["--pop", "0"], ["--stuck", "nan"], ["--out", "main.lua"], ["--lasting", "dead"], ["--shard", "3/2"]]
    {
        explore(&project, &flags).exits(2);
    }
    project.run(&["explore", "man.glb"]).exits(2);
    assert!(project.run(&["explore", "mian.lua"]).exits(1).stderr.contains("mian.lua: can't read the script"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_with_the_findings_so_far() {
    use std::io::{BufRead, BufReader};
    let project = project_with(&SOUND.replace(IN_WAVE, "error('no')"));
    let mut command = project.command(&["explore", "main.lua", "--runs", "1000000", "--seconds", "2"]);
    let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.contains("wrote")).unwrap();
    // SAFETY: this only sends a signal, to a child that has not been waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    let last = lines.last().unwrap();
    assert!(last.starts_with("stopped after") && last.ends_with("1 finding"), "{last}");
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn it_lists_the_states_that_no_run_reached() {
    let reached = explore(&project_with(SOUND), &[]).exits(0).stdout;
    assert!(!reached.contains("no run reached"), "{reached}");
    let cut_off = SOUND.replace(r#"on = "wave""#, r#"on = "wave", when = function() return false end"#);
    let report = explore(&project_with(&cut_off), &[]).exits(0).stdout;
    assert!(report.contains("states that no run reached: \"wave\" (main.lua:"), "{report}");
}
