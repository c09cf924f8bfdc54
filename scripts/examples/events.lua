-- Events: points leave footprints, and an interval marks the time in the air.
local man = sinew.model("../../assets/mannequin.glb")
man:clip("walk", { events = { { 0.1, "step", foot = "foot_l" }, { 0.6, "step", foot = "foot_r" } } })
man:clip("vault", { events = { { 0.4, 1.0, "airborne" } } })

local hero = sinew.actor("hero", { model = man, root_motion = true })
local state = sinew.state { prints = {}, steps = 0 }
hero:play("walk")
sinew.camera.position, sinew.camera.follow = vec3(5, 2, 1), hero

-- A handler sees the finished pose, and gets the event's own keys.
hero:on("step", function(event)
  state.prints[state.steps % 12 + 1] = hero:node(event.foot).world_position:with_y(0)
  state.steps = state.steps + 1
  if state.steps % 5 == 0 then hero:play("vault", { fade = 0.15, next = "walk" }) end
end)

-- Every begin gets one end, also if the clip is cut short.
hero:on("airborne", function(event) print(("%.2f s: airborne, %s"):format(sinew.time, event.kind)) end)

sinew.on_update(function()
  for _, place in ipairs(state.prints) do sinew.draw.sphere(place, 0.07, "cyan") end
  if hero:active("airborne") then sinew.draw.text("airborne") end
end)
