-- Inverse kinematics. The left hand follows a ball with its elbow out to the side, and the right holds the left
-- forearm. Modifiers run in the order declared, so the second chain sees where the first has put the arm.
local man = sinew.model("../../assets/mannequin.glb")
man:slot("grip", { min = 0, max = 1, smooth = 0.12 })

local hero = sinew.actor("hero", { model = man })
hero:play("idle")

local left = hero:ik("left", { tip = "hand_l", pole = vec3(1, 0.5, 0) })
hero:ik("right", { tip = "hand_r", joints = 3, target = hero:node("forearm_l"), weight = "grip" })

sinew.on_update(function()
  local ball = vec3(0.1 + 0.15 * math.cos(2 * sinew.time), 1.35 + 0.15 * math.sin(2 * sinew.time), 0.38)
  sinew.draw.sphere(ball, 0.04)
  left.target = ball
  hero.slots.grip = sinew.time % 5 > 2.5 and 1 or 0
end)
