//! `sinew test`: the runner's own behaviour, and every Lua spec of the checkout.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::support::{Outcome, Project, checkout, command_in, finish, lacks_gpu};

fn last_line(outcome: &Outcome) -> &str {
    outcome.stdout.lines().last().unwrap_or_default()
}

/// The names on the report's lines for tests that passed.
fn passed(outcome: &Outcome) -> Vec<String> {
    outcome.stdout.lines().filter_map(|line| Some(line.strip_prefix("  ok ")?.trim().to_owned())).collect()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// A project with `rig.gltf`, and `a_spec.lua` holding this text.
fn with_spec(text: impl AsRef<[u8]>) -> Project {
    let project = Project::new();
    project.write("rig.gltf", include_str!("../specs/fixtures/rig.gltf")).write("a_spec.lua", text);
    project
}

#[test]
fn every_spec_of_the_checkout_passes() {
    for folder in ["tests/specs", "scripts/specs"] {
        finish(command_in(checkout(), &["test", "--quiet", folder])).exits(0);
    }
}

#[test]
fn specs_are_found_once_and_in_order() {
    let project = Project::new();
    for name in
        ["b_spec.lua", "a b/É_SPEC.LUA", "a b/deep/c_spec.lua", "named.lua", ".git/d_spec.lua", "target/e_spec.lua"]
    {
        project.write(name, format!("\u{feff}it('{name}', function() end)\r\n"));
    }
    project.write("target/CACHEDIR.TAG", "");
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", project.path("a b/up")).unwrap();
    let all = ["a b/deep/c_spec.lua", "a b/É_SPEC.LUA", "b_spec.lua"];
    assert_eq!(passed(&project.run(&["test"]).exits(0)), all);
    let outcome = project.run(&["test", "named.lua", ".", "b_spec.lua"]).exits(0);
    assert_eq!(passed(&outcome), [&all[..], &["named.lua"]].concat());
    assert_eq!(last_line(&outcome), "4 passed, 0 failed");
}

#[test]
fn finding_no_test_is_wrong_usage() {
    let project = Project::new();
    assert_holds(&project.run(&["test"]).exits(2).stderr, &["*_spec.lua"]);
    assert_holds(&project.run(&["test", "missing"]).exits(2).stderr, &["missing"]);
    project.write("a_spec.lua", "describe('empty', function() end)").run(&["test"]).exits(2);
    project.write("a_spec.lua", "describe('a (b)', function() it('c', function() end) it('d', error) end)");
    assert_eq!(passed(&project.run(&["test", "--filter", "(b) c"]).exits(0)), ["a (b) c"]);
    assert_holds(&project.run(&["test", "--filter", "z"]).exits(2).stderr, &["\"z\""]);
    for flag in ["--shard=0/2", "--shard=3/2", "--shard=1", "--jobs=0", "--timeout=0", "--timeout=nan"] {
        project.run(&["test", flag]).exits(2);
    }
}

#[test]
fn a_failure_tells_where_when_and_what_led_up_to_it() {
    let project = with_spec(
        r#"it("steps", function()
          local rig = sinew.model("rig.gltf")
          rig:clip("walk", { tracks = { ["head@Visible"] = { { 0, true }, { 1, true } } }, events = { { 0.25, "step" } } })
          sinew.actor("hero", { model = rig }):play("walk")
          scenario.run(0.5)
          print("so far\27[2J") warn("careful")
          assert.equal(2, #scenario.events("step"))
        end)"#,
    );
    let outcome = project.run(&["test"]).exits(1);
    let parts = [
        "a_spec.lua:7: the values are not equal",
        "7 | assert.equal(2, #scenario",
        "expected: 2\n",
        "actual:   1\n",
        "at tick 30 (0.500 s)",
        "tick  0  hero: play \"walk\" (a_spec.lua:4)",
        "tick 15  hero: event \"step\"",
        "| so far\\u{1b}[2J\n    | warning: careful",
    ];
    assert_holds(&outcome.stdout, &parts);
    assert_eq!((last_line(&outcome), &*outcome.stderr), ("0 passed, 1 failed", ""));
}

#[test]
fn a_broken_file_or_block_is_one_failure_and_the_rest_runs() {
    let project = with_spec("it('x', function() end)\nit(");
    project.write("b_spec.lua", "it('x', function() end) it('y', function() end) error('top')");
    project.write("c_spec.lua", "describe('bad', function() it('x', print) error('body') end) it('good', print)");
    project.write("d_spec.lua", b"\xff\x00");
    project.write("e_spec.lua", "local function deeper() describe('on', deeper) end deeper()");
    project.write("f_spec.lua", "it('quits', function() sinew.quit(4) end) it('leaves', function() sinew.quit() end)");
    project.write("g_spec.lua", "local function wider() for _ = 1, 50 do describe('on', wider) end end wider()");
    let outcome = project.run(&["test"]).exits(1);
    let parts =
        ["a_spec.lua:2: ", "b_spec.lua:1: top", "c_spec.lua:1: body", "UTF-8", "32 deep", "code 4", "one depth"];
    assert_holds(&outcome.stdout, &parts);
    assert_eq!(last_line(&outcome), "2 passed, 7 failed");
}

#[test]
fn hooks_tidy_up_after_a_failure_and_pending_tests_count_apart() {
    let project = with_spec(
        "after_each(function() print('tidied') end)
        it('fails', function() error('first') end)
        describe('unready', function()
          before_each(function() error('not ready') end)
          after_each(function() error('nor tidy') end)
          it('is skipped', function() print('ran' .. ' anyway') end)
        end)
        pending('one', error) it('two') it('three', function() pending('no rig yet') error('unreached') end)",
    );
    let outcome = project.run(&["test"]).exits(1);
    let parts = ["not ready (in before_each)", "nor tidy (in after_each)", "three: no rig yet", "3 pending"];
    assert_holds(&outcome.stdout, &parts);
    assert_eq!((outcome.stdout.matches("| tidied").count(), outcome.stdout.contains("ran anyway")), (3, false));
    assert_eq!(last_line(&outcome), "0 passed, 2 failed");
}

#[test]
fn a_warning_is_shown_once_and_again_with_a_failure() {
    let spec = "before_each(function() warn('odd') end) it('a', function() end) it('b', function() end) it('c', error)";
    let outcome = with_spec(spec).run(&["test", "--quiet"]).exits(1);
    assert_eq!((passed(&outcome), outcome.stdout.matches("| warning: odd").count()), (vec!["a".to_owned()], 2));
}

#[test]
fn a_test_that_never_ends_times_out() {
    let project = with_spec(
        "after_each(function() print('tidied') end)
        it('loops', function() while true do pcall(function() while true do end end) end end)
        it('runs', function() scenario.run(1e9) end)
        it('passes', function() end)",
    );
    project.write("b_spec.lua", "while true do end");
    let outcome = project.run(&["test", "--timeout", "1", "--jobs", "4"]).exits(1);
    let parts = ["a_spec.lua:2: timed out after 1 s", "a_spec.lua:3: timed out", "b_spec.lua:1: timed out"];
    assert_holds(&outcome.stdout, &parts);
    assert_eq!((outcome.stdout.matches("| tidied").count(), last_line(&outcome)), (3, "1 passed, 3 failed"));
}

#[test]
fn the_script_time_limit_binds_scripts_and_not_the_spec() {
    let project = with_spec(
        "it('catches endless loops', function()
          scenario.load('main.lua')
          local ok, message = scenario.edit('main.lua', '-- more', 'while true do end')
          assert(not ok and message:find('main.lua:2: .*time limit'), message)
          assert.has_error(scenario.step, 'main.lua:1: the script ran past the time limit')
          local sum = 0
          for i = 1, 6e7 do sum = sum + i end
        end)",
    );
    project.write("main.lua", "sinew.on_update(function() while true do end end)\n-- more");
    project.run(&["test", "--max-script-time", "0.2"]).exits(0);
}

#[test]
fn a_test_stuck_in_a_c_function_costs_only_its_own_result() {
    let project = with_spec(
        "it('before', print)
        it('sticks', function()
          print('going in')
          sinew.on_update(function() string.rep('a', 200):find(string.rep('.-', 20) .. 'b') end)
          scenario.step()
        end)
        it('after', print)",
    );
    let outcome = project.run(&["test", "--jobs", "1", "--max-script-time", "0.2"]).exits(1);
    assert_holds(&outcome.stdout, &["a_spec.lua:2: timed out: stuck", "| going in"]);
    assert_eq!(passed(&outcome), ["before", "after"]);
}

#[test]
fn jobs_change_nothing_and_shards_run_each_test_once() {
    let spec = "for i = 1, 7 do it('same', function() scenario.run((8 - i) * 2) print(i, math.random(1e9)) end) end";
    let project = with_spec(spec);
    project.write("b_spec.lua", "it(").write("c_spec.lua", "it('last', print)");
    let report = |flags: &[&str]| {
        let stdout = project.run(&[&["test"], flags].concat()).exits(1).stdout;
        stdout.lines().filter(|line| !line.starts_with("done in")).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(report(&["--jobs", "1"]), report(&["--jobs", "5"]));
    assert_ne!(report(&[]), report(&["--seed", "1"]));

    let mut all = passed(&project.run(&["test"]));
    assert_eq!(all[..3], ["same", "same (2)", "same (3)"]);
    all.sort();
    for count in [1, 2, 11] {
        let shards: Vec<_> = (1..=count).map(|i| project.run(&["test", "--shard", &format!("{i}/{count}")])).collect();
        let mut names: Vec<String> = shards.iter().flat_map(passed).collect();
        names.sort();
        assert_eq!(names, all);
        assert_eq!(shards.iter().map(|shard| shard.code.unwrap()).sum::<i32>(), 1);
    }
}

#[test]
fn junit_is_well_formed_for_any_bytes() {
    let project = with_spec(
        r#"local all = "]]>&<\"'\u{fffe}\u{d800}"
        for byte = 0, 255 do all = all .. string.char(byte) end
        it(all, function() print(all) error(all) end)
        it("a <b> & \"c\"\n", function() end)
        it("later", function() pending(all) end)"#,
    );
    let outcome = project.run(&["test", "--junit", "out/report.xml"]).exits(1);
    assert!(!outcome.stdout.contains(['\x1b', '\r', '\0']));
    let xml = project.read("out/report.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let counts = ["tests", "failures", "skipped"].map(|key| document.root_element().attribute(key).unwrap());
    assert_eq!(counts, ["3", "1", "1"]);
    let cases: Vec<_> = document.descendants().filter(|node| node.has_tag_name("testcase")).collect();
    assert_eq!((cases[1].attribute("name"), cases[1].attribute("line")), (Some("a <b> & \"c\"\n"), Some("4")));
    assert!(cases[0].first_element_child().unwrap().text().unwrap().starts_with("a_spec.lua:3: ]]>&<"));
}

fn snapshot_spec(name: &str, offset: f64, turn: f64) -> String {
    format!(
        r#"it("poses", function()
          local actor = sinew.actor("a", {{ model = "rig.gltf" }})
          actor:set("forearm@Transform.translation.y", {offset})
          actor:set("head@Transform.rotation", quat.axis_angle(vec3.y, {turn}))
          scenario.step()
          scenario.snapshot("{name}", actor)
        end)"#
    )
}

#[test]
fn snapshots_are_written_on_request_and_compared_within_bounds() {
    const FILE: &str = "a_spec.snapshots/still.snap";
    let project = with_spec(snapshot_spec("still", 0.0, 0.0));
    assert_holds(&project.run(&["test"]).exits(1).stdout, &["no snapshot \"still\"", "--update"]);
    assert!(!project.path(FILE).exists());
    project.run(&["test", "--update"]).exits(0);
    let stored = project.read(FILE);
    assert!(stored.starts_with("sinew snapshot 1\n") && stored.contains("left/wheel\""), "{stored}");

    project.write("a_spec.lua", snapshot_spec("still", 0.00009, 0.0009)).run(&["test", "--update"]).exits(0);
    assert_eq!(project.read(FILE), stored);
    project.write(FILE, format!("\u{feff}{}", stored.replace('\n', "\r\n"))).run(&["test"]).exits(0);

    let report = project.write("a_spec.lua", snapshot_spec("still", 0.00011, 0.0011)).run(&["test"]).exits(1).stdout;
    assert_holds(
        &report,
        &["\"forearm\"  moved 0.11 mm", "\"hand\"     moved 0.11 mm", "\"head\"     turned 0.0011 rad"],
    );
    assert!(!report.contains("\"chest\""));
    project.run(&["test", "--update"]).exits(0);
    project.run(&["test"]).exits(0);

    project.write(FILE, stored.replace("\"head\"", "<<<<<<<"));
    assert_holds(&project.run(&["test"]).exits(1).stdout, &["still.snap:7: "]);
    project.run(&["test", "--update"]).exits(0);
    project.write(FILE, "sinew snapshot 9\n");
    assert_holds(&project.run(&["test", "--update"]).exits(1).stdout, &["version 9"]);
    assert_eq!(project.read(FILE), "sinew snapshot 9\n");
}

#[test]
fn snapshot_names_stay_apart_and_inside_their_folder() {
    let names = ["../../up", "a b", "a-b", "A b", "con", "", "é", &"long".repeat(100)];
    let spec: String = (0..).zip(names).map(|(place, name)| snapshot_spec(name, f64::from(place), 0.0)).collect();
    let project = with_spec(&spec);
    project.run(&["test", "--update"]).exits(0);
    project.run(&["test"]).exits(0);
    assert_eq!(project.path("a_spec.snapshots").read_dir().unwrap().count(), names.len());

    project.write("a_spec.lua", spec + &snapshot_spec("con", 0.5, 0.0));
    assert_holds(&project.run(&["test", "--update"]).exits(1).stdout, &["another pose under that name"]);
}

#[test]
fn a_replay_brings_its_input_seed_and_rate() {
    let project = with_spec("it('replays', function() scenario.load('main.lua') scenario.replay('run.jsonl') end)");
    project.write(
        "main.lua",
        "sinew.on_update(function() if sinew.input.pressed('w') then print(sinew.time, math.random(1e9)) end end)",
    );
    let header = r#"{"sinew":"recording","version":1,"seed":7,"hz":20}"#;
    project.write("run.jsonl", format!("{header}\n{{\"tick\":10,\"press\":\"w\"}}\n{{\"tick\":30,\"rel"));
    let printed = project.run(&["run", "main.lua", "--headless", "--replay", "run.jsonl"]).exits(0).stdout;
    assert!(printed.starts_with("0.5\t"));
    assert_eq!(project.run(&["test"]).exits(0).stdout.matches(&printed).count(), 1);
    project.write("run.jsonl", header.replace(":1,", ":9,"));
    assert_holds(&project.run(&["test"]).exits(1).stdout, &["version 9"]);
}

#[test]
fn a_replay_may_run_in_parts() {
    let project = with_spec(
        "it('stops and goes on', function()
          scenario.load('main.lua')
          scenario.replay('run.jsonl', { to = 9 })
          assert.same({ 9, false }, { sinew.tick, sinew.input.down('w') })
          scenario.replay('run.jsonl', { from = 10, to = 10 })
          assert.same({ 10, true }, { sinew.tick, sinew.input.down('w') })
          scenario.replay('run.jsonl', { from = 11, to = 30 })
          assert.equal(30, sinew.tick)
          assert.has_error(function() scenario.replay('run.jsonl', { from = 0 }) end, 'count from 1')
        end)",
    );
    let recording = r#"{"sinew":"recording","version":1,"seed":0,"hz":60}
        {"tick":10,"press":"w"}
        {"tick":30}"#;
    project.write("main.lua", "").write("run.jsonl", recording).run(&["test"]).exits(0);
}

#[test]
fn a_screenshot_is_saved_among_the_snapshots() {
    let project = with_spec("it('draws', function() scenario.screenshot('empty', { width = 64, height = 32 }) end)");
    let mut outcome = project.run(&["test"]);
    outcome.stderr += &outcome.stdout;
    if !lacks_gpu(&outcome) {
        outcome.exits(0);
        assert_eq!(image::image_dimensions(project.path("a_spec.snapshots/empty.png")).unwrap(), (64, 32));
    }
}

#[test]
fn showing_takes_one_test_and_does_without_a_display() {
    let project = with_spec("it('walks', function() scenario.run(100) end) it('walks back', error)");
    assert_holds(&project.run(&["test", "--show"]).exits(2).stderr, &["--filter", "walks back"]);
    if cfg!(target_os = "linux") {
        let outcome = project.run(&["test", "--show", "--filter", "walks"]).exits(0);
        assert_holds(&outcome.stderr, &["headless"]);
    }
}

#[test]
fn watching_runs_again_after_a_save_or_a_new_spec() {
    struct Running(Child);
    impl Drop for Running {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
    let project = with_spec("it('loads', function() scenario.load('main.lua') end)");
    let mut command = project.command(&["test", "--watch"]);
    let mut running = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let (stdout, (sender, lines)) = (running.0.stdout.take().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let await_line = |wanted: &str| while lines.recv_timeout(Duration::from_secs(60)).expect(wanted) != wanted {};
    await_line("0 passed, 1 failed");
    project.write("main.lua", "print('there')");
    await_line("1 passed, 0 failed");
    project.write("new/b_spec.lua", "it('is new', print)");
    await_line("2 passed, 0 failed");
}
