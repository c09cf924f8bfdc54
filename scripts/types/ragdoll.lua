---@meta

---@class sinew.Actor
local Actor = {}

--- Declares the actor's ragdoll, or updates the options given. With `{}` it goes limp at once. With no table, fetches it.
---@param options? sinew.RagdollOptions
---@return sinew.Ragdoll
function Actor:ragdoll(options) end

--- Changes one of a ragdoll's bodies, or adds one. What is left out is fitted to the skin.
---@class sinew.BodyOptions: sinew.CapsuleOptions
---@field mass? number In kilograms.
---@field enabled? boolean With false the bone gets no body, and moves with the bone that carries it.

--- The options of `actor:ragdoll`.
---@class sinew.RagdollOptions
---@field weight? number|string|sinew.Slot How far it is blended over the animation: 1 by default. At 0 nothing is simulated.
---@field strength? number|string|sinew.Slot How hard it follows the animation, from 0 (limp, the default) to 1. From 0.2 up it stays on its feet.
---@field root? string|sinew.Node Only this node and those that it carries are simulated.
---@field mass? number The whole body's, in kilograms. By default it follows the actor's size.
---@field bodies? sinew.BodyOptions[] Changes to the fitted bodies.

--- Rigid bodies on an actor's bones, which replace or follow its animation. Its options are writable fields too.
---@class sinew.Ragdoll
---@field alive boolean False once it or its actor is removed.
---@field actor sinew.Actor The actor that has it.
---@field weight number|string|sinew.Slot Reads as the present number. Writable.
---@field strength number|string|sinew.Slot Reads as the present number. Writable.
---@field root? sinew.Node|string Nil for the whole body. Writable.
---@field mass number The whole body's, in kilograms. Writable.
---@field bodies sinew.BodyOptions[] A copy of all its bodies, as fitted. Write a list of changes, or nil for none.
---@field resting boolean Whether it has come to rest. False while `weight` is 0.
---@field face_up boolean Whether the front of the body, or an animal's belly, faces upwards.
local Ragdoll = {}

--- Strikes the body that carries a node. It acts in the next tick, if `weight` is then above 0.
---@param node string|sinew.Node
---@param vector vec3_like In newton seconds, along the world's axes. 60 is a firm shove to a person.
---@param point? vec3_like Where it is struck, in the world, which makes the body spin too.
function Ragdoll:impulse(node, vector, point) end

--- Moves the actor under its fallen body, and fades from that pose into a clip, which plays once. `weight` becomes 0.
---@param clip string|sinew.Clip|sinew.Blend
---@param options? sinew.PlayOptions As for `play`. `fade` is by default 0.5 to 1.6 s, by how far the body must go.
---@return sinew.Playback
function Ragdoll:get_up(clip, options) end

--- Removes it. The actor shows its animation again at once.
function Ragdoll:remove() end
