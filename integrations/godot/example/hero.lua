-- WASD walks, Shift runs, Space jumps and E waves. Edit this file while the game runs, and save it.
local man = sinew.model("mannequin.glb")
man:clip("walk", { footfall_event = "step" })
man:clip("run", { footfall_event = "step" })
man:clip("blink", { tracks = { ["Face@Morph.blink"] = { { 0, 0 }, { 2.3, 0 }, { 2.4, 1 }, { 2.55, 0 } } } })
man:slot("speed", { min = 0, max = 4, smooth = 0.12, spring = true })
man:blend("move", { by = "speed", { 0, "idle" }, { 1.4, "walk" }, { 4, "run" } })

local hero = sinew.actor("hero", { model = man, root_motion = true })
local body = hero:controller {}
hero:play("move")
hero:layer("eyes", {}):play("blink")
require("sinew.feet")(hero)

hero:on_update(function(dt)
  local input = sinew.input
  local way = vec3(input.axis("move_x"), 0, -input.axis("move_y"))
  hero.slots.speed = math.min(way:length(), 1) * (input.down("shift") and 4 or 1.4)
  if way:length() > 0 then hero.rotation = hero.rotation:rotate_towards(quat.look(way), 9 * dt) end
  if body.grounded and input.pressed("space") then body:jump(4) end
  if input.pressed("e") then hero:play("wave", { fade = 0.2, next = "move" }) end
end)

-- The game sends this on every tenth step.
sinew.on("cheer", function() hero:tween("Face@Morph.smile", hero:get("Face@Morph.smile") < 0.5 and 1 or 0, 0.3) end)
