-- Tasks write a sequence as straight code, and signals let one part of a script set off another.
local man = sinew.model("../../assets/mannequin.glb")
man:clip("jump", { events = { { 1.0, "land" } } })

local coach = sinew.actor("coach", { model = man, position = vec3(-1, 0, 0) })
local pupil = sinew.actor("pupil", { model = man, position = vec3(1, 0, 0) })
local state = sinew.state { jumps = 0 }
coach:play("idle")
pupil:play("idle")

-- This task carries on across saves, unless you edit the task itself.
coach:task(function()
  while true do
    sinew.wait(0.5)
    coach:play("wave", { fade = 0.2, next = "idle" }):wait()
    local jumps = state.jumps
    sinew.emit("jump", { speed = 1 + 0.25 * (jumps % 3) })
    sinew.wait_until(function() return state.jumps > jumps end)
    coach:play("nod", { fade = 0.2, next = "idle" }):wait()
  end
end)

sinew.on("jump", function(order)
  pupil:task(function()
    -- `wait` gives false if the playback ends before the event comes.
    if pupil:play("jump", { fade = 0.2, next = "idle", speed = order.speed }):wait("land") then
      state.jumps = state.jumps + 1
    end
  end)
end)

sinew.on_update(function() sinew.draw.text("jumps: " .. state.jumps) end)
