-- A whole action character: locomotion, lock-on, a jump, a roll and a three-hit combo, against enemies that react.
-- The hero and the enemies are the same fighter. Only what drives them differs.

local input, camera = sinew.input, sinew.camera
local RUN, STRAFE, JUMP = 4, 2.4, 4.2 -- metres a second
local HEALTH, REACH, SIGHT, LOCK_RANGE = 4, 1.15, 4, 12
local ASSETS = "../../assets/"

input.bind("jump", { "space", "pad_south" })
input.bind("roll", { "shift", "pad_east" })
input.bind("attack", { "f", "pad_west" })
input.bind("lock", { "q", "pad_right_stick" })

-- Intervals say when a blow hits, when the next may start, and when nothing can hurt.
local man = sinew.model(ASSETS .. "mannequin.glb")
man:clip("slash", { events = { { 0.24, 0.4, "hit" }, { 0.45, 0.65, "chain" } } })
man:clip("backhand", { events = { { 0.22, 0.38, "hit" }, { 0.44, 0.65, "chain" } } })
man:clip("chop", { events = { { 0.34, 0.5, "hit" } } })
man:clip("roll", { events = { { 0, 0.65, "dodge" } } })

-- Each gait goes into the blend space at its own velocity.
local gaits = { by = { "x", "z" }, { { 0, 0 }, "idle" } }
for _, name in ipairs { "walk", "run", "jog_left", "jog_right", "jog_back" } do
  local velocity = man:clip(name, { footfall_event = "step" }).velocity
  gaits[#gaits + 1] = { { velocity.x, velocity.z }, name }
end
man:slot("x", { smooth = 0.06 })
man:slot("z", { smooth = 0.06 })
man:blend("move", gaits)

local sounds = {}
for _, name in ipairs { "step", "swish", "hit" } do sounds[name] = sinew.sound(ASSETS .. name .. ".wav") end

local function foe_of(actor) return actor.vars.foe and sinew.actor(actor.vars.foe) end
local function way_to(other, actor) return (other.position - actor.position):with_y(0) end
local function machine_of(actor) return actor:layer("base").machine end
local function grounded(actor) return actor:controller().grounded end

-- A blow steps in towards a foe that is near, and stops at the sword's length.
local function close_in(actor)
  local foe = foe_of(actor)
  if not foe or way_to(foe, actor):length() > 2.5 then return end
  local way = way_to(foe, actor):normalize()
  actor.playing:warp { position = foe.position - way * REACH, rotation = quat.look(way), window = { 0, 0.3 } }
end

local function blow(clip, after)
  local chain = after and { to = after, on = "attack", during = "chain", buffer = 0.5 }
  return { play = clip, enter = close_in, chain }
end

local function roll_away(actor)
  if actor.desired_velocity == vec3.zero then return end
  actor.playing:warp { rotation = quat.look(actor.desired_velocity), window = { 0, 0.1 } }
end

local function face_blow(actor)
  actor.playing:warp { rotation = quat.look(actor.vars.blow_from), window = { 0, 0.2 } }
end

local FIGHTER = {
  start = "move",
  any = { { to = "down", on = "felled" }, { to = "flinch", on = "struck", restart = true } },
  states = {
    move = {
      play = "move", fade = 0.2,
      enter = function(actor) actor:layer("sword arm"):play("guard", { fade = 0.2 }) end,
      exit = function(actor) actor:layer("sword arm"):stop(0.1) end,
      { to = "air/jump", on = "jump", buffer = 0.15, when = grounded },
      { to = "air/fall", when = function(actor) return actor:controller().vertical_speed < -2.5 end },
      { to = "roll", on = "roll", buffer = 0.2 },
      { to = "combo", on = "attack", buffer = 0.2 },
    },
    air = {
      start = "jump", loop = false,
      states = {
        jump = { play = "leap", fade = 0.1, enter = function(actor) actor:controller():jump(JUMP) end },
        fall = { play = "leap", time = 0.5, fade = 0.25 },
      },
      { to = "move", fade = 0.12, when = grounded },
    },
    roll = { play = "roll", loop = false, fade = 0.08, enter = roll_away, { to = "move", at_end = true, fade = 0.25 } },
    combo = {
      start = "slash", loop = false, fade = 0.1,
      states = { slash = blow("slash", "backhand"), backhand = blow("backhand", "chop"), chop = blow("chop") },
      { to = "roll", on = "roll", during = "chain", buffer = 0.3 },
      { to = "move", at_end = true },
    },
    flinch = { play = "flinch", loop = false, fade = 0.08, enter = face_blow, { to = "move", at_end = true } },
    down = {
      start = "fall", loop = false, fade = 0.08, enter = face_blow,
      states = {
        fall = { play = "knockdown", { to = "rise", when = function(actor) return machine_of(actor).time > 3 end } },
        rise = { play = "get_up", { to = "move", at_end = true } },
      },
      exit = function(actor) actor.vars.health = HEALTH end,
    },
  },
}

local function strike(attacker, hit)
  local victim = hit.actor
  if victim.vars.team == attacker.vars.team then return end
  victim.vars.health = math.max(victim.vars.health - (machine_of(attacker):is("chop") and 2 or 1), 0)
  victim.vars.blow_from = way_to(attacker, victim)
  machine_of(victim):send(victim.vars.health > 0 and "struck" or "felled")
  sounds.hit:play { position = hit.point }
end

local function fighter(name, team, position)
  local actor = sinew.actor(name, { model = man, position = position, root_motion = true })
  actor.vars.team, actor.vars.health = team, HEALTH
  local body = actor:controller {}
  actor:stride { acceleration = 16 }
  actor:layer("sword arm", { mask = "right_upper_arm", weight = 0.85 })
  local hurtbox, machine = actor:hurtbox {}, require("sinew.machine")(actor, FIGHTER)

  local sword = sinew.actor(name .. "'s sword", { model = ASSETS .. "sword.glb" })
  sword:attach(actor:node("grip_r"))
  sword:hitbox("blade", { node = "Sword", during = "hit" }):on_hit(function(hit) strike(actor, hit) end)
  actor:on("step", function() sounds.step:play { actor = actor, volume = 0.5 } end)
  actor:on("hit", function(event) if event.kind == "begin" then sounds.swish:play { actor = actor } end end)

  actor:on_update(function()
    local foe = foe_of(actor)
    actor.desired_facing = foe and way_to(foe, actor) or nil
    local velocity = actor.rotation:inverse() * body.velocity
    actor.slots.x, actor.slots.z = velocity.x, velocity.z
    hurtbox.enabled = not (actor:active("dodge") or machine:is("down"))
  end)
  return actor, machine
end

sinew.actor("yard", { model = ASSETS .. "yard.glb", solid = true })
local hero, controls = fighter("hero", "heroes", vec3.zero)
camera.position, camera.target, camera.follow, camera.lag = vec3(0, 2.6, 6), vec3(0, 1, 0), hero, 0.1

-- An enemy stands until the hero comes near. Then it walks up, and strikes every two seconds.
local enemies = {}
for index, position in ipairs { vec3(5, 0, -2.5), vec3(7, 0, 3) } do
  local enemy, machine = fighter("enemy " .. index, "enemies", position)
  enemy:set("Body@Material", "gold")
  enemy.vars.patience, enemies[index] = 2, enemy
  enemy:on_update(function(dt)
    local way, vars = way_to(hero, enemy), enemy.vars
    vars.foe = way:length() < SIGHT and hero.vars.health > 0 and "hero" or nil
    local is_close = way:length() < 1.6
    enemy.desired_velocity = vars.foe and not is_close and way:normalize() * 1.4 or vec3.zero
    if vars.foe and is_close and machine:is("move") then vars.patience = vars.patience - dt end
    if vars.patience < 0 then
      vars.patience = 2
      machine:send("attack")
    end
    local color = hero.vars.foe == enemy.name and "yellow" or "red"
    sinew.draw.bar(vars.health / HEALTH, { position = enemy.position + vec3(0, 2, 0), color = color })
  end)
end

local function nearest_enemy()
  local nearest, least = nil, LOCK_RANGE
  for _, enemy in ipairs(enemies) do
    local distance = way_to(enemy, hero):length()
    if distance < least and enemy.vars.health > 0 then nearest, least = enemy.name, distance end
  end
  return nearest
end

hero:on_update(function(dt)
  for _, action in ipairs { "jump", "roll", "attack" } do
    if input.pressed(action) then controls:send(action) end
  end
  if input.pressed("lock") then hero.vars.foe = not hero.vars.foe and nearest_enemy() or nil end
  local foe = foe_of(hero)
  if foe and (foe.vars.health == 0 or way_to(foe, hero):length() > LOCK_RANGE) then hero.vars.foe = nil end

  -- Locked on, W closes in and A and D circle the foe. Otherwise the keys are as the camera sees them.
  local ahead = (foe and way_to(foe, hero) or (camera.target - camera.position):with_y(0)):normalize()
  local way = ahead * input.axis("move_y") + ahead:cross(vec3.y) * input.axis("move_x")
  hero.desired_velocity = way:clamp_length(1) * (foe and STRAFE or RUN)

  if foe then -- the camera swings round to look over the hero's right shoulder
    local eye = camera.position - camera.target
    local turn = math.wrap_angle((-ahead):heading() + 0.4 - eye:heading())
    camera.position = camera.target + quat.axis_angle(vec3.y, turn * 4 * dt) * eye
  end

  sinew.draw.text("WASD run   space jump   shift roll   F attack   Q lock on", { screen = { 0.5, 0.02 } })
  sinew.draw.bar(hero.vars.health / HEALTH, { screen = { 0.5, 0.93 }, color = "green", size = { 280, 12 } })
end)
