local scenery, support = require("scenery"), require("support")
local between, fails, turn = scenery.between, support.fails, support.turn

local DOWN = -vec3.y
local function height_at(x, z)
  local point = sinew.raycast(vec3(x, 50, z), DOWN)
  return point and point.y
end

describe("a solid actor", function()
  local level
  before_each(function()
    support.script([[local level = sinew.actor("level", { model = "level.gltf", solid = true })
      sinew.actor("hero", { model = rig, position = vec3.y }):controller { radius = 0.3, height = 1.8 } -- MORE]])
    level = sinew.actor("level")
  end)

  it("is met from either side, and says which node", function()
    local point, normal, hit = sinew.raycast(vec3(1, 5, 2), DOWN)
    assert.near(vec3(1, 1, 2), point, 1e-9)
    assert.near(vec3.y, normal, 1e-9)
    assert.same({ actor = level, node = level:node("Deck"), distance = 4 }, hit)
    assert.near(DOWN, select(2, sinew.raycast(vec3(1, 0.5, 2), vec3.y)), 1e-9)
    assert.is_nil((sinew.raycast(point, vec3.y)))
    assert.equal(0, sinew.raycast(vec3(1, 5, 2), DOWN, nil, { ignore = level }).y)
  end)

  it("lets no ray through the edges and corners of its triangles", function()
    level.rotation = turn("y", 30)
    for x = -2, 2 do
      for z = -4, 4 do
        local target = level.rotation * vec3(x * 4 / 3, 1, z * 2 / 3)
        assert.near(target, (sinew.raycast(vec3(0.3, 7, 0.1), target - vec3(0.3, 7, 0.1))), 1e-6)
      end
    end
  end)

  it("moves at once with its actor, stretched or mirrored, and goes with it", function()
    level.position, level.scale = vec3(0, 2, 0), vec3(-1, 3, 1)
    assert.near(5, height_at(-10, 0), 1e-6)
    assert.near(vec3.x, select(2, sinew.raycast(vec3(0, 3, 0), -vec3.x)), 1e-9)
    level.scale = 0
    assert.equal(0, height_at(0, 0))
    level.scale = 1
    assert.near(3, height_at(0, 0), 1e-6)
    level:remove()
    assert.equal(0, height_at(0, 0))
  end)

  it("carries a rider on a node that a clip or a pose handler moves", function()
    local hero = sinew.actor("hero")
    hero.position = vec3(10, 1, 0)
    scenario.step()
    local tracks = { ["Lift@Transform.translation.y"] = { { 0, 0.5 }, { 1, 3.5 } } }
    level.model:clip("rise", { tracks = tracks, loop = false })
    level:play("rise", { fade = 0 })
    scenario.run(0.5)
    assert.near(vec3(10, 2.5, 0), hero.position, 1e-4)
    scenario.run(0.6)
    local lift, aside = level:node("Lift"), 0
    level:on_pose(function()
      aside = math.min(aside + 0.1, 3)
      lift.position = lift.position + vec3.z * aside
    end)
    scenario.run(0.6)
    assert.near(vec3(10, 4, 3), hero.position, 1e-4)
  end)

  it("reloads under a character's feet", function()
    local hero = sinew.actor("hero")
    scenario.step()
    assert(scenario.reload())
    scenario.step()
    assert.same({ vec3.y, true }, { hero.position, hero:controller().grounded })
    support.edit("-- MORE", "sinew.floor = false")
    for _, edit in ipairs { { 1, 1.2 }, { 1.2, 2 }, { 2, 0.5 }, { 0.5, 6 } } do
      local text = "[0, %g, 0]"
      assert(scenario.edit("fixtures/level.gltf", text:format(edit[1]), text:format(edit[2])))
      scenario.run(0.8)
      assert.near(vec3.y * edit[2], hero.position, 1e-3)
    end
  end)

  it("keeps a stack of crates on top as it is raised", function()
    support.edit("-- MORE", "sinew.floor = false")
    local low = sinew.box("low", { position = vec3(2, 1.5, 2), mass = 1 })
    local high = sinew.box("high", { position = vec3(2, 2.5, 2), mass = 1 })
    local under = sinew.box("under", { position = vec3(-2, -1.5, 2), mass = 1 })
    sinew.box("cellar", { position = vec3(-2, -2.5, 2) })
    scenario.step()
    for _, edit in ipairs { { 1, 1.6 }, { 1.6, 6 } } do
      local text = "[0, %g, 0]"
      assert(scenario.edit("fixtures/level.gltf", text:format(edit[1]), text:format(edit[2])))
      scenario.run(0.3)
      local heights = vec3(low.position.y, high.position.y, under.position.y)
      assert.near(vec3(edit[2] + 0.5, edit[2] + 1.5, -1.5), heights, 0.03)
    end
  end)

  it("can be turned off and on", function()
    level.solid = false
    assert.same({ false, 0 }, { level.solid, height_at(0, 0) })
    level.solid = true
    assert.near(1, height_at(0, 0), 1e-6)
  end)

  it("moves at once with what carries it, and is ignored along with that", function()
    local hero, link = sinew.actor("hero"), sinew.actor { model = support.rig() }
    level:attach(link:node("root"))
    link:attach(hero:node("root"))
    scenario.step()
    hero.position = vec3(0, 5, 30)
    assert.near(6, height_at(0, 30), 1e-6)
    assert.equal(0, height_at(0, 0))
    assert.equal(0, sinew.raycast(vec3(0, 9, 30), DOWN, math.huge, { ignore = hero }).y)
    link:detach()
    assert.near(6, sinew.raycast(vec3(0, 9, 30), DOWN, math.huge, { ignore = hero }).y, 1e-6)
  end)

  it("is not stood on by the feet that carry it", function()
    local hero = sinew.actor { model = support.mannequin(), position = vec3.z * 30 }
    require("sinew.feet")(hero)
    hero:play("idle")
    scenario.run(0.2)
    local foot = hero:node("foot_l")
    local height = foot.world_position.y
    scenery.kinds.meshes(foot.world_position, vec3(0.5, 0.1, 0.5)):attach(foot)
    scenario.run(0.4)
    assert.near(height, foot.world_position.y, 0.005)
  end)

  it("leaves out triangles that have no area, and keeps the rest", function()
    assert(scenario.edit("fixtures/level.gltf", '"POSITION": 0', '"POSITION": 4'))
    local crate = sinew.box("crate", { position = vec3(10.5, 1.3, -0.5), size = vec3(0.3), mass = 1 })
    scenario.run(0.5)
    assert.near(1, height_at(10.8, 0.2), 1e-6)
    assert.near(1.15, crate.position.y, 0.01)
  end)

  it("keeps its last good meshes when the file's are not finite", function()
    local ok, message = scenario.edit("fixtures/level.gltf", '"POSITION": 0', '"POSITION": 5')
    assert.is_false(ok)
    fails(function() error(message) end, "level.gltf", '"Cube"', "not finite")
    support.edit("-- MORE", "sinew.floor = false")
    assert.is_false(sinew.floor)
    scenario.step()
    assert.near(1, height_at(10, 0), 1e-6)
    assert(scenario.edit("fixtures/level.gltf", '"POSITION": 5', '"POSITION": 0'))
  end)

  it("stops being ground when the option goes, as the floor comes back when its line goes", function()
    support.edit(", solid = true", "")
    support.edit("-- MORE", "sinew.floor = false")
    assert.is_nil(height_at(0, 0))
    assert.is_false(scenario.edit("fixtures/script.lua", "sinew.floor = false", "oops()"))
    assert.is_false(sinew.floor)
    support.edit("oops()", "")
    assert.equal(0, height_at(0, 0))
  end)

  it("needs a mesh that isn't skinned", function()
    fails(function() sinew.actor("bones", { model = support.rig(), solid = true }) end, "rig.gltf", "no triangles")
    assert.is_nil(sinew.find("bones"))
  end)
end)

for kind, block in pairs(scenery.kinds) do
  describe("a sphere among " .. kind, function()
    local near
    before_each(function()
      near = block(vec3(0, 2, 3), vec3(2, 2, 2))
      block(vec3(0, 2, 6), vec3(2, 2, 2))
    end)

    it("sweeps to a face, an edge and a corner", function()
      for _, case in ipairs { { 0, 2, 0.5 }, { 1.3, 2, 0.4 }, { 1.3, 3.3, math.sqrt(0.07) } } do
        local from = vec3(case[1], case[2], 0)
        local point, normal, hit = sinew.sweep(from, from + vec3.z * 20, 0.5)
        assert.near(2 - case[3], hit.distance, 1e-5)
        assert.near(from + vec3.z * hit.distance, point + normal * 0.5, 1e-5)
        assert.equal(near, hit.box or hit.actor)
      end
      assert.is_nil((sinew.sweep(vec3(1.51, 2, 0), vec3(1.51, 2, 20), 0.5)))
      assert.is_nil((sinew.sweep(vec3(0, 2, 0), vec3(0, 2, 1.49), 0.5)))
      assert.same({ vec3.zero, vec3.y, { distance = 1.5 } }, { sinew.sweep(vec3.y * 2, DOWN, 0.5) })
    end)

    it("leaves what it starts against, and can't go deeper", function()
      assert.is_nil((sinew.sweep(vec3(0, 2, 1.8), vec3(0, 2, 0), 0.5)))
      assert.equal(0, select(3, sinew.sweep(vec3(0, 2, 1.8), vec3(0, 2, 3), 0.5)).distance)
    end)

    it("lists what it overlaps, nearest first", function()
      assert.same({}, sinew.overlap(vec3(1.4, 3.4, 3), 0.5))
      local found = sinew.overlap(vec3(0, 2, 4.4), 2)
      assert.equal(3, #found)
      assert.equal(near, found[1].box or found[1].actor)
      assert.near(vec3(0, 2, 4), found[1].point, 1e-6)
      assert.near(0.6, found[2].distance, 1e-6)
      assert.same({ distance = 2, point = vec3(0, 0, 4.4), normal = vec3.y }, found[3])
    end)
  end)
end

describe("queries", function()
  it("refuse wrong arguments", function()
    fails(function() sinew.sweep(vec3.y, vec3.x, -1) end, "radius")
    fails(function() sinew.overlap(vec3.y) end, "radius")
    fails(function() sinew.raycast(vec3.y, DOWN, 5, { actor = true }) end, '"actors"')
    fails(function() sinew.overlap(vec3.y, 1, { ignore = "hero" }) end, "ignore")
    fails(function() sinew.floor = 0 end, "true or false")
  end)

  it("meet hurtboxes only when asked, and not behind the ground", function()
    local dummy = sinew.actor { model = support.mannequin(), position = vec3.z * 3 }
    dummy:hurtbox {}
    dummy:controller {}
    scenario.step()
    local eye, actors = vec3.y * 1.2, { actors = true }
    assert.is_nil((sinew.raycast(eye, vec3.z)))
    assert.equal(dummy, select(3, sinew.raycast(eye, vec3.z, nil, actors)).actor)
    assert.equal(dummy, select(3, sinew.sweep(eye, eye + vec3.z * 5, 0.2, actors)).node.actor)
    assert.same({ 0, 1 }, { #sinew.overlap(eye + vec3.z * 3, 1), #sinew.overlap(eye + vec3.z * 3, 1, actors) })
    assert.is_nil((sinew.raycast(eye, vec3.z, nil, { actors = true, ignore = dummy })))
    local screen = sinew.box("screen", { position = eye + vec3.z })
    assert.equal(screen, select(3, sinew.raycast(eye, vec3.z, nil, actors)).box)
  end)

  it("can be the last argument of a call that takes a vector", function()
    assert.equal(1, vec3.y:dot(select(2, sinew.raycast(vec3.y, DOWN))))
    sinew.box("box", { mass = 1 }):push(vec3.x, sinew.sweep(vec3.y * 2, vec3.zero, 0.1))
    fails(function() return vec3.y:dot(vec3.y, {}) end, "too many")
  end)

  it("find the right one of many boxes, as they come, move and go", function()
    local boxes, tops = {}, {}
    for round = 1, 400 do
      local x = math.random(40)
      if boxes[x] and math.random() < 0.3 then
        boxes[x]:remove()
        boxes[x], tops[x] = nil, nil
      else
        boxes[x], tops[x] = sinew.box("at " .. x, { position = vec3(2 * x, round, 0) }), round + 0.5
      end
      if round % 20 == 0 then
        scenario.step(round % 100 == 0 and 70 or 1)
        for at = 1, 40 do
          local point, _, hit = sinew.raycast(vec3(2 * at, 999, 0), DOWN)
          assert.same({ tops[at] or 0, boxes[at] }, { point.y, hit.box })
        end
      end
    end
  end)
end)

describe("a box with a mass", function()
  local function crate(name, position, mass) return sinew.box(name, { position = position, mass = mass or 20 }) end

  it("falls, stacks and comes to a complete rest", function()
    local low, high = crate("low", vec3.y), crate("high", vec3(0.1, 2.5, 0))
    scenario.run(0.25)
    assert.near(-9.81 / 4, low.velocity.y, 1e-6)
    scenario.run(2)
    assert.near(vec3(0, 0.5, 0), low.position, 0.02)
    assert.near(vec3(0.1, 1.5, 0), high.position, 0.03)
    local rested = high.position
    scenario.run(0.2)
    assert.same({ rested, vec3.zero }, { high.position, high.velocity })
    low:remove()
    scenario.run(1)
    assert.near(0.5, high.position.y, 0.02)
    sinew.floor = false
    scenario.run(0.5)
    between(-1, 0, high.position.y)
  end)

  for kind, block in pairs(scenery.kinds) do
    it("rides a platform of " .. kind, function()
      local platform, box = block(vec3.y, vec3(4, 0.2, 3)), crate("box", vec3.y * 1.6)
      scenario.run(1)
      for _ = 1, 90 do
        platform.position = platform.position + vec3(1, 0.5, 0) / 60
        scenario.step()
      end
      assert.near(platform.position + vec3(-0.1, 0.6, 0), box.position, 0.1)
    end)
  end

  it("slides over a mesh's seams, and is stopped by a thin wall at speed", function()
    scenery.sheet(vec3.y, 12)
    local box = crate("box", vec3(-4, 1.5, 0.3))
    box:push(vec3.x * 20 * 7)
    scenario.run(1.6)
    assert.near(vec3(-4 + 49 / 9.81, 1.5, 0.3), box.position, 0.2)
    scenery.sheet(vec3(5, 1, 0), 12, turn("z", 90))
    box.velocity = vec3.x * 200
    scenario.run(0.3)
    between(-9, 4.55, box.position.x)
  end)

  it("is pushed by a controller, unless it is too heavy", function()
    for lane, mass in ipairs { 1, 40, 1000 } do
      local box = crate("box " .. lane, vec3(lane * 3, 0.5, 1), mass)
      local hero, body = scenery.walker(vec3.x * lane * 3)
      scenery.walk(body, vec3.z * 1.5, 1.5, function() between(0.78, 1.01, box.position.z - hero.position.z) end)
      assert.near(mass < 1000 and 2.1 or 0.2, hero.position.z, 0.2)
      assert.near(0.5, box.position.y, 0.02)
      assert.near(mass < 1000 and 1.4 or 0, box.velocity.z, mass < 1000 and 0.2 or 0.005)
    end
  end)

  it("doesn't scoop up the controller that tips it over a kerb", function()
    scenery.wall(scenery.kinds.boxes, 2, 12, 0.05)
    sinew.box("crate", { position = vec3(0, 0.4, 1), size = vec3(0.8), mass = 10 })
    local hero, body = scenery.walker(vec3.zero)
    scenery.walk(body, vec3.z * 2, 2, function()
      between(0, 0.06, hero.position.y)
      between(-1, 2.2, hero.velocity.z)
    end)
    between(2, 4, hero.position.z)
  end)

  it("waits for room among many in one place", function()
    local boxes, moved = {}, 0
    for index = 1, 300 do boxes[index] = crate("box " .. index, vec3.y * 5) end
    scenario.step()
    for _, box in ipairs(boxes) do moved = moved + (box.position == vec3.y * 5 and 0 or 1) end
    assert.equal(4, moved)
    for index = 7, 300 do boxes[index]:remove() end
    scenario.run(1)
    between(0, 4.5, boxes[6].position.y)
  end)

  it("takes grey, and refuses a colour from 0 to 255", function()
    assert.near(0.56, sinew.box("box", { color = "grey" }).color.y, 0.01)
    fails(function() sinew.box("box", { color = { 255, 128, 0 } }) end, "0 to 1", "255")
  end)

  it("is stepped onto if it is low", function()
    local plank = sinew.box("plank", { position = vec3(0, 0.1, 1), size = vec3(1, 0.2, 1), mass = 1 })
    local hero, body = scenery.walker(vec3.zero)
    scenery.walk(body, vec3.z * 3, 1 / 3)
    assert.near(vec3(0, 0.2, 1), hero.position, 0.01)
    assert.near(vec3(0, 0.1, 1), plank.position, 0.01)
  end)

  it("holds a controller up, and doesn't knock one over", function()
    local rider = scenery.walker(vec3(5, 1.2, 0))
    local target = scenery.walker(vec3.zero)
    crate("stand", vec3(5, 0.5, 0))
    crate("thrown", vec3(0, 0.5, -2)):push(vec3.z * 150)
    scenario.run(1.5)
    assert.near(vec3(5, 1, 0), rider.position, 0.02)
    assert.near(vec3.zero, target.position, 0.1)
    between(-2, -0.7, sinew.box("thrown").position.z)
  end)

  it("keeps the world's time, as a controller does", function()
    local box, hero = crate("box", vec3.y * 20), scenery.walker(vec3(5, 20, 0))
    for _, scale in ipairs { 0.5, 0, 1.5 } do
      sinew.time_scale = scale
      scenario.run(0.5)
    end
    assert.near(20 - 9.81 / 2, box.position.y, 0.03)
    assert.near(20 - 9.81 / 2, hero.position.y, 1e-9)
  end)

  it("stops when it is teleported, or loses its mass", function()
    local box = crate("box", vec3.y * 20)
    scenario.run(0.5)
    box.position = vec3.y * 20
    scenario.step()
    assert.near(20, box.position.y, 0.01)
    box.mass = nil
    scenario.run(0.2)
    assert.near(20, box.position.y, 0.01)
    fails(function() box:push(vec3.x) end, "no mass")
    fails(function() box.mass = 0 end, "mass")
    fails(function() sinew.box("new", { mass = -1 }) end, "mass")
    fails(function() sinew.box("new") end, "no box named")
  end)

  it("goes on through a reload, and takes an edit", function()
    support.script('sinew.box("box", { position = vec3.y * 20, mass = 1, color = "red" })')
    local box = sinew.box("box")
    scenario.run(0.5)
    support.edit('"red"', "{ 0, 1, 0 }")
    scenario.run(0.5)
    assert.near(20 - 9.81 / 2, box.position.y, 0.03)
    assert.equal(vec4(0, 1, 0, 1), box.color)
    support.edit("* 20, mass = 1, color = { 0, 1, 0 }", "* 3")
    scenario.run(0.2)
    assert.same({ vec3.y * 3 }, { box.position, box.mass, box.color })
  end)
end)
