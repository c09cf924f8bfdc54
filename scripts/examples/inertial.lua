-- Inertial transitions. A crossfade plays both clips until it ends. An inertial switch plays only the new one, and
-- lets the old pose and its velocity die away, so it answers at once. The sphere marks each one's right hand.
local man = sinew.model("../../assets/mannequin.glb")
local faded = sinew.actor("crossfade", { model = man, position = vec3(-0.8, 0, 0) })
local switched = sinew.actor("inertial", { model = man, position = vec3(0.8, 0, 0) })

sinew.on_update(function()
  local wanted = sinew.time % 2 < 1 and "wave" or "aim"
  faded:play(wanted, { fade = 0.5 })
  switched:play(wanted, { fade = 0.5, inertial = true })

  for _, actor in ipairs(sinew.actors()) do
    sinew.draw.text(actor.name, actor.position + vec3(0, 0, 0.5))
    sinew.draw.sphere(actor:node("hand_r").world_position, 0.08)
  end
end)
