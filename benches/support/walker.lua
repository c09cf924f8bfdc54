-- The character that the scenario benchmark tests: three gaits with root motion, two layers, a prop, planted feet and
-- an aim, near some steps. W, A, S and D run, Shift walks and E waves.
local input, camera = sinew.input, sinew.camera
local WALK, RUN, TURN = 1.4, 4, 6

local man = sinew.model("mannequin.glb")
man:clip("walk", { events = { { 0.1, "step", foot = "l" }, { 0.6, "step", foot = "r" } } })
man:clip("run", { events = { { 0.07, "step", foot = "l" }, { 0.42, "step", foot = "r" } } })
man:slot("speed", { min = 0, max = 5, smooth = 0.2 })
man:blend("move", { by = "speed", { 0, "idle" }, { WALK, "walk" }, { RUN, "run" } })

for step = 1, 4 do
  local height, depth = 0.14 * step, step < 4 and 0.6 or 1.65
  local near = -0.6 - 0.6 * step
  sinew.box("step " .. step, { position = vec3(-4, height / 2, near - depth / 2), size = vec3(2, height, depth) })
end
local tilt = quat.axis_angle(vec3.x, -math.asin(0.56 / 3))
sinew.box("slope", {
  position = vec3(-4, 0.56, -4.65) + tilt * vec3(0, -0.3, -1.5), size = vec3(2, 0.6, 3), rotation = tilt,
})

local hero = sinew.actor("hero", { model = man, root_motion = true })
local upper = hero:layer("upper", { mask = "chest" })
hero:layer("torch arm", { mask = "clavicle_l", weight = 0.85 }):play("carry")
hero:play("move")
sinew.actor("torch", { model = "mannequin.glb#Torch" }):attach(hero:node("grip_l"))
require("sinew.feet")(hero)
local look = hero:aim("look", { node = "head", joints = 2, limit = math.rad(55), weight = 0.9 })
camera.position, camera.target, camera.follow = vec3(0.6, 1.6, 4.2), vec3(0, 0.95, 0), hero

local state = sinew.state { steps = 0 }
hero:on("step", function() state.steps = state.steps + 1 end)

sinew.on_update(function(dt)
  if input.pressed("e") then upper:play("wave", { fade = 0.25, fade_out = 0.4 }) end
  local ahead = (camera.target - camera.position):with_y(0):normalize()
  local way = ahead * input.axis("move_y") + ahead:cross(vec3.y) * input.axis("move_x")
  hero.slots.speed = way == vec3.zero and 0 or input.down("shift") and WALK or RUN
  if way ~= vec3.zero then hero.rotation = hero.rotation:rotate_towards(quat.look(way), TURN * dt) end

  local position = hero.position
  local ground = sinew.raycast(position + vec3.y, -vec3.y) or position
  hero.position = position:lerp(ground, math.min(8 * dt, 1))

  local time = sinew.time
  local firefly = position + hero.rotation * vec3(0.9 * math.sin(0.9 * time), 1.6 + 0.2 * math.sin(2.1 * time), 0.9)
  sinew.draw.sphere(firefly, 0.03, "yellow")
  look.target = firefly
end)
