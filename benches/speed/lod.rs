//! Level of detail: what posing actors less often saves, and a very large crowd.

use sinew::{Culling, Host, HostOptions, Scene};

use crate::harness::{Bench, Figures, Workload, headless, seconds, table};
use crate::peak::wait_for_peak;

const ACTORS: usize = 1000;
const TICKS: usize = 240;

/// Root motion, a masked layer, an aim and planted feet, on the mannequin.
const CHARACTER: &str = r#"
  sinew.actor(actor.name, { root_motion = true })
  actor:layer("upper", { mask = "chest", weight = 0.7 }):play("wave")
  actor:aim("look", { node = "head", joints = 2, target = vec3(0, 2, 1000) })
  require("sinew.feet")(actor)"#;

fn crowd(path: &str, each: &str, pose_every: usize) -> String {
    format!("crowd(gaits({path:?}), {ACTORS}, function(actor) actor.pose_every = {pose_every} {each} end)")
}

pub fn cost(bench: &Bench) {
    let mannequin = "assets/mannequin.glb";
    let strides = format!("{CHARACTER} actor:stride {{}} actor.desired_velocity = vec3(0, 0, 2)");
    let crowds = [
        ("two clips", "crowd.glb", ""),
        ("a layer, an aim and planted feet", mannequin, CHARACTER),
        ("the same with a stride", mannequin, &strides),
        ("a spring", mannequin, r#"actor:spring("arm", { root = "forearm_r" })"#),
    ];
    table(&["1,000 actors", "tick when posed on every tick, µs", "share of that with `pose_every = 2`", "with 8"]);
    for (name, path, each) in crowds {
        let ticks = if each.is_empty() { TICKS } else { TICKS / 5 };
        let [always, second, eighth] = bench.in_turn([1, 2, 8].map(|n| bench.workload(&crowd(path, each, n), ticks)));
        let [second, eighth] = [second, eighth].map(|times| Figures::paired(&times, &always, |a, b| a.tick / b.tick));
        println!("| {name} | {} | {second:.2} | {eighth:.2} |", Figures::of(&always, |it| it.tick / 1e3));
    }
    println!();
    large_crowd(bench);
    println!();
    extraction(bench);
}

/// 100,000 actors that walk and run a metre apart, with the camera in their midst.
fn large_crowd(bench: &Bench) {
    const TICKS: usize = 40;
    let script = |lod: &str| {
        bench.script(&format!(
            r#"
local model, side = gaits("crowd.glb"), 316
for index = 1, 100000 do
  local position = vec3(index % side - side / 2, 0, index // side - side / 2)
  sinew.actor {{ model = model, position = position }}:play("move").phase = index * 0.6180339887 % 1
end
sinew.camera.position = vec3(0, 2, 0)
{lod}"#
        ))
    };
    let crowds = [("posed on every tick", ""), ("under `sinew.lod`", "sinew.lod { { 10, 2 }, { 25, 4 }, { 60, 8 } }")];
    let paths = crowds.map(|(_, lod)| script(lod));
    let times = bench.in_turn_for(3, paths.clone().map(|path| Workload::Script { path, ticks: TICKS, threads: 2 }));
    table(&["100,000 actors on 2 threads", "tick, ms", "peak memory, MiB"]);
    for (((name, _), path), times) in crowds.iter().zip(&paths).zip(&times) {
        let peak = wait_for_peak(headless(path, 10).args(["--threads", "2"]).spawn().unwrap());
        let peak = peak.map_or(String::new(), |bytes| (bytes >> 20).to_string());
        println!("| {name} | {:.1} | {peak} |", Figures::of(times, |it| it.tick / 1e6));
    }
}

/// What `fill_scene` takes for each actor that it skins, and for each that it finds to be off screen.
fn extraction(bench: &Bench) {
    let host = Host::new(HostOptions::default()).unwrap();
    host.load(bench.script(&crowd("assets/mannequin.glb", "", 8))).unwrap();
    host.world_mut().set_interpolation(true);
    let mut scene = Scene::default();
    scene.culling = Some(Culling { clip_from_world: None, to_sun: None, has_floor: true });
    table(&["filling a scene with 1,000 mannequins", "µs for each"]);
    for (name, looks_at_z, skinned) in [("in view", 0.0, ACTORS), ("off screen", 200.0, 0)] {
        let mut world = host.world_mut();
        let camera = &mut world.camera;
        (camera.position, camera.target) = ([16.0, 2.0, 100.0].into(), [16.0, 1.0, looks_at_z].into());
        camera.placed = true;
        let frame = |_| {
            world.step(1.0 / 60.0);
            seconds(|| world.fill_scene(&mut scene, 0.5, 1.5)) * 1e6 / ACTORS as f64
        };
        println!("| {name} | {:.2} |", (0..10 * bench.rounds).map(frame).collect::<Figures>());
        assert_eq!(scene.instances.len(), skinned);
    }
}
