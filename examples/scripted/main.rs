//! A game that runs a Lua script: it gives the script a function of its own, input and a signal, and reads the result.
//!
//! `cargo run --example scripted --no-default-features --features lua`

use sinew::{Error, Host, HostOptions, Value};

fn play_sound(arguments: &[Value]) -> sinew::Result<Value> {
    let [Value::Text(sound), Value::Vec3(place)] = arguments else {
        return Err(Error::new("play_sound takes a name and a position"));
    };
    println!("{sound} at {place:.2}");
    Ok(Value::Absent)
}

fn run() -> sinew::Result<()> {
    let host = Host::new(HostOptions::default().watch(true))?;
    host.add_function("play_sound", play_sound);
    host.load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/scripted/hero.lua"))?;

    for tick in 0..180 {
        if let Some(change) = host.poll() {
            eprintln!("{change}");
        }
        host.set_key("w", tick < 120)?;
        if tick == 140 {
            host.emit("greeted", "the innkeeper")?;
        }
        host.tick()?;
    }

    let world = host.world();
    for actor in world.actors() {
        println!("{} ended at {:.2}", actor.name(), actor.position());
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    run().inspect_err(|error| eprintln!("{}", error.report())).map_or(1, |()| 0).into()
}
