-- Character controllers in the air, against each other, and as scripts declare them.
local scenery, support = require("scenery"), require("support")
local between, walk, walker = scenery.between, scenery.walk, scenery.walker

describe("a controller on an attached actor", function()
  it("drops its moves", function()
    local rider, body = walker(vec3.zero)
    rider:attach(walker(vec3.zero):node("root"))
    walk(body, vec3.x, 0.1)
    assert.equal(vec3.zero, rider.position)
  end)
end)

describe("a controller in the air", function()
  it("keeps a jump through hit-stops, even beside a ledge", function()
    scenery.wall(scenery.kinds.boxes, 0.1, 2, 0.25)
    local hero, body = walker(vec3.zero, { gravity = 10 })
    scenario.step(20)
    local start = hero.position.y
    body:jump(4)
    for _, ticks in ipairs { 1, 23 } do
      sinew.time_scale = 0
      scenario.step(3)
      assert.is_false(body.grounded)
      sinew.time_scale = 1
      scenario.step(ticks)
    end
    assert.near(start + 0.8, hero.position.y, 1e-6)
  end)

  it("gives its velocity in its actor's time, and the actor in the world's", function()
    local hero, body = walker(vec3.zero)
    sinew.time_scale, hero.time_scale = 0.5, 0.2
    walk(body, vec3.z * 3, 0.1)
    assert.near(3, body.velocity.z, 1e-6)
    assert.near(0.6, hero.velocity.z, 1e-6)
  end)

  for _, hz in ipairs { 15, 60, 240 } do
    it(("follows a parabola at %d Hz"):format(hz), function()
      local hero, body = walker(vec3.zero, { gravity = 10 })
      scenario.step()
      body:jump(4)
      assert.is_false(body.grounded)
      walk(body, vec3.x, 0.4, nil, hz)
      assert.near(vec3(0.4, 0.8, 0), hero.position, 1e-9)
      assert.near(0, body.vertical_speed, 1e-9)
      walk(body, vec3.zero, 0.47, nil, hz)
      assert.same({ true, 0, 0 }, { body.grounded, hero.position.y, body.vertical_speed })
    end)
  end

  it("falls for ever with no floor, and starts again from rest when teleported", function()
    sinew.floor = false
    local hero = walker(vec3.zero, { gravity = 2 })
    scenario.run(1)
    assert.near(-1, hero.position.y, 1e-9)
    hero.position = vec3(0, 5, 0)
    scenario.run(1)
    assert.near(4, hero.position.y, 1e-9)
  end)

  it("keeps jumping while a script holds it to a line", function()
    local hero, body = walker(vec3.zero, { gravity = 10 })
    body:jump(4)
    walk(body, vec3(1, 0, 1), 0.4, function() hero.position = hero.position:with_x(0) end)
    assert.near(vec3(0, 0.8, 0.4), hero.position, 1e-9)
  end)

  it("climbs by travel that leads up, and floats with no gravity", function()
    local hero, body = walker(vec3.zero)
    walk(body, vec3.y, 1)
    body.gravity = 0
    scenario.run(0.2)
    assert.near(1, hero.position.y, 1e-9)
  end)

  it("slows `move` by both time scales, whenever in the tick they are set", function()
    local hero, body = walker(vec3.zero)
    for _, case in ipairs { { 0.5, 1 }, { 0.5, 0.2 }, { 0, 1 }, { 1, 0 }, { 1, 1 } } do
      hero.position = vec3.zero
      body:move(vec3.z / 30)
      sinew.time_scale, hero.time_scale = case[1], case[2]
      scenario.step()
      assert.near(case[1] * case[2] / 30, hero.position.z, 1e-9)
      assert.near(vec3.z * 2, body.velocity, 1e-6)
    end
  end)

  it("keeps the time of its actor", function()
    local hero = walker(vec3.y * 3, { gravity = 2 })
    hero.time_scale = 0.5
    scenario.run(1)
    hero.time_scale = 0
    scenario.run(0.2)
    assert.near(2.75, hero.position.y, 1e-9)
  end)
end)

describe("two controllers", function()
  it("stop at each other, at any speed, and neither is shoved", function()
    local a, body = walker(vec3.zero)
    local b = walker(vec3.z * 2)
    walk(body, vec3.z * 300, 0.1)
    assert.near(1.4, a.position.z, 1e-4)
    assert.equal(vec3.z * 2, b.position)
    b:controller().enabled = false
    walk(body, vec3.z * 6, 0.25)
    assert.near(2.9, a.position.z, 1e-4)
  end)

  it("slide past each other", function()
    local a, body = walker(vec3.x * 0.1)
    local b = walker(vec3.z)
    walk(body, vec3.z * 3, 1.2, function() between(0.5999, 9, a.position:distance(b.position)) end)
    between(1.5, 3.6, a.position.z)
  end)

  it("part the same way whatever actors came before", function()
    local function part()
      local a, b = walker(vec3.zero), walker(vec3.zero)
      scenario.run(0.2)
      local places = { a.position, b.position }
      a:remove()
      b:remove()
      return places
    end
    assert.same(part(), part())
  end)

  it("part when they start in one place or one lands on the other, but not through a wall", function()
    scenery.wall(scenery.kinds.boxes, 0.3, 0.31, 9)
    local all = { walker(vec3.zero), walker(vec3.zero), (walker(vec3.y * 2)) }
    scenario.run(1.5)
    for index, actor in ipairs(all) do
      between(-2, 1e-4, actor.position.z)
      assert.equal(0, actor.position.y)
      between(0.599, 2, actor.position:distance(all[index % 3 + 1].position))
    end
  end)
end)

describe("actor:controller", function()
  it("fits the model and follows its scale", function()
    local hero = sinew.actor { model = support.mannequin() }
    local body = hero:controller {}
    between(1.7, 1.85, body.height)
    between(0.27, 0.33, body.radius)
    assert.same({ 0.3, 9.81, true, hero }, { body.step, body.gravity, body.enabled, body.actor })
    local height = body.height
    hero.scale = 2
    assert.equal(2 * height, hero:controller().height)
  end)

  it("lets the actor through while it is disabled or removed", function()
    scenery.wall(scenery.kinds.boxes, 0.5, 0.6, 3)
    local hero, body = walker(vec3.y, { enabled = false })
    support.stride(hero.model, "run", 2, 1)
    hero:play("run")
    walk(body, vec3.x, 0.5)
    assert.near(vec3(0.5, 1, 1), hero.position, 1e-6)
    body:remove()
    assert.is_false(body.alive)
    scenario.run(0.5)
    assert.near(vec3(0.5, 1, 2), hero.position, 1e-6)
  end)

  it("refuses wrong names and values, and then changes nothing", function()
    local hero = sinew.actor("hero", { model = support.rig() })
    support.fails(function() hero:controller { raduis = 1 } end, '"radius"')
    support.fails(function() hero:controller { step = 1, slope = 45 } end, "radians")
    support.fails(function() hero:controller() end, '"hero" has no controller')
    local body = hero:controller {}
    support.fails(function() body.radius = 0 end, "radius")
    support.fails(function() body.gravity = -9.81 end, "downward")
    support.fails(function() body.grounded = true end, "can't be assigned")
    support.fails(function() body:move(vec3(0 / 0)) end, "finite")
    support.fails(function() body:jump() end, "speed")
  end)

  it("is saved and restored in mid-jump", function()
    local hero, body = walker(vec3.zero)
    body:jump(4)
    scenario.step(5)
    local saved = hero:save()
    scenario.step(20)
    local first = hero.position
    scenario.step(40)
    hero:restore(saved)
    assert.is_false(body.grounded)
    scenario.step(20)
    assert.equal(first, hero.position)
  end)

  it("stays removed after a restore", function()
    local hero, body = walker(vec3.zero)
    local saved = hero:save()
    body:remove()
    hero:restore(saved)
    assert.is_false(body.alive)
  end)

  it("reaches the nose of a long body", function()
    support.script('sinew.actor("long", { model = "level.gltf#Lift" })')
    assert(scenario.edit("fixtures/level.gltf", '"scale": [2, 1, 2]', '"scale": [0.5, 1, 3]'))
    local body = sinew.actor("long"):controller {}
    assert.near(1.5, body.radius, 1e-6)
    assert.near(3, body.height, 1e-6)
    body.radius = 0.25
    assert.near(1, body.height, 1e-6)
  end)

  it("takes an edit, survives a failed save, and goes with its line", function()
    support.script('sinew.actor("hero", { model = rig, position = vec3.y * 9 }):controller { gravity = 2, step = 1 }')
    local hero = sinew.actor("hero")
    local body = hero:controller()
    scenario.run(0.5)
    assert.is_false(scenario.edit("fixtures/script.lua", "step = 1 }", "step = 2 } oops()"))
    assert.equal(1, body.step)
    support.edit(", step = 2 } oops()", " }")
    scenario.run(0.5)
    assert.near(8, hero.position.y, 1e-9)
    assert.equal(0.3, body.step)
    support.edit(":controller { gravity = 2 }", "")
    scenario.run(0.5)
    assert.is_false(body.alive)
    assert.near(8, hero.position.y, 1e-9)
  end)
end)
