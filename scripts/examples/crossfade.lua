-- Crossfades. Asking for a clip that is playing already changes nothing, so `play` is safe on every tick,
-- and a fade can be interrupted at any moment without a jump.
local hero = sinew.actor("hero", { model = "../../assets/mannequin.glb" })
hero:play("idle")

local CLIPS = { "idle", "aim", "wave" }

sinew.on_update(function()
  local wanted = CLIPS[math.floor(sinew.time / 1.5) % #CLIPS + 1]
  hero:play(wanted, { fade = 0.6, ease = "in_out" })

  for _, playback in ipairs(hero:layer("base").playbacks) do
    sinew.draw.text(("%s %.2f"):format(playback.name, playback.weight))
  end
end)
