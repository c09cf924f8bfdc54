-- `save` and `restore`, as rollback netcode uses them. The same calls after a restore give the same poses.
local hero = sinew.actor("hero", { model = "../../assets/mannequin.glb", root_motion = true })
local state = sinew.state {}
hero:play("walk")
sinew.camera.position, sinew.camera.target = vec3(6, 1.6, 2.5), vec3(0, 1, 2.5)

sinew.on_update(function()
  -- `vars` is saved with the actor, so this count goes back with it. `state` does not.
  local ticks = (hero.vars.ticks or 0) + 1
  hero.vars.ticks = ticks

  if ticks == 30 then state.saved, state.start = hero:save(), hero.position end
  if ticks == 60 then hero:play("vault", { fade = 0.2, next = "walk" }) end
  if ticks == 180 then
    print("the head is at " .. hero:node("head").world_position)
    hero:restore(state.saved)
  end
  if state.start then sinew.draw.sphere(state.start, 0.1, "green") end
end)
