-- Springs, for hair, tails and cloaks. The mannequin has none of those, so here its arms go limp: they hang by their
-- own weight, swing as it starts, stops and turns, and stay out of a sphere round its hips.
local hero = sinew.actor("hero", { model = "../../assets/mannequin.glb", root_motion = true })
sinew.camera.follow = hero

for _, side in ipairs { "l", "r" } do
  hero:spring("limp " .. side, {
    root = "upper_arm_" .. side, stiffness = 20, damping = 5, gravity = 9.8,
    colliders = { { node = "hips", radius = 0.22 } },
  })
end

local CLIPS = { "idle", "run", "idle", "turn_left", "jump" }

sinew.on_update(function()
  hero:play(CLIPS[math.floor(sinew.time / 1.5) % #CLIPS + 1], { fade = 0.2 })
end)
