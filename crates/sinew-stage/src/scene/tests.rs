use glam::{DQuat, DVec3, Vec3, Vec4};
use sinew_core::animator::{ActorId, PlayOptions};
use sinew_core::asset::ModelOptions;
use sinew_core::pose::Transform;

use super::*;
use crate::{Drawing, World};

const DT: f64 = 1.0 / 60.0;

fn mannequins(count: usize) -> (World, Vec<ActorId>) {
    let mut world = World::default();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets/mannequin.glb");
    let model = world.load_model(path, &ModelOptions::default()).unwrap();
    let actors = (0..count).map(|index| world.spawn(&index.to_string(), model).unwrap()).collect();
    (world, actors)
}

fn filled(world: &World, between: f32) -> Scene {
    let mut scene = Scene::default();
    world.fill_scene(&mut scene, between, 1.5);
    scene
}

#[test]
fn palettes_made_for_a_frame_are_those_of_the_tick() {
    for count in [1, 8, 9, 11] {
        let (mut world, actors) = mannequins(count);
        for (index, &actor) in actors.iter().enumerate() {
            let base = world.actor(actor).unwrap().base_layer();
            world.play(&base, ["walk", "run", "wave"][index % 3], &PlayOptions::default()).unwrap();
        }
        world.step(0.3);
        let (ticked, remade) = (filled(&world, 1.0), filled(&world, 0.5));
        assert_eq!(ticked.subjects.len(), count);
        assert_eq!((ticked.palettes, ticked.subjects), (remade.palettes, remade.subjects));
        assert!(world.palette(actors[count - 1]).unwrap().all(|matrix| matrix.is_finite()));
    }
}

#[test]
fn actors_made_or_removed_since_the_last_tick_are_right() {
    let (mut world, actors) = mannequins(3);
    let at_rest = filled(&world, 1.0).subjects[0];
    let base = world.actor(actors[0]).unwrap().base_layer();
    world.play(&base, "run", &PlayOptions::default()).unwrap();
    world.step(0.3);
    world.remove(actors[0]).unwrap();
    let model = world.actor(actors[1]).unwrap().model();
    world.spawn("late", model).unwrap();
    assert_eq!(filled(&world, 1.0).subjects, [at_rest; 3]);
    world.advance();
    assert_eq!(filled(&world, 1.0).subjects, [at_rest; 3]);
}

#[test]
fn between_ticks_rotations_turn_rather_than_shrink_and_attachments_keep_up() {
    let (mut world, actors) = mannequins(2);
    world.set_interpolation(true);
    let root = world.actor(actors[0]).unwrap().node("root").unwrap();
    world.attach(actors[1], actors[0], root, false).unwrap();
    world.step(DT);
    let before = filled(&world, 1.0).subjects;

    world.begin(DT);
    world.advance();
    world.evaluate();
    let carrier = world.actor_mut(actors[0]).unwrap();
    carrier.set_position(DVec3::X * 4.0).unwrap();
    carrier
        .set_local(root, Transform { rotation: DQuat::from_rotation_y(3.0).as_quat(), ..Transform::IDENTITY })
        .unwrap();
    world.finish();

    assert_eq!(filled(&world, 0.0).subjects, before);
    for halfway in filled(&world, 0.5).subjects {
        assert!((halfway.centre().x - 2.0).abs() < 0.2, "{halfway:?}");
        assert!((halfway.half_size().z / before[0].half_size().x - 1.0).abs() < 0.1, "{halfway:?}");
    }
}

#[test]
fn hiding_an_actor_hides_what_it_carries() {
    let (mut world, actors) = mannequins(3);
    world.attach(actors[1], actors[0], 0, false).unwrap();
    world.attach(actors[2], actors[1], 0, false).unwrap();
    world.step(DT);
    let drawn_without = |hidden| {
        let mut world = world.clone();
        world.actor_mut(hidden).unwrap().set_visible(false);
        filled(&world, 1.0).instances.len()
    };
    assert_eq!([actors[0], actors[1], actors[2]].map(drawn_without), [0, 1, 2]);
}

#[test]
fn properties_drawings_and_ghosts_reach_the_scene() {
    let (mut world, actors) = mannequins(3);
    world.actor_mut(actors[0]).unwrap().set("Face@Morph.smile", 0.5).unwrap();
    world.actor_mut(actors[2]).unwrap().set_visible(false);
    world.set_box("step", DVec3::ZERO, DVec3::ONE, DQuat::IDENTITY).unwrap();
    world.step(DT);
    world.draw(Drawing::Line { from: Vec3::ZERO, to: Vec3::Y, color: Vec4::splat(0.5) }).unwrap();
    world.draw(Drawing::Skeleton { actor: actors[0], rest: false }).unwrap();
    let mut scene = filled(&world, 1.0);
    assert_eq!(scene.instances.len(), 2);
    let morphed = |instance| scene.parts.iter().any(|part| part.instance == instance && part.morph_weights.is_some());
    assert_eq!([0, 1].map(morphed), [true, false]);
    assert!(scene.lines[0].color.abs_diff_eq(Vec3::splat(0.214).extend(0.5), 1e-3));
    for role in [ShapeRole::Terrain, ShapeRole::Overlay] {
        assert!(scene.shapes.iter().any(|shape| shape.role == role));
    }
    world.add_ghost(&mut scene, actors[2], Vec4::ONE).unwrap();
    assert_eq!((scene.instances.len(), scene.subjects.len()), (3, 2));
}

#[test]
fn the_camera_frames_actors_of_any_size_until_it_is_placed() {
    for (scale, follow) in [(0.01, false), (100.0, false), (0.01, true), (100.0, true)] {
        let (mut world, actors) = mannequins(1);
        world.actor_mut(actors[0]).unwrap().set_scale(DVec3::splat(scale)).unwrap();
        world.actor_mut(actors[0]).unwrap().set_position(DVec3::X * 30.0 * scale).unwrap();
        world.follow_actor(follow.then_some(actors[0]));
        world.step(DT);
        let scene = filled(&world, 1.0);
        let (camera, bounds) = (scene.camera, scene.bounds());
        let height_in_picture = |corner: Vec3| {
            let seen = camera.axes().transpose() * (corner - camera.position);
            (seen.y / seen.z / camera.slope()).abs()
        };
        assert!((0.6..1.0).contains(&bounds.corners().map(height_in_picture).fold(0.0, f32::max)));
        world.camera.placed = true;
        assert_eq!(filled(&world, 1.0).camera.position, world.camera.position.as_vec3());
    }
}

#[test]
fn a_framing_camera_settles_rather_than_sways_with_a_clip() {
    let (mut world, actors) = mannequins(1);
    let base = world.actor(actors[0]).unwrap().base_layer();
    world.play(&base, "wave", &PlayOptions::default()).unwrap();
    let mut scene = Scene::default();
    let mut cameras = Vec::new();
    for _ in 0..600 {
        world.step(DT);
        world.fill_scene(&mut scene, 1.0, 1.5);
        cameras.push(scene.camera.position);
    }
    assert!(cameras[400..].iter().all(|position| position.distance(cameras[400]) < 1e-3));
}

#[test]
fn an_actor_is_left_out_while_the_ground_pushes_the_camera_into_it() {
    let (mut world, actors) = mannequins(1);
    (world.camera.position, world.camera.placed) = (DVec3::new(0.0, 1.0, -4.0), true);
    world.follow_actor(Some(actors[0]));
    for (name, centre, size, shows) in [
        ("wall", DVec3::new(0.0, 3.0, -0.8), DVec3::new(9.0, 6.0, 1.0), true),
        ("ceiling", DVec3::Y * 2.5, DVec3::new(9.0, 1.0, 9.0), false),
    ] {
        world.set_box(name, centre, size, DQuat::IDENTITY).unwrap();
        world.step(DT);
        let mut scene = filled(&world, 1.0);
        assert_eq!(!scene.parts.is_empty(), shows, "{name}");
        scene.show_followed_actor();
        assert!(!scene.parts.is_empty());
    }
}
