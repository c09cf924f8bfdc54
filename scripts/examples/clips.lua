-- Clips from other files and from other clips, and asking a clip where it goes.
local man = sinew.model("../../assets/mannequin.glb")

-- Any glTF, FBX or BVH file serves. Its nodes are matched by path, then by name.
man:clip("bow", { from = "bow.bvh" })
man:clip("left wave", { from = "wave", mirror = true })
local vault = man:clip("vault")

sinew.actor("bowing", { model = man, position = vec3(-1.5, 0, 0) }):play("bow")
sinew.actor("waving", { model = man, position = vec3(0, 0, 0) }):play("left wave")
local START = vec3(1.5, 0, -1)
sinew.actor("vaulting", { model = man, position = START }):play(vault)
sinew.camera.position, sinew.camera.target = vec3(4, 2, 4), vec3(0.3, 1, 0)

-- `sample` and `travel` need no actor: this is the path of the head, and the spot where the vault will end.
local path = {}
for step = 0, 30 do path[#path + 1] = START + vault:sample(vault.duration * step / 30, "head") end
local landing = START + vault:travel().position

sinew.on_update(function()
  for index = 2, #path do sinew.draw.line(path[index - 1], path[index]) end
  sinew.draw.sphere(landing, 0.1, "green")
end)
