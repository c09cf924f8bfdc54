local support = require("support")
local fails = support.fails

describe("actor:reach", function()
  local hero, reach

  local function at(name) return hero:node(name).world_position end

  before_each(function()
    hero = sinew.actor("hero", { model = support.mannequin() })
    reach = hero:reach("grab", {})
    scenario.step()
  end)

  it("leaves the trunk alone for a target within easy reach", function()
    local chest, target = at("chest"), at("left_upper_arm") + vec3(0, -0.15, 0.3)
    reach.targets.left_hand = target
    scenario.step()
    assert.near(target, at("left_hand"), 1e-4)
    assert.near(chest, at("chest"), 1e-5)
  end)

  it("squats and bends to the floor, with the feet where they were at any weight", function()
    local hips, left, right = at("hips"), at("left_foot"), at("right_foot")
    reach.targets = { right_hand = vec3(-0.2, 0.2, 0.4) }
    for _, weight in ipairs { 0.3, 0.6, 1 } do
      reach.weight = weight
      scenario.step()
      assert.near(left, at("left_foot"), 1e-3)
      assert.near(right, at("right_foot"), 1e-3)
    end
    assert.near(reach.targets.right_hand, at("right_hand"), 0.01)
    assert.truthy(at("hips").y < hips.y - 0.2 and at("hips").z < hips.z and at("head").z > 0.1)
  end)

  it("climbs when hands and feet all have targets", function()
    local hips = at("hips")
    local rungs = {
      left_hand = vec3(0.22, 2.6, 0.3), right_hand = vec3(-0.22, 2.3, 0.3),
      left_foot = vec3(0.12, 1, 0.2), right_foot = vec3(-0.12, 1.3, 0.2),
    }
    reach.targets = rungs
    scenario.step()
    for role, rung in pairs(rungs) do assert.near(rung, at(role), 0.01) end
    assert.truthy(at("hips").y > hips.y + 0.7)
  end)

  it("works over planted feet", function()
    sinew.box("step", { position = vec3(0.25, 0.075, 0), size = vec3(0.4, 0.15, 1) })
    require("sinew.feet")(hero)
    scenario.step(30)
    local raised = at("left_foot")
    reach.targets = { hand_l = vec3(0.3, 0.45, 0.4) }
    scenario.step()
    assert.near(raised, at("left_foot"), 2e-3)
    assert.near(reach.targets.left_hand, at("left_hand"), 0.01)
  end)

  it("moves smoothly as a target goes round the body and out of reach", function()
    local last = {}
    for tick = 0, 400 do
      local angle, radius = tick / 400 * 2 * math.pi, 0.9 + 0.5 * math.sin(tick / 40)
      reach.targets.right_hand = vec3(radius * math.sin(angle), 1 + 0.7 * math.sin(tick / 55), radius * math.cos(angle))
      scenario.step()
      for _, name in ipairs { "head", "hips", "left_lower_leg", "right_hand" } do
        local step = at(name):distance(last[name] or at(name))
        assert(step < 0.06, ("%s jumps %.3f m"):format(name, step))
        last[name] = at(name)
      end
    end
  end)

  it("gives a target its own rotation and weight, which moving it keeps", function()
    local rotation, start = support.turn("y", 40), at("left_hand")
    reach.targets.left_hand = { target = vec3(0.3, 1.2, 0.3), rotation = rotation }
    reach.targets.left_hand = vec3(0.3, 1.2, 0.25)
    scenario.step()
    assert.near(rotation, hero:node("left_hand").world_rotation, 1e-4)
    reach.targets.left_hand = { target = vec3(0.3, 1.2, 0.3), weight = 0 }
    scenario.step()
    assert.equal(start, at("left_hand"))
  end)

  it("changes only what a table with no target gives", function()
    local rotation, target = support.turn("y", 40), vec3(0.3, 1.2, 0.3)
    reach.targets.left_hand = { target = target, weight = 0 }
    reach.targets.left_hand = { rotation = rotation }
    scenario.step()
    assert.truthy(at("left_hand"):distance(target) > 0.1)
    reach.targets.left_hand = { weight = 1 }
    scenario.step()
    assert.near(target, at("left_hand"), 1e-3)
    assert.near(rotation, hero:node("left_hand").world_rotation, 1e-4)
  end)

  it("squats no deeper than a stiff knee allows, so the foot stays on the floor", function()
    local left, right, head = at("left_foot"), at("right_foot"), at("head")
    reach.targets.right_hand = vec3(-0.2, 0.15, 0.45)
    for _, degrees in ipairs { 100, 60, 20 } do
      hero:limit("left_lower_leg", { hinge = { 0, math.rad(degrees) } })
      scenario.step(60)
      assert.near(left, at("left_foot"), 5e-3)
      assert.near(right, at("right_foot"), 5e-3)
      assert.truthy(at("head").y < head.y - 0.5)
    end
  end)

  it("makes up for a stiff spine with the hips and the knees", function()
    local function bend(name) return hero:node(name).rotation end
    local spine, chest = bend("spine"), bend("chest")
    for _, name in ipairs { "spine", "chest" } do hero:limit(name, { swing = 0.05, twist = 0.05 }) end
    for _, target in ipairs { vec3(-0.2, 0.2, 0.4), vec3(-0.1, 1.1, 0.8), vec3(0.3, 0.7, 0.5) } do
      reach.targets.right_hand = target
      scenario.step(60)
      assert.near(target, at("right_hand"), 0.02)
      assert.near(spine, bend("spine"), 0.075)
      assert.near(chest, bend("chest"), 0.075)
    end
  end)

  it("is saved, restored and explained", function()
    reach.targets.hips = at("hips") - vec3(0, 0.3, 0)
    local saved, target = hero:save(), reach.targets.hips
    reach.targets.hips = nil
    hero:restore(saved)
    scenario.step()
    assert.near(target, at("hips"), 0.02)
    assert.equal("grab", hero:explain("hips")[1].name)
  end)

  it("explains mistakes", function()
    fails(function() reach.targets = { left_hnad = vec3.zero } end, "left_hand")
    fails(function() reach.targets.left_hand = "door" end, "a position or a node")
    fails(function() reach.balance = 2 end, "from 0 to 1")
    fails(function() sinew.actor("thing", { model = support.rig() }):reach("grab", {}) end, "humanoid")
  end)
end)
