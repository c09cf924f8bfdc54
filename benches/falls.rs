//! How well ragdolls behave over seeded falls: `cargo bench --bench falls [-- MODEL SCALE GET_UP WALK [GAIT…]]`.
//!
//! The last arguments name the model's clips; a `GET_UP` that it lacks is retargeted from the mannequin.
//! `SINEW_BENCH_FALLS` is the number of falls; 200 by default. They are run on boxes and then on meshes, unless
//! `SINEW_BENCH_LEVELS` is `boxes` or `meshes`.

#[path = "support/falls.rs"]
mod falls;

use falls::{Cast, Fall, Level};
use sinew::{ClipOptions, ClipRootMotion, ClipSource, ModelOptions, World};

const MANNEQUIN: [&str; 5] = ["assets/mannequin.glb", "1", "get_up", "walk", "run"];

type Figure = (&'static str, fn(&Fall) -> f64);

const FIGURES: [Figure; 7] = [
    ("energy regained, as mm of height", |fall| fall.energy_gain * 1e3),
    ("a joint parts, mm", |fall| fall.parting * 1e3),
    ("a joint passes its limit, degrees", |fall| fall.excess),
    ("a capsule sinks, share of its radius", |fall| fall.sinking),
    ("seconds to rest", |fall| fall.seconds_to_rest),
    ("pop on entering, over the clip's", |fall| fall.entry_pop),
    ("pop on getting up, over the clip's", |fall| fall.get_up_pop),
];

fn main() -> sinew::Result<()> {
    let given: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let words: Vec<&str> = if given.is_empty() { MANNEQUIN.into() } else { given.iter().map(String::as_str).collect() };
    let ([path, scale, get_up, gaits @ ..], true) = (&words[..], words.len() >= 4) else {
        return Err(sinew::Error::new("expected MODEL SCALE GET_UP WALK [GAIT…]"));
    };
    let mut world = World::default();
    let model = world.load_model(path, &ModelOptions::default().scale(scale.parse::<f64>().expect("a scale")))?;
    if world.model(model)?.clip(get_up).is_err() {
        let source = ClipSource::File(MANNEQUIN[0].into(), Some(get_up.to_string()));
        world.declare_clip(model, get_up, ClipOptions::default().from(source))?;
    }
    for gait in gaits {
        if world.model(model)?.clip(gait)?.velocity().length() < 0.1 {
            world.declare_clip(
                model,
                gait,
                ClipOptions::default().root_motion(ClipRootMotion::default().own_feet(true)),
            )?;
        }
    }
    let cast = Cast { world, model, gaits: gaits.into(), get_up };
    let count = std::env::var("SINEW_BENCH_FALLS").map_or(200, |count| count.parse().expect("a number of falls"));
    for (kind, levels) in [("boxes", Level::of_boxes(&cast.world)), ("meshes", Level::of_meshes(&cast.world))] {
        if std::env::var("SINEW_BENCH_LEVELS").is_ok_and(|wanted| wanted != kind) {
            continue;
        }
        let falls: Vec<Fall> = (0..count).map(|seed| cast.fall(&levels, seed)).collect();
        println!(
            "| {count} falls of {path} on {kind} | median | 95% | worst | its seed |\n| --- | --- | --- | --- | --- |"
        );
        for (name, figure) in FIGURES {
            let mut sorted: Vec<(f64, usize)> = falls.iter().map(figure).zip(0..).collect();
            sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
            let [median, most, worst] =
                [0.5, 0.95, 1.0].map(|share| sorted[((sorted.len() - 1) as f64 * share) as usize]);
            println!("| {name} | {:.2} | {:.2} | {:.2} | {} |", median.0, most.0, worst.0, worst.1);
        }
        println!();
    }
    println!("At a strength of 1, a walk strays by at most {:.1} mm.", cast.tracking_error() * 1e3);
    if let Some((most, left)) = cast.shove() {
        println!("A shove of 60 N·s moves its chest by {:.0} mm, and by {:.1} mm after 1.5 s.", most * 1e3, left * 1e3);
    }
    Ok(())
}
