local support = require("support")

describe("scenario.measure", function()
  -- The rig's "left" and "right" serve as feet; they rest 1 m above the ground.
  local FEET = { feet = { "left", "right" } }
  local rig, actor

  local function clip(name, tracks, loop) rig:clip(name, { tracks = tracks, loop = loop or false }) end

  before_each(function()
    rig = support.rig()
    actor = sinew.actor("a", { model = rig })
  end)

  it("finds nothing wrong with standing still", function()
    local measure = scenario.measure(actor, FEET)
    scenario.run(1)
    assert.same({ 0, 0, 0, 1, 60 }, { measure.slide, measure.sink, measure.pop, measure.planted, measure.ticks })
    assert.same({}, measure.where)
  end)

  it("takes a foot with no ground under it as not planted", function()
    sinew.floor = false
    local measure = scenario.measure(actor, FEET)
    actor:on_update(function(dt) actor.position = actor.position + vec3(1, -1, 0) * dt end)
    scenario.run(1)
    assert.same({ 0, 0, 0 }, { measure.slide, measure.sink, measure.planted })
  end)

  it("finds a planted foot that slides, and says which and when", function()
    clip("slip", { ["right@Transform.translation.z"] = { { 0, 0 }, { 0.5, 0.3 }, { 1, 0.3 } } })
    actor:play("slip")
    local measure = scenario.measure(actor, { feet = { "left", actor:node("right") } })
    scenario.step(11)
    assert.near(0.1, measure.slide, 1e-5)
    scenario.run(1)
    assert.near(0.29, measure.slide, 1e-5)
    assert.same({ tick = 30, node = "right" }, measure.where.slide)
    assert.matches("slide 0.2900 m (right, tick 30)", tostring(measure), 1, true)
  end)

  it("lets a lifted foot travel, and counts each plant by itself", function()
    clip("step", {
      ["left@Transform.translation.y"] = { { 0, 0 }, { 0.245, 0.1 }, { 0.745, 0 }, { 1, 0 }, interpolation = "step" },
      ["left@Transform.translation.z"] = { { 0, 0 }, { 0.1, 0 }, { 0.2, 0.02 }, { 0.3, 0.02 }, { 0.7, 1 }, { 0.8, 1 },
        { 1, 1.03 } },
    })
    actor:play("step")
    local measure, loose = scenario.measure(actor, FEET), scenario.measure(actor, { feet = { "left" }, contact = 0.2 })
    scenario.run(1)
    assert.near(0.03, measure.slide, 1e-5)
    assert.near(0.5, measure.planted)
    assert.near(1.03, loose.slide, 1e-5)
  end)

  it("tells a walk whose root motion is applied from one on the spot", function()
    local slides = {}
    for _, apply in ipairs { true, false } do
      local man = sinew.actor { model = support.mannequin(), root_motion = { apply = apply } }
      man:play("walk")
      local measure = scenario.measure(man, { feet = { "foot_l", "foot_r" }, contact = 0.005 })
      scenario.run(2)
      assert.truthy(measure.planted > 0.2)
      slides[apply] = measure.slide
    end
    assert.truthy(slides[true] < 0.02, slides[true])
    assert.truthy(slides[false] > 0.3, slides[false])
  end)

  it("finds a foot that sinks", function()
    clip("dip", { ["left@Transform.translation.y"] = { { 0, 0 }, { 0.5, -0.07 }, { 1, 0 } } })
    actor:play("dip")
    local measure = scenario.measure(actor, FEET)
    scenario.run(1)
    assert.near(0.07, measure.sink, 1e-5)
    assert.same({ tick = 30, node = "left" }, measure.where.sink)
  end)

  it("takes the ground from the box under each foot, and not from one overhead", function()
    sinew.box("floor", { position = vec3(0, 0.25, 0), size = vec3(4, 0.5, 4) })
    sinew.box("roof", { position = vec3(0, 4, 0), size = vec3(4, 0.5, 4) })
    actor.position = vec3(0, 0.5, 0)
    local measure = scenario.measure(actor, FEET)
    scenario.step()
    assert.near(0, measure.sink)
    assert.equal(1, measure.planted)
    sinew.box("kerb", { position = vec3(-0.5, 0.55, 0), size = vec3(0.4, 0.1, 0.4) })
    scenario.step()
    assert.near(0.1, measure.sink)
    assert.equal("right", measure.where.sink.node)
  end)

  it("scales the rest height with the actor", function()
    actor.scale = 0.5
    local measure = scenario.measure(actor, FEET)
    scenario.step(2)
    assert.same({ 0, 1 }, { measure.sink, measure.planted })
  end)

  it("finds the pop of a cut, and little of one in a fade", function()
    support.hold(rig, "low", "head@Transform.translation.x", 1)
    support.hold(rig, "high", "head@Transform.translation.x", 1.5)
    actor:play("low")
    local measure = scenario.measure(actor)
    scenario.step(10)
    assert.equal(0, measure.pop, "leaving the rest pose")
    actor:play("high", { fade = 1 })
    scenario.run(2)
    assert.near(0.5, measure.pop, 1e-3)
    actor:play("low")
    scenario.step()
    assert.near(30, measure.pop, 1e-3)
    assert.same({ tick = 131, node = "head" }, measure.where.pop)
  end)

  it("sees a bone turn about its own joint, by how far out its skin is", function()
    local man = support.mannequin()
    local stiff = sinew.actor("stiff", { model = man })
    support.hold(man, "glance", "head@Transform.rotation", support.turn("y", 60))
    local measure = scenario.measure(stiff)
    scenario.step(5)
    stiff:play("glance")
    scenario.step()
    assert.between(measure.pop, 0.08 * 60, 0.15 * 60, "a head is about 10 cm from its axis")
  end)

  it("ignores a bone that moves no skin", function()
    local man = support.mannequin()
    local stiff = sinew.actor("stiff", { model = man })
    local hips = stiff:node("hips").position
    man:clip("cancel", { tracks = {
      ["root@Transform.translation.x"] = { { 0, 1 } }, ["hips@Transform.translation.x"] = { { 0, hips.x - 1 } },
    } })
    local measure = scenario.measure(stiff)
    scenario.step(5)
    stiff:play("cancel")
    scenario.step()
    assert.near(1, stiff:node("root").position.x)
    assert.less(measure.pop, 1e-3)
  end)

  it("sees no pop at the seam of a clip that carries the actor, whatever the step", function()
    support.stride(rig, "go", 2, 1)
    sinew.actor("a", { root_motion = true }):play("go")
    local measure = scenario.measure(actor)
    scenario.run(1.5)
    scenario.step(3, 0.25)
    scenario.step(1, 0)
    assert.near(0, measure.pop, 1e-3)
  end)

  it("keeps its figures once it is stopped or its actor is gone", function()
    local stopped, orphan = scenario.measure(actor, FEET), scenario.measure(actor, FEET)
    scenario.step(2)
    stopped:stop()
    actor.position = vec3.x
    scenario.step()
    actor:remove()
    scenario.step()
    assert.same({ 0, 2, 1, 3 }, { stopped.slide, stopped.ticks, orphan.slide, orphan.ticks })
  end)

  it("refuses wrong names, and figures about feet that it was not given", function()
    assert.has_error(function() scenario.measure(actor, { feet = { "lfet" } }) end, 'did you mean "left"')
    assert.has_error(function() scenario.measure(actor, { foot = {} }) end, 'did you mean "feet"')
    assert.has_error(function() scenario.measure(actor, { contact = -1 }) end, "contact")
    assert.has_error(function() return scenario.measure(actor, FEET)["slid"] end, 'did you mean "slide"')
    assert.has_error(function() return scenario.measure(actor).slide end, "feet")
  end)
end)

describe("scenario.measure, by default,", function()
  for _, clip in ipairs { "walk", "run" } do
    it("finds no slide in the landings and heel rolls of a " .. clip .. ", but finds one that is dragged", function()
      local function measured(drift)
        local man = sinew.actor { model = support.mannequin(), root_motion = true }
        man:play(clip)
        man:on_update(function(dt) man.position = man.position + vec3.z * drift * dt end)
        return scenario.measure(man, { feet = man.model.feet })
      end
      local clean, dragged = measured(0), measured(0.5)
      scenario.run(3)
      assert.less(clean.slide, 0.005)
      assert.near(0.5 * dragged.planted * (clip == "walk" and 1 or 0.7), dragged.slide, 0.07)
      assert.greater(dragged.slide, 0.04)
    end)
  end

  it("finds the slide of a foot that brushes the ground without standing on it", function()
    local man = sinew.actor { model = support.mannequin(), position = vec3(0, 0.1, 0) }
    man:on_update(function() man.position = vec3(sinew.time, 0.004 + 0.002 * math.abs(sinew.tick - 30), 0) end)
    local measure = scenario.measure(man, { feet = man.model.feet, contact = 0.021 })
    scenario.step(60)
    assert.near(16 / 60, measure.slide, 1e-4)
  end)

  it("finds the slide of a foot that skims the ground", function()
    local man = sinew.actor { model = support.mannequin(), position = vec3(0, 0.015, 0) }
    man:on_update(function(dt) man.position = man.position + vec3.x * dt end)
    local measure = scenario.measure(man, { feet = man.model.feet })
    scenario.step(31)
    assert.near(0.5, measure.slide, 1e-4)
  end)
end)
