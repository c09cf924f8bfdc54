-- Root motion takes travel and turn out of the pose, and moves the actor by them.
local man = sinew.model("../../assets/mannequin.glb")

-- Most free clips are in place. This makes one so, and then works its travel out from the planted feet.
man:clip("in place", { from = "walk", tracks = { ["root@Transform.translation"] = { { 0, vec3.zero } } } })
man:clip("from the feet", { from = "in place", root_motion = { feet = { "toe_l", "toe_r" } } })

sinew.actor("turning", { model = man, position = vec3(1, 0, 0), root_motion = true }):play("turn_left")

local walker = sinew.actor("from the feet", { model = man, position = vec3(-0.5, 0, -2), root_motion = true })
walker:play("from the feet")

-- With `apply = false` the script gets the movement, as a character controller would. This one stops at a wall.
local blocked = sinew.actor("blocked", { model = man, position = vec3(-2, 0, -2), root_motion = { apply = false } })
blocked:play("walk")
sinew.box("wall", { position = vec3(-2, 0.25, 1.5), size = vec3(1, 0.5, 0.2) })
sinew.camera.position, sinew.camera.target = vec3(3, 3, 6), vec3(0, 0.8, 0)

sinew.on_update(function()
  if not sinew.raycast(blocked.position + vec3(0, 0.2, 0), blocked.forward, 0.6) then
    blocked.position = blocked.position + blocked.rotation * blocked.root_delta.position
  end
  if walker.position.z > 3 then walker.position = walker.position:with_z(-2) end
  for _, actor in ipairs(sinew.actors()) do sinew.draw.text(actor.name, actor.position + vec3(0, 2.1, 0)) end
end)
