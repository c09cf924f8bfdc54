//! What planted feet and a stride add to a mannequin that blends two clips.

use crate::harness::{Bench, Figures, table};

const ACTORS: usize = 1000;

const FEET: &str = r#"require("sinew.feet")(actor)"#;
const STRIDE: &str = "actor:stride {} actor.desired_velocity, actor.desired_facing = vec3(2, 0, 2), vec3.z";
/// Sixty steps that span the crowd, in ridges of three.
pub const STAIRS: &str = r#"
for step = 0, 59 do
  local height = 0.1 * (1 + step % 3)
  sinew.box("step " .. step, { position = vec3(16, height / 2, 0.7 * step), size = vec3(40, height, 0.7) })
end"#;

/// The name, the ground, and what is run for every `actor`.
const ROWS: [(&str, &str, &str); 4] = [
    ("no feet", "", ""),
    ("feet, on the plane", "", FEET),
    ("feet, on stairs", STAIRS, FEET),
    ("a stride with its feet, on the plane", "", STRIDE),
];

pub fn cost(bench: &Bench) {
    let times = bench.in_turn(ROWS.map(|(_, ground, code)| {
        let each = format!("function(actor)\nsinew.actor(actor.name, {{ root_motion = true }})\n{code}\nend");
        bench.workload(&format!("{ground}\ncrowd(gaits('assets/mannequin.glb'), {ACTORS}, {each})"), 100)
    }));
    table(&["1,000 mannequins, on two clips with root motion", "ns an actor", "added, as a share of no feet"]);
    for ((name, ..), own) in ROWS.iter().zip(&times) {
        let added = Figures::paired(own, &times[0], |with, none| with.tick / none.tick - 1.0);
        println!("| {name} | {} | {added:.2} |", Figures::of(own, |it| it.tick / ACTORS as f64));
    }
}
