//! Motion matching: building a database, running a course with it, its search, and a crowd.
//!
//! - `SINEW_BENCH_CAPTURE`: a glob of capture, in place of the mannequin's own clips.
//! - `SINEW_BENCH_CHARACTER`: a humanoid to retarget that to, in place of the mannequin.

mod course;
mod search;

use std::path::PathBuf;

use course::{DT, Watch};
use sinew::text::lua_string;
use sinew::{Assets, Looping, ModelId, ModelOptions, PlayOptions, RootMotion, World};
use sinew::{ClipOptions, ClipSource, DatabaseEntry, DatabaseOptions, FeatureWeights, Mirror};

use crate::harness::{Bench, Figures, seconds, table};

const OWN_CLIPS: [&str; 15] = [
    "idle",
    "walk",
    "run",
    "walk_back",
    "jog_back",
    "strafe_left",
    "jog_left",
    "turn_left",
    "walk_start",
    "walk_stop",
    "run_start",
    "run_stop",
    "spin_left",
    "walk_pivot",
    "run_pivot",
];

struct Set {
    character: PathBuf,
    capture: Option<PathBuf>,
}

impl Set {
    fn new(bench: &Bench) -> Self {
        let setting = |name| std::env::var_os(name).map(|path| std::path::absolute(path).unwrap());
        let character = setting("SINEW_BENCH_CHARACTER").unwrap_or_else(|| bench.path("assets/mannequin.glb"));
        Self { character, capture: setting("SINEW_BENCH_CAPTURE") }
    }

    fn options(&self) -> DatabaseOptions {
        let options = DatabaseOptions::default().mirror(Mirror::Auto);
        match &self.capture {
            Some(capture) => options.files(capture),
            None => options.entries(OWN_CLIPS.map(DatabaseEntry::clip)),
        }
    }

    /// A world with the character, and nothing cached.
    fn load(&self) -> (World, ModelId) {
        let mut world = World::default();
        let model = world.load_model(&self.character, &ModelOptions::default()).unwrap();
        (world, model)
    }

    /// Declares each take as a clip of its own, whose name starts with `prefix`. Returns the names and lengths.
    fn declare_takes(&self, world: &mut World, model: ModelId, prefix: &str, cut: f64) -> Vec<(String, f64)> {
        let sources = match &self.capture {
            Some(capture) => {
                let paths = sinew::asset::ClipLibrary::find(&Assets::default(), capture).unwrap();
                Vec::from_iter(paths.into_iter().map(|path| ClipSource::File(path, None)))
            }
            None => OWN_CLIPS.map(|name| ClipSource::Clip(name.to_owned())).to_vec(),
        };
        let declare = |(index, source): (usize, ClipSource)| {
            let name = format!("{prefix} {index}");
            world.declare_clip(model, &name, ClipOptions::default().from(source)).unwrap();
            let duration = world.model(model).unwrap().clip(&name).unwrap().duration();
            world.declare_clip(model, &name, ClipOptions::default().range((cut, duration))).unwrap();
            (name, duration - cut)
        };
        sources.into_iter().enumerate().map(declare).collect()
    }
}

pub fn building(bench: &Bench) {
    let set = Set::new(bench);
    let (mut world, model) = set.load();
    let declare = |world: &mut World, model, options: DatabaseOptions| {
        let time = seconds(|| world.declare_database(model, "roam", options).unwrap());
        (time, world.model(model).unwrap().databases().next().unwrap().frame_count())
    };
    table(&["a mirrored database", "frames", "ms", "µs a frame"]);
    let row = |name: &str, (time, frames): (f64, usize)| {
        println!("| {name} | {frames} | {:.1} | {:.2} |", time * 1e3, time * 1e6 / frames as f64);
        time
    };
    row("from its files: reading, retargeting, mirroring and indexing", declare(&mut world, model, set.options()));
    world.reset_model(model).unwrap();
    row("unchanged, as in a reload", declare(&mut world, model, set.options()));
    row(
        "with another weight",
        declare(&mut world, model, set.options().weights(FeatureWeights::default().facing(2.0))),
    );
    let [once, tenfold] = [1, 10].map(|copies| {
        // Each copy is cut a little differently, so that none comes from a cache.
        let (mut world, model) = set.load();
        let copy =
            |copy: usize| set.declare_takes(&mut world, model, &format!("copy {copy}"), 0.001 * (copy + 1) as f64);
        let entries = Vec::from_iter((0..copies).flat_map(copy).map(|(name, _)| DatabaseEntry::clip(&name)));
        let options = DatabaseOptions::default().entries(entries).mirror(Mirror::Auto);
        row(
            &format!("from {copies} times the clips, which are retargeted already"),
            declare(&mut world, model, options),
        )
    });
    println!("\nten times the frames take {:.1} times as long", tenfold / once);
}

pub fn playing(bench: &Bench) {
    let set = Set::new(bench);
    let (mut world, model) = set.load();
    world.declare_database(model, "roam", set.options()).unwrap();
    let mut takes = Watch::default();
    for (name, duration) in set.declare_takes(&mut world, model, "take", 0.0) {
        let id = world.spawn("performer", model).unwrap();
        world.actor_mut(id).unwrap().set_root_motion(Some(RootMotion::default())).unwrap();
        world
            .play(&world.actor(id).unwrap().base_layer(), &name, &PlayOptions::default().looping(Looping::Once))
            .unwrap();
        takes.restart();
        for _ in 0..(duration / DT) as usize {
            world.step(DT);
            takes.follow(&world, id);
        }
        world.remove(id).unwrap();
    }
    let run = course::run(&mut world, model, 600.0, 1.0, true);
    table(&[&[""], &Watch::HEADINGS[..]].concat());
    println!("| the clips, played as they are | {} |", takes.columns());
    println!("| ten minutes of the course, with feet | {} |", run.watch.columns());
    println!("\nworst miss of a new velocity after 1 s: {:.1}%", 100.0 * run.miss);
    println!(
        "longest with no step when meant to move: {:.2} s; last step after a stop: {:.2} s",
        run.stuck[0], run.stuck[1]
    );
    println!("a second: {:.1} searches, {:.1} switches", run.queries.len() as f64 / 600.0, run.switches as f64 / 600.0);
    search::compare(bench, world.model(model).unwrap().databases().next().unwrap(), &run.queries);
}

/// Each actor changes its mind every three seconds, and stops one time in five.
const CROWD: &str = r#"
local actors = {}
for index = 1, 1000 do
  actors[index] = sinew.actor { model = model, position = vec3(index % 32, 0, index // 32) }
  actors[index]:play("roam")
end
local function steer(actor)
  local heading, speed = math.random() * 2 * math.pi, math.random() < 0.2 and 0 or 0.8 + 2.7 * math.random()
  actor.desired_velocity = vec3(math.sin(heading), 0, math.cos(heading)) * speed
end
for _, actor in ipairs(actors) do steer(actor) end
sinew.on_update(function()
  for index = 1 + sinew.tick % 180, #actors, 180 do steer(actors[index]) end
end)"#;

pub fn crowd(bench: &Bench) {
    let set = Set::new(bench);
    let clips = match &set.capture {
        Some(capture) => format!("files = {}", lua_string(&capture.to_string_lossy())),
        None => OWN_CLIPS.map(lua_string).join(", "),
    };
    let matched = format!(
        "local model = sinew.model({})\nmodel:database('roam', {{ mirror = true, {clips} }}){CROWD}",
        lua_string(&set.character.to_string_lossy())
    );
    let [plain, matched] =
        bench.in_turn([bench.workload(&crate::crowd::plain(1000), 400), bench.workload(&matched, 400)]);
    table(&["1,000 actors", "tick, µs", "times the two-clip crowd", "99th percentile over median"]);
    for (name, times) in [("the two-clip crowd", &plain), ("matched, with their strides and feet", &matched)] {
        let (ratio, spread) =
            (Figures::paired(times, &plain, |a, b| a.tick / b.tick), Figures::of(times, |it| it.p99 / it.tick));
        println!("| {name} | {} | {ratio:.2} | {spread:.2} |", Figures::of(times, |it| it.tick / 1e3));
    }
}
