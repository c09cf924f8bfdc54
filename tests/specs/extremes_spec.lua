-- Numbers and counts far beyond the usual, which must give an error or a sound result.
local support = require("support")

local rig, hero
before_each(function()
  rig = support.rig()
  support.ramp(rig, "A", 1, { events = { { 0.5, "beat" } } })
  hero = sinew.actor("hero", { model = rig })
end)

it("keeps the old pose in an inertial switch that takes for ever", function()
  hero:play("A", { time = 0.5, speed = 0 })
  scenario.step()
  hero:play("A", { restart = true, speed = 0, inertial = true, fade = 1e300 })
  scenario.step()
  assert.near(0.5, hero:node("head").position.x, 1e-4)
end)

it("keeps a slot within a pose's numbers", function()
  rig:slot("far", { default = 1e300, max = 1e301, { node = "head", translate = vec3.x } })
  local height = hero:node("head").position.y
  scenario.step()
  assert.equal(height, hero:node("head").position.y)
end)

it("stops an end handler that restores and ends its playback again and again", function()
  local playback, saved = hero:play("A"), nil
  playback:on_end(function()
    hero:restore(saved)
    playback:stop()
  end)
  saved = hero:save()
  playback:stop()
  support.fails(scenario.step, "set each other off")
end)

it("refuses to advance a playback whose events pile up", function()
  local playback = hero:play("A")
  support.fails(function()
    for _ = 1, 100 do playback:advance(1e6) end
  end, "waiting to be delivered")
end)

it("removes actors at a cost that doesn't grow with other actors' tasks", function()
  local function nothing() end
  for _ = 1, 40000 do hero:task(nothing) end
  for _ = 1, 8000 do sinew.actor({ model = rig }):remove() end
  assert.same({ hero }, sinew.actors())
end)

it("lets go of what a cancelled task was listening with", function()
  local playback = hero:play("A", { speed = 0 })
  local function start_and_cancel()
    local tasks = {}
    for index = 1, 200 do tasks[index] = sinew.task(function() playback:wait("beat") end) end
    scenario.step()
    for _, task in ipairs(tasks) do task:cancel() end
    scenario.step()
    collectgarbage()
    collectgarbage()
    return collectgarbage("count")
  end
  for _ = 1, 3 do start_and_cancel() end
  local before = start_and_cancel()
  for _ = 1, 10 do start_and_cancel() end
  assert.near(before, start_and_cancel(), 100)
end)
