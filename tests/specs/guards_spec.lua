-- Scripts that would take the host down through the API. The VM's own guards are tested beside it.
local support = require("support")

it("a failing reload reports runaway recursion at its line, and the next one works", function()
  support.script "--"
  local ok, message = scenario.edit("fixtures/script.lua", "\n  --", "\nlocal function f() return 1 + f() end f()")
  assert.truthy(not ok and message:find("script.lua:4"), message)
  support.edit(" end f()", " end")
end)

it("handlers added without end are refused", function()
  support.fails(function()
    while true do sinew.on_update(print) end
  end, "guards_spec.lua:", "too many handlers")
end)

it("variables added without end are refused", function()
  local vars = sinew.actor("hero", { model = support.rig() }).vars
  support.fails(function()
    for index = 1, math.maxinteger do vars["v" .. index] = index end
  end, "guards_spec.lua:", "at most")
end)

it("behaviors that make each other for ever end in an error", function()
  support.script "--"
  support.module [[return function(actor) sinew.actor { model = actor.model, behavior = "module" } end]]
  support.fails(function() sinew.actor { model = support.rig(), behavior = "module" } end, "module.lua:1")
  assert.same({}, sinew.actors())
end)

it("enormous times, speeds and slot values leave a finite pose", function()
  local rig = support.rig()
  support.arc(rig, "arc", 90, 1)
  rig:slot("s", { default = 1e30, { node = "arm", rotate = support.turn("x", 40) } })
  local hero = sinew.actor("hero", { model = rig, root_motion = true })
  hero.time_scale = 1e30
  hero:play("arc", { speed = 1e30, time = -1e300, fade = 1e300, inertial = true })
  scenario.step(3, 1e30)
  hero.playing:advance(-1e300)
  scenario.step()
  assert.truthy(hero:node("hand").world_position:length() < 1e30)
end)
