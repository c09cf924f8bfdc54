local support = require("support")
local turn = support.turn

local rig, hero, arm
before_each(function()
  rig = support.rig()
  local still, spin = {}, {}
  for key = 0, 4 do
    still[key + 1], spin[key + 1] = { key / 4, vec3.x }, { key / 4, turn("y", key * 20) }
  end
  rig:clip("A", { tracks = { ["arm@Transform.translation"] = still, ["arm@Transform.rotation"] = spin } })
  rig:clip("B", { from = "A" })
  hero = sinew.actor("hero", { model = rig })
  arm = hero:node("arm")
end)

local function show(time)
  hero:play("A", { speed = 0 }).time = time
  scenario.step()
  return arm.position.y
end

describe("a binding", function()
  it("to the base pose gives T + v·translate and R · rotate^v under any clip", function()
    rig:slot("s", { { node = "arm", translate = vec3.y, rotate = turn("x", 40) } })
    for _, value in ipairs { 0.5, -2, 7 } do
      hero.slots.s = value
      assert.equal(value, show(0.5))
      assert.near(turn("y", 40) * turn("x", 40 * value), arm.rotation, 1e-5)
    end
  end)

  it("to a clip counts by that clip's weight", function()
    rig:slot("s", { default = 1, { node = "arm", translate = vec3.y, clip = "A" } })
    hero:play("B")
    hero:play("A", { fade = 1 })
    scenario.run(0.25)
    assert.near(0.25, arm.position.y, 1e-6)
  end)

  it("to a keyframe moves the nearest one and interpolates to its neighbours", function()
    rig:slot(
      "s",
      { default = 2, { node = "arm", translate = vec3.y, rotate = turn("x", 30), clip = "A", time = 0.55 } }
    )
    assert.same({ 0, 1, 2, 0.5, 0 }, { show(0.25), show(0.375), show(0.5), show(0.6875), show(0.75) })
    show(0.375)
    assert.near(turn("y", 20):slerp(turn("y", 40) * turn("x", 60), 0.5), arm.rotation, 1e-5)
  end)

  it("to a window is full inside it and ramps outside", function()
    rig:slot("s", { default = 1, { node = "arm", translate = vec3.y, clip = "A", time = { 0.375, 0.5 }, ramp = 0.25 } })
    assert.same(
      { 0, 0.5, 1, 1, 0.25, 0 },
      { show(0.125), show(0.25), show(0.375), show(0.5), show(0.6875), show(0.875) }
    )
  end)

  it("in model space is in metres along the model's axes", function()
    local model = sinew.model("fixtures/centimetres.gltf")
    model:slot(
      "s",
      { default = 1, { node = "hips", translate = vec3(0, 0.5, 0), rotate = turn("y", 30), space = "model" } }
    )
    local hips = sinew.actor("small", { model = model }):node("hips")
    scenario.step()
    assert.near(vec3(0, 1.5, 0), hips.world_position, 1e-5)
    assert.near(turn("y", 30) * turn("x", 90), hips.world_rotation, 1e-5)
  end)

  it("can come from the file, and be updated by a script", function()
    local actor = sinew.actor("lifted", { model = "fixtures/extras.gltf" })
    scenario.step()
    assert.equal(1, actor:node("root").position.y)
    actor.model:slot("lift", { default = 9 })
    scenario.step()
    assert.equal(4, actor:node("root").position.y)
  end)

  it("shows in explain, with the line that declared it", function()
    rig:slot("s", { default = 0.5, { node = "arm", translate = vec3.y } })
    show(0)
    local parts = hero:explain("arm")
    assert.same({ "sample", "A", "base", 1 }, { parts[1].op, parts[1].name, parts[1].layer, parts[1].weight })
    assert.same({ "offset", "s", 0.5 }, { parts[2].op, parts[2].name, parts[2].weight })
    assert.truthy(parts[2].source:match("slots_spec%.lua:%d+$"))
  end)
end)

describe("a value", function()
  it("snaps before the first tick, and then halves its gap each half-life", function()
    rig:slot("s", { min = -1, max = 4, smooth = 0.5 })
    hero.slots.s = 9
    scenario.step()
    assert.equal(4, hero.slots.s)
    hero.slots.s = 0
    scenario.run(1)
    assert.near(1, hero.slots.s, 1e-9)
    assert.equal(0, hero.slot_targets.s)
  end)

  it("belongs to one actor", function()
    rig:slot("s", { default = 1 })
    hero.slots.s = 2
    assert.equal(1, sinew.actor("other", { model = rig }).slots.s)
  end)
end)

describe("a slots file", function()
  local function save(old, new) return scenario.edit("fixtures/slots.toml", old, new) end

  before_each(function()
    support.script [[rig:slot("a", { default = 1, max = 10 }) rig:slot("b", {}) sinew.slots_file("slots.toml")]]
    assert(save("# SLOTS", "\u{feff}a = 2 # everyone\r\nb = 3.5\r\n\r\n[late]\r\na = 99\r\n"))
  end)

  it("beats the default and loses to a script, until that writes nil", function()
    assert.same({ 2, 3.5 }, { hero.slots.a, hero.slots.b })
    hero.slots.a = 5
    assert(save("a = 2", "a = 3"))
    assert.equal(5, hero.slots.a)
    hero.slots.a = nil
    assert.equal(3, hero.slots.a)
  end)

  it(
    "reaches an actor made later, and clamps",
    function() assert.equal(10, sinew.actor("late", { model = rig }).slots.a) end
  )

  it("keeps its last good values when it is wrong", function()
    save("b = 3.5", 'b = "high"')
    assert.same({ 2, 3.5 }, { hero.slots.a, hero.slots.b })
  end)
end)
