//! What is drawn of actors that are not posed on every tick, or that are off screen.

use sinew::glam::{DVec3, Vec3};
use sinew::scene::Instance;
use sinew::{ActorId, Culling, Lod, PlayOptions, Scene, World};

use crate::support::{checkout, lacks_gpu, project_with};

const DT: f64 = 1.0 / 60.0;

fn walkers(count: usize) -> (World, Vec<ActorId>) {
    let mut world = World::default();
    let model = world.load_model(checkout().join("assets/mannequin.glb"), &Default::default()).unwrap();
    let walker = |index: usize| {
        let actor = world.spawn(&index.to_string(), model).unwrap();
        world.play(&world.actor(actor).unwrap().base_layer(), "walk", &PlayOptions::default()).unwrap();
        actor
    };
    let actors = (0..count).map(walker).collect();
    (world, actors)
}

/// Points of the skin, as they are drawn: one for each skinning matrix of the first actor.
fn drawn(world: &World, scene: &mut Scene, between: f32) -> Vec<Vec3> {
    world.fill_scene(scene, between, 1.5);
    let Instance { model, transform, palette, .. } = &scene.instances[0];
    let joint = |(index, entry): (usize, &sinew::pose::PaletteEntry)| {
        (*transform * palette.matrix(&scene.palettes, index) * entry.inverse_bind.inverse()).translation.into()
    };
    model.palette.iter().enumerate().map(joint).collect()
}

/// How far the fastest joint moves in each frame, at two frames a tick. `pose_every` is given the tick.
fn steps(pose_every: impl Fn(usize) -> usize) -> Vec<f32> {
    let ((mut world, actors), mut scene, mut frames) = (walkers(1), Scene::default(), Vec::new());
    world.set_interpolation(true);
    for tick in 0..140 {
        world.actor_mut(actors[0]).unwrap().set_pose_every(Some(pose_every(tick))).unwrap();
        world.step(DT);
        if tick >= 20 {
            frames.extend([0.5, 1.0].map(|between| drawn(&world, &mut scene, between)));
        }
    }
    let step = |pair: &[Vec<Vec3>]| pair[0].iter().zip(&pair[1]).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max);
    frames.windows(2).map(step).collect()
}

fn range(steps: &[f32]) -> (f32, f32) {
    steps.iter().fold((f32::MAX, 0.0), |(least, most), &step| (least.min(step), most.max(step)))
}

#[test]
fn an_actor_that_is_seldom_posed_moves_in_every_frame_and_never_jumps() {
    let (least, most) = range(&steps(|_| 1));
    for n in [2, 5, 8] {
        let (slowest, fastest) = range(&steps(|_| n));
        assert!(slowest > 0.8 * least && fastest < 1.05 * most, "{n}: {slowest} to {fastest}, not {least} to {most}");
    }
}

#[test]
fn a_change_of_level_neither_stops_nor_jolts_it() {
    let (least, most) = range(&steps(|_| 1));
    for period in [1, 3, 13, 18] {
        let (slowest, fastest) = range(&steps(|tick| [8, 4, 2, 1, 2, 4][tick / period % 6]));
        assert!(
            slowest > 0.1 * least && fastest < 4.0 * most,
            "{period}: {slowest} to {fastest}, not {least} to {most}"
        );
    }
}

#[test]
fn without_interpolation_the_present_pose_is_drawn_and_read() {
    let (mut world, actors) = walkers(2);
    world.actor_mut(actors[1]).unwrap().set_pose_every(Some(8)).unwrap();
    for _ in 0..10 {
        world.step(DT);
        let mut scene = Scene::default();
        world.fill_scene(&mut scene, 1.0, 1.5);
        assert_eq!(scene.subjects[0], scene.subjects[1]);
        assert_eq!(world.pose_hash(actors[0]).unwrap(), world.pose_hash(actors[1]).unwrap());
    }
}

#[test]
fn a_restored_actor_has_skinning_matrices_at_once() {
    let (mut world, actors) = walkers(1);
    world.step(DT);
    let (saved, hash) = (world.actor(actors[0]).unwrap().save(), world.pose_hash(actors[0]).unwrap());
    world.set_lod(Lod::new([(0.0, 8)]).unwrap());
    world.spawn("another", world.actor(actors[0]).unwrap().model()).unwrap();
    world.step(DT);
    world.restore(actors[0], &saved).unwrap();
    assert_eq!(world.pose_hash(actors[0]).unwrap(), hash);
}

#[test]
fn a_crowd_takes_turns_evenly() {
    let (mut world, _) = walkers(80);
    world.set_lod(Lod::new([(0.0, 8)]).unwrap());
    let mut posed = || {
        world.step(DT);
        world.actors().filter(|actor| actor.was_posed()).count()
    };
    assert_eq!(posed(), 80);
    assert_eq!([(); 16].map(|()| posed()), [10; 16]);
}

#[test]
fn actors_off_screen_are_not_skinned_unless_they_reach_into_the_picture() {
    let (mut world, actors) = walkers(5);
    (world.camera.position, world.camera.target, world.camera.placed) = (DVec3::new(0.0, 1.0, 5.0), DVec3::Y, true);
    for (&actor, x) in actors.iter().zip([0.0, 30.0, 30.0, 30.0, -30.0]) {
        world.actor_mut(actor).unwrap().set_position(DVec3::X * x).unwrap();
    }
    world.stop(&world.actor(actors[2]).unwrap().base_layer(), 0.0).unwrap();
    world.actor_mut(actors[2]).unwrap().set("root@Transform.translation.x", -30.0).unwrap();
    world.actor_mut(actors[3]).unwrap().set_scale(DVec3::splat(60.0)).unwrap();
    world.step(DT);
    let mut scene = Scene::default();
    let mut drawn = |to_sun| {
        scene.culling = Some(Culling { clip_from_world: None, to_sun, has_floor: true });
        world.fill_scene(&mut scene, 1.0, 1.5);
        assert_eq!(scene.instances.len() + scene.culled, 5);
        Vec::from_iter(scene.instances.iter().map(|instance| instance.transform.translation.x))
    };
    assert_eq!(drawn(None), [0.0, 30.0, 30.0]);
    // The sun is so low that the last actor's shadow crosses the picture.
    assert_eq!(drawn(Some(Vec3::new(-1.0, 0.05, 0.0).normalize())), [0.0, 30.0, 30.0, -30.0]);
}

#[test]
fn culling_changes_no_pixel_and_keeps_the_shadows_of_actors_off_screen() {
    // The giant stands behind the camera, and only its shadow is in the picture.
    const GIANT: &str = r#"sinew.actor { model = "man.glb", position = vec3(-3, 0, 5), scale = 5 }"#;
    const OTHERS: &str = r#"
for _, position in ipairs { { 0, 0, 0 }, { 2, 0, 0 }, { -30, 0, 0 }, { 0, 0, 30 }, { 40, 0, -9 } } do
  sinew.actor { model = "man.glb", position = position }
end
sinew.camera.position, sinew.camera.target = vec3(0, 3, 3), vec3.zero
"#;
    // The command's screenshot is culled, and a scenario's is not.
    const SPEC: &str = r#"it("is drawn", function()
  scenario.load("main.lua")
  scenario.step(6)
  scenario.screenshot("whole", { width = 96, height = 64 })
end)"#;
    let project = project_with(OTHERS);
    let shoot = |name| project.run(&["run", "main.lua", "--seconds", "0.1", "--size", "96x64", "--screenshot", name]);
    if lacks_gpu(&shoot("no_giant.png")) {
        return;
    }
    project.write("main.lua", [OTHERS, GIANT].concat()).write("a_spec.lua", SPEC).run(&["test"]).exits(0);
    shoot("culled.png").exits(0);
    let picture = |name| image::open(project.path(name)).unwrap().into_rgb8();
    assert!(picture("culled.png") == picture("a_spec.snapshots/whole.png"));
    assert!(picture("culled.png") != picture("no_giant.png"));
}
