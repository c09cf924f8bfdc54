-- Gives the tasks that carry on across a reload the variables of the new load.
--
-- When a set-up ends, `remember` notes what its tasks can reach. On the next reload, `pair` walks those notes of the old
-- and the new load side by side, to find each function's, table's and variable's counterpart. `rejoin` then points the
-- upvalues of every closure that a task holds at the new variables. Scripts can't reach `debug` or `unordered_next`.

---@type table<string, function>, table<string, function>, function, (fun(f: function): string?), fun(f: function): string[]
local exports, debug, unordered_next, file_of, strings_in = ...

local getupvalue, upvalueid = debug.getupvalue, debug.upvalueid

local MAX_FRAMES = 200 -- Lua takes longer to find each frame than the one before it.
local METATABLE = {} -- The key of a table's metatable among its members.

local function weak_keys() return setmetatable({}, { __mode = "k" }) end

---@alias Upvalues { file: string, names: string[], values: any[] }
local upvalues = weak_keys() ---@type table<function, Upvalues> As each function's set-up left them.
local members = weak_keys() ---@type table<table, table> Each table's named fields, tables and functions, at that time.
local latest = weak_keys() ---@type table<function, function> The newest version of each old function in use.

-- These last for one reload.
---@alias Variable { owner: function, index: integer, was: any, live: any }
local variables = {} ---@type table<lightuserdata, Variable> For each old upvalue, the new function that has its counterpart.
local counterparts = {} ---@type table<table|function, table|function>
local visited = {} ---@type table<any, true>

---@param value any
---@return boolean
local function is_reference(value)
  local kind = type(value)
  return kind == "table" or kind == "function" or kind == "thread"
end

---Notes the functions and tables that `task` can reach, as they are now. Returns the objects among its own upvalues.
---@param task function
---@return userdata[]
function exports.remember_task(task)
  local queue, objects = { task }, {}
  for _, value in ipairs(queue) do
    if type(value) == "table" and not members[value] then
      local own = { [METATABLE] = debug.getmetatable(value) }
      members[value], queue[#queue + 1] = own, own[METATABLE]
      for key, item in unordered_next, value do
        if is_reference(item) then queue[#queue + 1] = item end
        if is_reference(item) or type(key) == "string" then own[key] = item end
      end
    elseif type(value) == "function" and not upvalues[value] and file_of(value) then
      local own = { file = file_of(value), names = {}, values = {} }
      upvalues[value] = own
      for index = 1, debug.getinfo(value, "u").nups do
        own.names[index], own.values[index] = getupvalue(value, index)
        if is_reference(own.values[index]) then queue[#queue + 1] = own.values[index] end
      end
    end
  end
  for _, value in next, upvalues[task] and upvalues[task].values or {} do
    if type(value) == "userdata" then objects[#objects + 1] = value end
  end
  return objects
end

---Finds the counterparts of all that the old tasks' functions could reach: by upvalue name, and by key.
---@param olds function[]
---@param news function[] in the same order
function exports.pair_tasks(olds, news)
  local function add(old, new)
    if is_reference(old) and type(old) == type(new) and not rawequal(old, new) then
      olds[#olds + 1], news[#news + 1] = old, new
    end
  end
  local function pair_upvalues(old, new)
    local was, now, indices = upvalues[old], upvalues[new], {}
    for index, name in ipairs(now.names) do indices[name] = index end
    for index, name in ipairs(was.names) do
      local id, new_index = upvalueid(old, index), indices[name]
      if new_index and not variables[id] then
        local _, live = getupvalue(old, index)
        variables[id] = { owner = new, index = new_index, was = was.values[index], live = live }
        add(was.values[index], now.values[new_index])
      end
    end
  end
  for at, old in ipairs(olds) do
    local new = not counterparts[old] and news[at]
    if members[old] and members[new] then
      counterparts[old] = new
      for key, item in next, members[old] do add(item, members[new][key]) end
    elseif upvalues[old] and upvalues[new] and upvalues[old].file == upvalues[new].file then
      counterparts[old] = new
      pair_upvalues(old, new)
    end
  end
end

---The newest version of a function that a set-up made, if it has one.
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

---@param a any
---@param b any
---@return boolean
local function same(a, b)
  if type(a) ~= type(b) or is_reference(a) then return rawequal(a, b) end
  return a == b or (a ~= a and b ~= b)
end

---Makes a function, or all that a suspended coroutine holds, use the new load's variables.
---@param root function|thread
function exports.rejoin(root)
  local queue = {}
  local function visit(value)
    if is_reference(value) and not visited[value] then visited[value], queue[#queue + 1] = true, value end
  end

  -- What the run has assigned holds a task's progress, and is kept unless its starting value was edited.
  local function keep_progress(was, live, now, set, target, key)
    if not same(live, was) and (same(was, now) or is_reference(was) and type(was) == type(now)) then
      set(target, key, counterparts[live] or live)
      if not counterparts[live] then visit(live) end
    elseif upvalues[was] then
      visit(was)
    end
  end

  local function rejoin_function(closure)
    exports.newest_version(closure)
    local names
    for index = 1, debug.getinfo(closure, "u").nups do
      local variable, name, value = variables[upvalueid(closure, index)], getupvalue(closure, index)
      if variable then
        local owner, was = variable.owner, variable.was
        debug.upvaluejoin(closure, index, owner, variable.index)
        local now = upvalues[owner].values[variable.index]
        keep_progress(was, variable.live, now, debug.setupvalue, owner, variable.index)
        -- The same goes for the globals and fields that the function names.
        local new = members[was] and counterparts[was]
        if new then
          names = names or strings_in(closure)
          for _, key in ipairs(names) do
            keep_progress(members[was][key], rawget(was, key), members[new][key], rawset, new, key)
          end
        end
      elseif name ~= "_ENV" then
        visit(value)
      end
    end
  end

  local function visit_frames(thread)
    for level = 0, MAX_FRAMES do
      local frame = debug.getinfo(thread, level, "f")
      if not frame then break end
      visit(frame.func)
      -- Negative indices are those of `...`.
      for step = -1, 1, 2 do
        for index = step, step * math.huge, step do
          local name, value = debug.getlocal(thread, level, index)
          if not name then break end
          visit(value)
        end
      end
    end
  end

  local function visit_table(source)
    -- An instance gets the methods of its class as they are now written.
    local metatable = debug.getmetatable(source)
    if counterparts[metatable] then pcall(setmetatable, source, counterparts[metatable]) else visit(metatable) end
    for key, item in unordered_next, source do
      visit(key)
      visit(item)
    end
  end

  local by_type = { ["function"] = rejoin_function, thread = visit_frames, table = visit_table }
  visit(root)
  for _, value in ipairs(queue) do by_type[type(value)](value) end
end

function exports.forget_pairs() variables, counterparts, visited = {}, {}, {} end
