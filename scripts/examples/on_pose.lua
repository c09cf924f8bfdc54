-- Procedural code of your own. A pose handler runs on every tick's fresh pose, and may write to its nodes.
local hero = sinew.actor("hero", { model = "../../assets/mannequin.glb" })
hero:play("walk")

local spine, head = hero:node("spine"), hero:node("head")

hero:on_pose(function()
  -- Sway on top of whatever is playing, and keep the head level through it.
  spine.rotation = spine.rotation * quat.axis_angle(vec3.z, 0.3 * math.sin(3 * sinew.time))
  head.world_rotation = hero.rotation
end)
