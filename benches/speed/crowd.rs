//! The crowd: actors at different phases, each blending `walk` and `run` 0.6 to 0.4.

use crate::harness::{Bench, Figures, Workload, headless, table};
use crate::peak::wait_for_peak;

const TICKS: usize = 400;

/// Three models. A fifth of the actors each: crossfade, wear a masked layer, hear events, move slots, reach with IK.
const MIXED: &str = r#"
local models = {
  gaits("crowd.glb"),
  gaits("assets/mannequin.glb"),
  gaits("generated.glb", { skip = { "thumb_*", "index_*", "middle_*", "ring_*", "little_*" } }),
}
local steps = 0
for number, model in ipairs(models) do
  local nodes = model.nodes
  for _, clip in ipairs { "walk", "run" } do
    local duration = model:clip(clip).duration
    model:clip(clip, { events = { { 0.1 * duration, "step" }, { 0.6 * duration, "step" } } })
  end
  model:slot("lean", { smooth = 0.1, { node = nodes[4], rotate = quat.axis_angle(vec3.z, 0.3) } })
  crowd(model, number == 1 and 334 or 333, function(actor, index)
    local function descendant(depth)
      local node = actor:node(nodes[4])
      for _ = 1, depth do node = node.children[1] or node end
      return node
    end
    local kind = index % 5
    if kind == 0 then
      actor:on_update(function() actor:play((sinew.tick + index) % 120 < 60 and "walk" or "run", { fade = 0.4 }) end)
    elseif kind == 1 then
      actor:layer("upper", { mask = descendant(1), weight = 0.7 }):play("run")
    elseif kind == 2 then
      actor:on("step", function() steps = steps + 1 end)
    elseif kind == 3 then
      actor:on_update(function() actor.slots.lean = math.sin(sinew.time + index) end)
    else
      actor:ik("reach", { tip = descendant(3), target = actor.position + vec3(0.2, 1.3, 0.3) })
    end
  end)
end
"#;

pub fn plain(actors: usize) -> String {
    format!(r#"crowd(gaits("crowd.glb"), {actors})"#)
}

/// A handler on each actor sets two slots and calls `play` with these arguments.
pub fn scripted(actors: usize, arguments: &str) -> String {
    format!(
        r#"
local model = gaits("crowd.glb")
model:slot("effort", {{}})
crowd(model, {actors}, function(actor)
  local time = 0
  actor:on_update(function(dt)
    time = time + dt
    actor.slots.gait = 0.35 + time % 0.1
    actor.slots.effort = time % 1
    actor:play({arguments})
  end)
end)"#
    )
}

pub fn ticks(bench: &Bench) {
    let large = |threads| Workload::Script { path: bench.script(&plain(10_000)), ticks: TICKS / 4, threads };
    // Those that are compared run next to each other.
    let [threaded, large, slerp, peer, nlerp, handlers, with_options, mixed, few, few_peer, lone, lone_peer] = bench
        .in_turn([
            large(2),
            large(1),
            bench.workload(&plain(1000), TICKS),
            Workload::Peer { actors: 1000, ticks: TICKS / 2 },
            bench.workload(r#"crowd(gaits("crowd.glb", { rotation = "nlerp" }), 1000)"#, TICKS),
            bench.workload(&scripted(1000, r#""move""#), TICKS),
            bench.workload(&scripted(1000, r#""move", { fade = 0.2 }"#), TICKS),
            bench.workload(MIXED, TICKS),
            // So few that both stay in the cache, however much of it other programs take.
            bench.workload(&plain(100), 10 * TICKS),
            Workload::Peer { actors: 100, ticks: 5 * TICKS },
            bench.workload(&plain(1), 100 * TICKS),
            Workload::Peer { actors: 1, ticks: 100 * TICKS },
        ]);
    table(&["1,000 actors", "tick, µs", "times the peer's speed", "99th percentile over median"]);
    let rows = [
        ("slerp", &slerp),
        ("nlerp", &nlerp),
        ("a handler on each", &handlers),
        ("a handler on each, with a table of options", &with_options),
        ("mixed", &mixed),
    ];
    for (name, times) in rows {
        let (tick, spread) = (Figures::of(times, |it| it.tick / 1e3), Figures::of(times, |it| it.p99 / it.tick));
        let speed = Figures::paired(times, &peer, |ours, peer| peer.tick / ours.tick);
        println!("| {name} | {tick} | {speed:.2} | {spread:.2} |");
    }
    if !peer.is_empty() {
        println!("| the peer | {} | | |", Figures::of(&peer, |it| it.tick / 1e3));
    }
    let ratio = |a: &[_], b: &[_]| Figures::paired(a, b, |a, b| a.tick / b.tick);
    println!("\n10,000 actors: {} µs", Figures::of(&large, |it| it.tick / 1e3));
    println!("  times the tick of 1,000: {:.1}", ratio(&large, &slerp));
    println!("  times as fast on 2 threads: {:.2}", ratio(&large, &threaded));
    println!("100 actors: {} µs", Figures::of(&few, |it| it.tick / 1e3));
    if !few_peer.is_empty() {
        let (tick, speed) = (Figures::of(&few_peer, |it| it.tick / 1e3), ratio(&few_peer, &few));
        println!("  the peer: {tick} µs; times its speed: {speed:.2}");
    }
    println!("one actor: {} ns of posing", Figures::of(&lone, |it| it.pose));
    if !lone_peer.is_empty() {
        let speed = Figures::paired(&lone, &lone_peer, |ours, peer| peer.pose / ours.pose);
        println!("  the peer: {} ns; times its speed: {speed:.2}", Figures::of(&lone_peer, |it| it.pose));
    }
}

pub fn memory(bench: &Bench) {
    // Both crowds outweigh this process, whose memory a child's peak starts from.
    const ACTORS: usize = 20_000;
    let peak = |body: String| wait_for_peak(headless(&bench.script(&body), 60).spawn().unwrap());
    table(&["crowd", "peak memory for each further actor, KiB"]);
    let with_handlers = |actors| scripted(actors, r#""move", { fade = 0.2 }"#);
    for (name, script) in [("plain", plain as fn(usize) -> String), ("a handler on each", with_handlers)] {
        if let Some((fewer, more)) = peak(script(ACTORS)).zip(peak(script(2 * ACTORS))) {
            println!("| {name} | {:.1} |", (more as f64 - fewer as f64) / (1024 * ACTORS) as f64);
        }
    }
}
