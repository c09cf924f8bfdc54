-- Slots and a repeated `play` have shortcuts, which the first call never takes. Later calls must do just the same.
describe("calls made on every tick", function()
  local actor, walk

  before_each(function()
    local man = sinew.model("../../assets/mannequin.glb")
    man:slot("lean", { min = -1, max = 1, smooth = 0.5 })
    actor = sinew.actor("hero", { model = man })
    walk = actor:play("walk")
    actor.slots.lean = 0
    scenario.step()
  end)

  it("return the same playback, and change only its speed", function()
    assert.equal(walk, actor:play("walk", { speed = 2, fade = 1, ease = "in", sync = true, inertial = false }))
    assert.equal(walk, actor:play("walk"))
    assert.equal(2, walk.speed)
  end)

  it("see a playback that was started another way", function()
    local run = actor:layer("base"):play("run")
    assert.equal(run, actor:play("run"))
    local again = actor:layer("base"):play("walk")
    assert.equal(again, actor:play("walk"))
    assert.are_not.equal(walk, again)
    assert.are_not.equal(again, actor:play("walk", { restart = true }))
  end)

  it("refuse wrong options", function()
    local wrong = {
      { fade = -1, speed = 3 }, { fade = 0 / 0 }, { speed = 1e39 }, { sync = 1 }, { ease = "up" }, { 1 }, 2,
    }
    for _, options in ipairs(wrong) do
      assert.has_error(function() actor:play("walk", options) end)
    end
    assert.has_error(function() actor.play(walk, "walk") end)
    assert.has_error(function() actor.play() end)
    assert.equal(1, walk.speed)
  end)

  it("read and write slots", function()
    actor.slots.lean = 5
    assert.same({ 0, 1 }, { actor.slots.lean, actor.slot_targets.lean })
    for _, value in ipairs { 1e39, 0 / 0, "1" } do
      assert.has_error(function() actor.slots.lean = value end)
    end
    assert.has_error(function() actor.slots.laen = 1 end)
    actor.slots.lean = nil
    assert.equal(0, actor.slot_targets.lean)
  end)

  it("fail once the actor is removed", function()
    local slots = actor.slots
    actor:remove()
    assert.has_error(function() actor:play("walk") end)
    assert.has_error(function() return actor.slots end)
    assert.has_error(function() return slots.lean end)
    assert.has_error(function() slots.lean = 1 end)
  end)

  it("are safe on an object that only a weak table still knows", function()
    local seen = setmetatable({}, { __mode = "k" })
    seen[actor:on_update(function() end)] = true
    collectgarbage()
    for object in pairs(seen) do
      assert.has_error(function() object:cancel() end)
    end
  end)
end)
