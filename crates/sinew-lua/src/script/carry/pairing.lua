-- Walks the old and the new load's snapshots side by side, to find the counterpart of each old function, table and
-- variable.

---@type table<string, function>, table<string, any>
local exports, shared = ...
local debug, unordered_next, file_of = shared.debug, shared.unordered_next, shared.file_of
local upvalues, members, is_reference, parts_of = shared.upvalues, shared.members, shared.is_reference, shared.parts_of
local state_fields, persistent, match = shared.state_fields, shared.persistent, shared.match
local getupvalue, upvalueid = debug.getupvalue, debug.upvalueid

-- These are cleared after each reload.
---@alias Variable { owner: function, index: integer, was: any, live: any }
local variables = {} ---@type table<lightuserdata, Variable> Where each old upvalue's counterpart is.
local counterparts = {} ---@type table<any, any>
local lost = {} ---@type table<any, true> Old values that the new load may have under another name.
local visited = {} ---@type table<any, true>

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
      if shared.are_alike(old, new) then return pair(old, new) end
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
  local old_handlers, handlers = shared.old_handlers, shared.handlers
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

function exports.forget_pairs()
  for _, notes in ipairs { variables, counterparts, lost, visited, state_fields, persistent } do
    for key in unordered_next, notes do notes[key] = nil end
  end
  shared.old_handlers = {}
  shared.forget_digests()
end

shared.variables, shared.counterparts, shared.lost, shared.visited = variables, counterparts, lost, visited
