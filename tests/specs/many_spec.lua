-- Large numbers of things are kept in indices, which must agree with the things themselves.
local support = require("support")

describe("a chain of attachments", function()
  local links, step
  before_each(function()
    local rig = support.rig()
    support.ramp(rig, "A", 1)
    links = { sinew.actor { model = rig } }
    for i = 2, 6 do
      links[i] = sinew.actor { model = rig }
      links[i]:attach(links[i - 1]:node("head"))
    end
    step = links[2].world_position
    assert.near(5 * step, links[6].world_position, 1e-6)
  end)

  it("follows a link that moves, is posed or is removed", function()
    links[1].position = vec3.z
    assert.near(5 * step + vec3.z, links[6].world_position, 1e-6)
    links[3].position = vec3.z
    links[2]:play("A")
    assert.near(5 * step + 2 * vec3.z, links[6].world_position, 1e-6)
    scenario.run(0.5)
    local tip = 5 * step + vec3(0.5, 0, 2)
    assert.near(tip, links[6].world_position, 1e-6)
    links[3]:remove()
    links[1].position = vec3.zero
    assert.near(tip, links[6].world_position, 1e-6)
  end)

  it("can't be closed into a cycle, until it is cut", function()
    for i = 2, 6 do
      support.fails(function() links[1]:attach(links[i]:node("head")) end, "cycle")
    end
    links[4]:detach()
    links[1]:attach(links[6]:node("head"))
    assert.near(8 * step, links[3].world_position, 1e-6)
  end)
end)

it("many layers are found by name after they are reordered, deleted and restored", function()
  support.script [[local hero = sinew.actor("hero", { model = rig })
    for i = 1, 20 do hero:layer("l" .. i, { weight = i / 20 }):play("A") end]]
  local hero = sinew.actor("hero")
  local saved = hero:save()
  support.edit("1, 20", "19, 1, -2")
  hero:restore(saved)
  scenario.step()
  local order = {}
  for _, part in ipairs(hero:explain("head")) do
    if part.layer and part.layer ~= order[#order] then order[#order + 1] = part.layer end
  end
  assert.equal("l19 l17 l15 l13 l11 l9 l7 l5 l3 l1", table.concat(order, " "):match("l19.*"))
  for i = 1, 20 do
    local found, layer = pcall(hero.layer, hero, "l" .. i)
    assert.equal(i % 2 == 1 and i / 20, found and layer.weight)
  end
end)

it("a handler's function is freed when it is cancelled, cancels itself or loses its actor", function()
  local held = setmetatable({}, { __mode = "k" })
  local function handler(action)
    local data = {}
    held[data] = true
    return function() action(data) end
  end
  local actor, once = sinew.actor { model = support.rig() }, nil
  sinew.on("never", handler(print)):cancel()
  actor:on_signal("never", handler(print))
  once = sinew.on("once", handler(function() once:cancel() end))
  sinew.emit("once")
  actor:remove()
  collectgarbage()
  assert.is_nil(next(held))
end)

it("an actor gets only its share of a tick's events", function()
  local rig, events = support.rig(), {}
  for i = 1, 1000 do events[i] = { i / 1001, "e" } end
  support.ramp(rig, "A", 1, { events = events })
  for _ = 1, 2000 do sinew.actor { model = rig } end
  local hero = sinew.actors()[1]
  local heard, heard_from_all = support.listen(hero, { "e" }), support.listen(hero, { "e" }, { all = true })
  hero:play("A", { speed = 120 })
  scenario.step()
  assert.equal(4000000 // 2000, #heard + #heard_from_all)
end)
