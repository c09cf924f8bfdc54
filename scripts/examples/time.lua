-- Time: speed, playing backwards, ping-pong, one-shots and seeking.
local man = sinew.model("../../assets/mannequin.glb")
man:clip("raise", { from = "wave", range = { 0, 0.6 } })

local function actor(name, x) return sinew.actor(name, { model = man, position = vec3(x, 0, 0) }) end

actor("slow", -2.6):play("jump", { speed = 0.5 })
actor("backwards", -1.3):play("wave", { speed = -1 })
actor("ping-pong", 0):play("raise", { loop = "pingpong" })

-- A one-shot holds its last pose, unless it has a `next` or a `fade_out`.
local jump = actor("once", 1.3):play("jump", { next = "idle", fade = 0.2 })
jump:on_end(function(reason) print("the jump has " .. reason) end)

-- A paused playback goes where its `time` or `phase` is put.
local scrubbed = actor("scrubbed", 2.6):play("reach")
scrubbed.paused = true

sinew.on_update(function()
  scrubbed.phase = 0.25 - 0.25 * math.cos(2 * sinew.time)
  for _, each in ipairs(sinew.actors()) do sinew.draw.text(each.name, each.position + vec3(0, 2.1, 0)) end
end)
