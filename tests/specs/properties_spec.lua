local support = require("support")
local hold, turn = support.hold, support.turn

local man, hero
before_each(function()
  man = support.mannequin()
  man:component("Fx", {
    amount = 1,
    size = vec2(1, 1),
    tint = vec3(1, 1, 1),
    rgba = vec4(0, 0, 0, 0),
    spin = quat.identity,
    on = false,
    label = "none",
    inner = { depth = 2 },
  })
  hero = sinew.actor("hero", { model = man })
end)

describe("a quarter of the way through a fade", function()
  for path, case in pairs {
    ["@Fx.amount"] = { 5, 2 },
    ["@Fx.inner.depth"] = { 6, 3 },
    ["@Fx.size"] = { vec2(5, 9), vec2(2, 3) },
    ["@Fx.tint"] = { vec3(0, 1, 5), vec3(0.75, 1, 2) },
    ["@Fx.tint.y"] = { 0, 0.75 },
    ["@Fx.rgba"] = { vec4(4, 8, 0, 1), vec4(1, 2, 0, 0.25) },
    ["@Fx.spin"] = { turn("y", 120), turn("y", 30) },
    ["Face@Morph.smile"] = { 1, 0.25 },
    ["/root/hips/spine@Transform.scale.z"] = { 5, 2 },
  } do
    it(path .. " has gone a quarter of the way", function()
      hold(man, "A", path, case[1])
      hero:play("A", { fade = 1 })
      scenario.run(0.25)
      assert.near(case[2], hero:get(path), 1e-6)
    end)
  end
end)

describe("the heaviest wins", function()
  for path, value in pairs {
    ["@Fx.on"] = true,
    ["@Fx.label"] = "hot",
    ["Body@Material"] = "gold",
    ["Torch@Visible"] = true,
  } do
    it("for " .. path, function()
      local before = hero:get(path)
      hold(man, "A", path, value)
      hero:play("A", { fade = 1 })
      scenario.run(0.45)
      assert.equal(before, hero:get(path))
      scenario.run(0.1)
      assert.equal(value, hero:get(path))
      assert.are_not.equal(before, value)
    end)
  end

  it("among three, by their whole weights", function()
    for _, name in ipairs { "A", "B", "C" } do
      hold(man, name, "@Fx.label", name)
    end
    hero:play("A")
    hero:play("B", { fade = 1 })
    scenario.run(0.5)
    hero:play("C", { fade = 1 })
    scenario.run(0.4)
    assert.equal("C", hero:get("@Fx.label"))
  end)

  it("for a value that is absent", function()
    man:clip("A", { tracks = { ["@Fx.amount"] = { { 0, nil } } } })
    hero:play("A", { fade = 1 })
    scenario.run(0.4)
    assert.equal(1, hero:get("@Fx.amount"))
    scenario.run(0.2)
    assert.is_nil(hero:get("@Fx.amount"))
  end)
end)

describe("a track", function()
  for interpolation, value in pairs { linear = 2.5, step = 1, catmull_rom = 2.25 } do
    it("is " .. interpolation, function()
      man:clip(
        "A",
        { tracks = { ["@Fx.amount"] = { fps = 2, values = { 0, 1, 4, 9 }, interpolation = interpolation } } }
      )
      hero:play("A")
      scenario.run(0.75)
      assert.near(value, hero:get("@Fx.amount"), 1e-6)
    end)
  end

  it("of one component leaves the others to what is below", function()
    hold(man, "A", "@Fx.tint", vec3(2, 3, 4))
    hold(man, "B", "@Fx.tint.g", 9)
    hero:play("A")
    hero:layer("upper", { weight = 0.5 }):play("B")
    scenario.step()
    assert.equal(vec3(2, 6, 4), hero:get("@Fx.tint"))
  end)

  it("adds, and obeys a mask", function()
    man:clip("A", { additive = true, tracks = { ["Face@Morph.smile"] = { { 0, 0.5 }, { 1, 1.5 } } } })
    hero:set("Face@Morph.smile", 0.25)
    hero:layer("face", { mask = { Face = 0.5 } }):play("A")
    scenario.run(0.5)
    assert.near(0.5, hero:get("Face@Morph.smile"), 1e-6)
  end)

  it("decays after an inertial switch", function()
    hold(man, "A", "@Fx.amount", 5)
    hero:play("A", { fade = 1, inertial = true })
    scenario.run(0.5)
    assert.near(3, hero:get("@Fx.amount"), 1e-6)
  end)
end)

describe("a base value", function()
  it("is read back at once, and belongs to one actor", function()
    local other = sinew.actor("other", { model = man })
    local color = other:get("Body@Material.base_color")
    hero:set("Body@Material.base_color", { 1, 0, 0 })
    hero:set("Body@Material.base_color.a", 0.5)
    assert.equal(vec4(1, 0, 0, 0.5), hero:get("Body@Material.base_color"))
    scenario.step()
    assert.equal(color, other:get("Body@Material.base_color"))
  end)

  it("is what clips blend over, for a node too", function()
    hero:set("head@Transform.translation.y", 1)
    hold(man, "A", "head@Transform.translation.y", 3)
    hero:play("A", { fade = 1 })
    scenario.run(0.5)
    assert.near(2, hero:node("head").position.y, 1e-6)
  end)

  it("falls back on the material that is swapped in", function()
    local plain = hero:get("Body@Material.metallic")
    hero:set("Body@Material", "gold")
    assert.truthy(hero:get("Body@Material.metallic") > plain)
    hero:set("Body@Material", nil)
    assert.equal(plain, hero:get("Body@Material.metallic"))
  end)

  it("is tweened, also when that is asked for on every tick", function()
    sinew.on_update(function() hero:tween("@Fx.amount", 5, 1, "in") end)
    scenario.run(0.5)
    assert.near(2, hero:get("@Fx.amount"), 1e-9)
    scenario.run(0.6)
    assert.equal(5, hero:get("@Fx.amount"))
  end)
end)

it("a wrong path or value says which", function()
  for path, hint in pairs {
    ["Fase@Morph.smile"] = '"Face"',
    ["Face@Morph.smlie"] = '"smile"',
    ["Body@Materiel"] = '"Material"',
    ["@Fx.amout"] = '"amount"',
    ["@Fx.size.z"] = "x, y",
    ["head@Transform.rotation.x"] = "whole",
    smile = "@",
  } do
    support.fails(function() hero:get(path) end, path, hint)
  end
  support.fails(function() hero:set("@Fx.on", 1) end, "@Fx.on", "a boolean")
  support.fails(function() hero:set("Body@Material", "glod") end, '"gold"')
  support.fails(function() hold(man, "A", "@Fx.tint", 1) end, "@Fx.tint", "key 1", "a vec3")
end)

describe("from a glTF file", function()
  local sign
  before_each(function() sign = sinew.actor("sign", { model = "fixtures/sign.gltf" }) end)

  it("pointer channels animate a material and visibility", function()
    sign:play("red_to_blue_then_gone", { loop = false })
    scenario.run(0.25)
    assert.same({ vec4(0.75, 0, 0.25, 1), true }, { sign:get("Sign@Material.base_color"), sign:get("Sign@Visible") })
    scenario.run(0.75)
    assert.is_false(sign:get("Sign@Visible"))
  end)

  it("textures are swapped by name, and taken away by nil", function()
    local path, seen = "Sign@Material.base_color_texture", {}
    sign.model:clip("dusk", { loop = false, tracks = { [path] = { { 0.25, "night" }, { 0.75, nil } } } })
    seen[1] = sign:get(path)
    sign:play("dusk")
    for step = 2, 3 do
      scenario.run(0.5)
      seen[step] = sign:get(path) or "none"
    end
    assert.same({ "day", "night", "none" }, seen)
    support.fails(function() sign:set(path, "nihgt") end, '"night"')
  end)
end)

describe("a path", function()
  it("that says position is pointed to translation", function()
    local actor = sinew.actor { model = support.rig() }
    support.fails(function() actor:get("head@Transform.position.x") end, 'did you mean "translation"')
  end)
end)
