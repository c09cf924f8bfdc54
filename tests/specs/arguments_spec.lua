local support = require("support")
local fails = support.fails

local hero
before_each(function()
  local rig = support.rig()
  support.ramp(rig, "A", 1)
  hero = sinew.actor("hero", { model = rig })
end)

describe("an argument that would be lost", function()
  it("is an error", function()
    fails(function() sinew.emit("x", 1, 2) end, "emit: it takes 2 arguments, and got a number (2) as well")
    fails(function() sinew.emit("x", vec3.x, vec3.y) end, "one value")
    fails(function() sinew.actors("hero") end, "actors: it takes no arguments")
    fails(function() sinew.actor({ model = hero.model }, { scale = 2 }) end, "one table")
    fails(function() hero:tween("head@Transform.scale.x", 2, 1, "in", nil, true) end, "tween: it takes 4")
    fails(function() sinew.wait(1, 2) end, "wait: it takes 1 argument")
    fails(function() sinew.wait_until(print, 2) end, "wait_until: it takes 1 argument")
    fails(function() hero:play("A"):wait("step", 2) end, "wait: it takes 1 argument")
    fails(function() vec3.x:normalize(2) end, "normalize: argument 2 is one too many")
    fails(function() quat.euler(0, 1, 0, "xyz") end, "euler: argument 4 is one too many")
  end)

  it("is an error for a clip that is playing already", function()
    hero:play("A")
    hero:play("A")
    fails(function() hero:play("A", {}, 0.2) end, "play: it takes 2 arguments, and got a number (0.2) as well")
  end)

  it("is none if it is nil, the second result of a raycast, or given to Lua's own math", function()
    hero:play("A", nil, nil)
    assert.equal(2, vec3(0, 2, 0):distance(sinew.raycast(vec3.y, -vec3.y)))
    sinew.draw.text("hit", sinew.raycast(vec3.y, -vec3.y))
    assert.equal(0, math.sin(math.modf(0.5)))
  end)

  it("leaves a call with a colon its own message", function()
    fails(function() sinew:find("hero") end, "call it with a dot")
  end)
end)

it("the iterator of an object honours its key", function()
  hero.vars.a, hero.vars.b, hero.vars.c = 1, false, 3
  local step = pairs(hero.vars)
  for _ = 1, 2 do
    assert.same({ "b", false }, { step(hero.vars, "a") })
  end
  assert.same({ "a", 1 }, { step(hero.vars) })
  assert.is_nil((step(hero.vars, "c")))
end)
