-- Walks from one random place to the next. The actor's `state` option goes over these defaults.

---@param actor sinew.Actor
return function(actor)
  local state = actor:state { pace = 1.4, goal = vec3(0, 0, 0), rest = math.random() }
  actor:play("move")

  actor:on_update(function(dt)
    local way = state.goal - actor.position
    if way:length() < 1 then
      state.goal, state.rest = vec3(math.random(-4, 4), 0, math.random(-3, 3)), 2 * math.random()
    end
    state.rest = state.rest - dt
    actor.slots.speed = state.rest > 0 and 0 or state.pace
    if state.rest <= 0 then actor.rotation = actor.rotation:rotate_towards(quat.look(way), 5 * dt) end
    sinew.draw.sphere(state.goal, 0.08)
  end)
end
