//! A game's own ground and character movement.

use std::cell::Cell;

use sinew::glam::{DQuat, DVec3};
use sinew::*;

use crate::guest::walking;

/// Ground that answers only rays, is borrowed, and can't be shared among threads.
struct Rays<'a> {
    level: &'a World,
    asked: &'a Cell<usize>,
}

impl Ground for Rays<'_> {
    fn raycast(&self, from: DVec3, direction: DVec3, distance: f64) -> Option<Hit> {
        self.asked.update(|asked| asked + 1);
        self.level.raycast(from, direction, distance)
    }

    fn support_frame(&self, support: SupportId) -> Option<(DVec3, DQuat)> {
        self.level.ground.support_frame(support)
    }
}

/// A deck at y = -2, with a step of 0.2 m from z = 1, and a wall at z = 3.
fn level() -> World {
    let mut level = World::default();
    level.ground.set_floor(false);
    for (name, centre, size) in [
        ("deck", [0.0, -2.5, 0.0], [20.0, 1.0, 20.0]),
        ("step", [0.0, -1.9, 3.0], [20.0, 0.2, 4.0]),
        ("wall", [0.0, 0.0, 3.5], [20.0, 8.0, 1.0]),
    ] {
        level.set_box(name, centre.into(), size.into(), DQuat::IDENTITY).unwrap();
    }
    level
}

fn run(host: &Host, level: &World, ticks: usize) {
    let asked = Cell::new(0);
    with_ground(&Rays { level, asked: &asked }, || (0..ticks).for_each(|_| host.tick().unwrap()));
    assert!(asked.get() > 0);
}

#[test]
fn a_controller_falls_climbs_and_stops_on_the_games_ground() {
    let (host, hero) = walking(
        r#"local body = hero:controller { radius = 0.3 }
           require("sinew.feet")(hero)
           hero:on_update(function()
             hero.vars.floor = sinew.raycast(hero.position + vec3(0, 1, 0), vec3(0, -1, 0)).y
             hero.vars.gap = select(3, sinew.sweep(vec3(0, 0, 0), vec3(0, 0, 9), 0.5)).distance
             hero.vars.touches = #sinew.overlap(vec3(0, 0, 2.9), 0.2)
             hero.vars.grounded = body.grounded
           end)
           sinew.on("jump", function() body:jump(3) end)"#,
    );
    let level = level();
    run(&host, &level, 180);
    let position = host.world().actor(hero).unwrap().position();
    assert!((position.y + 1.8).abs() < 1e-6 && (position.z - 2.7).abs() < 0.01, "{position}");
    let var = |name| host.world().actor(hero).unwrap().var(name).clone();
    let [floor, gap, touches] = ["floor", "gap", "touches"].map(|name| var(name).numbers().unwrap().x);
    assert!((floor + 1.8).abs() < 1e-6 && (gap - 2.5).abs() < 1e-6 && touches == 1.0, "{floor} {gap} {touches}");
    assert_eq!(var("grounded"), true.into());

    host.emit("jump", Data::default()).unwrap();
    run(&host, &level, 18);
    let top = host.world().actor(hero).unwrap().position().y + 1.8;
    assert!((top - 9.0 / (2.0 * 9.81)).abs() < 0.01 && var("grounded") == false.into(), "{top}");
    run(&host, &level, 25);
    assert_eq!(var("grounded"), true.into());
    assert_eq!(host.world().raycast(DVec3::Y, DVec3::NEG_Y, 9.0).unwrap().point.y, 0.0);
}

#[test]
fn a_controller_rides_the_games_platform() {
    let (host, hero) = walking(r#"hero:play("idle") hero.position = vec3(0, -2, 0) hero:controller {}"#);
    let mut level = level();
    for tick in 0..=30 {
        let centre = DVec3::new(0.0, -2.5, 0.0) + DVec3::new(0.02, 0.01, 0.0) * f64::from(tick);
        level.set_box("deck", centre, DVec3::new(20.0, 1.0, 20.0), DQuat::IDENTITY).unwrap();
        run(&host, &level, 1);
    }
    let world = host.world();
    let actor = world.actor(hero).unwrap();
    assert!(actor.position().distance(DVec3::new(0.6, -1.7, 0.0)) < 0.02, "{}", actor.position());
    assert!(actor.controller().unwrap().velocity().length() < 0.05);
}

#[test]
fn feet_meet_the_games_ground_as_they_meet_boxes() {
    let feet = r#"require("sinew.feet")(hero)"#;
    let (own, hero) =
        walking(&format!(r#"{feet} sinew.box("kerb", {{ position = vec3(1, 0, 0), size = vec3(2, 0.2, 9) }})"#));
    let [(lent, _), (flat, _)] = [walking(feet), walking(feet)];
    (0..30).for_each(|_| own.tick().and_then(|()| flat.tick()).unwrap());
    run(&lent, &own.world(), 30);
    let [own, lent, flat] = [own, lent, flat].map(|host| host.world().pose_hash(hero).unwrap());
    assert!(own == lent && own != flat);
}

#[test]
fn the_game_moves_a_controller_between_phases() {
    let (host, hero) = walking("hero:controller {}");
    for _ in 0..60 {
        host.begin_tick(host.dt()).and_then(|()| host.advance_tick()).unwrap();
        let mut world = host.world_mut();
        let step = world.character_move(hero).unwrap();
        let moved = CharacterMoved::standing((step.position + step.travel / 2.0).with_y(-5.0), DVec3::Y);
        world.complete_character_move(hero, moved).unwrap();
        assert_eq!(world.complete_character_move(hero, moved).unwrap_err().kind(), ErrorKind::Misuse);
        drop(world);
        host.finish_tick().unwrap();
    }
    let world = host.world();
    let actor = world.actor(hero).unwrap();
    assert!(actor.position().distance(DVec3::new(0.0, -5.0, 0.7)) < 0.01, "{}", actor.position());
    assert!(actor.controller().unwrap().is_grounded() && world.character_move(hero).is_none());
}

/// Drops crates with sides of 0.5 m at these places and velocities, and runs until they lie still.
#[cfg(feature = "physics")]
fn drop_crates(level: &World, starts: &[([f64; 3], [f64; 3])]) -> World {
    let mut world = World::default();
    for (index, &(centre, velocity)) in starts.iter().enumerate() {
        world.set_box(&index.to_string(), centre.into(), DVec3::splat(0.5), DQuat::IDENTITY).unwrap();
        let id = world.ground.find_block(&index.to_string()).unwrap();
        world.ground.edit_block(id, |block| (block.mass, block.velocity) = (Some(5.0), velocity.into())).unwrap();
    }
    settle(&mut world, level);
    world
}

#[cfg(feature = "physics")]
fn settle(world: &mut World, level: &World) {
    with_ground(&Rays { level, asked: &Cell::new(0) }, || (0..300).for_each(|_| world.step(1.0 / 60.0)));
    assert!(
        world.ground.blocks().all(|block| block.velocity == DVec3::ZERO),
        "{:?}",
        Vec::from_iter(world.ground.blocks())
    );
}

#[test]
#[cfg(feature = "physics")]
fn crates_land_stack_stop_and_tip_on_the_games_ground() {
    let mut level = level();
    level.set_box("table", DVec3::new(-6.0, -1.5, -3.0), DVec3::new(2.0, 1.0, 2.0), DQuat::IDENTITY).unwrap();
    let still = [0.0; 3];
    let starts = [
        ([0.0, 1.0, 0.0], still),
        ([0.0, 2.0, 0.0], still),
        ([2.0, 9.0, 0.0], [0.0, -40.0, 0.0]),
        ([4.0, -1.5, 1.5], [0.0, 0.0, 12.0]),
        ([-5.1, -0.7, -3.5], still),
        ([-4.9, -0.7, -2.5], still),
        ([6.0, -1.75, -8.0], [0.0, 0.0, 5.0]),
    ];
    let mut world = drop_crates(&level, &starts);
    let centres = Vec::from_iter(world.ground.blocks().map(|block| block.centre));
    for (centre, height) in centres.iter().zip([-1.75, -1.25, -1.75, -1.55, -0.75, -1.75, -1.75]) {
        assert!((centre.y - height).abs() < 0.02, "{centres:?}");
    }
    assert!(centres[3].z < 2.76, "{centres:?}");
    // With a friction of 0.5 it slides for 2.5 m, unless it trips.
    assert!((centres[6].z + 5.45).abs() < 0.2, "{centres:?}");

    level.remove_box("table");
    settle(&mut world, &level);
    assert!((world.ground.blocks().nth(4).unwrap().centre.y + 1.75).abs() < 0.02);
}

#[test]
#[cfg(feature = "physics")]
fn a_tumbling_crate_comes_to_rest_on_the_games_slope() {
    let (mut level, tilt) = (World::default(), exact::from_axis_angle(DVec3::new(0.6, 0.0, 0.8), 0.3));
    level.ground.set_floor(false);
    level.set_box("ramp", tilt * DVec3::NEG_Y, DVec3::new(40.0, 2.0, 40.0), tilt).unwrap();
    let world = drop_crates(&level, &[([0.0, 3.0, 0.0], [2.0, 0.0, 1.0])]);
    let centre = world.ground.blocks().next().unwrap().centre;
    assert!((centre.dot(tilt * DVec3::Y) - 0.25).abs() < 0.01, "{centre}");
}
