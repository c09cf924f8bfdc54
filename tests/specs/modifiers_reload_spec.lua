local support = require("support")

local function at(actor, name) return actor:node(name).world_position end

describe("reloading modifiers", function()
  local AIM = 'hero:aim("look", { node = "chest", target = vec3(-3, 2, 1) })\n'
  local IK = 'hero:ik("arm", { tip = "hand", target = vec3(0, 2, 1), weight = 1 })\n'
  local hero

  before_each(function()
    support.script('local hero = sinew.actor("hero", { model = rig })\n' .. AIM .. IK .. "-- MORE")
    hero = sinew.actor("hero")
    scenario.step()
  end)

  it("changes what was edited, and keeps what the run wrote", function()
    local arm = hero:ik("arm")
    arm.target, arm.joints = vec3(1, 1, 1), 3
    support.edit("weight = 1", "weight = 0.5")
    assert.equal(arm, hero:ik("arm"))
    assert.same({ 0.5, vec3(1, 1, 1), 3 }, { arm.weight, arm.target, arm.joints })
    support.edit(", weight = 0.5", ", joints = 4")
    assert.same({ 1, 4 }, { arm.weight, arm.joints })
    support.edit('"hand", target = vec3(0, 2, 1), joints = 4', '"chest"')
    assert.equal(2, arm.joints)
    assert.is_nil(arm.target)
  end)

  it("takes the new order of declaration", function()
    assert.near(vec3(0, 2, 1), at(hero, "hand"), 1e-5)
    support.edit(AIM .. IK, IK .. AIM)
    scenario.step()
    assert.truthy(at(hero, "hand"):distance(vec3(0, 2, 1)) > 0.5)
  end)

  it("removes those that set-up no longer declares, and no others", function()
    local look, late = hero:aim("look"), hero:aim("late", { node = "head" })
    assert.is_false(scenario.edit("fixtures/script.lua", AIM, 'hero:aim("look").weight = 0\n'))
    assert.equal(1, look.weight)
    support.edit('hero:aim("look").weight = 0\n', "")
    assert.is_false(look.alive)
    assert.is_true(late.alive)
  end)

  it("leaves a spring swinging", function()
    support.edit("-- MORE", 'hero:spring("sway", { root = "arm", gravity = 30 })')
    scenario.step(5)
    local saved = hero:save()
    scenario.step(5)
    local undisturbed = at(hero, "hand")
    hero:restore(saved)
    assert(scenario.reload())
    scenario.step(5)
    assert.equal(undisturbed, at(hero, "hand"))
  end)
end)
