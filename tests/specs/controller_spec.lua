local scenery, support = require("scenery"), require("support")
local between, walk, walker, turn = scenery.between, scenery.walk, scenery.walker, support.turn

for kind, block in pairs(scenery.kinds) do
  local function wall(near, far, height) return scenery.wall(block, near, far, height) end

  describe("a controller among " .. kind, function()
    local hero, body
    before_each(function() hero, body = walker(vec3.zero) end)
    local function grounded() assert.is_true(body.grounded) end

    describe("and walls", function()
      it("stops root motion at its radius, in the same tick", function()
        wall(1, 2, 3)
        support.stride(hero.model, "run", 5, 1)
        hero:play("run")
        hero:on_pose(function() between(0, 0.7, hero.position.z) end)
        scenario.run(0.5)
        assert.near(vec3(0, 0, 0.7), hero.position, 1e-4)
      end)

      it("slides along a row of them at full speed", function()
        for x = -1, 6 do block(vec3(x * 0.5, 1, 1), vec3(0.5, 2, 1)) end
        walk(body, vec3(2, 0, 2), 1, grounded)
        assert.near(vec3(2, 0, 0.2), hero.position, 1e-4)
        assert.near(vec3.x * 2, body.velocity, 1e-3)
      end)

      for _, degrees in ipairs { 15, 45, 70 } do
        it(("rests in a corner of %d degrees"):format(2 * degrees), function()
          for _, side in ipairs { -1, 1 } do
            local rotation = turn("y", -side * degrees)
            block(vec3(0, 1, 3) + rotation * vec3(side * 0.5, 0, -1), vec3(1, 2, 8), rotation)
          end
          walk(body, vec3(0.3, 0, 4), 1.2)
          local corner = vec3(0, 0, 3 - 0.3 / math.sin(math.rad(degrees)))
          walk(body, vec3(0.3, 0, 4), 0.2, function() assert.near(corner, hero.position, 2e-4) end)
          walk(body, -vec3.z, 0.1)
          assert.near(corner.z - 0.1, hero.position.z, 1e-3)
        end)
      end

      it("passes through a gap as wide as it is, and not through a narrower one", function()
        for _, side in ipairs { -1, 1 } do
          block(vec3(side * 0.801, 1, 1), vec3(1, 2, 1))
          block(vec3(side * 0.78, 1, 3), vec3(1, 2, 1))
        end
        walk(body, vec3.z * 4, 1)
        between(2.2, 2.5, hero.position.z)
      end)

      it("tunnels at no speed", function()
        wall(5, 5.01, 3)
        for _, metres in ipairs { 6, 100, 1e4, 1e9 } do
          hero.position = vec3.zero
          body:move(vec3.z * metres)
          scenario.step()
          assert.near(vec3(0, 0, 4.7), hero.position, 1e-4)
        end
        block(vec3(0, 4, 0), vec3(2, 0.01, 2))
        hero.position = vec3(0, 50, 0)
        body:jump(-1e5)
        scenario.step()
        assert.near(4.005, hero.position.y, 1e-5)
        hero.position = vec3.zero
        body:jump(1e5)
        scenario.step()
        assert.near(3.995 - 1.8, hero.position.y, 1e-4)
      end)

      it("is pushed by one that moves", function()
        local pusher = wall(-2, -1, 3)
        for _ = 1, 40 do
          pusher.position = pusher.position + vec3(0, 0, 0.05)
          scenario.step()
        end
        assert.near(vec3(0, 0, 1.3), hero.position, 1e-4)
      end)

      for _, speed in ipairs { 12, 30, 90 } do
        it(("is kept ahead of a row of thin ones at %d m/s"):format(speed), function()
          local row = { block(vec3(-1, 1, -1), vec3(2, 2, 0.02)), block(vec3(1, 1, -1), vec3(2, 2, 0.02)) }
          local bystander = walker(vec3.x * 3)
          scenario.step()
          for _ = 1, 20 do
            for _, part in ipairs(row) do part.position = part.position + vec3(0, 0, speed / 60) end
            scenario.step()
            assert.near(vec3(0, 0, math.max(0, row[1].position.z + 0.31)), hero.position, 1e-3)
          end
          assert.equal(vec3.x * 3, bystander.position)
        end)
      end

      it("is knocked away by a thin one that swings", function()
        local door = block(vec3(1.5, 1, 0), vec3(4, 2, 0.02), turn("y", -50))
        scenario.step()
        for degrees = -30, 30, 20 do
          door.rotation = turn("y", degrees)
          scenario.step()
          between(-math.huge, -0.3, (door.rotation:inverse() * (door.position - hero.position)).z)
        end
      end)

      it("is lifted by a thin floor that shoots up, and left alone by one that is teleported", function()
        local lift, screen = block(vec3(0, -0.1, 0), vec3(2, 0.02, 2)), block(vec3(0, 1, -2), vec3(2, 2, 0.02))
        scenario.step()
        screen.position = vec3(0, 1, 2)
        for _ = 1, 5 do
          lift.position = lift.position + vec3.y
          scenario.step()
        end
        assert.near(vec3(0, 4.91, 0), hero.position, 1e-3)
      end)

      it("stays inside a fast carriage that is built of several pieces", function()
        local parts = { block(vec3(0, 0.5, 0), vec3(2, 0.2, 2)), block(vec3(0, 1.6, -0.4), vec3(2, 2, 0.02)) }
        hero.position = vec3.y * 0.6
        scenario.step()
        for _ = 1, 10 do
          for _, part in ipairs(parts) do part.position = part.position + vec3.z end
          scenario.step()
        end
        assert.near(vec3(0, 0.6, 10), hero.position, 1e-4)
      end)
    end)

    describe("and steps", function()
      it("climbs one as high as `step`, however slowly, and no higher", function()
        wall(0.5, 9, 0.3)
        wall(1.5, 9, 0.61)
        walk(body, vec3.z * 0.3, 2.2, grounded)
        walk(body, vec3.z * 3, 0.5, grounded)
        assert.near(vec3(0, 0.3, 1.2), hero.position, 1e-4)
        body.step = 0.4
        walk(body, vec3.z * 3, 0.5, grounded)
        assert.near(0.61, hero.position.y, 1e-5)
      end)

      for _, case in ipairs { { 1.4, 60 }, { 6, 60 }, { 6, 15 }, { 4, 240 } } do
        local speed, hz = case[1], case[2]
        it(("takes stairs like a ramp, at %g m/s and %d Hz"):format(speed, hz), function()
          for step = 1, 6 do wall(0.3 + step * 0.28, 5, step * 0.18) end
          local last = hero.position
          local function smooth()
            grounded()
            local now = hero.position
            between(0, 1.2 * speed / hz, math.abs(now.y - last.y))
            between(-0.01, 0.19, now.y - sinew.raycast(now + vec3.y, -vec3.y).y)
            assert.near(speed / hz, math.abs(now.z - last.z), 1e-9)
            last = now
          end
          walk(body, vec3.z * speed, 2.4 / speed, smooth, hz)
          assert.near(1.08, hero.position.y, 1e-3)
          walk(body, vec3.z * -speed, 2.4 / speed, smooth, hz)
          assert.near(0, hero.position.y, 1e-3)
        end)
      end

      it("doesn't climb one that leaves no headroom", function()
        wall(1, 3, 0.25)
        block(vec3(0, 2.4, 1), vec3(8, 1, 8))
        walk(body, vec3.z * 2, 1, function() between(0, 0.104, hero.position.y) end)
        between(0.7, 0.9, hero.position.z)
      end)

      it("crosses a crack without a dip", function()
        wall(-1, 1, 2)
        wall(1.3, 4, 2)
        hero.position = vec3.y * 2
        walk(body, vec3.z * 2, 1, function() assert.near(2, hero.position.y, 1e-6) end)
      end)

      it("keeps its height on a ledge, and falls once it is clear", function()
        wall(-1, 1, 0.5)
        hero.position = vec3(0, 0.5, 0.9)
        walk(body, vec3.z, 0.2, grounded)
        walk(body, vec3.zero, 0.2, grounded)
        assert.near(vec3(0, 0.5, 1.1), hero.position, 1e-6)
        walk(body, vec3.z, 0.2)
        assert.is_false(body.grounded)
        scenario.run(0.4)
        assert.same({ true, 0 }, { body.grounded, hero.position.y })
      end)

      it("slips off a ledge that it barely touches, unless it moves back or spans a gap", function()
        wall(-1, 1, 1)
        hero.position = vec3(0, 1, 1.25)
        scenario.run(0.7)
        assert.equal(0, hero.position.y)
        hero.position = vec3(0, 1, 1.25)
        walk(body, vec3.z * -0.5, 0.5, grounded)
        assert.near(vec3(0, 1, 1), hero.position, 1e-6)
        wall(1.5, 3, 1)
        hero.position = vec3(0, 1, 1.23)
        scenario.run(0.3)
        assert.near(vec3(0, 1, 1.23), hero.position, 1e-6)
      end)

      it("knows whether it is grounded before its first tick, and straight after a teleport", function()
        wall(2, 4, 1)
        grounded()
        scenario.step()
        hero.position = vec3.y * 5
        assert.is_false(body.grounded)
        scenario.step()
        hero.position = vec3(0, 1, 3)
        grounded()
        body:jump(1)
        assert.is_false(body.grounded)
      end)
    end)

    describe("and slopes", function()
      for _, case in ipairs { { 10, 0.3 }, { 30, 0.3 }, { 49, 0.3 }, { 40, 0 } } do
        local degrees, step = case[1], case[2]
        it(("walks and stands on %d degrees, with a step of %g"):format(degrees, step), function()
          scenery.ramp(block, degrees)
          body.step = step
          local function on_surface()
            grounded()
            assert.near(math.max(hero.position.z - 1, 0) * math.tan(math.rad(degrees)), hero.position.y, 1e-4)
          end
          walk(body, vec3.z * 4, 0.75, on_surface)
          assert.near(3, hero.position.z, 1e-6)
          assert.near(turn("x", -degrees) * vec3.y, body.normal, 1e-6)
          local stood = hero.position
          scenario.run(0.2)
          assert.equal(stood, hero.position)
          walk(body, vec3.z * -6, 0.5, on_surface)
        end)
      end

      for _, case in ipairs { { 55, 50 }, { 75, 50 }, { 25, 20 } } do
        local degrees, limit = case[1], case[2]
        it(("can't walk or jump up %d degrees with a limit of %d, and slides down"):format(degrees, limit), function()
          scenery.ramp(block, degrees)
          body.slope = math.rad(limit)
          walk(body, vec3.z * 3, 0.6, grounded)
          assert.equal(0, hero.position.y)
          between(0.7, 1.01, hero.position.z)
          walk(body, vec3.z * 3, 1.2, function()
            if body.grounded then
              assert.equal(0, hero.position.y)
              body:jump(3)
            end
          end)
          hero.position = vec3(0, 2.5, 1 + 2 / math.tan(math.rad(degrees)))
          scenario.step()
          scenario.run_until(function() return body.grounded end)
          assert.equal(0, hero.position.y)
          between(0.6, 1.02, hero.position.z)
        end)
      end

      it("comes to rest between two steep ones, and can jump out", function()
        for _, side in ipairs { -1, 1 } do
          local tilt = turn("z", side * 65)
          block(vec3.y + tilt * vec3(side * 2, -0.5, 0), vec3(4, 1, 4), tilt)
        end
        hero.position = vec3(0.3, 4, 0)
        scenario.run(1.5)
        local wedged = hero.position
        walk(body, vec3.zero, 0.2, grounded)
        assert.near(wedged, hero.position, 0.01)
        between(1.2, 1.5, wedged.y)
        body:jump(4)
        scenario.run(0.3)
        between(0.7, 0.8, hero.position.y - wedged.y)
      end)
    end)

    describe("and ceilings", function()
      it("ends a jump at one", function()
        block(vec3(0, 2.7, 0), vec3(4, 1, 4))
        body:jump(6)
        local top = 0
        walk(body, vec3.zero, 0.45, function() top = math.max(top, hero.position.y) end)
        assert.near(0.4, top, 1e-4)
        grounded()
      end)

      it("passes under a beam only when it is short enough, and stays down until there is room", function()
        block(vec3(0, 1.7, 2), vec3(4, 1, 2))
        walk(body, vec3.z * 2, 0.5)
        assert.near(0.7, hero.position.z, 1e-4)
        body.height = 1.1
        walk(body, vec3.z * 2, 0.5)
        body.height = 1.8
        walk(body, vec3.z * 2, 1)
        assert.near(vec3(0, 0, 3.7), hero.position, 1e-3)
      end)
    end)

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

describe("a controller on a mesh of many triangles", function()
  it("crosses the seams of a floor and a wall without a bump", function()
    sinew.floor = false
    local heading = turn("y", 20)
    scenery.sheet(vec3.y, 5, heading)
    scenery.sheet(heading * vec3(0, 2, 0.3), 4, heading * turn("x", 90))
    local hero, body = walker(heading * vec3(-1.5, 1, -0.001))
    local ticks = 0
    walk(body, heading * vec3(3, 0, 2), 1, function()
      ticks = ticks + 1
      assert.near(heading * vec3(-1.5 + ticks / 20, 1, 0), hero.position, 1e-4)
      assert.same({ true, vec3.y }, { body.grounded, body.normal })
    end)
  end)

  it("is not held by a solid that it carries", function()
    local hero, body = walker(vec3.zero)
    scenery.kinds.meshes(vec3.zero, vec3.one):attach(hero:node("root"), { position = vec3(0, 1, 0.6) })
    walk(body, vec3.z, 0.5)
    assert.near(vec3(0, 0, 0.5), hero.position, 1e-9)
  end)
end)

describe("a controller on an attached actor", function()
  it("drops its moves", function()
    local rider, body = walker(vec3.zero)
    rider:attach(walker(vec3.zero):node("root"))
    walk(body, vec3.x, 0.1)
    assert.equal(vec3.zero, rider.position)
  end)
end)

describe("a controller in the air", function()
  it("keeps a jump through hit-stops, even beside a ledge", function()
    scenery.wall(scenery.kinds.boxes, 0.1, 2, 0.25)
    local hero, body = walker(vec3.zero, { gravity = 10 })
    scenario.step(20)
    local start = hero.position.y
    body:jump(4)
    for _, ticks in ipairs { 1, 23 } do
      sinew.time_scale = 0
      scenario.step(3)
      assert.is_false(body.grounded)
      sinew.time_scale = 1
      scenario.step(ticks)
    end
    assert.near(start + 0.8, hero.position.y, 1e-6)
  end)

  it("gives its velocity in its actor's time, and the actor in the world's", function()
    local hero, body = walker(vec3.zero)
    sinew.time_scale, hero.time_scale = 0.5, 0.2
    walk(body, vec3.z * 3, 0.1)
    assert.near(3, body.velocity.z, 1e-6)
    assert.near(0.6, hero.velocity.z, 1e-6)
  end)

  for _, hz in ipairs { 15, 60, 240 } do
    it(("follows a parabola at %d Hz"):format(hz), function()
      local hero, body = walker(vec3.zero, { gravity = 10 })
      scenario.step()
      body:jump(4)
      assert.is_false(body.grounded)
      walk(body, vec3.x, 0.4, nil, hz)
      assert.near(vec3(0.4, 0.8, 0), hero.position, 1e-9)
      assert.near(0, body.vertical_speed, 1e-9)
      walk(body, vec3.zero, 0.47, nil, hz)
      assert.same({ true, 0, 0 }, { body.grounded, hero.position.y, body.vertical_speed })
    end)
  end

  it("falls for ever with no floor, and starts again from rest when teleported", function()
    sinew.floor = false
    local hero = walker(vec3.zero, { gravity = 2 })
    scenario.run(1)
    assert.near(-1, hero.position.y, 1e-9)
    hero.position = vec3(0, 5, 0)
    scenario.run(1)
    assert.near(4, hero.position.y, 1e-9)
  end)

  it("keeps jumping while a script holds it to a line", function()
    local hero, body = walker(vec3.zero, { gravity = 10 })
    body:jump(4)
    walk(body, vec3(1, 0, 1), 0.4, function() hero.position = hero.position:with_x(0) end)
    assert.near(vec3(0, 0.8, 0.4), hero.position, 1e-9)
  end)

  it("climbs by travel that leads up, and floats with no gravity", function()
    local hero, body = walker(vec3.zero)
    walk(body, vec3.y, 1)
    body.gravity = 0
    scenario.run(0.2)
    assert.near(1, hero.position.y, 1e-9)
  end)

  it("slows `move` by both time scales, whenever in the tick they are set", function()
    local hero, body = walker(vec3.zero)
    for _, case in ipairs { { 0.5, 1 }, { 0.5, 0.2 }, { 0, 1 }, { 1, 0 }, { 1, 1 } } do
      hero.position = vec3.zero
      body:move(vec3.z / 30)
      sinew.time_scale, hero.time_scale = case[1], case[2]
      scenario.step()
      assert.near(case[1] * case[2] / 30, hero.position.z, 1e-9)
      assert.near(vec3.z * 2, body.velocity, 1e-6)
    end
  end)

  it("keeps the time of its actor", function()
    local hero = walker(vec3.y * 3, { gravity = 2 })
    hero.time_scale = 0.5
    scenario.run(1)
    hero.time_scale = 0
    scenario.run(0.2)
    assert.near(2.75, hero.position.y, 1e-9)
  end)
end)

describe("two controllers", function()
  it("stop at each other, at any speed, and neither is shoved", function()
    local a, body = walker(vec3.zero)
    local b = walker(vec3.z * 2)
    walk(body, vec3.z * 300, 0.1)
    assert.near(1.4, a.position.z, 1e-4)
    assert.equal(vec3.z * 2, b.position)
    b:controller().enabled = false
    walk(body, vec3.z * 6, 0.25)
    assert.near(2.9, a.position.z, 1e-4)
  end)

  it("slide past each other", function()
    local a, body = walker(vec3.x * 0.1)
    local b = walker(vec3.z)
    walk(body, vec3.z * 3, 1.2, function() between(0.5999, 9, a.position:distance(b.position)) end)
    between(1.5, 3.6, a.position.z)
  end)

  it("part the same way whatever actors came before", function()
    local function part()
      local a, b = walker(vec3.zero), walker(vec3.zero)
      scenario.run(0.2)
      local places = { a.position, b.position }
      a:remove()
      b:remove()
      return places
    end
    assert.same(part(), part())
  end)

  it("part when they start in one place or one lands on the other, but not through a wall", function()
    scenery.wall(scenery.kinds.boxes, 0.3, 0.31, 9)
    local all = { walker(vec3.zero), walker(vec3.zero), (walker(vec3.y * 2)) }
    scenario.run(1.5)
    for index, actor in ipairs(all) do
      between(-2, 1e-4, actor.position.z)
      assert.equal(0, actor.position.y)
      between(0.599, 2, actor.position:distance(all[index % 3 + 1].position))
    end
  end)
end)

describe("actor:controller", function()
  it("fits the model and follows its scale", function()
    local hero = sinew.actor { model = support.mannequin() }
    local body = hero:controller {}
    between(1.7, 1.85, body.height)
    between(0.27, 0.33, body.radius)
    assert.same({ 0.3, 9.81, true, hero }, { body.step, body.gravity, body.enabled, body.actor })
    local height = body.height
    hero.scale = 2
    assert.equal(2 * height, hero:controller().height)
  end)

  it("lets the actor through while it is disabled or removed", function()
    scenery.wall(scenery.kinds.boxes, 0.5, 0.6, 3)
    local hero, body = walker(vec3.y, { enabled = false })
    support.stride(hero.model, "run", 2, 1)
    hero:play("run")
    walk(body, vec3.x, 0.5)
    assert.near(vec3(0.5, 1, 1), hero.position, 1e-6)
    body:remove()
    assert.is_false(body.alive)
    scenario.run(0.5)
    assert.near(vec3(0.5, 1, 2), hero.position, 1e-6)
  end)

  it("refuses wrong names and values, and then changes nothing", function()
    local hero = sinew.actor("hero", { model = support.rig() })
    support.fails(function() hero:controller { raduis = 1 } end, '"radius"')
    support.fails(function() hero:controller { step = 1, slope = 45 } end, "radians")
    support.fails(function() hero:controller() end, '"hero" has no controller')
    local body = hero:controller {}
    support.fails(function() body.radius = 0 end, "radius")
    support.fails(function() body.gravity = -9.81 end, "downward")
    support.fails(function() body.grounded = true end, "can't be assigned")
    support.fails(function() body:move(vec3(0 / 0)) end, "finite")
    support.fails(function() body:jump() end, "speed")
  end)

  it("is saved and restored in mid-jump", function()
    local hero, body = walker(vec3.zero)
    body:jump(4)
    scenario.step(5)
    local saved = hero:save()
    scenario.step(20)
    local first = hero.position
    scenario.step(40)
    hero:restore(saved)
    assert.is_false(body.grounded)
    scenario.step(20)
    assert.equal(first, hero.position)
  end)

  it("stays removed after a restore", function()
    local hero, body = walker(vec3.zero)
    local saved = hero:save()
    body:remove()
    hero:restore(saved)
    assert.is_false(body.alive)
  end)

  it("reaches the nose of a long body", function()
    support.script('sinew.actor("long", { model = "level.gltf#Lift" })')
    assert(scenario.edit("fixtures/level.gltf", '"scale": [2, 1, 2]', '"scale": [0.5, 1, 3]'))
    local body = sinew.actor("long"):controller {}
    assert.near(1.5, body.radius, 1e-6)
    assert.near(3, body.height, 1e-6)
    body.radius = 0.25
    assert.near(1, body.height, 1e-6)
  end)

  it("takes an edit, survives a failed save, and goes with its line", function()
    support.script('sinew.actor("hero", { model = rig, position = vec3.y * 9 }):controller { gravity = 2, step = 1 }')
    local hero = sinew.actor("hero")
    local body = hero:controller()
    scenario.run(0.5)
    assert.is_false(scenario.edit("fixtures/script.lua", "step = 1 }", "step = 2 } oops()"))
    assert.equal(1, body.step)
    support.edit(", step = 2 } oops()", " }")
    scenario.run(0.5)
    assert.near(8, hero.position.y, 1e-9)
    assert.equal(0.3, body.step)
    support.edit(":controller { gravity = 2 }", "")
    scenario.run(0.5)
    assert.is_false(body.alive)
    assert.near(8, hero.position.y, 1e-9)
  end)
end)
