local support = require("support")
local turn = support.turn

-- The list that a hitbox's hits are added to from now on.
local function record(hitbox)
  local hits = {}
  hitbox:on_hit(function(hit) hits[#hits + 1] = hit end)
  return hits
end

local function victims(hits)
  local names = {}
  for index, hit in ipairs(hits) do names[index] = hit.actor.name end
  return names
end

local function run(seconds, hz) scenario.step(math.floor(seconds * hz + 0.5), 1 / hz) end

-- The point at a distance from the origin, `degrees` to the left of +Z.
local function at(degrees, distance) return turn("y", degrees) * vec3(0, 0, distance) end

local rig, hero, blade, hits

-- An actor whose hurtbox is one ball.
local function ball(name, position, radius)
  local actor = sinew.actor(name, { model = rig, position = position })
  actor:hurtbox { { node = "root", from = vec3.zero, radius = radius or 0.05 } }
  return actor
end

-- A blade from 0.5 to 2 m in front of the hero, which "swing" turns from -80° to 80° between 0.1 s and 0.18 s.
local function arm(window)
  rig = support.rig()
  rig:clip("swing", {
    tracks = { ["root@Transform.rotation"] = {
      { 0, turn("y", -80) }, { 0.1, turn("y", -80) }, { 0.18, turn("y", 80) }, { 0.4, turn("y", 80) },
    } },
    events = { { window and window[1] or 0.1, window and window[2] or 0.18, "hit" } },
    loop = false,
  })
  hero = sinew.actor("hero", { model = rig })
  blade = hero:hitbox("blade", { node = "root", from = vec3.z * 0.5, to = vec3.z * 2, radius = 0.05, during = "hit" })
  hits = record(blade)
end

for _, hz in ipairs { 5, 15, 50, 240 } do
  describe(("a hitbox at %d Hz"):format(hz), function()
    it("follows the arc, and reports the first contact", function()
      arm()
      ball("on the arc", at(0, 1.9))
      ball("beyond the tip", at(20, 2.12))
      ball("inside the hilt", at(20, 0.38))
      hero:play("swing")
      run(0.4, hz)
      assert.same({ "on the arc" }, victims(hits))
      local hit, angle = hits[1], -math.asin(0.1 / 1.9)
      local normal = quat.axis_angle(vec3.y, angle) * -vec3.x
      assert.same({ "root", blade }, { hit.node.name, hit.hitbox })
      assert.near(normal, hit.normal, 0.005)
      assert.near(at(0, 1.9) + normal * 0.05, hit.point, 0.001)
      -- The velocity is that along a chord of the arc.
      assert.near(-normal * 1.9 * math.rad(160) / 0.08, hit.velocity, 5)
    end)

    it("is open from the interval's very begin to its very end, and hits in time order", function()
      arm { 0.12, 0.16 }
      for _, degrees in ipairs { 44, 42, -44, 0, -42 } do ball(tostring(degrees), at(degrees, 1.9)) end
      hero:play("swing")
      run(0.4, hz)
      assert.same({ "-42", "0", "42" }, victims(hits))
    end)

    it("meets a target only if both are there at the same moment", function()
      arm()
      support.stride(rig, "dash", 8, 0.4)
      -- Each crosses the blade's reach at 20 m/s. The blade points along +Z at 0.14 s.
      for name, seconds in pairs { early = 0.03, punctual = 0.14, late = 0.25 } do
        local runner = ball(name, vec3(0, -20 * seconds, 1.5), 0.2)
        sinew.actor(name, { root_motion = true, rotation = turn("x", -90) })
        runner:play("dash")
      end
      hero:play("swing")
      run(0.4, hz)
      assert.same({ "punctual" }, victims(hits))
    end)

    it("meets a target that comes from afar and leaves again within a tick", function()
      arm { 0, 0.4 }
      support.stride(rig, "dash", 36, 0.4)
      local runner = ball("runner", vec3(0, -90 * 0.14, 1.5), 0.2)
      sinew.actor("runner", { root_motion = true, rotation = turn("x", -90) })
      local thrown = ball("thrown", vec3(0, 0, 500), 0.2)
      thrown:on_pose(function() thrown:node("root").world_position = sinew.time > 0.3 and at(80, 1) or at(0, 500) end)
      runner:play("dash")
      hero:play("swing")
      run(0.4, hz)
      assert.same({ "runner", "thrown" }, victims(hits))
    end)

    it("is carried by what a script, a tween and a pose handler do", function()
      arm()
      local arrow, tweened = ball("arrow", vec3(0, 5, 0)), ball("tweened", vec3(0, 10, 0))
      local posed = ball("posed", vec3(0, 15, 0))
      arrow:on_update(function(dt) arrow.position = arrow.position + vec3(0, 0, 60 * dt) end)
      posed:on_pose(function() posed:node("root").position = vec3(0, 0, 60 * sinew.time) end)
      for _, actor in ipairs { arrow, tweened, posed } do
        ball("far from " .. actor.name, actor.position + vec3(0, 0, 17.3))
        actor:hitbox("tip", { node = "root", from = vec3.zero, radius = 0.01, enabled = true }):on_hit(function(hit)
          hits[#hits + 1] = hit
        end)
      end
      tweened:tween("root@Transform.translation", vec3(0, 0, 24), 0.4)
      run(0.4, hz)
      table.sort(hits, function(a, b) return a.point.y < b.point.y end)
      assert.same({ "far from arrow", "far from tweened", "far from posed" }, victims(hits))
      for _, hit in ipairs(hits) do assert.near(vec3(0, 0, 60), hit.velocity, 0.1) end
    end)
  end)
end

describe("a hitbox", function()
  before_each(function()
    arm()
    ball("target", at(0, 1.5))
  end)

  it("hits once an opening, even when a tick holds several", function()
    hero:play("swing", { loop = true })
    run(0.8, 60)
    assert.equal(2, #hits)
    scenario.step(1, 1.2)
    assert.equal(5, #hits)
  end)

  it("says whether it was open, and stays closed while disabled", function()
    hero:play("swing")
    scenario.step(1, 0.09)
    assert.is_false(blade.open)
    scenario.step(1, 0.2)
    assert.is_true(blade.open)
    blade.enabled = false
    hero:play("swing", { restart = true })
    run(0.4, 60)
    assert.same({ 1, false }, { #hits, blade.open })
  end)

  it("closes when its swing is interrupted", function()
    hero:play("swing")
    scenario.step(1, 0.12)
    hero:stop()
    scenario.step(3)
    assert.same({}, hits)
  end)

  it("is opened by `enabled` if it has no interval", function()
    blade.during = nil
    scenario.step(2)
    assert.same({ 0, false }, { #hits, blade.enabled })
    blade.enabled = true
    scenario.step(3)
    blade.enabled = true
    scenario.step()
    assert.equal(1, #hits)
    blade.enabled = false
    blade.enabled = true
    scenario.step()
    assert.equal(2, #hits)
  end)

  it("sweeps neither a cut nor a teleport", function()
    support.hold(rig, "left", "root@Transform.rotation", turn("y", 40))
    support.hold(rig, "right", "root@Transform.rotation", turn("y", -40))
    blade.during, blade.enabled = nil, true
    hero:play("left")
    scenario.step()
    hero:play("right")
    scenario.step()
    hero.position = vec3(3, 0, 0)
    scenario.step()
    hero:task(function() hero.position = vec3(-30, 0, 0) end)
    scenario.step(2)
    assert.same({}, hits)
    hero.position = vec3.zero
    hero:play("left", { fade = 0.05 })
    scenario.step(1, 0.1)
    assert.equal(1, #hits)
  end)

  it("follows root motion through a controller, which a written position teleports", function()
    local runner = sinew.actor("runner", { model = support.mannequin(), root_motion = true, position = vec3(-3, 0, 0) })
    runner:controller {}
    runner:play("run")
    hits = record(runner:hitbox("probe", { node = "root", from = vec3.y, radius = 0.01, enabled = true }))
    ball("ahead", vec3(-3, 1, 1.1), 0.02)
    ball("beside", vec3(-5, 1, 2), 0.5)
    scenario.step(2, 0.2)
    runner:task(function() runner.position = runner.position - vec3(4, 0, 0) end)
    scenario.step(1, 0.2)
    assert.same({ "ahead" }, victims(hits))
    assert.near(vec3(0, 0, 4), hits[1].velocity, 0.1)
  end)

  it("slows with the world, and is still while that is frozen", function()
    hero:play("swing")
    sinew.time_scale = 0.25
    scenario.step(1, 0.5)
    sinew.time_scale = 0
    scenario.step(3)
    assert.same({ 0, true }, { #hits, blade.open })
    sinew.time_scale = 0.25
    scenario.step(1, 0.5)
    assert.equal(1, #hits)
  end)

  it("follows a playback that follows another", function()
    local leader = sinew.actor("leader", { model = rig }):play("swing")
    hero:play("swing", { follow = leader })
    ball("beyond the tip", at(20, 2.12))
    ball("at the tip", at(30, 2.08))
    run(0.4, 5)
    assert.same({ "target", "at the tip" }, victims(hits))
  end)

  it("misses its own actor, a disabled hurtbox and a removed one", function()
    hero:hurtbox { { node = "root", radius = 3 } }
    sinew.actor("target"):hurtbox().enabled = false
    ball("gone", at(10, 1.5)):hurtbox():remove()
    hero:play("swing")
    run(0.4, 30)
    assert.same({}, hits)
  end)

  it("on a prop is opened by the carrier's clips, and spares the carrier", function()
    blade:remove()
    hero:hurtbox { { node = "root", radius = 3 } }
    local sword = sinew.actor("sword", { model = rig })
    sword:attach(hero:node("root"), { position = vec3(0, 0, 1) })
    hits = record(sword:hitbox("edge", { node = "root", to = vec3.z, radius = 0.05, during = "hit" }))
    hero:play("swing")
    run(0.4, 5)
    assert.same({ "target" }, victims(hits))
  end)

  it("scales with its actor", function()
    hero.scale = 2
    ball("far", at(10, 4.14))
    ball("too far", at(20, 4.16))
    hero:play("swing")
    run(0.4, 30)
    assert.same({ "target", "far" }, victims(hits))
  end)

  it("delivers after the tick's events, and skips a victim that a handler removed", function()
    local log, second = {}, ball("second", at(30, 1.5))
    hero:on("hit", function(event) log[#log + 1] = event.kind end)
    blade:on_hit(function(hit)
      log[#log + 1] = hit.actor.name
      second:remove()
    end)
    hero:play("swing")
    scenario.step(1, 0.3)
    assert.same({ "begin", "end", "target" }, log)
  end)

  it("has whom it struck saved and restored with its actor", function()
    sinew.actor("target"):hurtbox { { node = "root", radius = 0.6 } }
    hero:play("swing")
    scenario.step(1, 0.11)
    local before = hero:save()
    scenario.step(1, 0.03)
    local after = hero:save()
    hero:restore(before)
    scenario.step(1, 0.1)
    assert.equal(2, #hits)
    hero:restore(after)
    scenario.step(1, 0.1)
    assert.equal(2, #hits)
  end)

  it("refuses wrong names and values", function()
    local fails = support.fails
    fails(function() hero:hitbox("blde") end, 'no hitbox named "blde"', '"blade"')
    fails(function() hero:hitbox("new", {}) end, 'hitbox: the option "node" is missing')
    fails(function() hero:hitbox("new", { node = "hnad" }) end, 'did you mean "hand"')
    fails(function() hero:hitbox("new", { node = "hand", radis = 1 }) end, 'did you mean "radius"')
    fails(function() hero:hitbox("new", { node = sinew.actor("target"):node("hand") }) end, 'belongs to "target"')
    fails(function() blade.radius = 0 end, "must be above 0")
    fails(function() blade.enabled = 1 end, "true or false")
    fails(function() hero:hurtbox() end, '"hero" has no hurtbox')
    local head = { node = "head", radius = 1 }
    fails(function() hero:hurtbox { head, { node = "hand", radius = -1 } } end, "hurtbox: capsule 2: radius")
    fails(function() hero:hurtbox { radius = 1 } end, 'no option named "radius"')
    assert.equal(0.05, blade.radius)
    blade:remove()
    fails(function() return blade.radius end, 'the hitbox "blade" has been removed')
  end)
end)

describe("the mannequin", function()
  local function names(hurtbox)
    local list = {}
    for _, capsule in ipairs(hurtbox.capsules) do list[#list + 1] = capsule.node.name end
    table.sort(list)
    return table.concat(list, " ")
  end

  it("gets a capsule for each main bone, alike on both sides", function()
    local hurtbox = sinew.actor("man", { model = support.mannequin() }):hurtbox {}
    assert.equal("chest foot_l foot_r forearm_l forearm_r hand_l hand_r head hips neck shin_l shin_r spine "
      .. "thigh_l thigh_r upper_arm_l upper_arm_r", names(hurtbox))
    local by_name = {}
    for _, capsule in ipairs(hurtbox.capsules) do by_name[capsule.node.name] = capsule end
    assert.near(by_name.shin_l.radius, by_name.shin_r.radius, 0.003)
    assert.near(by_name.shin_l.to * vec3(-1, 1, 1), by_name.shin_r.to, 0.015)
    assert.near(0.055, by_name.shin_l.radius, 0.015)
    assert.near(0.09, by_name.head.radius, 0.02)
    hurtbox.capsules = { "head" }
    assert.same({ by_name.head }, hurtbox.capsules)
    support.fails(function() hurtbox.capsules = { "grip_l" } end, '"grip_l" moves no mesh', "give a radius")
    support.fails(function() hurtbox.capsules = { "Body" } end, '"Body" is a skinned mesh')
  end)

  it("lands the same hits with a torch at 15 and at 240 Hz, while both sides move", function()
    local man = support.mannequin()
    man:clip("slash", {
      tracks = { ["spine@Transform.rotation"] = {
        { 0, turn("y", -80) }, { 0.21, turn("y", -80) }, { 0.31, turn("y", 80) },
      } },
      events = { { 0.22, 0.3, "hit" } },
      loop = false,
    })
    local function fight(hz)
      local attacker = sinew.actor { model = man, root_motion = true }
      local torch = sinew.actor { model = "../../assets/mannequin.glb#Torch" }
      torch:attach(attacker:node("grip_r"))
      attacker:play("walk")
      attacker:aim("lock on", { node = "chest", target = vec3(1, 1.4, 3), weight = 0.3 })
      attacker:layer("arms", { mask = "chest" }):play("aim")
      attacker:layer("attack", {}):play("slash", { fade = 0.25 })
      local cast, landed = { torch, attacker }, record(torch:hitbox("flame", { node = "Torch", during = "hit" }))
      for index = 1, 12 do
        local place = vec3(0, 0, 0.35) + at(index * 15 - 100, 0.45 + index % 4 * 0.2)
        local dummy = sinew.actor { model = man, root_motion = true, position = place }
        dummy.rotation = turn("y", index * 70)
        dummy:play(index % 2 == 0 and "turn_left" or "wave")
        dummy:hurtbox {}
        dummy.vars.index, cast[#cast + 1] = index, dummy
      end
      run(0.4, hz)
      for _, hit in ipairs(landed) do hit.label = hit.actor.vars.index .. " " .. hit.node.name end
      for _, actor in ipairs(cast) do actor:remove() end
      return landed
    end
    local slow, fast = fight(15), fight(240)
    assert.truthy(#slow >= 2 and #slow <= 9, #slow)
    assert.equal(#slow, #fast)
    for index, hit in ipairs(slow) do
      assert.equal(hit.label, fast[index].label)
      assert.near(hit.point, fast[index].point, 1e-4)
      assert.near(hit.velocity, fast[index].velocity, 0.01)
    end
  end)
end)

describe("reloading hits", function()
  local HITBOX = 'hero:hitbox("fist", { node = "root", radius = 0.5 })'
  local HANDLER = ":on_hit(function() state.hits = state.hits + 1 end)"
  local fist, hurtbox

  before_each(function()
    support.script([[local hero, dummy = sinew.actor("hero", { model = rig }), sinew.actor("dummy", { model = rig })
      local state = sinew.state { hits = 0 }
      dummy:hurtbox { { node = "root", radius = 0.25 } }
    ]] .. HITBOX .. HANDLER)
    fist, hurtbox = sinew.actor("hero"):hitbox("fist"), sinew.actor("dummy"):hurtbox()
    fist.enabled = true
    scenario.step()
  end)

  it("applies an edit, keeps what the run wrote, and doesn't hit again", function()
    support.edit("radius = 0.5", "radius = 0.75")
    support.edit("radius = 0.25", "radius = 0.125")
    scenario.step()
    assert.same({ 0.75, true, 0.125, 1 }, { fist.radius, fist.enabled, hurtbox.capsules[1].radius, sinew.state().hits })
    fist.enabled = false
    fist.enabled = true
    scenario.step()
    assert.equal(2, sinew.state().hits)
  end)

  it("removes the shapes whose lines are deleted", function()
    support.edit(HITBOX .. HANDLER, "")
    assert.same({ false, true }, { fist.alive, hurtbox.alive })
    support.edit('dummy:hurtbox { { node = "root", radius = 0.25 } }', "")
    assert.is_false(hurtbox.alive)
    scenario.step()
  end)

  it("changes nothing on a failed save", function()
    assert.is_false((scenario.edit("fixtures/script.lua", HANDLER, ':remove() dummy:hurtbox():remove() error("oops")')))
    scenario.step()
    assert.same({ true, true, 1 }, { fist.alive, hurtbox.alive, sinew.state().hits })
    fist.enabled = false
    fist.enabled = true
    scenario.step()
    assert.equal(2, sinew.state().hits)
  end)
end)

describe("queries with `actors`", function()
  local ACTORS = { actors = true }
  local near, far

  before_each(function()
    rig = support.rig()
    near, far = ball("near", vec3(0, 1, 3), 0.5), ball("far", vec3(0, 1, 6), 0.5)
  end)

  local function met(from)
    local _, _, what = sinew.raycast(from or vec3.y, vec3.z, nil, ACTORS)
    return what and (what.actor or what.box).name
  end

  it("meet the nearest hurtbox, and others don't", function()
    assert.is_nil((sinew.raycast(vec3.y, vec3.z)))
    local point, normal, what = sinew.raycast(vec3.y, vec3.z, 10, ACTORS)
    assert.near(vec3(0, 1, 2.5), point)
    assert.near(-vec3.z, normal)
    assert.same({ near, near:node("root") }, { what.actor, what.node })
    assert.near(2.5, what.distance)
    assert.is_nil((sinew.raycast(vec3.y, vec3.z, 2.4, ACTORS)))
    assert.equal("far", met(near.position))
    sinew.box("wall", { position = vec3(0, 1, 1.5) })
    assert.equal("wall", met())
  end)

  it("sweep and overlap", function()
    local _, _, what = sinew.sweep(vec3(0.6, 1, 0), vec3(0.6, 1, 10), 0.5, ACTORS)
    assert.near(3 - 0.8, what.distance)
    assert.is_nil((sinew.sweep(vec3(1.01, 1, 0), vec3(1.01, 1, 10), 0.5, ACTORS)))
    local found = sinew.overlap(vec3(0, 1, 4), 0.6, ACTORS)
    assert.same({ 1, near }, { #found, found[1].actor })
    assert.equal(0, #sinew.overlap(vec3(0, 1, 4), 0.6))
  end)

  it("see each change at once", function()
    assert.equal("near", met())
    near.position = vec3(0, 1, 9)
    assert.equal("far", met())
    far:hurtbox().enabled = false
    assert.equal("near", met())
    local rider = ball("rider", vec3.zero, 0.5)
    rider:attach(far:node("root"), { position = vec3(5, 0, 0) })
    assert.equal("near", met())
    far.position = vec3(-5, 1, 2)
    assert.equal("rider", met())
    rider:remove()
    assert.equal("near", met())
    near:tween("root@Transform.translation", vec3(3, 0, 0), 0.01)
    scenario.step()
    assert.is_nil(met())
  end)
end)
