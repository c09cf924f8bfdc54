-- The lists that `scenario.events` returns. Each is the caller's own, and stays as it was when it was asked for.
-- Copying all of a long one would make polling on every tick quadratic, so its later items are copied on demand.

local move, min, number_type, tointeger = table.move, math.min, math.type, math.tointeger
local pairs, setmetatable = pairs, setmetatable

local COPIED_AT_ONCE = 256

---@param all table[] A list that only grows.
---@return table[]
return function(all)
  local count = #all
  local list = move(all, 1, min(count, COPIED_AT_ONCE), 1, {})
  if count <= COPIED_AT_ONCE then return list end

  local function completed()
    return move(all, COPIED_AT_ONCE + 1, count, COPIED_AT_ONCE + 1, setmetatable(list, nil))
  end
  return setmetatable(list, {
    __len = function() return count end,
    __index = function(_, key)
      local index = number_type(key) and tointeger(key)
      return index and index > COPIED_AT_ONCE and index <= count and all[index] or nil
    end,
    __newindex = function(_, key, value) completed()[key] = value end,
    __pairs = function() return pairs(completed()) end,
  })
end
