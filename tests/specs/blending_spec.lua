local support = require("support")
local hold, turn = support.hold, support.turn
local ARM, HAND_X = "arm@Transform.rotation", "hand@Transform.translation.x"

local rig, hero, arm, hand
local function start(options)
  rig = support.rig(options)
  hero = sinew.actor("hero", { model = rig })
  arm, hand = hero:node("arm"), hero:node("hand")
  for name, x in pairs { A = 2, B = 4, C = 8 } do
    hold(rig, name, HAND_X, x)
  end
end
before_each(start)

-- The largest change of the hand's x in any of some ticks.
local function largest_move(ticks)
  local largest = 0
  for _ = 1, ticks do
    local before = hand.position.x
    scenario.step()
    largest = math.max(largest, math.abs(hand.position.x - before))
  end
  return largest
end

describe("a crossfade", function()
  it("that is interrupted keeps the blend that it had reached", function()
    local a, b = hero:play("A"), hero:play("B", { fade = 1 })
    scenario.run(0.5)
    local c = hero:play("C", { fade = 1 })
    assert.truthy(largest_move(30) < 5.01 / 60)
    for playback, weight in pairs { [a] = 0.25, [b] = 0.25, [c] = 0.5 } do
      assert.near(weight, playback.weight, 1e-9)
    end
    assert.near(5.5, hand.position.x, 1e-5)
  end)

  it("back to the first clip only lowers the second", function()
    hero:play("A")
    local b = hero:play("B", { fade = 1 })
    scenario.run(0.5)
    hero:play("A", { fade = 1 })
    for _ = 1, 60 do
      local weight = b.weight
      assert.truthy(largest_move(1) < 1.01 / 60)
      assert.truthy(b.weight < weight)
    end
  end)

  it("from nothing starts at rest", function()
    hold(rig, "turned", ARM, turn("y", 90))
    hero:play("turned", { fade = 1 })
    scenario.run(0.5)
    assert.near(turn("y", 45), arm.rotation, 1e-5)
    assert.equal(vec3(1, 1, 1), arm.scale)
  end)

  it("turns at an even pace", function()
    hold(rig, "straight", ARM, quat.identity)
    hold(rig, "turned", ARM, turn("y", 90))
    hero:play("straight")
    hero:play("turned", { fade = 1 })
    scenario.run(0.25)
    assert.near(turn("y", 22.5), arm.rotation, 1e-5)
  end)

  for ease, weight in pairs { linear = 0.25, ["in"] = 0.0625, out = 0.4375, in_out = 0.15625 } do
    it("eases " .. ease, function()
      local playback = hero:play("A", { fade = 1, ease = ease })
      scenario.run(0.25)
      assert.near(weight, playback.weight, 1e-9)
    end)
  end

  it("blends at most 8 playbacks, and folds the rest without a jump", function()
    hero:play("A")
    scenario.step()
    local expected = 2
    for tick = 1, 40 do
      local name, x = table.unpack(tick % 2 == 0 and { "B", 4 } or { "C", 8 })
      hero:play(name, { fade = 1 })
      assert.truthy(#hero:layer("base").playbacks <= 8)
      scenario.step()
      expected = expected + (x - expected) / 60
      assert.near(expected, hand.position.x, 1e-4)
    end
  end)

  for name, options in pairs { ordinary = {}, additive = { additive = true } } do
    it(("of many %s clips still lets the layer below through"):format(name), function()
      support.ramp(rig, "ramp", 1)
      hold(
        rig,
        "upper",
        name == "additive" and "head@Transform.translation" or ARM,
        name == "additive" and vec3.y or turn("y", 9),
        options
      )
      local ramp, layer = hero:play("ramp"), hero:layer("upper", {})
      for _ = 1, 30 do
        layer:play("upper", { fade = 1, restart = true })
        scenario.step()
        assert.near(ramp.phase, hero:node("head").position.x, 1e-5)
      end
    end)
  end
end)

describe("a follower", function()
  it("is posed where its leader is from its first tick, though the leader comes later", function()
    rig:clip("reach", { tracks = { [HAND_X] = { { 0, 0 }, { 1, 60 } } } })
    local leader = sinew.actor("leader", { model = rig }):play("reach")
    scenario.step(5)
    hero:play("reach", { follow = leader })
    for tick = 6, 8 do
      scenario.step()
      assert.near(tick, hand.position.x, 1e-4)
    end
  end)
end)

describe("an inertial switch", function()
  it("has all the weight at once, and carries the old pose and velocity into the new", function()
    rig:clip("moving", { tracks = { [HAND_X] = { { 0, 0 }, { 1, 3 } } } })
    hero:play("moving")
    scenario.run(0.5)
    assert.equal(1, hero:play("A", { fade = 0.5, inertial = true }).weight)
    scenario.step(1, 0.001)
    assert.near(1.503, hand.position.x, 1e-4)
    assert.truthy(largest_move(30) < 0.06)
    assert.equal(2, hand.position.x)
  end)

  it("can be interrupted by another", function()
    hero:play("A")
    scenario.step()
    for _, name in ipairs { "C", "B", "C", "A" } do
      hero:play(name, { fade = 0.5, inertial = true })
      assert.truthy(largest_move(9) < 0.35)
    end
  end)
end)

describe("a layer", function()
  before_each(function() hold(rig, "turned", ARM, turn("y", 90)) end)

  it("blends from the rest pose on every tick, not from its own result", function()
    hero:play("A")
    hero:layer("upper", { weight = 0.5 }):play("turned")
    for _, ticks in ipairs { 1, 99 } do
      scenario.step(ticks)
      assert.near(turn("y", 45), arm.rotation, 1e-5)
      assert.equal(2, hand.position.x)
    end
  end)

  it("fades its weight, or follows a slot", function()
    rig:slot("amount", { default = 0.25 })
    local layer = hero:layer("upper", { weight = "amount" })
    layer:play("turned")
    scenario.step()
    assert.near(turn("y", 22.5), arm.rotation, 1e-5)
    sinew.on_update(function() layer:fade(0.75, 1) end)
    scenario.run(0.5)
    assert.near(0.5, layer.weight, 1e-9)
  end)

  it("is masked by the nearest named ancestor", function()
    local tracks = {}
    for _, node in ipairs { "hips", "head", "arm", "hand" } do
      tracks[node .. "@Transform.translation.z"] = { { 0, 1 } }
    end
    rig:clip("forward", { tracks = tracks })
    hero:layer("upper", { mask = { chest = 1, arm = 0.25 } }):play("forward")
    scenario.step()
    for node, z in pairs { hips = 0, head = 1, arm = 0.25, hand = 0.25 } do
      assert.equal(z, hero:node(node).position.z)
    end
  end)

  it("in model space holds an aim while the hips swing", function()
    hold(rig, "swing", "hips@Transform.rotation", turn("y", 40))
    hero:play("swing")
    local layer = hero:layer("aim", { mask = "arm", space = "model" })
    layer:play("turned")
    scenario.step()
    assert.near(turn("y", 90), arm.world_rotation, 1e-5)
    layer.weight = 0.5
    scenario.step()
    assert.near(turn("y", 65), arm.world_rotation, 1e-5)
    assert.near(quat.identity, hand.rotation, 1e-5)
  end)
end)

describe("an additive clip", function()
  local R = turn("x", 90)
  local F = R * turn("y", 30)
  local layer
  before_each(function()
    rig:clip("delta", { additive = true, loop = false, tracks = { [ARM] = { { 0, R }, { 1, F } } } })
    layer = hero:layer("add", {})
    layer:play("delta")
  end)

  for name, base in pairs { ["its own start"] = R, ["another pose"] = turn("z", 90) } do
    it("multiplies on the right of " .. name, function()
      hold(rig, "base", ARM, base)
      hero:play("base")
      scenario.run(1)
      assert.near(base * R:inverse() * F, arm.rotation, 1e-5)
      layer.weight = 0
      scenario.step()
      assert.near(base, arm.rotation, 1e-6)
    end)
  end

  it("doubles no length and no scale", function()
    local keys = {
      ["hand@Transform.translation"] = { { 0, vec3.x }, { 1, vec3(1, 1, 0) } },
      ["hand@Transform.scale"] = { { 0, 2 }, { 1, 3 } },
    }
    rig:clip("grow", { additive = true, loop = false, tracks = keys })
    layer:play("grow")
    scenario.run(1)
    assert.near(vec3(1, 1, 0), hand.position, 1e-6)
    assert.near(vec3(1.5, 1.5, 1.5), hand.scale, 1e-6)
  end)

  it("can be a delta from another clip, in model space", function()
    hold(rig, "level", ARM, quat.identity)
    hold(rig, "raised", ARM, turn("z", 30), { additive = { clip = "level", space = "model" } })
    hold(rig, "swing", "hips@Transform.rotation", turn("y", 90))
    hero:play("swing")
    layer:play("raised")
    scenario.step()
    assert.near(turn("z", 30) * turn("y", 90), arm.world_rotation, 1e-5)
  end)
end)

describe("a blend space", function()
  before_each(function()
    for _, slot in ipairs { "x", "y", "z" } do
      rig:slot(slot, {})
    end
  end)

  local function at(x, y, z)
    hero.slots.x, hero.slots.y, hero.slots.z = x, y, z
    scenario.step()
    return hand.position.x
  end

  it("on a line takes its children in any order and clamps", function()
    rig:blend("line", { by = "x", { 3, "C" }, { 0, "A" }, { 1, "B" } })
    hero:play("line")
    assert.same({ 2, 3, 6, 8 }, { at(-5), at(0.5), at(2), at(9) })
  end)

  it("follows a slot that had another value only while it was started", function()
    rig:blend("line", { by = "x", { 0, "A" }, { 1, "B" } })
    at(0)
    hero.slots.x = 1
    hero:play("line")
    assert.same({ 2, 2, 4 }, { at(0), at(0, 1), at(1, 1) })
  end)

  it("follows its slot however many come before it", function()
    for number = 1, 70 do
      rig:slot("spare" .. number, {})
    end
    rig:slot("last", {})
    rig:blend("line", { by = "last", { 0, "A" }, { 1, "B" } })
    hero:play("line")
    scenario.step(2)
    hero.slots.last = 0.5
    assert.equal(3, at(0))
  end)

  it("that was given a later clip survives new options for its model", function()
    rig:blend("line", { by = "x", { 0, "A" } })
    hold(rig, "later", HAND_X, 10)
    rig:blend("line", { { 0, "A" }, { 1, "later" } })
    support.rig { rotation = "nlerp" }
    hero:play("line")
    assert.equal(6, at(0.5))
  end)

  it("on a plane is barycentric inside its hull and takes the nearest point outside", function()
    rig:blend("plane", { by = { "x", "y" }, { { 0, 0 }, "A" }, { { 1, 0 }, "B" }, { { 0, 1 }, "C" } })
    hero:play("plane")
    assert.same({ 2, 4, 6, 4, 5 }, { at(0, 0), at(0.25, 0.25), at(3, 3), at(9, -1), at(-1, 0.5) })
  end)

  it("by weights normalises them, and nests", function()
    rig:blend("line", { by = "z", { 0, "A" }, { 1, "B" } })
    rig:blend("direct", { by = "weights", { "x", "line" }, { "y", "C" } })
    hero:play("direct")
    assert.same({ 4.25, 8, 5 }, { at(3, 1, 0.5), at(0, 0.1, 0), at(0, 0, 0) })
  end)

  it("takes the weighted mean of its cycles", function()
    support.ramp(rig, "walk", 1)
    rig:clip("run", { tracks = { ["head@Transform.translation.z"] = { { 0, 0 }, { 0.8, 1 } } } })
    rig:blend("move", { by = "x", { 0, "walk" }, { 1, "run" } })
    local playback = hero:play("move")
    for tick = 1, 54 do
      at(0.5)
      assert.near(hero:node("head").position.x, hero:node("head").position.z, 1e-6)
      assert.equal(tick // 54, playback.loops)
    end
    at(0)
    assert.equal(1, playback.duration)
  end)

  it("gives q for q and -q", function()
    local q = turn("y", 100)
    hold(rig, "plus", ARM, q)
    hold(rig, "minus", ARM, quat(-q.x, -q.y, -q.z, -q.w))
    rig:blend("both", { by = "x", { 0, "plus" }, { 1, "minus" } })
    hero:play("both")
    at(0.5)
    assert.near(q, arm.rotation, 1e-5)
  end)

  it("nests 16 deep and no deeper, and never in itself", function()
    local inner = "A"
    local function wrap(depth) inner = rig:blend("depth" .. depth, { by = "x", { 0, inner } }).name end
    for depth = 1, 16 do
      wrap(depth)
    end
    support.fails(function() wrap(17) end, "16 deep")
    support.fails(function() rig:blend("depth1", { { 0, "depth2" } }) end, "itself")
  end)
end)

for _, rotation in ipairs { "slerp", "nlerp" } do
  it(rotation .. " goes the short way between keys of opposite sign", function()
    start { rotation = rotation }
    local q = turn("y", 30)
    rig:clip("keys", { tracks = { [ARM] = { { 0, turn("y", 10) }, { 1, quat(-q.x, -q.y, -q.z, -q.w) } } } })
    hero:play("keys")
    scenario.run(0.5)
    assert.near(turn("y", 20), arm.rotation, 1e-5)
  end)
end

describe("an additive clip", function()
  it("can take its reference or its keys from another, and can be reduced", function()
    local path = "head@Transform.translation.x"
    rig = support.rig()
    support.hold(rig, "centre", path, 2, { additive = true })
    support.hold(rig, "up", path, 5, { additive = { clip = "centre" }, reduce = 0.001 })
    rig:clip("down", { from = "centre", additive = { clip = "up" } })
    assert.near(3, rig:clip("up"):sample(0, "head").x, 1e-6)
    assert.near(-3, rig:clip("down"):sample(0, "head").x, 1e-6)
  end)
end)

describe("an idle in a blend space", function()
  local man

  -- The length of a cycle halfway between the idle, of 4 s, and the walk, of 1 s.
  local function cycle(blend, options)
    blend.by = "speed"
    return sinew.actor { model = man }:play(man:blend("move", blend), options).duration
  end

  before_each(function()
    man = support.mannequin()
    man:slot("speed", { default = 0.7 })
  end)

  it("doesn't slow the walk", function()
    local walker = sinew.actor("walker", { model = man, root_motion = true })
    walker:play(man:blend("move", { by = "speed", { 0, "idle" }, { 1.4, "walk" } }))
    scenario.run(2)
    assert.near(1.4, walker.position.z, 1e-4)
  end)

  it("doesn't slow a walk on the spot, or a walk in another blend space", function()
    man:clip("on the spot", { from = "walk", tracks = { ["root@Transform.translation"] = { { 0, vec3.zero } } } })
    assert.near(1, cycle { { 0, "idle" }, { 1.4, "on the spot" } })
    man:blend("idles", { by = "speed", { 0, "idle" }, { 1.4, "wave" } })
    man:blend("gaits", { by = "speed", { 0, "walk" }, { 1.4, "walk_back" } })
    assert.near(1, cycle { { 0, "idles" }, { 1.4, "gaits" } })
  end)

  it("keeps in step if asked, in a one-shot, with markers, and where nothing walks", function()
    assert.near(2.5, cycle { { 0, "idle", sync = true }, { 1.4, "walk" } })
    assert.near(2.5, cycle({ { 0, "idle" }, { 1.4, "walk" } }, { loop = false }))
    man:clip("marked", { from = "idle", markers = { left = 0 } })
    assert.near(2.5, cycle { { 0, "marked" }, { 1.4, "walk" } })
    assert.near(2.5, cycle { { 0, "idle" }, { 1.4, "nod" } })
    assert.near(2.5, cycle { sync = true, { 0, "idle" }, { 1.4, "walk" } })
  end)
end)
