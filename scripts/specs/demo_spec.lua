local FEET = { feet = { "toe_l", "toe_r" }, contact = 0.01 }
local TERRACE = 0.96

describe("the demo", function()
  local hero ---@type sinew.Actor
  local machine ---@type sinew.Machine

  before_each(function()
    scenario.load("../demo.lua")
    hero = sinew.actor("hero")
    machine = assert(hero:layer("base").machine)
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

  ---Ends the tour and stands the hero somewhere, with the camera behind it so that W takes it the way that it faces.
  local function start_at(position, way)
    scenario.tap("e")
    hero.position, hero.rotation = position, quat.look(way)
    scenario.run(0.8)
    sinew.camera.position = sinew.camera.target + vec3.y - way * 4
  end

  local function count_sounds(name)
    local count = 0
    for _, sound in ipairs(scenario.sounds()) do count = count + (sound.name == name and 1 or 0) end
    return count
  end

  it("runs over open ground while W is held", function()
    scenario.press("w")
    scenario.run(1.5)
    keeps_footing(0.02, function() scenario.run(3) end)
    assert.near(vec3(0, 0, -4), hero.velocity, 0.01)
    assert.truthy(hero.position:length() > 15)
    assert.equal(0, hero.position.y)
    scenario.snapshot("running", hero)
  end)

  it("sets off, strikes and jumps without a slide or a pop", function()
    local measure = scenario.measure(hero, { feet = hero.model.feet })
    scenario.run(5)
    scenario.press("w")
    scenario.run(0.5)
    scenario.tap("space")
    scenario.run(0.3)
    assert.less(measure.slide, 0.05)
    assert.less(measure.pop, 10)
  end)

  it("walks with shift", function()
    scenario.press("w")
    scenario.press("shift")
    scenario.run(1.5)
    keeps_footing(0.02, function() scenario.run(2) end)
    assert.near(1.4, hero.velocity:length(), 0.01)
  end)

  it("goes as fast as the stick is pushed", function()
    scenario.stick("left", 0, 0.6)
    scenario.run(1)
    assert.near(2, hero.velocity:length(), 0.01)
  end)

  it("keeps its footing whatever keys are pressed", function()
    local keys, down = { "w", "a", "s", "d", "shift" }, {}
    start_at(vec3(200, 0, 0), vec3.z)
    keeps_footing(0.05, function()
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
    start_at(vec3(40, 0, 0), vec3.x)
    for key, way in pairs { w = vec3.x, s = -vec3.x, d = vec3.z, a = -vec3.z } do
      scenario.press(key)
      scenario.run(1)
      scenario.release(key)
      assert.near(way, hero.forward, 1e-6)
    end
  end)

  it("sounds left and right steps by turns", function()
    scenario.press("w")
    scenario.run(2)
    scenario.press("shift")
    scenario.run(2)
    local steps = scenario.events("step")
    assert.truthy(#steps >= 8)
    for index = 2, #steps do assert.are_not.equal(steps[index - 1].foot, steps[index].foot) end
    assert.equal(#steps, count_sounds("step.wav"))
  end)

  it("jumps on space, lands and goes back to moving", function()
    scenario.tap("space")
    scenario.run(0.43)
    assert.near(0.9, hero.position.y, 0.05)
    scenario.run_until(function() return machine:is("land") end, 0.6)
    assert.equal(1, count_sounds("step.wav"))
    scenario.run(0.6)
    assert.equal("move", machine.current)
  end)

  it("waves with its arm while its legs run", function()
    scenario.press("w")
    scenario.run(1.5)
    scenario.tap("e")
    keeps_footing(0.02, function() scenario.run(1) end)
    assert.truthy(hero:node("hand_l").world_position.y > hero:node("neck").world_position.y - 0.1)
  end)

  for name, foot in pairs { stairs = vec3(-5, 0, 0.5), ramp = vec3(-13, 0, 2.5) } do
    -- Each start puts the feet on other parts of the steps.
    for _, lead in ipairs { 0, 0.17 } do
      for _, gait in ipairs { "walks", "runs" } do
        it(("%s up the %s and down again, from %.2f m further back"):format(gait, name, lead), function()
          start_at(foot + vec3.z * lead, -vec3.z)
          if gait == "walks" then scenario.press("shift") end
          keeps_footing(0.05, function()
            scenario.press("w")
            scenario.run_until(function() return hero.position.z < -3.8 end)
            assert.near(TERRACE, hero.position.y, 0.01)
            scenario.release("w")
            scenario.press("s")
            scenario.run_until(function() return hero.position.z > foot.z end)
          end)
          assert.near(0, hero.position.y, 0.01)
        end)
      end
    end
  end

  it("is stopped by a wall, and slides along its bricks", function()
    start_at(vec3(3.9, 0, -3.5), -vec3.z)
    scenario.press("w")
    scenario.run(1.2)
    assert.near(-5 + hero:controller().radius, hero.position.z, 0.05)
    assert.near(0, hero.slots.speed, 0.05)
    scenario.press("d")
    scenario.run(2)
    assert.near(vec3(8, 0, -5) + vec3(-1, 0, 1) * hero:controller().radius, hero.position, 0.1)
  end)

  it("stays on the ground as it runs against the side of a terrace", function()
    start_at(vec3(-2, 0, -4), -vec3.x)
    scenario.press("w")
    for _ = 1, 90 do
      scenario.step()
      assert.near(0.95, hero:node("hips").world_position.y, 0.15)
    end
  end)

  for _, start in ipairs { { -4.2, -vec3.x }, { -5.45, -vec3.x }, { -7.2, vec3(1, 0, 0.5):normalize() } } do
    it(("vaults the low wall from x = %g, with a hand on it"):format(start[1]), function()
      start_at(vec3(start[1], 0, 3.2), start[2])
      scenario.tap("space")
      scenario.run(0.37)
      assert.equal("vault", machine.current)
      assert.near(vec3(-6, 0.93, 0), hero:node("hand_l").world_position:with_z(0), 0.2)
      scenario.run(1)
      assert.equal("move", machine.current)
      assert.equal(0, hero.position.y)
      assert.truthy((hero.position.x + 6) * start[2].x > 1)
    end)
  end

  it("keeps the camera back through a vault that is seen from the side", function()
    local camera = sinew.camera
    start_at(vec3(-4.4, 0, 3.2), -vec3.x)
    camera.position = camera.target + vec3(0, 1, 5)
    scenario.tap("space")
    for _ = 1, 60 do
      scenario.step()
      assert.truthy(camera.position:distance(camera.target) > 5)
    end
    assert.truthy(hero.position.x < -7)
  end)

  it("rides the ferry to the far terrace, standing still", function()
    local ferry = sinew.box("ferry")
    start_at(vec3(-7.5, TERRACE, -4.4), -vec3.x)
    keeps_footing(0.02, function() scenario.run(3.5) end)
    assert.near(vec3(-10.5, TERRACE, -4.4), hero.position, 0.02)
    assert.near(-10.5, ferry.position.x)
    assert.equal(0, count_sounds("step.wav"))
  end)

  for how, key in pairs { running = "w", ["a blow"] = "f" } do
    it("topples the crates with " .. how, function()
      start_at(vec3(1.7, 0, 3.42), vec3.x)
      scenario.press(key)
      scenario.run(2)
      assert.truthy(sinew.box("crate 3").position.y < 0.5)
    end)
  end

  it("lands three blows on the dummy, which flinches, falls, gets up and goes back", function()
    start_at(vec3(3.4, 0, -2), vec3.x)
    for _ = 1, 3 do
      scenario.tap("f")
      scenario.run(0.4)
    end
    scenario.run(0.3)
    assert.equal("combo/chop", machine.current)
    assert.same({ 3, 3, 3 }, { sinew.state().hits, count_sounds("hit.wav"), count_sounds("swish.wav") })
    local dummy = sinew.actor("dummy")
    local function head_height() return dummy:node("head").world_position.y end
    scenario.run_until(function() return head_height() < 0.4 end, 2)
    scenario.run_until(function() return head_height() > 1.5 end, 6)
    scenario.run(4)
    assert.near(vec3(5.2, 0, -2.2), dummy.position, 0.4)
    assert.same({ "move", 1 }, { dummy.playing.name, dummy:ragdoll().weight })
  end)

  it("tours the whole yard and comes back, until a key is pressed", function()
    local seen, highest = {}, 0
    for _ = 1, 24 * 60 do
      scenario.step()
      seen[machine.current] = true
      if hero:controller().grounded and hero.position.x < -12 then highest = math.max(highest, hero.position.y) end
    end
    assert.truthy(seen.vault and seen["combo/chop"] and seen["air/jump"], seen)
    assert.near(TERRACE, highest, 0.01)
    assert.truthy(hero.position:length() < 0.5)
    scenario.tap("e")
    scenario.run(3)
    assert.is_false(sinew.state().touring)
    assert.truthy(hero.position:length() < 0.5)
  end)

  it("is not changed by saves that change nothing", function()
    local function tour(reloads)
      local places = {}
      for index = 1, 24 do
        scenario.step(43)
        if reloads then assert(scenario.reload()) end
        local toe, head = hero:node("toe_l").world_position, hero:node("head").world_rotation
        places[index] = { toe, head, sinew.camera.position, sinew.box("crate 3").position }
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
