-- A batch of actors is solved as soon as its feet are planted, unless a modifier somewhere has a target on another
-- actor. Neither order may show in a pose.
local support = require("support")

describe("a crowd with feet and aims", function()
  local crowd

  before_each(function()
    crowd = {}
    for index = 1, 10 do
      local actor = sinew.actor { model = support.mannequin(), root_motion = true, position = vec3(index, 0, 0) }
      actor:play("walk").phase = index / 10
      require("sinew.feet")(actor)
      actor:aim("look", { node = "head", joints = 3, target = vec3(-5, 3, 4), weight = 0.5 })
      crowd[index] = actor
    end
    scenario.step(5)
  end)

  -- Runs some ticks from the present state, and then goes back to it.
  local function rotation_after(actor, node, change)
    local saves = {}
    for index, it in ipairs(crowd) do saves[index] = it:save() end
    change()
    scenario.step(3)
    local rotation = actor:node(node).world_rotation
    for index, it in ipairs(crowd) do it:restore(saves[index]) end
    return rotation
  end

  local function watch(watcher, watched) watcher:aim("look").target = watched:node("head") end

  it("is posed alike whether or not one actor watches another", function()
    for _, node in ipairs { "head", "foot_l" } do
      local alone = rotation_after(crowd[2], node, function() end)
      assert.equal(alone, rotation_after(crowd[2], node, function() watch(crowd[10], crowd[1]) end))
    end
  end)

  it("shows a watcher the pose from before any aim, even if a pose handler has only just set the target", function()
    local expected = rotation_after(crowd[10], "head", function()
      crowd[1]:aim("look").weight = 0
      watch(crowd[10], crowd[1])
    end)
    local ticks = 0
    assert.equal(expected, rotation_after(crowd[10], "head", function()
      crowd[10]:on_pose(function()
        ticks = ticks + 1
        if ticks == 3 then watch(crowd[10], crowd[1]) end
      end)
    end))
  end)
end)
