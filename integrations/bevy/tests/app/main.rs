//! Runs scripts in a real Bevy app, on scenes that Bevy's own glTF loader made.

#[path = "../../example/src/game.rs"]
mod example;
mod support;

// The example names the `bevy` crate, which would bring in the renderer. This stands in for the part that it uses.
extern crate self as bevy;
mod prelude {
    pub use {bevy_app::prelude::*, bevy_asset::prelude::*, bevy_ecs::prelude::*, bevy_math::prelude::*};
    pub use {bevy_transform::prelude::*, bevy_world_serialization::prelude::*};
}

use std::fmt::Write;
use std::time::Duration;

use bevy_app::PostUpdate;
use bevy_camera::visibility::Visibility;
use bevy_ecs::prelude::*;
use bevy_gltf::GltfPlugin;
use bevy_gltf::convert_coordinates::GltfConvertCoordinates;
use bevy_input::ButtonInput;
use bevy_input::keyboard::KeyCode;
use bevy_math::{Quat, Vec3};
use bevy_time::TimeUpdateStrategy;
use bevy_transform::prelude::*;
use sinew::glam::DVec3;
use sinew::{Data, Ground, Hit, Value};
use sinew_bevy::prelude::*;
use support::Game;

const WALKER: &str = "scripts/walker.lua";

fn game() -> Game {
    Game::new(GltfPlugin::default())
}

fn position(game: &Game, entity: Entity) -> Vec3 {
    game.get::<GlobalTransform>(entity).translation()
}

/// Writes the hashes to the file that `SINEW_HASHES` names, for `.ci/engines` to compare.
#[test]
fn a_replay_shows_in_bevys_bones_and_morphs() {
    let mut game = game();
    let animator = SinewAnimator::new("scripts/proof.lua").recording("scripts/proof.rec").actor("hero");
    let hero = game.spawn(Vec3::ZERO, animator);
    let partner = game.spawn(Vec3::new(2.0, 0.0, 1.0), SinewAnimator::sharing(hero, "partner"));
    game.listen::<SinewSound>();
    game.until_ticked(hero);
    let (mut hashes, mut gap, mut widest_blink) = (String::new(), 0.0f64, 0.0f32);
    for tick in 1..=240 {
        for (entity, name) in [(hero, "hero"), (partner, "partner")] {
            let (hash, blink) = game.sinew(|sinew| {
                let (host, actor) = sinew.actor(entity).unwrap();
                let world = host.world();
                (world.pose_hash(actor).unwrap(), world.actor(actor).unwrap().get("Face@Morph.blink").unwrap())
            });
            writeln!(hashes, "{tick} {name} {hash:016x}").unwrap();
            assert_eq!(game.morphs(entity)[1], blink.numbers().unwrap().x as f32);
            (gap, widest_blink) = (gap.max(game.bone_gap(entity)), widest_blink.max(game.morphs(entity)[1]));
        }
        game.frames(1);
    }
    println!("the worst bone is {:.4} mm off", gap * 1000.0);
    assert!(gap < 1e-4 && widest_blink > 0.99 && position(&game, hero).length() > 2.0, "{}", game.log.text());
    assert_eq!(game.part::<Visibility>(hero, "Torch"), Visibility::Hidden);
    assert_eq!(game.heard::<SinewSound>()[0].path, "sounds/step.wav");
    if let Some(path) = std::env::var_os("SINEW_HASHES") {
        std::fs::write(path, hashes).unwrap();
    }
}

/// A level that lives in the ECS: boxes, as their lowest and highest corners.
#[derive(Component)]
struct Solid([f64; 3], [f64; 3]);

struct Level<'a, 'w, 's>(&'a Query<'w, 's, &'static Solid>);

impl Ground for Level<'_, '_, '_> {
    fn raycast(&self, from: DVec3, direction: DVec3, distance: f64) -> Option<Hit> {
        let direction = direction.try_normalize()?;
        let entry = |Solid(low, high): &Solid| {
            let [low, high] = [low, high].map(|corner| (DVec3::from(*corner) - from) / direction);
            let (near, far) = (low.min(high), low.max(high).min_element());
            let (along, axis) = (near.max_element(), DVec3::AXES[near.max_position()]);
            (0.0..=distance.min(far)).contains(&along).then(|| (along, -axis * direction.signum()))
        };
        let (along, normal) = self.0.iter().filter_map(entry).min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Hit::new(from + direction * along, normal))
    }
}

#[test]
fn controllers_and_feet_meet_the_games_ground() {
    let mut game = game();
    let tick = |mut sinew: Sinew, solids: Query<&'static Solid>| sinew.tick_on(|_| Level(&solids));
    game.app.add_systems(PostUpdate, tick.in_set(SinewSystems::Tick));
    game.app.world_mut().spawn_batch([
        Solid([-20.0, 0.0, -20.0], [20.0, 1.0, 20.0]),
        Solid([-5.0, 1.0, 1.0], [5.0, 1.17, 5.0]),
        Solid([-5.0, 1.0, 1.5], [5.0, 1.34, 5.0]),
        Solid([-5.0, 1.0, 3.5], [5.0, 3.0, 5.0]),
        Solid([7.05, 1.0, -0.5], [7.5, 1.1, 0.5]),
    ]);
    let hero = game.spawn(Vec3::Y, SinewAnimator::new(WALKER));
    game.sinew(|sinew| sinew.set_slot(hero, "speed", 1.4));
    game.until_ticked(hero);
    game.frames(200);
    let at = position(&game, hero);
    assert!((at.y - 1.34).abs() < 0.01 && (3.0..3.3).contains(&at.z), "{at}");

    game.sinew(|sinew| sinew.set_slot(hero, "speed", None));
    game.frames(60);
    game.app.world_mut().get_mut::<Transform>(hero).unwrap().translation = Vec3::new(7.0, 1.5, 0.0);
    game.frames(100);
    let [left, right] = ["foot_l", "foot_r"].map(|foot| game.part::<GlobalTransform>(hero, foot).translation().y);
    assert!((left - 1.18).abs() < 0.02 && (right - 1.08).abs() < 0.02, "{left} {right}");
}

#[test]
fn messages_input_and_functions_pass_between_script_and_game() {
    let mut game = game();
    let [hero, other] = [0.0, 2.0].map(|x| game.spawn(Vec3::X * x, SinewAnimator::new(WALKER).forward_input(x == 0.0)));
    game.listen::<SinewSignal>();
    game.listen::<SinewEvent>();
    game.listen::<SinewStateChanged>();
    game.listen::<SinewPlaybackEnded>();
    game.until_ticked(hero);
    game.sinew(|sinew| {
        sinew.emit(hero, "greet", Data::table([("number", 21.into()), ("place", Value::Vec3(DVec3::Y).into())]));
        sinew.set_slot(other, "speed", 1.4);
    });
    game.frames(70);
    let [reply] = game.heard::<SinewSignal>() else { panic!("{}", game.log.text()) };
    let expected = Data::table([("twice", 42.into()), ("list", Data::List(vec![Value::Vec3(DVec3::Y).into()]))]);
    assert_eq!((reply.entity, &reply.data), (hero, &expected));
    let states = game.heard::<SinewStateChanged>().iter().filter(|change| change.entity == hero);
    assert_eq!(Vec::from_iter(states.map(|change| &change.to)), ["move", "nod", "move"]);
    assert!(game.heard::<SinewPlaybackEnded>().iter().any(|ended| (&*ended.clip, ended.reason) == ("nod", "finished")));
    let step = &game.heard::<SinewEvent>()[0];
    assert!(step.entity == other && step.name == "step" && step.data.get("foot").is_some());
    assert!(game.log.text().contains("INFO sinew: hello from Lua"));

    game.app.world_mut().resource_mut::<ButtonInput<KeyCode>>().press(KeyCode::Space);
    game.frames(15);
    assert!(position(&game, hero).y > 0.3 && position(&game, other).y.abs() < 1e-3);
}

#[test]
fn characters_that_share_a_world_hit_each_other() {
    let mut game = game();
    let hero = game.spawn(Vec3::X * 5.0, SinewAnimator::new("scripts/duel.lua").actor("hero"));
    let dummy = game.spawn(Vec3::new(5.0, 0.0, 0.6), SinewAnimator::sharing(hero, "dummy"));
    game.listen::<SinewHit>();
    game.until_ticked(hero);
    game.frames(60);
    let [hit] = game.heard::<SinewHit>() else { panic!("{}", game.log.text()) };
    assert_eq!((hit.entity, hit.victim, hit.point.x.round()), (hero, Some(dummy), 5.0));
}

#[test]
fn a_turned_scene_under_a_body_under_a_scaled_parent_walks_forwards() {
    let convert_coordinates = GltfConvertCoordinates { rotate_scene_entity: true, rotate_meshes: true };
    let mut game = Game::new(GltfPlugin { convert_coordinates, ..Default::default() });
    let (scene, world) = (game.scene("mannequin.glb"), game.app.world_mut());
    let parent =
        world.spawn(Transform::from_rotation(Quat::from_xyzw(0.0, 0.6, 0.0, 0.8)).with_scale(Vec3::splat(2.0))).id();
    let animator = SinewAnimator::new(WALKER).interpolate(false);
    let body = world.spawn((animator, Transform::from_xyz(0.0, 0.9, 0.0), ChildOf(parent))).id();
    world.spawn((scene, Transform::from_xyz(0.0, -0.9, 0.0), ChildOf(body)));
    game.sinew(|sinew| sinew.set_slot(body, "speed", 1.4));
    game.until_ticked(body);
    game.frames(59);
    let local = game.get::<Transform>(body);
    assert!(local.translation.abs_diff_eq(Vec3::new(0.0, 0.9, -1.4), 0.02), "{local:?}");
    assert!(local.scale.abs_diff_eq(Vec3::ONE, 1e-5) && game.bone_gap(body) < 1e-4);
}

#[test]
fn frames_between_ticks_move_evenly() {
    let mut game = game();
    let hero = game.spawn(Vec3::ZERO, SinewAnimator::new(WALKER));
    game.app.world_mut().get_mut::<SinewAnimator>(hero).unwrap().interpolate = true;
    game.app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f64(1.0 / 144.0)));
    game.sinew(|sinew| sinew.set_slot(hero, "speed", 1.4));
    game.until_ticked(hero);
    game.frames(10);
    for _ in 0..20 {
        let before = position(&game, hero);
        game.app.world_mut().get_mut::<Transform>(hero).unwrap().translation.x += 0.01;
        game.frames(1);
        let moved = position(&game, hero) - before;
        assert!(moved.abs_diff_eq(Vec3::new(0.01, 0.0, 1.4 / 144.0), 1e-3), "{moved}");
    }
}

#[test]
fn a_save_reaches_every_copy_of_a_script() {
    let mut game = game();
    let walkers = [0.0, 2.0].map(|x| game.spawn(Vec3::X * x, SinewAnimator::new(WALKER)));
    game.listen::<SinewReloaded>();
    game.until_ticked(walkers[0]);
    let path = game.assets.path().join(WALKER);
    let source = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, source.clone() + "\nthis is not Lua").unwrap();
    game.until("an error", |game| game.log.text().matches("the last good version runs on").count() == 2);
    assert_eq!(game.morphs(walkers[0])[0], 0.25);
    std::fs::write(&path, source.replace("0.25", "0.75")).unwrap();
    game.until("the edit", |game| walkers.iter().all(|&walker| game.morphs(walker)[0] == 0.75));
    assert_eq!(game.heard::<SinewReloaded>().len(), 2);
}

#[test]
fn each_mistake_is_logged_once_with_its_cause() {
    let mut game = game();
    for animator in [
        SinewAnimator::new("scripts/missing.lua"),
        SinewAnimator::new("../outside.lua"),
        SinewAnimator::new("scripts/duel.lua"),
        SinewAnimator::new(WALKER).actor("hreo"),
        SinewAnimator::new(WALKER).hz(0.0),
    ] {
        game.spawn(Vec3::ZERO, animator);
    }
    let (scenes, world) = (["sword.glb", "missing.glb"].map(|model| game.scene(model)), game.app.world_mut());
    world.spawn_batch(scenes.map(|scene| (scene, SinewAnimator::new(WALKER))));
    let bare = world.spawn_empty().id();
    world.spawn(SinewAnimator::new(WALKER));
    game.spawn(Vec3::ZERO, SinewAnimator::sharing(bare, "hero"));
    let hero = game.spawn(Vec3::ZERO, SinewAnimator::new(WALKER));
    game.until_ticked(hero);
    game.until("the other scenes", |game| {
        ["same file", "failed to load"].iter().all(|text| game.log.text().contains(text))
    });
    for _ in 0..3 {
        game.sinew(|sinew| {
            sinew.set_slot(hero, "sped", 1.0);
            sinew.emit(hero, "fail", Data::default());
        });
        game.frames(2);
    }
    let log = game.log.text();
    #[rustfmt::skip]
    let causes = [
        "can't read the script", "outside the game's assets", "several actors (hero, dummy)", "did you mean \"hero\"",
        "the tick rate must be", "must use the same file", "its scene failed to load", "no WorldAssetRoot", "runs no script",
        "did you mean \"speed\"", "walker.lua:28: the handler failed",
    ];
    for cause in causes {
        assert_eq!(log.matches(cause).count(), if cause == causes[0] { 2 } else { 1 }, "{cause}\n{log}");
    }
}

#[test]
fn the_example_walks_up_its_floor_and_cheers() {
    let mut game = game();
    let assets = game.assets.path();
    std::fs::write(assets.join("hero.lua"), include_str!("../../example/assets/hero.lua")).unwrap();
    std::fs::copy(assets.join("models/mannequin.glb"), assets.join("mannequin.glb")).unwrap();
    example::plugin(&mut game.app);
    game.frames(1);
    let world = game.app.world_mut();
    let hero = world.query_filtered::<Entity, With<SinewAnimator>>().single(world).unwrap();
    game.until_ticked(hero);
    game.app.world_mut().resource_mut::<ButtonInput<KeyCode>>().press(KeyCode::KeyD);
    game.frames(400);
    let at = position(&game, hero);
    assert!(at.x > 8.0 && at.dot(*example::FLOOR.up()).abs() < 0.01, "{at}");
    assert_eq!(game.morphs(hero)[0], 1.0, "{}", game.log.text());
}
