local support = require("support")

local man, hero

local function at(actor, node) return actor:node(node).world_position end

local function spawn(clip, options)
  options = options or {}
  options.model, options.root_motion = man, options.root_motion or { apply = false }
  local actor = sinew.actor(options)
  actor:play(clip)
  return actor
end

local function rest(ragdoll) scenario.run_until(function() return ragdoll.resting end, 5) end

-- Knocks an actor over, backwards unless a shove is given, and waits until it lies still.
local function fell(actor, shove)
  local ragdoll = actor:ragdoll { weight = 1, strength = 0 }
  ragdoll:impulse("chest", shove or vec3(0, 0, -140))
  rest(ragdoll)
  return ragdoll
end

-- The furthest that a node of one actor is from its twin's, over some seconds.
local function apart(actor, twin, nodes, seconds)
  local most = 0
  for _ = 1, seconds * 60 do
    scenario.step()
    for _, node in ipairs(nodes) do
      most = math.max(most, (at(actor, node) - actor.position):distance(at(twin, node) - twin.position))
    end
  end
  return most
end

local ENDS = { "head", "left_hand", "right_hand", "left_foot", "right_foot" }

describe("a ragdoll", function()
  before_each(function()
    man = support.mannequin()
    hero = spawn("idle")
    scenario.step(3)
  end)

  it("falls, keeps its bones' lengths, and then lies quite still though its clip plays on", function()
    local shin = at(hero, "left_lower_leg"):distance(at(hero, "left_foot"))
    local ragdoll = fell(hero)
    assert.is_true(ragdoll.face_up)
    assert.between(at(hero, "head").y, 0.03, 0.3)
    assert.near(shin, at(hero, "left_lower_leg"):distance(at(hero, "left_foot")), 1e-4)
    local finger = at(hero, "index_2_l")
    scenario.run(1)
    assert.same({ finger, true, vec3.zero }, { at(hero, "index_2_l"), ragdoll.resting, hero.position })
  end)

  it("changes nothing at weight 0, and lies between the two poses at 0.5", function()
    local twin, ragdoll = spawn("idle"), hero:ragdoll { weight = 0 }
    twin.playing.time = hero.playing.time
    ragdoll:impulse("head", vec3(500, 0, 0))
    assert.less(apart(hero, twin, ENDS, 0.5), 1e-6)
    assert.is_false(ragdoll.resting)
    local standing = at(hero, "hips")
    fell(hero)
    local lying = at(hero, "hips")
    ragdoll.weight = 0.5
    scenario.step()
    assert.near((standing + lying) / 2, at(hero, "hips"), 0.03)
  end)

  it("starts with the animation's velocities, even if the clip is stopped", function()
    local runner = spawn("run", { root_motion = true, position = vec3.x * 3 })
    scenario.step(19)
    local function velocity(node)
      local before = at(runner, node)
      scenario.step()
      return (at(runner, node) - before) * 60
    end
    local before = velocity("left_hand")
    runner:ragdoll {}
    runner:stop()
    assert.near(before, velocity("left_hand"), 0.8)
    assert.near(4, velocity("hips").z, 0.6)
  end)

  it("takes an impulse in newton seconds", function()
    sinew.floor = false
    local ragdoll = hero:ragdoll { mass = 50 }
    ragdoll:impulse("left_hand", vec3(200, 0, 0))
    scenario.run(1)
    local centre = 0
    for _, body in ipairs(ragdoll.bodies) do
      centre = centre + (body.node.world_position + body.node.world_rotation * (body.from + body.to) / 2).x * body.mass
    end
    assert.near(4, centre / 50, 0.05)
  end)

  it("follows a walk at strength 1, shows a shove, and recovers", function()
    local walker, twin = spawn("walk", { root_motion = true }), spawn("walk", { root_motion = true })
    for _, actor in ipairs { walker, twin } do require("sinew.feet")(actor) end
    local ragdoll = walker:ragdoll { strength = 1 }
    assert.less(apart(walker, twin, ENDS, 2), 0.03)
    ragdoll:impulse("chest", vec3(0, 0, -60))
    assert.greater(apart(walker, twin, { "head" }, 1.5), 0.08)
    assert.less(apart(walker, twin, ENDS, 1), 0.03)
  end)

  it("follows IK at strength 1, and ignores it when limp", function()
    local target = vec3(0.3, 1.5, 0.4)
    hero:ik("reach", { tip = "left_hand", target = target })
    hero:ragdoll { strength = 1 }
    scenario.run(1)
    assert.near(target, at(hero, "left_hand"), 0.03)
    fell(hero)
    assert.less(at(hero, "left_hand").y, 0.5)
  end)

  it("moves only what its root carries", function()
    local waver, twin = spawn("wave"), spawn("wave")
    waver:ragdoll { root = "right_shoulder" }
    assert.less(apart(waver, twin, { "head", "left_hand", "right_upper_leg" }, 1), 1e-5)
    assert.less(at(waver, "right_hand").y, 1.05)
    assert.greater(at(twin, "right_hand").y, 1.4)
  end)

  it("obeys a limit", function()
    hero:limit("left_lower_leg", { hinge = { 0, 0.2 } })
    hero:ragdoll {}
    local least = 1
    for _ = 1, 120 do
      scenario.step()
      least = math.min(least, at(hero, "left_upper_leg"):distance(at(hero, "left_foot")))
    end
    assert.greater(least, 0.83)
  end)

  for name, shove in pairs { get_up = vec3(-100, 0, -100), get_up_prone = vec3(100, 0, 100) } do
    it("gets up where it lies, with " .. name, function()
      hero = spawn("idle", { root_motion = true, position = vec3.y })
      hero.heading = math.pi / 4
      sinew.box("deck", { position = vec3.y / 2, size = vec3(9, 1, 9) })
      hero:controller {}
      local ragdoll = fell(hero, shove)
      assert.equal(name == "get_up", ragdoll.face_up)
      local head, hips = at(hero, "head"), at(hero, "hips")
      local playback = ragdoll:get_up(name, { next = "idle" })
      assert.same({ playback, 0, false }, { hero.playing, ragdoll.weight, ragdoll.resting })
      assert.near(head, at(hero, "head"), 1e-3)
      assert.near(hips:with_y(1), hero.position, 0.3)
      scenario.step(6)
      assert.near(head, at(hero, "head"), 0.1)
      scenario.run(2.5)
      assert.equal("idle", hero.playing.name)
      assert.near(2.6, at(hero, "head").y, 0.1)
    end)
  end

  it("holds its controller and root motion still while it is down", function()
    local walker = spawn("walk", { root_motion = true, position = vec3.x * 3 })
    local body = walker:controller {}
    scenario.run(0.3)
    local position = walker.position
    fell(walker)
    body:move(vec3.x)
    scenario.step()
    assert.equal(position, walker.position)
  end)

  it("knocks a crate over, and falls when what it lies on is taken away", function()
    local deck = sinew.box("deck", { position = vec3.y / 2, size = vec3(9, 1, 9) })
    local crate = sinew.box("crate", { position = vec3(0, 1.5, -0.9), size = vec3(0.6, 1, 0.2), mass = 3 })
    hero.position = vec3.y
    local ragdoll = fell(hero)
    assert.less(crate.position.y, 1.35)
    deck:remove()
    scenario.run(0.3)
    assert.is_false(ragdoll.resting)
    rest(ragdoll)
    assert.less(at(hero, "hips").y, 0.5)
  end)

  it("draws back an arm that its clip left through a thin wall", function()
    hero:play("aim", { fade = 0 })
    scenario.step()
    local wall = math.max(at(hero, "left_hand").z, at(hero, "right_hand").z) - 0.2
    sinew.box("wall", { position = vec3(0, 1.5, wall), size = vec3(4, 3, 0.02) })
    hero:ragdoll {}
    scenario.run(0.4)
    for _, node in ipairs(ENDS) do assert.less(at(hero, node).z, wall) end
  end)

  it("stays on top of a mesh that it is thrown at", function()
    sinew.actor { model = "fixtures/level.gltf", solid = true }
    hero.position, hero.scale = vec3.y * 2, vec3(0.3)
    local ragdoll = hero:ragdoll {}
    ragdoll:impulse("left_hand", vec3(1, -40, 0) * ragdoll.mass)
    for _ = 1, 40 do
      scenario.step()
      for _, node in ipairs(ENDS) do assert.greater(at(hero, node).y, 0.99) end
    end
  end)

  it("lies on another, and drops when that one goes", function()
    fell(hero)
    local other = spawn("knockdown", { position = at(hero, "spine"):with_y(0.4) })
    other.heading, other.playing.time = math.pi / 2, 1.09
    rest(other:ragdoll {})
    local height = at(other, "hips").y
    assert.greater(height, 0.2)
    scenario.run(1)
    hero:remove()
    scenario.run(1)
    assert.less(at(other, "hips").y, height - 0.08)
  end)

  it("rests on a moving platform, and rides it", function()
    local raft = sinew.box("raft", { position = vec3.y * -0.1, size = vec3(6, 0.2, 6) })
    sinew.floor = false
    sinew.on_update(function(dt) raft.position = raft.position + vec3.x * dt end)
    fell(hero)
    local offset = at(hero, "hips") - raft.position
    scenario.run(1)
    assert.near(offset, at(hero, "hips") - raft.position, 0.01)
  end)

  it("goes along when its actor is teleported, and carries its hurtbox, props and camera", function()
    hero:hurtbox {}
    local sword = sinew.actor { model = "../../assets/sword.glb" }
    sword:attach(hero:node("grip_r"))
    sinew.camera.follow = hero
    fell(hero)
    local head = at(hero, "head")
    hero.position = vec3.x * 20
    scenario.run(0.5)
    assert.near(head + vec3.x * 20, at(hero, "head"), 0.02)
    assert.near(at(hero, "grip_r"), at(sword, "Sword"), 1e-4)
    assert.near(at(hero, "hips"), sinew.camera.target, 0.3)
    assert.equal(hero, select(3, sinew.raycast(at(hero, "spine") + vec3.y, -vec3.y, 2, { actors = true })).actor)
  end)

  it("falls alike at any tick rate and time scale", function()
    sinew.floor = false
    local function drop(ticks, dt, world_scale, own_scale)
      local actor = spawn("aim")
      actor:ragdoll {}
      sinew.time_scale, actor.time_scale = world_scale, own_scale
      scenario.step(ticks, dt)
      local height = at(actor, "hips").y
      actor:remove()
      return height
    end
    local start = drop(5, 1 / 60, 0, 1)
    assert.near(start, drop(5, 1 / 60, 1, 0), 1e-6)
    for _, run in ipairs { { 5, 0.1, 1, 1 }, { 120, 1 / 240, 1, 1 }, { 60, 1 / 60, 0.5, 1 }, { 15, 1 / 60, 1, 2 } } do
      assert.near(start - 9.81 / 8, drop(table.unpack(run)), 0.01)
    end
  end)

  for _, scale in ipairs { vec3(0.3), vec3(3), vec3(-1, 1, 1) } do
    it("lies on the floor at a scale of " .. scale.x, function()
      hero.scale = scale
      local ragdoll = hero:ragdoll {}
      ragdoll:impulse("chest", vec3(1, 0, -1) * ragdoll.mass * scale.y ^ 0.5)
      scenario.run_until(function() return ragdoll.resting end, 8)
      for _, node in ipairs(ENDS) do assert.between(at(hero, node).y, 0, 0.45 * scale.y) end
    end)
  end

  it("has bodies that can be changed, added and left out", function()
    local fitted = #hero:ragdoll { weight = 0 }.bodies
    assert.between(hero:ragdoll().mass, 60, 80)
    local ragdoll = hero:ragdoll {
      mass = 90,
      bodies = {
        { node = "head", radius = 0.3, mass = 20 },
        { node = "neck", enabled = false },
        { node = "toe_l", radius = 0.03 },
      },
    }
    local by_name, total = {}, 0
    for _, body in ipairs(ragdoll.bodies) do by_name[body.node.name], total = body, total + body.mass end
    assert.same({ fitted, 0.3, 20 }, { #ragdoll.bodies, by_name.head.radius, by_name.head.mass })
    assert.truthy(by_name.toe_l and not by_name.neck)
    assert.near(90, total)
    fell(hero)
    assert.greater(at(hero, "head").y, 0.18)
  end)

  it("is saved and restored in mid-fall, and explained", function()
    local ragdoll = hero:ragdoll {}
    ragdoll:impulse("chest", vec3(0, 0, -100))
    scenario.run(0.3)
    local saved, heads = hero:save(), {}
    for index = 1, 3 do
      scenario.run(0.3)
      heads[index] = at(hero, "head")
      hero:restore(saved)
    end
    assert.same({ heads[1], heads[1] }, { heads[2], heads[3] })
    local parts = hero:explain("head")
    assert.same({ "ragdoll", 1 }, { parts[#parts].name, parts[#parts].weight })
  end)

  it("repeats a fall onto another ragdoll exactly, once both are restored", function()
    local other = spawn("idle", { position = vec3(0.1, 0.6, -0.7) })
    for _, actor in ipairs { hero, other } do actor:ragdoll {}:impulse("chest", vec3(0, 0, -100)) end
    scenario.run(0.6)
    local saved, ends = { hero:save(), other:save() }, {}
    for index = 1, 2 do
      scenario.run(0.5)
      ends[index] = { at(hero, "left_hand"), at(other, "head") }
      hero:restore(saved[1])
      other:restore(saved[2])
    end
    assert.same(ends[1], ends[2])
  end)

  it("takes two ticks to stop at a wall that its clip was running into", function()
    local runner = spawn("run", { root_motion = true, position = vec3.x * 5 })
    scenario.step(19)
    runner:ragdoll { bodies = { { node = "head", from = vec3.zero, radius = 0.5 } } }
    local before = at(runner, "head")
    sinew.box("wall", { position = before + vec3.z, size = vec3(2, 0.3, 1) })
    scenario.step()
    assert.between((at(runner, "head") - before).z * 60, 1.5, 3)
  end)

  it("lets a foot that skims the floor slide at first", function()
    hero:ragdoll { bodies = { { node = "left_foot", radius = 0.08 } } }
    hero:ragdoll():impulse("hips", vec3(0, -3, 6) * hero:ragdoll().mass)
    scenario.step()
    local before = at(hero, "left_foot")
    scenario.step()
    assert.greater((at(hero, "left_foot") - before).z * 60, 2)
  end)

  for _, holder in ipairs { "grip_r", "right_hand" } do
    it("keeps a sword on " .. holder .. " out of the floor", function()
      local sword = sinew.actor { model = "../../assets/sword.glb" }
      sword:attach(hero:node(holder))
      for quarter, shove in ipairs { vec3(0, 0, 140), vec3(-140, 0, 0), vec3(0, 0, -140) } do
        if holder == "grip_r" then sword.rotation = quat.axis_angle(vec3.z, quarter * math.pi / 2) end
        local ragdoll = fell(hero, shove)
        local blade = sword:node("Sword")
        assert.greater((blade.world_position + blade.world_rotation * vec3(0, 0.82, 0)).y, -0.02)
        ragdoll.weight = 0
        scenario.step()
      end
    end)
  end

  it("gets up along a slope, and ends upright on it", function()
    sinew.floor = false
    local tilt = quat.axis_angle(vec3.x, 0.45)
    sinew.box("ramp", { position = tilt * vec3(0, -0.5, 0), rotation = tilt, size = vec3(20, 1, 20) })
    hero = spawn("idle", { root_motion = true, position = vec3.y * 0.1 })
    require("sinew.feet")(hero)
    local function height(point) return point:dot(tilt * vec3.y) end
    fell(hero):get_up("get_up", { next = "idle", speed = 0.5 })
    scenario.run(0.6)
    for _, node in ipairs { "hips", "left_foot", "right_foot" } do assert.between(height(at(hero, node)), 0, 0.25) end
    for _ = 1, 300 do
      scenario.step()
      for _, node in ipairs(ENDS) do assert.greater(height(at(hero, node)), -0.03) end
    end
    assert.near(0, height(hero.position), 0.01)
    assert.near(hero.position + vec3.y * 1.55, at(hero, "head"), 0.15)
  end)

  it("takes a step smoothly, even at the very end of its get-up clip", function()
    hero = spawn("idle", { root_motion = true })
    local playback = fell(hero):get_up("get_up")
    scenario.run_until(function() return playback.time > 1.2 end, 2)
    local ahead = hero.rotation * vec3(0, 0, 1.001)
    sinew.box("step", { position = hero.position + ahead, rotation = hero.rotation, size = vec3(2, 0.36, 2) })
    for _ = 1, 60 do
      local head = at(hero, "head")
      scenario.step()
      assert.near(head, at(hero, "head"), 0.05)
    end
    assert.near(0.18, hero.position.y, 1e-6)
  end)

  it("draws out the fade to a clip if a second would fling its limbs", function()
    hero.scale = 16
    local ragdoll = hero:ragdoll {}
    ragdoll:impulse("chest", vec3.z * ragdoll.mass * 6)
    scenario.run(4)
    ragdoll:get_up("get_up")
    scenario.run(1.05)
    local parts = hero:explain("head")
    assert.truthy(parts[#parts].name == "ragdoll" and parts[#parts].weight > 0)
  end)

  it("explains mistakes", function()
    support.fails(function() hero:ragdoll() end, "has no ragdoll", "ragdoll {}")
    support.fails(function() hero:ragdoll { strenght = 1 } end, '"strength"')
    support.fails(function() hero:ragdoll { root = "spnie" } end, "root", '"spine"')
    support.fails(function() hero:ragdoll { root = "index_1_l" } end, "has no body")
    support.fails(function() hero:ragdoll { mass = 0 } end, "mass must be")
    support.fails(function() hero:ragdoll { bodies = { { radius = 1 } } } end, "body 1", '"node"')
    support.fails(function() hero:ragdoll() end, "has no ragdoll")
    local ragdoll = hero:ragdoll {}
    support.fails(function() ragdoll:impulse("haed", vec3.x) end, '"head"')
    support.fails(function() ragdoll:get_up("getup") end, '"get_up"')
    assert.equal(1, ragdoll.weight)
    ragdoll:remove()
    support.fails(function() return ragdoll.resting end, "removed")
  end)
end)

describe("reloading a ragdoll", function()
  local LINE = "hero:ragdoll { weight = 0, mass = 60 }"
  local ragdoll

  before_each(function()
    support.script('local hero = sinew.actor("hero", { model = "../../../assets/mannequin.glb" }) ' .. LINE)
    hero = sinew.actor("hero")
    ragdoll = fell(hero)
  end)

  it("leaves the body where it lies, through an edit and a failed save", function()
    local head = at(hero, "head")
    support.edit("mass = 60", "mass = 80")
    assert.is_false((scenario.edit("fixtures/script.lua", "mass = 80 }", "mass = 5 }:remove() error('oops')")))
    scenario.run(0.5)
    assert.same({ 1, 80 }, { ragdoll.weight, ragdoll.mass })
    assert.near(head, at(hero, "head"), 0.03)
  end)

  it("removes it when its line is deleted", function()
    support.edit(LINE, "")
    scenario.step()
    assert.is_false(ragdoll.alive)
    assert.greater(at(hero, "head").y, 1.5)
  end)
end)
