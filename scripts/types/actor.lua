---@meta
-- Actors and their nodes.

--- Options of `sinew.actor`.
---@class sinew.ActorOptions
---@field model? sinew.Model|string A model or its path. A new actor needs one.
---@field position? vec3_like Where it stands.
---@field rotation? quat_like Which way it faces.
---@field heading? number Which way it faces, as radians about Y from +Z. Give it or `rotation`, not both.
---@field scale? number|vec3_like Its size, which scales its root motion too.
---@field root_motion? boolean|sinew.RootMotion Takes travel and turn out of the pose and moves the actor by them.
---@field solid? boolean Makes its unskinned meshes part of the ground.
---@field pose_every? integer Poses it on only every n-th tick, whatever `sinew.lod` says.
---@field behavior? string A module that returns `function(actor)`, run now and after every reload, in place of any other.
---@field state? table Values for its `state` table, over the defaults given to `actor:state`.

--- What root motion takes out of an actor's pose.
---@class sinew.RootMotion
---@field node? string|sinew.Node The node whose motion it is; by default the topmost joint that one of the file's clips moves.
---@field axes? string The axes that are taken; `"xz"` by default.
---@field turn? boolean Whether turning about Y is taken, as it is by default.
---@field apply? boolean `false` only fills `root_delta`, and leaves the actor where it is.

--- An instance of a model, with a place, a pose and playbacks of its own.
---@class sinew.Actor
---@field name string Its name, which no other actor has.
---@field alive boolean False once it has been removed.
---@field model sinew.Model What it is an instance of.
---@field position vec3|number[] In the world, or relative to the node that it is attached to. Writable.
---@field rotation quat In the world, or relative to the node that it is attached to. Writable.
---@field scale number|vec3 Its size. Writable.
---@field heading number The way that its `rotation` faces, in radians from -π to π: 0 is +Z, and π/2 is +X. Writing it keeps any tilt.
---@field forward vec3 Its +Z axis in the world.
---@field world_position vec3 Its position in the world, attached or not.
---@field world_rotation quat Its rotation in the world, attached or not.
---@field time_scale number How fast its playbacks, fades, tweens and slots run. Writable.
---@field pose_every integer It is posed on every n-th tick, to save time. Events, root motion and hits don't change. Writable; nil leaves it to `sinew.lod`.
---@field solid boolean Whether its unskinned meshes are part of the ground. Writable.
---@field visible boolean Whether it is drawn, along with what is attached to it. A hidden actor is still animated, but neither hits nor is hit. Writable.
---@field slots table<string, number> Reading gives a slot's smoothed value. Writing sets its target, and nil gives it back.
---@field slot_targets table<string, number> The values that its slots are heading for.
---@field vars table<string, any> Numbers, strings, booleans and vectors that reloads, `save` and the timeline carry.
---@field playing sinew.Playback? What its base layer is playing.
---@field root_delta sinew.Travel The last tick's root motion.
---@field velocity vec3 How it really moved in the last tick, in the world, in metres a second.
---@field desired_velocity vec3|number[] Where it is meant to go, in the world, in metres a second. Writable.
---@field desired_facing vec3|number[]|nil The direction that it is meant to face, in the world; nil is the way that it goes. Writable.
local Actor = {}

--- Makes the actor follow `desired_velocity` and `desired_facing`, and bends its steps to match. With no options it
--- fetches the stride.
---@param options? sinew.StrideOptions
---@return sinew.Stride
function Actor:stride(options) end

--- Plays on the base layer, as `layer:play` does.
---@param clip sinew.Motion
---@param options? sinew.PlayOptions
---@return sinew.Playback
function Actor:play(clip, options) end

--- Fades the base layer out to the rest pose.
---@param fade? number
function Actor:stop(fade) end

--- Adds a layer on top or updates the options given. With no options it fetches one; the lowest is `"base"`.
---@param name string
---@param options? sinew.LayerOptions
---@return sinew.Layer
function Actor:layer(name, options) end

--- The node whose path ends in `path`. A leading `/` anchors it at the top.
---@param path string
---@return sinew.Node
function Actor:node(path) end

--- Its own table that survives reloads, as `sinew.state` is the script's.
---@generic T: table
---@param defaults? T
---@return T
function Actor:state(defaults) end

--- Calls `handler` when one of its clips meets an event of this name.
---@param event string
---@param handler fun(event: sinew.Event)
---@param options? sinew.ListenOptions
---@return sinew.Subscription
function Actor:on(event, handler, options) end

--- As `sinew.on`, but it ends with the actor.
---@param signal string
---@param handler fun(data: any)
---@return sinew.Subscription
function Actor:on_signal(signal, handler) end

--- As `sinew.on_update`, but it ends with the actor.
---@param handler fun(dt: number)
---@return sinew.Subscription
function Actor:on_update(handler) end

--- Calls `handler` on every tick after layers and slots and before modifiers. Only there can nodes be written.
---@param handler fun(dt: number)
---@return sinew.Subscription
function Actor:on_pose(handler) end

--- As `sinew.task`, but it ends with the actor.
---@param body fun()
---@return sinew.Subscription
function Actor:task(body) end

--- Whether an interval of this name has begun and not ended.
---@param interval string
---@return boolean
function Actor:active(interval) end

--- A property's present value, by a path such as `"Face@Morph.smile"`.
---@param path string
---@return any
function Actor:get(path) end

--- Sets the base value that clips blend over. Nil gives it back to the model.
---@param path string
---@param value sinew.Value?
function Actor:set(path, value) end

--- Takes a base value to `to` over some seconds. Asking again for the tween that is under way changes nothing.
---@param path string
---@param to sinew.Value
---@param seconds number
---@param ease? sinew.Ease
function Actor:tween(path, to, seconds, ease) end

--- Puts it on another actor's node, whose scale at rest it ignores.
---@param node sinew.Node
---@param options? sinew.AttachOptions
function Actor:attach(node, options) end

--- Takes it off the node that it is on, and leaves it where it is in the world.
function Actor:detach() end

--- Gives it a character controller or updates the options given. With no table it fetches the one that it has.
---@param options? sinew.ControllerOptions
---@return sinew.Controller
function Actor:controller(options) end

--- What has a part in a node's pose, in the order applied.
---@param node string|sinew.Node
---@return sinew.Contribution[]
function Actor:explain(node) end

--- Its place, playbacks, fades, slots, variables and springs, for `restore`. Lua tables are no part of it.
---@return sinew.Saved
function Actor:save() end

--- Puts it back as it was saved. No event fires.
---@param saved sinew.Saved
function Actor:restore(saved) end

--- Ends its intervals and playbacks, then its handlers and tasks, and takes it out of the world.
function Actor:remove() end

--- Options of `actor:attach`.
---@class sinew.AttachOptions
---@field position? vec3_like Its offset from the node.
---@field rotation? quat_like Its turn from the node.
---@field keep_world? boolean Leaves it where it is rather than snapping to the node.

--- One thing that has a part in a node's pose.
---@class sinew.Contribution
---@field op "sample"|"add"|"decay"|"offset"|"solve"|"limit" A clip, an additive clip, an inertial switch, a slot, a modifier or a joint limit.
---@field name string The clip's, slot's or modifier's name.
---@field layer string? The layer that it is on.
---@field weight number A clip's share of the pose, a slot's value or a modifier's weight.
---@field source string? The line that started or declared it, such as `"main.lua:12"`.
---@field state string? The path of the machine's state that played it. `source` is then that state's line.

--- What `actor:save` gives. It has no members.
---@class sinew.Saved

--- A node of one actor, as of the last evaluated pose. It can be written only in `on_pose`.
---@class sinew.Node
---@field name string Its name.
---@field alive boolean False once its actor is removed, or the model no longer has it.
---@field path string Its ancestors' names and its own, joined by `/`.
---@field actor sinew.Actor The actor that it belongs to.
---@field parent sinew.Node? The node above it.
---@field children sinew.Node[] The nodes directly below it.
---@field position vec3 Relative to its parent. Writable.
---@field rotation quat Relative to its parent. Writable.
---@field scale vec3 Relative to its parent. Writable.
---@field world_position vec3 In the world. Writable.
---@field world_rotation quat In the world. Writable.
---@field rest_position vec3 In the rest pose, in model space.
---@field rest_rotation quat In the rest pose, in model space.
