-- One character that the engines' tests drive, to see everything that passes between a script and its game.
local hero = sinew.actor("hero", { model = require("man"), root_motion = true })
local body = hero:controller {}
require("sinew.feet")(hero)
local machine = require("sinew.machine")(hero, {
  start = "move",
  states = {
    move = { play = "move", { to = "nod", on = "nod" } },
    nod = { play = "nod", loop = false, { to = "move", at_end = true } },
  },
})
hero:set("Face@Morph.smile", 0.25)
sinew.input.bind("leap", "space")

hero:on_update(function()
  if sinew.input.pressed("leap") and body.grounded then body:jump(3) end
end)
sinew.on("greet", function(greeting)
  machine:send("nod")
  print("hello from Lua")
  ---@diagnostic disable-next-line: undefined-field, undefined-global
  sinew.emit("reply", { twice = _G.double(greeting.number), list = { greeting.place } })
end)
sinew.on("look", function()
  local floor = sinew.raycast(hero.position + vec3.y * 3, -vec3.y)
  sinew.emit("seen", { grounded = body.grounded, floor = floor, lives = 2, speed = 2.0 })
end)
sinew.on("fail", function() error("the handler failed") end)
