-- Rebinds the tasks that carry on across a reload to the variables and tables of the new load.
--
-- When a set-up ends, `remember` snapshots what its tasks and handlers can reach. On the next reload, `pair_tasks`
-- walks the old and the new snapshot side by side, to find the counterpart of each old function, table and variable.
-- `rebind` then points everything that a task holds at the counterparts, and copies run-time values into them. Scripts
-- can't reach `debug` or `unordered_next`.

---@type table<string, function>, table<string, function>, function, function, function, function
local exports, debug, unordered_next, file_of, strings_in, hash_of_code = ...

local getupvalue, upvalueid = debug.getupvalue, debug.upvalueid

local MAX_FRAMES = 200 -- Lua takes longer to find each frame than the one before it.
local DIGEST_DEPTH = 4 -- How far into two values `match` looks for what tells them apart.
local MAX_SHARING = 32 -- A trait that more values share says little, and comparing by it would take quadratic time.
local METATABLE = {} -- The key of a table's metatable among its members.

local function weak_keys() return setmetatable({}, { __mode = "k" }) end

---@alias Upvalues { file: string, names: string[], values: any[] }
local upvalues = weak_keys() ---@type table<function, Upvalues> Each function's upvalues when its set-up ended.
local members = weak_keys() ---@type table<table, table> Each table's content when its set-up ended.
local latest = weak_keys() ---@type table<function, function> The newest version of each old function in use.
local handlers, old_handlers = {}, {} ---@type function[], function[] Set-up's, of this load and the one before.
local in_state = weak_keys() ---@type table<table, true> The tables in `state` when the last set-up ended.

-- The variables below are cleared after each reload.
---@alias Variable { owner: function, index: integer, was: any, live: any }
local variables = {} ---@type table<lightuserdata, Variable> Where each old upvalue's counterpart is.
local counterparts = {} ---@type table<any, any>
local lost = {} ---@type table<any, true> Old values that the new load may have under another name.
local state_fields = {} ---@type table<table, table<string, table>> The tables in each `state` table, before set-up ran.
local persistent = {} ---@type table<table, true> The tables that were in `state` at the end of both set-ups.
local digests, digest_ids, digest_count = {}, {}, 0
local visited = {} ---@type table<any, true>

---@param value any
---@return boolean
local function is_reference(value)
  local kind = type(value)
  return kind == "table" or kind == "function" or kind == "thread"
end

---@param a any
---@param b any
---@return boolean
local function same(a, b)
  if type(a) ~= type(b) or is_reference(a) then return rawequal(a, b) end
  return a == b or (a ~= a and b ~= b)
end

---Snapshots the functions and tables that `root` can reach.
---@param root function
local function remember(root)
  local queue = { root } ---@type any[]
  for _, value in ipairs(queue) do
    if type(value) == "table" and not members[value] then
      local own = { [METATABLE] = debug.getmetatable(value) }
      members[value], queue[#queue + 1] = own, own[METATABLE]
      for key, item in unordered_next, value do
        if is_reference(item) then queue[#queue + 1] = item end
        own[key] = item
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
end

---Snapshots what a task can reach, and returns the userdata among the task's own upvalues.
---@param task function
---@return userdata[]
function exports.remember_task(task)
  remember(task)
  local objects = {}
  for _, value in next, upvalues[task] and upvalues[task].values or {} do
    if type(value) == "userdata" then objects[#objects + 1] = value end
  end
  return objects
end

---Maps each table that can be reached from a `state` table to its fields that have a string key and hold a table.
---@return table<table, table<string, table>>
local function state_tables()
  local queue = { exports.all_states() }
  local fields = { [queue[1]] = {} }
  for _, source in ipairs(queue) do
    for key, item in unordered_next, source do
      if type(item) == "table" then
        if type(key) == "string" then fields[source][key] = item end
        if not fields[item] then fields[item], queue[#queue + 1] = {}, item end
      end
    end
  end
  return fields
end

---Records the tables in `state`. Call this before a reload's set-up, which may replace them.
function exports.remember_states() state_fields = state_tables() end

---Notes set-up's handlers and `state`, from which a task may get tables that it has no other way to reach.
---@param functions function[]
---@param replacing boolean
function exports.remember_setup(functions, replacing)
  if replacing then old_handlers, handlers = handlers, {} end
  for _, handler in ipairs(functions) do
    remember(handler)
    if upvalues[handler] then handlers[#handlers + 1] = handler end
  end
  local before = in_state
  in_state = weak_keys()
  for source in unordered_next, state_tables() do in_state[source], persistent[source] = true, before[source] end
end

---Exchanges what `remember_setup` has noted with another game's notes, as `swap_states` does.
---@param other table<string, table>
function exports.swap_remembered(other)
  handlers, other.handlers = other.handlers or {}, handlers
  in_state, other.in_state = other.in_state or weak_keys(), in_state
end

---The names of the objects that `functions` can reach through their variables, and that no `state` table holds.
---@param functions function[]
---@param names table<userdata, string> The objects to look for.
---@return string[]
function exports.held_outside_state(functions, names)
  local seen, queue, found = {}, {}, {}
  local function reach(value)
    if (is_reference(value) or names[value]) and not seen[value] then seen[value], queue[#queue + 1] = true, value end
  end
  for _, root in ipairs { exports.all_states(), functions } do
    reach(root)
    while #queue > 0 do
      local value = table.remove(queue)
      if type(value) == "table" then
        for key, item in unordered_next, value do
          reach(key)
          reach(item)
        end
      elseif root ~= functions then
        seen[value] = names[value] -- A save holds no function, so a function in `state` holds nothing.
      elseif names[value] then
        found[#found + 1] = names[value]
      elseif type(value) == "function" and file_of(value) then
        for index = 1, math.huge do
          local name, item = getupvalue(value, index)
          if not name then break end
          reach(item)
        end
      end
    end
  end
  return found
end

---What set-up left in a table by key, or in a function's upvalues by name.
---@param value any
---@return table
local function parts_of(value)
  local own, parts = upvalues[value], {}
  if not own then return members[value] or parts end
  for index, name in ipairs(own.names) do
    if name ~= "_ENV" then parts[name] = own.values[index] end
  end
  return parts
end

local digest

---A value's traits, sorted: a text for each field or upvalue, and a text for a function's code.
---@param value any
---@param depth integer
---@return string[]
local function traits_of(value, depth)
  local traits = { upvalues[value] and hash_of_code(value) or type(value) }
  for key, part in unordered_next, parts_of(value) do
    traits[#traits + 1] = digest(key, 0) .. "=" .. digest(part, depth - 1)
  end
  table.sort(traits)
  return traits
end

---A short text that is equal for two values if their snapshots are alike down to `depth`.
---@param value any
---@param depth integer
---@return string
function digest(value, depth)
  local kind = type(value)
  if kind == "userdata" then return tostring(select(2, pcall(tostring, value))) end
  if not is_reference(value) then return kind .. " " .. tostring(value) end
  if depth == 0 then return kind end
  local known = digests[depth] or {}
  digests[depth] = known
  if not known[value] then
    local text = table.concat(traits_of(value, depth), "\0")
    if not digest_ids[text] then digest_count, digest_ids[text] = digest_count + 1, "#" .. digest_count end
    known[value] = digest_ids[text]
  end
  return known[value]
end

---The traits of a value and of its parts, so that a table with one edited field still resembles its old version.
---@param value any
---@return string[]
local function near_traits_of(value)
  local traits = traits_of(value, DIGEST_DEPTH)
  for key, part in unordered_next, parts_of(value) do
    local count = 0
    for _ in unordered_next, parts_of(part) do
      count = count + 1
      if count > MAX_SHARING then break end
    end
    if is_reference(part) and count <= MAX_SHARING then
      local path = digest(key, 0) .. "."
      for _, trait in ipairs(traits_of(part, DIGEST_DEPTH - 1)) do traits[#traits + 1] = path .. trait end
    end
  end
  table.sort(traits)
  return traits
end

---For each new value, the index of the matching old value, or 0. The match is an old value with the same digest, or
---else the old value that shares the rarest traits, or else the next in order.
---@param olds any[]
---@param news any[]
---@return integer[]
local function match(olds, news)
  if #olds == 1 and #news == 1 then return { 1 } end
  local found, taken = {}, {}
  local function take(new, old)
    if old and not found[new] and not taken[old] then found[new], taken[old] = old, true end
  end
  local function whole(value) return digest(value, DIGEST_DEPTH) end
  local function take_in_order(key_of)
    local free = {}
    for old = #olds, 1, -1 do
      if not taken[old] then
        local key = key_of(olds[old])
        free[key] = free[key] or {}
        table.insert(free[key], old)
      end
    end
    for new, value in ipairs(news) do
      if not found[new] then take(new, table.remove(free[key_of(value)] or {})) end
    end
  end

  for at = 1, #olds == #news and #olds or 0 do
    if whole(olds[at]) == whole(news[at]) then take(at, at) end
  end
  take_in_order(whole)

  local holders, candidates = {}, {}
  for old, value in ipairs(olds) do
    for _, trait in ipairs(taken[old] and {} or near_traits_of(value)) do
      holders[trait] = holders[trait] or {}
      table.insert(holders[trait], old)
    end
  end
  for new, value in ipairs(news) do
    local scores = {}
    for _, trait in ipairs(found[new] and {} or near_traits_of(value)) do
      local sharing = holders[trait] or {}
      for _, old in ipairs(#sharing <= MAX_SHARING and sharing or {}) do
        scores[old] = (scores[old] or 0) + 1 / #sharing
      end
    end
    for old, score in unordered_next, scores do table.insert(candidates, { score = score, old = old, new = new }) end
  end
  table.sort(candidates, function(a, b)
    if a.score ~= b.score then return a.score > b.score end
    return a.new < b.new or a.new == b.new and a.old < b.old
  end)
  for _, candidate in ipairs(candidates) do take(candidate.new, candidate.old) end

  take_in_order(type)
  for new = 1, #news do found[new] = found[new] or 0 end
  return found
end
exports.match_tasks = match

---Pairs a table in `state` with the table that set-up assigned over it. Such an assignment happens on every load, so no
---run-time values are copied.
---@param old table
---@param new any
local function follow_assignment(old, new)
  if type(new) ~= "table" or counterparts[old] or persistent[old] or state_fields[new] then return end
  counterparts[old], visited[old] = new, true
  for key, item in next, state_fields[old] do follow_assignment(item, rawget(new, key)) end
end

---A module that the new set-up hasn't required is loaded afresh when it is next asked for, so its tables have
---no counterparts.
---@param globals table
---@param maybe_lost any[] gets the modules that the old set-up required
local function mark_late_modules_lost(globals, maybe_lost)
  local package = members[globals] and members[globals].package
  local loaded, queue, seen = members[package] and members[package].loaded, {}, {}
  if not members[loaded] or visited[loaded] then return end
  visited[loaded] = true
  local function add(value)
    local is_late = type(value) == "table" and not members[value] and not state_fields[value]
      or type(value) == "function" and not upvalues[value] and file_of(value)
    if is_late and not seen[value] then seen[value], queue[#queue + 1] = true, value end
  end
  for name, module in unordered_next, loaded do
    if type(module) == "table" and not tostring(name):find("^sinew%.") then
      if members[module] then maybe_lost[#maybe_lost + 1] = module else add(module) end
    end
  end
  for _, value in ipairs(queue) do
    if type(value) == "table" then
      lost[value] = true
      for _, item in unordered_next, value do add(item) end
    else
      for index = 1, debug.getinfo(value, "u").nups do
        if not variables[upvalueid(value, index)] then add(select(2, getupvalue(value, index))) end
      end
    end
  end
end

---Finds the counterparts of all that the old tasks' functions could reach: by upvalue name, by key, and in a list by
---likeness.
---@param old_tasks function[]
---@param new_tasks function[] in the same order
function exports.pair_tasks(old_tasks, new_tasks)
  local queue, walked, claimed, maybe_lost, all_globals = {}, 0, {}, {}, {}
  -- Tables that differ are paired last, since the edit may have made the name refer to another table.
  local unlike, tried = {}, 0

  local function pair(old, new) counterparts[old], claimed[new], queue[#queue + 1] = new, true, old end

  local function add(old, new)
    if not is_reference(old) or counterparts[old] then return end
    local was, now = upvalues[old], upvalues[new]
    if rawequal(old, new) or persistent[old] then
      claimed[old] = true
    elseif was and now and was.file == now.file then
      pair(old, new)
    elseif members[old] and members[new] and not state_fields[new] then
      if digest(old, DIGEST_DEPTH) == digest(new, DIGEST_DEPTH) then return pair(old, new) end
      unlike[#unlike + 1] = { old, new }
    elseif is_reference(new) then
      maybe_lost[#maybe_lost + 1] = old
    end
  end

  -- A key that has gone was deleted, unless a new key has appeared: then it may have been renamed.
  local function note_possible_renames(was, now)
    local gained = false
    for key, item in unordered_next, now do
      gained = gained or type(key) == "string" and is_reference(item) and was[key] == nil
    end
    for key, item in unordered_next, gained and was or {} do
      if type(key) == "string" and is_reference(item) and now[key] == nil then maybe_lost[#maybe_lost + 1] = item end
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
        if name == "_ENV" then all_globals[#all_globals + 1] = live end
      end
    end
    note_possible_renames(parts_of(old), parts_of(new))
  end

  local function unpaired_items(content, paired)
    local items = {}
    for key, item in next, content do
      local is_known = members[item] or upvalues[item]
      if type(key) == "number" and is_known and not paired[item] then items[#items + 1] = item end
    end
    return items
  end

  local function pair_members(was, now)
    for key, item in next, was do
      if type(key) ~= "number" then add(item, now[counterparts[key] or key]) end
    end
    local olds, news = unpaired_items(was, counterparts), unpaired_items(now, claimed)
    if #olds > 0 and #news > 0 then
      for new, old in ipairs(match(olds, news)) do add(olds[old], news[new]) end
    end
    note_possible_renames(was, now)
  end

  local function walk()
    while walked < #queue or tried < #unlike do
      if walked < #queue then
        walked = walked + 1
        local old = queue[walked]
        local new = counterparts[old]
        if members[old] then pair_members(members[old], members[new]) else pair_upvalues(old, new) end
      else
        tried = tried + 1
        local old, new = table.unpack(unlike[tried])
        if not counterparts[old] then
          -- A new table receives the run-time values of only one old table.
          visited[old] = claimed[new]
          pair(old, new)
        end
      end
    end
  end

  if #old_tasks == 0 then return end
  for at, old in ipairs(old_tasks) do add(old, new_tasks[at]) end
  walk()
  for new, at in ipairs(match(old_handlers, handlers)) do
    local old = old_handlers[at]
    if old and upvalues[old].file == upvalues[handlers[new]].file then pair_upvalues(old, handlers[new]) end
  end
  walk()

  for source, fields in next, state_fields do
    for key, item in next, fields do follow_assignment(item, rawget(source, key)) end
  end

  for _, globals in ipairs(all_globals) do mark_late_modules_lost(globals, maybe_lost) end
  for _, old in ipairs(maybe_lost) do
    if not (lost[old] or counterparts[old] or claimed[old] or state_fields[old]) then
      lost[old] = true
      for _, part in unordered_next, parts_of(old) do
        if is_reference(part) then maybe_lost[#maybe_lost + 1] = part end
      end
    end
  end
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
    -- The snapshot moves on too. An old function in it would keep its counterpart alive, and so every later load.
    local snapshot = upvalues[closure] and upvalues[closure].values or {}
    for index = 1, debug.getinfo(closure, "u").nups do
      local variable, name, value = variables[upvalueid(closure, index)], getupvalue(closure, index)
      if variable then
        local owner, was = variable.owner, variable.was
        debug.upvaluejoin(closure, index, owner, variable.index)
        local now = upvalues[owner].values[variable.index]
        snapshot[index] = now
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
          snapshot[index] = new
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

function exports.forget_pairs()
  variables, counterparts, lost, state_fields, visited, old_handlers = {}, {}, {}, {}, {}, {}
  persistent, digests, digest_ids = {}, {}, {}
end
