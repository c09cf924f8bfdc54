local FEET = { feet = { "foot_l", "foot_r" }, contact = 0.005 }

describe("the demo", function()
  local hero ---@type sinew.Actor

  before_each(function()
    scenario.load("../demo.lua")
    hero = sinew.actor("hero")
  end)

  ---Measures the feet while `job` runs, and checks that none slides or sinks.
  local function keeps_footing(slide, job)
    local feet = scenario.measure(hero, FEET)
    job()
    local function where(what) return ("%s of %.4f m at tick %d"):format(what, feet[what], feet.where[what].tick) end
    if feet.slide >= slide then error(where("slide")) end
    if feet.sink >= 0.01 then error(where("sink")) end
    assert(feet.planted >= 0.1, "a foot is hardly ever planted")
  end

  ---Stands the hero somewhere, facing along Z, with the camera behind it so that W takes it that way.
  local function start_at(position, z)
    scenario.tap("e")
    hero.position, hero.rotation = position, quat.look(vec3(0, 0, z))
    scenario.step()
    sinew.camera.position = sinew.camera.target + vec3(0, 1, -4 * z)
    scenario.run(0.5)
  end

  it("runs while W is held", function()
    scenario.press("w")
    scenario.run(1.5)
    keeps_footing(0.02, function() scenario.run(3) end)
    assert.near(4, hero.slots.speed, 0.01)
    assert.truthy(#scenario.events("step") >= 10)
    assert.truthy(hero.position:length() > 15)
    assert.equal(0, hero.position.y)
    scenario.snapshot("running", hero)
  end)

  it("walks with shift", function()
    scenario.press("w")
    scenario.press("shift")
    scenario.run(1.5)
    keeps_footing(0.02, function() scenario.run(3) end)
    assert.near(1.4, hero.slots.speed, 0.01)
  end)

  it("keeps its footing as it starts, changes gait, turns and stops", function()
    keeps_footing(0.05, function()
      for _, change in ipairs { "+shift", "+w", "-shift", "+shift", "+d", "-w", "-d", "-shift", "+s", "-s" } do
        scenario[change:sub(1, 1) == "+" and "press" or "release"](change:sub(2))
        scenario.run(1.3)
      end
      scenario.run(1)
    end)
  end)

  it("keeps its footing whatever keys are pressed", function()
    local keys, down = { "w", "a", "s", "d", "shift" }, {}
    start_at(vec3(200, 0, 0), 1)
    keeps_footing(0.02, function()
      for _ = 1, 60 do
        local key = keys[math.random(#keys)]
        down[key] = not down[key]
        scenario[down[key] and "press" or "release"](key)
        if math.random() < 0.1 then scenario.tap("space") end
        scenario.run(0.05 + 0.6 * math.random())
      end
    end)
  end)

  it("goes where the keys point, as the camera sees it", function()
    start_at(vec3(20, 0, 0), 1)
    sinew.camera.position = sinew.camera.target + vec3(-4, 1, 0)
    for key, way in pairs { w = vec3.x, s = -vec3.x, d = vec3.z, a = -vec3.z } do
      scenario.press(key)
      scenario.run(1)
      scenario.release(key)
      assert.near(way, hero.forward, 1e-6)
    end
  end)

  it("fires left and right steps by turns", function()
    scenario.press("w")
    scenario.run(2)
    scenario.press("shift")
    scenario.run(2)
    local steps = scenario.events("step")
    for index = 2, #steps do assert.are_not.equal(steps[index - 1].foot, steps[index].foot) end
    assert.equal(#steps, sinew.state().steps)
  end)

  it("jumps on space, and goes back to moving", function()
    scenario.tap("space")
    scenario.run(0.7)
    assert.equal("jump", hero.playing.name)
    assert.truthy(hero:node("foot_l").world_position.y > 0.4)
    scenario.run(1)
    assert.equal("move", hero.playing.name)
  end)

  it("waves with its upper body while its legs run", function()
    scenario.press("w")
    scenario.run(1.5)
    scenario.tap("e")
    keeps_footing(0.02, function() scenario.run(1) end)
    assert.truthy(hero:node("hand_r").world_position.y > hero:node("neck").world_position.y - 0.1)
  end)

  for _, way in ipairs { { "steps", 0.1, -1 }, { "slope", -9, 1 } } do
    -- Each start puts the feet on other parts of the steps.
    for _, lead in ipairs { 0, 0.11, 0.23, 0.35 } do
      it(("walks up the %s and down the far side, from %.2f m further back"):format(way[1], lead), function()
        start_at(vec3(-4, 0, way[2] - lead * way[3]), way[3])
        scenario.press("shift")
        scenario.press("w")
        keeps_footing(0.05, function() scenario.run(0.8) end)
        keeps_footing(0.02, function() scenario.run_until(function() return hero.position.y > 0.55 end) end)
        keeps_footing(0.02, function() scenario.run(4) end)
        assert.near(0, hero.position.y, 0.01)
      end)
    end
  end

  it("stops and starts on the slope with both feet on it", function()
    start_at(vec3(-4, 0, -8.2), 1)
    scenario.press("shift")
    keeps_footing(0.05, function()
      for _ = 1, 2 do
        scenario.press("w")
        scenario.run(0.9)
        scenario.release("w")
        scenario.run(2)
      end
    end)
    for _, name in ipairs(FEET.feet) do
      local foot = hero:node(name)
      local ground, normal = sinew.raycast(foot.world_position, -vec3.y)
      assert.near(0.08, foot.world_position.y - assert(ground).y, 0.005)
      assert.near(normal, foot.world_rotation * vec3.y, 0.02)
    end
  end)

  it("looks at the firefly and carries the torch", function()
    local head, widest = hero:node("head"), 0
    start_at(vec3.zero, 1)
    for _ = 1, 12 do
      scenario.run(0.5)
      local gaze = head.world_rotation * vec3.z
      widest = math.max(widest, gaze:angle_to(hero.forward))
      assert.truthy(gaze:angle_to(hero:aim("look").target --[[@as vec3]] - head.world_position) < 0.15)
      assert.near(hero:node("grip_l").world_position, sinew.actor("torch").world_position, 1e-6)
    end
    assert.truthy(widest > 0.5)
  end)

  it("tours the scene and comes back, until a key is pressed", function()
    local state = sinew.state()
    keeps_footing(0.05, function() scenario.run_until(function() return state.stop == 15 end, 40) end)
    scenario.run_until(function() return state.stop == 3 end)
    assert.truthy(hero.position:length() < 0.5)
    scenario.tap("e")
    scenario.run(3)
    assert.is_false(state.touring)
    assert.near(0, hero.slots.speed, 0.001)
  end)

  it("is not changed by saves that change nothing", function()
    local function tour(reloads)
      local places = {}
      for index = 1, 36 do
        scenario.step(23)
        if reloads then assert(scenario.reload()) end
        places[index] = { hero:node("toe_l").world_position, hero:node("head").world_rotation, sinew.camera.position }
      end
      return places
    end
    local undisturbed = tour(false)
    sinew.restart()
    scenario.step()
    hero = sinew.actor("hero")
    assert.same(undisturbed, tour(true))
  end)
end)
