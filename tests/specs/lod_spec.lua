-- Level of detail. Most tests run two actors alike, one of which is posed on every tick, and compare them.
local support = require("support")
local feet = require("sinew.feet")

local man

local function mannequin()
  man = support.mannequin()
  man:clip("walk", { footfall_event = "step" })
  man:clip("run", { footfall_event = "step" })
  man:slot("speed", { default = 2, smooth = 0.2 })
  man:slot("lean", { { node = "spine", rotate = quat.axis_angle(vec3.z, 0.4) } })
  man:blend("move", { by = "speed", { 0, "idle", sync = false }, { 1.4, "walk" }, { 4, "run" } })
end

-- Two actors in one place that `build` sets up alike. The second is posed on every n-th tick.
local function twins(n, build)
  local pair = {}
  for index, name in ipairs { "near", "far" } do
    pair[index] = sinew.actor(name, { model = man, root_motion = true, pose_every = index == 2 and n or 1 })
    pair[index]:play("move")
    if build then build(pair[index]) end
  end
  return pair[1], pair[2]
end

local function places(actor)
  local list = { actor.position, actor.rotation }
  for _, name in ipairs { "head", "hand_l", "hand_r", "toe_l", "toe_r" } do
    list[#list + 1] = actor:node(name).world_position
  end
  return list
end

local function for_ticks(count, check)
  for _ = 1, count do
    scenario.step()
    check()
  end
end

-- The furthest that a node of one actor gets from the same node of the other.
local function largest_gap(near, far, node, ticks)
  local gap = 0
  for_ticks(ticks, function()
    local distance = near:node(node).world_position:distance(far:node(node).world_position)
    assert.equal(distance, distance)
    gap = math.max(gap, distance)
  end)
  return gap
end

local function stairs()
  for step = 1, 8 do
    sinew.box("step " .. step, { position = vec3(0, 0.06 * step, 6 + 0.4 * step), size = vec3(30, 0.12 * step, 9) })
  end
end

before_each(mannequin)

describe("pose_every", function()
  it("gives the present pose on every tick, through fades, layers, slots, IK and pose handlers", function()
    local seen = {}
    local near, far = twins(7, function(actor)
      local upper = actor:layer("upper", { mask = "chest", weight = 0.6 })
      local hand = actor:ik("hand", { tip = "hand_l" })
      seen[actor] = {}
      actor:on_update(function()
        local tick = sinew.tick
        actor.slots.lean, actor.slots.speed = math.sin(tick / 9), 2 + math.cos(tick / 20)
        hand.target = tick % 50 < 30 and actor.position + vec3(0.3, 1.2 + tick / 500, 0.4) or nil
        if tick == 10 then upper:play("wave") end
        if tick == 31 then actor:play("jump", { fade = 0.3, inertial = true }) end
        if tick == 45 then actor.playing.time = 0.9 end
        if tick == 53 then upper:stop() end
        if tick == 60 then actor:play("move", { fade = 0.2 }) end
        if tick == 72 then actor:set("root@Transform.scale", vec3(1.2)) end
        table.insert(seen[actor], places(actor))
      end)
      actor:on_pose(function()
        table.insert(seen[actor], places(actor))
        if sinew.tick % 23 == 0 then actor:node("neck").rotation = support.turn("x", 30) end
      end)
    end)
    for_ticks(90, function() assert.same(places(near), places(far)) end)
    assert.same(seen[near], seen[far])
  end)

  it("shows a change of clip only after the next tick, even if nothing has read the pose", function()
    local near, far = twins(50)
    scenario.step(2)
    for _, change in ipairs {
      function(actor) actor:play("jump", { time = 0.6 }) end,
      function(actor) actor.playing.time = 0.2 end,
      function(actor) actor.slots.lean = 1 end,
      function(actor) actor:ik("hand", { tip = "hand_l", target = vec3(0, 1, 9) }) end,
      function(actor) actor:ik("hand", {}).target = nil end,
      function(actor) actor:stop() end,
    } do
      scenario.step()
      change(near)
      change(far)
      assert.same(places(near), places(far))
    end
  end)

  it("keeps morphs, fields and attached actors up to date", function()
    man:clip("grin", { tracks = { ["Face@Morph.smile"] = { { 0, 0 }, { 1, 1 } } } })
    local torches = {}
    local near, far = twins(8, function(actor)
      actor:layer("face", {}):play("grin")
      torches[actor] = sinew.actor { model = "../../assets/mannequin.glb#Torch" }
      torches[actor]:attach(actor:node("grip_r"))
    end)
    for_ticks(30, function()
      assert.equal(near:get("Face@Morph.smile"), far:get("Face@Morph.smile"))
      assert.equal(near:get("hand_l@Transform.rotation"), far:get("hand_l@Transform.rotation"))
      assert.equal(torches[near].world_position, torches[far].world_position)
    end)
    assert.near(far.velocity, torches[far].velocity, 2.5)
  end)

  for name, build in pairs {
    ["planted feet"] = feet,
    ["a stride"] = function(actor) actor:stride {} end,
    ["a stride and a spring"] = function(actor)
      actor:stride {}
      actor:spring("arm", { root = "forearm_r" })
    end,
    ["motion matching"] = function(actor)
      man:database("roam", { "idle", "walk", "walk_start", "walk_stop", footfall_event = "step" })
      feet(actor)
      actor:aim("look", { node = "head", target = vec3(9, 2, 9) })
      actor:task(function()
        sinew.wait(0.55)
        actor:play("roam", { fade = 0.2 })
      end)
    end,
  } do
    it("changes no event and no root motion on stairs, with " .. name, function()
      stairs()
      local heard = {}
      local near, far = twins(8, function(actor)
        build(actor)
        actor.desired_velocity, heard[actor] = vec3(0.3, 0, 1.6), {}
        actor:on("step", function(event) table.insert(heard[actor], { sinew.tick, event.foot }) end)
        actor:on_update(function()
          actor.position = actor.position:with_y(sinew.raycast(actor.position + vec3.y, -vec3.y, 9).y)
        end)
      end)
      for_ticks(150, function() assert.same({ near.position, near.rotation }, { far.position, far.rotation }) end)
      assert.greater(far.position.y, 0.2)
      assert.at_least(#heard[near], 3)
      assert.same(heard[near], heard[far])
    end)
  end

  for _, has_history in ipairs { false, true } do
    it("changes no hit" .. (has_history and ", with feet and springs" or ""), function()
      man:clip("slash", { events = { { 0.24, 0.4, "hit" } }, loop = false })
      local function fight(n)
        local hero, dummy = sinew.actor { model = man }, sinew.actor { model = man, position = vec3(0, 0, 0.9) }
        local sword, hits = sinew.actor { model = "../../assets/sword.glb" }, {}
        sword:attach(hero:node("grip_r"))
        dummy:hurtbox {}
        dummy:play("idle")
        hero:play("guard")
        for _, actor in ipairs { hero, dummy, sword } do actor.pose_every = n end
        for _, actor in ipairs(has_history and { hero, dummy } or {}) do
          feet(actor)
          actor:spring("sway", { root = "chest", stiffness = 400 })
        end
        sword:hitbox("blade", { node = sword.model.nodes[1], during = "hit" }):on_hit(function(hit)
          hits[#hits + 1] = { hit.node.name, hit.point, hit.normal, hit.velocity }
        end)
        for _ = 1, 2 do
          scenario.step(11)
          hero:play("slash", { fade = 0.1, restart = true })
          scenario.step(40)
        end
        for _, actor in ipairs { hero, dummy, sword } do actor:remove() end
        return hits
      end
      local expected = fight(1)
      assert.equal(2, #expected)
      assert.same(expected, fight(8))
    end)
  end

  for _, n in ipairs { 2, 8, 30 } do
    it(("keeps feet near their places with steps of %d ticks"):format(n), function()
      sinew.box("slope", { position = vec3(0, -0.1, 0), size = vec3(3, 0.4, 60), rotation = support.turn("z", 10) })
      local near, far = twins(n, function(actor)
        actor.position = vec3(0, 0.1, 0)
        feet(actor)
      end)
      assert.less(largest_gap(near, far, "toe_l", 240), 0.1)
    end)

    it(("keeps springs stable with steps of %d ticks"):format(n), function()
      local near, far = twins(n, function(actor) actor:spring("arm", { root = "forearm_r", stiffness = 300 }) end)
      assert.between(largest_gap(near, far, "hand_r", 120), 1e-6, 0.25)
      near:play("guard", { fade = 0.3 })
      far:play("guard", { fade = 0.3 })
      scenario.run(4)
      assert.less(largest_gap(near, far, "hand_r", 30), 0.002)
    end)
  end

  it("doesn't fling a spring on a teleport", function()
    local near, far = twins(8, function(actor)
      actor:play("guard")
      actor:spring("arm", { root = "forearm_r" })
    end)
    scenario.step(20)
    for _ = 1, 8 do
      near.position, far.position = near.position + vec3(2, 0, 0), far.position + vec3(2, 0, 0)
      assert.less(largest_gap(near, far, "hand_r", 17), 0.001)
    end
  end)

  it("gives the same run whether or not its nodes are read", function()
    local function run(reads)
      sinew.restart()
      scenario.step()
      mannequin()
      local _, far = twins(8, function(actor)
        feet(actor)
        actor:spring("arm", { root = "forearm_r" })
      end)
      for_ticks(45, function() return reads and places(far) end)
      return places(far)
    end
    assert.same(run(false), run(true))
  end)

  it("starts a ragdoll from the present pose", function()
    local near, far = twins(40, function(actor) actor:ragdoll { weight = 0 } end)
    near.position = vec3(8, 0, 0)
    scenario.step(25)
    near:ragdoll().weight, far:ragdoll().weight = 1, 1
    for_ticks(10, function()
      assert.near(near:node("hand_l").world_position - vec3(8, 0, 0), far:node("hand_l").world_position, 0.005)
    end)
  end)

  it("moves a solid actor's meshes on every tick", function()
    local level = sinew.actor("level", { model = "fixtures/level.gltf", solid = true, pose_every = 8 })
    level:tween("Lift@Transform.translation.y", 3, 1)
    local last = -math.huge
    scenario.step(30)
    for_ticks(10, function()
      local height = sinew.raycast(level:node("Lift").world_position + vec3(0, 2, 0), -vec3.y, 9).y
      assert.greater(height, last)
      last = height
    end)
  end)

  it("is saved and restored with the actor", function()
    local _, far = twins(8, function(actor) actor:spring("arm", { root = "forearm_r" }) end)
    scenario.step(11)
    local saved, before = far:save(), places(far)
    far.pose_every = 3
    scenario.step(6)
    far:restore(saved)
    assert.equal(8, far.pose_every)
    assert.same(before, places(far))
  end)

  it("refuses what is no number of ticks", function()
    local actor = sinew.actor { model = man }
    for _, wrong in ipairs { 0, -1, 2.5, "4", true } do
      support.fails(function() actor.pose_every = wrong end, "pose_every: expected a whole number of ticks, 1 or more")
    end
    support.fails(function() actor.pose_every = 1e6 end, "pose_every is from 1 to 65535")
    support.fails(function() sinew.actor { model = man, pose_every = 0 } end, "pose_every")
    assert.equal(1, actor.pose_every)
  end)
end)

describe("sinew.lod", function()
  local function rates(actors)
    scenario.step()
    local list = {}
    for index, actor in ipairs(actors) do list[index] = actor.pose_every end
    return list
  end

  it("measures from where the picture frames the actors, until the camera is placed", function()
    local lone = sinew.actor { model = man, position = vec3(100, 0, 0) }
    sinew.lod { { 10, 8 } }
    assert.same({ 1 }, rates { lone })
    local other = sinew.actor { model = man, position = vec3(40, 0, 0) }
    assert.same({ 8, 8 }, rates { lone, other })
    other.visible = false
    assert.same({ 1, 8 }, rates { lone, other })
    sinew.camera.position = vec3(40, 2, 3)
    assert.same({ 8, 1 }, rates { lone, other })
  end)

  it("sets pose_every by the distance from the camera, unless an actor has its own", function()
    local actors = {}
    for index, z in ipairs { 9, 10, 30, 500, 500, 0 } do
      actors[index] = sinew.actor { model = man, position = vec3(0, 0, z) }
    end
    actors[5].pose_every = 1
    actors[6]:attach(actors[3]:node("head"))
    sinew.camera.position = vec3.zero
    sinew.lod { { 10, 2 }, { 25, 4 }, { 60, 8 } }
    assert.same({ 1, 2, 4, 8, 1, 4 }, rates(actors))
    sinew.camera.position, actors[5].pose_every = vec3(0, 0, 485), nil
    assert.same({ 8, 8, 8, 2, 2, 8 }, rates(actors))
    sinew.lod {}
    assert.same({ 1, 1, 1, 1, 1, 1 }, rates(actors))
  end)

  it("follows edits, and goes with its line", function()
    support.script([[sinew.lod { { 10, 2 } }
      sinew.actor("a", { model = rig, position = vec3(0, 0, 50) })
      sinew.actor("b", { model = rig }).pose_every = 5]])
    local actors = { sinew.actor("a"), sinew.actor("b") }
    assert.same({ 2, 5 }, rates(actors))
    assert.falsy(scenario.edit("fixtures/script.lua", "{ 10, 2 } }", "{ 10, 3 } } error('no')"))
    assert.same({ 2, 5 }, rates(actors))
    support.edit(" error('no')", "")
    assert.same({ 3, 5 }, rates(actors))
    support.edit("sinew.lod { { 10, 3 } }", "")
    support.edit(".pose_every = 5", "")
    assert.same({ 1, 1 }, rates(actors))
  end)

  it("says what is wrong with a list", function()
    for _, case in ipairs {
      { nil, "lod: give a list" },
      { 4, "lod: expected a list" },
      { { 10, 2 }, "lod: level 1: expected a pair { distance, pose_every }" },
      { { { 10, 2 }, { 20 } }, "lod: level 2: expected a pair" },
      { { { distance = 10, pose_every = 2 } }, "lod: level 1: expected a pair" },
      { { { 10, 0 } }, "lod: level 1: pose_every: expected a whole number of ticks" },
      { { { -1, 2 } }, "lod: level 1: the distance must be 0 or more" },
      { { { 25, 4 }, { 10, 2 } }, "lod: level 2: the distances must increase, but 10 comes after 25" },
    } do
      support.fails(function() sinew.lod(case[1]) end, case[2])
    end
  end)
end)
