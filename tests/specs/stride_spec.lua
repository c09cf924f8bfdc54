local support = require("support")
local fails, turn = support.fails, support.turn

local TOES = { feet = { "left_toes", "right_toes" }, contact = 0.01 }

describe("actor.velocity", function()
  local hero

  before_each(function() hero = sinew.actor("hero", { model = support.mannequin(), root_motion = true }) end)

  it("is how root motion moved the actor, in the world, from its first tick", function()
    hero.position, hero.rotation = vec3(5, 0, 5), turn("y", 90)
    assert.equal(vec3.zero, hero.velocity)
    hero:play("walk")
    scenario.step()
    assert.near(vec3(1.4, 0, 0), hero.velocity, 1e-4)
    hero:play("idle")
    scenario.step()
    assert.near(vec3.zero, hero.velocity, 1e-9)
  end)

  it("includes a script's moves, a wall that stops the actor, and a parent that carries it", function()
    local cart = sinew.actor("cart", { model = hero.model, position = vec3.x * 9 })
    local rider = sinew.actor("rider", { model = hero.model })
    rider:attach(cart:node("hips"))
    cart:on_update(function(dt) cart.position = cart.position + vec3(2, 1, 0) * dt end)
    sinew.box("wall", { position = vec3(0, 1, 1), size = vec3(4, 2, 0.5) })
    hero:controller {}
    hero:play("run")
    scenario.run(0.5)
    assert.near(vec3(2, 1, 0), cart.velocity, 1e-6)
    assert.near(vec3(2, 1, 0), rider.velocity, 1e-6)
    assert.near(vec3.zero, hero.velocity, 1e-3)
    fails(function() hero.velocity = vec3.x end, "can't be assigned")
  end)
end)

describe("actor:stride", function()
  local hero

  before_each(function()
    hero = sinew.actor("hero", { model = support.mannequin(), root_motion = true })
    hero:play("walk")
  end)

  for _, clip in ipairs { "walk", "run" } do
    it(("takes a %s to 0.6 and 1.4 times its pace and 60° off, with planted feet"):format(clip), function()
      local plain, cases = sinew.actor("plain", { model = hero.model, root_motion = true }), {}
      plain:play(clip)
      for _, case in ipairs { { 0.6, 0 }, { 1.4, 0 }, { 0.6, -60 }, { 1.4, 60 } } do
        local actor = sinew.actor { model = hero.model, root_motion = true }
        actor:play(clip)
        actor:stride {}
        actor.desired_velocity = turn("y", case[2]) * hero.model:clip(clip).velocity * case[1]
        actor.desired_facing = vec3.z
        cases[#cases + 1] = { actor = actor, feet = scenario.measure(actor, TOES) }
      end
      local source = scenario.measure(plain, TOES)
      scenario.run(3)
      for _, case in ipairs(cases) do
        local actor, feet = case.actor, case.feet
        assert.near(actor.desired_velocity, actor.velocity, 1e-6)
        assert.truthy(feet.slide < 0.01 and feet.sink < 0.01 and feet.planted > 0.85 * source.planted, feet)
        plain.playing.time = actor.playing.time
        plain.playing.speed, actor.playing.speed = 0, 0
        scenario.step()
        assert.near(plain:node("chest").world_rotation, actor:node("chest").world_rotation, 0.02)
        actor.playing.speed = 1
      end
    end)
  end

  it("turns the hips and legs the way that it goes, and walks backwards past a right angle", function()
    hero:stride {}
    hero.desired_facing = vec3.z
    for _, case in ipairs { { 50, 50 }, { 160, -20 } } do
      hero.desired_velocity = turn("y", case[1]) * vec3.z * 1.4
      scenario.run(0.5)
      local sum = vec3.zero
      for _ = 1, 60 do
        scenario.step()
        sum = sum + hero:node("foot_l").world_rotation * vec3.x + hero:node("foot_r").world_rotation * vec3.x
      end
      assert.near(0, sum:angle_to(turn("y", case[2]) * vec3.x), 0.1)
    end
  end)

  it("shares a change of pace between the rate and the length of steps", function()
    local stride = hero:stride {}
    hero.desired_velocity = vec3.z * (1.4 * 0.64)
    for _, case in ipairs { { 0.5, 0.8 }, { 0, 1 }, { 1, 0.64 } } do
      stride.cadence = case[1]
      scenario.run(1)
      hero.playing.time = 0
      scenario.run(0.5)
      assert.near(case[2] * 0.5, hero.playing.time, 0.005)
      assert.equal(1, hero.playing.speed)
    end
    stride:remove()
    hero.playing.time = 0
    scenario.run(0.5)
    assert.near(0.5, hero.playing.time, 1e-6)
    assert.near(vec3.z * 1.4, hero.velocity, 1e-4)
  end)

  it("circles a target within a centimetre, at any tick rate", function()
    hero:play("run")
    hero:stride {}
    hero:on_update(function()
      local ahead = (vec3.z * 3 - hero.position):normalize()
      hero.desired_facing, hero.desired_velocity = ahead, vec3.y:cross(ahead) * 4
    end)
    for _, hz in ipairs { 30, 120 } do
      scenario.step(3, 1 / hz)
      local radius, feet = hero.position:distance(vec3.z * 3), scenario.measure(hero, TOES)
      scenario.step(4 * hz, 1 / hz)
      assert.near(radius, hero.position:distance(vec3.z * 3), 0.01)
      assert.near(hero.desired_facing, hero.forward, 1e-6)
      assert.truthy(feet.slide < 0.01, feet)
    end
  end)

  it("faces the way that it goes at its turn speed, and keeps its heading when it stops", function()
    local stride = hero:stride { turn_speed = 2 }
    hero.desired_velocity = vec3.x
    scenario.run(0.5)
    assert.near(1, hero.heading, 1e-6)
    assert.near(vec3.x, hero.velocity, 1e-9)
    hero.desired_velocity = vec3.zero
    scenario.run(0.5)
    assert.near(1, hero.heading, 1e-6)
    stride.turn_speed, hero.desired_facing = 0, -vec3.z
    scenario.run(0.5)
    assert.near(1, hero.heading, 1e-6)
  end)

  it("limits its acceleration if asked, and can be faded by a slot", function()
    hero.model:slot("steered", { default = 1 })
    hero:stride { acceleration = 4, weight = "steered" }
    hero.desired_velocity = vec3.z * 3
    scenario.run(0.5)
    assert.near(vec3.z * 2, hero.velocity, 1e-6)
    hero.slots.steered = 0
    scenario.run(1)
    assert.near(vec3.z * 1.4, hero.velocity, 1e-3)
  end)

  it("starts at the pace of root motion, and not of a teleport, a parent or a time scale", function()
    local cart = sinew.actor("cart", { model = hero.model, rotation = turn("y", 90) })
    local rider = sinew.actor("rider", { model = hero.model, root_motion = true })
    cart:on_update(function(dt) cart.position = cart.position + vec3.z * 20 * dt end)
    rider:attach(cart:node("root"))
    rider:play("walk")
    hero.time_scale = 0.5
    scenario.run(0.1)
    hero.position = vec3.x * 100
    scenario.step()
    hero.time_scale = 1
    hero:stride { acceleration = 6 }
    rider:stride { acceleration = 6 }
    scenario.step()
    assert.near(vec3.z * 1.3, hero.velocity, 1e-3)
    assert.near(vec3(1.3, 0, 20), rider.velocity, 1e-3)
  end)

  it("goes the right way in its first tick on a parent that is turned", function()
    hero:stride {}
    hero.desired_velocity = vec3.z
    scenario.step()
    hero:attach(sinew.actor("deck", { model = hero.model, rotation = turn("y", 90) }):node("root"))
    local before = hero:node("root").world_position
    scenario.step()
    assert.near(vec3.z / 60, hero:node("root").world_position - before, 1e-5)
  end)

  it("starts at the pace of a controller, and not of its platform", function()
    local deck = sinew.box("deck", { position = vec3.y * 0.5, size = vec3(8, 1, 8) })
    hero.position = vec3.y
    local body = hero:controller {}
    hero:play("idle")
    hero:on_update(function(dt)
      deck.position = deck.position + vec3.x * 5 * dt
      if not hero.vars.has_stride then body:move(vec3.z * 2 * dt) end
    end)
    scenario.run(0.3)
    hero.vars.has_stride = true
    hero:stride { acceleration = 6 }
    scenario.step()
    assert.near(vec3(5, 0, 1.9), hero.velocity, 1e-2)
  end)

  it("stands for a one-shot that stays in place, and then accelerates from rest", function()
    hero:stride { acceleration = 6 }
    hero.desired_velocity = vec3.z * 2
    scenario.run(0.5)
    hero:play("wave", { loop = false, fade = 0.1 })
    scenario.run(0.1)
    local position = hero.position
    hero.desired_facing = vec3.x
    scenario.run(2.2)
    assert.near(position, hero.position, 1e-6)
    assert.near(0, hero.heading, 1e-6)
    hero:play("walk")
    scenario.run(0.1)
    assert.near(vec3.z * 0.6, hero.velocity, 0.11)
  end)

  it("carries on through a one-shot that walks on the spot, has no root motion, or is on another layer", function()
    local still = { ["root@Transform.translation"] = { { 0, vec3.zero } } }
    hero.model:clip("on the spot", { from = "walk", tracks = still })
    hero.model:clip("jump", { root_motion = false })
    hero:stride {}
    hero.desired_velocity = vec3.z * 2
    hero:layer("arm", { mask = "right_upper_arm" }):play("wave", { loop = false })
    for _, clip in ipairs { "on the spot", "jump" } do
      hero:play(clip, { loop = false })
      scenario.run(0.3)
      assert.near(vec3.z * 2, hero.velocity, 1e-6)
    end
  end)

  it("keeps its pace through a controller's jump and landing", function()
    local body = hero:controller {}
    hero:stride {}
    hero.desired_velocity = vec3.z * 2
    scenario.run(0.2)
    body:jump(3)
    hero:play("leap", { loop = false, fade = 0.1 })
    for _ = 1, 60 do
      scenario.step()
      assert.near(2, hero.velocity.z, 1e-6)
      if body.grounded then hero:play("walk", { fade = 0.2 }) end
    end
    assert.equal("walk", hero.playing.name)
  end)

  for _, scale in ipairs { 1e-320, 1e-300, 1e-40, 1e-10, 1e-7 } do
    it(("keeps a finite pose when moved by a script at a time scale of %g"):format(scale), function()
      local other = sinew.actor("other", { model = hero.model, position = vec3.x * 3 })
      require("sinew.feet")(other)
      other:play("walk")
      hero:stride { acceleration = 5 }
      hero.desired_velocity = vec3(1, 0, 1)
      local function run(ticks)
        for _ = 1, ticks do
          for _, actor in ipairs { hero, other } do actor.position = actor.position + vec3.x * 0.01 end
          scenario.step()
          for _, actor in ipairs { hero, other } do
            assert.truthy((actor:node("foot_l").world_position - actor.position):length() < 1)
            assert.truthy(actor.velocity:length() < math.huge)
          end
        end
      end
      run(5)
      sinew.time_scale = scale
      run(4)
      sinew.time_scale, hero.time_scale, other.time_scale = 1, scale, scale
      run(4)
      hero.time_scale, other.time_scale = 1, 1
      run(10)
    end)
  end

  it("needs neither root motion nor travel in the clip, and follows scale and parents", function()
    local function drift(actor)
      actor:stride {}
      actor.desired_velocity = vec3(1, 0, 1)
      scenario.run(0.5)
      local feet = scenario.measure(actor, TOES)
      scenario.run(2)
      assert.near(vec3(1, 0, 1), actor.velocity, 1e-6)
      assert.truthy(feet.slide < 0.01 and feet.planted > 0.45, feet)
    end
    local still = { ["root@Transform.translation"] = { { 0, vec3.zero } } }
    hero.model:clip("on the spot", { from = "walk", tracks = still })
    assert.equal(vec3.zero, hero.model:clip("on the spot").velocity)
    local plain = sinew.actor("plain", { model = hero.model, scale = 1.2 })
    plain:play("on the spot")
    drift(plain)
    hero:attach(sinew.actor("deck", { model = hero.model, rotation = turn("y", 70), scale = 0.9 }):node("root"))
    scenario.step()
    drift(hero)
  end)

  it("steps on the spot against a wall, with its feet planted", function()
    sinew.box("wall", { position = vec3(0, 1, 1), size = vec3(9, 2, 0.5) })
    hero:controller {}
    hero:stride {}
    hero.desired_velocity = vec3.z * 1.4
    scenario.run(1.5)
    local feet = scenario.measure(hero, TOES)
    for _ = 1, 120 do
      scenario.step()
      assert.near(hero.position.z, hero:node("toe_l").world_position.z, 0.1)
    end
    assert.truthy(feet.slide < 0.01 and feet.planted > 0.5, feet)
  end)

  it("leaves a vault its own travel", function()
    hero:stride {}
    hero.desired_facing = vec3.x
    hero:play("vault", { loop = false })
    scenario.run(1.5)
    assert.near(vec3(0, 0, 2), hero.position, 1e-3)
  end)

  it("moves a model that has no legs", function()
    local cart = sinew.actor("cart", { model = "fixtures/sign.gltf" })
    cart:stride {}
    cart.desired_velocity = vec3.x
    scenario.run(1)
    assert.near(vec3.x, cart.position, 1e-9)
  end)

  it("is saved and restored with its actor", function()
    local before = hero:save()
    hero:stride {}
    hero.desired_velocity, hero.desired_facing = vec3(1, 0, 1.5), vec3.z
    scenario.run(0.2)
    local saved, paths = hero:save(), { {}, {} }
    for _, path in ipairs(paths) do
      hero:restore(saved)
      for tick = 1, 30 do
        scenario.step()
        path[tick] = { hero:node("toe_l").world_position, hero.velocity }
      end
      hero.desired_velocity = vec3.zero
    end
    assert.same(paths[1], paths[2])
    hero:restore(before)
    assert.truthy(hero:stride().alive)
    hero:stride():remove()
    hero:restore(saved)
    scenario.step()
    assert.near(vec3.z * 1.4, hero.velocity, 1e-4)
  end)

  it("takes an edit, survives a failed save, and goes with its line", function()
    local line = "walker:stride { turn_speed = 3, cadence = 1 }"
    support.script([[local walker = sinew.actor("walker", { model = "../../../assets/mannequin.glb" })
      walker.desired_velocity = vec3.z ]] .. line)
    local walker = sinew.actor("walker")
    local stride = walker:stride()
    stride.cadence, walker.desired_velocity = 0.2, vec3.x
    support.edit("turn_speed = 3", "turn_speed = 4")
    assert.same({ 4, 0.2, vec3.x }, { stride.turn_speed, stride.cadence, walker.desired_velocity })
    assert.falsy(scenario.edit("fixtures/script.lua", "= 4, cadence = 1 }", "= 5 } error('no')"))
    assert.equal(4, stride.turn_speed)
    support.edit("turn_speed = 5 } error('no')", "}")
    assert.same({ 10, 0.5 }, { stride.turn_speed, stride.cadence })
    support.edit("walker:stride { }", "")
    scenario.step()
    assert.falsy(stride.alive)
    assert.equal(vec3.zero, walker.position)
  end)

  it("shows in explain, and says what is wrong", function()
    fails(function() hero:stride() end, "even {}")
    fails(function() hero:stride { turn_sped = 1 } end, '"turn_speed"')
    fails(function() hero:stride { cadence = 2 } end, "from 0 to 1")
    fails(function() hero:stride { acceleration = 0 } end, "above 0")
    fails(function() hero:stride { weight = "steered" } end, '"steered"')
    fails(function() hero.desired_velocity = 3 end, "desired_velocity", "vec3")
    fails(function() hero.desired_facing = quat.identity end, "desired_facing", "vec3")
    hero:stride {}
    fails(function() hero:stride().turn_speed = -1 end, "0 or more")
    local parts = hero:explain("chest")
    assert.same({ "solve", "stride" }, { parts[#parts].op, parts[#parts].name })
    assert.truthy(parts[#parts].source:find("stride_spec.lua"))
  end)
end)
