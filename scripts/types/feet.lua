---@meta sinew.feet

--- Stands an actor's feet on the ground under them: it moves the hips, tilts the soles and holds a foot that is down.
---@param actor sinew.Actor
---@param options sinew.FeetOptions
---@return sinew.Feet
local function feet(actor, options) end

--- The options of `sinew.feet`.
---@class sinew.FeetOptions
---@field feet (string|sinew.Node)[] The ankles, which must rest as they do on flat ground.
---@field hips? string|sinew.Node The node that is raised and lowered. By default, the lowest that all legs hang from.
---@field joints? integer How many joints a leg has above its foot: 2 by default.
---@field weight? sinew.Amount From 0 to 1, or a slot to follow.
---@field lock? boolean `false` lets a foot that is down slide as the animation has it.

--- An actor's planted feet. Their state is kept in `actor.vars`.
---@class sinew.Feet
---@field weight sinew.Amount From 0 to 1, or a slot to follow. It reads as the present number.
local Feet = {}

--- Gives the feet back to the animation.
function Feet:remove() end

return feet
