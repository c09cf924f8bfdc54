-- Uses every kind of state that a saved game holds. It keeps its own data in `state` and `vars`, so a game that is
-- saved on any tick must carry on with the same bits. Add each new feature here.
local man = sinew.model("../../../assets/mannequin.glb")
man:clip("walk", { footfall_event = "step" })
man:clip("wave", { events = { { 0.1, 0.9, "waving" } } })
man:slot("speed", { smooth = 0.2, spring = true })
man:blend("move", { by = "speed", { 0, "idle" }, { 1.4, "walk" }, { 4, "run" } })
local state = sinew.state { steps = 0, hits = 0, guards = {}, log = { waves = 0 } }
local log = state.log

local level = sinew.actor("level", {
  model = "../../specs/fixtures/level.gltf", position = vec3(0, -0.9, 0), solid = true,
})
local lift = sinew.box("lift", { position = vec3(-2, 0.2, 0), size = vec3(1.5, 0.2, 1.5) })
for index = 1, 3 do
  sinew.box("crate " .. index, { position = vec3(0.1 * index, index * 0.7, 2), size = vec3(0.5), mass = 5 })
end

local hero = sinew.actor("hero", { model = man, position = vec3(0, 0.1, 0), root_motion = true })
local body = hero:controller {}
local walk = hero:play("move")
local arm = hero:layer("arm", { mask = "right_shoulder" })
local look = hero:aim("look", { node = "head", joints = 2 })
hero:spring("limp", { root = "upper_arm_l", stiffness = 20, colliders = { { node = "hips", radius = 0.2 } } })
require("sinew.feet")(hero, {})
walk:on("step", function() state.steps = state.steps + 1 end)
hero:on("waving", function() log.waves = log.waves + 1 end)
sinew.camera.follow = hero

local torch = sinew.actor("torch", { model = "../../../assets/mannequin.glb#Torch" })
torch:attach(hero:node("grip_r"))
local flame = torch:hitbox("flame", { node = "Torch", radius = 3, during = "waving" })
flame:on_hit(function() state.hits = state.hits + 1 end)

local rider = sinew.actor("rider", { model = man, position = vec3(-2, 0.3, 0) })
rider:controller {}
rider:hurtbox {}
rider:limit("upper_arm_l", { swing = 0.6 })
rider:ik("hand", { tip = "hand_l", target = hero:node("head"), weight = 0.5 })
require("sinew.feet")(rider, {})
local grab = hero:reach("grab", { targets = { right_hand = { target = rider:node("hips"), weight = 0.7 } } })
local avatar = sinew.actor("avatar", { model = "../../specs/fixtures/avatar.gltf" })
local machine = require("sinew.machine")(rider, {
  start = "rest",
  states = {
    rest = { play = "idle", fade = 0.3, { to = "busy", on = "poke", buffer = 0.5 } },
    busy = {
      start = "nod",
      states = {
        nod = { play = "nod", loop = false, fade = 0.2, { to = "jump", at_end = true } },
        jump = { play = "jump", loop = false, fade = 0.2, inertial = true, { to = "rest", at_end = true } },
      },
    },
  },
})
local faller = sinew.actor("faller", { model = man, position = vec3(5, 0, 5) })
faller:play("idle")
local ragdoll = faller:ragdoll { weight = 0, strength = 1, bodies = { { node = "neck", enabled = false } } }
man:database("roam", {
  "idle", "walk", "walk_start", "walk_stop", { "run", tags = "fast" }, mirror = true, footfall_event = "pace",
})
local roamer = sinew.actor("roamer", { model = man, position = vec3(9, 0, 0) })
local roam = roamer:play("roam")
roamer:on_update(function()
  roamer.desired_velocity = vec3(sinew.tick // 50 % 3, 0, 0)
  roam.tags = sinew.tick > 100 and { "fast" } or {}
  roamer.vars.cost = roam.match.cost
end)
sinew.lod { { 30, 3 }, { 60, 8 } }
for index, z in ipairs { 40, 90 } do
  local far = sinew.actor("far " .. index, { model = man, position = vec3(0, 0, z), root_motion = true })
  far:play("walk")
  far:spring("arm", { root = "forearm_r" })
  require("sinew.feet")(far, {})
  if index == 1 then far:stride {} end
  sinew.actor { model = "../../../assets/mannequin.glb#Torch", pose_every = 5 }:attach(far:node("grip_r"))
end
local music = sinew.sound("../../specs/fixtures/hum.wav"):play { loop = true }

sinew.task(function() state.started = (state.started or 0) + 1 end)

local CLIPS = { "idle", "walk", "run" }
sinew.on_update(function()
  local tick = sinew.tick
  lift.position = vec3(-2, 0.2 + 0.1 * math.sin(sinew.time), 0.3 * math.sin(sinew.time))
  hero.slots.speed = tick % 100 < 70 and 1.4 or 0.2
  music.volume = hero.slots.speed / 2
  if tick % 45 == 10 then state.wave = arm:play("wave", { fade = 0.2, fade_out = 0.2, restart = true }) end
  if tick % 40 == 5 then machine:send("poke") end
  if tick == 40 then ragdoll.weight = 1 end
  if tick == 45 then ragdoll:impulse("chest", vec3(0, 0, 90)) end
  if tick == 55 then ragdoll.strength = 0 end
  if tick == 85 then ragdoll:get_up("get_up", { fade = 0.3 }) end
  if tick == 20 then level:tween("Lift@Transform.translation.y", 2, 1) end
  if tick == 25 then man:clip("dash", { from = "run", speed = 1.5 }) end
  if tick == 30 then torch:attach(hero:node("grip_l")) end
  if tick == 50 then grab.targets.left_hand = vec3(0.3, 0.4, 1) end
  if tick == 40 then avatar:tween("@Expression.happy", 1, 0.5) end
  avatar.position = vec3(4, 0, math.sin(3 * sinew.time))
  if tick == 110 then body:jump(3) end
  if tick % 35 == 15 then
    local position = vec3(math.random(2, 3), 0.1, math.random(-3, 0))
    local guard = sinew.actor { model = man, position = position, behavior = "guard", state = { turn = tick / 50 } }
    table.insert(state.guards, guard)
    local thrown = sinew.box("thrown " .. tick, { position = position + vec3(0, 2, 1), size = vec3(0.3), mass = 1 })
    thrown.velocity = vec3(-2, 2, 0)
    look.target = state.guards[#state.guards]:node("head")
  end
  if tick == 100 then table.remove(state.guards, 1):remove() end
  if tick == 90 then sinew.box("crate 3"):remove() end
  -- So many fades at once that the oldest are frozen into one pose.
  if tick > 55 and tick < 70 then state.guards[1]:play(CLIPS[tick % 3 + 1], { fade = 1, sync = true }) end
  if tick == 75 then state.guards[2]:play("dash", { fade = 0.5 }) end
  hero.vars.report = ("%d steps, %d hits, %d waves, %d starts, %s, %s, %f"):format(
    state.steps, state.hits, state.log.waves, state.started or 0,
    walk.time, state.wave and state.wave.time, math.random())
end)

-- A thin wall that moves after controllers have, so that it has yet to shove one whenever the game is saved.
local swept = sinew.actor("swept", { model = man, position = vec3(30, 0, 2) })
local broom = sinew.box("broom", { position = vec3(30, 1, 0), size = vec3(2, 2, 0.02) })
swept:controller {}
swept:on_pose(function() broom.position = broom.position + vec3(0, 0, 0.5) end)
