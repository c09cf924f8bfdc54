//! Traces, recordings and `sinew diff`: one script, seed and input give the same bits.

use serde_json::{Value, json};

use crate::support::{Outcome, Project, WALKER, Watching, finish, project_with, stats_in};

/// Enough actors to be shared among threads, using most kernels.
const CROWD: &str = r#"
local man = sinew.model("man.glb")
man:clip("walk", { events = { { 0.1, "step" }, { 0.6, "step" } } })
man:clip("sway", { from = "nod", additive = true })
man:slot("speed", { max = 5, smooth = 0.2 })
man:slot("lean", { { node = "spine", rotate = quat.axis_angle(vec3.z, 0.4) } })
man:blend("move", { by = "speed", { 0, "idle", sync = false }, { 1.4, "walk" }, { 4, "run" } })
for i = 1, 139 do
  local actor = sinew.actor { model = man, root_motion = true, position = vec3(i, 0, 0) }
  actor:play("move", { time = math.random() })
  actor.slots.speed, actor.slots.lean = math.random() * 4, math.random()
  actor:on("step", function() actor:play("turn_left", { fade = 0.2, inertial = math.random() < 0.5 }) end)
  if i % 3 == 0 then actor:layer("arms", { mask = "chest", space = "model" }):play("wave", { fade = 0.1 }) end
  if i % 5 == 0 then actor:layer("sway", { weight = 0.5 }):play("sway") end
  if i % 7 == 0 then actor:ik("hand", { tip = "hand_l", target = vec3(i, 1.3, 0.4) }) end
  if i % 9 == 0 then actor:spring("arm", { root = "forearm_r" }) end
end
sinew.lod { { 70, 2 }, { 110, 3 } }
"#;

const STEERED: &str = r#"
local man = sinew.model("man.glb")
man:clip("walk", { events = { { 0.1, "step" } } })
local hero = sinew.actor("hero", { model = man, root_motion = true, position = vec3(math.random(), 0, 0) })
hero:tween("Face@Morph.smile", 1, 2)
sinew.on_update(function()
  hero:play(sinew.input.down("w") and "walk" or "idle", { fade = 0.1 })
  hero.rotation = quat.axis_angle(vec3.y, sinew.input.axis("look_x") + sinew.input.mouse() + sinew.camera.position.x)
end)
"#;

const RECORDING: &str = r#"{"sinew":"recording","version":1,"seed":7,"hz":30.0}
{"tick":3,"press":"w"}
{"tick":5,"nudge":["look_x",0.25]}
{"tick":5,"mouse":[0.1,0.9]}
{"tick":6,"camera":{"position":[1.0,2.0,3.0],"target":[0.0,1.0,0.0]}}
{"tick":9,"restart":true}
{"tick":15,"release":"w"}
{"tick":20}
"#;

fn run(project: &Project, flags: &str) -> Outcome {
    project.run(&["run", "main.lua", "--headless"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>())
}

fn trace(project: &Project, flags: &str) -> String {
    run(project, &format!("{flags} --trace trace")).exits(0);
    project.read("trace")
}

fn ticks(trace: &str) -> Vec<Value> {
    trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn traces_are_equal_for_every_thread_count_and_instruction_set() {
    let project = project_with(CROWD);
    let traced = |threads: &str, simd: &str| {
        let mut command = project.command(&["run", "main.lua", "--headless", "--seconds", "0.4", "--hz", "10"]);
        command.args(["--stats", "--trace", "trace", "--threads", threads]).env("SINEW_SIMD", simd);
        (finish(command).exits(0).stderr, project.read("trace"))
    };
    let (stderr, reference) = traced("1", "abacus");
    assert!(reference.contains(r#""name":"step""#) && reference.contains("turn_left"));
    let sets = stderr.lines().next().unwrap().split_once("this processor has ").expect("a warning").1;
    for (simd, threads) in sets.split(", ").zip(["2", "3", "8"].into_iter().cycle()) {
        let (stderr, trace) = traced(threads, simd);
        assert_eq!(stats_in(&stderr)["simd"], simd);
        assert!(trace == reference, "{simd} on {threads} threads differs");
    }
    assert!(trace(&project, "--seconds 0.4 --hz 10 --seed 1") != reference);
}

#[test]
fn a_replay_has_the_recordings_seed_rate_length_and_input() {
    let project = project_with(STEERED);
    let replayed = trace(project.write("keys", RECORDING), "--replay keys --record again");
    assert_eq!(project.read("again"), RECORDING);
    let ticks = ticks(&replayed);
    assert_eq!((ticks.len(), &ticks[19]["tick"], &ticks[0]["time"]), (20, &json!(20), &json!(1.0 / 30.0)));
    assert_eq!(ticks[2]["actors"][0]["layers"][0]["playbacks"][0]["name"], "walk");
    assert_eq!(
        ticks[2]["events"],
        json!([{ "actor": "hero", "layer": "base", "playback": "idle", "ended": "interrupted" }])
    );
    assert_eq!(ticks[4]["events"][0]["name"], "step");
    assert_eq!(ticks[8]["time"], ticks[0]["time"]);
    assert_eq!(replayed.lines().next(), trace(&project, "--seed 7 --hz 30 --seconds 0.1").lines().next());
    assert_eq!(trace(&project, "--replay keys --seconds 1").lines().count(), 30);
    assert!(run(&project, "--replay keys --seed 1").exits(0).stderr.contains("--seed 7 --hz 30"));
}

#[test]
fn a_recording_replays_however_it_was_saved_or_cut() {
    let project = project_with(STEERED);
    let replay = |text: &str| trace(project.write("keys", text), "--replay keys");
    let whole = replay(RECORDING);
    for saved in [format!("\u{feff}{}", RECORDING.replace('\n', "\r\n")), RECORDING.replace('\n', "\r\r").trim().into()]
    {
        assert_eq!(replay(&saved), whole);
    }
    let cut = &RECORDING[..RECORDING.find("lease").unwrap()];
    for cut in [cut, &format!("{cut}\0\0\0")] {
        assert_eq!(Vec::from_iter(replay(cut).lines()), Vec::from_iter(whole.lines().take(9)));
    }
}

#[test]
fn a_crash_leaves_a_recording_of_every_tick() {
    let project = project_with("sinew.on_update(function() if sinew.tick == 125 then error('boom') end end)");
    run(&project, "--record keys").exits(1);
    assert_eq!(
        Vec::from_iter(project.read("keys").lines().skip(1)),
        [60, 120, 125].map(|n| format!(r#"{{"tick":{n}}}"#))
    );
    assert!(run(&project, "--replay keys").exits(1).stderr.contains("boom"));

    project.write("main.lua", "sinew.task(function() sinew.wait(0.1) warn('late') end)");
    Watching::start(&project, &["--record", "keys"]).until("late");
    assert!(run(&project, "--replay keys").exits(0).stderr.contains("late"));
}

#[test]
fn bad_recordings_are_refused_with_their_line() {
    let project = project_with("");
    for (text, expected) in [
        (RECORDING.replace(r#""version":1"#, r#""version":2"#), "keys:1: the recording has format version 2"),
        (RECORDING.replace("30.0", "0"), "keys:1: the tick rate"),
        (RECORDING.replace(r#""press":"w""#, r#""press":"spcae""#), "keys:2: no key named \"spcae\""),
        (RECORDING.replace(r#""tick":6"#, r#""tick":4"#), "keys:5: tick 4 comes after tick 5"),
        (RECORDING.replace("true}", ""), "keys:6: "),
        (RECORDING.replace(r#""seed":7,"#, ""), "keys:1: the recording's header is damaged: missing field `seed`"),
        ("print(1)".into(), "keys:1: it is not a recording"),
        (String::new(), "keys: the recording is empty"),
    ] {
        let outcome = run(project.write("keys", text), "--replay keys").exits(1);
        assert!(outcome.stderr.contains(expected), "{}", outcome.stderr);
    }
}

#[test]
fn a_save_that_changes_nothing_leaves_the_trace_alone() {
    let script = format!(
        "{STEERED} sinew.on_update(function() if sinew.tick == 2 then warn('ticking') end end)
         local state = sinew.state {{ since = 0 }}
         sinew.on_update(function() state.since = state.since + sinew.reloads if state.since == 5 then sinew.quit() end end)"
    );
    let project = project_with(&script);
    let mut live = Watching::start(&project, &["--trace", "live", "--record", "keys"]);
    live.until("ticking");
    project.write("main.lua", format!("-- a comment\n{script}"));
    live.until("reloaded");
    assert_eq!(live.end().0, Some(0));
    assert_eq!(trace(&project, "--replay keys"), project.read("live"));
}

#[test]
fn diff_names_the_tick_the_actor_and_the_field() {
    let project = project_with("");
    let traced = |name: &str, change: &str| {
        let script = format!(
            "{WALKER} local hero = sinew.actor('hero') sinew.on_update(function() if sinew.tick == 4 then {change} end end)"
        );
        run(project.write("main.lua", script), &format!("--seconds 0.1 --trace {name}")).exits(0);
    };
    traced("a", "");
    for (change, expected) in [
        ("hero.playing.speed = 2", r#"tick 4, actor "hero", field layers["base"].playbacks["walk"].speed"#),
        ("hero.position = vec3.x", r#"tick 4, actor "hero", field position"#),
        ("hero:set('Face@Morph.smile', 1)", r#"tick 4, actor "hero", field pose"#),
        ("hero:on_pose(function() hero:node('head').scale = vec3(2, 2, 2) end)", r#"actor "hero", field pose"#),
        ("sinew.actor('extra', { model = hero.model })", "tick 4, actor \"extra\"\n  a: not there"),
        ("sinew.quit()", "tick 5: b ends after 4 ticks"),
    ] {
        traced("b", change);
        let outcome = project.run(&["diff", "a", "b"]).exits(1);
        assert!(outcome.stdout.contains(expected), "{}", outcome.stdout);
    }

    let whole = project.read("a");
    project.write("b", format!("\u{feff}{}", whole.replace('\n', "\r\n"))).run(&["diff", "a", "b"]).exits(0);
    for (text, expected) in [
        (&whole[..whole.len() - 20], "b:6: the trace is cut short"),
        (&whole.replace(r#"{"tick":3"#, "?"), "b:3: the trace is damaged"),
        (RECORDING, "b:1: it is not a trace"),
    ] {
        let outcome = project.write("b", text).run(&["diff", "b", "b"]).exits(1);
        assert!(outcome.stderr.contains(expected), "{}", outcome.stderr);
    }
    assert!(project.run(&["diff", "a", "c"]).exits(1).stderr.contains("c: can't read the trace"));
}

/// The first release recorded this run in its window, and printed the expected text as it did.
#[test]
fn a_recording_from_the_first_release_gives_the_script_the_same_input() {
    let project = project_with(include_str!("first_release/main.lua"));
    let replayed = run(project.write("keys", include_str!("first_release/played.recording")), "--replay keys").exits(0);
    assert_eq!((&*replayed.stdout, &*replayed.stderr), (include_str!("first_release/printed.txt"), ""));
}

#[test]
fn a_recording_carries_a_gamepad_and_a_trace_has_the_sounds() {
    const PAD: &str = r#"{"sinew":"recording","version":1,"seed":0,"hz":20.0}
{"tick":2,"stick":["left",[0.0,-0.6]]}
{"tick":3,"press":"pad_south"}
{"tick":6}
"#;
    let project = project_with(
        r#"local hero = sinew.actor("hero", { model = "man.glb" })
        sinew.input.bind("jump", { "space", "pad_south" })
        sinew.on_update(function()
          hero.position = vec3(0, 0, math.floor(sinew.input.axis("move_y") * 10 + 0.5))
          if sinew.input.pressed("jump") then sinew.sound("beep.wav"):play { actor = hero, volume = 0.5 } end
        end)"#,
    );
    project.write("beep.wav", include_bytes!("../specs/fixtures/beep.wav")).write("keys", PAD);
    let replayed = trace(&project, "--replay keys --record again");
    assert_eq!(project.read("again"), PAD);
    assert_eq!(trace(&project, "--replay again --threads 3"), replayed);
    let ticks = ticks(&replayed);
    let playing: Vec<_> = ticks.iter().map(|tick| tick["sounds"][0]["playing"].as_bool()).collect();
    assert_eq!(playing, [None, None, Some(true), Some(true), Some(false), None]);
    assert_eq!(
        ticks[3]["sounds"],
        json!([{ "name": "beep.wav", "position": [0.0, 0.0, -5.0], "volume": 0.5, "pitch": 1.0, "radius": 5.0,
                 "loop": false, "time": 0.05, "playing": true }])
    );
}

#[test]
fn a_trace_has_each_change_of_state_with_its_cause() {
    let project = project_with(
        r#"local hero = sinew.actor("hero", { model = "man.glb" })
        local machine = require("sinew.machine")(hero, { start = "a", states = {
          a = { { to = "b", on = "x", when = function() return true end } },
          b = { start = "c", states = { c = { enter = function() hero:layer("base").machine:go("d") end }, d = {} } },
        } })
        hero:on_update(function() if sinew.tick == 2 then machine:send("x") end end)"#,
    );
    run(&project, "--seconds 0.05 --trace a.jsonl").exits(0);
    let ticks: Vec<Value> = project.read("a.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        ticks[0]["transitions"],
        json!([{ "actor": "hero", "layer": "base", "cause": "start", "from": null, "to": "a" }])
    );
    assert_eq!(ticks[1].get("transitions"), None);
    let changes = json!([
        { "actor": "hero", "layer": "base", "cause": "on x, when", "transition": "a[1]", "from": "a", "to": "b/c" },
        { "actor": "hero", "layer": "base", "cause": "go", "from": "b/c", "to": "b/d" },
    ]);
    assert_eq!(ticks[2]["transitions"], changes);
    assert_eq!(ticks[2]["actors"][0]["layers"][0]["state"], "b/d");
}

#[test]
fn a_failed_test_says_which_state_a_machine_is_in_and_why() {
    let project = project_with(
        r#"require("sinew.machine")(sinew.actor("hero", { model = "man.glb" }), { start = "a", states = {
          a = { { to = "b", always = true } },
          b = {},
        } })"#,
    );
    project.write("a_spec.lua", "it('fails', function() scenario.load('main.lua') scenario.step(6) error('no') end)");
    let report = project.run(&["test", "a_spec.lua"]).exits(1).stdout;
    assert!(report.contains(r#"tick 1  hero: state "a" to "b": always (main.lua:2)"#), "{report}");
    assert!(report.contains(r#"in state "b" for 0.10 s (main.lua:3)"#), "{report}");
}
