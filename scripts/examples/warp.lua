-- Warping. The vault was made to go 2 m straight ahead. Bending its flight lands it on each platform in turn, whatever
-- the distance, height and heading.
local TOPS = { vec3(0.4, 0.3, 2.6), vec3(2.2, 0.6, 3), vec3(2.8, 0.2, 0.6), vec3(0, 0, 0) }
for index, top in ipairs(TOPS) do
  local size = vec3(1, top.y, 1)
  if top.y > 0 then sinew.box("platform " .. index, { position = top:with_y(top.y / 2), size = size }) end
end

local hero = sinew.actor("hero", { model = "../../assets/mannequin.glb", root_motion = true })
sinew.camera.position, sinew.camera.target = vec3(-3, 3.5, 8), vec3(1.4, 1, 1.5)
local state = sinew.state { next = 1 }

hero:task(function()
  while true do
    local top = TOPS[state.next]
    state.next = state.next % #TOPS + 1
    local vault = hero:play("vault", { loop = false, restart = true })
    -- The clip takes off at 0.4 s and lands at 1 s, with a little of its travel still to come.
    local heading = quat.look((TOPS[state.next] - top):with_y(0))
    vault:warp { position = top - heading * vec3(0, 0, 0.28), rotation = heading, window = { 0.4, 1 } }
    vault:wait()
  end
end)
