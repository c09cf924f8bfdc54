local support = require("support")
local script, edit = support.script, support.edit
local STATE = [[local state = sinew.state { log = "" }
  local function note(text) state.log = state.log .. text end
]]

local function reload() assert(scenario.reload()) end
local function log() return sinew.state().log end

describe("a set-up task whose text is unchanged", function()
  it("carries on, with each load's constants, helpers and globals", function()
    script(STATE .. [[local MARK = "a"
      SUFFIX = "."
      local function helper(step) note(step .. MARK .. SUFFIX) end
      sinew.task(function()
        for step = 1, 9 do helper(step) sinew.wait() end
      end)]])
    for _, change in ipairs { { '"a"', '"b"' }, { '"."', '"!"' }, { "step .. MARK", "MARK .. step" } } do
      scenario.step()
      edit(change[1], change[2])
    end
    scenario.step()
    assert.equal("1a.2b.3b!b4!", log())
  end)

  it("keeps the time that it has waited", function()
    script(STATE .. [[sinew.task(function() sinew.wait(1) note(sinew.tick) end)]])
    scenario.step(30)
    reload()
    scenario.step(60)
    assert.equal("61", log())
  end)

  it("shares variables with the new handlers, from inside helpers and closures too", function()
    script(STATE .. [[local go, MARK = false, "a"
      sinew.on("go", function() go = true end)
      local function helper() sinew.wait_until(function() return go end) note(MARK) end
      sinew.task(function() note("start ") helper() end)]])
    scenario.step()
    edit('"a"', '"b"')
    edit('"b"', '"c"')
    sinew.emit("go")
    scenario.step()
    assert.equal("start c", log())
  end)

  it("keeps what it has put in the file's locals, unless their starting values are edited", function()
    script(STATE .. [[local target
      local count = 0
      sinew.task(function()
        target = { name = "t" }
        while true do count = count + 1 note(target.name .. count) sinew.wait() end
      end)]])
    for _ = 1, 2 do
      scenario.step()
      reload()
    end
    scenario.step()
    edit("count = 0", "count = 6")
    scenario.step()
    assert.equal("t1t2t3t7", log())
  end)

  it("keeps what it has put in globals and fields, and sees the edits to others", function()
    script(STATE .. [[local guard = { laps = 0, mark = "a" }
      function lap() guard.laps = guard.laps + 1 note(goal .. guard.laps .. guard.mark) end
      sinew.task(function()
        goal = "g"
        while true do lap() sinew.wait() end
      end)]])
    for _, change in ipairs { { '"a"', '"b"' }, { '"b"', '"c"' }, { "laps = 0", "laps = 6" } } do
      scenario.step()
      edit(change[1], change[2])
    end
    scenario.step()
    assert.equal("g1ag2bg3cg7c", log())
  end)

  it("keeps its handlers, tasks and machines, until it is edited", function()
    script(STATE .. [[local hero = sinew.actor("hero", { model = rig })
      rig:clip("A", { events = { { 0.5, "step" } } })
      local function hear() note("h") end
      hero:task(function()
        sinew.on("ping", hear)
        sinew.task(function() sinew.wait(0.25) note("t") end)
        require("sinew.machine")(hero, { start = "a", states = { a = { play = "A" } } })
        hero.playing:wait("step")
        note("e")
      end)]])
    scenario.step(5)
    local layer = sinew.actor("hero"):layer("base")
    for _, change in ipairs { { '"h"', '"H"' }, { '"H"', '"I"' } } do
      edit(change[1], change[2])
      sinew.emit("ping")
      scenario.run(1)
    end
    assert.same({ "HteI", "a" }, { log(), layer.machine.current })
    edit('note("e")', "")
    sinew.emit("ping")
    assert.same({ "HteI" }, { log(), layer.machine })
  end)

  it("finishes an edited helper as it was, and then calls the new one", function()
    script(STATE .. [[local function leg() sinew.wait() note("old ") end
      sinew.task(function() while true do leg() end end)]])
    scenario.step()
    edit("old ", "new ")
    scenario.step(2)
    assert.equal("old new ", log())
  end)

  it("sees a module's edits, and the new methods of an object that it holds", function()
    script(STATE .. [[local Guard = require("module")
      sinew.task(function()
        local guard = setmetatable({ steps = 0 }, Guard)
        while true do note(guard:step()) sinew.wait() end
      end)]])
    support.module [[local Guard = {}
      Guard.__index = Guard
      function Guard:step() self.steps = self.steps + 1 return self.steps end
      return Guard]]
    scenario.step()
    assert(scenario.edit("fixtures/module.lua", "+ 1", "+ 5"))
    scenario.step()
    assert.equal("16", log())
  end)

  it("stays with its own actor when a loop starts others before it", function()
    script(STATE .. [[for _, name in ipairs { "a", "b" } do
        local guard = sinew.actor(name, { model = rig })
        sinew.task(function() for step = 1, 9 do note(guard.name .. step) sinew.wait() end end)
      end]])
    scenario.step()
    edit('{ "a", "b" }', '{ "c", "b", "a" }')
    scenario.step()
    assert.equal("a1b1c1b2a2", log())
  end)

  it("carries on in a behavior that was given at run time", function()
    script(STATE)
    support.module [[local MARK = "a"
      return function(actor)
        local state = sinew.state()
        actor:task(function() for step = 1, 9 do state.log = state.log .. MARK .. step sinew.wait() end end)
      end]]
    sinew.actor("late", { model = support.rig(), behavior = "module" })
    scenario.step()
    assert(scenario.edit("fixtures/module.lua", '"a"', '"b"'))
    scenario.step()
    assert.equal("a1b2", log())
  end)

  it("is untouched by a set-up that fails", function()
    script(STATE .. [[local MARK = "a"
      sinew.task(function() for step = 1, 9 do note(MARK .. step) sinew.wait() end end)
      --!]])
    scenario.step()
    assert.falsy(scenario.edit("fixtures/script.lua", "--!", 'MARK = "b" error()'))
    scenario.step()
    edit(" error()", "")
    scenario.step()
    assert.equal("a1a2b3", log())
  end)

  it("is cancelled through the new load's subscription, and then stays so", function()
    script(STATE .. [[local patrol = sinew.task(function() while true do note("p") sinew.wait() end end)
      sinew.on("halt", function() patrol:cancel() end)]])
    scenario.step()
    reload()
    sinew.emit("halt")
    scenario.step()
    reload()
    scenario.step()
    assert.equal("p", log())
  end)

  it("reports errors at the lines that it has moved to", function()
    script(STATE .. [[--!
      sinew.task(function()
        while true do note(select(2, pcall(function() error("here") end)):match(":%d+")) sinew.wait() end
      end)]])
    scenario.step()
    for _ = 1, 10 do
      edit("--!", "\n--!")
    end
    scenario.step()
    local before, after = log():match(":(%d+):(%d+)")
    assert.equal(10, after - before)
  end)
end)

describe("a set-up task starts again", function()
  local function restarts(source, old, new)
    script(STATE .. source)
    scenario.step()
    edit(old, new)
    scenario.step()
    assert.equal("ab", log())
  end

  it("when it is edited", function() restarts([[sinew.task(function() note("a") sinew.wait(9) end)]], '"a"', '"b"') end)

  it("when a <const> that is compiled into it is edited", function()
    restarts('local MARK <const> = "a"\nsinew.task(function() note(MARK) sinew.wait(9) end)', '"a"', '"b"')
  end)

  it("when a global of its own becomes a local", function()
    restarts('MARK = "a"\nsinew.task(function() note(MARK) sinew.wait(9) end)', 'MARK = "a"', 'local MARK = "b"')
  end)

  it("when the one helper that it calls is edited", function()
    restarts('local function all() note("a") sinew.wait(9) end\nsinew.task(function() all() end)', '"a"', '"b"')
  end)

  it("when it is inside an edited helper that never returns", function()
    local helper = 'local function patrol() while true do note("a") sinew.wait(9) end end\n'
    restarts(helper .. 'sinew.task(function() note("") patrol() end)', '"a"', '"b"')
  end)
end)
