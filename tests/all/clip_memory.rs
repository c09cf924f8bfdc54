//! Clips whose source keys have been freed: what still works without the file, and what reads it again.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use sinew::{
    Additive, Assets, Clip, ClipOptions, ClipSource, Files, Host, HostOptions, Mirror, ModelId, ModelOptions, World,
};

const MANNEQUIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/mannequin.glb");

/// Ten seconds of a leg that swings by this many degrees, under hips that travel.
fn take(swing: f32) -> String {
    let row = |frame: u16| {
        let time = f32::from(frame) / 30.0;
        let angle = swing * (5.0 * time).sin();
        format!("{time} 1 {} 0 {} 0 {angle} {} 0\n", time * time / 9.0, 10.0 * time, angle / 3.0)
    };
    let joints = "HIERARCHY\nROOT hips\n{\nOFFSET 0 1 0\n\
        CHANNELS 6 Xposition Yposition Zposition Xrotation Yrotation Zrotation\n\
        JOINT leg\n{\nOFFSET 0.1 0 0\nCHANNELS 3 Xrotation Yrotation Zrotation\nEnd Site\n{\nOFFSET 0 -1 0\n}\n}\n}\n";
    format!("{joints}MOTION\nFrames: 301\nFrame Time: 0.0333333\n{}", String::from_iter((0..=300).map(row)))
}

/// Serves one take as every `.bvh` file, and counts how often it is read.
#[derive(Default)]
struct Shelf {
    take: Mutex<Option<String>>,
    script: Mutex<String>,
    reads: AtomicUsize,
}

impl Shelf {
    fn new() -> Arc<Self> {
        Arc::new(Self { take: Mutex::new(Some(take(30.0))), ..Self::default() })
    }

    fn put(&self, take: Option<String>) {
        *self.take.lock().unwrap() = take;
    }

    /// The reads since the last call.
    fn reads(&self) -> usize {
        self.reads.swap(0, Ordering::Relaxed)
    }

    fn world(self: &Arc<Self>) -> (World, ModelId) {
        let mut world = World::new(Assets::new(self.clone()));
        let model = world.load_model("take.bvh", &ModelOptions::default()).unwrap();
        (world, model)
    }
}

impl Files for Shelf {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("bvh") => {
                self.reads.fetch_add(1, Ordering::Relaxed);
                Ok(self.take.lock().unwrap().as_ref().ok_or(io::ErrorKind::NotFound)?.as_bytes().into())
            }
            Some("lua") => Ok(self.script.lock().unwrap().as_bytes().into()),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

fn from(clip: &str) -> ClipOptions {
    ClipOptions::default().from(ClipSource::Clip(clip.into()))
}

fn declared(world: &mut World, model: ModelId, name: &str, options: ClipOptions) -> Arc<Clip> {
    world.declare_clip(model, name, options).unwrap();
    world.model(model).unwrap().clip(name).unwrap()
}

/// Where a node goes and how the clip travels, as text that shows every bit.
fn course(clip: &Clip, node: &str) -> String {
    let at = |step: u8| clip.duration() * f64::from(step) / 37.0;
    format!("{:?}", Vec::from_iter((0..=37).map(|it| (clip.sample(at(it), node).unwrap(), clip.travel(0.0, at(it))))))
}

#[test]
fn edits_have_the_same_bits_whether_their_source_is_as_imported_packed_or_released() {
    let edits: [fn(ClipOptions) -> ClipOptions; 3] = [
        |it| it.range((0.21, 0.77)).close_loop(true),
        |it| it.mirror(Mirror::Auto),
        |it| it.additive(Some(Additive::default().time(0.3))),
    ];
    let courses = |first: Option<ClipOptions>| {
        let mut world = World::default();
        let model = world.load_model(MANNEQUIN, &ModelOptions::default()).unwrap();
        first.into_iter().for_each(|options| world.declare_clip(model, "walk", options).unwrap());
        edits.map(|edit| {
            world.release_source_keys();
            let clip = declared(&mut world, model, "edited", edit(from("walk")));
            world.remove_clip(model, "edited").unwrap();
            course(&clip, "hand_l")
        })
    };
    let imported = courses(None);
    assert_eq!(courses(Some(ClipOptions::default().speed(1.0))), imported);
    assert_eq!(courses(Some(ClipOptions::default().reduce(0.01))), imported);
}

#[test]
fn a_reduced_clip_plays_and_travels_with_its_file_gone() {
    let shelf = Shelf::new();
    let (mut whole, model) = shelf.world();
    let exact = declared(&mut whole, model, "move", from("Anim0"));
    let (mut world, model) = shelf.world();
    let small = declared(&mut world, model, "move", from("Anim0").reduce(0.001));
    let before = world.clip_bytes();
    world.step(0.01);
    shelf.put(None);
    assert!(world.clip_bytes() * 2 < before, "{} of {before}", world.clip_bytes());

    assert!(small.moves() && small.footfalls().is_empty());
    assert_eq!(small.travel(0.0, 30.0 * small.duration()), exact.travel(0.0, 30.0 * exact.duration()));
    for time in (0..100).map(|step| f64::from(step) * 0.0997) {
        assert!(small.travel(0.0, time).position.distance(exact.travel(0.0, time).position) < 0.001);
        assert!(small.sample(time, "leg").unwrap().0.distance(exact.sample(time, "leg").unwrap().0) < 0.001);
    }
}

#[test]
fn keys_that_are_gone_or_changed_are_an_error_until_they_are_back() {
    let shelf = Shelf::new();
    let (mut world, model) = shelf.world();
    declared(&mut world, model, "move", from("Anim0").reduce(0.001));
    let expected = course(&declared(&mut world, model, "first", from("move").range((1.0, 2.0))), "leg");
    world.release_source_keys();
    for (content, why) in [(None, "can't be read again"), (Some(take(30.5)), "has changed since it was loaded")] {
        shelf.put(content);
        let cut = world.declare_clip(model, "second", from("Anim0").range((1.0, 2.0))).unwrap_err();
        for error in [cut, world.model(model).unwrap().clip("Anim0").unwrap_err()].map(|error| error.to_string()) {
            assert!(error.contains("take.bvh") && error.contains(why), "{error}");
        }
    }
    shelf.put(Some(take(30.0) + "\n"));
    assert_eq!(course(&declared(&mut world, model, "second", from("Anim0").range((1.0, 2.0))), "leg"), expected);
}

#[test]
fn a_clip_that_is_only_cut_or_mirrored_from_never_needs_its_file() {
    let shelf = Shelf::new();
    let (mut world, model) = shelf.world();
    declared(&mut world, model, "part", from("Anim0").range((1.0, 2.0)));
    world.step(0.01);
    shelf.put(None);
    assert!(world.model(model).unwrap().clip("Anim0").unwrap().moves());
    world.release_source_keys();
    declared(&mut world, model, "more", from("Anim0").range((2.0, 3.0)));
}

#[test]
fn a_save_reads_a_take_again_only_for_a_clip_that_it_changes() {
    let shelf = Shelf::new();
    let script = |cuts: &str, comment: &str| {
        *shelf.script.lock().unwrap() = format!(
            r#"-- {comment}
local model = sinew.model("rig.bvh")
for index, range in ipairs {{ {cuts} }} do
  model:clip("cut" .. index, {{ from = "take.bvh", range = range, reduce = 0.002 }})
end
sinew.actor("hero", {{ model = model, root_motion = true }}):play("cut1")"#
        );
    };
    script("{ 0, 2 }, { 2, 4 }", "");
    let host = Host::from_files(HostOptions::default(), shelf.clone()).unwrap();
    host.load("main.lua").unwrap();
    host.tick().unwrap();
    assert_eq!(shelf.reads(), 2);
    let save = || host.reload_files(&[PathBuf::from("main.lua")]).outcome;

    script("{ 0, 2 }, { 2, 4 }", "only a comment");
    save().unwrap();
    assert_eq!(shelf.reads(), 0);
    script("{ 0, 3 }, { 3, 5 }", "");
    save().unwrap();
    script("{ 0, 3.5 }, { 3, 5 }", "");
    host.tick().unwrap();
    save().unwrap();
    assert_eq!(shelf.reads(), 1);

    let held = host.world().clip_bytes();
    (0..600).for_each(|_| host.tick().unwrap());
    assert!(host.world().clip_bytes() + 10_000 < held);
    shelf.put(Some(take(10.0)));
    script("{ 0, 6 }", "");
    assert!(save().unwrap_err().to_string().contains("has changed"));
    host.reload_files(&[PathBuf::from("take.bvh")]).outcome.unwrap();
}

#[test]
fn clips_that_are_reduced_from_each_other_keep_the_first_one_s_keys() {
    let shelf = Shelf::new();
    let (mut world, model) = shelf.world();
    let expected = course(&declared(&mut world, model, "a", from("Anim0").range((0.0, 0.5))), "leg");
    for _ in 0..20 {
        declared(&mut world, model, "b", from("a").reduce(0.01));
        declared(&mut world, model, "a", from("b").reduce(0.01));
        world.release_source_keys();
    }
    let again = from("a").trim(true);
    assert_eq!(course(&declared(&mut world, model, "c", again), "leg"), expected);
}
