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

describe("two plays on one layer in set-up", function()
  before_each(function()
    script(HERO .. [[
      rig:clip("B", { events = { { 0, 1, "open" } } })
      rig:clip("C", { from = "A" })
      sinew.state().first = hero:play("A", { speed = 1 })
      sinew.state().second = hero:play("B", { fade = 0.2 })
    ]])
    scenario.run(0.4)
  end)

  for old, new in pairs { ['play("A"'] = 'play("C"', ["speed = 1"] = "speed = 2" } do
    it("leave the second undisturbed when the first is edited to " .. new, function()
      local playing = hero().playing
      local reasons = support.ends(playing)
      edit(old, new)
      scenario.step()
      assert.same({ playing, playing, 1 }, { hero().playing, sinew.state().second, playing.weight })
      assert.near(25 / 60, playing.time, 1e-9)
      assert.same({ {}, 1, "interrupted" }, { reasons, #scenario.events("open"), sinew.state().first.ended })
    end)
  end

  it("play nothing when the first is deleted, or another is put before them", function()
    local playing = hero():play("C")
    edit('hero:play("A", { speed = 1 })', "nil")
    assert.equal(playing, hero().playing)
    edit("first = nil", 'first = hero:play("A") hero:stop()')
    assert.equal(playing, hero().playing)
  end)

  it("play the clip that is moved to the end", function()
    edit('hero:play("A", { speed = 1 })', 'hero:play("B", { fade = 0.2 }) --')
    edit('second = hero:play("B", { fade = 0.2 })', 'second = hero:play("A")')
    assert.equal("A", hero().playing.name)
  end)

  it("play the second when that is edited", function()
    edit('play("B"', 'play("C"')
    assert.equal("C", hero().playing.name)
  end)

  it("play the first when it is edited and the second is deleted", function()
    edit('play("A", { speed = 1 })\n      sinew.state().second = hero:play("B", { fade = 0.2 })', 'play("C")')
    assert.equal("C", hero().playing.name)
  end)
end)

describe("a property that set-up sets", function()
  local WHOLE, PART = [[hero:set("head@Transform.scale", vec3(2, 2, 2)) ]], [[hero:set("head@Transform.scale.x", 3) ]]
  local function scale() return hero():get("head@Transform.scale") end

  it("keeps a component over the whole when the whole is edited", function()
    script(HERO .. WHOLE .. PART)
    edit("vec3(2, 2, 2)", "vec3(4, 4, 4)")
    assert.equal(vec3(3, 4, 4), scale())
    hero():set("head@Transform.scale", vec3.one)
    reload()
    assert.equal(vec3.one, scale())
  end)

  it("keeps the whole over a component when the component is edited", function()
    script(HERO .. PART .. WHOLE)
    edit('.x", 3', '.x", 5')
    assert.equal(vec3(2, 2, 2), scale())
  end)

  it("stays set when its path is spelled another way", function()
    script(HERO .. PART)
    edit('"head@Transform.scale.x"', '"chest/head@Transform.scale.x"')
    assert.equal(vec3(3, 1, 1), scale())
    edit('hero:set("chest/head@Transform.scale.x", 3)', "")
    assert.equal(vec3.one, scale())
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

describe("a reload", function()
  it("repeats what is written inside sinew.live, and nothing else", function()
    script(HERO .. [[hero.vars.outside = 1 sinew.live(function() hero.vars.inside = 1 end)]])
    hero().vars.outside, hero().vars.inside = 2, 2
    local reloads = sinew.reloads
    reload()
    assert.same({ { outside = 2, inside = 1 }, reloads + 1 }, { support.vars(hero()), sinew.reloads })
  end)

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
