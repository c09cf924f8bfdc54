---@meta sinew.preview
-- The clip preview of `sinew run MODEL`: `local preview = require("sinew.preview")`.

--- Makes an actor named "preview" whose clips the arrow keys step through, declared ones included.
---@param model sinew.Model
---@param options? { position?: vec3_like }
---@return sinew.Actor
local function preview(model, options) end

return preview
