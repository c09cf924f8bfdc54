//! What slots cost, and the way of applying them that was not taken.

use crate::harness::{Bench, Figures, table};

const TICKS: usize = 300;

/// Eight slots that each turn a node, under every clip or under `clip` alone.
const BINDINGS: &str = r#"
local function bind(model, options)
  for index = 1, 8 do
    local binding = { node = model.nodes[index + 2], rotate = quat.axis_angle(vec3.z, 0.2), clip = options.clip }
    model:slot("s" .. index, { smooth = options.smooth, binding })
  end
  return model
end

local function write(actor, value)
  local slots = actor.slots
  slots.s1, slots.s2, slots.s3, slots.s4 = value, value, value, value
  slots.s5, slots.s6, slots.s7, slots.s8 = value, value, value, value
end

local function write_always(actor)
  local time = 0
  actor:on_update(function(dt)
    time = time + dt
    write(actor, 0.1 + time % 0.9)
  end)
end
"#;

/// `tracks(model, value)` keys the eight nodes with the offsets of that slot value baked in.
const BAKING: &str = r#"
local function tracks(model, value)
  local all, nodes, offset = {}, model.nodes, quat.axis_angle(vec3.z, 0.2 * value)
  for index = 1, 8 do
    local values = {}
    for frame = 0, math.floor(model:clip("walk").duration * 30 + 0.5) do
      values[frame + 1] = quat.axis_angle(vec3.x, 0.2 * math.sin(frame / 6 + index)) * offset
    end
    all[nodes[index + 2] .. "@Transform.rotation"] = { fps = 30, values = values }
  end
  return all
end

local model = sinew.model("crowd.glb")
model:clip("move", { from = "walk", tracks = tracks(model, 0) })
"#;

pub fn cost(bench: &Bench) {
    let workload = |body| bench.workload(&format!("{BINDINGS}{body}"), TICKS);
    let [none, still, gliding, written] = bench.in_turn([
        workload(r#"crowd(gaits("crowd.glb"), 1000)"#),
        workload(r#"crowd(bind(gaits("crowd.glb"), {}), 1000, function(actor) write(actor, 0.5) end)"#),
        workload(
            r#"crowd(bind(gaits("crowd.glb"), { smooth = 2 }), 1000, function(actor)
                 actor:task(function() sinew.wait(0) write(actor, 1) end)
               end)"#,
        ),
        workload(r#"crowd(bind(gaits("crowd.glb"), {}), 1000, write_always)"#),
    ]);
    table(&["8 slots on each of 1,000 actors", "tick, µs", "% more posing than none", "% more tick than none"]);
    let rows = [("none", &none), ("still", &still), ("changing by smoothing", &gliding), ("written by Lua", &written)];
    for (name, times) in rows {
        let pose = Figures::paired(times, &none, |with, none| (with.pose / none.pose - 1.0) * 100.0);
        let tick = Figures::paired(times, &none, |with, none| (with.tick / none.tick - 1.0) * 100.0);
        println!("| {name} | {} | {pose} | {tick} |", Figures::of(times, |it| it.tick / 1e3));
    }
}

/// Values belong to the actor, so resampling needs a clip for each. Its tracks are worked out beforehand, and it has
/// one actor where values change: both favour it.
pub fn against_resampling(bench: &Bench) {
    let workload = |body| bench.workload(&format!("{BINDINGS}{BAKING}{body}"), TICKS);
    let [offsets_still, baked_still, offsets_changing, baked_changing] = bench.in_turn([
        workload(
            r#"crowd(bind(model, { clip = "move" }), 1000, function(actor, index) write(actor, index / 1000) end)"#,
        ),
        workload(
            r#"for index = 1, 1000 do
                 model:clip("own" .. index, { from = "walk", tracks = tracks(model, index / 1000) })
               end
               crowd(model, 1000, function(actor, index) actor:play("own" .. index).phase = index * 0.618 % 1 end)"#,
        ),
        workload(r#"crowd(bind(model, { clip = "move" }), 1, write_always)"#),
        workload(
            r#"local baked = { tracks(model, 0.3), tracks(model, 0.6) }
               crowd(model, 1)
               sinew.on_update(function() model:clip("move", { tracks = baked[sinew.tick % 2 + 1] }) end)"#,
        ),
    ]);
    table(&["8 slots on one clip", "offsets while sampling, µs", "a resampled clip, µs"]);
    let tick = |times: &[_]| Figures::of(times, |it| it.tick / 1e3);
    println!("| still, 1,000 actors | {} | {} |", tick(&offsets_still), tick(&baked_still));
    println!("| changing on every tick, one actor | {:.1} | {:.1} |", tick(&offsets_changing), tick(&baked_changing));
}
