-- Matches old values with new ones that have no name to go by, by how alike their snapshots are.

---@type table<string, function>, table<string, any>
local exports, shared = ...
local unordered_next, hash_of_code = shared.unordered_next, shared.hash_of_code
local upvalues, is_reference, parts_of = shared.upvalues, shared.is_reference, shared.parts_of

local DIGEST_DEPTH = 4 -- How far into two values `match` looks for what tells them apart.
local MAX_SHARING = 32 -- A trait that more values share says little, and comparing by it would take quadratic time.

local digests, digest_ids, digest_count = {}, {}, 0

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

shared.match = match
function shared.are_alike(a, b) return digest(a, DIGEST_DEPTH) == digest(b, DIGEST_DEPTH) end
function shared.forget_digests() digests, digest_ids = {}, {} end
