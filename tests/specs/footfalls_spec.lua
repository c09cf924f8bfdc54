-- How well planted feet hold, as numbers: in steady gaits, through changes, on stairs and slopes, and on platforms.
local plant = require("sinew.feet")
local support = require("support")
local turn = support.turn

local TOES = { feet = { "left_toes", "right_toes" }, contact = 0.01 }

describe("planted feet", function()
  local man

  before_each(function() man = support.mannequin() end)

  -- An actor with planted feet and its twin without, each with a measure.
  local function pair(clip)
    local hero, plain = sinew.actor { model = man, root_motion = true }, sinew.actor { model = man, root_motion = true }
    plant(hero)
    hero:play(clip)
    plain:play(clip)
    plain.position = vec3.x * 50
    return hero, scenario.measure(hero, TOES), plain, scenario.measure(plain, TOES)
  end

  local function holds(feet, source, share)
    assert.truthy(feet.slide < 0.01 and feet.sink < 0.01, feet)
    assert.truthy(feet.planted >= share * source.planted, ("%s against %s"):format(feet, source))
  end

  for _, clip in ipairs { "walk", "run", "walk_back", "strafe_left", "turn_left" } do
    it(("don't slide in %s, and are down for as long as in the clip"):format(clip), function()
      local _, feet, _, source = pair(clip)
      scenario.run(2)
      holds(feet, source, 0.99)
      assert.truthy(feet.pop < source.pop + 1.2, feet)
    end)
  end

  for _, speed in ipairs { 1.4, 4 } do
    it(("don't slide through a start, a reversal and a stop at %g m/s"):format(speed), function()
      man:slot("speed", { smooth = 0.1 })
      man:blend("move", { by = "speed", { 0, "idle", sync = false }, { 1.4, "walk" }, { 4, "run" } })
      local hero, feet, plain, source = pair("move")
      for _, way in ipairs { 0, 1, -1, 0, 0 } do
        for _ = 1, 60 do
          for _, actor in ipairs { hero, plain } do
            actor.slots.speed = math.abs(way) * speed
            if way ~= 0 then actor.rotation = actor.rotation:rotate_towards(quat.look(vec3(0.01, 0, way)), 0.13) end
          end
          scenario.step()
        end
      end
      holds(feet, source, 0.8)
      assert.truthy(source.slide > 0.2)
      local stance = hero:node("toe_l").world_position - hero.position
      assert.near(plain:node("toe_l").world_position - plain.position, stance, 0.14)
    end)
  end

  local RISE, TREAD, FIRST = 0.16, 0.32, 1.2

  -- Five steps up from z = FIRST, a landing, and five steps down.
  local function stairs()
    for step = 1, 5 do
      local length = 2 * (5 - step) * TREAD + 4 * TREAD
      sinew.box("step " .. step, {
        position = vec3(0, RISE * step / 2, FIRST + 6 * TREAD), size = vec3(4, RISE * step, length),
      })
    end
  end

  for _, clip in ipairs { "walk", "run" } do
    it(("land on the treads of stairs in a %s, wherever it starts"):format(clip), function()
      stairs()
      local cases, landings = {}, 0
      for index = 1, 3 do
        local hero, feet, _, source = pair(clip)
        hero.position = vec3(index - 2, 0, -0.11 * index)
        hero:controller {}
        cases[index] = { hero = hero, feet = feet, source = source }
      end
      while cases[1].hero.position.z < 6 do
        scenario.step()
        for _, case in ipairs(cases) do
          local ankle, toe = case.hero:node("foot_l").world_position, case.hero:node("toe_l").world_position
          local function ground(point) return sinew.raycast(point + vec3.y, -vec3.y).y end
          if toe.y - ground(toe) < 0.025 and ankle.y - toe.y < 0.07 then
            landings = landings + (ground(toe) > 0 and 1 or 0)
            assert.near(ground(toe), ground(ankle - vec3.z * 0.03), 1e-6)
            assert.near(ground(toe), ground(toe + vec3.z * 0.04), 1e-6)
          end
        end
      end
      assert.truthy(landings > 10)
      for _, case in ipairs(cases) do holds(case.feet, case.source, 0.8) end
    end)

    it(("don't take the bevel of an edge for a slope in a %s"):format(clip), function()
      for index = 1, 24 do
        local position, size = vec3(0, 0, 0.5 + 0.13 * index), vec3(4, 0.014, 0.014)
        sinew.box("ridge " .. index, { position = position, size = size, rotation = turn("x", 45) })
      end
      local hero, feet, _, source = pair(clip)
      scenario.run_until(function() return hero.position.z > 4 end)
      assert.less(feet.pop, source.pop + 2)
    end)

    it(("don't sink in a %s up and down a slope"):format(clip), function()
      for index, degrees in ipairs { -20, 20 } do
        local tilt = turn("x", degrees)
        local position = vec3(0, 0.8, 3.2) + tilt * vec3(0, -1, degrees / 10)
        sinew.box("ramp " .. index, { position = position, size = vec3(2, 2, 4), rotation = tilt })
      end
      local hero, feet, _, source = pair(clip)
      hero:controller {}
      scenario.run_until(function() return hero.position.z > 6.5 end)
      holds(feet, source, 0.85)
    end)
  end

  it("take shorter steps on stairs with a stride", function()
    stairs()
    local hero, feet, plain, source = pair("walk")
    hero:controller {}
    hero:stride {}
    hero.desired_velocity = vec3.z * 1.4
    scenario.run(2)
    holds(feet, source, 0.85)
    assert.truthy(hero.playing.loops + hero.playing.phase > plain.playing.loops + plain.playing.phase + 0.2)
  end)

  for name, motion in pairs {
    lift = { vec3(0, 1, 0), 0 }, descent = { vec3(0, -0.3, 0), 0 }, ferry = { vec3(2, 0, -1), 0 },
    turntable = { vec3.zero, 0.8 },
  } do
    it("stand and walk on a " .. name, function()
      local deck = sinew.box("deck", { position = vec3(0, 1.9, 0), size = vec3(8, 0.2, 8) })
      local hero, feet, plain, source = pair("idle")
      hero.position = vec3(1, 2, -1)
      hero:controller {}
      sinew.on_update(function(dt)
        deck.position = deck.position + motion[1] * dt
        deck.rotation = quat.axis_angle(vec3.y, motion[2] * dt) * deck.rotation
      end)
      scenario.run(1)
      assert.equal(1, feet.planted)
      hero:play("walk", { fade = 0.2 })
      plain:play("walk", { fade = 0.2 })
      scenario.run(2)
      holds(feet, source, 0.9)
    end)
  end

  for _, height in ipairs { 0.45, 0.95 } do
    it(("take no foothold on a wall of %g m that stops the controller, or below its edge"):format(height), function()
      sinew.box("terrace", { position = vec3(0, height / 2, 3), size = vec3(4, height, 2) })
      local below, _, plain = pair("run")
      local above = pair("idle")
      above.position = vec3(2.03, height, 3)
      below:controller {}
      above:controller {}
      for _ = 1, 90 do
        scenario.step()
        assert.near(plain:node("hips").world_position.y, below:node("hips").world_position.y, 0.05)
        assert.near(height + 0.02, above:node("toe_l").world_position.y, 0.005)
      end
    end)
  end

  it("ride the parent of an attached actor", function()
    local cart = sinew.actor("cart", { model = man })
    local hero = pair("idle")
    hero:attach(cart:node("root"), { position = vec3.x })
    scenario.step()
    local function on_cart() return cart.rotation:inverse() * (hero:node("toe_l").world_position - cart.position) end
    local start = on_cart()
    for _ = 1, 60 do
      cart.position, cart.rotation = cart.position + vec3.z * 0.03, turn("y", 1) * cart.rotation
      scenario.step()
      assert.near(start, on_cart(), 1e-3)
    end
  end)

  it("let go of the ground while a controller jumps", function()
    local hero, _, plain = pair("idle")
    local body = hero:controller {}
    scenario.run(0.2)
    body:jump(4)
    for _ = 1, 60 do
      scenario.step()
      for _, name in ipairs { "hips", "toe_l" } do
        local expected = plain:node(name).world_position - plain.position
        assert.near(expected, hero:node(name).world_position - hero.position, 0.06)
      end
    end
    assert.truthy(body.grounded)
  end)

  it("don't jump when the actor climbs onto the side of a flight and leaves a foot below", function()
    for step = 1, 4 do
      local size = vec3(2.12, 0.16, 0.42 * (14 - 2 * step))
      sinew.box("step " .. step, { position = vec3(2.89, 0.16 * (step - 0.5), -4.57), size = size })
    end
    local way = vec3(0.625, 0, -0.781)
    for start = 1, 6 do
      local hero = sinew.actor { model = man, root_motion = true }
      hero.position, hero.heading = vec3(1.5, 0, -2.49) - way * (0.23 * start + 0.5), way:heading()
      hero:controller { step = 0.32 }
      plant(hero)
      hero:play("walk")
      scenario.step(10)
      local measure = scenario.measure(hero)
      scenario.run(1.9)
      assert.greater(hero.position.y, 0.4)
      assert.less(measure.pop, 12, measure)
      hero:remove()
    end
  end)

  it("stay still while time is frozen, and recover from a scale of 0", function()
    local hero = pair("walk")
    scenario.run(0.4)
    local toe = hero:node("toe_r").world_position
    hero.time_scale = 0
    scenario.step(3)
    assert.near(toe, hero:node("toe_r").world_position, 1e-3)
    hero.time_scale, hero.scale = 1, 0
    scenario.step(2)
    hero.scale = vec3(-1, 1, 1)
    scenario.step()
    local feet = scenario.measure(hero, TOES)
    for _ = 1, 90 do
      hero.heading = hero.heading + 0.02
      scenario.step()
    end
    assert.truthy(feet.slide < 0.01 and feet.planted > 0.4, feet)
  end)
end)

describe("a foot at a wall", function()
  for clip, side in pairs { walk = 1, run = 1, walk_back = -1 } do
    for _, height in ipairs { 0.6, 3 } do
      it(("stays out of one %g m high in %s"):format(height, clip), function()
        sinew.box("wall", { position = vec3(0, height / 2, side * 1.5), size = vec3(9, height, 1) })
        local hero = sinew.actor { model = support.mannequin(), root_motion = true }
        hero:controller { radius = 0.25 }
        plant(hero)
        hero:play(clip)
        local furthest = 0
        for _ = 1, 180 do
          scenario.step()
          for _, name in ipairs { "toe_l", "toe_r", "foot_l", "foot_r" } do
            local position = hero:node(name).world_position
            if position.y < 0.3 then furthest = math.max(furthest, side * position.z) end
          end
        end
        assert.truthy(furthest > 0.85 and furthest < 0.97, furthest)
      end)
    end
  end
end)

describe("a clip that climbs stairs", function()
  -- Records a walk from `start` over eight steps as a clip, and the moments at which the walk's own feet land.
  local function record(start, heading)
    local man, tracks, landings = support.mannequin(), {}, {}
    for step = 1, 8 do
      sinew.box("step " .. step, { position = vec3(0, 0.15 * step - 0.1, 3.5 + 0.35 * step), size = vec3(2, 0.2, 6) })
    end
    man:clip("walk", { footfall_event = "step" })
    local hero = sinew.actor { model = man, root_motion = true, position = start }
    hero.heading = heading
    hero:controller {}
    plant(hero)
    hero:play("walk")
    hero:on("step", function(event) landings[#landings + 1] = { time = sinew.time, foot = event.foot } end)
    local function key(path, value)
      tracks[path] = tracks[path] or { fps = 60, values = {} }
      table.insert(tracks[path].values, value)
    end
    for _ = 1, 200 do
      scenario.step()
      key("root@Transform.translation", hero.position)
      key("root@Transform.rotation", hero.rotation)
      key("hips@Transform.translation", hero:node("hips").position)
      for _, name in ipairs { "hips", "thigh_l", "shin_l", "foot_l", "thigh_r", "shin_r", "foot_r" } do
        key(name .. "@Transform.rotation", hero:node(name).rotation)
      end
    end
    assert.near(1.2, math.abs(hero.position.y - start.y), 0.01)
    return man:clip("stairs", { tracks = tracks, loop = false }), landings
  end

  for way, case in pairs { up = { vec3.zero, 0 }, down = { vec3(0, 1.2, 4.2), math.pi } } do
    it("has a footfall for every step " .. way, function()
      local clip, landings = record(case[1], case[2])
      -- The first swing began before the recording.
      local found = clip.footfalls
      assert.truthy(#found == #landings or #found == #landings - 1, #found)
      for back = 0, #landings - 2 do
        assert.equal(landings[#landings - back].foot, found[#found - back].foot)
        assert.near(landings[#landings - back].time, found[#found - back].time, 0.1)
      end
    end)
  end
end)
