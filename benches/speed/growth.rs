//! How the time of a whole run grows with the number of things in it.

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
        let scripts = [size, 10 * size].map(|size| bench.script(&format!("local N = {size}{START}{body}")));
        let round = |_| {
            let [small, large] =
                scripts.each_ref().map(|script| seconds(|| assert!(headless(script, 12).status().unwrap().success())));
            large / small
        };
        println!("| {name} | {size} | {:.1} |", (0..bench.rounds).map(round).collect::<Figures>());
    }
}
