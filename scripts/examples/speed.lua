-- Speed: one walk serves for backing away, walking and hurrying. Hold space for slow motion.
local man = sinew.model("../../assets/mannequin.glb")

-- A spring starts gently as well as ending gently.
man:slot("pace", { min = -1.4, max = 2.1, smooth = 0.25, spring = true })
man:blend("pacing", {
  by = "pace",
  { -1.4, "walk", speed = -1 },
  { 0, "idle" },
  { 1.4, "walk" },
  { 2.1, "walk", speed = 1.5 },
})

-- An angle takes the short way round, here from 3 to -3 radians through π.
man:slot("bearing", { smooth = 0.4, spring = true, angle = true })

local hero = sinew.actor("hero", { model = man, root_motion = true })
hero:play("pacing")
sinew.camera.follow = hero

local STAGES = { { pace = 1.4, bearing = 3 }, { pace = -1.4, bearing = -3 }, { pace = 2.1, bearing = 0 } }

sinew.on_update(function()
  local stage = STAGES[math.floor(sinew.time / 3) % #STAGES + 1]
  hero.slots.pace, hero.slots.bearing = stage.pace, stage.bearing
  hero.heading = hero.slots.bearing
  sinew.time_scale = sinew.input.down("space") and 0.2 or 1
end)
