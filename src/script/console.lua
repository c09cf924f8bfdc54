-- The scope that the window's console runs in. A script keeps its actors in locals, which no console can reach.
local globals = ...
return setmetatable({}, {
  __newindex = globals,
  __index = function(_, name)
    local value = rawget(globals, name)
    if value ~= nil then return value end
    if name == "state" then return sinew.state() end
    return sinew.find(name) or globals[name]
  end,
})
