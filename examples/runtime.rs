//! The runtime with no Lua and no GPU: a blend space, root motion, events, and a clip that animates the game's own
//! structs.
//!
//! `cargo run --example runtime --no-default-features`

use sinew::glam::Vec3;
use sinew::{
    BlendBy, BlendChild, BlendOptions, ClipEvent, ClipOptions, EventKind, ModelId, ModelOptions, PlayOptions,
    RootMotion, SlotOptions, Track, TrackInterpolation, World,
};

#[derive(Debug, Default)]
struct Lantern {
    lit: bool,
    flame: Flame,
}

#[derive(Debug, Default)]
struct Flame {
    tint: Vec3,
    height: f32,
}

sinew::animatable!(Lantern { lit, flame });
sinew::animatable!(Flame { tint, height });

fn load(world: &mut World) -> sinew::Result<ModelId> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/mannequin.glb");
    let model = world.load_model(path, &ModelOptions::default())?;

    for (clip, left, right) in [("walk", 0.1, 0.6), ("run", 0.07, 0.42)] {
        let steps = [ClipEvent::point(left, "left step"), ClipEvent::point(right, "right step")];
        world.declare_clip(model, clip, ClipOptions::default().events(steps))?;
    }
    world.declare_slot(model, "speed", SlotOptions::default().smooth(0.2))?;
    let gaits = [BlendChild::at(0.0, "idle"), BlendChild::at(1.4, "walk"), BlendChild::at(4.0, "run")];
    world.declare_blend(model, "move", BlendOptions::default().by(BlendBy::Line("speed".into())).children(gaits))?;

    world.declare_component(model, "Lantern", &Lantern::default())?;
    let tracks = [
        Track::new("@Lantern.lit", TrackInterpolation::Step, [(0.0, false), (0.5, true)]),
        Track::new("@Lantern.flame.height", TrackInterpolation::CatmullRom, [(0.5, 0.0), (1.0, 0.3), (2.0, 0.2)]),
        Track::new("@Lantern.flame.tint", TrackInterpolation::Linear, [(0.5, Vec3::X), (2.0, Vec3::ONE)]),
    ];
    world.declare_clip(model, "kindle", ClipOptions::default().tracks(tracks).looping(sinew::Looping::Once))?;
    Ok(model)
}

fn main() -> sinew::Result<()> {
    let mut world = World::default();
    let model = load(&mut world)?;

    let hero = world.spawn("hero", model)?;
    let actor = world.actor_mut(hero)?;
    actor.set_root_motion(Some(RootMotion::default()))?;
    let (base, effects, head) = (actor.base_layer(), actor.add_layer("effects"), actor.node("head")?);
    world.play(&base, "move", &PlayOptions::default())?;
    world.play(&effects, "kindle", &PlayOptions::default())?;

    let (mut events, mut lantern) = (Vec::new(), Lantern::default());
    for tick in 1..=120 {
        world.actor_mut(hero)?.set_slot("speed", Some(if tick <= 60 { 1.4 } else { 4.0 }))?;
        world.step(1.0 / 60.0);

        world.drain_events(&mut events);
        for event in events.drain(..) {
            if let EventKind::Clip(fired) = event.kind {
                println!("{:.2} s  {} of {}", world.time(), fired.name(), fired.clip.name());
            }
        }
        world.actor(hero)?.read_component("Lantern", &mut lantern)?;
        if tick % 40 == 0 {
            println!("{:.2} s  head at {:.2}, {lantern:?}", world.time(), world.node_matrix(hero, head)?.translation);
        }
    }
    println!("{} skinning matrices are ready for a renderer", world.palette(hero)?.count());
    Ok(())
}
