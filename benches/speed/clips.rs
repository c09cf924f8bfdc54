//! What clips take in memory, and what `reduce` saves and costs.
//!
//! - `SINEW_BENCH_CAPTURE`: a glob of takes on one skeleton, in centimetres, in place of generated capture.
//! - `SINEW_BENCH_CLIPS_PEER`: a program that has compressed those takes. Given the numbers of actors and of ticks, it
//!   samples a pose for each actor on each tick, and prints a tick's `median_ns=N` and its `bytes=N`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use sinew::{Clip, ClipOptions, ClipSource, ModelId, ModelOptions, PlayOptions, RootMotion, World};
use sinew_core::asset::ClipLibrary;
use sinew_core::pose::{Kernels, Pose};

use crate::harness::{Bench, Figures, MOCAP_SECONDS, seconds, table};

const BOUNDS: [Option<f64>; 4] = [None, Some(0.0001), Some(0.001), Some(0.005)];
const ACTORS: usize = 1000;
const TICKS: usize = 100;

fn reduced(bound: Option<f64>) -> ClipOptions {
    bound.map_or_else(ClipOptions::default, |bound| ClipOptions::default().reduce(bound))
}

fn within(bound: Option<f64>) -> String {
    bound.map_or(String::new(), |bound| format!(", within {:.2} mm", bound * 1e3))
}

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
    let describe = |file: &str, name: &str, bound: Option<f64>| {
        let mut world = World::default();
        let model = world.load_model(bench.path(file), &ModelOptions::default()).unwrap();
        let time = seconds(|| world.declare_clip(model, name, reduced(bound)).unwrap()) * 1e3;
        let clip = world.model(model).unwrap().clip(name).unwrap();
        clip.velocity();
        format!("{} | {time:.1}", clip.bytes())
    };
    table(&["clip", "bytes, with its root motion", "to declare, ms", "1,000 actors playing it, µs"]);
    for name in ["walk", "run"] {
        for &bound in &BOUNDS[..2] {
            println!("| {name}{} | {} | |", within(bound), describe("crowd.glb", name, bound));
        }
    }
    for (bound, times) in BOUNDS.into_iter().zip(bench.in_turn(playing)) {
        let (memory, tick) = (describe("generated.glb", "mocap", bound), Figures::of(&times, |it| it.tick / 1e3));
        println!("| {MOCAP_SECONDS} s of capture{} | {memory} | {tick} |", within(bound));
    }
}

/// A world whose model is the first take's skeleton, with a clip for each take.
struct Takes {
    world: World,
    model: ModelId,
    clips: Vec<Arc<Clip>>,
}

impl Takes {
    fn load(paths: &[PathBuf], scale: f64, bound: Option<f64>) -> Self {
        let mut world = World::default();
        let model = world.load_model(&paths[0], &ModelOptions::default().scale(scale)).unwrap();
        let declare = |(index, path): (usize, &PathBuf)| {
            let name = format!("take{index}");
            world.declare_clip(model, &name, reduced(bound).from(ClipSource::File(path.clone(), None))).unwrap();
            world.model(model).unwrap().clip(&name).unwrap()
        };
        let clips = paths.iter().enumerate().map(declare).collect();
        world.step(1.0 / 60.0);
        Self { world, model, clips }
    }

    /// `clip_bytes` once every take has been played with root motion, and with planted feet if asked.
    fn bytes_when_played(&mut self, plants_feet: bool) -> usize {
        for clip in &self.clips {
            let actor = self.world.spawn(&format!("{} {plants_feet}", clip.name), self.model).unwrap();
            self.world.actor_mut(actor).unwrap().set_root_motion(Some(RootMotion::default())).unwrap();
            if plants_feet {
                self.world.plant(actor, &Default::default()).unwrap();
            }
            let layer = self.world.actor(actor).unwrap().base_layer();
            self.world.play(&layer, &clip.name, &PlayOptions::default()).unwrap();
        }
        (0..3).for_each(|_| self.world.step(1.0 / 60.0));
        self.world.clip_bytes()
    }

    /// The median nanoseconds to sample a pose. The actors share out the takes, and each plays on from a phase of its own.
    fn sampling(&self) -> f64 {
        let start = |(actor, clip): (usize, &Arc<Clip>)| {
            (clip.clone(), (actor as f64 * 0.618_033_988_7 % 1.0 * clip.duration()) as f32, clip.duration() as f32)
        };
        let mut actors = Vec::from_iter((0..ACTORS).zip(self.clips.iter().cycle()).map(start));
        let (kernels, mut pose) = (Kernels::detect(), Pose::default());
        let mut tick = || {
            for (clip, time, duration) in &mut actors {
                *time += 1.0 / 60.0;
                *time -= if time > duration { *duration } else { 0.0 };
                clip.sample_pose(kernels, *time, &mut pose);
                std::hint::black_box(&pose);
            }
        };
        Figures::from_iter((0..TICKS).map(|_| seconds(&mut tick))).quantile(0.5) * 1e9 / ACTORS as f64
    }
}

/// The peer's nanoseconds for a pose, and its bytes.
fn run_peer(peer: &Path) -> [f64; 2] {
    let output = Command::new(peer).args([ACTORS, TICKS].map(|count| count.to_string())).output();
    let text = String::from_utf8(output.expect("SINEW_BENCH_CLIPS_PEER is a program").stdout).unwrap();
    let figure = |name| text.split_whitespace().find_map(|word| word.strip_prefix(name)?.parse::<f64>().ok());
    let [tick, bytes] = ["median_ns=", "bytes="].map(|name| figure(name).expect("the peer prints median_ns=N bytes=N"));
    [tick / ACTORS as f64, bytes]
}

pub fn takes(bench: &Bench) {
    let (paths, scale) = match std::env::var_os("SINEW_BENCH_CAPTURE") {
        Some(pattern) => (World::default().assets().find(pattern.as_ref()).unwrap(), 0.01),
        None => (vec![bench.path("generated.glb")], 1.0),
    };
    let peer = std::env::var_os("SINEW_BENCH_CLIPS_PEER").map(PathBuf::from);
    let title = format!("{} takes", paths.len());
    let bytes = ["clip_bytes", "played with root motion", "and with planted feet"];
    let times = ["to load, ms", "a pose, ns", "the peer's, ns", "times its speed", "to change a take, ms"];
    table(&[&[&*title][..], &bytes, &times].concat());
    for bound in [None, Some(0.00015), Some(0.001)] {
        let mut takes = None;
        let loading = seconds(|| takes = Some(Takes::load(&paths, scale, bound))) * 1e3;
        let mut takes = takes.unwrap();
        let bytes = [takes.world.clip_bytes(), takes.bytes_when_played(false), takes.bytes_when_played(true)];
        let round = |_| (takes.sampling(), peer.as_deref().map(|peer| run_peer(peer)[0]));
        let rounds = Vec::from_iter((0..bench.rounds).map(round));
        let ours = Figures::from_iter(rounds.iter().map(|&(ours, _)| ours));
        let theirs = Figures::from_iter(rounds.iter().filter_map(|&(_, theirs)| theirs));
        let speed = Figures::from_iter(rounds.iter().filter_map(|&(ours, theirs)| Some(theirs? / ours)));
        // The last take's keys have been released, so a new cut reads its file again.
        let last = takes.clips.last().unwrap();
        let cut = ClipOptions::default().range((0.5, last.duration()));
        let change = seconds(|| takes.world.declare_clip(takes.model, &last.name, cut).unwrap()) * 1e3;
        let bytes = bytes.map(|bytes| bytes.to_string()).join(" | ");
        println!("| Sinew{} | {bytes} | {loading:.0} | {ours} | {theirs} | {speed:.2} | {change:.0} |", within(bound));
    }
    if let Some(peer) = peer {
        println!("| the peer | {} | | | | | | | |", run_peer(&peer)[1]);
    }
}
