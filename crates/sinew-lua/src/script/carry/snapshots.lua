-- Snapshots of what a load's tasks and handlers can reach, taken when its set-up ends.
--
-- The files of this folder run in the order that `carry.rs` lists them, and each adds to `shared` what the later ones
-- use. Scripts can't reach `debug` or `unordered_next`.

---@type table<string, function>, table<string, any>
local exports, shared = ...
local debug, unordered_next, file_of = shared.debug, shared.unordered_next, shared.file_of
local getupvalue = debug.getupvalue

local METATABLE = {} -- The key of a table's metatable among its members.

local function weak_keys() return setmetatable({}, { __mode = "k" }) end

---@alias Upvalues { file: string, names: string[], values: any[] }
local upvalues = weak_keys() ---@type table<function, Upvalues> Each function's upvalues when its set-up ended.
local members = weak_keys() ---@type table<table, table> Each table's content when its set-up ended.
local in_state = weak_keys() ---@type table<table, true> The tables in `state` when the last set-up ended.
shared.handlers, shared.old_handlers = {}, {} -- Set-up's, of this load and the one before.

-- These two are cleared after each reload.
local state_fields = {} ---@type table<table, table<string, table>> The tables in each `state` table, before set-up ran.
local persistent = {} ---@type table<table, true> The tables that were in `state` at the end of both set-ups.

---@param value any
---@return boolean
local function is_reference(value)
  local kind = type(value)
  return kind == "table" or kind == "function" or kind == "thread"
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
function exports.remember_states()
  for source, fields in unordered_next, state_tables() do state_fields[source] = fields end
end

---Notes set-up's handlers and `state`, from which a task may get tables that it has no other way to reach.
---@param functions function[]
---@param replacing boolean
function exports.remember_setup(functions, replacing)
  if replacing then shared.old_handlers, shared.handlers = shared.handlers, {} end
  for _, handler in ipairs(functions) do
    remember(handler)
    if upvalues[handler] then table.insert(shared.handlers, handler) end
  end
  local before = in_state
  in_state = weak_keys()
  for source in unordered_next, state_tables() do in_state[source], persistent[source] = true, before[source] end
end

---Exchanges what `remember_setup` has noted with another game's notes, as `swap_states` does.
---@param other table<string, table>
function exports.swap_remembered(other)
  shared.handlers, other.handlers = other.handlers or {}, shared.handlers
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

shared.METATABLE, shared.weak_keys, shared.is_reference, shared.parts_of = METATABLE, weak_keys, is_reference, parts_of
shared.upvalues, shared.members, shared.state_fields, shared.persistent = upvalues, members, state_fields, persistent
