local man = sinew.model("../assets/mannequin.glb")
man:clip("walk", { events = { { 0.1, "step", foot = "l" }, { 0.6, "step", foot = "r" } } })
man:clip("run", { events = { { 0.07, "step", foot = "l" }, { 0.42, "step", foot = "r" } } })
man:slot("speed", { min = 0, max = 5, smooth = 0.2 })
man:blend("move", { by = "speed", { 0, "idle", sync = false }, { 1.4, "walk" }, { 4, "run" } })

local hero = sinew.actor("hero", { model = man, root_motion = true })
local arms = hero:layer("arms", { mask = "chest" })
local state = sinew.state { steps = 0 }
sinew.camera.follow = hero

hero:play("move")
hero:on("step", function() state.steps = state.steps + 1 end)

sinew.on_update(function()
  hero.slots.speed = sinew.input.down("w") and 4 or 0
  if sinew.input.pressed("space") then arms:play("wave", { loop = false, fade = 0.2, fade_out = 0.3 }) end
end)
