//! The library inside a game's loop: phases, buffers, handles, threads, and memory that is given back.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sinew::glam::{Affine3A, Quat, Vec3};
use sinew::*;

use crate::support::checkout;

const HERO: &str = r#"
local man = sinew.model("../models/man.glb")
man:clip("walk", { events = { { 0.1, "step" } } })
man:slot("lean", { default = 0.25 })
local hero = sinew.actor("hero", { model = man, root_motion = true })
hero:play("walk")
"#;

fn mannequin() -> Vec<u8> {
    std::fs::read(checkout().join("assets/mannequin.glb")).unwrap()
}

/// A host that has not loaded `scripts/main.lua` yet. That script has a walking `hero`, and then `more`.
fn unloaded(more: &str) -> (Host, Arc<MemoryFiles>) {
    let files = Arc::new(MemoryFiles::default());
    files.insert("models/man.glb", mannequin());
    files.insert("scripts/main.lua", format!("{HERO}{more}").into_bytes());
    (Host::from_files(HostOptions::default(), files.clone()).unwrap(), files)
}

pub fn walking(more: &str) -> (Host, ActorId) {
    let (host, _) = unloaded(more);
    host.load("scripts/main.lua").unwrap();
    let hero = host.world().find("hero").unwrap();
    (host, hero)
}

fn kind<T: std::fmt::Debug>(result: Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}

#[test]
fn phases_give_the_bits_of_a_whole_tick() {
    let script = r#"hero:controller {} require("sinew.feet")(hero) sinew.box("step", { position = vec3(0, 0, 1), size = vec3(2, 0.3, 1) })"#;
    let [(whole, hero), (phased, _)] = [walking(script), walking(script)];
    for _ in 0..60 {
        whole.tick().unwrap();
        phased.begin_tick(phased.dt()).unwrap();
        phased.advance_tick().unwrap();
        phased.finish_tick().unwrap();
        let [a, b] = [&whole, &phased].map(|host| {
            (host.world().pose_hash(hero).unwrap(), host.world().actor(hero).unwrap().position(), host.events().len())
        });
        assert_eq!(a, b);
    }
    assert!(whole.world().actor(hero).unwrap().position().y > 0.1);
}

#[test]
fn phases_out_of_order_are_refused_and_a_script_error_waits_for_the_last() {
    let (host, _) = walking(r#"hero:on_update(function() error("oops") end) sinew.on("ping", function() end)"#);
    assert_eq!([kind(host.advance_tick()), kind(host.finish_tick())], [ErrorKind::Misuse; 2]);
    host.begin_tick(0.1).unwrap();
    assert_eq!(
        [host.tick(), host.begin_tick(0.1), host.finish_tick(), host.restart()].map(kind),
        [ErrorKind::Misuse; 4]
    );
    assert_eq!(kind(host.reload_files(&["scripts/main.lua".into()]).outcome), ErrorKind::Misuse);
    host.emit("ping", 1).unwrap();
    host.advance_tick().unwrap();
    let error = host.finish_tick().unwrap_err();
    assert_eq!((error.kind(), error.cause(), host.phase()), (ErrorKind::Script, "oops", Phase::Idle));
}

#[test]
fn errors_have_kinds() {
    let (host, hero) = walking("");
    assert_eq!(kind(host.load("scripts/none.lua")), ErrorKind::File);
    assert_eq!(kind(host.set_key("spcae", true)), ErrorKind::UnknownName);
    assert_eq!(kind(host.set_axis("move_x", f64::NAN)), ErrorKind::Invalid);
    let mut world = host.world_mut();
    assert_eq!(kind(world.load_model_bytes("junk.glb", &b"junk"[..], &ModelOptions::default())), ErrorKind::File);
    world.remove(hero).unwrap();
    assert_eq!(kind(world.pose_hash(hero)), ErrorKind::Removed);
}

#[test]
fn a_written_pose_is_skinned_and_lasts_one_tick() {
    let (host, hero) = walking("");
    let file = host.world().actor(hero).unwrap().rig().file.clone();
    host.begin_tick(0.3).and_then(|()| host.advance_tick()).unwrap();
    host.world_mut().actor_mut(hero).unwrap().write_pose(file.skeleton.rest()).unwrap();
    host.finish_tick().unwrap();

    let (mut pose, mut matrices) =
        (vec![Transform::IDENTITY; file.nodes.len()], vec![Affine3A::ZERO; file.nodes.len()]);
    let mut palette = vec![Affine3A::ZERO; file.palette.len()];
    host.world().actor(hero).unwrap().read_pose(&mut pose).unwrap();
    host.world().actor(hero).unwrap().read_model_matrices(&mut matrices).unwrap();
    host.world().read_palette(hero, &mut palette).unwrap();
    assert_eq!(pose, file.skeleton.rest());
    for (entry, matrix) in file.palette.iter().zip(palette) {
        assert!(matrices[entry.node].abs_diff_eq(file.skeleton.rest_matrix(entry.node), 1e-5));
        assert!(matrix.abs_diff_eq(matrices[entry.node] * entry.inverse_bind, 1e-5));
    }

    host.tick().unwrap();
    let mut world = host.world_mut();
    let actor = world.actor_mut(hero).unwrap();
    actor.read_pose(&mut pose).unwrap();
    assert_ne!(pose, file.skeleton.rest());
    assert_eq!(kind(actor.read_pose(&mut pose[1..])), ErrorKind::Invalid);
    pose[3].rotation = Quat::from_xyzw(0.0, 0.0, 0.0, 0.0);
    assert!(actor.write_pose(&pose).unwrap_err().cause().contains("is not a rotation"));
}

#[test]
fn morph_weights_are_read_and_written_whole() {
    let (host, hero) = walking("");
    let mut world = host.world_mut();
    let actor = world.actor_mut(hero).unwrap();
    let file = actor.rig().file.clone();
    let node = file.nodes.iter().position(|node| !node.morph_weights.is_empty()).unwrap();
    let written: Vec<f32> = (1..=file.nodes[node].morph_weights.len()).map(|index| index as f32 / 8.0).collect();
    let mut read = vec![0.0; written.len()];
    actor.write_morph_weights(node, &written).unwrap();
    actor.read_morph_weights(node, &mut read).unwrap();
    assert_eq!(read, written);
    let path = format!("{}@Morph.{}", file.skeleton.name(node), file.mesh_of(node).unwrap().morph_names[0]);
    assert_eq!(PropertyHandle::new(&path).get(actor).unwrap(), Value::Number(0.125));
}

#[test]
fn functions_and_signals_carry_actors_and_tables() {
    let (host, _) = unloaded(
        r#"sinew.on("echo", function(data)
             local back = echo({ who = data.who, items = { 1, "two", vec3(0, 3, 0) } })
             print(back.who == hero, back.items[2], back.items[3].y)
             sinew.emit("done", back.who)
           end)
           sinew.on("loop", function() local loop = {} loop.me = loop echo(loop) end)"#,
    );
    let heard = Rc::new(RefCell::new(Vec::new()));
    let (printed, signalled) = (heard.clone(), heard.clone());
    host.on_print(move |line| printed.borrow_mut().push(Data::from(line)));
    host.on_signal(move |name, data| signalled.borrow_mut().extend([name.into(), data.clone()]));
    host.add_data_function("echo", |arguments| Ok(arguments[0].clone()));
    host.load("scripts/main.lua").unwrap();
    let hero = Data::Actor(host.world().find("hero").unwrap());
    SignalHandle::new("echo").emit(&host, Data::table([("who", hero.clone())])).unwrap();
    assert_eq!(*heard.borrow(), ["true\ttwo\t3.0".into(), "done".into(), hero]);
    assert!(host.emit("loop", Data::default()).unwrap_err().cause().contains("none may contain itself"));
}

#[test]
fn integers_are_numbers_unless_the_game_keeps_them() {
    let (host, _) = unloaded(r#"sinew.on("ask", function() sinew.emit("answer", { 2, 2.0 }) end)"#);
    let heard = Rc::new(RefCell::new(Vec::new()));
    let signalled = heard.clone();
    host.on_signal(move |_, data| signalled.borrow_mut().push(data.clone()));
    host.load("scripts/main.lua").unwrap();
    host.emit("ask", Data::default()).unwrap();
    host.keep_integers();
    host.emit("ask", Data::default()).unwrap();
    assert_eq!(*heard.borrow(), [2.0.into(), Data::Integer(2)].map(|first| Data::List(vec![first, 2.0.into()])));
}

#[test]
fn a_panic_in_the_games_function_is_a_script_error() {
    let (host, _) = unloaded("hero:on_update(function() explode() end)");
    host.add_data_function("explode", |_| std::panic::resume_unwind(Box::new("boom")));
    host.load("scripts/main.lua").unwrap();
    assert!(host.tick().unwrap_err().cause().contains("boom"));
}

#[test]
fn handles_follow_a_reload_or_fail_clearly() {
    let (host, files) = unloaded(r#"sinew.input.bind("jump", { "space" })"#);
    host.load("scripts/main.lua").unwrap();
    let (hero, mut lean, jump) = (host.world().find("hero").unwrap(), SlotHandle::new("lean"), KeyHandle::new("jump"));
    let reload = |text: String| {
        files.insert("scripts/main.lua", text.into_bytes());
        host.reload_files(&["scripts/main.lua".into()]).outcome.unwrap();
    };
    assert_eq!(lean.get(host.world().actor(hero).unwrap()), Ok(0.25));

    reload(
        HERO.replace("man:slot(", r#"sinew.input.bind("jump", { "j" }) man:slot("first", { default = 1 }) man:slot("#),
    );
    lean.set(host.world_mut().actor_mut(hero).unwrap(), Some(0.5)).unwrap();
    assert_eq!(["first", "lean"].map(|name| host.world().actor(hero).unwrap().slot(name).unwrap()), [1.0, 0.5]);
    assert_eq!(jump.keys(&host.world().input), Ok(Key::named("j").unwrap().into()));

    reload(HERO.replace("lean", "tilt"));
    assert_eq!(kind(lean.get(host.world().actor(hero).unwrap())), ErrorKind::UnknownName);
    assert_eq!(kind(jump.set(&mut host.world_mut().input, true)), ErrorKind::UnknownName);
}

#[test]
fn a_model_reloads_when_the_game_says_that_it_changed() {
    let (host, files) = unloaded("");
    host.load("scripts/main.lua").unwrap();
    let serial = || host.world().first_actor().unwrap().rig().serial();
    let first = serial();
    host.reload_files(&["models/man.glb".into()]).outcome.unwrap();
    let second = serial();
    files.insert("models/man.glb", &b"junk"[..]);
    assert_eq!(kind(host.reload_files(&["models/man.glb".into()]).outcome), ErrorKind::File);
    assert!(first != second && second == serial());
}

#[test]
fn a_skeleton_and_a_clip_are_built_in_memory_and_removed() {
    let (mut world, elbow) = (World::default(), Transform { translation: Vec3::Y, ..Transform::IDENTITY });
    assert!(world.add_skeleton("arm", [("arm", Some(0), elbow)]).unwrap_err().cause().contains("after its parent"));
    let model = world.add_skeleton("arm", [("arm", None, Transform::IDENTITY), ("elbow", Some(0), elbow)]).unwrap();
    let raised = Transform { rotation: Quat::from_rotation_z(2.0), ..Transform::IDENTITY };
    world.declare_sampled_clip(model, "swing", 1.0, &[Transform::IDENTITY, elbow, raised, elbow]).unwrap();
    let (robot, mut swing) = (world.spawn("robot", model).unwrap(), ClipHandle::new("swing"));
    let base = world.actor(robot).unwrap().base_layer();
    swing.play(&mut world, &base, &PlayOptions::default()).unwrap();
    world.step(0.5);
    let node = NodeHandle::new("elbow").index(world.actor(robot).unwrap()).unwrap();
    assert!((world.node_position(robot, node).unwrap().x + 1f64.sin()).abs() < 1e-4);
    assert_eq!(swing.is_playing(world.actor(robot).unwrap()), Ok(true));

    let clip = Arc::downgrade(&world.model(model).unwrap().clip("swing").unwrap());
    world.remove_clip(model, "swing").unwrap();
    world.step(0.1);
    assert_eq!(kind(swing.play(&mut world, &base, &PlayOptions::default())), ErrorKind::UnknownName);
    assert!(clip.upgrade().is_none());
}

#[test]
fn an_unloaded_model_is_freed() {
    let (host, hero) = walking(r#"hero:controller {} hero:hurtbox {} require("sinew.feet")(hero)"#);
    (0..20).for_each(|_| host.tick().unwrap());
    let (model, file) = host.world().actor(hero).map(|it| (it.model(), Arc::downgrade(&it.rig().file))).unwrap();
    let mut lean = SlotHandle::new("lean");
    lean.get(host.world().actor(hero).unwrap()).unwrap();
    assert_eq!(kind(host.world_mut().unload_model(model)), ErrorKind::Misuse);
    host.world_mut().remove(hero).unwrap();
    host.tick().unwrap();
    host.world_mut().unload_model(model).unwrap();
    assert!(file.upgrade().is_none());
}

fn crowd(count: usize) -> World {
    let mut world = World::default();
    let model = world.load_model_bytes("man.glb", mannequin(), &ModelOptions::default()).unwrap();
    world.declare_clip(model, "walk", ClipOptions::default().events([ClipEvent::point(0.1, "step")])).unwrap();
    for index in 0..count {
        let actor = world.spawn(&index.to_string(), model).unwrap();
        let options = PlayOptions::default().time(index as f64 / 256.0);
        world.play(&world.actor(actor).unwrap().base_layer(), "walk", &options).unwrap();
    }
    world
}

#[test]
fn the_games_threads_give_the_same_bits() {
    /// Runs the jobs on threads, but forgets the first.
    struct Careless(AtomicUsize);
    impl Jobs for Careless {
        fn run(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
            self.0.fetch_add(count, Ordering::Relaxed);
            std::thread::scope(|scope| (1..count).for_each(|index| drop(scope.spawn(move || job(index)))));
        }
    }
    let (mut alone, jobs) = (crowd(200), Arc::new(Careless(0.into())));
    let mut shared = alone.clone();
    shared.set_jobs(jobs.clone());
    let [alone, shared] = [&mut alone, &mut shared].map(|world| {
        (0..3).for_each(|_| world.step(0.05));
        world.actors().map(|actor| world.pose_hash(actor.id()).unwrap()).collect::<Vec<_>>()
    });
    assert_eq!(alone, shared);
    assert_eq!(jobs.0.load(Ordering::Relaxed), 9);
}

#[test]
fn events_and_warnings_that_nobody_takes_do_not_pile_up() {
    let (mut world, mut events) = (crowd(1), Vec::new());
    let length = world.first_actor().unwrap().declarations().clip("walk").unwrap().duration();
    for tick in 0..5000 {
        world.step(length);
        world.warn(tick.to_string());
    }
    world.drain_events(&mut events);
    let steps = events.iter().filter(|event| matches!(event.kind, EventKind::Clip(_))).count();
    let warnings = world.take_warnings();
    assert!((1024..=2048).contains(&steps) && (1024..=2048).contains(&warnings.len()), "{steps}");
    assert_eq!(warnings.last().unwrap(), "4999");
}
