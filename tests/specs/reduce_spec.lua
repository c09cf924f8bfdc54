-- What reads a reduced clip, of which only the compressed keys are in memory.

local support = require("support")

local man

--- An actor that plays "walk", and one that plays its reduced version.
local function walkers()
  local actors = {}
  for index, name in ipairs { "walk", "small" } do
    actors[index] = sinew.actor(name, { model = man, root_motion = true })
    actors[index]:play(name)
  end
  return table.unpack(actors)
end

local function start()
  man = support.mannequin()
  man:clip("small", { from = "walk", reduce = 0.001 })
end

describe("a reduced clip", function()
  it("keeps pace with the original, cycle after cycle", function()
    start()
    local exact, small = walkers()
    scenario.run(20.3)
    assert.near(exact.position, small.position, 0.001)
    assert.near(exact:node("hand_l").world_position, small:node("hand_l").world_position, 0.0011)
  end)

  it("has keyframe slots that move the keys of the original", function()
    start()
    for _, name in ipairs { "walk", "small" } do
      man:slot(name .. "_key", {
        default = 1,
        { node = "left_upper_arm", rotate = quat.axis_angle(vec3.x, 1), clip = name, time = 0.26 },
        { node = "head", translate = vec3(0, 0.1, 0), clip = name, time = 0.5 },
      })
    end
    local exact, small = walkers()
    for _ = 1, 60 do
      scenario.step()
      for _, node in ipairs { "hand_l", "head" } do
        assert.near(exact:node(node).world_position, small:node(node).world_position, 0.003)
      end
    end
  end)

  it("has the footfalls of the original", function()
    start()
    local exact, small = man:clip("walk").footfalls, man:clip("small").footfalls
    assert.equal(2, #small)
    for index, footfall in ipairs(exact) do
      assert.equal(footfall.foot, small[index].foot)
      assert.near(footfall.time, small[index].time, 0.02)
    end
  end)

  it("can be matched, and a database can reduce its own clips", function()
    start()
    man:database("roam", { "idle", "small", "run", "walk_start", "walk_stop", mirror = true, reduce = 0.002 })
    local hero = sinew.actor("hero", { model = man })
    hero:play("roam")
    hero.desired_velocity = vec3(0, 0, 1.4)
    scenario.run(3)
    local before = hero.position
    scenario.run(1)
    assert.near(vec3(0, 0, 1.4), hero.position - before, 0.15)
  end)
end)
