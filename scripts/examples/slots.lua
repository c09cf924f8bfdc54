-- Slots bound to nodes. Each actor has its own values, and the clips that they share are never changed.
local man = sinew.model("../../assets/mannequin.glb")

-- With no clip, a binding offsets the pose under every clip.
man:slot("lean", {
  min = -1, max = 1, smooth = 0.15,
  { node = "spine", rotate = quat.axis_angle(vec3.z, math.rad(25)) },
  { node = "head", rotate = quat.axis_angle(vec3.z, math.rad(-20)) },
})

-- With a clip, it applies to that clip only, by that clip's weight.
man:slot("pitch", {
  { node = "chest", rotate = quat.axis_angle(vec3.x, math.rad(-35)), clip = "aim" },
})

-- With a window, it applies in that part of the clip, and ramps in and out.
man:slot("height", {
  min = 0,
  { node = "hips", translate = vec3.y, space = "model", clip = "jump", time = { 0.65, 0.75 }, ramp = 0.25 },
})

local function actor(name, x, clip)
  local made = sinew.actor(name, { model = man, position = vec3(x, 0, 0) })
  made:play(clip)
  return made
end
local leaning, aiming = actor("lean", -2.1, "idle"), actor("pitch", -0.7, "aim")
actor("height 0", 0.7, "jump")
actor("height 0.5", 2.1, "jump").slots.height = 0.5

sinew.on_update(function()
  leaning.slots.lean = sinew.time % 3 < 1.5 and 1 or -1
  aiming.slots.pitch = math.sin(2 * sinew.time)
  for _, each in ipairs(sinew.actors()) do sinew.draw.text(each.name, each.position + vec3(0, 0, 0.6)) end
end)
