-- Properties that hold for any sequence of calls. Each seed is one random sequence.
local support = require("support")
local SEEDS = 12
local CLIPS = { "A", "B", "C", "move" }

local function pick(list) return list[math.random(#list)] end
local function between(low, high) return low + (high - low) * math.random() end
local function random_turn()
  return quat.axis_angle(vec3(between(-1, 1), between(-1, 1), 1):normalize(), between(-1.2, 1.2))
end

-- Closed cycles with random turns, travel and events. `flip` chooses each stored quaternion's sign.
local function declare(rig, flip)
  for _, name in ipairs { "A", "B", "C" } do
    local duration, first, keys, events = between(0.6, 1.4), random_turn(), {}, {}
    for key = 0, 3 do
      local q, sign = key % 3 == 0 and first or random_turn(), flip and flip(key) or 1
      keys[key + 1] = { duration * key / 3, quat(q.x * sign, q.y * sign, q.z * sign, q.w * sign) }
    end
    for _ = 1, 2 do
      local from, to = pick { 0, between(0, 0.5) } * duration, pick { 1, between(0.5, 1) } * duration
      events[#events + 1] = { pick { from, to }, "point" }
      events[#events + 1] = { from, to, "span" }
    end
    support.arc(rig, name .. " path", between(-60, 60), duration)
    rig:clip(name, { from = name .. " path", events = events, tracks = { ["arm@Transform.rotation"] = keys } })
  end
  rig:slot("mix", { default = between(0, 2), smooth = 0.3 })
  rig:blend("move", { by = "mix", { 0, "A", sync = math.random() < 0.5 }, { 1, "B" }, { 2, "C" } })
  return rig
end

local function faded_play(layer)
  local options = { fade = between(0.3, 1), ease = pick { "linear", "in_out" }, restart = math.random() < 0.5 }
  options.sync, options.inertial, options.speed = math.random() < 0.3, math.random() < 0.2, between(-1, 1)
  if math.random() < 0.3 then options.loop = pick { false, "pingpong" } end
  if math.random() < 0.1 then return layer:stop(options.fade) end
  return layer:play(pick(CLIPS), options)
end

local function any_call(actor, layer)
  local playing, choice = layer.playing, math.random(8)
  if choice == 1 then
    return layer:play(pick(CLIPS), { restart = true, time = between(0, 1), sync = math.random() < 0.5 })
  end
  if choice == 2 then
    return layer:play(
      pick(CLIPS),
      pick { { fade_out = 0.3 }, { next = "A", fade = 0.1 }, { finish_outgoing = true, fade = 0.5 } }
    )
  end
  if choice == 3 and playing then playing.time = between(0, 1) end
  if choice == 4 and playing then playing.speed = between(-9, 9) end
  if choice == 5 and playing then playing:advance(between(-2, 2)) end
  if choice == 6 then
    actor.slots.mix, layer.weight = between(0, 2), pick { 0, 0.5, 1 }
  end
  if choice >= 7 then return faded_play(layer) end
end

for seed = 1, SEEDS do
  describe("seed " .. seed, function()
    before_each(function() math.randomseed(seed) end)

    it("cutting time into other steps changes neither events nor root motion", function()
      local hero = sinew.actor("hero", { model = declare(support.rig()), root_motion = true })
      local heard = support.listen(hero, { "point", "span" })
      hero:play(pick(CLIPS), { speed = pick { 1, -1, 2.3 }, loop = pick { true, true, false, "pingpong" } })
      local saved, results = hero:save(), {}
      for run, most in ipairs { 3, 0.02, 0.7 } do
        hero:restore(saved)
        local left, from = 3, #heard + 1
        while left > 0 do
          local dt = math.min(left, run == 1 and most or between(0, most))
          scenario.step(1, dt)
          left = left - dt
        end
        results[run] = { table.concat(heard, " ", from), hero.position, hero.rotation }
        assert.equal(results[1][1], results[run][1])
        assert.near(results[1][2], results[run][2], 1e-3)
        assert.near(results[1][3], results[run][3], 1e-5)
      end
    end)

    it("the pose is continuous under any faded plays", function()
      local hero = sinew.actor("hero", { model = declare(support.rig()), root_motion = true })
      local layers, arm = { hero:layer("base"), hero:layer("upper", { weight = 0.7 }) }, hero:node("arm")
      for _ = 1, 150 do
        local before = arm.rotation
        for _ = 1, math.random(0, 2) do
          faded_play(pick(layers))
        end
        scenario.step(1, 1e-4)
        assert.truthy(before:angle_to(arm.rotation) < 0.005)
        scenario.step(1, between(0, 0.1))
      end
    end)

    it("an actor's pose depends on no other actor", function()
      local rig = declare(support.rig())
      local hero = sinew.actor("hero", { model = rig, root_motion = true })
      hero:play("A")
      hero:play("move", { fade = 0.7 })
      local saved, hand, alone = hero:save(), hero:node("hand"), {}
      for tick = 1, 60 do
        scenario.step()
        alone[tick] = hand.world_position
      end
      hero:restore(saved)
      for tick = 1, 60 do
        local other = tick < 12 and sinew.actor { model = tick % 4 == 0 and support.mannequin() or rig }
          or pick(sinew.actors())
        if other ~= hero and other.model == rig then any_call(other, other:layer("base")) end
        scenario.step()
        assert.equal(alone[tick], hand.world_position)
      end
    end)

    it("every begin has one end, and every playback ends once", function()
      local hero = sinew.actor("hero", { model = declare(support.rig()) })
      local layers, open, endings = { hero:layer("base"), hero:layer("upper", {}) }, { [true] = 0, [false] = 0 }, {}
      for all in pairs(open) do
        hero:on("span", function(event)
          open[all] = open[all] + (event.kind == "begin" and 1 or -1)
          assert.truthy(open[all] >= 0)
        end, { all = all })
      end
      for _ = 1, 300 do
        local playback = any_call(hero, pick(layers))
        if playback and not endings[playback] and not playback.ended then endings[playback] = support.ends(playback) end
        scenario.step(math.random(0, 2), between(0, 0.3))
      end
      hero:remove()
      assert.same({ [true] = 0, [false] = 0 }, open)
      for _, reasons in pairs(endings) do
        assert.equal(1, #reasons)
      end
    end)

    it("the sign of a stored quaternion never matters", function()
      local hero, turns = sinew.actor("hero", { model = support.rig() }), {}
      for run, flip in ipairs { false, function(key) return (seed + key * key) % 3 == 0 and 1 or -1 end } do
        math.randomseed(seed)
        declare(hero.model, flip)
        hero:stop()
        for tick = 1, 60 do
          if tick % 7 == 1 then faded_play(hero) end
          scenario.step()
          turns[tick] = run == 1 and hero:node("arm").rotation or turns[tick]
          assert.near(turns[tick], hero:node("arm").rotation, 1e-4)
        end
      end
    end)

    it("slot changes leave no drift", function()
      local rig = declare(support.rig())
      local bindings =
        { {}, { clip = "A" }, { clip = "A", time = 0.3 }, { clip = "A", time = { 0.1, 0.4 }, ramp = 0.2 } }
      for _, binding in ipairs(bindings) do
        binding.node, binding.rotate, binding.translate = "arm", random_turn(), vec3.y
      end
      rig:slot("offset", bindings)
      local hero, plain = sinew.actor("hero", { model = rig }), sinew.actor("plain", { model = rig })
      hero:play("A")
      plain:play("A")
      for tick = 1, 200 do
        hero.slots.offset = tick % 10 == 0 and 0 or between(-3, 3)
        scenario.step()
        assert.equal(tick % 10 == 0, hero:node("hand").world_position == plain:node("hand").world_position)
      end
    end)
  end)
end
