---@meta sinew.machine
-- State machines: `local machine = require("sinew.machine")`.

--- Runs a state machine on a layer, or on an actor's base layer. A layer has at most one.
---@param target sinew.Actor|sinew.Layer
---@param spec sinew.MachineSpec
---@return sinew.Machine
local function machine(target, spec) end

--- The states of a machine.
---@class sinew.MachineSpec
---@field start string The state that it begins in.
---@field states table<string, sinew.State> The states by name.
---@field any? sinew.Transition[] Transitions from every state, tried first. One to the current state is skipped.

--- A state. It takes the options of `play` too, but for `finish_outgoing`.
---@class sinew.State: sinew.PlayOptions
---@field play? sinew.Motion The clip or blend space that entering it plays.
---@field enter? fun(actor: sinew.Actor, dt: number) Called on the way in, after its clip has started.
---@field update? fun(actor: sinew.Actor, dt: number) Called on every tick in it, after transitions are tried.
---@field exit? fun(actor: sinew.Actor, dt: number) Called on the way out.
---@field [integer] sinew.Transition A way out. They are tried in order.

--- A way to another state, taken when all its conditions hold. Options of `play` here go over that state's.
---@class sinew.Transition: sinew.PlayOptions
---@field to string The state that it leads to.
---@field when? fun(actor: sinew.Actor, dt: number): any Must return a true value.
---@field on? string A clip's event or a signal that must have come since transitions were last tried.
---@field at_end? boolean The clip must be near enough to its end for the fade to end with it.

--- A running state machine. Its state is kept in `actor.vars`.
---@class sinew.Machine
---@field current string The state that it is in.
---@field time number The seconds that it has been in that state.
local Machine = {}

--- Goes to a state now, even the current one.
---@param state string
---@param options? sinew.PlayOptions Go over the state's own.
function Machine:go(state, options) end

--- Stops it, and frees its layer for another. What is playing plays on.
function Machine:remove() end

return machine
