-- What keeps a blow from landing: walls, and being hidden.
local scenery, support = require("scenery"), require("support")

local hero, dummy, sword, blade, hits

-- The hero chops at a dummy 1.1 m ahead. Returns how many hits that lands.
local function chop()
  hits = 0
  hero:play("chop", { loop = false, restart = true })
  scenario.run(0.6)
  return hits
end

before_each(function()
  local man = support.mannequin()
  man:clip("chop", { events = { { 0.34, 0.5, "hit" } } })
  hero, dummy = sinew.actor("hero", { model = man }), sinew.actor("dummy", { model = man, position = vec3.z * 1.1 })
  dummy:hurtbox {}
  sword = sinew.actor("sword", { model = "../../assets/sword.glb" })
  sword:attach(hero:node("grip_r"))
  blade = sword:hitbox("blade", { node = "Sword", during = "hit" })
  blade:on_hit(function() hits = hits + 1 end)
end)

for kind, block in pairs(scenery.kinds) do
  describe("a blow among " .. kind, function()
    it("is stopped by a wall, unless told not to be", function()
      scenery.wall(block, 0.5, 0.55, 3)
      assert.equal(0, chop())
      blade.through_walls = true
      assert.equal(1, chop())
    end)

    it("goes over a fence, and along a corridor that the blade brushes", function()
      scenery.wall(block, 0.5, 0.55, 1.1)
      for _, side in ipairs { -1, 1 } do block(vec3(side * 0.85, 1.5, 0), vec3(1, 3, 8)) end
      assert.equal(1, chop())
    end)
  end)
end

describe("a blow", function()
  it("is not stopped by a solid that either fighter carries", function()
    for actor, ahead in pairs { [hero] = 0.4, [dummy] = -0.4 } do
      scenery.kinds.meshes(vec3.zero, vec3(3, 6, 0.05)):attach(actor:node("root"), { position = vec3.z * ahead })
    end
    assert.equal(1, chop())
  end)

  it("comes from the weapon itself if nobody wields it", function()
    sword:detach()
    sword.position, sword.rotation = vec3(0, 1.1, 0.4), support.turn("x", 90)
    local wall = scenery.wall(scenery.kinds.boxes, 0.7, 0.75, 3)
    blade.during, blade.enabled, hits = nil, true, 0
    scenario.step(2)
    assert.equal(0, hits)
    wall:remove()
    scenario.step()
    assert.equal(1, hits)
  end)
end)

describe("what is hidden", function()
  for name, show in pairs {
    ["a weapon"] = function(shows) sword.visible = shows end,
    ["the weapon of a hidden actor"] = function(shows) hero.visible = shows end,
    ["a weapon's node"] = function(shows) sword:set("Sword@Visible", shows) end,
  } do
    it(name .. " doesn't hit, unless told to", function()
      show(false)
      assert.equal(0, chop())
      show(true)
      assert.equal(1, chop())
      show(false)
      blade.while_hidden = true
      assert.equal(1, chop())
    end)
  end

  it("a bone still hits, since its skin still shows", function()
    blade:remove()
    hero:hitbox("fist", { node = "hand_r", radius = 1, during = "hit" }):on_hit(function() hits = hits + 1 end)
    hero:set("hand_r@Visible", false)
    assert.equal(1, chop())
  end)

  it("an actor is met by no blow and no ray, unless told to be", function()
    local function is_seen() return sinew.raycast(vec3(0, 1, 5), -vec3.z, 9, { actors = true }) ~= nil end
    scenario.step()
    assert.is_true(is_seen())
    dummy.visible = false
    assert.is_false(is_seen())
    assert.equal(0, chop())
    dummy:hurtbox { while_hidden = true }
    assert.is_true(is_seen())
    assert.equal(1, chop())
  end)
end)
