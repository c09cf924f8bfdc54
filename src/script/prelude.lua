-- The parts of the API that yield, which a binding can't.

---@type table<string, function>, fun(seconds: number?, what: string)
local exports, sleep = ...

local yield = coroutine.yield

---@param seconds number?
function exports.wait(seconds)
  sleep(seconds, "wait")
  yield()
end

---@param condition fun(): any
---@return any
function exports.wait_until(condition)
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
function exports.playback_wait(playback, event)
  if type(playback) ~= "userdata" then error("wait is a method: call it with a colon, as playback:wait()") end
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
