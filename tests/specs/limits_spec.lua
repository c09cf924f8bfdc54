local support = require("support")
local fails, turn = support.fails, support.turn

local SHOULDER = vec3(0.25, 1.5, 0)

local function at(actor, name) return actor:node(name).world_position end

local function random_vector(size) return vec3(math.random() - 0.5, math.random() - 0.5, math.random() - 0.5) * size end

-- How far a limb's middle joint is bent about its hinge, and out of the hinge's plane, in degrees.
local function bend(actor, side, upper, lower, tip)
  upper, lower, tip = side .. upper, side .. lower, side .. tip
  local top = actor:node(upper)
  local axis = top.world_rotation * (top.rest_rotation:inverse() * actor:limit(lower).axis)
  local a, b = (at(actor, lower) - at(actor, upper)):normalize(), (at(actor, tip) - at(actor, lower)):normalize()
  return math.deg(math.atan(a:cross(b):dot(axis), a:dot(b))), math.deg(math.asin(b:dot(axis)))
end

describe("the default limits", function()
  local hero

  before_each(function() hero = sinew.actor("hero", { model = support.mannequin() }) end)

  local function assert_natural(...)
    local angle, sideways = bend(hero, ...)
    assert(angle > -0.5 and angle < 155.5 and math.abs(sideways) < 1, ("bent %g and %g"):format(angle, sideways))
  end

  it("hinge knees backwards and elbows forwards", function()
    for _, side in ipairs { "left_", "right_" } do
      assert.near(vec3.x, hero:limit(side .. "lower_leg").axis, 0.1)
      local forearm = (at(hero, side .. "hand") - at(hero, side .. "lower_arm")):normalize()
      assert.truthy(hero:limit(side .. "lower_arm").axis:cross(forearm).z > 0.9)
    end
  end)

  it("hold under IK with any target, pole and number of joints, and the tip still arrives", function()
    local ik = hero:ik("arm", { tip = "left_hand" })
    local shoulder = at(hero, "left_upper_arm")
    for round = 1, 200 do
      ik.joints = 2 + round % 3
      ik.target = shoulder + random_vector(1):normalize() * (0.2 + 0.25 * math.random())
      ik.pole = round % 2 == 0 and shoulder + random_vector(2) or nil
      scenario.step()
      assert_natural("left_", "upper_arm", "lower_arm", "hand")
      assert.near(ik.target, at(hero, "left_hand"), ik.joints == 2 and 1e-4 or 5e-3)
    end
  end)

  it("let a long chain arrive exactly, and move smoothly, while the limb at its end can reach", function()
    hero:play("idle").paused = true
    local ik, last = hero:ik("arm", { tip = "left_hand", joints = 4 }), nil
    for step = 0, 300 do
      ik.target = vec3(0.25 + 0.2 * math.cos(step / 48), 1.3 + 0.2 * math.sin(step / 48), 0.35)
      scenario.step()
      assert.near(ik.target, at(hero, "left_hand"), 1e-5)
      assert.near(last or at(hero, "left_lower_arm"), at(hero, "left_lower_arm"), 0.015)
      last = at(hero, "left_lower_arm")
    end
  end)

  for _, enabled in ipairs { true, false } do
    it("don't make IK miss under a non-uniform scale, when " .. (enabled and "on" or "off"), function()
      hero:limit("left_lower_arm", { enabled = enabled })
      local ik, shoulder = hero:ik("arm", { tip = "left_hand" }), at(hero, "left_upper_arm")
      for round = 1, 60 do
        hero:set("upper_arm_l@Transform.scale", vec3.one + random_vector(0.5))
        ik.joints = 2 + round % 2
        ik.target = shoulder + random_vector(1):normalize() * (0.3 + 0.08 * math.random())
        scenario.step()
        assert.near(ik.target, at(hero, "left_hand"), 1e-4)
      end
    end)
  end

  it("hold under an aim and a spring", function()
    local aim = hero:aim("point", { node = "left_hand", joints = 3 })
    hero:spring("limp", { root = "right_upper_leg", stiffness = 5, gravity = vec3(9, 0, 9) })
    for _ = 1, 60 do
      aim.target = random_vector(6)
      scenario.step()
      assert_natural("left_", "upper_arm", "lower_arm", "hand")
      assert_natural("right_", "upper_leg", "lower_leg", "foot")
    end
  end)

  it("bend a knee forwards under planted feet, even if the clip overstretches it", function()
    local knee = hero:node("left_lower_leg")
    local back = knee.rest_rotation:inverse() * turn("x", -14) * knee.rest_rotation
    support.hold(hero.model, "locked", knee.name .. "@Transform.rotation", knee.rotation * back)
    hero:play("locked")
    sinew.box("step", { position = vec3(0.25, 0.1, 0), size = vec3(0.4, 0.2, 1) })
    require("sinew.feet")(hero)
    scenario.step(30)
    assert.truthy(bend(hero, "left_", "upper_leg", "lower_leg", "foot") > 30)
  end)

  it("leave a clip alone that goes beyond them", function()
    local elbow = hero:node("left_lower_arm")
    local broken = elbow.rotation * turn("x", 50) * turn("z", 70)
    support.hold(hero.model, "broken", elbow.name .. "@Transform.rotation", broken)
    hero:play("broken")
    scenario.step()
    local animated = elbow.rotation
    hero:aim("look", { node = "head", joints = 4, target = vec3(3, 1, 1) })
    hero:limit("head", { swing = 0.1 })
    scenario.step()
    assert.equal(animated, elbow.rotation)
  end)

  it("can be switched off, and come back when that is removed", function()
    local limit = hero:limit("left_lower_arm", { enabled = false })
    hero:aim("point", { node = "left_lower_arm", target = vec3(5, -9, 0) })
    scenario.step()
    assert.truthy(bend(hero, "left_", "upper_arm", "lower_arm", "hand") < -10)
    limit:remove()
    scenario.step()
    assert.is_true(limit.enabled)
    assert_natural("left_", "upper_arm", "lower_arm", "hand")
  end)
end)

describe("a declared limit", function()
  local hero

  before_each(function() hero = sinew.actor("hero", { model = support.rig() }) end)

  it("sets which way a hinge folds, and how far", function()
    local ik = hero:ik("arm", { tip = "hand", target = SHOULDER + vec3.x })
    for _, sign in ipairs { 1, -1 } do
      hero:limit("forearm", { hinge = { math.min(0, 2.5 * sign), math.max(0, 2.5 * sign) }, axis = vec3.z })
      scenario.step()
      assert.near(turn("z", 120 * sign), hero:node("forearm").rotation, 1e-5)
      assert.near(ik.target, at(hero, "hand"), 1e-5)
    end
    hero:limit("forearm").hinge = { min = 0, max = math.pi / 2 }
    scenario.step()
    assert.near(SHOULDER + vec3.x * math.sqrt(2), at(hero, "hand"), 1e-5)
  end)

  it("keeps a bone within its cone, and the joints below make up the rest", function()
    hero:limit("arm", { swing = math.rad(30) })
    local elbow = SHOULDER + turn("z", 30) * vec3.x
    hero:ik("arm", { tip = "hand", target = elbow + vec3.y, pole = vec3(-5, 9, 0) })
    scenario.step()
    assert.near(elbow, at(hero, "forearm"), 1e-3)
    assert.near(elbow + vec3.y, at(hero, "hand"), 1e-3)
  end)

  it("limits twist", function()
    hero:limit("hand", { twist = { -0.1, 0.5 } })
    hero:ik("arm", { tip = "hand", target = SHOULDER + vec3(3, 0, 0), rotation = turn("x", 80) })
    scenario.step()
    assert.near(quat.axis_angle(vec3.x, 0.5), hero:node("hand").rotation, 1e-5)
  end)

  it("is saved, restored and explained", function()
    local limit = hero:limit("arm", { swing = 1 })
    local saved = hero:save()
    limit.swing = 0.5
    hero:restore(saved)
    assert.equal(1, limit.swing)
    assert.equal(limit, hero:limit(hero:node("arm")))
    assert.equal("limit", hero:explain("arm")[1].op)
  end)

  it("explains mistakes", function()
    fails(function() hero:limit("arm") end, "has no limit")
    fails(function() hero:limit("arm", { swing = 45 }) end, "radians")
    fails(function() hero:limit("arm", { hinge = { 1, 0 } }) end, "1 is more than 0")
    fails(function() hero:limit("arm", { hinge = 1 }) end, "{ min, max }")
    fails(function() hero:limit("arm", { hinge = { 0, 1 }, swing = 1 }) end, "not both")
    fails(function() hero:limit("forearm", { hinge = { 0, 1 } }) end, "give an axis")
    fails(function() hero:limit("forearm", { hinge = { 0, 1 }, axis = vec3.x }) end, "along the bone")
    fails(function() hero:limit("arm", { swnig = 1 }) end, "swing")
  end)
end)

it("a limit follows its line through reloads", function()
  support.script('sinew.actor("hero", { model = rig }):limit("arm", { swing = 1, twist = 0.5 })')
  local limit = sinew.actor("hero"):limit("arm")
  limit.swing = 0.25
  support.edit("twist = 0.5", "twist = 0.75")
  assert.same({ 0.25, { -0.75, 0.75 } }, { limit.swing, limit.twist })
  support.edit("swing = 1, twist = 0.75", "hinge = { 0, 1 }, axis = vec3.y")
  assert.same({ { 0, 1 }, { 0, 0 } }, { limit.hinge, limit.twist })
  support.edit(':limit("arm", { hinge = { 0, 1 }, axis = vec3.y })', "")
  assert.is_false(limit.alive)
end)
