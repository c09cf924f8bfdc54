-- Points everything that a carried task holds at its counterpart in the new load, and copies run-time values there.

---@type table<string, function>, table<string, any>
local exports, shared = ...
local debug, unordered_next = shared.debug, shared.unordered_next
local file_of, strings_in, is_reference = shared.file_of, shared.strings_in, shared.is_reference
local upvalues, members, state_fields = shared.upvalues, shared.members, shared.state_fields
local METATABLE, weak_keys = shared.METATABLE, shared.weak_keys
local variables, counterparts, lost, visited = shared.variables, shared.counterparts, shared.lost, shared.visited
local getupvalue, upvalueid = debug.getupvalue, debug.upvalueid

local MAX_FRAMES = 200 -- Lua takes longer to find each frame than the one before it.

local latest = weak_keys() ---@type table<function, function> The newest version of each old function in use.
local rebound = weak_keys() ---@type table<function, true> The functions that use a later load's variables.

---@param a any
---@param b any
---@return boolean
local function same(a, b)
  if type(a) ~= type(b) or is_reference(a) then return rawequal(a, b) end
  return a == b or (a ~= a and b ~= b)
end

---The latest load's version of a function that an earlier set-up made, or nil if there is none.
---@param old function
---@return function?
function exports.newest_version(old)
  latest[old] = counterparts[latest[old] or old] or latest[old]
  return latest[old]
end

---Whether two functions use the same variables, by name.
---@param a function
---@param b function
---@return boolean
function exports.same_upvalues(a, b)
  for index = 1, math.huge do
    local name = getupvalue(a, index)
    if name ~= getupvalue(b, index) then return false end
    if not name then break end
  end
  return true
end

---The script's functions that a suspended coroutine is inside, outermost first.
---@param thread thread
---@return function[]
function exports.running_functions(thread)
  local functions = {}
  for level = 0, MAX_FRAMES do
    local frame = debug.getinfo(thread, level, "f")
    if not frame then break end
    if file_of(frame.func) then table.insert(functions, 1, frame.func) end
  end
  return functions
end

---Calls `on_function` for each function on a coroutine's stack, and `on_local` for each local. If `on_local` returns a
---value, the local is set to that value.
---@param thread thread
---@param on_function fun(running: function)
---@param on_local fun(value: any): any
local function each_in_frames(thread, on_function, on_local)
  for level = 0, MAX_FRAMES do
    local frame = debug.getinfo(thread, level, "fS")
    if not frame then break end
    on_function(frame.func)
    -- Negative indices are those of `...`.
    for step = -1, 1, 2 do
      for index = step, step * math.huge, step do
        local name, value = debug.getlocal(thread, level, index)
        if not name then break end
        local new = on_local(value)
        if new and frame.what ~= "C" then debug.setlocal(thread, level, index, new) end
      end
    end
  end
end

---Whether a suspended coroutine holds a table of the old set-up whose counterpart can't be found.
---@param thread thread
---@return boolean
function exports.holds_lost_table(thread)
  if unordered_next(lost) == nil then return false end
  local queue, seen = { thread }, { [thread] = true } ---@type any[], table<any, true>
  local function enter(value)
    if not seen[value] then seen[value], queue[#queue + 1] = true, value end
  end
  local function hold(value)
    if is_reference(value) and not counterparts[value] and not state_fields[value] then enter(value) end
  end
  for _, value in ipairs(queue) do
    if type(value) == "thread" then
      each_in_frames(value, enter, hold)
    elseif type(value) == "table" then
      if lost[value] then return true end
      for key, item in unordered_next, value do
        hold(key)
        hold(item)
      end
    else
      for index = 1, debug.getinfo(value, "u").nups do
        local variable, name, live = variables[upvalueid(value, index)], getupvalue(value, index)
        if name ~= "_ENV" and not (variable and same(live, variable.was)) then hold(live) end
      end
    end
  end
  return false
end

---Whether `b` has the same numbered entries as `a`, once those of `a` are translated through `map`.
---@param a table
---@param b table
---@param map table
---@return boolean
local function same_list(a, b, map)
  for key, item in unordered_next, a do
    if type(key) == "number" and not same(map[item] or item, rawget(b, key)) then return false end
  end
  for key in unordered_next, b do
    if type(key) == "number" and rawget(a, key) == nil then return false end
  end
  return true
end

---Makes one of a function's upvalues the new load's variable. Returns the value that set-up left there.
---@param closure function
---@param index integer
---@param variable Variable
---@return any
local function join(closure, index, variable)
  debug.upvaluejoin(closure, index, variable.owner, variable.index)
  local now = upvalues[variable.owner].values[variable.index]
  -- The snapshot moves on too. An old function in it would keep its counterpart alive, and so every later load.
  if upvalues[closure] then upvalues[closure].values[index] = now end
  rebound[closure] = true
  return now
end

---Makes a function, or all that a suspended coroutine holds, use the new load's variables, tables and functions.
---@param root function|thread
function exports.rebind(root)
  local queue = {}
  ---Returns the value's counterpart, if it has one.
  local function visit(value)
    if not is_reference(value) then return nil end
    if not visited[value] then visited[value], queue[#queue + 1] = true, value end
    return counterparts[value]
  end

  -- A value that was assigned at run time is kept, unless its starting value was edited.
  local function keep_progress(was, live, now, set, target, key)
    if not same(live, was) and (same(was, now) or is_reference(was) and type(was) == type(now)) then
      set(target, key, visit(live) or live)
    elseif members[was] or upvalues[was] then
      visit(was)
    end
  end

  local function rebind_function(closure)
    exports.newest_version(closure)
    for index = 1, debug.getinfo(closure, "u").nups do
      local variable, name, value = variables[upvalueid(closure, index)], getupvalue(closure, index)
      if variable then
        local owner, was, now = variable.owner, variable.was, join(closure, index, variable)
        if name ~= "_ENV" then
          keep_progress(was, variable.live, now, debug.setupvalue, owner, variable.index)
        elseif members[was] and members[now] then
          -- Of the globals, only those that the function names.
          for _, key in ipairs(strings_in(closure)) do
            keep_progress(members[was][key], rawget(was, key), members[now][key], rawset, now, key)
          end
        end
      elseif name ~= "_ENV" then
        local new = visit(value)
        if new and name ~= "" then
          debug.setupvalue(closure, index, new)
          if upvalues[closure] then upvalues[closure].values[index] = new end
        end
      end
    end
  end

  -- Items move about in a list, so a list is kept or replaced as a whole.
  local function keep_list(old, new)
    local was = members[old]
    if same_list(was, old, {}) or not same_list(was, members[new], counterparts) then return end
    for key in unordered_next, was do
      if type(key) == "number" then rawset(new, key, nil) end
    end
    for key, item in next, old do
      if type(key) == "number" then rawset(new, key, visit(item) or item) end
    end
  end

  local function keep_content(old, new)
    local was, now = members[old], members[new]
    local function keep(key)
      local new_key = visit(key) or key
      keep_progress(was[key], rawget(old, key), now[new_key], rawset, new, new_key)
    end
    for key, item in next, was do
      if type(key) == "number" or key == METATABLE then visit(item) else keep(key) end
    end
    for key in next, old do
      if type(key) ~= "number" and was[key] == nil then keep(key) end
    end
    keep_list(old, new)
  end

  local function rebind_table(source)
    if counterparts[source] then return keep_content(source, counterparts[source]) end
    -- An instance gets the methods of its class as they are now written.
    local metatable, moved = visit(debug.getmetatable(source)), {}
    if metatable then pcall(setmetatable, source, metatable) end
    for key, item in unordered_next, source do
      local new = visit(item)
      if new then rawset(source, key, new) end
      if visit(key) then moved[#moved + 1] = key end
    end
    for _, key in ipairs(moved) do
      rawset(source, counterparts[key], rawget(source, key))
      rawset(source, key, nil)
    end
  end

  local function rebind_thread(thread) each_in_frames(thread, visit, visit) end

  local by_type = { ["function"] = rebind_function, thread = rebind_thread, table = rebind_table }
  visit(root)
  for _, value in ipairs(queue) do by_type[type(value)](value) end
end

---Moves on the old functions that no task holds any more, but that other code may, such as a handler made at run time.
---Each would otherwise keep the next load alive, and that one the next. Some are garbage, so this changes no value.
function exports.release_earlier_loads()
  for old in unordered_next, latest do exports.newest_version(old) end
  for closure in unordered_next, rebound do
    for index = 1, debug.getinfo(closure, "u").nups do
      local variable = variables[upvalueid(closure, index)]
      if variable then join(closure, index, variable) end
    end
  end
end
