-- Synced fades. With `sync`, walk and run share one cycle while they blend, so the legs stay in phase.
local man = sinew.model("../../assets/mannequin.glb")

-- Markers line clips up by what the feet do. The mirrored run starts on the other foot, and its markers swap sides.
man:clip("walk", { markers = { left = 0.1, right = 0.6 } })
man:clip("run", { markers = { left = 0.07, right = 0.42 } })
man:clip("other run", { from = "run", mirror = true })

local function actor(name, z)
  -- Root motion that is not applied keeps them on the spot.
  return sinew.actor(name, { model = man, position = vec3(0, 0, z), root_motion = { apply = false } })
end
local plain, synced, follower = actor("plain", 1.5), actor("sync", 0), actor("follow", -1.5)
sinew.camera.position, sinew.camera.target = vec3(5, 1.4, 0), vec3(0, 1, 0)

sinew.on_update(function()
  local gait = sinew.time % 4 < 2 and "walk" or "other run"
  plain:play(gait, { fade = 1.2 })
  local leader = synced:play(gait, { fade = 1.2, sync = true })

  -- `follow` keeps another playback's phase, also across actors. A new leader needs a new playback.
  follower:play("walk", { follow = leader, restart = follower.vars.gait ~= gait })
  follower.vars.gait = gait

  for _, each in ipairs(sinew.actors()) do sinew.draw.text(each.name, each.position + vec3(0, 2.1, 0)) end
end)
