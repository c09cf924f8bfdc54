---@meta
-- Models, and the clips, blend spaces, slots and components declared on them.

--- A file's nodes, meshes and clips, and what scripts declare on it. All its actors share it, and none changes it.
---@class sinew.Model
---@field name string Its file's name.
---@field alive boolean False once a reload has dropped it.
---@field clips string[] The names of the file's clips, then of those declared.
---@field blends string[] The names of its blend spaces.
---@field databases string[] The names of its motion matching databases.
---@field nodes string[] The names of its nodes, parents first.
---@field humanoid table<string, string>? Each role, such as `left_hand`, with its node's path; nil if it is no humanoid.
---@field feet string[] The paths of its ankles or paws; empty if it has no legs.
---@field springs string[] The names of the springs that a VRM file declares, for `actor:spring`.
---@field constraints string[] The names of a VRM file's node constraints, for `actor:constraint`.
---@field expressions string[] The names of a VRM file's expressions, as in `"@Expression.happy"`.
local Model = {}

--- Annotates the file's clip of this name, or makes a new one. With no options it fetches one.
---@param name string
---@param options? sinew.ClipOptions
---@return sinew.Clip
function Model:clip(name, options) end

--- Declares a blend space, which plays like a clip. With no options it fetches one.
---@param name string
---@param options? sinew.BlendOptions
---@return sinew.Blend
function Model:blend(name, options) end

--- Declares a motion matching database, which plays like a clip. With no options it fetches one.
---@param name string
---@param options? sinew.DatabaseOptions
---@return sinew.Database
function Model:database(name, options) end

--- Declares a number that each actor has its own value of. With no options it fetches one.
---@param name string
---@param options? sinew.SlotOptions
---@return sinew.Slot
function Model:slot(name, options) end

--- Declares data that clips can animate as `"@name.field"`. Each default gives its field's type; tables nest.
---@param name string
---@param fields? table<string, sinew.Value|table>
---@return sinew.Component
function Model:component(name, fields) end

--- Options of `sinew.model`.
---@class sinew.ModelOptions
---@field scale? number Multiplies every length: 0.01 for a rig in centimetres.
---@field forward? vec3_like The way that it faces in its file, which is turned to +Z. By default `-vec3.z` for a VRM 0 avatar.
---@field up? vec3_like The way that is up in its file, which is turned to +Y: `vec3.z` for some motion capture.
---@field lift? number Raises it by this many metres, for a file whose origin is not under its feet.
---@field skip? string[] Names of helper nodes to leave out, where `*` matches anything.
---@field rotation? "slerp"|"nlerp" How rotations are interpolated between keys, in fades and in layers.

--- `true` starts again, `false` holds the last pose, and `"pingpong"` turns round.
---@alias sinew.Loop boolean|"pingpong"

--- `"local"` is a node's own axes and `"model"` is the model's.
---@alias sinew.Space "local"|"model"

--- Options of `model:clip`.
---@class sinew.ClipOptions
---@field from? string|sinew.Clip Another clip: `"walk"`, `"pack.glb#Sprint"`, or `"run.fbx"` for that file's longest that moves.
---@field range? number[] Keeps the part `{ from, to }`, in seconds.
---@field trim? boolean Starts at the clip's first key.
---@field close_loop? boolean Adds the closing frame that a cycle lacks.
---@field reduce? number Compresses the keys, within this error in metres.
---@field loop? sinew.Loop The default for `play`, which is otherwise `true`.
---@field speed? number Multiplies the rate at which it plays; negative plays it backwards. Times in the clip stay as they are.
---@field events? table[] `{ time, name }` for a point and `{ from, to, name }` for an interval, each with any keys of its own.
---@field footfall_event? string Adds an event of this name, with a `foot` key, wherever a foot lands.
---@field root_motion? boolean|sinew.ClipRootMotion `false` leaves its travel in the pose.
---@field markers? table<string, number> Named times that synced clips line up.
---@field additive? boolean|sinew.Additive Makes it a delta from its own first frame, or from the pose given.
---@field mirror? boolean|string[] Swaps left for right. `{ ".L", ".R" }` says how the sides are spelled.
---@field retarget? boolean|table<string, string> Fits it to this skeleton, which a humanoid's clip is by default where need be. A table maps source nodes to the model's.
---@field tracks? table<string, sinew.Track> Keyframes by property path. They replace the source's of the same path.

--- One clip's part in root motion, over the actor's setting.
---@class sinew.ClipRootMotion
---@field axes? string The axes that are taken out of the pose, such as `"xyz"`.
---@field turn? boolean Whether turning about Y is taken too.
---@field scale? number Multiplies the distance that it moves the actor.
---@field velocity? vec3_like Gives an in-place clip this travel, in metres a second.
---@field feet? boolean|(string|sinew.Node)[] Works an in-place clip's travel out from its planted feet: the model's own, which give its turn too, or these nodes.

--- The pose that an additive clip is a delta from.
---@class sinew.Additive
---@field clip? string|sinew.Clip The clip that has the pose; by default this one.
---@field time? number The time of the pose; 0 by default.
---@field space? sinew.Space Where rotations are compared and added; `"local"` by default.

--- Keyframes for one property: a list of keys, or else `fps` and `values`.
---@class sinew.Track
---@field [integer] table A key, as `{ time, value }`, in time order.
---@field interpolation? "linear"|"step"|"catmull_rom" `"linear"` by default. Values that don't blend always step.
---@field fps? number How many of `values` there are to a second.
---@field values? sinew.Value[] One value a frame, from time 0.

--- Keyframes that actors can play.
---@class sinew.Clip
---@field name string Its name in the model.
---@field alive boolean False once a reload has removed it.
---@field duration number Its length in seconds.
---@field speed number Multiplies the rate at which it plays; negative plays it backwards.
---@field moves boolean Whether anything that it keys changes.
---@field velocity vec3 Its mean travel a second, at its own `speed`.
---@field events table[] Its events as they are declared, then any for its footfalls. Each also has `name`, `time` and, if it is an interval, `to`.
---@field markers table<string, number> Its markers and their times.
---@field footfalls sinew.Footfall[] When its feet land, in time order.
local Clip = {}

--- A node's place in model space at a time, which clamps. The root's travel is in it.
---@param time number
---@param node string|sinew.Node
---@return vec3 position
---@return quat rotation
function Clip:sample(time, node) end

--- How far root motion takes an actor between two times, by default the clip's ends.
---@param from? number
---@param to? number
---@return sinew.Travel
function Clip:travel(from, to) end

--- A moment at which a foot lands.
---@class sinew.Footfall
---@field time number Seconds from the clip's start.
---@field foot string The foot's path, as in `model.feet`.

--- A movement, in the actor's own space as it was at the start.
---@class sinew.Travel
---@field position vec3 How far it goes.
---@field rotation quat How far it turns.

--- Options of `model:blend`.
---@class sinew.BlendOptions
---@field by? string|sinew.Slot|(string|sinew.Slot)[] A slot for a line, two for a plane, or `"weights"` for a slot to each child.
---@field sync? boolean `false` lets every child run at its own rate, and `true` keeps even an idle in step.
---@field [integer] sinew.BlendChild A child.

--- A child of a blend space: `{ 1.4, "walk" }`, `{ { 0, 1 }, "forward" }` or `{ "slot", "clip" }`.
---@class sinew.BlendChild
---@field [1] number|vec2_like|string|sinew.Slot Its place, or the slot that is its weight.
---@field [2] sinew.Motion What it plays.
---@field sync? boolean Whether it keeps in step with the others. By default it does, unless it is an idle among gaits.
---@field speed? number Multiplies its rate; negative plays it backwards.

--- A clip, a blend space or a database, or its name.
---@alias sinew.Motion string|sinew.Clip|sinew.Blend|sinew.Database

--- A blend space.
---@class sinew.Blend
---@field name string Its name in the model.
---@field alive boolean False once a reload has removed it.

--- Options of `model:slot`.
---@class sinew.SlotOptions
---@field default? number Its value until a script or a slots file gives one; 0 by default.
---@field min? number Values clamp to this.
---@field max? number Values clamp to this.
---@field smooth? number The half-life, in seconds, with which the value follows its target.
---@field spring? boolean Smoothing starts gently as well as ending gently. `smooth` is then 0.1 by default.
---@field angle? boolean The value is in radians: it wraps, and takes the short way round.
---@field [integer] sinew.Binding A way in which it moves a node.

--- How a slot moves a node: to `T + value · translate` and `R · rotate ^ value`.
---@class sinew.Binding
---@field node string|sinew.Node The node that it moves.
---@field translate? vec3_like The offset at value 1.
---@field rotate? quat_like The turn at value 1.
---@field space? sinew.Space `"model"` gives both in the rest pose's model axes, and in metres.
---@field clip? string|sinew.Clip Applies it to this clip only, by that clip's weight.
---@field time? number|number[] Moves only the keyframe nearest this time, or applies only from `{ from, to }`.
---@field ramp? number The seconds either side of that window over which it falls to 0.

--- A slot's declaration. Its values are in `actor.slots`.
---@class sinew.Slot
---@field name string Its name in the model.
---@field alive boolean False once a reload has removed it.
---@field default number Its value until a script or a slots file gives one.
---@field min number? Its lowest value, if it has one.
---@field max number? Its highest value, if it has one.
---@field smooth number Its half-life in seconds, or 0.
---@field spring boolean Whether smoothing starts gently.
---@field angle boolean Whether it is an angle, which takes the short way round.

--- A component's declaration. Its values are read with `actor:get`.
---@class sinew.Component
---@field name string Its name in the model.
---@field alive boolean False once a reload has removed it.
