-- Three ragdolls: one is shoved down the stairs and gets up, one walks on through blows, and one has a limp arm.
local man = sinew.model("../../assets/mannequin.glb")
for step = 1, 6 do
  local height = 0.2 * step
  sinew.box("step " .. step, { position = vec3(-1.6, height / 2, 0.9 - 0.3 * step), size = vec3(1.8, height, 0.3) })
end
sinew.box("landing", { position = vec3(-1.6, 0.6, -1.55), size = vec3(1.8, 1.2, 1) })

-- At weight 0 a ragdoll waits, and costs nothing.
local faller = sinew.actor("faller", { model = man, root_motion = true })
local fall = faller:ragdoll { weight = 0 }
-- The controller and planted feet stand it on the stairs when it gets up there.
faller:controller {}
require("sinew.feet")(faller)
sinew.task(function()
  while true do
    faller.position, faller.heading = vec3(-1.6, 1.2, -1.2), 0
    faller:play("idle")
    sinew.wait(0.6)
    fall.weight = 1
    fall:impulse("chest", vec3(0, 0, 130))
    sinew.wait_until(function() return fall.resting end)
    fall:get_up(fall.face_up and "get_up" or "get_up_prone", { next = "idle" })
    sinew.wait(2.5)
  end
end)

-- With strength it follows its animation, and recovers from each blow.
local walker = sinew.actor("walker", { model = man, position = vec3(0.4, 0, 0), root_motion = { apply = false } })
walker:play("walk")
local powered = walker:ragdoll { strength = 1 }
sinew.task(function()
  while true do
    for _, blow in ipairs { { "chest", vec3(0, 0, -60) }, { "head", vec3(-25, 0, 0) }, { "hips", vec3(70, 0, 0) } } do
      sinew.wait(1.2)
      powered:impulse(blow[1], blow[2])
    end
  end
end)

-- With a root, only that part of the body is simulated.
local runner = sinew.actor("runner", { model = man, position = vec3(1.8, 0, 0), root_motion = { apply = false } })
runner:play("run")
runner:ragdoll { root = "left_upper_arm" }

sinew.camera.position, sinew.camera.target = vec3(3.5, 2.6, 6), vec3(-0.3, 1, 0.3)
sinew.on_update(function() sinew.draw.capsules(runner) end)
