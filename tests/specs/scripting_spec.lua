local support = require("support")
local fails = support.fails

local rig, hero
before_each(function()
  rig = support.rig()
  support.ramp(rig, "walk", 1, { events = { { 0.5, "step" } } })
  hero = sinew.actor("hero", { model = rig })
end)

describe("objects", function()
  it("are the same each time", function()
    assert.equal(rig, sinew.model("fixtures/../fixtures/rig.gltf"))
    assert.same({ hero, hero, { hero } }, { sinew.actor("hero"), sinew.find("hero"), sinew.actors() })
    assert.equal(hero:node("hand"), hero:node("forearm").children[1])
    assert.equal(hero:layer("arms", { weight = 0.5 }), hero:layer("arms", { mask = "arm" }))
    assert.same({ 0.5, "arm" }, { hero:layer("arms").weight, hero:layer("arms").mask })
    assert.equal(rig:clip("walk"), rig:clip("walk", { loop = false }))
  end)

  it("suggest the nearest name, at the caller's line", function()
    for hint, job in pairs {
      position = function() hero.postion = 1 end,
      walk = function() hero:play("wlak") end,
      fade = function() hero:play("walk", { fdae = 1 }) end,
      hand = function() hero:node("hnad") end,
      hero = function() sinew.actor("heor") end,
      space = function() sinew.input.down("spcae") end,
      on_update = function() sinew.on_updat(print) end,
    } do
      fails(job, "scripting_spec.lua:", ('did you mean "%s"'):format(hint))
    end
  end)

  it("refuse wrong types, numbers that aren't finite, and a dot for a colon", function()
    fails(function() hero.position = "here" end, "expected a vec3")
    fails(function() hero.position = vec3(1e300, 0, 0) end, "too large")
    fails(function() hero:play("walk", { speed = 0 / 0 }) end, "finite")
    fails(function() hero.play("walk") end, "colon")
    fails(function() hero.name = "x" end, "can't be assigned")
    fails(function() hero.health = 3 end, "actor.vars")
    fails(function() hero:node("hand").position = vec3.x end, "on_pose")
  end)

  it("say what to write instead of what a newcomer tries", function()
    fails(function() sinew:on_update(print) end, "with a dot, as sinew.on_update(")
    fails(function() sinew.input:down("w") end, "with a dot, as sinew.input.down(")
    fails(function() hero.root_motion = true end, "sinew.actor(name, { root_motion")
    fails(function() return hero.machine end, 'layer("base").machine')
    fails(function() hero:node("head").visible = false end, "@Visible")
    fails(function() hero.rotation = 90 end, "quat.euler")
    fails(function() rig:slot("speed") end, "even {}")
    fails(function() hero:aim("look", { node = "head", target = hero }) end, "a position or a node, got an actor")
    fails(function() sinew.actor("other", rig) end, "got a model")
  end)

  it("keep only name and alive once removed", function()
    local hand, layer = hero:node("hand"), hero:layer("arms", {})
    sinew.camera.follow = hero
    hero:remove()
    assert.same(
      { "hero", false, "hand", false, "arms", false },
      { hero.name, hero.alive, hand.name, hand.alive, layer.name, layer.alive }
    )
    assert.is_nil(sinew.camera.follow)
    fails(function() return hero.position end, '"hero" has been removed')
    fails(function() layer:play("walk") end, "removed")
  end)

  it("are found by any unique end of their path", function()
    support.hold(rig, "roll", "right/wheel@Transform.translation.y", 1)
    hero:play("roll")
    scenario.step()
    assert.same({ 0, 1 }, { hero:node("left/wheel").position.y, hero:node("/root/hips/right/wheel").position.y })
    fails(function() hero:node("wheel") end, "left/wheel", "right/wheel")
    fails(function() hero:node("/hips") end, "/root/hips")
  end)
end)

describe("a tick", function()
  it("runs handlers, tasks, pose handlers and events in that order", function()
    local order = {}
    local function note(name)
      return function() order[#order + 1] = name end
    end
    hero:play("walk", { time = 0.49 })
    hero:on("step", note("event"))
    hero:on_pose(note("pose"))
    sinew.task(note("task"))
    hero:on_update(note("first"))
    sinew.on_update(note("second"))
    scenario.step()
    assert.same({ "first", "second", "task", "pose", "event" }, order)
    assert.same({ 1, 1 / 60, 1 / 60 }, { sinew.tick, sinew.time, sinew.dt })
  end)

  it("sees each press exactly once", function()
    local presses, releases = 0, 0
    sinew.on_update(function()
      presses = presses + (sinew.input.pressed("w") and 1 or 0)
      releases = releases + (sinew.input.released("w") and 1 or 0)
    end)
    for _ = 1, 3 do
      scenario.tap("w")
    end
    scenario.step()
    assert.equal(1, sinew.input.axis("move_y"))
    scenario.step(5)
    assert.same({ 3, 3, false }, { presses, releases, sinew.input.down("w") })
  end)

  it("keeps the camera on the actor that it follows, and finds the ground under the mouse", function()
    local camera = sinew.camera
    camera.follow = hero
    scenario.step()
    local offset = camera.position - camera.target
    hero.position = vec3(5, 0, 7)
    scenario.step()
    assert.near(vec3(5, camera.target.y, 7) + offset, camera.position, 1e-9)
    camera.follow, camera.position, camera.target = nil, vec3(0, 2, 2), vec3(0, 1, 1)
    assert.near(vec3.zero, sinew.input.ground(), 1e-9)
  end)
end)

describe("a task", function()
  it("starts on the next tick and waits whole ticks", function()
    local ticks = {}
    sinew.task(function()
      for _, seconds in ipairs { 0, 0.5, 0.024, 0.026 } do
        ticks[#ticks + 1] = sinew.tick
        sinew.wait(seconds)
      end
      sinew.wait_until(function() return sinew.tick >= 40 end)
      ticks[#ticks + 1] = sinew.tick
    end)
    scenario.run(1)
    assert.same({ 1, 2, 32, 33, 40 }, ticks)
  end)

  it("waits for an event, an end or an interruption", function()
    local results = {}
    support.ramp(rig, "other", 1, { events = { { 0.5, "never" } } })
    sinew.task(function()
      local playback = hero:play("walk", { loop = false })
      results = { playback:wait("step"), playback:wait(), { hero:play("walk", { restart = true }):wait("never") } }
    end)
    scenario.run(1.5)
    hero:stop()
    scenario.step()
    assert.same({ true, true, { false, "stopped" } }, results)
  end)

  it("is closed when it is cancelled or its actor goes", function()
    local closed = 0
    local function body()
      local _ <close> = setmetatable({}, { __close = function() closed = closed + 1 end })
      sinew.wait(9)
    end
    local task = sinew.task(body)
    hero:task(body)
    scenario.step()
    task:cancel()
    assert.equal(1, closed)
    hero:remove()
    assert.equal(2, closed)
  end)

  it("is the only place to wait", function()
    fails(function() sinew.wait(1) end, "only in a task")
  end)
end)

it("emit calls its handlers before it returns, but not those added or cancelled meanwhile", function()
  local calls, second = {}, nil
  sinew.on("hit", function(data)
    calls[#calls + 1] = data
    second:cancel()
    sinew.on("hit", function() calls[#calls + 1] = "late" end)
  end)
  second = sinew.on("hit", function() calls[#calls + 1] = "cancelled" end)
  sinew.emit("hit", 7)
  assert.same({ 7 }, calls)
end)

it("an endless emit ends in an error at the script's line", function()
  sinew.on("echo", function() sinew.emit("echo") end)
  fails(function() sinew.emit("echo") end, "scripting_spec.lua:")
end)

it("restart gives a fresh world", function()
  support.script [[sinew.actor("own", { model = rig }):play("A") sinew.state { n = 1 }]]
  sinew.state().n = 5
  scenario.run(0.5)
  sinew.restart()
  scenario.step()
  assert.same({ 0, 1, 0, false }, { sinew.tick, sinew.state().n, sinew.actor("own").playing.time, hero.alive })
end)

describe("a wait", function()
  it("counts time when ticks are given another length", function()
    local woken = {}
    sinew.task(function()
      for _ = 1, 2 do
        sinew.wait(1)
        woken[#woken + 1] = sinew.tick
      end
    end)
    scenario.step()
    scenario.step(4, 0.25)
    scenario.step(300, 1 / 240)
    assert.same({ 5, 245 }, woken)
  end)
end)

describe("string.rep", function()
  it("gives what joining the pieces gives", function()
    for _, piece in ipairs { "", "a", "abc" } do
      for _, separator in ipairs { "", ", " } do
        for _, count in ipairs { -1, 0, 1, 2, 7, 3000 } do
          local pieces = {}
          for index = 1, count do
            pieces[index] = piece
          end
          assert.equal(table.concat(pieces, separator), piece:rep(count, separator))
        end
      end
    end
  end)

  it("answers at once however large the count", function()
    assert.equal("", (""):rep(math.maxinteger))
    support.fails(function() return ("ab"):rep(math.maxinteger) end, "too large")
  end)
end)

it("a camera aims at the middle of a capture whose rest pose hangs below the ground", function()
  sinew.camera.follow = sinew.actor("captured", { model = "fixtures/standing.bvh" })
  scenario.step()
  assert.near(1.1, sinew.camera.target.y, 1e-6)
end)

it("takes an actor's heading as an option", function()
  local actor = sinew.actor { model = support.rig(), heading = math.pi / 2 }
  assert.near(vec3.x, actor.forward)
  support.fails(function() sinew.actor(actor.name, { heading = 1, rotation = quat.identity }) end, "not both")
end)
