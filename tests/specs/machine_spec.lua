local support = require("support")
local machine = require("sinew.machine")

local rig, hero
before_each(function()
  rig = support.rig()
  support.ramp(rig, "A", 1, { events = { { 0.5, "half" } } })
  support.ramp(rig, "B", 1)
  hero = sinew.actor("hero", { model = rig })
end)

local function always() return true end

it("takes one transition a tick, with enter and exit in pairs", function()
  local calls, states = {}, {}
  for name, to in pairs { a = "b", b = "c", c = "b" } do
    local function note(sign)
      return function() calls[#calls + 1] = sign .. name end
    end
    states[name] = { enter = note("+"), exit = note("-"), { to = to, when = always } }
  end
  local m = machine(hero, { start = "a", states = states })
  scenario.step(3)
  assert.equal("+a -a +b -b +c -c +b", table.concat(calls, " "))
  assert.same({ "b", m }, { m.current, hero:layer("base").machine })
end)

it("leaves a looping clip when its first cycle ends", function()
  local m =
    machine(hero, { start = "a", states = { a = { play = "A", { to = "b", at_end = true } }, b = { play = "B" } } })
  scenario.step(60)
  assert.equal("a", m.current)
  assert.near(1, m.time, 1e-9)
  scenario.step()
  assert.equal("b", m.current)
end)

it("fades so as to end with the clip, which finishes", function()
  local states = { a = { play = "A", loop = false, { to = "b", at_end = true, fade = 0.25 } }, b = { play = "B" } }
  machine(hero, { start = "a", states = states })
  local reasons = support.ends(hero.playing)
  scenario.step(59)
  assert.truthy(hero.playing.name == "B" and hero.playing.weight < 1)
  scenario.step()
  assert.same({ 1, { "finished" } }, { hero.playing.weight, reasons })
end)

it("needs all of a transition's conditions", function()
  local armed = false
  local states = { a = { play = "A", { to = "b", on = "half", when = function() return armed end } }, b = {} }
  local m = machine(hero, { start = "a", states = states })
  scenario.run(0.6)
  armed = true
  scenario.run(0.8)
  assert.equal("a", m.current)
  scenario.run(0.2)
  assert.equal("b", m.current)
end)

it("tries `any` first, but not into the present state", function()
  local entered = 0
  local states =
    { a = { { to = "b", when = always } }, b = {}, hurt = { enter = function() entered = entered + 1 end } }
  local m = machine(hero, { start = "a", states = states, any = { { to = "hurt", on = "ouch" } } })
  for _ = 1, 3 do
    sinew.emit("ouch")
    scenario.step()
  end
  assert.same({ "hurt", 1 }, { m.current, entered })
end)

it("starts a one-shot again when it goes to its own state", function()
  machine(hero, { start = "a", states = { a = { play = "A", loop = false, { to = "a", at_end = true } } } })
  scenario.run(2.6)
  assert.equal(3, #scenario.events("half"))
end)

it("takes clips and slots as objects too", function()
  local A, B, rate = rig:clip("A"), rig:clip("B"), rig:slot("rate", { default = 2 })
  local states = { a = { play = A, speed = rate, next = B, { to = "b", at_end = true } }, b = { play = B } }
  local m = machine(hero, { start = "a", states = states })
  assert.same({ "A", 2 }, { hero.playing.name, hero.playing.speed })
  scenario.run(0.6)
  assert.same({ "b", "B" }, { m.current, hero.playing.name })
  local other = hero:layer("other", {})
  support.fails(function() machine(other, { start = "a", states = { a = { play = hero } } }) end, "play", "actor")
end)

it("runs on any layer, one to a layer, and gives its callbacks the actor and dt", function()
  local layer, seen = hero:layer("upper", {}), {}
  local function note(name) return function(actor, dt) seen[name] = { actor, dt } return true end end
  local a = { play = "A", enter = note("enter"), exit = note("exit"), { to = "b", when = note("when") } }
  local spec = { start = "a", states = { a = a, b = { update = note("update") } } }
  machine(layer, spec)
  scenario.step()
  local given = { hero, 1 / 60 }
  assert.same({ enter = given, exit = given, when = given, update = given }, seen)
  assert.same({ "A", "b" }, { layer.playing.name, layer.machine.current })
  assert.is_nil(hero.playing)
  support.fails(function() machine(layer, spec) end, "has one already")
end)

it("is saved with its actor", function()
  local m = machine(hero, { start = "a", states = { a = { play = "A" }, b = { play = "B" } } })
  local saved = hero:save()
  m:go("b")
  assert.equal("B", hero.playing.name)
  hero:restore(saved)
  assert.same({ "a", "A" }, { m.current, hero.playing.name })
end)

for _, callback in ipairs { "enter", "exit", "when" } do
  it("can be removed by its own " .. callback, function()
    local actor = sinew.actor("quitter", { model = support.rig() })
    local function on(name)
      return function()
        if name == callback then actor:layer("base").machine:remove() end
        return true
      end
    end
    local states = { first = { exit = on("exit"), { to = "last", when = on("when") } }, last = { enter = on("enter") } }
    local m = machine(actor, { start = "first", states = states })
    scenario.step(2)
    assert.same({ false }, { m.alive, m.current, actor:layer("base").machine })
    support.fails(function() m:go("first") end, "has been removed")
  end)
end

it("goes to its start when a save from before it was made is restored", function()
  local saved = hero:save()
  local m = machine(hero, { start = "a", states = { a = { play = "A" }, b = { play = "B" } } })
  m:go("b")
  hero:restore(saved)
  scenario.step()
  assert.same({ "a", "A" }, { m.current, hero.playing.name })
  saved = hero:save()
  m:remove()
  hero:restore(saved)
  assert.is_false(m.alive)
  support.fails(function() m.current = "a" end, "machine:go")
end)

it("takes its turn among the update handlers where it was made", function()
  local calls = {}
  local function note(name) return function() calls[#calls + 1] = name end end
  hero:on_update(note("before"))
  machine(hero, { start = "a", states = { a = { update = note("machine") } } })
  hero:on_update(note("after"))
  scenario.step()
  assert.same({ "before", "machine", "after" }, calls)
end)

it("that a task made takes edits of the table and functions that it was given", function()
  support.script [[local own = sinew.actor("own", { model = rig })
    local function enter() own.vars.entered = "old" end
    local spec = { start = "a", states = { a = {}, b = { play = "A", { to = "c", on = "x" } }, c = { enter = enter } } }
    own:task(function() require("sinew.machine")(own, spec):go("b") end)]]
  scenario.step(2)
  local own = sinew.actor("own")
  support.edit('"old"', '"new"')
  support.edit('play = "A", { to = "c", on = "x"', 'play = "B", { to = "c", on = "y"')
  assert.same({ "b", "B" }, { own:layer("base").machine.current, own.playing.name })
  sinew.emit("y")
  scenario.step()
  assert.equal("new", own.vars.entered)
end)

describe("go in set-up", function()
  local function state() return sinew.actor("own"):layer("base").machine.current end

  before_each(function()
    support.script [[local own, kept = sinew.actor("own", { model = rig }), sinew.state { entries = 0 }
      local function enter() kept.entries = kept.entries + 1 end
      local m = require("sinew.machine")(own, { start = "a", states = { a = {}, b = {}, c = { enter = enter } } })
      m:go("b") m:go("c")]]
    sinew.actor("own"):layer("base").machine:go("a")
  end)

  it("is not repeated by a reload", function()
    assert(scenario.reload())
    assert(scenario.reload())
    assert.same({ "a", 1 }, { state(), sinew.state().entries })
  end)

  it("takes effect when it is edited, and so do the calls after it", function()
    support.edit('go("b")', 'go("a")')
    assert.equal("c", state())
    support.edit('go("c")', 'go("b")')
    assert.equal("b", state())
  end)

  it("runs again for a machine that is made again", function()
    sinew.actor("own"):layer("base").machine:remove()
    assert(scenario.reload())
    assert.equal("c", state())
  end)

  it("still refuses a state that has gone", function()
    local ok, message = scenario.edit("fixtures/script.lua", "b = {}", "d = {}")
    assert.falsy(ok)
    assert.matches('"b"', message)
  end)
end)
