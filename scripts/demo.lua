-- A third-person character in a small yard. Edit this file and save it while it runs: only what you change, changes.
-- Until a key is pressed, it tours the yard by itself.

local input, camera = sinew.input, sinew.camera
local WALK, RUN, JUMP = 1.4, 4, 4.2 -- metres a second
local TEAL, WOOD = { 0.1, 0.55, 0.6 }, { 0.72, 0.5, 0.27 }

input.bind("walk", { "shift", "pad_left_trigger" })
input.bind("jump", { "space", "pad_south" })
input.bind("attack", { "f", "pad_west" })
input.bind("wave", { "e", "pad_north" })

-- What is kept in `state` survives a reload.
local state = sinew.state { steps = 0, hits = 0, touring = true, goal = vec3.zero, pace = 0 }

-- The yard: a level from a file, a ferry between its two terraces, and some crates.
sinew.actor("yard", { model = "../assets/yard.glb", solid = true })
local ferry = sinew.box("ferry", { position = vec3(-7.5, 0.88, -4.4), size = vec3(2, 0.16, 2), color = TEAL })
local function stack_crates()
  for index, position in ipairs { vec3(2.9, 0.3, 3.1), vec3(2.9, 0.3, 3.75), vec3(2.9, 0.9, 3.42) } do
    local crate = sinew.box("crate " .. index, { size = vec3(0.6), mass = 6, color = WOOD })
    crate.position, crate.rotation = position, quat.identity
  end
end
stack_crates()

-- The model: footsteps where its feet land, the moments at which a blow hits and the next may start, and a blend of
-- three gaits that one number drives.
local man = sinew.model("../assets/mannequin.glb")
for _, gait in ipairs { "walk", "run" } do man:clip(gait, { footfall_event = "step" }) end
man:clip("slash", { events = { { 0.24, 0.4, "hit" }, { 0.45, 0.65, "chain" } } })
man:clip("backhand", { events = { { 0.22, 0.38, "hit" }, { 0.44, 0.65, "chain" } } })
man:clip("chop", { events = { { 0.34, 0.5, "hit" } } })
man:clip("wall_vault", { events = { { 0.7, "step" } } })
man:clip("left wave", { from = "wave", mirror = true })
man:slot("speed", { min = 0, max = 5, smooth = 0.1 })
man:blend("move", { by = "speed", { 0, "idle" }, { WALK, "walk" }, { RUN, "run" } })

-- Slots that no code writes. Tune them with the sliders under F1, and save them to demo.toml from there.
man:slot("lean", { min = -1, max = 1, { node = "spine", rotate = quat.axis_angle(vec3.x, 0.4) } })
man:slot("guard", { min = 0, max = 1, default = 0.85 })
man:slot("look", { min = 0, max = 1, default = 0.9 })
sinew.slots_file("demo.toml")

-- A practice dummy. Its ragdoll follows its animation, so a blow makes it flinch, and every third knocks it down.
local POST, STRENGTH = vec3(5.2, 0, -2.2), 0.7
local dummy = sinew.actor("dummy", { model = man, root_motion = true, position = POST })
dummy:set("Body@Material", "gold")
dummy:controller { radius = 0.3 }
dummy:stride { acceleration = 5 }
dummy:hurtbox {}
dummy:play("move")
local ragdoll = dummy:ragdoll { strength = STRENGTH }

local function fall_and_get_up()
  ragdoll.strength, dummy:hurtbox().enabled = 0, false
  sinew.wait_until(function() return ragdoll.resting end)
  local rising = ragdoll:get_up(ragdoll.face_up and "get_up" or "get_up_prone", { next = "move" })
  sinew.wait_until(function() return dummy.playing ~= rising end)
  ragdoll.weight, ragdoll.strength, dummy:hurtbox().enabled = 1, STRENGTH, true
end

-- The hero. Its controller collides with the yard, its stride fits its steps to where it wants to go, and its feet are
-- put on the ground under them. Layers play over that on its arms, and its head turns to the dummy.
local hero = sinew.actor("hero", { model = man, root_motion = true })
local body = hero:controller {}
hero:stride { acceleration = 14 }
require("sinew.feet")(hero)
local left_arm = hero:layer("left arm", { mask = "left_shoulder" })
local sword_arm = hero:layer("sword arm", { mask = "right_shoulder", weight = "guard" })
local look = hero:aim("look", { node = "head", joints = 2, limit = math.rad(55), weight = "look" })
local sword = sinew.actor("sword", { model = "../assets/sword.glb" })
sword:attach(hero:node("grip_r"))

camera.position, camera.target, camera.follow = vec3(0, 1.9, 5.2), vec3(0, 0.95, 0), hero
camera.fov, camera.lag = math.rad(44), 0.08

---The nearest point of the low wall and the way over it, if the hero is facing it from close by.
---@return vec3?, vec3
local function wall_ahead()
  local point, normal, hit = sinew.raycast(hero.position + vec3(0, 0.85, 0), hero.forward, 1.8)
  if not (point and normal and hit and hit.node and hit.node.name == "Wall") then return nil, vec3.zero end
  return point:with_y(0), -normal
end

-- The clip has its hand on a wall at 0.4 s. Warping makes that this wall, from wherever the vault starts.
local function warp_over_wall()
  local point, way = wall_ahead()
  if not point then return end
  hero.playing:warp { position = point + way * 0.2, rotation = quat.look(way), window = { 0, 0.4 } }
  hero.playing:warp { position = point + way * 1.2, window = { 0.4, 0.7 } }
end

-- A blow steps in towards a dummy that is within reach, and stops at the sword's length.
local function warp_to_dummy()
  local way = dummy.position - hero.position
  if way:length() > 2.2 or way:dot(hero.forward) < 0 then return end
  local spot = dummy.position - way:normalize() * 1.15
  hero.playing:warp { position = spot, rotation = quat.look(way), window = { 0, 0.3 } }
end

-- A press that comes a little before a blow's "chain" interval still counts.
local function chain(to) return { to = to, on = "attack", during = "chain", buffer = 0.5 } end
local function grounded() return body.grounded end
local function falling() return body.vertical_speed < -2.5 end
local function moving() return hero.desired_velocity ~= vec3.zero end

local machine = require("sinew.machine")(hero, {
  start = "move",
  states = {
    move = {
      play = "move", fade = 0.2,
      enter = function() sword_arm:play("guard", { fade = 0.2 }) end,
      exit = function()
        sword_arm:stop(0.1)
        left_arm:stop(0.1)
      end,
      { to = "vault", on = "jump", when = wall_ahead },
      { to = "air/jump", on = "jump", buffer = 0.15, when = grounded },
      { to = "air/fall", when = falling },
      { to = "combo", on = "attack", buffer = 0.15 },
    },
    air = {
      start = "jump", loop = false,
      states = {
        jump = { play = "leap", fade = 0.15, enter = function() body:jump(JUMP) end },
        fall = { play = "leap", time = 0.5, fade = 0.25 },
      },
      exit = function() sinew.emit("land") end,
      { to = "move", fade = 0.12, when = function() return grounded() and moving() end },
      { to = "land", when = grounded },
    },
    land = { play = "land", loop = false, fade = 0.06, { to = "move", when = moving }, { to = "move", at_end = true } },
    vault = { play = "wall_vault", loop = false, fade = 0.1, enter = warp_over_wall, { to = "move", at_end = true } },
    combo = {
      start = "slash", loop = false, fade = 0.15,
      states = {
        slash = { play = "slash", enter = warp_to_dummy, chain("backhand") },
        backhand = { play = "backhand", enter = warp_to_dummy, chain("chop") },
        chop = { play = "chop", enter = warp_to_dummy },
      },
      { to = "move", at_end = true },
    },
  },
})

local function wave()
  if machine:is("move") then left_arm:play("left wave", { fade = 0.25, fade_out = 0.4 }) end
end

-- Sounds, each a little different from the last, and what a blow does.
local step = sinew.sound("../assets/step.wav")
local swish, thud = sinew.sound("../assets/swish.wav"), sinew.sound("../assets/hit.wav")
local function play(sound, volume)
  sound:play { position = hero.position, volume = volume, pitch = 0.9 + 0.2 * math.random() }
end

sinew.on("land", function() play(step, 1) end)
hero:on("step", function()
  state.steps = state.steps + 1
  play(step, 0.25 + 0.1 * hero.slots.speed)
end)
hero:on("hit", function(event)
  if event.kind ~= "begin" then return end
  play(swish, 0.7)
  for _, near in ipairs(sinew.overlap(hero.position + hero.forward * 0.9 + vec3(0, 0.7, 0), 0.6)) do
    if near.box and near.box.mass then
      near.box:push((hero.forward * 3 + vec3(0, 2, 0)) * near.box.mass, near.point)
      play(thud, 0.4)
    end
  end
end)
sword:hitbox("blade", { node = "Sword", during = "hit" }):on_hit(function(hit)
  state.hits = state.hits + 1
  local is_last = state.hits % 3 == 0
  ragdoll:impulse(hit.node, hit.velocity:normalize() * 25, hit.point)
  ragdoll:impulse("chest", hero.forward * (is_last and 150 or 50))
  if is_last then sinew.task(fall_and_get_up) end
  play(thud, 0.8)
end)

-- The tour is a task, which carries on across saves. It sets a goal, and the update handler below steers there.
local function say(what) print(("%5.1f s  %s"):format(sinew.time, what)) end

local function go(what, x, z, pace)
  say(what)
  state.goal, state.pace = vec3(x, 0, z), pace
  sinew.wait_until(function() return hero.position:with_y(0):distance(state.goal) < 0.3 end)
  state.pace = 0
end

local function act(what, seconds, action)
  say(what)
  if action then action() end
  sinew.wait(seconds)
end

local tour = state.touring and sinew.task(function()
  while true do
    act("idle", 0.4)
    act("wave", 1.5, wave)
    go("run to the dummy", 3.6, -2, RUN)
    for blow = 1, 3 do act("attack", blow < 3 and 0.4 or 1.3, function() machine:send("attack") end) end
    go("run to the crates", 4.6, 2.9, RUN)
    go("run through them", 3.9, 3.45, RUN)
    go("run to the wall", -4.6, 3.5, RUN)
    machine:send("jump")
    go("vault", -11.8, 3, RUN)
    go("run to the ramp", -13, 1.2, RUN)
    go("run up the ramp", -13, -3.9, RUN)
    go("walk to the ferry", -11.9, -4.4, WALK)
    sinew.wait_until(function() return ferry.position.x < -10.4 end)
    go("walk aboard", -10.3, -4.4, WALK)
    act("ride", 0, wave)
    stack_crates()
    sinew.wait_until(function() return ferry.position.x > -7.6 end)
    go("walk ashore", -5, -4, WALK)
    go("walk down the stairs", -5, -0.4, WALK)
    go("run", -3.6, -0.3, RUN)
    machine:send("jump")
    go("jump", 0, 0, RUN)
    act("idle", 1)
  end
end)

---The velocity that the keys or the stick ask for, as seen from the camera.
---@return vec3
local function follow_keys()
  if input.pressed("jump") then machine:send("jump") end
  if input.pressed("attack") then machine:send("attack") end
  if input.pressed("wave") then wave() end
  local ahead = (camera.target - camera.position):with_y(0):normalize()
  local way = ahead * input.axis("move_y") + ahead:cross(vec3.y) * input.axis("move_x")
  return way:clamp_length(1) * (input.down("walk") and WALK or RUN)
end

sinew.on_update(function()
  local velocity = follow_keys()
  if state.touring and (velocity ~= vec3.zero or input.down("jump") or input.down("attack") or input.down("wave")) then
    state.touring = false
    if tour then tour:cancel() end
  end
  if state.touring then velocity = (state.goal - hero.position):with_y(0):normalize() * state.pace end
  hero.desired_velocity = velocity
  hero.slots.speed = body.velocity:with_y(0):length() -- how it really moves, so that a wall stops its legs too

  -- The ferry rests at each terrace, and the dummy goes back to its post and faces the hero.
  local share = math.clamp(0.5 - 0.75 * math.cos(sinew.time * 2 * math.pi / 9), 0, 1)
  ferry.position = ferry.position:with_x(-7.5 - 3 * share * share * (3 - 2 * share))
  local way, home, is_up = hero.position - dummy.position, (POST - dummy.position):with_y(0), ragdoll.strength > 0
  local is_away = is_up and home:length() > 0.3
  dummy.desired_velocity = is_away and home:normalize() * WALK or vec3.zero
  dummy.desired_facing = is_up and not is_away and way or nil
  dummy.slots.speed = dummy.velocity:with_y(0):length()
  look.target = way:length() < 4 and dummy:node("head") or nil

  sinew.draw.text("WASD run   shift walk   space jump or vault   F attack   E wave")
  sinew.draw.text("edit scripts/demo.lua and save", { color = "yellow" })
end)
