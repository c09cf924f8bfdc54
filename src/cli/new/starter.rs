//! The script and the spec that a project starts with.

use sinew_core::text::lua_string;

use super::gaits::{Character, Gait, Source, Take};

/// The height of a person in metres, which the stairs and the controller's default `step` suit.
const USUAL_HEIGHT: f32 = 1.8;

pub(super) const SLOTS: &str = "\
# Slot values for main.lua. Saving this file changes them in the running scene, and the window's sliders save here.

[hero]
turn_speed = 8.0
";

/// Rounds to two decimals.
fn number(value: f32) -> f32 {
    (value * 100.0).round() / 100.0
}

impl Take {
    /// The Lua line that declares the clip with its mending options and `more`. Empty if there are no options.
    fn declaration(&self, more: Option<String>) -> String {
        let mendings = [(self.mending.trim, "trim = true"), (self.mending.close_loop, "close_loop = true")];
        let mendings = mendings.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, option)| option.to_owned());
        let options = Vec::from_iter(mendings.chain(more)).join(", ");
        if options.is_empty() { options } else { format!("model:clip({}, {{ {options} }})\n", lua_string(&self.name)) }
    }
}

impl Character {
    /// The clip to play while standing: the idle or, if there are no gaits either, the fallback clip.
    fn standing(&self) -> Option<&Take> {
        self.idle.as_ref().or(self.other.as_ref().filter(|_| self.gaits.is_empty()))
    }

    /// Whether the hero's feet are planted, which takes legs and clips that step.
    fn plants_feet(&self) -> bool {
        self.has_legs && !self.gaits.is_empty()
    }

    /// The options of `sinew.model`, with a comma before them. Empty if there are none.
    fn model_options(&self) -> String {
        let options = [
            self.scale.map(|scale| format!("scale = {scale}")),
            self.up.map(|way| format!("up = {way}")),
            self.forward.as_ref().map(|way| format!("forward = {way}")),
            (self.lift > 0.0).then(|| format!("lift = {}", number(self.lift))),
        ];
        let options = Vec::from_iter(options.into_iter().flatten()).join(", ");
        if options.is_empty() { options } else { format!(", {{ {options} }}") }
    }

    /// What the hero plays from the start.
    fn motion(&self) -> Option<&str> {
        if self.gaits.is_empty() { self.standing().map(|clip| clip.name.as_str()) } else { Some("on_foot") }
    }

    fn clips(&self) -> String {
        // An idle that sways must not carry the hero off.
        let stays = (!self.gaits.is_empty()).then(|| "root_motion = false".to_owned());
        let gaits = self.gaits.iter().map(|gait| {
            let speed = if gait.is_run { "RUN" } else { "WALK" };
            gait.clip.declaration(match gait.travel {
                Source::Own => None,
                Source::Feet => Some("root_motion = { feet = true }".to_owned()),
                Source::Given => Some(format!("root_motion = {{ velocity = vec3(0, 0, {speed}) }}")),
            })
        });
        self.standing().map(|clip| clip.declaration(stays)).into_iter().chain(gaits).collect()
    }

    fn spare_props(&self) -> String {
        if self.spare_props.is_empty() {
            return String::new();
        }
        let names = Vec::from_iter(self.spare_props.iter().map(|name| lua_string(name))).join(", ");
        format!(
            "-- It holds several things in each hand. To drop the spare ones, give sinew.model this option:\n\
             -- skip = {{ {names} }}\n"
        )
    }

    fn blend(&self) -> String {
        let Some(slowest) = self.gaits.first() else {
            let (declaration, idle) = match &self.idle {
                Some(idle) => ("", lua_string(&idle.name)),
                None => ("--   model:clip(\"idle\", { from = \"assets/pack.glb#Idle\" })\n", lua_string("idle")),
            };
            return format!(
                "-- It has no walk or run. Take them from another file, and blend them by speed:\n{declaration}\
                 --   model:clip(\"walk\", {{ from = \"assets/pack.glb#Walk\" }})\n\
                 --   model:blend(\"on_foot\", {{ by = \"speed\", {{ 0, {idle} }}, {{ WALK, \"walk\" }} }})\n"
            );
        };
        let (declaration, idle) = match &self.idle {
            Some(idle) => (String::new(), lua_string(&idle.name)),
            None => {
                let (clip, [start, end]) = (lua_string(&slowest.clip.name), self.standstill);
                let still =
                    format!("model:clip(\"standstill\", {{ from = {clip}, range = {{ {start}, {end} }}, speed = 0 }})");
                (format!("{still} -- for want of an idle\n"), lua_string("standstill"))
            }
        };
        // A single gait serves for both, at two speeds.
        let child = |name: &str, gait: &Gait, is_run: bool| {
            let own_speed = if gait.is_run { "RUN" } else { "WALK" };
            let clip = lua_string(&gait.clip.name);
            match gait.is_run == is_run {
                true => format!("  {{ {name}, {clip} }},\n"),
                false => {
                    let lacks = name.to_lowercase();
                    format!("  {{ {name}, {clip}, speed = {name} / {own_speed} }}, -- for want of a {lacks}\n")
                }
            }
        };
        let gaits = child("WALK", slowest, false) + &child("RUN", self.gaits.last().unwrap_or(slowest), true);
        format!("{declaration}model:blend(\"on_foot\", {{\n  by = \"speed\",\n  {{ 0, {idle} }},\n{gaits}}})\n")
    }
}

pub(super) fn script(character: &Character) -> String {
    let Character { model, middle, size, height, gaits, speeds, .. } = character;
    let (model, blend, [walk, run]) = (lua_string(model), character.blend(), speeds.map(number));
    let (options, clips, spare_props) = (character.model_options(), character.clips(), character.spare_props());
    let (root_motion, move_by_hand) = match gaits.is_empty() {
        true => (
            "{ apply = false }",
            "  -- With no walk to carry it, it is moved by hand.\n  \
             hero:controller():move(hero.forward * (hero.slots.speed * dt))\n",
        ),
        false => ("true", ""),
    };
    let mut play = character.motion().map_or_else(String::new, |motion| format!("hero:play({})\n", lua_string(motion)));
    if gaits.is_empty() {
        play += "-- With the blend above, play that instead:\n--   hero:play(\"on_foot\")\n";
    }
    let feet = if character.plants_feet() { "require(\"sinew.feet\")(hero) -- keeps its feet planted\n" } else { "" };
    let lean = match character.has_spine {
        true => {
            "model:slot(\"lean\", { min = -1, max = 1, \
             { node = \"spine\", rotate = quat.axis_angle(vec3.x, 0.4), space = \"model\" } })\n"
        }
        false => "",
    };
    let [rise, step] = [0.15, 0.3].map(|metres| number(metres * height / USUAL_HEIGHT));
    let [tread, width, side] = [0.22, 1.1, 1.5].map(|share| number(share * size));
    let [eye, middle, distance] = [middle + size * 0.4, *middle, size * 2.4].map(number);
    format!(
        r#"-- `sinew run main.lua` runs this, and saving it changes the running scene. WASD walks, and with shift it runs.

local input, camera = sinew.input, sinew.camera
local WALK, RUN = {walk}, {run} -- metres a second

{spare_props}local model = sinew.model({model}{options})
{clips}model:slot("speed", {{ min = 0, max = RUN, smooth = 0.2, spring = true }})
{blend}
-- Slots that no code writes. Tune them with the sliders under F1, and save them to slots.toml from there.
model:slot("turn_speed", {{ min = 1, max = 20, default = 8 }}) -- radians a second
{lean}sinew.slots_file("slots.toml")

local hero = sinew.actor("hero", {{ model = model, root_motion = {root_motion} }})
hero:controller {{ step = {step} }} -- climbs steps this high, and stops at walls
{feet}{play}
-- Something to walk on, ahead and to the right: stairs up to a platform, and down again.
local RISE, TREAD, WIDTH, SIDE = {rise}, {tread}, {width}, {side}
for step = 1, 4 do
  sinew.box("step " .. step, {{
    position = vec3(SIDE, RISE * (step - 0.5), -SIDE - 4 * TREAD),
    size = vec3(WIDTH, RISE, TREAD * (14 - 2 * step)),
  }})
end

camera.position, camera.target, camera.follow = vec3(0, {eye}, {distance}), vec3(0, {middle}, 0), hero

sinew.on_update(function(dt)
  local ahead = (camera.target - camera.position):with_y(0):normalize()
  local way = ahead * input.axis("move_y") + ahead:cross(vec3.y) * input.axis("move_x")
  if way == vec3.zero then
    hero.slots.speed = 0
  else
    hero.slots.speed = input.down("shift") and RUN or WALK
    hero.rotation = hero.rotation:rotate_towards(quat.look(way), hero.slots.turn_speed * dt)
  end
{move_by_hand}end)
"#
    )
}

/// The tests of planted feet, with a blank line before them. Empty for a hero whose feet are not planted.
fn feet_tests(character: &Character) -> String {
    if !character.plants_feet() {
        return String::new();
    }
    let feet = if character.has_toes { r#"{ "left_toes", "right_toes" }"# } else { "hero.model.feet" };
    format!(
        r#"
  for gait, keys in pairs {{ walks = {{ "w" }}, runs = {{ "w", "shift" }} }} do
    it("slides its feet under 5 cm as it starts and " .. gait, function()
      scenario.run(0.5)
      local feet = scenario.measure(hero, {{ feet = {feet}, contact = 0.01 }})
      for _, key in ipairs(keys) do scenario.press(key) end
      scenario.run(4)
      assert.greater(feet.planted, 0, feet)
      assert.less(feet.slide, 0.05, feet)
    end)
  end
"#
    )
}

pub(super) fn spec(character: &Character) -> String {
    let plays = |motion| format!("    assert.equal({}, hero.playing.name)\n", lua_string(motion));
    let (plays, [walk, run]) = (character.motion().map_or_else(String::new, plays), character.speeds.map(number));
    let feet_tests = feet_tests(character);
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

  it("eases into a walk while W is held", function()
    scenario.step()
    local start = hero.position
    scenario.press("w")
    scenario.step(3)
    assert.less(hero.slots.speed, {walk} / 10)
    scenario.run(2)
    assert.near({walk}, hero.slots.speed, 0.01)
    assert.greater(hero.position:distance(start), {walk} / 2)
  end)

  it("runs with shift", function()
    scenario.press("w")
    scenario.press("shift")
    scenario.run(2)
    assert.near({run}, hero.slots.speed, 0.01)
  end)

  it("climbs the stairs", function()
    scenario.step()
    local bottom, top = sinew.box("step 1"), sinew.box("step 4")
    hero.position = bottom.position:with_y(0) + vec3.z * bottom.size.z * 0.7
    hero.heading = math.pi
    scenario.press("w")
    scenario.run_until(function() return hero.position.z < top.position.z end, 60)
    assert.near(top.position.y + top.size.y / 2, hero.position.y, 0.01)
  end)
{feet_tests}end)
"#
    )
}
