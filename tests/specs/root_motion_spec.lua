local support = require("support")
local stride = support.stride

local rig, hero
before_each(function()
  rig = support.rig()
  stride(rig, "go", 1, 1)
  hero = sinew.actor("hero", { model = rig, root_motion = true })
end)

for _, speed in ipairs { 1, -1 } do
  it(("moves evenly through seams at speed %d, and leaves no travel in the pose"):format(speed), function()
    hero:play("go", { speed = speed })
    for _ = 1, 210 do
      scenario.step()
      assert.near(vec3(0, 0, speed / 60), hero.root_delta.position, 1e-6)
      assert.near(vec3.zero, hero:node("root").position, 1e-6)
    end
    assert.near(vec3(0, 0, 3.5 * speed), hero.position, 1e-6)
  end)
end

it("takes a stepped root's travel at the step, and leaves none in the pose", function()
  local keys = { { 0, vec3.zero }, { 0.3, vec3.z }, { 0.7, vec3.z }, interpolation = "step" }
  rig:clip("hop", { tracks = { ["root@Transform.translation"] = keys } })
  hero:play("hop", { loop = false })
  for tick = 1, 42 do
    scenario.step()
    assert.near(vec3.zero, hero:node("root").position, 1e-6)
    assert.near(tick < 18 and 0 or 1, hero.position.z, 1e-6)
  end
end)

it("ends with a one-shot that ends inside a tick", function()
  stride(rig, "dash", 1.2, 0.51)
  hero:play("dash", { loop = false })
  scenario.step(32)
  assert.near(1.2, hero.position.z, 1e-6)
  assert.equal(vec3.zero, hero.root_delta.position)
end)

it("loses nothing at a hand-over", function()
  stride(rig, "dash", 1.2, 0.51)
  hero:play("dash", { next = "go" })
  scenario.run(1)
  assert.near(1.69, hero.position.z, 1e-6)
end)

for _, ticks in ipairs { 120, 960, 1 } do
  it(("walks a whole circle in %d steps"):format(ticks), function()
    support.arc(rig, "arc", 90, 1)
    hero:play("arc")
    scenario.step(ticks, 2 / ticks)
    assert.near(vec3(2, 0, 0), hero.position, 1e-5)
    scenario.step(ticks, 2 / ticks)
    assert.near(vec3.zero, hero.position, 1e-5)
    assert.near(quat.identity, hero.rotation, 1e-5)
  end)
end

it("leaves the world pose as the clip has it", function()
  support.arc(rig, "arc", 90, 1)
  local still = sinew.actor("still", { model = rig })
  hero:play("arc")
  still:play("arc")
  scenario.run(0.77)
  assert.near(still:node("hand").world_position, hero:node("hand").world_position, 1e-5)
end)

it("doesn't jump at a start or a seek in the middle", function()
  local playback = hero:play("go", { time = 0.5 })
  scenario.step()
  playback.time = 0.1
  scenario.step()
  assert.near(2 / 60, hero.position.z, 1e-6)
end)

for scale, metres in pairs { [1] = 1, [2] = 2 } do
  it("is in model space under a scaled and turned parent, at scale " .. scale, function()
    local model = sinew.model("fixtures/centimetres.gltf")
    model:clip("go", { tracks = { ["root@Transform.translation"] = { { 0, vec3.zero }, { 1, vec3(0, 100, 0) } } } })
    local actor = sinew.actor("small", { model = model, scale = scale, root_motion = { node = "root" } })
    actor:play("go")
    scenario.run(1)
    assert.near(vec3(0, 0, metres), actor.position, 1e-5)
    scenario.run(0.5)
    assert.near(actor.position + vec3(0, scale, 0), actor:node("hips").world_position, 1e-5)
  end)
end

it("is weighted through a fade, the outgoing clip included", function()
  stride(rig, "fast", 3, 1)
  hero:play("go")
  hero:play("fast", { fade = 1 })
  scenario.run(0.25)
  assert.near(1.5 / 60, hero.root_delta.position.z, 1e-6)
end)

it("follows the actor's heading, or is only reported", function()
  hero.rotation = support.turn("y", 90)
  hero:play("go")
  scenario.run(1)
  assert.near(vec3.x, hero.position, 1e-6)
  sinew.actor("hero", { root_motion = { apply = false } })
  scenario.step()
  assert.near(vec3.x, hero.position, 1e-6)
  assert.near(vec3(0, 0, 1 / 60), hero.root_delta.position, 1e-6)
end)

it("takes the axes and the scale that a clip asks for", function()
  local keys = { ["root@Transform.translation"] = { { 0, vec3.zero }, { 1, vec3(1, 1, 1) } } }
  rig:clip("climb", { tracks = keys, root_motion = { axes = "yz", scale = 2 } })
  hero:play("climb")
  scenario.run(0.5)
  assert.near(vec3(0, 1, 1), hero.position, 1e-6)
  assert.near(vec3(0.5, 0, 0), hero:node("root").position, 1e-6)
  rig:clip("climb", { root_motion = false })
  scenario.run(0.25)
  assert.near(vec3(0, 1, 1), hero.position, 1e-6)
  assert.near(vec3(0.75, 0.75, 0.75), hero:node("root").position, 1e-6)
end)

it("is given to a clip that is in place", function()
  local clip = support.ramp(rig, "treadmill", 0.5, { root_motion = { velocity = vec3(0, 0, 2) } })
  hero:play("treadmill")
  scenario.run(1.25)
  assert.near(2.5, hero.position.z, 1e-6)
  assert.near(vec3(0, 0, 1), clip:travel().position, 1e-6)
end)

it("is worked out from the feet", function()
  local man = support.mannequin()
  local still = { ["root@Transform.translation"] = { { 0, vec3.zero } } }
  local clip = man:clip("treadmill", { from = "walk", tracks = still, root_motion = { feet = { "foot_l", "foot_r" } } })
  local walker = sinew.actor("walker", { model = man, root_motion = true })
  walker:play("treadmill")
  local feet = scenario.measure(walker, { feet = { "foot_l", "foot_r" }, contact = 0.005 })
  scenario.run(3)
  assert.truthy(feet.slide < 0.01 and feet.planted > 0.25)
  -- The true stride is 1.4 m. Holding the ankles still while the heels roll costs a little of it.
  assert.near(vec3(0, 0, 1.4), clip:travel().position, 0.14)
end)
