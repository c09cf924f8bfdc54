-- Builds the library that scripts see out of Lua's own, and a function that gives each load a copy of it.
-- This runs in the state's real globals, which no script can reach.

---@class sinew.SandboxHost
---@field print fun(line: string)
---@field warn fun(line: string)
---@field calling_globals fun(): table?
---@field rewrite_powers fun(source: string): string?

---@type table<string, any>, sinew.SandboxHost
local library, host = ...

local error, next, rawget, select, tostring, type = error, next, rawget, select, tostring, type
local concat, min, move, unpack = table.concat, math.min, table.move, table.unpack

---@param source table
---@return table
local function copy(source)
  local result = {}
  for key, value in next, source do result[key] = value end
  return result
end

-- A stable merge sort ---------------------------------------------------------------------------------------------

local RUN = 10 -- Stretches up to this long are sorted by insertion.
local UNPACKED = 128 -- This many items are copied at once, which saves growing the copy step by step.

local function ascending(a, b) return a < b end

local function insertion_sort(items, first, last, less)
  for i = first + 1, last do
    local item, j = items[i], i - 1
    while j >= first and less(item, items[j]) do
      items[j + 1] = items[j]
      j = j - 1
    end
    items[j + 1] = item
  end
end

local function merge_sort(items, first, last, less, spare)
  if last - first < RUN then return insertion_sort(items, first, last, less) end
  local middle = (first + last) // 2
  merge_sort(items, first, middle, less, spare)
  merge_sort(items, middle + 1, last, less, spare)
  if not less(items[middle + 1], items[middle]) then return end
  local count = middle - first + 1
  move(items, first, middle, 1, spare)
  local left, right, to = 1, middle + 1, first
  while left <= count and right <= last do
    if less(items[right], spare[left]) then
      items[to], right = items[right], right + 1
    else
      items[to], left = spare[left], left + 1
    end
    to = to + 1
  end
  move(spare, left, count, to, items)
end

local function sort(list, less)
  if type(list) ~= "table" then error("bad argument #1 to 'sort' (table expected, got " .. type(list) .. ")") end
  if less ~= nil and type(less) ~= "function" then
    error("bad argument #2 to 'sort' (function expected, got " .. type(less) .. ")")
  end
  -- Sorting a copy leaves the list whole if a comparison fails.
  local count = #list
  local items = { unpack(list, 1, min(count, UNPACKED)) }
  for i = UNPACKED + 1, count do items[i] = list[i] end
  merge_sort(items, 1, count, less or ascending, count > RUN and {})
  move(items, 1, count, 1, list)
end

-- The library -----------------------------------------------------------------------------------------------------

rawset(string, "dump", nil)
for _, name in ipairs {
  "_VERSION", "assert", "error", "getmetatable", "ipairs", "rawequal", "rawget", "rawlen", "rawset", "select",
  "tonumber", "tostring", "type", "coroutine", "math", "string", "table", "utf8",
} do
  local value = _G[name]
  library[name] = type(value) == "table" and copy(value) or value
end
library.table.sort = sort

local function joined(separator, ...)
  local parts = { ... }
  for i = 1, select("#", ...) do parts[i] = tostring(parts[i]) end
  return concat(parts, separator)
end

function library.print(...) host.print(joined("\t", ...)) end

function library.warn(...) host.warn(joined("", ...)) end

function library.collectgarbage(option)
  if option == nil or option == "collect" or option == "count" or option == "step" or option == "isrunning" then
    return collectgarbage(option)
  end
  error('collectgarbage: scripts may use "collect", "count", "step" and "isrunning"')
end

-- What `x ^ y` in a script is rewritten to call. See `power.rs`.
local pow, tonumber = library.math.pow, tonumber
local function power(base, exponent)
  local x, y = tonumber(base), tonumber(exponent)
  if x and y then return pow(x, y) end
  -- This calls a metamethod or fails. `select` keeps the names of these locals out of the message.
  return select(1, base) ^ select(1, exponent)
end

-- Lua's `load` for source text only, with `^` rewritten as it is in files.
local function load_text(chunk, name, environment)
  local pieces, source = {}, chunk
  local function read()
    local piece = chunk()
    pieces[#pieces + 1] = piece
    return piece
  end
  local compiled, message = load(type(chunk) == "function" and read or chunk, name, "t", environment)
  if not compiled then return nil, message end
  if type(chunk) == "function" then source, name = concat(pieces), name or "=(load)" end
  local rewritten = host.rewrite_powers(source)
  if not rewritten then return compiled end
  return load(rewritten, name or source, "t", environment)
end

-- All strings share one metatable. A method that a script adds to its `string` is found through the caller's globals.
local newest = setmetatable({}, { __mode = "v" })
local string_meta = getmetatable("")
string_meta.__metatable = "string"
local string_methods = copy(library.string)
string_methods["^"] = power
string_meta.__index = setmetatable(string_methods, {
  __index = function(_, name)
    local own = rawget(host.calling_globals() or newest.globals or library, "string")
    if type(own) == "table" then return rawget(own, name) end
  end,
})

-- One load's globals ----------------------------------------------------------------------------------------------

---@param globals table
---@param find fun(name: any, globals: table): function, string the module's chunk, and what it is whatever its spelling
local function make_require(globals, find)
  local loaded, by_source, loading = globals.package.loaded, {}, {}
  local ends_loading = { __close = function(entry) loading[entry.source] = nil end }
  local depth = 0

  local function cycle(from, name)
    local entries = {}
    for _, entry in next, loading do
      if entry.depth >= from.depth then entries[#entries + 1] = entry end
    end
    sort(entries, function(a, b) return a.depth < b.depth end)
    for i, entry in ipairs(entries) do entries[i] = entry.name end
    return "modules require each other: " .. concat(entries, " -> ") .. " -> " .. name
  end

  return function(name)
    if loaded[name] ~= nil then return loaded[name] end
    local chunk, source = find(name, globals)
    local twin = by_source[source]
    if twin and loaded[twin] ~= nil then
      loaded[name] = loaded[twin]
      return loaded[name]
    end
    if loading[source] then error(cycle(loading[source], name)) end
    depth = depth + 1
    local entry <close> = setmetatable({ name = name, source = source, depth = depth }, ends_loading)
    loading[source], by_source[source] = entry, name
    local value = chunk(name)
    if value ~= nil then loaded[name] = value end
    if loaded[name] == nil then loaded[name] = true end
    return loaded[name]
  end
end

local function make_globals(find)
  local globals, loaded = {}, {}
  for name, value in next, library do globals[name] = value end
  -- In a fixed order, since tables used as keys are ordered by when they were made.
  for _, name in ipairs { "coroutine", "math", "string", "table", "utf8" } do
    globals[name] = copy(library[name])
    loaded[name] = globals[name]
  end
  for _, name in ipairs { "vec2", "vec3", "vec4", "quat" } do
    globals[name] = setmetatable(copy(library[name]), copy(getmetatable(library[name])))
  end
  globals._G = globals
  globals.package = { loaded = loaded }
  globals.require = make_require(globals, find)
  function globals.load(chunk, name, _, ...)
    if select("#", ...) == 0 then return load_text(chunk, name, globals) end
    return load_text(chunk, name, ...)
  end
  newest.globals = globals
  return globals
end

return library, make_globals
