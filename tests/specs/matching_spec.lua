local support = require("support")

local function fails(message, job, ...)
  local arguments = { ... }
  support.fails(function() job(table.unpack(arguments)) end, message)
end

local TOES = { feet = { "left_toes", "right_toes" }, contact = 0.01 }
local CLIPS = {
  "idle", "walk", "run", "walk_back", "strafe_left", "walk_start", "walk_stop", "walk_pivot", "run_start",
  "run_stop", "spin_left",
}

local man, hero

local function roam(options)
  man = support.mannequin()
  man:database("roam", options or { mirror = true, footfall_event = "step", table.unpack(CLIPS) })
  hero = sinew.actor("hero", { model = man })
  return hero:play("roam")
end

local function toes() return { hero:node("left_toes").world_position, hero:node("right_toes").world_position } end

local function assert_stands()
  local before = toes()
  scenario.run(1)
  assert.equal(vec3.zero, hero.velocity)
  for side, place in ipairs(toes()) do assert.near(before[side], place, 0.002) end
end

-- Both feet are lifted and put down again, and do not slide.
local function assert_steps()
  local feet = scenario.measure(hero, TOES)
  scenario.run(2)
  assert.truthy(feet.slide < 0.03 and feet.planted > 0.1 and feet.planted < 0.85, feet)
  assert.not_equal("idle", hero:layer("base").playing.match.clip)
end

describe("a database", function()
  it("reaches each velocity and facing within a second, with planted feet, and then stops", function()
    local playback = roam()
    scenario.step()
    local feet = scenario.measure(hero, TOES)
    for _, leg in ipairs {
      { vec3(0, 0, 1.4), "walk" }, { vec3(0, 0, -1.2), "walk" }, { vec3(3.8, 0, 0), "run" },
      { vec3(-1, 0, 0), "walk_back", vec3.x }, { vec3(0, 0, 0.6), "strafe_left", vec3.x },
    } do
      hero.desired_velocity, hero.desired_facing = leg[1], leg[3]
      scenario.run(1)
      assert.near(leg[1], hero.velocity, 0.02)
      scenario.run(2)
      assert.near((leg[3] or leg[1]):normalize(), hero.rotation * vec3.z, 0.01)
      assert.equal(leg[2], playback.match.clip)
    end
    assert.truthy(playback.match.mirrored)
    assert.truthy(feet.slide < 0.03 and feet.pop < 6, feet)
    hero.desired_velocity = vec3.zero
    scenario.run(2)
    assert_stands()
    assert.equal(math.huge, playback.remaining)
    assert.equal(nil, playback.ended)
  end)

  it("steps for a speed or a direction that it lacks, and doesn't stick on the idle", function()
    roam { "idle", "run" }
    for _, velocity in ipairs { vec3(0, 0, 0.5), vec3(1.5, 0, 0), vec3(0, 0, -1.5) } do
      hero.desired_velocity, hero.desired_facing = velocity, vec3.z
      scenario.run(1)
      assert.near(velocity, hero.velocity, 0.01)
      assert_steps()
    end
  end)

  it("goes on for ever with one short take, and stops with no idle", function()
    support.mannequin():clip("take", { from = "walk_start", range = { 0.8, 1.95 } })
    local playback = roam { "take", mirror = true }
    hero.desired_velocity = vec3(0, 0, 1.4)
    scenario.run(2)
    assert_steps()
    hero.desired_velocity = vec3.zero
    scenario.run(2.5)
    assert.equal("(standing)", playback.match.clip)
    assert_stands()
    assert.near(0.08, hero:node("left_foot").world_position.y, 0.01)
  end)

  it("stands in its made pose and not in a short pause, and so takes no late step", function()
    local playback = roam { "walk", "walk_stop", mirror = true }
    hero.desired_velocity = vec3(0, 0, 1.4)
    scenario.run(2)
    hero.desired_velocity = vec3.zero
    scenario.run(1.6)
    assert.equal("(standing)", playback.match.clip)
    for _ = 1, 3 do assert_stands() end
  end)

  it("smooths a morph or any other property at a switch", function()
    man = support.mannequin()
    man:component("Effort", { level = 0 })
    man:clip("strain", { from = "run", tracks = { ["@Effort.level"] = { { 0, 1 } } } })
    local playback = roam { "idle", "strain" }
    scenario.run(0.2)
    local last, steepest = 0, 0
    for _, leg in ipairs { { 4, "strain", 1 }, { 0, "idle", 0 } } do
      hero.desired_velocity = vec3.z * leg[1]
      for _ = 1, 120 do
        scenario.step()
        local level = hero:get("@Effort.level")
        last, steepest = level, math.max(steepest, math.abs(level - last))
      end
      assert.same({ leg[2], leg[3] }, { playback.match.clip, last })
    end
    assert.between(steepest, 0.05, 0.15)
  end)

  it("takes a clip's own speed, backwards too", function()
    support.mannequin():clip("retreat", { from = "walk", speed = -0.5 })
    local playback = roam { "idle", "walk", "retreat" }
    hero.desired_velocity, hero.desired_facing = vec3(0, 0, -0.7), vec3.z
    scenario.run(2)
    assert.equal("retreat", playback.match.clip)
    assert_steps()
  end)

  it("is quicker with more responsiveness, and circles at the radius asked", function()
    roam()
    man:database("roam").responsiveness = 2
    hero.desired_velocity = vec3(0, 0, 2)
    scenario.run(0.45)
    assert.near(vec3(0, 0, 2), hero.velocity, 1e-3)
    scenario.run_until(function()
      hero.desired_velocity = vec3(math.sin(sinew.time), 0, math.cos(sinew.time)) * 2
      return sinew.time > 4
    end, 5)
    assert.near(hero.desired_velocity, hero.velocity, 0.1)
  end)

  it("fires one step for each landing, through its switches", function()
    roam()
    local steps = {}
    hero:on("step", function(event) steps[#steps + 1] = { event.foot, sinew.time } end)
    for _, speed in ipairs { 1.4, 4, 1.4, 4 } do
      hero.desired_velocity = vec3.z * speed
      scenario.run(1.7)
    end
    assert.at_least(#steps, 12)
    for index = 2, #steps do assert.not_equal(steps[index - 1][1], steps[index][1]) end
  end)

  it("stands when a wall stops its controller", function()
    local playback = roam()
    sinew.box("wall", { position = vec3(0, 1, 3), size = vec3(4, 2, 0.2) })
    hero:controller {}
    hero.desired_velocity = vec3(0, 0, 1.4)
    scenario.run(5)
    assert.between(hero.position.z, 2.4, 2.9)
    assert.equal("idle", playback.match.clip)
  end)

  it("plays on the same after a restore", function()
    roam()
    hero.desired_velocity = vec3(2, 0, 1)
    scenario.run(0.4)
    local saved = hero:save()
    scenario.run(1.5)
    local first = toes()
    hero:play("idle")
    scenario.run(0.5)
    hero:restore(saved)
    scenario.run(1.5)
    assert.same(first, toes())
  end)

  it("hands over to other states and back without a pop, and leaves no stride behind", function()
    roam()
    local machine = require("sinew.machine")(hero, {
      start = "move",
      states = {
        move = {
          play = "roam", fade = 0.3, inertial = true, { to = "greet", on = "hello" }, { to = "greet", at_end = true },
        },
        greet = { play = "nod", loop = false, fade = 0.4, { to = "move", at_end = true } },
      },
    })
    hero.desired_velocity = vec3(0, 0, 1.4)
    scenario.run(3)
    assert.equal("move", machine.current)
    local measure = scenario.measure(hero)
    machine:send("hello")
    scenario.run(0.7)
    assert.equal(vec3.zero, hero.velocity)
    scenario.run(2)
    assert.near(vec3(0, 0, 1.4), hero.velocity, 1e-3)
    assert.less(measure.pop, 3)
    fails("the actor has none", hero.stride, hero)
  end)
end)

describe("tags", function()
  local function declare()
    return roam { "idle", "walk", { "jog_back", "guard", tags = { "wary", "armed" } }, { "run", tags = "fast" } }
  end

  it("limit the search to clips that have exactly those", function()
    local playback = declare()
    hero.desired_velocity = vec3(0, 0, 3)
    local cases = { { {}, "walk" }, { { "fast" }, "run" }, { { "armed", "wary" }, "jog_back" }, { {}, "walk" } }
    for _, case in ipairs(cases) do
      playback.tags = case[1]
      scenario.run(1.2)
      assert.same(case[1], playback.tags)
      assert.equal(case[2], playback.match.clip)
    end
    assert.equal(playback, hero:play("roam", { tags = "fast" }))
    assert.same({ "fast" }, playback.tags)
  end)

  it("are an error if nothing has them", function()
    local playback = declare()
    fails('no tag named "fsat"; did you mean "fast"?', function() playback.tags = { "fsat" } end)
    fails('has exactly the tags { "armed" }', function() playback.tags = { "armed" } end)
    fails("only a database has tags", function() hero:play("walk").tags = { "fast" } end)
    man:database("styles", { { "run", tags = "fast" } })
    fails('play it with the option `tags`: { "fast" }', hero.play, hero, "styles")
    local states = { a = { play = "roam", tags = "slow" } }
    fails('no tag named "slow"', require("sinew.machine"), hero, { start = "a", states = states })
  end)
end)

describe("declaring a database", function()
  it("explains each mistake", function()
    roam { "idle" }
    man:clip("blink", { from = "walk", range = { 0, 0.1 } })
    man:clip("extra", { from = "nod", additive = true })
    for message, options in pairs {
      ["at least one clip"] = {},
      ['did you mean "walk"'] = { "wlak" },
      ["nothing usable"] = { "blink" },
      ["is additive"] = { "extra" },
      ["no glTF, FBX or BVH file fits"] = { files = "fixtures/take_*.fbx" },
      ['did you mean "facing"'] = { "walk", weights = { facnig = 1 } },
      ["responsiveness is from 0.1 to 100"] = { "walk", responsiveness = 0 },
      ["must rise"] = { "walk", trajectory = { 1, 0.5 } },
    } do
      fails(message, man.database, man, "other", options)
    end
    fails("a clip has that name", man.database, man, "walk", { "run" })
    fails("needs a model with legs", function()
      sinew.model("fixtures/sign.gltf"):database("roam", { files = "fixtures" })
    end)
    fails("can't take `next`", hero.play, hero, "roam", { next = "idle", restart = true })
    man:slot("speed", {})
    fails("can't be part of a blend space", man.blend, man, "mixed", { by = "speed", { 0, "idle" }, { 1, "roam" } })
    assert.same({ "roam" }, man.databases)
  end)

  it("follows a clip that is declared afterwards", function()
    roam { "idle" }
    man:clip("idle", { events = { { 1, "sigh" } } })
    local sighs = 0
    hero:on("sigh", function() sighs = sighs + 1 end)
    scenario.run(2)
    assert.equal(1, sighs)
  end)

  it("takes edits without restarting the playback", function()
    local path = "../../scripts/examples/matching.lua"
    scenario.load(path)
    hero = sinew.actor("hero")
    scenario.run(2.5)
    local playback, before = hero:layer("base").playing, hero:layer("base").playing.match
    assert(scenario.edit(path, "mirror = true,", "mirror = true, weights = { facing = 2 }, fade = 0.1,"))
    assert.same({ before.clip, before.time }, { playback.match.clip, playback.match.time })
    assert.equal(2, hero.model:database("roam").weights.facing)
    assert(scenario.edit(path, '"walk", "run",', '"run",'))
    scenario.run(0.3)
    assert.near(1.4, hero.velocity.z, 1e-3)
    assert.truthy(playback.alive and playback.match.clip ~= "walk")
  end)
end)
