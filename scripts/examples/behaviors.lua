-- A behavior is a module that sets up one actor. Save behaviors/wanderer.lua, and all of them take the change.
local man = sinew.model("../../assets/mannequin.glb")
man:slot("speed", { smooth = 0.2 })
man:blend("move", { by = "speed", { 0, "idle" }, { 1.4, "walk" }, { 4, "run" } })

for index = 1, 6 do
  sinew.actor {
    model = man,
    position = vec3(index - 3.5, 0, 0),
    root_motion = true,
    behavior = "behaviors.wanderer",
    state = index == 1 and { pace = 3 } or nil,
  }
end
sinew.camera.position, sinew.camera.target = vec3(0, 5, 9), vec3(0, 0.5, 0)
