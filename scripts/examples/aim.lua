-- Aiming. The head, neck and chest share the turn to a walker's head, as far as the limit allows.
local man = sinew.model("../../assets/mannequin.glb")

local walker = sinew.actor("walker", { model = man, root_motion = true, position = vec3(-0.76, 0, 1.8) })
walker:play("turn_left")

local watcher = sinew.actor("watcher", { model = man })
watcher:play("idle")
watcher:aim("look", { node = "head", joints = 3, target = walker:node("head"), limit = math.rad(70) })
