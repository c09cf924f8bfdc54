---@meta
-- Layers, playbacks and their events.

--- A number, or a slot to follow or its name. Read back, it is the present number.
---@alias sinew.Amount number|string|sinew.Slot

--- The shape of a fade or a tween: even, starting slowly, ending slowly, or both.
---@alias sinew.Ease "linear"|"in"|"out"|"in_out"

--- A node for all below it, a list of such nodes, or weights by node, where the nearest named ancestor decides.
---@alias sinew.Mask string|sinew.Node|(string|sinew.Node)[]|table<string|sinew.Node, number>

--- Options of `actor:layer`.
---@class sinew.LayerOptions
---@field weight? sinew.Amount From 0 to 1; 1 by default.
---@field mask? sinew.Mask The nodes that it reaches; all by default.
---@field space? sinew.Space `"model"` blends rotations in model space, so an aim holds while the hips swing.

--- A stack of playbacks that blends over the layers below it.
---@class sinew.Layer
---@field name string Its name.
---@field alive boolean False once it or its actor has been removed.
---@field actor sinew.Actor The actor that it belongs to.
---@field weight sinew.Amount Its present weight. Writable.
---@field mask sinew.Mask? The nodes that it reaches. Writable.
---@field playing sinew.Playback? What it last played, unless that has been stopped or is fading out.
---@field playbacks sinew.Playback[] All that it blends, oldest first.
---@field machine sinew.Machine? Its state machine.
local Layer = {}

--- Plays a clip or blend space. Asking for what is `playing` already changes nothing but a given `speed` or `tags`.
---@param clip sinew.Motion
---@param options? sinew.PlayOptions
---@return sinew.Playback
function Layer:play(clip, options) end

--- Fades its playbacks out to what is below it.
---@param fade? number
function Layer:stop(fade) end

--- Takes its weight to `weight` over some seconds. Asking again for the fade that is under way changes nothing.
---@param weight sinew.Amount
---@param seconds number
function Layer:fade(weight, seconds) end

--- Options of `play`.
---@class sinew.PlayOptions
---@field fade? number The seconds over which it takes over from the present blend; 0 by default.
---@field ease? sinew.Ease The shape of that fade.
---@field inertial? boolean Switches at once, and lets the old pose and its velocity decay over `fade`.
---@field sync? boolean Joins the outgoing clip's phase, and shares one cycle length with it until the fade ends.
---@field follow? sinew.Playback Keeps that playback's phase, also across layers and actors.
---@field speed? sinew.Amount 1 by default. A negative speed plays backwards, from the end.
---@field time? number Where it starts, in seconds.
---@field loop? sinew.Loop Goes over the clip's own setting.
---@field restart? boolean Starts anew even if the layer is playing it already.
---@field fade_out? number Plays once, and fades out over these seconds so as to be gone at its end.
---@field next? sinew.Motion Plays once, then hands over to this with the leftover time and the same `fade`.
---@field finish_outgoing? boolean The outgoing clip ends as `"finished"`, and fires its events if the fade covers them all.
---@field tags? string|string[] For a database: the tags that a clip must have to be chosen; none by default.

--- It played to its end; it was stopped, or its clip, layer or actor went; or another took its place.
---@alias sinew.EndReason "finished"|"stopped"|"interrupted"

--- One playing of a clip or blend space. It stays readable after it has left its layer.
---@class sinew.Playback
---@field name string The clip's or blend space's name.
---@field alive boolean False once it has left its layer.
---@field layer sinew.Layer The layer that it plays on.
---@field duration number The length of one cycle. A blend space's changes with its weights.
---@field time number Seconds from the start of the clip. Writing it seeks, and fires no event on the way.
---@field phase number The same, from 0 to 1. Writable.
---@field speed sinew.Amount How fast it plays. Writable.
---@field paused boolean Whether its clock stands still; fades go on. Writable.
---@field weight number Its present share of its layer.
---@field loops integer How often it has come round.
---@field remaining number The seconds until this cycle ends at the present speed; infinite while it stands still.
---@field finished boolean Whether it has played to its end.
---@field ended sinew.EndReason? Why it ended, if it has.
---@field tags string[] For a database: the tags that a clip must have, and no others, to be chosen. Writable.
---@field match sinew.Match? For a database: the frame that it shows.
local Playback = {}

--- Plays some seconds of the clip at once, paused or not, with their events and root motion.
---@param seconds number
function Playback:advance(seconds) end

--- Ends it as `"stopped"`, and fades it out unless another has replaced it.
---@param fade? number
function Playback:stop(fade) end

--- As `actor:on`, for this playback only.
---@param event string
---@param handler fun(event: sinew.Event)
---@param options? sinew.ListenOptions
---@return sinew.Subscription
function Playback:on(event, handler, options) end

--- Calls `handler` once, when it ends.
---@param handler fun(reason: sinew.EndReason)
---@return sinew.Subscription
function Playback:on_end(handler) end

--- In a task, waits until it finishes, or meets `event`. If it ends otherwise, returns false and the reason.
--- A clip that loops never finishes.
---@param event? string
---@return boolean happened
---@return sinew.EndReason? reason
function Playback:wait(event) end

--- Options of `on`.
---@class sinew.ListenOptions
---@field all? boolean Hears every clip that has weight, not only the one that leads its layer.

--- What an event's handler gets.
---@class sinew.Event
---@field name string The event's name.
---@field kind "point"|"begin"|"end" A point, or one end of an interval.
---@field time number The time in the clip.
---@field clip string The name of the clip that has it.
---@field layer string The name of the layer that it played on.
---@field actor sinew.Actor The actor that played it.
---@field weight number The clip's share of its layer, times the layer's weight.
---@field interrupted boolean? True on the end of an interval that was cut short.
---@field [string] any The keys that the event was declared with.
