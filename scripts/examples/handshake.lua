-- One handshake clip for partners of different heights. The slots file aligns their hands: edit it while this runs.
local man = sinew.model("../../assets/mannequin.glb")

-- In radians, and only while the hands are together.
local function shoulder(axis)
  return { node = "upper_arm_r", rotate = quat.axis_angle(axis, 1), clip = "reach", time = { 0.6, 1.4 }, ramp = 0.5 }
end
man:slot("raise", { min = -1, max = 1, smooth = 0.1, shoulder(-vec3.x) })
man:slot("across", { min = -1, max = 1, smooth = 0.1, shoulder(vec3.y) })
sinew.slots_file("handshake.toml")

local tall = sinew.actor("tall", { model = man, scale = 1.15 })
local short = sinew.actor("short", { model = man, scale = 0.8, position = vec3(0, 0, 0.98) })
short.rotation = quat.look(-vec3.z)
short:play("reach", { follow = tall:play("reach") })
sinew.camera.position, sinew.camera.target = vec3(-3.4, 1.4, 0.5), vec3(0, 1.05, 0.5)

sinew.on_update(function()
  local gap = tall:node("grip_r").world_position:distance(short:node("grip_r").world_position)
  sinew.draw.text(("the hands are %.0f cm apart"):format(gap * 100))
end)
