-- A component is typed script data that clips animate, and that blends as their poses do.
local man = sinew.model("../../assets/mannequin.glb")
man:component("Spell", { radius = 0.02, tint = vec3(1, 1, 1), word = "" })

-- Tracks are added to a clip of the file. Numbers and vectors blend; a string comes from the heaviest clip.
man:clip("aim", {
  tracks = {
    ["@Spell.radius"] = { fps = 4, values = { 0.1, 0.2, 0.12, 0.25, 0.1 }, interpolation = "catmull_rom" },
    ["@Spell.tint"] = { { 0, vec3(1, 0.3, 0) } },
    ["@Spell.tint.y"] = { { 0, 0.2 }, { 0.5, 0.9 }, { 1, 0.2 } },
    ["@Spell.word"] = { { 0, "fire" }, { 0.5, "FIRE" } },
  },
})

local mage = sinew.actor("mage", { model = man })

sinew.on_update(function()
  mage:play(sinew.time % 4 < 1 and "idle" or "aim", { fade = 0.5 })
  local hand = mage:node("grip_r").world_position
  sinew.draw.sphere(hand, mage:get("@Spell.radius"), mage:get("@Spell.tint"))
  sinew.draw.text(mage:get("@Spell.word"), hand + vec3(0, 0.35, 0))
end)
