---@meta

---@class sinew.Actor
local Actor = {}

--- Declares the capsules on which the actor can be hit, or updates the options given. With no table, fetches it.
---@param options? sinew.HurtboxOptions|(sinew.CapsuleOptions|sinew.Node|string)[]
---@return sinew.Hurtbox
function Actor:hurtbox(options) end

--- Declares a capsule that hits other actors' hurtboxes, or updates the options given. With none, fetches it.
---@param name string
---@param options? sinew.HitboxOptions
---@return sinew.Hitbox
function Actor:hitbox(name, options) end

--- A capsule on a node. What is left out is fitted to the mesh. Lengths are in metres, along the node's own axes.
---@class sinew.CapsuleOptions
---@field node? string|sinew.Node The node that it moves with. A new capsule needs one.
---@field from? vec3_like The centre of one end. With only `to`, it is the node itself.
---@field to? vec3_like The centre of the other end. With only `from`, the capsule is a sphere there.
---@field radius? number In metres.

--- The options of `actor:hurtbox`. The capsules may also be listed in the table itself.
---@class sinew.HurtboxOptions
---@field capsules? (sinew.CapsuleOptions|sinew.Node|string)[] By default, one for each main bone, fitted to the skin.
---@field enabled? boolean Whether hitboxes and rays meet it: true by default.
---@field while_hidden? boolean Whether they meet it even while its actor is hidden: false by default.

--- The capsules on which an actor can be hit.
---@class sinew.Hurtbox
---@field alive boolean False once it or its actor is removed.
---@field actor sinew.Actor The actor that has it.
---@field capsules sinew.CapsuleOptions[] A copy of its capsules, as fitted. Write a list to replace them, or nil to fit them all.
---@field enabled boolean Whether hitboxes and rays meet it. Writable.
---@field while_hidden boolean Whether they meet it even while its actor is hidden. Writable.
local Hurtbox = {}

--- Removes it.
function Hurtbox:remove() end

--- The options of `actor:hitbox`.
---@class sinew.HitboxOptions: sinew.CapsuleOptions
---@field during? string The interval that opens it, in the clips of its actor or of an actor that carries that one.
---@field enabled? boolean With `during`, false keeps it closed. Without, it is closed until this is true.
---@field while_hidden? boolean Whether it hits even while its actor or its mesh is hidden: false by default.
---@field through_walls? boolean Whether it hits even what a wall hides from its wielder: false by default.

--- A capsule that hits each other actor's hurtbox once each time it opens. Its options are writable fields too.
---@class sinew.Hitbox: sinew.HitboxOptions
---@field name string The name that it was declared with.
---@field alive boolean False once it or its actor is removed.
---@field actor sinew.Actor The actor that has it.
---@field open boolean Whether it was open for any part of the last tick.
local Hitbox = {}

--- Calls `handler` for each hit, at the end of the tick, after the clips' events.
---@param handler fun(hit: sinew.Hit)
---@return sinew.Subscription
function Hitbox:on_hit(handler) end

--- Removes it.
function Hitbox:remove() end

--- What a hit handler gets. Its vectors are in the world, at the moment of first contact.
---@class sinew.Hit
---@field actor sinew.Actor The actor that was hit.
---@field node sinew.Node The node of the capsule that was touched first.
---@field point vec3 Where that capsule was touched.
---@field normal vec3 The direction out of that capsule there.
---@field velocity vec3 How fast the touching part of the hitbox was moving, in metres a second.
---@field hitbox sinew.Hitbox The hitbox that struck.
