-- Clips animate morphs and materials by path, through the same layers and fades as joints.
local man = sinew.model("../../assets/mannequin.glb")

man:clip("blink", { tracks = { ["Face@Morph.blink"] = { { 0, 0 }, { 2.3, 0 }, { 2.4, 1 }, { 2.55, 0 } } } })
man:clip("happy", { tracks = { ["Face@Morph.smile"] = { { 0, 1 } } } })
man:clip("startled", {
  tracks = {
    ["Face@Morph.surprise"] = { { 0, 0.7 }, { 0.3, 1 }, { 1, 0.7 }, interpolation = "catmull_rom" },
    ["Body@Material.emissive"] = { { 0, vec3.zero }, { 0.5, vec3(0.5, 0.1, 0) }, { 1, vec3.zero } },
  },
})

local hero = sinew.actor("hero", { model = man, position = vec3(-0.35, 0, 0) })
local mood = hero:layer("mood", {})
hero:play("idle")
hero:layer("eyes", {}):play("blink")

-- `set` and `tween` change the base value that clips blend over, for that actor alone.
local statue = sinew.actor("statue", { model = man, position = vec3(0.35, 0, 0) })
statue:play("idle", { speed = 0 })
statue:set("Body@Material", "gold")
sinew.camera.position, sinew.camera.target = vec3(0, 1.6, 1.4), vec3(0, 1.5, 0)

sinew.on_update(function()
  local calm = sinew.time % 4 < 2
  mood:play(calm and "happy" or "startled", { fade = 0.3 })
  statue:tween("Face@Morph.frown", calm and 0 or 1, 0.5, "in_out")
end)
