local support = require("support")

for _, made in ipairs { "in set-up", "at run time" } do
  describe(("the behavior of an actor made %s"):format(made), function()
    local hero, state
    local function give(module) sinew.actor("hero", { behavior = module }) end

    -- What its handlers write in one tick.
    local function next_tick()
      state.log = ""
      sinew.emit("alarm")
      scenario.step()
      return state.log
    end

    before_each(function()
      support.script(made == "in set-up" and [[sinew.actor("hero", { model = rig, behavior = "guard" })]] or "")
      hero = sinew.actor("hero", { model = support.rig(), behavior = "guard" })
      state = hero:state()
      scenario.step()
    end)

    it("runs once however often it is given", function()
      give("guard")
      assert.equal("!u", next_tick())
    end)

    it("gives way to another, with its handlers, its tasks and all that it declared", function()
      local things = { hero:layer("guarding"), hero:aim("look"), sinew.actor("shield of hero") }
      local own = hero:on_update(function() state.log = state.log .. "o" end)
      state.hp = 4
      give("coward")
      assert.same({ hp = 4, pace = 3, log = "ux" }, state)
      for _, thing in ipairs(things) do assert.is_false(thing.alive) end
      assert.same({ "oc", true, 2 }, { next_tick(), own.alive, hero.time_scale })
      assert.same({ "B", "off" }, { hero.playing.name, hero:layer("base").machine.current })
    end)

    it("can be replaced by its own machine, and given again", function()
      sinew.emit("flee")
      scenario.step()
      assert.equal("c", next_tick())
      give("guard")
      scenario.step()
      assert.same({ "!u", true }, { next_tick(), sinew.actor("shield of hero").alive })
    end)

    it("stays replaced over saves that change nothing", function()
      give("coward")
      local playing = hero:play("A")
      state.pace = 7
      for _ = 1, 2 do
        assert(scenario.reload())
        assert.same({ "c", playing, 7, 2 }, { next_tick(), hero.playing, state.pace, hero.time_scale })
      end
    end)

    it("stays when another can't be found", function()
      support.fails(function() give("cowrad") end, "cowrad")
      assert(scenario.reload())
      scenario.step()
      assert.equal("!u", next_tick())
    end)

    it("leaves its other defaults alone when the run gives it a `state` option", function()
      state.hp = 4
      sinew.actor("hero", { state = { pace = 5 } })
      sinew.actor("hero", { state = { mood = "cross" } })
      assert(scenario.reload())
      assert.same({ 4, 5, "cross" }, { state.hp, state.pace, state.mood })
    end)
  end)
end

describe("a behavior that set-up gives", function()
  before_each(function() support.script [[sinew.actor("hero", { model = rig, behavior = "guard" })]] end)

  it("goes over the run's when it is edited", function()
    support.module [[return function(actor) actor.vars.given = true end]]
    sinew.actor("hero", { behavior = "coward" })
    support.edit('"guard"', '"module"')
    assert.same({ given = true }, support.vars(sinew.actor("hero")))
  end)

  it("goes when its option is deleted", function()
    support.edit(', behavior = "guard"', "")
    scenario.step()
    assert.same({ {}, 1 }, { sinew.actor("hero"):state(), #sinew.actors() })
  end)
end)
