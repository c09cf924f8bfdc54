//! How the time of a whole run grows with the number of things in it.

use std::process::{Command, Stdio};

use crate::harness::{Bench, Figures, headless, seconds, table};

const START: &str = r#"
local man = sinew.model("assets/mannequin.glb")
local function prop() return sinew.actor { model = "assets/mannequin.glb#Torch" } end
local function later(job) sinew.task(function() sinew.wait() job() end) end
local hero, all = sinew.actor { model = man }, {}
"#;

/// A name, the smaller `N`, and a script.
const ROWS: [(&str, usize, &str); 7] = [
    (
        "Actors that remove themselves on an event",
        2_000,
        r#"man:clip("walk", { events = { { 0.1, "step" } } })
        for _ = 1, N do local a = sinew.actor { model = man } a:play("walk") a:on("step", function() a:remove() end) end"#,
    ),
    (
        "Removing actors that carry props",
        2_000,
        r#"for i = 1, N do all[i] = sinew.actor { model = man } prop():attach(all[i]:node("grip_l")) end
        later(function() for _, a in ipairs(all) do a:remove() end end)"#,
    ),
    (
        "Removing boxes",
        3_000,
        r#"for i = 1, N do all[i] = sinew.box("b" .. i, {}) end
        later(function() for _, box in ipairs(all) do box:remove() end end)"#,
    ),
    (
        "Declaring clips",
        400,
        r#"for i = 1, N do man:clip("c" .. i, { from = "walk", range = { 0, 0.5 + i / 1e4 } }) end"#,
    ),
    (
        "Declaring layers and playing on them",
        1_000,
        r#"for i = 1, N do hero:layer("l" .. i, { weight = 0.5 }):play("wave") end"#,
    ),
    (
        "Writing slots",
        400,
        r#"for i = 1, N do all[i] = "s" .. i man:slot(all[i], { smooth = 0.1 }) end
        sinew.on_update(function() for _ = 1, 10 do for _, name in ipairs(all) do hero.slots[name] = sinew.time end end end)"#,
    ),
    (
        "A chain of attachments, read on every tick",
        1_000,
        r#"for i = 1, N do all[i] = prop() all[i]:attach(i == 1 and hero:node("grip_l") or all[i - 1]:node("Torch")) end
        sinew.on_update(function() for _, link in ipairs(all) do link.scale = 1 local _ = link.world_position end end)"#,
    ),
];

pub fn ten_times(bench: &Bench) {
    table(&["workload", "N", "time for 10 N over that for N"]);
    for (name, size, body) in ROWS {
        let commands = [size, 10 * size].map(|size| {
            let script = bench.script(&format!("local N = {size}{START}{body}"));
            move || headless(&script, 12)
        });
        println!("| {name} | {size} | {:.1} |", ratio(bench, commands));
    }
    println!(
        "| Polling `scenario.events` | 600 | {:.1} |",
        ratio(bench, [600, 6_000].map(|size| polling(bench, size)))
    );

    bench.write("take.bvh", long_take());
    let cuts = [1, 20].map(|count| {
        let cut = r#"man:clip("c" .. i, { from = "take.bvh", range = { 2 * i, 2 * i + 1 } })"#;
        let script = bench.script(&format!("{START} for i = 1, {count} do {cut} end"));
        move || headless(&script, 1)
    });
    println!("\nTwenty cuts of one retargeted take, over one cut: {:.1}", ratio(bench, cuts));
}

/// The time of the second command over that of the first, in each round.
fn ratio(bench: &Bench, commands: [impl Fn() -> Command; 2]) -> Figures {
    let round = |_| {
        let [small, large] =
            commands.each_ref().map(|command| seconds(|| assert!(command().status().unwrap().success())));
        large / small
    };
    (0..bench.rounds).map(round).collect()
}

/// A spec that reads the list of events on each of `ticks` ticks, while it grows by ten a tick.
fn polling(bench: &Bench, ticks: usize) -> impl Fn() -> Command + use<> {
    let body = format!(
        r#"it("polls", function() {START}
          man:clip("blink", {{ from = "walk", range = {{ 0, 1 / 60 }}, events = {{ {{ 0.01, "step" }} }} }})
          for _ = 1, 10 do sinew.actor {{ model = man }}:play("blink") end
          for _ = 1, {ticks} do scenario.step() assert(#scenario.events("step") > 0) end
        end)"#
    );
    let spec = bench.write(&format!("polling{ticks}_spec.lua"), body);
    move || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sinew"));
        command.arg("test").arg(&spec).stdout(Stdio::null());
        command
    }
}

/// Two minutes of a humanoid that swings every joint, as BVH.
fn long_take() -> String {
    let chain = |names: &[String], offset: [f32; 3], below: &str| {
        let [x, y, z] = offset;
        let open = |name| format!("JOINT {name} {{ OFFSET {x} {y} {z} CHANNELS 3 Zrotation Xrotation Yrotation\n");
        format!("{}{below}{}", names.iter().map(open).collect::<String>(), "}\n".repeat(names.len()))
    };
    let limbs = |parts: [&str; 3], [x, y]: [f32; 2]| {
        let limb =
            |(side, sign): (&str, f32)| chain(&parts.map(|part| format!("{side}{part}")), [sign * x, y, 0.0], "");
        [("Left", 1.0), ("Right", -1.0)].map(limb).concat()
    };
    let chest =
        chain(&["Neck".into(), "Head".into()], [0.0, 0.1, 0.0], "") + &limbs(["Arm", "ForeArm", "Hand"], [0.25, 0.0]);
    let body = chain(&["Spine".into(), "Chest".into()], [0.0, 0.2, 0.0], &chest)
        + &limbs(["UpLeg", "Leg", "Foot"], [0.05, -0.3]);
    let row = |frame: usize| {
        let angles = (0..51).map(|channel| format!(" {:.2}", 10.0 * (frame as f32 / 9.0 + channel as f32).sin()));
        format!("0 1 {}{}\n", frame as f32 / 60.0, angles.collect::<String>())
    };
    let root = "ROOT Hips { OFFSET 0 1 0 CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation";
    let rows: String = (0..7_200).map(row).collect();
    format!("HIERARCHY\n{root}\n{body}}}\nMOTION\nFrames: 7200\nFrame Time: 0.0166667\n{rows}")
}
