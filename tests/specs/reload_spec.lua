local support = require("support")
local script, edit = support.script, support.edit
local HERO = [[local hero = sinew.actor("hero", { model = rig }) ]]

local function reload() assert(scenario.reload()) end
local function hero() return sinew.actor("hero") end

describe("a value that set-up writes", function()
  before_each(function()
    script [[
      rig:slot("s", {})
      local hero = sinew.actor("hero", { model = rig, position = vec3(1, 0, 0), scale = 2 })
      hero:layer("arms", { weight = 0.5 })
      hero.slots.s = 1
      hero.vars.mood = "calm"
      hero:set("head@Transform.scale.x", 3)
      sinew.state().seen = hero.position.x
    ]]
    scenario.step()
  end)

  local function values()
    local actor = hero()
    return {
      actor.position.x,
      actor:layer("arms").weight,
      actor.slots.s,
      actor.vars.mood,
      actor:get("head@Transform.scale.x"),
    }
  end

  local function change_all()
    local actor = hero()
    actor.position, actor:layer("arms").weight, actor.slots.s, actor.vars.mood = vec3(9, 0, 0), 0.25, 7, "cross"
    actor:set("head@Transform.scale.x", 5)
  end

  it("keeps its live value while it is untouched, though set-up reads back its own", function()
    change_all()
    reload()
    assert.same({ 9, 0.25, 7, "cross", 5 }, values())
    assert.equal(1, sinew.state().seen)
  end)

  it("applies when it is edited, and alone", function()
    change_all()
    edit("weight = 0.5", "weight = 0.8")
    assert.same({ 9, 0.8, 7, "cross", 5 }, values())
  end)

  it("goes back to its default when its line is deleted, but never moves the actor", function()
    change_all()
    for _, text in ipairs {
      "position = vec3(1, 0, 0), scale = 2",
      "weight = 0.5",
      "hero.slots.s = 1",
      'hero:set("head@Transform.scale.x", 3)',
    } do
      edit(text, "")
    end
    assert.same({ 9, 1, 0, "cross", 1 }, values())
    assert.equal(1, hero().scale)
  end)
end)

describe("set-up", function()
  it("reads back what it wrote to a smoothed slot", function()
    script(HERO .. [[rig:slot("s", { smooth = 1 }) hero.slots.s = 2 sinew.state().seen = hero.slots.s]])
    scenario.step()
    hero().slots.s = 0
    scenario.run(1)
    reload()
    assert.equal(2, sinew.state().seen)
    assert.near(1, hero().slots.s, 1e-6)
  end)

  it("does not add to a value again on every save", function()
    script(HERO .. [[hero.position, hero.scale = hero.position + vec3.y, hero.scale * 2]])
    hero().position = vec3.x
    reload()
    reload()
    assert.same({ vec3.x, 2 }, { hero().position, hero().scale })
    edit("* 2", "* 3")
    assert.equal(3, hero().scale)
  end)

  it("hands its seed on to handlers, once for each edit", function()
    math.randomseed(4)
    local expected = { math.random(), math.random() }
    math.randomseed(5)
    expected[3] = math.random()
    script [[math.randomseed(4) sinew.on_update(function() table.insert(sinew.state(), math.random()) end)]]
    scenario.step()
    reload()
    scenario.step()
    edit("(4)", "(5)")
    scenario.step()
    assert.same(expected, sinew.state())
  end)
end)

describe("a play in set-up", function()
  before_each(function()
    script(HERO .. [[sinew.state().playback = hero:play("A", { speed = 1 })]])
    scenario.run(0.4)
  end)

  it("does nothing again, and returns what it did before", function()
    local first = hero().playing
    hero():play("B")
    reload()
    assert.same({ "B", first }, { hero().playing.name, sinew.state().playback })
  end)

  it("plays when its clip is edited", function()
    edit('hero:play("A"', 'hero:play("B"')
    assert.same({ "B", 0 }, { hero().playing.name, hero().playing.time })
  end)

  it("keeps its place when its options are edited", function()
    edit("speed = 1", "speed = 2, loop = false")
    assert.near(0.4, hero().playing.time, 1e-9)
    scenario.run(0.3)
    assert.is_true(hero().playing.finished)
  end)

  it("leaves the live speed alone when another option is edited", function()
    hero().playing.speed = 3
    edit("speed = 1", "speed = 1, fade = 0.2")
    assert.equal(3, hero().playing.speed)
  end)

  it("starts again when it has finished and is edited to loop", function()
    edit("speed = 1", "loop = false")
    scenario.run(1)
    edit("loop = false", "loop = true")
    scenario.run(1.25)
    assert.is_false(hero().playing.finished)
    assert.near(0.25, hero().playing.time, 1e-9)
  end)

  it("keeps its phase when its clip is cut", function()
    edit('rig:clip("B"', 'rig:clip("A", { range = { 0, 0.5 } }) rig:clip("B"')
    assert.near(0.2, hero().playing.time, 1e-9)
  end)

  it("goes on when its line is deleted", function()
    edit('hero:play("A", { speed = 1 })', "nil")
    assert.equal("A", hero().playing.name)
  end)

  it("ends as stopped when its clip is gone", function()
    local reasons = support.ends(hero():play("B"))
    edit('rig:clip("B", { from = "A" })', "")
    scenario.step()
    assert.same({ "stopped" }, reasons)
    assert.is_nil(hero().playing)
  end)
end)

describe("what set-up declares", function()
  it("is removed with its line, unlike what was made at run time", function()
    local lines = [[
      hero:layer("arms", {})
      sinew.actor("extra", { model = rig })
      sinew.box("step", {})
      rig:slot("s", {})
    ]]
    script(HERO .. lines)
    local things = { hero():layer("arms"), sinew.actor("extra"), sinew.box("step"), hero().model:slot("s") }
    local late, layer = sinew.actor("late", { model = hero().model }), hero():layer("late", {})
    edit(lines, "")
    for _, thing in ipairs(things) do
      assert.is_false(thing.alive)
    end
    assert.truthy(late.alive and layer.alive)
  end)

  it("is not found before it is declared again", function()
    script [[assert(not sinew.find("hero") and #sinew.actors() == 0) sinew.actor("hero", { model = rig })]]
    reload()
  end)

  it("is not brought back after the run removed it", function()
    script(HERO .. [[hero:play("A") hero:on_update(function() error("alive") end)]])
    hero():remove()
    reload()
    reload()
    scenario.step()
    assert.is_nil(sinew.find("hero"))
  end)

  it("takes the order of its lines", function()
    local a, b = [[hero:layer("a", {}):play("A") ]], [[hero:layer("b", {}):play("B") ]]
    script(HERO .. a .. b)
    edit(a .. b, b .. a)
    assert.equal("a", hero():explain("head")[1].layer)
  end)

  it("has the same made-up names and random numbers on every load", function()
    script [[for _ = 1, 3 do sinew.actor { model = rig, position = vec3(math.random(), 0, 0) } end]]
    local actors = sinew.actors()
    actors[2].position = vec3.y
    math.random()
    reload()
    assert.same({ actors, vec3.y }, { sinew.actors(), actors[2].position })
  end)

  it("attaches again when the offset is edited", function()
    script(HERO .. [[sinew.actor("prop", { model = rig }):attach(hero:node("hand"), { position = vec3.y })]])
    local prop = sinew.actor("prop")
    prop:detach()
    edit("vec3.y", "vec3.z")
    assert.equal(vec3.z, prop.position)
    assert.near(vec3(2.25, 1.5, 1), prop:node("root").world_position, 1e-6)
  end)

  it("leaves an attachment alone, and detaches in place when its line goes", function()
    script(HERO .. [[sinew.actor("prop", { model = rig }):attach(hero:node("hand"), { position = vec3.y })]])
    local prop = sinew.actor("prop")
    prop.position = vec3.z
    reload()
    assert.equal(vec3.z, prop.position)
    edit([[:attach(hero:node("hand"), { position = vec3.y })]], "")
    assert.near(vec3(2.25, 1.5, 1), prop.position, 1e-6)
  end)
end)

describe("state", function()
  it("keeps its values and gains new defaults, while the clip goes on", function()
    script(HERO .. [[sinew.state { steps = 0 } hero:play("A")]])
    sinew.state().steps = 7
    scenario.run(0.4)
    edit("steps = 0", "steps = 0, jumps = 0")
    assert.same({ steps = 7, jumps = 0 }, sinew.state())
    assert.near(0.4, hero().playing.time, 1e-9)
  end)

  it("takes defaults of another type, and keeps what is put in a table", function()
    script [[sinew.state { pos = { x = 1 } }]]
    edit("pos = { x = 1 }", "pos = 3, bag = {}")
    assert.same({ pos = 3, bag = {} }, sinew.state())
    table.insert(sinew.state().bag, "key")
    reload()
    assert.same({ "key" }, sinew.state().bag)
  end)

  it("follows edits key by key at every depth, and lists as a whole", function()
    script [[sinew.state { tuning = { run = { speed = 1, turn = 2, old = 0 } }, path = { 1, 2 } }]]
    local state = sinew.state()
    local run = state.tuning.run
    run.speed, run.turn, state.path[1] = 10, 20, 9
    edit("turn = 2, old = 0", "turn = 3")
    assert.same({ { speed = 10, turn = 3 }, { 9, 2 } }, { run, state.path })
    edit("{ 1, 2 }", "{ 1 }")
    assert.same({ 1 }, state.path)
  end)
end)

describe("handlers and tasks", function()
  it("run as often after 10 reloads as before", function()
    script(HERO .. [[
      local counts = sinew.state { update = 0, step = 0, task = 0, inner = 0 }
      local function count(key) return function() counts[key] = counts[key] + 1 end end
      rig:clip("A", { events = { { 0.5, "step" } } })
      hero:play("A")
      hero:on("step", count("step"))
      sinew.on_update(count("update"))
      sinew.task(function()
        sinew.on_update(count("inner"))
        while true do count("task")() sinew.wait(0.5) end
      end)
    ]])
    scenario.run(1)
    for _ = 1, 10 do
      reload()
    end
    scenario.run(1)
    assert.same({ update = 120, step = 2, task = 4, inner = 118 }, sinew.state())
  end)

  it("of the old load are closed", function()
    script [[sinew.task(function()
      local _ <close> = setmetatable({}, { __close = function() sinew.state().closed = true end })
      sinew.wait(9)
    end)]]
    scenario.step()
    reload()
    assert.is_true(sinew.state().closed)
  end)

  it("that finished run again only when their text is edited", function()
    script [[local state = sinew.state { runs = 0 }
      sinew.task(function() state.runs = state.runs + 1 end)]]
    for _ = 1, 3 do
      scenario.step()
      reload()
    end
    edit("+ 1", "+ 10")
    scenario.step()
    assert.equal(11, sinew.state().runs)
  end)

  it("that finished stay so when something else on their line is edited", function()
    script [[local state = sinew.state { runs = 0 } sinew.task(function() state.runs = state.runs + 1 end) -- one]]
    scenario.step()
    edit("runs = 0", "runs = 0, more = 0")
    edit("-- one", "-- two")
    scenario.step()
    assert.equal(1, sinew.state().runs)
  end)

  it("started from a handler end on their own code, after the new set-up's, or are cancelled if they fail", function()
    script [[
      local state = sinew.state { log = "" }
      sinew.on("go", function()
        sinew.on_update(function() state.log = state.log .. "old" end)
        sinew.on_update(function() error("stale") end)
      end)
      -- MORE
    ]]
    sinew.emit("go")
    edit("-- MORE", [[sinew.on_update(function() state.log = state.log .. "new" end)]])
    scenario.step(2)
    assert.equal("newoldnewold", sinew.state().log)
  end)
end)

describe("a set-up that fails", function()
  it("leaves no trace", function()
    script(HERO .. [[
      local state = sinew.state { n = 0, deep = { list = { 1 } } }
      rig:slot("s", {})
      hero:play("A")
      sinew.on_update(function() state.n = state.n + 1 end)
      -- MORE
    ]])
    local actor, heard = hero(), 0
    sinew.state().listener = sinew.on("ping", function() heard = heard + 1 end)
    scenario.run(0.5)
    local reloads, reasons = sinew.reloads, support.ends(actor.playing)
    local ok, message = scenario.edit(
      "fixtures/script.lua",
      "-- MORE",
      [[
      state.n, state.extra, state.deep.list[2] = 99, true, 2
      sinew.state { added = 1 }
      hero.position, hero.slots.s = vec3.x, 1
      hero:play("B")
      rig:clip("A", { range = { 0, 0.1 } })
      sinew.actor("ghost", { model = rig })
      sinew.on_update(function() error("ran") end)
      sinew.task(function() error("ran") end)
      sinew.emit("ping")
      state.listener:cancel()
      hero:remove()
      sinew.quit()
      error("broken")
    ]]
    )
    assert.truthy(not ok and message:find("script.lua:%d+: broken"))
    scenario.step()
    sinew.emit("ping")
    sinew.state().listener = nil
    assert.same({ n = 31, deep = { list = { 1 } } }, sinew.state())
    assert.same(
      { { actor }, vec3.zero, 0, "A", 1 },
      { sinew.actors(), actor.position, actor.slots.s, actor.playing.name, actor.playing.duration }
    )
    assert.same({ 1, reloads, {} }, { heard, sinew.reloads, reasons })
  end)

  it("leaves no metatable and no event behind", function()
    script(HERO .. [[rig:clip("A", { events = { { 0, 1, "open" } } }) hero:play("A") sinew.state {} -- MORE]])
    scenario.step()
    local broken = "setmetatable(sinew.state(), {}) hero:remove() error()"
    assert.falsy(scenario.edit("fixtures/script.lua", "-- MORE", broken))
    scenario.step()
    assert.is_nil(getmetatable(sinew.state()))
    assert.equal(1, #scenario.events("open"))
  end)

  it("is compared, once mended, with the last good one", function()
    script [[sinew.actor("hero", { model = rig, position = vec3.x }) --]]
    hero().position = vec3.y
    assert.falsy(scenario.edit("fixtures/script.lua", "vec3.x }) --", "vec3.z }) error()"))
    edit("vec3.z }) error()", "vec3.x })")
    assert.equal(vec3.y, hero().position)
  end)
end)

describe("a module", function()
  it("is required afresh, whatever it now returns", function()
    script [[sinew.state().value = require("module")]]
    support.module("return {}")
    assert(scenario.edit("fixtures/module.lua", "{}", "7"))
    assert.equal(7, sinew.state().value)
  end)

  it("that is a behavior runs again for every actor that has it, with a random stream of its own", function()
    script(HERO .. "--")
    support.module [[return function(actor)
      local state = actor:state { hp = 10, speed = 1, ticks = 0 }
      state.roll = math.random()
      actor:on_update(function() state.ticks = state.ticks + 1 end)
    end]]
    edit("model = rig }) --", [[model = rig, behavior = "module" })]])
    local late = sinew.actor("late", { model = hero().model, behavior = "module", state = { speed = 5 } })
    local roll = late:state().roll
    late:state().hp = 3
    scenario.step()
    assert(scenario.edit("fixtures/module.lua", "speed = 1", "speed = 2"))
    scenario.step()
    assert.same({ hp = 3, speed = 5, ticks = 2, roll = roll }, late:state())
    assert.same({ 2, 2 }, { hero():state().speed, hero():state().ticks })
    assert.are_not.equal(roll, hero():state().roll)
  end)
end)

describe("a machine", function()
  before_each(function()
    script(HERO .. [[
      local state = sinew.state { calls = "" }
      local function note(text) return function() state.calls = state.calls .. text end end
      require("sinew.machine")(hero, { start = "a", states = {
        a = { play = "A", enter = note("+a") },
        b = { play = "B", enter = note("+b"), exit = note("-b") },
      } })
    ]])
    hero():layer("base").machine:go("b")
    scenario.run(0.5)
  end)

  local function now() return { hero():layer("base").machine.current, hero().playing.name, sinew.state().calls } end

  it("stays in its state, with no exit and no enter", function()
    reload()
    assert.same({ "b", "B", "+a+b" }, now())
    assert.near(0.5, hero():layer("base").machine.time, 1e-9)
  end)

  it("that was fetched before a reload drives the edited one", function()
    local machine = hero():layer("base").machine
    edit('a = { play = "A"', 'c = { play = "A" }, a = { play = "A"')
    machine:go("c")
    assert.same({ "c", "A", "+a+b-b" }, now())
    assert.equal(machine, hero():layer("base").machine)
  end)

  it("takes its state's edited play", function()
    edit('b = { play = "B"', 'b = { play = "A"')
    assert.same({ "b", "A", "+a+b" }, now())
  end)

  it("goes to start when its state is gone", function()
    edit("b = { play", "c = { play")
    assert.same({ "a", "A", "+a+b+a" }, now())
  end)
end)

describe("a reload", function()
  it("is not held up by a behavior that failed at run time", function()
    script(HERO)
    support.fails(function() sinew.actor("hero", { behavior = "missing" }) end, "no module named")
    reload()
  end)

  it("repeats none of several calls that can't be undone", function()
    script(HERO .. [[local playback = hero:play("A") playback:advance(0.1) playback:advance(0.2)]])
    reload()
    assert.near(0.3, hero().playing.time, 1e-6)
  end)

  it("drops for good a run-time clip that has lost its source", function()
    script [[rig:clip("C", { from = "A" })]]
    support.rig():clip("D", { from = "C" })
    edit('"C"', '"E"')
    edit('"E"', '"C"')
    assert.same({ "A", "B", "C" }, support.rig().clips)
  end)

  it("keeps each animated field's value with its name", function()
    script([[rig:component("Glow", { b = 1 }) rig:clip("C", { tracks = { ["@Glow.b"] = { { 0, 5 } } } })]]
      .. HERO .. [[hero:play("C")]])
    scenario.step()
    edit("{ b = 1 }", '{ a = "text", b = 1 }')
    assert.same({ "text", 5 }, { hero():get("@Glow.a"), hero():get("@Glow.b") })
  end)
end)
