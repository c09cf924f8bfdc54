//! Motion matching from a folder of capture, from Rust and through `sinew inspect`.

use std::fmt::Write;
use std::sync::Arc;

use sinew::glam::{DVec3, EulerRot};
use sinew::{DatabaseOptions, FeatureWeights, Mirror, ModelOptions, PlayOptions, World};

use crate::support::{Project, checkout};

/// A clip of the mannequin as a take in centimetres, with no root bone. It starts on a frame with no rotations, far from
/// the rest, and is performed facing `heading`.
#[allow(clippy::disallowed_methods, reason = "the take need not have the same bits everywhere")]
fn take(name: &str, rate: f64, heading: f32) -> String {
    let mut world = World::default();
    let model = world.load_model(checkout().join("assets/mannequin.glb"), &ModelOptions::default()).unwrap();
    let (rig, clip) = (world.model(model).unwrap().rig.clone(), world.model(model).unwrap().clip(name).unwrap());
    let (skeleton, turn) = (rig.skeleton(), sinew::glam::Quat::from_rotation_y(heading));
    let (mut text, mut nodes) = ("HIERARCHY\n".to_owned(), Vec::new());
    let mut stack = vec![Some(skeleton.find("hips").unwrap())];
    while let Some(next) = stack.pop() {
        let Some(node) = next else {
            text += "}\n";
            continue;
        };
        let [x, y, z] = (skeleton.rest()[node].translation * 100.0).to_array();
        let (kind, channels) =
            if nodes.is_empty() { ("ROOT", "6 Xposition Yposition Zposition") } else { ("JOINT", "3") };
        let name = skeleton.name(node);
        writeln!(text, "{kind} {name} {{\nOFFSET {x} {y} {z}\nCHANNELS {channels} Yrotation Xrotation Zrotation")
            .unwrap();
        nodes.push(node);
        stack.push(None);
        stack.extend(skeleton.children(node).iter().filter(|_| !name.starts_with("hand")).map(|&child| Some(child)));
    }
    let frames = (clip.duration() * rate) as usize;
    writeln!(
        text,
        "MOTION\nFrames: {}\nFrame Time: {}\n200 95 0{}",
        frames + 1,
        1.0 / rate,
        " 0".repeat(3 * nodes.len())
    )
    .unwrap();
    for time in (0..frames).map(|frame| frame as f64 / rate) {
        let sample = |node: usize| clip.sample(time, skeleton.name(node)).unwrap();
        let [x, y, z] = (turn.mul_vec3(sample(nodes[0]).0) * 100.0).to_array();
        write!(text, "{x} {y} {z}").unwrap();
        for &node in &nodes {
            let above = if node == nodes[0] { turn } else { sample(skeleton.parent(node).unwrap()).1.inverse() };
            let (y, x, z) = (above * sample(node).1).to_euler(EulerRot::YXZ);
            write!(text, " {} {} {}", y.to_degrees(), x.to_degrees(), z.to_degrees()).unwrap();
        }
        text += "\n";
    }
    text
}

fn capture() -> Project {
    let project = Project::new();
    for (name, rate, heading) in [("walk_start", 120.0, 2.0), ("walk_stop", 30.0, -1.0), ("walk_pivot", 50.0, 0.3)] {
        project.write(&format!("mocap/day {rate}/{name}.BVH"), take(name, rate, heading));
    }
    project
}

#[test]
fn short_takes_at_any_rate_and_heading_drive_an_actor_and_are_built_once() {
    let (project, mut world) = (capture(), World::default());
    let model = world.load_model(checkout().join("assets/mannequin.glb"), &ModelOptions::default()).unwrap();
    let options = DatabaseOptions::default().files(project.path("mocap/*/*.bvh")).mirror(Mirror::Auto);
    world.declare_database(model, "roam", options.clone()).unwrap();
    let database = |world: &World| world.model(model).unwrap().databases().next().unwrap().clone();
    let first = database(&world);
    assert_eq!(Vec::from_iter(first.clip_names()), ["day 120/walk_start", "day 30/walk_stop", "day 50/walk_pivot"]);

    let hero = world.spawn("hero", model).unwrap();
    let roam = world.play(&world.actor(hero).unwrap().base_layer(), "roam", &PlayOptions::default()).unwrap();
    for velocity in [DVec3::X * 1.4, DVec3::X * -1.2, DVec3::ZERO] {
        world.actor_mut(hero).unwrap().set_desired_velocity(velocity).unwrap();
        for tick in 1..=180 {
            world.step(1.0 / 60.0);
            let actor = world.actor(hero).unwrap();
            let at = |node| world.node_matrix(hero, actor.node(node).unwrap()).unwrap().translation;
            assert!((at("hips") - actor.position()).with_y(0.0).length() < 0.25);
            if tick >= 60 {
                assert!(actor.velocity().distance(velocity) < 0.01);
            }
            if tick >= 120 {
                let left = (at("left_upper_leg") - at("right_upper_leg")).normalize();
                assert!(left.dot(actor.rotation() * DVec3::X) > 0.9, "the body faces as the actor does");
            }
        }
    }
    let candidates = world.playback(&roam).unwrap().0.matcher().unwrap().candidates(3);
    assert!(
        candidates.is_sorted_by_key(|it| it.frame.cost) && candidates.iter().filter(|it| it.is_chosen).count() == 1
    );

    world.reset_model(model).unwrap();
    world.declare_database(model, "roam", options.weights(FeatureWeights::default().facing(2.0))).unwrap();
    // The three takes and their mirrored copies. The standing clip that follows them is made with each index.
    for (old, new) in first.clips()[..6].iter().zip(&database(&world).clips()[..6]) {
        assert!(Arc::ptr_eq(&old.animation, &new.animation), "{} was built again", old.name());
    }
}

/// The worst pop of an actor that walks on these files for ten seconds.
fn worst_pop(project: &Project, files: &str) -> f64 {
    let mut world = World::default();
    let model = world.load_model(checkout().join("assets/mannequin.glb"), &ModelOptions::default()).unwrap();
    world.declare_database(model, "roam", DatabaseOptions::default().files(project.path(files))).unwrap();
    let hero = world.spawn("hero", model).unwrap();
    world.play(&world.actor(hero).unwrap().base_layer(), "roam", &PlayOptions::default()).unwrap();
    world.actor_mut(hero).unwrap().set_desired_velocity(DVec3::Z * 1.4).unwrap();
    let mut meter = sinew::world::PopMeter::default();
    let pop = |_| {
        world.step(1.0 / 60.0);
        meter.follow(&world, world.actor(hero).unwrap(), 1.0 / 60.0)
    };
    (0..600).filter_map(pop).fold(0.0, |worst, pop| pop.speed.max(worst))
}

#[test]
fn a_glitch_is_never_played_and_a_take_that_does_not_fit_is_left_out() {
    let (project, clean) = (Project::new(), take("walk_start", 120.0, 0.0));
    let mut lines: Vec<String> = clean.lines().map(str::to_owned).collect();
    let end = lines.len();
    for line in &mut lines[end - 26..end - 24] {
        let (x, rest) = line.split_once(' ').unwrap();
        *line = format!("{} {rest}", x.parse::<f32>().unwrap() + 8.0);
    }
    project.write("clean/walk.bvh", clean);
    project.write("noisy/walk.bvh", lines.join("\n"));
    project.write(
        "noisy/ball.bvh",
        "HIERARCHY\nROOT ball {\nOFFSET 0 0 0\nCHANNELS 1 Xposition\nEnd Site {\nOFFSET 0 1 0\n}\n}\n\
         MOTION\nFrames: 2\nFrame Time: 1\n0\n5\n",
    );
    let (clean, noisy) = (worst_pop(&project, "clean"), worst_pop(&project, "noisy"));
    assert!(noisy < 1.5 * clean && noisy < 6.0, "{clean} {noisy}");
}

#[test]
fn inspect_tells_the_speeds_and_turns_of_a_set() {
    let project = capture();
    let text = project.run(&["inspect", "--coverage", "mocap/**/*.bvh"]).exits(0).stdout;
    assert!(text.starts_with("3 clips, with 6.") && text.contains("multiplied by 0.01,"), "{text}");
    let json = project.run(&["inspect", "--coverage", "--json", "mocap/day 50", "mocap/day 30"]).exits(0).stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let bands = json["bands"].as_array().unwrap();
    let total =
        |table: &str, column: usize| bands.iter().map(|band| band[table][column].as_f64().unwrap()).sum::<f64>();
    assert_eq!((bands.len(), json["stops"].as_u64()), (3, Some(1)), "{json}");
    assert!(total("turns", 0) > 0.5 && total("turns", 4) == 0.0 && total("directions", 0) > 2.0, "{json}");
}
