-- Character controllers on ground that moves, inside geometry, and under a warp.
local scenery, support = require("scenery"), require("support")
local between, walk, walker, turn = scenery.between, scenery.walk, scenery.walker, support.turn

for kind, block in pairs(scenery.kinds) do
  local function wall(near, far, height) return scenery.wall(block, near, far, height) end

  describe("a controller among " .. kind, function()
    local hero, body
    before_each(function() hero, body = walker(vec3.zero) end)
    local function grounded() assert.is_true(body.grounded) end

    describe("and platforms", function()
      local platform
      before_each(function()
        platform = block(vec3(0, 2, 0), vec3(4, 0.2, 4))
        hero.position = vec3(1, 2.1, 0)
        scenario.step()
      end)
      local function drive(velocity, ticks, each)
        for _ = 1, ticks do
          platform.position = platform.position + velocity / 60
          scenario.step()
          if each then each() end
        end
      end

      it("rides in any direction, with no lag", function()
        for _, velocity in ipairs { vec3(3, 0, 1), vec3(0, 40, 0), vec3(20, -25, 0) } do
          drive(velocity, 10, function()
            grounded()
            assert.near(platform.position + vec3(1, 0.1, 0), hero.position, 1e-4)
            assert.near(vec3.zero, body.velocity, 1e-3)
          end)
        end
      end)

      it("turns with one", function()
        for degrees = 3, 90, 3 do
          platform.rotation = turn("y", degrees)
          scenario.step()
        end
        assert.near(vec3(0, 2.1, -1), hero.position, 1e-5)
        assert.near(vec3.x, hero.forward, 1e-5)
      end)

      it("lands where it jumped from", function()
        drive(vec3.x * 5, 2)
        body:jump(3)
        drive(vec3.x * 5, 45)
        assert.near(platform.position + vec3(1, 0.1, 0), hero.position, 0.01)
      end)

      for _, scales in ipairs { { 0.25, 1 }, { 2, 1 }, { 1, 0.5 } } do
        local world, own = scales[1], scales[2]
        it(("lands where it jumped from, at time scales of %g and %g"):format(world, own), function()
          sinew.time_scale, hero.time_scale = world, own
          drive(vec3.x * 5 * world, 2)
          body:jump(2)
          drive(vec3.x * 5 * world, math.ceil(30 / world / own))
          assert.near(platform.position + vec3(1, 0.1, 0), hero.position, 0.01)
        end)
      end

      it("is restored to its place in the world, and is not flung", function()
        local saved = hero:save()
        drive(vec3(2, 0.2, 0), 30)
        hero:restore(saved)
        body:jump(2)
        scenario.run(0.6)
        assert.near(vec3(1, 2.2, 0), hero.position, 1e-4)
      end)

      it("is scraped off by a wall", function()
        block(vec3(0, 3.5, 1), vec3(8, 2, 0.1))
        drive(vec3.z * 5, 80, function() assert(hero.position.z < 0.651 or hero.position.y < 1.1) end)
        assert.equal(0, hero.position.y)
      end)

      it("is left on the floor by one that sinks through it, and picked up again", function()
        drive(vec3.y * -5, 40)
        assert.near(vec3.x, hero.position, 1e-6)
        drive(vec3.y * 5, 50)
        assert.near(platform.position + vec3(1, 0.1, 0), hero.position, 0.01)
      end)

      it("falls when it is removed, or is teleported away", function()
        platform.position = vec3(50, 2, 0)
        scenario.run(0.8)
        assert.near(vec3.x, hero.position, 1e-9)
        hero.position = vec3(50, 2.1, 0)
        scenario.step(2)
        platform:remove()
        scenario.run(0.8)
        assert.near(vec3.x * 50, hero.position, 1e-9)
      end)
    end)

    describe("that starts inside", function()
      local cases = {
        { "the edge of a wall", vec3(0.6, 1.5, 0), vec3(1, 3, 4), vec3(-0.2, 0, 0) },
        { "a wall", vec3(0.3, 1.5, 0), vec3(1, 3, 4), vec3(-0.5, 0, 0) },
        { "a deck", vec3(0, 0.3, 0), vec3(9, 0.6, 9), vec3(0, 0.6, 0) },
        { "a hill", vec3(0, 0, 0), vec3(50, 20, 50), vec3(0, 10, 0) },
      }
      for _, case in ipairs(cases) do
        it(case[1] .. " takes the shortest way out", function()
          block(case[2], case[3])
          scenario.step()
          assert.near(case[4], hero.position, 2e-3)
          walk(body, vec3.zero, 0.1, grounded)
          assert.near(case[4], hero.position, 2e-3)
        end)
      end
    end)

    describe("and a warp", function()
      local function vault(goal)
        support.stride(hero.model, "vault", 2, 0.5, { loop = false })
        scenario.step()
        hero:play("vault"):warp { position = goal }
        scenario.run(0.7)
      end

      it("goes over a low wall", function()
        wall(1, 1.4, 1)
        vault(vec3(0, 0, 2.5))
        assert.near(vec3(0, 0, 2.5), hero.position, 1e-4)
        grounded()
        walk(body, vec3.z * -3, 0.5)
        assert.near(1.7, hero.position.z, 1e-4)
      end)

      local freezes = {
        ["the world's time"] = function(is_on) sinew.time_scale = is_on and 0 or 1 end,
        ["its own time"] = function(is_on) hero.time_scale = is_on and 0 or 1 end,
        ["its playback"] = function(is_on) hero.playing.paused = is_on end,
      }
      for what, freeze in pairs(freezes) do
        it("stays over the wall while " .. what .. " is stopped", function()
          wall(1, 1.4, 1)
          support.stride(hero.model, "vault", 2, 0.5, { loop = false })
          hero:play("vault"):warp { position = vec3(0, 0, 2.5) }
          scenario.run(0.25)
          local held = hero.position
          between(1, 1.4, held.z)
          freeze(true)
          scenario.run(0.1)
          assert.near(held, hero.position, 1e-9)
          freeze(false)
          scenario.run(0.4)
          assert.near(vec3(0, 0, 2.5), hero.position, 1e-4)
          grounded()
        end)
      end

      it("keeps the warp's height over a wall that is built in courses", function()
        for course = 1, 4 do wall(1, 1.5, course * 0.22) end
        hero:on_pose(function() assert.near(0, hero.position.y, 1e-9) end)
        vault(vec3(0, 0, 2.5))
        assert.near(2.5, hero.position.z, 1e-4)
      end)

      it("stays on a slope that rises above its goal", function()
        scenery.ramp(block, 20)
        hero:on_pose(function() between(-0.01, 0.01, hero.position.y - math.max(hero.position.z - 1, 0) * 0.364) end)
        vault(vec3(0, 0, 2.5))
        assert.near(2.5, hero.position.z, 1e-4)
      end)

      it("goes up onto a high ledge", function()
        wall(1, 4, 2.5)
        vault(vec3(0, 2.5, 1.5))
        assert.near(vec3(0, 2.5, 1.5), hero.position, 1e-4)
        grounded()
      end)

      it("is stopped by a wall that is taller than it", function()
        wall(1, 1.4, 3)
        vault(vec3(0, 0, 2.5))
        assert.near(vec3(0, 0, 0.7), hero.position, 1e-4)
      end)
    end)

    it("never overlaps, leaves or sticks in a cluttered room", function()
      math.randomseed(7)
      local function spread(most) return (math.random() * 2 - 1) * most end
      for side = 0, 3 do block(turn("y", side * 90) * vec3(0, 10, 4), vec3(9, 20, 0.02), turn("y", side * 90)) end
      for _ = 1, 24 do
        local tilt = math.random() < 0.5 and 0 or 1
        local size = vec3(1.1 + spread(1), 0.8 + spread(0.7), 1.1 + spread(1))
        block(vec3(spread(4), 0.6 + spread(1), spread(4)), size, quat.euler(spread(tilt), spread(3), spread(tilt)))
      end
      local travelled = 0
      for leg = 1, 40 do
        if leg % 8 == 1 then
          hero.position = vec3(spread(3), 4, spread(3))
          scenario.step()
        end
        if body.grounded and leg % 2 == 0 then body:jump(5) end
        local last = hero.position
        walk(body, vec3(spread(6), 0, spread(6)), 0.4, function()
          local now = hero.position
          between(0, 3.7, math.max(math.abs(now.x), math.abs(now.z)))
          between(0, 0.45, now:distance(last))
          assert.same({}, sinew.overlap(now + vec3.y * 1.2, 0.28))
          travelled, last = travelled + (now - last):with_y(0):length(), now
        end)
      end
      between(25, 100, travelled)
    end)
  end)
end
