//! The library as a game uses it.

use std::io;
use std::path::Path;
use std::sync::Arc;

use sinew::{Files, Host, HostOptions, Value};

use crate::support::checkout;

const SCRIPT: &str = r#"
local hero = sinew.actor("hero", { model = require("paths").model })
hero:on_update(function()
  hero.vars.presses = (hero.vars.presses or 0) + (sinew.input.pressed("space") and 1 or 0)
  hero.vars.stick = sinew.input.axis("move_x")
end)
sinew.on("hit", function(damage) hero.vars.health = armour(10 - damage) end)
"#;

/// Files that are nowhere on the disk under these names.
struct Archive;

impl Files for Archive {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        match path.file_name().and_then(|name| name.to_str()) {
            Some("main.lua") => Ok(SCRIPT.as_bytes().into()),
            Some("paths.lua") => Ok(b"return { model = 'models/hero.glb' }"[..].into()),
            Some("hero.glb") => std::fs::read(checkout().join("assets/mannequin.glb")).map(Arc::from),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

fn game() -> Host {
    let host = Host::from_files(HostOptions::default(), Arc::new(Archive)).unwrap();
    host.add_function("armour", |arguments| match arguments {
        [Value::Number(health)] => Ok((health + 1.0).into()),
        _ => Err(sinew::Error::new("armour takes a number")),
    });
    host.load("archive/main.lua").unwrap();
    host
}

fn var(host: &Host, name: &str) -> Value {
    let world = host.world();
    world.actor(world.find("hero").unwrap()).unwrap().var(name).clone()
}

#[test]
fn a_script_from_an_archive_sees_the_keys_and_axes_that_it_is_given() {
    let host = game();
    host.set_axis("move_x", -0.5).unwrap();
    for down in [true, true, false, true] {
        host.set_key("space", down).unwrap();
        host.tick().unwrap();
    }
    assert_eq!((var(&host, "presses"), var(&host, "stick")), (2.0.into(), (-0.5).into()));

    assert!((host.world().time() - 4.0 * host.dt()).abs() < 1e-12);
    assert!(host.set_key("spcae", true).unwrap_err().cause().contains("\"space\""));
    assert!(host.set_axis("move_z", 1.0).is_err());
    assert!(host.set_axis("move_x", f64::NAN).is_err());
}

#[test]
fn a_signal_from_the_host_runs_its_handlers_at_once() {
    let host = game();
    host.emit("hit", 4).unwrap();
    assert_eq!(var(&host, "health"), 7.0.into());
    assert_eq!(host.emit("hit", true).unwrap_err().line(), Some(7));
}

#[test]
fn a_restart_forgets_that_the_script_quit() {
    let project = crate::support::project_with("sinew.on('leave', sinew.quit)");
    let host = Host::new(HostOptions::default()).unwrap();
    host.load(project.path("main.lua")).unwrap();
    host.emit("leave", 3).unwrap();
    assert_eq!(host.exit_code(), Some(3));
    host.restart().unwrap();
    assert_eq!(host.exit_code(), None);
}

#[test]
fn the_largest_limits_are_no_limits() {
    let options = HostOptions::default().watchdog(true).time_limit(std::time::Duration::MAX);
    let host = Host::new(options.heap_limit(usize::MAX).joint_limit(usize::MAX).seed(7).threads(2)).unwrap();
    host.load(checkout().join("scripts/examples/crossfade.lua")).unwrap();
    host.tick().unwrap();
}

fn lone_actor() -> (sinew::World, sinew::ModelId, sinew::ActorId) {
    let mut world = sinew::World::default();
    let model = world.load_model(checkout().join("assets/mannequin.glb"), &Default::default()).unwrap();
    let hero = world.spawn("hero", model).unwrap();
    (world, model, hero)
}

#[test]
fn an_actor_shows_a_change_of_its_model_at_once() {
    let (mut world, model, hero) = lone_actor();
    world.declare_slot(model, "lean", sinew::SlotOptions::default().default_value(0.5)).unwrap();
    assert_eq!(world.actor(hero).unwrap().slot("lean").unwrap(), 0.5);

    let arm = world.load_prop(checkout().join("assets/mannequin.glb"), "hand_l", &Default::default()).unwrap();
    world.set_model(hero, arm).unwrap();
    assert!(world.actor(hero).unwrap().node("head").is_err());
}

#[test]
fn places_that_are_not_finite_are_refused() {
    use sinew::glam::{DQuat, DVec3};
    let (mut world, _, hero) = lone_actor();
    assert!(world.set_box("step", DVec3::NAN, DVec3::ONE, DQuat::IDENTITY).is_err());
    let actor = world.actor_mut(hero).unwrap();
    assert!(actor.set_position(DVec3::NAN).is_err());
    assert!(actor.set_scale(DVec3::INFINITY).is_err());
    assert!(actor.set_rotation(DQuat::IDENTITY * 0.0).is_err());
    actor.set_rotation(DQuat::IDENTITY * 2.0).unwrap();
    assert_eq!((actor.position(), actor.rotation()), (DVec3::ZERO, DQuat::IDENTITY));
}

#[test]
fn a_component_is_read_by_its_fields_names() {
    struct Declared {
        glow: f32,
        rate: f32,
    }
    struct Read {
        rate: f32,
        glow: f32,
    }
    sinew::animatable!(Declared { glow, rate });
    sinew::animatable!(Read { rate, glow });

    let (mut world, model, hero) = lone_actor();
    world.declare_component(model, "Lamp", &Declared { glow: 1.0, rate: 2.0 }).unwrap();
    let mut read = Read { rate: 0.0, glow: 0.0 };
    world.actor(hero).unwrap().read_component("Lamp", &mut read).unwrap();
    assert_eq!((read.glow, read.rate), (1.0, 2.0));
}

#[test]
fn modifiers_run_however_often_a_tick_is_evaluated() {
    let (mut world, _, hero) = lone_actor();
    let handle = sinew::glam::DVec3::new(0.3, 1.3, 0.3);
    world.ik(hero, "reach", &sinew::IkOptions::default().tip("hand_l").target(handle)).unwrap();
    world.evaluate();
    world.step(1.0 / 60.0);
    let hand = world.actor(hero).unwrap().node("hand_l").unwrap();
    assert!(world.node_matrix(hero, hand).unwrap().translation.distance(handle) < 1e-4);
}
