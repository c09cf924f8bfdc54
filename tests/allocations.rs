//! A steady tick allocates nothing, and `clip_bytes` is what clips have allocated. This is a binary of its own, because it replaces the allocator.
#![cfg(feature = "lua")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use sinew::{ClipOptions, ClipSource, Host, HostOptions, Mirror, ModelOptions, World};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });
thread_local!(static LIVE_BYTES: Cell<isize> = const { Cell::new(0) });

/// Counts for each thread apart, so that tests can run side by side.
struct Counting;

// SAFETY: it passes everything on to the system's allocator. Growing a block comes through `alloc` too.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations in two seconds of nine actors, a group and one alone, after `each` has set them up and they have
/// settled.
fn allocations(each: &str) -> usize {
    let script = format!(
        r#"
local man = sinew.model([[{}/assets/mannequin.glb]])
man:clip("walk", {{ events = {{ {{ 0.1, "step", foot = "l" }}, {{ 0.3, 0.6, "swing" }} }} }})
man:clip("smile", {{ tracks = {{ ["Face@Morph.smile"] = {{ {{ 0, 0 }}, {{ 1, 1 }} }} }} }})
man:slot("speed", {{ default = 2, smooth = 0.2 }})
man:slot("lean", {{ {{ node = "spine", rotate = quat.axis_angle(vec3.z, 0.3) }} }})
man:blend("move", {{ by = "speed", {{ 0, "idle", sync = false }}, {{ 1.4, "walk" }}, {{ 4, "run" }} }})
for index = 1, 9 do
  local actor = sinew.actor {{ model = man, root_motion = true }}
  actor:play("move").phase = index / 9
  {each}
end"#,
        env!("CARGO_MANIFEST_DIR")
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("main.lua");
    std::fs::write(&path, script).unwrap();
    let host = Host::new(HostOptions::default()).unwrap();
    host.load(&path).unwrap();
    let run = |ticks| (0..ticks).for_each(|_| host.tick().unwrap());
    // Long enough for every buffer to have been needed once.
    run(480);
    let before = ALLOCATIONS.get();
    run(120);
    ALLOCATIONS.get() - before
}

#[test]
fn the_count_sees_a_playback_start() {
    assert!(allocations(r#"actor:on_update(function() actor:play("walk", { restart = true }) end)"#) > 0);
}

#[test]
fn blends_fades_layers_and_properties_allocate_nothing() {
    let each = r#"
  actor:play("run", { fade = 100, sync = true })
  actor:layer("upper", { mask = "chest", space = "model", weight = 0.5 }):play("wave")
  actor:layer("face", {}):play("smile")
  actor.slots.lean = 0.5"#;
    assert_eq!(allocations(each), 0);
}

#[test]
fn modifiers_and_attachments_allocate_nothing() {
    let each = r#"
  actor:ik("reach", { tip = "hand_l", target = vec3(0, 1, 9) })
  actor:ik("long", { tip = "foot_l", joints = 3, target = vec3(0, 0, 9) })
  actor:aim("look", { node = "head", joints = 3, target = vec3(5, 2, 5) })
  actor:spring("swing", { root = "forearm_r", colliders = { { node = "hips", radius = 0.2 } } })
  sinew.actor { model = man }:attach(actor:node("grip_l"))"#;
    assert_eq!(allocations(each), 0);
}

#[test]
fn feet_and_strides_allocate_nothing() {
    let each = r#"
  require("sinew.feet")(actor)
  actor:stride {}
  actor.desired_velocity, actor.desired_facing = vec3(1, 0, 2), vec3.z"#;
    assert_eq!(allocations(each), 0);
}

#[test]
fn actors_that_are_seldom_posed_allocate_nothing() {
    let each = r#"
  actor.pose_every = 4
  require("sinew.feet")(actor)
  local look = actor:aim("look", { node = "head", target = vec3(5, 2, 5) })
  actor:on_update(function() look.target, actor.slots.lean = vec3(sinew.time, 2, 50), sinew.time % 1 end)
  sinew.actor { model = man }:attach(actor:node("grip_l"))"#;
    assert_eq!(allocations(each), 0);
}

#[test]
fn motion_matching_allocates_nothing_even_to_switch() {
    // The take is so short that it is switched in every second.
    let each = r#"
  man:clip("take", { from = "walk_start", range = { 1, 1.7 } })
  man:database("roam", { "take", mirror = true })
  actor:play("roam")
  actor.desired_velocity = vec3(0, 0, 1.4)"#;
    assert_eq!(allocations(each), 0);
}

#[test]
fn handlers_and_tasks_allocate_nothing() {
    let each = r#"
  local head = actor:node("head")
  actor:on_update(function(dt)
    actor.slots.speed = sinew.input.down("w") and 4 or 2 + math.sin(sinew.time)
    actor.slots.lean = actor.slots.speed / 4
    actor.vars.distance = actor.position:length()
    actor.rotation = actor.rotation * quat.axis_angle(vec3.y, dt)
    actor:play("move", { fade = 0.2, loop = true })
  end)
  actor:on_pose(function() head.rotation = quat.identity end)
  actor:on("step", function(event) actor.vars.left = event.foot == "l" end)
  actor:task(function() while true do sinew.wait(0.1) end end)"#;
    assert_eq!(allocations(each), 0);
}

#[test]
fn a_machine_that_stays_in_its_state_allocates_nothing() {
    let each = r#"
  local function never() return false end
  require("sinew.machine")(actor, { start = "move", any = { { to = "rest", on = "tired" } }, states = {
    move = { start = "walk", { to = "rest", at_end = true, when = never }, states = {
      walk = { play = "walk", update = never, { to = "rest", on = "step", buffer = 1, during = "swing", when = never } },
    } },
    rest = {},
  } })"#;
    assert_eq!(allocations(each), 0);
}

#[test]
#[cfg(feature = "physics")]
fn a_ragdoll_at_weight_0_allocates_nothing() {
    assert_eq!(allocations("actor:ragdoll { weight = 0 }"), 0);
}

#[test]
fn reduced_clips_and_their_keyframe_slots_allocate_nothing() {
    let each = r#"
  man:clip("small", { from = "run", reduce = 0.001 })
  man:slot("key", { default = 1, { node = "head", rotate = quat.axis_angle(vec3.x, 0.3), clip = "small", time = 0.2 } })
  actor:play("small")"#;
    assert_eq!(allocations(each), 0);
}

/// A minute of a chain of twelve joints that all turn.
fn take() -> String {
    let joints =
        (1..12).map(|joint| format!("JOINT j{joint}\n{{\nOFFSET 0 0.1 0\nCHANNELS 3 Xrotation Yrotation Zrotation\n"));
    let root =
        "HIERARCHY\nROOT j0\n{\nOFFSET 0 0 0\nCHANNELS 6 Xposition Yposition Zposition Xrotation Yrotation Zrotation\n";
    let number = |frame: usize, column: usize| format!("{} ", (frame * (column + 3) % 400).abs_diff(200) as f32 / 20.0);
    let rows = (0..1800).map(|frame| String::from_iter((0..39).map(|column| number(frame, column))) + "\n");
    let (joints, ends, rows) = (String::from_iter(joints), "}\n".repeat(12), String::from_iter(rows));
    format!("{root}{joints}{ends}MOTION\nFrames: 1800\nFrame Time: 0.0333333\n{rows}")
}

#[test]
fn clip_bytes_rise_and_fall_with_what_is_allocated() {
    let folder = tempfile::tempdir().unwrap();
    let [own, other] = ["own.bvh", "other.bvh"].map(|name| folder.path().join(name));
    [&own, &other].into_iter().for_each(|path| std::fs::write(path, take()).unwrap());
    let mannequin = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/mannequin.glb");
    let mut world = World::default();
    let [chain, man] =
        [&own, std::path::Path::new(mannequin)].map(|it| world.load_model(it, &ModelOptions::default()).unwrap());
    let from_file = |path: &std::path::Path| ClipOptions::default().from(ClipSource::File(path.into(), None));
    let from = |clip: &str| ClipOptions::default().from(ClipSource::Clip(clip.into()));
    // The models' own skeletons and meshes are not counted, and nor is what is measured of them.
    let uncounted = |world: &World| LIVE_BYTES.get() - world.clip_bytes() as isize;
    let at_first = uncounted(&world);
    let mut kept = Vec::with_capacity(8);
    for (model, name, options) in [
        (chain, "Anim0", ClipOptions::default().reduce(0.01)),
        (chain, "whole", from_file(&other)),
        (chain, "cut", from("Anim0").range((1.0, 30.0)).reduce(0.001)),
        (man, "walk", ClipOptions::default().footfall_event("step")),
        (man, "run", ClipOptions::default().mirror(Mirror::Auto).reduce(0.001)),
        (man, "taken", from_file(mannequin.as_ref()).additive(Some(Default::default()))),
    ] {
        world.declare_clip(model, name, options).unwrap();
        world.model(model).unwrap().clip(name).unwrap().velocity();
        for _ in 0..2 {
            let missed = uncounted(&world) - at_first;
            assert!(
                missed.abs() < 4000 + world.clip_bytes() as isize / 100,
                "{name}: {missed} of {}",
                world.clip_bytes()
            );
            world.release_source_keys();
        }
        kept.push(world.clip_bytes());
    }
    // The whole take is there once: 1,800 frames of 51 floats, with their times and their root motion.
    let (whole, floats) = (kept[1] - kept[0], 1800 * 51 * 4);
    assert!(floats < whole && whole < floats + 1800 * 120, "{whole}");
}
