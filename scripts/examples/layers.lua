-- Layers play over the base layer, on the nodes of their mask.
local man = sinew.model("../../assets/mannequin.glb")
man:clip("nodding", { from = "nod", additive = true })

local function runner(name, x)
  local actor = sinew.actor(name, { model = man, position = vec3(x, 0, 0), root_motion = { apply = false } })
  actor:play("run")
  return actor
end

-- A soft mask: the nearest named ancestor gives each node its weight.
local waving = runner("mask", -2.1):layer("wave", { mask = { chest = 0.3, clavicle_r = 1 } })
waving:play("wave")

-- In local space the aim leans and swings with the spine. In model space it holds.
runner("local", -0.7):layer("aim", { mask = "chest" }):play("aim")
runner("model", 0.7):layer("aim", { mask = "chest", space = "model" }):play("aim")

-- An additive clip adds to what is below it.
runner("additive", 2.1):layer("nod", {}):play("nodding")

sinew.on_update(function()
  waving:fade(sinew.time % 4 < 3 and 1 or 0, 0.4)
  for _, actor in ipairs(sinew.actors()) do sinew.draw.text(actor.name, actor.position + vec3(0, 2.1, 0)) end
end)
