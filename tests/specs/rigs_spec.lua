local support = require("support")

local function ramp(from, to) return { { 0, from }, { 1, to } } end
local function at(actor, node) return actor:node(node).world_position end

describe("a rig whose feet hang from its armature", function()
  local rig, hero
  before_each(function()
    rig = sinew.model("fixtures/loose.gltf")
    hero = sinew.actor("hero", { model = rig, root_motion = { node = "Pelvis" } })
  end)

  it("keeps its shape under root motion, and leaves a still control with the actor", function()
    rig:clip("lunge", {
      tracks = {
        ["hips@Transform.translation"] = ramp(vec3(0, 1, 0), vec3(0, 1, 1)),
        ["hips@Transform.rotation"] = ramp(quat.identity, support.turn("y", 60)),
        ["left_foot@Transform.translation"] = ramp(vec3(0.1, 0.1, 0), vec3(0.1, 0.1, 2)),
      },
    })
    local plain = sinew.actor("plain", { model = rig })
    hero:play("lunge")
    plain:play("lunge")
    scenario.run(0.75)
    for _, node in ipairs { "head", "left_foot", "right_foot" } do
      assert.near(at(plain, node), at(hero, node), 1e-5)
    end
    assert.near(vec3(0, 0, 0.75), hero.position, 1e-5)
    assert.near(vec3(0, 0.5, 1), hero:node("Pole").position)
  end)

  it("bends a knee and not a twist bone, and takes the foot along", function()
    hero:ik("leg", { tip = "left_foot", target = vec3(0.1, 0.4, 0) })
    scenario.step()
    assert.near(vec3(0.1, 0.4, 0), at(hero, "Foot.L"), 1e-4)
    assert.near(quat.identity, hero:node("ThighTwist.L").rotation)
    assert.near(vec2(0.4, 0.02):length(), at(hero, "Shin.L"):distance(at(hero, "Foot.L")), 1e-4)
  end)

  it("bends a twist bone when told how many joints to turn", function()
    hero:ik("leg", { tip = "left_foot", joints = 2, target = vec3(0.1, 0.4, 0) })
    scenario.step()
    assert.near(quat.identity, hero:node("Thigh.L").rotation)
    assert.near(vec3(0.1, 0.4, 0), at(hero, "Foot.L"), 1e-4)
  end)

  it("takes a foot along with a leg that a pose handler turns", function()
    hero:on_pose(function() hero:node("left_upper_leg").rotation = support.turn("x", -90) end)
    scenario.step()
    assert.near(vec3(0.1, 1, 0.9), at(hero, "Foot.L"), 1e-5)
  end)

  it("takes a foot along with a leg that a slot turns", function()
    rig:slot("kick", { default = 1, { node = "left_upper_leg", rotate = support.turn("x", -90) } })
    scenario.step()
    assert.near(vec3(0.1, 1, 0.9), at(hero, "Foot.L"), 1e-5)
  end)

  for _, space in ipairs { "local", "model" } do
    it(("keeps a foot on its leg under a masked layer in %s space"):format(space), function()
      rig:clip("rise", {
        root_motion = false,
        tracks = {
          ["hips@Transform.translation"] = { { 0, vec3(0, 2, 0) } },
          ["left_foot@Transform.translation"] = { { 0, vec3(0.1, 1.1, 0) } },
        },
      })
      rig:clip("kick", {
        tracks = {
          ["hips@Transform.translation"] = { { 0, vec3(0, 1, 0) } },
          ["left_upper_leg@Transform.rotation"] = { { 0, support.turn("x", -90) } },
          ["left_foot@Transform.translation"] = { { 0, vec3(0.1, 1, 0.9) } },
        },
      })
      hero:play("rise")
      hero:layer("leg", { mask = "left_upper_leg", space = space }):play("kick")
      scenario.step()
      assert.near(vec3(0.1, 2, 0.9), at(hero, "Foot.L"), 1e-5)
    end)
  end

  it("keeps a leg's length through a fade, a blend space and an inertial switch", function()
    for name, sign in pairs { back = 1, forth = -1 } do
      rig:clip(name, {
        tracks = {
          ["left_upper_leg@Transform.rotation"] = { { 0, support.turn("x", 60 * sign) } },
          ["left_foot@Transform.translation"] = { { 0, vec3(0.1, 0.55, -0.9 * math.sin(math.rad(60 * sign))) } },
        },
      })
    end
    rig:slot("swing", { default = 0.5 })
    local other = sinew.actor("other", { model = rig })
    other:play(rig:blend("both", { by = "swing", { 0, "back" }, { 1, "forth" } }))
    local quick = sinew.actor("quick", { model = rig })
    hero:play("back")
    quick:play("back")
    scenario.step()
    hero:play("forth", { fade = 1 })
    quick:play("forth", { fade = 1, inertial = true })
    scenario.run(0.5)
    for _, actor in ipairs { hero, other, quick } do assert.near(vec3(0.1, 0.1, 0), at(actor, "Foot.L"), 1e-4) end
  end)

  it("is not turned by the sway of its hips", function()
    local sway = { fps = 4, values = {} }
    for key, degrees in ipairs { 0, 10, 0, -10, 0 } do sway.values[key] = support.turn("y", degrees) end
    local tracks = { ["hips@Transform.translation"] = ramp(vec3(0, 1, 0), vec3(0, 1, 1)) }
    tracks["hips@Transform.rotation"] = sway
    hero:play(rig:clip("walk", { tracks = tracks }))
    scenario.run(1.25)
    assert.near(vec3.z, hero.forward)
    assert.near(support.turn("y", 10), hero:node("hips").rotation, 1e-5)
  end)
end)

describe("roles", function()
  it("name a humanoid's bones", function()
    local man = support.mannequin()
    assert.equal("hand_r", sinew.actor { model = man }:node("right_hand").name)
    assert.equal("/root/hips/spine/chest/neck", man.humanoid.neck)
    assert.truthy(man.humanoid.left_index_proximal:find("/index_1_l$"))
    assert.same({ man.humanoid.left_foot, man.humanoid.right_foot }, man.feet)
  end)

  it("are suggested for a misspelling", function()
    local hero = sinew.actor { model = support.mannequin() }
    assert.has_error(function() hero:node("rigth_hand") end, 'did you mean "right_hand"')
  end)

  it("are not there for other rigs", function()
    assert.is_nil(support.rig().humanoid)
    assert.same({}, sinew.model("fixtures/sign.gltf").feet)
  end)
end)

describe("gaits", function()
  local man
  local IN_PLACE = { ["root@Transform.translation"] = { { 0, vec3.zero } } }
  before_each(function() man = support.mannequin() end)

  it("get their travel from feet that are found, unless they have their own", function()
    local clip = man:clip("treadmill", { from = "walk", tracks = IN_PLACE, root_motion = { feet = true } })
    assert.near(vec3(0, 0, 1.4), clip.velocity, 0.03)
    assert.near(vec3(0, 0, 4), man:clip("run", { root_motion = { feet = true } }).velocity, 1e-3)
  end)

  it("fire an event for each footfall, and pass that on to a mirror image", function()
    local walk = man:clip("walk", { footfall_event = "step", events = { { 0.2, 0.3, "look", far = true } } })
    assert.near(0.1, walk.footfalls[1].time, 0.02)
    assert.equal(man.feet[2], walk.footfalls[2].foot)
    assert.same({ 0.2, 0.3, "look", far = true }, walk.events[1])
    assert.same({ "step", man.feet[1] }, { walk.events[2].name, walk.events[2].foot })
    local hero, feet = sinew.actor { model = man }, {}
    hero:on("step", function(event) feet[#feet + 1] = hero:node(event.foot).name end)
    hero:play(man:clip("other", { from = "walk", mirror = true }))
    scenario.run(2)
    assert.same({ "foot_r", "foot_l", "foot_r", "foot_l" }, feet)
    assert.same({}, man:clip("idle").footfalls)
  end)

  it("line up by their footfalls when they have no markers", function()
    man:clip("run", { footfall_event = "step" })
    man:clip("walk", { footfall_event = "step" })
    man:clip("wrong_foot", { from = "run", mirror = true })
    man:slot("speed", { default = 0.5 })
    local actors, steps = {}, {}
    for index, run in ipairs { "run", "wrong_foot" } do
      actors[index] = sinew.actor { model = man, root_motion = true }
      actors[index]:play(man:blend(run .. "_blend", { by = "speed", { 0, "walk" }, { 1, run } }))
    end
    actors[2]:on("step", function(event) steps[#steps + 1] = event.foot end)
    for tick = 1, 240 do
      for _, actor in ipairs(actors) do actor.slots.speed = tick // 13 % 2 == 0 and 0.4 or 0.6 end
      scenario.step()
      assert.near(actors[1]:node("thigh_l").rotation, actors[2]:node("thigh_l").rotation, 0.02)
    end
    assert.truthy(#steps >= 9)
    for index, foot in ipairs(steps) do assert.equal(man.feet[2 - index % 2], foot) end
  end)

  it("list their markers", function()
    assert.same({ left = 0.25 }, man:clip("walk", { markers = { left = 0.25 } }).markers)
  end)

  it("that are in place can't be placed by their speeds", function()
    man:slot("speed", {})
    assert.has_error(function() man:blend("move", { by = "speed", { 1e-9, "walk" }, { 3e-8, "run" } }) end, "in place")
  end)
end)

describe("a file that is loaded twice", function()
  it("gives a model for each set of options, and the first for none", function()
    local small = sinew.model("fixtures/loose.gltf", { scale = 0.5 })
    local big = sinew.model("fixtures/loose.gltf", { scale = 2 })
    assert.near(0.5, sinew.actor { model = small }:node("hips").rest_position.y)
    assert.near(2, sinew.actor { model = big }:node("hips").rest_position.y)
    assert.equal(small, sinew.model("fixtures/loose.gltf"))
    assert.equal(big, sinew.model("fixtures/loose.gltf", { scale = 2, skip = {} }))
  end)

  it("keeps each actor on its own model through saves", function()
    local IMP = 'sinew.model("loose.gltf", { scale = 0.25 })\n'
    support.script([[
      local model = sinew.model("loose.gltf", { scale = 2 })
      model:clip("nod", { tracks = { ["head@Transform.scale"] = { { 0, 1 }, { 9, 2 } } } })
      sinew.on_update(function()
        if sinew.tick == 1 then sinew.actor("late", { model = model }):play("nod") end
      end)]])
    scenario.run(1)
    local late = sinew.actor("late")
    local time = late.playing.time
    support.edit("scale = 2", "scale = 3")
    assert.near(3, late:node("hips").rest_position.y)
    support.edit("local model =", IMP .. "local model =")
    assert.near(3, late:node("hips").rest_position.y)
    assert.near(time, late.playing.time)
  end)
end)
