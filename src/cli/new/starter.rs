//! The script and the spec that a project starts with.

use super::gaits::Character;
use crate::text::lua_string;

/// To two decimals, without the zeros.
fn number(value: f32) -> f32 {
    (value * 100.0).round() / 100.0
}

impl Character {
    /// What the hero plays from the start.
    fn motion(&self) -> Option<&str> {
        if self.gaits.is_empty() { self.idle.as_deref().or(self.other.as_deref()) } else { Some("on_foot") }
    }

    fn blend(&self) -> String {
        let Some(slowest) = self.gaits.first() else {
            let (declaration, idle) = match &self.idle {
                Some(idle) => ("", lua_string(idle)),
                None => (
                    "--   model:clip(\"idle\", { from = \"assets/pack.glb#Idle\", retarget = true })\n",
                    lua_string("idle"),
                ),
            };
            return format!(
                "-- It has no walk or run. Take them from another file, and blend them by speed:\n{declaration}\
                 --   model:clip(\"walk\", {{ from = \"assets/pack.glb#Walk\", retarget = true }})\n\
                 --   model:blend(\"on_foot\", {{ by = \"speed\", {{ 0, {idle}, sync = false }}, {{ WALK, \"walk\" }} }})\n"
            );
        };
        let (declaration, idle) = match &self.idle {
            Some(idle) => (String::new(), lua_string(idle)),
            None => {
                let clip = lua_string(&slowest.clip);
                let still = format!("model:clip(\"standstill\", {{ from = {clip}, range = {{ 0, 0 }} }})");
                (format!("{still} -- for want of an idle\n"), lua_string("standstill"))
            }
        };
        let gaits = self
            .gaits
            .iter()
            .map(|gait| format!("  {{ {}, {} }},\n", if gait.is_run { "RUN" } else { "WALK" }, lua_string(&gait.clip)));
        let gaits: String = gaits.collect();
        format!(
            "{declaration}model:blend(\"on_foot\", {{\n  by = \"speed\",\n  {{ 0, {idle}, sync = false }},\n{gaits}}})\n"
        )
    }
}

pub(super) fn script(character: &Character) -> String {
    let Character { model, scale, forward, middle, size, lift, gaits, speeds, .. } = character;
    let (model, blend, [walk, run]) = (lua_string(model), character.blend(), speeds.map(number));
    let options = [scale.map(|scale| format!("scale = {scale}")), forward.map(|way| format!("forward = {way}"))];
    let options = Vec::from_iter(options.into_iter().flatten()).join(", ");
    let options = if options.is_empty() { options } else { format!(", {{ {options} }}") };
    let travelling = gaits.iter().filter(|gait| gait.travels).count();
    let by_hand = "  hero.position = hero.position + hero.forward * (hero.slots.speed * dt)\n";
    let (root_motion, step) = match travelling {
        0 => ("", by_hand),
        _ if travelling == gaits.len() => (", root_motion = true", ""),
        _ => (", root_motion = { apply = false }", by_hand),
    };
    let position = if *lift > 0.0 { format!(", position = vec3(0, {}, 0)", number(*lift)) } else { String::new() };
    let mut play = character.motion().map_or_else(String::new, |motion| format!("hero:play({})\n", lua_string(motion)));
    if gaits.is_empty() {
        play += "-- With the blend above, play that instead:\n--   hero:play(\"on_foot\")\n";
    }
    let [eye, middle, distance] = [middle + size * 0.4, *middle, size * 2.4].map(number);
    format!(
        r#"-- `sinew run main.lua` runs this, and saving it changes the running scene. WASD walks, and with shift it runs.

local input, camera = sinew.input, sinew.camera
local WALK, RUN = {walk}, {run} -- metres a second
local TURN = 8 -- radians a second

local model = sinew.model({model}{options})
model:slot("speed", {{ min = 0, max = RUN, smooth = 0.1 }})
{blend}
local hero = sinew.actor("hero", {{ model = model{position}{root_motion} }})
{play}
camera.position, camera.target, camera.follow = vec3(0, {eye}, {distance}), vec3(0, {middle}, 0), hero

sinew.on_update(function(dt)
  local ahead = (camera.target - camera.position):with_y(0):normalize()
  local way = ahead * input.axis("move_y") + ahead:cross(vec3.y) * input.axis("move_x")
  if way == vec3.zero then
    hero.slots.speed = 0
  else
    hero.slots.speed = input.down("shift") and RUN or WALK
    hero.rotation = hero.rotation:rotate_towards(quat.look(way), TURN * dt)
  end
{step}end)
"#
    )
}

pub(super) fn spec(character: &Character) -> String {
    let plays = |motion| format!("    assert.equal({}, hero.playing.name)\n", lua_string(motion));
    let (plays, [walk, run]) = (character.motion().map_or_else(String::new, plays), character.speeds.map(number));
    format!(
        r#"-- `sinew test` runs this. Each `it` gets a fresh world.

describe("the hero", function()
  local hero

  before_each(function()
    scenario.load("main.lua")
    hero = sinew.actor("hero")
  end)

  it("stands until a key is pressed", function()
    scenario.run(1)
    assert.equal(0, hero.slots.speed)
{plays}  end)

  it("walks while W is held", function()
    local start = hero.position
    scenario.press("w")
    scenario.run(2)
    assert.near({walk}, hero.slots.speed, 0.01)
    assert.truthy(hero.position:distance(start) > {walk} / 2)
  end)

  it("runs with shift", function()
    scenario.press("w")
    scenario.press("shift")
    scenario.run(2)
    assert.near({run}, hero.slots.speed, 0.01)
  end)
end)
"#
    )
}
