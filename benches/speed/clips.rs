//! What clips take in memory, and what `reduce` saves and costs.

use sinew::{ClipOptions, ModelOptions, World};

use crate::harness::{Bench, Figures, MOCAP_SECONDS, seconds, table};

const BOUNDS: [Option<f32>; 4] = [None, Some(0.0001), Some(0.001), Some(0.005)];

pub fn bytes_and_time(bench: &Bench) {
    let playing = BOUNDS.map(|bound| {
        let reduce = bound.map_or("nil".to_owned(), |bound| bound.to_string());
        let body = format!(
            r#"
local model = sinew.model("generated.glb")
model:clip("move", {{ from = "mocap", reduce = {reduce} }})
crowd(model, 1000)"#
        );
        bench.workload(&body, 200)
    });
    let describe = |file: &str, name: &str, bound: Option<f32>| {
        let mut world = World::default();
        let model = world.load_model(bench.path(file), &ModelOptions::default()).unwrap();
        let options = bound.map_or_else(ClipOptions::default, |bound| ClipOptions::default().reduce(bound));
        let time = seconds(|| world.declare_clip(model, name, options).unwrap()) * 1e3;
        let clip = world.model(model).unwrap().clip(name).unwrap();
        format!("{} | {} | {time:.1}", clip.bytes(), clip.source_bytes())
    };
    table(&["clip", "bytes played", "bytes of source keys", "to declare, ms", "1,000 actors playing it, µs"]);
    for name in ["walk", "run"] {
        println!("| {name} | {} | |", describe("crowd.glb", name, None));
    }
    for (bound, times) in BOUNDS.into_iter().zip(bench.in_turn(playing)) {
        let within = bound.map_or(String::new(), |bound| format!(", within {:.1} mm", bound * 1e3));
        let (memory, tick) = (describe("generated.glb", "mocap", bound), Figures::of(&times, |it| it.tick / 1e3));
        println!("| {MOCAP_SECONDS} s of capture{within} | {memory} | {tick} |");
    }
}
