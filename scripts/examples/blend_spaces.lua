-- Blend spaces mix clips by the values of slots, and play like clips.
local man = sinew.model("../../assets/mannequin.glb")
for _, name in ipairs { "speed", "x", "z", "aiming", "carrying" } do man:slot(name, {}) end

-- On a line. The gaits share one phase, and the idle runs at its own rate.
man:blend("line", { by = "speed", { 0, "idle" }, { 1.4, "walk" }, { 4, "run" } })

-- In a plane. With each clip at its own velocity, the slots are the velocity of the blend.
man:blend("plane", {
  by = { "x", "z" },
  { { 0, 0 }, "idle" },
  { { 0, 1.4 }, "walk" }, { { 0, -1 }, "walk_back" },
  { { 0.6, 0 }, "strafe_left" }, { { -0.6, 0 }, "strafe_right" },
})

-- By direct weights, which are normalised.
man:blend("weights", { by = "weights", { "aiming", "aim" }, { "carrying", "carry" } })

local function actor(blend, x)
  local made = sinew.actor(blend, { model = man, position = vec3(x, 0, 0), root_motion = { apply = false } })
  made:play(blend)
  return made
end
local line, plane, weights = actor("line", -1.6), actor("plane", 0), actor("weights", 1.6)

sinew.on_update(function()
  local sine, cosine = math.sin(sinew.time * 0.8), math.cos(sinew.time * 0.8)
  line.slots.speed = 2 - 2 * cosine
  plane.slots.x, plane.slots.z = 0.6 * sine, cosine
  weights.slots.aiming, weights.slots.carrying = 1 + cosine, 1 - cosine

  for _, each in ipairs(sinew.actors()) do
    sinew.draw.text(each.name, each.position + vec3(0, 2.1, 0))
    for _, part in ipairs(each:explain("hips")) do
      sinew.draw.text(("%-8s %-13s %.2f"):format(each.name, part.name, part.weight))
    end
  end
end)
