//! Modifiers and warps through the Rust API. `tests/specs` has their behaviour in full.

use sinew::glam::{Affine3A, DVec3};
use sinew::{
    ActorId, AimOptions, Collider, IkOptions, ModelOptions, PlayOptions, RootMotion, SpringOptions, Target,
    WarpOptions, World,
};

use crate::support::checkout;

const DT: f64 = 1.0 / 60.0;

fn crowd(count: usize) -> (World, Vec<ActorId>) {
    let mut world = World::default();
    let model = world.load_model(checkout().join("assets/mannequin.glb"), &ModelOptions::default()).unwrap();
    let spawn = |index: usize| {
        let id = world.spawn(&index.to_string(), model).unwrap();
        let actor = world.actor_mut(id).unwrap();
        actor.set_position(DVec3::X * index as f64).unwrap();
        actor.set_root_motion(Some(RootMotion::default())).unwrap();
        let base = actor.base_layer();
        world.play(&base, "walk", &PlayOptions::default().time(index as f64 * 0.37)).unwrap();
        id
    };
    let actors = (0..count).map(spawn).collect();
    (world, actors)
}

fn palettes(world: &World, actors: &[ActorId]) -> Vec<Affine3A> {
    actors.iter().flat_map(|&actor| world.palette(actor).unwrap()).collect()
}

#[test]
fn actors_that_refer_to_each_other_get_the_same_bits_on_any_number_of_threads() {
    let (mut world, actors) = crowd(140);
    let [hand, head] = ["hand_r", "head"].map(|name| world.actor(actors[0]).unwrap().node(name).unwrap());
    for (&actor, &other) in actors.iter().zip(actors.iter().rev()) {
        world.aim(actor, "look", &AimOptions::default().node("chest").target(Target::Node(other, head))).unwrap();
        world.ik(actor, "reach", &IkOptions::default().tip("hand_r").target(Target::Node(other, hand))).unwrap();
        let colliders = vec![Collider::new(other, hand, 0.3, DVec3::ZERO)];
        world.spring(actor, "sway", &SpringOptions::default().root("forearm_l").colliders(colliders)).unwrap();
    }
    let mut shared = world.clone();
    shared.set_threads(3).unwrap();
    for _ in 0..3 {
        world.step(DT);
        shared.step(DT);
    }
    assert!(palettes(&world, &actors) == palettes(&shared, &actors));
}

#[test]
fn the_palette_shows_a_modifier_from_the_tick_it_is_added_until_it_is_removed() {
    let (mut plain, actors) = crowd(2);
    (0..2).for_each(|_| plain.step(DT));
    let mut world = plain.clone();
    let mut differing = |world: &World| {
        plain.step(DT);
        [0, 1].map(|index| palettes(world, &actors[index..=index]) != palettes(&plain, &actors[index..=index]))
    };
    world.begin(DT);
    world.advance();
    world.evaluate();
    let look = world.aim(actors[1], "look", &AimOptions::default().node("head").target(DVec3::ONE * 9.0)).unwrap();
    world.finish();
    assert_eq!(differing(&world), [false, true]);
    for _ in 0..3 {
        world.step(DT);
        assert_eq!(differing(&world), [false, true]);
    }
    world.remove_modifier(look).unwrap();
    world.step(DT);
    assert_eq!(differing(&world), [false, false]);
}

#[test]
fn a_declaration_updates_what_it_is_given_or_else_nothing() {
    let (mut world, actors) = crowd(1);
    let mut ik = |options: IkOptions| world.ik(actors[0], "reach", &options).map_err(|error| error.to_string());
    assert!(ik(IkOptions::default()).unwrap_err().contains("needs a tip"));
    let id = ik(IkOptions::default().tip("hand_l").weight(0.5)).unwrap();
    assert_eq!(ik(IkOptions::default().target(DVec3::ONE)), Ok(id));
    assert!(ik(IkOptions::default().target(DVec3::NAN)).unwrap_err().contains("not finite"));
    assert!(ik(IkOptions::default().pole(Target::Node(actors[0], 9999))).unwrap_err().contains("no node 9999"));
    assert!(ik(IkOptions::default().joints(40_usize).weight(1.0)).unwrap_err().contains("joints is 40"));
    assert_eq!(world.modifier_weight(id).unwrap(), 0.5);
}

#[test]
fn a_warp_is_part_of_the_root_delta_of_an_actor_that_moves_itself() {
    let (mut world, actors) = crowd(1);
    let (hero, goal) = (actors[0], DVec3::new(1.0, 0.0, 2.0));
    world.actor_mut(hero).unwrap().set_root_motion(Some(RootMotion::default().apply(false))).unwrap();
    let walk = world.playing(&world.actor(hero).unwrap().base_layer()).unwrap().unwrap();
    world.warp(&walk, &WarpOptions::default().position(goal).window([0.0, 0.5])).unwrap();
    for _ in 0..30 {
        world.step(DT);
        let actor = world.actor_mut(hero).unwrap();
        actor.set_position(actor.position() + actor.root_delta().position).unwrap();
    }
    assert!(world.actor(hero).unwrap().position().distance(goal) < 1e-9);
}
