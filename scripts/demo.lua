-- A third-person character. Edit this file and save it while it runs: only what you change, changes.
-- WASD runs, with shift it walks; space jumps; E waves. Until a key is pressed, it tours the scene by itself.

local input, camera = sinew.input, sinew.camera
local WALK, RUN = 1.4, 4 -- metres a second, as in the clips
local TURN = 6 -- radians a second

-- The model: footstep events, and a blend of three gaits that one number drives.
local man = sinew.model("../assets/mannequin.glb")
man:clip("walk", { events = { { 0.1, "step", foot = "l" }, { 0.6, "step", foot = "r" } } })
man:clip("run", { events = { { 0.07, "step", foot = "l" }, { 0.42, "step", foot = "r" } } })
man:slot("speed", { min = 0, max = 5, smooth = 0.2 })
man:blend("move", { by = "speed", { 0, "idle", sync = false }, { WALK, "walk" }, { RUN, "run" } })

-- The ground: steps up to a terrace, and a slope down its far side.
for step = 1, 4 do
  local height, depth = 0.14 * step, step < 4 and 0.6 or 1.65
  local near = -0.6 - 0.6 * step
  sinew.box("step " .. step, { position = vec3(-4, height / 2, near - depth / 2), size = vec3(2, height, depth) })
end
local tilt = quat.axis_angle(vec3.x, -math.asin(0.56 / 3))
sinew.box("slope", {
  position = vec3(-4, 0.56, -4.65) + tilt * vec3(0, -0.3, -1.5), size = vec3(2, 0.6, 3), rotation = tilt,
})

-- The hero. Its clips move it, and layers play over them on parts of the body.
local hero = sinew.actor("hero", { model = man, root_motion = true })
local upper = hero:layer("upper", { mask = "chest" })
hero:layer("torch arm", { mask = "clavicle_l", weight = 0.85 }):play("carry")
hero:play("move")
sinew.actor("torch", { model = "../assets/mannequin.glb#Torch" }):attach(hero:node("grip_l"))

-- After the clips: its feet are put on the ground under them, and its head is turned to a firefly.
require("sinew.feet")(hero, { feet = { "foot_l", "foot_r" }, hips = "hips" })
local look = hero:aim("look", { node = "head", joints = 2, limit = math.rad(55), weight = 0.9 })

camera.position, camera.target, camera.follow = vec3(0.6, 1.6, 4.2), vec3(0, 0.95, 0), hero

-- What is kept in `state` survives a reload.
local state = sinew.state { steps = 0, touring = true, stop = 0, waited = 0 }
hero:on("step", function() state.steps = state.steps + 1 end)

local function wave()
  upper:play("wave", { fade = 0.25, fade_out = 0.4 })
end

local function jump()
  if hero.playing.name ~= "move" then return end
  hero:play(hero.slots.speed > 2 and "vault" or "jump", { fade = 0.15, next = "move" })
end

-- Each stop of the tour is a place to go `to` or some seconds to `wait`, and perhaps something to do first.
local TOUR = {
  { "idle", wait = 0.6 },
  { "wave", wait = 2.2, act = wave },
  { "walk", to = vec3(-3.7, 0, 0.5), speed = WALK },
  { "walk up the steps", to = vec3(-4, 0, -3.6), speed = WALK },
  { "walk down the slope", to = vec3(-4, 0, -8.5), speed = WALK },
  { "run", to = vec3(3, 0, -10), speed = RUN },
  { "vault", wait = 1.5, speed = RUN, act = jump },
  { "run and wave", to = vec3(-3.5, 0, -10.5), speed = RUN, act = wave },
  { "walk up the slope", to = vec3(-4, 0, -4.2), speed = WALK },
  { "idle", wait = 1 },
  { "jump", wait = 2, act = jump },
  { "walk down the steps", to = vec3(-4, 0, -0.4), speed = WALK },
  { "walk", to = vec3(-0.5, 0, -1.5), speed = WALK },
  { "walk", to = vec3(0, 0, 0), speed = WALK },
  { "idle", wait = 1.5 },
}

---The way that the tour leads, and its speed.
---@param dt number
---@return vec3, number
local function follow_tour(dt)
  local stop = TOUR[state.stop]
  local way = stop and stop.to and (stop.to - hero.position):with_y(0) or vec3.zero
  state.waited = state.waited + dt
  if not stop or way:length() < 0.5 and state.waited >= (stop.wait or 0) then
    state.stop, state.waited = state.stop % #TOUR + 1, 0
    stop = TOUR[state.stop]
    print(("%5.1f s  %s"):format(sinew.time, stop[1]))
    if stop.act then stop.act() end
  end
  return way, stop.speed or 0
end

---The way that the keys point, as seen from the camera, and their speed.
---@return vec3, number
local function follow_keys()
  if input.pressed("space") then jump() end
  if input.pressed("e") then wave() end
  local ahead = (camera.target - camera.position):with_y(0):normalize()
  local way = ahead * input.axis("move_y") + ahead:cross(vec3.y) * input.axis("move_x")
  return way, way == vec3.zero and 0 or input.down("shift") and WALK or RUN
end

local function any_key()
  return input.axis("move_x") ~= 0 or input.axis("move_y") ~= 0 or input.down("space") or input.down("e")
end

sinew.on_update(function(dt)
  state.touring = state.touring and not any_key()
  local way, speed = (state.touring and follow_tour or follow_keys)(dt)
  hero.slots.speed = speed
  if way ~= vec3.zero then hero.rotation = hero.rotation:rotate_towards(quat.look(way), TURN * dt) end

  -- Root motion moves the hero over the ground, and this eases it up and down with it.
  local position = hero.position
  local ground = sinew.raycast(position + vec3.y, -vec3.y) or position
  hero.position = position:lerp(ground, math.min(8 * dt, 1))

  local time = sinew.time
  local firefly = position + hero.rotation * vec3(0.9 * math.sin(0.9 * time), 1.6 + 0.2 * math.sin(2.1 * time), 0.9)
  sinew.draw.sphere(firefly, 0.03, "yellow")
  look.target = firefly
end)
