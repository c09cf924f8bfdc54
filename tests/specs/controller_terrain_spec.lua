-- Character controllers against walls, steps, slopes and ceilings.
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
