//! A whole character, as a game would ship it, beside the same with only its animation.

use crate::feet::STAIRS;
use crate::harness::{Bench, Figures, table};

const ACTORS: usize = 1000;
const TICKS: usize = 120;

/// A blend of three gaits, at speeds from a stroll to a run, with root motion and a masked layer.
const ANIMATED: &str = r#"
local model = sinew.model("assets/mannequin.glb")
model:slot("speed", { smooth = 0.1 })
model:blend("move", { by = "speed", { 0, "idle" }, { 1.4, "walk" }, { 4, "run" } })
crowd(model, ACTORS, function(actor, index)
  sinew.actor(actor.name, { root_motion = true })
  actor.slots.speed = 0.7 + index * 0.37 % 3
  actor:layer("upper", { mask = "chest", weight = 0.8 }):play("carry")
  PARTS
end)"#;

const MACHINE: &str = r#"
require("sinew.machine")(actor, {
  start = "move",
  any = { { to = "hurt", on = "hit" } },
  states = {
    move = { play = "move", fade = 0.2, { to = "rest", when = function() return actor.slots.speed < 0.1 end } },
    rest = { play = "idle", fade = 0.2, { to = "move", on = "go" } },
    hurt = { play = "walk", loop = false, { to = "move", at_end = true } },
  },
})"#;
const AIM: &str = r#"actor:aim("look", { node = "head", joints = 3, target = vec3(5, 3, 80), limit = 1 })"#;
const FEET: &str = r#"require("sinew.feet")(actor)"#;

/// The name, the ground, and what is added to every `actor`.
const ROWS: [(&str, &str, &[&str]); 6] = [
    ("blend, root motion and layer", "", &[]),
    ("with a machine that has a Lua condition", "", &[MACHINE]),
    ("with an aim on three joints", "", &[AIM]),
    ("with planted feet", "", &[FEET]),
    ("the whole character", "", &[MACHINE, AIM, FEET]),
    ("the whole character, on stairs", STAIRS, &[MACHINE, AIM, FEET]),
];

pub fn cost(bench: &Bench) {
    let times = bench.in_turn(ROWS.map(|(_, ground, parts)| {
        let crowd = ANIMATED.replace("ACTORS", &ACTORS.to_string()).replace("PARTS", &parts.join("\n"));
        bench.workload(&format!("{ground}\n{crowd}"), TICKS)
    }));
    table(&["1,000 mannequins", "ns an actor", "times the first row"]);
    for ((name, ..), own) in ROWS.iter().zip(&times) {
        let ratio = Figures::paired(own, &times[0], |own, first| own.tick / first.tick);
        println!("| {name} | {} | {ratio:.2} |", Figures::of(own, |it| it.tick / ACTORS as f64));
    }
}
