//! Ragdolls through the Rust API: seeded falls, snapshots, threads and a game's own ground.
#![cfg(feature = "physics")]

#[path = "../../benches/support/falls.rs"]
mod falls;

use sinew::glam::DVec3;
use sinew::{ActorId, FlatGround, Ground, Hit, ModelId, ModelOptions, PlayOptions, RagdollOptions, World, with_ground};

use crate::support::checkout;

const DT: f64 = 1.0 / 60.0;

fn with_mannequin() -> (World, ModelId) {
    let mut world = World::default();
    let model = world.load_model(checkout().join("assets/mannequin.glb"), &ModelOptions::default()).unwrap();
    (world, model)
}

fn faller(world: &mut World, model: ModelId, name: &str, position: DVec3) -> ActorId {
    let actor = world.spawn(name, model).unwrap();
    world.actor_mut(actor).unwrap().set_position(position).unwrap();
    let base = world.actor(actor).unwrap().base_layer();
    world.play(&base, "run", &PlayOptions::default()).unwrap();
    world.ragdoll(actor, &RagdollOptions::default()).unwrap();
    actor
}

#[test]
fn a_fall_down_stairs_holds_together_and_comes_to_rest() {
    let (world, model) = with_mannequin();
    let cast = falls::Cast { world, model, gaits: vec!["walk"], get_up: "get_up" };
    for levels in [falls::Level::of_boxes(&cast.world), falls::Level::of_meshes(&cast.world)] {
        let fall = cast.fall(&levels, 1);
        assert!(fall.energy_gain < 0.001 && fall.sinking < 0.3 && fall.seconds_to_rest < 5.0, "{fall:?}");
        assert!(fall.parting < 0.01 && fall.excess < 5.0, "{fall:?}");
        assert!(fall.entry_pop < 2.0 && fall.get_up_pop < 2.0, "{fall:?}");
    }
    assert!(cast.tracking_error() < 0.03);
    assert!(cast.shove().is_some_and(|(most, left)| most > 0.06 && left < 0.02));
}

#[test]
fn a_snapshot_and_other_threads_give_the_same_bits() {
    let (mut world, model) = with_mannequin();
    let actors = [0.0, 0.3].map(|x| faller(&mut world, model, &x.to_string(), DVec3::new(x, 3.0 * x, 0.0)));
    (0..20).for_each(|_| world.step(DT));
    let mut snapshot = world.snapshot();
    snapshot.set_threads(3).unwrap();
    let [plain, rewound] = [&mut world, &mut snapshot].map(|world| {
        (0..30).for_each(|_| world.step(DT));
        actors.map(|actor| world.pose_hash(actor).unwrap())
    });
    assert_eq!(plain, rewound);
}

/// A plane 2 m under the world's own floor.
struct Cellar;

impl Ground for Cellar {
    fn raycast(&self, from: DVec3, direction: DVec3, distance: f64) -> Option<Hit> {
        let lift = DVec3::Y * 2.0;
        FlatGround.raycast(from + lift, direction, distance).map(|hit| Hit::new(hit.point - lift, hit.normal))
    }
}

#[test]
fn it_lands_on_a_games_own_ground_and_gets_up_there() {
    let (mut world, model) = with_mannequin();
    let actor = faller(&mut world, model, "faller", DVec3::ZERO);
    with_ground(&Cellar, || {
        let rests = |_| {
            world.step(DT);
            falls::state(&world, actor).is_resting
        };
        assert!((0..300).any(rests));
        for body in &falls::state(&world, actor).bodies {
            assert!((-2.0..-1.4).contains(&body.motion.position.y), "{body:?}");
        }
        world.get_up(actor, "get_up", &PlayOptions::default()).unwrap();
    });
    assert!((world.actor(actor).unwrap().position().y + 2.0).abs() < 1e-9);
}
