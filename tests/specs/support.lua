-- Small rigs and clips whose right answers can be worked out by hand.
local support = {}

function support.turn(axis, degrees) return quat.axis_angle(vec3[axis], math.rad(degrees)) end

-- root > hips > chest > { head, arm > forearm > hand }, and hips > { left, right } > wheel. It has no clips.
function support.rig(options) return sinew.model("fixtures/rig.gltf", options) end

function support.mannequin() return sinew.model("../../assets/mannequin.glb") end

local function with_tracks(model, name, tracks, options)
  options = options or {}
  options.tracks = tracks
  return model:clip(name, options)
end

-- A clip that holds one property at one value.
function support.hold(model, name, path, value, options)
  return with_tracks(model, name, { [path] = { { 0, value }, { 1, value } } }, options)
end

-- A clip in which the head's x is the clip's phase.
function support.ramp(model, name, duration, options)
  return with_tracks(model, name, { ["head@Transform.translation.x"] = { { 0, 0 }, { duration, 1 } } }, options)
end

-- A clip whose root travels along +Z.
function support.stride(model, name, metres, duration, options)
  local keys = { { 0, vec3.zero }, { duration, vec3(0, 0, metres) } }
  return with_tracks(model, name, { ["root@Transform.translation"] = keys }, options)
end

-- A clip whose root walks along a circle of radius 1, turning left by `degrees`.
function support.arc(model, name, degrees, duration)
  local places, turns = {}, {}
  for key = 0, 30 do
    local time, angle = duration * key / 30, math.rad(degrees) * key / 30
    places[#places + 1] = { time, vec3(1 - math.cos(angle), 0, math.sin(angle)) }
    turns[#turns + 1] = { time, quat.axis_angle(vec3.y, angle) }
  end
  return with_tracks(model, name, { ["root@Transform.translation"] = places, ["root@Transform.rotation"] = turns })
end

-- The events that `source` hears from now on, as "name" for a point and "name:begin" or "name:end" for an interval.
function support.listen(source, names, options)
  local heard = {}
  for _, name in ipairs(names) do
    source:on(name, function(event)
      local kind = event.kind == "point" and "" or ":" .. event.kind
      heard[#heard + 1] = (event.foot or name) .. kind .. (event.interrupted and "!" or "")
    end, options)
  end
  return heard
end

-- The reasons that a playback ends with from now on.
function support.ends(playback)
  local reasons = {}
  playback:on_end(function(reason) reasons[#reasons + 1] = reason end)
  return reasons
end

-- An actor's variables as a table.
function support.vars(actor)
  local vars = {}
  for name, value in pairs(actor.vars) do vars[name] = value end
  return vars
end

-- Checks that `job` fails with a message that holds each of the texts.
function support.fails(job, ...)
  local ok, message = pcall(job)
  assert(not ok, "it did not fail")
  for _, text in ipairs { ... } do
    assert(tostring(message):find(text, 1, true), ("expected %q in: %s"):format(text, message))
  end
end

-- Loads `text` as the entry script, in which `rig` is the model and "A" and "B" are its ramps of 1 s.
function support.script(text)
  scenario.load("fixtures/script.lua")
  support.edit("-- SCRIPT", [[local rig = sinew.model("rig.gltf")
    rig:clip("A", { tracks = { ["head@Transform.translation.x"] = { { 0, 0 }, { 1, 1 } } } })
    rig:clip("B", { from = "A" })
  ]] .. text)
end

function support.edit(old, new) assert(scenario.edit("fixtures/script.lua", old, new)) end

function support.module(text) assert(scenario.edit("fixtures/module.lua", "-- MODULE", text)) end

return support
