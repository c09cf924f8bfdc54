local support = require("support")
local script, edit = support.script, support.edit
local STATE = [[local state = sinew.state { log = "" }
  local function note(text) state.log = state.log .. text end
]]

local function reload() assert(scenario.reload()) end
local function log() return sinew.state().log end

local function heap_after_reloads()
  for _ = 1, 10 do
    scenario.step()
    reload()
  end
  collectgarbage()
  return collectgarbage("count")
end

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

  for kind, helper in pairs {
    ["local"] = "local function helper() print(#BALLAST) end",
    global = "function helper() print(#BALLAST) end",
    nested = "local function inner() print(#BALLAST) end local kit = { inner } local function helper() kit[1]() end",
  } do
    it("lets go of earlier loads while it has yet to call a " .. kind .. " helper", function()
      script('BALLAST = ("x"):rep(100000)\n' .. helper .. "\nsinew.task(function() sinew.wait(9) helper() end)")
      local before = heap_after_reloads()
      assert.less(heap_after_reloads() - before, 50)
    end)
  end

  for kind, helper in pairs {
    ["local"] = "local ballast = BALLAST local function helper() return #ballast end",
    global = "function helper() return #BALLAST end",
    recursive = "local ballast = BALLAST local function helper(deep) return deep and helper() or #ballast end",
  } do
    it("lets go of earlier loads while a handler made at run time shares its " .. kind .. " helper", function()
      script('BALLAST = ("x"):rep(100000)\n' .. helper .. [[

        sinew.task(function() while helper() do sinew.wait() end end)
        sinew.on("listen", function() sinew.on("old", function() sinew.state().size = helper() end) end)]])
      sinew.emit("listen")
      local before = heap_after_reloads()
      assert.less(heap_after_reloads() - before, 50)
      sinew.emit("old")
      assert.equal(100000, sinew.state().size)
    end)
  end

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

describe("set-up tasks of the same text", function()
  -- Each notes its name and its count. The first is ahead, so that a swap shows.
  local BLINK = STATE .. [[local function blink(what, pace)
      sinew.task(function()
        local count = 0
        while true do
          count = count + pace
          note((type(what) == "function" and what() or what.name or what) .. count)
          sinew.wait()
        end
      end)
    end
  ]]
  local function after(calls, old, new)
    script(BLINK .. calls)
    scenario.step()
    sinew.state().log = ""
    edit(old, new)
    scenario.step()
    return log()
  end
  local TWO = 'blink("a", 10)\nblink("b", 1)'

  it("keep their places when one is deleted", function() assert.equal("b2", after(TWO, 'blink("a", 10)', "")) end)

  it("keep their places when one is inserted", function()
    assert.equal("c5a20b2", after(TWO, 'blink("a", 10)', 'blink("c", 5) blink("a", 10)'))
  end)

  it("keep their places when they are swapped", function()
    assert.equal("b2a20", after(TWO, TWO, 'blink("b", 1) blink("a", 10)'))
  end)

  it("go by the best match when an argument is edited as well", function()
    assert.equal("b4", after(TWO, TWO, 'blink("b", 3)'))
  end)

  it("are told apart by the content of tables", function()
    local calls = 'blink({ name = "a", x = 1 }, 10)\nblink({ name = "b", x = 2 }, 1)'
    assert.equal("b4", after(calls, calls, 'blink({ name = "b", x = 3 }, 3)'))
  end)

  it("are told apart by the code of functions", function()
    local first = 'blink(function() return "a" end, 10)\n'
    local second = 'blink(function() return "b" end, 1)'
    assert.equal("b4", after(first .. second, first .. second, (second:gsub("1", "3"))))
  end)

  it("go in order when nothing else tells", function()
    assert.equal("c12d4", after(TWO, TWO, 'blink("c", 2) blink("d", 3)'))
  end)
end)

describe("a table that a carried task holds", function()
  local function saves(count)
    for _ = 1, count do
      scenario.step()
      reload()
    end
    scenario.step()
  end

  for name, holding in pairs {
    ["in a local"] = "local q = queue while true do note(#q) sinew.wait() end",
    ["in a table of its own"] = "local own = { { queue } } while true do note(#own[1][1]) sinew.wait() end",
    ["as a key"] = "local own = { [queue] = true } while true do note(#next(own)) sinew.wait() end",
    ["in a closure"] = "local q = queue sinew.wait_until(function() note(#q) end)",
    ["among varargs"] = "(function(...) while true do note(#(...)) sinew.wait() end end)(queue)",
    ["in a coroutine"] = [[local co = coroutine.create(function(q) while true do note(#q) coroutine.yield() end end)
      coroutine.resume(co, queue)
      while true do sinew.wait() coroutine.resume(co) end]],
  } do
    it(name .. " is the one that the new handlers fill", function()
      script(STATE .. [[local queue = {}
        sinew.on("hit", function() queue[#queue + 1] = true end)
        sinew.task(function() ]] .. holding .. " end)")
      for _ = 1, 3 do
        scenario.step()
        reload()
        sinew.emit("hit")
      end
      scenario.step()
      assert.equal("0123", log())
    end)
  end

  it("is the new load's when a handler handed it over", function()
    script(STATE .. [[local queue, given = {}, nil
      sinew.on("hit", function() queue[#queue + 1], given = true, queue end)
      sinew.task(function()
        local q = sinew.wait_until(function() return given end)
        while true do note(#q) sinew.wait() end
      end)]])
    for _ = 1, 3 do
      sinew.emit("hit")
      scenario.step()
      reload()
    end
    assert.equal("123", log())
  end)

  it("is the one that set-up has just assigned to state", function()
    script(STATE .. [[state.queue = {}
      sinew.on("hit", function() table.insert(state.queue, true) end)
      sinew.task(function() local q = state.queue while true do note(#q) sinew.wait() end end)]])
    for _ = 1, 2 do
      scenario.step()
      reload()
      sinew.emit("hit")
    end
    scenario.step()
    assert.equal("011", log())
  end)

  it("keeps progress at any depth, under any key", function()
    script(STATE .. [[local hero, key = sinew.actor("hero", { model = rig }), {}
      local tally = { by = { { laps = 0 } }, [hero] = 0, [key] = 0 }
      sinew.task(function()
        while true do
          tally.by[1].laps, tally[hero], tally[key] = tally.by[1].laps + 1, tally[hero] + 1, tally[key] + 1
          tally[hero.name] = (tally[hero.name] or 0) + 1
          note(tally.by[1].laps .. tally[hero] .. tally[key] .. tally[hero.name])
          sinew.wait()
        end
      end)]])
    saves(2)
    assert.equal("111122223333", log())
  end)

  it("keeps what is left of a list, until its starting items are edited", function()
    script(STATE .. [[local jobs = { { "a" }, { "b" }, { "c" }, { "d" } }
      sinew.task(function() while true do note(table.remove(jobs, 1)[1]) sinew.wait() end end)]])
    saves(1)
    edit('"c"', '"C"')
    scenario.step()
    edit('{ "a" }', '{ "z" }, { "a" }')
    scenario.step()
    assert.equal("abCz", log())
  end)

  it("stays the same item of a list when another is deleted", function()
    script(STATE .. [[local guards = { { name = "a", laps = 0 }, { name = "b", laps = 0 } }
      sinew.task(function()
        local first, guard = guards[1], guards[2]
        first.laps = 7
        while true do guard.laps = guard.laps + 1 note(first.name .. guards[#guards].laps) sinew.wait() end
      end)]])
    scenario.step()
    edit('{ name = "a", laps = 0 },', "")
    saves(1)
    assert.equal("a1a2a3", log())
  end)

  it("shows its edits to a loop that is part of the way through it", function()
    script(STATE .. [[local route, marks = { "a", "b", "c" }, { x = "d", y = "e", z = "f" }
      sinew.task(function()
        for _, point in ipairs(route) do note(point) sinew.wait() end
        for _, mark in pairs(marks) do note(mark) sinew.wait() end
      end)]])
    scenario.step()
    edit('"b"', '"B"')
    scenario.step(3)
    edit('x = "d", y = "e"', 'y = "E"')
    saves(1)
    assert.equal("aBcdEf", log())
  end)

  it("is not mixed up with another that a variable is edited to name", function()
    script(STATE:gsub('log = ""', '%0, a = { n = 0 }, b = { n = 0 }') .. [[local counter = state.a
      sinew.task(function() while true do counter.n = counter.n + 1 sinew.wait() end end)]])
    scenario.step(3)
    edit("state.a", "state.b")
    scenario.step()
    assert.same({ 3, 1 }, { sinew.state().a.n, sinew.state().b.n })
  end)

  it("is a module's new one, if set-up requires that, and otherwise the task starts again", function()
    script(STATE .. [[require("module") --!
      sinew.task(function()
        local module = require("module")
        for step = 1, 9 do note(module.mark .. step) sinew.wait() end
      end)]])
    support.module 'return { mark = "a" } --'
    scenario.step()
    assert(scenario.edit("fixtures/module.lua", '"a"', '"b"'))
    scenario.step()
    edit('require("module") --!', "")
    scenario.step()
    assert(scenario.edit("fixtures/module.lua", '"b"', '"c"'))
    scenario.step()
    assert.equal("a1b2b1c1", log())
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

  it("when a table that it holds is renamed", function()
    local source = 'local queue = { "a" } local function get() return queue end\n'
    local task = "sinew.task(function() local q = get() note(q[1]) sinew.wait(9) end)"
    restarts(source .. task, source, (source:gsub("queue", "jobs"):gsub('"a"', '"b"')))
  end)

  it("when the one helper that it calls is edited", function()
    restarts('local function all() note("a") sinew.wait(9) end\nsinew.task(function() all() end)', '"a"', '"b"')
  end)

  it("when it is inside an edited helper that never returns", function()
    local helper = 'local function patrol() while true do note("a") sinew.wait(9) end end\n'
    restarts(helper .. 'sinew.task(function() note("") patrol() end)', '"a"', '"b"')
  end)
end)
