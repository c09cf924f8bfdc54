---@meta

--- Options of `sinew.box`.
---@class sinew.BoxOptions
---@field position? vec3_like Its centre; the origin by default.
---@field size? vec3_like Its width, height and depth; 1 m each by default.
---@field rotation? quat_like Its turn about its centre.
---@field color? sinew.Color A name, or red, green and blue from 0 to 1; grey by default.
---@field mass? number In kilograms. With a mass it is a rigid body, which falls and can be pushed.

--- A part of the ground, which rays, feet and controllers meet.
---@class sinew.Box
---@field name string Its name.
---@field alive boolean False once it has been removed.
---@field position vec3|number[] Its centre. Writable.
---@field size vec3|number[] Its width, height and depth. Writable.
---@field rotation quat Its turn about its centre. Writable.
---@field color? sinew.Color Its colour, or nil for grey. Writable.
---@field mass? number In kilograms, or nil if only scripts move it. Writable.
---@field velocity vec3|number[] In metres a second; zero unless it has a mass. Writable if it has.
local Box = {}

--- Gives a box with a mass an impulse.
---@param impulse vec3_like In newton seconds.
---@param point? vec3_like Where it acts, in the world; the box's centre by default.
function Box:push(impulse, point) end

--- Takes it away.
function Box:remove() end

--- Options of `sinew.raycast`, `sinew.sweep` and `sinew.overlap`.
---@class sinew.QueryOptions
---@field actors? boolean Meets hurtboxes as well as the ground.
---@field ignore? sinew.Actor An actor whose hurtbox and solid meshes it passes through, with the solids that it carries.

--- What a ray or a sphere met. The floor has neither a `box` nor an `actor`.
---@class sinew.Contact
---@field distance number How far the ray or the sphere's centre went.
---@field box? sinew.Box The box.
---@field actor? sinew.Actor The solid actor, or the owner of the hurtbox.
---@field node? sinew.Node The node of that actor.

--- Something that a sphere overlaps. Its `distance` is from the sphere's centre.
---@class sinew.Overlap: sinew.Contact
---@field point vec3 Its nearest point to the sphere's centre.
---@field normal vec3 The direction from there to the centre.

--- Options of `actor:controller`.
---@class sinew.ControllerOptions
---@field radius? number The capsule's radius in metres; fitted to the model by default.
---@field height? number The capsule's whole height in metres; fitted to the model by default.
---@field step? number The highest step that it walks up or down; 0.3 m by default.
---@field slope? number The steepest slope that it stands on, in radians; 50° by default.
---@field gravity? number The downward pull; 9.81 m/s² by default.
---@field enabled? boolean While false, the actor moves as if it had no controller.

--- A character controller: a capsule that an actor's movement passes through, so that it collides.
---@class sinew.Controller
---@field alive boolean False once it has been removed.
---@field actor sinew.Actor The actor that it moves.
---@field radius number The capsule's radius in metres. Writable.
---@field height number The capsule's whole height in metres. Writable.
---@field step number The highest step that it walks up or down. Writable.
---@field slope number The steepest slope that it stands on, in radians. Writable.
---@field gravity number The downward pull, in m/s². Writable.
---@field enabled boolean While false, the actor moves as if it had no controller. Writable.
---@field grounded boolean Whether it stands on something.
---@field normal vec3 The normal of the ground that it stands on; straight up in the air.
---@field velocity vec3 How it really moved in the last tick, in the actor's own time, leaving out rides and teleports.
---@field vertical_speed number How fast a jump or a fall is taking it upwards.
local Controller = {}

--- Adds to this tick's travel. The world's and the actor's time scales slow it down.
---@param delta vec3_like In metres, along the world's axes.
function Controller:move(delta) end

--- Sets its upward speed, whether or not it is on the ground.
---@param speed number In metres a second.
function Controller:jump(speed) end

--- Takes it away.
function Controller:remove() end
