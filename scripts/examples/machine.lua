-- A state machine. Space jumps, and the actor starts and stops by itself.
local hero = sinew.actor("hero", { model = "../../assets/mannequin.glb", root_motion = { apply = false } })

local function moving() return sinew.time % 8 > 1 and sinew.time % 8 < 5 end
local function still() return not moving() end

local machine ---@type sinew.Machine
machine = require("sinew.machine")(hero, {
  start = "idle",
  states = {
    idle = { play = "idle", fade = 0.3, { to = "walk", when = moving } },
    walk = {
      play = "walk", fade = 0.3,
      { to = "idle", when = still },
      { to = "run", when = function() return machine.time > 1.5 end, sync = true, fade = 0.6 },
    },
    run = { play = "run", { to = "jump", when = still } },
    jump = {
      play = "jump", loop = false, fade = 0.15,
      enter = function() print(("%.2f s: jump"):format(sinew.time)) end,
      { to = "idle", at_end = true },
    },
  },
  -- Tried in every state. `on` hears signals and clips' events.
  any = { { to = "jump", on = "jump" } },
})

sinew.on_update(function()
  if sinew.input.pressed("space") then sinew.emit("jump") end
  sinew.draw.text(("%s, %.1f s"):format(machine.current, machine.time))
end)
