-- The parts of the API that are written in Lua, because they yield (a Rust binding can't) or keep data in Lua's heap.

---@type table<string, function>, fun(seconds: number?, what: string)
local exports, sleep = ...

local yield = coroutine.yield

---Refuses arguments that would be lost.
---@param name string
---@param ... any those after the function's one argument
local function check_surplus(name, ...)
  for index = 1, select("#", ...) do
    local extra = select(index, ...)
    if extra ~= nil then error(name .. ": it takes 1 argument, and got a " .. type(extra) .. " as well") end
  end
end

---@param seconds number?
function exports.wait(seconds, ...)
  check_surplus("wait", ...)
  sleep(seconds, "wait")
  yield()
end

---@param condition fun(): any
---@return any
function exports.wait_until(condition, ...)
  check_surplus("wait_until", ...)
  if type(condition) ~= "function" then error("wait_until: expected a function, got " .. type(condition)) end
  sleep(0, "wait_until")
  local result = condition()
  while not result do
    yield()
    result = condition()
  end
  return result
end

---@param playback sinew.Playback
---@param event string?
---@return boolean, string?
function exports.playback_wait(playback, event, ...)
  if type(playback) ~= "userdata" then error("wait is a method: call it with a colon, as playback:wait()") end
  check_surplus("wait", ...)
  ---@cast playback sinew.Playback
  local heard = false
  local listener = event ~= nil and playback:on(event, function() heard = true end)
  -- The task may be cancelled while it waits, and a looping playback would keep the listener for ever.
  local _ <close> = listener and setmetatable({}, { __close = function() listener:cancel() end })
  if not playback.ended then sleep(0, "playback:wait") end
  while not heard and not playback.ended do yield() end
  if heard or (event == nil and playback.ended == "finished") then return true end
  return false, playback.ended
end

---The iterator that `pairs` gives for an object. Like `next`, it returns the entry after the key that it is given.
---@param keys string[]
---@param values any[]
---@return fun(object: any, key: string?): string?, any
function exports.iterator(keys, values)
  local indices = {}
  for index, key in ipairs(keys) do indices[key] = index end
  return function(_, key)
    local index = key == nil and 0 or indices[key] or error("invalid key to 'next'")
    return keys[index + 1], values[index + 1]
  end
end
